//! Judges a routine's writes against the beam.
//!
//! Invariant: a fetch at T sees a write whose cycle has ended by T. A write's time never wraps, so one that belongs to
//! this frame's picture and lands in the next is late.

use foldhash::HashMap;

use super::tally::{Occasion, Tally};
use crate::program::contract::Beam;
use crate::sim::{Access, AccessKind, Fetches, Layer, Machine, Physical};

/// One write, with its frame time and its time since the run began.
pub struct Write<'a> {
    pub access: &'a Access,
    pub t: i64,
    pub since_start: u64,
    pub occasion: Occasion,
    /// Names the instruction that made it.
    pub writer: &'a dyn Fn() -> String,
}

#[derive(Clone, Default)]
pub struct Raster {
    /// The attributes that a multicolour routine has written: its contract, and until when they must stay.
    showing: HashMap<Physical, (usize, u64)>,
    /// Bounds on those places, which most writes lie outside.
    first: u32,
    count: u32,
    /// By contract, the writes to other ports than the sprites'. They count for a routine that writes nothing else.
    pub ports: HashMap<usize, Tally>,
}

impl Raster {
    #[inline]
    pub fn may_be_showing(&self, place: Physical) -> bool {
        place.0.wrapping_sub(self.first) < self.count
    }

    /// For any write at all: it must not replace an attribute that is still to be shown.
    pub fn replace(&mut self, write: &Write, machine: &Machine, tallies: &mut [Tally]) {
        let Some((contract, until)) = write.access.physical.and_then(|place| self.showing.remove(&place)) else {
            return;
        };
        let room = write.since_start as i64 - until as i64 - 1;
        if room < 0 {
            let cell = write
                .access
                .physical
                .and_then(|place| machine.fetches(place))
                .map(|fetches| describe(&fetches))
                .unwrap_or_default();
            tallies[contract].narrow(Some(room), None);
            tallies[contract].fail(-room, write.occasion, || {
                let (writer, t, safe) = ((write.writer)(), write.t, write.t - room);
                format!("{writer} writes {cell} at T {t}, {} T early: the last write must be shown first, so it is safe from T {safe}", -room)
            });
        }
    }

    pub fn judge(&mut self, contract: usize, beam: Beam, write: &Write, machine: &Machine, tally: &mut Tally) {
        let (access, frame) = (write.access, i64::from(machine.timing().frame()));
        let fetches = access.physical.filter(|_| !access.is_sprite_register).and_then(|place| machine.fetches(place));
        let (first, last) = match (fetches, beam) {
            (Some(fetches), Beam::Multicolour(lines)) if fetches.layer == Layer::Attributes => {
                return self.judge_attribute(contract, lines, &fetches, write, tally);
            }
            (_, Beam::Multicolour(_)) => return,
            (Some(fetches), _) => (fetches.first, fetches.last()),
            (None, _) if access.kind == AccessKind::Write && !access.is_sprite_register => return,
            (None, _) => (machine.displayed().start, machine.displayed().end.saturating_sub(1)),
        };
        let safe = if beam == Beam::Ahead {
            (None, first.into())
        } else {
            (Some(i64::from(last) + 1), frame + i64::from(first))
        };
        let what = || match (fetches, access.kind) {
            (Some(fetches), _) => describe(&fetches),
            _ if access.is_sprite_register => "a sprite register".into(),
            (_, AccessKind::NextRegister) => format!("NextReg ${:02X}", access.address),
            _ => format!("port ${:04X}", access.address),
        };
        let is_other_port = fetches.is_none() && !access.is_sprite_register;
        judge_window(safe, write, what, if is_other_port { self.ports.entry(contract).or_default() } else { tally });
    }

    /// A write must fall between the last fetch of one band and the first of the next. It is held to the nearest gap.
    fn judge_attribute(&mut self, contract: usize, lines: u32, fetches: &Fetches, write: &Write, tally: &mut Tally) {
        let fetch = |line: u32| i64::from(fetches.first) + i64::from(line) * i64::from(fetches.step);
        let gap = |line: u32| (line.checked_sub(1).map(|before| fetch(before) + 1), fetch(line));
        let distance =
            |&line: &u32| (gap(line).0.unwrap_or(i64::MIN).saturating_sub(write.t)).max(write.t - gap(line).1).max(0);
        let line = (0..fetches.count).step_by(lines as usize).min_by_key(distance).unwrap_or(0);
        judge_window(gap(line), write, || describe(&Fetches { line: fetches.line + line, ..*fetches }), tally);
        if let Some(place) = write.access.physical.filter(|_| distance(&line) == 0) {
            let last = fetch((line + lines).min(fetches.count) - 1);
            self.showing.insert(place, (contract, write.since_start + (last - write.t) as u64));
            let (first, end) = if self.count == 0 { (place.0, place.0) } else { (self.first, self.first + self.count) };
            self.first = first.min(place.0);
            self.count = end.max(place.0 + 1) - self.first;
        }
    }
}

fn judge_window((earliest, latest): (Option<i64>, i64), write: &Write, what: impl Fn() -> String, tally: &mut Tally) {
    let (t, before, after) = (write.t, earliest.map(|earliest| write.t - earliest), latest - write.t);
    tally.count += 1;
    tally.narrow(before, Some(after));
    let (excess, side) = before.filter(|&before| before < 0).map_or((-after, "late"), |before| (-before, "early"));
    if excess > 0 {
        tally.fail(excess, write.occasion, || {
            format!(
                "{} writes {} at T {t}, {excess} T {side}; T {}..{latest} would be safe",
                (write.writer)(),
                what(),
                earliest.unwrap_or(0)
            )
        });
    }
}

fn describe(fetches: &Fetches) -> String {
    let layer = fetches.layer;
    format!("{layer} of line {}, column {}", fetches.line, fetches.column)
}
