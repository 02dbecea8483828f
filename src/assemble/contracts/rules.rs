//! Turns a comment into rules: substitutes, parses, and folds labels to numbers.

use std::ops::RangeInclusive;
use std::path::PathBuf;

use super::comment_span;
use crate::assemble::diagnostics::suggestions::nearest;
use crate::assemble::emit::emitter::NO_PAGE;
use crate::assemble::symbols::evaluate::Evaluation;
use crate::assemble::symbols::table::Kind;
use crate::assemble::{Assembler, Outcome, Stop};
use crate::program::contract::{
    Amount, Budget, Contract, FrameTime, Given, Place, Rule, Scenario, Setting, Term, Unit,
};
use crate::program::{Address, Binary, Page, Register};
use crate::source::{Diagnostic, FileId, Span};
use crate::syntax::contract::{self as grammar, Clause, Comparison, FORMS, Mistake, Quantity, Written};
use crate::syntax::{Action, Directive, Expr, Width};

/// Over an hour of any machine's time.
const MOST_FRAMES: i32 = 250_000;
const MOST_DEPTH: i32 = 250;
const MOST_EXPLORED: i32 = 100_000_000;

/// The names of flags, which give way to labels, with their bits.
const FLAGS: [(&str, i32); 4] = [("cf", 0), ("pf", 2), ("zf", 6), ("sf", 7)];

/// Stands for the prime of `bc'`, which the lexer would take for a quote.
const PRIME: &str = "_alt?";

