//! What a routine costs: its proof, held against what the runs saw.
//!
//! Invariant: a proof is withdrawn as soon as a run breaks one of its assumptions or falls outside its range.

use std::ops::RangeInclusive;
use std::sync::Arc;

use rayon::prelude::*;

use super::plan::{self, Hook, Plan};
use super::proof::{self, EntryState, Obstacle, ProgramFacts, Proof};
use super::run::{Observations, staged_call};
use super::verdict::Status;
use crate::analysis::patches::Patches;
use crate::analysis::source_map::is_paged_in;
use crate::program::contract::{Given, Rule};
use crate::sim::Machine;
use crate::target::Timing;

#[derive(Clone, Debug)]
pub struct RoutineTime {
    pub name: String,
    /// The error says where and why there is none.
    pub proof: Result<Proof, String>,
    pub assumptions: Vec<String>,
    /// The names of the `given` inputs, in the order in which the proof's bounds have their values.
    pub inputs: Vec<String>,
    /// The least and most time of the calls simulated, and their number.
    pub measured: Option<RangeInclusive<u64>>,
    pub calls: u64,
    /// The frames that it was called in, which give `lines` and `frames` their length.
    pub timings: Vec<Timing>,
}

impl RoutineTime {
    pub fn status(&self) -> Status {
        match (&self.proof, &self.measured) {
            (Ok(_), _) => Status::Proved,
            (_, Some(_)) => Status::Measured,
            _ => Status::Unknown,
        }
    }

    pub fn range(&self) -> Option<RangeInclusive<u64>> {
        self.proof.as_ref().map_or(self.measured.clone(), |proof| Some(proof.least.limit..=proof.most.limit))
    }
}

/// The costs of some of the plan's routines. `start_time` overrides what their contracts allow.
pub fn costs(
    plan: &Plan,
    start: &Machine,
    seen: &Observations,
    routines: &[usize],
    start_time: Option<u32>,
) -> Vec<RoutineTime> {
    if routines.is_empty() {
        return Vec::new();
    }
    let has_displaced = plan.map.has_displaced_code();
    let mut copies: Vec<(Arc<Machine>, Arc<Machine>)> = Vec::new();
    let mut with_code = |machine: &Arc<Machine>| {
        let known = copies.iter().find(|(original, _)| Arc::ptr_eq(original, machine)).map(|copy| copy.1.clone());
        known.unwrap_or_else(|| {
            let mut copy = machine.clone();
            if has_displaced {
                seen.writes.repeat_in(Arc::make_mut(&mut copy));
            }
            copies.push_mut((machine.clone(), copy)).1.clone()
        })
    };
    let mut staged = vec![Arc::new(start.clone())];
    let mut entry_states_of = |routine: usize| {
        let (place, mut entry_states) =
            (plan.routines[routine].subject.place, seen.routines[routine].entry_states.clone());
        if entry_states.is_empty() {
            let known = staged.iter().find(|machine| is_paged_in(place, machine)).cloned();
            let machine = known.unwrap_or_else(|| staged.push_mut(Arc::new(staged_call(start, place))).clone());
            entry_states.push(EntryState { sp: start.cpu().sp().wrapping_sub(2), i: start.cpu().i, machine });
        }
        entry_states.iter_mut().for_each(|entry_state| entry_state.machine = with_code(&entry_state.machine));
        entry_states
    };
    let entry_states: Vec<_> = routines.iter().map(|&routine| entry_states_of(routine)).collect();
    let machines: Vec<_> = copies.iter().map(|copy| &*copy.1).collect();
    let loops = plan.contracts.iter().enumerate().filter_map(|(index, contract)| match &contract.rule {
        Rule::Loop(rounds) => Some((index, contract.subject.as_ref()?.place, rounds.clone())),
        _ => None,
    });
    let patches = Patches::find(&plan.map, &machines);
    let facts = ProgramFacts {
        map: &plan.map,
        target: plan.target,
        patches,
        is_survey: plan.is_survey,
        writes: &seen.writes,
        loops: loops.collect(),
    };
    let case = |(&routine, entry_states): (&usize, &Vec<EntryState>)| {
        Case { plan, seen, routine, entry_states }.cost(&facts, start_time)
    };
    routines.par_iter().zip(&entry_states).map(case).collect()
}

struct Case<'a> {
    plan: &'a Plan<'a>,
    seen: &'a Observations,
    routine: usize,
    entry_states: &'a [EntryState],
}

