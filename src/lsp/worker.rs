//! Threads for slow work, and the guard that keeps a panic from ending the server.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc;

use crate::project::Cancel;

/// As much as a main thread has, which the deepest expression that is allowed needs.
const STACK_SIZE: usize = 8 << 20;

type Job = (Cancel, Box<dyn FnOnce(&Cancel) + Send>);

/// Runs jobs one after another. A job that is cancelled before its turn never starts.
pub struct Worker(mpsc::Sender<Job>);

impl Worker {
    pub fn start(name: &'static str) -> Self {
        let (jobs, queue) = mpsc::channel::<Job>();
        let work = move || {
            for (cancel, job) in queue.iter().filter(|job| !job.0.is_cancelled()) {
                drop(guarded(name, || job(&cancel)));
            }
        };
        std::thread::Builder::new().name(name.into()).stack_size(STACK_SIZE).spawn(work).expect("a thread can start");
        Self(jobs)
    }

    pub fn run(&self, cancel: &Cancel, job: impl FnOnce(&Cancel) + Send + 'static) {
        drop(self.0.send((cancel.clone(), Box::new(job))));
    }
}

/// Turns a panic into a message for the user.
pub fn guarded<T>(task: &str, work: impl FnOnce() -> T) -> Result<T, String> {
    let outcome = catch_unwind(AssertUnwindSafe(|| {
        // No input is known to cause a panic, so the tests ask for one. A release build has no such switch.
        debug_assert!(!std::env::var("TAKT80_PANIC_IN").is_ok_and(|name| task.ends_with(&name)), "a test asked for it");
        work()
    }));
    outcome.map_err(|panic| {
        let cause = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        format!("takt80 failed on {task}: {}. This is a bug in takt80; please report it", cause.unwrap_or("a panic"))
    })
}
