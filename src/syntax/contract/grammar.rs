//! The words of one contract.
//!
//! Invariant: a contract is understood to its last word, or refused at the first word that does not fit. Expressions
//! stay text, for the one expression grammar to read, because `=` and `..` mean something else inside them.

use std::ops::Range;

use chumsky::error::RichPattern;
use chumsky::prelude::*;

use super::{Clause, Comparison, Quantity, Written, keyword, outermost};
use crate::program::contract::{Beam, Unit};
use crate::syntax::token::Kind;
use crate::syntax::{Keyword, is_name_byte};

/// The first word that does not fit.
#[derive(Debug, PartialEq, Eq)]
pub struct Mistake {
    /// Where it stands in the text. If a word is missing, this is the word before.
    pub at: Range<usize>,
    pub message: String,
}

pub fn parse(text: &str) -> Result<Written<'_>, Mistake> {
    let first = keyword(text).0;
    let Some(grammar) = contract(&first.to_ascii_lowercase(), text) else {
        let at = 0..if first.is_empty() { text.len() } else { first.len() };
        return Err(Mistake { at, message: format!("`{text:.80}` is not a contract") });
    };
    let tokens = tokens(text, first.len());
    let stream = chumsky::input::IterInput::new(tokens.into_iter(), (text.len()..text.len()).into());
    grammar.parse(stream).into_result().map_err(|errors| explain(&errors[0], text))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Token<'t> {
    class: Class,
    text: &'t str,
    follows_blank: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Class {
    /// A name, a number, a string, or anything in brackets.
    Value,
    Operator,
    /// `,` or `..`
    Separator,
}

type Tokens<'t> = chumsky::input::IterInput<std::vec::IntoIter<(Token<'t>, SimpleSpan)>, SimpleSpan>;
type Rule<'t, T> = Boxed<'t, 't, Tokens<'t>, T, extra::Err<Rich<'t, Token<'t>>>>;

fn tokens(text: &str, mut start: usize) -> Vec<(Token<'_>, SimpleSpan)> {
    let bytes = text.as_bytes();
    let mut outside = outermost(bytes).peekable();
    let mut tokens = Vec::new();
    while start < bytes.len() {
        while outside.next_if(|&at| at < start).is_some() {}
        let next_outside = outside.peek().copied().unwrap_or(bytes.len());
        let is_in_word =
            |&at: &usize| (is_name_byte(bytes[at]) || b"$'".contains(&bytes[at])) && !bytes[at..].starts_with(b"..");
        let (class, length) = match bytes[start..] {
            _ if next_outside > start => (Class::Value, next_outside - start),
            [0..=b' ', ..] => {
                start += 1;
                continue;
            }
            [b',', ..] => (Class::Separator, 1),
            [b'.', b'.', ..] => (Class::Separator, 2),
            [b'<' | b'>' | b'=' | b'!', b'=', ..] => (Class::Operator, 2),
            [first, ..] if first == b'!' || !is_in_word(&start) => (Class::Operator, 1),
            _ => (
                Class::Value,
                (start..).zip(&mut outside.clone()).take_while(|(at, out)| at == out && is_in_word(at)).count(),
            ),
        };
        let token = Token { class, text: &text[start..start + length], follows_blank: bytes[start - 1] <= b' ' };
        tokens.push((token, (start..start + length).into()));
        start += length;
    }
    tokens
}

