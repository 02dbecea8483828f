//! Pictures: reading and writing their files, the colours of each machine, and the bytes of each screen.
//!
//! Invariant: a file gives the same [`Picture`] to a loading screen, a generator and a contract. Nothing is dithered,
//! and what a machine cannot show is an error that gives the place in the file.

mod artwork;
pub(crate) mod attributes;
mod backdrop;
mod decode;
mod encode;
mod fit;
mod loss;
pub mod palette;
mod palette_file;
mod pens;
pub(crate) mod raster;
mod screenshot;
mod view;

pub(crate) use artwork::Artwork;
pub(crate) use encode::{preview_png, quick_png};
pub(crate) use fit::Border;
pub(crate) use palette_file::Palette;
pub(crate) use pens::{Pens, one_bit};
pub use screenshot::{Animation, Screenshot};
pub(crate) use view::Source;
use view::View;

pub type Rgb = [u8; 3];

/// A decoded PNG, GIF, BMP or Aseprite file, or one frame of it. It has at least one pixel.
#[derive(Clone)]
pub struct Picture {
    pub width: usize,
    pub height: usize,
    /// The file's palette, or else its colours in order of appearance.
    pub colours: Vec<Colour>,
    /// Whether `colours` is the file's palette.
    pub is_indexed: bool,
    /// Indices into `colours`, row by row from the top.
    pub pixels: Vec<u32>,
    view: View,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Colour {
    pub rgb: Rgb,
    /// At least half opaque.
    pub is_opaque: bool,
}

impl Colour {
    pub(crate) const CLEAR: Self = Self { rgb: [0; 3], is_opaque: false };

    pub(crate) fn opaque(rgb: Rgb) -> Self {
        Self { rgb, is_opaque: true }
    }

    fn with_alpha(rgb: Rgb, alpha: u8) -> Self {
        Self { rgb, is_opaque: alpha >= 128 }
    }

    /// What is seen of it. All transparent colours are alike.
    fn visible(self) -> Option<Rgb> {
        self.is_opaque.then_some(self.rgb)
    }
}

impl Picture {
    fn indexed(width: usize, colours: Vec<Colour>, pixels: Vec<u32>) -> Self {
        Self { width, height: pixels.len() / width, colours, is_indexed: true, pixels, view: View::whole() }
    }

    pub(crate) fn direct(width: usize, pixels: impl Iterator<Item = Colour>) -> Self {
        let mut colours = Vec::new();
        let mut indices = foldhash::HashMap::default();
        let index_of = |colour| {
            *indices.entry(colour).or_insert_with(|| {
                colours.push(colour);
                colours.len() as u32 - 1
            })
        };
        let pixels = pixels.map(index_of).collect();
        Self { is_indexed: false, ..Self::indexed(width, colours, pixels) }
    }

    pub fn index_at(&self, x: usize, y: usize) -> usize {
        self.pixels[y * self.width + x] as usize
    }

    /// A transparent pixel gives the colour that the file stores for it.
    pub fn colour_at(&self, x: usize, y: usize) -> Rgb {
        self.colours[self.index_at(x, y)].rgb
    }

    /// The colour of each pixel, row by row.
    pub fn rgb_pixels(&self) -> impl Iterator<Item = Rgb> {
        self.pixels.iter().map(|&index| self.colours[index as usize].rgb)
    }

    /// Each pixel's entry in a table that has one for each of `colours`.
    pub(crate) fn mapped<T: Copy>(&self, table: &[T]) -> Vec<T> {
        self.pixels.iter().map(|&index| table[index as usize]).collect()
    }

    /// How many pixels have each of `colours`.
    pub(crate) fn counts(&self) -> Vec<usize> {
        let mut counts = vec![0; self.colours.len()];
        for &index in &self.pixels {
            counts[index as usize] += 1;
        }
        counts
    }

    /// The indices that are in use, in rising order.
    pub(crate) fn used(&self) -> Vec<usize> {
        self.counts().into_iter().enumerate().filter(|used| used.1 > 0).map(|used| used.0).collect()
    }

    /// Those of them that are opaque.
    pub(crate) fn drawn(&self) -> Vec<usize> {
        self.used().into_iter().filter(|&index| self.colours[index].is_opaque).collect()
    }

    /// The different opaque colours, from dark to light.
    pub(crate) fn drawn_colours(&self) -> Vec<Rgb> {
        let mut colours: Vec<_> = self.drawn().into_iter().map(|index| self.colours[index].rgb).collect();
        colours.sort_unstable_by_key(|&colour| (palette::brightness(colour), colour));
        colours.dedup();
        colours
    }

    pub(crate) fn has_transparency(&self) -> bool {
        self.pixels.iter().any(|&index| !self.colours[index as usize].is_opaque)
    }
}

/// `#RRGGBB`
pub(crate) fn hex([red, green, blue]: Rgb) -> String {
    format!("#{red:02X}{green:02X}{blue:02X}")
}

/// Why a file cannot be read as a picture.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct PictureError(String);

impl From<PictureError> for String {
    fn from(error: PictureError) -> Self {
        error.0
    }
}
