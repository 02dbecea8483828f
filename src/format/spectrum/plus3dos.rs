//! A file with the 128-byte header that +3DOS gives to what BASIC saves.

use crate::format::fields::{byte_sum, padded};

pub const HEADER_SIZE: usize = 128;
/// The offset of the length, which includes the header.
const FILE_SIZE: usize = 11;
const SIGNATURE: &[u8] = b"PLUS3DOS\x1A";

/// `kind` and `parameters` are those of a tape header.
pub fn write(kind: u8, parameters: [u16; 2], bytes: &[u8]) -> Vec<u8> {
    let words = [bytes.len() as u16, parameters[0], parameters[1]].map(u16::to_le_bytes);
    [&header(&[&[kind], words.as_flattened()].concat(), bytes.len()), bytes].concat()
}

/// For a file of `length` bytes, of which BASIC says `description`.
pub fn header(description: &[u8], length: usize) -> Vec<u8> {
    const ISSUE_AND_VERSION: [u8; 2] = [1, 0];
    let file_size = ((HEADER_SIZE + length) as u32).to_le_bytes();
    let fields = [SIGNATURE, &ISSUE_AND_VERSION, &file_size, description].concat();
    [&padded::<{ HEADER_SIZE - 1 }>(&fields, 0)[..], &[byte_sum(&fields)]].concat()
}

/// The eight bytes in which BASIC describes a file, if that has a header.
pub fn basic_header(file: &[u8]) -> Option<&[u8]> {
    file.get(..HEADER_SIZE).filter(|header| header.starts_with(SIGNATURE)).map(|header| &header[FILE_SIZE + 4..][..8])
}

/// A file without its header, if it has one. A disc pads a file, so the header's length counts where it fits.
pub fn contents(file: &[u8]) -> &[u8] {
    let Some((header, rest)) = file.split_at_checked(HEADER_SIZE).filter(|_| file.starts_with(SIGNATURE)) else {
        return file;
    };
    let file_size = u32::from_le_bytes(std::array::from_fn(|byte| header[FILE_SIZE + byte]));
    file.get(HEADER_SIZE..file_size as usize).unwrap_or(rest)
}
