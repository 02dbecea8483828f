//! Brings an image to where its program begins: through the ROM where there is one, and else by its files.
//!
//! Invariant: an image that cannot be loaded as its machine would load it is refused, with the ROM that it needs.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::equipment::{self, Installed, require_drive, rom_advice};
use super::{Error, Loaded, Options, SharedFiles, roms};
use crate::format::FormatError;
use crate::format::image::{Boot, Image, Medium};
use crate::format::nex::OpenFile;
use crate::format::spectrum::rzx::Recording;
use crate::program::{Address, Extent, Family, Location, Memory, Program};
use crate::sim::{Limit, Loading, Machine, Media, Playback, Rom, Timeline};
use crate::source::{Diagnostic, MemoryFiles};
use crate::target::{Paging, Target};

/// What an image brings beside its program.
#[derive(Clone, Default)]
pub(super) struct Brought {
    pub is_from_tape: bool,
    pub media: Media,
    /// If it took a run to load the program: the machine after that.
    pub machine: Option<Arc<Machine>>,
    /// A file that stays open, with its name.
    pub open_file: Option<(String, Arc<OpenFile>)>,
    pub keys: Option<Timeline>,
}

pub(super) struct Starter<'a> {
    pub path: &'a Path,
    pub bytes: &'a [u8],
    pub options: &'a Options,
    pub files: &'a SharedFiles,
}

