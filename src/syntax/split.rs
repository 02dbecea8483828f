//! Cuts a file into statements, once, and marks the words that open and close blocks.
//!
//! Invariant: nothing here depends on options or on what the statements mean, so a skipped block may hold nonsense.

use std::borrow::Cow;

/// `keep_comments` adds an empty statement for each line that has no code.
pub fn split(text: &[u8], keep_comments: bool) -> Split<'_> {
    let statements = Vec::with_capacity(memchr::memchr_iter(b'\n', text).count() + 1);
    let mut splitter =
        Splitter { source: text, split: Split { text: Cow::Borrowed(text), statements, open_comment: None }, depth: 0 };
    let mut at = 0;
    while at < text.len() {
        at = splitter.line(at, keep_comments);
    }
    splitter.split
}

pub struct Split<'a> {
    /// The text with block comments blanked and continued lines joined. Statements start where they did.
    pub text: Cow<'a, [u8]>,
    pub statements: Vec<Statement>,
    /// Where a `/*` that is never closed begins.
    pub open_comment: Option<u32>,
}

/// One statement's code, without its comment or the blanks around it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Statement {
    pub start: u32,
    pub end: u32,
    /// The block word after any label.
    pub word: BlockWord,
    /// The block word that stands where a label would.
    pub word_in_column_0: BlockWord,
    /// It may begin with a label.
    pub in_column_0: bool,
    /// It is the last on a line that ends in a comment.
    pub has_comment: bool,
}

impl Statement {
    /// A statement that is exactly this range, with no label and no block word.
    pub const fn whole(range: std::ops::Range<usize>) -> Self {
        let start = range.start as u32;
        let end = range.end as u32;
        let word = BlockWord::None;
        Self { start, end, word, word_in_column_0: word, in_column_0: false, has_comment: false }
    }

    #[inline]
    pub fn code<'t>(&self, text: &'t [u8]) -> &'t [u8] {
        &text[self.start as usize..self.end as usize]
    }

    /// Where its comment starts, and the comment with its `;` or `//`.
    #[inline]
    pub fn comment<'t>(&self, text: &'t [u8]) -> Option<(u32, &'t [u8])> {
        let rest = &text[self.end as usize..];
        let start = if self.has_comment { memchr::memchr2(b';', b'/', rest)? } else { return None };
        Some((self.end + start as u32, rest[start..line_end(rest, start)].trim_ascii_end()))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BlockWord {
    None,
    If,
    ElseIf,
    Else,
    EndIf,
    Repeat,
    EndRepeat,
    /// In free-form lines: whatever ENDM closes.
    Macro,
    EndMacro,
    Switch,
    /// CASE or DEFAULT.
    Case,
    EndSwitch,
    Lua,
    /// Not a word: all the lines between LUA and ENDLUA, as one statement.
    LuaScript,
}

impl BlockWord {
    #[inline(always)]
    fn at_start_of(text: &[u8]) -> Self {
        // Two letters rule out nearly every instruction.
        let text = text.strip_prefix(b".").unwrap_or(text);
        let [first, second, ..] = *text else { return Self::None };
        let start = [first | 0x20, second | 0x20];
        let starts = [b"if", b"el", b"en", b"ed", b"du", b"wh", b"lu"];
        // A `match` would branch on the first letter, which the processor cannot predict.
        let is_repeat = (&start == b"re") & (text.get(2).map(|third| third | 0x20) == Some(b'p'));
        if starts.iter().fold(is_repeat, |any, &known| any | (&start == known)) { Self::of(text) } else { Self::None }
    }

    fn of(text: &[u8]) -> Self {
        use super::{Directive::*, Head, Keyword};
        let word = text[..name_end(text, 0)].split(|&byte| byte == b'#').next().unwrap_or_default();
        let Some(Head::Directive(directive)) = Keyword::of(word).head else { return Self::None };
        match directive {
            If(_) | IfNot(_) => Self::If,
            ElseIf => Self::ElseIf,
            Else => Self::Else,
            EndIf => Self::EndIf,
            Repeat(_) => Self::Repeat,
            EndRepeat => Self::EndRepeat,
            EndMacro => Self::EndMacro,
            Lua => Self::Lua,
            _ => Self::None,
        }
    }
}

struct Splitter<'a> {
    source: &'a [u8],
    split: Split<'a>,
    /// How many block comments are open.
    depth: u32,
}

