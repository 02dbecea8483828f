//! Reads any image: the program that it loads, the machine that it is for, and what stays in that machine.
//!
//! Invariant: a program is given only if it is what the machine would load. Else the image says how the ROM starts it.

use std::path::Path;

use super::cpc::dsk;
use super::floppy::{self, Floppy};
use super::spectrum::rzx::{self, Recording};
use super::spectrum::tap::{Header, Kind};
use super::spectrum::{self, basic_loader, tr_dos};
use super::tape::Tape;
use super::{FormatError, Result, cpc, elf, extension, hex, nex, ondra, options, tzx};
use crate::program::{Device, Family, Program};
use crate::target::Target;

pub struct Image {
    /// What it loads, as far as that can be told without a ROM.
    pub program: Result<Program>,
    /// The name of its target, where the program's device does not tell.
    pub target: Option<&'static str>,
    pub medium: Option<Medium>,
    /// How a machine with its ROMs loads it. `None` if the program is exact already.
    pub boot: Option<Boot>,
}

/// The part of an image that outlasts the loading.
#[derive(Clone, Debug)]
pub enum Medium {
    /// With the number of blocks that the program has taken.
    Tape(Tape, usize),
    Disc(Disc),
    File(nex::OpenFile),
    Recording(Recording),
}

/// A disc, and the AMSDOS files on it by name.
#[derive(Clone, Debug)]
pub struct Disc {
    pub floppy: Floppy,
    pub files: Vec<(String, Vec<u8>)>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Boot {
    /// `LOAD ""`, or `LOAD "" CODE`.
    SpectrumTape {
        is_code: bool,
    },
    TrDos,
    /// The +3's Loader, or else LOAD with this name.
    Plus3Disc(Option<String>),
    CpcTape,
    /// With this command.
    CpcDisc(String),
}

/// A snapshot of any machine.
#[derive(Clone, Debug)]
pub enum Snapshot {
    Spectrum(spectrum::Snapshot),
    Cpc(cpc::sna::Snapshot),
}

impl Snapshot {
    /// The file that the extension of `path` stands for.
    pub fn write(&self, path: &Path) -> Result<Vec<u8>> {
        match (self, extension(path).as_str()) {
            (Self::Spectrum(snapshot), "sna") => spectrum::sna::checked(snapshot),
            (Self::Spectrum(snapshot), "z80") if snapshot.resumption.is_in_tr_dos => {
                Err(FormatError::unsupported("a .z80 file cannot say that TR-DOS is paged in; save a .szx"))
            }
            (Self::Spectrum(snapshot), "z80") => Ok(spectrum::z80::write(snapshot)),
            (Self::Spectrum(snapshot), "szx") => Ok(spectrum::szx::write(snapshot)),
            (Self::Spectrum(_), _) => {
                Err(FormatError::unsupported("a Spectrum's snapshot is a .sna, .z80 or .szx file"))
            }
            (Self::Cpc(snapshot), "sna") => Ok(snapshot.encode()),
            (Self::Cpc(_), _) => Err(FormatError::unsupported("a CPC's snapshot is a .sna file")),
        }
    }
}

impl Disc {
    /// Takes a DSK, SCL or TRD file, whatever its name.
    pub fn read(file: &[u8]) -> Result<Self> {
        let mut files = Vec::new();
        if let Some(disc) = floppy::is_dsk(file).then(|| dsk::Disc::open_to_read(file.into()).ok()).flatten() {
            files.extend(disc.names().into_iter().filter_map(|name| Some((name.to_string(), disc.read(name).ok()?))));
        }
        Ok(Self { floppy: Floppy::read(file)?, files })
    }
}

impl Image {
    /// `target` gives the machine where the image does not, and `chosen` names one of a disc's programs.
    pub fn read(bytes: &[u8], path: &Path, target: Option<&Target>, chosen: Option<&str>) -> Result<Self> {
        if bytes.is_empty() {
            return Err(FormatError::malformed("the file is empty"));
        }
        let extension = extension(path);
        if chosen.is_some() && !matches!(extension.as_str(), "dsk" | "trd" | "scl") {
            return Err(FormatError::unsupported("--program chooses a file on a disc, and this is no disc"));
        }
        let family = target.map(|target| target.family);
        match extension.as_str() {
            "sna" if bytes.starts_with(cpc::sna::SIGNATURE) => {
                cpc::sna::read(bytes).map(|(program, target)| Self { target: Some(target), ..Self::of(program) })
            }
            "sna" => spectrum::sna::read(bytes).map(|snapshot| Self::of_snapshot(&snapshot)),
            "snx" => {
                spectrum::sna::read(bytes).map(|snapshot| Self { target: Some("next"), ..Self::of_snapshot(&snapshot) })
            }
            "z80" => spectrum::z80::read(bytes).map(|snapshot| Self::of_snapshot(&snapshot)),
            "szx" => spectrum::szx::read(bytes).map(|snapshot| Self::of_snapshot(&snapshot)),
            "rzx" => {
                let recording = rzx::read(bytes)?;
                let image = Self::of_snapshot(&recording.parts[0].snapshot);
                Ok(Self { medium: Some(Medium::Recording(recording)), ..image })
            }
            "tap" if ondra::vili::is_tap(bytes) => ondra::vili::read_tap(bytes).map(Self::of),
            "tzx" | "cdt" if !bytes.starts_with(tzx::SIGNATURE) && !spectrum::tap::is_tap(bytes) => {
                Err(FormatError::malformed("this is not a TZX file: it does not begin with `ZXTape!`"))
            }
            "tap" | "tzx" | "cdt" => {
                let tape = Tape::read(bytes)?;
                let is_for_spectrum = tape.blocks.iter().any(|block| Header::of(block).is_some());
                let is_for_cpc =
                    extension == "cdt" || tape.blocks.iter().any(|block| cpc::cdt::record(block).is_some());
                if is_for_cpc && !is_for_spectrum {
                    Ok(Self::of_cpc_tape(tape, target))
                } else {
                    Self::of_spectrum_tape(tape, target)
                }
            }
            "nex" => {
                nex::read(bytes).map(|(program, open)| Self { medium: open.map(Medium::File), ..Self::of(program) })
            }
            "cpr" => cpc::cpr::read(bytes).map(Self::of),
            "dsk" => Self::of_dsk(bytes, &options::stem(path), target, chosen),
            "trd" | "scl" => {
                let mut floppy = tr_dos::floppy(bytes)?;
                tr_dos::choose_boot(&mut floppy, chosen, &options::stem(path))?;
                Ok(Self {
                    program: basic_loader::from_disc(&floppy, is_128k(target).unwrap_or(true)),
                    target: Some("pentagon"),
                    medium: Some(Medium::Disc(Disc { floppy, files: Vec::new() })),
                    boot: Some(Boot::TrDos),
                })
            }
            "bin" => match cpc::amsdos::File::decode(bytes) {
                Ok(Some(file)) if family != Some(Family::Ondra) => {
                    file.binary(device(target, Family::Cpc)).map(Self::of)
                }
                _ if family.is_some_and(|family| family != Family::Ondra) => {
                    Err(FormatError::unsupported("the file has no header that says where it loads"))
                }
                _ => ondra::stream::read(bytes).map(Self::of),
            },
            "elf" => elf::read(bytes, target.map_or_else(Device::none, Target::device)).map(Self::of),
            "hex" | "ihx" => hex::read(bytes, target.map_or_else(Device::none, Target::device)).map(Self::of),
            other => Err(FormatError::Unsupported(format!("a .{other} file cannot be read; {READABLE} can"))),
        }
    }

