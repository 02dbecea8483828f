//! Choosing the pixels of a turned shape.
//!
//! Each part of the shape (a connected patch of one ink) has a share of every point, interpolated between the four
//! pixels around it. A pixel goes to the part with the largest share, which turns staircases into straight edges.
//! Then a doubtful pixel goes to another part where that mends a line or reopens a hole.
//!
//! Invariant: a pixel only ever goes to a part that has a share of it, so no ink is invented or moves away.

use super::shape::{Dot, Lattice, PIXEL, Shape};
use super::topology::{Anchor, CLEAR, Choice, Grid, Part, Parts};

/// Pixels of border around a grid: one that a shape's edge may spill into, and one that stays clear.
const BORDER: i32 = 2;

/// `shape`, which lies on `from`, turned clockwise by `radians`.
pub fn resample(shape: &Shape, from: Lattice, onto: Lattice, radians: f64) -> Shape {
    let square = |lattice: Lattice| lattice.pixel_size.0 == lattice.pixel_size.1;
    if shape.dots().is_empty() || radians == 0.0 && (square(from) || from.pixel_size == onto.pixel_size) {
        return shape.moved((onto.phase.0 - from.phase.0, onto.phase.1 - from.phase.1));
    }
    let place = |dot: &Dot| (f64::from(dot.x), f64::from(dot.y));
    let source = Rectangle::around(shape.dots().iter().map(place), from);
    let mut inks = source.grid(None);
    for dot in shape.dots() {
        inks.cells[source.pixel_before(place(dot))] = Some(dot.ink);
    }
    let parts = Parts::find(&inks);

    let forward = rotation(radians, from, onto);
    let back = rotation(-radians, onto, from);
    let corners = [(-PIXEL, -PIXEL), (PIXEL, -PIXEL), (-PIXEL, PIXEL), (PIXEL, PIXEL)];
    let reach = shape.dots().iter().flat_map(|dot| corners.map(|(x, y)| (f64::from(dot.x + x), f64::from(dot.y + y))));
    let target = Rectangle::around(reach.map(&forward), onto);
    let mut turned = target.grid(CLEAR);
    let mut choices = Vec::new();
    for (pixel, owner) in turned.cells.iter_mut().enumerate() {
        let (x, y) = target.middle(pixel);
        let shares = shares(&parts.grid, source.position(back((f64::from(x), f64::from(y)))));
        *owner = winner(&shares, &parts);
        if shares.len() > 1 {
            choices.extend(shares.iter().map(|&(part, share)| Choice { pixel, part, share }));
        }
    }
    let anchors = shape.dots().iter().map(|dot| {
        let first = target.pixel_before(forward(place(dot)));
        let pixels = [0, 1, target.width, target.width + 1].map(|step| first + step);
        Anchor { part: parts.grid.cells[source.pixel_before(place(dot))], pixels }
    });
    let turned = parts.restore(turned, choices, &anchors.collect::<Vec<_>>());
    Shape::new(turned.cells.iter().enumerate().filter_map(|(pixel, &part)| {
        let (x, y) = target.middle(pixel);
        Some(Dot { x, y, ink: parts.ink(part)? })
    }))
}

/// Turns a place as it looks on the screen, where pixels need not be square.
fn rotation(radians: f64, from: Lattice, onto: Lattice) -> impl Fn((f64, f64)) -> (f64, f64) {
    // Rounded, because the last digits of a sine differ between systems and would tip ties.
    let steady = |value: f64| (value * 1e9).round() / 1e9;
    let (sin, cos) = (steady(radians.sin()), steady(radians.cos()));
    move |(x, y)| {
        let (x, y) = (x * f64::from(from.pixel_size.0), y * f64::from(from.pixel_size.1));
        ((cos * x - sin * y) / f64::from(onto.pixel_size.0), (sin * x + cos * y) / f64::from(onto.pixel_size.1))
    }
}

