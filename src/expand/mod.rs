//! Textual substitution of macro arguments, DEFINEs and DEFARRAYs.
//!
//! Invariant: substitution works on bytes and knows no grammar beyond strings and names. An argument can therefore be
//! a mnemonic, half an expression or part of a label, as it can in sjasmplus.

mod arguments;
mod defines;
pub(crate) mod free_form;

use std::ops::Range;

pub(crate) use arguments::{ArgumentError, Bindings, bind, split_values};
pub(crate) use defines::{Defines, Definition, Live};

use crate::syntax::{Rules, Syntax, is_blank, is_name_byte, opens_string, string_end};

/// Rounds of substitution in one statement, and arrays inside one another's indexes.
pub(crate) const ROUND_LIMIT: u32 = 100;
/// Bytes that substitution may add to one statement.
pub(crate) const GROWTH_LIMIT: usize = 1 << 20;

/// Marks a `_` that glues its neighbours together. No statement contains a line feed.
const GLUE: u8 = b'\n';

/// What substitution needs from the assembler.
pub(crate) trait Context<'a> {
    fn defines(&self) -> &Defines<'a>;
    /// The present text of a predefined name such as `__LINE__`.
    fn live_text(&mut self, name: Live) -> Vec<u8>;
    /// The value of an array's index. A fault in it is the context's to report.
    fn index(&mut self, expression: &[u8]) -> Option<i32>;
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Fault {
    Endless,
    TooLong,
    IndexOutOfRange {
        array: String,
        index: i32,
        length: usize,
    },
    /// The index is no valid expression. The context has reported that.
    BadIndex,
}

/// Substitutes in statements, reusing its buffers.
#[derive(Default)]
pub(crate) struct Substitution {
    text: Vec<u8>,
    next: Vec<u8>,
    /// The result may differ next time even if no DEFINE changes.
    pub is_volatile: bool,
    /// A DEFINE matched inside a number, where the dialects differ.
    pub met_number: bool,
    has_glue: bool,
    depth: u32,
}

