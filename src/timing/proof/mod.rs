//! The least and most time of a routine over all its paths, inputs and start times.
//!
//! Invariant: every call that meets a proof's assumptions lies within its limits. Where that cannot be shown there is
//! no proof, only an [`Obstacle`].

mod callers;
mod dma;
mod entry;
mod explore;
mod facts;
mod graph;
mod lap;
mod memory;
mod obstacle;
mod paging;
mod state;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;
use std::sync::Arc;

use foldhash::HashMap;

pub(super) use callers::Caller;
pub(super) use facts::{ProgramFacts, Reliance};
pub(super) use lap::{Lack, LapProof, prove as prove_laps};
pub(super) use obstacle::{Cause, Obstacle};
pub(super) use paging::keeps_time_alike;

use super::plan::Routine;
use crate::analysis::source_map::place_at;
use crate::analysis::variables::Arguments;
use crate::isa::Instruction;
use crate::program::Address;
use crate::program::contract::{Given, Place};
use crate::sim::Machine;
use explore::{CallBudget, Explorer};
use graph::{Case, Delays, Pace, Timer};
use memory::Memory;
use paging::{Doubts, Views};
use state::State;

/// The first attempt joins all paths that meet. The second keeps apart those that know different things.
const JOINED: Effort = Effort { width: 1, work: 20_000_000, unrolled: 300_000 };
const APART: Effort = Effort { width: 64, work: 150_000, ..JOINED };
const SURVEY: Effort = Effort { width: 1, work: 400_000, unrolled: 4000 };
/// Instructions that may be spent on narrowing the ranges of `given`.
const SPLITTING_WORK: usize = 20_000_000;

/// Steps that one search over start times may visit, and the same in a survey.
const SEARCH_WORK: usize = 30_000_000;
const SURVEY_WORK: usize = 500_000;

/// The state of the machine that a proof takes for granted at a routine's entry.
#[derive(Clone)]
pub(super) struct EntryState {
    pub sp: u16,
    pub i: u8,
    /// For its paging, waits and code; not for its registers or data.
    pub machine: Arc<Machine>,
}

/// An entry state, and what the code before a call has left unknown of its paging.
#[derive(Clone)]
pub(super) struct Entry {
    pub state: EntryState,
    doubts: Doubts,
}

impl Entry {
    pub fn new(state: EntryState) -> Self {
        Self { state, doubts: Doubts::default() }
    }

    pub fn is_like(&self, other: &Self) -> bool {
        self.state.sp == other.state.sp
            && self.state.i == other.state.i
            && self.doubts == other.doubts
            && is_paged_alike(&self.state.machine, &other.state.machine)
    }
}

fn is_paged_alike(one: &Machine, other: &Machine) -> bool {
    one.paging() == other.paging() && keeps_time_alike(one, other)
}

/// The calls of a routine that are to be timed.
pub(super) struct Question<'a> {
    pub routine: &'a Routine,
    pub givens: &'a [&'a Given],
    /// What its callers pass.
    pub arguments: Option<&'a Arguments>,
    /// In frame T-states. `None` for any.
    pub starts: Option<RangeInclusive<u32>>,
    /// Only interrupt handlers call it, so none of them interrupts it.
    pub is_only_in_handlers: bool,
    /// It is a handler in a lap, whose timer knows when the picture holds the CPU.
    pub is_handler: bool,
    pub budgets: &'a [CallBudget<'a>],
}

/// Which paths count. Only the first gives a proof; the others find a path that breaks a contract.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Paths {
    All,
    /// Those that can be followed to their end.
    Complete,
    /// Those too that meet an obstacle, with their time so far.
    Begun,
}

/// What a search has found out about `loop` contracts, even if it gave no proof.
#[derive(Default)]
pub(super) struct LoopFindings {
    pub met: BTreeSet<usize>,
    /// Those in the routines that it has entered, met or not.
    pub in_code: BTreeSet<usize>,
    /// With the rounds that known values gave.
    pub broken: BTreeMap<usize, u32>,
}

