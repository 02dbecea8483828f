//! The CPC's picture: bytes into pixels, placed by a monitor that follows the sync pulses.
//!
//! Invariant: the picture has the resolution of mode 2, and changes take effect at the next character.

use super::Cpc;
use super::asic::PALETTE;
use super::crtc::{CHARACTER, Crtc};
use crate::picture::Rgb;
use crate::picture::Screenshot;
use crate::sim::board::Board;
use crate::sim::{Fetches, Layer};

const BORDER_PEN: u8 = 16;

/// The picture's size, and where it begins after the start of HSYNC and of VSYNC, in characters and lines. The usual
/// screen then lies in its middle.
const COLUMNS: u32 = 48;
const LINES: u32 = 272;
const LEFT: u32 = 14;
const TOP: u32 = 36;

/// The lengths of line that a monitor follows, in characters. After the longest it flies back by itself.
const SHORTEST_LINE: u32 = 56;
const LONGEST_LINE: u32 = 72;

/// The level of red, green and blue (0, half or full) in each hardware colour.
const HARDWARE_COLOURS: [u16; 32] = [
    0x111, 0x111, 0x021, 0x221, 0x001, 0x201, 0x011, 0x211, 0x201, 0x221, 0x220, 0x222, 0x200, 0x202, 0x210, 0x212,
    0x001, 0x021, 0x020, 0x022, 0x000, 0x002, 0x010, 0x012, 0x101, 0x121, 0x120, 0x122, 0x100, 0x102, 0x110, 0x112,
];

#[derive(Clone)]
pub struct Monitor {
    /// When its present line began, and how many have begun in this frame.
    line_start: i64,
    line: u32,
    /// The 16 pens and the border of a machine without an ASIC.
    inks: [Rgb; 17],
}

/// A line that the CRTC displayed.
#[derive(Clone, Copy)]
pub struct Scan {
    time: u32,
    address: u16,
    block: u8,
    width: u8,
    /// How often the CRTC had loaded an address by then, in that frame.
    restarts: u32,
}

impl Monitor {
    pub fn new() -> Self {
        Self { line_start: -i64::from((LEFT + 4) * CHARACTER), line: 0, inks: [[0; 3]; 17] }
    }

    fn follow(&mut self, hsync: Option<u32>, now: u32) {
        if let Some(time) = hsync.filter(|&time| self.characters_into_line(time) >= SHORTEST_LINE) {
            (self.line_start, self.line) = (time.into(), self.line + 1);
        } else if self.characters_into_line(now) > LONGEST_LINE {
            (self.line_start, self.line) = (self.line_start + i64::from(LONGEST_LINE * CHARACTER), self.line + 1);
        }
    }

    fn characters_into_line(&self, time: u32) -> u32 {
        (i64::from(time) - self.line_start) as u32 / CHARACTER
    }
}

pub fn blank_picture() -> Screenshot {
    let origin = i64::from((TOP * 64 - 4) * CHARACTER);
    Screenshot::blank([16 * COLUMNS as usize, LINES as usize], 2, origin, COLUMNS * CHARACTER)
}

/// The index in RAM of a byte of a line that starts at a CRTC address.
fn byte_index(line_address: u16, block: u8, byte: u16) -> usize {
    let address = usize::from(line_address.wrapping_add(byte / 2));
    (address & 0x3000) << 2 | usize::from(block) << 11 | (address & 0x3FF) << 1 | usize::from(byte % 2)
}

/// The pen of one of a byte's eight narrow pixels.
fn pen(mode: u8, byte: u8, pixel: u16) -> u8 {
    let bit = |index: u16, place: u8| (byte << index >> 7) << place;
    match mode {
        0 => bit(pixel / 4, 0) | bit(pixel / 4 + 4, 1) | bit(pixel / 4 + 2, 2) | bit(pixel / 4 + 6, 3),
        1 => bit(pixel / 2, 0) | bit(pixel / 2 + 4, 1),
        2 => bit(pixel, 0),
        _ => bit(pixel / 4, 0) | bit(pixel / 4 + 4, 1),
    }
}

impl Cpc {
    /// On a Plus this sets the ASIC's palette, in which the half level is 6 of 15.
    pub(super) fn set_ink(&mut self, board: &mut Board, pen: u8, hardware_colour: u8) {
        let levels = [8, 4, 0].map(|shift| usize::from(HARDWARE_COLOURS[usize::from(hardware_colour)] >> shift & 3));
        self.monitor.inks[usize::from(pen)] = levels.map(|level| [0, 0x80, 0xFF][level]);
        if let Some(asic) = &self.asic {
            let [red, green, blue] = levels.map(|level| [0, 6, 15][level]);
            board.memory[asic.index(PALETTE + 2 * u16::from(pen))..][..2].copy_from_slice(&[red << 4 | blue, green]);
        }
    }

    fn colour(&self, memory: &[u8], pen: u8) -> Rgb {
        let Some(asic) = &self.asic else { return self.monitor.inks[usize::from(pen)] };
        let entry = &memory[asic.index(PALETTE + 2 * u16::from(pen))..];
        [entry[0] >> 4, entry[1], entry[0] & 0x0F].map(|level| level * 0x11)
    }

