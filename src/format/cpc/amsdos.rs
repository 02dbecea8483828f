//! AMSDOS's file names, and the 128-byte header that says where a file loads and starts.

use std::fmt;

use crate::format::fields::{Reader, number, padded, put, put_word, shown, word};
use crate::format::window::{blank, store};
use crate::format::{FormatError, Result};
use crate::program::{Address, Device, EntrySource, Memory, Program, Start};

pub const HEADER_SIZE: usize = 128;
pub const NAME_LENGTH: usize = 8;

pub const BASIC: u8 = 0;
pub const BINARY: u8 = 2;
pub const PROTECTED: u8 = 1;

// Fields that the header of a tape block has too.
pub(super) const KIND: usize = 18;
pub(super) const ADDRESS: usize = 21;
pub(super) const LENGTH: usize = 24;
pub(super) const ENTRY: usize = 26;

const FULL_LENGTH: usize = 64;
const CHECKSUM: usize = 67;

/// Eight and three upper-case characters, padded with spaces.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Name(pub [u8; 11]);

impl Name {
    pub fn parse(text: &[u8]) -> Result<Self> {
        let text = text.to_ascii_uppercase();
        let (stem, extension) =
            memchr::memchr(b'.', &text).map_or((&text[..], &[][..]), |at| (&text[..at], &text[at + 1..]));
        let fits = (1..=NAME_LENGTH).contains(&stem.len()) && extension.len() <= 3;
        if !fits || !stem.iter().chain(extension).copied().all(Self::allows) {
            return Err(FormatError::Unsupported(format!(
                "`{}` is not an AMSDOS name: up to 8 letters, digits or signs of #$&'+-@^_{{}}, then a dot and up to 3",
                shown(&text)
            )));
        }
        Ok(Self(padded(&[&padded::<NAME_LENGTH>(stem, b' '), extension].concat(), b' ')))
    }

    pub fn allows(character: u8) -> bool {
        character.is_ascii_alphanumeric() || b"#$&'+-@^_{}".contains(&character)
    }

    pub fn stem(&self) -> &[u8] {
        &self.0[..NAME_LENGTH]
    }

    pub fn extension(&self) -> &[u8] {
        &self.0[NAME_LENGTH..]
    }

    pub fn with_extension(mut self, extension: &[u8]) -> Self {
        put(&mut self.0, NAME_LENGTH, &padded::<3>(extension, b' '));
        self
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", shown(self.stem()), shown(self.extension()))
    }
}

#[derive(Clone, Copy, Debug)]
pub struct File<'a> {
    pub kind: u8,
    pub address: u16,
    pub entry: u16,
    pub bytes: &'a [u8],
}

impl<'a> File<'a> {
    /// The header and the data. AMSDOS never looks at the name, and SAVEAMSDOS leaves it out.
    pub fn encode(&self, name: Option<Name>) -> Vec<u8> {
        self.encode_with(name, |_| {})
    }

    /// `edit` may change the header before its sum is taken.
    pub(in crate::format) fn encode_with(&self, name: Option<Name>, edit: impl FnOnce(&mut [u8])) -> Vec<u8> {
        let mut header = [0; HEADER_SIZE];
        put(&mut header, 1, &name.map_or([0; 11], |name| name.0));
        header[KIND] = self.kind;
        put_word(&mut header, ADDRESS, self.address);
        put_word(&mut header, LENGTH, self.bytes.len() as u16);
        put_word(&mut header, ENTRY, self.entry);
        put(&mut header, FULL_LENGTH, &(self.bytes.len() as u32).to_le_bytes()[..3]);
        edit(&mut header);
        let sum = checksum(&header);
        put_word(&mut header, CHECKSUM, sum);
        [&header, self.bytes].concat()
    }

    /// Refuses a file that is not a binary with an entry.
    pub(in crate::format) fn binary(&self, device: Option<Device>) -> Result<Program> {
        if self.kind != BINARY || self.entry == 0 {
            return Err(FormatError::unsupported("the file's AMSDOS header does not give a binary with an entry"));
        }
        self.program(device)
    }

    /// A binary, loaded and about to start.
    pub(super) fn program(&self, device: Option<Device>) -> Result<Program> {
        let mut memory = device.map_or_else(|| blank("AMSTRADCPC6128"), Memory::new);
        store(&mut memory, self.address.into(), self.bytes)?;
        Ok(Program::new(memory, Start::at(Address(self.entry), EntrySource::Image)))
    }

    /// `None` for a file without a header. Data that opens with zeros has a matching sum too, and is not taken for one.
    pub fn decode(file: &'a [u8]) -> Result<Option<Self>> {
        let is_header = |header: &&[u8]| checksum(header) == word(header, CHECKSUM) && checksum(header) != 0;
        let Some(header) = file.get(..HEADER_SIZE).filter(is_header) else { return Ok(None) };
        let length = number(&header[FULL_LENGTH..CHECKSUM]);
        let bytes = Reader::at(file, HEADER_SIZE).take(length, "the data that the AMSDOS header announces")?;
        Ok(Some(Self { kind: header[KIND], address: word(header, ADDRESS), entry: word(header, ENTRY), bytes }))
    }
}

fn checksum(header: &[u8]) -> u16 {
    header[..CHECKSUM].iter().map(|&byte| u16::from(byte)).sum()
}