/// What may follow a first word. `None` if that begins no contract.
fn contract<'t>(first: &str, text: &'t str) -> Option<Rule<'t, Written<'t>>> {
    let expression = expression(text, |_| true);
    let range = expression.clone().then(word("..").ignore_then(expression.clone()).or_not());
    let range = range.map(|(first, last)| [first, last.unwrap_or(first)]).boxed();
    let quantity: Rule<Quantity> = expression.clone().then(unit()).boxed();
    let frames = expression.clone().then_ignore(word("frames").or(word("frame"))).boxed();
    let names = list(name(text, |token| token.text != ","));
    let input = self::expression(text, |operator| operator != "=");
    let assignment = input.then_ignore(word("=")).then(range.clone()).boxed();
    let assignments = list(assignment.clone());
    let clause = match first {
        "target" => return Some(names.map(|names| Written::plain(Clause::Target(names))).boxed()),
        "dialect" => return Some(expression.map(|name| Written::plain(Clause::Dialect(name))).boxed()),
        "frames" => expression.clone().map(Clause::Frames).boxed(),
        "keys" => name(text, |_| true).map(Clause::Keys).boxed(),
        "rom" => names.clone().map(Clause::Rom).boxed(),
        "tape" => name(text, |_| true).map(Clause::Tape).boxed(),
        "disc" => name(text, |_| true).map(Clause::Disc).boxed(),
        "files" => name(text, |_| true).map(Clause::Files).boxed(),
        "from" => expression.clone().map(Clause::From).boxed(),
        "sync" => empty().map(|()| Clause::Sync).boxed(),
        "time" => {
            let comparison = choice([
                word("<=").to(Comparison::AtMost),
                word("==").to(Comparison::Exactly),
                word(">=").to(Comparison::AtLeast),
            ]);
            let budget = comparison.then(quantity).map(|(comparison, amount)| Clause::Time(comparison, amount));
            budget.or(word("constant").map(|()| Clause::ConstantTime)).boxed()
        }
        "loop" => range.map(Clause::Loop).boxed(),
        "goes" => word("to").ignore_then(list(expression.clone())).map(Clause::GoesTo).boxed(),
        "depth" => word("<=").ignore_then(expression.clone()).map(Clause::Depth).boxed(),
        "leaves" => empty().map(|()| Clause::Leaves).boxed(),
        "given" => assignments.map(Clause::Given).boxed(),
        "until" => expression.clone().map(Clause::Until).boxed(),
        "explore" => {
            let key = token(|token| token.follows_blank && !token.is_word("on")).labelled("a key");
            let key = spelt(text, key.then_ignore(token(|token| !token.follows_blank).repeated()).boxed());
            let keys = word("keys").ignore_then(key.repeated().at_least(1).collect()).map(Clause::ExploreKeys);
            keys.or(word("off").to(None).or(frames.map(Some)).map(Clause::Explore)).boxed()
        }
        "scenario" => {
            let values = word("set").ignore_then(assignments).or_not().map(Option::unwrap_or_default);
            let keys = word("keys").ignore_then(name(text, |token| !token.is_word("for"))).or_not();
            let laps = word("for").ignore_then(expression.clone()).then_ignore(word("laps").or(word("lap"))).or_not();
            let parts = word("at").ignore_then(expression.clone()).then(values).then(keys).then(laps);
            parts.map(|(((at, values), keys), laps)| Clause::Scenario { at, values, keys, laps }).boxed()
        }
        "range" => {
            let named = assignment.map(|(variable, values)| Clause::Range(Some(variable), values));
            named.or(range.map(|values| Clause::Range(None, values))).boxed()
        }
        "coverage" => {
            let share = self::expression(text, |operator| operator != "%").then_ignore(word("%").or_not());
            word(">=").ignore_then(share).map(Clause::Coverage).boxed()
        }
        "lap" => word("<=").ignore_then(quantity).map(Clause::Lap).boxed(),
        "expect" => expression.clone().map(Clause::Expect).boxed(),
        "assert" => expression.clone().map(|condition| Clause::Assert(condition.into())).boxed(),
        "every" => frames.or(word("frame").to("1")).map(Clause::Every).boxed(),
        "spare" => {
            let parts = word(">=").ignore_then(quantity).then(word("of").ignore_then(frames).or_not());
            parts.map(|(least, frames)| Clause::Spare(least, frames)).boxed()
        }
        "at" | "by" => {
            let times = match first {
                "at" => range.map(|[earliest, latest]| (Some(earliest), latest)).boxed(),
                _ => expression.clone().map(|latest| (None, latest)).boxed(),
            };
            let lines = word("line").ignore_then(times.clone()).map(|times| (times, None));
            let window = lines.or(times.then(unit().map(Some)));
            window.map(|((earliest, latest), unit)| Clause::Window(earliest, latest, unit)).boxed()
        }
        "beam" => {
            let bands =
                choice([("8x1", 1), ("8x2", 2), ("8x4", 4), ("8x8", 8)].map(|(cell, lines)| word(cell).to(lines)));
            let multicolour = word("multicolour").or(word("multicolor")).ignore_then(bands).map(Beam::Multicolour);
            let plain = choice([word("ahead").to(Beam::Ahead), word("behind").to(Beam::Behind)]);
            plain.or(multicolour).map(Clause::Beam).boxed()
        }
        "picture" => {
            let file = name(text, |token| !token.is_word("after"));
            file.then_ignore(word("after")).then(frames).map(|(file, frames)| Clause::Picture(file, frames)).boxed()
        }
        _ => return None,
    };
    let unless = match first {
        "every" | "lap" | "spare" | "at" | "by" => optional_list("unless", list(expression)),
        _ => empty().to(Vec::new()).boxed(),
    };
    let proved = match first {
        "time" | "every" | "lap" | "spare" => word("proved").or_not().map(|word| word.is_some()).boxed(),
        _ => empty().to(false).boxed(),
    };
    let whole = clause.then(proved.clone()).then(unless).then(proved).then(optional_list("on", names));
    let written = |((((clause, before), unless), after), targets)| Written {
        clause,
        targets,
        unless,
        needs_proof: before || after,
    };
    Some(whole.map(written).boxed())
}

