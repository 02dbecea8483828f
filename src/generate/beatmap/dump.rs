//! AY register dumps: PSG, and YM versions 2 to 6, packed or not.
//!
//! A dump has no instruments, but a player starts each note of a drum with the same register values. So notes are
//! grouped by their first frames, and the groups serve as a score's instruments.
//!
//! Invariant: groups are numbered from 1 with the likeliest kicks first, the same in every run.

use foldhash::HashMap;

use super::ay::{self, ATTACK, FRAME_RATE, SPECTRUM_CLOCK, Voice};
use super::score::{Hit, Instrument, MOST_EVENTS, Score, endless};
use super::{Reader, unpack};

/// Tone periods, noise period, mixer and volumes.
type Registers = [u8; 11];

const ATARI_ST_CLOCK: f64 = 2_000_000.0;
/// Sounds beyond these, the least like a kick, are left out.
const MOST_GROUPS: usize = 500;

pub fn read_psg(file: &[u8]) -> Result<Score, String> {
    let mut reader = Reader(file);
    let header = reader.take(16)?;
    let rate = if header[4] >= 10 && header[5] > 0 { header[5].into() } else { FRAME_RATE };
    let mut frames: Vec<Registers> = Vec::new();
    while let Ok(command) = reader.byte() {
        let current = frames.last().copied().unwrap_or_default();
        match command {
            0xFF => frames.push(current),
            0xFE => frames.resize(frames.len() + 4 * usize::from(reader.byte()?), current),
            0xFD => break,
            register => {
                frames.resize(frames.len().max(1), current);
                let value = reader.byte()?;
                if let Some(slot) = frames.last_mut().and_then(|frame| frame.get_mut(usize::from(register))) {
                    *slot = value;
                }
            }
        }
        if frames.len() > MOST_EVENTS {
            return Err(endless());
        }
    }
    Ok(transcribe(&frames, SPECTRUM_CLOCK, rate, 0))
}

pub fn read_ym(file: &[u8]) -> Result<Score, String> {
    if file.get(2..5) != Some(b"-lh") {
        return read_unpacked_ym(file);
    }
    let member = delharc::LhaDecodeReader::new(file).map_err(|error| format!("cannot unpack it: {error}"))?;
    read_unpacked_ym(&unpack(member)?)
}

fn read_unpacked_ym(file: &[u8]) -> Result<Score, String> {
    let mut reader = Reader(file);
    let mut clock = ATARI_ST_CLOCK;
    let mut rate = FRAME_RATE;
    let mut loop_frame = 0;
    let mut interleaved = true;
    let (count, width) = match reader.take(4)? {
        b"YM2!" | b"YM3!" => (reader.0.len() / 14, 14),
        b"YM3b" => {
            loop_frame = Reader::at(file, file.len() - 4).little_endian(4)?;
            (reader.0.len().saturating_sub(4) / 14, 14)
        }
        b"YM5!" | b"YM6!" => {
            reader.take(b"LeOnArD!".len())?;
            let count = reader.big_endian(4)?;
            interleaved = reader.big_endian(4)? & 1 == 1;
            let drums = reader.big_endian(2)?;
            (clock, rate) = (reader.big_endian(4)? as f64, reader.big_endian(2)? as f64);
            loop_frame = reader.big_endian(4)?;
            // Room for extensions, then the sampled drums, then the title, author and comment.
            for size_field in std::iter::once(2).chain(std::iter::repeat_n(4, drums)) {
                let size = reader.big_endian(size_field)?;
                reader.take(size)?;
            }
            for _ in 0..3 {
                while reader.byte()? != 0 {}
            }
            (count, 16)
        }
        _ => return Err("not a YM2, YM3, YM5 or YM6 register dump".to_owned()),
    };
    if clock == 0.0 || rate == 0.0 {
        return Err("its header gives no clock or no frame rate".to_owned());
    }
    let values = reader.take(count.saturating_mul(width))?;
    if count > MOST_EVENTS {
        return Err(endless());
    }
    let value = |frame, register| values[if interleaved { register * count + frame } else { frame * width + register }];
    let frames: Vec<Registers> =
        (0..count).map(|frame| std::array::from_fn(|register| value(frame, register))).collect();
    Ok(transcribe(&frames, clock, rate, if loop_frame < count { loop_frame } else { 0 }))
}

/// Notes that start with the same register values.
struct Sound {
    attack: [Voice; ATTACK],
    likeness: f64,
    frames: Vec<usize>,
}

