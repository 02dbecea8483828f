//! A program that crashes is named as such, with its calls, by `run` and by `check`. One that does not is left alone.

use crate::folder::Folder;

/// A main loop that calls `update`, which in the fifth lap calls `rare`.
fn game(rare: &str) -> Folder {
    let lines = format!(
        ";@ frames 200\n im 1 : ei\nmain: halt ;@ every 1 frame\n call update\n jr main\ncount: db 5
update: ld hl,count : dec (hl) : ret nz\n call rare\n ret\nrare: {rare}"
    );
    Folder::game("zx48", &lines)
}

#[track_caller]
fn assert_crashes(folder: &Folder, wanted: &[&str]) {
    for command in ["run game.asm --frames 200", "check game.asm"] {
        folder.fails(command, &[&["the program crashes"], wanted].concat());
    }
}

const CALLS: &str = "`rare` (called at game.asm:11), in `update` (called at game.asm:7)";

#[test]
fn a_reset() {
    assert_crashes(&game("ld hl,0 : jp (hl)"), &["resets the machine", CALLS]);
    Folder::game("cpc464", " rst 0").fails("run game.asm", &["resets the machine"]);
}

#[test]
fn a_return_into_basic() {
    assert_crashes(&game("pop hl : pop hl : ret"), &["returns to BASIC from its main loop", CALLS]);
    assert_crashes(&game("rst 8 : db $0A"), &["drops into BASIC", "B Integer out of range", CALLS]);
}

#[test]
fn a_run_into_data() {
    assert_crashes(
        &game("xor a\ntable: db 1,2,3,4\n org $7000"),
        &["runs into the data at `table` (game.asm:14)", "from `rare`", CALLS],
    );
    assert_crashes(&game("xor a\ntable: db $F3,$76"), &["runs into the data at `table`", "halted with interrupts off"]);
    assert_crashes(&game("ld hl,$A000 : jp (hl)"), &["data at $A000, where nothing was loaded", CALLS]);
}

#[test]
fn a_stack_that_grows_over_code() {
    let folder = game("ld sp,$8100\ndeeper: call deeper");
    assert_crashes(&folder, &["its stack grows over its code at `deeper`", "times"]);
}

#[test]
fn tricks_that_only_look_like_crashes_pass() {
    let skips_a_byte = "db $3E\n xor a\n ret";
    let calls_data = "call player\n ret\nplayer: db $3C,$C9";
    let patches_by_pushing = "ld (.sp+1),sp : ld sp,.load+3 : push hl\n.sp: ld sp,0\n.load: ld de,0 : ret";
    for rare in [skips_a_byte, calls_data, patches_by_pushing] {
        game(rare).succeeds("run game.asm --frames 20");
        game(rare).succeeds("check game.asm");
    }
    Folder::game("zx48", " di : halt").succeeds("run game.asm");
}

#[test]
fn a_program_that_does_its_work_and_returns_has_not_crashed() {
    let mut rom = vec![0; 0x4000];
    rom[0x1303..0x1305].copy_from_slice(&[0x18, 0xFE]);
    let folder = Folder::game("zx48", " call work : ret\nwork: ret").with("48.rom", rom);
    assert_eq!(folder.register("game.asm --rom 48.rom", "pc"), 0x1303);
}
