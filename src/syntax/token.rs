//! Tokens, with literals converted and words looked up.

use logos::Logos;

use super::literal::{read_number, read_string};
use super::{Extent, Function, Name, NoticeKind, Parser, Query, SyntaxError, is_blank};
use crate::isa::Operand;
use crate::program::{Binary, Unary};
use crate::source::WarningId;

/// Brackets and prefix operators inside one another.
pub const NESTING_LIMIT: usize = 1000;
/// Tokens in one expression. Evaluation recurses along a chain of operators.
const LENGTH_LIMIT: usize = 10_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Token {
    pub kind: Kind,
    /// The word, where it is one: even a register or an operator may be meant as a label.
    pub name: Name,
    /// That of a number, of a temporary label, or of a string's last four characters.
    pub value: i32,
    pub extent: Extent,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Logos)]
#[logos(utf8 = false)]
#[logos(skip(br"[\x00-\x20]+"))]
#[logos(subpattern name = br"[@?]?\.?[A-Za-z_\x80-\xFF][A-Za-z0-9_.!?#@\x80-\xFF]*")]
#[logos(subpattern digits = br"([0-9A-Za-z]|['_][0-9A-Za-z])*(\.[0-9A-Za-z]('?[0-9A-Za-z])*)?")]
pub(super) enum Kind {
    #[regex(br"(?&name)")]
    #[regex(br"[aA][fF]'")]
    Word,
    #[regex(br"([0-9]|[$#][0-9A-Za-z])(?&digits)")]
    Number,
    #[regex(br#""([^"\\]|\\[\x00-\xFF])*"[ZC]?"#)]
    #[regex(br"'([^']|'')*'[ZC]?")]
    String,
    /// `$` to `$$$$`, perhaps with a label.
    #[regex(br"\$|\${2,4}(?&name)?", |lexer| Query::of_dollars(lexer.slice()))]
    Dollars(Query),
    #[token(b"*", |_| Binary::Multiply)]
    #[token(b"/", |_| Binary::Divide)]
    #[token(b"%", |_| Binary::Remainder)]
    #[token(b"+", |_| Binary::Add)]
    #[token(b"-", |_| Binary::Subtract)]
    #[token(b"<<", |_| Binary::ShiftLeft)]
    #[token(b">>", |_| Binary::ShiftRight)]
    #[token(b">>>", |_| Binary::ShiftRightUnsigned)]
    #[token(b"<?", |_| Binary::Minimum)]
    #[token(b">?", |_| Binary::Maximum)]
    #[token(b"<", |_| Binary::Less)]
    #[token(b">", |_| Binary::Greater)]
    #[token(b"<=", |_| Binary::LessOrEqual)]
    #[token(b">=", |_| Binary::GreaterOrEqual)]
    #[token(b"=", |_| Binary::Equal)]
    #[token(b"==", |_| Binary::Equal)]
    #[token(b"!=", |_| Binary::NotEqual)]
    #[token(b"&", |_| Binary::BitAnd)]
    #[token(b"^", |_| Binary::BitXor)]
    #[token(b"|", |_| Binary::BitOr)]
    #[token(b"&&", |_| Binary::And)]
    #[token(b"||", |_| Binary::Or)]
    Infix(Binary),
    #[token(b"!", |_| Unary::Not)]
    #[token(b"~", |_| Unary::Complement)]
    Prefix(Unary),
    #[token(b",")]
    Comma,
    #[token(b",,")]
    DoubleComma,
    #[token(b"..")]
    Dots,
    #[token(b"(")]
    OpenRound,
    #[token(b")")]
    CloseRound,
    #[token(b"[")]
    OpenSquare,
    #[token(b"]")]
    CloseSquare,
    #[token(b"{")]
    OpenCurly,
    /// `{b `, which reads a byte.
    #[regex(br"\{[ \t]*[bB][ \t]")]
    OpenCurlyByte,
    #[token(b"}")]
    CloseCurly,
    Register(Operand),
    /// `exist` or `sizeof`.
    Query(Query),
    Unrelocated,
    Pair,
    /// `1_f`, which looks forward, or `1_b`.
    Temporary(bool),
    // These are only in free-form dialects.
    Real,
    Text,
    Function(Function),
    Question,
    Colon,
    Nul,
    /// Bytes that begin no token.
    Unknown,
}

impl Kind {
    pub fn ends_value(self) -> bool {
        use Kind::*;
        matches!(self, Word | Register(_) | Number | String | Dollars(_) | Temporary(_) | Real | Text)
            || matches!(self, CloseRound | CloseSquare | CloseCurly)
    }
}

