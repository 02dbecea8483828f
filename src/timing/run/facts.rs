//! What runs tell the proofs: where the program's facts were wrong, how laps begin, and when interrupts and waits come.
//!
//! Invariant: facts of several runs merge in a fixed order, and only ever leave a proof less to rely on.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::clock::{Rate, Ticks};
use super::monitor::{Monitor, Stage};
use super::observations::is_alike;
use super::pace::{Chances, Passage, Thread, Wait};
use super::pacing::Standing;
use crate::analysis::source_map::place_at;
use crate::isa::Control;
use crate::program::Address;
use crate::program::contract::Place;
use crate::sim::{Interrupt, Machine, Moment, Physical, Store, Watch};
use crate::timing::proof::EntryState;

pub const MOST_LAP_ENTRIES: usize = 24;
const MOST_SURPRISES: usize = 20_000;
/// How many words of the stack are searched for return addresses.
const STACK_SEARCHED: u16 = 12;
const MOST_PHASES: usize = 64;
/// The CPC's interrupts fall into step with the picture during its first frames.
const FRAMES_TO_SETTLE: u64 = 3;

#[derive(Clone, Default)]
pub struct RunFacts {
    /// The writes that the program's facts did not allow.
    pub surprises: BTreeMap<Physical, Surprise>,
    /// The routines that were entered with values that no call in the source passes.
    pub stray_calls: BTreeSet<usize>,
    /// The routines that have returned with another paging, or with interrupts switched.
    pub switching_calls: BTreeSet<usize>,
    /// A 48K has been asked for one of the 128K's banks.
    pub lacks_banks: bool,
    /// The contracts that exploring has broken.
    pub broken: BTreeSet<usize>,
    /// By contract.
    pub lap_entries: BTreeMap<usize, Vec<LapEntry>>,
    /// The frame T-states at which interrupts are raised. Laps have shown all these lists.
    pub raises: BTreeSet<Vec<u32>>,
    /// Where interrupts led in laps, with `None` for the stand-in; and the most that it took to get there.
    pub handlers: BTreeSet<Option<Address>>,
    pub acceptance: u64,
    pub waits: BTreeMap<Wait, WaitFacts>,
    /// By poll, the machine as it first came there.
    pub pollers: BTreeMap<usize, Arc<Machine>>,
}

#[derive(Clone, Copy)]
pub struct Surprise {
    pub place: Place,
    pub writer: Place,
}

/// The machine at the instruction of a contract about laps.
#[derive(Clone)]
pub struct LapEntry {
    pub place: Place,
    pub state: EntryState,
    pub are_interrupts_enabled: bool,
    /// The return addresses on the stack, each after its slot.
    pub returns: Vec<[u16; 2]>,
}

/// In T-states.
#[derive(Clone, Default)]
pub struct WaitFacts {
    pub kinds: BTreeSet<Chances>,
    /// Its chances: from the start of their frame, and from the chance of the wait before.
    pub phases: BTreeSet<u64>,
    pub distances: BTreeSet<u64>,
    pub jitter: u64,
    pub round: u64,
    pub is_declared: bool,
}

/// What one run must remember for those.
#[derive(Clone, Default)]
pub struct Rhythm {
    raises: Vec<u32>,
    was_in_lap: bool,
    last_chance: Option<Ticks>,
}

impl RunFacts {
    pub fn merge(&mut self, other: &Self) {
        for (&physical, &surprise) in &other.surprises {
            self.surprises.entry(physical).or_insert(surprise);
        }
        self.stray_calls.extend(&other.stray_calls);
        self.switching_calls.extend(&other.switching_calls);
        self.lacks_banks |= other.lacks_banks;
        self.broken.extend(&other.broken);
        for (&contract, entries) in &other.lap_entries {
            let own = self.lap_entries.entry(contract).or_default();
            for entry in entries {
                let is_new = own.iter().all(|known| !known.is_like(entry.place, &entry.returns, &entry.state.machine));
                own.extend((is_new && own.len() <= MOST_LAP_ENTRIES).then(|| entry.clone()));
            }
        }
        self.raises.extend(other.raises.iter().take(2).cloned());
        self.handlers.extend(&other.handlers);
        self.acceptance = self.acceptance.max(other.acceptance);
        for (&wait, others) in &other.waits {
            self.waits.entry(wait).or_default().add(others);
        }
        for (&poll, machine) in &other.pollers {
            self.pollers.entry(poll).or_insert_with(|| machine.clone());
        }
    }
}

impl WaitFacts {
    fn add(&mut self, other: &Self) {
        self.kinds.extend(&other.kinds);
        for (own, others) in [(&mut self.phases, &other.phases), (&mut self.distances, &other.distances)] {
            own.extend(others);
            // The ends tell that they are spread.
            while own.len() > MOST_PHASES {
                let second = own.iter().nth(1).copied().unwrap_or_default();
                own.remove(&second);
            }
        }
        self.jitter = self.jitter.max(other.jitter);
        self.round = self.round.max(other.round);
        self.is_declared |= other.is_declared;
    }
}

impl LapEntry {
    fn is_like(&self, place: Place, returns: &[[u16; 2]], machine: &Machine) -> bool {
        let registers = |machine: &Machine| (machine.cpu().sp(), machine.cpu().i, machine.cpu().iff1);
        self.place == place
            && self.returns == returns
            && registers(&self.state.machine) == registers(machine)
            && is_alike(&self.state.machine, machine)
    }
}

