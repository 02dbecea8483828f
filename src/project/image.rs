//! Reads an image, and gives it the labels and source lines that lie in other files.

use std::path::Path;

use super::start::Starter;
use super::{Error, Loaded, Options, SharedFiles, loaded, read_file, target_for};
use crate::format::{self, debug};
use crate::program::{EntrySource, Program};
use crate::source::Files;
use crate::target::Target;

pub(super) fn read(
    path: &Path,
    bytes: &[u8],
    target: Option<&Target>,
    options: &Options,
    files: &SharedFiles,
) -> Result<Loaded, Error> {
    let mut loaded = match options.org {
        Some(org) => {
            let program = format::read_raw(bytes, org, target)
                .map_err(|error| Error::input(format!("{}: {error}", path.display())))?;
            let target = target.cloned().map_or_else(|| target_for(&program, path), Ok)?;
            Loaded::new(program, target, files.clone())
        }
        None => Starter { path, bytes, options, files }.load(target).map_err(|error| {
            match format::extension(path).as_str() {
                "bin" => Error::input(format!("{error}; bare code needs --org ADDR")),
                _ => error,
            }
        })?,
    };
    add_labels(&mut loaded.program, bytes, options, &**files)?;
    Ok(loaded)
}

fn add_labels(program: &mut Program, image: &[u8], options: &Options, files: &dyn Files) -> Result<(), Error> {
    let text = |path: &Path| read_file(path, files).map(|bytes| encoding_rs::UTF_8.decode(&bytes).0.into_owned());
    let bad_line = |path: &Path, line, wanted| Error::input(format!("{}:{line}: expected {wanted}", path.display()));
    super::companions::add_symbols(program, image, options, files)?;
    if let Some(path) = &options.sld_file {
        // Without its sources the data is still good for names and line numbers.
        let read_source = |name: &str| {
            files.read(Path::new(name)).or_else(|_| files.read(&path.with_file_name(name))).unwrap_or_default()
        };
        debug::sld::read(&text(path)?, program, read_source)
            .map_err(|line| bad_line(path, line, "a line of SLD version 1"))?;
    }
    if let Some(entry) = &options.entry {
        program.start.entry = loaded::address(entry, program)?;
        program.start.chosen_by = EntrySource::CommandLine;
    }
    Ok(())
}
