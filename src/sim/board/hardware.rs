//! What a family of machines adds to the board: ports, paging, interrupts and video.
//!
//! Invariant: hardware is lazy. It catches up with the board's clock only when it is touched, or at the time that it
//! asked for, so the CPU runs undisturbed in between.

use std::ops::Range;

use super::{Board, DisplayedBlocks};
use crate::format::image::Snapshot;
use crate::picture::Screenshot;
use crate::program::{Registers, Resumption};
use crate::sim::cpu::Cpu;
use crate::sim::keys::Keyboard;
use crate::sim::{AccessKind, FaultKind, Fetches, SoundWrite, Switches};
use crate::target::Target;

pub type Built = (Board, Box<dyn Hardware>);

/// What became of an instruction that the hardware [intercepted](Hardware::intercept).
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Intercepted {
    /// The CPU runs it.
    Declined,
    /// The hardware did the work of the call, spent its time, and set PC to where the program goes on.
    Served,
}

/// For how long more reads of a port would give the same and do nothing else, if nothing is written meanwhile.
#[derive(Clone, Copy)]
pub enum Steady {
    Until(u32),
    /// For the rest of the frame, but the reads are [counted](Hardware::skip_keyboard_reads).
    Keyboard,
}

/// The reads of ports in some rounds of a loop.
#[derive(Clone, Copy)]
pub struct PortReads {
    pub steady_until: u32,
    pub of_keyboard: u32,
}

impl PortReads {
    pub const NONE: Self = Self { steady_until: u32::MAX, of_keyboard: 0 };

    pub(super) fn add(&mut self, read: Steady) {
        match read {
            Steady::Until(t) => self.steady_until = self.steady_until.min(t),
            Steady::Keyboard => self.of_keyboard += 1,
        }
    }
}

#[allow(unused_variables)]
pub trait Hardware: Send + Sync {
    fn duplicate(&self) -> Box<dyn Hardware>;

    /// Catches up with the clock, sets the interrupt line, and asks the clock for its next turn. Gives
    /// the length of the frame if that has ended.
    fn advance(&mut self, board: &mut Board) -> Option<u32> {
        board.follow_plain_frame()
    }

    /// The clock has been set back by the `length` of the frame that ended.
    fn begin_frame(&mut self, board: &mut Board, length: u32) {}

    fn input(&mut self, board: &mut Board, port: u16) -> u8 {
        0xFF
    }

    /// Whether what a port now gives depends on where the beam is.
    fn shows_beam(&self, port: u16) -> bool {
        false
    }

    /// For a port that has just been read.
    fn steady(&self, board: &Board, port: u16) -> Steady {
        Steady::Until(0)
    }

    /// The program has gone on reading the keyboard for so many clocks.
    fn skip_keyboard_reads(&mut self, count: u32, clocks: u32) {}

    /// This and the other writes give each change of a display register to [`Board::report_display`].
    fn output(&mut self, board: &mut Board, port: u16, value: u8) {}

    /// A write to a block of registers.
    fn write_register(&mut self, board: &mut Board, address: u16, value: u8) {}

    fn write_next_register(&mut self, board: &mut Board, register: u8, value: u8) {}

    /// The writes that can page or change timing, as it is now set up.
    fn switches(&self, board: &Board) -> Switches {
        Switches::default()
    }

    /// The CPU has accepted the interrupt. Gives the byte that it finds on the bus.
    fn acknowledge(&mut self, board: &mut Board) -> u8 {
        0xFF
    }

    /// Uses the bus that it holds, until the board's deadline or sooner.
    fn use_held_bus(&mut self, board: &mut Board) {
        board.clock.move_to(board.clock.deadline());
    }

    /// The part of each frame for which the video hardware holds the bus.
    fn stall(&self, board: &Board) -> Option<Range<u32>> {
        None
    }

    /// The CPU is about to run an address that was given to [`Board::intercept`].
    fn intercept(&mut self, board: &mut Board, cpu: &mut Cpu) -> Result<Intercepted, FaultKind> {
        Ok(Intercepted::Declined)
    }

    /// Whether running an address would now page another ROM in, or start work that the hardware does itself.
    fn takes_over(&self, board: &Board, address: u16) -> bool {
        board.is_rom(address) && board.is_intercepted(address)
    }

    /// Pages TR-DOS in, if it has it.
    fn enter_tr_dos(&mut self, board: &mut Board) {}

    /// Has esxDOS hold a file open. Gives its handle.
    fn open_file(&mut self, path: &str, position: usize) -> Option<u8> {
        None
    }

    /// Whether the program has tried to page a bank that the machine lacks.
    fn lacks_banks(&self) -> bool {
        false
    }

    /// The system variables in which its ROM keeps copies of ports that cannot be read, and their values.
    fn port_copies(&self) -> Vec<(u16, u8)> {
        Vec::new()
    }

    /// `None` if no format holds its state.
    fn snapshot(&self, board: &Board, registers: Registers, resumption: Resumption) -> Option<Snapshot> {
        None
    }

    /// What its tape deck's clock shows.
    fn tape_time(&self, board: &Board) -> u64 {
        board.elapsed()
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

    /// The writes that would bring silent sound chips to their present state.
    fn sound_state(&self) -> Vec<SoundWrite> {
        Vec::new()
    }

    /// The board's keys have changed.
    fn keys_changed(&mut self, board: &mut Board) {}

    /// A black picture of the size that it draws.
    fn blank_picture(&self, board: &Board) -> Option<Screenshot> {
        None
    }

    /// Draws the board's picture as far as the beam has come.
    fn draw(&mut self, board: &mut Board) {}

    /// While a picture is being drawn, the byte at an index of memory is about to change.
    fn draw_before_write(&mut self, board: &mut Board, index: usize) {
        self.draw(board);
    }

    /// At least the blocks in which [`Self::fetches`] can find a byte, until the next write to a register or new frame.
    fn displayed_blocks(&self) -> DisplayedBlocks {
        DisplayedBlocks::NONE
    }

    /// When the video hardware, as it is now set up, reads the byte at an index of memory.
    fn fetches(&self, board: &Board, index: usize) -> Option<Fetches> {
        None
    }

    /// The same, in place: the host stalls on a copy of what it has just stored in parts. False for `None`.
    fn fill_in_fetches(&self, board: &Board, index: usize, fetches: &mut Fetches) -> bool {
        self.fetches(board, index).map(|own| *fetches = own).is_some()
    }

    /// The part of the frame in which anything but the border can show.
    fn displayed(&self, board: &Board) -> Range<u32> {
        board.timing().first_pixel..board.timing().screen_end()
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
