//! Writing files so that a failure leaves the old ones as they were.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use super::Failure;

/// Writes every file in full beside its destination, and only then swaps them all in.
pub fn write_all<'a>(files: impl IntoIterator<Item = (&'a Path, &'a [u8])>) -> Result<(), Failure> {
    let failure = |path: &Path, error: io::Error| Failure::input(format!("cannot write {}: {error}", path.display()));
    let mut staged = Vec::new();
    for (path, bytes) in files {
        staged.push((path, stage(path, bytes).map_err(|error| failure(path, error))?));
    }
    staged.into_iter().try_for_each(|(path, file)| file.commit().map_err(|error| failure(path, error)))
}

pub fn print(text: impl AsRef<[u8]>) -> Result<(), Failure> {
    write_all([(Path::new("-"), text.as_ref())])
}

/// As [`write_all`], where `None` stands for a file to remove.
pub fn apply(files: &[(PathBuf, Option<Vec<u8>>)]) -> Result<(), Failure> {
    write_all(files.iter().filter_map(|(path, bytes)| Some((&**path, &**bytes.as_ref()?))))?;
    files.iter().filter(|(path, bytes)| bytes.is_none() && path.is_file()).try_for_each(|(path, _)| {
        std::fs::remove_file(path).map_err(|error| Failure::input(format!("cannot remove {}: {error}", path.display())))
    })
}

/// A mistake such as `--lst=game.asm` must not destroy an input.
pub fn refuse_to_overwrite<'p>(
    inputs: impl Iterator<Item = &'p Path>,
    outputs: impl IntoIterator<Item = &'p PathBuf>,
) -> Result<(), Failure> {
    let inputs: Vec<_> = inputs.collect();
    let identity = |path: &Path| path.canonicalize().ok();
    let is_input = |output: &&PathBuf| {
        let is_namesake =
            |input: &&&Path| input.file_name().zip(output.file_name()).is_some_and(|(a, b)| a.eq_ignore_ascii_case(b));
        inputs
            .iter()
            .filter(is_namesake)
            .any(|input| identity(input).is_some_and(|input| Some(input) == identity(output)))
    };
    let refusal =
        |path: &PathBuf| Err(Failure::input(format!("{} is an input, so it is not overwritten", path.display())));
    outputs.into_iter().find(is_input).map_or(Ok(()), refusal)
}

enum Staged<'a> {
    File(NamedTempFile, PathBuf),
    /// A pipe or device cannot be swapped in.
    Stream(Box<dyn Write>, &'a [u8]),
}

impl Staged<'_> {
    fn commit(self) -> io::Result<()> {
        match self {
            Self::File(file, destination) => file.persist(destination).map(drop).map_err(|failed| failed.error),
            // A reader that has gone away, as `head` does, is no fault.
            Self::Stream(mut stream, bytes) => match stream.write_all(bytes).and_then(|()| stream.flush()) {
                Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
                outcome => outcome,
            },
        }
    }
}

fn stage<'a>(path: &Path, bytes: &'a [u8]) -> io::Result<Staged<'a>> {
    if path == Path::new("-") {
        return Ok(Staged::Stream(Box::new(io::stdout()), bytes));
    }
    let old = path.metadata().ok();
    if old.as_ref().is_some_and(|old| !old.is_file()) {
        return Ok(Staged::Stream(Box::new(std::fs::File::options().write(true).open(path)?), bytes));
    }
    // Replacing a link would cut it from the file that it names.
    let destination = if path.is_symlink() { path.canonicalize()? } else { path.to_owned() };
    let folder = destination.parent().unwrap_or(Path::new(""));
    let mut file =
        tempfile::Builder::new().prefix(".takt80").make_in(folder, |name| std::fs::File::create_new(name))?;
    if let Some(old) = old {
        file.as_file().set_permissions(old.permissions())?;
    }
    file.write_all(bytes)?;
    Ok(Staged::File(file, destination))
}
