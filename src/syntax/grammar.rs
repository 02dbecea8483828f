//! The grammar of expressions, operands and data lists.
//!
//! Each rule is generic over its error type. A statement is parsed with errors that carry nothing, and again with
//! rich ones only if that fails.

use bumpalo::Bump;
use chumsky::Parser as Rule;
use chumsky::error::{LabelError, RichPattern};
use chumsky::prelude::*;
use smallvec::SmallVec;

use super::token::{Kind, Reading, Token, string_bytes};
use super::{Expr, Extent, Name, Parser, Query, Reference, SyntaxError, Width};
use crate::isa::Operand;
use crate::program::{Binary, Unary};

/// An instruction's operand as written.
#[derive(Clone, Copy, Debug)]
pub(super) struct Argument<'a> {
    pub bracket: Option<Bracket>,
    pub register: Option<Operand>,
    /// With an index register in brackets, the displacement. With any other register, that word as a label.
    pub value: Option<Expr<'a>>,
    pub extent: Extent,
    pub before_double_comma: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Bracket {
    Round,
    Square,
}

/// One entry in a list of bytes.
#[derive(Clone, Copy, Debug)]
pub enum Item<'a> {
    Text(&'a [u8]),
    Value(Expr<'a>, Extent),
}

/// Runs a rule over the parser's tokens, and explains a failure.
macro_rules! apply {
    ($parser:ident, $text:ident, $rule:expr) => {
        match with_error::<EmptyErr, _, _>($rule).parse(&$parser.tokens).into_output() {
            Some(output) => Ok(output),
            None => {
                let errors = with_error::<Rich<Token>, _, _>($rule).parse(&$parser.tokens).into_errors();
                Err(explain(&errors[0], &$parser.tokens, $text))
            }
        }
    };
}

pub(super) use apply;

impl<'a> Parser<'a> {
    /// The longest expression at `from`, and where it stands.
    pub fn expression(&mut self, text: &'a [u8], from: usize) -> Result<(Expr<'a>, Extent), Box<SyntaxError>> {
        if self.is_free_form() {
            return self.free_expression(text, from);
        }
        self.lex(text, from, Reading::Expression)?;
        apply!(self, text, located(expression(self.arena)).lazy())
    }

    /// The bytes of the string at `from`, with any that `..` joins to it, unless it begins a longer expression.
    pub fn string(&mut self, text: &'a [u8], from: usize) -> Result<Option<(&'a [u8], Extent)>, Box<SyntaxError>> {
        self.lex(text, from, Reading::Expression)?;
        Ok(match self.tokens[..] {
            [_, Token { kind: Kind::Infix(_), .. }, ..] => None,
            [Token { kind: Kind::String, extent, .. }, ..] => Some((self.string_bytes(extent.of(text)), extent)),
            _ => None,
        })
    }

    /// The list of strings and values at `from`, and where it ends.
    pub fn items(&mut self, text: &'a [u8], from: usize) -> Result<(Vec<Item<'a>>, usize), Box<SyntaxError>> {
        self.lex(text, from, Reading::Operands)?;
        self.items_of_tokens(text)
    }

    pub(super) fn items_of_tokens(&mut self, text: &'a [u8]) -> Result<(Vec<Item<'a>>, usize), Box<SyntaxError>> {
        // Only a list in a structure's braces is followed by anything.
        let mut depth = 0;
        let closes = |token: &Token| {
            depth += i32::from(matches!(token.kind, Kind::OpenCurly | Kind::OpenCurlyByte));
            depth -= i32::from(token.kind == Kind::CloseCurly);
            depth < 0
        };
        let close = self.tokens.iter().position(closes);
        let end = close.map_or(text.len(), |close| self.tokens[close].extent.start as usize);
        self.tokens.truncate(close.unwrap_or(usize::MAX));
        let values = self.values(text)?;
        let strings = self.tokens.iter().filter(|token| token.kind == Kind::String);
        let mut strings = strings.map(|token| token.extent).peekable();
        let mut items = Vec::with_capacity(values.len());
        for (value, extent) in values {
            while strings.next_if(|string| string.start < extent.start).is_some() {}
            items.push(match strings.next_if(|string| string.start == extent.start) {
                None => Item::Value(value, extent),
                Some(string) => match self.string_bytes(string.of(text)) {
                    // One character in apostrophes is a number, so DC leaves it unmarked.
                    [_] if string != extent || extent.of(text)[0] == b'\'' => Item::Value(value, extent),
                    bytes if string == extent => Item::Text(bytes),
                    _ => return Err(SyntaxError::new(extent, "only a string of one character can be calculated with")),
                },
            });
        }
        Ok((items, end))
    }

    /// The tokens as a list of expressions.
    pub(super) fn values(&self, text: &[u8]) -> Result<Vec<(Expr<'a>, Extent)>, Box<SyntaxError>> {
        let arena = self.arena;
        let capacity = self.tokens.len().div_ceil(2);
        let push = |mut values: Vec<_>, value| {
            values.push(value);
            values
        };
        apply!(self, text, {
            let first = located(expression(arena)).map(|value| push(Vec::with_capacity(capacity), value));
            first.foldl(kind(Kind::Comma, "`,`").ignore_then(located(expression(arena))).repeated(), push)
        })
    }

    /// The tokens as an instruction's operands.
    pub(super) fn arguments(&mut self, text: &[u8]) -> Result<Vec<Argument<'a>>, Box<SyntaxError>> {
        if self.tokens.is_empty() {
            return Ok(Vec::new());
        }
        let arguments: Vec<_> = if self.is_free_form() {
            self.free_arguments(text)
        } else {
            apply!(self, text, argument(nested(self.arena)).repeated().at_least(1).collect::<Vec<_>>())
        }?;
        match self.tokens.last() {
            Some(&Token { kind: Kind::Comma | Kind::DoubleComma, extent, .. }) => {
                Err(SyntaxError::new(extent, "expected an operand after this comma"))
            }
            _ => Ok(arguments),
        }
    }

    fn string_bytes(&self, token: &[u8]) -> &'a [u8] {
        let mut bytes = Vec::with_capacity(token.len());
        string_bytes(token, &mut bytes).expect("lexing has checked the string");
        self.arena.alloc_slice_copy(&bytes)
    }
}

