//! Sets of registers and flags.
//!
//! Invariant: a pair is the union of its halves, and F is the union of its flags. PC is in no set.

use std::fmt;
use std::ops::{BitAnd, BitOr, BitOrAssign, Sub};

use crate::program::Register;

/// A [`Register`] or a [`Flag`] converts into one, and the methods and operators take those too.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct RegisterSet(u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Flag {
    Sign = 0x80,
    Zero = 0x40,
    HalfCarry = 0x10,
    ParityOverflow = 0x04,
    Subtract = 0x02,
    Carry = 0x01,
    /// Bits 3 and 5 of F.
    Undocumented = 0x28,
}

impl Flag {
    pub const ALL: [Self; 7] = [
        Self::Sign,
        Self::Zero,
        Self::HalfCarry,
        Self::ParityOverflow,
        Self::Subtract,
        Self::Carry,
        Self::Undocumented,
    ];

    /// Its bits in F.
    pub const fn mask(self) -> u8 {
        self as u8
    }
}

impl RegisterSet {
    pub const EMPTY: Self = Self(0);

    /// The low byte holds the flags as F does. Above it, each register that has no halves has a bit.
    pub const fn of(register: Register) -> Self {
        use Register::*;
        let (high, low) = match register {
            Af => (A, F),
            Bc => (B, C),
            De => (D, E),
            Hl => (H, L),
            Ix => (Ixh, Ixl),
            Iy => (Iyh, Iyl),
            F => return Self(0xFF),
            Pc => return Self::EMPTY,
            A | B | C | D | E | H | L | Ixh | Ixl | Iyh | Iyl | I | R => return Self(0x100 << register as u32),
            // These follow the six pairs in the list of registers, which need no bits of their own.
            AfAlt | BcAlt | DeAlt | HlAlt | Sp | Im | Iff => return Self(0x100 << (register as u32 - 6)),
        };
        Self(Self::of(high).0 | Self::of(low).0)
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// Whether it has all of `other`.
    pub fn contains(self, other: impl Into<Self>) -> bool {
        (other.into() - self).is_empty()
    }

    /// Whether it has any of `other`.
    pub fn intersects(self, other: impl Into<Self>) -> bool {
        !(self & other).is_empty()
    }

    pub fn union(self, other: impl Into<Self>) -> Self {
        Self(self.0 | other.into().0)
    }

    /// Its registers, with pairs given as their halves. F is among them if any flag is.
    pub fn iter(self) -> impl Iterator<Item = Register> {
        let is_pair = |pair| Register::ALL.iter().any(|half| half.half_of().is_some_and(|(own, _)| own == pair));
        Register::ALL.iter().copied().filter(move |&register| self.intersects(register) && !is_pair(register))
    }

    pub fn flags(self) -> impl Iterator<Item = Flag> {
        Flag::ALL.into_iter().filter(move |&flag| self.contains(flag))
    }
}

impl From<Register> for RegisterSet {
    fn from(register: Register) -> Self {
        Self::of(register)
    }
}

impl From<Flag> for RegisterSet {
    fn from(flag: Flag) -> Self {
        Self(flag.mask().into())
    }
}

impl<T: Into<Self>> FromIterator<T> for RegisterSet {
    fn from_iter<I: IntoIterator<Item = T>>(members: I) -> Self {
        members.into_iter().fold(Self::EMPTY, Self::union)
    }
}

impl<T: Into<Self>> BitOr<T> for RegisterSet {
    type Output = Self;

    fn bitor(self, other: T) -> Self {
        self.union(other)
    }
}

impl<T: Into<Self>> BitOrAssign<T> for RegisterSet {
    fn bitor_assign(&mut self, other: T) {
        *self = self.union(other);
    }
}

impl<T: Into<Self>> BitAnd<T> for RegisterSet {
    type Output = Self;

    fn bitand(self, other: T) -> Self {
        Self(self.0 & other.into().0)
    }
}

impl<T: Into<Self>> Sub<T> for RegisterSet {
    type Output = Self;

    fn sub(self, other: T) -> Self {
        Self(self.0 & !other.into().0)
    }
}

impl fmt::Debug for RegisterSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries((*self - Register::F).iter()).entries(self.flags()).finish()
    }
}
