//! Collects errors and warnings.
//!
//! Invariant: only the last pass's messages are kept, and each is kept once however often its statement runs.

use std::hash::BuildHasher;

use foldhash::HashSet;
use foldhash::quality::FixedState;

use super::switches::Switches;
use crate::assemble::symbols::table::Taint;
use crate::assemble::{Assembler, Options, Stop, limits};
use crate::source::{Diagnostic, DiagnosticId, Note, Severity, Span, WarningId};
use crate::syntax::{
    Arithmetic, Extent, Name, Node, Notice, NoticeKind, REPEAT_NESTING_LIMIT, Reference, SyntaxError, Width,
};

#[derive(Default)]
pub struct Report {
    diagnostics: Vec<Diagnostic>,
    /// The position in `diagnostics` of each error about a label that is not defined, and its name as written.
    undefined: Vec<(usize, Name)>,
    early: EarlyMessages,
    /// The hash of each [`Identity`] so far. A runaway source can raise millions.
    seen: HashSet<u64>,
    errors: usize,
    warnings: usize,
    /// Lines that sjasmplus would accept and assemble differently.
    differences: Vec<Note>,
    /// The warning about those lines. It goes before all else, as only the first messages are shown in full.
    leading: Option<Diagnostic>,
    switches: Switches,
    is_muted: bool,
    /// On in Lua blocks that the last pass will not run.
    keeps_early_messages: bool,
}

/// The messages that only an early pass can raise, which every later pass must keep.
#[derive(Default)]
pub struct EarlyMessages {
    diagnostics: Vec<Diagnostic>,
    differences: Vec<Note>,
}

/// A fault whose message quotes a value, which may be different in each round of a repeat.
#[derive(Clone, Copy, Hash)]
pub enum ValueFault {
    OutOfRange,
    TooWide,
    JumpDistance,
    Selector,
    ArrayIndex,
}

/// A message is a duplicate if an earlier one had the same identity.
#[derive(Hash)]
enum Identity<'d> {
    /// The same words at the same place.
    Text { span: Option<Span>, is_error: bool, message: &'d str },
    /// The same fault in the same operand, reached through the same macro calls and repeats, whatever the value.
    Value { fault: ValueFault, span: Option<Span>, operand_start: u32, expansion: Vec<Span> },
    /// The same warning at the same place, whatever the value.
    Warning { id: WarningId, span: Span },
    /// A place where the dialects differ.
    Difference(Span),
}

impl Report {
    pub fn new(options: &Options, early: EarlyMessages) -> Self {
        let mut report = Self { switches: Switches::new(&options.warnings), ..Self::default() };
        for diagnostic in &early.diagnostics {
            report.add(diagnostic.clone());
        }
        Self { early, ..report }
    }

    pub fn take_early_messages(&mut self) -> EarlyMessages {
        std::mem::take(&mut self.early)
    }

    pub fn error_count(&self) -> usize {
        self.errors
    }

    pub fn warning_count(&self) -> usize {
        self.warnings
    }

    pub fn is_on(&self, id: WarningId) -> bool {
        self.switches.is_on(id)
    }

    /// Applies the text after `-W`, and tells whether it names a warning.
    pub fn apply_switch(&mut self, switch: &str) -> bool {
        self.switches.apply(switch)
    }

    /// While it is muted, nothing is reported.
    pub fn set_muted(&mut self, is_muted: bool) {
        self.is_muted = is_muted;
    }

    /// While this is on, messages outlast their pass. Returns whether it was on.
    #[cfg(feature = "lua")]
    pub fn keep_early_messages(&mut self, keeps: bool) -> bool {
        std::mem::replace(&mut self.keeps_early_messages, keeps)
    }

    pub fn note_lasting_difference(&mut self, span: Span, text: &str) {
        self.early.differences.push(Note { span, text: text.into() });
    }

    /// Gives each error about an undefined label its help.
    pub fn add_help_to_undefined(&mut self, help: impl Fn(Name) -> Option<String>) {
        for &(position, name) in &self.undefined {
            self.diagnostics[position].help = help(name);
        }
    }

    pub fn has_undefined(&self) -> bool {
        !self.undefined.is_empty()
    }

    fn is_first(&mut self, identity: Identity) -> bool {
        self.seen.insert(FixedState::default().hash_one(identity))
    }

    fn add(&mut self, diagnostic: Diagnostic) {
        let is_error = diagnostic.is_error();
        if !self.is_first(Identity::Text { span: diagnostic.span, is_error, message: &diagnostic.message }) {
            return;
        }
        let count = if is_error { &mut self.errors } else { &mut self.warnings };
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
        self.leading.into_iter().chain(self.diagnostics).collect()
    }
}

