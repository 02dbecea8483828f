//! What the tests build their machines and recordings with.

use std::path::PathBuf;

use takt80::assemble::{Options, Record, Sealed, Source, assemble};
use takt80::isa::CycleKind;
use takt80::picture::Screenshot;
use takt80::program::{Address, Program, TStates};
use takt80::sim::cpu::Bus;
use takt80::sim::{Fault, Interrupt, KeyScript, Limit, Machine, Moment, Observer, Rom, Stop, Watch};
use takt80::source::MemoryFiles;
use takt80::target::Target;

pub fn target(spec: &str) -> Target {
    Target::load(spec, &MemoryFiles::default()).unwrap()
}

/// Assembles lines that follow `org $8000`. A label `done` at the end marks where [`finish`] stops.
pub fn program(spec: &str, body: &str) -> Program {
    let source = Source::new("test.asm", format!(" org $8000\nstart: {body}\n"));
    let options = Options { target: Some(target(spec)), record: Record::for_analysis(), ..Options::default() };
    let assembly = assemble(&[source], &options, &MemoryFiles::default(), &mut Sealed);
    assert!(assembly.succeeded(), "{:?}", assembly.diagnostics);
    assembly.program
}

/// A machine that runs the lines and then spins at an address that is watched.
pub fn machine(spec: &str, body: &str) -> Machine {
    let program = program(spec, &format!("{body}\ndone: jr $"));
    let mut machine = Machine::new(&program, &target(spec), None).unwrap();
    machine.watch(Address(program.symbol("done").unwrap().value as u16), Watch::Execute, true);
    machine
}

pub fn rom(bytes: &[u8]) -> Rom {
    Rom::read(&["test.rom".into()], &MemoryFiles::default().with("test.rom", bytes)).unwrap()
}

pub fn with_keys(mut machine: Machine, script: &str) -> Machine {
    machine.set_keys(&KeyScript::parse(script, "keys").unwrap()).unwrap();
    machine
}

/// Stops at the first watched instruction.
pub struct Stopper;

impl Observer for Stopper {
    fn instruction(&mut self, machine: &mut Machine) {
        machine.stop();
    }
}

pub fn finish(mut machine: Machine) -> Machine {
    assert_eq!(machine.run(Limit::frame(50), &mut Stopper), Ok(Stop::Requested));
    machine
}

/// A, once the lines have run.
pub fn a_after(spec: &str, body: &str) -> u8 {
    finish(machine(spec, body)).cpu().a()
}

/// The T-states that the lines take from frame T-state `at`.
pub fn clocks(spec: &str, at: u32, body: &str) -> u64 {
    let mut machine = machine(spec, body);
    machine.skip_to(at);
    finish(machine).now().clock.0
}

pub fn fault(spec: &str, body: &str) -> Fault {
    machine(spec, body).run(Limit::frame(50), &mut ()).unwrap_err()
}

/// Frame 2, by when a short program has set up its picture.
pub fn picture(mut machine: Machine) -> Screenshot {
    machine.run(Limit::frame(2), &mut ()).unwrap();
    machine.record_picture(true);
    machine.run(Limit::frame(3), &mut ()).unwrap();
    machine.picture().unwrap().clone()
}

#[derive(Default)]
pub struct Interrupts {
    pub raised: Vec<Moment>,
    pub accepted: Vec<Interrupt>,
    pub frames: Vec<TStates>,
}

impl Interrupts {
    pub fn of(mut machine: Machine, frames: u64) -> Self {
        let mut interrupts = Self::default();
        machine.run(Limit::frame(frames), &mut interrupts).unwrap();
        interrupts
    }

    pub fn raised_in(&self, frame: u64) -> Vec<u32> {
        self.raised.iter().filter(|at| at.frame == frame).map(|at| at.t).collect()
    }
}

impl Observer for Interrupts {
    fn interrupt_raised(&mut self, _: &mut Machine, at: Moment) {
        self.raised.push(at);
    }

    fn interrupt(&mut self, _: &mut Machine, interrupt: &Interrupt) {
        self.accepted.push(*interrupt);
    }

    fn frame(&mut self, _: &mut Machine, length: TStates) {
        self.frames.push(length);
    }
}

/// Xorshift, so that a seed gives the same programs everywhere.
pub struct Random(pub u64);

impl Random {
    pub fn below(&mut self, bound: usize) -> usize {
        self.0 ^= self.0 << 13;
        self.0 ^= self.0 >> 7;
        self.0 ^= self.0 << 17;
        (self.0 >> 16) as usize % bound
    }

    pub fn byte(&mut self) -> u8 {
        self.below(256) as u8
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }
}

/// A file of the outside test data.
pub fn data(path: &str) -> Vec<u8> {
    let folder = PathBuf::from(std::env::var_os("TAKT80_TEST_DATA").expect("TAKT80_TEST_DATA names the test data"));
    std::fs::read(folder.join(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Recorded {
    pub kind: CycleKind,
    pub address: u16,
    pub clocks: u32,
    pub value: u8,
}

/// 64K of RAM that lists every cycle, for one instruction at a time.
pub struct Recorder<'a> {
    pub memory: &'a mut [u8],
    pub cycles: Vec<Recorded>,
    pub next_registers: Vec<(u8, u8)>,
    /// What ports read as. Without it, the high byte of their number.
    pub input: Option<u8>,
}

impl<'a> Recorder<'a> {
    pub fn new(memory: &'a mut [u8]) -> Self {
        Self { memory, cycles: Vec::new(), next_registers: Vec::new(), input: None }
    }

    pub fn clocks(&self) -> u32 {
        self.cycles.iter().map(|cycle| cycle.clocks).sum()
    }

    fn record(&mut self, kind: CycleKind, address: u16, value: u8) -> u8 {
        self.cycles.push(Recorded { kind, address, clocks: kind.clocks().into(), value });
        value
    }
}

impl Bus for &mut Recorder<'_> {
    #[inline(never)]
    fn fetch(&mut self, address: u16) -> u8 {
        self.record(CycleKind::Fetch, address, self.peek(address))
    }

    #[inline(never)]
    fn read(&mut self, address: u16) -> u8 {
        self.record(CycleKind::Read, address, self.peek(address))
    }

    #[inline(never)]
    fn write(&mut self, address: u16, value: u8) {
        self.memory[usize::from(address)] = self.record(CycleKind::Write, address, value);
    }

    #[inline(never)]
    fn idle(&mut self, address: u16, clocks: u32) {
        self.cycles.push(Recorded { kind: CycleKind::Idle, address, clocks, value: 0 });
    }

    fn input(&mut self, port: u16) -> u8 {
        self.record(CycleKind::In, port, self.input.unwrap_or((port >> 8) as u8))
    }

    fn output(&mut self, port: u16, value: u8) {
        self.record(CycleKind::Out, port, value);
    }

    fn peek(&self, address: u16) -> u8 {
        self.memory[usize::from(address)]
    }

    fn proceeds(&self, _pc: u16) -> bool {
        false
    }

    fn finish(self) {}

    fn write_next_register(&mut self, register: u8, value: u8) {
        self.next_registers.push((register, value));
    }
}

/// Runs one instruction. There is one copy of the CPU for all the tests.
#[inline(never)]
pub fn step<'a>(cpu: &mut takt80::sim::cpu::Cpu, mut bus: Recorder<'a>) -> Recorder<'a> {
    cpu.run(&mut bus);
    bus
}
