//! A file with the 128-byte header that +3DOS gives to what BASIC saves.

use crate::format::fields::{byte_sum, padded};

const HEADER_SIZE: usize = 128;

/// `kind` and `parameters` are those of a tape header.
pub fn write(kind: u8, parameters: [u16; 2], bytes: &[u8]) -> Vec<u8> {
    const ISSUE_AND_VERSION: [u8; 2] = [1, 0];
    let file_size = ((HEADER_SIZE + bytes.len()) as u32).to_le_bytes();
    let words = [bytes.len() as u16, parameters[0], parameters[1]].map(u16::to_le_bytes);
    let fields = [&b"PLUS3DOS\x1A"[..], &ISSUE_AND_VERSION, &file_size, &[kind], words.as_flattened()].concat();
    [&padded::<{ HEADER_SIZE - 1 }>(&fields, 0)[..], &[byte_sum(&fields)], bytes].concat()
}
