//! What rasm says that code costs: TICKER, `getnop`, `gettick` and `getsize`.
//!
//! Invariant: these are rasm's figures, which add up instructions and follow no branch. Contracts give true times.

use std::ops::Range;

use crate::assemble::directives::arguments::Arguments;
use crate::assemble::{Assembler, Outcome};
use crate::isa::{self, Cpu, Form, Mnemonic, Operand};
use crate::program::Device;
use crate::syntax::{Action, Directive, Head, Name, RasmDirective, Width};
use crate::target::Target;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Clock {
    /// Microseconds on a CPC.
    Nops,
    TStates,
    Bytes,
}

#[derive(Default)]
pub struct Tickers {
    /// Each with where it began in the stream.
    open: Vec<(Name, usize)>,
    /// The data in the stream since then, with whether rasm takes each byte for a NOP.
    data: Vec<(Range<usize>, bool)>,
    cpc: Option<Target>,
}

impl Tickers {
    #[inline]
    pub fn is_running(&self) -> bool {
        !self.open.is_empty()
    }

    fn cost(&mut self, form: &Form, is_taken: bool, clock: Clock) -> u64 {
        let cpc = || Device::named("AMSTRADCPC464").as_ref().and_then(Target::for_device).expect("the CPC is built in");
        let (cost, unit) = match clock {
            Clock::Nops => (self.cpc.get_or_insert_with(cpc).cost(form), 4),
            Clock::TStates => (form.t_states(), 1),
            Clock::Bytes => return form.length().into(),
        };
        (if is_taken { cost.taken } else { cost.not_taken }).0 / unit
    }
}

impl<'a> Assembler<'a> {
    /// `TICKER START,name` and then `TICKER STOP,name`, or STOPZX for T-states.
    pub(super) fn ticker(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
        let commands = [("start", None), ("stop", Some(Clock::Nops)), ("stopzx", Some(Clock::TStates))];
        let command = arguments.choice(&commands).filter(|_| arguments.comma());
        let command = command.ok_or_else(|| self.expected(arguments, "START, STOP or STOPZX, and a comma"))?;
        let name = self.free_name(arguments, "the name of a variable")?;
        let stream = &self.pass.emitter.stream().bytes;
        let tickers = &mut self.pass.rasm.tickers;
        let started = tickers.open.iter().position(|open| open.0 == name).map(|index| tickers.open.remove(index).1);
        let Some(clock) = command else {
            tickers.open.push((name, stream.len()));
            return Ok(());
        };
        let Some(mut at) = started else {
            return Err(self.error_at(arguments.last(), "no TICKER of this name has been started"));
        };
        let mut total = 0;
        while at < stream.len() {
            if let Ok(index) = tickers.data.binary_search_by_key(&at, |data| data.0.start) {
                let (bytes, are_nops) = tickers.data[index].clone();
                total += if are_nops && clock == Clock::Nops { bytes.len() as u64 } else { 0 };
                at = bytes.end;
            } else {
                let form = isa::decode(&stream[at..], Cpu::Z80).form;
                total += tickers.cost(form, form.mnemonic == Mnemonic::Djnz, clock);
                at += usize::from(form.length());
            }
        }
        self.set_counter(name, total as f64);
        Ok(())
    }

    /// For data that is about to be emitted while a TICKER runs.
    #[cold]
    pub fn note_timed_data(&mut self, length: usize) {
        let head = self.parser.names.keyword(self.pass.stack.current().node.head).head;
        let are_nops =
            matches!(head, Some(Head::Data(Width::Byte) | Head::Directive(Directive::Rasm(RasmDirective::Space))));
        let start = self.pass.emitter.stream().bytes.len();
        self.pass.rasm.tickers.data.extend((length > 0).then_some((start..start + length, are_nops)));
    }

    /// The cost of instructions with colons between them. One that needs a value may leave it out, as `djnz` does.
    pub fn cost_of_text(&mut self, text: &[u8], clock: Clock) -> f64 {
        let mut total = 0;
        for written in text.split(|&byte| byte == b':').map(<[u8]>::trim_ascii).filter(|written| !written.is_empty()) {
            let is_condition =
                |word: &[u8]| self.rules.keywords.get(word).register.is_some_and(|word| word.is_condition());
            let ends_in_condition = written.rsplit(u8::is_ascii_whitespace).next().is_some_and(is_condition);
            let endings: [&[u8]; 2] = if ends_in_condition { [b",0", b""] } else { [b"", b" 0"] };
            let forms_of = |assembler: &mut Self| {
                endings.into_iter().find_map(|ending| {
                    match assembler.parser.generated_statement(&[written, ending].concat(), false).plain_action() {
                        Action::Code(operations) => Some(operations.iter().map(|operation| operation.form).collect()),
                        action => action.first_form().map(|form| vec![form]),
                    }
                })
            };
            // Here rasm also takes `and a,b`, which it does not assemble.
            let forms = forms_of(self).or_else(|| self.with_own_expressions(forms_of));
            let Some(forms) = forms else {
                return self.no_value(format!("`{}` is not an instruction", String::from_utf8_lossy(written)));
            };
            for form in forms {
                // rasm counts every CALL as one that is not taken.
                let skipped = isa::find(Mnemonic::Call, [Operand::Z, Operand::Word, Operand::None]);
                let form = skipped.filter(|_| form.mnemonic == Mnemonic::Call).unwrap_or(form);
                total +=
                    self.pass.rasm.tickers.cost(form, matches!(form.mnemonic, Mnemonic::Jr | Mnemonic::Djnz), clock);
            }
        }
        total as f64
    }
}
