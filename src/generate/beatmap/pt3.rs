//! Pro Tracker 3 and Vortex Tracker II modules, TurboSound included.
//!
//! The format is Alone Coder's description of Pro Tracker 3.7 (PTDOC). Invariant: an instrument is a sample, and
//! time is counted in whole interrupts as the players count it.

use super::Reader;
use super::ay::{self, ATTACK, FRAME_RATE, SPECTRUM_CLOCK, Voice};
use super::score::{Hit, MOST_EVENTS, Score, endless};

/// A space, or else the number of patterns, of which a second chip plays the mirror image.
const TURBO_SOUND: usize = 98;
const SPEED: usize = 100;
const SAMPLES: usize = 105;
const ORNAMENTS: usize = 169;
const POSITIONS: usize = 201;
/// The tone period of C-1. The four note tables differ by too little to matter to a guess.
const LOWEST_PERIOD: f64 = 3400.0;
/// A tracker writes one command of each kind at most, which makes fewer than ten.
const MOST_COMMANDS: usize = 32;

pub fn read(file: &[u8]) -> Result<Score, String> {
    let mut chips = chips(file)?;
    let mut score = Score::default();
    let mut laps = Vec::new();
    let mut frame = 0;
    loop {
        let seconds = frame as f64 / FRAME_RATE;
        let heard = score.hits.len();
        let entered = chips[0].play_frame(seconds, &mut score)?;
        for chip in &mut chips[1..] {
            chip.play_frame(seconds, &mut score)?;
        }
        if entered == Some(chips[0].loop_position) {
            laps.push(seconds);
        }
        if let Ok(laps) = laps[..].try_into() {
            score.hits.truncate(heard);
            score.close_loop(laps);
            return Ok(score);
        }
        frame += 1;
        if frame.max(score.hits.len()) > MOST_EVENTS {
            return Err(endless());
        }
    }
}

/// A TurboSound file is either one module with a second set of patterns, or whole modules followed by the type and
/// size of each and `02TS` or `03TS`.
fn chips(file: &[u8]) -> Result<Vec<Chip<'_>>, String> {
    if let [.., b'0', count @ b'2'..=b'3', b'T', b'S'] = *file {
        let count = usize::from(count - b'0');
        let mut modules = Reader(file);
        let mut sizes = Reader::at(file, file.len().saturating_sub(4 + 6 * count));
        let chip = |_| match sizes.take(4)? {
            b"PT3!" => Chip::new(modules.take(sizes.little_endian(2)?)?, None),
            _ => Err("a TurboSound part is not PT3".to_owned()),
        };
        return (0..count).map(chip).collect();
    }
    let first = Chip::new(file, None)?;
    match usize::from(file[TURBO_SOUND]) {
        count if count != 0x20 && first.positions.iter().all(|&entry| usize::from(entry) < 3 * count) => {
            Ok(vec![first, Chip::new(file, Some(count))?])
        }
        _ => Ok(vec![first]),
    }
}

struct Chip<'a> {
    module: &'a [u8],
    /// Three times each position's pattern number.
    positions: &'a [u8],
    loop_position: usize,
    pattern_table: usize,
    mirrored_patterns: Option<usize>,
    next_position: usize,
    /// Frames in a line. As in the players' byte counters, 0 means 256.
    speed: u8,
    frames_left: u8,
    channels: [Channel<'a>; 3],
}

#[derive(Clone, Copy)]
struct Channel<'a> {
    track: Reader<'a>,
    sample: u8,
    ornament: u8,
    lines_per_entry: u8,
    lines_left: u8,
}

impl<'a> Chip<'a> {
    fn new(module: &'a [u8], mirrored_patterns: Option<usize>) -> Result<Self, String> {
        let mut header = Reader::at(module, SPEED);
        let speed = header.byte()?;
        let _ = header.byte()?;
        let loop_position = usize::from(header.byte()?);
        let pattern_table = header.little_endian(2)?;
        let positions = Reader::at(module, POSITIONS).0.split(|&entry| entry == 0xFF).next().unwrap_or_default();
        // The header counts them in a byte.
        if !(loop_position + 1..=256).contains(&positions.len()) || positions.iter().any(|entry| entry % 3 != 0) {
            return Err("not a PT3 module, or its list of positions is damaged".to_owned());
        }
        let channels = [Channel { track: Reader(&[0]), sample: 1, ornament: 0, lines_per_entry: 1, lines_left: 1 }; 3];
        Ok(Self {
            module,
            positions,
            loop_position,
            pattern_table,
            mirrored_patterns,
            next_position: 0,
            speed,
            frames_left: 1,
            channels,
        })
    }

