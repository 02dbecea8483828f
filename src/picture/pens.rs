//! From a picture's colours to the pens of a palette. All the pictures of one run share them.
//!
//! Invariant: a pen never changes its colour once a pixel has it, no opaque colour gets the transparent pen, and every
//! renumbering leaves a note.

use super::loss::{WHOLE_PICTURE, difference, refuse_merges};
use super::palette::{Gamut, brightness, next};
use super::{Palette, Picture, Rgb, hex};

/// How far a colour may be from a given palette's in a channel. Programs spread the Next's four blues this differently.
const TOLERANCE: u8 = 24;
/// A picture with more colours than this has shades.
const MOST_CHOSEN_COLOURS: usize = 16;

#[derive(Clone)]
pub struct Pens {
    pub gamut: Gamut,
    pub count: usize,
    /// The pen that the hardware or the data takes for transparent.
    pub transparent: Option<u8>,
    /// Whether colours may merge.
    pub is_lossy: bool,
    pub notes: Vec<String>,
    /// By pen, as the machine shows them.
    colours: Vec<Option<Rgb>>,
    is_used: [bool; 256],
    /// The palette that the user gave, as it was written.
    given: Option<Vec<Rgb>>,
}

impl Pens {
    pub fn new(gamut: Gamut, count: usize) -> Self {
        Self {
            gamut,
            count,
            transparent: None,
            is_lossy: false,
            notes: Vec::new(),
            colours: vec![None; 256],
            is_used: [false; 256],
            given: None,
        }
    }

    /// From now on, every colour must be one of these.
    pub fn fix(&mut self, palette: &Palette) {
        for (pen, &colour) in palette.colours.iter().take(256).enumerate() {
            self.colours[pen] = Some(self.gamut.nearest(colour));
        }
        self.given = Some(palette.colours.iter().copied().take(256).collect());
    }

    pub fn is_fixed(&self) -> bool {
        self.given.is_some()
    }

    /// The pen for each of the picture's colours; `None` if it is unused or transparent.
    ///
    /// An indexed picture keeps its indices where it can. Other colours take the free pens from dark to light.
    pub fn assign(&mut self, picture: &Picture) -> Result<Vec<Option<u8>>, String> {
        // Layer 2 has no transparent index, but a transparent colour.
        let drawn = if self.gamut == Gamut::Layer2 { picture.used() } else { picture.drawn() };
        let mut pens = vec![None; picture.colours.len()];
        if self.is_fixed() {
            for &index in &drawn {
                pens[index] = Some(self.look_up(picture, index)?);
            }
        } else {
            self.number(picture, drawn, &mut pens)?;
        }
        if !self.is_lossy {
            let shown: Vec<_> = pens.iter().map(|pen| pen.map(|pen| self.colour(pen))).collect();
            let merges = refuse_merges(picture, &shown, WHOLE_PICTURE, hex);
            if merges.is_err() && has_own_pens_for_shades(picture, &pens) {
                let count = shown.iter().flatten().collect::<foldhash::HashSet<_>>().len();
                let drawn = picture.drawn_colours().len();
                self.notes.push(format!("Its {drawn} shades keep their indices, and are shown as {count} colours."));
            } else {
                merges?;
            }
        }
        Ok(pens)
    }

    /// Black for a pen that has no colour.
    pub fn colour(&self, pen: u8) -> Rgb {
        self.colours[usize::from(pen)].unwrap_or_default()
    }

    /// From pen 0 to the last that is used or was given.
    pub fn colours(&self) -> Vec<Rgb> {
        let used = || self.is_used.iter().rposition(|&is_used| is_used).map_or(0, |last| last + 1);
        self.all_colours().into_iter().take(self.given.as_ref().map_or_else(used, Vec::len)).collect()
    }

    /// Of every pen. Those that an indexed picture does not use have its colours too.
    pub fn all_colours(&self) -> Vec<Rgb> {
        (0..self.count).map(|pen| self.colour(pen as u8)).collect()
    }

    fn usable(&self) -> impl Iterator<Item = usize> + use<> {
        let transparent = self.transparent.map(usize::from);
        (0..self.count).filter(move |&pen| Some(pen) != transparent)
    }

    /// What the machine is to show for one of the picture's colours.
    fn shown(&self, picture: &Picture, index: usize) -> Rgb {
        let colour = picture.colours[index];
        match self.gamut {
            Gamut::Layer2 if !colour.is_opaque => next::rgb(next::widen(next::TRANSPARENT)),
            // A picture in the Next's own palette means that entry to be transparent.
            Gamut::Layer2 if !picture.is_indexed || index != usize::from(next::TRANSPARENT) => {
                next::rgb(next::opaque(next::nearest(colour.rgb)))
            }
            gamut => gamut.nearest(colour.rgb),
        }
    }

