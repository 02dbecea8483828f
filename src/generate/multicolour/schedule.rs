//! A whole kernel's steps, row of characters by row, and when it must be entered.
//!
//! Invariant: every step has been paced from the real entry, so a row that is reused is checked like a new one.

use super::timeline::{Cells, Step, TimeRange, Timeline};
use super::{linear, operands};
use crate::generate::screen::Window;

/// An entry may come this much after the earliest: a HALT's four phases, and more if possible.
const TOLERANCES: [u32; 2] = [7, 3];
/// A ULA with late timing fetches this much later, which is as if the kernel came early.
const LATE_ULA: u32 = 1;

#[derive(Clone, Copy)]
pub enum Colours {
    InOperands,
    /// With this many bytes between the end of a row and the next.
    InBuffer {
        gap: u16,
    },
}

pub struct Schedule {
    /// When the first step may start.
    pub start: TimeRange,
    /// The top line of a row, and steps that store into it.
    pub parts: Vec<(usize, Vec<Step>)>,
    pub end: u32,
}

struct Planner<'a> {
    timeline: &'a Timeline,
    colours: Colours,
    uses_iy: bool,
    /// A row's top line and the bands to store, in order.
    parts: Vec<(usize, Vec<u8>)>,
}

impl Schedule {
    /// Tries the plainest way first. IY is a last resort, as it must be saved for the ROM's interrupt handler.
    pub fn new(timeline: &Timeline, window: Window, band_height: usize, colours: Colours) -> Option<Self> {
        let bands = |top: usize| (0..8.min(window.line + window.lines - top) as u8).step_by(band_height);
        let tops = (window.line..window.line + window.lines).step_by(8);
        let in_order = tops.clone().map(|top| (top, bands(top).collect())).collect();
        // The first band of each row can be stored before the picture starts, which leaves more time for the others.
        let heads = tops.clone().map(|top| (top, vec![0]));
        let heads_first = heads.chain(tops.map(|top| (top, bands(top).skip(1).collect()))).collect();
        let orders = [Some(in_order), matches!(colours, Colours::InOperands).then_some(heads_first)];
        let mut planners = orders.iter().flatten().flat_map(|parts: &Vec<_>| {
            [false, true].map(|uses_iy| Planner { timeline, colours, uses_iy, parts: parts.clone() })
        });
        planners.find_map(|planner| TOLERANCES.into_iter().find_map(|tolerance| planner.schedule(tolerance)))
    }
}

impl Planner<'_> {
    fn schedule(&self, tolerance: u32) -> Option<Schedule> {
        let first_deadline = self.timeline.deadline(self.parts[0].0, Cells { line: 0, word: 0 });
        let heads = self.parts.iter().filter(|part| part.1 == [0]).count() as u32;
        let earliest = first_deadline.checked_sub((heads + 2) * (30 * u32::from(self.timeline.words) + 60))?;
        let from = |early| TimeRange { early, late: early + LATE_ULA + tolerance };

        let mut plans = Vec::<Vec<Step>>::new();
        let mut span = from(earliest);
        let mut last_end = 0;
        for (index, (top, lines)) in self.parts.iter().enumerate() {
            // Rows are alike, so the last one's steps serve again unless they fall behind.
            let in_row = |end: TimeRange| i64::from(end.late) - *top as i64 * i64::from(self.timeline.line_time);
            let again = plans.last().filter(|_| self.parts[index - 1].1 == *lines).and_then(|steps| {
                let (_, end) = self.timeline.pace(steps, *top, span)?;
                (in_row(end) <= last_end).then(|| steps.clone())
            });
            let steps = again.or_else(|| match self.colours {
                Colours::InOperands => operands::plan(self.timeline, *top, lines, span, self.uses_iy),
                Colours::InBuffer { gap } => linear::plan(self.timeline, *top, lines, span, self.uses_iy, gap),
            })?;
            span = self.timeline.pace(&steps, *top, span)?.1;
            last_end = in_row(span);
            plans.push(steps);
        }
        (earliest..first_deadline).rev().find_map(|early| self.pace(&plans, from(early)))
    }

    fn pace(&self, plans: &[Vec<Step>], start: TimeRange) -> Option<Schedule> {
        let mut parts = Vec::new();
        let mut span = start;
        for (&(top, _), steps) in self.parts.iter().zip(plans) {
            let (paced, end) = self.timeline.pace(steps, top, span)?;
            parts.push((top, paced));
            span = end;
        }
        Some(Schedule { start: TimeRange { early: start.early + LATE_ULA, ..start }, parts, end: span.late })
    }
}
