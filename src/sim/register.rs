//! Reads and sets the CPU's registers by name.
//!
//! Invariant: whatever is set reads back the same, as far as it fits.

use super::cpu::Cpu;
use crate::program::Register;

impl Register {
    pub fn get(self, cpu: &Cpu) -> u16 {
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

    /// A register of 8 bits takes the low byte.
    pub fn set(self, cpu: &mut Cpu, value: u16) {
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
