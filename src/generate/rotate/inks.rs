//! From a sprite's colours to a format's pixel values.
//!
//! Invariant: no opaque colour gets the transparent value, and every guess or renumbering leaves a note.

use super::Format;
use crate::generate::cutout::Transparent;
use crate::generate::text::SourceText;
use crate::picture::palette::{Gamut, next};
use crate::picture::{Pens, Picture, Rgb, one_bit};

pub struct Inks {
    format: Format,
    /// For each of the picture's colours; `None` if transparent.
    values: Vec<Option<u8>>,
    /// By pixel value, as the machine shows them.
    pub colours: Vec<Rgb>,
    pub notes: Vec<String>,
}

impl Inks {
    /// `pens` are the format's own, perhaps with a given palette.
    pub fn new(
        picture: &Picture,
        format: Format,
        transparent: Option<Transparent>,
        invert: bool,
        mut pens: Pens,
    ) -> Result<Self, String> {
        let transparent = transparent.or_else(|| next_background(picture).filter(|_| format == Format::Next8));
        let picture = picture.cut_out(transparent, &mut pens.notes)?;
        if !format.is_one_bit() {
            let values = pens.assign(&picture)?;
            return Ok(Self { format, values, colours: pens.colours(), notes: pens.notes });
        }
        let values: Vec<_> =
            one_bit(&picture, pens.is_lossy)?.iter().map(|&bit| Some(bit? ^ u8::from(invert))).collect();
        let mut colours = vec![[0; 3]; 2];
        for index in picture.drawn() {
            colours[usize::from(values[index].unwrap_or(0))] = picture.colours[index].rgb;
        }
        Ok(Self { format, values, colours, notes: pens.notes })
    }

    /// The pixel value for one of the picture's colours.
    pub fn of(&self, colour: usize) -> Option<u8> {
        self.values[colour]
    }

    pub fn gamut(&self) -> Gamut {
        self.format.pens().gamut
    }

    /// The ASIC has no entry for the transparent pen.
    pub fn palette_bytes(&self) -> Vec<u8> {
        self.gamut().encode(&self.colours[usize::from(self.format == Format::Cpcplus)..])
    }

    /// Adds `NAME_palette`, if the format has one.
    pub fn write_palette(&self, text: &mut SourceText, name: &str) {
        let Some(layout) = self.format.palette_layout() else { return };
        let palette = self.palette_bytes();
        text.table(format_args!("{name}_palette"), layout);
        text.bytes(&palette, 16);
        text.constant(format_args!("{name}_palette_count"), palette.len() / 2);
    }
}

/// A sheet in the Next's own palette marks its background with the transparent index.
fn next_background(picture: &Picture) -> Option<Transparent> {
    let index = usize::from(next::TRANSPARENT);
    let is_used = picture.is_indexed && picture.used().contains(&index);
    let is_magenta = is_used && next::nearest(picture.colours[index].rgb) >> 1 == u16::from(next::TRANSPARENT);
    is_magenta.then_some(Transparent::Index(next::TRANSPARENT))
}
