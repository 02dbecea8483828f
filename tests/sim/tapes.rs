//! Tapes: loaders that are understood without a ROM, the ROM's routine, loaders that read pulses, and BASIC itself.

use std::process::Command;

use crate::folder::Folder;
use crate::skoolkit::{output_of, rom_folder};

fn checked(flag: u8, payload: &[u8]) -> Vec<u8> {
    [&[flag], payload, &[payload.iter().fold(flag, |sum, byte| sum ^ byte)]].concat()
}

fn block(flag: u8, payload: &[u8]) -> Vec<u8> {
    [&(payload.len() as u16 + 2).to_le_bytes()[..], &checked(flag, payload)].concat()
}

fn file(kind: u8, name: &str, parameters: [u16; 2], bytes: &[u8]) -> Vec<u8> {
    let words = [bytes.len() as u16, parameters[0], parameters[1]].map(u16::to_le_bytes);
    [block(0, &[&[kind], format!("{name:10}").as_bytes(), words.as_flattened()].concat()), block(0xFF, bytes)].concat()
}

fn code(name: &str, address: u16, bytes: &[u8]) -> Vec<u8> {
    file(3, name, [address, 0x8000], bytes)
}

/// Line 10. Keywords and numbers stand between spaces.
fn basic(statements: &str) -> Vec<u8> {
    let keywords = [("CLEAR", 0xFD), ("LOAD", 0xEF), ("CODE", 0xAF), ("SCREEN$", 0xAA), ("POKE", 0xF4), ("OUT", 0xDF)];
    let more = [("RANDOMIZE", 0xF9), ("USR", 0xC0), ("VAL", 0xB0), ("FOR", 0xEB), ("TO", 0xCC), ("NEXT", 0xF3)];
    let mut text = Vec::new();
    for word in statements.split(' ') {
        match (keywords.iter().chain(&more).find(|keyword| keyword.0 == word), word.parse::<u16>()) {
            (Some(keyword), _) => text.push(keyword.1),
            // Only the hidden value counts.
            (_, Ok(number)) => text.extend([&b"0\x0E\0\0"[..], &number.to_le_bytes(), &[0]].concat()),
            _ => text.extend(word.bytes()),
        }
    }
    let line = [&[0, 10], &(text.len() as u16 + 1).to_le_bytes()[..], &text, &[0x0D]].concat();
    file(0, "loader", [10, line.len() as u16], &line)
}

/// `halt : ld a,42 : jr $`
const GAME: [u8; 5] = [0x76, 0x3E, 42, 0x18, 0xFE];
const PLAIN: &str = "CLEAR 32767 : LOAD \"\" CODE : RANDOMIZE USR 32768";

fn with_tape(parts: &[Vec<u8>]) -> Folder {
    Folder::new().with("game.tap", parts.concat())
}

/// Tapes that leave 42 in A.
fn understood_tapes() -> Vec<(&'static str, Vec<u8>)> {
    let moved = basic("CLEAR VAL \"3e4\" : LOAD \"\" CODE 40000 : RANDOMIZE USR VAL \"4e4\"");
    let poked = basic("CLEAR 32767 : LOAD \"\" SCREEN$ : LOAD \"b\" CODE : POKE 32770 , 42 : RANDOMIZE USR 32768");
    let paged = "CLEAR 32767 : POKE 23388 , 19 : OUT 32765 , 19 : LOAD \"\" CODE : POKE 23388 , 16 : OUT 32765 , 16 : LOAD \"\" CODE";
    // ld bc,$7FFD : ld a,$13 : di : out (c),a : ld a,($C000) : jr $
    let reads_bank = [0x01, 0xFD, 0x7F, 0x3E, 0x13, 0xF3, 0xED, 0x79, 0x3A, 0, 0xC0, 0x18, 0xFE];
    // ld ix,$9000 : ld de,5 : ld a,$55 : scf : call $0556 : jp c,$9000 : jr $
    let loader = [0xDD, 0x21, 0, 0x90, 0x11, 5, 0, 0x3E, 0x55, 0x37, 0xCD, 0x56, 0x05, 0xDA, 0, 0x90, 0x18, 0xFE];
    let unused = code("extra", 0x8000, &[0xF3, 0x76]);
    vec![
        ("plain", [basic(PLAIN), code("a", 0x8000, &GAME), unused.clone(), vec![0; 77]].concat()),
        ("moved", [moved, code("a", 0x8000, &GAME)].concat()),
        (
            "poked",
            [poked, code("s", 0x8000, &[1; 6912]), unused, code("b", 0x8000, &[0x76, 0x3E, 1, 0x18, 0xFE])].concat(),
        ),
        (
            "paged",
            [
                basic(&format!("{paged} : RANDOMIZE USR 32768")),
                code("a", 0xC000, &[42]),
                code("b", 0x8000, &reads_bank),
            ]
            .concat(),
        ),
        ("headerless", [basic(PLAIN), code("a", 0x8000, &loader), block(0x55, &GAME)].concat()),
    ]
}

