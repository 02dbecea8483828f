//! What the ULA, LoRes, Layer 2 and the tilemap each show at a point.
//!
//! Invariant: a point lies in the 320x256 area, with the paper at (32, 32). `None` is a transparent pixel.

use super::Next;
use super::registers::*;
use super::setup::{BANK_5, SECOND_SCREEN, TIMEX_HI_COLOUR, TIMEX_HI_RES, TIMEX_SECOND_SCREEN};
use super::video::BORDER;
use crate::picture::palette::next::widen;
use crate::sim::board::{BLOCK, Board};
use crate::sim::chips::clip::Window;
use crate::sim::chips::palette::{Colour, Owner, ULA_PLUS_BASE};
use crate::sim::chips::sprites::{Turn, nibble};
use crate::sim::chips::ula;

#[derive(Clone, Copy)]
pub struct Point {
    pub x: usize,
    pub y: usize,
    /// 1 for the right half of the pixel, which only the modes of 512 and 640 pixels tell apart.
    pub half: usize,
}

impl Point {
    pub fn on_paper(self) -> Option<(usize, usize)> {
        let (x, y) = (self.x.wrapping_sub(BORDER), self.y.wrapping_sub(BORDER));
        (x < 256 && y < 192).then_some((x, y))
    }
}

impl Next {
    fn colour(&self, owner: Owner, index: u8) -> Colour {
        self.palettes.colour(owner, self.registers.uses_second_palette(owner), index)
    }

    fn opaque(&self, colour: Colour) -> Option<Colour> {
        ((colour >> 1) as u8 != self.register(TRANSPARENT_COLOUR)).then_some(colour)
    }

    fn scrolled(&self, position: usize, register: u8) -> usize {
        position + usize::from(self.register(register))
    }

    pub(super) fn sprite_pixel(&self, point: Point, index: Option<u8>) -> Option<Colour> {
        let control = self.register(LAYERS);
        let shown = match (control & 2 != 0, control & 0x20 != 0) {
            (false, _) => point.on_paper().is_some_and(|(x, y)| self.clip_windows.contains(Window::Sprites, x, y)),
            (true, clipped) => !clipped || self.clip_windows.contains(Window::Sprites, point.x / 2, point.y),
        };
        index.filter(|_| shown && control & 1 != 0).map(|index| self.colour(Owner::Sprites, index))
    }

    pub(super) fn ula_pixel(&self, board: &Board, point: Point) -> Option<Colour> {
        let mode = self.registers.timex_mode();
        let hi_res_ink = self.register(DISPLAY_CONTROL) >> 3 & 7;
        let hi_res_attribute = (mode & TIMEX_HI_RES != 0).then_some(0x40 | (7 - hi_res_ink) << 3 | hi_res_ink);
        let index = match point.on_paper() {
            None => self.ula_index(hi_res_attribute.unwrap_or((self.port_fe & 7) << 3), None, board.clock.frame()),
            Some((x, y)) if !self.clip_windows.contains(Window::Ula, x, y) => return None,
            Some((x, y)) if self.registers.is_lores() => Some(self.lores_index(board, x, y)),
            Some((x, y)) => {
                let half = point.half + usize::from(self.registers.scrolls_by_half_pixel());
                let x = (self.scrolled(x, ULA_X) + half / 2) % 256;
                let y = self.scrolled(y, ULA_Y) % 192;
                let [pixels, attributes] = [false, true]
                    .map(|which| self.registers.ula_screen() + ula::byte_offset(y as u32, x as u32 / 8, which));
                let screen = usize::from(mode & TIMEX_SECOND_SCREEN) * SECOND_SCREEN;
                let (bits, bit) = match hi_res_attribute {
                    Some(_) => (self.beam.ula_byte(board, pixels + x / 4 % 2 * SECOND_SCREEN), x % 4 * 2 + half % 2),
                    None => (self.beam.ula_byte(board, pixels + screen), x % 8),
                };
                let attributes = if mode & TIMEX_HI_COLOUR != 0 { pixels + SECOND_SCREEN } else { attributes + screen };
                self.ula_index(
                    hi_res_attribute.unwrap_or(self.beam.ula_byte(board, attributes)),
                    Some(bits << bit & 0x80 != 0),
                    board.clock.frame(),
                )
            }
        };
        let colour = |index| self.colour(Owner::Ula, index);
        self.opaque(index.map_or(widen(self.register(FALLBACK_COLOUR)), colour))
    }

