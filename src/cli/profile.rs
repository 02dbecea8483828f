//! `takt80 profile`: where the frame goes.
//!
//! Invariant: a run that ends early is shown as far as it went, and the exit status says that it did.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::check::{describe_stand_in, options};
use super::input::Input;
use super::output::print;
use super::setup::SetupArgs;
use super::{Failure, output};
use crate::timing::counted;
use crate::timing::profile::{Figures, Profile, profile};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    input: Input,
    /// How many frames to run [default: by `;@ frames`, else 100]
    #[arg(long, value_name = "N")]
    frames: Option<String>,
    /// Write a page that draws the busiest frames against the beam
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
    let loaded = arguments.input.load()?;
    let setup = arguments.setup.options();
    let frames = options(&loaded, &setup, &arguments.frames, 1)?.frames;
    let profile = profile(&loaded.program, &loaded.target, &setup.machine_to_run(&loaded)?, frames);
    let title = arguments.input.path.file_name().unwrap_or_default().to_string_lossy();
    let files = [
        arguments.html.as_ref().map(|path| (path, profile.html(&title))),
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

fn text(profile: &Profile, top: usize) -> String {
    let (frame, mean) = (profile.timing.frame(), profile.mean_busy());
    let heading = |calls: &str, name: &str| {
        format!(
            "{:>6} {:>8} {:>8} {:>7} {calls:>8} {:>7} {:>7} {:>7}  {name}",
            "own %", "own T", "total T", "waits T", "least", "mean", "most"
        )
    };
    let row = |figures: &Figures, name: String| {
        let [own, total, waited, calls] =
            [figures.own, figures.total, figures.waited, figures.calls].map(|count| profile.per_frame(count));
        let each = if figures.calls == 0 {
            String::new()
        } else {
            format!("{calls:>8.1} {:>7} {:>7} {:>7}", figures.least, figures.mean(), figures.most)
        };
        let name: String = name.replace(char::is_control, " ").chars().take(90).collect();
        format!("{:>6.1} {own:>8.0} {total:>8.0} {waited:>7.0} {each:32}  {name}", profile.percent(figures.own))
    };
    let (count, share) = (counted(profile.frames.len() as u64, "frame"), 100.0 * mean / f64::from(frame));
    let mut lines = vec![format!(
        "{}: {count} of {frame} T; the CPU works for {mean:.0} T of each on average ({share:.1}%)",
        profile.target
    )];
    lines.extend([
        "figures are for the mean frame; least, mean and most are for one call".into(),
        String::new(),
        heading("calls", "routine"),
    ]);
    lines.extend(profile.ranking().into_iter().take(top).map(|index| &profile.routines[index]).map(|routine| {
        row(
            &routine.figures,
            format!("{}{}", routine.name, if 2 * routine.idle > routine.figures.own { " (idle)" } else { "" }),
        )
    }));
    lines.extend([String::new(), heading("runs", "line")]);
    lines.extend(
        profile
            .lines
            .iter()
            .take(top)
            .map(|(source, figures)| row(figures, format!("{}  {}", source.place, source.text))),
    );
    lines.extend([String::new(), "the busiest frames".into()]);
    lines.extend(profile.worst.iter().map(|&index| &profile.frames[index]).map(|frame| {
        let shares: Vec<_> = frame
            .shares
            .iter()
            .take(3)
            .map(|&(routine, t)| format!("{} {t}", profile.routines[routine].name))
            .collect();
        let percent = 100.0 * f64::from(frame.busy) / f64::from(frame.length);
        format!("{:>6} {:>8} T {percent:>5.1}%  {}", frame.number, frame.busy, shares.join(", "))
    }));
    lines.extend(profile.stand_in.map(describe_stand_in));
    lines.join("\n") + "\n"
}

fn to_json(profile: &Profile) -> Value {
    let with_figures = |figures: &Figures, mut object: Value| {
        object["mean"] = figures.mean().into();
        json!(figures).as_object().into_iter().flatten().for_each(|(name, value)| object[name] = value.clone());
        object
    };
    let routines = profile.ranking().into_iter().map(|index| &profile.routines[index]);
    json!({
        "version": 1,
        "target": profile.target,
        "t": profile.t_states,
        "routines": Value::from_iter(routines.map(|routine| with_figures(&routine.figures, json!({ "name": routine.name, "idle": routine.idle })))),
        "lines": Value::from_iter(profile.lines.iter().map(|(source, figures)| with_figures(figures, json!({ "place": source.place, "text": source.text })))),
        "frames": Value::from_iter(profile.frames.iter().map(|frame| json!({ "frame": frame.number, "t": frame.length, "busy": frame.busy }))),
        "worst": Value::from_iter(profile.worst.iter().map(|&index| profile.frames[index].number)),
    })
}
