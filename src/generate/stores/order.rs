//! A better order for the stores: stretches that push the same words are brought together. Each cut costs an `ld sp`.
//!
//! Simulated annealing swaps neighbouring stretches. It judges a word by the few before it, as a guess at what the
//! registers would hold; the beam then finds the true cost. Invariant: the result is a permutation of the spots.

use foldhash::HashMap;

use super::Spot;
use super::commonest;
use super::moves::{Op, Prices};

/// How many words back the guess looks.
const MEMORY: usize = 16;
/// Costs are in this fraction of a T-state.
const FINE: u32 = 8;
/// The weight of a T-state that moves SP, for each seed. The estimate overrates what a cut saves, by an amount that
/// depends on the picture, so several weights are tried.
const JUMP_WEIGHTS: [u32; 4] = [12, 10, 11, 9];
/// After this many words from each join, a swap is given up unless it is within so many tenths of a load of paying.
const STAGES: [(usize, i32); 4] = [(1, 25), (3, 12), (7, 5), (MEMORY, 0)];
const TYPICAL_TOKENS: usize = 1000;
/// Stores are scattered if SP must jump after one token in this many. Their order then matters far more.
const SCATTERED: usize = 5;

/// Up to two spots that one store would cover.
pub struct Word {
    pub first: usize,
    pub value: u16,
}

pub fn words(spots: &[Spot]) -> Vec<Word> {
    let mut words = Vec::new();
    let mut first = 0;
    while let Some(spot) = spots.get(first) {
        let low = spots.get(first + 1).filter(|next| next.address.wrapping_add(1) == spot.address);
        words.push(Word { first, value: u16::from_le_bytes([low.unwrap_or(spot).value, spot.value]) });
        first += 1 + usize::from(low.is_some());
    }
    words
}

/// A word, with what follows it for free: its repeats, and the background that stays in a register.
struct Token {
    spots: std::ops::Range<usize>,
    /// Whether the next token starts where SP is left.
    is_joined: bool,
}

/// Tries up to `swaps` swaps; fewer if there is little to order.
pub fn improve(spots: &[Spot], prices: &Prices, swaps: usize, seed: u64) -> Vec<Spot> {
    let words = words(spots);
    let background = commonest(words.iter().map(|word| word.value), 1).pop();
    let mut tokens = Vec::<Token>::new();
    let mut values = Vec::new();
    for word in &words {
        let is_joined = word.first > 0 && spots[word.first - 1].address == spots[word.first].address.wrapping_add(1);
        if !is_joined || Some(word.value) != background && Some(&word.value) != values.last() {
            if let Some(last) = tokens.last_mut() {
                *last = Token { spots: last.spots.start..word.first, is_joined };
            }
            tokens.push(Token { spots: word.first..spots.len(), is_joined: false });
            values.push(word.value);
        }
    }
    if tokens.len() < 4 {
        return spots.to_vec();
    }
    let is_scattered = SCATTERED * tokens.iter().filter(|token| !token.is_joined).count() >= tokens.len();
    let swaps = swaps / TYPICAL_TOKENS * tokens.len().min(TYPICAL_TOKENS);
    let mut tour = Tour::new(&tokens, &values, Guess::new(prices, background.unwrap_or(0), is_scattered, seed));
    let jump = tour.guess.jump;
    let (swaps, heat) = if is_scattered { (3 * swaps, jump / 2) } else { (swaps, jump) };
    tour.anneal(swaps, heat, seed);
    tour.order.iter().flat_map(|&token| &spots[tokens[token as usize].spots.clone()]).copied().collect()
}

/// What a word costs for each way of making it, by how far back its source is, the furthest first.
struct Guess {
    same: [i16; MEMORY],
    /// One byte is in place already.
    half: [i16; MEMORY],
    /// What a byte costs to copy from there.
    copy: [i16; MEMORY],
    byte: i16,
    load: i16,
    jump: i32,
    background: u16,
    /// As [`STAGES`], with costs.
    stages: [(usize, i32); 4],
}

