//! `takt80 build`, as a user types it.

use std::path::PathBuf;
use std::process::{Command, Stdio};

use crate::project::Project;

#[test]
fn a_failed_build_changes_no_file() {
    let project = Project::with(&[("a.asm", " output \"old.bin\"\n db 1\n outend\n oops"), ("old.bin", "old")]);
    project.fails(1, "build a.asm --raw=new.bin --lst --sym=a.sym");
    assert_eq!(project.names(), ["a.asm", "old.bin"]);
    assert_eq!(project.text("old.bin"), "old");
}

#[test]
fn one_output_that_cannot_be_written_stops_them_all() {
    let project = Project::with(&[("a.asm", " output \"old.bin\"\n db 1"), ("old.bin", "old")]);
    assert!(project.fails(1, "build a.asm --sym=missing/a.sym").contains("missing"));
    assert_eq!(project.names(), ["a.asm", "old.bin"]);
    assert_eq!(project.text("old.bin"), "old");
}

#[test]
fn an_output_never_replaces_a_source() {
    let project = Project::with(&[("a.asm", " nop")]);
    project.fails(1, "build a.asm --lst=a.asm");
    assert_eq!(project.text("a.asm"), " nop");
}

#[test]
fn a_saved_file_is_seen_by_a_later_incbin_and_by_lua() {
    let source = " device zxspectrum48\n db \"new\"\n savebin \"part.bin\",0,3\n lua pass3\n print(io.open('part.bin'):read('a'))\n endlua";
    let project = Project::with(&[("a.asm", source), ("part.bin", "old")]);
    assert_eq!(project.succeeds("build a.asm"), b"new\n");
    let project =
        Project::with(&[("a.asm", " output \"p.bin\"\n db \"new\"\n outend\n incbin \"p.bin\""), ("p.bin", "old")]);
    assert_eq!(project.succeeds("build a.asm --raw=-"), b"newnew");
}

#[test]
fn only_build_writes_what_a_source_saves() {
    let project =
        Project::with(&[("a.asm", " output \"a.bin\"\n lua\n io.open('b.bin','w'):close()\n endlua\n nop\ndone nop")]);
    project.succeeds("run a.asm --until done");
    assert_eq!(project.names(), ["a.asm"]);
}

#[test]
fn programs_start_only_when_allowed() {
    for source in [
        " shellexec \"echo 1 > made\"",
        " lua\n os.execute('echo 1 > made')\n endlua",
        " lua\n io.popen('echo 1 > made'):close()\n endlua",
    ] {
        let project = Project::with(&[("a.asm", source)]);
        assert!(project.fails(1, "build a.asm").contains("--allow-shell"));
        assert_eq!(project.names(), ["a.asm"]);
        project.succeeds("build a.asm --allow-shell");
        assert_eq!(project.names(), ["a.asm", "made"]);
    }
}

#[test]
fn includes_are_found_by_either_slash_and_in_any_case() {
    let files = [
        ("a.asm", " include \"PARTS\\one.inc\"\n include <two.inc>"),
        ("parts/One.inc", " db 1"),
        ("lib/two.inc", " db 2"),
    ];
    assert_eq!(Project::with(&files).succeeds("build a.asm -Ilib --raw=-"), [1, 2]);
}

#[test]
fn a_commands_help_opens_with_what_the_list_of_commands_says() {
    let project = Project::with(&[]);
    let help = |line: &str| String::from_utf8(project.succeeds(line)).unwrap();
    let list = help("--help");
    for command in ["build", "gen", "disasm", "new"] {
        let own = help(&format!("{command} --help"));
        assert!(list.contains(own.lines().next().unwrap()), "{command}");
    }
}

#[test]
fn flags_come_from_the_line_and_from_sjasmplusopts() {
    let project = Project::with(&[("a.asm", " db LIVES, LEVEL\n swapnib")]);
    let output = project.command("build a.asm -DLIVES=3 --raw=-").env("SJASMPLUSOPTS", "--zxnext -DLEVEL=4").output();
    assert_eq!(output.unwrap().stdout, [3, 4, 0xED, 0x23]);
}

#[test]
fn a_source_can_come_from_the_standard_input() {
    let project = Project::with(&[("a.asm", " ret")]);
    let input = Stdio::from(std::fs::File::open(project.path("a.asm")).unwrap());
    assert_eq!(project.command("build - --raw=-").stdin(input).output().unwrap().stdout, [0xC9]);
}

#[test]
fn under_the_name_sjasmplus_it_builds_in_that_dialect() {
    let project = Project::with(&[("a.asm", " sub a,b")]);
    let alias =
        PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join("sjasmplus").with_extension(std::env::consts::EXE_EXTENSION);
    let _ = std::fs::remove_file(&alias);
    std::fs::hard_link(env!("CARGO_BIN_EXE_takt80"), &alias).unwrap();
    let output = Command::new(alias).args(["--nologo", "--raw=-"]).arg(project.path("a.asm")).output();
    assert_eq!(output.unwrap().stdout, [0x97, 0x90]);
}

#[test]
fn a_comment_pins_the_dialect() {
    let project = Project::with(&[("a.asm", ";@ dialect sjasmplus\n sub a,b")]);
    assert_eq!(project.succeeds("build a.asm --raw=-"), [0x97, 0x90]);
}

#[test]
fn errors_can_take_one_line() {
    let project = Project::with(&[("a.asm", " nop\n jp nowhere")]);
    assert_eq!(project.fails(1, "build a.asm --errors short"), "a.asm:2:5: error: `nowhere` is not defined\n");
    assert_eq!(project.fails(1, "build a.asm --errors sjasmplus"), "a.asm(2): error: `nowhere` is not defined\n");
}

#[test]
fn colour_is_for_terminals_unless_asked_for() {
    let project = Project::with(&[("a.asm", " oops")]);
    assert!(!project.fails(1, "build a.asm").contains('\x1B'));
    assert!(project.fails(1, "build a.asm --color=on").contains('\x1B'));
}

#[test]
fn a_wrong_command_line_has_status_2() {
    let project = Project::with(&[("a.asm", " nop")]);
    project.fails(2, "build a.asm --syntax=q");
    assert!(project.fails(2, "build a.asm --lr35902").contains("Game Boy"));
}

/// Sources that began on a 128K keep their `PAGE 0`, which on a 48K maps the ROM's page at $C000.
#[test]
fn a_48k_program_is_what_its_slots_show() {
    let body = " device zxspectrum48\n page 0\n org $8000\nstart: call top\n jr $\n org $C000\n;@ time == 17\ntop: ld a,77\n ret ;@ assert a == 77\n";
    let saving = format!("{body} savetap \"saved.tap\",start\n savesna \"saved.sna\",start");
    let project = Project::with(&[("a.asm", body), ("b.asm", &saving)]);
    project.succeeds("build a.asm -o a.tap -o a.sna");
    project.succeeds("build b.asm -o b.tap");
    for input in ["a.asm", "a.tap", "a.sna", "b.asm", "b.tap", "saved.tap", "saved.sna"] {
        let report = project.succeeds(&format!("run {input} --until $8003 --limit 100 --json"));
        assert_eq!(serde_json::from_slice::<serde_json::Value>(&report).unwrap()["registers"]["a"], 77, "{input}");
    }
    project.succeeds("check a.asm --set sp=$9000");
}
