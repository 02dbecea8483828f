//! What the ULA, LoRes, Layer 2 and the tilemap each show at a point, and when they read a byte.
//!
//! Invariant: a point lies in the 320x256 area, with the paper at (32, 32). `None` is a transparent pixel.

use super::Next;
use super::palette::{Colour, Owner, ULA_PLUS_BASE, widen};
use super::registers::*;
use super::sprites::{Turn, nibble};
use super::video::{BORDER, ULA_FETCHES};
use crate::sim::board::{BLOCK, Board};
use crate::sim::spectrum::{SHADOW_SCREEN, ula};
use crate::sim::{Fetches, Layer};
use crate::target::Timing;

const BANK_5: usize = 10 * BLOCK;
const BANK_7: usize = 14 * BLOCK;

/// The second screen of the Timex modes and LoRes lies this far into the bank.
const SECOND_SCREEN: usize = 0x2000;

/// Bits of port $FF.
const TIMEX_SECOND_SCREEN: u8 = 1;
const TIMEX_HI_COLOUR: u8 = 2;
const TIMEX_HI_RES: u8 = 4;

/// Indices of the clip windows.
const LAYER_2_WINDOW: usize = 0;
const SPRITE_WINDOW: usize = 1;
const ULA_WINDOW: usize = 2;
const TILEMAP_WINDOW: usize = 3;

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
    pub(super) fn ula_screen(&self) -> usize {
        if self.port_7ffd & SHADOW_SCREEN != 0 { BANK_7 } else { BANK_5 }
    }

    /// The shadow screen has no Timex modes.
    fn timex_mode(&self) -> u8 {
        if self.port_7ffd & SHADOW_SCREEN != 0 { 0 } else { self.port_ff & 7 }
    }

    fn layer_2_mode(&self) -> Option<u8> {
        (self.port_123b & LAYER_2_VISIBLE != 0).then(|| self.register(LAYER_2_CONTROL) >> 4 & 3)
    }

    pub(super) fn shows_tilemap(&self) -> bool {
        self.register(TILEMAP_CONTROL) & 0x80 != 0
    }

    pub(super) fn has_narrow_pixels(&self) -> bool {
        let tilemap = self.shows_tilemap() && self.tilemap_columns() == 80;
        tilemap || self.timex_mode() & TIMEX_HI_RES != 0 || matches!(self.layer_2_mode(), Some(2..))
    }

    fn inside(&self, window: usize, x: usize, y: usize) -> bool {
        let [left, right, top, bottom] = self.clip_windows[window].map(usize::from);
        (left..=right).contains(&x) && (top..=bottom).contains(&y)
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
            (false, _) => point.on_paper().is_some_and(|(x, y)| self.inside(SPRITE_WINDOW, x, y)),
            (true, clipped) => !clipped || self.inside(SPRITE_WINDOW, point.x / 2, point.y),
        };
        let second = self.register(PALETTE_CONTROL) & 8 != 0;
        index.filter(|_| shown && control & 1 != 0).map(|index| self.palettes.colour(Owner::Sprites, second, index))
    }

    pub(super) fn ula_pixel(&self, board: &Board, point: Point) -> Option<Colour> {
        let (mode, hi_res_ink) = (self.timex_mode(), self.port_ff >> 3 & 7);
        let hi_res_attribute = (mode & TIMEX_HI_RES != 0).then_some(0x40 | (7 - hi_res_ink) << 3 | hi_res_ink);
        let index = match point.on_paper() {
            None => self.ula_index(hi_res_attribute.unwrap_or((self.port_fe & 7) << 3), None, board.frame),
            Some((x, y)) if !self.inside(ULA_WINDOW, x, y) => return None,
            Some((x, y)) if self.register(LAYERS) & 0x80 != 0 => Some(self.lores_index(board, x, y)),
            Some((x, y)) => {
                let (x, y) = (self.scrolled(x, ULA_X) % 256, self.scrolled(y, ULA_Y) % 192);
                let [pixels, attributes] =
                    [false, true].map(|which| self.ula_screen() + ula::byte_offset(y as u32, x as u32 / 8, which));
                let screen = usize::from(mode & TIMEX_SECOND_SCREEN) * SECOND_SCREEN;
                let (bits, bit) = match hi_res_attribute {
                    Some(_) => (board.memory[pixels + x / 4 % 2 * SECOND_SCREEN], x % 4 * 2 + point.half),
                    None => (board.memory[pixels + screen], x % 8),
                };
                let attributes = if mode & TIMEX_HI_COLOUR != 0 { pixels + SECOND_SCREEN } else { attributes + screen };
                self.ula_index(
                    hi_res_attribute.unwrap_or(board.memory[attributes]),
                    Some(bits << bit & 0x80 != 0),
                    board.frame,
                )
            }
        };
        let colour = |index| self.palettes.colour(Owner::Ula, self.register(PALETTE_CONTROL) & 2 != 0, index);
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
                None => has_papers.then_some(128 + paper),
            };
        }
        let is_ink = is_ink == Some(true);
        Some(if self.register(ULA_CONTROL) & ULA_PLUS != 0 {
            ULA_PLUS_BASE + (attribute >> 6) * 16 + if is_ink { ink } else { 8 + paper }
        } else {
            (attribute >> 3 & 8) + if is_ink != ula::is_flashed(attribute, frame) { ink } else { 16 + paper }
        })
    }

    /// 128x96, with a byte for each pixel or, in the Radastan mode, a nibble.
    fn lores_index(&self, board: &Board, x: usize, y: usize) -> u8 {
        let (x, y) = (self.scrolled(x, LORES_X) % 256 / 2, self.scrolled(y, LORES_Y) % 192 / 2);
        let control = self.register(LORES_CONTROL);
        let index = if control & 0x20 != 0 {
            let screen = usize::from((self.port_ff ^ control >> 4) & 1) * SECOND_SCREEN;
            nibble(board.memory[BANK_5 + screen + y * 64 + x / 2], x)
        } else {
            board.memory[BANK_5 + y / 48 * SECOND_SCREEN + y % 48 * 128 + x]
        };
        index.wrapping_add(control << 4)
    }

    fn layer_2_start(&self) -> usize {
        usize::from(self.register(LAYER_2_BANK) & 0x7F) * 2 * BLOCK
    }

    fn layer_2_scroll_x(&self) -> usize {
        usize::from(u16::from_be_bytes([self.register(LAYER_2_X_HIGH) & 1, self.register(LAYER_2_X)]))
    }

    /// The 256x192 mode runs in rows, and the larger ones in columns.
    pub(super) fn layer_2_pixel(&self, board: &Board, point: Point) -> Option<Colour> {
        let mode = self.layer_2_mode()?;
        let offset = if mode == 0 {
            let (x, y) = point.on_paper().filter(|&(x, y)| self.inside(LAYER_2_WINDOW, x, y))?;
            self.scrolled(y, LAYER_2_Y) % 192 * 256 + self.scrolled(x, LAYER_2_X) % 256
        } else if self.inside(LAYER_2_WINDOW, point.x / 2, point.y) {
            (point.x + self.layer_2_scroll_x()) % 320 * 256 + self.scrolled(point.y, LAYER_2_Y) % 256
        } else {
            return None;
        };
        let byte = *board.memory[..board.rom.start * BLOCK].get(self.layer_2_start() + offset)?;
        let index =
            if mode < 2 { byte } else { nibble(byte, point.half) }.wrapping_add(self.register(LAYER_2_CONTROL) << 4);
        self.opaque(self.palettes.colour(Owner::Layer2, self.register(PALETTE_CONTROL) & 4 != 0, index))
    }

    fn tilemap_columns(&self) -> usize {
        if self.register(TILEMAP_CONTROL) & 0x40 != 0 { 80 } else { 40 }
    }

    fn tilemap_entry_size(&self) -> usize {
        if self.register(TILEMAP_CONTROL) & 0x20 != 0 { 1 } else { 2 }
    }

    fn tilemap_scroll_x(&self) -> usize {
        usize::from(u16::from_be_bytes([self.register(TILEMAP_X_HIGH) & 3, self.register(TILEMAP_X)]))
    }

    /// The map and the tiles wrap inside bank 5 or, with bit 7 of their base, the first half of bank 7.
    fn tilemap_index(&self, base_register: u8, offset: usize) -> usize {
        let base = usize::from(self.register(base_register));
        let (bank, size) = if base & 0x80 != 0 { (BANK_7, BLOCK) } else { (BANK_5, 2 * BLOCK) };
        bank + (base * 256 + offset) % size
    }

    /// Also gives whether it lies under the ULA.
    pub(super) fn tilemap_pixel(&self, board: &Board, point: Point) -> (Option<Colour>, bool) {
        let (control, columns, entry_size) =
            (self.register(TILEMAP_CONTROL), self.tilemap_columns(), self.tilemap_entry_size());
        let forced_on_top = control & 1 != 0;
        if !self.shows_tilemap() || !self.inside(TILEMAP_WINDOW, point.x / 2, point.y) {
            return (None, !forced_on_top);
        }
        let x =
            (if columns == 80 { 2 * point.x + point.half } else { point.x } + self.tilemap_scroll_x()) % (8 * columns);
        let y = self.scrolled(point.y, TILEMAP_Y) % 256;
        let byte = |register, offset| board.memory[self.tilemap_index(register, offset)];
        let entry = (y / 8 * columns + x / 8) * entry_size;
        let attribute = if entry_size == 1 { self.register(TILEMAP_ATTRIBUTE) } else { byte(TILEMAP_BASE, entry + 1) };
        let has_512_tiles = control & 2 != 0;
        let tile = usize::from(has_512_tiles && attribute & 1 != 0) << 8 | usize::from(byte(TILEMAP_BASE, entry));

        let colour = |index| self.palettes.colour(Owner::Tilemap, control & 0x10 != 0, index);
        let shown = if control & 8 != 0 {
            self.opaque(colour(attribute & 0xFE | byte(TILES_BASE, tile * 8 + y % 8) >> (7 - x % 8) & 1))
        } else {
            let pixel = Turn::from_attribute(attribute).source(8, x % 8, y % 8);
            let value = nibble(byte(TILES_BASE, tile * 32 + pixel / 2), pixel);
            (value != self.register(TILEMAP_TRANSPARENCY) & 0x0F).then(|| colour(attribute & 0xF0 | value))
        };
        (shown, (has_512_tiles || attribute & 1 != 0) && !forced_on_top)
    }

    /// Clip windows and the layers above are ignored: a byte counts as displayed if its layer is on.
    pub(super) fn fetches_of(&self, timing: &Timing, index: usize) -> Option<Fetches> {
        self.layer_2_fetches(timing, index)
            .or_else(|| self.tilemap_fetches(timing, index))
            .or_else(|| self.ula_fetches(timing, index))
    }

    /// For a byte whose top left pixel, once scrolled, is at `point` and which is `rows` high.
    fn fetches_at(
        &self,
        timing: &Timing,
        layer: Layer,
        [x, y]: [usize; 2],
        rows: usize,
        [line, column]: [usize; 2],
    ) -> Fetches {
        // A byte that scrolling has split between the top and the bottom is taken to be read on every line.
        let (y, count) = if y + rows > 256 { (0, 256) } else { (y, rows as u32) };
        let unshifted = timing.first_pixel + y as u32 * timing.line + x as u32 * self.speed / 2;
        let first = unshifted.saturating_sub(BORDER as u32 * (2 * timing.line + self.speed) / 2);
        Fetches { layer, line: line as u32, column: column as u32, first, count, step: timing.line }
    }

    fn layer_2_fetches(&self, timing: &Timing, index: usize) -> Option<Fetches> {
        let offset = index.checked_sub(self.layer_2_start())?;
        let (major, minor, scroll_y) = (offset / 256, offset % 256, usize::from(self.register(LAYER_2_Y)));
        let (point, place) = match self.layer_2_mode()? {
            0 if major < 192 => (
                [
                    BORDER + unscrolled(minor, self.register(LAYER_2_X).into(), 256),
                    BORDER + unscrolled(major, scroll_y, 192),
                ],
                [major, minor],
            ),
            1.. if major < 320 => {
                ([unscrolled(major, self.layer_2_scroll_x(), 320), unscrolled(minor, scroll_y, 256)], [minor, major])
            }
            _ => return None,
        };
        Some(self.fetches_at(timing, Layer::Layer2, point, 1, place))
    }

    fn tilemap_fetches(&self, timing: &Timing, index: usize) -> Option<Fetches> {
        let columns = self.tilemap_columns();
        let entry = index.checked_sub(self.tilemap_index(TILEMAP_BASE, 0))? / self.tilemap_entry_size();
        let (line, column) = (entry / columns * 8, entry % columns);
        let x = unscrolled(column * 8, self.tilemap_scroll_x(), columns * 8) * 40 / columns;
        let point = [x, unscrolled(line, self.register(TILEMAP_Y).into(), 256)];
        (self.shows_tilemap() && line < 256).then(|| self.fetches_at(timing, Layer::Tilemap, point, 8, [line, column]))
    }

    fn ula_fetches(&self, timing: &Timing, index: usize) -> Option<Fetches> {
        if self.register(ULA_CONTROL) & 0x80 != 0 {
            return None;
        }
        let is_lores = self.register(LAYERS) & 0x80 != 0;
        let offset = index
            .checked_sub(if is_lores { BANK_5 } else { self.ula_screen() })
            .filter(|&offset| offset < 2 * BLOCK)?;
        let (screen, offset) = (offset / SECOND_SCREEN, offset % SECOND_SCREEN);
        let paper = |layer, [line, column]: [usize; 2], [width, rows]: [usize; 2], [x, y]: [u8; 2]| {
            let (x, y) = (
                unscrolled(column * width, self.register(x).into(), 256),
                unscrolled(line, self.register(y).into(), 192),
            );
            let (y, rows) = if y + rows > 192 { (0, 192) } else { (y, rows) };
            self.fetches_at(timing, layer, [BORDER + x, BORDER + y], rows, [line, column])
        };
        if is_lores {
            let control = self.register(LORES_CONTROL);
            let (row, bytes, shown) = match control & 0x20 {
                0 => (screen * 48 + offset / 128, 128, true),
                _ => (offset / 64, 64, screen == usize::from((self.port_ff ^ control >> 4) & 1)),
            };
            let place = [2 * row, offset % bytes];
            return (shown && offset < ula::ATTRIBUTES)
                .then(|| paper(Layer::Pixels, place, [256 / bytes, 2], [LORES_X, LORES_Y]));
        }
        let mut fetches = ula::fetches(timing, ULA_FETCHES, self.speed, offset)?;
        let mode = self.timex_mode();
        if mode & (TIMEX_HI_COLOUR | TIMEX_HI_RES) == 0 {
            (screen == usize::from(mode)).then_some(())?;
        } else if fetches.layer == Layer::Attributes {
            return None;
        } else if screen == 1 && mode & TIMEX_HI_RES == 0 {
            fetches.layer = Layer::Attributes;
        }
        let place = [fetches.line as usize, fetches.column as usize];
        let is_scrolled = self.register(ULA_X) | self.register(ULA_Y) != 0;
        Some(if is_scrolled {
            paper(fetches.layer, place, [8, fetches.count as usize], [ULA_X, ULA_Y])
        } else {
            fetches
        })
    }
}

/// Where on the screen a position of a layer that wraps at `size` shows.
fn unscrolled(position: usize, scroll: usize, size: usize) -> usize {
    (position + size - scroll % size) % size
}
