//! What a check finds, as data.

use std::ops::RangeInclusive;

use super::culprit::Culprit;
use super::explore::{Course, Coverage, Finder};
use super::plan::Plan;
use super::run::{self, Interval, Observations, Occasion, inputs};
use super::unit_tests::UnitTest;
use crate::program::TStates;
use crate::program::contract::Contract;
use crate::sim::Moment;
use crate::source::Origin;

/// For one target.
#[derive(Clone, Debug)]
pub struct Report<'p> {
    /// In the order of the source.
    pub verdicts: Vec<Verdict<'p>>,
    pub unit_tests: Vec<UnitTest>,
    /// Set if a run faulted, hung or never reached `from`.
    pub breakdown: Option<Breakdown>,
    /// How many frames were judged, and in how many HALT phases. No phases means no run.
    pub frames: u64,
    pub phases: u32,
    /// What the stand-in for the ROM's interrupt handler was charged, if it ran.
    pub stand_in: Option<TStates>,
    /// Some run on a 48K has tried to page a bank of the 128K.
    pub lacks_banks: bool,
    /// The contracts that get no verdict and do not fail, each with the reason.
    pub left_out: Vec<(&'p Contract, &'static str)>,
    /// What else the reader must know of the run.
    pub remarks: Vec<String>,
    /// `None` if there was no run.
    pub coverage: Option<Coverage>,
    /// The frames of play, and of forced paths.
    pub explored_frames: [u64; 2],
    /// Why some laps of exploring were not judged, each reason with the outermost routines of those laps.
    pub not_judged: Vec<(&'static str, Vec<String>)>,
    /// The play that came closest to a failure, and its last frame.
    pub tightest_play: Option<(Course, u64)>,
}

impl Report<'_> {
    pub(super) fn of_run(plan: &Plan, seen: &Observations) -> Self {
        let breakdown = |run::Breakdown { message, place, occasion }| Breakdown {
            message,
            origin: plan.map.origin(place),
            witness: Some(Witness::of(plan, occasion, 0)),
            found_by: Finder::Script,
        };
        let cut =
            seen.keys_cut_in.map(|frame| format!("the key script goes on, but `frames` ends the run in frame {frame}"));
        let until = seen.until_reached_in.map(|frame| format!("`until` ended the run in frame {frame}"));
        Self {
            verdicts: Vec::new(),
            unit_tests: Vec::new(),
            breakdown: seen.breakdown.clone().map(breakdown),
            frames: seen.frames,
            phases: seen.phases,
            stand_in: seen.stand_in,
            lacks_banks: seen.facts.lacks_banks,
            left_out: Vec::new(),
            coverage: None,
            explored_frames: [0; 2],
            not_judged: Vec::new(),
            tightest_play: None,
            remarks: cut.into_iter().chain(until).collect(),
        }
    }

    pub fn passed(&self) -> bool {
        self.breakdown.is_none()
            && self.unit_tests.iter().all(|test| test.result.is_ok())
            && self.verdicts.iter().all(|verdict| verdict.status.passes())
    }
}

#[derive(Clone, Debug)]
pub struct Breakdown {
    pub message: String,
    pub origin: Option<Origin>,
    pub witness: Option<Witness>,
    pub found_by: Finder,
}

#[derive(Clone, Debug)]
pub struct Verdict<'p> {
    pub contract: &'p Contract,
    pub status: Status,
    /// The figures in a line, or what went wrong.
    pub summary: String,
    /// T-states for `time`, `lap`, `spare`, `at`, `by`, and the work under `every`; rounds for `loop`.
    pub range: Option<RangeInclusive<i64>>,
    /// T-states to spare, or rounds for `loop`. Negative where the contract is broken.
    pub margin: Option<i64>,
    /// For a contract about laps: the most work on any path, if the proof came so far.
    pub bound: Option<i64>,
    /// Why there is no proof, the paths that break it, and the like.
    pub notes: Vec<String>,
    pub assumptions: Vec<String>,
    pub witness: Option<Witness>,
    /// The routines that made the failing lap or call long.
    pub culprits: Vec<Culprit>,
    /// The stage that found its failure.
    pub found_by: Option<Finder>,
    /// The labels of the rare paths on which it failed. An `unless` with them would excuse those.
    pub excuses: Vec<String>,
    /// By the script and the proofs alone, which one added NOP cannot flip.
    pub scripted: Option<Figures>,
}

/// What a baseline keeps of a verdict.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Figures {
    pub verdict: Status,
    pub min: Option<i64>,
    pub max: Option<i64>,
    pub margin: Option<i64>,
}

impl Figures {
    pub(super) fn of(verdict: &Verdict) -> Self {
        let (min, max) = verdict.range.clone().map(RangeInclusive::into_inner).unzip();
        Self { verdict: verdict.status, min, max, margin: verdict.margin }
    }
}

impl<'p> Verdict<'p> {
    pub(super) fn new(contract: &'p Contract, status: Status, summary: impl Into<String>) -> Self {
        Self {
            contract,
            status,
            summary: summary.into(),
            range: None,
            margin: None,
            bound: None,
            notes: Vec::new(),
            assumptions: Vec::new(),
            witness: None,
            culprits: Vec::new(),
            found_by: None,
            excuses: Vec::new(),
            scripted: None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Proved,
    Measured,
    Unknown,
    Failed,
}

impl Status {
    pub fn passes(self) -> bool {
        self <= Self::Measured
    }
}

impl std::fmt::Display for Status {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(["proved", "measured", "unknown", "failed"][*self as usize])
    }
}

/// How to see a failure again.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Witness {
    /// A moment of the program's own run. The phase is `None` where no HALT came before. `lap` is the lap or call
    /// that ends there, and `course` what exploring did to get there.
    Run { at: Moment, phase: Option<u32>, lap: Option<Interval>, course: Option<Course> },
    /// A call with these inputs, which lasts this long.
    Call { routine: String, inputs: Vec<(String, i32)>, start: u32, clocks: u64 },
    /// A path, from this frame T-state if that matters.
    Path { routine: String, start: Option<u32> },
}

impl Witness {
    /// `clocks` more are needed to see it to its end.
    pub(super) fn of(plan: &Plan, occasion: Occasion, clocks: u64) -> Self {
        let Some((routine, number, began)) = occasion.combination else {
            return Self::Run {
                at: Moment { clock: TStates(occasion.at.clock.0 + clocks), ..occasion.at },
                phase: occasion.phase,
                lap: occasion.interval,
                course: None,
            };
        };
        let givens: Vec<_> = plan.givens(routine).map(|(_, given)| given).collect();
        let inputs = givens.iter().map(|given| given.name.clone()).zip(inputs::combination(&givens, number)).collect();
        let (routine, clocks) =
            (plan.routines[routine].subject.name.clone(), occasion.at.clock.0 - began.clock.0 + clocks);
        Self::Call { routine, inputs, start: began.t, clocks }
    }
}

/// `7` or `7..9`.
pub fn span<T: PartialEq + std::fmt::Display>(range: &RangeInclusive<T>) -> String {
    if range.start() == range.end() { range.start().to_string() } else { format!("{}..{}", range.start(), range.end()) }
}

/// `1 call` or `2 calls`.
pub fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Text as it can stand in XML or HTML, in an element or an attribute.
pub fn escaped(text: &str) -> String {
    let text = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;");
    text.replace(|letter: char| letter.is_control() || matches!(letter, '\u{FFFE}' | '\u{FFFF}'), " ")
}
