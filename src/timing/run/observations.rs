//! What the runs of one check have seen.

use std::sync::Arc;

use super::facts::RunFacts;
use super::tally::{Occasion, Tally};
use super::writes::Writes;
use crate::program::contract::{Place, Rule};
use crate::program::{Address, TStates};
use crate::sim::Machine;
use crate::timing::plan::Plan;
use crate::timing::proof::{EntryState, keeps_time_alike};

const MOST_ENTRY_STATES: usize = 48;

#[derive(Clone, Default)]
pub struct Observations {
    /// By contract.
    pub contracts: Vec<Tally>,
    pub routines: Vec<RoutineStats>,
    /// The states in which a call from the main loop would begin: those at the judged waits, or else in the judged run.
    pub main_loop: RoutineStats,
    /// The entries of the interrupt handlers that ran.
    pub handlers: Vec<Place>,
    pub writes: Writes,
    pub facts: RunFacts,
    pub breakdown: Option<Breakdown>,
    /// How many frames were judged, and in how many HALT phases; 0 if the program has no entry to run.
    pub frames: u64,
    pub phases: u32,
    /// The frame before which the run ended, and whether it had still not reached `from`.
    pub last_frame: u64,
    pub is_before_from: bool,
    /// The frame in which judging ended, if the key script goes on past it.
    pub keys_cut_in: Option<u64>,
    /// The frame in which `until` was reached.
    pub until_reached_in: Option<u64>,
    /// The cost of the stand-in for the ROM's interrupt handler, if it ran.
    pub stand_in: Option<TStates>,
    /// How many waits have been noted in `main_loop`.
    pub(super) waits: u64,
    machines: Vec<Arc<Machine>>,
}

/// What has been seen of one routine.
#[derive(Clone, Default)]
pub struct RoutineStats {
    /// Its failures are calls that never returned. For one that the end of the run cut, the excess is its time so far.
    pub times: Tally,
    pub entry_states: Vec<EntryState>,
    pub has_more_entry_states: bool,
    /// Some call came from outside the interrupt handlers.
    pub is_called_by_main: bool,
    /// An instruction that stored into its stack through a pointer.
    pub stack_writer: Option<Place>,
    /// The machine at its first real call, if it has `given` inputs.
    pub(super) first_call: Option<Arc<Machine>>,
    pub combinations: u64,
}

/// Why a run could not be completed.
#[derive(Clone, Debug)]
pub struct Breakdown {
    pub message: String,
    pub place: Place,
    pub occasion: Occasion,
}

impl Observations {
    pub(super) fn new(plan: &Plan) -> Self {
        Self {
            contracts: vec![Tally::default(); plan.contracts.len()],
            routines: vec![RoutineStats::default(); plan.routines.len()],
            ..Self::default()
        }
    }

    /// Whether any run has broken a contract.
    pub fn has_broken(&self, contract: usize) -> bool {
        self.contracts[contract].failure.is_some() || self.facts.broken.contains(&contract)
    }

    /// `combine` joins the tallies.
    pub(super) fn joined(mut self, other: Self, combine: fn(&mut Tally, Tally)) -> Self {
        for (own, other) in self.contracts.iter_mut().zip(other.contracts) {
            combine(own, other);
        }
        let own_routines = self.routines.iter_mut().chain([&mut self.main_loop]);
        for (own, other) in own_routines.zip(other.routines.into_iter().chain([other.main_loop])) {
            combine(&mut own.times, other.times);
            for state in other.entry_states {
                own.add(state);
            }
            own.has_more_entry_states |= other.has_more_entry_states;
            own.is_called_by_main |= other.is_called_by_main;
            own.stack_writer = own.stack_writer.or(other.stack_writer);
            own.first_call = own.first_call.take().or(other.first_call);
        }
        for handler in other.handlers {
            self.note_handler(handler);
        }
        self.writes.merge(&other.writes);
        self.facts.merge(&other.facts);
        self.breakdown = self.breakdown.or(other.breakdown);
        self.stand_in = self.stand_in.or(other.stand_in);
        Self { frames: self.frames.max(other.frames), phases: self.phases + other.phases, ..self }
    }

    pub(super) fn note_handler(&mut self, entry: Place) {
        if !self.handlers.contains(&entry) {
            self.handlers.push(entry);
        }
    }

    /// The main program, whose SP this is, has passed a wait.
    pub(super) fn note_wait(&mut self, machine: &Machine, sp: u16, plan: &Plan) {
        if self.waits == 0 {
            self.main_loop = RoutineStats::default();
        }
        self.waits += 1;
        self.note_entry_state(None, machine, sp.wrapping_sub(2));
        // A later wait has more of the set-up behind it, and a copy of the machine for each would be slow.
        if self.waits.is_power_of_two() && plan.rules().any(|(_, rule)| matches!(rule, Rule::Given(_))) {
            let mut copy = machine.clone();
            copy.set_register(crate::program::Register::Sp, sp);
            self.main_loop.first_call = Some(Arc::new(copy));
        }
    }

    /// Keeps each SP, I and paging that a routine is called with, or else that the main loop has. They share the copies
    /// of the machine.
    pub(super) fn note_entry_state(&mut self, routine: Option<usize>, machine: &Machine, sp: u16) {
        let stats = routine.map_or(&mut self.main_loop, |routine| &mut self.routines[routine]);
        let i = machine.cpu().i;
        if stats.has_more_entry_states || stats.knows(sp, i, machine) {
            return;
        }
        let shared = self.machines.iter().find(|known| is_alike(known, machine)).cloned();
        if shared.is_none() && self.machines.len() >= MOST_ENTRY_STATES {
            return stats.has_more_entry_states = true;
        }
        let machine = shared.unwrap_or_else(|| self.machines.push_mut(Arc::new(machine.clone())).clone());
        stats.add(EntryState { sp, i, machine });
    }
}

impl RoutineStats {
    fn knows(&self, sp: u16, i: u8, machine: &Machine) -> bool {
        self.entry_states.iter().any(|state| state.sp == sp && state.i == i && is_alike(&state.machine, machine))
    }

    fn add(&mut self, state: EntryState) {
        match self.knows(state.sp, state.i, &state.machine) {
            true => {}
            false if self.entry_states.len() == MOST_ENTRY_STATES => self.has_more_entry_states = true,
            false => self.entry_states.push(state),
        }
    }
}

/// Whether two machines are paged and timed alike.
pub(super) fn is_alike(one: &Machine, other: &Machine) -> bool {
    let mut slots = (0..=u16::MAX).step_by(0x2000).map(Address);
    slots.all(|slot| one.physical(slot) == other.physical(slot) && one.destination(slot) == other.destination(slot))
        && keeps_time_alike(one, other)
}
