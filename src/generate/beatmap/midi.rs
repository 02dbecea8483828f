//! Standard MIDI files.
//!
//! Invariant: a drum's number is its note on channel 10; every other channel is one instrument, 200 + the channel.

use midly::{Format, MetaMessage, MidiMessage, Smf, Timing, Track, TrackEventKind};

use super::score::{Hit, Instrument, Score};

/// Far above any song. In memory, an event takes many times its size in the file.
const MOST_BYTES: usize = 16 << 20;
const DRUM_CHANNEL: u16 = 10;
const CHANNEL_INSTRUMENTS: u16 = 200;
/// Acoustic Bass Drum and Bass Drum 1.
const GENERAL_MIDI_KICK: &[u16] = &[35, 36];

pub fn read(file: &[u8]) -> Result<Score, String> {
    if file.len() > MOST_BYTES {
        return Err(format!("it has {} bytes, and the limit for a MIDI file is {MOST_BYTES}", file.len()));
    }
    let song = Smf::parse(file).map_err(|error| format!("not a readable MIDI file: {error}"))?;
    // The parser stops quietly at damage, which would lose the notes after it.
    let is_whole =
        |track: &Track| track.iter().any(|event| event.kind == TrackEventKind::Meta(MetaMessage::EndOfTrack));
    if let Some(number) = song.tracks.iter().position(|track| !is_whole(track)) {
        return Err(format!("track {} is cut short or damaged", number + 1));
    }
    let mut events = Vec::new();
    let mut tick = 0;
    for track in &song.tracks {
        if song.header.format != Format::Sequential {
            tick = 0;
        }
        for event in track {
            tick += u64::from(event.delta.as_int());
            events.push((tick, event.kind));
        }
    }
    events.sort_by_key(|event| event.0);

    let tick_length = |microseconds_per_beat: u32| match song.header.timing {
        Timing::Metrical(ticks) => f64::from(microseconds_per_beat) / 1e6 / f64::from(ticks.as_int()),
        Timing::Timecode(frames, ticks) => 1.0 / f64::from(frames.as_f32()) / f64::from(ticks),
    };
    let mut seconds_per_tick = tick_length(500_000);
    if !seconds_per_tick.is_finite() {
        return Err("its header gives no ticks to a beat".to_owned());
    }
    let mut score = Score { standard_kick: GENERAL_MIDI_KICK, ..Score::default() };
    let mut previous = 0;
    for (tick, event) in events {
        score.length += (tick - previous) as f64 * seconds_per_tick;
        previous = tick;
        match event {
            TrackEventKind::Meta(MetaMessage::Tempo(tempo)) => seconds_per_tick = tick_length(tempo.as_int()),
            TrackEventKind::Midi { channel, message: MidiMessage::NoteOn { key, vel } } if vel > 0 => {
                let channel = u16::from(channel.as_int()) + 1;
                let pitch = u16::from(key.as_int());
                let instrument = if channel == DRUM_CHANNEL { pitch } else { CHANNEL_INSTRUMENTS + channel };
                score.instruments.entry(instrument).or_insert_with(|| describe(instrument));
                score.hits.push(Hit { seconds: score.length, instrument, pitch });
            }
            _ => {}
        }
    }
    Ok(score)
}

fn describe(instrument: u16) -> Instrument {
    match instrument.checked_sub(CHANNEL_INSTRUMENTS) {
        Some(channel) => Instrument { name: format!("channel {channel}"), likeness: 0.0 },
        None if GENERAL_MIDI_KICK.contains(&instrument) => Instrument { name: "bass drum".to_owned(), likeness: 1.0 },
        None => Instrument { name: "drum".to_owned(), likeness: 0.1 },
    }
}
