//! The expressions of rasm and pasmo. They differ from each other only in the ranks of their operators.
//!
//! Invariant: nothing but a sign is worked out here, as the arithmetic is the dialect's own.

use bumpalo::Bump;
use chumsky::Parser as Rule;
use chumsky::pratt::{infix, left, postfix, prefix};
use chumsky::prelude::*;

use super::token::OUTERMOST_SIGN;
use crate::program::{Binary, Unary};
use crate::syntax::grammar::{Argument, Fault, Tokens, apply, argument, explain, kind, leaf, located, with_error};
use crate::syntax::token::{Kind, Reading, Token};
use crate::syntax::{Arithmetic, Expr, Extent, Function, Name, Parser, Reference, SyntaxError};

type Parsed<T> = Result<T, Box<SyntaxError>>;

#[derive(Clone, Copy)]
struct Grammar<'a> {
    arena: &'a Bump,
    arithmetic: Arithmetic,
}

impl<'a> Parser<'a> {
    /// The expression at `from`, which reaches to a comma or the end.
    pub(in crate::syntax) fn free_expression(&mut self, text: &'a [u8], from: usize) -> Parsed<(Expr<'a>, Extent)> {
        self.lex_free_form(text, from, Reading::Expression)?;
        self.tokens.pop_if(|last| last.kind == Kind::Comma);
        self.free_value(text)
    }

    /// The tokens as one expression.
    pub(super) fn free_value(&mut self, text: &[u8]) -> Parsed<(Expr<'a>, Extent)> {
        self.check_characters()?;
        let grammar = self.grammar();
        apply!(self, text, located(expression(grammar)))
    }

    /// The tokens as an instruction's operands.
    pub(in crate::syntax) fn free_arguments(&mut self, text: &[u8]) -> Parsed<Vec<Argument<'a>>> {
        self.check_characters()?;
        let grammar = self.grammar();
        apply!(self, text, argument(nested(grammar)).repeated().at_least(1).collect::<Vec<_>>())
    }

    fn grammar(&self) -> Grammar<'a> {
        Grammar { arena: self.arena, arithmetic: self.arithmetic }
    }
}

fn expression<'t, 'a: 't, E: Fault<'t>>(
    grammar: Grammar<'a>,
) -> impl Rule<'t, Tokens<'t>, Expr<'a>, extra::Err<E>> + Copy {
    // Most expressions are one token, and need not be tried against every rank of operators.
    let boundary = select! { Token { kind: Kind::Comma | Kind::CloseRound, .. } => () };
    leaf().then_ignore(boundary.or(end()).rewind()).or(custom(move |input| input.parse(operation(grammar))))
}

/// An expression inside another. Building the rule only when it is reached allows recursion without allocation.
fn nested<'t, 'a: 't, E: Fault<'t>>(grammar: Grammar<'a>) -> impl Rule<'t, Tokens<'t>, Expr<'a>, extra::Err<E>> + Copy {
    custom(move |input| input.parse(expression(grammar)))
}

fn operation<'t, 'a: 't, E: Fault<'t>>(grammar: Grammar<'a>) -> impl Rule<'t, Tokens<'t>, Expr<'a>, extra::Err<E>> {
    let Grammar { arena, arithmetic } = grammar;
    let rank_of = move |token: &Token, operator| match operator {
        _ if token.value == OUTERMOST_SIGN => 1,
        Unary::High | Unary::Low => 3,
        _ => arithmetic.rank_of_prefix(),
    };
    let unary = move |rank: u16| {
        let operator = select! {
            token @ Token { kind: Kind::Prefix(operator), .. } if rank_of(&token, operator) == rank => operator,
            token @ Token { kind: Kind::Infix(Binary::Add), .. } if rank_of(&token, Unary::Plus) == rank => Unary::Plus,
            token @ Token { kind: Kind::Infix(Binary::Subtract), .. } if rank_of(&token, Unary::Negate) == rank => Unary::Negate,
        };
        let fold = move |operator, operand: Expr<'a>| match (operator, operand) {
            (Unary::Plus, _) => operand,
            (Unary::Negate, Expr::Number { .. }) if arithmetic == Arithmetic::Real => {
                Expr::unary(operator, operand, arena)
            }
            _ => Expr::Unary(operator, arena.alloc(operand)),
        };
        prefix(rank, operator.labelled("a value"), move |operator, operand, _: &mut chumsky::input::MapExtra<_, _>| {
            fold(operator, operand)
        })
    };
    let binary = move |rank: u16| {
        let operator =
            select! { Token { kind: Kind::Infix(operator), .. } if arithmetic.rank(operator) == rank => operator };
        infix(left(rank), operator, move |left, operator, right, _: &mut chumsky::input::MapExtra<_, _>| {
            Expr::Binary(operator, arena.alloc([left, right]))
        })
    };
    let branches = select! { Token { kind: Kind::Question, .. } => () }
        .ignore_then(nested(grammar))
        .then_ignore(kind(Kind::Colon, "`:`"))
        .then(nested(grammar));
    let choice = postfix(2, branches, move |condition, (first, second), _: &mut chumsky::input::MapExtra<_, _>| {
        Expr::call(Function::Choose, &[condition, first, second], arena)
    });
    atom(grammar).pratt((
        unary(arithmetic.rank_of_prefix()),
        unary(3),
        unary(1),
        binary(11),
        binary(12),
        binary(10),
        binary(9),
        binary(8),
        binary(7),
        binary(6),
        binary(5),
        binary(4),
        choice,
    ))
}

fn atom<'t, 'a: 't, E: Fault<'t>>(grammar: Grammar<'a>) -> impl Rule<'t, Tokens<'t>, Expr<'a>, extra::Err<E>> + Copy {
    let open = kind(Kind::OpenRound, "a value");
    let close = kind(Kind::CloseRound, "`)`");
    let constant = select! {
        Token { kind: Kind::Real, value, .. } => Expr::Real(value as u32),
        Token { kind: Kind::Text, value, .. } => Expr::Text(value as u32),
    };
    let subject = select! {
        Token { kind: Kind::Word | Kind::Register(_), name, extent, .. } => Reference { name, at: extent.start },
        Token { kind: Kind::Dollars(_), extent, .. } => Reference { name: Name::NONE, at: extent.start },
    };
    let query = select! { Token { kind: Kind::Query(query), .. } => query }
        .then(subject.labelled("a label"))
        .map(|(query, label)| Expr::Query(query, label));
    let arguments = nested(grammar).separated_by(kind(Kind::Comma, "`,`")).at_least(1).collect::<Vec<_>>();
    let call = select! { Token { kind: Kind::Function(function), .. } => function }
        .then(arguments.delimited_by(open, close))
        .map(move |(function, arguments)| Expr::call(function, &arguments, grammar.arena));
    choice((leaf(), nested(grammar).delimited_by(open, close), constant, query, call)).labelled("a value")
}
