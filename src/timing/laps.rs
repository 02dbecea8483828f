//! The proofs of a program's contracts about laps, and what they add to the verdicts of the runs.
//!
//! Invariant: a proof never takes back a failure, and never makes one: its longest path may be one that cannot happen.

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::plan::Plan;
use super::proof::{self, Lack, LapProof, Obstacle, ProgramFacts};
use super::run::Observations;
use super::units::Units;
use super::verdict::{Status, Verdict};
use crate::program::contract::{Place, Rule};

/// How a note speaks of a path that breaks the contract, and that no run took.
pub const LONG_PATH: &str = "a path that may be impossible";
/// How many obstacles a verdict names.
const MOST_NAMED: usize = 3;

pub struct LapOutcome {
    proof: Result<LapProof, Lack>,
    assumptions: Vec<String>,
}

/// By contract.
pub fn prove(plan: &Plan, facts: &ProgramFacts, seen: &Observations) -> BTreeMap<usize, LapOutcome> {
    let mut groups = Vec::<(_, Vec<usize>)>::new();
    for (index, rule) in plan.rules().filter(|(index, rule)| rule.is_about_laps() && !seen.has_broken(*index)) {
        // An excuse holds for every wait in its lap.
        let rules = plan
            .rules()
            .map(|own| own.1)
            .filter(|own| own.is_about_laps() && (*own == rule || matches!(rule, Rule::Spare { .. })));
        let mut excuses: Vec<Place> = rules.flat_map(Rule::excuses).copied().collect();
        excuses.extend(plan.until);
        excuses.sort_by_key(|place| (place.address, place.page));
        excuses.dedup();
        let key = (seen.facts.lap_entries.get(&index).and_then(|entries| Some(entries.first()?.place)), excuses);
        match groups.iter_mut().find(|group| group.0 == key) {
            Some(group) => group.1.push(index),
            None => groups.push((key, vec![index])),
        }
    }
    let prove = |((_, excuses), contracts): (_, Vec<usize>)| {
        let outcome = |proof: Result<LapProof, Lack>| {
            let own = |proof: &LapProof| [facts.assumptions(plan, &proof.reliance), proof.assumptions.clone()].concat();
            LapOutcome { assumptions: proof.as_ref().map(own).unwrap_or_default(), proof }
        };
        let proofs = proof::prove_laps(facts, plan, &seen.facts, &contracts, excuses);
        Vec::from_iter(contracts.into_iter().zip(proofs.into_iter().map(outcome)))
    };
    groups.into_par_iter().flat_map_iter(prove).collect()
}

impl LapOutcome {
    /// The contracts that its paths took for granted.
    pub fn assumes(&self, contract: usize) -> bool {
        self.proof.as_ref().is_ok_and(|proof| proof.reliance.contracts.contains(&contract))
    }

    /// What an annotation could mend.
    pub fn obstacles(&self) -> Vec<Obstacle> {
        match &self.proof {
            Ok(proof) => proof.reliance.wide_loops(),
            Err(Lack::Obstacles(obstacles)) => obstacles.clone(),
            Err(Lack::Reason(_)) => Vec::new(),
        }
    }

    /// For a contract that has held in the runs.
    pub fn add_to<'p>(
        &self,
        mut verdict: Verdict<'p>,
        plan: &Plan,
        units: Units,
        is_broken: impl Fn(usize) -> bool,
    ) -> Verdict<'p> {
        let obstacles = self.obstacles();
        let mut reasons: Vec<_> =
            obstacles.iter().take(MOST_NAMED).map(|obstacle| obstacle.describe(&plan.map)).collect();
        if obstacles.len() > MOST_NAMED {
            reasons.push(format!("and {} more, which `takt80 time` lists", obstacles.len() - MOST_NAMED));
        }
        match &self.proof {
            Err(Lack::Obstacles(_)) => {}
            Err(Lack::Reason(reason)) => reasons.push(reason.clone()),
            Ok(proof) => {
                let work = units.show(proof.work as i64);
                let broken = proof.reliance.contracts.iter().find(|&&own| is_broken(own));
                verdict.bound = Some(proof.work as i64).filter(|_| broken.is_none());
                if let Some(&broken) = broken {
                    reasons = vec![format!("it would rest on {}, which fails", plan.quote(broken))];
                } else if proof.margin < 0 {
                    let late = units.show(-proof.margin);
                    let parts = proof.heaviest.iter().map(|(name, share)| format!("{name} ({share}%)"));
                    let parts = Vec::from_iter(parts).join(", ");
                    let path = format!("{LONG_PATH} works for {work}, which is {late} too long");
                    reasons.insert(0, if parts.is_empty() { path } else { format!("{path}; most in {parts}") });
                } else if verdict.range.as_ref().is_some_and(|range| {
                    matches!(verdict.contract.rule, Rule::Every { .. }) && *range.end() > proof.work as i64
                }) {
                    reasons = vec![format!(
                        "a lap took longer than its paths, which take {work}: DMA or a stray store changed it"
                    )];
                } else {
                    // More work than the proof has room for would lose it.
                    let margin = verdict
                        .margin
                        .map(|own| if verdict.contract.needs_proof { own.min(proof.margin) } else { own });
                    let summary = format!(
                        "{}; on any path at most {work} of work, margin {}",
                        verdict.summary,
                        units.show(proof.margin)
                    );
                    return Verdict {
                        status: Status::Proved,
                        summary,
                        margin,
                        assumptions: self.assumptions.clone(),
                        ..verdict
                    };
                }
            }
        }
        verdict.notes.extend(reasons.into_iter().map(|reason| format!("no proof: {reason}")));
        verdict
    }
}
