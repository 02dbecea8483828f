//! The TZX blocks that spell out a signal: samples, run lengths, and symbols of their own.
//!
//! Invariant: each becomes plain tones. A pulse of no length stands where a level is forced.

use crate::format::fields::{Reader, inflated, number, word};
use crate::format::tape::{Block, CLOCKS_PER_MS, Tape, Tone};
use crate::format::{FormatError, Result};

const MOST_TONES: usize = 8 << 20;

/// Collects pulses, and keeps track of the level.
struct Signal {
    tones: Vec<Tone>,
    /// That of the next pulse.
    level: bool,
    count: usize,
}

impl Signal {
    fn at(level: bool) -> Self {
        Self { tones: Vec::new(), level, count: 0 }
    }

    fn pulse(&mut self, length: u32) -> Result<()> {
        self.count += 1;
        if self.count > MOST_TONES {
            return Err(FormatError::Unsupported(format!("a block of the tape has over {MOST_TONES} pulses")));
        }
        match self.tones.last_mut() {
            Some(last) if last.length == length => last.count += 1,
            _ => self.tones.push(Tone::single(length)),
        }
        self.level = !self.level;
        Ok(())
    }

    fn force(&mut self, level: bool) -> Result<()> {
        if self.level == level { Ok(()) } else { self.pulse(0) }
    }

    /// A symbol is a byte that says how it begins, and then pulses, of which one of no length is the end.
    fn symbol(&mut self, symbol: &[u8]) -> Result<()> {
        self.force([self.level, !self.level, false, true][usize::from(symbol[0] & 3)])?;
        let mut pulses = symbol[1..].chunks(2).map(|pulse| word(pulse, 0)).take_while(|&length| length != 0).peekable();
        if pulses.peek().is_none() {
            return Err(FormatError::malformed("a symbol on the tape has no pulses"));
        }
        pulses.try_for_each(|length| self.pulse(length.into()))
    }

    fn into_block(self, tape: &mut Tape, pause_ms: u16) -> Result<Block> {
        tape.count_work(self.count)?;
        Ok(Block::of_tones(self.tones, pause_ms))
    }
}

/// One bit for each sample.
pub fn direct(tape: &mut Tape, head: &[u8], body: &[u8]) -> Result<Block> {
    let count = (8 * body.len()).saturating_sub(8 - usize::from(head[4].min(8)));
    let samples: Vec<_> = (0..count).map(|bit| body[bit / 8] << (bit % 8) & 0x80 != 0).collect();
    let mut signal = Signal::at(tape.level());
    for run in samples.chunk_by(|one, next| one == next) {
        signal.force(run[0])?;
        signal.pulse((run.len() as u32).saturating_mul(word(head, 0).into()))?;
    }
    signal.into_block(tape, word(head, 2))
}

/// The length of each pulse in samples: a byte, or 0 and four bytes.
pub fn csw(tape: &mut Tape, body: &[u8]) -> Result<Block> {
    const WHAT: &str = "a CSW recording";
    const COMPRESSED: u8 = 2;
    let mut reader = Reader::new(body);
    let head = reader.take(10, WHAT)?;
    let rate = number(&head[2..5]).max(1) as u64;
    let runs = if head[5] == COMPRESSED { inflated(reader.rest(), MOST_TONES, WHAT)? } else { reader.rest().into() };
    let mut reader = Reader::new(&runs);
    let mut signal = Signal::at(false);
    while !reader.is_at_end() {
        let samples = match reader.byte(WHAT)? {
            0 => number(reader.take(4, WHAT)?) as u64,
            short => short.into(),
        };
        signal.pulse((samples * 1000 * u64::from(CLOCKS_PER_MS) / rate).min(u32::MAX.into()) as u32)?;
    }
    signal.into_block(tape, word(head, 0))
}

/// A pilot of repeated symbols, and data of packed ones. Each part has its own table.
pub fn generalised(tape: &mut Tape, body: &[u8]) -> Result<Block> {
    const WHAT: &str = "a generalised block of the tape";
    let mut reader = Reader::new(body);
    let head = reader.take(14, WHAT)?;
    let mut signal = Signal::at(tape.level());
    for (part, is_pilot) in [(&head[2..8], true), (&head[8..], false)] {
        let count = number(&part[..4]);
        if count == 0 {
            continue;
        }
        let size = 1 + 2 * usize::from(part[4]);
        let kinds = usize::from(part[5].wrapping_sub(1)) + 1;
        let table = reader.take(size * kinds, WHAT)?;
        let symbol = |kind: usize| {
            table.chunks(size).nth(kind).ok_or_else(|| FormatError::malformed("the tape uses a symbol that it lacks"))
        };
        if is_pilot {
            for run in reader.take(count.saturating_mul(3), WHAT)?.chunks(3) {
                for _ in 0..word(run, 1) {
                    signal.symbol(symbol(run[0].into())?)?;
                }
            }
            continue;
        }
        let width = kinds.next_power_of_two().ilog2() as usize;
        let bytes = reader.take(count.saturating_mul(width).div_ceil(8), WHAT)?;
        for first in (0..count).map(|index| index * width) {
            let bits = (first..first + width).map(|bit| usize::from(bytes[bit / 8] >> (7 - bit % 8) & 1));
            signal.symbol(symbol(bits.fold(0, |kind, bit| kind << 1 | bit))?)?;
        }
    }
    signal.into_block(tape, word(head, 0))
}
