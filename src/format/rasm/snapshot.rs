//! The CPC snapshot that rasm makes: version 3 with packed memory, or version 2.

use crate::format::cpc::sna::SIGNATURE;
use crate::format::fields::{padded, put, put_word};
use crate::format::{FormatError, Result};

const HEADER_SIZE: usize = 256;
const SET_SIZE: usize = 0x10000;
const VERSION: usize = 0x10;
const KILOBYTES: usize = 0x6B;
const CREATOR: usize = 0xD8;
/// Begins a run in a chunk of memory.
const RUN: u8 = 0xE5;

/// SNASET's names for the header's fields, each with its offset and its size.
#[rustfmt::skip]
const FIELDS: &[(&str, usize, usize)] = &[
    ("z80_af", 0x11, 2), ("z80_f", 0x11, 1), ("z80_a", 0x12, 1), ("z80_bc", 0x13, 2), ("z80_c", 0x13, 1),
    ("z80_b", 0x14, 1), ("z80_de", 0x15, 2), ("z80_e", 0x15, 1), ("z80_d", 0x16, 1), ("z80_hl", 0x17, 2),
    ("z80_l", 0x17, 1), ("z80_h", 0x18, 1), ("z80_r", 0x19, 1), ("z80_i", 0x1A, 1), ("z80_iff0", 0x1B, 1),
    ("z80_iff1", 0x1C, 1), ("z80_ix", 0x1D, 2), ("z80_ixl", 0x1D, 1), ("z80_ixh", 0x1E, 1), ("z80_iy", 0x1F, 2),
    ("z80_iyl", 0x1F, 1), ("z80_iyh", 0x20, 1), ("z80_sp", 0x21, 2), ("z80_pc", 0x23, 2), ("z80_im", 0x25, 1),
    ("z80_afx", 0x26, 2), ("z80_fx", 0x26, 1), ("z80_ax", 0x27, 1), ("z80_bcx", 0x28, 2), ("z80_cx", 0x28, 1),
    ("z80_bx", 0x29, 1), ("z80_dex", 0x2A, 2), ("z80_ex", 0x2A, 1), ("z80_dx", 0x2B, 1), ("z80_hlx", 0x2C, 2),
    ("z80_lx", 0x2C, 1), ("z80_hx", 0x2D, 1), ("ga_pen", 0x2E, 1), ("ga_romcfg", 0x40, 1), ("ga_ramcfg", 0x41, 1),
    ("crtc_sel", 0x42, 1), ("rom_up", 0x55, 1), ("ppi_a", 0x56, 1), ("ppi_b", 0x57, 1), ("ppi_c", 0x58, 1),
    ("ppi_ctl", 0x59, 1), ("psg_sel", 0x5A, 1), ("cpc_type", 0x6D, 1), ("int_num", 0x6E, 1), ("fdd_motor", 0x9C, 1),
    ("fdd_track", 0x9D, 1), ("prnt_data", 0xA1, 1), ("crtc_type", 0xA4, 1), ("crtc_hcc", 0xA9, 1),
    ("crtc_clc", 0xAB, 1), ("crtc_rlc", 0xAC, 1), ("crtc_vac", 0xAD, 1), ("crtc_hswc", 0xAE, 1),
    ("crtc_vswc", 0xAF, 1), ("crtc_state", 0xB0, 2), ("ga_vsc", 0xB2, 1), ("ga_isc", 0xB3, 1), ("int_req", 0xB4, 1),
];

/// The fields that take an index, each with its offset and its number of bytes.
const TABLES: [(&str, usize, usize); 3] = [("ga_pal", 0x2F, 17), ("crtc_reg", 0x43, 18), ("psg_reg", 0x5B, 16)];

pub struct Snapshot {
    header: [u8; HEADER_SIZE],
    pub is_version_2: bool,
}

