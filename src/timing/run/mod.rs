//! Runs a program in every HALT phase, and each routine with every `given` input, and gathers what they show.
//!
//! Invariant: a run that faults, hangs or never reaches `from` is a [`Breakdown`], whatever its contracts saw by then.

mod beam;
mod frames;
pub mod inputs;
mod loops;
mod monitor;
mod sweep;
mod tally;
mod writes;

use std::sync::Arc;

use rayon::prelude::*;

pub use frames::Frames;
pub use sweep::{MOST_COMBINATIONS, sweep};
pub use tally::{Occasion, Tally};
pub use writes::Writes;

use super::plan::{Hook, Plan};
use super::proof::{EntryState, keeps_time_alike};
use crate::analysis::source_map::place_at;
use crate::program::contract::Place;
use crate::program::{Address, EntrySource, Location, TStates};
use crate::sim::{Fault, Limit, Machine, Register, Stop};
use monitor::{Monitor, Stage};

/// How long a program may take to reach `from`: a minute.
pub const FRAMES_TO_FROM: u64 = 3000;
/// How long, at the least, a call or a frame's work may go on past the end of the run.
const FRAMES_TO_CLOSE: u64 = 100;
const MOST_ENTRY_STATES: usize = 48;

#[derive(Clone, Default)]
pub struct Observations {
    /// By contract.
    pub contracts: Vec<Tally>,
    /// By contract, a `beam` routine's writes to other ports than the sprites'.
    pub ports: Vec<Tally>,
    pub routines: Vec<RoutineStats>,
    pub writes: Writes,
    pub breakdown: Option<Breakdown>,
    /// How many frames were judged, and in how many HALT phases; 0 if the program has no entry to run.
    pub frames: u64,
    pub phases: u32,
    /// The cost of the stand-in for the ROM's interrupt handler, if it ran.
    pub stand_in: Option<TStates>,
    machines: Vec<Arc<Machine>>,
}

/// What has been seen of one routine.
#[derive(Clone, Default)]
pub struct RoutineStats {
    /// Its failures are calls that never returned.
    pub times: Tally,
    pub entry_states: Vec<EntryState>,
    pub has_more_entry_states: bool,
    /// An instruction that stored into its stack through a pointer.
    pub stack_writer: Option<Place>,
    /// The machine at its first real call, if it has `given` inputs.
    first_call: Option<Arc<Machine>>,
    pub combinations: u64,
}

/// Why a run could not be completed.
#[derive(Clone, Debug)]
pub struct Breakdown {
    pub message: String,
    pub place: Place,
    pub occasion: Occasion,
}

#[derive(Clone)]
enum Ending {
    /// The program has returned to whatever started it, or a bare CPU has halted.
    Finished,
    Hung(String),
    Faulted(Fault),
}

/// `phase` asks for that one alone.
pub fn observe(plan: &Plan, start: &Machine, phase: Option<u32>) -> Observations {
    // A file of routines has no entry of its own, and its first routine is not meant to run with no inputs.
    let is_routine =
        |&(_, hook): &(Place, Hook)| matches!(hook, Hook::Routine(routine) if plan.routines[routine].subject.is_label);
    let own = &plan.map.program.start;
    if plan.frames == 0
        || own.chosen_by == EntrySource::FirstByte
            && own.entry == start.pc()
            && plan.hooks_at(own.entry).iter().any(is_routine)
    {
        return Observations::new(plan);
    }
    let (mut machine, mut monitor, sp) = (start.clone(), Monitor::new(plan), start.cpu().sp());
    monitor.exit = own.registers.is_none().then(|| (Address(start.peek_word(Address(sp))), sp.wrapping_add(2)));
    monitor.attach(&mut machine);
    if plan.from.is_none() {
        monitor.begin(&mut machine, Stage::Judging(plan.frames.into()));
    }
    monitor.stops_at_halt = true;
    let has_halted = run_frames(&mut machine, &mut monitor);
    monitor.stops_at_halt = false;
    if !has_halted {
        return conclude(machine, monitor);
    }
    let phases = phase.map_or(0..machine.halt_phases(), |phase| phase..phase + 1);
    let in_phase = |phase: u32| {
        let (mut machine, mut monitor) = (machine.clone(), monitor.clone());
        monitor.occasion.phase = Some(phase).filter(|_| machine.halt_phases() > 1);
        machine.force_halt_phase(monitor.occasion.phase);
        run_frames(&mut machine, &mut monitor);
        conclude(machine, monitor)
    };
    let runs: Vec<_> = phases.into_par_iter().map(in_phase).collect();
    runs.into_iter().reduce(Observations::merged).expect("there is at least one phase")
}

