//! One device as a pass fills it: its memory, its paging, and which code no file holds yet.

use std::ops::Range;

use super::faults::Fault;
use crate::program::{Address, Location, Memory};

pub(super) struct Pages {
    pub memory: Memory,
    /// The slot that PAGE maps.
    pub slot: usize,
    pub guards: Vec<Guard>,
    pub ram_top: Option<i32>,
    pub first_byte: Option<Location>,
    /// For each byte, whether it is code that no file holds yet. Empty until some is.
    unsaved: Vec<bool>,
    /// The code that was not saved at once, for naming what an overlap overwrites.
    runs: Vec<Run>,
}

/// What happens at the end of a slot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Guard {
    /// The source has not paged this slot.
    Untouched,
    None,
    Error,
    Warning,
    /// Go on at its start, in the next page.
    NextPage,
}

/// Bytes of the stream that lie together in one page.
pub(super) struct Run {
    pub start: Address,
    /// Indexes into the device's memory.
    indexes: Range<usize>,
    stream_offset: usize,
}

impl Pages {
    pub fn new(memory: Memory, ram_top: Option<i32>) -> Self {
        let slots = memory.slots.len();
        Self {
            memory,
            slot: slots - 1,
            guards: vec![Guard::Untouched; slots],
            ram_top,
            first_byte: None,
            unsaved: Vec::new(),
            runs: Vec::new(),
        }
    }

    /// Where these bytes of the stream go under the present paging.
    pub fn run_at(&self, start: Address, in_stream: Range<usize>) -> Run {
        let index = self.memory.index(self.memory.locate(start));
        Run { start, indexes: index..index + in_stream.len(), stream_offset: in_stream.start }
    }

    /// The unsaved code that the run would change, outside the addresses that the source means to patch.
    pub fn overlap(&self, run: &Run, bytes: &[u8], patchable: &Range<i32>) -> Option<Fault> {
        let unsaved = self.unsaved.get(run.indexes.clone()).unwrap_or_default();
        if !unsaved.iter().fold(false, |any, &unsaved| any | unsaved) {
            return None;
        }
        let old = &self.memory.bytes()[run.indexes.clone()];
        let address = |offset: usize| i32::from(run.start.0) + offset as i32;
        let is_lost =
            |&offset: &usize| unsaved[offset] && old[offset] != bytes[offset] && !patchable.contains(&address(offset));
        let mut lost = (0..unsaved.len()).filter(is_lost);
        let first = lost.next()?;
        let index = run.indexes.start + first;
        let earlier = self.runs.iter().rev().find(|earlier| earlier.indexes.contains(&index));
        Some(Fault::Overlap {
            at: run.stream_offset + first,
            earlier: earlier.map_or(run.stream_offset, |earlier| earlier.stream_offset + index - earlier.indexes.start),
            address: Address(address(first) as u16),
            count: 1 + lost.count(),
        })
    }

    pub fn store(&mut self, run: Run, bytes: &[u8], is_unsaved: bool) {
        self.memory.emit(run.indexes.start, bytes);
        if !is_unsaved {
            return self.mark_saved(run.indexes);
        }
        // Grow only as far as the last page used: clearing flags for a Next's 2 MB takes longer than assembling.
        if self.unsaved.len() < run.indexes.end {
            self.unsaved.resize(run.indexes.end.next_multiple_of(self.memory.device().page_size as usize), false);
        }
        self.unsaved[run.indexes.clone()].fill(true);
        self.runs.push(run);
    }

    /// Notes that a file now holds these bytes of [`Memory::bytes`], so other code may replace them.
    pub fn mark_saved(&mut self, indexes: Range<usize>) {
        let end = indexes.end.min(self.unsaved.len());
        self.unsaved[indexes.start.min(end)..end].fill(false);
    }
}
