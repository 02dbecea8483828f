//! Reads an image, and gives it the labels and source lines that lie in other files.

use std::path::Path;

use super::{Error, Options, loaded, read_file};
use crate::format::{self, debug};
use crate::program::{EntrySource, Program};
use crate::source::Files;
use crate::target::Target;

pub(super) fn read(
    path: &Path,
    target: Option<&Target>,
    options: &Options,
    files: &dyn Files,
) -> Result<Program, Error> {
    let bytes = read_file(path, files)?;
    let image = match options.org {
        Some(org) => format::read_raw(&bytes, org, target),
        None => format::read_image(&bytes, path, target),
    };
    let is_likely_bare = options.org.is_none() && format::extension(path) == "bin";
    let advice = if is_likely_bare { "; bare code needs --org ADDR" } else { "" };
    let mut program = image.map_err(|error| Error::input(format!("{}: {error}{advice}", path.display())))?;

    let text = |path: &Path| read_file(path, files).map(|bytes| encoding_rs::UTF_8.decode(&bytes).0.into_owned());
    let bad_line = |path: &Path, line, wanted| Error::input(format!("{}:{line}: expected {wanted}", path.display()));
    super::companions::add_symbols(&mut program, &bytes, options, files)?;
    if let Some(path) = &options.sld_file {
        // Without its sources the data is still good for names and line numbers.
        let read_source = |name: &str| {
            files.read(Path::new(name)).or_else(|_| files.read(&path.with_file_name(name))).unwrap_or_default()
        };
        debug::sld::read(&text(path)?, &mut program, read_source)
            .map_err(|line| bad_line(path, line, "a line of SLD version 1"))?;
    }
    if let Some(entry) = &options.entry {
        program.start.entry = loaded::address(entry, &program)?;
        program.start.chosen_by = EntrySource::CommandLine;
    }
    Ok(program)
}
