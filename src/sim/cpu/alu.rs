//! Arithmetic, logic and the flags that they leave.
//!
//! Invariant: an instruction that computes F does so through `set_flags`, which is how Q knows.

use super::{Bus, Core, high};

pub const CARRY: u8 = 0x01;
pub const SUBTRACT: u8 = 0x02;
/// Parity or overflow.
pub const PARITY: u8 = 0x04;
pub const HALF: u8 = 0x10;
/// Bits 3 and 5, which are undocumented and mostly copy the result's.
pub const COPIED: u8 = 0x28;
pub const ZERO: u8 = 0x40;
pub const SIGN: u8 = 0x80;

/// Sign, zero, the copied bits and parity for each result.
const LOGIC_FLAGS: [u8; 256] = {
    let mut table = [0; 256];
    let mut value = 0;
    while value < 256 {
        let zero = if value == 0 { ZERO } else { 0 };
        let even = if usize::count_ones(value) % 2 == 0 { PARITY } else { 0 };
        table[value] = value as u8 & (SIGN | COPIED) | zero | even;
        value += 1;
    }
    table
};

#[inline(always)]
pub fn logic_flags(result: u8) -> u8 {
    LOGIC_FLAGS[usize::from(result)]
}

#[inline(always)]
pub fn result_flags(result: u8) -> u8 {
    logic_flags(result) & !PARITY
}

#[inline(always)]
pub fn flag_if(condition: bool, flag: u8) -> u8 {
    u8::from(condition) * flag
}

/// Carry, half carry and overflow, from the carries into each bit of a 9-bit sum or difference.
#[inline(always)]
fn carry_flags(carries: u32) -> u8 {
    (carries >> 8) as u8 & CARRY | carries as u8 & HALF | ((carries >> 5 ^ carries >> 6) as u8 & PARITY)
}

