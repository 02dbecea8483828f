//! The grammar of contracts: which words a `;@` comment holds, and which parts of it are expressions.
//!
//! Invariant: a clause is understood to its last word or refused. Expressions stay text, for the one expression
//! grammar to read, because `=` and `..` mean something else inside them.

use std::borrow::Cow;
use std::ops::Range;

use super::{is_name_byte, opens_string, string_end};
use crate::program::contract::{Beam, Unit};

/// Each first word, with the forms that it takes.
pub const FORMS: &[(&str, &str)] = &[
    ("target", "`target zx48, zx128`"),
    ("dialect", "`dialect takt80` or `dialect sjasmplus`"),
    ("frames", "`frames N`"),
    ("keys", "`keys \"FILE\"`"),
    ("rom", "`rom \"FILE\"`"),
    ("from", "`from LABEL`"),
    ("sync", "`sync`"),
    ("time", "`time <= N`, `time == N`, `time >= N` or `time constant`; N may end in `nops`, `lines` or `frames`"),
    ("loop", "`loop N` or `loop A..B`"),
    ("given", "`given b = 1..8, (byte) = 0, {word} = 0..999`"),
    ("expect", "`expect EXPRESSION`"),
    ("assert", "`assert EXPRESSION`"),
    ("every", "`every 1 frame` or `every N frames`, and then perhaps `unless LABEL`"),
    ("spare", "`spare >= N`, and then perhaps `of K frames` and `unless LABEL`"),
    ("at", "`at A..B` or `at line A..B`"),
    ("by", "`by N` or `by line N`"),
    ("beam", "`beam ahead`, `beam behind` or `beam multicolour 8xN`"),
    ("picture", "`picture \"FILE.png\" after N frames`"),
];

/// Where each contract stands in a comment. On a line with no code, one behind another comment is commented out.
pub fn find(comment: &[u8], line_has_code: bool) -> Vec<Range<usize>> {
    let Some(mark) = memchr::memmem::find(comment, b";@").filter(|&mark| mark == 0 || line_has_code) else {
        return Vec::new();
    };
    let start = mark + 2;
    let end = outermost(&comment[start..]).find(|&at| comment[start + at..].starts_with(b"//"));
    let end = end.map_or(comment.len(), |end| start + end);
    let separators = outermost(&comment[start..end]).map(|at| start + at).filter(|&at| comment[at] == b';');
    let (mut from, mut clauses) = (start, Vec::new());
    for to in separators.chain([end]) {
        let padding = comment[from..to].iter().take_while(|&&byte| byte <= b' ' || byte == b'@').count();
        let length = comment[from + padding..to].trim_ascii_end().len();
        if length > 0 || from == start {
            clauses.push(from + padding..from + padding + length);
        }
        from = to + 1;
    }
    clauses
}

