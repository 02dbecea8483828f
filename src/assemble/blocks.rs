//! Conditionals, repeats and macros: the directives that decide which statements run.
//!
//! Invariant: a block ends in the file, macro or repeat that it began in.

use super::arguments::Arguments;
use super::interpreter::{Block, FrameKind};
use super::relocation::Movement;
use super::symbols::{Kind, Taint};
use super::{Assembler, Outcome, Stop, limits};
use crate::expand::{ArgumentError, bind};
use crate::source::{Diagnostic, Span};
use crate::syntax::{BlockWord, Directive, Expr, Extent, Name, Node};

/// An IF whose ENDIF has not been reached.
pub struct Condition {
    opened_at: Span,
    /// One of its branches has been chosen.
    is_decided: bool,
    has_else: bool,
    /// A label that its condition found not to exist.
    pub missing: Option<Name>,
}

#[derive(Clone, Copy)]
pub struct Repeat<'a> {
    first: usize,
    /// Counted from 0.
    pub round: i32,
    limit: i32,
    counter: Option<Name>,
    /// A WHILE's. Its limit is then a guard, and reaching that is an error.
    condition: Option<&'a Expr<'a>>,
}

/// The words that a source has made its own, by the index of their names.
#[derive(Default)]
pub struct Macros<'a> {
    claims: Vec<Claim<'a>>,
}

#[derive(Clone, Copy, Default)]
enum Claim<'a> {
    #[default]
    None,
    Macro(&'a Macro<'a>),
    /// In some module or scope.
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

    pub fn clear(&mut self) {
        self.claims.clear();
    }

    fn set(&mut self, word: Name, claim: Claim<'a>) {
        if word.index() >= self.claims.len() {
            self.claims.resize(word.index() + 1, Claim::None);
        }
        self.claims[word.index()] = claim;
    }
}

impl<'a> Assembler<'a> {
    pub(super) fn conditional(&mut self, directive: Directive, arguments: &mut Arguments<'a>) -> Outcome {
        self.stack.conditions.push(Condition {
            opened_at: self.statement_span(),
            is_decided: false,
            has_else: false,
            missing: None,
        });
        self.branch(directive, arguments)
    }

    pub(super) fn alternative(&mut self, directive: Directive, arguments: &mut Arguments<'a>) -> Outcome {
        let condition = self.open_condition(directive)?;
        let (is_decided, follows_else) = (condition.is_decided, condition.has_else);
        condition.has_else |= directive == Directive::Else;
        if follows_else {
            self.error(format!("this {} follows the block's ELSE", directive.name()));
        }
        if !is_decided {
            return self.branch(directive, arguments);
        }
        if directive == Directive::ElseIf {
            arguments.rest();
        }
        self.ignore_rest(arguments);
        self.skip_branch();
        Ok(())
    }

    pub(super) fn end_conditional(&mut self) -> Outcome {
        self.open_condition(Directive::EndIf)?;
        self.stack.conditions.pop();
        Ok(())
    }

    fn open_condition(&mut self, directive: Directive) -> Outcome<&mut Condition> {
        if self.stack.conditions.len() == self.stack.frame.outer_conditions {
            return Err(self.error(format!("{} without an IF", directive.name())));
        }
        Ok(self.stack.conditions.last_mut().expect("one is open"))
    }

    fn branch(&mut self, directive: Directive, arguments: &mut Arguments<'a>) -> Outcome {
        use Directive::*;
        self.evaluation.missing = None;
        let holds = match directive {
            Else => Ok(true),
            IfDefined | IfNotDefined => {
                self.name(arguments, "the name of a define").map(|name| self.defines.get(name).is_some())
            }
            IfUsed | IfNotUsed => self.is_label_used(arguments),
            _ => self.deciding_value(arguments).map(|value| value != 0),
        };
        if holds.is_ok() && !matches!(directive, IfUsed | IfNotUsed) {
            self.ignore_rest(arguments);
        }
        self.stack.conditions.last_mut().expect("one is open").missing = self.evaluation.missing.take();
        if holds == Ok(!matches!(directive, IfNot | IfNotDefined | IfNotUsed)) {
            self.stack.conditions.last_mut().expect("one is open").is_decided = true;
        } else {
            self.skip_branch();
        }
        holds.map(drop)
    }

