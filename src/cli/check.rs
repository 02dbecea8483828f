//! `takt80 check`: judges the `;@` contracts on each target.
//!
//! Invariant: the exit status is 0 only if every contract holds and every run was completed, in whatever format.

mod baseline;
mod formats;

use std::path::PathBuf;
use std::sync::OnceLock;

use indicatif::ProgressBar;

use super::input::Input;
use super::output::print;
use super::setup::SetupArgs;
use super::{Failure, replay};
use crate::program::contract::Rule;
use crate::project::{Loaded, Setup};
use crate::source::{Diagnostic, Origin};
use crate::timing::{self, Report, Status, Witness};

/// Fewer calls than this are over before a bar could be read.
const CALLS_WORTH_A_BAR: u64 = 50_000;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    input: Input,
    /// `junit` is XML for test reports; `github` adds annotations to the text
    #[arg(long, default_value = "text")]
    format: Format,
    /// The same as --format json
    #[arg(long, conflicts_with = "format")]
    json: bool,
    /// How many frames to judge [default: by `;@ frames`, else 100]
    #[arg(long, value_name = "N")]
    frames: Option<String>,
    /// Check again whenever a file that the check read changes
    #[arg(long)]
    watch: bool,
    /// Show how the figures differ from those in this file; if there is none, write it
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// Write the baseline afresh, if the check passes
    #[arg(long, requires = "baseline")]
    update_baseline: bool,
    /// Fail if a figure is worse than the baseline's, or by more than T
    #[arg(long, value_name = "T", requires = "baseline", conflicts_with = "update_baseline")]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "0")]
    fail_on_regression: Option<u32>,
    #[command(flatten)]
    setup: SetupArgs,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    Text,
    Json,
    Junit,
    Github,
}

/// One target's findings, in the words that all formats share.
struct Section {
    target: String,
    /// What was run.
    heading: String,
    remarks: Vec<String>,
    rows: Vec<Row>,
}

#[derive(serde::Serialize)]
struct Row {
    file: String,
    line: u32,
    target: String,
    text: String,
    /// What the contract is attached to.
    subject: Option<String>,
    verdict: Status,
    summary: String,
    min: Option<i64>,
    max: Option<i64>,
    margin: Option<i64>,
    notes: Vec<String>,
    assumptions: Vec<String>,
    /// Of a failure in a run.
    frame: Option<u64>,
    t: Option<u32>,
    halt_phase: Option<u32>,
    replay: Option<String>,
    /// T-states by which it is worse than in the baseline.
    regression: Option<i64>,
}

pub fn run(arguments: Arguments) -> Result<(), Failure> {
    arguments.input.source.disk.run(arguments.watch, || check(&arguments))
}

fn check(arguments: &Arguments) -> Result<(), Failure> {
    let (path, programs) = (&arguments.input.path, arguments.input.load_all()?);
    let judged = |loaded: &Loaded| {
        loaded
            .program
            .contracts
            .iter()
            .filter(|contract| !matches!(contract.rule, Rule::Setting(_) | Rule::Sync))
            .map(|contract| timing::applies(contract, &loaded.target))
            .collect::<Vec<_>>()
    };
    if let Some(bare) = programs.iter().find(|loaded| !judged(loaded).contains(&true)) {
        let scope = if judged(bare).is_empty() { String::new() } else { format!(" on {}", bare.target.name()) };
        let help = "add one, such as `;@ every 1 frame` after the main loop's HALT; `takt80 time` and `takt80 profile` need none";
        let error = Diagnostic::error(format!("{} has no contracts to check{scope}", path.display()));
        return Err(Failure::Input(Box::new(error.with_help(help))));
    }
    let setup = arguments.setup.options();
    let mut sections = Vec::new();
    for loaded in &programs {
        let bar = OnceLock::new();
        let progress = |done, total| {
            if total >= CALLS_WORTH_A_BAR {
                bar.get_or_init(|| ProgressBar::new(total)).set_position(done);
            }
        };
        let options = timing::Options { progress: &progress, ..options(loaded, &setup, &arguments.frames, 1)? };
        let report = timing::check(&loaded.program, &loaded.target, &setup.machine(loaded)?, &options);
        bar.get().map(ProgressBar::finish_and_clear);
        let mut section =
            Section::of(loaded, &report, &|witness| replay::command(&arguments.input, &setup, &loaded.target, witness));
        let others = judged(loaded).into_iter().filter(|applies| !applies).count() as u64;
        if others > 0 && programs.len() == 1 {
            section.remarks.push(format!("left out: {} for other targets", timing::counted(others, "contract")));
        }
        sections.push(section);
    }
    if let Some(file) = &arguments.baseline {
        baseline::apply(file, path, &mut sections, arguments.update_baseline, arguments.fail_on_regression)?;
    }
    let report = match if arguments.json { Format::Json } else { arguments.format } {
        Format::Text => formats::text(&sections, arguments.input.source.messages.colours(&std::io::stdout())),
        Format::Json => formats::json(&sections),
        Format::Junit => formats::junit(&sections),
        Format::Github => formats::github(&sections),
    };
    print(&report)?;
    if passed(&sections) { Ok(()) } else { Err(Failure::Reported) }
}