impl Token<'_> {
    fn is_word(&self, word: &str) -> bool {
        self.follows_blank && self.text.eq_ignore_ascii_case(word)
    }

    /// What the word means in an expression, if it is an operator such as `mod` or `high`.
    fn word_operator(&self) -> Option<Kind> {
        Keyword::of(self.text.as_bytes()).operator
    }
}

fn token<'t>(fits: impl Fn(&Token) -> bool + 't) -> Rule<'t, ()> {
    let fits: std::rc::Rc<dyn Fn(&Token) -> bool + 't> = std::rc::Rc::new(fits);
    any().filter(move |token| fits(token)).ignored().boxed()
}

fn word<'t>(word: &'static str) -> Rule<'t, ()> {
    token(move |token| token.text.eq_ignore_ascii_case(word)).labelled(format!("`{word}`")).boxed()
}

/// Values with operators between them. So it ends before a word such as `frames`, which can also be a label in it.
fn expression<'t>(text: &'t str, is_infix: fn(&str) -> bool) -> Rule<'t, &'t str> {
    let sign = token(|token| token.class == Class::Operator);
    let piece = token(|token| token.class == Class::Value);
    let is_prefix = |token: &Token| token.word_operator().is_some_and(|kind| !matches!(kind, Kind::Infix(_)));
    let prefix = sign.clone().or(token(is_prefix).then_ignore(piece.clone().rewind()));
    let attached = token(|token| token.class == Class::Value && !token.follows_blank);
    let value = prefix.repeated().then(piece).then(attached.repeated()).labelled("a value").boxed();
    let infix = token(move |token| match token.class {
        Class::Operator => is_infix(token.text),
        _ => matches!(token.word_operator(), Some(Kind::Infix(_))),
    });
    spelt(text, value.clone().then(infix.then(value).repeated()).ignored().boxed())
}

/// A file or a target, which ends before `on`. Quotes around it are dropped.
fn name<'t>(text: &'t str, belongs: fn(&Token) -> bool) -> Rule<'t, &'t str> {
    let first = token(move |token| belongs(token) && token.text != "\"\"").labelled("a name");
    let rest = token(move |token| belongs(token) && !token.is_word("on")).repeated();
    let unquoted = |name: &'t str| name.strip_prefix('"').and_then(|name| name.strip_suffix('"')).unwrap_or(name);
    spelt(text, first.then_ignore(rest).boxed()).map(unquoted).boxed()
}

/// The text that a rule takes.
fn spelt<'t>(text: &'t str, rule: Rule<'t, ()>) -> Rule<'t, &'t str> {
    rule.to_span().map(move |span: SimpleSpan| &text[span.into_range()]).boxed()
}

