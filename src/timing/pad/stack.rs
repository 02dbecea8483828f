//! Whether SP points at a stack, or has been borrowed to read or write data.
//!
//! Invariant: SP is a stack only if pushes, pops and calls have led to it from its value at a wait, at a handler's
//! entry or at the program's start.

use smallvec::{SmallVec, smallvec};

use crate::analysis::SourceMap;
use crate::isa::{Instruction, Mnemonic, Operand};
use crate::program::Address;
use crate::sim::{Machine, Register};

/// Code that is not in the source, such as a ROM's, loads SP unseen. So SP is data if it has moved further than this.
const REACH: u16 = 0x100;

/// The SP of the main program, or of one run of a handler.
#[derive(Clone)]
pub struct Stack {
    /// SP when it last became a stack. `None` while it is borrowed.
    base: Option<u16>,
    /// The values at which it has been a stack.
    known: SmallVec<[u16; 8]>,
}

impl Stack {
    pub fn at(sp: u16) -> Self {
        Self { base: Some(sp), known: smallvec![sp] }
    }

    pub fn is_stack(&self, sp: u16) -> bool {
        self.base.is_some_and(|base| (sp.wrapping_sub(base) as i16).unsigned_abs() < REACH)
    }

    /// This value of SP is known to be a stack.
    pub fn confirm(&mut self, sp: u16) {
        self.base = Some(sp);
        if !self.known.contains(&sp) {
            self.known.push(sp);
        }
    }

    /// The instruction at PC, which may load SP, is about to run.
    pub fn follow(&mut self, machine: &Machine) {
        let Some(loaded) = value_loaded(&machine.instruction_at(machine.pc()), machine) else { return };
        let sp = machine.cpu().sp();
        if self.is_stack(sp) {
            self.confirm(sp);
        }
        self.base = self.known.contains(&loaded).then_some(loaded);
    }
}

/// Where the source's instructions load SP.
pub fn loads(map: &SourceMap) -> Vec<Address> {
    let places = map.code().filter(|&place| map.instruction(place).is_some_and(|instruction| loads_sp(&instruction)));
    places.map(|place| place.address).collect()
}

fn loads_sp(instruction: &Instruction) -> bool {
    instruction.form.mnemonic == Mnemonic::Ld && instruction.form.operands[0] == Operand::Sp
}

fn value_loaded(instruction: &Instruction, machine: &Machine) -> Option<u16> {
    let word = instruction.values[1] as u16;
    loads_sp(instruction).then(|| match instruction.form.operands[1] {
        Operand::Hl => machine.register(Register::Hl),
        Operand::Ix => machine.register(Register::Ix),
        Operand::Iy => machine.register(Register::Iy),
        Operand::AtWord => machine.peek_word(Address(word)),
        _ => word,
    })
}
