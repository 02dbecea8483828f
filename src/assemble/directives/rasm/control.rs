//! rasm's REPEAT, WHILE and SWITCH.

use std::ops::Range;

use crate::assemble::directives::arguments::Arguments;
use crate::assemble::directives::repeats::Counting;
use crate::assemble::{Assembler, Outcome, Stop, limits};
use crate::source::{Diagnostic, Span};
use crate::syntax::BlockWord;

/// A SWITCH whose ENDSWITCH has not been reached.
pub struct Switch {
    value: i32,
    opened_at: Span,
    /// How many frames and IFs were open at it.
    depth: usize,
    conditions: usize,
    /// Its statements are being assembled, so the next CASE is passed through.
    is_running: bool,
    has_matched: bool,
}

impl<'a> Assembler<'a> {
    /// `REPEAT count[,counter[,first[,step]]]` ... REND, or REPEAT ... `UNTIL condition`.
    pub(super) fn rasm_repeat(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
        let (body, ends_in_until) = self.loop_body("this REPEAT has no REND or UNTIL")?;
        if arguments.is_empty() != ends_in_until {
            return Err(self.error("a REPEAT with a count ends with REND, and one without ends with UNTIL"));
        }
        if ends_in_until {
            return self.start_rounds(body.start..body.end + 1, i32::MAX, None, Counting::Until);
        }
        let count = self.known_value_in(arguments, 0..=limits::REPEATS, "the repeat count")?;
        let counting = self.counting(self.pass.rasm.counting.unwrap_or((1, 1)), arguments)?;
        self.start_rounds(body, count, None, counting)
    }

    /// `WHILE condition[,counter]` ... WEND
    pub(super) fn rasm_while(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
        let (body, ends_in_until) = self.loop_body("this WHILE has no WEND")?;
        if ends_in_until {
            return Err(self.error("a WHILE ends with WEND, not with UNTIL"));
        }
        if self
            .pass
            .rasm
            .tagged_statement
            .is_some_and(|tagged| std::ptr::eq(tagged, self.pass.stack.current().statement))
        {
            let help = "set a variable to that value, and test the variable";
            return Err(self.unsupported("`name{n}` in the condition of a WHILE", Some(help)));
        }
        let condition = self.expression(arguments)?;
        let counting = self.counting((self.pass.rasm.counting.map_or(1, |counting| counting.0), 1), arguments)?;
        self.start_rounds(body, limits::WHILE_ROUNDS, Some(condition), counting)
    }

    /// Passes over a loop. Also tells whether UNTIL ends it.
    fn loop_body(&mut self, fault: &str) -> Outcome<(Range<usize>, bool)> {
        let first = self.pass.stack.remaining().start;
        let end = self.find_end(BlockWord::Repeat, |word| word == BlockWord::EndRepeat, |_| false);
        let end = end.ok_or_else(|| self.error(fault))?;
        self.pass.stack.go_to(end + 1);
        let block = self.pass.stack.instance().block;
        Ok((first..end, block.statements[end].code(block.text)[0].eq_ignore_ascii_case(&b'u')))
    }

    fn counting(&mut self, (first, step): (i32, i32), arguments: &mut Arguments<'a>) -> Outcome<Counting<'a>> {
        let name = arguments.comma().then(|| self.free_name(arguments, "the name of the counter")).transpose()?;
        let first = self.next_known_value(arguments)?.unwrap_or(first);
        let step = self.next_known_value(arguments)?.unwrap_or(step);
        self.finish(arguments)?;
        Ok(name.map_or(Counting::None, |name| Counting::Variable { name, first, step }))
    }

    pub(super) fn until(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
        let Some(round) =
            self.pass.stack.repeat_mut().filter(|repeat| repeat.runs_its_end()).map(|repeat| repeat.round())
        else {
            return Err(self.error("UNTIL without a REPEAT"));
        };
        let is_done = match self.known_value(arguments) {
            Ok(0) if round + 1 >= limits::WHILE_ROUNDS => {
                Err(self.error(format!("this UNTIL is still false after {} rounds", limits::WHILE_ROUNDS)))
            }
            value => value.map(|value| value != 0),
        };
        if is_done != Ok(false) {
            self.pass.stack.repeat_mut().expect("a repeat is running").make_last();
        }
        is_done.map(drop)
    }

    pub(super) fn starting_index(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
        let first = if arguments.is_empty() { 1 } else { self.known_value(arguments)? };
        self.pass.rasm.counting = Some((first, self.next_known_value(arguments)?.unwrap_or(1)));
        Ok(())
    }

    pub(super) fn switch(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
        let value = self.known_value(arguments);
        self.pass.rasm.switches.push(Switch {
            value: value.unwrap_or(0),
            opened_at: self.statement_span(),
            depth: self.pass.stack.depth(),
            conditions: self.pass.stack.conditions().len(),
            is_running: false,
            has_matched: false,
        });
        self.skip_to_case();
        value.map(drop)
    }

    /// CASE, or else DEFAULT, which matches if no CASE above it has.
    pub(super) fn case(&mut self, has_value: bool, arguments: &mut Arguments<'a>) -> Outcome {
        let value = has_value.then(|| self.known_value(arguments)).transpose();
        let switch = self.open_switch()?;
        switch.is_running |= value.is_ok_and(|value| value.map_or(!switch.has_matched, |value| value == switch.value));
        switch.has_matched |= switch.is_running;
        if !switch.is_running {
            self.skip_to_case();
        }
        value.map(drop)
    }

    pub(super) fn break_case(&mut self) -> Outcome {
        let switch = self.open_switch()?;
        switch.is_running = false;
        let conditions = switch.conditions;
        while self.pass.stack.conditions().len() > conditions && self.pass.stack.pop_condition().is_some() {}
        self.skip_to_case();
        Ok(())
    }

    pub(super) fn end_switch(&mut self) -> Outcome {
        self.open_switch()?;
        self.pass.rasm.switches.pop();
        Ok(())
    }

    fn open_switch(&mut self) -> Result<&mut Switch, Stop> {
        if self.pass.rasm.switches.last().is_none_or(|switch| switch.depth != self.pass.stack.depth()) {
            return Err(self.error("this belongs in a SWITCH, in the same file, macro or loop"));
        }
        Ok(self.pass.rasm.switches.last_mut().expect("a SWITCH is open"))
    }

    fn skip_to_case(&mut self) {
        let end = self.find_end(BlockWord::Switch, |word| word == BlockWord::EndSwitch, |word| word == BlockWord::Case);
        self.pass_over(end.unwrap_or(self.pass.stack.remaining().end));
    }

    pub(super) fn refuse_open_switches(&mut self) {
        while let Some(switch) = self.pass.rasm.switches.pop() {
            self.report(Diagnostic::error("this SWITCH has no ENDSWITCH").at(switch.opened_at));
        }
    }
}
