//! The work of each lap that was played, by routine.
//!
//! Invariant: a lap is kept only if all of it was profiled, so no bar is shorter than its lap was.

use std::collections::{BTreeMap, VecDeque};

use serde::Serialize;

use crate::sim::Moment;
use crate::source::Origin;
use crate::timing::profile::Routine;
use crate::timing::{Allowance, Interval, LiveFrame};

/// These bound the memory.
const MOST_LAPS: usize = 50_000;
const MOST_SPANS: usize = 500_000;
/// The other routines of a lap are counted together.
const MOST_SHARES: usize = 8;
const NEAR_FRAMES: u64 = 10;

#[derive(Default)]
pub struct Work {
    /// Each routine that has run. A rewind leaves their numbers as they are.
    pub routines: Vec<(String, Option<Origin>)>,
    /// By the number of frames that had ended with the one in which the lap did.
    laps: BTreeMap<u64, Lap>,
    spans: VecDeque<Span>,
    /// The clock from which the spans are whole.
    since: u64,
    /// Our number for each routine of the present profile.
    numbers: Vec<usize>,
}

/// Its figures are T-states.
#[derive(Serialize)]
pub struct Lap {
    pub frame: u64,
    pub work: u64,
    pub budget: i64,
    pub failed: bool,
    /// Routines with their own time, the most first.
    pub shares: Vec<(usize, u64)>,
}

/// It lasts until the next begins.
#[derive(Clone, Copy)]
struct Span {
    from: Moment,
    /// `None` while the CPU waits, or the picture holds it.
    routine: Option<usize>,
}

impl Work {
    /// A new profile begins.
    pub fn begin(&mut self, now: Moment) {
        self.spans.clear();
        self.numbers.clear();
        self.since = now.clock.0;
    }

    pub fn add(&mut self, number: u64, frame: &LiveFrame, routines: &[Routine]) {
        if routines.is_empty() {
            return;
        }
        for routine in &routines[self.numbers.len()..] {
            let known = self.routines.iter().position(|known| known.0 == routine.name);
            self.numbers.push(known.unwrap_or(self.routines.len()));
            self.routines.extend(known.is_none().then(|| (routine.name.clone(), routine.origin)));
        }
        for &(from, routine, is_idle) in &frame.timeline {
            self.spans.push_back(Span { from, routine: (!is_idle).then(|| self.numbers[routine]) });
        }
        if let Some(stall) = frame.stall {
            self.insert_stall(stall);
        }
        if self.spans.len() > MOST_SPANS {
            self.spans.drain(..self.spans.len() - MOST_SPANS);
            self.since = self.spans[0].from.clock.0;
        }
        if let Some((interval, allowance)) = frame.lap.filter(|lap| lap.0.from.clock.0 >= self.since) {
            let mut shares = self.shares(interval);
            let work = shares.iter().map(|share| share.1).sum();
            shares.truncate(MOST_SHARES);
            let budget = match allowance {
                Allowance::InAll(budget) => budget,
                Allowance::More(more) => work as i64 + more,
            };
            self.laps.entry(number).or_insert(Lap { frame: number, work, budget, failed: frame.has_failure, shares });
        }
        if self.laps.len() > MOST_LAPS {
            self.laps.pop_first();
        }
    }

    /// It lies inside one instruction, so what ran before it goes on after it.
    fn insert_stall(&mut self, stall: Interval) {
        let first = self.spans.partition_point(|span| span.from.clock <= stall.from.clock);
        let after = self.spans.partition_point(|span| span.from.clock <= stall.to.clock);
        let Some(&resumed) = after.checked_sub(1).and_then(|last| self.spans.get(last)) else { return };
        self.spans.drain(first..after);
        self.spans.insert(first, Span { from: stall.to, ..resumed });
        self.spans.insert(first, Span { from: stall.from, routine: None });
    }

    /// The last laps that had ended by a frame, the latest first.
    pub fn laps_to(&self, frame: u64) -> impl Iterator<Item = &Lap> {
        self.laps.range(..=frame).rev().map(|entry| entry.1)
    }

    pub fn has_laps_near(&self, frame: u64) -> bool {
        self.laps_to(frame.saturating_sub(NEAR_FRAMES)).next().is_some_and(|lap| lap.frame + 2 * NEAR_FRAMES > frame)
    }

    pub fn forget_after(&mut self, frame: u64) {
        self.laps.split_off(&(frame + 1));
    }

    /// The frame T-states at which routines took over in one frame. The first is what was running as it began.
    pub fn beam(&self, frame: u64) -> Vec<(u32, Option<usize>)> {
        let first = self.spans.partition_point(|span| span.from.frame < frame).saturating_sub(1);
        let spans = self.spans.range(first..).take_while(|span| span.from.frame <= frame);
        spans.map(|span| (if span.from.frame == frame { span.from.t } else { 0 }, span.routine)).collect()
    }

    fn shares(&self, lap: Interval) -> Vec<(usize, u64)> {
        let first = self.spans.partition_point(|span| span.from.clock <= lap.from.clock).saturating_sub(1);
        let mut times = BTreeMap::<usize, u64>::new();
        for index in (first..self.spans.len()).take_while(|&index| self.spans[index].from.clock < lap.to.clock) {
            let Span { from, routine: Some(routine) } = self.spans[index] else { continue };
            let to = self.spans.get(index + 1).map_or(lap.to.clock, |next| next.from.clock.min(lap.to.clock));
            *times.entry(routine).or_default() += to.0.saturating_sub(from.clock.max(lap.from.clock).0);
        }
        let mut shares: Vec<_> = times.into_iter().filter(|share| share.1 > 0).collect();
        shares.sort_by_key(|share| std::cmp::Reverse(share.1));
        shares
    }
}
