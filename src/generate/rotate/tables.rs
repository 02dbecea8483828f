//! The tables from a game's angle to what it must tell the hardware.
//!
//! Invariant: all tables have the same entries in the same order: cell by cell, and angle by angle within a cell.

use super::fold::Placement;
use super::shape::{Orientation, Shape};
use super::{Format, Options, Rotations};
use crate::generate::text::SourceText;

pub struct Table {
    pub name: &'static str,
    pub meaning: &'static str,
    values: Vec<i32>,
}

pub fn build(rotations: &Rotations) -> Vec<Table> {
    let Rotations { options, format, .. } = *rotations;
    let cells = rotations.sprites.iter().zip(rotations.patterns.placements.chunks(options.steps));
    let entries: Vec<Placement> =
        cells.flat_map(|(sprite, steps)| steps_by_angle(sprite, options).into_iter().map(|step| steps[step])).collect();
    let table = |name, meaning, value: &dyn Fn(&Placement) -> i32| Table {
        name,
        meaning,
        values: entries.iter().map(value).collect(),
    };
    let number = |entry: &Placement| (options.first_pattern + entry.pattern) as i32;

    let mut tables = vec![table("pattern", "the pattern number.", &number)];
    if format.is_next() {
        tables.push(table("attr2", "attribute byte 2, to which bit 8 of X is added.", &|entry| {
            i32::from(options.palette_offset << 4 | entry.orientation.next_bits())
        }));
    }
    if format == Format::Next8 {
        tables.push(table("attr3", "attribute byte 3: visible, with no fifth byte.", &|entry| 0x80 | number(entry)));
    }
    if format == Format::Next4 {
        tables
            .push(table("attr3", "attribute byte 3: visible, with a fifth byte.", &|entry| 0xC0 | number(entry) >> 1));
        tables.push(table("attr4", "attribute byte 4: 4-bit, and which half of the slot.", &|entry| {
            0x80 | (number(entry) & 1) << 6
        }));
    }
    if entries.iter().any(|entry| entry.shift != (0, 0)) {
        tables.push(table("dx", "signed pixels to add to X, to keep the pivot still.", &|entry| entry.shift.0));
        tables.push(table("dy", "signed pixels to add to Y, to keep the pivot still.", &|entry| entry.shift.1));
    }
    tables
}

/// The step that looks nearest to each game angle.
fn steps_by_angle(sprite: &Shape, options: &Options) -> Vec<usize> {
    let Some(angles) = options.angles else { return (0..options.steps).collect() };
    // Half a turn of steps serves all angles of a sprite that looks the same upside down.
    let (width, height) = options.pixel_size();
    let repeats = |quarters| sprite.oriented(Orientation::quarter_turns(quarters)) == *sprite;
    let period = match (width == height && repeats(1), repeats(2)) {
        (true, _) => 90.0,
        (false, true) => 180.0,
        (false, false) => 360.0,
    };
    let nearest = |angle: usize| {
        // The nudge sends an angle halfway between two steps to the later one, whatever the rounding errors.
        let degrees = 360.0 * angle as f64 / angles as f64 + 1e-5;
        let miss = |step, period: f64| {
            let past = (degrees - options.degrees(step)).rem_euclid(period);
            (past.min(period - past) * 1e6).round() as u64
        };
        (0..options.steps).min_by_key(|&step| (miss(step, period), miss(step, 360.0))).unwrap_or(0)
    };
    (0..angles).map(nearest).collect()
}

impl Table {
    pub fn bytes(&self) -> Vec<u8> {
        let size = if self.needs_words() { 2 } else { 1 };
        self.values.iter().flat_map(|value| value.to_le_bytes().into_iter().take(size)).collect()
    }

    pub fn write(&self, text: &mut SourceText) {
        match self.name.starts_with("attr") {
            true => text.bytes(&self.bytes(), 16),
            false => text.values(if self.needs_words() { "dw" } else { "db" }, &self.values, 16),
        }
    }

    fn needs_words(&self) -> bool {
        self.values.iter().any(|&value| value > 255)
    }
}
