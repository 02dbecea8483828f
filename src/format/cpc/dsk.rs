//! DSK images of AMSDOS discs, standard and extended.
//!
//! Invariant: a disc is changed in place, sector by sector, so all that we do not understand of it is kept.

use std::collections::HashMap;

use super::amsdos::{self, BINARY, File, Name};
use super::hardware::{self, BASE_RAM, GATE_ARRAY};
use super::loader::{self, Display, Medium};
use crate::format::fields::{Reader, padded, put, put_word, word};
use crate::format::manifest::Manifest;
use crate::format::window::{blank, store};
use crate::format::{FormatError, Result};
use crate::program::{Address, Device, EntrySource, Memory, Program, Start};

const STANDARD: &[u8] = b"MV - CPCEMU Disk-File\r\nDisk-Info\r\n";
const EXTENDED: &[u8] = b"EXTENDED CPC DSK File\r\nDisk-Info\r\n";
const TRACK_SIGNATURE: &[u8] = b"Track-Info\r\n";

/// Of the disc, and of each track.
const HEADER_SIZE: usize = 256;

// Fields of the disc's header.
const CREATOR: usize = 0x22;
const TRACK_COUNT: usize = 0x30;
const SIDE_COUNT: usize = 0x31;
const TRACK_SIZE: usize = 0x32;
const TRACK_SIZES: usize = 0x34;

// Fields of a track's header.
const TRACK_NUMBER: usize = 0x10;
const SIZE_CODE: usize = 0x14;
const SECTOR_COUNT: usize = 0x15;
const SECTOR_LIST: usize = 0x18;

const TRACKS: u8 = 40;
const TRACK_SECTORS: usize = 9;
const SECTOR_SIZE: usize = 512;
const DATA_FORMAT: u8 = 0xC1;
const SYSTEM_FORMAT: u8 = 0x41;

const BLOCK_SIZE: usize = 1024;
const DIRECTORY_BLOCKS: usize = 2;
const RECORD_SIZE: usize = 128;

/// Fills a new disc, and so marks a free directory entry.
const UNUSED: u8 = 0xE5;

/// The top bits of a name's characters are attributes.
const ATTRIBUTE: u8 = 0x80;

/// A user number, a name, an extent's number at 12 and its records at 15, then its blocks.
type Entry = [u8; 32];
const EXTENT: usize = 12;
const RECORDS: usize = 15;
const BLOCKS: usize = 16;
const EXTENT_SIZE: usize = 16 * BLOCK_SIZE;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Container {
    Standard,
    #[default]
    Extended,
}

pub struct Disc {
    image: Vec<u8>,
    /// Where each sector of the file system lies in the image.
    sectors: Vec<usize>,
}

impl Disc {
    /// A data disc with 178K free.
    pub fn formatted(container: Container) -> Self {
        const INTERLEAVE: [u8; TRACK_SECTORS] = [0, 5, 1, 6, 2, 7, 3, 8, 4];
        const GAP: u8 = 0x4E;
        let is_extended = container == Container::Extended;
        let track_size = HEADER_SIZE + TRACK_SECTORS * SECTOR_SIZE;
        let mut image = padded::<HEADER_SIZE>(if is_extended { EXTENDED } else { STANDARD }, 0).to_vec();
        put(&mut image, CREATOR, b"takt80");
        put(&mut image, TRACK_COUNT, &[TRACKS, 1]);
        match container {
            Container::Standard => put_word(&mut image, TRACK_SIZE, track_size as u16),
            Container::Extended => put(&mut image, TRACK_SIZES, &[(track_size / 256) as u8; TRACKS as usize]),
        }
        for track in 0..TRACKS {
            let mut header = padded::<HEADER_SIZE>(TRACK_SIGNATURE, 0);
            header[TRACK_NUMBER] = track;
            put(&mut header, SIZE_CODE, &[2, TRACK_SECTORS as u8, GAP, UNUSED]);
            let [low, high] = if is_extended { SECTOR_SIZE as u16 } else { 0 }.to_le_bytes();
            let list = INTERLEAVE.map(|sector| [track, 0, DATA_FORMAT + sector, 2, 0, 0, low, high]);
            put(&mut header, SECTOR_LIST, list.as_flattened());
            image.extend(header);
            image.resize(image.len() + TRACK_SECTORS * SECTOR_SIZE, UNUSED);
        }
        Self::open(image).expect("a new disc is sound")
    }

