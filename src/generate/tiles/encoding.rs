//! From a tile's pixels to its bytes, and back to what the machine shows.
//!
//! A pixel's value is its pen, or its bit, or on a Spectrum with attributes its colour.

use super::level::Level;
use super::palette_rows::PaletteRows;
use super::set::cut;
use super::{Options, Size};
use crate::generate::screen::Screen;
use crate::picture::attributes::{self, Cells, Paper};
use crate::picture::palette::Gamut;
use crate::picture::raster::{Layout, Raster};
use crate::picture::{Artwork, Pens, Picture, Rgb, one_bit};

/// A pixel's pen or colour. `None` is transparent.
pub type Pixel = Option<u8>;

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Tile {
    /// Row by row.
    pub bytes: Vec<u8>,
    pub attributes: Vec<u8>,
}

pub struct Encoding {
    pub cell: Size,
    pub raster: Raster,
    pub pens: Pens,
    kind: Kind,
}

enum Kind {
    Plain,
    Attributes { cells: Cells, keeps_them: bool },
    Tilemap(PaletteRows),
}

pub fn new_pens(screen: &Screen, is_tilemap: bool) -> Pens {
    if is_tilemap { Pens::new(Gamut::Next, 256) } else { screen.new_pens() }
}

impl Encoding {
    /// Also gives the pixels of the level's blocks.
    pub fn new(
        options: &Options,
        screen: &Screen,
        is_tilemap: bool,
        cell: Size,
        level: &Level,
        mut pens: Pens,
    ) -> Result<(Self, Vec<Pixel>), String> {
        let strip = &level.strip;
        let mut raster = screen.raster;
        let mut kind = Kind::Plain;
        let pixels = if is_tilemap {
            raster = Raster::of(Layout::Layer2Fine);
            let pixels = strip.mapped(&pens.assign(strip)?);
            let has_gaps = level.has_empty_cells() && options.empty.is_none();
            kind = Kind::Tilemap(PaletteRows::new(strip, &cut(&pixels, strip.width, cell), has_gaps, &mut pens)?);
            pixels
        } else if pens.gamut != Gamut::Fixed {
            // Routines take pen 0 for the background.
            if pens.gamut != Gamut::Layer2 && strip.has_transparency() && !pens.is_fixed() {
                pens.transparent = Some(0);
            }
            strip.mapped(&pens.assign(strip)?)
        } else if raster.has_attributes() && (options.asks_for_attributes() || strip.drawn_colours().len() > 2) {
            raster.cell_height = options.attribute_cell.map_or(8, |cell| cell as usize);
            let (cells, colours) = colour_cells(options, strip, cell, raster.cell_height, &mut pens)?;
            kind = Kind::Attributes { cells, keeps_them: !options.no_attributes };
            colours.into_iter().map(Some).collect()
        } else {
            bits(options, strip, &mut pens)?
        };
        Ok((Self { cell, raster, pens, kind }, pixels))
    }

    pub fn rows(&self) -> Option<&PaletteRows> {
        match &self.kind {
            Kind::Tilemap(rows) => Some(rows),
            _ => None,
        }
    }

    /// The bytes across a tile.
    pub fn columns(&self) -> usize {
        self.cell.0.div_ceil(self.raster.pixels_per_byte())
    }

    pub fn palette(&self) -> Vec<Rgb> {
        self.rows().map_or_else(|| self.pens.colours(), PaletteRows::colours)
    }

    /// The tile, and its row of the Next's palette.
    pub fn encode(&self, pixels: &[Pixel]) -> Result<(Tile, u8), String> {
        let plain = |values: &[u8]| Tile { bytes: self.raster.pack(values, self.cell.0), attributes: Vec::new() };
        let values: Vec<_> = pixels.iter().map(|pixel| pixel.unwrap_or(0)).collect();
        match &self.kind {
            Kind::Plain => Ok((plain(&values), 0)),
            Kind::Tilemap(rows) => {
                let (row, values) = rows.place(pixels).ok_or("a tile fits no row of the palette")?;
                Ok((plain(&values), row))
            }
            Kind::Attributes { cells, keeps_them } => {
                let encoded = cells.encode(&values, self.cell.0);
                let (bytes, attributes) =
                    encoded.map_err(|it| it.describe(|x, y| format!("x={x}, y={y} of a turned tile")))?;
                Ok((Tile { bytes, attributes: if *keeps_them { attributes } else { Vec::new() } }, 0))
            }
        }
    }

    /// The colour of each of a tile's pixels, row by row.
    pub fn shown(&self, tile: &Tile, row: u8, palette: &[Rgb]) -> Vec<Rgb> {
        let artwork = Artwork {
            pixels: tile.bytes.clone(),
            attributes: tile.attributes.clone(),
            cell_height: self.raster.cell_height,
            ..Artwork::blank(self.columns(), self.cell.1)
        };
        let mut palette = palette.get(16 * usize::from(row)..).unwrap_or_default().to_vec();
        if let Some(rows) = self.rows() {
            palette.resize(16, [0; 3]);
            palette[usize::from(rows.transparent)] = crate::generate::canvas::CHEQUER[0];
        }
        let colours = artwork.shown(&self.raster, &palette);
        colours.chunks(colours.len() / self.cell.1).flat_map(|row| &row[..self.cell.0]).copied().collect()
    }
}

fn colour_cells(
    options: &Options,
    strip: &Picture,
    cell: Size,
    height: usize,
    pens: &mut Pens,
) -> Result<(Cells, Vec<u8>), String> {
    if !cell.0.is_multiple_of(8) || !cell.1.is_multiple_of(height) {
        return Err(format!("tiles of {}x{} do not divide into the attributes' cells of 8x{height}", cell.0, cell.1));
    }
    let colours = attributes::colours_of(&strip.flattened(&mut pens.notes)?, height, pens.is_lossy)?;
    // Tiles of one shape get the same bytes in any colours.
    let cells = Cells::new(&colours, height, if options.invert { Paper::Lighter } else { Paper::Darker });
    cells.encode(&colours, strip.width).map_err(|clashes| clashes.describe(|x, y| strip.place(x, y)))?;
    Ok((cells, colours))
}

fn bits(options: &Options, strip: &Picture, pens: &mut Pens) -> Result<Vec<Pixel>, String> {
    let colours = strip.drawn_colours();
    // One colour on a transparent layer is ink, even if it is black.
    let strip = if colours.len() > 1 { &strip.flattened(&mut pens.notes)? } else { strip };
    let mut bits: Vec<_> =
        strip.mapped(&one_bit(strip, pens.is_lossy)?).into_iter().map(|bit| bit == Some(1)).collect();
    let is_blank = !strip.has_transparency() && matches!(colours[..], [only] if only.iter().all(|&level| level < 128));
    let is_mostly_set = 2 * bits.iter().filter(|&&bit| bit).count() > bits.len();
    if options.invert != (is_blank || options.font && is_mostly_set && !strip.has_transparency()) {
        for bit in &mut bits {
            *bit = !*bit;
        }
    }
    Ok(bits.into_iter().map(|bit| Some(bit.into())).collect())
}
