//! The Next's tiles have 16 pens, and a map's cell chooses one of 16 rows of the palette for them.
//!
//! Invariant: a picture whose own indices already keep each tile within a row keeps them.

use std::collections::BTreeSet;

use super::encoding::Pixel;
use crate::picture::{Pens, Picture, Rgb};

const ROW: usize = 16;
/// NextReg $4C after a reset.
const USUAL_TRANSPARENT: u8 = 15;

pub struct PaletteRows {
    /// The pen that is transparent in every row.
    pub transparent: u8,
    /// By the picture's pen.
    picture_colours: Vec<Rgb>,
    /// The palette, if the picture's pens are not its indices.
    packed: Option<Vec<Vec<Rgb>>>,
}

impl PaletteRows {
    /// `tiles` are those of `strip`, in its order. `has_gaps` if a map has cells with no tile.
    pub fn new(strip: &Picture, tiles: &[Vec<Pixel>], has_gaps: bool, pens: &mut Pens) -> Result<Self, String> {
        let taken: BTreeSet<_> = tiles.iter().flatten().flatten().map(|pen| pen % 16).collect();
        let own = strip.used().into_iter().find(|&index| strip.is_indexed && !strip.colours[index].is_opaque);
        let mut choices = own.map(|index| index as u8 % 16).into_iter().chain((0..=USUAL_TRANSPARENT).rev());
        let free = choices.find(|pen| !taken.contains(pen));
        let mut rows =
            Self { transparent: free.unwrap_or(USUAL_TRANSPARENT), picture_colours: pens.colours(), packed: None };

        let is_chosen = strip.is_indexed || pens.is_fixed();
        let can_stay = free.is_some() || is_chosen && !has_gaps && !strip.has_transparency();
        let keeps_pens = pens.is_fixed() || can_stay && tiles.iter().all(|tile| own_row(tile).is_some());
        if !keeps_pens {
            rows.transparent = USUAL_TRANSPARENT;
            rows.pack(tiles);
            pens.notes.push(format!("Its colours were sorted into {} rows of the palette.", rows.count()));
        } else if free.is_none() {
            pens.notes
                .push("All 16 pens are in use, and the one in NextReg $4C is transparent: 15 after a reset.".into());
        } else if rows.transparent != USUAL_TRANSPARENT {
            pens.notes.push(format!("Write {} to NextReg $4C, as the transparent pen.", rows.transparent));
        }
        if let Some(number) = tiles.iter().position(|tile| rows.place(tile).is_none()) {
            let across = strip.width / 8;
            return Err(format!(
                "the tile at {} has {} colours, and they fit none of the palette's 16 rows of 15",
                strip.place(number % across * 8, number / across * 8),
                rows.colours_of(&tiles[number]).len()
            ));
        }
        Ok(rows)
    }

    /// The palette, from index 0.
    pub fn colours(&self) -> Vec<Rgb> {
        let Some(rows) = &self.packed else { return self.picture_colours.clone() };
        rows.iter().flat_map(|row| row.iter().copied().chain(std::iter::repeat([0; 3])).take(ROW)).collect()
    }

    /// A tile's row, and its pens in that row.
    pub fn place(&self, tile: &[Pixel]) -> Option<(u8, Vec<u8>)> {
        if let Some(row) = own_row(tile).filter(|_| self.packed.is_none()) {
            return Some((row, tile.iter().map(|pixel| pixel.map_or(self.transparent, |pen| pen % 16)).collect()));
        }
        let rows = self.packed.as_ref().map_or_else(
            || self.picture_colours.chunks(ROW).collect::<Vec<_>>(),
            |rows| rows.iter().map(Vec::as_slice).collect(),
        );
        (0..).zip(rows).find_map(|(number, row)| {
            let find = |colour| (0..).zip(row).find(|&(pen, &it)| it == colour && pen != self.transparent);
            let pen = |pixel: &Pixel| match pixel {
                Some(pen) => find(self.picture_colours[usize::from(*pen)]).map(|found| found.0),
                None => Some(self.transparent),
            };
            Some((number, tile.iter().map(pen).collect::<Option<_>>()?))
        })
    }

    fn count(&self) -> usize {
        self.colours().len().div_ceil(ROW)
    }

    fn colours_of(&self, tile: &[Pixel]) -> BTreeSet<Rgb> {
        tile.iter().flatten().map(|&pen| self.picture_colours[usize::from(pen)]).collect()
    }

    /// The tiles with the most colours go first, each to the row that gains the fewest.
    fn pack(&mut self, tiles: &[Vec<Pixel>]) {
        let sets: BTreeSet<_> = tiles.iter().map(|tile| self.colours_of(tile)).collect();
        let mut sets = Vec::from_iter(sets);
        sets.sort_by_key(|set| std::cmp::Reverse(set.len()));
        let mut rows = vec![Vec::new(); ROW];
        for set in sets {
            let missing = |row: &[Rgb]| set.iter().copied().filter(|it| !row.contains(it)).collect::<Vec<_>>();
            let roomy = rows.iter_mut().filter(|row| row.len() + missing(row).len() < ROW);
            if let Some(row) = roomy.min_by_key(|row| missing(row).len()) {
                row.extend(missing(row));
            }
        }
        rows.retain(|row| !row.is_empty());
        self.packed = Some(rows);
    }
}

/// The row that holds all of a tile's pens, if one does.
fn own_row(tile: &[Pixel]) -> Option<u8> {
    let mut rows = tile.iter().flatten().map(|pen| pen / 16);
    let first = rows.next().unwrap_or(0);
    rows.all(|row| row == first).then_some(first)
}
