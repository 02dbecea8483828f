use takt80::format::spectrum::{screen, trd};
use takt80::format::{ImageOptions, entry_stack};
use takt80::isa::z80;
use takt80::program::{Address, Program};

use crate::sample::*;
use crate::tools::Folder;

fn layouts() -> Vec<(&'static str, Program)> {
    let (small, large) = (|| Sample::on("ZXSPECTRUM48"), || Sample::on("ZXSPECTRUM128"));
    let banked = [0, 1, 3, 4, 6, 7].into_iter().fold(large(), |sample, bank| sample.bank(bank, 300));
    let scattered = (0..60).fold(small(), |sample, n| sample.noise(0x6000 + n * 0x280..0x6003 + n * 0x280));
    vec![
        ("plain", small().noise(0x8000..0x8400).idle_at(0x8000)),
        ("banked", banked.noise(0x6200..0x6300).paged(3, 4).idle_at(0xC000)),
        ("bank 5 paged in", large().bank(0, 50).paged(3, 5).idle_at(0xF000)),
        ("over the system", small().noise(0x5A00..0x6100).idle_at(0x5CB0)),
        ("stack in the printer buffer", small().noise(0x4000..0x5B40).noise(0x5B48..0x10000).idle_at(0xBF10)),
        ("scattered", scattered.idle_at(0x6000)),
    ]
}

#[test]
fn images_read_back() {
    for (_, program) in layouts() {
        ["game.tap", "game.tzx", "game.sna"].iter().for_each(|name| assert_reads_back(&program, name));
    }
}

#[test]
fn a_snapshot_has_the_header_that_sjasmplus_writes() {
    let file = image(&Sample::on("ZXSPECTRUM48").idle_at(0x8234), "game.sna");
    let header = b"\x3F\x58\x27\x9B\x36\0\0\x44\0\x2B\x2D\xDC\x5C\x34\x82\x3A\x5C\x3C\xFF\0\0\x54\0\x56\x5D\x01\x07";
    assert_eq!(&file[..27], header);
    assert_eq!(file[27 + 0x1D56..][..6], [0x34, 0x82, 0x03, 0x13, 0x00, 0x3E]);
}

#[test]
fn the_pushed_pc_takes_the_only_free_bytes() {
    let program = Sample::on("ZXSPECTRUM48").noise(0x4000..0x9000).noise(0x9002..0x10000).idle_at(0x8000);
    let file = image(&program, "game.sna");
    assert_eq!((word(&file, 23), word(&file, 27 + 0x5000)), (0x9000, 0x8000));
}

#[test]
fn the_stack_leaves_its_usual_place_to_the_program() {
    assert_eq!(entry_stack(&Sample::on("ZXSPECTRUM128").idle_at(0x8000)), Some(Address(0x5D58)));
    assert_eq!(entry_stack(&Sample::on("ZXSPECTRUM128").noise(0x5D00..0xB000).idle_at(0x8000)), Some(Address(0xC000)));
}

#[test]
fn what_would_not_start_is_refused() {
    let small = || Sample::on("ZXSPECTRUM48");
    for (program, name, fault) in [
        (small().noise(0x3FF0..0x4010).idle_at(0x8000), "a.tap", "$3FF0 is ROM"),
        (Sample::on("NONE").idle_at(0), "a.tap", "$0000 is ROM"),
        (small().noise(0x4000..0x10000).idle_at(0x8000), "a.sna", "is full"),
        (small().noise(0x4000..0x10000).idle_at(0x8000), "a.tap", "is full"),
        (small().noise(0x4000..0xFF00).idle_at(0x8000), "a.trd", "$5B00 lies in $5B00-$5FFF"),
        (Sample::on("ZXSPECTRUM128").paged(2, 3).idle_at(0x8000), "a.sna", "$8000 is the entry, in page 3"),
        (Sample::on("ZXSPECTRUM512").bank(9, 1).idle_at(0x8000), "a.tap", "page 9 lies beyond 128K"),
        (small().idle_at(0x8000), "a.dsk", "one of .tap .sna .tzx .trd .elf .hex .ihx for ZXSPECTRUM48"),
        (small().0, "a.tap", "nothing was emitted"),
    ] {
        assert!(refusal(&program, name).contains(fault), "{}", refusal(&program, name));
    }
}

