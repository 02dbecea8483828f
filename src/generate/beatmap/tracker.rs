//! Playing a MOD or XM in silence, for the times of its notes.
//!
//! Invariant: every effect that moves time is followed: Bxx, Dxx, E6x, EDx, EEx and Fxx.

use foldhash::HashMap;

use super::module::{Cell, Module, Sample};
use super::score::{Hit, Instrument, MOST_EVENTS, Score, endless, ramp};

/// An order may name a pattern that the file does not hold; it plays as this many empty rows.
const MISSING_PATTERN_ROWS: usize = 64;

pub fn play(module: &Module) -> Result<Score, String> {
    let mut player = Player {
        module,
        place: SongPosition { position: 0, row: 0, repeats: vec![0; module.channels] },
        loop_rows: vec![0; module.channels],
        instruments: vec![0; module.channels],
        speed: module.speed,
        tempo: module.tempo,
        stopped: false,
        score: Score::default(),
    };
    // The song has looped when it comes to a place again.
    let mut arrivals = HashMap::default();
    while !player.stopped && !arrivals.contains_key(&player.place) {
        if arrivals.len() * module.channels > MOST_EVENTS {
            return Err(endless());
        }
        arrivals.insert(player.place.clone(), (arrivals.len(), player.score.length));
        player.play_row();
    }
    if let Some(&(rows_before, start)) = arrivals.get(&player.place).filter(|_| !player.stopped) {
        let first_end = player.score.length;
        for _ in rows_before..arrivals.len() {
            player.play_row();
        }
        player.score.close_loop([start, first_end, player.score.length]);
    }

    let mut score = player.score;
    for (number, usage) in score.usage() {
        if let Some(sample) = module.samples.get(usize::from(number) - 1) {
            let likeness = kick_likeness(sample, module.playback_rate(sample, usage.commonest_pitch));
            score.instruments.insert(number, Instrument { name: sample.name.clone(), likeness });
        }
    }
    Ok(score)
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct SongPosition {
    position: usize,
    row: usize,
    /// For each channel, what is left of its E6x loop.
    repeats: Vec<u8>,
}

struct Player<'a> {
    module: &'a Module,
    place: SongPosition,
    /// For each channel, the row that E60 marked.
    loop_rows: Vec<usize>,
    instruments: Vec<u8>,
    /// Ticks in a row.
    speed: usize,
    tempo: usize,
    stopped: bool,
    /// Its length is the time so far.
    score: Score,
}

/// What a row's effects ask to happen after it.
#[derive(Default)]
struct Exit {
    position: Option<usize>,
    row: Option<usize>,
    loop_row: Option<usize>,
    extra_rows: usize,
}

impl<'a> Player<'a> {
    fn play_row(&mut self) {
        let channels = self.module.channels;
        let cells = self.pattern().map_or(&[][..], |pattern| &pattern[self.place.row * channels..][..channels]);
        let mut exit = Exit::default();
        for (channel, cell) in cells.iter().enumerate() {
            self.apply_effect(channel, cell, &mut exit);
        }
        let tick = 2.5 / self.tempo as f64;
        let first = self.score.hits.len();
        for (cell, instrument) in cells.iter().zip(&mut self.instruments) {
            if cell.instrument != 0 {
                *instrument = cell.instrument;
            }
            if let Some(delay) = strike_tick(cell).filter(|&delay| delay < self.speed && *instrument != 0) {
                let seconds = self.score.length + delay as f64 * tick;
                self.score.hits.push(Hit { seconds, instrument: (*instrument).into(), pitch: cell.pitch });
            }
        }
        self.score.hits[first..].sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
        self.score.length += (self.speed * (1 + exit.extra_rows)) as f64 * tick;
        self.advance(&exit);
    }

