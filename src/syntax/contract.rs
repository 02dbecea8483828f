//! Where contracts stand in a comment, and what each says as written.

mod dezog;
mod grammar;

use std::borrow::Cow;
use std::ops::Range;

pub use dezog::{find_dezog, parse_dezog};
pub use grammar::{Mistake, parse};

use super::{is_name_byte, opens_string, string_end};
use crate::program::contract::{Beam, Unit};

/// Each first word, with the forms that it takes and what it means.
pub const FORMS: &[(&str, &str, &str)] = &[
    ("target", "`target zx48, zx128`", "The machines to check. Other commands take the first."),
    (
        "dialect",
        "`dialect takt80`, `dialect sjasmplus`, `dialect rasm` or `dialect pasmo`",
        "The assembler that the source is written for.",
    ),
    ("frames", "`frames N`", "How many frames of the scripted run are judged."),
    ("keys", "`keys \"FILE\"`", "The key script that the run plays."),
    ("rom", "`rom \"FILE\"`", "The ROM that the machine runs."),
    ("tape", "`tape \"FILE\"`", "The tape that the program loads from."),
    ("disc", "`disc \"FILE\"`", "The disc that the program loads from."),
    ("files", "`files \"FOLDER\"`", "The folder that the program loads from."),
    ("from", "`from LABEL`", "Judging begins at this label."),
    ("until", "`until LABEL`", "Judging ends at this label."),
    (
        "explore",
        "`explore off`, `explore N frames` or `explore keys q a o p space`",
        "How `check` plays the game by itself.",
    ),
    (
        "scenario",
        "`scenario at LABEL set (level) = 1..8`, and then perhaps `keys \"FILE\"` and `for N laps`",
        "A further run, with these values set at the label.",
    ),
    ("sync", "`sync`", "This loop is a wait, or a frame's work begins here."),
    (
        "time",
        "`time <= N`, `time == N`, `time >= N` or `time constant`; N may end in `nops`, `lines` or `frames`",
        "How long the routine or the call takes. `proved` demands a proof.",
    ),
    ("loop", "`loop N` or `loop A..B`", "How many rounds the loop makes."),
    ("goes", "`goes to LABEL, LABEL`", "The places that this computed jump or call can reach."),
    ("depth", "`depth <= N`", "How deep the routine may call itself."),
    ("leaves", "`leaves`", "The path ends here. The rest is no part of the routine or the lap."),
    ("given", "`given b = 1..8, (byte) = 0, {word} = 0..999`", "The inputs that the routine may get."),
    ("expect", "`expect EXPRESSION`", "This is true when the routine returns."),
    ("assert", "`assert EXPRESSION`", "This is true whenever the instruction is reached."),
    (
        "every",
        "`every 1 frame` or `every N frames`, and then perhaps `unless LABEL`",
        "Each lap ends this many frames after it began, and its work fits in them. `proved` demands a proof.",
    ),
    (
        "lap",
        "`lap <= N`, and then perhaps `unless LABEL`; N may end in `nops`, `lines` or `frames`",
        "No lap is longer than this, interrupts included. `proved` demands a proof.",
    ),
    (
        "spare",
        "`spare >= N`, and then perhaps `of K frames` and `unless LABEL`",
        "With this much more work, the program would still meet this wait. `proved` demands a proof.",
    ),
    (
        "at",
        "`at A..B` or `at line A..B`",
        "The instruction is reached in this window of the frame. `unless LABEL` excuses a lap.",
    ),
    ("by", "`by N` or `by line N`", "The instruction is reached no later than this. `unless LABEL` excuses a lap."),
    (
        "beam",
        "`beam ahead`, `beam behind` or `beam multicolour 8xN`",
        "Where the writes to the screen land, compared with the beam.",
    ),
    (
        "range",
        "`range A..B` on a variable, or `range (address) = A..B` anywhere",
        "The values that the variable can hold.",
    ),
    ("coverage", "`coverage >= N`, in percent", "How much of the code the check must reach."),
    ("picture", "`picture \"FILE.png\" after N frames`", "The screen equals this picture."),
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
    pub needs_proof: bool,
}

impl<'t> Written<'t> {
    fn plain(clause: Clause<'t>) -> Self {
        Self { clause, targets: Vec::new(), unless: Vec::new(), needs_proof: false }
    }
}

#[derive(Debug, PartialEq, Eq)]
pub enum Clause<'t> {
    Target(Vec<&'t str>),
    Dialect(&'t str),
    Frames(&'t str),
    Keys(&'t str),
    Rom(Vec<&'t str>),
    Tape(&'t str),
    Disc(&'t str),
    Files(&'t str),
    From(&'t str),
    Until(&'t str),
    /// `None` for `off`.
    Explore(Option<&'t str>),
    ExploreKeys(Vec<&'t str>),
    Scenario {
        at: &'t str,
        values: Vec<Assignment<'t>>,
        keys: Option<&'t str>,
        laps: Option<&'t str>,
    },
    /// With the variable, unless it is the one that the contract is on.
    Range(Option<&'t str>, [&'t str; 2]),
    Coverage(&'t str),
    Lap(Quantity<'t>),
    Sync,
    Time(Comparison, Quantity<'t>),
    ConstantTime,
    Loop([&'t str; 2]),
    GoesTo(Vec<&'t str>),
    Depth(&'t str),
    Leaves,
    Given(Vec<Assignment<'t>>),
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

pub type Assignment<'t> = (&'t str, [&'t str; 2]);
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

/// The offsets that lie outside strings and brackets. An opening bracket or quote is inside.
fn outermost(text: &[u8]) -> impl Iterator<Item = usize> + Clone {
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
}
