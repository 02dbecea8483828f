//! A run with no planned end, judged frame by frame while someone plays it.
//!
//! Invariant: its verdicts come from the monitor and the judge of `check`. Nothing is proved here.

use std::collections::BTreeMap;

use super::budget;
use super::culprit::{self, Culprit};
use super::explore::Course;
use super::judge::Judge;
use super::plan::{self, Plan};
use super::profile::{Owners, Recorder, Routine};
use super::run::clock::Rate;
use super::run::crash::{RETURNS_TO_BASIC, Trail};
use super::run::{Ending, Interval, Monitor, Observations, Run, Stage, Tally};
use super::units::Units;
use super::verdict::{Status, Verdict, Witness, counted};
use crate::analysis::source_map::place_at;
use crate::program::contract::Rule;
use crate::program::{Family, Program, TStates};
use crate::sim::{Access, DisplayWrite, Interrupt, Limit, Machine, Moment, Observer, Stop, Transfer, Watch};
use crate::source::Origin;
use crate::target::Target;

/// A contract that has had no lap for this many frames no longer says what a lap is.
const FRAMES_WITHOUT_LAP: u64 = 50;
/// A failing lap is compared with the middle one of this many before it.
const RECENT_LAPS: usize = 15;

pub struct Live<'p> {
    run: Run<'p>,
    start: &'p Machine,
    owners: &'p Owners<'p>,
    /// All that the monitor has seen.
    seen: Observations,
    /// By contract.
    records: Vec<Record>,
    ending: Option<(String, Option<Origin>)>,
    recorder: Option<Recorder<'p, 'p>>,
}

/// Two runs of one program, each at its start.
pub struct Lives<'p> {
    pub whole: Live<'p>,
    /// It judges only the laps, so it looks at few instructions. `None` if there is nothing else to judge.
    pub quick: Option<Live<'p>>,
}

/// How many laps have ended since a run began, and how many waits the main program has passed.
#[derive(Clone, Copy, Default)]
pub struct Progress {
    pub laps: u64,
    pub waits: u64,
}

#[derive(Clone, Default)]
struct Record {
    /// The routine that the contract is about.
    routine: Option<usize>,
    is_broken: bool,
    /// Its last laps or calls before it broke.
    recent: Vec<Interval>,
    last_lap_in: Option<u64>,
}

/// What one frame showed.
pub struct LiveFrame {
    pub number: u64,
    /// The worst lap that ended in it. Where no contract says what a lap is, that is the frame.
    pub lap: Option<(Interval, Allowance)>,
    pub has_failure: bool,
    /// A contract that had held until now is broken.
    pub has_new_failure: bool,
    /// While it is profiled: when each routine takes over, and whether it idles.
    pub timeline: Vec<(Moment, usize, bool)>,
    /// When the picture held the CPU, as the Ondra's does.
    pub stall: Option<Interval>,
}

/// How much work a lap may hold, in T-states.
#[derive(Clone, Copy)]
pub enum Allowance {
    InAll(i64),
    /// This much more than it did hold.
    More(i64),
}

impl<'p> Live<'p> {
    pub fn scope<T>(program: &Program, target: &Target, start: &Machine, work: impl FnOnce(Lives) -> T) -> T {
        // These decide where the laps and the waits are, so both runs count the same.
        let paces =
            |rule: &Rule| rule.is_about_laps() || matches!(rule, Rule::Sync | Rule::Window { .. } | Rule::Leaves);
        let plan = Plan::new(program, target, None);
        let has_others = plan.rules().any(|(_, rule)| !paces(rule));
        let of_laps = has_others.then(|| Plan::of_some(program, target, None, paces));
        let owners = Owners::find(&plan);
        let quick = of_laps.as_ref().map(|plan| Live::new(plan, &owners, start));
        work(Lives { whole: Live::new(&plan, &owners, start), quick })
    }

    fn new(plan: &'p Plan<'p>, owners: &'p Owners<'p>, start: &'p Machine) -> Self {
        let mut monitor = Monitor::new(plan);
        monitor.feeds_proofs = false;
        monitor.is_endless = true;
        let mut records = vec![Record::default(); plan.contracts.len()];
        for (routine, own) in plan.routines.iter().enumerate() {
            for &index in &own.contracts {
                records[index].routine = Some(routine);
            }
        }
        let mut seen = monitor.seen.clone();
        seen.phases = 1;
        let run = Run::new(start, monitor);
        Self { run, start, owners, seen, records, ending: None, recorder: None }
    }

    pub fn progress(&self) -> Progress {
        Progress { laps: self.run.monitor.pacing.laps, waits: self.run.monitor.pace.waits }
    }

