//! Finding the kicks in a recording.
//!
//! A kick drum makes nearly the same waveform each time, while the music around it changes. So one hit is matched
//! against the whole recording; the mean of its best matches, in which the accompaniment cancels, is matched again;
//! and the matches that stand apart from the rest are that drum. This is tried from several hits, and the drum most
//! like a kick is kept.
//!
//! Invariant: places are milliseconds into [`Bass`], padding included, and leave room for a window on each side.

use rayon::prelude::*;

use super::Recording;
use super::bass::{Bass, PADDING, RATE};
use super::{Beats, Music, clock};

/// The milliseconds of a hit that are compared. More would learn the bass note that follows it.
const TEMPLATE: usize = 88;
/// Two kicks are at least this far apart.
const LEAST_GAP: usize = 80;
/// How far an attack may lie from the start of its template.
const REACH: usize = 45;
/// How many hits to start from when there is no example.
const SEEDS: usize = 14;
/// Below -80 dB there is only dither.
const SILENCE: f32 = 1e-4;

pub(super) fn find(recording: Recording, example: Option<f64>) -> Result<Beats, String> {
    let length = recording.seconds();
    let (low, high) =
        recording.samples.iter().fold((f32::MAX, f32::MIN), |(low, high), &at| (low.min(at), high.max(at)));
    if high - low < 2.0 * SILENCE {
        return Err("the audio is silent".to_owned());
    }
    if let Some(example) = example.filter(|&example| example >= length) {
        return Err(format!("--like {} is past the end of the audio, at {}", clock(example), clock(length)));
    }
    let matcher = Matcher::new(Bass::of(&recording));
    let drums = match example {
        Some(seconds) => matcher.drums_at(PADDING + (seconds * RATE as f64) as usize),
        None => matcher.loudest_drums(),
    };
    let best = drums.into_iter().filter(Drum::is_distinct).max_by(|a, b| a.merit.total_cmp(&b.merit));
    let (drum, account) = match (best, example) {
        (Some(drum), Some(example)) => (drum, format!("The kicks are the sounds like the one at {}.", clock(example))),
        (Some(drum), None) => (drum, "The kicks were found unaided; check them, and correct with --like.".to_owned()),
        (None, Some(example)) => return Err(format!("no low drum stands out at {}", clock(example))),
        (None, None) => return Err("no kick drum stands out; give the time of one with --like".to_owned()),
    };
    let kicks = drum.attacks.iter().map(|&place| place.saturating_sub(PADDING) as f64 / RATE as f64).collect();
    Ok(Beats { kicks, length, loop_start: 0.0, music: Music::Recording(recording), account: vec![account] })
}

/// A sound that recurs.
struct Drum {
    attacks: Vec<usize>,
    /// How much better its hits match than the nearest misses do.
    separation: f32,
    /// Its energy over that of the moment before.
    rise: f32,
    /// Only for comparing drums of one recording.
    merit: f32,
}

impl Drum {
    /// Noise and held tones have best matches too. A drum's must also recur, beat the near misses and have an attack.
    fn is_distinct(&self) -> bool {
        self.attacks.len() >= 3 && self.separation > 1.15 && self.rise > 1.3
    }

    fn strikes_near(&self, place: usize) -> bool {
        let next = self.attacks.partition_point(|&attack| attack + LEAST_GAP < place);
        self.attacks.get(next).is_some_and(|&attack| attack <= place + LEAST_GAP)
    }
}

#[derive(Clone, Copy)]
struct Peak {
    place: usize,
    height: f32,
}

struct Matcher {
    bass: Bass,
    /// Of the levelled window that starts at each place.
    energies: Vec<f32>,
    /// Scales a match down in loud passages, though only partly: a loud match is more likely a kick.
    weights: Vec<f32>,
}

