//! The CPC's monitor, which places the picture by the sync pulses.
//!
//! Invariant: it keeps scanning when the pulses come too soon or not at all.

use std::ops::Range;

use super::crtc::{CHARACTER, MONITOR_SYNC};
use crate::picture::Screenshot;

/// The picture's size, and where it begins after the start of HSYNC and of VSYNC, in characters and lines. The usual
/// screen then lies in its middle.
const COLUMNS: u32 = 48;
const LINES: u32 = 272;
const LEFT: u32 = 14;
const TOP: u32 = 36;

/// The lengths of line that a monitor follows, in characters. After the longest it flies back by itself.
pub const SHORTEST_LINE: u32 = 56;
const LONGEST_LINE: u32 = 72;

#[derive(Clone)]
pub struct Monitor {
    /// When its present line began, and how many have begun in this frame.
    line_start: i64,
    line: u32,
}

impl Monitor {
    pub fn new() -> Self {
        Self { line_start: -i64::from((LEFT + 4) * CHARACTER), line: 0 }
    }

    pub fn blank_picture() -> Screenshot {
        let origin = i64::from((TOP * 64 - 4) * CHARACTER);
        Screenshot::blank([16 * COLUMNS as usize, LINES as usize], 2, origin, COLUMNS * CHARACTER)
    }

    /// The times in which its picture lies, if the CRTC's lines have this many clocks.
    pub fn visible_times(line: u32) -> Range<u32> {
        let followed = SHORTEST_LINE * CHARACTER..=LONGEST_LINE * CHARACTER;
        let (shortest, longest) = if followed.contains(&line) { (line, line) } else { followed.into_inner() };
        (TOP - 1) * shortest..(TOP + LINES) * longest
    }

    pub fn begin_frame(&mut self, length: u32) {
        self.line_start -= i64::from(length);
        self.line = 0;
    }

    /// `hsync` is when one began, if any has since the last call.
    #[inline]
    pub fn follow(&mut self, hsync: Option<u32>, now: u32) {
        if let Some(time) = hsync.filter(|&time| self.characters_into_line(time) >= SHORTEST_LINE) {
            self.line_start = time.into();
            self.line += 1;
        } else if self.characters_into_line(now) > LONGEST_LINE {
            self.line_start += i64::from(LONGEST_LINE * CHARACTER);
            self.line += 1;
        }
    }

    /// The row of the picture that the beam is in.
    pub fn row(&self) -> Option<u32> {
        self.line.checked_sub(TOP).filter(|&row| row < LINES)
    }

    /// Where in that row the 16 pixels that show at `time` begin. The monitor locks to the middle of its sync pulse, so
    /// each character that the pulse lacks moves the picture right by a byte. Games scroll with that.
    pub fn x(&self, time: u32, hsync_width: u8) -> Option<i32> {
        let shift =
            if (2..MONITOR_SYNC).contains(&hsync_width) { 8 * i32::from(MONITOR_SYNC - hsync_width) } else { 0 };
        let x = 16 * (self.characters_into_line(time) as i32 - LEFT as i32) + shift;
        (-15..16 * COLUMNS as i32).contains(&x).then_some(x)
    }

    pub fn is_at_start_of_line(&self, time: u32) -> bool {
        self.characters_into_line(time) == 0
    }

    fn characters_into_line(&self, time: u32) -> u32 {
        (i64::from(time) - self.line_start) as u32 / CHARACTER
    }
}
