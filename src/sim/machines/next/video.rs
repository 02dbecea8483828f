//! The Next's beam: it mixes the layers pixel by pixel, and keeps the sprites one line ahead.
//!
//! Invariant: the picture is the 320x256 area at twice the width. Drawing it changes nothing that a program can read.

use super::Next;
use super::layers::Point;
use super::registers::*;
use crate::picture::Screenshot;
use crate::picture::palette::next::{rgb, widen};
use crate::sim::board::Board;
use crate::sim::chips::copper::PIXEL_DELAY;
use crate::sim::chips::palette::{Colour, PRIORITY};
use crate::sim::chips::raster::TICKS_PER_PIXEL;
use crate::sim::chips::sprites::{SpriteLine, WIDTH};
use crate::target::Timing;

pub const BORDER: usize = 32;
pub const HEIGHT: usize = 256;

/// As on a Sinclair ULA.
pub const ULA_FETCHES: [u32; 4] = [2, 3, 4, 5];

#[derive(Clone)]
pub struct Beam {
    /// The next pixel to draw.
    x: usize,
    y: usize,
    /// The sprites of this row and of the next.
    sprite_rows: [SpriteLine; 2],
    /// Port $303B's flags. Working them out is slow, so that begins only once a program has read them.
    sprite_status: Option<u8>,
    /// The indices and old values of bytes that changed after the ULA had read them for this row.
    overwritten: Vec<(usize, u8)>,
}

impl Beam {
    pub fn new() -> Self {
        Self { x: 0, y: 0, sprite_rows: [[None; WIDTH]; 2], sprite_status: None, overwritten: Vec::new() }
    }

    pub fn begin_frame(&mut self) {
        (self.x, self.y) = (0, 0);
        self.overwritten.clear();
    }

    /// A byte as the ULA read it for this row.
    #[inline]
    pub fn ula_byte(&self, board: &Board, index: usize) -> u8 {
        self.overwritten.iter().find(|byte| byte.0 == index).map_or(board.memory()[index], |byte| byte.1)
    }
}

/// The picture's origin and the clocks that a row takes.
pub fn placing(timing: &Timing, speed: u32) -> (i64, u32) {
    let (top, left) = (BORDER as u32 * timing.line, (BORDER as u32 - PIXEL_DELAY) / 2 * speed);
    (i64::from(timing.first_pixel) - i64::from(top + left), WIDTH as u32 / 2 * speed)
}

pub fn blank_picture(timing: &Timing, speed: u32) -> Screenshot {
    let (origin, row_clocks) = placing(timing, speed);
    Screenshot::blank([2 * WIDTH, HEIGHT], 2, origin, row_clocks)
}

impl Next {
    pub(super) fn follows_beam(&self, board: &Board) -> bool {
        board.picture().is_some() || self.beam.sprite_status.is_some()
    }

    pub(super) fn draw_until(&mut self, board: &mut Board, tick: u32) {
        if self.follows_beam(board) {
            board.draw(|picture, board| self.move_beam(Some(picture), board, tick));
            if board.picture().is_none() {
                self.move_beam(None, board, tick);
            }
        }
    }

    fn move_beam(&mut self, mut picture: Option<&mut Screenshot>, board: &Board, tick: u32) {
        let origin = placing(board.timing(), self.speed).0 * i64::from(self.ticks(1));
        while self.beam.y < HEIGHT {
            let y = self.beam.y;
            let since_row = i64::from(tick) - origin - y as i64 * i64::from(self.ticks(board.timing().line));
            let end = (since_row / i64::from(TICKS_PER_PIXEL)).clamp(0, WIDTH as i64) as usize;
            if end <= self.beam.x {
                break;
            }
            if self.beam.x == 0 {
                let this_row = if y == 0 { self.sprite_row(board, 0) } else { self.beam.sprite_rows[1] };
                self.beam.sprite_rows = [this_row, self.sprite_row(board, y + 1)];
            }
            if let Some(row) = picture.as_mut().map(|picture| picture.row_mut(y)) {
                let narrow = self.registers.has_narrow_pixels();
                for x in self.beam.x..end {
                    row[2 * x] = rgb(self.mix(board, Point { x, y, half: 0 }));
                    row[2 * x + 1] = if narrow { rgb(self.mix(board, Point { x, y, half: 1 })) } else { row[2 * x] };
                }
            }
            (self.beam.x, self.beam.y) = (end % WIDTH, y + end / WIDTH);
            if self.beam.x == 0 {
                self.beam.overwritten.clear();
            }
        }
    }

