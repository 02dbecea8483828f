//! Source files, places in them, and messages about those places.
//!
//! Invariant: text is bytes. Strings in a source keep the encoding that the author saved them in.

mod diagnostic;
mod files;
mod id;

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

pub use diagnostic::{Diagnostic, Note, Severity};
pub use files::{Disk, Files, MemoryFiles, PathStyle, normalised};
pub use id::{DiagnosticId, WARNINGS, Warning, WarningId};

/// The lines of any other text file, with their numbers from 1. A line ends at LF, CR, or both.
pub(crate) fn numbered_lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    (1..).zip(text.lines().flat_map(|line| line.split('\r')))
}

/// Every file that messages and the line map can point into.
#[derive(Clone, Debug, Default)]
pub struct Sources {
    files: Vec<Arc<SourceFile>>,
}

impl Sources {
    /// Registers a file. `text` is empty where only the name is known, as in debug data.
    pub fn add(&mut self, path: impl Into<PathBuf>, text: Vec<u8>) -> FileId {
        self.add_shared(Arc::new(SourceFile::new(path.into(), text)))
    }

    /// For a text that is on no disk, and whose lines each begin with a name and a colon.
    pub(crate) fn add_disassembly(&mut self, path: impl Into<PathBuf>, text: Vec<u8>) -> FileId {
        self.add_shared(Arc::new(SourceFile { is_disassembly: true, ..SourceFile::new(path.into(), text) }))
    }

    pub fn add_shared(&mut self, file: Arc<SourceFile>) -> FileId {
        self.files.push(file);
        FileId(self.files.len() as u32 - 1)
    }

    #[inline]
    pub fn file(&self, id: FileId) -> &Arc<SourceFile> {
        &self.files[id.0 as usize]
    }

    pub fn iter(&self) -> impl Iterator<Item = (FileId, &SourceFile)> {
        (0..).map(FileId).zip(self.files.iter().map(|file| &**file))
    }

    /// The first word of a line.
    pub fn line_span(&self, origin: Origin) -> Option<Span> {
        let file = self.file(origin.file);
        let line = file.line(origin.line);
        let indent = line.len() - line.trim_ascii_start().len();
        let length = line[indent..].iter().take_while(|byte| !byte.is_ascii_whitespace()).count();
        let start = file.line_start(origin.line)? + indent as u32;
        Some(Span { file: origin.file, start, end: start + length as u32 })
    }

    /// The line on which `span` starts.
    pub fn origin(&self, span: Span) -> Origin {
        Origin { file: span.file, line: self.file(span.file).line_at(span.start) }
    }

    /// A line's text, without the name that [`describe`](Self::describe) gives it.
    pub(crate) fn text_at(&self, origin: Origin) -> &[u8] {
        let file = self.file(origin.file);
        let line = file.line(origin.line);
        memchr::memchr(b':', line).filter(|_| file.is_disassembly).map_or(line, |colon| &line[colon + 1..])
    }

    /// `file:line`, as editors and terminals recognise it. A line of a disassembly goes by its name.
    pub fn describe(&self, origin: Origin) -> String {
        let file = self.file(origin.file);
        match file.line(origin.line).split(|&byte| byte == b':').next().filter(|_| file.is_disassembly) {
            Some(name) => String::from_utf8_lossy(name).into(),
            None => format!("{}:{}", file.path.display(), origin.line),
        }
    }
}

#[derive(Debug)]
pub struct SourceFile {
    path: PathBuf,
    text: Arc<Vec<u8>>,
    has_byte_order_mark: bool,
    is_disassembly: bool,
    line_starts: OnceLock<Vec<u32>>,
}

impl SourceFile {
    fn new(path: PathBuf, text: impl Into<Arc<Vec<u8>>>) -> Self {
        let text = text.into();
        Self { path, text, has_byte_order_mark: false, is_disassembly: false, line_starts: OnceLock::new() }
    }

    /// Honours a byte-order mark. Without one the bytes stay as they are.
    pub fn decode(path: PathBuf, text: impl Into<Arc<Vec<u8>>>) -> Result<Self, &'static str> {
        let mut text = text.into();
        let mark = encoding_rs::Encoding::for_bom(&text);
        match mark {
            Some((encoding, length)) if encoding == encoding_rs::UTF_8 => text = text[length..].to_vec().into(),
            Some((encoding, _)) => text = encoding.decode(&text).0.into_owned().into_bytes().into(),
            None => {}
        }
        // Old editors pad the end of a file with zeros, but no text has one near its start.
        if text.trim_ascii_end().iter().take(16).rev().skip_while(|&&byte| byte == 0).any(|&byte| byte == 0) {
            return Err(
                "it holds zero bytes, so it is binary, UTF-32, or UTF-16 without a byte-order mark; save it as UTF-8",
            );
        }
        Ok(Self { has_byte_order_mark: mark.is_some(), ..Self::new(path, text) })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// If it had one, its text is UTF-8.
    pub fn has_byte_order_mark(&self) -> bool {
        self.has_byte_order_mark
    }

    pub fn text(&self) -> &[u8] {
        &self.text
    }

    /// The line, counted from 1, that holds the byte at `offset`.
    pub fn line_at(&self, offset: u32) -> u32 {
        self.line_starts().partition_point(|&start| start <= offset) as u32
    }

    /// As [`line_at`](Self::line_at), and quicker if that is `line` or one of the next few.
    #[inline]
    pub(crate) fn line_near(&self, line: u32, offset: u32) -> u32 {
        match self.line_starts()[line as usize - 1..].first_chunk::<4>() {
            Some(&[first, second, third, end]) if (first..end).contains(&offset) => {
                line + u32::from(second <= offset) + u32::from(third <= offset)
            }
            _ => self.line_at(offset),
        }
    }

    /// The offset of the first byte of a line counted from 1.
    #[inline]
    pub fn line_start(&self, line: u32) -> Option<u32> {
        self.line_starts().get((line as usize).checked_sub(1)?).copied()
    }

    /// A line counted from 1, without its ending; empty if the file has no such line.
    pub fn line(&self, line: u32) -> &[u8] {
        let rest = self.line_start(line).map_or(&[][..], |start| &self.text[start as usize..]);
        &rest[..memchr::memchr2(b'\n', b'\r', rest).unwrap_or(rest.len())]
    }

    #[inline]
    fn line_starts(&self) -> &[u32] {
        self.line_starts.get_or_init(|| {
            let mut starts = Vec::with_capacity(memchr::memchr_iter(b'\n', &self.text).count() + 1);
            starts.push(0);
            let ends = memchr::memchr2_iter(b'\n', b'\r', &self.text);
            let ends = ends.filter(|&at| !self.text[at..].starts_with(b"\r\n"));
            starts.extend(ends.map(|at| at as u32 + 1));
            starts
        })
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FileId(pub u32);

/// A range of bytes in one file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Span {
    pub file: FileId,
    pub start: u32,
    pub end: u32,
}

/// A line of a file, counted from 1.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Origin {
    pub file: FileId,
    pub line: u32,
}
