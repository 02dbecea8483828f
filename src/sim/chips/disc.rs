//! As much of the µPD765 disc controller as a program needs to find that there is one.
//!
//! Invariant: it accepts no real command, since no disc is modelled.

/// The main status register: ready for a command, or busy with a result for the CPU.
const IDLE: u8 = 0x80;
const HAS_RESULT: u8 = 0xD0;

/// The result of a command that does not exist.
const INVALID_COMMAND: u8 = 0x80;

#[derive(Clone, Default)]
pub struct DiscController {
    has_result: bool,
}

impl DiscController {
    /// An even port gives its status, and an odd one its data.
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

    /// False for a command that the real chip would carry out.
    pub fn accept(&mut self, command: u8) -> bool {
        let is_real = matches!(command & 0x1F, 0x02..=0x0A | 0x0C | 0x0D | 0x0F | 0x11 | 0x19 | 0x1D);
        self.has_result |= !is_real;
        !is_real
    }
}
