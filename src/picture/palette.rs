//! The colours that each machine shows, and which of them is nearest to a colour in a picture.
//!
//! Invariant: a colour that a machine shows is nearest to itself, so a screenshot converts back without loss.

use super::Rgb;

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

    /// The bit of an attribute.
    pub const BRIGHT: u8 = 0x40;

    #[inline]
    pub fn rgb(colour: u8, is_bright: bool) -> Rgb {
        [2, 4, 1].map(|bit| u8::from(colour & bit != 0) * if is_bright { 0xFF } else { 0xD7 })
    }

    /// A colour, perhaps with [`BRIGHT`]. Paint programs put a channel that is not bright between $A0 and $E0.
    pub fn nearest([red, green, blue]: Rgb) -> u8 {
        let lit = |channel: u8| u8::from(channel >= 0x60);
        let bright = if red.max(green).max(blue) > 0xE8 { BRIGHT } else { 0 };
        bright | lit(green) << 2 | lit(red) << 1 | lit(blue)
    }
}

/// The Next. A colour is `RRRGGGBBB`.
pub mod next {
    use super::{Rgb, nearest_levels};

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
        if colour >> 1 == 0xE3 { colour | 1 << 3 } else { colour }
    }

    fn from_levels(levels: [u8; 3]) -> u16 {
        levels.into_iter().fold(0, |colour, level| colour << 3 | u16::from(level))
    }
}

/// The CPC's gate array. Red, green and blue each have a level: 0 for off, 1 for half and 2 for full.
pub mod cpc {
    use super::Rgb;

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
