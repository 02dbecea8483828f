//! How runs and proofs count the rounds of a loop.

use super::{alone, called};
use crate::project::{Project, range, says};

/// Two searches through a list. The loop is entered at its test, and a 2 breaks out of it.
fn searches(list: &str, rounds: &str) -> String {
    format!(
        " ld c,2\n.outer: ld hl,list : jr .test\n.body: cp 2 : jr z,.next : inc hl
.test: ld a,(hl) : or a\n jr nz,.body ;@ loop {rounds}\n.next: dec c : jr nz,.outer : ret\nlist: db {list}"
    )
}

#[test]
fn a_loop_that_is_entered_at_its_test_counts_its_body_and_a_break_ends_the_count() {
    for list in ["1,1,1,0", "1,1,2,0"] {
        assert_eq!(range(&called("z80", "", "", &searches(list, "3")).expect("loop", "measured")), (3, 3), "{list}");
    }
}

#[test]
fn a_proof_gives_each_search_all_its_rounds() {
    // A round takes 23 + 20 T, and the last test 18 T. Each search has 22 T before it, and 16 or 11 T after.
    let body = searches("0", "0..3").replace("hl,list", "hl,$A000");
    let contract = alone("z80", ";@ time <= 999", &body).expect("time", "proved");
    let around = 7 + 2 * 22 + 16 + 11 + 10;
    assert_eq!(range(&contract), (around + 2 * 18, around + 2 * (3 * 43 + 18)));
}

#[test]
fn a_loop_is_counted_through_a_computed_jump() {
    let dispatches = [
        (" ld hl,(way) : jp (hl)", "jp work.back"),
        (" ld hl,(way) : push hl : ret", "jp work.back"),
        (" ld hl,.back : push hl : ld hl,(way) : jp (hl)", "nop : ret"),
    ];
    for (dispatch, handler) in dispatches {
        let body =
            format!(" ld b,5\n.l:{dispatch}\n.back: djnz .l ;@ loop 1..9\n ret\nhandler: {handler}\nway: dw handler");
        assert_eq!(range(&called("z80", "", "", &body).expect("loop", "measured")), (5, 5), "{dispatch}");
    }
}

#[test]
fn a_continue_does_not_end_the_count() {
    let body = " ld b,4\n.l: inc c : bit 0,c : jr z,.on : jr .l\n.on: djnz .l ;@ loop 1..9\n ret";
    assert_eq!(range(&called("z80", "", "", body).expect("loop", "measured")), (4, 4));
}

#[test]
fn a_known_count_overrules_the_contract_and_breaks_it() {
    let body =
        |count| format!(" ld b,2 : jr c,.l : ld b,{count}\n.l: ld a,b : or a : ret z : dec b\n jr .l ;@ loop 2..4");
    for count in [1, 20] {
        let project = called("z80", " scf", ";@ time <= 999", &body(count));
        assert!(says(&project.expect("loop", "failed"), &format!("runs {count} time")));
    }
    // A round takes 29 T, and the last test 19 T.
    assert_eq!(called("z80", " scf", ";@ time <= 200", &body(20)).expect("time", "failed")["max"], 21 + 20 * 29 + 19);
    called("z80", " scf", ";@ time <= 200", &body(4)).expect("loop", "measured");
}

#[test]
fn a_bound_that_only_a_stopped_proof_meets_does_not_fail_the_check() {
    let body = " ret c\n.a: in a,($FE) : rra\n jr c,.a ;@ loop 1..3\n.b: in a,($FE) : rra : jr c,.b : ret";
    assert_eq!(called("z80", " scf", ";@ time <= 999", body).json("check main.asm")["passed"], true);
}

#[test]
fn an_obstacle_after_thousands_of_rounds_is_laid_to_the_loop() {
    // HL reaches $B000 in round 4096, and then the routine halts.
    let body = " ld hl,$A000\n.l: inc hl : ld a,h : or a : ret z : call .s : jr .l
.s: ld a,h : cp $B0 : ret nz : halt";
    let contract = alone("z80", ";@ time <= 999", body).expect("time", "unknown");
    assert!(says(&contract, "4095 rounds") && says(&contract, ";@ loop"), "{contract:#}");
}

#[test]
fn neighbours_in_a_long_path_have_the_same_count() {
    let project = Project::new(
        " org $8000\nwork: ld bc,0\n.l: nop : ld ($4000),a : nop : dec bc : ld a,b : or c : jr nz,.l : ret",
    );
    let report = project.json("time main.asm work --target zx48 --at 0 --frames 0");
    let counts: Vec<_> = report["path"].as_array().unwrap()[1..8].iter().map(|visit| &visit["count"]).collect();
    assert!(counts.iter().all(|count| *count == counts[0]), "{counts:?}");
}

#[test]
fn loops_are_counted_apart_in_each_recursion() {
    let body = " ld b,3\n.l: push bc : dec c : call nz,work : pop bc\n djnz .l ;@ loop 3\n ret";
    assert_eq!(range(&called("z80", " ld c,3", "", body).expect("loop", "measured")), (3, 3));
}
