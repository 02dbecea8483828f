//! `gen rotate`: a sprite, or each cell of a sheet, as pre-rotated patterns with tables from angle to pattern.
//!
//! Invariant: folding only ever replaces a pattern by one that the hardware shows as exactly the same pixels.

mod contact_sheet;
mod fold;
mod format;
mod inks;
mod resample;
mod shape;
mod tables;
mod topology;
mod turn;

use std::path::{Path, PathBuf};

use super::artwork::PictureOptions;
use super::cutout::Transparent;
use super::options::{label, number, number_in, pair, real_in, refuse_misfits};
use super::text::{SourceText, counted};
use super::{Context, GenerateError, Generated};
use crate::picture::{Pens, Picture};
use fold::Patterns;
pub use format::{Format, HARDWARE_SIDE, NEXT_PATTERN_RAM};
pub(super) use inks::Inks;
pub(super) use shape::Orientation;
use shape::{Cell, Shape};
use tables::Table;
use turn::Rotator;

const LONGEST_SIDE: usize = 128;
/// Over all cells and steps. It is more than any of the machines can hold.
const MOST_PIXELS: usize = 1 << 22;
const MOST_TABLE_ENTRIES: usize = 1 << 16;

pub fn generate(options: &Options, context: &Context) -> Result<Generated, GenerateError> {
    let format = options.format.unwrap_or_else(|| Format::for_target(context.target));
    options.check(format).map_err(GenerateError::Options)?;
    let pens = options.picture.pens(format.pens(), context)?;
    Ok(context.read_as(&options.input, |file| Rotations::new(&file, options, format, pens))?.write())
}

#[derive(Clone, Debug, clap::Args)]
#[group(skip)]
pub struct Options {
    /// One sprite, a sheet of equal cells, or an animation
    #[arg(value_name = "PICTURE")]
    input: PathBuf,
    /// How many directions, clockwise
    #[arg(long, default_value = "16", value_name = "N", value_parser = number_in::<usize>(1..=1024))]
    steps: usize,
    /// How patterns are stored [default: the target's own, else next8]
    #[arg(long)]
    format: Option<Format>,
    /// Store a pattern once if the Next's rotate and mirror bits, or the sprite's symmetry, give the others
    #[arg(long)]
    fold: bool,
    /// Also draw a contact sheet
    #[arg(long, visible_alias = "preview", value_name = "PNG")]
    sheet: Option<PathBuf>,
    /// The label of the patterns, and the start of every other name
    #[arg(long, default_value = "sprite", value_name = "LABEL", value_parser = label)]
    pub name: String,
    /// The size of a sheet's cells [default: 16x16 for hardware sprites, else the whole picture]
    #[arg(long, value_name = "WxH", value_parser = pair('x', number_in::<usize>(1..=LONGEST_SIDE as i64)))]
    cell: Option<(usize, usize)>,
    /// Transparent pixels to add on each side of a 1-bit sprite, as room to turn in
    #[arg(long, default_value = "0", value_name = "N", value_parser = number_in::<usize>(0..=64))]
    margin: usize,
    /// The point that stays still, from the cell's top left corner; 0.5,0.5 is the middle of the first pixel
    /// [default: the centre]
    #[arg(long, value_name = "X,Y", allow_hyphen_values = true, value_parser = pair(',', real_in(-256.0..=256.0)))]
    pivot: Option<(f64, f64)>,
    /// The angle of the first step
    #[arg(long, default_value = "0", value_name = "DEGREES", allow_hyphen_values = true)]
    #[arg(value_parser = real_in(-360.0..=360.0))]
    start: f64,
    /// The arc that the steps divide; the last is one step short of its end
    #[arg(long, default_value = "360", value_name = "DEGREES", allow_hyphen_values = true)]
    #[arg(value_parser = real_in(-720.0..=720.0))]
    arc: f64,
    /// The shape of a pixel on the screen
    #[arg(long, default_value = "1:1", value_name = "W:H", value_parser = pair(':', number_in::<u32>(1..=8)))]
    aspect: (u32, u32),
    /// The CPC Plus magnification (1, 2 or 4 each way), which sets the aspect; 2x1 is square
    #[arg(long, value_name = "XxY", conflicts_with = "aspect", value_parser = pair('x', magnification))]
    zoom: Option<(u32, u32)>,
    /// Drop pixels that leave the cell
    #[arg(long)]
    clip: bool,
    /// The background: a palette index, #RRGGBB or `none` [default: the file's transparency, else the colour of
    /// the corners]
    #[arg(long, value_name = "COLOUR")]
    transparent: Option<Transparent>,
    /// In 1-bit patterns, set the darker colour's pixels instead of the lighter's
    #[arg(long)]
    invert: bool,
    /// Index the tables by a game angle with N units to the full turn [default: index them by step]
    #[arg(long, value_name = "N", value_parser = number_in::<usize>(1..=MOST_TABLE_ENTRIES as i64))]
    angles: Option<usize>,
    /// The number of the first pattern
    #[arg(long, default_value = "0", value_name = "N", value_parser = number_in::<usize>(0..=255))]
    first_pattern: usize,
    /// The Next palette offset to put in the attribute table
    #[arg(long, default_value = "0", value_name = "N", value_parser = number_in::<u8>(0..=15))]
    palette_offset: u8,
    /// Also write the palette as bare data
    #[arg(long, visible_alias = "save-palette", value_name = "FILE")]
    palette: Option<PathBuf>,
    /// Also write the tables as bare data, one after another
    #[arg(long, value_name = "FILE")]
    tables: Option<PathBuf>,
    #[command(flatten)]
    pub(super) picture: PictureOptions,
}