#[test]
fn a_loader_that_is_understood_needs_no_rom() {
    for (name, tape) in understood_tapes() {
        assert_eq!(with_tape(&[tape]).register("game.tap --frames 3", "a"), 42, "{name}");
    }
}

#[test]
fn a_48k_that_is_asked_to_page_says_so() {
    let report = |target| Folder::game(target, " ld a,$13 : out ($FD),a").succeeds("run game.asm --frames 1");
    assert_eq!(["zx48", "zx128"].map(|target| report(target).contains("--target zx128")), [true, false]);
}

#[test]
fn any_other_loader_is_refused_by_name() {
    for (statements, cause) in [
        ("FOR i= 1 TO 2 : LOAD \"\" CODE : NEXT i : RANDOMIZE USR 32768", "line 10 of its loader has FOR"),
        ("CLEAR 32767 : LOAD \"\" CODE : RANDOMIZE USR 32768 : LOAD \"\" CODE", "a USR that is to return"),
        ("CLEAR 32767 : LOAD \"\" CODE : RANDOMIZE USR 32768 +a", "has RANDOMIZE"),
        ("CLEAR 32770 : LOAD \"\" CODE : RANDOMIZE USR 32768", "over BASIC's stack"),
        ("CLEAR 32767 : OUT 32765 , 19 : LOAD \"\" CODE : RANDOMIZE USR 32768", "has LOAD"),
        ("CLEAR 32767 : RANDOMIZE USR 32768", "where it has loaded nothing"),
    ] {
        with_tape(&[basic(statements), code("a", 0x8000, &GAME)]).fails("run game.tap", &[cause, "takt80 roms"]);
    }
    with_tape(&[code("s", 0x4000, &[0; 6912])]).fails("run game.tap", &["only a picture"]);
}

#[test]
fn a_load_with_nothing_to_load_stops_the_run() {
    let lines = " ld ix,$9000 : ld de,2 : ld a,$FF : scf : call $0556\n jr start";
    let folder = Folder::game("zx48", lines).with("one.tap", block(0xFF, b"OK"));
    folder.fails("run game.asm", &["game.asm:4", "--tape"]);
    folder.fails("run game.asm --tape one.tap", &["more than the tape holds"]);
}

/// Reads four bytes to $9000: after a pilot of long pulses and one short one, a bit is two short pulses or two long ones.
const PULSE_LOADER: &str = " di : ld ix,$9000 : ld c,0
.pilot: ld h,20
.tone: ld b,0 : call edge : ld a,b : cp 35 : jr c,.pilot : dec h : jr nz,.tone
.sync: ld b,0 : call edge : ld a,b : cp 35 : jr nc,.sync
 ld e,4
.byte: ld l,1
.bit: ld b,0 : call edge : call edge : ld a,28 : cp b : rl l : jr nc,.bit
 ld (ix+0),l : inc ix : dec e : jr nz,.byte
 jr done