/// The next byte at which scanning a statement has something to decide, or the end of the text.
#[inline(always)]
pub(super) fn next_stop(text: &[u8], mut at: usize) -> usize {
    let is_stop = |byte| matches!(byte, b'\n' | b'\r' | b';' | b':' | b'"' | b'\'' | b'/' | b'\\' | 0xA0);
    // Statements vary in length, so a loop over bytes mispredicts its end each time. This compiles to vector code.
    while let Some(chunk) = text[at..].first_chunk::<16>() {
        let mut marks = [0; 16];
        for (mark, &byte) in marks.iter_mut().zip(chunk) {
            let any = |bytes: [u8; 3]| (byte == bytes[0]) | (byte == bytes[1]) | (byte == bytes[2]);
            *mark = 0u8.wrapping_sub(u8::from(any(*b"\n\r;") | any(*b":\"'") | any(*b"/\\\xA0")));
        }
        let stops = u128::from_le_bytes(marks);
        if stops != 0 {
            return at + stops.trailing_zeros() as usize / 8;
        }
        at += 16;
    }
    skip(text, at, |byte| !is_stop(byte))
}

impl Splitter<'_> {
    /// Splits the line that starts at `start`, and returns the start of the next.
    fn line(&mut self, start: usize, keep_comments: bool) -> usize {
        let source = self.source;
        let count = self.split.statements.len();
        let mut from = start;
        let mut at = if self.depth > 0 { self.blank_comment(start) } else { skip_blanks_in_line(source, start) };
        if !keep_comments && matches!(source.get(at), Some(b';' | b'\n' | b'\r')) {
            return next_line(source, if source[at] == b';' { line_end(source, at) } else { at });
        }
        let mut in_column_0 = at == start;
        if source.get(at) == Some(&b'>') {
            from = at + 1;
            at += 1;
            in_column_0 = true;
        } else if !in_column_0 {
            from = at;
        }
        if in_column_0 {
            at = label_end(source, at);
        }
        let mut is_continued = false;
        // Looked for once in a line, however many strings it has.
        let mut end_of_line = 0;
        loop {
            at = next_stop(source, at);
            let next = source.get(at + 1).copied();
            match source.get(at).copied() {
                Some(b'"' | b'\'') if opens_string(&source[from..], at - from) => {
                    if end_of_line <= at {
                        end_of_line = line_end(source, at);
                    }
                    let end = end_of_line;
                    at = string_end(&source[..end], at).unwrap_or(end - usize::from(source[end - 1] == b'\\'));
                }
                Some(b'/') if next == Some(b'*') => at = self.blank_comment(at),
                Some(b'\\') if matches!(next, Some(b'\n' | b'\r')) => {
                    at = next_line(source, at + 1);
                    is_continued = true;
                }
                Some(0xA0) => {
                    self.blank_no_break_space(at);
                    at += 1;
                }
                Some(b':') => {
                    let tag = [&b"::"[..], b":.:"].into_iter().find(|tag| source[at..].starts_with(tag));
                    if self.push(from, at, in_column_0, is_continued)
                        && let Some(after) = self.lua_script(at + 1)
                    {
                        return after;
                    }
                    if let Some(tag) = tag {
                        self.push(at, at + tag.len(), false, false);
                    }
                    at += tag.map_or(1, <[u8]>::len);
                    from = at;
                    in_column_0 = false;
                    is_continued = false;
                }
                Some(b'/') if next != Some(b'/') => at += 1,
                Some(b'"' | b'\'' | b'\\') => at += 1,
                end => {
                    let has_comment = matches!(end, Some(b';' | b'/'));
                    let opens_lua = self.push(from, at, in_column_0, is_continued);
                    if self.split.statements.len() == count && keep_comments {
                        self.split.statements.push(Statement::whole(at..at));
                    }
                    if has_comment {
                        if let Some(last) = self.split.statements[count..].last_mut() {
                            last.has_comment = true;
                        }
                        at = line_end(source, at);
                    }
                    let next = next_line(source, at);
                    return if opens_lua { self.lua_script(next).unwrap_or(next) } else { next };
                }
            }
        }
    }

    /// Adds a statement unless it is blank, and tells whether it may open a Lua block.
    #[inline(always)]
    fn push(&mut self, mut start: usize, mut end: usize, in_column_0: bool, is_continued: bool) -> bool {
        if is_continued {
            end = self.join_lines(start, end);
        }
        let text = &self.split.text[..end];
        let in_column_0 = in_column_0 && start < end && !is_blank(text[start]);
        start = skip_blanks(text, start);
        if start == end {
            return false;
        }
        while is_blank(text[end - 1]) {
            end -= 1;
        }
        let mut after_label = start;
        let mut word_in_column_0 = BlockWord::None;
        if in_column_0 {
            let label_end = label_end(text, start);
            if text[label_end.max(1) - 1] != b':' {
                word_in_column_0 = BlockWord::at_start_of(&text[start..]);
            }
            after_label = skip_blanks(text, label_end);
        }
        let word = BlockWord::at_start_of(&text[after_label..]);
        let start = start as u32;
        let end = end as u32;
        self.split.statements.push(Statement { start, end, word, word_in_column_0, in_column_0, has_comment: false });
        word == BlockWord::Lua || word_in_column_0 == BlockWord::Lua
    }

    /// Takes the lines up to ENDLUA as they are. Without an ENDLUA of its own, the word was a label or a mistake.
    fn lua_script(&mut self, start: usize) -> Option<usize> {
        let source = self.source;
        let mut line = start;
        while line < source.len() {
            let word_start = skip_blanks_in_line(source, line);
            let word_end = name_end(source, word_start);
            let word = &source[word_start..word_end];
            let word = word.strip_prefix(b".").unwrap_or(word);
            if word.eq_ignore_ascii_case(b"endlua") {
                self.split.statements.push(Statement { word: BlockWord::LuaScript, ..Statement::whole(start..line) });
                return Some(line);
            }
            let rest = source[skip_blanks_in_line(source, word_end)..].first();
            if word.eq_ignore_ascii_case(b"lua")
                && rest.is_none_or(|&next| is_name_byte(next) || is_blank(next) || next == b';')
            {
                return None;
            }
            line = next_line(source, line_end(source, word_end));
        }
        None
    }

    /// Blanks block comments from `start` until none is open or the line ends.
    fn blank_comment(&mut self, start: usize) -> usize {
        let end = line_end(self.source, start);
        let mut at = start;
        while at < end {
            match &self.source[at..end] {
                [b'/', b'*', ..] => {
                    self.split.open_comment.get_or_insert(at as u32);
                    self.depth += 1;
                    at += 2;
                }
                [b'*', b'/', ..] => (self.depth, at) = (self.depth - 1, at + 2),
                _ => at += 1,
            }
            if self.depth == 0 {
                self.split.open_comment = None;
                break;
            }
        }
        self.split.text.to_mut()[start..at].fill(b' ');
        at
    }

    /// $A0 is a no-break space in UTF-8 after $C2, and alone in the Windows code pages. Otherwise it ends a letter.
    fn blank_no_break_space(&mut self, at: usize) {
        match self.split.text[..at].last() {
            Some(0xC2) => self.split.text.to_mut()[at - 1..=at].fill(b' '),
            None | Some(..0x80) => self.split.text.to_mut()[at] = b' ',
            Some(_) => {}
        }
    }

    /// Removes each backslash and the line ending after it, and returns the new end.
    fn join_lines(&mut self, start: usize, end: usize) -> usize {
        let text = self.split.text.to_mut();
        let mut from = start;
        let mut to = start;
        while from < end {
            if text[from] == b'\\' && matches!(text.get(from + 1), Some(b'\n' | b'\r')) {
                from = next_line(self.source, from + 1);
            } else {
                text[to] = text[from];
                from += 1;
                to += 1;
            }
        }
        text[to..end].fill(b' ');
        to
    }
}

