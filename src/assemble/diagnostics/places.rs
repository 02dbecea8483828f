//! Where a message points: the line as written, and the macro calls and repeats that led there.

use crate::assemble::Assembler;
use crate::assemble::engine::interpreter::{Current, FrameKind};
use crate::source::{Diagnostic, Note, Span};
use crate::syntax::Extent;

/// The innermost steps of an expansion that are shown, beside the outermost.
const EXPANSION_SHOWN: usize = 5;

impl<'a> Assembler<'a> {
    pub fn placed(&self, extent: Extent, mut diagnostic: Diagnostic) -> Diagnostic {
        let current = self.pass.stack.current();
        if diagnostic.span.is_none() && self.pass.stack.depth() > 0 {
            diagnostic.span = Some(self.span_of(extent));
            if offset_in_source(current).is_none() && !current.node.text.is_empty() {
                let text = String::from_utf8_lossy(current.node.text);
                let text = text.strip_prefix("defl ").unwrap_or(&text).trim();
                diagnostic
                    .related
                    .insert(0, Note { span: self.statement_span(), text: format!("this expands to `{text:.200}`") });
            }
        }
        let steps = self.pass.stack.frames().filter_map(|frame| {
            let text = match frame.kind {
                FrameKind::Macro(name) => format!("in this call of `{}`", self.parser.names.display(name)),
                FrameKind::Repeat(repeat) => format!("in round {} of this repeat", repeat.round() + 1),
                FrameKind::File | FrameKind::Lua => return None,
            };
            Some(Note { span: span_of_statement(frame.caller), text })
        });
        diagnostic.expansion = steps.filter(|note| diagnostic.span != Some(note.span)).collect();
        diagnostic.expansion.dedup_by_key(|note| note.span);
        let steps = diagnostic.expansion.len();
        diagnostic.expansion.drain(EXPANSION_SHOWN.min(steps)..steps.saturating_sub(1).max(EXPANSION_SHOWN.min(steps)));
        diagnostic
    }

    /// Where part of the running statement is in its file: all of the statement, if substitution has changed it.
    #[inline]
    pub fn span_of(&self, extent: Extent) -> Span {
        let current = self.pass.stack.current();
        match offset_in_source(current) {
            Some(offset) => Span { file: current.block.file, start: offset + extent.start, end: offset + extent.end },
            None => self.statement_span(),
        }
    }

    #[inline]
    pub fn statement_span(&self) -> Span {
        self.lua_span().unwrap_or_else(|| span_of_statement(self.pass.stack.current()))
    }

    /// The statement that a file contributed: the outermost macro call, or else the running statement.
    pub fn site(&self) -> Span {
        let in_file = self.pass.stack.frames().take_while(|frame| !matches!(frame.kind, FrameKind::File));
        let calls = in_file.filter(|frame| matches!(frame.kind, FrameKind::Macro(_) | FrameKind::Lua));
        span_of_statement(calls.last().map_or(self.pass.stack.current(), |frame| frame.caller))
    }

    /// Whether the comment at the end of the running statement's line holds this text.
    pub fn comment_has(&self, text: &str) -> bool {
        let Current { block, statement, .. } = self.pass.stack.current();
        let rest = block.statements.element_offset(statement).map_or(&[][..], |index| &block.statements[index..]);
        let line_end = |from: u32| {
            memchr::memchr2(b'\n', b'\r', &block.text[from as usize..]).map_or(u32::MAX, |length| from + length as u32)
        };
        let end = line_end(statement.end);
        let comment = rest.iter().take_while(|other| other.start <= end).find_map(|other| other.comment(block.text));
        comment.is_some_and(|(_, comment)| memchr::memmem::find(comment, text.as_bytes()).is_some())
    }
}

#[inline]
fn offset_in_source(current: Current) -> Option<u32> {
    let written = current.statement.code(current.block.text);
    let is_as_written = written.ends_with(current.node.text) && current.block.origin.is_none();
    is_as_written.then(|| current.statement.end - current.node.text.len() as u32)
}

#[inline]
pub fn span_of_statement(current: Current) -> Span {
    let Current { block, statement, .. } = current;
    block.origin.unwrap_or(Span { file: block.file, start: statement.start, end: statement.end })
}
