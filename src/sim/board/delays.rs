//! A frame's contention as tables, so that a run of cycles needs one look-up.
//!
//! Invariant: every entry comes from [`Timing::delay`].

use std::sync::Arc;

use crate::target::{ContendedClocks, Timing};

/// The runs of contended cycles whose delays are tabled: whether a memory cycle leads, and the idle clocks.
const RUNS: [(bool, u32); 7] = [(true, 0), (false, 1), (false, 2), (false, 5), (false, 7), (true, 2), (true, 7)];

/// For each of the `RUNS`, its delay at each frame T-state from `start` to the end of contention.
#[derive(Clone, Default)]
pub struct Delays {
    start: u32,
    runs: [Arc<[u8]>; RUNS.len()],
}

impl Delays {
    pub fn of(timing: &Timing) -> Self {
        if timing.contention.pages.is_empty() {
            return Self::default();
        }
        // A run can begin just ahead of a line's contention, and from there every line is like the first.
        let start = (timing.first_pixel - timing.contention.lead).saturating_sub(10);
        let runs = RUNS.map(|(leads, idle)| {
            let delay_at = |t: u32| clocks_of_run(leads, idle).total_delay(t, |t| timing.delay(t).into()) as u8;
            let first_line: Vec<_> = (start..start + timing.line).map(delay_at).collect();
            let mut table = first_line.repeat(timing.screen_lines as usize);
            table.extend((start + table.len() as u32..timing.screen_end()).map(delay_at));
            table.into()
        });
        Self { start, runs }
    }

    /// The delay of a run of contended cycles from `t`: perhaps a memory cycle, and then idle clocks.
    #[inline(always)]
    pub(super) fn of_run(&self, t: u32, leads: bool, idle: u32) -> u32 {
        match RUNS.iter().position(|&run| run == (leads, idle)) {
            Some(run) => self.tabled(t, run),
            None => self.of_clocks(t, clocks_of_run(leads, idle)),
        }
    }

    #[inline(always)]
    pub(super) fn of_clocks(&self, t: u32, clocks: ContendedClocks) -> u32 {
        clocks.total_delay(t, |t| self.tabled(t, 0))
    }

    /// The table for one of the `RUNS`, and the T-state at which it starts.
    pub(super) fn table(&self, leads: bool, idle: u32) -> (&[u8], u32) {
        let run = RUNS.iter().position(|&run| run == (leads, idle)).expect("the run is tabled");
        (&self.runs[run], self.start)
    }

    #[inline(always)]
    fn tabled(&self, t: u32, run: usize) -> u32 {
        self.runs[run].get(t.wrapping_sub(self.start) as usize).map_or(0, |&delay| delay.into())
    }
}

#[inline(always)]
fn clocks_of_run(leads: bool, idle: u32) -> ContendedClocks {
    let idle_clocks = (1 << idle) - 1;
    ContendedClocks(if leads { 1 | idle_clocks << 3 } else { idle_clocks })
}