pub(super) type Tokens<'t> = &'t [Token];

pub(super) trait Fault<'t>:
    chumsky::error::Error<'t, Tokens<'t>> + LabelError<'t, Tokens<'t>, &'static str> + 't
{
}
impl<'t, E: chumsky::error::Error<'t, Tokens<'t>> + LabelError<'t, Tokens<'t>, &'static str> + 't> Fault<'t> for E {}

pub(super) fn with_error<'t, E: Fault<'t>, O, R: Rule<'t, Tokens<'t>, O, extra::Err<E>>>(rule: R) -> R {
    rule
}

/// An operand with the separator after it.
pub(super) fn argument<'t, 'a: 't, E: Fault<'t>>(
    expression: impl Rule<'t, Tokens<'t>, Expr<'a>, extra::Err<E>> + Copy,
) -> impl Rule<'t, Tokens<'t>, Argument<'a>, extra::Err<E>> + Copy {
    let separator = select! { Token { kind: Kind::Comma, .. } => false, Token { kind: Kind::DoubleComma, .. } => true };
    let separator = separator.labelled("`,`").or(end().to(false));
    let register = select! {
        token @ Token { kind: Kind::Register(register), .. } => (Some(register), Some(Expr::Label(reference(token))))
    };
    let half = select! { Token { kind: Kind::Prefix(half @ (Unary::High | Unary::Low)), .. } => half }
        .then(select! { Token { kind: Kind::Register(pair), .. } => super::fake::halves(pair) })
        .filter(|(_, halves)| halves.is_some())
        .map(|(half, halves)| (halves.map(|(high, low)| if half == Unary::High { high } else { low }), None));
    let value = expression.map(|value| (None, Some(value)));
    let sign = select! { Token { kind: Kind::Infix(Binary::Add | Binary::Subtract), .. } => () };
    let indexed = select! { Token { kind: Kind::Register(index @ (Operand::Ix | Operand::Iy)), .. } => Some(index) }
        .then(sign.rewind().ignore_then(expression).or_not());
    let bracketed = move |bracket, open, close, closing| {
        let close = kind(close, closing);
        let inside = choice((indexed.then_ignore(close), register.then_ignore(close), value.then_ignore(close)));
        kind(open, "a value").ignore_then(inside).map(move |inside| (Some(bracket), inside))
    };
    let bare = |inside| (None, inside);
    choice((
        located(register.map(bare)).then(separator),
        located(bracketed(Bracket::Round, Kind::OpenRound, Kind::CloseRound, "`)`")).then(separator),
        located(half.map(bare)).then(separator),
        located(value.map(bare)).then(separator),
        located(bracketed(Bracket::Square, Kind::OpenSquare, Kind::CloseSquare, "`]`")).then(separator),
    ))
    .map(|(((bracket, (register, value)), extent), before_double_comma)| Argument {
        bracket,
        register,
        value,
        extent,
        before_double_comma,
    })
}

