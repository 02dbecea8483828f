//! The options with which every command that simulates sets up its machine.
//!
//! Invariant: `run`, `check`, `time` and `profile` start from the same state, so one can replay what another found.

use std::path::PathBuf;

use super::Failure;
use super::input::Loaded;
use crate::program::contract::Setting;
use crate::program::{Address, Location, Program};
use crate::sim::{Fault, FaultKind, KeyScript, Machine, Register, Rom};
use crate::target::Target;
use crate::timing;

#[derive(clap::Args, Clone, Default)]
#[command(next_help_heading = "Machine")]
pub struct Setup {
    /// Start at this address instead of the program's entry
    #[arg(long, value_name = "ADDR")]
    pub from: Option<String>,
    /// Start at this T-state of the frame [default: 0]
    #[arg(long, value_name = "T")]
    pub at: Option<String>,
    /// Set a register (hl=table), a byte ((lives)=3) or a word ({score}=1000) before the start
    #[arg(long, value_name = "X=V")]
    pub set: Vec<String>,
    /// Have each HALT meet its interrupt this many T-states after it is raised, as `check` tries in turn
    #[arg(long, value_name = "N")]
    pub halt_phase: Option<u32>,
    /// Press keys as this script says
    #[arg(long, value_name = "FILE")]
    pub keys: Option<PathBuf>,
    /// The machine's ROM; repeat it for one in several files [default: from the folder that TAKT80_ROMS names]
    #[arg(long, value_name = "FILE")]
    pub rom: Vec<PathBuf>,
}

impl Setup {
    /// The loaded program in its target, ready to run.
    pub fn machine(&self, loaded: &Loaded) -> Result<Machine, Failure> {
        let rom = self.find_rom(loaded)?;
        let mut machine = Machine::new(&loaded.program, &loaded.target, rom.as_ref()).map_err(Failure::input)?;
        let own = timing::setting(&loaded.program, &loaded.target, |setting| {
            if let Setting::Keys(path) = setting { Some(path) } else { None }
        });
        if let Some(path) = self.keys.as_ref().or(own) {
            KeyScript::read(path, &*loaded.files)
                .and_then(|script| machine.set_keys(&script))
                .map_err(Failure::input)?;
        }
        if let Some(from) = &self.from {
            let place = Place::named(loaded, from)?;
            if let Some(location) = place.location.filter(|&location| !machine.page_in(location)) {
                let (page, target) = (location.page, loaded.target.name());
                return Err(Failure::input(format!(
                    "`{from}` lies in page {page}, which {target} cannot show at {}",
                    place.address
                )));
            }
            machine.set_register(Register::Pc, place.address.0);
        }
        if let Some(at) = &self.at {
            machine.skip_to(number(loaded, "--at", at, 0, (machine.timing().frame() - 1).into())? as u32);
        }
        if self.halt_phase.is_some_and(|phase| phase >= machine.halt_phases()) {
            let (target, last) = (loaded.target.name(), machine.halt_phases() - 1);
            return Err(Failure::Usage(format!("--halt-phase takes 0 to {last} on {target}")));
        }
        machine.force_halt_phase(self.halt_phase);
        self.set.iter().try_for_each(|assignment| assign(&mut machine, loaded, assignment))?;
        Ok(machine)
    }

    fn find_rom(&self, Loaded { program, target, files: disk }: &Loaded) -> Result<Option<Rom>, Failure> {
        let own = timing::setting(
            program,
            target,
            |setting| if let Setting::Rom(files) = setting { Some(files) } else { None },
        );
        let found = match std::env::var_os("TAKT80_ROMS").filter(|folder| !folder.is_empty()).map(PathBuf::from) {
            _ if !self.rom.is_empty() => Rom::read(&self.rom, &**disk).map(Some),
            _ if let Some(files) = own => Rom::read(files, &**disk).map(Some),
            Some(folder) if folder.is_dir() => Rom::find(target, &folder, &**disk),
            Some(folder) => {
                return Err(Failure::input(format!("TAKT80_ROMS names {}, which is not a folder", folder.display())));
            }
            None => Ok(None),
        };
        found.map_err(Failure::input)
    }
}

/// An address from the command line.
pub struct Place {
    pub address: Address,
    /// Its page too, if it was given as a label of the program's own bytes.
    pub location: Option<Location>,
}