fn transcribe(frames: &[Registers], clock: f64, rate: f64, loop_frame: usize) -> Score {
    let mut sounds = sounds(frames, clock);
    let weight = |sound: &Sound| (sound.likeness + 1e-6) * (sound.frames.len() as f64).sqrt();
    sounds.sort_by(|a, b| weight(b).total_cmp(&weight(a)));
    let mut groups: Vec<Sound> = Vec::new();
    for sound in sounds {
        match groups.iter().position(|group| alike(group, &sound)) {
            Some(index) => groups[index].frames.extend(sound.frames),
            None if groups.len() < MOST_GROUPS => groups.push(sound),
            None => {}
        }
    }

    let mut score =
        Score { length: frames.len() as f64 / rate, loop_start: loop_frame as f64 / rate, ..Score::default() };
    for (instrument, group) in (1..).zip(groups) {
        score.hits.extend(group.frames.iter().map(|&frame| Hit { seconds: frame as f64 / rate, instrument, pitch: 0 }));
        score.instruments.insert(instrument, Instrument { name: describe(&group.attack), likeness: group.likeness });
    }
    score.hits.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
    score
}

fn sounds(frames: &[Registers], clock: f64) -> Vec<Sound> {
    let mut sounds = Vec::new();
    let mut numbers = HashMap::default();
    for channel in 0..3 {
        let voices = frames.iter().map(|registers| voice(registers, channel, clock));
        let silence = Voice::default();
        let voices: Vec<_> = [silence].into_iter().chain(voices).chain([silence; ATTACK - 1]).collect();
        let mut free_from = 0;
        for (frame, window) in voices.windows(1 + ATTACK).enumerate() {
            let attack: [Voice; ATTACK] = std::array::from_fn(|index| window[1 + index]);
            if frame < free_from || !starts_note(&window[0], &attack[0]) {
                continue;
            }
            // A note that is cut by a louder or noisier one at once is the tail of an echo or arpeggio.
            if attack[1].volume > attack[0].volume + 1 || attack[1].noise && !attack[0].noise {
                continue;
            }
            let likeness = ay::kick_likeness(&attack);
            free_from = frame + if likeness > 0.2 { ATTACK - 1 } else { 1 };
            let key = attack.map(|voice| (voice.pitch.map(f64::to_bits), voice.noise, voice.volume));
            let number = *numbers.entry(key).or_insert_with(|| {
                sounds.push(Sound { attack, likeness, frames: Vec::new() });
                sounds.len() - 1
            });
            sounds[number].frames.push(frame);
        }
    }
    sounds
}

fn voice(registers: &Registers, channel: usize, clock: f64) -> Voice {
    let period = u16::from_le_bytes([registers[2 * channel], registers[2 * channel + 1]]);
    let mixer = registers[7] >> channel;
    let level = registers[8 + channel];
    // A channel that follows the envelope reaches full volume.
    let volume = if level & 16 == 0 { level & 15 } else { 15 };
    let on = |bit: u8| volume > 0 && mixer & bit == 0;
    Voice { pitch: on(1).then(|| ay::pitch(period, clock)), noise: on(8), volume }
}

fn starts_note(before: &Voice, now: &Voice) -> bool {
    let leaps = match (before.pitch, now.pitch) {
        (Some(before), Some(now)) => now > before + 0.25,
        (before, now) => before.is_none() && now.is_some(),
    };
    now.volume > before.volume || now.volume == before.volume && (leaps || now.noise && !before.noise)
}

/// A drum keeps its outline when it is played louder or a little higher, or when the next note cuts it short.
fn alike(group: &Sound, sound: &Sound) -> bool {
    let same = |(a, b): (&Voice, &Voice)| match (a.pitch, b.pitch) {
        (Some(first), Some(second)) => (first - second).abs() < 0.35 && a.noise == b.noise,
        (first, second) => first == second && a.noise == b.noise,
    };
    let compared = if group.likeness > 0.2 && sound.likeness > 0.05 { 2 } else { 3 };
    let as_loud = group.attack[0].volume.abs_diff(sound.attack[0].volume) <= 3;
    as_loud
        && (group.likeness > 0.0) == (sound.likeness > 0.0)
        && group.attack.iter().zip(&sound.attack).take(compared).all(same)
}

fn describe(attack: &[Voice; ATTACK]) -> String {
    let frames = attack.map(|voice| match (voice.pitch.map(f64::exp2), voice.noise) {
        (Some(hertz), true) => format!("{hertz:.0} Hz+noise"),
        (Some(hertz), false) => format!("{hertz:.0} Hz"),
        (None, true) => "noise".to_owned(),
        (None, false) => "-".to_owned(),
    });
    frames.join(", ")
}
