//! ZX0 compression, in the current (version 2) format. The search is slow, so results are kept by content.

use super::{FormatError, Result};
use crate::cache::{Cache, Key};

/// The search takes time in proportion to the square of the length, and no Z80 can unpack more than it can address.
const LONGEST_INPUT: usize = 0x10000;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Direction {
    #[default]
    Forwards,
    /// For the `dzx0_*_back` routines, which unpack from the last byte down.
    Backwards,
}

pub fn compress(input: &[u8], direction: Direction, cache: &dyn Cache) -> Result<Vec<u8>> {
    if !(1..=LONGEST_INPUT).contains(&input.len()) {
        let length = input.len();
        return Err(FormatError::Unsupported(format!("ZX0 packs 1 to {LONGEST_INPUT} bytes, not {length}")));
    }
    let key = Key::of(&[b"zx0 1", &[direction as u8], input]);
    if let Some(packed) = cache.get(&key) {
        return Ok(packed);
    }
    // The crate sets the backward format's bits, but leaves turning the data round to its caller.
    let backwards = direction == Direction::Backwards;
    let turned = |bytes: &[u8]| if backwards { bytes.iter().rev().copied().collect() } else { bytes.to_vec() };
    let packed: Vec<u8> = turned(&::zx0::Compressor::new().backwards_mode(backwards).compress(&turned(input)).output);
    cache.put(&key, &packed);
    Ok(packed)
}
