//! The eight palettes of 256 colours.
//!
//! Invariant: a colour is `RRRGGGBBB`, with Layer 2's priority flag above it. `control` is always NextReg $43.

use crate::picture::palette::next::widen;

pub type Colour = u16;

/// A Layer 2 colour with this bit shows above every other layer.
pub const PRIORITY: Colour = 0x200;

/// The first of the 64 entries of a ULA palette that ULA+ uses.
pub const ULA_PLUS_BASE: u8 = 192;

/// The ULA's 16 colours as the NEX loader sets them.
const CLASSIC: [u8; 16] =
    [0x00, 0x02, 0xA0, 0xA2, 0x14, 0x16, 0xB4, 0xB6, 0x00, 0x03, 0xE0, 0xE7, 0x1C, 0x1F, 0xFC, 0xFF];

/// In the order of bits 5 and 4 of NextReg $43.
#[derive(Clone, Copy)]
pub enum Owner {
    Ula,
    Layer2,
    Sprites,
    Tilemap,
}

/// One of an owner's two palettes.
#[derive(Clone, Copy)]
pub struct PaletteId {
    pub owner: Owner,
    pub is_second: bool,
}

#[derive(Clone)]
pub struct Palettes {
    /// Each owner's first palette, and then each one's second.
    colours: [[Colour; 256]; 8],
    index: u8,
    /// The first of the two bytes that NextReg $44 takes.
    first_half: Option<u8>,
}

/// ULA+ has green in the top bits, where the Next has red.
fn swap_red_and_green(colour: u8) -> u8 {
    colour << 3 & 0xE0 | colour >> 3 & 0x1C | colour & 3
}

impl Palettes {
    pub fn after_loading() -> Self {
        let classic = std::array::from_fn(|index| widen(CLASSIC[index % 16]));
        let direct = std::array::from_fn(|index| widen(index as u8));
        Self {
            colours: std::array::from_fn(|palette| [classic, direct, direct, classic][palette % 4]),
            index: 0,
            first_half: None,
        }
    }

    pub fn colour(&self, owner: Owner, second: bool, index: u8) -> Colour {
        self.colours[owner as usize + 4 * usize::from(second)][usize::from(index)]
    }

    pub fn read(&self, register: u8, control: u8) -> u8 {
        let colour = self.colours[usize::from(control >> 4 & 7)][usize::from(self.index)];
        match register {
            0x40 => self.index,
            0x41 => (colour >> 1) as u8,
            _ => u8::from(colour & PRIORITY != 0) << 7 | colour as u8 & 1,
        }
    }

    /// Gives the palette in which a colour changes, if one does.
    pub fn write(&mut self, register: u8, value: u8, control: u8) -> Option<PaletteId> {
        let colour = match (register, self.first_half.take()) {
            (0x41, _) => widen(value),
            (0x44, Some(first)) => {
                (Colour::from(value >> 7) * PRIORITY) | Colour::from(first) << 1 | Colour::from(value & 1)
            }
            _ => {
                self.index = if register == 0x40 { value } else { self.index };
                self.first_half = (register == 0x44).then_some(value);
                return None;
            }
        };
        let index = self.index;
        self.index = index.wrapping_add(u8::from(control & 0x80 == 0));
        self.set(usize::from(control >> 4 & 7), index, colour)
    }

    fn set(&mut self, palette: usize, index: u8, colour: Colour) -> Option<PaletteId> {
        let owner = [Owner::Ula, Owner::Layer2, Owner::Sprites, Owner::Tilemap][palette % 4];
        let changed = std::mem::replace(&mut self.colours[palette][usize::from(index)], colour) != colour;
        changed.then_some(PaletteId { owner, is_second: palette >= 4 })
    }

    pub fn read_ula_plus(&self, index: u8, control: u8) -> u8 {
        swap_red_and_green((self.colour(Owner::Ula, control & 0x40 != 0, ULA_PLUS_BASE + index) >> 1) as u8)
    }

    pub fn write_ula_plus(&mut self, index: u8, value: u8, control: u8) -> Option<PaletteId> {
        self.set(usize::from(control >> 4 & 4), ULA_PLUS_BASE + index, widen(swap_red_and_green(value)))
    }
}
