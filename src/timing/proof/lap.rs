//! Proves `lap`, `every` and `spare`: all paths from the contract's instruction until it is reached again.
//!
//! Invariant: a lap begins with any values that the program's facts allow. Of the runs it takes only the stack, the
//! paging, and the times at which interrupts and polls come; and it says so.

mod schedule;
mod timer;

use std::collections::BTreeMap;
use std::sync::Arc;

use super::explore::{CallBudget, Exit, Explorer, LapRules, WaitStep};
use super::graph::{Delays, Graph, Pace, Span, Timer};
use super::memory::Memory;
use super::paging::Views;
use super::state::State;
use super::{Effort, Entry, EntryState, Obstacle, Paths, ProgramFacts, Reliance, entry};
use crate::analysis::source_map::{SourceMap, place_at};
use crate::analysis::values::{Byte, Cell, I, IFF, SP, Store, Surroundings, split};
use crate::program::Address;
use crate::program::contract::{Budget, Place, Rule};
use crate::target::Timing;
use crate::timing::plan::{self, Plan};
use crate::timing::run::pace::Wait;
use crate::timing::run::{LapEntry, MOST_LAP_ENTRIES, RunFacts};
use schedule::Schedule;
use timer::{LONGEST, LapTimer};

const JOINED: Effort = Effort { width: 1, work: 2_000_000, unrolled: 60_000 };
/// How many instructions a second attempt, which keeps some paths apart, may follow.
const WORK_APART: usize = 1_500_000;
const MOST_CONTEXTS: usize = 24;
const MOST_NAMED: usize = 4;

#[derive(Clone, Debug)]
pub struct LapProof {
    /// The most that a lap works, handlers included.
    pub work: u64,
    /// Negative if some path, which may be impossible, breaks the contract.
    pub margin: i64,
    pub reliance: Reliance,
    /// What it takes from the runs.
    pub assumptions: Vec<String>,
    /// The routines in which its longest path spends the most, each with its percentage.
    pub heaviest: Vec<(String, u64)>,
}

/// Why a lap has no proof.
#[derive(Clone, Debug)]
pub enum Lack {
    Obstacles(Vec<Obstacle>),
    Reason(String),
}

/// The paths that begin with one stack and one paging.
struct Context {
    first: State,
    graph: Graph,
    waits: Vec<WaitStep>,
    /// The last step of each, and the context with which the next lap begins. `None` if the path is excused.
    ends: Vec<(u32, Option<usize>)>,
}

#[derive(Clone, Copy)]
struct Inputs<'a> {
    facts: &'a ProgramFacts<'a>,
    plan: &'a Plan<'a>,
    run: &'a RunFacts,
    budgets: &'a [CallBudget<'a>],
}

/// Proves contracts that stand at one instruction and have the same `excuses`.
pub fn prove(
    facts: &ProgramFacts,
    plan: &Plan,
    run: &RunFacts,
    contracts: &[usize],
    excuses: Vec<Place>,
) -> Vec<Result<LapProof, Lack>> {
    let entries = run.lap_entries.get(&contracts[0]).map_or(&[][..], Vec::as_slice);
    let lack = match entries.len() {
        0 => Some("no run came to it"),
        count if count > MOST_LAP_ENTRIES => Some("it is reached with too many different stacks and pagings"),
        _ => None,
    };
    let mut proofs: Vec<Result<Option<LapProof>, Lack>> =
        vec![lack.map_or(Ok(None), |lack| Err(Lack::Reason(lack.into()))); contracts.len()];
    let is_wait = |&(index, _): &(usize, _)| run.waits.contains_key(&Wait::Poll(index));
    let mut rules = LapRules {
        excuses,
        heads: run.lap_entries.values().flatten().map(|entry| entry.place).collect(),
        polls: plan.polls.iter().enumerate().filter(is_wait).collect(),
        handlers_enable_interrupts: false,
    };
    let budgets = entries.first().map(|entry| budgets(plan, run, entry.state.machine.timing())).unwrap_or_default();
    let inputs = Inputs { facts, plan, run, budgets: &budgets };
    // Entries that are paged alike share their work.
    let mut groups = Vec::<Vec<&LapEntry>>::new();
    for entry in entries {
        let is_like = |group: &&mut Vec<&LapEntry>| {
            group[0].place == entry.place && super::is_paged_alike(&group[0].state.machine, &entry.state.machine)
        };
        match groups.iter_mut().find(is_like) {
            Some(group) => group.push(entry),
            None => groups.push(vec![entry]),
        }
    }
    for group in groups {
        if proofs.iter().all(Result::is_err) {
            break;
        }
        let entry = Entry::new(EntryState { machine: facts.prepared(&group[0].state.machine), ..group[0].state });
        rules.handlers_enable_interrupts = schedule::handlers_enable_interrupts(inputs, &entry);
        let prover = LapProver { inputs, rules: &rules, entry: &entry, group: &group, contracts };
        let (mut parts, work) = prover.attempt(JOINED, false);
        let width = (WORK_APART / work.max(1)).min(64);
        let is_over = |part: &Result<LapProof, Lack>| part.as_ref().is_ok_and(|proof| proof.margin < 0);
        let is_out_of_work = work >= JOINED.work;
        for (effort, trusts_budgets) in [(Effort { width, work: 2 * WORK_APART, ..JOINED }, false), (JOINED, true)] {
            let may_help = if trusts_budgets { budgets.iter().any(|own| !own.is_generated) } else { width > 1 };
            if !may_help || !parts.iter().any(is_over) && !is_out_of_work {
                continue;
            }
            for (part, other) in parts.iter_mut().zip(prover.attempt(effort, trusts_budgets).0) {
                let margin = |part: &Result<LapProof, Lack>| part.as_ref().map_or(i64::MIN, |proof| proof.margin);
                if margin(part) < 0 && margin(&other) > margin(part) {
                    *part = other;
                }
            }
        }
        for (proof, part) in proofs.iter_mut().zip(parts) {
            if let Ok(so_far) = proof {
                *proof = part.map(|part| Some(part.joined_with(so_far.take())));
            }
        }
    }
    proofs.into_iter().map(|proof| proof.map(|proof| proof.expect("there is an entry"))).collect()
}

