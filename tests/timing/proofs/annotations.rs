//! `goes to`, `depth` and `leaves`: what an author can tell a proof, and how runs hold them to it.

use super::called;
use crate::project::{Project, range, says, wait};

#[test]
fn a_computed_jump_goes_to_the_places_that_are_listed() {
    let project = |way: &str, places: &str| {
        let body = format!(" ld hl,($A000)\n jp (hl) ;@ goes to {places}\nquick: ret\nslow: nop : ret\nother: ret");
        called("z80", &format!(" ld hl,{way} : ld ($A000),hl"), ";@ time <= 99", &body)
    };
    assert_eq!(range(&project("quick", "quick, slow").expect("time", "proved")), (30, 34));
    let stray = project("other", "quick, slow");
    assert!(says(&stray.expect("goes to", "failed"), "other"));
    assert!(says(&stray.expect("time", "measured"), "a run broke"));
}

#[test]
fn recursion_ends_at_its_depth() {
    let project = |calls: u8| {
        let setup = format!(" ld hl,$A000 : ld (hl),{calls}");
        called("z80", &setup, ";@ time <= 999; depth <= 3", " dec (hl) : call nz,work : ret")
    };
    assert_eq!(range(&project(2).expect("time", "proved")), (31, 31 + 2 * 38));
    project(3).expect("depth", "measured");
    project(4).expect("depth", "failed");
    project(4).expect("time", "measured");
}

#[test]
fn a_path_that_leaves_is_no_part_of_the_routine_or_of_the_lap() {
    let project = |mark: &str| {
        let main = format!(
            "main: ei\n halt ;@ every 1 frame\n call work : jr main
;@ time <= 99\nwork: ld a,($A000) : or a : ret z\n pop hl {mark}\n{}\n jp main",
            wait(9000)
        );
        Project::game("zx48", &main)
    };
    assert!(says(&project("").expect("time", "failed"), ";@ leaves"));
    project("").expect("every", "measured");
    assert_eq!(range(&project(";@ leaves").expect("time", "proved")), (22, 28));
    project(";@ leaves").expect("every", "proved");
}