    /// The ULA reads a byte some pixels before it shows it. Before a write to memory, this draws those pixels too, which
    /// matters to multicolour code at 3.5 MHz and would disturb the copper's and the sprites' timing otherwise.
    pub(super) fn draw_fetched_pixels(&mut self, board: &mut Board) {
        if self.speed == 1 && !self.copper.is_running() && self.beam.sprite_status.is_none() {
            let into_cell =
                (board.clock.now() + board.timing().frame() - board.timing().first_pixel) % board.timing().line % 4;
            self.draw_until(
                board,
                self.ticks(board.clock.now().saturating_sub(into_cell)) + PIXEL_DELAY * TICKS_PER_PIXEL,
            );
        }
    }

    /// Keeps the old value of a byte that is about to change, if the ULA has read it for the row that is being drawn.
    pub(super) fn keep_if_fetched(&mut self, board: &Board, index: usize) {
        let Some(fetches) = self.plain_ula_fetches(board, index) else { return };
        let turn = (self.beam.y as u32).wrapping_sub(BORDER as u32 + fetches.line);
        if turn < fetches.count && fetches.first + turn * fetches.step < board.clock.now() {
            self.beam.overwritten.push((index, board.memory()[index]));
        }
    }

    fn sprite_row(&mut self, board: &Board, y: usize) -> SpriteLine {
        if y >= HEIGHT {
            return [None; WIDTH];
        }
        let ticks = self.ticks(board.timing().line);
        let first_on_top = self.register(LAYERS) & 0x40 != 0;
        let (line, status) = self.sprites.draw_row(y as u16, ticks, self.register(SPRITE_TRANSPARENCY), first_on_top);
        self.beam.sprite_status = self.beam.sprite_status.map(|earlier| earlier | status);
        line
    }

    /// The first read gives what a whole frame of the sprites as they now stand would.
    pub(super) fn take_sprite_status(&mut self, board: &mut Board) -> u8 {
        if self.beam.sprite_status.is_none() {
            self.beam.sprite_status = Some(0);
            self.draw_until(board, self.ticks(board.clock.now()));
            for y in 0..HEIGHT {
                self.sprite_row(board, y);
            }
        }
        self.beam.sprite_status.replace(0).unwrap_or(0)
    }

    fn mix(&self, board: &Board, point: Point) -> Colour {
        let control = self.register(ULA_CONTROL);
        let sprite = self.sprite_pixel(point, self.beam.sprite_rows[0][point.x]);
        let layer_2 = self.layer_2_pixel(board, point);
        let ula_if_on = self.ula_pixel(board, point);
        let ula_is_on = control & 0x80 == 0;
        let ula = ula_if_on.filter(|_| ula_is_on);
        let (tile, tile_is_under) = self.tilemap_pixel(board, point);
        let (upper, lower) = if tile_is_under { (ula, tile) } else { (tile, ula) };
        let is_stencil = control & 1 != 0 && ula_is_on && self.registers.shows_tilemap();
        let both = if is_stencil { ula.zip(tile).map(|(ula, tile)| ula & tile) } else { upper.or(lower) };
        // The ULA's border never hides a sprite.
        let over_sprite = both.filter(|_| point.on_paper().is_some() || tile.is_some() || sprite.is_none());
        let promoted = layer_2.filter(|colour| colour & PRIORITY != 0);

        let shown = match self.register(LAYERS) >> 2 & 7 {
            0 => promoted.or(sprite).or(layer_2).or(both),
            1 => layer_2.or(sprite).or(both),
            2 => promoted.or(sprite).or(both).or(layer_2),
            3 => layer_2.or(over_sprite).or(sprite),
            4 => promoted.or(over_sprite).or(sprite).or(layer_2),
            5 => promoted.or(over_sprite).or(layer_2).or(sprite),
            mode => {
                // One layer is added to Layer 2, and what remains lies above or below the sprites.
                let apart =
                    |layer: Option<Colour>, is_above: bool| (layer.filter(|_| is_above), layer.filter(|_| !is_above));
                let (added, (above, below)) = match control >> 5 & 3 {
                    0 => (ula_if_on, apart(tile, !tile_is_under)),
                    1 => (None, (upper, lower)),
                    2 => (both, (None, None)),
                    _ => (tile, apart(ula, tile_is_under)),
                };
                let blended = layer_2
                    .map(|colour| added.map_or(colour, |added| blend(colour, added, if mode == 7 { 5 } else { 0 })));
                blended.filter(|_| promoted.is_some()).or(above).or(sprite).or(below).or(blended)
            }
        };
        shown.unwrap_or(widen(self.register(FALLBACK_COLOUR)))
    }
}

/// The sum of two colours, less `darkening`, in each channel.
fn blend(one: Colour, other: Colour, darkening: Colour) -> Colour {
    let channel = |shift: u32| ((one >> shift & 7) + (other >> shift & 7)).saturating_sub(darkening).min(7) << shift;
    channel(6) | channel(3) | channel(0)
}
