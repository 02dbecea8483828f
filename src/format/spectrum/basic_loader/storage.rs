//! Where a BASIC loader gets its files: a tape, or a TR-DOS disc.
//!
//! Invariant: files are found as the machine finds them, so one that the loader does not ask for is not loaded.

use crate::format::fields::{padded, shown};
use crate::format::floppy::Floppy;
use crate::format::spectrum::tap::{self, DATA_FLAG, Header, Kind, NAME_LENGTH};
use crate::format::spectrum::tr_dos;
use crate::format::tape::Tape;
use crate::format::{FormatError, Result};

pub enum Storage<'a> {
    /// With the number of blocks that have gone by.
    Tape(&'a Tape, usize),
    /// With the sector that follows the last one read.
    Disc(&'a Floppy, usize),
}

pub struct File {
    pub bytes: Vec<u8>,
    /// The address of code, or the line at which a program starts.
    pub start: u16,
    /// That of a program without its variables.
    pub program_length: usize,
}

impl Storage<'_> {
    /// On a tape, an empty name takes the next file of the kind.
    pub fn load(&mut self, kind: Kind, name: &[u8]) -> Result<File> {
        let what = if kind == Kind::Code { "CODE file" } else { "BASIC program" };
        let named = if name.is_empty() { String::new() } else { format!(" \"{}\"", shown(name)) };
        match self {
            Self::Tape(tape, position) => {
                let is_wanted = |header: &Header| {
                    header.kind == kind as u8 && (name.is_empty() || header.name == padded::<NAME_LENGTH>(name, b' '))
                };
                let mut headers = tape.blocks.iter().map(Header::of).enumerate().skip(*position);
                let (index, header) =
                    headers.find_map(|(index, header)| Some((index, header.filter(is_wanted)?))).ok_or_else(|| {
                        FormatError::Unsupported(format!("the tape ends before the {what}{named} is found"))
                    })?;
                tap::payload(tape, index)?;
                let data = tape.blocks.get(index + 1);
                if !data.is_some_and(|data| data.is_standard() && data.bytes.first() == Some(&DATA_FLAG)) {
                    return Err(FormatError::malformed("a header on the tape is not followed by its data"));
                }
                let bytes = tap::payload(tape, index + 1)?.to_vec();
                if bytes.len() != usize::from(header.length) {
                    return Err(FormatError::malformed("a block on the tape is not as long as its header says"));
                }
                *position = index + 2;
                Ok(File { bytes, start: header.parameters[0], program_length: header.parameters[1].into() })
            }
            Self::Disc(disc, position) => {
                let letter = if kind == Kind::Code { b'C' } else { b'B' };
                let entry = tr_dos::catalogue(disc).into_iter().find(|entry| entry.is_named(name, letter));
                let entry = entry.ok_or_else(|| FormatError::Unsupported(format!("the disc has no {what}{named}")))?;
                // A program is followed by a mark of two bytes and its first line.
                let length = if kind == Kind::Code { entry.length() } else { usize::from(entry.start()) + 4 };
                let mut bytes = tr_dos::read(disc, entry.first_sector(), length)
                    .ok_or_else(|| FormatError::Malformed(format!("the {what}{named} lies beyond the disc")))?;
                *position = entry.first_sector() + length.div_ceil(tr_dos::SECTOR_SIZE);
                let start = match (kind, bytes.last_chunk()) {
                    (Kind::Program, Some(&line)) => u16::from_le_bytes(line),
                    _ => entry.start(),
                };
                bytes.truncate(length - if kind == Kind::Code { 0 } else { 4 });
                Ok(File { bytes, start, program_length: entry.length() })
            }
        }
    }
}
