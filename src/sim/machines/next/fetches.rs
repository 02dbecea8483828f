//! When the Next's video reads each byte.
//!
//! Invariant: a byte counts as displayed if its layer is on, whatever clips or covers it. Where a running copper changes
//! the layers, the times cover every set-up that its list makes.

use std::ops::Range;

use super::Next;
use super::registers::*;
use super::setup::{BANK_5, Registers, SECOND_SCREEN, TIMEX_HI_COLOUR, TIMEX_HI_RES, TIMEX_SECOND_SCREEN};
use super::video::{BORDER, HEIGHT, ULA_FETCHES};
use crate::sim::board::{BLOCK, BlockSet, Board, DisplayedBlocks};
use crate::sim::chips::copper::PIXEL_DELAY;
use crate::sim::chips::sprites::WIDTH;
use crate::sim::chips::ula;
use crate::sim::{Fetches, Layer};

/// The registers that switch layers, and set their modes and addresses.
const LAYOUT: [u8; 10] = [
    LAYER_2_BANK,
    LAYERS,
    ULA_CONTROL,
    DISPLAY_CONTROL,
    LORES_CONTROL,
    TILEMAP_CONTROL,
    TILEMAP_ATTRIBUTE,
    TILEMAP_BASE,
    TILES_BASE,
    LAYER_2_CONTROL,
];

/// Pixels of the 320x256 picture.
pub struct Area {
    x: Range<usize>,
    y: Range<usize>,
}

impl Area {
    pub const ALL: Self = Self { x: 0..WIDTH, y: 0..HEIGHT };
    pub const PAPER: Self = Self { x: BORDER..BORDER + 256, y: BORDER..BORDER + 192 };
    /// Sprites are drawn a line ahead of the beam, from the left edge.
    pub const PAPER_SPRITES: Self = Self { x: 0..BORDER + 256, y: BORDER - 1..BORDER + 192 };

    fn on_paper(x: Range<usize>, y: Range<usize>) -> Self {
        Self { x: BORDER + x.start..BORDER + x.end, y: BORDER + y.start..BORDER + y.end }
    }
}

/// What the copper writes. Nothing, if it is stopped.
#[derive(Clone, Default)]
pub struct CopperMoves {
    /// A bit for each register.
    registers: u128,
    /// In order, the MOVEs that change the `LAYOUT`.
    layout: Vec<[u8; 2]>,
}

impl CopperMoves {
    pub fn writes(&self, register: u8) -> bool {
        self.registers >> register & 1 != 0
    }
}

/// One state of the registers.
pub struct Setup<'a> {
    pub registers: &'a Registers,
    copper: &'a CopperMoves,
    board: &'a Board,
    speed: u32,
}

impl Next {
    pub(super) fn copper_moves(&self) -> &CopperMoves {
        self.copper_moves.get_or_init(|| {
            let mut moves = CopperMoves::default();
            for step @ [register, _] in self.copper.moves().take_while(|_| self.copper.is_running()) {
                moves.registers |= 1 << register;
                if LAYOUT.contains(&register) && moves.layout.iter().rfind(|last| last[0] == register) != Some(&step) {
                    moves.layout.push(step);
                }
            }
            moves
        })
    }

    /// Visits `start`, and each state that the copper makes from it.
    fn visit_layouts(&self, start: &Registers, mut visit: impl FnMut(&Registers)) {
        visit(start);
        let moves = &self.copper_moves().layout;
        if !moves.is_empty() {
            let mut registers = start.clone();
            // The second time round, the list starts from what its own end left.
            for &[register, value] in moves.iter().chain(moves) {
                if std::mem::replace(&mut registers[register], value) != value {
                    visit(&registers);
                }
            }
        }
    }

    /// The union of `fetches` over `start` and the set-ups that the copper makes from it.
    pub(super) fn over_setups(
        &self,
        board: &Board,
        start: &Registers,
        fetches: impl Fn(&Setup) -> Option<Fetches>,
    ) -> Option<Fetches> {
        let copper = self.copper_moves();
        let in_setup = |registers: &Registers| fetches(&Setup { registers, copper, board, speed: self.speed });
        if copper.layout.is_empty() {
            return in_setup(start);
        }
        let mut all = None;
        self.visit_layouts(start, |registers| all = all.into_iter().chain(in_setup(registers)).reduce(Fetches::union));
        all
    }

    pub(super) fn blocks_read(&self) -> DisplayedBlocks {
        let mut blocks = BlockSet::EMPTY;
        let mut maps = BlockSet::EMPTY;
        self.visit_layouts(&self.registers, |registers| {
            if registers.uses_ula() {
                blocks.add(ula_memory(registers));
            }
            if registers.shows_tilemap() {
                maps.add(registers.tilemap_bank(TILEMAP_BASE));
                blocks.add(registers.tilemap_bank(TILEMAP_BASE));
                blocks.add(registers.tilemap_bank(TILES_BASE));
            }
            if let Some(memory) = layer_2_memory(registers) {
                blocks.add(memory);
            }
        });
        DisplayedBlocks { all: blocks, maps }
    }