    fn of(program: Program) -> Self {
        Self { program: Ok(program), target: None, medium: None, boot: None }
    }

    fn of_snapshot(snapshot: &spectrum::Snapshot) -> Self {
        Self { target: Some(snapshot.model.target()), ..Self::of(snapshot.program()) }
    }

    fn of_spectrum_tape(tape: Tape, target: Option<&Target>) -> Result<Self> {
        if let Some((program, taken)) = spectrum::tap::own_program(&tape, is_128k(target) == Some(true))? {
            return Ok(Self { medium: Some(Medium::Tape(tape, taken)), ..Self::of(program) });
        }
        let loaded = basic_loader::from_tape(&tape, is_128k(target));
        let is_code = !tape.blocks.iter().filter_map(Header::of).any(|header| header.kind == Kind::Program as u8);
        // Code with no BASIC does not start by itself, unless it loads over BASIC's memory.
        let can_boot = !is_code || matches!(loaded, Err(FormatError::NeedsRom(_)));
        let is_128k =
            tape.needs_128k || loaded.as_ref().is_ok_and(|(program, _)| program.memory.device().page_count > 4);
        Ok(Self {
            target: Some(if is_128k { "zx128" } else { "zx48" }),
            medium: Some(Medium::Tape(tape, loaded.as_ref().map_or(0, |loaded| loaded.1))),
            program: loaded.map(|loaded| loaded.0),
            boot: can_boot.then_some(Boot::SpectrumTape { is_code }),
        })
    }

