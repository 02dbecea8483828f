//! ZX0 compression, in the current (version 2) format.
//!
//! Invariant: the packed bytes depend only on the input and the direction, so they can be kept by content.

mod longest;
mod minima;
mod search;
mod sources;
mod stream;

pub use stream::{Direction, margin};

use super::{FormatError, Result};
use crate::cache::{Cache, Key};

/// No Z80 can unpack more than it can address.
const LONGEST_INPUT: usize = 0x10000;

/// [`pack`], with the result kept for the next pass and the next build.
pub fn compress(input: &[u8], direction: Direction, cache: &dyn Cache) -> Result<Vec<u8>> {
    let key = Key::of(&[b"zx0 2", &[direction as u8], input]);
    if let Some(packed) = cache.get(&key) {
        return Ok(packed);
    }
    pack(input, direction).inspect(|packed| cache.put(&key, packed))
}

pub fn pack(input: &[u8], direction: Direction) -> Result<Vec<u8>> {
    if !(1..=LONGEST_INPUT).contains(&input.len()) {
        let length = input.len();
        return Err(FormatError::Unsupported(format!("ZX0 packs 1 to {LONGEST_INPUT} bytes, not {length}")));
    }
    let data = direction.in_order(input.to_vec());
    Ok(direction.in_order(stream::write(&data, &search::cheapest_blocks(&data), direction)))
}
