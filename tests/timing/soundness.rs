//! Random routines, proved and then simulated with random inputs from random start times.

use proptest::prelude::Rng as _;
use proptest::test_runner::{RngAlgorithm, TestRng};
use takt80::assemble::{Options, Record, Sealed, Source, assemble};
use takt80::program::{Address, Program, TStates};
use takt80::sim::{Limit, Machine, Observer, Register, Watch};
use takt80::source::MemoryFiles;
use takt80::target::Target;
use takt80::timing::{self, Proof, Status};

const OTHER_TARGETS: [&str; 4] = ["zx48:late", "next:mhz=3.5:timing=128k:contention", "next:mhz=14", "ondra:lines=192"];
/// The caller, and the inputs that decide branches and counts.
const CALLER: u16 = 0x9000;
const INPUTS: u16 = 0x9100;

/// These leave B, IX and SP alone. HL and DE are either loaded just before their use, or point at spare memory.
const STATEMENTS: &[&str] = &[
    "nop",
    "inc c",
    "add a,c",
    "sbc a,a",
    "rla",
    "srl c",
    "xor #",
    "and #",
    "or #",
    "cp #",
    "ld a,#",
    "ld c,a",
    "neg",
    "daa",
    "ccf",
    "ex af,af'",
    "bit 3,c",
    "ld a,i",
    "ld a,(hl)",
    "ld (hl),a",
    "inc (hl)",
    "rrd",
    "ld (de),a",
    "ex de,hl",
    "inc l",
    "ld a,($@)",
    "ld ($@),a",
    "ld hl,$@",
    "ld de,$@",
    "ld (iy+5),#",
    "rlc (iy-3)",
    "push af : pop af",
    "out ($FE),a",
    "ex (sp),hl : ex (sp),hl",
    "push hl : add hl,de : pop hl",
    "push bc : ld bc,3 : ldir : pop bc",
    "push bc : ld bc,4 : cpir : pop bc",
];

struct Writer {
    rng: TestRng,
    labels: u32,
    inputs: u32,
    subroutines: String,
    /// Each branch and count has an input of its own, and runs only once.
    is_independent: bool,
    extras: &'static [&'static str],
}

impl Writer {
    fn below(&mut self, limit: u32) -> u32 {
        self.rng.next_u32() % limit
    }

    fn block(&mut self, depth: u32) -> String {
        (0..1 + self.below(3)).map(|_| self.piece(depth)).collect()
    }

    fn piece(&mut self, depth: u32) -> String {
        let kind = if depth == 0 { 9 } else { self.below(9) };
        let (label, input) = (format!("l{}", self.labels), self.inputs);
        (self.labels, self.inputs) = (self.labels + 1, (self.inputs + u32::from(kind < 4)) % 120);
        let test = match self.below(5) {
            _ if self.is_independent => format!(" bit 0,(ix+{input})\n JUMP z"),
            flag => format!(" JUMP {}", ["z", "nc", "pe", "m", "c"][flag as usize]),
        };
        let inner = if self.is_independent { 0 } else { depth.saturating_sub(1) };
        match kind {
            0 | 1 => format!(
                "{},{label}\n{} jp {label}e\n{label}:\n{}{label}e:\n",
                test.replace("JUMP", "jp"),
                self.block(depth - 1),
                self.block(depth - 1)
            ),
            2 => {
                let body = format!(
                    "{label}:\n{}{}\n{} ret\n",
                    self.block(depth - 1),
                    test.replace("JUMP", "ret"),
                    self.block(0)
                );
                self.subroutines += &body;
                format!(" call {label}\n")
            }
            3 => format!(
                " push bc : ld b,(ix+{input})\n{label}:\n{} dec b\n jp nz,{label} ;@ loop 1..2\n pop bc\n",
                self.block(inner)
            ),
            4 => format!(
                " push bc : ld b,{}\n{label}:\n{} dec b : jp nz,{label} : pop bc\n",
                1 + self.below(5),
                self.block(inner)
            ),
            _ => {
                let statements = if self.is_independent {
                    STATEMENTS[..STATEMENTS.len() - 1].to_vec()
                } else {
                    [STATEMENTS, self.extras].concat()
                };
                let statement = statements[self.below(statements.len() as u32) as usize];
                let (byte, address) = (self.below(256), self.spare_address());
                format!(" {}\n", statement.replace('#', &byte.to_string()).replace('@', &format!("{address:X}")))
            }
        }
    }

