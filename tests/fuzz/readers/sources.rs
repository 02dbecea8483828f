//! Sources in each dialect, and contracts.

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use takt80::assemble::{Assembly, Options, Record, Sealed, Source, assemble};
use takt80::program::Address;
use takt80::program::contract::Rule;
use takt80::sim::Machine;
use takt80::source::{Diagnostic, MemoryFiles, Sources};
use takt80::syntax::{Dialect, Syntax};
use takt80::{project, timing};

use super::{Outcome, Seeds, aseprite, files_in, images, target, text};

/// With every side file, or with and without the assembler's shortcuts.
const KINDS: [&str; 2] = ["recorded.asm", "compared.asm"];

/// What the seeds include.
static PARTS: LazyLock<MemoryFiles> = LazyLock::new(|| {
    let mut files = MemoryFiles::default();
    for (folder, prefix) in [("parts", "parts/"), ("rasm", ""), ("pasmo", "")] {
        for (name, bytes) in files_in(&format!("tests/assembler/language/{folder}")) {
            files = files.with(format!("{prefix}{name}"), bytes);
        }
    }
    files
});

pub fn read(dialect: Dialect, kind: &str, file: &[u8]) -> Outcome {
    let options = Options {
        syntax: Syntax { dialect, ..Syntax::default() },
        dialect_is_chosen: kind == KINDS[1],
        lua_time_limit: Duration::from_millis(50),
        ..Options::default()
    };
    if kind == KINDS[0] {
        return outcome(&assembled(file, &Options { record: everything(), ..options }));
    }
    let quick = assembled(file, &options);
    let varies = |word: &[u8]| memchr::memmem::find(&file.to_ascii_lowercase(), word).is_some();
    if quick.succeeded() && !varies(b"lua") && !varies(b"__time") {
        let plain = assembled(file, &Options { takes_shortcuts: false, ..options });
        assert!(!plain.succeeded() || plain.binary() == quick.binary(), "the shortcuts change the bytes");
    }
    outcome(&quick)
}

pub fn everything() -> Record {
    let listed = Record { listing: true, listing_symbols: true, listing_costs: true, ..Record::for_analysis() };
    Record { symbol_file: true, sld: true, index: true, ..listed }
}

fn assembled(file: &[u8], options: &Options) -> Assembly {
    assemble(&[Source::new("main.asm", file)], options, &*PARTS, &mut Sealed)
}

fn outcome(assembly: &Assembly) -> Outcome {
    first_error(&assembly.diagnostics, &assembly.program.sources)
}

/// Panics if a report could not quote a place.
fn first_error(diagnostics: &[Diagnostic], sources: &Sources) -> Outcome {
    for diagnostic in diagnostics {
        let notes = diagnostic.related.iter().chain(&diagnostic.expansion).map(|note| note.span);
        for span in notes.chain(diagnostic.span) {
            let quoted = sources.file(span.file).text().get(span.start as usize..span.end as usize);
            assert!(quoted.is_some(), "{span:?} lies outside its file: {}", diagnostic.message);
        }
    }
    takt80::cli::plain_report(diagnostics.iter(), sources);
    diagnostics.iter().find(|diagnostic| diagnostic.is_error()).map_or(Ok(()), |error| Err(error.message.clone()))
}

fn sources_in(folders: &[&str]) -> Seeds {
    let files = folders.iter().flat_map(|folder| files_in(&format!("tests/assembler/{folder}")));
    files.filter(|file| file.0.ends_with(".asm")).flat_map(|file| KINDS.map(|kind| (kind, file.1.clone()))).collect()
}

pub fn own() -> Seeds {
    sources_in(&["language", "language/directives", "language/quirks", "errors"])
}

pub fn rasm() -> Seeds {
    sources_in(&["language/rasm"])
}

pub fn pasmo() -> Seeds {
    sources_in(&["language/pasmo"])
}

/// The kind is the directive that reads the file.
pub fn read_included(directive: &str, file: &[u8]) -> Outcome {
    let source = Source::new("main.asm", format!(" device zxspectrum128\n org $9000\n {directive}"));
    outcome(&assemble(&[source], &Options::default(), &MemoryFiles::default().with("a", file), &mut Sealed))
}

