//! The worst lap beside a usual one.
//!
//! Invariant: a lap is replayed from the start along its course. Nothing of it is stored during the run that finds it.

use super::owners::Owners;
use super::recorder::Recorder;
use super::{LapKind, Profile, by_work, laps, record};
use crate::picture::Screenshot;
use crate::program::Program;
use crate::sim::{Limit, Machine};
use crate::target::Target;
use crate::timing::explore::{Course, Finder};
use crate::timing::plan::Plan;
use crate::timing::run::Interval;
use crate::timing::verdict::{Report, Verdict, Witness};

/// Calls are followed for this many frames before a lap, as it often begins inside a routine that waits.
const FRAMES_BEFORE: u64 = 4;

#[derive(Default)]
pub struct Comparison {
    /// The scripted run. `None` if a check judged no frame of it.
    pub run: Option<Profile>,
    pub worst: Option<Lap>,
    pub usual: Option<Lap>,
    /// The worst lap breaks a contract.
    pub has_failed: bool,
    /// Each lap begins at the same place of the beam.
    pub follows_beam: bool,
}

pub struct Lap {
    pub interval: Interval,
    pub found_by: Finder,
    pub profile: Profile,
    /// The frame in which it ends. `None` on a machine with no video.
    pub picture: Option<Screenshot>,
}

struct Replayer<'p> {
    plan: Plan<'p>,
    owners: Owners<'p>,
    start: &'p Machine,
}

impl Comparison {
    /// `run` is the profile from `start`.
    pub fn of_profile(program: &Program, target: &Target, start: &Machine, run: Profile) -> Self {
        Replayer::new(program, target, start, None).compare(run)
    }

    /// The worst lap is one that failed, or else the longest of the script and of the tightest play.
    pub fn of_check(program: &Program, target: &Target, start: &Machine, report: &Report) -> Self {
        let replayer = Replayer::new(program, target, start, Some(report.frames as u32));
        let failure = report.verdicts.iter().find_map(Failure::of);
        let contract = failure.as_ref().map(|failure| failure.verdict.contract);
        let mut comparison = Self::default();
        if report.frames > 0 {
            let laps = laps::of_script(&replayer.plan, start, contract);
            comparison = replayer.compare(record(&replayer.plan, &replayer.owners, start, laps));
        }
        let has_usual = comparison.run.as_ref().is_some_and(|run| matches!(run.lap_kind, LapKind::Contract(_)));
        // A frame or a round of some other loop is no match for a contract's lap.
        comparison.usual.take_if(|_| failure.is_some() && !has_usual);
        let tightest = report.tightest_play.as_ref().map(|(course, frame)| (course, *frame));
        let failing = failure.as_ref().and_then(|failure| Some((failure.course?, failure.lap.from.frame)));
        if let Some(play) = tightest.or(failing).filter(|_| failure.is_none() || !has_usual) {
            let (laps, follows_beam) = laps::of_course(&replayer.plan, start, play, contract);
            let played = |&lap: &Interval| replayer.lap(lap, Some(play.0), None, Finder::Play);
            let longest = laps.last().filter(|_| failure.is_none()).map(played);
            if !has_usual && !laps.is_empty() {
                comparison = Self { usual: middle(&laps).map(played), worst: None, follows_beam, ..comparison };
            }
            // The script wins a tie, as it is the easier one to see again.
            comparison.worst = longest.into_iter().chain(comparison.worst).max_by_key(|lap| lap.profile.busy());
        }
        if let Some(Failure { verdict, lap, course, phase }) = failure {
            comparison.worst = Some(replayer.lap(lap, course, phase, verdict.found_by.unwrap_or(Finder::Script)));
            comparison.has_failed = true;
        }
        comparison
    }

    /// The worst, and then the usual.
    pub fn laps(&self) -> impl Iterator<Item = &Lap> {
        self.worst.iter().chain(&self.usual)
    }
}

/// A lap that broke a contract.
struct Failure<'a> {
    verdict: &'a Verdict<'a>,
    lap: Interval,
    course: Option<&'a Course>,
    phase: Option<u32>,
}

impl<'a> Failure<'a> {
    fn of(verdict: &'a Verdict) -> Option<Self> {
        let Some(Witness::Run { lap: Some(lap), course, phase, .. }) = &verdict.witness else { return None };
        let is_failure = verdict.contract.rule.is_about_laps() && !verdict.status.passes();
        is_failure.then_some(Self { verdict, lap: *lap, course: course.as_ref(), phase: *phase })
    }
}

fn middle<T>(sorted: &[T]) -> Option<&T> {
    sorted.get(sorted.len() / 2)
}

impl<'p> Replayer<'p> {
    fn new(program: &'p Program, target: &'p Target, start: &'p Machine, frames: Option<u32>) -> Self {
        let plan = Plan::new(program, target, frames);
        Self { owners: Owners::find(&plan), plan, start }
    }

    fn compare(&self, run: Profile) -> Comparison {
        let ranked: Vec<_> = by_work(run.periods()).into_iter().map(|index| run.periods()[index].interval).collect();
        let scripted = |&lap: &Interval| self.lap(lap, None, None, Finder::Script);
        Comparison {
            worst: ranked.first().map(scripted),
            usual: middle(&ranked).map(scripted),
            has_failed: false,
            follows_beam: run.follows_beam,
            run: Some(run),
        }
    }

    /// With no course, it is a lap of the script.
    fn lap(&self, interval: Interval, course: Option<&Course>, phase: Option<u32>, found_by: Finder) -> Lap {
        let script = Course { keys: self.start.keys().clone(), pokes: Vec::new() };
        let course = course.unwrap_or(&script);
        let Interval { from, to } = interval;
        let mut machine = self.start.clone();
        if phase.is_some() {
            machine.force_halt_phase(phase);
        }
        // The run has been made before, so any fault comes after the lap.
        _ = course.run(&mut machine, Limit::frame(from.frame.saturating_sub(FRAMES_BEFORE)), &mut ());
        let profile = self.profile(machine.clone(), course, interval);
        // A lap that the frame's interrupt ends has no part in the picture that begins then.
        let shown = to.frame - u64::from(to.frame > from.frame && to.t < machine.timing().line);
        _ = course.run(&mut machine, Limit::frame(shown), &mut ());
        machine.record_picture(true);
        _ = course.run(&mut machine, Limit::frame(shown + 1), &mut ());
        Lap { interval, found_by, profile, picture: machine.picture().cloned() }
    }

    fn profile(&self, mut machine: Machine, course: &Course, lap: Interval) -> Profile {
        let mut recorder = Recorder::new(&self.plan, &self.owners, &[], &machine);
        recorder.begin_endless(&mut machine);
        _ = course.run(&mut machine, Limit::clock(lap.from.clock), &mut recorder);
        recorder.begin_lap(&machine);
        _ = course.run(&mut machine, Limit::clock(lap.to.clock), &mut recorder);
        recorder.finish(&machine)
    }
}
