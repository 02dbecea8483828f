//! Where the time goes.

use serde_json::Value;

use crate::project::{Project, wait};

const GAME: &str = " device zxspectrum128
 org $8000
start: ld sp,$9000 : ld a,$BE : ld i,a : im 2
main: ei : halt
 ld a,4 : out ($FD),a : call four
 ld a,0 : out ($FD),a : call zero
 jr main
fill: ld (.s),sp : ld sp,$A000 : push hl : push hl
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
fn the_cpcs_jump_blocks_are_no_part_of_the_last_routine() {
    // It stores a RET where the firmware's TXT OUTPUT would be.
    let source =
        " device amstradcpc6128\n org $8000\nstart: ld a,$C9 : ld ($BB5A),a\nmain: call $BB5A : jr main\nlast: ret";
    let profile = Project::new(source).json("profile main.asm --frames 2");
    let names: Vec<_> = profile["routines"].as_array().unwrap().iter().map(|routine| &routine["name"]).collect();
    assert!(names.iter().any(|&name| name == "[firmware]") && names.iter().all(|&name| name != "last"), "{names:?}");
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
    assert!(stacks.contains("start;zero;fill 720\n") && stacks.contains("[interrupt];handler 100\n"), "{stacks}");
}

#[test]
fn a_call_of_its_own_local_label_is_no_call_of_a_routine() {
    let project = Project::game("z80", " call work\n jr $\nwork: call .step : call .step\n.step: ret");
    let profile = project.json("profile main.asm --frames 1");
    assert_eq!(["calls", "least"].map(|figure| routine(&profile, "work")[figure].as_u64().unwrap()), [1, 2 * 17 + 30]);
}

#[test]
fn an_image_and_its_debug_data_are_enough() {
    let project = Project::new(GAME);
    project.takt80("build main.asm -o game.sna --sld=game.sld");
    assert_eq!(routine(&project.json("profile game.sna --sld game.sld --frames 11"), "four")["own"], 1420);
}

#[test]
fn a_label_that_is_only_jumped_to_belongs_to_its_routine() {
    // `tail` lies after `other`, but only `work` leads to it. `other` is called, so it stays apart when jumped to.
    let main = " call work : call other\n jr $
work: ld b,2\nagain: djnz again\n jp tail\nother: ret\ntail: nop : jp other";
    let profile = Project::game("z80", main).json("profile main.asm --frames 1");
    let mut names: Vec<_> = profile["routines"].as_array().unwrap().iter().map(|routine| &routine["name"]).collect();
    names.sort_by_key(|name| name.as_str());
    assert_eq!(names, ["other", "start", "work"]);
    assert_eq!(routine(&profile, "work")["own"], 7 + 13 + 8 + 10 + 4 + 10);
    assert_eq!(routine(&profile, "other")["own"], 2 * 10);
}

/// The length and the work of each lap.
fn laps(project: &Project, frames: u32) -> Vec<[u64; 2]> {
    let profile = project.json(&format!("profile main.asm --frames {frames}"));
    let laps = profile["laps"].as_array().unwrap().iter();
    laps.map(|lap| ["t", "busy"].map(|figure| lap[figure].as_u64().unwrap())).collect()
}

#[test]
fn a_game_that_never_waits_has_the_laps_of_its_main_loop() {
    let project = Project::game("pentagon", &format!("main: call work\n jp main\nwork:{}\n ret", wait(4000)));
    // Each round is 17 + 104005 + 10 + 10 T, and 13 of them fit into 20 frames of 71680 T.
    assert_eq!(laps(&project, 20), [[104_042; 2]; 13]);
    let text = project.takt80("profile main.asm --frames 20").stdout;
    assert!(text.contains("the longest laps, of 13 laps; a lap is one round of the loop at main"), "{text}");
}

#[test]
fn laps_end_with_each_wait_unless_a_contract_says_otherwise() {
    let game = |contract: &str| Project::game("pentagon", &format!("main: ei\n halt {contract}\n ei\n halt\n jp main"));
    // Each wait brings the interrupt (19), RET (10), EI and HALT (8); every other one also the JP (10).
    let by_waits = laps(&game(""), 10);
    assert_eq!(by_waits.iter().map(|lap| lap[1]).collect::<Vec<_>>(), [37, 47].repeat(4));
    // The contract's lap ends as its own HALT is reached.
    let by_contract = laps(&game(";@ every 2 frames"), 10);
    assert_eq!(by_contract.iter().map(|lap| lap[1]).collect::<Vec<_>>(), [37 + 47 - 4; 4]);
}

#[test]
fn a_program_with_no_loop_is_shown_by_frames() {
    let project = Project::game("zx48", "done: jr done");
    assert!(laps(&project, 3).is_empty());
    assert!(project.takt80("profile main.asm --frames 3").stdout.contains("the busiest frames"));
}

#[test]
fn the_cpc_counts_in_nops_but_json_in_t_states() {
    let project =
        Project::new(";@ target cpc6128\n org $8000\nstart: di\n call work\n jr $\nwork: ld b,3\n djnz $\n ret");
    // LD B,N takes 2 NOPs, DJNZ 4 or 3, and RET 3.
    let nops = 2 + 4 + 4 + 3 + 3;
    assert_eq!(routine(&project.json("profile main.asm --frames 1"), "work")["most"], 4 * nops);
    let text = project.takt80("profile main.asm --frames 1").stdout;
    let row = text.lines().find(|line| line.ends_with("  work")).unwrap();
    assert_eq!(row.split_whitespace().nth_back(1), Some(&*nops.to_string()), "{text}");
    assert!(text.contains("1 frame of 19968 NOPs (312.0 lines)") && text.contains("own NOPs"), "{text}");
    assert_eq!(project.takt80("build main.asm --lstcost").status, 0);
    let listing = String::from_utf8(project.read("main.lst")).unwrap();
    assert!(listing.lines().any(|line| line.contains(" 4/3 ") && line.ends_with("djnz $")), "{listing}");
}
