//! The table that drives a generated loader: what to load where, what to move afterwards, and how to start.
//!
//! Invariant: the table in the image is the one that the loader runs on, so reading an image back needs no guesswork.

use std::ops::Range;

use super::fields::Reader;
use super::window::{Window, store};
use super::{FormatError, Result};
use crate::program::{Address, EntrySource, Memory, Page, Program, Start};

/// The last byte is the version of the layout.
const SIGNATURE: &[u8] = b"takt80\x01";

/// Where the first load's row lies: a paging byte, an address and a length.
pub(super) const FIRST_ROW: usize = SIGNATURE.len() + 7;

pub(super) struct Manifest {
    pub entry: Address,
    pub stack: Address,
    /// The value for the machine's paging port at the entry.
    pub paging: u8,
    pub loads: Vec<Load>,
    /// Carried out at the end, under the last load's paging.
    pub moves: Vec<Move>,
}

pub(super) struct Load {
    pub paging: u8,
    pub address: usize,
    pub bytes: Vec<u8>,
}

/// Bytes that wait elsewhere while the system that loads them still needs their place.
pub(super) struct Move {
    pub from: usize,
    pub to: Range<usize>,
}

/// A range of memory that can be loaded under one paging.
pub(super) struct Region<'a> {
    pub paging: u8,
    pub window: &'a Window,
    pub range: Range<usize>,
}

/// Cuts the regions' used bytes into loads. Gaps of `bridge` bytes are loaded along with them, and longer ones too if
/// that is what it takes to stay within `limit` loads, which must allow one for each region.
pub(super) fn plan_loads(regions: &[Region], mut bridge: usize, limit: usize) -> Vec<Load> {
    assert!(regions.len() <= limit && bridge > 0);
    loop {
        let loads = regions.iter().flat_map(|&Region { paging, window, ref range }| {
            let load = move |run: Range<usize>| Load { paging, address: run.start, bytes: window.bytes[run].to_vec() };
            window.used_runs(range.clone(), bridge).into_iter().map(load)
        });
        let loads: Vec<_> = loads.collect();
        if loads.len() <= limit {
            return loads;
        }
        bridge *= 2;
    }
}

impl Manifest {
    pub fn to_bytes(&self) -> Vec<u8> {
        let word = |value: usize| (value as u16).to_le_bytes();
        let mut bytes = [SIGNATURE, &self.entry.0.to_le_bytes(), &self.stack.0.to_le_bytes()].concat();
        bytes.extend([self.paging, self.loads.len() as u8, self.moves.len() as u8]);
        for load in &self.loads {
            bytes.push(load.paging);
            bytes.extend([word(load.address), word(load.bytes.len())].as_flattened());
        }
        for Move { from, to } in &self.moves {
            bytes.extend([word(*from), word(to.start), word(to.len())].as_flattened());
        }
        bytes
    }

    /// Finds the table in a loader, if the loader is ours. `block` supplies the bytes of each load, counted from 0.
    pub fn find(loader: &[u8], mut block: impl FnMut(usize) -> Result<Vec<u8>>) -> Result<Option<Self>> {
        const WHAT: &str = "the loader's table";
        let Some(start) = memchr::memmem::find(loader, SIGNATURE) else { return Ok(None) };
        let mut table = Reader::at(loader, start + SIGNATURE.len());
        let entry = Address(table.word(WHAT)?);
        let stack = Address(table.word(WHAT)?);
        let paging = table.byte(WHAT)?;
        let load_count = table.byte(WHAT)?;
        let move_count = table.byte(WHAT)?;
        let mut manifest = Self { entry, stack, paging, loads: Vec::new(), moves: Vec::new() };
        for index in 0..usize::from(load_count) {
            let paging = table.byte(WHAT)?;
            let address = table.word(WHAT)?.into();
            let length = table.word(WHAT)?;
            let bytes = block(index)?;
            if bytes.len() != usize::from(length) {
                let part = index + 1;
                let found = bytes.len();
                let fault = format!("part {part} has {found} bytes, but the loader expects {length}");
                return Err(FormatError::Malformed(fault));
            }
            manifest.loads.push(Load { paging, address, bytes });
        }
        for _ in 0..move_count {
            let (from, to, length) = (table.word(WHAT)?, usize::from(table.word(WHAT)?), table.word(WHAT)?);
            manifest.moves.push(Move { from: from.into(), to: to..to + usize::from(length) });
        }
        Ok(Some(manifest))
    }

    /// Does to `memory` what the loader would. `slots` gives the pages that a paging byte selects.
    pub fn replay(&self, mut memory: Memory, slots: impl Fn(u8) -> Vec<Page>) -> Result<Program> {
        for load in &self.loads {
            memory.slots = slots(load.paging);
            store(&mut memory, load.address, &load.bytes)?;
        }
        for Move { from, to } in &self.moves {
            let bytes = memory.view(Address(*from as u16), to.len());
            store(&mut memory, to.start, &bytes)?;
        }
        memory.slots = slots(self.paging);
        Ok(Program::new(memory, Start { stack: Some(self.stack), ..Start::at(self.entry, EntrySource::Image) }))
    }
}