    /// Returns the position that begins on this frame, if one does.
    fn play_frame(&mut self, seconds: f64, score: &mut Score) -> Result<Option<usize>, String> {
        let mut entered = None;
        if !count_down(&mut self.frames_left) {
            return Ok(entered);
        }
        for index in 0..3 {
            if !count_down(&mut self.channels[index].lines_left) {
                continue;
            }
            // Only channel A can end a pattern.
            if index == 0 && self.channels[0].track.0.first() == Some(&0) {
                entered = Some(self.enter_position()?);
            }
            if let Some(note) = self.channels[index].play_entry(&mut self.speed)? {
                let channel = self.channels[index];
                let instrument = channel.sample.into();
                // A sample's likeness is a running mean, as its notes and ornaments vary.
                let likeness = self.attack(&channel, note).map_or(0.0, |attack| ay::kick_likeness(&attack));
                let known = &mut score.instruments.entry(instrument).or_default().likeness;
                *known += (likeness - *known) / 8.0;
                score.hits.push(Hit { seconds, instrument, pitch: note.into() });
            }
        }
        self.frames_left = self.speed;
        Ok(entered)
    }

    fn enter_position(&mut self) -> Result<usize, String> {
        let position = self.next_position;
        self.next_position = if position + 1 < self.positions.len() { position + 1 } else { self.loop_position };
        let entry = usize::from(self.positions[position]);
        let entry = self.mirrored_patterns.map_or(entry, |count| 3 * (count - 1) - entry);
        let mut tracks = Reader::at(self.module, self.pattern_table + 2 * entry);
        for channel in &mut self.channels {
            channel.track = Reader::at(self.module, tracks.little_endian(2)?);
        }
        Ok(position)
    }

    /// The first frames of a note at full volume, without its effects.
    fn attack(&self, channel: &Channel, note: u8) -> Result<[Voice; ATTACK], String> {
        let mut voices = [Voice::default(); ATTACK];
        let mut accumulated = 0;
        for (frame, voice) in voices.iter_mut().enumerate() {
            let mut line = self.looped_line(SAMPLES, channel.sample, 4, frame)?;
            let _ = line.byte()?;
            let flags = line.byte()?;
            let shift = line.little_endian(2)? + accumulated;
            if flags & 0x40 != 0 {
                accumulated = shift;
            }
            let semitones = self.looped_line(ORNAMENTS, channel.ornament, 1, frame)?.byte()? as i8;
            let period = LOWEST_PERIOD / ((f64::from(note) + f64::from(semitones)).max(0.0) / 12.0).exp2();
            let pitch = (flags & 0x10 == 0).then(|| ay::pitch((period as usize + shift) as u16, SPECTRUM_CLOCK));
            *voice = Voice { pitch, noise: flags & 0x80 == 0, volume: flags & 15 };
        }
        Ok(voices)
    }

    /// The line of a sample or ornament that plays on `frame`.
    fn looped_line(&self, table: usize, number: u8, size: usize, frame: usize) -> Result<Reader<'a>, String> {
        let start = Reader::at(self.module, table + 2 * usize::from(number)).little_endian(2)?;
        let mut lines = Reader::at(self.module, start);
        let restart = usize::from(lines.byte()?);
        let length = usize::from(lines.byte()?);
        let line = (0..frame).fold(0, |line, _| if line + 1 < length { line + 1 } else { restart });
        Ok(Reader::at(lines.0, line * size))
    }
}

impl Channel<'_> {
    /// Reads the commands of one line, and returns its note.
    fn play_entry(&mut self, speed: &mut u8) -> Result<Option<u8>, String> {
        let track = &mut self.track;
        let mut effects = Vec::new();
        let mut commands = 0;
        let note = loop {
            commands += 1;
            if commands > MOST_COMMANDS {
                return Err(format!("a pattern is damaged: one of its lines has over {MOST_COMMANDS} commands"));
            }
            match track.byte()? {
                effect @ 0x00..=0x0F => effects.push(effect),
                0x10 => self.sample = track.byte()? / 2,
                0x11..=0x1F => self.sample = track.take(3)?[2] / 2,
                0x20..=0x3F | 0xB0 | 0xC1..=0xCF => {}
                ornament @ 0x40..=0x4F => self.ornament = ornament & 15,
                note @ 0x50..=0xAF => break Some(note - 0x50),
                0xB1 => self.lines_per_entry = track.byte()?,
                0xB2..=0xBF => _ = track.take(2)?,
                0xC0 | 0xD0 => break None,
                sample @ 0xD1..=0xEF => self.sample = sample - 0xD0,
                ornament @ 0xF0..=0xFF => (self.ornament, self.sample) = (ornament & 15, track.byte()? / 2),
            }
        };
        // Parameters follow the line, those of the last effect first.
        for effect in effects.into_iter().rev() {
            match effect {
                1 | 8 => _ = track.take(3)?,
                2 => _ = track.take(5)?,
                3 | 4 => _ = track.take(1)?,
                5 => _ = track.take(2)?,
                9 => *speed = track.byte()?,
                _ => {}
            }
        }
        self.lines_left = self.lines_per_entry;
        Ok(note)
    }
}

fn count_down(counter: &mut u8) -> bool {
    *counter = counter.wrapping_sub(1);
    *counter == 0
}
