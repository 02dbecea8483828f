//! What a proof takes for granted as its routine begins, and while it runs.

use super::called;
use crate::project::{Project, range, says};

/// Reads the top slot: 23 T, or up to 29 T if its bank is contended.
const READER: &str = ";@ time <= 99\nwork: ld a,($C000) : ret";

#[test]
fn a_routine_that_no_run_calls_is_proved_as_in_the_main_loop() {
    for main in ["main: ei : halt : jr main", "main: jr main"] {
        let project =
            Project::game("zx128", &format!(" ld a,$11 : ld bc,$7FFD : out (c),a\n;@ from main\n{main}\n{READER}"));
        let contract = project.expect("time", "proved");
        assert_eq!(range(&contract), (23, 29));
        assert!(says(&contract, "SP = $BCFE") && says(&contract, "as in the main loop"), "{contract:#}");
    }
}

#[test]
fn paging_just_before_a_call_counts_even_if_no_run_gets_there() {
    let time = |never: &str| {
        let main = format!(" call work : jr $\npage: ld bc,$7FFD : out (c),a : ret\nnever: {never}\n{READER}");
        range(&Project::game("zx128", &main).expect("time", "proved"))
    };
    assert_eq!(time("ld a,$10 : ld bc,$7FFD : out (c),a : call work : ret"), (23, 23));
    assert_eq!(time("ld a,$11 : ld bc,$7FFD : out (c),a : call work : ret"), (23, 29));
    assert_eq!(time("ld a,$11 : call page : jp work"), (23, 29));
    assert_eq!(time("ld a,(hl) : call page"), (23, 29));
}

#[test]
fn a_speed_set_just_before_a_call_counts() {
    let project = |speed: &str| {
        let main = format!(
            " nextreg 7,0 : call work : jr $\nnever: nextreg 7,{speed} : call work : ret\n;@ time <= 99\nwork: nop : ret"
        );
        Project::game("next", &main)
    };
    // At 28 MHz each of the four reads waits for one clock.
    assert_eq!(range(&project("3").expect("time", "proved")), (14, 18));
    assert!(says(&project("a").expect("time", "measured"), "speed"));
}

#[test]
fn a_call_in_the_source_that_breaks_a_given_fails_it() {
    let project = |never: &str| {
        let main =
            format!(" ld b,2 : call work : jr $\nnever: {never}\n;@ time <= 99; given b = 1..4\nwork: djnz work : ret");
        Project::game("z80", &main)
    };
    project("ld b,4 : call work : ret").expect("time", "proved");
    project("ld b,(hl) : call work : ret").expect("time", "proved");
    for never in ["ld b,5 : call work : ret", "ld b,5 : jp work", "ld b,5"] {
        assert!(says(&project(never).expect("given", "failed"), "b = 5"), "{never}");
        project(never).expect("time", "measured");
    }
}

#[test]
fn a_variable_that_a_handler_may_write_is_not_known() {
    let project = |handler: &str| {
        Project::new(&format!(
            ";@ target zx48\n;@ frames 4\n org $BE00 : ds 257,$BF\n org $BFBF : jp handler\n org $8000
start: ld sp,$BD00 : ld a,$BE : ld i,a : im 2\nmain: ei : halt : call work : jr main
handler: push af : ld a,($A000) : or a : call nz,rare : pop af : ret\nrare: {handler} : ret\nflag: db 0\nother: db 0
;@ time <= 99\nwork: xor a : ld (flag),a : ld a,(flag) : or a : ret z : nop : ret"
        ))
    };
    let kept = project("ld (other),a").expect("time", "proved");
    assert_eq!(range(&kept), (45, 45));
    assert!(says(&kept, "interrupts keep"));
    for handler in ["ld (flag),a", "ld hl,flag : inc (hl)"] {
        let shared = project(handler).expect("time", "proved");
        assert_eq!(range(&shared), (45, 53));
        assert!(!says(&shared, "interrupts keep"));
    }
}

#[test]
fn a_handler_that_never_ran_is_known_by_its_end() {
    let body = " xor a : ld (flag),a : ld a,(flag) : or a : ret z : nop : ret
flag: db 0\nlater: ld (flag),a : ei : ret\n dw later";
    assert_eq!(range(&called("zx48", "", ";@ time <= 99", body).expect("time", "proved")), (45, 53));
}

#[test]
fn a_routine_that_only_a_handler_calls_keeps_its_variables() {
    let source = ";@ target zx48\n;@ frames 4\n org $BE00 : ds 257,$BF\n org $BFBF : call work : ret\n org $8000
start: ld sp,$BD00 : ld a,$BE : ld i,a : im 2\nmain: ei : halt : jr main\nflag: db 0
;@ time == 45\nwork: xor a : ld (flag),a : ld a,(flag) : or a : ret z : nop : ret";
    Project::new(source).expect("time", "proved");
}

#[test]
fn a_contract_follows_its_page() {
    let source = " device zxspectrum128\n org $8000\nstart: ld sp,$9000 : call $C000 : jr $\n org $C000\n ds 50 : ret
 slot 3 : page 4 : org $C000\n;@ time <= 30\nfar: ret";
    assert_eq!(range(&Project::new(source).expect("time", "proved")).0, 10);
}
