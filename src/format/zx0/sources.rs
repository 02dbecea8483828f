//! Tests many offsets at once: at which of them does a byte equal the one that far before it?

use super::stream::FURTHEST;

/// The offsets in one answer. A word can be read from any byte, and up to 7 of its bits are then shifted out.
pub const LANES: usize = 56;

pub struct Sources<'a> {
    data: &'a [u8],
    /// For each value, a bit for each position that has it, from the last position down.
    places: Vec<u8>,
    stride: usize,
}

/// For one position.
#[derive(Clone, Copy)]
pub struct Equals<'a> {
    bits: &'a [u8],
    shift: usize,
}

impl<'a> Sources<'a> {
    pub fn new(data: &'a [u8]) -> Self {
        // What lies before the data equals nothing.
        let stride = (data.len() + data.len().min(FURTHEST)) / 8 + 32;
        let mut places = vec![0; 256 * stride];
        for (back, &value) in data.iter().rev().enumerate() {
            places[usize::from(value) * stride + back / 8] |= 1 << (back % 8);
        }
        Self { data, places, stride }
    }

    #[inline]
    pub fn equals(&self, position: usize) -> Equals<'_> {
        let nearest = self.data.len() - position;
        Equals {
            bits: &self.places[usize::from(self.data[position]) * self.stride + nearest / 8..],
            shift: nearest % 8,
        }
    }
}

impl Equals<'_> {
    /// Bit `n` is for the offset `group * LANES + n + 1`. Those from [`LANES`] up mean nothing.
    #[inline]
    pub fn group(self, group: usize) -> u64 {
        self.bits[group * (LANES / 8)..].first_chunk().map_or(0, |bytes| u64::from_le_bytes(*bytes)) >> self.shift
    }
}
