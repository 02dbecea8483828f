//! What holds on every machine: the cost of each opcode, and that watching a run does not change it.

use takt80::isa::{self, CycleKind, Mnemonic::*};
use takt80::program::{Address, Device, EntrySource, Location, Memory, Page, Program, Start, TStates};
use takt80::sim::{Access, AccessKind, FaultKind, KeyScript, Limit, Machine, Observer, Register, Watch};
use takt80::target::Target;

use crate::rig::{Interrupts, Random, finish, machine, program, rom, target};
use crate::table::{all_opcodes, resolve};

const TARGETS: [&str; 10] = [
    "z80",
    "zx48",
    "zx128",
    "zxplus3",
    "pentagon",
    "next",
    "next:mhz=3.5:timing=128k:contention",
    "cpc464",
    "cpcplus",
    "ondra:lines=100",
];

/// Code, data, stack and I all lie in memory that the Spectrums contend, and the beam is on the screen.
#[test]
fn every_opcode_takes_the_time_of_its_cycles() {
    for spec in TARGETS.into_iter().filter(|spec| !spec.starts_with("ondra")) {
        let target = target(spec);
        let mut fresh = machine(spec, "nop");
        for register in [Register::De, Register::Hl, Register::Ix, Register::Iy, Register::Sp] {
            fresh.set_register(register, 0x7000);
        }
        for (register, value) in
            [(Register::Pc, 0x6000), (Register::I, 0x40), (Register::A, 0x40), (Register::Bc, 0x4042)]
        {
            fresh.set_register(register, value);
        }
        fresh.skip_to(target.timing().first_pixel.next_multiple_of(4) + 20);
        let mut machine = fresh.clone();
        for [first, second, third, fourth] in all_opcodes() {
            // Keeps `(nn)` out of the ROM.
            let bytes =
                [first, second, if third == 0x34 { 0x74 } else { third }, if fourth == 0x34 { 0x74 } else { fourth }];
            machine.reset_to(&fresh);
            for (address, byte) in (0x6000..).zip(bytes) {
                machine.poke(Address(address), byte);
            }
            let instruction = machine.instruction_at(machine.pc());
            let start = machine.now().t;
            let expected = [false, true].map(|taken| {
                let end = instruction.form.cycles(taken).iter().fold(start, |t, &cycle| {
                    machine.cycle_end(cycle, Address(resolve(cycle.address, &instruction, &machine.registers())), t)
                });
                TStates((end.next_multiple_of(target.waits().alignment) - start).into())
            });
            let outcome = machine.run(Limit::clock(TStates(1)), &mut ()).map_err(|fault| fault.kind);
            assert_eq!(outcome.err(), is_lacking(&bytes, &target).then_some(FaultKind::Z80N(second)), "{spec}");
            assert!(expected.contains(&machine.now().clock), "{instruction} on {spec}: {:?}", machine.now());
            if !machine.is_contended(CycleKind::Fetch, Address(0x6000)) {
                let cost = target.cost(instruction.form);
                assert_eq!(expected, [cost.not_taken, cost.taken], "{instruction} on {spec}");
            }
        }
    }
}

fn is_lacking(opcode: &[u8], target: &Target) -> bool {
    !target.is_z80n() && isa::decode(opcode, isa::Cpu::Z80N).form.cpu() == isa::Cpu::Z80N
}

