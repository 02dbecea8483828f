//! The SAVE directives and their relatives. Expected bytes are those that sjasmplus 1.23.1 writes for the same source.

use takt80::assemble::{Assembly, Options, Sealed, Source, assemble};
use takt80::cache::MemoryCache;
use takt80::format::cpc::{amsdos::Name, dsk::Disc};
use takt80::format::zx0::{self, Direction};
use takt80::program::{Address, Page, Symbol, SymbolKind};
use takt80::source::MemoryFiles;
use takt80::syntax::{Dialect, Syntax};

use crate::sample::*;

/// Five bytes at `s`, which is $8234, and then `statements`, which are separated by ` | `.
fn attempt(device: &str, statements: &str, files: &MemoryFiles) -> Assembly {
    let text = format!(" device {device}\n org $8234\ns: db 1,2,3,4,5\n {}\n", statements.replace(" | ", "\n "));
    assemble(&[Source::new("main.asm", text)], &Options::default(), files, &mut Sealed)
}

#[track_caller]
fn build_with(device: &str, statements: &str, files: &MemoryFiles) -> Assembly {
    let assembly = attempt(device, statements, files);
    assert!(assembly.succeeded(), "{:?}", assembly.diagnostics);
    assembly
}

#[track_caller]
fn build(device: &str, statements: &str) -> Assembly {
    build_with(device, statements, &MemoryFiles::default())
}

/// The only file that the statements save.
#[track_caller]
fn saved(device: &str, statements: &str) -> Vec<u8> {
    let [(_, Some(file))] = &build(device, statements).outputs[..] else { panic!("not one file") };
    file.clone()
}

fn hex(text: &str) -> Vec<u8> {
    text.split_whitespace().map(|byte| u8::from_str_radix(byte, 16).unwrap()).collect()
}

