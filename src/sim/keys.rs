//! Scripted input: which keys are down in which frames.
//!
//! Invariant: keys change only as a frame begins. A script names keys, so one script serves every machine that has them.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use super::{Machine, SetupError};
use crate::source::{Files, numbered_lines};

/// Long enough for firmware that waits for a key to settle.
const TAP_FRAMES: u64 = 5;
const FRAMES_AFTER_KEYS: u64 = 10;

/// Lines such as `50 space` (a tap), `100..199 q p` (held, both frames included) and `300.. joy-fire` (to the end).
/// `500 end` presses nothing, and makes the script last until then.
#[derive(Clone, Debug, Default)]
pub struct KeyScript {
    name: String,
    holds: Vec<Hold>,
}

#[derive(Clone, Debug)]
struct Hold {
    line: usize,
    frames: Range<u64>,
    keys: Vec<String>,
}

impl KeyScript {
    pub fn read(path: &Path, files: &dyn Files) -> Result<Self, SetupError> {
        let name = path.display().to_string();
        let bytes = files.read(path).map_err(|error| SetupError(format!("cannot read {name}: {error}")))?;
        Self::parse(&encoding_rs::UTF_8.decode(&bytes).0, &name)
    }

    /// `name` is for messages.
    pub fn parse(text: &str, name: &str) -> Result<Self, SetupError> {
        let mut holds = Vec::new();
        for (line, text) in numbered_lines(text) {
            let mistake = |message: &str| SetupError(format!("{name}:{line}: {message}"));
            let text = text.split(['#', ';']).next().unwrap_or_default().to_lowercase();
            match text.split_whitespace().collect::<Vec<_>>()[..] {
                [] | ["version", "1"] => {}
                ["version", ..] => return Err(mistake("this takt80 reads key scripts of version 1")),
                [when, ref keys @ ..] => {
                    let wanted =
                        format!("`{when}` is not a frame (`50`) or a rising range of frames (`50..99`, `50..`)");
                    let frames = frames(when).ok_or_else(|| mistake(&wanted))?;
                    if keys.is_empty() {
                        return Err(mistake("the line names no key"));
                    }
                    holds.push(Hold { line, frames, keys: keys.iter().map(|&key| key.to_owned()).collect() });
                }
            }
        }
        Ok(Self { name: name.to_owned(), holds })
    }

    pub(super) fn timeline(&self, keyboard: &Keyboard) -> Result<Timeline, SetupError> {
        let mut edges = Vec::new();
        for hold in &self.holds {
            if hold.keys == ["end"] {
                edges.push((hold.frames.start, (0, 0), 0));
                continue;
            }
            for key in &hold.keys {
                let switches = keyboard.switches(key).ok_or_else(|| {
                    let names: Vec<_> = keyboard.names().collect();
                    let known = if names.is_empty() { "none".to_owned() } else { names.join(" ") };
                    SetupError(format!("{}:{}: this machine has no key `{key}`; it has {known}", self.name, hold.line))
                })?;
                edges.extend(
                    switches.into_iter().flat_map(|at| [(hold.frames.start, at, 1), (hold.frames.end, at, -1)]),
                );
            }
        }
        edges.sort_unstable();
        let mut holders = [[0; 8]; 16];
        let mut matrix = Matrix::default();
        let changes = edges.into_iter().map(|(frame, (row, bit), change)| {
            holders[row][bit] += change;
            matrix[row] = matrix[row] & !(1 << bit) | u8::from(holders[row][bit] > 0) << bit;
            (frame, Keys::from_le_bytes(matrix))
        });
        Ok(Timeline(changes.collect()))
    }
}

fn frames(text: &str) -> Option<Range<u64>> {
    let number = |text: &str| text.parse::<u32>().ok().map(u64::from);
    let range = match text.split_once("..") {
        None => number(text)?..number(text)? + TAP_FRAMES,
        Some((first, "")) => number(first)?..u64::MAX,
        Some((first, last)) => number(first)?..number(last)? + 1,
    };
    (!range.is_empty()).then_some(range)
}

/// A set bit for each switch that is closed, by row.
pub type Matrix = [u8; 16];

