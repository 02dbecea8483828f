//! TRD: a TR-DOS disc of 80 tracks and two sides. Its files lie one after another, each in whole sectors.

use super::tr_dos::{sector_and_track, sector_number};
use crate::format::fields::{Reader, padded, put, put_word, shown, word};
use crate::format::{FormatError, Result};

pub const SECTOR_SIZE: usize = 256;
pub const NAME_LENGTH: usize = 8;

/// A file's size in sectors is one byte.
pub const LONGEST_FILE: usize = 255 * SECTOR_SIZE;

pub(super) const TRACK_SECTORS: usize = 16;
const DISC_SECTORS: usize = 160 * TRACK_SECTORS;
pub(super) const ENTRY_SIZE: usize = 16;
pub(super) const MOST_FILES: usize = 128;

/// In place of a name's first character.
const END_OF_CATALOGUE: u8 = 0;
pub(super) const DELETED: u8 = 1;

// Fields of an entry.
pub(super) const LENGTH: usize = 11;
const SECTORS: usize = 13;
pub(super) const POSITION: usize = 14;

// Fields of the ninth sector, which describes the disc.
const FIRST_FREE: usize = 0x8E1;
pub(super) const DISC_TYPE: usize = 0x8E3;
const FILE_COUNT: usize = 0x8E4;
const FREE_SECTORS: usize = 0x8E5;
const MARK: usize = 0x8E7;
const PASSWORD: usize = 0x8EA;
const DELETED_COUNT: usize = 0x8F4;
const LABEL: usize = 0x8F5;

const TR_DOS_MARK: u8 = 0x10;

/// Eight characters and a type letter. Unofficially, two more letters may take the place of a file's address.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Name {
    pub stem: [u8; NAME_LENGTH],
    pub extension: Vec<u8>,
}

impl Name {
    pub fn parse(text: &[u8]) -> Self {
        let (stem, extension) =
            memchr::memrchr(b'.', text).map_or((text, &[][..]), |dot| (&text[..dot], &text[dot + 1..]));
        let extension = match extension.len() {
            0 | 1 => padded::<1>(extension, b' ').to_vec(),
            _ if extension[0] == b'B' => vec![b'B'],
            _ => padded::<3>(extension, b' ').to_vec(),
        };
        Self { stem: padded(stem, b' '), extension }
    }

    pub fn is_basic(&self) -> bool {
        self.extension == b"B"
    }

    fn to_bytes(&self) -> Vec<u8> {
        [&self.stem[..], &self.extension].concat()
    }
}

pub struct File<'a> {
    pub name: Name,
    pub address: u16,
    pub bytes: &'a [u8],
    /// For BASIC: the line to start at, and the length without variables.
    pub autostart: Option<u16>,
    pub program_length: Option<u16>,
}

impl File<'_> {
    /// The first 13 bytes of its catalogue entry.
    pub(super) fn description(&self) -> [u8; SECTORS] {
        let length = self.bytes.len() as u16;
        let mut description = [0; SECTORS];
        put_word(&mut description, NAME_LENGTH + 1, if self.name.is_basic() { length } else { self.address });
        put_word(&mut description, LENGTH, self.program_length.unwrap_or(length));
        put(&mut description, 0, &self.name.to_bytes());
        description
    }
}

pub struct Disc {
    image: Vec<u8>,
}

impl Disc {
    pub fn empty(label: &[u8]) -> Self {
        const EIGHTY_TRACKS_TWO_SIDES: u8 = 0x16;
        let mut disc = Self { image: vec![0; DISC_SECTORS * SECTOR_SIZE] };
        disc.set_position(FIRST_FREE, TRACK_SECTORS);
        disc.image[DISC_TYPE] = EIGHTY_TRACKS_TWO_SIDES;
        put_word(&mut disc.image, FREE_SECTORS, (DISC_SECTORS - TRACK_SECTORS) as u16);
        disc.image[MARK] = TR_DOS_MARK;
        put(&mut disc.image, PASSWORD, &[b' '; 9]);
        put(&mut disc.image, LABEL, &padded::<NAME_LENGTH>(label, b' '));
        disc
    }

    /// Images are often cut after their last used sector, so a short one grows as it is written to.
    pub fn open(image: Vec<u8>) -> Result<Self> {
        Reader::new(&image).take(LABEL + NAME_LENGTH, "the TR-DOS catalogue")?;
        if image[MARK] != TR_DOS_MARK {
            return Err(FormatError::malformed("this is not a TR-DOS disc: its ninth sector lacks the mark $10"));
        }
        Ok(Self { image })
    }

    pub fn into_bytes(self) -> Vec<u8> {
        self.image
    }

    pub fn contains(&self, name: &Name) -> bool {
        !self.entries_named(name).is_empty()
    }

    pub fn read(&self, name: &Name) -> Result<&[u8]> {
        let entry = *self.entries_named(name).first().ok_or_else(|| missing(name))?;
        let length = word(&self.image, entry + if name.is_basic() { NAME_LENGTH + 1 } else { LENGTH });
        Reader::at(&self.image, self.position(entry + POSITION) * SECTOR_SIZE).take(length.into(), "the file's sectors")
    }

