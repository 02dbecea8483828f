//! What is known of the registers and of memory at one point of some paths.
//!
//! Invariant: memory that has no cell is unknown. Whatever the program assembled there may have changed since.

use std::rc::Rc;

use smallvec::SmallVec;

use super::bits::{Bits, Byte, Word, joined, split};
use crate::isa::Operand;
use crate::program::Register;
use crate::sim::Physical;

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

#[derive(Clone, Debug)]
pub struct State {
    pub registers: [Byte; 24],
    /// In the order of their places.
    cells: Rc<Vec<Cell>>,
    /// The paging, as an index of the proof's views.
    pub view: u8,
    /// The loops with a `loop` contract that are running.
    pub rounds: SmallVec<[Rounds; 2]>,
    /// The last step of these paths in the proof's graph, and the clocks since that are in no step yet.
    pub step: u32,
    pub unrecorded: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Cell {
    pub place: Physical,
    pub byte: Byte,
    /// Stack, code or a saved SP: a store through an unknown pointer is assumed to miss it.
    pub is_spared: bool,
    /// Pushed to the stack that the routine began with.
    pub is_stacked: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rounds {
    pub bound: usize,
    pub depth: usize,
    pub taken: u32,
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

impl State {
    pub fn unknown() -> Self {
        Self {
            registers: [Byte::ANY; 24],
            cells: Rc::default(),
            view: 0,
            rounds: SmallVec::new(),
            step: 0,
            unrecorded: 0,
        }
    }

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

    pub fn cell_count(&self) -> usize {
        self.cells.len()
    }

    /// What is known of memory, the stack aside.
    pub fn variables(&self) -> Vec<Cell> {
        self.cells.iter().copied().filter(|cell| !cell.is_stacked).collect()
    }

    pub fn recall(&self, place: Physical) -> Option<Byte> {
        self.cells.binary_search_by_key(&place, |cell| cell.place).ok().map(|index| self.cells[index].byte)
    }

    pub fn remember(&mut self, cell: Cell) {
        match self.cells.binary_search_by_key(&cell.place, |cell| cell.place) {
            Ok(index) if cell.byte == Byte::ANY => drop(Rc::make_mut(&mut self.cells).remove(index)),
            Ok(index) => Rc::make_mut(&mut self.cells)[index] = cell,
            Err(_) if cell.byte == Byte::ANY => {}
            Err(index) => Rc::make_mut(&mut self.cells).insert(index, cell),
        }
    }

    pub fn forget(&mut self, place: Physical) {
        self.remember(Cell { place, byte: Byte::ANY, is_spared: false, is_stacked: false });
    }

    /// For a store that may have reached some places.
    pub fn forget_where(&mut self, may_reach: impl Fn(Physical) -> bool) {
        let is_lost = |cell: &Cell| !cell.is_spared && may_reach(cell.place);
        if self.cells.iter().any(is_lost) {
            Rc::make_mut(&mut self.cells).retain(|cell| !is_lost(cell));
        }
    }

    /// Whether the two can be joined without losing the stack, the paging or a loop's count.
    pub fn fits(&self, other: &Self) -> bool {
        self.view == other.view && self.word(SP) == other.word(SP) && self.rounds == other.rounds
    }

    pub fn knows_the_same(&self, other: &Self) -> bool {
        self.registers == other.registers && self.cells == other.cells
    }

    /// Keeps what both know.
    pub fn join(&mut self, other: &Self) {
        self.registers.iter_mut().zip(other.registers).for_each(|(own, others)| *own = own.join(others));
        if !Rc::ptr_eq(&self.cells, &other.cells) && self.cells != other.cells {
            Rc::make_mut(&mut self.cells).retain_mut(|cell| {
                cell.byte = cell.byte.join(other.recall(cell.place).unwrap_or(Byte::ANY));
                cell.byte != Byte::ANY
            });
        }
    }
}
