//! `spare`: how much more work would still have met a wait's next chance.
//!
//! Invariant: the whole lap counts. A chance that goes by during work before another wait is lost too.

use super::clock::{Rate, Ticks};
use super::laps::Judging;
use super::pace::{Chances, Passage, Stamp};
use super::tally::{Interval, Occasion};
use crate::program::contract::Rule;
use crate::timing::plan;

/// What one contract has seen.
#[derive(Clone, Default)]
pub struct Spare {
    /// Its own wait, as last passed, and the last wait of any kind since.
    own: Option<Passage>,
    previous: Option<Passage>,
    /// The chance that `of K frames` counts from.
    base: Ticks,
    /// The most time that it has seen between two chances of its own wait.
    longest_lap: Option<Ticks>,
    /// The worst miss so far in this lap.
    miss: Option<(Ticks, Interval)>,
    excuse: Option<Excuse>,
}

#[derive(Clone, Copy)]
struct Excuse {
    since: Stamp,
    /// The contract at whose next arrival it ends, unless this one's comes first.
    until: usize,
    /// That has come, and the excuse ends with the next wait.
    is_ending: bool,
}

impl Spare {
    pub fn excused_since(&self) -> Option<Stamp> {
        self.excuse.map(|excuse| excuse.since)
    }

    pub fn under_way(&self) -> Option<Stamp> {
        self.own.filter(|_| self.excuse.is_none()).map(|own| own.passed)
    }

    /// Another wait has been passed.
    pub fn note(&mut self, passage: &Passage, judging: &Judging) {
        if self.own.is_none_or(|own| own.thread != passage.thread) {
            return;
        }
        if self.excuse.is_none() {
            self.note_work(passage.arrival, self.own.and_then(|own| self.deadline(&own, passage.first_raise, judging)));
        }
        self.excuse.take_if(|excuse| excuse.is_ending);
        self.previous = Some(*passage);
        if passage.is_declared {
            self.base = passage.chance;
        }
    }

    /// Work that began at the last wait has gone on until `end`.
    fn note_work(&mut self, end: Stamp, deadline: Option<Ticks>) {
        let Some(previous) = self.previous else { return };
        let overrun = deadline.map_or(0, |deadline| end.ticks - deadline);
        if overrun > self.miss.map_or(0, |miss| miss.0) {
            self.miss = Some((overrun, Interval::between(previous.passed.at, end.at)));
        }
    }

    /// The first chance, of a wait like `own`, after the last wait. `None` if it has not come or cannot be missed.
    fn deadline(&self, own: &Passage, first_raise: Option<Ticks>, judging: &Judging) -> Option<Ticks> {
        let previous = self.previous?;
        let rate = judging.rate();
        if let Rule::Spare { frames: Some(frames), .. } = *judging.rule {
            return Some(self.base + i64::from(frames) * rate.frame);
        }
        match own.chances {
            Chances::EachInterrupt => first_raise,
            Chances::Count => None,
            Chances::EachFrame => {
                // A handler or the round of the poll makes the same chance look a little later.
                let distance = own.chance - previous.chance;
                let blur = own.jitter + previous.jitter + judging.pace.load.longest;
                let is_same =
                    previous.wait == own.wait && (distance - rate.nearest_frames(distance) * rate.frame).abs() <= blur;
                Some(rate.next_like(
                    own.chance,
                    if is_same { previous.chance + rate.frame / 2 } else { previous.passed.ticks },
                ))
            }
        }
    }

