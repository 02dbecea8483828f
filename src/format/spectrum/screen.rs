//! The ULA's screen, from a dump of it or from a picture.

use std::ops::Range;

use crate::format::{FormatError, Result};
use crate::picture::Picture;
use crate::picture::palette::spectrum::{BRIGHT, nearest};

pub const AREA: Range<usize> = 0x4000..0x5B00;
pub const ATTRIBUTES: usize = 0x5800;
pub const BITMAP_SIZE: usize = ATTRIBUTES - AREA.start;

/// The 6,912 bytes of an SCR file, or of a 256x192 picture.
pub fn from_file(file: &[u8]) -> Result<Vec<u8>> {
    if Picture::is_picture(file) {
        return from_picture(&Picture::decode(file)?, 8);
    }
    let file = super::plus3dos::contents(file);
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
    let (pixels, attributes) = cells(picture, cell_height)?;
    let mut screen = vec![0; BITMAP_SIZE + attributes.len()];
    for (line, bytes) in pixels.chunks(32).enumerate() {
        screen[line_offset(line)..][..32].copy_from_slice(bytes);
    }
    for (row, bytes) in attributes.chunks(32).enumerate() {
        screen[BITMAP_SIZE + if cell_height == 1 { line_offset(row) } else { 32 * row }..][..32].copy_from_slice(bytes);
    }
    Ok(screen)
}

/// The pixel bytes and the attributes, both row by row, of a picture whose width is a multiple of 8.
///
/// Paper is the colour that is commoner in the whole picture, so a picture of two colours gets one attribute.
pub fn cells(picture: &Picture, cell_height: usize) -> Result<(Vec<u8>, Vec<u8>)> {
    let Picture { width, height, .. } = *picture;
    let colours: Vec<_> = picture.rgb_pixels().map(nearest).collect();
    let mut counts = [0; 2 * BRIGHT as usize];
    for &colour in &colours {
        counts[usize::from(colour)] += 1;
    }
    let mut ranking: Vec<_> = (0..2 * BRIGHT).filter(|&colour| counts[usize::from(colour)] > 0).collect();
    ranking.sort_by_key(|&colour| std::cmp::Reverse(counts[usize::from(colour)]));

    let mut pixels = vec![0; width / 8 * height];
    let mut attributes = Vec::new();
    for (top, left) in (0..height).step_by(cell_height).flat_map(|y| (0..width).step_by(8).map(move |x| (y, x))) {
        let rows = (top..height.min(top + cell_height)).map(|y| (y * width + left, &colours[y * width + left..][..8]));
        let used: Vec<_> = ranking.iter().copied().filter(|it| rows.clone().any(|row| row.1.contains(it))).collect();
        let (paper, ink) = match (&used[..], &ranking[..]) {
            (&[paper, ink], _) | (_, &[paper, ink]) if can_share_cell(paper, ink) => (paper, ink),
            (&[paper], _) => (
                paper,
                ranking.iter().copied().find(|&ink| ink != paper && can_share_cell(paper, ink)).unwrap_or(paper),
            ),
            _ => {
                return Err(FormatError::Unsupported(format!(
                    "the 8x{cell_height} cell at x={left}, y={top} has {}, but can show only two colours, of one brightness",
                    used.into_iter().map(name_of).collect::<Vec<_>>().join(", ")
                )));
            }
        };
        for (at, row) in rows {
            pixels[at / 8] = row.iter().fold(0, |byte, &colour| byte << 1 | u8::from(colour != paper));
        }
        attributes.push((paper | ink) & BRIGHT | (paper & 7) << 3 | ink & 7);
    }
    Ok((pixels, attributes))
}

/// Where a line of pixels begins in the bitmap.
pub fn line_offset(line: usize) -> usize {
    (line & 0xC0) << 5 | (line & 0x07) << 8 | (line & 0x38) << 2
}

/// Black is the same at either brightness.
fn can_share_cell(one: u8, other: u8) -> bool {
    one == 0 || other == 0 || (one ^ other) & BRIGHT == 0
}

fn name_of(colour: u8) -> String {
    let name = ["black", "blue", "red", "magenta", "green", "cyan", "yellow", "white"][usize::from(colour & 7)];
    format!("{}{name}", if colour & BRIGHT == 0 { "" } else { "bright " })
}
