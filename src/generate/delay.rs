//! Instructions that only pass time.
//!
//! Invariant: they touch no memory but their own, so contention does not change their length.

use super::text::SourceText;
use crate::delay::DelaySearch;
use crate::isa::{self, Mnemonic, Operand};
use crate::target::Target;

/// Delays up to this long are made without a loop.
const LONGEST_PLAIN: usize = 160;

pub struct Delays {
    /// Each piece is the text of an instruction.
    plain: DelaySearch<&'static str>,
    /// A loop's cost for one round, and for each further one.
    looping: Option<(usize, usize)>,
}

/// What an instruction costs on the target if it does not branch, and if it does.
pub fn cost_of(target: &Target, mnemonic: Mnemonic, operands: &[Operand]) -> (usize, usize) {
    let cost = target.cost(form_of(mnemonic, operands));
    (cost.not_taken.0 as usize, cost.taken.0 as usize)
}

pub fn form_of(mnemonic: Mnemonic, operands: &[Operand]) -> &'static isa::Form {
    let key = std::array::from_fn(|index| operands.get(index).copied().unwrap_or(Operand::None));
    isa::find(mnemonic, key).expect("generators name only real instructions")
}

impl Delays {
    /// If `may_change_bc`, nearly every length can be made, and long ones take little room.
    pub fn new(target: &Target, may_change_bc: bool) -> Self {
        use {Mnemonic::*, Operand::*};
        let harmless: [(_, &[_], _); 3] = [(Nop, &[], "nop"), (Jr, &[Relative], "jr $+2"), (Jp, &[Word], "jp $+3")];
        let others: [(_, &[_], _); 2] = [(Inc, &[Bc], "inc bc"), (Ld, &[B, Byte], "ld b,0")];
        let mut fillers: Vec<_> = harmless.into_iter().chain(others.into_iter().filter(|_| may_change_bc)).collect();
        // Among delays of one size, the first by the alphabet is chosen.
        fillers.sort_by_key(|filler| filler.2);
        let mut plain = DelaySearch::new(LONGEST_PLAIN);
        for end in 1..=LONGEST_PLAIN {
            for &(mnemonic, operands, text) in &fillers {
                if let Some(start) = end.checked_sub(cost_of(target, mnemonic, operands).1) {
                    plain.offer(text, form_of(mnemonic, operands).length().into(), start, end);
                }
            }
        }
        let (last, further) = cost_of(target, Djnz, &[Relative]);
        Self { plain, looping: may_change_bc.then(|| (cost_of(target, Ld, &[B, Byte]).0 + last, further)) }
    }

    /// The shortest delay that can be made and is at least this long.
    pub fn at_least(&self, length: usize) -> usize {
        (length..).find(|&length| self.plain.size(self.split(length).1).is_some()).unwrap_or(length)
    }

    /// `length` comes from [`at_least`](Self::at_least).
    pub fn write(&self, text: &mut SourceText, length: usize) {
        let (parts, rest) = self.split(length);
        for part in parts {
            match self.looping {
                Some(_) => text.code(format_args!("ld b,{part} : djnz $")),
                None => self.write_plain(text, part),
            }
        }
        self.write_plain(text, rest);
    }

    fn write_plain(&self, text: &mut SourceText, length: usize) {
        for instruction in self.plain.pieces(length).expect("the length can be made") {
            text.code(instruction);
        }
    }

    /// The rounds of each loop, or else the lengths of plain parts; and a rest that the table covers.
    fn split(&self, mut length: usize) -> (Vec<usize>, usize) {
        const LEAST_REST: usize = 40;
        let mut parts = Vec::new();
        while length > LONGEST_PLAIN {
            let (part, clocks) = match self.looping {
                Some((first, further)) => {
                    let more = ((length - LEAST_REST - first) / further).min(254);
                    (more + 1, first + more * further)
                }
                None => (120, 120),
            };
            parts.push(part);
            length -= clocks;
        }
        (parts, length)
    }
}
