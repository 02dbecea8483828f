//! A short cut through LDIR, LDDR and rows of LDI or LDD, in which games spend much of their time.
//!
//! Invariant: it leaves memory and the clock as single passes would. It stops short of whatever is watched, and declines
//! to copy over its own code.

use super::delays::CopyKind;
use super::watches::DISPLAYED;
use super::{BLOCK, Board};
use crate::isa::CycleKind;
use crate::sim::Watch;
use crate::sim::cpu::BlockCopy;
use crate::sim::memory::{Direction, STOPS};
use crate::target::Waits;

impl Board {
    /// See [`Bus::copy_ahead`](crate::sim::cpu::Bus::copy_ahead). Gives the passes made, and the clock after them.
    #[inline(never)]
    pub(super) fn copy_ahead<const ALIGNMENT: u32, const READ_WAIT: u32>(
        &mut self,
        copy: &BlockCopy,
        clock: u32,
    ) -> (u16, u32) {
        let code_route = self.memory.detour(Direction::Read, copy.address);
        let source_route = self.memory.detour(Direction::Read, copy.source);
        let destination_route = self.memory.detour(Direction::Write, copy.destination);
        let kind = CopyKind {
            contended: [code_route.uneven, source_route.uneven, destination_route.uneven],
            repeats: copy.repeats.is_some(),
        };
        // Where reads wait, a block is uneven because it does not.
        let has_other_waits = READ_WAIT > 0 && kind.is_contended();
        let is_watched =
            |address| self.watches.of_write(address) & (Watch::Write as u8 | Watch::Store as u8 | DISPLAYED) != 0;
        if code_route.trapped
            || source_route.trapped
            || destination_route.trapped && is_watched(copy.destination)
            || has_other_waits
            || clock >= self.clock.cpu_limit
        {
            return (0, clock);
        }

        let code = self.read_index(copy.address);
        let source = self.read_index(copy.source);
        let destination = self.write_index(copy.destination);
        let waits = Waits { alignment: ALIGNMENT, read: READ_WAIT };
        let after = |kind: CycleKind, clock| waits.start(kind, clock) + u32::from(kind.clocks());
        let work = after(CycleKind::Write, after(CycleKind::Read, 0)) + kind.idle_clocks();
        let period = after(CycleKind::Fetch, after(CycleKind::Fetch, work));
        let room = |index: usize| if copy.ascends { BLOCK - index % BLOCK } else { index % BLOCK + 1 };
        let (following, code_length) = self.passes_that_follow(copy, code);
        // A pass is made only if the next starts before the limit.
        let time = self.clock.cpu_limit - clock;
        let mut most = following.min(room(source)).min(room(destination)).min((time / period) as usize);
        if destination_route.trapped {
            let address = |pass: usize| {
                if copy.ascends { copy.destination + pass as u16 } else { copy.destination - pass as u16 }
            };
            most = (0..most).position(|pass| is_watched(address(pass))).unwrap_or(most);
        }
        let lowest = |index: usize, count: usize| if copy.ascends { index } else { index + 1 - count };
        let written = lowest(destination, most);
        if most == 0 || written < code + code_length && code < written + most {
            return (0, clock);
        }

        let (passes, delay) = match kind.is_contended() {
            true => self.delays.of_copy(kind, clock, period, most as u32, self.clock.cpu_limit),
            false => (most as u32, 0),
        };
        self.clock.waited += u64::from(delay);
        let now = clock + passes * period + delay;

        let passes = passes as usize;
        let (from, to) = (lowest(source, passes), lowest(destination, passes));
        let lead = if copy.ascends { to.wrapping_sub(from) } else { from.wrapping_sub(to) };
        // Otherwise it reads what it has written, as programs do to fill memory.
        if lead >= passes {
            self.memory.copy_within(from..from + passes, to);
        } else if lead == 1 {
            let value = self.memory[source];
            self.memory[to..to + passes].fill(value);
        } else {
            for offset in (0..passes).map(|pass| if copy.ascends { pass } else { passes - 1 - pass }) {
                self.memory[to + offset] = self.memory[from + offset];
            }
        }
        (passes as u16, now)
    }

    /// How many passes follow the present one with nothing marked, and the length of all their code.
    #[inline(always)]
    fn passes_that_follow(&self, copy: &BlockCopy, code: usize) -> (usize, usize) {
        let length = BLOCK - code % BLOCK;
        let marks = &self.watches.marks.onward(copy.address)[..length];
        let bytes = &self.memory[code..][..length];
        match copy.repeats {
            _ if length < 2 => (0, 2),
            Some(repeats) => (if marks[0] & STOPS == 0 { repeats.into() } else { 0 }, 2),
            None => {
                let count = row_length::<8>(bytes, marks, 2);
                let count = row_length::<2>(bytes, marks, count) / 2 - 1;
                (count, 2 + 2 * count)
            }
        }
    }
}

/// How many bytes, `known` at least, repeat the first two and have no stop. It looks at `STEP` of them at a time.
#[inline(always)]
fn row_length<const STEP: usize>(bytes: &[u8], marks: &[u8], known: usize) -> usize {
    let word = |bytes: [u8; STEP]| bytes.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte));
    let pattern = word(std::array::from_fn(|index| bytes[index % 2]));
    let steps = bytes[known..].as_chunks::<STEP>().0.iter().zip(marks[known..].as_chunks::<STEP>().0);
    known
        + STEP
            * steps
                .take_while(|&(&bytes, &marks)| word(bytes) == pattern && word(marks) & word([STOPS; STEP]) == 0)
                .count()
}
