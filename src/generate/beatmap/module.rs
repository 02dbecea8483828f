//! ProTracker MOD and FastTracker 2 XM files, read into the form that they share.
//!
//! Invariant: every pattern has at least one row, and every row has a cell for each channel.

use super::Reader;

const MOD_ROWS: usize = 64;
/// Samples a second at an Amiga period of 1, on a PAL machine.
const PAULA_CLOCK: f64 = 3_546_895.0;
/// An XM sample plays at this rate on note 49, C-4.
const XM_MIDDLE_RATE: f64 = 8363.0;
const XM_KEY_OFF: u8 = 97;

pub struct Module {
    pub is_xm: bool,
    pub channels: usize,
    /// Row after row.
    pub patterns: Vec<Vec<Cell>>,
    pub order: Vec<u8>,
    pub restart: usize,
    pub speed: usize,
    pub tempo: usize,
    /// From instrument 1.
    pub samples: Vec<Sample>,
}

#[derive(Clone, Copy, Default)]
pub struct Cell {
    /// A MOD's period or an XM's note; 0 if no note starts.
    pub pitch: u16,
    pub instrument: u8,
    /// An XM's volume column.
    pub volume: u8,
    pub effect: u8,
    pub parameter: u8,
}

#[derive(Default)]
pub struct Sample {
    pub name: String,
    pub levels: Vec<i8>,
    pub loops: bool,
    semitones: i8,
}

impl Module {
    /// Samples a second.
    pub fn playback_rate(&self, sample: &Sample, pitch: u16) -> f64 {
        match self.is_xm {
            true => XM_MIDDLE_RATE * ((f64::from(pitch) + f64::from(sample.semitones) - 49.0) / 12.0).exp2(),
            false => PAULA_CLOCK / f64::from(pitch),
        }
    }
}

/// The number of channels that a 31-sample MOD's signature gives.
pub fn mod_channels(file: &[u8]) -> Option<usize> {
    let signature = str::from_utf8(file.get(1080..1084)?).ok()?;
    match signature {
        "M.K." | "M!K!" | "M&K!" | "N.T." | "FLT4" => Some(4),
        "OKTA" | "OCTA" | "CD81" => Some(8),
        _ => ["CHN", "CH", "CN"].iter().find_map(|end| signature.strip_suffix(end)?.parse().ok()).filter(|&n| n > 0),
    }
}

pub fn read_mod(file: &[u8]) -> Result<Module, String> {
    // The first Soundtracker files have 15 samples and no signature.
    let (channels, sample_count) = mod_channels(file).map_or((4, 15), |channels| (channels, 31));
    let mut reader = Reader::at(file, 20);
    let headers = reader.take(30 * sample_count)?.chunks(30);
    let positions = usize::from(reader.byte()?);
    let restart = usize::from(reader.byte()?);
    let order = reader.take(128)?;
    let plausible = headers.clone().all(|header| header[25] <= 64) && order.iter().all(|&pattern| pattern < 64);
    if !(1..=128).contains(&positions) || sample_count == 15 && !plausible {
        return Err("not a MOD of a known kind".to_owned());
    }
    reader.take(if sample_count == 31 { 4 } else { 0 })?;

    let cell = |&[a, b, c, parameter]: &[u8; 4]| Cell {
        pitch: u16::from_be_bytes([a & 15, b]),
        instrument: a & 0xF0 | c >> 4,
        volume: 0,
        effect: c & 15,
        parameter,
    };
    let mut patterns = Vec::new();
    for _ in 0..=order.iter().copied().filter(|&pattern| pattern < 128).max().unwrap_or(0) {
        patterns.push(reader.take(MOD_ROWS * channels * 4)?.as_chunks().0.iter().map(cell).collect());
    }
    let mut samples = Vec::new();
    for header in headers {
        // Many MODs lack the end of their last sample.
        let size = (2 * Reader::at(header, 22).big_endian(2)?).min(reader.0.len());
        let levels = reader.take(size)?.iter().map(|&level| level as i8).collect();
        let loops = Reader::at(header, 28).big_endian(2)? > 1;
        samples.push(Sample { name: name(&header[..22]), levels, loops, semitones: 0 });
    }
    // Soundtracker kept a tempo in the restart byte, nearly always $78.
    let restart = if restart < positions && restart != 0x78 { restart } else { 0 };
    let order = order[..positions].to_vec();
    Ok(Module { is_xm: false, channels, patterns, order, restart, speed: 6, tempo: 125, samples })
}

