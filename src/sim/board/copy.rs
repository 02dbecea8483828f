//! A short cut through LDIR, LDDR and rows of LDI or LDD, in which games spend much of their time.
//!
//! Invariant: it leaves memory and the clock as single passes would. It declines whatever is watched, has its code in
//! contended memory or copies over that code.

use super::watches::STOPS;
use super::{BLOCK, Board};
use crate::isa::CycleKind;
use crate::sim::cpu::BlockCopy;
use crate::sim::memory::{Detour, Direction};
use crate::target::Waits;

impl Board {
    /// See [`Bus::copy_ahead`](crate::sim::cpu::Bus::copy_ahead). Gives the passes made, and the clock after them.
    #[inline(never)]
    pub(super) fn copy_ahead<const ALIGNMENT: u32, const READ_WAIT: u32>(
        &mut self,
        copy: &BlockCopy,
        clock: u32,
    ) -> (u16, u32) {
        let reads = [copy.address, copy.source].map(|address| self.memory.detour(Direction::Read, address));
        let Detour { uneven: is_contended, trapped } = self.memory.detour(Direction::Write, copy.destination);
        let code = self.read_index(copy.address);
        let source = self.read_index(copy.source);
        let destination = self.write_index(copy.destination);
        if trapped || reads.iter().any(|read| read.uneven || read.trapped) || clock >= self.clock.cpu_limit {
            return (0, clock);
        }

        let room = |index: usize| if copy.ascends { BLOCK - index % BLOCK } else { index % BLOCK + 1 };
        let (following, code_length) = self.passes_that_follow(copy, code);
        let most = following.min(room(source)).min(room(destination));
        let lowest = |index: usize, count: usize| if copy.ascends { index } else { index + 1 - count };
        let written = lowest(destination, most);
        if most == 0 || written < code + code_length && code < written + most {
            return (0, clock);
        }

        let idle = if copy.repeats.is_some() { 7 } else { 2 };
        let waits = Waits { alignment: ALIGNMENT, read: READ_WAIT };
        let after = |kind: CycleKind, clock| waits.start(kind, clock) + u32::from(kind.clocks());
        let work = after(CycleKind::Write, after(CycleKind::Read, 0)) + idle;
        let period = after(CycleKind::Fetch, after(CycleKind::Fetch, work));
        let (delays, start) = self.delays.table(true, if self.timing.contention.idle { idle } else { 0 });
        let delays = if is_contended { delays } else { &[] };

        // A pass is made only if the next starts before the limit. `position` is the index in the delay table of a
        // pass's write, which follows a read of three clocks. Counting in indices keeps the loop's dependent chain short.
        let in_table = |t: u32| t as isize + 3 - start as isize;
        let mut passes = 0;
        let mut position = in_table(clock);
        let last = in_table(self.clock.cpu_limit) - work as isize;
        while passes < most {
            let delay = delays.get(position as usize).map_or(0, |&delay| isize::from(delay));
            if position + delay >= last {
                break;
            }
            passes += 1;
            position += period as isize + delay;
        }
        let now = clock + (position - in_table(clock)) as u32;
        self.clock.waited += u64::from(now - clock - passes as u32 * period);

        let (from, to) = (lowest(source, passes), lowest(destination, passes));
        let lead = if copy.ascends { to.wrapping_sub(from) } else { from.wrapping_sub(to) };
        if lead >= passes {
            self.memory.copy_within(from..from + passes, to);
        } else {
            // It reads what it has written, as programs do to fill memory.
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
        let (marks, _) = self.watches.marks[copy.address.into()..][..length].as_chunks::<2>();
        let (instructions, _) = self.memory[code..][..length].as_chunks::<2>();
        let is_free = |[mark, _]: &[u8; 2]| mark & STOPS == 0;
        match copy.repeats {
            Some(repeats) => (if marks.first().is_some_and(is_free) { repeats.into() } else { 0 }, 2),
            None => {
                let row = instructions.iter().zip(marks).skip(1);
                let count = row.take_while(|&(next, mark)| *next == instructions[0] && is_free(mark)).count();
                (count, 2 + 2 * count)
            }
        }
    }
}
