//! What an instruction does to registers and memory that are partly known. Control is left to the caller.
//!
//! Invariant: the result covers whatever the CPU would compute; a test over every opcode holds the two together.

use super::operation::{CARRY, Operation, PARITY, SIGN, ZERO};
use super::pool::{Byte, Domains, Outcome, Pool, Source, Word, constant_word, split};
use super::set::ByteSet;
use super::state::{A, ALTERNATE, B, BC, DE, F, FIRST_FLAG, FLAGS, HL, I, IFF, SP, State, index_of};
use crate::isa::{BusAddress, Form, Mnemonic, Operand};

const ALL_FLAGS: u8 = CARRY | PARITY | ZERO | SIGN;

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

/// A branch is taken, or a block instruction repeats, if `byte` has one of the bits of `mask` set or has not.
#[derive(Clone, Copy)]
pub struct Condition {
    byte: Byte,
    mask: u8,
    is_set: bool,
}

/// Memory and ports, as an analysis sees them.
pub trait Surroundings {
    /// What it keeps for each path, beside the registers.
    type Path;

    fn pool(&mut self) -> &mut Pool;
    fn load(&mut self, state: &mut State<Self::Path>, address: Word) -> Byte;
    /// Before both halves of a word are loaded.
    fn expect_word(&mut self, _state: &mut State<Self::Path>, _address: Word) {}
    fn store(&mut self, state: &mut State<Self::Path>, address: Word, byte: Byte, kind: Store);
    /// The byte now lies below SP, where any interrupt may overwrite it.
    fn release(&mut self, _state: &mut State<Self::Path>, _address: Word) {}
    fn input(&mut self, _state: &State<Self::Path>) {}
    fn output(&mut self, _state: &mut State<Self::Path>, _port: Word, _value: Byte) {}
    fn write_next_register(&mut self, _state: &mut State<Self::Path>, _register: Byte, _value: Byte) {}
}

impl Condition {
    const ALWAYS: Self = Self { byte: Byte::ZERO, mask: 1, is_set: false };

    /// Whether it holds, if known values decide that.
    #[inline]
    pub fn outcome(&self, pool: &mut Pool, domains: &Domains) -> Option<bool> {
        pool.has_bit(self.byte, self.mask, domains).map(|is_set| is_set == self.is_set)
    }

    pub fn source(&self) -> Option<Source> {
        self.byte.source()
    }
}

impl Fetched {
    /// The bytes of an operand's value.
    pub fn field(&self, operand: usize) -> Word {
        let at = usize::from(self.form.field(operand).unwrap_or(0));
        let word = [self.bytes[at], self.bytes[(at + 1) % 4]];
        if self.form.operands[operand] == Operand::WordBigEndian { [word[1], word[0]] } else { word }
    }

    /// An address with an operand's displacement added.
    pub fn displaced(&self, base: Word, operand: usize, pool: &mut Pool, domains: &Domains) -> Word {
        let offset = self.field(operand)[0];
        let sign = pool.apply(Operation::Extend, [offset, Byte::ZERO, Byte::ZERO], domains).result;
        add_words(base, [offset, sign], pool, domains)
    }

    /// The memory or port that an operand names.
    fn address<P>(&self, state: &State<P>, operand: usize, pool: &mut Pool) -> Option<Word> {
        let mut indexed =
            |register| self.displaced(state.word(index_of(register).unwrap_or(HL)), operand, pool, &state.domains);
        Some(match self.form.operands[operand] {
            Operand::AtBc | Operand::AtC => state.word(BC),
            Operand::AtDe => state.word(DE),
            Operand::AtHl => state.word(HL),
            Operand::AtIx => indexed(Operand::Ix),
            Operand::AtIy => indexed(Operand::Iy),
            Operand::AtWord => self.field(operand),
            Operand::Port => [self.field(operand)[0], state.registers[A]],
            _ => return None,
        })
    }

