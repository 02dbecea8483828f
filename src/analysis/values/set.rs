//! The values that a byte or a word can have.

use std::fmt;
use std::ops::{BitAnd, BitOr, BitOrAssign, RangeInclusive, Sub};

/// How many runs of values a message lists.
const RUNS_SHOWN: usize = 4;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct ByteSet([u64; 4]);

/// A word's bytes, and the words themselves if they are few. Those are sorted.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WordSet {
    pub bytes: [ByteSet; 2],
    pub words: Option<Vec<u16>>,
}

/// The bits in which some values agree. `value` is 0 wherever `unknown` is 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bits {
    pub value: u16,
    pub unknown: u16,
}

impl ByteSet {
    pub const EMPTY: Self = Self([0; 4]);
    pub const ALL: Self = Self([u64::MAX; 4]);

    pub fn of(value: u8) -> Self {
        let mut set = Self::EMPTY;
        set.insert(value);
        set
    }

    pub fn matching(holds: impl Fn(u8) -> bool) -> Self {
        (0..=255).filter(|&value| holds(value)).collect()
    }

    #[inline]
    pub fn insert(&mut self, value: u8) {
        self.0[usize::from(value >> 6)] |= 1 << (value & 63);
    }

    #[inline]
    pub fn contains(&self, value: u8) -> bool {
        self.0[usize::from(value >> 6)] >> (value & 63) & 1 != 0
    }

    pub fn len(&self) -> usize {
        self.0.iter().map(|part| part.count_ones() as usize).sum()
    }

    pub fn is_empty(&self) -> bool {
        *self == Self::EMPTY
    }

    /// Its value, if it has just one.
    pub fn single(&self) -> Option<u8> {
        self.iter().next().filter(|_| self.len() == 1)
    }

    /// In rising order.
    pub fn iter(&self) -> impl Iterator<Item = u8> + Clone + use<> {
        let mut parts = self.0;
        let mut index = 0;
        std::iter::from_fn(move || {
            while *parts.get(index)? == 0 {
                index += 1;
            }
            let bit = parts[index].trailing_zeros();
            parts[index] &= parts[index] - 1;
            Some((index as u32 * 64 + bit) as u8)
        })
    }

    pub fn bits(&self) -> Bits {
        let first = self.iter().next().unwrap_or(0);
        let unknown = if self.len() > 128 { 0xFF } else { self.iter().fold(0, |bits, value| bits | value ^ first) };
        Bits { value: (first & !unknown).into(), unknown: unknown.into() }
    }

    /// For the high byte of an address: the 8K slots that it can lie in, as bits.
    pub fn slots(&self) -> u8 {
        (0..8).map(|slot| u8::from((self.0[slot / 2] >> (slot % 2 * 32)) as u32 != 0) << slot).sum()
    }
}

impl FromIterator<u8> for ByteSet {
    fn from_iter<I: IntoIterator<Item = u8>>(values: I) -> Self {
        let mut set = Self::EMPTY;
        for value in values {
            set.insert(value);
        }
        set
    }
}

impl BitOr for ByteSet {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(std::array::from_fn(|index| self.0[index] | other.0[index]))
    }
}

impl BitOrAssign for ByteSet {
    fn bitor_assign(&mut self, other: Self) {
        *self = *self | other;
    }
}

impl BitAnd for ByteSet {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(std::array::from_fn(|index| self.0[index] & other.0[index]))
    }
}

impl Sub for ByteSet {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(std::array::from_fn(|index| self.0[index] & !other.0[index]))
    }
}

impl fmt::Display for ByteSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        show(&Vec::from_iter(self.iter().map(u16::from)), f)
    }
}

impl fmt::Display for WordSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.words {
            Some(words) => show(words, f),
            None => write!(f, "{}..{}", self.range().start(), self.range().end()),
        }
    }
}

/// `0..3 or 8`. Many runs are shown by their ends.
fn show(values: &[u16], f: &mut fmt::Formatter<'_>) -> fmt::Result {
    let number = |value: u16| if value > 0xFF { format!("${value:04X}") } else { value.to_string() };
    let run = |run: &[u16]| match run {
        [first, .., last] => format!("{}..{}", number(*first), number(*last)),
        _ => run.iter().map(|&only| number(only)).collect(),
    };
    let runs: Vec<_> = values.chunk_by(|one, next| one + 1 == *next).map(run).collect();
    if runs.len() > RUNS_SHOWN {
        write!(f, "{} values in {}", values.len(), run(values))
    } else {
        f.write_str(&runs.join(" or "))
    }
}

impl WordSet {
    pub fn of(words: impl IntoIterator<Item = u16>) -> Self {
        let mut words = Vec::from_iter(words);
        words.sort_unstable();
        words.dedup();
        let bytes = [0, 8].map(|shift| words.iter().map(|word| (word >> shift) as u8).collect());
        Self { bytes, words: (words.len() <= 256).then_some(words) }
    }

    /// Each low byte goes with each high byte.
    pub fn of_bytes(bytes: [ByteSet; 2]) -> Self {
        let all = Self { bytes, words: None };
        if all.len() <= 256 { Self::of(all.iter()) } else { all }
    }

    pub fn add(&mut self, other: &Self) {
        *self = match (&self.words, &other.words) {
            (Some(own), Some(others)) => Self::of(own.iter().chain(others).copied()),
            _ => Self { bytes: [0, 1].map(|half| self.bytes[half] | other.bytes[half]), words: None },
        };
    }

    pub fn len(&self) -> usize {
        self.words.as_ref().map_or_else(|| self.bytes[0].len() * self.bytes[1].len(), Vec::len)
    }

    pub fn contains(&self, word: u16) -> bool {
        match &self.words {
            Some(words) => words.binary_search(&word).is_ok(),
            None => self.bytes[0].contains(word as u8) && self.bytes[1].contains((word >> 8) as u8),
        }
    }

    /// In rising order.
    pub fn iter(&self) -> impl Iterator<Item = u16> {
        let highs = if self.words.is_some() { ByteSet::EMPTY } else { self.bytes[1] };
        let all = highs.iter().flat_map(|high| self.bytes[0].iter().map(move |low| u16::from_le_bytes([low, high])));
        self.words.iter().flatten().copied().chain(all)
    }

    pub fn range(&self) -> RangeInclusive<u16> {
        let last = match &self.words {
            Some(words) => words.last().copied().unwrap_or(0),
            None => u16::from_le_bytes(self.bytes.map(|set| set.iter().last().unwrap_or(0))),
        };
        self.iter().next().unwrap_or(0)..=last
    }
}

impl Bits {
    pub fn get(self) -> Option<u16> {
        (self.unknown == 0).then_some(self.value)
    }

    /// Whether the bits under `mask` can equal `pattern`.
    pub fn may_match(self, mask: u16, pattern: u16) -> bool {
        (self.value ^ pattern) & mask & !self.unknown == 0
    }
}
