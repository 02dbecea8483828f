//! A list that grows at its end, and gives the least of any stretch of it in constant time.

/// A cost and a position in one number, so that comparing them compares the costs.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Costed(i64);

impl Costed {
    pub const NEVER: Self = Self(1 << 60);

    /// Of two equal costs, the later position is the lesser.
    #[inline]
    pub fn new(cost: i32, position: usize) -> Self {
        Self(i64::from(cost) << 32 | i64::from(!(position as u32)))
    }

    #[inline]
    pub fn cost(self) -> i32 {
        (self.0 >> 32) as i32
    }

    #[inline]
    pub fn position(self) -> usize {
        !(self.0 as u32) as usize
    }

    #[inline]
    pub fn plus(self, cost: i32) -> Self {
        Self(self.0 + (i64::from(cost) << 32))
    }
}

pub struct Minima {
    /// By level and position: the least of the `1 << level` items that end there, or of as many as there are.
    levels: Vec<Vec<Costed>>,
}

impl Minima {
    pub fn with_capacity(count: usize) -> Self {
        Self { levels: (0..=count.ilog2()).map(|_| Vec::with_capacity(count)).collect() }
    }

    #[inline]
    pub fn push(&mut self, mut least: Costed) {
        for (level, items) in self.levels.iter_mut().enumerate() {
            let earlier = items.len().checked_sub(1 << level).map_or(Costed::NEVER, |at| items[at]);
            items.push(least);
            least = least.min(earlier);
        }
    }

    /// Of the `1 << level` items that end with `last`.
    #[inline]
    pub fn ending_with(&self, last: usize, level: u32) -> Costed {
        self.levels[level as usize][last]
    }

    #[inline]
    pub fn between(&self, first: usize, last: usize) -> Costed {
        let level = (last + 1 - first).ilog2();
        self.ending_with(last, level).min(self.ending_with(first + (1 << level) - 1, level))
    }
}
