//! The file system as a command reads it, and the record of what it has read.
//!
//! Invariant: a command reads its inputs only through this module, so that `output` can refuse to replace them.
//! The record is global because a process runs one command, and no writer may be able to leave it out.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard};

use crate::source::{Disk, Files};

/// It holds names and not inodes, because the inode of a replaced file may be given to another.
#[derive(Default)]
pub struct Record {
    /// Every file that was read.
    pub inputs: BTreeSet<PathBuf>,
    /// The sources on the command line.
    pub main_sources: BTreeSet<PathBuf>,
    /// What the source's directives have put on the disc so far.
    pub saved: BTreeSet<PathBuf>,
}

/// The name by which a file is found that is redirected to the standard input.
pub const STANDARD_INPUT: &str = "/dev/stdin";

pub fn record() -> MutexGuard<'static, Record> {
    static RECORD: Mutex<Record> =
        Mutex::new(Record { inputs: BTreeSet::new(), main_sources: BTreeSet::new(), saved: BTreeSet::new() });
    RECORD.lock().expect("no holder panics")
}

pub struct RecordedDisk;

impl Files for RecordedDisk {
    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        let bytes = Disk.read(path)?;
        record().inputs.insert(path.into());
        Ok(bytes)
    }

    fn list(&self, folder: &Path) -> Vec<OsString> {
        Disk.list(folder)
    }
}

pub fn read_standard_input() -> io::Result<Vec<u8>> {
    record().inputs.insert(STANDARD_INPUT.into());
    Disk::read_stream(io::stdin(), 0)
}

/// What a file holds that is about to be replaced. It does not become an input. `None` if there is no such file.
pub fn old_contents(path: &Path) -> io::Result<Option<Vec<u8>>> {
    path.is_file().then(|| Disk.read(path)).transpose()
}
