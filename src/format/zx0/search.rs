//! The cheapest way to cut data into blocks.
//!
//! Going forwards, it finds the least bits that reach each position. Literals and copies with a new offset need only
//! that. The rest are chains: a copy, and then literals and repeats of its offset in turn. There is a chain for nearly
//! every pair of equal bytes, so only those are followed that stay close to the cheapest way. A first pass, with few
//! chains, tells the second where one can.
//!
//! Invariant: a chain repeats its offset wherever it can, so its first copy and its end say all about it.

use super::longest::{self, Longest, WINDOWS, common_after, common_before};
use super::minima::{Costed, Minima};
use super::sources::{LANES, Sources};
use super::stream::{Block, FIRST_OFFSET, FURTHEST, NEW_OFFSET_BITS, gamma_bits, high_part_bits, literal_bits};

/// The bits by which a chain may be behind the cheapest way when it repeats, beside its offset's high part. Up to 7
/// it is ahead of stating the offset again; beyond that it can still gain by repeats of one byte.
const LAG: i32 = 18;
/// The same for its first repeat, in short data and in long. Each further bit nearly doubles the chains.
const FIRST_LAGS: [i32; 2] = [10, 8];
const LONGEST_SHORT_DATA: usize = 0x4000;
/// How many chains may be tried for each byte, and beside those. Real data seldom needs so many.
const TRIES_PER_BYTE: i32 = 400;
const SPARE_TRIES: i32 = 1_000_000;
/// Literals are looked through this far for the next repeat.
const LONGEST_GAP: usize = 256;
/// For the first repeat of a chain that the second pass begins.
const LONGEST_FIRST_GAP: usize = 32;
const NEVER: i32 = 1 << 28;
const NO_CHAIN: u16 = 0;

pub fn cheapest_blocks(data: &[u8]) -> Vec<Block> {
    let longest = longest::find(data);
    let estimate = Search::run(data, &longest, None).costs;
    Search::run(data, &longest, Some(&Guide { estimate, sources: Sources::new(data) })).blocks()
}

struct Guide<'a> {
    /// The bits that reach each position.
    estimate: Vec<i32>,
    sources: Sources<'a>,
}

/// A way to a position that ends with a copy.
#[derive(Clone, Copy)]
struct Ending {
    cost: i32,
    offset: u16,
    /// Where the copy that stated the offset begins and ends.
    first_copy: (u32, u32),
}

impl Ending {
    const NEVER: Self = Self { cost: NEVER, offset: 0, first_copy: (0, 0) };
}

/// The one chain that an offset has at a time.
#[derive(Clone, Copy)]
struct Chain {
    /// To the end of its last copy.
    way: Ending,
    end: u32,
    /// The offset of the next chain that waits for the same position.
    next: u16,
}

struct Search<'a> {
    data: &'a [u8],
    // By position.
    costs: Vec<i32>,
    endings: Vec<Ending>,
    /// Where the last literals begin, if the cheapest way ends with some.
    literal_starts: Vec<Option<u32>>,
    /// The first chain whose copy ends here, and the first that can repeat from here.
    stopping: Vec<u16>,
    resuming: Vec<u16>,
    cost_minima: Minima,
    /// Of the endings, less 8 bits for each byte before them.
    ending_minima: Minima,

    /// By offset.
    chains: Vec<Chain>,
    /// When they run out, the furthest offsets are left untried.
    tries_left: i32,
    /// By length: the cheapest repeat from the present position that is no longer.
    repeats: Vec<Ending>,
    /// By the bits in a length: the best start of a shorter copy that ends at the present position.
    shorter: [Costed; 18],
}

impl<'a> Search<'a> {
    fn run(data: &'a [u8], longest: &[[Longest; WINDOWS.len()]], guide: Option<&Guide>) -> Self {
        let positions = data.len() + 1;
        let mut search = Self {
            data,
            costs: Vec::with_capacity(positions),
            endings: vec![Ending::NEVER; positions],
            literal_starts: vec![None; positions],
            stopping: vec![NO_CHAIN; positions],
            resuming: vec![NO_CHAIN; positions],
            cost_minima: Minima::with_capacity(positions),
            ending_minima: Minima::with_capacity(positions),
            chains: vec![Chain { way: Ending::NEVER, end: 0, next: NO_CHAIN }; positions.min(FURTHEST) + 1],
            tries_left: SPARE_TRIES,
            repeats: vec![Ending::NEVER; positions],
            shorter: [Costed::NEVER; 18],
        };
        // The first literals have no flag.
        search.endings[0] = Ending { cost: -1, offset: FIRST_OFFSET as u16, first_copy: (0, 0) };
        search.chains[FIRST_OFFSET].way = search.endings[0];
        search.stopping[0] = FIRST_OFFSET as u16;
        for (at, longest) in longest.iter().enumerate() {
            search.settle(at, longest);
            if at + 1 < data.len() {
                search.stop_chains(at, longest, guide);
            }
            search.resume_chains(at);
        }
        search
    }

