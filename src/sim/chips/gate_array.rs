//! The CPC's gate array: its pens and inks, the bits that show the ROMs, and how bytes become pixels.
//!
//! Invariant: nothing here depends on time. Its line counter and the latching of its mode run with the CRTC.

use crate::picture::Rgb;
use crate::picture::palette::cpc;

pub const BORDER_PEN: u8 = 16;

/// Bits of the mode register.
pub const LOWER_ROM_OFF: u8 = 0x04;
pub const UPPER_ROM_OFF: u8 = 0x08;
pub const BOTH_ROMS_OFF: u8 = LOWER_ROM_OFF | UPPER_ROM_OFF;

/// The level of red, green and blue (0, half or full) in each hardware colour.
const HARDWARE_COLOURS: [u16; 32] = [
    0x111, 0x111, 0x021, 0x221, 0x001, 0x201, 0x011, 0x211, 0x201, 0x221, 0x220, 0x222, 0x200, 0x202, 0x210, 0x212,
    0x001, 0x021, 0x020, 0x022, 0x000, 0x002, 0x010, 0x012, 0x101, 0x121, 0x120, 0x122, 0x100, 0x102, 0x110, 0x112,
];

#[derive(Clone, Default)]
pub struct GateArray {
    pen: u8,
    roms_off: u8,
    /// The 16 pens and the border.
    inks: [Rgb; 17],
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
    }

    /// The ROMs' bits of the mode register.
    pub fn roms_off(&self) -> u8 {
        self.roms_off
    }

    pub fn set_roms_off(&mut self, value: u8) {
        self.roms_off = value & BOTH_ROMS_OFF;
    }
}

/// Red, green and blue, each from 0 to 2.
pub fn levels(hardware_colour: u8) -> [u8; 3] {
    [8, 4, 0].map(|shift| (HARDWARE_COLOURS[usize::from(hardware_colour)] >> shift & 3) as u8)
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