#[derive(Clone, Copy)]
struct Effort {
    /// How many states may wait apart at one place.
    width: usize,
    /// How many instructions may be followed.
    work: usize,
    /// A loop that has taken this many is summed up.
    unrolled: usize,
}

#[derive(Clone, Debug)]
pub struct Proof {
    pub least: Bound,
    pub most: Bound,
    pub(super) reliance: Reliance,
    /// Its limits come from a loop that was summed up, or that is taken to run for as long as it could.
    pub is_loose: bool,
    /// On all its paths, it returns with interrupts enabled.
    enables_interrupts: bool,
    /// The least time from its start to the end of an EI.
    soonest_ei: Option<u64>,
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

pub(super) fn prove(
    facts: &ProgramFacts,
    question: &Question,
    entry: &Entry,
    paths: Paths,
    findings: &mut LoopFindings,
) -> Result<Proof, Vec<Obstacle>> {
    let Question { routine, givens, .. } = *question;
    let entry_state = &entry.state;
    let frame = entry_state.machine.timing().frame();
    let mut explorer = Explorer::new(Memory::new(facts, entry, question.is_only_in_handlers), routine.until, paths);
    explorer.budgets = question.budgets;
    let (entry, mut state) =
        entry::begin(&mut explorer.memory, routine, entry_state).map_err(|obstacle| vec![obstacle])?;
    if let Some(arguments) = question.arguments {
        arguments.pass(&mut state, &mut explorer.memory.pool);
    }
    let starts = question.starts.clone().unwrap_or(0..=frame - 1);
    let mut prover = Prover { explorer, entry, entry_state, starts, delays: None, work: 0, timed: None };

    // Ranges of inputs are halved for as long as that can rule out a path that matters.
    let mut proof: Option<Proof> = None;
    let mut parts = vec![givens.iter().map(|given| given.values.clone()).collect::<Vec<_>>()];
    while let Some(inputs) = parts.pop() {
        let state = entry::with_inputs(&mut prover.explorer.memory, &state, givens, &inputs);
        let divisible = (0..inputs.len()).filter(|&index| inputs[index].start() < inputs[index].end());
        let narrowest = divisible.min_by_key(|&index| inputs[index].end() - inputs[index].start());
        let may_divide = narrowest.is_some() && prover.work < SPLITTING_WORK;
        let outcome = prover.prove(&state, &inputs, narrowest.is_none());
        findings.met.extend(&prover.explorer.assumed);
        findings.in_code.extend(prover.explorer.loops_in_code());
        let broken_loops = std::mem::take(&mut prover.explorer.broken_loops);
        // Wider inputs can take a path that none of their values does.
        if narrowest.is_none() || matches!(outcome, Ok((_, true))) {
            findings.broken.extend(&broken_loops);
        }
        let is_covered =
            |part: &Proof| broken_loops.is_empty() && proof.as_ref().is_some_and(|proof| proof.covers(part));
        match outcome {
            Ok((part, true)) => proof = Some(part.joined_with(proof)),
            Ok((ref part, false)) if is_covered(part) || !may_divide => {
                proof = Some(part.clone().without_witnesses().joined_with(proof));
            }
            Err(obstacles) if paths != Paths::All && (!may_divide || obstacles[0].cause == Cause::NoReturn) => {}
            Err(obstacles) if !may_divide => return Err(obstacles),
            _ => parts.extend(narrowest.into_iter().flat_map(|index| halves(&inputs, index))),
        }
    }
    let mut proof = proof.ok_or(vec![Obstacle { place: routine.subject.place, cause: Cause::NoReturn }])?;
    if let Some(stall) = entry_state.machine.stall().filter(|_| !question.is_handler) {
        for (bound, is_longest) in [(&mut proof.least, false), (&mut proof.most, true)] {
            let stalled = |clocks| graph::with_stalls(clocks, &stall, frame, &prover.starts, is_longest);
            let (reached, start) = if bound.path.is_empty() { (bound.reached, 0) } else { stalled(bound.reached) };
            bound.limit = stalled(bound.limit).0;
            bound.reached = reached;
            bound.start = Some(start);
        }
        proof.depends_on_start = true;
    }
    Ok(proof)
}

/// Split where the values' bits first differ, so that each half is known better.
fn halves(inputs: &[RangeInclusive<i32>], index: usize) -> [Vec<RangeInclusive<i32>>; 2] {
    let first = *inputs[index].start();
    let last = *inputs[index].end();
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
    ) -> Result<(Proof, bool), Vec<Obstacle>> {
        let is_survey = self.explorer.memory.facts.is_survey;
        let first = if is_survey { SURVEY } else { JOINED };
        let mut outcome = self.attempt(state, first);
        let has_choices = self.explorer.has_choices;
        let width = (APART.work / self.explorer.work.max(1)).min(APART.width);
        if has_choices && is_narrowest && width > 1 && (outcome.is_err() && width == APART.width || !is_survey) {
            let broken_loops = std::mem::take(&mut self.explorer.broken_loops);
            let work = if is_survey { APART.work / 8 } else { 2 * APART.work };
            match self.attempt(state, Effort { width, work, ..first }) {
                Ok(apart) => outcome = Ok(apart),
                Err(_) => self.explorer.broken_loops.extend(broken_loops),
            }
        }
        let (graph, reliance, is_loose) = outcome?;
        let mut proof = match self.timed.take() {
            Some((timed, proof)) if timed == graph => proof,
            _ => self.time(&graph)?,
        };
        proof.reliance = reliance;
        proof.is_loose = is_loose;
        proof.enables_interrupts = self.explorer.last_iff.single() == Some(1);
        let ends =
            graph::Span::to_each(&graph[..self.explorer.ei_steps.iter().max().map_or(0, |&last| last + 1)], 0, 0);
        proof.soonest_ei = self.explorer.ei_steps.iter().map(|&step| ends[step].least).min();
        proof.least.inputs = inputs.to_vec();
        proof.most.inputs = inputs.to_vec();
        let is_exact = is_narrowest || !has_choices && proof.doubt.is_none();
        self.timed = Some((graph, proof.clone()));
        Ok((proof, is_exact))
    }

