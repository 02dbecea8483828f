//! Follows the program through a poll, and works out which chance ended it.
//!
//! Invariant: a poll is watched for its first round and at its exits, so the other rounds run at full speed.

use smallvec::SmallVec;

use super::{Chances, Pace, Passage, Stamp, Wait};
use crate::analysis::polls::Poll;
use crate::analysis::source_map::is_paged_in;
use crate::program::contract::{Place, Rule};
use crate::program::{Address, Register, TStates};
use crate::sim::{Limit, Machine, Physical};
use crate::timing::run::clock::{Rate, Ticks};
use crate::timing::run::inputs::address_read;
use crate::timing::run::watches::{Reason, Watches};

/// A poll for a count that takes longer than this has missed it, and waits for the counter to wrap.
const LONGEST_COUNT_IN_FRAMES: i64 = 200;
/// More instructions than two rounds of any poll have.
const MOST_STEPS: usize = 100;
/// The way out of a loop can take this many T-states more than a round.
const EXIT: i64 = 8;

/// What earlier passages have shown of one poll.
#[derive(Clone, Default)]
pub struct PollState {
    source: Option<Source>,
    /// The last chance for which the program really waited, and its jitter.
    chance: Option<(Ticks, Ticks)>,
    /// The variables that it reads, as they were when a handler last returned.
    variables: SmallVec<[(Physical, u8); 2]>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Source {
    Beam,
    Variable,
    Other,
}

/// The poll that the program is in.
#[derive(Clone)]
pub struct Polling {
    pub poll: usize,
    pub arrival: Stamp,
    return_address: Option<Address>,
    /// When each instruction ran in the first round, less the time in handlers.
    visited: SmallVec<[(Address, Ticks); 8]>,
    round: Option<Ticks>,
    /// The time that handlers had taken when the last interrupt came, if one has.
    interrupted: Option<Ticks>,
    /// The program has reset a variable since a handler last changed it.
    was_reset: bool,
    missed: Option<Ticks>,
}

/// Whether a poll that begins here would end with no further interrupt, if its HALT did not hold it.
fn has_reached_goal(poll: &Poll, return_address: Option<Address>, machine: &Machine) -> bool {
    let mut machine = machine.clone();
    machine.set_register(Register::Iff, 0);
    let mut has_halted = false;
    for _ in 0..MOST_STEPS {
        if poll.exits.contains(&machine.pc()) || return_address == Some(machine.pc()) {
            return true;
        }
        let next = Limit::clock(TStates(machine.now().clock.0 + 1));
        if machine.run(next, &mut ()).is_err() || machine.cpu().halted && std::mem::replace(&mut has_halted, true) {
            break;
        }
        machine.set_register(Register::Pc, machine.pc().0);
    }
    false
}

impl Pace<'_> {
    /// Has the machine report where a poll can begin.
    pub fn attach(&self, machine: &mut Machine, watches: &mut Watches) {
        for &address in self.plan.polls.iter().flat_map(|poll| &poll.members) {
            watches.set(machine, address, Reason::Poll, true);
        }
    }

    pub(super) fn begin_poll(&mut self, machine: &mut Machine, watches: &mut Watches) {
        let pc = machine.pc();
        let is_here = |&index: &usize| {
            let page = self.plan.polls[index].page;
            !self.is_dismissed(index) && is_paged_in(Place { address: pc, page }, machine)
        };
        let Some(index) = self.plan.polls_at(pc).iter().copied().find(is_here) else { return };
        if machine.cpu().iff1 {
            self.drop_abandoned_handlers(machine, machine.now(), machine.cpu().sp(), watches);
        }
        let poll = &self.plan.polls[index];
        let is_changed = |&(place, value): &(Physical, u8)| machine.memory()[place.0 as usize] != value;
        let return_address = poll.can_return.then(|| Address(machine.peek_word(Address(machine.cpu().sp()))));
        let may_be_late = poll.halt.is_some()
            && self.first_raise().is_some()
            && self.polls[index].source == Some(Source::Variable)
            && self.plan.rules().any(|(_, rule)| matches!(rule, Rule::Spare { .. }));
        let polling = Polling {
            poll: index,
            arrival: self.stamp(machine, machine.now()),
            return_address,
            missed: (may_be_late && has_reached_goal(poll, return_address, machine)).then_some(self.raises[0]),
            visited: SmallVec::new(),
            round: None,
            interrupted: None,
            was_reset: self.polls[index].variables.iter().any(is_changed),
        };
        for &address in poll.members.iter().chain(&poll.samples).chain(&poll.exits).chain(&polling.return_address) {
            watches.set(machine, address, Reason::InPoll, true);
        }
        self.context_mut().polling = Some(polling);
        self.follow_poll(machine, watches);
    }

