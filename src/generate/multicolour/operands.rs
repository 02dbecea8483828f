//! The fastest order of loads and stores for bands whose colours are operands.
//!
//! Invariant: a load is given its colours only when its register is stored, so a state need not say what was loaded.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use foldhash::HashMap;

use super::timeline::{Cells, Step, TimeRange, Timeline};
use crate::isa::Operand;

const PAIRS: [Operand; 5] = [Operand::Bc, Operand::De, Operand::Hl, Operand::Ix, Operand::Iy];
const HL: u8 = 1 << 2;
/// The pairs that EXX swaps.
const BANKED: u8 = 0b111;
/// The least that a push and a load take.
const PUSH: u32 = 11;
const LOAD: u32 = 10;

/// A band is stored in chunks from left to right, as the beam goes, and each chunk from right to left, as SP does.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
struct State {
    band: u8,
    /// The words from `left` up to `sp` are the open chunk's rest, and those from `right` on are to come.
    left: u8,
    sp: u8,
    right: u8,
    /// A bit for each of [`PAIRS`] that is loaded.
    loaded: u8,
    loaded_aside: u8,
}

/// Steps that store the bands starting at `lines` of the row at `top`, and end soonest.
pub fn plan(timeline: &Timeline, top: usize, lines: &[u8], start: TimeRange, uses_iy: bool) -> Option<Vec<Step>> {
    let mut nodes = vec![(State::default(), start, None::<(usize, Step)>)];
    let mut soonest = HashMap::default();
    let mut queue = BinaryHeap::from([Reverse((start.late, 0))]);
    while let Some(Reverse((_, index))) = queue.pop() {
        let (state, span, _) = nodes[index];
        if soonest.get(&state).is_some_and(|&best| best < span.late) {
            continue;
        }
        let Some(&line) = lines.get(usize::from(state.band)) else {
            let trail = std::iter::successors(nodes[index].2, |&(before, _)| nodes[before].2);
            return Some(trail.map(|(_, step)| step).collect::<Vec<_>>().into_iter().rev().collect());
        };
        if state.is_doomed(timeline, top, line, span) {
            continue;
        }
        for (step, next) in state.moves(line, timeline.words, lines.len(), uses_iy) {
            if let Some((_, end)) = timeline.take(step, top, span)
                && soonest.get(&next).is_none_or(|&best| end.late < best)
            {
                soonest.insert(next, end.late);
                queue.push(Reverse((end.late, nodes.len())));
                nodes.push((next, end, Some((index, step))));
            }
        }
    }
    None
}

impl State {
    fn ready(self) -> u32 {
        self.loaded.count_ones() + self.loaded_aside.count_ones()
    }

    fn words_to_store(self, words: u8) -> u32 {
        u32::from(self.sp - self.left + words - self.right)
    }

    /// Whether the open chunk, or the band, would be late even with no contention.
    fn is_doomed(self, timeline: &Timeline, top: usize, line: u8, span: TimeRange) -> bool {
        let is_late = |count: u32, word| {
            let least = PUSH * count + LOAD * count.saturating_sub(self.ready());
            span.late + least > timeline.deadline(top, Cells { line, word }) + PUSH
        };
        is_late((self.sp - self.left).into(), self.left)
            || is_late(self.words_to_store(timeline.words), timeline.words - 1)
    }

    fn moves(self, line: u8, words: u8, bands: usize, uses_iy: bool) -> Vec<(Step, Self)> {
        let mut moves = Vec::new();
        let to_store = self.words_to_store(words) + u32::from(words) * (bands as u32 - 1 - u32::from(self.band));
        let is_loaded = |pair: usize| self.loaded >> pair & 1 == 1;
        for (index, &pair) in PAIRS.iter().enumerate().take(4 + usize::from(uses_iy)) {
            let toggled = Self { loaded: self.loaded ^ 1 << index, ..self };
            // BC and DE are alike, as are IX and IY, so the second of each is loaded only when the first is.
            let is_first = index == 0 || index == 3;
            let is_second = index == 1 || index == 4;
            if !is_loaded(index) && self.ready() < to_store && (!is_second || is_loaded(index - 1)) {
                moves.push((Step::Load(pair), toggled));
            } else if is_loaded(index) && self.sp > self.left && !(is_first && is_loaded(index + 1)) {
                let word = self.sp - 1;
                moves.push((Step::Push(pair, Cells { line, word }), Self { sp: word, ..toggled }.settled(words)));
            }
        }
        if self.loaded & HL != 0 {
            let left = self.left + 1;
            let next =
                Self { loaded: self.loaded ^ HL, left, sp: self.sp.max(left), right: self.right.max(left), ..self };
            moves.push((Step::Put(Cells { line, word: self.left }), next.settled(words)));
        }
        if self.sp == self.left {
            moves.extend((self.left + 1..=words).map(|right| (Step::Aim(right), Self { sp: right, right, ..self })));
        }
        let loaded = self.loaded & !BANKED | self.loaded_aside;
        moves.push((Step::Exx, Self { loaded, loaded_aside: self.loaded & BANKED, ..self }));
        moves
    }

    /// Moves on if the chunk, and perhaps the band, is done.
    fn settled(self, words: u8) -> Self {
        match self.right {
            _ if self.sp > self.left => self,
            right if right < words => Self { left: right, sp: right, ..self },
            _ => Self { band: self.band + 1, left: 0, sp: 0, right: 0, ..self },
        }
    }
}
