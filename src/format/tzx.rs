//! TZX, the tape container that holds Spectrum blocks and, under the name CDT, CPC records.

mod sampled;

use super::fields::{Reader, number, word};
use super::tape::{Block, Tape, Tone};
use super::{FormatError, Result};

pub const SIGNATURE: &[u8] = b"ZXTape!\x1A";

const STANDARD_SPEED: u8 = 0x10;
const TURBO_SPEED: u8 = 0x11;
const PURE_TONE: u8 = 0x12;
const PULSES: u8 = 0x13;
const PURE_DATA: u8 = 0x14;
const DIRECT_RECORDING: u8 = 0x15;
const CSW_RECORDING: u8 = 0x18;
const GENERALISED_DATA: u8 = 0x19;
const PAUSE: u8 = 0x20;
const JUMP: u8 = 0x23;
const LOOP_START: u8 = 0x24;
const LOOP_END: u8 = 0x25;
const CALL: u8 = 0x26;
const RETURN: u8 = 0x27;
const SET_LEVEL: u8 = 0x2B;
const HARDWARE: u8 = 0x33;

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

/// Follows the file's loops, jumps and calls.
pub(super) fn read(file: &[u8]) -> Result<Tape> {
    /// Far more blocks than any real tape plays.
    const MOST_STEPS: usize = 200_000;
    let blocks = split(file)?;
    let mut tape = Tape::default();
    let mut index = 0;
    // Where the loop begins and its turns that are left; and where each return goes on, last first.
    let mut repeat = (0, 0);
    let mut returns = Vec::new();
    for _ in 0..MOST_STEPS {
        let Some(&Stored { id, head, body }) = blocks.get(index) else { return Ok(tape) };
        let here = index;
        let relative = |offset: &[u8]| {
            let target = here.checked_add_signed((word(offset, 0) as i16).into()).filter(|&to| to <= blocks.len());
            target.ok_or_else(|| FormatError::Malformed(format!("block {} of the tape jumps out of it", here + 1)))
        };
        index += 1;
        tape.count_work(body.len())?;
        match id {
            JUMP => index = relative(head)?,
            LOOP_START => repeat = (index, word(head, 0)),
            LOOP_END if repeat.1 > 1 => {
                repeat.1 -= 1;
                index = repeat.0;
            }
            CALL => {
                returns = vec![index];
                for offset in body.chunks(2).rev() {
                    returns.push(relative(offset)?);
                }
                index = returns.pop().unwrap_or(index);
            }
            RETURN => index = returns.pop().unwrap_or(index),
            _ => play(&mut tape, id, head, body)?,
        }
    }
    Err(FormatError::Unsupported(format!("the tape never ends: it plays over {MOST_STEPS} blocks")))
}

/// A block in the file: the fields before its count, and what that counts.
struct Stored<'a> {
    id: u8,
    head: &'a [u8],
    body: &'a [u8],
}

fn split(file: &[u8]) -> Result<Vec<Stored<'_>>> {
    const WHAT: &str = "a TZX block";
    let mut reader = Reader::new(file);
    reader.take(SIGNATURE.len() + 2, "the TZX header")?;
    let mut blocks = Vec::new();
    while !reader.is_padding() {
        let id = reader.byte(WHAT)?;
        // The bytes before the count, the width of the count, and the size of what it counts.
        let (fixed, width, unit) = match id {
            STANDARD_SPEED => (2, 2, 1),
            TURBO_SPEED => (15, 3, 1),
            PURE_TONE => (4, 0, 0),
            PULSES => (0, 1, 2),
            PURE_DATA => (7, 3, 1),
            DIRECT_RECORDING => (5, 3, 1),
            PAUSE | JUMP | LOOP_START => (2, 0, 0),
            0x21 | 0x30 => (0, 1, 1),
            0x22 | LOOP_END | RETURN => (0, 0, 0),
            CALL => (0, 2, 2),
            0x28 | 0x32 => (0, 2, 1),
            0x31 => (1, 1, 1),
            HARDWARE => (0, 1, 3),
            0x34 => (8, 0, 0),
            0x35 => (16, 4, 1),
            0x40 => (1, 3, 1),
            0x5A => (9, 0, 0),
            // All later kinds begin with their length.
            _ => (0, 4, 1),
        };
        let head = reader.take(fixed, WHAT)?;
        let count = number(reader.take(width, WHAT)?);
        blocks.push(Stored { id, head, body: reader.take(count.saturating_mul(unit), WHAT)? });
    }
    Ok(blocks)
}

fn play(tape: &mut Tape, id: u8, head: &[u8], body: &[u8]) -> Result<()> {
    let length = |offset| u32::from(word(head, offset));
    let block = match id {
        STANDARD_SPEED => Block::standard(body, word(head, 0)),
        TURBO_SPEED => Block {
            tones: vec![
                Tone { length: length(0), count: length(10) },
                Tone::single(length(2)),
                Tone::single(length(4)),
            ],
            ..Block::of_bits(body, head[12], [length(6), length(8)], word(head, 13))
        },
        PURE_TONE => Block::of_tones(vec![Tone { length: length(0), count: length(2) }], 0),
        PULSES => Block::of_tones(body.chunks(2).map(|pulse| Tone::single(word(pulse, 0).into())).collect(), 0),
        PURE_DATA => Block::of_bits(body, head[4], [length(0), length(2)], word(head, 5)),
        DIRECT_RECORDING => sampled::direct(tape, head, body)?,
        CSW_RECORDING => sampled::csw(tape, body)?,
        GENERALISED_DATA => sampled::generalised(tape, body)?,
        _ => return note(tape, id, head, body),
    };
    tape.push(block)
}

/// The blocks that make no pulses.
fn note(tape: &mut Tape, id: u8, head: &[u8], body: &[u8]) -> Result<()> {
    match id {
        // A pause of 0 asks for the tape to be stopped. A deck that nobody listens to stops at any pause.
        PAUSE => tape.pause(word(head, 0).max(1)),
        SET_LEVEL => tape.set_level(body.first() == Some(&1)),
        // Each entry is a kind of hardware, a model, and whether the tape runs on it, uses it, or does not run.
        HARDWARE => tape.needs_128k |= body.chunks(3).any(|entry| matches!(entry, [0, 1, 3] | [0, 3..=5, 1])),
        0x21 | 0x22 | LOOP_END | 0x28 | 0x2A | 0x30..=0x35 | 0x40 | 0x5A => {}
        _ => {
            return Err(FormatError::Unsupported(format!(
                "the tape has a block of type ${id:02X}, for another machine"
            )));
        }
    }
    Ok(())
}
