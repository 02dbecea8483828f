//! The CPU's registers by name, for command lines and contracts.

use std::fmt;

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
    pub fn half_of(self) -> Option<(Self, u8)> {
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
}

impl fmt::Display for Register {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
