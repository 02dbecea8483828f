//! `takt80 profile`: where the time goes.
//!
//! Invariant: a run that ends early is shown as far as it went, and the exit status says that it did.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::check::{describe_stand_in, options};
use super::input::Input;
use super::output::print;
use super::setup::SetupArgs;
use super::{Failure, output};
use crate::project::Loaded;
use crate::sim::Machine;
use crate::timing::counted;
use crate::timing::profile::{Comparison, Figures, Period, Profile, by_work, page, profile};

/// How many of the longest laps or frames are listed, and how many routines with each.
const MOST_PERIODS: usize = 5;
const MOST_SHARES: usize = 3;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    input: Input,
    /// How many frames to run [default: by `;@ frames`, else 100]
    #[arg(long, value_name = "N")]
    frames: Option<String>,
    /// Write a page with the longest lap beside a usual one, and the source with its costs
    #[arg(long, short = 'o', value_name = "FILE")]
    html: Option<PathBuf>,
    /// Write the call stacks in the folded form that flame graph tools read
    #[arg(long, value_name = "FILE")]
    folded: Option<PathBuf>,
    /// How many routines and lines to list
    #[arg(long, value_name = "N", default_value_t = 15)]
    top: usize,
    /// Print all figures as JSON, summed over the run
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    setup: SetupArgs,
}

pub fn run(arguments: Arguments) -> Result<(), Failure> {
    let loaded = arguments.input.load_to_analyse()?;
    let setup = arguments.setup.options();
    let frames = options(&loaded, &setup, &arguments.frames, 1)?.frames;
    let start = setup.machine_to_run(&loaded)?;
    let profile = super::progress::show("profiling", |_| profile(&loaded.program, &loaded.target, &start, frames));
    let files = [
        arguments.html.as_ref().map(|path| (path, html(&arguments.input.path, &loaded, &start, &profile))),
        arguments.folded.as_ref().map(|path| (path, profile.folded())),
    ];
    output::write_all(files.iter().flatten().map(|(path, text)| (path.as_path(), text.as_bytes())))?;
    // A file that went to standard output keeps it to itself.
    if files.iter().flatten().all(|(path, _)| path.as_os_str() != "-") {
        print(&if arguments.json { format!("{:#}\n", to_json(&profile)) } else { text(&profile, arguments.top) })?;
    }
    profile.breakdown.map_or(Ok(()), |breakdown| {
        let place =
            breakdown.origin.map(|origin| format!("{}: ", loaded.program.sources.describe(origin))).unwrap_or_default();
        Err(Failure::input(format!("the run ended early: {place}{}", breakdown.message)))
    })
}

fn html(source: &Path, loaded: &Loaded, start: &Machine, profile: &Profile) -> String {
    let section = page::Section {
        program: &loaded.program,
        target: profile.target.clone(),
        heading: profile.summary(),
        trouble: profile.breakdown.as_ref().map(|breakdown| format!("The run ended early: {}", breakdown.message)),
        rows: Vec::new(),
        remarks: Vec::from_iter(profile.stand_in.map(describe_stand_in)),
        coverage: None,
        comparison: Comparison::of_profile(&loaded.program, &loaded.target, start, profile.clone()),
    };
    page::html(source, &[section])
}