    fn spare_address(&mut self) -> u16 {
        [0x4400, 0xA400, 0xC400][self.below(3) as usize] + self.below(0x80) as u16
    }

    /// Code, stack and I each lie in contended memory some of the time.
    fn source(&mut self) -> String {
        let [code, stack] = [[0x6000, 0x8000], [0x7F00, 0x9F00]].map(|places| places[usize::from(self.below(3) > 0)]);
        let (i, body) = ([0x40, 0x80, 0x80][self.below(3) as usize], self.block(3));
        let subroutines = std::mem::take(&mut self.subroutines);
        format!(
            ";@ frames 2\n org {CALLER}\n call work\n jr $
start: ld sp,{stack} : ld a,{i} : ld i,a : ld ix,{INPUTS} : ld iy,$A800 : ld hl,$A400 : ld de,$A500 : jp {CALLER}
any_inputs: ld de,{INPUTS} : ld bc,128 : ldir : exx : call work
 org {INPUTS} : ds 128,1\n org {code}\n;@ time >= 0\nwork:\n{body} ret\n{subroutines}"
        )
    }
}

struct Case {
    source: String,
    program: Program,
    target: Target,
    /// At the routine's first instruction.
    entered: Machine,
    proof: Proof,
}

impl Case {
    fn new(target: &str, seed: u8, is_independent: bool) -> (Self, Writer) {
        let extras: &[&str] = match target {
            "zx128" | "zxplus3" => {
                &["push bc : ld bc,$7FFD : ld a,(# & 7) + 16 : out (c),a : pop bc", "in a,($FE)", "in a,($FF)"]
            }
            "next" => &["nextreg $56,14", "nextreg $56,0", "ld a,# : push bc : ldix : pop bc", "mirror a", "test #"],
            "ondra" | "ondra:lines=192" | "cpc464" | "cpc6128" | "cpcplus" => &[],
            _ => &["in a,($FE)"],
        };
        let rng = TestRng::from_seed(RngAlgorithm::ChaCha, &[seed; 32]);
        let mut writer = Writer { rng, labels: 0, inputs: 0, subroutines: String::new(), is_independent, extras };
        // On a CPC the high byte of a port chooses the chip.
        let source = writer
            .source()
            .replace("out ($FE),a", if target.starts_with("cpc") { "ld a,$FF : out ($FF),a" } else { "out ($FE),a" });
        let (files, target) = (MemoryFiles::default(), Target::load(target, &MemoryFiles::default()).unwrap());
        let mut options =
            Options { record: Record::for_analysis(), target: Some(target.clone()), ..Options::default() };
        options.syntax.instructions = takt80::syntax::InstructionSet::Z80N;
        let assembly = assemble(&[Source::new("random.asm", source.clone())], &options, &files, &mut Sealed);
        assert!(assembly.succeeded(), "{:?}\n{source}", assembly.diagnostics);
        let (program, mut entered) =
            (assembly.program.clone(), Machine::new(&assembly.program, &target, None).unwrap());
        let from = takt80::analysis::SourceMap::new(&program).place_of(program.symbol("work").unwrap()).unwrap();
        let stretch = timing::Stretch { name: "work".into(), from, until: None };
        let cost = timing::time(&program, &target, &entered, &[stretch], None, &timing::Options::new(&files))
            .routines
            .remove(0);
        let proof = cost.proof.unwrap_or_else(|reason| panic!("{}: {reason}\n{source}", target.name()));
        run_to(&mut entered, from.address);
        (Self { source, program, target, entered, proof }, writer)
    }

    /// The time of one call, from its first fetch.
    fn call(&self, start: u32, prepare: impl FnOnce(&mut Machine)) -> u64 {
        let (mut machine, entry) = (self.entered.clone(), self.entered.pc());
        machine.skip_to(machine.stall().filter(|stall| stall.contains(&start)).map_or(start, |stall| stall.end + 23));
        prepare(&mut machine);
        machine.set_register(Register::Pc, entry.0);
        let began = run_to(&mut machine, entry);
        run_to(&mut machine, Address(CALLER + 3)).0 - began.0
    }

