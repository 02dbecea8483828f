//! Random games, checked and then run under a plain observer. `PROPTEST_CASES` sets how many are tried.

use fastrand::Rng;
use takt80::assemble::{Options, Record, Source, assemble};
use takt80::program::{Address, Program};
use takt80::project::BuiltInHost;
use takt80::sim::{Limit, Machine, Moment, Observer, Watch};
use takt80::source::MemoryFiles;
use takt80::target::Target;
use takt80::timing::{self, Status};

use crate::project::PROLOGUE;

const FRAMES: u64 = 12;

/// Each case has a generator of its own, so that it does not depend on the others.
pub fn cases() -> impl Iterator<Item = Rng> {
    let count = std::env::var("PROPTEST_CASES").map_or(24, |count| count.parse().unwrap());
    (0..count).map(Rng::with_seed)
}

pub fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

pub struct Game {
    pub source: String,
    pub program: Program,
    pub target: Target,
}

impl Game {
    /// `main` follows the prologue, and must define `isr`.
    pub fn new(target: &str, main: &str) -> Self {
        let prologue = PROLOGUE.replace("ret", "jp isr");
        let source = format!(";@ frames {FRAMES}\n{prologue}\n{main}\n");
        let files = MemoryFiles::default();
        let target = Target::load(target, &files).unwrap();
        let mut options =
            Options { record: Record::for_analysis(), target: Some(target.clone()), ..Options::default() };
        options.syntax.instructions = takt80::syntax::InstructionSet::Z80N;
        let mut host = BuiltInHost::new(std::sync::Arc::new(MemoryFiles::default()));
        let assembly = assemble(&[Source::new("game.asm", source.clone())], &options, &files, &mut host);
        assert!(assembly.succeeded(), "{:?}\n{source}", assembly.diagnostics);
        Self { source: format!(";@ target {}\n{source}", target.name()), program: assembly.program, target }
    }

    pub fn machine(&self) -> Machine {
        Machine::new(&self.program, &self.target, None).unwrap()
    }

    pub fn address(&self, label: &str) -> Address {
        Address(self.program.symbol(label).unwrap().value as u16)
    }

    /// The status and margin of its only contract.
    fn check(&self) -> (Status, Option<i64>) {
        let files = MemoryFiles::default();
        let options = timing::Options { explore: Some(0), ..timing::Options::new(&files) };
        let report = timing::check(&self.program, &self.target, &self.machine(), &options);
        (report.verdicts[0].status, report.verdicts[0].margin)
    }

    /// When a run of the judged frames comes to any of these labels.
    fn arrivals(&self, mut machine: Machine, labels: &[&str]) -> Vec<Moment> {
        struct Log(Vec<Moment>);
        impl Observer for Log {
            fn instruction(&mut self, machine: &mut Machine) {
                self.0.push(machine.now());
            }
        }
        for label in labels {
            machine.watch(self.address(label), Watch::Execute, true);
        }
        let mut log = Log(Vec::new());
        machine.run(Limit::frame(FRAMES), &mut log).unwrap();
        log.0
    }
}

/// Uncontended code that takes this long, rounded down to 4 T-states, or to a NOP on the CPC.
pub fn work(t_states: i64, target: &str) -> String {
    let (round, overhead) = if target.starts_with("cpc") { (28, 8) } else { (26, 5) };
    let rounds = ((t_states - overhead) / round).max(1);
    let nops = (t_states - overhead - rounds * round).max(0) / 4;
    format!(" ld bc,{rounds} : dec bc : ld a,b : or c : jr nz,$-3 : ds {nops},0")
}

