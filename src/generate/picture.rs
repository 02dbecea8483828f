//! Pictures read from PNG files of any colour type and depth.
//!
//! Invariant: every pixel is an index into `colours`; an indexed file keeps its own indices.

use std::io::Cursor;
use std::str::FromStr;

use foldhash::HashMap;
use png::{ColorType, Transformations};

use super::canvas::Rgb;
use super::options::number;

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

    /// The colours that are in use and are not background. A guess at the background leaves a note.
    pub fn drawn_colours(&self, named: Option<Transparent>, notes: &mut Vec<String>) -> Result<Vec<usize>, String> {
        let mut used = vec![false; self.colours.len()];
        self.pixels.iter().for_each(|&index| used[index as usize] = true);
        let used: Vec<_> = (0..used.len()).filter(|&index| used[index]).collect();
        let mut drawn: Vec<_> = used.iter().copied().filter(|&index| self.colours[index].opaque).collect();
        match named {
            Some(Transparent::Index(_)) if !self.indexed => {
                return Err("it has no palette, so give --transparent as #RRGGBB".to_owned());
            }
            Some(Transparent::Index(background)) => drawn.retain(|&index| index != usize::from(background)),
            Some(Transparent::Colour(background)) => drawn.retain(|&index| self.colours[index].rgb != background),
            None if drawn.len() > 1 && self.colours.iter().all(|colour| colour.opaque) => {
                let (right, bottom) = (self.width - 1, self.height - 1);
                let corner = self.index_at(0, 0);
                if [(right, 0), (0, bottom), (right, bottom)].iter().all(|&(x, y)| self.index_at(x, y) == corner) {
                    drawn.retain(|&index| index != corner);
                    let [red, green, blue] = self.colours[corner].rgb;
                    notes.push(format!(
                        "The PNG has no transparency, so the corners' #{red:02X}{green:02X}{blue:02X} is the \
                         background; --transparent names another."
                    ));
                }
            }
            Some(Transparent::Nothing) | None => {}
        }
        if drawn.is_empty() { Err("every pixel is transparent".to_owned()) } else { Ok(drawn) }
    }

    /// The top left corner of each cell of a sheet, row by row.
    pub fn cell_corners(&self, width: usize, height: usize) -> Result<Vec<(usize, usize)>, String> {
        let (across, down) = (self.width, self.height);
        if !across.is_multiple_of(width) || !down.is_multiple_of(height) {
            return Err(format!("{across}x{down} pixels do not divide into cells of {width}x{height}; give --cell"));
        }
        Ok((0..down).step_by(height).flat_map(|y| (0..across).step_by(width).map(move |x| (x, y))).collect())
    }

    pub fn index_at(&self, x: usize, y: usize) -> usize {
        self.pixels[y * self.width + x] as usize
    }
}

/// The colour that the user names as the background.
#[derive(Clone, Copy, Debug)]
pub enum Transparent {
    Nothing,
    Index(u8),
    Colour(Rgb),
}

impl FromStr for Transparent {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text == "none" {
            Ok(Self::Nothing)
        } else if text.len() == "#RRGGBB".len() && text.starts_with(['#', '$']) {
            let [_, colour @ ..] = number::<u32>(text)?.to_be_bytes();
            Ok(Self::Colour(colour))
        } else {
            number(text).map(Self::Index)
        }
    }
}

/// Luma, by ITU-R BT.601.
pub fn brightness([red, green, blue]: Rgb) -> u32 {
    299 * u32::from(red) + 587 * u32::from(green) + 114 * u32::from(blue)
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