    pub(super) fn follow_poll(&mut self, machine: &mut Machine, watches: &mut Watches) {
        let pc = machine.pc();
        let now = self.stamp(machine, machine.now());
        let plan = self.plan;
        let Some(polling) = &mut self.contexts.last_mut().expect("the main program stays").polling else { return };
        let index = polling.poll;
        let poll = &plan.polls[index];
        if poll.exits.contains(&pc) || polling.return_address == Some(pc) {
            let passage = self.leave_poll(machine, watches).and_then(|polling| self.passage(&polling, machine));
            return passage.into_iter().for_each(|passage| self.pass(passage));
        }
        if polling.round.is_none() && poll.members.contains(&pc) {
            let time = now.ticks - now.interrupted;
            match polling.visited.iter().find(|visit| visit.0 == pc) {
                Some(&(_, first)) => polling.round = Some(time - first),
                None => polling.visited.push((pc, time)),
            }
        }
        if polling.round.is_some() {
            for &address in &poll.members {
                watches.set(machine, address, Reason::Poll, false);
            }
            for &address in poll.members.iter().chain(&poll.samples).filter(|address| !poll.exits.contains(address)) {
                watches.set(machine, address, Reason::InPoll, false);
            }
        }
        if poll.samples.contains(&pc) {
            self.classify(index, machine, watches);
        }
    }

    /// The instruction at PC reads what the poll waits for.
    fn classify(&mut self, index: usize, machine: &mut Machine, watches: &mut Watches) {
        let instruction = machine.instruction_at(machine.pc());
        let Some(address) = address_read(&instruction, machine) else { return };
        let state = &mut self.polls[index];
        if instruction.form.reads_port() {
            let is_beam = machine.shows_beam(address.0) || state.source == Some(Source::Beam);
            state.source = Some(if is_beam { Source::Beam } else { Source::Other });
        } else {
            let place = machine.physical(address);
            state.source.get_or_insert(Source::Variable);
            if state.variables.len() < 4 && state.variables.iter().all(|known| known.0 != place) {
                state.variables.push((place, machine.peek(address)));
            }
        }
        if self.is_dismissed(index) {
            self.leave_poll(machine, watches);
            self.dismissed.push(index);
        }
    }

    pub fn is_dismissed(&self, poll: usize) -> bool {
        self.polls[poll].source == Some(Source::Other) && !self.plan.is_declared[poll]
    }

    pub(super) fn leave_poll(&mut self, machine: &mut Machine, watches: &mut Watches) -> Option<Polling> {
        let polling = self.context_mut().polling.take()?;
        let poll = &self.plan.polls[polling.poll];
        for &address in poll.members.iter().chain(&poll.samples).chain(&poll.exits).chain(&polling.return_address) {
            watches.set(machine, address, Reason::InPoll, false);
        }
        for &address in &poll.members {
            let is_wanted = self.plan.polls_at(address).iter().any(|&poll| !self.is_dismissed(poll));
            watches.set(machine, address, Reason::Poll, is_wanted);
        }
        // A handler may have run the poll that it interrupted.
        for outer in self.contexts.iter().filter_map(|context| context.polling.as_ref()) {
            for &address in self.plan.polls[outer.poll].exits.iter().chain(&outer.return_address) {
                watches.set(machine, address, Reason::InPoll, true);
            }
        }
        Some(polling)
    }

    /// Whether a HALT that has just woken is only one round of a longer wait.
    pub(super) fn is_in_poll_that_waits(&self) -> bool {
        self.context().polling.as_ref().is_some_and(|polling| {
            self.plan.polls[polling.poll].halt.is_some() && self.polls[polling.poll].source.is_some()
        })
    }

    pub(super) fn note_interrupt_in_poll(&mut self) {
        let context = self.context_mut();
        if let Some(polling) = &mut context.polling {
            polling.interrupted = Some(context.interrupted);
        }
    }

