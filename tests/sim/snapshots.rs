//! `run --save`, the snapshots that it writes, and recordings.

use std::process::Command;

use crate::cpc::UNLOCK;
use crate::folder::Folder;
use crate::media::recording;
use crate::skoolkit::output_of;

/// Mixes the time, a bank, the AY and the alternate registers into memory, in each frame.
const BUSY: &str = " ld a,$BE : ld i,a : im 2 : ld ix,$1234 : exx : ld de,$EDED : exx : ld hl,$C000
 ld bc,$FFFD : ld a,2 : out (c),a : ld b,$BF : out (c),c : ld b,$7F : ld a,$1B : out (c),a : ei
main: halt : ld a,r : ld (hl),a : inc hl : ld (hl),$ED : inc hl : ld bc,$FFFD : in a,(c) : ld (hl),a : inc hl
 ld a,l : out ($FE),a : jr main
 org $BE00 : ds 257,$BF : org $BFBF : ei : ret";

#[test]
fn a_run_goes_on_from_its_snapshot_as_if_it_had_not_stopped() {
    for target in ["zx48", "zx128", "zxplus3", "pentagon"] {
        let folder = Folder::game(target, BUSY);
        let whole = folder.run("game.asm --frames 6 --dump whole.bin --png whole.png");
        for (name, stop, left) in
            [("a.szx", "--frames 3", 3), ("a.z80", "--frames 3", 3), ("b.szx", "--limit 250000", 3)]
        {
            folder.succeeds(&format!("run game.asm {stop} --save {name}"));
            let rest = folder.run(&format!("{name} --frames {left} --dump rest.bin --png rest.png"));
            assert_eq!(
                (&rest["registers"], &rest["frame_t"]),
                (&whole["registers"], &whole["frame_t"]),
                "{target} {name}"
            );
            assert!(folder.file("rest.bin") == folder.file("whole.bin"), "{target} {name}");
            assert!(folder.file("rest.png") == folder.file("whole.png"), "{target} {name}");
            assert!(folder.succeeds(&format!("run {name} --frames 1")).starts_with(&format!("{target}:")));
        }
        folder.succeeds("run game.asm --frames 3 --save a.sna");
        assert_eq!(folder.register("a.sna --frames 3", "hl"), whole["registers"]["hl"]);
    }
}

#[test]
fn a_snapshot_of_the_plus_keeps_its_machine_and_its_picture() {
    let unlock = UNLOCK.map(|byte| format!(" ld bc,$BC00+{byte} : out (c),c\n")).concat();
    let pokes = [(0x4000, 1), (0x6422, 0xF0), (0x6000, 40), (0x6004, 15), (0x6420, 0x0F), (0x6804, 0x83)];
    let pokes = pokes.map(|(address, value)| format!(" ld a,{value} : ld ({address}),a\n")).concat();
    let folder = Folder::game("cpcplus", &format!("{unlock} ld bc,$7FB8 : out (c),c\n{pokes}"));
    folder.succeeds("run game.asm --frames 3 --save a.sna --png whole.png");
    assert!(folder.succeeds("run a.sna --frames 2 --png rest.png").starts_with("cpcplus:"));
    assert!(folder.file("rest.png") == folder.file("whole.png"));
    assert_eq!(folder.memory("a.sna --frames 1")[0x6422], 0xF0, "the registers are still mapped");
}

#[test]
fn what_no_snapshot_holds_is_refused() {
    assert_eq!(Folder::game("next", "").takt80("run game.asm --save a.szx").0, 2);
    Folder::game("cpc464", "").fails("run game.asm --save a.z80", &["is a .sna file"]);
    Folder::game("zx48", " ld sp,$4001").fails("run game.asm --save a.sna", &["cannot push PC"]);
}

#[test]
fn an_old_z80_file_may_have_no_mode_and_bytes_after_its_banks() {
    let folder = Folder::game("zx48", " im 2 : ld a,7");
    folder.succeeds("run game.asm --save a.z80");
    let mut file = [folder.file("a.z80"), vec![0xC7; 61]].concat();
    file[29] = 0xFF;
    let folder = folder.with("a.z80", file);
    assert_eq!(["a", "im"].map(|name| folder.register("a.z80", name)), [7, 1]);
}

#[test]
fn an_snx_file_is_a_snapshot_for_the_next() {
    let folder = Folder::game("zx48", " ld de,$0607 : db $ED,$30");
    folder.succeeds("build game.asm -o a.sna");
    let snapshot = folder.file("a.sna");
    assert_eq!(folder.with("a.snx", snapshot).register("a.snx --frames 1", "de"), 42);
}

#[test]
fn a_z80_file_of_text_is_a_source() {
    assert_eq!(Folder::new().with("game.z80", " org $8000\n ld a,7\n jr $").register("game.z80", "a"), 7);
}

/// Counts in E the frames in which Q is down.
const COUNTS_Q: &str = " ld a,$BE : ld i,a : im 2 : ld e,0 : ei
main: halt ;@ every 1 frame\n ld a,$FB : in a,($FE) : rra : jr c,main : inc e : jr main
 org $BE00 : ds 257,$BF : org $BFBF : ei : ret";

#[test]
fn a_recording_gives_its_keys_to_its_snapshot_and_to_the_source() {
    let folder = Folder::game("zx48", COUNTS_Q);
    folder.succeeds("run game.asm --at 100 --until main --save a.szx");
    let reads: [&[u8]; 7] = [&[], &[0xBF], &[0xBE], &[0xBE], &[0xBF], &[0xBE], &[0xBF]];
    let snapshot = folder.file("a.szx");
    let folder = folder
        .with("a.rzx", recording("szx", &snapshot, &reads))
        .with("short.rzx", recording("szx", &snapshot, &[&[], &[]]));
    assert_eq!(folder.register("a.rzx --frames 20", "e"), 3);
    assert_eq!(folder.register("game.asm --keys a.rzx --frames 20", "e"), 3);
    folder.succeeds("check game.asm --keys a.rzx");
    folder.fails("run short.rzx", &["in frame 1", "reads more ports"]);
}

#[test]
#[ignore = "needs Fuse's snapconv"]
fn snapconv_reads_our_snapshots_and_we_read_its() {
    for target in ["zx48", "zx128", "zxplus3", "pentagon"] {
        let folder = Folder::game(target, BUSY);
        let whole = folder.run("game.asm --frames 3 --dump whole.bin");
        for (ours, its) in [("a.z80", "b.szx"), ("a.szx", "b.z80")] {
            folder.succeeds(&format!("run game.asm --limit 20000 --save {ours}"));
            output_of(Command::new("snapconv").args([ours, its]).current_dir(folder.path()));
            let rest = folder.run(&format!("{its} --frames 3 --dump rest.bin"));
            assert_eq!(
                (&rest["registers"], &rest["frame_t"]),
                (&whole["registers"], &whole["frame_t"]),
                "{target} {its}"
            );
            assert!(folder.file("rest.bin") == folder.file("whole.bin"), "{target} {its}");
        }
    }
}
