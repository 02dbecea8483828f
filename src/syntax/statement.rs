//! A statement: an optional label, then an instruction, a directive, or the name of a macro or structure.

use std::cell::Cell;

use super::split::{name_end, skip_blanks};
use super::token::{Kind, Reading, Token};
use super::{
    Directive, Expr, Extent, Field, Head, Item, Name, Notice, Operation, Parser, Reference, SyntaxError, Width,
    is_blank,
};

use crate::isa::{self, Cpu, Form};

/// `.2 .2 .2 nop`
pub const REPEAT_NESTING_LIMIT: u32 = 32;

#[derive(Debug)]
pub struct Node<'a> {
    pub text: &'a [u8],
    pub label: Option<&'a Label>,
    /// The statement word as written, which a macro or structure may claim; [`Name::NONE`] if there is none.
    pub head: Name,
    /// Where the text after the statement word begins.
    pub rest: u32,
    pub action: Action<'a>,
}

#[derive(Clone, Copy, Debug)]
pub struct Label {
    /// As written, with any `.` or `@`.
    pub name: Name,
    pub kind: LabelKind,
    pub length: u32,
    /// It has no colon, so it may be a statement word that was not indented.
    pub is_bare: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LabelKind {
    Plain,
    /// `!name`, which local labels do not attach to.
    Aside,
    /// `name+1`
    Offset(u8),
    /// `name+*`, which points at the instruction's value.
    AtOperand,
    Temporary(i32),
}

/// The commonest kinds are held inline, so that running them touches nothing but the node.
#[derive(Clone, Copy, Debug)]
pub enum Action<'a> {
    None,
    /// One instruction whose bytes are all known.
    Fixed {
        bytes: [u8; 4],
        length: u8,
    },
    /// One instruction with one value still to be stored, at offset `at`.
    Patched {
        bytes: [u8; 4],
        length: u8,
        field: Field,
        at: u8,
        value: &'a Expr<'a>,
    },
    /// As `Patched`, where the value is just a label.
    PatchedWithLabel {
        bytes: [u8; 4],
        length: u8,
        field: Field,
        at: u8,
        label: Reference,
    },
    Code(&'a &'a [Operation<'a>]),
    Data(&'a &'a [Piece<'a>]),
    /// DEFL or `=`.
    Assign(&'a Expr<'a>),
    /// rasm's `=`, whose value is a real number.
    Variable(&'a Expr<'a>),
    /// Its arguments are parsed as it asks for them, and remembered in the cell.
    Directive(Directive, &'a Cell<Option<&'a ParsedArgument<'a>>>),
    /// Not a keyword: a macro, a structure or a mistake.
    Other(&'a Cell<Option<&'a ParsedArgument<'a>>>),
    /// `.3 nop`
    Repeat(&'a (Expr<'a>, &'a Node<'a>)),
    /// `::` or `:.:`, where SIZEOF stops counting.
    Boundary {
        is_local: bool,
    },
    Noticed(&'a (Action<'a>, &'a [Notice<'a>])),
    /// The error is found again, with its message, only if it comes to be reported.
    Invalid,
}

#[derive(Clone, Copy, Debug)]
pub enum Piece<'a> {
    Bytes(&'a [u8]),
    Value(Width, Expr<'a>, Extent),
}

/// A link in the list of a directive's expressions.
#[derive(Debug)]
pub struct ParsedArgument<'a> {
    pub value: Expr<'a>,
    pub extent: Extent,
    pub next: Cell<Option<&'a ParsedArgument<'a>>>,
}

impl Action<'_> {
    #[inline]
    pub fn is_code(&self) -> bool {
        match self {
            Self::Fixed { .. } | Self::Patched { .. } | Self::PatchedWithLabel { .. } | Self::Code(_) => true,
            Self::Noticed((action, _)) => action.is_code(),
            _ => false,
        }
    }

    /// The form of its first instruction, if it is code.
    pub fn first_form(&self) -> Option<&'static Form> {
        match self {
            Self::Fixed { bytes, .. } | Self::Patched { bytes, .. } | Self::PatchedWithLabel { bytes, .. } => {
                Some(isa::decode(bytes, Cpu::Z80N).form)
            }
            Self::Code(operations) => Some(operations[0].form),
            Self::Noticed((action, _)) => action.first_form(),
            _ => None,
        }
    }
}

impl<'a> Node<'a> {
    /// Its action, without the notices around it.
    pub fn plain_action(&self) -> Action<'a> {
        match self.action {
            Action::Noticed(&(action, _)) => action,
            action => action,
        }
    }