/// The parts that have a share of a point, which is given in pixels from the middle of the grid's first.
fn shares(grid: &Grid<Part>, (x, y): (f64, f64)) -> Vec<(Part, f64)> {
    let (left, top) = (x.floor() as isize, y.floor() as isize);
    let (x, y) = (x - x.floor(), y - y.floor());
    let at = |right: isize, down: isize| grid.get(left + right, top + down).unwrap_or(CLEAR);
    let corners = [at(0, 0), at(1, 0), at(0, 1), at(1, 1)];

    // Bilinear shares pinch a diagonal line at each corner; triangles along it keep its width. Where two diagonals
    // cross, the line is the part that is rarer nearby.
    let rarity = |part: Part| (0..16).filter(|near| at(near % 4 - 1, near / 4 - 1) != part).count();
    let line = |[start, end, side, other_side]: [Part; 4]| {
        (start == end && start != CLEAR && start != side && start != other_side).then(|| rarity(start))
    };
    let [a, b, c, d] = corners;
    let far_corner = match line([a, d, b, c]).cmp(&line([b, c, a, d])) {
        std::cmp::Ordering::Greater => x.min(y),
        std::cmp::Ordering::Less => (x + y - 1.0).max(0.0),
        std::cmp::Ordering::Equal => x * y,
    };
    let weights = [1.0 - x - y + far_corner, x - far_corner, y - far_corner, far_corner];

    let mut shares: Vec<(Part, f64)> = Vec::new();
    for (part, weight) in corners.into_iter().zip(weights) {
        // Rounded, so that a line midway between two columns goes to one of them all along.
        let weight = (weight * 4096.0).round() / 4096.0;
        match shares.iter_mut().find(|known| known.0 == part) {
            Some(known) => known.1 += weight,
            None => shares.push((part, weight)),
        }
    }
    shares
}

/// The silhouette is settled before the ink, so that an edge does not recede where two inks meet it.
fn winner(shares: &[(Part, f64)], parts: &Parts) -> Part {
    let of_ink = |part| shares.iter().filter(|other| parts.ink(other.0) == parts.ink(part)).map(|other| other.1).sum();
    let opaque = shares.iter().filter(|share| share.0 != CLEAR);
    let best = opaque.map(|&(part, share)| (of_ink(part), share, part));
    let best = best.reduce(|best: (f64, f64, Part), other| if other > best { other } else { best });
    best.filter(|_| of_ink(CLEAR) <= 0.5).map_or(CLEAR, |best| best.2)
}

/// A rectangle of a lattice's pixels.
struct Rectangle {
    /// The middle of the first pixel.
    first: (i32, i32),
    width: usize,
    height: usize,
}

impl Rectangle {
    fn around(places: impl Iterator<Item = (f64, f64)>, lattice: Lattice) -> Self {
        let index = |place: f64, phase: i32| ((place - f64::from(phase)) / f64::from(PIXEL)).round() as i32;
        let mut left = i32::MAX;
        let mut top = i32::MAX;
        let mut right = i32::MIN;
        let mut bottom = i32::MIN;
        for (x, y) in places {
            let (column, row) = (index(x, lattice.phase.0), index(y, lattice.phase.1));
            (left, top, right, bottom) = (left.min(column), top.min(row), right.max(column), bottom.max(row));
        }
        Self {
            first: ((left - BORDER) * PIXEL + lattice.phase.0, (top - BORDER) * PIXEL + lattice.phase.1),
            width: (right - left + 1 + 2 * BORDER) as usize,
            height: (bottom - top + 1 + 2 * BORDER) as usize,
        }
    }

    fn grid<T: Clone>(&self, value: T) -> Grid<T> {
        Grid { width: self.width, cells: vec![value; self.width * self.height] }
    }

    fn middle(&self, pixel: usize) -> (i32, i32) {
        (self.first.0 + (pixel % self.width) as i32 * PIXEL, self.first.1 + (pixel / self.width) as i32 * PIXEL)
    }

    /// The nearest pixel whose middle is neither right of nor below a place.
    fn pixel_before(&self, place: (f64, f64)) -> usize {
        let (column, row) = self.position(place);
        row as usize * self.width + column as usize
    }

    /// In pixels from the middle of the first.
    fn position(&self, (x, y): (f64, f64)) -> (f64, f64) {
        ((x - f64::from(self.first.0)) / f64::from(PIXEL), (y - f64::from(self.first.1)) / f64::from(PIXEL))
    }
}
