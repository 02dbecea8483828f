//! Pictures for loading screens, from PNG and BMP files.
//!
//! Invariant: rows run from top to bottom, and an indexed file keeps its indices.

use std::io::Cursor;

use super::fields::{Reader, number, word};
use super::{FormatError, Result};

pub type Rgb = [u8; 3];

/// Far more than any screen, and little enough to decode at once.
const LONGEST_SIDE: usize = 2048;

const PNG_SIGNATURE: &[u8] = b"\x89PNG\r\n\x1a\n";

pub struct Picture {
    pub width: usize,
    pub height: usize,
    pub pixels: Pixels,
}

pub enum Pixels {
    /// The palette has 256 entries; those that the file leaves out are black.
    Indexed {
        indices: Vec<u8>,
        palette: Vec<Rgb>,
    },
    Direct(Vec<Rgb>),
}

impl Picture {
    pub fn decode(file: &[u8]) -> Result<Self> {
        match file {
            _ if file.starts_with(PNG_SIGNATURE) => decode_png(file),
            [b'B', b'M', ..] => decode_bmp(file),
            _ => Err(FormatError::malformed("the picture is neither a PNG nor a BMP file")),
        }
    }

    /// Tells a picture from a dump of screen memory, which may begin with `BM` but hardly with its own size too.
    pub fn is_picture(file: &[u8]) -> bool {
        file.starts_with(PNG_SIGNATURE) || (file.starts_with(b"BM") && file.get(2..6).map(number) == Some(file.len()))
    }

    pub fn colour(&self, x: usize, y: usize) -> Rgb {
        match &self.pixels {
            Pixels::Indexed { indices, palette } => palette[usize::from(indices[y * self.width + x])],
            Pixels::Direct(colours) => colours[y * self.width + x],
        }
    }

    pub(super) fn require_size(&self, width: usize, height: usize) -> Result<()> {
        if (self.width, self.height) == (width, height) {
            return Ok(());
        }
        let found = format!("{}x{}", self.width, self.height);
        Err(FormatError::Unsupported(format!("the picture is {found}, but this screen is {width}x{height}")))
    }
}

fn decode_png(file: &[u8]) -> Result<Picture> {
    let fault = |error: png::DecodingError| FormatError::Malformed(format!("the PNG file is damaged: {error}"));
    let mut decoder = png::Decoder::new(Cursor::new(file));
    let header = decoder.read_header_info().map_err(fault)?;
    let (width, height) = (header.width as usize, header.height as usize);
    check_size(width, height)?;
    if header.color_type != png::ColorType::Indexed {
        decoder.set_transformations(png::Transformations::normalize_to_color8());
    }
    let mut reader = decoder.read_info().map_err(fault)?;
    let mut data = vec![0; reader.output_buffer_size().unwrap_or_default()];
    let frame = reader.next_frame(&mut data).map_err(fault)?;
    if (frame.width as usize, frame.height as usize) != (width, height) {
        return Err(FormatError::malformed("the PNG file's first frame does not fill the picture"));
    }
    let samples = frame.color_type.samples();
    let pixels = match frame.color_type {
        png::ColorType::Indexed => {
            let palette = reader.info().palette.as_deref().unwrap_or_default().as_chunks().0.to_vec();
            indexed(data.chunks(frame.line_size), width, frame.bit_depth as usize, palette)
        }
        png::ColorType::Grayscale | png::ColorType::GrayscaleAlpha => {
            Pixels::Direct(data.chunks(samples).map(|pixel| [pixel[0]; 3]).collect())
        }
        _ => Pixels::Direct(data.chunks(samples).map(|pixel| [pixel[0], pixel[1], pixel[2]]).collect()),
    };
    Ok(Picture { width, height, pixels })
}

fn decode_bmp(file: &[u8]) -> Result<Picture> {
    const FILE_HEADER: usize = 14;
    let header = Reader::new(file).take(FILE_HEADER + 40, "the BMP header")?;
    let field = |offset: usize| number(&header[offset..][..4]);
    let (pixels_at, info_size, width, signed_height) = (field(10), field(14), field(18), field(22) as i32);
    let (depth, compression, colour_count) = (usize::from(word(header, 28)), field(30), field(46));
    if info_size < 40 || compression != 0 || ![1, 4, 8, 24, 32].contains(&depth) {
        return Err(FormatError::unsupported("the BMP file must be uncompressed, with 1, 4, 8, 24 or 32 bits a pixel"));
    }
    let height = signed_height.unsigned_abs() as usize;
    check_size(width, height)?;
    let stride = (width * depth).div_ceil(32) * 4;
    let mut rows: Vec<_> =
        Reader::at(file, pixels_at).take(stride * height, "the BMP pixels")?.chunks(stride).collect();
    if signed_height > 0 {
        rows.reverse();
    }
    let rgb = |bgr: &[u8]| [bgr[2], bgr[1], bgr[0]];
    let pixels = if depth <= 8 {
        let count = if colour_count == 0 { 1 << depth } else { colour_count.min(256) };
        let palette = Reader::at(file, info_size.saturating_add(FILE_HEADER)).take(4 * count, "the BMP palette")?;
        indexed(rows.into_iter(), width, depth, palette.chunks(4).map(rgb).collect())
    } else {
        Pixels::Direct(rows.iter().flat_map(|row| row.chunks(depth / 8).take(width).map(rgb)).collect())
    };
    Ok(Picture { width, height, pixels })
}

fn indexed<'a>(rows: impl Iterator<Item = &'a [u8]>, width: usize, depth: usize, mut palette: Vec<Rgb>) -> Pixels {
    let index = |row: &[u8], x: usize| row[x * depth / 8] << (x * depth % 8) >> (8 - depth);
    palette.resize(256, [0; 3]);
    Pixels::Indexed { indices: rows.flat_map(|row| (0..width).map(move |x| index(row, x))).collect(), palette }
}

fn check_size(width: usize, height: usize) -> Result<()> {
    if [width, height].iter().all(|side| (1..=LONGEST_SIDE).contains(side)) {
        return Ok(());
    }
    Err(FormatError::Unsupported(format!("the picture is {width}x{height}, which no screen comes near")))
}
