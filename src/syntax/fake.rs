//! sjasmplus's fake instructions, each a short run of real ones.

use crate::isa::Mnemonic::{self, *};
use crate::isa::Operand::{self, *};

/// One real instruction of a fake one. Its index or immediate operand takes the value written in the fake.
#[derive(Clone, Copy)]
pub struct Step {
    pub mnemonic: Mnemonic,
    pub operands: [Operand; 2],
    /// Its displacement is one more than the one written.
    pub is_next_byte: bool,
}

pub(super) fn expand(mnemonic: Mnemonic, first: Operand, second: Operand) -> Option<Vec<Step>> {
    match (mnemonic, first, second) {
        (Ld, ..) => load(first, second),
        (Ldi, ..) => load_and_step(Inc, first, second),
        (Ldd, ..) => load_and_step(Dec, first, second),
        (Sla, Hl, None) => Some(vec![step(Add, Hl, Hl)]),
        (Rl | Sla | Sll, Bc | De | Hl, None) => {
            halves(first).map(|(high, low)| vec![step(mnemonic, low, None), step(Rl, high, None)])
        }
        (Rr | Sra | Srl, Bc | De | Hl, None) => {
            halves(first).map(|(high, low)| vec![step(mnemonic, high, None), step(Rr, low, None)])
        }
        (Sub, Hl | De, Bc | De | Hl | Sp) => {
            let subtract = expand(Sbc, first, second).unwrap_or_else(|| vec![step(Sbc, Hl, second)]);
            Some([&[step(Or, A, None)], &subtract[..]].concat())
        }
        (Add | Adc | Sbc, De, Bc | De | Hl | Sp) => {
            let swapped = match second {
                De => Hl,
                Hl => De,
                other => other,
            };
            Some(vec![step(Ex, De, Hl), step(mnemonic, Hl, swapped), step(Ex, De, Hl)])
        }
        _ => Option::None,
    }
}

/// The high and low registers of a pair.
pub fn halves(pair: Operand) -> Option<(Operand, Operand)> {
    Some(match pair {
        Af => (A, F),
        Bc => (B, C),
        De => (D, E),
        Hl => (H, L),
        Ix => (Ixh, Ixl),
        Iy => (Iyh, Iyl),
        _ => return Option::None,
    })
}

fn load(to: Operand, from: Operand) -> Option<Vec<Step>> {
    if matches!((to, from), (Hl | Ix | Iy, Hl | Ix | Iy)) && to != from {
        return Some(vec![step(Push, from, None), step(Pop, to, None)]);
    }
    if let (Bc | De | Hl | Ix | Iy, Bc | De | Hl | Ix | Iy) = (to, from) {
        let (to_high, to_low) = halves(to)?;
        let (from_high, from_low) = halves(from)?;
        return Some(vec![step(Ld, to_high, from_high), step(Ld, to_low, from_low)]);
    }
    let (pointer, low, high) = word_transfer(to, from)?;
    Some(match pointer {
        Hl => vec![low, step(Inc, Hl, None), high, step(Dec, Hl, None)],
        _ => vec![low, Step { is_next_byte: true, ..high }],
    })
}

fn load_and_step(direction: Mnemonic, to: Operand, from: Operand) -> Option<Vec<Step>> {
    if let Some((pointer, low, high)) = word_transfer(to, from) {
        let advance = step(Inc, pointer, None);
        return (direction == Inc).then(|| vec![low, advance, high, advance]);
    }
    let pointer = pointer_of(to).or(pointer_of(from))?;
    crate::isa::find(Ld, [to, from, None]).map(|_| vec![step(Ld, to, from), step(direction, pointer, None)])
}

/// The pointer, and the loads of the low and the high byte, that move a pair to or from memory.
fn word_transfer(to: Operand, from: Operand) -> Option<(Operand, Step, Step)> {
    let is_store = pointer_of(to).is_some();
    let (memory, pair) = if is_store { (to, from) } else { (from, to) };
    if !matches!((memory, pair), (AtHl, Bc | De) | (AtIx | AtIy, Bc | De | Hl)) {
        return Option::None;
    }
    let (high, low) = halves(pair)?;
    let transfer = |half| if is_store { step(Ld, memory, half) } else { step(Ld, half, memory) };
    Some((pointer_of(memory)?, transfer(low), transfer(high)))
}

fn pointer_of(memory: Operand) -> Option<Operand> {
    Some(match memory {
        AtBc => Bc,
        AtDe => De,
        AtHl => Hl,
        AtIx => Ix,
        AtIy => Iy,
        _ => return Option::None,
    })
}

pub(super) fn step(mnemonic: Mnemonic, first: Operand, second: Operand) -> Step {
    Step { mnemonic, operands: [first, second], is_next_byte: false }
}
