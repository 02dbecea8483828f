//! When the Next's video reads a byte.
//!
//! Invariant: positions lie in the 320x256 area, with the paper at (32, 32).

use super::Next;
use super::registers::*;
use super::setup::{BANK_5, SECOND_SCREEN, TIMEX_HI_COLOUR, TIMEX_HI_RES};
use super::video::{BORDER, ULA_FETCHES};
use crate::sim::board::BLOCK;
use crate::sim::chips::ula;
use crate::sim::{Fetches, Layer};
use crate::target::Timing;

impl Next {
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
        let offset = index.checked_sub(self.registers.layer_2_start())?;
        let (major, minor, scroll_y) = (offset / 256, offset % 256, usize::from(self.register(LAYER_2_Y)));
        let (point, place) = match self.registers.layer_2_mode()? {
            0 if major < 192 => (
                [
                    BORDER + unscrolled(minor, self.register(LAYER_2_X).into(), 256),
                    BORDER + unscrolled(major, scroll_y, 192),
                ],
                [major, minor],
            ),
            1.. if major < 320 => (
                [unscrolled(major, self.registers.layer_2_scroll_x(), 320), unscrolled(minor, scroll_y, 256)],
                [minor, major],
            ),
            _ => return None,
        };
        Some(self.fetches_at(timing, Layer::Layer2, point, 1, place))
    }

    fn tilemap_fetches(&self, timing: &Timing, index: usize) -> Option<Fetches> {
        let columns = self.registers.tilemap_columns();
        let entry =
            index.checked_sub(self.registers.tilemap_index(TILEMAP_BASE, 0))? / self.registers.tilemap_entry_size();
        let (line, column) = (entry / columns * 8, entry % columns);
        let x = unscrolled(column * 8, self.registers.tilemap_scroll_x(), columns * 8) * 40 / columns;
        let point = [x, unscrolled(line, self.register(TILEMAP_Y).into(), 256)];
        (self.registers.shows_tilemap() && line < 256)
            .then(|| self.fetches_at(timing, Layer::Tilemap, point, 8, [line, column]))
    }

    fn ula_fetches(&self, timing: &Timing, index: usize) -> Option<Fetches> {
        if self.register(ULA_CONTROL) & 0x80 != 0 {
            return None;
        }
        let is_lores = self.register(LAYERS) & 0x80 != 0;
        let offset = index
            .checked_sub(if is_lores { BANK_5 } else { self.registers.ula_screen() })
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
                _ => (offset / 64, 64, screen == self.registers.radastan_screen()),
            };
            let place = [2 * row, offset % bytes];
            return (shown && offset < ula::ATTRIBUTES)
                .then(|| paper(Layer::Pixels, place, [256 / bytes, 2], [LORES_X, LORES_Y]));
        }
        let mut fetches = ula::fetches(timing, ULA_FETCHES, self.speed, offset)?;
        let mode = self.registers.timex_mode();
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
