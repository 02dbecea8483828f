//! The instruction table against the CPU, and against timings from elsewhere.

use serde_json::Value;
use takt80::isa::{self, BusAddress, Cost, CycleKind, Form, Instruction, Mnemonic, Operand};
use takt80::program::{Address, Registers, TStates};
use takt80::sim::cpu::Cpu;

use crate::rig::{Recorder, data, step, target};

/// Every opcode of every map, with $12 and $34 for operands.
pub fn all_opcodes() -> impl Iterator<Item = [u8; 4]> {
    (0..=255).flat_map(|opcode| {
        let prefixed = [0xCB, 0xED, 0xDD, 0xFD].map(|prefix| [prefix, opcode, 0x12, 0x34]);
        prefixed.into_iter().chain([[opcode, 0x12, 0x34, 0], [0xDD, 0xCB, 0x12, opcode], [0xFD, 0xCB, 0x12, opcode]])
    })
}

pub fn resolve(address: BusAddress, instruction: &Instruction, registers: &Registers) -> u16 {
    let value_of = |wanted: &[Operand]| {
        let index = instruction.form.operands.iter().position(|operand| wanted.contains(operand)).unwrap();
        instruction.values[index] as u16
    };
    match address {
        BusAddress::Pc(offset) => registers.pc + u16::from(offset),
        BusAddress::Ir => u16::from(registers.i) << 8,
        BusAddress::Bc => registers.bc,
        BusAddress::BcDecremented => registers.bc.wrapping_sub(0x100),
        BusAddress::De => registers.de,
        BusAddress::Hl => registers.hl,
        BusAddress::Sp(offset) => registers.sp.wrapping_add_signed(offset.into()),
        BusAddress::Absolute(offset) => value_of(&[Operand::AtWord]) + u16::from(offset),
        BusAddress::Indexed if instruction.form.operands.contains(&Operand::AtIx) => {
            registers.ix + value_of(&[Operand::AtIx])
        }
        BusAddress::Indexed => registers.iy + value_of(&[Operand::AtIy]),
        BusAddress::Port => registers.af & 0xFF00 | value_of(&[Operand::Port]),
    }
}

#[test]
fn the_cpu_runs_the_cycles_that_the_table_lists() {
    let mut memory = vec![0x55; 0x10000];
    for (bytes, kind) in all_opcodes().flat_map(|bytes| [(bytes, isa::Cpu::Z80), (bytes, isa::Cpu::Z80N)]) {
        let instruction = isa::decode(&bytes, kind);
        let mut outcomes = [false; 2];
        // Between them, these take and skip every branch, and repeat and end every block instruction.
        for (af, bc) in [(0x7700, 0x0001), (0x77FF, 0x0100)] {
            let (de, hl, ix, iy, sp, pc) = (0xD000, 0xA000, 0xB000, 0xC000, 0xF000, 0x8000);
            let registers = Registers { af, bc, de, hl, ix, iy, sp, pc, i: 0x3F, ..Registers::default() };
            memory[0x8000..0x8004].copy_from_slice(&bytes);
            memory[0xA000] = 0x55;
            let bus = step(&mut Cpu::new(&registers, kind == isa::Cpu::Z80N), Recorder::new(&mut memory));
            let without_r =
                |kind, address: u16| if kind == CycleKind::Idle && address >> 8 == 0x3F { 0x3F00 } else { address };
            let ran: Vec<_> =
                bus.cycles.iter().map(|c| (c.kind, without_r(c.kind, c.address), c.clocks as u8)).collect();
            let matches = [false, true].map(|taken| {
                let listed = instruction.form.cycles(taken).iter();
                listed.map(|c| (c.kind, resolve(c.address, &instruction, &registers), c.clocks)).eq(ran.iter().copied())
            });
            assert!(matches.contains(&true), "{bytes:02X?} ran {ran:04X?}");
            outcomes = [outcomes[0] | matches[0], outcomes[1] | matches[1]];
        }
        assert_eq!(outcomes, [true; 2], "{instruction} was not both taken and skipped");
    }
}

#[test]
fn any_bytes_decode_and_encode_to_themselves() {
    for bytes in all_opcodes() {
        let instruction = isa::decode(&bytes, isa::Cpu::Z80N);
        let form = instruction.form;
        assert_eq!(instruction.encode().collect::<Vec<_>>(), bytes[..form.length().into()]);
        assert_eq!(isa::find(form.mnemonic, form.operands) == Some(form), form.is_canonical(), "{bytes:02X?}");
    }
}

