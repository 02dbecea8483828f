//! Tells the kinds of picture file apart, and reads PNG files of any colour type and depth.
//!
//! Invariant: an indexed file keeps its own indices, and each of them has a colour.

use std::io::Cursor;

use foldhash::HashMap;
use png::{ColorType, Transformations};

use super::{Colour, Picture, PictureError, bmp};

/// Far above any screen or sprite sheet, and low enough to refuse a photograph before decoding it.
const MAX_PIXELS: usize = 1 << 22;

const PNG_SIGNATURE: &[u8] = b"\x89PNG\r\n\x1a\n";

pub(super) type Result<T> = std::result::Result<T, PictureError>;

impl Picture {
    pub fn from_file(file: &[u8]) -> Result<Self> {
        if file.starts_with(PNG_SIGNATURE) {
            from_png(file)
        } else if file.starts_with(bmp::SIGNATURE) {
            bmp::read(file)
        } else {
            Err(PictureError("the picture is neither a PNG nor a BMP file".into()))
        }
    }

    /// Tells a picture from a dump of screen memory.
    pub fn is_picture(file: &[u8]) -> bool {
        file.starts_with(PNG_SIGNATURE) || bmp::is_bmp(file)
    }

    pub(super) fn direct(width: usize, height: usize, pixels: impl Iterator<Item = Colour>) -> Self {
        let mut colours = Vec::new();
        let mut indices = HashMap::default();
        let index_of = |colour| {
            *indices.entry(colour).or_insert_with(|| {
                colours.push(colour);
                colours.len() as u32 - 1
            })
        };
        let pixels = pixels.map(index_of).collect();
        Self { width, height, colours, is_indexed: false, pixels }
    }
}

fn from_png(file: &[u8]) -> Result<Picture> {
    let damaged = |error: png::DecodingError| PictureError(format!("the PNG file is damaged: {error}"));
    let mut decoder = png::Decoder::new(Cursor::new(file));
    let header = decoder.read_header_info().map_err(damaged)?;
    let (width, height) = (header.width as usize, header.height as usize);
    check_size(width, height)?;
    let is_indexed = header.color_type == ColorType::Indexed;
    if !is_indexed {
        decoder.set_transformations(Transformations::ALPHA | Transformations::STRIP_16);
    }
    let mut reader = decoder.read_info().map_err(damaged)?;
    let mut samples = vec![0; reader.output_buffer_size().unwrap_or(0)];
    let frame = reader.next_frame(&mut samples).map_err(damaged)?;
    if (frame.width as usize, frame.height as usize) != (width, height) {
        return Err(PictureError("the PNG file's first frame does not fill the picture".into()));
    }

    let colour = |rgb, alpha: u8| Colour { rgb, is_opaque: alpha >= 128 };
    if !is_indexed {
        // A pixel is now a grey or three channels, and then its alpha.
        let pixels = samples.chunks(frame.color_type.samples());
        let rgb = |pixel: &[u8]| pixel.first_chunk().copied().unwrap_or([pixel[0]; 3]);
        return Ok(Picture::direct(width, height, pixels.map(|pixel| colour(rgb(pixel), pixel[pixel.len() - 1]))));
    }
    let entries = reader.info().palette.as_deref().unwrap_or_default().as_chunks().0;
    let alphas = reader.info().trns.as_deref().unwrap_or_default().iter().chain(std::iter::repeat(&255));
    let colours: Vec<_> = entries.iter().zip(alphas).map(|(&rgb, &alpha)| colour(rgb, alpha)).collect();
    let pixels = unpack_indices(samples.chunks(frame.line_size), width, frame.bit_depth as usize);
    if let Some(index) = pixels.iter().find(|&&index| index as usize >= colours.len()) {
        return Err(PictureError(format!("a pixel has index {index}, but the palette has {} entries", colours.len())));
    }
    Ok(Picture { width, height, colours, is_indexed, pixels })
}

/// Each pixel has `depth` bits, with the leftmost in the top bits of its byte.
pub(super) fn unpack_indices<'a>(rows: impl Iterator<Item = &'a [u8]>, width: usize, depth: usize) -> Vec<u32> {
    let index = |row: &[u8], bit: usize| u32::from(row[bit / 8] << (bit % 8) >> (8 - depth));
    rows.flat_map(|row| (0..width).map(move |x| index(row, x * depth))).collect()
}

pub(super) fn check_size(width: usize, height: usize) -> Result<()> {
    if (1..=MAX_PIXELS).contains(&width.saturating_mul(height)) {
        return Ok(());
    }
    Err(PictureError(format!("the picture is {width}x{height}, and it must have from 1 to {MAX_PIXELS} pixels")))
}
