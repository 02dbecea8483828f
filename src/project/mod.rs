//! Loads a source or an image, and sets a machine up to run it.
//!
//! Invariant: the command line, the editor and other programs all load through this module, so `;@ target`,
//! `;@ dialect`, `;@ rom`, `;@ disc` and `;@ keys` mean the same to each. Nothing here prints or writes a file.

mod companions;
mod equipment;
mod host;
mod image;
mod image_code;
mod loaded;
mod options;
pub mod roms;
mod setup;
mod skipped;
mod start;

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use equipment::Equipment;
pub use host::BuiltInHost;
pub(crate) use host::generate;
pub use loaded::Loaded;
pub(crate) use loaded::NamedAddress;
pub use options::{Cancel, Options};
pub use setup::Setup;
pub(crate) use skipped::take_skipped_commands;

use crate::assemble::{self, Header, Host, Record, Source};
use crate::format;
use crate::program::Program;
use crate::source::{Diagnostic, Files, Severity, SourceFile, Sources};
use crate::target::Target;

/// Files that a loaded program keeps, to read what its contracts name.
pub type SharedFiles = Arc<dyn Files + Send + Sync>;

/// Loads a source or an image, and gives that one program with each of its targets. There is always at least one.
///
/// The source may use GENERATE and PADTO, and its SHELLEXECs are skipped. [`Project::load`] takes any other host.
pub fn load(path: impl AsRef<Path>, options: &Options, files: SharedFiles) -> Result<Vec<Loaded>, Error> {
    let project = Project::open(path.as_ref(), options, files.clone())?;
    let mut host = BuiltInHost { cancel: options.cancel.clone(), ..BuiltInHost::new(files) };
    Ok(project.on_each_target(project.load(&mut host)?))
}

/// A source or an image, with the targets that it is built for. Methods take a target by its index.
pub struct Project<'o> {
    path: PathBuf,
    /// `None` for an image.
    source: Option<Source>,
    /// Empty for a source.
    image: Vec<u8>,
    header: Header,
    contracts: Option<Arc<SourceFile>>,
    /// Empty if the program's device chooses the target.
    targets: Vec<Target>,
    options: &'o Options,
    files: SharedFiles,
}

impl<'o> Project<'o> {
    /// The file's extension tells an image from a source.
    pub fn open(path: &Path, options: &'o Options, files: SharedFiles) -> Result<Self, Error> {
        options.cancel.check()?;
        let bytes = read_file(path, &*files)?;
        if options.org.is_some() || format::is_image(path, &bytes) {
            return Ok(Self { image: bytes, ..Self::new(path.into(), None, options, files)? });
        }
        Self::of_source(Source::new(path, bytes), options, files)
    }

    /// For a main source that has been read already.
    pub fn of_source(source: Source, options: &'o Options, files: SharedFiles) -> Result<Self, Error> {
        if options.symbol_file.is_some() || options.sld_file.is_some() {
            return Err(Error::Option("--sym and --sld give an image its labels; a source has its own".into()));
        } else if options.program.is_some() {
            return Err(Error::Option("--program chooses a file on a disc, and this is a source".into()));
        }
        Self::new(source.path().into(), Some(source), options, files)
    }

    fn new(path: PathBuf, source: Option<Source>, options: &'o Options, files: SharedFiles) -> Result<Self, Error> {
        let header = source.as_ref().map(assemble::header).unwrap_or_default();
        let contracts =
            options.contracts_file.as_ref().map(|path| companions::read_contracts(path, &*files)).transpose()?;
        let mut targets = options.targets(&header, &path, &*files)?;
        if let Some(file) = contracts.as_ref().filter(|_| options.target.is_none()) {
            targets.extend(options.targets(&assemble::contracts_header(file), file.path(), &*files)?);
        }
        Ok(Self { path, source, image: Vec::new(), header, contracts, targets, options, files })
    }

    /// `None` if neither the options nor the source name a target.
    pub fn target(&self, index: usize) -> Option<&Target> {
        self.targets.get(index)
    }

    /// For a caller that runs the assembler itself, because it wants more than the program.
    pub fn assembler_options(&self, index: usize) -> Result<assemble::Options, Error> {
        self.options.for_assembler(&self.header, self.target(index))
    }