impl Substitution {
    /// The statement after substitution, or `None` if nothing in it is substituted.
    #[inline]
    pub fn apply<'a>(
        &mut self,
        statement: &[u8],
        bindings: Option<&Bindings<'a>>,
        syntax: Syntax,
        context: &mut impl Context<'a>,
    ) -> Result<Option<&[u8]>, Fault> {
        self.is_volatile = false;
        self.met_number = false;
        self.has_glue = false;
        if !self.round(statement, bindings, syntax, context)? {
            return Ok(None);
        }
        for _ in 0..ROUND_LIMIT {
            std::mem::swap(&mut self.text, &mut self.next);
            if self.text.len() > statement.len() + GROWTH_LIMIT {
                return Err(Fault::TooLong);
            }
            let text = std::mem::take(&mut self.text);
            let changed = self.round(&text, bindings, syntax, context)? || self.glue(&text);
            self.text = text;
            if !changed {
                return Ok(Some(self.text.trim_ascii_end()));
            }
        }
        Err(Fault::Endless)
    }

    /// One sweep from left to right into `self.next`. Tells whether anything was replaced.
    fn round<'a>(
        &mut self,
        text: &[u8],
        bindings: Option<&Bindings<'a>>,
        syntax: Syntax,
        context: &mut impl Context<'a>,
    ) -> Result<bool, Fault> {
        self.next.clear();
        if bindings.is_none() && !context.defines().may_occur_in(text) {
            return Ok(false);
        }
        let mut at = 0;
        let mut copied = 0;
        let mut changed = false;
        let mut name = 0..0;
        while let Some((found, definition)) = self.next_match(text, at, &mut name, bindings, syntax, context.defines())
        {
            let mut end = found.end;
            at = found.start;
            self.next.extend_from_slice(&text[copied..at]);
            self.mark_glue_before();
            match definition {
                Definition::Text(replacement) => self.next.extend_from_slice(replacement),
                Definition::Live(name) => {
                    self.is_volatile = true;
                    self.next.extend(context.live_text(name));
                }
                Definition::Array(array) => end = self.element(array, text, at..end, bindings, syntax, context)?,
            }
            if self.next.len() > text.len() + GROWTH_LIMIT {
                return Err(Fault::TooLong);
            }
            at = end;
            copied = end;
            changed = true;
            if let Some(underscore) = glue_after(text, end) {
                self.next.extend([b' ', GLUE]);
                at = underscore + 1;
                copied = underscore + 1;
                self.has_glue = true;
            }
        }
        if changed {
            self.next.extend_from_slice(&text[copied..]);
        }
        Ok(changed)
    }

    /// The first name, or run of a name's parts between underscores, that stands for something. From each start, the
    /// shortest run is tried first. `name` is the whole name that the search is in.
    #[inline(always)]
    fn next_match<'a>(
        &mut self,
        text: &[u8],
        mut at: usize,
        name: &mut Range<usize>,
        bindings: Option<&Bindings<'a>>,
        syntax: Syntax,
        defines: &Defines<'a>,
    ) -> Option<(Range<usize>, Definition<'a>)> {
        let longest = defines.longest().max(bindings.map_or(0, Bindings::longest));
        let may_match = |word: &[u8]| defines.may_have(word) | bindings.is_some_and(|bindings| bindings.may_have(word));
        loop {
            while class(*text.get(at)?) & (BEGINS_NAME | QUOTE) == 0 {
                at += 1;
            }
            if class(text[at]) == QUOTE {
                at = if opens_string(text, at) { string_end(text, at)? } else { at + 1 };
                continue;
            }
            let mut first_end = part_end(text, at);
            if at >= name.end {
                *name = at..first_end + text[first_end..].iter().take_while(|&&byte| is_name_byte(byte)).count();
            }
            if syntax.whole_words {
                first_end = name.end;
            }
            // A name with a leading underscore matches only at the start, so `_VERSION` spares `MY_VERSION`.
            let mut end = if text[at] == b'_' && at != name.start { usize::MAX } else { first_end };
            while end - at <= longest {
                if may_match(&text[at..end])
                    && let Some(definition) = self.look_up(text, at..end, bindings, syntax, defines)
                {
                    return Some((at..end, definition));
                }
                end = if end == name.end { break } else { part_end(text, end) };
            }
            at = first_end;
        }
    }

    fn look_up<'a>(
        &mut self,
        text: &[u8],
        name: Range<usize>,
        bindings: Option<&Bindings<'a>>,
        syntax: Syntax,
        defines: &Defines<'a>,
    ) -> Option<Definition<'a>> {
        if let Some(value) = bindings.and_then(|bindings| bindings.get(&text[name.clone()])) {
            return Some(Definition::Text(value));
        }
        let definition = defines.get(&text[name.clone()])?;
        let lacks_index =
            matches!(definition, Definition::Array(_)) && !text[name.end..].trim_ascii_start().starts_with(b"[");
        if lacks_index || names_defines(&text[..name.start], syntax.rules()) {
            return None;
        }
        if is_in_number(text, name.start, syntax.rules()) {
            self.met_number = true;
            return syntax.rules().defines_rewrite_numbers.then_some(definition);
        }
        Some(definition)
    }

    /// Appends the element that `name[index]` stands for, and returns the end of the `]`.
    fn element<'a>(
        &mut self,
        array: usize,
        text: &[u8],
        name: Range<usize>,
        bindings: Option<&Bindings<'a>>,
        syntax: Syntax,
        context: &mut impl Context<'a>,
    ) -> Result<usize, Fault> {
        let start = text.len() - text[name.end..].trim_ascii_start().len() + 1;
        let mut open = 1;
        let closes = |&byte: &u8| {
            open += i32::from(byte == b'[') - i32::from(byte == b']');
            open == 0
        };
        let end = text[start..].iter().position(closes).map(|length| start + length);
        if self.depth >= ROUND_LIMIT {
            return Err(Fault::Endless);
        }
        let mut inner = Self { depth: self.depth + 1, ..Self::default() };
        // Without its `]`, the index is given with its `[`, which no expression begins with.
        let written = end.map_or(&text[start - 1..], |end| &text[start..end]);
        let expression = inner.apply(written, bindings, syntax, context)?.unwrap_or(written);
        let length = context.defines().array(array).len();
        if expression.trim_ascii() == b"#" {
            self.next.extend(length.to_string().bytes());
        } else {
            self.is_volatile = true;
            let index = context.index(expression).ok_or(Fault::BadIndex)?;
            let element = usize::try_from(index).ok().and_then(|index| context.defines().array(array).get(index));
            let array = || String::from_utf8_lossy(&text[name]).into();
            self.next.extend_from_slice(element.ok_or_else(|| Fault::IndexOutOfRange {
                array: array(),
                index,
                length,
            })?);
        }
        end.map(|end| end + 1).ok_or(Fault::BadIndex)
    }

    #[inline]
    fn mark_glue_before(&mut self) {
        let length = self.next.trim_ascii_end().len();
        if length < self.next.len() && matches!(self.next[..length], [.., before, b'_'] if is_blank(before)) {
            self.next[length - 1] = GLUE;
            self.has_glue = true;
        }
    }

    /// Removes each glue mark with the blanks around it, into `self.next`. A mark with nothing on one side is a `_`.
    fn glue(&mut self, text: &[u8]) -> bool {
        if !std::mem::take(&mut self.has_glue) {
            return false;
        }
        self.next.clear();
        for (index, mut piece) in text.split(|&byte| byte == GLUE).enumerate() {
            if index > 0 && (self.next.trim_ascii().is_empty() || piece.trim_ascii().is_empty()) {
                self.next.push(b'_');
            } else if index > 0 {
                self.next.truncate(self.next.trim_ascii_end().len());
                piece = piece.trim_ascii_start();
            }
            self.next.extend_from_slice(piece);
        }
        true
    }
}

