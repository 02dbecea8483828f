//! `gen beatmap`: the frames on which a tune's kick drum sounds.
//!
//! Invariant: every reader gives times in seconds, and they are rounded to frames once, here, so errors never add up.

mod arkos;
#[cfg(feature = "audio")]
mod audio;
mod ay;
#[cfg(feature = "audio")]
mod bass;
mod dump;
#[cfg(feature = "audio")]
mod kicks;
mod midi;
mod module;
mod preview;
mod pt3;
mod score;
mod times;
mod tracker;

use std::path::{Path, PathBuf};

use super::options::{label, number, number_in, real_in};
use super::text::{SourceText, counted};
use super::{Context, GenerateError, Generated};
use score::Score;

/// Ends the table, so no frame may have this number.
const TERMINATOR: u16 = 0xFFFF;

#[cfg(not(feature = "audio"))]
const NO_AUDIO: &str = "not a PT3, AKS, MOD, XM, MIDI, PSG, YM or .txt file, and this takt80 cannot read recordings: \
                        it was built without the cargo feature `audio`";

pub fn generate(options: &Options, context: &Context) -> Result<Generated, GenerateError> {
    let Some(path) = &options.input else {
        let beats = times::from_tempo(options).map_err(GenerateError::Options)?;
        return write(&beats, options, Path::new("a tempo")).map_err(GenerateError::Options);
    };
    let file = context.read(path)?;
    let generated = read(file, path, options).and_then(|beats| write(&beats, options, path));
    generated.map_err(|problem| GenerateError::input(path, problem))
}

#[derive(Clone, Debug, clap::Args)]
#[group(skip)]
pub struct Options {
    /// A score (PT3, AKS, MOD, XM, MIDI), a register dump (PSG, YM), audio (WAV, FLAC, Ogg, MP3) or a list of
    /// seconds (.txt, .csv, .lab)
    #[arg(value_name = "MUSIC", required_unless_present = "bpm")]
    pub input: Option<PathBuf>,
    /// The kick's instruments in a score; in MIDI, its drum notes [default: General MIDI's kick, else a guess]
    #[arg(long, value_name = "N", value_delimiter = ',', value_parser = number::<u16>)]
    instrument: Vec<u16>,
    /// The time of one kick, to find the others by
    #[arg(long, value_name = "SECONDS", conflicts_with = "instrument", value_parser = times::seconds)]
    like: Option<f64>,
    /// The table's frames per second
    #[arg(long, default_value = "50", value_name = "HZ", value_parser = real_in(1.0..=1000.0))]
    rate: f64,
    /// The pulse table: a value for each frame after a kick
    #[arg(long, default_value = "4,3,2,1,0", value_name = "N", value_delimiter = ',', allow_hyphen_values = true)]
    #[arg(value_parser = number_in::<i16>(-128..=255))]
    pulse: Vec<i16>,
    /// The label of the table, and the start of every other name
    #[arg(long, default_value = "beatmap", value_name = "LABEL", value_parser = label)]
    pub name: String,
    /// Which of an Arkos Tracker song's subsongs
    #[arg(long, default_value = "0", value_name = "N", value_parser = number::<usize>)]
    subsong: usize,
    /// Where the music ends [default: where the file says]
    #[arg(long, value_name = "SECONDS", value_parser = times::seconds)]
    length: Option<f64>,
    /// Where the music starts again [default: where the file says, else 0]
    #[arg(long = "loop", value_name = "SECONDS", value_parser = times::seconds)]
    loop_start: Option<f64>,
    /// Instead of MUSIC, a steady tempo in beats a minute
    #[arg(long, conflicts_with_all = ["input", "instrument", "like"], value_parser = real_in(1.0..=1000.0))]
    bpm: Option<f64>,
    /// With --bpm, one bar: `x` for a kick and `.` for a rest
    #[arg(long, default_value = "x...x...x...x...", conflicts_with = "input")]
    pattern: String,
    /// With --bpm, the pattern's steps in one beat
    #[arg(long, default_value = "4", value_name = "N", conflicts_with = "input")]
    #[arg(value_parser = number_in::<u32>(1..=64))]
    steps_per_beat: u32,
    /// With --bpm, how often the pattern plays [default: until it ends on a whole frame]
    #[arg(long, value_name = "N", conflicts_with_all = ["input", "length"])]
    #[arg(value_parser = number_in::<usize>(1..=65535))]
    bars: Option<usize>,
    /// Also draw the waveform or score with the beats marked
    #[arg(long, value_name = "PNG", visible_alias = "picture")]
    sheet: Option<PathBuf>,
    /// Also write a click on each beat, over the music if that is audio
    #[arg(long, value_name = "WAV")]
    clicks: Option<PathBuf>,
}

