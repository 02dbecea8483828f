//! What a proof knows as its routine begins: SP and I, the `given` inputs, and what its callers pass.
//!
//! Invariant: code before a call counts only if nothing but falling through it can lead to the call.

use std::ops::RangeInclusive;

use super::EntryState;
use super::memory::Memory;
use super::obstacle::{Cause, Obstacle, Untrusted};
use super::state::State;
use crate::analysis::source_map::place_at;
use crate::analysis::values::{Byte, F, I, SP, Store, Surroundings, WordSet, constant_word, execute};
use crate::analysis::values::{index_of_register, split};
use crate::isa::{Control, CycleKind, Instruction, Mnemonic, Operand};
use crate::program::contract::{Given, Term};
use crate::program::{Address, Binary};
use crate::timing::plan::Routine;

/// The first instruction to be timed, and the state there.
pub fn begin(memory: &mut Memory, routine: &Routine, entry_state: &EntryState) -> Result<(Address, State), Obstacle> {
    let mut state = first_state(entry_state);
    let place = routine.subject.place;
    if routine.subject.is_label {
        return Ok((place.address, state));
    }
    let refuse = |reason| Obstacle { place, cause: Cause::UnknownCall(reason) };
    for address in preamble(memory, place.address) {
        let fetched = memory.fetch(&mut state, address).map_err(|patched| refuse(patched.reason))?;
        memory.begin(address, &fetched);
        execute(&fetched, &mut state, memory);
    }
    let call = memory.fetch(&mut state, place.address).map_err(|patched| refuse(patched.reason))?;
    let operand = usize::from(call.form.operands[1] != Operand::None);
    let destination = match call.form.operands[operand] {
        Operand::Const(vector) => Some(vector.into()),
        _ => constant_word(call.field(operand)).filter(|_| call.form.control() == Control::Call),
    };
    let destination = destination.ok_or_else(|| refuse(Untrusted::Patched(None)))?;
    Ok((Address(destination), state))
}

pub fn first_state(entry_state: &EntryState) -> State {
    let mut state = State::unknown();
    state.registers[I] = entry_state.i.into();
    state.set_word(SP, split(entry_state.sp));
    state
}

/// The instructions that always run just before a call, and do no more than set registers.
fn preamble(memory: &mut Memory, call: Address) -> Vec<Address> {
    let graph = &memory.facts.stores.graph;
    let call = graph.at(place_at(&memory.views.get(0).machine, call)).next();
    let nodes =
        call.map(|call| graph.preamble(call)).unwrap_or_default().into_iter().rev().map(|index| &graph.nodes[index]);
    let mut addresses = Vec::new();
    for node in nodes.take_while(|node| only_sets_registers(&node.instruction)) {
        let fetched = memory.fetch(&mut State::unknown(), node.place.address);
        if !fetched.is_ok_and(|fetched| fetched.form == node.instruction.form) {
            break;
        }
        addresses.insert(0, node.place.address);
    }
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
    let words = values.iter().map(|values| WordSet::of(values.clone().map(|value| value as u16)));
    let words: Vec<_> = words.map(|words| memory.pool.fresh_word(&words)).collect();
    let inputs = || givens.iter().map(|given| &given.input).zip(words.iter().copied());
    for (input, word) in inputs() {
        if let Term::Register(register) = input
            && let Some(index) = index_of_register(*register)
        {
            let size = if input.capacity() == Some(0xFF) { 1 } else { 2 };
            // A constant loaded before the call says more than the range that it lies in.
            let is_assumed = index == SP || index == I;
            for (held, byte) in state.registers[index..index + size].iter_mut().zip(word) {
                if is_assumed || held.constant().is_none() {
                    *held = byte;
                }
            }
            if index % 8 == F && index < 16 {
                state.set_flags(index, word[0]);
            }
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
        if let Some(sp) = state.sp() {
            memory.store(&mut state, split(sp.wrapping_add(offset)), byte, Store::Vital);
        }
    }
    state
}

/// What is known of an input.
pub fn value_of(input: &Term, state: &mut State, memory: &mut Memory) -> Option<WordSet> {
    let word = match input {
        Term::Byte(address) | Term::Word(address) => {
            let address = known_value(address, state)? as u16;
            let [low, high] = [0, 1].map(|offset| memory.load(state, split(address.wrapping_add(offset))));
            [low, if matches!(input, Term::Word(_)) { high } else { Byte::ZERO }]
        }
        _ => register(input, state)?,
    };
    Some(memory.pool.words(word, &state.domains))
}

fn register(term: &Term, state: &State) -> Option<[Byte; 2]> {
    let Term::Register(register) = term else { return None };
    let index = index_of_register(*register)?;
    Some(if term.capacity() == Some(0xFF) { [state.registers[index], Byte::ZERO] } else { state.word(index) })
}

fn known_value(term: &Term, state: &State) -> Option<i32> {
    match term {
        Term::Number(value) => Some(*value),
        Term::Register(_) => constant_word(register(term, state)?).map(i32::from),
        Term::Unary(operator, operand) => Some(operator.apply(known_value(operand, state)?)),
        Term::Binary(operator, operands) => {
            Binary::apply(*operator, known_value(&operands[0], state)?, known_value(&operands[1], state)?)
        }
        Term::Byte(_) | Term::Word(_) => None,
    }
}
