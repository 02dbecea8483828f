//! The search for the shortest code that takes an exact time, for the generators and for PADTO.
//!
//! Invariant: of two ways with the same size, the one that was offered first is kept.

/// For each time, the way to reach it with the fewest bytes. Times are T-states from the start of the delay.
///
/// `P` describes a piece of code. Offer every piece that ends at a time before any piece that starts there.
pub struct DelaySearch<P> {
    ways: Vec<Option<Way<P>>>,
}

#[derive(Clone, Copy)]
struct Way<P> {
    /// Of all the code from time 0.
    size: usize,
    last_piece: P,
    /// When the last piece starts.
    start: usize,
}

impl<P: Copy> DelaySearch<P> {
    pub fn new(longest: usize) -> Self {
        Self { ways: vec![None; longest + 1] }
    }

    /// A piece of `size` bytes runs from `start` to a later `end`. It is ignored if nothing reaches `start`.
    pub fn offer(&mut self, piece: P, size: usize, start: usize, end: usize) {
        if let Some(size) = self.size(start).map(|before| before + size)
            && let Some(best) = self.ways.get_mut(end)
            && best.is_none_or(|best| size < best.size)
        {
            *best = Some(Way { size, last_piece: piece, start });
        }
    }

    /// The bytes of the shortest code that takes this time, if any code does.
    pub fn size(&self, time: usize) -> Option<usize> {
        if time == 0 { Some(0) } else { Some(self.ways.get(time)?.as_ref()?.size) }
    }

    /// The pieces of that code, from the last to the first.
    pub fn pieces(&self, mut time: usize) -> Option<Vec<P>> {
        let mut pieces = Vec::new();
        while time > 0 {
            let way = self.ways.get(time)?.as_ref()?;
            pieces.push(way.last_piece);
            time = way.start;
        }
        Some(pieces)
    }
}
