//! The longest copy that can end at each position, for each price of offset.
//!
//! Positions are sorted by what lies before them. The longest copy within a window is then from one of the two
//! neighbours, in that order, among the window's positions.

use super::stream::FURTHEST;

/// The furthest offset of each price.
pub const WINDOWS: [usize; 8] = [128, 3 * 128, 7 * 128, 15 * 128, 31 * 128, 63 * 128, 127 * 128, FURTHEST];

#[derive(Clone, Copy, Default)]
pub struct Longest {
    /// 0 if there is no copy.
    pub length: u16,
    pub offset: u16,
}

/// By the position just past a copy's last byte, and then by window.
pub fn find(data: &[u8]) -> Vec<[Longest; WINDOWS.len()]> {
    let (sorted, ranks) = sort_by_past(data);
    let mut found = vec![[Longest::default(); WINDOWS.len()]; data.len() + 1];
    for (class, window) in WINDOWS.into_iter().enumerate() {
        let mut near = RankSet::new(ranks.len());
        for &rank in &ranks[data.len().saturating_sub(window)..] {
            near.toggle(rank as usize);
        }
        // One byte back, each neighbour has at least what is left of its length.
        let mut lengths = [0usize; 2];
        for end in (1..=data.len()).rev() {
            let rank = ranks[end] as usize;
            near.toggle(rank);
            for (neighbour, length) in [near.below(rank), near.above(rank)].into_iter().zip(&mut lengths) {
                let source = neighbour.map_or(0, |rank| sorted[rank] as usize);
                let known = length.saturating_sub(1).min(source);
                *length = known + common_before(data, end - known, source - known);
                if *length > found[end][class].length.into() {
                    found[end][class] = Longest { length: *length as u16, offset: (end - source) as u16 };
                }
            }
            if let Some(entering) = end.checked_sub(window + 1) {
                near.toggle(ranks[entering] as usize);
            }
        }
    }
    found
}

/// How many of the bytes before `end` equal those before the earlier `source`.
#[inline]
pub fn common_before(data: &[u8], end: usize, source: usize) -> usize {
    let mut length = 0;
    while let (Some(one), Some(other)) = (data[..end - length].last_chunk(), data[..source - length].last_chunk()) {
        let difference = u64::from_le_bytes(*one) ^ u64::from_le_bytes(*other);
        if difference != 0 {
            return length + difference.leading_zeros() as usize / 8;
        }
        length += 8;
    }
    let pairs = data[..end - length].iter().rev().zip(data[..source - length].iter().rev());
    length + pairs.take_while(|(one, other)| one == other).count()
}

/// How many of the bytes from `start` on equal those from the earlier `source` on.
#[inline]
pub fn common_after(data: &[u8], start: usize, source: usize) -> usize {
    let mut length = 0;
    while let (Some(one), Some(other)) = (data[start + length..].first_chunk(), data[source + length..].first_chunk()) {
        let difference = u64::from_le_bytes(*one) ^ u64::from_le_bytes(*other);
        if difference != 0 {
            return length + difference.trailing_zeros() as usize / 8;
        }
        length += 8;
    }
    length + data[start + length..].iter().zip(&data[source + length..]).take_while(|(one, other)| one == other).count()
}

/// The positions from 0 to the length in the order of their bytes read backwards, and the rank of each.
///
/// Each round sorts the groups that are still tied by twice as many bytes.
fn sort_by_past(data: &[u8]) -> (Vec<u32>, Vec<u32>) {
    const FIRST_REACH: usize = 4;
    let first_key = |end: usize| {
        (1..=FIRST_REACH).fold(0, |key, back| key << 9 | end.checked_sub(back).map_or(0, |at| u64::from(data[at]) + 1))
    };
    // A key above a position.
    let mut keyed: Vec<_> = (0..=data.len()).map(|end| first_key(end) << 20 | end as u64).collect();
    let position = |item: u64| item as usize & 0xF_FFFF;
    let mut ranks = vec![0; keyed.len()];
    let mut ties = Vec::from_iter(std::iter::once(0..keyed.len()));
    let mut reach = FIRST_REACH;
    while !ties.is_empty() {
        for tie in std::mem::take(&mut ties) {
            keyed[tie.clone()].sort_unstable();
            let mut start = tie.start;
            for group in keyed[tie].chunk_by(|one, other| one >> 20 == other >> 20) {
                for &item in group {
                    ranks[position(item)] = start as u32;
                }
                ties.extend((group.len() > 1).then(|| start..start + group.len()));
                start += group.len();
            }
        }
        for tie in &ties {
            for item in &mut keyed[tie.clone()] {
                *item = u64::from(ranks[position(*item) - reach]) << 20 | position(*item) as u64;
            }
        }
        reach *= 2;
    }
    (keyed.into_iter().map(|item| position(item) as u32).collect(), ranks)
}

/// A set of numbers, with a second level of bits for the words that are not empty.
struct RankSet {
    words: Vec<u64>,
    summary: Vec<u64>,
}

impl RankSet {
    fn new(count: usize) -> Self {
        Self { words: vec![0; count / 64 + 1], summary: vec![0; count / 4096 + 1] }
    }

    #[inline]
    fn toggle(&mut self, number: usize) {
        let word = number / 64;
        self.words[word] ^= 1 << (number % 64);
        let summary = &mut self.summary[word / 64];
        *summary = *summary & !(1 << (word % 64)) | u64::from(self.words[word] != 0) << (word % 64);
    }

    #[inline]
    fn below(&self, number: usize) -> Option<usize> {
        let highest = |index: usize, bits: u64| bits.checked_ilog2().map(|bit| 64 * index + bit as usize);
        let within =
            |words: &[u64], number: usize| highest(number / 64, words[number / 64] & ((1 << (number % 64)) - 1));
        within(&self.words, number).or_else(|| {
            let far = || (0..number / 4096).rev().find_map(|index| highest(index, self.summary[index]));
            within(&self.summary, number / 64).or_else(far).and_then(|word| highest(word, self.words[word]))
        })
    }

    #[inline]
    fn above(&self, number: usize) -> Option<usize> {
        let lowest = |index: usize, bits: u64| (bits != 0).then(|| 64 * index + bits.trailing_zeros() as usize);
        let within = |words: &[u64], number: usize| lowest(number / 64, words[number / 64] & !1 << (number % 64));
        within(&self.words, number).or_else(|| {
            let far = || (number / 4096 + 1..self.summary.len()).find_map(|index| lowest(index, self.summary[index]));
            within(&self.summary, number / 64).or_else(far).and_then(|word| lowest(word, self.words[word]))
        })
    }
}
