//! Chooses the keys that play presses.
//!
//! Invariant: the keys follow from a seed and from what the program has shown, and never from the host.

use fastrand::Rng;
use rayon::prelude::*;

use super::Explorer;
use super::walk::Snapshot;
use crate::program::Program;
use crate::program::contract::Setting;
use crate::sim::{Keys, Limit, Machine};
use crate::timing::plan;
use crate::timing::run::{Run, Standing};

/// How long each key is tried, at the least: in frames, and in laps.
const TRIAL_FRAMES: u64 = 8;
const TRIAL_LAPS: u64 = 3;
const LONGEST_TRIAL: u64 = 60;
/// How long a key of a typed word is down, and then up. The Spectrum's ROM wants five frames between two presses.
const TYPING_FRAMES: u64 = 6;
const MOST_WORDS: usize = 400;

#[derive(Clone, Default)]
pub struct Player {
    /// The keys that it may press.
    keys: Vec<Keys>,
    /// Those that change the game, without stopping it. `None` until they have been tried.
    pub controls: Option<Vec<Keys>>,
    /// The words in the program's data, as keys.
    words: Vec<Vec<Keys>>,
    enter: Keys,
    /// Whether any key has made a difference.
    pub is_heard: bool,
    /// Whether one did so in the trial.
    pub has_effect: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Effect {
    None,
    Steers,
    /// The laps stop, or slow down much: a pause, a menu or a crash.
    Stops,
}

impl Player {
    /// The error names a key that the machine lacks.
    pub fn new(explorer: &Explorer, machine: &Machine) -> Result<Self, String> {
        let program = explorer.plan.map.program;
        let chosen = plan::setting(program, explorer.plan.target, |setting| match setting {
            Setting::ExploreKeys(names) => Some(names),
            _ => None,
        });
        let key = |name: &String| {
            machine.key(name).ok_or_else(|| format!("`;@ explore keys`: this machine has no key `{name}`"))
        };
        if let Some(names) = chosen {
            let keys = names.iter().map(key).collect::<Result<Vec<_>, _>>()?;
            return Ok(Self { controls: Some(keys.clone()), keys, is_heard: true, ..Self::default() });
        }
        let keys: Vec<_> = machine.key_names().into_iter().map(|key| key.1).collect();
        let enter = machine.key("enter").or(machine.key("return")).unwrap_or(0);
        Ok(Self {
            is_heard: !keys.is_empty(),
            keys,
            controls: None,
            words: words(program, machine),
            enter,
            has_effect: false,
        })
    }

    /// Holds each key in turn, from a moment of the game, and sees which of them change anything: first alone, and then
    /// with those that did. Gives the frames run, and the keys that stop the game.
    pub fn try_keys(&mut self, from: &Snapshot) -> (u64, Vec<Keys>) {
        let (mut frames, effects) = Self::trial(from, 0, &self.keys);
        let with = |wanted| self.keys.iter().zip(&effects).filter(move |pair| *pair.1 == wanted).map(|pair| *pair.0);
        let mut controls: Vec<_> = with(Effect::Steers).collect();
        let stoppers: Vec<_> = with(Effect::Stops).collect();
        if !controls.is_empty() {
            let others: Vec<_> = with(Effect::None).collect();
            let (more, effects) = Self::trial(from, controls.iter().fold(0, |all, key| all | key), &others);
            controls.extend(others.iter().zip(effects).filter(|pair| pair.1 != Effect::None).map(|pair| *pair.0));
            frames += more;
        }
        self.has_effect = !controls.is_empty() || !stoppers.is_empty();
        self.is_heard |= self.has_effect;
        self.controls = Some(controls);
        (frames, stoppers)
    }

    /// The frames run, and the effect of each key while others are held.
    fn trial(from: &Snapshot, held: Keys, keys: &[Keys]) -> (u64, Vec<Effect>) {
        let first = from.machine.now().frame + 1;
        let hold = |keys: Keys| {
            let mut run = from.resume();
            run.machine.set_timeline(from.course.keys.continued(&[(first, held | keys)]));
            run
        };
        let advance = |run: &mut Run, end: u64| {
            while run.monitor.ending.is_none() && run.machine.now().frame < end {
                if run.machine.run(Limit::frame(end), &mut run.monitor).is_err() {
                    break;
                }
            }
        };
        let mut still = hold(0);
        let mut end = first + TRIAL_FRAMES;
        advance(&mut still, end);
        while still.monitor.pacing.laps < from.monitor.pacing.laps + TRIAL_LAPS && end < first + LONGEST_TRIAL {
            end += TRIAL_FRAMES;
            advance(&mut still, end);
        }
        let effect = |&key: &Keys| {
            let mut run = hold(key);
            advance(&mut run, end);
            let laps = |run: &Run| run.monitor.pacing.laps - from.monitor.pacing.laps;
            let differs =
                run.machine.memory() != still.machine.memory() || run.machine.registers() != still.machine.registers();
            match (differs, 2 * laps(&run) >= laps(&still)) {
                (false, _) => Effect::None,
                (true, true) => Effect::Steers,
                (true, false) => Effect::Stops,
            }
        };
        ((end - first) * (keys.len() as u64 + 1), keys.par_iter().map(effect).collect())
    }

