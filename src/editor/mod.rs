//! What an editor asks about a source: names, costs and completions.
//!
//! Invariant: answers are spans and text, read from one assembly. Nothing here knows the editor's protocol.

mod completion;
mod contracts;
mod costs;
mod encoding;
mod line_map;
mod names;
mod rename;
mod workspace;

use std::path::Path;

pub use contracts::contract_help;
pub use line_map::LineMap;
pub use workspace::Workspace;

use crate::assemble::{Assembly, NEEDS_SHELL};
use crate::source::{FileId, Span, normalised};
use crate::target::Target;

/// A project as it was last assembled, with [`Record::for_editor`](crate::assemble::Record::for_editor).
pub struct Analysis {
    pub assembly: Assembly,
    pub target: Target,
    /// Of the comments that are not UTF-8.
    pub code_page: &'static encoding_rs::Encoding,
}

/// A place between two bytes of a file.
#[derive(Clone, Copy, Debug)]
pub struct Cursor {
    pub file: FileId,
    pub offset: u32,
}

impl Cursor {
    fn touches(self, span: Span) -> bool {
        span.file == self.file && (span.start..=span.end).contains(&self.offset)
    }
}

impl Analysis {
    pub fn file(&self, path: &Path) -> Option<FileId> {
        self.assembly.program.sources.iter().find(|(_, file)| normalised(file.path()) == path).map(|found| found.0)
    }

    /// Whether it assembled, but for the programs that it would start.
    pub fn is_whole(&self) -> bool {
        self.assembly.diagnostics.iter().all(|diagnostic| !diagnostic.is_error() || diagnostic.id == Some(NEEDS_SHELL))
    }

    pub fn text(&self, span: Span) -> std::borrow::Cow<'_, str> {
        String::from_utf8_lossy(
            &self.assembly.program.sources.file(span.file).text()[span.start as usize..span.end as usize],
        )
    }
}
