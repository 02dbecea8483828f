//! The registers of the AY-3-8912 sound chip.
//!
//! Invariant: a program reads back what the chip would hold. Its sound is made in `sound`, from the machine's log.

/// The bits that each register has (General Instrument's data sheet).
const WIDTHS: [u8; 16] = [8, 4, 8, 4, 8, 4, 5, 8, 5, 5, 5, 8, 8, 4, 8, 8];

const MIXER: usize = 7;
const PORT_A: u8 = 14;

#[derive(Clone, Copy, Default)]
pub struct Ay {
    selected: u8,
    registers: [u8; 16],
}

impl Ay {
    pub fn select(&mut self, register: u8) {
        self.selected = register;
    }

    pub fn selected(&self) -> u8 {
        self.selected
    }

    pub fn registers(&self) -> [u8; 16] {
        self.registers
    }

    pub fn write(&mut self, value: u8) {
        self.write_register(self.selected, value);
    }

    /// Leaves the selection as it is.
    pub fn write_register(&mut self, number: u8, value: u8) {
        if let Some(register) = self.registers.get_mut(usize::from(number)) {
            *register = value & 0xFF >> (8 - WIDTHS[usize::from(number)]);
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
