//! An 8253, as far as the Ondra's picture needs it: three counts, and how each is written.
//!
//! Invariant: a count of two bytes changes only when both have come.

const CONTROL: u8 = 3;

/// Bits 5 and 4 of a control word.
const LOW_BYTE: u8 = 1;
const HIGH_BYTE: u8 = 2;
const BOTH_BYTES: u8 = 3;

#[derive(Clone)]
pub struct Timer {
    counts: [u32; 3],
    access: [u8; 3],
    low_bytes: [Option<u8>; 3],
}

impl Timer {
    /// As both ROMs set it up.
    pub fn new(counts: [u32; 3]) -> Self {
        Self { counts, access: [LOW_BYTE, BOTH_BYTES, BOTH_BYTES], low_bytes: [None; 3] }
    }

    pub fn counts(&self) -> [u32; 3] {
        self.counts
    }

    pub fn set_count(&mut self, counter: usize, count: u32) {
        self.counts[counter] = count;
    }

    pub fn write(&mut self, register: u8, value: u8) {
        if register == CONTROL {
            if let (counter @ 0..3, access @ 1..) = (usize::from(value >> 6), value >> 4 & 3) {
                self.access[counter] = access;
                self.low_bytes[counter] = None;
            }
            return;
        }
        let counter = usize::from(register);
        let bytes = match (self.access[counter], self.low_bytes[counter].take()) {
            (LOW_BYTE, _) => [value, 0],
            (HIGH_BYTE, _) => [0, value],
            (_, Some(low)) => [low, value],
            (_, None) => return self.low_bytes[counter] = Some(value),
        };
        self.counts[counter] = u16::from_le_bytes(bytes).into();
    }
}
