//! Where the frame goes: by routine, by source line, by call stack and by the beam's position.
//!
//! Invariant: every clock of the run belongs to exactly one routine, by the address and page of its instruction.

mod page;
mod recorder;

use std::collections::BTreeMap;

use super::explore::{Course, Finder};
use super::plan::Plan;
use super::run::{FRAMES_TO_FROM, Interval};
use super::verdict::{Breakdown, Witness};
use crate::program::{Family, Program};
use crate::sim::{Limit, Machine, Watch};
use crate::source::Origin;
use crate::target::{Target, Timing};
use recorder::Recorder;

pub struct Profile {
    pub target: String,
    pub family: Family,
    /// As at the end of the run.
    pub timing: Timing,
    /// The clocks of the whole run.
    pub t_states: u64,
    pub routines: Vec<Routine>,
    /// The most costly first.
    pub lines: Vec<(Source, Figures)>,
    pub frames: Vec<Frame>,
    /// The indexes of the busiest frames, the worst first.
    pub worst: Vec<usize>,
    /// Each call stack, as routines from the outermost on, with the clocks spent at its top.
    pub stacks: Vec<(Vec<usize>, u64)>,
    pub breakdown: Option<Breakdown>,
    pub stand_in: Option<crate::program::TStates>,
}

/// The code from one label to the next, or the time that passes in a HALT.
pub struct Routine {
    pub name: String,
    pub origin: Option<Origin>,
    pub figures: Figures,
    /// The part of its own time that is spent halted or polling.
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

#[derive(Clone, Default)]
pub struct Frame {
    pub number: u64,
    pub length: u32,
    /// The clocks in which the CPU is neither halted nor polling.
    pub busy: u32,
    /// Those clocks by routine, the most first.
    pub shares: Vec<(usize, u32)>,
    /// When each routine takes over, and whether it idles. Kept for the worst frames only.
    pub timeline: Vec<(u32, usize, bool)>,
}

/// Runs for `frames`, or as long as the source says, counting from its `from`.
pub fn profile(program: &Program, target: &Target, start: &Machine, frames: Option<u32>) -> Profile {
    let (plan, mut machine) = (Plan::new(program, target, frames), start.clone());
    let mut recorder = Recorder::new(&plan, &machine);
    if plan.from.is_none() {
        recorder.begin(&mut machine);
    }
    plan.from.iter().for_each(|from| machine.watch(from.address, Watch::Execute, true));
    let mut complaint = None;
    while complaint.is_none() && machine.now().frame < recorder.end.unwrap_or(FRAMES_TO_FROM) {
        complaint =
            machine.run(Limit::frame(machine.now().frame + 1), &mut recorder).err().map(|fault| fault.to_string());
    }
    let complaint =
        complaint.or(recorder.end.is_none().then(|| format!("`from` was not reached in {FRAMES_TO_FROM} frames")));
    let origin = plan.map.origin(crate::analysis::source_map::place_at(&machine, machine.last_instruction()));
    let breakdown = complaint.map(|message| Breakdown {
        message,
        origin,
        witness: Some(Witness::Run { at: machine.now(), phase: None, lap: None, course: None }),
        found_by: Finder::Script,
    });
    Profile { breakdown, ..recorder.finish(&machine) }
}

/// Profiles one part of a course, which `machine` has not reached yet.
pub(super) fn of_interval(plan: &Plan, mut machine: Machine, course: &Course, interval: Interval) -> Profile {
    let mut recorder = Recorder::new(plan, &machine);
    // The run has been made before, so any fault comes after the interval.
    machine.watch_nothing();
    _ = course.run(&mut machine, Limit::clock(interval.from.clock), &mut ());
    recorder.begin(&mut machine);
    recorder.end = Some(u64::MAX);
    _ = course.run(&mut machine, Limit::clock(interval.to.clock), &mut recorder);
    recorder.finish(&machine)
}

impl Profile {
    /// The indexes of the routines, the most costly first.
    pub fn ranking(&self) -> Vec<usize> {
        let mut ranking: Vec<_> =
            (0..self.routines.len()).filter(|&index| self.routines[index].figures.total > 0).collect();
        ranking.sort_by_key(|&index| std::cmp::Reverse(self.routines[index].figures.own - self.routines[index].idle));
        ranking
    }

    pub fn per_frame(&self, count: u64) -> f64 {
        count as f64 / self.frames.len().max(1) as f64
    }

    pub fn percent(&self, t_states: u64) -> f64 {
        100.0 * t_states as f64 / self.t_states.max(1) as f64
    }

    pub fn mean_busy(&self) -> f64 {
        self.per_frame(self.frames.iter().map(|frame| u64::from(frame.busy)).sum())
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
        (self.calls, self.most, self.sum) = (self.calls + other.calls, self.most.max(other.most), self.sum + other.sum);
        (self.own, self.total, self.waited) =
            (self.own + other.own, self.total + other.total, self.waited + other.waited);
    }
}
