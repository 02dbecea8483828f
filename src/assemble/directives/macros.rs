//! MACRO, and calls of macros.

use std::ops::Range;

use super::arguments::Arguments;
use crate::assemble::engine::interpreter::{Block, FrameKind, Instance};
use crate::assemble::record::index::ItemKind;
use crate::assemble::symbols::scope::label_extent;
use crate::assemble::{Assembler, Outcome, Stop};
use crate::expand::free_form::{self, VARIADIC};
use crate::expand::{ArgumentError, Bindings, bind};
use crate::source::{Diagnostic, Span};
use crate::syntax::{BlockWord, Extent, Label, Name, Node, Parameters, Statement};

/// The statement words that are the names of macros or structures, by the index of the name.
#[derive(Default)]
pub struct Macros<'a> {
    claims: Vec<Claim<'a>>,
}

#[derive(Clone, Copy, Default)]
enum Claim<'a> {
    #[default]
    None,
    Macro(&'a Macro<'a>),
    /// A structure of this name exists in some module or scope.
    Structure,
}

pub struct Macro<'a> {
    statement: &'a Node<'a>,
    span: Span,
    parameters: &'a [&'a [u8]],
    block: &'a Block<'a>,
    body: (usize, usize),
}

impl Macro<'_> {
    /// It is the library's or a generator's, in a free-form source.
    pub fn is_guest(&self) -> bool {
        self.block.is_guest
    }
}

impl<'a> Macros<'a> {
    #[inline]
    pub fn claims(&self, word: Name) -> bool {
        self.claims.get(word.index()).is_some_and(|claim| !matches!(claim, Claim::None))
    }

    #[inline]
    pub fn get(&self, word: Name) -> Option<&'a Macro<'a>> {
        match self.claims.get(word.index()) {
            Some(&Claim::Macro(definition)) => Some(definition),
            _ => None,
        }
    }

    pub fn claim_for_structure(&mut self, word: Name) {
        if !self.claims(word) {
            self.set(word, Claim::Structure);
        }
    }

    fn set(&mut self, word: Name, claim: Claim<'a>) {
        if word.index() >= self.claims.len() {
            self.claims.resize(word.index() + 1, Claim::None);
        }
        self.claims[word.index()] = claim;
    }
}

impl<'a> Assembler<'a> {
    pub fn define_macro(&mut self, node: &'a Node<'a>, arguments: &mut Arguments<'a>) -> Outcome {
        let first = self.pass.stack.remaining().start;
        let Some(end) = self.find_macro_end() else { return Err(self.error("this MACRO has no ENDM")) };
        let closer = self.pass.stack.instance().block.statements[end];
        if closer.in_column_0 && closer.word == BlockWord::EndMacro {
            self.refuse_label_before_endm(closer);
        }
        self.pass_over(end);
        self.trace_passed(end..end + 1, false);
        self.pass.stack.go_to(end + 1);
        let (name, extent) = match node.label {
            Some(label) => (self.parser.names.text(label.name), label_extent(label)),
            None => (self.name(arguments, "the macro's name")?, arguments.last()),
        };
        if !name[0].is_ascii_alphabetic() && !b"_.".contains(&name[0]) && name[0].is_ascii() {
            return Err(self.error_at(extent, "a macro's name must begin with a letter, `_` or `.`"));
        }
        let parameters = self.parameters(arguments)?;
        let name = self.parser.names.intern(name);
        self.add_macro(name, extent, parameters, first..end)
    }

    /// rasm's `MACRO name a,b`, and pasmo's `name MACRO a,b` and `MACRO name,a,b`.
    pub fn define_free_macro(&mut self, label: Option<&Label>, arguments: &mut Arguments<'a>) -> Outcome {
        let body = self.take_body("this MACRO has no ENDM")?;
        self.trace_passed(body.clone(), true);
        self.trace_passed(body.end..body.end + 1, false);
        let (name, extent) = match label {
            Some(label) => (label.name, label_extent(label)),
            None => (self.free_name(arguments, "the macro's name")?, arguments.last()),
        };
        arguments.comma();
        let mut parameters = Vec::new();
        while if parameters.is_empty() { !arguments.is_empty() } else { arguments.comma() } {
            self.free_name(arguments, "the name of a parameter")?;
            parameters.push(arguments.last().of(self.pass.stack.current().node.text));
        }
        self.add_macro(name, extent, self.arenas.nodes.alloc_slice_copy(&parameters), body)
    }

    /// Passes over a free-form block that ENDM closes, and returns the indexes of the statements in it.
    pub fn take_body(&mut self, fault: &str) -> Outcome<Range<usize>> {
        let first = self.pass.stack.remaining().start;
        let end = self.find_end(BlockWord::Macro, |word| word == BlockWord::EndMacro, |_| false);
        let end = end.ok_or_else(|| self.error(fault))?;
        self.pass.stack.go_to(end + 1);
        let block = self.pass.stack.instance().block;
        let closer = block.statements[end];
        if self.parser.statement(closer.code(block.text), true).label.is_some() {
            self.refuse_label_before_endm(closer);
        }
        Ok(first..end)
    }

    fn refuse_label_before_endm(&mut self, closer: Statement) {
        let span = Span { start: closer.start, end: closer.end, ..self.statement_span() };
        self.report(Diagnostic::error("a label before ENDM needs a line of its own").at(span));
    }

