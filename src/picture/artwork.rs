//! A picture as a screen's bytes, and back.
//!
//! Invariant: this is the only way from pixels to a dump, and a preview is drawn from the bytes alone.

use super::attributes::{self, Cells, Paper};
use super::loss::{WHOLE_PICTURE, refuse_merges};
use super::palette::{Gamut, spectrum};
use super::raster::{BITMAP_SIZE, Layout, Raster};
use super::{Pens, Picture, Rgb, hex, one_bit};

const WHITE_ON_BLACK: u8 = 0x47;

/// A screen or a part of one. Everything is row by row from the top left.
#[derive(Clone)]
pub struct Artwork {
    pub columns: usize,
    pub lines: usize,
    pub pixels: Vec<u8>,
    /// The ULA's: a row for each `cell_height` lines. Other screens have none.
    pub attributes: Vec<u8>,
    pub cell_height: usize,
    /// HiRes's one colour. The paper is its complement.
    pub ink: u8,
}

impl Artwork {
    pub fn blank(columns: usize, lines: usize) -> Self {
        Self { columns, lines, pixels: vec![0; columns * lines], attributes: Vec::new(), cell_height: 8, ink: 7 }
    }

    /// The picture may have any size in whole bytes.
    pub fn from_picture(picture: &Picture, raster: &Raster, pens: &mut Pens) -> Result<Self, String> {
        let blank = Self::blank(raster.columns_in(picture.width)?, picture.height);
        let mut artwork = Self { cell_height: raster.cell_height, ..blank };
        let picture = if pens.gamut == Gamut::Layer2 { picture } else { &picture.flattened(&mut pens.notes)? };
        if raster.has_attributes() {
            let colours = attributes::colours_of(picture, raster.cell_height, pens.is_lossy)?;
            let cells = Cells::new(&colours, raster.cell_height, Paper::Commoner).encode(&colours, picture.width);
            (artwork.pixels, artwork.attributes) = cells.map_err(|it| it.describe(|x, y| picture.place(x, y)))?;
            return Ok(artwork);
        }
        let values = match raster.layout {
            Layout::HiRes => {
                artwork.ink = spectrum::hue(picture.colour_at(0, 0)) ^ 7;
                hires_bits(picture, artwork.ink, pens.is_lossy)?
            }
            Layout::Ondra => match picture.drawn_colours()[..] {
                [only] => vec![u8::from(only.iter().any(|&level| level > 127)); picture.pixels.len()],
                _ => picture.mapped(&one_bit(picture, pens.is_lossy)?).into_iter().flatten().collect(),
            },
            _ => picture.mapped(&pens.assign(picture)?).into_iter().flatten().collect(),
        };
        Ok(Self { pixels: raster.pack(&values, picture.width), ..artwork })
    }

    /// One frame, or the two phases of a Spectrum's FLASH.
    pub fn from_frames(frames: &[Picture], raster: &Raster, pens: &mut Pens) -> Result<Self, String> {
        let artwork = Self::from_picture(&frames[0], raster, pens)?;
        if frames.len() == 1 {
            return Ok(artwork);
        }
        if frames.len() == 2 && raster.has_attributes() {
            let both = Picture::stacked(frames).flattened(&mut Vec::new())?;
            let colours = attributes::colours_of(&both, raster.cell_height, pens.is_lossy)?;
            let cells = Cells::new(&colours, raster.cell_height, Paper::Commoner);
            if let Some((pixels, attributes)) =
                cells.encode_flashing(colours.split_at(colours.len() / 2).into(), both.width)
            {
                return Ok(Self { pixels, attributes, ..artwork });
            }
        }
        Err(format!("it is an animation of {} frames, and one picture is needed; choose it with --frame", frames.len()))
    }

    /// `None` if the length is wrong. Editors often leave out what follows the last byte shown, or the attributes.
    pub fn from_dump(dump: &[u8], raster: &Raster) -> Option<Self> {
        let least = raster.places().map(|(column, line)| raster.offset(column, line) + 1).max()?;
        let has_attributes = raster.has_attributes() && dump.len() != BITMAP_SIZE;
        if !(if has_attributes { raster.size() } else { least }..=raster.size()).contains(&dump.len()) {
            return None;
        }
        let cells = raster.places().filter(|(_, line)| has_attributes && line.is_multiple_of(raster.cell_height));
        Some(Self {
            pixels: raster.places().map(|(column, line)| dump[raster.offset(column, line)]).collect(),
            attributes: cells.map(|(column, line)| dump[raster.attribute_offset(column, line)]).collect(),
            cell_height: raster.cell_height,
            ..Self::blank(raster.columns, raster.lines)
        })
    }

    /// The screen's memory, with this at a column and line, and zeros elsewhere.
    pub fn dump(&self, raster: &Raster, (left, top): (usize, usize)) -> Vec<u8> {
        let mut dump = vec![0; raster.size()];
        for (column, line) in (Raster { columns: self.columns, lines: self.lines, ..*raster }).places() {
            dump[raster.offset(left + column, top + line)] = self.pixel(column, line);
            if raster.has_attributes() {
                let attribute = self.attribute(column, line).unwrap_or(WHITE_ON_BLACK);
                dump[raster.attribute_offset(left + column, top + line)] = attribute;
            }
        }
        dump
    }

    pub fn pixel(&self, column: usize, line: usize) -> u8 {
        self.pixels[line * self.columns + column]
    }

    pub fn attribute(&self, column: usize, line: usize) -> Option<u8> {
        self.attributes.get(line / self.cell_height * self.columns + column).copied()
    }

    /// The colour of each pixel on the machine. With no palette, the pens are shown as greys.
    pub fn shown(&self, raster: &Raster, palette: &[Rgb]) -> Vec<Rgb> {
        let mut colours = Vec::new();
        for (at, &byte) in self.pixels.iter().enumerate() {
            let attribute = match raster.layout {
                Layout::HiRes => spectrum::BRIGHT | (self.ink ^ 7) << 3 | self.ink,
                _ => self.attribute(at % self.columns, at / self.columns).unwrap_or(WHITE_ON_BLACK),
            };
            colours.extend(raster.unpack(byte).map(|pen| match raster.layout {
                Layout::Ula | Layout::HiColour | Layout::HiRes | Layout::Ondra => spectrum::rgb(
                    if pen == 0 { attribute >> 3 } else { attribute } & 7,
                    attribute & spectrum::BRIGHT != 0,
                ),
                _ if palette.is_empty() => [(usize::from(pen) * 255 / (raster.pens() - 1)) as u8; 3],
                _ => palette.get(usize::from(pen)).copied().unwrap_or_default(),
            }));
        }
        colours
    }
}

fn hires_bits(picture: &Picture, ink: u8, is_lossy: bool) -> Result<Vec<u8>, String> {
    let hues: Vec<_> = picture.colours.iter().map(|colour| Some(spectrum::hue(colour.rgb))).collect();
    if let Some(third) = picture.used().into_iter().find(|&index| ![Some(ink), Some(ink ^ 7)].contains(&hues[index])) {
        let place = picture.first_place(third);
        return Err(format!("a HiRes screen has one colour and its complement, but the pixel at {place} has a third"));
    }
    if !is_lossy {
        refuse_merges(picture, &hues, WHOLE_PICTURE, |hue| hex(spectrum::rgb(hue, true)))?;
    }
    Ok(picture.mapped(&hues).into_iter().map(|hue| u8::from(hue == Some(ink))).collect())
}
