//! Runs a macro in the simulator, and holds every run to the macro's statement.

use std::collections::BTreeSet;
use std::ops::Range;

use takt80::assemble::{Assembly, Generator, Host, Options, Record, Source, assemble, evaluate, library};
use takt80::program::{Address, Program};
use takt80::sim::{Access, AccessKind, KeyScript, Limit, Machine, Observer, Register, Stop, Watch};
use takt80::source::MemoryFiles;
use takt80::target::Target;

use crate::statement::{Statement, parts, statements};

pub const STACK: u16 = 0xBF00;

/// What is filled with noise before a run.
const NOISY: [&str; 13] = ["af", "bc", "de", "hl", "ix", "iy", "af'", "bc'", "de'", "hl'", "i", "r", "im"];

/// Gives each macro of a file to `exercise`, and then sees that its statement claims no more than was needed.
pub fn hold(file: &'static str, target: &'static str, exercise: impl Fn(&str, &mut Trial)) {
    let text = library::FILES.iter().find(|found| found.0 == file).unwrap().1;
    for statement in statements(text) {
        let name = statement.name;
        let target = if statement.cost.is_some_and(|cost| cost.ends_with("NOPs")) { "cpcplus" } else { target };
        let mut trial = Trial { statement, file, target, ..Trial::default() };
        exercise(name, &mut trial);
        assert!(trial.runs > 0, "{name} has no test");
        let spared: Vec<_> =
            trial.statement.clobbers.iter().filter(|&register| !trial.changed.contains(register)).collect();
        assert!(spared.is_empty(), "{name} never changes {spared:?}");
        assert!(
            trial.statement.cost.is_none() || trial.ends_reached == [true; 2],
            "{name} has a narrower range of costs"
        );
    }
}

pub fn assembled(target: &str, text: &str, files: &MemoryFiles) -> Assembly {
    let target = Some(Target::load(target, files).unwrap());
    let options = Options { target, record: Record::for_analysis(), ..Options::default() };
    assemble(&[Source::new("test.asm", text)], &options, files, &mut Generating)
}

struct Generating;

impl Host for Generating {
    fn generator(&self) -> Option<Generator> {
        Some(|words, surroundings| takt80::generate::directive::run(words, surroundings, "", &|_, _| ()))
    }
}

#[derive(Default)]
pub struct Trial {
    statement: Statement,
    file: &'static str,
    target: &'static str,
    /// Code that runs first, and is not judged.
    pub before: String,
    /// Source that follows the macro, for its data.
    pub after: String,
    pub files: MemoryFiles,
    /// Where the macro may write.
    pub writable: Range<u32>,
    pub keys: String,
    arguments: Vec<String>,
    program: Option<Program>,
    /// Stopped at the macro.
    pub machine: Option<Machine>,
    runs: u32,
    changed: BTreeSet<Register>,
    ends_reached: [bool; 2],
}

pub struct Outcome {
    pub machine: Machine,
    /// Writes to ports and NextRegs.
    pub sent: Vec<(u16, u8)>,
    written: Vec<(u16, u8)>,
}

impl Trial {
    /// Assembles the macro with these arguments, for the runs that follow.
    pub fn call(&mut self, arguments: &str) -> &mut Self {
        let Self { file, before, after, .. } = &*self;
        let name = self.statement.name;
        let text = format!(
            " include <takt80/{file}>\n org $8000\nstart: ld sp,{STACK}\n {before}\nfirst: {name} {arguments}\ndone: jr $\n{after}"
        );
        let assembly = assembled(self.target, &text, &self.files);
        assert!(assembly.diagnostics.is_empty(), "{name} {arguments}: {:?}", assembly.diagnostics);
        self.arguments = arguments.split(',').map(str::to_owned).collect();
        let target = Target::load(self.target, &self.files).unwrap();
        let mut machine = Machine::new(&assembly.program, &target, None).unwrap();
        self.program = Some(assembly.program);
        machine.set_keys(&KeyScript::parse(&self.keys, "keys").unwrap()).unwrap();
        machine.watch(self.address("first"), Watch::Execute, true);
        machine = Outcome::of(machine).machine;
        machine.watch(self.address("done"), Watch::Execute, true);
        machine.watch_all(Watch::Write, true);
        machine.watch_ports(true);
        self.machine = Some(machine);
        self
    }