impl Monitor<'_> {
    /// Has the machine report the writes that could disagree with the program's facts.
    pub(super) fn watch_facts(&mut self, machine: &mut Machine) {
        for address in self.plan.knowledge().into_iter().flat_map(|knowledge| knowledge.variables.addresses()) {
            machine.watch(address, Watch::Store, true);
        }
    }

    #[inline]
    pub(super) fn check_store(&mut self, machine: &Machine, store: &Store) {
        if let Some(knowledge) = self.plan.knowledge()
            && !knowledge.variables.allows(store.physical, store.value, store.instruction)
        {
            self.note_surprise(machine, store);
        }
    }

    #[inline(never)]
    fn note_surprise(&mut self, machine: &Machine, store: &Store) {
        if self.stage != Stage::Sweeping && self.seen.facts.surprises.len() < MOST_SURPRISES {
            let [place, writer] = [store.address, store.instruction].map(|address| place_at(machine, address));
            self.seen.facts.surprises.entry(store.physical).or_insert(Surprise { place, writer });
        }
    }

    pub(super) fn check_arguments(&mut self, routine: usize, machine: &Machine) {
        let arguments = self.plan.knowledge().and_then(|knowledge| knowledge.arguments[routine].as_ref());
        if self.stage != Stage::Sweeping && arguments.is_some_and(|arguments| !arguments.1.hold_in(machine)) {
            self.seen.facts.stray_calls.insert(routine);
        }
    }

    /// The program is at the instruction of a contract about laps.
    pub(super) fn note_lap_entry(&mut self, contract: usize, machine: &Machine) {
        if !self.notes_laps() || !self.plan.contracts[contract].rule.is_about_laps() {
            return;
        }
        let sp = machine.cpu().sp();
        let follows_call = |&[_, word]: &[u16; 2]| {
            let before = self.plan.map.before(place_at(machine, Address(word)));
            before
                .and_then(|before| self.plan.map.instruction(before))
                .is_some_and(|call| call.form.control() == Control::Call)
        };
        let slots = (0..STACK_SEARCHED).filter_map(|word| sp.checked_add(2 * word));
        let returns: Vec<_> = slots.map(|slot| [slot, machine.peek_word(Address(slot))]).filter(follows_call).collect();
        let place = place_at(machine, machine.pc());
        let entries = self.seen.facts.lap_entries.entry(contract).or_default();
        if entries.len() <= MOST_LAP_ENTRIES && entries.iter().all(|known| !known.is_like(place, &returns, machine)) {
            let state = EntryState { sp, i: machine.cpu().i, machine: Arc::new(machine.clone()) };
            entries.push(LapEntry { place, state, are_interrupts_enabled: machine.cpu().iff1, returns });
        }
    }

    /// The program has just come to a poll.
    pub(super) fn note_poll(&mut self, poll: usize, machine: &Machine) {
        if self.notes_laps() {
            self.seen.facts.pollers.entry(poll).or_insert_with(|| Arc::new(machine.clone()));
            for &contract in &self.plan.on_poll[poll] {
                self.note_lap_entry(contract, machine);
            }
        }
    }

    pub(super) fn note_passage(&mut self, passage: &Passage, machine: &Machine) {
        if passage.thread != Thread::Main || !self.notes_laps() {
            return;
        }
        let rate = Rate::of(machine);
        let t_states = |ticks: Ticks| rate.t_states(ticks).max(0) as u64;
        let is_settled = passage.passed.at.frame >= FRAMES_TO_SETTLE && self.standing(machine) == Standing::InLap;
        let before = std::mem::replace(&mut self.rhythm.last_chance, is_settled.then_some(passage.chance));
        // A wait that was passed at once says nothing of when it ends.
        if let Some(before) = before.filter(|_| is_settled && passage.slack.is_some_and(|slack| slack > 0)) {
            self.seen.facts.waits.entry(passage.wait).or_default().add(&WaitFacts {
                kinds: [passage.chances].into(),
                phases: [t_states((passage.chance - passage.frame_start).rem_euclid(rate.frame))].into(),
                distances: [t_states(passage.chance - before)].into(),
                jitter: t_states(passage.jitter),
                round: t_states(passage.round),
                is_declared: passage.is_declared,
            });
        }
    }

    pub(super) fn note_raise(&mut self, at: Moment) {
        self.rhythm.raises.push(at.t);
    }

    pub(super) fn note_interrupt(&mut self, machine: &Machine, interrupt: &Interrupt) {
        if self.notes_laps() && self.standing(machine) == Standing::InLap {
            let facts = &mut self.seen.facts;
            facts.handlers.insert((!interrupt.stand_in).then(|| machine.pc()));
            facts.acceptance = facts.acceptance.max(machine.now().clock.0 - interrupt.at.clock.0);
        }
    }

    pub(super) fn note_frame(&mut self, machine: &Machine) {
        self.seen.facts.lacks_banks |= machine.lacks_banks();
        let is_in_lap =
            self.notes_laps() && machine.now().frame >= FRAMES_TO_SETTLE && self.standing(machine) == Standing::InLap;
        let raises = &mut self.seen.facts.raises;
        if std::mem::replace(&mut self.rhythm.was_in_lap, is_in_lap)
            && is_in_lap
            && raises.len() < 2
            && !raises.contains(&self.rhythm.raises)
        {
            raises.insert(self.rhythm.raises.clone());
        }
        self.rhythm.raises.clear();
    }

    fn notes_laps(&self) -> bool {
        self.plan.has_laps && matches!(self.stage, Stage::Judging(_)) && self.plan.knowledge().is_some()
    }
}
