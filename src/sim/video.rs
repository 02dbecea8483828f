//! When the video hardware reads a byte: what a program that races the beam must know.
//!
//! Invariant: times are frame T-states. A write is seen by every fetch at or after the end of its cycle.

/// The reads of one byte in each frame: `count` of them, `step` clocks apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fetches {
    pub layer: Layer,
    /// The line of pixels on which it is first shown, counted from the top of its layer.
    pub line: u32,
    /// Its place in that line, in bytes or tiles.
    pub column: u32,
    pub first: u32,
    pub count: u32,
    pub step: u32,
}

impl Fetches {
    pub fn last(&self) -> u32 {
        self.first + (self.count - 1) * self.step
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layer {
    /// The bitmap of a Spectrum, CPC or Ondra.
    Pixels,
    Attributes,
    Layer2,
    /// An entry of the Next's tilemap.
    Tilemap,
}
