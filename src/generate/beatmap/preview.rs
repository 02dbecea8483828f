//! A picture and a sound by which to check a beat map.
//!
//! Invariant: both show the table's frames, not the times that they were rounded from.

use std::f32::consts::TAU;
use std::io::Cursor;

use super::Recording;
use super::score::Score;
use super::{Map, Music};
use crate::generate::canvas::{Canvas, LETTER_HEIGHT};
use crate::picture::Rgb;

const STRIP_WIDTH: usize = 1500;
const MARGIN: usize = 48;
const LANE_HEIGHT: usize = 12;
const WAVE_HEIGHT: usize = 80;
const MOST_LANES: usize = 16;
const MOST_STRIPS: f64 = 60.0;

const PAPER: Rgb = [38, 40, 52];
const SOUND: Rgb = [110, 150, 200];
const KICK: Rgb = [255, 220, 90];
const BEAT: Rgb = [255, 70, 70];
const BEAT_GUIDE: Rgb = [110, 50, 58];
const LOOP: Rgb = [80, 220, 120];

pub const LONGEST_CLICK_TRACK: f64 = 3600.0;
const CLICK_RATE: u32 = 22050;
const CLICK_HERTZ: f32 = 2000.0;
const CLICK_SECONDS: f32 = 0.02;

/// Strips of the waveform, or of the score with a lane for each instrument. Beats are red; the loop's ends are green.
pub(super) fn picture(map: &Map, music: &Music) -> Vec<u8> {
    let length = map.seconds(map.length);
    let lanes = match music {
        Music::Score(score, kick) => lanes(score, kick),
        _ => Vec::new(),
    };
    let height = if let Music::Recording(_) = music { WAVE_HEIGHT } else { LANE_HEIGHT * lanes.len().max(1) };
    let strips = Strips { seconds_each: 15.0 * (length / 15.0 / MOST_STRIPS).ceil(), height, length };
    let count = (length / strips.seconds_each).ceil() as usize;
    let mut canvas = Canvas::new(STRIP_WIDTH + 2 * MARGIN, count * strips.pitch() + LETTER_HEIGHT);

    for start in (0..count).map(|strip| strip as f64 * strips.seconds_each) {
        let (left, top) = strips.place(start);
        canvas.fill((left, top), (STRIP_WIDTH, height), PAPER);
        for (lane, instrument) in lanes.iter().enumerate() {
            canvas.write((8, top + lane * LANE_HEIGHT + 1), &format!("#{instrument}"));
        }
        for seconds in (0..15).map(|tick| start + strips.seconds_each * f64::from(tick) / 15.0) {
            let caption = format!("{}:{:02}", seconds as u64 / 60, seconds as u64 % 60);
            canvas.write((strips.place(seconds).0, top - LETTER_HEIGHT - 10), &caption);
        }
    }
    for (left, top) in map.frames.iter().map(|&frame| strips.place(map.seconds(frame))) {
        canvas.fill((left, top), (1, height), BEAT_GUIDE);
        canvas.fill((left - 1, top - 8), (3, 8), BEAT);
    }
    match music {
        Music::Score(score, kick) => draw_notes(&mut canvas, &strips, score, &lanes, kick),
        Music::Recording(recording) => draw_wave(&mut canvas, &strips, recording),
        Music::Unheard => {}
    }
    let last_column = strips.seconds_each * (count as f64 - 1.0 / STRIP_WIDTH as f64);
    for frame in [map.loop_start, map.length] {
        let (left, top) = strips.place(map.seconds(frame).min(last_column));
        canvas.fill((left - 2, top), (2, height + 4), LOOP);
    }
    canvas.to_png()
}

struct Strips {
    seconds_each: f64,
    height: usize,
    length: f64,
}

impl Strips {
    const HEADING: usize = LETTER_HEIGHT + 22;

    fn pitch(&self) -> usize {
        Self::HEADING + self.height
    }

    /// The top of the column that shows a time.
    fn place(&self, seconds: f64) -> (usize, usize) {
        let column = (seconds / self.seconds_each * STRIP_WIDTH as f64).round() as usize;
        (MARGIN + column % STRIP_WIDTH, Self::HEADING + column / STRIP_WIDTH * self.pitch())
    }
}

/// The kick and the busiest other instruments.
fn lanes(score: &Score, kick: &[u16]) -> Vec<u16> {
    let usage = score.usage();
    let mut lanes: Vec<_> = usage.keys().copied().collect();
    lanes.sort_by_key(|number| std::cmp::Reverse((kick.contains(number), usage[number].count)));
    lanes.truncate(MOST_LANES);
    lanes
}

fn draw_notes(canvas: &mut Canvas, strips: &Strips, score: &Score, lanes: &[u16], kick: &[u16]) {
    for hit in score.hits.iter().take_while(|hit| hit.seconds < strips.length) {
        if let Some(lane) = lanes.iter().position(|&instrument| instrument == hit.instrument) {
            let (left, top) = strips.place(hit.seconds);
            let colour = if kick.contains(&hit.instrument) { KICK } else { SOUND };
            canvas.fill((left, top + lane * LANE_HEIGHT + 2), (3, LANE_HEIGHT - 4), colour);
        }
    }
}

fn draw_wave(canvas: &mut Canvas, strips: &Strips, recording: &Recording) {
    let peak = |samples: &[f32]| samples.iter().fold(f32::MIN_POSITIVE, |peak, sample| peak.max(sample.abs()));
    let loudest = peak(&recording.samples);
    let column_seconds = strips.seconds_each / STRIP_WIDTH as f64;
    let index = |seconds: f64| ((seconds * f64::from(recording.rate)) as usize).min(recording.samples.len());
    for seconds in (0..(strips.length / column_seconds) as usize).map(|column| column as f64 * column_seconds) {
        let level = peak(&recording.samples[index(seconds)..index(seconds + column_seconds)]) / loudest;
        let reach = (level * (WAVE_HEIGHT / 2) as f32) as usize;
        let (left, top) = strips.place(seconds);
        canvas.fill((left, top + WAVE_HEIGHT / 2 - reach), (1, 2 * reach + 1), SOUND);
    }
}

/// A WAV with a click on each beat, over the recording if there is one.
pub(super) fn clicks(map: &Map, music: &Music) -> Vec<u8> {
    let (music, rate) = match music {
        Music::Recording(recording) => (&recording.samples[..], recording.rate),
        _ => (&[][..], CLICK_RATE),
    };
    let index = |frame: u16| (map.seconds(frame) * f64::from(rate)).round() as usize;
    let click_length = (CLICK_SECONDS * rate as f32) as usize;
    let mut mix = music.to_vec();
    mix.resize(index(map.length).max(map.frames.last().map_or(0, |&last| index(last) + click_length)), 0.0);
    for &frame in &map.frames {
        for (age, sample) in mix[index(frame)..].iter_mut().take(click_length).enumerate() {
            *sample += (TAU * CLICK_HERTZ * age as f32 / rate as f32).cos() * (1.0 - age as f32 / click_length as f32);
        }
    }

    let mut file = Cursor::new(Vec::new());
    let format =
        hound::WavSpec { channels: 1, sample_rate: rate, bits_per_sample: 16, sample_format: hound::SampleFormat::Int };
    let written = hound::WavWriter::new(&mut file, format).and_then(|mut writer| {
        mix.iter().try_for_each(|sample| writer.write_sample((sample * f32::from(i16::MAX / 2)) as i16))?;
        writer.finalize()
    });
    written.expect("memory takes any write");
    file.into_inner()
}