#[test]
fn instructions_print_as_source() {
    for (bytes, text) in [
        (&[0xDD, 0x36, 0xFB, 0x07][..], "ld (ix-5),$07"),
        (&[0xFD, 0xCB, 0x01, 0xC8], "set 1,(iy+1),b"),
        (&[0xED, 0x8A, 0x12, 0x34], "push $1234"),
        (&[0x20, 0xFE], "jr nz,$+0"),
        (&[0xDD, 0xE9], "jp (ix)"),
        (&[0xFF], "rst $38"),
        (&[0xED, 0x4C], "db $ED,$4C"),
        (&[0xDD, 0x00], "db $DD"),
    ] {
        assert_eq!(isa::decode(bytes, isa::Cpu::Z80N).to_string(), text);
    }
    assert_eq!(isa::decode(&[0x10, 0xFC], isa::Cpu::Z80).destination(Address(0x8000)), Some(Address(0x7FFE)));
}

#[test]
fn values_that_do_not_fit_are_refused() {
    let load = |values: &[i32]| Instruction::new(Mnemonic::Ld, &[Operand::AtIx, Operand::Byte], values);
    assert_eq!(load(&[-128, -1]).unwrap().encode().collect::<Vec<_>>(), [0xDD, 0x36, 0x80, 0xFF]);
    assert_eq!([load(&[128, 0]), load(&[0, 256]), load(&[0]), load(&[0, 0, 0])], [None; 4]);
}

#[test]
fn the_8080_has_244_opcodes() {
    assert_eq!(isa::forms().filter(|form| form.is_8080()).count(), 244);
}

/// Calls `check` with each row of a timing file, and the forms that its opcode runs as: two after a stray prefix.
fn for_each_row(file: &str, cpu: isa::Cpu, rows: usize, check: impl Fn(&str, &Value, &[&Form])) {
    let table: Value = serde_json::from_slice(&data(file)).unwrap();
    let opcodes = table["opcodes"].as_object().unwrap();
    assert_eq!(opcodes.len(), rows);
    for (key, row) in opcodes {
        let bytes: Vec<_> = key.split(' ').map(|byte| u8::from_str_radix(byte, 16).unwrap()).collect();
        let first = isa::decode(&bytes, cpu).form;
        let second = (usize::from(first.length()) < bytes.len()).then(|| isa::decode(&bytes[1..], cpu).form);
        check(key, row, &[first].into_iter().chain(second).collect::<Vec<_>>());
    }
}

fn total(forms: &[&Form], cost: impl Fn(&Form) -> Cost) -> [TStates; 2] {
    let costs = forms.iter().map(|form| cost(form));
    costs.fold([0, 0], |[not_taken, taken], cost| [not_taken + cost.not_taken.0, taken + cost.taken.0]).map(TStates)
}

fn listed(row: &Value, column: &str, unit: u64) -> [TStates; 2] {
    let taken = row[column].as_u64().unwrap();
    [row[format!("{column}_not_taken")].as_u64().unwrap_or(taken), taken].map(|count| TStates(count * unit))
}

#[test]
#[ignore = "needs TAKT80_TEST_DATA"]
fn every_opcode_takes_the_cpcs_nops() {
    let cpc = target("cpc6128");
    for_each_row("timing/cpc-nops.json", isa::Cpu::Z80, 1780, |key, row, forms| {
        assert_eq!(total(forms, Form::t_states), listed(row, "t", 1), "{key}");
        assert_eq!(total(forms, |form| cpc.cost(form)), listed(row, "nops", 4), "{key}");
    });
}

#[test]
#[ignore = "needs TAKT80_TEST_DATA"]
fn every_opcode_takes_the_nexts_clocks() {
    let [slow, fast] = ["next:mhz=14", "next:mhz=28"].map(target);
    for_each_row("timing/next-z80n-timing.json", isa::Cpu::Z80N, 1272, |key, row, forms| {
        assert_eq!(total(forms, |form| slow.cost(form)), listed(row, "t", 1), "{key}");
        assert_eq!(total(forms, |form| fast.cost(form)), listed(row, "t28", 1), "{key}");
        let letters = forms.iter().flat_map(|form| form.cycles(true)).filter_map(|cycle| match cycle.kind {
            CycleKind::Fetch => Some('M'),
            CycleKind::Read => Some('R'),
            CycleKind::Write => Some('W'),
            CycleKind::In => Some('I'),
            CycleKind::Out => Some('O'),
            CycleKind::Idle => None,
        });
        assert_eq!(row["bus"], letters.collect::<String>(), "{key}");
    });
}
