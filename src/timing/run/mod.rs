//! Runs a program in every HALT phase, and each routine with every `given` input, and gathers what they show.
//!
//! Invariant: a run that faults, hangs or never reaches `from` is a [`Breakdown`], whatever its contracts saw by then.

mod beam;
pub mod clock;
mod conditions;
pub mod crash;
mod facts;
pub mod inputs;
mod laps;
mod loops;
mod monitor;
mod observations;
pub mod pace;
mod pacing;
mod routines;
mod spare;
mod sweep;
mod tally;
pub mod watches;
mod window;
mod writes;

use std::sync::Arc;

use rayon::prelude::*;

use crash::Trail;
pub use facts::{LapEntry, MOST_LAP_ENTRIES, RunFacts, Surprise};
pub use loops::loop_body;
pub use monitor::{Monitor, Stage};
pub use observations::{Breakdown, Observations, RoutineStats};
pub use pacing::Standing;
pub use sweep::{MOST_COMBINATIONS, sweep};
pub use tally::{Failure, Interval, Occasion, Tally, UNTIMED};
pub use writes::Writes;

use super::plan::{Hook, Plan};
use crate::analysis::source_map::place_at;
use crate::program::contract::Place;
use crate::program::{Address, EntrySource, Family, Location};
use crate::sim::{Fault, Limit, Machine, Register, Stop};

/// How long a program may take to reach `from`: a minute.
pub const FRAMES_TO_FROM: u64 = 3000;
/// How long, at the least, a call or a lap may go on past the end of the run.
const FRAMES_TO_CLOSE: u64 = 100;

#[derive(Clone)]
pub enum Ending {
    /// The program has returned to whatever started it, or a bare CPU has halted.
    Finished,
    /// It has reached the label after `until`.
    Until,
    Hung(String),
    Faulted(Fault),
}

/// A machine, and the monitor that watches it.
#[derive(Clone)]
pub struct Run<'p> {
    pub machine: Machine,
    pub monitor: Monitor<'p>,
}

/// `phase` asks for that one alone.
pub fn observe(plan: &Plan, start: &Machine, phase: Option<u32>) -> Observations {
    if !has_entry(plan, start) {
        return Observations::new(plan);
    }
    let mut run = Run::new(start, Monitor::new(plan));
    run.monitor.stops_at_halt = true;
    let has_halted = run.judge_frames();
    run.monitor.stops_at_halt = false;
    if !has_halted {
        return run.conclude(start);
    }
    let phases = phase.map_or(0..run.machine.halt_phases(), |phase| phase..phase + 1);
    let in_phase = |phase: u32| {
        let mut run = run.clone();
        run.monitor.occasion.phase = Some(phase).filter(|_| run.machine.halt_phases() > 1);
        run.machine.force_halt_phase(run.monitor.occasion.phase);
        run.judge_frames();
        run.conclude(start)
    };
    let runs: Vec<_> = phases.into_par_iter().map(in_phase).collect();
    runs.into_iter().reduce(|all, next| all.joined(next, Tally::merge)).expect("there is at least one phase")
}

/// A key script that is longer gets all its time.
pub fn last_frame_for_from(machine: &Machine) -> u64 {
    FRAMES_TO_FROM.max(machine.keys().end())
}

/// A file of routines has no entry of its own, and its first routine is not meant to run with no inputs.
pub fn has_entry(plan: &Plan, start: &Machine) -> bool {
    let is_routine =
        |&(_, hook): &(Place, Hook)| matches!(hook, Hook::Routine(routine) if plan.routines[routine].subject.is_label);
    let own = &plan.map.program.start;
    let is_guessed = own.chosen_by == EntrySource::FirstByte && own.entry == start.pc();
    plan.frames > 0 && !(is_guessed && (own.wrong_guess.is_some() || plan.hooks_at(own.entry).iter().any(is_routine)))
}

impl<'p> Run<'p> {
    pub fn new(start: &Machine, mut monitor: Monitor<'p>) -> Self {
        let mut machine = start.clone();
        let sp = start.cpu().sp();
        let was_called = monitor.plan.map.program.start.registers.is_none();
        monitor.exit = was_called.then(|| (Address(start.peek_word(Address(sp))), sp.wrapping_add(2)));
        monitor.attach(&mut machine);
        if monitor.plan.from.is_none() {
            monitor.begin_judging(&mut machine);
        }
        Self { machine, monitor }
    }

    /// Runs to the end of the frames that are judged. True if it has stopped at the first HALT instead.
    fn judge_frames(&mut self) -> bool {
        let Self { machine, monitor } = self;
        while monitor.ending.is_none() {
            let end = match monitor.stage {
                Stage::Judging(end) => end,
                _ => last_frame_for_from(machine),
            };
            match machine.run(Limit::frame(end), monitor) {
                Ok(Stop::Limit) => break,
                Ok(Stop::Requested) if monitor.stops_at_halt && machine.cpu().halted && monitor.ending.is_none() => {
                    return true;
                }
                Ok(Stop::Requested) => {}
                Err(fault) => monitor.ending = Some(Ending::Faulted(fault)),
            }
        }
        false
    }

