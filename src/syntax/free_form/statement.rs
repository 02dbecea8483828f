//! A free-form statement: an optional label, then an instruction, a directive, an assignment or another word.

use std::cell::Cell;

use smallvec::SmallVec;

use super::{RasmDirective, rasm};
use crate::isa::{self, Mnemonic, Operand};
use crate::program::Binary;
use crate::syntax::split::skip_blanks;
use crate::syntax::token::{Kind, Reading, Token};
use crate::syntax::{
    Action, Directive, Expr, Extent, Head, Label, LabelKind, Lines, Name, Node, Parser, Piece, Reference, SyntaxError,
    Width, is_blank,
};

type Parsed<T> = Result<T, Box<SyntaxError>>;

impl<'a> Parser<'a> {
    /// Without `may_have_label`, the first word is taken for a macro's name if it is no keyword.
    pub(in crate::syntax) fn parse_free_form(
        &mut self,
        node: &mut Node<'a>,
        may_have_label: bool,
    ) -> Parsed<Action<'a>> {
        let text = node.text;
        let has_colons = self.syntax.rules().lines == Lines::Colons;
        let mut word = self.word_at(text, skip_blanks(text, 0));
        let mut name = self.free_name(word.of(text));
        if has_colons && let Some((operator, from)) = assignment(text, word.end as usize) {
            return self.variable(node, word, operator, from);
        }
        if may_have_label && word.start < word.end && self.is_free_label(name, text, word) {
            let has_colon = text.get(skip_blanks(text, word.end as usize)) == Some(&b':');
            let after = if has_colon { skip_blanks(text, word.end as usize) + 1 } else { word.end as usize };
            let kind = if has_colons && word.of(text) == b"_" { LabelKind::Temporary(0) } else { LabelKind::Plain };
            node.label = Some(self.arena.alloc(Label { name, kind, length: word.end, is_bare: !has_colon }));
            word = self.word_at(text, skip_blanks(text, after));
            name = self.free_name(word.of(text));
        }
        node.rest = word.start;
        if word.start as usize == text.len() {
            return Ok(Action::None);
        }
        if word.start == word.end {
            return Err(no_statement(node, word.start as usize));
        }
        // To rasm, a comma after the statement word is a blank.
        word.end += u32::from(has_colons && text.get(word.end as usize) == Some(&b','));
        node.head = name;
        node.rest = word.end;
        let rest = word.end as usize;
        let is_bare = rest == text.len();
        let head = self.names.keyword(name).head;
        match head.filter(|_| !has_colons || assignment(text, rest).is_none()) {
            Some(Head::Instruction(mnemonic)) if has_colons && !is_bare && rasm::takes_count(mnemonic) => {
                let count = self.whole_value(text, rest)?;
                let notices = self.take_notices();
                let body = self.parse_statement(word.of(text), false, 1);
                self.notices = notices;
                Ok(Action::Repeat(self.arena.alloc((count, body))))
            }
            Some(Head::Instruction(Mnemonic::Rst)) if has_colons && text.contains(&b',') => {
                self.conditional_rst(text, word)
            }
            Some(Head::Instruction(Mnemonic::Ld)) if has_colons && rasm::is_pair_from_bare_index(&text[rest..]) => {
                Ok(self.run(Directive::Rasm(RasmDirective::LoadPairFromIndex)))
            }
            Some(Head::Instruction(mnemonic)) => self.instruction(mnemonic, text, word),
            Some(Head::Alias(alias)) => self.alias(alias, text, word),
            Some(Head::Assign) => Ok(Action::Assign(self.arena.alloc(self.whole_value(text, rest)?))),
            Some(Head::Data(_)) if has_colons && is_bare => Ok(self.run(Directive::Rasm(RasmDirective::EmptyField))),
            Some(Head::Data(width)) => self.list(width, false, text, rest),
            Some(Head::Directive(Directive::Text(_))) => self.list(Width::Byte, true, text, rest),
            Some(Head::Directive(directive)) => Ok(self.run(directive)),
            None => Ok(Action::Other(self.arena.alloc(Cell::new(None)))),
        }
    }

    fn run(&self, directive: Directive) -> Action<'a> {
        Action::Directive(directive, self.arena.alloc(Cell::new(None)))
    }

    /// The name that begins at `start`. It is empty if none does.
    #[inline]
    pub(crate) fn word_at(&self, text: &[u8], start: usize) -> Extent {
        let has_more_signs = self.syntax.rules().lines != Lines::Colons;
        let is_part = |byte: &&u8| {
            byte.is_ascii_alphanumeric()
                || matches!(byte, b'_' | b'.' | b'@')
                || has_more_signs && matches!(byte, b'?' | b'$')
        };
        let is_name = text.get(start).is_some_and(|&first| !first.is_ascii_digit() && first != b'$');
        Extent::new(start, start + if is_name { text[start..].iter().take_while(is_part).count() } else { 0 })
    }

    #[inline]
    fn is_free_label(&mut self, name: Name, text: &'a [u8], word: Extent) -> bool {
        match self.names.keyword(name).head {
            None => true,
            Some(Head::Directive(_))
                if rasm::SOFT_WORDS.iter().any(|soft| soft.as_bytes().eq_ignore_ascii_case(word.of(text))) =>
            {
                let next = self.word_at(text, skip_blanks(text, word.end as usize));
                // In `edsk add,'disc'` the second word is an argument.
                let is_statement = self.syntax.rules().keywords.get(next.of(text)).head.is_some()
                    && text.get(next.end as usize) != Some(&b',');
                is_statement || matches!(text.get(next.start as usize), None | Some(b':'))
            }
            Some(_) => word.of(text).contains(&b'$'),
        }
    }

    fn whole_value(&mut self, text: &'a [u8], from: usize) -> Parsed<Expr<'a>> {
        self.lex_free_form(text, from, Reading::Operands)?;
        Ok(self.free_value(text)?.0)
    }

    /// `name = value` or `name += value`. With no name it is only a value, which the engine asks for.
    fn variable(
        &mut self,
        node: &mut Node<'a>,
        word: Extent,
        operator: Option<Binary>,
        from: usize,
    ) -> Parsed<Action<'a>> {
        let name = self.names.intern(word.of(node.text));
        if name != Name::NONE {
            node.label =
                Some(self.arena.alloc(Label { name, kind: LabelKind::Aside, length: word.end, is_bare: false }));
        }
        node.rest = from as u32;
        let value = self.whole_value(node.text, from)?;
        let old = Expr::Label(Reference { name, at: word.start });
        let value = operator.map_or(value, |operator| Expr::Binary(operator, self.arena.alloc([old, value])));
        Ok(Action::Variable(self.arena.alloc(value)))
    }

    /// `rst z,#38` is a jump into its own displacement, $FF, which is `rst #38`.
    fn conditional_rst(&mut self, text: &'a [u8], word: Extent) -> Parsed<Action<'a>> {
        self.lex_free_form(text, word.end as usize, Reading::Operands)?;
        if let [Token { kind: Kind::Register(condition), .. }, _, Token { kind: Kind::Number, value: 0x38, .. }] =
            self.tokens[..]
            && let condition = if condition == Operand::C { Operand::Carry } else { condition }
            && let Some(form) = isa::find(Mnemonic::Jr, [condition, Operand::Relative, Operand::None])
        {
            return Ok(Action::Fixed { bytes: [form.template()[0], 0xFF, 0, 0], length: 2 });
        }
        Err(SyntaxError::new(
            Extent::new(word.start as usize, text.len()),
            "RST with a condition takes Z, NZ, C or NC, and #38",
        ))
    }

    /// DB, DW and their like. With `marks_strings`, bit 7 is set at the end of each string that no value follows.
    fn list(&mut self, width: Width, marks_strings: bool, text: &'a [u8], from: usize) -> Parsed<Action<'a>> {
        self.lex_free_form(text, from, Reading::Operands)?;
        if let Some(action) = self.plain_numbers(width) {
            return Ok(action);
        }
        let mut tokens = std::mem::take(&mut self.tokens);
        let pieces = self.pieces(&tokens, width, marks_strings, text);
        tokens.clear();
        self.tokens = tokens;
        Ok(self.data(pieces?.into_iter()))
    }

    fn pieces(
        &mut self,
        tokens: &[Token],
        width: Width,
        marks_strings: bool,
        text: &[u8],
    ) -> Parsed<SmallVec<[Piece<'a>; 16]>> {
        let mut depth = 0;
        let items = tokens.split(|token| {
            depth += i32::from(token.kind == Kind::OpenRound) - i32::from(token.kind == Kind::CloseRound);
            depth == 0 && token.kind == Kind::Comma
        });
        let mut items = items.peekable();
        let is_string = |item: &[Token]| width == Width::Byte && matches!(item, [Token { kind: Kind::String, .. }]);
        let mut pieces = SmallVec::new();
        while let Some(item) = items.next() {
            pieces.push(match *item {
                [Token { kind: Kind::Number, value, extent, .. }] => {
                    Piece::Value(width, Expr::Number { value, is_literal: true }, extent)
                }
                [string] if is_string(item) => {
                    let mut bytes = self.free_string_bytes(string.extent.of(text), true);
                    if let Some(last) =
                        bytes.last_mut().filter(|_| marks_strings && items.peek().is_none_or(|next| is_string(next)))
                    {
                        *last |= 0x80;
                    }
                    Piece::Bytes(self.arena.alloc_slice_copy(&bytes))
                }
                _ => {
                    self.tokens.clear();
                    self.tokens.extend_from_slice(item);
                    let (value, extent) = self.free_value(text)?;
                    Piece::Value(width, value, extent)
                }
            });
        }
        Ok(pieces)
    }
}

/// If `=` or the like of `+=` follows `from`: its operator, and where its value begins.
#[inline]
fn assignment(text: &[u8], from: usize) -> Option<(Option<Binary>, usize)> {
    let at = skip_blanks(text, from);
    let (operator, length) = match text[at..] {
        [b'=', b'=', ..] => return None,
        [b'=', ..] => return Some((None, at + 1)),
        [b'+', b'=', ..] => (Binary::Add, 2),
        [b'-', b'=', ..] => (Binary::Subtract, 2),
        [b'*', b'=', ..] => (Binary::Multiply, 2),
        [b'/', b'=', ..] => (Binary::Divide, 2),
        [b'%', b'=', ..] => (Binary::Remainder, 2),
        [b'&', b'=', ..] => (Binary::BitAnd, 2),
        [b'|', b'=', ..] => (Binary::BitOr, 2),
        [b'^', b'=', ..] => (Binary::BitXor, 2),
        [b'<', b'<', b'=', ..] => (Binary::ShiftLeft, 3),
        [b'>', b'>', b'=', ..] => (Binary::ShiftRight, 3),
        _ => return None,
    };
    Some((Some(operator), at + length))
}

#[cold]
fn no_statement(node: &Node, at: usize) -> Box<SyntaxError> {
    match node.label {
        Some(label) if at == label.length as usize && !is_blank(node.text[at]) => SyntaxError::new(
            Extent::new(at, at + 1),
            format!("a label cannot contain `{}`", node.text[at].escape_ascii()),
        ),
        Some(label) if label.is_bare => {
            let word = Extent::new(0, label.length as usize);
            let name = String::from_utf8_lossy(word.of(node.text));
            SyntaxError::new(word, format!("`{name:.60}` is not an instruction, a directive or a macro"))
        }
        _ => SyntaxError::new(
            Extent::new(at, at + 1),
            "expected a label, an instruction, a directive or the name of a macro",
        ),
    }
}
