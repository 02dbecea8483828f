//! Pictures read from PNG files of any colour type and depth.
//!
//! Invariant: every pixel is an index into `colours`; an indexed file keeps its own indices.

use std::io::Cursor;

use foldhash::HashMap;
use png::{ColorType, Transformations};

/// Far above any screen or sprite sheet, and low enough to refuse a photograph before decoding it.
const MOST_PIXELS: usize = 1 << 22;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Colour {
    pub rgb: [u8; 3],
    /// At least half opaque.
    pub opaque: bool,
}

pub struct Picture {
    pub width: usize,
    pub height: usize,
    /// The file's palette, or else its colours in order of appearance.
    pub colours: Vec<Colour>,
    /// Whether `colours` is the file's palette.
    pub indexed: bool,
    /// Rows from the top.
    pub pixels: Vec<u32>,
}

impl Picture {
    pub fn from_png(file: &[u8]) -> Result<Self, String> {
        let unreadable = |error: png::DecodingError| format!("not a readable PNG: {error}");
        let mut decoder = png::Decoder::new(Cursor::new(file));
        let header = decoder.read_header_info().map_err(unreadable)?;
        let (width, height) = (header.width as usize, header.height as usize);
        let indexed = header.color_type == ColorType::Indexed;
        if width.saturating_mul(height) > MOST_PIXELS {
            return Err(format!("the picture is {width}x{height}, and the limit is {MOST_PIXELS} pixels"));
        }
        if !indexed {
            decoder.set_transformations(Transformations::ALPHA | Transformations::STRIP_16);
        }
        let mut reader = decoder.read_info().map_err(unreadable)?;
        let mut samples = vec![0; reader.output_buffer_size().unwrap_or(0)];
        let frame = reader.next_frame(&mut samples).map_err(unreadable)?;
        let (width, height) = (frame.width as usize, frame.height as usize);
        samples.truncate(frame.buffer_size());
        let (colours, pixels) = match indexed {
            true => (palette(reader.info()), unpack_indices(&samples, &frame)),
            false => number_colours(&samples, frame.color_type.samples()),
        };
        match pixels.iter().find(|&&index| index as usize >= colours.len()) {
            Some(index) => Err(format!("a pixel has index {index}, but the palette has {} entries", colours.len())),
            None => Ok(Self { width, height, colours, indexed, pixels }),
        }
    }

    pub fn index_at(&self, x: usize, y: usize) -> usize {
        self.pixels[y * self.width + x] as usize
    }
}

fn palette(info: &png::Info) -> Vec<Colour> {
    let alphas = info.trns.as_deref().unwrap_or_default().iter().chain(std::iter::repeat(&255));
    let entries = info.palette.as_deref().unwrap_or_default().as_chunks().0;
    entries.iter().zip(alphas).map(|(&rgb, &alpha)| Colour { rgb, opaque: alpha >= 128 }).collect()
}

fn unpack_indices(samples: &[u8], frame: &png::OutputInfo) -> Vec<u32> {
    let depth = frame.bit_depth as usize;
    let index = |row: &[u8], bit: usize| u32::from((row[bit / 8] << (bit % 8)) >> (8 - depth));
    let rows = samples.chunks(frame.line_size);
    rows.flat_map(|row| (0..frame.width as usize).map(move |x| index(row, x * depth))).collect()
}

fn number_colours(samples: &[u8], channels: usize) -> (Vec<Colour>, Vec<u32>) {
    let mut colours = Vec::new();
    let mut indices = HashMap::default();
    let pixels = samples.chunks(channels).map(|pixel| {
        let rgb = pixel.first_chunk().copied().unwrap_or([pixel[0]; 3]);
        let opaque = pixel[channels - 1] >= 128;
        let colour = Colour { rgb: if opaque { rgb } else { [0; 3] }, opaque };
        *indices.entry(colour).or_insert_with(|| {
            colours.push(colour);
            colours.len() as u32 - 1
        })
    });
    let pixels = pixels.collect();
    (colours, pixels)
}
