//! Routines that the toolchain writes itself: instructions, labels and data, to encode at an address or print as source.
//!
//! Invariant: the printed source assembles to the encoded bytes.

use std::borrow::Cow;
use std::collections::HashMap;
use std::fmt;

use super::{Form, Instruction, Mnemonic, Operand};
use crate::program::Address;

/// Builds a [`Code`] from statements that end in `;`. A value is a literal, a label, `[label + offset]` or a Rust
/// expression in braces. `af'` is written `af_alt`.
///
/// ```
/// use takt80::{isa::z80, program::Address};
///
/// let count = 8;
/// let fill = z80! { ld b,{count}; next: ld (hl),a; inc h; djnz next; ret; };
/// assert_eq!(fill.encode(Address(0x8000)).unwrap(), [0x06, 8, 0x77, 0x24, 0x10, 0xFC, 0xC9]);
/// ```
#[macro_export]
macro_rules! z80 {
    (@each $code:ident) => {};
    (@each $code:ident $label:ident : $($rest:tt)*) => {
        $code.label(stringify!($label));
        $crate::z80!(@each $code $($rest)*);
    };
    (@each $code:ident $name:ident ; $($rest:tt)*) => { $crate::z80!(@op $code $name [] $($rest)*) };
    (@each $code:ident $name:ident $a:tt ; $($rest:tt)*) => { $crate::z80!(@op $code $name [$a] $($rest)*) };
    (@each $code:ident $name:ident $a:tt , $b:tt ; $($rest:tt)*) => { $crate::z80!(@op $code $name [$a $b] $($rest)*) };
    (@op $code:ident $name:ident [$($argument:tt)*] $($rest:tt)*) => {
        $code.op($crate::isa::code::mnemonic(stringify!($name)), &[$($crate::z80!(@argument $argument)),*]);
        $crate::z80!(@each $code $($rest)*);
    };
    (@argument (ix + $offset:expr)) => { $crate::isa::Argument::Indexed($crate::isa::Operand::AtIx, $offset) };
    (@argument (iy + $offset:expr)) => { $crate::isa::Argument::Indexed($crate::isa::Operand::AtIy, $offset) };
    (@argument ($inner:tt)) => { $crate::z80!(@argument $inner).indirect() };
    (@argument [$label:ident + $offset:expr]) => { $crate::isa::Argument::label(stringify!($label), $offset as i32) };
    (@argument {$value:expr}) => { $crate::isa::Argument::number($value as i32) };
    (@argument $word:ident) => { $crate::isa::Argument::named(stringify!($word)) };
    (@argument $value:literal) => { $crate::isa::Argument::number($value) };
    ($($statements:tt)*) => {{
        let mut code = $crate::isa::Code::default();
        $crate::z80!(@each code $($statements)*);
        code
    }};
}

#[derive(Clone, Debug, Default)]
pub struct Code {
    items: Vec<Item>,
}

#[derive(Clone, Debug)]
enum Item {
    Label(Label),
    /// An instruction whose operand at this index is still to have a label's address added to it.
    Instruction(Instruction, Option<(usize, Label)>),
    Data(Vec<u8>),
}

type Label = Cow<'static, str>;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum CodeError {
    #[error("the label {0} is not defined")]
    Undefined(String),
    #[error("the label {0} is defined twice")]
    Repeated(String),
    #[error("the label {0} is out of reach of the instruction that names it")]
    OutOfReach(String),
}

impl Code {
    pub fn push(&mut self, instruction: Instruction) {
        self.items.push(Item::Instruction(instruction, None));
    }

    /// Adds the instruction that these arguments spell.
    ///
    /// # Panics
    /// If there is none, or a value does not fit it: the caller's own code is then at fault.
    pub fn op(&mut self, mnemonic: Mnemonic, arguments: &[Argument]) {
        let item = find_form(mnemonic, arguments).and_then(|form| {
            let operands = &form.operands[..arguments.len()];
            let valued = operands.iter().zip(arguments).filter(|(operand, _)| operand.size() > 0);
            let values: Vec<_> = valued.map(|(_, argument)| argument.value().1).collect();
            let label = arguments.iter().enumerate().find_map(|(at, argument)| Some((at, argument.value().0?.clone())));
            Some(Item::Instruction(Instruction::new(mnemonic, operands, &values)?, label))
        });
        self.items.push(item.unwrap_or_else(|| panic!("there is no instruction {mnemonic} {arguments:?}")));
    }

