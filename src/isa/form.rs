//! One opcode with its operand shapes and machine cycles.
//!
//! Invariant: a form holds no pointer, so the table needs no relocation when the program loads.

use std::fmt;

use super::{Cycle, Mnemonic, Operand, TABLE};
use crate::program::TStates;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Form {
    pub mnemonic: Mnemonic,
    pub operands: [Operand; 3],
    pub(super) cpu: Cpu,
    pub(super) canonical: bool,
    pub(super) template: [u8; 4],
    pub(super) length: u8,
    /// For each operand, the offset of its value; 0 if it has none.
    pub(super) fields: [u8; 3],
    /// Where its cycles start in the table's pool, how many always run, and how many do when it is taken.
    pub(super) first_cycle: u16,
    pub(super) cycles_not_taken: u8,
    pub(super) cycles_taken: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Cpu {
    Z80,
    /// The ZX Spectrum Next's.
    Z80N,
    /// The MSX turbo R's. Its own instructions are given the time that a Z80 takes to skip them.
    #[serde(skip)]
    R800,
}

/// What an instruction costs. The two differ only for a conditional branch or a repeating block instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cost {
    /// Also the last pass of a block instruction.
    pub not_taken: TStates,
    /// Also a pass that repeats.
    pub taken: TStates,
}

/// `taken/not taken`, where those differ.
impl fmt::Display for Cost {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (taken, not_taken) = (self.taken.0, self.not_taken.0);
        if taken == not_taken { write!(f, "{taken}") } else { write!(f, "{taken}/{not_taken}") }
    }
}

/// The opcode maps.
#[derive(Clone, Copy)]
pub(super) enum Prefix {
    None,
    Cb,
    Ed,
    /// `ED` opcodes that are empty on a Z80.
    EdExtension,
    Dd,
    Fd,
    DdCb,
    FdCb,
}

impl Form {
    #[inline]
    pub const fn length(&self) -> u8 {
        self.length
    }

    /// The instruction's bytes, with zero for the operands' values and past its length.
    #[inline]
    pub const fn template(&self) -> [u8; 4] {
        self.template
    }

    /// The byte offset at which an operand's value or displacement goes.
    #[inline]
    pub const fn field(&self, operand: usize) -> Option<u8> {
        match self.fields[operand] {
            0 => None,
            offset => Some(offset),
        }
    }

    /// The operand whose value or displacement lies at a byte offset. `None` for the opcode's own bytes.
    pub fn operand_at(&self, offset: usize) -> Option<usize> {
        (0..3).find(|&operand| {
            let field = self.field(operand).map(usize::from);
            field.is_some_and(|at| (at..at + usize::from(self.operands[operand].size())).contains(&offset))
        })
    }

    /// The CPU that it needs. The others run all [`Cpu::Z80`] forms too.
    pub const fn cpu(&self) -> Cpu {
        self.cpu
    }

    pub const fn is_8080(&self) -> bool {
        let prefixed = matches!(self.template[0], 0xCB | 0xDD | 0xED | 0xFD);
        !prefixed
            && !matches!(self.mnemonic, Mnemonic::Jr | Mnemonic::Djnz | Mnemonic::Exx)
            && !matches!(self.operands[1], Operand::AfAlt)
    }

    /// False for a duplicate opcode, an empty slot or a stray prefix: assembling its text would give other bytes.
    pub const fn is_canonical(&self) -> bool {
        self.canonical
    }

    /// Its machine cycles, opcode fetches included. `taken` adds those of a branch taken or a block that repeats.
    pub fn cycles(&self, taken: bool) -> &'static [Cycle] {
        let count = if taken { self.cycles_taken } else { self.cycles_not_taken };
        &TABLE.cycles[usize::from(self.first_cycle)..][..usize::from(count)]
    }

    /// Its cost with no waits.
    pub fn t_states(&self) -> Cost {
        let sum = |taken| TStates(self.cycles(taken).iter().map(|cycle| u64::from(cycle.clocks)).sum());
        Cost { not_taken: sum(false), taken: sum(true) }
    }

    /// Writes the mnemonic and lets `write` spell each operand, given its index.
    pub(super) fn spell(
        &self,
        f: &mut fmt::Formatter<'_>,
        write: impl Fn(&mut fmt::Formatter<'_>, usize) -> fmt::Result,
    ) -> fmt::Result {
        f.write_str(self.mnemonic.name())?;
        for (index, operand) in self.operands.iter().enumerate().filter(|(_, operand)| **operand != Operand::None) {
            f.write_str(if index == 0 { " " } else { "," })?;
            match (self.mnemonic, operand) {
                (Mnemonic::Jp, Operand::Hl | Operand::Ix | Operand::Iy) => write!(f, "({operand})")?,
                _ => write(f, index)?,
            }
        }
        Ok(())
    }
}

/// As a pattern: `ld a,(nn)`.
impl fmt::Display for Form {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.spell(f, |f, index| write!(f, "{}", self.operands[index]))
    }
}