    /// Gives the graph, what it rests on, and whether it is loose.
    fn attempt(&mut self, state: &State, effort: Effort) -> Result<(graph::Graph, Reliance, bool), Vec<Obstacle>> {
        let outcome = self.explorer.explore(self.entry, state, effort);
        self.work += self.explorer.work + 50;
        let reliance = self.explorer.reliance();
        let is_loose = self.explorer.is_coarse || !reliance.wide.is_empty();
        outcome.map(|_| (std::mem::take(&mut self.explorer.graph), reliance, is_loose))
    }

    fn time(&mut self, graph: &[graph::Step]) -> Result<Proof, Vec<Obstacle>> {
        let views = &self.explorer.memory.views;
        let place = |executed: graph::Executed| place_at(&views.get(executed.view).machine, Address(executed.address));
        let depends_on_start = graph.iter().any(|step| step.cost.meets_the_beam());
        if depends_on_start && self.delays.is_none() {
            let obstacle =
                Obstacle { place: place_at(&self.entry_state.machine, self.entry), cause: Cause::Overtaking };
            self.delays = Some(Delays::of(self.entry_state.machine.timing()).ok_or(vec![obstacle])?);
        }
        self.work += if depends_on_start { 50 * graph.len() } else { 0 };
        let doubt = graph.iter().find(|step| step.cost.is_in_doubt()).and_then(|step| step.instruction).map(place);
        let mut timer =
            Timer::new(graph, Pace { delays: self.delays.as_ref().filter(|_| depends_on_start), interruptions: None });
        let [least, most] = [false, true].map(|is_longest| {
            let outer = Case { is_longest, doubts_cost: is_longest };
            let inner = Case { is_longest, doubts_cost: !is_longest };
            let is_survey = self.explorer.memory.facts.is_survey;
            let extreme = timer.extreme(&self.starts, outer, if is_survey { SURVEY_WORK } else { SEARCH_WORK });
            let certain = match doubt {
                None => extreme,
                Some(_) if is_survey => {
                    graph::Extreme { reached: timer.duration(Some(extreme.start), inner), ..extreme }
                }
                Some(_) => timer.extreme(&self.starts, inner, SEARCH_WORK),
            };
            let path = visits(views, timer.path(certain.start, inner));
            let start = depends_on_start.then_some(certain.start);
            Bound { limit: extreme.limit, reached: certain.reached, start, inputs: Vec::new(), path }
        });
        Ok(Proof {
            least,
            most,
            reliance: Reliance::default(),
            is_loose: false,
            enables_interrupts: false,
            soonest_ei: None,
            depends_on_start,
            returns_early: self.explorer.returns_early,
            doubt,
        })
    }
}