    fn random_call(&self, writer: &mut Writer, start: u32) -> u64 {
        self.call(start, |machine| {
            [Register::Af, Register::Bc, Register::AfAlt]
                .into_iter()
                .for_each(|register| machine.set_register(register, writer.below(0x10000) as u16));
            [Register::Hl, Register::De, Register::Iy]
                .into_iter()
                .for_each(|register| machine.set_register(register, writer.spare_address()));
            (0..128).for_each(|offset| machine.poke(Address(INPUTS + offset), 1 + writer.below(2) as u8));
            (0..64).for_each(|_| machine.poke(Address(writer.spare_address()), writer.below(256) as u8));
        })
    }
}

fn run_to(machine: &mut Machine, address: Address) -> TStates {
    struct Stopper;
    impl Observer for Stopper {
        fn instruction(&mut self, machine: &mut Machine) {
            machine.stop();
        }
    }
    machine.watch(address, Watch::Execute, true);
    machine.run(Limit::frame(50), &mut Stopper).unwrap();
    machine.watch(address, Watch::Execute, false);
    assert_eq!(machine.pc(), address);
    machine.now().clock
}

#[test]
fn no_call_falls_outside_its_proof() {
    for (index, target) in Target::built_in_names().chain(OTHER_TARGETS).enumerate() {
        for seed in 0..16 {
            let (case, mut writer) = Case::new(target, 16 * index as u8 + seed, false);
            let (least, most, frame) = (&case.proof.least, &case.proof.most, case.target.timing().frame());
            let starts: Vec<_> = (0..20)
                .map(|_| writer.below(frame))
                .chain([most.start, least.start].repeat(4).into_iter().flatten())
                .collect();
            for start in starts {
                let time = case.random_call(&mut writer, start);
                assert!(
                    (least.limit..=most.limit).contains(&time),
                    "{target} from T {start}: {time} is not in {}..{}\n{}",
                    least.limit,
                    most.limit,
                    case.source
                );
            }
        }
    }
}

#[test]
fn with_independent_branches_both_ends_are_reached() {
    for target in ["z80", "pentagon", "cpc6128", "next:mhz=14", "ondra"] {
        let cases = (0..30).map(|seed| Case::new(target, seed, true)).filter(|(_, writer)| writer.inputs <= 6);
        let mut count = 0;
        for (case, writer) in cases {
            let set = |machine: &mut Machine, bits: u16| {
                (0..6).for_each(|input| machine.poke(Address(INPUTS + input), 1 + (bits >> input & 1) as u8))
            };
            let times: Vec<_> =
                (0..1 << writer.inputs).map(|bits| case.call(1000, |machine| set(machine, bits))).collect();
            let ends = (times.iter().min().copied(), times.iter().max().copied());
            assert_eq!(ends, (Some(case.proof.least.limit), Some(case.proof.most.limit)), "{target}\n{}", case.source);
            count += 1;
        }
        assert!(count >= 10);
    }
}

#[test]
fn a_call_that_breaks_an_assumption_is_reported() {
    let mut reported = 0;
    for (seed, target) in (0..40).zip(Target::built_in_names().collect::<Vec<_>>().into_iter().cycle()) {
        let (case, files) = (Case::new(target, seed, true).0, MemoryFiles::default());
        // 3 takes the same branches as 1, and makes each counted loop run once too often.
        let mut start = Machine::new(&case.program, &case.target, None).unwrap();
        (0..128).for_each(|offset| start.poke(Address(INPUTS + offset), 3));
        let time = |count| {
            case.call(1000, |machine| (0..128).for_each(|offset| machine.poke(Address(INPUTS + offset), count)))
        };
        let report = timing::check(&case.program, &case.target, &start, &timing::Options::new(&files));
        let is_broken = time(3) != time(1);
        assert_eq!(
            (report.passed(), report.verdicts[0].status == Status::Proved),
            (!is_broken, !is_broken),
            "{target}\n{}",
            case.source
        );
        reported += u32::from(is_broken);
    }
    assert!(reported >= 5);
}
