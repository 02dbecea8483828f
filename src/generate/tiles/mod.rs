//! `gen tiles`: pictures or Tiled maps as a set of tiles, with maps and metatiles; and fonts.
//!
//! Invariant: drawing each map from the bytes that are written gives its picture back.

mod encoding;
mod level;
mod output;
mod palette_rows;
mod set;
mod tiled;

use std::path::{Path, PathBuf};

use super::artwork::{PictureOptions, SideOptions};
use super::data::{DataOptions, Order};
use super::options::{AttributeCell, label, number, number_in, pair, refuse_misfits};
use super::screen::{Screen, ScreenOptions};
use super::{Context, GenerateError, Generated};
use crate::picture::raster::Layout;
use crate::program::Family;
use encoding::Encoding;
use level::Level;
use set::Tiling;
pub(super) use tiled::files_named_by;

/// Width and height.
type Size = (usize, usize);

const USUAL_CELL: Size = (8, 8);
const LONGEST_SIDE: i64 = 256;

pub fn generate(options: &Options, context: &Context) -> Result<Generated, GenerateError> {
    let screen = options.screen.screen(context)?;
    let is_tilemap = screen.target.family == Family::Next && screen.layout == Layout::Ula && !options.software;
    options.check(&screen, is_tilemap).map_err(GenerateError::Options)?;
    let level = Level::read(options, context)?;
    let (cell, metatile) = options.sizes(&level, is_tilemap).map_err(GenerateError::Options)?;
    let pens = options.picture.pens(encoding::new_pens(&screen, is_tilemap), context)?;
    let blame = |problem| GenerateError::input(&options.inputs[0], problem);
    let (encoding, values) = Encoding::new(options, &screen, is_tilemap, cell, &level, pens).map_err(blame)?;
    let tiling = Tiling::new(options, &level, &values, &encoding, metatile).map_err(blame)?;
    output::write(options, &screen, &level, &encoding, &tiling).map_err(GenerateError::Options)
}

#[derive(Clone, Debug, clap::Args)]
#[group(skip)]
pub struct Options {
    /// Pictures, or Tiled maps (.tmx, .tmj). Several share one set of tiles
    #[arg(value_name = "PICTURE|MAP", required = true)]
    inputs: Vec<PathBuf>,
    /// The label of the tiles, and the start of every other name
    #[arg(long, default_value = "tiles", value_name = "LABEL", value_parser = label)]
    pub name: String,
    #[command(flatten)]
    screen: ScreenOptions,
    /// The size of a tile in pixels [default: a Tiled map's, else 8x8]
    #[arg(long, value_name = "WxH", value_parser = pair('x', number_in::<usize>(1..=LONGEST_SIDE)))]
    cell: Option<Size>,
    /// Keep every cell as a tile of its own, in the picture's order, and make no map
    #[arg(long)]
    keep_repeats: bool,
    /// The order of a tile's bytes
    #[arg(long, default_value = "rows")]
    order: Order,
    /// In 1-bit tiles, set the other colour's pixels
    #[arg(long)]
    invert: bool,
    /// On the Next, make tiles for the ULA's screen instead of the hardware's tilemap
    #[arg(long, conflicts_with = "layer2")]
    software: bool,

    /// Also write the map as bare data; several follow each other
    #[arg(long, value_name = "FILE", help_heading = "Maps")]
    map: Option<PathBuf>,
    /// The order of a map's cells
    #[arg(long, default_value = "rows", value_name = "ORDER", help_heading = "Maps")]
    map_order: Order,
    /// The number of the first tile
    #[arg(long, default_value = "0", value_name = "N", value_parser = number::<u16>, help_heading = "Maps")]
    first_tile: u16,
    /// Give each number in a map two bytes, the low one first
    #[arg(long, help_heading = "Maps")]
    words: bool,
    /// Make the map one of blocks of tiles, of this size in pixels
    #[arg(long, value_name = "WxH", value_parser = pair('x', number_in::<usize>(1..=LONGEST_SIDE)), help_heading = "Maps")]
    metatile: Option<Size>,
    /// Also write the blocks as bare data
    #[arg(long, value_name = "FILE", help_heading = "Maps")]
    metatiles: Option<PathBuf>,
    /// Use this layer of a Tiled map [default: each visible layer of tiles]
    #[arg(long, value_name = "NAME", help_heading = "Maps")]
    layer: Vec<String>,
    /// The tile for the empty cells of a Tiled map, counted from 0 [default: a blank one]
    #[arg(long, value_name = "N", value_parser = number::<usize>, help_heading = "Maps")]
    empty: Option<usize>,

