//! What an editor asks about a source: names, costs and completions.
//!
//! Invariant: answers are spans and text, read from one assembly. Nothing here knows the editor's protocol.

mod completion;
mod costs;
mod names;
mod workspace;

use std::path::Path;

pub use workspace::Workspace;

use crate::assemble::{Assembly, NEEDS_SHELL};
use crate::source::{FileId, Span, normalised};
use crate::target::Target;

/// A project as it was last assembled, with [`Record::for_editor`](crate::assemble::Record::for_editor).
pub struct Analysis {
    pub assembly: Assembly,
    pub target: Target,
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

    /// As plain lines: what the name under the cursor stands for, or else what its statement emits.
    pub fn describe(&self, cursor: Cursor) -> Option<String> {
        self.describe_name(cursor).or_else(|| self.describe_statement(cursor))
    }

    pub fn text(&self, span: Span) -> std::borrow::Cow<'_, str> {
        String::from_utf8_lossy(
            &self.assembly.program.sources.file(span.file).text()[span.start as usize..span.end as usize],
        )
    }
}
