//! The files and the kinds of data that rasm makes.

pub mod lz48;
pub mod snapshot;

use super::cpc::amsdos::{File, NAME_LENGTH, Name};
use super::cpc::cdt::Speed;
use super::fields::{padded, put_word};
use super::tzx;

/// A file's name on a disc. What is too long is cut, as rasm does.
pub fn amsdos_name(name: &[u8]) -> Name {
    let name = name.to_ascii_uppercase();
    let mut parts = name.splitn(2, |&byte| byte == b'.');
    let stem = padded::<NAME_LENGTH>(parts.next().unwrap_or_default(), b' ');
    Name(padded(&stem, b' ')).with_extension(parts.next().unwrap_or_default())
}

/// rasm also gives the length in the field that a tape's header has for its block.
pub fn with_amsdos_header(name: &[u8], file: &File) -> Vec<u8> {
    const BLOCK_LENGTH: usize = 19;
    file.encode_with(Some(amsdos_name(name)), |header| put_word(header, BLOCK_LENGTH, file.bytes.len() as u16))
}

/// `tape` is empty if there is none yet.
pub fn add_to_tape(tape: Vec<u8>, name: &[u8], file: &File) -> Vec<u8> {
    const LEAD_IN_MS: u16 = 2560;
    let start = if tape.is_empty() { tzx::empty() } else { tape };
    [start, tzx::pause(LEAD_IN_MS), Speed::RASM.file(&amsdos_name(name).0, file)].concat()
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum RealFormat {
    /// The firmware's: the mantissa from its low byte up, and then the exponent.
    Amstrad,
    /// The same five bytes in the other order.
    Microsoft,
}

/// `None` if the value is too large. The sign takes the place of the mantissa's top bit, which is always set.
pub fn real(value: f64, format: RealFormat) -> Option<[u8; 5]> {
    const DROPPED_BITS: u32 = 52 - 31;
    // Rounding the bits as a whole lets a carry out of the mantissa raise the exponent.
    let rounded = (value.abs().to_bits() + (1 << (DROPPED_BITS - 1))) >> DROPPED_BITS;
    let exponent = (rounded >> 31) as i32 - 1022 + 128;
    if exponent < 1 {
        return Some([0; 5]);
    }
    let [low, second, third, high] = (rounded as u32 & !(1 << 31) | u32::from(value < 0.0) << 31).to_le_bytes();
    let mut bytes = [low, second, third, high, u8::try_from(exponent).ok()?];
    if format == RealFormat::Microsoft {
        bytes.reverse();
    }
    Some(bytes)
}
