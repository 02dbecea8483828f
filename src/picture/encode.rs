//! Writes PNG files.
//!
//! Invariant: every file has 8 bits for each of red, green and blue.

use std::io::Write;

use png::{BitDepth, ColorType, Compression, Encoder};

use super::Rgb;

pub(super) const VALID: &str = "the rows fit the header, and memory takes any number of bytes";

/// For a large picture that is looked at once: it is compressed quickly, and not well.
pub(crate) fn quick_png(width: usize, pixels: &[Rgb]) -> Vec<u8> {
    png(width, pixels, Compression::Fast)
}

/// Each pixel is drawn as a block of `shape`.
pub(crate) fn preview_png(width: usize, pixels: &[Rgb], shape: (usize, usize)) -> Vec<u8> {
    let rows = pixels.chunks(width).flat_map(|row| std::iter::repeat_n(row, shape.1));
    let pixels: Vec<_> = rows.flatten().flat_map(|&pixel| std::iter::repeat_n(pixel, shape.0)).collect();
    png(width * shape.0, &pixels, Compression::default())
}

pub(super) fn png(width: usize, pixels: &[Rgb], compression: Compression) -> Vec<u8> {
    let mut file = Vec::new();
    let mut encoder = encoder(&mut file, width, pixels.len() / width);
    encoder.set_compression(compression);
    encoder.write_header().and_then(|mut writer| writer.write_image_data(pixels.as_flattened())).expect(VALID);
    file
}

pub(super) fn encoder<W: Write>(file: W, width: usize, height: usize) -> Encoder<'static, W> {
    let mut encoder = Encoder::new(file, width as u32, height as u32);
    encoder.set_color(ColorType::Rgb);
    encoder.set_depth(BitDepth::Eight);
    encoder
}
