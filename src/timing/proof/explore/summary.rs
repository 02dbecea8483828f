//! Remembers what a call did, so that a tree of calls is not followed to each of its leaves.
//!
//! Invariant: a call is summed up only if it left memory as it was, met no contention, and used no more of the stack
//! than its own part. Its outcome then depends on its key alone.

use foldhash::HashMap;

use super::{Call, Exit, Explorer};
use crate::analysis::values::{Byte, ByteSet, Cell, REGISTERS, SP};
use crate::program::Address;
use crate::timing::proof::graph::{Span, StepTime};
use crate::timing::proof::obstacle::Obstacle;
use crate::timing::proof::state::State;

/// Until this many instructions have been followed, every call keeps its path for the report.
const DETAILED_WORK: usize = 100_000;
/// A summary forgets how values depend on each other, so only a call that is made this often gets one.
const OFTEN: u32 = 1000;

#[derive(Default)]
pub struct Summaries {
    counts: HashMap<Address, u32>,
    known: HashMap<Key, Summary>,
}

#[derive(PartialEq, Eq, Hash)]
struct Key {
    /// The routine, and where it returns to.
    addresses: [Address; 2],
    registers: [Byte; REGISTERS],
    view: u8,
    variables: Vec<Cell>,
}

#[derive(Clone, Copy)]
struct Summary {
    registers: [Byte; REGISTERS],
    cost: StepTime,
}

impl Explorer<'_> {
    pub(super) fn summed_call(&mut self, call: Call, mut state: State) -> Result<Vec<Exit>, Obstacle> {
        let count = self.summaries.counts.entry(call.entry).or_default();
        *count += 1;
        if self.work <= DETAILED_WORK || *count < OFTEN || !self.is_all_or_nothing(&state) {
            return self.call(call, state);
        }
        let depth = Some(self.calls.len());
        let Call { entry, back, slot, .. } = call;
        self.keep_constants(&mut state);
        let key = Key {
            addresses: [entry, back],
            registers: state.registers,
            view: state.path.view,
            variables: variables(&state),
        };
        if let Some(&Summary { registers, cost }) = self.summaries.known.get(&key) {
            state.registers = registers;
            self.extend(&mut state, cost, None);
            return Ok(vec![Exit { depth, address: back, state }]);
        }
        let before = (self.memory.direct_stack_accesses, self.waits.len());
        let outer_pop = std::mem::take(&mut self.memory.highest_pop);
        self.record_sum(&mut state);
        let sp = state.word(SP);
        let own_steps = self.graph.len();
        let mut exits = self.call(call, state)?;
        let is_contained = (self.memory.direct_stack_accesses, self.waits.len()) == before
            && self.memory.highest_pop <= slot.saturating_add(1);
        self.memory.highest_pop = self.memory.highest_pop.max(outer_pop);
        if !is_contained || !exits.iter().all(|exit| self.is_all_or_nothing(&exit.state)) {
            return Ok(exits);
        }
        let mut ends = Vec::new();
        for Exit { depth: to, address, state } in &mut exits {
            self.keep_constants(state);
            if (*to, *address, state.path.view, state.word(SP)) != (depth, back, key.view, sp)
                || variables(state) != key.variables
            {
                return Ok(exits);
            }
            ends.push(self.record_sum(state) as usize - own_steps);
        }
        let both = |one: [Byte; REGISTERS], other: [Byte; REGISTERS]| {
            std::array::from_fn(|index| if one[index] == other[index] { one[index] } else { Byte::ANY })
        };
        let spans = Span::to_each(&self.graph[own_steps..], own_steps, 1);
        let span = ends.iter().map(|&end| spans[end]).reduce(Span::or).filter(|span| span.doubtful == 0);
        let registers = exits.iter().map(|exit| exit.state.registers).reduce(both);
        if let Some((registers, cost)) = registers.zip(span.and_then(StepTime::spanning)) {
            self.summaries.known.insert(key, Summary { registers, cost });
        }
        Ok(exits)
    }

    /// Whether each register but the flags, and each variable, has one value or all of them.
    fn is_all_or_nothing(&mut self, state: &State) -> bool {
        let mut bytes = state.registers[..SP].iter().copied().chain(variables(state).into_iter().map(|cell| cell.byte));
        bytes.all(|byte| byte.source().is_none() || self.memory.pool.values(byte, &state.domains) == ByteSet::ALL)
    }

    fn keep_constants(&self, state: &mut State) {
        for byte in state.registers.iter_mut().filter(|byte| byte.source().is_some()) {
            *byte = Byte::ANY;
        }
        state.forget_where(|cell| !cell.is_stacked && cell.byte.source().is_some());
    }
}

/// What is known of memory, the stack aside.
fn variables(state: &State) -> Vec<Cell> {
    state.cells().iter().copied().filter(|cell| !cell.is_stacked).collect()
}
