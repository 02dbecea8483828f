//! Sheets of software sprites, cut into frames and shifted to each place within a byte.
//!
//! Invariant: a pixel's bits are clear wherever its mask's are set, so drawing is an AND and then an OR.

use super::artwork::PictureOptions;
use super::canvas::{BACKGROUND, CHEQUER};
use super::cutout::Transparent;
use super::options::{number_in, pair};
use super::rotate::{Format, Inks};
use super::screen::{Layout, Screen};
use super::text::counted;
use crate::picture::palette::Gamut;
use crate::picture::{Pens, Picture, Rgb, preview_png};

pub const LARGEST_CELL: i64 = 96;
const MOST_FRAMES: usize = 8192;
/// Code takes the frame's number in a register.
const MOST_CODE_FRAMES: usize = 256;
const PREVIEW_COLUMNS: usize = 16;

#[derive(Clone, Debug, clap::Args)]
#[group(skip)]
pub struct SheetOptions {
    /// The size of each sprite in a sheet [default: 16x16 for hardware sprites or with no sheet, else the whole picture]
    #[arg(long, value_name = "WxH", value_parser = pair('x', number_in::<usize>(1..=LARGEST_CELL)))]
    pub(super) cell: Option<(usize, usize)>,
    /// How many pre-shifted copies of each sprite: 1, 2, 4 or 8 [default: one for each pixel of a byte]
    #[arg(long, value_name = "N", value_parser = number_in::<usize>(1..=8))]
    pub(super) shifts: Option<usize>,
    /// The sprites' background: a palette index, #RRGGBB or `none` [default: the file's transparency, else the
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
    /// From a picture, or from the 1-bit patterns that `gen rotate` writes.
    pub fn read(
        file: &[u8],
        options: &SheetOptions,
        reading: &PictureOptions,
        screen: &Screen,
        pens: &mut Pens,
    ) -> Result<Self, String> {
        if let Some(cell) = options.cell.filter(|_| !Picture::is_picture(file) && screen.pens() == 2) {
            return Self::from_patterns(file, cell, screen.layout == Layout::Ondra);
        }
        let (picture, frame_size) = reading.sheet(file)?;
        let cell = options.cell.unwrap_or(frame_size);
        if pens.gamut == Gamut::Fixed {
            let inks = Inks::new(&picture, Format::Zx, options.transparent, options.invert, pens.clone())?;
            return Self::cut(&picture, cell, |colour| inks.of(colour), inks.notes.clone());
        }
        let picture = picture.cut_out(options.transparent, &mut pens.notes)?;
        let numbers = pens.assign(&picture)?;
        let pen = |index: usize| numbers[index].filter(|_| picture.colours[index].is_opaque);
        Self::cut(&picture, cell, pen, std::mem::take(&mut pens.notes))
    }

    /// Cuts the frames out row by row. `pen` is given an index of the picture's colours.
    pub fn cut(
        picture: &Picture,
        (width, height): (usize, usize),
        pen: impl Fn(usize) -> Option<u8>,
        notes: Vec<String>,
    ) -> Result<Self, String> {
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
            return Err(format!("it is no picture, and its {} bytes are not patterns of {size} each", file.len()));
        }
        if let Some(pair) = file.chunks(2).position(|pair| pair[0] & pair[1] != 0) {
            let offset = 2 * pair;
            return Err(format!("it is no picture or 1-bit patterns: at offset {offset}, a transparent pixel is set"));
        }
        let pixel = |pattern: &[u8], x: usize, y: usize| {
            let pair = &pattern[2 * if by_columns { x / 8 * height + y } else { y * columns + x / 8 }..];
            (pair[0] << (x % 8) < 0x80).then_some(pair[1] << (x % 8) >> 7)
        };
        let frame = |pattern| (0..width * height).map(|at| pixel(pattern, at % width, at / width)).collect();
        Self::new((width, height), file.chunks(size).map(frame), Vec::new())
    }

    pub fn for_code(self) -> Result<Self, String> {
        match self.frames.len() {
            ..=MOST_CODE_FRAMES => Ok(self),
            count => Err(format!("it has {count} frames, and code can have {MOST_CODE_FRAMES}")),
        }
    }

    /// `2 frames of 16x16`
    pub fn describe(&self) -> String {
        format!("{} of {}x{}", counted(self.frames.len(), "frame"), self.width, self.height)
    }

    /// The frames as square patterns. A frame that is larger than one takes several, row by row.
    pub fn patterns(&self, side: usize) -> Vec<Vec<Option<u8>>> {
        let mut patterns = Vec::new();
        for frame in &self.frames {
            let pen = |x: usize, y: usize| (x < self.width && y < self.height).then(|| frame[y * self.width + x])?;
            for top in (0..self.height).step_by(side) {
                for left in (0..self.width).step_by(side) {
                    patterns.push((0..side * side).map(|at| pen(left + at % side, top + at / side)).collect());
                }
            }
        }
        patterns
    }

    /// The frames on a chequer, as a PNG file. With no palette they are black and white.
    pub fn preview(&self, palette: &[Rgb], pixel_shape: (usize, usize)) -> Vec<u8> {
        let columns = self.frames.len().min(PREVIEW_COLUMNS);
        let width = columns * (self.width + 1) + 1;
        let mut pixels = vec![BACKGROUND; width * (self.frames.len().div_ceil(columns) * (self.height + 1) + 1)];
        for (number, frame) in self.frames.iter().enumerate() {
            let corner = (number / columns * (self.height + 1) + 1) * width + number % columns * (self.width + 1) + 1;
            for (at, pen) in frame.iter().enumerate() {
                let (x, y) = (at % self.width, at / self.width);
                let colour = |pen: u8| palette.get(usize::from(pen)).copied().unwrap_or([pen.wrapping_neg(); 3]);
                pixels[corner + y * width + x] = pen.map_or(CHEQUER[(x + y) % 2], colour);
            }
        }
        preview_png(width, &pixels, pixel_shape)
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