fn unit<'t>() -> Rule<'t, Unit> {
    let units = [("t", Unit::TStates), ("nops", Unit::Nops), ("lines", Unit::Lines), ("frames", Unit::Frames)];
    let names = units.map(|(plural, unit)| {
        let singular = plural.trim_end_matches('s');
        token(move |token| token.is_word(plural) || token.is_word(singular)).to(unit)
    });
    choice(names).labelled("a unit").or_not().map(|unit| unit.unwrap_or(Unit::TStates)).boxed()
}

fn list<'t, T: 't>(item: Rule<'t, T>) -> Rule<'t, Vec<T>> {
    item.separated_by(word(",")).at_least(1).collect().boxed()
}

fn optional_list<'t>(opening: &'static str, items: Rule<'t, Vec<&'t str>>) -> Rule<'t, Vec<&'t str>> {
    word(opening).ignore_then(items).or_not().map(Option::unwrap_or_default).boxed()
}

fn explain(error: &Rich<Token>, text: &str) -> Mistake {
    let mut expected = Vec::new();
    for pattern in error.expected() {
        let name = match pattern {
            RichPattern::Label(label) => label,
            RichPattern::EndOfInput => "the end of the contract",
            _ => continue,
        };
        if !expected.contains(&name) {
            expected.push(name);
        }
    }
    let expected = match expected.split_last() {
        Some((last, others @ [_, ..])) => format!("{} or {last}", others.join(", ")),
        _ => expected.concat(),
    };
    match error.found() {
        Some(found) => Mistake {
            at: error.span().into_range(),
            message: format!("expected {expected}, found `{:.40}`", found.text),
        },
        None => {
            let last = text.rfind([' ', '\t']).map_or(0, |blank| blank + 1);
            Mistake { at: last..text.len(), message: format!("expected {expected} after this") }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn clause(text: &str) -> Clause<'_> {
        parse(text).unwrap().clause
    }

    #[test]
    fn a_label_may_be_named_like_a_keyword() {
        assert_eq!(clause("time <= 2 * lines"), Clause::Time(Comparison::AtMost, ("2 * lines", Unit::TStates)));
        assert_eq!(clause("time<=frames frames"), Clause::Time(Comparison::AtMost, ("frames", Unit::Frames)));
        assert_eq!(clause("assert a == on + 1"), Clause::Assert("a == on + 1".into()));
    }

    #[test]
    fn an_expression_keeps_its_words_and_quotes() {
        assert_eq!(clause("expect high hl' mod 2 != ',' "), Clause::Expect("high hl' mod 2 != ','"));
        assert_eq!(clause("loop FIRST..sizeof(list)"), Clause::Loop(["FIRST", "sizeof(list)"]));
        let inputs = vec![("b", ["-1", "%11"]), ("(x+1)", ["$$x", "$$x"])];
        assert_eq!(clause("given b=-1..%11, (x+1) = $$x"), Clause::Given(inputs));
    }

    #[test]
    fn names_end_at_a_comma_or_on() {
        let written = parse("rom ../a b.rom, \"c, d\" on zx48, next:hz=60").unwrap();
        assert_eq!(written.clause, Clause::Rom(vec!["../a b.rom", "c, d"]));
        assert_eq!(written.targets, ["zx48", "next:hz=60"]);
    }

    #[test]
    fn a_mistake_points_at_its_word() {
        let cases = [
            ("evry 1 frame", "evry", "is not a contract"),
            ("spare >= 100 unles load", "unles", "`unless`"),
            ("spare > 100", ">", "expected `>=`"),
            ("time <= 9 cycles", "cycles", "a unit"),
            ("every 2", "2", "`frames`"),
            ("beam multicolour 8x3", "8x3", "`8x4`"),
            ("loop 1..", "1..", "expected a value after this"),
            ("time <= 9 unless load", "unless", "`on`"),
        ];
        for (text, word, says) in cases {
            let mistake = parse(text).unwrap_err();
            assert_eq!(&text[mistake.at], word, "{text}");
            assert!(mistake.message.contains(says), "{text}: {}", mistake.message);
        }
    }
}
