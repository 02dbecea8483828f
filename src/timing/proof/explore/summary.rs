//! Remembers what a call did, so that a tree of calls is not followed to each of its leaves.
//!
//! Invariant: a call is summed up only if it left memory as it was, met no contention, and used no more of the stack
//! than its own part. Its outcome then depends on its key alone.

use super::{Exits, Explorer};
use crate::analysis::values::{Byte, SP, Store, push, split};
use crate::program::Address;
use crate::timing::proof::graph::StepTime;
use crate::timing::proof::obstacle::Obstacle;
use crate::timing::proof::state::{Cell, State};

/// Until this many instructions have been followed, every call keeps its path for the report.
const DETAILED_WORK: usize = 100_000;

#[derive(PartialEq, Eq, Hash)]
pub struct Key {
    /// The routine, and where it returns to.
    addresses: [Address; 2],
    registers: [Byte; 24],
    view: u8,
    variables: Vec<Cell>,
}

pub struct Summary {
    registers: [Byte; 24],
    cost: StepTime,
}

impl Explorer<'_> {
    /// Follows a call that stacks its return address, `back`, at `slot`.
    pub(super) fn call(
        &mut self,
        entry: Address,
        back: Address,
        slot: u16,
        mut state: State,
    ) -> Result<Exits, Obstacle> {
        let depth = Some(self.calls.len());
        let is_summing = self.work > DETAILED_WORK;
        let key = is_summing.then(|| Key {
            addresses: [entry, back],
            registers: state.registers,
            view: state.path.view,
            variables: state.variables(),
        });
        if let Some(&Summary { registers, cost }) = key.as_ref().and_then(|key| self.summaries.get(key)) {
            let from = self.record_sum(&mut state);
            state.registers = registers;
            state.path.step = self.add_step([from; 2], cost, None);
            return Ok(vec![(depth, state)]);
        }
        let direct_stack_accesses = self.memory.direct_stack_accesses;
        let outer_pop = std::mem::take(&mut self.memory.highest_pop);
        let first = if is_summing { self.record_sum(&mut state) } else { 0 };
        let sp = state.word(SP);
        let own_steps = self.graph.len();
        push(&mut state, &mut self.memory, split(u32::from(back.0).into()), Store::Vital);
        self.calls.push((back, slot));
        let mut exits = self.routine(entry, state)?;
        self.calls.pop();
        let is_contained = self.memory.direct_stack_accesses == direct_stack_accesses
            && self.memory.highest_pop <= slot.saturating_add(1);
        self.memory.highest_pop = self.memory.highest_pop.max(outer_pop);

        let is_plain = |key: &Key| {
            exits.iter().all(|(to, state)| {
                (*to, state.path.view, state.word(SP)) == (depth, key.view, sp) && state.variables() == key.variables
            })
        };
        if let Some(key) = key.filter(|key| is_contained && is_plain(key)) {
            let ends: Vec<_> = exits.iter_mut().map(|(_, state)| self.record_sum(state)).collect();
            let joined = exits
                .iter()
                .map(|(_, state)| state.registers)
                .reduce(|one, other| std::array::from_fn(|index| one[index].join(other[index])));
            let summary = joined
                .zip(self.cost_between(first, own_steps, &ends))
                .map(|(registers, cost)| Summary { registers, cost });
            self.summaries.extend(summary.map(|summary| (key, summary)));
        }
        Ok(exits)
    }

    /// From step `first`, over the steps from `own_steps` on, to any of `ends`. `None` if one of them has to wait.
    fn cost_between(&self, first: u32, own_steps: usize, ends: &[u32]) -> Option<StepTime> {
        let mut times: Vec<[u32; 2]> = Vec::new();
        let range_of = |steps: &[u32], times: &[[u32; 2]]| {
            let ranges =
                steps.iter().map(|&step| if step == first { [0; 2] } else { times[step as usize - own_steps] });
            ranges.reduce(|one, other| [one[0].min(other[0]), one[1].max(other[1])])
        };
        for step in &self.graph[own_steps..] {
            let [least, most] = range_of(&step.from, &times)?;
            let [own_least, own_most] = step.cost.range()?;
            times.push([least.checked_add(own_least)?, most.checked_add(own_most)?]);
        }
        range_of(ends, &times).map(StepTime::between)
    }
}
