//! The Next's DMA and NextRegs.

use super::called;
use crate::project::{range, says};

/// Sends the chip a program that copies `length` bytes.
fn copy(length: &str, setup: &str) -> String {
    format!(
        "{setup}\n ld hl,program : ld bc,(program_end-program)*256+$6B : otir : ret
program: db $83,$7D : dw $A100\nlength: dw {length}\n db $54,2,$50,2,$AD : dw $B000 : db $82,$CF,$87\nprogram_end:"
    )
}

#[test]
fn a_transfer_of_known_length_is_timed() {
    let time =
        |length| range(&called("next:mhz=3.5", "", ";@ time <= 99999", &copy(length, "")).expect("time", "proved"));
    // With this timing a byte takes 2 + 2 clocks.
    assert_eq!(time("1100").1 - time("100").1, 4000);
    let open = called("next:mhz=3.5", "", ";@ time <= 999999", &copy("1", " ld hl,($A000) : inc hl : ld (length),hl"));
    assert!(says(&open.expect("time", "measured"), "DMA"));
}

#[test]
fn only_a_nextreg_that_can_change_the_timing_stops_a_proof() {
    let project = |body: &str| called("next:mhz=3.5", "", ";@ time <= 999", &format!(" ld a,($A000)\n{body}\n ret"));
    assert_eq!(range(&project(" nextreg $26,a").expect("time", "proved")), (40, 40));
    project(" and 1 : add a,$26 : ld bc,$243B : out (c),a : inc b : out (c),a").expect("time", "proved");
    assert!(says(&project(" nextreg 7,a").expect("time", "measured"), "speed"));
}
