//! Keeping lines joined, holes open and separate patches apart.
//!
//! A figure is a part (pixels of one ink that touch at sides or corners) or an island (the same, of any ink). Each
//! should stay one piece with its number of holes, and touch no other figure of its kind and ink. A part should
//! also show near each of its pixels, or a line could be "mended" down to one dot.
//!
//! Invariant: the pixels on a grid's border are clear, so every other pixel has eight neighbours.

use std::collections::VecDeque;

/// A part's number.
pub type Part = usize;
/// The transparent background.
pub const CLEAR: Part = 0;

/// A part may take a pixel of which it has this much, so mending moves an edge by less than a pixel.
const LEAST_SHARE: f64 = 0.1;
/// A drawn sprite needs only a few rounds, but a dithered one could go on improving slightly for very long.
const MOST_ROUNDS: usize = 12;
/// Pairs of changes to try in one picture.
const MOST_PAIRS: usize = 1500;

// The weights of faults, beside 1 for a contact. A bare anchor weighs as much as a loose piece,
// which a later change can join.
const BARE_ANCHOR: i32 = 7;
const WRONG_PIECE: i32 = 6;
const WRONG_HOLE: i32 = 4;

#[derive(Clone)]
pub struct Grid<T> {
    pub width: usize,
    pub cells: Vec<T>,
}

impl<T: Copy> Grid<T> {
    pub fn get(&self, x: isize, y: isize) -> Option<T> {
        let column = usize::try_from(x).ok().filter(|&column| column < self.width)?;
        self.cells.get(usize::try_from(y).ok()? * self.width + column).copied()
    }

    /// Clockwise from the one above, so the even ones share a side with `pixel`.
    fn neighbours(&self, pixel: usize) -> [usize; 8] {
        let above = pixel - self.width;
        let below = pixel + self.width;
        [above, above + 1, pixel + 1, below + 1, below, below - 1, pixel - 1, above - 1]
    }

    fn distance(&self, a: usize, b: usize) -> usize {
        (a % self.width).abs_diff(b % self.width).max((a / self.width).abs_diff(b / self.width))
    }
}

/// A part that could have a pixel.
#[derive(Clone, Copy)]
pub struct Choice {
    pub pixel: usize,
    pub part: Part,
    pub share: f64,
}

/// Where a pixel of the unturned sprite has gone.
pub struct Anchor {
    pub part: Part,
    /// The four pixels around that point, one of which should be the part's.
    pub pixels: [usize; 4],
}

/// The figures of an unturned sprite.
pub struct Parts {
    pub grid: Grid<Part>,
    inks: Vec<Option<u8>>,
    /// Each part's island. Islands are numbered after the parts, so that a figure's number tells which it is.
    islands: Vec<usize>,
}

impl Parts {
    pub fn find(picture: &Grid<Option<u8>>) -> Self {
        let (grid, first_pixels) = number_patches(picture, |a, b| a == b);
        let (islands, _) = number_patches(picture, |_, _| true);
        let inks = first_pixels.iter().map(|&pixel| picture.cells[pixel]).collect();
        let islands = first_pixels.iter().map(|&pixel| first_pixels.len() + islands.cells[pixel]).collect();
        Self { grid, inks, islands }
    }

    pub fn ink(&self, part: Part) -> Option<u8> {
        self.inks[part]
    }

    /// Changes the pixels of `turned` that cost least, for as long as that brings its figures closer to these.
    pub fn restore(&self, turned: Grid<Part>, mut choices: Vec<Choice>, anchors: &[Anchor]) -> Grid<Part> {
        let mut held = vec![0.0; turned.cells.len()];
        for choice in choices.iter().filter(|choice| turned.cells[choice.pixel] == choice.part) {
            held[choice.pixel] = choice.share;
        }
        choices.retain(|choice| choice.share >= LEAST_SHARE);
        choices.sort_by(|a, b| (held[a.pixel] - a.share).total_cmp(&(held[b.pixel] - b.share)));

        let wanted = Repair::of(self, &self.grid, Vec::new(), &[]).counts;
        let mut repair = Repair::of(self, &turned, wanted, anchors);
        let mut pairs_left = MOST_PAIRS;
        for _ in 0..MOST_ROUNDS {
            if repair.faults == 0 || !(repair.mend(&choices) || repair.mend_by_pair(&choices, &mut pairs_left)) {
                break;
            }
        }
        repair.grid
    }

