//! Which of the Next's registers affect the picture, and which part of it.
//!
//! Invariant: every bit that `layers.rs` and `video.rs` draw from is listed here. A change to a layer that is off, and
//! that the copper does not switch on, affects nothing.

use super::Next;
use super::fetches::{Area, Setup};
use super::registers::*;
use super::setup::{Registers, TIMEX_HI_RES};
use crate::sim::board::Board;
use crate::sim::chips::clip::Window;
use crate::sim::chips::palette::{Owner, PaletteId};
use crate::sim::{Fetches, Layer};

/// A part of the picture, which lies wherever the registers put it.
#[derive(Clone, Copy)]
pub enum Part {
    Everything,
    /// With the border.
    Ula,
    UlaPaper,
    /// The paper, and in the hi-res mode the border too, which then has the paper's colour.
    UlaMode,
    HiRes,
    LoRes,
    Layer2,
    Tilemap,
    Sprites,
    /// Everything, if layers are blended.
    Blend,
}

/// The register, its bits, what they are called, and what they affect.
#[rustfmt::skip]
const DISPLAY_BITS: &[(u8, u8, Layer, Part)] = {
    use Layer::Register as Named;
    &[
        (DISPLAY_CONTROL,      SHOWS_SHADOW_SCREEN, Layer::ScreenFlip,                Part::UlaMode),
        (DISPLAY_CONTROL,      SHOWS_LAYER_2,       Named("the Layer 2 switch"),      Part::Layer2),
        (DISPLAY_CONTROL,      0x07,                Named("the Timex mode"),          Part::UlaMode),
        (DISPLAY_CONTROL,      0x38,                Named("the hi-res colours"),      Part::HiRes),
        (LAYERS,               0x1C,                Named("the order of the layers"), Part::Everything),
        (LAYERS,               0x63,                Named("the sprites' mode"),       Part::Sprites),
        (LAYERS,               0x80,                Named("the LoRes switch"),        Part::UlaPaper),
        (TRANSPARENT_COLOUR,   0xFF,                Named("the transparent colour"),  Part::Everything),
        (FALLBACK_COLOUR,      0xFF,                Named("the fallback colour"),     Part::Everything),
        (SPRITE_TRANSPARENCY,  0xFF,                Named("the transparent index"),   Part::Sprites),
        (PALETTE_CONTROL,      0x03,                Named("the choice of palette"),   Part::Ula),
        (PALETTE_CONTROL,      0x04,                Named("the choice of palette"),   Part::Layer2),
        (PALETTE_CONTROL,      0x08,                Named("the choice of palette"),   Part::Sprites),
        // Bit 2, the scroll by half a pixel, is not drawn, but a real machine shows it.
        (ULA_CONTROL,          0xED,                Named("the ULA's mode"),          Part::Everything),
        (ULA_NEXT_INKS,        0xFF,                Named("the ULA's mode"),          Part::Ula),
        (ULA_X,                0xFF,                Named("the ULA's scroll"),        Part::UlaPaper),
        (ULA_Y,                0xFF,                Named("the ULA's scroll"),        Part::UlaPaper),
        (LORES_CONTROL,        0x3F,                Named("the LoRes mode"),          Part::LoRes),
        (LORES_X,              0xFF,                Named("the LoRes scroll"),        Part::LoRes),
        (LORES_Y,              0xFF,                Named("the LoRes scroll"),        Part::LoRes),
        (LAYER_2_BANK,         0x7F,                Named("the Layer 2 bank"),        Part::Layer2),
        (LAYER_2_CONTROL,      0x3F,                Named("the Layer 2 mode"),        Part::Layer2),
        (LAYER_2_X,            0xFF,                Named("the Layer 2 scroll"),      Part::Layer2),
        (LAYER_2_X_HIGH,       0x01,                Named("the Layer 2 scroll"),      Part::Layer2),
        (LAYER_2_Y,            0xFF,                Named("the Layer 2 scroll"),      Part::Layer2),
        (TILEMAP_CONTROL,      0xFB,                Named("the tilemap's mode"),      Part::Tilemap),
        (TILEMAP_CONTROL,      0x01,                Named("the tilemap's mode"),      Part::Blend),
        (TILEMAP_ATTRIBUTE,    0xFF,                Named("the tilemap's attribute"), Part::Tilemap),
        (TILEMAP_TRANSPARENCY, 0x0F,                Named("the transparent index"),   Part::Tilemap),
        (TILEMAP_BASE,         0xBF,                Named("the tilemap's address"),   Part::Tilemap),
        (TILES_BASE,           0xBF,                Named("the tiles' address"),      Part::Tilemap),
        (TILEMAP_X,            0xFF,                Named("the tilemap's scroll"),    Part::Tilemap),
        (TILEMAP_X_HIGH,       0x03,                Named("the tilemap's scroll"),    Part::Tilemap),
        (TILEMAP_Y,            0xFF,                Named("the tilemap's scroll"),    Part::Tilemap),
    ]
};

