//! Cuts a free-form file into statements, and marks the words that open and close blocks.
//!
//! Invariant: every statement may begin with a label. Whether its first word is a macro is decided when it runs.

use std::borrow::Cow;

use super::{PasmoDirective, RasmDirective};
use crate::syntax::split::{Split, line_end, name_end, next_line, next_stop, skip_blanks, skip_blanks_in_line};
use crate::syntax::{BlockWord, Directive, Head, Lines, Rules, Statement, is_blank, is_name_byte, string_end};

/// `keep_comments` adds an empty statement for each line that has no code.
pub fn split<'a>(text: &'a [u8], keep_comments: bool, rules: &'static Rules) -> Split<'a> {
    let statements = Vec::with_capacity(memchr::memchr_iter(b'\n', text).count() + 1);
    let split = Split { text: Cow::Borrowed(text), statements, open_comment: None };
    let mut splitter = Splitter { source: text, split, rules };
    let mut at = 0;
    while at < text.len() {
        at = splitter.line(at, keep_comments);
    }
    splitter.split
}

struct Splitter<'a> {
    source: &'a [u8],
    split: Split<'a>,
    rules: &'static Rules,
}

impl Splitter<'_> {
    /// Splits the line that starts at `start`, and returns the start of the next.
    fn line(&mut self, start: usize, keep_comments: bool) -> usize {
        let source = self.source;
        let count = self.split.statements.len();
        let has_colons = self.rules.lines == Lines::Colons;
        let mut from = start;
        if !has_colons {
            from += source[start..].iter().take_while(|byte| byte.is_ascii_digit()).count();
        }
        let mut at = if self.split.open_comment.is_some() { self.blank_comment(from, from) } else { from };
        // Looked for once in a line, however many strings it has.
        let mut end_of_line = 0;
        loop {
            at = next_stop(source, at);
            let next = source.get(at + 1).copied();
            match source.get(at).copied() {
                Some(b'"' | b'\'') if !is_prime(source, at) => {
                    if end_of_line <= at {
                        end_of_line = line_end(source, at);
                    }
                    let line = &source[..end_of_line];
                    let end = if has_colons { escaped_string_end(line, at) } else { string_end(line, at) };
                    at = end.unwrap_or(end_of_line);
                }
                Some(b'/') if has_colons && next == Some(b'*') => {
                    self.split.open_comment = Some(at as u32);
                    at = self.blank_comment(at, at + 2);
                }
                Some(b'\\') if has_colons && ends_line(source, skip_blanks_in_line(source, at + 1)) => {
                    let next = next_line(source, skip_blanks_in_line(source, at + 1));
                    self.split.text.to_mut()[at..next].fill(b' ');
                    at = next;
                }
                Some(b':') if has_colons && !is_equ_next(source, at + 1) => {
                    self.push(from, at);
                    at += 1;
                    from = at;
                }
                Some(0xA0) if at > 0 && source[at - 1] == 0xC2 => {
                    self.split.text.to_mut()[at - 1..=at].fill(b' ');
                    at += 1;
                }
                Some(b'/') if !has_colons || next != Some(b'/') => at += 1,
                Some(b'\'' | b'\\' | b':' | 0xA0) => at += 1,
                end => {
                    self.push(from, at);
                    if self.split.statements.len() == count && keep_comments {
                        self.split.statements.push(Statement::whole(at..at));
                    }
                    if matches!(end, Some(b';' | b'/')) {
                        if let Some(last) = self.split.statements[count..].last_mut() {
                            last.has_comment = true;
                        }
                        at = line_end(source, at);
                    }
                    return next_line(source, at);
                }
            }
        }
    }

    /// Blanks from `start` to the comment's end, which is looked for from `from`, or to the end of the line.
    fn blank_comment(&mut self, start: usize, from: usize) -> usize {
        let mut end = from;
        while !ends_line(self.source, end) && !self.source[end..].starts_with(b"*/") {
            end += 1;
        }
        if !ends_line(self.source, end) {
            self.split.open_comment = None;
            end += 2;
        }
        self.split.text.to_mut()[start..end].fill(b' ');
        end
    }

    /// Adds a statement unless it is blank.
    #[inline(always)]
    fn push(&mut self, start: usize, end: usize) {
        let has_colons = self.rules.lines == Lines::Colons;
        let mut text = trim_end(&self.split.text[..end], start);
        if has_colons && text.len() > start && text.ends_with(b",") {
            text = trim_end(&text[..text.len() - 1], start);
        }
        let start = skip_blanks(text, start);
        let end = text.len();
        if start == end {
            return;
        }
        let statement = |range, word| Statement { word, in_column_0: true, ..Statement::whole(range) };
        let first_end = name_end(text, start);
        let mut word = block_word(text, start, self.rules);
        let second = skip_blanks(text, first_end + usize::from(text.get(first_end) == Some(&b':')));
        if word == BlockWord::None && second > first_end && first_end > start {
            word = block_word(text, second, self.rules);
            if word != BlockWord::None && self.rules.keywords.get(&text[start..first_end]).head.is_some() {
                word = BlockWord::None;
            } else if word != BlockWord::None && has_colons {
                // The word that ends a block is not run, but a label before it must be.
                self.split.statements.push(statement(start..first_end, BlockWord::None));
                return self.split.statements.push(statement(second..end, word));
            }
        }
        self.split.statements.push(statement(start..end, word));
    }
}