impl Place {
    pub fn named(loaded: &Loaded, text: &str) -> Result<Self, Failure> {
        let (address, memory) = (loaded.address(text)?, &loaded.program.memory);
        let page = loaded.program.symbol(text.trim()).and_then(|symbol| symbol.page);
        let is_emitted = |location: &Location| {
            let offset = usize::from(address.0) % memory.device().page_size as usize;
            location.page.0 < memory.device().page_count && memory.emitted(location.page)[offset]
        };
        Ok(Self { address, location: page.map(|page| Location { page, address }).filter(is_emitted) })
    }

    /// Whether the machine now shows it at its address.
    pub fn is_paged_in(&self, machine: &Machine) -> bool {
        self.location.is_none_or(|location| machine.locate(self.address) == Some(location))
    }
}

/// The value of an option's expression, which must lie in a range. A plain number may exceed the assembler's 32 bits.
pub fn number(loaded: &Loaded, option: &str, text: &str, least: i64, most: i64) -> Result<i64, Failure> {
    let value = text.parse().or_else(|_| loaded.evaluate(text).map(i64::from))?;
    if (least..=most).contains(&value) {
        return Ok(value);
    }
    Err(Failure::Usage(format!("{option} takes {least} to {most} here, and `{text}` is {value}")))
}

fn assign(machine: &mut Machine, loaded: &Loaded, assignment: &str) -> Result<(), Failure> {
    let usage =
        || Failure::Usage(format!("--set takes REGISTER=VALUE, (ADDR)=BYTE or {{ADDR}}=WORD, not `{assignment}`"));
    let (name, value) =
        assignment.split_once('=').map(|(name, value)| (name.trim(), value.trim())).ok_or_else(usage)?;
    let option = format!("--set {name}");
    let value =
        |most: u16| number(loaded, &option, value, if most < 0xFF { 0 } else { -i64::from(most / 2) - 1 }, most.into());
    if let Some(register) = Register::named(name) {
        machine.set_register(register, value(register.maximum())? as u16);
        return Ok(());
    }
    let inside = |open, close| name.strip_prefix(open).and_then(|rest: &str| rest.strip_suffix(close));
    let (address, size, most) = match (inside('(', ')'), inside('{', '}')) {
        (Some(address), _) => (address, 1, 0xFF),
        (_, Some(address)) => (address, 2, 0xFFFF),
        _ if loaded.program.symbol(name).is_some() => (name, 1, 0xFF),
        _ => return Err(usage()),
    };
    let place = match Register::named(address.trim()) {
        Some(pointer) => Place { address: Address(machine.register(pointer)), location: None },
        None => Place::named(loaded, address)?,
    };
    for (offset, byte) in (0..size).zip(value(most)?.to_le_bytes()) {
        let address = Address(place.address.0.wrapping_add(offset));
        let paged_out = place.location.filter(|_| !place.is_paged_in(machine));
        match paged_out.and_then(|location| machine.place_of(Location { address, ..location })) {
            Some(physical) => machine.poke_physical(physical, byte),
            None => machine.poke(address, byte),
        }
    }
    Ok(())
}

/// A fault as a message that names its source line, where that is known.
pub fn describe_fault(program: &Program, target: &Target, machine: &Machine, fault: &Fault) -> String {
    let covers = |location: Location| {
        program.lines.iter().rfind(|line| {
            line.location.page == location.page
                && u32::from(location.address.0.wrapping_sub(line.location.address.0)) < line.length
        })
    };
    let line = machine.locate(fault.instruction).and_then(covers);
    let place = line.map(|line| format!("{}: ", program.sources.describe(line.origin))).unwrap_or_default();
    let advice = match fault.kind {
        FaultKind::Unmodelled(_) => String::new(),
        _ => format!("; or put {} in the folder that TAKT80_ROMS names", target.rom.files.join(" and ")),
    };
    format!("{place}{fault}{advice}")
}

/// What a report must say if the stand-in for the ROM's interrupt handler ran.
pub fn describe_stand_in(machine: &Machine) -> Option<String> {
    let (runs, cost) = machine.stand_in()?;
    Some(format!(
        "no ROM: a stand-in for its interrupt handler ran {runs} times, at up to {cost} each; --rom runs the real one"
    ))
}
