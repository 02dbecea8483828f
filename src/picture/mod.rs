//! Pictures: reading and writing their files, and the colours of each machine.
//!
//! Invariant: a file gives the same [`Picture`] to a loading screen, a generator and a contract.

mod bmp;
mod decode;
mod encode;
pub mod palette;
mod screenshot;

pub(crate) use encode::quick_png;
pub use screenshot::{Animation, Screenshot};

pub type Rgb = [u8; 3];

/// A decoded PNG or BMP file. It has at least one pixel.
pub struct Picture {
    pub width: usize,
    pub height: usize,
    /// The file's palette, or else its colours in order of appearance.
    pub colours: Vec<Colour>,
    /// Whether `colours` is the file's palette.
    pub is_indexed: bool,
    /// Indices into `colours`, row by row from the top.
    pub pixels: Vec<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Colour {
    pub rgb: Rgb,
    /// At least half opaque.
    pub is_opaque: bool,
}

impl Picture {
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
