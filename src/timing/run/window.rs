//! `at` and `by`: when in the frame an instruction is reached.
//!
//! Invariant: a time counts from the frame in which the last wait ended and never wraps, so an overrun is late.

use super::laps::Judging;
use super::pace::Stamp;
use super::tally::{Interval, Occasion};
use crate::program::contract::Rule;
use crate::timing::plan;

/// What one contract has seen.
#[derive(Clone, Default)]
pub struct Window {
    pub has_arrived: bool,
    /// When its `unless` label was reached, and that moment's frame time.
    excuse: Option<(Stamp, i64)>,
}

impl Window {
    pub fn excused_since(&self) -> Option<Stamp> {
        self.excuse.map(|excuse| excuse.0).filter(|_| self.has_arrived)
    }

    pub fn is_excused(&self) -> bool {
        self.excuse.is_some()
    }

    pub fn excuse(&mut self, judging: &Judging) {
        let now = judging.now();
        self.excuse.get_or_insert((now, judging.pace.frame_time(judging.machine, now.at)));
    }

    pub fn arrive(&mut self, judging: &mut Judging) {
        let Rule::Window { earliest, latest, .. } = *judging.rule else { return };
        let (earliest, latest) = plan::window(earliest, latest, judging.machine.timing());
        let at = judging.machine.now();
        let wait = judging.pace.last_passage().map(|passage| passage.passed);
        let interval = wait.map(|wait| Interval::between(wait.at, at));
        let occasion = Occasion { interval, ..judging.occasion };
        let units = judging.units;
        let tally = &mut *judging.tally;
        let had_arrived = std::mem::replace(&mut self.has_arrived, true);
        if let Some((since, t)) = self.excuse.take() {
            tally.excused += at.frame - since.at.frame + 1;
            if had_arrived && t > latest && wait.is_some_and(|wait| wait.ticks <= since.ticks) {
                let late = units.show(t - latest);
                tally.fail(t - latest, occasion, || format!("already {late} late when its `unless` label was reached"));
            }
            return;
        }
        let t = judging.pace.frame_time(judging.machine, at);
        let soonest = t - judging.pace.stand_in(judging.machine);
        tally.observe(t, occasion);
        tally.narrow(earliest.map(|earliest| soonest - earliest), Some(latest - t));
        if let Some(interval) = interval {
            tally.sample(t, interval);
        }
        match earliest.filter(|&earliest| soonest < earliest) {
            _ if t > latest => tally.fail(t - latest, occasion, || {
                let uncounted = if wait.is_none() { ", with no wait to count from" } else { "" };
                format!("reached at T {t}, {} late{uncounted}", units.show(t - latest))
            }),
            Some(earliest) => tally.fail(earliest - soonest, Occasion { interval: None, ..occasion }, || match t - soonest {
                0 => format!("reached at T {t}, {} early", units.show(earliest - t)),
                _ => format!(
                    "reached at T {soonest}..{t}, as the ROM's handler takes an unknown time: up to {} early; give `;@ rom`",
                    units.show(earliest - soonest)
                ),
            }),
            None => {}
        }
    }
}
