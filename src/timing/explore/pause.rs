//! Tells a lap that waits for a key from one that is only slow.
//!
//! Invariant: a lap waits only if other keys hold it up in code that it did run. That other keys would end the game,
//! or take its loop round another way, excuses nothing.

use std::cell::OnceCell;

use foldhash::HashSet;

use super::course::Course;
use super::depth::Depth;
use super::walk::unwatched;
use crate::analysis::SourceMap;
use crate::analysis::source_map::{is_paged_in, place_at};
use crate::program::Address;
use crate::program::contract::{Contract, Place, Rule};
use crate::sim::{Frozen, Interrupt, Keys, Limit, Machine, Moment, Observer, Stop, Watch};
use crate::timing::plan::{Hook, Plan};
use crate::timing::run::{Failure, Interval, UNTIMED};

/// How much longer than it really took a lap may take with other keys, before it is taken to be held up.
const FRAMES_OF_DOUBT: u64 = 25;
/// The same for a lap whose failure does not show that it came back.
const LONGEST_ABSENCE: u64 = 500;
/// The longest round of a loop that waits for a key.
const LONGEST_ROUND: u64 = 150;

/// Whether a late lap would not have ended at all, had the player stopped touching the keys. `anchor` is on the course,
/// before the lap.
pub fn waits_for_key(plan: &Plan, contract: &Contract, failure: &Failure, course: &Course, anchor: &Frozen) -> bool {
    let Some(Interval { from, to }) = failure.occasion.interval else { return false };
    let mut at_start = unwatched(anchor);
    if course.run(&mut at_start, Limit::clock(from.clock), &mut ()).is_err() {
        return false;
    }
    let mut at_end = at_start.clone();
    if course.run(&mut at_end, Limit::clock(to.clock), &mut ()).is_err() {
        return false;
    }
    // A call ends where it returns to, and a lap at its contract.
    let is_call = matches!(contract.rule, Rule::Time(_));
    let goal = contract.subject.as_ref().filter(|_| !is_call).map_or(place_at(&at_end, at_end.pc()), |own| own.place);
    let is_excuse = |hook: &(Place, Hook)| matches!(hook.1, Hook::Excuse(_) | Hook::Leave(_) | Hook::Until);
    let is_cut_short = failure.excess == UNTIMED || plan.hooks_at(at_end.pc()).iter().any(is_excuse);
    // The interval of a `spare` is only the part of its lap from one wait to the next.
    let is_part = matches!(contract.rule, Rule::Spare { .. });
    let begins_loop = !is_call && !is_part;
    let lap = Lap { map: &plan.map, course, at_start, to, goal, begins_loop, is_cut_short, real: OnceCell::new() };
    let frame = i64::from(at_end.timing().frame());
    let overdue = to.frame.saturating_sub((failure.excess / frame) as u64).max(from.frame + 1);
    let mut moments = vec![overdue, from.frame + 1, to.frame];
    moments.extend(is_part.then_some(from.frame));
    moments.retain(|&first| first <= to.frame);
    moments.dedup();
    moments.into_iter().any(|first| {
        let held = course.keys.at(first.saturating_sub(1));
        lap.is_held_up(first, 0) || held != 0 && lap.is_held_up(first, held)
    })
}

struct Lap<'a> {
    map: &'a SourceMap<'a>,
    course: &'a Course,
    at_start: Machine,
    to: Moment,
    goal: Place,
    /// Whatever passes its start again has gone round the game's loop.
    begins_loop: bool,
    /// It failed before its end, as at an `unless` label. What it ran after that is not known.
    is_cut_short: bool,
    /// Its steps, and how often it passed its start.
    real: OnceCell<(HashSet<Step>, u32)>,
}

/// An instruction, and a digest of the calls that led to it. A menu and the game may read the keys with one routine.
type Step = (Address, u64);

