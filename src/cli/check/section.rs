//! One target's findings, in the words that all formats share.

use std::path::Path;

use super::describe_stand_in;
use crate::analysis::source_map::is_generated;
use crate::cli::input::LoadFailure;
use crate::program::Contract;
use crate::program::contract::Rule;
use crate::project::Loaded;
use crate::source::{Diagnostic, Origin, Sources};
use crate::timing::{self, Coverage, Figures, Finder, Report, Status, UnitTest, Units, Verdict, Witness, counted};

/// How many contracts a remark names.
const MOST_NAMED: usize = 5;

pub struct Section {
    pub target: String,
    /// What was run.
    pub heading: String,
    pub remarks: Vec<String>,
    pub rows: Vec<Row>,
    pub coverage: Option<Coverage>,
}

#[derive(serde::Serialize)]
pub struct Row {
    pub file: String,
    pub line: u32,
    pub target: String,
    pub text: String,
    /// What the contract is attached to.
    pub subject: Option<String>,
    pub verdict: Status,
    pub summary: String,
    pub min: Option<i64>,
    pub max: Option<i64>,
    pub margin: Option<i64>,
    pub bound: Option<i64>,
    pub notes: Vec<String>,
    pub assumptions: Vec<String>,
    /// Of a failure in a run.
    pub frame: Option<u64>,
    pub t: Option<u32>,
    pub halt_phase: Option<u32>,
    pub replay: Option<String>,
    /// T-states by which it is worse than in the baseline.
    pub regression: Option<i64>,
    pub found_by: Option<Finder>,
    #[serde(skip)]
    pub scripted: Option<Figures>,
    /// It is about time, so its figures matter even if it holds.
    #[serde(skip)]
    pub is_budget: bool,
}

impl Row {
    pub fn new(target: &str, file: String, line: u32, text: &str, verdict: Status, summary: &str) -> Self {
        Self {
            file,
            line,
            target: target.into(),
            text: text.into(),
            subject: None,
            verdict,
            summary: summary.into(),
            min: None,
            max: None,
            margin: None,
            bound: None,
            notes: Vec::new(),
            assumptions: Vec::new(),
            frame: None,
            t: None,
            halt_phase: None,
            replay: None,
            regression: None,
            found_by: None,
            scripted: None,
            is_budget: false,
        }
    }

    fn at(loaded: &Loaded, origin: Origin, text: &str, verdict: Status, summary: &str) -> Self {
        let file = loaded.program.sources.file(origin.file).path().display().to_string();
        Self::new(loaded.target.name(), file, origin.line, text, verdict, summary)
    }

    fn of_test(loaded: &Loaded, test: &UnitTest) -> Self {
        let (verdict, summary) = match &test.result {
            Ok(t_states) => (Status::Measured, format!("passed in {t_states} T")),
            Err(cause) => (Status::Failed, cause.clone()),
        };
        let row = Self::at(loaded, test.origin.unwrap_or_default(), "unit test", verdict, &summary);
        Self { subject: Some(test.name.clone()), ..row }
    }

    fn show(&mut self, witness: &Witness, replay: &dyn Fn(&Witness) -> String) {
        match witness {
            Witness::Run { at, phase, course, .. } => {
                self.frame = Some(at.frame);
                self.t = Some(at.t);
                self.halt_phase = *phase;
                let phase = phase.map(|phase| format!(", HALT phase {phase}")).unwrap_or_default();
                let stage = match self.found_by {
                    Some(Finder::Play) => "found by play, ",
                    Some(Finder::Forced) => "found on a forced path, ",
                    _ => "",
                };
                self.notes.push(format!("{stage}in frame {} at T {}{phase}", at.frame, at.t));
                self.notes.extend(course.iter().flat_map(|course| &course.pokes).map(|poke| poke.purpose.clone()));
            }
            Witness::Call { routine, inputs, .. } => {
                let inputs: Vec<_> = inputs.iter().map(|(name, value)| format!("{name} = {value}")).collect();
                self.notes.push(format!("calling {routine} with {}", inputs.join(", ")));
            }
            Witness::Path { .. } => {}
        }
        self.replay = Some(replay(witness));
    }

