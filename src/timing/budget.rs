//! The verdict on a `time` contract.
//!
//! Invariant: it is proved only by a proof's limits, and failed only by a call that was simulated or by a path that
//! takes that long wherever its unknown pointers lead. Such a path counts even if the proof stops elsewhere.

use super::cost::RoutineTime;
use super::plan::{self, Plan};
use super::proof::{Bound, Proof, Visit};
use super::run::{Occasion, Tally};
use super::units::Units;
use super::verdict::{Status, Verdict, Witness, counted, span};
use crate::program::contract::{Budget, Contract};
use crate::target::Timing;

/// How many of a path's branches a note names.
const BRANCHES_SHOWN: usize = 8;
const OBSTACLES_SHOWN: usize = 5;

/// The times that a contract allows. `None` for `constant`.
#[derive(Clone, Copy)]
struct Allowed(Option<(i64, i64)>);

impl Allowed {
    /// Where the frame's length changes between calls, the strictest reading counts.
    fn by(budget: Budget, timings: &[Timing]) -> Self {
        let readings = |amount| timings.iter().map(move |timing| plan::t_states(amount, timing));
        let floor = |amount| readings(amount).max().unwrap_or(0);
        let ceiling = |amount| readings(amount).min().unwrap_or(0);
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

    /// The call that is furthest from what is allowed, with its time.
    fn broken_call(self, times: &Tally) -> Option<(i64, Occasion)> {
        let (least, most) = times.least.zip(times.most)?;
        let (margin, is_most) = self.margin(least.0, most.0);
        (margin < 0).then_some(if is_most { most } else { least })
    }

    fn summary(self, least: i64, most: i64, units: Units) -> String {
        let times = units.show_range(least..=most);
        match (self.0, self.margin(least, most)) {
            (Some((floor, ceiling)), (0, _)) if floor == ceiling => times,
            (None, (0, _)) => times,
            (None, (margin, _)) => format!("{times}, which differ by {}", units.show(-margin)),
            (_, (margin @ 0.., _)) => format!("{times}, margin {}", units.show(margin)),
            (_, (margin, is_most)) => {
                format!("{times}, {} too {}", units.show(-margin), if is_most { "slow" } else { "quick" })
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
    let allowed = Allowed::by(budget, &cost.timings);
    let units = Units::new(plan.target, &cost.timings[0], contract.rule.unit());
    let judge = Judge { plan, contract, cost, allowed, units };
    let is_excused = |time| cost.proof.as_ref().is_ok_and(|proof| proof.allows_time_so_far(time));
    if let Some(failure) = times.failure.as_ref().filter(|failure| !is_excused(failure.excess)) {
        let witness = Some(Witness::of(plan, failure.occasion, 0));
        return Verdict { witness, ..Verdict::new(contract, Status::Failed, failure.message.clone()) };
    }
    let broken_call = allowed.broken_call(times).map(|(time, occasion)| Witness::of(plan, occasion, time as u64));
    let reason = match &cost.proof {
        Ok(proof) => {
            let least = proof.least.limit as i64;
            let most = proof.most.limit as i64;
            let assumptions = cost.assumptions.clone();
            if allowed.margin(least, most).0 >= 0 {
                return Verdict { assumptions, ..judge.verdict(Status::Proved, least, most) };
            }
            if let Some(failed) = judge.broken_by_paths(proof).filter(|_| !proof.is_loose) {
                return Verdict { witness: broken_call.or(failed.witness), assumptions, ..failed };
            }
            let range = units.show_range(least..=most);
            match proof.doubt {
                _ if !cost.obstacles.is_empty() => {
                    format!("its paths allow {range}, as {}", cost.obstacles[0].describe(&plan.map))
                }
                _ if proof.is_loose => format!("a long loop was summed up by its longest round, which allows {range}"),
                Some(place) => format!(
                    "{}: this uses a pointer that may or may not be contended, which allows {range}",
                    plan.map.describe(place)
                ),
                None => format!("the search over inputs and start times was cut short at {range}"),
            }
        }
        Err(reason) => reason.clone(),
    };
    let others = cost.obstacles.iter().skip(1).take(OBSTACLES_SHOWN - 1).map(|obstacle| obstacle.describe(&plan.map));
    let notes: Vec<_> = [reason].into_iter().chain(others).map(|reason| format!("no proof: {reason}")).collect();
    if broken_call.is_none()
        && let Some(mut failed) = judge.broken_without_proof()
    {
        failed.notes.extend(notes);
        return failed;
    }
    let Some((least, most)) = times.range() else {
        return Verdict { notes, ..Verdict::new(contract, Status::Unknown, "no proof, and no run called it") };
    };
    let verdict = judge.verdict(if broken_call.is_some() { Status::Failed } else { Status::Measured }, least, most);
    Verdict {
        summary: format!("{} ({})", verdict.summary, counted(times.count, "call")),
        notes,
        witness: broken_call,
        ..verdict
    }
}

pub fn is_broken_by(budget: Budget, timing: &Timing, times: &Tally) -> bool {
    Allowed::by(budget, std::slice::from_ref(timing)).broken_call(times).is_some()
}

/// By the calls of a run alone.
pub fn judge_calls<'p>(
    plan: &Plan,
    contract: &'p Contract,
    budget: Budget,
    timing: &Timing,
    times: &Tally,
) -> Verdict<'p> {
    if let Some(failure) = &times.failure {
        let witness = Some(Witness::of(plan, failure.occasion, 0));
        return Verdict { witness, ..Verdict::new(contract, Status::Failed, failure.message.clone()) };
    }
    let Some((least, most)) = times.range() else { return Verdict::new(contract, Status::Unknown, "no call yet") };
    let allowed = Allowed::by(budget, std::slice::from_ref(timing));
    let witness = allowed.broken_call(times).map(|(_, occasion)| {
        Witness::of(plan, Occasion { at: occasion.interval.map_or(occasion.at, |call| call.to), ..occasion }, 0)
    });
    let status = if witness.is_some() { Status::Failed } else { Status::Measured };
    let summary = allowed.summary(least, most, Units::new(plan.target, timing, contract.rule.unit()));
    Verdict {
        range: Some(least..=most),
        margin: Some(allowed.margin(least, most).0),
        witness,
        ..Verdict::new(contract, status, format!("{summary} ({})", counted(times.count, "call")))
    }
}

struct Judge<'a, 'p> {
    plan: &'a Plan<'a>,
    contract: &'p Contract,
    cost: &'a RoutineTime,
    allowed: Allowed,
    units: Units,
}

impl<'p> Judge<'_, 'p> {
    fn verdict(&self, status: Status, least: i64, most: i64) -> Verdict<'p> {
        Verdict {
            range: Some(least..=most),
            margin: Some(self.allowed.margin(least, most).0),
            ..Verdict::new(self.contract, status, self.allowed.summary(least, most, self.units))
        }
    }

