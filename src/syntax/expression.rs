//! Expressions as trees, with constant parts already worked out.

use bumpalo::Bump;

use super::{Function, Name};
use crate::program::{Binary, Unary};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Expr<'a> {
    /// `is_literal` if it was written as this one number, perhaps with a sign.
    Number {
        value: i32,
        is_literal: bool,
    },
    Label(Reference),
    /// About a label, or with [`Name::NONE`] about the present address.
    Query(Query, Reference),
    Temporary {
        number: i32,
        forward: bool,
    },
    /// `{address}` or `{b address}`
    Peek(Width, &'a Expr<'a>),
    /// `norel label`
    Unrelocated(&'a Expr<'a>),
    Unary(Unary, &'a Expr<'a>),
    Binary(Binary, &'a [Expr<'a>; 2]),
    /// A number with a fraction, or one beyond 32 bits: an index into the parser's constants.
    Real(u32),
    /// A function's argument in quotes: an index into the parser's constants.
    Text(u32),
    Call(Function, &'a &'a [Expr<'a>]),
}

/// A name as written, and where it starts in its statement.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reference {
    pub name: Name,
    pub at: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Query {
    Address,
    Page,
    /// Where the bytes are stored, which differs under DISP.
    StoredAddress,
    StoredPage,
    Exists,
    Size,
    /// rasm's `{bank}`.
    Bank,
    /// rasm's `{page}`: the gate array's command that pages the bank in.
    BankCommand,
    /// rasm's `{pageset}`: the command that pages in its whole 64K.
    BankSetCommand,
}

impl Query {
    pub(super) fn of_dollars(text: &[u8]) -> Self {
        match text.iter().take_while(|&&byte| byte == b'$').count() {
            1 => Self::Address,
            2 => Self::Page,
            3 => Self::StoredAddress,
            _ => Self::StoredPage,
        }
    }
}

/// The size of a value in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Width {
    Byte = 1,
    Word,
    Triple,
    DoubleWord,
}

impl Width {
    /// Whether the value is taken without remark: from -256 to 255 for a byte, and so on.
    #[inline]
    pub fn holds(self, value: i32) -> bool {
        matches!(i64::from(value) >> (8 * self as u32), 0 | -1)
    }
}

impl<'a> Expr<'a> {
    pub const ZERO: Self = Self::Number { value: 0, is_literal: true };

    #[inline]
    pub fn constant(&self) -> Option<i32> {
        match *self {
            Self::Number { value, .. } => Some(value),
            _ => None,
        }
    }

    pub fn is_literal(&self) -> bool {
        matches!(self, Self::Number { is_literal: true, .. })
    }

    pub(super) fn unary(operator: Unary, operand: Self, arena: &'a Bump) -> Self {
        match operand {
            Self::Number { value, is_literal } => {
                let is_literal = is_literal && matches!(operator, Unary::Plus | Unary::Negate);
                Self::Number { value: operator.apply(value), is_literal }
            }
            _ if operator == Unary::Plus => operand,
            _ => Self::Unary(operator, arena.alloc(operand)),
        }
    }

    pub(super) fn call(function: Function, arguments: &[Self], arena: &'a Bump) -> Self {
        Self::Call(function, arena.alloc(&*arena.alloc_slice_copy(arguments)))
    }

    pub(super) fn binary(operator: Binary, left: Self, right: Self, arena: &'a Bump) -> Self {
        // What would draw a message stays a tree: a division by zero, and `pair`, which checks its bytes.
        let constants = left.constant().zip(right.constant()).filter(|_| operator != Binary::Pair);
        match constants.and_then(|(left, right)| operator.apply(left, right)) {
            Some(value) => Self::Number { value, is_literal: false },
            None => Self::Binary(operator, arena.alloc([left, right])),
        }
    }
}
