//! The contracts about values: `assert`, `expect`, `range`, `goes to`, `depth`, and DeZog's WPMEM.

use super::inputs;
use super::monitor::Monitor;
use crate::analysis::source_map::{is_paged_in, place_at};
use crate::isa::Control;
use crate::program::Address;
use crate::program::contract::{Contract, Place, Rule, Term};
use crate::sim::{Access, AccessKind, Machine, Moment, Watch};

/// The bytes that a contract watches, and whether it minds reads and writes.
fn watched(contract: &Contract) -> Option<(Address, u32, [bool; 2])> {
    match &contract.rule {
        &Rule::Guard { start, length, reads, writes } => {
            Some((start.or(contract.subject.as_ref().map(|subject| subject.place.address))?, length, [reads, writes]))
        }
        Rule::Range(range) => range.variable().map(|(address, size)| (address, size.into(), [false, true])),
        _ => None,
    }
}

impl Monitor<'_> {
    pub(super) fn watch_memory(&mut self, machine: &mut Machine) {
        self.guards.clear();
        for (index, contract) in self.plan.contracts.iter().enumerate() {
            let Some((start, length, minds)) = watched(contract) else { continue };
            for (watch, _) in [Watch::Read, Watch::Write].into_iter().zip(minds).filter(|watch| watch.1) {
                for offset in 0..length {
                    machine.watch(Address(start.0.wrapping_add(offset as u16)), watch, true);
                }
            }
            self.guards.push(index);
        }
    }

    pub(super) fn judge_condition(&mut self, index: usize, condition: &Term, machine: &Machine, at: Moment) {
        let occasion = self.occasion(at);
        let tally = &mut self.seen.contracts[index];
        let values = || inputs::describe(condition, machine);
        tally.count += 1;
        match inputs::value(condition, machine) {
            Some(0) if matches!(condition, Term::Number(_)) => tally.fail(0, occasion, || "it was reached".into()),
            Some(0) => tally.fail(0, occasion, || format!("false with {}", values())),
            Some(_) => {}
            None => tally.fail(0, occasion, || format!("it divides by zero with {}", values())),
        }
    }

    /// The jump, call or return of a `goes to` is about to run.
    pub(super) fn judge_destination(&mut self, index: usize, places: &[Place], machine: &Machine) {
        let instruction = machine.instruction_at(machine.pc());
        if instruction.form.is_conditional() && !inputs::is_taken(&instruction, machine) {
            return;
        }
        let register = || instruction.form.operands[0].register().map(|register| Address(machine.register(register)));
        let destination = match instruction.form.control() {
            Control::Return => Some(Address(machine.peek_word(Address(machine.cpu().sp())))),
            Control::IndirectJump => register(),
            _ => instruction.destination(machine.pc()),
        };
        let Some(destination) = destination.map(|address| place_at(machine, address)) else { return };
        let occasion = self.occasion(machine.now());
        let tally = &mut self.seen.contracts[index];
        tally.count += 1;
        if !tally.destinations.contains(&destination) {
            tally.destinations.push(destination);
        }
        // With no places, it is only being watched for a suggestion.
        if !places.is_empty() && places.iter().all(|place| place.address != destination.address) {
            tally.fail(0, occasion, || format!("it went to {}", self.plan.map.name(destination)));
        }
    }

    /// The routine of a `depth` has been entered.
    pub(super) fn judge_depth(&mut self, index: usize, most: u32, machine: &Machine) {
        let depth = self.calls.frames().iter().filter(|frame| frame.entry == machine.pc()).count().max(1) as i64;
        let occasion = self.occasion(machine.now());
        let tally = &mut self.seen.contracts[index];
        tally.observe(depth, occasion);
        if depth > most.into() {
            tally.fail(depth - i64::from(most), occasion, || format!("{depth} calls were in progress"));
        }
    }

    pub(super) fn judge_access(&mut self, machine: &Machine, access: &Access) {
        for position in 0..self.guards.len() {
            let index = self.guards[position];
            let contract = self.plan.contracts[index];
            let Some((start, length, [reads, writes])) = watched(contract) else { continue };
            let (is_minded, verb) = if access.kind == AccessKind::Read { (reads, "reads") } else { (writes, "writes") };
            if !is_minded
                || u32::from(access.address.wrapping_sub(start.0)) >= length
                || contract.subject.as_ref().is_some_and(|subject| !is_paged_in(subject.place, machine))
            {
                continue;
            }
            let map = &self.plan.map;
            let culprit = || map.describe(place_at(machine, access.instruction));
            if matches!(contract.rule, Rule::Range(_)) {
                self.judge_range(index, machine, access.at, || format!("{} stores", culprit()));
            } else {
                let occasion = self.occasion(access.at);
                self.seen.contracts[index]
                    .fail(0, occasion, || format!("{} {verb} {}", culprit(), Address(access.address)));
            }
        }
    }

    /// Judging begins.
    pub(super) fn judge_first_values(&mut self, machine: &Machine) {
        for index in self.guards.clone() {
            if self.plan.contracts[index].subject.as_ref().is_none_or(|subject| is_paged_in(subject.place, machine)) {
                self.judge_range(index, machine, machine.now(), || "as judging begins, it is".into());
            }
        }
    }

    fn judge_range(&mut self, index: usize, machine: &Machine, at: Moment, how: impl Fn() -> String) {
        let Rule::Range(range) = &self.plan.contracts[index].rule else { return };
        let held = inputs::value(&range.input, machine).unwrap_or(0);
        let modulus = i32::from(range.input.capacity().unwrap_or(0)) + 1;
        let value = if range.values.contains(&(held - modulus)) { held - modulus } else { held };
        let occasion = self.occasion(at);
        self.seen.contracts[index].observe(value.into(), occasion);
        if !range.allows(held) {
            self.seen.contracts[index].fail(0, occasion, || format!("{} {held}", how()));
        }
    }
}