impl Matcher {
    fn new(bass: Bass) -> Self {
        let energies: Vec<_> = bass.levelled.windows(TEMPLATE).map(energy).collect();
        let floor = 2.0 * mean(energies.iter().copied()) + f32::MIN_POSITIVE;
        let weights = energies.iter().map(|energy| (energy + floor).sqrt().recip()).collect();
        Self { bass, energies, weights }
    }

    /// The drums that begin at the strongest places, skipping the places that an earlier drum explains.
    fn loudest_drums(&self) -> Vec<Drum> {
        let mut seeds = peaks(&self.energies);
        let mut drums = Vec::new();
        for _ in 0..SEEDS / 2 {
            let pair: Vec<_> = seeds.drain(..seeds.len().min(2)).collect();
            for drum in pair.par_iter().filter_map(|seed| self.drum(seed.place)).collect::<Vec<_>>() {
                seeds.retain(|seed| !drum.strikes_near(seed.place));
                drums.push(drum);
            }
        }
        drums
    }

    /// The drums that strike near a place, which the user will have given only roughly.
    fn drums_at(&self, example: usize) -> Vec<Drum> {
        let seeds = [example - 30, example - 15, example - 5, example + 10, example + 25];
        let mut drums: Vec<_> = seeds.par_iter().filter_map(|&seed| self.drum(seed)).collect();
        // The example may lie under a loud note, and another hit of its drum give a better start.
        drums.extend(self.loudest_drums());
        drums.retain(|drum| drum.strikes_near(example));
        drums
    }

    fn drum(&self, seed: usize) -> Option<Drum> {
        // So few hits are all of one drum, yet so many have different notes around them, which cancel in the mean.
        let sure = (self.energies.len() / (3 * RATE)).clamp(6, 60);
        let first = self.matches(&mean_window(&self.bass.levelled, &[seed], TEMPLATE));
        let hits = places(&first[..sure.min(first.len())], 0.4 * first.first()?.height);
        let second = self.matches(&mean_window(&self.bass.levelled, &hits, TEMPLATE));
        let hits = places(&second, 0.7 * typical_best(&second, sure)?);
        let last = self.matches(&mean_window(&self.bass.levelled, &hits, TEMPLATE));
        let hits = places(&last, threshold(&last, typical_best(&last, sure)?));

        let misses = last[hits.len()..].iter().take((hits.len() / 3).max(5)).map(|peak| peak.height);
        let typical = last[hits.len() / 2].height;
        let separation = typical / mean(misses).max(typical / 3.0);
        let mut attacks = self.attacks(&hits);
        attacks.sort_unstable();
        let energy_at = |offset: usize| mean(attacks.iter().map(|&place| self.energies[place + offset - TEMPLATE]));
        let rise = energy_at(TEMPLATE) / energy_at(0);

        // A kick is strong, frequent and clear-cut, and reaches higher than the bass notes that could pass for it.
        let shape = mean_window(&self.bass.levelled, &attacks, TEMPLATE);
        let brightness = shape.windows(2).map(|pair| (pair[1] - pair[0]).powi(2)).sum::<f32>() / energy(&shape);
        let count = attacks.len() as f32;
        let frequency = count * count.min(2.5 * sure as f32);
        let merit = (energy(&shape) * separation).powi(2) * frequency * brightness.powf(1.5);
        Some(Drum { attacks, separation, rise, merit })
    }

    /// The places that resemble `template`, best first.
    fn matches(&self, template: &[f32]) -> Vec<Peak> {
        // In blocks that stay in the cache, and tap by tap, which lets the compiler work on many places at once.
        const BLOCK: usize = 2048;
        let mut likeness = vec![0.0; self.weights.len()];
        for (block, sums) in likeness.chunks_mut(BLOCK).enumerate() {
            for (taps, delay) in template.as_chunks::<4>().0.iter().zip((block * BLOCK..).step_by(4)) {
                let [a, b, c, d] = [0, 1, 2, 3].map(|tap| &self.bass.levelled[delay + tap..][..sums.len()]);
                for (index, sum) in sums.iter_mut().enumerate() {
                    *sum += taps[0] * a[index] + taps[1] * b[index] + taps[2] * c[index] + taps[3] * d[index];
                }
            }
        }
        for (sum, weight) in likeness.iter_mut().zip(&self.weights) {
            *sum *= weight;
        }
        peaks(&likeness)
    }

