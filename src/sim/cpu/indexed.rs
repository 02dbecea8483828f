//! The opcodes after `DD` and `FD`.
//!
//! Invariant: a prefix that the next opcode ignores is an instruction by itself, as it is in the instruction table.

use super::{Bus, Core, high, join};

/// Whether a prefix changes an opcode.
pub const fn takes_prefix(opcode: u8) -> bool {
    let (source, destination) = (matches!(opcode & 7, 4..=6), matches!(opcode >> 3 & 7, 4..=6));
    match opcode {
        0x76 => false,
        0x00..0x40 => opcode & 0x0F == 9 || matches!(opcode, 0x21..=0x26 | 0x2A..=0x2E | 0x34..=0x36),
        0x40..0x80 => source || destination,
        0x80..0xC0 => source,
        _ => matches!(opcode, 0xCB | 0xE1 | 0xE3 | 0xE5 | 0xE9 | 0xF9),
    }
}

impl<B: Bus> Core<'_, B> {
    #[inline(always)]
    pub(super) fn stray_prefix(&mut self) {
        // Q outlasts the prefix (SingleStepTests, `DD 37`).
        self.cpu.flags_computed_at += u64::from(self.cpu.flags_computed_at + 1 == self.cpu.fetches);
        self.bar_interrupt();
    }

    /// Takes the index register's value and gives its new one. The opcode is still to be fetched.
    #[inline(always)]
    #[rustfmt::skip]
    pub(super) fn after_index_prefix<const OPCODE: u8>(&mut self, mut index: u16) -> u16 {
        let opcode = OPCODE;
        self.fetch();
        decode!(OPCODE {
            // (IX+d)
            0x46 0x4E 0x56 0x5E 0x66 0x6E 0x7E => {
                let address = self.displaced(index);
                let value = self.bus.read(address);
                self.set_operand(opcode >> 3, value);
            },
            0x70 0x71 0x72 0x73 0x74 0x75 0x77 => {
                let (address, value) = (self.displaced(index), self.operand(opcode));
                self.write(address, value);
            },
            0x36 => {
                let (address, value) = self.displaced_with_byte(index);
                self.write(address, value);
            },
            0x86 0x8E 0x96 0x9E 0xA6 0xAE 0xB6 0xBE => {
                let address = self.displaced(index);
                let value = self.bus.read(address);
                self.arithmetic(opcode, value);
            },
            0x34 0x35 => {
                let address = self.displaced(index);
                let value = self.read_to_modify(address);
                let result = self.count(opcode, value);
                self.write(address, result);
            },
            0xCB => {
                let (address, operation) = self.displaced_with_byte(index);
                let value = self.read_to_modify(address);
                if let Some(result) = self.bit_operation(operation, value, high(address)) {
                    self.write(address, result);
                    if operation & 7 != 6 {
                        self.set_operand(operation, result);
                    }
                }
            },

            // IX whole
            0x21 => index = self.next_word(),
            0x2A => index = self.load_word(),
            0x22 => self.store_word(index),
            0x09 0x19 0x29 0x39 => index = self.add_words(index, if opcode == 0x29 { index } else { self.pair(opcode) }),
            0x23 0x2B => {
                self.idle_on_refresh(2);
                index = index.wrapping_add_signed(if opcode == 0x23 { 1 } else { -1 });
            },
            0xE1 => index = self.pop(),
            0xE5 => {
                self.idle_on_refresh(1);
                self.push(index);
            },
            0xE3 => index = self.exchange_with_stack(index),
            0xE9 => self.jump_indirectly(index),
            0xF9 => {
                self.idle_on_refresh(2);
                self.cpu.set_sp(index);
            },

            // IXH and IXL, which stand in for H and L
            _ => {
                let hl = self.cpu.hl();
                self.cpu.set_hl(index);
                self.on_halves(opcode);
                index = self.cpu.hl();
                self.cpu.set_hl(hl);
            },
        });
        index
    }

    #[inline(always)]
    fn on_halves(&mut self, opcode: u8) {
        let half = if opcode & 8 == 0 { high(self.cpu.hl()) } else { self.cpu.hl() as u8 };
        match opcode {
            0x00..0x40 => {
                let value = if opcode & 7 == 6 { self.next_byte() } else { self.count(opcode, half) };
                self.cpu.set_hl(if opcode & 8 == 0 {
                    join(value, self.cpu.hl() as u8)
                } else {
                    join(high(self.cpu.hl()), value)
                });
            }
            0x40..0x80 => {
                let value = self.operand(opcode);
                self.set_operand(opcode >> 3, value);
            }
            0x80.. => self.arithmetic(opcode, if opcode & 1 == 0 { high(self.cpu.hl()) } else { self.cpu.hl() as u8 }),
        }
    }

    #[inline(always)]
    fn displaced(&mut self, index: u16) -> u16 {
        let address = self.add_displacement(index);
        self.idle_on_operand(5);
        address
    }

    #[inline(always)]
    fn displaced_with_byte(&mut self, index: u16) -> (u16, u8) {
        let (address, byte) = (self.add_displacement(index), self.next_byte());
        self.idle_on_operand(2);
        (address, byte)
    }

    #[inline(always)]
    fn add_displacement(&mut self, index: u16) -> u16 {
        let address = index.wrapping_add_signed((self.next_byte() as i8).into());
        self.cpu.memptr = address;
        address
    }
}
