//! MACRO, and calls of macros.

use super::arguments::Arguments;
use crate::assemble::engine::interpreter::{Block, FrameKind};
use crate::assemble::record::index::ItemKind;
use crate::assemble::symbols::scope::label_extent;
use crate::assemble::{Assembler, Outcome, Stop};
use crate::expand::{ArgumentError, bind};
use crate::source::{Diagnostic, Span};
use crate::syntax::{BlockWord, Extent, Name, Node};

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
            let span = Span { start: closer.start, end: closer.end, ..self.statement_span() };
            self.report(Diagnostic::error("a label before ENDM needs a line of its own").at(span));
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
        let block = self.pass.stack.instance().block;
        if let Some(first) = self.pass.macros.get(name) {
            let error = Diagnostic::error(format!("there is already a macro `{}`", self.parser.names.display(name)));
            return Err(self.report_at(extent, error.with_related(first.span, "first defined here")));
        }
        self.index_word(self.parser.names.text(name), ItemKind::Macro);
        let definition = Macro { statement: node, span: self.span_of(extent), parameters, block, body: (first, end) };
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

    #[cold]
    fn bad_call(&mut self, error: ArgumentError, definition: &Macro, node: &Node) -> Stop {
        let name = self.parser.names.display(node.head);
        let wanted = definition.parameters.len();
        let message = match error {
            ArgumentError::Count { given } => {
                format!("`{name}` takes {wanted} argument{}, not {given}", if wanted == 1 { "" } else { "s" })
            }
            ArgumentError::UnknownName(parameter) => format!("`{name}` has no parameter `{parameter}`"),
            other => other.to_string(),
        };
        let extent = node.head_extent().to(Extent::new(0, node.text.len()));
        self.report_at(extent, Diagnostic::error(message).with_related(definition.span, "the macro is defined here"))
    }
}
