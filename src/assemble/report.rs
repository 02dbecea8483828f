//! Turns faults into diagnostics that show the line as written and the expansion that led there.
//!
//! Invariant: only the last pass's messages are kept, and each is kept once however often its statement runs.

use foldhash::HashSet;

use super::interpreter::{Current, FrameKind};
use super::symbols::Taint;
use super::warnings::Switches;
use super::{Assembler, Options, Stop, limits};
use crate::source::{Diagnostic, Note, Severity, Span};
use crate::syntax::{Extent, Node, Notice, NoticeKind, SyntaxError, Width};

/// The innermost steps of an expansion that are shown, beside the outermost.
const EXPANSION_SHOWN: usize = 5;

#[derive(Default)]
pub struct Report {
    pub diagnostics: Vec<Diagnostic>,
    /// The positions of those about a label that is not defined, and its name as written.
    pub undefined: Vec<(usize, crate::syntax::Name)>,
    /// Those that only an early pass can raise.
    lasting: Vec<Diagnostic>,
    /// Place, whether it is an error, and wording, without the numbers that change from round to round.
    seen: HashSet<(Option<Span>, bool, String)>,
    errors: usize,
    warnings: usize,
    /// Lines that sjasmplus would accept and assemble differently.
    differences: Vec<Note>,
    lasting_differences: Vec<Note>,
    pub switches: Switches,
    /// On while an expression is looked at a second time.
    pub is_muted: bool,
    /// On in Lua blocks that the last pass will not run.
    pub keeps_early_messages: bool,
}

impl Report {
    pub fn begin_pass(&mut self, options: &Options) {
        let (lasting, lasting_differences) =
            (std::mem::take(&mut self.lasting), std::mem::take(&mut self.lasting_differences));
        *self = Self { lasting_differences, switches: Switches::new(&options.warnings), ..Self::default() };
        lasting.iter().for_each(|diagnostic| self.add(diagnostic.clone()));
        self.lasting = lasting;
    }

    pub fn error_count(&self) -> usize {
        self.errors
    }

    pub fn warning_count(&self) -> usize {
        self.warnings
    }

    pub fn note_lasting_difference(&mut self, span: Span, text: &str) {
        self.lasting_differences.push(Note { span, text: text.into() });
    }

    fn add(&mut self, diagnostic: Diagnostic) {
        let wording =
            diagnostic.message.replace(|letter: char| letter.is_ascii_hexdigit() && !letter.is_lowercase(), "");
        if !self.seen.insert((diagnostic.span, diagnostic.is_error(), wording)) {
            return;
        }
        let count = if diagnostic.is_error() { &mut self.errors } else { &mut self.warnings };
        *count += 1;
        if *count <= limits::MESSAGES {
            self.diagnostics.push(diagnostic);
        }
    }

    pub fn into_diagnostics(mut self) -> Vec<Diagnostic> {
        if self.errors > limits::MESSAGES {
            self.diagnostics
                .push(Diagnostic::error(format!("{} more errors are not listed", self.errors - limits::MESSAGES)));
        }
        self.diagnostics
    }
}

impl<'a> Assembler<'a> {
    pub(super) fn error(&mut self, message: impl Into<String>) -> Stop {
        self.report(Diagnostic::error(message))
    }

    pub(super) fn error_at(&mut self, extent: Extent, message: impl Into<String>) -> Stop {
        self.report_at(extent, Diagnostic::error(message))
    }

    pub(super) fn error_in_operands(&mut self, message: impl Into<String>) -> Stop {
        self.error_at(self.stack.current.node.operands_extent(), message)
    }

    /// `id` is from [`WARNINGS`](super::WARNINGS).
    pub(super) fn warn(&mut self, id: &'static str, message: impl Into<String>) {
        self.warn_at(Extent::new(0, self.stack.current.node.text.len()), id, message);
    }

    pub(super) fn warn_at(&mut self, extent: Extent, id: &'static str, message: impl Into<String>) {
        if self.is_reporting() && self.report.switches.is_on(id) && !self.comment_has(&format!("{id}-ok")) {
            self.report_at(extent, Diagnostic { id: Some(id), ..Diagnostic::warning(message) });
        }
    }

    /// For a line that the dialects assemble differently.
    pub(super) fn trap(&mut self, extent: Extent, message: &str) {
        if !self.is_reporting() {
            return;
        }
        let span = self.span_of(extent);
        if self.is_sjasmplus() {
            self.warn_at(extent, "trap", message);
        } else if !self.options.dialect_is_chosen && self.report.seen.insert((Some(span), false, String::new())) {
            self.report.differences.push(Note { span, text: message.into() });
        }
    }

