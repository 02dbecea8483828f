//! Between byte offsets in files and the protocol's lines and UTF-16 columns.

use std::path::{Path, PathBuf};

use lsp_types::{Location, Position, Range, Url};

use crate::source::{SourceFile, Sources, Span, normalised};

pub fn path_of(uri: &serde_json::Value) -> Option<PathBuf> {
    Url::parse(uri.as_str()?).ok()?.to_file_path().ok().map(|path| normalised(&path))
}

/// `None` for a file that is built into takt80.
pub fn uri_of(path: &Path) -> Option<Url> {
    Url::from_file_path(normalised(path)).ok()
}

pub fn location(span: Span, sources: &Sources) -> Option<Location> {
    Some(Location { uri: uri_of(sources.file(span.file).path())?, range: range(span, sources) })
}

pub fn range(span: Span, sources: &Sources) -> Range {
    let file = sources.file(span.file);
    Range { start: position(file, span.start), end: position(file, span.end) }
}

/// In a line that is not UTF-8, each byte is a letter.
pub fn position(file: &SourceFile, offset: u32) -> Position {
    let line = file.line_at(offset);
    let before = &file.text()[file.line_start(line).unwrap_or(0) as usize..offset as usize];
    let is_unicode = str::from_utf8(file.line(line)).is_ok();
    let units = if is_unicode { String::from_utf8_lossy(before).encode_utf16().count() } else { before.len() };
    Position { line: line - 1, character: units as u32 }
}

/// A position past the end of its line or file stands for that end.
pub fn offset(file: &SourceFile, position: Position) -> u32 {
    let start = file.line_start(position.line.saturating_add(1));
    start.map_or(file.text().len() as u32, |start| start + line_before(file, position).len() as u32)
}

/// The position's line, up to it.
pub fn line_before(file: &SourceFile, position: Position) -> &[u8] {
    let line = file.line(position.line.saturating_add(1));
    let Ok(text) = str::from_utf8(line) else { return &line[..line.len().min(position.character as usize)] };
    let mut units = 0;
    let before = text.chars().take_while(|letter| {
        units += letter.len_utf16() as u32;
        units <= position.character
    });
    &line[..before.map(char::len_utf8).sum::<usize>()]
}
