//! What the command line lets a source do: start programs, if the user allows it.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;

use super::cache::DiskCache;
use super::input::Loaded;
use super::output;
use super::watch::WatchedDisk;
use crate::assemble::{Generator, Host};
use crate::cache::Cache;
use crate::program::Program;
use crate::program::contract::{Pad, PadAdvice};
use crate::target::Target;

pub struct System {
    allows_shell: bool,
    cache: DiskCache,
    files: Arc<WatchedDisk>,
    /// What each file held before it was written for another program to read.
    replaced: BTreeMap<PathBuf, Option<Vec<u8>>>,
}

impl System {
    pub fn new(allows_shell: bool, files: Arc<WatchedDisk>) -> Self {
        Self { allows_shell, files, cache: DiskCache::from_environment(), replaced: BTreeMap::new() }
    }

    /// For a build that has succeeded.
    pub fn keep_files(mut self) {
        self.replaced.clear();
    }
}

impl Host for System {
    fn allows_shell(&self) -> bool {
        self.allows_shell
    }

    fn cache(&self) -> Option<&dyn Cache> {
        Some(&self.cache)
    }

    fn generator(&self) -> Option<Generator> {
        Some(super::generate::directive)
    }

    fn advise_on_pads(&self, program: &Program, target: &Target, pads: &[Pad]) -> Result<Vec<PadAdvice>, String> {
        advise_on_pads(Loaded { program: program.clone(), target: target.clone(), files: self.files.clone() }, pads)
    }

    fn reveal(&mut self, files: &[(PathBuf, Option<Vec<u8>>)]) -> Result<(), String> {
        for (path, _) in files {
            if !self.replaced.contains_key(path) {
                let old = path.is_file().then(|| std::fs::read(path)).transpose();
                self.replaced
                    .insert(path.clone(), old.map_err(|error| format!("cannot read {}: {error}", path.display()))?);
            }
        }
        output::apply(files).map_err(|failure| failure.to_string())
    }

    fn shell(&mut self, command: &str) -> Result<i32, String> {
        let status = shell(command).status().map_err(|error| format!("cannot start the shell: {error}"))?;
        Ok(status.code().unwrap_or(-1))
    }
}

pub fn advise_on_pads(loaded: Loaded, pads: &[Pad]) -> Result<Vec<PadAdvice>, String> {
    let start = super::setup::Setup::default().machine(&loaded).map_err(|failure| failure.to_string())?;
    Ok(crate::timing::pad::advise(&loaded.program, &loaded.target, &start, pads))
}

impl Drop for System {
    fn drop(&mut self) {
        if let Err(failure) = output::apply(&std::mem::take(&mut self.replaced).into_iter().collect::<Vec<_>>()) {
            eprintln!("error: {failure}");
        }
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
