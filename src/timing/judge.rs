//! Turns what runs and proofs found into a verdict for each contract.
//!
//! Invariant: a contract that nothing tested is unknown. The one exception is a `loop` that only a proof has met,
//! which that proof lists among its assumptions.

use super::budget;
use super::cost::RoutineTime;
use super::plan::Plan;
use super::run::{MOST_COMBINATIONS, Observations, RoutineStats, Tally};
use super::verdict::{Status, Verdict, Witness, counted, span};
use crate::program::contract::{Contract, Rule, Term};

pub struct Judge<'a, 'p> {
    pub plan: &'a Plan<'p>,
    pub seen: &'a Observations,
    /// By routine, for those with a `time` contract.
    pub costs: &'a [Option<RoutineTime>],
    /// By contract, the routine that it is about.
    pub routines: &'a [Option<usize>],
}

impl<'p> Judge<'_, 'p> {
    pub fn verdict(&self, index: usize) -> Option<Verdict<'p>> {
        let (contract, routine) = (self.plan.contracts[index], self.routines[index]);
        let stats = routine.map(|routine| &self.seen.routines[routine]);
        if let (Rule::Time(budget), Some(routine)) = (&contract.rule, routine) {
            return Some(budget::judge(
                self.plan,
                contract,
                *budget,
                self.costs[routine].as_ref()?,
                &self.seen.routines[routine].times,
            ));
        }
        let own = &self.seen.contracts[index];
        let tally = if own.count == 0 && self.seen.ports[index].count > 0 { &self.seen.ports[index] } else { own };
        let is_assumed = || {
            self.costs.iter().flatten().any(|cost| cost.proof.as_ref().is_ok_and(|proof| proof.loops.contains(&index)))
        };
        let mut verdict = match tally.failure.as_ref().or(stats.and_then(|stats| stats.times.failure.as_ref())) {
            Some(failure) => Verdict {
                witness: Some(Witness::of(self.plan, failure.occasion, 0)),
                notes: Vec::from_iter((tally.failures > 1).then(|| format!("broken {} times in all", tally.failures))),
                ..Verdict::new(contract, Status::Failed, failure.message.clone())
            },
            None if tally.count == 0 && is_assumed() => return None,
            None => match self.summary(contract, tally, stats) {
                Ok(summary) => Verdict::new(contract, Status::Measured, summary),
                Err(lack) => Verdict::new(contract, Status::Unknown, lack),
            },
        };
        verdict.range =
            tally.range().filter(|_| !matches!(contract.rule, Rule::Every { .. })).map(|(least, most)| least..=most);
        verdict.margin = margin(&contract.rule, tally).filter(|&margin| margin < 0 || verdict.status.passes());
        verdict
            .notes
            .extend((tally.excused > 0).then(|| format!("`unless` excused {}", counted(tally.excused, "frame"))));
        Some(verdict)
    }

    /// The error says what was lacking for a verdict.
    fn summary(&self, contract: &Contract, tally: &Tally, stats: Option<&RoutineStats>) -> Result<String, String> {
        let range = tally.range().map(|(least, most)| span(&(least..=most))).unwrap_or_default();
        let (count, margin) = (tally.count, margin(&contract.rule, tally).unwrap_or(0));
        let (calls, combinations) = stats.map_or((0, 0), |stats| (stats.times.count, stats.combinations));
        let has_run = self.seen.phases > 0;
        Ok(match &contract.rule {
            Rule::Given(_) if combinations > 0 => {
                format!("{}, and {} within them", counted(combinations, "combination"), counted(count, "real call"))
            }
            Rule::Given(_)
                if contract.subject.as_ref().is_some_and(|subject| subject.displaced_opcode.is_some())
                    && calls == 0 =>
            {
                return Err("the routine is assembled under DISP, and no run copied it into place".into());
            }
            Rule::Given(_) => {
                return Err(format!("the routine's inputs have more than {MOST_COMBINATIONS} combinations"));
            }
            Rule::Guard { .. } if has_run => "left alone".into(),
            Rule::Assert(Term::Number(0)) if has_run => "never reached".into(),
            _ if count == 0 && !has_run => {
                return Err("nothing ran it: the file has no entry, such as a label `start`".into());
            }
            Rule::Beam(_) if count == 0 && calls > 0 => {
                return Err(format!("{} wrote nothing that is displayed", counted(calls, "call")));
            }
            Rule::Every { .. } | Rule::Spare { .. } if count == 0 => {
                return Err(format!("no second arrival to judge in {}", counted(self.seen.frames, "frame")));
            }
            _ if count == 0 => return Err(format!("never reached in {}", counted(self.seen.frames, "frame"))),
            Rule::Sync => format!("passed {}", counted(count, "time")),
            Rule::Loop(_) => format!("{range} rounds ({})", counted(count, "time")),
            Rule::Every { .. } => format!("none dropped, margin {margin} T ({})", counted(count, "period")),
            Rule::Spare { .. } => format!("{range} T spare, margin {margin} T ({})", counted(count, "arrival")),
            Rule::Window { .. } => format!("T {range}, margin {margin} T ({})", counted(count, "arrival")),
            Rule::Beam(_) => {
                let sides = [(tally.room_before, "before"), (tally.room_after, "after")];
                let sides: Vec<_> =
                    sides.into_iter().filter_map(|(room, side)| Some(format!("{} T {side}", room?))).collect();
                format!("margin {} ({})", sides.join(" and "), counted(count, "write"))
            }
            _ => format!("true {}", counted(count, "time")),
        })
    }
}

fn margin(rule: &Rule, tally: &Tally) -> Option<i64> {
    match rule {
        Rule::Loop(allowed) => tally.range().map(|(least, most)| match least - i64::from(*allowed.start()) {
            short @ ..0 => short,
            _ => i64::from(*allowed.end()) - most,
        }),
        _ => tally.room_before.into_iter().chain(tally.room_after).min(),
    }
}