/// One contract, with the targets that follow its `on`.
#[derive(Debug, PartialEq, Eq)]
pub struct Written<'t> {
    pub clause: Clause<'t>,
    pub targets: Vec<&'t str>,
    pub unless: Vec<&'t str>,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Clause<'t> {
    Target(Vec<&'t str>),
    Dialect(&'t str),
    Frames(&'t str),
    Keys(&'t str),
    Rom(Vec<&'t str>),
    From(&'t str),
    Sync,
    Time(Comparison, Quantity<'t>),
    ConstantTime,
    Loop([&'t str; 2]),
    Given(Vec<(&'t str, [&'t str; 2])>),
    Expect(&'t str),
    Assert(Cow<'t, str>),
    Every(&'t str),
    Spare(Quantity<'t>, Option<&'t str>),
    /// Its unit is `None` after the word `line`.
    Window(Option<&'t str>, &'t str, Option<Unit>),
    Beam(Beam),
    Guard {
        start: Option<&'t str>,
        length: &'t str,
        reads: bool,
        writes: bool,
    },
    Picture(&'t str, &'t str),
}

pub type Quantity<'t> = (&'t str, Unit);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    AtMost,
    Exactly,
    AtLeast,
}

/// The first word, and what follows it.
pub fn keyword(text: &str) -> (&str, &str) {
    let (word, rest) = text.split_at(text.bytes().take_while(|&byte| is_name_byte(byte)).count());
    (word, rest.trim())
}

/// `None` if the text is no contract. [`FORMS`] tells what would have been accepted.
pub fn parse(text: &str) -> Option<Written<'_>> {
    let (word, rest) = keyword(text);
    let (rest, targets) = split_at_word(rest, "on").map_or((rest, None), |(rest, targets)| (rest, Some(targets)));
    let word = word.to_ascii_lowercase();
    let excused = split_at_word(rest, "unless").filter(|_| matches!(&*word, "every" | "spare" | "at" | "by"));
    let (rest, unless) = excused.map_or((rest, None), |(rest, labels)| (rest, Some(labels)));
    let clause = match &*word {
        "target" if targets.is_none() => Clause::Target(list(rest)?.into_iter().map(unquoted).collect()),
        "dialect" if targets.is_none() => Clause::Dialect(present(rest)?),
        "frames" => Clause::Frames(present(rest)?),
        "keys" => Clause::Keys(present(unquoted(rest))?),
        "rom" => Clause::Rom(list(rest)?.into_iter().map(unquoted).collect()),
        "from" => Clause::From(present(rest)?),
        "sync" if rest.is_empty() => Clause::Sync,
        "time" if rest.eq_ignore_ascii_case("constant") => Clause::ConstantTime,
        "time" => comparison(rest).map(|(comparison, amount)| Clause::Time(comparison, quantity(amount)))?,
        "loop" => Clause::Loop(range(rest)?),
        "given" => Clause::Given(list(rest)?.into_iter().map(assignment).collect::<Option<_>>()?),
        "expect" => Clause::Expect(present(rest)?),
        "assert" => Clause::Assert(present(rest)?.into()),
        "every" if rest.eq_ignore_ascii_case("frame") => Clause::Every("1"),
        "every" => Clause::Every(in_frames(rest)?),
        "spare" => {
            let (_, rest) = comparison(rest).filter(|(comparison, _)| *comparison == Comparison::AtLeast)?;
            match split_at_word(rest, "of") {
                Some((least, frames)) => Clause::Spare(quantity(present(least)?), Some(in_frames(frames)?)),
                None => Clause::Spare(quantity(rest), None),
            }
        }
        "at" | "by" => {
            let (times, unit) = match keyword(rest) {
                (first, lines) if first.eq_ignore_ascii_case("line") => (lines, None),
                _ => (quantity(rest).0, Some(quantity(rest).1)),
            };
            let [earliest, latest] = if word == "at" { range(times)? } else { [times, present(times)?] };
            Clause::Window((word == "at").then_some(earliest), latest, unit)
        }
        "beam" => Clause::Beam(beam(rest)?),
        "picture" => {
            let (file, frames) = split_at_word(rest, "after")?;
            Clause::Picture(present(unquoted(file))?, in_frames(frames)?)
        }
        _ => return None,
    };
    let optional = |names: Option<_>| names.map_or(Some(Vec::new()), list);
    Some(Written { clause, targets: optional(targets)?, unless: optional(unless)? })
}

/// Where DeZog's ASSERTION or WPMEM stands in a comment, with what follows it. On a line with no code it must come
/// first, since anything else there is prose.
pub fn find_dezog(comment: &[u8], line_has_code: bool) -> Option<Range<usize>> {
    let first = comment.iter().position(|&byte| byte > b' ' && byte != b';' && byte != b'/')?;
    let is_word = |at: usize, length: usize| {
        !is_name_byte(comment[at - 1]) && !comment.get(at + length).is_some_and(|&next| is_name_byte(next))
    };
    let start = ["ASSERTION", "WPMEM"].into_iter().find_map(|word| {
        memchr::memmem::find_iter(comment, word).find(|&at| is_word(at, word.len()) && (line_has_code || at == first))
    })?;
    let end = outermost(&comment[start..]).find(|&at| comment[start + at] == b';');
    Some(start..start + comment[start..end.map_or(comment.len(), |end| start + end)].trim_ascii_end().len())
}

/// `ASSERTION [condition]` or `WPMEM [address[, length[, r|w|rw]]]`.
pub fn parse_dezog(text: &str) -> Option<Written<'_>> {
    let clause = match keyword(text) {
        ("ASSERTION", "" | "false") => Clause::Assert("0".into()),
        ("ASSERTION", "true") => Clause::Assert("1".into()),
        ("ASSERTION", condition) => Clause::Assert(with_braces(condition)?.into()),
        (_, arguments) => {
            let mut parts = arguments.split(',').map(str::trim).map(present);
            let [start, length, access] = std::array::from_fn(|_| parts.next().flatten());
            let access = Some(access.unwrap_or("rw")).filter(|&access| matches!(access, "r" | "w" | "rw"))?;
            parts.next().is_none().then_some(())?;
            let (reads, writes) = (access.contains('r'), access.contains('w'));
            Clause::Guard { start, length: length.unwrap_or("1"), reads, writes }
        }
    };
    Some(Written { clause, targets: Vec::new(), unless: Vec::new() })
}

/// Rewrites DeZog's `b@(x)` and `w@(x)` as the assembler's `{b (x)}` and `{(x)}`.
fn with_braces(condition: &str) -> Option<String> {
    let mut text = condition.to_owned();
    while let Some(at) = text.find("@(") {
        let end = outermost(&text.as_bytes()[at + 1..]).next().map_or(text.len(), |length| at + 1 + length);
        let opening = match text.as_bytes()[at.checked_sub(1)?] | 0x20 {
            b'b' => "{b ",
            b'w' => "{",
            _ => return None,
        };
        text.insert(end, '}');
        text.replace_range(at - 1..=at, opening);
    }
    Some(text)
}

/// The offsets that lie outside strings and brackets. An opening bracket or quote is inside.
fn outermost(text: &[u8]) -> impl Iterator<Item = usize> {
    let (mut at, mut depth) = (0, 0u32);
    std::iter::from_fn(move || {
        loop {
            let here = at;
            at += 1;
            match *text.get(here)? {
                b'"' | b'\'' if opens_string(text, here) => at = string_end(text, here).unwrap_or(at),
                b'(' | b'{' | b'[' => depth += 1,
                b')' | b'}' | b']' if depth > 0 => depth -= 1,
                _ if depth == 0 => return Some(here),
                _ => {}
            }
        }
    })
}

fn split_at<'t>(text: &'t str, mark: &str) -> Option<(&'t str, &'t str)> {
    let at = outermost(text.as_bytes()).find(|&at| text.as_bytes()[at..].starts_with(mark.as_bytes()))?;
    Some((text[..at].trim(), text[at + mark.len()..].trim()))
}

/// At the last place where the word stands between blanks and is not an operand.
fn split_at_word<'t>(text: &'t str, word: &str) -> Option<(&'t str, &'t str)> {
    let bytes = text.as_bytes();
    let is_there = |&at: &usize| {
        let follows_operator = bytes[..at].trim_ascii_end().last().is_some_and(|last| b"=<>+-*/&|^,".contains(last));
        bytes.get(at..at + word.len()).is_some_and(|found| found.eq_ignore_ascii_case(word.as_bytes()))
            && (at == 0 || bytes[at - 1] <= b' ')
            && bytes.get(at + word.len()).is_some_and(|&next| next <= b' ')
            && !follows_operator
    };
    let at = outermost(bytes).filter(is_there).last()?;
    Some((text[..at].trim(), text[at + word.len()..].trim()))
}

fn present(text: &str) -> Option<&str> {
    (!text.is_empty()).then_some(text)
}

fn unquoted(text: &str) -> &str {
    text.strip_prefix('"').and_then(|text| text.strip_suffix('"')).unwrap_or(text)
}

fn list(mut text: &str) -> Option<Vec<&str>> {
    let mut items = Vec::new();
    while let Some((item, rest)) = split_at(text, ",") {
        items.push(present(item)?);
        text = rest;
    }
    items.push(present(text)?);
    Some(items)
}

fn range(text: &str) -> Option<[&str; 2]> {
    let (first, last) = split_at(text, "..").unwrap_or((text, text));
    Some([present(first)?, present(last)?])
}

fn assignment(text: &str) -> Option<(&str, [&str; 2])> {
    let (input, values) = split_at(text, "=")?;
    Some((present(input)?, range(values)?))
}

fn comparison(text: &str) -> Option<(Comparison, &str)> {
    [("<=", Comparison::AtMost), ("==", Comparison::Exactly), (">=", Comparison::AtLeast)]
        .into_iter()
        .find_map(|(sign, comparison)| Some((comparison, present(text.strip_prefix(sign)?.trim())?)))
}

fn quantity(text: &str) -> Quantity<'_> {
    let Some((amount, word)) = text.rsplit_once([' ', '\t']) else { return (text, Unit::TStates) };
    let amount = amount.trim_end();
    match &*word.to_ascii_lowercase() {
        // In `2 * lines` the last word is a label.
        _ if amount.ends_with(['+', '-', '*', '/', '<', '>', '&', '|', '.']) => (text, Unit::TStates),
        "t" => (amount, Unit::TStates),
        "nop" | "nops" => (amount, Unit::Nops),
        "line" | "lines" => (amount, Unit::Lines),
        "frame" | "frames" => (amount, Unit::Frames),
        _ => (text, Unit::TStates),
    }
}

fn in_frames(text: &str) -> Option<&str> {
    Some(quantity(text)).filter(|&(_, unit)| unit == Unit::Frames).map(|(count, _)| count)
}

fn beam(text: &str) -> Option<Beam> {
    match text.to_ascii_lowercase().split_whitespace().collect::<Vec<_>>()[..] {
        ["ahead"] => Some(Beam::Ahead),
        ["behind"] => Some(Beam::Behind),
        ["multicolour" | "multicolor", cell @ ("8x1" | "8x2" | "8x4" | "8x8")] => {
            cell[2..].parse().ok().map(Beam::Multicolour)
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(comment: &str, line_has_code: bool) -> Vec<&str> {
        find(comment.as_bytes(), line_has_code).into_iter().map(|range| &comment[range]).collect()
    }

    #[test]
    fn semicolons_separate_contracts_outside_strings() {
        assert_eq!(found(";@ sync;@ assert a == ';' ; by 9; // why", false), ["sync", "assert a == ';'", "by 9"]);
    }

    #[test]
    fn another_comment_hides_a_contract_only_on_a_line_without_code() {
        assert_eq!(found("; it's late ;@ sync", true), ["sync"]);
        assert!(found("; halt ;@ sync", false).is_empty());
    }

    #[test]
    fn a_label_may_be_named_like_a_keyword() {
        assert_eq!(
            parse("time <= 2 * lines").unwrap().clause,
            Clause::Time(Comparison::AtMost, ("2 * lines", Unit::TStates))
        );
        assert_eq!(parse("assert a == on + 1").unwrap().clause, Clause::Assert("a == on + 1".into()));
    }

    #[test]
    fn dezogs_memory_reads_become_braces() {
        assert_eq!(with_braces("b@(w@(hl)+1) == W@(x)").unwrap(), "{b ({(hl)}+1)} == {(x)}");
    }
}
