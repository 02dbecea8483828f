//! What is known of the registers and of memory at one point of some paths.

use std::rc::Rc;

use super::operation::{CARRY, PARITY, SIGN, ZERO};
use super::pool::{Byte, Domains, Pool, Source, Word, constant_word};
use super::set::ByteSet;
use crate::isa::Operand;
use crate::program::Register;

/// Indexes of `State::registers`. Each pair is its low byte and then its high. F and F' are kept as single flags.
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
/// The flags of F and then of F'. In each of these bytes, only that flag's own bit counts.
pub const FIRST_FLAG: usize = 24;
pub const FLAGS: [u8; 4] = [CARRY, PARITY, ZERO, SIGN];
/// 1 while interrupts are enabled.
pub const IFF: usize = 32;
pub const REGISTERS: usize = 33;

#[derive(Clone, Debug)]
pub struct State<P> {
    pub registers: [Byte; REGISTERS],
    pub domains: Domains,
    /// What these paths have stored or read, in the order of the places.
    pub(super) cells: Rc<Vec<Cell>>,
    /// Whatever else an analysis keeps for the same paths.
    pub path: P,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Cell {
    /// An index into the machine's memory.
    pub place: u32,
    pub byte: Byte,
    /// Stack, code or a saved SP: a store through an unknown pointer is assumed to miss it.
    pub is_spared: bool,
    /// Pushed to the stack that the routine began with.
    pub is_stacked: bool,
    /// Pushed there by a call.
    pub is_return: bool,
}

impl<P: Default> State<P> {
    pub fn unknown() -> Self {
        let registers = [Byte::ANY; REGISTERS];
        Self { registers, domains: Domains::default(), cells: Rc::default(), path: P::default() }
    }
}

impl<P> State<P> {
    pub fn word(&self, index: usize) -> Word {
        [self.registers[index], self.registers[index + 1]]
    }

    pub fn set_word(&mut self, index: usize, word: Word) {
        self.registers[index..index + 2].copy_from_slice(&word);
    }

    pub fn sp(&self) -> Option<u16> {
        constant_word(self.word(SP))
    }

    /// A register, which gets a source if it has none. Then a test of it teaches something.
    pub fn read(&mut self, index: usize, pool: &mut Pool) -> Byte {
        if self.registers[index] == Byte::ANY {
            self.registers[index] = pool.fresh(ByteSet::ALL);
        }
        self.registers[index]
    }

    /// Gives each flag its bit of a byte. `index` is that of F or F'.
    pub fn set_flags(&mut self, index: usize, byte: Byte) {
        self.registers[FIRST_FLAG + index / 2..][..4].fill(byte);
    }

    /// F as a byte.
    pub fn flags(&self, pool: &mut Pool) -> Byte {
        let mut mask = 0;
        let mut bits = 0;
        for (&byte, flag) in self.registers[FIRST_FLAG..].iter().zip(FLAGS) {
            if let Some(is_set) = pool.has_bit(byte, flag, &self.domains) {
                mask |= flag;
                bits |= u8::from(is_set) * flag;
            }
        }
        if mask == 0 { Byte::ANY } else { pool.fresh(ByteSet::matching(|value| value & mask == bits)) }
    }

    /// Leaves a source only these of its lanes.
    pub fn narrow(&mut self, source: Source, lanes: ByteSet, pool: &mut Pool) {
        let lanes = pool.set_number(lanes);
        if let Some(own) = self.domains.0.iter_mut().find(|own| own.0 == source) {
            return own.1 = lanes;
        }
        if self.domains.0.len() >= self.domains.0.inline_size() {
            self.drop_unused_domains();
        }
        self.domains.0.push((source, lanes));
    }

    pub fn drop_unused_domains(&mut self) {
        let bytes = || self.registers.iter().chain(self.cells.iter().map(|cell| &cell.byte));
        self.domains.0.retain(|own| bytes().any(|byte| byte.source == own.0));
    }

    pub fn cells(&self) -> &[Cell] {
        &self.cells
    }

    pub fn recall(&self, place: u32) -> Option<Cell> {
        self.cells.binary_search_by_key(&place, |cell| cell.place).ok().map(|index| self.cells[index])
    }

    pub fn remember(&mut self, cell: Cell) {
        match self.cells.binary_search_by_key(&cell.place, |cell| cell.place) {
            Ok(index) => Rc::make_mut(&mut self.cells)[index] = cell,
            Err(index) => Rc::make_mut(&mut self.cells).insert(index, cell),
        }
    }

    pub fn forget(&mut self, place: u32) {
        if let Ok(index) = self.cells.binary_search_by_key(&place, |cell| cell.place) {
            Rc::make_mut(&mut self.cells).remove(index);
        }
    }

    pub fn forget_where(&mut self, mut is_lost: impl FnMut(&Cell) -> bool) {
        if self.cells.iter().any(&mut is_lost) {
            Rc::make_mut(&mut self.cells).retain(|cell| !is_lost(cell));
        }
    }
}

/// The bit that counts, if this index is a flag's.
pub fn is_flag(index: usize) -> Option<u8> {
    (FIRST_FLAG..IFF).contains(&index).then(|| FLAGS[index % 4])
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