/// What `check`, `time` and `profile` tell the library.
pub(super) fn options<'a>(
    loaded: &'a Loaded,
    setup: &Setup,
    frames: &Option<String>,
    fewest: i64,
) -> Result<timing::Options<'a>, Failure> {
    let frames = frames.as_ref().map(|text| loaded.number("--frames", text, fewest..=250_000)).transpose()?;
    Ok(timing::Options {
        frames: frames.map(|count| count as u32),
        halt_phase: setup.halt_phase,
        ..timing::Options::new(&*loaded.files)
    })
}

pub(super) fn describe_stand_in(cost: crate::program::TStates) -> String {
    format!("no ROM: a stand-in for its interrupt handler ran, at {cost} each time; --rom runs the real one")
}

fn passed(sections: &[Section]) -> bool {
    sections.iter().flat_map(|section| &section.rows).all(|row| row.verdict.passes())
}

impl Section {
    fn of(loaded: &Loaded, report: &Report, replay: &dyn Fn(&Witness) -> String) -> Self {
        let (sources, target) = (&loaded.program.sources, loaded.target.name());
        let row = |origin: Origin, text: &str, verdict, summary: &str, witness: Option<&Witness>| {
            let (at, halt_phase) =
                if let Some(&Witness::Run { at, phase }) = witness { (Some(at), phase) } else { (None, None) };
            Row {
                file: sources.file(origin.file).path().display().to_string(),
                line: origin.line,
                target: target.into(),
                text: text.into(),
                subject: None,
                verdict,
                summary: summary.into(),
                min: None,
                max: None,
                margin: None,
                notes: Vec::from_iter(witness.and_then(circumstances)),
                assumptions: Vec::new(),
                frame: at.map(|at| at.frame),
                t: at.map(|at| at.t),
                halt_phase,
                replay: witness.map(replay),
                regression: None,
            }
        };
        let breakdown = report.breakdown.iter().map(|breakdown| {
            let origin = breakdown.origin.unwrap_or(Origin { line: 1, ..Origin::default() });
            row(origin, "the run", Status::Failed, &breakdown.message, Some(&breakdown.witness))
        });
        let verdicts = report.verdicts.iter().map(|verdict| {
            let contract = verdict.contract;
            let mut row =
                row(contract.origin, &contract.text, verdict.status, &verdict.summary, verdict.witness.as_ref());
            row.notes.extend(
                (contract.site != contract.origin)
                    .then(|| format!("in the macro call at {}", sources.describe(contract.site))),
            );
            row.notes.extend_from_slice(&verdict.notes);
            let (min, max) = verdict.range.clone().map(|range| range.into_inner()).unzip();
            let subject = contract.subject.as_ref().map(|subject| subject.name.clone());
            Row { subject, min, max, margin: verdict.margin, assumptions: verdict.assumptions.clone(), ..row }
        });
        let heading = match report.phases {
            0 => "not run, as the file has no entry".into(),
            1 => timing::counted(report.frames, "frame"),
            phases => format!("{} in each of {phases} HALT phases", timing::counted(report.frames, "frame")),
        };
        Self {
            target: target.into(),
            heading,
            remarks: Vec::from_iter(report.stand_in.map(describe_stand_in)),
            rows: breakdown.chain(verdicts).collect(),
        }
    }
}

fn circumstances(witness: &Witness) -> Option<String> {
    match witness {
        Witness::Run { at, phase } => {
            let phase = phase.map(|phase| format!(", HALT phase {phase}")).unwrap_or_default();
            Some(format!("in frame {} at T {}{phase}", at.frame, at.t))
        }
        Witness::Call { routine, inputs, .. } => {
            let inputs: Vec<_> = inputs.iter().map(|(name, value)| format!("{name} = {value}")).collect();
            Some(format!("calling {routine} with {}", inputs.join(", ")))
        }
        Witness::Path { .. } => None,
    }
}
