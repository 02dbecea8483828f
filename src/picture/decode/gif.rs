//! Reads GIF files, and puts each frame together as a viewer shows it.

use gif::{ColorOutput, DecodeOptions, DisposalMethod};

use super::{Result, check_frames, check_size, damaged};
use crate::picture::{Colour, Picture};

/// An index of the palette that it came with, and its colour.
type Pixel = (u8, Colour);

pub fn is_gif(file: &[u8]) -> bool {
    file.starts_with(b"GIF87a") || file.starts_with(b"GIF89a")
}

pub fn read(file: &[u8], most_frames: usize) -> Result<Vec<Picture>> {
    let mut options = DecodeOptions::new();
    options.set_color_output(ColorOutput::Indexed);
    let mut decoder = options.read_info(file).map_err(|error| damaged("GIF", error))?;
    let width = usize::from(decoder.width());
    let height = usize::from(decoder.height());
    check_size(width, height)?;
    let global = decoder.global_palette().unwrap_or_default().to_vec();

    let mut pictures = Vec::new();
    let mut canvas: Vec<Pixel> = Vec::new();
    let mut first_palette = Vec::new();
    while pictures.len() < most_frames {
        let Some(frame) = decoder.read_next_frame().map_err(|error| damaged("GIF", error))? else { break };
        check_frames(pictures.len() + 1, width, height)?;
        let entries = frame.palette.as_ref().unwrap_or(&global).as_chunks().0;
        let mut palette: Vec<_> = entries.iter().copied().map(Colour::opaque).collect();
        if let Some(index) = frame.transparent.map(usize::from) {
            palette.resize(palette.len().max(index + 1), Colour::CLEAR);
            palette[index].is_opaque = false;
        }
        let clear = frame.transparent.map_or((0, Colour::CLEAR), |index| (index, palette[usize::from(index)]));
        if pictures.is_empty() {
            canvas = vec![clear; width * height];
            first_palette.clone_from(&palette);
        }

        let mut shown = canvas.clone();
        for (at, &index) in frame.buffer.iter().enumerate() {
            let x = usize::from(frame.left) + at % usize::from(frame.width);
            let y = usize::from(frame.top) + at / usize::from(frame.width);
            if x >= width || y >= height {
                continue;
            }
            let colour = *palette.get(usize::from(index)).ok_or_else(|| damaged("GIF", "a pixel has no colour"))?;
            if colour.is_opaque {
                shown[y * width + x] = (index, colour);
            }
            canvas[y * width + x] = match frame.dispose {
                DisposalMethod::Any | DisposalMethod::Keep => shown[y * width + x],
                DisposalMethod::Background => clear,
                DisposalMethod::Previous => canvas[y * width + x],
            };
        }
        pictures.push(picture(width, &shown, &first_palette));
    }
    Ok(pictures)
}

/// It is indexed as long as its pixels agree with the first frame's palette.
fn picture(width: usize, pixels: &[Pixel], palette: &[Colour]) -> Picture {
    if pixels.iter().all(|(index, colour)| palette.get(usize::from(*index)) == Some(colour)) {
        Picture::indexed(width, palette.to_vec(), pixels.iter().map(|pixel| pixel.0.into()).collect())
    } else {
        Picture::direct(width, pixels.iter().map(|pixel| pixel.1))
    }
}
