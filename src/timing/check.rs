//! The stages of a check: the scripted run, exploring, and the proofs.
//!
//! Invariant: a later stage can fail a contract, or judge one that was unknown. It never takes a failure back.

use std::collections::BTreeMap;

use super::cost::{self, RoutineTime};
use super::culprit::{self, Culprit};
use super::explore::{self, Course, Coverage, Exploration, Finder, Incident, IncidentKind};
use super::judge::Judge;
use super::laps::LapOutcome;
use super::plan::Plan;
use super::run::{self, Interval, Observations};
use super::verdict::{Breakdown, Figures, Report, Status, Verdict, Witness, counted};
use super::{Options, picture, unit_tests};
use crate::program::Program;
use crate::program::contract::Rule;
use crate::sim::Machine;
use crate::target::Target;

/// How many labels one piece of advice names.
const MOST_EXCUSES: usize = 16;

/// Judges the contracts that apply to a target. `start` holds the program, with any ROM and keys, ready to run.
pub fn check<'p>(program: &'p Program, target: &'p Target, start: &Machine, options: &Options) -> Report<'p> {
    let plan = Plan::new(program, target, options.frames);
    plan.study(start);
    let mut script = run::sweep(&plan, start, run::observe(&plan, start, options.halt_phase), options.progress);
    let exploration = (script.phases > 0).then(|| explore::explore(&plan, start, &script, options)).transpose();
    let explored = exploration.as_ref().ok().and_then(Option::as_ref);
    if let Some(explored) = explored {
        script.facts.merge(&explored.facts);
    }
    let seen = explored.map_or_else(|| script.clone(), |explored| with_play(&script, explored));
    let check = Check::new(&plan, start, &script, explored);
    let mut report = Report::of_run(&plan, &seen);
    let suite = unit_tests::run(program, target, start);
    report.unit_tests = suite.tests;
    for (index, &contract) in plan.contracts.iter().enumerate() {
        let verdict = match &contract.rule {
            Rule::Picture { path, frames } => Ok(picture::judge(contract, path, *frames, start, options.files)),
            Rule::Coverage(_) | Rule::Scenario(_) => Ok(check.of_exploring(index, explored)),
            _ => check.verdict(index, &seen, explored),
        };
        let is_tested = || suite.judged.iter().any(|&judged| std::ptr::eq(judged, contract));
        match verdict {
            Ok(verdict) if verdict.status == Status::Unknown && is_tested() => {
                report.left_out.push((contract, "judged in unit tests alone"));
            }
            Ok(verdict) => report.verdicts.push(verdict),
            Err(reason) => report.left_out.push((contract, reason)),
        }
    }
    match exploration {
        Ok(Some(explored)) => report.add(&plan, explored),
        Ok(None) => {}
        Err(message) => {
            report.breakdown = Some(Breakdown { message, origin: None, witness: None, found_by: Finder::Play });
        }
    }
    report
}

/// What held in the script and in play. `from` counts as reached if either reached it.
fn with_play(script: &Observations, explored: &Exploration) -> Observations {
    let mut seen = script.clone();
    let times = seen.routines.iter_mut().map(|stats| &mut stats.times);
    for (own, tally) in seen.contracts.iter_mut().chain(times).zip(&explored.tallies) {
        if own.count + tally.count > 0 {
            own.add(tally.clone());
        }
    }
    if seen.is_before_from && explored.has_judged {
        seen.breakdown = None;
    }
    seen
}

struct Check<'a, 'p> {
    plan: &'a Plan<'p>,
    start: &'a Machine,
    script: &'a Observations,
    /// By routine, for those with a `time` contract.
    costs: Vec<Option<RoutineTime>>,
    /// By contract, the routine that it is about.
    routines: Vec<Option<usize>>,
    laps: BTreeMap<usize, LapOutcome>,
}

