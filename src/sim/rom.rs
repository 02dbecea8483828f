//! ROM images, which the user supplies.
//!
//! Invariant: a ROM of the wrong size is refused, and a part that was not supplied is never made up.

use std::path::PathBuf;

use super::SetupError;
use crate::source::Files;
use crate::target::Target;

const DISC_ROM_SIZE: usize = 0x4000;

#[derive(Clone, Debug)]
pub struct Rom {
    name: String,
    bytes: Vec<u8>,
    /// TR-DOS or AMSDOS.
    disc: Option<Vec<u8>>,
}

impl Rom {
    /// Joins the files in the order given. A disc ROM may be among them.
    pub fn read(paths: &[PathBuf], files: &dyn Files) -> Result<Self, SetupError> {
        let mut parts = Vec::new();
        for path in paths {
            let failure = |error| SetupError(format!("cannot read the ROM {}: {error}", path.display()));
            parts.push(files.read(path).map_err(failure)?);
        }
        let names: Vec<_> = paths.iter().map(|path| path.display().to_string()).collect();
        Ok(Self::new(names.join(" + "), parts))
    }

    /// The same for files that have been read. `name` is for messages.
    pub fn new(name: String, parts: Vec<Vec<u8>>) -> Self {
        let (disc, own): (Vec<_>, Vec<_>) = parts.into_iter().partition(|part| is_disc_rom(part));
        Self { name, bytes: own.concat(), disc: disc.into_iter().next() }
    }

    pub fn has_disc_rom(&self) -> bool {
        self.disc.is_some()
    }

    pub fn with_disc_rom(self, disc: Option<Vec<u8>>) -> Self {
        Self { disc: disc.filter(|bytes| bytes.len() == DISC_ROM_SIZE), ..self }
    }

    pub(super) fn disc(&self) -> Option<&[u8]> {
        self.disc.as_deref()
    }

    /// Its bytes, if their number is one of `sizes`, in K.
    pub(super) fn sized(&self, sizes: &[usize], target: &Target) -> Result<&[u8], SetupError> {
        if sizes.iter().any(|size| size * 1024 == self.bytes.len()) {
            return Ok(&self.bytes);
        }
        let mut sizes: Vec<_> = sizes.iter().map(|size| format!("{size}K")).collect();
        sizes.dedup();
        let accepted = format!("a ROM for {} has {}", target.name(), sizes.join(" or "));
        Err(SetupError(format!("{} has {} bytes, and {accepted}", self.name, self.bytes.len())))
    }
}

/// TR-DOS greets with its version. AMSDOS is a background ROM whose first command is `CPM ROM`, with bit 7 of the M set.
fn is_disc_rom(bytes: &[u8]) -> bool {
    let has = |text: &[u8]| memchr::memmem::find(bytes, text).is_some();
    bytes.len() == DISC_ROM_SIZE && (has(b"DOS Ver") || bytes[0] == 1 && has(b"CPM RO\xCD"))
}