/// Noise, with more than its share of what reaches the hardware and the block copies.
fn noise(random: &mut Random, length: usize, target: &Target) -> Vec<u8> {
    let mut bytes = Vec::new();
    while bytes.len() < length {
        let ports =
            [0x7FFD, 0x1FFD, 0x00FE, 0x123B, 0x303B, 0x0057, 0x005B, 0x006B, 0x00FF, 0x7F00, 0xBC00, 0xBD00, 0xF600];
        let [low, high] = u16::to_le_bytes(random.pick(&ports));
        let register =
            random.pick(&[0x03, 0x05, 0x07, 0x08, 0x15, 0x22, 0x23, 0x38, 0x43, 0x56, 0x60, 0x62, 0x69, 0x6B, 0x70]);
        match random.below(24) {
            0 | 1 => bytes.extend([0x01, low, high, 0x3E, random.byte(), 0xED, 0x79]),
            2 if target.is_z80n() => bytes.extend([0xED, 0x91, register, random.byte()]),
            3 => bytes.extend([0x01, random.byte(), 1, 0xED, random.pick(&[0xB0, 0xB8])]),
            4 => bytes.extend([0x54, 0x5D, random.pick(&[0x13, 0x1B]), 0x01, 40, 0, 0xED, random.pick(&[0xB0, 0xB8])]),
            5 => bytes.extend([0xED, random.pick(&[0xA0, 0xA8])].repeat(random.below(9))),
            6 => bytes.extend([0xFB, 0x76]),
            _ => {
                let opcode = [random.byte(), random.byte(), random.byte()];
                let instruction = isa::decode(&opcode, isa::Cpu::Z80);
                let stays =
                    !matches!(instruction.form.mnemonic, Jp | Jr | Djnz | Call | Rst | Ret | Reti | Retn | Halt);
                bytes.extend(instruction.encode().filter(|_| stays && !is_lacking(&opcode, target)));
            }
        }
    }
    bytes.truncate(length);
    bytes
}

fn noisy_machine(target: &Target, seed: u64) -> Machine {
    let mut random = Random(seed);
    let mut memory = Memory::new(Device::none());
    memory.emit(0, &noise(&mut random, 0x10000, target));
    let program = Program::new(memory, Start::at(Address(0x8000), EntrySource::FirstByte));
    let size =
        [("zx128", 2), ("pentagon", 2), ("zxplus3", 4), ("next", 4)].iter().find(|row| row.0 == target.machine_name());
    Machine::new(&program, target, size.map(|row| rom(&noise(&mut random, row.1 * 0x4000, target))).as_ref()).unwrap()
}

#[test]
fn watching_stopping_and_drawing_leave_a_run_as_it_was() {
    for (spec, seed) in TARGETS.into_iter().flat_map(|spec| (1..=20).map(move |seed| (spec, seed * 0x9E37_79B9))) {
        let mut free = noisy_machine(&target(spec), seed);
        let mut watched = free.clone();
        for watch in [Watch::Execute, Watch::Read, Watch::Write] {
            watched.watch_all(watch, true);
        }
        watched.watch_ports(true);
        watched.watch_display(true);
        watched.record_picture(true);

        let outcome = free.run(Limit::frame(3), &mut ()).map(drop);
        let mut watched_outcome = Ok(());
        while watched_outcome.is_ok() && watched.now().frame < 3 {
            let limit = Limit { clock: TStates(watched.now().clock.0 + 997), frame: 3 };
            watched_outcome = watched.run(limit, &mut ()).map(drop);
        }
        assert_eq!(outcome, watched_outcome, "{spec}, seed {seed}");
        assert_eq!(
            (free.now(), free.waited(), free.cpu()),
            (watched.now(), watched.waited(), watched.cpu()),
            "{spec}, seed {seed}"
        );
        assert!(free.memory() == watched.memory(), "{spec}, seed {seed}");
    }
}

#[test]
fn a_reset_machine_is_its_original_again() {
    let original = noisy_machine(&target("zx128"), 7);
    let mut copy = original.clone();
    copy.run(Limit::frame(5), &mut ()).unwrap();
    assert!(copy.memory() != original.memory());
    copy.reset_to(&original);
    assert!(copy.memory() == original.memory());
    assert_eq!((copy.now(), copy.cpu(), copy.paging()), (original.now(), original.cpu(), original.paging()));
}

#[test]
fn a_thawed_machine_runs_on_as_its_original_does() {
    for spec in TARGETS {
        let mut original = noisy_machine(&target(spec), 7);
        let earlier = original.freeze(None);
        _ = original.run(Limit::frame(2), &mut ());
        let frozen = original.freeze(Some(&earlier));
        assert!(!frozen.is_like(&earlier) && frozen.is_like(&original.freeze(None)), "{spec}");
        let mut copy = frozen.thaw();
        assert_eq!(copy.run(Limit::frame(5), &mut ()), original.run(Limit::frame(5), &mut ()), "{spec}");
        assert!(copy.memory() == original.memory(), "{spec}");
        assert_eq!((copy.now(), copy.cpu(), copy.paging()), (original.now(), original.cpu(), original.paging()));
    }
}

