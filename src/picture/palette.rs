//! The colours that each machine shows, and which of them is nearest to a colour in a picture.
//!
//! Invariant: a colour that a machine shows is nearest to itself, so a screenshot converts back without loss.

use super::Rgb;

/// The colours from which a palette is chosen.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Gamut {
    /// The screen has no palette.
    Fixed,
    /// For sprites and tiles, which have a transparent index.
    Next,
    /// For Layer 2 and LoRes, which have a transparent colour.
    Layer2,
    Cpc,
    CpcPlus,
}

impl Gamut {
    /// What the machine shows for a colour.
    pub fn nearest(self, colour: Rgb) -> Rgb {
        match self {
            Self::Fixed => colour,
            Self::Next | Self::Layer2 => next::rgb(next::nearest(colour)),
            Self::Cpc => cpc::rgb(cpc::levels(cpc::nearest(colour))),
            Self::CpcPlus => cpc_plus::rgb(cpc_plus::nearest(colour)),
        }
    }

    /// A palette as the hardware takes it.
    pub fn encode(self, colours: &[Rgb]) -> Vec<u8> {
        let colours = colours.iter().copied();
        match self {
            Self::Fixed => Vec::new(),
            Self::Next | Self::Layer2 => colours.map(next::nearest).flat_map(next::entry).collect(),
            Self::Cpc => colours.map(cpc::nearest).map(cpc::hardware).collect(),
            Self::CpcPlus => colours.flat_map(cpc_plus::nearest).collect(),
        }
    }
}

/// Luma, by ITU-R BT.601.
pub fn brightness([red, green, blue]: Rgb) -> u32 {
    299 * u32::from(red) + 587 * u32::from(green) + 114 * u32::from(blue)
}

/// For a machine whose channels have evenly spaced levels from 0 to `highest`.
fn nearest_levels(colour: Rgb, highest: u16) -> [u8; 3] {
    colour.map(|channel| ((u16::from(channel) * highest + 127) / 255) as u8)
}

/// The Spectrum's ULA. A colour is from 0 to 7: blue is 1, red is 2 and green is 4.
pub mod spectrum {
    use super::Rgb;

    // Bits of an attribute.
    pub const BRIGHT: u8 = 0x40;
    pub const FLASH: u8 = 0x80;

    #[inline]
    pub fn rgb(colour: u8, is_bright: bool) -> Rgb {
        [2, 4, 1].map(|bit| u8::from(colour & bit != 0) * if is_bright { 0xFF } else { 0xD7 })
    }

    /// The colour without its brightness. Which level is bright depends on the rest of the picture.
    pub fn hue([red, green, blue]: Rgb) -> u8 {
        let least = (red.max(green).max(blue) / 2).max(0x60);
        let lit = |channel: u8| u8::from(channel >= least);
        lit(green) << 2 | lit(red) << 1 | lit(blue)
    }
}

/// The Next. A colour is `RRRGGGBBB`.
pub mod next {
    use super::{Rgb, nearest_levels};

    /// After a reset: the transparent `RRRGGGBB` of Layer 2, and the transparent index of sprites.
    pub const TRANSPARENT: u8 = 0xE3;

    /// Bits above the ninth are ignored.
    #[inline]
    pub fn rgb(colour: u16) -> Rgb {
        [6, 3, 0].map(|shift| (((colour >> shift & 7) * 255 + 3) / 7) as u8)
    }

    pub fn nearest(colour: Rgb) -> u16 {
        from_levels(nearest_levels(colour, 7))
    }

    /// Keeps the top three bits of each channel, as sjasmplus's SAVENEX does. That is not always the nearest colour.
    pub fn truncated(colour: Rgb) -> u16 {
        from_levels(colour.map(|channel| channel >> 5))
    }

    /// The colour for `RRRGGGBB`. The hardware makes the third bit of blue by ORing the other two.
    #[inline]
    pub fn widen(colour: u8) -> u16 {
        u16::from(colour) << 1 | u16::from(colour & 3 != 0)
    }

    /// The two bytes for NextReg $44: `RRRGGGBB`, and then the lowest bit of blue.
    pub fn entry(colour: u16) -> [u8; 2] {
        [(colour >> 1) as u8, colour as u8 & 1]
    }

    /// After a reset the magenta $E3 is transparent, so this gives it a trace of green.
    pub fn opaque(colour: u16) -> u16 {
        if colour >> 1 == u16::from(TRANSPARENT) { colour | 1 << 3 } else { colour }
    }

    fn from_levels(levels: [u8; 3]) -> u16 {
        levels.into_iter().fold(0, |colour, level| colour << 3 | u16::from(level))
    }
}

/// The CPC's gate array. Red, green and blue each have a level: 0 for off, 1 for half and 2 for full.
pub mod cpc {
    use super::Rgb;

    /// What the gate array takes for each of the firmware's numbers.
    const HARDWARE: [u8; 27] = [
        0x54, 0x44, 0x55, 0x5C, 0x58, 0x5D, 0x4C, 0x45, 0x4D, 0x56, 0x46, 0x57, 0x5E, 0x40, 0x5F, 0x4E, 0x47, 0x4F,
        0x52, 0x42, 0x53, 0x5A, 0x59, 0x5B, 0x4A, 0x43, 0x4B,
    ];
    /// Its other five values repeat these numbers.
    const REPEATS: [(u8, u8); 5] = [(0x41, 13), (0x48, 7), (0x49, 25), (0x50, 1), (0x51, 19)];

    /// For one of the firmware's numbers.
    pub fn levels(number: u8) -> [u8; 3] {
        [number / 3 % 3, number / 9, number % 3]
    }

    /// What the gate array takes for one of the firmware's numbers.
    pub fn hardware(number: u8) -> u8 {
        HARDWARE[usize::from(number)]
    }

    /// The firmware's number for a value of the gate array. Only its low five bits count.
    #[inline]
    pub fn number(value: u8) -> u8 {
        const NUMBERS: [u8; 32] = {
            let mut numbers = [0; 32];
            let mut at = 0;
            while at < numbers.len() {
                let (value, number) =
                    if at < HARDWARE.len() { (HARDWARE[at], at as u8) } else { REPEATS[at - HARDWARE.len()] };
                numbers[value as usize & 0x1F] = number;
                at += 1;
            }
            numbers
        };
        NUMBERS[usize::from(value & 0x1F)]
    }

    #[inline]
    pub fn hardware_levels(value: u8) -> [u8; 3] {
        levels(number(value))
    }

    #[inline]
    pub fn rgb(levels: [u8; 3]) -> Rgb {
        levels.map(|level| [0, 0x80, 0xFF][usize::from(level)])
    }

    /// The firmware's number of the colour, from 0 to 26.
    pub fn nearest(colour: Rgb) -> u8 {
        let [red, green, blue] = colour.map(|channel| u8::from(channel >= 0x40) + u8::from(channel >= 0xC0));
        9 * green + 3 * red + blue
    }
}

/// The CPC Plus. A colour is its two bytes in the ASIC: `RRRRBBBB`, and then `0000GGGG`.
pub mod cpc_plus {
    use super::{Rgb, nearest_levels};

    #[inline]
    pub fn rgb([red_and_blue, green]: [u8; 2]) -> Rgb {
        [red_and_blue >> 4, green & 0x0F, red_and_blue & 0x0F].map(|level| level * 0x11)
    }

    pub fn nearest(colour: Rgb) -> [u8; 2] {
        let [red, green, blue] = nearest_levels(colour, 15);
        [red << 4 | blue, green]
    }
}
