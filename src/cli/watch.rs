//! `--watch`: runs a command again whenever a file that it read, or looked for, changes.
//!
//! Invariant: a file is noted before it is read, so an edit made during a run is never missed.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::{Duration, SystemTime};

use super::Failure;
use super::output::disk::{self, RecordedDisk};
use crate::cache::Key;
use crate::source::{Files, normalised};

const POLL: Duration = Duration::from_millis(100);

/// The file system. While a command is watched, it notes the version of each file that is asked for.
#[derive(Debug, Default)]
pub struct WatchedDisk(Mutex<Option<BTreeMap<PathBuf, Version>>>);

/// Each part is `None` if there was no such file.
#[derive(Debug)]
struct Version {
    stamp: Option<(SystemTime, u64)>,
    contents: Option<Key>,
}

impl WatchedDisk {
    /// Runs a command once, or if it is to be watched, until the user interrupts.
    pub fn run(&self, is_watched: bool, command: impl Fn() -> Result<(), Failure>) -> Result<(), Failure> {
        loop {
            *disk::record() = disk::Record::default();
            *self.versions() = is_watched.then(BTreeMap::new);
            match command() {
                Err(usage @ Failure::Usage(_)) => return Err(usage),
                outcome if !is_watched => return outcome,
                outcome => drop(outcome.map_err(Failure::report)),
            }
            eprintln!("watching for changes; Ctrl-C stops");
            eprintln!("\n{} has changed", self.wait_for_change().display());
        }
    }

    /// Watches the files that are asked for from now on, and no others.
    pub fn begin(&self) {
        *self.versions() = Some(BTreeMap::new());
    }

    pub fn wait_for_change(&self) -> PathBuf {
        std::iter::repeat(POLL).map(std::thread::sleep).find_map(|()| self.first_change()).unwrap_or_default()
    }

    /// For files that the command itself has written.
    pub fn forget<'p>(&self, paths: impl Iterator<Item = &'p Path>) {
        if let Some(versions) = &mut *self.versions() {
            for path in paths {
                versions.remove(&normalised(path));
            }
        }
    }

    fn first_change(&self) -> Option<PathBuf> {
        self.versions().as_mut()?.iter_mut().find_map(|(path, version)| {
            let stamp = stamp(path);
            // A tool that the build runs may write the same bytes again.
            let is_touched = std::mem::replace(&mut version.stamp, stamp) != stamp;
            (is_touched && digest(&RecordedDisk.read(path)) != version.contents).then(|| path.clone())
        })
    }

    fn versions(&self) -> std::sync::MutexGuard<'_, Option<BTreeMap<PathBuf, Version>>> {
        self.0.lock().expect("no holder panics")
    }
}

impl Files for WatchedDisk {
    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        let Some(versions) = &mut *self.versions() else { return RecordedDisk.read(path) };
        let stamp = stamp(path);
        let bytes = RecordedDisk.read(path);
        versions.insert(normalised(path), Version { stamp, contents: digest(&bytes) });
        bytes
    }

    fn list(&self, folder: &Path) -> Vec<OsString> {
        RecordedDisk.list(folder)
    }
}

fn stamp(path: &Path) -> Option<(SystemTime, u64)> {
    path.metadata().ok().and_then(|metadata| Some((metadata.modified().ok()?, metadata.len())))
}

fn digest(bytes: &io::Result<Vec<u8>>) -> Option<Key> {
    bytes.as_ref().ok().map(|bytes| Key::of(&[bytes]))
}
