//! What an instruction does to registers and memory that are partly known. Control is left to the caller.
//!
//! Invariant: the result covers whatever the CPU would compute; a test over every opcode holds the two together. H, N
//! and the undocumented flags are never worked out, as no branch tests them.

use super::bits::{Bits, Byte, Word, joined, split};
use super::state::{A, ALTERNATE, B, BC, DE, F, HL, I, SP, State, index_of};
use crate::isa::{BusAddress, Form, Mnemonic, Operand};

const CARRY: u32 = 0x01;
const PARITY: u32 = 0x04;
const ZERO: u32 = 0x40;
const SIGN: u32 = 0x80;
const UNTRACKED: u32 = 0x3A;

/// An instruction whose operand bytes may be unknown, because the program patches them.
#[derive(Clone, Copy)]
pub struct Fetched {
    pub form: &'static Form,
    pub bytes: [Byte; 4],
}

/// How a store comes by its address.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Store {
    Pointer,
    Absolute,
    Push,
    /// A return address or a saved SP.
    Vital,
}

/// Memory and ports, as an analysis sees them.
pub trait Surroundings {
    /// What it keeps for each path, beside the registers.
    type Path;

    fn load(&mut self, state: &State<Self::Path>, address: Bits) -> Byte;
    fn store(&mut self, state: &mut State<Self::Path>, address: Bits, byte: Byte, kind: Store);
    /// The byte now lies below SP, where any interrupt may overwrite it.
    fn release(&mut self, _state: &mut State<Self::Path>, _address: Bits) {}
    fn input(&mut self, _state: &State<Self::Path>) {}
    fn output(&mut self, _state: &mut State<Self::Path>, _port: Bits, _value: Bits) {}
    fn write_next_register(&mut self, _state: &mut State<Self::Path>, _register: Bits, _value: Bits) {}
}

impl Fetched {
    /// The bytes of an operand's value.
    pub fn field(&self, operand: usize) -> Word {
        let at = usize::from(self.form.field(operand).unwrap_or(0));
        let word = [self.bytes[at], self.bytes[(at + 1) % 4]];
        if self.form.operands[operand] == Operand::WordBigEndian { [word[1], word[0]] } else { word }
    }

    /// A displacement, with its sign extended.
    pub fn offset(&self, operand: usize) -> Bits {
        let byte = self.field(operand)[0].bits();
        byte | spread(byte.bit(7)) << 8
    }

    /// The memory or port that an operand names.
    fn address<P>(&self, state: &State<P>, operand: usize) -> Option<Bits> {
        let index = |register| (state.pair(index_of(register).unwrap_or(HL)) + self.offset(operand)) & 0xFFFF;
        Some(match self.form.operands[operand] {
            Operand::AtBc | Operand::AtC => state.pair(BC),
            Operand::AtDe => state.pair(DE),
            Operand::AtHl => state.pair(HL),
            Operand::AtIx => index(Operand::Ix),
            Operand::AtIy => index(Operand::Iy),
            Operand::AtWord => joined(self.field(operand)),
            Operand::Port => state.byte(A) << 8 | self.field(operand)[0].bits(),
            _ => return None,
        })
    }

    /// What a machine cycle has on the bus, given the state before the instruction.
    pub fn bus_address<P>(&self, state: &State<P>, pc: u16, address: BusAddress) -> Bits {
        let named = || (0..2).find_map(|operand| self.address(state, operand)).unwrap_or(Bits::ANY_WORD);
        let bits = match address {
            BusAddress::Pc(offset) => Bits::known(u32::from(pc) + u32::from(offset)),
            BusAddress::Ir => state.byte(I) << 8 | Bits::ANY_BYTE,
            BusAddress::Bc => state.pair(BC),
            BusAddress::BcDecremented => state.pair(BC) + 0xFF00,
            BusAddress::De => state.pair(DE),
            BusAddress::Hl => state.pair(HL),
            BusAddress::Sp(offset) => state.pair(SP) + u32::from(offset as u16),
            BusAddress::Absolute(offset) => named() + u32::from(offset),
            BusAddress::Indexed | BusAddress::Port => named(),
        };
        bits & 0xFFFF
    }
}

