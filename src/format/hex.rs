//! Intel HEX, with 16 bytes to a record and LF line ends, as sjasmplus writes it.

use std::fmt::Write;

use super::fields::byte_sum;
use super::window::{ALL, Window};
use crate::program::{Address, Program};

const RECORD_LENGTH: usize = 16;

const DATA: u8 = 0;
const END_OF_FILE: u8 = 1;
const START_ADDRESS: u8 = 3;
const UPPER_ADDRESS: u8 = 4;

/// A program that the CPU sees whole at its entry gets CPU addresses; any other gets offsets into its device's pages.
pub(super) fn write(program: &Program) -> Vec<u8> {
    let memory = &program.memory;
    let mut hex = Hex::default();
    if memory.used_pages().all(|page| memory.slots.contains(&page)) {
        let window = Window::new(memory, &memory.slots);
        for run in window.used_runs(ALL, 0) {
            hex.push(Address(run.start as u16), &window.bytes[run]);
        }
    } else {
        let mut upper = 0;
        for extent in memory.extents() {
            let offset = u32::from(extent.page.0) * memory.device().page_size + extent.offset;
            if offset >> 16 != upper {
                upper = offset >> 16;
                hex.end_record();
                hex.record(UPPER_ADDRESS, 0, &(upper as u16).to_be_bytes());
            }
            hex.push(Address(offset as u16), extent.bytes);
        }
    }
    hex.finish(Some(program.start.entry))
}

/// Runs of bytes, each with its address, in the order in which they were emitted.
pub fn from_runs<'a>(runs: impl Iterator<Item = (i32, &'a [u8])>, start: Option<Address>) -> Vec<u8> {
    let mut hex = Hex::default();
    for (address, bytes) in runs {
        hex.push(Address(address as u16), bytes);
    }
    hex.finish(start)
}

/// A HEX file in the making. Bytes that follow on from the last share its record.
#[derive(Clone, Debug, Default)]
pub struct Hex {
    text: String,
    pending: Vec<u8>,
    pending_at: u16,
}

impl Hex {
    pub fn push(&mut self, address: Address, bytes: &[u8]) {
        for (offset, &byte) in bytes.iter().enumerate() {
            let address = address.0.wrapping_add(offset as u16);
            if self.pending.len() == RECORD_LENGTH || self.pending_at.wrapping_add(self.pending.len() as u16) != address
            {
                self.end_record();
            }
            if self.pending.is_empty() {
                self.pending_at = address;
            }
            self.pending.push(byte);
        }
    }

    pub fn end_record(&mut self) {
        let data = std::mem::take(&mut self.pending);
        if !data.is_empty() {
            self.record(DATA, self.pending_at, &data);
        }
    }

    pub fn finish(mut self, start: Option<Address>) -> Vec<u8> {
        self.end_record();
        if let Some(start) = start {
            self.record(START_ADDRESS, 0, &u32::from(start.0).to_be_bytes());
        }
        self.record(END_OF_FILE, 0, &[]);
        self.text.into_bytes()
    }

    fn record(&mut self, kind: u8, address: u16, data: &[u8]) {
        let mut record = [&[data.len() as u8][..], &address.to_be_bytes(), &[kind], data].concat();
        record.push(byte_sum(&record).wrapping_neg());
        self.text.push(':');
        for byte in record {
            write!(self.text, "{byte:02X}").expect("a string takes any text");
        }
        self.text.push('\n');
    }
}
