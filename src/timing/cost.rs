//! What a routine costs: its proof, held against what the runs saw.
//!
//! Invariant: a proof is withdrawn as soon as a run breaks one of its assumptions or falls outside its range.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::sync::Arc;

use rayon::prelude::*;

use super::knowledge::Knowledge;
use super::laps::{self, LapOutcome};
use super::plan::{self, Hook, Plan};
use super::proof::{self, Bound, Caller, Cause, Entry, EntryState, LoopFindings, Obstacle};
use super::proof::{Paths, ProgramFacts, Proof, Question};
use super::run::{Observations, RoutineStats, Tally, staged_call};
use super::verdict::{Status, counted};
use crate::analysis::source_map::is_paged_in;
use crate::isa::CycleKind;
use crate::program::Address;
use crate::program::contract::{Budget, Given, Rule};
use crate::sim::Machine;
use crate::target::Timing;

/// How many entry states the code before a routine's calls may add.
const MOST_ADDED_ENTRIES: usize = 48;

#[derive(Clone, Debug)]
pub struct RoutineTime {
    pub name: String,
    /// The error says where and why there is none.
    pub proof: Result<Proof, String>,
    /// All that stands in the way of a proof, or of a close one.
    pub(super) obstacles: Vec<Obstacle>,
    pub assumptions: Vec<String>,
    /// The names of the `given` inputs, in the order in which the proof's bounds have their values.
    pub inputs: Vec<String>,
    /// The least and most time of the calls simulated, and their number.
    pub measured: Option<RangeInclusive<u64>>,
    pub calls: u64,
    /// The time of all those calls together.
    pub total: u64,
    /// The frames that it was called in, which give `lines` and `frames` their length.
    pub timings: Vec<Timing>,
    /// Where a `time` contract has no proof: the paths that could be followed to their end, and the longest path that
    /// could be followed at all. Their limits bound nothing.
    pub complete_paths: Option<Proof>,
    pub longest_begun: Option<Bound>,
    /// The contracts that some path took for granted, even if the proof stopped.
    pub assumed: Vec<usize>,
    /// The `loop` contracts in its code that known values keep every path from.
    pub bypassed: Vec<usize>,
    /// The `loop` contracts that known values break, each with the rounds that they give.
    pub broken_loops: Vec<(usize, u32)>,
    /// The `given` contracts that a call in the source breaks, each with a sentence that says how.
    pub broken_givens: Vec<(usize, String)>,
}

impl RoutineTime {
    pub fn status(&self) -> Status {
        match (&self.proof, &self.measured) {
            (Ok(_), _) => Status::Proved,
            (_, Some(_)) => Status::Measured,
            _ => Status::Unknown,
        }
    }

    /// Says how the source breaks a `loop` or a `given`, if the search for a proof found that.
    pub(super) fn breach_of(&self, contract: usize) -> Option<String> {
        let rounds = self.broken_loops.iter().find(|broken| broken.0 == contract).map(|broken| broken.1);
        let given = || self.broken_givens.iter().find(|broken| broken.0 == contract).map(|broken| broken.1.clone());
        rounds
            .map(|rounds| format!("on a path through {}, the body runs {}", self.name, counted(rounds.into(), "time")))
            .or_else(given)
    }

    /// Takes in the calls that exploring has made. One that lies outside the proof's range ends that.
    pub(super) fn add_calls(&mut self, times: &Tally) {
        let Some((least, most)) = times.range().map(|(least, most)| (least as u64, most as u64)) else { return };
        let (least, most) =
            self.measured.as_ref().map_or((least, most), |own| (least.min(*own.start()), most.max(*own.end())));
        self.measured = Some(least..=most);
        self.calls += times.count;
        self.total += times.sum as u64;
        if let Some(objection) = self.proof.as_ref().ok().and_then(|proof| stray_call(proof, &(least..=most))) {
            self.proof = Err(objection);
            self.assumptions.clear();
        }
    }

    pub fn range(&self) -> Option<RangeInclusive<u64>> {
        self.proof.as_ref().map_or(self.measured.clone(), |proof| Some(proof.least.limit..=proof.most.limit))
    }
}

/// All the proofs of a plan.
#[derive(Default)]
pub struct Proofs {
    pub routines: Vec<RoutineTime>,
    /// By contract.
    pub laps: BTreeMap<usize, LapOutcome>,
}