impl Lap<'_> {
    /// With these keys from frame `first` on.
    fn is_held_up(&self, first: u64, keys: Keys) -> bool {
        // Up to that frame the run is the real one, and may pass the contract on its way. A later value was set for a
        // branch that this run may never meet.
        let before = Course { keys: self.course.keys.continued(&[(first, keys)]), pokes: self.course.pokes.clone() };
        let doubt = self.to.frame + if self.is_cut_short { LONGEST_ABSENCE } else { FRAMES_OF_DOUBT };
        let mut machine = self.at_start.clone();
        if before.run(&mut machine, Limit::frame(first), &mut ()).is_err() {
            return false;
        }
        machine.watch(self.goal.address, Watch::Execute, true);
        let stays_away = machine.run(Limit::frame(doubt), &mut StopAt(self.goal)) == Ok(Stop::Limit);
        if !stays_away || self.is_cut_short {
            return stays_away;
        }

        // Only now is it worth following each instruction.
        let (real_steps, real_rounds) = self.real.get_or_init(|| self.real_steps());
        let mut is_held_up = false;
        let (mut machine, mut follower) = self.follow(|way, machine| {
            // A handler runs on whatever the game does.
            let is_real =
                |machine: &Machine| !way.depth.is_in_handler(machine) && real_steps.contains(&way.step(machine));
            let has_gone_round = way.rounds > 1 && *real_rounds == 1 && self.begins_loop;
            let is_overdue = machine.now().frame >= doubt;
            if has_gone_round || is_overdue && self.is_at_goal(machine) {
                machine.stop();
            } else if is_overdue && is_real(machine) {
                is_held_up = true;
                machine.stop();
            }
        });
        if before.run(&mut machine, Limit::frame(first), &mut follower) == Ok(Stop::Limit) {
            _ = machine.run(Limit::frame(doubt + LONGEST_ROUND), &mut follower);
        }
        is_held_up
    }

    fn real_steps(&self) -> (HashSet<Step>, u32) {
        let mut steps = HashSet::default();
        let (mut machine, mut follower) = self.follow(|way, machine| {
            steps.insert(way.step(machine));
            if machine.now().clock >= self.to.clock && self.is_at_goal(machine) {
                machine.stop();
            }
        });
        _ = self.course.run(&mut machine, Limit::clock(self.to.clock), &mut follower);
        let rounds = follower.way.rounds;
        if !self.begins_loop {
            _ = self.course.run(&mut machine, Limit::frame(self.to.frame + FRAMES_OF_DOUBT), &mut follower);
        }
        (steps, rounds)
    }

    fn is_at_goal(&self, machine: &Machine) -> bool {
        machine.pc() == self.goal.address && is_paged_in(self.goal, machine)
    }

    fn follow<F: FnMut(&Way, &mut Machine)>(&self, visit: F) -> (Machine, Follower<'_, F>) {
        let mut machine = self.at_start.clone();
        machine.watch_all(Watch::Execute, true);
        (machine, Follower { map: self.map, way: Way { depth: Depth::new(), start: None, rounds: 0 }, visit })
    }
}

/// How far a run has come since the lap began.
struct Way {
    depth: Depth,
    /// PC, SP and the top of the stack at its first instruction, and how often it has been there.
    start: Option<[u16; 3]>,
    rounds: u32,
}

impl Way {
    fn step(&self, machine: &Machine) -> Step {
        (machine.pc(), self.depth.digest())
    }
}

struct Follower<'a, F> {
    map: &'a SourceMap<'a>,
    way: Way,
    visit: F,
}

impl<F: FnMut(&Way, &mut Machine)> Observer for Follower<'_, F> {
    fn instruction(&mut self, machine: &mut Machine) {
        let way = &mut self.way;
        way.depth.instruction(self.map, machine);
        let sp = machine.cpu().sp();
        let here = [machine.pc().0, sp, machine.peek_word(Address(sp))];
        way.rounds += u32::from(*way.start.get_or_insert(here) == here);
        (self.visit)(way, machine);
    }

    fn interrupt(&mut self, machine: &mut Machine, interrupt: &Interrupt) {
        self.way.depth.interrupt(self.map, machine, interrupt);
    }
}

struct StopAt(Place);

impl Observer for StopAt {
    fn instruction(&mut self, machine: &mut Machine) {
        if is_paged_in(self.0, machine) {
            machine.stop();
        }
    }
}
