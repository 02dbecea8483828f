//! What the source does just before each call of a routine: its paging, its speed, and the inputs that it sets.
//!
//! Invariant: every call in the source counts, whether or not a run makes it.

use std::sync::Arc;

use super::entry::value_of;
use super::memory::Memory;
use super::obstacle::{Cause, Obstacle, Refusal};
use super::state::State;
use super::{Entry, EntryState, ProgramFacts};
use crate::analysis::code::{CodeGraph, reach};
use crate::analysis::values::{Byte, Fetched, SP, execute, learn, split};
use crate::isa::{Control, Mnemonic};
use crate::program::contract::{Given, Place, Subject, Term};
use crate::program::{Address, Register};

const LONGEST_HELPER: usize = 32;

/// A call, a jump or a fall into a routine.
pub struct Caller {
    place: Place,
    /// What leads up to the routine: each node, and whether its branch is taken. `None` is for code that is not followed.
    steps: Vec<Option<(usize, bool)>>,
}

impl Caller {
    /// For a subject that is itself a call, that one.
    pub fn all(graph: &CodeGraph, subject: &Subject) -> Vec<Self> {
        let mut callers = Vec::new();
        for entry in graph.at(subject.place) {
            let node = &graph.nodes[entry];
            if !subject.is_label {
                callers.push(Self::at(graph, entry, true));
                continue;
            }
            callers.extend(node.callers.iter().map(|&call| Self::at(graph, call, true)));
            if !node.predecessors.is_empty() {
                let own = reach([entry], |index| graph.nodes[index].successors());
                let outside = node.predecessors.iter().filter(|before| !own.contains(before));
                callers.extend(outside.map(|&before| Self::at(graph, before, graph.nodes[before].next != Some(entry))));
            }
        }
        callers
    }

    fn at(graph: &CodeGraph, last: usize, is_taken: bool) -> Self {
        let mut steps = Vec::new();
        for index in graph.preamble(last).into_iter().chain((!is_taken).then_some(last)) {
            match graph.nodes[index].control() {
                Control::Call => match straight_helper(graph, index) {
                    Some(helper) => steps.extend(helper.into_iter().map(|index| Some((index, false)))),
                    None => steps.push(None),
                },
                Control::Repeat => steps.push(None),
                _ => steps.push(Some((index, false))),
            }
        }
        steps.extend(is_taken.then_some(Some((last, true))));
        Self { place: graph.nodes[last].place, steps }
    }

    /// The entry that follows if the code begins as in `entry`. `None` if it leaves the paging and the speed alone.
    pub fn changed(&self, facts: &ProgramFacts, entry: &Entry) -> Result<Option<Entry>, Obstacle> {
        let switches = |&(index, _): &(usize, bool)| {
            let form = facts.stores.graph.nodes[index].instruction.form;
            form.writes_port() || form.mnemonic == Mnemonic::Nextreg
        };
        if !self.steps.iter().flatten().any(switches) {
            return Ok(None);
        }
        let mut memory = Memory::new(facts, entry, false);
        let Some(state) = self.run(&mut memory, entry)?.filter(|state| state.path.view != 0) else { return Ok(None) };
        let view = memory.views.get(state.path.view);
        let machine = Arc::new(view.machine.as_ref().clone());
        Ok(Some(Entry { state: EntryState { machine, ..entry.state }, doubts: view.doubts() }))
    }

    /// Says how, if the code sets an input to a value that its `given` rules out.
    pub fn breaks(&self, facts: &ProgramFacts, entry: &Entry, given: &Given) -> Option<String> {
        let mut memory = Memory::new(facts, entry, false);
        let mut state = self.run(&mut memory, entry).ok()??;
        let words =
            value_of(&given.input, &mut state, &mut memory).filter(|_| given.input != Term::Register(Register::Sp))?;
        let least = words.range().start().to_string() + if words.len() == 1 { "" } else { " or more" };
        let is_broken = words.iter().all(|value| !given.allows(value.into()));
        is_broken.then(|| format!("the call at {} has {} = {least}", facts.map.describe(self.place), given.name))
    }

    /// `None` if known values keep it from reaching the routine.
    fn run(&self, memory: &mut Memory, entry: &Entry) -> Result<Option<State>, Obstacle> {
        memory.views.allow_speed_changes();
        let facts = memory.facts;
        let fresh = |view| {
            let mut state = State::unknown();
            state.set_word(SP, split(entry.state.sp));
            state.path.view = view;
            state
        };
        let mut state = fresh(0);
        for &step in &self.steps {
            let Some((index, is_taken)) = step else {
                state = fresh(state.path.view);
                continue;
            };
            let fetched = fetch(facts, index);
            memory.begin(facts.stores.graph.nodes[index].place.address, &fetched);
            let condition = execute(&fetched, &mut state, memory);
            if fetched.form.is_conditional() && condition.outcome(&mut memory.pool, &state.domains) == Some(!is_taken) {
                return Ok(None);
            }
            learn(fetched.form, condition, &mut state, is_taken, &mut memory.pool);
            // A transfer, or a read of a port, is over before the routine begins.
            if let Some(refusal) = memory.refusal.take().filter(|&own| own != Refusal::Dma && own != Refusal::Counters)
            {
                let place = facts.stores.graph.nodes[index].place;
                return Err(Obstacle { place, cause: Cause::Refused(fetched.form.mnemonic, refusal) });
            }
        }
        Ok(Some(state))
    }
}

/// The instructions of the routine that a call always runs, if that is short and has no branch. Paging is often done so.
fn straight_helper(graph: &CodeGraph, call: usize) -> Option<Vec<usize>> {
    let only_target = |index: usize| match graph.nodes[index].targets[..] {
        [target] if !graph.nodes[index].instruction.form.is_conditional() && !graph.is_redirected(index) => {
            Some(target)
        }
        _ => None,
    };
    let mut helper = Vec::new();
    let mut index = only_target(call)?;
    for _ in 0..LONGEST_HELPER {
        let node = &graph.nodes[index];
        index = match node.control() {
            Control::Next => {
                helper.push(index);
                node.next?
            }
            Control::Jump => only_target(index)?,
            Control::Return if !node.instruction.form.is_conditional() => return Some(helper),
            _ => return None,
        };
    }
    None
}

/// With the operands that may be patched left unknown.
fn fetch(facts: &ProgramFacts, index: usize) -> Fetched {
    let place = facts.stores.graph.nodes[index].place;
    let mut fetched = facts.stores.graph.fetch(index);
    for (offset, byte) in (0..).zip(&mut fetched.bytes) {
        if facts.stores.may_be_written(Place { address: Address(place.address.0.wrapping_add(offset)), ..place }) {
            *byte = Byte::ANY;
        }
    }
    fetched
}