    fn broken_by_paths(&self, proof: &Proof) -> Option<Verdict<'p>> {
        let [shortest, longest] = [proof.least.reached, proof.most.reached].map(|time| time as i64);
        let (..0, is_most) = self.allowed.margin(shortest, longest) else { return None };
        let is_constant = self.allowed.0.is_none();
        // Unknown pointers can only make the longest path longer, and the shortest is quickest without them.
        let least = if is_most && !is_constant { longest.min(proof.least.limit as i64) } else { shortest };
        let most = if is_most { longest } else { proof.most.limit as i64 };
        let mut notes = Vec::new();
        if is_constant || !is_most {
            notes.extend(self.explain(&proof.least, Some(&proof.most)));
        }
        if is_most {
            notes.extend(self.explain(&proof.most, Some(&proof.least)));
        }
        let has_window = self.cost.assumptions.iter().any(|text| text.starts_with("`at") || text.starts_with("`by"));
        if proof.depends_on_start && !has_window {
            notes.push("an `at` or `by` in the same place limits the start times that count".into());
        }
        let witness = self.witness(if is_most { &proof.most } else { &proof.least });
        Some(Verdict { witness, notes, ..self.verdict(Status::Failed, least, most) })
    }

    fn broken_without_proof(&self) -> Option<Verdict<'p>> {
        let too_long = self.cost.longest_begun.as_ref().zip(self.allowed.0).and_then(|(path, (_, ceiling))| {
            let time = path.reached as i64;
            let summary =
                format!("a path takes {} or more, {} too slow", self.units.show(time), self.units.show(time - ceiling));
            (time > ceiling).then(|| Verdict {
                summary,
                witness: self.witness(path),
                notes: Vec::from_iter(self.explain(path, None)),
                ..self.verdict(Status::Failed, time, time)
            })
        });
        too_long.or_else(|| self.broken_by_paths(self.cost.complete_paths.as_ref()?))
    }

    /// A call's path is shown by timing the routine that it calls.
    fn witness(&self, path: &Bound) -> Option<Witness> {
        let label = self.contract.subject.as_ref().filter(|subject| subject.is_label);
        let called = || path.path.first().map(|visit| self.plan.map.name(visit.place));
        let routine = label.map(|subject| subject.name.clone()).or_else(called)?;
        Some(Witness::Path { routine, start: path.start })
    }

    /// Names a path's choices, and the branches at which it differs from another.
    fn explain(&self, bound: &Bound, other: Option<&Bound>) -> Option<String> {
        let course = |visit: &Visit| (visit.place, visit.count, visit.taken);
        let differs =
            |visit: &Visit| other.is_none_or(|other| !other.path.iter().any(|own| course(own) == course(visit)));
        let matters =
            |visit: &&Visit| visit.is_branch() && (visit.is_choice && self.allowed.0.is_some() || differs(visit));
        let branches: Vec<_> = bound.path.iter().filter(matters).collect();
        let inputs = self.cost.inputs.iter().zip(&bound.inputs);
        let mut parts: Vec<_> = inputs.map(|(name, values)| format!("{name} = {}", span(values))).collect();
        parts.extend(bound.start.map(|start| format!("started at T {start}")));
        for visit in branches.iter().take(BRANCHES_SHOWN) {
            parts.push(format!("{} {}", self.plan.map.describe(visit.place), visit.course()));
        }
        if branches.len() > BRANCHES_SHOWN {
            parts.push(format!("and {} more", branches.len() - BRANCHES_SHOWN));
        }
        (!parts.is_empty()).then(|| format!("{}: {}", self.units.show(bound.reached as i64), parts.join(", ")))
    }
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
