//! A frame's contention as tables, so that a run of cycles needs one look-up.
//!
//! Invariant: every entry comes from [`Timing::delay`].

use std::sync::{Arc, OnceLock};

use crate::target::{ContendedClocks, Timing};

/// The runs of contended cycles whose delays are tabled: whether a memory cycle leads, and the idle clocks.
const RUNS: [(bool, u32); 5] = [(true, 0), (false, 1), (false, 2), (false, 5), (false, 7)];
/// The numbers of passes of a copy whose delays are tabled.
const STRIDES: [u32; 3] = [64, 8, 1];

/// For each of the `RUNS`, its delay at each frame T-state from `start` to the end of contention.
#[derive(Clone, Default)]
pub struct Delays {
    start: u32,
    runs: [Arc<[u8]>; RUNS.len()],
    are_idle_clocks_contended: bool,
    /// By [`CopyKind`], and then by stride: the delay at each frame T-state from 0. A program needs few of them.
    copies: Arc<[OnceLock<[Vec<u16>; STRIDES.len()]>; 16]>,
}

/// What the time of a pass of LDI or LDIR depends on.
#[derive(Clone, Copy)]
pub(super) struct CopyKind {
    /// Its code, its source and its destination.
    pub contended: [bool; 3],
    pub repeats: bool,
}

impl CopyKind {
    #[inline(always)]
    pub fn is_contended(self) -> bool {
        self.contended != [false; 3]
    }

    #[inline(always)]
    pub fn idle_clocks(self) -> u32 {
        if self.repeats { 7 } else { 2 }
    }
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
        Self { start, runs, are_idle_clocks_contended: timing.contention.idle, copies: Arc::default() }
    }

    pub(super) fn start(&self) -> u32 {
        self.start
    }

    /// How many passes of a copy, `most` at the most, end by `limit` if the first begins at `t`; and their delay. A pass
    /// runs from its read to the end of the next one's fetches, and takes `period` where nothing is contended.
    #[inline]
    pub(super) fn of_copy(&self, kind: CopyKind, t: u32, period: u32, most: u32, limit: u32) -> (u32, u32) {
        let index =
            kind.contended.into_iter().fold(usize::from(kind.repeats), |index, bit| index << 1 | usize::from(bit));
        let tables = self.copies[index].get_or_init(|| self.copy_tables(kind, period));
        let mut passes = 0;
        let mut now = t;
        for (stride, delays) in STRIDES.into_iter().zip(tables) {
            while passes + stride <= most {
                let end = now + stride * period + delays.get(now as usize).map_or(0, |&delay| u32::from(delay));
                if end > limit {
                    break;
                }
                passes += stride;
                now = end;
            }
        }
        (passes, now - t - passes * period)
    }

    #[cold]
    fn copy_tables(&self, kind: CopyKind, period: u32) -> [Vec<u16>; STRIDES.len()] {
        let [code, source, destination] = kind.contended.map(u32::from);
        let idle = if self.are_idle_clocks_contended { kind.idle_clocks() } else { 0 };
        let clocks = source | (destination * clocks_of_run(true, idle).0) << 3 | (code * 0b1_0001) << (period - 8);
        let end = self.start + self.runs[0].len() as u32;
        let delay_at =
            |t: u32| if t + period < self.start { 0 } else { self.of_clocks(t, ContendedClocks(clocks)) as u16 };
        let mut table = Vec::from_iter((0..end).map(delay_at));
        let mut passes = 1;
        let mut tables = STRIDES.map(|_| Vec::new());
        for (stride, own) in STRIDES.into_iter().zip(&mut tables).rev() {
            while passes < stride {
                // Each entry takes in one further on, which has not been doubled yet.
                for t in 0..table.len() {
                    let later = t + (passes * period) as usize + usize::from(table[t]);
                    table[t] += table.get(later).copied().unwrap_or(0);
                }
                passes *= 2;
            }
            own.clone_from(&table);
        }
        tables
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