    /// sjasmplus passes over whatever follows a condition, and real sources have `IFDEF A | B`.
    fn ignore_rest(&mut self, arguments: &mut Arguments<'a>) {
        if !arguments.is_empty() {
            arguments.rest();
            self.warn_at(arguments.last(), "ignored", "this is no part of the condition, and is ignored");
        }
    }

    fn is_label_used(&mut self, arguments: &mut Arguments<'a>) -> Outcome<bool> {
        let name = match (arguments.is_empty(), self.scope.last) {
            (true, Some(last)) => last,
            _ => {
                let written = self.label_name(arguments)?;
                self.full_name(written)
            }
        };
        Ok(self.symbols.is_used(name))
    }

    /// A value that the layout depends on, which sjasmplus's three passes may be too few to settle.
    #[inline]
    pub(super) fn deciding_value(&mut self, arguments: &mut Arguments<'a>) -> Outcome<i32> {
        let value = self.value(arguments)?;
        if self.evaluation.taint.has(Taint::GUESS)
            && self.is_sjasmplus()
            && !self.evaluation.taint.has(Taint::UNGROUNDED)
        {
            self.warn_at(
                arguments.last(),
                "fwdref",
                "this decides the layout, but uses a label that is defined further on",
            );
        }
        Ok(value)
    }

    /// Moves on to the block's next ELSE, ELSEIF or ENDIF.
    fn skip_branch(&mut self) {
        use BlockWord::*;
        let end = self.find_end(If, |word| word == EndIf, |word| matches!(word, Else | ElseIf));
        self.pass_over(end.unwrap_or(self.stack.frame.end));
    }

    /// The index of the statement that ends the block just opened.
    #[inline]
    fn find_end(
        &mut self,
        opener: BlockWord,
        closes: impl Fn(BlockWord) -> bool,
        divides: impl Fn(BlockWord) -> bool,
    ) -> Option<usize> {
        let (block, mut depth) = (self.stack.frame.instance.block, 0);
        (self.stack.frame.next..self.stack.frame.end).find(|&index| {
            match self.block_word(&block.statements[index], block.text) {
                BlockWord::None => false,
                word if depth == 0 && (closes(word) || divides(word)) => true,
                word => {
                    depth += i32::from(word == opener) - i32::from(closes(word));
                    false
                }
            }
        })
    }

    fn pass_over(&mut self, end: usize) {
        self.trace_passed(self.stack.frame.next..end, true);
        self.stack.frame.next = end;
    }

    /// At the end of a file, a macro or a round.
    #[inline]
    pub(super) fn close_conditions(&mut self) {
        while self.stack.conditions.len() > self.stack.frame.outer_conditions {
            let span = self.stack.conditions.pop().expect("one is open").opened_at;
            self.report(Diagnostic::error("this IF has no ENDIF").at(span));
        }
    }

