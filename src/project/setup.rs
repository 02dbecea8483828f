//! Puts a loaded program into its machine.
//!
//! Invariant: every command that simulates starts from the same state, so one can replay what another found.

use std::path::PathBuf;

use super::{Error, Loaded, NamedAddress};
use crate::program::contract::{Contract, Rule, Setting};
use crate::program::{Address, Location, Register};
use crate::sim::{KeyScript, Machine, Rom};
use crate::timing;

/// How a run starts. Addresses and values are expressions, which may use the program's labels.
#[derive(Clone, Debug, Default)]
pub struct Setup {
    /// The address to start at. The default is the program's entry.
    pub from: Option<String>,
    /// The T-state of the frame to start at. The default is 0.
    pub at: Option<String>,
    /// Each sets a register (`hl=table`), a byte (`(lives)=3`) or a word (`{score}=1000`).
    pub set: Vec<String>,
    /// Each HALT meets its interrupt this many T-states after it is raised.
    pub halt_phase: Option<u32>,
    /// A key script. The default is by `;@ keys`.
    pub keys: Option<PathBuf>,
    /// The files of the ROM. The default is by `;@ rom`, else from the folder that the variable TAKT80_ROMS names.
    pub rom: Vec<PathBuf>,
}

impl Setup {
    /// As [`machine`](Self::machine), for a caller that needs the whole program to run from its entry.
    pub fn machine_to_run(&self, loaded: &Loaded) -> Result<Machine, Error> {
        self.require_entry(loaded)?;
        self.machine(loaded)
    }

    fn require_entry(&self, loaded: &Loaded) -> Result<(), Error> {
        let error = loaded.program.start.dead_entry().filter(|_| self.from.is_none());
        error.map_or(Ok(()), |error| Err(Error::input(error)))
    }

    /// As [`machine`](Self::machine), for a check. A file of routines needs no entry, as they are judged one by one.
    pub fn machine_to_check(&self, loaded: &Loaded) -> Result<Machine, Error> {
        let needs_run = |contract: &Contract| match contract.rule {
            Rule::Every { .. } | Rule::Lap { .. } | Rule::Spare { .. } | Rule::Window { .. } | Rule::Sync => true,
            Rule::Beam(_) | Rule::Picture { .. } | Rule::Coverage(_) | Rule::Scenario(_) => true,
            Rule::Time(_) | Rule::Loop(_) | Rule::Given(_) | Rule::Expect(_) | Rule::Assert(_) => false,
            Rule::Setting(_) | Rule::Guard { .. } | Rule::Range(_) => false,
        };
        if loaded.program.contracts.iter().any(needs_run) { self.machine_to_run(loaded) } else { self.machine(loaded) }
    }

    /// The loaded program in its target, ready to run.
    pub fn machine(&self, loaded: &Loaded) -> Result<Machine, Error> {
        let rom = match self.named_rom(loaded)? {
            None => installed_rom(loaded)?,
            named => named,
        };
        self.machine_with(loaded, rom)
    }

    /// For a run that decides bytes of the program. Those must not depend on which ROMs are installed.
    pub(super) fn machine_for_build(loaded: &Loaded) -> Result<Machine, Error> {
        let setup = Self::default();
        setup.require_entry(loaded)?;
        setup.machine_with(loaded, setup.named_rom(loaded)?)
    }

    fn machine_with(&self, loaded: &Loaded, rom: Option<Rom>) -> Result<Machine, Error> {
        let mut machine = Machine::new(&loaded.program, &loaded.target, rom.as_ref()).map_err(Error::input)?;
        let keys_in_source = timing::setting(&loaded.program, &loaded.target, |setting| match setting {
            Setting::Keys(path) => Some(path),
            _ => None,
        });
        if let Some(path) = self.keys.as_ref().or(keys_in_source) {
            KeyScript::read(path, &*loaded.files).and_then(|script| machine.set_keys(&script)).map_err(Error::input)?;
        }
        if let Some(from) = &self.from {
            jump(&mut machine, loaded, from)?;
        }
        if let Some(at) = &self.at {
            let last = machine.timing().frame() - 1;
            machine.skip_to(loaded.number("--at", at, 0..=last.into())? as u32);
        }
        if self.halt_phase.is_some_and(|phase| phase >= machine.halt_phases()) {
            let last = machine.halt_phases() - 1;
            return Err(Error::Option(format!("--halt-phase takes 0 to {last} on {}", loaded.target.name())));
        }
        machine.force_halt_phase(self.halt_phase);
        for assignment in &self.set {
            loaded.assign(&mut machine, assignment)?;
        }
        Ok(machine)
    }

