//! TZX, the tape container that holds Spectrum blocks and, under the name CDT, CPC records.

use super::fields::Reader;
use super::{FormatError, Result};

pub const SIGNATURE: &[u8] = b"ZXTape!\x1A";

const STANDARD_SPEED: u8 = 0x10;
const TURBO_SPEED: u8 = 0x11;
const PAUSE: u8 = 0x20;

/// A tape with nothing on it, of version 1.10.
pub fn empty() -> Vec<u8> {
    [SIGNATURE, &[1, 10]].concat()
}

/// A block at the speed of the Spectrum's ROM. `block` runs from its flag to its checksum.
pub fn standard_block(block: &[u8]) -> Vec<u8> {
    const PAUSE_MS: u16 = 1000;
    [&[STANDARD_SPEED][..], &PAUSE_MS.to_le_bytes(), &(block.len() as u16).to_le_bytes(), block].concat()
}

/// Pulse lengths, in clocks of 3.5 MHz.
pub(super) struct Pulses {
    pub pilot: u16,
    pub sync: u16,
    pub zero: u16,
    pub one: u16,
    pub pilot_count: u16,
}

pub(super) fn turbo_block(pulses: &Pulses, data: &[u8], pause_ms: u16) -> Vec<u8> {
    const BITS_IN_LAST_BYTE: u8 = 8;
    let words = [pulses.pilot, pulses.sync, pulses.sync, pulses.zero, pulses.one, pulses.pilot_count];
    let words = words.map(u16::to_le_bytes);
    let length = (data.len() as u32).to_le_bytes();
    [&[TURBO_SPEED], words.as_flattened(), &[BITS_IN_LAST_BYTE], &pause_ms.to_le_bytes(), &length[..3], data].concat()
}

pub(super) fn pause(ms: u16) -> Vec<u8> {
    [&[PAUSE][..], &ms.to_le_bytes()].concat()
}

/// The standard-speed blocks of a tape. Pauses and descriptions are passed over.
pub(super) fn standard_blocks(file: &[u8]) -> Result<Vec<&[u8]>> {
    const WHAT: &str = "a TZX block";
    let mut reader = Reader::new(file);
    if !reader.take(SIGNATURE.len() + 2, "the TZX header")?.starts_with(SIGNATURE) {
        return Err(FormatError::malformed("this is not a TZX file: it does not begin with `ZXTape!`"));
    }
    let mut blocks = Vec::new();
    while !reader.is_at_end() {
        let offset = reader.offset();
        let id = reader.byte(WHAT)?;
        // The bytes before the block's length field, and the width of that field.
        let (fixed, width) = match id {
            STANDARD_SPEED => (2, 2),
            PAUSE => (2, 0),
            0x21 | 0x30 => (0, 1),
            0x22 => (0, 0),
            0x2A => (0, 4),
            0x31 => (1, 1),
            0x32 => (0, 2),
            0x35 => (16, 4),
            _ => {
                return Err(FormatError::Unsupported(format!(
                    "the block of type ${id:02X} at offset {offset} needs the tape's own loader; \
                     load the tape in an emulator and save a snapshot"
                )));
            }
        };
        reader.take(fixed, WHAT)?;
        let body = reader.counted(width, WHAT)?;
        blocks.extend((id == STANDARD_SPEED).then_some(body));
    }
    Ok(blocks)
}
