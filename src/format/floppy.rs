//! A disc as its controller sees it: tracks of sectors, each with its own ID.
//!
//! Invariant: clones share every track until one of them writes to it.

use std::ops::Range;
use std::sync::Arc;

use super::fields::{Reader, word};
use super::spectrum::tr_dos;
use super::{FormatError, Result};

pub(super) const STANDARD: &[u8] = b"MV - CPCEMU Disk-File\r\nDisk-Info\r\n";
pub(super) const EXTENDED: &[u8] = b"EXTENDED CPC DSK File\r\nDisk-Info\r\n";
pub(super) const TRACK_SIGNATURE: &[u8] = b"Track-Info\r\n";

/// Of a DSK file, and of each of its tracks.
pub(super) const HEADER_SIZE: usize = 256;

// Fields of the file's header.
pub(super) const TRACK_COUNT: usize = 0x30;
const SIDE_COUNT: usize = 0x31;
pub(super) const TRACK_SIZE: usize = 0x32;
pub(super) const TRACK_SIZES: usize = 0x34;

// Fields of a track's header.
pub(super) const SIZE_CODE: usize = 0x14;
const SECTOR_COUNT: usize = 0x15;
pub(super) const SECTOR_LIST: usize = 0x18;

#[derive(Clone, Debug)]
pub struct Floppy {
    /// By cylinder, and then by side. Each always has two.
    tracks: Vec<Arc<Vec<Sector>>>,
    pub sides: u8,
}

#[derive(Clone, Debug)]
pub struct Sector {
    /// Cylinder, head, number and size code.
    pub id: [u8; 4],
    /// The µPD765's ST1 and ST2 when it was copied, which is how protected discs are kept.
    pub status: [u8; 2],
    /// A sector that reads differently each time has several copies here.
    pub bytes: Vec<u8>,
}

impl Sector {
    pub fn new(id: [u8; 4], bytes: Vec<u8>) -> Self {
        Self { id, status: [0; 2], bytes }
    }
}

impl Floppy {
    /// Takes a DSK, SCL or TRD file, whatever its name.
    pub fn read(file: &[u8]) -> Result<Self> {
        if !is_dsk(file) {
            return tr_dos::floppy(file);
        }
        let mut floppy = Self::blank(1);
        for DskSector { cylinder, side, fields, place } in dsk_sectors(file)? {
            let [c, h, r, n, st1, st2, ..] = *fields;
            floppy.sides = floppy.sides.max(side + 1);
            floppy.track_mut(cylinder, side).push(Sector {
                id: [c, h, r, n],
                status: [st1, st2],
                bytes: file[place].into(),
            });
        }
        Ok(floppy)
    }

    pub(super) fn blank(sides: u8) -> Self {
        Self { tracks: Vec::new(), sides }
    }

    /// In the order in which they pass the head. None if the track was never formatted.
    pub fn track(&self, cylinder: u8, side: u8) -> &[Sector] {
        self.tracks.get(2 * usize::from(cylinder) + usize::from(side)).map_or(&[], |track| track)
    }

    pub fn track_mut(&mut self, cylinder: u8, side: u8) -> &mut Vec<Sector> {
        let index = 2 * usize::from(cylinder) + usize::from(side);
        self.tracks.resize(self.tracks.len().max(index + 1), Arc::default());
        Arc::make_mut(&mut self.tracks[index])
    }
}

pub fn is_dsk(file: &[u8]) -> bool {
    file.starts_with(&EXTENDED[..8]) || file.starts_with(&STANDARD[..8])
}

/// A sector in a DSK file.
pub(super) struct DskSector<'a> {
    pub cylinder: u8,
    pub side: u8,
    /// Its ID, its status and its length.
    pub fields: &'a [u8; 8],
    pub place: Range<usize>,
}

pub(super) fn dsk_sectors(file: &[u8]) -> Result<Vec<DskSector<'_>>> {
    /// Some writers announce tracks beyond these, and do not store them.
    const USUAL_CYLINDERS: u8 = 40;
    if !is_dsk(file) {
        return Err(FormatError::malformed("this is not a DSK file: it begins with neither `MV - CPC` nor `EXTENDED`"));
    }
    let mut reader = Reader::new(file);
    let header = reader.take(HEADER_SIZE, "the DSK header")?;
    let is_extended = file.starts_with(&EXTENDED[..8]);
    let sides = usize::from(header[SIDE_COUNT]).clamp(1, 2);
    let mut sectors = Vec::new();
    for index in 0..(usize::from(header[TRACK_COUNT]) * sides).min(HEADER_SIZE - TRACK_SIZES) {
        let size =
            if is_extended { usize::from(header[TRACK_SIZES + index]) * 256 } else { word(header, TRACK_SIZE).into() };
        let cylinder = (index / sides) as u8;
        if size == 0 || reader.is_at_end() && cylinder >= USUAL_CYLINDERS {
            continue;
        }
        let start = reader.offset();
        let track = reader.take(size, "a track")?;
        if size < HEADER_SIZE || !track.starts_with(TRACK_SIGNATURE.trim_ascii_end()) {
            if cylinder >= USUAL_CYLINDERS {
                continue;
            }
            return Err(FormatError::Malformed(format!("track {cylinder}, at offset {start}, lacks its `Track-Info`")));
        }
        let mut offset = HEADER_SIZE;
        for fields in track[SECTOR_LIST..HEADER_SIZE].as_chunks().0.iter().take(track[SECTOR_COUNT].into()) {
            let length = if is_extended { word(fields, 6).into() } else { 128 << track[SIZE_CODE].min(8) };
            let end = (offset + length).min(size);
            sectors.push(DskSector {
                cylinder,
                side: (index % sides) as u8,
                fields,
                place: start + offset..start + end,
            });
            offset = end;
        }
    }
    Ok(sectors)
}