/// Control characters count as blanks, which covers the Ctrl-Z that ends a CP/M or DOS file.
#[inline]
pub fn is_blank(byte: u8) -> bool {
    byte <= b' '
}

/// Whether a byte can be part of a label or another name, past its first letter.
#[inline]
pub const fn is_name_byte(byte: u8) -> bool {
    const NAME_BYTES: [bool; 256] = {
        let mut table = [false; 256];
        let mut at = 0;
        while at < 256 {
            let byte = at as u8;
            table[at] =
                byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'!' | b'?' | b'#' | b'@' | 0x80..);
            at += 1;
        }
        table
    };
    NAME_BYTES[byte as usize]
}

/// Whether the quote at `at` begins a string. The apostrophes in `af'` and `1'000` do not.
pub fn opens_string(text: &[u8], at: usize) -> bool {
    if text[at] == b'"' || at == 0 || !text[at - 1].is_ascii_alphanumeric() {
        return true;
    }
    // Only straight after a statement word, as in `cp'a'`, does a string need no blank before it.
    let word = text[..at].rsplit(|byte| !byte.is_ascii_alphanumeric()).next().unwrap_or_default();
    let before = text[..at - word.len()].last();
    before.is_none_or(|&byte| is_blank(byte) || byte == b':') && super::Keyword::of(word).head.is_some()
}

