//! The registers of the AY-3-8912 sound chip.
//!
//! Invariant: no sound is made, but a program reads back what the chip would hold.

/// The bits that each register has (General Instrument's data sheet).
const WIDTHS: [u8; 16] = [8, 4, 8, 4, 8, 4, 5, 8, 5, 5, 5, 8, 8, 4, 8, 8];

const MIXER: usize = 7;
const PORT_A: u8 = 14;

#[derive(Clone, Copy, Default)]
pub struct Ay {
    pub selected: u8,
    registers: [u8; 16],
}

impl Ay {
    pub fn write(&mut self, value: u8) {
        if let Some(register) = self.registers.get_mut(usize::from(self.selected)) {
            *register = value & 0xFF >> (8 - WIDTHS[usize::from(self.selected)]);
        }
    }

    /// `pins` is what the machine puts on the chip's port A.
    pub fn read(&self, pins: u8) -> u8 {
        let stored = self.registers.get(usize::from(self.selected)).copied().unwrap_or(0xFF);
        match self.selected {
            PORT_A if self.registers[MIXER] & 0x40 == 0 => pins,
            PORT_A => pins & stored,
            _ => stored,
        }
    }
}
