//! `takt80 time`: what a routine costs, with no annotations.
//!
//! Invariant: a figure is always printed with its verdict, and one that is not proved with the reason.

use std::ops::RangeInclusive;

use serde_json::{Value, json};

use super::Failure;
use super::check::{effort, options};
use super::input::Input;
use super::output::print;
use super::progress;
use super::setup::SetupArgs;
use crate::analysis::source_map::SourceMap;
use crate::program::Family;
use crate::program::contract::{Place, Setting};
use crate::project::{Loaded, Setup};
use crate::timing::{self, Bound, RankedObstacle, RoutineTime, Status, Stretch, Survey, Units, Visit, counted, span};

/// Enough to see how routines are called, and quick on the fastest machine.
const DEFAULT_FRAMES: u32 = 20;
/// A longer path is shown by its branches and calls alone.
const LONGEST_LISTED: usize = 40;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    input: Input,
    /// A label, or FIRST..LAST for the code from one until the other is reached [default: every routine that is called]
    #[arg(value_name = "ROUTINE")]
    routines: Vec<String>,
    /// How many frames to run first, to see how routines are called; 0 for none [default: 20]
    #[arg(long, value_name = "N")]
    frames: Option<String>,
    /// Also play the game for this many frames, to see more calls and suggest better annotations
    #[arg(long, value_name = "N", value_parser = effort)]
    explore: Option<u32>,
    /// List every instruction of the longest path, however long
    #[arg(long = "path")]
    lists_path: bool,
    /// Print the result as JSON: an object for one routine, else a list
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    setup: SetupArgs,
}

pub fn run(arguments: Arguments) -> Result<(), Failure> {
    let loaded = arguments.input.load_to_analyse()?;
    let setup = arguments.setup.options();
    let map = SourceMap::new(&loaded.program);
    // Here --at is when the routine starts, and not when the program does.
    let start = Setup { at: None, ..setup.clone() }.machine(&loaded)?;
    let stretches: Vec<_> = match &arguments.routines[..] {
        [] => timing::call_targets(&loaded.program, &loaded.target, &start),
        named => named.iter().map(|text| stretch(&loaded, &map, text)).collect::<Result<_, _>>()?,
    };
    if stretches.is_empty() {
        return Err(Failure::input(format!(
            "{} has no labels on code; name an address, or give --sld",
            arguments.input.path.display()
        )));
    }
    let at = setup.at.as_ref().map(|_| setup.machine(&loaded).map(|machine| machine.now().t)).transpose()?;
    let mut options = options(&loaded, &setup, &arguments.frames, 0)?;
    let is_frames = |setting| matches!(setting, &Setting::Frames(_)).then_some(());
    let has_frames = timing::setting(&loaded.program, &loaded.target, is_frames).is_some();
    options.frames = options.frames.or((!has_frames).then_some(DEFAULT_FRAMES));
    let Survey { routines: costs, breakdown, obstacles } = progress::show("timing", |progress| {
        let options = timing::Options { progress, explore: arguments.explore, ..options };
        timing::time(&loaded.program, &loaded.target, &start, &stretches, at, &options)
    });
    let to_json = |index: usize| {
        let own = obstacles.iter().filter(|obstacle| obstacle.routines.contains(&index));
        to_json(&costs[index], Value::from_iter(own.map(|obstacle| obstacle_to_json(obstacle, &map))), &loaded, &map)
    };

    let is_single = arguments.routines.len() == 1;
    let report = match (arguments.json, is_single) {
        (true, true) => format!("{:#}\n", to_json(0)),
        (true, false) => format!("{:#}\n", Value::from_iter((0..costs.len()).map(to_json))),
        (false, true) => in_full(&costs[0], &obstacles, &loaded, &map, arguments.lists_path),
        (false, false) => table(&costs, &loaded) + &ranking(&obstacles, &costs, &map),
    };
    print(&report)?;
    if let Some(breakdown) = breakdown {
        let place =
            breakdown.origin.map(|origin| format!("{}: ", loaded.program.sources.describe(origin))).unwrap_or_default();
        eprintln!(
            "note: the program's own run ended early, so later calls were not seen: {place}{}",
            breakdown.message
        );
    }
    if is_single && costs[0].status() == Status::Unknown { Err(Failure::Reported) } else { Ok(()) }
}

fn stretch(loaded: &Loaded, map: &SourceMap, text: &str) -> Result<Stretch, Failure> {
    let place = |text: &str| {
        let named = loaded.program.symbol(text.trim()).and_then(|symbol| map.place_of(symbol));
        loaded.address(text).map(|address| named.unwrap_or(Place { address, page: None }))
    };
    let (from, until) = text.split_once("..").map_or((text, None), |(from, until)| (from, Some(until)));
    Ok(Stretch { name: text.into(), from: place(from)?, until: until.map(place).transpose()? })
}

