//! The shape of a video frame, and the contention that follows it.
//!
//! Invariant: times count from the start of the frame interrupt; on the CPC, from the line in which VSYNC starts.

use serde::Deserialize;

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Timing {
    /// Clocks in a line.
    pub line: u32,
    /// Lines in a frame.
    pub lines: u32,
    /// How long the frame interrupt is held. 0 if there is no such pulse.
    #[serde(default)]
    pub interrupt: u32,
    /// When the top left pixel is shown.
    #[serde(default)]
    pub first_pixel: u32,
    /// Lines of pixels, the border left out.
    #[serde(default)]
    pub screen_lines: u32,
    #[serde(default)]
    pub contention: Contention,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Contention {
    /// It begins this many clocks before each line's first pixel,
    pub lead: u32,
    /// and lasts this many.
    pub length: u32,
    /// The delay for each of those clocks, repeated as needed.
    pub pattern: Vec<u8>,
    /// The device's pages that suffer it. None, on a machine without contention.
    pub pages: Vec<u16>,
    /// Whether clocks without a memory request suffer it too.
    #[serde(default)]
    pub idle: bool,
    #[serde(default)]
    pub ports: bool,
}

impl Timing {
    /// Clocks in a frame.
    pub fn frame(&self) -> u32 {
        self.line * self.lines
    }

    /// When the last line of pixels ends, its right border and blanking included.
    pub fn screen_end(&self) -> u32 {
        self.first_pixel + self.screen_lines * self.line
    }

    /// The delay of a contended cycle that is due at frame T-state `t`.
    pub fn delay(&self, t: u32) -> u8 {
        let Contention { lead, length, pattern, pages, .. } = &self.contention;
        match (t + lead).checked_sub(self.first_pixel) {
            Some(since)
                if !pages.is_empty() && since / self.line < self.screen_lines && since % self.line < *length =>
            {
                pattern[(since % self.line) as usize % pattern.len()]
            }
            _ => 0,
        }
    }
}