    /// The changes for some frames. In a game, `pace` is about how many frames a key stays as it is.
    pub fn press(
        &self,
        frames: std::ops::Range<u64>,
        held: Keys,
        standing: Standing,
        pace: u64,
        rng: &mut Rng,
    ) -> Vec<(u64, Keys)> {
        match &self.controls {
            _ if self.keys.is_empty() => Vec::new(),
            Some(controls) if standing == Standing::InLap && !controls.is_empty() => {
                self.steer(frames, held, controls, pace, rng)
            }
            _ => self.tap(frames, pace, rng),
        }
    }

    fn steer(
        &self,
        frames: std::ops::Range<u64>,
        mut held: Keys,
        controls: &[Keys],
        pace: u64,
        rng: &mut Rng,
    ) -> Vec<(u64, Keys)> {
        let mut changes = Vec::new();
        let all = controls.iter().fold(0, |all, key| all | key);
        let mut stray = 0;
        for frame in frames {
            let before = held | stray;
            // About two keys are down at a time, however many there are.
            for &key in controls {
                let odds = if held & key != 0 { pace } else { pace * (controls.len() as u64).div_ceil(2) };
                held ^= if rng.u64(..odds.max(2)) == 0 { key } else { 0 };
            }
            held &= all;
            // A key that did nothing in the trial may matter together with another, or later in the game.
            stray = match stray {
                0 if rng.u64(..400) == 0 => self.keys[rng.usize(..self.keys.len())],
                _ if rng.u64(..5) == 0 => 0,
                _ => stray,
            };
            if held | stray != before || changes.is_empty() {
                changes.push((frame, held | stray));
            }
        }
        changes
    }

    /// A menu wants one key at a time, or a command. The slower the pace, the more commands are typed.
    fn tap(&self, frames: std::ops::Range<u64>, pace: u64, rng: &mut Rng) -> Vec<(u64, Keys)> {
        let mut changes = Vec::new();
        let mut frame = frames.start;
        while frame < frames.end {
            let is_typing = !self.words.is_empty() && rng.u64(..300) < pace;
            let keys = match is_typing {
                true => {
                    // The likeliest words come first.
                    let word = rng.usize(..self.words.len()).min(rng.usize(..self.words.len()));
                    [&[self.enter], &self.words[word][..], &[self.enter]].concat()
                }
                false => vec![self.keys[rng.usize(..self.keys.len())]],
            };
            for key in keys {
                let (down, up) =
                    if is_typing { (TYPING_FRAMES, TYPING_FRAMES) } else { (rng.u64(2..8), rng.u64(1..4)) };
                changes.extend([(frame, key), (frame + down, 0)]);
                frame += down + up;
            }
        }
        changes
    }
}

/// Runs of letters in the program's data. The last may carry bit 7, as many games end a string.
fn words(program: &Program, machine: &Machine) -> Vec<Vec<Keys>> {
    let mut words = std::collections::BTreeSet::new();
    for line in program.lines.iter().filter(|line| !line.is_code && (3..=40).contains(&line.length)) {
        let text = program.sources.file(line.origin.file).line(line.origin.line);
        let bytes = program.memory.bytes().get(program.memory.index(line.stored)..).unwrap_or_default();
        let bytes: Vec<_> = bytes.iter().take(line.length as usize).map(|byte| byte & 0x7F).collect();
        if text.iter().any(|byte| b"\"'".contains(byte)) {
            let runs = bytes.split(|byte| !byte.is_ascii_alphanumeric()).filter(|run| (3..=10).contains(&run.len()));
            // A string that is one word is more likely a command than a word of a sentence is.
            words.extend(runs.map(|run| (run.len() + 1 < bytes.len(), run.to_ascii_lowercase())));
        }
    }
    let alone = words.iter().filter(|word| !word.0).count();
    let keys =
        |(_, word): (bool, Vec<u8>)| word.iter().map(|&letter| machine.key(&char::from(letter).to_string())).collect();
    words.into_iter().take((2 * alone).clamp(10, MOST_WORDS)).filter_map(keys).collect()
}
