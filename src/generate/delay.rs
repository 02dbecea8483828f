//! Instructions that only pass time.
//!
//! Invariant: they touch no memory but their own, so contention does not change their length.

use super::text::SourceText;
use crate::isa::{self, Mnemonic, Operand};
use crate::target::Target;

/// Delays up to this long are made without a loop.
const LONGEST_PLAIN: usize = 160;

pub struct Delays {
    /// For each length that can be made, the fewest bytes that make it, and their text.
    plain: Vec<Option<(usize, String)>>,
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
        let fillers: Vec<_> = harmless.into_iter().chain(others.into_iter().filter(|_| may_change_bc)).collect();
        let mut plain = vec![Some((0, String::new()))];
        for length in 1..=LONGEST_PLAIN {
            let ways = fillers.iter().filter_map(|&(mnemonic, operands, text)| {
                let (bytes, before) = plain[length.checked_sub(cost_of(target, mnemonic, operands).1)?].as_ref()?;
                Some((bytes + usize::from(form_of(mnemonic, operands).length()), format!("{before}{text}\n")))
            });
            plain.push(ways.min());
        }
        let (last, further) = cost_of(target, Djnz, &[Relative]);
        Self { plain, looping: may_change_bc.then(|| (cost_of(target, Ld, &[B, Byte]).0 + last, further)) }
    }

    /// The shortest delay that can be made and is at least this long.
    pub fn at_least(&self, length: usize) -> usize {
        (length..).find(|&length| self.plain[self.split(length).1].is_some()).unwrap_or(length)
    }

    /// `length` comes from [`at_least`](Self::at_least).
    pub fn write(&self, text: &mut SourceText, length: usize) {
        let (parts, rest) = self.split(length);
        for part in parts {
            match self.looping {
                Some(_) => text.code(format_args!("ld b,{part} : djnz $")),
                None => text.code(&self.plain[part].as_ref().expect("it was chosen as possible").1),
            }
        }
        text.code(&self.plain[rest].as_ref().expect("the length can be made").1);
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
