//! The least and most time of a routine over all its paths, inputs and start times.
//!
//! Invariant: every call that meets a proof's assumptions lies within its limits. Where that cannot be shown there is
//! no proof, only an [`Obstacle`].

mod bits;
mod entry;
mod execute;
mod explore;
mod graph;
mod memory;
mod paging;
mod state;

use std::ops::RangeInclusive;
use std::sync::Arc;

use foldhash::HashMap;

pub(super) use paging::keeps_time_alike;

use super::plan::Routine;
use super::run::Writes;
use crate::analysis::patches::Patches;
use crate::analysis::source_map::{SourceMap, place_at};
use crate::isa::Instruction;
use crate::program::Address;
use crate::program::contract::{Given, Place};
use crate::sim::Machine;
use crate::target::Target;
use explore::Explorer;
use graph::{Case, Delays, Timer};
use memory::Memory;
use state::State;

/// The first attempt joins all paths that meet. The second keeps apart those that know different things.
const JOINED: Effort = Effort { width: 1, work: 20_000_000 };
const APART: Effort = Effort { width: 64, work: 60_000 };
/// Instructions that may be spent on narrowing the ranges of `given`.
const SPLITTING_WORK: usize = 20_000_000;

/// Steps that one search over start times may visit, and the same in a survey.
const SEARCH_WORK: usize = 30_000_000;
const SURVEY_WORK: usize = 500_000;

/// What is known of the whole program.
pub(super) struct ProgramFacts<'a> {
    pub map: &'a SourceMap<'a>,
    pub target: &'a Target,
    pub patches: Patches,
    /// Many routines are being listed, so limits that are a little wide will do.
    pub is_survey: bool,
    pub writes: &'a Writes,
    /// The `loop` contracts, each with its index and its branch.
    pub loops: Vec<(usize, Place, RangeInclusive<u32>)>,
}

/// The state of the machine that a proof takes for granted at a routine's entry.
#[derive(Clone)]
pub(super) struct EntryState {
    pub sp: u16,
    pub i: u8,
    /// For its paging, waits and code; not for its registers or data.
    pub machine: Arc<Machine>,
}

#[derive(Clone, Copy)]
struct Effort {
    /// How many states may wait apart at one place.
    width: usize,
    /// How many instructions may be followed.
    work: usize,
}

/// Why there is no proof.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Obstacle {
    pub place: Place,
    pub cause: String,
}

#[derive(Clone, Debug)]
pub struct Proof {
    pub least: Bound,
    pub most: Bound,
    /// The indexes of the `loop` contracts on its paths.
    pub(super) loops: Vec<usize>,
    pub(super) has_unknown_stores: bool,
    pub depends_on_start: bool,
    /// For a range: some paths return before they reach its end, and are left out.
    pub returns_early: bool,
    /// An instruction whose waits are not known, because its address is not.
    pub doubt: Option<Place>,
}

/// One end of a routine's range.
#[derive(Clone, Debug)]
pub struct Bound {
    /// No call goes beyond this.
    pub limit: u64,
    /// The path below goes at least this far, wherever its unknown pointers lead.
    pub reached: u64,
    /// The frame T-state at which it starts, where that matters.
    pub start: Option<u32>,
    /// The value of each `given` input; any in the range will do.
    pub inputs: Vec<RangeInclusive<i32>>,
    pub path: Vec<Visit>,
}

/// One instruction of a path, however often the path passes it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Visit {
    pub place: Place,
    pub instruction: Instruction,
    pub count: u64,
    /// How often its branch is taken.
    pub taken: u64,
    pub t_states: u64,
    /// Nothing that is known decides its branch.
    pub is_choice: bool,
}

