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

mod advice;
mod budget;
mod check;
mod cost;
mod culprit;
mod explore;
mod judge;
mod knowledge;
mod laps;
mod live;
pub mod pad;
mod picture;
mod plan;
pub mod profile;
mod proof;
mod run;
mod suggest;
mod survey;
mod unit_tests;
mod units;
mod verdict;

pub use advice::Annotation;
pub use check::check;
pub use cost::RoutineTime;
pub use culprit::Culprit;
pub use explore::{Course, Coverage, Finder, Poke, Reach};
pub(crate) use laps::LONG_PATH;
pub use live::{Allowance, Live, LiveFrame, Lives, Progress};
pub use plan::{applies, setting};
pub use proof::{Bound, Proof, Visit};
pub use run::Interval;
pub(crate) use run::crash;
pub use suggest::{Suggestion, suggest};
pub use survey::{RankedObstacle, Stretch, Survey, call_targets, time};
pub use unit_tests::{UnitTest, unit_test_labels};
pub use units::Units;
pub use verdict::{Breakdown, Figures, Report, Status, Verdict, Witness, counted, escaped, span};

use crate::source::Files;

pub struct Options<'a> {
    /// For the pictures that contracts name.
    pub files: &'a dyn Files,
    /// Overrides `;@ frames`.
    pub frames: Option<u32>,
    /// Tries this HALT phase alone.
    pub halt_phase: Option<u32>,
    /// Overrides `;@ explore`: how many frames exploring may simulate.
    pub explore: Option<u32>,
    /// Told how many of the calls with `given` inputs, or of the explored frames, are done; and of how many.
    pub progress: &'a (dyn Fn(u64, u64) + Sync),
}

impl<'a> Options<'a> {
    pub fn new(files: &'a dyn Files) -> Self {
        Self { files, frames: None, halt_phase: None, explore: None, progress: &|_, _| {} }
    }
}
