//! The Next's two UARTs, with nothing connected (the core's `uart.vhd`).
//!
//! Invariant: no byte ever arrives, and one that is sent has gone at once.

/// Registers, by the high byte of their port. The one between the first two is the receiver's.
pub const TRANSMIT: u8 = 0x13;
const SELECT: u8 = 0x15;
const FRAME: u8 = 0x16;

/// Bits of the select register.
const SECOND: u8 = 0x40;
const SETS_PRESCALER: u8 = 0x10;

const TRANSMITTER_IS_EMPTY: u8 = 0x10;
const EIGHT_BITS: u8 = 0x18;

#[derive(Clone)]
pub struct Uart {
    is_second: bool,
    /// For each of the two.
    prescaler_tops: [u8; 2],
    frames: [u8; 2],
}

impl Uart {
    pub fn new() -> Self {
        Self { is_second: false, prescaler_tops: [0; 2], frames: [EIGHT_BITS; 2] }
    }

    pub fn read(&self, register: u8) -> u8 {
        match register {
            TRANSMIT => TRANSMITTER_IS_EMPTY,
            SELECT => (u8::from(self.is_second) * SECOND) | self.prescaler_tops[usize::from(self.is_second)],
            FRAME => self.frames[usize::from(self.is_second)],
            _ => 0,
        }
    }

    pub fn write(&mut self, register: u8, value: u8) {
        match register {
            SELECT => {
                self.is_second = value & SECOND != 0;
                if value & SETS_PRESCALER != 0 {
                    self.prescaler_tops[usize::from(self.is_second)] = value & 7;
                }
            }
            FRAME => self.frames[usize::from(self.is_second)] = value,
            _ => {}
        }
    }
}
