//! The Spectrum's video: when the ULA reads each byte, and the picture that results.
//!
//! Invariant: the picture, the floating bus and the beam checks all take their times from `fetch_time`.

use std::ops::Range;

use crate::picture::Screenshot;
use crate::picture::palette::spectrum;
use crate::sim::cpu::pixel_row_offset;
use crate::sim::{Fetches, Layer, Moment};
use crate::target::{self, Timing};

pub const ATTRIBUTES: usize = 0x1800;
pub const SCREEN_SIZE: usize = 0x1B00;
const BORDER: usize = 48;
const WIDTH: usize = 256 + 2 * BORDER;
const HEIGHT: usize = 192 + 2 * BORDER;

#[derive(Clone)]
pub struct Ula {
    fetch_offsets: [u32; 4],
    border_step: usize,
    /// The index in memory of the screen that is shown.
    screen: usize,
    port_fe: u8,
    /// How far this frame is drawn: in steps of the border, and in bytes of the paper.
    border_drawn: usize,
    paper_drawn: u32,
    /// The pixels of the next byte to draw, if they have been read and its attribute has not.
    pending_pixels: Option<u8>,
}

/// When a column's pixel byte, or its attribute, is read for a line. `speed` is CPU clocks to one of the ULA's.
fn fetch_time(timing: &Timing, offsets: [u32; 4], speed: u32, (line, column): (u32, u32), is_attribute: bool) -> u32 {
    let offset = offsets[2 * (column % 2) as usize + usize::from(is_attribute)];
    timing.first_pixel + line * timing.line + (8 * (column / 2) + offset) * speed
}

/// The reads of the byte at an offset in a screen.
#[inline(always)]
pub fn fetches(timing: &Timing, offsets: [u32; 4], speed: u32, offset: usize) -> Option<Fetches> {
    let (layer, line, count) = match offset {
        0..ATTRIBUTES => (Layer::Pixels, offset >> 5 & 0xC0 | offset >> 2 & 0x38 | offset >> 8 & 7, 1),
        ATTRIBUTES..SCREEN_SIZE => (Layer::Attributes, (offset - ATTRIBUTES) / 32 * 8, 8),
        _ => return None,
    };
    let line = line as u32;
    let column = offset as u32 % 32;
    let first = fetch_time(timing, offsets, speed, (line, column), layer == Layer::Attributes);
    Some(Fetches { layer, line, column, first, count, step: timing.line, duration: 0 })
}

/// The offset in a screen of the byte that is being read at `t`, if any is.
pub fn offset_on_bus(timing: &Timing, offsets: [u32; 4], speed: u32, t: u32) -> Option<usize> {
    let since = t.checked_sub(timing.first_pixel)?;
    let (line, clock) = (since / timing.line, since % timing.line / speed);
    let turn = offsets.iter().position(|&offset| offset == clock % 8).filter(|_| line < 192 && clock < 128)?;
    Some(byte_offset(line, clock / 8 * 2 + turn as u32 / 2, turn % 2 == 1))
}

/// The offset of the byte that was read last, in this frame or the one before.
pub fn latest_offset(timing: &Timing, offsets: [u32; 4], speed: u32, t: u32) -> usize {
    let mut earlier = (t.saturating_sub(timing.line)..=t).rev().step_by(speed as usize);
    earlier.find_map(|t| offset_on_bus(timing, offsets, speed, t)).unwrap_or(byte_offset(191, 31, true))
}

pub fn byte_offset(line: u32, column: u32, is_attribute: bool) -> usize {
    let row = if is_attribute { ATTRIBUTES + line as usize / 8 * 32 } else { pixel_row_offset(line as u8).into() };
    row + column as usize
}

/// FLASH swaps ink and paper every 16 frames.
pub fn is_flashed(attribute: u8, frame: u64) -> bool {
    attribute & 0x80 != 0 && frame & 16 != 0
}

fn picture_origin(timing: &Timing) -> i64 {
    i64::from(timing.first_pixel) - BORDER as i64 * i64::from(timing.line) - BORDER as i64 / 2
}

impl Ula {
    pub fn new(model: target::Spectrum) -> Self {
        let border_step = model.border_step as usize;
        Self {
            fetch_offsets: model.fetches,
            border_step,
            screen: 0,
            port_fe: 7,
            border_drawn: 0,
            paper_drawn: 0,
            pending_pixels: None,
        }
    }

