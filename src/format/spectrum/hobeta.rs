//! Hobeta: one TR-DOS file outside a disc, as its catalogue entry, a checksum and its sectors.

use super::trd::{File, Name, SECTOR_SIZE};
use crate::format::Result;
use crate::format::fields::{Reader, word};

const HEADER_SIZE: usize = 17;

/// Only the first letter of the name's extension is kept.
pub fn write(name: &[u8], address: u16, bytes: &[u8]) -> Vec<u8> {
    let mut name = Name::parse(name);
    name.extension.truncate(1);
    let stored = bytes.len().next_multiple_of(SECTOR_SIZE);
    let mut file = File { name, address, bytes, autostart: None, program_length: None }.description().to_vec();
    file.extend((stored as u16).to_le_bytes());
    let term = |(index, &byte): (u16, &u8)| (u16::from(byte) * 257).wrapping_add(index);
    file.extend((0..).zip(&file).map(term).fold(0, u16::wrapping_add).to_le_bytes());
    file.extend(bytes);
    file.resize(HEADER_SIZE + stored, 0);
    file
}

/// The file's bytes. The checksum is not checked: sjasmplus takes files where it is wrong, and sources rely on that.
pub fn contents(file: &[u8]) -> Result<&[u8]> {
    let mut reader = Reader::new(file);
    let length = word(reader.take(HEADER_SIZE, "the Hobeta header")?, 11);
    reader.take(length.into(), "the Hobeta file's data")
}
