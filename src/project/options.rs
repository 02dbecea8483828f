//! What the caller chooses about loading.
//!
//! Invariant: a choice made here overrides the source's own `;@` lines.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use super::{Equipment, Error};
use crate::assemble::{self, Header};
use crate::program::Address;
use crate::source::Files;
use crate::syntax::{Dialect, InstructionSet, Syntax};
use crate::target::Target;

#[derive(Clone, Debug)]
pub struct Options {
    /// A name such as `zx48` or `next:mhz=28`, or a target file. The default is by `;@ target`, else by DEVICE.
    pub target: Option<String>,
    /// The default is by `;@ dialect`, else takt80's own.
    pub dialect: Option<Dialect>,
    /// The default is the target's.
    pub instructions: Option<InstructionSet>,
    /// The other switches of the syntax. The two fields above replace its dialect and instruction set.
    pub syntax: Syntax,
    /// Names and their texts, as DEFINE takes them.
    pub defines: Vec<(String, String)>,
    /// In the order in which they are searched.
    pub include_paths: Vec<PathBuf>,
    /// An expression that overrides the program's own entry.
    pub entry: Option<String>,
    /// As after `-W`: `all`, `no-fake`, ...
    pub warnings: Vec<String>,
    /// A contract that cannot be read gives a warning, and not an error. Never set this before a check.
    pub allows_bad_contracts: bool,
    /// Goes before each file name that the source saves to.
    pub output_prefix: String,
    /// Without a device, addresses may pass $FFFF.
    pub long_addresses: bool,
    /// How long one Lua block may run.
    pub lua_time_limit: Duration,
    /// The file is bare code for this address.
    pub org: Option<Address>,
    /// Contracts beside those in the source, as lines of `LABEL: contract`.
    pub contracts_file: Option<PathBuf>,
    /// An image without a line map is searched for its code, which exploring needs. That takes a short run.
    pub finds_code: bool,
    /// The labels of an image, as any of the usual assemblers and compilers writes them.
    pub symbol_file: Option<PathBuf>,
    /// The labels and source lines of an image, as Source Level Debugging data.
    pub sld_file: Option<PathBuf>,
    /// Which of a disc's programs to start.
    pub program: Option<String>,
    pub equipment: Equipment,
    pub cancel: Cancel,
}

impl Default for Options {
    fn default() -> Self {
        let assembler = assemble::Options::default();
        Self {
            target: None,
            dialect: None,
            instructions: None,
            syntax: assembler.syntax,
            defines: Vec::new(),
            include_paths: assembler.include_paths,
            entry: None,
            warnings: Vec::new(),
            allows_bad_contracts: false,
            output_prefix: String::new(),
            long_addresses: false,
            lua_time_limit: assembler.lua_time_limit,
            org: None,
            contracts_file: None,
            finds_code: true,
            symbol_file: None,
            sld_file: None,
            program: None,
            equipment: Equipment::default(),
            cancel: Cancel::default(),
        }
    }
}

impl Options {
    /// The chosen target, or else those in the source's header. A target file there is relative to the source.
    pub(super) fn targets(&self, header: &Header, source: &Path, files: &dyn Files) -> Result<Vec<Target>, Error> {
        let is_file = |spec: &str| spec.contains(".toml");
        if let Some(spec) = &self.target {
            let failure = |error| if is_file(spec) { Error::input(error) } else { Error::Option(format!("{error}")) };
            return Ok(vec![Target::load(spec, files).map_err(failure)?]);
        }
        let load = |spec: &String| {
            let beside = source.with_file_name(spec).to_string_lossy().into_owned();
            let target = Target::load(if is_file(spec) { &beside } else { spec }, files);
            target.map_err(|error| Error::input(format!("{}: `;@ target`: {error}", source.display())))
        };
        header.targets.iter().map(load).collect()
    }

    pub(super) fn for_assembler(&self, header: &Header, target: Option<&Target>) -> Result<assemble::Options, Error> {
        let misspelt =
            |name| Error::input(format!("`;@ dialect {name}`: the dialects are takt80, sjasmplus, rasm and pasmo"));
        let dialect = self.dialect.or(header.dialect.clone().transpose().map_err(misspelt)?);
        let of_target = if target.is_some_and(Target::is_z80n) { InstructionSet::Z80N } else { InstructionSet::Z80 };
        Ok(assemble::Options {
            syntax: Syntax {
                dialect: dialect.unwrap_or_default(),
                instructions: self.instructions.unwrap_or(of_target),
                ..self.syntax
            },
            dialect_is_chosen: dialect.is_some(),
            defines: self.defines.clone(),
            include_paths: self.include_paths.clone(),
            target: target.cloned(),
            entry: self.entry.clone(),
            output_prefix: self.output_prefix.clone(),
            long_addresses: self.long_addresses,
            warnings: self.warnings.clone(),
            lua_time_limit: self.lua_time_limit,
            ..assemble::Options::default()
        })
    }
}

/// Lets another thread end the loading. A stage that has begun runs to its end first. Clones share one flag.
#[derive(Clone, Debug, Default)]
pub struct Cancel(Arc<AtomicBool>);

impl Cancel {
    pub fn cancel(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    pub fn is_cancelled(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }

    pub(super) fn check(&self) -> Result<(), Error> {
        if self.is_cancelled() { Err(Error::Cancelled) } else { Ok(()) }
    }
}
