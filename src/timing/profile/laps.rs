//! Divides a run into laps: by a contract, by the program's waits, or by its main loop.
//!
//! Invariant: the laps are in order, and none overlaps another.

use super::LapKind;
use crate::analysis::source_map::is_paged_in;
use crate::program::TStates;
use crate::program::contract::{Contract, Place, Rule};
use crate::sim::{Interrupt, Limit, Machine, Moment, Observer, Stop, Watch};
use crate::timing::explore::{Course, scripted_loop};
use crate::timing::plan::Plan;
use crate::timing::run::{Interval, Monitor, Run, last_frame_for_from};

/// A run with more laps than this is shown by frames, to bound the memory.
const MOST_LAPS: usize = 1_000_000;
/// A loop that goes round more often in a frame is an inner or an idle one.
const MOST_ROUNDS_IN_FRAME: f64 = 20.0;
/// The main loop is looked for this many frames before the end, as a run often begins with a menu.
const FRAMES_FOR_LOOP: u64 = 100;

pub struct Laps {
    pub kind: LapKind,
    /// Empty if the laps are frames.
    pub intervals: Vec<Interval>,
    /// Each lap begins at the same place of the beam.
    pub follows_beam: bool,
}

/// The laps of the scripted run. They are those of the `wanted` contract, if it has any.
pub fn of_script(plan: &Plan, start: &Machine, wanted: Option<&Contract>) -> Laps {
    let plan = &paced(plan);
    let script = Course { keys: start.keys().clone(), pokes: Vec::new() };
    let (mut counter, end) = LapCounter::follow(plan, start, &script, None);
    let waits = counter.wait_ends.len();
    if let Some((contract, laps)) = counter.take_laps(wanted) {
        let intervals: Vec<_> = laps.into_iter().map(|lap| lap.1).collect();
        return Laps {
            kind: LapKind::Contract(contract.text.clone()),
            follows_beam: waits >= intervals.len(),
            intervals,
        };
    }
    let first = counter.monitor.first_frame;
    let intervals = between(&counter.wait_ends);
    let frames_with_waits = intervals.last().map_or(0, |last| last.to.frame - intervals[0].from.frame);
    if (2..=MOST_LAPS).contains(&waits) && 2 * frames_with_waits >= end.frame - first {
        return Laps { kind: LapKind::Waits, intervals, follows_beam: true };
    }
    let by_loop = || {
        let main_loop = scripted_loop(plan, start, first.max(end.frame.saturating_sub(FRAMES_FOR_LOOP)))
            .filter(|main_loop| main_loop.frames * MOST_ROUNDS_IN_FRAME >= 1.0)?;
        let mut intervals = between(&arrivals(start, main_loop.head, end));
        intervals.retain(|lap| lap.from.frame >= first);
        let kind = LapKind::Loop(main_loop.label.name);
        (1..MOST_LAPS).contains(&intervals.len()).then_some(Laps { kind, intervals, follows_beam: false })
    };
    let by_frames = Laps { kind: LapKind::Frames, intervals: Vec::new(), follows_beam: true };
    counter.monitor.is_judging().then(by_loop).flatten().unwrap_or(by_frames)
}

/// A contract's laps along a course, the shortest first, and whether they follow the beam.
pub fn of_course(
    plan: &Plan,
    start: &Machine,
    (course, last_frame): (&Course, u64),
    wanted: Option<&Contract>,
) -> (Vec<Interval>, bool) {
    let plan = &paced(plan);
    let (mut counter, _) = LapCounter::follow(plan, start, course, Some(last_frame));
    let mut laps = counter.take_laps(wanted).map(|found| found.1).unwrap_or_default();
    laps.sort_by_key(|&(load, lap)| (load, lap.to.clock.0 - lap.from.clock.0));
    let follows_beam = counter.wait_ends.len() >= laps.len().max(1);
    (laps.into_iter().map(|lap| lap.1).collect(), follows_beam)
}

/// Without the contracts that would slow a run, and tell nothing of its laps.
fn paced<'p>(plan: &Plan<'p>) -> Plan<'p> {
    let is_about_pace = |rule: &Rule| rule.is_about_laps() || matches!(rule, Rule::Sync | Rule::Window { .. });
    Plan::of_some(plan.map.program, plan.target, Some(plan.frames), is_about_pace)
}

