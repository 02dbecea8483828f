//! ROM images, which the user supplies.
//!
//! Invariant: a ROM of the wrong size is refused, and a part that was not supplied is never made up.

use std::path::{Path, PathBuf};

use super::SetupError;
use crate::source::Files;
use crate::target::Target;

#[derive(Clone, Debug)]
pub struct Rom {
    name: String,
    bytes: Vec<u8>,
}

impl Rom {
    /// Joins the files in the order given.
    pub fn read(paths: &[PathBuf], files: &dyn Files) -> Result<Self, SetupError> {
        let mut bytes = Vec::new();
        for path in paths {
            let failure = |error| SetupError(format!("cannot read the ROM {}: {error}", path.display()));
            bytes.extend(files.read(path).map_err(failure)?);
        }
        let names: Vec<_> = paths.iter().map(|path| path.display().to_string()).collect();
        Ok(Self { name: names.join(" + "), bytes })
    }

    /// The target's ROM, if a folder holds all the files that the target names, in any letter case.
    pub fn find(target: &Target, folder: &Path, files: &dyn Files) -> Result<Option<Self>, SetupError> {
        let present = files.list(folder);
        let path_of =
            |wanted: &String| Some(folder.join(present.iter().find(|name| name.eq_ignore_ascii_case(wanted))?));
        let paths: Option<Vec<_>> = target.rom.files.iter().map(path_of).collect();
        paths.filter(|paths| !paths.is_empty()).map(|paths| Self::read(&paths, files)).transpose()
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
