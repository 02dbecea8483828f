//! What the observer and the hardware want to be told of.
//!
//! Invariant: the counts agree with the marks, and each change is followed by new routes.

use std::ops::Range;

use super::{BLOCK, Board, DisplayedBlocks};
use crate::isa::Control;
use crate::sim::Watch;
use crate::sim::cpu::Cpu;
use crate::sim::memory::{Marks, STOPS};

/// The mark of an address at which the hardware may want to [intercept](super::Hardware::intercept).
const INTERCEPT: u8 = 16;
/// The mark of a slot whose block the video may read, while the display is watched.
pub(super) const DISPLAYED: u8 = 32;

const _: () = assert!(STOPS == Watch::Execute as u8 | INTERCEPT, "these are the marks at which the CPU's run must end");

#[derive(Clone, Copy)]
pub(super) struct Watches {
    /// For each address, its [`Watch`] bits and `INTERCEPT`.
    pub marks: Marks,
    /// The `Watch` bits that hold for every address.
    everywhere: u8,
    /// For each slot, the marks that hold for all writes to it. `Watch::Write` stands for any need of the full bus.
    slot_marks: [u8; 8],
    /// For each slot, how many watches it has on reads, and how many on writes and stores.
    counts: [[u16; 2]; 8],
    /// The instructions after calls, returns and indirect jumps are reported.
    pub calls: bool,
    /// All instructions are, apart from `everywhere`.
    pub steps: bool,
    pub ports: bool,
    pub display: bool,
    /// Empty unless the display is watched.
    pub displayed_blocks: DisplayedBlocks,
}

impl Watches {
    pub const NONE: Self = Self {
        marks: Marks::NONE,
        everywhere: 0,
        slot_marks: [0; 8],
        counts: [[0; 2]; 8],
        calls: false,
        steps: false,
        ports: false,
        display: false,
        displayed_blocks: DisplayedBlocks::NONE,
    };

    /// Whether any address in the slot is watched for reads.
    pub fn covers_reads(&self, slot: usize) -> bool {
        self.counts[slot][0] > 0 || self.everywhere & Watch::Read as u8 != 0
    }

    /// Writes to a slot now reach this block. Gives whether any of them needs more than memory.
    pub fn follow_slot(&mut self, slot: usize, block: usize, needs_full_bus: bool) -> bool {
        self.slot_marks[slot] = self.everywhere & (Watch::Write as u8 | Watch::Store as u8)
            | (u8::from(needs_full_bus || self.displayed_blocks.maps.contains(block)) * Watch::Write as u8)
            | (u8::from(self.displayed_blocks.all.contains(block)) * DISPLAYED);
        self.slot_marks[slot] != 0 || self.counts[slot][1] > 0
    }

    /// The marks that hold for a write.
    #[inline(always)]
    pub fn of_write(&self, address: u16) -> u8 {
        self.marks.get(address) | self.slot_marks[usize::from(address) / BLOCK]
    }
}

impl Board {
    #[inline]
    pub fn watch(&mut self, address: u16, watch: Watch, on: bool) {
        if (self.watches.marks.get(address) & watch as u8 != 0) == on {
            return;
        }
        self.watches.marks.set(address.into()..=address.into(), watch as u8, on);
        if watch != Watch::Execute {
            let slot = usize::from(address) / BLOCK;
            let count = &mut self.watches.counts[slot][usize::from(watch != Watch::Read)];
            *count = if on { *count + 1 } else { *count - 1 };
            self.route(slot);
        }
    }

    pub fn watch_all(&mut self, watch: Watch, on: bool) {
        let others = self.watches.everywhere & !(watch as u8);
        self.watches.everywhere = if on { others | watch as u8 } else { others };
        self.route_all();
    }

    /// Leaves only what the hardware intercepts.
    pub fn watch_nothing(&mut self) {
        self.watches.marks.set(.., !INTERCEPT, false);
        self.watches = Watches { marks: self.watches.marks, ..Watches::NONE };
        self.route_all();
    }

    pub fn watch_ports(&mut self, on: bool) {
        self.watches.ports = on;
    }

    pub fn watch_calls(&mut self, on: bool) {
        self.watches.calls = on;
    }

    #[inline(always)]
    pub fn step(&mut self, on: bool) {
        self.watches.steps = on;
    }

    /// Whether the observer wants to know of the instruction that a CPU is about to run.
    #[inline(always)]
    pub fn watches_instruction(&self, cpu: &Cpu) -> bool {
        self.is_watched(cpu.pc, Watch::Execute)
            || self.watches.steps
            || self.watches.calls && !matches!(cpu.last_branch(), Control::Next | Control::Jump)
    }

    #[inline(always)]
    pub fn is_watched(&self, address: u16, watch: Watch) -> bool {
        (self.watches.marks.get(address) | self.watches.everywhere) & watch as u8 != 0
    }

    #[inline(always)]
    pub(super) fn watches_every_instruction(&self) -> bool {
        self.watches.everywhere & Watch::Execute as u8 != 0 || self.watches.steps
    }

    /// Has the hardware asked before the CPU runs any of these addresses.
    pub fn intercept(&mut self, addresses: Range<u16>) {
        self.watches.marks.set(addresses.start.into()..addresses.end.into(), INTERCEPT, true);
    }

    /// Starts or stops that for all addresses from one on.
    pub fn intercept_from(&mut self, first: u16, on: bool) {
        self.watches.marks.set(usize::from(first).., INTERCEPT, on);
    }

    #[inline(always)]
    pub fn is_intercepted(&self, address: u16) -> bool {
        self.watches.marks.get(address) & INTERCEPT != 0
    }
}
