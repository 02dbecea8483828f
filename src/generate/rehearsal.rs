//! Assembling generated source and calling its routines in the simulator, before anything is written.
//!
//! Invariant: what is run is the text that the user gets, so a fault in printing shows as surely as one in planning.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::kept::Saved;
use super::text::SourceText;
use crate::assemble::{Assembly, Options, Record, Sealed, Source, assemble};
use crate::isa::{Form, Mnemonic, Operand};
use crate::picture::Screenshot;
use crate::program::{Address, Program, TStates};
use crate::sim::{Access, Limit, Machine, Observer, Register, Watch};
use crate::source::MemoryFiles;
use crate::target::Target;

/// Below the code: the return address, and what a routine may push.
const STACK_SIZE: usize = 32;
/// Far longer than any generated routine takes.
const MAX_CLOCKS: u64 = 20_000_000;

const PAIRS: [Register; 10] = {
    use Register::*;
    [Af, Bc, De, Hl, Ix, Iy, AfAlt, BcAlt, DeAlt, HlAlt]
};

pub struct Rehearsal {
    pub machine: Machine,
    fresh: Machine,
    program: Program,
    /// The stack and the code.
    own: Range<usize>,
}

/// What one call did.
#[derive(Default)]
pub struct Call {
    /// Without the waits that depend on the beam.
    pub time: u64,
    /// Each instruction, and whether it branched.
    pub path: Vec<(&'static Form, bool)>,
    /// The last value stored at each address outside the code and its stack.
    pub writes: BTreeMap<usize, u8>,
    /// The pairs that may no longer hold what the caller left in them.
    pub changed: BTreeSet<Register>,
}

pub fn assemble_at(origin: usize, source: &str, target: &Target) -> Assembly {
    let text = format!(" org {origin}\n{source}");
    let record = Record { symbols: true, ..Record::default() };
    let options = Options { target: Some(target.clone()), dialect_is_chosen: true, record, ..Options::default() };
    assemble(&[Source::new("generated", text)], &options, &MemoryFiles::default(), &mut Sealed)
}

impl Rehearsal {
    pub fn new(source: &SourceText, target: &Target, room: Range<usize>) -> Result<Self, String> {
        let origin = room.start + STACK_SIZE;
        let assembly = assemble_at(origin, source.as_str(), target);
        let size = assembly.stream.bytes.len();
        let free = room.end - origin;
        if size > free {
            return Err(format!("the code takes {size} bytes, and {} has {free} beside its screen", target.name()));
        }
        if let Some(error) = assembly.diagnostics.iter().find(|diagnostic| diagnostic.is_error()) {
            return Err(format!("the code does not assemble, perhaps for its --name: {}", error.message));
        }
        let mut machine = Machine::new(&assembly.program, target, None).map_err(|error| error.to_string())?;
        machine.watch_all(Watch::Execute, true);
        machine.watch_all(Watch::Write, true);
        Ok(Self { fresh: machine.clone(), machine, program: assembly.program, own: room.start..origin + size })
    }

    pub fn address(&self, label: &str) -> u16 {
        self.program.symbol(label).expect("the generator names its own labels").value as u16
    }

    /// In bytes.
    pub fn size(&self) -> usize {
        self.own.len() - STACK_SIZE
    }

    /// Registers that `inputs` leaves out hold junk.
    pub fn call(&mut self, label: &str, inputs: &[(Register, u16)]) -> Result<Call, String> {
        self.call_saving(label, inputs, &Saved::default())
    }

    /// The same, for a routine that must give these pairs back.
    pub fn call_saving(&mut self, label: &str, inputs: &[(Register, u16)], saved: &Saved) -> Result<Call, String> {
        let exit = Address(self.own.start as u16);
        let stack = (self.own.start + STACK_SIZE) as u16;
        let junk = PAIRS.into_iter().zip((0xA5FF..).step_by(0x0700));
        let entry = [(Register::Sp, stack - 2), (Register::Pc, self.address(label))];
        for (register, value) in junk.chain(inputs.iter().copied()).chain(entry) {
            self.machine.set_register(register, value);
        }
        self.poke(stack - 2, &exit.0.to_le_bytes());

        let before: Vec<_> = saved.0.iter().map(|&pair| (pair, self.machine.register(pair))).collect();
        let busy = |machine: &Machine| machine.now().clock.0 - machine.waited().0;
        let start = busy(&self.machine);
        let mut recorder = CallRecorder { call: Call::default(), own: self.own.clone(), next: exit };
        let limit = Limit::clock(TStates(self.machine.now().clock.0 + MAX_CLOCKS));
        self.machine.run(limit, &mut recorder).map_err(|fault| failed(label, fault))?;
        if self.machine.pc() != exit || self.machine.register(Register::Sp) != stack {
            return Err(failed(label, "it does not return"));
        }
        let mut changed = changed_pairs(&recorder.call.path);
        for (pair, value) in before {
            if self.machine.register(pair) != value {
                return Err(failed(label, format_args!("it changes {}", pair.name())));
            }
            changed.remove(&pair);
        }
        Ok(Call { time: busy(&self.machine) - start, changed, ..recorder.call })
    }