    /// What a machine cycle has on the bus, given the state before the instruction.
    pub fn bus_address<P>(&self, state: &State<P>, pc: u16, address: BusAddress, pool: &mut Pool) -> Word {
        let mut named = || (0..2).find_map(|operand| self.address(state, operand, pool)).unwrap_or([Byte::ANY; 2]);
        let (base, offset) = match address {
            BusAddress::Pc(offset) => return split(pc.wrapping_add(offset.into())),
            BusAddress::Ir => return [Byte::ANY, state.registers[I]],
            BusAddress::Bc => return state.word(BC),
            BusAddress::De => return state.word(DE),
            BusAddress::Hl => return state.word(HL),
            BusAddress::Indexed | BusAddress::Port => return named(),
            BusAddress::BcDecremented => (state.word(BC), -0x100),
            BusAddress::Sp(offset) => (state.word(SP), offset.into()),
            BusAddress::Absolute(offset) => (named(), offset.into()),
        };
        step_word(base, offset, pool, &state.domains)
    }
}

/// Runs an instruction, all but its jump, call or return.
pub fn execute<W: Surroundings>(fetched: &Fetched, state: &mut State<W::Path>, world: &mut W) -> Condition {
    use Mnemonic::*;
    let mut execution = Execution { fetched, state, world };
    execution.run();
    let is_not_zero = |byte| Condition { byte, mask: 0xFF, is_set: true };
    match fetched.form.mnemonic {
        Djnz | Inir | Indr | Otir | Otdr => is_not_zero(execution.register(B)),
        Ldir | Lddr | Ldirx | Lddrx | Ldpirx => is_not_zero(execution.count().result),
        Cpir | Cpdr => {
            let flags = [execution.count().flag(ZERO), execution.flag(ZERO), Byte::ZERO];
            is_not_zero(execution.apply(Operation::SearchGoesOn, flags).result)
        }
        _ => tested_flag(fetched.form.operands[0]).map_or(Condition::ALWAYS, |(mask, is_set)| Condition {
            byte: execution.flag(mask),
            mask,
            is_set,
        }),
    }
}

/// Adds what follows from a branch having gone one way.
pub fn learn<P>(form: &Form, condition: Condition, state: &mut State<P>, is_taken: bool, pool: &mut Pool) {
    use Mnemonic::*;
    if let Some(source) = condition.source() {
        let [set, clear] = pool.divide(condition.byte, condition.mask, &state.domains);
        if !set.is_empty() && !clear.is_empty() {
            state.narrow(source, if is_taken == condition.is_set { set } else { clear }, pool);
        }
    }
    match form.mnemonic {
        _ if is_taken => {}
        Djnz | Inir | Indr | Otir | Otdr => state.registers[B] = Byte::ZERO,
        Ldir | Lddr | Ldirx | Lddrx | Ldpirx => state.set_word(BC, split(0)),
        _ => {}
    }
}

/// The flag, and whether it must be set.
fn tested_flag(operand: Operand) -> Option<(u8, bool)> {
    use Operand::*;
    let index = [Nz, Z, Nc, Carry, Po, Pe, P, M].iter().position(|&condition| condition == operand)?;
    Some(([ZERO, CARRY, PARITY, SIGN][index / 2], index % 2 == 1))
}

pub fn push<W: Surroundings>(state: &mut State<W::Path>, world: &mut W, word: Word, kind: Store) {
    for byte in [word[1], word[0]] {
        state.set_word(SP, step_word(state.word(SP), -1, world.pool(), &state.domains));
        world.store(state, state.word(SP), byte, kind);
    }
}

pub fn pop<W: Surroundings>(state: &mut State<W::Path>, world: &mut W) -> Word {
    [(); 2].map(|()| {
        let sp = state.word(SP);
        let byte = world.load(state, sp);
        world.release(state, sp);
        state.set_word(SP, step_word(sp, 1, world.pool(), &state.domains));
        byte
    })
}

#[inline]
pub fn step_word(word: Word, by: i32, pool: &mut Pool, domains: &Domains) -> Word {
    if by == 0 { word } else { add_words(word, split(by as u16), pool, domains) }
}

#[inline]
pub fn add_words(left: Word, right: Word, pool: &mut Pool, domains: &Domains) -> Word {
    match (constant_word(left), constant_word(right)) {
        (Some(left), Some(right)) => split(left.wrapping_add(right)),
        _ if left == [Byte::ANY; 2] => left,
        _ => word_sum(Operation::Add, [left, right], Byte::ZERO, pool, domains).map(|half| half.result),
    }
}