    /// The palette entry for ink, paper or (with no `is_ink`) the border. ULANext may leave none for the last two.
    fn ula_index(&self, attribute: u8, is_ink: Option<bool>, frame: u64) -> Option<u8> {
        let (ink, paper) = (attribute & 7, attribute >> 3 & 7);
        if self.register(PALETTE_CONTROL) & 1 != 0 {
            let mask = self.register(ULA_NEXT_INKS);
            let has_papers = mask.checked_add(1).is_some_and(u8::is_power_of_two) && mask != 0;
            return match is_ink {
                Some(true) => Some(attribute & mask),
                Some(false) => has_papers.then(|| 128 + (attribute >> mask.count_ones())),
                None => (mask != 0xFF).then_some(128 + paper),
            };
        }
        let is_ink = is_ink == Some(true);
        Some(if self.register(ULA_CONTROL) & ULA_PLUS != 0 {
            let is_hi_res = self.registers.timex_mode() & TIMEX_HI_RES != 0;
            ULA_PLUS_BASE + (attribute >> 6) * 16 + if is_ink { 8 * u8::from(is_hi_res) + ink } else { 8 + paper }
        } else {
            (attribute >> 3 & 8) + if is_ink != ula::is_flashed(attribute, frame) { ink } else { 16 + paper }
        })
    }

    /// 128x96, with a byte for each pixel or, in the Radastan mode, a nibble.
    fn lores_index(&self, board: &Board, x: usize, y: usize) -> u8 {
        let (x, y) = (self.scrolled(x, LORES_X) % 256 / 2, self.scrolled(y, LORES_Y) % 192 / 2);
        let control = self.register(LORES_CONTROL);
        let is_radastan = control & 0x20 != 0;
        let index = if is_radastan {
            let screen = self.registers.radastan_screen() * SECOND_SCREEN;
            nibble(board.memory()[BANK_5 + screen + y * 64 + x / 2], x)
        } else {
            board.memory()[BANK_5 + y / 48 * SECOND_SCREEN + y % 48 * 128 + x]
        };
        let has_ula_plus = self.register(ULA_CONTROL) & ULA_PLUS != 0 && self.register(PALETTE_CONTROL) & 1 == 0;
        index.wrapping_add(control << 4) | if is_radastan && has_ula_plus { ULA_PLUS_BASE } else { 0 }
    }

    /// The 256x192 mode runs in rows, and the larger ones in columns.
    pub(super) fn layer_2_pixel(&self, board: &Board, point: Point) -> Option<Colour> {
        let mode = self.registers.layer_2_mode()?;
        let offset = if mode == 0 {
            let (x, y) = point.on_paper().filter(|&(x, y)| self.clip_windows.contains(Window::Layer2, x, y))?;
            self.scrolled(y, LAYER_2_Y) % 192 * 256 + self.scrolled(x, LAYER_2_X) % 256
        } else if self.clip_windows.contains(Window::Layer2, point.x / 2, point.y) {
            (point.x + self.registers.layer_2_scroll_x()) % 320 * 256 + self.scrolled(point.y, LAYER_2_Y) % 256
        } else {
            return None;
        };
        let byte = *board.memory()[..board.rom().start * BLOCK].get(self.registers.layer_2_start() + offset)?;
        let index =
            if mode < 2 { byte } else { nibble(byte, point.half) }.wrapping_add(self.register(LAYER_2_CONTROL) << 4);
        self.opaque(self.colour(Owner::Layer2, index))
    }

    /// Also gives whether it lies under the ULA.
    pub(super) fn tilemap_pixel(&self, board: &Board, point: Point) -> (Option<Colour>, bool) {
        let control = self.register(TILEMAP_CONTROL);
        let columns = self.registers.tilemap_columns();
        let forced_on_top = control & 1 != 0;
        if !self.registers.shows_tilemap() || !self.clip_windows.contains(Window::Tilemap, point.x / 2, point.y) {
            return (None, !forced_on_top);
        }
        let x = (if columns == 80 { 2 * point.x + point.half } else { point.x } + self.registers.tilemap_scroll_x())
            % (8 * columns);
        let y = self.scrolled(point.y, TILEMAP_Y) % 256;
        let (tile, attribute) = self.registers.tile(board.memory(), y / 8 * columns + x / 8);
        let pattern = |offset| board.memory()[self.registers.tilemap_index(TILES_BASE, offset)];

        let colour = |index| self.colour(Owner::Tilemap, index);
        let shown = if self.registers.has_text_tiles() {
            self.opaque(colour(attribute & 0xFE | pattern(tile * 8 + y % 8) >> (7 - x % 8) & 1))
        } else {
            let pixel = Turn::from_attribute(attribute).source(8, x % 8, y % 8);
            let value = nibble(pattern(tile * 32 + pixel / 2), pixel);
            (value != self.register(TILEMAP_TRANSPARENCY) & 0x0F).then(|| colour(attribute & 0xF0 | value))
        };
        (shown, (self.registers.has_512_tiles() || attribute & 1 != 0) && !forced_on_top)
    }
}