    /// The figure of one level that a part's pixels belong to.
    fn figure(&self, level: Level, part: Part) -> usize {
        match level {
            Level::Part => part,
            Level::Island => self.islands[part],
        }
    }
}

/// Numbers the patches of opaque pixels that `joined` connects, from 1, and lists a pixel of each, [`CLEAR`] first.
fn number_patches(picture: &Grid<Option<u8>>, joined: fn(u8, u8) -> bool) -> (Grid<usize>, Vec<usize>) {
    let mut numbers = Grid { width: picture.width, cells: vec![CLEAR; picture.cells.len()] };
    let mut first_pixels = vec![0];
    for (first, ink) in picture.cells.iter().enumerate() {
        let Some(ink) = ink.filter(|_| numbers.cells[first] == CLEAR) else { continue };
        let mut pending = vec![first];
        while let Some(pixel) = pending.pop() {
            if numbers.cells[pixel] == CLEAR && picture.cells[pixel].is_some_and(|other| joined(ink, other)) {
                numbers.cells[pixel] = first_pixels.len();
                pending.extend(picture.neighbours(pixel));
            }
        }
        first_pixels.push(first);
    }
    (numbers, first_pixels)
}

#[derive(Clone, Copy)]
enum Level {
    Part,
    Island,
}

#[derive(Clone, Copy, Default)]
struct Counts {
    pieces: i32,
    holes: i32,
}

/// A grid with its figures' counts, kept up to date pixel by pixel.
struct Repair<'a> {
    parts: &'a Parts,
    grid: Grid<Part>,
    counts: Vec<Counts>,
    wanted: Vec<Counts>,
    /// For each pixel, the anchors around it.
    anchors: Vec<Vec<&'a Anchor>>,
    /// How far the counts are from those wanted, plus bare anchors and contacts between figures.
    faults: i32,
    /// The number of the last search that reached each pixel.
    reached: Vec<u32>,
    searches: u32,
}

impl<'a> Repair<'a> {
    fn of(parts: &'a Parts, grid: &Grid<Part>, mut wanted: Vec<Counts>, anchors: &'a [Anchor]) -> Self {
        let figures = 2 * parts.inks.len();
        let pixels = grid.cells.len();
        wanted.resize(figures, Counts::default());
        let mut repair = Self {
            parts,
            grid: Grid { width: grid.width, cells: vec![CLEAR; pixels] },
            counts: vec![Counts::default(); figures],
            wanted,
            anchors: vec![Vec::new(); pixels],
            faults: 0,
            reached: vec![0; pixels],
            searches: 0,
        };
        repair.faults = (0..figures).map(|figure| repair.misfit(figure)).sum();
        for anchor in anchors {
            repair.faults += BARE_ANCHOR;
            for &pixel in &anchor.pixels {
                repair.anchors[pixel].push(anchor);
            }
        }
        for (pixel, &part) in grid.cells.iter().enumerate() {
            repair.set(pixel, part);
        }
        repair
    }

    /// Makes each single change that helps, and tells whether any did.
    fn mend(&mut self, choices: &[Choice]) -> bool {
        let before = self.faults;
        for &choice in choices {
            if self.faults > 0 {
                self.improves(choice, self.faults);
            }
        }
        self.faults < before
    }

    /// Makes the first two neighbouring changes that help together, as in closing a gap of two pixels.
    fn mend_by_pair(&mut self, choices: &[Choice], pairs_left: &mut usize) -> bool {
        let before = self.faults;
        for first in choices {
            let old = self.grid.cells[first.pixel];
            if *pairs_left == 0 || old == first.part || !self.near_fault(first.pixel) {
                continue;
            }
            self.set(first.pixel, first.part);
            for &second in choices {
                if self.grid.distance(first.pixel, second.pixel) == 1 && self.grid.cells[second.pixel] != second.part {
                    *pairs_left = pairs_left.saturating_sub(1);
                    if self.improves(second, before) {
                        return true;
                    }
                }
            }
            self.set(first.pixel, old);
        }
        false
    }

