//! The fields that binary formats are made of: little-endian numbers, padded names and sums.
//!
//! Invariant: reading past the end of a file is an error that names the missing part, never a panic.

use std::io::Read;

use super::{FormatError, Result};

/// Reads a file from front to back.
pub(super) struct Reader<'a> {
    file: &'a [u8],
    offset: usize,
}

impl<'a> Reader<'a> {
    pub fn new(file: &'a [u8]) -> Self {
        Self::at(file, 0)
    }

    pub fn at(file: &'a [u8], offset: usize) -> Self {
        Self { file, offset }
    }

    pub fn offset(&self) -> usize {
        self.offset
    }

    pub fn rest(&self) -> &'a [u8] {
        self.file.get(self.offset..).unwrap_or_default()
    }

    pub fn is_at_end(&self) -> bool {
        self.rest().is_empty()
    }

    /// Whether nothing but zeros is left, as where a file was filled up to a whole sector.
    pub fn is_padding(&self) -> bool {
        self.rest().iter().all(|&byte| byte == 0)
    }

    pub fn take(&mut self, needed: usize, what: &'static str) -> Result<&'a [u8]> {
        let rest = self.rest();
        let truncated = FormatError::Truncated { what, offset: self.offset, needed, left: rest.len() };
        let bytes = rest.get(..needed).ok_or(truncated)?;
        self.offset += needed;
        Ok(bytes)
    }

    pub fn byte(&mut self, what: &'static str) -> Result<u8> {
        Ok(self.take(1, what)?[0])
    }

    pub fn word(&mut self, what: &'static str) -> Result<u16> {
        Ok(word(self.take(2, what)?, 0))
    }

    /// A run of bytes that follows its own length, which is `width` bytes wide.
    pub fn counted(&mut self, width: usize, what: &'static str) -> Result<&'a [u8]> {
        let length = number(self.take(width, what)?);
        self.take(length, what)
    }
}

pub(super) fn word(bytes: &[u8], offset: usize) -> u16 {
    u16::from_le_bytes([bytes[offset], bytes[offset + 1]])
}

/// A little-endian number of up to four bytes.
pub(super) fn number(bytes: &[u8]) -> usize {
    bytes.iter().rev().fold(0, |number, &byte| number << 8 | usize::from(byte))
}

pub(super) fn put(bytes: &mut [u8], offset: usize, field: &[u8]) {
    bytes[offset..][..field.len()].copy_from_slice(field);
}

pub(super) fn put_word(bytes: &mut [u8], offset: usize, value: u16) {
    put(bytes, offset, &value.to_le_bytes());
}

/// `text` cut or filled to `N` bytes.
pub(super) fn padded<const N: usize>(text: &[u8], filler: u8) -> [u8; N] {
    std::array::from_fn(|index| text.get(index).copied().unwrap_or(filler))
}

/// Undoes zlib, unless that gives more than `most` bytes.
pub(super) fn inflated(packed: &[u8], most: usize, what: &str) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    match flate2::read::ZlibDecoder::new(packed).take(most as u64 + 1).read_to_end(&mut bytes) {
        Ok(length) if length <= most => Ok(bytes),
        Ok(_) => Err(FormatError::Malformed(format!("{what} unpacks to more than {most} bytes"))),
        Err(error) => Err(FormatError::Malformed(format!("{what} does not unpack: {error}"))),
    }
}

pub(super) fn byte_sum(bytes: &[u8]) -> u8 {
    bytes.iter().fold(0, |sum, &byte| sum.wrapping_add(byte))
}

/// A padded name as it is shown in a message.
pub(super) fn shown(name: &[u8]) -> String {
    let spelt = |&byte: &u8| match byte {
        b' '..=b'~' => char::from(byte).to_string(),
        _ => byte.escape_ascii().to_string(),
    };
    name.trim_ascii_end().iter().map(spelt).collect()
}
