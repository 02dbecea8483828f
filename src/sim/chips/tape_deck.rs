//! A tape deck that works by itself: it starts when a loader listens, and stops between blocks when none does.
//!
//! Invariant: once a block has begun, it plays to its end in real time. Times are clocks of 3.5 MHz.

use std::sync::Arc;

use crate::format::tape::{Block, CLOCKS_PER_MS, Tape};

/// A loader that has not listened for this long is taken to have finished.
const LONGEST_UNHEARD: u64 = 20 * CLOCKS_PER_MS as u64;

#[derive(Clone, Debug, Default)]
pub struct TapeDeck {
    tape: Option<Arc<Tape>>,
    block: usize,
    /// Which of the block's tones is playing. Its bits and its pause count as two more.
    part: usize,
    /// The pulses of that part which have begun.
    pulses: u32,
    /// When the present pulse ends. `None` while the tape stands still, which it does only where a block begins.
    edge: Option<u64>,
    level: bool,
    heard_at: u64,
}

impl TapeDeck {
    pub fn with(tape: Tape, block: usize) -> Self {
        Self { tape: Some(Arc::new(tape)), block, ..Self::default() }
    }

    pub fn has_tape(&self) -> bool {
        self.tape.is_some()
    }

    fn blocks(&self) -> &[Block] {
        self.tape.as_ref().map_or(&[], |tape| &tape.blocks)
    }

    pub fn is_at_end(&self) -> bool {
        self.block >= self.blocks().len()
    }

    pub fn is_playing(&self) -> bool {
        self.edge.is_some()
    }

    /// `None` while it stands still.
    #[inline]
    pub fn level(&mut self, now: u64) -> Option<bool> {
        while let Some(edge) = self.edge.filter(|&edge| edge <= now) {
            self.level = !self.level;
            self.begin_pulse(edge);
        }
        self.edge.map(|_| self.level)
    }

    pub fn listen(&mut self, now: u64) {
        self.heard_at = now;
        if self.edge.is_none() && !self.is_at_end() {
            self.wind_to(self.block);
            self.begin_pulse(now);
        }
    }

    /// For a loader that is served at once: the first block of which no bit has been played, with its number.
    pub fn next_block(&mut self, now: u64) -> Option<(usize, &Block)> {
        self.level(now);
        let has_begun = self.edge.is_some() && self.part >= self.blocks().get(self.block)?.tones.len();
        let number = self.block + usize::from(has_begun);
        Some((number, self.blocks().get(number)?))
    }

    /// Stops it where a block begins.
    pub fn wind_to(&mut self, block: usize) {
        self.block = block;
        self.part = 0;
        self.pulses = 0;
        self.edge = None;
        self.level = self.blocks().get(block).is_some_and(|block| block.level);
    }

    /// The clock has been set back.
    pub fn rewind_clock(&mut self, clocks: u64) {
        self.level(clocks);
        self.edge = self.edge.map(|edge| edge - clocks);
        self.heard_at = 0;
    }

    fn begin_pulse(&mut self, now: u64) {
        while let Some(block) = self.blocks().get(self.block) {
            let bits_part = block.tones.len();
            let (length, count) = match block.tones.get(self.part) {
                Some(tone) => (tone.length, tone.count),
                None if self.part == bits_part => {
                    let bit = self.pulses as usize / 2;
                    let byte = block.bytes.get(bit / 8).copied().unwrap_or(0);
                    (block.bit_lengths[usize::from(byte >> (7 - bit % 8) & 1)], 2 * block.bit_count)
                }
                None => (block.pause, (block.pause > 0).into()),
            };
            let may_stop = block.pause > 0 && now > self.heard_at + LONGEST_UNHEARD;
            if length == 0 && self.part < bits_part {
                self.level ^= count % 2 == 1;
            } else if self.pulses < count {
                self.pulses += 1;
                return self.edge = Some(now + u64::from(length));
            }
            self.pulses = 0;
            self.part += 1;
            if self.part > bits_part + 1 {
                let last_level = self.level;
                self.wind_to(self.block + 1);
                if self.is_at_end() && !may_stop {
                    // The last edge must stay to be seen.
                    self.level = last_level;
                    return self.edge = Some(now + LONGEST_UNHEARD);
                } else if may_stop {
                    return;
                }
            }
        }
        self.edge = None;
    }
}