/// The costs of some of the plan's routines, and the proofs of its laps if it has been studied. `start_time` overrides what their contracts allow.
pub fn costs(
    plan: &Plan,
    start: &Machine,
    seen: &Observations,
    routines: &[usize],
    start_time: Option<u32>,
    progress: &(dyn Fn(u64, u64) + Sync),
) -> Proofs {
    if routines.is_empty() && seen.facts.lap_entries.is_empty() {
        return Proofs::default();
    }
    let mut machines = Machines { plan, seen, prepared: Vec::new() };
    let start_state =
        EntryState { sp: start.cpu().sp().wrapping_sub(2), i: start.cpu().i, machine: Arc::new(start.clone()) };
    let mut case = |&routine: &usize| {
        let (origin, states) = match (&seen.routines[routine].entry_states[..], &seen.main_loop.entry_states[..]) {
            ([], []) => (Origin::Start, std::slice::from_ref(&start_state)),
            ([], states) => (Origin::MainLoop, states),
            (states, _) => (Origin::RealCalls, states),
        };
        let prepare = |state: &EntryState| EntryState { machine: machines.prepare(&state.machine, routine), ..*state };
        Case { plan, seen, routine, origin, entry_states: states.iter().map(prepare).collect() }
    };
    let cases: Vec<_> = routines.iter().map(&mut case).collect();
    let in_laps = seen.facts.lap_entries.values().flatten().map(|entry| &*entry.state.machine);
    let machines: Vec<_> = machines.prepared.iter().map(|prepared| &*prepared.1).chain(in_laps).collect();
    let is_whole =
        seen.facts.surprises.is_empty() && seen.facts.stray_calls.is_empty() && !plan.map.has_displaced_code();
    let mut revised = None;
    let knowledge = plan.knowledge().filter(|_| is_whole).unwrap_or_else(|| {
        revised.insert(Knowledge::find(plan, start, &machines, plan.knowledge().map(|_| &seen.facts)))
    });
    let facts = ProgramFacts::new(plan, knowledge, seen, &machines);
    let done = std::sync::atomic::AtomicU64::new(0);
    let cost = |case: &Case| {
        let cost = case.cost(&facts, start_time);
        progress(done.fetch_add(1, std::sync::atomic::Ordering::Relaxed) + 1, cases.len() as u64);
        cost
    };
    let (routines, laps) = rayon::join(|| cases.par_iter().map(cost).collect(), || laps::prove(plan, &facts, seen));
    Proofs { routines, laps }
}

fn stray_call(proof: &Proof, measured: &RangeInclusive<u64>) -> Option<String> {
    let least = proof.least.limit;
    let most = proof.most.limit;
    let time = [*measured.start(), *measured.end()].into_iter().find(|time| !(least..=most).contains(time))?;
    Some(format!(
        "a call took {time} T, where its paths take {least}..{most} T: an interrupt, DMA or a stray store changed it"
    ))
}

/// The machines on which routines are proved. They share copies, which are large.
struct Machines<'a> {
    plan: &'a Plan<'a>,
    seen: &'a Observations,
    /// Each with the machine that it was made from.
    prepared: Vec<(Arc<Machine>, Arc<Machine>)>,
}

impl Machines<'_> {
    /// With the code under DISP in place, and with the routine paged in.
    fn prepare(&mut self, original: &Arc<Machine>, routine: usize) -> Arc<Machine> {
        let place = self.plan.routines[routine].subject.place;
        let is_shown = is_paged_in(place, original);
        let fits = |(from, made): &&(Arc<Machine>, Arc<Machine>)| {
            let slots = (0..=u16::MAX).step_by(0x2000).map(Address);
            let device = self.plan.map.program.memory.device();
            let mut kept = slots.filter(|&slot| is_shown || device.slot_of(slot) != device.slot_of(place.address));
            Arc::ptr_eq(from, original)
                && is_paged_in(place, made)
                && kept.all(|slot| made.physical(slot) == from.physical(slot))
        };
        if let Some((_, made)) = self.prepared.iter().find(fits) {
            return made.clone();
        }
        let mut machine = if is_shown { original.clone() } else { Arc::new(staged_call(original, place)) };
        if self.plan.map.has_displaced_code() {
            self.seen.writes.repeat_in(Arc::make_mut(&mut machine));
        }
        self.prepared.push((original.clone(), machine.clone()));
        machine
    }
}

