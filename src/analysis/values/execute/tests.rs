//! Holds partly known execution to the simulator's CPU, over every opcode.

use proptest::prelude::Rng as _;
use proptest::test_runner::{RngAlgorithm, TestRng};

use super::*;
use crate::analysis::values::index_of_register;
use crate::isa::{self, Control, Cpu};
use crate::program::{Address, Device, EntrySource, Memory, Program, Start};
use crate::sim::{Limit, Machine, Register};
use crate::source::MemoryFiles;
use crate::target::Target;

const PC: u16 = 0x8000;

/// Memory as it is before the instruction, and the stores that it makes.
struct Mirror<'a>(&'a Machine, Vec<(Bits, Byte)>);

impl Surroundings for Mirror<'_> {
    type Path = ();

    fn load(&mut self, _: &State<()>, address: Bits) -> Byte {
        address.get().map_or(Byte::ANY, |address| self.0.peek(Address(address as u16)).into())
    }

    fn store(&mut self, _: &mut State<()>, address: Bits, byte: Byte, _: Store) {
        self.1.push((address, byte));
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

    let prefixes: [&[u8]; 7] = [&[], &[0xCB], &[0xED], &[0xDD], &[0xFD], &[0xDD, 0xCB, 0xFB], &[0xFD, 0xCB, 5]];
    for (prefix, opcode, round) in prefixes
        .iter()
        .flat_map(|prefix| (0..=255).flat_map(move |opcode| (0..24).map(move |round| (prefix, opcode, round))))
    {
        let bytes = [prefix, &[opcode][..], &rng.next_u32().to_le_bytes()].concat();
        let instruction = isa::decode(&bytes, Cpu::Z80N);
        let form = instruction.form;
        let mut state = State::unknown();
        for (address, &byte) in (PC..).zip(&bytes) {
            before.poke(Address(address), byte);
        }
        for &(register, index) in &pairs {
            // Values at the edges, where flags change, and from no unknown bits to many.
            let edges = [0, 1, 0x100, 0x101, 0x7F7F, 0x8080, 0xFFFF].get(rng.next_u32() as usize % 14).copied();
            let value = edges.unwrap_or(rng.next_u32() & 0xFFFF);
            let unknown = (0..round % 4).fold(0xFFFF, |mask, _| mask & rng.next_u32());
            let unknown = if round % 4 == 0 { 0 } else { unknown };
            before.set_register(register, value as u16);
            state.set_pair(index, Bits { value: value & !unknown, unknown });
        }
        after.reset_to(&before);
        after.run(Limit::clock(crate::program::TStates(1)), &mut ()).unwrap();
        let mut mirror = Mirror(&before, Vec::new());
        let is_taken = execute(
            &Fetched { form, bytes: std::array::from_fn(|index| bytes[index].into()) },
            &mut state,
            &mut mirror,
        );

        let moves_stack = matches!(form.control(), Control::Call | Control::Return);
        for &(register, index) in pairs.iter().filter(|pair| pair.0 != Register::Sp || !moves_stack) {
            assert!(
                state.pair(index).may_match(0xFFFF, after.register(register).into()),
                "{register} after {instruction}"
            );
        }
        for (address, byte) in mirror.1.iter().filter_map(|&(address, byte)| Some((address.get()? as u16, byte))) {
            assert!(byte.bits().may_match(0xFF, after.peek(Address(address)).into()), "the store of {instruction}");
        }
        if form.is_conditional() && form.t_states().taken != form.t_states().not_taken {
            assert!(
                is_taken.may_match(1, (after.now().clock == form.t_states().taken).into()),
                "the branch of {instruction}"
            );
        }
    }
}
