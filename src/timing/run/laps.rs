//! `every` and `lap`: the rounds of a loop.
//!
//! In a loop that waits, a lap runs from the chance that ended its wait to the next such chance. Elsewhere it runs from
//! one arrival at the instruction to the next.
//!
//! Invariant: all time between two arrivals is judged, but for that from an `unless` label to the second of them.

use super::clock::{Rate, Ticks};
use super::pace::{Chances, HandlerLoad, Pace, Passage, Stamp, Thread, Wait};
use super::tally::{Interval, Occasion, Tally};
use crate::program::contract::Rule;
use crate::sim::Machine;
use crate::timing::plan;
use crate::timing::units::Units;
use crate::timing::verdict::counted;

/// A lap that passes more waits than this keeps only its first and last ones.
const MOST_PASSAGES: usize = 256;

/// What one contract has seen.
#[derive(Clone, Default)]
pub struct Laps {
    last: Option<Arrival>,
    /// The wait at whose end the present lap began, and those since.
    start: Option<Passage>,
    passages: Vec<Passage>,
    /// That wait came before the first arrival, or in excused time. So it may belong to other code.
    is_opening: bool,
    /// The wait that last ended a lap, and the time from it to the instruction.
    usual_start: Option<(Wait, Ticks)>,
    /// The lap before had no wait.
    runs_free: bool,
    excused_since: Option<Stamp>,
    /// Of the laps with no wait, the most time that one took for itself.
    most_work: Option<Ticks>,
    /// The most that handlers took in those laps.
    load: HandlerLoad,
}

#[derive(Clone, Copy)]
struct Arrival {
    stamp: Stamp,
    thread: Thread,
    depth: usize,
}

/// One contract at one moment of a run.
pub struct Judging<'a> {
    pub rule: &'a Rule,
    pub machine: &'a Machine,
    pub pace: &'a Pace<'a>,
    pub units: Units,
    pub occasion: Occasion,
    pub tally: &'a mut Tally,
}

/// What a contract allows, in ticks.
#[derive(Clone, Copy)]
struct Allowance {
    most: Ticks,
    /// For `every`, under which a lap may not be shorter either.
    frames: Option<i64>,
}

impl Allowance {
    fn of(rule: &Rule, machine: &Machine) -> Self {
        let rate = Rate::of(machine);
        match *rule {
            Rule::Every { frames, .. } => Self { most: i64::from(frames) * rate.frame, frames: Some(frames.into()) },
            Rule::Lap { most, .. } => {
                Self { most: plan::t_states(most, machine.timing()) * rate.t_state, frames: None }
            }
            _ => Self { most: Ticks::MAX / 4, frames: None },
        }
    }
}

impl Laps {
    pub fn excused_since(&self) -> Option<Stamp> {
        self.excused_since
    }

    /// When the lap began that is to be judged next. `None` if there is none, or if it is excused.
    pub fn under_way(&self) -> Option<Stamp> {
        let last = self.last.filter(|_| self.excused_since.is_none())?;
        Some(self.start.filter(|_| !self.runs_free).map_or(last.stamp, |start| start.passed))
    }

    /// Whether the lap under way has lost, wherever in it the instruction stands.
    pub fn is_overdue(&self, now: Ticks, rule: &Rule, machine: &Machine) -> bool {
        self.last.is_some_and(|last| now - last.stamp.ticks > 2 * Allowance::of(rule, machine).most)
    }

    pub fn note(&mut self, passage: &Passage) {
        if self.excused_since.is_none() && self.last.is_some_and(|last| last.thread == passage.thread) {
            if self.passages.len() == MOST_PASSAGES {
                self.passages.drain(MOST_PASSAGES / 4..MOST_PASSAGES / 2);
            }
            self.passages.push(*passage);
        }
    }

    /// The program is at the instruction.
    pub fn arrive(&mut self, now: Stamp, judging: &mut Judging) {
        let arrival = Arrival { stamp: now, thread: judging.pace.thread(), depth: judging.pace.depth() };
        self.arrive_after(judging.pace.last_passage().copied(), arrival, judging);
    }

    /// The instruction is a wait, and has just been passed.
    pub fn arrive_at_wait(&mut self, passage: &Passage, judging: &mut Judging) {
        let arrival = Arrival { stamp: passage.passed, thread: passage.thread, depth: passage.depth };
        self.arrive_after(Some(*passage), arrival, judging);
        self.is_opening = false;
    }