edge: inc b : ld a,$7F : in a,($FE) : xor c : and $40 : jr z,edge
 ld a,c : cpl : ld c,a : ret";

const BYTES: [u8; 4] = [0xA5, 0x00, 0xFF, 0x3C];

fn words(values: &[u16]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_le_bytes()).collect()
}

fn tzx(blocks: &[&[u8]]) -> Vec<u8> {
    [b"ZXTape!\x1A\x01\x14", &blocks.concat()[..]].concat()
}

fn sized(id: u8, body: &[u8]) -> Vec<u8> {
    [&[id][..], &(body.len() as u32).to_le_bytes(), body].concat()
}

/// The same signal in each kind of block that can hold it, as the TZX specification lays them out.
fn spellings() -> Vec<(&'static str, Vec<u8>)> {
    let bits = (0..32).map(|bit| BYTES[bit / 8] >> (7 - bit % 8) & 1);
    let data_pulses = bits.flat_map(|bit| [400 << bit; 2]);
    let pulses: Vec<u16> = [2400; 100].into_iter().chain([400]).chain(data_pulses).chain([2400]).collect();
    let data = [&[0x14][..], &words(&[400, 800]), &[8, 100, 0, 4, 0, 0], &BYTES].concat();
    let sync = [0x13, 1, 0x90, 0x01];
    let tone = |count| [&[0x12][..], &words(&[2400, count])].concat();
    let turbo = [&[0x11][..], &words(&[2400, 2400, 400, 400, 800, 99]), &[8, 100, 0, 4, 0, 0], &BYTES].concat();
    let levels: Vec<_> = pulses
        .iter()
        .enumerate()
        .flat_map(|(index, &length)| vec![index as u8 & 1; usize::from(length / 100)])
        .collect();
    let samples: Vec<_> =
        levels.chunks(8).map(|eight| eight.iter().zip((0..8).rev()).map(|(level, bit)| level << bit).sum()).collect();
    let direct = [&[0x15][..], &words(&[100, 0]), &[8], &(samples.len() as u32).to_le_bytes()[..3], &samples].concat();
    let runs: Vec<_> = pulses.iter().map(|length| (length / 100) as u8).collect();
    let csw = sized(
        0x18,
        &[&[0, 0][..], &35_000u32.to_le_bytes()[..3], &[1], &(runs.len() as u32).to_le_bytes(), &runs].concat(),
    );
    let counts = [100, 0, 2, 0, 0, 0, 1, 2, 32, 0, 0, 0, 2, 2];
    let pilot = [0, 0x60, 0x09, 0, 0x90, 0x01, 0, 100, 0, 1, 1, 0];
    let symbols = [&[0][..], &words(&[400, 400]), &[0], &words(&[800, 800])].concat();
    vec![
        ("turbo", tzx(&[&[0x33, 1, 0, 1, 0], &turbo])),
        ("parts", tzx(&[&tone(100), &sync, &data])),
        ("loop", tzx(&[&[0x24, 20, 0], &tone(5), &[0x25], &[0x23, 2, 0], &tone(3), &sync, &data])),
        ("call", tzx(&[&[0x26, 2, 0, 2, 0, 4, 0], &[0x23, 5, 0], &tone(100), &[0x27], &sync, &[0x27], &data])),
        ("direct", tzx(&[&direct])),
        ("csw", tzx(&[&csw])),
        ("generalised", tzx(&[&sized(0x19, &[&counts[..], &pilot, &symbols, &BYTES].concat())])),
    ]
}

#[test]
fn a_loader_of_its_own_reads_the_pulses_of_every_kind_of_block() {
    for (name, tape) in spellings() {
        let folder = Folder::game("zx48", PULSE_LOADER).with("side.tzx", tape);
        assert_eq!(folder.memory("game.asm --tape side.tzx --until done")[0x9000..0x9004], BYTES, "{name}");
    }
    Folder::game("zx48", PULSE_LOADER).fails("run game.asm --frames 1000", &["waits for a tape"]);
}

