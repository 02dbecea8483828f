//! The INPUT of `run`, `time`, `check` and their like: a source to assemble, or an image with its labels.

use std::path::{Path, PathBuf};

use clap::Args;

use super::Failure;
use super::replay::CommandLine;
use super::source::SourceArgs;
use crate::program::Address;
use crate::project::{self, Loaded, Project};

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

impl Input {
    /// For the first target, where the source names several. A bad contract is only a warning.
    pub fn load(&self) -> Result<Loaded, Failure> {
        let options = project::Options { allows_bad_contracts: true, ..self.options()? };
        self.load_and_report(&self.open(&options)?, 0)
    }

    /// Once for each target that the source names. A bad contract is an error.
    pub fn load_all(&self) -> Result<Vec<Loaded>, Failure> {
        let options = self.options()?;
        let project = self.open(&options)?;
        (0..project.target_count()).map(|index| self.load_and_report(&project, index)).collect()
    }

    /// Adds the words that give this input again, but for --target.
    pub fn spell(&self, line: &mut CommandLine) {
        line.word(&self.path);
        line.option("--sym", &self.sym);
        line.option("--sld", &self.sld);
        line.option("--org", self.org.map(|org| format!("{:#06X}", org.0)));
        self.source.spell(line);
    }

    fn options(&self) -> Result<project::Options, Failure> {
        let options = self.source.options()?;
        Ok(project::Options { org: self.org, symbol_file: self.sym.clone(), sld_file: self.sld.clone(), ..options })
    }

    fn open<'o>(&self, options: &'o project::Options) -> Result<Project<'o>, Failure> {
        let files = self.source.disk.clone();
        if self.path == Path::new("-") && self.org.is_none() {
            return Ok(Project::of_source(self.source.read(&self.path)?, options, files)?);
        }
        Ok(Project::open(&self.path, options, files)?)
    }

    /// Prints the warnings of the first target only, as the others mostly repeat them.
    fn load_and_report(&self, project: &Project, index: usize) -> Result<Loaded, Failure> {
        let messages = self.source.messages;
        match project.load(index, &mut self.source.host()) {
            Ok(loaded) => {
                messages.print(loaded.warnings.iter().filter(|_| index == 0), &loaded.program.sources);
                Ok(loaded)
            }
            Err(project::Error::Assembly { diagnostics, sources }) => {
                messages.print(diagnostics.iter().filter(|diagnostic| index == 0 || diagnostic.is_error()), &sources);
                Err(Failure::Reported)
            }
            Err(other) => Err(other.into()),
        }
    }
}

fn origin(text: &str) -> Result<Address, &'static str> {
    crate::syntax::number(text)
        .and_then(|value| value.try_into().ok())
        .map(Address)
        .ok_or("expected a number from 0 to 65535")
}