    fn of(loaded: &Loaded, verdict: &Verdict, replay: &dyn Fn(&Witness) -> String) -> Self {
        let contract = verdict.contract;
        let mut row = Self::at(loaded, contract.origin, &contract.text, verdict.status, &verdict.summary);
        row.found_by = verdict.found_by;
        row.scripted = verdict.scripted;
        row.is_budget = contract.rule.is_about_laps()
            || matches!(
                contract.rule,
                Rule::Time(_) | Rule::Window { .. } | Rule::Beam(_) | Rule::Coverage(_) | Rule::Scenario(_)
            );
        if let Some(witness) = &verdict.witness {
            row.show(witness, replay);
        }
        if contract.site != contract.origin {
            row.notes.push(format!("in the macro call at {}", loaded.program.sources.describe(contract.site)));
        }
        row.notes.extend(verdict.culprits.iter().map(|culprit| culprit.describe(units(loaded, contract))));
        row.notes.extend_from_slice(&verdict.notes);
        if !verdict.excuses.is_empty() {
            row.notes.push(format!(
                "if that is meant to be slow, write `;@ {}`",
                with_excuses(&contract.text, &verdict.excuses)
            ));
        }
        (row.min, row.max) = verdict.range.clone().map(|range| range.into_inner()).unzip();
        row.subject = contract.subject.as_ref().map(|subject| subject.name.clone());
        Self { margin: verdict.margin, bound: verdict.bound, assumptions: verdict.assumptions.clone(), ..row }
    }
}

impl Section {
    /// For an input that could not be loaded.
    pub fn of_errors(path: &Path, failure: &LoadFailure) -> Self {
        let row = |error: &Diagnostic| {
            let origin = error.span.map(|span| failure.sources.origin(span));
            let file = origin.map_or(path, |origin| failure.sources.file(origin.file).path()).display().to_string();
            let row = Row::new(
                "build",
                file,
                origin.map_or(1, |origin| origin.line),
                "the build",
                Status::Unknown,
                &error.message,
            );
            Row { notes: Vec::from_iter(error.help.clone()), ..row }
        };
        let rows = failure.diagnostics.iter().filter(|diagnostic| diagnostic.is_error()).map(row).collect();
        Self {
            target: "build".into(),
            heading: "nothing was checked".into(),
            remarks: Vec::new(),
            rows,
            coverage: None,
        }
    }

    pub fn of(loaded: &Loaded, report: &Report, replay: &dyn Fn(&Witness) -> String) -> Self {
        let mut rows = Vec::new();
        if let Some(breakdown) = &report.breakdown {
            let origin = breakdown.origin.unwrap_or(Origin { line: 1, ..Origin::default() });
            let row = rows.push_mut(Row::at(loaded, origin, "the run", Status::Failed, &breakdown.message));
            row.found_by = Some(breakdown.found_by);
            if let Some(witness) = &breakdown.witness {
                row.show(witness, replay);
            }
        }
        if report.lacks_banks && loaded.has_guessed_target() {
            let summary = "the tape was run on a 48K, but pages a bank of the 128K; choose with `--target zx128` or `--target zx48`";
            rows.push(Row::at(loaded, Origin { line: 1, ..Origin::default() }, "the run", Status::Unknown, summary));
        }
        rows.extend(report.verdicts.iter().map(|verdict| Row::of(loaded, verdict, replay)));
        rows.extend(report.unit_tests.iter().map(|test| Row::of_test(loaded, test)));
        let heading = match report.phases {
            0 => "not run, as the file has no entry".into(),
            1 => counted(report.frames, "frame"),
            phases => format!("{} in each of {phases} HALT phases", counted(report.frames, "frame")),
        };
        let heading = match report.explored_frames {
            [0, 0] => heading,
            [played, forced] if report.frames == 0 => format!("{played} frames played, and {forced} on forced paths"),
            [played, forced] => format!("{heading}; {played} played, and {forced} on forced paths"),
        };
        let mut remarks = Vec::from_iter(report.stand_in.map(describe_stand_in));
        remarks.extend_from_slice(&report.remarks);
        for (reason, routines) in &report.not_judged {
            remarks.push(format!("not judged, as it {reason}: {}", routines.join(", ")));
        }
        let has_laps = report.verdicts.iter().any(|verdict| verdict.contract.rule.is_about_laps());
        remarks.extend(report.coverage.iter().flat_map(|coverage| describe_coverage(coverage, has_laps)));
        let mut left_out = report.left_out.clone();
        left_out.sort_by_key(|&(_, reason)| reason);
        for alike in left_out.chunk_by(|one, next| one.1 == next.1) {
            let contracts: Vec<_> = alike.iter().map(|&(contract, _)| contract).collect();
            remarks.push(describe_left_out(&contracts, alike[0].1, &loaded.program.sources));
        }
        Self { target: loaded.target.name().into(), heading, remarks, rows, coverage: report.coverage.clone() }
    }

