//! Images of every format. What is read is also put into its machine, and runs a little.

use std::path::Path;
use std::sync::{Arc, LazyLock};

use takt80::assemble::{Options, Sealed, Source, assemble};
use takt80::format::image::{Image, Medium};
use takt80::format::{ImageOptions, write_image, zx0};
use takt80::program::{Address, Program, TStates};
use takt80::project;
use takt80::sim::{Limit, Machine, Playback};
use takt80::source::MemoryFiles;
use takt80::target::Target;

use super::{Outcome, Seeds, media, target, text};

/// A recording may be hours long, and then it rightly takes a while.
const MOST_FRAMES: usize = 20;

pub fn read(name: &str, file: &[u8]) -> Outcome {
    let image = Image::read(file, Path::new(name), None, None).map_err(text)?;
    let program = image.program.map_err(text)?;
    let fitting = || {
        let mut all = Target::built_in_names().map(target);
        all.find(|target| target.device().name == program.memory.device().name)
    };
    let target = image.target.map(target).or_else(fitting).unwrap_or(target("z80"));
    let mut machine = Machine::new(&program, target, None).map_err(text)?;
    match &image.medium {
        Some(Medium::File(open)) => machine.hand_over(name, open),
        Some(Medium::Recording(recording))
            if recording.parts.iter().map(|part| part.frames.len()).sum::<usize>() <= MOST_FRAMES =>
        {
            Playback::of(recording, target, None).map_err(text)?;
        }
        _ => {}
    }
    run(&mut machine, 1000);
    Ok(())
}

/// A fault is the program's, and not the reader's.
pub fn run(machine: &mut Machine, clocks: u64) {
    _ = machine.run(Limit::clock(TStates(machine.now().clock.0 + clocks)), &mut ());
}

/// A mended tape is given right checksums, so that damage reaches the BASIC in its blocks.
pub fn read_tape(name: &str, file: &[u8]) -> Outcome {
    let mut file = file.to_vec();
    let mut rest = &mut file[..];
    while name == "mended.tap"
        && let [low, high, blocks @ ..] = rest
        && let Some(([bytes @ .., sum], after)) = blocks.split_at_mut_checked(u16::from_le_bytes([*low, *high]).into())
    {
        *sum = bytes.iter().fold(0, |sum, byte| sum ^ byte);
        rest = after;
    }
    read(name, &file)
}

/// A disc is also read when a program is added to it.
pub fn read_disc(name: &str, file: &[u8]) -> Outcome {
    static PROGRAMS: LazyLock<[Program; 2]> = LazyLock::new(|| ["zx48", "cpc464"].map(program));
    let options = ImageOptions { existing: Some(file.into()), ..ImageOptions::default() };
    _ = write_image(&PROGRAMS[usize::from(name.ends_with(".dsk"))], Path::new(name), &options);
    read(name, file)
}

/// With data in a bank, if the machine has any.
pub fn program(machine: &str) -> Program {
    let bank = if target(machine).device().page_count > 4 { " org $C000,4\n db 'bank'\n org $C000,0" } else { "" };
    let source = format!(" org $8000\nstart: ld a,42\n jr start\n{bank}");
    let options = Options { target: Some(target(machine).clone()), ..Options::default() };
    let assembly = assemble(&[Source::new("main.asm", source)], &options, &MemoryFiles::default(), &mut Sealed);
    assert!(assembly.succeeded(), "{machine}: {:?}", assembly.diagnostics);
    assembly.program
}

