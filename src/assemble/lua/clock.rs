//! Lua's time limit.
//!
//! Invariant: only time on the CPU counts, so a busy machine fails no build.

use std::cell::Cell;
use std::rc::Rc;
use std::time::{Duration, Instant};

use mlua::{Function, HookTriggers, Lua, LuaString, Result, Table, VmState};

use super::pattern;

/// One of them may be a call that works through all of Lua's memory.
const INSTRUCTIONS_BETWEEN_LOOKS: u32 = 1000;

pub struct Clock {
    /// Lua's `os.clock`, as the standard library has no CPU time. It counts all the threads of the process.
    cpu_seconds: Function,
    cpu_deadline: Cell<f64>,
    /// One thread cannot use up its CPU time before this.
    deadline: Cell<Instant>,
    has_expired: Cell<bool>,
}

impl Clock {
    pub fn install(lua: &Lua) -> Result<Rc<Self>> {
        let clock = Rc::new(Self {
            cpu_seconds: lua.globals().get::<Table>("os")?.get("clock")?,
            cpu_deadline: Cell::new(f64::INFINITY),
            deadline: Cell::new(Instant::now()),
            has_expired: Cell::new(false),
        });
        watch(lua, clock.clone(), INSTRUCTIONS_BETWEEN_LOOKS)?;

        let for_handlers = clock.clone();
        let has_expired = lua.create_function(move |_, ()| Ok(for_handlers.has_expired()))?;
        let for_patterns = clock.clone();
        let rehearse = move |_: &Lua, (text, pattern, start, kind): (LuaString, LuaString, usize, u8)| {
            let search = [pattern::Search::Plain, pattern::Search::First, pattern::Search::All][usize::from(kind)];
            let text = text.as_bytes();
            pattern::rehearse(&text, &pattern.as_bytes(), start, search, &|| for_patterns.is_out_of_time());
            Ok(())
        };
        let rehearse = lua.create_function(rehearse)?;
        lua.load(include_str!("guards.lua")).set_name("=takt80").call::<()>((has_expired, rehearse))?;
        Ok(clock)
    }

    pub fn start(&self, limit: Duration) {
        let limit = limit.min(Duration::from_secs(u32::MAX.into()));
        self.deadline.set(Instant::now() + limit);
        self.cpu_deadline.set(self.cpu_seconds() + limit.as_secs_f64());
    }

    /// Whether a script has been stopped. It stays so, as that ends the build.
    pub fn has_expired(&self) -> bool {
        self.has_expired.get()
    }

    fn is_out_of_time(&self) -> bool {
        if !self.has_expired() && Instant::now() > self.deadline.get() {
            let seconds_left = self.cpu_deadline.get() - self.cpu_seconds();
            match Duration::try_from_secs_f64(seconds_left) {
                Ok(left) => self.deadline.set(Instant::now() + left),
                Err(_) => self.has_expired.set(seconds_left < 0.0),
            }
        }
        self.has_expired()
    }

    fn cpu_seconds(&self) -> f64 {
        self.cpu_seconds.call(()).unwrap_or(0.0)
    }
}

fn watch(lua: &Lua, clock: Rc<Clock>, instructions: u32) -> Result<()> {
    lua.set_global_hook(HookTriggers::new().every_nth_instruction(instructions), move |lua, _| {
        if !clock.is_out_of_time() {
            return Ok(VmState::Continue);
        }
        // From now on every instruction fails, so that `pcall` cannot swallow the error.
        if instructions > 1 {
            watch(lua, clock.clone(), 1)?;
        }
        Err(mlua::Error::runtime("out of time"))
    })
}