    /// Takes a disc of the data or the system format.
    pub fn open(image: Vec<u8>) -> Result<Self> {
        let offsets = sector_offsets(&image)?;
        let mut formats = [(DATA_FORMAT, 0), (SYSTEM_FORMAT, 2)].into_iter();
        let (first_id, reserved_tracks) = formats
            .find(|&(id, _)| offsets.contains_key(&(0, id)))
            .ok_or_else(|| FormatError::unsupported("the disc has neither the data nor the system format of AMSDOS"))?;
        let ids =
            (reserved_tracks..TRACKS).flat_map(|track| (first_id..).take(TRACK_SECTORS).map(move |id| (track, id)));
        let sectors = ids.map(|(track, id)| {
            let missing =
                || FormatError::Unsupported(format!("the disc has no sector ${id:02X} of 512 bytes on track {track}"));
            offsets.get(&(track, id)).copied().ok_or_else(missing)
        });
        Ok(Self { sectors: sectors.collect::<Result<_>>()?, image })
    }

    pub fn into_bytes(self) -> Vec<u8> {
        self.image
    }

    /// User 0's files, in the directory's order.
    pub fn names(&self) -> Vec<Name> {
        self.directory().iter().filter(|entry| entry[0] == 0 && entry[EXTENT] == 0).map(name_of).collect()
    }

    /// A file's records, header included.
    pub fn read(&self, name: Name) -> Result<Vec<u8>> {
        let mut extents: Vec<_> = self.directory().into_iter().filter(|entry| belongs_to(entry, name)).collect();
        if extents.is_empty() {
            return Err(FormatError::Unsupported(format!("the disc has no file {name}")));
        }
        extents.sort_by_key(|entry| entry[EXTENT]);
        let mut file = Vec::new();
        for (number, entry) in extents.iter().enumerate() {
            let length = usize::from(entry[RECORDS]) * RECORD_SIZE;
            let blocks = entry[BLOCKS..].iter().map(|&block| usize::from(block));
            let blocks = blocks.take_while(|block| (DIRECTORY_BLOCKS..self.block_count()).contains(block));
            let data: Vec<_> = blocks.flat_map(|block| self.block(block)).collect();
            if usize::from(entry[EXTENT]) != number || file.len() != number * EXTENT_SIZE || data.len() < length {
                return Err(FormatError::Malformed(format!("extent {number} of {name} is missing or damaged")));
            }
            file.extend(&data[..length]);
        }
        Ok(file)
    }

    /// Stores a file for user 0, in place of any that has its name.
    pub fn write(&mut self, name: Name, file: &[u8]) -> Result<()> {
        self.delete(name)?;
        let mut directory = self.directory();
        // Higher numbers mark free entries, labels and time stamps, none of which own blocks.
        let files = directory.iter().filter(|entry| entry[0] < 32);
        let taken: Vec<_> = files.flat_map(|entry| &entry[BLOCKS..]).map(|&block| usize::from(block)).collect();
        let free: Vec<_> = (DIRECTORY_BLOCKS..self.block_count()).filter(|block| !taken.contains(block)).collect();
        let needed = file.len().div_ceil(BLOCK_SIZE);
        if needed > free.len() {
            return Err(FormatError::Full(format!(
                "the disc is full: {name} needs {needed}K, and {}K is free",
                free.len()
            )));
        }
        let mut free_blocks = free.into_iter();
        let mut free_entries = directory.iter_mut().filter(|entry| entry[0] == UNUSED);
        for (number, extent) in file.chunks(EXTENT_SIZE).chain(file.is_empty().then_some(file)).enumerate() {
            let no_entry = || FormatError::Full(format!("the disc's directory has no room for {name}"));
            let entry = free_entries.next().ok_or_else(no_entry)?;
            *entry = padded(&[&[0], &name.0[..], &[number as u8]].concat(), 0);
            entry[RECORDS] = extent.len().div_ceil(RECORD_SIZE) as u8;
            for ((data, slot), block) in extent.chunks(BLOCK_SIZE).zip(&mut entry[BLOCKS..]).zip(&mut free_blocks) {
                // $1A ends a text file, which has no header to give its length.
                self.write_blocks(block, &padded::<BLOCK_SIZE>(data, 0x1A));
                *slot = block as u8;
            }
        }
        self.write_blocks(0, directory.as_flattened());
        Ok(())
    }

