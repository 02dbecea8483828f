//! A form together with its operands' values.
//!
//! Invariant: an instruction's text assembles to its bytes, at any address and in either dialect.

use std::fmt;

use super::{Form, Mnemonic, Operand};
use crate::program::Address;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Instruction {
    pub form: &'static Form,
    /// The value of each operand, or 0. Displacements are signed, and the rest unsigned.
    pub values: [i32; 3],
}

impl Instruction {
    /// `values` has one entry for each operand that takes one, in order: `ld (ix+d),n` takes two and `ld a,n` one.
    /// `None` if there is no such form, or a value is missing, left over or does not fit.
    pub fn new(mnemonic: Mnemonic, operands: &[Operand], values: &[i32]) -> Option<Self> {
        let mut key = [Operand::None; 3];
        key.get_mut(..operands.len())?.copy_from_slice(operands);
        let mut instruction = Self { form: super::find(mnemonic, key)?, values: [0; 3] };
        let mut given = values.iter();
        for (operand, value) in key.iter().zip(&mut instruction.values).filter(|(operand, _)| operand.size() > 0) {
            *value = match (operand, *given.next()?) {
                (Operand::Relative | Operand::AtIx | Operand::AtIy, offset @ -128..=127) => offset,
                (Operand::Byte | Operand::Port, byte @ -128..=255) => byte & 0xFF,
                (_, word @ -32768..=65535) if operand.size() == 2 => word & 0xFFFF,
                _ => return None,
            };
        }
        given.next().is_none().then_some(instruction)
    }

    pub(super) fn read(form: &'static Form, bytes: [u8; 4]) -> Self {
        let values = std::array::from_fn(|index| {
            let Some(at) = form.field(index).map(usize::from) else { return 0 };
            match form.operands[index] {
                Operand::Byte | Operand::Port => bytes[at].into(),
                Operand::Word | Operand::AtWord => u16::from_le_bytes([bytes[at], bytes[at + 1]]).into(),
                Operand::WordBigEndian => u16::from_be_bytes([bytes[at], bytes[at + 1]]).into(),
                _ => (bytes[at] as i8).into(),
            }
        });
        Self { form, values }
    }

    /// Its bytes.
    pub fn encode(&self) -> impl ExactSizeIterator<Item = u8> + Clone + use<> {
        let mut bytes = self.form.template();
        for (index, &value) in self.values.iter().enumerate() {
            let Some(at) = self.form.field(index).map(usize::from) else { continue };
            match self.form.operands[index] {
                Operand::Word | Operand::AtWord => bytes[at..at + 2].copy_from_slice(&(value as u16).to_le_bytes()),
                Operand::WordBigEndian => bytes[at..at + 2].copy_from_slice(&(value as u16).to_be_bytes()),
                _ => bytes[at] = value as u8,
            }
        }
        bytes.into_iter().take(self.form.length().into())
    }

    /// Where it jumps or calls to when it lies at `address`, if the instruction itself says so.
    pub fn destination(&self, address: Address) -> Option<Address> {
        let mut operands = self.form.operands.iter().zip(self.values);
        operands.find_map(|(operand, value)| match (self.form.mnemonic, operand) {
            (Mnemonic::Jp | Mnemonic::Call, Operand::Word) => Some(Address(value as u16)),
            (Mnemonic::Rst, &Operand::Const(vector)) => Some(Address(vector.into())),
            (_, Operand::Relative) => Some(Address(address.0.wrapping_add(2).wrapping_add(value as u16))),
            _ => None,
        })
    }

    /// As source, with a label in place of its 16-bit or relative operand.
    pub fn text_with(&self, label: Option<&str>) -> String {
        fmt::from_fn(|f| self.write(f, label)).to_string()
    }

    fn write(&self, f: &mut fmt::Formatter<'_>, label: Option<&str>) -> fmt::Result {
        if !self.form.is_canonical() {
            let bytes: Vec<_> = self.encode().map(|byte| format!("${byte:02X}")).collect();
            return write!(f, "db {}", bytes.join(","));
        }
        self.form.spell(f, |f, index| {
            let value = self.values[index];
            match self.form.operands[index] {
                Operand::Word | Operand::Relative if let Some(label) = label => f.write_str(label),
                Operand::AtWord if let Some(label) = label => write!(f, "({label})"),
                Operand::Byte => write!(f, "${value:02X}"),
                Operand::Port => write!(f, "(${value:02X})"),
                Operand::Word | Operand::WordBigEndian => write!(f, "${value:04X}"),
                Operand::AtWord => write!(f, "(${value:04X})"),
                Operand::AtIx => write!(f, "(ix{value:+})"),
                Operand::AtIy => write!(f, "(iy{value:+})"),
                Operand::Relative => write!(f, "${:+}", value + 2),
                other => write!(f, "{other}"),
            }
        })
    }
}

/// As source. What no mnemonic can spell is written as `db`.
impl fmt::Display for Instruction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write(f, None)
    }
}