/// What a reader found. Times are in seconds.
struct Beats {
    kicks: Vec<f64>,
    length: f64,
    loop_start: f64,
    music: Music,
    /// How the kicks were chosen, in lines for the user.
    account: Vec<String>,
}

enum Music {
    /// With the instruments that were taken for the kick.
    Score(Score, Vec<u16>),
    #[cfg_attr(not(feature = "audio"), expect(dead_code))]
    Recording(Recording),
    Unheard,
}

/// Recorded sound, as the mean of all its channels.
struct Recording {
    samples: Vec<f32>,
    /// Samples a second.
    rate: u32,
}

/// Chooses the reader by the file's signature, or by its extension where the format has none.
fn read(file: Vec<u8>, path: &Path, options: &Options) -> Result<Beats, String> {
    let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
    let starts = |signatures: &[&[u8]]| signatures.iter().any(|signature| file.starts_with(signature));
    let score = match extension.as_str() {
        _ if file.is_empty() => return Err("the file is empty".to_owned()),
        _ if starts(&[b"ProTracker 3.", b"Vortex Tracker II"]) => pt3::read(&file),
        _ if starts(&[b"Extended Module:"]) => tracker::play(&module::read_xm(&file)?),
        _ if starts(&[b"MThd"]) => midi::read(&file),
        _ if starts(&[b"PSG\x1A"]) => dump::read_psg(&file),
        "pt3" => pt3::read(&file),
        "rmi" => midi::read(&file),
        "mod" => tracker::play(&module::read_mod(&file)?),
        "aks" => arkos::read(&file, options.subsong),
        "ym" => dump::read_ym(&file),
        _ if module::mod_channels(&file).is_some() => tracker::play(&module::read_mod(&file)?),
        _ if !options.instrument.is_empty() => {
            return Err(
                "--instrument needs a PT3, AKS, MOD, XM, MIDI, PSG or YM file; for audio, use --like".to_owned()
            );
        }
        "txt" | "csv" | "tsv" | "lab" if options.like.is_some() => return Err("--like needs music".to_owned()),
        "txt" | "csv" | "tsv" | "lab" => return times::from_list(&file),
        #[cfg(feature = "audio")]
        _ => return kicks::find(audio::decode(file, options)?, options.like),
        #[cfg(not(feature = "audio"))]
        _ => return Err(NO_AUDIO.to_owned()),
    };
    score?.beats(options)
}

/// The beats in frames: rising, and all before `length`.
struct Map {
    frames: Vec<u16>,
    length: u16,
    loop_start: u16,
    rate: f64,
}

impl Map {
    fn new(beats: &Beats, options: &Options) -> Result<Self, String> {
        // Rounding twice keeps a time that lies halfway between frames from being tipped by errors in its sum.
        let frame = |seconds: f64| ((seconds * options.rate * 1e6).round() / 1e6).round_ties_even() as u64;
        let end = options.length.unwrap_or(beats.length);
        let kicks = beats.kicks.iter().filter(|&&kick| options.length.is_none_or(|end| kick < end));
        let mut frames: Vec<_> = kicks.map(|&kick| frame(kick)).collect();
        frames.sort_unstable();
        frames.dedup();
        let last = frames.last().ok_or_else(|| format!("no kick sounds in the first {}", clock(end)))?;
        let length = frame(end).max(last + 1);
        let length = u16::try_from(length).map_err(|_| too_long(end, options.rate))?;
        let loop_start = options.loop_start.unwrap_or(beats.loop_start);
        if frame(loop_start) >= length.into() {
            return Err(format!(
                "the loop starts at {}, but the end is at {}; give --loop",
                clock(loop_start),
                clock(end)
            ));
        }
        let frames = frames.into_iter().map(|frame| frame as u16).collect();
        Ok(Self { frames, length, loop_start: frame(loop_start) as u16, rate: options.rate })
    }

    fn seconds(&self, frame: u16) -> f64 {
        f64::from(frame) / self.rate
    }
}

