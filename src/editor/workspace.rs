//! The files as the editor has them, and which main source each belongs to.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::source::{Disk, Files, normalised};

const SOURCE_EXTENSIONS: [&str; 8] = ["asm", "a80", "z80", "z80n", "s", "inc", "i", "sjasm"];
/// The search for main sources stops after this many names, as an editor may be opened on a whole home folder.
const NAMES_SEARCHED: usize = 20_000;

/// Paths are absolute and [`normalised`].
#[derive(Clone, Default)]
pub struct Workspace {
    pub root: PathBuf,
    /// Their text stands in for what is on the disc.
    pub documents: BTreeMap<PathBuf, Arc<str>>,
}

impl Workspace {
    /// The sources that nothing includes and that seem to include `file`, by name alone; the likeliest first.
    pub fn main_sources_of(&self, file: &Path) -> Vec<PathBuf> {
        let folder = if file.starts_with(&self.root) { &self.root } else { file.parent().unwrap_or(file) };
        let sources = self.include_lines(folder);
        let mut reached = vec![file];
        let mut mains = Vec::new();
        let mut next = 0;
        while let Some(&included) = reached.get(next) {
            next += 1;
            let name = included.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
            let names_it =
                |lines: &str| lines.split(|letter: char| " \t\r\n\"'<>/\\;".contains(letter)).any(|word| word == name);
            let includers: Vec<_> =
                sources.iter().filter(|(path, lines)| *path != included && names_it(lines)).collect();
            mains.extend(includers.is_empty().then(|| included.to_owned()));
            for (includer, _) in includers {
                if !reached.contains(&&**includer) {
                    reached.push(includer);
                }
            }
        }
        mains.sort_by_key(|path| {
            (path.file_stem().is_none_or(|stem| !stem.eq_ignore_ascii_case("main")), path.components().count())
        });
        mains
    }

    /// Each source below a folder, with its lines that hold the word INCLUDE, in lower case.
    fn include_lines(&self, folder: &Path) -> Vec<(PathBuf, String)> {
        let mut paths = vec![folder.to_owned()];
        let mut sources = Vec::new();
        let mut next = 0;
        while let Some(path) = paths.get(next).filter(|_| next < NAMES_SEARCHED).cloned() {
            next += 1;
            if SOURCE_EXTENSIONS.contains(&&*crate::format::extension(&path)) {
                let text = String::from_utf8_lossy(&self.read(&path).unwrap_or_default()).to_lowercase();
                let lines = text.split_inclusive(['\n', '\r']).filter(|line| line.contains("include"));
                sources.push((path, lines.collect()));
            } else {
                let mut names = self.list(&path);
                names.retain(|name| !name.as_encoded_bytes().starts_with(b"."));
                names.sort();
                paths.extend(names.iter().map(|name| path.join(name)));
            }
        }
        sources
    }
}

impl Files for Workspace {
    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        let path = self.root.join(path);
        self.documents.get(&normalised(&path)).map_or_else(|| Disk.read(&path), |text| Ok(text.as_bytes().to_vec()))
    }

    fn list(&self, folder: &Path) -> Vec<OsString> {
        Disk.list(&self.root.join(folder))
    }
}
