//! What a proof knows at one point of some paths, beside the registers: memory, paging and the counts of loops.
//!
//! Invariant: memory that has no cell is unknown. Whatever the program assembled there may have changed since.

use std::rc::Rc;

use smallvec::SmallVec;

use crate::analysis::values::{self, Byte, SP};
use crate::sim::Physical;

pub type State = values::State<Path>;

#[derive(Clone, Debug, Default)]
pub struct Path {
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
    /// An index into `ProgramFacts::loops`.
    pub bound: usize,
    pub depth: usize,
    pub taken: u32,
    /// Each round so far has had an exit test, and known values have decided them all.
    pub is_counted: bool,
    /// This round has had an exit test.
    pub is_tested: bool,
}

impl State {
    pub fn cell_count(&self) -> usize {
        self.path.cells.len()
    }

    /// What is known of memory, the stack aside.
    pub fn variables(&self) -> Vec<Cell> {
        self.path.cells.iter().copied().filter(|cell| !cell.is_stacked).collect()
    }

    pub fn recall(&self, place: Physical) -> Option<Cell> {
        let cells = &self.path.cells;
        cells.binary_search_by_key(&place, |cell| cell.place).ok().map(|index| cells[index])
    }

    pub fn remember(&mut self, cell: Cell) {
        let cells = &mut self.path.cells;
        match cells.binary_search_by_key(&cell.place, |cell| cell.place) {
            Ok(index) if cell.byte == Byte::ANY => drop(Rc::make_mut(cells).remove(index)),
            Ok(index) => Rc::make_mut(cells)[index] = cell,
            Err(_) if cell.byte == Byte::ANY => {}
            Err(index) => Rc::make_mut(cells).insert(index, cell),
        }
    }

    pub fn forget(&mut self, place: Physical) {
        self.remember(Cell { place, byte: Byte::ANY, is_spared: false, is_stacked: false });
    }

    /// For a store that may have reached some places.
    pub fn forget_where(&mut self, may_reach: impl Fn(Physical) -> bool) {
        let is_lost = |cell: &Cell| !cell.is_spared && may_reach(cell.place);
        if self.path.cells.iter().any(is_lost) {
            Rc::make_mut(&mut self.path.cells).retain(|cell| !is_lost(cell));
        }
    }

    /// Whether the two can be joined without losing the stack, the paging or a loop's count.
    pub fn fits(&self, other: &Self) -> bool {
        let count = |rounds: &Rounds| (rounds.bound, rounds.depth, rounds.taken);
        self.path.view == other.path.view
            && self.word(SP) == other.word(SP)
            && self.path.rounds.iter().map(count).eq(other.path.rounds.iter().map(count))
    }

    pub fn knows_the_same(&self, other: &Self) -> bool {
        self.registers == other.registers
            && (Rc::ptr_eq(&self.path.cells, &other.path.cells) || self.path.cells == other.path.cells)
    }

    /// Keeps what both know. They must fit.
    pub fn join(&mut self, other: &Self) {
        self.join_registers(other);
        for (own, others) in self.path.rounds.iter_mut().zip(&other.path.rounds) {
            own.is_counted &= others.is_counted;
            own.is_tested &= others.is_tested;
        }
        let cells = &mut self.path.cells;
        if !Rc::ptr_eq(cells, &other.path.cells) && *cells != other.path.cells {
            Rc::make_mut(cells).retain_mut(|cell| {
                cell.byte = cell.byte.join(other.recall(cell.place).map_or(Byte::ANY, |cell| cell.byte));
                cell.byte != Byte::ANY
            });
        }
    }
}