#[test]
fn savetap_writes_each_kind_of_header() {
    for (arguments, header) in [
        (r#"code,"c",s,5"#, "03 63 05 00 34 82 00 80"),
        (r#"code,"c",s,5,$1111"#, "03 63 05 00 11 11 00 80"),
        (r#"basic,"b",s,5"#, "00 62 05 00 00 80 05 00"),
        (r#"basic,"b",s,5,10,3"#, "00 62 05 00 0a 00 03 00"),
        (r#"numbers,"b",s,5"#, "01 62 05 00 00 81 00 80"),
        (r#"chars,"b",s,5,'c'"#, "02 62 05 00 00 c3 00 80"),
    ] {
        let tape = saved("zxspectrum48", &format!(r#"savetap "a.tap",{arguments}"#));
        assert_eq!([&tape[3..5], &tape[14..20]].concat(), hex(header), "{arguments}");
        assert_eq!(tape[21..], hex("07 00 ff 01 02 03 04 05 fe"));
    }
}

#[test]
fn tape_blocks_are_added_in_order() {
    let tape = saved("zxspectrum48", r#"emptytap "a" | savetap "a",headless,s,1,$42 | tapout "a",0 | db 9 | tapend"#);
    assert_eq!(tape, hex("03 00 42 01 43 03 00 00 09 09"));
}

#[test]
fn a_whole_tape_or_snapshot_starts_at_the_address_of_end() {
    for (directive, name) in [("savetap", "a.tap"), ("savesna", "a.sna")] {
        let assembly = build("zxspectrum128", &format!(r#"page 3 | org $C000 | db 7 | {directive} "{name}" | end s"#));
        let loaded = read(assembly.outputs[0].1.as_ref().unwrap(), name).unwrap();
        assert_eq!(first_difference(&assembly.program, loaded.memory.bytes()), None);
        for program in [&loaded, &assembly.program] {
            let (start, paged) = (&program.start, program.memory.slots[3]);
            assert_eq!((start.entry, start.stack, paged), (Address(0x8234), Some(Address(0x5D58)), Page(3)));
        }
    }
}

#[test]
fn savesna_falls_back_on_the_stacks_that_sjasmplus_uses() {
    for (device, sp) in [("zxspectrum48", 0x4000), ("zxspectrum128", 0x6000)] {
        assert_eq!(word(&saved(device, r#"org $5D58 | db 1 | savesna "a",s"#), 23), sp);
    }
}

#[test]
fn savesna_spares_the_programs_bytes_in_the_screen() {
    let assembly = build("zxspectrum48", r#"org $5D58 | db 1 | org $4000 | db 7,8 | savesna "a",s"#);
    let loaded = read(assembly.outputs[0].1.as_ref().unwrap(), "a.sna").unwrap();
    assert_eq!(
        (first_difference(&assembly.program, loaded.memory.bytes()), loaded.start.entry),
        (None, Address(0x8234))
    );
}

#[test]
fn a_snapshot_has_the_system_variables() {
    let variables = &saved("zxspectrum48,$8123", r#"savesna "a",s"#)[27 + 0x1C00..];
    assert_eq!(variables[..20], hex("ff 00 00 00 ff 00 00 00 00 14 01 00 00 00 00 00 01 00 06 00"));
    assert_eq!(variables[0x36..0x3F], hex("00 3c 40 00 ff cc 01 20 81"));
    assert_eq!(variables[0xB2..0xBB], hex("23 81 ff ff f4 09 a8 10 4b"));
}

#[test]
fn single_files_have_their_headers() {
    let hobeta = saved("zxspectrum48", r#"savehob "a","name.C",s,5"#);
    assert_eq!((hobeta.len(), &hobeta[8..19]), (273, &hex("43 34 82 05 00 00 01 89 23 01 02")[..]));
    let plus3 = saved("zxspectrum48", r#"save3dos "a",s,5,0"#);
    assert_eq!((&plus3[8..21], plus3[127]), (&hex("1a 01 00 85 00 00 00 00 05 00 00 80 05")[..], 0x87));
    let amsdos = saved("amstradcpc464", r#"org $1234 | ds 5 | saveamsdos "a",$1234,5,$1235"#);
    assert_eq!([&amsdos[18..28], &amsdos[64..69]].concat(), hex("02 00 00 34 12 00 05 00 35 12 05 00 00 99 00"));
}

#[test]
fn a_trd_gives_back_files_that_were_replaced_or_moved_up() {
    let statements = r#"emptytrd "d" | savetrd "d","a.C",s,2 | savetrd "d","b.C",s,9 | savetrd "d",|"b.C",s+2,3 | savetrd "d",&"a.C",s,300 | inctrd "d","b.C",1"#;
    let assembly = build("zxspectrum48", statements);
    assert_eq!(assembly.stream.bytes[5..], [4, 5]);
    let disc = assembly.outputs[0].1.as_ref().unwrap();
    assert_eq!([&disc[8..16], &disc[24..33]].concat(), hex("43 34 82 02 00 03 00 01 43 36 82 03 00 01 03 01 00"));
    assert_eq!(disc[0x8E1..0x8E7], hex("04 01 16 02 ec 09"));
}

#[test]
fn inchob_skips_the_header() {
    assert_eq!(build("zxspectrum48", r#"savehob "a","n.C",s,5 | inchob "a",3"#).stream.bytes[5..], [4, 5]);
}

#[test]
fn savecdt_writes_records_with_their_checksums() {
    let tape = saved(
        "amstradcpc464",
        r#"org $1234 | db 1,2,3,4,5 | savecdt empty "a" | savecdt code "a","name",$1234,5,$1236"#,
    );
    assert_eq!(tape[10..34], hex("11 1a 09 8d 04 8d 04 8d 04 1a 09 00 10 08 0a 00 07 01 00 2c 6e 61 6d 65"));
    assert_eq!(tape[0x2E..0x3A], hex("01 ff 02 05 00 34 12 ff 05 00 36 12"));
    assert_eq!((tape.len(), &tape[0x11E..0x120], &tape[0x238..0x23A]), (574, &[0xF2, 0xE3][..], &[0x4A, 0x44][..]));
}

#[test]
fn savedsk_adds_files_and_whole_programs() {
    let image =
        saved("amstradcpc6128", r#"savedsk "a","level.dat",s,5,0,$C000 | org $BF00 | db 6 | savedsk "a","game",s"#);
    let level = Disc::open(image.clone()).unwrap().read(Name::parse(b"LEVEL.DAT").unwrap()).unwrap();
    assert_eq!((word(&level, 21), &level[128..133]), (0xC000, &[1, 2, 3, 4, 5][..]));
    let game = read(&image, "game.dsk").unwrap();
    assert_eq!((game.start.entry, game.memory.read(Address(0xBF00))), (Address(0x8234), 6));
}

#[test]
fn saveondra_goes_by_the_extension() {
    assert_eq!(saved("ondra", r#"saveondra "a.bin",s"#), hex("01 34 82 05 00 01 02 03 04 05 02 34 82"));
    assert!(saved("ondra", r#"saveondra "a.tap",s,"Hra""#).starts_with(b"HHra "));
}

#[test]
fn hex_records_follow_the_stream() {
    let text = saved("zxspectrum48", r#"hexout "a" | org $9000 | db 5 | disp $100 | db 6 | ent | hexend s"#);
    assert_eq!(text, b":01900000056A\n:0101000006F8\n:040000030000823443\n:00000001FF\n");
    let split = saved("zxspectrum48", r#"org $7FFE | db "ABC" | savehex "a",$7FFE,3"#);
    assert_eq!(split, b":027FFE004142FE\n:01800000433C\n:00000001FF\n");
}

#[test]
fn savenex_turns_to_v1_3_only_when_it_must() {
    let nex = |commands| saved("zxspectrumnext", &format!(r#"savenex open "a",s | {commands} | savenex auto"#));
    let plain = nex("savenex screen shr 5 | savenex bar 1,2");
    assert_eq!((plain.len(), &plain[4..16]), (512 + 12288 + 0x4000, &hex("56 31 2e 32 00 01 08 00 fe ff 34 82")[..]));
    assert_eq!((&plain[130..139], plain[158]), (&hex("01 02 00 00 00 02 00 1c 28")[..], 0));
    let extended = nex("savenex screen l2 | savenex copper 0,0 | savenex bar 1,2,3,4");
    assert_eq!((extended[7], extended[10], word(&extended, 144)), (b'3', 0x81, 0xCA00));
    assert_eq!((&extended[130..134], extended[153], extended[158]), (&[1, 2, 4, 3][..], 1, 254));
}

#[test]
fn a_nex_checksum_is_right_unless_sjasmplus_is_asked_for() {
    let source = Source::new("main.asm", " device zxspectrumnext\n savenex open \"a\",$8000\n savenex cfg3 1\n");
    let checksum = |dialect| {
        let options = Options { syntax: Syntax { dialect, ..Syntax::default() }, ..Options::default() };
        let outputs = assemble(std::slice::from_ref(&source), &options, &MemoryFiles::default(), &mut Sealed).outputs;
        outputs[0].1.as_ref().unwrap()[508..].to_vec()
    };
    assert_eq!((checksum(Dialect::Sjasmplus), checksum(Dialect::default())), (hex("3d d4 f1 3a"), hex("c1 35 0f 7b")));
}

#[test]
fn a_run_of_the_source_begins_with_the_loading_screen_as_the_image_does() {
    let files = MemoryFiles::default().with("a.bmp", bmp(256, 192, |x, _| x as u8));
    let assembly =
        build_with("zxspectrumnext", r#"savenex open "a",s | savenex screen bmp "a.bmp" | savenex auto"#, &files);
    let loaded = read(assembly.outputs[0].1.as_ref().unwrap(), "a.nex").unwrap();
    for program in [&loaded, &assembly.program] {
        assert_eq!(program.memory.page(Page(18))[..3], [0, 1, 2]);
        assert!(program.start.port_writes.contains(&(0x123B, 2)));
    }
}

#[test]
fn a_packed_block_has_its_own_addresses_and_leaves_memory_alone() {
    let assembly = build("zxspectrum48", "zx0block s | dw $,after | ds 300 | endzx0\nafter:");
    let packed = &assembly.stream.bytes[5..];
    let after = 0x8239 + packed.len() as u16;
    let unpacked = [&[0x34, 0x82][..], &after.to_le_bytes(), &[0; 300]].concat();
    assert_eq!(packed, zx0::compress(&unpacked, Direction::Forwards, &MemoryCache::default()).unwrap());
    assert_eq!(
        assembly.program.memory.extents().map(|extent| extent.bytes).collect::<Vec<_>>(),
        [&assembly.stream.bytes]
    );
}

/// The expected bytes are those of the reference compressor, `zx0` 2.2, without and with `-b`.
#[test]
fn inczx0_packs_a_part_of_a_file_either_way() {
    let files = MemoryFiles::default().with("a", "-abcabcabcabd");
    let packed = |statement| build_with("zxspectrum48", statement, &files).stream.bytes[5..].to_vec();
    assert_eq!(packed(r#"inczx0 "a",1"#), hex("7d 61 62 63 fa b5 64 55 58"));
    assert_eq!(packed(r#"inczx0 backwards "a",1"#), hex("a0 aa da 05 63 61 62 64 a5"));
}

#[test]
fn incelf_brings_banks_and_symbols() {
    let mut library = Sample::on("ZXSPECTRUM128").bank(3, 4).idle_at(0x9000);
    let kind = SymbolKind::Label;
    library.symbols.push(Symbol { name: "play".into(), value: 0xC001, kind, page: Some(Page(3)), origin: None });
    let files = MemoryFiles::default().with("a.elf", image(&library, "a.elf"));
    let assembly =
        build_with("zxspectrum128", r#"dw m.play | db $$m.play | module m | incelf "a.elf" | endmodule"#, &files);
    assert_eq!(assembly.stream.bytes[5..8], [0x01, 0xC0, 3]);
    assert_eq!(first_difference(&library, assembly.program.memory.bytes()), None);
}

#[test]
fn faults_are_named() {
    for (device, statements, fault) in [
        ("zxspectrumnext", r#"savesna "a",s"#, "needs DEVICE ZXSPECTRUM48"),
        ("zxspectrum48", r#"savesna "a""#, "no END gives one"),
        ("zxspectrum48", r#"savetap "a",chars,"a",s,1,'?'"#, "a letter from A to Z"),
        ("zxspectrum48", r#"savetrd "a","a.C",s,1"#, "there is no disc `a`"),
        ("zxspectrum48", r#"emptytrd "a" | inctrd "a","b.C""#, "no file b.C"),
        ("zxspectrum48", r#"emptytrd "a" | savetrd "a","b.C",s,5 | inctrd "a","b.C",5"#, "none of the file's bytes"),
        ("zxspectrum48", r#"hexout "a" | hexout "b""#, "`a` is still open"),
        ("zxspectrum48", "zx0block | nop", "has no ENDZX0"),
        ("zxspectrum48", "zx0block | endzx0", "1 to 65536 bytes, not 0"),
        ("zxspectrum48", "zx0block | nop | org $9000 | nop | endzx0", "moved the address"),
        ("zxspectrum48", r#"zx0block | nop | output "a" | endzx0"#, "cannot be inside a ZX0BLOCK"),
        ("zxspectrumnext", "savenex auto", "no NEX file is open"),
        ("zxspectrumnext", r#"savenex open "a" | savenex bank 0,2"#, "too late for bank 2"),
        ("zxspectrumnext", r#"savenex open "a" | savenex bank 48"#, "does not ask for a Next with 2 MB"),
        ("zxspectrumnext", r#"savenex open "a",s,0,0,2 | savenex copper 0,0"#, "OPEN asked for V1.2"),
        ("amstradcpc464", r#"savedsk "a","far too long",s"#, "is not an AMSDOS name"),
        ("amstradcpc464", r#"savedsk "a","a",$A600,$100,$A600"#, "$A67C is outside $0040-$A67B"),
        ("amstradcpc6128", r#"savecpr "a""#, "needs DEVICE AMSTRADCPCPLUS"),
        ("ondra", r#"org $D000 | nop | saveondra "a.tap",s"#, "work area"),
    ] {
        let messages = attempt(device, statements, &MemoryFiles::default()).diagnostics;
        assert!(
            messages.iter().any(|message| message.is_error() && message.message.contains(fault)),
            "{statements}: {messages:?}"
        );
    }
}
