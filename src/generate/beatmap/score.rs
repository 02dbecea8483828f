//! Music as notes, and the choice of the instrument that is the kick.
//!
//! Invariant: a guess is always reported as one, beside the list that the user needs to overrule it.

use std::collections::BTreeMap;

use super::{Beats, Music, Options, clock};
use crate::generate::text::printable;

/// Stops a reader whose file loops or repeats without end. Real tunes have a hundredth of it.
pub const MOST_EVENTS: usize = 4_000_000;
/// How far from a note the time given with `--like` may be, in seconds.
pub const LIKE_REACH: f64 = 0.06;
/// An instrument that scores less is never guessed to be the kick.
const LEAST_MERIT: f64 = 0.05;
const MOST_LISTED: usize = 64;

#[derive(Default)]
pub struct Score {
    /// In order of time.
    pub hits: Vec<Hit>,
    pub instruments: BTreeMap<u16, Instrument>,
    pub length: f64,
    pub loop_start: f64,
    /// The kick, where the format has a standard for it.
    pub standard_kick: &'static [u16],
}

#[derive(Clone, Copy)]
pub struct Hit {
    pub seconds: f64,
    pub instrument: u16,
    /// In any unit: it only tells tunes from drums.
    pub pitch: u16,
}

#[derive(Default)]
pub struct Instrument {
    pub name: String,
    /// How much it sounds like a kick, from 0 to 1.
    pub likeness: f64,
}

/// How a score uses one instrument.
pub struct Usage {
    pub count: usize,
    first: f64,
    pub commonest_pitch: u16,
    at_commonest_pitch: usize,
}

impl Score {
    /// Sets the loop of a score that was played twice round it; `laps` has the times of its start and of both ends.
    ///
    /// Speed and instruments carry over the jump back, so the first lap can differ from all later ones. Then it
    /// counts as part of the introduction.
    pub fn close_loop(&mut self, [start, first_end, second_end]: [f64; 3]) {
        let same = |a: f64, b: f64| (a - b).abs() < 1e-6;
        let [first, second] = [start, first_end].map(|time| self.hits.partition_point(|hit| hit.seconds < time - 1e-6));
        let lap = first_end - start;
        let repeats = |(a, b): (&Hit, &Hit)| a.instrument == b.instrument && same(a.seconds + lap, b.seconds);
        if same(second_end - first_end, lap) && self.hits[first..second].iter().zip(&self.hits[second..]).all(repeats) {
            self.hits.truncate(second);
            (self.loop_start, self.length) = (start, first_end);
        } else {
            (self.loop_start, self.length) = (first_end, second_end);
        }
    }

    pub fn usage(&self) -> BTreeMap<u16, Usage> {
        let mut usage = BTreeMap::new();
        let mut pitches = BTreeMap::new();
        for hit in &self.hits {
            let unused = Usage { count: 0, first: hit.seconds, commonest_pitch: 0, at_commonest_pitch: 0 };
            let used = usage.entry(hit.instrument).or_insert(unused);
            let at_pitch = pitches.entry((hit.instrument, hit.pitch)).or_insert(0);
            used.count += 1;
            *at_pitch += 1;
            if *at_pitch > used.at_commonest_pitch {
                (used.commonest_pitch, used.at_commonest_pitch) = (hit.pitch, *at_pitch);
            }
        }
        usage
    }

    pub(super) fn beats(self, options: &Options) -> Result<Beats, String> {
        let usage = self.usage();
        if usage.is_empty() {
            return Err("the music is silent: it plays no notes".to_owned());
        }
        let listing = self.listing(&usage);
        let refuse =
            |problem: String| format!("{problem}; choose from these with --instrument\n{}", listing.join("\n"));
        let by_merit = |a: &u16, b: &u16| self.merit(*a, &usage[a]).total_cmp(&self.merit(*b, &usage[b]));
        let (kick, account) = if !options.instrument.is_empty() {
            if let Some(unused) = options.instrument.iter().find(|number| !usage.contains_key(number)) {
                return Err(refuse(format!("instrument {unused} never plays")));
            }
            (options.instrument.clone(), vec![format!("The kick is instrument {}.", list(&options.instrument))])
        } else if let Some(example) = options.like {
            let near = self.hits.iter().filter(|hit| (hit.seconds - example).abs() <= LIKE_REACH);
            let best = near.map(|hit| hit.instrument).max_by(by_merit);
            let best = best.ok_or_else(|| refuse(format!("nothing starts at {}", clock(example))))?;
            (vec![best], vec![format!("The kick is instrument {best}, which plays at {}.", clock(example))])
        } else if self.standard_kick.is_empty() {
            let best = usage.keys().copied().max_by(by_merit);
            let best = best.filter(|best| self.merit(*best, &usage[best]) >= LEAST_MERIT);
            let best = best.ok_or_else(|| refuse("no instrument sounds like a kick".to_owned()))?;
            let guess = format!("The best guess for the kick is instrument {best}; --instrument chooses others.");
            (vec![best], [vec![guess], listing].concat())
        } else if self.standard_kick.iter().any(|number| usage.contains_key(number)) {
            (self.standard_kick.to_vec(), vec![format!("The kick is General MIDI's: {}.", list(self.standard_kick))])
        } else {
            return Err(refuse("the General MIDI kick never plays".to_owned()));
        };
        let kicks = self.hits.iter().filter(|hit| kick.contains(&hit.instrument)).map(|hit| hit.seconds).collect();
        Ok(Beats { kicks, length: self.length, loop_start: self.loop_start, account, music: Music::Score(self, kick) })
    }

    /// A kick sounds like one, keeps to one pitch and plays often. A name helps, but authors misuse and omit them.
    fn merit(&self, number: u16, usage: &Usage) -> f64 {
        let Some(instrument) = self.instruments.get(&number) else { return 0.0 };
        let name = instrument.name.to_lowercase();
        let named = ["kick", "kik", "bassdr", "bass dr", "bdrum"].iter().any(|word| name.contains(word))
            || name.split(|letter: char| !letter.is_alphabetic()).any(|word| word == "bd");
        let steadiness = usage.at_commonest_pitch as f64 / usage.count as f64;
        let frequency = ramp(usage.count as f64 / self.length, 0.0, 1.5).sqrt();
        (instrument.likeness + f64::from(named)) * (0.25 + 0.75 * steadiness) * frequency
    }

    fn listing(&self, usage: &BTreeMap<u16, Usage>) -> Vec<String> {
        let rows = usage.iter().take(MOST_LISTED).map(|(number, used)| {
            let name = self.instruments.get(number).map_or(String::new(), |instrument| printable(&instrument.name));
            format!("{number:>10}  {:>5}  {:>8}  {name}", used.count, clock(used.first)).trim_end().to_owned()
        });
        let rest = (usage.len() > MOST_LISTED).then(|| format!("and {} more", usage.len() - MOST_LISTED));
        ["instrument   hits     first  name".to_owned()].into_iter().chain(rows).chain(rest).collect()
    }
}

/// Rises from 0 at `none` to 1 at `full`, which may lie either way.
pub fn ramp(value: f64, none: f64, full: f64) -> f64 {
    ((value - none) / (full - none)).clamp(0.0, 1.0)
}

pub fn endless() -> String {
    format!("the music is too long: it has not ended after {MOST_EVENTS} notes or rows")
}

fn list(numbers: &[u16]) -> String {
    numbers.iter().map(u16::to_string).collect::<Vec<_>>().join(",")
}
