//! The ways of other assemblers' command lines that clap does not have: their names, SJASMPLUSOPTS and a few spellings.

use std::ffi::OsString;
use std::path::Path;

use clap::Args;

use super::Failure;
use super::build::{pasmo, rasm};
use super::source::SourceArgs;
use crate::assemble::WARNINGS;
use crate::syntax::Dialect;

/// The process's arguments as takt80's own parser takes them.
pub fn arguments() -> Vec<OsString> {
    let mut arguments: Vec<_> = std::env::args_os().collect();
    let name = arguments.first().and_then(|path| Path::new(path).file_stem());
    let called_as = name.and_then(|name| Dialect::named(name.to_str()?)).filter(|&dialect| dialect != Dialect::Takt80);
    if let Some(dialect) = called_as.filter(|_| !arguments.iter().any(|argument| argument == "--version")) {
        let default_name = (dialect == Dialect::Rasm && !arguments.iter().any(|argument| argument == "-oa"))
            .then_some(["-o", "rasmoutput"]);
        let words = ["build", "--dialect", dialect.name()].into_iter().chain(default_name.into_iter().flatten());
        arguments.splice(1..1, words.map(OsString::from));
    }
    match chosen_dialect(&arguments) {
        Some(Dialect::Rasm) => return rasm::respelled(arguments, called_as.is_some()).unwrap_or_else(refuse),
        Some(Dialect::Pasmo) => return pasmo::respelled(arguments, called_as.is_some()).unwrap_or_else(refuse),
        Some(Dialect::Takt80 | Dialect::Sjasmplus) | None => {}
    }
    if let (Ok(options), Some(command)) = (std::env::var("SJASMPLUSOPTS"), arguments.get(1)) {
        let words = respelled(options.split_whitespace().map(OsString::from));
        let words = match command.to_str() {
            Some("build") => words,
            Some("check" | "time" | "run" | "profile" | "disasm") => about_the_source(words),
            _ => Vec::new(),
        };
        arguments.splice(2..2, words);
    }
    respelled(arguments.into_iter())
}

/// Ends the program as clap does for any other wrong flag.
fn refuse(failure: Failure) -> Vec<OsString> {
    clap::Error::raw(clap::error::ErrorKind::UnknownArgument, format!("{failure}\n")).exit()
}

fn chosen_dialect(arguments: &[OsString]) -> Option<Dialect> {
    let name = |pair: &[OsString]| match pair[1].to_str()? {
        name if pair[0] == "--dialect" => Dialect::named(name),
        word => Dialect::named(word.strip_prefix("--dialect=")?),
    };
    arguments.windows(2).rev().find_map(name)
}

/// `--inc= PATH` takes the next word, and `--inc` alone empties the list.
fn respelled(words: impl Iterator<Item = OsString>) -> Vec<OsString> {
    let respell = |word: OsString| match word.to_str() {
        Some("--inc=") => "--inc".into(),
        Some("--inc") => "--inc=".into(),
        Some("--help=syntax") => "--help".into(),
        _ => word,
    };
    words.map(respell).collect()
}

/// The flags that change what is assembled, so that the program which is timed is the one that is built.
fn about_the_source(words: Vec<OsString>) -> Vec<OsString> {
    let flags = SourceArgs::augment_args(clap::Command::default());
    let mut is_kept = false;
    let keeps = |word: &OsString| {
        let word = word.to_string_lossy();
        if let Some(long) = word.strip_prefix("--") {
            is_kept = flags.get_arguments().any(|flag| flag.get_long() == long.split('=').next());
        } else if let Some(short) = word.strip_prefix('-') {
            is_kept = short.starts_with(['D', 'I', 'i', 'W']);
        }
        is_kept
    };
    words.into_iter().filter(keeps).collect()
}

/// The answer to `--help=warnings`.
pub fn warnings_help() -> String {
    let rows = WARNINGS.iter().map(|warning| {
        format!("  {:<14} {:<4} {}\n", warning.id, if warning.is_on_by_default { "on" } else { "off" }, warning.about)
    });
    let intro = "-WID switches a warning on and -Wno-ID off; `all` stands for every id. A comment with ID-ok silences one line.\n\n";
    std::iter::once(intro.to_owned()).chain(rows).collect()
}