/// What is being read, as far as that changes the tokens.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reading {
    /// Everything to the end of the text.
    Operands,
    /// Likewise, where `1b` is a temporary label and not a binary number.
    BranchOperands,
    /// No further than one expression can reach.
    Expression,
}

impl<'a> Parser<'a> {
    /// Fills `self.tokens` from `text[from..]`.
    pub(super) fn lex(&mut self, text: &'a [u8], from: usize, reading: Reading) -> Result<(), Box<SyntaxError>> {
        if self.is_free_form() {
            return self.lex_free_form(text, from, reading);
        }
        self.tokens.clear();
        let mut lexer = Kind::lexer(text);
        lexer.bump(from);
        let mut depth = 0;
        let mut previous = Kind::Comma;
        let mut has_strings = false;
        while let Some(kind) = lexer.next() {
            let extent = Extent::new(lexer.span().start, lexer.span().end);
            let mut token = Token { kind: kind.unwrap_or(Kind::Unknown), name: Name::NONE, value: 0, extent };
            if reading == Reading::Expression && depth <= 0 && ends_expression(previous, token.kind, self.tokens.len())
            {
                self.tokens.push(token);
                break;
            }
            match token.kind {
                Kind::Word => {
                    self.look_up(&mut token, lexer.slice(), previous);
                    if matches!(token.kind, Kind::Prefix(_))
                        && let [b'+' | b'-' | b'%' | b'&', ..] = lexer.remainder().trim_ascii_start()
                    {
                        if self.syntax.rules().operator_word_needs_blank && !is_blank(lexer.remainder()[0]) {
                            token.kind = Kind::Word;
                        } else {
                            let message = "this is read as the operator, though there is a label of the same name";
                            self.notice(NoticeKind::AmbiguousIfLabel(token.name), extent, message);
                        }
                    }
                }
                Kind::Number => {
                    let is_target =
                        reading == Reading::BranchOperands && matches!(previous, Kind::Comma | Kind::DoubleComma);
                    self.number(&mut token, lexer.slice(), is_target)?;
                }
                Kind::Infix(operator @ (Binary::Remainder | Binary::BitAnd))
                    if !previous.ends_value()
                        && (operator == Binary::Remainder || self.syntax.rules().ampersand_hex) =>
                {
                    // Where a value is due, `%` and `&` are the prefixes of numbers.
                    let is_digit = |byte: &&u8| byte.is_ascii_alphanumeric() || matches!(byte, b'\'' | b'_' | b'.');
                    lexer.bump(lexer.remainder().iter().take_while(is_digit).count());
                    token.kind = Kind::Number;
                    token.extent.end = lexer.span().end as u32;
                    self.number(&mut token, lexer.slice(), false)?;
                }
                Kind::Dollars(_) => {
                    let dollars = lexer.slice().iter().take_while(|&&byte| byte == b'$').count();
                    token.name = self.names.intern(&lexer.slice()[dollars..]);
                }
                Kind::String => {
                    has_strings = true;
                    if let [.., first, Token { kind: Kind::Dots, .. }] = self.tokens[..]
                        && first.kind == Kind::String
                    {
                        token.extent = first.extent.to(extent);
                        self.tokens.truncate(self.tokens.len() - 2);
                    }
                }
                Kind::OpenRound | Kind::OpenSquare | Kind::OpenCurly | Kind::OpenCurlyByte => depth += 1,
                Kind::CloseRound | Kind::CloseSquare | Kind::CloseCurly => depth -= 1,
                Kind::Unknown if matches!(lexer.slice()[0], b'"' | b'\'') => {
                    return Err(SyntaxError::new(
                        Extent::new(lexer.span().start, text.len()),
                        "this string is not closed",
                    ));
                }
                _ => {}
            }
            previous = token.kind;
            self.tokens.push(token);
        }
        if has_strings {
            self.value_strings(text)?;
        }
        if self.tokens.len() > NESTING_LIMIT { self.check_limits() } else { Ok(()) }
    }

    #[inline]
    fn look_up(&mut self, token: &mut Token, word: &'a [u8], previous: Kind) {
        // A leading `?` keeps an operator's name from being taken for the operator.
        if let Some(label) = word.strip_prefix(b"?") {
            token.name = self.names.intern(label);
            return;
        }
        token.name = self.names.intern(word);
        let keyword = self.names.keyword(token.name);
        if let Some(register) = keyword.register {
            if !keyword.is_mixed_case || self.syntax.mixes_case() {
                token.kind = Kind::Register(register);
            }
        } else if let Some(operator) = keyword.operator
            && (!keyword.is_mixed_case || self.syntax.any_case)
            && (previous.ends_value() || !matches!(operator, Kind::Infix(_)))
        {
            token.kind = operator;
        }
    }