    /// Adds a file, even if one has its name already. Gives its track and sector, as TR-DOS takes them in DE.
    pub fn add(&mut self, file: &File) -> Result<u16> {
        const AUTOSTART_MARK: [u8; 2] = [0x80, 0xAA];
        let trailer = file.autostart.map(|line| [AUTOSTART_MARK, line.to_le_bytes()].concat()).unwrap_or_default();
        self.add_sectors(&file.description(), &[file.bytes, &trailer].concat())
    }

    pub(super) fn add_sectors(&mut self, description: &[u8], bytes: &[u8]) -> Result<u16> {
        let sectors = sector_count(bytes.len().div_ceil(SECTOR_SIZE))?;
        let entry = self.entries().count() * ENTRY_SIZE;
        if entry == MOST_FILES * ENTRY_SIZE {
            return Err(FormatError::Full(format!("the disc's catalogue is full: it holds {MOST_FILES} files")));
        }
        let first = self.allocate(sectors)?;
        put(&mut self.image, first * SECTOR_SIZE, bytes);
        put(&mut self.image, entry, description);
        self.image[entry + SECTORS] = sectors;
        self.set_position(entry + POSITION, first);
        self.image[FILE_COUNT] = (entry / ENTRY_SIZE + 1) as u8;
        Ok(word(&self.image, entry + POSITION))
    }

    /// Deletes every file of this name. Its sectors come free only if it was the last on the disc.
    pub fn delete(&mut self, name: &Name) {
        for entry in self.entries_named(name).into_iter().rev() {
            let first = self.position(entry + POSITION);
            let sectors = self.image[entry + SECTORS];
            let is_last = self.entries().last() == Some(entry);
            if is_last && first + usize::from(sectors) == self.position(FIRST_FREE) {
                self.image[entry] = END_OF_CATALOGUE;
                self.image[FILE_COUNT] = (entry / ENTRY_SIZE) as u8;
                self.set_position(FIRST_FREE, first);
                let free = word(&self.image, FREE_SECTORS).saturating_add(sectors.into());
                put_word(&mut self.image, FREE_SECTORS, free);
            } else {
                self.mark_deleted(entry);
            }
        }
    }

    /// Adds sectors to the last file of this name, for a loader that reads on past its stated length.
    pub fn extend(&mut self, name: &Name, bytes: &[u8]) -> Result<()> {
        let mut entries = self.entries_named(name);
        let entry = entries.pop().ok_or_else(|| missing(name))?;
        let old = usize::from(self.image[entry + SECTORS]);
        let added = bytes.len().div_ceil(SECTOR_SIZE);
        let end = self.position(entry + POSITION) + old;
        let total = sector_count(old + added)?;
        if end > self.position(FIRST_FREE) {
            return Err(FormatError::malformed("the disc's catalogue has a file that lies in its free space"));
        }
        let first_free = self.allocate(added as u8)?;
        self.image.copy_within(end * SECTOR_SIZE..first_free * SECTOR_SIZE, (end + added) * SECTOR_SIZE);
        self.image[end * SECTOR_SIZE..][..added * SECTOR_SIZE].fill(0);
        put(&mut self.image, end * SECTOR_SIZE, bytes);
        self.image[entry + SECTORS] = total;
        for later in self.entries().filter(|&other| self.position(other + POSITION) >= end).collect::<Vec<_>>() {
            self.set_position(later + POSITION, self.position(later + POSITION) + added);
        }
        for earlier in entries {
            self.mark_deleted(earlier);
        }
        Ok(())
    }

    fn allocate(&mut self, sectors: u8) -> Result<usize> {
        let first = self.position(FIRST_FREE);
        let free = word(&self.image, FREE_SECTORS);
        if first < TRACK_SECTORS {
            return Err(FormatError::malformed("the disc says that its free space begins inside its catalogue"));
        }
        let left = free.checked_sub(sectors.into()).ok_or_else(|| {
            FormatError::Full(format!("the disc is full: the file needs {sectors} sectors, and {free} are free"))
        })?;
        let end = first + usize::from(sectors);
        put_word(&mut self.image, FREE_SECTORS, left);
        self.set_position(FIRST_FREE, end);
        self.image.resize(self.image.len().max(end * SECTOR_SIZE), 0);
        Ok(first)
    }

    fn mark_deleted(&mut self, entry: usize) {
        self.image[entry] = DELETED;
        self.image[DELETED_COUNT] = self.image[DELETED_COUNT].wrapping_add(1);
    }

    /// The offsets of the catalogue's entries.
    fn entries(&self) -> impl Iterator<Item = usize> {
        (0..MOST_FILES).map(|index| index * ENTRY_SIZE).take_while(|&entry| self.image[entry] != END_OF_CATALOGUE)
    }

    fn entries_named(&self, name: &Name) -> Vec<usize> {
        let name = name.to_bytes();
        self.entries().filter(|&entry| self.image[entry..].starts_with(&name)).collect()
    }

    /// A sector and track, as a count of sectors.
    fn position(&self, field: usize) -> usize {
        sector_number(word(&self.image, field))
    }

    fn set_position(&mut self, field: usize, sector: usize) {
        put(&mut self.image, field, &sector_and_track(sector));
    }
}

fn sector_count(sectors: usize) -> Result<u8> {
    let too_long =
        |_| FormatError::Full(format!("a TR-DOS file has at most 255 sectors, and this one needs {sectors}"));
    u8::try_from(sectors).map_err(too_long)
}

fn missing(name: &Name) -> FormatError {
    FormatError::Unsupported(format!("the disc has no file {}.{}", shown(&name.stem), shown(&name.extension)))
}
