//! Holds partly known execution to the simulator's CPU, over every opcode.

use proptest::prelude::Rng as _;
use proptest::test_runner::{RngAlgorithm, TestRng};

use super::*;
use crate::analysis::values::index_of_register;
use crate::analysis::values::pool::Lanes;
use crate::isa::{self, Control, Cpu};
use crate::program::{Address, Device, EntrySource, Memory, Program, Start};
use crate::sim::{Limit, Machine, Register};
use crate::source::MemoryFiles;
use crate::target::Target;

const PC: u16 = 0x8000;

/// Memory as it is before the instruction, and the stores that it makes.
struct Mirror<'a> {
    machine: &'a Machine,
    pool: &'a mut Pool,
    stores: Vec<(Word, Byte)>,
}

impl Surroundings for Mirror<'_> {
    type Path = ();

    fn pool(&mut self) -> &mut Pool {
        self.pool
    }

    fn load(&mut self, _: &mut State<()>, address: Word) -> Byte {
        constant_word(address).map_or(Byte::ANY, |address| self.machine.peek(Address(address)).into())
    }

    fn store(&mut self, _: &mut State<()>, address: Word, byte: Byte, _: Store) {
        self.stores.push((address, byte));
    }
}

/// A byte that can have this value: a constant, unknown, one of a few, or a table over `shared`, whose lane is 0.
fn covering(value: u8, kinds: u32, shared: Source, pool: &mut Pool, rng: &mut TestRng) -> Byte {
    match rng.next_u32() % kinds {
        0 => value.into(),
        1 => {
            let step = rng.next_u32() as u8 & 0x81;
            pool.tabulate(shared, std::array::from_fn(|lane| value.wrapping_add(step.wrapping_mul(lane as u8))))
        }
        2 => pool.fresh([value, value ^ 1, value ^ 0x80].into_iter().collect()),
        _ => Byte::ANY,
    }
}

#[test]
fn what_is_known_after_an_instruction_is_what_the_cpu_computes() {
    let mut rng = TestRng::from_seed(RngAlgorithm::ChaCha, &[80; 32]);
    let mut memory = Memory::new(Device::none());
    memory.emit(0, &(0..0x10000).map(|_| rng.next_u32() as u8).collect::<Vec<_>>());
    let files = MemoryFiles::default()
        .with("z80n.toml", "version = 1\nbase = \"z80\"\nname = \"z80n\"\ncpu = { kind = \"z80n\" }\n");
    let program = Program::new(memory, Start::at(Address(PC), EntrySource::Image));
    let mut before = Machine::new(&program, &Target::load("z80n.toml", &files).unwrap(), None).unwrap();
    let mut after = before.clone();
    let pairs = Register::ALL
        .iter()
        .filter(|register| register.maximum() == 0xFFFF)
        .filter_map(|&register| Some((register, index_of_register(register)?)));
    let pairs: Vec<_> = pairs.collect();
    let mut pool = Pool::new();

    let prefixes: [&[u8]; 7] = [&[], &[0xCB], &[0xED], &[0xDD], &[0xFD], &[0xDD, 0xCB, 0xFB], &[0xFD, 0xCB, 5]];
    for (prefix, opcode, round) in prefixes
        .iter()
        .flat_map(|prefix| (0..=255).flat_map(move |opcode| (0..12).map(move |round| (prefix, opcode, round))))
    {
        if opcode % 16 == 0 && round == 0 {
            pool = Pool::new();
        }
        let bytes = [prefix, &[opcode][..], &rng.next_u32().to_le_bytes()].concat();
        let instruction = isa::decode(&bytes, Cpu::Z80N);
        let form = instruction.form;
        let mut state = State::unknown();
        let shared = pool.fresh((0..4).collect()).source;
        for (address, &byte) in (PC..).zip(&bytes) {
            before.poke(Address(address), byte);
        }
        for &(register, index) in &pairs {
            // Values at the edges, where flags change.
            let edges = [0, 1, 0x100, 0x101, 0x7F7F, 0x8080, 0xFFFF].get(rng.next_u32() as usize % 14).copied();
            let value = edges.unwrap_or(rng.next_u32()) as u16;
            before.set_register(register, value);
            let word = value.to_le_bytes().map(|byte| covering(byte, 1 + round % 4, shared, &mut pool, &mut rng));
            state.set_word(index, word);
            if index % ALTERNATE == F && index < 2 * ALTERNATE {
                state.set_flags(index, word[0]);
                state.registers[index] = Byte::ANY;
            }
        }
        after.reset_to(&before);
        after.run(Limit::clock(crate::program::TStates(1)), &mut ()).unwrap();
        let mut mirror = Mirror { machine: &before, pool: &mut pool, stores: Vec::new() };
        let fetched = Fetched { form, bytes: std::array::from_fn(|index| bytes[index].into()) };
        let condition = execute(&fetched, &mut state, &mut mirror);
        let stores = mirror.stores;

        // Each lane must be right by itself, so only the real one is left.
        state.narrow(shared, ByteSet::of(0), &mut pool);
        if form.is_conditional() && form.t_states().taken != form.t_states().not_taken {
            let is_taken = after.now().clock == form.t_states().taken;
            assert_ne!(condition.outcome(&mut pool, &state.domains), Some(!is_taken), "the branch of {instruction}");
            learn(form, condition, &mut state, is_taken, &mut pool);
        }
        let moves_stack = matches!(form.control(), Control::Call | Control::Return);
        state.registers[F] = state.flags(&mut pool);
        for &(register, index) in pairs.iter().filter(|pair| pair.0 != Register::Sp || !moves_stack) {
            let words = pool.words(state.word(index), &state.domains);
            assert!(words.contains(after.register(register)), "{register} after {instruction}");
        }
        for (address, byte) in stores.into_iter().filter_map(|(address, byte)| Some((constant_word(address)?, byte))) {
            let values = pool.values(byte, &state.domains);
            assert!(values.contains(after.peek(Address(address))), "the store of {instruction}");
        }
    }
}

#[test]
fn a_join_covers_each_lane_of_both_states() {
    let mut rng = TestRng::from_seed(RngAlgorithm::ChaCha, &[81; 32]);
    for _ in 0..2000 {
        let mut pool = Pool::new();
        let shared = pool.fresh((0..4).collect()).source;
        let real = rng.next_u64().to_le_bytes();
        let mut states = [real, rng.next_u64().to_le_bytes()].map(|values| {
            let mut state = State::<()>::unknown();
            for (index, value) in (BC..).zip(values) {
                state.registers[index] = covering(value, 4, shared, &mut pool, &mut rng);
            }
            state
        });
        states[0].narrow(shared, (0..2).collect(), &mut pool);
        states[1].narrow(shared, (1 + (rng.next_u32() % 2) as u8..4).collect(), &mut pool);
        states.rotate_left(rng.next_u32() as usize % 2);
        let [mut joined, other] = states;
        joined.join(&other, &mut pool);
        joined.narrow(shared, ByteSet::of(0), &mut pool);
        // Some lane of each new source must give all the real values at once.
        for (index, value) in (BC..).zip(real) {
            let byte = joined.registers[index];
            assert!(pool.values(byte, &joined.domains).contains(value));
            if let Some(Lanes { source, domain, values }) = pool.lanes(byte, &joined.domains) {
                joined.narrow(source, domain & ByteSet::matching(|lane| values[usize::from(lane)] == value), &mut pool);
            }
        }
    }
}
