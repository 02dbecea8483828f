//! The search for the cheapest straight code that stores given bytes.
//!
//! Invariant: the result depends on the job alone. Work is divided by fixed seeds, never by the number of cores.

mod beam;
mod moves;
mod order;
mod ranking;
mod resident;

use std::sync::atomic::{AtomicU64, Ordering};

use rayon::prelude::*;

use super::Progress;
use super::kept::{self, Kept};
use super::options::number_in;
use crate::isa::Instruction;
use crate::target::Target;
use moves::Prices;
pub use resident::commonest;

/// The states that the beam keeps, the orders that are tried, and the swaps tried for each order.
const EFFORTS: [(usize, u64, usize); 6] =
    [(3, 0, 0), (24, 1, 200_000), (288, 1, 700_000), (768, 2, 8_000_000), (1200, 4, 20_000_000), (2000, 8, 50_000_000)];
/// Orders are compared with a beam this many times narrower.
const TRIAL_NARROWING: usize = 16;

#[derive(Clone, Debug, clap::Args)]
#[group(skip)]
pub struct SearchOptions {
    /// Register pairs to leave alone, or `none` [default: iy on the Spectrum, whose ROM needs it]. On the CPC, all but
    /// `none` also keep BC' and AF' for the firmware
    #[arg(long, value_name = "PAIR", value_delimiter = ',', ignore_case = true)]
    keep: Option<Vec<Kept>>,
    /// How hard to search, from 0 to 5; each step takes several times as long [default: 2]
    #[arg(long, value_name = "N", value_parser = number_in::<usize>(0..=EFFORTS.len() as i64 - 1))]
    effort: Option<usize>,
}

impl SearchOptions {
    pub(super) fn kept(&self, target: &Target) -> Vec<Kept> {
        kept::named_or_usual(self.keep.as_deref(), target)
    }

    pub(super) fn is_given(&self) -> bool {
        self.keep.is_some() || self.effort.is_some()
    }

    pub(super) fn effort(&self) -> usize {
        self.effort.unwrap_or(2)
    }
}

/// A byte that must be stored.
#[derive(Clone, Copy, Debug)]
pub struct Spot {
    pub address: u16,
    pub value: u8,
    /// What the bytes on either side may be given, if they may be written at all.
    pub below: Option<u8>,
    pub above: Option<u8>,
}

/// What the code may do.
#[derive(Clone)]
pub struct Rules<'a> {
    pub target: &'a Target,
    pub kept: Vec<Kept>,
    pub effort: usize,
    /// Whether what was stored can be read back.
    pub can_read: bool,
    /// If given, SP starts here and no instruction names an address, so the code serves any place.
    pub relative_to: Option<u16>,
}

/// What one piece of code may cost.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Budget {
    pub time: u32,
    pub bytes: u32,
}

impl Budget {
    pub const ANY: Self = Self { time: u32::MAX, bytes: u32::MAX };
}

pub struct Found {
    pub code: Vec<Instruction>,
    /// How many of the spots it stores, from the first.
    pub done: usize,
    pub time: u32,
}

impl Found {
    pub fn size(&self) -> u32 {
        self.code.iter().map(|it| u32::from(it.form.length())).sum()
    }
}

/// The cheapest of several orders of the spots, which come with each run of addresses descending, and its code.
///
/// Code that is well over `limit` will be searched again in pieces, so it gets only a quick search here.
pub fn search(
    spots: &[Spot],
    rules: &Rules,
    may_reorder: bool,
    limit: Budget,
    progress: Progress,
) -> (Vec<Spot>, Found) {
    let (width, orders, swaps) = EFFORTS[rules.effort];
    let orders = if may_reorder { orders } else { 0 };
    let prices = Prices::new(rules.target);
    if orders == 0 && limit == Budget::ANY {
        return (spots.to_vec(), beam::search(spots, rules, &prices, width, Budget::ANY));
    }
    let finished = AtomicU64::new(0);
    let finalists = orders / 2 + 1;
    let attempt = |spots: Vec<Spot>, width| {
        let found = beam::search(&spots, rules, &prices, width, Budget::ANY);
        progress(finished.fetch_add(1, Ordering::Relaxed) + 1, orders + 1 + finalists);
        (spots, found)
    };
    let rank = |(_, found): &(_, Found)| (std::cmp::Reverse(found.done), found.time);
    let order = |seed| if seed == 0 { spots.to_vec() } else { order::improve(spots, &prices, swaps, seed) };
    let trial_width = width.div_ceil(TRIAL_NARROWING).max(8).min(width);
    let mut trials: Vec<_> = (0..=orders).into_par_iter().map(|seed| attempt(order(seed), trial_width)).collect();
    trials.sort_by_key(rank);
    let nearly = |cost: u32| cost - cost / 16;
    if nearly(trials[0].1.time) > limit.time || nearly(trials[0].1.size()) > limit.bytes {
        return trials.swap_remove(0);
    }
    let finals: Vec<_> = trials[..finalists as usize].par_iter().map(|trial| attempt(trial.0.clone(), width)).collect();
    finals.into_iter().chain(trials).min_by_key(rank).expect("there is a trial")
}

/// Code for as many of the spots, in their order, as the budget allows.
pub fn search_within(spots: &[Spot], rules: &Rules, budget: Budget) -> Found {
    let prices = Prices::new(rules.target);
    let reach = (2 * (budget.time / prices.push().time).min(budget.bytes) as usize + 2).min(spots.len());
    beam::search(&spots[..reach], rules, &prices, EFFORTS[rules.effort].0.div_ceil(2), budget)
}

/// What `ld rr,nn : push rr` for each word takes, and what the pushes alone do.
pub fn naive_and_floor(spots: &[Spot], target: &Target) -> (u64, u64) {
    let prices = Prices::new(target);
    let runs = spots.chunk_by(|one, next| one.address == next.address.wrapping_add(1));
    let words = runs.clone().map(|run| run.len().div_ceil(2) as u64).sum::<u64>();
    let jumps = runs.count() as u64;
    let push = u64::from(prices.push().time);
    (
        words * (push + u64::from(prices.load().time)) + jumps * u64::from(prices.jump().time),
        spots.len().div_ceil(2) as u64 * push,
    )
}
