//! Tapes for the ViLi ROM: the load stream cut into numbered blocks, as bytes (`.tap`) or as sound.

use super::audio::TapeSignal;
use super::stream;
use crate::format::fields::{Reader, byte_sum, padded, word};
use crate::format::{FormatError, Result};
use crate::program::Program;

pub const NAME_LENGTH: usize = 12;

/// The size of the ROM's buffer.
const BLOCK_SIZE: usize = 1024;

/// `.KÓD` in KOI-8 ČS2. The ROM does not load a file whose type is the ASCII `.KOD`.
const PROGRAM_TYPE: &[u8] = b".K\xEFD";

const HEADER_FRAME: u8 = b'H';
const DATA_FRAME: u8 = b'D';

pub fn write_tap(program: &Program, name: &[u8]) -> Result<Vec<u8>> {
    Ok(blocks(program, name)?.as_flattened().concat())
}

pub fn write_wav(program: &Program, name: &[u8]) -> Result<Vec<u8>> {
    const PILOT_BITS: usize = 768;
    let mut signal = TapeSignal::new(220);
    signal.silence_ms(500);
    for block in blocks(program, name)? {
        for frame in block {
            signal.bits([true; PILOT_BITS]);
            signal.bits([false]);
            // The ROM's own writer ends each frame with a spare byte.
            for byte in frame.into_iter().chain([0]) {
                signal.bits([byte & 1 == 0]);
                signal.byte(byte);
            }
        }
        // The ROM copies the block into place meanwhile.
        signal.silence_ms(1000);
    }
    signal.silence_ms(500);
    Ok(signal.into_wav())
}

pub fn is_tap(file: &[u8]) -> bool {
    file.first() == Some(&HEADER_FRAME)
        && file.get(1 + NAME_LENGTH..).is_some_and(|rest| rest.starts_with(PROGRAM_TYPE))
}

/// Reads the first file on the tape.
pub fn read_tap(file: &[u8]) -> Result<Program> {
    let mut reader = Reader::new(file);
    let mut stream = Vec::new();
    for number in 1.. {
        let mut frame = |kind: u8, length: usize, what: &'static str| match reader.take(length + 2, what)? {
            [found, body @ .., sum] if *found == kind && byte_sum(body) == *sum => Ok(body),
            _ => Err(FormatError::Malformed(format!("{what} of block {number} has a wrong kind or checksum"))),
        };
        let header = frame(HEADER_FRAME, 23, "the header frame")?;
        stream.extend(frame(DATA_FRAME, word(header, 20).into(), "the data frame")?);
        if header[19] != 0 {
            break;
        }
    }
    stream::read(&stream)
}

/// Each block's header frame and data frame.
fn blocks(program: &Program, name: &[u8]) -> Result<Vec<[Vec<u8>; 2]>> {
    let stream = stream::write(program)?;
    let count = stream.len().div_ceil(BLOCK_SIZE);
    let frame = |kind: u8, body: &[u8]| [&[kind], body, &[byte_sum(body)]].concat();
    let block = |(number, data): (usize, &[u8])| {
        let last = if number == count { 0xFF } else { 0 };
        let name = padded::<NAME_LENGTH>(name, b' ');
        let number = format!("{number:>3}");
        let header = [&name, PROGRAM_TYPE, number.as_bytes(), &[last], &(data.len() as u16).to_le_bytes(), &[0]];
        [frame(HEADER_FRAME, &header.concat()), frame(DATA_FRAME, data)]
    };
    Ok((1..).zip(stream.chunks(BLOCK_SIZE)).map(block).collect())
}
