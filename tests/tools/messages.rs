//! What commands say about a build: skipped programs, annotations, and the order of warnings.

use crate::project::Project;

fn messages(project: &Project, line: &str) -> String {
    project.fails(0, line)
}

const LAUNCHER: &str = " opt --syntax=w\n device zxspectrum48\n org $8000\nstart: nop ;@ assert 1\n jr start
 incbin \"data.bin\"\n savebin \"game.bin\",$8000,1\n shellexec \"echo 1 > started\"";

#[test]
fn only_build_starts_programs() {
    let project = Project::with(&[("a.asm", LAUNCHER), ("data.bin", "x")]);
    for command in ["check a.asm --frames 1", "run a.asm --frames 1", "disasm a.asm"] {
        let text = messages(&project, &format!("{command} --allow-shell"));
        assert_eq!(text.lines().filter(|line| line.contains("is skipped at a.asm:8")).count(), 1, "{text}");
        assert!(!text.contains("data.bin"), "{text}");
        assert_eq!(project.names(), ["a.asm", "data.bin"]);
    }
}

#[test]
fn luas_commands_are_skipped_too() {
    let project = Project::with(&[("a.asm", " nop\n lua\n os.execute('echo 1 > started')\n endlua")]);
    assert!(messages(&project, "disasm a.asm --allow-shell").contains("os.execute `echo 1 > started` is skipped"));
    assert_eq!(project.names(), ["a.asm"]);
}

#[test]
fn a_build_that_skips_its_launcher_writes_its_outputs() {
    let project = Project::with(&[("a.asm", LAUNCHER), ("data.bin", "x")]);
    let text = messages(&project, "build a.asm --dialect sjasmplus --msg=err");
    assert!(text.starts_with("warning: SHELLEXEC `echo 1 > started` is skipped"), "{text}");
    assert_eq!(project.names(), ["a.asm", "data.bin", "game.bin"]);
}

#[test]
fn a_file_read_after_a_skipped_command_is_named() {
    let source = " incbin \"early\"\n shellexec \"make\"\n incbin \"packed\"\n shellexec \"play\"";
    let project = Project::with(&[("a.asm", source), ("early", "x")]);
    let text = project.fails(1, "build a.asm");
    assert!(text.contains("`make` is skipped") && text.contains("cannot find `packed`"), "{text}");
    std::fs::write(project.path("packed"), "old").unwrap();
    assert!(project.fails(1, "build a.asm --dialect sjasmplus").contains("out of date: packed"));
    assert!(messages(&project, "disasm a.asm").contains("out of date: packed [shell]"));
}

#[test]
fn annotations_keep_a_source_s_words_as_text() {
    let project = Project::with(&[("a,b.asm", " nop\n assert 0, 100%0A::stop")]);
    let text = project.fails(1, "build a,b.asm --errors github");
    assert!(text.starts_with("::error file=a%2Cb.asm,line=2::the assertion fails: 100%250A"), "{text}");
}

#[test]
fn the_warning_of_other_bytes_comes_first_and_in_full() {
    let project = Project::with(&[("a.asm", &(" ld a,far\n".repeat(10) + " sub a,b\nfar equ 300"))]);
    let text = messages(&project, "build a.asm");
    assert!(text.starts_with("warning: sjasmplus would assemble one line") && text.contains(";@ dialect"), "{text}");
}

#[test]
fn a_build_does_not_look_for_installed_roms() {
    let project = Project::with(&[("a.asm", ";@ target zx48\n org $8000\nstart: di\n padto 2000\n nop\n jr $")]);
    let with_roms = |line| project.command(line).env("TAKT80_ROMS", "no-such-folder").output().unwrap();
    assert!(!with_roms("run a.asm --frames 1").status.success());
    let built = with_roms("build a.asm --raw=-");
    assert!(built.status.success(), "{}", String::from_utf8_lossy(&built.stderr));
}

#[test]
fn the_ondra_s_debugging_data_has_a_memory_that_dezog_knows() {
    let project = Project::with(&[("a.asm", " device ondra\n org $1000\n ret")]);
    project.succeeds("build a.asm --sld=a.sld");
    assert!(project.text("a.sld").contains("pages.size:65536,pages.count:32,slots.count:1,"));
}