impl<'a> Assembler<'a> {
    pub fn error(&mut self, message: impl Into<String>) -> Stop {
        self.report(Diagnostic::error(message))
    }

    pub fn error_at(&mut self, extent: Extent, message: impl Into<String>) -> Stop {
        self.report_at(extent, Diagnostic::error(message))
    }

    pub fn error_in_operands(&mut self, message: impl Into<String>) -> Stop {
        self.error_at(self.pass.stack.current().node.operands_extent(), message)
    }

    pub fn warn(&mut self, id: WarningId, message: impl Into<String>) {
        self.warn_at(Extent::new(0, self.pass.stack.current().node.text.len()), id, message);
    }

    pub fn warn_at(&mut self, extent: Extent, id: WarningId, message: impl Into<String>) {
        if !self.is_reporting()
            || !self.pass.report.is_on(id)
            || self.is_consequence()
            || self.comment_has(&format!("{id}-ok"))
        {
            return;
        }
        let span = self.span_of(extent);
        // These quote no value, so a different text is a different fault.
        if matches!(id, WarningId::Trap | WarningId::Opt) || self.pass.report.is_first(Identity::Warning { id, span }) {
            self.report_root_cause(
                extent,
                Diagnostic { id: Some(DiagnosticId::Warning(id)), ..Diagnostic::warning(message) },
            );
        }
    }

    /// For a line that the dialects assemble differently.
    pub fn trap(&mut self, extent: Extent, message: &str) {
        if !self.is_reporting() {
            return;
        }
        let span = self.span_of(extent);
        if self.rules.warns_at_each_trap {
            self.warn_at(extent, WarningId::Trap, message);
        } else if !self.options.dialect_is_chosen && self.pass.report.is_first(Identity::Difference(span)) {
            self.pass.report.differences.push(Note { span, text: message.into() });
        }
    }

    /// Reports at the running statement, unless the diagnostic has a place of its own.
    pub fn report(&mut self, diagnostic: Diagnostic) -> Stop {
        self.report_at(Extent::new(0, self.pass.stack.current().node.text.len()), diagnostic)
    }

    #[cold]
    pub fn report_at(&mut self, extent: Extent, diagnostic: Diagnostic) -> Stop {
        if self.is_consequence() { Stop::Statement } else { self.report_root_cause(extent, diagnostic) }
    }

    /// Reports an error that quotes a value. Of the rounds of a repeat, only the first with this fault is reported.
    #[cold]
    pub fn report_value(&mut self, fault: ValueFault, extent: Extent, error: Diagnostic) -> Stop {
        if self.is_reporting() && !self.is_consequence() {
            let error = self.placed(extent, error);
            let expansion = error.expansion.iter().map(|step| step.span).collect();
            if self.pass.report.is_first(Identity::Value {
                fault,
                span: error.span,
                operand_start: extent.start,
                expansion,
            }) {
                self.add_diagnostic(error);
            }
        }
        Stop::Statement
    }

    /// A value worked out from an undefined label is likely to be out of range too, which is not worth saying.
    fn is_consequence(&self) -> bool {
        self.pass.evaluation.taint().has(Taint::UNRESOLVED) && self.pass.report.errors > 0
    }

    #[cold]
    pub fn report_undefined(&mut self, reference: Reference) {
        let error = Diagnostic::error(format!("`{}` is not defined", self.parser.names.display(reference.name)));
        let length = self.parser.names.text(reference.name).len() as u32;
        let position = self.pass.report.diagnostics.len();
        self.report_root_cause(Extent { start: reference.at, end: reference.at + length }, error);
        self.pass
            .report
            .undefined
            .extend((position < self.pass.report.diagnostics.len()).then_some((position, reference.name)));
    }

    #[cold]
    pub fn report_root_cause(&mut self, extent: Extent, diagnostic: Diagnostic) -> Stop {
        if self.is_reporting() {
            let diagnostic = self.placed(extent, diagnostic);
            self.add_diagnostic(diagnostic);
        }
        Stop::Statement
    }

    /// For a diagnostic that is not about the running statement.
    pub fn add_diagnostic(&mut self, mut diagnostic: Diagnostic) {
        // sjasmplus lacks these two, so a source that turns warnings into errors does not expect them.
        if self.parser.syntax().warnings_are_errors
            && !matches!(diagnostic.id, Some(DiagnosticId::Warning(WarningId::Trap | WarningId::Ignored)))
        {
            diagnostic.severity = Severity::Error;
        }
        if self.pass.report.keeps_early_messages && self.pass.report.early.diagnostics.len() < limits::MESSAGES {
            self.pass.report.early.diagnostics.push(diagnostic.clone());
        }
        self.pass.report.add(diagnostic);
    }

