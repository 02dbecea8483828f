//! What the command line lets a source do: start programs, if the command is `build` and the user allows it.

use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;

use super::cache::DiskCache;
use super::output::{Output, Provisional};
use crate::assemble::{Generator, Host};
use crate::cache::{Cache, Key};
use crate::program::Program;
use crate::program::contract::{Pad, PadAdvice};
use crate::project::{BuiltInHost, SharedFiles};
use crate::target::Target;

/// When it is dropped, it undoes what it had to write for other programs.
pub struct SystemHost {
    allows_shell: bool,
    built_in: BuiltInHost,
    revealed: Provisional,
}

impl SystemHost {
    pub fn new(allows_shell: bool, files: SharedFiles) -> Self {
        let built_in = BuiltInHost { cache: Arc::new(DiskCache::from_environment()), ..BuiltInHost::new(files) };
        Self { allows_shell, built_in, revealed: Provisional::default() }
    }

    /// Leaves the written files in place, after a build that has succeeded.
    pub fn keep_files(mut self) {
        self.revealed.keep();
    }
}

impl Host for SystemHost {
    fn allows_shell(&self) -> bool {
        self.allows_shell
    }

    fn cache(&self) -> Option<&dyn Cache> {
        self.built_in.cache()
    }

    fn generator(&self) -> Option<Generator> {
        Some(super::generate::directive)
    }

    fn is_generated(&self, text: &[u8]) -> bool {
        self.built_in.is_generated(text)
    }

    fn advise_on_pads(&self, program: &Program, target: &Target, pads: &[Pad]) -> Result<Vec<PadAdvice>, String> {
        self.built_in.advise_on_pads(program, target, pads)
    }

    fn inputs_of_runs(&self, program: &Program, target: &Target) -> Option<Key> {
        self.built_in.inputs_of_runs(program, target)
    }

    fn reveal(&mut self, files: &[(PathBuf, Option<Vec<u8>>)]) -> Result<(), String> {
        self.revealed.write(&Output::saved(files)).map_err(|failure| failure.to_string())
    }

    fn shell(&mut self, command: &str) -> Result<i32, String> {
        let status = super::progress::hide(|| shell(command).status())
            .map_err(|error| format!("cannot start the shell: {error}"))?;
        Ok(status.code().unwrap_or(-1))
    }
}

#[cfg(windows)]
fn shell(line: &str) -> Command {
    let mut command = Command::new("cmd");
    std::os::windows::process::CommandExt::raw_arg(command.arg("/C"), line);
    command
}

#[cfg(not(windows))]
fn shell(line: &str) -> Command {
    let mut command = Command::new("sh");
    command.args(["-c", line]);
    command
}