fn tap_block(flag: u8, payload: &[u8]) -> Vec<u8> {
    let sum = payload.iter().fold(flag, |sum, byte| sum ^ byte);
    [&(payload.len() as u16 + 2).to_le_bytes()[..], &[flag], payload, &[sum]].concat()
}

fn plain_tape(statement: &[u8]) -> Vec<u8> {
    let line = [&[0, 10, statement.len() as u8 + 1, 0], statement, b"\r"].concat();
    let length = [line.len() as u8, 0];
    let header = [&b"\0loader    "[..], &length, &[10, 0], &length].concat();
    let code = [tap_block(0, b"\x03code      \x03\0\0\x80\0\x80"), tap_block(0xFF, &[1, 2, 3])];
    [tap_block(0, &header), tap_block(0xFF, &line), code.concat()].concat()
}

#[test]
fn a_plain_tape_starts_where_its_basic_says() {
    // CLEAR VAL "32767": LOAD ""CODE: RANDOMIZE USR 32769, with digits that lie about the value.
    let program = read(&plain_tape(b"\xFD\xB0\"32767\":\xEF\"\"\xAF:\xF9\xC00\x0E\0\0\x01\x80\0"), "a.tap").unwrap();
    assert_eq!((program.start.entry, program.memory.view(Address(0x8000), 3)), (Address(0x8001), vec![1, 2, 3]));
    assert_eq!(entry_stack(&program), Some(Address(0x7FE8)), "as SkoolKit has it");
    let worked_out = read(&plain_tape(b"\xF9\xC0\xB0\"3\"*a"), "a.tap").unwrap_err();
    assert!(worked_out.to_string().contains("line 10 of its loader has RANDOMIZE"));
}

#[test]
fn a_picture_becomes_bitmap_and_attributes() {
    let screen =
        screen::from_file(&png(256, 192, |x, y| if (x, y) == (9, 1) { [255, 0, 0] } else { [0; 3] }), false).unwrap();
    let (bitmap, attributes) = screen.split_at(6144);
    let set: Vec<_> = bitmap.iter().copied().enumerate().filter(|&(_, byte)| byte != 0).collect();
    assert_eq!(set, [(0x101, 0x40)]);
    assert_eq!(attributes, [0x42; 768], "two colours need only one attribute: bright red on black");
    let stripes = |x, y| if y == 8 { [x as u8 & 1, x as u8 >> 1 & 1, 0].map(|on| on * 200) } else { [0; 3] };
    let clash = screen::from_file(&png(256, 192, stripes), false);
    assert!(clash.unwrap_err().to_string().contains("x=0, y=8"));
}

#[test]
fn a_loading_screen_lies_under_the_program() {
    let program = Sample::on("ZXSPECTRUM48").bytes(0x4001, &[7]).idle_at(0x8000);
    let options = ImageOptions { screen: Some(vec![0xAA; 6912]), ..ImageOptions::default() };
    for name in ["a.tap", "a.sna"] {
        let loaded = read(&image_with(&program, name, &options).unwrap(), name).unwrap();
        assert_eq!(loaded.memory.view(Address(0x4000), 3), [0xAA, 7, 0xAA]);
    }
}

#[test]
fn building_onto_a_trd_again_takes_no_more_room() {
    let program = Sample::on("ZXSPECTRUM128").bank(3, 5000).idle_at(0x8000);
    let first = image(&program, "game.trd");
    let again = image_with(&program, "game.trd", &ImageOptions { existing: Some(first.clone()), ..Default::default() });
    assert!(again.unwrap() == first);
    assert!(trd::Disc::open(first).unwrap().contains(&trd::Name::parse(b"boot.B")));
}

