//! What a screen with no transparency shows for a transparent pixel.
//!
//! Invariant: unless the user names it, the backdrop differs from every colour that is drawn against it.

use super::loss::{difference, neighbours};
use super::{Colour, Picture, Rgb, hex};

/// A colour that is nearer than this in each channel might become the same one on a machine.
const CONTRAST: u8 = 0x60;

impl Picture {
    pub(crate) fn fill_transparent(&mut self, backdrop: Rgb) {
        for colour in self.colours.iter_mut().filter(|colour| !colour.is_opaque) {
            *colour = Colour::opaque(backdrop);
        }
    }

    /// The backdrop is the palette's own colour for it, or black, or white. A choice that may surprise leaves a note.
    pub(crate) fn flattened(&self, notes: &mut Vec<String>) -> Result<Self, String> {
        let mut flat = self.clone();
        let Some(clear) = self.used().into_iter().find(|&index| !self.colours[index].is_opaque) else {
            return Ok(flat);
        };
        let drawn = self.drawn_colours();
        // A white as strong as the drawing's colours can share a Spectrum's cell with them.
        let level = drawn.iter().flatten().copied().max().filter(|&level| level >= 0xA0).unwrap_or(0xFF);
        let stored = self.is_indexed.then_some(self.colours[clear].rgb);
        let candidates: Vec<_> = stored.into_iter().chain([[0; 3], [level; 3]]).collect();

        let is_like = |one, other| difference(one, other) < CONTRAST;
        let edges = self.edges();
        let unused = candidates.iter().copied().find(|&it| !drawn.iter().any(|&colour| is_like(colour, it)));
        let apart = || {
            let candidate = candidates.iter().copied().find(|&it| !edges.iter().any(|edge| is_like(edge.0, it)))?;
            drawn.iter().copied().min_by_key(|&colour| difference(colour, candidate))
        };
        let Some(backdrop) = unused.or_else(apart) else {
            let (colour, at) = edges.iter().copied().find(|edge| is_like(edge.0, [0; 3])).unwrap_or_default();
            return Err(format!(
                "the screen has no transparency, and both dark and light are drawn against it: on black, {} at {} \
                 would be lost; fill the background, or name its colour with --backdrop",
                hex(colour),
                self.place_of(at)
            ));
        };
        if backdrop != [0; 3] {
            notes.push(format!("Transparent pixels are shown as {}.", hex(backdrop)));
        }
        flat.fill_transparent(backdrop);
        Ok(flat)
    }

    /// Each colour that touches a transparent pixel, and a pixel where it does.
    fn edges(&self) -> Vec<(Rgb, usize)> {
        let mut edges = vec![None; self.colours.len()];
        for pair in neighbours(self.width, self.height) {
            let is_opaque = pair.map(|at| self.colours[self.pixels[at] as usize].is_opaque);
            if is_opaque[0] != is_opaque[1] {
                let at = pair[usize::from(is_opaque[1])];
                edges[self.pixels[at] as usize].get_or_insert(at);
            }
        }
        self.colours.iter().zip(edges).filter_map(|(colour, at)| Some((colour.rgb, at?))).collect()
    }
}
