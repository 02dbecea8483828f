//! Each example's sound, against the score in its source.

use crate::rig::Example;

const RATE: f64 = 44_100.0;
const LEFT: usize = 0;
const RIGHT: usize = 1;
/// A tune must begin within this many frames.
const LATEST_START: usize = 60;

/// One side of a run's sound.
struct Sound {
    samples: Vec<f64>,
    frames: usize,
}

impl Sound {
    fn of(example: &Example, side: usize, frames: usize, options: &str) -> Self {
        example.takt80(&format!("run main.asm --frames {frames} --wav sound.wav {options}"));
        let samples = hound::WavReader::open(example.path("sound.wav")).unwrap().into_samples::<i16>();
        Self { samples: samples.skip(side).step_by(2).map(|sample| sample.unwrap().into()).collect(), frames }
    }

    fn during(&self, first: usize, frames: usize) -> &[f64] {
        let [from, to] = [first, first + frames].map(|frame| frame * self.samples.len() / self.frames);
        &self.samples[from..to]
    }

    /// Whether the notes follow each other, each stronger than the semitones beside it.
    fn plays(&self, score: &[f64], frames_per_note: usize) -> bool {
        let is_heard = |first: usize, hz: f64| {
            let samples = self.during(first, frames_per_note - 1);
            let [lower, own, higher] = [-1.0, 0.0, 1.0].map(|step: f64| strength(samples, hz * (step / 12.0).exp2()));
            own > 50.0 && own > lower.max(higher)
        };
        (0..LATEST_START).any(|start| (start..).step_by(frames_per_note).zip(score).all(|(at, &hz)| is_heard(at, hz)))
    }
}

fn strength(samples: &[f64], hz: f64) -> f64 {
    let turn = std::f64::consts::TAU * hz / RATE;
    let sum =
        |wave: fn(f64) -> f64| (0..).zip(samples).map(|(at, sample)| sample * wave(turn * at as f64)).sum::<f64>();
    sum(f64::cos).hypot(sum(f64::sin)) / samples.len() as f64
}

/// The score is in semitones above a note, which is in semitones from C1. A semitone higher, it must not fit.
#[track_caller]
fn plays(name: &str, side: usize, frames_per_note: usize, base: i32, score: &[i32]) {
    let sound = Sound::of(&Example::named(name), side, LATEST_START + frames_per_note * score.len(), "");
    let pitches = |base: i32| Vec::from_iter(score.iter().map(|note| 32.703 * (f64::from(base + note) / 12.0).exp2()));
    assert!(sound.plays(&pitches(base), frames_per_note));
    assert!(!sound.plays(&pitches(base + 1), frames_per_note));
}

#[test]
fn gluf_plays_its_broken_chords() {
    let figure = [0, 7, 12, 7, 14, 12, 7, 12, 0, 7, 12, 14, 19, 14, 12, 7];
    let bars = [21, 21, 17, 19, 21, 12, 14, 16];
    let score = Vec::from_iter((1..64).map(|note| bars[note / 8] + figure[note % 16]));
    plays("gluf", LEFT, 8, 24, &score);
}

#[test]
fn hex_map_plays_its_air() {
    let first_half = [0, 7, 5, 7, 3, 5, 2, -2, 0, 3, 7, 10, 9, 5, 7, 7];
    let second_half = [12, 10, 7, 9, 10, 7, 5, 3, 5, 7, 2, -2, 3, 2, 0, 0];
    plays("hex-map", LEFT, 16, 38, &[first_half, second_half].concat());
}

#[test]
fn hexagon_plays_its_lead() {
    let bars = [
        [45, 40, 48, 40, 45, 52, 40, 48, 45, 40, 48, 50, 52, 48, 47, 43],
        [45, 41, 48, 41, 45, 53, 41, 48, 45, 41, 48, 52, 53, 52, 48, 45],
        [43, 40, 48, 40, 43, 52, 40, 48, 55, 52, 48, 52, 55, 57, 55, 52],
        [43, 38, 47, 38, 43, 50, 38, 47, 50, 47, 43, 47, 52, 50, 47, 44],
    ];
    plays("hexagon", RIGHT, 6, 0, bars.as_flattened());
}

#[test]
fn plus_sprites_plays_its_arpeggio() {
    let chords = [
        [26, 33, 38, 41, 45, 41, 38, 33],
        [22, 29, 34, 38, 41, 38, 34, 29],
        [29, 36, 41, 45, 48, 45, 41, 36],
        [21, 28, 33, 37, 40, 37, 33, 28],
    ];
    plays("plus-sprites", LEFT, 8, 0, &chords.as_flattened()[1..]);
}

#[test]
fn tower_plays_its_tunes() {
    let tower = Example::named("tower");
    let tune = |name: &str| Sound::of(&tower, LEFT, 100, &format!("--set {{tune}}={name}"));
    assert!(tune("fanfare").plays(&[587.0, 740.0, 880.0, 740.0, 880.0, 1175.0, 1175.0], 5));
    assert!(tune("lament").plays(&[784.0, 740.0, 698.0, 659.0, 554.0], 5));
}

#[test]
fn boulders_plays_its_fanfare_on_the_melodik() {
    let sound = Sound::of(&Example::named("boulders"), LEFT, 100, "--set (sound)=fanfare&255");
    assert!(sound.plays(&[20.0, 13.0, 10.0, 5.0].map(|period| 4e6 / 32.0 / (16.0 * period)), 3));
}

#[test]
fn hexagons_pulse_falls_on_its_kicks() {
    let kicks_alone = Example::named("hexagon").edit("music.asm", "AY_VOLUME_C+1", "AY_VOLUME_A+1");
    let sound = Sound::of(&kicks_alone, LEFT, 200, "");
    let is_loud = |frame| sound.during(frame, 1).iter().any(|sample| sample.abs() > 500.0);
    let kicks = Vec::from_iter((0..192).filter(|&frame| is_loud(frame) && (frame == 0 || !is_loud(frame - 1))));
    let pattern = "x...x...x...x...x...x...x..x..x.".match_indices('x');
    assert_eq!(kicks, Vec::from_iter(pattern.map(|(step, _)| kicks[0] + 6 * step)));

    // The frame that is drawn during a kick is shown in the next.
    let still = Example::named("hexagon").edit("music.asm", "--pulse 5,4,3,2,1,0", "--pulse 0");
    let pulses = |frame: usize| kicks_alone.picture(frame as u32 + 1, "") != still.picture(frame as u32 + 1, "");
    for kick in [kicks[1], kicks[7]] {
        assert!(!pulses(kick - 1) && pulses(kick + 1), "{kick}");
    }
}