fn expression<'t, 'a: 't, E: Fault<'t>>(arena: &'a Bump) -> impl Rule<'t, Tokens<'t>, Expr<'a>, extra::Err<E>> + Copy {
    // Most expressions are one token, and need not be tried against every level of operators.
    let boundary = select! { Token { kind: Kind::Comma | Kind::CloseRound, .. } => () };
    leaf().then_ignore(boundary.or(end()).rewind()).or(custom(move |input| input.parse(operation(arena))))
}

/// An expression inside another. Building the rule only when it is reached allows recursion without allocation.
fn nested<'t, 'a: 't, E: Fault<'t>>(arena: &'a Bump) -> impl Rule<'t, Tokens<'t>, Expr<'a>, extra::Err<E>> + Copy {
    custom(move |input| input.parse(expression(arena)))
}

fn operation<'t, 'a: 't, E: Fault<'t>>(arena: &'a Bump) -> impl Rule<'t, Tokens<'t>, Expr<'a>, extra::Err<E>> {
    // chumsky's own Pratt parser would try each level of precedence in turn, after every operand.
    let operator = select! { Token { kind: Kind::Infix(operator), .. } => operator };
    let start = move |first| (SmallVec::new(), first);
    let extend = move |(mut open, last), (operator, next)| {
        let left = close(&mut open, last, precedence(operator), arena);
        open.push((left, operator));
        (open, next)
    };
    let chain = operand(arena).map(start).foldl(operator.then(operand(arena)).repeated(), extend);
    chain.map(move |(mut open, last)| close(&mut open, last, 0, arena))
}

/// Gives `right` to the operators that wait for it and have at least this precedence.
fn close<'a>(
    open: &mut SmallVec<[(Expr<'a>, Binary); 2]>,
    mut right: Expr<'a>,
    least: u16,
    arena: &'a Bump,
) -> Expr<'a> {
    while let Some(&(left, operator)) = open.last().filter(|last| precedence(last.1) >= least) {
        open.pop();
        right = Expr::binary(operator, left, right, arena);
    }
    right
}

/// A value with its prefix operators, which bind more tightly than any other.
fn operand<'t, 'a: 't, E: Fault<'t>>(arena: &'a Bump) -> impl Rule<'t, Tokens<'t>, Expr<'a>, extra::Err<E>> + Copy {
    let unary = select! {
        Token { kind: Kind::Prefix(operator), .. } => operator,
        Token { kind: Kind::Infix(Binary::Add), .. } => Unary::Plus,
        Token { kind: Kind::Infix(Binary::Subtract), .. } => Unary::Negate,
    };
    let prefixed = unary.labelled("a value").then(custom(move |input| input.parse(operand(arena))));
    choice((leaf(), prefixed.map(move |(operator, operand)| Expr::unary(operator, operand, arena)), atom(arena)))
}

fn precedence(operator: Binary) -> u16 {
    use Binary::*;
    match operator {
        Multiply | Divide | Remainder | Pair => 11,
        Add | Subtract => 10,
        ShiftLeft | ShiftRight | ShiftRightUnsigned => 9,
        Minimum | Maximum => 8,
        Less | Greater | LessOrEqual | GreaterOrEqual => 7,
        Equal | NotEqual => 6,
        BitAnd => 5,
        BitXor => 4,
        BitOr => 3,
        And => 2,
        Or => 1,
    }
}

fn atom<'t, 'a: 't, E: Fault<'t>>(arena: &'a Bump) -> impl Rule<'t, Tokens<'t>, Expr<'a>, extra::Err<E>> + Copy {
    let open = kind(Kind::OpenRound, "a value");
    let close = kind(Kind::CloseRound, "`)`");
    let word = select! { token @ Token { name, kind, .. } if name != Name::NONE && !matches!(kind, Kind::Dollars(_)) => reference(token) };
    let word = word.labelled("a label");
    let query = select! { Token { kind: Kind::Query(query), .. } => query }
        .then(word.or(word.delimited_by(open, close)))
        .map(|(query, label)| Expr::Query(query, label));
    let unrelocated = kind(Kind::Unrelocated, "a value")
        .ignore_then(leaf().or(nested(arena).delimited_by(open, close)))
        .map(move |label| Expr::Unrelocated(arena.alloc(label)));
    let pair = kind(Kind::Pair, "a value")
        .ignore_then(nested(arena).then_ignore(kind(Kind::Comma, "`,`")).then(nested(arena)).delimited_by(open, close))
        .map(move |(high, low)| Expr::binary(Binary::Pair, high, low, arena));
    let peek = select! { Token { kind: Kind::OpenCurly, .. } => Width::Word, Token { kind: Kind::OpenCurlyByte, .. } => Width::Byte }
        .then(nested(arena))
        .then_ignore(kind(Kind::CloseCurly, "`}`"))
        .map(move |(width, address)| Expr::Peek(width, arena.alloc(address)));
    // An operator's name with no operand after it is a label: ROM listings have `ABS`.
    choice((nested(arena).delimited_by(open, close), query, unrelocated, pair, peek, word.map(Expr::Label)))
        .labelled("a value")
}

pub(super) fn leaf<'t, 'a: 't, E: Fault<'t>>() -> impl Rule<'t, Tokens<'t>, Expr<'a>, extra::Err<E>> + Copy {
    select! {
        Token { kind: Kind::Number | Kind::String, value, .. } => Expr::Number { value, is_literal: true },
        token @ Token { kind: Kind::Word | Kind::Register(_), .. } => Expr::Label(reference(token)),
        token @ Token { kind: Kind::Dollars(query), .. } => Expr::Query(query, after_dollars(query, token)),
        Token { kind: Kind::Temporary(forward), value, .. } => Expr::Temporary { number: value, forward },
    }
    .labelled("a value")
}

pub(super) fn kind<'t, E: Fault<'t>>(
    wanted: Kind,
    label: &'static str,
) -> impl Rule<'t, Tokens<'t>, (), extra::Err<E>> + Copy {
    select! { Token { kind, .. } if kind == wanted => () }.labelled(label)
}

pub(super) fn located<'t, E: Fault<'t>, O>(
    rule: impl Rule<'t, Tokens<'t>, O, extra::Err<E>> + Copy,
) -> impl Rule<'t, Tokens<'t>, (O, Extent), extra::Err<E>> + Copy {
    rule.map_with(|output, extra| {
        let tokens: Tokens = extra.slice();
        (output, tokens[0].extent.to(tokens[tokens.len() - 1].extent))
    })
}

fn reference(token: Token) -> Reference {
    Reference { name: token.name, at: token.extent.start }
}

fn after_dollars(query: Query, token: Token) -> Reference {
    Reference { name: token.name, at: token.extent.start + query as u32 + 1 }
}

#[cold]
pub(super) fn explain(error: &Rich<Token>, tokens: Tokens, text: &[u8]) -> Box<SyntaxError> {
    let mut expected: Vec<_> = error
        .expected()
        .filter_map(|pattern| match pattern {
            RichPattern::Label(label) => Some(&**label),
            _ => None,
        })
        .collect();
    expected.sort_unstable();
    expected.dedup();
    let found = tokens.get(error.span().start);
    // An operator that lacks its right side ends the expression before it, which hides the real fault.
    if let Some(operator @ Token { kind: Kind::Infix(_), .. }) = found
        && error.span().start > 0
        && !expected.contains(&"a value")
    {
        let message = format!("expected a value after `{}`", String::from_utf8_lossy(operator.extent.of(text)));
        return SyntaxError::new(operator.extent, message);
    }
    let expected = if expected.is_empty() { "the end of the statement".into() } else { expected.join(" or ") };
    match found {
        Some(token) => {
            let found = String::from_utf8_lossy(token.extent.of(text));
            SyntaxError::new(token.extent, format!("expected {expected}, found `{found:.40}`"))
        }
        None => {
            let last = tokens.last().map_or(Extent::new(0, text.len()), |token| token.extent);
            SyntaxError::new(last, format!("expected {expected} after this"))
        }
    }
}