    /// Its own wait has been passed.
    pub fn arrive(&mut self, own: &Passage, judging: &mut Judging) {
        let excuse = self.excuse.take();
        judging.tally.excused +=
            excuse.map_or(0, |excuse| own.arrival.at.frame.saturating_sub(excuse.since.at.frame) + 1);
        if let Some((overrun, interval)) = self.miss.take() {
            judging.judge_spare(-overrun, interval, ", before another wait of the lap");
        } else if let Some(previous) = self.previous.filter(|_| excuse.is_none()) {
            let deadline = self.deadline(own, own.first_raise, judging).or(own.missed).unwrap_or(own.chance);
            let spare = spare_time(own, deadline, judging.pace.load.per_frame, &judging.rate());
            judging.judge_spare(spare, Interval::between(previous.passed.at, own.arrival.at), "");
            if let Some(room) = judging.room(spare).filter(|&room| room > 0) {
                judging.tally.narrow(None, Some((room - judging.rate().t_states(own.doubt(&previous))).max(0)));
            }
        }
        self.longest_lap =
            self.longest_lap.max(self.own.filter(|_| excuse.is_none()).map(|last| own.chance - last.chance));
        self.own = Some(*own);
        self.previous = Some(*own);
        self.base = own.chance;
    }

    /// The `unless` label of contract `until` has been reached. What was lost before it stays lost. Gives whether that
    /// stops a lap.
    pub fn excuse(&mut self, until: usize, judging: &mut Judging) -> bool {
        if self.own.is_none() || self.excuse.is_some() {
            return false;
        }
        let now = judging.now();
        if let Some(own) = self.own.filter(|own| own.thread == judging.pace.thread()) {
            // The wait will not be there to tell when its counter would have come to its goal.
            let usual = self.longest_lap.filter(|_| own.chances == Chances::Count).map(|lap| self.base + lap);
            self.note_work(now, self.deadline(&own, judging.pace.first_raise(), judging).or(usual));
        }
        if let Some((overrun, interval)) = self.miss.take() {
            judging.judge_spare(-overrun, interval, ", before the `unless` label");
        }
        self.excuse = Some(Excuse { since: now, until, is_ending: false });
        true
    }

    /// Another contract has been reached.
    pub fn end_excuse(&mut self, contract: usize) {
        if let Some(excuse) = self.excuse.as_mut().filter(|excuse| excuse.until == contract) {
            excuse.is_ending = true;
        }
    }
}

/// The time that the program itself could have used between its arrival at a wait and a deadline.
fn spare_time(own: &Passage, deadline: Ticks, handlers_per_frame: Ticks, rate: &Rate) -> Ticks {
    match own.slack.filter(|&slack| slack >= -2 * own.jitter - rate.t_state) {
        Some(slack) if (deadline - own.chance).abs() <= 2 * own.jitter => slack,
        Some(slack) if deadline > own.chance => {
            let frames = (deadline - own.chance + rate.frame - 1 - 2 * own.jitter).div_euclid(rate.frame);
            slack + rate.usable(own.chance, deadline) - frames * handlers_per_frame
        }
        _ => {
            let frames = (deadline - own.arrival.ticks).max(0) / rate.frame;
            rate.usable(own.arrival.ticks, deadline) - frames * handlers_per_frame
        }
    }
}

impl Judging<'_> {
    /// The T-states by which more is spare than the contract asks for.
    fn room(&self, spare: Ticks) -> Option<i64> {
        let Rule::Spare { least, .. } = *self.rule else { return None };
        Some(self.rate().t_states(spare) - plan::t_states(least, self.machine.timing()))
    }

    fn judge_spare(&mut self, spare: Ticks, interval: Interval, when: &str) {
        let Some(room) = self.room(spare) else { return };
        let spare = self.rate().t_states(spare);
        let occasion = Occasion { at: interval.to, interval: Some(interval), ..self.occasion };
        let units = self.units;
        self.tally.observe(spare, occasion);
        self.tally.sample(-spare, interval);
        self.tally.narrow(None, Some(room));
        if room < 0 {
            self.tally.fail(-room, occasion, || match spare {
                ..0 => format!("the deadline was overrun by {}{when}", units.show(-spare)),
                _ => format!("only {} were spare, {} too few", units.show(spare), units.show(-room)),
            });
        }
    }
}
