//! The instruction table's read and write sets against the CPU.

use takt80::isa::{self, Control, CycleKind, Flag, Form, RegisterSet};
use takt80::program::{Address, Register, Registers};
use takt80::sim::cpu::Cpu;

use crate::rig::{Random, Recorded, Recorder, step};
use crate::table::all_opcodes;

const CODE: u16 = 0x8000;
const TRIALS: usize = 64;

/// A register that has no halves, or a flag, and the bits of the register that it has.
#[derive(Clone, Copy)]
struct Member {
    set: RegisterSet,
    register: Register,
    mask: u16,
}

fn members() -> Vec<Member> {
    let all: RegisterSet = Register::ALL.iter().copied().collect();
    let registers = (all - Register::F).iter();
    let registers = registers.map(|register| Member { set: register.into(), register, mask: register.maximum() });
    let flags = all.flags().map(|flag| Member { set: flag.into(), register: Register::F, mask: flag.mask().into() });
    registers.chain(flags).collect()
}

impl Member {
    fn get(self, cpu: &Cpu) -> u16 {
        self.register.get(cpu) & if self.register == Register::Im { 3 } else { self.mask }
    }

    /// Favours the values at which counts end and carries begin.
    fn scramble(self, cpu: &mut Cpu, random: &mut Random) {
        let any = random.below(0x10000) as u16;
        let value = random.pick(&[any, any, any, any, 0, 1, 0xFFFF]);
        self.register.set(cpu, self.register.get(cpu) & !self.mask | value & self.mask);
    }
}

struct Outcome {
    cpu: Cpu,
    /// Idle clocks have no address here, as theirs may be the refresh address.
    cycles: Vec<Recorded>,
    next_registers: Vec<(u8, u8)>,
}

/// Leaves the memory as it found it.
fn run(before: &Cpu, memory: &mut [u8], pristine: &[u8], input: u8) -> Outcome {
    let mut cpu = before.clone();
    let Recorder { mut cycles, next_registers, .. } =
        step(&mut cpu, Recorder { input: Some(input), ..Recorder::new(memory) });
    for cycle in &mut cycles {
        memory[usize::from(cycle.address)] = pristine[usize::from(cycle.address)];
        if cycle.kind == CycleKind::Idle {
            cycle.address = 0;
        }
    }
    Outcome { cpu, cycles, next_registers }
}

fn check_control(instruction: &isa::Instruction, before: &Cpu, after: &Cpu) {
    let form = instruction.form;
    let next = CODE + u16::from(form.length());
    let is_named = instruction.destination(Address(CODE)) == Some(Address(after.pc));
    let moved_sp = after.sp().wrapping_sub(before.sp()) as i16;
    let is_taken = match form.control() {
        Control::Next | Control::Halt => after.pc == next,
        Control::Jump => is_named && moved_sp == 0,
        Control::IndirectJump => moved_sp == 0,
        Control::Call => is_named && moved_sp == -2,
        Control::Return => moved_sp == 2,
        Control::Repeat => after.pc == CODE,
    };
    assert!(is_taken || form.is_conditional() && after.pc == next, "{instruction}");
    assert_eq!(after.halted, form.control() == Control::Halt, "{instruction}");
}

#[test]
fn the_cpu_reads_and_writes_only_what_the_table_lists() {
    let mut random = Random(80);
    let members = members();
    let mut pristine: Vec<u8> = (0..0x10000).map(|_| random.byte()).collect();
    let mut memory = pristine.clone();
    for (bytes, kind) in all_opcodes().flat_map(|bytes| [(bytes, isa::Cpu::Z80), (bytes, isa::Cpu::Z80N)]) {
        let instruction = isa::decode(&bytes, kind);
        let (reads, writes) = (instruction.form.reads(), instruction.form.writes());
        for memory in [&mut memory, &mut pristine] {
            memory[CODE.into()..][..4].copy_from_slice(&bytes);
        }
        let mut changed = RegisterSet::EMPTY;
        for _ in 0..TRIALS {
            let mut before = Cpu::new(&Registers { pc: CODE, ..Registers::default() }, kind == isa::Cpu::Z80N);
            for member in &members {
                member.scramble(&mut before, &mut random);
            }
            let mut other = before.clone();
            for member in members.iter().filter(|member| !reads.contains(member.set)) {
                member.scramble(&mut other, &mut random);
            }
            let input = random.byte();
            let [one, two] = [&before, &other].map(|cpu| run(cpu, &mut memory, &pristine, input));
            check_control(&instruction, &before, &one.cpu);
            assert_eq!((one.cpu.pc, &one.cycles), (two.cpu.pc, &two.cycles), "{instruction} reads {reads:?}");
            assert_eq!(one.next_registers, two.next_registers, "{instruction} reads {reads:?}");

            let fetches = one.cycles.iter().filter(|cycle| cycle.kind == CycleKind::Fetch).count();
            before.stay_halted(fetches as u32);
            for member in &members {
                if member.get(&before) != member.get(&one.cpu) {
                    changed |= member.set;
                }
                let agrees = member.get(&one.cpu) == member.get(&two.cpu);
                assert!(agrees || !writes.contains(member.set), "{instruction}: {:?} needs more", member.set);
            }
        }
        assert!(writes.contains(changed), "{instruction} also writes {:?}", changed - writes);
    }
}

fn form(bytes: &[u8]) -> &'static Form {
    isa::decode(bytes, isa::Cpu::Z80N).form
}

/// The expected sets are from Zilog's manual.
#[test]
fn the_sets_are_no_larger_than_they_need_be() {
    use Register::*;
    let set = |registers: &[Register]| registers.iter().copied().collect::<RegisterSet>();
    for (bytes, reads, writes) in [
        (&[0x00][..], set(&[]), set(&[])),
        (&[0x78], set(&[B]), set(&[A])),
        (&[0xDD, 0x74], set(&[Ix, H]), set(&[])),
        (&[0x23], set(&[Hl]), set(&[Hl])),
        (&[0x34], set(&[Hl]), set(&[F]) - Flag::Carry),
        (&[0x38], Flag::Carry.into(), set(&[])),
        (&[0xC8], set(&[Sp]) | Flag::Zero, set(&[Sp])),
        (&[0xF1], set(&[Sp]), set(&[Af, Sp])),
        (&[0x08], set(&[Af, AfAlt]), set(&[Af, AfAlt])),
        (&[0xFD, 0xCB, 0, 0xC0], set(&[Iy]), set(&[B])),
        (&[0xED, 0xB3], set(&[Bc, Hl]), set(&[B, Hl, F])),
    ] {
        assert_eq!((form(bytes).reads(), form(bytes).writes()), (reads, writes), "{}", form(bytes));
    }
    assert_eq!(set(&[Bc, Sp, Pc]).union(Flag::Zero).iter().collect::<Vec<_>>(), [F, B, C, Sp]);
    assert_eq!(Register::ALL.iter().copied().collect::<RegisterSet>().iter().count(), 21);
}

#[test]
fn forms_say_whether_they_use_memory_and_ports() {
    let uses = |bytes| {
        [Form::reads_memory, Form::writes_memory, Form::reads_port, Form::writes_port].map(|test| test(form(bytes)))
    };
    assert_eq!(uses(&[0x3E]), [false; 4]);
    assert_eq!(uses(&[0xC0]), [true, false, false, false]);
    assert_eq!(uses(&[0xED, 0xB2]), [false, true, true, false]);
    assert_eq!(uses(&[0xED, 0xA3]), [true, false, false, true]);
}
