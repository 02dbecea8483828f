//! The verdict on a `time` contract.
//!
//! Invariant: it is proved only by a proof's limits, and failed only by a call that was simulated or by a path that
//! takes that long wherever its unknown pointers lead.

use super::cost::RoutineTime;
use super::plan::{self, Plan};
use super::proof::{Bound, Proof, Visit};
use super::run::Tally;
use super::verdict::{Status, Verdict, Witness, counted, span};
use crate::program::contract::{Budget, Contract};

/// How many of a path's branches a note names.
const BRANCHES_SHOWN: usize = 8;

/// The times that a contract allows. `None` for `constant`.
#[derive(Clone, Copy)]
struct Allowed(Option<(i64, i64)>);

impl Allowed {
    /// Where the frame's length changes between calls, the strictest reading counts.
    fn by(budget: Budget, cost: &RoutineTime) -> Self {
        let readings = |amount| cost.timings.iter().map(move |timing| plan::t_states(amount, timing));
        let (floor, ceiling) =
            (|amount| readings(amount).max().unwrap_or(0), |amount| readings(amount).min().unwrap_or(0));
        Self(match budget {
            Budget::AtMost(amount) => Some((i64::MIN / 2, ceiling(amount))),
            Budget::Exactly(amount) => Some((floor(amount), ceiling(amount))),
            Budget::AtLeast(amount) => Some((floor(amount), i64::MAX / 2)),
            Budget::Constant => None,
        })
    }

    /// Also tells whether the most time is the end that comes closest.
    fn margin(self, least: i64, most: i64) -> (i64, bool) {
        match self.0 {
            Some((floor, ceiling)) => ((least - floor).min(ceiling - most), ceiling - most <= least - floor),
            None => (least - most, true),
        }
    }

    fn summary(self, least: i64, most: i64) -> String {
        let times = span(&(least..=most));
        match (self.0, self.margin(least, most)) {
            (Some((floor, ceiling)), (0, _)) if floor == ceiling => format!("{times} T"),
            (None, (0, _)) => format!("{times} T"),
            (None, (margin, _)) => format!("{times} T, which differ by {} T", -margin),
            (_, (margin @ 0.., _)) => format!("{times} T, margin {margin} T"),
            (_, (margin, is_most)) => {
                format!("{times} T, {} T too {}", -margin, if is_most { "slow" } else { "quick" })
            }
        }
    }
}

