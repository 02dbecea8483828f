//! Image formats: what `-o` writes, and what `run`, `time` and `check` read.
//!
//! Invariant: bytes in, and bytes or an error out. An image that would not start is refused, never written.

pub mod cpc;
pub(crate) mod debug;
pub(crate) mod elf;
mod error;
mod fields;
pub mod floppy;
pub(crate) mod hex;
pub mod image;
mod manifest;
pub mod map;
pub mod nex;
mod ondra;
mod options;
pub(crate) mod pasmo;
pub(crate) mod picture;
pub(crate) mod rasm;
pub mod spectrum;
pub mod tape;
pub(crate) mod tzx;
mod window;
pub mod zx0;

use std::borrow::Cow;
use std::path::Path;

pub use error::FormatError;
use error::Result;
pub use image::Image;
pub use options::{Attachment, ImageOptions};

use crate::picture::palette::Gamut;
use crate::program::{Address, Device, Family, Memory, Page, Program};
use crate::target::Target;

/// The image that the extension of `path` stands for on the program's machine.
pub fn write_image(program: &Program, path: &Path, options: &ImageOptions) -> Result<Vec<u8>> {
    let (format, device) = Format::choose(program.memory.device(), path)?;
    if program.memory.used_pages().next().is_none() {
        return Err(FormatError::unsupported("the program is empty: nothing was emitted"));
    }
    // A cartridge starts at 0, and the last two are also used for data and for libraries.
    let needs_entry = !matches!(format, Format::Cpr | Format::Elf | Format::Hex);
    if let Some(error) = program.start.dead_entry().filter(|_| needs_entry) {
        return Err(FormatError::Unsupported(error));
    }
    let program = &*device.map_or(Ok(Cow::Borrowed(program)), |device| moved_to(device, program).map(Cow::Owned))?;
    if options.screen.is_some() && program.memory.device().family == Family::Ondra {
        return Err(FormatError::unsupported("the Ondra has no loading screen; put `GENERATE screen` at $D800"));
    }
    if format == Format::SpectrumSna && (options.screen_mode.is_some() || options.palette.is_some()) {
        return Err(FormatError::unsupported("a Spectrum's screen has no use for --screen-mode or --palette"));
    }
    let name = options.name_for(format, path)?;
    let in_screen = |error| FormatError::Unsupported(format!("the loading screen: {error}"));
    let screen = || {
        options
            .screen
            .as_deref()
            .map(|file| spectrum::screen::from_file(file, options.is_lossy))
            .transpose()
            .map_err(in_screen)
    };
    // The firmware sets the colours of a disc or tape, and knows only the gate array's.
    let gamut = if format == Format::Cpr { Gamut::CpcPlus } else { Gamut::Cpc };
    let is_for_cpc = matches!(format, Format::Dsk | Format::Cdt | Format::CpcSna | Format::Cpr);
    let cpc_screen = options.screen.as_deref().filter(|_| is_for_cpc);
    let cpc_screen = cpc_screen.map(|file| cpc::Screen::from_options(file, options, gamut)).transpose();
    let cpc_screen = cpc_screen.map_err(|error| in_screen(FormatError::Unsupported(error)))?;
    let program = &*cpc_screen.as_ref().map_or(Cow::Borrowed(program), |screen| Cow::Owned(screen.under(program)));
    let display = cpc_screen.as_ref().map(cpc::Screen::display).unwrap_or_default();
    let spectrum_tape = || spectrum::tap::blocks(program, &name, screen()?.as_deref());
    match format {
        Format::SpectrumTap => Ok(spectrum::tap::encode(&spectrum_tape()?)),
        Format::Tzx => {
            Ok(spectrum_tape()?.iter().fold(tzx::empty(), |tape, block| [tape, tzx::standard_block(&block.0)].concat()))
        }
        Format::SpectrumSna => spectrum::sna::write(program, screen()?.as_deref()),
        Format::Trd => {
            use spectrum::trd::{Disc, File, Name};
            let mut disc = options.existing.clone().map_or_else(|| Ok(Disc::empty(&name)), Disc::open)?;
            for Attachment { name, bytes } in &options.attached {
                let name = Name::parse(name.as_bytes());
                disc.delete(&name);
                disc.add(&File { name, address: 0, bytes, autostart: None, program_length: None })?;
            }
            disc.add_program(program, &name, screen()?.as_deref())?;
            Ok(disc.into_bytes())
        }
        Format::Nex => nex::write(program, options),
        Format::Dsk => {
            use cpc::{amsdos::Name, dsk::Disc};
            let mut disc =
                options.existing.clone().map_or_else(|| Ok(Disc::formatted(options.container)), Disc::open)?;
            for Attachment { name, bytes } in &options.attached {
                disc.write(Name::parse(name.as_bytes())?, bytes)?;
            }
            disc.add_program(program, &name, &display)?;
            Ok(disc.into_bytes())
        }
        Format::Cdt => cpc::cdt::write(program, &name, &display),
        Format::CpcSna => cpc::sna::write(program, &display),
        Format::Cpr => cpc::cpr::write(program, cpc_screen.as_ref()),
        Format::OndraWav if options.has_tesla_rom() => ondra::tesla::write_wav(program, &name),
        Format::OndraTap | Format::OndraStream if options.has_tesla_rom() => {
            Err(FormatError::unsupported("the Tesla ROM loads only sound; write a .wav"))
        }
        Format::OndraWav => ondra::vili::write_wav(program, &name),
        Format::OndraTap => ondra::vili::write_tap(program, &name),
        Format::OndraStream => ondra::stream::write(program),
        Format::Elf => elf::write(program),
        Format::Hex => Ok(hex::write(program)),
    }
}