impl<'a, 'p> Check<'a, 'p> {
    fn new(plan: &'a Plan<'p>, start: &'a Machine, script: &'a Observations, explored: Option<&Exploration>) -> Self {
        let mut routines = vec![None; plan.contracts.len()];
        for (routine, own) in plan.routines.iter().enumerate() {
            for &index in &own.contracts {
                routines[index] = Some(routine);
            }
        }
        let is_timed = |&routine: &usize| {
            plan.routines[routine].contracts.iter().any(|&index| matches!(plan.contracts[index].rule, Rule::Time(_)))
        };
        let timed: Vec<_> = (0..plan.routines.len()).filter(is_timed).collect();
        let mut costs = vec![None; plan.routines.len()];
        let proofs = cost::costs(plan, start, script, &timed, None, &|_, _| {});
        for (&routine, mut cost) in timed.iter().zip(proofs.routines) {
            if let Some(explored) = explored {
                cost.add_calls(&explored.tallies[plan.contracts.len() + routine]);
            }
            costs[routine] = Some(cost);
        }
        Self { plan, start, script, costs, routines, laps: proofs.laps }
    }

    fn judge(&self, index: usize, seen: &Observations) -> Result<Verdict<'p>, &'static str> {
        let judge = Judge {
            plan: self.plan,
            seen,
            costs: &self.costs,
            routines: &self.routines,
            laps: &self.laps,
            timing: self.start.timing(),
        };
        let verdict = judge.verdict(index)?;
        // What a run saw before it broke down is not enough to pass.
        if verdict.status == Status::Measured && seen.breakdown.is_some() {
            let summary = format!("until the run broke down: {}", verdict.summary);
            return Ok(Verdict { status: Status::Unknown, summary, ..verdict });
        }
        Ok(verdict)
    }

    /// The error says why the contract is left out.
    fn verdict(
        &self,
        index: usize,
        seen: &Observations,
        explored: Option<&Exploration>,
    ) -> Result<Verdict<'p>, &'static str> {
        let is_own =
            |failure: &&(Incident, _)| matches!(failure.0.kind, IncidentKind::Failed(contract, _) if contract == index);
        let failures: Vec<_> = explored.iter().flat_map(|explored| &explored.failures).filter(is_own).collect();
        let scripted = self.judge(index, self.script);
        let judged = match &scripted {
            Ok(verdict) if verdict.status == Status::Failed => scripted.clone(),
            _ => self.judge(index, seen),
        };
        // The earliest stage has the most believable failure.
        let first = failures.iter().map(|failure| &failure.0).min_by_key(|incident| incident.found_by);
        let mut verdict = match (judged, first) {
            (Ok(verdict), _) if verdict.found_by.is_some() => verdict,
            (Ok(verdict), _) if verdict.status == Status::Failed && verdict.witness.is_some() => {
                let found_by =
                    if matches!(verdict.witness, Some(Witness::Path { .. })) { Finder::Proof } else { Finder::Script };
                Verdict { found_by: Some(found_by), ..verdict }
            }
            (_, Some(incident)) => self.failed_by(incident, index),
            (Ok(verdict), None) if verdict.status == Status::Unknown && self.is_only_forced(index, explored) => {
                return Err("only forced paths meet it");
            }
            (judged, None) => judged?,
        };
        verdict.scripted = scripted.ok().map(|verdict| Figures::of(&verdict));
        verdict.culprits = self.culprits(index, &verdict, first.filter(|_| verdict.found_by != Some(Finder::Script)));
        if verdict.contract.rule.is_about_laps() && verdict.status == Status::Failed {
            for name in failures.iter().filter_map(|failure| failure.1).map(|label| &label.name) {
                if !verdict.excuses.contains(name) && verdict.excuses.len() < MOST_EXCUSES {
                    verdict.excuses.push(name.clone());
                }
            }
        }
        if verdict.contract.rule.is_about_laps() && verdict.status == Status::Measured && verdict.bound.is_none() {
            let mut labels = Vec::from_iter(explored.iter().flat_map(|own| own.not_judged.values().flatten()));
            labels.retain(|label| self.plan.map.program.symbol(label).is_some());
            labels.sort();
            labels.dedup();
            let labels = Vec::from_iter(labels.into_iter().map(String::as_str)).join(", ");
            let note = format!("no proof: laps that are not judged need `unless {labels}`");
            verdict.notes.extend((!labels.is_empty()).then_some(note));
        }
        Ok(verdict)
    }