    /// Brings the CRTC up to a T-state, drawing as it goes.
    pub(super) fn run_crtc(&mut self, board: &mut Board, until: u32) {
        while self.crtc.time + CHARACTER <= until {
            let is_drawing = board.picture.is_some() && self.crtc.frame_end.is_none();
            let whole_line = if !is_drawing && self.crtc.line_end() <= until { self.crtc.step_line() } else { None };
            let edges = whole_line.unwrap_or_else(|| {
                let characters = self.crtc.characters_to_next_edge().min((until - self.crtc.time) / CHARACTER);
                if is_drawing {
                    self.draw_characters(board, characters);
                }
                self.crtc.step(characters)
            });
            self.monitor.follow(edges.hsync_began, self.crtc.time);
            if edges.line_began && self.crtc.is_displaying() {
                self.scans[0].push(Scan::of(&self.crtc));
            }
            let Some(time) = edges.hsync_ended else { continue };
            if edges.interrupt_raised {
                board.raised = Some(board.moment(time));
            }
            if let Some(asic) = self.asic.as_mut().filter(|asic| asic.is_playing()) {
                asic.play(&mut board.memory, &mut self.ay);
            }
        }
    }

    fn draw_characters(&self, board: &mut Board, count: u32) {
        let (Some(picture), Some(y @ 0..LINES)) = (&mut board.picture, self.monitor.line.checked_sub(TOP)) else {
            return;
        };
        let first = self.monitor.characters_into_line(self.crtc.time);
        if (first, y) == (0, 0) {
            // Lines that a short frame never reaches stay black.
            picture.pixels.fill([0; 3]);
        }
        for step in 0..count {
            let Some(x @ 0..COLUMNS) = (first + step).checked_sub(LEFT) else { continue };
            let pens = self.pens(&board.memory, u16::from(self.crtc.column) + step as u16);
            let colours =
                if self.crtc.is_in_hsync() { [[0; 3]; 16] } else { pens.map(|pen| self.colour(&board.memory, pen)) };
            picture.row_mut(y as usize)[16 * x as usize..][..16].copy_from_slice(&colours);
        }
    }

    /// The border lies over the sprites.
    fn pens(&self, memory: &[u8], column: u16) -> [u8; 16] {
        let (scroll, wide_border) =
            self.asic.as_ref().map_or((0, false), |asic| (asic.scroll_x.into(), asic.has_wide_border));
        if !self.crtc.is_displaying() || wide_border && column == 0 {
            return [BORDER_PEN; 16];
        }
        let mut pens = std::array::from_fn(|pixel| {
            (16 * column + pixel as u16).checked_sub(scroll).map_or(0, |x| {
                pen(self.crtc.mode, memory[byte_index(self.crtc.line_address, self.crtc.block(), x / 8)], x % 8)
            })
        });
        self.asic.iter().for_each(|asic| asic.draw_sprites(memory, 16 * column, self.crtc.plus_line(), &mut pens));
        pens
    }

    /// Takes the frame that has just ended as the pattern for the next.
    pub(super) fn begin_picture(&mut self, board: &mut Board, length: u32) {
        (self.monitor.line_start, self.monitor.line) = (self.monitor.line_start - i64::from(length), 0);
        self.scans.swap(0, 1);
        self.scans[0].clear();
        let (timing, scans) = (&mut board.timing, &self.scans[1]);
        timing.line = self.crtc.line_clocks().max(SHORTEST_LINE * CHARACTER);
        timing.lines = length.div_ceil(timing.line);
        timing.first_pixel = scans.first().map_or(0, |scan| scan.time);
        timing.screen_lines = scans.last().map_or(0, |scan| (scan.time - timing.first_pixel) / timing.line + 1);
    }

    /// Lists the displayed lines before any frame has run.
    pub(super) fn rehearse_frame(&mut self) {
        let mut crtc = self.crtc;
        while crtc.frame_end.is_none() {
            if crtc.step(crtc.characters_to_next_edge()).line_began && crtc.is_displaying() {
                self.scans[1].push(Scan::of(&crtc));
            }
        }
    }

    /// Lines of this frame that are already shown count as they were. The others are expected as in the last frame,
    /// moved to the start address that the screen now has, unless that frame was split into several.
    pub(super) fn fetches_of(&self, index: usize) -> Option<Fetches> {
        let [shown, last_frame] = &self.scans;
        let is_split =
            last_frame.first().zip(last_frame.last()).is_some_and(|(first, last)| first.restarts != last.restarts);
        let start = shown.first().map_or(self.crtc.start_address(), |scan| scan.address);
        let shift = last_frame.first().filter(|_| !is_split).map_or(0, |scan| start.wrapping_sub(scan.address));
        let expected =
            last_frame.iter().skip(shown.len()).map(|scan| Scan { address: scan.address.wrapping_add(shift), ..*scan });
        let scans = (0..).zip(shown.iter().copied().chain(expected));
        let mut reads =
            scans.filter(|(_, scan)| usize::from(scan.block) == index >> 11 & 7).filter_map(|(line, scan)| {
                let byte = (index as u16).wrapping_sub(scan.address << 1) & 0x7FF;
                let is_read = byte < 2 * u16::from(scan.width) && byte_index(scan.address, scan.block, byte) == index;
                is_read.then(|| (line, u32::from(byte), scan.time + u32::from(byte) / 2 * CHARACTER))
            });
        let (line, column, first) = reads.next()?;
        let (count, step) =
            reads.last().map_or((1, self.crtc.line_clocks()), |(.., last)| (2, last.saturating_sub(first)));
        Some(Fetches { layer: Layer::Pixels, line, column, first, count, step })
    }
}

impl Scan {
    fn of(crtc: &Crtc) -> Self {
        Self {
            time: crtc.time,
            address: crtc.line_address,
            block: crtc.block(),
            width: crtc.width(),
            restarts: crtc.restarts,
        }
    }
}
