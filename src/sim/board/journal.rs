//! Stores that the observer hears of in batches, so that the CPU need not stop for each.
//!
//! Invariant: the journal is emptied before anything can change the paging, the speed or the video: when the CPU's run
//! ends, and before an instruction uses a port. So a store is still read as it was made.

use super::watches::DISPLAYED;
use super::{Board, Computer};
use crate::program::Address;
use crate::sim::{DisplayWrite, Physical, Store, Watch};

const CAPACITY: usize = 256;
/// No instruction stores more bytes.
const MOST_AT_ONCE: usize = 2;

#[derive(Clone, Copy)]
pub(super) struct Journal {
    entries: [Entry; CAPACITY],
    count: usize,
}

#[derive(Clone, Copy)]
pub struct Entry {
    pub(super) clock: u32,
    pub(super) address: u16,
    pub(super) instruction: u16,
    pub(super) sp: u16,
    pub(super) value: u8,
    pub(super) is_push: bool,
}

impl Journal {
    pub const EMPTY: Self = Self {
        entries: [Entry { clock: 0, address: 0, instruction: 0, sp: 0, value: 0, is_push: false }; CAPACITY],
        count: 0,
    };

    /// Gives whether there is room for the stores of another instruction.
    #[inline(always)]
    pub fn add(&mut self, entry: Entry) -> bool {
        self.entries[self.count % CAPACITY] = entry;
        self.count += 1;
        self.count + MOST_AT_ONCE <= CAPACITY
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.count == 0
    }
}

impl Board {
    /// Empties the journal, and gives how many entries it had. They can be read until the CPU runs again.
    #[inline(always)]
    pub fn close_journal(&mut self) -> usize {
        std::mem::take(&mut self.journal.count)
    }

    #[inline(always)]
    pub fn journal_entry(&self, index: usize) -> Entry {
        self.journal.entries[index % CAPACITY]
    }

    /// `None` if such stores are not watched, or if it went to ROM.
    #[inline(always)]
    pub fn store_of(&self, entry: &Entry) -> Option<Store> {
        let &Entry { address, instruction, sp, value, is_push, .. } = entry;
        let is_wanted = self.is_watched(address, Watch::Store) && self.slot(address).write != self.sink();
        is_wanted.then(|| Store {
            address: Address(address),
            physical: Physical(self.write_index(address) as u32),
            value,
            instruction: Address(instruction),
            sp: Address(sp),
            is_push,
        })
    }
}

impl Computer {
    /// Fills in `write`. False if the display is not watched, or does not show the byte.
    #[inline(always)]
    pub fn describe_display_write(&mut self, entry: &Entry, write: &mut DisplayWrite) -> bool {
        let Self { board, hardware } = self;
        if board.watches.of_write(entry.address) & DISPLAYED == 0 {
            return false;
        }
        let index = board.write_index(entry.address);
        write.at = board.clock.moment(entry.clock);
        write.instruction = Address(entry.instruction);
        write.physical = Some(Physical(index as u32));
        let now = std::mem::replace(&mut board.clock.now, entry.clock);
        let is_shown = hardware.fill_in_fetches(board, index, &mut write.fetches);
        board.clock.now = now;
        is_shown
    }
}