fn magnification(text: &str) -> Result<u32, String> {
    number(text).ok().filter(|factor| [1, 2, 4].contains(factor)).ok_or("a sprite is magnified by 1, 2 or 4".into())
}

impl Options {
    pub(super) fn inputs(&self) -> Vec<&Path> {
        [&*self.input].into_iter().chain(self.picture.palette_file()).collect()
    }

    fn check(&self, format: Format) -> Result<(), String> {
        let misfits = [
            ("--palette-offset", self.palette_offset != 0 && !format.is_next()),
            ("--palette", self.palette.is_some() && format.is_one_bit()),
            ("--invert", self.invert && !format.is_one_bit()),
            ("--margin", self.margin != 0 && !format.is_one_bit()),
        ];
        refuse_misfits(format, &misfits)
    }

    fn degrees(&self, step: usize) -> f64 {
        self.start + self.arc * step as f64 / self.steps as f64
    }

    /// An unmagnified CPC Plus sprite has mode 2 pixels, half as wide as they are tall.
    fn pixel_size(&self) -> (u32, u32) {
        self.zoom.map_or(self.aspect, |(x, y)| (x, 2 * y))
    }
}

/// Every step of every cell, and how the machine is to show each.
struct Rotations<'a> {
    options: &'a Options,
    format: Format,
    inks: Inks,
    cell: Cell,
    sprites: Vec<Shape>,
    patterns: Patterns,
}

impl<'a> Rotations<'a> {
    fn new(file: &[u8], options: &'a Options, format: Format, pens: Pens) -> Result<Self, String> {
        let (picture, frame_size) = options.picture.sheet(file)?;
        let inks = Inks::new(&picture, format, options.transparent, options.invert, pens)?;
        let (cell, sprites) = cut(&picture, frame_size, &inks, options, format)?;
        let mut rotator = Rotator::new(cell.lattice(options.pixel_size()));
        let mut patterns = Patterns::new(options.fold, format, &cell);
        for (number, sprite) in sprites.iter().enumerate() {
            for degrees in (0..options.steps).map(|step| options.degrees(step)) {
                let mut turned = rotator.turn(sprite, degrees);
                let lost = cell.clip(&mut turned);
                if lost > 0 && !options.clip {
                    return Err(format!(
                        "turned by {} degrees, cell {number} has {} outside its {}x{}; {}, or allow it with --clip",
                        readable(degrees),
                        counted(lost, "pixel"),
                        cell.width,
                        cell.height,
                        if format.is_one_bit() { "add a --margin" } else { "draw it closer to the pivot" },
                    ));
                }
                patterns.add(turned);
            }
        }
        format.check_room(options.first_pattern, patterns.stored.len(), options.fold)?;
        Ok(Self { options, format, inks, cell, sprites, patterns })
    }