    pub(super) fn repeat(&mut self, directive: Directive, arguments: &mut Arguments<'a>) -> Outcome {
        use BlockWord::{EndMacro, EndRepeat};
        let first = self.stack.frame.next;
        let Some(end) = self.find_end(BlockWord::Repeat, |word| matches!(word, EndRepeat | EndMacro), |_| false) else {
            let closer = if directive == Directive::While { "ENDW" } else { "EDUP" };
            return Err(self.error(format!("this {} has no {closer}", directive.name())));
        };
        self.stack.frame.next = end + 1;
        let repeat = Repeat { first, round: -1, limit: limits::WHILE_ROUNDS, counter: None, condition: None };
        let repeat = if directive == Directive::While {
            let condition = Some(self.expression(arguments)?);
            Repeat { condition, limit: self.next_value(arguments)?.unwrap_or(repeat.limit), ..repeat }
        } else {
            let limit = self.deciding_value(arguments)?;
            self.check_range(limit, 0..=limits::REPEATS, "the repeat count", arguments.last())?;
            Repeat { limit, counter: arguments.comma().then(|| self.counter_name(arguments)).transpose()?, ..repeat }
        };
        // The frame starts as if a round had just ended, so that one place decides whether another runs.
        self.push_frame(self.stack.frame.instance, end..end, FrameKind::Repeat(repeat))
    }

    fn counter_name(&mut self, arguments: &mut Arguments<'a>) -> Outcome<Name> {
        let written = self.label_name(arguments)?;
        if self.parser.names.first_byte(written) == b'@' {
            return Err(self.error_at(arguments.last(), "a counter is a plain label or one that begins with `.`"));
        }
        Ok(self.full_name(written))
    }

    /// Tells whether the repeat in the innermost frame runs again.
    #[inline]
    pub(super) fn begin_next_round(&mut self) -> Outcome<bool> {
        let FrameKind::Repeat(repeat) = &mut self.stack.frame.kind else { return Ok(false) };
        repeat.round += 1;
        let Repeat { first, round, limit, counter, condition } = *repeat;
        if let Some(condition) = condition {
            self.stack.current = self.stack.frame.caller;
            if self.evaluate(condition) == 0 {
                return Ok(false);
            }
            if round >= limit {
                let error = Diagnostic::error(format!("this WHILE is still true after {limit} rounds"));
                self.report(error.with_help("a second argument raises the limit: `WHILE condition, 500000`"));
            }
        }
        if round >= limit {
            return Ok(false);
        }
        if let Some(counter) = counter {
            self.stack.current = self.stack.frame.caller;
            self.evaluation.taint = Taint::NONE;
            let meaning = self.meaning_of_value(Kind::Variable, round, Movement::Fixed);
            self.define_symbol(counter, meaning, self.stack.current.node.operands_extent());
        }
        self.take_on_work(self.stack.frame.end - first)?;
        self.stack.frame.next = first;
        Ok(true)
    }

    pub(super) fn define_macro(&mut self, node: &'a Node<'a>, arguments: &mut Arguments<'a>) -> Outcome {
        let first = self.stack.frame.next;
        let Some(end) = self.find_macro_end() else { return Err(self.error("this MACRO has no ENDM")) };
        let closer = self.stack.frame.instance.block.statements[end];
        if closer.in_column_0 && closer.word == BlockWord::EndMacro {
            let span = Span { start: closer.start, end: closer.end, ..self.statement_span() };
            self.report(Diagnostic::error("a label before ENDM needs a line of its own").at(span));
        }
        self.pass_over(end);
        self.trace_passed(end..end + 1, false);
        self.stack.frame.next += 1;
        let (name, extent) = match node.label {
            Some(label) => (self.parser.names.text(label.name), super::labels::label_extent(label)),
            None => (self.name(arguments, "the macro's name")?, arguments.last()),
        };
        if !name[0].is_ascii_alphabetic() && !b"_.".contains(&name[0]) && name[0].is_ascii() {
            return Err(self.error_at(extent, "a macro's name must begin with a letter, `_` or `.`"));
        }
        let parameters = self.parameters(arguments)?;
        let (name, block) = (self.parser.names.intern(name), self.stack.frame.instance.block);
        if let Some(first) = self.macros.get(name) {
            let error = Diagnostic::error(format!("there is already a macro `{}`", self.parser.names.display(name)));
            return Err(self.report_at(extent, error.with_related(first.span, "first defined here")));
        }
        self.index_word(self.parser.names.text(name), super::ItemKind::Macro);
        let definition = Macro { statement: node, span: self.span_of(extent), parameters, block, body: (first, end) };
        self.macros.set(name, Claim::Macro(self.arenas.nodes.alloc(definition)));
        Ok(())
    }