pub fn judge<'p>(
    plan: &Plan,
    contract: &'p Contract,
    budget: Budget,
    cost: &RoutineTime,
    times: &Tally,
) -> Verdict<'p> {
    let allowed = Allowed::by(budget, cost);
    let verdict = |status, least: i64, most: i64| Verdict {
        range: Some(least..=most),
        margin: Some(allowed.margin(least, most).0),
        ..Verdict::new(contract, status, allowed.summary(least, most))
    };
    if let Some(failure) = &times.failure {
        let witness = Some(Witness::of(plan, failure.occasion, 0));
        return Verdict { witness, ..Verdict::new(contract, Status::Failed, failure.message.clone()) };
    }
    let broken_call = times.least.zip(times.most).and_then(|(least, most)| {
        let (margin, is_most) = allowed.margin(least.0, most.0);
        let (time, occasion) = if is_most { most } else { least };
        (margin < 0).then(|| Witness::of(plan, occasion, time as u64))
    });
    let reason = match &cost.proof {
        Ok(proof) => {
            let (limits, reached) = (
                [proof.least.limit, proof.most.limit].map(|time| time as i64),
                [proof.least.reached, proof.most.reached].map(|time| time as i64),
            );
            if allowed.margin(limits[0], limits[1]).0 >= 0 {
                return Verdict {
                    assumptions: cost.assumptions.clone(),
                    ..verdict(Status::Proved, limits[0], limits[1])
                };
            }
            if let (..0, is_most) = allowed.margin(reached[0], reached[1]) {
                let start = if is_most { proof.most.start } else { proof.least.start };
                // A call's path is shown by timing the routine that it calls.
                let label = contract.subject.as_ref().filter(|subject| subject.is_label);
                let called = || proof.most.path.first().map(|visit| plan.map.name(visit.place));
                let routine = label.map(|subject| subject.name.clone()).or_else(called);
                let witness = broken_call.or(routine.map(|routine| Witness::Path { routine, start }));
                // Unknown pointers can only make the longest path longer, and the shortest is quickest without them.
                let (least, most) =
                    if is_most { (limits[0].min(reached[1]), reached[1]) } else { (reached[0], limits[1]) };
                let least = if allowed.0.is_none() { reached[0] } else { least };
                let notes = explain_paths(plan, cost, proof, allowed.0.is_none(), is_most);
                let assumptions = cost.assumptions.clone();
                return Verdict { witness, notes, assumptions, ..verdict(Status::Failed, least, most) };
            }
            let range = span(&(limits[0]..=limits[1]));
            match proof.doubt {
                Some(place) => format!(
                    "{}: this uses a pointer that may or may not be contended, which allows {range} T",
                    plan.map.describe(place)
                ),
                None => format!("the search over inputs and start times was cut short at {range} T"),
            }
        }
        Err(reason) => reason.clone(),
    };
    let notes = vec![format!("no proof: {reason}")];
    let Some((least, most)) = times.range() else {
        return Verdict { notes, ..Verdict::new(contract, Status::Unknown, "no proof, and no run called it") };
    };
    let verdict = verdict(if broken_call.is_some() { Status::Failed } else { Status::Measured }, least, most);
    Verdict {
        summary: format!("{} ({})", verdict.summary, counted(times.count, "call")),
        notes,
        witness: broken_call,
        ..verdict
    }
}

fn explain_paths(plan: &Plan, cost: &RoutineTime, proof: &Proof, names_both: bool, is_most: bool) -> Vec<String> {
    let explain = |bound: &Bound, other: &Bound| {
        // Two paths are told apart by the branches on which they disagree.
        let course = |visit: &Visit| (visit.place, visit.count, visit.taken);
        let differs = |visit: &Visit| !other.path.iter().any(|own| course(own) == course(visit));
        let matters = |visit: &&Visit| visit.is_branch() && (visit.is_choice && !names_both || differs(visit));
        let branches: Vec<_> = bound.path.iter().filter(matters).collect();
        let mut parts: Vec<_> =
            cost.inputs.iter().zip(&bound.inputs).map(|(name, values)| format!("{name} = {}", span(values))).collect();
        parts.extend(bound.start.map(|start| format!("started at T {start}")));
        parts.extend(
            branches
                .iter()
                .take(BRANCHES_SHOWN)
                .map(|visit| format!("{} {}", plan.map.describe(visit.place), visit.course())),
        );
        parts
            .extend((branches.len() > BRANCHES_SHOWN).then(|| format!("and {} more", branches.len() - BRANCHES_SHOWN)));
        (!parts.is_empty()).then(|| format!("{} T: {}", bound.reached, parts.join(", ")))
    };
    let least = explain(&proof.least, &proof.most).filter(|_| names_both || !is_most);
    let most = explain(&proof.most, &proof.least).filter(|_| is_most);
    let advice = "an `at` or `by` in the same place limits the start times that count";
    let is_start_free = proof.depends_on_start
        && !cost.assumptions.iter().any(|assumption| assumption.starts_with("`at") || assumption.starts_with("`by"));
    least.into_iter().chain(most).chain(is_start_free.then(|| advice.into())).collect()
}

impl Visit {
    pub fn is_branch(&self) -> bool {
        self.instruction.form.is_conditional()
    }

    /// Which way its branch goes.
    pub fn course(&self) -> String {
        match (self.taken, self.count) {
            (0, _) => "not taken".into(),
            (1, 1) => "taken".into(),
            (taken, count) => format!("taken {taken} of {count} times"),
        }
    }
}
