//! One target's findings, in the words that all formats share.

use super::describe_stand_in;
use crate::program::Contract;
use crate::program::contract::Rule;
use crate::project::Loaded;
use crate::source::{Diagnostic, Origin, Sources};
use crate::timing::{self, Report, Status, Units, Verdict, Witness, counted};

/// How many contracts a remark names.
const MOST_NAMED: usize = 5;

pub struct Section {
    pub target: String,
    /// What was run.
    pub heading: String,
    pub remarks: Vec<String>,
    pub rows: Vec<Row>,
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
    pub notes: Vec<String>,
    pub assumptions: Vec<String>,
    /// Of a failure in a run.
    pub frame: Option<u64>,
    pub t: Option<u32>,
    pub halt_phase: Option<u32>,
    pub replay: Option<String>,
    /// T-states by which it is worse than in the baseline.
    pub regression: Option<i64>,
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
            notes: Vec::new(),
            assumptions: Vec::new(),
            frame: None,
            t: None,
            halt_phase: None,
            replay: None,
            regression: None,
        }
    }

    fn at(loaded: &Loaded, origin: Origin, text: &str, verdict: Status, summary: &str) -> Self {
        let file = loaded.program.sources.file(origin.file).path().display().to_string();
        Self::new(loaded.target.name(), file, origin.line, text, verdict, summary)
    }

    fn show(&mut self, witness: &Witness, replay: &dyn Fn(&Witness) -> String) {
        match witness {
            Witness::Run { at, phase, .. } => {
                self.frame = Some(at.frame);
                self.t = Some(at.t);
                self.halt_phase = *phase;
                let phase = phase.map(|phase| format!(", HALT phase {phase}")).unwrap_or_default();
                self.notes.push(format!("in frame {} at T {}{phase}", at.frame, at.t));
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
        if let Some(witness) = &verdict.witness {
            row.show(witness, replay);
        }
        if contract.site != contract.origin {
            row.notes.push(format!("in the macro call at {}", loaded.program.sources.describe(contract.site)));
        }
        row.notes.extend(verdict.culprits.iter().map(|culprit| culprit.describe(units(loaded, contract))));
        row.notes.extend_from_slice(&verdict.notes);
        (row.min, row.max) = verdict.range.clone().map(|range| range.into_inner()).unzip();
        row.subject = contract.subject.as_ref().map(|subject| subject.name.clone());
        Self { margin: verdict.margin, assumptions: verdict.assumptions.clone(), ..row }
    }
}

impl Section {
    pub fn of(loaded: &Loaded, report: &Report, replay: &dyn Fn(&Witness) -> String) -> Self {
        let mut rows = Vec::new();
        if let Some(breakdown) = &report.breakdown {
            let origin = breakdown.origin.unwrap_or(Origin { line: 1, ..Origin::default() });
            rows.push_mut(Row::at(loaded, origin, "the run", Status::Failed, &breakdown.message))
                .show(&breakdown.witness, replay);
        }
        rows.extend(report.verdicts.iter().map(|verdict| Row::of(loaded, verdict, replay)));
        let heading = match report.phases {
            0 => "not run, as the file has no entry".into(),
            1 => counted(report.frames, "frame"),
            phases => format!("{} in each of {phases} HALT phases", counted(report.frames, "frame")),
        };
        let mut remarks = Vec::from_iter(report.stand_in.map(describe_stand_in));
        remarks.extend_from_slice(&report.remarks);
        let mut left_out = report.left_out.clone();
        left_out.sort_by_key(|&(_, reason)| reason);
        for alike in left_out.chunk_by(|one, next| one.1 == next.1) {
            let contracts: Vec<_> = alike.iter().map(|&(contract, _)| contract).collect();
            remarks.push(describe_left_out(&contracts, alike[0].1, &loaded.program.sources));
        }
        Self { target: loaded.target.name().into(), heading, remarks, rows }
    }

    /// Accounts for the contracts whose `on` names none of the targets. `is_narrowed` if `--target` chose among them.
    pub fn add_untaken(&mut self, programs: &[Loaded], is_narrowed: bool) {
        let loaded = &programs[0];
        let is_untaken = |contract: &&Contract| {
            is_judged(contract) && !programs.iter().any(|loaded| timing::applies(contract, &loaded.target))
        };
        let untaken = loaded.program.contracts.iter().filter(is_untaken);
        let (excused, lost): (Vec<_>, Vec<_>) =
            untaken.partition(|contract| is_narrowed || loaded.program.is_generated(contract));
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
