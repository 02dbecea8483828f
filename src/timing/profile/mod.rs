//! Where the time goes: by lap, by routine, by source line, by call stack and by the beam's position.
//!
//! Invariant: every clock of the run belongs to exactly one routine, by the address and page of its instruction.

mod comparison;
mod laps;
mod owners;
pub mod page;
mod recorder;

use std::cmp::Reverse;
use std::collections::BTreeMap;

pub use comparison::{Comparison, Lap};

use super::explore::{Course, Finder};
use super::plan::Plan;
use super::run::{Interval, last_frame_for_from};
use super::units::Units;
use super::verdict::{Breakdown, Witness};
use crate::program::{Family, Program};
use crate::sim::{Limit, Machine, Moment, Watch};
use crate::source::Origin;
use crate::target::{Target, Timing};
use laps::Laps;
pub(super) use owners::Owners;
pub(super) use recorder::Recorder;

#[derive(Clone)]
pub struct Profile {
    pub target: String,
    pub family: Family,
    /// As at the end of the run.
    pub timing: Timing,
    pub units: Units,
    /// The T-states in one unit of a table's figures: a NOP's on the CPC, and else 1.
    step: u32,
    /// The clocks of the whole run.
    pub t_states: u64,
    pub routines: Vec<Routine>,
    /// The most costly first.
    pub lines: Vec<(Source, Figures)>,
    /// The clocks of each line that ran, with what it calls. A macro call has those of its expansion.
    pub line_totals: BTreeMap<Origin, u64>,
    pub frames: Vec<Period>,
    /// Empty if their kind is [`LapKind::Frames`].
    pub laps: Vec<Period>,
    pub lap_kind: LapKind,
    /// Each lap begins at the same place of the beam.
    pub follows_beam: bool,
    /// The tree of calls. The first node is its root, and a node comes after its parent.
    pub tree: Vec<Node>,
    /// Each call stack, as routines from the outermost on, with the clocks spent at its top.
    pub stacks: Vec<(Vec<usize>, u64)>,
    /// When each routine takes over, and whether it idles. It is kept only for a [`Lap`].
    pub timeline: Vec<(Moment, usize, bool)>,
    pub breakdown: Option<Breakdown>,
    pub stand_in: Option<crate::program::TStates>,
}

/// What divides a run into laps.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum LapKind {
    /// An `every`, `lap` or `spare`, by its text.
    Contract(String),
    /// The end of each wait of the main program.
    Waits,
    /// Each arrival at this label.
    Loop(String),
    /// No laps were found.
    Frames,
}

/// A label with the code that belongs to it, or the time that passes in a HALT.
#[derive(Clone)]
pub struct Routine {
    pub name: String,
    pub origin: Option<Origin>,
    pub figures: Figures,
    /// The part of its own time that is spent halted or polling.
    pub idle: u64,
}

/// A routine, under the calls that led to it.
#[derive(Clone, Default)]
pub struct Node {
    pub parent: usize,
    pub routine: usize,
    pub calls: u64,
    pub own: u64,
    /// The part of `own` that is spent halted or polling.
    pub idle: u64,
}

/// A line of source; or one instruction, where there is no line map.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Source {
    pub origin: Option<Origin>,
    /// `file:line`, or a label and an offset.
    pub place: String,
    pub text: String,
}

/// In T-states, over the whole run. Interrupts are no part of what they interrupt.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize)]
pub struct Figures {
    /// Calls that returned, or instructions run.
    pub calls: u64,
    pub own: u64,
    /// With what it calls.
    pub total: u64,
    /// The part of `own` that is lost to contention, DMA or the Ondra's picture.
    pub waited: u64,
    /// Of one call or instruction.
    pub least: u64,
    pub most: u64,
    #[serde(skip)]
    sum: u64,
}

/// A frame or a lap.
#[derive(Clone)]
pub struct Period {
    pub interval: Interval,
    /// For a frame, that of the whole frame, even if the run holds only a part of it.
    pub length: u64,
    /// The clocks in which the CPU is neither halted nor polling.
    pub busy: u64,
    /// Those clocks by routine, the most first.
    pub shares: Vec<(usize, u64)>,
}

/// Runs for `frames`, or as long as the source says, counting from its `from`.
pub fn profile(program: &Program, target: &Target, start: &Machine, frames: Option<u32>) -> Profile {
    let plan = Plan::new(program, target, frames);
    let (owners, laps) = rayon::join(|| Owners::find(&plan), || laps::of_script(&plan, start, None));
    record(&plan, &owners, start, laps)
}