/// `starts` are frame T-states.
pub(super) fn prove(
    facts: &ProgramFacts,
    routine: &Routine,
    givens: &[&Given],
    entry_state: &EntryState,
    starts: Option<&RangeInclusive<u32>>,
) -> Result<Proof, Obstacle> {
    let frame = entry_state.machine.timing().frame();
    let mut explorer = Explorer::new(Memory::new(facts, entry_state), routine.until);
    let (entry, state) = entry::begin(&mut explorer.memory, routine, entry_state)?;
    let starts = starts.cloned().unwrap_or(0..=frame - 1);
    let mut prover = Prover { explorer, entry, entry_state, starts, delays: None, work: 0, timed: None };

    // Ranges of inputs are halved for as long as that can rule out a path that matters.
    let mut proof: Option<Proof> = None;
    let mut parts = vec![givens.iter().map(|given| given.values.clone()).collect::<Vec<_>>()];
    while let Some(inputs) = parts.pop() {
        let state = entry::with_inputs(&mut prover.explorer.memory, &state, givens, &inputs);
        let divisible = (0..inputs.len()).filter(|&index| inputs[index].start() < inputs[index].end());
        let narrowest = divisible.min_by_key(|&index| inputs[index].end() - inputs[index].start());
        let may_divide = narrowest.is_some() && prover.work < SPLITTING_WORK;
        match prover.prove(&state, &inputs, narrowest.is_none()) {
            Ok((part, true)) => proof = Some(part.joined_with(proof)),
            Ok((part, false)) if proof.as_ref().is_some_and(|proof| proof.covers(&part)) || !may_divide => {
                proof = Some(part.without_witnesses().joined_with(proof));
            }
            Err(obstacle) if !may_divide => return Err(obstacle),
            _ => parts.extend(narrowest.into_iter().flat_map(|index| halves(&inputs, index))),
        }
    }
    let mut proof = proof.expect("there is at least one part");
    if let Some(stall) = entry_state.machine.stall() {
        for (bound, is_longest) in [(&mut proof.least, false), (&mut proof.most, true)] {
            let stalled = |clocks| graph::with_stalls(clocks, &stall, frame, &prover.starts, is_longest);
            let (reached, start) = if bound.path.is_empty() { (bound.reached, 0) } else { stalled(bound.reached) };
            (bound.limit, bound.reached, bound.start) = (stalled(bound.limit).0, reached, Some(start));
        }
        proof.depends_on_start = true;
    }
    Ok(proof)
}

/// Split where the values' bits first differ, so that each half is known better.
fn halves(inputs: &[RangeInclusive<i32>], index: usize) -> [Vec<RangeInclusive<i32>>; 2] {
    let (first, last) = (*inputs[index].start(), *inputs[index].end());
    let middle = if first < 0 && last >= 0 { 0 } else { last & -1 << (first ^ last).ilog2() };
    [middle..=last, first..=middle - 1].map(|half| {
        let mut inputs = inputs.to_vec();
        inputs[index] = half;
        inputs
    })
}

struct Prover<'a> {
    explorer: Explorer<'a>,
    entry: Address,
    entry_state: &'a EntryState,
    starts: RangeInclusive<u32>,
    delays: Option<Delays>,
    work: usize,
    /// The last graph that was timed: many inputs take the same path.
    timed: Option<(graph::Graph, Proof)>,
}