    fn arrive_after(&mut self, wait: Option<Passage>, arrival: Arrival, judging: &mut Judging) {
        let now = arrival.stamp;
        let previous = self.last.replace(arrival);
        let excused = self.excused_since.take();
        let reached = wait.filter(|wait| wait.passed.ticks == now.ticks).map_or(now, |wait| wait.arrival);
        judging.tally.excused += excused.map_or(0, |since| reached.at.frame.saturating_sub(since.at.frame) + 1);
        let Some(previous) = previous.filter(|_| excused.is_none()) else {
            let is_fresh = |passage: &Passage| excused.is_none_or(|since| passage.passed.ticks >= since.ticks);
            self.start = wait.filter(is_fresh);
            self.is_opening = !self.start.is_some_and(|start| self.is_usual(&start, now, judging));
            return self.passages.clear();
        };
        let Some(end) = self.end_of_lap(previous, arrival) else {
            if let Some(start) = self.start.filter(|_| !self.is_opening) {
                judging.judge_part(start.passed, previous.stamp);
            }
            self.judge_without_wait(previous.stamp, now, judging);
            self.runs_free = true;
            self.start = None;
            return self.passages.clear();
        };
        let last = self.passages[end];
        self.usual_start = Some((last.wait, now.ticks - last.passed.ticks));
        match self.start.filter(|start| !self.is_opening || self.is_usual(start, previous.stamp, judging)) {
            Some(start) => judge_between_waits(&start, &self.passages[..=end], judging),
            // A rare wait in a loop that otherwise has none is part of its lap.
            None if self.runs_free && matches!(judging.rule, Rule::Lap { .. }) => {
                self.judge_without_wait(previous.stamp, now, judging);
                return self.passages.clear();
            }
            None => {
                judging.judge_part(previous.stamp, last.arrival);
                judge_end_of_lap(&self.passages[..=end], judging);
            }
        }
        self.passages.drain(..=end);
        self.start = Some(last);
        self.is_opening = false;
        self.runs_free = false;
    }

    /// Whether the way from a wait to the instruction is as short as usual, so that no set-up code lay on it.
    fn is_usual(&self, start: &Passage, arrival: Stamp, judging: &Judging) -> bool {
        let way = arrival.ticks - start.passed.ticks;
        self.usual_start.is_some_and(|(wait, usual)| start.wait == wait && way <= usual + judging.rate().line)
    }

    /// Which wait ends the lap: the one that began it if that came again, or else the last.
    fn end_of_lap(&self, previous: Arrival, arrival: Arrival) -> Option<usize> {
        let is_new = |passage: &Passage| {
            passage.passed.ticks > previous.stamp.ticks
                && (passage.thread, passage.depth) == (arrival.thread, arrival.depth)
        };
        let last = self.passages.iter().rposition(is_new)?;
        let is_own = |passage: &Passage| is_new(passage) && self.start.is_some_and(|start| start.wait == passage.wait);
        let is_at_wait = self.passages[last].passed.ticks == arrival.stamp.ticks;
        Some(self.passages.iter().rposition(is_own).filter(|_| !is_at_wait && !self.is_opening).unwrap_or(last))
    }

    fn judge_without_wait(&mut self, from: Stamp, to: Stamp, judging: &mut Judging) {
        let Allowance { most, frames } = judging.allowance();
        let length = to.ticks - from.ticks;
        // After a handler that never returned, the two ends may count their interruptions from different starts.
        let interrupted = Some(to.interrupted - from.interrupted).filter(|time| (0..length).contains(time));
        let work = judging.rate().usable(from.ticks, to.ticks) - interrupted.unwrap_or(0);
        self.most_work = self.most_work.max(Some(work).filter(|_| length <= most));
        if length <= most {
            self.load.add(judging.pace.load);
        }
        let interval = judging.observe(length, from, to);
        let frames_passed = (to.at.frame - from.at.frame) as i64;
        if length > most {
            judging.fail_late(length - most, length, interval);
        } else if let Some(frames) = frames.filter(|&frames| frames_passed < frames) {
            judging.fail_early(frames, length, interval);
        }
    }

