//! Tells the kinds of picture file apart, and limits what is decoded.
//!
//! Invariant: an indexed file keeps its own indices, and each of them has a colour. A size is checked before any memory
//! is taken for its pixels.

mod aseprite;
mod bmp;
mod gif;
mod png;

use super::{Picture, PictureError};

/// Far above any screen or sprite sheet, and low enough to refuse a photograph before decoding it.
const MAX_PIXELS: usize = 1 << 22;
/// Over all the frames of an animation.
const MAX_ANIMATION_PIXELS: usize = 1 << 25;
const MAX_FRAMES: usize = 4096;

/// How the files begin that people may try, and that are not read.
const OTHER_KINDS: [(&[u8], &str); 5] = [
    (b"\xFF\xD8\xFF\xE0", "JPEG"),
    (b"\xFF\xD8\xFF\xE1", "JPEG"),
    (b"8BPS\0\x01", "Photoshop"),
    (b"gimp xcf ", "GIMP"),
    (b"version https://git-lfs", "Git LFS pointer"),
];

type Result<T> = std::result::Result<T, PictureError>;

impl Picture {
    /// The first frame, if there are several.
    pub fn from_file(file: &[u8]) -> Result<Self> {
        Ok(read(file, 1)?.swap_remove(0))
    }

    /// Every frame of a GIF or Aseprite file, as it is shown. There is at least one, and all have one size.
    pub fn frames_from_file(file: &[u8]) -> Result<Vec<Self>> {
        read(file, usize::MAX)
    }

    /// Tells a picture, even of a kind that is not read, from a dump of screen memory.
    pub fn is_picture(file: &[u8]) -> bool {
        png::is_png(file)
            || gif::is_gif(file)
            || aseprite::is_aseprite(file)
            || bmp::is_bmp(file)
            || OTHER_KINDS.iter().any(|kind| file.starts_with(kind.0))
    }
}

fn read(file: &[u8], most_frames: usize) -> Result<Vec<Picture>> {
    let frames = if png::is_png(file) {
        vec![png::read(file)?]
    } else if gif::is_gif(file) {
        gif::read(file, most_frames)?
    } else if aseprite::is_aseprite(file) {
        aseprite::read(file, most_frames)?
    } else if file.starts_with(bmp::SIGNATURE) {
        vec![bmp::read(file)?]
    } else {
        let kind = OTHER_KINDS.iter().find(|kind| file.starts_with(kind.0));
        let found = kind.map(|kind| format!(", but this is a {} file", kind.1)).unwrap_or_default();
        return Err(PictureError(format!("a PNG, GIF, BMP or Aseprite file is needed{found}")));
    };
    if frames.is_empty() {
        return Err(PictureError("the file has no frame".into()));
    }
    for frame in &frames {
        let count = frame.colours.len();
        if let Some(index) = frame.pixels.iter().find(|&&index| index as usize >= count) {
            return Err(PictureError(format!("a pixel has index {index}, but the palette has {count} entries")));
        }
    }
    Ok(frames)
}

fn check_size(width: usize, height: usize) -> Result<()> {
    if (1..=MAX_PIXELS).contains(&width.saturating_mul(height)) {
        return Ok(());
    }
    Err(PictureError(format!("the picture is {width}x{height}, and it must have from 1 to {MAX_PIXELS} pixels")))
}

fn check_frames(frames: usize, width: usize, height: usize) -> Result<()> {
    let most = (MAX_ANIMATION_PIXELS / (width * height)).min(MAX_FRAMES);
    if frames <= most {
        return Ok(());
    }
    Err(PictureError(format!("an animation of {width}x{height} can have {most} frames at most")))
}

fn damaged(kind: &str, cause: impl std::fmt::Display) -> PictureError {
    PictureError(format!("the {kind} file is damaged: {}", cause.to_string().trim_end()))
}
