//! Names the routines that made one lap or call longer than a usual one.

use std::collections::BTreeMap;

use super::explore::Course;
use super::plan::Plan;
use super::profile::{self, Profile};
use super::run::Interval;
use super::units::Units;
use crate::sim::Machine;
use crate::source::Origin;

const MOST_NAMED: usize = 3;
/// How many callers of a routine are named with it.
const LONGEST_CHAIN: usize = 4;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Culprit {
    /// The routine, after those that called it: `update > explode`.
    pub calls: String,
    pub origin: Option<Origin>,
    /// Its own T-states in the failing lap, and in a usual one. That is `None` where every lap is as bad.
    pub t_states: u64,
    pub usually: Option<u64>,
}

impl Culprit {
    pub fn describe(&self, units: Units) -> String {
        let usually = match self.usually {
            Some(0) => ", and usually does not run".into(),
            Some(usual) => format!(", usually {}", units.show(usual as i64)),
            None => String::new(),
        };
        format!("{} took {}{usually}", self.calls, units.show(self.t_states as i64))
    }
}

/// Each interval comes with its course, and a machine on that course before it.
pub fn find(
    plan: &Plan,
    failing: (Machine, &Course, Interval),
    usual: Option<(Machine, &Course, Interval)>,
) -> Vec<Culprit> {
    let measure = |(machine, course, interval)| work_by_calls(&profile::of_interval(plan, machine, course, interval));
    let failing = measure(failing);
    let total = |work: &Work| work.values().map(|own| own.0).sum::<u64>();
    // A usual lap that is nearly as long explains nothing.
    let usual = usual.map(measure).filter(|usual| total(usual) + total(&failing) / 200 < total(&failing));
    let mut culprits: Vec<_> = failing
        .into_iter()
        .map(|(calls, (t_states, origin))| {
            let usually = usual.as_ref().map(|usual| usual.get(&calls).map_or(0, |own| own.0));
            Culprit { calls, origin, t_states, usually }
        })
        .collect();
    let excess = |culprit: &Culprit| culprit.t_states.saturating_sub(culprit.usually.unwrap_or(0));
    culprits.sort_by_key(|culprit| std::cmp::Reverse(excess(culprit)));
    let greatest = culprits.first().map_or(0, excess);
    culprits.retain(|culprit| 10 * excess(culprit) > greatest);
    culprits.truncate(MOST_NAMED);
    culprits
}

type Work = BTreeMap<String, (u64, Option<Origin>)>;

fn work_by_calls(profile: &Profile) -> Work {
    let mut work = Work::new();
    for (stack, t_states) in &profile.stacks {
        let routine = &profile.routines[*stack.last().expect("a stack holds its routine")];
        let busy = t_states - t_states * routine.idle / routine.figures.own.max(1);
        let names: Vec<_> = stack.iter().map(|&index| &*profile.routines[index].name).collect();
        let entry = work.entry(names[names.len().saturating_sub(LONGEST_CHAIN)..].join(" > "));
        entry.or_insert((0, routine.origin)).0 += busy;
    }
    work
}
