//! The CPC's 8255, through which the CPU reaches the sound chip, the keys and VSYNC.
//!
//! Invariant: port C's top bits tell the sound chip what to do with port A, and its low bits choose a row of keys.

use super::ay::Ay;

/// The bit of the control word that makes port A an input.
const A_IS_INPUT: u8 = 0x10;

#[derive(Clone)]
pub struct Ppi {
    a: u8,
    c: u8,
    control: u8,
    /// The ASIC's copy of the chip does not clear its ports when their directions are set.
    is_in_asic: bool,
}

impl Ppi {
    pub fn new(is_in_asic: bool) -> Self {
        Self { a: 0, c: 0, control: 0x82, is_in_asic }
    }

    /// Ports A and C, and the control word.
    pub fn registers(&self) -> [u8; 3] {
        [self.a, self.c, self.control]
    }

    pub fn is_motor_on(&self) -> bool {
        self.c & 0x10 != 0
    }

    /// Registers 0 to 2 are ports A to C, and 3 is the control word. Gives the byte that the sound chip took, if any.
    pub fn write(&mut self, register: u16, value: u8, ay: &mut Ay) -> Option<u8> {
        match register {
            0 => self.a = value,
            1 => return None,
            2 => self.c = value,
            _ if value & 0x80 == 0 => {
                let bit = value >> 1 & 7;
                self.c = self.c & !(1 << bit) | (value & 1) << bit;
            }
            _ if self.is_in_asic => self.control = value,
            _ => *self = Self { a: 0, c: 0, control: value, ..*self },
        }
        match self.c >> 6 {
            2 => ay.write(self.a),
            3 => ay.select(self.a),
            _ => {}
        }
        (self.c >> 6 == 2).then_some(self.a)
    }

    pub fn read(&self, register: u16, ay: &Ay, keys: &[u8; 16], is_in_vsync: bool) -> u8 {
        match register {
            0 if self.control & A_IS_INPUT == 0 => self.a,
            0 if self.c >> 6 == 1 => ay.read(!keys[usize::from(self.c & 0x0F)]),
            // Made by Amstrad for 50 Hz, with no printer.
            1 => 0x7E | u8::from(is_in_vsync),
            2 => self.c,
            _ => 0xFF,
        }
    }
}
