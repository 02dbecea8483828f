//! The predefined names, and the assembler's side of substitution.

use std::time::UNIX_EPOCH;

use super::interpreter::FrameKind;
use crate::assemble::diagnostics::report::ValueFault;
use crate::assemble::{Assembler, Outcome, Stop};
use crate::expand::{self, Context, Defines, Definition, Fault, Live};
use crate::source::{Diagnostic, FileId, Origin};
use crate::syntax::{Extent, Parameters};

#[derive(Default)]
pub struct Predefined {
    counter: i32,

    renumberings: Vec<Renumbering>,
}

/// What one `#line` says.
struct Renumbering {
    /// The line after the directive.
    from: Origin,
    /// The number which that line is given.
    number: u32,
    file_name: Option<Vec<u8>>,
}

impl Predefined {
    /// From the line after `directive` on, `__LINE__` counts from `number`, and `__FILE__` is `file_name` if there is one.
    pub fn add_renumbering(&mut self, directive: Origin, number: u32, file_name: Option<Vec<u8>>) {
        self.renumberings.push(Renumbering {
            from: Origin { line: directive.line + 1, ..directive },
            number,
            file_name,
        });
    }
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
    pub fn define_initial_names(&mut self) {
        for (name, definition) in PREDEFINED {
            self.pass.defines.set(name.as_bytes(), definition);
        }
        for (name, text) in &self.options.defines {
            self.pass.defines.set(name.as_bytes(), Definition::Text(text.as_bytes()));
        }
        self.environment_changed();
        if let Some(default) = self.rules.symbols_from_defines {
            self.define_from_options(default);
        }
    }

    /// Hands `then` the text after substitution, or `None` if that changes nothing. Also tells whether the result
    /// may differ next time.
    #[inline]
    pub fn substitute<T>(
        &mut self,
        text: &[u8],
        then: impl FnOnce(&mut Self, Option<&[u8]>) -> T,
    ) -> Outcome<(T, bool)> {
        if self.rules.parameters != Parameters::InNames {
            let (substituted, is_volatile) = self.substitute_free_form(text)?;
            return Ok((then(self, substituted.as_deref()), is_volatile));
        }
        let bindings = self.pass.stack.instance().bindings;
        let syntax = self.parser.syntax();
        let defines = &self.pass.defines;
        let may_match = self.pass.stack.current().block.has_leading_underscore || !defines.all_begin_with_underscore();
        if bindings.is_none() && !syntax.to_cp866 && !(may_match && defines.may_occur_in(text)) {
            return Ok((then(self, None), false));
        }
        let recoded = (syntax.to_cp866 && !text.is_ascii()).then(|| self.in_cp866(text));
        let mut substitution = std::mem::take(&mut self.substitution);
        let result = substitution.apply(recoded.as_deref().unwrap_or(text), bindings, syntax, self);
        let result = result.map(|substituted| then(self, substituted.or(recoded.as_deref())));
        // Recoding may have something to report, which only the last pass can do.
        let is_volatile = substitution.is_volatile || recoded.is_some();
        let met_number = substitution.met_number;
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

    /// Calls `report` with the running statement's text from before substitution.
    #[cold]
    pub(super) fn on_unsubstituted<T>(&mut self, report: impl FnOnce(&mut Self, Extent) -> T) -> T {
        let text = self.pass.stack.current().statement.code(self.pass.stack.current().block.text);
        self.with_text(text, |assembler, _| report(assembler, Extent::new(0, text.len())))
    }

    fn report_fault(&mut self, fault: Fault) -> Stop {
        let help = "a DEFINE or a macro argument probably contains its own name";
        let error = match fault {
            Fault::Endless => {
                Diagnostic::error(format!("substitution has not ended after {} rounds", expand::ROUND_LIMIT))
                    .with_help(help)
            }
            Fault::TooLong => {
                Diagnostic::error(format!("substitution adds more than {} bytes", expand::GROWTH_LIMIT)).with_help(help)
            }
            Fault::IndexOutOfRange { array, index, length } => {
                let message = format!("the index is {index}, but `{array}` has the elements 0 to {}", length - 1);
                let whole = Extent::new(0, self.pass.stack.current().node.text.len());
                return self.report_value(ValueFault::ArrayIndex, whole, Diagnostic::error(message));
            }
            Fault::BadIndex => return Stop::Statement,
        };
        self.report(error)
    }

    /// The running statement's file and line, as any `#line` has them.
    fn reported_place(&self) -> (Vec<u8>, u32) {
        let origin = self.sources.origin(self.site());
        let applies = |entry: &&Renumbering| entry.from.file == origin.file && entry.from.line <= origin.line;
        let mut latest_first = self.pass.predefined.renumberings.iter().rev().filter(applies);
        let line =
            latest_first.clone().next().map_or(origin.line, |entry| entry.number + (origin.line - entry.from.line));
        let name = latest_first.find_map(|entry| entry.file_name.clone()).unwrap_or_else(|| self.name_of(origin.file));
        (name, line)
    }

    fn name_of(&self, file: FileId) -> Vec<u8> {
        self.options.path_style.show(self.sources.file(file).path()).into_bytes()
    }

    /// The time of the build, as a quoted date or time.
    fn timestamp(&mut self, format: &str) -> Vec<u8> {
        let seconds = self.start_time.duration_since(UNIX_EPOCH).map_or(0, |since| since.as_secs());
        self.format_local_time(format, seconds)
    }
}

impl<'a> Context<'a> for Assembler<'a> {
    #[inline]
    fn defines(&self) -> &Defines<'a> {
        &self.pass.defines
    }

    fn live_text(&mut self, name: Live) -> Vec<u8> {
        let files = || self.pass.stack.frames().filter(|frame| matches!(frame.kind, FrameKind::File));
        let number = match name {
            Live::Errors => self.pass.report.error_count() as i64,
            Live::Warnings => self.pass.report.warning_count() as i64,
            Live::IncludeLevel => files().count() as i64 - 1,
            Live::Line => self.reported_place().1.into(),
            Live::File => return self.reported_place().0,
            Live::BaseFile => {
                return files().last().map(|frame| self.name_of(frame.instance.block.file)).unwrap_or_default();
            }
            Live::Date => return self.timestamp("\"%Y-%m-%d\""),
            Live::Time => return self.timestamp("\"%H:%M:%S\""),
            Live::Pass => {
                self.pass.observe();
                self.pass.number().into()
            }
            Live::Counter => {
                self.pass.predefined.counter += 1;
                i64::from(self.pass.predefined.counter) - 1
            }
        };
        number.to_string().into_bytes()
    }

    fn index(&mut self, expression: &[u8]) -> Option<i32> {
        self.evaluate_generated(expression).ok()
    }
}
