//! Distinct faults are all reported, and one fault is reported once however often its statement runs.

use takt80::syntax::Dialect;

use crate::{assembled, options};

fn messages(source: &str) -> Vec<String> {
    let diagnostics = assembled(source, &options(Dialect::Takt80)).diagnostics;
    diagnostics.into_iter().map(|diagnostic| diagnostic.message).collect()
}

#[test]
fn each_undefined_name_given_to_a_macro_is_reported() {
    let source = " macro go where\n jp where\n endm\n go LEVEL1\n go LEVEL2\n go FADE\n go LEVEL1";
    assert_eq!(messages(source), ["`LEVEL1` is not defined", "`LEVEL2` is not defined", "`FADE` is not defined"]);
}

#[test]
fn distinct_faults_at_one_place_are_all_reported() {
    let sources = [
        " macro put value\n ld a,value\n endm\n put 300\n put 301",
        " macro put value\n db value, 400\n endm\n put 300",
        " defarray names A1, A2\n dup 2, round\n dw names[round]\n edup",
        " opt -Wfirst -Wsecond",
        " lua\n for room = 1, 2 do sj.error('room ' .. room .. ' is too large') end\n endlua",
    ];
    for source in sources {
        assert_eq!(messages(source).len(), 2, "{source}");
    }
}

#[test]
fn a_fault_in_every_round_of_a_repeat_is_one_message() {
    let statements = [
        "jp nowhere",
        "ld a,300",
        "db 300+round",
        "jr $+200+round",
        "ld a,(ix+200+round)",
        "bit 8+round,a",
        "db list[2+round]",
        "assert round < 0",
        "align 3*round+3",
        "slot 10+round",
        "dh 0G",
    ];
    for statement in statements {
        let source = format!(" device zxspectrum128\n defarray list 1,2\n dup 1000, round\n {statement}\n edup");
        assert_eq!(messages(&source).len(), 1, "{statement}");
    }
}