impl Guess {
    fn new(prices: &Prices, background: u16, is_scattered: bool, seed: u64) -> Self {
        // In long runs the beam finds more use for an old word than it does between jumps.
        let tenths = if is_scattered { 10 } else { 7 };
        let fine = |op| (FINE * prices.of(op).time) as i16;
        let swap = fine(Op::Exx);
        let byte = fine(Op::Load { byte: 0, value: 0 });
        let in_swaps = |eighths: [i16; MEMORY]| eighths.map(|eighths| eighths * swap / 8);
        Self {
            same: in_swaps([14, 13, 12, 11, 10, 10, 9, 8, 8, 7, 6, 5, 4, 1, 0, 0].map(|eighths| eighths * tenths / 10)),
            half: in_swaps([11, 11, 10, 10, 9, 9, 8, 8, 7, 7, 6, 5, 4, 2, 1, 0]),
            copy: in_swaps([14, 14, 14, 14, 14, 14, 14, 14, 13, 13, 12, 11, 10, 9, 8, 8]),
            byte,
            load: (FINE * prices.load().time) as i16,
            jump: ((JUMP_WEIGHTS[seed as usize % JUMP_WEIGHTS.len()] + 2 * u32::from(is_scattered))
                * prices.jump().time) as i32,
            background,
            stages: STAGES.map(|(depth, hope)| (depth, hope * (FINE * prices.load().time) as i32 / 10)),
        }
    }

    /// It has no branch, so that the compiler can work on all the words at once.
    #[inline(always)]
    fn cost(&self, before: &[u16; MEMORY], word: u16) -> i32 {
        const NO_WAY: i16 = 0x1000;
        let unless = |holds: bool| if holds { 0 } else { NO_WAY };
        let (high, low) = (word >> 8, word & 0xFF);
        let byte = |value: u16| {
            let mut least = self.byte.min(self.copy[MEMORY - 1] | unless(value == self.background >> 8));
            for (&held, &copy) in before.iter().zip(&self.copy) {
                least = least.min(copy | unless((held >> 8 == value) | (held & 0xFF == value)));
            }
            least
        };
        let high_cost = byte(high);
        let low_cost = byte(low);
        let mut least = self.load.min(high_cost + low_cost).min(unless(word == self.background));
        for (back, &held) in before.iter().enumerate() {
            let keeping_high = low_cost | unless(held >> 8 == high);
            let keeping_low = high_cost | unless(held & 0xFF == low);
            least =
                least.min(self.same[back] | unless(held == word)).min(self.half[back] + keeping_high.min(keeping_low));
        }
        least.into()
    }
}

struct Tour<'a> {
    tokens: &'a [Token],
    guess: Guess,
    order: Vec<u32>,
    /// By token.
    places: Vec<u32>,
    /// By place, between [`MEMORY`] words of padding on each side.
    values: Vec<u16>,
    /// By place.
    costs: Vec<i32>,
    /// By token: an index of `groups`, each of which lists the tokens of one word.
    group_of: Vec<usize>,
    groups: Vec<Vec<u32>>,
}

impl<'a> Tour<'a> {
    fn new(tokens: &'a [Token], values: &[u16], guess: Guess) -> Self {
        let mut numbers = HashMap::default();
        let mut groups = Vec::<Vec<u32>>::new();
        let number = |(&value, token)| {
            let group = *numbers.entry(value).or_insert(groups.len());
            groups.resize(groups.len().max(group + 1), Vec::new());
            groups[group].push(token);
            group
        };
        let group_of = values.iter().zip(0..).map(number).collect();
        let order: Vec<_> = (0..tokens.len() as u32).collect();
        let values = [&[guess.background; MEMORY], values, &[0; MEMORY]].concat();
        let mut tour = Self {
            tokens,
            guess,
            places: order.clone(),
            order,
            values,
            costs: vec![0; tokens.len()],
            group_of,
            groups,
        };
        tour.recost(0..tokens.len());
        tour
    }

    fn recost(&mut self, places: std::ops::Range<usize>) {
        for place in places.start..places.end.min(self.order.len()) {
            let (before, rest) = self.values[place..].split_first_chunk().expect("the values are padded");
            self.costs[place] = self.guess.cost(before, rest[0]);
        }
    }

    /// The cost of getting from the token before `end` to the one at `start`.
    #[inline]
    fn link(&self, end: usize, start: usize) -> i32 {
        match (end.checked_sub(1).map(|place| self.order[place]), self.order.get(start)) {
            (_, None) => 0,
            (Some(from), Some(&to)) if to == from + 1 && self.tokens[from as usize].is_joined => 0,
            _ => self.guess.jump,
        }
    }

