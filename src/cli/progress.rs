//! Shows, on a terminal, that long work is going on.
//!
//! Invariant: work that ends in half a second shows nothing, and the line is cleared before the command prints.

use std::io::IsTerminal;
use std::sync::{Mutex, mpsc};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

/// Work that ends sooner than this is over before a bar could be read.
const WORTH_A_BAR: Duration = Duration::from_millis(500);
const TICK: Duration = Duration::from_millis(100);

/// There is one terminal, so work inside other work shares its line.
static SHOWN: Mutex<Option<ProgressBar>> = Mutex::new(None);

/// Shows a spinner, which becomes a bar once `work` reports how much it has done, and of how much.
pub fn show<T>(activity: &'static str, work: impl FnOnce(&(dyn Fn(u64, u64) + Sync)) -> T) -> T {
    if !std::io::stderr().is_terminal() {
        return work(&|_, _| {});
    }
    if let Some(bar) = shown() {
        return on_bar(&bar, activity, work);
    }
    let bar = ProgressBar::with_draw_target(None, ProgressDrawTarget::hidden());
    replace_shown(Some(bar.clone()));
    let result = std::thread::scope(|scope| {
        let (_running, ended) = mpsc::channel::<()>();
        let bar = &bar;
        scope.spawn(move || {
            if ended.recv_timeout(WORTH_A_BAR) == Err(mpsc::RecvTimeoutError::Timeout) {
                bar.set_draw_target(ProgressDrawTarget::stderr());
                bar.enable_steady_tick(TICK);
            }
        });
        on_bar(bar, activity, work)
    });
    bar.finish_and_clear();
    replace_shown(None);
    result
}

/// For work that has the terminal to itself, as another program does.
pub fn hide<T>(work: impl FnOnce() -> T) -> T {
    match shown() {
        Some(bar) => bar.suspend(work),
        None => work(),
    }
}

fn on_bar<T>(bar: &ProgressBar, activity: &'static str, work: impl FnOnce(&(dyn Fn(u64, u64) + Sync)) -> T) -> T {
    let style = |template| ProgressStyle::with_template(template).expect("the template is valid");
    let spin = |activity| {
        bar.unset_length();
        bar.set_style(style("{spinner} {msg} {elapsed}"));
        bar.set_message(activity);
    };
    let outer = bar.message();
    spin(activity.to_owned());
    let result = work(&|done, total| {
        if bar.length() != Some(total) {
            bar.set_style(style("{spinner} {msg} {elapsed} {bar:30} {percent}%"));
            bar.set_length(total);
        }
        bar.set_position(done);
    });
    spin(outer);
    result
}

fn shown() -> Option<ProgressBar> {
    SHOWN.lock().expect("no holder panics").clone()
}

fn replace_shown(bar: Option<ProgressBar>) {
    *SHOWN.lock().expect("no holder panics") = bar;
}
