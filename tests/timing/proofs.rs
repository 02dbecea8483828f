//! Times are summed by hand from Zilog's tables.

mod annotations;
mod entries;
mod laps;
mod loops;
mod next;
mod paths;
mod stores;
mod values;

use crate::project::{Project, range, says};

/// A routine that nothing calls.
fn alone(target: &str, contracts: &str, body: &str) -> Project {
    Project::game(target, &format!(" jr $\n{contracts}\nwork:\n{body}"))
}

/// A routine that is called once, after `setup`.
fn called(target: &str, setup: &str, contracts: &str, body: &str) -> Project {
    Project::game(target, &format!("{setup}\n call work\n jr $\n{contracts}\nwork:\n{body}"))
}

/// Loads HL by way of a byte outside the image, so that no analysis knows it.
fn unknown(value: &str) -> String {
    format!(" ld hl,{value} : ld ($A000),hl : ld hl,($A000)")
}

#[test]
fn ranges_are_exact() {
    let cases = [
        (" ld b,3\n.l: push bc : ld (hl),a : call .s : pop bc : djnz .l\n ret\n.s: ret", 7 + 3 * 55 + 34 + 10, 0),
        (" ld a,3 : ld (.n),a\n.l: ld hl,.n : dec (hl) : jr nz,.l\n ret\n.n: db 0", 20 + 3 * 21 + 31 + 10, 0),
        (" ld (.s),sp : ld sp,hl : push de : push de\n.s+1: ld sp,0 : ret", 20 + 6 + 22 + 10 + 10, 0),
        (" ld hl,.t : jp (hl) : halt\n.t: jp .u : halt\n.u: ret", 34, 0),
        (
            ".s: ld (.t),sp : ld sp,hl : ld de,.s+1 : push de : ld sp,(.t) : ret\n.t: dw 0",
            20 + 6 + 10 + 11 + 20 + 10,
            0,
        ),
        (" pop hl : jp (hl)", 14, 0),
        (" pop hl : ld hl,0 : ret", 30, 0),
        (" call .s : halt\n.s: pop af : ret", 37, 0),
        (" call .s : db $76 : ret\n.s: pop hl : inc hl : jp (hl)", 47, 0),
        (" ld b,3\n.r: dec b : call nz,.r : ret", 7 + 12 + 34 + 10 + 30, 0),
        (" ld bc,4 : cpir : ret", 36, 3 * 21),
        (" and 3 : inc a : ld b,a : djnz $ : ret", 33, 3 * 13),
        (" ld b,2 : jr c,.l : ld b,3\n.l: djnz .l : ret", 7 + 12 + 21 + 10, 15),
        (".l: srl a : jr nz,.l : ret", 25, 7 * 20),
        (" ldir ;@ loop 2..5\n ret", 47, 3 * 21),
        (".l: or a : ret z : dec a\n jr .l ;@ loop 2", 2 * 25 + 15, 0),
        (".l: dec a : ret z\n jr .l ;@ loop 3", 2 * 21 + 15, 0),
        (" ld c,2\n.l: djnz .l ;@ loop 1..3\n ld b,a : dec c : jr nz,.l\n ret", 7 + 2 * 16 + 19 + 10, 4 * 13),
    ];
    for (body, least, spread) in cases {
        let contract = alone("z80", ";@ time <= 999", body).expect("time", "proved");
        assert_eq!(range(&contract), (least, least + spread), "{body}");
    }
}

#[test]
fn what_cannot_be_followed_is_named_and_never_proved() {
    let cases = [
        (" jp (hl)", "computed jump"),
        (".l: in a,($FE) : rra : jr c,.l : ret", ";@ loop"),
        (" halt : ret", "waits for an interrupt"),
        (" rst 16 : ret", "--rom"),
        (" ld sp,hl : ret", "SP is not known"),
        (" dec (hl) : call nz,work : ret", "recurses"),
        (" call $9000 : ret", "no code there"),
        (" ldir : ret", ";@ loop"),
        (" nop : ret\n.never: ld hl,work : ld (hl),$76 : ret", "waits for an interrupt"),
        (" nop : ret\n.never: ld hl,work : ld (hl),a : ret", "self-modifying"),
        (".p: nop : ld hl,.p-9 : ld de,9 : add hl,de : ld (hl),a : ret", "self-modifying"),
        (" ld bc,$7FFD : out (c),a : jp $C000\n org $C000\n ret", "chosen at run time"),
        (" ld de,.buffer : ldi : jp .buffer\n.buffer: ds 8\n ret", "self-modifying"),
    ];
    for (body, reason) in cases {
        let contract = alone("zx128", ";@ time <= 99999", body).expect("time", "unknown");
        assert!(says(&contract, reason), "{body}\n{contract:#}");
    }
}

#[test]
fn a_count_that_is_not_known_may_be_as_large_as_its_register() {
    let bodies = [
        (" djnz $ : ret", 0),
        (" ld a,3 : ld ($A000),a : ld (hl),b : ld a,($A000) : ld b,a : djnz $ : ret", 7 + 13 + 7 + 13 + 4),
        (" ld b,3 : djnz $ : ret\n.never: ld (work+1),a : ret", 7),
    ];
    for (body, before) in bodies {
        assert_eq!(alone("z80", ";@ time <= 9999", body).expect("time", "proved")["max"], before + 255 * 13 + 8 + 10);
        // That is no evidence of a call that takes so long.
        assert!(says(&alone("z80", ";@ time <= 999", body).expect("time", "unknown"), ";@ loop"), "{body}");
    }
}

