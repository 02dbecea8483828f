//! Lends the assembler the generators and the simulator, for GENERATE and PADTO.

use std::sync::Arc;

use super::{Cancel, Loaded, Setup, SharedFiles};
use crate::assemble::{Generation, Generator, Host, Refusal, Surroundings};
use crate::cache::{Cache, MemoryCache};
use crate::generate::{Progress, directive};
use crate::program::Program;
use crate::program::contract::{Pad, PadAdvice};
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
}

/// GENERATE. The executable's date goes into the cache's key, as two builds of one version may differ.
pub(crate) fn generate(
    words: &[String],
    surroundings: &mut dyn Surroundings,
    progress: Progress,
) -> Result<Generation, Refusal> {
    let build_date = std::env::current_exe().and_then(|program| program.metadata()?.modified()).ok();
    directive::run(words, surroundings, &format!("{build_date:?}"), progress)
}
