//! What the engine does differently for free-form lines, and how it runs takt80's own text among them.
//!
//! Invariant: generated source and the macro library are always read as takt80's dialect. They are guests: the rules
//! and the syntax follow the block that is running, while symbols and memory stay the main source's.

use super::interpreter::{FrameKind, Instance};
use crate::assemble::symbols::table::Taint;
use crate::assemble::{Assembler, Outcome, Stop};
use crate::expand::{self, free_form};
use crate::source::Diagnostic;
use crate::syntax::{Action, Dialect, Name, Node, Parameters, Scoping, Syntax};

/// Labels in front of one statement.
const LABEL_LIMIT: usize = 100;
/// Tags such as `row{n}` in one statement.
const TAG_LIMIT: usize = 1000;

impl<'a> Assembler<'a> {
    /// Whether the main source is in a free-form dialect.
    #[inline]
    pub fn is_free_form(&self) -> bool {
        self.scoping != Scoping::Modules
    }

    /// Whether takt80's own text is running inside a free-form source.
    #[inline]
    pub fn is_guest(&self) -> bool {
        self.rules.scoping != self.scoping
    }

    /// After a frame has been pushed.
    pub(super) fn enter_free_frame(&mut self, instance: &Instance, is_call: bool, is_repeat: bool) {
        if (is_call || is_repeat) && !instance.block.is_guest {
            self.open_level(is_repeat);
        }
        self.follow_block();
    }

    /// After a frame has been popped.
    pub(super) fn leave_free_frame(&mut self, instance: &Instance, kind: &FrameKind) {
        if matches!(kind, FrameKind::Macro(_) | FrameKind::Repeat(_)) && !instance.block.is_guest {
            self.close_level(matches!(kind, FrameKind::Repeat(_)));
        }
        self.follow_block();
    }

    fn follow_block(&mut self) {
        let is_guest = self.pass.stack.instance().block.is_guest;
        self.pass.has_had_guest |= is_guest;
        if is_guest != self.is_guest() {
            let dialect = if is_guest { Dialect::Takt80 } else { self.options.syntax.dialect };
            self.rules = dialect.rules();
            self.set_syntax(Syntax { dialect, ..self.parser.syntax() });
        }
    }

