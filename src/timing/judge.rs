//! Turns what runs and proofs found into a verdict for each contract.
//!
//! Invariant: a contract that nothing tested is unknown. There are two exceptions, and the report names both: a `loop`,
//! `goes to` or `depth` that only a proof or a forced path has met, and generated code that no run has called.

use std::collections::BTreeMap;

use super::budget;
use super::cost::RoutineTime;
use super::explore::Finder;
use super::laps::LapOutcome;
use super::plan::Plan;
use super::run::{MOST_COMBINATIONS, Observations, RoutineStats, Tally};
use super::units::Units;
use super::verdict::{Status, Verdict, Witness, counted, span};
use crate::program::contract::{Rule, Term};
use crate::target::Timing;

pub struct Judge<'a, 'p> {
    pub plan: &'a Plan<'p>,
    pub seen: &'a Observations,
    /// By routine, for those with a `time` contract.
    pub costs: &'a [Option<RoutineTime>],
    /// By contract, the routine that it is about.
    pub routines: &'a [Option<usize>],
    pub laps: &'a BTreeMap<usize, LapOutcome>,
    pub timing: &'a Timing,
}

impl<'p> Judge<'_, 'p> {
    /// The error says why the contract is left out.
    pub fn verdict(&self, index: usize) -> Result<Verdict<'p>, &'static str> {
        let contract = self.plan.contracts[index];
        let verdict = match (&contract.rule, self.routines[index]) {
            (Rule::Time(budget), Some(routine)) => {
                let cost = self.costs[routine].as_ref().expect("each timed routine has its cost");
                budget::judge(self.plan, contract, *budget, cost, &self.seen.routines[routine].times)
            }
            _ => self.measured(index),
        };
        let verdict =
            match self.laps.get(&index).filter(|_| verdict.status == Status::Measured && self.seen.breakdown.is_none())
            {
                Some(outcome) => {
                    let has_failed = |own| self.verdict(own).is_ok_and(|own| own.status == Status::Failed);
                    let is_broken = |own| self.seen.has_broken(own) || has_failed(own);
                    outcome.add_to(verdict, self.plan, self.plan.units(index, self.timing), is_broken)
                }
                None => verdict,
            };
        let costs = || self.costs.iter().flatten();
        let is_assumed =
            || costs().any(|cost| cost.assumed.contains(&index)) || self.laps.values().any(|lap| lap.assumes(index));
        if let Some(how) = costs().find_map(|cost| cost.breach_of(index)).filter(|_| verdict.status != Status::Failed) {
            return Ok(Verdict { found_by: Some(Finder::Proof), ..Verdict::new(contract, Status::Failed, how) });
        }
        match verdict.status {
            Status::Unknown if is_assumed() => Err("only a proof meets it, which assumes it"),
            Status::Unknown if costs().any(|cost| cost.bypassed.contains(&index)) => {
                Err("the program's data lets no path reach it")
            }
            Status::Unknown if self.plan.map.is_generated(contract.origin.file) => {
                Err("generated, and no run reached it")
            }
            Status::Measured if contract.needs_proof => Ok(Verdict {
                status: Status::Failed,
                summary: format!("it held, but is not proved: {}", verdict.summary),
                ..verdict
            }),
            _ => Ok(verdict),
        }
    }

    /// By the runs alone.
    pub fn measured(&self, index: usize) -> Verdict<'p> {
        let contract = self.plan.contracts[index];
        let stats = self.routines[index].map(|routine| &self.seen.routines[routine]);
        let tally = &self.seen.contracts[index];
        let mut verdict = match tally.failure.as_ref().or(stats.and_then(|stats| stats.times.failure.as_ref())) {
            Some(failure) => Verdict {
                witness: Some(Witness::of(self.plan, failure.occasion, 0)),
                notes: Vec::from_iter((tally.failures > 1).then(|| format!("broken {} times in all", tally.failures))),
                ..Verdict::new(contract, Status::Failed, failure.message.clone())
            },
            None => match self.summary(index, tally, stats) {
                Ok(summary) => Verdict::new(contract, Status::Measured, summary),
                Err(lack) => Verdict::new(contract, Status::Unknown, lack),
            },
        };
        verdict.range = tally.range().map(|(least, most)| least..=most);
        verdict.margin = margin(&contract.rule, tally).filter(|&margin| margin < 0 || verdict.status.passes());
        if tally.excused > 0 {
            verdict.notes.push(format!("`unless` excused {}", counted(tally.excused, "frame")));
        }
        if let Some(frame) = tally.left_in {
            verdict.notes.push(format!("not reached again after its `unless` label, in frame {frame}"));
        }
        verdict
    }

    /// The error says what was lacking for a verdict.
    fn summary(&self, index: usize, tally: &Tally, stats: Option<&RoutineStats>) -> Result<String, String> {
        let contract = self.plan.contracts[index];
        let units: Units = self.plan.units(index, self.timing);
        let (least, most) = tally.range().unwrap_or_default();
        let margin =
            margin(&contract.rule, tally).map(|margin| format!(", margin {}", units.show(margin))).unwrap_or_default();
        let count = tally.count;
        let calls = stats.map_or(0, |stats| stats.times.count);
        let combinations = stats.map_or(0, |stats| stats.combinations);
        let has_run = self.seen.phases > 0;
        let is_displaced = contract.subject.as_ref().is_some_and(|subject| subject.displaced_opcode.is_some());
        Ok(match &contract.rule {
            Rule::Given(_) if combinations > 0 => {
                format!("{}, and {} within them", counted(combinations, "combination"), counted(count, "real call"))
            }
            Rule::Given(_) if is_displaced && calls == 0 => {
                return Err("the routine is assembled under DISP, and no run copied it into place".into());
            }
            Rule::Given(_) => {
                return Err(format!("the routine's inputs have more than {MOST_COMBINATIONS} combinations"));
            }
            Rule::Guard { .. } if has_run => "left alone".into(),
            Rule::Leaves if has_run => format!("reached {}", counted(count, "time")),
            Rule::Assert(Term::Number(0)) if has_run => "never reached".into(),
            Rule::Spare { .. } if !self.plan.is_on_wait(index) => {
                return Err(
                    "there is no wait here: it goes on a `halt`, on a poll, or on a call or macro that waits".into()
                );
            }
            _ if count == 0 && !has_run => {
                return Err("nothing ran it: the file has no entry, such as a label `start`".into());
            }
            Rule::Range(_) if count == 0 => "never written".into(),
            Rule::Beam(_) if count == 0 && calls > 0 => {
                return Err(format!("{} changed nothing that is displayed", counted(calls, "call")));
            }
            Rule::Every { .. } | Rule::Lap { .. } | Rule::Spare { .. } if count == 0 => {
                return Err(format!("no whole lap to judge in {}", counted(self.seen.frames, "frame")));
            }
            _ if count == 0 => return Err(format!("never reached in {}", counted(self.seen.frames, "frame"))),
            Rule::Sync => format!("passed {}", counted(count, "time")),
            Rule::Loop(_) => format!("{} rounds ({})", span(&(least..=most)), counted(count, "time")),
            Rule::GoesTo(_) => {
                format!("went to {} ({})", counted(tally.destinations.len() as u64, "place"), counted(count, "time"))
            }
            Rule::Depth(_) => format!("at most {most} deep ({})", counted(count, "call")),
            Rule::Range(_) => format!("it held {}", span(&(least..=most))),
            Rule::Every { .. } => format!("none dropped{margin} ({})", counted(count, "lap")),
            Rule::Lap { .. } => format!("{}{margin} ({})", units.show_range(least..=most), counted(count, "lap")),
            Rule::Spare { .. } => {
                format!("{} spare{margin} ({})", units.show_range(least..=most), counted(count, "lap"))
            }
            Rule::Window { .. } => format!("T {}{margin} ({})", span(&(least..=most)), counted(count, "arrival")),
            Rule::Beam(_) => {
                let sides = [(tally.room_before, "before"), (tally.room_after, "after")];
                let sides: Vec<_> = sides
                    .into_iter()
                    .filter_map(|(room, side)| Some(format!("{} {side}", units.show(room?))))
                    .collect();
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