    pub(super) fn fetches_of(&self, board: &Board, index: usize) -> Option<Fetches> {
        if index >= board.rom().start * BLOCK {
            return None;
        }
        self.over_setups(board, &self.registers, |setup| {
            let layers = [setup.layer_2(index), setup.tilemap(index), setup.ula(index), setup.tile_pattern(index)];
            layers.into_iter().flatten().reduce(Fetches::union)
        })
    }

    /// The reads of a byte of a ULA screen that is not scrolled, which are exact.
    pub(super) fn plain_ula_fetches(&self, board: &Board, index: usize) -> Option<Fetches> {
        let setup = Setup { registers: &self.registers, copper: &CopperMoves::default(), board, speed: self.speed };
        setup.ula(index).filter(|fetches| fetches.duration == 0)
    }
}

/// Of the ULA or of LoRes.
fn ula_memory(registers: &Registers) -> Range<usize> {
    let start = if registers.is_lores() { BANK_5 } else { registers.ula_screen() };
    start..start + if registers.is_lores() || registers.timex_mode() != 0 { 2 * BLOCK } else { BLOCK }
}

fn layer_2_memory(registers: &Registers) -> Option<Range<usize>> {
    let size = if registers.layer_2_mode()? == 0 { 192 * 256 } else { WIDTH * 256 };
    Some(registers.layer_2_start()..registers.layer_2_start() + size)
}

/// The offset of `index` in a range that holds it.
fn offset_in(range: Range<usize>, index: usize) -> Option<usize> {
    range.contains(&index).then(|| index - range.start)
}

/// Where `length` pixels from `start` show, in a layer that wraps at `size`. That is anywhere if the scroll is not
/// known, or splits them between the two edges.
fn shown_at(start: usize, length: usize, scroll: Option<usize>, size: usize) -> Range<usize> {
    match scroll.map(|scroll| (start + size - scroll % size) % size) {
        Some(start) if start + length <= size => start..start + length,
        _ => 0..size,
    }
}