    /// Adds `NAME.BIN`, which `RUN"NAME` starts, and any parts that it loads, in place of those of an earlier build.
    pub fn add_program(&mut self, program: &Program, name: &[u8]) -> Result<()> {
        let name = Name::parse(name)?;
        let name = if name.extension() == b"   " { name.with_extension(b"BIN") } else { name };
        let boot = loader::plan(program, Medium::Disc(name), &Display::default())?;
        let earlier = self.read(name).and_then(|file| self.manifest(name, &file)).ok().flatten();
        for index in 0..earlier.map_or(0, |manifest| manifest.loads.len()) {
            self.delete(loader::part_name(name, index))?;
        }
        self.write(name, &boot.file().encode(Some(name)))?;
        for (index, load) in boot.parts.iter().enumerate() {
            let part = loader::part_name(name, index);
            if self.names().contains(&part) {
                let clash = format!("the disc has its own {part}, a name that the loader needs; choose another --name");
                return Err(FormatError::Unsupported(clash));
            }
            let file = File { kind: BINARY, address: load.address as u16, entry: 0, bytes: &load.bytes };
            self.write(part, &file.encode(Some(part)))?;
        }
        Ok(())
    }

    /// What `RUN"` would start: the binary with an entry that is named like the image, or else the only one.
    pub(in crate::format) fn program(&self, image_name: &str, device: Option<Device>) -> Result<Program> {
        let mut runnable = Vec::new();
        for name in self.names() {
            let file = self.read(name)?;
            if File::decode(&file)?.is_some_and(|file| file.kind == BINARY && file.entry != 0) {
                runnable.push((name, file));
            }
        }
        let is_namesake = |name: &Name| image_name.as_bytes().eq_ignore_ascii_case(name.stem().trim_ascii_end());
        let (name, file) = match runnable.iter().find(|(name, _)| is_namesake(name)) {
            Some(namesake) => namesake,
            None if runnable.len() == 1 => &runnable[0],
            None => {
                let names: Vec<_> = runnable.iter().map(|(name, _)| name.to_string()).collect();
                return Err(FormatError::Unsupported(match names.is_empty() {
                    true => {
                        "the disc has no binary file with an entry; run it in an emulator and save a snapshot".into()
                    }
                    false => format!("the disc has several programs ({}); name the image after one", names.join(", ")),
                }));
            }
        };
        let mut memory = device.map_or_else(|| blank("AMSTRADCPC6128"), Memory::new);
        let Some(manifest) = self.manifest(*name, file)? else {
            let file = File::decode(file)?.expect("the file was chosen by its header");
            store(&mut memory, file.address.into(), file.bytes)?;
            return Ok(Program::new(memory, Start::at(Address(file.entry), EntrySource::Image)));
        };
        if !hardware::has_128k(&memory) && manifest.loads.iter().any(|load| load.paging != BASE_RAM) {
            return Err(FormatError::Unsupported(format!("{name} loads banks that a 64K machine does not have")));
        }
        let mut program = manifest.replay(memory.clone(), |paging| hardware::slots(&memory, paging))?;
        program.start.port_writes.push((GATE_ARRAY, manifest.paging));
        Ok(program)
    }

