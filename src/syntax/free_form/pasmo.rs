//! pasmo's words and tokens, as in version 0.5.

use std::ops::Range;

use logos::Logos;

use crate::isa::{Mnemonic, Operand};
use crate::program::{Binary, Unary};
use crate::syntax::instruction::Spellings;
use crate::syntax::keyword::{self, Keywords};
use crate::syntax::token::Kind;
use crate::syntax::{Directive, Head, Query, Test, Width};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PasmoDirective {
    Org,
    Space,
    Proc,
    EndProc,
    Local,
    Public,
    Macro,
    Rept,
    Irp,
    Exit,
    Shift,
    Error,
    Warning,
}

const DIRECTIVES: &[(&str, Head)] = {
    use self::PasmoDirective::*;
    use Directive::{Else, End, EndIf, EndMacro, Equ, Generate, If, IfNot, Include, IncludeBinary, PadTo};
    use Head::{Assign, Data, Directive as Shared};
    const fn own(directive: PasmoDirective) -> Head {
        Head::Directive(Directive::Pasmo(directive))
    }
    keyword::words! {
        "equ" => Shared(Equ),
        "defl" => Assign,
        "db" | "defb" | "defm" => Data(Width::Byte),
        "dw" | "defw" => Data(Width::Word),
        "ds" | "defs" => own(Space),
        "org" => own(Org),
        "proc" => own(Proc),
        "endp" => own(EndProc),
        "local" => own(Local),
        "public" => own(Public),
        "macro" => own(Macro),
        "rept" => own(Rept),
        "irp" => own(Irp),
        "endm" => Shared(EndMacro),
        "exitm" => own(Exit),
        ".shift" => own(Shift),
        "if" => Shared(If(Test::Value)),
        "ifdef" => Shared(If(Test::DefinedSoFar)),
        "ifndef" => Shared(IfNot(Test::DefinedSoFar)),
        "else" => Shared(Else),
        "endif" => Shared(EndIf),
        "end" => Shared(End),
        "include" => Shared(Include),
        "incbin" => Shared(IncludeBinary),
        ".error" => own(Error),
        ".warning" => own(Warning),
        "generate" => Shared(Generate),
        "padto" => Shared(PadTo),
    }
};

pub static KEYWORDS: Keywords = keyword::free_form!([&[], DIRECTIVES], register, operator);

fn register(word: &[u8]) -> Option<Operand> {
    match word {
        b"f" | b"s" | b"ns" | [b'h' | b'l', b'x' | b'y'] | [b'x' | b'y', b'h' | b'l'] => None,
        _ => keyword::register(word),
    }
}

fn operator(word: &[u8]) -> Option<Kind> {
    Some(match word {
        b"mod" | b"shl" | b"shr" | b"and" | b"or" | b"xor" | b"low" | b"high" => return keyword::operator(word),
        b"not" => Kind::Prefix(Unary::Complement),
        b"eq" => Kind::Infix(Binary::Equal),
        b"ne" => Kind::Infix(Binary::NotEqual),
        b"lt" => Kind::Infix(Binary::Less),
        b"le" => Kind::Infix(Binary::LessOrEqual),
        b"gt" => Kind::Infix(Binary::Greater),
        b"ge" => Kind::Infix(Binary::GreaterOrEqual),
        b"defined" => Kind::Query(Query::Exists),
        b"nul" => Kind::Nul,
        _ => return None,
    })
}

pub static SPELLINGS: Spellings = Spellings {
    allows: |mnemonic, written| {
        use Mnemonic::*;
        use Operand::*;
        !matches!(
            (mnemonic, written),
            (Sub | And | Xor | Or | Cp, [A, _, _]) if written[1] != None
        ) && !matches!((mnemonic, written), (Add | Adc | Sbc, [_, None, _]) | (Ex, [Af, None | Af, _] | [Hl, ..]))
    },
    takes_several: |_| false,
    fake: |_, _, _| None,
    registers_may_be_labels: false,
};

