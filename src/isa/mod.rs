//! The instruction table: every form's operands, opcode and machine cycles.
//!
//! Invariant: opcodes and timings are stated once, in `table.rs`. The compiler expands that into plain static data,
//! so nothing here costs start-up time.

// Public only for what `z80!` expands to.
#[doc(hidden)]
pub mod code;
mod cycle;
mod effects;
mod expand;
mod form;
mod instruction;
mod mnemonic;
mod operand;
mod register_set;
mod table;

pub use crate::z80;
pub use code::{Argument, Code, CodeError};
pub use cycle::{BusAddress, Cycle, CycleKind};
pub use effects::Control;
pub use form::{Cost, Cpu, Form};
pub use instruction::Instruction;
pub use mnemonic::Mnemonic;
pub use operand::Operand;
pub use register_set::{Flag, RegisterSet};

use expand::{INDEX_SIZE, Table, index_slot};
use form::Prefix;

static TABLE: Table = Table::expand();

/// The canonical encoding of an instruction. Unused operands are [`Operand::None`].
#[inline]
pub fn find(mnemonic: Mnemonic, operands: [Operand; 3]) -> Option<&'static Form> {
    let mut slot = index_slot(mnemonic, operands);
    loop {
        let form = TABLE.forms.get(usize::from(TABLE.index[slot]))?;
        if form.mnemonic == mnemonic && form.operands == operands {
            return Some(form);
        }
        slot = (slot + 1) % INDEX_SIZE;
    }
}

/// Every form that a source can spell. Only [`decode`] yields the others.
pub fn forms() -> impl Iterator<Item = &'static Form> + Clone {
    TABLE.forms.iter().filter(|form| form.is_canonical())
}

/// The instructions that follow one another in `bytes`.
pub(crate) fn instructions(mut bytes: &[u8], cpu: Cpu) -> impl Iterator<Item = Instruction> {
    std::iter::from_fn(move || {
        let instruction = (!bytes.is_empty()).then(|| decode(bytes, cpu))?;
        bytes = bytes.get(usize::from(instruction.form.length())..).unwrap_or_default();
        Some(instruction)
    })
}

/// The instruction that `cpu` finds at the start of `bytes`, which count as zero past their end.
///
/// Empty `ED` slots decode as a `nop` that is not canonical. So does a `DD` or `FD` that has no effect on the opcode
/// after it: it is an instruction of one byte.
pub fn decode(bytes: &[u8], cpu: Cpu) -> Instruction {
    let bytes: [u8; 4] = std::array::from_fn(|offset| bytes.get(offset).copied().unwrap_or(0));
    let at = |prefix: Prefix, opcode: u8| TABLE.forms.get(usize::from(TABLE.opcodes[prefix as usize][opcode as usize]));
    let form = match bytes {
        [0xCB, opcode, ..] => at(Prefix::Cb, opcode),
        [0xED, opcode, ..] => {
            at(Prefix::EdExtension, opcode).filter(|form| form.cpu() == cpu).or(at(Prefix::Ed, opcode))
        }
        [0xDD, 0xCB, _, opcode] => at(Prefix::DdCb, opcode),
        [0xFD, 0xCB, _, opcode] => at(Prefix::FdCb, opcode),
        [0xDD, opcode, ..] => at(Prefix::Dd, opcode),
        [0xFD, opcode, ..] => at(Prefix::Fd, opcode),
        _ => None,
    };
    Instruction::read(form.or(at(Prefix::None, bytes[0])).expect("every first byte but CB and ED has a form"), bytes)
}
