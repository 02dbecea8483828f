//! Random games whose time depends on their data, proved and then played with random inputs.
//!
//! The inputs lie outside the image, and are all 0 in the run that `check` makes. So that run never takes a rare path,
//! and only the analysis of the source can know what such a path stores.

use fastrand::Rng;
use takt80::program::{Address, TStates};
use takt80::sim::{Limit, Machine, Observer, Watch};
use takt80::source::MemoryFiles;
use takt80::target::Target;
use takt80::timing::{self, Report, Status};

use crate::games::{Game, PACES, cases, pick, work};

const INPUTS: u16 = 0xA000;
const INPUT_COUNT: u16 = 16;
const ROUTINES: usize = 3;

/// Ways to get a value into A. `#` is a small number, and `@` an input.
const VALUES: &[&str] = &[
    "ld a,#",
    "ld a,(@) : and 7",
    "ld a,(@) : and 12",
    "ld a,(@) : cp # : jr c,$+4 : ld a,#",
    "ld a,(PLACE)",
    "ld a,(PLACE)",
    "ld hl,PLACE : ld a,(hl)",
    "ld hl,(pointer) : ld a,(hl)",
    "ld ix,records : ld a,(ix+4)",
    "ld a,(@) : and 3 : ld e,a : ld d,0 : ld hl,counts : add hl,de : ld a,(hl)",
    "ld a,(one) : and 3 : add a,low counts : ld l,a : ld h,high counts : ld a,(hl)",
    "call operand",
    "ld a,c : and 31",
];

const CHANGES: &[&str] =
    &["", "", "", "inc a", "add a,#", "srl a", "xor #", "or #", "sub # : jr nc,$+3 : xor a", "ld e,a : add a,e"];

const PLACES: &[&str] = &["one", "two", "three", "counts+2", "operand+1", "records+1", "records+4", "text+2"];

/// Ways to store A.
const STORES: &[&str] = &[
    "ld (PLACE),a",
    "ld (PLACE),a",
    "ld hl,PLACE : ld (hl),a",
    "ld hl,PLACE : call store",
    "ld ix,PLACE-3 : ld (ix+3),a",
    "ld de,PLACE : push de : exx : pop hl : ld (hl),a : exx",
    "ld (spare),a : ld hl,spare : ld de,PLACE : ld bc,1 : ldir",
    "ld hl,(pointer) : ld (hl),a",
    "ld hl,PLACE : ld (pointer),hl",
    "ld ix,pointer : call aim\n ld hl,(pointer) : ld (hl),a",
    "ld l,a : ld h,a : ld (one),hl",
    "ex af,af' : ld a,(@) : and 2 : ld e,a : ld d,0 : ld hl,places : add hl,de : ld e,(hl) : inc hl : ld d,(hl) : ex af,af' : ld (de),a",
    "ex af,af' : ld a,(@) : and 3 : ld e,a : ld d,0 : ld hl,counts : add hl,de : ex af,af' : ld (hl),a",
    "ld ix,records : ld de,3 : ld b,2 : ld (ix+1),a : add ix,de : djnz $-5",
    "ld hl,PLACE : inc (hl) : ld a,(hl) : cp # : jr c,$+4 : ld (hl),0",
    "ld hl,PLACE : inc (hl) : ld a,(hl) : cp # : jr nz,$+4 : ld (hl),0",
    "ld a,(two) : or a : jr z,$+6 : dec a : ld (two),a",
];

/// Code whose time depends on A, or on memory.
const USES: &[&str] = &[
    "ld b,a : inc b : djnz $",
    "ld b,a : inc b : djnz $",
    "or a : jr z,$+5 : dec a : jr nz,$-1",
    "cp # : jr c,$+6 : ld b,40 : djnz $",
    "cp # : jr nz,$+6 : ld b,40 : djnz $",
    "ld c,a : ld b,0 : inc bc : ld hl,$A100 : ld de,$A300 : ldir",
    "ld hl,text : ld a,(hl) : inc hl : or a : jr nz,$-3",
    "and 2 : ld e,a : ld d,0 : ld hl,ways : add hl,de : ld e,(hl) : inc hl : ld d,(hl) : ex de,hl : call dispatch",
];