    fn near_fault(&self, pixel: usize) -> bool {
        let mut drawn = self.grid.neighbours(pixel).into_iter().filter(|&near| self.grid.cells[near] != CLEAR);
        drawn.any(|near| {
            let part = self.grid.cells[near];
            let faulty = |level| self.misfit(self.parts.figure(level, part)) + self.contacts(level, near, part) > 0;
            faulty(Level::Part) || faulty(Level::Island)
        })
    }

    /// Keeps the change only if it leaves fewer than `faults`.
    fn improves(&mut self, choice: Choice, faults: i32) -> bool {
        let old = self.grid.cells[choice.pixel];
        if old == choice.part {
            return false;
        }
        self.set(choice.pixel, choice.part);
        let better = self.faults < faults;
        if !better {
            self.set(choice.pixel, old);
        }
        better
    }

    fn set(&mut self, pixel: usize, part: Part) {
        let old = std::mem::replace(&mut self.grid.cells[pixel], CLEAR);
        for level in [Level::Part, Level::Island] {
            if self.parts.figure(level, old) != self.parts.figure(level, part) {
                self.count(level, pixel, old, -1);
                self.count(level, pixel, part, 1);
            }
        }
        for anchor in &self.anchors[pixel] {
            if anchor.pixels.iter().all(|&near| self.grid.cells[near] != anchor.part) {
                self.faults += BARE_ANCHOR * (i32::from(anchor.part == old) - i32::from(anchor.part == part));
            }
        }
        self.grid.cells[pixel] = part;
    }

    /// Counts a pixel, which is clear for now, into a part's figure, or out of it if `sign` is negative.
    fn count(&mut self, level: Level, pixel: usize, part: Part, sign: i32) {
        if part == CLEAR {
            return;
        }
        let figure = self.parts.figure(level, part);
        let ring = self.grid.neighbours(pixel);
        let inside = ring.map(|near| self.parts.figure(level, self.grid.cells[near]) == figure);
        // Yokoi's connectivity number: each run of the figure around the ring starts after an open side.
        let starts = (0..8).step_by(2).filter(|&side| !inside[side]);
        let runs = starts.filter_map(|side| [side + 1, (side + 2) % 8].into_iter().find(|&next| inside[next]));
        let runs: Vec<_> = runs.map(|next| ring[next]).collect();
        let change = if runs.is_empty() && inside[0] {
            Counts { pieces: 0, holes: -1 }
        } else {
            // Runs of different pieces become one piece; runs of the same piece close a loop.
            let loops = runs.len() as i32;
            let pieces = self.pieces_among(level, figure, runs);
            Counts { pieces: 1 - pieces, holes: loops - pieces }
        };
        self.faults += sign * self.contacts(level, pixel, part) - self.misfit(figure);
        self.counts[figure].pieces += sign * change.pieces;
        self.counts[figure].holes += sign * change.holes;
        self.faults += self.misfit(figure);
    }

    /// How many pieces of `figure` the pixels `sought` lie in.
    fn pieces_among(&mut self, level: Level, figure: usize, mut sought: Vec<usize>) -> i32 {
        let mut pieces = 0;
        while let Some(start) = sought.pop() {
            pieces += 1;
            self.searches += 1;
            let mut pending = VecDeque::new();
            let mut next = Some(start);
            while let Some(pixel) = next.filter(|_| !sought.is_empty()) {
                for near in self.grid.neighbours(pixel) {
                    if self.reached[near] != self.searches && self.parts.figure(level, self.grid.cells[near]) == figure
                    {
                        self.reached[near] = self.searches;
                        sought.retain(|&other| other != near);
                        pending.push_back(near);
                    }
                }
                next = pending.pop_front();
            }
        }
        pieces
    }

    /// The neighbours that would make a pixel of `part` look joined to another figure.
    fn contacts(&self, level: Level, pixel: usize, part: Part) -> i32 {
        let looks_joined = |other: Part| match level {
            Level::Part => other != part && self.parts.ink(other) == self.parts.ink(part),
            Level::Island => other != CLEAR && self.parts.islands[other] != self.parts.islands[part],
        };
        self.grid.neighbours(pixel).into_iter().filter(|&near| looks_joined(self.grid.cells[near])).count() as i32
    }

    fn misfit(&self, figure: usize) -> i32 {
        let counts = self.counts[figure];
        let wanted = self.wanted[figure];
        WRONG_PIECE * (counts.pieces - wanted.pieces).abs() + WRONG_HOLE * (counts.holes - wanted.holes).abs()
    }
}