/// What SkoolKit's machine holds once it has taken in an image.
struct Loaded {
    registers: String,
    /// Laid out like the program's own pages.
    pages: Vec<u8>,
}

fn load_in_skoolkit(program: &Program, name: &str, file: &[u8], stop: u16) -> Loaded {
    let folder = Folder::with(name, file);
    let machine = if program.memory.device().page_count == 4 { 48 } else { 128 };
    if name.ends_with(".sna") {
        folder.run(&format!("trace.py -M 1000 {name} out.szx"));
    } else {
        folder.run(&format!(
            "tap2sna.py -c machine={machine} -c finish-tape=1 -c timeout=600 --start {stop} {name} out.szx"
        ));
    }
    let peek = |page: &str, range: &str| -> Vec<u8> {
        let listing = folder.run(&format!("snapinfo.py {page}--peek {range} out.szx"));
        listing.lines().map(|line| line.split_whitespace().nth(2).unwrap().parse().unwrap()).collect()
    };
    let pages = match machine {
        48 => peek("", "0-65535"),
        _ => (0..8).flat_map(|bank| peek(&format!("--page {bank} "), "49152-65535")).collect(),
    };
    Loaded { registers: folder.run("snapinfo.py out.szx").split_whitespace().collect::<Vec<_>>().join(" "), pages }
}

#[test]
#[ignore = "needs SkoolKit"]
fn skoolkit_loads_every_byte_and_starts_in_the_promised_state() {
    for (layout, program) in layouts() {
        let (entry, stack) = (program.start.entry.0, entry_stack(&program).unwrap().0);
        for name in ["game.tap", "game.tzx", "game.sna"] {
            let Loaded { registers, pages } = load_in_skoolkit(&program, name, &image(&program, name), entry);
            assert_eq!(first_difference(&program, &pages), None, "{layout}, {name}");
            let state =
                [format!("PC {entry} "), format!("SP {stack} "), "IY 23610 ".into(), "Interrupts: disabled".into()];
            assert!(state.iter().all(|part| registers.contains(part)), "{layout}, {name}: {registers}");
        }
    }
}

#[test]
#[ignore = "needs SkoolKit"]
fn a_program_that_returns_gets_back_to_basic() {
    const KEY_INPUT: u16 = 0x10A8;
    let program = Sample::on("ZXSPECTRUM48").running(0x8000, z80! { ld a,0x42; ld (0x9000),a; ret; });
    let loaded = load_in_skoolkit(&program, "game.tap", &image(&program, "game.tap"), KEY_INPUT);
    assert!(loaded.registers.contains(&format!("PC {KEY_INPUT} ")) && loaded.pages[0x9000] == 0x42);
}

#[test]
#[ignore = "needs SkoolKit and tzxlist"]
fn a_corrupted_image_fails_the_outside_checks() {
    let program = Sample::on("ZXSPECTRUM48").noise(0x8000..0x8400).idle_at(0x8000);
    for (name, from_end) in [("game.tap", 100), ("game.tzx", 100), ("game.sna", 0x7F00)] {
        let mut file = image(&program, name);
        let has_bad_sum = |file: &[u8]| Folder::with(name, file).run(&format!("tzxlist {name}")).contains("FAIL");
        assert!(name.ends_with(".sna") || !has_bad_sum(&file));
        let at = file.len() - from_end;
        file[at] ^= 1;
        let loaded = load_in_skoolkit(&program, name, &file, 0x8000);
        assert!(first_difference(&program, &loaded.pages).is_some(), "{name}");
        assert!(name.ends_with(".sna") || (has_bad_sum(&file) && !loaded.registers.contains("PC 32768 ")), "{name}");
    }
}
