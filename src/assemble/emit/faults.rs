//! Code that does not fit where it is put.

use crate::program::{Address, Page};

/// Each kind has its own limit, so that many warnings cannot hide an error.
const MOST_OF_A_KIND: usize = 20;

/// `at` and `earlier` are offsets in the stream.
pub enum Fault {
    Overlap { at: usize, earlier: usize, address: Address, count: usize },
    Overflow { at: usize, kind: Overflow, excess: usize },
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Overflow {
    PastTop { is_fatal: bool },
    PastGuard { slot: usize, is_fatal: bool },
    IntoUntouchedSlot { page: Page, slot: usize },
    PastLastPage,
}

/// The faults of one pass. Each `offset` is the present length of the stream.
#[derive(Default)]
pub(super) struct Faults {
    found: Vec<Fault>,
    overlaps: usize,
    /// The limit that the code is running past, and the offset at which it reached that.
    open_overflow: Option<(Overflow, usize)>,
}

impl Faults {
    pub fn take(&mut self) -> Vec<Fault> {
        self.overlaps = 0;
        std::mem::take(&mut self.found)
    }

    /// `find` is not called once there are enough overlaps.
    pub fn add_overlap(&mut self, find: impl FnOnce() -> Option<Fault>) {
        if self.overlaps < MOST_OF_A_KIND
            && let Some(overlap) = find()
        {
            self.overlaps += 1;
            self.found.push(overlap);
        }
    }

    pub fn is_past_top(&self) -> bool {
        matches!(self.open_overflow, Some((Overflow::PastTop { .. }, _)))
    }

    pub fn open_overflow(&mut self, overflow: Overflow, offset: usize) {
        if matches!(overflow, Overflow::PastTop { is_fatal: true }) {
            self.close_overflow(offset);
        }
        self.open_overflow.get_or_insert((overflow, offset));
    }

    pub fn cancel_overflow(&mut self) {
        self.open_overflow = None;
    }

    /// An overflow is a fault only if bytes have followed it.
    pub fn close_overflow(&mut self, offset: usize) {
        let Some((kind, at)) = self.open_overflow.take().filter(|&(_, at)| at < offset) else { return };
        let is_same_kind = |other: &&Fault| matches!(other, Fault::Overflow { kind: other, .. } if *other == kind);
        if self.found.iter().filter(is_same_kind).count() < MOST_OF_A_KIND {
            self.found.push(Fault::Overflow { at, kind, excess: offset - at });
        }
    }
}