#[test]
fn each_halt_phase_can_be_forced() {
    for (spec, phases) in [("zx48", 4), ("next", 5)] {
        for phase in 0..phases {
            let mut machine = machine(spec, "ei : halt : jr start");
            assert_eq!(machine.halt_phases(), phases);
            machine.force_halt_phase(Some(phase));
            let woken: Vec<_> =
                Interrupts::of(machine, 4).accepted[1..].iter().map(|wake| (wake.at.t, wake.woke)).collect();
            assert_eq!(woken, [(phase, true); 3], "{spec}");
        }
    }
}

#[test]
fn no_interrupt_comes_straight_after_ei_or_a_prefix() {
    let first = |body| Interrupts::of(machine("zx48", body), 1).accepted[0].return_address;
    assert_eq!(
        ["ei : nop : nop", "ei : ei : nop : nop", "ei : db $DD : nop : nop"].map(first),
        [0x8002, 0x8003, 0x8003].map(Address)
    );
}

#[derive(Default)]
struct Accesses(Vec<(AccessKind, u16, u8, u32, u16)>);

impl Observer for Accesses {
    fn access(&mut self, _: &mut Machine, access: &Access) {
        self.0.push((access.kind, access.address, access.value, access.at.t, access.instruction.0));
    }
}

#[test]
fn watched_accesses_come_with_their_time_and_instruction() {
    let mut machine = machine("z80", "ld hl,$1234 : ld ($9000),hl : ld a,($9001) : out ($FE),a");
    machine.watch(Address(0x9001), Watch::Write, true);
    machine.watch(Address(0x9001), Watch::Read, true);
    machine.watch_ports(true);
    let mut accesses = Accesses::default();
    machine.run(Limit::frame(1), &mut accesses).unwrap();
    let expected = [
        (AccessKind::Write, 0x9001, 0x12, 10 + 16, 0x8003),
        (AccessKind::Read, 0x9001, 0x12, 26 + 13, 0x8006),
        (AccessKind::PortWrite, 0x12FE, 0x12, 39 + 8, 0x8009),
    ];
    assert_eq!(accesses.0, expected);
}

#[test]
fn a_watch_stops_a_row_of_copies_where_it_is_set() {
    let mut machine = machine("z80", "ld hl,$9000 : ld de,$A000 : ldi : ldi : ldi : ldi");
    machine.watch(Address(0x800A), Watch::Execute, true);
    let machine = finish(machine);
    assert_eq!((machine.now().clock.0, machine.cpu().de()), (20 + 2 * 16, 0xA002));
}

#[test]
fn a_program_for_one_device_loads_into_another() {
    let small = program("zx48", "ret\n org $C000\n db 42");
    let machine = Machine::new(&small, &target("zx128"), None).unwrap();
    let location = Location { page: Page(3), address: Address(0xC000) };
    assert_eq!((machine.peek(location.address), machine.locate(location.address)), (42, Some(location)));
    assert_eq!(machine.place_of(location).map(|physical| physical.0), Some(0), "bank 0 is at $C000");

    let banked = program("zx128", "ret\n slot 3 : page 4 : org $C000\n db 1\n page 0");
    let refusal = Machine::new(&banked, &target("zx48"), None).err().unwrap();
    assert_eq!(refusal.to_string(), "zx48 has no place for page 4 of ZXSPECTRUM128");
}

#[test]
fn a_mistake_in_a_key_script_names_its_line() {
    let error = |script| {
        let set = KeyScript::parse(script, "keys").and_then(|script| machine("zx48", "nop").set_keys(&script));
        set.unwrap_err().to_string()
    };
    assert!(
        error("# menu\r\n10 space\r\n20 escape")
            .starts_with("keys:3: this machine has no key `escape`; it has shift z")
    );
    assert!(error("\n9..3 q").starts_with("keys:2: `9..3` is not a frame"));
    assert_eq!(error("version 2"), "keys:1: this takt80 reads key scripts of version 1");
    assert_eq!(error("12"), "keys:1: the line names no key");
}
