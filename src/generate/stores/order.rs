//! A better order for the stores: stretches that push the same words are brought together. Each cut costs an `ld sp`.
//!
//! Simulated annealing swaps neighbouring stretches. It judges a word by the few before it, as a guess at what the
//! registers would hold; the beam then finds the true cost. Invariant: the result is a permutation of the spots.

use foldhash::HashMap;

use super::Spot;
use super::commonest;
use super::moves::{Op, Prices};

/// How many words back the guess looks.
const MEMORY: usize = 8;
/// Costs are in this fraction of a T-state.
const FINE: u32 = 8;
/// The weight of a T-state that moves SP, for each seed. The estimate overrates what a cut saves, by an amount that
/// depends on the picture, so several weights are tried.
const JUMP_WEIGHTS: [u32; 4] = [11, 13, 10, 16];
const TYPICAL_TOKENS: usize = 1000;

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
    let mut tour = Tour::new(&tokens, &values, Guess::new(prices, background.unwrap_or(0), seed));
    tour.anneal(swaps * tokens.len().min(TYPICAL_TOKENS) / TYPICAL_TOKENS, seed);
    tour.order.iter().flat_map(|&token| &spots[tokens[token as usize].spots.clone()]).copied().collect()
}

/// What a word costs for each way of making it, by how far back its source is, the furthest first.
struct Guess {
    same: [u16; MEMORY],
    /// One byte is in place already.
    half: [u16; MEMORY],
    /// What a byte costs to copy from there.
    copy: [u16; MEMORY],
    byte: u16,
    load: u16,
    jump: i32,
    background: u16,
}

impl Guess {
    fn new(prices: &Prices, background: u16, seed: u64) -> Self {
        let fine = |op| (FINE * prices.of(op).time) as u16;
        let swap = fine(Op::Exx);
        let byte = fine(Op::Load { byte: 0, value: 0 });
        let in_swaps = |eighths: [u16; MEMORY]| eighths.map(|eighths| eighths * swap / 8);
        Self {
            same: in_swaps([9, 8, 7, 6, 4, 1, 0, 0]),
            half: in_swaps([8, 7, 6, 5, 4, 2, 1, 0]),
            copy: in_swaps([14, 14, 13, 12, 11, 9, 8, 8]),
            byte,
            load: (FINE * prices.load().time) as u16,
            jump: (JUMP_WEIGHTS[seed as usize % JUMP_WEIGHTS.len()] * prices.jump().time) as i32,
            background,
        }
    }

    #[inline]
    fn cost(&self, before: &[u16; MEMORY], word: u16) -> i32 {
        const NO_WAY: u16 = 0x1000;
        let least = |costs: &[u16; MEMORY], test: &dyn Fn(u16) -> bool| {
            (0..MEMORY).map(|back| if test(before[back]) { costs[back] } else { NO_WAY }).fold(NO_WAY, u16::min)
        };
        let (high, low) = (word >> 8, word & 0xFF);
        let byte = |value: u16| match value == self.background >> 8 {
            true => self.copy[MEMORY - 1],
            false => least(&self.copy, &|held| (held >> 8 == value) | (held & 0xFF == value)).min(self.byte),
        };
        let high_cost = byte(high);
        let low_cost = byte(low);
        let same = if word == self.background { 0 } else { least(&self.same, &|held| held == word) };
        let keeping_high = least(&self.half, &|held| held >> 8 == high) + low_cost;
        let keeping_low = least(&self.half, &|held| held & 0xFF == low) + high_cost;
        same.min(keeping_high).min(keeping_low).min(high_cost + low_cost).min(self.load).into()
    }
}

struct Tour<'a> {
    tokens: &'a [Token],
    guess: Guess,
    order: Vec<u32>,
    /// By token.
    places: Vec<u32>,
    /// By place, after [`MEMORY`] words of background.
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
        let values = [&[guess.background; MEMORY], values].concat();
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

    fn anneal(&mut self, changes: usize, seed: u64) {
        let mut random = Random(seed);
        let count = self.order.len();
        for change in 0..changes {
            let one = random.below(count + 1);
            let other = self.partner(one, &mut random);
            let third = match random.below(4) {
                0 => self.partner(other, &mut random),
                1 => self.next_cut(if random.below(2) == 0 { other + 1 } else { random.below(count) }),
                _ => (other + 1 + random.below(MEMORY)).min(count),
            };
            let mut cuts = [one, other, third];
            cuts.sort_unstable();
            // The tolerance is a uniform random number under a limit that falls linearly. Integers give the same result
            // on every computer.
            let warmth = self.guess.jump as usize * (changes - change) / (2 * changes);
            let tolerance = (random.below(warmth + 1) * random.below(256) / 256) as i32;
            if cuts[0] < cuts[1] && cuts[1] < cuts[2] && self.is_cheaper(cuts, tolerance) {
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
    fn is_cheaper(&self, [first, middle, last]: [usize; 3], tolerance: i32) -> bool {
        let removed = self.link(first, first) + self.link(middle, middle) + self.link(last, last);
        let mut change = self.link(first, middle) + self.link(last, first) + self.link(middle, last) - removed;
        let stretches = [middle..last, first..middle, last..self.order.len()];
        let heads = stretches.clone().map(|stretch| stretch.start..stretch.end.min(stretch.start + MEMORY));
        let old_costs = heads.clone().map(|head| self.costs[head].iter().sum::<i32>());
        // No join is likely to save more than three loads, which rules most swaps out before they are costed.
        let hopes = old_costs.map(|cost| cost.min(3 * i32::from(self.guess.load)));
        let mut window = [0; 2 * MEMORY];
        window[..MEMORY].copy_from_slice(&self.values[first..][..MEMORY]);
        for (index, (stretch, head)) in stretches.into_iter().zip(heads).enumerate() {
            if change - hopes[index..].iter().sum::<i32>() > tolerance {
                return false;
            }
            window[MEMORY..][..head.len()].copy_from_slice(&self.values[MEMORY + head.start..MEMORY + head.end]);
            for at in 0..head.len() {
                change += self
                    .guess
                    .cost(window[at..].first_chunk().expect("the window is long enough"), window[at + MEMORY]);
            }
            change -= old_costs[index];
            match stretch.len() {
                length @ ..MEMORY => window.copy_within(length..length + MEMORY, 0),
                _ => window[..MEMORY].copy_from_slice(&self.values[stretch.end..][..MEMORY]),
            }
        }
        change <= tolerance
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
