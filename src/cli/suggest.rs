//! `takt80 suggest`: the contracts that an unannotated game keeps today, as a diff.
//!
//! Invariant: it only adds comment lines, so the program's bytes stay as they are.

use std::fmt::Write;
use std::path::Path;

use super::Failure;
use super::check::{effort, options};
use super::input::Input;
use super::output::{self, print};
use super::progress;
use super::setup::SetupArgs;
use crate::assemble::{self, Source};
use crate::project::{Loaded, read_file};
use crate::source::SourceFile;
use crate::timing::{self, Suggestion};

/// How many lines a diff shows on each side of a change.
const CONTEXT: usize = 3;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    input: Input,
    /// Add the contracts to the source; for an image, to the --contracts file [default: INPUT with the ending .contracts]
    #[arg(long)]
    write: bool,
    /// How many frames each round of exploring may simulate [default: as `check` does]
    #[arg(long, value_name = "N", value_parser = effort)]
    explore: Option<u32>,
    #[command(flatten)]
    setup: SetupArgs,
}

pub fn run(arguments: &Arguments) -> Result<(), Failure> {
    let main = &arguments.input.path;
    let contracts_file = arguments.input.contracts.clone().unwrap_or_else(|| main.with_extension("contracts"));
    let loaded = arguments.input.load_with(|options| {
        options.contracts_file.take_if(|path| !path.exists());
    })?;
    let is_for_file =
        arguments.input.contracts.is_some() || loaded.program.has_guessed_lines || arguments.input.sld.is_some();
    if is_for_file && arguments.input.contracts.is_none() && contracts_file.exists() {
        let path = contracts_file.display();
        return Err(Failure::Usage(format!("{path} is there already; to add to it, give `--contracts {path}`")));
    }
    arguments.input.needs_machine(&loaded)?;
    let setup = arguments.setup.options();
    let start = setup.machine_to_check(&loaded)?;
    let options = options(&loaded, &setup, &None, 1)?;
    let suggestion = progress::show("playing", |progress| {
        timing::suggest(
            &loaded.program,
            &loaded.target,
            &start,
            &timing::Options { progress, explore: arguments.explore, ..options },
        )
    });
    let suggestion = suggestion.map_err(|cause| Failure::input(format!("{}: {cause}", main.display())))?;

    let report = if is_for_file {
        add_to_file(arguments, &loaded, &suggestion, &contracts_file)?
    } else {
        add_to_source(arguments, &loaded, &suggestion)?
    };
    print(report)?;
    suggestion
        .trouble
        .map_or(Ok(()), |trouble| Err(Failure::input(format!("`takt80 check` will still fail: {trouble}"))))
}

/// Returns the diff.
fn add_to_source(arguments: &Arguments, loaded: &Loaded, suggestion: &Suggestion) -> Result<String, Failure> {
    let main = &arguments.input.path;
    // A later `check` must build and run the same program without these flags.
    let header = assemble::header(&Source::new(main, read_file(main, &*loaded.files)?));
    let source = &arguments.input.source;
    let target = source.target.as_ref().filter(|_| header.targets.is_empty()).map(|target| format!("target {target}"));
    let dialect =
        source.dialect.filter(|_| header.dialect.is_none()).map(|dialect| format!("dialect {}", dialect.name()));
    let settings: Vec<_> = target.into_iter().chain(dialect).collect();
    let file = loaded.program.sources.file(suggestion.origin.file).path();
    let mut changes = vec![(file, vec![(suggestion.origin.line as usize, &suggestion.contracts)])];
    match (settings.is_empty(), file == main) {
        (true, _) => {}
        (false, true) => changes[0].1.insert(0, (1, &settings)),
        (false, false) => changes.insert(0, (main, vec![(1, &settings)])),
    }
    let mut report = String::new();
    for (path, insertions) in changes {
        let old = read_file(path, &*loaded.files)?;
        report += &diff(path, &old, &insertions);
        if arguments.write {
            output::rewrite(path, &inserted(&old, &insertions))?;
        }
    }
    Ok(report)
}