/// Whether a file is to be read as an image and not as source. Only a .z80 file is told by its bytes.
pub fn is_image(path: &Path, bytes: &[u8]) -> bool {
    match extension(path).as_str() {
        "z80" => spectrum::z80::is_snapshot(bytes),
        "snx" | "szx" | "rzx" | "scl" => true,
        extension => FORMATS.iter().any(|row| row.1 == extension),
    }
}

/// The program that an image loads without a ROM. `target` gives the machine where the image does not.
pub fn read_image(bytes: &[u8], path: &Path, target: Option<&Target>) -> Result<Program> {
    Image::read(bytes, path, target, None)?.program
}

/// Bare code, which starts at its first byte.
pub fn read_raw(bytes: &[u8], origin: Address, target: Option<&Target>) -> Result<Program> {
    let mut memory = switched_on(target.map_or_else(Device::none, Target::device));
    window::store(&mut memory, origin.0.into(), bytes)?;
    Ok(Program::new(memory, crate::program::Start::at(origin, crate::program::EntrySource::FirstByte)))
}

/// SP at the entry of the program's images: the machine's usual one, unless the program has its own bytes there.
/// `None` where the machine's ROM decides.
pub fn entry_stack(program: &Program) -> Option<Address> {
    let window = || window::Window::new(&program.memory, &program.memory.slots);
    match program.memory.device().family {
        Family::Spectrum => Some(Address(spectrum::entry_registers(program).sp)),
        Family::Next => nex::entry_stack(program, &window()).ok(),
        Family::Cpc => Some(cpc::entry_stack(program, &window())),
        Family::Bare | Family::Ondra => None,
    }
}

