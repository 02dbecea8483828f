//! IF and its relatives.
//!
//! Invariant: an IF ends in the file, macro or repeat that it began in.

use super::arguments::Arguments;
use crate::assemble::engine::interpreter::FrameKind;
use crate::assemble::symbols::table::Taint;
use crate::assemble::{Assembler, Outcome};
use crate::source::{Diagnostic, Span, WarningId};
use crate::syntax::{BlockWord, Extent, Name, Test};

/// An IF whose ENDIF has not been reached.
pub struct Condition {
    opened_at: Span,
    /// One of its branches has been chosen.
    is_decided: bool,
    has_else: bool,
    /// A label that its condition found not to exist.
    missing: Option<Name>,
}

impl Condition {
    /// Whether its test found, with EXIST, that there is no such label.
    pub fn found_missing(&self, label: Name) -> bool {
        self.missing == Some(label)
    }
}

impl<'a> Assembler<'a> {
    /// `runs_if` is the result of the test for which the first branch is assembled.
    pub fn conditional(&mut self, test: Test, runs_if: bool, arguments: &mut Arguments<'a>) -> Outcome {
        let opened_at = self.statement_span();
        self.pass.stack.push_condition(Condition { opened_at, is_decided: false, has_else: false, missing: None });
        self.test_branch(test, runs_if, arguments)
    }

    pub fn else_if(&mut self, runs_if: bool, arguments: &mut Arguments<'a>) -> Outcome {
        if !self.is_missed(arguments) && !self.condition_to_continue("ELSEIF")?.is_decided {
            return self.test_branch(Test::Value, runs_if, arguments);
        }
        arguments.rest();
        self.skip_branch();
        Ok(())
    }

    pub fn else_branch(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
        if self.is_missed(arguments) {
            arguments.rest();
            self.skip_branch();
            return Ok(());
        }
        let condition = self.condition_to_continue("ELSE")?;
        condition.has_else = true;
        let was_decided = std::mem::replace(&mut condition.is_decided, true);
        if !was_decided {
            condition.missing = None;
        }
        self.ignore_rest(arguments);
        if was_decided {
            self.skip_branch();
        }
        Ok(())
    }

    pub fn end_conditional(&mut self) -> Outcome {
        self.pass.stack.pop_condition().map(drop).ok_or_else(|| self.error("ENDIF without an IF"))
    }

    /// At the end of a file, a macro or a round.
    #[inline]
    pub fn close_conditions(&mut self) {
        while let Some(condition) = self.pass.stack.pop_condition() {
            if !self.rules.endm_closes_if
                || matches!(self.pass.stack.frames().next().map(|frame| &frame.kind), Some(FrameKind::File))
            {
                self.report(Diagnostic::error("this IF has no ENDIF").at(condition.opened_at));
            }
        }
    }

    /// Whether this ELSE or ELSEIF is only a part of the skipped branch above it.
    fn is_missed(&mut self, arguments: &mut Arguments<'a>) -> bool {
        let node = self.pass.stack.current().node;
        let (word, rest) = node.text.split_at(node.rest as usize);
        let is_joined = [word.last(), rest.first()].iter().all(|byte| byte.is_some_and(|byte| byte.is_ascii_graphic()));
        let follows_skipped = self.pass.stack.condition_mut().is_some_and(|condition| !condition.is_decided);
        if arguments.is_empty() || !is_joined || !follows_skipped {
            return false;
        }
        let message = "sjasmplus misses this word after a skipped branch, because no blank follows it";
        self.trap(Extent::new(0, word.len()), message);
        self.rules.misses_joined_else
    }

    /// The IF that an ELSE or ELSEIF belongs to.
    fn condition_to_continue(&mut self, word: &str) -> Outcome<&mut Condition> {
        let Some(condition) = self.pass.stack.condition_mut() else {
            return Err(self.error(format!("{word} without an IF")));
        };
        if condition.has_else {
            self.error(format!("this {word} follows the block's ELSE"));
        }
        Ok(self.pass.stack.condition_mut().expect("an IF is open"))
    }

    fn test_branch(&mut self, test: Test, runs_if: bool, arguments: &mut Arguments<'a>) -> Outcome {
        self.pass.evaluation.take_missing();
        let result = match test {
            Test::Value => self.deciding_value(arguments).map(|value| value != 0),
            Test::Defined => self.name(arguments, "the name of a define").map(|name| self.is_define(name)),
            Test::DefinedSoFar => self.is_defined_so_far(arguments),
            Test::UsedSoFar => self.is_used_so_far(arguments),
            Test::Used => self.is_label_used(arguments),
        };
        if result.is_ok() && test != Test::Used {
            self.ignore_rest(arguments);
        }
        let condition = self.pass.stack.condition_mut().expect("an IF is open");
        condition.missing = self.pass.evaluation.take_missing();
        condition.is_decided = result == Ok(runs_if);
        if !condition.is_decided {
            self.skip_branch();
        }
        result.map(drop)
    }

    fn is_define(&mut self, name: &[u8]) -> bool {
        let is_define = self.pass.defines.get(name).is_some();
        let is_symbol = || self.parser.names.find(name).is_some_and(|name| self.symbols.is_defined_in_this_pass(name));
        self.pass.signs.tests_symbol |= !is_define && is_symbol();
        is_define
    }

    /// sjasmplus passes over whatever follows a condition, and real sources have `IFDEF A | B`.
    fn ignore_rest(&mut self, arguments: &mut Arguments<'a>) {
        if !arguments.is_empty() {
            arguments.rest();
            self.warn_at(arguments.last(), WarningId::Ignored, "this is no part of the condition, and is ignored");
        }
    }

    fn is_label_used(&mut self, arguments: &mut Arguments<'a>) -> Outcome<bool> {
        let name = match (arguments.is_empty(), self.pass.scope.last_label()) {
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
    pub fn deciding_value(&mut self, arguments: &mut Arguments<'a>) -> Outcome<i32> {
        if self.rules.refuses_later_names {
            return self.known_value(arguments);
        }
        let value = self.value(arguments)?;
        if self.pass.evaluation.taint().has(Taint::GUESS)
            && self.rules.stops_after_three_passes
            && !self.pass.evaluation.taint().has(Taint::UNRESOLVED)
        {
            self.warn_at(
                arguments.last(),
                WarningId::ForwardReference,
                "this decides the layout, but uses a label that is defined further on",
            );
        }
        Ok(value)
    }

    /// Moves on to the block's next ELSE, ELSEIF or ENDIF.
    fn skip_branch(&mut self) {
        use BlockWord::*;
        let end = self.find_end(If, |word| word == EndIf, |word| matches!(word, Else | ElseIf));
        self.pass_over(end.unwrap_or(self.pass.stack.remaining().end));
    }
}
