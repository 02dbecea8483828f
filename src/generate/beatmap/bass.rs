//! The bottom of a recording's spectrum, with held notes turned down so that drums stand out.
//!
//! Invariant: a sample here is a millisecond, and every filter is symmetric in time, so no hit is shifted.

use std::f32::consts::TAU;

use realfft::RealFftPlanner;

use super::Recording;

pub const RATE: usize = 1000;
/// Silence put before and after, so that windows around any hit stay in range.
pub const PADDING: usize = 250;

/// A second: long enough for a bass note to be a narrow peak, while a kick's falling pitch stays broad.
const WINDOW: usize = 1024;
const HOP: usize = WINDOW / 4;
/// Frequencies weaker than this share of the mean bass level are not raised to meet the others.
const FLOOR: f32 = 0.4;
const CORNER_HERTZ: f32 = 100.0;

pub struct Bass {
    /// The recording below 500 Hz.
    pub plain: Vec<f32>,
    /// The same with its spectrum levelled from moment to moment, and rolled off above the kick's range.
    pub levelled: Vec<f32>,
}

impl Bass {
    pub fn of(recording: &Recording) -> Self {
        let silence = [0.0; PADDING];
        let plain = [&silence[..], &decimate(recording), &silence].concat();
        Self { levelled: level(&plain), plain }
    }
}

/// Three running means of about a millisecond keep most treble from folding down.
fn decimate(recording: &Recording) -> Vec<f32> {
    const FINE: usize = 4;
    let bound = |step: usize| (step as u64 * u64::from(recording.rate) / (FINE * RATE) as u64) as usize;
    let steps = (recording.seconds() * (FINE * RATE) as f64) as usize;
    let mean = |samples: &[f32]| samples.iter().sum::<f32>() / samples.len() as f32;
    let offset = mean(&recording.samples);
    let slice = |step| &recording.samples[bound(step)..bound(step + 1).max(bound(step) + 1)];
    let mut fine: Vec<_> = (0..steps).map(|step| mean(slice(step)) - offset).collect();
    for width in [FINE, FINE, FINE + 1] {
        fine = (0..steps)
            .map(|step| mean(&fine[step.saturating_sub(width / 2)..(step + width.div_ceil(2)).min(steps)]))
            .collect();
    }
    fine.into_iter().step_by(FINE).collect()
}

fn level(samples: &[f32]) -> Vec<f32> {
    let mut planner = RealFftPlanner::new();
    let forward = planner.plan_fft_forward(WINDOW);
    let inverse = planner.plan_fft_inverse(WINDOW);
    let taper: Vec<_> = (0..WINDOW).map(|index| 0.5 - 0.5 * (TAU * index as f32 / WINDOW as f32).cos()).collect();
    let padded = [&[0.0; WINDOW][..], samples, &[0.0; WINDOW]].concat();
    let spectra = padded.windows(WINDOW).step_by(HOP).map(|window| {
        let mut tapered: Vec<_> = window.iter().zip(&taper).map(|(sample, weight)| sample * weight).collect();
        let mut spectrum = forward.make_output_vec();
        forward.process(&mut tapered, &mut spectrum).expect("the buffers have the plan's sizes");
        spectrum
    });
    let spectra: Vec<_> = spectra.collect();
    let levels: Vec<Vec<_>> =
        spectra.iter().map(|bins| bins.iter().map(|bin| bin.norm_sqr().sqrt()).collect()).collect();
    let bass = 30 * WINDOW / RATE..200 * WINDOW / RATE;
    let total: f32 = levels.iter().map(|bins| bins[bass.clone()].iter().sum::<f32>()).sum();
    let floor = (FLOOR * total / (levels.len() * bass.len()) as f32).max(f32::MIN_POSITIVE.sqrt());

    let mut levelled = vec![0.0; padded.len()];
    let mut window = inverse.make_output_vec();
    for (frame, mut spectrum) in spectra.into_iter().enumerate() {
        let nearby = &levels[frame.saturating_sub(1)..(frame + 2).min(levels.len())];
        for (index, bin) in spectrum.iter_mut().enumerate() {
            let level = nearby.iter().map(|bins| bins[index]).sum::<f32>() / nearby.len() as f32;
            let hertz = (index * RATE) as f32 / WINDOW as f32;
            *bin /= (level + floor) * (1.0 + (hertz / CORNER_HERTZ).powi(4)).sqrt();
        }
        inverse.process(&mut spectrum, &mut window).expect("real gains keep the spectrum that of a real signal");
        for ((sum, sample), weight) in levelled[frame * HOP..].iter_mut().zip(&window).zip(&taper) {
            *sum += sample * weight;
        }
    }
    levelled[WINDOW..][..samples.len()].to_vec()
}