/// Adds lines to the end of a file of contracts, and returns the diff.
fn add_to_file(
    arguments: &Arguments,
    loaded: &Loaded,
    suggestion: &Suggestion,
    path: &Path,
) -> Result<String, Failure> {
    let mut text = if path.exists() { read_file(path, &*loaded.files)? } else { Vec::new() };
    if encoding_rs::Encoding::for_bom(&text).is_some_and(|(encoding, _)| encoding != encoding_rs::UTF_8) {
        return Err(Failure::input(format!("{} is UTF-16; save it as UTF-8", path.display())));
    }
    let old = SourceFile::decode(path.into(), text.clone()).map_err(Failure::input)?;
    let target = arguments.input.source.target.as_ref().filter(|_| assemble::contracts_header(&old).targets.is_empty());
    let (budget, settings) = suggestion.contracts.split_last().expect("a budget is always suggested");
    let added = target.map(|target| format!("target {target}")).into_iter().chain(settings.iter().cloned());
    let added: Vec<_> = added.chain([format!("{}: {budget}", suggestion.label)]).collect();
    let count = lines(&text).1.len();
    let mut report = format!("--- {0}\n+++ {0}\n@@ -{count},0 +{1},{2} @@\n", path.display(), count + 1, added.len());
    let end = line_ending(&text);
    if count > 0 && !text.ends_with(end) {
        text.extend(end);
    }
    for line in added {
        let _ = writeln!(report, "+{line}");
        text.extend([line.as_bytes(), end].concat());
    }
    if arguments.write {
        output::rewrite(path, &text)?;
    }
    Ok(report)
}

fn line_ending(text: &[u8]) -> &'static [u8] {
    let first = lines(text).1.first().copied().unwrap_or_default();
    [&b"\r\n"[..], b"\r"].into_iter().find(|end| first.ends_with(end)).unwrap_or(b"\n")
}

/// With their ends, after any byte-order mark.
fn lines(text: &[u8]) -> (&[u8], Vec<&[u8]>) {
    let (mark, text) = text.split_at(if text.starts_with("\u{FEFF}".as_bytes()) { 3 } else { 0 });
    let end = if text.contains(&b'\n') { b'\n' } else { b'\r' };
    (mark, text.split_inclusive(|&byte| byte == end).collect())
}

/// Each insertion is the number of a line, and the contracts that go above it.
fn inserted(old: &[u8], insertions: &[(usize, &Vec<String>)]) -> Vec<u8> {
    let (mark, lines) = lines(old);
    let end = line_ending(old);
    let mut new = mark.to_vec();
    for (number, line) in (1..).zip(lines) {
        for contract in insertions.iter().filter(|insertion| insertion.0 == number).flat_map(|insertion| insertion.1) {
            new.extend([b";@ ", contract.as_bytes(), end].concat());
        }
        new.extend(line);
    }
    new
}

fn diff(path: &Path, old: &[u8], insertions: &[(usize, &Vec<String>)]) -> String {
    let (_, lines) = lines(old);
    let mut text = format!("--- {0}\n+++ {0}\n", path.display());
    let mut added = 0;
    for hunk in insertions.chunk_by(|one, next| next.0 <= one.0 + 2 * CONTEXT) {
        let first = hunk[0].0.saturating_sub(CONTEXT).max(1);
        let last = (hunk[hunk.len() - 1].0 + CONTEXT - 1).min(lines.len());
        let count: usize = hunk.iter().map(|insertion| insertion.1.len()).sum();
        let length = last + 1 - first;
        let _ = writeln!(text, "@@ -{first},{length} +{},{} @@", first + added, length + count);
        for number in first..=last {
            for contract in hunk.iter().filter(|insertion| insertion.0 == number).flat_map(|insertion| insertion.1) {
                let _ = writeln!(text, "+;@ {contract}");
            }
            let line = String::from_utf8_lossy(lines[number - 1]);
            let _ = writeln!(
                text,
                " {}",
                line.trim_end_matches(['\r', '\n']).replace(|letter: char| letter.is_control() && letter != '\t', " ")
            );
        }
        added += count;
    }
    text
}