    fn apply_effect(&mut self, channel: usize, cell: &Cell, exit: &mut Exit) {
        let (high, low) = (cell.parameter >> 4, cell.parameter & 15);
        match (cell.effect, high, low) {
            // A position jump cancels the row of a pattern break in an earlier channel.
            (0xB, ..) => (exit.position, exit.row) = (Some(cell.parameter.into()), None),
            (0xD, tens, units) => exit.row = Some((10 * tens + units).into()),
            (0xE, 6, 0) => self.loop_rows[channel] = self.place.row,
            (0xE, 6, count) => {
                let left = &mut self.place.repeats[channel];
                *left = left.checked_sub(1).unwrap_or(count);
                if *left > 0 {
                    exit.loop_row = Some(self.loop_rows[channel]);
                }
            }
            (0xE, 0xE, rows) => exit.extra_rows = rows.into(),
            (0xF, 0, 0) => self.stopped = true,
            (0xF, 0..=1, _) => self.speed = cell.parameter.into(),
            (0xF, ..) => self.tempo = cell.parameter.into(),
            _ => {}
        }
    }

    fn advance(&mut self, exit: &Exit) {
        let jumps = exit.position.is_some() || exit.row.is_some();
        self.place.row = exit.loop_row.unwrap_or(self.place.row + 1);
        if jumps || self.place.row >= self.rows() {
            let position = exit.position.unwrap_or(self.place.position + 1);
            self.place.position = if position < self.module.order.len() { position } else { self.module.restart };
            // FastTracker 2 starts the next pattern at the row of the last E60 (its "E60 bug").
            let marked = self.loop_rows.iter().copied().max().filter(|_| self.module.is_xm && !jumps);
            self.place.row = exit.row.or(marked).filter(|&row| row < self.rows()).unwrap_or(0);
            self.loop_rows.fill(0);
        }
    }

    fn pattern(&self) -> Option<&'a [Cell]> {
        self.module.patterns.get(usize::from(self.module.order[self.place.position])).map(Vec::as_slice)
    }

    fn rows(&self) -> usize {
        self.pattern().map_or(MISSING_PATTERN_ROWS, |pattern| pattern.len() / self.module.channels)
    }
}

/// The tick on which a cell starts an audible note. A slide to a note does not start one.
fn strike_tick(cell: &Cell) -> Option<usize> {
    let slides = matches!(cell.effect, 3 | 5) || cell.volume >= 0xF0;
    let muted = if cell.effect == 0xC { cell.parameter == 0 } else { cell.volume == 0x10 };
    let delay = if (cell.effect, cell.parameter >> 4) == (0xE, 0xD) { cell.parameter & 15 } else { 0 };
    (cell.pitch != 0 && !slides && !muted).then_some(delay.into())
}

/// A kick is low, falls in pitch and dies away.
fn kick_likeness(sample: &Sample, rate: f64) -> f64 {
    let span = |from: f64, to: f64| {
        let index = |seconds: f64| ((seconds * rate) as usize).min(sample.levels.len());
        &sample.levels[index(from)..index(to)]
    };
    let energy =
        |from, to| span(from, to).iter().map(|&level| f64::from(level).powi(2)).sum::<f64>() / (to - from) + 1.0;
    // Only swings past a fifth of the peak on each side count, so that a click or hiss adds none.
    let hertz = |from, to| {
        let levels = span(from, to);
        let threshold = levels.iter().map(|level| level.unsigned_abs()).max().unwrap_or(0) / 5;
        let mut sides: Vec<_> =
            levels.iter().filter(|level| level.unsigned_abs() > threshold).map(|&l| l > 0).collect();
        sides.dedup();
        (sides.len() as f64 - 0.5).max(0.5) / 2.0 / (levels.len().max(1) as f64 / rate)
    };
    let attack = hertz(0.0, 0.03);
    let body = hertz(0.03, 0.11);
    let low = ramp(body, 260.0, 110.0);
    let falls = ramp(attack / body, 1.0, 1.8);
    let dies = ramp(energy(0.2, 0.4) / energy(0.0, 0.1), 0.5, 0.05);
    low * (0.3 + 0.7 * falls) * (0.2 + 0.8 * dies) * if sample.loops { 0.4 } else { 1.0 }
}