impl Part {
    pub fn clipped_by(window: Window) -> Self {
        match window {
            Window::Layer2 => Self::Layer2,
            Window::Sprites => Self::Sprites,
            Window::Ula => Self::UlaPaper,
            Window::Tilemap => Self::Tilemap,
        }
    }

    /// `None` if it is not shown.
    fn area(self, registers: &Registers) -> Option<Area> {
        let ula = |area| registers.uses_ula().then_some(area);
        let is_hi_res = registers[DISPLAY_CONTROL] & TIMEX_HI_RES != 0;
        match self {
            Self::Everything => Some(Area::ALL),
            Self::Ula => ula(Area::ALL),
            Self::UlaPaper => ula(Area::PAPER),
            Self::UlaMode => ula(if is_hi_res { Area::ALL } else { Area::PAPER }),
            Self::HiRes => ula(Area::ALL).filter(|_| is_hi_res),
            Self::LoRes => ula(Area::PAPER).filter(|_| registers.is_lores()),
            Self::Layer2 => registers.layer_2_mode().map(|mode| if mode == 0 { Area::PAPER } else { Area::ALL }),
            Self::Tilemap => registers.shows_tilemap().then_some(Area::ALL),
            Self::Sprites => match registers[LAYERS] & 3 {
                1 => Some(Area::PAPER_SPRITES),
                3 => Some(Area::ALL),
                _ => None,
            },
            Self::Blend => registers.is_blending().then_some(Area::ALL),
        }
    }
}

impl Next {
    fn part_fetches(&self, board: &Board, registers: &Registers, layer: Layer, part: Part) -> Option<Fetches> {
        self.over_setups(board, registers, |setup: &Setup| Some(setup.during(layer, part.area(setup.registers)?)))
    }

    /// Reports a write that changes a part of the picture.
    #[inline]
    pub(super) fn report(&self, board: &mut Board, layer: Layer, part: Part) {
        board.report_display(None, |board| self.part_fetches(board, &self.registers, layer, part));
    }

    /// For a register that has just changed from `old`. It covers the picture both before and after.
    pub(super) fn register_fetches(&self, board: &Board, number: u8, old: u8) -> Option<Fetches> {
        let mut before = self.registers.clone();
        before[number] = old;
        let changed = old ^ self.registers[number];
        let rows = DISPLAY_BITS.iter().filter(|&&(register, bits, ..)| register == number && bits & changed != 0);
        let uses = rows.flat_map(|&(.., layer, part)| {
            [&before, &self.registers].map(|registers| self.part_fetches(board, registers, layer, part))
        });
        uses.flatten().reduce(Fetches::union)
    }

    /// Takes the palette in which a colour has changed, if any. One that is not in use affects nothing.
    pub(super) fn report_colour(&self, board: &mut Board, changed: Option<PaletteId>) {
        let Some(PaletteId { owner, is_second }) = changed.filter(|_| board.watches_display()) else { return };
        let (selector, part) = match owner {
            Owner::Ula => (PALETTE_CONTROL, Part::Ula),
            Owner::Layer2 => (PALETTE_CONTROL, Part::Layer2),
            Owner::Sprites => (PALETTE_CONTROL, Part::Sprites),
            Owner::Tilemap => (TILEMAP_CONTROL, Part::Tilemap),
        };
        if self.registers.uses_second_palette(owner) == is_second || self.copper_moves().writes(selector) {
            self.report(board, Layer::Palette, part);
        }
    }

    /// For the pattern byte that is about to be written. One that no sprite shows affects nothing.
    pub(super) fn report_sprite_pattern(&self, board: &mut Board) {
        let copper_sets_sprites =
            || (0x35..=0x39).chain(0x75..=0x79).any(|register| self.copper_moves().writes(register));
        if board.watches_display() && (self.sprites.shows_next_pattern_byte() || copper_sets_sprites()) {
            self.report(board, Layer::Sprites, Part::Sprites);
        }
    }
}
