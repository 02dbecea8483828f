//! What a kick looks like on one channel of the AY sound chip.
//!
//! Invariant: scores and register dumps are judged by this one rule.

use super::score::ramp;

/// A Spectrum 128's chip clock, for formats that state none.
pub const SPECTRUM_CLOCK: f64 = 1_773_400.0;
pub const FRAME_RATE: f64 = 50.0;
/// The frames that tell one sound from another.
pub const ATTACK: usize = 4;

/// One channel during one frame.
#[derive(Clone, Copy, Default)]
pub struct Voice {
    /// The tone in octaves above 1 Hz, if it is on.
    pub pitch: Option<f64>,
    pub noise: bool,
    /// From 0 to 15.
    pub volume: u8,
}

pub fn pitch(period: u16, clock: f64) -> f64 {
    (clock / 16.0 / f64::from((period & 0xFFF).max(1))).log2()
}

/// From 0 to 1. A kick is a loud tone that drops to under about 100 Hz, with noise on its first frame at most. A
/// snare starts higher and keeps its noise.
pub fn kick_likeness(attack: &[Voice; ATTACK]) -> f64 {
    let heard = attack.iter().take_while(|voice| voice.volume >= 6);
    let tones: Vec<_> = heard.skip_while(|voice| voice.pitch.is_none()).map_while(|voice| voice.pitch).collect();
    let falls = tones.windows(2).take_while(|pair| pair[1] < pair[0] - 0.08).count();
    if falls == 0 {
        return 0.0;
    }
    let (first, last) = (tones[0], tones[falls]);
    let low = ramp(last.exp2(), 200.0, 70.0) * (1.0 - 0.6 * ramp(tones[1].exp2(), 110.0, 260.0));
    let drop = ramp(first - last, 0.1, 0.9) * if falls == 1 { 0.35 } else { 1.0 };
    let loud = ramp(attack[0].volume.max(attack[1].volume).into(), 9.0, 15.0);
    let hiss = attack[1..].iter().filter(|voice| voice.noise && voice.volume >= 6).count();
    low * drop * loud * 0.55f64.powi(hiss as i32)
}
