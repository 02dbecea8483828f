//! Spectrum tapes at the ROM's own speed: blocks, and the TAP files that hold them.

use super::layout::{self, Layout, PAGING_PORT, ROM_48K};
use super::{system, tape_loader};
use crate::format::fields::{Reader, padded, word};
use crate::format::manifest::Manifest;
use crate::format::tape::{self, Tape};
use crate::format::{FormatError, Result};
use crate::program::{Address, EntrySource, Memory, Program, Start};

pub const NAME_LENGTH: usize = 10;

pub const HEADER_FLAG: u8 = 0x00;
pub const DATA_FLAG: u8 = 0xFF;

/// Fills a header's word that has no meaning, and stands for "no autostart".
pub const UNUSED: u16 = 0x8000;

/// A block's length is a word, and counts its flag and checksum.
pub const LONGEST_PAYLOAD: usize = 0xFFFF - 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Program,
    Numbers,
    Characters,
    Code,
}

impl Kind {
    /// The byte by which BASIC knows an array of this kind.
    pub fn array_name(self, letter: u8) -> Result<u8> {
        if !letter.is_ascii_alphabetic() {
            return Err(FormatError::unsupported("an array is named by a letter from A to Z"));
        }
        Ok(letter & 0x1F | if self == Self::Characters { 0xC0 } else { 0x80 })
    }
}

/// A flag, a payload and their checksum.
#[derive(Clone, Debug)]
pub struct Block(pub Vec<u8>);

impl Block {
    pub fn new(flag: u8, payload: &[u8]) -> Self {
        Self([&[flag], payload, &[payload.iter().fold(flag, |sum, byte| sum ^ byte)]].concat())
    }

    /// A header and its data. For code, the parameters are the address and `UNUSED`; for a program, the autostart
    /// line and the length without variables.
    pub fn file(kind: Kind, name: &[u8], parameters: [u16; 2], data: &[u8]) -> [Self; 2] {
        let words = [data.len() as u16, parameters[0], parameters[1]].map(u16::to_le_bytes);
        let header = [&[kind as u8][..], &padded::<NAME_LENGTH>(name, b' '), words.as_flattened()].concat();
        [Self::new(HEADER_FLAG, &header), Self::new(DATA_FLAG, data)]
    }
}

/// Blocks as a TAP file, or as the part to add to one.
pub fn encode(blocks: &[Block]) -> Vec<u8> {
    let mut file = Vec::new();
    for Block(bytes) in blocks {
        file.extend((bytes.len() as u16).to_le_bytes());
        file.extend_from_slice(bytes);
    }
    file
}

/// A tape that loads and starts a whole program.
pub(in crate::format) fn blocks(program: &Program, name: &[u8], screen: Option<&[u8]>) -> Result<Vec<Block>> {
    tape_loader::blocks(Layout::checked(program)?, name, screen)
}

/// The same for the one-line SAVETAP, which passes over bytes in ROM and takes any entry. Also gives SP at the entry.
pub fn save(memory: &Memory, entry: Address, name: &[u8]) -> Result<(Vec<u8>, Address)> {
    layout::require_128k_at_most(memory)?;
    let mut layout = Layout::new(memory, &Start::at(entry, EntrySource::Image));
    if layout.stack().is_err() {
        // sjasmplus never loads this area, so a source that fills all memory does not count on it.
        layout.main.used[0x5B00..0x5E00].fill(false);
    }
    let stack = layout.stack()?;
    Ok((encode(&tape_loader::blocks(layout, name, None)?), stack))
}

/// Whether it begins with a header's block.
pub(in crate::format) fn is_tap(file: &[u8]) -> bool {
    file.starts_with(&[19, 0, HEADER_FLAG])
}

pub(in crate::format) fn read(file: &[u8]) -> Result<Tape> {
    const PAUSE_MS: u16 = 1000;
    let mut reader = Reader::new(file);
    let mut tape = Tape::default();
    while !reader.is_padding() {
        let bytes = reader.counted(2, "a tape block")?;
        if !bytes.is_empty() {
            tape.push(tape::Block::standard(bytes, PAUSE_MS))?;
        }
    }
    Ok(tape)
}

/// The program of a tape that has our own loader, and how many blocks that reads.
pub(in crate::format) fn own_program(tape: &Tape, is_128k: bool) -> Result<Option<(Program, usize)>> {
    if tape.blocks.len() < 2 || !tape.blocks[1].is_standard() {
        return Ok(None);
    }
    let part = |index: usize| match tape.blocks.len() > 2 + index {
        true => payload(tape, 2 + index).map(Vec::from),
        false => Err(FormatError::Malformed(format!("the tape ends before part {} of the program", index + 1))),
    };
    let Some(manifest) = Manifest::find(&tape.blocks[1].bytes, part)? else { return Ok(None) };
    payload(tape, 0).and(payload(tape, 1))?;
    let mut pagings = manifest.loads.iter().map(|load| load.paging).chain([manifest.paging]);
    let is_128k = is_128k || pagings.any(|paging| paging != ROM_48K);
    let memory = system::switched_on(is_128k, None);
    let mut program = manifest.replay(memory.clone(), |paging| layout::slots(&memory, paging))?;
    program.start.port_writes.extend(is_128k.then_some((PAGING_PORT, manifest.paging)));
    Ok(Some((program, 2 + manifest.loads.len())))
}

/// The bytes of a block between its flag and its checksum.
pub(super) fn payload(tape: &Tape, index: usize) -> Result<&[u8]> {
    match tape.blocks[index].whole_bytes() {
        block @ [_, payload @ .., _] if block.iter().fold(0, |sum, byte| sum ^ byte) == 0 => Ok(payload),
        _ => Err(FormatError::Malformed(format!("block {} of the tape has a wrong checksum", index + 1))),
    }
}

/// What a header says of its file.
#[derive(Clone, Copy)]
pub struct Header<'a> {
    pub kind: u8,
    pub name: &'a [u8],
    pub length: u16,
    pub parameters: [u16; 2],
}

impl<'a> Header<'a> {
    pub fn of(block: &'a tape::Block) -> Option<Self> {
        let bytes = block.whole_bytes();
        (block.is_standard() && bytes.len() >= 19 && bytes[0] == HEADER_FLAG).then(|| Self {
            kind: bytes[1],
            name: &bytes[2..2 + NAME_LENGTH],
            length: word(bytes, 12),
            parameters: [word(bytes, 14), word(bytes, 16)],
        })
    }
}
