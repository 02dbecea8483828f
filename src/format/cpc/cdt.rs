//! CDT: CPC tape records in a TZX container.

use super::amsdos::{ADDRESS, BINARY, ENTRY, File, KIND, LENGTH};
use super::loader::{self, Display, Medium};
use crate::format::fields::{padded, put_word, word};
use crate::format::tape::{Block, Tape};
use crate::format::tzx::{self, Pulses};
use crate::format::{FormatError, Result};
use crate::program::{Device, Program};

pub const NAME_LENGTH: usize = 16;

const HEADER_SYNC: u8 = 0x2C;
pub const DATA_SYNC: u8 = 0x16;

const CRC: crc::Crc<u16> = crc::Crc::<u16>::new(&crc::CRC_16_GENIBUS);

const BLOCK_SIZE: usize = 2048;
const SEGMENT_SIZE: usize = 256;

// Fields of a block's header, beside those that a disc's header has too.
const BLOCK_NUMBER: usize = 16;
const IS_LAST: usize = 17;
const BLOCK_LENGTH: usize = 19;
const IS_FIRST: usize = 23;

#[derive(Clone, Copy, Debug)]
pub struct Speed {
    zero_pulse: u16,
    after_header_ms: u16,
    after_data_ms: u16,
    /// Each block's header has that block's address. Otherwise it has the file's.
    advances: bool,
}

impl Speed {
    /// 1,000 baud, with the pauses that sjasmplus leaves.
    pub const SLOW: Self = Self { zero_pulse: 1165, after_header_ms: 10, after_data_ms: 1000, advances: true };
    /// 2,000 baud, the firmware's `SPEED WRITE 1`, with time after a block for the motor to stop and start.
    const FAST: Self = Self { zero_pulse: 583, after_header_ms: 16, after_data_ms: 2500, advances: true };
    pub const RASM: Self = Self { zero_pulse: 1167, after_header_ms: 16, after_data_ms: 10240, advances: true };
    pub const PASMO: Self = Self { zero_pulse: 448, after_header_ms: 2416, after_data_ms: 2416, advances: false };

    /// A named file, as a header record and a data record for each 2K.
    pub fn file(self, name: &[u8], file: &File) -> Vec<u8> {
        let count = file.bytes.len().div_ceil(BLOCK_SIZE);
        let flag = |is_set| if is_set { 0xFF } else { 0 };
        let mut tape = Vec::new();
        for (index, block) in file.bytes.chunks(BLOCK_SIZE).enumerate() {
            let mut header = padded::<64>(&name[..name.len().min(NAME_LENGTH)], 0);
            header[BLOCK_NUMBER] = index as u8 + 1;
            header[IS_LAST] = flag(index + 1 == count);
            header[KIND] = file.kind;
            put_word(&mut header, BLOCK_LENGTH, block.len() as u16);
            put_word(
                &mut header,
                ADDRESS,
                file.address.wrapping_add(if self.advances { (index * BLOCK_SIZE) as u16 } else { 0 }),
            );
            header[IS_FIRST] = flag(index == 0);
            put_word(&mut header, LENGTH, file.bytes.len() as u16);
            put_word(&mut header, ENTRY, file.entry);
            tape.extend(self.record(HEADER_SYNC, &header, self.after_header_ms));
            tape.extend(self.headerless(DATA_SYNC, block));
        }
        tape
    }

    /// One record of any length, as CAS READ takes it.
    pub fn headerless(self, sync: u8, bytes: &[u8]) -> Vec<u8> {
        self.record(sync, bytes, self.after_data_ms)
    }

    fn record(self, sync: u8, bytes: &[u8], pause_ms: u16) -> Vec<u8> {
        let mut record = vec![sync];
        for segment in bytes.chunks(SEGMENT_SIZE).map(|segment| padded::<SEGMENT_SIZE>(segment, 0)) {
            record.extend(segment);
            record.extend(CRC.checksum(&segment).to_be_bytes());
        }
        record.extend([0xFF; 4]);
        let zero = self.zero_pulse;
        let one = 2 * self.zero_pulse;
        tzx::turbo_block(&Pulses { pilot: one, sync: zero, zero, one, pilot_count: 4096 }, &record, pause_ms)
    }
}

/// A tape that `RUN"` loads and starts.
pub fn write(program: &Program, name: &[u8], display: &Display) -> Result<Vec<u8>> {
    // The firmware waits for the motor before it listens.
    const LEAD_IN_MS: u16 = 2500;
    let boot = loader::plan(program, Medium::Tape, display)?;
    let mut tape = [tzx::empty(), tzx::pause(LEAD_IN_MS), Speed::FAST.file(name, &boot.file())].concat();
    tape.extend(boot.parts.iter().flat_map(|part| Speed::FAST.headerless(DATA_SYNC, &part.bytes)));
    Ok(tape)
}

/// The sync byte of a record that the firmware could read, and its bytes as far as their checksums are right.
pub fn record(block: &Block) -> Option<(u8, Vec<u8>)> {
    let (&sync, rest) = block.whole_bytes().split_first().filter(|_| !block.tones.is_empty())?;
    let segments = rest.chunks_exact(SEGMENT_SIZE + 2).map(|segment| segment.split_at(SEGMENT_SIZE));
    let sound = segments.map_while(|(bytes, sum)| (CRC.checksum(bytes).to_be_bytes() == sum).then_some(bytes));
    Some((sync, sound.flatten().copied().collect::<Vec<_>>())).filter(|record| !record.1.is_empty())
}

/// What `RUN"` makes of a tape, and how many blocks it reads.
pub(in crate::format) fn program(tape: &Tape, device: Option<Device>) -> Result<(Program, usize)> {
    let mut position = 0;
    let mut next_record = |wanted: u8, length: usize| {
        let found = (position..tape.blocks.len()).find_map(|index| Some((index, record(&tape.blocks[index])?)));
        let (index, (_, bytes)) = found
            .filter(|(_, (sync, bytes))| *sync == wanted && bytes.len() >= length)
            .ok_or_else(|| FormatError::NeedsRom("a record of its first file is missing or unusual".into()))?;
        position = index + 1;
        Ok(bytes)
    };
    let mut bytes = Vec::new();
    let first = next_record(HEADER_SYNC, 0)?;
    let mut header = first.clone();
    loop {
        let length = word(&header, BLOCK_LENGTH).into();
        bytes.extend(&next_record(DATA_SYNC, length)?[..length]);
        if header[IS_LAST] != 0 {
            break;
        }
        header = next_record(HEADER_SYNC, 0)?;
    }
    if first[KIND] != BINARY {
        return Err(FormatError::NeedsRom("its first file is a BASIC program, or is protected".into()));
    }
    let file = File { kind: BINARY, address: word(&first, ADDRESS), entry: word(&first, ENTRY), bytes: &bytes };
    Ok((file.program(device)?, position))
}