    pub fn head_extent(&self) -> Extent {
        let before = &self.text[..self.rest as usize];
        let label_length = self.label.map_or(0, |label| label.length as usize).min(before.len());
        let start = before[label_length..].iter().position(|&byte| !is_blank(byte) && byte != b':');
        Extent::new(label_length + start.unwrap_or(0), before.len())
    }

    pub fn operands_extent(&self) -> Extent {
        Extent::new(skip_blanks(self.text, self.rest as usize), self.text.len())
    }
}

impl<'a> Parser<'a> {
    pub(super) fn parse_statement(&mut self, text: &'a [u8], in_column_0: bool, depth: u32) -> &'a Node<'a> {
        let mut node = Node { text, label: None, head: Name::NONE, rest: 0, action: Action::None };
        self.notices.clear();
        node.action = match self.parse_into(&mut node, in_column_0, depth) {
            Ok(action) if self.notices.is_empty() => action,
            Ok(action) => Action::Noticed(self.arena.alloc((action, &*self.arena.alloc_slice_copy(&self.notices)))),
            Err(_) => Action::Invalid,
        };
        self.arena.alloc(node)
    }

    /// What is wrong with a statement whose action is [`Action::Invalid`].
    #[cold]
    pub fn error_in(&mut self, text: &'a [u8], in_column_0: bool) -> Option<Box<SyntaxError>> {
        let mut node = Node { text, label: None, head: Name::NONE, rest: 0, action: Action::None };
        self.parse_into(&mut node, in_column_0, 0).err()
    }

