//! Cutting sprites out of a picture: which colours are background, and where the cells of a sheet lie.

use std::str::FromStr;

use super::options::number;
use crate::picture::{Picture, Rgb};

impl Picture {
    /// The colours that are in use and are not background. A guess at the background leaves a note.
    pub(super) fn drawn_colours(
        &self,
        named: Option<Transparent>,
        notes: &mut Vec<String>,
    ) -> Result<Vec<usize>, String> {
        let mut used = vec![false; self.colours.len()];
        for &index in &self.pixels {
            used[index as usize] = true;
        }
        let used: Vec<_> = (0..used.len()).filter(|&index| used[index]).collect();
        let mut drawn: Vec<_> = used.iter().copied().filter(|&index| self.colours[index].is_opaque).collect();
        match named {
            Some(Transparent::Index(_)) if !self.is_indexed => {
                return Err("it has no palette, so give --transparent as #RRGGBB".to_owned());
            }
            Some(Transparent::Index(background)) => drawn.retain(|&index| index != usize::from(background)),
            Some(Transparent::Colour(background)) => drawn.retain(|&index| self.colours[index].rgb != background),
            None if drawn.len() > 1 && self.colours.iter().all(|colour| colour.is_opaque) => {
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
