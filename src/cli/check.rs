//! `takt80 check`: judges the `;@` contracts on each target.
//!
//! Invariant: the exit status is 0 only if every contract holds and every run was completed, in whatever format.

mod baseline;
mod formats;
mod page;
mod section;

use std::path::PathBuf;

pub use baseline::Baseline;

use super::input::Input;
use super::output::print;
use super::setup::SetupArgs;
use super::{Failure, output, progress, replay};
use crate::project::{Loaded, Setup};
use crate::sim::Machine;
use crate::source::Diagnostic;
use crate::timing::profile::Comparison;
use crate::timing::{self, Report, Witness};
use section::{Row, Section};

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
    /// Give all that is known of the contracts that hold: figures, assumptions, and why there is no proof
    #[arg(short, long)]
    verbose: bool,
    /// How many frames to judge [default: by `;@ frames`, else 100]
    #[arg(long, value_name = "N")]
    frames: Option<String>,
    /// How many frames exploring may simulate, or `off` [default: by `;@ explore`, else what takes a few seconds]
    #[arg(long, value_name = "off|N", value_parser = effort)]
    explore: Option<u32>,
    /// Write the keys of the play that failed, or else of the one that came closest, as a key script
    #[arg(long, value_name = "FILE")]
    save_keys: Option<PathBuf>,
    /// Write which lines ran, in the format of lcov
    #[arg(long, value_name = "FILE")]
    lcov: Option<PathBuf>,
    /// Write a page with the verdicts, the worst lap beside a usual one, and the source with its costs
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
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

pub fn run(arguments: Arguments) -> Result<(), Failure> {
    arguments.input.source.disk.run(arguments.watch, || check(&arguments))
}

fn check(arguments: &Arguments) -> Result<(), Failure> {
    let path = &arguments.input.path;
    let format = if arguments.json { Format::Json } else { arguments.format };
    let programs =
        match arguments.input.load_all().and_then(|programs| Ok(require_contracts(&arguments.input, programs)?)) {
            Ok(programs) => programs,
            Err(failure) => {
                if format != Format::Text && !failure.diagnostics.is_empty() {
                    print(format.write(&[Section::of_errors(path, &failure)], false, true))?;
                }
                return Err(failure.into());
            }
        };
    let mut keys = None;
    let setup = arguments.setup.options();
    let mut sections = Vec::new();
    let mut explanations = Vec::new();
    let mut comparisons = Vec::new();
    for loaded in &programs {
        let options = timing::Options { explore: arguments.explore, ..options(loaded, &setup, &arguments.frames, 1)? };
        let start = setup.machine_to_check(loaded)?;
        let report = progress::show("checking", |progress| {
            timing::check(&loaded.program, &loaded.target, &start, &timing::Options { progress, ..options })
        });
        keys = keys.filter(|_| !passed(&sections)).or(key_script(&report, &start));
        let replay = |witness: &Witness| replay::command(&arguments.input, &setup, &loaded.target, &start, witness);
        sections.push(Section::of(loaded, &report, &replay));
        if arguments.html.is_some() {
            let compare = || Comparison::of_check(&loaded.program, &loaded.target, &start, &report);
            comparisons.push(progress::show("drawing", |_| compare()));
        }
        explanations.extend(report.verdicts.iter().filter_map(|verdict| section::explain(loaded, verdict)));
    }
    if let Some(last) = sections.last_mut() {
        last.add_untaken(&programs, arguments.input.source.target.is_some());
    }
    if let Some(file) = &arguments.baseline {
        baseline::apply(file, path, &mut sections, arguments.update_baseline, arguments.fail_on_regression)?;
    }
    let files = [
        arguments.save_keys.as_ref().map(|path| (path, keys.unwrap_or_else(|| "version 1\n".into()))),
        arguments.lcov.as_ref().map(|path| (path, formats::lcov(&sections, &programs[0].program.sources))),
        arguments.html.as_ref().map(|file| (file, page::html(path, &programs, &sections, comparisons))),
    ];
    output::write_all(files.iter().flatten().map(|(path, text)| (path.as_path(), text.as_bytes())))?;
    let messages = arguments.input.source.messages;
    if format == Format::Text {
        messages.print(&explanations, &programs[0].program.sources);
    }
    print(format.write(&sections, messages.colours(&std::io::stdout()), arguments.verbose))?;
    if passed(&sections) { Ok(()) } else { Err(Failure::Reported) }
}

/// The keys of the first failure that exploring found, by play if there is one; or else of the tightest lap.
fn key_script(report: &Report, start: &Machine) -> Option<String> {
    let witnesses = report
        .breakdown
        .iter()
        .map(|breakdown| &breakdown.witness)
        .chain(report.verdicts.iter().map(|verdict| &verdict.witness));
    let courses = witnesses.filter_map(|witness| match witness {
        Some(Witness::Run { at, course: Some(course), .. }) => Some((course, at.frame)),
        _ => None,
    });
    let tightest = report.tightest_play.as_ref().map(|(course, frame)| (course, *frame));
    let (course, last) = courses.min_by_key(|(course, _)| course.pokes.len()).or(tightest)?;
    let mut lines = course.keys.script(&start.key_names(), last);
    // A script is played to its end, so a last press keeps it going until the failure.
    lines.extend(start.key_names().first().map(|key| format!("{0}..{0} {1}", last + 1, key.0)));
    Some(format!("version 1\n{}\n", lines.join("\n")))
}

pub(super) fn effort(text: &str) -> Result<u32, &'static str> {
    if text == "off" { Ok(0) } else { text.parse().map_err(|_| "expected `off` or a number of frames") }
}

/// A check of nothing must not pass, nor one of a game's laps on no machine.
fn require_contracts(input: &Input, programs: Vec<Loaded>) -> Result<Vec<Loaded>, Failure> {
    let path = &input.path;
    for loaded in &programs {
        if loaded.program.contracts.iter().any(|contract| contract.rule.is_about_laps()) {
            input.needs_machine(loaded)?;
        }
        let judged = || loaded.program.contracts.iter().filter(|contract| section::is_judged(contract));
        if !judged().any(|contract| timing::applies(contract, &loaded.target))
            && timing::unit_test_labels(&loaded.program).is_empty()
        {
            let scope = if judged().next().is_none() { String::new() } else { format!(" on {}", loaded.target.name()) };
            let help = "add one, such as `;@ every 1 frame` after the main loop's HALT; `takt80 time` and `takt80 profile` need none";
            let error = Diagnostic::error(format!("{} has no contracts to check{scope}", path.display()));
            return Err(Failure::Input(Box::new(error.with_help(help))));
        }
    }
    Ok(programs)
}

impl Format {
    fn write(self, sections: &[Section], colours: bool, is_verbose: bool) -> String {
        match self {
            Self::Text => formats::text(sections, colours, is_verbose),
            Self::Json => formats::json(sections),
            Self::Junit => formats::junit(sections),
            Self::Github => formats::github(sections),
        }
    }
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
