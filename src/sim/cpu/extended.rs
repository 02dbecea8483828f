//! The opcodes after `ED`: the Z80's, and the Z80N's in slots that the Z80 leaves empty.
//!
//! Invariant: a repeating block instruction runs one pass and steps back, so that interrupts and contention see each.

use super::alu::{CARRY, COPIED, HALF, PARITY, SIGN, SUBTRACT, ZERO, flag_if, logic_flags, result_flags};
use super::{BlockCopy, Bus, Core, high, join};

/// In a block opcode, bit 3 chooses the direction and bit 4 repetition.
#[inline(always)]
fn step(opcode: u8) -> i16 {
    if opcode & 0x08 == 0 { 1 } else { -1 }
}

#[inline(always)]
fn repeats(opcode: u8) -> bool {
    opcode & 0x10 != 0
}

pub const fn uses_port(opcode: u8) -> bool {
    matches!(opcode & 0xC6, 0x40) || matches!(opcode & 0xE6, 0xA2) || matches!(opcode, 0x90..=0x92 | 0x98)
}

/// Bits 3 and 5 of F after a block copy or search come from bits 3 and 1 of a by-product.
#[inline(always)]
fn block_leak(by_product: u8) -> u8 {
    by_product & 0x08 | by_product << 4 & 0x20
}

