//! Reads PNG files of any colour type and depth.

use std::io::Cursor;

use png::{ColorType, Transformations};

use super::{Result, check_size, damaged};
use crate::picture::{Colour, Picture, PictureError};

pub fn is_png(file: &[u8]) -> bool {
    file.starts_with(b"\x89PNG\r\n\x1a\n")
}

pub fn read(file: &[u8]) -> Result<Picture> {
    let damaged = |error: png::DecodingError| damaged("PNG", error);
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

    if !is_indexed {
        // A pixel is now a grey or three channels, and then its alpha.
        let rgb = |pixel: &[u8]| pixel.first_chunk().copied().unwrap_or([pixel[0]; 3]);
        let colour = |pixel: &[u8]| Colour::with_alpha(rgb(pixel), pixel[pixel.len() - 1]);
        return Ok(Picture::direct(width, samples.chunks(frame.color_type.samples()).map(colour)));
    }
    let entries = reader.info().palette.as_deref().unwrap_or_default().as_chunks().0;
    let alphas = reader.info().trns.as_deref().unwrap_or_default().iter().chain(std::iter::repeat(&255));
    let colours = entries.iter().zip(alphas).map(|(&rgb, &alpha)| Colour::with_alpha(rgb, alpha)).collect();
    // The leftmost pixel is in the top bits of its byte.
    let depth = frame.bit_depth as usize;
    let index = |row: &[u8], bit: usize| u32::from(row[bit / 8] << (bit % 8) >> (8 - depth));
    let pixels = samples.chunks(frame.line_size).flat_map(|row| (0..width).map(move |x| index(row, x * depth)));
    Ok(Picture::indexed(width, colours, pixels.collect()))
}
