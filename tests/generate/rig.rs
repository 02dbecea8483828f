//! Builds a source that uses GENERATE, and calls its routines in the simulator.

use std::collections::BTreeMap;

use takt80::assemble::{Assembly, Generator, Host, Options, Record, Source, assemble};
use takt80::program::{Address, TStates};
use takt80::sim::{Access, Limit, Machine, Observer, Register, Stop, Watch};
use takt80::source::MemoryFiles;
use takt80::target::Target;

pub struct Generating;

impl Host for Generating {
    fn generator(&self) -> Option<Generator> {
        Some(|words, surroundings| takt80::generate::directive::run(words, surroundings, "", &|_, _| {}))
    }
}

pub fn target(spec: &str) -> Target {
    Target::load(spec, &MemoryFiles::default()).unwrap()
}

pub fn build(source: &str, files: &MemoryFiles, options: Options) -> Assembly {
    let options = Options { record: Record::for_analysis(), ..options };
    assemble(&[Source::new("main.asm", source)], &options, files, &mut Generating)
}

pub fn png(width: usize, pixels: &[[u8; 4]]) -> Vec<u8> {
    super::rotate::encode(width, png::ColorType::Rgba, pixels.as_flattened())
}

/// A whole frame of what the machine shows from now on.
pub fn screenshot(machine: &mut Machine) -> super::art::Art {
    machine.watch_nothing();
    machine.record_picture(true);
    machine.run(Limit::frame(machine.now().frame + 4), &mut ()).unwrap();
    let picture = machine.picture().unwrap();
    super::art::Art { width: picture.width, height: picture.height, pixels: picture.pixels.clone() }
}

pub struct Rig {
    pub assembly: Assembly,
    pub machine: Machine,
    /// What the last call stored outside the program, by address.
    pub writes: BTreeMap<u16, u8>,
    origin: u16,
}

impl Rig {
    /// `body` goes after an endless loop at $8000, or at $1000 where the screen is high. The stack is just below.
    #[track_caller]
    pub fn new(spec: &str, body: &str, files: &MemoryFiles) -> Self {
        let origin = if spec.starts_with("cpc") || spec.starts_with("ondra") { 0x1000 } else { 0x8010 };
        let options = Options { target: Some(target(spec)), ..Options::default() };
        let assembly = build(&format!(" org {origin}\nstart: jr $\n{body}\n"), files, options);
        assert!(assembly.succeeded(), "{body}: {:?}", assembly.diagnostics);
        let machine = Machine::new(&assembly.program, &target(spec), None).unwrap();
        Self { assembly, machine, writes: BTreeMap::new(), origin }
    }

    #[track_caller]
    pub fn value(&self, label: &str) -> u16 {
        self.assembly.program.symbol(label).expect(label).value as u16
    }

    pub fn poke(&mut self, address: u16, bytes: &[u8]) {
        bytes.iter().zip(address..=u16::MAX).for_each(|(&byte, address)| self.machine.poke(Address(address), byte));
    }

    /// Gives the time, contention included.
    #[track_caller]
    pub fn call(&mut self, label: &str, inputs: &[(Register, u16)]) -> u64 {
        struct Watcher(BTreeMap<u16, u8>);
        impl Observer for Watcher {
            fn instruction(&mut self, machine: &mut Machine) {
                machine.stop();
            }

            fn access(&mut self, _: &mut Machine, access: &Access) {
                self.0.insert(access.address, access.value);
            }
        }

        self.poke(self.origin - 2, &self.origin.to_le_bytes());
        for &(register, value) in
            [(Register::Sp, self.origin - 2), (Register::Pc, self.value(label))].iter().chain(inputs)
        {
            self.machine.set_register(register, value);
        }
        self.machine.watch(Address(self.origin), Watch::Execute, true);
        self.machine.watch_all(Watch::Write, true);
        let (start, mut watcher) = (self.machine.now().clock.0, Watcher(BTreeMap::new()));
        assert_eq!(self.machine.run(Limit::clock(TStates(start + 5_000_000)), &mut watcher), Ok(Stop::Requested));
        assert_eq!(self.machine.register(Register::Sp), self.origin);
        let own = self.origin - 16..self.origin.saturating_add(self.assembly.stream.bytes.len() as u16);
        self.writes = watcher.0.into_iter().filter(|(address, _)| !own.contains(address)).collect();
        self.machine.now().clock.0 - start
    }

    /// The last call's writes by where the video hardware shows them: line, column, and whether it is an attribute.
    #[track_caller]
    pub fn shown(&mut self) -> BTreeMap<(usize, usize, bool), u8> {
        // A CPC knows where its bytes are shown once it has shown a frame.
        self.machine.run(Limit::frame(self.machine.now().frame + 2), &mut ()).unwrap();
        let place = |(&address, &value): (&u16, &u8)| {
            let fetches =
                self.machine.fetches(self.machine.physical(Address(address))).expect("a write is off the screen");
            ((fetches.line as usize, fetches.column as usize, fetches.layer == takt80::sim::Layer::Attributes), value)
        };
        self.writes.iter().map(place).collect()
    }

    /// Whether a routine's `time` contract allows this time.
    #[track_caller]
    pub fn assert_within_contract(&self, label: &str, time: u64) {
        let contracts = self.assembly.program.contracts.iter();
        let mut own = contracts.filter(|it| it.subject.as_ref().is_some_and(|subject| subject.name == label));
        let words: Vec<_> = own.find(|it| it.text.starts_with("time")).unwrap().text.split(' ').collect();
        let stated: u64 = words[2].parse().unwrap();
        assert!(time == stated || words[1] == "<=" && time < stated, "{label} took {time} T against {words:?}");
    }
}