    /// An `unless` label has been reached, or the run ends. Gives whether that stops a lap.
    pub fn excuse(&mut self, judging: &mut Judging) -> bool {
        let Some(last) = self.last.filter(|_| self.excused_since.is_none()) else { return false };
        let now = judging.now();
        let most = judging.allowance().most;
        let mut start = self.start.filter(|start| !self.is_opening && start.slack.is_some());
        if start.is_none() {
            // The lap's start is not known. What follows its next wait must fit by itself.
            let next = self.passages.first().copied();
            judging.judge_part(last.stamp, next.filter(|_| !self.runs_free).map_or(now, |next| next.arrival));
            start = next.filter(|next| next.thread == judging.pace.thread());
            self.passages.drain(..usize::from(next.is_some()));
        }
        // Where the instruction comes before the wait, a whole lap may have ended since it was last reached.
        if let Some(first) = start {
            let rate = judging.rate();
            let is_whole = |passage: &Passage| {
                passage.wait == first.wait
                    && (passage.chance - first.chance - most).abs() <= tolerance(&first, passage, &rate)
            };
            if let Some(end) = self.passages.iter().rposition(is_whole) {
                judge_between_waits(&first, &self.passages[..=end], judging);
                start = Some(self.passages[end]);
            }
        }
        match start {
            Some(start) if start.slack.is_none() => judging.judge_part(start.passed, now),
            Some(start) if now.ticks - start.chance > most + start.jitter => {
                let interval = Interval::between(start.passed.at, now.at);
                judging.fail_late(now.ticks - start.chance - most, now.ticks - start.chance, interval);
            }
            _ => {}
        }
        self.excused_since = Some(now);
        self.passages.clear();
        true
    }

    /// The run is over. More work in a lap with no wait can meet more interrupts, so its margin allows for those.
    pub fn finish(&self, judging: &mut Judging) {
        if let Some(work) = self.most_work {
            let most = judging.allowance().most;
            let rate = judging.rate();
            let margin = most - work - self.load.within(most, &rate);
            judging.tally.narrow(None, Some(rate.t_states(margin.max(0))));
        }
    }

    /// The program has not come back, and the run will go no further.
    pub fn fail_if_overdue(&self, until: Ticks, judging: &mut Judging) {
        let Some(last) = self.last.filter(|_| self.excused_since.is_none()) else { return };
        if until - last.stamp.ticks > judging.allowance().most + judging.rate().frame {
            let now = judging.machine.now();
            let occasion = Occasion { interval: Some(Interval::between(last.stamp.at, now)), ..judging.occasion };
            let message = || format!("not reached again from frame {} to frame {}", last.stamp.at.frame, now.frame);
            judging.tally.fail(0, occasion, message);
        }
    }
}

/// By how much two chances may miss a whole number of frames. A program may move its own line interrupt a little.
fn tolerance(start: &Passage, end: &Passage, rate: &Rate) -> Ticks {
    let are_interrupts = [start, end].iter().all(|passage| passage.chances != Chances::EachFrame);
    if are_interrupts { rate.frame / 13 } else { rate.frame / 2 }
}

/// `passages` are all the lap's waits, and the last of them ends it.
fn judge_between_waits(start: &Passage, passages: &[Passage], judging: &mut Judging) {
    let end = passages.last().expect("a lap ends with a wait");
    let rate = judging.rate();
    let Allowance { most, frames } = judging.allowance();
    let mut length = end.chance - start.chance;
    let whole = rate.nearest_frames(length) * rate.frame;
    if (length - whole).abs() <= tolerance(start, end, &rate) {
        length = whole;
    }
    let work = end.arrival.busy - start.passed.busy;
    let shown = if frames.is_some() { work } else { length };
    let interval = judging.observe(shown, start.passed, end.arrival);
    // What comes before a mere `sync` may be a poll that was not recognised, with jitter of its own.
    let leeway = if matches!(end.wait, Wait::Marker(_)) { rate.line } else { 0 };
    let is_reentry = end.wait == Wait::Interrupt && passages.iter().all(|passage| passage.depth > start.depth);
    if length > most || work > most + leeway && !is_reentry {
        let overrun = (end.arrival.ticks - start.chance - most).max(work - most);
        judging.fail_late(if overrun > 0 { overrun } else { length - most }, length.max(work), interval);
    } else if length == most && is_reentry {
        let occasion = Occasion { at: interval.to, interval: Some(interval), ..judging.occasion };
        judging.tally.fail(0, occasion, || "a lap's handler was still at work when the next lap began".into());
    } else if let Some(frames) = frames.filter(|_| length < most) {
        judging.fail_early(frames, length, interval);
    } else if let Some(margin) = promise(start, passages, most - length) {
        judging.tally.narrow(None, Some(rate.t_states(margin.min(most - work).max(0))));
    }
}

