//! A picture of every step, in the machine's colours and pixel shape.
//!
//! Invariant: each step is drawn from its stored pattern and placement, so a wrong fold would show.

use super::{Rotations, readable};
use crate::generate::canvas::{CHEQUER, Canvas, LETTER_HEIGHT};

const GAP: usize = 6;
/// Wide enough for a caption.
const LEAST_WIDTH: usize = 96;

/// Each caption gives the angle, the pattern number and the Next's rotate and mirror bits.
pub fn draw(rotations: &Rotations) -> Vec<u8> {
    let Rotations { options, cell, patterns, inks, .. } = rotations;
    let (wide, tall) = options.pixel_size();
    let scale = LEAST_WIDTH.div_ceil(cell.width * wide as usize);
    let pixel = (wide as usize * scale, tall as usize * scale);
    let pitch = (cell.width * pixel.0 + GAP, cell.height * pixel.1 + LETTER_HEIGHT + 2 * GAP);
    // A row for each quarter turn puts a pattern above its folded uses.
    let quartered = options.steps.is_multiple_of(4) && (17..=64).contains(&options.steps);
    let columns = if quartered { options.steps / 4 } else { options.steps.min(16) };
    let rows_per_cell = options.steps.div_ceil(columns);
    let mut canvas = Canvas::new(columns * pitch.0 + GAP, rotations.sprites.len() * rows_per_cell * pitch.1 + GAP);

    for (number, placement) in patterns.placements.iter().enumerate() {
        let step = number % options.steps;
        let row = number / options.steps * rows_per_cell + step / columns;
        let (left, top) = (GAP + step % columns * pitch.0, GAP + row * pitch.1);
        let shown = cell.pixels(&patterns.stored[placement.pattern].oriented(placement.orientation));
        for (index, ink) in shown.into_iter().enumerate() {
            let (x, y) = (index % cell.width, index / cell.width);
            let colour = ink.map_or(CHEQUER[(x + y) % 2], |ink| inks.colours[usize::from(ink)]);
            canvas.fill((left + x * pixel.0, top + y * pixel.1), pixel, colour);
        }
        let orientation = placement.orientation;
        let bits = [('R', orientation.rotate), ('X', orientation.mirror_x), ('Y', orientation.mirror_y)];
        let bits: String = bits.iter().filter(|bit| bit.1).map(|bit| bit.0).collect();
        let degrees = readable(options.degrees(step)).round();
        let caption = format!("{degrees} #{} {bits}", options.first_pattern + placement.pattern);
        canvas.write((left, top + cell.height * pixel.1 + GAP / 2), &caption);
    }
    canvas.to_png()
}