    pub(super) fn note_handlers_work(&mut self, machine: &Machine) {
        for (place, value) in self.polls.iter_mut().flat_map(|state| &mut state.variables) {
            *value = machine.memory()[place.0 as usize];
        }
    }

    /// `None` if the poll has not shown itself to be a wait.
    fn passage(&mut self, polling: &Polling, machine: &Machine) -> Option<Passage> {
        let rate = Rate::of(machine);
        let poll = &self.plan.polls[polling.poll];
        let is_declared = self.plan.is_declared[polling.poll];
        // The first HALT in a poll is passed by itself, as the poll has read nothing yet.
        let last = self.last_passage().copied();
        let arrival = last.map(|last| last.passed).filter(|last| last.ticks > polling.arrival.ticks);
        let arrival = arrival.unwrap_or(polling.arrival);
        let plain = self.by_interrupt(Wait::Poll(polling.poll), arrival, machine, machine.now());
        let plain = Passage { is_declared, round: polling.round.unwrap_or(0), ..plain };
        let state = &mut self.polls[polling.poll];
        let has_waited = polling.round.is_some() || poll.halt.is_some();
        // An interrupt that comes just as a HALT is due is taken before it.
        let lead = if poll.halt.is_some() { rate.t_state } else { 0 };
        let slack = |chance, interrupted: Ticks| {
            Some(rate.usable(arrival.ticks, chance) - (interrupted - arrival.interrupted) - lead)
        };
        let by_beam = Passage { chances: Chances::EachFrame, period: rate.frame, ..plain };
        let passage = match (state.source?, polling.interrupted.filter(|_| has_waited)) {
            (Source::Beam, Some(interrupted)) if poll.halt.is_some() => {
                Passage { slack: slack(plain.chance, interrupted), ..by_beam }
            }
            (Source::Beam, _) if has_waited => {
                let jitter = polling.round? * i64::from(poll.loop_count) + EXIT * rate.t_state;
                let chance = plain.passed.ticks - jitter;
                // Against its own last pass, it does not matter where in a round the beam caught the poll.
                let distance = last.filter(|last| last.wait == plain.wait).map(|last| chance - last.chance);
                let drift = distance.map(|distance| distance - rate.nearest_frames(distance) * rate.frame);
                let slack =
                    slack(chance - drift.filter(|drift| drift.abs() <= jitter).unwrap_or(0), plain.passed.interrupted);
                state.chance = Some((chance, jitter));
                Passage { chance, jitter, slack, ..by_beam }
            }
            (Source::Beam, _) => match state.chance {
                Some((known, jitter)) => {
                    let chance = rate.next_like(known, arrival.ticks + jitter) - rate.frame;
                    Passage { chance, jitter, slack: Some((chance - arrival.ticks).min(0)), ..by_beam }
                }
                None => Passage { chance: arrival.ticks, ..by_beam },
            },
            (Source::Variable, Some(interrupted)) => {
                state.chance = Some((plain.chance, 0));
                let has_ticked = plain.first_raise.is_some_and(|raise| raise < arrival.ticks);
                let has_wrapped = plain.chance - arrival.ticks > LONGEST_COUNT_IN_FRAMES * rate.frame;
                let counts = !(poll.is_relative || has_wrapped || has_ticked && polling.was_reset);
                let chances = if counts { Chances::Count } else { Chances::EachInterrupt };
                // The interrupt can meet any instruction of a round, so more work can move the exit by a round.
                let round = polling.round.filter(|_| poll.halt.is_none()).unwrap_or(0);
                let slack = slack(plain.chance, interrupted).map(|slack| (slack - round).max(slack.min(0)));
                Passage { chances, slack, stays_open: counts && has_ticked, missed: polling.missed, ..plain }
            }
            // No interrupt ends it. That is a wait only if one did before, or if a contract says so.
            (Source::Variable, None) if !has_waited && (state.chance.is_some() || is_declared && plain.chance > 0) => {
                let slack = Some((plain.chance - arrival.ticks).min(0));
                Passage { chances: Chances::Count, slack, stays_open: true, ..plain }
            }
            _ if is_declared || self.plan.is_paced_by(polling.poll) => plain.without_known_chance(&rate),
            _ => return None,
        };
        Some(passage)
    }
}
