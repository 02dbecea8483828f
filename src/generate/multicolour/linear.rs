//! The fastest way to copy bands from a linear buffer: groups of words are popped, and then pushed in chunks.
//!
//! Invariant: between groups no register holds a colour, and IX points at the next word of the buffer.

use super::timeline::{Cells, Step, TimeRange, Timeline};
use crate::isa::Operand::{self, Af, Bc, De, Hl, Iy};

/// Where the words of a group go, from the left; and whether that is in the other set.
const HOLDERS: [(Operand, bool); 9] =
    [(Af, false), (Bc, false), (De, false), (Hl, false), (Bc, true), (De, true), (Hl, true), (Af, true), (Iy, false)];

/// Steps that store the bands starting at `lines` of the row at `top`. `gap` is the bytes between rows of the buffer.
pub fn plan(
    timeline: &Timeline,
    top: usize,
    lines: &[u8],
    mut span: TimeRange,
    uses_iy: bool,
    gap: u16,
) -> Option<Vec<Step>> {
    let mut steps = Vec::new();
    let words = timeline.words;
    for &line in lines {
        // By the number of words done: the steps that get there soonest.
        let mut best: Vec<Option<(TimeRange, Vec<Step>)>> = vec![None; usize::from(words) + 1];
        best[0] = Some((span, Vec::new()));
        for first in 0..words {
            let Some((start, before)) = best[usize::from(first)].clone() else { continue };
            for end in first + 1..=words.min(first + 8 + u8::from(uses_iy)) {
                for cuts in (first + 1..=end).flat_map(|one| (one..=end).map(move |other| [first, one, other, end])) {
                    let group = group(line, cuts, (end == words).then_some(gap));
                    let after = group.iter().try_fold(start, |span, &step| Some(timeline.take(step, top, span)?.1));
                    let known = &mut best[usize::from(end)];
                    if let Some(after) =
                        after.filter(|after| known.as_ref().is_none_or(|known| after.late < known.0.late))
                    {
                        *known = Some((after, [&before[..], &group].concat()));
                    }
                }
            }
        }
        let (end, band) = best.pop()??;
        steps.extend(band);
        span = end;
    }
    Some(steps)
}

/// Copies the words between the first and the last of `cuts`. `gap` is given for the band's last group.
fn group(line: u8, cuts: [u8; 4], gap: Option<u16>) -> Vec<Step> {
    let [first, .., end] = cuts;
    let mut steps = vec![Step::Source];
    let size = 2 * u16::from(end - first);
    // IX is advanced either before the wait for the beam, or after the band's last store.
    steps.extend(gap.is_none().then_some(Step::Advance(size)));
    let mut is_swapped = false;
    let mut is_af_swapped = false;
    let mut reach = |steps: &mut Vec<Step>, word: u8| {
        let (pair, is_other) = HOLDERS[usize::from(word - first)];
        let (state, swap) = if pair == Af { (&mut is_af_swapped, Step::ExAf) } else { (&mut is_swapped, Step::Exx) };
        if pair != Iy && std::mem::replace(state, is_other) != is_other {
            steps.push(swap);
        }
        pair
    };
    for word in first..end {
        let pair = reach(&mut steps, word);
        steps.push(Step::Pop(pair));
    }
    for chunk in cuts.windows(2).filter(|chunk| chunk[0] < chunk[1]) {
        steps.push(Step::Aim(chunk[1]));
        for word in (chunk[0]..chunk[1]).rev() {
            let pair = reach(&mut steps, word);
            steps.push(Step::Push(pair, Cells { line, word }));
        }
    }
    steps.extend(gap.map(|gap| Step::Advance(size + gap)));
    steps
}