fn write(beats: &Beats, options: &Options, input: &Path) -> Result<Generated, String> {
    let map = Map::new(beats, options)?;
    let mut summary = vec![format!(
        "{} in {} frames at {} Hz ({}), looping to frame {}",
        counted(map.frames.len(), "beat"),
        map.length,
        map.rate,
        clock(map.seconds(map.length)),
        map.loop_start,
    )];
    summary.extend_from_slice(&beats.account);
    let lap = options.length.unwrap_or(beats.length) - options.loop_start.unwrap_or(beats.loop_start);
    let drift = f64::from(map.length - map.loop_start) - lap * map.rate;
    if drift.abs() >= 0.05 && (options.bpm.is_some() || matches!(beats.music, Music::Score(..))) {
        summary.push(format!("The loop is not a whole number of frames: the table drifts {drift:+.2} on each lap."));
    }

    if options.clicks.is_some() && map.seconds(map.length) > preview::LONGEST_CLICK_TRACK {
        return Err(format!("--clicks stops at {}; give a --length", clock(preview::LONGEST_CLICK_TRACK)));
    }
    let side_files = [
        options.sheet.clone().map(|path| (path, preview::picture(&map, &beats.music))),
        options.clicks.clone().map(|path| (path, preview::clicks(&map, &beats.music))),
    ];
    Ok(Generated {
        pieces: Vec::new(),
        is_packed: false,
        source: source(&map, &summary, options, input),
        data: map.frames.iter().chain([&TERMINATOR]).flat_map(|frame| frame.to_le_bytes()).collect(),
        side_files: side_files.into_iter().flatten().collect(),
        report: summary.join("\n") + "\n",
    })
}

fn source(map: &Map, summary: &[String], options: &Options, input: &Path) -> String {
    let name = &options.name;
    let mut text = SourceText::new("beatmap", input);
    for line in summary {
        text.comment(line);
    }
    text.blank_line();
    text.comment(format_args!("When the frame count reaches {name}_loop_frames, set it to {name}_loop_point"));
    text.comment(format_args!("and read on from {name}_loop."));
    text.constant(format_args!("{name}_count"), map.frames.len());
    text.constant(format_args!("{name}_loop_frames"), map.length);
    text.constant(format_args!("{name}_loop_point"), map.loop_start);
    text.constant(format_args!("{name}_pulse_length"), options.pulse.len());
    text.blank_line();
    let (intro, repeated) = map.frames.split_at(map.frames.partition_point(|&frame| frame < map.loop_start));
    text.label(name);
    text.values("dw", intro, 12);
    text.label(format_args!("{name}_loop"));
    text.values("dw", repeated, 12);
    text.statement(format_args!("dw ${TERMINATOR:04X}"));
    text.blank_line();
    text.label(format_args!("{name}_pulse"));
    text.values("db", &options.pulse, 16);
    text.finish()
}

/// The seconds that 16-bit frame numbers can span.
fn longest(rate: f64) -> f64 {
    f64::from(TERMINATOR) / rate
}

fn too_long(seconds: f64, rate: f64) -> String {
    format!(
        "the music is too long: it reaches {}, and {TERMINATOR} frames at {rate} Hz end at {}; give a --length or a \
         lower --rate",
        clock(seconds),
        clock(longest(rate)),
    )
}

/// `1:02.50`.
fn clock(seconds: f64) -> String {
    let hundredths = (seconds * 100.0).round() as u64;
    format!("{}:{:02}.{:02}", hundredths / 6000, hundredths / 100 % 60, hundredths % 100)
}

/// A file's bytes, read from the front.
#[derive(Clone, Copy)]
struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    fn at(file: &'a [u8], offset: usize) -> Self {
        Self(file.get(offset..).unwrap_or_default())
    }

    fn take(&mut self, count: usize) -> Result<&'a [u8], String> {
        self.0.split_off(..count).ok_or_else(|| "the file is cut short or damaged".to_owned())
    }

    fn byte(&mut self) -> Result<u8, String> {
        Ok(self.take(1)?[0])
    }

    fn little_endian(&mut self, size: usize) -> Result<usize, String> {
        Ok(self.take(size)?.iter().rev().fold(0, |value, &byte| value << 8 | usize::from(byte)))
    }

    fn big_endian(&mut self, size: usize) -> Result<usize, String> {
        Ok(self.take(size)?.iter().fold(0, |value, &byte| value << 8 | usize::from(byte)))
    }
}

/// Reads an archive's member, refusing one far larger than any song.
fn unpack(member: impl std::io::Read) -> Result<Vec<u8>, String> {
    const MOST_BYTES: usize = 64 << 20;
    let mut bytes = Vec::new();
    match std::io::Read::read_to_end(&mut member.take(MOST_BYTES as u64), &mut bytes) {
        Ok(MOST_BYTES) => Err(format!("it unpacks to more than the limit of {MOST_BYTES} bytes")),
        Ok(_) => Ok(bytes),
        Err(error) => Err(format!("cannot unpack it: {error}")),
    }
}
