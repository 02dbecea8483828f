//! What runs have seen of one contract or routine.
//!
//! Invariant: tallies merge in a fixed order and the earlier wins a tie, so a report is the same on any number of cores.

use crate::sim::Moment;

/// Enough to run to the same point again.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Occasion {
    /// `None` before any HALT, and in a sweep.
    pub phase: Option<u32>,
    pub at: Moment,
    /// In a sweep: the routine, the number of the combination, and when the call began.
    pub combination: Option<(usize, u64, Moment)>,
}

#[derive(Clone, Debug, Default)]
pub struct Tally {
    pub count: u64,
    pub least: Option<(i64, Occasion)>,
    pub most: Option<(i64, Occasion)>,
    /// By how much things could have come earlier, and later. Negative where they came too early or too late.
    pub room_before: Option<i64>,
    pub room_after: Option<i64>,
    pub failure: Option<Failure>,
    pub failures: u64,
    /// Frames that `unless` left out.
    pub excused: u64,
}

#[derive(Clone, Debug)]
pub struct Failure {
    /// The greatest is the one that is reported.
    pub excess: i64,
    pub message: String,
    pub occasion: Occasion,
}

impl Tally {
    pub fn observe(&mut self, value: i64, occasion: Occasion) {
        self.count += 1;
        self.widen(Some((value, occasion)), Some((value, occasion)));
    }

    fn widen(&mut self, least: Option<(i64, Occasion)>, most: Option<(i64, Occasion)>) {
        self.least = self.least.into_iter().chain(least).min_by_key(|sample| sample.0);
        self.most = most.into_iter().chain(self.most).max_by_key(|sample| sample.0);
    }

    pub fn narrow(&mut self, before: Option<i64>, after: Option<i64>) {
        self.room_before = self.room_before.into_iter().chain(before).min();
        self.room_after = self.room_after.into_iter().chain(after).min();
    }

    pub fn fail(&mut self, excess: i64, occasion: Occasion, message: impl FnOnce() -> String) {
        self.failures += 1;
        if self.failure.as_ref().is_none_or(|failure| excess > failure.excess) {
            self.failure = Some(Failure { excess, message: message(), occasion });
        }
    }

    pub fn merge(&mut self, other: Self) {
        self.widen(other.least, other.most);
        self.narrow(other.room_before, other.room_after);
        let failures = self.failures + other.failures;
        other.failure.into_iter().for_each(|failure| self.fail(failure.excess, failure.occasion, || failure.message));
        (self.count, self.failures, self.excused) =
            (self.count + other.count, failures, self.excused.max(other.excused));
    }

    pub fn range(&self) -> Option<(i64, i64)> {
        Some((self.least?.0, self.most?.0))
    }
}
