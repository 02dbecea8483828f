//! What other files tell about a program: its symbols, and its contracts.

use std::path::Path;
use std::sync::Arc;

use super::{Error, Loaded, Options, image_code, read_file};
use crate::assemble;
use crate::format::debug::symbols;
use crate::program::Program;
use crate::source::{Files, Severity, SourceFile};

/// Those of the symbol file, or else any that the image itself holds.
pub(super) fn add_symbols(
    program: &mut Program,
    image: &[u8],
    options: &Options,
    files: &dyn Files,
) -> Result<(), Error> {
    let device = program.memory.device();
    let file = match &options.symbol_file {
        Some(path) => {
            let bytes = read_file(path, files)?;
            let bad_line = |line| Error::input(format!("{}:{line}: expected {}", path.display(), symbols::EXPECTED));
            match symbols::in_snapshot(&bytes, device) {
                Some(file) => file,
                None => symbols::read(&encoding_rs::UTF_8.decode(&bytes).0, device).map_err(bad_line)?,
            }
        }
        None => match symbols::in_snapshot(image, device).filter(|_| options.sld_file.is_none()) {
            Some(file) => file,
            None => return Ok(()),
        },
    };
    program.symbols = file.symbols;
    program.names_ignore_case = file.ignores_case;
    Ok(())
}

pub(super) fn read_contracts(path: &Path, files: &dyn Files) -> Result<Arc<SourceFile>, Error> {
    let file = SourceFile::decode(path.into(), read_file(path, files)?);
    file.map(Arc::new).map_err(|cause| Error::input(format!("cannot read {}: {cause}", path.display())))
}

/// Finds an image's code if that is wanted, and adds the contracts of a file.
pub(super) fn complete(
    mut loaded: Loaded,
    image: Option<&Path>,
    contracts: Option<&Arc<SourceFile>>,
    options: &Options,
) -> Result<Loaded, Error> {
    if let Some(path) = image.filter(|_| options.finds_code && loaded.program.lines.is_empty()) {
        // The search runs under the file's settings, and the contracts are then placed by what it has found.
        let sources = loaded.program.sources.clone();
        if let Some(file) = contracts {
            assemble::add_contracts(&mut loaded.program, file.clone(), &loaded.target);
        }
        let found = image_code::find(&loaded);
        loaded.program.sources = sources;
        loaded.program.contracts.clear();
        found.add_to(&mut loaded.program, &path.display().to_string());
    }
    let Some(file) = contracts else { return Ok(loaded) };
    let mut faults = assemble::add_contracts(&mut loaded.program, file.clone(), &loaded.target);
    if !faults.is_empty() && !options.allows_bad_contracts {
        loaded.warnings.append(&mut faults);
        return Err(Error::Assembly { diagnostics: loaded.warnings, sources: loaded.program.sources });
    }
    for fault in &mut faults {
        fault.severity = Severity::Warning;
    }
    loaded.warnings.append(&mut faults);
    Ok(loaded)
}