pub fn included() -> Seeds {
    let saved = |directives: &str| {
        let source = format!(" device zxspectrum48\n org $8000\n db 1,2,3\n {directives}");
        assembled(source.as_bytes(), &Options::default()).outputs.remove(0).1.unwrap()
    };
    let disc = saved(r#"emptytrd "a" : savetrd "a","b.C",$8000,3"#);
    vec![
        (r#"inchob "a",1"#, saved(r#"savehob "a","b.C",$8000,3"#)),
        (r#"inctrd "a","b.C",1"#, disc.clone()),
        (r#"savetrd "a",|"b.C",0,999 : savetrd "a",&"b.C",0,999"#, disc),
        (r#"incelf "a""#, images::executables().into_iter().find(|seed| seed.0 == "a.elf").unwrap().1),
    ]
}

/// Follows the contracts, and has the labels that `SYMBOLS` gives an image.
const GAME: &str = "\nstart: ei\nmain: halt\n call draw\n jr main\ndraw: ld b,9\n.row: djnz .row\n ret\nlives: db 3\n";
const SYMBOLS: &str = "start: EQU $8000\nmain: EQU $8001\ndraw: EQU $8007\ndraw.row: EQU $8009\nlives: EQU $800C\n";
const CODE: [u8; 13] = [0xFB, 0x76, 0xCD, 0x07, 0x80, 0x18, 0xFA, 0x06, 0x09, 0x10, 0xFE, 0xC9, 3];

/// In a source, or in a file beside an image.
pub fn read_contracts(kind: &str, file: &[u8]) -> Outcome {
    if kind == "a.asm" {
        let options = Options {
            target: Some(target("zx128").clone()),
            record: everything(),
            origin: 0x8000,
            ..Options::default()
        };
        return outcome(&assembled(&[file, GAME.as_bytes()].concat(), &options));
    }
    let options = project::Options {
        org: Some(Address(0x8000)),
        symbol_file: Some("a.sym".into()),
        contracts_file: Some(kind.into()),
        finds_code: false,
        ..project::Options::default()
    };
    let files = MemoryFiles::default().with("a.bin", CODE).with("a.sym", SYMBOLS).with(kind, file);
    load("a.bin", &options, files)
}

fn load(name: &str, options: &project::Options, files: MemoryFiles) -> Outcome {
    match project::load(name, options, Arc::new(files)) {
        Err(project::Error::Assembly { diagnostics, sources }) => first_error(&diagnostics, &sources),
        other => other.map(drop).map_err(text),
    }
}

/// GENERATE and PADTO. The kind is the target.
pub fn read_with_host(kind: &str, file: &[u8]) -> Outcome {
    // These may rightly ask for hours of work.
    if ["effort", "frames"]
        .iter()
        .any(|word| memchr::memmem::find(&file.to_ascii_lowercase(), word.as_bytes()).is_some())
    {
        return Ok(());
    }
    let pixels = Vec::from_iter((0..256).map(|at| [if at % 3 == 0 { 0 } else { 255 }; 3]));
    let layer = aseprite::Layer { width: 16, pixels: &pixels, corner: [0, 0], is_visible: true, opacity: 255 };
    let source = [b";@ frames 4\n org $8000\nstart: ", file, b"\n"].concat();
    let files = MemoryFiles::default().with("a", aseprite::file(&[layer])).with("a.asm", source);
    load("a.asm", &project::Options { target: Some(kind.into()), ..project::Options::default() }, files)
}

pub fn built() -> Seeds {
    let lines = [
        ("z80", "generate beatmap --bpm 125 --pattern x...x.x. --bars 2 --pulse 5,4,0 --name b"),
        ("zx48", "generate ldpush a --at 8,(4+4) --max-bytes 200 --max-time 900 --keep none"),
        ("zx48", "generate ldpush --buffer --lines 32 --show 16 --width 6 --split 8 --sprites a --cell 8x8 --slots 2"),
        ("zx48", "generate multicolour --cell 8x2 --width 8 --show 16 --lines 32 --enter 99"),
        ("zx48", "generate sprite a --data --cell 8x16 --shifts 2"),
        ("zx48", "generate tiles a --cell 8x8 --metatile 16x16 --order columns"),
        ("cpc464", "generate sprite a --mode 0 --erase --background $4000 --cell 4x4"),
        ("cpc464", "generate screen a --at 0,0 --mode 1"),
        ("cpcplus", "generate sprite a --rotate 2 --zoom 2x1 --uploads forward"),
        ("next", "generate rotate a --steps 4 --fold --clip --angles 8 --first-pattern 1 --palette-offset 2"),
        ("cpc464", "di : padto 9000 : jr $"),
        ("ondra", "di : padto 300 using af bc : jr $"),
        (
            "zx128",
            "ld a,$81 : ld i,a : im 2
main: ei : halt : padto 15000..15020 using af : jr main
 org $81FF : dw $+2 : ret",
        ),
    ];
    lines.map(|(target, line)| (target, line.into())).into()
}

/// Each that the manual shows.
pub fn contracts() -> Seeds {
    let pages = files_in("docs").into_iter().filter_map(|file| String::from_utf8(file.1).ok());
    let mut seeds = vec![("a.asm", b"one: halt ; ASSERTION A < 5\n db 1 ; WPMEM, 2, w".into())];
    for page in pages {
        for contract in page.split(";@ ").skip(1).filter_map(|rest| rest.split(['\n', '`']).next()) {
            seeds.push(("a.asm", format!("one: halt ;@ {contract}").into()));
            seeds.push(("a.contracts", format!("draw: {contract}").into()));
        }
    }
    seeds.sort();
    seeds.dedup();
    seeds
}

/// Contracts that are accepted are also judged, in a short run. The kind is the target.
pub fn read_and_check(kind: &str, file: &[u8]) -> Outcome {
    let target = target(kind);
    let options = Options { target: Some(target.clone()), record: Record::for_analysis(), ..Options::default() };
    let assembly = assembled(file, &options);
    outcome(&assembly)?;
    // A picture is taken after as many frames as it asks for.
    if !assembly.program.contracts.iter().any(|contract| matches!(contract.rule, Rule::Picture { .. })) {
        let machine = Machine::new(&assembly.program, target, None).map_err(text)?;
        let options = timing::Options { frames: Some(3), explore: Some(0), ..timing::Options::new(&*PARTS) };
        timing::check(&assembly.program, target, &machine, &options);
    }
    Ok(())
}

pub fn games() -> Seeds {
    let game = |at_halt: &str, at_routine: &str| {
        let main = format!(" org $8000\nstart: ei\nmain: halt ;@ {at_halt}\n call draw ;@ by line 200\n jr main\n");
        let body = "draw: ld a,(lives)\n ld b,a\n.row: ld ($4000),a ;@ assert b < 9\n djnz .row ;@ loop 1..9\n ret\n";
        format!("{main};@ {at_routine}\n{body}lives: db 3 ;@ range 1..9\n").into_bytes()
    };
    vec![
        ("zx128", game("every 1 frame; spare >= 100", "time <= 2 lines; given a=1..2")),
        ("cpc6128", game("lap <= 1 frame; at line 0..9", "time <= 900 nops; expect b == 0")),
        ("next", game("spare >= 1 line of 2 frames", "time constant; beam behind")),
    ]
}