    /// Has the next run start with the memory that this one left.
    pub fn go_on_from(&mut self, Outcome { mut machine, .. }: Outcome) {
        machine.set_register(Register::Pc, self.address("first").0);
        self.machine = Some(Outcome::of(machine).machine);
    }

    /// The bytes that a macro for data emits.
    pub fn data(&mut self, arguments: &str) -> Vec<u8> {
        let (first, done) = (self.call(arguments).address("first").0, self.address("done").0);
        let size = self.figure(self.statement.size.expect("a size is stated"), &[]);
        assert_eq!(u64::from(done - first), size, "the size of {}", self.statement.name);
        self.runs += 1;
        (first..done).map(|address| self.machine.as_ref().unwrap().peek(Address(address))).collect()
    }

    pub fn words(&mut self, arguments: &str) -> Vec<u16> {
        self.data(arguments).chunks(2).map(|pair| u16::from_le_bytes([pair[0], pair[1]])).collect()
    }

    pub fn address(&self, expression: &str) -> Address {
        Address(self.figure(expression, &[]) as u16)
    }

    /// Runs twice, with different noise in the registers that are not inputs. The results must not depend on it.
    pub fn run(&mut self, inputs: &[(&str, u16)]) -> Outcome {
        let given: BTreeSet<_> = inputs.iter().flat_map(|input| parts(input.0)).collect();
        let name = self.statement.name;
        assert_eq!(given, self.statement.inputs.iter().copied().collect(), "the inputs of {name}");
        let [one, other] = [false, true].map(|is_inverted| self.run_once(inputs, is_inverted));
        // Most ports leave one byte of their address undecoded, so only the values must agree.
        let sends_alike = one.sent.iter().map(|write| write.1).eq(other.sent.iter().map(|write| write.1));
        assert!(sends_alike && one.written == other.written, "{name} has an input that is not stated");
        for &register in &self.statement.outputs {
            let mask = if register == Register::F && self.statement.gives_zero_flag { 0x40 } else { 0xFFFF };
            let [one, other] = [&one, &other].map(|outcome| outcome.machine.register(register) & mask);
            assert_eq!(one, other, "{register} after {name} depends on an input that is not stated");
        }
        self.runs += 1;
        one
    }

    fn run_once(&mut self, inputs: &[(&str, u16)], is_inverted: bool) -> Outcome {
        let mut start = self.machine.clone().unwrap();
        let seed = noise(self.runs, 2 * NOISY.len());
        for (name, pair) in NOISY.iter().zip(seed.chunks(2)) {
            let (register, value) = (Register::named(name).unwrap(), u16::from_le_bytes([pair[0], pair[1]]));
            start.set_register(register, if is_inverted { !value } else { value } & register.maximum());
        }
        inputs.iter().for_each(|&(name, value)| start.set_register(Register::named(name).unwrap(), value));
        let is_empty = self.address("first") == self.address("done");
        let mut end = if is_empty { Outcome::at(start.clone()) } else { Outcome::of(start.clone()) };

        let Statement { name, outputs, clobbers, stack, .. } = &self.statement;
        let judged = NOISY.iter().chain(&["sp", "iff"]).flat_map(|name| parts(name)).filter(|&one| one != Register::R);
        for register in judged.filter(|&register| start.register(register) != end.machine.register(register)) {
            assert!(outputs.contains(&register) || clobbers.contains(&register), "{name} changes {register}");
            self.changed.insert(register);
        }
        end.written.retain(|write| !(STACK - stack..STACK).contains(&write.0));
        let stray = end.written.iter().find(|write| !self.writable.contains(&u32::from(write.0)));
        assert_eq!(stray, None, "{name} writes outside {:?}", self.writable);
        self.judge_cost(end.machine.now().clock.0 - start.now().clock.0, inputs);
        end
    }

    fn judge_cost(&mut self, clocks: u64, inputs: &[(&str, u16)]) {
        let cost = self.statement.cost.expect("a cost is stated");
        let units = [(" T", 1), (" T at 28 MHz", 1), (" NOPs", 4)];
        let (figures, scale) = units.iter().find_map(|&(unit, scale)| Some((cost.strip_suffix(unit)?, scale))).unwrap();
        let bound = figures.strip_prefix("at most ");
        let (least, most) = bound.map(|most| ("0", most)).or(figures.split_once("..")).unwrap_or((figures, figures));
        let [least, most] = [least, most].map(|figure| scale * self.figure(figure, inputs));
        let (name, arguments) = (self.statement.name, &self.arguments);
        assert!((least..=most).contains(&clocks), "{name} {arguments:?} takes {clocks} T, not {least} to {most}");
        self.ends_reached[0] |= bound.is_some() || clocks == least;
        self.ends_reached[1] |= bound.is_some() || clocks == most;
    }