    /// The Spectrum's pixels that share an attribute [default: 8x8, if there are more than two colours]
    #[arg(long, value_name = "CELL", help_heading = "Attributes")]
    attribute_cell: Option<AttributeCell>,
    /// Also write the Spectrum's attributes as bare data, tile by tile
    #[arg(long, value_name = "FILE", help_heading = "Attributes")]
    attributes: Option<PathBuf>,
    /// Put each tile's attributes after its pixels
    #[arg(long, help_heading = "Attributes")]
    inline_attributes: bool,
    /// On the Spectrum, compare pixels only. On the Next, give a map's cell one byte, with no mirroring
    #[arg(long, conflicts_with_all = ["attributes", "inline_attributes"], help_heading = "Attributes")]
    no_attributes: bool,
    /// On the Next, do not use the mirror and rotate bits to save tiles
    #[arg(long, help_heading = "Attributes")]
    no_mirror: bool,

    /// Make a font: every cell is kept, the rarer colour is the ink, and each letter's width is given
    #[arg(long, conflicts_with_all = ["map", "metatile"], help_heading = "Fonts")]
    font: bool,
    /// The font's letters in the picture's order. They are put in the order of their codes, with blanks in the gaps
    #[arg(long, value_name = "TEXT", requires = "font", allow_hyphen_values = true, help_heading = "Fonts")]
    chars: Option<String>,
    /// Also write the letters' widths as bare data
    #[arg(long, value_name = "FILE", requires = "font", help_heading = "Fonts")]
    widths: Option<PathBuf>,

    #[command(flatten)]
    picture: PictureOptions,
    #[command(flatten)]
    side: SideOptions,
    #[command(flatten)]
    data: DataOptions,
}

impl Options {
    pub(super) fn inputs(&self) -> Vec<&Path> {
        let own = self.inputs.iter().map(PathBuf::as_path);
        own.chain(self.screen.target_file()).chain(self.picture.palette_file()).collect()
    }

    fn asks_for_attributes(&self) -> bool {
        self.attribute_cell.is_some() || self.attributes.is_some() || self.inline_attributes
    }

    fn check(&self, screen: &Screen, is_tilemap: bool) -> Result<(), String> {
        let is_ula = screen.layout == Layout::Ula && !is_tilemap;
        let misfits = [
            ("--software", self.software && screen.target.family != Family::Next),
            ("the Spectrum's attributes", self.asks_for_attributes() && !is_ula),
            ("--no-attributes", self.no_attributes && !is_ula && !is_tilemap),
            ("--no-mirror", self.no_mirror && !is_tilemap),
            ("--invert", self.invert && !is_ula && screen.layout != Layout::Ondra),
            ("--order", self.order != Order::Rows && is_tilemap),
        ];
        refuse_misfits(if is_tilemap { "the Next's tilemap".into() } else { screen.describe() }, &misfits)
    }

    /// Of a tile, and of a metatile if there are any. What is larger than a tile must be a metatile.
    fn sizes(&self, level: &Level, is_tilemap: bool) -> Result<(Size, Option<Size>), String> {
        let cell = if is_tilemap {
            USUAL_CELL
        } else {
            self.cell.unwrap_or(if level.is_tiled { level.block } else { USUAL_CELL })
        };
        let metatile = self.metatile.or((level.block != cell).then_some(level.block));
        for (width, height) in metatile.into_iter().chain([level.block]) {
            if !width.is_multiple_of(cell.0) || !height.is_multiple_of(cell.1) {
                return Err(format!("blocks of {width}x{height} do not divide into tiles of {}x{}", cell.0, cell.1));
            }
        }
        if self.metatiles.is_some() && metatile.is_none() {
            return Err("--metatiles needs a size in --metatile".into());
        }
        Ok((cell, metatile))
    }
}