    pub fn blank_picture(timing: &Timing) -> Screenshot {
        Screenshot::blank([WIDTH, HEIGHT], 1, picture_origin(timing), WIDTH as u32 / 2)
    }

    pub fn begin_frame(&mut self) {
        (self.border_drawn, self.paper_drawn) = (0, 0);
    }

    /// The indices in memory of the screen that is shown.
    pub fn screen(&self) -> Range<usize> {
        self.screen..self.screen + SCREEN_SIZE
    }

    /// Gives whether that is a flip.
    pub fn show_screen(&mut self, index: usize) -> bool {
        std::mem::replace(&mut self.screen, index) != index
    }

    /// Gives whether the border's colour changes.
    pub fn write(&mut self, value: u8) -> bool {
        (std::mem::replace(&mut self.port_fe, value) ^ value) & 7 != 0
    }

    /// In each line, from its first read to its last.
    pub fn flip_fetches(&self, timing: &Timing) -> Fetches {
        let first = fetch_time(timing, self.fetch_offsets, 1, (0, 0), false);
        let end = fetch_time(timing, self.fetch_offsets, 1, (0, 31), true) + 1;
        Fetches { count: 192, step: timing.line, ..Fetches::during(Layer::ScreenFlip, first..end) }
    }

    pub fn border_fetches(timing: &Timing) -> Fetches {
        let origin = picture_origin(timing);
        let end = origin + (HEIGHT as i64 - 1) * i64::from(timing.line) + WIDTH as i64 / 2;
        Fetches::during(Layer::Border, origin.max(0) as u32..end as u32)
    }

    pub fn border(&self) -> u8 {
        self.port_fe & 7
    }

    pub fn is_speaker_on(&self) -> bool {
        self.port_fe & 0x10 != 0
    }

    /// The reads of the byte at an index of memory.
    #[inline(always)]
    pub fn fetches(&self, timing: &Timing, index: usize) -> Option<Fetches> {
        fetches(timing, self.fetch_offsets, 1, index.checked_sub(self.screen)?)
    }

    pub fn byte_on_bus(&self, memory: &[u8], timing: &Timing, t: u32) -> Option<u8> {
        offset_on_bus(timing, self.fetch_offsets, 1, t).map(|offset| memory[self.screen + offset])
    }

    /// The byte that was read last, in this frame or the one before.
    pub fn latest_byte(&self, memory: &[u8], timing: &Timing, t: u32) -> u8 {
        memory[self.screen + latest_offset(timing, self.fetch_offsets, 1, t)]
    }

    pub fn draw(&mut self, picture: &mut Screenshot, memory: &[u8], timing: &Timing, now: Moment) {
        let step = 2 * self.border_step;
        while self.border_drawn < WIDTH * HEIGHT {
            let (x, y) = (self.border_drawn % WIDTH, self.border_drawn / WIDTH);
            let end = (x + step).min(WIDTH);
            // The step in which a write falls already has the new colour, as in Fuse.
            if picture.origin + y as i64 * i64::from(timing.line) + end as i64 / 2 > now.t.into() {
                break;
            }
            let beside_paper = (BORDER..BORDER + 192).contains(&y);
            for x in (x..end).filter(|x| !beside_paper || !(BORDER..BORDER + 256).contains(x)) {
                picture.row_mut(y)[x] = spectrum::rgb(self.port_fe, false);
            }
            self.border_drawn += end - x;
        }
        while self.paper_drawn < 192 * 32 {
            let (line, column) = (self.paper_drawn / 32, self.paper_drawn % 32);
            let read = |is_attribute| {
                let has_been_read = fetch_time(timing, self.fetch_offsets, 1, (line, column), is_attribute) < now.t;
                has_been_read.then(|| memory[self.screen + byte_offset(line, column, is_attribute)])
            };
            let pixels = self.pending_pixels.or(read(false));
            let (Some(bits), Some(attribute)) = (pixels, read(true)) else {
                self.pending_pixels = pixels;
                break;
            };
            self.pending_pixels = None;
            let bits = if is_flashed(attribute, now.frame) { !bits } else { bits };
            let [paper, ink] = [attribute >> 3, attribute].map(|index| spectrum::rgb(index, attribute & 0x40 != 0));
            let cell = &mut picture.row_mut(BORDER + line as usize)[BORDER + 8 * column as usize..][..8];
            for (bit, pixel) in cell.iter_mut().enumerate() {
                *pixel = if bits << bit & 0x80 != 0 { ink } else { paper };
            }
            self.paper_drawn += 1;
        }
    }
}
