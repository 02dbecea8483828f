//! Remembers the instruction form of each shape of operands that has a single value in it.
//!
//! `call draw` and `call erase` differ as text, but once the grammar has read one, the other needs only its tokens.

use super::token::{Kind, Token};
use super::{Expr, Operation, Parser, Reference};
use crate::isa::{Form, Mnemonic};
use crate::program::Binary;

/// The form, and which of its operands takes the value.
pub(super) type Shapes = foldhash::HashMap<Shape, (&'static Form, usize)>;

/// The syntax, the mnemonic, and a byte for each token.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Shape(u128);

const MOST_TOKENS: usize = 8;

impl<'a> Parser<'a> {
    /// The shape of the tokens, with the value in it.
    #[inline]
    pub(super) fn shape(&self, mnemonic: Mnemonic) -> Option<(Shape, Expr<'a>)> {
        let mut codes = 0u64;
        let mut value = None;
        for token in Some(&self.tokens).filter(|tokens| tokens.len() <= MOST_TOKENS && self.takes_shortcuts())? {
            // Words in mixed case draw notices, which a shape does not keep.
            let keyword = self.names.keyword(token.name);
            let code = match token.kind {
                Kind::Register(register) if !keyword.is_mixed_case => 16 + register.code() as u8,
                Kind::Comma => 1,
                Kind::OpenRound => 2,
                Kind::CloseRound => 3,
                Kind::Infix(Binary::Add) => 4,
                Kind::Number | Kind::Word if value.is_none() && keyword.register.is_none() => {
                    value = Some(value_of(token));
                    5 + u8::from(token.kind == Kind::Word)
                }
                _ => return None,
            };
            codes = codes << 8 | u64::from(code);
        }
        let settings = u64::from(self.syntax_index) << 8 | mnemonic as u64;
        Some((Shape(u128::from(settings) << 64 | u128::from(codes)), value?))
    }

    #[inline]
    pub(super) fn operation_of(&self, (shape, value): (Shape, Expr<'a>)) -> Option<Operation<'a>> {
        let &(form, index) = self.shapes.get(&shape)?;
        Some(Operation { form, values: [0, 1].map(|operand| (operand == index).then_some(value)) })
    }

    /// For what the grammar has just made of the tokens.
    pub(super) fn learn(&mut self, (shape, value): (Shape, Expr<'a>), operations: &[Operation<'a>]) {
        if let [Operation { form, values: values @ ([Some(only), None] | [None, Some(only)]) }] = operations
            && *only == value
            && self.notices.is_empty()
        {
            self.shapes.insert(shape, (form, usize::from(values[0].is_none())));
        }
    }
}

#[inline]
fn value_of<'a>(token: &Token) -> Expr<'a> {
    match token.kind {
        Kind::Word => Expr::Label(Reference { name: token.name, at: token.extent.start }),
        _ => Expr::Number { value: token.value, is_literal: true },
    }
}
