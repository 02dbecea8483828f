//! When the video hardware uses a byte or a register: what a program that races the beam must know.
//!
//! Invariant: times are frame T-states. A write that takes effect by `first` shows in the whole of this frame, and one
//! after `last()` in none of it. A seeded test holds that to the drawn picture.

use std::fmt;
use std::ops::Range;

use super::{Moment, Physical};
use crate::program::Address;

/// A write that can change the picture: any to memory that is displayed, or one that changes a display register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DisplayWrite {
    /// When it took effect, as in an [`Access`](super::Access).
    pub at: Moment,
    /// The instruction that made it; for a DMA transfer or an interrupt, the last one before.
    pub instruction: Address,
    /// The byte that it reached. `None` for a port or a NextReg.
    pub physical: Option<Physical>,
    pub fetches: Fetches,
}

/// The uses of one byte or register in each frame: `count` of them, `step` clocks apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fetches {
    pub layer: Layer,
    /// The line of pixels on which it is first shown, counted from the top of its layer. 0 unless the layer
    /// [has places](Layer::has_places).
    pub line: u32,
    /// Its place in that line, in bytes or tiles.
    pub column: u32,
    pub first: u32,
    pub count: u32,
    pub step: u32,
    /// The clocks for which each use goes on after the one in which it starts. 0 for a byte that is read at one clock.
    pub duration: u32,
}

impl Fetches {
    /// One use that lasts through these times.
    pub(super) fn during(layer: Layer, times: Range<u32>) -> Self {
        let duration = times.end.saturating_sub(times.start + 1);
        Self { layer, line: 0, column: 0, first: times.start, count: 1, step: duration + 1, duration }
    }

    pub fn last(&self) -> u32 {
        self.first + (self.count - 1) * self.step + self.duration
    }

    /// Covers both, under the layer and place of `self`.
    pub(super) fn union(self, other: Self) -> Self {
        let times = |uses: Self| (uses.first, uses.count, uses.step, uses.duration);
        if times(self) == times(other) {
            return self;
        }
        let both = Self::during(self.layer, self.first.min(other.first)..self.last().max(other.last()) + 1);
        Self { line: self.line, column: self.column, ..both }
    }
}

/// What a write changes. It displays as the object of "writes".
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layer {
    /// The bitmap of a Spectrum, CPC or Ondra, or the Next's LoRes.
    Pixels,
    Attributes,
    Layer2,
    /// An entry of the Next's tilemap.
    Tilemap,
    TilePatterns,
    /// A hardware sprite's position, attributes or pixels.
    Sprites,
    Palette,
    Border,
    /// The choice between the two screens of a 128K or a Next. It has one use for each line.
    ScreenFlip,
    /// The copper's list, or whether it runs.
    Copper,
    /// Any other register, with its name.
    Register(&'static str),
}

impl Layer {
    /// Whether [`Fetches::line`] and [`Fetches::column`] say where it shows.
    pub fn has_places(self) -> bool {
        matches!(self, Self::Pixels | Self::Attributes | Self::Layer2 | Self::Tilemap)
    }
}

impl fmt::Display for Layer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Pixels => "the pixels",
            Self::Attributes => "the attribute",
            Self::Layer2 => "Layer 2",
            Self::Tilemap => "the tilemap",
            Self::TilePatterns => "a tile's pattern",
            Self::Sprites => "a sprite",
            Self::Palette => "a palette colour",
            Self::Border => "the border colour",
            Self::ScreenFlip => "the choice of screen",
            Self::Copper => "the copper",
            Self::Register(name) => name,
        })
    }
}
