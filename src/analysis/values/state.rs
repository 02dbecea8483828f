//! What is known of the registers at one point of some paths.

use super::bits::{Bits, Byte, Word, joined, split};
use crate::isa::Operand;
use crate::program::Register;

/// Indexes of `State::registers`. Each pair is its low byte and then its high.
pub const F: usize = 0;
pub const A: usize = 1;
pub const BC: usize = 2;
pub const B: usize = 3;
pub const DE: usize = 4;
pub const HL: usize = 6;
pub const ALTERNATE: usize = 8;
const IX: usize = 16;
const IY: usize = 18;
pub const SP: usize = 20;
pub const I: usize = 22;
pub const SELECTED_NEXT_REGISTER: usize = 23;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct State<P> {
    pub registers: [Byte; 24],
    /// Whatever else an analysis keeps for the same paths.
    pub path: P,
}

impl<P: Default> State<P> {
    pub fn unknown() -> Self {
        Self { registers: [Byte::ANY; 24], path: P::default() }
    }
}

impl<P> State<P> {
    pub fn byte(&self, index: usize) -> Bits {
        self.registers[index].bits()
    }

    pub fn word(&self, index: usize) -> Word {
        [self.registers[index], self.registers[index + 1]]
    }

    pub fn pair(&self, index: usize) -> Bits {
        joined(self.word(index))
    }

    pub fn set_word(&mut self, index: usize, word: Word) {
        self.registers[index..index + 2].copy_from_slice(&word);
    }

    pub fn set_pair(&mut self, index: usize, bits: Bits) {
        self.set_word(index, split(bits));
    }

    pub fn step_pair(&mut self, index: usize, by: i32) {
        self.set_pair(index, self.pair(index) + u32::from(by as u16));
    }

    /// Replaces the flags under `mask`.
    pub fn set_flags(&mut self, mask: u32, flags: Bits) {
        self.registers[F] = (self.byte(F) & !mask | flags & mask).into();
    }

    /// Keeps what both know of the registers.
    pub fn join_registers(&mut self, other: &Self) {
        for (own, others) in self.registers.iter_mut().zip(other.registers) {
            *own = own.join(others);
        }
    }
}

/// Where a register that an operand names is kept.
pub fn index_of(operand: Operand) -> Option<usize> {
    use Operand as O;
    Some(match operand {
        O::A => A,
        O::Af => F,
        O::C | O::Bc => BC,
        O::B => B,
        O::E | O::De => DE,
        O::D => DE + 1,
        O::L | O::Hl => HL,
        O::H => HL + 1,
        O::Ixl | O::Ix => IX,
        O::Ixh => IX + 1,
        O::Iyl | O::Iy => IY,
        O::Iyh => IY + 1,
        O::Sp => SP,
        O::I => I,
        _ => return None,
    })
}

/// The same for a register in a contract. `None` for those that a proof does not follow, such as R and PC.
pub fn index_of_register(register: Register) -> Option<usize> {
    if let Some((pair, shift)) = register.half_of() {
        return Some(index_of_register(pair)? + usize::from(shift / 8));
    }
    Some(match register {
        Register::Af => F,
        Register::Bc => BC,
        Register::De => DE,
        Register::Hl => HL,
        Register::AfAlt => ALTERNATE + F,
        Register::BcAlt => ALTERNATE + BC,
        Register::DeAlt => ALTERNATE + DE,
        Register::HlAlt => ALTERNATE + HL,
        Register::Ix => IX,
        Register::Iy => IY,
        Register::Sp => SP,
        Register::I => I,
        _ => return None,
    })
}
