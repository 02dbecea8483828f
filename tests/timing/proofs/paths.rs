//! Paths that break a `time` contract, with or without a proof.

use super::{alone, called};
use crate::project::{Project, range, says};

/// With the carry set it meets `obstacle`. Otherwise it takes 7 + 7 + 125 + 10 T.
fn beside(obstacle: &str) -> String {
    format!(" jr c,.o : ld b,10 : djnz $ : ret\n.o: {obstacle}")
}

#[test]
fn a_long_path_fails_even_if_the_proof_stops_elsewhere() {
    let obstacles = ["jp (hl)", "halt : ret", "rst 16 : ret", "djnz .o : ret", "dec (hl) : call nz,.o : ret"];
    for obstacle in obstacles {
        let contract = alone("zx48", ";@ time <= 148", &beside(obstacle)).expect("time", "failed");
        assert_eq!(contract["max"], 149, "{obstacle}");
        assert!(says(&contract, "no proof") && says(&contract, "not taken"), "{contract:#}");
        alone("zx48", ";@ time <= 149", &beside(obstacle)).expect("time", "unknown");
    }
}

#[test]
fn a_path_that_is_cut_counts_only_as_too_long() {
    let body = " ld b,10 : djnz $ : jp (hl)";
    assert_eq!(alone("z80", ";@ time == 100", body).expect("time", "failed")["max"], 7 + 125 + 4);
    for contract in [";@ time >= 999", ";@ time == 999", ";@ time constant"] {
        alone("z80", contract, body).expect("time", "unknown");
    }
    assert_eq!(alone("z80", ";@ time >= 150", &beside("jp (hl)")).expect("time", "failed")["min"], 149);
}

#[test]
fn a_path_goes_on_after_one_round_of_a_loop_of_unknown_count() {
    let body = " dec (hl) : jr nz,work : ld b,10 : djnz $ : ret";
    let project = alone("z80", ";@ time <= 159", body);
    assert_eq!(project.expect("time", "failed")["max"], 18 + 7 + 125 + 10);
    assert!(project.takt80("time main.asm work").stdout.contains("a path takes 160 T"));
    alone("z80", ";@ time <= 160", body).expect("time", "unknown");
}

#[test]
fn a_path_that_reaches_assert_0_is_left_out() {
    let body = " ret c\n jp (hl) ;@ assert 0";
    let contract = called("z80", " scf", ";@ time == 11", body).expect("time", "proved");
    assert!(says(&contract, "`assert 0`"));
    let broken = called("z80", " or a", ";@ time <= 99", " ret c\n ret ;@ assert 0");
    assert!(says(&broken.expect("time", "measured"), "a run broke `assert 0`"));
}

#[test]
fn a_call_that_outlasts_the_run_leaves_the_proof() {
    // An inner round takes 72 T, so the call lasts for some 540 frames.
    let body = " ld e,8\n.o: ld bc,0\n.l: ex (sp),ix : ex (sp),ix : dec bc : ld a,b : or c : jr nz,.l : dec e : jr nz,.o : ret";
    let contract = called("z80", "", ";@ time <= 40000000", body).expect("time", "proved");
    assert_eq!(range(&contract).1, 7 + 8 * (10 + 65536 * 72 - 5 + 16) - 5 + 10);
}

#[test]
fn a_path_that_no_run_takes_fails_unless_it_is_ruled_out() {
    let body = " cp 9 : ret c : ex (sp),hl : ex (sp),hl : ret";
    assert_eq!(called("z80", " ld a,($A000)", ";@ time <= 20", body).expect("time", "failed")["max"], 60);
    called("z80", " xor a", ";@ time <= 20", body).expect("time", "proved");
    called("z80", " ld a,($A000)", ";@ time <= 20; given a = 0..8", body).expect("time", "proved");
    called("z80", " xor a", ";@ time <= 20; given a = 0..9", body).expect("time", "failed");
    Project::game("z80", &format!(" ld a,3\n call work ;@ time == 18\n jr $\nwork: {body}")).expect("time", "proved");
    Project::game("z80", &format!(" ld a,3\nback: call work ;@ time == 18\n jr $\n jr back\nwork: {body}"))
        .expect("time", "failed");
}

#[test]
fn constant_time_names_where_two_paths_part() {
    let contract = alone("z80", ";@ time constant", " jr c,.x\n nop\n.x: ret").expect("time", "failed");
    assert!(says(&contract, "21 T: main.asm:8 not taken") && says(&contract, "22 T: main.asm:8 taken"), "{contract:#}");
}
