//! DSK images of AMSDOS discs, standard and extended.
//!
//! Invariant: a disc is changed in place, sector by sector, so all that we do not understand of it is kept.

use std::collections::HashMap;

use super::amsdos::{self, BASIC, BINARY, File, Name, PROTECTED};
use super::hardware::{self, BASE_RAM, GATE_ARRAY};
use super::loader::{self, Display, Medium};
use crate::format::fields::{padded, put, put_word};
use crate::format::floppy::*;
use crate::format::image::choose_program;
use crate::format::manifest::Manifest;
use crate::format::window::blank;
use crate::format::{FormatError, Result};
use crate::program::{Device, Memory, Program};

// Fields of the disc's header, and of a track's.
const CREATOR: usize = 0x22;
const TRACK_NUMBER: usize = 0x10;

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
        let (disc, missing) = Self::open_as_far_as(image, TRACKS)?;
        missing.map_or(Ok(disc), Err)
    }

    /// A game's disc may have more tracks than usual, or have a format of its own after the first few.
    pub fn open_to_read(image: Vec<u8>) -> Result<Self> {
        let (disc, missing) = Self::open_as_far_as(image, u8::MAX)?;
        missing.filter(|_| disc.block_count() < DIRECTORY_BLOCKS).map_or(Ok(disc), Err)
    }

    /// Also gives the fault at which its sectors end, if that is before the last track.
    fn open_as_far_as(image: Vec<u8>, tracks: u8) -> Result<(Self, Option<FormatError>)> {
        let offsets = sector_offsets(&image)?;
        let mut formats = [(DATA_FORMAT, 0), (SYSTEM_FORMAT, 2)].into_iter();
        let (first_id, reserved_tracks) = formats
            .find(|&(id, _)| offsets.contains_key(&(0, id)))
            .ok_or_else(|| FormatError::unsupported("the disc has neither the data nor the system format of AMSDOS"))?;
        let mut ids =
            (reserved_tracks..tracks).flat_map(|track| (first_id..).take(TRACK_SECTORS).map(move |id| (track, id)));
        let sectors: Vec<_> = ids.clone().map_while(|id| offsets.get(&id).copied()).collect();
        let missing = ids.nth(sectors.len()).map(|(track, id)| {
            FormatError::Unsupported(format!("the disc has no sector ${id:02X} of 512 bytes on track {track}"))
        });
        Ok((Self { sectors, image }, missing))
    }

    pub fn into_bytes(self) -> Vec<u8> {
        self.image
    }

    /// User 0's files, in the directory's order.
    pub fn names(&self) -> Vec<Name> {
        self.directory()
            .iter()
            .filter(|entry| entry[0] == 0 && entry[1] != 0 && entry[EXTENT] == 0)
            .map(name_of)
            .collect()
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
    pub fn add_program(&mut self, program: &Program, name: &[u8], display: &Display) -> Result<()> {
        let name = Name::parse(name)?;
        let name = if name.extension() == b"   " { name.with_extension(b"BIN") } else { name };
        let boot = loader::plan(program, Medium::Disc(name), display)?;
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

    /// The file to give to `RUN"`: the chosen one, else the one that is named like the image or as loaders usually are,
    /// else the only one that can be run.
    pub(in crate::format) fn choose(&self, chosen: Option<&str>, image_name: &str) -> Result<Name> {
        let can_run = |name: &Name| {
            let file = self.read(*name).unwrap_or_default();
            match File::decode(&file) {
                Ok(Some(file)) => {
                    file.kind & !PROTECTED == BASIC || file.kind & !PROTECTED == BINARY && file.entry != 0
                }
                _ => !file.is_empty() && name.extension() == b"BAS",
            }
        };
        let mut names: Vec<_> = self.names().into_iter().filter(can_run).collect();
        // In the order in which AMSDOS tries extensions.
        names.sort_by_key(|name| [b"   ", b"BAS", b"BIN"].iter().position(|own| name.extension() == *own).unwrap_or(3));
        let shown: Vec<_> = names.iter().map(Name::to_string).collect();
        Ok(names[choose_program(&shown, chosen, &[image_name, "disc", "disk"])?])
    }

    /// What `RUN"` makes of a file, and whether its loader is ours.
    pub(in crate::format) fn program(&self, name: Name, device: Option<Device>) -> Result<(Program, bool)> {
        let file = &self.read(name)?;
        let Some(manifest) = self.manifest(name, file)? else {
            let binary = File::decode(file)?.filter(|file| file.kind == BINARY);
            let file =
                binary.ok_or_else(|| FormatError::NeedsRom(format!("{name} is a BASIC program, or is protected")))?;
            return Ok((file.program(device)?, false));
        };
        let memory = device.map_or_else(|| blank("AMSTRADCPC6128"), Memory::new);
        if !hardware::has_128k(&memory) && manifest.loads.iter().any(|load| load.paging != BASE_RAM) {
            return Err(FormatError::Unsupported(format!("{name} loads banks that a 64K machine does not have")));
        }
        let mut program = manifest.replay(memory.clone(), |paging| hardware::slots(&memory, paging))?;
        program.start.port_writes.extend(Display::of_loader(file).port_writes());
        program.start.port_writes.push((GATE_ARRAY, manifest.paging));
        Ok((program, true))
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
    let sectors = dsk_sectors(image)?.into_iter().rev();
    let whole = sectors.filter(|sector| sector.side == 0 && sector.place.len() == SECTOR_SIZE);
    Ok(whole.map(|sector| ((sector.cylinder, sector.fields[2]), sector.place.start)).collect())
}