fn obstacle_to_json(obstacle: &RankedObstacle, map: &SourceMap) -> Value {
    let annotation = obstacle.annotation.as_ref();
    json!({
        "source": map.describe(obstacle.place),
        "text": obstacle.text,
        "stops_proof": !obstacle.only_loosens,
        "hot_time": obstacle.hot_time,
        "annotation": annotation.map(|own| json!({ "source": map.describe(own.place), "text": own.text })),
    })
}

fn to_json(cost: &RoutineTime, obstacles: Value, loaded: &Loaded, map: &SourceMap) -> Value {
    let proof = cost.proof.as_ref().ok();
    let (min, max) = cost.range().map(|range| range.into_inner()).unzip();
    let step = |visit: &Visit| {
        json!({
            "address": visit.place.address.0,
            "source": map.describe(visit.place),
            "instruction": spell(visit, map),
            "count": visit.count,
            "taken": visit.taken,
            "t": visit.t_states,
        })
    };
    json!({
        "routine": cost.name,
        "target": loaded.target.name(),
        "min": min,
        "max": max,
        "verdict": cost.status(),
        "reason": cost.proof.as_ref().err(),
        "obstacles": obstacles,
        "assumptions": cost.assumptions,
        "worst_start": proof.and_then(|proof| proof.most.start),
        "measured": cost.measured.as_ref().map(|range| json!({ "min": range.start(), "max": range.end(), "calls": cost.calls, "total": cost.total })),
        "path": proof.map(|proof| Value::from_iter(proof.most.path.iter().map(step))),
    })
}

fn table(costs: &[RoutineTime], loaded: &Loaded) -> String {
    let width = costs.iter().map(|cost| cost.name.chars().count()).max().unwrap_or(0).clamp(7, 40);
    let row = |cost: &RoutineTime| {
        let [least, most] =
            cost.range().map_or(["-".into(), "-".into()], |range| [range.start(), range.end()].map(u64::to_string));
        let reason = match &cost.proof {
            Ok(proof) if proof.is_loose => "loosely",
            Ok(_) => "",
            // The advice is given once, below.
            Err(reason) => reason.split("; ").next().unwrap_or_default(),
        };
        format!("{:width$} {least:>9} {most:>9}  {:8}  {reason}", cost.name, cost.status()).trim_end().to_owned() + "\n"
    };
    let count = |status| costs.iter().filter(|cost| cost.status() == status).count();
    let [proved, measured, unknown] = [Status::Proved, Status::Measured, Status::Unknown].map(count);
    let rows: String = costs.iter().map(row).collect();
    let total = counted(costs.len() as u64, "routine");
    let heading = format!("{:width$} {:>9} {:>9}  verdict", "routine", "least T", "most T");
    format!(
        "{heading}\n{rows}\n{total} on {}: {proved} proved, {measured} measured, {unknown} unknown\n",
        loaded.target.name()
    )
}

fn ranking(obstacles: &[RankedObstacle], costs: &[RoutineTime], map: &SourceMap) -> String {
    let mut text = String::from(if obstacles.is_empty() { "" } else { "\nin the way of proofs, the hottest first:\n" });
    for obstacle in obstacles {
        let hottest = obstacle.routines.iter().map(|&index| &costs[index]).max_by_key(|cost| cost.total);
        let mut held = Vec::from_iter(obstacle.is_in_lap.then(|| "the lap".to_owned()));
        held.extend(hottest.map(|cost| format!("{} ({} T in the run)", cost.name, cost.total)));
        held.extend((obstacle.routines.len() > 1).then(|| counted(obstacle.routines.len() as u64 - 1, "more routine")));
        let verb = if obstacle.only_loosens { "loosens" } else { "stops" };
        text += &format!("  {}\n    it {verb} {}\n", advised(obstacle, map), held.join(", "));
    }
    text
}

/// With the annotation that the runs suggest in place of the general advice.
fn advised(obstacle: &RankedObstacle, map: &SourceMap) -> String {
    let Some(annotation) = &obstacle.annotation else { return obstacle.text.clone() };
    let cause = obstacle.text.split("; ").next().unwrap_or_default();
    let place = if annotation.place == obstacle.place {
        String::new()
    } else {
        format!(" above {}", map.exact_name(annotation.place))
    };
    format!("{cause}; the runs suggest `;@ {}`{place}", annotation.text)
}

