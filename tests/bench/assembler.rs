//! The assembler's speed beside its peers, in one run: `cargo bench --bench assembler`.
//!
//! Each peer that is on PATH is given the same instructions in its own syntax. A figure is the least CPU time of the
//! whole process over several runs, which take turns so that a busy moment slows them all alike.

use std::fmt::Write;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use fastrand::Rng;
use wait4::Wait4;

const RUNS: usize = 9;
const LINES_PER_BANK: usize = 10_000;

#[derive(Clone, Copy, PartialEq)]
enum Syntax {
    Sjasmplus,
    Gas,
    Rasm,
}

const ASSEMBLERS: [(&str, &str, &[&str], Syntax); 4] = [
    ("takt80", env!("CARGO_BIN_EXE_takt80"), &["build", "--raw=takt80.bin"], Syntax::Sjasmplus),
    ("GNU as", "z80-unknown-coff-as", &["-o", "gas.o"], Syntax::Gas),
    ("rasm", "rasm", &[], Syntax::Rasm),
    ("sjasmplus", "sjasmplus", &["-Wno-fileorg", "--raw=sjasmplus.bin"], Syntax::Sjasmplus),
];

type Workload = fn(Syntax) -> String;

const WORKLOADS: [(&str, Workload); 6] = [
    ("one line", |_| " nop\n".into()),
    ("10,000 plain lines", |syntax| banks(syntax, 1, plain)),
    ("100,000 plain lines", |syntax| banks(syntax, 10, plain)),
    ("1,000,000 plain lines", |syntax| banks(syntax, 100, plain)),
    ("20,000 macro calls", |syntax| macro_definitions(syntax) + &banks(syntax, 10, macro_calls)),
    ("DUP to 300,000 instructions", |syntax| banks(syntax, 40, |_, _| repeats(syntax))),
];

fn main() {
    let folder = tempfile::tempdir().expect("there is a temporary folder");
    for (title, workload) in WORKLOADS {
        for (name, .., syntax) in ASSEMBLERS {
            std::fs::write(folder.path().join(format!("{name}.asm")), workload(syntax)).expect("the source is written");
        }
        let rounds: Vec<_> = (0..RUNS).map(|_| ASSEMBLERS.map(|assembler| run(assembler, folder.path()))).collect();
        let best = |index: usize| rounds.iter().filter_map(|round| round[index]).min();
        let (ours, memory) = best(0).expect("takt80 runs");
        println!("{title}\n  takt80    {:9.2} ms  {} MB", ours.as_secs_f64() * 1e3, memory / 1_000_000);
        for (index, (name, ..)) in ASSEMBLERS.iter().enumerate().skip(1) {
            match best(index) {
                Some((time, _)) => {
                    println!("  {name:<9} {:9.2} ms  {:.1}x", time.as_secs_f64() * 1e3, time.div_duration_f64(ours))
                }
                None => println!("  {name:<9} is not on PATH, or refuses the source"),
            }
        }
        if best(3).is_some() {
            let [ours, theirs] =
                ["takt80.bin", "sjasmplus.bin"].map(|name| std::fs::read(folder.path().join(name)).ok());
            assert!(ours == theirs, "sjasmplus gives other bytes");
        }
    }
}

/// The CPU time and the peak memory in bytes.
fn run((name, program, flags, _): (&str, &str, &[&str], Syntax), folder: &Path) -> Option<(Duration, u64)> {
    let mut command = Command::new(program);
    command.args(flags).arg(format!("{name}.asm")).current_dir(folder).stdout(Stdio::null()).stderr(Stdio::null());
    let end = command.spawn().ok()?.wait4().ok().filter(|end| end.status.success())?;
    Some((end.rusage.utime + end.rusage.stime, end.rusage.maxrss))
}

fn banks(syntax: Syntax, count: usize, body: impl Fn(usize, &mut Rng) -> String) -> String {
    let mut random = Rng::with_seed(80);
    let bank = |bank| match (syntax, body(bank, &mut random)) {
        (Syntax::Sjasmplus, body) => format!(" org 0\n{body}"),
        (Syntax::Gas, body) => format!(" .section bank{bank},\"x\"\n{body}"),
        (Syntax::Rasm, body) => format!(" bank\n org 0\n{body} save \"rasm{bank}.bin\",0,$\n"),
    };
    (0..count).map(bank).collect()
}

/// Routines of eight lines, which call and read others before and after them.
fn plain(bank: usize, random: &mut Rng) -> String {
    const ROUTINES: usize = LINES_PER_BANK / 8;
    let mut text = String::new();
    for routine in 0..ROUTINES {
        writeln!(text, "routine_{bank}_{routine}:").expect("a string grows");
        for _ in 0..7 {
            let [to, from] = [(); 2].map(|()| ["a", "b", "c", "d", "e", "h", "l"][random.usize(..7)]);
            let (pair, other, number) =
                (["bc", "de", "hl"][random.usize(..3)], random.usize(..ROUTINES), random.u8(..128));
            let statement = match random.u8(..14) {
                0 | 1 => format!("ld {to},{from}"),
                2 => format!("ld {to},{number}"),
                3 => format!("ld {pair},routine_{bank}_{other}+{number}"),
                4 => format!("ld a,(routine_{bank}_{other})"),
                5 => format!("ld (iy+{number}),{from}"),
                6 => format!("ld {to},(hl)      ; the next byte"),
                7 => format!("and 0x{number:02X}"),
                8 => format!("add hl,{pair}"),
                9 => format!("push {pair}"),
                10 => format!("inc {to}"),
                11 => format!("jr nz,routine_{bank}_{routine}"),
                12 => format!("call routine_{bank}_{other}"),
                _ => "ret c".into(),
            };
            writeln!(text, "        {statement}").expect("a string grows");
        }
    }
    text
}

fn macro_definitions(syntax: Syntax) -> String {
    let (open, close, place, value) = match syntax {
        Syntax::Sjasmplus => ("macro", "endm", "place", "value"),
        Syntax::Gas => (".macro", ".endm", "\\place", "\\value"),
        Syntax::Rasm => ("macro", "mend", "{place}", "{value}"),
    };
    format!(
        " {open} store place,value\n ld a,{value}\n ld ({place}),a\n {close}
 {open} flood place,value\n store {place},{value}\n ld hl,{place}\n ld de,{place}+1\n ld bc,31\n ldir\n {close}\n"
    )
}

fn macro_calls(bank: usize, random: &mut Rng) -> String {
    let call = |line: usize| {
        let label = if line.is_multiple_of(8) { format!("cell_{bank}_{}:\n", line / 8) } else { String::new() };
        format!(
            "{label} {} cell_{bank}_{},{}\n",
            ["store", "flood"][random.usize(..2)],
            random.usize(..250),
            random.u8(..)
        )
    };
    (0..2000).map(call).collect()
}

/// The ld/push buffer of a scrolling game.
fn repeats(syntax: Syntax) -> String {
    let (open, close) = match syntax {
        Syntax::Sjasmplus => ("dup", "edup"),
        Syntax::Gas => (".rept", ".endr"),
        Syntax::Rasm => ("repeat", "rend"),
    };
    format!(" {open} 300\n ld sp,0x4020\n {open} 12\n ld bc,0\n push bc\n {close}\n {close}\n")
}