impl Assembler<'_> {
    /// The contracts in the running statement's comment, which starts at `start` in its file.
    pub(super) fn read_contracts(&mut self, start: u32, comment: &[u8]) -> Vec<Contract> {
        let current = self.pass.stack.current();
        let has_code = current.statement.start < current.statement.end;
        let is_data = matches!(
            current.node.plain_action(),
            Action::Data(_) | Action::Directive(Directive::Graphics | Directive::Hex, _)
        );
        let mut own = grammar::find(comment, has_code);
        if own.first().is_some_and(|first| is_glyph_name(&comment[first.clone()], is_data)) {
            own.clear();
        }
        let dezog =
            grammar::find_dezog(comment, has_code).filter(|dezog| own.first().is_none_or(|own| dezog.end < own.start));
        if let Some(range) = near_miss(comment, has_code) {
            let span = comment_span(current.block, start, range);
            self.refuse(
                span,
                "this looks like a contract, but a contract begins with `;@`",
                "write `;@`; to comment one out, write `; ;@`",
            );
        }
        let clauses = dezog.map(|range| (range, true)).into_iter().chain(own.into_iter().map(|range| (range, false)));
        let read = |(range, is_dezog): (std::ops::Range<usize>, bool)| {
            let span = comment_span(current.block, start, range.clone());
            self.aside(span, |assembler| assembler.contract(&comment[range], span, is_dezog))?
        };
        clauses.filter_map(read).collect()
    }

    /// Lets `read` evaluate without a trace in the program, and makes its first error a fault of the contract.
    pub(super) fn aside<T>(&mut self, span: Span, read: impl FnOnce(&mut Self) -> Outcome<T>) -> Option<T> {
        let report = std::mem::take(&mut self.pass.report);
        let evaluation = std::mem::replace(&mut self.pass.evaluation, Evaluation::aside());

        let value = read(self);
        self.pass.evaluation = evaluation;
        let report = std::mem::replace(&mut self.pass.report, report);
        match self.diagnostics_of(report).into_iter().find(Diagnostic::is_error) {
            Some(error) => {
                let is_inside =
                    |word: &Span| word.file == span.file && span.start <= word.start && word.end <= span.end;
                let span = error.span.filter(is_inside).or(Some(span));
                self.add_contract_fault(Diagnostic { span, related: Vec::new(), ..error });
            }
            None => return value.ok(),
        }
        None
    }

    /// `None` for the header's settings, which have had their effect.
    pub(super) fn contract(&mut self, written: &[u8], span: Span, is_dezog: bool) -> Outcome<Option<Contract>> {
        // The first word is kept from substitution, as a macro may well have a parameter named `time`.
        let word = grammar::keyword(&String::from_utf8_lossy(written)).0.to_ascii_lowercase();
        let kept = match FORMS.iter().find(|form| form.0 == word) {
            Some(("target" | "dialect", ..)) => written.len(),
            known => usize::from(known.is_some() || is_dezog) * word.len(),
        };
        let (head, rest) = written.split_at(kept);
        let (text, _) = self.substitute(rest, |_, substituted| [head, substituted.unwrap_or(rest)].concat())?;
        let text = String::from_utf8_lossy(&text).into_owned();
        let parsed = match is_dezog {
            true => grammar::parse_dezog(&text)
                .ok_or_else(|| Mistake { at: 0..text.len(), message: format!("`{text:.80}` is not a contract") }),
            false => grammar::parse(&text),
        };
        // After a substitution, offsets in the text are no longer offsets in the source.
        let is_as_written = text.as_bytes() == written && (span.end - span.start) as usize == text.len();
        let parsed = parsed.map_err(|Mistake { at, message }| {
            let word = Span { start: span.start + at.start as u32, end: span.start + at.end as u32, ..span };
            self.report(Diagnostic::error(message).at(if is_as_written { word } else { span }).with_help(advice(&text)))
        })?;
        let targets = parsed.targets.iter().map(|&target| target.to_owned()).collect();
        let needs_proof = parsed.needs_proof;
        let Some(rule) = self.rule(parsed, span)? else { return Ok(None) };
        let origin = self.sources.origin(span);
        let site = if self.pass.scope.is_in_macro() { self.sources.origin(self.site()) } else { origin };
        Ok(Some(Contract { text, span, origin, site, targets, subject: None, rule, needs_proof }))
    }

    fn rule(&mut self, written: Written, span: Span) -> Outcome<Option<Rule>> {
        let unless = written.unless.iter().map(|label| self.place(label)).collect::<Outcome<_>>()?;
        let source = self.sources.file(span.file).clone();
        let path =
            |name: &str| source.path().parent().map_or_else(PathBuf::new, PathBuf::from).join(name.replace('\\', "/"));
        Ok(Some(match written.clause {
            Clause::Target(names) => {
                self.pass.contracts.has_own_target |= names.iter().any(|name| name.contains(".toml"));
                return self.check_header(span).map(|()| None);
            }
            Clause::Dialect(_) => return self.check_header(span).map(|()| None),
            Clause::Frames(count) => Rule::Setting(Setting::Frames(self.frame_count(count)?)),
            Clause::Keys(file) => Rule::Setting(Setting::Keys(path(file))),
            Clause::Rom(files) => Rule::Setting(Setting::Rom(files.into_iter().map(path).collect())),
            Clause::Tape(file) => Rule::Setting(Setting::Tape(path(file))),
            Clause::Disc(file) => Rule::Setting(Setting::Disc(path(file))),
            Clause::Files(folder) => Rule::Setting(Setting::Files(path(folder))),
            Clause::From(label) => Rule::Setting(Setting::From(self.place(label)?)),
            Clause::Until(label) => Rule::Setting(Setting::Until(self.place(label)?)),
            Clause::Explore(None) => Rule::Setting(Setting::Explore(0)),
            Clause::Explore(Some(frames)) => {
                Rule::Setting(Setting::Explore(self.number(frames, 0..=MOST_EXPLORED, "the number of frames")? as u32))
            }
            Clause::ExploreKeys(keys) => {
                Rule::Setting(Setting::ExploreKeys(keys.iter().map(|key| key.to_lowercase()).collect()))
            }
            Clause::Scenario { at, values, keys, laps } => Rule::Scenario(Scenario {
                at: self.place(at)?,
                values: values.into_iter().map(|(name, ends)| self.given(name, ends)).collect::<Outcome<_>>()?,
                keys: keys.map(path),
                laps: laps.map(|laps| self.frame_count(laps)).transpose()?,
            }),
            Clause::Range(Some(variable), ends) => match self.given(variable, ends)? {
                range if range.variable().is_some() => Rule::Range(range),
                _ => return Err(self.error(format!("`{variable}` is not a variable at a fixed address"))),
            },
            // The variable is filled in once its bytes are known.
            Clause::Range(None, ends) => {
                let values = self.rising(ends, -0x8000..=0xFFFF, "the value")?;
                Rule::Range(Given { name: String::new(), input: Term::Number(0), values })
            }
            Clause::Coverage(share) => Rule::Coverage(self.number(share, 0..=100, "the percentage")? as u32),
            Clause::Lap(most) => Rule::Lap { most: self.amount(most, 1)?, unless },
            Clause::Sync => Rule::Sync,
            Clause::ConstantTime => Rule::Time(Budget::Constant),
            Clause::Time(comparison, quantity) => Rule::Time(match (comparison, self.amount(quantity, 0)?) {
                (Comparison::AtMost, amount) => Budget::AtMost(amount),
                (Comparison::Exactly, amount) => Budget::Exactly(amount),
                (Comparison::AtLeast, amount) => Budget::AtLeast(amount),
            }),
            Clause::Loop(ends) => {
                let (least, most) = self.rising(ends, 0..=0x10000, "the count")?.into_inner();
                Rule::Loop(least as u32..=most as u32)
            }
            Clause::GoesTo(labels) => {
                Rule::GoesTo(labels.iter().map(|label| self.place(label)).collect::<Outcome<_>>()?)
            }
            Clause::Depth(most) => Rule::Depth(self.number(most, 1..=MOST_DEPTH, "the depth")? as u32),
            Clause::Leaves => Rule::Leaves,
            Clause::Given(inputs) => {
                Rule::Given(inputs.into_iter().map(|(name, ends)| self.given(name, ends)).collect::<Outcome<_>>()?)
            }
            Clause::Expect(condition) => Rule::Expect(self.term(condition)?),
            Clause::Assert(condition) => Rule::Assert(self.term(&condition)?),
            Clause::Every(count) => Rule::Every { frames: self.frame_count(count)?, unless },
            Clause::Spare(least, frames) => Rule::Spare {
                least: self.amount(least, i32::MIN)?,
                frames: frames.map(|count| self.frame_count(count)).transpose()?,
                unless,
            },
            Clause::Window(earliest, latest, unit) => {
                let allowed = if unit.is_some() { 0..=i32::MAX } else { -1000..=10_000 };
                let counts = self.rising([earliest.unwrap_or(latest), latest], allowed, "the time")?;
                let time =
                    |&count| unit.map_or(FrameTime::Line(count), |unit| FrameTime::After(Amount { count, unit }));
                Rule::Window { earliest: earliest.map(|_| time(counts.start())), latest: time(counts.end()), unless }
            }
            Clause::Beam(beam) => Rule::Beam(beam),
            Clause::Guard { start, length, reads, writes } => Rule::Guard {
                start: start.map(|start| self.place(start)).transpose()?.map(|place| place.address),
                length: self.number(length, 1..=0x10000, "the length")? as u32,
                reads,
                writes,
            },
            Clause::Picture(file, frames) => Rule::Picture { path: path(file), frames: self.frame_count(frames)? },
        }))
    }

    /// The header is read before assembling, so it cannot depend on anything that assembling decides.
    fn check_header(&mut self, span: Span) -> Outcome {
        let is_alone = self.pass.stack.current().statement.start == self.pass.stack.current().statement.end;
        let is_outermost = self.pass.stack.depth() == 1 && self.pass.stack.conditions().is_empty();
        if self.pass.contracts.is_own_file || span.file == FileId(0) && is_alone && is_outermost {
            return Ok(());
        }
        Err(self.error("this setting goes on a line of its own in the main file, outside any IF, macro or repeat"))
    }

    fn given(&mut self, name: &str, ends: [&str; 2]) -> Outcome<Given> {
        let input = match self.term(name)? {
            address if name.starts_with('(') && name.ends_with(')') => Term::Byte(Box::new(address)),
            Term::Register(Register::Pc) => Term::Number(0),
            input => input,
        };
        let Some(capacity) = input.capacity().map(i32::from) else {
            let error = Diagnostic::error(format!("`{name}` is not an input"));
            return Err(
                self.report(error.with_help("an input is a register, a byte `(address)` or a word `{address}`"))
            );
        };
        let values = self.rising(ends, -(capacity + 1) / 2..=capacity, &format!("the value of `{name}`"))?;
        Ok(Given { name: name.replace(' ', ""), input, values })
    }

    fn amount(&mut self, (text, unit): Quantity, least: i32) -> Outcome<Amount> {
        let most = if unit == Unit::Frames { MOST_FRAMES } else { i32::MAX };
        Ok(Amount { count: self.number(text, least..=most, "the time")?, unit })
    }

    fn frame_count(&mut self, text: &str) -> Outcome<u32> {
        self.number(text, 1..=MOST_FRAMES, "the number of frames").map(|count| count as u32)
    }

    fn rising(&mut self, ends: [&str; 2], allowed: RangeInclusive<i32>, what: &str) -> Outcome<RangeInclusive<i32>> {
        let first = self.number(ends[0], allowed.clone(), what)?;
        let last = self.number(ends[1], allowed, what)?;
        if first > last {
            return Err(self.error(format!("the range {first}..{last} is empty")));
        }
        Ok(first..=last)
    }

    fn number(&mut self, text: &str, allowed: RangeInclusive<i32>, what: &str) -> Outcome<i32> {
        let value = self.read_expression(text, Self::evaluate)?;
        self.check_range(value, allowed, what, Default::default())
    }

    pub(super) fn place(&mut self, text: &str) -> Outcome<Place> {
        let address = Address(self.number(text, 0..=0xFFFF, "the address")? as u16);
        let page = self.read_expression(text, |assembler, expression| {
            let Expr::Label(reference) = expression else { return None };
            let name = assembler.resolve(reference.name);
            let label = assembler.symbols.read(name).0?;
            let is_in_place =
                matches!(label.kind, Kind::Label | Kind::LocalLabel) && label.stored_address == label.value;
            (is_in_place && (0..NO_PAGE).contains(&label.page)).then_some(Page(label.page as u16))
        })?;
        Ok(Place { address, page })
    }

    fn term(&mut self, text: &str) -> Outcome<Term> {
        let mut text = text.to_owned();
        for primed in Register::ALL.iter().map(|register| register.name()).filter(|name| name.ends_with('\'')) {
            let stand_in = primed.replace('\'', PRIME);
            text = text.replace(primed, &stand_in).replace(&primed.to_uppercase(), &stand_in);
        }
        self.read_expression(&text, Self::fold)
    }

    fn fold(&mut self, expression: &Expr) -> Term {
        match *expression {
            Expr::Label(reference) => {
                let name = self.parser.names.display(reference.name).to_ascii_lowercase().replace(PRIME, "'");
                // `im` and `iff` are common names of labels.
                if let Some(register) =
                    Register::named(&name).filter(|name| !matches!(name, Register::Im | Register::Iff))
                {
                    return Term::Register(register);
                }
                let label = self.resolve(reference.name);
                let with = |operator, term, number| Term::Binary(operator, Box::new([term, Term::Number(number)]));
                match FLAGS.iter().find(|flag| flag.0 == name).filter(|_| !self.exists(label)) {
                    Some(&(_, bit)) => {
                        with(Binary::BitAnd, with(Binary::ShiftRight, Term::Register(Register::F), bit), 1)
                    }
                    None => Term::Number(self.evaluate(expression)),
                }
            }
            Expr::Peek(Width::Byte, address) => Term::Byte(Box::new(self.fold(address))),
            Expr::Peek(_, address) => Term::Word(Box::new(self.fold(address))),
            Expr::Unary(operator, operand) => Term::Unary(operator, Box::new(self.fold(operand))),
            Expr::Binary(operator, [left, right]) => {
                Term::Binary(operator, Box::new([self.fold(left), self.fold(right)]))
            }
            _ => Term::Number(self.evaluate(expression)),
        }
    }

    fn read_expression<T>(&mut self, text: &str, read: impl FnOnce(&mut Self, &Expr) -> T) -> Result<T, Stop> {
        let text = self.arenas.nodes.alloc_slice_copy(text.as_bytes());
        self.with_generated_text(text, |assembler, arguments| {
            let expression = assembler.expression(arguments)?;
            if !arguments.is_empty() {
                return Err(assembler.expected(arguments, "the end of the contract"));
            }
            Ok(read(assembler, expression))
        })
    }
}