/// A 6128 with both ROMs off, in mode 1, with its sound and its interrupts off.
impl Default for Snapshot {
    fn default() -> Self {
        let mut snapshot = Self { header: padded(SIGNATURE, 0), is_version_2: false };
        let fields = [
            ("z80_sp", 0xC000),
            ("z80_im", 1),
            ("ga_romcfg", 0x8D),
            ("ga_ramcfg", 0xC0),
            ("ppi_ctl", 0x82),
            ("cpc_type", 2),
            ("ga_vsc", 2),
        ];
        for (name, value) in fields {
            snapshot.set(name.as_bytes(), None, value);
        }
        put(&mut snapshot.header, TABLES[0].1, &[4, 10, 21, 28, 24, 29, 12, 5, 13, 22, 6, 23, 30, 0, 31, 14, 4]);
        put(&mut snapshot.header, TABLES[1].1, &[63, 40, 46, 0x8E, 38, 0, 25, 30, 0, 7, 0, 0, 0x30]);
        snapshot.set(b"psg_reg", Some(7), 0x3F);
        put(&mut snapshot.header, CREATOR, b"takt80");
        snapshot
    }
}

impl Snapshot {
    /// Tells whether there is such a field.
    pub fn set(&mut self, name: &[u8], index: Option<i32>, value: i32) -> bool {
        let fields = if index.is_some() { &TABLES } else { FIELDS };
        let Some(&(_, offset, size)) = fields.iter().find(|field| name.eq_ignore_ascii_case(field.0.as_bytes())) else {
            return false;
        };
        match index.map(usize::try_from) {
            None => put(&mut self.header, offset, &value.to_le_bytes()[..size]),
            Some(Ok(index)) if index < size => self.header[offset + index] = value as u8,
            Some(_) => return false,
        }
        true
    }

    pub fn write(&self, mut memory: Vec<u8>) -> Result<Vec<u8>> {
        memory.resize(memory.len().next_multiple_of(SET_SIZE), 0);
        let mut file = self.header.to_vec();
        file[VERSION] = if self.is_version_2 { 2 } else { 3 };
        if self.is_version_2 {
            if memory.len() > 2 * SET_SIZE {
                return Err(FormatError::unsupported("a snapshot of version 2 holds 128K at most"));
            }
            put_word(&mut file, KILOBYTES, (memory.len() / 1024) as u16);
            return Ok([file, memory].concat());
        }
        for (number, set) in memory.chunks(SET_SIZE).enumerate() {
            let name = if number <= 8 { format!("MEM{number}") } else { format!("MX{number:02X}") };
            let packed = packed(set);
            add_chunk(&mut file, name.as_bytes(), if packed.len() < SET_SIZE { &packed } else { set });
        }
        Ok(file)
    }
}

/// Adds nothing to a snapshot of version 2, which has no chunks.
pub fn add_chunk(file: &mut Vec<u8>, name: &[u8], data: &[u8]) {
    if file[VERSION] >= 3 {
        file.extend([name, &(data.len() as u32).to_le_bytes(), data].concat());
    }
}

/// The name and the data of each chunk of a CPC snapshot, as far as they are whole. None for any other file.
pub fn chunks(file: &[u8]) -> impl Iterator<Item = (&[u8], &[u8])> {
    let header = file.get(..HEADER_SIZE).filter(|header| header.starts_with(SIGNATURE) && header[VERSION] >= 3);
    let start = header
        .map_or(file.len(), |header| HEADER_SIZE + 1024 * usize::from(crate::format::fields::word(header, KILOBYTES)));
    let mut reader = crate::format::fields::Reader::at(file, start);
    std::iter::from_fn(move || Some((reader.take(4, "").ok()?, reader.counted(4, "").ok()?)))
}

fn packed(memory: &[u8]) -> Vec<u8> {
    let mut packed = Vec::new();
    for run in memory.chunk_by(|left, right| left == right).flat_map(|run| run.chunks(255)) {
        match *run {
            [RUN] => packed.extend([RUN, 0]),
            [byte] | [byte, _] if byte != RUN => packed.extend_from_slice(run),
            _ => packed.extend([RUN, run.len() as u8, run[0]]),
        }
    }
    packed
}
