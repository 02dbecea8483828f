//! What a proof knows as its routine begins: the entry_state, the `given` inputs, and the constants loaded before a call.
//!
//! Invariant: code before a call counts only if nothing but falling through it can lead to the call.

use std::ops::RangeInclusive;

use super::bits::{Bits, Byte, joined, split};
use super::execute::{Store, Surroundings, execute};
use super::memory::Memory;
use super::state::{I, SP, State, index_of_register};
use super::{EntryState, Obstacle};
use crate::analysis::flow::following;
use crate::analysis::source_map::place_at;
use crate::isa::Control;
use crate::isa::{CycleKind, Instruction, Mnemonic, Operand};
use crate::program::contract::{Given, Term};
use crate::program::{Address, Binary, SymbolKind};
use crate::timing::plan::Routine;

const LONGEST_PREAMBLE: usize = 16;

/// The first instruction to be timed, and the state there.
pub fn begin(memory: &mut Memory, routine: &Routine, entry_state: &EntryState) -> Result<(Address, State), Obstacle> {
    let (mut state, place) = (State::unknown(), routine.subject.place);
    state.registers[I] = entry_state.i.into();
    state.set_pair(SP, u32::from(entry_state.sp).into());
    if routine.subject.is_label {
        return Ok((place.address, state));
    }
    let refuse = |cause| Obstacle { place, cause: format!("the call is not known: {cause}") };
    for address in preamble(memory, place.address) {
        let fetched = memory.fetch(&state, address).map_err(refuse)?;
        execute(&fetched, &mut state, memory);
    }
    let call = memory.fetch(&state, place.address).map_err(refuse)?;
    let operand = usize::from(call.form.operands[1] != Operand::None);
    let destination = match call.form.operands[operand] {
        Operand::Const(vector) => Some(vector.into()),
        _ => joined(call.field(operand)).get().filter(|_| call.form.control() == Control::Call),
    };
    let destination = destination.ok_or_else(|| refuse("it is self-modifying code".into()))?;
    Ok((Address(destination as u16), state))
}

/// The instructions that always run just before a call, and do no more than set registers.
fn preamble(memory: &mut Memory, call: Address) -> Vec<Address> {
    let (facts, mut addresses) = (memory.facts, vec![call]);
    let is_entered = |address: Address| {
        let is_label = |kind| matches!(kind, SymbolKind::Label | SymbolKind::LocalLabel);
        let mut symbols = facts.map.program.symbols.iter();
        facts.patches.is_destination(address)
            || symbols.any(|symbol| symbol.value == i32::from(address.0) && is_label(symbol.kind))
    };
    while addresses.len() <= LONGEST_PREAMBLE && !is_entered(addresses[0]) {
        let before = place_at(&memory.views.get(0).machine, Address(addresses[0].0.wrapping_sub(1)));
        let Some(start) = facts.map.line(before).filter(|line| line.is_code).map(|line| line.location.address) else {
            break;
        };
        let fits = |instruction: Instruction| {
            only_sets_registers(&instruction) && following(&instruction, start) == addresses[0]
        };
        if !memory.loaded(0, start).is_some_and(fits) || memory.fetch(&State::unknown(), start).is_err() {
            break;
        }
        addresses.insert(0, start);
    }
    addresses.pop();
    addresses
}

fn only_sets_registers(Instruction { form, .. }: &Instruction) -> bool {
    let mut cycles = form.cycles(true).iter();
    cycles.all(|cycle| matches!(cycle.kind, CycleKind::Fetch | CycleKind::Read | CycleKind::Idle))
        && form.control() == Control::Next
        && !matches!(form.mnemonic, Mnemonic::Halt | Mnemonic::Pop | Mnemonic::Nextreg)
        && !form.operands.iter().any(|operand| matches!(operand, Operand::Sp | Operand::I))
}

/// Adds the inputs, and then the return address. Registers come first, as addresses may be made from them.
pub fn with_inputs(memory: &mut Memory, state: &State, givens: &[&Given], values: &[RangeInclusive<i32>]) -> State {
    let mut state = state.clone();
    let inputs = || {
        givens
            .iter()
            .zip(values)
            .map(|(given, values)| (&given.input, split(Bits::spanning(*values.start(), *values.end()))))
    };
    for (input, word) in inputs() {
        if let Term::Register(register) = input
            && let Some(index) = index_of_register(*register)
        {
            let size = if input.capacity() == Some(0xFF) { 1 } else { 2 };
            // A constant loaded before the call says more than the range that it lies in.
            let is_assumed = index == SP || index == I;
            let registers = state.registers[index..index + size].iter_mut().zip(word);
            registers
                .filter(|(held, _)| is_assumed || held.bits().get().is_none())
                .for_each(|(held, byte)| *held = byte);
        }
    }
    for (input, word) in inputs() {
        let (Term::Byte(address) | Term::Word(address)) = input else { continue };
        let Some(address) = known_value(address, &state) else { continue };
        for (offset, &byte) in (0..).zip(&word[..1 + usize::from(matches!(input, Term::Word(_)))]) {
            memory.give(&mut state, (address as u16).wrapping_add(offset), byte);
        }
    }
    for (offset, byte) in (0..).zip(Byte::RETURN_ADDRESS) {
        let slot = (state.pair(SP) + offset) & 0xFFFF;
        memory.store(&mut state, slot, byte, Store::Vital);
    }
    state
}

fn known_value(term: &Term, state: &State) -> Option<i32> {
    match term {
        Term::Number(value) => Some(*value),
        Term::Register(register) => {
            let index = index_of_register(*register)?;
            let bits = if term.capacity() == Some(0xFF) { state.byte(index) } else { state.pair(index) };
            bits.get().map(|value| value as i32)
        }
        Term::Unary(operator, operand) => Some(operator.apply(known_value(operand, state)?)),
        Term::Binary(operator, operands) => {
            Binary::apply(*operator, known_value(&operands[0], state)?, known_value(&operands[1], state)?)
        }
        Term::Byte(_) | Term::Word(_) => None,
    }
}
