//! Cutting sprites out of a picture: which colours are background, and where the cells of a sheet lie.

use std::str::FromStr;

use super::options::{colour, number};
use crate::picture::{Picture, Rgb, hex};

impl Picture {
    /// With its background made transparent. A guess at the background leaves a note.
    pub(super) fn cut_out(&self, named: Option<Transparent>, notes: &mut Vec<String>) -> Result<Self, String> {
        let mut picture = self.clone();
        let corners = [(0, 0), (self.width - 1, 0), (0, self.height - 1), (self.width - 1, self.height - 1)];
        let corners = corners.map(|(x, y)| self.index_at(x, y));
        let is_guessed = named.is_none()
            && self.drawn().len() > 1
            && self.colours.iter().all(|colour| colour.is_opaque)
            && corners == [corners[0]; 4];
        for (index, colour) in picture.colours.iter_mut().enumerate() {
            let is_background = match named {
                Some(Transparent::Index(_)) if !self.is_indexed => {
                    return Err("it has no palette, so give --transparent as #RRGGBB".to_owned());
                }
                Some(Transparent::Index(background)) => index == usize::from(background),
                Some(Transparent::Colour(background)) => colour.rgb == background,
                Some(Transparent::Nothing) | None => is_guessed && index == corners[0],
            };
            colour.is_opaque &= !is_background;
        }
        if is_guessed {
            notes.push(format!(
                "The picture has no transparency, so the corners' {} is the background; --transparent names another.",
                hex(self.colours[corners[0]].rgb)
            ));
        }
        if picture.drawn().is_empty() { Err("every pixel is transparent".to_owned()) } else { Ok(picture) }
    }

    /// The top left corner of each cell of a sheet, row by row.
    pub(super) fn cell_corners(&self, width: usize, height: usize) -> Result<Vec<(usize, usize)>, String> {
        let (across, down) = (self.width, self.height);
        if !across.is_multiple_of(width) || !down.is_multiple_of(height) {
            return Err(format!("{across}x{down} pixels do not divide into cells of {width}x{height}; give --cell"));
        }
        Ok((0..down).step_by(height).flat_map(|y| (0..across).step_by(width).map(move |x| (x, y))).collect())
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
        match text {
            "none" => Ok(Self::Nothing),
            _ => colour(text).map(Self::Colour).or_else(|_| number(text).map(Self::Index)),
        }
    }
}
