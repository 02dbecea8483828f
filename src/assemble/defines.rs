//! DEFINE and its relatives, the predefined names, and the assembler's side of substitution.

use std::time::{SystemTime, UNIX_EPOCH};

use super::arguments::Arguments;
use super::interpreter::FrameKind;
use super::{Assembler, Outcome, Stop};
use crate::expand::{self, Context, Defines, Definition, Fault, Live};
use crate::source::{Diagnostic, FileId};
use crate::syntax::Extent;

#[derive(Default)]
pub struct Predefined {
    counter: i32,
    /// Taken once, so that every pass sees the same.
    now: Option<u64>,
    /// For each `#line`: its file, the line after it, the number that this line is given, and the name.
    renumbered: Vec<(FileId, u32, u32, Option<Vec<u8>>)>,
}

const PREDEFINED: [(&str, Definition); 18] = [
    ("__SJASMPLUS__", Definition::Text(b"0x011701")),
    ("__VERSION__", Definition::Text(b"\"1.23.1\"")),
    ("__TAKT80__", Definition::Text(concat!("\"", env!("CARGO_PKG_VERSION"), "\"").as_bytes())),
    ("__ERRORS__", Definition::Live(Live::Errors)),
    ("__WARNINGS__", Definition::Live(Live::Warnings)),
    ("__DATE__", Definition::Live(Live::Date)),
    ("__TIME__", Definition::Live(Live::Time)),
    ("__PASS__", Definition::Live(Live::Pass)),
    ("__INCLUDE_LEVEL__", Definition::Live(Live::IncludeLevel)),
    ("__BASE_FILE__", Definition::Live(Live::BaseFile)),
    ("__FILE__", Definition::Live(Live::File)),
    ("__LINE__", Definition::Live(Live::Line)),
    ("__COUNTER__", Definition::Live(Live::Counter)),
    ("_SJASMPLUS", Definition::Text(b"1")),
    ("_VERSION", Definition::Text(b"\"1.23.1\"")),
    ("_RELEASE", Definition::Text(b"0")),
    ("_ERRORS", Definition::Live(Live::Errors)),
    ("_WARNINGS", Definition::Live(Live::Warnings)),
];

/// Whether generated source can use a name for a label in either dialect, and have it mean nothing else.
pub fn is_free_name(name: &str) -> bool {
    let keyword = crate::syntax::Keyword::of(name.as_bytes());
    name.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
        && name.chars().all(|letter| letter.is_ascii_alphanumeric() || "_.".contains(letter))
        && keyword.register.is_none()
        && !keyword.is_operator()
        && !PREDEFINED.iter().any(|predefined| name.starts_with(predefined.0))
}

impl<'a> Assembler<'a> {
    pub(super) fn begin_defines(&mut self) {
        self.defines = Defines::default();
        self.predefined = Predefined { now: self.predefined.now, ..Predefined::default() };
        for (name, definition) in PREDEFINED {
            self.defines.set(name.as_bytes(), definition);
        }
        for (name, text) in &self.options.defines {
            self.defines.set(name.as_bytes(), Definition::Text(text.as_bytes()));
        }
        self.environment_changed();
    }

    /// Hands `then` the text after substitution, or `None` if that changes nothing. Also tells whether the result
    /// may differ next time.
    #[inline]
    pub(super) fn substitute<T>(
        &mut self,
        text: &[u8],
        then: impl FnOnce(&mut Self, Option<&[u8]>) -> T,
    ) -> Outcome<(T, bool)> {
        let (bindings, syntax) = (self.stack.frame.instance.bindings, self.parser.syntax());
        let may_match = self.stack.current.block.has_leading_underscore || !self.defines.all_begin_with_underscore();
        if bindings.is_none() && !syntax.to_cp866 && !may_match {
            return Ok((then(self, None), false));
        }
        let recoded = (syntax.to_cp866 && !text.is_ascii()).then(|| to_cp866(text));
        let mut substitution = std::mem::take(&mut self.substitution);
        let result = substitution.apply(recoded.as_deref().unwrap_or(text), bindings, syntax, self);
        let result = result.map(|substituted| then(self, substituted.or(recoded.as_deref())));
        let (is_volatile, met_number) = (substitution.is_volatile, substitution.met_number);
        self.substitution = substitution;
        if met_number {
            self.on_unsubstituted(|assembler, whole| {
                assembler.trap(whole, "sjasmplus lets a DEFINE rewrite part of this number")
            });
        }
        match result {
            // A statement with a trap is substituted in every pass, so that the last one reports it.
            Ok(result) => Ok((result, is_volatile || met_number)),
            Err(fault) => Err(self.on_unsubstituted(|assembler, _| assembler.report_fault(fault))),
        }
    }

    /// Lets `report` speak of the running statement as it is written.
    #[cold]
    fn on_unsubstituted<T>(&mut self, report: impl FnOnce(&mut Self, Extent) -> T) -> T {
        let text = self.stack.current.statement.code(self.stack.current.block.text);
        self.with_passing_text(text, |assembler, _| report(assembler, Extent::new(0, text.len())))
    }

    fn report_fault(&mut self, fault: Fault) -> Stop {
        let help = "a DEFINE or a macro argument probably contains its own name";
        self.report(match fault {
            Fault::Endless => {
                Diagnostic::error(format!("substitution has not ended after {} rounds", expand::ROUND_LIMIT))
                    .with_help(help)
            }
            Fault::TooLong => {
                Diagnostic::error(format!("substitution adds more than {} bytes", expand::GROWTH_LIMIT)).with_help(help)
            }
            Fault::IndexOutOfRange { array, index, length } => {
                Diagnostic::error(format!("the index is {index}, but `{array}` has the elements 0 to {}", length - 1))
            }
            Fault::BadIndex => return Stop::Statement,
        })
    }

