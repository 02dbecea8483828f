//! What the observer and the hardware want to be told of.
//!
//! Invariant: the counts agree with the marks, and each change is followed by new routes.

use std::ops::Range;

use super::{BLOCK, BlockSet, Board};
use crate::sim::Watch;

/// The mark of an address at which the hardware may want to [intercept](super::Hardware::intercept).
const INTERCEPT: u8 = 8;

/// The marks at which the CPU's run must end.
pub(super) const STOPS: u8 = Watch::Execute as u8 | INTERCEPT;

#[derive(Clone, Copy)]
pub(super) struct Watches {
    /// For each address, its [`Watch`] bits and `INTERCEPT`.
    pub marks: [u8; 0x10000],
    /// The `Watch` bits that hold for every address.
    everywhere: u8,
    /// For each slot, how many addresses are watched for reads, and how many for writes.
    counts: [[u16; 2]; 8],
    pub ports: bool,
    pub display: bool,
    /// Empty unless the display is watched.
    pub displayed_blocks: BlockSet,
}

impl Watches {
    pub const NONE: Self = Self {
        marks: [0; 0x10000],
        everywhere: 0,
        counts: [[0; 2]; 8],
        ports: false,
        display: false,
        displayed_blocks: BlockSet::EMPTY,
    };

    /// Whether any address in the slot is watched for reads, or for writes.
    pub fn covers_slot(&self, slot: usize, watch: Watch) -> bool {
        self.counts[slot][usize::from(watch == Watch::Write)] > 0 || self.everywhere & watch as u8 != 0
    }
}

impl Board {
    pub fn watch(&mut self, address: u16, watch: Watch, on: bool) {
        let mark = &mut self.watches.marks[usize::from(address)];
        if (*mark & watch as u8 != 0) == on {
            return;
        }
        *mark ^= watch as u8;
        if watch != Watch::Execute {
            let slot = usize::from(address) / BLOCK;
            let count = &mut self.watches.counts[slot][usize::from(watch == Watch::Write)];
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
        self.watches = Watches { marks: self.watches.marks.map(|mark| mark & INTERCEPT), ..Watches::NONE };
        self.route_all();
    }

    pub fn watch_ports(&mut self, on: bool) {
        self.watches.ports = on;
    }

    #[inline(always)]
    pub fn is_watched(&self, address: u16, watch: Watch) -> bool {
        (self.watches.marks[usize::from(address)] | self.watches.everywhere) & watch as u8 != 0
    }

    #[inline(always)]
    pub(super) fn watches_every_instruction(&self) -> bool {
        self.watches.everywhere & Watch::Execute as u8 != 0
    }

    /// Has the hardware asked before the CPU runs any of these addresses.
    pub fn intercept(&mut self, addresses: Range<u16>) {
        for address in addresses {
            self.watches.marks[usize::from(address)] |= INTERCEPT;
        }
    }

    /// Starts or stops that for all addresses from one on.
    pub fn intercept_from(&mut self, first: u16, on: bool) {
        for mark in &mut self.watches.marks[usize::from(first)..] {
            *mark = *mark & !INTERCEPT | (u8::from(on) * INTERCEPT);
        }
    }

    #[inline(always)]
    pub fn is_intercepted(&self, address: u16) -> bool {
        self.watches.marks[usize::from(address)] & INTERCEPT != 0
    }
}
