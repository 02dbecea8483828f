//! Turning a shape by any angle.
//!
//! Invariant: turns that differ by quarter turns or mirrors, of the shape or of the angle, differ by exactly those in
//! their pixels. Each is reduced to one standard turn of at most 45 degrees, and only that is resampled.

use std::f64::consts::FRAC_PI_2;

use foldhash::HashMap;

use super::resample::resample;
use super::shape::{Lattice, Orientation, Shape};

/// Units of angle. They are whole numbers, so that equal angles compare equal.
const QUARTER_TURN: i64 = 1 << 32;

pub struct Rotator {
    lattice: Lattice,
    resampled: HashMap<Turn, Shape>,
}

#[derive(PartialEq, Eq, Hash, PartialOrd, Ord)]
struct Turn {
    shape: Shape,
    from: Lattice,
    onto: Lattice,
    angle: i64,
}

impl Rotator {
    pub fn new(lattice: Lattice) -> Self {
        Self { lattice, resampled: HashMap::default() }
    }

    /// `shape` turned clockwise about the pivot.
    pub fn turn(&mut self, shape: &Shape, degrees: f64) -> Shape {
        let angle = (degrees / 90.0 * QUARTER_TURN as f64).round() as i64;
        let views = Orientation::ALL.into_iter().filter_map(|view| Some((self.seen_as(view, shape, angle)?, view)));
        let (turn, view) =
            views.min_by(|a, b| a.0.cmp(&b.0)).expect("an angle or its mirror image is within 45 degrees");
        let turned = self.resampled.entry(turn).or_insert_with_key(|turn| {
            resample(&turn.shape, turn.from, turn.onto, turn.angle as f64 / QUARTER_TURN as f64 * FRAC_PI_2)
        });
        turned.oriented(view.inverse())
    }

    /// The same turn as seen after turning or mirroring the screen by `view`. `None` unless it then ends at most
    /// 45 degrees past a right angle.
    fn seen_as(&self, view: Orientation, shape: &Shape, angle: i64) -> Option<Turn> {
        let angle = if view.is_mirror_image() { -angle } else { angle };
        let quarters = Orientation::quarter_turns(angle.div_euclid(QUARTER_TURN));
        let angle = angle.rem_euclid(QUARTER_TURN);
        let onto = self.lattice.oriented(view);
        (angle <= QUARTER_TURN / 2).then(|| Turn {
            shape: shape.oriented(view).oriented(quarters),
            from: onto.oriented(quarters),
            onto,
            angle,
        })
    }
}
