//! The CPC's gate array: its pens and inks, the bits that show the ROMs, and how bytes become pixels.
//!
//! Invariant: nothing here depends on time. Its line counter and the latching of its mode run with the CRTC.

use crate::picture::Rgb;
use crate::picture::palette::cpc;
pub use crate::picture::palette::cpc::hardware_levels as levels;

pub const BORDER_PEN: u8 = 16;

/// Bits of the mode register.
pub const LOWER_ROM_OFF: u8 = 0x04;
pub const UPPER_ROM_OFF: u8 = 0x08;
pub const BOTH_ROMS_OFF: u8 = LOWER_ROM_OFF | UPPER_ROM_OFF;

#[derive(Clone, Default)]
pub struct GateArray {
    pen: u8,
    roms_off: u8,
    /// The 16 pens and the border.
    inks: [Rgb; 17],
    hardware_colours: [u8; 17],
}

impl GateArray {
    pub fn selected_pen(&self) -> u8 {
        self.pen
    }

    pub fn select_pen(&mut self, value: u8) {
        self.pen = (value & 0x1F).min(BORDER_PEN);
    }

    pub fn ink(&self, pen: u8) -> Rgb {
        self.inks[usize::from(pen)]
    }

    pub fn set_ink(&mut self, pen: u8, hardware_colour: u8) {
        self.inks[usize::from(pen)] = cpc::rgb(levels(hardware_colour));
        self.hardware_colours[usize::from(pen)] = hardware_colour;
    }

    pub fn hardware_colours(&self) -> [u8; 17] {
        self.hardware_colours
    }

    /// The ROMs' bits of the mode register.
    pub fn roms_off(&self) -> u8 {
        self.roms_off
    }

    pub fn set_roms_off(&mut self, value: u8) {
        self.roms_off = value & BOTH_ROMS_OFF;
    }
}

/// The pen of one of a byte's eight narrow pixels.
pub fn pen(mode: u8, byte: u8, pixel: u16) -> u8 {
    let bit = |index: u16, place: u8| (byte << index >> 7) << place;
    match mode {
        0 => bit(pixel / 4, 0) | bit(pixel / 4 + 4, 1) | bit(pixel / 4 + 2, 2) | bit(pixel / 4 + 6, 3),
        1 => bit(pixel / 2, 0) | bit(pixel / 2 + 4, 1),
        2 => bit(pixel, 0),
        _ => bit(pixel / 4, 0) | bit(pixel / 4 + 4, 1),
    }
}