/// Where a routine's entry states were seen.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Origin {
    RealCalls,
    MainLoop,
    Start,
}

struct Case<'a> {
    plan: &'a Plan<'a>,
    seen: &'a Observations,
    routine: usize,
    origin: Origin,
    entry_states: Vec<EntryState>,
}

/// The states in which a routine may be called.
struct Entries {
    list: Vec<Entry>,
    /// The code before some call sets the paging or the speed.
    has_added: bool,
    /// Why the list may lack some.
    gap: Option<String>,
}

impl Case<'_> {
    fn cost(&self, facts: &ProgramFacts, start_time: Option<u32>) -> RoutineTime {
        let routine = &self.plan.routines[self.routine];
        let stats = self.stats();
        let callers = Caller::all(&facts.stores.graph, &routine.subject);
        let entries = self.entries(facts, &callers);
        let (given_contracts, givens): (Vec<_>, Vec<&Given>) = self.plan.givens(self.callee()).unzip();
        let broken_givens = self.broken_givens(facts, &callers);
        let window = self.window().filter(|_| start_time.is_none());
        let question = Question {
            routine,
            givens: &givens,
            arguments: facts.knowledge.arguments[self.routine].as_ref().map(|arguments| &arguments.1),
            is_handler: false,
            budgets: &[],
            starts: start_time.map(|t| t..=t).or(window.clone().map(|window| window.1)),
            is_only_in_handlers: self.origin == Origin::RealCalls
                && !stats.is_called_by_main
                && !facts.handlers.is_in_main(routine.subject.place),
        };
        let mut findings = LoopFindings::default();
        let mut prove = |entry: &Entry, paths| match is_paged_in(routine.subject.place, &entry.state.machine) {
            true => proof::prove(facts, &question, entry, paths, &mut findings),
            false => Err(vec![Obstacle { place: routine.subject.place, cause: Cause::NotPagedIn }]),
        };
        let found =
            entries.list.iter().try_fold(None, |so_far, entry| Ok(Some(prove(entry, Paths::All)?.joined_with(so_far))));
        let found: Result<Proof, Vec<Obstacle>> = found.map(|proof| proof.expect("a routine has an entry state"));
        let relied_on = |proof: &Proof| {
            let window = window.iter().filter(|_| proof.depends_on_start).map(|window| window.0);
            let mut reliance = proof.reliance.clone();
            reliance.contracts.extend(given_contracts.iter().copied().chain(window));
            reliance
        };
        let measured = stats.times.range().map(|(least, most)| least as u64..=most as u64);
        // Calls at other times than the one asked about say nothing of the proof.
        let comparable = measured.as_ref().filter(|_| start_time.is_none());
        let objection = found.as_ref().ok().and_then(|proof| {
            let broken_given =
                broken_givens.first().map(|(index, how)| format!("{how}, which breaks {}", self.plan.quote(*index)));
            self.objection(proof, &relied_on(proof), comparable).or(broken_given).or(entries.gap.clone())
        });
        // A path that breaks a contract still does so when the proof is lost.
        let mut search = |paths| match &found {
            _ if !self.needs(paths) => None,
            Ok(proof) if !proof.is_loose => objection.as_ref().map(|_| proof.clone()),
            Err(obstacles) if matches!(obstacles[0].cause, Cause::OutOfWork(_)) => None,
            _ => {
                let parts = entries.list.iter().filter_map(|entry| prove(entry, paths).ok());
                parts.reduce(|so_far, part| part.joined_with(Some(so_far)))
            }
        };
        let complete_paths = search(Paths::Complete);
        let longest_begun = search(Paths::Begun).map(|proof| proof.most);
        let obstacles = found.as_ref().map_or_else(Vec::clone, |proof| proof.reliance.wide_loops());
        let proof = found.map_err(|obstacles| obstacles[0].describe(&self.plan.map));
        let proof = objection.map_or(proof, Err);
        RoutineTime {
            name: routine.subject.name.clone(),
            assumptions: proof
                .as_ref()
                .map(|proof| self.assumptions(facts, proof, &relied_on(proof), &entries))
                .unwrap_or_default(),
            proof,
            inputs: givens.iter().map(|given| given.name.clone()).collect(),
            measured,
            calls: stats.times.count,
            timings: entries.list.iter().map(|entry| entry.state.machine.timing().clone()).collect(),
            complete_paths,
            longest_begun,
            bypassed: findings.in_code.difference(&findings.met).copied().collect(),
            assumed: findings.met.into_iter().collect(),
            broken_loops: findings.broken.into_iter().collect(),
            broken_givens,
            obstacles,
            total: stats.times.sum as u64,
        }
    }

    fn stats(&self) -> &RoutineStats {
        &self.seen.routines[self.routine]
    }

    /// Whether such paths can break one of the routine's `time` contracts.
    fn needs(&self, paths: Paths) -> bool {
        let mut rules =
            self.plan.routines[self.routine].contracts.iter().map(|&index| &self.plan.contracts[index].rule);
        !self.plan.is_survey
            && rules.any(|rule| match rule {
                Rule::Time(Budget::AtMost(_)) => paths == Paths::Begun,
                Rule::Time(Budget::AtLeast(_) | Budget::Constant) => paths == Paths::Complete,
                Rule::Time(Budget::Exactly(_)) => true,
                _ => false,
            })
    }

    /// The states that were seen, and those that the code before each call makes of them.
    fn entries(&self, facts: &ProgramFacts, callers: &[Caller]) -> Entries {
        let place = self.plan.routines[self.routine].subject.place;
        let seen: Vec<_> = self.entry_states.iter().cloned().map(Entry::new).collect();
        let mut entries = Entries { list: seen.clone(), has_added: false, gap: None };
        let graph = &facts.stores.graph;
        let mut keeps_seen = self.origin == Origin::RealCalls
            || graph.at(place).any(|index| graph.nodes[index].is_taken || graph.nodes[index].is_entry);
        for caller in callers {
            for entry in &seen {
                match caller.changed(facts, entry) {
                    // The call is meant for other code at the same address.
                    Ok(Some(changed)) if !is_paged_in(place, &changed.state.machine) => {}
                    Ok(Some(changed)) if !entries.list.iter().any(|known| known.is_like(&changed)) => {
                        if entries.list.len() == seen.len() + MOST_ADDED_ENTRIES {
                            return Entries {
                                gap: Some("its callers page in too many different ways".into()),
                                ..entries
                            };
                        }
                        entries.list.push(changed);
                        entries.has_added = true;
                    }
                    Ok(Some(changed)) => keeps_seen |= seen.iter().any(|known| known.is_like(&changed)),
                    Ok(None) => keeps_seen = true,
                    Err(obstacle) => entries.gap = Some(format!("before a call, {}", obstacle.describe(facts.map))),
                }
            }
        }
        // Where every call sets the machine up, the routine never runs on it as the main loop has it.
        if entries.has_added && !keeps_seen {
            entries.list.drain(..seen.len());
        }
        entries
    }

    fn broken_givens(&self, facts: &ProgramFacts, callers: &[Caller]) -> Vec<(usize, String)> {
        let entry = Entry::new(self.entry_states[0].clone());
        let broken = self.plan.givens(self.routine).filter_map(|(index, given)| {
            Some((index, callers.iter().find_map(|caller| caller.breaks(facts, &entry, given))?))
        });
        broken.collect()
    }

    /// The routine whose `given` applies: for a call, the one that it calls.
    fn callee(&self) -> usize {
        let subject = &self.plan.routines[self.routine].subject;
        let machine = &self.entry_states[0].machine;
        let destination = machine
            .instruction_at(subject.place.address)
            .destination(subject.place.address)
            .filter(|_| !subject.is_label);
        let hooks = destination.map_or(&[][..], |destination| self.plan.hooks_at(destination));
        let called = hooks.iter().find_map(|&(place, hook)| match hook {
            Hook::Routine(routine)
                if self.plan.routines[routine].subject.is_label
                    && self.entry_states.iter().all(|entry_state| is_paged_in(place, &entry_state.machine)) =>
            {
                Some(routine)
            }
            _ => None,
        });
        called.unwrap_or(self.routine)
    }

    /// An `at` or `by` in the same place, and the start times that it allows.
    fn window(&self) -> Option<(usize, RangeInclusive<u32>)> {
        let subject = &self.plan.routines[self.routine].subject;
        let machine = &self.entry_states[0].machine;
        let timing = machine.timing();
        let call = machine.instruction_at(subject.place.address);
        let is_steady = self.entry_states.iter().all(|entry_state| entry_state.machine.timing() == timing);
        self.plan.contracts_at(subject.place).filter(|_| is_steady).find_map(|index| {
            let Rule::Window { earliest, latest, unless } = &self.plan.contracts[index].rule else { return None };
            let (earliest, latest) = plan::window(*earliest, *latest, timing);
            let [first, last] =
                [earliest.unwrap_or(0).max(0), latest].map(|t| u32::try_from(t).ok().filter(|&t| t < timing.frame()));
            let first = first?;
            let last = last.filter(|_| unless.is_empty())?;
            if subject.is_label {
                return Some((index, first..=last));
            }
            // The routine starts when the CALL ends, and that can meet contention in any of its cycles.
            let clocks = self.plan.target.cost(call.form).taken.0 as u32;
            let delay = timing
                .contention
                .pattern
                .iter()
                .max()
                .map_or(0, |&delay| u32::from(delay) * call.form.cycles(true).len() as u32);
            let is_contended = |entry_state: &EntryState| {
                let addresses = [
                    subject.place.address.0,
                    subject.place.address.0.wrapping_add(2),
                    entry_state.sp,
                    entry_state.sp.wrapping_add(1),
                    u16::from(entry_state.i) << 8,
                ];
                addresses
                    .into_iter()
                    .any(|address| entry_state.machine.is_contended(CycleKind::Write, Address(address)))
            };
            let is_plain = machine.stall().is_none() && machine.waits() == self.plan.target.waits();
            is_plain.then(|| {
                (
                    index,
                    first + clocks..=last + clocks + if self.entry_states.iter().any(is_contended) { delay } else { 0 },
                )
            })
        })
    }

    /// What the runs have shown that the proof took for granted, or did not foresee.
    fn objection(
        &self,
        proof: &Proof,
        relied_on: &proof::Reliance,
        measured: Option<&RangeInclusive<u64>>,
    ) -> Option<String> {
        let stats = self.stats();
        let map = &self.plan.map;
        if let Some(&index) = relied_on.contracts.iter().find(|&&index| self.seen.has_broken(index)) {
            return Some(format!("a run broke {}", self.plan.quote(index)));
        }
        if let Some(writer) = stats.stack_writer.filter(|_| relied_on.has_unknown_stores) {
            return Some(format!("{} stores into the routine's stack through a pointer", map.describe(writer)));
        }
        if stats.has_more_entry_states || self.origin == Origin::MainLoop && self.seen.main_loop.has_more_entry_states {
            return Some("it is called with too many different values of SP, I and paging".into());
        }
        // A call that was cut short by a fault, such as a read of a missing ROM, says nothing against the proof.
        if let Some(failure) = stats.times.failure.as_ref().filter(|_| self.seen.breakdown.is_none())
            && !proof.allows_time_so_far(failure.excess)
        {
            return Some(failure.message.clone());
        }
        stray_call(proof, measured?)
    }

    fn assumptions(
        &self,
        facts: &ProgramFacts,
        proof: &Proof,
        relied_on: &proof::Reliance,
        entries: &Entries,
    ) -> Vec<String> {
        let listed = |mut values: Vec<String>| {
            values.sort();
            values.dedup();
            if values.len() > 3 { format!("{}..{}", values[0], values[values.len() - 1]) } else { values.join(" or ") }
        };
        let sp = listed(self.entry_states.iter().map(|entry_state| format!("${:04X}", entry_state.sp)).collect());
        let i = listed(self.entry_states.iter().map(|entry_state| format!("${:02X}", entry_state.i)).collect());
        let origin = match self.origin {
            Origin::RealCalls => "at the real calls",
            Origin::MainLoop => "in the main loop",
            Origin::Start => "at the start",
        };
        let added = if entries.has_added { ", or as set just before a call" } else { "" };
        let mut assumptions = facts.assumptions(self.plan, relied_on);
        if let Some((entry, arguments)) = &facts.knowledge.arguments[self.routine] {
            let passed = arguments.describe(|register| facts.stores.liveness.inputs(*entry).intersects(register));
            assumptions.extend(passed.map(|passed| format!("its callers pass {passed}")));
        }
        assumptions.push(format!("SP = {sp}, I = {i}, paging and speed as {origin}{added}"));
        assumptions.extend(relied_on.uses_variables.then(|| "interrupts keep its registers and variables".into()));
        assumptions.extend(proof.depends_on_start.then(|| "no interrupt shifts it against the beam".into()));
        assumptions
    }
}
