//! Intel HEX, with 16 bytes to a record and LF line ends, as sjasmplus writes it.

use std::fmt::Write;

use super::fields::byte_sum;
use super::window::{ALL, Window, store};
use super::{FormatError, Result, switched_on};
use crate::program::{Address, Device, EntrySource, Program, Start};
use crate::source::numbered_lines;

const RECORD_LENGTH: usize = 16;

const DATA: u8 = 0;
const END_OF_FILE: u8 = 1;
const UPPER_SEGMENT: u8 = 2;
const START_ADDRESS: u8 = 3;
const UPPER_ADDRESS: u8 = 4;
const LINEAR_START_ADDRESS: u8 = 5;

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

/// As a linker such as SDCC's writes it. Without a start address, the program starts at its lowest byte.
pub(super) fn read(file: &[u8], device: Device) -> Result<Program> {
    let mut memory = switched_on(device);
    let mut lowest = None;
    let mut entry = None;
    let text = encoding_rs::UTF_8.decode(file).0;
    for (number, line) in numbered_lines(&text).filter(|line| !line.1.trim().is_empty()) {
        let fault = |what: &str| FormatError::Malformed(format!("line {number} {what}"));
        let record = record_in(line.trim()).ok_or_else(|| fault("is not a record of Intel HEX"))?;
        if byte_sum(&record) != 0 {
            return Err(fault("has a wrong checksum"));
        }
        let address = u16::from_be_bytes([record[1], record[2]]);
        match (record[3], &record[4..record.len() - 1]) {
            (DATA, []) | (UPPER_SEGMENT | UPPER_ADDRESS, [0, 0]) => {}
            (DATA, bytes) => {
                store(&mut memory, address.into(), bytes)?;
                lowest = Some(lowest.unwrap_or(address).min(address));
            }
            (START_ADDRESS | LINEAR_START_ADDRESS, &[0, 0, high, low]) => entry = Some(u16::from_be_bytes([high, low])),
            (END_OF_FILE, _) => {
                let lowest = lowest.ok_or_else(|| FormatError::malformed("the file holds no bytes"))?;
                let chosen_by = if entry.is_some() { EntrySource::Image } else { EntrySource::FirstByte };
                return Ok(Program::new(memory, Start::at(Address(entry.unwrap_or(lowest)), chosen_by)));
            }
            _ => return Err(fault("is for memory beyond 64K; give the machine's own image instead")),
        }
    }
    Err(FormatError::malformed("the file is cut short: it has no end record"))
}

/// Its length, address, kind, data and checksum.
fn record_in(line: &str) -> Option<Vec<u8>> {
    let digits = line.strip_prefix(':').filter(|digits| digits.bytes().all(|digit| digit.is_ascii_hexdigit()))?;
    let byte = |at: usize| u8::from_str_radix(digits.get(at..at + 2)?, 16).ok();
    let record: Vec<_> = (0..digits.len()).step_by(2).map(byte).collect::<Option<_>>()?;
    (record.len() == usize::from(*record.first()?) + 5).then_some(record)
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