impl<B: Bus> Core<'_, B> {
    #[inline(always)]
    pub(super) fn set_flags(&mut self, flags: u8) {
        self.cpu.set_f(flags);
        self.cpu.flags_computed_at = self.cpu.fetches;
    }

    /// NZ, Z, NC, C, PO, PE, P or M, by bits 3 to 5 of the opcode.
    #[inline(always)]
    pub(super) fn condition(&self, opcode: u8) -> bool {
        let flag = [ZERO, CARRY, PARITY, SIGN][usize::from(opcode >> 4 & 3)];
        (self.cpu.f() & flag != 0) == (opcode & 8 != 0)
    }

    /// ADD, ADC, SUB, SBC, AND, XOR, OR or CP, by bits 3 to 5 of the opcode.
    #[inline(always)]
    pub(super) fn arithmetic(&mut self, opcode: u8, value: u8) {
        let (a, carry) = (self.cpu.a(), self.cpu.f() & CARRY);
        let result = match opcode >> 3 & 7 {
            0 => self.add(a, value, 0),
            1 => self.add(a, value, carry),
            2 => self.subtract(a, value, 0),
            3 => self.subtract(a, value, carry),
            4 => self.logic(a & value, HALF),
            5 => self.logic(a ^ value, 0),
            6 => self.logic(a | value, 0),
            _ => {
                self.subtract(a, value, 0);
                return self.cpu.set_f(self.cpu.f() & !COPIED | value & COPIED);
            }
        };
        self.cpu.set_a(result);
    }

    #[inline(always)]
    pub(super) fn add(&mut self, left: u8, right: u8, carry: u8) -> u8 {
        let sum = u32::from(left) + u32::from(right) + u32::from(carry);
        self.set_flags(result_flags(sum as u8) | carry_flags(sum ^ u32::from(left ^ right)));
        sum as u8
    }

    #[inline(always)]
    pub(super) fn subtract(&mut self, left: u8, right: u8, borrow: u8) -> u8 {
        let difference = u32::from(left).wrapping_sub(right.into()).wrapping_sub(borrow.into());
        self.set_flags(result_flags(difference as u8) | carry_flags(difference ^ u32::from(left ^ right)) | SUBTRACT);
        difference as u8
    }

    #[inline(always)]
    fn logic(&mut self, result: u8, half: u8) -> u8 {
        self.set_flags(logic_flags(result) | half);
        result
    }

    /// INC or DEC, by bit 0 of the opcode.
    #[inline(always)]
    pub(super) fn count(&mut self, opcode: u8, value: u8) -> u8 {
        let (result, overflow, subtract) =
            if opcode & 1 == 0 { (value.wrapping_add(1), 0x80, 0) } else { (value.wrapping_sub(1), 0x7F, SUBTRACT) };
        let carries = (value ^ result) & HALF | flag_if(result == overflow, PARITY);
        self.set_flags(self.cpu.f() & CARRY | result_flags(result) | carries | subtract);
        result
    }

    /// `add hl,rr`
    #[inline(always)]
    pub(super) fn add_words(&mut self, left: u16, right: u16) -> u16 {
        self.idle_on_refresh(7);
        self.cpu.memptr = left.wrapping_add(1);
        let (sum, carry) = left.overflowing_add(right);
        let computed = high(sum) & COPIED | high(sum ^ left ^ right) & HALF | u8::from(carry);
        self.set_flags(self.cpu.f() & (SIGN | ZERO | PARITY) | computed);
        sum
    }

    /// `adc hl,rr` or `sbc hl,rr`, by bit 3 of the opcode.
    #[inline(always)]
    pub(super) fn add_words_with_carry(&mut self, opcode: u8, right: u16) {
        self.idle_on_refresh(7);
        self.cpu.memptr = self.cpu.hl().wrapping_add(1);
        let (left, right, carry) = (u32::from(self.cpu.hl()), u32::from(right), u32::from(self.cpu.f() & CARRY));
        let (result, subtract) =
            if opcode & 8 != 0 { (left + right + carry, 0) } else { (left.wrapping_sub(right + carry), SUBTRACT) };
        self.cpu.set_hl(result as u16);
        let flags = high(self.cpu.hl()) & (SIGN | COPIED) | flag_if(self.cpu.hl() == 0, ZERO) | subtract;
        self.set_flags(flags | carry_flags((result ^ left ^ right) >> 8));
    }

    /// RLC, RRC, RL, RR, SLA, SRA, SLL or SRL, by bits 3 to 5 of the opcode: the result and the carry.
    #[inline(always)]
    fn shifted(&self, opcode: u8, value: u8) -> (u8, u8) {
        match opcode >> 3 & 7 {
            0 => (value.rotate_left(1), value >> 7),
            1 => (value.rotate_right(1), value & 1),
            2 => (value << 1 | self.cpu.f() & CARRY, value >> 7),
            3 => (value >> 1 | self.cpu.f() << 7, value & 1),
            4 => (value << 1, value >> 7),
            5 => (value >> 1 | value & 0x80, value & 1),
            6 => (value << 1 | 1, value >> 7),
            _ => (value >> 1, value & 1),
        }
    }

    /// RLCA, RRCA, RLA or RRA.
    #[inline(always)]
    pub(super) fn rotate_a(&mut self, opcode: u8) {
        let (result, carry) = self.shifted(opcode, self.cpu.a());
        self.cpu.set_a(result);
        self.set_flags(self.cpu.f() & (SIGN | ZERO | PARITY) | self.cpu.a() & COPIED | carry);
    }

    /// The operation of a `CB` opcode: its result, or `None` for BIT, which takes bits 3 and 5 of F from `leak`.
    #[inline(always)]
    pub(super) fn bit_operation(&mut self, opcode: u8, value: u8, leak: u8) -> Option<u8> {
        let mask = 1 << (opcode >> 3 & 7);
        match opcode {
            0x00..0x40 => {
                let (result, carry) = self.shifted(opcode, value);
                self.set_flags(logic_flags(result) | carry);
                Some(result)
            }
            0x40..0x80 => {
                self.set_flags(self.cpu.f() & CARRY | HALF | logic_flags(value & mask) & !COPIED | leak & COPIED);
                None
            }
            0x80..0xC0 => Some(value & !mask),
            0xC0.. => Some(value | mask),
        }
    }

    #[inline(always)]
    pub(super) fn decimal_adjust(&mut self) {
        let (before, subtract) = (self.cpu.a(), self.cpu.f() & SUBTRACT);
        let carry = self.cpu.f() & CARRY != 0 || before > 0x99;
        let correction = flag_if(self.cpu.f() & HALF != 0 || before & 0x0F > 9, 0x06) | flag_if(carry, 0x60);
        self.cpu.set_a(if subtract == 0 { before.wrapping_add(correction) } else { before.wrapping_sub(correction) });
        self.set_flags(logic_flags(self.cpu.a()) | (before ^ self.cpu.a()) & HALF | subtract | u8::from(carry));
    }

    /// SCF or CCF. Bits 3 and 5 follow Patrik Rak's rule for Zilog parts: `(Q ^ F) | A`.
    #[inline(always)]
    pub(super) fn set_carry(&mut self, complement: bool) {
        let leaked =
            if self.cpu.flags_computed_at + 1 == self.cpu.fetches { self.cpu.a() } else { self.cpu.a() | self.cpu.f() };
        let carry = if complement && self.cpu.f() & CARRY != 0 { HALF } else { CARRY };
        self.set_flags(self.cpu.f() & (SIGN | ZERO | PARITY) | leaked & COPIED | carry);
    }
}