    /// Follows what is under way to its end, and judges what never came.
    fn conclude(mut self, start: &Machine) -> Observations {
        let plan = self.monitor.plan;
        let is_before_from = self.monitor.stage == Stage::BeforeFrom && self.monitor.ending.is_none();
        let last_frame = self.machine.now().frame;
        let failures = |monitor: &Monitor| monitor.seen.contracts.iter().map(|tally| tally.failures).sum::<u64>();
        let failures_before = failures(&self.monitor);
        let complaint = match self.monitor.stage {
            Stage::Judging(end) => self.close(end),
            _ => {
                let from = plan.from.map(|from| plan.map.name(from)).unwrap_or_default();
                let frames = self.machine.now().frame;
                Some(format!("`from {from}` was not reached in {frames} frames; a menu may be waiting for `;@ keys`"))
            }
        };
        let Self { machine, mut monitor } = self;
        let mut start = start.clone();
        start.force_halt_phase(monitor.occasion.phase);
        let trail = || {
            Trail::to(machine.now(), &start, &plan.map, &mut |machine, limit, observer| {
                _ = machine.run(limit, observer)
            })
        };
        let is_lost = failures(&monitor) > failures_before;
        let last = machine.last_instruction();
        let (message, address) = match monitor.ending.take() {
            Some(Ending::Faulted(fault)) => {
                (Some(trail().describe_fault(&fault, &fault.to_string(), &plan.map)), fault.instruction)
            }
            Some(Ending::Finished)
                if monitor.pacing.earliest_start().is_some() && plan.target.family != Family::Bare =>
            {
                let trail = Some(trail()).filter(|trail| is_lost || trail.has_dropped_return());
                (trail.map(|trail| trail.describe(crash::RETURNS_TO_BASIC, &plan.map)), last)
            }
            Some(Ending::Finished | Ending::Until) => (complaint, last),
            ending => {
                let hang = if let Some(Ending::Hung(how)) = ending {
                    Some(format!("the program hangs: {how}"))
                } else {
                    complaint
                };
                let is_in_doubt = hang.is_some() || is_lost || crash::looks_lost(&machine, &plan.map);
                let crash = is_in_doubt
                    .then(trail)
                    .and_then(|trail| trail.describe_state(&machine, hang.is_some() || is_lost, &plan.map));
                (crash.or(hang), last)
            }
        };
        let place = place_at(&machine, address);
        let occasion = monitor.occasion(machine.now());
        let mut seen = monitor.finish(&machine);
        seen.breakdown = message.map(|message| Breakdown { message, place, occasion });
        seen.phases = 1;
        seen.is_before_from = is_before_from;
        seen.last_frame = last_frame;
        seen.stand_in = machine.stand_in().map(|(_, cost)| cost);
        seen
    }

    /// The judged frames ended, or were to end, as frame `end` began. Gives how the program hangs, if it does.
    fn close(&mut self, end: u64) -> Option<String> {
        let Self { machine, monitor } = self;
        let reached = machine.now().frame.min(end);
        monitor.seen.frames = reached - monitor.first_frame;
        if matches!(monitor.ending, Some(Ending::Until)) {
            monitor.seen.until_reached_in = Some(reached);
            return None;
        }
        monitor.seen.keys_cut_in = Some(end).filter(|&end| Some(end) < machine.keys().last_change());
        monitor.note_running_state(machine);
        if monitor.feeds_proofs
            && monitor.seen.waits == 0
            && monitor.ending.is_none()
            && monitor.calls.frames().is_empty()
        {
            monitor.seen.main_loop.first_call = Some(Arc::new(machine.clone()));
        }
        monitor.begin_closing(machine);
        let last = end + FRAMES_TO_CLOSE.max(monitor.plan.frames.into());
        while monitor.ending.is_none() && monitor.is_unsettled(machine) && machine.now().frame < last {
            // Nothing need be watched while the CPU waits, so the monitor gets a turn each frame.
            if let Err(fault) = machine.run(Limit::frame(machine.now().frame + 1), monitor) {
                monitor.ending = Some(Ending::Faulted(fault));
            }
        }
        let now = machine.now();
        let frame = clock::Rate::of(machine).frame;
        // A program that has ended would not have come back in the frames that were left.
        let until = monitor.pace.clock.ticks(machine, now) + (end - reached) as i64 * frame;
        if !matches!(monitor.ending, Some(Ending::Faulted(_))) {
            monitor.with_pacing(machine, |pacing, scope| pacing.judge_silence(until, scope));
        }
        if monitor.ending.is_none() && monitor.is_stuck(machine) {
            return Some(format!("the program hangs: it still waits here in frame {}", now.frame));
        }
        let silent_from = now.frame.saturating_sub(((until - monitor.pace.last_wait) / frame) as u64);
        (monitor.ending.is_none() && monitor.has_stopped_waiting())
            .then(|| format!("the program hangs: it comes to no wait from frame {silent_from} to frame {}", now.frame))
    }
}

/// A machine that is about to run a routine, as if it had called it.
pub fn staged_call(caller: &Machine, place: Place) -> Machine {
    let mut machine = caller.clone();
    place.page.map(|page| machine.page_in(Location { page, address: place.address }));
    machine.set_register(Register::Sp, caller.cpu().sp().wrapping_sub(2));
    machine.set_register(Register::Pc, place.address.0);
    machine
}
