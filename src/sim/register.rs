//! The CPU's registers by name, for command lines and contracts.
//!
//! Invariant: whatever is set reads back the same, as far as it fits.

use std::fmt;

use super::cpu::Cpu;

macro_rules! registers {
    ($($variant:ident $name:literal $maximum:literal)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub enum Register { $($variant),* }

        impl Register {
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name),* }
            }

            /// The greatest value that it holds.
            pub fn maximum(self) -> u16 {
                match self { $(Self::$variant => $maximum),* }
            }
        }
    };
}

registers! {
    A "a" 0xFF  F "f" 0xFF  B "b" 0xFF  C "c" 0xFF  D "d" 0xFF  E "e" 0xFF  H "h" 0xFF  L "l" 0xFF
    Ixh "ixh" 0xFF  Ixl "ixl" 0xFF  Iyh "iyh" 0xFF  Iyl "iyl" 0xFF  I "i" 0xFF  R "r" 0xFF
    Af "af" 0xFFFF  Bc "bc" 0xFFFF  De "de" 0xFFFF  Hl "hl" 0xFFFF  Ix "ix" 0xFFFF  Iy "iy" 0xFFFF
    AfAlt "af'" 0xFFFF  BcAlt "bc'" 0xFFFF  DeAlt "de'" 0xFFFF  HlAlt "hl'" 0xFFFF
    Sp "sp" 0xFFFF  Pc "pc" 0xFFFF  Im "im" 2  Iff "iff" 1
}

impl Register {
    /// In any letter case.
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|register| register.name().eq_ignore_ascii_case(name))
    }

    /// For half of a pair: the pair, and the half's shift in it.
    fn half_of(self) -> Option<(Self, u8)> {
        Some(match self {
            Self::A => (Self::Af, 8),
            Self::F => (Self::Af, 0),
            Self::B => (Self::Bc, 8),
            Self::C => (Self::Bc, 0),
            Self::D => (Self::De, 8),
            Self::E => (Self::De, 0),
            Self::H => (Self::Hl, 8),
            Self::L => (Self::Hl, 0),
            Self::Ixh => (Self::Ix, 8),
            Self::Ixl => (Self::Ix, 0),
            Self::Iyh => (Self::Iy, 8),
            Self::Iyl => (Self::Iy, 0),
            _ => return None,
        })
    }

    pub(super) fn get(self, cpu: &Cpu) -> u16 {
        match self {
            Self::Af => cpu.af(),
            Self::Bc => cpu.bc(),
            Self::De => cpu.de(),
            Self::Hl => cpu.hl(),
            Self::Ix => cpu.ix(),
            Self::Iy => cpu.iy(),
            Self::AfAlt => cpu.af_alt,
            Self::BcAlt => cpu.bc_alt,
            Self::DeAlt => cpu.de_alt,
            Self::HlAlt => cpu.hl_alt,
            Self::Sp => cpu.sp(),
            Self::Pc => cpu.pc,
            Self::I => cpu.i.into(),
            Self::R => cpu.r().into(),
            Self::Im => cpu.interrupt_mode.into(),
            Self::Iff => cpu.iff1.into(),
            half => half.half_of().map_or(0, |(pair, shift)| pair.get(cpu) >> shift & 0xFF),
        }
    }

    pub(super) fn set(self, cpu: &mut Cpu, value: u16) {
        match self {
            Self::Af => cpu.set_af(value),
            Self::Bc => cpu.set_bc(value),
            Self::De => cpu.set_de(value),
            Self::Hl => cpu.set_hl(value),
            Self::Ix => cpu.set_ix(value),
            Self::Iy => cpu.set_iy(value),
            Self::AfAlt => cpu.af_alt = value,
            Self::BcAlt => cpu.bc_alt = value,
            Self::DeAlt => cpu.de_alt = value,
            Self::HlAlt => cpu.hl_alt = value,
            Self::Sp => cpu.set_sp(value),
            Self::Pc => cpu.pc = value,
            Self::I => cpu.i = value as u8,
            Self::R => cpu.set_r(value as u8),
            Self::Im => cpu.interrupt_mode = value.min(2) as u8,
            Self::Iff => (cpu.iff1, cpu.iff2) = (value != 0, value != 0),
            half => {
                if let Some((pair, shift)) = half.half_of() {
                    pair.set(cpu, pair.get(cpu) & !(0xFF << shift) | (value & 0xFF) << shift);
                }
            }
        }
    }
}

impl fmt::Display for Register {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
