//! The shape of a video frame, and the contention that follows it.
//!
//! Invariant: times count from the start of the frame interrupt; on the CPC, from the line in which VSYNC starts.

use serde::Deserialize;

use crate::isa::CycleKind;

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

/// The clocks of a cycle, or of a run of cycles, before which the CPU waits for the video. Bit 0 is the first clock.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ContendedClocks(pub u32);

impl ContendedClocks {
    /// The total wait from frame T-state `t`. `delay` is [`Timing::delay`], or a table of it.
    #[inline(always)]
    pub fn total_delay(self, t: u32, delay: impl Fn(u32) -> u32) -> u32 {
        let mut clocks = self.0;
        let mut total = 0;
        while clocks != 0 {
            total += delay(t + total + clocks.trailing_zeros());
            clocks &= clocks - 1;
        }
        total
    }
}

impl Contention {
    /// Which clocks of a cycle wait. `is_slow` says whether its address, or its port taken as an address, lies in a
    /// contended page. `is_even` is about that address too, and matters only for a port.
    #[inline]
    pub fn clocks_of(&self, kind: CycleKind, clocks: u32, is_slow: bool, is_even: bool) -> ContendedClocks {
        ContendedClocks(match kind {
            CycleKind::Fetch | CycleKind::Read | CycleKind::Write if is_slow => 1,
            CycleKind::Idle if is_slow && self.idle => (1 << clocks) - 1,
            // Fuse's and SkoolKit's table: the ULA contends the port as an address, and its own ports again.
            CycleKind::In | CycleKind::Out if self.ports && !self.pages.is_empty() => match (is_slow, is_even) {
                (false, false) => 0b0000,
                (false, true) => 0b0010,
                (true, true) => 0b0011,
                (true, false) => 0b1111,
            },
            _ => 0,
        })
    }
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
