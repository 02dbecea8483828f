//! DeZog's unit tests, under `check`.

use crate::project::{Project, says};

const HARNESS: &str = "
 jr $
double: add a,a : ret
counter: db 0
guarded: db 0 ; WPMEM
UNITTEST_TEST_WRAPPER: di : ld sp,UNITTEST_STACK
UNITTEST_CALL_ADDR: call 0 : nop
UNITTEST_TEST_READY_SUCCESS: jr $
 ds 40
UNITTEST_STACK: dw 0
UNITTEST_START: ld hl,counter : inc (hl) : ret";
const END: &str = " jp UNITTEST_TEST_READY_SUCCESS";

#[test]
fn each_test_has_its_own_verdict_and_the_setup_runs_before_each() {
    let tests = format!(
        "UT_right: ld a,21 : call double\n nop ; ASSERTION A == 42\n{END}
UT_wrong: ld a,20 : call double\n nop ; ASSERTION A == 42\n{END}
 module suite
UT_third: ld a,(counter)\n nop ; ASSERTION A == 3\n ret
 endmodule
UT_guard: ld (guarded),a\n{END}
UT_endless: jr $
UT_halts: halt
UT_last:\n{END}"
    );
    let project = Project::game("zx48", &format!("{HARNESS}\n{tests}"));
    let report = project.json("check main.asm --explore off");
    let rows = report["contracts"].as_array().unwrap();
    for (name, verdict, words) in [
        ("UT_right", "measured", "passed"),
        ("UT_wrong", "failed", "A == 42"),
        ("suite.UT_third", "measured", "passed"),
        ("UT_guard", "failed", "writes"),
        ("UT_endless", "failed", "does not end"),
        ("UT_halts", "failed", "interrupts off"),
        ("UT_last", "measured", "passed"),
    ] {
        let row = rows.iter().find(|row| row["subject"] == name).unwrap_or_else(|| panic!("{name} in {report:#}"));
        assert!(row["verdict"] == verdict && says(row, words), "{row:#}");
    }
    let junit = project.takt80("check main.asm --explore off --format junit").stdout;
    assert!(junit.contains("failures=\"4\" errors=\"0\"") && junit.contains("unit test [UT_right]"), "{junit}");
}

#[test]
fn passing_tests_pass_the_check_and_half_a_harness_does_not() {
    let source = format!("{HARNESS}\nUT_right: ld a,21 : call double\n nop ; ASSERTION A == 42\n{END}");
    assert_eq!(Project::game("zx48", &source).takt80("check main.asm --explore off").status, 0);
    let broken = Project::game("zx48", &source.replace("UNITTEST_START", "setup"));
    let outcome = broken.takt80("check main.asm --explore off");
    assert!(outcome.status == 1 && outcome.stdout.contains("no label UNITTEST_START"), "{}", outcome.stdout);
}
