//! Puts a loaded program into its machine.
//!
//! Invariant: every command that simulates starts from the same state, so one can replay what another found.

use std::path::{Path, PathBuf};

use super::start::{self, Brought};
use super::{Error, Loaded, NamedAddress, read_file};
use crate::format::spectrum::rzx;
use crate::program::contract::{Contract, Rule, Setting};
use crate::program::{Address, Family, Location, Register};
use crate::sim::{KeyScript, Machine};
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
    /// A key script or an RZX recording. The default is by `;@ keys`.
    pub keys: Option<PathBuf>,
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
            Rule::GoesTo(_) | Rule::Depth(_) | Rule::Leaves => false,
        };
        if loaded.program.contracts.iter().any(needs_run) { self.machine_to_run(loaded) } else { self.machine(loaded) }
    }

    /// The loaded program in its target, ready to run.
    pub fn machine(&self, loaded: &Loaded) -> Result<Machine, Error> {
        self.machine_with(loaded, true)
    }

    /// For a run that decides bytes of the program. Those must not depend on which ROMs are installed.
    pub(super) fn machine_for_build(loaded: &Loaded) -> Result<Machine, Error> {
        let setup = Self::default();
        setup.require_entry(loaded)?;
        setup.machine_with(loaded, false)
    }

    fn machine_with(&self, loaded: &Loaded, may_use_installed_roms: bool) -> Result<Machine, Error> {
        let mut machine = loaded.switch_on(may_use_installed_roms)?;
        let keys_in_source = timing::setting(&loaded.program, &loaded.target, |setting| match setting {
            Setting::Keys(path) => Some(path),
            _ => None,
        });
        if let Some(path) = self.keys.as_ref().or(keys_in_source) {
            loaded.press_keys(&mut machine, path)?;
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
}

impl Loaded {
    /// The machine at the program's entry, with its ROM and its media.
    fn switch_on(&self, may_use_installed_roms: bool) -> Result<Machine, Error> {
        let Brought { media, machine: booted, open_file, keys, .. } = &self.brought;
        let media = self.equip(booted.as_ref().map_or(media, |machine| machine.media()).clone())?;
        let mut machine = match booted {
            Some(machine) => (**machine).clone(),
            None => {
                let rom = self.rom(may_use_installed_roms, &media)?;
                Machine::new(&self.program, &self.target, rom.as_ref()).map_err(Error::input)?
            }
        };
        machine.set_media(media);
        if machine.pc() != self.program.start.entry {
            machine.set_register(Register::Pc, self.program.start.entry.0);
        }
        if let Some((name, file)) = open_file {
            machine.hand_over(name, file);
        }
        if let Some(keys) = keys {
            machine.set_timeline(keys.clone());
        }
        Ok(machine)
    }

    /// From a key script or an RZX recording.
    fn press_keys(&self, machine: &mut Machine, path: &Path) -> Result<(), Error> {
        let bytes = read_file(path, &*self.files)?;
        if !bytes.starts_with(rzx::SIGNATURE) {
            return KeyScript::read(path, &*self.files)
                .and_then(|script| machine.set_keys(&script))
                .map_err(Error::input);
        }
        let in_file = |error: &dyn std::fmt::Display| Error::input(format!("{}: {error}", path.display()));
        if !matches!(self.target.family, Family::Spectrum | Family::Next) {
            return Err(in_file(&format!("it has the keys of a Spectrum, and not of {}", self.target.name())));
        }
        let recording = rzx::read(&bytes).map_err(|error| in_file(&error))?;
        machine.set_timeline(start::play(&recording, self.named_rom(), path, &self.files)?.keys);
        Ok(())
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