/// The keys that are down, as the bits of a [`Matrix`].
pub type Keys = u128;

/// The keys from each frame at which they change.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Timeline(Arc<[(u64, Keys)]>);

impl Timeline {
    pub fn at(&self, frame: u64) -> Keys {
        let changes = &self.0[..self.0.partition_point(|change| change.0 <= frame)];
        changes.last().map(|change| change.1).unwrap_or_default()
    }

    /// The frame by which it has been played, with some time for the last change to take effect. 0 if it is empty.
    pub fn end(&self) -> u64 {
        self.last_change().map_or(0, |frame| frame + FRAMES_AFTER_KEYS)
    }

    pub fn last_change(&self) -> Option<u64> {
        self.0.iter().map(|change| change.0).rfind(|&frame| frame < u64::MAX)
    }

    /// The same until the first of some other changes, and from then on those.
    pub fn continued(&self, changes: &[(u64, Keys)]) -> Self {
        let kept = self.0.partition_point(|own| changes.first().is_none_or(|first| own.0 < first.0));
        Self([&self.0[..kept], changes].concat().into())
    }

    /// The lines of a key script that plays it, up to and including a frame.
    pub fn script(&self, names: &[(&str, Keys)], last: u64) -> Vec<String> {
        let mut holds = Vec::new();
        for &(name, key) in names {
            let mut pressed = None;
            for &(frame, keys) in self.0.iter().take_while(|change| change.0 <= last).chain([&(last + 1, 0)]) {
                match (pressed, keys & key != 0) {
                    (None, true) => pressed = Some(frame),
                    (Some(first), false) => {
                        holds.extend((first < frame).then(|| (first, frame - 1, name)));
                        pressed = None;
                    }
                    _ => {}
                }
            }
        }
        holds.sort_unstable();
        holds.iter().map(|(first, last, name)| format!("{first}..{last} {name}")).collect()
    }
}

impl Machine {
    /// Each key by itself, without the names that stand for several.
    pub fn key_names(&self) -> Vec<(&'static str, Keys)> {
        let keyboard = self.computer.hardware.keyboard();
        let names = keyboard.rows.iter().flat_map(|row| row.split(' '));
        names.filter_map(|name| Some((name, self.key(name)?))).filter(|key| key.1.is_power_of_two()).collect()
    }

    /// With the names that stand for several keys.
    pub fn all_key_names(&self) -> Vec<&'static str> {
        self.computer.hardware.keyboard().names().collect()
    }

    pub fn key(&self, name: &str) -> Option<Keys> {
        let switches = self.computer.hardware.keyboard().switches(name)?;
        Some(switches.into_iter().fold(0, |keys, (row, bit)| keys | 1 << (8 * row + bit)))
    }

    pub fn keys(&self) -> &Timeline {
        &self.keys
    }

    /// Replaces the scripted input. Its frames are the machine's.
    pub fn set_keys(&mut self, script: &KeyScript) -> Result<(), SetupError> {
        self.set_timeline(script.timeline(&self.computer.hardware.keyboard())?);
        Ok(())
    }

    pub fn set_timeline(&mut self, keys: Timeline) {
        self.keys = keys;
        self.press_keys();
    }
}

pub struct Keyboard {
    /// The names in each row from bit 0, with `_` where there is no switch.
    pub rows: &'static [&'static str],
    /// Further names, each for one or more of those in the rows.
    pub chords: &'static [(&'static str, &'static str)],
}

impl Keyboard {
    fn names(&self) -> impl Iterator<Item = &'static str> + use<> {
        let switches = self.rows.iter().flat_map(|row| row.split(' ')).filter(|&name| name != "_");
        switches.chain(self.chords.iter().map(|chord| chord.0))
    }

    /// The row and bit of each switch that a key closes.
    fn switches(&self, key: &str) -> Option<Vec<(usize, usize)>> {
        let names = self.chords.iter().find(|chord| chord.0 == key).map_or(key, |chord| chord.1);
        let find = |name: &str| {
            let mut rows = self.rows.iter().enumerate();
            rows.find_map(|(row, names)| Some((row, names.split(' ').position(|own| own == name && own != "_")?)))
        };
        names.split(' ').map(find).collect()
    }
}