/// Runs an instruction, all but its jump, call or return. Gives one bit, set if that is taken or a block repeats.
pub fn execute<W: Surroundings>(fetched: &Fetched, state: &mut State<W::Path>, world: &mut W) -> Bits {
    let mut execution = Execution { fetched, state, world };
    execution.run();
    let state = execution.state;
    let operand = fetched.form.operands[0];
    use Mnemonic::*;
    match fetched.form.mnemonic {
        Djnz | Inir | Indr | Otir | Otdr => state.byte(B).is_zero() ^ 1,
        Ldir | Lddr | Ldirx | Lddrx | Ldpirx => state.pair(BC).is_zero() ^ 1,
        Cpir | Cpdr => (state.pair(BC).is_zero() | state.byte(F).bit(6)) ^ 1,
        _ => condition(operand).map_or(Bits::known(1), |(flag, wanted)| state.byte(F).bit(flag) ^ wanted ^ 1),
    }
}

/// Adds what follows from a branch having gone one way.
pub fn learn<P>(form: &Form, state: &mut State<P>, is_taken: bool) {
    use Mnemonic::*;
    match (form.mnemonic, condition(form.operands[0])) {
        (_, Some((flag, wanted))) => state.set_flags(1 << flag, Bits::known((wanted ^ u32::from(!is_taken)) << flag)),
        _ if is_taken => {}
        (Djnz | Inir | Indr | Otir | Otdr, _) => state.registers[B] = 0.into(),
        (Ldir | Lddr | Ldirx | Lddrx | Ldpirx, _) => state.set_pair(BC, Bits::known(0)),
        _ => {}
    }
}

/// The flag's bit, and the value that it must have.
fn condition(operand: Operand) -> Option<(u32, u32)> {
    use Operand::*;
    let index = [Nz, Z, Nc, Carry, Po, Pe, P, M].iter().position(|&condition| condition == operand)?;
    Some(([6, 0, 2, 7][index / 2], index as u32 % 2))
}

pub fn push<W: Surroundings>(state: &mut State<W::Path>, world: &mut W, word: Word, kind: Store) {
    for byte in [word[1], word[0]] {
        state.step_pair(SP, -1);
        world.store(state, state.pair(SP), byte, kind);
    }
}

pub fn pop<W: Surroundings>(state: &mut State<W::Path>, world: &mut W) -> Word {
    [(); 2].map(|()| {
        let byte = world.load(state, state.pair(SP));
        world.release(state, state.pair(SP));
        state.step_pair(SP, 1);
        byte
    })
}

/// One bit, copied into all eight.
fn spread(bit: Bits) -> Bits {
    Bits { value: bit.value * 0xFF, unknown: bit.unknown * 0xFF }
}

/// S and Z for a result of so many bits.
fn sign_and_zero(result: Bits, width: u32) -> Bits {
    result.bit(width - 1) << 7 | (result & ((1 << width) - 1)).is_zero() << 6
}

fn logic_flags(result: Bits) -> Bits {
    sign_and_zero(result, 8) | (result & 0xFF).parity() << 2
}

/// The result, and S, Z, overflow and carry.
fn arithmetic(left: Bits, right: Bits, carry: Bits, subtracts: bool, width: u32) -> (Bits, Bits) {
    let mask = (1 << width) - 1;
    let borrow = u32::from(subtracts);
    let addend = right ^ (mask * borrow);
    // With the carry as an extra low bit of both operands, one addition keeps all that is known.
    let sum = ((left << 1 | 1) + (addend << 1 | carry ^ borrow)) >> 1;
    let overflow = ((left ^ sum) & (addend ^ sum)).bit(width - 1);
    let mut flags = sign_and_zero(sum, width) | overflow << 2 | sum.bit(width) ^ borrow;
    if subtracts && carry.get() == Some(0) && (left ^ right).value != 0 {
        flags = flags & !ZERO;
    }
    (sum & mask, flags)
}

struct Execution<'a, W: Surroundings> {
    fetched: &'a Fetched,
    state: &'a mut State<W::Path>,
    world: &'a mut W,
}

