//! Which word to keep in AF, stretch by stretch.
//!
//! Filling AF costs a POP and a PUSH and pays off only over many words, further than a beam can see. So it is planned.

use super::Spot;
use super::moves::{Op, Prices};

/// How many of the commonest words are considered.
const CANDIDATES: usize = 24;
/// In sixteenths of an 8-bit copy: what one return to the word saves.
const GAIN: i64 = 13;

/// For each spot, the word that AF should hold there.
pub fn plan(spots: &[Spot], prices: &Prices) -> Vec<Option<u16>> {
    let mut changes: Vec<_> = super::order::words(spots).into_iter().map(|word| (word.first, word.value)).collect();
    changes.dedup_by_key(|change| change.1);
    let candidates = commonest(changes.iter().map(|change| change.1), CANDIDATES);
    let choices: Vec<_> = std::iter::once(None).chain(candidates.into_iter().map(Some)).collect();
    let filling = i64::from(16 * (prices.of(Op::PopAf).time + prices.push().time) / prices.of(Op::Exx).time);

    // The best total that ends with each choice, and for each change which choice came before each.
    let mut totals: Vec<_> = choices.iter().map(|choice| if choice.is_some() { -filling } else { 0 }).collect();
    let best = |totals: &[i64]| (0..totals.len()).max_by_key(|&choice| totals[choice]).unwrap_or(0);
    let mut trails = Vec::new();
    for &(_, word) in &changes {
        let leader = best(&totals);
        let lead = totals[best(&totals)];
        let step = |(index, (total, choice)): (usize, (&mut i64, &Option<u16>))| {
            let (switched, gain) = match *choice {
                None => (lead, 0),
                Some(held) => (lead - filling, if held == word { GAIN } else { 0 }),
            };
            let before = if switched > *total { leader } else { index };
            *total = switched.max(*total) + gain;
            before as u8
        };
        trails.push(totals.iter_mut().zip(&choices).enumerate().map(step).collect::<Vec<_>>());
    }

    let mut plan = vec![None; spots.len()];
    let mut choice = best(&totals);
    let mut end = spots.len();
    for (&(first, _), trail) in changes.iter().zip(&trails).rev() {
        plan[first..end].fill(choices[choice]);
        (choice, end) = (trail[choice].into(), first);
    }
    plan
}

pub fn commonest<T: Copy + Ord>(values: impl Iterator<Item = T>, count: usize) -> Vec<T> {
    let mut values: Vec<_> = values.collect();
    values.sort_unstable();
    let mut groups: Vec<_> = values.chunk_by(|one, other| one == other).collect();
    groups.sort_by_key(|group| std::cmp::Reverse(group.len()));
    groups.iter().take(count).map(|group| group[0]).collect()
}
