//! The examples in the manual's page on contracts give the figures that it states.

use crate::project::Project;

/// IM 2, with a handler of 19 + 4 + 10 T.
const START: &str = " ld sp,$FD00 : ld a,$FE : ld i,a : im 2 : ei";
/// 10 + 1000 * 26 - 5 + 10 T.
const WORK: &str = "work: ld bc,1000\n.next: dec bc : ld a,b : or c : jr nz,.next\n ret";
const HANDLER: &str = " org $FDFD\n ei : ret\n org $FE00\n ds 257,$FD";

#[test]
fn each_example_gives_its_last_line() {
    let page = include_str!("../../docs/contracts.md");
    let blocks = page.split("```asm\n").skip(1).map(|rest| rest.split("```").next().unwrap());
    let mut count = 0;
    for block in blocks {
        let (code, result) = block.trim_end().rsplit_once("\n; ").expect(block);
        let (verdict, summary) = result.split_once(": ").expect(block);
        let idle = if code.starts_with("main:") { "" } else { "idle: halt : jr idle" };
        let source = format!(" device zxspectrum48\n org $8000\nstart:{START}\n{idle}\n{code}\n{WORK}\n{HANDLER}\n");
        let report = Project::new(&source).json("check main.asm --explore off");
        let mut rows = report["contracts"].as_array().unwrap().iter();
        let is_stated = rows.any(|row| row["verdict"] == verdict && row["summary"].as_str().unwrap().contains(summary));
        assert!(is_stated && report["passed"] == true, "{block}\n{report:#}");
        count += 1;
    }
    assert!(count >= 13);
}
