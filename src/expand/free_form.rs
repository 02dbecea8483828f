//! Macro arguments in rasm, which stand in braces, and in pasmo, which replace whole tokens.
//!
//! Invariant: an argument is put in once, and is not searched for further parameters.

use std::ops::Range;

use super::Bindings;
use crate::syntax::{Rules, escaped_string_end, is_blank, is_prime, pasmo_number, pasmo_tokens};

/// In rasm, the last parameter of a macro that takes any number of arguments.
pub const VARIADIC: &[u8] = b"...";

/// The offsets of a rasm statement's bytes, each with whether it lies in a string.
pub fn with_strings(text: &[u8]) -> impl Iterator<Item = (usize, bool)> {
    let mut string_end = 0;
    (0..text.len()).map(move |at| {
        if at >= string_end && matches!(text[at], b'"' | b'\'') && !is_prime(text, at) {
            string_end = escaped_string_end(text, at).unwrap_or(text.len());
        }
        (at, at < string_end)
    })
}

/// The arguments of a rasm macro call. A comma in brackets separates nothing.
pub fn braced_arguments(text: &[u8]) -> Vec<&[u8]> {
    if is_void(text) {
        return Vec::new();
    }
    let mut depth = 0;
    let commas = with_strings(text).filter(|&(at, is_quoted)| {
        let byte = if is_quoted { 0 } else { text[at] };
        depth += i32::from(byte == b'(') - i32::from(byte == b')');
        depth == 0 && byte == b','
    });
    cut(text, commas.map(|comma| comma.0))
}

/// Whether rasm's text after a macro's name stands for no argument.
pub fn is_void(text: &[u8]) -> bool {
    text.trim_ascii().is_empty() || text.trim_ascii().eq_ignore_ascii_case(b"(void)")
}

/// The arguments of a pasmo macro call.
pub fn token_arguments(text: &[u8]) -> Vec<&[u8]> {
    if text.trim_ascii().is_empty() {
        return Vec::new();
    }
    cut(text, pasmo_tokens(text).filter(|token| &text[token.clone()] == b",").map(|comma| comma.start))
}

fn cut(text: &[u8], commas: impl Iterator<Item = usize>) -> Vec<&[u8]> {
    let mut start = 0;
    let piece = |end: usize| text[std::mem::replace(&mut start, end + 1)..end].trim_ascii();
    commas.chain([text.len()]).map(piece).collect()
}

/// The statement with each `{parameter}` replaced, or `None` if it has none.
pub fn fill_braces(text: &[u8], bindings: &Bindings) -> Option<Vec<u8>> {
    let mut filled = Vec::new();
    let mut copied = 0;
    let mut open = None;
    for (at, is_quoted) in with_strings(text) {
        if text[at] == b'{' {
            open = Some(at);
        } else if text[at] == b'}'
            && let Some(open) = open.take()
            && let Some(argument) = braced_argument(&text[open + 1..at], bindings)
        {
            filled.extend_from_slice(&text[copied..open]);
            copied = at + 1;
            if is_quoted {
                // rasm has dropped the blanks and the letter case of an argument before it puts that in.
                filled.extend(argument.iter().filter(|&&byte| !is_blank(byte)).map(u8::to_ascii_uppercase));
            } else {
                filled.extend_from_slice(&argument);
            }
        }
    }
    (copied > 0).then(|| [&filled, &text[copied..]].concat())
}

/// With `...`, `{#}` is the number of arguments, `{2}` is the third, and `{2|=0}` is 0 if there is no third.
fn braced_argument<'a>(name: &'a [u8], bindings: &Bindings<'a>) -> Option<std::borrow::Cow<'a, [u8]>> {
    if let Some(argument) = bindings.get_in_any_case(name.trim_ascii()) {
        return Some(argument.into());
    }
    let arguments = Some(bindings.values()).filter(|_| bindings.names().last() == Some(&VARIADIC))?;
    if name == b"#" {
        return Some(arguments.len().to_string().into_bytes().into());
    }
    let name = str::from_utf8(name).ok()?;
    let (number, default) = name.split_once("|=").map_or((name, None), |(number, default)| (number, Some(default)));
    arguments.get(number.parse::<usize>().ok()?).copied().or(default.map(str::as_bytes)).map(Into::into)
}

/// The first `{...}` outside strings that follows a name, as in `row{n+1}`. Of nested ones it is the innermost.
pub fn find_tag(text: &[u8]) -> Option<Range<usize>> {
    let mut open = None;
    for (at, _) in with_strings(text).filter(|&(_, is_quoted)| !is_quoted) {
        match text[..=at] {
            [.., before, b'{'] if before.is_ascii_alphanumeric() || b"_.@".contains(&before) => open = Some(at),
            [.., b'{'] => open = None,
            [.., b'}'] if let Some(open) = open => return Some(open..at + 1),
            _ => {}
        }
    }
    None
}

/// The statement with each parameter replaced and each `##` carried out, or `None` if that changes nothing.
pub fn fill_tokens(text: &[u8], bindings: &Bindings, ignores_case: bool, rules: &Rules) -> Option<Vec<u8>> {
    let mut filled = Vec::new();
    let mut copied = 0;
    let mut is_joined = false;
    let mut tokens = pasmo_tokens(text).peekable();
    while let Some(token) = tokens.next() {
        let written = &text[token.clone()];
        let argument = if ignores_case { bindings.get_in_any_case(written) } else { bindings.get(written) };
        let join = tokens.next_if(|next| &text[next.clone()] == b"##");
        if argument.is_none() && join.is_none() && !is_joined {
            continue;
        }
        if !is_joined {
            filled.extend_from_slice(&text[copied..token.start]);
            // A blank keeps the argument's own tokens apart from their neighbours.
            filled.extend((token.start > 0).then_some(b' '));
        }
        let piece = argument.unwrap_or(written);
        match pasmo_number(piece) {
            _ if !is_joined && join.is_none() => filled.extend_from_slice(piece),
            Some(number) => filled.extend(format!("{number:04X}").bytes()),
            None if rules.keywords.get(piece) != Default::default() => filled.extend(piece.to_ascii_uppercase()),
            None => filled.extend_from_slice(piece),
        }
        is_joined = join.is_some();
        copied = join.map_or(token.end, |join| join.end);
        filled.extend((!is_joined && text.get(copied) != Some(&b':')).then_some(b' '));
    }
    (copied > 0).then(|| [&filled, &text[copied..]].concat().trim_ascii().to_vec())
}