    /// The program that `takt80 build` makes, which is assembled for the first target.
    pub fn load(&self, host: &mut dyn Host) -> Result<Loaded, Error> {
        let image = self.source.is_none().then_some(&*self.path);
        companions::complete(self.load_alone(host)?, image, self.contracts.as_ref(), self.options)
    }

    fn load_alone(&self, host: &mut dyn Host) -> Result<Loaded, Error> {
        self.options.cancel.check()?;
        let loaded = match &self.source {
            Some(source) => {
                let (program, warnings) = self.assemble(source, host)?;
                let target = self.target(0).cloned().map_or_else(|| target_for(&program, &self.path), Ok)?;
                Loaded { warnings, ..Loaded::new(program, target, self.files.clone()) }
            }
            None => image::read(&self.path, &self.image, self.target(0), self.options, &self.files)?,
        };
        Ok(Loaded {
            is_target_named: !self.targets.is_empty(),
            equipment: self.options.equipment.clone(),
            folder: self.path.parent().map(PathBuf::from),
            ..loaded
        })
    }

    /// The loaded program, and then the same bytes on each further target. Only the first has the warnings.
    pub fn on_each_target(&self, first: Loaded) -> Vec<Loaded> {
        let on = |target: &Target| Loaded { target: target.clone(), warnings: Vec::new(), ..first.clone() };
        let mut all: Vec<_> = self.targets.iter().skip(1).map(on).collect();
        all.insert(0, first);
        all
    }

    fn assemble(&self, source: &Source, host: &mut dyn Host) -> Result<(Program, Vec<Diagnostic>), Error> {
        let options = assemble::Options { record: Record::for_analysis(), ..self.assembler_options(0)? };
        let mut assembly = assemble::assemble(std::slice::from_ref(source), &options, &*self.files, host);
        self.options.cancel.check()?;
        for diagnostic in &mut assembly.diagnostics {
            if self.options.allows_bad_contracts && diagnostic.id == Some(assemble::CONTRACT) {
                diagnostic.severity = Severity::Warning;
            }
            if diagnostic.id == Some(assemble::NEEDS_SHELL) && diagnostic.is_error() {
                diagnostic.help =
                    Some("only `build` starts programs; give this command the image that it writes".into());
            }
        }
        if let Some(skipped) = take_skipped_commands(&mut assembly) {
            assembly.diagnostics.insert(0, skipped);
        }
        if !assembly.succeeded() {
            return Err(Error::Assembly { diagnostics: assembly.diagnostics, sources: assembly.program.sources });
        }
        Ok((assembly.program, assembly.diagnostics))
    }
}

/// The one that goes with the program's device.
fn target_for(program: &Program, path: &Path) -> Result<Target, Error> {
    let device = program.memory.device();
    Target::for_device(device).ok_or_else(|| {
        Error::input(format!(
            "{}: no target has the memory of {}; choose one with --target",
            path.display(),
            device.name
        ))
    })
}

/// Why a program cannot be loaded, or its machine cannot be set up.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The source has errors. Its warnings are among the diagnostics too, and their spans point into `sources`.
    #[error("{}", first_error(diagnostics, sources))]
    Assembly { diagnostics: Vec<Diagnostic>, sources: Sources },
    /// A fault in the input that has no place in a source.
    #[error("{}", .0.message)]
    Input(Box<Diagnostic>),
    /// An option has a wrong value. The message uses the option's name on the command line.
    #[error("{0}")]
    Option(String),
    #[error("the work was cancelled")]
    Cancelled,
}

impl Error {
    fn input(message: impl ToString) -> Self {
        Self::Input(Box::new(Diagnostic::error(message.to_string())))
    }
}

fn first_error(diagnostics: &[Diagnostic], sources: &Sources) -> String {
    match diagnostics.iter().find(|diagnostic| diagnostic.is_error()) {
        Some(Diagnostic { span: Some(span), message, .. }) => {
            format!("{}: {message}", sources.describe(sources.origin(*span)))
        }
        Some(error) => error.message.clone(),
        None => "the source has errors".into(),
    }
}

pub(crate) fn read_file(path: &Path, files: &dyn Files) -> Result<Vec<u8>, Error> {
    files.read(path).map_err(|error| Error::input(format!("cannot read {}: {error}", path.display())))
}