    /// Finds the cheapest way to a position.
    fn settle(&mut self, at: usize, longest: &[Longest]) {
        let most = usize::from(longest[longest.len() - 1].length);
        for level in 0..most.saturating_sub(1).max(1).ilog2() {
            let start = self.cost_minima.ending_with(at - 1 - (1 << level), level).plus(gamma_bits(1 << level));
            self.shorter[level as usize + 1] = self.shorter[level as usize].min(start);
        }
        for copy in improving(longest) {
            let way = self.new_copy(at, copy.offset.into(), copy.length.into());
            if way.cost < self.endings[at].cost {
                self.endings[at] = way;
            }
        }

        let levels = 0..at.checked_ilog2().map_or(0, |level| level + 1);
        let starts =
            levels.map(|level| self.ending_minima.ending_with(at - (1 << level), level).plus(gamma_bits(1 << level)));
        let literals = starts.min().unwrap_or(Costed::NEVER).plus(1 + 8 * at as i32);
        let copied = self.endings[at].cost;
        self.literal_starts[at] = (literals.cost() < copied).then(|| literals.position() as u32);
        self.costs.push(literals.cost().min(copied));
        self.cost_minima.push(Costed::new(self.costs[at], at));
        self.ending_minima.push(Costed::new(copied - 8 * at as i32, at));
    }

    /// The best start for a copy of 2 to `longest` bytes that ends at the present position, and its cost with a new
    /// offset, but for the offset's high part.
    #[inline]
    fn best_start(&self, at: usize, longest: usize) -> Costed {
        let level = (longest - 1).ilog2();
        let start = self.cost_minima.between(at - longest, at - 1 - (1 << level)).plus(gamma_bits(1 << level));
        start.min(self.shorter[level as usize]).plus(NEW_OFFSET_BITS)
    }

    #[inline]
    fn new_copy(&self, at: usize, offset: usize, longest: usize) -> Ending {
        let start = self.best_start(at, longest);
        let first_copy = (start.position() as u32, at as u32);
        Ending { cost: start.cost() + high_part_bits(offset), offset: offset as u16, first_copy }
    }

    /// Sends each chain whose copy ends here, old or new, on to where it can repeat.
    fn stop_chains(&mut self, at: usize, longest: &[Longest], guide: Option<&Guide>) {
        let mut next = self.stopping[at];
        while next != NO_CHAIN {
            let offset = usize::from(next);
            next = self.chains[offset].next;
            if let Some(gap) = self.gap(at, offset) {
                self.chains[offset].next = std::mem::replace(&mut self.resuming[at + gap], offset as u16);
            }
        }
        for copy in improving(longest) {
            let offset = usize::from(copy.offset);
            if let Some(gap) = (self.data[at] != self.data[at - offset]).then(|| self.gap(at, offset)).flatten() {
                self.begin_chain(self.new_copy(at, offset, copy.length.into()), gap);
            }
        }
        if let Some(guide) = guide {
            self.begin_likely_chains(at, longest, guide);
        }
    }

    /// The literals from here to the next byte that can be copied.
    #[inline]
    fn gap(&self, at: usize, offset: usize) -> Option<usize> {
        let ahead = &self.data[at + 1..self.data.len().min(at + LONGEST_GAP)];
        ahead.iter().zip(&self.data[at + 1 - offset..]).position(|(one, other)| one == other).map(|skipped| skipped + 1)
    }

    /// If the offset has a chain that stops here too, the cheaper of them goes on.
    #[inline]
    fn begin_chain(&mut self, way: Ending, gap: usize) {
        let end = way.first_copy.1;
        let chain = &mut self.chains[usize::from(way.offset)];
        if chain.end != end {
            *chain = Chain { way, end, next: std::mem::replace(&mut self.resuming[end as usize + gap], way.offset) };
        } else if way.cost < chain.way.cost {
            chain.way = way;
        }
    }