const LIBRARY: &str = "
store: ld (hl),a : ret
aim: ld hl,two : ld (ix+0),l : ld (ix+1),h : ret
operand: ld a,2 : ret
dispatch: jp (hl)
quick: ret
slow: ld b,30 : djnz $ : ret
 align 256
counts: db 1,4,2,3
one: db 1
two: db 2
three: db 3
spare: db 0
pointer: dw three
records: db 1,2,3, 1,2,3
text: db 5,5,0,5,5,5,0
places: dw two,three
ways: dw quick,slow";

struct Writer {
    rng: Rng,
    labels: u32,
}

impl Writer {
    /// One of the lines, with its blanks filled in.
    fn line(&mut self, choices: &[&str]) -> String {
        let mut line = pick(&mut self.rng, choices).replace("PLACE", pick(&mut self.rng, PLACES));
        while line.contains('#') {
            line = line.replacen('#', &self.rng.u8(1..12).to_string(), 1);
        }
        format!(" {}\n", line.replace('@', &(INPUTS + self.rng.u16(..INPUT_COUNT)).to_string()))
    }

    fn value(&mut self) -> String {
        self.line(VALUES) + &self.line(CHANGES)
    }

    /// It may call the routines from `first_callee` on.
    fn block(&mut self, depth: u32, first_callee: usize) -> String {
        (0..self.rng.u8(1..4)).map(|_| self.piece(depth, first_callee)).collect()
    }

    fn piece(&mut self, depth: u32, first_callee: usize) -> String {
        self.labels += 1;
        let label = format!(".l{}", self.labels);
        match self.rng.u8(..if depth == 0 { 4 } else { 8 }) {
            0 => self.value() + &self.line(STORES),
            1..4 => self.value() + &self.line(USES),
            4 | 5 => {
                let test = self.line(&["ld a,(@) : cp 128"]);
                format!("{test} jp c,{label}\n{}{}{}{label}:\n", self.value(), self.line(STORES), self.block(0, 0))
            }
            6 if first_callee < ROUTINES => {
                format!("{} ld c,a : call routine{}\n", self.value(), self.rng.usize(first_callee..ROUTINES))
            }
            _ => {
                let count = self.value() + " and 3 : inc a : ld b,a\n";
                format!("{count}{label}: push bc\n{} pop bc : dec b : jp nz,{label}\n", self.block(depth - 1, ROUTINES))
            }
        }
    }

    fn game(&mut self) -> Game {
        let target = pick(&mut self.rng, &["zx48", "zx128", "next", "cpc6128"]);
        let has_handler = self.rng.bool();
        let handler =
            if has_handler { self.line(&["ld a,(@) : and 15"]) + &self.line(&STORES[..5]) } else { "".into() };
        let routine = |number| {
            let body = self.value() + &self.line(USES) + &self.block(1, number + 1);
            format!(";@ time >= 0\nroutine{number}:\n{body}end{number}: ret\n")
        };
        let routines: String = (0..ROUTINES).map(routine).collect();
        let main = format!(
            " {}\nmain: nop ;@ lap <= 1000 frames\n{}{} jp main\n{routines}
isr: push af : push hl : push ix\n{handler} pop ix : pop hl : pop af : ei : ret{LIBRARY}",
            if has_handler { "ei" } else { "di" },
            self.block(2, 0),
            self.block(2, 0),
        );
        Game::new(target, &main)
    }
}

/// Gives the inputs new values in each lap, and times what lies between two labels.
struct Player {
    rng: Rng,
    main: Address,
    stretches: Vec<Stretch>,
}

struct Stretch {
    ends: [Address; 2],
    began: Option<TStates>,
    longest: u64,
}

impl Observer for Player {
    fn instruction(&mut self, machine: &mut Machine) {
        let now = machine.now().clock;
        for stretch in &mut self.stretches {
            if let Some(began) = stretch.began.take_if(|_| machine.pc() == stretch.ends[1]) {
                stretch.longest = stretch.longest.max(now.0 - began.0);
            }
            if machine.pc() == stretch.ends[0] {
                stretch.began = Some(now);
            }
        }
        for input in (INPUTS..INPUTS + INPUT_COUNT).filter(|_| machine.pc() == self.main).collect::<Vec<_>>() {
            let value = self.rng.u8(..);
            machine.poke(Address(input), pick(&mut self.rng, &[value, value, 0xFF, 0]));
        }
    }
}

