//! Which of the beam's states go on: the cheapest, once it is counted what their registers are likely to save.
//!
//! Invariant: no two that go on differ only by a swap of interchangeable pairs.

use foldhash::HashSet;

use super::Spot;
use super::beam::{Search, State, aim};
use super::moves::{AF, IX, IY, Op, Prices, Registers, UNKNOWN};

/// Ranks are in this fraction of a T-state, which leaves room for likely savings, and for size as a tie-break.
const FINE: i32 = 64;
/// How many changes of word ahead a register's content still counts for something.
const HORIZON: usize = 128;
/// At how many it counts for half.
const HALF_WORTH: i32 = 40;
/// In hundredths of a load: the worth of the very next word in a pair that can be pushed at once, and in any other.
const WORTHS: [i32; 2] = [85, 66];
/// In hundredths of a load: how far behind the best a state may be, in the middle of a long run and elsewhere.
const LAGS: [i32; 2] = [110, 200];
/// The beam is this many times narrower at the parity that is behind by half a load.
const NARROWING: usize = 4;

pub struct Ranking<'a> {
    search: &'a Search<'a>,
    width: usize,
    next_uses: NextUses,
    /// Ranks, and the indices of their states.
    ranked: Vec<(i32, u32)>,
    kept: Vec<u32>,
    seen: HashSet<u64>,
    /// The best rank at the last spot that had one, less the pushes so far.
    last_pace: i32,
}

impl<'a> Ranking<'a> {
    pub fn new(search: &'a Search, width: usize) -> Self {
        let next_uses = NextUses::new(search.spots, search.prices);
        Self { search, width, next_uses, ranked: Vec::new(), kept: Vec::new(), seen: HashSet::default(), last_pace: 0 }
    }

    /// Of those that have stored `index` spots, the best first. It is called for each index in turn.
    pub fn best<'s>(&mut self, states: &'s [State], index: usize) -> impl Iterator<Item = &'s State> {
        self.kept.clear();
        if states.len() <= self.width && self.is_amid_repeats(index) {
            // All have pushed a word that they held, so they are as different and as good as they were.
            self.kept.extend(0..states.len() as u32);
        } else if !states.is_empty() {
            let width = self.rank_all(states, index);
            self.keep_distinct(states, index, width);
        }
        self.next_uses.pass(index);
        self.kept.iter().map(|&at| &states[at as usize])
    }

    /// Whether the word that starts here is the one before it again, twice over.
    fn is_amid_repeats(&self, index: usize) -> bool {
        let repeats =
            |at: usize| self.search.is_followed(at) && self.search.spots[at].value == self.search.spots[at + 1].value;
        index >= 4 && (index - 4..index + 3).all(repeats)
    }

    /// Leaves out those that are far behind, and says how many are worth keeping.
    fn rank_all(&mut self, states: &[State], index: usize) -> usize {
        let Search { prices, spots, residents, .. } = self.search;
        let load = FINE * prices.load().time as i32;
        let push = FINE * prices.push().time as i32;
        let resident = residents[index].map(|word| key(word >> 8, word & 0xFF));
        let resident_worth = FINE * prices.of(Op::PopAf).time as i32 + push + load / 2;
        let sp = spots[index].address.wrapping_add(1);
        let rank = |registers: &Registers| {
            let of = |pair: u8| key(registers.byte(2 * pair), registers.byte(2 * pair + 1));
            let keys = [of(AF), of(0), of(1), of(2), of(3), of(4), of(5), of(IX), of(IY)];
            let saving = self.next_uses.worth(keys, index) + i32::from(resident == Some(keys[0])) * resident_worth;
            let aiming = aim(registers.sp, sp).map_or(0, |op| prices.of(op).time);
            FINE * (registers.spent.time + aiming) as i32 + registers.spent.bytes as i32 - saving
        };
        self.ranked.clear();
        self.ranked.extend(states.iter().map(|state| rank(&state.registers)).zip(0..));

        let is_mid_run = index >= 4 && (index - 4..index + 4).all(|at| self.search.is_followed(at));
        let least = self.ranked.iter().map(|rank| rank.0).min().unwrap_or(0);
        let cutoff = least + load * LAGS[usize::from(!is_mid_run)] / 100;
        self.ranked.retain(|rank| rank.0 <= cutoff);
        let pace = least - index as i32 * push / 2;
        let is_behind = pace > std::mem::replace(&mut self.last_pace, pace) + load / 2;
        if is_mid_run && is_behind { self.width.div_ceil(NARROWING).max(2) } else { self.width }
    }

    /// Only as many are sorted as it takes to find enough that differ.
    fn keep_distinct(&mut self, states: &[State], index: usize, width: usize) {
        let search = self.search;
        let hl_is_special = !search.is_in_long_run(index);
        let mut rest = &mut self.ranked[..];
        self.seen.clear();
        while self.kept.len() < width && !rest.is_empty() {
            let count = (2 * width).min(rest.len());
            rest.select_nth_unstable(count - 1);
            let first = rest.split_off_mut(..count).unwrap_or_default();
            first.sort_unstable();
            let is_new =
                |&at: &u32| self.seen.insert(identity(search, &states[at as usize].registers, index, hl_is_special));
            self.kept.extend(first.iter().map(|rank| rank.1).filter(is_new).take(width - self.kept.len()));
        }
    }
}