    fn number(&mut self, picture: &Picture, mut rest: Vec<usize>, pens: &mut [Option<u8>]) -> Result<(), String> {
        let shown: Vec<_> = (0..picture.colours.len()).map(|index| self.shown(picture, index)).collect();
        if picture.is_indexed {
            for (pen, &colour) in self.colours.iter_mut().zip(&shown) {
                pen.get_or_insert(colour);
            }
            for index in self.usable().filter(|index| rest.binary_search(index).is_ok()) {
                if !self.is_used[index] || self.colours[index] == Some(shown[index]) {
                    pens[index] = Some(self.take(index, shown[index]));
                }
            }
            rest.retain(|&index| pens[index].is_none());
        } else {
            rest.sort_unstable_by_key(|&index| (brightness(shown[index]), shown[index]));
        }

        for (done, &index) in rest.iter().enumerate() {
            let colour = shown[index];
            let alike = self.usable().find(|&pen| self.is_used[pen] && self.colours[pen] == Some(colour));
            let Some(pen) = alike.or_else(|| self.usable().find(|&pen| !self.is_used[pen])) else {
                let mut left: foldhash::HashSet<_> = rest[done..].iter().map(|&index| shown[index]).collect();
                for pen in self.usable() {
                    left.remove(&self.colour(pen as u8));
                }
                return Err(self.too_many(picture, index, self.usable().count() + left.len()));
            };
            pens[index] = Some(self.take(pen, colour));
            if picture.is_indexed {
                let colour = hex(picture.colours[index].rgb);
                self.notes.push(format!("Index {index} ({colour}) is not a free, opaque pen, so it became {pen}."));
            }
        }
        Ok(())
    }

    fn take(&mut self, pen: usize, colour: Rgb) -> u8 {
        self.colours[pen] = Some(colour);
        self.is_used[pen] = true;
        pen as u8
    }

    fn too_many(&self, picture: &Picture, index: usize, needed: usize) -> String {
        format!(
            "it needs {needed} pens, and there are {}{}; one too many is {}, at {}",
            self.usable().count(),
            if self.transparent.is_some() { " beside transparency" } else { "" },
            hex(picture.colours[index].rgb),
            picture.first_place(index)
        )
    }

    /// The nearest pen of the given palette. Among equals, an indexed picture's own, or else the first.
    fn look_up(&self, picture: &Picture, index: usize) -> Result<u8, String> {
        let given = self.given.as_deref().unwrap_or_default();
        let colour = picture.colours[index];
        let wanted = if colour.is_opaque { colour.rgb } else { self.shown(picture, index) };
        let distance = |other: Rgb| (0..3).map(|at| u32::from(wanted[at].abs_diff(other[at])).pow(2)).sum::<u32>();
        let rounded = self.gamut.nearest(wanted);
        let rank = |&pen: &usize| {
            let is_own = picture.is_indexed && pen == index;
            let is_other_colour = self.colour(pen as u8) != rounded;
            (is_other_colour, if is_other_colour { distance(given[pen]) } else { 0 }, !is_own, distance(given[pen]))
        };
        let pen = self.usable().take_while(|&pen| pen < given.len()).min_by_key(rank);
        let pen = pen.ok_or("the given palette has no colour that can be used")?;
        let is_near = self.colour(pen as u8) == rounded || difference(given[pen], wanted) <= TOLERANCE;
        if is_near || self.is_lossy {
            return Ok(pen as u8);
        }
        Err(format!(
            "{} at {} is not among the given palette's {} pens; the nearest is pen {pen}, {}, which --lossy takes",
            if colour.is_opaque { hex(wanted) } else { format!("transparency, which is {},", hex(wanted)) },
            picture.first_place(index),
            given.len().min(self.count),
            hex(given[pen]),
        ))
    }
}

/// Such a picture loses nothing in its bytes, and rounding its gradients is what the artist expects.
fn has_own_pens_for_shades(picture: &Picture, pens: &[Option<u8>]) -> bool {
    let keeps_indices = picture.drawn().into_iter().all(|index| pens[index].map(usize::from) == Some(index));
    picture.is_indexed && keeps_indices && picture.drawn_colours().len() > MOST_CHOSEN_COLOURS
}

/// For each of the picture's colours: 1 for the lighter or only one, 0 for the darker, and `None` for transparency.
pub fn one_bit(picture: &Picture, is_lossy: bool) -> Result<Vec<Option<u8>>, String> {
    let colours = picture.drawn_colours();
    if colours.len() > 2 && !is_lossy {
        let counts = picture.counts();
        let rarest = picture.drawn().into_iter().min_by_key(|&index| counts[index]).unwrap_or(0);
        return Err(format!(
            "it has {} colours, and a pixel of one bit has 2; the rarest is {}, at {}",
            colours.len(),
            hex(picture.colours[rarest].rgb),
            picture.first_place(rarest)
        ));
    }
    let order = |colour: Rgb| (brightness(colour), colour);
    let least_set = match colours[..] {
        [darkest, _, .., lightest] => (brightness(darkest).midpoint(brightness(lightest)), [0; 3]),
        _ => order(colours.last().copied().unwrap_or_default()),
    };
    Ok(picture.colours.iter().map(|colour| Some(u8::from(order(colour.visible()?) >= least_set))).collect())
}