fn in_full(
    cost: &RoutineTime,
    obstacles: &[RankedObstacle],
    loaded: &Loaded,
    map: &SourceMap,
    lists_all: bool,
) -> String {
    let timing = &cost.timings[0];
    let units = Units::new(&loaded.target, timing, None);
    let show = |range: &RangeInclusive<u64>| units.show_range(*range.start() as i64..=*range.end() as i64);
    let figure = cost.range().map(|range| {
        let most = *range.end() as f64;
        let lines = most / f64::from(timing.line);
        let share = 100.0 * most / f64::from(timing.frame());
        match loaded.target.family {
            // The path below is in T-states, and the CPC's own figure has its lines already.
            Family::Cpc => format!("{} = {} T (at most {share:.1}% of a frame), ", show(&range), span(&range)),
            _ => format!("{} (at most {lines:.1} lines, {share:.1}% of a frame), ", show(&range)),
        }
    });
    let mut lines =
        vec![format!("{} on {}: {}{}", cost.name, loaded.target.name(), figure.unwrap_or_default(), cost.status())];
    lines.extend(
        cost.measured.as_ref().map(|range| format!("  {} took {}", counted(cost.calls, "real call"), show(range))),
    );
    match &cost.proof {
        Err(reason) => {
            lines.extend(obstacles.iter().all(|own| own.only_loosens).then(|| format!("  no proof: {reason}")));
            lines.extend(
                obstacles
                    .iter()
                    .filter(|own| !own.only_loosens)
                    .map(|own| format!("  no proof: {}", advised(own, map))),
            );
            if let Some(path) = cost.longest_begun.as_ref().filter(|path| !path.path.is_empty()) {
                lines.push(format!("  as far as it can be followed, a path takes {}", units.show(path.reached as i64)));
                lines.extend(longest_path(path, cost, map, lists_all));
            }
        }
        Ok(proof) => {
            lines.push(format!("  assumes {}", cost.assumptions.join("; ")));
            lines.extend(obstacles.iter().map(|own| format!("  {}", advised(own, map))));
            lines.extend(
                proof.returns_early.then(|| "  paths that return before the end of the range are left out".into()),
            );
            lines.extend(proof.doubt.map(|place| {
                let source = map.describe(place);
                let time = units.show(proof.most.reached as i64);
                format!("  {source} uses a pointer that may or may not be contended; if none is, the most is {time}")
            }));
            lines.extend(longest_path(&proof.most, cost, map, lists_all));
        }
    }
    lines.join("\n") + "\n"
}

fn longest_path(bound: &Bound, cost: &RoutineTime, map: &SourceMap, lists_all: bool) -> Vec<String> {
    let inputs = cost.inputs.iter().zip(&bound.inputs).map(|(name, values)| format!(", {name} = {}", span(values)));
    let terms: String = inputs.chain(bound.start.map(|start| format!(", started at T {start}"))).collect();
    let is_whole = lists_all || bound.path.len() <= LONGEST_LISTED;
    let scope =
        if is_whole { "" } else { " (branches and calls, each with the code that leads to it; --path lists all)" };
    let mut lines = vec![
        String::new(),
        format!("the longest path{terms}{scope}:"),
        format!("{:>9} {:>7}  {:26} source", "T", "times", "instruction"),
    ];
    let mut t_states = 0;
    for (index, visit) in bound.path.iter().enumerate() {
        t_states += visit.t_states;
        if is_whole || visit.taken > 0 || visit.is_branch() || index + 1 == bound.path.len() {
            let course = if visit.is_branch() { format!("  {}", visit.course()) } else { String::new() };
            let time = std::mem::take(&mut t_states);
            let text = spell(visit, map);
            lines.push(format!("{time:>9} {:>7}  {text:26} {}{course}", visit.count, map.describe(visit.place)));
        }
    }
    let unlisted = bound.reached.saturating_sub(bound.path.iter().map(|visit| visit.t_states).sum());
    lines.extend((unlisted > 0).then(|| format!("{unlisted:>9} {:>7}  in later rounds, or with the CPU held", "")));
    lines
}

/// With a label for its destination.
fn spell(visit: &Visit, map: &SourceMap) -> String {
    let text = visit.instruction.to_string();
    let destination = visit.instruction.destination(visit.place.address).map(|address| i32::from(address.0));
    let mut labels =
        map.program.symbols.iter().filter(|symbol| symbol.page.is_some() || map.program.memory.device().is_none());
    let is_label = |kind| matches!(kind, crate::program::SymbolKind::Label | crate::program::SymbolKind::LocalLabel);
    match (
        destination.and_then(|value| labels.find(|symbol| symbol.value == value && is_label(symbol.kind))),
        text.rfind([' ', ',']),
    ) {
        (Some(label), Some(at)) => format!("{}{}", &text[..=at], label.name),
        _ => text,
    }
}
