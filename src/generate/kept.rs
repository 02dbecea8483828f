//! The registers that generated code leaves as it found them.
//!
//! Invariant: by default, code changes nothing that the machine's own interrupt handler relies on.

use super::text::SourceText;
use crate::program::Family;
use crate::sim::Register;
use crate::target::Target;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Kept {
    Bc,
    De,
    Hl,
    /// All of the other set
    Alternates,
    Ix,
    Iy,
    Af,
    /// Not even what the CPC's firmware needs
    None,
}

/// What the user named, or else what the Spectrum's ROM needs.
pub fn named_or_usual(named: Option<&[Kept]>, target: &Target) -> Vec<Kept> {
    let has_rom_handler = matches!(target.family, Family::Spectrum | Family::Next);
    named.unwrap_or(if has_rom_handler { &[Kept::Iy] } else { &[] }).to_vec()
}

/// The pairs that a routine pushes first and pops last.
#[derive(Clone, Default)]
pub struct Saved(pub Vec<Register>);

impl Saved {
    /// Those of the pairs that a routine changes that must be kept.
    pub fn among(changed: &[Register], kept: &[Kept], target: &Target) -> Self {
        // The CPC's firmware keeps the gate array's port and setting in BC', and a flag in the other carry.
        let has_firmware = target.family == Family::Cpc && !kept.contains(&Kept::None);
        let is_kept = |pair: &Register| match pair {
            Register::BcAlt | Register::AfAlt if has_firmware => true,
            Register::Af => kept.contains(&Kept::Af),
            Register::Bc => kept.contains(&Kept::Bc),
            Register::De => kept.contains(&Kept::De),
            Register::Hl => kept.contains(&Kept::Hl),
            Register::Ix => kept.contains(&Kept::Ix),
            Register::Iy => kept.contains(&Kept::Iy),
            _ => kept.contains(&Kept::Alternates),
        };
        Self(changed.iter().copied().filter(is_kept).collect())
    }

    /// For straight code whose only use of the other set is by EXX.
    pub fn around(code: &[crate::isa::Instruction], kept: &[Kept], target: &Target) -> Self {
        let swaps = code.iter().any(|it| it.form.mnemonic == crate::isa::Mnemonic::Exx);
        Self::among(if swaps { &[Register::BcAlt] } else { &[] }, kept, target)
    }

    pub fn push(&self, code: &mut SourceText) {
        Self::write(code, "push", self.0.iter().copied());
    }

    pub fn pop(&self, code: &mut SourceText) {
        Self::write(code, "pop", self.0.iter().rev().copied());
    }

    fn write(code: &mut SourceText, mnemonic: &str, pairs: impl Iterator<Item = Register>) {
        let statement = |pair: Register| match (pair, pair.name().strip_suffix('\'')) {
            (Register::AfAlt, _) => format!("ex af,af' : {mnemonic} af : ex af,af'"),
            (_, Some(name)) => format!("exx : {mnemonic} {name} : exx"),
            _ => format!("{mnemonic} {}", pair.name()),
        };
        code.code(pairs.map(statement).collect::<Vec<_>>().join(" : ").replace("exx : exx : ", ""));
    }
}