    /// The first ENDM, as in sjasmplus, unless that would leave a REPT open that a later one closes.
    fn find_macro_end(&mut self) -> Option<usize> {
        use BlockWord::{EndMacro, EndRepeat, Repeat};
        let first = self.find_end(BlockWord::None, |_| false, |word| word == EndMacro);
        let block = self.stack.frame.instance.block;
        let balanced = self.find_end(Repeat, |word| matches!(word, EndRepeat | EndMacro), |_| false);
        balanced
            .filter(|&end| !self.is_sjasmplus() && self.block_word(&block.statements[end], block.text) == EndMacro)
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
    pub(super) fn call(&mut self, definition: &'a Macro<'a>, node: &'a Node<'a>) -> Outcome {
        let &Macro { statement, parameters, block, body: (first, end), .. } = definition;
        let known = self.stack.known_child().filter(|known| {
            std::ptr::eq(known.block, block)
                && (known.first, known.slots.len()) == (first, end - first)
                && known.definition.is_some_and(|known| std::ptr::eq(known, statement) || known.text == statement.text)
        });
        let instance = match known {
            Some(instance) => instance,
            None => {
                let (text, outer) = (&node.text[node.rest as usize..], self.stack.frame.instance.bindings);
                let bindings = bind(parameters, text, outer, &self.arenas.nodes);
                let bindings = bindings.map_err(|error| self.bad_call(error, definition, node))?;
                let instance = self.new_instance(block, first..end, bindings, Some(statement));
                self.stack.remember_child(instance);
                instance
            }
        };
        self.enter(instance, FrameKind::Macro(node.head))
    }

    #[cold]
    fn bad_call(&mut self, error: ArgumentError, definition: &Macro, node: &Node) -> Stop {
        let (name, wanted) = (self.parser.names.display(node.head), definition.parameters.len());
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

    #[cold]
    pub(super) fn unknown_word(&mut self, node: &Node) -> Outcome {
        if self.pass.is_tentative {
            return Err(Stop::Statement);
        }
        let (word, keyword) = (self.parser.names.display(node.head), self.parser.names.keyword(node.head));
        let after = node.text[node.rest as usize..].trim_ascii_start();
        let ends_in_colon = self.stack.current.block.text.get(self.stack.current.statement.end as usize) == Some(&b':');
        let next_word = after.split(|&byte| byte <= b' ').next().unwrap_or_default();
        let is_label = node.label.is_none()
            && (after.is_empty() && ends_in_colon
                || after.starts_with(b"=")
                || crate::syntax::Keyword::of(next_word).head.is_some());
        let macros: Vec<_> = self
            .parser
            .names
            .iter()
            .filter(|&name| self.macros.claims(name))
            .map(|name| self.parser.names.display(name))
            .collect();
        let words =
            crate::syntax::Keyword::statement_words().map(|word| word as &str).chain(macros.iter().map(|name| &**name));
        let help = match (node.label, super::report::nearest(&word, words)) {
            _ if keyword.head.is_some() => {
                Some("in the sjasmplus dialect, write it all in capitals or all in small letters".into())
            }
            (Some(label), _) if label.is_bare && self.parser.names.keyword(label.name).head.is_some() => {
                Some("whatever starts in the first column is a label; indent the statement".into())
            }
            _ if is_label => Some("a label must start in the first column".into()),
            (_, near) => near.map(|near| format!("did you mean `{near}`?")),
        };
        let error =
            Diagnostic::error(format!("`{word:.60}` is not an instruction, a directive, a macro or a structure"));
        Err(self.report_root_cause(node.head_extent(), Diagnostic { help, ..error }))
    }
}
