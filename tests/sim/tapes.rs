//! Tapes: loaders that are understood without a ROM, the ROM's routine, loaders that read pulses, and BASIC itself.

use std::process::Command;

use crate::folder::Folder;
use crate::media::{BYTES, GAME, PLAIN, basic, block, checked, code, spellings, tzx, understood_tapes};
use crate::skoolkit::{output_of, rom_folder};

fn with_tape(parts: &[Vec<u8>]) -> Folder {
    Folder::new().with("game.tap", parts.concat())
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