#[inline(always)]
fn trim_end(mut text: &[u8], start: usize) -> &[u8] {
    while text.len() > start && is_blank(text[text.len() - 1]) {
        text = &text[..text.len() - 1];
    }
    text
}

#[inline(always)]
fn block_word(text: &[u8], start: usize, rules: &Rules) -> BlockWord {
    // The first letters rule out nearly every instruction and label.
    let letter = |offset: usize| text.get(start + offset).map_or(0, |letter| letter | 0x20);
    let is_candidate = match &[letter(0), letter(1)] {
        b"if" | b"el" | b"en" | b"un" | b"wh" | b"we" | b"me" | b"ma" | b"sw" | b"ir" => true,
        b"re" => matches!(letter(2), b'p' | b'n'),
        b"ca" => letter(2) == b's',
        b"de" => letter(3) == b'a',
        _ => false,
    };
    if is_candidate { look_up_block_word(text, start, rules) } else { BlockWord::None }
}

fn look_up_block_word(text: &[u8], start: usize, rules: &Rules) -> BlockWord {
    use Directive::*;
    let end = name_end(text, start);
    let Some(Head::Directive(directive)) = rules.keywords.get(&text[start..end]).head else { return BlockWord::None };
    match directive {
        _ if text.get(skip_blanks(text, end)) == Some(&b'=') => BlockWord::None,
        If(_) | IfNot(_) => BlockWord::If,
        ElseIf | Rasm(RasmDirective::ElseIfNot) => BlockWord::ElseIf,
        Else => BlockWord::Else,
        EndIf => BlockWord::EndIf,
        Rasm(RasmDirective::Repeat | RasmDirective::While) => BlockWord::Repeat,
        EndRepeat | Rasm(RasmDirective::Until) => BlockWord::EndRepeat,
        Rasm(RasmDirective::Macro | RasmDirective::Enum) => BlockWord::Macro,
        Pasmo(PasmoDirective::Macro | PasmoDirective::Rept | PasmoDirective::Irp) => BlockWord::Macro,
        EndMacro => BlockWord::EndMacro,
        Rasm(RasmDirective::Switch) => BlockWord::Switch,
        Rasm(RasmDirective::Case | RasmDirective::Default) => BlockWord::Case,
        Rasm(RasmDirective::EndSwitch) => BlockWord::EndSwitch,
        _ => BlockWord::None,
    }
}

fn ends_line(text: &[u8], at: usize) -> bool {
    matches!(text.get(at), None | Some(b'\n' | b'\r'))
}

/// The colon in `name: equ 1` separates nothing.
fn is_equ_next(text: &[u8], from: usize) -> bool {
    let rest = &text[skip_blanks_in_line(text, from)..];
    rest.len() > 3 && rest[..3].eq_ignore_ascii_case(b"equ") && !is_name_byte(rest[3])
}

/// Whether the quote at `at` is the prime of `af'`.
pub fn is_prime(text: &[u8], at: usize) -> bool {
    match text[..=at] {
        [.., before, b'a' | b'A', b'f' | b'F', b'\''] => !is_name_byte(before),
        [b'a' | b'A', b'f' | b'F', b'\''] => true,
        _ => false,
    }
}

/// The end of the string that opens at `start`, where a backslash escapes in both kinds of quotes.
pub fn escaped_string_end(text: &[u8], start: usize) -> Option<usize> {
    let mut at = start + 1;
    while *text.get(at)? != text[start] {
        at += 1 + usize::from(text[at] == b'\\');
    }
    Some(at + 1)
}
