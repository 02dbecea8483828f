//! The ULA's screen, from a dump of it or from a picture.

use std::ops::Range;

use crate::format::picture::{Picture, Rgb};
use crate::format::{FormatError, Result};

pub const AREA: Range<usize> = 0x4000..0x5B00;
pub const ATTRIBUTES: usize = 0x5800;
pub const BITMAP_SIZE: usize = ATTRIBUTES - AREA.start;

const BRIGHT: u8 = 0x40;

/// The 6,912 bytes of an SCR file, or of a 256x192 picture.
pub fn from_file(file: &[u8]) -> Result<Vec<u8>> {
    if Picture::is_picture(file) {
        return from_picture(&Picture::decode(file)?, 8);
    }
    if file.len() != AREA.len() {
        let length = file.len();
        return Err(FormatError::Unsupported(format!(
            "a PNG, a BMP or an SCR file of 6912 bytes is needed, but this file has {length}"
        )));
    }
    Ok(file.to_vec())
}

/// The bitmap, then the attributes. Cells one line high are Timex's, whose attributes are laid out like the bitmap.
pub fn from_picture(picture: &Picture, cell_height: usize) -> Result<Vec<u8>> {
    picture.require_size(256, 192)?;
    let mut screen = vec![0; BITMAP_SIZE + BITMAP_SIZE / cell_height];
    for (top, column) in (0..192).step_by(cell_height).flat_map(|top| (0..32).map(move |column| (top, column))) {
        let pixels = (0..8 * cell_height).map(|n| nearest(picture.colour(8 * column + n % 8, top + n / 8)));
        let pixels: Vec<_> = pixels.collect();
        let (paper, ink) = cell_colours(&pixels).ok_or_else(|| {
            FormatError::Unsupported(format!(
                "the 8x{cell_height} cell at x={}, y={top} has more than two colours, or mixes bright and normal ones",
                8 * column
            ))
        })?;
        for (line, row) in (top..).zip(pixels.chunks(8)) {
            screen[line_offset(line) + column] =
                row.iter().fold(0, |byte, &pixel| byte << 1 | u8::from(pixel != paper));
        }
        let row = if cell_height == 1 { line_offset(top) } else { top / cell_height * 32 };
        screen[BITMAP_SIZE + row + column] = (paper | ink) & BRIGHT | (paper & 7) << 3 | ink & 7;
    }
    Ok(screen)
}

/// Where a line of pixels begins in the bitmap.
pub fn line_offset(line: usize) -> usize {
    (line & 0xC0) << 5 | (line & 0x07) << 8 | (line & 0x38) << 2
}

/// A colour from 0 to 7, with the attribute's bright bit. Palettes put a normal channel between $A0 and $E0.
pub fn nearest([red, green, blue]: Rgb) -> u8 {
    let lit = |channel: u8| u8::from(channel >= 0x60);
    let bright = if red.max(green).max(blue) > 0xE8 { BRIGHT } else { 0 };
    bright | lit(green) << 2 | lit(red) << 1 | lit(blue)
}

/// Paper, which is the commoner colour, and ink.
fn cell_colours(pixels: &[u8]) -> Option<(u8, u8)> {
    let first = pixels[0];
    let second = pixels.iter().copied().find(|&pixel| pixel != first).unwrap_or(first);
    let count = |colour| pixels.iter().filter(|&&pixel| pixel == colour).count();
    // Black is the same at either brightness.
    let share_brightness = first == 0 || second == 0 || (first ^ second) & BRIGHT == 0;
    let fits = share_brightness && count(first) + count(second) >= pixels.len();
    fits.then(|| if count(first) >= count(second) { (first, second) } else { (second, first) })
}