#[derive(Clone, Copy, Logos)]
#[logos(utf8 = false)]
#[logos(skip(br"[\x00-\x20]+"))]
pub(super) enum Lexeme {
    #[regex(br"[A-Za-z_@.][A-Za-z0-9_?@.$]*|\?[A-Za-z0-9_?@.$]+", |_| Kind::Word)]
    #[regex(br"[aA][fF]'", |_| Kind::Word)]
    #[regex(br"([0-9]|[$#&][0-9A-Fa-f]|&[hHoOxX]|%[01])[0-9A-Za-z$]*", |_| Kind::Number)]
    #[regex(br#""([^"\\]|\\[\x00-\xFF])*""#, |_| Kind::String)]
    #[regex(br"'([^']|'')*'", |_| Kind::String)]
    #[token(b"$", |_| Kind::Dollars(Query::Address))]
    #[token(b"*", |_| Kind::Infix(Binary::Multiply))]
    #[token(b"/", |_| Kind::Infix(Binary::Divide))]
    #[token(b"%", |_| Kind::Infix(Binary::Remainder))]
    #[token(b"+", |_| Kind::Infix(Binary::Add))]
    #[token(b"-", |_| Kind::Infix(Binary::Subtract))]
    #[token(b"<<", |_| Kind::Infix(Binary::ShiftLeft))]
    #[token(b">>", |_| Kind::Infix(Binary::ShiftRight))]
    #[token(b"<", |_| Kind::Infix(Binary::Less))]
    #[token(b">", |_| Kind::Infix(Binary::Greater))]
    #[token(b"<=", |_| Kind::Infix(Binary::LessOrEqual))]
    #[token(b">=", |_| Kind::Infix(Binary::GreaterOrEqual))]
    #[token(b"=", |_| Kind::Infix(Binary::Equal))]
    #[token(b"!=", |_| Kind::Infix(Binary::NotEqual))]
    #[token(b"&", |_| Kind::Infix(Binary::BitAnd))]
    #[token(b"|", |_| Kind::Infix(Binary::BitOr))]
    #[token(b"&&", |_| Kind::Infix(Binary::And))]
    #[token(b"||", |_| Kind::Infix(Binary::Or))]
    #[token(b"!", |_| Kind::Prefix(Unary::Not))]
    #[token(b"~", |_| Kind::Prefix(Unary::Complement))]
    #[token(b"?", |_| Kind::Question)]
    #[token(b":", |_| Kind::Colon)]
    #[token(b",", |_| Kind::Comma)]
    #[token(b"(", |_| Kind::OpenRound)]
    #[token(b")", |_| Kind::CloseRound)]
    #[token(b"[", |_| Kind::OpenSquare)]
    #[token(b"]", |_| Kind::CloseSquare)]
    #[token(b"##", |_| Kind::Unknown)]
    Token(Kind),
}

/// Where each token is in a statement.
pub fn pasmo_tokens(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    Lexeme::lexer(text).spanned().map(|(_, range)| range)
}

/// The value of a number, cut to 16 bits. A `$` between digits is ignored.
pub fn pasmo_number(text: &[u8]) -> Option<u16> {
    let (radix, digits) = match text {
        [b'&', b'h' | b'H', digits @ ..] | [b'0', b'x' | b'X', digits @ ..] => (16, digits),
        [b'&', b'o' | b'O', digits @ ..] => (8, digits),
        [b'&', b'x' | b'X', digits @ ..] | [b'%', digits @ ..] => (2, digits),
        [b'$' | b'#' | b'&', digits @ ..] => (16, digits),
        [first, ..] if !first.is_ascii_digit() => return None,
        [digits @ .., b'h' | b'H'] => (16, digits),
        [digits @ .., b'b' | b'B'] => (2, digits),
        [digits @ .., b'o' | b'O' | b'q' | b'Q'] => (8, digits),
        [digits @ .., b'd' | b'D'] | digits => (10, digits),
    };
    let mut value = None;
    for &byte in digits.iter().filter(|&&byte| byte != b'$') {
        let digit = char::from(byte).to_digit(radix)?;
        value = Some(value.unwrap_or(0u16).wrapping_mul(radix as u16).wrapping_add(digit as u16));
    }
    value
}

/// Appends the bytes of a string with its quotes.
pub(super) fn read_string(literal: &[u8], bytes: &mut Vec<u8>) {
    let mut rest = &literal[1..literal.len() - 1];
    // The value of up to `most` digits, and how many there are.
    let code = |text: &[u8], radix: u32, most: usize| {
        let digits = text.iter().take(most).map_while(|&byte| char::from(byte).to_digit(radix));
        digits.fold((0, 0), |(value, count), digit| (value * radix + digit, count + 1))
    };
    loop {
        let (byte, length) = match (literal[0], rest) {
            (_, []) => return,
            (b'\'', [b'\'', ..]) => (b'\'', 2),
            (b'"', [b'\\', b'x' | b'X', digits @ ..]) => {
                let (value, count) = code(digits, 16, 2);
                (value as u8, 2 + count)
            }
            (b'"', [b'\\', b'0'..=b'7', ..]) => {
                let (value, count) = code(&rest[1..], 8, 3);
                (value as u8, 1 + count)
            }
            (b'"', [b'\\', b'n', ..]) => (10, 2),
            (b'"', [b'\\', b'r', ..]) => (13, 2),
            (b'"', [b'\\', b't', ..]) => (9, 2),
            (b'"', [b'\\', b'a', ..]) => (7, 2),
            (b'"', [b'\\', other, ..]) => (*other, 2),
            (_, [byte, ..]) => (*byte, 1),
        };
        bytes.push(byte);
        rest = &rest[length..];
    }
}
