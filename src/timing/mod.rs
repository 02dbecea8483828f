//! Whether the frame fits: proofs over all paths, measured runs, the beam, and profiles.
//!
//! Invariant: nothing passes that was not shown to hold. Where a proof cannot be sure the verdict is `measured`, with
//! the reason, and where nothing was measured either it is `unknown`. Results are data; nothing here prints.
//!
//! ```
//! use takt80::assemble::{Options, Record, Sealed, Source, assemble};
//! use takt80::{sim::Machine, source::MemoryFiles, target::Target, timing};
//!
//! let files = MemoryFiles::default();
//! let source = Source::new("main.asm", ";@ time == 51\nwait: ld b,3\n.again: djnz .again\n ret\n");
//! let options = Options { record: Record::for_analysis(), ..Options::default() };
//! let program = assemble(&[source], &options, &files, &mut Sealed).program;
//! let target = Target::load("z80", &files).unwrap();
//! let start = Machine::new(&program, &target, None).unwrap();
//! let report = timing::check(&program, &target, &start, &timing::Options::new(&files));
//! assert_eq!(report.verdicts[0].status, timing::Status::Proved);
//! ```

mod budget;
mod cost;
mod culprit;
mod judge;
pub mod pad;
mod picture;
mod plan;
pub mod profile;
mod proof;
mod run;
mod units;
mod verdict;

pub use cost::RoutineTime;
pub use culprit::Culprit;
pub use plan::{applies, setting};
pub use proof::{Bound, Proof, Visit};
pub use run::Interval;
pub use units::Units;
pub use verdict::{Breakdown, Report, Status, Verdict, Witness, counted, escaped, span};

use crate::program::Program;
use crate::program::contract::{Place, Rule, Subject};
use crate::sim::Machine;
use crate::source::Files;
use crate::target::Target;
use plan::Plan;

pub struct Options<'a> {
    /// For the pictures that contracts name.
    pub files: &'a dyn Files,
    /// Overrides `;@ frames`.
    pub frames: Option<u32>,
    /// Tries this HALT phase alone.
    pub halt_phase: Option<u32>,
    /// Overrides `;@ explore`: how many frames exploring may simulate.
    pub explore: Option<u32>,
    /// Told how many of the calls with `given` inputs have been made, and of how many.
    pub progress: &'a (dyn Fn(u64, u64) + Sync),
}

impl<'a> Options<'a> {
    pub fn new(files: &'a dyn Files) -> Self {
        Self { files, frames: None, halt_phase: None, explore: None, progress: &|_, _| {} }
    }
}

/// Judges the contracts that apply to a target. `start` holds the program, with any ROM and keys, ready to run.
pub fn check<'p>(program: &'p Program, target: &'p Target, start: &Machine, options: &Options) -> Report<'p> {
    let plan = Plan::new(program, target, options.frames);
    let seen = run::sweep(&plan, start, run::observe(&plan, start, options.halt_phase), options.progress);

    let is_timed = |&routine: &usize| {
        plan.routines[routine].contracts.iter().any(|&index| matches!(plan.contracts[index].rule, Rule::Time(_)))
    };
    let timed: Vec<_> = (0..plan.routines.len()).filter(is_timed).collect();
    let mut costs = vec![None; plan.routines.len()];
    for (&routine, cost) in timed.iter().zip(cost::costs(&plan, start, &seen, &timed, None)) {
        costs[routine] = Some(cost);
    }
    let mut routines = vec![None; plan.contracts.len()];
    for (routine, own) in plan.routines.iter().enumerate() {
        for &index in &own.contracts {
            routines[index] = Some(routine);
        }
    }
    let judge = judge::Judge { plan: &plan, seen: &seen, costs: &costs, routines: &routines, timing: start.timing() };
    let mut report = Report::of_run(&plan, &seen);
    for (index, &contract) in plan.contracts.iter().enumerate() {
        let verdict = match &contract.rule {
            Rule::Picture { path, frames } => Ok(picture::judge(contract, path, *frames, start, options.files)),
            _ => judge.verdict(index),
        };
        match verdict {
            // What a run saw before it broke down is not enough to pass.
            Ok(verdict) if verdict.status == Status::Measured && seen.breakdown.is_some() => {
                let summary = format!("until the run broke down: {}", verdict.summary);
                report.verdicts.push(Verdict { status: Status::Unknown, summary, ..verdict });
            }
            Ok(mut verdict) => {
                let usual =
                    routines[index].map_or(&seen.contracts[index], |routine| &seen.routines[routine].times).usual();
                verdict.culprits = culprits(&plan, start, &verdict, usual);
                report.verdicts.push(verdict);
            }
            Err(reason) => report.left_out.push((contract, reason)),
        }
    }
    report
}

fn culprits(plan: &Plan, start: &Machine, verdict: &Verdict, usual: Option<run::Interval>) -> Vec<Culprit> {
    let Some(Witness::Run { phase, lap: Some(lap), .. }) = verdict.witness else { return Vec::new() };
    let in_phase = |phase| {
        let mut machine = start.clone();
        machine.force_halt_phase(phase);
        machine
    };
    // The usual laps are those of the first phase.
    culprit::find(plan, (in_phase(phase), lap), usual.map(|usual| (in_phase(phase.and(Some(0))), usual)))
}

/// A routine, or the code from one place until another is reached.
#[derive(Clone, Debug)]
pub struct Stretch {
    pub name: String,
    pub from: Place,
    pub until: Option<Place>,
}

/// The least and most time of each stretch, with or without contracts, from frame T-state `at` or else from any.
///
/// The program is run first, to learn how the routines are called and which code it patches; `frames: Some(0)` leaves
/// that out. A run that breaks down is also given.
pub fn time(
    program: &Program,
    target: &Target,
    start: &Machine,
    stretches: &[Stretch],
    at: Option<u32>,
    options: &Options,
) -> (Vec<RoutineTime>, Option<Breakdown>) {
    let mut plan = Plan::new(program, target, options.frames);
    plan.is_survey = stretches.len() > 1;
    let add = |stretch: &Stretch| {
        let subject =
            Subject { name: stretch.name.clone(), is_label: true, place: stretch.from, displaced_opcode: None };
        plan.add_routine(&subject, stretch.until)
    };
    let routines: Vec<_> = stretches.iter().map(add).collect();
    let seen = run::observe(&plan, start, options.halt_phase.or(Some(0)));
    let mut costs = cost::costs(&plan, start, &seen, &routines, at);
    costs.iter_mut().zip(stretches).for_each(|(cost, stretch)| cost.name.clone_from(&stretch.name));
    (costs, Report::of_run(&plan, &seen).breakdown)
}