fn between(moments: &[Moment]) -> Vec<Interval> {
    moments.windows(2).map(|pair| Interval::between(pair[0], pair[1])).collect()
}

/// A lap, after a figure of which more is slower.
type Measured = (i64, Interval);

/// Takes each lap from a monitor as it ends.
struct LapCounter<'p> {
    monitor: Monitor<'p>,
    /// By contract.
    laps: Vec<Vec<Measured>>,
    waits: u64,
    wait_ends: Vec<Moment>,
}

impl<'p> LapCounter<'p> {
    /// Runs until `last_frame` begins, or else for the plan's frames. Also gives the moment at which the run ended.
    fn follow(plan: &'p Plan<'p>, start: &Machine, course: &Course, last_frame: Option<u64>) -> (Self, Moment) {
        let mut monitor = Monitor::new(plan);
        monitor.is_endless = true;
        let Run { mut machine, monitor } = Run::new(start, monitor);
        let mut counter =
            Self { monitor, laps: vec![Vec::new(); plan.contracts.len()], waits: 0, wait_ends: Vec::new() };
        while counter.monitor.ending.is_none() {
            let planned = counter.monitor.first_frame + u64::from(plan.frames);
            let end = last_frame.unwrap_or(if counter.monitor.is_judging() {
                planned
            } else {
                last_frame_for_from(&machine)
            });
            if course.run(&mut machine, Limit::frame(end), &mut counter) != Ok(Stop::Requested) {
                break;
            }
        }
        (counter, machine.now())
    }

    fn take_laps(&mut self, wanted: Option<&Contract>) -> Option<(&'p Contract, Vec<Measured>)> {
        let contracts = self.monitor.plan.contracts.iter().copied().zip(std::mem::take(&mut self.laps));
        let with_laps = contracts.filter(|(_, laps)| (1..=MOST_LAPS).contains(&laps.len()));
        with_laps.min_by_key(|&(contract, _)| !wanted.is_some_and(|wanted| std::ptr::eq(wanted, contract)))
    }

    fn note(&mut self, at: Moment) {
        let waits = std::mem::replace(&mut self.waits, self.monitor.pace.waits);
        if waits < self.waits && self.monitor.is_judging() && self.wait_ends.len() <= MOST_LAPS {
            self.wait_ends.push(at);
        }
        for (index, rule) in self.monitor.plan.rules().filter(|(_, rule)| rule.is_about_laps()) {
            let Some((figure, occasion)) = self.monitor.seen.contracts[index].most.take() else { continue };
            let load = if matches!(rule, Rule::Spare { .. }) { -figure } else { figure };
            let laps = &mut self.laps[index];
            let is_next = |lap: &Interval| laps.last().is_none_or(|last| last.1.to.clock <= lap.from.clock);
            if let Some(lap) = occasion.interval.filter(is_next).filter(|_| laps.len() <= MOST_LAPS) {
                laps.push((load, lap));
            }
        }
    }
}

impl Observer for LapCounter<'_> {
    fn instruction(&mut self, machine: &mut Machine) {
        self.monitor.instruction(machine);
        self.note(machine.now());
    }

    fn halt(&mut self, machine: &mut Machine) {
        self.monitor.halt(machine);
    }

    fn interrupt_raised(&mut self, machine: &mut Machine, at: Moment) {
        self.monitor.interrupt_raised(machine, at);
    }

    fn interrupt(&mut self, machine: &mut Machine, interrupt: &Interrupt) {
        self.monitor.interrupt(machine, interrupt);
        self.note(interrupt.at);
    }

    fn frame(&mut self, machine: &mut Machine, length: TStates) {
        self.monitor.frame(machine, length);
    }
}

/// When the scripted run is at a place, up to its end.
fn arrivals(start: &Machine, place: Place, end: Moment) -> Vec<Moment> {
    struct Arrivals(Place, Vec<Moment>);
    impl Observer for Arrivals {
        fn instruction(&mut self, machine: &mut Machine) {
            if is_paged_in(self.0, machine) && self.1.len() <= MOST_LAPS {
                self.1.push(machine.now());
            }
        }
    }
    let mut machine = start.clone();
    let mut arrivals = Arrivals(place, Vec::new());
    machine.watch(place.address, Watch::Execute, true);
    // The profile's own run reports any fault.
    _ = machine.run(Limit::clock(end.clock), &mut arrivals);
    arrivals.1
}
