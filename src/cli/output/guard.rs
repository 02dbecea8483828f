//! Refuses outputs that would destroy an input, a user's code or each other.
//!
//! Invariant: files are compared by identity, so no link or other spelling gets past.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use bumpalo::Bump;
use foldhash::HashMap;

use super::destination::{Destination, Identity};
use super::{Failure, Output, Writer, disk, failure};
use crate::generate::is_generated;
use crate::source::{Diagnostic, SourceFile};
use crate::syntax::{Action, InstructionSet, Parser, Syntax, split};

pub fn check(outputs: &[Output], destinations: &[Destination]) -> Result<(), Failure> {
    let mut claimed: HashMap<Identity, &Output> = HashMap::default();
    let mut uses = None;
    for (output, destination) in outputs.iter().zip(destinations) {
        let Destination::File(file) = destination else { continue };
        if file.exists() {
            check_replacement(output, file, uses.get_or_insert_with(Uses::recorded))?;
        }
        let Some(other) = claimed.insert(Identity::of(file), output) else { continue };
        // Scripts for sjasmplus may name with a flag the very file that the source saves.
        if other.writer != Writer::Directive || other.bytes != output.bytes {
            let first_use = format!("is written by {}", other.writer.name());
            return Err(refusal(&other.path, &first_use, output, "give each output a name of its own"));
        }
    }
    Ok(())
}

pub fn has_source_extension(path: &Path) -> bool {
    ["asm", "a80", "z80", "inc", "s"].contains(&crate::format::extension(path).as_str())
}

/// The record of the command's files, by identity.
struct Uses {
    inputs: HashMap<Identity, PathBuf>,
    main_sources: HashMap<Identity, PathBuf>,
    saved: HashMap<Identity, PathBuf>,
}

impl Uses {
    fn recorded() -> Self {
        let identified = |paths: &BTreeSet<PathBuf>| paths.iter().map(|it| (Identity::of(it), it.clone())).collect();
        let record = disk::record();
        Self {
            inputs: identified(&record.inputs),
            main_sources: identified(&record.main_sources),
            saved: identified(&record.saved),
        }
    }
}

/// `file` exists, and is where the output leads.
fn check_replacement(output: &Output, file: &Path, uses: &Uses) -> Result<(), Failure> {
    const RENAME: &str = "give the output another name";
    const RENAME_OR_DELETE: &str = "give the output another name, or delete the file first";
    let identity = Identity::of(file);
    let input = uses.inputs.get(&identity);
    let old_contents = || match disk::old_contents(file) {
        Ok(bytes) => Ok(bytes.unwrap_or_default()),
        Err(error) => Err(failure("read", &output.path, error)),
    };
    let is_named_as_source = has_source_extension(file) || has_source_extension(&output.path);
    match (output.writer, input) {
        (Writer::Rewrite, _) => {}
        _ if let Some(source) = uses.main_sources.get(&identity) => {
            return Err(refusal(source, "is the source of this command", output, RENAME));
        }
        (Writer::Flag(_) | Writer::Generator, Some(input)) => {
            return Err(refusal(input, "is an input of this command", output, RENAME));
        }
        (Writer::Generator, None) => {
            let old = old_contents()?;
            if !old.trim_ascii().is_empty() && !is_generated(&old) {
                return Err(refusal(file, "was not written by `gen` or `disasm`", output, RENAME_OR_DELETE));
            }
        }
        (Writer::Flag(_), None) => {
            if is_named_as_source && holds_instructions(&old_contents()?) {
                return Err(refusal(file, "is a source with instructions", output, RENAME_OR_DELETE));
            }
        }
        (Writer::Directive, _) if uses.saved.contains_key(&identity) || input.is_none() && !is_named_as_source => {}
        (Writer::Directive, _) => {
            let old = old_contents()?;
            let new = output.bytes.as_deref();
            // Lua may write code and then include it. The last build's copy of that code is never read.
            let is_made_again = new == Some(&old) || input.is_none() && new.is_some_and(holds_instructions);
            if !is_made_again && holds_instructions(&old) {
                return Err(refusal(input.map_or(file, |it| it), "is a source with instructions", output, RENAME));
            }
        }
    }
    Ok(())
}

/// Whether this is text with a Z80 instruction in it, as opposed to labels, data or a binary file.
fn holds_instructions(bytes: &[u8]) -> bool {
    let Ok(file) = SourceFile::decode(PathBuf::new(), bytes.to_vec()) else { return false };
    // An image of a disc may have a source on it. Text has zeros only as padding at its end.
    if file.text().iter().rev().skip_while(|&&byte| byte == 0).any(|&byte| byte == 0) {
        return false;
    }
    let split = split(file.text(), false);
    let arena = Bump::new();
    let mut parser = Parser::new(&arena, Syntax { instructions: InstructionSet::Z80N, ..Syntax::default() }, false);
    split.statements.iter().any(|statement| {
        // In the first column a word may be a label, or an instruction that is not indented.
        [statement.in_column_0, false].into_iter().any(|may_have_label| {
            matches!(
                parser.statement(statement.code(&split.text), may_have_label).action,
                Action::Fixed { .. } | Action::Patched { .. } | Action::PatchedWithLabel { .. } | Action::Code(_)
            )
        })
    })
}

fn refusal(file: &Path, first_use: &str, output: &Output, help: &str) -> Failure {
    let verb = if output.bytes.is_some() { "replace" } else { "remove" };
    let alias = if file == output.path { String::new() } else { format!(" under the name {}", output.path.display()) };
    let writer = output.writer.name();
    let message = format!("{} {first_use}, and {writer} would {verb} it{alias}; nothing was written", file.display());
    Failure::Input(Box::new(Diagnostic::error(message).with_help(help)))
}

impl Writer {
    fn name(self) -> &'static str {
        match self {
            Self::Flag(name) => name,
            Self::Generator | Self::Rewrite => "-o",
            Self::Directive => "a directive or Lua",
        }
    }
}