    fn manifest(&self, name: Name, file: &[u8]) -> Result<Option<Manifest>> {
        Manifest::find(file.get(amsdos::HEADER_SIZE..).unwrap_or_default(), |index| {
            let name = loader::part_name(name, index);
            let part = self.read(name)?;
            let file = File::decode(&part)?.ok_or_else(|| FormatError::Malformed(format!("{name} has no header")))?;
            Ok(file.bytes.to_vec())
        })
    }

    fn delete(&mut self, name: Name) -> Result<()> {
        let mut directory = self.directory();
        for entry in directory.iter_mut().filter(|entry| belongs_to(entry, name)) {
            if entry[1 + amsdos::NAME_LENGTH] & ATTRIBUTE != 0 {
                return Err(FormatError::Unsupported(format!("{name} on the disc is read-only")));
            }
            entry[0] = UNUSED;
        }
        self.write_blocks(0, directory.as_flattened());
        Ok(())
    }

    fn directory(&self) -> Vec<Entry> {
        (0..DIRECTORY_BLOCKS).flat_map(|block| self.block(block)).collect::<Vec<_>>().as_chunks().0.to_vec()
    }

    fn block_count(&self) -> usize {
        self.sectors.len() * SECTOR_SIZE / BLOCK_SIZE
    }

    fn block(&self, block: usize) -> Vec<u8> {
        [0, 1].map(|half| &self.image[self.sectors[2 * block + half]..][..SECTOR_SIZE]).concat()
    }

    fn write_blocks(&mut self, first: usize, bytes: &[u8]) {
        for (&offset, sector) in self.sectors[2 * first..].iter().zip(bytes.chunks(SECTOR_SIZE)) {
            put(&mut self.image, offset, sector);
        }
    }
}

fn name_of(entry: &Entry) -> Name {
    Name(std::array::from_fn(|index| entry[1 + index] & !ATTRIBUTE))
}

fn belongs_to(entry: &Entry, name: Name) -> bool {
    entry[0] == 0 && name_of(entry) == name
}

/// Where each whole sector of the first side lies, by its track and ID.
fn sector_offsets(image: &[u8]) -> Result<HashMap<(u8, u8), usize>> {
    let mut reader = Reader::new(image);
    let is_extended = image.starts_with(&EXTENDED[..8]);
    if !is_extended && !image.starts_with(&STANDARD[..8]) {
        return Err(FormatError::malformed("this is not a DSK file: it begins with neither `MV - CPC` nor `EXTENDED`"));
    }
    let header = reader.take(HEADER_SIZE, "the DSK header")?;
    let sides = usize::from(header[SIDE_COUNT]).clamp(1, 2);
    let mut offsets = HashMap::new();
    for index in 0..usize::from(header[TRACK_COUNT].min(TRACKS)) * sides {
        let size =
            if is_extended { usize::from(header[TRACK_SIZES + index]) * 256 } else { word(header, TRACK_SIZE).into() };
        let number = (index / sides) as u8;
        let start = reader.offset();
        let track = reader.take(size, "a track")?;
        if size == 0 || index % sides != 0 {
            continue;
        }
        if size < HEADER_SIZE || !track.starts_with(TRACK_SIGNATURE.trim_ascii_end()) {
            return Err(FormatError::Malformed(format!("track {number}, at offset {start}, lacks its `Track-Info`")));
        }
        let mut offset = HEADER_SIZE;
        for sector in track[SECTOR_LIST..HEADER_SIZE].chunks(8).take(track[SECTOR_COUNT].into()) {
            let length = if is_extended { word(sector, 6).into() } else { 128 << track[SIZE_CODE].min(8) };
            if length == SECTOR_SIZE && offset + length <= size {
                offsets.entry((number, sector[2])).or_insert(start + offset);
            }
            offset += length;
        }
    }
    Ok(offsets)
}
