//! How each machine stores sprite patterns and colours.
//!
//! Invariant: these facts are stated nowhere else in the generator.

use std::fmt;

use clap::ValueEnum;

use crate::picture::Pens;
use crate::picture::palette::{Gamut, next};
use crate::program::Family;
use crate::target::Target;

pub const NEXT_PATTERN_RAM: usize = 16384;
pub const HARDWARE_SIDE: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Format {
    /// Next, a byte a pixel
    Next8,
    /// Next, two pixels a byte
    Next4,
    /// CPC Plus, a byte a pixel
    Cpcplus,
    /// 1-bit with mask, row by row
    Zx,
    /// 1-bit with mask, column by column
    Ondra,
}

impl Format {
    pub(super) fn for_target(target: Option<&Target>) -> Self {
        match target.map(|target| (target.family, target.cpc.as_ref().is_some_and(|cpc| cpc.plus))) {
            Some((Family::Cpc, true)) => Self::Cpcplus,
            Some((Family::Ondra, _)) => Self::Ondra,
            Some((Family::Spectrum | Family::Cpc, _)) => Self::Zx,
            _ => Self::Next8,
        }
    }

    pub(super) fn is_next(self) -> bool {
        matches!(self, Self::Next8 | Self::Next4)
    }

    pub(super) fn is_one_bit(self) -> bool {
        matches!(self, Self::Zx | Self::Ondra)
    }

    /// The width and height of a pattern, where the hardware fixes them.
    pub(super) fn side(self) -> Option<usize> {
        (!self.is_one_bit()).then_some(HARDWARE_SIDE)
    }

    fn transparent(self) -> u8 {
        match self {
            Self::Next8 => next::TRANSPARENT,
            Self::Next4 => next::TRANSPARENT & 15,
            Self::Cpcplus | Self::Zx | Self::Ondra => 0,
        }
    }

    /// None of them has a colour yet.
    pub(in crate::generate) fn pens(self) -> Pens {
        let mut pens = match self {
            Self::Next8 => Pens::new(Gamut::Next, 256),
            Self::Next4 => Pens::new(Gamut::Next, 16),
            Self::Cpcplus => Pens::new(Gamut::CpcPlus, 16),
            Self::Zx | Self::Ondra => return Pens::new(Gamut::Fixed, 2),
        };
        pens.transparent = Some(self.transparent());
        pens
    }

    pub(super) fn palette_layout(self) -> Option<&'static str> {
        match self {
            Self::Next8 | Self::Next4 => Some("From index 0, two bytes each for NextReg $44. Load at 16 * the offset."),
            Self::Cpcplus => Some("From ink 1, two bytes each. Copy to $6422."),
            Self::Zx | Self::Ondra => None,
        }
    }

    pub(in crate::generate) fn encode(self, pixels: &[Option<u8>], width: usize) -> Vec<u8> {
        let value = |pixel: &Option<u8>| pixel.unwrap_or(self.transparent());
        let (rows, columns) = (pixels.len() / width, width.div_ceil(8));
        let masked = |row: usize, column: usize| {
            let pixel = |bit| pixels[row * width..][..width].get(column * 8 + bit).copied().flatten();
            [None, Some(1)].map(|wanted| (0..8).fold(0, |byte, bit| byte << 1 | u8::from(pixel(bit) == wanted)))
        };
        match self {
            Self::Next8 | Self::Cpcplus => pixels.iter().map(value).collect(),
            Self::Next4 => pixels.chunks(2).map(|pair| value(&pair[0]) << 4 | value(&pair[1])).collect(),
            Self::Zx => (0..rows * columns).flat_map(|byte| masked(byte / columns, byte % columns)).collect(),
            Self::Ondra => (0..rows * columns).flat_map(|byte| masked(byte % rows, byte / rows)).collect(),
        }
    }

    pub(in crate::generate) fn layout(self) -> &'static str {
        match self {
            Self::Next8 => "For port $5B: a byte a pixel, $E3 transparent.",
            Self::Next4 => "For port $5B: the left pixel in the high nibble, 3 transparent.",
            Self::Cpcplus => "For $4000 + 256 * sprite: a byte a pixel, 0 transparent.",
            Self::Zx => "Row by row, pairs of a mask to AND and pixels to OR.",
            Self::Ondra => "Column by column from the top, pairs of a mask to AND and pixels to OR.",
        }
    }

    pub(super) fn check_room(self, first: usize, count: usize, folded: bool) -> Result<(), String> {
        let size = self.encode(&[None; HARDWARE_SIDE * HARDWARE_SIDE], HARDWARE_SIDE).len();
        let needed = (first + count) * size;
        if !self.is_next() || needed <= NEXT_PATTERN_RAM {
            return Ok(());
        }
        Err(format!(
            "{count} patterns from number {first} need {needed} bytes, but the Next's pattern RAM has \
             {NEXT_PATTERN_RAM} ({} patterns); use fewer --steps{}{}",
            NEXT_PATTERN_RAM / size,
            if folded { "" } else { ", or --fold" },
            if self == Self::Next8 { ", or --format next4" } else { "" },
        ))
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.to_possible_value().map_or(Ok(()), |value| f.write_str(value.get_name()))
    }
}
