//! Reads a directive's arguments from left to right.
//!
//! Directives differ too much for one grammar: file names need no quotes, and keywords come without commas. So each
//! asks for what it expects next. Expressions go through the grammar once, and are then remembered in the node.

use std::cell::Cell;
use std::ops::RangeInclusive;

use crate::assemble::diagnostics::report::ValueFault;
use crate::assemble::{Assembler, Outcome, Stop};
use crate::source::{Diagnostic, WarningId};
use crate::syntax::{
    Action, Expr, Extent, Item, Name, Node, Parameters, ParsedArgument, SyntaxError, is_blank, is_name_byte,
};

#[derive(Clone, Copy)]
pub struct Arguments<'a> {
    text: &'a [u8],
    at: usize,
    last: Extent,
    /// Where the next expression is remembered.
    parsed: Option<&'a Cell<Option<&'a ParsedArgument<'a>>>>,
}

/// A file's name as a source gives it, with forward slashes.
pub struct FileName {
    pub text: String,
    /// Written as `<name>`: the include paths are searched first.
    pub is_angled: bool,
    pub extent: Extent,
}

impl<'a> Arguments<'a> {
    #[inline]
    pub fn of(node: &Node<'a>, parsed: Option<&'a Cell<Option<&'a ParsedArgument<'a>>>>) -> Self {
        Self { text: node.text, at: node.rest as usize, last: Extent { start: node.rest, end: node.rest }, parsed }
    }

    /// All of a statement's text, label and word included.
    pub fn whole(node: &Node<'a>) -> Self {
        Self { at: 0, ..Self::of(node, None) }
    }

    /// For a list that may go on in the next line.
    pub fn without_last_comma(&self) -> Self {
        Self { text: self.text.strip_suffix(b",").unwrap_or(self.text), ..*self }
    }

    pub fn resume_after(&mut self, other: &Self) {
        self.at = other.at;
        self.last = other.last;
    }

    /// Where the argument that was read last stands.
    pub fn last(&self) -> Extent {
        self.last
    }

    #[inline]
    pub fn peek(&mut self) -> Option<u8> {
        self.at += self.text[self.at..].iter().take_while(|&&byte| is_blank(byte)).count();
        self.text.get(self.at).copied()
    }

    #[inline]
    pub fn is_empty(&mut self) -> bool {
        self.peek().is_none()
    }

    pub fn follows_blank(&self) -> bool {
        self.text.get(self.at).copied().is_some_and(is_blank)
    }

    #[inline]
    pub fn eat(&mut self, byte: u8) -> bool {
        self.peek();
        self.eat_adjacent(byte)
    }

    #[inline]
    pub fn eat_adjacent(&mut self, byte: u8) -> bool {
        let is_next = self.text.get(self.at) == Some(&byte);
        self.at += usize::from(is_next);
        is_next
    }

    /// Takes this text if it is next, in any letter case.
    pub fn eat_text(&mut self, text: &str) -> bool {
        let is_next = self.ahead().get(..text.len()).is_some_and(|next| next.eq_ignore_ascii_case(text.as_bytes()));
        self.at += if is_next { text.len() } else { 0 };
        is_next
    }

    /// Takes this many bytes of what is [`ahead`](Self::ahead).
    pub fn take_next(&mut self, length: usize) -> &'a [u8] {
        self.peek();
        self.take(self.at + length)
    }

    #[inline]
    pub fn comma(&mut self) -> bool {
        self.eat(b',')
    }

    pub fn word(&mut self) -> Option<&'a [u8]> {
        self.take_while(is_name_byte)
    }

    /// Takes the next word if it is this one, in any letter case.
    pub fn keyword(&mut self, keyword: &str) -> bool {
        let at = self.at;
        let last = self.last;
        let is_next = self.word().is_some_and(|word| word.eq_ignore_ascii_case(keyword.as_bytes()));
        if !is_next {
            self.at = at;
            self.last = last;
        }
        is_next
    }

    /// Takes the next word if it is one of these, and returns what goes with it.
    pub fn choice<T: Copy>(&mut self, choices: &[(&str, T)]) -> Option<T> {
        choices.iter().find(|choice| self.keyword(choice.0)).map(|choice| choice.1)
    }

    pub fn take_while(&mut self, belongs: impl Fn(u8) -> bool) -> Option<&'a [u8]> {
        self.peek();
        let length = self.text[self.at..].iter().take_while(|&&byte| belongs(byte)).count();
        (length > 0).then(|| self.take(self.at + length))
    }

    pub fn rest(&mut self) -> &'a [u8] {
        self.peek();
        self.take(self.text.len())
    }

    /// What is left, without taking it.
    pub fn ahead(&mut self) -> &'a [u8] {
        self.peek();
        &self.text[self.at..]
    }

    #[inline]
    fn take(&mut self, end: usize) -> &'a [u8] {
        self.last = Extent::new(self.at, end);
        self.at = end;
        self.last.of(self.text)
    }
}

