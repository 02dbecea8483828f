//! Finding the place where a machine would show two of a picture's colours as one.
//!
//! Invariant: two colours may become one only if the eye cannot tell them apart, even where they touch.

use std::hash::Hash;

use foldhash::HashMap;

use super::{Picture, Rgb, hex};

/// Programs disagree by this much in a channel about what is meant to be one colour.
pub(super) const UNSEEN: u8 = 8;
/// The same for two colours side by side, where the eye is keener.
const UNSEEN_AT_AN_EDGE: u8 = 2;
/// The cell of a screen that has no attributes.
pub(super) const WHOLE_PICTURE: (usize, usize) = (usize::MAX, usize::MAX);

/// In the channel that differs most.
pub(super) fn difference(one: Rgb, other: Rgb) -> u8 {
    (0..3).map(|channel| one[channel].abs_diff(other[channel])).max().unwrap_or(0)
}

/// The numbers of each two pixels that share a side.
pub(super) fn neighbours(width: usize, height: usize) -> impl Iterator<Item = [usize; 2]> {
    (0..width * height).flat_map(move |at| {
        let left = (at % width > 0).then(|| [at - 1, at]);
        left.into_iter().chain(at.checked_sub(width).map(|above| [above, at]))
    })
}

/// `shown` has what becomes of each of the picture's colours. Pixels in different cells do not count as neighbours.
pub(super) fn refuse_merges<T: Copy + Eq + Hash>(
    picture: &Picture,
    shown: &[Option<T>],
    cell: (usize, usize),
    name_of: impl Fn(T) -> String,
) -> Result<(), String> {
    let rgb = |index: usize| picture.colours[index].rgb;
    let merges = |one: usize, other: usize| {
        shown[one].is_some() && shown[one] == shown[other] && difference(rgb(one), rgb(other)) > UNSEEN_AT_AN_EDGE
    };
    let mut firsts = HashMap::default();
    let mut merged = Vec::new();
    for index in picture.drawn() {
        let first = *firsts.entry(shown[index]).or_insert(index);
        merged.extend(merges(first, index).then_some([first, index]));
    }
    if merged.is_empty() {
        return Ok(());
    }

    let cell_of = |at: usize| (at % picture.width / cell.0, at / picture.width / cell.1);
    let indices = |pair: [usize; 2]| pair.map(|at| picture.pixels[at] as usize);
    let touching = neighbours(picture.width, picture.height)
        .find(|&pair| merges(indices(pair)[0], indices(pair)[1]) && cell_of(pair[0]) == cell_of(pair[1]));
    let (pair, places) = match touching {
        Some(pixels) => (indices(pixels), pixels.map(|at| picture.place_of(at))),
        None => match merged.iter().find(|&&[one, other]| difference(rgb(one), rgb(other)) > UNSEEN) {
            Some(&pair) => (pair, pair.map(|index| picture.first_place(index))),
            None => return Ok(()),
        },
    };
    let others =
        if merged.len() > 1 { format!(", and {} colours are lost in all", merged.len()) } else { String::new() };
    Err(format!(
        "{} at {} and {} at {} would both be shown as {}{others}; change one, or allow it with --lossy",
        hex(rgb(pair[0])),
        places[0],
        hex(rgb(pair[1])),
        places[1],
        shown[pair[0]].map(name_of).unwrap_or_default(),
    ))
}
