//! What a command may replace, and what it must leave alone.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::os::unix::fs::{PermissionsExt, symlink};

use crate::project::Project;

const GAME: &str = " device zxspectrum48\n org $8000\nstart: jr start\n incbin \"data.bin\"\n include \"part.txt\"\n";

fn game(last_lines: &str) -> Project {
    let project = Project::with(&[
        ("game.asm", &[GAME, last_lines].concat()),
        ("part.txt", "part: ret\n"),
        ("spare.asm", "ld a,1\n"),
        ("labels.inc", "lives equ 3\n"),
        ("data.bin", "DATA"),
        ("title.scr", &"\0".repeat(6912)),
        ("own.rom", &"\0".repeat(0x4000)),
        ("play.keys", "0.. space\n"),
        ("game.sym", "start: EQU 0\n"),
        ("mine.toml", "version = 1\nname = \"mine\"\nbase = \"zx48\"\n"),
        ("beats.txt", "1\n2\n"),
    ]);
    symlink("game.asm", project.path("soft")).unwrap();
    symlink("new.bin", project.path("dangling")).unwrap();
    fs::hard_link(project.path("data.bin"), project.path("hard")).unwrap();
    project
}

#[track_caller]
fn assert_refused(project: &Project, line: &str, words: &str) {
    let contents = || -> BTreeMap<_, _> {
        project.names().into_iter().map(|name| (name.clone(), fs::read(project.path(&name)).ok())).collect()
    };
    let before = contents();
    let message = project.fails(1, line);
    assert!(message.contains(words) && message.contains("nothing was written"), "{line}: {message}");
    assert!(contents() == before, "{line} changed a file");
}

#[test]
fn no_flag_replaces_a_file_that_was_read() {
    let project = game(" export start");
    for (line, words) in [
        ("build game.asm --sym=a.sym --raw=data.bin", "data.bin is an input of this command, and --raw would"),
        ("build game.asm --lst=soft", "game.asm is the source of this command, and --lst would replace it under"),
        ("build game.asm --raw=hard", "data.bin is an input"),
        ("build game.asm --exp=data.bin", "--exp would"),
        ("build game.asm --deps=./part.txt", "part.txt is an input"),
        ("build game.asm -o a.tap --screen title.scr --hex=title.scr", "title.scr is an input"),
        ("build game.asm --target mine.toml --map=mine.toml", "mine.toml is an input"),
        ("run game.asm --frames 1 --png soft", "game.asm is an input"),
        ("run game.asm --frames 1 --keys play.keys --dump play.keys", "play.keys is an input"),
        ("run game.asm --frames 1 --rom own.rom --dump own.rom", "own.rom is an input"),
        ("profile game.asm --frames 1 --html part.txt", "part.txt is an input"),
        ("disasm data.bin --org 0 --sym game.sym -o game.sym", "game.sym is an input"),
        ("gen beatmap beats.txt --sheet beats.txt", "beats.txt is an input"),
        ("run game.asm --frames 1 --png spare.asm", "spare.asm is a source with instructions"),
    ] {
        assert_refused(&project, line, words);
    }
}

#[test]
fn a_source_on_the_standard_input_is_not_replaced() {
    let project = game("");
    let output =
        project.command("build - --lst=game.asm").stdin(File::open(project.path("game.asm")).unwrap()).output();
    assert_eq!(output.unwrap().status.code(), Some(1));
    assert_eq!(project.text("game.asm"), GAME);
}

#[test]
fn two_outputs_cannot_share_a_file() {
    let project = game(" savebin \"saved.bin\",$8000,2");
    assert_refused(&project, "build game.asm --raw=new.bin --sym=./new.bin", "by --raw, and --sym would");
    assert_refused(&project, "build game.asm --raw=new.bin --sym=dangling", "by --raw, and --sym would");
    assert_refused(&project, "build game.asm --sym=saved.bin", "by a directive");
    project.succeeds("build game.asm --raw=/dev/null --sym=/dev/null");
}

