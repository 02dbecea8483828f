//! A loaded program, and the expressions that are evaluated with its labels.

use std::ops::RangeInclusive;
use std::path::PathBuf;

use super::equipment::rom_advice;
use super::start::Brought;
use super::{Equipment, Error, SharedFiles};
use crate::analysis::source_map::{SourceMap, place_at};
use crate::assemble;
use crate::program::{Address, Location, Program};
use crate::sim::{Fault, FaultKind, Machine};
use crate::source::Diagnostic;
use crate::target::Target;

/// A program, and the target to run it on.
#[derive(Clone)]
pub struct Loaded {
    pub program: Program,
    pub target: Target,
    /// By an option or by `;@ target`, and not by the program's device or its image.
    pub is_target_named: bool,
    /// For what its contracts name.
    pub files: SharedFiles,
    /// Their spans point into the program's sources.
    pub warnings: Vec<Diagnostic>,
    pub equipment: Equipment,
    /// That of the source or the image.
    pub(super) folder: Option<PathBuf>,
    pub(super) brought: Brought,
}

impl Loaded {
    /// For a program that has been assembled already.
    pub fn new(program: Program, target: Target, files: SharedFiles) -> Self {
        let folder = program.sources.iter().next().and_then(|(_, main)| main.path().parent()).map(PathBuf::from);
        let brought = Brought::default();
        let equipment = Equipment::default();
        Self { program, target, is_target_named: true, files, warnings: Vec::new(), equipment, folder, brought }
    }

    /// Whether it took a run to load the program, which so has come to its entry by itself.
    pub fn was_booted(&self) -> bool {
        self.brought.machine.is_some()
    }

    /// Whether it is a tape, which seldom says what machine it needs, and nothing else has named one.
    pub fn has_guessed_target(&self) -> bool {
        self.brought.is_from_tape && !self.is_target_named
    }

    /// The value of an expression, which may use the program's labels.
    pub fn evaluate(&self, expression: &str) -> Result<i32, Error> {
        evaluate(expression, &self.program)
    }

    pub fn address(&self, expression: &str) -> Result<Address, Error> {
        address(expression, &self.program)
    }

    /// The value of an option's expression. A plain number may exceed the assembler's 32 bits.
    pub(crate) fn number(&self, option: &str, text: &str, allowed: RangeInclusive<i64>) -> Result<i64, Error> {
        let value = text.parse().or_else(|_| self.evaluate(text).map(i64::from))?;
        if allowed.contains(&value) {
            return Ok(value);
        }
        let (least, most) = allowed.into_inner();
        Err(Error::Option(format!("{option} takes {least} to {most} here, and `{text}` is {value}")))
    }

    pub(crate) fn named_address(&self, expression: &str) -> Result<NamedAddress, Error> {
        let address = self.address(expression)?;
        let memory = &self.program.memory;
        let page = self.program.symbol(expression.trim()).and_then(|symbol| symbol.page);
        let is_emitted = |location: &Location| {
            let offset = usize::from(address.0) % memory.device().page_size as usize;
            location.page.0 < memory.device().page_count && memory.emitted(location.page)[offset]
        };
        Ok(NamedAddress { address, location: page.map(|page| Location { page, address }).filter(is_emitted) })
    }

    /// A fault as a message that names its source line, where that is known.
    pub fn describe_fault(&self, machine: &Machine, fault: &Fault) -> String {
        let origin = SourceMap::new(&self.program).origin(place_at(machine, fault.instruction));
        let line = origin.map(|origin| format!("{}: ", self.program.sources.describe(origin))).unwrap_or_default();
        let advice = match &fault.kind {
            FaultKind::DiscRom(_, name) => format!("; {}", rom_advice(&[(*name).into()])),
            kind if kind.needs_rom() => format!("; {}", rom_advice(&self.target.rom.files)),
            _ => String::new(),
        };
        format!("{line}{fault}{advice}")
    }
}

/// An address that an option names.
pub(crate) struct NamedAddress {
    pub address: Address,
    /// Its page too, if it was given as a label of the program's own bytes.
    pub location: Option<Location>,
}

impl NamedAddress {
    /// Whether the machine now shows its page at its address.
    pub fn is_paged_in(&self, machine: &Machine) -> bool {
        self.location.is_none_or(|location| machine.locate(self.address) == Some(location))
    }
}

fn evaluate(expression: &str, program: &Program) -> Result<i32, Error> {
    assemble::evaluate(expression, program).map_err(|mut error| {
        if !error.message.contains(&format!("`{expression}`")) {
            error.message = format!("in `{expression}`: {}", error.message);
        }
        Error::Input(error)
    })
}

pub(super) fn address(expression: &str, program: &Program) -> Result<Address, Error> {
    let value = evaluate(expression, program)?;
    u16::try_from(value)
        .map(Address)
        .map_err(|_| Error::input(format!("`{expression}` is {value}; an address is from 0 to 65535")))
}
