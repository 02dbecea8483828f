//! The assembler, through the library and as a user types it.

mod command;
mod dialects;
mod duplicates;
mod entry;
mod errors;
mod free_form;
mod language;
mod limits;
mod pasmo;
mod passes;
mod peers;
mod project;
mod properties;
mod side_files;

use std::path::{Path, PathBuf};

use takt80::assemble::{Assembly, Options, Sealed, Source, assemble};
use takt80::source::MemoryFiles;
use takt80::syntax::{Dialect, Syntax};

fn options(dialect: Dialect) -> Options {
    Options { syntax: Syntax { dialect, ..Syntax::default() }, dialect_is_chosen: true, ..Options::default() }
}

fn assembled(source: impl AsRef<[u8]>, options: &Options) -> Assembly {
    assemble(&[Source::new("main.asm", source.as_ref())], options, &MemoryFiles::default(), &mut Sealed)
}

/// The bytes, or else the first error's message.
fn outcome(source: impl AsRef<[u8]>, dialect: Dialect) -> Result<Vec<u8>, String> {
    let assembly = assembled(source, &options(dialect));
    match assembly.diagnostics.iter().find(|diagnostic| diagnostic.is_error()) {
        Some(error) => Err(error.message.clone()),
        None => Ok(assembly.binary().to_vec()),
    }
}

fn hex(text: &str) -> Vec<u8> {
    text.split_whitespace().map(|pair| u8::from_str_radix(pair, 16).expect("two hex digits")).collect()
}

/// The sources in a folder beside this file.
fn sources_in(folder: &str) -> Vec<PathBuf> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/assembler").join(folder);
    let paths = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let mut paths: Vec<_> = paths.filter(|path| path.extension().is_some_and(|extension| extension == "asm")).collect();
    assert!(!paths.is_empty());
    paths.sort();
    paths
}
