//! The NextRegs' values, and the modes and places in memory that they give each layer.
//!
//! Invariant: they alone decide which bytes the video reads, and where on the screen those show.

use std::ops::{Index, IndexMut, Range};

use super::registers::*;
use crate::sim::board::BLOCK;
use crate::sim::chips::palette::Owner;

pub const BANK_5: usize = 10 * BLOCK;
pub const BANK_7: usize = 14 * BLOCK;

/// The second screen of the Timex modes and LoRes lies this far into the bank.
pub const SECOND_SCREEN: usize = 0x2000;

/// Bits of port $FF and of NextReg $69.
pub const TIMEX_SECOND_SCREEN: u8 = 1;
pub const TIMEX_HI_COLOUR: u8 = 2;
pub const TIMEX_HI_RES: u8 = 4;

/// As last written.
#[derive(Clone)]
pub struct Registers([u8; 256]);

impl Index<u8> for Registers {
    type Output = u8;

    #[inline(always)]
    fn index(&self, number: u8) -> &u8 {
        &self.0[usize::from(number)]
    }
}

impl IndexMut<u8> for Registers {
    #[inline(always)]
    fn index_mut(&mut self, number: u8) -> &mut u8 {
        &mut self.0[usize::from(number)]
    }
}

impl Registers {
    pub fn new(values: [u8; 256]) -> Self {
        Self(values)
    }

    pub fn ula_screen(&self) -> usize {
        if self[DISPLAY_CONTROL] & SHOWS_SHADOW_SCREEN != 0 { BANK_7 } else { BANK_5 }
    }

    /// The shadow screen has no Timex modes.
    pub fn timex_mode(&self) -> u8 {
        if self[DISPLAY_CONTROL] & SHOWS_SHADOW_SCREEN != 0 { 0 } else { self[DISPLAY_CONTROL] & 7 }
    }

    pub fn layer_2_mode(&self) -> Option<u8> {
        (self[DISPLAY_CONTROL] & SHOWS_LAYER_2 != 0).then(|| self[LAYER_2_CONTROL] >> 4 & 3)
    }

    pub fn shows_tilemap(&self) -> bool {
        self[TILEMAP_CONTROL] & 0x80 != 0
    }

    pub fn has_narrow_pixels(&self) -> bool {
        let tilemap = self.shows_tilemap() && self.tilemap_columns() == 80;
        let ula = self.timex_mode() & TIMEX_HI_RES != 0 || self.scrolls_by_half_pixel();
        tilemap || ula || matches!(self.layer_2_mode(), Some(2..))
    }

    pub fn scrolls_by_half_pixel(&self) -> bool {
        self[ULA_CONTROL] & 4 != 0
    }

    pub fn is_blending(&self) -> bool {
        self[LAYERS] >> 2 & 7 >= 6
    }

    /// A ULA that is switched off can still be blended with Layer 2.
    pub fn uses_ula(&self) -> bool {
        self[ULA_CONTROL] & 0x80 == 0 || self.is_blending() && self[ULA_CONTROL] & 0x60 == 0
    }

    pub fn uses_second_palette(&self, owner: Owner) -> bool {
        match owner {
            Owner::Tilemap => self[TILEMAP_CONTROL] & 0x10 != 0,
            _ => self[PALETTE_CONTROL] & 2 << owner as u8 != 0,
        }
    }

    pub fn is_lores(&self) -> bool {
        self[LAYERS] & 0x80 != 0
    }

    /// 1 if the Radastan mode shows the second screen.
    pub fn radastan_screen(&self) -> usize {
        usize::from((self[DISPLAY_CONTROL] ^ self[LORES_CONTROL] >> 4) & 1)
    }

    pub fn layer_2_start(&self) -> usize {
        usize::from(self[LAYER_2_BANK] & 0x7F) * 2 * BLOCK
    }

    pub fn layer_2_scroll_x(&self) -> usize {
        usize::from(u16::from_be_bytes([self[LAYER_2_X_HIGH] & 1, self[LAYER_2_X]]))
    }

    pub fn tilemap_columns(&self) -> usize {
        if self[TILEMAP_CONTROL] & 0x40 != 0 { 80 } else { 40 }
    }

    pub fn tilemap_entry_size(&self) -> usize {
        if self[TILEMAP_CONTROL] & 0x20 != 0 { 1 } else { 2 }
    }

    pub fn tilemap_scroll_x(&self) -> usize {
        usize::from(u16::from_be_bytes([self[TILEMAP_X_HIGH] & 3, self[TILEMAP_X]]))
    }

    /// The map and the tiles wrap inside bank 5 or, with bit 7 of their base, the first half of bank 7.
    pub fn tilemap_bank(&self, base_register: u8) -> Range<usize> {
        if self[base_register] & 0x80 != 0 { BANK_7..BANK_7 + BLOCK } else { BANK_5..BANK_5 + 2 * BLOCK }
    }

    pub fn tilemap_index(&self, base_register: u8, offset: usize) -> usize {
        let bank = self.tilemap_bank(base_register);
        bank.start + (usize::from(self[base_register]) * 256 + offset) % bank.len()
    }

    /// The number and the attribute of the tile in an entry of the map.
    pub fn tile(&self, memory: &[u8], entry: usize) -> (usize, u8) {
        let size = self.tilemap_entry_size();
        let byte = |offset| memory[self.tilemap_index(TILEMAP_BASE, entry * size + offset)];
        let attribute = if size == 1 { self[TILEMAP_ATTRIBUTE] } else { byte(1) };
        (usize::from(self.has_512_tiles() && attribute & 1 != 0) << 8 | usize::from(byte(0)), attribute)
    }

    pub fn has_512_tiles(&self) -> bool {
        self[TILEMAP_CONTROL] & 2 != 0
    }

    /// Whether a tile has one bit for each pixel, and not four.
    pub fn has_text_tiles(&self) -> bool {
        self[TILEMAP_CONTROL] & 8 != 0
    }
}