impl Case<'_> {
    fn cost(&self, facts: &ProgramFacts, start_time: Option<u32>) -> RoutineTime {
        let (routine, stats) = (&self.plan.routines[self.routine], &self.seen.routines[self.routine]);
        let (mut relied_on, givens): (Vec<_>, Vec<&Given>) = self.plan.givens(self.callee()).unzip();
        let window = self.window().filter(|_| start_time.is_none());
        let starts = start_time.map(|t| t..=t).or(window.clone().map(|window| window.1));
        let prove = |so_far: Option<Proof>, entry_state: &EntryState| {
            if !is_paged_in(routine.subject.place, &entry_state.machine) {
                return Err(Obstacle {
                    place: routine.subject.place,
                    cause: "its page cannot be shown at its address".into(),
                });
            }
            Ok(Some(proof::prove(facts, routine, &givens, entry_state, starts.as_ref())?.joined_with(so_far)))
        };
        let explain = |obstacle: Obstacle| format!("{}: {}", self.plan.map.describe(obstacle.place), obstacle.cause);
        let proof = self
            .entry_states
            .iter()
            .try_fold(None, prove)
            .map(|proof| proof.expect("there is a entry_state"))
            .map_err(explain);
        if let Ok(proof) = &proof {
            relied_on.dedup();
            relied_on.extend(
                proof.loops.iter().copied().chain(window.filter(|_| proof.depends_on_start).map(|window| window.0)),
            );
        }
        let measured = stats.times.range().map(|(least, most)| least as u64..=most as u64);
        // Calls at other times than the one asked about say nothing of the proof.
        let comparable = measured.as_ref().filter(|_| start_time.is_none());
        let proof = proof.and_then(|proof| self.objection(&proof, &relied_on, comparable).map_or(Ok(proof), Err));
        RoutineTime {
            name: routine.subject.name.clone(),
            assumptions: proof.as_ref().map(|proof| self.assumptions(proof, &relied_on)).unwrap_or_default(),
            proof,
            inputs: givens.iter().map(|given| given.name.clone()).collect(),
            measured,
            calls: stats.times.count,
            timings: self.entry_states.iter().map(|entry_state| entry_state.machine.timing().clone()).collect(),
        }
    }

    /// The routine whose `given` applies: for a call, the one that it calls.
    fn callee(&self) -> usize {
        let (subject, machine) = (&self.plan.routines[self.routine].subject, &self.entry_states[0].machine);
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
        let (subject, machine) = (&self.plan.routines[self.routine].subject, &self.entry_states[0].machine);
        let (timing, call) = (machine.timing(), machine.instruction_at(subject.place.address));
        let is_steady = self.entry_states.iter().all(|entry_state| entry_state.machine.timing() == timing);
        self.plan.contracts_at(subject.place).filter(|_| is_steady).find_map(|index| {
            let Rule::Window { earliest, latest, unless } = &self.plan.contracts[index].rule else { return None };
            let (earliest, latest) = plan::window(*earliest, *latest, timing);
            let [first, last] =
                [earliest.unwrap_or(0).max(0), latest].map(|t| u32::try_from(t).ok().filter(|&t| t < timing.frame()));
            let (first, last) = (first?, last.filter(|_| unless.is_empty())?);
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
                addresses.into_iter().any(|address| {
                    entry_state.machine.is_contended(crate::isa::CycleKind::Write, crate::program::Address(address))
                })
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
    fn objection(&self, proof: &Proof, relied_on: &[usize], measured: Option<&RangeInclusive<u64>>) -> Option<String> {
        let (stats, map) = (&self.seen.routines[self.routine], &self.plan.map);
        let (least, most) = (proof.least.limit, proof.most.limit);
        if let Some(&index) = relied_on.iter().find(|&&index| self.seen.contracts[index].failure.is_some()) {
            return Some(format!("a run broke {}", self.quote(index)));
        }
        if let Some(writer) = stats.stack_writer.filter(|_| proof.has_unknown_stores) {
            return Some(format!("{} stores into the routine's stack through a pointer", map.describe(writer)));
        }
        if stats.has_more_entry_states {
            return Some("it is called with too many different values of SP, I and paging".into());
        }
        // A call that was cut short by a fault, such as a read of a missing ROM, says nothing against the proof.
        if let Some(failure) = stats.times.failure.as_ref().filter(|_| self.seen.breakdown.is_none()) {
            return Some(failure.message.clone());
        }
        let stray = measured.and_then(|measured| {
            [*measured.start(), *measured.end()].into_iter().find(|time| !(least..=most).contains(time))
        });
        stray.map(|time| format!("a call took {time} T, where its paths take {least}..{most} T: an interrupt, DMA or a stray store changed it"))
    }

    fn assumptions(&self, proof: &Proof, relied_on: &[usize]) -> Vec<String> {
        let listed = |mut values: Vec<String>| {
            values.sort();
            values.dedup();
            if values.len() > 3 { format!("{}..{}", values[0], values[values.len() - 1]) } else { values.join(" or ") }
        };
        let sp = listed(self.entry_states.iter().map(|entry_state| format!("${:04X}", entry_state.sp)).collect());
        let i = listed(self.entry_states.iter().map(|entry_state| format!("${:02X}", entry_state.i)).collect());
        let source =
            if self.seen.routines[self.routine].entry_states.is_empty() { "the start" } else { "the real calls" };
        let mut assumptions: Vec<_> = relied_on.iter().map(|&index| self.quote(index)).collect();
        assumptions.push(format!("SP = {sp}, I = {i} and paging as at {source}"));
        assumptions.extend(
            proof.has_unknown_stores.then(|| "stores through unknown pointers spare the code and the stack".into()),
        );
        let is_image = self.plan.map.program.lines.is_empty();
        assumptions.extend(is_image.then(|| "no code that the run did not reach patches it".into()));
        assumptions.extend(proof.depends_on_start.then(|| "no interrupt shifts it against the beam".into()));
        assumptions
    }

    fn quote(&self, index: usize) -> String {
        let contract = self.plan.contracts[index];
        format!("`{}` ({})", contract.text, self.plan.map.program.sources.describe(contract.origin))
    }
}