    /// What its laps are counted by: `from`, and the routine of each contract about laps. Two builds count alike if
    /// these are the same.
    pub fn loops(&self) -> Vec<String> {
        let plan = self.run.monitor.plan;
        let about_laps = plan.contracts.iter().filter(|contract| contract.rule.is_about_laps());
        let labels = about_laps.filter_map(|contract| plan.map.label_before(contract.subject.as_ref()?.place));
        let mut names: Vec<_> = labels.map(|label| self.owners.of(label).name.clone()).collect();
        names.sort_unstable();
        names.dedup();
        names.extend(plan.from.map(|from| plan.map.name(from)));
        names
    }

    pub fn is_profiled(&self) -> bool {
        self.recorder.is_some()
    }

    pub fn machine(&self) -> &Machine {
        &self.run.machine
    }

    /// For its picture and its sound.
    pub fn machine_mut(&mut self) -> &mut Machine {
        &mut self.run.machine
    }

    /// A copy that is neither profiled nor drawn.
    pub fn checkpoint(&self) -> Self {
        let mut copy = Self {
            run: self.run.clone(),
            seen: self.seen.clone(),
            records: self.records.clone(),
            ending: self.ending.clone(),
            recorder: None,
            ..*self
        };
        copy.run.machine.record_picture(false);
        copy.run.machine.watch_all(Watch::Execute, false);
        copy
    }

    /// From now on, frames come with their timeline.
    pub fn begin_profile(&mut self) {
        let Run { machine, monitor } = &mut self.run;
        let mut recorder = Recorder::new(monitor.plan, self.owners, &[], machine);
        recorder.begin_endless(machine);
        recorder.begin_lap(machine);
        self.recorder = Some(recorder);
    }

    /// Those of the timeline.
    pub fn routines(&self) -> &[Routine] {
        self.recorder.as_ref().map_or(&[], Recorder::routines)
    }

    /// Why the program runs no further, and where it stopped.
    pub fn ending(&self) -> Option<&(String, Option<Origin>)> {
        self.ending.as_ref()
    }

    /// The frame in which judging began. The error says why nothing is being judged.
    pub fn judged_from(&self) -> Result<u64, String> {
        let Monitor { plan, stage, ending, first_frame, .. } = &self.run.monitor;
        match plan.from {
            Some(from) if *stage == Stage::BeforeFrom => Err(format!("judging begins at {}", plan.map.name(from))),
            _ if matches!(ending, Some(Ending::Until)) => Err("`until` has ended the judging".into()),
            _ => Ok(*first_frame),
        }
    }

    pub fn run_frame(&mut self, course: &Course) -> LiveFrame {
        let began = self.run.machine.now();
        let waited = self.run.machine.waited();
        while self.ending.is_none() {
            let Run { machine, monitor } = &mut self.run;
            let limit = Limit::frame(began.frame + 1);
            let outcome = match (monitor.ending.is_none(), &mut self.recorder) {
                (true, Some(recorder)) => course.run(machine, limit, &mut Both(monitor, recorder)),
                (true, None) => course.run(machine, limit, monitor),
                (false, Some(recorder)) => course.run(machine, limit, recorder),
                (false, None) => course.run(machine, limit, &mut ()),
            };
            match outcome {
                Ok(Stop::Limit) => break,
                Ok(Stop::Requested) => {}
                Err(fault) => monitor.ending = Some(Ending::Faulted(fault)),
            }
            self.ending = self.describe_ending(course);
        }
        self.take_frame(began, self.stall(began, waited))
    }

    /// In the frame that has just been run. The Ondra's CPU waits for nothing else, and goes on as the picture ends.
    fn stall(&self, began: Moment, waited_before: TStates) -> Option<Interval> {
        let Run { machine, monitor } = &self.run;
        let held = (machine.waited().0 - waited_before.0) as u32;
        let end = machine.timing().screen_end();
        let at = |t: u32| Moment { clock: TStates(began.clock.0 + u64::from(t.saturating_sub(began.t))), t, ..began };
        (monitor.plan.target.family == Family::Ondra && held > 0)
            .then(|| Interval::between(at(end.saturating_sub(held)), at(end)))
    }