/// A routine that changes the paging or disables interrupts cannot be taken as a whole.
fn budgets<'p>(plan: &Plan<'p>, run: &RunFacts, timing: &Timing) -> Vec<CallBudget<'p>> {
    let routines = plan.routines.iter().enumerate().filter(|(routine, _)| !run.switching_calls.contains(routine));
    let budget = |&index: &usize| {
        let t_states = |amount| plan::t_states(amount, timing) as u64;
        let contract = plan.contracts[index];
        let [least, most] = match contract.rule {
            Rule::Time(Budget::AtMost(most)) => [0, t_states(most)],
            Rule::Time(Budget::Exactly(time)) => [t_states(time); 2],
            _ => return None,
        };
        Some(CallBudget {
            contract: index,
            subject: contract.subject.as_ref()?,
            allowed: Span { least, most, doubtful: 0 },
            is_generated: plan.map.is_generated(contract.origin.file),
        })
    };
    routines.flat_map(|(_, routine)| routine.contracts.iter().filter_map(budget)).collect()
}

impl LapProof {
    fn joined_with(mut self, other: Option<Self>) -> Self {
        let Some(other) = other else { return self };
        self.reliance.add(&other.reliance);
        let new: Vec<_> = other.assumptions.into_iter().filter(|text| !self.assumptions.contains(text)).collect();
        self.assumptions.extend(new);
        let heaviest = if other.work > self.work { other.heaviest } else { self.heaviest };
        Self { work: self.work.max(other.work), margin: self.margin.min(other.margin), heaviest, ..self }
    }
}

struct LapProver<'a> {
    inputs: Inputs<'a>,
    rules: &'a LapRules<'a>,
    entry: &'a Entry,
    group: &'a [&'a LapEntry],
    contracts: &'a [usize],
}