#[test]
fn a_broken_assumption_withdraws_the_proof() {
    let project = called("z80", " ld b,5", ";@ time <= 999", " djnz $ ;@ loop 1..4\n ret");
    assert!(says(&project.expect("loop", "failed"), "5 times"));
    assert!(says(&project.expect("time", "measured"), "a run broke `loop 1..4`"));
    let smasher =
        called("z80", &unknown("$BD00-3"), ";@ time <= 999", " ld b,1 : push bc : ld (hl),b : pop bc : djnz $ : ret");
    assert!(says(&smasher.expect("time", "measured"), "stack"));
}

#[test]
fn contention_counts_from_the_worst_start() {
    // A write to the screen waits for 6 T at most.
    let body = " ld ($4000),a : ret";
    assert_eq!(range(&called("zx48", "", ";@ time <= 29", body).expect("time", "proved")), (23, 29));
    called("zx48", "", ";@ time <= 28", body).expect("time", "failed");
    called("zx48", "", ";@ time == 23; by 14000", body).expect("time", "proved");
    let unsure = called("zx48", &unknown("$9000"), ";@ time <= 17", " ld (hl),a : ret").expect("time", "measured");
    assert!(says(&unsure, "may or may not be contended"));
}

#[test]
fn paging_inside_a_routine_is_followed() {
    let time = |bank| {
        range(
            &called("zx128", "", ";@ time <= 99", &format!(" ld a,{bank} : out ($FD),a : ld a,($C000) : ret"))
                .expect("time", "proved"),
        )
    };
    assert_eq!([time(0), time(1)], [(41, 41), (41, 47)]);
}

#[test]
fn interrupts_are_no_part_of_a_measured_call() {
    let source = " device zxspectrum48\n org $8000\nstart: ld sp,$9000 : ei\n.l: ld hl,.go : ld ($A000),hl : ld hl,($A000) : call work : jr .l
.go: ld bc,4000 : dec bc : ld a,b : or c : jr nz,$-3 : ret\n;@ time constant\nwork: jp (hl)";
    assert_eq!(range(&Project::new(source).expect("time", "measured")), (104_019, 104_019));
}

#[test]
fn measured_calls_end_where_they_return() {
    let cases = [
        (" ld hl,$A000 : ld (hl),3", " dec (hl) : call nz,work : ret", (31, 107)),
        (
            " ld hl,.list\n jr $+6\n.list: dw work.a,work.b",
            " ld (.s),sp : ld sp,hl : ret\n.a: ret\n.b:\n.s+1: ld sp,0 : ret",
            (66, 66),
        ),
        (" ld b,2", " djnz work : ret", (31, 31)),
        (" ld b,2 : ld hl,.c : push hl : jp work\n.c: ld b,1", " djnz work : ret", (18, 31)),
    ];
    for (setup, body, times) in cases {
        let report = called("z80", setup, "", body).json("time main.asm work");
        assert_eq!(range(&report["measured"]), times, "{body}");
    }
}

#[test]
fn a_jump_to_code_near_the_caller_is_no_return_unless_it_skips_arguments() {
    let main = |after: &str| {
        format!(
            " jr over\n;@ time <= 100\nwork: pop de : ld hl,(way) : jp (hl)\nover: call work\n{after}\nway: dw next"
        )
    };
    let detour = main(" jr $\nnext: ld b,0 : djnz $ : ex de,hl : jp (hl)");
    assert_eq!(Project::game("z80", &detour).expect("time", "failed")["max"], 30 + 3330 + 8);
    assert_eq!(Project::game("z80", &main(" db 1,2\nnext: jr $")).expect("time", "measured")["max"], 30);
}

#[test]
fn a_call_that_never_returns_fails() {
    let main = " xor a : call work : ld a,1 : call work : jr $\n;@ time <= 99\nwork: or a : jr nz,work : ret";
    assert!(says(&Project::game("z80", main).expect("time", "failed"), "had not returned"));
}

#[test]
fn time_takes_a_range_and_a_start() {
    let project = Project::new(" org $8000\nfirst: ld ($4000),a : nop\nlast: ret");
    assert_eq!(range(&project.json("time main.asm first..last --target zx48")), (17, 23));
    // The write is due 10 T in, at the first contended T-state.
    assert_eq!(range(&project.json("time main.asm first..last --target zx48 --at 14325")), (23, 23));
}

#[test]
fn a_tree_of_calls_costs_no_more_than_its_code() {
    let level = |n| {
        format!("f{n}: bit {},(ix+{n}) : jr z,.b : call f{next} : ret\n.b: call f{next} : ret\n", n % 8, next = n + 1)
    };
    let body = (0..40).map(level).collect::<String>() + "f40: ret";
    assert_eq!(range(&alone("z80", ";@ time <= 9999", &body).expect("time", "proved")), (40 * 54 + 10, 40 * 59 + 10));
}
