//! The Next's line counter, which the copper, the line interrupt and NextRegs $1E and $1F share.
//!
//! Invariant: times are ticks of 28 MHz since the frame began.

pub const TICKS_PER_PIXEL: u32 = 4;

#[derive(Clone, Default)]
pub struct Raster {
    line: u32,
    lines: u32,
    line_0: u32,
}

impl Raster {
    /// The counter shows `offset` in the line that starts at `first_pixel`.
    pub fn new(line: u32, lines: u32, first_pixel: u32, offset: u32) -> Self {
        Self { line, lines, line_0: (first_pixel + (lines - offset % lines) * line) % (line * lines) }
    }

    pub fn frame(&self) -> u32 {
        self.line * self.lines
    }

    /// Whether the counter ever gets `pixels` into this line.
    pub fn reaches(&self, line: u32, pixels: u32) -> bool {
        line < self.lines && TICKS_PER_PIXEL * pixels < self.line
    }

    /// When, in the frame, the counter is `pixels` into a line.
    pub fn time_of(&self, line: u32, pixels: u32) -> u32 {
        (self.line_0 + line * self.line + TICKS_PER_PIXEL * pixels) % self.frame()
    }

    /// The tick at which the counter next changes.
    pub fn end_of_line(&self, tick: u32) -> u32 {
        tick + self.line - self.position(tick).1
    }

    /// The line at a tick, and the ticks since it began.
    pub fn position(&self, tick: u32) -> (u32, u32) {
        let since = if tick < self.line_0 { tick + self.frame() } else { tick } - self.line_0;
        let since = if since >= self.frame() { since % self.frame() } else { since };
        (since / self.line, since % self.line)
    }
}