fn text(profile: &Profile, top: usize) -> String {
    let unit = profile.unit();
    let heading = |calls: &str, name: &str| {
        let [own, total, waits] = ["own", "total", "waits"].map(|column| format!("{column} {unit}"));
        format!(
            "{:>6} {own:>10} {total:>10} {waits:>10} {calls:>8} {:>7} {:>7} {:>7}  {name}",
            "own %", "least", "mean", "most"
        )
    };
    let row = |figures: &Figures, name: String| {
        let [own, total, waited] =
            [figures.own, figures.total, figures.waited].map(|t_states| profile.in_unit(profile.per_frame(t_states)));
        let [least, mean, most] =
            [figures.least, figures.mean(), figures.most].map(|t_states| profile.in_unit(t_states as f64));
        let each = match figures.calls {
            0 => String::new(),
            calls => format!("{:>8.1} {least:>7} {mean:>7} {most:>7}", profile.per_frame(calls)),
        };
        let name: String = name.replace(char::is_control, " ").chars().take(90).collect();
        format!("{:>6.1} {own:>10} {total:>10} {waited:>10} {each:32}  {name}", profile.percent(figures.own))
    };
    let mut lines = vec![
        format!("{}: {}", profile.target, profile.summary()),
        "figures are for the mean frame; least, mean and most are for one call".into(),
        String::new(),
        heading("calls", "routine"),
    ];
    for routine in profile.ranking().into_iter().take(top).map(|index| &profile.routines[index]) {
        let state = if 2 * routine.idle > routine.figures.own { " (idle)" } else { "" };
        lines.push(row(&routine.figures, format!("{}{state}", routine.name)));
    }
    lines.extend([String::new(), heading("runs", "line")]);
    for (source, figures) in profile.lines.iter().take(top) {
        lines.push(row(figures, format!("{}  {}", source.place, source.text)));
    }
    lines.push(String::new());
    lines.extend(longest_periods(profile));
    lines.extend(profile.stand_in.map(describe_stand_in));
    lines.join("\n") + "\n"
}

fn longest_periods(profile: &Profile) -> Vec<String> {
    let mut lines = vec![match profile.laps.len() as u64 {
        0 => "the busiest frames".into(),
        count => format!("the longest laps, of {}; {}", counted(count, "lap"), profile.lap_kind.describe()),
    }];
    let periods = profile.periods();
    let ranking = by_work(periods);
    let row = |period: &Period, title: String| {
        let share = |&(routine, t_states): &(usize, u64)| {
            format!("{} {}", profile.routines[routine].name, profile.in_unit(t_states as f64))
        };
        let shares: Vec<_> = period.shares.iter().take(MOST_SHARES).map(share).collect();
        let frames = period.busy as f64 / f64::from(profile.timing.frame());
        let part =
            if profile.laps.is_empty() { format!("{:>5.1}%", 100.0 * frames) } else { format!("{frames:.2} frames") };
        format!("  {title:11} {:>10}  {part}  {}", profile.show(period.busy as f64), shares.join(", "))
    };
    for period in ranking.iter().take(MOST_PERIODS).map(|&index| &periods[index]) {
        lines.push(row(period, format!("frame {}", period.interval.from.frame)));
    }
    lines.extend(ranking.get(ranking.len() / 2).map(|&index| row(&periods[index], "a usual one".into())));
    lines
}

fn to_json(profile: &Profile) -> Value {
    let with_figures = |figures: &Figures, mut object: Value| {
        object["mean"] = figures.mean().into();
        for (name, value) in json!(figures).as_object().into_iter().flatten() {
            object[name] = value.clone();
        }
        object
    };
    let routines = profile
        .ranking()
        .into_iter()
        .map(|index| &profile.routines[index])
        .map(|routine| with_figures(&routine.figures, json!({ "name": routine.name, "idle": routine.idle })));
    let lines = profile
        .lines
        .iter()
        .map(|(source, figures)| with_figures(figures, json!({ "place": source.place, "text": source.text })));
    let period =
        |period: &Period| json!({ "frame": period.interval.from.frame, "t": period.length, "busy": period.busy });
    let worst = by_work(&profile.frames).into_iter().take(MOST_PERIODS);
    json!({
        "version": 1,
        "target": profile.target,
        "t": profile.t_states,
        "routines": Value::from_iter(routines),
        "lines": Value::from_iter(lines),
        "frames": Value::from_iter(profile.frames.iter().map(period)),
        "worst": Value::from_iter(worst.map(|index| profile.frames[index].interval.from.frame)),
        "laps": Value::from_iter(profile.laps.iter().map(period)),
    })
}
