//! The Spectrum's colours, and its cells of ink and paper.
//!
//! Every paint program and emulator has its own levels for normal and bright, so brightness is decided for a picture's
//! colours together. A colour here is from 0 to 7, perhaps with [`BRIGHT`]; black never has it.

use std::cmp::Reverse;

use super::loss::{UNSEEN, refuse_merges};
use super::palette::spectrum::{self, BRIGHT, FLASH};
use super::{Picture, Rgb};

/// With nothing to compare it with, a colour is bright from this level up.
const BRIGHT_ALONE: u8 = 0xF0;
/// Beside a weaker colour, it is bright from this level up.
const BRIGHT_BESIDE_WEAKER: u8 = 0xE9;
/// The least step from normal to bright between colours of different hues.
const LEAST_STEP: u8 = 0x10;
const MOST_PLACES_NAMED: usize = 4;

/// The colour of each pixel of an opaque picture. If `is_lossy`, colours may merge, and no cell is left with a clash.
pub fn colours_of(picture: &Picture, cell_height: usize, is_lossy: bool) -> Result<Vec<u8>, String> {
    let table = colour_table(picture);
    let mut colours = picture.mapped(&table);
    if is_lossy {
        remove_clashes(&mut colours, picture.width, cell_height);
    } else {
        refuse_merges(picture, &Vec::from_iter(table.into_iter().map(Some)), (8, cell_height), name_of)?;
    }
    Ok(colours)
}

/// Each cell keeps its two commonest hues, at the brightness of the commoner, and other pixels take the nearer.
fn remove_clashes(colours: &mut [u8], width: usize, cell_height: usize) {
    for (_, starts) in cells(width, colours.len() / width, cell_height) {
        let places = starts.flat_map(|start| start..start + 8);
        let ranking = ranked(places.clone().map(|at| colours[at]));
        let bright = ranking.iter().find(|&&colour| colour != 0).map_or(0, |colour| colour & BRIGHT);
        let first = ranking[0] & 7;
        let second = ranking.iter().map(|colour| colour & 7).find(|&hue| hue != first).unwrap_or(first);
        for at in places {
            let hue = std::cmp::min_by_key(first, second, |hue| (hue ^ colours[at] & 7).count_ones());
            colours[at] = if hue == 0 { 0 } else { hue | bright };
        }
    }
}

/// The different colours, the commonest first.
fn ranked(colours: impl Iterator<Item = u8>) -> Vec<u8> {
    let mut counts = [0; 2 * BRIGHT as usize];
    for colour in colours {
        counts[usize::from(colour)] += 1;
    }
    let mut ranking: Vec<_> = (0..2 * BRIGHT).filter(|&colour| counts[usize::from(colour)] > 0).collect();
    ranking.sort_by_key(|&colour| Reverse(counts[usize::from(colour)]));
    ranking
}

/// For each of the picture's colours.
fn colour_table(picture: &Picture) -> Vec<u8> {
    let least_bright = least_bright_levels(&picture.drawn_colours());
    let colour = |rgb: Rgb| match spectrum::hue(rgb) {
        0 => 0,
        hue => hue | if level(rgb) >= least_bright[usize::from(hue)] { BRIGHT } else { 0 },
    };
    picture.colours.iter().map(|it| colour(it.rgb)).collect()
}

fn level(colour: Rgb) -> u8 {
    colour.into_iter().max().unwrap_or(0)
}

/// By hue. Where a hue comes at two levels, the higher is bright, and that is the guide for the other hues.
fn least_bright_levels(colours: &[Rgb]) -> [u8; 8] {
    let levels_of = |hue| colours.iter().filter(move |&&it| spectrum::hue(it) == hue && hue != 0).map(|&it| level(it));
    let own: [_; 8] = std::array::from_fn(|hue| {
        let (low, high) = (levels_of(hue as u8).min()?, levels_of(hue as u8).max()?);
        (high - low > UNSEEN).then(|| low.midpoint(high) + 1)
    });
    let mut levels: Vec<_> = (1..8).flat_map(levels_of).collect();
    levels.sort_unstable();
    let step = levels.windows(2).rfind(|pair| pair[1] - pair[0] >= LEAST_STEP && pair[1] >= BRIGHT_BESIDE_WEAKER);
    let usual = own.iter().flatten().copied().max().or(step.map(|pair| pair[1])).unwrap_or(BRIGHT_ALONE);
    own.map(|level| level.unwrap_or(usual))
}

pub(super) fn has_two_colours_in_each_cell(picture: &Picture, cell_height: usize) -> bool {
    let colours = picture.mapped(&colour_table(picture));
    Cells::new(&colours, cell_height, Paper::Commoner).encode(&colours, picture.width).is_ok()
}

/// Which of a cell's two colours is its paper.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Paper {
    /// In the whole picture.
    Commoner,
    Darker,
    Lighter,
}

/// Chooses ink and paper alike throughout a picture, so that one of two colours gets one attribute.
pub struct Cells {
    /// The picture's colours, the commonest first.
    ranking: Vec<u8>,
    height: usize,
    paper: Paper,
}

/// The cells that have too many colours: the corner and the colours of each.
pub struct Clashes {
    cells: Vec<((usize, usize), Vec<u8>)>,
    height: usize,
}