impl<'a> Assembler<'a> {
    #[inline]
    pub fn expression(&mut self, arguments: &mut Arguments<'a>) -> Outcome<&'a Expr<'a>> {
        self.try_expression(arguments).map_err(|error| self.report_syntax(*error))
    }

    /// Takes nothing, and reports nothing, if no expression is next.
    #[inline]
    pub fn try_expression(&mut self, arguments: &mut Arguments<'a>) -> Result<&'a Expr<'a>, Box<SyntaxError>> {
        arguments.peek();
        let known = arguments.parsed.and_then(Cell::get).filter(|known| known.extent.start as usize == arguments.at);
        let parsed = match known {
            Some(known) => known,
            None => {
                let (value, extent) = self.parser.expression(arguments.text, arguments.at)?;
                let parsed = &*self.arenas.nodes.alloc(ParsedArgument { value, extent, next: Cell::new(None) });
                if let Some(cell) = arguments.parsed.filter(|_| !self.report_notices()) {
                    cell.set(Some(parsed));
                }
                parsed
            }
        };
        arguments.take(parsed.extent.end as usize);
        arguments.parsed = Some(&parsed.next);
        Ok(&parsed.value)
    }

    /// Reports the parser's warnings, and tells whether there were any.
    fn report_notices(&mut self) -> bool {
        let notices = self.parser.take_notices();
        for notice in &notices {
            self.notice(notice);
        }
        !notices.is_empty()
    }

    #[inline]
    pub fn value(&mut self, arguments: &mut Arguments<'a>) -> Outcome<i32> {
        let expression = self.expression(arguments)?;
        Ok(self.evaluate(expression))
    }

    /// `what` names the value in the message, as in "the page".
    pub fn value_in(&mut self, arguments: &mut Arguments<'a>, range: RangeInclusive<i32>, what: &str) -> Outcome<i32> {
        let value = self.value(arguments)?;
        self.check_range(value, range, what, arguments.last)
    }

    /// The value after a comma, if there is a comma.
    pub fn next_value(&mut self, arguments: &mut Arguments<'a>) -> Outcome<Option<i32>> {
        arguments.comma().then(|| self.value(arguments)).transpose()
    }

    pub fn next_value_in(
        &mut self,
        arguments: &mut Arguments<'a>,
        range: RangeInclusive<i32>,
        what: &str,
    ) -> Outcome<Option<i32>> {
        arguments.comma().then(|| self.value_in(arguments, range, what)).transpose()
    }

    /// The value after a comma that must be there.
    pub fn required_value(
        &mut self,
        arguments: &mut Arguments<'a>,
        range: RangeInclusive<i32>,
        what: &str,
    ) -> Outcome<i32> {
        self.next_value_in(arguments, range, what)?
            .ok_or_else(|| self.expected(arguments, &format!("a comma and {what}")))
    }

    #[inline]
    pub fn check_range(&mut self, value: i32, range: RangeInclusive<i32>, what: &str, extent: Extent) -> Outcome<i32> {
        if range.contains(&value) {
            return Ok(value);
        }
        let message = match range.into_inner() {
            (least, i32::MAX) => format!("{what} is {value}; it must be at least {least}"),
            (least, most) => format!("{what} is {value}; it can be from {least} to {most}"),
        };
        Err(self.report_value(ValueFault::OutOfRange, extent, Diagnostic::error(message)))
    }

    /// Evaluates text that substitution or Lua produced. The same text is parsed once.
    pub fn evaluate_generated(&mut self, text: &[u8]) -> Outcome<i32> {
        let statement = smallvec::SmallVec::<[u8; 64]>::from_iter(b"defl ".iter().chain(text).copied());
        let node = self.parser.generated_statement(&statement, false);
        let outer = self.pass.stack.replace_node(node);
        let value = match node.plain_action() {
            Action::Assign(expression) => Ok(self.evaluate(expression)),
            _ => Err(self.report_invalid(node)),
        };
        self.pass.stack.replace_node(outer);
        value
    }