    /// At first a swap may cost up to `heat`.
    fn anneal(&mut self, changes: usize, heat: i32, seed: u64) {
        let mut random = Random(seed);
        let count = self.order.len();
        let pace = (1024 << 32) / changes.max(1) as u64;
        for change in 0..changes {
            let one = random.below(count + 1);
            let other = self.partner(one, &mut random);
            let third = match random.below(4) {
                0 => self.partner(other, &mut random),
                1 => self.next_cut(if random.below(2) == 0 { other + 1 } else { random.below(count) }),
                _ => (other + 1 + random.below(8)).min(count),
            };
            let least = one.min(other).min(third);
            let most = one.max(other).max(third);
            let cuts = [least, one + other + third - least - most, most];
            if cuts[0] == cuts[1] || cuts[1] == cuts[2] {
                continue;
            }
            // The tolerance is a random number under a limit that falls linearly. Integers give the same result on every
            // computer.
            let warmth = heat as usize * (1024 - ((change as u64 * pace) >> 32) as usize) / 1024;
            let tolerance = (random.below(warmth + 1) * random.below(256) / 256) as i32;
            if self.is_cheaper(cuts, tolerance) {
                self.swap(cuts);
            }
        }
    }

    /// A place whose token might well follow the one before `end`.
    #[inline]
    fn partner(&self, end: usize, random: &mut Random) -> usize {
        let Some(&last) = self.order.get(end.wrapping_sub(1)) else { return random.below(self.order.len()) };
        if random.below(8) == 0 {
            return self.places.get(last as usize + 1).map_or(self.order.len(), |&place| place as usize);
        }
        let recent = self.order[(end - 1).saturating_sub(random.below(4))];
        let group = &self.groups[self.group_of[recent as usize]];
        (self.places[group[random.below(group.len())] as usize] as usize).saturating_sub(random.below(4) / 3)
    }

    fn next_cut(&self, from: usize) -> usize {
        let end = (from + 4 * MEMORY).min(self.order.len());
        (from..end).find(|&place| self.link(place, place) > 0).unwrap_or(end)
    }

    /// Whether swapping the stretches between the three cuts costs no more than `tolerance`.
    #[inline]
    fn is_cheaper(&self, cuts @ [first, middle, last]: [usize; 3], tolerance: i32) -> bool {
        let removed = self.link(first, first) + self.link(middle, middle) + self.link(last, last);
        let jumps = self.link(first, middle) + self.link(last, first) + self.link(middle, last) - removed;
        // The first words after a join change most, so most swaps are ruled out by a few of them.
        let mut change = jumps;
        let mut done = 0;
        for (depth, hope) in self.guess.stages {
            change += self.change_after_joins(cuts, done..depth);
            if change - hope > tolerance {
                return false;
            }
            done = depth;
        }
        true
    }

    /// How much a swap adds to the cost of the words that are this far after each of its three joins.
    #[inline]
    fn change_after_joins(&self, [first, middle, last]: [usize; 3], depths: std::ops::Range<usize>) -> i32 {
        let chunk = |place: usize| self.values[place..].first_chunk::<MEMORY>().expect("the values are padded");
        let mut change = 0;
        let mut before = *chunk(first);
        for stretch in [middle..last, first..middle, last..self.order.len()] {
            let window = [before, *chunk(MEMORY + stretch.start)];
            let from = |at: usize| window.as_flattened()[at..].first_chunk().expect("the window is long enough");
            for at in depths.start..depths.end.min(stretch.len()) {
                change +=
                    self.guess.cost(from(at), window.as_flattened()[MEMORY + at]) - self.costs[stretch.start + at];
            }
            before = if stretch.len() < MEMORY { *from(stretch.len()) } else { *chunk(stretch.end) };
        }
        change
    }

    fn swap(&mut self, [first, middle, last]: [usize; 3]) {
        self.order[first..last].rotate_left(middle - first);
        self.costs[first..last].rotate_left(middle - first);
        self.values[MEMORY + first..MEMORY + last].rotate_left(middle - first);
        for place in first..last {
            self.places[self.order[place] as usize] = place as u32;
        }
        for join in [first, first + last - middle, last] {
            self.recost(join..join + MEMORY);
        }
    }
}

/// SplitMix64. A crate's sequence may change with its version, and the generated code must not.
struct Random(u64);

impl Random {
    #[inline]
    fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9E37_79B9_7F4A_7C15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
        (((mixed >> 32) * limit as u64) >> 32) as usize
    }
}
