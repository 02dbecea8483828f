//! LZ48 and LZ49: LZ4's tokens with short offsets, for the unpackers that come with rasm.
//!
//! Invariant: each match is the longest there is, and the furthest of those, which gives the bytes that rasm gives.

use crate::format::{FormatError, Result};

const LONGEST_INPUT: usize = 0x40000;
const SHORTEST_MATCH: usize = 3;
/// In place of an offset.
const END: u8 = 0xFF;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Variant {
    /// Offsets up to 255.
    Lz48,
    /// Offsets up to 511. The token's top bit holds their ninth.
    Lz49,
}

pub fn compress(input: &[u8], variant: Variant) -> Result<Vec<u8>> {
    if !(1..=LONGEST_INPUT).contains(&input.len()) {
        return Err(FormatError::Unsupported(format!(
            "LZ48 and LZ49 pack 1 to {LONGEST_INPUT} bytes, not {}",
            input.len()
        )));
    }
    let (window, most_literals) = if variant == Variant::Lz48 { (255, 15) } else { (511, 7) };
    let mut packed = vec![input[0]];
    let mut add = |literals: &[u8], offset: Option<usize>, length: usize| {
        let far = if offset.is_some_and(|offset| offset > 255) { 0x80 } else { 0 };
        packed.push(far | (literals.len().min(most_literals) << 4 | length.min(15)) as u8);
        add_excess(&mut packed, literals.len(), most_literals);
        packed.extend_from_slice(literals);
        add_excess(&mut packed, length, 15);
        packed.push(offset.map_or(END, |offset| (offset - 1) as u8));
    };
    let mut literals_from = 1;
    // rasm looks for no match in fewer than five bytes.
    let mut at = if input.len() < 5 { input.len() } else { 1 };
    while at < input.len() {
        let first = at.saturating_sub(window);
        let mut best = (0, 0);
        for from in memchr::memchr_iter(input[at], &input[first..at]).map(|offset| first + offset) {
            // A longer match must agree at the byte after the best so far.
            if input.get(at + best.0) == Some(&input[from + best.0]) {
                let length = input[at..].iter().zip(&input[from..]).take_while(|(new, old)| new == old).count();
                best = if length > best.0 { (length, at - from) } else { best };
            }
        }
        let (length, offset) = best;
        if length < SHORTEST_MATCH {
            at += 1;
            continue;
        }
        add(&input[literals_from..at], Some(offset), length - SHORTEST_MATCH);
        at += length;
        literals_from = at;
    }
    add(&input[literals_from..], None, 0);
    Ok(packed)
}

/// A count that fills its part of the token goes on in bytes, up to one that is not 255.
fn add_excess(packed: &mut Vec<u8>, count: usize, most: usize) {
    if let Some(excess) = count.checked_sub(most) {
        packed.resize(packed.len() + excess / 255, 255);
        packed.push((excess % 255) as u8);
    }
}
