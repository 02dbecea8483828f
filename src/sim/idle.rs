//! Skips the rounds of a loop that only waits: for a variable, a key or a raster line.
//!
//! Invariant: the machine ends as if it had run them. Rounds are skipped only after one has really run, has changed
//! nothing, and has met nothing that is watched.

use smallvec::SmallVec;

use super::Machine;
use super::board::PortReads;
use super::cpu::Cpu;
use crate::isa::{CycleKind, Mnemonic, Operand};

/// A loop whose round takes more clocks is doing something.
const LONGEST_ROUND: u32 = 100;
/// How many rounds it may take to show that a loop changes nothing.
const MOST_ROUNDS: usize = 3;
/// How many lines a contended loop is given to fall into step with them.
const MOST_LINES: usize = 32;
/// No instruction of a loop lies further than this from any other.
const LOOP_REACH: u16 = 16;

/// When to look for such a loop. It has no effect on what a run gives.
#[derive(Clone, Copy, Default)]
pub(super) struct IdleHints {
    /// As they were when the CPU last paused.
    pairs: [u16; 5],
    last_loop: Option<u16>,
}

/// A moment that the program may come back to.
struct Mark {
    cpu: Cpu,
    now: u32,
    waited: u64,
    keyboard_reads: u32,
}

/// The instructions that have been found to change nothing but registers. Code cannot change while only they run.
type Harmless = SmallVec<[u16; 16]>;

impl Machine {
    /// The CPU has run for a while with nothing to report, and may go on until the deadline.
    #[inline]
    pub(super) fn skip_if_idle(&mut self) {
        let cpu = &self.cpu;
        let pairs = [cpu.bc(), cpu.de(), cpu.hl(), cpu.ix(), cpu.sp()];
        let hints = &mut self.state.idle;
        let is_likely = std::mem::replace(&mut hints.pairs, pairs) == pairs
            || hints.last_loop.is_some_and(|address| address.abs_diff(cpu.pc) < LOOP_REACH);
        if is_likely {
            self.skip_idle_rounds();
            self.computer.board.port_reads = None;
        }
    }

    #[inline(never)]
    fn skip_idle_rounds(&mut self) {
        let mut harmless = Harmless::new();
        self.state.idle.last_loop = None;
        while let Some(round) = self.find_idle_round(&mut harmless) {
            self.state.idle.last_loop = Some(self.cpu.pc);
            let board = &self.computer.board;
            let end = board.clock.deadline().min(self.port_reads().steady_until);
            let now = board.clock.now();
            match board.contended_lines() {
                Some(lines) if lines.contains(&round.now) => {
                    if !self.repeat_lines(end.min(lines.end)) {
                        return;
                    }
                }
                Some(lines) if now <= lines.start => self.repeat_since(&round, end.min(lines.start)),
                Some(_) if round.now < board.timing().screen_end() => {}
                _ => self.repeat_since(&round, end),
            }
        }
    }

    /// Runs rounds until one ends as it began, and gives its start. `None` if the loop is not idle, or time is up.
    fn find_idle_round(&mut self, harmless: &mut Harmless) -> Option<Mark> {
        for _ in 0..MOST_ROUNDS {
            self.computer.board.port_reads = Some(PortReads::NONE);
            let start = self.mark();
            loop {
                self.step_harmlessly(harmless)?;
                if self.computer.board.clock.now() - start.now > LONGEST_ROUND {
                    return None;
                } else if self.cpu.pc == start.cpu.pc {
                    break;
                }
            }
            let board = &self.computer.board;
            let is_aligned = (board.clock.now() - start.now).is_multiple_of(board.waits().alignment);
            if is_aligned && self.cpu.is_like(&start.cpu) && self.port_reads().steady_until > board.clock.now() {
                return Some(start);
            }
        }
        None
    }

    /// Runs one instruction, unless it can change more than registers. `None` too if the run loop has work to do.
    fn step_harmlessly(&mut self, harmless: &mut Harmless) -> Option<()> {
        let has_time = |machine: &Self| machine.computer.board.clock.now() < machine.computer.board.clock.deadline();
        let board = &self.computer.board;
        if !has_time(self) || board.watches_instruction(&self.cpu) || board.is_intercepted(self.cpu.pc) {
            return None;
        }
        if !harmless.contains(&self.cpu.pc) {
            let form = self.instruction_at(self.pc()).form;
            let writes = form.cycles(true).iter().any(|cycle| matches!(cycle.kind, CycleKind::Write | CycleKind::Out));
            // R counts the rounds.
            if writes || form.mnemonic == Mnemonic::Nextreg || form.operands.contains(&Operand::R) {
                return None;
            }
            harmless.push(self.cpu.pc);
        }
        self.computer.run_until(&mut self.cpu, 0);
        (has_time(self) && self.computer.board.logged(0).is_none()).then_some(())
    }

    /// Contention is the same on each line. So runs the loop line by line, until it is where it was some lines before.
    /// Gives whether that happened by `end`.
    fn repeat_lines(&mut self, end: u32) -> bool {
        let line = self.timing().line;
        let mut marks = vec![self.mark()];
        let mut goal = marks[0].now + line;
        while marks.len() < MOST_LINES && goal + line < end {
            self.computer.run_until(&mut self.cpu, goal);
            let now = self.computer.board.clock.now();
            if let Some(mark) =
                marks.iter().find(|mark| (now - mark.now).is_multiple_of(line) && self.cpu.is_like(&mark.cpu))
            {
                self.repeat_since(mark, end);
                return true;
            }
            marks.push(self.mark());
            goal += line;
        }
        false
    }

    /// Repeats all that has happened since a mark, as often as it fits before `end`.
    fn repeat_since(&mut self, mark: &Mark, end: u32) {
        let reads = self.port_reads().of_keyboard - mark.keyboard_reads;
        let super::board::Computer { board, hardware } = &mut *self.computer;
        let period = board.clock.now() - mark.now;
        let times = end.saturating_sub(board.clock.now() + 1) / period;
        let waited = board.clock.waited();
        board.clock.pass(times * period);
        board.clock.set_waited(waited + u64::from(times) * (waited - mark.waited));
        self.cpu.repeat_since(&mark.cpu, times);
        if reads > 0 {
            hardware.skip_keyboard_reads(times * reads, times * period);
        }
    }

    fn mark(&self) -> Mark {
        let clock = &self.computer.board.clock;
        Mark {
            cpu: self.cpu.clone(),
            now: clock.now(),
            waited: clock.waited(),
            keyboard_reads: self.port_reads().of_keyboard,
        }
    }

    fn port_reads(&self) -> PortReads {
        self.computer.board.port_reads.unwrap_or(PortReads::NONE)
    }
}
