//! Sheets of software sprites, cut into frames and shifted to each place within a byte.
//!
//! Invariant: a pixel's bits are clear wherever its mask's are set, so drawing is an AND and then an OR.

use super::artwork::Pens;
use super::cutout::Transparent;
use super::options::{number_in, pair};
use super::rotate::{Format, Inks};
use super::screen::{Layout, Screen};
use crate::picture::Picture;

pub const LARGEST_CELL: i64 = 96;
const MOST_FRAMES: usize = 256;

#[derive(Clone, Debug, clap::Args)]
#[group(skip)]
pub struct SheetOptions {
    /// The size of each sprite in a sheet [default: 16x16 for the CPC Plus or with no sheet, else the whole picture]
    #[arg(long, value_name = "WxH", value_parser = pair('x', number_in::<usize>(1..=LARGEST_CELL)))]
    pub(super) cell: Option<(usize, usize)>,
    /// How many pre-shifted copies of each sprite: 1, 2, 4 or 8 [default: one for each pixel of a byte]
    #[arg(long, value_name = "N", value_parser = number_in::<usize>(1..=8))]
    pub(super) shifts: Option<usize>,
    /// The sprites' background: a palette index, #RRGGBB or `none` [default: the PNG's transparency, else the
    /// colour of the corners]
    #[arg(long, value_name = "COLOUR")]
    pub(super) transparent: Option<Transparent>,
    /// In 1-bit sprites, set the darker colour's pixels instead of the lighter's
    #[arg(long)]
    pub(super) invert: bool,
}

impl SheetOptions {
    /// The pixels between one pre-shifted copy and the next.
    pub(super) fn step(&self, screen: &Screen) -> Result<usize, String> {
        match (screen.pixels_per_byte(), self.shifts) {
            (_, None) => Ok(1),
            (per_byte, Some(shifts)) if per_byte.is_multiple_of(shifts) => Ok(per_byte / shifts),
            (per_byte, Some(shifts)) => Err(format!("{shifts} shifts do not divide the {per_byte} pixels of a byte")),
        }
    }
}

pub struct Sheet {
    pub width: usize,
    pub height: usize,
    /// The pens of each, row by row; `None` is transparent.
    pub frames: Vec<Vec<Option<u8>>>,
    pub notes: Vec<String>,
}

/// One byte of a sprite on the screen.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Masked {
    pub mask: u8,
    pub bits: u8,
}

impl Masked {
    pub const CLEAR: Self = Self { mask: 0xFF, bits: 0 };

    pub fn over(self, background: u8) -> u8 {
        background & self.mask | self.bits
    }
}

impl Sheet {
    /// From a PNG, or from the 1-bit patterns that `gen rotate` writes.
    pub fn read(file: &[u8], options: &SheetOptions, screen: &Screen, pens: &mut Pens) -> Result<Self, String> {
        if let Some(cell) = options.cell.filter(|_| !Picture::is_picture(file) && screen.pens() == 2) {
            return Self::from_patterns(file, cell, screen.layout == Layout::Ondra);
        }
        let picture = Picture::from_file(file)?;
        if screen.pens() == 2 && !matches!(screen.layout, Layout::Cpc { .. }) {
            let inks = Inks::new(&picture, Format::Zx, options.transparent, options.invert)?;
            return Self::cut(&picture, options.cell, |colour| inks.of(colour), inks.notes.clone());
        }
        let mut notes = Vec::new();
        let drawn = picture.drawn_colours(options.transparent, &mut notes)?;
        let colour = |index: usize| picture.colours[index].rgb;
        let numbers = if picture.is_indexed {
            pens.adopt(&(0..=drawn[drawn.len() - 1]).map(colour).collect::<Vec<_>>());
            drawn.clone()
        } else {
            pens.number(&drawn.iter().map(|&index| colour(index)).collect::<Vec<_>>(), screen)
        };
        if let Some(highest) = numbers.iter().max().filter(|&&highest| highest >= screen.pens()) {
            return Err(format!("it needs {} pens, and the screen has {}", highest + 1, screen.pens()));
        }
        Self::cut(&picture, options.cell, |index| Some(numbers[drawn.binary_search(&index).ok()?] as u8), notes)
    }