pub fn read_xm(file: &[u8]) -> Result<Module, String> {
    let mut reader = Reader::at(file, 58);
    let version = reader.little_endian(2)?;
    if version < 0x104 {
        return Err(format!("XM version {version:#06X} is older than 0x0104; save it again from a tracker"));
    }
    let mut header = sized_header(&mut reader)?;
    let mut fields = [0; 8];
    for field in &mut fields {
        *field = header.little_endian(2)?;
    }
    let [positions, restart, channels, pattern_count, instrument_count, _flags, speed, tempo] = fields;
    if positions == 0 || !(1..=128).contains(&channels) || pattern_count > 256 || speed == 0 || tempo == 0 {
        return Err("the XM's header is damaged".to_owned());
    }
    let order = header.take(positions)?.to_vec();
    let patterns = (0..pattern_count).map(|_| xm_pattern(&mut reader, channels)).collect::<Result<_, _>>()?;
    // The instruments serve only the guess, so the times still stand if they are damaged.
    let samples = (0..instrument_count).map_while(|_| xm_instrument(&mut reader).ok()).collect();
    let restart = if restart < positions { restart } else { 0 };
    Ok(Module { is_xm: true, channels, patterns, order, restart, speed, tempo, samples })
}

/// The rest of a header that starts with its own size.
fn sized_header<'a>(reader: &mut Reader<'a>) -> Result<Reader<'a>, String> {
    let size = reader.little_endian(4)?;
    reader.take(size.saturating_sub(4)).map(Reader)
}

fn xm_pattern(reader: &mut Reader, channels: usize) -> Result<Vec<Cell>, String> {
    let mut header = sized_header(reader)?;
    header.byte()?;
    let rows = header.little_endian(2)?;
    if !(1..=1024).contains(&rows) {
        return Err(format!("a pattern has {rows} rows"));
    }
    let mut packed = Reader(reader.take(header.little_endian(2)?)?);
    let mut cells = vec![Cell::default(); rows * channels];
    for cell in &mut cells {
        let Some(&first) = packed.0.first() else { break };
        let present = if first & 0x80 == 0 { 0x1F } else { packed.byte()? };
        let mut fields = [0; 5];
        for (_, field) in fields.iter_mut().enumerate().filter(|(bit, _)| present >> bit & 1 == 1) {
            *field = packed.byte()?;
        }
        let [note, instrument, volume, effect, parameter] = fields;
        *cell = Cell { pitch: if note < XM_KEY_OFF { note.into() } else { 0 }, instrument, volume, effect, parameter };
    }
    Ok(cells)
}

/// An instrument's first sample that has any sound.
fn xm_instrument(reader: &mut Reader) -> Result<Sample, String> {
    let mut header = sized_header(reader)?;
    let mut first = Sample { name: name(header.take(22)?), ..Sample::default() };
    header.byte()?;
    for header in reader.take(40 * header.little_endian(2)?)?.chunks(40) {
        let deltas = reader.take(Reader(header).little_endian(4)?)?;
        if first.levels.is_empty() {
            let wide = header[14] & 0x10 != 0;
            let deltas = deltas.chunks_exact(1 + usize::from(wide));
            let levels = deltas.scan(0i16, |level, delta| {
                *level =
                    level.wrapping_add(i16::from_le_bytes(if wide { [delta[0], delta[1]] } else { [0, delta[0]] }));
                Some((*level >> 8) as i8)
            });
            let name = if first.name.is_empty() { name(&header[18..]) } else { first.name };
            first = Sample { name, levels: levels.collect(), loops: header[14] & 3 != 0, semitones: header[16] as i8 };
        }
    }
    Ok(first)
}

fn name(field: &[u8]) -> String {
    let text = field.split(|&byte| byte == 0).next().unwrap_or_default();
    encoding_rs::mem::decode_latin1(text).trim().to_owned()
}