    /// For a contract that only tells proofs where paths go.
    fn is_only_forced(&self, index: usize, explored: Option<&Exploration>) -> bool {
        let tally = explored.map(|explored| &explored.tallies[index]);
        matches!(self.plan.contracts[index].rule, Rule::Loop(_) | Rule::GoesTo(_) | Rule::Depth(_))
            && tally.is_some_and(|tally| tally.range().is_some() || !tally.destinations.is_empty())
    }

    fn failed_by(&self, incident: &Incident, index: usize) -> Verdict<'p> {
        let contract = self.plan.contracts[index];
        let IncidentKind::Failed(_, failure) = &incident.kind else { unreachable!("only failures have a contract") };
        Verdict {
            margin: Some(-failure.excess).filter(|&margin| margin < 0 && failure.excess != run::UNTIMED),
            witness: Some(witness(incident)),
            found_by: Some(incident.found_by),
            ..Verdict::new(contract, Status::Failed, failure.message.clone())
        }
    }

    fn culprits(&self, index: usize, verdict: &Verdict, incident: Option<&Incident>) -> Vec<Culprit> {
        let Some(Witness::Run { phase, lap: Some(lap), course, .. }) = &verdict.witness else { return Vec::new() };
        let scripted = Course { keys: self.start.keys().clone(), pokes: Vec::new() };
        let in_phase = |phase| {
            let mut machine = self.start.clone();
            machine.force_halt_phase(phase);
            machine
        };
        let machine = incident.map_or_else(|| in_phase(*phase), |incident| incident.anchor.thaw());
        let tally =
            self.routines[index].map_or(&self.script.contracts[index], |routine| &self.script.routines[routine].times);
        // The usual laps are those of the script's first phase.
        let usual = |lap: Interval| (in_phase((self.script.phases > 1).then_some(0)), &scripted, lap);
        culprit::find(self.plan, (machine, course.as_ref().unwrap_or(&scripted), *lap), tally.usual().map(usual))
    }

    /// For `coverage` and `scenario`.
    fn of_exploring(&self, index: usize, explored: Option<&Exploration>) -> Verdict<'p> {
        let contract = self.plan.contracts[index];
        let Some(explored) = explored else {
            return Verdict::new(
                contract,
                Status::Unknown,
                "nothing ran: the file has no entry, such as a label `start`",
            );
        };
        if let Rule::Coverage(least) = contract.rule {
            let Coverage { own, own_ran, .. } = explored.coverage;
            let percent = explored.coverage.percent();
            let status = if percent >= least.into() { Status::Measured } else { Status::Failed };
            return Verdict::new(
                contract,
                status,
                format!("{percent}% ran: {own_ran} of {}", counted(own, "instruction")),
            );
        }
        match explored.scenarios.iter().find(|scenario| scenario.0 == index).map(|scenario| scenario.1.clone()) {
            Some(Ok(summary)) => Verdict::new(contract, Status::Measured, summary),
            other => Verdict::new(contract, Status::Unknown, other.and_then(Result::err).unwrap_or_default()),
        }
    }
}

fn witness(incident: &Incident) -> Witness {
    Witness::Run {
        at: incident.occasion.at,
        phase: None,
        lap: incident.occasion.interval,
        course: Some(incident.course.clone()),
    }
}

impl Report<'_> {
    fn add(&mut self, plan: &Plan, explored: Exploration) {
        for (incident, _) in &explored.failures {
            if let IncidentKind::Crashed(place, message) = &incident.kind {
                let (origin, witness) = (plan.map.origin(*place), Some(witness(incident)));
                self.breakdown.get_or_insert(Breakdown {
                    message: message.clone(),
                    origin,
                    witness,
                    found_by: incident.found_by,
                });
            }
        }
        self.coverage = Some(explored.coverage);
        self.explored_frames = explored.frames;
        self.not_judged = explored.not_judged.into_iter().collect();
        self.tightest_play = explored.tightest.map(|(_, course, frame)| (course, frame));
    }
}
