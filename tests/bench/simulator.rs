//! The simulator's speed beside its peers, in one run: `cargo bench --bench simulator [-- FILE.bin...]`.
//!
//! A workload is raw code for $8000 that runs for good with interrupts off; without one, `game_loop.asm` is used.
//! SkoolKit's `trace.py` is taken from PATH. Every core must end with the same clock.

use std::hint::black_box;
use std::num::{NonZeroU8, NonZeroU16};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use takt80::program::{Address, Device, EntrySource, Memory, Program, Registers, Start, TStates};
use takt80::sim::{Access, Limit, Machine, Observer, Watch};
use takt80::source::Disk;
use takt80::target::Target;
use z80emu::Cpu as _;

const ORIGIN: u16 = 0x8000;
const FRAME: u32 = 69_888;
/// 10,000 frames of a 48K.
const CLOCKS: u64 = 10_000 * FRAME as u64;
const REPEATS: usize = 5;

fn main() {
    let mut workloads: Vec<_> =
        std::env::args().skip(1).filter(|word| !word.starts_with('-')).map(PathBuf::from).collect();
    if workloads.is_empty() {
        workloads.push(assemble_game_loop());
    }
    for path in workloads {
        let code = std::fs::read(&path).expect("the workload can be read");
        println!("{}: {CLOCKS} T, best of {REPEATS}", path.display());
        let (ours, clock) = best(|| takt80(&code, "zx48", |_| (), &mut ()));
        let report = |name: &str, seconds: f64| {
            println!(
                "  {name:<34} {seconds:6.3} s {:6.0} MHz {:5.2}x the time",
                CLOCKS as f64 / seconds / 1e6,
                seconds / ours
            );
        };
        report("takt80 zx48", ours);
        for (name, (seconds, peer_clock)) in
            [("z80emu", best(|| z80emu(&code))), ("SkoolKit", best(|| skoolkit(&path)))]
        {
            assert_eq!(peer_clock, clock, "{name} ends at another clock");
            report(name, seconds);
        }
        for name in Target::built_in_names().filter(|&name| name != "zx48").chain(["next:mhz=3.5:contention"]) {
            report(&format!("takt80 {name}"), best(|| takt80(&code, name, |_| (), &mut ())).0);
        }
        for (name, watch) in [("instruction", Watch::Execute), ("write", Watch::Write)] {
            let observed =
                || takt80(&code, "zx48", |machine| machine.watch_all(watch, true), black_box(&mut Tally::new()));
            report(&format!("takt80 zx48, every {name}"), best(observed).0);
        }
    }
}

/// Takes runs that give their seconds and their last clock.
fn best(run: impl FnMut() -> (f64, u64)) -> (f64, u64) {
    std::iter::repeat_with(run).take(REPEATS).min_by(|a, b| a.0.total_cmp(&b.0)).expect("there are repeats")
}

fn assemble_game_loop() -> PathBuf {
    let binary = Path::new(env!("CARGO_TARGET_TMPDIR")).join("game_loop.bin");
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/bench/game_loop.asm");
    let mut build = Command::new(env!("CARGO_BIN_EXE_takt80"));
    let built = build.arg("build").arg(source).arg(format!("--raw={}", binary.display())).output();
    assert!(built.is_ok_and(|output| output.status.success()), "the game loop does not assemble");
    binary
}

fn takt80(code: &[u8], target: &str, prepare: impl Fn(&mut Machine), observer: &mut impl Observer) -> (f64, u64) {
    let mut memory = Memory::new(Device::none());
    memory.emit(ORIGIN.into(), code);
    let start = Start { registers: Some(Registers::default()), ..Start::at(Address(ORIGIN), EntrySource::FirstByte) };
    let target = Target::load(target, &Disk).expect("the target is built in");
    let mut machine = Machine::new(&Program::new(memory, start), &target, None).expect("the workload fits");
    prepare(&mut machine);
    let began = Instant::now();
    machine.run(Limit::clock(TStates(CLOCKS)), observer).expect("the workload needs no ROM");
    (began.elapsed().as_secs_f64(), machine.now().clock.0)
}

/// Does what a profiler must: it charges the time since the last event to a byte of memory.
struct Tally {
    totals: Vec<u64>,
    last: u64,
}

impl Tally {
    fn new() -> Self {
        Self { totals: vec![0; 0x10000], last: 0 }
    }

