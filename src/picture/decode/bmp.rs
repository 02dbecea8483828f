//! Reads BMP files.
//!
//! The decoder gives colours only. To get a file's own indices, it is given a copy in which each palette entry is its
//! own number.

use std::ops::Range;

use zune_bmp::BmpDecoder;
use zune_bmp::zune_core::bytestream::ZCursor;
use zune_bmp::zune_core::options::DecoderOptions;

use super::{MAX_PIXELS, Result, check_size, damaged};
use crate::picture::{Colour, Picture};

pub const SIGNATURE: &[u8] = b"BM";

const FILE_SIZE: usize = 2;
const PIXELS_OFFSET: usize = 10;
const FILE_HEADER: usize = 14;
/// The header of OS/2 and Windows 2.
const CORE_HEADER: usize = 12;
const HEADER_SIZES: [usize; 7] = [CORE_HEADER, 40, 52, 56, 64, 108, 124];

/// A dump of screen memory may begin with `BM`, but hardly with its own size or a header's too.
pub fn is_bmp(file: &[u8]) -> bool {
    file.starts_with(SIGNATURE)
        && (field(file, FILE_SIZE, 4) == file.len() || HEADER_SIZES.contains(&field(file, FILE_HEADER, 4)))
}

pub fn read(file: &[u8]) -> Result<Picture> {
    let Some((place, entry_size)) = palette_place(file) else {
        let (width, pixels) = decode(file)?;
        // Some programs declare an alpha channel and leave it empty.
        let has_alpha = pixels.iter().any(|pixel| pixel.1 != 0);
        let colour = |(rgb, alpha)| if has_alpha { Colour::with_alpha(rgb, alpha) } else { Colour::opaque(rgb) };
        return Ok(Picture::direct(width, pixels.into_iter().map(colour)));
    };
    let mut numbered = file.to_vec();
    let mut colours = Vec::new();
    for (entry, number) in numbered[place].chunks_exact_mut(entry_size).zip(0..=u8::MAX) {
        colours.push(Colour::opaque([entry[2], entry[1], entry[0]]));
        entry[..3].fill(number);
    }
    // A file may leave out the end of its palette, which is then black.
    colours.resize(256, Colour::opaque([0; 3]));
    let (width, pixels) = decode(&numbered)?;
    Ok(Picture::indexed(width, colours, pixels.into_iter().map(|(rgb, _)| rgb[0].into()).collect()))
}

/// A colour and its alpha.
type Pixel = ([u8; 3], u8);

/// The width, and the pixels.
fn decode(file: &[u8]) -> Result<(usize, Vec<Pixel>)> {
    let damaged = |error| damaged("BMP", format_args!("{error:?}"));
    let options = DecoderOptions::default().set_max_width(MAX_PIXELS).set_max_height(MAX_PIXELS);
    let mut decoder = BmpDecoder::new_with_options(ZCursor::new(file), options);
    decoder.decode_headers().map_err(damaged)?;
    let (width, height) = decoder.dimensions().unwrap_or_default();
    check_size(width, height)?;
    let samples = decoder.decode().map_err(damaged)?;
    let pixel = |samples: &[u8]| {
        (samples.first_chunk().copied().unwrap_or([samples[0]; 3]), samples.get(3).copied().unwrap_or(0))
    };
    Ok((width, samples.chunks(samples.len() / (width * height)).map(pixel).collect()))
}

/// Where an indexed file has its palette, and the size of an entry.
fn palette_place(file: &[u8]) -> Option<(Range<usize>, usize)> {
    let header = field(file, FILE_HEADER, 4);
    let (depth_offset, entry_size) = if header == CORE_HEADER { (24, 3) } else { (28, 4) };
    let place = header.saturating_add(FILE_HEADER)..field(file, PIXELS_OFFSET, 4).min(file.len());
    (field(file, depth_offset, 2) <= 8 && !place.is_empty()).then_some((place, entry_size))
}

/// 0 past the end of the file.
fn field(file: &[u8], offset: usize, size: usize) -> usize {
    let bytes = file.get(offset..offset + size).unwrap_or_default();
    bytes.iter().rev().fold(0, |value, &byte| value << 8 | usize::from(byte))
}
