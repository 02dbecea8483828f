//! Tells a lap that waits for a key from one that is only slow.
//!
//! Invariant: a lap waits only if other keys hold it up in code that it did run. That other keys would end the game
//! excuses nothing.

use std::cell::LazyCell;

use foldhash::HashSet;

use super::course::Course;
use super::depth::Depth;
use super::walk::unwatched;
use crate::analysis::SourceMap;
use crate::analysis::source_map::{is_paged_in, place_at};
use crate::program::Address;
use crate::program::contract::{Contract, Place, Rule};
use crate::sim::{Frozen, Interrupt, Keys, Limit, Machine, Observer, Stop, Watch};
use crate::timing::run::{Failure, Interval};

/// How much longer than it really took a lap may take with other keys, before it is taken to be held up.
const FRAMES_OF_DOUBT: u64 = 25;
/// The longest round of a loop that waits for a key.
const LONGEST_ROUND: u64 = 150;

/// Whether a late lap would not have ended at all, had the player stopped touching the keys. `anchor` is on the course,
/// before the lap.
pub fn waits_for_key(
    map: &SourceMap,
    contract: &Contract,
    failure: &Failure,
    course: &Course,
    anchor: &Frozen,
) -> bool {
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
    let goal =
        contract.subject.as_ref().map(|subject| subject.place).filter(|_| !matches!(contract.rule, Rule::Time(_)));
    let goal = goal.unwrap_or(place_at(&at_end, at_end.pc()));
    let real_steps = LazyCell::new(|| {
        let mut steps = HashSet::default();
        let mut follower =
            Follower::new(map, |depth: &Depth, machine: &mut Machine| _ = steps.insert(step(depth, machine)));
        _ = course.run(&mut stepped(&at_start), Limit::clock(to.clock), &mut follower);
        steps
    });
    let is_held_up = |first: u64, keys: Keys| {
        // Up to that frame the run is the real one, and may pass the contract on its way. A later value was set for a
        // branch that this run may never meet.
        let before = Course { keys: course.keys.continued(&[(first, keys)]), pokes: course.pokes.clone() };
        let doubt = Limit::frame(to.frame + FRAMES_OF_DOUBT);
        let mut machine = at_start.clone();
        if before.run(&mut machine, Limit::frame(first), &mut ()).is_err() {
            return false;
        }
        machine.watch(goal.address, Watch::Execute, true);
        if machine.run(doubt, &mut StopAt(goal)) != Ok(Stop::Limit) {
            return false;
        }
        // Only now is it worth following each instruction.
        let mut is_in_real_code = false;
        let mut follower = Follower::new(map, |depth: &Depth, machine: &mut Machine| {
            if machine.now().frame >= doubt.frame {
                let has_arrived = machine.pc() == goal.address && is_paged_in(goal, machine);
                // A handler runs on whatever the game does.
                is_in_real_code =
                    !has_arrived && !depth.is_in_handler(machine) && real_steps.contains(&step(depth, machine));
                if has_arrived || is_in_real_code {
                    machine.stop();
                }
            }
        });
        let mut machine = stepped(&at_start);
        _ = before.run(&mut machine, Limit::frame(first), &mut follower);
        _ = machine.run(Limit::frame(doubt.frame + LONGEST_ROUND), &mut follower);
        is_in_real_code
    };
    let frame = i64::from(at_end.timing().frame());
    let overdue = to.frame.saturating_sub((failure.excess / frame) as u64).max(from.frame + 1);
    let mut moments = vec![overdue, from.frame + 1, to.frame];
    moments.retain(|&first| first <= to.frame);
    moments.dedup();
    moments.into_iter().any(|first| {
        let held = course.keys.at(first.saturating_sub(1));
        is_held_up(first, 0) || held != 0 && is_held_up(first, held)
    })
}

fn stepped(machine: &Machine) -> Machine {
    let mut machine = machine.clone();
    machine.watch_all(Watch::Execute, true);
    machine
}

/// An instruction, and a digest of the calls that led to it. A menu and the game may read the keys with one routine.
fn step(depth: &Depth, machine: &Machine) -> (Address, u64) {
    (machine.pc(), depth.digest())
}

struct Follower<'a, F> {
    map: &'a SourceMap<'a>,
    depth: Depth,
    visit: F,
}

impl<'a, F: FnMut(&Depth, &mut Machine)> Follower<'a, F> {
    fn new(map: &'a SourceMap<'a>, visit: F) -> Self {
        Self { map, depth: Depth::new(), visit }
    }
}

impl<F: FnMut(&Depth, &mut Machine)> Observer for Follower<'_, F> {
    fn instruction(&mut self, machine: &mut Machine) {
        self.depth.instruction(self.map, machine);
        (self.visit)(&self.depth, machine);
    }

    fn interrupt(&mut self, machine: &mut Machine, interrupt: &Interrupt) {
        self.depth.interrupt(self.map, machine, interrupt);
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
