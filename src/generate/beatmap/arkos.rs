//! Arkos Tracker 2 and 3 songs (.aks): XML, bare, zipped or gzipped.
//!
//! Invariant: the two versions differ only in the names of elements, and in that version 3 lists positions apart
//! from patterns; each lookup here gives both names.

use std::collections::BTreeMap;
use std::io::Cursor;

use roxmltree::{Document, Node, ParsingOptions};

use super::score::{Hit, Instrument, MOST_EVENTS, Score, endless};
use super::unpack;

/// Instruments are judged by name and use alone. With this score, use can break a tie but cannot choose the kick.
const UNHEARD: f64 = 0.01;
const MOST_LINES: usize = 512;
/// In one pattern, which has a few and one for each channel. Each position that plays it reads them all.
const MOST_PATTERN_NODES: usize = 500;

pub fn read(file: &[u8], subsong: usize) -> Result<Score, String> {
    let xml = unwrap(file)?;
    let xml = String::from_utf8_lossy(&xml);
    let options = ParsingOptions { nodes_limit: MOST_EVENTS as u32, ..ParsingOptions::default() };
    let document = Document::parse_with_options(&xml, options)
        .map_err(|error| format!("not an Arkos Tracker 2 or 3 song: {error}"))?;
    let song = document.root_element();
    let subsongs: Vec<_> = listed(song, "subsongs").collect();
    if subsongs.is_empty() {
        return Err("not an Arkos Tracker 2 or 3 song; open a song of version 1 in a later one, and save it".into());
    }
    let chosen = subsongs.get(subsong).ok_or_else(|| {
        format!("there is no Arkos Tracker subsong {subsong}: the file has {}, numbered from 0", subsongs.len())
    })?;
    let mut score = play(*chosen)?;

    let instruments =
        ["instruments", "fmInstruments", "sampleInstruments"].into_iter().flat_map(|list| listed(song, list));
    for (index, instrument) in instruments.enumerate() {
        let name = text(instrument, &["name", "title"]).unwrap_or_default().to_owned();
        let number = value(instrument, &["number"]).unwrap_or(index);
        score.instruments.insert(number as u16, Instrument { name, likeness: UNHEARD });
    }
    Ok(score)
}

fn unwrap(file: &[u8]) -> Result<Vec<u8>, String> {
    match file {
        [b'P', b'K', ..] => {
            let damaged = |error| format!("cannot unpack it: {error}");
            unpack(zip::ZipArchive::new(Cursor::new(file)).map_err(damaged)?.by_index(0).map_err(damaged)?)
        }
        [0x1F, 0x8B, ..] => unpack(flate2::read::GzDecoder::new(file)),
        _ => Ok(file.to_vec()),
    }
}

struct Position {
    height: usize,
    tracks: Vec<usize>,
    speed_track: usize,
}

fn play(subsong: Node) -> Result<Score, String> {
    let positions = positions(subsong)?;
    let notes =
        cells(subsong, "tracks", |cell| Some((value(cell, &["instrument"]).ok()?, value(cell, &["note"]).ok()?)))?;
    let speeds = cells(subsong, "speedTracks", |cell| value(cell, &["value"]).ok().filter(|&speed| speed > 0))?;
    let rate = text(subsong, &["replayFrequencyHz", "replayFrequency"]).and_then(|rate| rate.parse::<f64>().ok());
    let rate = rate.filter(|&rate| rate >= 1.0).ok_or("the subsong has no replay frequency")?;
    let (start, end) =
        (value(subsong, &["loopStartPosition", "loopStartIndex"])?, value(subsong, &["endPosition", "endIndex"])?);
    if start > end || end >= positions.len() {
        return Err(format!("it loops over positions {start} to {end}, but has {}", positions.len()));
    }

    let mut score = Score::default();
    let mut speed = value(subsong, &["initialSpeed"])?;
    let mut seconds = 0.0;
    let mut laps = [0.0; 3];
    let mut lines = 0;
    for (lap, stretch) in laps.iter_mut().zip([0..start, start..end + 1, start..end + 1]) {
        for position in &positions[stretch] {
            for line in 0..position.height {
                speed = speeds.get(&(position.speed_track, line)).copied().unwrap_or(speed);
                let struck = position.tracks.iter().filter_map(|&track| notes.get(&(track, line)));
                // Instrument 0 is silence.
                for &(instrument, note) in struck.filter(|note| note.0 != 0) {
                    score.hits.push(Hit { seconds, instrument: instrument as u16, pitch: note as u16 });
                }
                seconds += speed as f64 / rate;
            }
            lines += position.height;
            if score.hits.len().max(lines) > MOST_EVENTS {
                return Err(endless());
            }
        }
        *lap = seconds;
    }
    score.close_loop(laps);
    Ok(score)
}

fn positions(subsong: Node) -> Result<Vec<Position>, String> {
    let patterns: Vec<_> = listed(subsong, "patterns").collect();
    let position = |height, pattern: Node| {
        if height > MOST_LINES {
            return Err(format!("a pattern has {height} lines"));
        }
        if pattern.children().nth(MOST_PATTERN_NODES).is_some() {
            return Err(format!("a pattern has over {MOST_PATTERN_NODES} XML nodes"));
        }
        let tracks =
            named(pattern, &["trackIndexes", "patternCell"]).map(|cell| value(cell, &["trackIndex", "trackNumber"]));
        let speed_track = match named(pattern, &["speedTrackIndex"]).next() {
            Some(link) => value(link, &["trackIndex"])?,
            None => value(pattern, &["speedTrackNumber"])?,
        };
        Ok(Position { height, tracks: tracks.collect::<Result<_, _>>()?, speed_track })
    };
    if listed(subsong, "positions").next().is_none() {
        return patterns.iter().map(|&pattern| position(value(pattern, &["height"])?, pattern)).collect();
    }
    let linked = listed(subsong, "positions").map(|link| {
        let pattern = patterns.get(value(link, &["patternIndex"])?).ok_or("a position names a missing pattern")?;
        position(value(link, &["height"])?, *pattern)
    });
    linked.collect()
}

/// What `read` finds in the cells of a list of tracks, by track and line.
fn cells<T>(
    subsong: Node,
    list: &'static str,
    read: fn(Node) -> Option<T>,
) -> Result<BTreeMap<(usize, usize), T>, String> {
    let mut found = BTreeMap::new();
    for track in listed(subsong, list) {
        let number = value(track, &["index", "number"])?;
        for cell in named(track, &["cell", "speedCell"]) {
            let line = value(cell, &["index"])?;
            found.extend(read(cell).map(|content| ((number, line), content)));
        }
    }
    Ok(found)
}

fn named<'a, 'i>(parent: Node<'a, 'i>, names: &'static [&str]) -> impl Iterator<Item = Node<'a, 'i>> {
    parent.children().filter(|child| names.contains(&child.tag_name().name()))
}

/// The elements inside the child called `list`.
fn listed<'a, 'i>(parent: Node<'a, 'i>, list: &'static str) -> impl Iterator<Item = Node<'a, 'i>> {
    let lists = parent.children().filter(move |child| child.tag_name().name() == list);
    lists.flat_map(|list| list.children()).filter(Node::is_element)
}

fn text<'a>(parent: Node<'a, '_>, names: &'static [&str]) -> Option<&'a str> {
    named(parent, names).next()?.text().map(str::trim)
}

fn value(parent: Node, names: &'static [&str]) -> Result<usize, String> {
    let number = text(parent, names).and_then(|digits| digits.parse().ok());
    number.ok_or_else(|| format!("a <{}> has no number in <{}>", parent.tag_name().name(), names.join("> or <")))
}
