//! Files, and the esxDOS calls that reach them. Registers are as in the NextZXOS API.

use takt80::program::Address;
use takt80::sim::{Limit, Machine, Media};

use crate::folder::Folder;
use crate::rig::{finish, machine};

fn with_level(spec: &str, body: &str) -> Machine {
    let mut media = Media::default();
    media.add_file("Level.bin", b"abcde".to_vec());
    let mut machine = machine(spec, &format!("jr go\nname: db \"LEVEL.BIN\",0\ngo: scf : ld ix,name : {body}"));
    machine.set_media(media);
    machine
}

#[test]
fn a_read_goes_on_where_the_last_ended_and_stops_at_the_end() {
    let read = |count: u16| format!("ld a,($9100) : ld ix,$9000 : ld bc,{count} : rst 8 : db $9D");
    for spec in ["zx48", "next"] {
        let body = format!("ld b,1 : rst 8 : db $9A\n ld ($9100),a : {}\n {}", read(2), read(100));
        let machine = finish(with_level(spec, &body));
        let cpu = machine.cpu();
        assert_eq!((cpu.bc(), cpu.de(), cpu.hl(), cpu.f() & 1), (3, 3, 0x9003, 0));
        assert_eq!([0x9000, 0x9001, 0x9002, 0x9003].map(|address| machine.peek(Address(address))), *b"cde\0");
    }
}

#[test]
fn a_clone_writes_to_its_own_copy_of_a_file() {
    let original =
        with_level("next", "ld b,2 : rst 8 : db $9A\n push af : ld bc,2 : rst 8 : db $9E\n pop af : rst 8 : db $9B");
    let level = |machine: &Machine| machine.media().file("level.bin").unwrap().to_vec();
    let mut clone = finish(original.clone());
    assert_eq!([level(&original), level(&clone)], [b"abcde", b"LEcde"]);
    clone.reset_to(&original);
    assert_eq!(level(&clone), b"abcde");
}

#[test]
fn a_call_that_fails_sets_the_carry_and_gives_its_error() {
    for (body, error) in [
        ("inc ix : ld b,1 : rst 8 : db $9A", 5),
        ("ld a,1 : rst 8 : db $9D", 13),
        ("ld b,6 : rst 8 : db $9A", 18),
        ("ld b,1 : rst 8 : db $9A\n rst 8 : db $9E", 8),
        ("rst 8 : db $AD\n ld b,1 : rst 8 : db $9A", 5),
        ("rst 8 : db $A9", 17),
    ] {
        let machine = finish(with_level("next", body));
        assert_eq!((machine.cpu().a(), machine.cpu().f() & 1), (error, 1), "{body}");
    }
}

#[test]
fn a_call_that_is_not_modelled_stops_the_run() {
    let fault = with_level("next", "rst 8 : db $85").run(Limit::frame(1), &mut ()).unwrap_err();
    assert!(fault.to_string().contains("the esxDOS call $85"), "{fault}");
}

#[test]
fn a_seek_stays_inside_the_file_and_the_status_gives_its_size() {
    let seek = |mode: u8, by: u16| format!(" ld a,1 : ld ixl,{mode} : ld bc,0 : ld de,{by} : rst 8 : db $9F\n");
    let position = |seeks: String| finish(with_level("next", &format!("ld b,1 : rst 8 : db $9A\n{seeks}"))).cpu().de();
    assert_eq!(
        [seek(0, 2) + &seek(1, 2), seek(0, 99), seek(0, 4) + &seek(2, 1), seek(2, 9)].map(position),
        [4, 5, 3, 0]
    );
    let machine = finish(with_level("next", "ld de,$9000 : rst 8 : db $AC"));
    assert_eq!(machine.view()[0x9007..0x900B], [5, 0, 0, 0]);
}

/// Leaves the file's first byte in E, or 0.
fn reading(name: &str) -> String {
    format!(
        " ld ix,name : ld b,1 : rst 8 : db $9A\n ld ix,byte : ld bc,1 : rst 8 : db $9D\n ld de,(byte) : jr done\nname: db '{name}',0\nbyte: db 0"
    )
}

#[test]
fn names_ignore_case_and_reach_nothing_outside_the_folder() {
    for (name, byte) in [
        ("DATA/one.BIN", 7),
        ("c:/data/../Data/ONE.bin", 7),
        ("data\\LONGER~1.BIN", 8),
        ("../secret.bin", 0),
        ("/../secret.bin", 0),
    ] {
        let folder = Folder::game("next", &reading(name)).with("card/Data/One.bin", [7]).with("secret.bin", [9]);
        let folder = folder.with("card/Data/longer than eight.bin", [8]);
        assert_eq!(folder.register("game.asm --files card --until done", "e"), byte, "{name}");
    }
}

#[test]
#[cfg(unix)]
fn a_link_that_leads_out_of_the_folder_is_not_there() {
    for (target, byte) in [("../secret.bin", 0), ("one.bin", 7)] {
        let folder = Folder::game("next", &reading("link")).with("card/one.bin", [7]).with("secret.bin", [9]);
        std::os::unix::fs::symlink(target, folder.path().join("card/link")).unwrap();
        assert_eq!(folder.register("game.asm --files card --until done", "e"), byte);
    }
}

