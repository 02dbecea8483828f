//! Where the frame goes.

use serde_json::Value;

use crate::project::Project;

const GAME: &str = " device zxspectrum128
 org $8000
start: ld sp,$9000 : ld a,$BE : ld i,a : im 2
main: ei : halt
 ld a,4 : out ($FD),a : call four
 ld a,0 : out ($FD),a : call zero
 jr main
fill: ld (.s),sp : ld sp,$A000 : push hl : push hl ; <b>&
.s+1: ld sp,0 : ret
 org $BE00 : ds 257,$BF : org $BFBF
handler: ret
 org $C000
zero: call fill : ret
 slot 3 : page 4 : org $C000
four: ld b,10 : djnz $ : ret
 page 0
";

fn routine<'a>(profile: &'a Value, name: &str) -> &'a Value {
    profile["routines"].as_array().unwrap().iter().find(|routine| routine["name"] == name).unwrap()
}

#[test]
fn time_goes_to_the_page_and_stack_that_it_was_spent_in() {
    let project = Project::new(GAME);
    let profile = project.json("profile main.asm --frames 11 --folded stacks.txt");
    let figures =
        |name| ["calls", "own", "total", "most"].map(|figure| routine(&profile, name)[figure].as_u64().unwrap());
    assert_eq!(figures("four"), [10, 1420, 1420, 142]);
    assert_eq!(figures("fill"), [10, 720, 720, 72]);
    assert_eq!(figures("zero"), [10, 270, 990, 99]);
    assert_eq!(profile["t"], 11 * 70_908);
    let stacks = String::from_utf8(project.read("stacks.txt")).unwrap();
    assert!(stacks.contains("main;zero;fill 720\n") && stacks.contains("[interrupt];handler 100\n"), "{stacks}");
}

#[test]
fn a_call_of_its_own_local_label_is_no_call_of_a_routine() {
    let project = Project::game("z80", " call work\n jr $\nwork: call .step : call .step\n.step: ret");
    let profile = project.json("profile main.asm --frames 1");
    assert_eq!(["calls", "least"].map(|figure| routine(&profile, "work")[figure].as_u64().unwrap()), [1, 2 * 17 + 30]);
}

#[test]
fn the_page_stands_alone_and_keeps_source_as_text() {
    let project = Project::new(GAME);
    assert_eq!(project.takt80("profile main.asm --frames 3 --html page.html").status, 0);
    let page = String::from_utf8(project.read("page.html")).unwrap();
    assert!(page.contains("&lt;b&gt;&amp;") && page.contains("<title>fill</title>"));
    assert!(["<b>", "<script", "http", "src="].iter().all(|foreign| !page.contains(foreign)));
}

#[test]
fn an_image_and_its_debug_data_are_enough() {
    let project = Project::new(GAME);
    project.takt80("build main.asm -o game.sna --sld=game.sld");
    assert_eq!(routine(&project.json("profile game.sna --sld game.sld --frames 11"), "four")["own"], 1420);
}