    fn describe_ending(&self, course: &Course) -> Option<(String, Option<Origin>)> {
        let Run { machine, monitor } = &self.run;
        let map = &monitor.plan.map;
        let trail = || {
            Trail::to(machine.now(), self.start, map, &mut |machine, limit, observer| {
                _ = course.run(machine, limit, observer)
            })
        };
        let message = match monitor.ending.as_ref()? {
            Ending::Until => return None,
            Ending::Finished => match trail() {
                trail if trail.has_dropped_return() => trail.describe(RETURNS_TO_BASIC, map),
                _ => "the program has returned to what started it".into(),
            },
            Ending::Hung(how) => trail().describe_state(machine, true, map).unwrap_or_else(|| how.clone()),
            Ending::Faulted(fault) => trail().describe_fault(fault, &fault.to_string(), map),
        };
        Some((message, map.origin(place_at(machine, machine.last_instruction()))))
    }

    /// Adds what the monitor saw in the frame to all that it has seen.
    fn take_frame(&mut self, began: Moment, stall: Option<Interval>) -> LiveFrame {
        let plan = self.run.monitor.plan;
        let tallies = self.run.monitor.take_tallies(&self.run.machine);
        let lap = self.lap(began, stall, &tallies);
        let mut has_failure = false;
        let mut has_new_failure = false;
        if let Ok(first) = self.judged_from() {
            self.seen.frames = began.frame + 1 - first.min(began.frame);
        }
        let times = self.seen.routines.iter_mut().map(|stats| &mut stats.times);
        for (total, tally) in self.seen.contracts.iter_mut().chain(times).zip(&tallies) {
            total.add(tally.clone());
        }
        for (index, record) in self.records.iter_mut().enumerate() {
            let contract = plan.contracts[index];
            let own = &tallies[index];
            let calls = record.routine.map(|routine| (&tallies[plan.contracts.len() + routine], routine));
            let breaks_budget = |times: &Tally| match contract.rule {
                Rule::Time(budget) => budget::is_broken_by(budget, self.run.machine.timing(), times),
                _ => false,
            };
            // `time constant` can be broken by two calls of which each is alone in its frame.
            let fails = own.failure.is_some()
                || calls.is_some_and(|(times, routine)| {
                    times.failure.is_some()
                        || breaks_budget(if record.is_broken { times } else { &self.seen.routines[routine].times })
                });
            has_failure |= fails;
            has_new_failure |= fails && !record.is_broken;
            record.is_broken |= fails;
            if let Some(usual) = calls.map_or(own, |calls| calls.0).usual().filter(|_| !record.is_broken) {
                record.recent.insert(0, usual);
                record.recent.truncate(RECENT_LAPS);
            }
        }
        let timeline = self.recorder.as_mut().map(Recorder::take_timeline).unwrap_or_default();
        LiveFrame { number: began.frame, lap, has_failure, has_new_failure, timeline, stall }
    }

    /// By the first `every` or `lap` that is in use, or else by such a `spare`.
    fn lap(&mut self, began: Moment, stall: Option<Interval>, tallies: &[Tally]) -> Option<(Interval, Allowance)> {
        let machine = &self.run.machine;
        let timing = machine.timing();
        let about_laps = || self.run.monitor.plan.rules().filter(|(_, rule)| rule.is_about_laps());
        for (index, _) in about_laps().filter(|&(index, _)| tallies[index].most.is_some()) {
            self.records[index].last_lap_in = Some(began.frame);
        }
        let is_in_use =
            |index: usize| self.records[index].last_lap_in.is_some_and(|last| began.frame < last + FRAMES_WITHOUT_LAP);
        let in_use = about_laps().filter(|&(index, _)| is_in_use(index));
        let Some((index, rule)) = in_use.min_by_key(|(_, rule)| matches!(rule, Rule::Spare { .. })) else {
            let held = stall.map_or(0, |stall| stall.to.t - stall.from.t);
            return Some((Interval::between(began, machine.now()), Allowance::InAll((timing.frame() - held).into())));
        };
        let tally = &tallies[index];
        let most = match *rule {
            Rule::Every { frames, .. } => i64::from(frames) * i64::from(timing.frame()),
            Rule::Lap { most, .. } => plan::t_states(most, timing),
            Rule::Spare { least, .. } => {
                let (spare, occasion) = tally.least?;
                return Some((occasion.interval?, Allowance::More(spare - plan::t_states(least, timing))));
            }
            _ => return None,
        };
        let interval = tally.most?.1.interval?;
        let rate = Rate::of(machine);
        let start = i64::from(interval.from.t);
        let usable = rate.usable(start * rate.t_state, (start + most) * rate.t_state);
        Some((interval, Allowance::InAll(rate.t_states(usable))))
    }

