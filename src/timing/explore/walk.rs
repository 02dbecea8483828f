//! One run of exploring, made in short legs. After each leg, what it broke is sorted into failures and laps that
//! cannot be judged.
//!
//! Invariant: a walk depends only on its snapshot, its keys and the marks that it was given.

use std::cell::OnceCell;
use std::sync::Arc;

use super::course::{Course, Poke};
use super::coverage::IN_GOOD_LAP;
use super::pause::waits_for_key;
use super::scout::{Marks, Scout};
use super::{Explorer, Finder};
use crate::analysis::source_map::place_at;
use crate::isa::Control;
use crate::program::contract::{Budget, Place, Rule};
use crate::program::{Address, TStates};
use crate::sim::{Fault, FaultKind, Frozen, Keys, Limit, Machine};
use crate::target::Timing;
use crate::timing::run::crash::{RETURNS_TO_BASIC, Trail};
use crate::timing::run::{Ending, Failure, Interval, Monitor, Occasion, Run, RunFacts, Standing, Tally, UNTIMED};
use crate::timing::{budget, plan};

/// How far a leg may go past its end, to see whether a failure lies in a lap that waits for a key.
const FRAMES_TO_END_LAP: u64 = 25;

pub struct Snapshot<'p> {
    pub machine: Arc<Frozen>,
    pub monitor: Monitor<'p>,
    pub course: Course,
    pub standing: Standing,
    /// The machine at some time before the laps that are under way began.
    anchor: Arc<Frozen>,
}

/// A moment at which a branch can be forced, or a scenario can begin.
#[derive(Clone)]
pub struct Lead<'p> {
    /// An instruction or a contract.
    pub index: usize,
    pub clock: TStates,
    pub standing: Standing,
    pub snapshot: Arc<Snapshot<'p>>,
}

#[derive(Clone)]
pub struct Incident {
    pub kind: IncidentKind,
    pub found_by: Finder,
    pub course: Course,
    /// A machine on that course, before the interval.
    pub anchor: Arc<Frozen>,
    pub occasion: Occasion,
}

#[derive(Clone)]
pub enum IncidentKind {
    /// A contract, and how it failed.
    Failed(usize, Failure),
    Crashed(Place, String),
    NotJudged(&'static str),
}

pub const WAITS_FOR_KEY: &str = "waits for a key";
pub const DOES_NOT_RETURN: &str = "waits for a key or leaves the loop";
pub const NEEDS_ROM: &str = "needs a ROM or a device";
pub const CRASHES: &str = "crashes on a forced path";

pub struct Outcome<'p> {
    pub marks: Marks,
    pub branches: Vec<Lead<'p>>,
    pub scenarios: Vec<Lead<'p>>,
    pub incidents: Vec<Incident>,
    /// By contract, and then by routine; without their failures.
    pub tallies: Vec<Tally>,
    pub facts: RunFacts,
    pub frames: u64,
    pub has_judged: bool,
    /// The legs that found something new, and the one with the least margin.
    pub fresh: Vec<Arc<Snapshot<'p>>>,
    pub tightest: Option<(i64, Arc<Snapshot<'p>>)>,
}

pub struct Walk<'a, 'p> {
    explorer: &'a Explorer<'p>,
    pub run: Run<'p>,
    pub course: Course,
    anchor: Arc<Frozen>,
    finder: Finder,
    pub outcome: Outcome<'p>,
    /// It can go no further, or has come to a state that the program cannot have.
    pub has_ended: bool,
}

impl<'p> Snapshot<'p> {
    pub fn at_start(run: Run<'p>) -> Self {
        let course = Course { keys: run.machine.keys().clone(), pokes: Vec::new() };
        let standing = run.monitor.standing(&run.machine);
        let machine = Arc::new(run.machine.freeze(None));
        Self { anchor: machine.clone(), machine, monitor: run.monitor, course, standing }
    }

    pub fn resume(&self) -> Run<'p> {
        Run { machine: self.machine.thaw(), monitor: self.monitor.clone() }
    }
}

/// A copy that runs at full speed.
pub fn unwatched(machine: &Frozen) -> Machine {
    let mut machine = machine.thaw();
    machine.watch_nothing();
    machine
}

fn has_late_lap(monitor: &Monitor) -> bool {
    monitor.plan.rules().any(|(index, rule)| rule.is_about_laps() && monitor.seen.contracts[index].failure.is_some())
}

fn has_failure(monitor: &Monitor, timing: &Timing) -> bool {
    let Monitor { plan, seen, .. } = monitor;
    let breaks = |index: usize, times: &Tally| match plan.contracts[index].rule {
        Rule::Time(budget) => budget::is_broken_by(budget, timing, times),
        _ => false,
    };
    let mut routines = plan.routines.iter().zip(&seen.routines);
    seen.contracts.iter().any(|tally| tally.failure.is_some())
        || routines.any(|(routine, calls)| routine.contracts.iter().any(|&index| breaks(index, &calls.times)))
}

