//! Drawing the pictures by which users check a generator's result.
//!
//! Invariant: whatever falls outside the canvas is left out.

use crate::picture::{Rgb, quick_png};

pub const BACKGROUND: Rgb = [24, 24, 32];
/// For transparent pixels.
pub const CHEQUER: [Rgb; 2] = [[84, 92, 104], [96, 104, 116]];
pub const LETTERING: Rgb = [200, 200, 210];

/// The height of [`Canvas::write`]'s letters.
pub const LETTER_HEIGHT: usize = 10;

/// Letters of 3x5 dots, each octal digit a row.
const LETTERS: [(char, u16); 16] = [
    ('0', 0o75557),
    ('1', 0o26227),
    ('2', 0o71747),
    ('3', 0o71317),
    ('4', 0o55711),
    ('5', 0o74717),
    ('6', 0o74757),
    ('7', 0o71122),
    ('8', 0o75757),
    ('9', 0o75717),
    (':', 0o02020),
    ('-', 0o00700),
    ('#', 0o57575),
    ('R', 0o65655),
    ('X', 0o55255),
    ('Y', 0o55222),
];

pub struct Canvas {
    width: usize,
    pixels: Vec<Rgb>,
}

impl Canvas {
    pub fn new(width: usize, height: usize) -> Self {
        Self { width, pixels: vec![BACKGROUND; width * height] }
    }

    pub fn fill(&mut self, (left, top): (usize, usize), (width, height): (usize, usize), colour: Rgb) {
        for row in self.pixels.chunks_mut(self.width).skip(top).take(height) {
            row[left.min(self.width)..(left + width).min(self.width)].fill(colour);
        }
    }

    /// Letters that [`LETTERS`] lacks are left blank.
    pub fn write(&mut self, (left, top): (usize, usize), text: &str) {
        for (column, letter) in text.chars().enumerate() {
            let dots = LETTERS.iter().find(|known| known.0 == letter).map_or(0, |known| known.1);
            for dot in (0..15).filter(|dot| dots >> (14 - dot) & 1 == 1) {
                self.fill((left + column * 8 + dot % 3 * 2, top + dot / 3 * 2), (2, 2), LETTERING);
            }
        }
    }

    pub fn to_png(&self) -> Vec<u8> {
        quick_png(self.width, &self.pixels)
    }
}
