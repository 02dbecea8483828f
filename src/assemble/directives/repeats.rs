//! DUP, REPT and WHILE.

use super::arguments::Arguments;
use crate::assemble::emit::relocation::Movement;
use crate::assemble::engine::interpreter::FrameKind;
use crate::assemble::symbols::table::{Kind, Taint};
use crate::assemble::{Assembler, Outcome, limits};
use crate::source::Diagnostic;
use crate::syntax::{BlockWord, Expr, Loop, Name};

#[derive(Clone, Copy)]
pub struct Repeat<'a> {
    first: usize,
    /// Counted from 0.
    round: i32,
    limit: i32,
    counter: Option<Name>,
    /// The condition of a WHILE, for which reaching `limit` is an error.
    condition: Option<&'a Expr<'a>>,
}

impl Repeat<'_> {
    /// Counted from 0.
    pub fn round(&self) -> i32 {
        self.round
    }
}

impl<'a> Assembler<'a> {
    pub fn repeat(&mut self, kind: Loop, arguments: &mut Arguments<'a>) -> Outcome {
        use BlockWord::{EndMacro, EndRepeat};
        let first = self.pass.stack.remaining().start;
        let Some(end) = self.find_end(BlockWord::Repeat, |word| matches!(word, EndRepeat | EndMacro), |_| false) else {
            return Err(self.error(match kind {
                Loop::Dup => "this DUP has no EDUP",
                Loop::While => "this WHILE has no ENDW",
            }));
        };
        self.pass.stack.go_to(end + 1);
        let repeat = Repeat { first, round: -1, limit: limits::WHILE_ROUNDS, counter: None, condition: None };
        let repeat = if kind == Loop::While {
            let condition = Some(self.expression(arguments)?);
            Repeat { condition, limit: self.next_value(arguments)?.unwrap_or(repeat.limit), ..repeat }
        } else {
            let limit = self.deciding_value(arguments)?;
            self.check_range(limit, 0..=limits::REPEATS, "the repeat count", arguments.last())?;
            Repeat { limit, counter: arguments.comma().then(|| self.counter_name(arguments)).transpose()?, ..repeat }
        };
        // The frame starts as if a round had just ended, so that one place decides whether another runs.
        self.push_frame(self.pass.stack.instance(), end..end, FrameKind::Repeat(repeat))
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
    pub fn begin_next_round(&mut self) -> Outcome<bool> {
        let Some(repeat) = self.pass.stack.repeat_mut() else { return Ok(false) };
        repeat.round += 1;
        let Repeat { first, round, limit, counter, condition } = *repeat;
        if let Some(condition) = condition {
            self.pass.stack.set_current_to_caller();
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
            self.pass.stack.set_current_to_caller();
            self.pass.evaluation.set_taint(Taint::NONE);
            let meaning = self.meaning_of_value(Kind::Variable, round, Movement::Fixed);
            self.define_symbol(counter, meaning, self.pass.stack.current().node.operands_extent());
        }
        self.count_statements(self.pass.stack.remaining().end - first)?;
        self.pass.stack.go_to(first);
        Ok(true)
    }
}