    /// Reports at the running statement, unless the diagnostic has a place of its own.
    pub(super) fn report(&mut self, diagnostic: Diagnostic) -> Stop {
        self.report_at(Extent::new(0, self.stack.current.node.text.len()), diagnostic)
    }

    #[cold]
    pub(super) fn report_at(&mut self, extent: Extent, diagnostic: Diagnostic) -> Stop {
        // A value worked out from an undefined label is likely to be out of range too, which is not worth saying.
        let is_consequence = self.evaluation.taint.has(Taint::UNGROUNDED) && self.report.errors > 0;
        if is_consequence { Stop::Statement } else { self.report_root_cause(extent, diagnostic) }
    }

    #[cold]
    pub(super) fn report_root_cause(&mut self, extent: Extent, diagnostic: Diagnostic) -> Stop {
        if self.is_reporting() {
            let diagnostic = self.placed(extent, diagnostic);
            self.report_as_it_is(diagnostic);
        }
        Stop::Statement
    }

    /// For a diagnostic that is not about the running statement.
    pub(super) fn report_as_it_is(&mut self, mut diagnostic: Diagnostic) {
        // sjasmplus lacks these two, so a source that turns warnings into errors does not expect them.
        if self.parser.syntax().warnings_are_errors && !matches!(diagnostic.id, Some("trap" | "ignored")) {
            diagnostic.severity = Severity::Error;
        }
        if self.report.keeps_early_messages && self.report.lasting.len() < limits::MESSAGES {
            self.report.lasting.push(diagnostic.clone());
        }
        self.report.add(diagnostic);
    }

    /// Reports an error that ends the build.
    #[cold]
    pub(super) fn abandon(&mut self, diagnostic: Diagnostic) -> Stop {
        let diagnostic = self.placed(Extent::new(0, self.stack.current.node.text.len()), diagnostic);
        self.report.add(diagnostic);
        Stop::Build
    }

    #[inline]
    pub(super) fn is_reporting(&self) -> bool {
        (!self.pass.is_tentative || self.report.keeps_early_messages) && !self.report.is_muted
    }