    pub(super) fn define(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
        let replaces = arguments.eat_adjacent(b'+');
        let name = self.name(arguments, "the name to define")?;
        let extent = arguments.last();
        self.index_word(name, super::ItemKind::Define);
        let is_new = self.defines.set(name, Definition::Text(arguments.rest()));
        self.environment_changed();
        if is_new || replaces { Ok(()) } else { Err(self.already_defined(extent, "DEFINE+ replaces a define")) }
    }

    pub(super) fn define_array(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
        let extends = arguments.eat_adjacent(b'+');
        let name = self.name(arguments, "the name of the array")?;
        let extent = arguments.last();
        let is_spaced = arguments.follows_blank();
        self.index_word(name, super::ItemKind::Define);
        let elements = expand::split_values(arguments.rest(), &self.arenas.nodes);
        let elements = elements.map_err(|error| self.error_at(arguments.last(), error.to_string()))?;
        if elements.is_empty() || !is_spaced {
            return Err(self.error_at(extent, "expected a space and at least one element after the name"));
        }
        let is_fine =
            if extends { self.defines.extend_array(name, &elements) } else { self.defines.set_array(name, elements) };
        self.environment_changed();
        match (is_fine, extends) {
            (true, _) => Ok(()),
            (false, true) => Err(self.error_at(extent, "there is no such array to add to")),
            (false, false) => Err(self.already_defined(extent, "DEFARRAY+ adds to an array, and UNDEFINE removes it")),
        }
    }

    fn already_defined(&mut self, extent: Extent, help: &str) -> Stop {
        self.report_at(extent, Diagnostic::error("this name is already defined").with_help(help))
    }

    pub(super) fn undefine(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
        if arguments.eat(b'*') {
            self.defines = Defines::default();
        } else {
            let name = self.name(arguments, "the name of a define, or `*`")?;
            if !self.defines.remove(name) {
                self.warn_at(arguments.last(), "undefine", "there is no such define");
            }
        }
        self.environment_changed();
        Ok(())
    }

    /// `#line 10 "file"`, which compilers emit.
    pub(super) fn renumber(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
        let number = arguments.word().and_then(|digits| str::from_utf8(digits).ok()?.parse().ok());
        let Some(number) = number.filter(|number| (1..1 << 31).contains(number)) else {
            return Err(self.expected(arguments, "a line number from 1 up"));
        };
        let name = (!arguments.is_empty()).then(|| self.file_name(arguments)).transpose()?;
        let origin = self.sources.origin(self.statement_span());
        self.predefined.renumbered.push((
            origin.file,
            origin.line + 1,
            number,
            name.map(|name| name.text.into_bytes()),
        ));
        arguments.rest();
        Ok(())
    }

    /// The running statement's file and line, as any `#line` has them.
    fn reported_place(&self) -> (Vec<u8>, u32) {
        let origin = self.sources.origin(self.site());
        let renumbered =
            || self.predefined.renumbered.iter().rev().filter(|entry| entry.0 == origin.file && entry.1 <= origin.line);
        let name = renumbered().find_map(|entry| entry.3.clone()).unwrap_or_else(|| self.name_of(origin.file));
        (name, renumbered().next().map_or(origin.line, |&(_, from, number, _)| number + (origin.line - from)))
    }

    fn name_of(&self, file: FileId) -> Vec<u8> {
        self.options.path_style.show(self.sources.file(file).path()).into_bytes()
    }

    /// The time of the build, as a quoted date or time.
    fn timestamp(&mut self, format: &str) -> Vec<u8> {
        let clock = || SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_secs());
        let now = *self.predefined.now.get_or_insert_with(clock);
        self.format_local_time(format, now)
    }
}

impl<'a> Context<'a> for Assembler<'a> {
    #[inline]
    fn defines(&self) -> &Defines<'a> {
        &self.defines
    }

    fn live_text(&mut self, name: Live) -> Vec<u8> {
        let files = || self.stack.frames().filter(|frame| matches!(frame.kind, FrameKind::File));
        let number = match name {
            Live::Errors => self.report.error_count() as i64,
            Live::Warnings => self.report.warning_count() as i64,
            Live::IncludeLevel => files().count() as i64 - 1,
            Live::Line => self.reported_place().1.into(),
            Live::File => return self.reported_place().0,
            Live::BaseFile => {
                return files().last().map(|frame| self.name_of(frame.instance.block.file)).unwrap_or_default();
            }
            Live::Date => return self.timestamp("\"%Y-%m-%d\""),
            Live::Time => return self.timestamp("\"%H:%M:%S\""),
            Live::Pass => {
                self.observe_pass();
                self.pass.number.into()
            }
            Live::Counter => {
                self.predefined.counter += 1;
                i64::from(self.predefined.counter) - 1
            }
        };
        number.to_string().into_bytes()
    }

    fn index(&mut self, expression: &[u8]) -> Option<i32> {
        self.evaluate_passing(expression).ok()
    }
}

/// A letter that code page 866 lacks keeps its byte.
fn to_cp866(text: &[u8]) -> Vec<u8> {
    let recode = |&byte: &u8| {
        let letter = [byte];
        let letter = encoding_rs::WINDOWS_1251.decode_without_bom_handling(&letter).0;
        let (recoded, _, is_missing) = encoding_rs::IBM866.encode(&letter);
        if is_missing { byte } else { recoded[0] }
    };
    text.iter().map(recode).collect()
}
