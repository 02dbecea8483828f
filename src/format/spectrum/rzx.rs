//! RZX recordings: snapshots, each followed by what every IN gave in each frame.
//!
//! Invariant: a recording begins with a snapshot of its own.

use std::ops::Range;

use super::{Snapshot, sna, szx, z80};
use crate::format::fields::{Reader, inflated, number, shown};
use crate::format::{FormatError, Result};

pub const SIGNATURE: &[u8] = b"RZX!";

const SNAPSHOT: u8 = 0x30;
const INPUT: u8 = 0x80;

/// Flags of both blocks. The first marks a snapshot that is only named, and input that is encrypted.
const UNREADABLE: u8 = 1;
const COMPRESSED: u8 = 2;

const REPEATED: u16 = 0xFFFF;
const MOST_BYTES: usize = 64 << 20;
/// Over all blocks.
const MOST_UNPACKED: usize = 256 << 20;
const MOST_PARTS: usize = 1000;
/// Over five hours.
const MOST_FRAMES: usize = 1_000_000;

#[derive(Clone, Debug)]
pub struct Recording {
    /// At least one.
    pub parts: Vec<Part>,
    /// What all the INs gave.
    pub inputs: Vec<u8>,
}

#[derive(Clone, Debug)]
pub struct Part {
    pub snapshot: Snapshot,
    pub frames: Vec<Frame>,
}

/// What happens up to an interrupt.
#[derive(Clone, Debug)]
pub struct Frame {
    pub fetches: u16,
    /// A part of [`Recording::inputs`].
    pub inputs: Range<usize>,
}

pub fn read(file: &[u8]) -> Result<Recording> {
    const WHAT: &str = "a block of the recording";
    let mut reader = Reader::new(file);
    if !reader.take(10, "the RZX header")?.starts_with(SIGNATURE) {
        return Err(FormatError::malformed("this is not an RZX file: it does not begin with `RZX!`"));
    }
    let mut recording = Recording { parts: Vec::new(), inputs: Vec::new() };
    let mut frame_count = 0;
    let mut unpacked = 0;
    while !reader.is_at_end() {
        let head = reader.take(5, WHAT)?;
        let mut block = Reader::new(reader.take(number(&head[1..]).saturating_sub(5), WHAT)?);
        match head[0] {
            SNAPSHOT => {
                let fields = block.take(12, WHAT)?;
                let bytes = contents(fields[0], block.rest(), "names its snapshot, and does not hold it")?;
                unpacked += bytes.len();
                recording.parts.push(Part { snapshot: snapshot(&fields[4..8], &bytes)?, frames: Vec::new() });
            }
            INPUT => {
                let fields = block.take(13, WHAT)?;
                let bytes = contents(fields[9], block.rest(), "is encrypted")?;
                unpacked += bytes.len();
                frame_count += number(&fields[..4]);
                let part = recording.parts.last_mut();
                let part =
                    part.ok_or_else(|| FormatError::unsupported("the recording does not begin with a snapshot"))?;
                if frame_count <= MOST_FRAMES {
                    read_frames(&bytes, number(&fields[..4]), &mut part.frames, &mut recording.inputs)?;
                }
            }
            _ => {}
        }
        if unpacked > MOST_UNPACKED {
            return Err(FormatError::Unsupported(format!("the recording unpacks to over {} MiB", MOST_UNPACKED >> 20)));
        }
        if recording.parts.len() > MOST_PARTS || frame_count > MOST_FRAMES || recording.inputs.len() > MOST_BYTES {
            let limits = format!("{MOST_PARTS} snapshots, {MOST_FRAMES} frames or {} MiB of input", MOST_BYTES >> 20);
            return Err(FormatError::Unsupported(format!("the recording is over the limit of {limits}")));
        }
    }
    if frame_count == 0 {
        return Err(FormatError::malformed("the recording has no frames"));
    }
    Ok(recording)
}

fn contents(flags: u8, bytes: &[u8], why_unreadable: &str) -> Result<Vec<u8>> {
    if flags & UNREADABLE != 0 {
        return Err(FormatError::Unsupported(format!("the recording {why_unreadable}")));
    }
    if flags & COMPRESSED != 0 { inflated(bytes, MOST_BYTES, "a block of the recording") } else { Ok(bytes.into()) }
}

fn snapshot(extension: &[u8], bytes: &[u8]) -> Result<Snapshot> {
    match &extension[..3].to_ascii_lowercase()[..] {
        b"sna" => sna::read(bytes),
        b"z80" => z80::read(bytes),
        b"szx" => szx::read(bytes),
        other => Err(FormatError::Unsupported(format!("the recording's snapshot is a .{} file", shown(other)))),
    }
}

fn read_frames(bytes: &[u8], count: usize, frames: &mut Vec<Frame>, all_inputs: &mut Vec<u8>) -> Result<()> {
    const WHAT: &str = "a frame of the recording";
    let mut reader = Reader::new(bytes);
    let mut inputs = 0..0;
    for _ in 0..count {
        let fetches = reader.word(WHAT)?;
        let length = reader.word(WHAT)?;
        if length != REPEATED {
            inputs = all_inputs.len()..all_inputs.len() + usize::from(length);
            all_inputs.extend(reader.take(length.into(), WHAT)?);
        }
        frames.push(Frame { fetches, inputs: inputs.clone() });
    }
    Ok(())
}