    /// Cuts the frames out row by row. `pen` is given an index of the picture's colours.
    pub fn cut(
        picture: &Picture,
        cell: Option<(usize, usize)>,
        pen: impl Fn(usize) -> Option<u8>,
        notes: Vec<String>,
    ) -> Result<Self, String> {
        let (width, height) = cell.unwrap_or((picture.width, picture.height));
        if width.max(height) > LARGEST_CELL as usize {
            return Err(format!("a sprite of {width}x{height} is over {LARGEST_CELL}x{LARGEST_CELL}; give --cell"));
        }
        let frame = |(left, top): (usize, usize)| {
            (0..width * height).map(|at| pen(picture.index_at(left + at % width, top + at / width))).collect()
        };
        Self::new((width, height), picture.cell_corners(width, height)?.into_iter().map(frame), notes)
    }

    /// Counts the frames before it makes any.
    pub fn new(
        cell: (usize, usize),
        frames: impl ExactSizeIterator<Item = Vec<Option<u8>>>,
        notes: Vec<String>,
    ) -> Result<Self, String> {
        if !(1..=MOST_FRAMES).contains(&frames.len()) {
            return Err(format!("it has {} frames, and there can be from 1 to {MOST_FRAMES}", frames.len()));
        }
        Ok(Self { width: cell.0, height: cell.1, frames: frames.collect(), notes })
    }

    fn from_patterns(file: &[u8], (width, height): (usize, usize), by_columns: bool) -> Result<Self, String> {
        let columns = width.div_ceil(8);
        let size = 2 * width.div_ceil(8) * height;
        if !file.len().is_multiple_of(size) {
            return Err(format!("it is no PNG, and its {} bytes are not patterns of {size} each", file.len()));
        }
        if let Some(pair) = file.chunks(2).position(|pair| pair[0] & pair[1] != 0) {
            let offset = 2 * pair;
            return Err(format!("it is no PNG, BMP or 1-bit patterns: at offset {offset}, a transparent pixel is set"));
        }
        let pixel = |pattern: &[u8], x: usize, y: usize| {
            let pair = &pattern[2 * if by_columns { x / 8 * height + y } else { y * columns + x / 8 }..];
            (pair[0] << (x % 8) < 0x80).then_some(pair[1] << (x % 8) >> 7)
        };
        let frame = |pattern| (0..width * height).map(|at| pixel(pattern, at % width, at / width)).collect();
        Self::new((width, height), file.chunks(size).map(frame), Vec::new())
    }

    /// The bytes across that the furthest shift reaches.
    pub fn columns(&self, step: usize, screen: &Screen) -> usize {
        (self.width + screen.pixels_per_byte() - step).div_ceil(screen.pixels_per_byte())
    }

    /// The rows of a frame that is moved `shift` pixels to the right.
    pub fn shifted(&self, frame: usize, shift: usize, columns: usize, screen: &Screen) -> Vec<Vec<Masked>> {
        let row = |pens: &[Option<u8>]| {
            let mut bytes = vec![Masked::CLEAR; columns];
            for (x, pen) in (shift..).zip(pens).filter_map(|(x, pen)| Some((x, (*pen)?))) {
                let byte = &mut bytes[x / screen.pixels_per_byte()];
                let place = x % screen.pixels_per_byte();
                byte.mask &= !screen.pixel_bits(place, 0xFF);
                byte.bits |= screen.pixel_bits(place, pen);
            }
            bytes
        };
        self.frames[frame].chunks(self.width).map(row).collect()
    }
}

/// Code that turns the pixel in BC into a column.
pub fn column_from_x(screen: &Screen) -> String {
    let halve = if screen.columns * screen.pixels_per_byte() > 256 { "srl b : rr c\n" } else { "srl c\n" };
    halve.repeat(screen.pixels_per_byte().ilog2() as usize)
}
