//! The files as the editor has them, and which main source each belongs to.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use encoding_rs::{Encoding, UTF_8};

use super::encoding;
use crate::source::{Disk, Files, SourceFile, normalised};

const SOURCE_EXTENSIONS: [&str; 8] = ["asm", "a80", "z80", "z80n", "s", "inc", "i", "sjasm"];
/// The search for main sources stops after this many names, as an editor may be opened on a whole home folder.
const NAMES_SEARCHED: usize = 20_000;

/// Paths are absolute and [`normalised`].
#[derive(Clone, Default)]
pub struct Workspace {
    pub root: PathBuf,
    /// Their text stands in for what is on the disc.
    documents: BTreeMap<PathBuf, Arc<Document>>,
}

struct Document {
    text: Arc<str>,
    /// What saving the text would write.
    bytes: Vec<u8>,
    encoding: &'static Encoding,
    /// `None` for a binary file.
    source: Option<SourceFile>,
}

impl Workspace {
    pub fn new(root: PathBuf) -> Self {
        Self { root, documents: BTreeMap::new() }
    }

    pub fn set_text(&mut self, path: PathBuf, text: Arc<str>) {
        let (bytes, encoding) = encoding::as_saved(&text, &Disk.read(&path).unwrap_or_default());
        let source = SourceFile::decode(path.clone(), bytes.clone()).ok();
        self.documents.insert(path, Arc::new(Document { text, bytes, encoding, source }));
    }

    /// For a trial build, of text that the editor does not have.
    pub(super) fn set_bytes(&mut self, path: &Path, bytes: Vec<u8>) {
        let document = Document { text: "".into(), bytes, encoding: UTF_8, source: None };
        self.documents.insert(normalised(path), Arc::new(document));
    }

    pub fn reread_encodings(&mut self) {
        for (path, document) in self.documents.clone() {
            self.set_text(path, document.text.clone());
        }
    }

    pub fn close(&mut self, path: &Path) {
        self.documents.remove(path);
    }

    pub fn open_paths(&self) -> impl Iterator<Item = &Path> {
        self.documents.keys().map(PathBuf::as_path)
    }

    pub fn open_source(&self, path: &Path) -> Option<&SourceFile> {
        self.documents.get(&normalised(path))?.source.as_ref()
    }

    /// That of the first open file that has one.
    pub fn code_page(&self) -> &'static Encoding {
        self.documents.values().map(|document| document.encoding).find(|&found| found != UTF_8).unwrap_or(UTF_8)
    }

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
        self.documents.get(&normalised(&path)).map_or_else(|| Disk.read(&path), |open| Ok(open.bytes.clone()))
    }

    fn list(&self, folder: &Path) -> Vec<OsString> {
        Disk.list(&self.root.join(folder))
    }
}