impl<B: Bus> Core<'_, B> {
    #[inline(always)]
    #[rustfmt::skip]
    pub(super) fn after_ed<const OPCODE: u8>(&mut self) {
        let (opcode, field) = (OPCODE, OPCODE >> 3 & 7);
        decode!(OPCODE {
            0xA0 0xA8 0xB0 0xB8 => self.copy(opcode),
            0x42 0x52 0x62 0x72 0x4A 0x5A 0x6A 0x7A => self.add_words_with_carry(opcode, self.pair(opcode)),
            0x43 0x53 0x63 0x73 => self.store_word(self.pair(opcode)),
            0x4B 0x5B 0x6B 0x7B => {
                let value = self.load_word();
                self.set_pair(opcode, value);
            },
            0x40 0x48 0x50 0x58 0x60 0x68 0x70 0x78 => {
                self.cpu.memptr = self.cpu.bc().wrapping_add(1);
                let value = self.bus.input(self.cpu.bc());
                self.set_flags(self.cpu.f() & CARRY | logic_flags(value));
                if field != 6 {
                    self.set_operand(field, value);
                }
            },
            0x41 0x49 0x51 0x59 0x61 0x69 0x71 0x79 => {
                self.cpu.memptr = self.cpu.bc().wrapping_add(1);
                let value = if field == 6 { 0 } else { self.operand(field) };
                self.bus.output(self.cpu.bc(), value);
            },
            0x44 0x4C 0x54 0x5C 0x64 0x6C 0x74 0x7C => {
                let value = self.subtract(0, self.cpu.a(), 0);
                self.cpu.set_a(value);
            },
            0x45 0x4D 0x55 0x5D 0x65 0x6D 0x75 0x7D => {
                if std::mem::replace(&mut self.cpu.iff1, self.cpu.iff2) != self.cpu.iff2 {
                    self.bar_interrupt();
                }
                self.ret();
                if opcode == 0x4D {
                    self.bus.returned_from_interrupt();
                }
            },
            0x46 0x4E 0x56 0x5E 0x66 0x6E 0x76 0x7E => {
                self.cpu.interrupt_mode = (field & 3).saturating_sub(1);
                self.bus.pause();
            },
            0x47 0x4F 0x57 0x5F => self.load_special(opcode),
            0x67 0x6F => self.rotate_digits(opcode == 0x6F),
            0xA1 0xA9 0xB1 0xB9 => self.search(opcode),
            0xA2 0xAA 0xB2 0xBA => {
                self.idle_on_refresh(1);
                let value = self.bus.input(self.cpu.bc());
                self.write(self.cpu.hl(), value);
                self.cpu.memptr = self.cpu.bc().wrapping_add_signed(step(opcode));
                let address = self.cpu.hl();
                self.cpu.set_bc(self.cpu.bc().wrapping_sub(0x100));
                self.step_hl(opcode);
                self.finish_transfer(value, self.cpu.memptr as u8, repeats(opcode), address);
            },
            0xA3 0xAB 0xB3 0xBB => {
                self.idle_on_refresh(1);
                let value = self.bus.read(self.cpu.hl());
                self.cpu.set_bc(self.cpu.bc().wrapping_sub(0x100));
                self.step_hl(opcode);
                self.bus.output(self.cpu.bc(), value);
                self.cpu.memptr = self.cpu.bc().wrapping_add_signed(step(opcode));
                self.finish_transfer(value, self.cpu.hl() as u8, repeats(opcode), self.cpu.bc());
            },
            0x23 0x24 0x27 0x28 0x29 0x2A 0x2B 0x2C 0x30 0x31 0x32 0x33 0x34 0x35 0x36
            0x8A 0x90 0x91 0x92 0x93 0x94 0x95 0x98 0xA4 0xA5 0xAC 0xB4 0xB6 0xB7 0xBC => {
                if self.cpu.is_z80n {
                    self.z80n_instruction::<OPCODE>();
                } else {
                    self.bus.skipped_z80n_opcode(OPCODE);
                }
            },
            _ => (),
        })
    }

    #[inline(always)]
    fn step_hl(&mut self, opcode: u8) {
        self.cpu.set_hl(self.cpu.hl().wrapping_add_signed(step(opcode)));
    }

    /// The loads between A and I or R.
    #[inline(always)]
    fn load_special(&mut self, opcode: u8) {
        self.idle_on_refresh(1);
        match opcode {
            0x47 => self.cpu.i = self.cpu.a(),
            0x4F => self.cpu.set_r(self.cpu.a()),
            _ => {
                self.cpu.set_a(if opcode == 0x57 { self.cpu.i } else { self.cpu.r() });
                self.set_flags(self.cpu.f() & CARRY | result_flags(self.cpu.a()) | flag_if(self.cpu.iff2, PARITY));
                self.cpu.iff2_read_at = self.cpu.fetches;
            }
        }
    }

    #[inline(always)]
    fn rotate_digits(&mut self, left: bool) {
        let value = self.bus.read(self.cpu.hl());
        self.bus.idle(self.cpu.hl(), 4);
        let (stored, digit) = if left {
            (value << 4 | self.cpu.a() & 0x0F, value >> 4)
        } else {
            (self.cpu.a() << 4 | value >> 4, value & 0x0F)
        };
        self.write(self.cpu.hl(), stored);
        self.cpu.set_a(self.cpu.a() & 0xF0 | digit);
        self.cpu.memptr = self.cpu.hl().wrapping_add(1);
        self.set_flags(self.cpu.f() & CARRY | logic_flags(self.cpu.a()));
    }

    #[inline(always)]
    fn copy(&mut self, opcode: u8) {
        let (source, destination, count) = (self.cpu.hl(), self.cpu.de(), self.cpu.bc());
        let (address, more) = (self.pc.wrapping_sub(2), repeats(opcode).then_some(count.wrapping_sub(1)));
        // A short copy is quicker pass by pass.
        let is_in_row = || [1, 3, 5].into_iter().all(|offset| self.bus.peek(self.pc.wrapping_add(offset)) == opcode);
        if more.map_or_else(is_in_row, |more| more >= 3) {
            let passes = self.bus.copy_ahead(&BlockCopy {
                address,
                source,
                destination,
                ascends: step(opcode) > 0,
                repeats: more,
            });
            let distance = passes.wrapping_mul(step(opcode) as u16);
            self.cpu.set_hl(source.wrapping_add(distance));
            self.cpu.set_de(destination.wrapping_add(distance));
            self.cpu.set_bc(count.wrapping_sub(passes));
            self.cpu.fetches += 2 * u64::from(passes);
            if !repeats(opcode) {
                self.pc = self.pc.wrapping_add(2 * passes);
                self.bus.began(self.pc.wrapping_sub(2));
            } else if passes > 0 {
                self.cpu.memptr = address.wrapping_add(1);
            }
        }
        let value = self.bus.read(self.cpu.hl());
        self.write(self.cpu.de(), value);
        self.step_hl(opcode);
        self.finish_copy(value, step(opcode), repeats(opcode));
    }

    #[inline(always)]
    fn finish_copy(&mut self, value: u8, step: i16, repeats: bool) {
        let destination = self.cpu.de();
        self.bus.idle(destination, 2);
        self.cpu.set_de(destination.wrapping_add_signed(step));
        self.cpu.set_bc(self.cpu.bc().wrapping_sub(1));
        let flags = flag_if(self.cpu.bc() != 0, PARITY) | block_leak(value.wrapping_add(self.cpu.a()));
        self.set_flags(self.cpu.f() & (SIGN | ZERO | CARRY) | flags);
        if repeats && self.cpu.bc() != 0 {
            self.repeat(destination);
        }
    }

    #[inline(always)]
    fn search(&mut self, opcode: u8) {
        let address = self.cpu.hl();
        let value = self.bus.read(address);
        self.bus.idle(address, 5);
        self.step_hl(opcode);
        self.cpu.set_bc(self.cpu.bc().wrapping_sub(1));
        self.cpu.memptr = self.cpu.memptr.wrapping_add_signed(step(opcode));
        let difference = self.cpu.a().wrapping_sub(value);
        let half = (self.cpu.a() ^ value ^ difference) & HALF;
        let leak = block_leak(difference.wrapping_sub(half >> 4));
        let flags = result_flags(difference) & !COPIED | leak | half | flag_if(self.cpu.bc() != 0, PARITY);
        self.set_flags(self.cpu.f() & CARRY | SUBTRACT | flags);
        if repeats(opcode) && self.cpu.bc() != 0 && difference != 0 {
            self.repeat(address);
        }
    }

    /// The flags of a block input or output, whose ALU adds `addend` to the byte moved.
    #[inline(always)]
    fn finish_transfer(&mut self, value: u8, addend: u8, repeats: bool, address: u16) {
        let (b, (sum, carry)) = (high(self.cpu.bc()), value.overflowing_add(addend));
        let parity = logic_flags(sum & 7 ^ b) & PARITY;
        self.set_flags(result_flags(b) | value >> 6 & SUBTRACT | flag_if(carry, HALF | CARRY) | parity);
        if repeats && b != 0 {
            self.repeat(address);
            // The extra clocks pass B through the ALU once more (David Banks, Z80Decoder's "Undocumented Flags").
            let counted = if carry { b.wrapping_add_signed(if value < 0x80 { 1 } else { -1 }) } else { b };
            self.cpu.set_f((self.cpu.f() & !HALF | (counted ^ b) & HALF) ^ !logic_flags(counted & 7) & PARITY);
        }
    }

    /// Steps back to the instruction's start, which leaks PC into the flags.
    #[inline(always)]
    fn repeat(&mut self, address: u16) {
        self.bus.idle(address, 5);
        self.pc = self.pc.wrapping_sub(2);
        self.cpu.memptr = self.pc.wrapping_add(1);
        self.cpu.set_f(self.cpu.f() & !COPIED | high(self.pc) & COPIED);
    }

    /// Effects, flags and surplus reads are those of the Next's T80N core 3.02.
    #[inline(always)]
    fn z80n_instruction<const OPCODE: u8>(&mut self) {
        let (opcode, shift) = (OPCODE, u32::from(high(self.cpu.bc()) & 31));
        let ([d, e], [h, l]) = (self.cpu.de().to_be_bytes(), self.cpu.hl().to_be_bytes());
        match OPCODE {
            0x23 => self.cpu.set_a(self.cpu.a().rotate_left(4)),
            0x24 => self.cpu.set_a(self.cpu.a().reverse_bits()),
            0x27 => {
                let mask = self.next_byte();
                self.set_flags(logic_flags(self.cpu.a() & mask) | HALF);
            }
            0x28 => self.cpu.set_de((u32::from(self.cpu.de()) << shift) as u16),
            0x29 => self.cpu.set_de((i32::from(self.cpu.de() as i16) >> shift) as u16),
            0x2A => self.cpu.set_de((u32::from(self.cpu.de()) >> shift) as u16),
            0x2B => self.cpu.set_de(!(u32::from(!self.cpu.de()) >> shift) as u16),
            0x2C => self.cpu.set_de(self.cpu.de().rotate_left(shift)),
            0x30 => self.cpu.set_de(u16::from(d) * u16::from(e)),
            0x31 | 0x32 | 0x33 | 0x34 | 0x35 | 0x36 => {
                let addend = if opcode < 0x34 {
                    self.set_flags(self.cpu.f() & !CARRY);
                    self.cpu.a().into()
                } else {
                    let word = self.next_word();
                    self.idle_on_operand(2);
                    word
                };
                match opcode {
                    0x31 | 0x34 => self.cpu.set_hl(self.cpu.hl().wrapping_add(addend)),
                    0x32 | 0x35 => self.cpu.set_de(self.cpu.de().wrapping_add(addend)),
                    _ => self.cpu.set_bc(self.cpu.bc().wrapping_add(addend)),
                }
            }
            0x8A => {
                for _ in 0..2 {
                    let byte = self.next_byte();
                    self.cpu.set_sp(self.cpu.sp().wrapping_sub(1));
                    self.bus.push(self.cpu.sp(), byte);
                }
                self.bus.read(self.pc);
            }
            0x90 => {
                self.idle_on_refresh(1);
                let value = self.bus.read(self.cpu.hl());
                self.cpu.set_hl(self.cpu.hl().wrapping_add(1));
                self.bus.output(self.cpu.bc(), value);
                self.finish_transfer(value, self.cpu.hl() as u8, false, self.cpu.bc());
            }
            0x91 | 0x92 => {
                let register = self.next_byte();
                let value = if opcode == 0x91 { self.next_byte() } else { self.cpu.a() };
                self.bus.read(self.pc);
                self.bus.read(self.pc);
                self.bus.write_next_register(register, value);
            }
            0x93 => {
                let row = (h & 0x18) << 3 | l >> 2 & 0x38 | h & 7;
                self.cpu.set_hl(self.cpu.hl() & 0xE01F | pixel_row_offset(row.wrapping_add(1)));
            }
            0x94 => self.cpu.set_hl(0x4000 | pixel_row_offset(d) | u16::from(e >> 3)),
            0x95 => self.cpu.set_a(0x80 >> (e & 7)),
            0x98 => {
                let offset = u16::from(self.bus.input(self.cpu.bc())) << 6;
                self.jump_indirectly(self.pc & 0xC000 | offset);
                self.bus.idle(self.cpu.bc(), 1);
            }
            0xA5 => {
                let value = self.bus.read(self.cpu.hl());
                self.write(self.cpu.de(), value);
                let d = self.add(d, 1, 0);
                self.cpu.set_de(join(d, e));
                self.cpu.set_hl(join(h, l.wrapping_add(1)));
            }
            0xA4 | 0xAC | 0xB4 | 0xB6 | 0xB7 | 0xBC => {
                let is_pattern = opcode == 0xB7;
                let value =
                    self.bus.read(if is_pattern { self.cpu.hl() & !7 | self.cpu.de() & 7 } else { self.cpu.hl() });
                if value == self.cpu.a() {
                    self.bus.read(self.cpu.de());
                } else {
                    self.write(self.cpu.de(), value);
                }
                self.cpu.set_hl(self.cpu.hl().wrapping_add_signed(if is_pattern { 0 } else { step(opcode) }));
                self.finish_copy(value, 1, repeats(opcode));
            }
            _ => {}
        }
    }
}

/// Where a row of pixels starts in a Spectrum screen.
#[inline(always)]
pub fn pixel_row_offset(row: u8) -> u16 {
    join(row >> 3 & 0x18 | row & 7, row << 2 & 0xE0)
}