    /// Moves hits to where their mean waveform starts.
    fn attacks(&self, hits: &[usize]) -> Vec<usize> {
        const BEFORE: usize = 25;
        const AFTER: usize = 20;
        let starts: Vec<_> = hits.iter().map(|hit| hit - REACH - BEFORE).collect();
        let shape = mean_window(&self.bass.plain, &starts, BEFORE + 2 * REACH + AFTER);
        let sides = shape.windows(BEFORE + AFTER).map(|window| (energy(&window[..BEFORE]), energy(&window[BEFORE..])));
        let floor = 0.1 * sides.clone().fold(0.0, |most: f32, side| most.max(side.1));
        let steepness = sides.map(|(before, after)| after / (before + floor)).enumerate();
        let offset = steepness.max_by(|a, b| a.1.total_cmp(&b.1)).map_or(REACH, |steepest| steepest.0);
        hits.iter().map(|hit| hit + offset - REACH).collect()
    }
}

/// The positive values that are the highest within [`LEAST_GAP`], highest first.
fn peaks(values: &[f32]) -> Vec<Peak> {
    let mut peaks = Vec::new();
    let mut place = PADDING - REACH;
    while place + PADDING < values.len() + TEMPLATE {
        let height = values[place];
        match values[place + 1..][..LEAST_GAP].iter().position(|&later| later > height) {
            Some(distance) => place += 1 + distance,
            None => {
                if height > 0.0 && values[place - LEAST_GAP..place].iter().all(|&earlier| earlier <= height) {
                    peaks.push(Peak { place, height });
                }
                place += 1 + LEAST_GAP;
            }
        }
    }
    peaks.sort_by(|a, b| b.height.total_cmp(&a.height));
    peaks
}

fn places(peaks: &[Peak], least: f32) -> Vec<usize> {
    peaks.iter().take_while(|peak| peak.height >= least).map(|peak| peak.place).collect()
}

/// The height of a typical good match, ignoring the few best.
fn typical_best(peaks: &[Peak], sure: usize) -> Option<f32> {
    Some(peaks.get(sure / 2).or(peaks.last())?.height.max(0.6 * peaks[0].height))
}

/// The threshold between hits and misses, by Otsu's method, lowered a little for hits under loud notes.
fn threshold(peaks: &[Peak], best: f32) -> f32 {
    let least = 0.25 * best;
    let heights: Vec<_> = peaks.iter().map(|peak| peak.height.min(best)).take_while(|&height| height > least).collect();
    let total: f32 = heights.iter().sum();
    let mut upper = 0.0;
    let splits = (1..heights.len()).map(|count| {
        upper += heights[count - 1];
        let above = count as f32;
        let below = (heights.len() - count) as f32;
        let lower_mean = (total - upper) / below;
        (above * below * (upper / above - lower_mean).powi(2), heights[count - 1], lower_mean)
    });
    // If even the lower group matches well, both groups are hits.
    let split = splits.max_by(|a, b| a.0.total_cmp(&b.0)).filter(|split| split.2 < 0.72 * best);
    split.map_or(least, |split| 0.9 * split.1)
}

fn mean_window(samples: &[f32], starts: &[usize], length: usize) -> Vec<f32> {
    (0..length).map(|offset| mean(starts.iter().map(|start| samples[start + offset]))).collect()
}

fn energy(samples: &[f32]) -> f32 {
    samples.iter().map(|sample| sample * sample).sum()
}

fn mean(values: impl ExactSizeIterator<Item = f32>) -> f32 {
    let count = values.len().max(1);
    values.sum::<f32>() / count as f32
}