    /// An expression over the macro's parameters, its inputs and the program's labels.
    fn figure(&self, expression: &str, inputs: &[(&str, u16)]) -> u64 {
        let is_break = |character: char| !character.is_alphanumeric() && !"?_".contains(character);
        let mut text = String::new();
        for piece in expression.split_inclusive(is_break) {
            let word = piece.trim_end_matches(is_break);
            let argument = self.statement.parameters.iter().zip(&self.arguments).find(|pair| *pair.0 == word);
            let input = inputs.iter().find(|input| input.0 == word).map(|input| input.1.to_string());
            let value = argument.map(|pair| format!("({})", pair.1)).or(input);
            text.extend([value.as_deref().unwrap_or(word), &piece[word.len()..]]);
        }
        evaluate(&text, self.program.as_ref().unwrap()).unwrap().try_into().unwrap()
    }
}

impl Outcome {
    fn at(machine: Machine) -> Self {
        Self { machine, sent: Vec::new(), written: Vec::new() }
    }

    /// Runs to the next watched instruction.
    fn of(mut machine: Machine) -> Self {
        let mut log = Log::default();
        assert_eq!(machine.run(Limit::frame(machine.now().frame + 100), &mut log), Ok(Stop::Requested));
        Self { machine, sent: log.sent, written: log.written }
    }

    pub fn get(&self, register: &str) -> u16 {
        self.machine.register(Register::named(register).unwrap())
    }

    pub fn is_zero(&self) -> bool {
        self.get("f") & 0x40 != 0
    }

    pub fn bytes(&self, first: usize, length: usize) -> Vec<u8> {
        (first..first + length).map(|address| self.machine.peek(Address(address as u16))).collect()
    }

    /// What was sent, for hardware that decodes only the low byte of a port.
    pub fn sent_to_low_bytes(&self) -> Vec<(u8, u8)> {
        self.sent.iter().map(|&(port, value)| (port as u8, value)).collect()
    }
}

#[derive(Default)]
struct Log {
    sent: Vec<(u16, u8)>,
    written: Vec<(u16, u8)>,
}

impl Observer for Log {
    fn instruction(&mut self, machine: &mut Machine) {
        machine.stop();
    }

    fn access(&mut self, _: &mut Machine, access: &Access) {
        if access.kind == AccessKind::Write { &mut self.written } else { &mut self.sent }
            .push((access.address, access.value));
    }
}

pub fn noise(seed: u32, length: usize) -> Vec<u8> {
    let step = |state: &u32| Some(state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223));
    std::iter::successors(Some(seed), step).skip(2).take(length).map(|state| (state >> 24) as u8).collect()
}

/// Puts noise at $A000, under the label `data`.
pub fn with_data(trial: &mut Trial, length: usize) -> Vec<u8> {
    let data = noise(7, length);
    (trial.files, trial.after) = (MemoryFiles::default().with("data", &*data), " org $A000\ndata: incbin data".into());
    data
}

/// Presses each key that the file names, and sees that its test alone answers.
pub fn try_keys(trial: &mut Trial, prefix: &str, spellings: &[(&str, &str)]) {
    let text = library::FILES.iter().find(|file| file.0 == trial.file).unwrap().1;
    let keys: Vec<_> =
        text.lines().filter(|line| line.starts_with(prefix)).flat_map(|line| line.split(' ').next()).collect();
    for (key, other) in keys.iter().zip(keys.iter().cycle().skip(1)) {
        let name = key[prefix.len()..].to_lowercase().replace('_', "-");
        trial.keys = format!("0.. {}", spellings.iter().find(|pair| pair.0 == name).map_or(&*name, |pair| pair.1));
        assert!(trial.call(key).run(&[]).is_zero(), "{key}");
        assert!(!trial.call(other).run(&[]).is_zero(), "{other}");
    }
}
