//! Lends the assembler the generators and the simulator, for GENERATE and PADTO.

use std::ffi::OsString;
use std::path::Path;
use std::sync::{Arc, Mutex};

use super::{Cancel, Loaded, Setup, SharedFiles};
use crate::assemble::{Generation, Generator, Host, Refusal, Surroundings};
use crate::cache::{Cache, Key, MemoryCache};
use crate::generate::{Progress, directive};
use crate::program::Program;
use crate::program::contract::{Pad, PadAdvice, Rule, Setting};
use crate::source::Files;
use crate::target::Target;

/// A host that does all that takt80 can do by itself. It starts no program and writes no file.
pub struct BuiltInHost {
    /// Where the runs for PADTO find the ROM and the key script that the source names.
    pub files: SharedFiles,
    pub cache: Arc<dyn Cache + Send + Sync>,
    /// Is looked at before each run for PADTO.
    pub cancel: Cancel,
}

impl BuiltInHost {
    /// With a cache in memory.
    pub fn new(files: SharedFiles) -> Self {
        Self { files, cache: Arc::new(MemoryCache::default()), cancel: Cancel::default() }
    }
}

impl Host for BuiltInHost {
    fn cache(&self) -> Option<&dyn Cache> {
        Some(&*self.cache)
    }

    fn generator(&self) -> Option<Generator> {
        Some(|words, surroundings| generate(words, surroundings, &|_, _| {}))
    }

    fn is_generated(&self, text: &[u8]) -> bool {
        crate::generate::is_generator_output(text)
    }

    fn advise_on_pads(&self, program: &Program, target: &Target, pads: &[Pad]) -> Result<Vec<PadAdvice>, String> {
        let loaded = Loaded::new(program.clone(), target.clone(), self.files.clone());
        let start = self.cancel.check().and_then(|()| Setup::machine_for_build(&loaded));
        Ok(crate::timing::pad::advise(program, target, &start.map_err(|error| error.to_string())?, pads))
    }

    fn inputs_of_runs(&self, program: &Program, target: &Target) -> Option<Key> {
        // A folder's files are read only as the program asks for them.
        if program.contracts.iter().any(|contract| matches!(contract.rule, Rule::Setting(Setting::Files(_)))) {
            return None;
        }
        let files =
            Arc::new(DigestedFiles { files: self.files.clone(), digest: Key::of(&[build_date().as_bytes()]).into() });
        Setup::machine_for_build(&Loaded::new(program.clone(), target.clone(), files.clone())).ok()?;
        files.digest.lock().ok().map(|digest| *digest)
    }
}

/// Keeps a digest of all that is read through it.
struct DigestedFiles {
    files: SharedFiles,
    digest: Mutex<Key>,
}

impl DigestedFiles {
    fn add(&self, bytes: &[u8]) {
        let mut digest = self.digest.lock().expect("no holder panics");
        *digest = Key::of(&[&digest.0, bytes]);
    }
}

impl Files for DigestedFiles {
    fn read(&self, path: &Path) -> std::io::Result<Vec<u8>> {
        self.files.read(path).inspect(|bytes| self.add(bytes))
    }

    fn list(&self, folder: &Path) -> Vec<OsString> {
        self.files.list(folder)
    }
}

/// The executable's date goes into the cache's keys, as two builds of one version may differ.
fn build_date() -> String {
    format!("{:?}", std::env::current_exe().and_then(|program| program.metadata()?.modified()).ok())
}

/// GENERATE.
pub(crate) fn generate(
    words: &[String],
    surroundings: &mut dyn Surroundings,
    progress: Progress,
) -> Result<Generation, Refusal> {
    directive::run(words, surroundings, &build_date(), progress)
}