    fn write(&self) -> Generated {
        let Self { options, format, cell, .. } = self;
        let encode = |pattern| format.encode(&cell.pixels(pattern), cell.width);
        let patterns: Vec<_> = self.patterns.stored.iter().map(encode).collect();
        let data = patterns.concat();
        let palette = self.inks.palette_bytes();
        let tables = tables::build(self);
        let mut summary = vec![format!(
            "{} of {}x{} in {} of {} degrees: {} ({format}), {} bytes",
            counted(self.sprites.len(), "cell"),
            cell.width,
            cell.height,
            counted(options.steps, "step"),
            readable(options.degrees(1) - options.start),
            counted(patterns.len(), "pattern"),
            data.len(),
        )];
        summary.extend_from_slice(&self.inks.notes);
        let side_files = [
            options.sheet.clone().map(|path| (path, contact_sheet::draw(self))),
            options.palette.clone().map(|path| (path, palette.clone())),
            options.tables.clone().map(|path| (path, tables.iter().flat_map(Table::bytes).collect())),
        ];
        Generated {
            source: self.source(&summary, &patterns, &tables),
            data,
            side_files: side_files.into_iter().flatten().collect(),
            report: summary.join("\n") + "\n",
            ..Generated::default()
        }
    }

    fn source(&self, summary: &[String], patterns: &[Vec<u8>], tables: &[Table]) -> String {
        let Self { options, format, cell, .. } = self;
        let name = &options.name;
        let mut text = SourceText::new("rotate", &options.input);
        for line in summary {
            text.comment(line);
        }
        text.blank_line();
        text.constant(format_args!("{name}_cells"), self.sprites.len());
        text.constant(format_args!("{name}_angles"), options.angles.unwrap_or(options.steps));
        text.constant(format_args!("{name}_first_pattern"), options.first_pattern);
        text.constant(format_args!("{name}_pattern_count"), patterns.len());
        text.constant(format_args!("{name}_pattern_size"), patterns[0].len());
        text.blank_line();
        text.comment(format.layout());
        text.label(name);
        for (number, pattern) in (options.first_pattern..).zip(patterns) {
            text.comment(format_args!("pattern {number}"));
            text.bytes(pattern, (pattern.len() / cell.height).max(2));
        }
        self.inks.write_palette(&mut text, name);
        for table in tables {
            text.blank_line();
            text.comment(format_args!("By cell, then angle: {}", table.meaning));
            text.label(format_args!("{name}_{}", table.name));
            table.write(&mut text);
        }
        text.finish()
    }
}

/// Cuts a sheet into its sprites, row by row, and centres each in the pattern's cell.
fn cut(
    picture: &Picture,
    frame_size: (usize, usize),
    inks: &Inks,
    options: &Options,
    format: Format,
) -> Result<(Cell, Vec<Shape>), String> {
    let longest = format.side().unwrap_or(LONGEST_SIDE);
    let fit = |side: usize| format.side().map_or(side, |fixed| fixed.min(side));
    let (width, height) = options.cell.unwrap_or((fit(frame_size.0), fit(frame_size.1)));
    if width.max(height) > longest {
        return Err(format!(
            "a cell of {width}x{height} is over {format}'s {longest}x{longest}; give a smaller --cell"
        ));
    }
    let origins = picture.cell_corners(width, height)?;
    let grown = |side: usize| format.side().unwrap_or(side + 2 * options.margin);
    let (left, top) = ((grown(width) - width) / 2, (grown(height) - height) / 2);
    let pivot = options.pivot.unwrap_or((width as f64 / 2.0, height as f64 / 2.0));
    let cell = Cell::new(grown(width), grown(height), (pivot.0 + left as f64, pivot.1 + top as f64));
    let pixels = origins.len() * options.steps * cell.width * cell.height;
    let entries = origins.len() * options.angles.unwrap_or(options.steps);
    for (noun, count, most) in [("pixels", pixels, MOST_PIXELS), ("table entries", entries, MOST_TABLE_ENTRIES)] {
        if count > most {
            return Err(format!("{} make {count} {noun}, and the limit is {most}", counted(origins.len(), "cell")));
        }
    }

    let sprites = origins.into_iter().map(|origin| {
        let places = (0..height).flat_map(|y| (0..width).map(move |x| (x, y)));
        let dot = |(x, y)| Some(cell.dot(left + x, top + y, inks.of(picture.index_at(origin.0 + x, origin.1 + y))?));
        Shape::new(places.filter_map(dot))
    });
    let sprites = sprites.collect();
    Ok((cell, sprites))
}

fn readable(degrees: f64) -> f64 {
    (degrees * 1000.0).round() / 1000.0
}
