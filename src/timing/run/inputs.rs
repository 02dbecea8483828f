//! Reads and sets the registers and memory that contracts name.

use crate::isa::{BusAddress, Cycle, CycleKind, Instruction, Mnemonic, Operand};
use crate::program::contract::{Given, Term};
use crate::program::{Address, Register};
use crate::sim::Machine;

/// `None` after a division by zero.
pub fn value(term: &Term, machine: &Machine) -> Option<i32> {
    let address = |term| value(term, machine).map(|address| Address(address as u16));
    match term {
        Term::Number(value) => Some(*value),
        Term::Register(register) => Some(machine.register(*register).into()),
        Term::Byte(at) => Some(machine.peek(address(at)?).into()),
        Term::Word(at) => Some(machine.peek_word(address(at)?).into()),
        Term::Unary(operator, operand) => Some(operator.apply(value(operand, machine)?)),
        Term::Binary(operator, operands) => {
            operator.apply(value(&operands[0], machine)?, value(&operands[1], machine)?)
        }
    }
}

/// Whether an instruction that is about to run will jump, call or return.
pub fn is_taken(instruction: &Instruction, machine: &Machine) -> bool {
    let flags = machine.register(Register::F);
    let condition = instruction.form.operands[0];
    let wants_set = matches!(condition, Operand::Z | Operand::Carry | Operand::Pe | Operand::M);
    match condition.flag() {
        _ if instruction.form.mnemonic == Mnemonic::Djnz => machine.register(Register::B) != 1,
        Some(flag) => (flags & u16::from(flag.mask()) != 0) == wants_set,
        None => true,
    }
}

/// The memory or port that an instruction which is about to run will read first.
pub fn address_read(instruction: &Instruction, machine: &Machine) -> Option<Address> {
    let reads_data = |cycle: &&Cycle| {
        cycle.kind == CycleKind::In || cycle.kind == CycleKind::Read && !matches!(cycle.address, BusAddress::Pc(_))
    };
    bus_address(instruction, instruction.form.cycles(true).iter().find(reads_data)?, machine)
}

/// The lowest address that it can store to, and how many bytes.
pub fn address_written(instruction: &Instruction, machine: &Machine) -> Option<(Address, u16)> {
    let writes = || instruction.form.cycles(true).iter().filter(|cycle| cycle.kind == CycleKind::Write);
    Some((writes().filter_map(|cycle| bus_address(instruction, cycle, machine)).min()?, writes().count() as u16))
}

fn bus_address(instruction: &Instruction, cycle: &Cycle, machine: &Machine) -> Option<Address> {
    let form = instruction.form;
    let value_of = |operand| Some(instruction.values[form.operands.iter().position(|&own| own == operand)?] as u16);
    let indexed = |operand, register| Some(machine.register(register).wrapping_add(value_of(operand)?));
    Some(Address(match cycle.address {
        BusAddress::Bc | BusAddress::BcDecremented => machine.register(Register::Bc),
        BusAddress::De => machine.register(Register::De),
        BusAddress::Hl => machine.register(Register::Hl),
        BusAddress::Sp(offset) => machine.register(Register::Sp).wrapping_add_signed(offset.into()),
        BusAddress::Absolute(offset) => value_of(Operand::AtWord)?.wrapping_add(offset.into()),
        BusAddress::Indexed => indexed(Operand::AtIx, Register::Ix).or(indexed(Operand::AtIy, Register::Iy))?,
        BusAddress::Port => machine.register(Register::A) << 8 | value_of(Operand::Port)? & 0xFF,
        BusAddress::Pc(_) | BusAddress::Ir => return None,
    }))
}

/// What the registers and memory in a term hold, as in `a = 3, {b $8000} = 7`.
pub fn describe(term: &Term, machine: &Machine) -> String {
    let (mut unvisited, mut parts) = (vec![term], Vec::new());
    while let Some(term) = unvisited.pop() {
        let address = |at| Address(value(at, machine).unwrap_or(0) as u16);
        let name = match term {
            Term::Register(register) => register.to_string(),
            Term::Byte(at) => format!("{{b {}}}", address(at)),
            Term::Word(at) => format!("{{{}}}", address(at)),
            Term::Unary(_, operand) => {
                unvisited.push(operand);
                continue;
            }
            Term::Binary(_, operands) => {
                unvisited.extend(operands.iter().rev());
                continue;
            }
            Term::Number(_) => continue,
        };
        let part = value(term, machine).map(|value| format!("{name} = {value}"));
        parts.extend(part.filter(|part| !parts.contains(part)));
    }
    parts.join(", ")
}

/// The values of one combination. The last input changes fastest.
pub fn combination(givens: &[&Given], mut number: u64) -> Vec<i32> {
    let mut values = vec![0; givens.len()];
    for (value, given) in values.iter_mut().zip(givens).rev() {
        *value = given.values.start() + (number % given.count()) as i32;
        number /= given.count();
    }
    values
}

/// Registers come first, as addresses may be made from them.
pub fn assign(givens: &[&Given], values: &[i32], machine: &mut Machine) {
    for (given, &held) in givens.iter().zip(values) {
        if let Term::Register(register) = given.input {
            machine.set_register(register, held as u16);
        }
    }
    for (given, &held) in givens.iter().zip(values) {
        let (Term::Byte(at) | Term::Word(at)) = &given.input else { continue };
        let (address, size) =
            (value(at, machine).unwrap_or(0) as u16, 1 + u16::from(matches!(given.input, Term::Word(_))));
        (0..size)
            .zip(held.to_le_bytes())
            .for_each(|(offset, byte)| machine.poke(Address(address.wrapping_add(offset)), byte));
    }
}
