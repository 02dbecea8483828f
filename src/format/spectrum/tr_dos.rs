//! A TR-DOS disc in a drive: TRD and SCL files as sectors, and the catalogue on them.
//!
//! Invariant: sectors are counted from 0 through both sides of each cylinder, sixteen to a track, as TR-DOS counts them.

pub use super::trd::SECTOR_SIZE;
use super::trd::{self, DISC_TYPE, ENTRY_SIZE, LENGTH, MOST_FILES, NAME_LENGTH, POSITION, TRACK_SECTORS};
use crate::format::fields::{Reader, padded, shown, word};
use crate::format::floppy::{Floppy, Sector};
use crate::format::{FormatError, Result};

/// Entries of the ROM: for a command that follows in a BASIC line, and for the call in C.
pub const COMMAND_ENTRY: u16 = 0x3D03;
pub const CALL_ENTRY: u16 = 0x3D13;

/// TR-DOS's variables, which follow BASIC's.
pub const VARIABLES_SIZE: u16 = 112;
pub const DESCRIPTOR: u16 = 0x5CDD;
pub const NEXT_SECTOR: u16 = 0x5CF4;

const SCL_SIGNATURE: &[u8] = b"SINCLAIR";
const CYLINDERS: usize = 80;
const MOST_CYLINDERS: usize = 128;

/// A file's place in the catalogue.
#[derive(Clone, Copy)]
pub struct Entry(pub [u8; ENTRY_SIZE]);

impl Entry {
    pub fn is_named(&self, name: &[u8], kind: u8) -> bool {
        self.0[..NAME_LENGTH] == padded::<NAME_LENGTH>(name, b' ') && self.0[NAME_LENGTH] == kind
    }

    /// The address of code, or the whole length of a BASIC program.
    pub fn start(&self) -> u16 {
        word(&self.0, NAME_LENGTH + 1)
    }

    pub fn length(&self) -> usize {
        word(&self.0, LENGTH).into()
    }

    pub fn first_sector(&self) -> usize {
        sector_number(word(&self.0, POSITION))
    }
}

/// From a track and a sector, as TR-DOS takes them in DE.
pub fn sector_number(track_and_sector: u16) -> usize {
    usize::from(track_and_sector >> 8) * TRACK_SECTORS + usize::from(track_and_sector & 0xFF)
}

pub fn sector_and_track(number: usize) -> [u8; 2] {
    [(number % TRACK_SECTORS) as u8, (number / TRACK_SECTORS) as u8]
}

/// A TRD file may stop after its last used sector.
pub(in crate::format) fn floppy(file: &[u8]) -> Result<Floppy> {
    let image =
        if file.starts_with(SCL_SIGNATURE) { unpack_scl(file)? } else { trd::Disc::open(file.into())? }.into_bytes();
    let sides = if matches!(image[DISC_TYPE], 0x18 | 0x19) { 1 } else { 2 };
    let cylinder_size = sides * TRACK_SECTORS * SECTOR_SIZE;
    if image.len() > MOST_CYLINDERS * cylinder_size {
        return Err(FormatError::Malformed(format!("the disc has more than {MOST_CYLINDERS} cylinders")));
    }
    let mut floppy = Floppy::blank(sides as u8);
    for number in 0..image.len().div_ceil(cylinder_size).max(CYLINDERS) * sides * TRACK_SECTORS {
        let (cylinder, side, sector) = place(&floppy, number);
        let bytes = padded::<SECTOR_SIZE>(image.get(number * SECTOR_SIZE..).unwrap_or_default(), 0);
        floppy.track_mut(cylinder, side).push(Sector::new([cylinder, 0, sector, 1], bytes.into()));
    }
    Ok(floppy)
}

/// An SCL file has each file's entry without its position, and then their sectors.
fn unpack_scl(file: &[u8]) -> Result<trd::Disc> {
    let mut reader = Reader::at(file, SCL_SIGNATURE.len());
    let count = reader.byte("the SCL header")?;
    let entries = reader.take(usize::from(count) * POSITION, "the SCL catalogue")?;
    let mut disc = trd::Disc::empty(b"");
    for entry in entries.chunks(POSITION) {
        let (&sectors, description) = entry.split_last().expect("an entry is not empty");
        disc.add_sectors(description, reader.take(usize::from(sectors) * SECTOR_SIZE, "a file's sectors")?)?;
    }
    Ok(disc)
}

/// The cylinder, the side and the number in the ID.
fn place(disc: &Floppy, number: usize) -> (u8, u8, u8) {
    let track = number / TRACK_SECTORS;
    let sides = usize::from(disc.sides);
    ((track / sides).min(u8::MAX.into()) as u8, (track % sides) as u8, (number % TRACK_SECTORS) as u8 + 1)
}

/// `None` if a sector is missing.
pub fn read(disc: &Floppy, first: usize, length: usize) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    for number in first..first + length.div_ceil(SECTOR_SIZE) {
        let (cylinder, side, sector) = place(disc, number);
        bytes.extend(disc.track(cylinder, side).iter().find(|own| own.id[2] == sector)?.bytes.get(..SECTOR_SIZE)?);
    }
    bytes.truncate(length);
    Some(bytes)
}

/// Takes whole sectors.
pub fn write(disc: &mut Floppy, first: usize, bytes: &[u8]) -> Option<()> {
    for (number, bytes) in (first..).zip(bytes.chunks(SECTOR_SIZE)) {
        let (cylinder, side, sector) = place(disc, number);
        disc.track_mut(cylinder, side).iter_mut().find(|own| own.id[2] == sector)?.bytes = bytes.into();
    }
    Some(())
}

/// With the files that have been deleted, so that each keeps its number.
pub fn catalogue(disc: &Floppy) -> Vec<Entry> {
    let bytes = read(disc, 0, MOST_FILES * ENTRY_SIZE).unwrap_or_default();
    bytes.as_chunks().0.iter().copied().map(Entry).take_while(|entry| entry.0[0] != 0).collect()
}

/// Makes `boot` the BASIC program that is to start: the chosen one, or else the only one if there is no `boot`.
pub(in crate::format) fn choose_boot(disc: &mut Floppy, chosen: Option<&str>, image_name: &str) -> Result<()> {
    let mut entries = catalogue(disc);
    let is_program = |entry: &&Entry| entry.0[NAME_LENGTH] == b'B' && entry.0[0] != trd::DELETED;
    let programs: Vec<_> = entries.iter().filter(is_program).copied().collect();
    let names: Vec<_> = programs.iter().map(|entry| shown(&entry.0[..NAME_LENGTH])).collect();
    let boot = entries.iter().position(|entry| entry.is_named(b"boot", b'B'));
    if chosen.is_none() && boot.is_some() {
        return Ok(());
    }
    let mut program = programs[crate::format::image::choose_program(&names, chosen, &[image_name])?];
    program.0[..NAME_LENGTH].copy_from_slice(b"boot    ");
    match boot {
        Some(index) => entries[index] = program,
        None => entries.push(program),
    }
    let bytes: Vec<_> = entries.iter().flat_map(|entry| entry.0).collect();
    write(disc, 0, &padded::<{ MOST_FILES * ENTRY_SIZE }>(&bytes, 0));
    Ok(())
}
