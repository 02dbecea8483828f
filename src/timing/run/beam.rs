//! Judges against the beam what a routine changes in the picture, as the simulator's video reports it.
//!
//! Invariant: a fetch at T sees a write whose cycle has ended by T. A write's time never wraps, so one that belongs to
//! this frame's picture and lands in the next is late.

use foldhash::HashMap;

use super::clock::{Rate, Ticks};
use super::tally::{Occasion, Tally};
use crate::analysis::source_map::place_at;
use crate::program::contract::Beam;
use crate::sim::{DisplayWrite, Fetches, Layer, Machine, Physical};
use crate::timing::plan::Plan;

pub struct Write<'a> {
    pub display: &'a DisplayWrite,
    /// Its frame time. With the real ROM's handler, it may come up to `stand_in` sooner.
    pub t: i64,
    pub stand_in: i64,
    pub ticks: Ticks,
    pub occasion: Occasion,
    pub plan: &'a Plan<'a>,
    pub machine: &'a Machine,
}

#[derive(Clone, Default)]
pub struct Raster {
    /// The attributes that a multicolour routine has written: its contract, and until when they must stay.
    showing: HashMap<Physical, (usize, Ticks)>,
    /// Bounds on those places, which most writes lie outside.
    first: u32,
    count: u32,
}

impl Raster {
    #[inline]
    pub fn may_be_showing(&self, place: Physical) -> bool {
        place.0.wrapping_sub(self.first) < self.count
    }

    /// For a write by any code: it must not replace an attribute that is still to be shown.
    pub fn replace(&mut self, write: &Write, tallies: &mut [Tally]) {
        let Some((contract, until)) = write.display.physical.and_then(|place| self.showing.remove(&place)) else {
            return;
        };
        let room = Rate::of(write.machine).t_states(write.ticks - until) - 1;
        if room < 0 {
            tallies[contract].narrow(Some(room), None);
            tallies[contract].fail(-room, write.occasion, || {
                let what = write.describe(&write.display.fetches);
                let early = write.plan.units(contract, write.machine.timing()).show(-room);
                format!(
                    "{what}, {early} early: the last write must be shown first, so it is safe from T {}",
                    write.t - room
                )
            });
        }
    }

    pub fn judge(&mut self, contract: usize, beam: Beam, write: &Write, tally: &mut Tally) {
        let fetches = &write.display.fetches;
        let first = i64::from(fetches.first);
        let frame = i64::from(write.machine.timing().frame());
        match beam {
            Beam::Ahead => write.judge(contract, (None, first), fetches, tally),
            Beam::Behind => write.judge(contract, (Some(i64::from(fetches.last()) + 1), frame + first), fetches, tally),
            // The beam reads such a byte once, so it has no bands.
            Beam::Multicolour(_) if matches!(fetches.layer, Layer::Pixels | Layer::Layer2) => {}
            Beam::Multicolour(lines) => self.judge_between_bands(contract, lines, write, tally),
        }
    }

    /// A write must fall between the last fetch of one band and the first of the next. It is held to the nearest gap.
    fn judge_between_bands(&mut self, contract: usize, lines: u32, write: &Write, tally: &mut Tally) {
        let fetches = &write.display.fetches;
        let start = |line: u32| i64::from(fetches.first) + i64::from(line) * i64::from(fetches.step);
        let end = |line: u32| start(line) + i64::from(fetches.duration);
        let next_frame = i64::from(write.machine.timing().frame()) + start(0);
        let gap = |line: u32| {
            let latest = if line < fetches.count { start(line) } else { next_frame };
            (line.min(fetches.count).checked_sub(1).map(|before| end(before) + 1), latest)
        };
        let distance = |&line: &u32| {
            let (earliest, latest) = gap(line);
            earliest.map_or(0, |earliest| earliest - write.t).max(write.t - latest).max(0)
        };
        // A register may also be put back below the picture. An attribute that is written there has missed its band.
        let below = (fetches.layer != Layer::Attributes).then_some(fetches.count);
        let line = (0..fetches.count).step_by(lines as usize).chain(below).min_by_key(distance).unwrap_or(0);
        write.judge(contract, gap(line), &Fetches { line: fetches.line + line, ..*fetches }, tally);
        if let Some(place) = write.display.physical.filter(|_| below.is_none() && distance(&line) == 0) {
            let shown = end((line + lines).min(fetches.count) - 1);
            self.showing.insert(place, (contract, write.ticks + (shown - write.t) * Rate::of(write.machine).t_state));
            let (first, end) = if self.count == 0 { (place.0, place.0) } else { (self.first, self.first + self.count) };
            self.first = first.min(place.0);
            self.count = end.max(place.0 + 1) - self.first;
        }
    }
}

impl Write<'_> {
    fn judge(&self, contract: usize, (earliest, latest): (Option<i64>, i64), fetches: &Fetches, tally: &mut Tally) {
        let before = earliest.map(|earliest| self.t - self.stand_in - earliest);
        let after = latest - self.t;
        tally.count += 1;
        tally.narrow(before, Some(after));
        let (excess, side) = before.filter(|&before| before < 0).map_or((-after, "late"), |before| (-before, "early"));
        if excess > 0 {
            tally.fail(excess, self.occasion, || {
                let excess = self.plan.units(contract, self.machine.timing()).show(excess);
                let doubt = match (side, self.stand_in) {
                    ("early", 1..) => " if the ROM's handler takes no time, and there is no `;@ rom` to tell",
                    _ => "",
                };
                format!(
                    "{}, {excess} {side}{doubt}; T {}..{latest} would be safe",
                    self.describe(fetches),
                    earliest.unwrap_or(0)
                )
            });
        }
    }

    fn describe(&self, fetches: &Fetches) -> String {
        let writer = self.plan.map.describe(place_at(self.machine, self.display.instruction));
        let Fetches { layer, line, column, .. } = fetches;
        let place = if layer.has_places() { format!(" of line {line}, column {column}") } else { String::new() };
        format!("{writer} writes {layer}{place} at T {}", self.t)
    }
}