    fn add_macro(&mut self, name: Name, extent: Extent, parameters: &'a [&'a [u8]], body: Range<usize>) -> Outcome {
        let block = self.pass.stack.instance().block;
        if let Some(first) = self.pass.macros.get(name).filter(|_| !self.rules.redefines_macros) {
            let error = Diagnostic::error(format!("there is already a macro `{}`", self.parser.names.display(name)));
            return Err(self.report_at(extent, error.with_related(first.span, "first defined here")));
        }
        self.index_word(self.parser.names.text(name), ItemKind::Macro);
        let statement = self.pass.stack.current().node;
        let definition =
            Macro { statement, span: self.span_of(extent), parameters, block, body: (body.start, body.end) };
        self.pass.macros.set(name, Claim::Macro(self.arenas.nodes.alloc(definition)));
        Ok(())
    }

    /// The first ENDM, as in sjasmplus, unless that would leave a REPT open that a later one closes.
    fn find_macro_end(&mut self) -> Option<usize> {
        use BlockWord::{EndMacro, EndRepeat, Repeat};
        let first = self.find_end(BlockWord::None, |_| false, |word| word == EndMacro);
        let block = self.pass.stack.instance().block;
        let balanced = self.find_end(Repeat, |word| matches!(word, EndRepeat | EndMacro), |_| false);
        balanced
            .filter(|&end| {
                self.rules.endm_closes_repeat_in_macro
                    && self.block_word(&block.statements[end], block.text) == EndMacro
            })
            .or(first)
    }

    fn parameters(&mut self, arguments: &mut Arguments<'a>) -> Outcome<&'a [&'a [u8]]> {
        let mut names = Vec::new();
        while if names.is_empty() { !arguments.is_empty() } else { arguments.comma() } {
            let name = self.name(arguments, "the name of a parameter")?;
            if names.contains(&name) {
                return Err(self.error_at(arguments.last(), "the macro already has a parameter of this name"));
            }
            names.push(name);
        }
        Ok(self.arenas.nodes.alloc_slice_copy(&names))
    }

    #[inline]
    pub fn call(&mut self, definition: &'a Macro<'a>, node: &'a Node<'a>) -> Outcome {
        let &Macro { statement, parameters, block, body: (first, end), .. } = definition;
        let known = self.parse_cache.known_child(self.pass.stack.current()).filter(|known| {
            std::ptr::eq(known.block, block)
                && (known.first, known.slots.len()) == (first, end - first)
                && known.definition.is_some_and(|known| std::ptr::eq(known, statement) || known.text == statement.text)
        });
        let instance = match known {
            Some(instance) => instance,
            None if self.is_free_form() => self.free_instance(definition, node)?,
            None => {
                let text = &node.text[node.rest as usize..];
                let outer = self.pass.stack.instance().bindings;
                let bindings = bind(parameters, text, outer, &self.arenas.nodes);
                let bindings = bindings.map_err(|error| self.bad_call(error, definition, node))?;
                let instance = self.new_instance(block, first..end, bindings, Some(statement));
                self.parse_cache.remember_child(self.pass.stack.current(), instance);
                instance
            }
        };
        self.enter(instance, FrameKind::Macro(node.head))
    }

    /// For a call in a free-form source. The macro's own dialect says how it takes its arguments.
    fn free_instance(&mut self, definition: &'a Macro<'a>, node: &'a Node<'a>) -> Outcome<&'a Instance<'a>> {
        let &Macro { statement, parameters, block, body: (first, end), .. } = definition;
        let arena = &self.arenas.nodes;
        let text = &node.text[node.rest as usize..];
        let mut is_fixed = true;
        let by_position = |values: &[&'a [u8]]| {
            Some(&*arena.alloc(Bindings::by_position(parameters, arena.alloc_slice_copy(values), None)))
        };
        let bindings = match self.options.syntax.rules().parameters {
            _ if block.is_guest => {
                let outer = self.pass.stack.instance().bindings.filter(|_| self.is_guest());
                bind(parameters, if free_form::is_void(text) { b"" } else { text }, outer, arena)
            }
            Parameters::Braced => {
                let mut values = free_form::braced_arguments(text);
                for value in values
                    .iter_mut()
                    .filter(|value| value.get(..6).is_some_and(|tag| tag.eq_ignore_ascii_case(b"{eval}")))
                {
                    is_fixed = false;
                    let expression = self.with_tags_filled(&value[6..])?;
                    *value = arena.alloc_slice_copy(format!("{:.6}", self.generated_real(&expression)?).as_bytes());
                }
                let is_variadic = parameters.last() == Some(&VARIADIC);
                let fits =
                    if is_variadic { values.len() + 1 >= parameters.len() } else { values.len() == parameters.len() };
                if fits { Ok(by_position(&values)) } else { Err(ArgumentError::Count { given: values.len() }) }
            }
            Parameters::WholeTokens | Parameters::InNames => Ok(by_position(&free_form::token_arguments(text))),
        };
        let bindings = bindings.map_err(|error| self.bad_call(error, definition, node))?;
        let instance = self.new_instance(block, first..end, bindings, Some(statement));
        if is_fixed {
            self.parse_cache.remember_child(self.pass.stack.current(), instance);
        }
        Ok(instance)
    }

    #[cold]
    fn bad_call(&mut self, error: ArgumentError, definition: &Macro, node: &Node) -> Stop {
        let name = self.parser.names.display(node.head);
        let wanted = definition.parameters.len();
        let message = match error {
            ArgumentError::Count { given } => {
                self.pass.signs.miscounted_calls += 1;
                format!("`{name}` takes {wanted} argument{}, not {given}", if wanted == 1 { "" } else { "s" })
            }
            ArgumentError::UnknownName(parameter) => format!("`{name}` has no parameter `{parameter}`"),
            other => other.to_string(),
        };
        let extent = node.head_extent().to(Extent::new(0, node.text.len()));
        self.report_at(extent, Diagnostic::error(message).with_related(definition.span, "the macro is defined here"))
    }
}