impl Prover<'_> {
    /// Also tells whether narrower inputs would give no other paths.
    fn prove(
        &mut self,
        state: &State,
        inputs: &[RangeInclusive<i32>],
        is_narrowest: bool,
    ) -> Result<(Proof, bool), Obstacle> {
        let mut outcome = self.explorer.explore(self.entry, state, JOINED);
        self.work += self.explorer.work + 50;
        let (mut graph, has_choices) = (std::mem::take(&mut self.explorer.graph), self.explorer.has_choices);
        if has_choices
            && is_narrowest
            && self.explorer.work < APART.work
            && (outcome.is_err() || !self.explorer.memory.facts.is_survey)
        {
            if self.explorer.explore(self.entry, state, APART).is_ok() {
                (graph, outcome) = (std::mem::take(&mut self.explorer.graph), Ok(()));
            }
            self.work += self.explorer.work;
        }
        outcome?;
        let mut proof = match self.timed.take() {
            Some((timed, proof)) if timed == graph => proof,
            _ => self.time(&graph)?,
        };
        (proof.least.inputs, proof.most.inputs) = (inputs.to_vec(), inputs.to_vec());
        let is_exact = is_narrowest || !has_choices && proof.doubt.is_none();
        self.timed = Some((graph, proof.clone()));
        Ok((proof, is_exact))
    }

    fn time(&mut self, graph: &[graph::Step]) -> Result<Proof, Obstacle> {
        let views = &self.explorer.memory.views;
        let place = |executed: graph::Executed| place_at(&views.get(executed.view).machine, Address(executed.address));
        let depends_on_start = graph.iter().any(|step| step.cost.meets_the_beam());
        if depends_on_start && self.delays.is_none() {
            let cause = "this target's contention lets a later cycle overtake an earlier one".into();
            let obstacle = Obstacle { place: place_at(&self.entry_state.machine, self.entry), cause };
            self.delays = Some(Delays::of(self.entry_state.machine.timing()).ok_or(obstacle)?);
        }
        self.work += if depends_on_start { 50 * graph.len() } else { 0 };
        let doubt = graph.iter().find(|step| step.cost.is_in_doubt()).and_then(|step| step.instruction).map(place);
        let mut timer = Timer::new(graph, self.delays.as_ref().filter(|_| depends_on_start));
        let [least, most] = [false, true].map(|is_longest| {
            let (outer, inner) =
                (Case { is_longest, doubts_cost: is_longest }, Case { is_longest, doubts_cost: !is_longest });
            let is_survey = self.explorer.memory.facts.is_survey;
            let extreme = timer.extreme(&self.starts, outer, if is_survey { SURVEY_WORK } else { SEARCH_WORK });
            let certain = match doubt {
                None => extreme,
                Some(_) if is_survey => {
                    graph::Extreme { reached: timer.duration(Some(extreme.start), inner), ..extreme }
                }
                Some(_) => timer.extreme(&self.starts, inner, SEARCH_WORK),
            };
            let (mut path, mut indexes) = (Vec::<Visit>::new(), HashMap::default());
            for (executed, t_states) in timer.path(certain.start, inner) {
                let Some(executed) = executed else { continue };
                let index = *indexes.entry(place(executed)).or_insert_with(|| {
                    let instruction = views.get(executed.view).machine.instruction_at(Address(executed.address));
                    path.push(Visit {
                        place: place(executed),
                        instruction,
                        count: 0,
                        taken: 0,
                        t_states: 0,
                        is_choice: false,
                    });
                    path.len() - 1
                });
                let visit = &mut path[index];
                (visit.count, visit.taken) = (visit.count + 1, visit.taken + u64::from(executed.is_taken));
                (visit.t_states, visit.is_choice) = (visit.t_states + t_states, visit.is_choice || executed.is_choice);
            }
            let start = depends_on_start.then_some(certain.start);
            Bound { limit: extreme.limit, reached: certain.reached, start, inputs: Vec::new(), path }
        });
        let Explorer { bounds, memory, returns_early, .. } = &self.explorer;
        let (loops, has_unknown_stores) =
            (bounds.iter().map(|bound| bound.contract).collect(), memory.has_unknown_stores);
        Ok(Proof { least, most, loops, has_unknown_stores, depends_on_start, returns_early: *returns_early, doubt })
    }
}

impl Proof {
    /// The proof for the calls of both.
    pub(super) fn joined_with(self, other: Option<Self>) -> Self {
        let Some(other) = other else { return self };
        let (least, most) = (self.least.limit.min(other.least.limit), self.most.limit.max(other.most.limit));
        let mut loops = [self.loops, other.loops].concat();
        loops.sort_unstable();
        loops.dedup();
        Self {
            least: Bound {
                limit: least,
                ..if self.least.reached < other.least.reached { self.least } else { other.least }
            },
            most: Bound { limit: most, ..if self.most.reached > other.most.reached { self.most } else { other.most } },
            loops,
            has_unknown_stores: self.has_unknown_stores || other.has_unknown_stores,
            depends_on_start: self.depends_on_start || other.depends_on_start,
            returns_early: self.returns_early || other.returns_early,
            doubt: other.doubt.or(self.doubt),
        }
    }

    fn covers(&self, other: &Self) -> bool {
        self.least.limit <= other.least.limit && other.most.limit <= self.most.limit
    }

    /// For limits that hold, found on paths that the inputs may rule out.
    fn without_witnesses(self) -> Self {
        let (least, most) = (self.least.limit, self.most.limit);
        Self {
            least: Bound { reached: most, path: Vec::new(), ..self.least },
            most: Bound { reached: least, path: Vec::new(), ..self.most },
            ..self
        }
    }
}
