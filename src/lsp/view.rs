//! An analysis, seen from the editor's text, which may be newer.

use std::collections::BTreeMap;

use lsp_types::{Location, Position, Range};

use super::positions;
use crate::editor::{Analysis, Cursor, LineMap, Workspace};
use crate::source::{FileId, SourceFile, Span};

pub struct View<'a> {
    pub analysis: &'a Analysis,
    /// The files that have changed since the analysis.
    edited: BTreeMap<FileId, LineMap<'a>>,
}

impl<'a> View<'a> {
    pub fn new(analysis: &'a Analysis, workspace: &'a Workspace) -> Self {
        let edited = analysis.assembly.program.sources.iter().filter_map(|(id, old)| {
            let new = workspace.open_source(old.path()).filter(|new| new.text() != old.text())?;
            Some((id, LineMap::new(old, new)))
        });
        Self { analysis, edited: edited.collect() }
    }

    /// As the editor has it now.
    pub fn source(&self, file: FileId) -> &'a SourceFile {
        match self.edited.get(&file) {
            Some(lines) => lines.new,
            None => self.analysis.assembly.program.sources.file(file),
        }
    }

    /// Where a line of the analysis is now, counted from 1. `None` if it has been changed.
    pub fn line(&self, file: FileId, line: u32) -> Option<u32> {
        self.edited.get(&file).map_or(Some(line), |lines| lines.follow(line))
    }

    /// `None` on a line that is newer than the analysis.
    pub fn cursor(&self, file: FileId, position: Position) -> Option<Cursor> {
        let line = position.line.saturating_add(1);
        let line = self.edited.get(&file).map_or(Some(line), |lines| lines.reversed().follow(line))?;
        Some(self.cursor_on(file, line, position.character))
    }

    /// On a newer line, the place where the changes begin.
    pub fn cursor_near(&self, file: FileId, position: Position) -> Cursor {
        self.cursor(file, position).unwrap_or_else(|| self.cursor_on(file, self.edited[&file].first_change(), u32::MAX))
    }

    fn cursor_on(&self, file: FileId, line: u32, character: u32) -> Cursor {
        let source = self.analysis.assembly.program.sources.file(file);
        Cursor { file, offset: positions::offset(source, Position::new(line - 1, character)) }
    }

    /// `None` if its line has been changed.
    pub fn range(&self, span: Span) -> Option<Range> {
        let Range { start, end } = positions::range(span, &self.analysis.assembly.program.sources);
        let moved =
            |position: Position| Some(Position { line: self.line(span.file, position.line + 1)? - 1, ..position });
        Some(Range { start: moved(start)?, end: moved(end)? })
    }

    pub fn location(&self, span: Span) -> Option<Location> {
        Some(Location { uri: positions::uri_of(self.source(span.file).path())?, range: self.range(span)? })
    }
}
