//! A delay that ends inside a window, from the earliest arrival as from the latest.
//!
//! A contended read holds up an early arrival for longer than a late one, if it is well placed. So a delay can pull
//! HALT phases together that contended code has spread.
//!
//! Invariant: code that starts later never ends sooner, so the earliest and the latest arrival stand for all.

use std::ops::RangeInclusive;

use super::NEARBY;
use super::delay::{Piece, Plain, Site};
use crate::delay::DelaySearch;

/// How many lines may go to pulling the arrivals together. Fewer make shorter code, and are tried first.
const LINES: [u32; 5] = [1, 2, 4, 8, 16];
/// By how much the arrivals may drift further apart on the way.
const DRIFT: u32 = 16;

pub struct Delay {
    pub bytes: Vec<u8>,
    /// When it ends after the earliest arrival, and after the latest.
    pub early: u32,
    pub late: u32,
}

/// A delay that ends inside the window. If none is found, the one that overshoots it least. `plain` starts from the
/// earliest arrival and reaches [`NEARBY`] past the window's start, and `last` is the latest arrival.
pub fn narrowest(site: &Site, plain: &Plain, last: u32, window: RangeInclusive<u32>) -> Delay {
    let overshoot = |delay: &Delay| delay.late.saturating_sub(*window.end());
    let plain_delays = plain.ends_from(*window.start()).filter_map(|end| plain_delay(plain, end, last));
    let pulling_delays = LINES.into_iter().filter_map(|lines| pulling_delay(site, plain, last, &window, lines));
    let mut best: Option<Delay> = None;
    for delay in plain_delays.chain(pulling_delays) {
        if overshoot(&delay) == 0 {
            return delay;
        }
        best = best.into_iter().chain([delay]).min_by_key(overshoot);
    }
    best.expect("NOPs end near any time")
}

fn plain_delay(plain: &Plain, end: u32, last: u32) -> Option<Delay> {
    Some(Delay { bytes: plain.bytes(end)?, early: end, late: plain.end_if_started(end, last)? })
}

/// Waits plainly, pulls for about so many lines as late as there is contention, and waits plainly for the rest.
fn pulling_delay(site: &Site, plain: &Plain, last: u32, window: &RangeInclusive<u32>, lines: u32) -> Option<Delay> {
    let timing = site.machine.timing();
    let goal = (*window.start()).max(plain.from);
    let past_contention = timing.first_pixel + timing.screen_lines * timing.line;
    // What is left after pulling is either nothing, or long enough for a delay of exactly that length.
    let rest = if goal >= past_contention + NEARBY { goal - past_contention } else { 0 };
    let pulled = goal - rest;
    if site.reads.is_empty() || pulled < plain.from {
        return None;
    }
    let start = plain.ends_from(pulled.saturating_sub(lines * timing.line)).next()?;
    let waiting = plain_delay(plain, start, last)?;
    let pulling = pull(site, &waiting, pulled, window.end().saturating_sub(rest))?;
    let remainder = Plain::search(site, pulling.early, pulling.early + rest);
    let remainder = plain_delay(&remainder, pulling.early + rest, pulling.late)?;
    Some(Delay { bytes: [waiting.bytes, pulling.bytes, remainder.bytes].concat(), ..remainder })
}

/// The shortest code to follow `before` that ends from `goal` to `latest`, or else overshoots least.
fn pull(site: &Site, before: &Delay, goal: u32, latest: u32) -> Option<Delay> {
    let start = before.early;
    let end = goal.max(start) + NEARBY;
    let first_spread = before.late.checked_sub(start)?;
    let spreads = first_spread + DRIFT;
    // A state is a time and a spread. They are numbered by time, with the first state as 0.
    let state = |t: u32, spread: u32| ((t - start) * spreads + (spread + DRIFT) % spreads) as usize;
    let with_ends = |piece| (piece, (start..end + spreads).map(|t| site.end_of(piece, t)).collect());
    let pieces: Vec<(&Piece, Vec<u32>)> = site.idioms.iter().chain(&site.reads).map(with_ends).collect();
    let states_from = |first: u32| (first..end).flat_map(move |t| (0..spreads).map(move |spread| (t, spread)));

    let mut search = DelaySearch::new(state(end, first_spread));
    for (t, spread) in states_from(start) {
        if search.size(state(t, spread)).is_none() {
            continue;
        }
        for (piece, ends) in &pieces {
            let [early, late] = [t, t + spread].map(|t| ends[(t - start) as usize]);
            if late - early < spreads {
                search.offer(*piece, piece.bytes.len(), state(t, spread), state(early, late - early));
            }
        }
    }
    let ranked =
        |(t, spread)| Some((u32::saturating_sub(t + spread, latest), search.size(state(t, spread))?, t, spread));
    let (_, _, t, spread) = states_from(goal.max(start)).filter_map(ranked).min()?;
    let bytes = search.pieces(state(t, spread))?.into_iter().rev().flat_map(|piece| piece.bytes.clone()).collect();
    Some(Delay { bytes, early: t, late: t + spread })
}