/// The longest time from each first label to its second.
fn play(game: &Game, rng: Rng, frames: u64, labels: &[[String; 2]]) -> Vec<u64> {
    let mut machine = game.machine();
    let stretch = |labels: &[String; 2]| Stretch {
        ends: labels.each_ref().map(|label| game.address(label)),
        began: None,
        longest: 0,
    };
    let mut player = Player { rng, main: game.address("main"), stretches: labels.iter().map(stretch).collect() };
    for address in player.stretches.iter().flat_map(|stretch| stretch.ends).chain([player.main]) {
        machine.watch(address, Watch::Execute, true);
    }
    machine.run(Limit::frame(frames), &mut player).unwrap();
    player.stretches.iter().map(|stretch| stretch.longest).collect()
}

fn check(game: &Game) -> Report<'_> {
    let files = MemoryFiles::default();
    let options = timing::Options { explore: Some(0), ..timing::Options::new(&files) };
    timing::check(&game.program, &game.target, &game.machine(), &options)
}

#[test]
fn no_lap_and_no_call_is_longer_than_its_proof() {
    let mut count = 0;
    let mut proved = 0;
    for mut rng in cases() {
        let game = Writer { rng: rng.fork(), labels: 0 }.game();
        let routines = (0..ROUTINES).map(|number| [format!("routine{number}"), format!("end{number}")]);
        let labels: Vec<_> = [["main".into(), "main".into()]].into_iter().chain(routines).collect();
        let longest = play(&game, rng, 60, &labels);
        let verdicts = check(&game).verdicts;
        count += 1;
        proved += u32::from(verdicts[0].status == Status::Proved);
        let lap = verdicts[0].bound.unwrap_or(i64::MAX);
        assert!(longest[0] as i64 <= lap, "a lap takes {} T, and not {lap}:\n{}", longest[0], game.source);
        // The times of calls that are played include their interrupts.
        for (verdict, &time) in verdicts.iter().zip(&longest).skip(1).filter(|_| game.source.contains(" di\n")) {
            let most = verdict.range.as_ref().filter(|_| verdict.status == Status::Proved).map(|range| *range.end());
            assert!(
                most.is_none_or(|most| time as i64 <= most),
                "a call takes {time} T, not {most:?}:\n{}",
                game.source
            );
        }
    }
    assert!(2 * proved > count, "only {proved} of {count} laps were proved");
}

#[test]
fn a_proved_game_drops_no_frame_even_with_its_margin_added() {
    let mut proved = 0;
    for mut rng in cases() {
        let (target, wait, frames) = pick(&mut rng, PACES);
        let frame = i64::from(Target::load(target, &MemoryFiles::default()).unwrap().timing().frame());
        let contract = match rng.u8(..3) {
            0 => format!(";@ lap <= {frames} frames proved"),
            1 if frames == 1 => ";@ spare >= 0 proved".into(),
            _ => format!(";@ every {frames} frames proved"),
        };
        let usual = rng.i64(100..frame / 3);
        let [rare, handler] = [frame / 3, 1500].map(|most| work(rng.i64(100..most), target));
        let drawing = pick(&mut rng, &["", " ld hl,$4000 : ld de,$4001 : ld bc,200 : ldir"]);
        let game = |more| {
            let main = format!(
                " ei\nmain:\n{}\nwoke: ld a,({INPUTS}) : or a : jp z,common\n{rare}\ncommon:\n{}\n{drawing}\n jp main
isr: push af : push bc : push hl : ld hl,ticks : inc (hl) : ld a,({INPUTS}+1) : or a : jp z,back\n{handler}
back: pop hl : pop bc : pop af : ei : ret\nticks: db 0",
                wait.replace("CONTRACT", &contract),
                work(usual + more, target)
            );
            Game::new(target, &main)
        };
        let first = game(0);
        let verdict = check(&first).verdicts.remove(0);
        let Some(margin) = verdict.margin.filter(|_| verdict.status == Status::Proved) else { continue };
        proved += 1;
        let longest = play(&game(margin - 4), rng, 60, &[["woke".into(), "woke".into()]])[0] as i64;
        assert!(longest < frames * frame + frame / 2, "{margin} is too large:\n{}", first.source);
    }
    assert!(2 * proved > cases().count(), "only {proved} games were proved");
}