    /// Begins those that may still be close to the cheapest way when they first repeat.
    fn begin_likely_chains(&mut self, at: usize, longest: &[Longest], guide: &Guide) {
        self.tries_left += TRIES_PER_BYTE;
        let most = usize::from(longest[longest.len() - 1].length);
        if most < 2 {
            return;
        }
        // What the first copy may cost, for each number of literals after it.
        let estimate = &guide.estimate[at..self.data.len().min(at + LONGEST_FIRST_GAP + 1)];
        let lag = FIRST_LAGS[usize::from(self.data.len() > LONGEST_SHORT_DATA)];
        let mut allowances = [0; LONGEST_FIRST_GAP + 1];
        for gap in 1..estimate.len() {
            allowances[gap] = self.costs[at] + estimate[gap] - estimate[0] + lag - literal_bits(gap);
        }
        let least = self.best_start(at, most).cost();
        let Some(last_gap) = allowances.iter().rposition(|&allowance| allowance >= least) else { return };
        let limit = allowances.into_iter().max().unwrap_or(least);
        let shortest = first_where(2, most, |length| self.best_start(at, length).cost() <= limit);

        let sources = &guide.sources;
        let [here, first, last, middle, other] =
            [0, shortest, 1, shortest / 2 + 1, 2].map(|back| sources.equals(at - back));
        let ahead: [_; LONGEST_FIRST_GAP] =
            std::array::from_fn(|skipped| sources.equals(at + last_gap.min(skipped + 1)));
        let too_near = WINDOWS.into_iter().zip(longest).rfind(|(_, copy)| usize::from(copy.length) < shortest);
        for group in too_near.map_or(0, |(window, _)| window / LANES)..FURTHEST.min(at).div_ceil(LANES) {
            let mut lanes = first.group(group) & last.group(group) & other.group(group) & !here.group(group);
            if lanes << (64 - LANES) == 0 {
                continue;
            }
            if self.tries_left < 0 {
                break;
            }
            lanes &= middle.group(group) & ((1 << LANES) - 1);
            for (gap, equals) in (1..=last_gap).zip(ahead) {
                if lanes == 0 {
                    break;
                }
                let mut repeating = lanes & equals.group(group);
                lanes ^= repeating;
                while repeating != 0 && allowances[gap] >= least {
                    let offset = group * LANES + repeating.trailing_zeros() as usize + 1;
                    repeating &= repeating - 1;
                    let way = self.new_copy(at, offset, common_before(self.data, at, at - offset));
                    if way.cost - high_part_bits(offset) <= allowances[gap] && offset <= FURTHEST {
                        self.begin_chain(way, gap);
                    }
                    self.tries_left -= 1;
                }
            }
        }
    }

    /// Takes each chain that can repeat from here, and has not fallen behind, to the end of its repeat.
    fn resume_chains(&mut self, at: usize) {
        let mut most = 0;
        let mut next = self.resuming[at];
        while next != NO_CHAIN {
            let offset = usize::from(next);
            let chain = &mut self.chains[offset];
            next = chain.next;
            let cost = chain.way.cost + literal_bits(at - chain.end as usize);
            if cost - high_part_bits(offset) > self.costs[at] + LAG {
                continue;
            }
            let length = common_after(self.data, at, at - offset);
            if cost < self.repeats[length].cost {
                self.repeats[length] = Ending { cost, ..chain.way };
            }
            most = most.max(length);
            chain.way.cost = cost + 1 + gamma_bits(length);
            chain.end = (at + length) as u32;
            chain.next = std::mem::replace(&mut self.stopping[at + length], offset as u16);
        }
        // A repeat may also stop short, where a copy with another offset takes over.
        let mut cheapest = Ending::NEVER;
        for length in (1..=most).rev() {
            let repeat = std::mem::replace(&mut self.repeats[length], Ending::NEVER);
            if repeat.cost < cheapest.cost {
                cheapest = repeat;
            }
            let cost = cheapest.cost + 1 + gamma_bits(length);
            if cost < self.endings[at + length].cost {
                self.endings[at + length] = Ending { cost, ..cheapest };
            }
        }
    }

    /// Those of the cheapest way to the end.
    fn blocks(&self) -> Vec<Block> {
        let mut blocks = Vec::new();
        let mut at = self.data.len();
        while at > 0 {
            if let Some(start) = self.literal_starts[at] {
                blocks.push(Block { length: at - start as usize, offset: None });
                at = start as usize;
            }
            let Ending { offset, first_copy: (start, end), .. } = self.endings[at];
            let offset = usize::from(offset);
            let is_copied = |position: usize| position >= offset && self.data[position] == self.data[position - offset];
            while at > end as usize {
                let is_copy = is_copied(at - 1);
                let length = (end as usize..at).rev().take_while(|&position| is_copied(position) == is_copy).count();
                blocks.push(Block { length, offset: is_copy.then_some(offset) });
                at -= length;
            }
            blocks.extend((start < end).then(|| Block { length: (end - start) as usize, offset: Some(offset) }));
            at = start as usize;
        }
        blocks.reverse();
        blocks
    }
}

/// The copies that can have a new offset, and are longer than any with a cheaper one.
#[inline]
fn improving(longest: &[Longest]) -> impl Iterator<Item = Longest> {
    let mut most = 1;
    longest.iter().copied().filter(move |copy| copy.length > std::mem::replace(&mut most, copy.length.max(1)))
}

/// The least number from `low` to `high` for which a test holds, if it holds for all that follow.
#[inline]
fn first_where(mut low: usize, mut high: usize, holds: impl Fn(usize) -> bool) -> usize {
    while low < high {
        let middle = low.midpoint(high);
        if holds(middle) { high = middle } else { low = middle + 1 }
    }
    low
}