fn record<'p>(plan: &Plan<'p>, owners: &Owners<'p>, start: &Machine, laps: Laps) -> Profile {
    let mut machine = start.clone();
    let mut recorder = Recorder::new(plan, owners, &laps.intervals, &machine);
    match plan.from {
        Some(from) => machine.watch(from.address, Watch::Execute, true),
        None => recorder.begin(&mut machine),
    }
    let mut complaint = None;
    let last = last_frame_for_from(&machine);
    while complaint.is_none() && machine.now().frame < recorder.end.unwrap_or(last) {
        complaint =
            machine.run(Limit::frame(machine.now().frame + 1), &mut recorder).err().map(|fault| fault.to_string());
    }
    let complaint = complaint.or(recorder.end.is_none().then(|| format!("`from` was not reached in {last} frames")));
    let origin = plan.map.origin(crate::analysis::source_map::place_at(&machine, machine.last_instruction()));
    let breakdown = complaint.map(|message| Breakdown {
        message,
        origin,
        witness: Some(Witness::Run { at: machine.now(), phase: None, lap: None, course: None }),
        found_by: Finder::Script,
    });
    let profile = recorder.finish(&machine);
    let lap_kind = if profile.laps.is_empty() { LapKind::Frames } else { laps.kind };
    Profile { breakdown, lap_kind, follows_beam: laps.follows_beam, ..profile }
}

/// Profiles one part of a course, which `machine` has not reached yet. Each label counts as a routine.
pub(super) fn of_interval(plan: &Plan, mut machine: Machine, course: &Course, interval: Interval) -> Profile {
    let owners = Owners::default();
    let mut recorder = Recorder::new(plan, &owners, &[], &machine);
    // The run has been made before, so any fault comes after the interval.
    machine.watch_nothing();
    _ = course.run(&mut machine, Limit::clock(interval.from.clock), &mut ());
    recorder.begin_endless(&mut machine);
    _ = course.run(&mut machine, Limit::clock(interval.to.clock), &mut recorder);
    recorder.finish(&machine)
}

impl LapKind {
    pub fn describe(&self) -> String {
        match self {
            Self::Contract(text) => format!("a lap is what `{text}` measures"),
            Self::Waits => "a lap runs from the end of one wait to the end of the next".into(),
            Self::Loop(label) => format!("a lap is one round of the loop at {label}"),
            Self::Frames => "no laps were found, so frames are shown".into(),
        }
    }
}

/// The indexes of some periods, the one with the most work first. The earlier wins a tie.
pub fn by_work(periods: &[Period]) -> Vec<usize> {
    let mut indexes = Vec::from_iter(0..periods.len());
    indexes.sort_by_key(|&index| Reverse(periods[index].busy));
    indexes
}

impl Profile {
    /// The indexes of the routines, the most costly first.
    pub fn ranking(&self) -> Vec<usize> {
        let mut ranking: Vec<_> =
            (0..self.routines.len()).filter(|&index| self.routines[index].figures.total > 0).collect();
        ranking.sort_by_key(|&index| Reverse(self.routines[index].figures.own - self.routines[index].idle));
        ranking
    }

    /// The laps, or the frames if there are none.
    pub fn periods(&self) -> &[Period] {
        if self.laps.is_empty() { &self.frames } else { &self.laps }
    }

    /// The clocks in which the CPU is neither halted nor polling.
    pub fn busy(&self) -> u64 {
        self.frames.iter().map(|frame| frame.busy).sum()
    }

    /// T-states as a figure in a table, whose heading gives [`Self::unit`].
    pub fn in_unit(&self, t_states: f64) -> i64 {
        (t_states / f64::from(self.step)).round() as i64
    }

    pub fn unit(&self) -> &'static str {
        if self.step == 1 { "T" } else { "NOPs" }
    }

    /// T-states with their unit.
    pub fn show(&self, t_states: f64) -> String {
        self.units.show(self.in_unit(t_states) * i64::from(self.step))
    }

    /// How long the run was, and how much of it was work.
    pub fn summary(&self) -> String {
        let frame = f64::from(self.timing.frame());
        let mean = self.per_frame(self.busy());
        format!(
            "{} of {}; the CPU works for {} of each on average ({:.1}%)",
            super::counted(self.frames.len() as u64, "frame"),
            self.show(frame),
            self.show(mean),
            100.0 * mean / frame
        )
    }

    pub fn per_frame(&self, count: u64) -> f64 {
        count as f64 / self.frames.len().max(1) as f64
    }

    pub fn percent(&self, t_states: u64) -> f64 {
        100.0 * t_states as f64 / self.t_states.max(1) as f64
    }

    /// In the format that flame graph tools read.
    pub fn folded(&self) -> String {
        let mut stacks = BTreeMap::<_, u64>::new();
        for (stack, t_states) in &self.stacks {
            let names: Vec<_> =
                stack.iter().map(|&routine| self.routines[routine].name.replace([';', '\n'], "_")).collect();
            *stacks.entry(names.join(";")).or_default() += t_states;
        }
        stacks.iter().map(|(stack, t_states)| format!("{stack} {t_states}\n")).collect()
    }
}

impl Figures {
    pub fn mean(&self) -> u64 {
        (self.sum + self.calls / 2) / self.calls.max(1)
    }

    fn count(&mut self, t_states: u64) {
        self.add(&Self { calls: 1, least: t_states, most: t_states, sum: t_states, ..Self::default() });
    }

    fn add(&mut self, other: &Self) {
        if other.calls > 0 {
            self.least = if self.calls == 0 { other.least } else { self.least.min(other.least) };
        }
        self.most = self.most.max(other.most);
        self.calls += other.calls;
        self.sum += other.sum;
        self.own += other.own;
        self.total += other.total;
        self.waited += other.waited;
    }
}