    /// For the run so far, each with the units of its figures. Generated contracts that nothing has met are left out.
    pub fn verdicts(&self) -> Vec<(Verdict<'p>, Units)> {
        let Run { machine, monitor } = &self.run;
        let plan = monitor.plan;
        let timing = machine.timing();
        let routines: Vec<_> = self.records.iter().map(|record| record.routine).collect();
        let judge = Judge { plan, seen: &self.seen, costs: &[], routines: &routines, laps: &BTreeMap::new(), timing };
        // A lap that has not come back is no pass, and not yet a failure.
        let mut silent = monitor.clone();
        if self.judged_from().is_ok() {
            let now = silent.pace.clock.ticks(machine, machine.now());
            silent.with_pacing(machine, |pacing, scope| pacing.judge_silence(now, scope));
        }
        let verdict = |index: usize| {
            let contract = plan.contracts[index];
            let unknown = |summary: String| Verdict::new(contract, Status::Unknown, summary);
            let verdict = match (&contract.rule, routines[index]) {
                (Rule::Picture { .. } | Rule::Coverage(_) | Rule::Scenario(_), _) => {
                    unknown("only `check` judges it".into())
                }
                (Rule::Given(_), _) if !self.records[index].is_broken => match self.seen.contracts[index].count {
                    0 => unknown("no call yet".into()),
                    calls => Verdict::new(contract, Status::Measured, format!("{} within it", counted(calls, "call"))),
                },
                (&Rule::Time(budget), Some(routine)) => {
                    budget::judge_calls(plan, contract, budget, timing, &self.seen.routines[routine].times)
                }
                _ => judge.measured(index),
            };
            match &silent.seen.contracts[index].failure {
                Some(overdue) if verdict.status != Status::Failed => unknown(overdue.message.clone()),
                _ => verdict,
            }
        };
        let is_listed = |verdict: &Verdict| {
            !matches!(verdict.contract.rule, Rule::Sync)
                && (verdict.status != Status::Unknown || !plan.map.is_generated(verdict.contract.origin.file))
        };
        let all = (0..plan.contracts.len()).map(|index| (verdict(index), plan.units(index, timing)));
        all.filter(|(verdict, _)| is_listed(verdict)).collect()
    }

    /// The same list, for a run that has yet to catch up with the one that is shown.
    pub fn open_verdicts(&self) -> Vec<(Verdict<'p>, Units)> {
        let open = |verdict: Verdict<'p>| Verdict::new(verdict.contract, Status::Unknown, "the replay is being judged");
        self.verdicts().into_iter().map(|(verdict, units)| (open(verdict), units)).collect()
    }

    /// The routines that made a verdict's lap or call fail. `before` gives a machine on the course before a moment.
    pub fn culprits(&self, verdict: &Verdict, course: &Course, before: impl Fn(Moment) -> Machine) -> Vec<Culprit> {
        let plan = self.run.monitor.plan;
        let Some(Witness::Run { lap: Some(lap), .. }) = verdict.witness else { return Vec::new() };
        let index = plan.contracts.iter().position(|&contract| std::ptr::eq(contract, verdict.contract));
        let mut recent = index.map(|index| self.records[index].recent.clone()).unwrap_or_default();
        recent.sort_by_key(|lap| lap.to.clock.0 - lap.from.clock.0);
        let on_course = |lap: Interval| (before(lap.from), course, lap);
        culprit::find(plan, on_course(lap), recent.get(recent.len() / 2).copied().map(on_course))
    }
}

struct Both<'a, 'p>(&'a mut Monitor<'p>, &'a mut Recorder<'p, 'p>);

impl Observer for Both<'_, '_> {
    fn instruction(&mut self, machine: &mut Machine) {
        self.0.instruction(machine);
        self.1.instruction(machine);
    }

    fn access(&mut self, machine: &mut Machine, access: &Access) {
        self.0.access(machine, access);
    }

    fn store(&mut self, machine: &Machine, store: &crate::sim::Store) {
        self.0.store(machine, store);
    }

    fn display_write(&mut self, machine: &Machine, write: &DisplayWrite) {
        self.0.display_write(machine, write);
    }

    fn transfer(&mut self, machine: &mut Machine, transfer: &Transfer) {
        self.0.transfer(machine, transfer);
    }

    fn halt(&mut self, machine: &mut Machine) {
        self.0.halt(machine);
        self.1.halt(machine);
    }

    fn interrupt_raised(&mut self, machine: &mut Machine, at: Moment) {
        self.0.interrupt_raised(machine, at);
    }

    fn interrupt(&mut self, machine: &mut Machine, interrupt: &Interrupt) {
        self.0.interrupt(machine, interrupt);
        self.1.interrupt(machine, interrupt);
    }

    fn frame(&mut self, machine: &mut Machine, length: TStates) {
        self.0.frame(machine, length);
        self.1.frame(machine, length);
    }
}
