//! Storing each pattern once.
//!
//! Invariant: a [`Placement`] shows exactly the pixels that were added; nothing is assumed about symmetry.

use foldhash::HashMap;

use super::Format;
use super::shape::{Cell, Orientation, PIXEL, Shape};

/// How to show one step.
#[derive(Clone, Copy)]
pub struct Placement {
    pub pattern: usize,
    pub orientation: Orientation,
    /// Pixels to move the sprite by. The hardware turns a pattern about its centre, which may not be the pivot.
    pub shift: (i32, i32),
}

pub struct Patterns {
    pub stored: Vec<Shape>,
    /// By cell, then step.
    pub placements: Vec<Placement>,
    /// The ways in which a pattern may be used again, with their shifts.
    reuses: Vec<(Orientation, (i32, i32))>,
    showable: HashMap<Shape, Placement>,
}

impl Patterns {
    pub fn new(fold: bool, format: Format, cell: &Cell) -> Self {
        let orientations = match (fold, format.is_next()) {
            (false, _) => &[][..],
            (true, false) => &Orientation::ALL[..1],
            (true, true) => &Orientation::ALL,
        };
        let centre = cell.centre();
        let reuses = orientations.iter().filter_map(|&orientation| {
            let moved = orientation.apply(centre);
            let right = moved.0 - centre.0;
            let down = moved.1 - centre.1;
            let fits = |units: i32| units % PIXEL == 0 && i8::try_from(units / PIXEL).is_ok();
            (fits(right) && fits(down)).then_some((orientation, (right / PIXEL, down / PIXEL)))
        });
        Self { stored: Vec::new(), placements: Vec::new(), reuses: reuses.collect(), showable: HashMap::default() }
    }

    pub fn add(&mut self, step: Shape) {
        let placement = self.showable.get(&step).copied().unwrap_or_else(|| self.store(step));
        self.placements.push(placement);
    }

    fn store(&mut self, step: Shape) -> Placement {
        let pattern = self.stored.len();
        for &(orientation, shift) in &self.reuses {
            self.showable.entry(step.oriented(orientation)).or_insert(Placement { pattern, orientation, shift });
        }
        self.stored.push(step);
        Placement { pattern, orientation: Orientation::ALL[0], shift: (0, 0) }
    }
}