/// What to type on the machine to start the image that [`write_image`] makes, where that is not plain.
pub fn how_to_start(program: &Program, path: &Path, options: &ImageOptions) -> Option<String> {
    match Format::choose(program.memory.device(), path).ok()?.0 {
        Format::Dsk => {
            Some(format!("RUN\"{}", fields::shown(&options.name_for(Format::Dsk, path).ok()?).to_uppercase()))
        }
        Format::Cdt => Some("|TAPE, then RUN\"".into()),
        _ => None,
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Format {
    SpectrumTap,
    SpectrumSna,
    Tzx,
    Trd,
    Nex,
    Dsk,
    Cdt,
    CpcSna,
    Cpr,
    OndraTap,
    OndraWav,
    OndraStream,
    Elf,
    Hex,
}

/// Each format's extension and machine, and the device to assume for a program that names none.
/// The first row with an extension is the one that such a program gets.
const FORMATS: [(Format, &str, Option<Family>, Option<&str>); 15] = [
    (Format::SpectrumTap, "tap", Some(Family::Spectrum), Some("ZXSPECTRUM48")),
    (Format::SpectrumSna, "sna", Some(Family::Spectrum), Some("ZXSPECTRUM48")),
    (Format::Tzx, "tzx", Some(Family::Spectrum), Some("ZXSPECTRUM48")),
    (Format::Trd, "trd", Some(Family::Spectrum), Some("ZXSPECTRUM128")),
    (Format::Nex, "nex", Some(Family::Next), Some("ZXSPECTRUMNEXT")),
    (Format::Dsk, "dsk", Some(Family::Cpc), Some("AMSTRADCPC464")),
    (Format::Cdt, "cdt", Some(Family::Cpc), Some("AMSTRADCPC464")),
    (Format::CpcSna, "sna", Some(Family::Cpc), None),
    (Format::Cpr, "cpr", Some(Family::Cpc), Some("AMSTRADCPCPLUS")),
    (Format::OndraTap, "tap", Some(Family::Ondra), None),
    (Format::OndraWav, "wav", Some(Family::Ondra), Some("ONDRA")),
    (Format::OndraStream, "bin", Some(Family::Ondra), None),
    (Format::Elf, "elf", None, None),
    (Format::Hex, "hex", None, None),
    (Format::Hex, "ihx", None, None),
];

impl Format {
    /// Also gives the device to assume, if the program has none that suits.
    fn choose(device: &Device, path: &Path) -> Result<(Self, Option<&'static str>)> {
        let extension = extension(path);
        let suits = |family: Option<Family>| family.is_none_or(|family| family == device.family);
        let mut rows = FORMATS.iter().filter(|row| row.1 == extension);
        if let Some(row) = rows.clone().find(|row| suits(row.2)) {
            return Ok((row.0, None));
        }
        if let Some(&(format, _, _, assumed @ Some(_))) = rows.next().filter(|_| device.family == Family::Bare) {
            return Ok((format, assumed));
        }
        let possible = FORMATS.iter().filter(|row| suits(row.2) || (device.family == Family::Bare && row.3.is_some()));
        let possible: Vec<_> = possible.map(|row| format!(".{}", row.1)).collect();
        let machine = if device.is_none() { "a program without a DEVICE or --target" } else { &device.name };
        Err(FormatError::Unsupported(format!(
            "the name must end in one of {} for {machine}; --raw=FILE writes the bare code",
            possible.join(" ")
        )))
    }
}

/// In lower case.
pub(crate) fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// A device's memory as it is before a program is loaded.
fn switched_on(device: Device) -> Memory {
    let mut memory = Memory::new(device);
    if memory.device().family == Family::Spectrum {
        spectrum::power_on(&mut memory, None);
    }
    memory
}

/// A program for a bare 64K, in a machine's memory as that is paged at first.
fn moved_to(device: &str, program: &Program) -> Result<Program> {
    let mut memory = switched_on(Device::named(device).expect("the device is built in"));
    let has_rom = matches!(memory.device().family, Family::Spectrum | Family::Next);
    for extent in program.memory.extents() {
        if extent.page != Page(0) {
            return Err(FormatError::unsupported("this image cannot hold 64K pages; name the machine's own DEVICE"));
        }
        if has_rom && (extent.offset as usize) < window::BANK_SIZE {
            let rule =
                format!("is ROM on a {device}, the machine that this image is for; add an ORG, DEVICE or --target");
            return Err(FormatError::Unbootable { address: Address(extent.offset as u16), rule });
        }
        window::store(&mut memory, extent.offset as usize, extent.bytes)?;
    }
    Ok(Program::new(memory, program.start.clone()))
}
