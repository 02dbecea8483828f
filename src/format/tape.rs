//! A tape as its signal: the pulses that a TAP, TZX or CDT file stands for.
//!
//! Invariant: lengths are clocks of 3.5 MHz. The level turns over as each pulse ends, and is low after a pause.

use super::spectrum::tap::{self, Header, Kind};
use super::{FormatError, Result};

pub const CLOCKS_PER_MS: u32 = 3500;

/// The Spectrum ROM's own lengths.
const PILOT: u32 = 2168;
const SYNC: [u32; 2] = [667, 735];
const BITS: [u32; 2] = [855, 1710];

/// About twenty C90 cassettes.
const MOST_BYTES: usize = 64 << 20;

#[derive(Clone, Debug, Default)]
pub struct Tape {
    pub blocks: Vec<Block>,
    /// It says that it does not run on a 48K.
    pub needs_128k: bool,
    /// The level at its end.
    level: bool,
    size: usize,
    /// The bytes that were read and the pulses that were spelt out. A loop repeats both, and they may take no room.
    work: usize,
}

/// Tones, then bits of two pulses each, then silence.
#[derive(Clone, Debug, Default)]
pub struct Block {
    /// That of its first pulse.
    pub level: bool,
    pub tones: Vec<Tone>,
    pub bytes: Vec<u8>,
    pub bit_count: u32,
    /// The pulse of a 0, and that of a 1.
    pub bit_lengths: [u32; 2],
    pub pause: u32,
}

/// Pulses of one length.
#[derive(Clone, Copy, Debug)]
pub struct Tone {
    pub length: u32,
    pub count: u32,
}

impl Tape {
    /// Takes a TZX or a TAP file, whatever its name.
    pub fn read(file: &[u8]) -> Result<Self> {
        if file.starts_with(super::tzx::SIGNATURE) { super::tzx::read(file) } else { tap::read(file) }
    }

    /// With a first program that starts when it has loaded, where its owner would have had to type RUN.
    pub fn starting_by_itself(&self) -> Self {
        const LINE_HIGH: usize = 15;
        let mut tape = self.clone();
        let is_program =
            |block: &&mut Block| Header::of(block).is_some_and(|header| header.kind == Kind::Program as u8);
        if let Some(Block { bytes, .. }) =
            tape.blocks.iter_mut().find(is_program).filter(|block| block.bytes[LINE_HIGH] >= 0x40)
        {
            // The checksum comes after the last word.
            bytes[LINE_HIGH + 3] ^= std::mem::take(&mut bytes[LINE_HIGH - 1]) ^ std::mem::take(&mut bytes[LINE_HIGH]);
        }
        tape
    }

    pub(super) fn level(&self) -> bool {
        self.level
    }

    pub(super) fn set_level(&mut self, level: bool) {
        self.level = level;
    }

    pub(super) fn count_work(&mut self, bytes_or_pulses: usize) -> Result<()> {
        self.work += bytes_or_pulses;
        if self.work > MOST_BYTES {
            return Err(FormatError::Unsupported(format!("the tape plays over {MOST_BYTES} bytes and pulses")));
        }
        Ok(())
    }

    pub(super) fn push(&mut self, block: Block) -> Result<()> {
        self.size += size_of::<Block>() + block.bytes.len() + size_of_val(&block.tones[..]);
        if self.size > MOST_BYTES {
            return Err(FormatError::Unsupported(format!("the tape is over the limit of {} MiB", MOST_BYTES >> 20)));
        }
        let level = self.level;
        self.level = block.pause == 0 && block.tones.iter().fold(level, |level, tone| level ^ (tone.count % 2 == 1));
        self.blocks.push(Block { level, ..block });
        Ok(())
    }

    pub(super) fn pause(&mut self, ms: u16) {
        if let Some(last) = self.blocks.last_mut() {
            last.pause = last.pause.saturating_add(u32::from(ms) * CLOCKS_PER_MS);
        }
        self.level = false;
    }
}

impl Block {
    /// As the Spectrum's ROM saves it. `bytes` run from the flag to the checksum.
    pub(super) fn standard(bytes: &[u8], pause_ms: u16) -> Self {
        let count = if bytes.first().is_some_and(|&flag| flag < 0x80) { 8063 } else { 3223 };
        let tones = vec![Tone { length: PILOT, count }, Tone::single(SYNC[0]), Tone::single(SYNC[1])];
        Self { tones, ..Self::of_bits(bytes, 8, BITS, pause_ms) }
    }

    pub(super) fn of_bits(bytes: &[u8], bits_in_last_byte: u8, bit_lengths: [u32; 2], pause_ms: u16) -> Self {
        let bit_count = (8 * bytes.len() as u32).saturating_sub(8 - u32::from(bits_in_last_byte.min(8)));
        Self { bytes: bytes.into(), bit_count, bit_lengths, ..Self::of_tones(Vec::new(), pause_ms) }
    }

    pub(super) fn of_tones(tones: Vec<Tone>, pause_ms: u16) -> Self {
        Self { tones, pause: u32::from(pause_ms) * CLOCKS_PER_MS, ..Self::default() }
    }

    /// Whether the Spectrum's ROM would read its bytes.
    pub fn is_standard(&self) -> bool {
        let is_near = |length: u32, usual: u32| length.abs_diff(usual) <= usual / 8;
        matches!(self.tones[..], [pilot, _, _] if is_near(pilot.length, PILOT) && pilot.count > 2000)
            && is_near(self.bit_lengths[0], BITS[0])
            && is_near(self.bit_lengths[1], BITS[1])
    }

    pub fn whole_bytes(&self) -> &[u8] {
        &self.bytes[..self.bit_count as usize / 8]
    }
}

impl Tone {
    pub(super) fn single(length: u32) -> Self {
        Self { length, count: 1 }
    }
}
