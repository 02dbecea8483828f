//! The pasmo dialect against pasmo itself.

use std::process::Command;

use fastrand::Rng;
use takt80::isa::Cpu;
use takt80::syntax::Dialect;

use crate::project::Project;
use crate::{outcome, sources_in};

/// Whether pasmo succeeds.
fn pasmo(project: &Project, line: &str) -> bool {
    Command::new("pasmo").args(line.split(' ')).current_dir(project.path("")).output().unwrap().status.success()
}

fn theirs(source: &str) -> Option<Vec<u8>> {
    let project = Project::with(&[("a.asm", source)]);
    pasmo(&project, "a.asm a.bin").then(|| std::fs::read(project.path("a.bin")).unwrap())
}

#[test]
#[ignore = "needs pasmo"]
fn every_instruction_that_pasmo_has_gives_its_bytes() {
    let mut taken = 0;
    for instruction in crate::peers::every_instruction(&[Cpu::Z80]) {
        if let Some(bytes) = theirs(&instruction) {
            assert_eq!(outcome(&instruction, Dialect::Pasmo), Ok(bytes), "{instruction}");
            taken += 1;
        }
    }
    assert!(taken > 750, "{taken}");
}

#[test]
#[ignore = "needs pasmo"]
fn every_format_of_every_sample_is_pasmos_file() {
    let formats = "bin hex tap tapbas tzx tzxbas cdt cdtbas plus3dos amsdos msx";
    let is_for_0_5_3 = |path: &std::path::PathBuf| !path.ends_with("own.asm") && !path.ends_with("ifdef.asm");
    for path in sources_in("language/pasmo").into_iter().filter(is_for_0_5_3) {
        let read = |path| std::fs::read_to_string(path).unwrap();
        let project =
            Project::with(&[("a.asm", &read(path.clone())), ("part.inc", &read(path.with_file_name("part.inc")))]);
        let files = || ["a.out", "a.sym"].map(|name| std::fs::read(project.path(name)).unwrap());
        for format in formats.split(' ') {
            let line = format!("--{format} a.asm a.out a.sym");
            assert!(pasmo(&project, &line));
            let expected = files();
            project.succeeds(&format!("build --dialect pasmo {line}"));
            assert_eq!(files(), expected, "{}: {format}", path.display());
        }
    }
}

#[test]
#[ignore = "needs pasmo"]
fn random_programs_give_pasmos_bytes_or_fail_as_they_do_there() {
    let mut rng = Rng::with_seed(1);
    let mut built = 0;
    for _ in 0..1500 {
        let body: String = (0..4).map(|_| statement(&mut rng, 2)).collect();
        let source = format!(
            "org 100h\nk equ 3\nv defl 1\nput macro one,two\nlocal x\nx dw one*2,two,x\nendm\n{body}later nop\n"
        );
        let expected = theirs(&source);
        built += usize::from(expected.is_some());
        assert_eq!(outcome(&source, Dialect::Pasmo).ok(), expected, "{source}");
    }
    assert!(built > 500, "{built}");
}

fn statement(rng: &mut Rng, depth: u32) -> String {
    let known = expression(rng, 2, false);
    let any = expression(rng, 3, true);
    match rng.u32(0..if depth == 0 { 6 } else { 10 }) {
        0 => format!("dw {any}\n"),
        1 => format!(" db {any}, \"a\\n\"\n"),
        2 => format!("ld hl,0+({any})\n"),
        3 => format!("v defl {known}\n"),
        4 => format!("put {any}, {known}\n"),
        5 => format!("ds ({known}) AND 3, {any}\n"),
        6 => format!("if {known}\n{}else\n{}endif\n", statement(rng, depth - 1), statement(rng, depth - 1)),
        7 => format!("rept ({known}) AND 3,n,2,3\ndb n\n{}endm\n", statement(rng, depth - 1)),
        8 => format!("irp item,1,{known}\ndw item*2\n{}endm\n", statement(rng, depth - 1)),
        _ => format!("proc\nlocal here\ndw here\n{}here nop\nendp\n", statement(rng, depth - 1)),
    }
}

fn expression(rng: &mut Rng, depth: u32, looks_ahead: bool) -> String {
    const LEAVES: [&str; 12] = ["0", "1", "7", "200", "$1234", "0FFFFh", "%101", "'A'", "k", "v", "$", "later"];
    const INFIXES: [&str; 17] =
        ["+", "-", "*", "+", "-", "AND", "OR", "XOR", "|", "=", "!=", "<", "GE", "&&", "||", "LT", "&"];
    let mut operand = || expression(rng, depth.saturating_sub(1), looks_ahead);
    let [first, second] = if depth == 0 { Default::default() } else { [operand(), operand()] };
    match rng.u32(0..if depth == 0 { 1 } else { 8 }) {
        0 | 1 => LEAVES[rng.usize(0..LEAVES.len() - usize::from(!looks_ahead))].into(),
        2 => format!("({} {first})", rng.choice(["-", "NOT", "~", "!", "HIGH", "LOW"]).unwrap()),
        3 => format!("{first} {} 3", rng.choice(["/", "MOD", "SHL", ">>"]).unwrap()),
        4 => format!("({first} ? {second} : 9)"),
        _ => format!("{first} {} {second}", rng.choice(INFIXES).unwrap()),
    }
}