    /// A list of strings and values, as DB takes.
    pub fn items(&mut self, arguments: &mut Arguments<'a>) -> Outcome<Vec<Item<'a>>> {
        let (items, end) =
            self.parser.items(arguments.text, arguments.at).map_err(|error| self.report_syntax(*error))?;
        self.report_notices();
        arguments.take(end);
        Ok(items)
    }

    /// The next argument's bytes, if it is a string.
    pub fn string(&mut self, arguments: &mut Arguments<'a>) -> Outcome<Option<&'a [u8]>> {
        if !matches!(arguments.peek(), Some(b'"' | b'\'')) {
            return Ok(None);
        }
        let string = self.parser.string(arguments.text, arguments.at).map_err(|error| self.report_syntax(*error))?;
        self.parser.take_notices();
        Ok(string.map(|(bytes, extent)| {
            arguments.take(extent.end as usize);
            bytes
        }))
    }

    /// Text in quotes, apostrophes or angle brackets, or else up to a blank. A backslash is no escape here.
    pub fn text(&mut self, arguments: &mut Arguments<'a>, what: &str) -> Outcome<Vec<u8>> {
        let (first, mut may_go_on) = self.piece_of_text(arguments, what)?;
        let start = arguments.last.start;
        let mut text = first.to_vec();
        while may_go_on && arguments.ahead().starts_with(b"..") {
            arguments.at += 2;
            let piece;
            (piece, may_go_on) = self.piece_of_text(arguments, "a string after `..`")?;
            text.extend(piece);
        }
        arguments.last.start = start;
        Ok(text)
    }

    /// Also tells whether `..` can join another piece to it.
    fn piece_of_text(&mut self, arguments: &mut Arguments<'a>, what: &str) -> Outcome<(&'a [u8], bool)> {
        let close = match arguments.peek() {
            Some(quote @ (b'"' | b'\'')) => quote,
            Some(b'<') => b'>',
            _ => {
                let word = arguments.take_while(|byte| !is_blank(byte));
                return Ok((word.ok_or_else(|| self.expected(arguments, what))?, false));
            }
        };
        let start = arguments.at;
        let Some(length) = memchr::memchr(close, &arguments.text[start + 1..]) else {
            return Err(self.error_at(
                Extent::new(start, arguments.text.len()),
                format!("this lacks its closing `{}`", char::from(close)),
            ));
        };
        Ok((&arguments.take(start + length + 2)[1..=length], close != b'>'))
    }

    pub fn file_name(&mut self, arguments: &mut Arguments<'a>) -> Outcome<FileName> {
        let is_angled = arguments.peek() == Some(b'<');
        let mut text = self.text(arguments, "a file name")?;
        if self.rules.parameters == Parameters::Braced {
            text = self.fill_tags(&text)?;
        }
        let text = String::from_utf8_lossy(&text).replace('\\', "/");
        if text.is_empty() {
            return Err(self.error_at(arguments.last, "the file name is empty"));
        }
        Ok(FileName { text, is_angled, extent: arguments.last })
    }

    /// The name of a define, a macro or a module.
    pub fn name(&mut self, arguments: &mut Arguments<'a>, what: &str) -> Outcome<&'a [u8]> {
        let begins_name = |first: u8| first.is_ascii_alphabetic() || b"_.".contains(&first) || !first.is_ascii();
        arguments
            .peek()
            .filter(|&first| begins_name(first))
            .and_then(|_| arguments.word())
            .ok_or_else(|| self.expected(arguments, what))
    }

    /// Any name in a free-form dialect.
    pub fn free_name(&mut self, arguments: &mut Arguments<'a>, what: &str) -> Outcome<Name> {
        match self.parser.word_at(arguments.ahead(), 0).end {
            0 => Err(self.expected(arguments, what)),
            length => Ok(self.parser.free_name(arguments.take_next(length as usize))),
        }
    }

    /// A label as written, with any `.` or `@`.
    pub fn label_name(&mut self, arguments: &mut Arguments<'a>) -> Outcome<Name> {
        if !self
            .parser
            .is_label(&arguments.ahead()[..arguments.ahead().iter().take_while(|&&byte| is_name_byte(byte)).count()])
        {
            return Err(self.expected(arguments, "a label"));
        }
        Ok(self.parser.names.intern(arguments.word().unwrap_or_default()))
    }

    /// For the directives in which sjasmplus does not look past the last argument.
    pub fn finish_forgivingly(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
        if self.rules.forgives_typos && !arguments.is_empty() {
            arguments.rest();
            self.warn_at(arguments.last, WarningId::Ignored, "this text after the last argument is ignored");
        }
        self.finish(arguments)
    }

    /// Reports whatever is left over.
    #[inline]
    pub fn finish(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
        if arguments.is_empty() { Ok(()) } else { Err(self.expected(arguments, "the end of the statement")) }
    }

    #[cold]
    pub fn expected(&mut self, arguments: &mut Arguments<'a>, what: &str) -> Stop {
        if arguments.is_empty() {
            let before = Extent::new(
                arguments.text[..arguments.at].iter().rposition(|&byte| is_blank(byte)).map_or(0, |blank| blank + 1),
                arguments.at,
            );
            return self.error_at(before, format!("expected {what} after this"));
        }
        let found = String::from_utf8_lossy(arguments.rest());
        self.report_at(arguments.last, Diagnostic::error(format!("expected {what}, found `{found:.40}`")))
    }
}
