//! The opcodes without a prefix, and those after `CB`.
//!
//! Invariant: the `match` has no default arm, so the compiler sees to it that all 256 opcodes are here.

use super::alu::{COPIED, HALF, SUBTRACT};
use super::{Branch, Bus, Core, high, join};

const AT_HL: u8 = 6;

impl<B: Bus> Core<'_, B> {
    #[inline(always)]
    #[rustfmt::skip]
    pub(super) fn unprefixed<const OPCODE: u8>(&mut self) {
        let opcode = OPCODE;
        decode!(OPCODE {
            // 8-bit loads
            0x40 0x41 0x42 0x43 0x44 0x45 0x46 0x47 0x48 0x49 0x4A 0x4B 0x4C 0x4D 0x4E 0x4F
            0x50 0x51 0x52 0x53 0x54 0x55 0x56 0x57 0x58 0x59 0x5A 0x5B 0x5C 0x5D 0x5E 0x5F
            0x60 0x61 0x62 0x63 0x64 0x65 0x66 0x67 0x68 0x69 0x6A 0x6B 0x6C 0x6D 0x6E 0x6F
            0x70 0x71 0x72 0x73 0x74 0x75      0x77 0x78 0x79 0x7A 0x7B 0x7C 0x7D 0x7E 0x7F => {
                let value = self.operand(opcode);
                self.set_operand(opcode >> 3, value);
            },
            0x06 0x0E 0x16 0x1E 0x26 0x2E 0x36 0x3E => {
                let value = self.next_byte();
                self.set_operand(opcode >> 3, value);
            },
            0x0A 0x1A 0x3A => {
                let address = if opcode == 0x3A { self.next_word() } else { self.pair(opcode) };
                self.cpu.memptr = address.wrapping_add(1);
                self.cpu.set_a(self.bus.read(address));
            },
            0x02 0x12 0x32 => {
                let address = if opcode == 0x32 { self.next_word() } else { self.pair(opcode) };
                self.cpu.memptr = join(self.cpu.a(), address.wrapping_add(1) as u8);
                self.write(address, self.cpu.a());
            },

            // 16-bit loads
            0x01 0x11 0x21 0x31 => {
                let value = self.next_word();
                self.set_pair(opcode, value);
            },
            0x2A => {
                let value = self.load_word();
                self.cpu.set_hl(value);
            },
            0x22 => self.store_word(self.cpu.hl()),
            0xF9 => {
                self.idle_on_refresh(2);
                self.cpu.set_sp(self.cpu.hl());
            },
            0xC5 0xD5 0xE5 0xF5 => {
                self.idle_on_refresh(1);
                self.push(if opcode == 0xF5 { self.cpu.af() } else { self.pair(opcode) });
            },
            0xC1 0xD1 0xE1 => {
                let value = self.pop();
                self.set_pair(opcode, value);
            },
            0xF1 => {
                let value = self.pop();
                self.cpu.set_af(value);
            },

            // Exchanges
            0xEB => {
                let de = self.cpu.de();
                self.cpu.set_de(self.cpu.hl());
                self.cpu.set_hl(de);
            },
            0x08 => {
                let af = self.cpu.af();
                self.cpu.set_af(self.cpu.af_alt);
                self.cpu.af_alt = af;
            },
            0xD9 => {
                let (bc, de, hl) = (self.cpu.bc(), self.cpu.de(), self.cpu.hl());
                self.cpu.set_bc(self.cpu.bc_alt);
                self.cpu.set_de(self.cpu.de_alt);
                self.cpu.set_hl(self.cpu.hl_alt);
                (self.cpu.bc_alt, self.cpu.de_alt, self.cpu.hl_alt) = (bc, de, hl);
            },
            0xE3 => {
                let value = self.exchange_with_stack(self.cpu.hl());
                self.cpu.set_hl(value);
            },

            // 8-bit arithmetic and logic
            0x80 0x81 0x82 0x83 0x84 0x85 0x86 0x87 0x88 0x89 0x8A 0x8B 0x8C 0x8D 0x8E 0x8F
            0x90 0x91 0x92 0x93 0x94 0x95 0x96 0x97 0x98 0x99 0x9A 0x9B 0x9C 0x9D 0x9E 0x9F
            0xA0 0xA1 0xA2 0xA3 0xA4 0xA5 0xA6 0xA7 0xA8 0xA9 0xAA 0xAB 0xAC 0xAD 0xAE 0xAF
            0xB0 0xB1 0xB2 0xB3 0xB4 0xB5 0xB6 0xB7 0xB8 0xB9 0xBA 0xBB 0xBC 0xBD 0xBE 0xBF => {
                let value = self.operand(opcode);
                self.arithmetic(opcode, value);
            },
            0xC6 0xCE 0xD6 0xDE 0xE6 0xEE 0xF6 0xFE => {
                let value = self.next_byte();
                self.arithmetic(opcode, value);
            },
            0x04 0x0C 0x14 0x1C 0x24 0x2C 0x34 0x3C 0x05 0x0D 0x15 0x1D 0x25 0x2D 0x35 0x3D => {
                let value = self.operand_to_modify(opcode >> 3);
                let result = self.count(opcode, value);
                self.set_operand(opcode >> 3, result);
            },
            0x07 0x0F 0x17 0x1F => self.rotate_a(opcode),
            0x27 => self.decimal_adjust(),
            0x2F => {
                self.cpu.set_a(!self.cpu.a());
                self.set_flags(self.cpu.f() & !COPIED | self.cpu.a() & COPIED | HALF | SUBTRACT);
            },
            0x37 0x3F => self.set_carry(opcode == 0x3F),

            // 16-bit arithmetic
            0x09 0x19 0x29 0x39 => {
                let value = self.add_words(self.cpu.hl(), self.pair(opcode));
                self.cpu.set_hl(value);
            },
            0x03 0x13 0x23 0x33 0x0B 0x1B 0x2B 0x3B => {
                self.idle_on_refresh(2);
                self.set_pair(opcode, self.pair(opcode).wrapping_add_signed(if opcode & 8 == 0 { 1 } else { -1 }));
            },

            // CPU control
            0x00 => (),
            0x76 => {
                self.cpu.halted = true;
                self.bus.pause();
            },
            0xF3 => (self.cpu.iff1, self.cpu.iff2) = (false, false),
            0xFB => {
                (self.cpu.iff1, self.cpu.iff2) = (true, true);
                self.bar_interrupt();
            },

            // Jumps, calls and returns
            0xC3 0xC2 0xCA 0xD2 0xDA 0xE2 0xEA 0xF2 0xFA => {
                let address = self.next_word();
                self.cpu.memptr = address;
                if opcode == 0xC3 || self.condition(opcode) {
                    // A branch lets the host guess where the jump goes, where a conditional move would make it wait.
                    std::hint::black_box(());
                    self.pc = address;
                    self.note_branch(Branch::Jump);
                }
            },
            0xE9 => self.jump_indirectly(self.cpu.hl()),
            0x18 0x20 0x28 0x30 0x38 => self.jump_relative(opcode == 0x18 || self.condition(opcode - 0x20)),
            0x10 => {
                self.idle_on_refresh(1);
                self.cpu.set_bc(self.cpu.bc().wrapping_sub(0x100));
                self.jump_relative(high(self.cpu.bc()) != 0);
            },
            0xCD 0xC4 0xCC 0xD4 0xDC 0xE4 0xEC 0xF4 0xFC => {
                let address = self.next_word();
                self.cpu.memptr = address;
                if opcode == 0xCD || self.condition(opcode) {
                    self.idle_on_operand(1);
                    self.push(self.pc);
                    self.pc = address;
                    self.note_branch(Branch::Call);
                }
            },
            0xC9 => self.ret(),
            0xC0 0xC8 0xD0 0xD8 0xE0 0xE8 0xF0 0xF8 => {
                self.idle_on_refresh(1);
                if self.condition(opcode) {
                    self.ret();
                }
            },
            0xC7 0xCF 0xD7 0xDF 0xE7 0xEF 0xF7 0xFF => {
                self.idle_on_refresh(1);
                self.push(self.pc);
                self.jump((opcode & 0x38).into());
                self.note_branch(Branch::Call);
            },

            // Input and output
            0xDB => {
                let port = join(self.cpu.a(), self.next_byte());
                self.cpu.memptr = port.wrapping_add(1);
                self.cpu.set_a(self.bus.input(port));
            },
            0xD3 => {
                let low = self.next_byte();
                self.cpu.memptr = join(self.cpu.a(), low.wrapping_add(1));
                self.bus.output(join(self.cpu.a(), low), self.cpu.a());
            },

            // Prefixes, which `dispatch.rs` follows to their own maps
            0xCB 0xDD 0xED 0xFD => (),
        })
    }

    #[inline(always)]
    pub(super) fn after_cb<const OPCODE: u8>(&mut self) {
        let value = self.operand_to_modify(OPCODE);
        let leak = if OPCODE & 7 == AT_HL { high(self.cpu.memptr) } else { value };
        if let Some(result) = self.bit_operation(OPCODE, value, leak) {
            self.set_operand(OPCODE, result);
        }
    }

    #[inline(always)]
    fn operand_to_modify(&mut self, field: u8) -> u8 {
        if field & 7 == AT_HL { self.read_to_modify(self.cpu.hl()) } else { self.operand(field) }
    }

    #[inline(always)]
    fn jump_relative(&mut self, taken: bool) {
        let offset = self.next_byte() as i8;
        if taken {
            self.idle_on_operand(5);
            self.jump(self.pc.wrapping_add_signed(offset.into()));
        }
    }

    #[inline(always)]
    pub(super) fn ret(&mut self) {
        let address = self.pop();
        self.jump(address);
        self.note_branch(Branch::Return);
    }

    #[inline(always)]
    pub(super) fn jump_indirectly(&mut self, address: u16) {
        self.pc = address;
        self.note_branch(Branch::IndirectJump);
    }

    /// Keeps an interrupt from being taken until after the next instruction.
    #[inline(always)]
    pub(super) fn bar_interrupt(&mut self) {
        self.cpu.interrupt_barred_at = self.cpu.fetches;
        self.bus.pause();
    }
}