#[test]
fn no_directive_replaces_code() {
    let lua = |code| format!(" lua pass3\n {code}\n endlua");
    let mut cases = vec![
        (" savebin \"soft\",$8000,2".to_owned(), "game.asm is the source"),
        (" labelslist \"part.txt\"".into(), "part.txt is a source with instructions"),
        (" output \"spare.asm\"\n db 1".into(), "spare.asm is a source with instructions"),
    ];
    if cfg!(feature = "lua") {
        cases.push((lua("os.remove('part.txt')"), "would remove it"));
        cases.push((lua("os.rename('data.bin', 'part.txt')"), "would replace it"));
        cases.push((lua("io.open('part.txt', 'w'):write(' nop'):close()"), "would replace it"));
    }
    for (lines, words) in cases {
        assert_refused(&game(&lines), "build game.asm", words);
    }
    let project = game(" savebin \"part.txt\",$8000,2\n shellexec \"true\"");
    assert_refused(&project, "build game.asm --allow-shell", "part.txt is a source");
}

#[test]
fn a_build_may_rewrite_its_own_data_and_labels() {
    let source = " device zxspectrum48\n include \"round.inc\"\n org $8000\n incbin \"rom.bin\"\n db add\n\
                  done: savebin \"rom.bin\",$8001,2\n output \"round.inc\"\n db \"add: equ \",'1'+add";
    let project = Project::with(&[("a.asm", source), ("round.inc", "add: equ 1"), ("rom.bin", "AB")]);
    project.succeeds("build a.asm");
    project.succeeds("build a.asm");
    assert_eq!([project.text("round.inc"), project.text("rom.bin")], ["add: equ 3", "\x01\x02"]);
}

#[test]
#[cfg(feature = "lua")]
fn lua_may_write_code_and_then_include_it() {
    let source =
        " lua allpass\n io.open('made.asm','w'):write(' ld a,', _c('N')):close()\n endlua\n include \"made.asm\"";
    let project = Project::with(&[("a.asm", source)]);
    assert_eq!(project.succeeds("build a.asm -DN=1 --raw=-"), [0x3E, 1]);
    assert_eq!(project.succeeds("build a.asm -DN=2 --raw=-"), [0x3E, 2]);
}

#[test]
fn add_changes_the_disc_that_it_reads() {
    let project = game("");
    project.succeeds("build game.asm -o a.trd --name first");
    project.succeeds("build game.asm -o a.trd --name second --add");
    let catalogue = String::from_utf8_lossy(&fs::read(project.path("a.trd")).unwrap()[..256]).into_owned();
    assert!(catalogue.contains("first") && catalogue.contains("second"), "{catalogue}");
}

#[test]
fn gen_and_disasm_replace_only_their_own_sources() {
    let project = game("");
    for command in ["gen beatmap beats.txt", "disasm data.bin --org 0"] {
        assert_refused(&project, &format!("{command} -o labels.inc"), "was not written by");
        project.succeeds(&format!("{command} -o made.asm"));
        project.succeeds(&format!("{command} -o made.asm"));
    }
    // The first lines that version 0.1.0 wrote.
    assert!(takt80::generate::is_generated("; Generated by takt80 gen ldpush from title.scr\r\n"));
    assert!(takt80::generate::is_generated(
        "; Each instruction's comment gives its address, its bytes and its T-states on z80, without contention.\n"
    ));
    assert!(!takt80::generate::is_generated(" nop\n; Generated by takt80 gen ldpush\n"));
}

#[test]
fn a_log_behind_dev_stdout_is_added_to() {
    let project = Project::with(&[("a.asm", "start: ret"), ("log", "before\n")]);
    let log = File::options().append(true).open(project.path("log")).unwrap();
    assert!(project.command("build a.asm --sym=/dev/stdout").stdout(log).output().unwrap().status.success());
    assert_eq!(project.text("log"), "before\nstart: EQU 0x00000000\n");
}

#[test]
fn links_and_permissions_are_kept() {
    let project = game("");
    project.succeeds("build game.asm --raw=dangling");
    fs::set_permissions(project.path("new.bin"), fs::Permissions::from_mode(0o750)).unwrap();
    project.succeeds("build game.asm --sym=dangling");
    assert!(project.path("dangling").is_symlink() && project.text("new.bin").contains("start"));
    assert_eq!(project.path("new.bin").metadata().unwrap().permissions().mode() & 0o777, 0o750);
}

#[test]
fn the_make_rule_quotes_each_side_as_make_reads_it() {
    let project = Project::with(&[("a.asm", " incbin \"a%|;=b\""), ("a%|;=b", "x")]);
    project.succeeds("build a.asm --raw=o%.bin --deps=a.d");
    let rule = [r"o\%.bin: a.asm \", r"  a%\|\\\;$(strip =)b", "", "a.asm:", r"a\%|\\\;$(strip =)b:", ""];
    assert_eq!(project.text("a.d"), rule.join("\n"));
}
