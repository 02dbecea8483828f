//! The operators of expressions, which sources and contracts share.
//!
//! Invariant: arithmetic wraps in signed 32 bits, true is -1, and no operand can cause a panic.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unary {
    Plus,
    Negate,
    Not,
    Complement,
    Low,
    High,
    LowWord,
    Absolute,
}

impl Unary {
    pub fn apply(self, value: i32) -> i32 {
        match self {
            Self::Plus => value,
            Self::Negate => value.wrapping_neg(),
            Self::Not => truth(value == 0),
            Self::Complement => !value,
            Self::Low => value & 0xFF,
            Self::High => (value >> 8) & 0xFF,
            Self::LowWord => value & 0xFFFF,
            Self::Absolute => value.wrapping_abs(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binary {
    Multiply,
    Divide,
    Remainder,
    Add,
    Subtract,
    ShiftLeft,
    ShiftRight,
    ShiftRightUnsigned,
    Minimum,
    Maximum,
    Less,
    Greater,
    LessOrEqual,
    GreaterOrEqual,
    Equal,
    NotEqual,
    BitAnd,
    BitXor,
    BitOr,
    And,
    Or,
    /// `pair(high, low)`
    Pair,
}

impl Binary {
    /// `None` for a division by zero. Shift counts are taken modulo 32.
    #[inline]
    pub fn apply(self, left: i32, right: i32) -> Option<i32> {
        Some(match self {
            Self::Divide | Self::Remainder if right == 0 => return None,
            Self::Multiply => left.wrapping_mul(right),
            Self::Divide => left.wrapping_div(right),
            Self::Remainder => left.wrapping_rem(right),
            Self::Add => left.wrapping_add(right),
            Self::Subtract => left.wrapping_sub(right),
            Self::ShiftLeft => left.wrapping_shl(right as u32),
            Self::ShiftRight => left.wrapping_shr(right as u32),
            Self::ShiftRightUnsigned => (left as u32).wrapping_shr(right as u32) as i32,
            Self::Minimum => left.min(right),
            Self::Maximum => left.max(right),
            Self::Less => truth(left < right),
            Self::Greater => truth(left > right),
            Self::LessOrEqual => truth(left <= right),
            Self::GreaterOrEqual => truth(left >= right),
            Self::Equal => truth(left == right),
            Self::NotEqual => truth(left != right),
            Self::BitAnd => left & right,
            Self::BitXor => left ^ right,
            Self::BitOr => left | right,
            Self::And => truth(left != 0 && right != 0),
            Self::Or => truth(left != 0 || right != 0),
            Self::Pair => ((left & 0xFF) << 8) | (right & 0xFF),
        })
    }
}

/// All bits set, so that a comparison can serve as a mask.
pub fn truth(holds: bool) -> i32 {
    -i32::from(holds)
}
