//! The command that shows a failed contract again.
//!
//! Invariant: it carries every option that changes the program or its machine, and each word is quoted for the shell.

use std::ffi::OsStr;

use super::input::Input;
use crate::project::Setup;
use crate::sim::{Machine, Timeline};
use crate::source::MemoryFiles;
use crate::target::Target;
use crate::timing::Witness;

/// How many T-states a trace shows before a failure that is no lap or call.
const LEAD_IN: u64 = 2000;

/// Keys that take more letters than this go in a file.
const LONGEST_PRESS: usize = 200;
const FOUND_KEYS: &str = "found.keys";

/// `input` and `setup` are those of the check that found the failure.
pub fn command(input: &Input, setup: &Setup, target: &Target, start: &Machine, witness: &Witness) -> String {
    let mut setup = Setup { halt_phase: None, ..setup.clone() };
    let mut trace_from = None;
    let mut explored = None;
    let (name, limit, last_word) = match witness {
        Witness::Run { at, phase, lap, course } => {
            explored =
                course.as_ref().map(|course| (course, course.keys.script(&start.key_names(), at.frame).join(", ")));
            setup.halt_phase = *phase;
            trace_from =
                Some(lap.map_or(at.clock.0.saturating_sub(LEAD_IN), |lap| lap.from.clock.0)).filter(|&clock| clock > 0);
            ("run", Some((at.clock.0 + 1).to_string()), "--trace")
        }
        Witness::Call { routine, inputs, start, clocks } => {
            setup.from = Some(routine.clone());
            setup.set.extend(inputs.iter().map(|(name, value)| format!("{name}={value}")));
            setup.at = Some(start.to_string());
            ("run", Some(clocks.max(&1).to_string()), "--trace")
        }
        Witness::Path { routine, start } => {
            setup.at = start.map(|start| start.to_string()).or(setup.at);
            ("time", None, &**routine)
        }
    };
    let mut line = CommandLine::new(name);
    input.spell(&mut line);
    let has_own_keys = *start.keys() != Timeline::default();
    match &explored {
        None => line.option("--keys", &setup.keys),
        Some((_, keys)) if keys.is_empty() && !has_own_keys => {}
        Some((_, keys)) if keys.len() <= LONGEST_PRESS => line.option("--press", [keys]),
        Some(_) => line.option("--keys", [FOUND_KEYS]),
    }
    // A target that is not built in is found through the source again.
    let built_in = Some(target.name()).filter(|name| Target::load(name, &MemoryFiles::default()).is_ok());
    line.option("--target", input.source.target.as_deref().or(built_in));
    line.start(&setup);
    let pokes = explored.iter().flat_map(|(course, _)| &course.pokes);
    line.option("--set-at", pokes.map(|poke| format!("{}:{}={}", poke.clock.0, poke.input.name, poke.value())));
    line.option("--limit", limit);
    line.option("--trace-from", trace_from.map(|clock| clock.to_string()));
    line.word(last_word);
    match explored {
        Some((_, keys)) if keys.len() > LONGEST_PRESS => {
            format!("{}  # after this check with --save-keys {FOUND_KEYS}", line.0)
        }
        _ => line.0,
    }
}

/// A command for a POSIX shell.
pub struct CommandLine(String);

impl std::fmt::Display for CommandLine {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

impl CommandLine {
    pub fn new(command: &str) -> Self {
        Self(format!("takt80 {command}"))
    }

    pub fn word(&mut self, word: impl AsRef<OsStr>) {
        let word = word.as_ref().to_string_lossy();
        let is_plain = word.chars().all(|letter| letter.is_alphanumeric() || "-_=./:,+@".contains(letter));
        self.0 += &if is_plain { format!(" {word}") } else { format!(" '{}'", word.replace('\'', "'\\''")) };
    }

    /// Adds how the run starts, but for its keys.
    pub fn start(&mut self, setup: &Setup) {
        self.option("--from", &setup.from);
        self.option("--set", &setup.set);
        self.option("--at", &setup.at);
        self.option("--halt-phase", setup.halt_phase.map(|phase| phase.to_string()));
    }

    pub fn switch(&mut self, flag: &str, is_on: bool) {
        if is_on {
            self.word(flag);
        }
    }

    /// Repeats the flag for each value.
    pub fn option(&mut self, flag: &str, values: impl IntoIterator<Item = impl AsRef<OsStr>>) {
        for value in values {
            let value = value.as_ref().to_string_lossy();
            // As a word of its own, such a value would vanish or be read as a flag.
            if value.is_empty() || value.starts_with('-') {
                self.word(format!("{flag}={value}"));
            } else {
                self.word(flag);
                self.word(&*value);
            }
        }
    }
}
