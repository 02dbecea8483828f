//! Names the dialect to try, for a source that seems to be written for rasm or pasmo.
//!
//! Invariant: the advice rests on a trial build in that dialect, and changes nothing but the first message.

use std::collections::HashSet;

use crate::assemble::{Assembly, Options, Record, Sealed, Source, assemble};
use crate::source::{Diagnostic, Files};
use crate::syntax::{Dialect, Syntax};

/// How far into the main file its opening comment may name its assembler.
const HEADING: usize = 4096;

/// Each trial, with the flags that choose it.
const TRIALS: [(Dialect, bool, &str); 3] = [
    (Dialect::Rasm, false, "--dialect rasm"),
    (Dialect::Pasmo, false, "--dialect pasmo"),
    (Dialect::Pasmo, true, "--dialect pasmo --alocal"),
];

/// What a build has met that one of the other assemblers would take differently.
#[derive(Clone, Copy, Default)]
pub struct Signs {
    /// IFDEF asked about a label or a constant.
    pub tests_symbol: bool,
    /// Something that sjasmplus would not take, such as a statement in the first column.
    pub has_differences: bool,
    /// Macro calls with too few or too many arguments. pasmo takes those, but they are more likely slips.
    pub miscounted_calls: usize,
    /// A limit was reached, which a trial might take as long to reach.
    pub was_stopped: bool,
}

pub fn advise(assembly: &mut Assembly, sources: &[Source], options: &Options, files: &dyn Files) {
    if options.dialect_is_chosen || options.syntax.dialect != Dialect::default() || assembly.signs.was_stopped {
        return;
    }
    let text = sources.first().and_then(|source| source.text.as_ref().ok()).map_or(&[][..], |file| file.text());
    let heading = text[..text.len().min(HEADING)].to_ascii_lowercase();
    let is_named = |dialect: Dialect| {
        let is_letter = |at: usize| heading.get(at).is_some_and(u8::is_ascii_alphabetic);
        memchr::memmem::find_iter(&heading, dialect.name()).any(|at| !is_letter(at.wrapping_sub(1)))
    };
    let has_failed = assembly.diagnostics.iter().any(is_fault);
    let signs = assembly.signs;
    let mut fitting: Vec<(usize, bool, Dialect, &str)> = Vec::new();
    for (dialect, auto_local, flags) in TRIALS {
        let has_sign = is_named(dialect) || signs.has_differences || signs.tests_symbol && dialect == Dialect::Rasm;
        if !(has_failed || has_sign) || auto_local && (!has_failed || fitting.iter().any(|fit| fit.0 == 0)) {
            continue;
        }
        let syntax = Syntax { dialect, auto_local, ..options.syntax };
        let options =
            Options { syntax, dialect_is_chosen: true, record: Record::default(), entry: None, ..options.clone() };
        let trial = assemble(sources, &options, files, &mut Sealed);
        let faults = if has_failed { faults_left(assembly, &trial) } else { differs(assembly, &trial).then_some(0) };
        fitting.extend(faults.map(|faults| (faults, !is_named(dialect), dialect, flags)));
    }
    fitting.sort_by_key(|fit| (fit.0, fit.1));
    fitting.dedup_by_key(|fit| fit.2);
    let Some(&(fewest, is_unnamed, ..)) = fitting.first() else { return };
    fitting.retain(|fit| (fit.0, fit.1) == (fewest, is_unnamed));
    let names = fitting.iter().map(|fit| fit.2.name()).collect::<Vec<_>>().join(" or ");
    let flags = fitting.iter().map(|fit| format!("`{}`", fit.3)).collect::<Vec<_>>().join(" or ");
    let advice = if has_failed {
        format!("this looks like a source for {names}: try {flags}")
    } else {
        format!("if this source is for {names}, use {flags}, which gives other bytes")
    };
    match assembly.diagnostics.first_mut().filter(|_| has_failed || signs.has_differences) {
        Some(first) => {
            first.help = Some(first.help.take().map_or(advice.clone(), |help| format!("{advice}; otherwise, {help}")))
        }
        None => {
            let help = "`;@ dialect takt80` at the top of the main file keeps these bytes, and ends this warning";
            assembly.diagnostics.insert(0, Diagnostic::warning(advice).with_help(help));
        }
    }
}

/// An error in the code, as opposed to one in a contract or a command that was not allowed.
fn is_fault(diagnostic: &Diagnostic) -> bool {
    diagnostic.is_error() && diagnostic.id.is_none()
}

fn differs(assembly: &Assembly, trial: &Assembly) -> bool {
    trial.succeeded() && trial.binary() != assembly.stream.image().1
}

/// How many faults the trial has, if that is far fewer. A warning counts where the build had an error.
fn faults_left(assembly: &Assembly, trial: &Assembly) -> Option<usize> {
    let line = |assembly: &Assembly, diagnostic: &Diagnostic| {
        let sources = &assembly.program.sources;
        diagnostic.span.map(|span| sources.describe(sources.origin(span)))
    };
    let errors: HashSet<_> =
        assembly.diagnostics.iter().filter(|error| is_fault(error)).map(|error| line(assembly, error)).collect();
    let is_left = |diagnostic: &&Diagnostic| diagnostic.is_error() || errors.contains(&line(trial, diagnostic));
    let left = trial.diagnostics.iter().filter(is_left).count();
    (4 * left + assembly.signs.miscounted_calls < errors.len()).then_some(left)
}