/// A target, a wait with `CONTRACT` on its last line, and the frames of a lap.
pub const PACES: &[(&str, &str, i64)] = &[
    ("zx48", " ei\n halt CONTRACT", 1),
    ("zx128", " ei : halt : ei\n halt CONTRACT", 2),
    ("ondra:lines=100", " ei\n halt CONTRACT", 1),
    ("zx48", ".wait: ld a,(ticks) : cp 2 : jr c,.wait CONTRACT\n xor a : ld (ticks),a", 2),
    ("zx128", " ld hl,ticks : ld a,(hl)\n.wait: cp (hl) : jr z,.wait CONTRACT", 1),
    (
        "next:mhz=3.5",
        " di : ld bc,$243B : ld a,$1F : out (c),a : inc b\n.wait: in a,(c) : cp 192 : jr nz,.wait CONTRACT",
        1,
    ),
    ("cpc6128", " di : ld b,$F5\n.on: in a,(c) : rra : jr c,.on\n.off: in a,(c) : rra : jr nc,.off CONTRACT", 1),
];

/// A game whose every fourth lap has more work, given the T-states to add to each lap. Also gives a lap's length.
fn paced_game(rng: &mut Rng) -> (impl Fn(i64) -> Game + use<>, i64) {
    let (target, wait, frames) = pick(rng, PACES);
    let frame = i64::from(Target::load(target, &MemoryFiles::default()).unwrap().timing().frame());
    let contract = match rng.u8(..3) {
        0 => format!(";@ every {frames} frames"),
        1 => format!(";@ lap <= {frames} frames"),
        _ if frames == 1 => ";@ spare >= 0".into(),
        _ => format!(";@ every {frames} frames"),
    };
    let wait = wait.replace("CONTRACT", &contract);
    let usual = rng.i64(100..frame * 3 / 4);
    let [rare, handler] = [frame / 2, 1500].map(|most| work(rng.i64(100..most), target));
    let game = move |more| {
        let work = work(usual + more, target);
        let main = format!(
            " ei\nmain:\n{wait}\nwoke: ld hl,laps : inc (hl) : ld a,(hl) : and 3 : jp nz,common\n{rare}\ncommon:\n{work}\n jp main
isr: push af : push bc : push hl : ld hl,ticks : inc (hl)\n{handler}\n pop hl : pop bc : pop af : ei : ret
ticks: db 0\nlaps: db 0"
        );
        Game::new(target, &main)
    };
    (game, frames)
}

#[test]
fn a_budget_fails_when_a_frame_is_dropped_and_holds_when_there_is_room() {
    for mut rng in cases() {
        let (game, frames) = paced_game(&mut rng);
        let drops_a_frame = |game: &Game| {
            let arrivals = game.arrivals(game.machine(), &["woke"]);
            arrivals.windows(2).skip(1).any(|pair| pair[1].frame - pair[0].frame > frames as u64)
        };
        let passes = game(0).check().0.passes();
        assert!(!(passes && drops_a_frame(&game(0))), "a false pass:\n{}", game(0).source);
        assert!(passes || drops_a_frame(&game(3000)), "a false failure:\n{}", game(0).source);
    }
}

#[test]
fn a_margin_is_a_promise() {
    for mut rng in cases() {
        let (game, _) = paced_game(&mut rng);
        let (status, margin) = game(0).check();
        let Some(margin) = margin.filter(|_| status.passes()) else { continue };
        // The work is rounded down at both ends.
        assert!(game((margin - 4).max(0)).check().0.passes(), "{margin} is too large:\n{}", game(0).source);
        assert!(!game(margin + 300).check().0.passes(), "{margin} is too small:\n{}", game(0).source);
    }
}

/// Ways to store A at `PLACE`.
const PATCHES: &[&str] = &[
    "ld (PLACE),a",
    "ld hl,PLACE : call store",
    "ld hl,table : ld e,(hl) : inc hl : ld d,(hl) : ld (de),a",
    "ld (spare),a : ld hl,spare : ld de,PLACE : ld bc,1 : ldir",
    "ld ix,PLACE-5 : ld (ix+5),a",
];

