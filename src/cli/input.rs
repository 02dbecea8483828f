//! The INPUT of `run`, `time`, `check` and their like: a source to assemble, or an image with its labels.

use std::path::{Path, PathBuf};

use clap::Args;

use super::Failure;
use super::replay::CommandLine;
use super::source::SourceArgs;
use crate::program::{Address, Family};
use crate::project::{self, Equipment, Loaded, Project};
use crate::source::{Diagnostic, Sources};

#[derive(Args, Debug)]
pub struct Input {
    /// A source, or an image: .sna .z80 .szx .rzx .tap .tzx .trd .scl .nex .dsk .cdt .cpr .elf .hex .ihx
    #[arg(value_name = "INPUT")]
    pub path: PathBuf,

    /// The labels of an image, from takt80, sjasmplus, rasm, pasmo, z88dk, SDCC or ZX BASIC
    #[arg(long, value_name = "FILE")]
    sym: Option<PathBuf>,

    /// Contracts for an image: settings, and lines of `LABEL: contract`
    #[arg(long, value_name = "FILE")]
    pub contracts: Option<PathBuf>,

    /// The labels and source lines of an image, as `build --sld` writes them
    #[arg(long, value_name = "FILE", conflicts_with = "sym")]
    pub sld: Option<PathBuf>,

    /// INPUT is bare code, for this address
    #[arg(long, value_name = "ADDR", value_parser = origin)]
    org: Option<Address>,

    /// The program to start, on a disc that has several
    #[arg(long, value_name = "NAME", allow_hyphen_values = true)]
    program: Option<String>,

    /// The machine's ROM; repeat it for one in several files, and for a disc ROM [default: as `takt80 roms` shows]
    #[arg(long, value_name = "FILE", help_heading = "Machine")]
    rom: Vec<PathBuf>,

    /// The tape in the deck: .tap .tzx .cdt
    #[arg(long, value_name = "FILE", help_heading = "Machine")]
    tape: Option<PathBuf>,

    /// The disc in the drive: .dsk .trd .scl. Writes stay in memory
    #[arg(long, value_name = "FILE", help_heading = "Machine")]
    disc: Option<PathBuf>,

    /// The folder that esxDOS serves. Writes stay in memory [default: that of INPUT]
    #[arg(long, value_name = "DIR", help_heading = "Machine")]
    files: Option<PathBuf>,

    #[command(flatten)]
    pub source: SourceArgs,
}

/// Why an input could not be loaded, for a command that also reports it in a format of its own.
pub struct LoadFailure {
    /// A source's errors and warnings, or else the one fault. None for a wrong command line.
    pub diagnostics: Vec<Diagnostic>,
    /// What their spans point into.
    pub sources: Sources,
    failure: Failure,
}

impl From<Failure> for LoadFailure {
    fn from(failure: Failure) -> Self {
        let diagnostics = if let Failure::Input(fault) = &failure { vec![(**fault).clone()] } else { Vec::new() };
        Self { diagnostics, sources: Sources::default(), failure }
    }
}

impl From<LoadFailure> for Failure {
    fn from(failure: LoadFailure) -> Self {
        failure.failure
    }
}

impl Input {
    /// For the first target, where the source names several. A bad contract is only a warning.
    pub fn load(&self) -> Result<Loaded, Failure> {
        self.load_with(|options| options.finds_code = false)
    }

    /// Likewise, for a command that must know which bytes of an image are code.
    pub fn load_to_analyse(&self) -> Result<Loaded, Failure> {
        self.load_with(|_| {})
    }

    pub fn load_with(&self, change: impl FnOnce(&mut project::Options)) -> Result<Loaded, Failure> {
        let mut options = project::Options { allows_bad_contracts: true, ..self.options()? };
        change(&mut options);
        Ok(self.load_and_report(&self.open(&options)?)?)
    }

    /// The program that `build` makes, with each target that the source names. A bad contract is an error.
    pub fn load_all(&self) -> Result<Vec<Loaded>, LoadFailure> {
        let options = self.options()?;
        let project = self.open(&options)?;
        Ok(project.on_each_target(self.load_and_report(&project)?))
    }

    /// A game that fell back on the bare Z80 would get a budget with no contention and no interrupts.
    pub fn needs_machine(&self, loaded: &Loaded) -> Result<(), Failure> {
        if loaded.target.family == Family::Bare && !loaded.is_target_named {
            let path = self.path.display();
            return Err(Failure::input(format!(
                "{path} names no machine; add one, such as `--target zx48`, `--target cpc6128` or `--target z80`"
            )));
        }
        Ok(())
    }

    /// Adds the words that give this input again, but for --target.
    pub fn spell(&self, line: &mut CommandLine) {
        line.word(&self.path);
        line.option("--contracts", &self.contracts);
        line.option("--sym", &self.sym);
        line.option("--sld", &self.sld);
        line.option("--org", self.org.map(|org| format!("{:#06X}", org.0)));
        line.option("--program", &self.program);
        line.option("--rom", &self.rom);
        line.option("--tape", &self.tape);
        line.option("--disc", &self.disc);
        line.option("--files", &self.files);
        self.source.spell(line);
    }

    fn options(&self) -> Result<project::Options, Failure> {
        let options = self.source.options()?;
        let equipment = Equipment {
            rom: self.rom.clone(),
            tape: self.tape.clone(),
            disc: self.disc.clone(),
            files: self.files.clone(),
        };
        Ok(project::Options {
            org: self.org,
            contracts_file: self.contracts.clone(),
            symbol_file: self.sym.clone(),
            sld_file: self.sld.clone(),
            program: self.program.clone(),
            equipment,
            ..options
        })
    }

    fn open<'o>(&self, options: &'o project::Options) -> Result<Project<'o>, Failure> {
        let files = self.source.disk.clone();
        if self.path == Path::new("-") && self.org.is_none() {
            return Ok(Project::of_source(self.source.read(&self.path)?, options, files)?);
        }
        Ok(Project::open(&self.path, options, files)?)
    }

    /// Prints the source's errors and warnings.
    fn load_and_report(&self, project: &Project) -> Result<Loaded, LoadFailure> {
        let messages = self.source.messages;
        match super::progress::show("loading", |_| project.load(&mut self.source.host())) {
            Ok(loaded) => {
                messages.print(&loaded.warnings, &loaded.program.sources);
                Ok(loaded)
            }
            Err(project::Error::Assembly { diagnostics, sources }) => {
                messages.print(&diagnostics, &sources);
                Err(LoadFailure { diagnostics, sources, failure: Failure::Reported })
            }
            Err(other) => Err(Failure::from(other).into()),
        }
    }
}

fn origin(text: &str) -> Result<Address, &'static str> {
    crate::syntax::number(text)
        .and_then(|value| value.try_into().ok())
        .map(Address)
        .ok_or("expected a number from 0 to 65535")
}