/// Gathers the steps of a path by instruction.
fn visits(views: &Views, steps: Vec<(Option<graph::Executed>, u64, u64)>) -> Vec<Visit> {
    let mut visits = Vec::<Visit>::new();
    let mut indexes = HashMap::default();
    for (executed, rounds, t_states) in steps {
        let Some(executed) = executed else { continue };
        let machine = &views.get(executed.view).machine;
        let place = place_at(machine, Address(executed.address));
        let (index, was_late) = *indexes.entry(place).or_insert_with(|| {
            let instruction = machine.instruction_at(place.address);
            visits.push(Visit { place, instruction, count: 0, taken: 0, t_states: 0, is_choice: false });
            (visits.len() - 1, executed.is_late)
        });
        // Its neighbours are no longer counted, so its own count would not match theirs.
        if executed.is_late && !was_late {
            continue;
        }
        let visit = &mut visits[index];
        visit.count += rounds;
        visit.taken += rounds * u64::from(executed.is_taken);
        visit.t_states += t_states;
        visit.is_choice |= executed.is_choice;
    }
    visits
}

impl Proof {
    /// The proof for the calls of both.
    pub(super) fn joined_with(self, other: Option<Self>) -> Self {
        let Some(other) = other else { return self };
        let least = self.least.limit.min(other.least.limit);
        let most = self.most.limit.max(other.most.limit);
        let mut reliance = self.reliance;
        reliance.add(&other.reliance);
        Self {
            least: Bound {
                limit: least,
                ..if self.least.reached < other.least.reached { self.least } else { other.least }
            },
            most: Bound { limit: most, ..if self.most.reached > other.most.reached { self.most } else { other.most } },
            reliance,
            is_loose: self.is_loose || other.is_loose,
            enables_interrupts: self.enables_interrupts && other.enables_interrupts,
            soonest_ei: self.soonest_ei.into_iter().chain(other.soonest_ei).min(),
            depends_on_start: self.depends_on_start || other.depends_on_start,
            returns_early: self.returns_early || other.returns_early,
            doubt: other.doubt.or(self.doubt),
        }
    }

    /// Whether a call that the end of the run cut, after this long, may yet have returned within the limits.
    pub(super) fn allows_time_so_far(&self, time: i64) -> bool {
        time <= self.most.limit as i64
    }

    fn covers(&self, other: &Self) -> bool {
        self.least.limit <= other.least.limit && other.most.limit <= self.most.limit
    }

    /// Keeps the limits but drops the paths, which the inputs may rule out.
    fn without_witnesses(self) -> Self {
        let least = self.least.limit;
        let most = self.most.limit;
        Self {
            least: Bound { reached: most, path: Vec::new(), ..self.least },
            most: Bound { reached: least, path: Vec::new(), ..self.most },
            ..self
        }
    }
}
