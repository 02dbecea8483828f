//! The delays that the last build of a source ended with, so that an unchanged one need not run the program again.
//!
//! Invariant: they are used only if they give the very program that was run, from the same text and the same files. So a
//! build gives the same with the cache as without.

use super::{Assembly, Host, Options, Record, Source};
use crate::cache::Key;
use crate::program::Program;
use crate::target::Target;

#[derive(serde::Serialize, serde::Deserialize)]
pub struct Settled {
    /// By PADTO.
    pub delays: Vec<Vec<u8>>,
    pub warnings: Vec<Option<String>>,
    /// See [`fingerprint`].
    pub fingerprint: [u8; 32],
}

/// Each source has one entry for each set of options, which an edit replaces.
pub fn key(sources: &[Source], options: &Options) -> Key {
    let paths = Vec::from_iter(sources.iter().map(|source| std::path::absolute(source.path()).ok()));
    let options =
        Options { record: Record { as_saved: options.record.as_saved, ..Record::default() }, ..options.clone() };
    Key::of(&[b"PADTO", format!("{paths:?} {options:?}").as_bytes()])
}

impl Settled {
    pub fn recall(key: &Key, host: &dyn Host) -> Option<Self> {
        serde_json::from_slice(&host.cache()?.get(key)?).ok()
    }

    pub fn keep(&self, key: &Key, host: &dyn Host) {
        if let (Some(cache), Ok(bytes)) = (host.cache(), serde_json::to_vec(self)) {
            cache.put(key, &bytes);
        }
    }
}

/// Covers all that the runs of an assembly depend on. `None` if the host cannot tell what that is.
pub fn fingerprint(assembly: &Assembly, target: &Target, host: &dyn Host) -> Option<[u8; 32]> {
    let program @ Program { memory, start, symbols, contracts, sources, .. } = assembly.program_to_run();
    let surroundings = host.inputs_of_runs(program, target)?;
    // Lua and the environment can change symbols and contracts with no change in the text.
    let figures = format!("{target:?} {start:?} {:?} {symbols:?} {contracts:?} {:?}", memory.slots, assembly.pads);
    let mut parts = vec![&surroundings.0[..], figures.as_bytes(), memory.bytes()];
    parts.extend(sources.iter().flat_map(|(_, file)| [file.path().as_os_str().as_encoded_bytes(), file.text()]));
    Some(Key::of(&parts).0)
}