#[test]
fn a_proved_time_holds_on_a_path_that_the_run_never_took() {
    for mut rng in cases() {
        let target = pick(&mut rng, &["zx48", "zx128", "next:mhz=3.5", "cpc6128"]);
        let (place, value) = pick(&mut rng, &[("count+1", 200), ("opcode", 0x34), ("variable", 200), ("spare", 1)]);
        let patch = format!(" ld a,{value} : {}", pick(&mut rng, PATCHES).replace("PLACE", place));
        let switch = match target {
            "zx128" => " ld bc,$7FFD : ld a,$11 : out (c),a",
            "next:mhz=3.5" => " nextreg 7,3",
            _ => "",
        };
        let rare = pick(&mut rng, &[&patch, &patch, switch]);
        let rare = format!(" ld a,(flag) : or a : jr z,usual\n{rare}\nusual:");
        let [in_main, in_handler] = if rng.bool() { [&*rare, ""] } else { ["", &*rare] };
        let variable = pick(&mut rng, &["", " ld a,(variable) : ld b,a : djnz $"]);
        let table = if patch.contains("table") { place } else { "spare" };
        let game = |limit: u64| {
            let main = format!(
                "main: ei : halt : di\n{in_main}\n ld hl,spare\nbefore: call draw\nafter: jp main
;@ time <= {limit}\ndraw:\ncount: ld b,3 : djnz $\nopcode: nop\n{variable}\n ret\nstore: ld (hl),a : ret
isr:\n{in_handler}\n ret\n org $9000\nflag equ $A000\nvariable: db 3\nspare: db 0\ntable: dw {table}"
            );
            Game::new(target, &main)
        };
        let longest = |flag| {
            let game = game(0);
            let mut machine = game.machine();
            machine.poke(game.address("flag"), flag);
            let arrivals = game.arrivals(machine, &["draw", "after"]);
            arrivals.chunks_exact(2).map(|call| call[1].clock.0 - call[0].clock.0).max().unwrap()
        };
        let game = game(longest(1) - 1);
        // A change of speed that no run makes is among a proof's printed assumptions.
        let is_assumed = rare.contains("nextreg");
        assert!(is_assumed || game.check().0 != Status::Proved, "it takes {} T:\n{}", longest(1), game.source);
    }
}

/// Writes that change the picture. The set-up has made the screen's bytes differ.
const DRAWINGS: &[(&str, &str)] = &[
    ("zx48", "ld a,$FF : ld ($4000+BYTE*8),a"),
    ("zx48", "ld a,$17 : ld ($5800+BYTE),a"),
    ("zx128", "ld bc,$7FFD : ld a,$18 : out (c),a"),
    ("next:mhz=3.5", "nextreg $26,3"),
    ("next:mhz=3.5", "nextreg $27,3"),
    ("next:mhz=3.5", "nextreg $40,0 : nextreg $41,$E0"),
];

#[test]
fn a_routine_that_passes_the_beam_leaves_a_whole_picture() {
    let mut passed = 0;
    for mut rng in cases() {
        let (target, drawing) = pick(&mut rng, DRAWINGS);
        let [first, second] = [(); 2].map(|()| drawing.replace("BYTE", &rng.u32(..768).to_string()));
        let side = pick(&mut rng, &["ahead", "behind"]);
        let [before, between] = [68_000, 1500].map(|most| work(rng.i64(100..most), target));
        let main = format!(
            " ld hl,$4000\nfill: ld (hl),l : inc hl : ld a,h : cp $58 : jr nz,fill
 ld de,$5801 : ld bc,767 : ld (hl),$38 : ldir\n ei : halt : ei : halt\nwoke:\n{before}\n call draw ;@ beam {side}
 jr $\ndraw: {first}\n{between}\n {second}\nisr: ret"
        );
        let game = Game::new(target, &main);
        if !game.check().0.passes() {
            continue;
        }
        let frame = game.arrivals(game.machine(), &["woke"])[0].frame;
        let mut machine = game.machine();
        machine.record_picture(true);
        let [old, drawn, next, new] = [0, 1, 2, 3].map(|later| {
            machine.run(Limit::frame(frame + later), &mut ()).unwrap();
            machine.picture().unwrap().clone()
        });
        assert!(drawn == if side == "ahead" { new.clone() } else { old } && next == new, "torn:\n{}", game.source);
        passed += 1;
    }
    assert!(passed > 0);
}