/// Runs to the end of the frames that are judged. True if it has stopped at the first HALT instead.
fn run_frames(machine: &mut Machine, monitor: &mut Monitor) -> bool {
    while monitor.ending.is_none() {
        let end = if let Stage::Judging(end) = monitor.stage { end } else { FRAMES_TO_FROM };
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
fn conclude(mut machine: Machine, mut monitor: Monitor) -> Observations {
    let (plan, grace) = (monitor.plan, FRAMES_TO_CLOSE.max(monitor.plan.frames.into()));
    let mut complaint = None;
    if let Stage::Judging(end) = monitor.stage {
        let frames = machine.now().frame.min(end) + u64::from(plan.frames) - end;
        (monitor.stage, monitor.seen.frames) = (Stage::Closing(end), frames);
        while monitor.ending.is_none() && monitor.is_unsettled(end) && machine.now().frame < end + grace {
            // Nothing need be watched while the CPU waits, so the monitor gets a turn each frame.
            if let Err(fault) = machine.run(Limit::frame(machine.now().frame + 1), &mut monitor) {
                monitor.ending = Some(Ending::Faulted(fault));
            }
        }
        let (occasion, now) = (monitor.occasion(machine.now()), machine.now());
        for (index, tally) in monitor.seen.contracts.iter_mut().enumerate() {
            monitor.frames.judge_silence(plan, index, end, occasion, tally);
            if monitor.frames.is_excused(index) && monitor.frames.has_arrived(index) {
                tally.fail(0, occasion, || {
                    format!("not reached again after its `unless` label, by frame {}", now.frame)
                });
            }
        }
        if monitor.ending.is_none() && monitor.frames.is_stuck() {
            complaint =
                Some(format!("the program hangs: it still waits at this HALT or `sync` in frame {}", now.frame));
        } else if monitor.ending.is_none() && monitor.has_unfinished_frame(end) {
            let (last, now) = (monitor.frames.origin_frame(), now.frame);
            complaint =
                Some(format!("the program hangs: it comes to no HALT or `sync` from frame {last} to frame {now}"));
        }
    } else {
        let from = plan.from.map(|from| plan.map.name(from)).unwrap_or_default();
        complaint = Some(format!(
            "`from {from}` was not reached in {} frames; a menu may be waiting for `;@ keys`",
            machine.now().frame
        ));
    }
    let (message, address) = match monitor.ending.take() {
        Some(Ending::Faulted(fault)) => (Some(fault.to_string()), fault.instruction),
        Some(Ending::Hung(how)) => (Some(format!("the program hangs: {how}")), machine.last_instruction()),
        Some(Ending::Finished) | None => (complaint, machine.last_instruction()),
    };
    let (place, occasion) = (place_at(&machine, address), monitor.occasion(machine.now()));
    let breakdown = message.map(|message| Breakdown { message, place, occasion });
    Observations {
        breakdown,
        phases: 1,
        stand_in: machine.stand_in().map(|(_, cost)| cost),
        ..monitor.finish(&machine)
    }
}

/// The machine as it starts, about to run a routine that no run has called.
pub fn staged_call(start: &Machine, place: Place) -> Machine {
    let mut machine = start.clone();
    place.page.map(|page| machine.page_in(Location { page, address: place.address }));
    machine.set_register(Register::Sp, start.cpu().sp().wrapping_sub(2));
    machine.set_register(Register::Pc, place.address.0);
    machine
}

impl Observations {
    fn new(plan: &Plan) -> Self {
        let (contracts, routines) =
            (vec![Tally::default(); plan.contracts.len()], vec![RoutineStats::default(); plan.routines.len()]);
        Self { ports: contracts.clone(), contracts, routines, ..Self::default() }
    }

    fn merged(mut self, other: Self) -> Self {
        self.contracts.iter_mut().zip(other.contracts).for_each(|(own, other)| own.merge(other));
        self.ports.iter_mut().zip(other.ports).for_each(|(own, other)| own.merge(other));
        for (own, other) in self.routines.iter_mut().zip(other.routines) {
            own.times.merge(other.times);
            other.entry_states.into_iter().for_each(|entry_state| own.add(entry_state));
            own.has_more_entry_states |= other.has_more_entry_states;
            own.stack_writer = own.stack_writer.or(other.stack_writer);
            own.first_call = own.first_call.take().or(other.first_call);
        }
        self.writes.merge(&other.writes);
        (self.breakdown, self.stand_in) = (self.breakdown.or(other.breakdown), self.stand_in.or(other.stand_in));
        Self { frames: self.frames.max(other.frames), phases: self.phases + other.phases, ..self }
    }
}

impl RoutineStats {
    fn knows(&self, sp: u16, i: u8, machine: &Machine) -> bool {
        self.entry_states
            .iter()
            .any(|entry_state| (entry_state.sp, entry_state.i) == (sp, i) && is_alike(&entry_state.machine, machine))
    }

    fn add(&mut self, entry_state: EntryState) {
        match self.knows(entry_state.sp, entry_state.i, &entry_state.machine) {
            true => {}
            false if self.entry_states.len() == MOST_ENTRY_STATES => self.has_more_entry_states = true,
            false => self.entry_states.push(entry_state),
        }
    }
}

/// Whether two machines are paged and timed alike.
fn is_alike(one: &Machine, other: &Machine) -> bool {
    let mut slots = (0..=u16::MAX).step_by(0x2000).map(Address);
    slots.all(|slot| one.physical(slot) == other.physical(slot) && one.destination(slot) == other.destination(slot))
        && keeps_time_alike(one, other)
}
