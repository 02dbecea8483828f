//! Reads BMP files: plain, run-length encoded, or with bit masks.
//!
//! Invariant: the size is checked before any memory is taken for pixels.

use super::decode::{Result, check_size, unpack_indices};
use super::{Colour, Picture, PictureError};

pub const SIGNATURE: &[u8] = b"BM";

const FILE_HEADER: usize = 14;
/// The header of OS/2 and Windows 2.
const CORE_HEADER: usize = 12;
const INFO_HEADER: usize = 40;
/// From this size on, a header has a mask for alpha.
const ALPHA_HEADER: usize = 56;
const HEADER_SIZES: [usize; 7] = [CORE_HEADER, INFO_HEADER, 52, ALPHA_HEADER, 64, 108, 124];

const BI_RGB: usize = 0;
const BI_RLE8: usize = 1;
const BI_RLE4: usize = 2;
const BI_BITFIELDS: usize = 3;

/// A dump of screen memory may begin with `BM`, but hardly with its own size or a header's too.
pub fn is_bmp(file: &[u8]) -> bool {
    file.starts_with(SIGNATURE)
        && (number(file, 2, 4) == Ok(file.len())
            || number(file, FILE_HEADER, 4).is_ok_and(|size| HEADER_SIZES.contains(&size)))
}

pub fn read(file: &[u8]) -> Result<Picture> {
    let header = Header::read(file)?;
    let Header { width, height, depth, .. } = header;
    let (data, stride, bits) = if matches!(header.compression, BI_RLE8 | BI_RLE4) {
        (&expand_runs(file, &header)?[..], width, 8)
    } else {
        let stride = (width * depth).div_ceil(32) * 4;
        (part(file, header.pixels_offset, stride * height, "pixels")?, stride, depth)
    };
    let mut rows: Vec<_> = data.chunks(stride).collect();
    if !header.is_top_down {
        rows.reverse();
    }
    if depth <= 8 {
        let pixels = unpack_indices(rows.into_iter(), width, bits);
        return Ok(Picture { width, height, colours: header.palette(file)?, is_indexed: true, pixels });
    }
    let [red, green, blue, alpha] = header.masks(file)?;
    let values = rows.iter().flat_map(|row| row.chunks(depth / 8).take(width).map(little_endian));
    // Some programs declare an alpha channel and leave it empty.
    let has_alpha = values.clone().any(|value| value & alpha != 0);
    let colour = |value| Colour {
        rgb: [red, green, blue].map(|mask| level(value, mask)),
        is_opaque: !has_alpha || level(value, alpha) >= 128,
    };
    Ok(Picture::direct(width, height, values.map(colour)))
}

struct Header {
    size: usize,
    pixels_offset: usize,
    width: usize,
    height: usize,
    is_top_down: bool,
    depth: usize,
    compression: usize,
    /// 0 stands for all that the depth allows.
    colour_count: usize,
}

impl Header {
    fn read(file: &[u8]) -> Result<Self> {
        let field = |offset, size| number(file, offset, size);
        let size = field(FILE_HEADER, 4)?;
        let is_core = size == CORE_HEADER;
        let signed_height = if is_core { field(20, 2)? } else { field(22, 4)? } as i32;
        let header = Self {
            size,
            pixels_offset: field(10, 4)?,
            width: field(18, if is_core { 2 } else { 4 })?,
            height: signed_height.unsigned_abs() as usize,
            is_top_down: signed_height < 0,
            depth: field(if is_core { 24 } else { 28 }, 2)?,
            compression: if is_core { BI_RGB } else { field(30, 4)? },
            colour_count: if is_core { 0 } else { field(46, 4)? },
        };
        let is_known = matches!(
            (header.compression, header.depth),
            (BI_RGB, 1 | 2 | 4 | 8 | 16 | 24 | 32) | (BI_RLE8, 8) | (BI_RLE4, 4) | (BI_BITFIELDS, 16 | 32)
        );
        if !is_known || !is_core && size < INFO_HEADER {
            return Err(PictureError(format!(
                "a BMP file with compression {} and {} bits a pixel cannot be read; save it as a PNG",
                header.compression, header.depth
            )));
        }
        check_size(header.width, header.height)?;
        Ok(header)
    }