impl Setup<'_> {
    /// In each row of an area: from when its first pixel is read, until its last has been shown.
    pub fn during(&self, layer: Layer, Area { x, y }: Area) -> Fetches {
        let timing = self.board.timing();
        let unshifted = timing.first_pixel + y.start as u32 * timing.line + x.start as u32 * self.speed / 2;
        let first = unshifted.saturating_sub(BORDER as u32 * (2 * timing.line + self.speed) / 2);
        let clocks = ((x.len() as u32 + PIXEL_DELAY) * self.speed).div_ceil(2) + 1;
        Fetches { count: y.len() as u32, step: timing.line, ..Fetches::during(layer, first..first + clocks) }
    }

    fn placed(&self, layer: Layer, area: Area, line: usize, column: usize) -> Fetches {
        Fetches { line: line as u32, column: column as u32, ..self.during(layer, area) }
    }

    /// `None` if the copper changes it.
    fn scroll(&self, register: u8) -> Option<usize> {
        (!self.copper.writes(register)).then(|| self.registers[register].into())
    }

    fn layer_2(&self, index: usize) -> Option<Fetches> {
        let offset = offset_in(layer_2_memory(self.registers)?, index)?;
        let (major, minor) = (offset / 256, offset % 256);
        let scroll_y = self.scroll(LAYER_2_Y);
        Some(if self.registers.layer_2_mode() == Some(0) {
            let area =
                Area::on_paper(shown_at(minor, 1, self.scroll(LAYER_2_X), 256), shown_at(major, 1, scroll_y, 192));
            self.placed(Layer::Layer2, area, major, minor)
        } else {
            let scroll_x =
                self.scroll(LAYER_2_X).and(self.scroll(LAYER_2_X_HIGH)).map(|_| self.registers.layer_2_scroll_x());
            let area = Area { x: shown_at(major, 1, scroll_x, WIDTH), y: shown_at(minor, 1, scroll_y, HEIGHT) };
            self.placed(Layer::Layer2, area, minor, major)
        })
    }

    /// How far a byte lies after the start of the map or of the tiles, counting round their bank.
    fn tilemap_offset(&self, base_register: u8, index: usize) -> Option<usize> {
        let bank = self.registers.tilemap_bank(base_register);
        let start = self.registers.tilemap_index(base_register, 0);
        (self.registers.shows_tilemap() && bank.contains(&index)).then(|| (index + bank.len() - start) % bank.len())
    }

    fn tilemap(&self, index: usize) -> Option<Fetches> {
        let columns = self.registers.tilemap_columns();
        let entry = self.tilemap_offset(TILEMAP_BASE, index)? / self.registers.tilemap_entry_size();
        let (line, column) = (entry / columns * 8, entry % columns);
        let scroll_x =
            self.scroll(TILEMAP_X).and(self.scroll(TILEMAP_X_HIGH)).map(|_| self.registers.tilemap_scroll_x());
        let narrow = shown_at(column * 8, 8, scroll_x, columns * 8);
        let x = narrow.start * 40 / columns..(narrow.end * 40).div_ceil(columns);
        let area = Area { x, y: shown_at(line, 8, self.scroll(TILEMAP_Y), HEIGHT) };
        (line < HEIGHT).then(|| self.placed(Layer::Tilemap, area, line, column))
    }

    /// From the first row of the map that has the tile, to the last. A tile that the map does not have is not read.
    fn tile_pattern(&self, index: usize) -> Option<Fetches> {
        let size = if self.registers.has_text_tiles() { 8 } else { 32 };
        let count = if self.registers.has_512_tiles() { 512 } else { 256 };
        let first_tile = self.tilemap_offset(TILES_BASE, index)? / size;
        // In half a bank, the tiles from 256 on can wrap round onto the others.
        let tiles = (first_tile..count).step_by(self.registers.tilemap_bank(TILES_BASE).len() / size);
        let has_tile = |&row: &usize| tiles.clone().any(|tile| self.row_has_tile(row, tile));
        let top = (0..HEIGHT / 8).find(has_tile)?;
        let bottom = (top..HEIGHT / 8).rfind(has_tile)?;
        let y = shown_at(8 * top, 8 * (bottom + 1 - top), self.scroll(TILEMAP_Y), HEIGHT);
        Some(self.during(Layer::TilePatterns, Area { y, ..Area::ALL }))
    }

    fn row_has_tile(&self, row: usize, tile: usize) -> bool {
        let memory = self.board.memory();
        let columns = self.registers.tilemap_columns();
        let length = columns * self.registers.tilemap_entry_size();
        let start = self.registers.tilemap_index(TILEMAP_BASE, row * length);
        let wraps = start + length > self.registers.tilemap_bank(TILEMAP_BASE).end;
        // Variables and the stack often lie among unused tiles, so a row is first searched quickly for the low byte.
        (wraps || memory[start..][..length].contains(&(tile as u8)))
            && (row * columns..(row + 1) * columns).any(|entry| self.registers.tile(memory, entry).0 == tile)
    }

    fn ula(&self, index: usize) -> Option<Fetches> {
        let offset = offset_in(ula_memory(self.registers), index).filter(|_| self.registers.uses_ula())?;
        let (screen, offset) = (offset / SECOND_SCREEN, offset % SECOND_SCREEN);
        if self.registers.is_lores() {
            return self.lores(screen, offset);
        }
        let mut fetches = ula::fetches(self.board.timing(), ULA_FETCHES, self.speed, offset)?;
        let mode = self.registers.timex_mode();
        let has_pixels = mode & TIMEX_HI_RES != 0 || screen == usize::from(mode & TIMEX_SECOND_SCREEN);
        if mode & (TIMEX_HI_COLOUR | TIMEX_HI_RES) == 0 {
            has_pixels.then_some(())?;
        } else if fetches.layer == Layer::Attributes || screen == 0 && !has_pixels {
            return None;
        } else if screen == 1 && mode & TIMEX_HI_RES == 0 {
            fetches.layer = Layer::Attributes;
        }
        let [scroll_x, scroll_y] = [ULA_X, ULA_Y].map(|register| self.scroll(register));
        if scroll_x == Some(0) && scroll_y == Some(0) {
            return Some(fetches);
        }
        let (line, column) = (fetches.line as usize, fetches.column as usize);
        let area = Area::on_paper(
            shown_at(8 * column, 8, scroll_x, 256),
            shown_at(line, fetches.count as usize, scroll_y, 192),
        );
        Some(self.placed(fetches.layer, area, line, column))
    }

    fn lores(&self, screen: usize, offset: usize) -> Option<Fetches> {
        let is_radastan = self.registers[LORES_CONTROL] & 0x20 != 0;
        if offset >= ula::ATTRIBUTES || is_radastan && screen != self.registers.radastan_screen() {
            return None;
        }
        let row_bytes = if is_radastan { 64 } else { 128 };
        let line = 2 * (offset / row_bytes + if is_radastan { 0 } else { 48 * screen });
        let column = offset % row_bytes;
        let width = 256 / row_bytes;
        let x = shown_at(column * width, width, self.scroll(LORES_X), 256);
        Some(self.placed(Layer::Pixels, Area::on_paper(x, shown_at(line, 2, self.scroll(LORES_Y), 192)), line, column))
    }
}