    fn named_rom(&self, Loaded { program, target, files, .. }: &Loaded) -> Result<Option<Rom>, Error> {
        let in_source = timing::setting(program, target, |setting| match setting {
            Setting::Rom(paths) => Some(paths),
            _ => None,
        });
        let paths = Some(&self.rom).filter(|paths| !paths.is_empty()).or(in_source);
        paths.map(|paths| Rom::read(paths, &**files)).transpose().map_err(Error::input)
    }
}

fn installed_rom(Loaded { target, files, .. }: &Loaded) -> Result<Option<Rom>, Error> {
    match std::env::var_os("TAKT80_ROMS").filter(|folder| !folder.is_empty()).map(PathBuf::from) {
        Some(folder) if folder.is_dir() => Rom::find(target, &folder, &**files).map_err(Error::input),
        Some(other) => Err(Error::input(format!("TAKT80_ROMS names {}, which is not a folder", other.display()))),
        None => Ok(None),
    }
}

fn jump(machine: &mut Machine, loaded: &Loaded, expression: &str) -> Result<(), Error> {
    let NamedAddress { address, location } = loaded.named_address(expression)?;
    if let Some(location) = location
        && !machine.page_in(location)
    {
        return Err(Error::input(format!(
            "`{expression}` lies in page {}, which {} cannot show at {address}",
            location.page,
            loaded.target.name()
        )));
    }
    machine.set_register(Register::Pc, address.0);
    Ok(())
}

impl Loaded {
    /// Sets a register or memory, as `--set` does.
    pub fn assign(&self, machine: &mut Machine, assignment: &str) -> Result<(), Error> {
        let usage =
            || Error::Option(format!("--set takes REGISTER=VALUE, (ADDR)=BYTE or {{ADDR}}=WORD, not `{assignment}`"));
        let (name, value) = assignment.split_once('=').ok_or_else(usage)?;
        let name = name.trim();
        let value_up_to = |most: u16| {
            // Bytes and words may be negative, but IM and IFF may not.
            let least = if most < 0xFF { 0 } else { -i64::from(most / 2) - 1 };
            self.number(&format!("--set {name}"), value.trim(), least..=most.into())
        };
        if let Some(register) = Register::named(name) {
            machine.set_register(register, value_up_to(register.maximum())? as u16);
            return Ok(());
        }
        let inside = |open, close| name.strip_prefix(open).and_then(|rest: &str| rest.strip_suffix(close));
        let (address, size, most) = match (inside('(', ')'), inside('{', '}')) {
            (Some(address), _) => (address, 1, 0xFF),
            (_, Some(address)) => (address, 2, 0xFFFF),
            _ if self.program.symbol(name).is_some() => (name, 1, 0xFF),
            _ => return Err(usage()),
        };
        let first = match Register::named(address.trim()) {
            Some(pointer) => NamedAddress { address: Address(machine.register(pointer)), location: None },
            None => self.named_address(address)?,
        };
        let paged_out = first.location.filter(|_| !first.is_paged_in(machine));
        for (offset, byte) in (0..size).zip(value_up_to(most)?.to_le_bytes()) {
            let address = Address(first.address.0.wrapping_add(offset));
            match paged_out.and_then(|location| machine.place_of(Location { address, ..location })) {
                Some(physical) => machine.poke_physical(physical, byte),
                None => machine.poke(address, byte),
            }
        }
        Ok(())
    }
}
