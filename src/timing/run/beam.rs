//! Judges against the beam what a routine changes in the picture, as the simulator's video reports it.
//!
//! Invariant: a fetch at T sees a write whose cycle has ended by T. A write's time never wraps, so one that belongs to
//! this frame's picture and lands in the next is late.

use std::ops::RangeInclusive;

use smallvec::SmallVec;

use super::clock::{Rate, Ticks};
use super::tally::{Occasion, Tally};
use crate::analysis::source_map::place_at;
use crate::program::contract::Beam;
use crate::sim::{DisplayWrite, Fetches, Layer, Machine, Physical};
use crate::timing::plan::Plan;

/// Each with its contract.
pub type Beams = SmallVec<[(usize, Beam); 4]>;

pub struct Write<'a> {
    pub display: &'a DisplayWrite,
    /// Its frame time. With the real ROM's handler, it may come up to `stand_in` sooner.
    pub t: i64,
    pub stand_in: i64,
    pub ticks: Ticks,
    /// That of the run, without the moment.
    pub occasion: &'a Occasion,
    pub plan: &'a Plan<'a>,
    pub machine: &'a Machine,
}

/// How many neighbouring bytes are kept together.
const ROW: usize = 256;

#[derive(Clone, Default)]
pub struct Raster {
    /// The attributes that a multicolour routine has written, in rows that each have their number.
    showing: Vec<(u32, [Showing; ROW])>,
    /// The last write between bands: its contract, and the first line of the band that it was for.
    last_band: Option<(usize, u32)>,
}

#[derive(Clone, Copy)]
struct Showing {
    contract: usize,
    /// The attribute must stay until then.
    until: Ticks,
}

const SHOWN: Showing = Showing { contract: 0, until: Ticks::MIN };

impl Raster {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.showing.is_empty()
    }

    #[inline]
    fn row_of(&self, place: Physical) -> Option<usize> {
        self.showing.iter().position(|row| row.0 == place.0 / ROW as u32)
    }

    /// For a write by any code: it must not replace an attribute that is still to be shown.
    #[inline]
    pub fn replace(&mut self, write: &Write, tallies: &mut [Tally]) {
        let Some(place) = write.display.physical else { return };
        let Some(row) = self.row_of(place) else { return };
        let Showing { contract, until } = std::mem::replace(&mut self.showing[row].1[place.0 as usize % ROW], SHOWN);
        if write.ticks < until + Ticks::from(write.machine.slowdown()) {
            write.fail_as_too_soon(contract, until, &mut tallies[contract]);
        }
    }

    #[inline]
    pub fn judge(&mut self, contract: usize, beam: Beam, write: &Write, tally: &mut Tally) {
        let fetches = &write.display.fetches;
        let first = i64::from(fetches.first);
        let frame = i64::from(write.machine.timing().frame());
        match beam {
            Beam::Ahead => write.judge(contract, (None, first), 0, tally),
            Beam::Behind => write.judge(contract, (Some(i64::from(fetches.last()) + 1), frame + first), 0, tally),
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
        let is_attribute = fetches.layer == Layer::Attributes;
        let nearest_line = || {
            let last_line = if is_attribute { (fetches.count - 1) / lines * lines } else { fetches.count };
            let since_first = (write.t - start(0)).clamp(0, u32::MAX.into()) as u32;
            let next_band = since_first.div_ceil((fetches.step * lines).max(1));
            let [before, after] =
                [next_band.saturating_sub(1), next_band].map(|band| band.saturating_mul(lines).min(last_line));
            if distance(&before) <= distance(&after) { before } else { after }
        };
        // A kernel writes a whole band before it goes on to the next, and no two gaps overlap.
        let is_in_last_gap =
            self.last_band.is_some_and(|(own, line)| own == contract && line < fetches.count && distance(&line) == 0);
        let line = self.last_band.filter(|_| is_in_last_gap).map_or_else(nearest_line, |last| last.1);
        self.last_band = Some((contract, line)).filter(|_| line < fetches.count);
        write.judge(contract, gap(line), line, tally);
        if let Some(place) = write.display.physical.filter(|_| is_attribute && distance(&line) == 0) {
            let shown = end((line + lines).min(fetches.count) - 1);
            let until = write.ticks + (shown - write.t) * Ticks::from(write.machine.slowdown());
            let row = self.row_of(place).unwrap_or_else(|| self.add_row(place));
            self.showing[row].1[place.0 as usize % ROW] = Showing { contract, until };
        }
    }

    #[cold]
    fn add_row(&mut self, place: Physical) -> usize {
        self.showing.push((place.0 / ROW as u32, [SHOWN; ROW]));
        self.showing.len() - 1
    }
}

impl Write<'_> {
    /// `line` counts from the first on which the byte is shown.
    #[inline(always)]
    fn judge(&self, contract: usize, (earliest, latest): (Option<i64>, i64), line: u32, tally: &mut Tally) {
        let before = earliest.map(|earliest| self.t - self.stand_in - earliest);
        let after = latest - self.t;
        tally.count += 1;
        tally.narrow(before, Some(after));
        let (excess, side) = before.filter(|&before| before < 0).map_or((-after, "late"), |before| (-before, "early"));
        if excess > 0 {
            self.fail(contract, (excess, side), earliest.unwrap_or(0)..=latest, line, tally);
        }
    }

    #[cold]
    fn fail(
        &self,
        contract: usize,
        (excess, side): (i64, &str),
        safe: RangeInclusive<i64>,
        line: u32,
        tally: &mut Tally,
    ) {
        tally.fail(excess, self.occasion(), || {
            let excess = self.plan.units(contract, self.machine.timing()).show(excess);
            let doubt = match (side, self.stand_in) {
                ("early", 1..) => " if the ROM's handler takes no time, and there is no `;@ rom` to tell",
                _ => "",
            };
            format!("{}, {excess} {side}{doubt}; T {}..{} would be safe", self.describe(line), safe.start(), safe.end())
        });
    }

    /// It has replaced an attribute that had to stay until then.
    #[cold]
    fn fail_as_too_soon(&self, contract: usize, until: Ticks, tally: &mut Tally) {
        let room = Rate::of(self.machine).t_states(self.ticks - until) - 1;
        tally.narrow(Some(room), None);
        tally.fail(-room, self.occasion(), || {
            let early = self.plan.units(contract, self.machine.timing()).show(-room);
            let safe = self.t - room;
            format!(
                "{}, {early} early: the last write must be shown first, so it is safe from T {safe}",
                self.describe(0)
            )
        });
    }

    fn occasion(&self) -> Occasion {
        Occasion { at: self.display.at, ..*self.occasion }
    }

    fn describe(&self, lines_down: u32) -> String {
        let writer = self.plan.map.describe(place_at(self.machine, self.display.instruction));
        let Fetches { layer, line, column, .. } = self.display.fetches;
        let line = line + lines_down;
        let place = if layer.has_places() { format!(" of line {line}, column {column}") } else { String::new() };
        format!("{writer} writes {layer}{place} at T {}", self.t)
    }
}