    /// Contracts, GENERATE and PADTO have takt80's own expressions in every dialect.
    pub fn with_own_expressions<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        if self.rules.scoping == Scoping::Modules {
            return work(self);
        }
        let syntax = self.parser.syntax();
        self.parser.set_syntax(Syntax { dialect: Dialect::Takt80, ..syntax });
        let result = work(self);
        self.parser.set_syntax(syntax);
        result
    }

    /// For a statement whose word is no keyword and no macro. In rasm that is one more label.
    pub(super) fn further_label(&mut self, node: &'a Node<'a>) -> Outcome {
        if self.rules.scoping != Scoping::Proximity {
            return self.unknown_word(node);
        }
        let mut rest = node;
        for _ in 0..LABEL_LIMIT {
            rest = self.parser.statement(&rest.text[rest.head_extent().start as usize..], true);
            self.pass.stack.replace_node(rest);
            let is_plain = |label: &&crate::syntax::Label| self.pass.macros.get(label.name).is_none();
            match rest.label.filter(is_plain) {
                Some(label) if matches!(rest.action, Action::Other(_)) && !self.pass.macros.claims(rest.head) => {
                    self.define_address_label(label, rest);
                }
                _ if rest.label.is_none() && matches!(rest.action, Action::Other(_)) => return self.unknown_word(rest),
                _ => return self.execute(rest),
            }
        }
        Err(self.error(format!("a statement may have {LABEL_LIMIT} labels at most")))
    }

    /// The text after substitution, if that changes it, and whether the result may differ next time.
    pub(super) fn substitute_free_form(&mut self, text: &[u8]) -> Outcome<(Option<Vec<u8>>, bool)> {
        let bindings = self.pass.stack.instance().bindings;
        if self.rules.parameters == Parameters::WholeTokens {
            let ignores_case = self.parser.syntax().labels_in_any_case;
            let filled = bindings.and_then(|bindings| free_form::fill_tokens(text, bindings, ignores_case, self.rules));
            return self.check_growth(text, filled).map(|filled| (filled, false));
        }
        if !text.contains(&b'{') {
            return Ok((None, false));
        }
        let filled = bindings.and_then(|bindings| free_form::fill_braces(text, bindings));
        let filled = self.check_growth(text, filled)?;
        if free_form::find_tag(filled.as_deref().unwrap_or(text)).is_none() {
            return Ok((filled, false));
        }
        // A macro's argument keeps its tags, which get their values where it is used.
        if self.is_own_macro_call(filled.as_deref().unwrap_or(text)) {
            return Ok((filled, true));
        }
        self.pass.rasm.tagged_statement = Some(self.pass.stack.current().statement);
        Ok((Some(self.with_tags_filled(filled.as_deref().unwrap_or(text))?), true))
    }

    /// With the number of each tag, such as that of `row{n}`, in its place.
    pub fn with_tags_filled(&mut self, text: &[u8]) -> Outcome<Vec<u8>> {
        let mut text = text.to_vec();
        for _ in 0..TAG_LIMIT {
            let Some(tag) = free_form::find_tag(&text) else { return Ok(text) };
            let number = self.tag_value(&text[tag.start + 1..tag.end - 1])?;
            text.splice(tag, itoa::Buffer::new().format(number).bytes());
        }
        Err(self.on_unsubstituted(|assembler, _| {
            assembler.error(format!("a statement may have fewer than {TAG_LIMIT} tags"))
        }))
    }

    fn check_growth(&mut self, text: &[u8], filled: Option<Vec<u8>>) -> Outcome<Option<Vec<u8>>> {
        self.check_memory()?;
        if filled.as_ref().is_none_or(|filled| filled.len() <= text.len() + expand::GROWTH_LIMIT) {
            return Ok(filled);
        }
        let error = Diagnostic::error(format!("substitution adds more than {} bytes", expand::GROWTH_LIMIT));
        Err(self.on_unsubstituted(|assembler, _| assembler.fatal_error(error)))
    }

    fn is_own_macro_call(&self, text: &[u8]) -> bool {
        let is_macro = |word: &[u8]| {
            let definition = self.parser.names.find(word).and_then(|name| self.pass.macros.get(name));
            definition.is_some_and(|definition| !definition.is_guest())
        };
        let mut words = text.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty());
        let first = words.next().unwrap_or_default();
        let is_label = !first.contains(&b'{') && self.rules.keywords.get(first).head.is_none();
        is_macro(first) || is_label && words.next().is_some_and(is_macro)
    }

    /// The number that `{expression}` adds to a name.
    fn tag_value(&mut self, expression: &[u8]) -> Outcome<i32> {
        let value = self.generated_real(expression)?;
        let number = self.parser.arithmetic().whole(value);
        if number >= 0 {
            return Ok(number);
        }
        let message =
            format!("`{{{}}}` is {number}; in a name it must be at least 0", String::from_utf8_lossy(expression));
        Err(self.on_unsubstituted(|assembler, _| assembler.error(message)))
    }

    /// The value of text that is part of no statement. The same text is parsed once.
    pub fn generated_real(&mut self, expression: &[u8]) -> Outcome<f64> {
        let statement = smallvec::SmallVec::<[u8; 64]>::from_iter(b"=".iter().chain(expression).copied());
        let node = self.parser.generated_statement(&statement, false);
        let outer = self.pass.stack.replace_node(node);
        let value = match node.plain_action() {
            Action::Variable(expression) => Ok(self.exact_real(expression)),
            _ => Err(self.report_invalid(node)),
        };
        self.pass.stack.replace_node(outer);
        if self.pass.evaluation.taint().has(Taint::UNRESOLVED) { Err(Stop::Statement) } else { value }
    }

    /// `-D NAME=VALUE` in a dialect where that makes a symbol.
    pub(super) fn define_from_options(&mut self, default: i32) {
        for (name, text) in &self.options.defines {
            let name = self.parser.names.intern(name.as_bytes());
            let text = if text.is_empty() { &default.to_string() } else { text };
            match self.evaluate_alone_with(text, |assembler, expression| assembler.exact_real(expression)) {
                Ok(value) => self.define_from_outside(name, value),
                Err(error) => self.refuse_define(name, *error),
            }
        }
    }

    fn refuse_define(&mut self, name: Name, error: Diagnostic) {
        let message = format!("the value given for `{}`: {}", self.parser.names.display(name), error.message);
        self.add_diagnostic(Diagnostic { message, ..error });
    }
}
