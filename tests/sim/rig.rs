//! What the tests build their machines and recordings with.

use std::path::PathBuf;

use takt80::isa::CycleKind;
use takt80::sim::cpu::Bus;
use takt80::source::MemoryFiles;
use takt80::target::Target;

pub fn target(spec: &str) -> Target {
    Target::load(spec, &MemoryFiles::default()).unwrap()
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
    /// What ports read as. Without it, the high byte of their number.
    pub input: Option<u8>,
}

impl<'a> Recorder<'a> {
    pub fn new(memory: &'a mut [u8]) -> Self {
        Self { memory, cycles: Vec::new(), input: None }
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
}

/// Runs one instruction. There is one copy of the CPU for all the tests.
#[inline(never)]
pub fn step<'a>(cpu: &mut takt80::sim::cpu::Cpu, mut bus: Recorder<'a>) -> Recorder<'a> {
    cpu.run(&mut bus);
    bus
}
