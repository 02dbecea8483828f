//! Numbers of which only some bits are known.
//!
//! Invariant: a result covers every value that the real operation could give for values that the operands cover.

use std::ops::{Add, BitAnd, BitOr, BitXor, Shl, Shr};

/// `value` is 0 wherever `unknown` is 1.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Bits {
    pub value: u32,
    pub unknown: u32,
}

impl Bits {
    pub const ANY_BIT: Self = Self { value: 0, unknown: 1 };
    pub const ANY_BYTE: Self = Self { value: 0, unknown: 0xFF };
    pub const ANY_WORD: Self = Self { value: 0, unknown: 0xFFFF };

    pub const fn known(value: u32) -> Self {
        Self { value, unknown: 0 }
    }

    /// Covers the values from `first` to `last`.
    pub fn spanning(first: i32, last: i32) -> Self {
        let unknown = u32::MAX.checked_shr((first ^ last).leading_zeros()).unwrap_or(0);
        Self { value: first as u32 & !unknown, unknown }
    }

    pub fn get(self) -> Option<u32> {
        (self.unknown == 0).then_some(self.value)
    }

    /// Covers both.
    pub fn join(self, other: Self) -> Self {
        let unknown = self.unknown | other.unknown | self.value ^ other.value;
        Self { value: self.value & !unknown, unknown }
    }

    pub fn bit(self, number: u32) -> Self {
        self >> number & 1
    }

    /// One bit, set if the value is 0.
    pub fn is_zero(self) -> Self {
        match (self.value, self.unknown) {
            (0, 0) => Self::known(1),
            (0, _) => Self::ANY_BIT,
            _ => Self::known(0),
        }
    }

    /// One bit, set if an even number are.
    pub fn parity(self) -> Self {
        self.get().map_or(Self::ANY_BIT, |value| Self::known(!value.count_ones() & 1))
    }

    /// Whether the bits under `mask` can equal `pattern`.
    pub fn may_match(self, mask: u32, pattern: u32) -> bool {
        (self.value ^ pattern) & mask & !self.unknown == 0
    }

    /// Every value that it covers.
    pub fn values(self) -> impl Iterator<Item = u32> {
        let subsets = std::iter::successors(Some(self.unknown), move |&subset| {
            subset.checked_sub(1).map(|less| less & self.unknown)
        });
        subsets.map(move |subset| self.value | subset)
    }
}

impl From<u32> for Bits {
    fn from(value: u32) -> Self {
        Self::known(value)
    }
}

/// A bit of the sum is known where the least and the greatest operands carry into it alike.
impl<T: Into<Bits>> Add<T> for Bits {
    type Output = Self;

    fn add(self, other: T) -> Self {
        let other = other.into();
        let least = self.value.wrapping_add(other.value);
        let greatest = least.wrapping_add(self.unknown).wrapping_add(other.unknown);
        let unknown = least ^ greatest | self.unknown | other.unknown;
        Self { value: least & !unknown, unknown }
    }
}

impl<T: Into<Bits>> BitAnd<T> for Bits {
    type Output = Self;

    fn bitand(self, other: T) -> Self {
        let other = other.into();
        let value = self.value & other.value;
        Self { value, unknown: (self.value | self.unknown) & (other.value | other.unknown) & !value }
    }
}

impl<T: Into<Bits>> BitOr<T> for Bits {
    type Output = Self;

    fn bitor(self, other: T) -> Self {
        let other = other.into();
        let value = self.value | other.value;
        Self { value, unknown: (self.unknown | other.unknown) & !value }
    }
}

impl<T: Into<Bits>> BitXor<T> for Bits {
    type Output = Self;

    fn bitxor(self, other: T) -> Self {
        let other = other.into();
        let unknown = self.unknown | other.unknown;
        Self { value: (self.value ^ other.value) & !unknown, unknown }
    }
}

impl Shl<u32> for Bits {
    type Output = Self;

    fn shl(self, count: u32) -> Self {
        Self { value: self.value << count, unknown: self.unknown << count }
    }
}

impl Shr<u32> for Bits {
    type Output = Self;

    fn shr(self, count: u32) -> Self {
        Self { value: self.value >> count, unknown: self.unknown >> count }
    }
}

/// What a register or a byte of memory holds: the unknown bits in the high half, and the value in the low.
///
/// One word makes states quick to copy and to compare.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Byte(u16);

/// The low byte first.
pub type Word = [Byte; 2];

impl Byte {
    pub const ANY: Self = Self(0xFF00);
    /// The address to which the routine under proof returns, whatever that is. Values under unknown bits mark its halves.
    pub const RETURN_ADDRESS: Word = [Self(0xFF01), Self(0xFF02)];

    pub fn bits(self) -> Bits {
        let unknown = u32::from(self.0 >> 8);
        Bits { value: u32::from(self.0) & 0xFF & !unknown, unknown }
    }

    pub fn join(self, other: Self) -> Self {
        if self == other { self } else { self.bits().join(other.bits()).into() }
    }
}

impl From<Bits> for Byte {
    fn from(bits: Bits) -> Self {
        Self((bits.unknown << 8 | bits.value & 0xFF) as u16)
    }
}

impl From<u8> for Byte {
    fn from(value: u8) -> Self {
        Bits::known(value.into()).into()
    }
}

pub fn split(bits: Bits) -> Word {
    [bits.into(), (bits >> 8).into()]
}

pub fn joined([low, high]: Word) -> Bits {
    high.bits() << 8 | low.bits()
}
