//! `gen beatmap` on recordings.

use std::f32::consts::TAU;
use std::path::PathBuf;

use super::tunes::{kick, wav};
use super::{assert_refused, frames, generate, random};

fn has_kick(step: u16) -> bool {
    [0, 3, 4, 8, 11, 14].contains(&(step % 16))
}

/// Steps of ten frames, with a bass note on every other one and a snare on some.
fn band(rate: u32, channels: u16) -> Vec<u8> {
    let mut noise = random(7);
    wav(rate, channels, 16.0, |time| {
        let (step, age) = ((time / 0.2) as u16, time % 0.2);
        let (note, held) = ([55.0, 73.4, 65.4, 82.4, 49.0, 61.7, 98.0][usize::from(step / 2) % 7], time % 0.4);
        let bass = 0.5 * (TAU * note * held).sin() * (held / 0.01).min(1.0) * ((0.4 - held) / 0.02).min(1.0);
        let snare = (noise() as f32 / 32768.0 - 0.5 + 0.4 * (TAU * 190.0 * age).sin()) * (-age / 0.05).exp();
        bass + if has_kick(step) { kick(age) } else { 0.0 } + if step % 4 == 2 { snare } else { 0.0 }
    })
}

#[test]
fn kicks_are_found_among_bass_and_snare_at_any_rate() {
    let wanted: Vec<_> = (0..80).filter(|&step| has_kick(step)).map(|step| 10 * step).collect();
    for (rate, channels) in [(8000, 1), (11025, 6), (48000, 2)] {
        let file = band(rate, channels);
        for command in ["beatmap a.wav", "beatmap a.wav --like 3.22"] {
            assert_eq!(frames(&generate(command, &file)), wanted, "{command} at {rate} Hz");
        }
    }
}

#[test]
fn a_short_clip_of_bare_kicks_keeps_the_soft_ones() {
    let file = wav(8000, 1, 2.0, |time| kick(time % 0.5) * [1.0, 0.7][(time / 0.5) as usize % 2]);
    assert_eq!(frames(&generate("beatmap a.wav", &file)), [0, 25, 50, 75]);
}

#[test]
fn a_wav_may_omit_its_length_but_not_fall_short_of_it() {
    let mut file = wav(8000, 1, 2.0, |time| kick(time % 0.5));
    assert_refused("beatmap a.wav", &file[..20000], "cannot decode the audio");
    for size_field in [4, 40] {
        file[size_field..][..4].fill(0xFF);
    }
    assert_eq!(frames(&generate("beatmap a.wav", &file)), [0, 25, 50, 75]);
}

#[test]
fn sound_without_kicks_is_refused() {
    let mut noise = random(3);
    assert_refused("beatmap a.wav", &wav(8000, 1, 5.0, |_| 0.0), "silent");
    assert_refused("beatmap a.wav", &wav(8000, 1, 0.0, |_| 0.0), "silent");
    assert_refused("beatmap a.wav", &wav(8000, 1, 20.0, |_| noise() as f32 / 32768.0), "no kick drum");
    assert_refused("beatmap a.wav", &wav(8000, 1, 20.0, |time| (TAU * 60.0 * time).sin()), "no kick drum");
    assert_refused("beatmap a.wav --like 9", &wav(8000, 1, 1.0, kick), "past the end");
    assert_refused("beatmap a.wav --rate 1000", &wav(1000, 1, 70.0, kick), "too long");
    assert_refused("beatmap a.wav", b"not sound", "not music in a known format");
}

#[test]
fn clicks_fall_on_the_beats() {
    let generated = generate("beatmap a.txt --length 2 --clicks c.wav --sheet s.png", b"0.5\n1.2\n");
    assert!(generated.side_files[0].1.starts_with(b"\x89PNG"));
    let mut reader = hound::WavReader::new(&generated.side_files[1].1[..]).unwrap();
    let frame_length = reader.spec().sample_rate as usize / 50;
    let samples: Vec<i16> = reader.samples().map(Result::unwrap).collect();
    let sounding = samples.chunks(frame_length).enumerate().filter(|(_, frame)| frame.iter().any(|&level| level != 0));
    assert_eq!(sounding.map(|(frame, _)| frame).collect::<Vec<_>>(), [25, 60]);
    assert_eq!(samples.len(), 100 * frame_length);
}

/// The F-measure within one frame, over the first minute.
fn agreement(mut found: Vec<u16>, truth: &[u16]) -> f64 {
    found.retain(|&frame| frame < 3000);
    let matched = truth.iter().filter(|kick| found.iter().any(|frame| frame.abs_diff(**kick) <= 1)).count();
    2.0 * matched as f64 / (found.len() + truth.len()) as f64
}

#[test]
#[ignore = "needs the music in TAKT80_TEST_DATA"]
fn real_tunes_agree_with_their_known_kicks() {
    #[derive(serde::Deserialize)]
    struct Tune {
        score: String,
        audio: String,
        instruments: Vec<u16>,
        kicks: Vec<u16>,
    }

    let folder = PathBuf::from(std::env::var_os("TAKT80_TEST_DATA").expect("TAKT80_TEST_DATA")).join("music");
    let read = |name: &str| std::fs::read(folder.join(name)).unwrap();
    let tunes: Vec<Tune> = serde_json::from_slice(&read("index.json")).unwrap();
    let (mut unaided, mut guided) = (0.0, 0.0);
    for tune in &tunes {
        let score = |name: &str, options: &str| {
            agreement(frames(&generate(&format!("beatmap {name}{options}"), &read(name))), &tune.kicks)
        };
        let instruments: String = tune.instruments.iter().map(|number| format!(" --instrument {number}")).collect();
        assert_eq!(score(&tune.score, &instruments), 1.0, "{}", tune.score);
        let example = f64::from(tune.kicks[tune.kicks.len() / 2]) / 50.0;
        unaided += score(&tune.audio, "") / tunes.len() as f64;
        guided += score(&tune.audio, &format!(" --like {example}")) / tunes.len() as f64;
    }
    assert!(unaided >= 0.80 && guided >= 0.88, "{unaided} unaided, {guided} with an example");
}
