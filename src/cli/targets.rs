//! `takt80 targets`: lists the machines and their frames.
//!
//! Invariant: every figure is read from the target, so a user's own file is listed as it will be simulated.

use std::io::Write;

use serde_json::json;

use super::Failure;
use super::output::disk::RecordedDisk;
use crate::target::Target;

#[derive(clap::Args)]
pub struct Arguments {
    /// Names with any settings (next:mhz=14), or .toml files [default: all that are built in]
    #[arg(value_name = "TARGET")]
    targets: Vec<String>,
    /// Print the list as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: Arguments) -> Result<(), Failure> {
    let specs = if arguments.targets.is_empty() {
        Target::built_in_names().map(String::from).collect()
    } else {
        arguments.targets
    };
    let targets = specs
        .iter()
        .map(|spec| Target::load(spec, &RecordedDisk))
        .collect::<Result<Vec<_>, _>>()
        .map_err(Failure::input)?;
    let listing = if arguments.json {
        json!(targets.iter().map(json_entry).collect::<Vec<_>>()).to_string()
    } else {
        table(&targets)
    };
    let _ = writeln!(std::io::stdout(), "{listing}");
    Ok(())
}

fn json_entry(target: &Target) -> serde_json::Value {
    let timing = target.timing();
    json!({
        "name": target.name(),
        "description": target.description,
        "hz": target.hz(),
        "line_t": timing.line,
        "lines": timing.lines,
        "frame_t": timing.frame(),
        "usable_t": target.usable_t_states(),
        "contended": !timing.contention.pages.is_empty(),
        "settings": target.settings,
    })
}

fn table(targets: &[Target]) -> String {
    let heading =
        ["target", "MHz", "frames/s", "T a line", "lines", "T a frame", "usable T", "waits", "machine", "settings"];
    let rows: Vec<_> = [heading.map(String::from)].into_iter().chain(targets.iter().map(row)).collect();
    let widths: [usize; 10] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0));
    let lines = rows.iter().map(|row| {
        let cells = row.iter().zip(widths).enumerate().map(|(column, (cell, width))| match column {
            1..=6 => format!("{cell:>width$}"),
            _ => format!("{cell:<width$}"),
        });
        cells.collect::<Vec<_>>().join("  ").trim_end().to_owned()
    });
    lines.collect::<Vec<_>>().join("\n")
}

fn row(target: &Target) -> [String; 10] {
    let timing = target.timing();
    let waits = target.waits();
    let waits = match target.ondra {
        Some(ondra) => {
            if ondra.video {
                "picture"
            } else {
                "picture, once on"
            }
        }
        None if !timing.contention.pages.is_empty() => "contention",
        None if waits.alignment > 1 => "whole NOPs",
        None if waits.read > 0 => "1 T a read",
        None => "none",
    };
    [
        target.name().to_owned(),
        (target.hz() as f64 / 1e6).to_string(),
        format!("{:.2}", target.hz() as f64 / f64::from(timing.frame())),
        timing.line.to_string(),
        timing.lines.to_string(),
        timing.frame().to_string(),
        target.usable_t_states().0.to_string(),
        waits.to_owned(),
        target.description.clone(),
        target.settings.join(" ").replace("=*", "="),
    ]
}
