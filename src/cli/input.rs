//! The INPUT of `run`, `time`, `check` and their like: a source to assemble, or an image with its labels.

use std::path::{Path, PathBuf};

use std::sync::Arc;

use clap::Args;

use super::Failure;
use super::source::SourceArgs;
use crate::assemble::{self, Header, Options, Record, Source};
use crate::format::{self, debug};
use crate::program::{Address, EntrySource, Program};
use crate::source::Files;
use crate::target::Target;

#[derive(Args, Debug)]
pub struct Input {
    /// A source, or an image: .sna .tap .tzx .nex .dsk .cpr .elf
    #[arg(value_name = "INPUT")]
    pub path: PathBuf,

    /// The labels of an image, as `build --sym` writes them
    #[arg(long, value_name = "FILE")]
    sym: Option<PathBuf>,

    /// The labels and source lines of an image, as `build --sld` writes them
    #[arg(long, value_name = "FILE", conflicts_with = "sym")]
    sld: Option<PathBuf>,

    /// INPUT is bare code, for this address
    #[arg(long, value_name = "ADDR", value_parser = origin)]
    org: Option<Address>,

    #[command(flatten)]
    pub source: SourceArgs,
}

/// A program, and the machine to run it on.
pub struct Loaded {
    pub program: Program,
    pub target: Target,
    /// For what its contracts name.
    pub files: Arc<dyn Files + Send + Sync>,
}

impl Input {
    /// For the first target, where the source names several.
    pub fn load(&self) -> Result<Loaded, Failure> {
        Ok(self.load_some(false)?.remove(0))
    }

    /// Once for each target that the source names. A bad contract is an error here, and elsewhere a warning.
    pub fn load_all(&self) -> Result<Vec<Loaded>, Failure> {
        self.load_some(true)
    }

    fn load_some(&self, is_check: bool) -> Result<Vec<Loaded>, Failure> {
        let most = if is_check { usize::MAX } else { 1 };
        let source =
            (self.org.is_none() && !format::is_image(&self.path)).then(|| self.source.read(&self.path)).transpose()?;
        if source.is_some() && (self.sym.is_some() || self.sld.is_some()) {
            return Err(Failure::Usage("--sym and --sld give an image its labels; a source has its own".into()));
        }
        let header = source.as_ref().map(assemble::header).unwrap_or_default();
        let mut targets: Vec<_> = self.source.targets(&header, &self.path)?.into_iter().take(most).map(Some).collect();
        targets.resize(targets.len().max(1), None);
        let load = |(index, target): (usize, Option<Target>)| {
            let program = match &source {
                Some(source) => self.assemble(source, &header, target.as_ref(), index == 0, is_check)?,
                None => self.read_image(target.as_ref())?,
            };
            let device = program.memory.device();
            let unknown = || {
                Failure::input(format!(
                    "{}: no target has the memory of {}; choose one with --target",
                    self.path.display(),
                    device.name
                ))
            };
            Ok(Loaded {
                target: target.or_else(|| Target::for_device(device)).ok_or_else(unknown)?,
                program,
                files: self.source.disk.clone(),
            })
        };
        targets.into_iter().enumerate().map(load).collect()
    }

    fn assemble(
        &self,
        source: &Source,
        header: &Header,
        target: Option<&Target>,
        shows_warnings: bool,
        is_check: bool,
    ) -> Result<Program, Failure> {
        let options = Options { record: Record::for_analysis(), ..self.source.options(header, target)? };
        let (mut assembly, _undone) = self.source.assemble(std::slice::from_ref(source), &options);
        let excused = assembly.diagnostics.iter_mut().filter(|fault| !is_check && fault.id == Some(assemble::CONTRACT));
        excused.for_each(|fault| fault.severity = crate::source::Severity::Warning);
        let shown = assembly.diagnostics.iter().filter(|diagnostic| shows_warnings || diagnostic.is_error());
        self.source.messages.print(shown, &assembly.program.sources);
        if assembly.succeeded() { Ok(assembly.program) } else { Err(Failure::Reported) }
    }

    fn read_image(&self, target: Option<&Target>) -> Result<Program, Failure> {
        let bytes = self.source.read_file(&self.path)?;
        let image = self.org.map_or_else(
            || format::read_image(&bytes, &self.path, target),
            |org| format::read_raw(&bytes, org, target),
        );
        let is_likely_bare = self.org.is_none() && format::extension(&self.path) == "bin";
        let advice = if is_likely_bare { "; bare code needs --org ADDR" } else { "" };
        let mut program = image.map_err(|error| Failure::input(format!("{}: {error}{advice}", self.path.display())))?;
        let text =
            |path: &Path| Ok::<_, Failure>(encoding_rs::UTF_8.decode(&self.source.read_file(path)?).0.into_owned());
        let bad_line =
            |path: &Path, line, wanted| Failure::input(format!("{}:{line}: expected {wanted}", path.display()));
        if let Some(path) = &self.sym {
            program.symbols = debug::labels::read_symbol_file(&text(path)?)
                .map_err(|line| bad_line(path, line, "`NAME: EQU VALUE`"))?;
        }
        if let Some(path) = &self.sld {
            // Without its sources the data is still good for names and line numbers.
            let read_source = |name: &str| {
                self.source
                    .read_file(Path::new(name))
                    .or_else(|_| self.source.read_file(&path.with_file_name(name)))
                    .unwrap_or_default()
            };
            debug::sld::read(&text(path)?, &mut program, read_source)
                .map_err(|line| bad_line(path, line, "a line of SLD version 1"))?;
        }
        if let Some(entry) = &self.source.entry {
            (program.start.entry, program.start.chosen_by) = (address(entry, &program)?, EntrySource::CommandLine);
        }
        Ok(program)
    }
}

impl Loaded {
    /// The value of an expression on the command line.
    pub fn evaluate(&self, expression: &str) -> Result<i32, Failure> {
        evaluate(expression, &self.program)
    }

    pub fn address(&self, expression: &str) -> Result<Address, Failure> {
        address(expression, &self.program)
    }
}

fn origin(text: &str) -> Result<Address, &'static str> {
    crate::syntax::number(text)
        .and_then(|value| value.try_into().ok())
        .map(Address)
        .ok_or("expected a number from 0 to 65535")
}

fn evaluate(expression: &str, program: &Program) -> Result<i32, Failure> {
    assemble::evaluate(expression, program).map_err(|mut error| {
        if !error.message.contains(&format!("`{expression}`")) {
            error.message = format!("in `{expression}`: {}", error.message);
        }
        Failure::Input(error)
    })
}

fn address(expression: &str, program: &Program) -> Result<Address, Failure> {
    let value = evaluate(expression, program)?;
    u16::try_from(value)
        .map(Address)
        .map_err(|_| Failure::input(format!("`{expression}` is {value}; an address is from 0 to 65535")))
}
