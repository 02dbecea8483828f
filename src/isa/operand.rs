//! The shapes that an operand can have.
//!
//! Invariant: an operand holds only what selects the opcode. Values that follow the opcode are kept apart.

use std::fmt;

macro_rules! operands {
    ($($(#[$doc:meta])* $variant:ident $pattern:literal)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Operand {
            $($(#[$doc])* $variant,)*
            /// A bit number, an RST address, an interrupt mode, or the 0 of `out (c),0`.
            Const(u8),
        }

        impl Operand {
            /// A different number under 512 for each operand.
            pub(crate) const fn code(self) -> u16 {
                enum Code { $($variant),* }
                match self {
                    $(Self::$variant => Code::$variant as u16,)*
                    Self::Const(value) => 256 + value as u16,
                }
            }
        }

        /// As a pattern, with `n`, `nn`, `d` and `e` standing for values.
        impl fmt::Display for Operand {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                match self {
                    $(Self::$variant => f.write_str($pattern),)*
                    Self::Const(value @ 0..8) => write!(f, "{value}"),
                    Self::Const(value) => write!(f, "${value:02X}"),
                }
            }
        }
    };
}

operands! {
    None ""
    A "a" B "b" C "c" D "d" E "e" H "h" L "l" I "i" R "r" F "f" Ixh "ixh" Ixl "ixl" Iyh "iyh" Iyl "iyl"
    Af "af" AfAlt "af'" Bc "bc" De "de" Hl "hl" Sp "sp" Ix "ix" Iy "iy"
    AtBc "(bc)" AtDe "(de)" AtHl "(hl)" AtSp "(sp)" AtC "(c)" AtIx "(ix+d)" AtIy "(iy+d)"
    Nz "nz" Z "z" Nc "nc" Carry "c" Po "po" Pe "pe" P "p" M "m"
    Byte "n" Word "nn"
    /// The operand of the Z80N's `push nn`.
    WordBigEndian "nn"
    AtWord "(nn)" Port "(n)"
    /// The signed byte of JR and DJNZ, which counts from the end of the instruction.
    Relative "e"
}

impl Operand {
    /// How many bytes its value or displacement adds to the instruction.
    pub const fn size(self) -> u8 {
        match self {
            Self::Byte | Self::Port | Self::Relative | Self::AtIx | Self::AtIy => 1,
            Self::Word | Self::WordBigEndian | Self::AtWord => 2,
            _ => 0,
        }
    }

    pub const fn is_condition(self) -> bool {
        self.flag().is_some()
    }
}
