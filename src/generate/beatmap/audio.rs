//! Decoding recorded sound.
//!
//! Invariant: sample 0 is the start of the music; an encoder's delay is removed where the file states it.

use std::io::{Cursor, ErrorKind};

use symphonia::core::errors::Error;
use symphonia::core::formats::TrackType;
use symphonia::core::io::MediaSourceStream;

use super::{Options, Recording, longest, too_long};

/// Half a gigabyte in memory, and 23 minutes at 96 kHz. Silence packs so well that a small file can hold far more.
const MOST_SAMPLES: usize = 1 << 27;

impl Recording {
    pub fn seconds(&self) -> f64 {
        self.samples.len() as f64 / f64::from(self.rate)
    }
}

pub fn decode(file: Vec<u8>, options: &Options) -> Result<Recording, String> {
    let unknown = |_| "not music in a known format: PT3, AKS, MOD, XM, MIDI, PSG, YM, WAV, FLAC, Ogg Vorbis, MP3, or times in a .txt";
    let damaged = |error: Error| format!("cannot decode the audio: {error}");
    let stream = MediaSourceStream::new(Box::new(Cursor::new(file)), Default::default());
    let probe = symphonia::default::get_probe();
    let mut container =
        probe.probe(&Default::default(), stream, Default::default(), Default::default()).map_err(unknown)?;
    let track = container.default_track(TrackType::Audio).ok_or("it has no audio track")?;
    let track_id = track.id;
    let states_length = track.num_frames.is_some();
    let parameters = track.codec_params.as_ref().and_then(|codec| codec.audio()).ok_or("its codec is unknown")?;
    let rate =
        parameters.sample_rate.filter(|&rate| rate >= 1000).ok_or("its sample rate is missing or under 1 kHz")?;
    let codecs = symphonia::default::get_codecs();
    let mut decoder = codecs.make_audio_decoder(parameters, &Default::default()).map_err(damaged)?;

    let mut recording = Recording { samples: Vec::new(), rate };
    let mut channels: Vec<Vec<f32>> = Vec::new();
    // A WAV that was written to a pipe states no length, and simply stops.
    let end_of_stream = |error| match error {
        Error::IoError(cause) if cause.kind() == ErrorKind::UnexpectedEof && !states_length => Ok(None),
        other => Err(damaged(other)),
    };
    while let Some(packet) = container.next_packet().or_else(end_of_stream)? {
        if packet.track_id != track_id {
            continue;
        }
        // Skipping a bad packet would make every later beat early.
        decoder.decode(&packet).map_err(damaged)?.copy_to_vecs_planar(&mut channels);
        let start = recording.samples.len();
        recording.samples.resize(start + channels.first().map_or(0, Vec::len), 0.0);
        let share = 1.0 / channels.len() as f32;
        for channel in &channels {
            for (mean, &sample) in recording.samples[start..].iter_mut().zip(channel) {
                *mean += if sample.is_finite() { sample * share } else { 0.0 };
            }
        }
        if options.length.is_some_and(|length| recording.seconds() > length.max(options.like.unwrap_or(0.0)) + 1.0) {
            break;
        }
        if recording.samples.len() > MOST_SAMPLES {
            return Err(format!("it has over {MOST_SAMPLES} samples; give a --length, or lower its sample rate"));
        }
        if recording.seconds() > longest(options.rate) + 1.0 {
            return Err(too_long(recording.seconds(), options.rate));
        }
    }
    Ok(recording)
}
