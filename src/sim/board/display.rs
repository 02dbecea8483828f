//! The picture that is being drawn, and the watch on writes that can change it.
//!
//! Invariant: while that watch is on, writes are trapped in every block that the video may read.

use std::ops::Range;

use super::{BLOCK, Board, Report};
use crate::picture::Screenshot;
use crate::sim::{DisplayWrite, Fetches, Physical};

/// No machine has more than 256 blocks.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct BlockSet([u64; 4]);

/// The blocks that the video may read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct DisplayedBlocks {
    pub all: BlockSet,
    /// Those whose bytes decide when others are read, as a tilemap's do. A write to them never waits in the journal.
    pub maps: BlockSet,
}

impl DisplayedBlocks {
    pub const NONE: Self = Self { all: BlockSet::EMPTY, maps: BlockSet::EMPTY };
}

impl From<BlockSet> for DisplayedBlocks {
    fn from(all: BlockSet) -> Self {
        Self { all, ..Self::NONE }
    }
}

impl BlockSet {
    pub const EMPTY: Self = Self([0; 4]);

    /// The blocks that hold these indices of memory.
    pub fn holding(indices: Range<usize>) -> Self {
        let mut blocks = Self::EMPTY;
        blocks.add(indices);
        blocks
    }

    pub fn add(&mut self, indices: Range<usize>) {
        for block in indices.start / BLOCK..indices.end.div_ceil(BLOCK).min(256) {
            self.0[block / 64] |= 1 << (block % 64);
        }
    }

    #[inline]
    pub(super) fn contains(&self, block: usize) -> bool {
        self.0[block / 64 % 4] >> (block % 64) & 1 != 0
    }
}

impl Board {
    #[inline(always)]
    pub fn watches_display(&self) -> bool {
        self.watches.display
    }

    /// [`Self::set_displayed_blocks`] must follow.
    pub fn watch_display(&mut self, on: bool) {
        self.watches.display = on;
    }

    pub fn set_displayed_blocks(&mut self, blocks: DisplayedBlocks) {
        if std::mem::replace(&mut self.watches.displayed_blocks, blocks) != blocks {
            self.route_all();
        }
    }

    /// Reports a write that takes effect now, if such are watched and `fetches` finds that it is displayed.
    #[inline]
    pub fn report_display(&mut self, index: Option<usize>, fetches: impl FnOnce(&Self) -> Option<Fetches>) {
        if self.watches.display
            && let Some(fetches) = fetches(self)
        {
            let physical = index.map(|index| Physical(index as u32));
            let at = self.clock.moment(self.clock.now);
            self.report(Report::DisplayWrite(DisplayWrite { at, instruction: self.instruction(), physical, fetches }));
        }
    }

    /// For writes that are not the program's: what they do to the display is not reported.
    #[inline]
    pub fn unobserved(&mut self, write: impl FnOnce(&mut Self)) {
        let was_watching = std::mem::take(&mut self.watches.display);
        write(self);
        self.watches.display = was_watching;
    }

    #[inline(always)]
    pub fn picture(&self) -> Option<&Screenshot> {
        self.picture.as_ref()
    }

    /// Starts or stops drawing. Gives the picture that was being drawn.
    pub fn replace_picture(&mut self, picture: Option<Screenshot>) -> Option<Screenshot> {
        let old = std::mem::replace(&mut self.picture, picture);
        self.route_all();
        old
    }

    /// Calls `draw` only if a picture is being drawn.
    #[inline]
    pub fn draw(&mut self, draw: impl FnOnce(&mut Screenshot, &Self)) {
        if let Some(mut picture) = self.picture.take() {
            draw(&mut picture, self);
            self.picture = Some(picture);
        }
    }
}