impl<W: Surroundings> Execution<'_, W> {
    fn run(&mut self) {
        use Mnemonic::*;
        let Form { mnemonic, operands, .. } = *self.fetched.form;
        let is_pair = |operand| {
            matches!(operand, Operand::Bc | Operand::De | Operand::Hl | Operand::Sp | Operand::Ix | Operand::Iy)
        };
        let first = index_of(operands[0]).unwrap_or(0);
        match mnemonic {
            Nop | Di | Ei | Im | Halt | Jp | Jr | Call | Ret | Reti | Retn | Rst => {}
            Djnz => self.state.registers[B] = (self.state.byte(B) + 0xFF).into(),
            Ld if operands.into_iter().any(is_pair) => self.load_word(),
            Ld => {
                let byte = self.read(1);
                self.write(0, byte);
                if matches!(operands[1], Operand::I | Operand::R) {
                    self.flags(!CARRY, sign_and_zero(byte.bits(), 8) | Bits::ANY_BIT << 2);
                }
            }
            Push => {
                let word = index_of(operands[0]).map_or(self.fetched.field(0), |index| self.state.word(index));
                push(self.state, self.world, word, Store::Push);
            }
            Pop => {
                let word = pop(self.state, self.world);
                self.state.set_word(first, word);
            }
            Ex | Exx => self.exchange(),
            Inc | Dec if is_pair(operands[0]) => self.state.step_pair(first, if mnemonic == Inc { 1 } else { -1 }),
            Inc | Dec => {
                let (result, flags) = arithmetic(self.read(0).bits(), 1.into(), 0.into(), mnemonic == Dec, 8);
                self.write(0, result.into());
                self.flags(!CARRY, flags);
            }
            Add | Adc | Sbc if is_pair(operands[0]) => self.word_arithmetic(first),
            Add | Adc | Sbc | Sub | Cp | And | Or | Xor | Test | Neg => self.accumulate(),
            Rlca | Rrca | Rla | Rra | Rlc | Rrc | Rl | Rr | Sla | Sra | Sll | Srl => self.shift(),
            Bit | Set | Res => self.single_bit(),
            Cpl => {
                self.state.registers[A] = (self.state.byte(A) ^ 0xFF).into();
                self.flags(0, 0.into());
            }
            Scf => self.flags(CARRY, 1.into()),
            Ccf => self.flags(CARRY, self.state.byte(F) ^ 1),
            Daa => self.state.set_pair(F, Bits::ANY_WORD),
            Rld | Rrd => {
                self.world.store(self.state, self.state.pair(HL), Byte::ANY, Store::Pointer);
                self.state.registers[A] = (self.state.byte(A) & 0xF0 | Bits::ANY_BYTE & 0x0F).into();
                self.flags(!CARRY, Bits::ANY_BYTE);
            }
            In => {
                self.world.input(self.state);
                if operands[1] == Operand::AtC {
                    self.flags(!CARRY, Bits::ANY_BYTE);
                }
                self.write(0, Byte::ANY);
            }
            Out => {
                // What `out (c),0` sends depends on the make of the CPU.
                let port = self.fetched.address(self.state, 0);
                let value = self.read(1).bits();
                self.world.output(self.state, port.unwrap_or(Bits::ANY_WORD), value);
            }
            Nextreg => {
                let register = self.read(0).bits();
                let value = self.read(1).bits();
                self.world.write_next_register(self.state, register, value);
            }
            Ldi | Ldir | Cpi | Cpir | Ini | Inir | Outi | Otir | Ldix | Ldirx | Outinb => self.block(1),
            Ldd | Lddr | Cpd | Cpdr | Ind | Indr | Outd | Otdr | Lddx | Lddrx => self.block(-1),
            Ldpirx | Ldws => self.block(0),
            Swapnib | Mirror | Setae | Mul | Bsla | Bsra | Bsrl | Bsrf | Brlc | Pixelad | Pixeldn => self.next_only(),
            Mulub | Muluw => unreachable!("no target decodes the R800's instructions"),
        }
    }

    fn flags(&mut self, mask: u32, flags: Bits) {
        self.state.set_flags(mask | UNTRACKED, flags & !UNTRACKED | Bits::ANY_BYTE & UNTRACKED);
    }

    fn read(&mut self, operand: usize) -> Byte {
        let named = self.fetched.form.operands[operand];
        match (index_of(named), self.fetched.address(self.state, operand)) {
            (Some(index), _) => self.state.registers[index],
            (_, Some(address)) => self.world.load(self.state, address),
            _ if named == Operand::Byte => self.fetched.field(operand)[0],
            _ => Byte::ANY,
        }
    }

    fn write(&mut self, operand: usize, byte: Byte) {
        let named = self.fetched.form.operands[operand];
        if let Some(index) = index_of(named) {
            self.state.registers[index] = byte;
        } else if let Some(address) = self.fetched.address(self.state, operand) {
            self.world.store(
                self.state,
                address,
                byte,
                if named == Operand::AtWord { Store::Absolute } else { Store::Pointer },
            );
        }
    }

    fn load_word(&mut self) {
        let [to, from, _] = self.fetched.form.operands;
        let word = match (index_of(from), self.fetched.address(self.state, 1)) {
            (Some(index), _) => self.state.word(index),
            (_, Some(address)) => [0, 1].map(|offset| self.world.load(self.state, (address + offset) & 0xFFFF)),
            _ => self.fetched.field(1),
        };
        if let Some(index) = index_of(to) {
            return self.state.set_word(index, word);
        }
        let kind = if from == Operand::Sp { Store::Vital } else { Store::Absolute };
        for (offset, byte) in (0..).zip(word) {
            self.world.store(self.state, (joined(self.fetched.field(0)) + offset) & 0xFFFF, byte, kind);
        }
    }

    fn exchange(&mut self) {
        let (pairs, distance) = match self.fetched.form.operands {
            [Operand::AtSp, register, _] => {
                let index = index_of(register).unwrap_or(HL);
                let word = pop(self.state, self.world);
                push(self.state, self.world, self.state.word(index), Store::Push);
                return self.state.set_word(index, word);
            }
            [Operand::De, ..] => (DE..HL, HL - DE),
            [Operand::Af, ..] => (F..BC, ALTERNATE),
            _ => (BC..ALTERNATE, ALTERNATE),
        };
        for index in pairs {
            self.state.registers.swap(index, index + distance);
        }
    }

    fn word_arithmetic(&mut self, first: usize) {
        let Form { mnemonic, operands, .. } = *self.fetched.form;
        let right = match operands[1] {
            Operand::A => self.state.byte(A),
            other => index_of(other).map_or(joined(self.fetched.field(1)), |index| self.state.pair(index)),
        };
        let (result, flags) = self.sum(self.state.pair(first), right, operands[0] == operands[1], 16);
        self.state.set_pair(first, result);
        match (mnemonic, operands[1]) {
            (_, Operand::Word) => {}
            (_, Operand::A) => self.flags(CARRY, Bits::ANY_BIT),
            (Mnemonic::Add, _) => self.flags(CARRY, flags),
            _ => self.flags(0xFF, flags),
        }
    }

    /// `is_same` is for one register on both sides: `sub a` is 0 and `add a,a` is even, even when A is unknown.
    fn sum(&self, left: Bits, right: Bits, is_same: bool, width: u32) -> (Bits, Bits) {
        use Mnemonic::*;
        let mnemonic = self.fetched.form.mnemonic;
        let carry = if matches!(mnemonic, Adc | Sbc) { self.state.byte(F) & CARRY } else { 0.into() };
        match mnemonic {
            Add | Adc if is_same => {
                let sum = left << 1 | carry;
                (sum, sign_and_zero(sum, width) | (left ^ sum).bit(width - 1) << 2 | left.bit(width - 1))
            }
            _ if is_same => arithmetic(0.into(), 0.into(), carry, true, width),
            _ => arithmetic(left, right, carry, !matches!(mnemonic, Add | Adc), width),
        }
    }

    fn accumulate(&mut self) {
        use Mnemonic::*;
        let Form { mnemonic, operands, .. } = *self.fetched.form;
        let source = usize::from(operands[1] != Operand::None);
        let a = self.state.byte(A);
        let operand = self.read(source).bits();
        let is_same = operands[source] == Operand::A;
        let logic = |result| (result, logic_flags(result));
        let (result, flags) = match mnemonic {
            And | Test => logic(a & operand),
            Or => logic(a | operand),
            Xor if is_same => logic(0.into()),
            Xor => logic(a ^ operand),
            Neg => self.sum(0.into(), a, false, 8),
            _ => self.sum(a, operand, is_same, 8),
        };
        if !matches!(mnemonic, Cp | Test) {
            self.state.registers[A] = result.into();
        }
        self.flags(0xFF, flags);
    }

    fn shift(&mut self) {
        use Mnemonic::*;
        let mnemonic = self.fetched.form.mnemonic;
        let is_short = matches!(mnemonic, Rlca | Rrca | Rla | Rra);
        let value = if is_short { self.state.byte(A) } else { self.read(0).bits() };
        let incoming = match mnemonic {
            Rlca | Rlc | Sra => value.bit(7),
            Rrca | Rrc => value.bit(0),
            Rla | Rl | Rra | Rr => self.state.byte(F) & CARRY,
            _ => u32::from(mnemonic == Sll).into(),
        };
        let (result, carry) = match mnemonic {
            Rlca | Rlc | Rla | Rl | Sla | Sll => (value << 1 | incoming, value.bit(7)),
            _ => (value >> 1 | incoming << 7, value.bit(0)),
        };
        if is_short {
            self.state.registers[A] = result.into();
            return self.flags(CARRY, carry);
        }
        // An indexed form may also copy its result to a register.
        self.write(0, result.into());
        self.write(1, result.into());
        self.flags(0xFF, logic_flags(result) | carry);
    }

    fn single_bit(&mut self) {
        let Form { mnemonic, operands: [Operand::Const(number), ..], .. } = *self.fetched.form else { return };
        let value = self.read(1).bits();
        let mask = 1u32 << number;
        if mnemonic == Mnemonic::Bit {
            let is_clear = (value & mask).is_zero();
            return self.flags(!CARRY, value & mask & SIGN | is_clear << 6 | is_clear << 2);
        }
        let result = if mnemonic == Mnemonic::Set { value | mask } else { value & !mask };
        self.write(1, result.into());
        self.write(2, result.into());
    }

    /// One round of a block instruction whose HL moves by `step`.
    fn block(&mut self, step: i32) {
        use Mnemonic::*;
        let mnemonic = self.fetched.form.mnemonic;
        let source = self.state.pair(HL);
        let destination = self.state.pair(DE);
        let byte = self.world.load(self.state, source);
        self.state.step_pair(HL, step);
        match mnemonic {
            Ldws => {
                self.world.store(self.state, destination, byte, Store::Pointer);
                for index in [HL, DE + 1] {
                    self.state.registers[index] = (self.state.byte(index) + 1).into();
                }
                self.flags(0xFF, Bits::ANY_BYTE);
            }
            Ini | Inir | Ind | Indr | Outi | Otir | Outd | Otdr | Outinb => {
                self.state.step_pair(BC, if mnemonic == Outinb { 0 } else { -0x100 });
                if matches!(mnemonic, Ini | Inir | Ind | Indr) {
                    self.world.input(self.state);
                    self.world.store(self.state, source, Byte::ANY, Store::Pointer);
                } else {
                    self.world.output(self.state, self.state.pair(BC), byte.bits());
                }
                let count = if mnemonic == Outinb { Bits::ANY_BYTE } else { self.state.byte(B) };
                self.flags(0xFF, sign_and_zero(count, 8) | Bits::ANY_BYTE & (PARITY | CARRY));
            }
            _ => {
                self.state.step_pair(BC, -1);
                let remains = (self.state.pair(BC).is_zero() ^ 1) << 2;
                if matches!(mnemonic, Cpi | Cpir | Cpd | Cpdr) {
                    let flags = arithmetic(self.state.byte(A), byte.bits(), 0.into(), true, 8).1;
                    return self.flags(!CARRY, flags & !PARITY | remains);
                }
                // The Next's copies skip some bytes, and all move DE upwards.
                let is_plain = matches!(mnemonic, Ldi | Ldir | Ldd | Lddr);
                self.world.store(self.state, destination, if is_plain { byte } else { Byte::ANY }, Store::Pointer);
                self.state.step_pair(DE, if is_plain { step } else { 1 });
                self.flags(PARITY, remains);
            }
        }
    }

    fn next_only(&mut self) {
        use Mnemonic::*;
        let a = self.state.byte(A);
        let de = self.state.pair(DE);
        let mirrored = |bits: u32| u32::from((bits as u8).reverse_bits());
        match self.fetched.form.mnemonic {
            Swapnib => self.state.registers[A] = (a << 4 | a >> 4).into(),
            Mirror => self.state.registers[A] = Bits { value: mirrored(a.value), unknown: mirrored(a.unknown) }.into(),
            Setae => self.state.registers[A] = (de & 7).get().map_or(Byte::ANY, |place| (0x80u8 >> place).into()),
            Mul => self.state.set_pair(DE, de.get().map_or(Bits::ANY_WORD, |de| Bits::known((de >> 8) * (de & 0xFF)))),
            Pixelad => self.state.set_word(HL, split(Bits { value: 0x4000, unknown: 0x1FFF })),
            Pixeldn => self.state.set_pair(HL, self.state.pair(HL) & 0x1F | Bits::ANY_WORD & !0x1F),
            _ => self.state.set_pair(DE, Bits::ANY_WORD),
        }
    }
}

#[cfg(test)]
mod tests;
