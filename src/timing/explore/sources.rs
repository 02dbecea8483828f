//! Finds the variables and ports whose values decide a branch, by following the instructions that lead to it.

use foldhash::HashMap;
use smallvec::SmallVec;

use super::Explorer;
use crate::analysis::source_map::place_at;
use crate::isa::{Control, Flag, Instruction, Mnemonic, Operand, RegisterSet};
use crate::program::{Address, Register, TStates};
use crate::sim::{Interrupt, Machine, Observer};
use crate::timing::run::inputs::{address_read, address_written};

/// How many sources a value remembers: the latest ones.
const MOST_SOURCES: usize = 4;

/// One read of a value that could have been different.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Source {
    /// When the instruction that reads it begins.
    pub clock: TStates,
    pub kind: Kind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Byte(Address),
    Word(Address),
    /// With the register that gets its value.
    Port(Address, Register),
}

pub type Sources = SmallVec<[Source; MOST_SOURCES]>;

/// Follows each instruction of a run.
pub struct Tracer<'a, 'p> {
    explorer: &'a Explorer<'p>,
    /// Each register that has no halves, and each flag.
    registers: Vec<(RegisterSet, Sources)>,
    /// The same for the other bank: AF', and then BC', DE' and HL'.
    alternates: Vec<(RegisterSet, Sources)>,
    /// What has been stored since the trace began.
    memory: HashMap<Address, Sources>,
}

impl<'a, 'p> Tracer<'a, 'p> {
    pub fn new(explorer: &'a Explorer<'p>) -> Self {
        use Register::*;
        let bytes = [A, B, C, D, E, H, L, Ixh, Ixl, Iyh, Iyl].map(RegisterSet::of);
        let registers: Vec<_> =
            bytes.into_iter().chain(Flag::ALL.map(Into::into)).map(|set| (set, Sources::new())).collect();
        Self { explorer, alternates: registers.clone(), registers, memory: HashMap::default() }
    }

    /// What decides where the instruction at PC goes, the latest first.
    pub fn deciding(&self, machine: &Machine) -> Sources {
        let form = machine.instruction_at(machine.pc()).form;
        let mut sources = match form.control() == Control::Return && !form.is_conditional() {
            true => self.stored(Address(machine.cpu().sp()), 2).unwrap_or_default(),
            false => self.of(form.reads()),
        };
        sources.reverse();
        sources
    }

    fn of(&self, registers: RegisterSet) -> Sources {
        let held = self.registers.iter().filter(|held| held.0.intersects(registers));
        latest(held.flat_map(|held| held.1.iter().copied()))
    }

    fn stored(&self, address: Address, size: u16) -> Option<Sources> {
        let bytes = (0..size).filter_map(|offset| self.memory.get(&Address(address.0.wrapping_add(offset))));
        self.memory.contains_key(&address).then(|| latest(bytes.flatten().copied()))
    }

    fn swap(&mut self, instruction: &Instruction) {
        use Register::*;
        if instruction.form.operands[0] == Operand::De {
            let position = |register| self.registers.iter().position(|held| held.0 == RegisterSet::of(register));
            for (one, other) in [position(D).zip(position(H)), position(E).zip(position(L))].into_iter().flatten() {
                let sources = self.registers[one].1.clone();
                self.registers[one].1 = std::mem::replace(&mut self.registers[other].1, sources);
            }
            return;
        }
        let swapped =
            if instruction.form.mnemonic == Mnemonic::Exx { RegisterSet::of(Bc) | De | Hl } else { Af.into() };
        for (own, other) in
            self.registers.iter_mut().zip(&mut self.alternates).filter(|(own, _)| swapped.intersects(own.0))
        {
            std::mem::swap(own, other);
        }
    }

    /// Where the value comes from that an instruction reads from a port, from memory, or from its own patched bytes.
    fn read(&self, instruction: &Instruction, pointer: RegisterSet, machine: &Machine) -> Sources {
        let form = instruction.form;
        let clock = machine.now().clock;
        let loaded = (form.writes() - Register::F - Register::Sp).iter();
        let size = if form.mnemonic == Mnemonic::Ld || form.mnemonic == Mnemonic::Pop {
            loaded.count().clamp(1, 2) as u16
        } else {
            1
        };
        let variable =
            |address| Source { clock, kind: if size == 2 { Kind::Word(address) } else { Kind::Byte(address) } };
        let Some(address) = address_read(instruction, machine) else {
            let operand = (0..3).find(|&operand| matches!(form.operands[operand], Operand::Byte | Operand::Word));
            let address = operand
                .and_then(|operand| form.field(operand))
                .map(|at| Address(machine.pc().0.wrapping_add(at.into())));
            return address
                .filter(|&address| self.explorer.is_patched(machine, address))
                .map(variable)
                .into_iter()
                .collect();
        };
        if form.reads_port() {
            let register = (form.writes() - Register::F).iter().next().filter(|_| form.mnemonic == Mnemonic::In);
            let register = register.filter(|_| !machine.shows_beam(address.0));
            return register
                .map(|register| Source { clock, kind: Kind::Port(address, register) })
                .into_iter()
                .collect();
        }
        match self.stored(address, size) {
            Some(sources) => sources,
            None if form.reads().intersects(Register::Sp) => Sources::new(),
            None if self.explorer.can_change(machine, place_at(machine, address)) => {
                smallvec::smallvec![variable(address)]
            }
            // A table gives what its index asks for. A whole pointer is no index: near it lies only rubbish.
            None => self.of(pointer).into_iter().filter(|source| !matches!(source.kind, Kind::Word(_))).collect(),
        }
    }
}

fn latest(sources: impl Iterator<Item = Source>) -> Sources {
    let mut sources: SmallVec<[Source; 16]> = sources.collect();
    sources.sort_unstable();
    sources.dedup();
    sources[sources.len().saturating_sub(MOST_SOURCES)..].into()
}

impl Observer for Tracer<'_, '_> {
    fn instruction(&mut self, machine: &mut Machine) {
        let instruction = machine.instruction_at(machine.pc());
        let form = instruction.form;
        if form.mnemonic == Mnemonic::Exx || form.mnemonic == Mnemonic::Ex && !form.reads_memory() {
            return self.swap(&instruction);
        }
        if matches!(form.control(), Control::Jump | Control::IndirectJump | Control::Return)
            && form.mnemonic != Mnemonic::Djnz
        {
            return;
        }
        let pointer = form.address_registers();
        let is_cleared = matches!(form.mnemonic, Mnemonic::Xor | Mnemonic::Sub)
            && form.reads() == Register::A.into()
            && form.length() == 1;
        let own =
            if is_cleared || form.control() == Control::Call { Sources::new() } else { self.of(form.data_registers()) };
        let read = self.read(&instruction, pointer, machine);
        let value = match form.mnemonic {
            Mnemonic::Ex => read,
            _ => latest(own.iter().chain(&read).copied()),
        };
        if let Some((address, size)) = address_written(&instruction, machine) {
            for offset in 0..size {
                let stored = if form.mnemonic == Mnemonic::Ex { &own } else { &value };
                self.memory.insert(Address(address.0.wrapping_add(offset)), stored.clone());
            }
        }
        for held in self.registers.iter_mut().filter(|held| form.writes().intersects(held.0)) {
            held.1.clone_from(&value);
        }
    }

    /// The return address is no variable.
    fn interrupt(&mut self, _: &mut Machine, interrupt: &Interrupt) {
        for offset in 1..=2 {
            self.memory.insert(Address(interrupt.stack.0.wrapping_sub(offset)), Sources::new());
        }
    }
}
