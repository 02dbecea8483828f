//! Tells a tape loader from other code that reads the same port, so that the deck plays only for loaders.
//!
//! Invariant: each stretch of listening is reported as a transfer. With nothing to listen to, it ends the run.

pub mod ld_bytes;

use crate::format::tape::CLOCKS_PER_MS;
use crate::sim::board::{Board, Steady};
use crate::sim::{FaultKind, Medium};

/// A loader looks for an edge at least this often, in clocks, and this many times in a row.
const LONGEST_ROUND: u64 = 500;
const ROUNDS: u32 = 7;
/// It may do other work for this long, between two bits.
const LONGEST_BREAK: u64 = 2 * CLOCKS_PER_MS as u64;
/// How long it may listen to no tape, in case it gives up by itself.
const LONGEST_SILENCE: u64 = 10_000 * CLOCKS_PER_MS as u64;

#[derive(Clone, Default)]
pub struct Listener {
    /// When the port was last read, and how many reads in a row have come quickly.
    read_at: u64,
    rounds: u32,
    /// The instruction that was last taken for a loader's, and when.
    loader: Option<(u16, u64)>,
    silence: u64,
}

/// How sure it is that an IN is a loader's.
#[derive(PartialEq, Eq)]
pub enum Guess {
    No,
    Perhaps,
    Surely,
}

impl Listener {
    /// The level of the tape for the present IN, if that is playing. `guess` is asked only in a tight loop.
    #[inline]
    pub fn read(&mut self, board: &mut Board, now: u64, guess: impl FnOnce(&Board) -> Guess) -> Option<bool> {
        let since = now.wrapping_sub(std::mem::replace(&mut self.read_at, now));
        self.rounds = if since <= LONGEST_ROUND { self.rounds.wrapping_add(1) } else { 1 };
        let reader = board.instruction().0;
        let goes_on = self.loader.is_some_and(|(own, at)| own == reader && now.wrapping_sub(at) <= LONGEST_BREAK);
        if goes_on {
            self.listen(board, now, since);
        } else if self.rounds.is_multiple_of(ROUNDS) {
            let guess = guess(board);
            if guess == Guess::Surely || guess == Guess::Perhaps && !board.media.deck.is_at_end() {
                if !board.media.deck.is_at_end() {
                    board.note_transfer(Medium::Tape);
                }
                self.listen(board, now, 0);
            }
        }
        board.media.deck.level(now)
    }

    /// For the IN that has just read port $FE.
    pub fn steady(&self, board: &Board) -> Steady {
        let is_loader =
            self.loader.is_some_and(|(own, _)| own == board.instruction().0) || guess_from_code(board) != Guess::No;
        if is_loader || board.media.deck.is_playing() { Steady::Until(0) } else { Steady::Keyboard }
    }

    /// For reads that were steady, and came quickly one after another.
    pub fn skip_reads(&mut self, count: u32, clocks: u32) {
        self.rounds = self.rounds.wrapping_add(count);
        self.read_at += u64::from(clocks);
    }

    fn listen(&mut self, board: &mut Board, now: u64, since: u64) {
        self.loader = Some((board.instruction().0, now));
        board.media.deck.level(now);
        if !board.media.deck.is_at_end() {
            self.silence = 0;
            board.media.deck.listen(now);
            board.continue_transfer(Medium::Tape);
            return;
        }
        self.silence += since;
        if self.silence > LONGEST_SILENCE {
            board.fail(lack_of_tape(board));
        }
    }
}

pub fn lack_of_tape(board: &Board) -> FaultKind {
    if board.media.deck.has_tape() { FaultKind::EndOfTape } else { FaultKind::NoTape }
}

/// For port $FE. A loader masks the EAR bit soon after its IN, or at least counts its rounds in B just before.
pub fn guess_from_code(board: &Board) -> Guess {
    const EAR: u8 = 0x40;
    let at = board.instruction().0;
    let mut bit = EAR;
    let mut next = at.wrapping_add(2);
    for _ in 0..6 {
        match [board.peek(next), board.peek(next.wrapping_add(1))] {
            [0xE6, mask] if mask == bit => return Guess::Surely,
            // BIT 6,A
            [0xCB, 0x77] if bit == EAR => return Guess::Surely,
            // RRA and RRCA, and then RLA, RLCA and ADD A,A.
            [0x1F | 0x0F, _] => bit >>= 1,
            [0x17 | 0x07 | 0x87, _] => bit <<= 1,
            // NOP, CPL, AND A, XOR with a register, and the conditional returns.
            [0x00 | 0x2F | 0xA7 | 0xA8..=0xAD | 0xC0 | 0xC8 | 0xD0 | 0xD8, _] => {}
            // A conditional JR, which leaves on BREAK.
            [0x20 | 0x28 | 0x30 | 0x38, _] => next = next.wrapping_add(1),
            [0xE6 | 0xF6, _] => return Guess::No,
            _ => break,
        }
        next = next.wrapping_add(1);
    }
    // INC or DEC of a register, and then a conditional return or jump.
    let before = board.bytes_at(at.wrapping_sub(8), 8);
    let counts = |pair: &[u8]| pair[0] & 0xC6 == 0x04 && matches!(pair[1], 0xC8 | 0x20 | 0x28 | 0xCA | 0xC2);
    if before.windows(2).any(counts) { Guess::Perhaps } else { Guess::No }
}