#[test]
fn the_folder_is_the_sources_unless_a_setting_or_a_flag_names_another() {
    let files = |folder: Folder| folder.with("a", [1]).with("set/a", [2]).with("flag/a", [3]);
    assert_eq!(files(Folder::game("zx48", &reading("a"))).register("game.asm --until done", "e"), 1);
    let folder = files(Folder::game("zx48", &format!(";@ files \"set\"\n{}", reading("a"))));
    assert_eq!(["", " --files flag"].map(|flag| folder.register(&format!("game.asm --until done{flag}"), "e")), [2, 3]);
    folder.fails("run game.asm --files nowhere", &["nowhere: it is not a folder"]);
}

#[test]
fn writes_stay_in_memory_and_a_folder_lists_them() {
    let lines = " ld ix,new : ld b,$0E : rst 8 : db $9A\n ld bc,3 : rst 8 : db $9E\n ld ix,old : rst 8 : db $AD
 ld ix,root : ld b,$10 : rst 8 : db $A3\n ld ix,$9000 : push af : rst 8 : db $A4\n pop af : ld ix,$9100 : rst 8 : db $A4\n jr done
new: db 'New.bin',0\nold: db 'old',0\nroot: db '/',0";
    let folder = Folder::game("next", lines).with("card/old", [1]);
    assert_eq!(folder.register("game.asm --files card --until done", "a"), 0, "there is no second entry");
    assert_eq!(
        folder.memory("game.asm --files card --until done")[0x9000..0x9011],
        *b"\0New.bin\0\0\0\x21\0\x03\0\0\0"
    );
    assert_eq!((folder.file("card/old"), folder.path().join("card/New.bin").exists()), (vec![1], false));
}

#[test]
fn a_file_that_is_created_with_no_mode_of_access_can_be_written() {
    let lines = " ld ix,name : ld b,$0C : rst 8 : db $9A\n ld bc,3 : rst 8 : db $9E\n jr done\nname: db 'new',0";
    assert_eq!(Folder::game("next", lines).register("game.asm --until done", "bc"), 3);
}

#[test]
fn a_nex_file_is_left_open_if_it_asks_and_starts_its_copper() {
    let source = " device zxspectrumnext\n org $8000\nstart: ld a,c : ld ix,$9000 : ld bc,2 : rst 8 : db $9D
 ld bc,$243B : ld a,$7F : out (c),a : inc b : in e,(c) : jr $\nlist: db $7F,$5A,$FF,$FF
 savenex open \"game.nex\",start,$BF00,0,3\n savenex cfg 0,1\n savenex copper 4,list-$8000\n savenex auto\n savenex close \"tail.bin\"";
    let folder = Folder::new().with("game.asm", source).with("tail.bin", "OK");
    folder.succeeds("build game.asm");
    assert_eq!(folder.memory("game.nex --frames 1")[0x9000..0x9002], *b"OK");
    assert_eq!(folder.register("game.nex --frames 1", "e"), 0x5A);
    assert_eq!(finish(machine("next", "nop")).cpu().bc(), 0x00FF);
}

/// A main loop whose fifth lap opens a file.
fn loop_with_file_work(contract: &str, routine: &str) -> Folder {
    let lines = format!(
        ";@ frames 12\n im 1 : ei\nmain: halt ;@ {contract}\n ld hl,count : dec (hl) : call z,load : jr main
{routine}\nload: ld ix,name : ld b,1 : rst 8 : db $9A\n ret\nname: db 'a',0\ncount: db 5"
    );
    Folder::game("zx48", &lines).with("a", [1])
}

#[test]
fn suggest_excuses_file_work_and_keeps_the_budget() {
    let lines = " im 1 : ei\nmain: halt\n ld hl,count : dec (hl) : call z,load : jr main
load: ld ix,name : ld b,1 : rst 8 : db $9A\n rst 8 : db $9B\n ret\nname: db 'a',0\ncount: db 60";
    let folder = Folder::game("zx48", lines).with("a", [1]);
    let diff = folder.succeeds("suggest game.asm --explore 2000 --write");
    assert!(diff.contains("+;@ every 1 frame unless load\n"), "{diff}");
    folder.succeeds("check game.asm --explore 2000");
}

#[test]
fn a_lap_that_does_file_work_must_be_excused() {
    for contract in ["every 1 frame", "lap <= 2 frames", "spare >= 0"] {
        loop_with_file_work(contract, "").fails("check game.asm", &["file work at game.asm:9", "unless"]);
        loop_with_file_work(&format!("{contract} unless load"), "").succeeds("check game.asm");
    }
    loop_with_file_work("every 1 frame unless load", ";@ time <= 1000")
        .fails("check game.asm", &["a call does file work"]);
}

#[test]
fn a_lap_that_sends_through_the_uart_has_no_known_time() {
    let folder = Folder::game("next", " ei\nmain: halt ;@ every 1 frame\n ld bc,$133B : out (c),a : jr main");
    folder.fails("check game.asm", &["UART work at game.asm:6"]);
}

#[test]
fn a_time_in_the_frame_is_unknown_after_file_work() {
    let folder = |work: &str| {
        let lines = format!(";@ frames 6\n ei\nmain: {work}\n nop ;@ by 30000\n jr main\nload: rst 8 : db $89\n ret");
        Folder::game("zx48", &lines)
    };
    folder("halt : call load").fails("check game.asm", &["file work"]);
    folder("call load : halt").succeeds("check game.asm");
}