    /// Reports an error that ends the build.
    #[cold]
    pub fn fatal_error(&mut self, diagnostic: Diagnostic) -> Stop {
        let diagnostic = self.placed(Extent::new(0, self.pass.stack.current().node.text.len()), diagnostic);
        self.pass.report.add(diagnostic);
        Stop::Build
    }

    #[inline]
    pub fn is_reporting(&self) -> bool {
        (!self.pass.is_tentative() || self.pass.report.keeps_early_messages) && !self.pass.report.is_muted
    }

    pub fn notice(&mut self, notice: &Notice) {
        let &Notice { kind, extent, message } = notice;
        match kind {
            NoticeKind::Warning(id) => self.warn_at(extent, id, message),
            NoticeKind::Fake if self.is_reporting() => {
                let is_warned = self.parser.syntax().fakes == crate::syntax::Fakes::Warned
                    || self.pass.report.is_on(WarningId::Fake);
                if is_warned && !self.comment_has("fake") {
                    self.report_at(
                        extent,
                        Diagnostic { id: Some(DiagnosticId::Warning(WarningId::Fake)), ..Diagnostic::warning(message) },
                    );
                }
            }
            NoticeKind::Fake => {}
            NoticeKind::Trap => self.trap(extent, message),
            NoticeKind::TrapIfLabel(written) | NoticeKind::AmbiguousIfLabel(written) => {
                let name = self.resolve(written);
                match (self.exists(name), kind) {
                    (false, _) => {}
                    (true, NoticeKind::AmbiguousIfLabel(_)) if self.rules.refuses_ambiguous_operator => {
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
    pub fn report_invalid(&mut self, node: &Node<'a>) -> Stop {
        if !self.is_reporting() {
            return Stop::Statement;
        }
        let in_column_0 = node.label.is_some() || node.rest == 0 && self.pass.stack.current().statement.in_column_0;
        match self.parser.error_in(node.text, in_column_0) {
            Some(error) => self.report_syntax(*error),
            // Only the depth of its repeat counts can spoil a statement that is right by itself.
            None => self.error(format!("repeat counts may nest {REPEAT_NESTING_LIMIT} deep at most")),
        }
    }

    #[cold]
    pub fn report_syntax(&mut self, error: SyntaxError) -> Stop {
        self.report_root_cause(error.extent, Diagnostic { help: error.help, ..Diagnostic::error(error.message) })
    }

    /// Whether a value is how unsigned arithmetic has a number from `least` to -1.
    pub fn is_negative_word(&self, value: i32, least: i32) -> bool {
        matches!(self.parser.arithmetic(), Arithmetic::Unsigned16 | Arithmetic::Maxam)
            && (least..0).contains(&value.wrapping_sub(0x10000))
    }

    /// For a value that does not fit its field.
    #[cold]
    pub fn truncated(&mut self, value: i32, is_literal: bool, width: Width, extent: Extent) {
        if self.is_negative_word(value, -256) {
            return;
        }
        let bits = 8 * width as u32;
        let kept = value as u32 & (u32::MAX >> (32 - bits));
        let message = format!("{value} (${value:X}) does not fit in {bits} bits");
        if is_literal && !self.rules.truncates_literals {
            let help =
                format!("the most is {}; write ${kept:X} if only the low part is meant", u32::MAX >> (32 - bits));
            self.report_value(ValueFault::TooWide, extent, Diagnostic::error(message).with_help(help));
        } else {
            self.warn_at(extent, WarningId::Truncated, format!("{message}, so ${kept:X} is stored"));
        }
    }

    /// While no dialect is chosen: one warning for all the lines on which the choice matters.
    pub fn warn_of_differences(&mut self) {
        let mut notes = std::mem::take(&mut self.pass.report.differences);
        notes.append(&mut self.pass.report.early.differences);
        if notes.is_empty() || self.options.dialect_is_chosen || self.rules.warns_at_each_trap {
            return;
        }
        self.pass.signs.has_differences = true;
        let lines = if notes.len() == 1 { "one line".into() } else { format!("{} lines", notes.len()) };
        let places: Vec<_> =
            notes.iter().take(50).map(|note| self.sources.describe(self.sources.origin(note.span))).collect();
        let more = if places.len() < notes.len() { ", ..." } else { "" };
        notes.truncate(5);
        self.pass.report.leading = Some(Diagnostic {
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