/// The end of the string whose opening quote is at `start`, if it has one.
pub fn string_end(text: &[u8], start: usize) -> Option<usize> {
    let quote = text[start];
    let mut at = start + 1;
    loop {
        match *text.get(at)? {
            b'\\' if quote == b'"' => at += 2,
            b'\'' if quote == b'\'' && text.get(at + 1) == Some(&quote) => at += 2,
            byte if byte == quote => return Some(at + 1),
            _ => at += 1,
        }
    }
}

#[inline(always)]
fn skip(text: &[u8], mut at: usize, is_skipped: impl Fn(u8) -> bool) -> usize {
    while at < text.len() && is_skipped(text[at]) {
        at += 1;
    }
    at
}

#[inline(always)]
pub(super) fn skip_blanks(text: &[u8], from: usize) -> usize {
    skip(text, from, is_blank)
}

#[inline(always)]
pub(super) fn skip_blanks_in_line(text: &[u8], from: usize) -> usize {
    skip(text, from, |byte| byte == b' ' || byte < b' ' && byte != b'\n' && byte != b'\r')
}

#[inline(always)]
pub(super) fn name_end(text: &[u8], from: usize) -> usize {
    skip(text, from, is_name_byte)
}

/// Where the names and numbers are in a statement, outside its strings.
pub fn words(text: &[u8]) -> impl Iterator<Item = std::ops::Range<usize>> + Clone {
    let mut at = 0;
    std::iter::from_fn(move || {
        while at < text.len() && (!is_name_byte(text[at]) || text[at] == b'!') {
            let is_string = b"\"'".contains(&text[at]) && opens_string(text, at);
            at = if is_string { string_end(text, at).unwrap_or(text.len()) } else { at + 1 };
        }
        let start = at;
        at = skip(text, at, is_name_byte);
        (start < at).then_some(start..at)
    })
}

/// The end of a label with its `+1` or `+*` and its colon, which is no statement separator.
fn label_end(text: &[u8], from: usize) -> usize {
    let is_no_break_space = |at: usize| text[at] == 0xA0 && (at == from || matches!(text[at - 1], ..0x80 | 0xC2));
    let mut at = name_end(text, from);
    if !text[from..at].is_ascii()
        && let Some(space) = (from..at).find(|&at| is_no_break_space(at))
    {
        return space;
    }
    if let [b'+', b'*' | b'0'..=b'9', ..] = text[at..] {
        at += 2;
    }
    at + usize::from(text.get(at) == Some(&b':'))
}

#[inline]
pub(super) fn line_end(text: &[u8], from: usize) -> usize {
    memchr::memchr2(b'\n', b'\r', &text[from..]).map_or(text.len(), |length| from + length)
}

#[inline]
pub(super) fn next_line(text: &[u8], line_end: usize) -> usize {
    (line_end + 1 + usize::from(text[line_end..].starts_with(b"\r\n"))).min(text.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn codes(source: &str) -> Vec<String> {
        let split = split(source.as_bytes(), false);
        split.statements.iter().map(|statement| String::from_utf8_lossy(statement.code(&split.text)).into()).collect()
    }

    #[test]
    fn a_labels_colon_does_not_split() {
        assert_eq!(codes("a+1: ld a,1:ret\n nop:nop"), ["a+1: ld a,1", "ret", "nop", "nop"]);
    }

    #[test]
    fn strings_hide_separators_but_primes_and_digit_groups_do_not() {
        let source = " db \"a\\\":;\",';' : ex af,af' : dw 1'000 ; it's\n cp':'";
        assert_eq!(codes(source), ["db \"a\\\":;\",';'", "ex af,af'", "dw 1'000", "cp':'"]);
    }

    #[test]
    fn block_comments_nest_and_span_lines() {
        assert_eq!(codes(" ld /* a /* b */ */a,1 /*\n nop\n*/ ret // c"), ["ld                a,1", "ret"]);
    }

    #[test]
    fn a_backslash_joins_lines() {
        assert_eq!(codes(" db 1,\\\r\n 2 ; c \\\n nop"), ["db 1, 2", "nop"]);
    }

    #[test]
    fn a_lua_script_is_one_statement() {
        assert_eq!(codes(" lua\n f:write(a//b) -- it's\n endlua"), ["lua", " f:write(a//b) -- it's\n", "endlua"]);
    }
}