const BEGINS_NAME: u8 = 1;
const UNDERSCORE: u8 = 2;
/// Any other byte of a name.
const PART: u8 = 4;
const QUOTE: u8 = 8;

#[inline(always)]
fn class(byte: u8) -> u8 {
    static CLASSES: [u8; 256] = {
        let mut classes = [0; 256];
        let mut at = 0;
        while at < 256 {
            classes[at] = match at as u8 {
                b'_' => BEGINS_NAME | UNDERSCORE,
                b'A'..=b'Z' | b'a'..=b'z' | 0x80.. => BEGINS_NAME | PART,
                b'"' | b'\'' => QUOTE,
                byte if is_name_byte(byte) => PART,
                _ => 0,
            };
            at += 1;
        }
        classes
    };
    CLASSES[usize::from(byte)]
}

/// The end of the run of underscores, or of a name's other bytes, that starts at `from`.
#[inline(always)]
fn part_end(text: &[u8], from: usize) -> usize {
    let kind = class(text[from]) & (UNDERSCORE | PART);
    let mut end = from + 1;
    while end < text.len() && class(text[end]) & kind != 0 {
        end += 1;
    }
    end
}

/// Whether a name in the text may begin with `_`.
pub(crate) fn has_leading_underscore(text: &[u8]) -> bool {
    let follows_letter =
        |at: usize| text[..at].iter().rev().find(|byte| !byte.is_ascii_digit()).is_some_and(u8::is_ascii_alphabetic);
    memchr::memchr_iter(b'_', text).any(|at| !follows_letter(at))
}

/// Where the `_` is, if blanks, an underscore and a blank follow `end`.
#[inline]
fn glue_after(text: &[u8], end: usize) -> Option<usize> {
    let at = end + text[end..].iter().take_while(|&&byte| matches!(byte, b' ' | b'\t')).count();
    matches!(text[at..], [b'_', b' ' | b'\t', ..] if at > end).then_some(at)
}

/// Whether a statement that begins so takes the names of defines, which must then stay as written.
fn names_defines(before: &[u8], rules: &Rules) -> bool {
    use crate::syntax::{Directive::*, Head, Test};
    // The statement word is the first word, or the second after a label.
    let words = before.split(|&byte| !is_name_byte(byte)).filter(|word| !word.is_empty()).take(2);
    words.filter(|word| word.as_ptr_range().end != before.as_ptr_range().end).any(|word| {
        matches!(word[0] | 0x20, b'd' | b'u' | b'i' | b'm' | b'.')
            && word.len() >= 5
            && matches!(
                rules.keywords.get(word).head,
                Some(Head::Directive(
                    Define | Undefine | DefineArray | If(Test::Defined) | IfNot(Test::Defined) | Macro
                ))
            )
    })
}

/// Whether the letter at `at` is a digit or the suffix of a number.
fn is_in_number(text: &[u8], at: usize, rules: &Rules) -> bool {
    let is_part = |byte: &&u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'\'');
    let start = at - text[..at].iter().rev().take_while(is_part).count();
    let is_hex =
        || text[start..].iter().take_while(is_part).all(|byte| byte.is_ascii_hexdigit() || !byte.is_ascii_alphabetic());
    match text[..start] {
        [.., before, b'#'] if is_name_byte(before) => false,
        [.., b'$', b'$'] => false,
        [.., b'#' | b'$'] => is_hex(),
        [ref before @ .., b'&'] if rules.ampersand_hex && expects_value(before, rules) => is_hex(),
        [.., before] if is_name_byte(before) => false,
        _ => text[start].is_ascii_digit(),
    }
}

fn expects_value(before: &[u8], rules: &Rules) -> bool {
    let before = before.trim_ascii_end();
    match before.rsplit(|&byte| !is_name_byte(byte)).next().unwrap_or_default() {
        [] => !matches!(before.last(), Some(b')' | b']' | b'}' | b'\'' | b'"' | b'$' | b'&')),
        word => rules.keywords.get(word).head.is_some() || rules.keywords.get(word).is_operator(),
    }
}