/// It is equal for two states that differ only by a swap of two interchangeable pairs.
#[inline]
fn identity(search: &Search, registers: &Registers, index: usize, hl_is_special: bool) -> u64 {
    let mixed = |pair: u8, group: u64| {
        let content = u64::from(key(registers.byte(2 * pair), registers.byte(2 * pair + 1)));
        let product = (content | group << 18).wrapping_add(1).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        (product ^ product >> 29).wrapping_mul(0xBF58_476D_1CE4_E5B9)
    };
    let hl_group = if hl_is_special { 4 } else { 0 };
    let groups = [0, 0, hl_group, 1, 1, hl_group + 1, 2, 2, 3];
    let sp = registers.sp.map(|sp| sp.wrapping_sub(search.spots[index].address)).filter(|&distance| distance <= 3);
    let rest = sp.map_or(4, u64::from) | u64::from(search.must_swap_back(registers)) << 3;
    (0..).zip(groups).fold(rest, |sum, (pair, group)| sum.wrapping_add(mixed(pair, group)))
}

/// A number for the contents of a pair, known or not.
#[inline]
fn key(high: u16, low: u16) -> u32 {
    u32::from(high) << 9 | u32::from(low)
}

/// How soon each word is needed again, counted in changes of word.
struct NextUses {
    /// By spot.
    words: Vec<Use>,
    /// By parity and key; 0 for never.
    next_change: [Vec<u32>; 2],
    /// As [`WORTHS`], by the changes until the use.
    worths: [[i32; HORIZON + 1]; 2],
}

/// The word that a spot opens.
#[derive(Clone, Copy)]
struct Use {
    key: u32,
    /// The changes of word so far, and at its next use.
    change: u32,
    next_change: u32,
}

impl NextUses {
    fn new(spots: &[Spot], prices: &Prices) -> Self {
        let mut words = Vec::<Use>::new();
        let mut change = 0;
        for (index, spot) in spots.iter().enumerate() {
            let key = key(spot.value.into(), spot.below.unwrap_or(spot.value).into());
            change += u32::from(index < 2 || words[index - 2].key != key);
            words.push(Use { key, change, next_change: 0 });
        }
        let mut next_change = [0, 1].map(|_| vec![0; key(UNKNOWN, UNKNOWN) as usize + 1]);
        for (index, word) in words.iter_mut().enumerate().rev() {
            word.next_change = std::mem::replace(&mut next_change[index % 2][word.key as usize], word.change);
        }
        let worths = WORTHS.map(|percent| {
            let full = FINE * prices.load().time as i32 * percent / 100;
            let worth = |distance: usize| full * HALF_WORTH / (HALF_WORTH + distance as i32);
            std::array::from_fn(|distance| if distance < HORIZON { worth(distance) } else { 0 })
        });
        Self { words, next_change, worths }
    }

    /// Of AF, the main pairs and then the others, at a spot. A word counts once.
    #[inline]
    fn worth(&self, keys: [u32; 9], index: usize) -> i32 {
        let now = self.words[index].change;
        let mut sum = 0;
        for (place, &key) in keys.iter().enumerate() {
            let distance = self.next_change[index % 2][key as usize].wrapping_sub(now).min(HORIZON as u32);
            let is_first = keys[..place].iter().fold(true, |is_first, &other| is_first & (other != key));
            sum += self.worths[usize::from(place > 3)][distance as usize] * i32::from(is_first);
        }
        sum
    }

    fn pass(&mut self, index: usize) {
        let Use { key, next_change, .. } = self.words[index];
        self.next_change[index % 2][key as usize] = next_change;
    }
}
