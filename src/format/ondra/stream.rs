//! The load stream (`.bin`) that the ViLi ROM reads from tape, the serial line or OndraSD: segments, then the entry.

use crate::format::fields::Reader;
use crate::format::window::{ALL, blank, store};
use crate::format::{FormatError, Result};
use crate::program::{Address, EntrySource, Program, Start};

const SEGMENT: u8 = 1;
const ENTRY: u8 = 2;

/// The kind, address and length. A gap that is no longer than this is cheaper to send than to skip.
const SEGMENT_HEADER: usize = 5;

pub fn write(program: &Program) -> Result<Vec<u8>> {
    // From the ViLi ROM's manual. The work area holds the tape buffer and the stack.
    let reserved = [(0x0000..0x0069, "restart and interrupt vectors"), (0xCC58..0xD800, "work area")];
    let window = super::loadable(program, "ViLi", &reserved)?;
    let entry = program.start.entry.0;
    let mut segments = window.used_runs(ALL, SEGMENT_HEADER);
    segments.sort_by_key(|segment| !segment.contains(&entry.into()));
    let mut stream = Vec::new();
    for segment in segments {
        stream.push(SEGMENT);
        stream.extend([segment.start, segment.len()].map(|word| (word as u16).to_le_bytes()).as_flattened());
        stream.extend(&window.bytes[segment]);
    }
    stream.push(ENTRY);
    stream.extend(entry.to_le_bytes());
    Ok(stream)
}

pub fn read(stream: &[u8]) -> Result<Program> {
    let mut memory = blank("ONDRA");
    let mut reader = Reader::new(stream);
    loop {
        let offset = reader.offset();
        match reader.byte("the record with the entry")? {
            SEGMENT => store(&mut memory, reader.word("a segment")?.into(), reader.counted(2, "a segment")?)?,
            ENTRY => {
                return Ok(Program::new(memory, Start::at(Address(reader.word("the entry")?), EntrySource::Image)));
            }
            kind => {
                return Err(FormatError::Malformed(format!(
                    "this is not an Ondra load stream: the record at offset {offset} is of kind {kind}, not 1 or 2"
                )));
            }
        }
    }
}