impl LapProver<'_> {
    /// Gives the result for each contract, and the work that it took.
    /// With `trusts_budgets`, each `time` contract that the author wrote is taken at its word.
    fn attempt(&self, effort: Effort, trusts_budgets: bool) -> (Vec<Result<LapProof, Lack>>, usize) {
        let mut work = 0;
        let proofs = self.prove(effort, trusts_budgets, &mut work);
        (proofs.unwrap_or_else(|lack| vec![Err(lack); self.contracts.len()]), work)
    }

    fn prove(
        &self,
        effort: Effort,
        trusts_budgets: bool,
        work: &mut usize,
    ) -> Result<Vec<Result<LapProof, Lack>>, Lack> {
        let head = self.group[0].place.address;
        let Inputs { facts, plan, budgets, .. } = self.inputs;
        let mut explorer = Explorer::new(Memory::new(facts, self.entry, false), Some(head), Paths::All);
        explorer.lap = Some(self.rules);
        explorer.budgets = budgets;
        explorer
            .opaque
            .extend(budgets.iter().filter(|own| trusts_budgets && !own.is_generated).map(|own| own.contract));
        let mut contexts = Vec::new();
        for entry in self.group {
            context_of(first_state(entry, &mut explorer.memory), &mut contexts);
        }
        let mut reliance = Reliance::default();
        let mut is_interrupted = self.group.iter().any(|entry| entry.are_interrupts_enabled);
        let mut next = 0;
        while let Some(first) = contexts.get(next).map(|context| context.first.clone()) {
            let exits = explorer.explore(head, &first, Effort { work: effort.work.saturating_sub(*work), ..effort });
            *work += explorer.work;
            let mut ends = Vec::new();
            for Exit { address, state, .. } in exits.map_err(Lack::Obstacles)? {
                let step = state.path.step;
                ends.push((
                    step,
                    (address == head).then(|| context_of(self.next_first_state(state, &mut explorer), &mut contexts)),
                ));
            }
            if contexts.len() > MOST_CONTEXTS || contexts.iter().any(|context| context.first.sp().is_none()) {
                return Err(Lack::Reason("its paths do not bring SP back to where it was".into()));
            }
            reliance.add(&explorer.reliance());
            is_interrupted |= !explorer.ei_steps.is_empty();
            let graph = std::mem::take(&mut explorer.graph);
            contexts[next] = Context { first, graph, waits: explorer.waits.clone(), ends };
            next += 1;
        }
        let views = &explorer.memory.views;
        let entry_in = |view: u8| {
            let machine = Arc::new(views.get(view).machine.as_ref().clone());
            Entry { state: EntryState { machine, ..self.entry.state }, doubts: views.get(view).doubts() }
        };
        let pagings: Vec<_> = (0..views.len() as u8).filter(|_| is_interrupted).map(entry_in).collect();
        let machine = &self.entry.state.machine;
        let schedule = Schedule::of(self.inputs, machine, &pagings, &mut reliance)?;
        let delays = Delays::of(machine.timing()).ok_or_else(|| Lack::Reason(super::Cause::Overtaking.to_string()))?;
        let mut timer = LapTimer::new(&contexts, &schedule, &delays);
        let judge = |&contract: &usize| {
            let (work, margin) = timer.judge(&plan.contracts[contract].rule, plan.is_on_next_wait(contract))?;
            let assumptions = schedule.describe(contexts.iter().flat_map(|context| &context.waits));
            let heaviest = if margin < 0 { heaviest(&contexts, views, &plan.map) } else { Vec::new() };
            Ok(LapProof { work, margin, reliance: reliance.clone(), assumptions, heaviest })
        };
        Ok(self.contracts.iter().map(judge).collect())
    }

    /// Keeps only what a run tells of the start of a lap.
    fn next_first_state(&self, mut last: State, explorer: &mut Explorer) -> State {
        let mut first = State::unknown();
        first.path.view = last.path.view;
        for index in [SP, SP + 1, I, IFF] {
            first.registers[index] =
                explorer.memory.pool.known(last.registers[index], &last.domains).map_or(Byte::ANY, Byte::from);
        }
        last.forget_where(|cell| !cell.is_return);
        for &cell in last.cells() {
            first.remember(Cell { byte: cell.byte.constant().map_or(Byte::ANY, Byte::from), ..cell });
        }
        first
    }
}

/// Contention and interrupts are left out, as this only tells the author where to look.
fn heaviest(contexts: &[Context], views: &Views, map: &SourceMap) -> Vec<(String, u64)> {
    let path =
        |context: &Context| Timer::new(&context.graph, Pace { delays: None, interruptions: None }).path(0, LONGEST);
    let longest = contexts.iter().map(path).max_by_key(|path| path.iter().map(|step| step.2).sum::<u64>());
    let mut times = BTreeMap::<&str, u64>::new();
    let mut routine = "";
    // A loop that was summed up has no instruction, and counts for the one before it.
    for (executed, _, time) in longest.unwrap_or_default() {
        let place = executed.map(|own| place_at(&views.get(own.view).machine, Address(own.address)));
        routine = place.and_then(|place| map.label_before(place)).map_or(routine, |label| &label.name);
        *times.entry(routine).or_default() += time;
    }
    let total = times.values().sum::<u64>().max(1);
    let mut times = Vec::from_iter(times.into_iter().filter(|own| !own.0.is_empty() && 20 * own.1 >= total));
    times.sort_by_key(|own| std::cmp::Reverse(own.1));
    times.into_iter().take(MOST_NAMED).map(|(name, time)| (name.to_owned(), 100 * time / total)).collect()
}

fn first_state(entry: &LapEntry, memory: &mut Memory) -> State {
    let mut state = entry::first_state(&entry.state);
    state.registers[IFF] = u8::from(entry.are_interrupts_enabled).into();
    for &[slot, word] in &entry.returns {
        for (offset, byte) in (0..).zip(split(word)) {
            state.set_word(SP, split(slot.wrapping_add(offset)));
            let address = state.word(SP);
            memory.store(&mut state, address, byte, Store::Vital);
        }
    }
    memory.forget_stores();
    state.set_word(SP, split(entry.state.sp));
    state
}

/// The index of the context that begins so, which may be a new one.
fn context_of(first: State, contexts: &mut Vec<Context>) -> usize {
    let is_same = |context: &Context| {
        let known = &context.first;
        known.registers == first.registers && known.path.view == first.path.view && known.cells() == first.cells()
    };
    contexts.iter().position(is_same).unwrap_or_else(|| {
        contexts.push(Context { first, graph: Graph::new(), waits: Vec::new(), ends: Vec::new() });
        contexts.len() - 1
    })
}