    /// Goes back to the start of frame 0, with the code and its data as they are now.
    pub fn rewind(&mut self) {
        let own: Vec<_> = self.own.clone().map(|address| self.machine.peek(Address(address as u16))).collect();
        self.machine = self.fresh.clone();
        self.poke(self.own.start as u16, &own);
    }

    /// The picture that is being recorded, once the beam has finished it.
    pub fn finish_frame(&mut self, label: &str) -> Result<&Screenshot, String> {
        const JUMP_TO_ITSELF: [u8; 2] = [0x18, 0xFE];
        self.poke(self.own.start as u16, &JUMP_TO_ITSELF);
        self.machine.run(Limit::frame(self.machine.now().frame + 1), &mut ()).map_err(|fault| failed(label, fault))?;
        self.machine.picture().ok_or_else(|| failed(label, "there is no picture"))
    }

    pub fn poke(&mut self, address: u16, bytes: &[u8]) {
        for (offset, &byte) in bytes.iter().enumerate() {
            self.machine.poke(Address(address + offset as u16), byte);
        }
    }
}

impl Call {
    /// Requires that these bytes were stored, and no others.
    pub fn require_writes(&self, label: &str, wanted: &BTreeMap<usize, u8>) -> Result<(), String> {
        match wanted.keys().chain(self.writes.keys()).find(|address| wanted.get(address) != self.writes.get(address)) {
            Some(address) => Err(failed(label, format_args!("the byte at ${address:04X} is wrong"))),
            None => Ok(()),
        }
    }
}

/// Goes by what the instructions write, because a pair may end with its old value by chance.
fn changed_pairs(path: &[(&'static Form, bool)]) -> BTreeSet<Register> {
    use Register::*;
    // For each pair, the pair whose value at the entry it still holds.
    let mut holds = BTreeMap::from(PAIRS.map(|pair| (pair, pair)));
    for (form, _) in path {
        let swaps: &[_] = match (form.mnemonic, form.operands[0]) {
            (Mnemonic::Exx, _) => &[(Bc, BcAlt), (De, DeAlt), (Hl, HlAlt)],
            (Mnemonic::Ex, Operand::Af) => &[(Af, AfAlt)],
            (Mnemonic::Ex, Operand::De) => &[(De, Hl)],
            _ => {
                let written = form.writes();
                holds.retain(|&pair, _| !written.intersects(pair));
                continue;
            }
        };
        for &(one, other) in swaps {
            let moved = [(other, holds.remove(&one)), (one, holds.remove(&other))];
            holds.extend(moved.into_iter().filter_map(|(pair, value)| Some((pair, value?))));
        }
    }
    PAIRS.into_iter().filter(|pair| holds.get(pair) != Some(pair)).collect()
}

/// For what only a fault in the generator can cause.
pub fn failed(label: &str, how: impl std::fmt::Display) -> String {
    format!("the generated `{label}` failed its trial run, which is a bug in takt80: {how}")
}

struct CallRecorder {
    call: Call,
    own: Range<usize>,
    /// Where the last instruction leads if it does not branch.
    next: Address,
}

impl Observer for CallRecorder {
    fn instruction(&mut self, machine: &mut Machine) {
        let pc = machine.pc();
        if let Some(last) = self.call.path.last_mut() {
            last.1 = pc != self.next;
        }
        if usize::from(pc.0) == self.own.start {
            return machine.stop();
        }
        let form = machine.instruction_at(pc).form;
        self.call.path.push((form, false));
        self.next = Address(pc.0.wrapping_add(form.length().into()));
    }

    fn access(&mut self, _: &mut Machine, access: &Access) {
        if !self.own.contains(&access.address.into()) {
            self.call.writes.insert(access.address.into(), access.value);
        }
    }
}