impl Cells {
    pub fn new(colours: &[u8], height: usize, paper: Paper) -> Self {
        Self { ranking: ranked(colours.iter().copied()), height, paper }
    }

    /// The pixel bytes and the attributes, both row by row, of a part of the picture whose width is a multiple of 8.
    pub fn encode(&self, colours: &[u8], width: usize) -> Result<(Vec<u8>, Vec<u8>), Clashes> {
        let mut pixels = vec![0; colours.len() / 8];
        let mut attributes = Vec::new();
        let mut clashes = Vec::new();
        for (corner, starts) in cells(width, colours.len() / width, self.height) {
            let is_used = |colour: &u8| starts.clone().any(|start| colours[start..start + 8].contains(colour));
            let used: Vec<_> = self.ranking.iter().copied().filter(is_used).collect();
            let Some([paper, ink]) = self.paper_and_ink(&used) else {
                clashes.push((corner, used));
                continue;
            };
            for start in starts {
                pixels[start / 8] = row_byte(&colours[start..start + 8], |colour| colour != paper);
            }
            attributes.push(attribute(paper, ink));
        }
        if clashes.is_empty() { Ok((pixels, attributes)) } else { Err(Clashes { cells: clashes, height: self.height }) }
    }

    /// The same for the two phases of FLASH. `None` if the second is not the first with some cells inverted.
    pub fn encode_flashing(&self, phases: [&[u8]; 2], width: usize) -> Option<(Vec<u8>, Vec<u8>)> {
        let (mut pixels, mut attributes) = self.encode(phases[0], width).ok()?;
        for ((_, starts), cell) in cells(width, phases[0].len() / width, self.height).zip(&mut attributes) {
            let places = starts.clone().flat_map(|start| start..start + 8);
            let mut changes = places.map(|at| phases.map(|colours| colours[at]));
            if changes.clone().all(|[before, after]| before == after) {
                continue;
            }
            let [paper, ink] = changes.clone().next()?;
            if !can_share_cell(paper, ink) || !changes.all(|it| it == [paper, ink] || it == [ink, paper]) {
                return None;
            }
            for start in starts {
                pixels[start / 8] = row_byte(&phases[0][start..start + 8], |colour| colour != paper);
            }
            *cell = FLASH | attribute(paper, ink);
        }
        Some((pixels, attributes))
    }

    fn paper_and_ink(&self, used: &[u8]) -> Option<[u8; 2]> {
        let mut pair = match (used, &self.ranking[..]) {
            (&[one, other], _) | (_, &[one, other]) if can_share_cell(one, other) => [one, other],
            (&[paper], _) => {
                let ink = self.ranking.iter().copied().find(|&ink| ink != paper && can_share_cell(paper, ink));
                return Some([paper, ink.unwrap_or(paper)]);
            }
            _ => return None,
        };
        match self.paper {
            Paper::Commoner => {}
            Paper::Darker => pair.sort_unstable(),
            Paper::Lighter => pair.sort_unstable_by_key(|&colour| Reverse(colour)),
        }
        Some(pair)
    }
}

impl Clashes {
    /// `place` says where a pixel of the part that was encoded is in its file.
    pub fn describe(&self, place: impl Fn(usize, usize) -> String) -> String {
        let ((x, y), colours) = &self.cells[0];
        let names: Vec<_> = colours.iter().copied().map(name_of).collect();
        let mut message = format!(
            "the 8x{} cell at {} has {}, but can show only two colours, of one brightness",
            self.height,
            place(*x, *y),
            names.join(", ")
        );
        let others = &self.cells[1..];
        if !others.is_empty() {
            let places: Vec<_> = others.iter().take(MOST_PLACES_NAMED).map(|&((x, y), _)| place(x, y)).collect();
            let rest = if others.len() > MOST_PLACES_NAMED { " ..." } else { "" };
            message += &format!("; {} cells clash in all, the next at {}{rest}", self.cells.len(), places.join("; "));
        }
        message + "; --lossy keeps a cell's two commonest"
    }
}

/// Each cell's corner, and the number of the first pixel in each of its rows.
fn cells(
    width: usize,
    height: usize,
    cell_height: usize,
) -> impl Iterator<Item = ((usize, usize), impl Iterator<Item = usize> + Clone)> {
    let corners = (0..height).step_by(cell_height).flat_map(move |y| (0..width).step_by(8).map(move |x| (x, y)));
    corners.map(move |(x, top)| ((x, top), (top..height.min(top + cell_height)).map(move |y| y * width + x)))
}

fn row_byte(colours: &[u8], is_ink: impl Fn(u8) -> bool) -> u8 {
    colours.iter().fold(0, |byte, &colour| byte << 1 | u8::from(is_ink(colour)))
}

fn attribute(paper: u8, ink: u8) -> u8 {
    (paper | ink) & BRIGHT | (paper & 7) << 3 | ink & 7
}

/// Black is the same at either brightness.
fn can_share_cell(one: u8, other: u8) -> bool {
    one == 0 || other == 0 || (one ^ other) & BRIGHT == 0
}

fn name_of(colour: u8) -> String {
    let name = ["black", "blue", "red", "magenta", "green", "cyan", "yellow", "white"][usize::from(colour & 7)];
    format!("{}{name}", if colour & BRIGHT == 0 { "" } else { "bright " })
}