/// For a lap whose start is not known. It began before the first of these waits, and the last of them ends it.
fn judge_end_of_lap(passages: &[Passage], judging: &mut Judging) {
    let Some((end, earlier)) = passages.split_last() else { return };
    let has_waited = |own: &&Passage| own.depth == end.depth && own.slack.is_some_and(|slack| slack > 0);
    let Some(first) = earlier.iter().find(has_waited) else { return };
    let rate = judging.rate();
    let distance = match end.chance - first.chance {
        distance if first.wait == end.wait && end.chances == Chances::EachFrame => {
            rate.nearest_frames(distance) * rate.frame
        }
        distance => distance - first.jitter - end.jitter,
    };
    let most = judging.allowance().most;
    if distance >= most {
        let length = distance + first.period;
        judging.fail_late(length - most, length, Interval::between(first.arrival.at, end.arrival.at));
    }
}

/// The most work that can be added at any one place of a lap whose end may come `room` later. Work that misses a wait's
/// chance costs a whole period, unless that wait stays open.
fn promise(start: &Passage, passages: &[Passage], mut room: Ticks) -> Option<Ticks> {
    let mut least: Option<Ticks> = None;
    let depth = passages.last()?.depth;
    for (index, passage) in passages.iter().enumerate().rev().filter(|(_, passage)| passage.depth == depth) {
        let before = passages[..index].last().unwrap_or(start);
        let postponement = if passage.stays_open { room.min(passage.period - 1) } else { room - room % passage.period };
        room = (passage.slack? - passage.doubt(before)).max(0) + postponement;
        least = Some(least.map_or(room, |least| least.min(room)));
    }
    least
}

impl Judging<'_> {
    pub fn rate(&self) -> Rate {
        Rate::of(self.machine)
    }

    pub fn now(&self) -> Stamp {
        self.pace.stamp(self.machine, self.machine.now())
    }

    fn allowance(&self) -> Allowance {
        Allowance::of(self.rule, self.machine)
    }

    /// Counts a lap.
    fn observe(&mut self, length: Ticks, from: Stamp, to: Stamp) -> Interval {
        let interval = Interval::between(from.at, to.at);
        let occasion = Occasion { at: to.at, interval: Some(interval), ..self.occasion };
        self.tally.observe(self.rate().t_states(length), occasion);
        self.tally.sample(to.busy - from.busy, interval);
        interval
    }

    /// For a part of a lap whose start is not known: its work alone must fit.
    fn judge_part(&mut self, from: Stamp, to: Stamp) {
        let most = self.allowance().most;
        let work = to.busy - from.busy;
        if work > most {
            self.fail_late(work - most, work, Interval::between(from.at, to.at));
        }
    }

    fn fail_late(&mut self, overrun: Ticks, length: Ticks, interval: Interval) {
        let rate = self.rate();
        let overrun = -rate.t_states(-overrun);
        let units = self.units;
        let took = match self.allowance().frames {
            Some(_) if length % rate.frame == 0 => counted((length / rate.frame) as u64, "frame"),
            _ => units.show(rate.t_states(length)),
        };
        let occasion = Occasion { at: interval.to, interval: Some(interval), ..self.occasion };
        self.tally.narrow(None, Some(-overrun));
        self.tally
            .fail(overrun, occasion, || format!("a lap took {took}: its work ended {} late", units.show(overrun)));
    }

    fn fail_early(&mut self, frames: i64, length: Ticks, interval: Interval) {
        let took = self.units.show(self.rate().t_states(length));
        let occasion = Occasion { at: interval.to, ..self.occasion };
        self.tally.fail(0, occasion, || {
            format!("reached twice in {}: a lap took only {took}", counted(frames as u64, "frame"))
        });
    }
}