    pub fn label(&mut self, name: impl Into<Label>) {
        self.items.push(Item::Label(name.into()));
    }

    pub fn data(&mut self, bytes: impl Into<Vec<u8>>) {
        self.items.push(Item::Data(bytes.into()));
    }

    pub fn append(&mut self, mut other: Self) {
        self.items.append(&mut other.items);
    }

    /// In bytes.
    pub fn size(&self) -> usize {
        self.items.iter().map(Item::size).sum()
    }

    pub fn encode(&self, origin: Address) -> Result<Vec<u8>, CodeError> {
        let mut addresses = HashMap::new();
        let mut address = i32::from(origin.0);
        for item in &self.items {
            if let Item::Label(name) = item
                && addresses.insert(name, address).is_some()
            {
                return Err(CodeError::Repeated(name.to_string()));
            }
            address += item.size() as i32;
        }
        let mut bytes = Vec::new();
        for item in &self.items {
            match item {
                Item::Label(_) => {}
                Item::Data(data) => bytes.extend(data),
                Item::Instruction(instruction, None) => bytes.extend(instruction.encode()),
                Item::Instruction(instruction, Some((at, name))) => {
                    let mut instruction = *instruction;
                    let target = addresses.get(name).ok_or_else(|| CodeError::Undefined(name.to_string()))?;
                    let value = target + i32::from(instruction.values[*at] as i16);
                    let next = i32::from(origin.0) + (bytes.len() + item.size()) as i32;
                    let (value, reach) = match instruction.form.operands[*at] {
                        Operand::Relative => (value - next, -128..=127),
                        operand => (value, 0..=(1 << (8 * operand.size())) - 1),
                    };
                    if !reach.contains(&value) {
                        return Err(CodeError::OutOfReach(name.to_string()));
                    }
                    instruction.values[*at] = value;
                    bytes.extend(instruction.encode());
                }
            }
        }
        Ok(bytes)
    }
}

/// As source, a line for each statement.
impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const INDENT: &str = "        ";
        for item in &self.items {
            match item {
                Item::Label(name) => writeln!(f, "{name}:")?,
                Item::Instruction(instruction, None) => writeln!(f, "{INDENT}{instruction}")?,
                Item::Instruction(instruction, Some((at, name))) => {
                    let mut value = match instruction.values[*at] as i16 {
                        0 => name.to_string(),
                        offset => format!("{name}{offset:+}"),
                    };
                    if matches!(instruction.form.operands[*at], Operand::AtWord | Operand::Port) {
                        value = format!("({value})");
                    }
                    let text = instruction.to_string();
                    let (mnemonic, operands) = text.split_once(' ').unwrap_or((&text, ""));
                    let mut operands: Vec<_> = operands.split(',').collect();
                    operands[*at] = &value;
                    writeln!(f, "{INDENT}{mnemonic} {}", operands.join(","))?;
                }
                Item::Data(data) => {
                    for row in data.chunks(16) {
                        let bytes: Vec<_> = row.iter().map(|byte| format!("${byte:02X}")).collect();
                        writeln!(f, "{INDENT}db {}", bytes.join(","))?;
                    }
                }
            }
        }
        Ok(())
    }
}

impl Item {
    fn size(&self) -> usize {
        match self {
            Self::Label(_) => 0,
            Self::Instruction(instruction, _) => instruction.form.length().into(),
            Self::Data(bytes) => bytes.len(),
        }
    }
}

/// An operand as it is written, before the instruction decides whether a value is a byte, a word or a distance.
#[derive(Clone, Debug)]
pub enum Argument {
    Fixed(Operand),
    Indexed(Operand, i8),
    /// A number, or a label and a number to add to it.
    Immediate(Option<Label>, i32),
    Indirect(Option<Label>, i32),
}

impl Argument {
    pub fn number(value: i32) -> Self {
        Self::Immediate(None, value)
    }

    pub fn label(name: impl Into<Label>, offset: i32) -> Self {
        Self::Immediate(Some(name.into()), offset)
    }

