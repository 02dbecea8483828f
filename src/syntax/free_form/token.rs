//! Turns rasm's and pasmo's lexemes into the tokens that the grammar reads.

use logos::Logos;

use super::{pasmo, rasm};
use crate::isa::Operand;
use crate::program::{Binary, Unary};
use crate::source::WarningId;
use crate::syntax::token::{Kind, NESTING_LIMIT, Reading, Token};
use crate::syntax::{Arithmetic, Extent, Lexicon, Name, NoticeKind, Parser, SyntaxError};

/// What each character of a string is stored as.
pub type Charset = [u8; 256];

/// The literals that are too large for a token or an expression, which hold their index instead.
#[derive(Default)]
pub struct Constants<'a> {
    pub reals: Vec<f64>,
    pub texts: Vec<&'a [u8]>,
}

/// The value of the sign after an index register, where it applies to all of the displacement.
pub(super) const OUTERMOST_SIGN: i32 = 1;

type Lexed = Result<(), Box<SyntaxError>>;

impl<'a> Parser<'a> {
    /// Fills `self.tokens` from `text[from..]`.
    pub(in crate::syntax) fn lex_free_form(&mut self, text: &'a [u8], from: usize, reading: Reading) -> Lexed {
        self.tokens.clear();
        match self.syntax.rules().lexicon {
            Lexicon::Pasmo => self.lex_with(text, from, reading, |pasmo::Lexeme::Token(kind)| kind),
            Lexicon::Rasm | Lexicon::Sjasmplus => self.lex_with(text, from, reading, |rasm::Lexeme::Token(kind)| kind),
        }?;
        if self.tokens.len() > NESTING_LIMIT { self.check_limits() } else { Ok(()) }
    }

    #[inline]
    fn lex_with<L>(&mut self, text: &'a [u8], from: usize, reading: Reading, kind_of: impl Fn(L) -> Kind) -> Lexed
    where
        L: Logos<'a, Source = [u8], Extras = ()>,
    {
        let mut lexer = L::lexer(text);
        lexer.bump(from);
        let mut depth = 0;
        let mut previous = Kind::Comma;
        while let Some(lexeme) = lexer.next() {
            let extent = Extent::new(lexer.span().start, lexer.span().end);
            let mut token = Token { kind: lexeme.map_or(Kind::Unknown, &kind_of), name: Name::NONE, value: 0, extent };
            match token.kind {
                Kind::Comma if depth <= 0 && reading == Reading::Expression => {
                    self.tokens.push(token);
                    break;
                }
                Kind::Word => {
                    let more = self.free_word(&mut token, lexer.slice(), lexer.remainder(), previous);
                    lexer.bump(more);
                }
                Kind::Number => self.free_number(&mut token, lexer.slice())?,
                // Where a value is due, `%` and `&` are the prefixes of numbers.
                Kind::Infix(Binary::Remainder | Binary::BitAnd) if !previous.ends_value() => {
                    lexer.bump(lexer.remainder().iter().take_while(|byte| byte.is_ascii_alphanumeric()).count());
                    token.extent.end = lexer.span().end as u32;
                    self.free_number(&mut token, lexer.slice())?;
                }
                Kind::String => self.free_string(&mut token, lexer.slice()),
                Kind::OpenRound | Kind::OpenSquare => depth += 1,
                Kind::CloseRound | Kind::CloseSquare => depth -= 1,
                Kind::Unknown if matches!(lexer.slice()[0], b'"' | b'\'') => {
                    let extent = Extent::new(lexer.span().start, text.len());
                    return Err(SyntaxError::new(extent, "this string is not closed"));
                }
                _ => {}
            }
            if self.arithmetic == Arithmetic::Unsigned16 {
                self.check_loose_prefix(&mut token, previous)?;
            }
            previous = token.kind;
            self.tokens.push(token);
        }
        Ok(())
    }

    /// Looks a word up, and returns how many of the bytes `after` it belong to its token.
    #[inline]
    fn free_word(&mut self, token: &mut Token, word: &'a [u8], after: &[u8], previous: Kind) -> usize {
        token.name = self.free_name(word);
        let keyword = self.names.keyword(token.name);
        match (keyword.register, keyword.operator) {
            _ if word.contains(&b'$') => {}
            (Some(register), _) => token.kind = Kind::Register(register),
            (_, Some(Kind::Function(_))) if !after.trim_ascii_start().starts_with(b"(") => {}
            (_, Some(Kind::Infix(_))) if !previous.ends_value() => {}
            (_, Some(Kind::Nul)) => {
                token.kind = Kind::Number;
                token.value = if after.trim_ascii().is_empty() { 0xFFFF } else { 0 };
                return after.len();
            }
            (_, Some(operator)) => token.kind = operator,
            _ if word == b"_" && matches!(after, b"+" | b"-") => {
                token.kind = Kind::Temporary(after == b"+");
                return 1;
            }
            _ => {}
        }
        0
    }

    /// pasmo ignores each `$` in a name.
    #[inline]
    pub(crate) fn free_name(&mut self, word: &'a [u8]) -> Name {
        if !word.contains(&b'$') {
            return self.names.intern(word);
        }
        self.names.intern_copy(&word.iter().copied().filter(|&byte| byte != b'$').collect::<Vec<_>>())
    }

    #[inline]
    fn free_number(&mut self, token: &mut Token, text: &[u8]) -> Lexed {
        token.kind = Kind::Number;
        // Nearly all numbers are small and decimal.
        if text.len() <= 4 && text.iter().all(u8::is_ascii_digit) {
            token.value = text.iter().fold(0, |value, digit| value * 10 + i32::from(digit - b'0'));
            return Ok(());
        }
        let value = match self.syntax.rules().lexicon {
            Lexicon::Pasmo => pasmo::pasmo_number(text).map(f64::from),
            Lexicon::Rasm | Lexicon::Sjasmplus => rasm::number(text),
        };
        let Some(value) = value else {
            let message = format!("`{:.40}` is not a number", String::from_utf8_lossy(text));
            return Err(SyntaxError::new(token.extent, message));
        };
        token.value = value as i32;
        if f64::from(token.value) != value {
            token.kind = Kind::Real;
            token.value = self.constants.reals.len() as i32;
            self.constants.reals.push(value);
        }
        Ok(())
    }

    fn free_string(&mut self, token: &mut Token, literal: &'a [u8]) {
        let mut opened = self.tokens.iter().rev().take(4).map(|token| token.kind);
        let call = opened.find(|kind| !matches!(kind, Kind::OpenRound | Kind::Text | Kind::Comma));
        if matches!(call, Some(Kind::Function(function)) if function.takes_text()) {
            token.kind = Kind::Text;
            token.value = self.constants.texts.len() as i32;
            return self.constants.texts.push(&literal[1..literal.len() - 1]);
        }
        // Any longer string gives -1, which `check_characters` looks for.
        token.value = match *self.free_string_bytes(literal, true) {
            [byte] if literal.len() <= 4 || self.syntax.rules().lexicon == Lexicon::Pasmo => byte.into(),
            _ => -1,
        };
    }

    /// The bytes of a string with its quotes, through any CHARSET if it `is_mapped`.
    pub(crate) fn free_string_bytes(&self, literal: &[u8], is_mapped: bool) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(literal.len());
        match self.syntax.rules().lexicon {
            Lexicon::Pasmo => pasmo::read_string(literal, &mut bytes),
            Lexicon::Rasm | Lexicon::Sjasmplus => {
                rasm::read_string(literal, self.charset().filter(|_| is_mapped), &mut bytes);
            }
        }
        bytes
    }

