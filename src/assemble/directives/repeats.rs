//! DUP, REPT and WHILE.

use std::ops::Range;

use super::arguments::Arguments;
use crate::assemble::emit::relocation::Movement;
use crate::assemble::engine::interpreter::FrameKind;
use crate::assemble::symbols::table::{Kind, Taint};
use crate::assemble::{Assembler, Outcome, limits};
use crate::expand::Bindings;
use crate::source::Diagnostic;
use crate::syntax::{BlockWord, Expr, Loop, Name, Scoping};

#[derive(Clone, Copy)]
pub struct Repeat<'a> {
    first: usize,
    /// Counted from 0.
    round: i32,
    limit: i32,
    counter: Option<Name>,
    /// The condition of a WHILE, for which reaching `limit` is an error.
    condition: Option<&'a Expr<'a>>,
    /// Only in a free-form dialect.
    counting: Option<&'a Counting<'a>>,
}

/// What changes from one round to the next in a free-form dialect.
#[derive(Clone, Copy)]
pub enum Counting<'a> {
    None,
    /// Nothing does, and the last statement of the body is the UNTIL that ends it.
    Until,
    /// rasm's counter. The step is added after each round to whatever the variable then holds.
    Variable {
        name: Name,
        first: i32,
        step: i32,
    },
    /// pasmo's counter, which exists only inside the REPT.
    Local {
        written: Name,
        first: i32,
        step: i32,
    },
    /// IRP's parameter.
    Arguments {
        parameter: &'a [&'a [u8]; 1],
        values: &'a [&'a [u8]],
        outer: Option<&'a Bindings<'a>>,
    },
}

impl Repeat<'_> {
    /// Counted from 0.
    pub fn round(&self) -> i32 {
        self.round
    }

    /// Whether the statement that closes it is one of those that it repeats.
    pub fn runs_its_end(&self) -> bool {
        matches!(self.counting, Some(Counting::Until))
    }

    /// No round follows this one.
    pub fn make_last(&mut self) {
        self.limit = 0;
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
        let repeat =
            Repeat { first, round: -1, limit: limits::WHILE_ROUNDS, counter: None, condition: None, counting: None };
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

    /// Begins a free-form loop. The statements of `body` have been passed over.
    pub fn start_rounds(
        &mut self,
        body: Range<usize>,
        limit: i32,
        condition: Option<&'a Expr<'a>>,
        counting: Counting<'a>,
    ) -> Outcome {
        let counting = Some(&*self.arenas.nodes.alloc(counting));
        let repeat = Repeat { first: body.start, round: -1, limit, counter: None, condition, counting };
        self.push_frame(self.pass.stack.instance(), body.end..body.end, FrameKind::Repeat(repeat))
    }

    /// The round of the innermost WHILE, or else of the innermost other loop, counted from 0.
    pub fn innermost_round(&self, of_while: bool) -> Option<i32> {
        self.pass.stack.frames().find_map(|frame| match frame.kind {
            FrameKind::Repeat(repeat) if repeat.condition.is_some() == of_while => Some(repeat.round),
            _ => None,
        })
    }

    /// Before each round, and once more after the last.
    fn count_round(&mut self, counting: Counting<'a>, Repeat { first: start, round, limit, .. }: Repeat) -> Outcome {
        self.pass.stack.set_current_to_caller();
        if self.scoping == Scoping::Proximity {
            self.renew_round_labels();
        }
        match counting {
            Counting::Variable { name, step, .. } if round > 0 => {
                let value = self.annexes.reals.get(name).unwrap_or_default();
                self.set_counter(name, value + f64::from(step));
            }
            _ if round >= limit => {}
            Counting::Variable { name, first, .. } => self.set_counter(name, first.into()),
            Counting::Local { written, first, step } => {
                let name = self.declare_local(written)?;
                self.pass.evaluation.set_taint(Taint::NONE);
                let value = first.wrapping_add(step.wrapping_mul(round)) & 0xFFFF;
                self.define_symbol(
                    name,
                    self.meaning_of_value(Kind::Variable, value, Movement::Fixed),
                    Default::default(),
                );
            }
            Counting::Arguments { parameter, values, outer } => {
                let bindings =
                    self.arenas.nodes.alloc(Bindings::by_position(parameter, &values[round as usize..], outer));
                let body = start..self.pass.stack.remaining().end;
                let instance = self.new_instance(self.pass.stack.instance().block, body, Some(bindings), None);
                self.pass.stack.replace_instance(instance, false);
            }
            Counting::None | Counting::Until => {}
        }
        Ok(())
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
        let repeat @ Repeat { first, round, limit, counter, condition, counting } = *repeat;
        if let Some(&counting) = counting {
            self.count_round(counting, repeat)?;
        }
        if let Some(condition) = condition {
            self.pass.stack.set_current_to_caller();
            if self.evaluate(condition) == 0 {
                return Ok(false);
            }
            if round >= limit {
                let error = Diagnostic::error(format!("this WHILE is still true after {limit} rounds"));
                let help =
                    counting.is_none().then(|| "a second argument raises the limit: `WHILE condition, 500000`".into());
                self.report(Diagnostic { help, ..error });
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