fn word_sum(sum: Operation, [left, right]: [Word; 2], carry: Byte, pool: &mut Pool, domains: &Domains) -> [Outcome; 2] {
    let low = pool.apply(sum, [left[0], right[0], carry], domains);
    [low, pool.apply(sum, [left[1], right[1], low.flag(CARRY)], domains)]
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
            Nop | Im | Halt | Jp | Jr | Call | Ret | Reti | Retn | Rst => {}
            Di | Ei => self.state.registers[IFF] = u8::from(mnemonic == Ei).into(),
            Djnz => self.count_down(),
            Ld if operands.into_iter().any(is_pair) => self.load_word(),
            Ld => {
                let byte = self.read(1);
                self.write(0, byte);
                if matches!(operands[1], Operand::I | Operand::R) {
                    self.test_input(A);
                    self.set_flags(PARITY, Byte::ANY);
                }
            }
            Push => {
                let word = match operands[0] {
                    Operand::Af => [self.state.flags(self.world.pool()), self.register(A)],
                    other => index_of(other).map_or(self.fetched.field(0), |index| self.pair(index)),
                };
                push(self.state, self.world, word, Store::Push);
            }
            Pop => {
                let word = pop(self.state, self.world);
                self.state.set_word(first, word);
                if first == F {
                    self.state.set_flags(F, word[0]);
                    self.state.registers[F] = Byte::ANY;
                }
            }
            Ex | Exx => self.exchange(),
            Inc | Dec if is_pair(operands[0]) => self.step(first, if mnemonic == Inc { 1 } else { -1 }),
            Inc | Dec => {
                let inputs = [self.read(0), 1.into(), Byte::ZERO];
                let outcome = self.apply(if mnemonic == Inc { Operation::Add } else { Operation::Subtract }, inputs);
                self.write(0, outcome.result);
                self.take_flags(!CARRY, outcome);
            }
            Add | Adc | Sbc if is_pair(operands[0]) => self.word_arithmetic(first),
            Add | Adc | Sbc | Sub | Cp | And | Or | Xor | Test | Neg => self.accumulate(),
            Rlca | Rrca | Rla | Rra | Rlc | Rrc | Rl | Rr | Sla | Sra | Sll | Srl => self.shift(),
            Bit | Set | Res => self.single_bit(),
            Cpl => self.change(A, Operation::Xor, 0xFF),
            Scf => self.set_flags(CARRY, 1.into()),
            Ccf => self.change(FIRST_FLAG, Operation::Xor, CARRY),
            Daa => {
                self.state.registers[A] = Byte::ANY;
                self.set_flags(ALL_FLAGS, Byte::ANY);
            }
            Rld | Rrd => {
                self.world.store(self.state, self.state.word(HL), Byte::ANY, Store::Pointer);
                self.change(A, Operation::And, 0xF0);
                let digit = self.world.pool().fresh((0..16).collect());
                self.state.registers[A] =
                    self.apply(Operation::Or, [self.state.registers[A], digit, Byte::ZERO]).result;
                self.test_input(A);
            }
            In => {
                self.world.input(self.state);
                self.write(0, Byte::ANY);
                match (index_of(operands[0]), operands[1]) {
                    (_, Operand::Port) => {}
                    (Some(index), _) => self.test_input(index),
                    (None, _) => self.set_flags(!CARRY, Byte::ANY),
                }
            }
            Out => {
                // What `out (c),0` sends depends on the make of the CPU.
                let port = self.fetched.address(self.state, 0, self.world.pool());
                let value = self.read(1);
                self.world.output(self.state, port.unwrap_or([Byte::ANY; 2]), value);
            }
            Nextreg => {
                let register = self.read(0);
                let value = self.read(1);
                self.world.write_next_register(self.state, register, value);
            }
            Ldi | Ldir | Cpi | Cpir | Ini | Inir | Outi | Otir | Ldix | Ldirx | Outinb => self.block(1),
            Ldd | Lddr | Cpd | Cpdr | Ind | Indr | Outd | Otdr | Lddx | Lddrx => self.block(-1),
            Ldpirx | Ldws => self.block(0),
            Swapnib | Mirror | Setae | Mul | Bsla | Bsra | Bsrl | Bsrf | Brlc | Pixelad | Pixeldn => self.next_only(),
            Mulub | Muluw => unreachable!("no target decodes the R800's instructions"),
        }
    }

    fn apply(&mut self, operation: Operation, inputs: [Byte; 3]) -> Outcome {
        self.world.pool().apply(operation, inputs, &self.state.domains)
    }

    /// Combines a register with a constant, and leaves the flags alone.
    fn change(&mut self, index: usize, operation: Operation, constant: u8) {
        let inputs = [self.register(index), constant.into(), Byte::ZERO];
        self.state.registers[index] = self.apply(operation, inputs).result;
    }

    fn register(&mut self, index: usize) -> Byte {
        self.state.read(index, self.world.pool())
    }

    fn pair(&mut self, index: usize) -> Word {
        [self.register(index), self.register(index + 1)]
    }

    fn step(&mut self, index: usize, by: i32) {
        let word = step_word(self.state.word(index), by, self.world.pool(), &self.state.domains);
        self.state.set_word(index, word);
    }

    fn count_down(&mut self) {
        self.change(B, Operation::Subtract, 1);
    }

    /// B or C.
    fn count(&mut self) -> Outcome {
        let [low, high] = self.pair(BC);
        self.apply(Operation::Or, [low, high, Byte::ZERO])
    }

    fn flag(&mut self, flag: u8) -> Byte {
        self.register(FIRST_FLAG + FLAGS.iter().position(|&own| own == flag).unwrap_or(0))
    }

    fn set_flags(&mut self, mask: u8, byte: Byte) {
        for (own, _) in self.state.registers[FIRST_FLAG..].iter_mut().zip(FLAGS).filter(|own| mask & own.1 != 0) {
            *own = byte;
        }
    }

    fn take_flags(&mut self, mask: u8, outcome: Outcome) {
        for (own, flag) in self.state.registers[FIRST_FLAG..].iter_mut().zip(FLAGS).filter(|own| mask & own.1 != 0) {
            *own = outcome.flag(flag);
        }
    }

    /// Sets S, Z and the parity by a register.
    fn test_input(&mut self, index: usize) {
        let inputs = [self.register(index), Byte::ZERO, Byte::ZERO];
        let outcome = self.apply(Operation::Or, inputs);
        self.take_flags(!CARRY, outcome);
    }

    fn read(&mut self, operand: usize) -> Byte {
        let named = self.fetched.form.operands[operand];
        if let Some(index) = index_of(named) {
            return self.register(index);
        }
        match self.fetched.address(self.state, operand, self.world.pool()) {
            Some(address) => self.world.load(self.state, address),
            None if named == Operand::Byte => self.fetched.field(operand)[0],
            None => Byte::ANY,
        }
    }

    fn write(&mut self, operand: usize, byte: Byte) {
        let named = self.fetched.form.operands[operand];
        if let Some(index) = index_of(named) {
            self.state.registers[index] = byte;
        } else if let Some(address) = self.fetched.address(self.state, operand, self.world.pool()) {
            let kind = if named == Operand::AtWord { Store::Absolute } else { Store::Pointer };
            self.world.store(self.state, address, byte, kind);
        }
    }

    fn load_word(&mut self) {
        let [to, from, _] = self.fetched.form.operands;
        let word = match index_of(from) {
            Some(index) => self.pair(index),
            None if from == Operand::AtWord => {
                self.world.expect_word(self.state, self.fetched.field(1));
                self.both_halves(1).map(|address| self.world.load(self.state, address))
            }
            None => self.fetched.field(1),
        };
        if let Some(index) = index_of(to) {
            return self.state.set_word(index, word);
        }
        let kind = if from == Operand::Sp { Store::Vital } else { Store::Absolute };
        for (address, byte) in self.both_halves(0).into_iter().zip(word) {
            self.world.store(self.state, address, byte, kind);
        }
    }

    /// The addresses of the word that an operand names.
    fn both_halves(&mut self, operand: usize) -> [Word; 2] {
        [0, 1].map(|offset| step_word(self.fetched.field(operand), offset, self.world.pool(), &self.state.domains))
    }

    fn exchange(&mut self) {
        let registers = &mut self.state.registers;
        let (indexes, distance) = match self.fetched.form.operands {
            [Operand::AtSp, register, _] => {
                let index = index_of(register).unwrap_or(HL);
                let word = pop(self.state, self.world);
                push(self.state, self.world, self.state.word(index), Store::Push);
                return self.state.set_word(index, word);
            }
            [Operand::De, ..] => (DE..HL, HL - DE),
            [Operand::Af, ..] => {
                registers.swap(A, A + ALTERNATE);
                (FIRST_FLAG..FIRST_FLAG + FLAGS.len(), FLAGS.len())
            }
            _ => (BC..ALTERNATE, ALTERNATE),
        };
        for index in indexes {
            registers.swap(index, index + distance);
        }
    }

    fn word_arithmetic(&mut self, first: usize) {
        let Form { mnemonic, operands, .. } = *self.fetched.form;
        let mut words = match operands[1] {
            Operand::A => [self.pair(first), [self.register(A), Byte::ZERO]],
            other => [self.pair(first), index_of(other).map_or(self.fetched.field(1), |index| self.pair(index))],
        };
        let operation = if mnemonic == Mnemonic::Sbc { Operation::Subtract } else { Operation::Add };
        if operation == Operation::Subtract && operands[0] == operands[1] {
            words = [split(0); 2];
        }
        let carry = if mnemonic == Mnemonic::Add { Byte::ZERO } else { self.flag(CARRY) };
        let [low, high] = word_sum(operation, words, carry, self.world.pool(), &self.state.domains);
        self.state.set_word(first, [low.result, high.result]);
        match (mnemonic, operands[1]) {
            (_, Operand::Word) => {}
            (_, Operand::A) => self.set_flags(CARRY, Byte::ANY),
            (Mnemonic::Add, _) => self.take_flags(CARRY, high),
            _ => {
                self.take_flags(ALL_FLAGS, high);
                let whole = self.apply(Operation::Or, [low.result, high.result, Byte::ZERO]);
                self.take_flags(ZERO, whole);
            }
        }
    }

    fn accumulate(&mut self) {
        use Mnemonic::*;
        let Form { mnemonic, operands, .. } = *self.fetched.form;
        let source = usize::from(operands[1] != Operand::None);
        let a = self.register(A);
        let operand = self.read(source);
        let (operation, inputs) = match mnemonic {
            And | Test => (Operation::And, [a, operand, Byte::ZERO]),
            Or => (Operation::Or, [a, operand, Byte::ZERO]),
            Xor => (Operation::Xor, [a, operand, Byte::ZERO]),
            Add => (Operation::Add, [a, operand, Byte::ZERO]),
            Adc => (Operation::Add, [a, operand, self.flag(CARRY)]),
            Neg => (Operation::Subtract, [Byte::ZERO, a, Byte::ZERO]),
            // `sbc a,a` depends on the carry alone.
            Sbc if operands[source] == Operand::A => (Operation::Subtract, [Byte::ZERO, Byte::ZERO, self.flag(CARRY)]),
            Sbc => (Operation::Subtract, [a, operand, self.flag(CARRY)]),
            _ => (Operation::Subtract, [a, operand, Byte::ZERO]),
        };
        let outcome = self.apply(operation, inputs);
        if !matches!(mnemonic, Cp | Test) {
            self.state.registers[A] = outcome.result;
        }
        self.take_flags(ALL_FLAGS, outcome);
    }

    fn shift(&mut self) {
        use Mnemonic::*;
        let mnemonic = self.fetched.form.mnemonic;
        let is_short = matches!(mnemonic, Rlca | Rrca | Rla | Rra);
        let value = if is_short { self.register(A) } else { self.read(0) };
        let (operation, incoming) = match mnemonic {
            Rlca | Rlc => (Operation::RotateLeft, Byte::ZERO),
            Rrca | Rrc => (Operation::RotateRight, Byte::ZERO),
            Rla | Rl => (Operation::ShiftLeft, self.flag(CARRY)),
            Rra | Rr => (Operation::ShiftRight, self.flag(CARRY)),
            Sla | Sll => (Operation::ShiftLeft, u8::from(mnemonic == Sll).into()),
            Srl => (Operation::ShiftRight, Byte::ZERO),
            _ => (Operation::Halve, Byte::ZERO),
        };
        let outcome = self.apply(operation, [value, 1.into(), incoming]);
        if is_short {
            self.state.registers[A] = outcome.result;
            return self.take_flags(CARRY, outcome);
        }
        // An indexed form may also copy its result to a register.
        self.write(0, outcome.result);
        self.write(1, outcome.result);
        self.take_flags(ALL_FLAGS, outcome);
    }

    fn single_bit(&mut self) {
        let Form { mnemonic, operands: [Operand::Const(number), ..], .. } = *self.fetched.form else { return };
        let mask = 1u8 << number;
        let (operation, mask) = match mnemonic {
            Mnemonic::Bit => (Operation::And, mask),
            Mnemonic::Set => (Operation::Or, mask),
            _ => (Operation::And, !mask),
        };
        let inputs = [self.read(1), mask.into(), Byte::ZERO];
        let outcome = self.apply(operation, inputs);
        if mnemonic == Mnemonic::Bit {
            return self.take_flags(!CARRY, outcome);
        }
        self.write(1, outcome.result);
        self.write(2, outcome.result);
    }

    /// One round of a block instruction whose HL moves by `step`.
    fn block(&mut self, step: i32) {
        use Mnemonic::*;
        let mnemonic = self.fetched.form.mnemonic;
        let source = self.state.word(HL);
        let destination = self.state.word(DE);
        let byte = self.world.load(self.state, source);
        self.step(HL, step);
        match mnemonic {
            Ldws => {
                self.world.store(self.state, destination, byte, Store::Pointer);
                self.change(HL, Operation::Add, 1);
                self.change(DE + 1, Operation::Add, 1);
                self.set_flags(ALL_FLAGS, Byte::ANY);
            }
            Ini | Inir | Ind | Indr | Outi | Otir | Outd | Otdr | Outinb => {
                self.set_flags(ALL_FLAGS, Byte::ANY);
                if mnemonic != Outinb {
                    self.count_down();
                    self.test_input(B);
                    self.set_flags(PARITY, Byte::ANY);
                }
                if matches!(mnemonic, Ini | Inir | Ind | Indr) {
                    self.world.input(self.state);
                    self.world.store(self.state, source, Byte::ANY, Store::Pointer);
                } else {
                    self.world.output(self.state, self.state.word(BC), byte);
                }
            }
            _ => {
                self.step(BC, -1);
                if matches!(mnemonic, Cpi | Cpir | Cpd | Cpdr) {
                    let inputs = [self.register(A), byte, Byte::ZERO];
                    let outcome = self.apply(Operation::Subtract, inputs);
                    self.take_flags(!CARRY, outcome);
                } else {
                    // The Next's copies skip some bytes, and all move DE upwards.
                    let is_plain = matches!(mnemonic, Ldi | Ldir | Ldd | Lddr);
                    self.world.store(self.state, destination, if is_plain { byte } else { Byte::ANY }, Store::Pointer);
                    self.step(DE, if is_plain { step } else { 1 });
                }
                // P/V is the opposite of the Z of "B or C".
                let is_zero = self.count().flag(ZERO);
                let moved = self.apply(Operation::RotateRight, [is_zero, 4.into(), Byte::ZERO]).result;
                let remains = self.apply(Operation::Xor, [moved, PARITY.into(), Byte::ZERO]).result;
                self.set_flags(PARITY, remains);
            }
        }
    }

    fn next_only(&mut self) {
        use Mnemonic::*;
        match self.fetched.form.mnemonic {
            Swapnib => self.change(A, Operation::RotateLeft, 4),
            Mirror => self.change(A, Operation::Mirror, 0),
            Setae => {
                let inputs = [0x80.into(), self.register(DE), Byte::ZERO];
                self.state.registers[A] = self.apply(Operation::RotateRight, inputs).result;
            }
            Mul => {
                let [e, d] = self.pair(DE);
                let halves = [Operation::ProductLow, Operation::ProductHigh];
                let product = halves.map(|half| self.apply(half, [d, e, Byte::ZERO]).result);
                self.state.set_word(DE, product);
            }
            Pixelad => {
                let high = self.world.pool().fresh(ByteSet::from_iter(0x40..0x60));
                self.state.set_word(HL, [Byte::ANY, high]);
            }
            Pixeldn => self.state.set_word(HL, [Byte::ANY; 2]),
            _ => self.state.set_word(DE, [Byte::ANY; 2]),
        }
    }
}

#[cfg(test)]
mod tests;
