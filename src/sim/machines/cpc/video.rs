//! The CPC's picture: bytes into pixels, placed by a monitor that follows the sync pulses.
//!
//! Invariant: the picture has the resolution of mode 2, and changes take effect at the next character.

use super::Cpc;
use crate::picture::{Rgb, Screenshot};
use crate::sim::SoundWrite;
use crate::sim::board::Board;
use crate::sim::chips::crtc::CHARACTER;
use crate::sim::chips::gate_array::{BORDER_PEN, levels, pen};
use crate::sim::chips::monitor::SHORTEST_LINE;
use crate::target::Timing;

/// The index in RAM of a byte of a line that starts at a CRTC address.
pub fn byte_index(line_address: u16, block: u8, byte: u16) -> usize {
    let address = usize::from(line_address.wrapping_add(byte / 2));
    (address & 0x3000) << 2 | usize::from(block) << 11 | (address & 0x3FF) << 1 | usize::from(byte % 2)
}

impl Cpc {
    /// On a Plus this sets the ASIC's palette too.
    pub(super) fn set_ink(&mut self, board: &mut Board, pen: u8, hardware_colour: u8) {
        let before = self.colour(board.memory(), pen);
        self.gate_array.set_ink(pen, hardware_colour);
        if let Some(asic) = &self.asic {
            asic.set_ink(board.memory_mut(), pen, levels(hardware_colour));
        }
        board.report_display(None, |board| {
            (self.colour(board.memory(), pen) != before).then(|| self.colour_fetches(pen))
        });
    }

    fn colour(&self, memory: &[u8], pen: u8) -> Rgb {
        self.asic.as_ref().map_or_else(|| self.gate_array.ink(pen), |asic| asic.colour(memory, pen))
    }

    /// Brings the CRTC up to a T-state, drawing as it goes.
    pub(super) fn run_crtc(&mut self, board: &mut Board, until: u32) {
        while self.crtc.time() + CHARACTER <= until {
            let is_drawing = board.picture().is_some() && self.crtc.frame_end().is_none();
            let whole_line = if !is_drawing && self.crtc.line_end() <= until { self.crtc.step_line() } else { None };
            let edges = whole_line.unwrap_or_else(|| {
                let characters = self.crtc.characters_to_next_edge().min((until - self.crtc.time()) / CHARACTER);
                if is_drawing {
                    board.draw(|picture, board| self.draw_characters(picture, board, characters));
                }
                self.crtc.step(characters)
            });
            self.monitor.follow(edges.hsync_began, self.crtc.time());
            if edges.line_began && self.crtc.is_displaying() {
                self.scans.add(&self.crtc);
            }
            if let Some(time) = edges.interrupt_raised {
                board.interrupt.note_raised(board.clock.moment(time));
            }
            if let Some((asic, time)) = self.asic.as_mut().filter(|asic| asic.is_playing()).zip(edges.hsync_ended) {
                for (register, value) in asic.play(board.memory_mut()).into_iter().flatten() {
                    self.ay.write_register(register, value);
                    board.log_sound_at(time, SoundWrite::Ay { chip: 0, register, value });
                }
            }
        }
    }

    fn draw_characters(&self, picture: &mut Screenshot, board: &Board, count: u32) {
        let Some(y) = self.monitor.row() else { return };
        if y == 0 && self.monitor.is_at_start_of_line(self.crtc.time()) {
            // Lines that a short frame never reaches stay black.
            picture.pixels.fill([0; 3]);
        }
        for step in 0..count {
            let Some(x) = self.monitor.x(self.crtc.time() + step * CHARACTER, self.crtc.hsync_width()) else {
                continue;
            };
            let pens = self.pens(board.memory(), u16::from(self.crtc.column()) + step as u16);
            let colours =
                if self.crtc.is_in_hsync() { [[0; 3]; 16] } else { pens.map(|pen| self.colour(board.memory(), pen)) };
            let shown = &colours[x.min(0).unsigned_abs() as usize..];
            for (pixel, &colour) in picture.row_mut(y as usize)[x.max(0) as usize..].iter_mut().zip(shown) {
                *pixel = colour;
            }
        }
    }

    /// The border lies over the sprites.
    fn pens(&self, memory: &[u8], column: u16) -> [u8; 16] {
        let (scroll, wide_border) =
            self.asic.as_ref().map_or((0, false), |asic| (asic.scroll_x().into(), asic.has_wide_border()));
        if !self.crtc.is_displaying() || wide_border && column == 0 {
            return [BORDER_PEN; 16];
        }
        let mut pens = std::array::from_fn(|pixel| {
            (16 * column + pixel as u16).checked_sub(scroll).map_or(0, |x| {
                pen(self.crtc.mode(), memory[byte_index(self.crtc.line_address(), self.crtc.block(), x / 8)], x % 8)
            })
        });
        if let Some(asic) = &self.asic {
            asic.draw_sprites(memory, 16 * column, self.crtc.plus_line(), &mut pens);
        }
        pens
    }

    /// Takes the frame that has just ended as the pattern for the next.
    pub(super) fn begin_picture(&mut self, board: &mut Board, length: u32) {
        self.monitor.begin_frame(length);
        self.scans.begin_frame();
        let scans = self.scans.last_frame();
        let line = self.crtc.line_clocks().max(SHORTEST_LINE * CHARACTER);
        let first_pixel = scans.first().map_or(0, |scan| scan.time);
        let screen_lines = scans.last().map_or(0, |scan| (scan.time - first_pixel) / line + 1);
        board.reshape_frame(Timing {
            line,
            lines: length.div_ceil(line),
            first_pixel,
            screen_lines,
            ..Timing::default()
        });
    }
}
