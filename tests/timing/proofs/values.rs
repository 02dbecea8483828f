//! What a proof knows of the program's data, with no annotations. Each routine ends in a `djnz` on that data.

use crate::project::{Project, range, says};

/// A byte of which nothing is known: it lies outside the image.
const INPUT: &str = "ld a,($A000)";

/// The most rounds that the proof gives a loop whose count `load` puts into A. `rare` is code that no run reaches.
fn most_rounds(load: &str, rare: &str, data: &str) -> i64 {
    let main = format!(
        "main: call work : {INPUT} : or a : jr z,main\n {rare}\n jr main
;@ time <= 9999\nwork: {load}\n ld b,a\ncount: djnz count : ret\n{data}"
    );
    let project = Project::game("z80", &main);
    let report = project.json("time main.asm work");
    assert_eq!(report["verdict"], "proved", "{report:#}");
    let mut path = report["path"].as_array().unwrap().iter();
    let count = path.rfind(|visit| visit["instruction"] == "djnz count").unwrap();
    count["count"].as_i64().unwrap()
}

#[test]
fn a_table_that_nothing_writes_is_known() {
    let load = format!("{INPUT} : and 3 : ld e,a : ld d,0 : ld hl,table : add hl,de : ld a,(hl)");
    let table = "table: db 2,9,4,1\nother: db 99";
    assert_eq!(most_rounds(&load, "ld (other),a", table), 9);
    assert_eq!(most_rounds(&load, "ld a,20 : ld (table+2),a", table), 20);
    assert_eq!(most_rounds(&load, "ld hl,table : add hl,de : ld (hl),30", table), 30);
}

#[test]
fn a_string_ends_at_its_mark() {
    let load = "ld hl,text : ld c,0\n.next: inc c : ld a,(hl) : inc hl : or a : jr nz,.next\n ld a,c";
    assert_eq!(most_rounds(load, "nop", "text: db 'abc',0,'de',0"), 4);
    assert_eq!(most_rounds(load, "ld a,'x' : ld (text+3),a", "text: db 'abc',0,'de',0"), 7);
}

#[test]
fn a_variable_holds_what_its_stores_give_it() {
    let cases = [
        ("nop", 3),
        ("ld a,12 : ld (n),a", 12),
        ("and 15 : inc a : ld (n),a", 16),
        ("ld hl,n : inc (hl) : ld a,(hl) : cp 10 : jr c,$+4 : ld (hl),1", 10),
        ("ld a,(n) : inc a : cp 10 : jr nz,$+4 : ld a,1 : ld (n),a", 9),
        ("ld hl,n : inc (hl) : ld a,(hl) : cp 10 : ret nz : ld (hl),1", 10),
        ("ld hl,n : inc (hl) : ld a,(hl) : cp 10 : jr c,$+7 : in a,(254) : rra : jr c,$+4 : ld (hl),1", 256),
        ("ld a,(n) : dec a : jr nz,$+4 : ld a,6 : ld (n),a", 6),
        ("ld hl,first : ld de,n : ld bc,1 : ldir", 40),
        ("ld hl,(pointer) : ld (hl),50", 50),
        ("ld hl,n : inc (hl)", 256),
    ];
    for (rare, rounds) in cases {
        let pointer = if rare.contains("pointer") { "pointer: dw n" } else { "" };
        assert_eq!(most_rounds("ld a,(n)", rare, &format!("n: db 3\nfirst: db 40\n{pointer}")), rounds, "{rare}");
    }
}

#[test]
fn a_patched_operand_is_a_variable() {
    assert_eq!(most_rounds("ld a,3", "ld a,7 : ld (work+1),a", ""), 7);
}

#[test]
fn a_comparison_teaches_both_sides_of_its_branch() {
    assert_eq!(most_rounds(&format!("{INPUT} : cp 8 : jr c,$+4 : ld a,5 : inc a"), "nop", ""), 8);
    assert_eq!(most_rounds(&format!("{INPUT} : sub 250 : jr nc,$+3 : xor a : inc a"), "nop", ""), 6);
    let impossible =
        format!("{INPUT} : ld c,a : cp 5 : ld a,1 : jr nc,.go : ld a,c : cp 9 : ld a,2 : jr c,.go : ld a,99\n.go:");
    assert_eq!(most_rounds(&impossible, "nop", ""), 2);
}

#[test]
fn a_routine_knows_what_its_callers_pass() {
    let project = |rare| {
        let main = format!(" ld b,2 : call work : jr $\nrare: {rare} : ret\n;@ time <= 9999\nwork: djnz $ : ret");
        Project::game("z80", &main).expect("time", "proved")
    };
    let known = project("ld b,5 : call work");
    assert_eq!(range(&known), (13 + 8 + 10, 4 * 13 + 8 + 10));
    assert!(says(&known, "its callers pass b = 2 or 5"), "{known:#}");
    assert_eq!(range(&project("ld b,(hl) : call work")).1, 255 * 13 + 8 + 10);
}

#[test]
fn a_jump_table_leads_to_each_of_its_entries() {
    let main = format!(
        " call work : jr $\n;@ time <= 999\nwork: {INPUT} : and 2 : ld e,a : ld d,0 : ld hl,ways : add hl,de
 ld e,(hl) : inc hl : ld d,(hl) : ex de,hl : jp (hl)\nways: dw quick,slow,never\nquick: ret\nslow: nop : ret\nnever: jr $"
    );
    let to_the_jump = 13 + 7 + 4 + 7 + 10 + 11 + 7 + 6 + 7 + 4 + 4;
    assert_eq!(range(&Project::game("z80", &main).expect("time", "proved")), (to_the_jump + 10, to_the_jump + 14));
}

#[test]
fn a_range_bounds_what_the_code_does_not() {
    assert_eq!(most_rounds("ld a,(n)", "ld (n),a", "n: db 3 ;@ range 1..8"), 8);
}

#[test]
fn each_fact_is_printed_and_a_run_that_belies_it_takes_it_away() {
    let project = |setup: &str| {
        let main = format!(
            "{setup}\n call work : jr $\n;@ time <= 9999\nwork: ld a,(n) : ld b,a : djnz $ : ret\n org $9000\nn: db 3"
        );
        Project::game("z80", &main).expect("time", "proved")
    };
    let trusting = project("");
    assert_eq!(range(&trusting).1, 13 + 4 + 2 * 13 + 8 + 10);
    assert!(says(&trusting, "nothing writes n"), "{trusting:#}");
    // No pointer in the source leads to this store's address.
    let belied = project(" ld a,($A000) : add a,$90 : ld h,a : ld a,($A000) : ld l,a : ld (hl),9");
    assert_eq!(range(&belied).1, 13 + 4 + 255 * 13 + 8 + 10);
    assert!(!says(&belied, "nothing writes"));
}

#[test]
fn a_long_loop_is_summed_up() {
    let body = " ld e,200\n.rows: ld d,200\n.cells: ld b,200\n.dots: bit 0,(hl) : jr z,$+3 : nop : djnz .dots
 dec d : jr nz,.cells : dec e : jr nz,.rows : ret";
    let time = |dot: i64| 7 + 200 * (7 + 200 * (7 + 200 * (12 + dot + 13) - 5 + 16) - 5 + 16) - 5 + 10;
    let contract = super::alone("z80", ";@ time <= 999999999", body).expect("time", "proved");
    assert_eq!(range(&contract), (time(11), time(12)));
}
