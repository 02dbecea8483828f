//! The one way in which commands write files.
//!
//! Invariant: a refusal or a failure leaves every file as it was. `guard` says what is refused.

mod destination;
pub mod disk;
mod guard;

use std::borrow::Cow;
use std::io;
use std::path::{Path, PathBuf};

use super::Failure;
use destination::Destination;
pub use guard::has_source_extension;

pub struct Output<'a> {
    pub path: Cow<'a, Path>,
    /// `None` removes the file.
    pub bytes: Option<Cow<'a, [u8]>>,
    pub writer: Writer,
}

/// What asks for an output. It decides which files the output may replace.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Writer {
    /// A flag, by its name. It replaces no input and no code.
    Flag(&'static str),
    /// The source that `gen` or `disasm` makes. It replaces only what one of them wrote.
    Generator,
    /// A directive, or Lua. It may replace an input, but no code.
    Directive,
    /// A flag whose purpose is to change a file, such as `--add`.
    Rewrite,
}

impl<'a> Output<'a> {
    pub fn new(writer: Writer, path: impl Into<Cow<'a, Path>>, bytes: impl Into<Cow<'a, [u8]>>) -> Self {
        Self { path: path.into(), bytes: Some(bytes.into()), writer }
    }

    /// The files that a source saves or removes.
    pub fn saved(files: &'a [(PathBuf, Option<Vec<u8>>)]) -> Vec<Self> {
        let output = |(path, bytes): &'a (PathBuf, Option<Vec<u8>>)| Self {
            path: path.into(),
            bytes: bytes.as_deref().map(Cow::from),
            writer: Writer::Directive,
        };
        files.iter().map(output).collect()
    }
}

/// Writes all of the outputs or none. `-` is the standard output.
pub fn write(outputs: &[Output]) -> Result<(), Failure> {
    let destinations = destinations(outputs)?;
    guard::check(outputs, &destinations)?;
    commit(outputs, destinations)?;
    let saved = outputs.iter().filter(|output| output.writer == Writer::Directive);
    disk::record().saved.extend(saved.map(|output| output.path.to_path_buf()));
    Ok(())
}

/// As [`write`], for files that flags name.
pub fn write_all<'a>(files: impl IntoIterator<Item = (&'a Path, &'a [u8])>) -> Result<(), Failure> {
    let output = |(path, bytes)| Output::new(Writer::Flag("an output"), path, bytes);
    write(&files.into_iter().map(output).collect::<Vec<_>>())
}

/// Replaces a file even if the command has read it. It is for files that the command is asked to change, or owns.
pub fn rewrite(path: &Path, bytes: &[u8]) -> Result<(), Failure> {
    let outputs = [Output::new(Writer::Rewrite, path, bytes)];
    commit(&outputs, destinations(&outputs)?)
}

pub fn print(text: impl AsRef<[u8]>) -> Result<(), Failure> {
    write_all([(Path::new("-"), text.as_ref())])
}

/// Writes files that are put back as they were when this is dropped.
#[derive(Default)]
pub struct Provisional {
    /// What each file held before; `None` if it did not exist.
    replaced: Vec<(PathBuf, Option<Vec<u8>>)>,
}

impl Provisional {
    pub fn write(&mut self, outputs: &[Output]) -> Result<(), Failure> {
        let mut replaced = Vec::new();
        for destination in destinations(outputs)? {
            if let Destination::File(path) = destination
                && !self.replaced.iter().any(|known| known.0 == path)
            {
                let old = disk::old_contents(&path).map_err(|error| failure("read", &path, error))?;
                replaced.push((path, old));
            }
        }
        write(outputs)?;
        self.replaced.extend(replaced);
        Ok(())
    }

    /// Leaves the written files in place.
    pub fn keep(&mut self) {
        self.replaced.clear();
    }
}

impl Drop for Provisional {
    fn drop(&mut self) {
        let outputs = Output::saved(&self.replaced);
        if let Err(failure) = destinations(&outputs).and_then(|destinations| commit(&outputs, destinations)) {
            eprintln!("error: {failure}");
        }
    }
}

fn destinations(outputs: &[Output]) -> Result<Vec<Destination>, Failure> {
    let destination =
        |output: &Output| Destination::of(&output.path).map_err(|error| failure("write", &output.path, error));
    outputs.iter().map(destination).collect()
}

/// Writes every file in full beside its destination, and only then swaps them all in.
fn commit(outputs: &[Output], destinations: Vec<Destination>) -> Result<(), Failure> {
    let mut staged = Vec::new();
    let mut removed = Vec::new();
    for (Output { path, bytes, .. }, destination) in outputs.iter().zip(destinations) {
        match bytes {
            Some(bytes) => {
                staged.push((path, destination.stage(bytes).map_err(|error| failure("write", path, error))?))
            }
            None if matches!(destination, Destination::File(file) if file.exists()) => removed.push(path),
            None => {}
        }
    }
    // A stream can still fail, so streams go before any file has changed.
    staged.sort_by_key(|(_, output)| !output.is_stream());
    for (path, output) in staged {
        output.commit().map_err(|error| failure("write", path, error))?;
    }
    for path in removed {
        std::fs::remove_file(path).map_err(|error| failure("remove", path, error))?;
    }
    Ok(())
}

fn failure(verb: &str, path: &Path, error: io::Error) -> Failure {
    Failure::input(format!("cannot {verb} {}: {error}", path.display()))
}