    /// Deals with each string among the tokens that is used as a value, but is not one character.
    pub(super) fn check_characters(&mut self) -> Lexed {
        for index in 0..self.tokens.len() {
            let Token { kind: Kind::String, value: -1, extent, .. } = self.tokens[index] else { continue };
            if self.syntax.rules().lexicon == Lexicon::Pasmo || extent.end - extent.start == 2 {
                return Err(SyntaxError::new(extent, "only a string of one character has a value"));
            }
            let message = "only a string of one character has a value, so rasm takes this for 0";
            self.notice(NoticeKind::Warning(WarningId::Trap), extent, message);
            self.tokens[index].value = 0;
        }
        Ok(())
    }

    /// pasmo's prefix operators bind loosely, and so cannot follow an operator that binds tighter.
    fn check_loose_prefix(&self, token: &mut Token, previous: Kind) -> Lexed {
        let is_sign = matches!(token.kind, Kind::Infix(Binary::Add | Binary::Subtract));
        if is_sign && matches!(previous, Kind::Register(Operand::Ix | Operand::Iy)) {
            token.value = OUTERMOST_SIGN;
        }
        let Kind::Infix(before) = previous else { return Ok(()) };
        let rank = match token.kind {
            _ if self.tokens.last().is_some_and(|last| last.value == OUTERMOST_SIGN) => return Ok(()),
            Kind::Prefix(Unary::High | Unary::Low) => 0,
            Kind::Prefix(_) => self.arithmetic.rank_of_prefix(),
            _ if is_sign => self.arithmetic.rank_of_prefix(),
            _ => return Ok(()),
        };
        let follows_value = matches!(self.tokens[..], [.., value, _] if value.kind.ends_value());
        if follows_value && self.arithmetic.rank(before) > rank {
            let error = SyntaxError::new(token.extent, "in pasmo, this cannot follow the operator before it");
            return Err(error.with_help("put it and its value in brackets"));
        }
        Ok(())
    }
}