    #[inline]
    fn parse_into(
        &mut self,
        node: &mut Node<'a>,
        in_column_0: bool,
        depth: u32,
    ) -> Result<Action<'a>, Box<SyntaxError>> {
        if self.is_free_form() {
            return self.parse_free_form(node, in_column_0);
        }
        let text = node.text;
        let mut start = 0;
        if let Some(rest) = text.strip_prefix(b"#").and_then(|rest| rest.trim_ascii_start().strip_prefix(b"line"))
            && in_column_0
        {
            node.rest = (text.len() - rest.len()) as u32;
            return Ok(Action::Directive(Directive::Line, self.arena.alloc(Cell::new(None))));
        }
        let allows_repeat = self.syntax.directives_in_column_0 || self.syntax.rules().statements_in_column_0;
        let is_repeat = allows_repeat && matches!(text, [b'.', b'0'..=b'9' | b'(', ..]);
        if in_column_0 && !is_repeat && text.first().is_some_and(|&first| !is_blank(first)) {
            let label = self.label(text)?;
            node.label = Some(&*self.arena.alloc(label));
            start = label.length as usize + usize::from(!label.is_bare);
        }
        let start = skip_blanks(text, start);
        node.rest = start as u32;
        match text[start..] {
            [] => return Ok(Action::None),
            [b':', b':'] => return Ok(Action::Boundary { is_local: false }),
            [b':', b'.', b':'] => return Ok(Action::Boundary { is_local: true }),
            [b'.', b'0'..=b'9' | b'(', ..] => return self.repeat(text, start + 1, depth),
            [b'=', ..] if node.label.is_some() => return self.assignment(text, start + 1),
            _ => {}
        }
        let after_at = if text[start] == b'@' { skip_blanks(text, start + 1) } else { start };
        let word = Extent::new(start, name_end(text, after_at));
        if word.start == word.end {
            let found = Extent::new(start, start + 1);
            return Err(SyntaxError::new(found, "expected an instruction, a directive or the name of a macro"));
        }
        node.head = self.names.intern(word.of(text));
        node.rest = word.end;
        // `@` hides a macro of the same name.
        let keyword = match word.of(text) {
            [b'@', bare @ ..] => self.syntax.rules().keywords.get(bare.trim_ascii_start()),
            _ => self.names.keyword(node.head),
        };
        let rest = word.end as usize;
        match keyword.head.filter(|_| !keyword.is_mixed_case || self.syntax.mixes_case()) {
            Some(Head::Instruction(mnemonic)) => self.instruction(mnemonic, text, word),
            Some(Head::Alias(alias)) => self.alias(alias, text, word),
            Some(Head::Assign) => self.assignment(text, rest),
            Some(Head::Data(Width::Byte)) => self.bytes(text, rest),
            Some(Head::Data(width)) => self.numbers(width, text, rest),
            Some(Head::Directive(directive)) => Ok(Action::Directive(directive, self.arena.alloc(Cell::new(None)))),
            None => Ok(Action::Other(self.arena.alloc(Cell::new(None)))),
        }
    }

    fn label(&mut self, text: &'a [u8]) -> Result<Label, Box<SyntaxError>> {
        let start = usize::from(text[0] == b'!');
        let mut end = name_end(text, start);
        let mut kind = if start == 0 { LabelKind::Plain } else { LabelKind::Aside };
        let written = &text[start..end];
        if let [b'+', offset @ (b'*' | b'0'..=b'9'), ..] = text[end..] {
            kind = if offset == b'*' { LabelKind::AtOperand } else { LabelKind::Offset(offset - b'0') };
            end += 2;
        }
        let whole = Extent::new(0, text.iter().position(|&byte| is_blank(byte)).unwrap_or(text.len()).max(1));
        if written.first().is_some_and(u8::is_ascii_digit) {
            let number = str::from_utf8(written)
                .ok()
                .and_then(|digits| digits.parse().ok())
                .filter(|_| kind == LabelKind::Plain);
            let error = || SyntaxError::new(whole, "a label that begins with a digit must be a plain number");
            kind = LabelKind::Temporary(number.ok_or_else(error)?);
        } else if !self.is_label(written) {
            let error = SyntaxError::new(whole, "a label must begin with a letter or `_`, after any `@` or `.`");
            return Err(error.with_help("whatever starts in the first column is a label; indent a statement"));
        }
        let next = text.get(end).copied();
        if !next.is_none_or(|next| is_blank(next) || next == b':' || next == b'=') {
            let message = format!("a label cannot contain `{}`", text[end].escape_ascii());
            return Err(SyntaxError::new(Extent::new(end, end + 1), message));
        }
        Ok(Label { name: self.names.intern(written), kind, length: end as u32, is_bare: next != Some(b':') })
    }

    /// Whether a run of name bytes, with any `@` or `.` before it, can name a label.
    pub fn is_label(&self, written: &[u8]) -> bool {
        let name = written.strip_prefix(b"@").unwrap_or(written);
        let name = name.strip_prefix(b".").unwrap_or(name);
        name.first().is_some_and(|&first| first.is_ascii_alphabetic() || first == b'_' || !first.is_ascii())
            && (self.syntax.rules().non_ascii_labels || name.is_ascii())
    }

    fn assignment(&mut self, text: &'a [u8], from: usize) -> Result<Action<'a>, Box<SyntaxError>> {
        self.lex(text, from, Reading::Operands)?;
        match self.values(text)?[..] {
            [(value, _)] => Ok(Action::Assign(self.arena.alloc(value))),
            ref values => Err(SyntaxError::new(values[1].1, "a variable takes one value")),
        }
    }

    fn repeat(&mut self, text: &'a [u8], from: usize, depth: u32) -> Result<Action<'a>, Box<SyntaxError>> {
        let mut open = 0;
        let ends_count = |&byte: &u8| {
            open += i32::from(byte == b'(') - i32::from(byte == b')');
            open == 0 && (is_blank(byte) || byte == b')')
        };
        let end = text[from..].iter().position(ends_count).map_or(text.len(), |length| from + length + 1);
        let (count, extent) = self.expression(&text[..end], from)?;
        let is_whole = text[from] == b'(' || count.is_literal() && !text[from..end].contains(&b'.');
        if !is_whole || skip_blanks(&text[..end], extent.end as usize) < end {
            return Err(SyntaxError::new(
                Extent::new(from, end),
                "a repeat count is a number, or an expression in brackets",
            ));
        }
        if depth >= REPEAT_NESTING_LIMIT {
            return Err(SyntaxError::new(
                extent,
                format!("repeat counts may nest {REPEAT_NESTING_LIMIT} deep at most"),
            ));
        }
        let body = self.parse_statement(&text[skip_blanks(text, end)..], false, depth + 1);
        self.notices.clear();
        Ok(Action::Repeat(self.arena.alloc((count, body))))
    }

    fn bytes(&mut self, text: &'a [u8], from: usize) -> Result<Action<'a>, Box<SyntaxError>> {
        self.lex(text, from, Reading::Operands)?;
        if let Some(action) = self.plain_numbers(Width::Byte) {
            return Ok(action);
        }
        let (items, end) = self.items_of_tokens(text)?;
        if end < text.len() {
            return Err(SyntaxError::new(Extent::new(end, end + 1), "this `}` closes nothing"));
        }
        if items.iter().all(|item| matches!(item, Item::Text([]))) {
            return Err(SyntaxError::new(Extent::new(from, end), "there is no byte to store"));
        }
        Ok(self.data(items.into_iter().map(|item| match item {
            Item::Text(bytes) => Piece::Bytes(bytes),
            Item::Value(value, extent) => Piece::Value(Width::Byte, value, extent),
        })))
    }

    fn numbers(&mut self, width: Width, text: &'a [u8], from: usize) -> Result<Action<'a>, Box<SyntaxError>> {
        self.lex(text, from, Reading::Operands)?;
        if let Some(action) = self.plain_numbers(width) {
            return Ok(action);
        }
        Ok(self.data(self.values(text)?.into_iter().map(|(value, extent)| Piece::Value(width, value, extent))))
    }

    /// Most lines of data are only numbers that fit, with commas between them. Those need no grammar.
    pub(super) fn plain_numbers(&self, width: Width) -> Option<Action<'a>> {
        let is_number = |token: &Token| token.kind == Kind::Number && width.holds(token.value);
        let (pairs, [last]) = self.tokens.as_chunks() else { return None };
        let are_plain =
            is_number(last) && pairs.iter().all(|[value, next]| is_number(value) && next.kind == Kind::Comma);
        if !are_plain || !self.takes_shortcuts() {
            return None;
        }
        let bytes = self.arena.alloc_slice_fill_copy((pairs.len() + 1) * width as usize, 0);
        for (place, token) in bytes.chunks_exact_mut(width as usize).zip(self.tokens.iter().step_by(2)) {
            for (byte, value) in place.iter_mut().zip(token.value.to_le_bytes()) {
                *byte = value;
            }
        }
        Some(Action::Data(self.arena.alloc(&self.arena.alloc([Piece::Bytes(bytes)])[..])))
    }

    /// Merges neighbouring constants, so that a typical data line is one copy.
    pub(super) fn data(&self, pieces: impl Iterator<Item = Piece<'a>>) -> Action<'a> {
        let mut merged = smallvec::SmallVec::<[Piece; 4]>::new();
        let mut known = smallvec::SmallVec::<[u8; 128]>::new();
        for piece in pieces {
            match piece {
                Piece::Bytes(bytes) => known.extend_from_slice(bytes),
                Piece::Value(width, Expr::Number { value, .. }, _) if width.holds(value) => {
                    known.extend(value.to_le_bytes().into_iter().take(width as usize));
                }
                open => {
                    if !known.is_empty() {
                        merged.push(Piece::Bytes(self.arena.alloc_slice_copy(&known)));
                        known.clear();
                    }
                    merged.push(open);
                }
            }
        }
        if !known.is_empty() {
            merged.push(Piece::Bytes(self.arena.alloc_slice_copy(&known)));
        }
        Action::Data(self.arena.alloc(&*self.arena.alloc_slice_copy(&merged)))
    }
}