fn written(kinds: &[(&str, &'static str)]) -> Seeds {
    let write = |machine, name| write_image(&program(machine), Path::new(name), &ImageOptions::default());
    kinds.iter().map(|&(machine, name)| (name, write(machine, name).expect(name))).collect()
}

/// The snapshot of a machine that is about to run.
fn saved(machine: &str, name: &'static str) -> (&'static str, Vec<u8>) {
    let machine = Machine::new(&program(machine), target(machine), None).unwrap();
    (name, machine.snapshot().unwrap().write(Path::new(name)).unwrap())
}

pub fn tapes() -> Seeds {
    let own = [
        ("zx48", "a.tap"),
        ("zx128", "mended.tap"),
        ("zx128", "a.tzx"),
        ("cpc464", "a.cdt"),
        ("cpc6128", "a.cdt"),
        ("ondra", "a.tap"),
    ];
    let others = media::understood_tapes().into_iter().map(|tape| ("mended.tap", tape.1));
    let pulses = media::spellings().into_iter().map(|tape| ("a.tzx", tape.1));
    written(&own).into_iter().chain(others).chain(pulses).collect()
}

pub fn snapshots() -> Seeds {
    let mut seeds = written(&[("zx48", "a.sna"), ("zx128", "a.sna"), ("cpc464", "a.sna")]);
    seeds.extend(["cpc6128", "cpcplus"].map(|machine| saved(machine, "a.sna")));
    for machine in ["zx48", "zx128", "zxplus3", "pentagon"] {
        seeds.extend([saved(machine, "a.z80"), saved(machine, "a.szx")]);
    }
    seeds
}

pub fn discs() -> Seeds {
    let mut seeds = written(&[("pentagon", "a.trd"), ("zx48", "a.trd"), ("cpc464", "a.dsk"), ("cpc6128", "a.dsk")]);
    seeds.push(("a.scl", media::scl(&seeds[0].1)));
    seeds
}

pub fn executables() -> Seeds {
    written(&[("next", "a.nex"), ("cpcplus", "a.cpr"), ("zx48", "a.elf"), ("zx48", "a.hex"), ("ondra", "a.bin")])
}

pub fn recordings() -> Seeds {
    let reads: [&[u8]; 3] = [&[], &[0xBF], &[0xBE, 0xFF]];
    let kinds = [("zx48", "a.sna"), ("zx128", "a.z80"), ("pentagon", "a.szx")];
    kinds.map(|(machine, name)| ("a.rzx", media::recording(&name[2..], &saved(machine, name).1, &reads))).into()
}

/// The search for an image's code. It runs the image for many frames, so those are made short.
pub fn read_code(name: &str, file: &[u8]) -> Outcome {
    let target = "version = 1\nname = 'a'\nbase = 'z80'\ntiming = { line = 16, lines = 16 }";
    let symbols = "a: EQU $FF00\nb: EQU $FF10\nc: EQU $FF21\nd: EQU $FFFF\ne: EQU $10000";
    let files = MemoryFiles::default().with("a.toml", target).with("a.sym", symbols);
    let options = project::Options {
        target: Some("a.toml".into()),
        org: Some(Address(0xFF00)),
        symbol_file: Some("a.sym".into()),
        ..project::Options::default()
    };
    project::load(name, &options, Arc::new(files.with(name, &file[..file.len().min(256)]))).map(drop).map_err(text)
}

pub fn code() -> Seeds {
    // `call $FF10`, and then `ld hl,$FF10 : ld de,$FFE0 : ld bc,32 : ldir : jr $FFE0`
    let mover = [0xCD, 0x10, 0xFF, 0x21, 0x10, 0xFF, 0x11, 0xE0, 0xFF, 0x01, 32, 0, 0xED, 0xB0, 0x18, 0xD0];
    let routine = [0x06, 9, 0x3A, 0x21, 0xFF, 0x10, 0xFB, 0x37, 0xD8, 0x76, 0x18, 0xFE];
    vec![("a.bin", [&mover[..], &routine, &[0xC9; 228]].concat())]
}

/// The bytes are taken as a stream, and also as data to pack.
pub fn read_zx0(kind: &str, file: &[u8]) -> Outcome {
    let direction = if kind == "forwards" { zx0::Direction::Forwards } else { zx0::Direction::Backwards };
    zx0::margin(file, direction);
    let packed = zx0::pack(&file[..file.len().min(500)], direction).map_err(text)?;
    assert!(zx0::margin(&packed, direction) <= packed.len());
    Ok(())
}

pub fn zx0() -> Seeds {
    let stream = zx0::pack(b"one, two, one, two, three, one", zx0::Direction::Forwards).unwrap();
    vec![("forwards", stream.clone()), ("backwards", stream)]
}
