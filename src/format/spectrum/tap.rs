//! Spectrum tapes at the ROM's own speed: blocks, and the TAP files that hold them.

use super::layout::{self, Layout, PAGING_PORT, ROM, ROM_48K};
use super::{basic, system, tape_loader};
use crate::format::fields::{Reader, padded, word};
use crate::format::manifest::Manifest;
use crate::format::window::{blank, store};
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
    blocks.iter().flat_map(|Block(bytes)| [&(bytes.len() as u16).to_le_bytes()[..], bytes].concat()).collect()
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

pub(in crate::format) fn split(file: &[u8]) -> Result<Vec<&[u8]>> {
    let mut reader = Reader::new(file);
    let mut blocks = Vec::new();
    while !reader.is_at_end() {
        blocks.push(reader.counted(2, "a tape block")?);
    }
    Ok(blocks)
}

/// Loads a tape that has our own loader, or only BASIC and CODE files.
pub(in crate::format) fn read(blocks: &[&[u8]], is_128k: bool) -> Result<Program> {
    let mut payloads = Vec::new();
    for (number, block) in (1..).zip(blocks) {
        match block {
            [flag, payload @ .., _] if block.iter().fold(0, |sum, byte| sum ^ byte) == 0 => {
                payloads.push((*flag, payload))
            }
            _ => return Err(FormatError::Malformed(format!("block {number} of the tape has a wrong checksum"))),
        }
    }
    let part = |index: usize| match payloads.get(2 + index) {
        Some((_, payload)) => Ok(payload.to_vec()),
        None => Err(FormatError::Malformed(format!("the tape ends before part {} of the program", index + 1))),
    };
    let Some(manifest) = Manifest::find(payloads.get(1).map_or(&[], |block| block.1), part)? else {
        return read_files(&payloads, is_128k);
    };
    let mut pagings = manifest.loads.iter().map(|load| load.paging).chain([manifest.paging]);
    let is_128k = is_128k || pagings.any(|paging| paging != ROM_48K);
    let memory = switched_on(is_128k, None);
    let mut program = manifest.replay(memory.clone(), |paging| layout::slots(&memory, paging))?;
    program.start.port_writes.extend(is_128k.then_some((PAGING_PORT, manifest.paging)));
    Ok(program)
}

fn read_files(mut blocks: &[(u8, &[u8])], is_128k: bool) -> Result<Program> {
    let own_loader = |what: &str| {
        FormatError::Unsupported(format!("the tape {what}; load it in an emulator and save an SNA snapshot instead"))
    };
    let mut listing = Vec::new();
    let mut code = Vec::new();
    while !blocks.is_empty() {
        let [(HEADER_FLAG, header), rest @ ..] = blocks else {
            return Err(own_loader("has a block without a header, which only its own loader can place"));
        };
        let ([(DATA_FLAG, data), rest @ ..], 17) = (rest, header.len()) else {
            return Err(FormatError::malformed("a header on the tape is damaged, or is not followed by its data"));
        };
        if usize::from(word(header, 11)) != data.len() {
            return Err(FormatError::malformed("a block on the tape is not as long as its header says"));
        }
        if header[0] == Kind::Program as u8 {
            listing.extend(&data[..data.len().min(word(header, 15).into())]);
        } else if header[0] == Kind::Code as u8 {
            code.push((usize::from(word(header, 13)), *data));
        }
        blocks = rest;
    }
    if !basic::arguments(&listing, basic::OUT).is_empty() {
        return Err(own_loader("pages memory from BASIC"));
    }
    let Some(&(last_address, _)) = code.last() else { return Err(own_loader("has no CODE file")) };
    let entry = match basic::arguments(&listing, basic::USR)[..] {
        [] => last_address as u16,
        [Some(entry)] => entry,
        _ => return Err(own_loader("calls USR more than once, or with an address that it works out")),
    };
    let ramtop = basic::arguments(&listing, basic::CLEAR).into_iter().flatten().next_back();
    let mut memory = switched_on(is_128k, ramtop.filter(|&ramtop| usize::from(ramtop) > system::VARIABLES.end + 4));
    for (address, data) in code {
        if ROM.contains(&address) {
            return Err(FormatError::unbootable(address, "is ROM, but a CODE file on the tape is to load there"));
        }
        store(&mut memory, address, data)?;
    }
    Ok(Program::new(memory, Start::at(Address(entry), EntrySource::Image)))
}

fn switched_on(is_128k: bool, ramtop: Option<u16>) -> Memory {
    let mut memory = blank(if is_128k { "ZXSPECTRUM128" } else { "ZXSPECTRUM48" });
    system::power_on(&mut memory, ramtop);
    memory
}
