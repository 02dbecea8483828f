//! Finds ROMs on this computer by their checksums.
//!
//! Invariant: a run takes ROMs only from takt80's own folder, so that installing another program changes no result.

mod known;
mod places;

use std::collections::HashMap;
use std::io::Read;
use std::path::{Path, PathBuf};

pub use known::{KNOWN, Known};
pub use places::{other_folders, own_folder};

use super::{Error, read_file};
use crate::source::Files;

const PAGE: usize = 0x4000;
/// The Ondra's chips.
const CHIP: usize = 0x800;
const LARGEST_FILE: u64 = 128 << 10;

/// So that a search of the wrong folder ends soon.
const MOST_FILES: usize = 100_000;
const DEEPEST: usize = 4;

/// How the names of MAME's sets for our machines begin. Its folder may have thousands of others.
const MAME_SETS: &[&str] = &["spec", "pent", "beta", "cpc", "ondra"];

/// The known parts of ROMs that some folders hold.
#[derive(Default)]
pub struct Collection {
    parts: HashMap<u32, (Vec<u8>, PathBuf)>,
    files_seen: usize,
}

/// One of the files that a target names.
pub struct Found<'c> {
    pub name: &'static str,
    pub bytes: Vec<u8>,
    /// Where its first part lies.
    pub path: &'c Path,
}

impl Collection {
    /// Looks into a file, or a folder and those in it, and into ZIP files. What was found earlier comes first.
    pub fn search(&mut self, path: &Path) {
        self.search_to_depth(path, DEEPEST);
    }

    fn search_to_depth(&mut self, path: &Path, depth: usize) {
        self.files_seen += 1;
        let Some(metadata) = path.metadata().ok().filter(|_| self.files_seen <= MOST_FILES) else { return };
        let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        if metadata.is_dir() && depth > 0 && name != ".git" {
            let entries = entries(path);
            let is_crowded = entries.len() > 200;
            let is_other_set = |entry: &PathBuf| {
                let name = entry.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
                is_crowded && name.ends_with(".zip") && !MAME_SETS.iter().any(|set| name.starts_with(set))
            };
            for entry in entries.iter().filter(|entry| !is_other_set(entry)) {
                self.search_to_depth(entry, depth - 1);
            }
        } else if metadata.is_file() && name.ends_with(".zip") {
            self.search_zip(path);
        } else if metadata.is_file() && may_be_rom(metadata.len()) {
            self.add(&std::fs::read(path).unwrap_or_default(), path);
        }
    }

    fn search_zip(&mut self, path: &Path) -> Option<()> {
        let mut archive = zip::ZipArchive::new(std::fs::File::open(path).ok()?).ok()?;
        for index in 0..archive.len().min(1000) {
            let mut bytes = Vec::new();
            let member = archive.by_index(index).ok().filter(|member| may_be_rom(member.size()));
            if member.is_some_and(|member| member.take(LARGEST_FILE).read_to_end(&mut bytes).is_ok()) {
                self.add(&bytes, path);
            }
        }
        Some(())
    }

    fn add(&mut self, bytes: &[u8], path: &Path) {
        const CRC: crc::Crc<u32> = crc::Crc::<u32>::new(&crc::CRC_32_ISO_HDLC);
        // A dump of the Ondra's 16K has each chip four times.
        let chips = bytes.chunks(CHIP).filter(|_| bytes.len() <= PAGE);
        for part in bytes.chunks(PAGE).chain(chips) {
            let sum = CRC.checksum(part);
            if known::is_known(sum) {
                self.parts.entry(sum).or_insert_with(|| (part.into(), path.into()));
            }
        }
    }

    /// All its files, if one version is whole.
    pub fn files(&self, known: &Known) -> Option<Vec<Found<'_>>> {
        let version = known.versions.iter().find(|version| version.iter().all(|sum| self.parts.contains_key(sum)))?;
        let files = known.files.iter().zip(version.chunks(version.len() / known.files.len()));
        let found = files.map(|(name, sums)| Found {
            name,
            bytes: sums.iter().flat_map(|sum| self.parts[sum].0.clone()).collect(),
            path: &self.parts[&sums[0]].1,
        });
        Some(found.collect())
    }
}

fn may_be_rom(size: u64) -> bool {
    size <= LARGEST_FILE && size.is_multiple_of(CHIP as u64)
}

/// In the order of their names.
fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut entries: Vec<_> =
        std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    entries.sort();
    entries
}

/// The paths of the files of these names in a folder, in any letter case, if it has them all.
pub fn named_in(folder: &Path, names: &[impl AsRef<str>]) -> Option<Vec<PathBuf>> {
    let present = entries(folder);
    let is_named = |path: &&PathBuf, name: &str| path.file_name().is_some_and(|own| own.eq_ignore_ascii_case(name));
    names.iter().map(|name| present.iter().find(|path| is_named(path, name.as_ref())).cloned()).collect()
}

/// The contents of some files of takt80's own folder: by their names, or else by their checksums under any names.
pub(super) fn installed(names: &[String], files: &dyn Files) -> Result<Option<Vec<Vec<u8>>>, Error> {
    if let Some(other) = places::named_folder().filter(|folder| !folder.is_dir()) {
        return Err(Error::input(format!("TAKT80_ROMS names {}, which is not a folder", other.display())));
    }
    let Some(folder) = own_folder().filter(|folder| folder.is_dir() && !names.is_empty()) else { return Ok(None) };
    if let Some(paths) = named_in(&folder, names) {
        return paths.iter().map(|path| read_file(path, files)).collect::<Result<_, _>>().map(Some);
    }
    let Some(known) = KNOWN.iter().find(|known| known.files == names) else { return Ok(None) };
    let mut collection = Collection::default();
    collection.search(&folder);
    let Some(found) = collection.files(known) else { return Ok(None) };
    // So that they count as inputs, which no output may replace.
    for file in &found {
        read_file(file.path, files)?;
    }
    Ok(Some(found.into_iter().map(|file| file.bytes).collect()))
}