impl<'a, 'p> Walk<'a, 'p> {
    pub fn new(explorer: &'a Explorer<'p>, from: &Snapshot<'p>, marks: &[u8], finder: Finder) -> Self {
        let mut run = from.resume();
        let mut marks = Marks::new(marks.to_vec());
        Scout::new(explorer, &mut run.monitor, &mut marks).attach(&mut run.machine);
        let outcome = Outcome {
            marks,
            branches: Vec::new(),
            scenarios: Vec::new(),
            incidents: Vec::new(),
            tallies: vec![Tally::default(); explorer.plan.contracts.len() + explorer.plan.routines.len()],
            facts: RunFacts::default(),
            frames: 0,
            has_judged: false,
            fresh: Vec::new(),
            tightest: None,
        };
        Self {
            explorer,
            run,
            course: from.course.clone(),
            anchor: from.anchor.clone(),
            finder,
            outcome,
            has_ended: false,
        }
    }

    pub fn frame(&self) -> u64 {
        self.run.machine.now().frame
    }

    pub fn laps(&self) -> u64 {
        self.run.monitor.pacing.laps
    }

    pub fn standing(&self) -> Standing {
        self.run.monitor.standing(&self.run.machine)
    }

    pub fn snapshot(&self) -> Arc<Snapshot<'p>> {
        Arc::new(Snapshot {
            machine: Arc::new(self.run.machine.freeze(Some(&self.anchor))),
            standing: self.standing(),
            monitor: self.run.monitor.clone(),
            course: self.course.clone(),
            anchor: self.anchor.clone(),
        })
    }

    /// A change in the present frame takes effect at once, though a replay makes it as that frame begins.
    pub fn press(&mut self, changes: &[(u64, Keys)]) {
        self.course.keys = self.course.keys.continued(changes);
        self.run.machine.set_timeline(self.course.keys.clone());
    }

    /// Goes over ground that another walk has judged, and then changes a value.
    pub fn poke(&mut self, poke: Poke) {
        let Run { machine, monitor } = &mut self.run;
        while machine.now().clock < poke.clock && monitor.ending.is_none() {
            if let Err(fault) = machine.run(Limit::clock(poke.clock), monitor) {
                monitor.ending = Some(Ending::Faulted(fault));
            }
        }
        monitor.take_tallies(machine);
        poke.apply(machine);
        self.course.pokes.push(poke);
    }

    /// Runs one leg.
    pub fn go(&mut self, frames: u64) {
        self.go_until(frames, u64::MAX);
    }

    /// The leg also ends when the count of laps reaches `last_lap`.
    pub fn go_until(&mut self, frames: u64, last_lap: u64) {
        let first = self.frame();
        loop {
            self.go_to_failure(first + frames, last_lap);
            if self.has_ended || self.frame() >= first + frames || self.laps() >= last_lap {
                break;
            }
        }
        self.outcome.frames += (self.frame() - first).max(1);
    }

    /// A lap that waits for a key excuses whatever fails with it. So a leg is judged in parts, each of which ends
    /// with the lap of its first failure. Once the walk has really failed, that no longer matters.
    fn go_to_failure(&mut self, end: u64, last_lap: u64) {
        let start = self.snapshot();
        let news = self.outcome.marks.news;
        let is_sound = self.outcome.incidents.iter().all(|incident| !matches!(incident.kind, IncidentKind::Failed(..)));
        let Run { machine, monitor } = &mut self.run;
        let timing = machine.timing().clone();
        let failed_in = OnceCell::new();
        let is_over = |monitor: &Monitor| {
            let laps = monitor.pacing.laps;
            // A contract that is not on the wait judges a lap only in the next one.
            let is_judged = || laps >= failed_in.get_or_init(|| laps) + 2;
            is_sound && has_failure(monitor, &timing) && (has_late_lap(monitor) || is_judged())
        };
        let stops = |monitor: &Monitor| monitor.pacing.laps >= last_lap || is_over(monitor);
        Scout::new(self.explorer, monitor, &mut self.outcome.marks).run(machine, end, &stops);
        if self.explorer.has_laps && !is_over(monitor) && failed_in.get().is_some() {
            Scout::new(self.explorer, monitor, &mut self.outcome.marks).run(machine, end + FRAMES_TO_END_LAP, &is_over);
        }
        self.outcome.has_judged |= self.run.monitor.is_judging();
        let lead = |index, clock, standing| Lead { index, clock, standing, snapshot: start.clone() };
        let marks = &mut self.outcome.marks;
        self.outcome
            .branches
            .extend(marks.branches.drain(..).map(|(index, clock, standing)| lead(index, clock, standing)));
        self.outcome
            .scenarios
            .extend(marks.scenarios.drain(..).map(|(index, clock)| lead(index, clock, Standing::Outside)));
        let is_clean = self.sort_out(&start);
        self.note_ending();
        // A forced path that ends badly is most likely one that the program cannot take.
        let is_possible = self.finder != Finder::Forced || is_clean && !self.has_ended;
        // What a program does after it has left its loop matters only if it comes back.
        if is_possible && (!self.explorer.has_laps || self.laps() > start.monitor.pacing.laps) {
            self.outcome.facts.merge(&self.run.monitor.seen.facts);
        }
        let under_way = self.run.monitor.earliest_start(&self.run.machine);
        let marks = &mut self.outcome.marks;
        for (index, _) in marks.labels.extract_if(.., |label| label.1 < under_way || !is_clean) {
            marks.marks[index] |= u8::from(is_clean) * IN_GOOD_LAP;
        }
        if under_way >= start.machine.now().clock {
            self.anchor = start.machine.clone();
        }
        if self.outcome.marks.news > news && !self.has_ended {
            self.outcome.fresh.push(self.snapshot());
        }
    }

    /// Takes what the leg saw from the monitor. Gives whether it broke nothing.
    fn sort_out(&mut self, start: &Arc<Snapshot<'p>>) -> bool {
        let plan = self.explorer.plan;
        let tallies = self.run.monitor.take_tallies(&self.run.machine);
        let (own, by_routine) = tallies.split_at(plan.contracts.len());
        let mut failures: Vec<_> = own.iter().map(|tally| tally.failure.clone()).collect();
        for (routine, times) in plan.routines.iter().zip(by_routine) {
            for &index in &routine.contracts {
                if let Rule::Time(budget) = plan.contracts[index].rule {
                    let untimed = times.failure.clone().filter(|failure| failure.excess == UNTIMED);
                    failures[index] = untimed.or_else(|| self.broken_budget(index, budget, times));
                }
            }
        }
        let is_clean = failures.iter().all(Option::is_none);
        let states_what_can_be = |index: usize| {
            let rule = &plan.contracts[index].rule;
            !matches!(rule, Rule::Window { .. } | Rule::Beam(_) | Rule::Time(_)) && !rule.is_about_laps()
        };
        let failures = failures.into_iter().enumerate().filter_map(|(index, failure)| Some((index, failure?)));
        let mut failures: Vec<_> = failures.collect();
        if self.finder == Finder::Forced && failures.iter().any(|failure| states_what_can_be(failure.0)) {
            self.has_ended = true;
            self.outcome.branches.retain(|lead| !Arc::ptr_eq(&lead.snapshot, start));
            self.outcome.marks.marks.fill(0);
            return false;
        }
        // Whatever fails in a lap that waits for a key, fails because of that.
        let lap_failures = failures.iter().filter(|failure| !states_what_can_be(failure.0));
        let pause = lap_failures
            .clone()
            .find(|(index, failure)| waits_for_key(plan, plan.contracts[*index], failure, &self.course, &self.anchor))
            .map(|failure| failure.1.occasion);
        if let Some(occasion) = pause {
            failures.retain(|failure| states_what_can_be(failure.0));
            self.report(IncidentKind::NotJudged(WAITS_FOR_KEY), occasion);
        }
        for (index, failure) in failures {
            self.outcome.facts.broken.insert(index);
            self.report(IncidentKind::Failed(index, failure.clone()), failure.occasion);
            self.has_ended |= self.finder == Finder::Forced;
            let deadline = failure.occasion.at.clock.0.saturating_sub(failure.excess as u64);
            let is_late = |lead: &Lead| (deadline..failure.occasion.at.clock.0).contains(&lead.clock.0);
            self.outcome.branches.retain(|lead| !is_late(lead));
        }
        if is_clean {
            let is_about_laps = |index: usize| plan.contracts[index].rule.is_about_laps();
            let margin = own
                .iter()
                .enumerate()
                .filter(|tally| is_about_laps(tally.0))
                .filter_map(|tally| tally.1.room_after)
                .min();
            if let Some(margin) =
                margin.filter(|&margin| self.outcome.tightest.as_ref().is_none_or(|best| margin < best.0))
            {
                self.outcome.tightest = Some((margin, start.clone()));
            }
            for (all, mut tally) in self.outcome.tallies.iter_mut().zip(tallies) {
                tally.failure = None;
                all.add(tally);
            }
        }
        is_clean
    }

    fn broken_budget(&self, contract: usize, budget: Budget, times: &Tally) -> Option<Failure> {
        let timing = self.run.machine.timing();
        let limit = |amount| plan::t_states(amount, timing);
        let (least, most) = times.least.zip(times.most)?;
        let allowed = match budget {
            Budget::AtMost(amount) => 0..=limit(amount),
            Budget::Exactly(amount) => limit(amount)..=limit(amount),
            Budget::AtLeast(amount) => limit(amount)..=i64::MAX,
            Budget::Constant => self.explorer.scripted_time(contract).map_or(least.0..=least.0, |time| time..=time),
        };
        let (time, occasion) = [most, least].into_iter().find(|(time, _)| !allowed.contains(time))?;
        let (excess, side) =
            if time > *allowed.end() { (time - allowed.end(), "slow") } else { (allowed.start() - time, "quick") };
        let units = self.explorer.plan.units(contract, timing);
        let message = format!("a call took {}, {} too {side}", units.show(time), units.show(excess));
        Some(Failure { excess, message, occasion: Occasion { at: occasion.interval?.to, ..occasion } })
    }

    fn note_ending(&mut self) {
        let Some(ending) = &self.run.monitor.ending else { return };
        self.has_ended = true;
        let machine = &self.run.machine;
        let map = &self.explorer.plan.map;
        let trail = || {
            Trail::to(machine.now(), &self.anchor.thaw(), map, &mut |machine, limit, observer| {
                _ = self.course.run(machine, limit, observer)
            })
        };
        let is_forced = self.finder == Finder::Forced;
        let crash = match ending {
            Ending::Until => return,
            Ending::Faulted(fault) if is_forced && self.is_crash(fault) => {
                return self.report_open_lap(IncidentKind::NotJudged(CRASHES));
            }
            _ if is_forced => None,
            Ending::Finished if self.run.monitor.pacing.earliest_start().is_none() => None,
            // A routine that drops its return address and returns has not meant to leave.
            Ending::Finished => Some(trail())
                .filter(|trail| trail.has_dropped_return())
                .map(|trail| trail.describe(RETURNS_TO_BASIC, map)),
            Ending::Hung(_) => trail().describe_state(machine, true, map),
            Ending::Faulted(fault) => match trail() {
                trail if trail.explains(fault) => Some(trail.describe_fault(fault, "", map)),
                trail => self.is_crash(fault).then(|| trail.describe(&fault.to_string(), map)),
            },
        };
        let kind = match (crash, ending) {
            (Some(message), Ending::Faulted(fault)) => {
                IncidentKind::Crashed(place_at(machine, fault.instruction), message)
            }
            (Some(message), _) => IncidentKind::Crashed(place_at(machine, machine.last_instruction()), message),
            (None, Ending::Faulted(fault)) if !matches!(fault.kind, FaultKind::Reset | FaultKind::BasicError(_)) => {
                IncidentKind::NotJudged(NEEDS_ROM)
            }
            (None, _) => IncidentKind::NotJudged(DOES_NOT_RETURN),
        };
        self.report_open_lap(kind);
    }

    /// A program that wants its ROM jumps there. One that has crashed runs or returns into it, or runs bytes that it
    /// never loaded.
    fn is_crash(&self, fault: &Fault) -> bool {
        let machine = &self.run.machine;
        let is_own = self.explorer.code.shown(machine, fault.instruction).is_some();
        let control = machine.instruction_at(fault.instruction).form.control();
        let index = machine.physical(fault.instruction).0 as usize;
        let is_untouched = machine.memory()[index] == self.explorer.start.memory()[index];
        let has_no_source = self.explorer.plan.map.line(place_at(machine, fault.instruction)).is_none();
        match fault.kind {
            _ if has_no_source && is_untouched && !machine.is_rom(fault.instruction) => true,
            FaultKind::Reset => !is_own || control == Control::Next,
            // The program itself asks for a report when it means to leave.
            FaultKind::BasicError(_) => !is_own,
            FaultKind::RomJump(to) => {
                !is_own
                    || control == Control::Next
                    || control == Control::Return && to != Address(0) && !self.explorer.pointers.contains(&to)
            }
            _ => false,
        }
    }

    /// For the lap that is under way, and will not be judged.
    pub fn report_open_lap(&mut self, kind: IncidentKind) {
        let Run { machine, monitor } = &self.run;
        let at = machine.now();
        let interval = monitor.pacing.earliest_start().map(|start| Interval::between(start, at));
        if interval.is_some() || matches!(kind, IncidentKind::Crashed(..)) {
            self.report(kind, Occasion { at, interval, ..Occasion::default() });
        }
    }

    fn report(&mut self, kind: IncidentKind, occasion: Occasion) {
        let incident = Incident {
            kind,
            found_by: self.finder,
            course: self.course.clone(),
            anchor: self.anchor.clone(),
            occasion,
        };
        self.outcome.incidents.push(incident);
    }
}
