//! What a family of machines adds to the board: ports, paging, interrupts and video.
//!
//! Invariant: hardware is lazy. It catches up with the board's clock only when it is touched, or at the time that it
//! asked for, so the CPU runs undisturbed in between.

use std::ops::Range;

use super::board::Board;
use super::cpu::Cpu;
use super::keys::Keyboard;
use super::{AccessKind, FaultKind, Fetches};
use crate::picture::Screenshot;
use crate::target::Target;

pub type Built = (Board, Box<dyn Hardware>);

#[allow(unused_variables)]
pub trait Hardware: Send + Sync {
    fn duplicate(&self) -> Box<dyn Hardware>;

    /// Catches up with the clock, sets the interrupt line, and asks through [`Board::wake_at`] for its next turn. Gives
    /// the length of the frame if that has ended.
    fn advance(&mut self, board: &mut Board) -> Option<u32> {
        board.interrupt = board.pulse(0);
        board.end_of_frame()
    }

    /// The clock has been set back by the `length` of the frame that ended.
    fn begin_frame(&mut self, board: &mut Board, length: u32) {}

    fn input(&mut self, board: &mut Board, port: u16) -> u8 {
        0xFF
    }

    fn output(&mut self, board: &mut Board, port: u16, value: u8) {}

    /// A write to a block of registers.
    fn write_register(&mut self, board: &mut Board, address: u16, value: u8) {}

    fn write_next_register(&mut self, board: &mut Board, register: u8, value: u8) {}

    /// The CPU has accepted the interrupt. Gives the byte that it finds on the bus.
    fn acknowledge(&mut self, board: &mut Board) -> u8 {
        0xFF
    }

    /// Uses the bus that it holds, until the board's deadline or sooner.
    fn hold_bus(&mut self, board: &mut Board) {
        board.clock = board.deadline;
    }

    /// The part of each frame for which the video hardware holds the bus.
    fn stall(&self, board: &Board) -> Option<Range<u32>> {
        None
    }

    /// The CPU is about to run an address marked [`INTERCEPT`](super::board::INTERCEPT).
    fn intercept(&self, board: &Board, cpu: &Cpu) -> Option<FaultKind> {
        None
    }

    /// Whether the handler at $0038 is the missing ROM's. If it is, does to memory what that handler would.
    fn stand_in(&mut self, board: &mut Board) -> bool {
        false
    }

    /// Its firmware has booted, and now starts the program.
    fn leave_firmware(&mut self, board: &mut Board, cpu: &mut Cpu, target: &Target) {}

    /// Shows these blocks in the eight slots, as far as its paging allows.
    fn page_in(&mut self, board: &mut Board, blocks: [usize; 8]) {}

    fn keyboard(&self) -> Keyboard {
        Keyboard { rows: &[], chords: &[] }
    }

    /// The board's keys have changed.
    fn keys_changed(&mut self, board: &mut Board) {}

    /// A black picture of the size that it draws.
    fn blank_picture(&self, board: &Board) -> Option<Screenshot> {
        None
    }

    /// Draws the board's picture as far as the beam has come.
    fn draw(&mut self, board: &mut Board) {}

    /// When the video hardware, as it is now set up, reads the byte at an index of memory.
    fn fetches(&self, board: &Board, index: usize) -> Option<Fetches> {
        None
    }

    /// The part of the frame in which anything but the border can show.
    fn displayed(&self, board: &Board) -> Range<u32> {
        board.timing.first_pixel..board.timing.screen_end()
    }

    fn is_sprite_register(&self, board: &Board, kind: AccessKind, address: u16) -> bool {
        false
    }
}

impl Clone for Box<dyn Hardware> {
    fn clone(&self) -> Self {
        self.duplicate()
    }
}

/// A CPU and 64K of RAM.
pub struct Bare;

impl Bare {
    pub fn build(target: &Target) -> Built {
        let mut board = Board::new(8, 0, 0, target.waits());
        board.set_timing(target.timing(), 8);
        (0..8).for_each(|slot| board.map(slot, slot));
        (board, Box::new(Self))
    }
}

impl Hardware for Bare {
    fn duplicate(&self) -> Box<dyn Hardware> {
        Box::new(Self)
    }
}