    /// A register or condition, or else a label.
    pub fn named(word: &'static str) -> Self {
        use Operand::*;
        let spelling = if word == "af_alt" { "af'" } else { word };
        let named = [A, B, C, D, E, H, L, I, R, Ixh, Ixl, Iyh, Iyl, Af, AfAlt, Bc, De, Hl, Sp, Ix, Iy];
        let mut named = named.into_iter().chain([Nz, Z, Nc, Po, Pe, P, M]);
        named.find(|operand| operand.to_string() == spelling).map_or_else(|| Self::label(word, 0), Self::Fixed)
    }

    /// The same in parentheses.
    pub fn indirect(self) -> Self {
        match self {
            Self::Fixed(Operand::Bc) => Self::Fixed(Operand::AtBc),
            Self::Fixed(Operand::De) => Self::Fixed(Operand::AtDe),
            Self::Fixed(Operand::Hl) => Self::Fixed(Operand::AtHl),
            Self::Fixed(Operand::Sp) => Self::Fixed(Operand::AtSp),
            Self::Fixed(Operand::C) => Self::Fixed(Operand::AtC),
            Self::Immediate(label, value) => Self::Indirect(label, value),
            other => panic!("{other:?} cannot stand in parentheses"),
        }
    }

    fn value(&self) -> (Option<&Label>, i32) {
        match self {
            Self::Fixed(_) => (None, 0),
            Self::Indexed(_, offset) => (None, (*offset).into()),
            Self::Immediate(label, value) | Self::Indirect(label, value) => (label.as_ref(), *value),
        }
    }

    /// The operands that it can stand for.
    fn readings(&self) -> Vec<Operand> {
        use Operand::{AtWord, Byte, C, Carry, Const, Port, Relative, Word, WordBigEndian};
        match self {
            Self::Fixed(C) => vec![C, Carry],
            Self::Fixed(operand) | Self::Indexed(operand, _) => vec![*operand],
            Self::Immediate(None, value) => {
                [Byte, Word, WordBigEndian].into_iter().chain(u8::try_from(*value).map(Const)).collect()
            }
            Self::Immediate(Some(_), _) => vec![Word, WordBigEndian, Relative],
            Self::Indirect(..) => vec![AtWord, Port],
        }
    }
}

fn find_form(mnemonic: Mnemonic, arguments: &[Argument]) -> Option<&'static Form> {
    let mut keys = vec![[Operand::None; 3]];
    for (index, argument) in arguments.iter().enumerate() {
        let with = |mut key: [Operand; 3], operand| {
            key[index] = operand;
            key
        };
        keys = argument
            .readings()
            .into_iter()
            .flat_map(|operand| keys.iter().map(move |&key| with(key, operand)))
            .collect();
    }
    keys.into_iter().find_map(|key| super::find(mnemonic, key))
}

#[doc(hidden)]
pub fn mnemonic(name: &str) -> Mnemonic {
    Mnemonic::ALL.into_iter().find(|mnemonic| mnemonic.name() == name).unwrap_or_else(|| panic!("no mnemonic {name}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn routine() -> Code {
        let mut code =
            z80! { top: ld a,([table + 1]); jr c,top; ld (ix + -2),7; out (0xFE),a; ex af,af_alt; im 1; table: };
        code.data([1, 2]);
        code
    }

    #[test]
    fn labels_resolve_at_the_origin() {
        let bytes = [0x3A, 0x0F, 0x80, 0x38, 0xFB, 0xDD, 0x36, 0xFE, 7, 0xD3, 0xFE, 0x08, 0xED, 0x56, 1, 2];
        assert_eq!(routine().encode(Address(0x8000)).unwrap(), bytes);
    }

    #[test]
    fn source_keeps_the_labels() {
        let text = routine().to_string();
        let lines: Vec<_> = text.lines().map(str::trim).collect();
        assert_eq!(lines[..4], ["top:", "ld a,(table+1)", "jr c,top", "ld (ix-2),$07"]);
        assert_eq!(lines[7..], ["table:", "db $01,$02"]);
    }

    #[test]
    fn faulty_labels_are_named() {
        let encode = |code: Code| code.encode(Address(0)).unwrap_err();
        assert_eq!(encode(z80! { jp away; }), CodeError::Undefined("away".into()));
        assert_eq!(encode(z80! { twice: twice: }), CodeError::Repeated("twice".into()));
        let mut far = z80! { jr beyond; };
        far.data([0; 128]);
        far.label("beyond");
        assert_eq!(encode(far), CodeError::OutOfReach("beyond".into()));
    }
}
