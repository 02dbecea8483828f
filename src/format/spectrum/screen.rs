//! The ULA's screen, from a dump of it or from a picture.

use std::ops::Range;

use crate::format::{FormatError, Result};
use crate::picture::palette::Gamut;
use crate::picture::raster::{Layout, Raster};
use crate::picture::{Artwork, Border, Pens, Picture};

pub const AREA: Range<usize> = 0x4000..0x5B00;
pub const ATTRIBUTES: usize = 0x5800;

/// The 6,912 bytes of an SCR file, or of a picture. If `is_lossy`, colours may merge.
pub fn from_file(file: &[u8], is_lossy: bool) -> Result<Vec<u8>> {
    if Picture::is_picture(file) {
        return from_picture(file, is_lossy).map_err(FormatError::Unsupported);
    }
    let file = super::plus3dos::contents(file);
    if file.len() != AREA.len() {
        let length = file.len();
        return Err(FormatError::Unsupported(format!(
            "a picture or an SCR file of 6912 bytes is needed, but this file has {length}"
        )));
    }
    Ok(file.to_vec())
}

fn from_picture(file: &[u8], is_lossy: bool) -> std::result::Result<Vec<u8>, String> {
    let raster = Raster::of(Layout::Ula);
    let frames = Picture::fit(&Picture::frames_from_file(file)?, &[raster], Border::Removed)?.frames;
    let mut pens = Pens::new(Gamut::Fixed, 2);
    pens.is_lossy = is_lossy;
    Ok(Artwork::from_frames(&frames, &raster, &mut pens)?.dump(&raster, (0, 0)))
}