/// A font names each character in a comment, and that of `@` begins like a contract: `;@`, `;@ 64` or `;@ sign`.
fn is_glyph_name(text: &[u8], is_data: bool) -> bool {
    let text = String::from_utf8_lossy(text).to_ascii_lowercase();
    let word = grammar::keyword(&text).0;
    let words = || FORMS.iter().map(|form| form.0);
    let is_meant = (words().any(|known| known == word) || nearest(word, words()).is_some())
        && !matches!(&*text, "at" | "at sign" | "at symbol");
    let has_contract =
        || text.split(|letter: char| !letter.is_alphabetic()).any(|word| FORMS.iter().any(|form| form.0 == word));
    if word.starts_with(char::is_alphabetic) { is_data && !is_meant } else { !has_contract() }
}

/// A whole contract behind `; @`, `;;@` or `//@`, which would otherwise be taken for prose.
fn near_miss(comment: &[u8], has_code: bool) -> Option<std::ops::Range<usize>> {
    let mark = comment.iter().position(|&byte| !b";/ \t".contains(&byte))?;
    let is_doubled = !has_code && mark > 1 && comment[..mark].iter().all(|&byte| byte == b';');
    let text = comment[mark..].strip_prefix(b"@").filter(|_| comment[mark - 1] != b';' || is_doubled)?;
    let text = str::from_utf8(text).ok()?;
    // These take any words at all, so documentation tags would be mistaken for them.
    let is_prose = |clause| {
        matches!(
            clause,
            Clause::From(_)
                | Clause::Target(_)
                | Clause::Keys(_)
                | Clause::Rom(_)
                | Clause::Tape(_)
                | Clause::Disc(_)
                | Clause::Files(_)
                | Clause::Until(_)
                | Clause::Range(..)
        )
    };
    grammar::parse(text.split(';').next()?.trim())
        .ok()
        .and_then(|written| (!is_prose(written.clause)).then_some(mark..comment.len()))
}

/// What would have been accepted.
fn advice(text: &str) -> String {
    let word = grammar::keyword(text).0.to_ascii_lowercase();
    let words = || FORMS.iter().map(|form| form.0);
    match (FORMS.iter().find(|form| form.0 == word), nearest(&word, words())) {
        (Some((_, forms, _)), _) => format!("write {forms}"),
        _ if word == "wpmem" => "write `WPMEM [address[, length[, r, w or rw]]]`".into(),
        (None, Some(near)) => format!("did you mean `{near}`?"),
        (None, None) => format!(
            "a contract begins with one of: {}; a remark after one begins with `//`",
            words().collect::<Vec<_>>().join(", ")
        ),
    }
}
