//! The library's jobs at a usual size and at ten times that: `cargo bench --bench library [-- WORD]`.
//!
//! All files are in memory, and nothing is cached. A figure is the least time on the clock, on one core.

use std::hint::black_box;
use std::sync::Arc;
use std::time::{Duration, Instant};

use fastrand::Rng;
use takt80::generate::{Context, Request};
use takt80::project::{self, Loaded, Setup};
use takt80::sim::Limit;
use takt80::source::MemoryFiles;
use takt80::{disassemble, format, timing};

/// Makes the input of a size, and gives the work to be timed.
type Job = fn(usize) -> Box<dyn Fn()>;

const JOBS: [(&str, usize, Job); 14] = [
    ("load: lines", 2000, |lines| loading("takt80", game(lines / 10))),
    ("load, rasm: lines", 2000, |lines| loading("rasm", game(lines / 10))),
    ("load, pasmo: lines", 2000, |lines| loading("pasmo", game(lines / 10))),
    ("load: EQUs that each need the next", 100, |count| {
        loading(
            "takt80",
            (0..count).map(|n| format!("c{n} equ c{}+1\n", n + 1)).collect::<String>() + &format!("c{count} equ 0\n"),
        )
    }),
    ("write_image, a tape: routines", 100, |routines| {
        with_game(routines, |game| {
            black_box(format::write_image(&game.program, "a.tap".as_ref(), &Default::default()).expect("it fits"));
        })
    }),
    ("disassemble: routines", 100, |routines| {
        with_game(routines, |game| {
            let options = disassemble::Options { entries: Vec::new(), is_all_code: true, range: None };
            black_box(disassemble::disassemble(&game.program, &game.target, &options));
        })
    }),
    ("run: frames", 1000, |frames| {
        with_game(100, move |game| _ = machine(game).run(Limit::frame(frames as u64), &mut ()).expect("it runs"))
    }),
    ("check: routines", 20, |routines| {
        with_game(routines, |game| {
            let report =
                timing::check(&game.program, &game.target, &machine(game), &timing::Options::new(&*game.files));
            assert!(report.verdicts.iter().all(|verdict| verdict.status.passes()));
        })
    }),
    ("time: routines", 100, |routines| with_game(routines, time_all)),
    ("time: calls inside calls", 100, |depth| {
        let calls: String = (0..depth).map(|n| format!("r{n}: call r{}\n ret\n", n + 1)).collect();
        let game = load("takt80", &format!(" org $8000\nstart: ld sp,0\n call r0\n di\n halt\n{calls}r{depth}: ret\n"));
        Box::new(move || time_all(&game))
    }),
    ("zx0::pack: bytes", 3000, |size| {
        let data = artwork(size);
        Box::new(move || _ = black_box(format::zx0::pack(&data, format::zx0::Direction::Forwards)))
    }),
    ("generate, ldpush: lines", 16, |lines| generating(format!("ldpush a --rect 0,0,256,{lines}"), artwork(6912))),
    ("generate, multicolour: lines", 16, |lines| {
        generating(format!("multicolour --width 16 --show {lines}"), Vec::new())
    }),
    ("generate, beatmap: bars", 20, |bars| generating(format!("beatmap --bpm 125 --bars {bars}"), Vec::new())),
];

fn main() {
    rayon::ThreadPoolBuilder::new().num_threads(1).build_global().expect("nothing has used the pool");
    let word = std::env::args().skip(1).find(|word| !word.starts_with('-')).unwrap_or_default();
    for (name, size, job) in JOBS.into_iter().filter(|job| job.0.contains(&word)) {
        let [usual, larger] = [size, 10 * size].map(|size| least_time(&job(size)).as_secs_f64() * 1e3);
        println!("{name:<36} {size:5}: {usual:8.2} ms {:6}: {larger:8.2} ms {:5.1}x", 10 * size, larger / usual);
    }
}

fn least_time(work: &dyn Fn()) -> Duration {
    let time = |_| {
        let began = Instant::now();
        work();
        began.elapsed()
    };
    (0..5).map(time).min().expect("there are runs")
}

/// A loop that calls routines of nine lines, each with a branch and a loop. It is the same in every dialect.
fn game(routines: usize) -> String {
    let routine = |n: usize| {
        format!(
            "r{n}: ld a,(v{n})\n inc a\n and 7\n ld (v{n}),a\n ret nz\n ld b,{}\nl{n}: djnz l{n}\n ret\nv{n}: db {}\n",
            1 + n % 9,
            n % 8
        )
    };
    let calls: String = (0..routines).map(|n| format!(" call r{n}\n")).collect();
    let bodies: String = (0..routines).map(routine).collect();
    format!(" org 26000\nstart: di\nmain: nop ;@ lap <= 9 frames\n{calls} jp main\n{bodies}")
}

fn load(dialect: &str, text: &str) -> Loaded {
    let files = MemoryFiles::default().with("a.asm", format!(";@ dialect {dialect}\n;@ target zx48\n{text}"));
    project::load("a.asm", &project::Options::default(), Arc::new(files)).expect("it assembles").remove(0)
}

fn loading(dialect: &'static str, text: String) -> Box<dyn Fn()> {
    Box::new(move || _ = black_box(load(dialect, &text)))
}

fn with_game(routines: usize, work: impl Fn(&Loaded) + 'static) -> Box<dyn Fn()> {
    let game = load("takt80", &game(routines));
    Box::new(move || work(&game))
}

fn machine(game: &Loaded) -> takt80::sim::Machine {
    Setup::default().machine(game).expect("it fits")
}

fn time_all(game: &Loaded) {
    let start = machine(game);
    let routines = timing::call_targets(&game.program, &game.target, &start);
    black_box(timing::time(&game.program, &game.target, &start, &routines, None, &timing::Options::new(&*game.files)));
}

/// Runs and repeats of a few dozen bytes, as in a picture.
fn artwork(size: usize) -> Vec<u8> {
    let mut random = Rng::with_seed(80);
    let inks: Vec<_> = (0..40).map(|_| random.u8(..0x80)).collect();
    let mut bytes = Vec::new();
    while bytes.len() < size {
        match random.usize(..bytes.len().max(1)) {
            from if from > 8 && random.bool() => bytes.extend_from_within(from - 8..from),
            _ => bytes.extend([inks[random.usize(..inks.len())]].repeat(random.usize(1..4))),
        }
    }
    bytes.truncate(size);
    bytes
}

fn generating(command: String, file: Vec<u8>) -> Box<dyn Fn()> {
    let request =
        Request::parse_words(&Vec::from_iter(command.split(' ').map(str::to_owned))).expect("the words are right");
    let files = MemoryFiles::default().with("a", file);
    Box::new(move || _ = black_box(takt80::generate::run(&request, &Context::new(&files)).expect("it generates")))
}
