//! As much of the µPD765 disc controller as a program needs to find that there is one.
//!
//! Invariant: a real command stops the run, since no disc is modelled.

use crate::sim::board::Board;

/// The main status register: ready for a command, or busy with a result for the CPU.
const IDLE: u8 = 0x80;
const HAS_RESULT: u8 = 0xD0;

/// The result of a command that does not exist.
const INVALID_COMMAND: u8 = 0x80;

#[derive(Clone, Default)]
pub struct DiscController {
    has_result: bool,
}

/// $FB7E is its status and $FB7F its data.
pub fn is_selected(port: u16) -> bool {
    port & 0x0580 == 0x0100
}

impl DiscController {
    pub fn read(&mut self, port: u16) -> u8 {
        match (port & 1, self.has_result) {
            (0, false) => IDLE,
            (0, true) => HAS_RESULT,
            _ => {
                self.has_result = false;
                INVALID_COMMAND
            }
        }
    }

    pub fn write(&mut self, board: &mut Board, port: u16, command: u8) {
        match command & 0x1F {
            0x02..=0x0A | 0x0C | 0x0D | 0x0F | 0x11 | 0x19 | 0x1D => {
                board.fail_on_port(port, "a command to the disc controller")
            }
            _ => self.has_result = true,
        }
    }
}