    fn placed(&self, extent: Extent, mut diagnostic: Diagnostic) -> Diagnostic {
        let current = self.stack.current;
        if diagnostic.span.is_none() && !self.stack.outer.is_empty() {
            diagnostic.span = Some(self.span_of(extent));
            if offset_in_source(current).is_none() && !current.node.text.is_empty() {
                let text = String::from_utf8_lossy(current.node.text);
                let text = text.strip_prefix("defl ").unwrap_or(&text).trim();
                diagnostic
                    .related
                    .insert(0, Note { span: self.statement_span(), text: format!("this expands to `{text:.200}`") });
            }
        }
        let steps = self.stack.frames().filter_map(|frame| {
            let text = match frame.kind {
                FrameKind::Macro(name) => format!("in this call of `{}`", self.parser.names.display(name)),
                FrameKind::Repeat(repeat) => format!("in round {} of this repeat", repeat.round + 1),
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
    pub(super) fn span_of(&self, extent: Extent) -> Span {
        let current = self.stack.current;
        match offset_in_source(current) {
            Some(offset) => Span { file: current.block.file, start: offset + extent.start, end: offset + extent.end },
            None => self.statement_span(),
        }
    }

    #[inline]
    pub(super) fn statement_span(&self) -> Span {
        self.lua_span().unwrap_or_else(|| span_of_statement(self.stack.current))
    }

    /// The statement that a file contributed: the outermost macro call, or else the running statement.
    pub(super) fn site(&self) -> Span {
        let in_file = self.stack.frames().take_while(|frame| !matches!(frame.kind, FrameKind::File));
        let calls = in_file.filter(|frame| matches!(frame.kind, FrameKind::Macro(_) | FrameKind::Lua));
        span_of_statement(calls.last().map_or(self.stack.current, |frame| frame.caller))
    }

    /// Whether the comment at the end of the running statement's line holds this text.
    pub(super) fn comment_has(&self, text: &str) -> bool {
        let Current { block, statement, .. } = self.stack.current;
        let rest = block.statements.element_offset(statement).map_or(&[][..], |index| &block.statements[index..]);
        let line_end = |from: u32| {
            memchr::memchr2(b'\n', b'\r', &block.text[from as usize..]).map_or(u32::MAX, |length| from + length as u32)
        };
        let end = line_end(statement.end);
        let comment = rest.iter().take_while(|other| other.start <= end).find_map(|other| other.comment(block.text));
        comment.is_some_and(|(_, comment)| memchr::memmem::find(comment, text.as_bytes()).is_some())
    }

    pub(super) fn notice(&mut self, notice: &Notice) {
        let &Notice { kind, extent, message } = notice;
        match kind {
            NoticeKind::Warning(id) => self.warn_at(extent, id, message),
            NoticeKind::Fake if self.is_reporting() => {
                let is_warned =
                    self.parser.syntax().fakes == crate::syntax::Fakes::Warned || self.report.switches.is_on("fake");
                if is_warned && !self.comment_has("fake") {
                    self.report_at(extent, Diagnostic { id: Some("fake"), ..Diagnostic::warning(message) });
                }
            }
            NoticeKind::Fake => {}
            NoticeKind::Trap => self.trap(extent, message),
            NoticeKind::TrapIfLabel(written) | NoticeKind::AmbiguousIfLabel(written) => {
                let name = self.resolve(written);
                match (self.exists(name), kind) {
                    (false, _) => {}
                    (true, NoticeKind::AmbiguousIfLabel(_)) if !self.is_sjasmplus() => {
                        let word = self.parser.names.display(written);
                        let error = Diagnostic::error(format!("`{word}` could be the operator or the label here"));
                        self.report_at(
                            extent,
                            error.with_help(format!(
                                "write `{word}(...)` for the operator, or `({word})` for the label"
                            )),
                        );
                    }
                    _ => self.trap(extent, message),
                }
            }
        }
    }

    #[cold]
    pub(super) fn report_invalid(&mut self, node: &Node<'a>) -> Stop {
        if !self.is_reporting() {
            return Stop::Statement;
        }
        let in_column_0 = node.label.is_some() || node.rest == 0 && self.stack.current.statement.in_column_0;
        let error = self.parser.error_in(node.text, in_column_0).expect("parsing is repeatable");
        self.report_syntax(*error)
    }

    #[cold]
    pub(super) fn report_syntax(&mut self, error: SyntaxError) -> Stop {
        self.report_root_cause(error.extent, Diagnostic { help: error.help, ..Diagnostic::error(error.message) })
    }

    /// For a value that does not fit its field.
    #[cold]
    pub(super) fn truncated(&mut self, value: i32, is_literal: bool, width: Width, extent: Extent) {
        let bits = 8 * width as u32;
        let kept = value as u32 & (u32::MAX >> (32 - bits));
        let message = format!("{value} (${value:X}) does not fit in {bits} bits");
        if is_literal && !self.is_sjasmplus() {
            let help =
                format!("the most is {}; write ${kept:X} if only the low part is meant", u32::MAX >> (32 - bits));
            self.report_at(extent, Diagnostic::error(message).with_help(help));
        } else {
            self.warn_at(extent, "truncated", format!("{message}, so ${kept:X} is stored"));
        }
    }

    /// While no dialect is chosen: one warning for all the lines on which the choice matters.
    pub(super) fn warn_of_differences(&mut self) {
        let mut notes = std::mem::take(&mut self.report.differences);
        notes.append(&mut self.report.lasting_differences);
        if notes.is_empty() || self.options.dialect_is_chosen || self.is_sjasmplus() {
            return;
        }
        let lines = if notes.len() == 1 { "one line".into() } else { format!("{} lines", notes.len()) };
        let places: Vec<_> =
            notes.iter().take(50).map(|note| self.sources.describe(self.sources.origin(note.span))).collect();
        let more = if places.len() < notes.len() { ", ..." } else { "" };
        notes.truncate(5);
        self.report.add(Diagnostic {
            span: Some(notes[0].span),
            related: notes,
            help: Some(
                "choose with `;@ dialect takt80` or `;@ dialect sjasmplus` at the top of the main file, or `--dialect`"
                    .into(),
            ),
            ..Diagnostic::warning(format!("sjasmplus would assemble {lines} differently: {}{more}", places.join(", ")))
        });
    }
}

#[inline]
fn offset_in_source(current: Current) -> Option<u32> {
    let written = current.statement.code(current.block.text);
    let is_as_written = written.ends_with(current.node.text) && current.block.origin.is_none();
    is_as_written.then(|| current.statement.end - current.node.text.len() as u32)
}

#[inline]
pub(super) fn span_of_statement(current: Current) -> Span {
    let Current { block, statement, .. } = current;
    block.origin.unwrap_or(Span { file: block.file, start: statement.start, end: statement.end })
}

/// The candidate that a misspelt word most likely stands for.
pub fn nearest<'c>(word: &str, candidates: impl Iterator<Item = &'c str>) -> Option<&'c str> {
    let (lower, allowed) = (word.to_lowercase(), word.len().div_ceil(4).min(3));
    let near = candidates
        .filter(|candidate| *candidate != word && candidate.len().abs_diff(word.len()) <= allowed && word.len() <= 100);
    let scored = near.map(|candidate| (strsim::osa_distance(&lower, &candidate.to_lowercase()), candidate));
    scored
        .filter(|&(distance, _)| distance <= allowed && distance < word.len())
        .min_by_key(|scored| scored.0)
        .map(|scored| scored.1)
}
