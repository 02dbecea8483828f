//! When runs have passed one PADTO.
//!
//! Invariant: passes are grouped by the moment of the frame at which the wait before them ended. Time that differs
//! between groups is jitter; time that differs within one is the program's own.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::program::contract::{Pad, Place};
use crate::sim::Machine;
use crate::timing::run::Tally;
use crate::timing::run::clock::Ticks;

#[derive(Default)]
pub struct Passes {
    pub groups: BTreeMap<Ticks, Group>,
    /// They follow a wait that ended after frame 0, whose interrupt is already on at the start. Other passes count
    /// only if there are none of these.
    pub follow_wait: bool,
    /// As it was at the first arrival.
    pub machine: Option<Arc<Machine>>,
    /// At some arrival, SP pointed at data.
    pub lacks_stack: bool,
    /// The stand-in for the ROM's handler has run between the wait and the end of some pass.
    pub is_behind_stand_in: bool,
    /// The HALT or PADTO before the first pass, and the frame time at which the program left that.
    pub came_from: Option<(Place, u32)>,
}

/// Frame times.
#[derive(Default)]
pub struct Group {
    pub arrivals: Tally,
    pub departures: Tally,
}

impl Passes {
    /// Takes in those of another HALT phase.
    pub fn merge(&mut self, other: Self) {
        if other.follow_wait != self.follow_wait {
            if other.follow_wait {
                *self = other;
            }
            return;
        }
        for (woke, group) in other.groups {
            let own = self.groups.entry(woke).or_default();
            own.arrivals.merge(group.arrivals);
            own.departures.merge(group.departures);
        }
        self.machine = self.machine.take().or(other.machine);
        self.lacks_stack |= other.lacks_stack;
        self.is_behind_stand_in |= other.is_behind_stand_in;
        self.came_from = self.came_from.or(other.came_from);
    }

    fn overall(&self, part: fn(&Group) -> &Tally) -> Tally {
        let mut all = Tally::default();
        for group in self.groups.values() {
            all.merge(part(group).clone());
        }
        all
    }

    /// The earliest and the latest.
    pub fn arrivals(&self) -> Option<(i64, i64)> {
        self.overall(|group| &group.arrivals).range()
    }

    pub fn departures(&self) -> Option<(i64, i64)> {
        self.overall(|group| &group.departures).range()
    }

    /// Whether the delay that the run had is a right one.
    pub fn meet(&self, pad: &Pad) -> bool {
        let Some((first, last)) = self.departures() else { return false };
        let goal = i64::from(pad.goal);
        let is_on_time = match pad.latest {
            Some(latest) => first >= goal && last <= latest.into(),
            None => self.groups.values().find_map(|group| group.departures.range()) == Some((goal, goal)),
        };
        is_on_time && !(self.lacks_stack && super::delay::uses_stack(&pad.bytes))
    }

    /// Why no delay can be right, whatever its goal.
    pub fn obstacle(&self) -> Option<String> {
        if self.is_behind_stand_in {
            return Some(
                "the ROM's interrupt handler runs before this delay ends, and its time is not known without the ROM; \
                 name the ROM with `;@ rom \"FILE\"`, or use a handler of your own"
                    .into(),
            );
        }
        let line = self.machine.as_ref()?.timing().line;
        let overall = self.overall(|group| &group.arrivals);
        let groups = self.groups.values().map(|group| (&group.arrivals, 0));
        groups.chain([(&overall, line.into())]).find_map(|(arrivals, leeway)| {
            let (first, early) = arrivals.least?;
            let (last, late) = arrivals.most.filter(|(last, _)| last - first > leeway)?;
            let phase = late.phase.filter(|&phase| phase > 0).map(|phase| format!(", in HALT phase {phase}"));
            Some(format!(
                "the program does not come here at a constant time: at T {first} in frame {}, but at T {last} in frame {}{}; `takt80 time FIRST..LAST` shows the paths",
                early.at.frame,
                late.at.frame,
                phase.unwrap_or_default()
            ))
        })
    }
}
