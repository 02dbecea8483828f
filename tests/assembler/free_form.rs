//! rasm's and pasmo's command lines and files, and takt80's own tools in their sources.

use takt80::syntax::Dialect;

use crate::project::Project;
use crate::{assembled, hex, outcome};

fn bytes(project: &Project, name: &str) -> Vec<u8> {
    std::fs::read(project.path(name)).unwrap()
}

#[test]
fn rasms_flags_name_its_binary_and_its_symbol_files() {
    let project = Project::with(&[("a.asm", "size equ 3\norg #4000\nStart db size*n+1+2*2")]);
    for (flags, symbols) in
        [("-s", "START #4000 B0 L\n"), ("-sw -sq", "START #4000\nSIZE #0003\n"), ("-sp -ec", "Start EQU 04000H\n")]
    {
        project.succeeds(&format!("build --dialect rasm a.asm -Dn=2 -o out {flags}"));
        assert_eq!((bytes(&project, "out.bin"), &*project.text("out.sym")), (vec![11], symbols));
    }
    assert_eq!(project.succeeds("build --dialect rasm a.asm -Dn=2 -m --raw=-"), [18]);
    assert!(project.fails(2, "build --dialect rasm a.asm -dams").contains("-dams"));
}

#[cfg(unix)]
#[test]
fn takt80_answers_to_both_names() {
    let project = Project::with(&[("a.asm", "db 7/2")]);
    for (name, words, file, byte) in [("rasm", "a.asm", "rasmoutput.bin", 4), ("pasmo", "a.asm b.bin", "b.bin", 3)] {
        std::os::unix::fs::symlink(env!("CARGO_BIN_EXE_takt80"), project.path(name)).unwrap();
        let mut command = std::process::Command::new(project.path(name));
        assert!(command.args(words.split(' ')).current_dir(project.path("")).status().unwrap().success());
        assert_eq!(bytes(&project, file), [byte]);
    }
}

#[test]
fn a_snapshot_a_cartridge_and_a_disc_each_run() {
    let code = "start ld a,42\ndone jr done";
    for (head, image) in [
        ("buildsna : bankset 0 : org #4000 : run start", "out.sna"),
        ("buildcpr : bank 0", "out.cpr"),
        ("org #4000 : run start : save 'game.bin',start,4,DSK,'out.dsk'", "out.dsk"),
    ] {
        let project = Project::with(&[("a.asm", &format!("{head}\n{code}"))]);
        project.succeeds("build --dialect rasm a.asm -o out -s");
        for input in [&format!("{image} --sym out.sym"), "a.asm --dialect rasm"] {
            let report = project.succeeds(&format!("run {input} --until Done --json"));
            let report: serde_json::Value = serde_json::from_slice(&report).unwrap();
            assert_eq!(report["registers"]["af"].as_u64().map(|af| af >> 8), Some(42), "{head}: {report}");
        }
    }
}

#[test]
fn in_a_source_for_rasm_1_8_data_wins_over_a_later_incbin() {
    let source =
        "one: equ 1\norg #4001 : db one\norg #4000 : incbin 'three'\nstart ld a,(#4001)\ndone jr done\nrun start";
    let project = Project::with(&[("a.asm", source), ("three", "abc")]);
    assert_eq!(project.succeeds("build --dialect rasm a.asm --raw=-")[..3], *b"a\x01c");
    project.succeeds("run --dialect rasm a.asm --until done --dump memory.bin");
    assert_eq!(bytes(&project, "memory.bin")[0x4000..0x4003], *b"a\x01c");
}

#[test]
fn save_replaces_a_file_on_a_disc_only_with_eo() {
    let project = Project::with(&[("a.asm", "nop\nsave 'a.bin',0,1,DSK,'a.dsk'")]);
    project.succeeds("build --dialect rasm a.asm");
    assert!(project.fails(1, "build --dialect rasm a.asm").contains("-eo"));
    project.succeeds("build --dialect rasm a.asm -eo");
}

#[test]
fn pasmo_takes_its_files_after_the_source() {
    let project = Project::with(&[("a.asm", "org 8000h\npublic go\ngo db N\n_x db 1\nend go")]);
    project.succeeds("build --dialect pasmo --equ N=5 --msx a.asm a.bin a.sym a.pub");
    assert_eq!(bytes(&project, "a.bin"), hex("FE 00 80 01 80 00 80 05 01"));
    assert_eq!(project.text("a.sym"), "N\t\tEQU 00005H\n_x\t\tEQU 08001H\ngo\t\tEQU 08000H\n");
    assert_eq!(project.text("a.pub"), "go\t\tEQU 08000H\n");
}

#[test]
fn contracts_and_listings_work_in_both() {
    for dialect in ["rasm", "pasmo"] {
        let source =
            |most| format!(";@ dialect {dialect}\norg #8000\n;@ time <= {most}\nwork ld b,3\nagain djnz again\nret");
        // 7 + 13 + 13 + 8 + 10
        let project = Project::with(&[("a.asm", &source(51)), ("b.asm", &source(50))]);
        project.succeeds("check a.asm --target z80");
        project.fails(1, "check b.asm --target z80");
        project.succeeds("build a.asm --target zx48 --lst=a.lst --sld=a.sld -o a.tap");
        assert!(project.text("a.lst").contains("8002 10 FE"));
        assert!(project.text("a.sld").contains("|32770|L|,again,"));
    }
}

#[test]
fn the_first_message_names_the_dialect_to_try() {
    for (source, advice) in [
        (" repeat 3,n\n db n\n rend\n", "`--dialect rasm`"),
        (" proc\n local again\nagain: djnz again\n endp\n", "`--dialect pasmo`"),
        ("fast equ 1\n ifdef fast\n nop\n endif\n ret", "`--dialect rasm`"),
    ] {
        let first = assembled(source, &Default::default()).diagnostics.remove(0);
        assert!(first.message.contains(advice) || first.help.as_ref().unwrap().contains(advice), "{first:?}");
    }
    let typo = assembled(" ld a,(hl\n ret", &Default::default()).diagnostics.remove(0);
    assert!(!typo.help.unwrap_or_default().contains("dialect"));
}

#[test]
fn what_takt80_lacks_of_rasm_is_refused_by_name() {
    for (source, name) in [("edsk add,'a.dsk','0:16',0", "EDSK"), ("limit 70000,extended", "LIMIT ...,EXTENDED")] {
        assert_eq!(outcome(source, Dialect::Rasm), Err(format!("takt80 does not support rasm's {name}")));
    }
}

#[test]
fn what_the_original_refuses_is_refused() {
    for source in
        ["org 0 : nop : org 0 : nop", "if later : endif\nlater", "and a,15", "sub hl,bc", "lzclose", "repeat 2"]
    {
        assert!(outcome(source, Dialect::Rasm).is_err(), "{source}");
    }
    for source in ["db 2*-1", "x = 1", "ld a,'AB'", "sub a,b", "ex af,af", "ld de,hl", "nop : nop", "proc"] {
        assert!(outcome(source, Dialect::Pasmo).is_err(), "{source}");
    }
}