    fn of_cpc_tape(tape: Tape, target: Option<&Target>) -> Self {
        let loaded = cpc::cdt::program(&tape, device(target, Family::Cpc));
        Self {
            target: Some("cpc6128"),
            medium: Some(Medium::Tape(tape, loaded.as_ref().map_or(0, |loaded| loaded.1))),
            program: loaded.map(|loaded| loaded.0),
            boot: Some(Boot::CpcTape),
        }
    }

    fn of_dsk(bytes: &[u8], stem: &str, target: Option<&Target>, chosen: Option<&str>) -> Result<Self> {
        const CPM_BOOT_SECTOR: u8 = 0x41;
        floppy::dsk_sectors(bytes)?;
        let disc = Disc::read(bytes)?;
        let has_sector = |number: u8| disc.floppy.track(0, 0).iter().any(|sector| sector.id[2] == number);
        let needing_rom = |why: &str| Err(FormatError::NeedsRom(why.into()));
        // The +3 also reads the CPC's formats.
        let has_plus3_files = disc.files.iter().any(|(_, bytes)| spectrum::plus3dos::basic_header(bytes).is_some());
        let is_for_plus3 = target.map_or(has_sector(1) || has_plus3_files, |target| target.family != Family::Cpc);
        let (program, machine, boot) = if is_for_plus3 && (has_sector(1) || has_plus3_files) {
            (needing_rom("it is a disc for the +3"), "zxplus3", Some(Boot::Plus3Disc(chosen.map(String::from))))
        } else {
            let opened = dsk::Disc::open_to_read(bytes.into());
            match opened.and_then(|files| Ok((files.choose(chosen, stem)?, files))) {
                Ok((name, files)) => {
                    let loaded = files.program(name, device(target, Family::Cpc));
                    let is_ours = loaded.as_ref().is_ok_and(|loaded| loaded.1);
                    let boot = Boot::CpcDisc(format!("run\"{name}"));
                    (loaded.map(|loaded| loaded.0), "cpc6128", Some(boot).filter(|_| !is_ours))
                }
                Err(_)
                    if chosen.map_or(disc.files.is_empty(), |name| name.eq_ignore_ascii_case("|cpm"))
                        && has_sector(CPM_BOOT_SECTOR) =>
                {
                    (needing_rom("it starts with |CPM"), "cpc6128", Some(Boot::CpcDisc("|cpm".into())))
                }
                Err(error) => return Err(error),
            }
        };
        Ok(Self { program, target: Some(machine), medium: Some(Medium::Disc(disc)), boot })
    }
}

pub const READABLE: &str = ".sna .snx .z80 .szx .rzx .tap .tzx .trd .scl .nex .dsk .cdt .cpr .elf .hex and .bin";

fn device(target: Option<&Target>, family: Family) -> Option<Device> {
    target.filter(|target| target.family == family).map(Target::device)
}

/// `None` if the target leaves it open.
fn is_128k(target: Option<&Target>) -> Option<bool> {
    device(target, Family::Spectrum).map(|device| device.page_count > 4)
}

/// The index of the chosen program. With no choice, that of the first with one of the `usual` names, or of the only one.
/// A name may lack its extension.
pub(super) fn choose_program(names: &[String], chosen: Option<&str>, usual: &[&str]) -> Result<usize> {
    let stem = |name: &str| name.split('.').next().unwrap_or_default().to_owned();
    let find = |wanted: &str| {
        let exact = names.iter().position(|name| name == wanted);
        exact.or_else(|| {
            names.iter().position(|name| name.eq_ignore_ascii_case(wanted) || stem(name).eq_ignore_ascii_case(wanted))
        })
    };
    let listed = names.join(", ");
    match (chosen, names) {
        (_, []) => Err(FormatError::unsupported("the disc has no program that can be run")),
        (Some(name), _) => find(name)
            .ok_or_else(|| FormatError::Unsupported(format!("the disc has no program `{name}`; it has {listed}"))),
        (None, [first, rest @ ..]) if rest.iter().all(|name| stem(name) == stem(first)) => Ok(0),
        (None, _) => usual.iter().find_map(|name| find(name)).ok_or_else(|| {
            FormatError::Unsupported(format!("the disc has several programs ({listed}); choose one with --program"))
        }),
    }
}