    #[inline]
    fn number(&mut self, token: &mut Token, text: &[u8], is_target: bool) -> Result<(), Box<SyntaxError>> {
        // Most numbers are small and decimal.
        if text.len() <= 5 && text.iter().all(u8::is_ascii_digit) {
            token.value = text.iter().fold(0, |value, digit| value * 10 + i32::from(digit - b'0'));
            return Ok(());
        }
        if let [number @ .., direction @ (b'b' | b'B' | b'f' | b'F')] = text
            && let Some(number) = number.strip_suffix(b"_").or(is_target.then_some(number))
            && let Some(number) = str::from_utf8(number).ok().and_then(|number| number.parse().ok())
        {
            token.kind = Kind::Temporary(direction.eq_ignore_ascii_case(&b'f'));
            token.value = number;
            return Ok(());
        }
        let (value, fraction) = read_number(text).map_err(|message| SyntaxError::new(token.extent, message))?;
        if let Some(fraction) = fraction {
            let id = if fraction.iter().all(|digit| b"0'_".contains(digit)) {
                WarningId::ZeroFraction
            } else {
                WarningId::Fraction
            };
            self.notice(NoticeKind::Warning(id), token.extent, "numbers are whole, so the fraction is dropped");
        }
        token.value = value;
        Ok(())
    }

    /// Checks each string, and gives it the value that it has in an expression.
    fn value_strings(&mut self, text: &[u8]) -> Result<(), Box<SyntaxError>> {
        let mut bytes = Vec::new();
        for index in 0..self.tokens.len() {
            let Token { kind: Kind::String, extent, .. } = self.tokens[index] else { continue };
            bytes.clear();
            if string_bytes(extent.of(text), &mut bytes).map_err(|message| SyntaxError::new(extent, message))? {
                self.notice(
                    NoticeKind::Warning(WarningId::Escape),
                    extent,
                    "a backslash that starts no escape is kept as it is",
                );
            }
            if bytes.is_empty() {
                self.notice(NoticeKind::Warning(WarningId::EmptyString), extent, "this string is empty");
            }
            self.tokens[index].value = bytes.iter().fold(0, |value, &byte| value << 8 | i32::from(byte));
        }
        Ok(())
    }

    #[cold]
    pub(super) fn check_limits(&self) -> Result<(), Box<SyntaxError>> {
        // A prefix operator stays open until its operand ends; a bracket until it is closed.
        let mut open = Vec::new();
        let mut depth = 0;
        let mut length = 0;
        let mut previous = Kind::Comma;
        for token in &self.tokens {
            match token.kind {
                Kind::OpenRound | Kind::OpenSquare | Kind::OpenCurly | Kind::OpenCurlyByte => {
                    depth += 1;
                    open.push(depth);
                }
                Kind::Prefix(_) | Kind::Infix(_) if !previous.ends_value() => depth += 1,
                // A choice stays open to the end of the expression.
                Kind::Question => {
                    depth += 1;
                    open.push(depth);
                }
                Kind::Comma if open.is_empty() => (depth, length) = (0, 0),
                Kind::CloseRound | Kind::CloseSquare | Kind::CloseCurly => drop(open.pop()),
                Kind::Infix(_) => depth = open.last().copied().unwrap_or(0),
                _ => {}
            }
            length += 1;
            previous = token.kind;
            if depth > NESTING_LIMIT {
                return Err(SyntaxError::new(
                    token.extent,
                    format!("an expression may nest {NESTING_LIMIT} deep at most"),
                ));
            }
            if length > LENGTH_LIMIT {
                return Err(SyntaxError::new(
                    token.extent,
                    format!("an expression may have {LENGTH_LIMIT} parts at most"),
                ));
            }
        }
        Ok(())
    }
}

/// Whether `next`, outside brackets, cannot belong to the expression before it.
fn ends_expression(previous: Kind, next: Kind, count: usize) -> bool {
    let continues = matches!(next, Kind::Infix(_) | Kind::Word | Kind::Dots);
    count > 0 && (matches!(next, Kind::Comma | Kind::DoubleComma) || previous.ends_value() && !continues)
}

/// Appends the bytes of a string token, which may be several literals joined by `..`.
pub(super) fn string_bytes(token: &[u8], bytes: &mut Vec<u8>) -> Result<bool, &'static str> {
    let mut has_unknown_escape = false;
    for (kind, span) in Kind::lexer(token).spanned() {
        if kind == Ok(Kind::String) {
            has_unknown_escape |= read_string(&token[span], bytes)?;
        }
    }
    Ok(has_unknown_escape)
}