    fn charge(&mut self, index: u32, clock: TStates) {
        self.totals[index as usize % 0x10000] += clock.0 - std::mem::replace(&mut self.last, clock.0);
    }
}

impl Observer for Tally {
    fn instruction(&mut self, machine: &mut Machine) {
        self.charge(machine.physical(machine.last_instruction()).0, machine.now().clock);
    }

    fn access(&mut self, _: &mut Machine, access: &Access) {
        self.charge(access.address.into(), access.at.clock);
    }
}

/// Reads the time that it reports for the run itself, so that Python's start is left out.
fn skoolkit(path: &Path) -> (f64, u64) {
    let (origin, clocks) = (ORIGIN.to_string(), CLOCKS.to_string());
    let options = ["--cmio", "--no-interrupts", "--stats", "--reg", "i=0", "--state", "tstates=0"];
    let output =
        Command::new("trace.py").args(options).args(["-o", &origin, "-s", &origin, "-M", &clocks]).arg(path).output();
    let report = String::from_utf8(output.expect("SkoolKit's trace.py is on PATH").stdout).expect("it prints text");
    let figure = |label: &str| {
        let rest = report.split(label).nth(1).unwrap_or_else(|| panic!("trace.py printed {report}"));
        rest.split_whitespace()
            .next()
            .and_then(|word| word.trim_end_matches('s').parse::<f64>().ok())
            .expect("a number")
    };
    (figure("Simulation time:"), figure("Z80 execution time:") as u64)
}

fn z80emu(code: &[u8]) -> (f64, u64) {
    let mut memory = PeerMemory(Box::new([0; 0x10000]));
    memory.0[ORIGIN.into()..][..code.len()].copy_from_slice(code);
    let timing = Target::load("zx48", &Disk).expect("the target is built in").timing();
    let delays: Vec<_> = (0..1 << 17).map(|t| timing.delay(t)).collect();
    let mut clock = PeerClock { t: 0, delays: delays.try_into().expect("the length is right") };
    let mut cpu = z80emu::Z80NMOS::default();
    cpu.set_pc(ORIGIN);
    let began = Instant::now();
    for _ in 0..CLOCKS / u64::from(FRAME) {
        assert!(cpu.execute_with_limit(&mut memory, &mut clock, FRAME).is_ok(), "the workload halts");
        clock.t -= FRAME;
    }
    (began.elapsed().as_secs_f64(), CLOCKS + u64::from(clock.t))
}

struct PeerMemory(Box<[u8; 0x10000]>);

impl z80emu::Memory for PeerMemory {
    type Timestamp = ();

    #[inline(always)]
    fn read_debug(&self, address: u16) -> u8 {
        self.0[usize::from(address)]
    }

    #[inline(always)]
    fn write_mem(&mut self, address: u16, value: u8, (): ()) {
        if address >= 0x4000 {
            self.0[usize::from(address)] = value;
        }
    }
}

impl z80emu::Io for PeerMemory {
    type Timestamp = ();
    type WrIoBreak = ();
    type RetiBreak = ();
}

/// The 48K's contention of memory and idle clocks, from a table that needs no bounds check.
struct PeerClock {
    t: u32,
    delays: Box<[u8; 1 << 17]>,
}

impl PeerClock {
    #[inline(always)]
    fn cycles(&mut self, address: u16, count: u32, clocks: u32) {
        if address & 0xC000 == 0x4000 {
            (0..count).for_each(|_| self.t += u32::from(self.delays[self.t as usize % (1 << 17)]) + clocks);
        } else {
            self.t += count * clocks;
        }
    }
}

impl z80emu::Clock for PeerClock {
    type Limit = u32;
    type Timestamp = ();

    #[inline(always)]
    fn is_past_limit(&self, limit: u32) -> bool {
        self.t >= limit
    }

    #[inline(always)]
    fn add_no_mreq(&mut self, address: u16, clocks: NonZeroU8) {
        self.cycles(address, clocks.get().into(), 1);
    }

    #[inline(always)]
    fn add_m1(&mut self, address: u16) {
        self.cycles(address, 1, 4);
    }

    #[inline(always)]
    fn add_mreq(&mut self, address: u16) {
        self.cycles(address, 1, 3);
    }

    fn add_io(&mut self, _: u16) {
        self.t += 4;
    }

    fn add_irq(&mut self, _: u16) {
        self.t += 6;
    }

    fn add_wait_states(&mut self, _: u16, _: NonZeroU16) {}

    fn as_timestamp(&self) {}
}