    fn palette(&self, file: &[u8]) -> Result<Vec<Colour>> {
        let colour = |bgr: &[u8]| Colour { rgb: [bgr[2], bgr[1], bgr[0]], is_opaque: true };
        let entry_size = if self.size == CORE_HEADER { 3 } else { 4 };
        let count = if self.colour_count == 0 { 1 << self.depth } else { self.colour_count.min(256) };
        let entries = part(file, self.size.saturating_add(FILE_HEADER), entry_size * count, "palette")?;
        let mut colours: Vec<_> = entries.chunks(entry_size).map(colour).collect();
        // A BMP file may leave out the end of its palette, which is then black.
        colours.resize(256, colour(&[0; 3]));
        Ok(colours)
    }

    /// The bits of red, green, blue and alpha in a pixel.
    fn masks(&self, file: &[u8]) -> Result<[usize; 4]> {
        let mask = |index: usize| number(file, FILE_HEADER + INFO_HEADER + 4 * index, 4);
        Ok(match (self.compression, self.depth) {
            (BI_BITFIELDS, _) => [mask(0)?, mask(1)?, mask(2)?, if self.size >= ALPHA_HEADER { mask(3)? } else { 0 }],
            (_, 16) => [0x7C00, 0x03E0, 0x001F, 0],
            _ => [0xFF_0000, 0xFF00, 0xFF, 0],
        })
    }
}

/// One index for each pixel, with the rows in the file's order. Pixels that the file skips have index 0.
fn expand_runs(file: &[u8], &Header { width, height, depth, pixels_offset, .. }: &Header) -> Result<Vec<u8>> {
    let mut pixels = vec![0; width * height];
    let mut offset = pixels_offset;
    let mut take = |count: usize| part(file, offset, count, "pixels").inspect(|_| offset += count);
    let (mut x, mut y) = (0, 0);
    while y < height {
        let command = take(2)?;
        let (count, packed) = match (command[0], command[1]) {
            (0, 0) => {
                (x, y) = (0, y + 1);
                continue;
            }
            (0, 1) => break,
            (0, 2) => {
                let step = take(2)?;
                (x, y) = (x + usize::from(step[0]), y + usize::from(step[1]));
                continue;
            }
            (0, count) => (usize::from(count), take((usize::from(count) * depth).div_ceil(16) * 2)?),
            (count, _) => (usize::from(count), &command[1..]),
        };
        // A run may go on into the padding at the end of its row.
        for (pixel, bit) in pixels[y * width..][..width].iter_mut().skip(x).zip((0..count * depth).step_by(depth)) {
            *pixel = packed[bit / 8 % packed.len()] << (bit % 8) >> (8 - depth);
        }
        x += count;
    }
    Ok(pixels)
}

/// The bits under the mask, scaled to the range 0 to 255.
fn level(value: usize, mask: usize) -> u8 {
    let (value, mask) = (value as u64, mask as u64);
    ((value & mask) * 255 + mask / 2).checked_div(mask).unwrap_or(0) as u8
}

fn number(file: &[u8], offset: usize, size: usize) -> Result<usize> {
    part(file, offset, size, "header").map(little_endian)
}

fn little_endian(bytes: &[u8]) -> usize {
    bytes.iter().rev().fold(0, |value, &byte| value << 8 | usize::from(byte))
}

fn part<'f>(file: &'f [u8], offset: usize, needed: usize, what: &str) -> Result<&'f [u8]> {
    let rest = file.get(offset..).unwrap_or_default();
    rest.get(..needed).ok_or_else(|| {
        PictureError(format!(
            "the file is cut short: the BMP {what} needs {needed} bytes at offset {offset}, but only {} are left",
            rest.len()
        ))
    })
}