#[test]
fn the_tape_stands_still_while_only_the_keys_are_read() {
    let wait = " ld de,20000\n.key: xor a : in a,($FE) : and $1F : dec de : ld a,d : or e : jr nz,.key\n";
    let folder = Folder::game("zx48", &format!("{wait}{PULSE_LOADER}")).with("side.tzx", &spellings()[0].1);
    assert_eq!(folder.memory("game.asm --tape side.tzx --until done")[0x9000..0x9004], BYTES);
}

#[test]
fn a_tape_that_never_ends_is_refused() {
    Folder::new().with("a.tzx", tzx(&[&[0x23, 0, 0]])).fails("run a.tzx", &["never ends"]);
    Folder::new().with("a.tzx", tzx(&[&[0x23, 9, 0]])).fails("run a.tzx", &["jumps out"]);
}

#[test]
fn a_cpc_tape_gives_its_first_file_and_later_records() {
    let second = " ld hl,$9000 : ld de,2 : ld a,$16 : call $BCA1\n ld de,($9000)\n jr done\ntext: db 'OK'";
    let saves = format!(
        "{second}\n savecdt empty \"game.cdt\"\n savecdt code \"game.cdt\",\"game\",start,100,start\n savecdt headless \"game.cdt\",text,2"
    );
    let folder = Folder::game("cpc6128", &saves.replace("jr done", "jr $"));
    folder.succeeds("build game.asm");
    assert_eq!(folder.register("game.cdt --frames 1", "de"), u64::from(u16::from_le_bytes(*b"OK")));
}

#[test]
#[ignore = "needs SkoolKit"]
fn with_a_rom_the_memory_at_the_entry_is_skoolkits() {
    let counted = "CLEAR 32767 : FOR i= 1 TO 2 : LOAD \"\" CODE : NEXT i : POKE 40000 ,i : RANDOMIZE USR 32768";
    let counted = [basic(counted), code("a", 0x9000, b"data"), code("b", 0x8000, &GAME)].concat();
    for (name, tape) in understood_tapes().into_iter().chain([("counted", counted)]) {
        let mut folder = with_tape(&[tape]);
        folder.roms = rom_folder();
        assert_eq!(folder.register("game.tap --frames 3", "a"), 42, "{name}");
        let entry = folder.register("game.tap --limit 1 --save own.z80", "pc").to_string();
        let machine = if name == "paged" { "machine=128" } else { "machine=48" };
        let mut judge = Command::new("tap2sna.py");
        output_of(judge.current_dir(folder.path()).args(["-c", machine, "--start", &entry, "game.tap", "judge.z80"]));
        let [own, judged] = ["own.z80", "judge.z80"].map(|name| folder.memory(&format!("{name} --limit 1")));
        // The system variables count frames and keys, and the stack has the marks of interrupts.
        for range in [0x5CCB..0x5D00, 0x8000..0xFF00] {
            assert!(own[range.clone()] == judged[range], "{name}");
        }
    }
}

#[test]
#[ignore = "needs SkoolKit"]
fn the_rom_reads_an_unusual_block_from_its_pulses_and_reports_a_bad_one() {
    let start = [basic(PLAIN), code("a", 0x8000, &GAME)].concat();
    let (headers, _) = start.split_at(start.len() - GAME.len() - 4);
    let mut longer = block(0xFF, &[&GAME[..], &checked(0xFF, &GAME)[6..], b"more"].concat());
    let mut folder = with_tape(&[headers.into(), longer.clone()]);
    folder.roms = rom_folder();
    assert_eq!(folder.register("game.tap --frames 3", "a"), 42);
    longer[4] ^= 1;
    folder.with("game.tap", [headers, &longer].concat()).fails("run game.tap", &["R Tape loading error"]);
}