    /// Accounts for the contracts whose `on` names none of the targets. `is_narrowed` if `--target` chose among them.
    pub fn add_untaken(&mut self, programs: &[Loaded], is_narrowed: bool) {
        let loaded = &programs[0];
        let is_untaken = |contract: &&Contract| {
            is_judged(contract) && !programs.iter().any(|loaded| timing::applies(contract, &loaded.target))
        };
        let untaken = loaded.program.contracts.iter().filter(is_untaken);
        let (excused, lost): (Vec<_>, Vec<_>) =
            untaken.partition(|contract| is_narrowed || is_generated(&loaded.program, contract.origin.file));
        if !excused.is_empty() {
            self.remarks.push(describe_left_out(&excused, "for other targets", &loaded.program.sources));
        }
        for contract in lost {
            let summary =
                format!("no target that is checked takes it; add {} to `;@ target`", contract.targets.join(" or "));
            self.rows.push(Row::at(loaded, contract.origin, &contract.text, Status::Unknown, &summary));
        }
    }
}

pub fn is_judged(contract: &Contract) -> bool {
    !matches!(contract.rule, Rule::Setting(_) | Rule::Sync)
}

fn units(loaded: &Loaded, contract: &Contract) -> Units {
    Units::new(&loaded.target, &loaded.target.timing(), contract.rule.unit())
}

/// A contract's text, with more labels after its `unless`.
pub fn with_excuses(text: &str, labels: &[String]) -> String {
    let labels = labels.join(", ");
    match (text.split_once(" unless "), text.rsplit_once(" on ")) {
        (Some((rule, others)), _) => format!("{rule} unless {labels}, {others}"),
        (None, Some((rule, targets))) => format!("{rule} unless {labels} on {targets}"),
        (None, None) => format!("{text} unless {labels}"),
    }
}

fn describe_coverage(coverage: &Coverage, has_laps: bool) -> Vec<String> {
    let apart = [(coverage.unreferenced, "that nothing refers to"), (coverage.generated, "generated")];
    let apart: Vec<_> = apart.iter().filter(|part| part.0 > 0).map(|(count, what)| format!("{count} {what}")).collect();
    let apart = if apart.is_empty() { String::new() } else { format!(", beside {}", apart.join(" and ")) };
    let judged =
        if has_laps { format!("; {}% ran in laps that were judged", coverage.percent_judged()) } else { String::new() };
    let total = format!("{}% of {} ran{apart}{judged}", coverage.percent(), counted(coverage.own, "instruction"));
    let missed: Vec<_> = coverage.missed.iter().map(|(name, count)| format!("{name} ({count})")).collect();
    let missed = (!missed.is_empty()).then(|| format!("most that did not run: {}", missed.join(", ")));
    (coverage.instructions > 0).then_some(total).into_iter().chain(missed).collect()
}

fn describe_left_out(contracts: &[&Contract], reason: &str, sources: &Sources) -> String {
    let places: Vec<_> = contracts.iter().take(MOST_NAMED).map(|contract| sources.describe(contract.origin)).collect();
    let more = if contracts.len() > MOST_NAMED { ", ..." } else { "" };
    format!("left out, {reason}: {} ({}{more})", counted(contracts.len() as u64, "contract"), places.join(", "))
}

/// A failure that has culprits, to be shown with the source of the contract and of each of them.
pub fn explain(loaded: &Loaded, verdict: &Verdict) -> Option<Diagnostic> {
    let contract = verdict.contract;
    let message = format!("`{}` fails on {}: {}", contract.text, loaded.target.name(), verdict.summary);
    let mut diagnostic = Diagnostic::error(message).at(contract.span);
    for culprit in &verdict.culprits {
        if let Some(span) = culprit.origin.and_then(|origin| loaded.program.sources.line_span(origin)) {
            diagnostic = diagnostic.with_related(span, culprit.describe(units(loaded, contract)));
        }
    }
    (!diagnostic.related.is_empty()).then_some(diagnostic)
}
