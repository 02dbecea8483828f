//! The CPU's arithmetic on bytes that are known.
//!
//! Invariant: only S, Z, P/V and C are worked out. No branch tests the other flags.

pub const CARRY: u8 = 0x01;
pub const PARITY: u8 = 0x04;
pub const ZERO: u8 = 0x40;
pub const SIGN: u8 = 0x80;

/// Each takes two bytes and some flags, and gives a byte and its flags.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operation {
    /// With the carry.
    Add,
    Subtract,
    And,
    Or,
    Xor,
    /// The bit that comes in is the carry.
    ShiftLeft,
    ShiftRight,
    /// By as many bits as the second byte says. The carry is the new bit 0, or the new bit 7.
    RotateLeft,
    RotateRight,
    /// The sign stays.
    Halve,
    /// 0, or 255 for a negative byte.
    Extend,
    Mirror,
    ProductLow,
    ProductHigh,
    /// 1 if the first flags say that BC is not 0, and the second that nothing was found.
    SearchGoesOn,
}

impl Operation {
    #[inline(always)]
    pub fn apply(self, left: u8, right: u8, flags: u8) -> [u8; 2] {
        let carry = flags & CARRY;
        let (result, carry) = match self {
            Self::Add | Self::Subtract => {
                let sign = if self == Self::Add { 1 } else { -1 };
                let sum = i16::from(left) + sign * (i16::from(right) + i16::from(carry));
                let signed = i16::from(left as i8) + sign * (i16::from(right as i8) + i16::from(carry));
                let overflow = u8::from(i8::try_from(signed).is_err()) * PARITY;
                return [sum as u8, sign_and_zero(sum as u8) | overflow | u8::from(u8::try_from(sum).is_err())];
            }
            Self::And => (left & right, 0),
            Self::Or => (left | right, 0),
            Self::Xor => (left ^ right, 0),
            Self::ShiftLeft => (left << 1 | carry, left >> 7),
            Self::ShiftRight => (left >> 1 | carry << 7, left & 1),
            Self::RotateLeft => (left.rotate_left(right.into()), left.rotate_left(right.into()) & 1),
            Self::RotateRight => (left.rotate_right(right.into()), left.rotate_right(right.into()) >> 7),
            Self::Halve => (left >> 1 | left & 0x80, left & 1),
            Self::Extend => (((left as i8) >> 7) as u8, 0),
            Self::Mirror => (left.reverse_bits(), 0),
            Self::ProductLow => (left.wrapping_mul(right), 0),
            Self::ProductHigh => (((u16::from(left) * u16::from(right)) >> 8) as u8, 0),
            Self::SearchGoesOn => (u8::from(left & ZERO == 0 && right & ZERO == 0), 0),
        };
        [result, sign_and_zero(result) | (u8::from(result.count_ones() % 2 == 0) * PARITY) | carry]
    }
}

fn sign_and_zero(result: u8) -> u8 {
    result & SIGN | (u8::from(result == 0) * ZERO)
}
