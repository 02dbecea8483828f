//! The files that debuggers and editors read. Symbols and SLD are as sjasmplus 1.23.1 writes them.

use crate::project::Project;

const GAME: &str = "        device zxspectrum48
        org $8000
lives   equ 3
        macro clear
        xor a
        endm
start:  ld b,lives      ; three times
.again  clear
        djnz .again
        export start
        labelslist \"game.l\"
        cspectmap \"game.map\"
        bplist \"game.bp\" zesarux
        setbp start
";

fn built(flags: &str) -> Project {
    let project = Project::with(&[("game.asm", GAME)]);
    project.succeeds(&format!("build game.asm {flags}"));
    project
}

#[test]
fn labels_are_listed_for_each_debugger() {
    let project = built("--sym=game.sym");
    assert_eq!(project.text("game.sym"), "lives: EQU 0x00000003\nstart: EQU 0x00008000\nstart.again: EQU 0x00008002\n");
    assert_eq!(project.text("game.exp"), "start: EQU 0x00008000\n");
    assert_eq!(project.text("game.l"), ":0003 lives\n02:0000 start\n02:0002 start.again\n");
    assert_eq!(
        project.text("game.map"),
        "00000003 00000003 01 LIVES\n00008000 00008000 00 START\n00008002 00008002 00 START@AGAIN\n"
    );
    assert_eq!(project.text("game.bp"), " --enable-breakpoints --set-breakpoint 1 \"PC=32768\" ");
}

#[test]
fn sld_gives_each_instruction_its_line_and_macro() {
    let sld = built("--sld=game.sld").text("game.sld");
    let instructions: Vec<_> = sld.lines().filter(|line| line.ends_with("|T|")).collect();
    assert_eq!(instructions, ["game.asm|7||0|2|32768|T|", "game.asm|8||5|2|32770|T|", "game.asm|9||0|2|32771|T|"]);
    assert!(sld.contains("game.asm|8||0|2|32770|L|,start,again,+local,+used\n"), "{sld}");
}

#[test]
fn the_listing_shows_bytes_and_costs() {
    insta::with_settings!({prepend_module_to_snapshot => false, omit_expression => true}, {
        insta::assert_snapshot!("listing", built("--lst --lstlab --lstcost").text("game.lst"));
    });
}

#[test]
fn the_make_rule_names_what_was_written_and_read() {
    let project = Project::with(&[("game.asm", " incbin \"my font.bin\""), ("my font.bin", "x")]);
    project.succeeds("build game.asm --raw=game.bin --deps=game.d");
    let rule = project.text("game.d").replace("\\\n", "");
    let words: Vec<_> = rule.lines().next().unwrap().split_whitespace().collect();
    assert_eq!(words, ["game.bin:", "game.asm", "my\\", "font.bin"]);
}

#[test]
fn sld_knows_the_uses_and_keywords_that_come_later() {
    let source = " device zxspectrum48\n struct point\nx byte\n ends\nfirst: nop\nunused: nop\nhere point
 dw first, point, sizeof first\n sldopt comment WATCH";
    let project = Project::with(&[("a.asm", source)]);
    project.succeeds("build a.asm --sld=a.sld");
    let sld = project.text("a.sld");
    assert!(sld.starts_with("|SLD.data.version|1\n||K|KEYWORDS|WATCH\na.asm|1|"), "{sld}");
    let symbols: Vec<_> = sld.lines().filter_map(|line| Some(line.split_once("|L|")?.1)).collect();
    let expected = [
        ",point,,+used,+struct_def",
        ",point.x,,+struct_def",
        ",first,,+used,+sizeof",
        ",unused,",
        ",here,,+struct_data",
        ",here.x,,+struct_data",
    ];
    assert_eq!(symbols, expected);
}

#[test]
fn a_long_listing_gives_each_row_its_own_bytes_and_none_inside_a_packed_block() {
    let rows = |text: &str| (0..100).map(|value| format!(" {text} {value}\n")).collect::<String>();
    let source = [&"\n".repeat(99_950), &rows("db"), " zx0block $C000\n", &rows("cp"), " endzx0\n"].concat();
    let project = Project::with(&[("a.asm", &source)]);
    project.succeeds("build a.asm --lst");
    let listing = project.text("a.lst");
    let row_with = |text: String| listing.lines().find(|row| row.ends_with(&text)).unwrap().split_whitespace();
    for value in 0..100 {
        let plain = [(99_951 + value).to_string(), format!("{value:04X}"), format!("{value:02X}")];
        assert_eq!(row_with(format!(" db {value}")).take(3).collect::<Vec<_>>(), plain);
        assert_eq!(row_with(format!(" cp {value}")).nth(2), Some("cp"));
    }
}