impl Starter<'_> {
    pub fn load(&self, chosen: Option<&Target>) -> Result<Loaded, Error> {
        let (loaded, loading) = self.load_on(chosen)?;
        // Few tapes say that they are for the 128K, but all of those page.
        if loading.lacks_banks && chosen.is_none() {
            return Ok(self.load_on(Some(&built_in("zx128")))?.0);
        }
        Ok(loaded)
    }

    fn load_on(&self, chosen: Option<&Target>) -> Result<(Loaded, Loading), Error> {
        let image = Image::read(self.bytes, self.path, chosen, self.options.program.as_deref())
            .map_err(|error| self.refusal(error))?;
        let target = match (chosen, image.target, &image.program) {
            (Some(target), ..) => target.clone(),
            (None, Some(name), _) => built_in(name),
            (None, None, program) => {
                super::target_for(program.as_ref().map_err(|error| self.refusal(error))?, self.path)?
            }
        };
        self.require_machine(&image, &target)?;
        let is_from_tape = matches!(image.medium, Some(Medium::Tape(..)));
        let mut brought = Brought { is_from_tape, ..Brought::default() };
        let mut warnings = Vec::new();
        match &image.medium {
            Some(Medium::Tape(tape, taken)) => brought.media.insert_tape(tape.clone(), *taken),
            Some(Medium::Disc(disc)) => brought.media.insert_disc(disc.clone()),
            Some(Medium::File(file)) => {
                let name = self.path.file_name().unwrap_or_default().to_string_lossy().into_owned();
                brought.open_file = Some((name, Arc::new(file.clone())));
            }
            Some(Medium::Recording(recording)) => {
                let playback = play(recording, &self.options.equipment.rom, self.path, self.files)?;
                warnings.extend(self.drift(recording, &playback, &target)?);
                brought.keys = Some(playback.keys);
            }
            None => {}
        }
        let (program, loading) = match &image.boot {
            Some(boot) => self.start(&image, boot, &target, &mut brought)?,
            None => (image.program.map_err(|error| self.refusal(error))?, Loading::default()),
        };
        Ok((Loaded { warnings, brought, ..Loaded::new(program, target, self.files.clone()) }, loading))
    }

    fn require_machine(&self, image: &Image, target: &Target) -> Result<(), Error> {
        let (machine, fits) = match &image.boot {
            None => return Ok(()),
            Some(Boot::TrDos) => return require_drive(target, false).map_err(|error| self.refusal(error)),
            Some(Boot::SpectrumTape { .. }) => ("a Spectrum", matches!(target.family, Family::Spectrum | Family::Next)),
            Some(Boot::Plus3Disc(_)) => ("zxplus3", target.spectrum.is_some_and(|own| own.paging == Paging::Plus3)),
            Some(Boot::CpcTape | Boot::CpcDisc(_)) => ("a CPC", target.family == Family::Cpc),
        };
        if fits { Ok(()) } else { Err(self.refusal(format!("it is for {machine}, and not for {}", target.name()))) }
    }

    fn start(
        &self,
        image: &Image,
        boot: &Boot,
        target: &Target,
        brought: &mut Brought,
    ) -> Result<(Program, Loading), Error> {
        let installed = if brought.media.disc().is_some() { Installed::ForDisc } else { Installed::Own };
        let rom = equipment::rom(&self.options.equipment.rom, target, installed, &**self.files)?;
        let (mut machine, loading) = match self.rom_to_boot(rom.clone(), boot, target)? {
            Some(rom) => self.boot(image, boot, target, &rom)?,
            None => {
                let program =
                    image.program.as_ref().map_err(|error| self.refusal_for_rom(error, boot, target, rom.is_some()))?;
                let mut machine = Machine::new(program, target, rom.as_ref()).map_err(Error::input)?;
                machine.set_media(brought.media.clone());
                let loading = machine.finish_loading(target.family);
                if !loading.has_loaded {
                    return Ok((program.clone(), loading));
                }
                (machine, loading)
            }
        };
        let whole = machine.adopt_program(target);
        let program = match &image.program {
            Ok(own)
                if own.start.entry == whole.start.entry && own.memory.device().name == whole.memory.device().name =>
            {
                only_loaded_bytes(whole, own)
            }
            _ => whole,
        };
        brought.machine = Some(Arc::new(machine));
        Ok((program, loading))
    }

    /// `None` if what there is cannot load the image.
    fn rom_to_boot(&self, rom: Option<Rom>, boot: &Boot, target: &Target) -> Result<Option<Rom>, Error> {
        Ok(match (boot, rom) {
            (Boot::TrDos, rom) => rom.filter(Rom::has_disc_rom),
            (Boot::CpcDisc(command), rom) => rom.filter(|rom| rom.has_disc_rom() || !command.starts_with('|')),
            (Boot::CpcTape, rom) => rom.map(|rom| rom.with_disc_rom(None)),
            // 48 BASIC can load into any Spectrum.
            (Boot::SpectrumTape { .. }, None) if target.spectrum.is_some() => {
                let names = built_in("zx48").rom.files;
                roms::installed(&names, &**self.files)?.map(|parts| Rom::new(names.concat(), parts))
            }
            (_, rom) => rom,
        })
    }

    fn boot(&self, image: &Image, boot: &Boot, target: &Target, rom: &Rom) -> Result<(Machine, Loading), Error> {
        let mut media = Media::default();
        match &image.medium {
            Some(Medium::Tape(tape, _)) => media.insert_tape(tape.starting_by_itself(), 0),
            Some(Medium::Disc(disc)) => media.insert_disc(disc.clone()),
            _ => {}
        }
        let attempt = |in_48_basic| {
            self.options.cancel.check()?;
            let mut machine =
                Machine::boot(target, rom, media.clone(), boot, in_48_basic).map_err(|error| self.refusal(error))?;
            let loading = machine.finish_loading(target.family);
            Ok::<_, Error>((machine, loading))
        };
        let mut outcome = attempt(false)?;
        // Many programs for the 128K overwrite what its own BASIC needs, and ask for `USR 0` first.
        let has_two_basics = target.spectrum.is_some_and(|own| own.paging != Paging::None);
        if outcome.1.crashes && has_two_basics && matches!(boot, Boot::SpectrumTape { .. }) {
            outcome = Some(attempt(true)?).filter(|second| !second.1.crashes).unwrap_or(outcome);
        }
        if !outcome.1.has_loaded {
            return Err(self.refusal(format!("the ROM of {} loads nothing from it", target.name())));
        }
        Ok(outcome)
    }

    /// A warning, if the recording's keys lead somewhere else on the target's own timing.
    fn drift(&self, recording: &Recording, playback: &Playback, target: &Target) -> Result<Option<Diagnostic>, Error> {
        /// The stack, and what the ROM's keyboard scan keeps, differ even where nothing else does.
        const HARMLESS: usize = 64;
        let rom = equipment::rom(&self.options.equipment.rom, target, Installed::Own, &**self.files)?;
        let mut machine =
            Machine::new(&recording.parts[0].snapshot.program(), target, rom.as_ref()).map_err(Error::input)?;
        machine.set_timeline(playback.keys.clone());
        _ = machine.run(Limit::frame(playback.frames), &mut ());
        let count = playback.ram.iter().zip(machine.memory()).filter(|(recorded, own)| recorded != own).count();
        Ok((count > HARMLESS).then(|| {
            Diagnostic::warning(format!(
                "{}: on the timing of {}, its keys play another game than the recorded one: {count} bytes differ at the end",
                self.path.display(),
                target.name()
            ))
        }))
    }

    fn refusal(&self, error: impl std::fmt::Display) -> Error {
        Error::input(format!("{}: {error}", self.path.display()))
    }

    fn refusal_for_rom(&self, error: &FormatError, boot: &Boot, target: &Target, has_own_rom: bool) -> Error {
        let own = target.rom.files.iter().filter(|_| !has_own_rom);
        let needs_disc_rom =
            matches!(boot, Boot::TrDos) || matches!(boot, Boot::CpcDisc(command) if command.starts_with('|'));
        let missing: Vec<_> = own.chain(target.rom.disc.iter().filter(|_| needs_disc_rom)).cloned().collect();
        match error {
            FormatError::NeedsRom(_) => self.refusal(format!("{error}; {}", rom_advice(&missing))),
            _ => self.refusal(error),
        }
    }
}

/// A machine's whole RAM, of which only what the image's files hold counts as the program's own.
fn only_loaded_bytes(whole: Program, files: &Program) -> Program {
    let mut memory = Memory::new(whole.memory.device().clone());
    memory.preset(0, whole.memory.bytes());
    memory.slots = whole.memory.slots.clone();
    for Extent { page, offset, bytes } in files.memory.extents() {
        let index = memory.index(Location { page, address: Address(offset as u16) });
        memory.emit(index, &whole.memory.bytes()[index..][..bytes.len()]);
    }
    Program { memory, ..whole }
}

/// Plays a recording on the machine that it was made on.
pub(super) fn play(
    recording: &Recording,
    rom: &[PathBuf],
    path: &Path,
    files: &SharedFiles,
) -> Result<Playback, Error> {
    let target = built_in(recording.parts[0].snapshot.model.target());
    let rom = equipment::rom(rom, &target, Installed::ForDisc, &**files)?;
    let advice = if rom.is_none() { format!("; {}", rom_advice(&target.rom.files)) } else { String::new() };
    Playback::of(recording, &target, rom.as_ref())
        .map_err(|error| Error::input(format!("{}: {error}{advice}", path.display())))
}

fn built_in(name: &str) -> Target {
    Target::load(name, &MemoryFiles::default()).expect("the target is built in")
}
