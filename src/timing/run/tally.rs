//! What runs have seen of one contract or routine.
//!
//! Invariant: tallies merge in a fixed order and the earlier wins a tie, so a report is the same on any number of cores.

use crate::program::contract::Place;
use crate::sim::Moment;

const MOST_SAMPLES: usize = 100;

/// Enough to run to the same point again.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Occasion {
    /// `None` before any HALT, and in a sweep.
    pub phase: Option<u32>,
    pub at: Moment,
    /// In a sweep: the routine, the number of the combination, and when the call began.
    pub combination: Option<(usize, u64, Moment)>,
    /// The lap or call that it ends.
    pub interval: Option<Interval>,
}

/// A part of a run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Interval {
    pub from: Moment,
    pub to: Moment,
}

impl Interval {
    pub fn between(from: Moment, to: Moment) -> Self {
        Self { from, to }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Tally {
    pub count: u64,
    /// Of all the figures.
    pub sum: i64,
    pub least: Option<(i64, Occasion)>,
    pub most: Option<(i64, Occasion)>,
    /// By how much things could have come earlier, and later. Negative where they came too early or too late.
    pub room_before: Option<i64>,
    pub room_after: Option<i64>,
    pub failure: Option<Failure>,
    pub failures: u64,
    /// Frames that `unless` left out.
    pub excused: u64,
    /// The frame from which an `unless` excused the rest of the run.
    pub left_in: Option<u64>,
    /// Where a `goes to` has led.
    pub destinations: Vec<Place>,
    /// Some early laps or calls, each with a figure of which more is slower.
    samples: Vec<(i64, Interval)>,
}

/// The excess of a lap or a call that has worked with a file, a tape or a disc. It outranks any that was measured.
pub const UNTIMED: i64 = 1 << 40;

#[derive(Clone, Debug)]
pub struct Failure {
    /// The greatest is the one that is reported.
    pub excess: i64,
    pub message: String,
    pub occasion: Occasion,
}

impl Tally {
    #[inline]
    pub fn observe(&mut self, value: i64, occasion: Occasion) {
        self.count += 1;
        self.sum += value;
        if self.range().is_none_or(|(least, most)| value < least || value > most) {
            self.widen(Some((value, occasion)), Some((value, occasion)));
        }
    }

    pub fn sample(&mut self, figure: i64, interval: Interval) {
        if self.samples.len() < MOST_SAMPLES {
            self.samples.push((figure, interval));
        }
    }

    /// The sample in the middle, to compare a failure with.
    pub fn usual(&self) -> Option<Interval> {
        let mut samples = self.samples.clone();
        samples.sort_by_key(|sample| sample.0);
        samples.get(samples.len().saturating_sub(1) / 2).map(|sample| sample.1)
    }

    fn widen(&mut self, least: Option<(i64, Occasion)>, most: Option<(i64, Occasion)>) {
        self.least = self.least.into_iter().chain(least).min_by_key(|sample| sample.0);
        self.most = most.into_iter().chain(self.most).max_by_key(|sample| sample.0);
    }

    #[inline]
    pub fn narrow(&mut self, before: Option<i64>, after: Option<i64>) {
        for (room, new) in [(&mut self.room_before, before), (&mut self.room_after, after)] {
            if new.is_some_and(|new| room.is_none_or(|room| new < room)) {
                *room = new;
            }
        }
    }

    pub fn fail(&mut self, excess: i64, occasion: Occasion, message: impl FnOnce() -> String) {
        self.failures += 1;
        if self.failure.as_ref().is_none_or(|failure| excess > failure.excess) {
            self.failure = Some(Failure { excess, message: message(), occasion });
        }
    }

    /// Its figures alone.
    pub fn uncounted(self) -> Self {
        Self { count: 0, sum: 0, excused: 0, ..self }
    }

    /// Adds a run that saw other events.
    pub fn add(&mut self, other: Self) {
        let count = self.count + other.count;
        let failures = self.failures + other.failures;
        let sum = self.sum + other.sum;
        self.merge(other);
        self.sum = sum;
        self.count = count;
        self.failures = failures;
    }

    /// Takes in a run that saw the same events, in another HALT phase.
    pub fn merge(&mut self, other: Self) {
        self.widen(other.least, other.most);
        self.narrow(other.room_before, other.room_after);
        let failures = self.failures.max(other.failures);
        if let Some(failure) = other.failure {
            self.fail(failure.excess, failure.occasion, || failure.message);
        }
        for destination in other.destinations {
            if !self.destinations.contains(&destination) {
                self.destinations.push(destination);
            }
        }
        self.failures = failures;
        self.count = self.count.max(other.count);
        self.sum = self.sum.max(other.sum);
        self.excused = self.excused.max(other.excused);
        self.left_in = self.left_in.or(other.left_in);
    }

    #[inline]
    pub fn range(&self) -> Option<(i64, i64)> {
        Some((self.least.as_ref()?.0, self.most.as_ref()?.0))
    }
}
