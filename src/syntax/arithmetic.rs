//! How each dialect calculates, and the ranks of the operators in rasm and pasmo.
//!
//! Invariant: values are `f64` in all three, which holds every 16-bit and 32-bit number exactly.

use crate::program::{Binary, Unary};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arithmetic {
    /// That of [`Binary::apply`], which needs nothing from this file.
    Signed32,
    /// pasmo's. True is $FFFF.
    Unsigned16,
    /// rasm's. A value is rounded half upwards where a whole number is needed. True is 1.
    Real,
    /// rasm's `-m`: unsigned 16 bits, from left to right. True is 1.
    Maxam,
}

/// Two reals that are nearer than this are equal.
const TOLERANCE: f64 = 0.000_001;

impl Arithmetic {
    /// From 4 to 12. The higher binds tighter.
    pub(super) fn rank(self, operator: Binary) -> u16 {
        use Binary::*;
        match (self, operator) {
            (_, Or) => 4,
            (_, And) => 5,
            (Self::Unsigned16, Less | Greater | LessOrEqual | GreaterOrEqual | Equal | NotEqual) => 10,
            (_, Less | Greater | LessOrEqual | GreaterOrEqual | Equal | NotEqual) => 9,
            (Self::Maxam, _) | (Self::Unsigned16, ShiftLeft | ShiftRight) => 12,
            (_, BitOr) | (Self::Unsigned16, BitXor) => 6,
            (_, BitXor) => 7,
            (_, BitAnd) => 8,
            (_, ShiftLeft | ShiftRight) => 10,
            (_, Add | Subtract) => 11,
            _ => 12,
        }
    }

    /// That of a sign, `!` and `~`.
    pub(super) fn rank_of_prefix(self) -> u16 {
        if self == Self::Unsigned16 { 9 } else { 13 }
    }

    /// The whole number that a value is stored or tested as.
    #[inline]
    pub fn whole(self, value: f64) -> i32 {
        match self {
            Self::Unsigned16 => value as i32 & 0xFFFF,
            Self::Maxam => value as i64 as i32,
            Self::Real | Self::Signed32 if f64::from(value as i32) == value => value as i32,
            Self::Real | Self::Signed32 => (value + 0.5).floor() as i64 as i32,
        }
    }

    pub fn truth(self, holds: bool) -> f64 {
        f64::from(u16::from(holds) * if self == Self::Unsigned16 { 0xFFFF } else { 1 })
    }

    pub fn unary(self, operator: Unary, value: f64) -> f64 {
        match operator {
            Unary::Not => self.truth(self.whole(value) == 0),
            Unary::Negate if self != Self::Unsigned16 => -value,
            _ => f64::from(operator.apply(self.whole(value)) & 0xFFFF),
        }
    }

    /// `None` for a division by zero.
    pub fn binary(self, operator: Binary, left: f64, right: f64) -> Option<f64> {
        use Binary::*;
        if self != Self::Real {
            let mask = if self == Self::Maxam && operator == ShiftRight { -1 } else { 0xFFFF };
            let result = operator.apply(self.whole(left) & mask, self.whole(right) & 0xFFFF)?;
            return Some(if self.is_test(operator) { self.truth(result != 0) } else { f64::from(result & 0xFFFF) });
        }
        // As in rasm, a value beyond 32 signed bits counts as the least of them.
        let bits = |value: f64| if value.abs() < f64::from(i32::MAX) + 0.5 { self.whole(value) } else { i32::MIN };
        Some(match operator {
            Add => left + right,
            Subtract => left - right,
            Multiply => left * right,
            Divide if right == 0.0 => return None,
            Divide => left / right,
            Less => self.truth(left < right),
            Greater => self.truth(left > right),
            LessOrEqual => self.truth(left <= right),
            GreaterOrEqual => self.truth(left >= right),
            Equal => self.truth((left - right).abs() < TOLERANCE),
            NotEqual => self.truth(left != right),
            ShiftLeft | ShiftRight if !(0..32).contains(&bits(right)) => 0.0,
            And | Or => self.truth(operator.apply(bits(left), bits(right))? != 0),
            _ => operator.apply(bits(left), bits(right))?.into(),
        })
    }

    fn is_test(self, operator: Binary) -> bool {
        use Binary::*;
        matches!(operator, Less | Greater | LessOrEqual | GreaterOrEqual | Equal | NotEqual | And | Or)
    }
}

/// rasm's functions, and pasmo's `?:`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Function {
    Choose,
    Sin,
    Cos,
    Asin,
    Acos,
    Atan,
    Atan2,
    Int,
    Abs,
    Floor,
    Ceil,
    Frac,
    Ln,
    Log10,
    Exp,
    Sqrt,
    Pow,
    Pow2,
    Fmod,
    Fremain,
    Hypot,
    Ldexp,
    Fdim,
    Fstep,
    Fmax,
    Fmin,
    Clamp,
    Lerp,
    IsGreater,
    IsLess,
    Lo,
    Hi,
    GetRed,
    GetGreen,
    GetBlue,
    SetRed,
    SetGreen,
    SetBlue,
    HardwareInk,
    FirmwareInk,
    PsgValue,
    Random,
    Peek,
    Nops,
    TStates,
    CodeSize,
    IsRegister,
    FileSize,
    FileByte,
    CountNops,
}

impl Function {
    /// Whether a string among its first arguments is text, and not a character's code.
    pub fn takes_text(self) -> bool {
        use Function::*;
        matches!(self, Nops | TStates | CodeSize | IsRegister | FileSize | FileByte | CountNops)
    }
}
