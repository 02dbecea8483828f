//! Small tunes in each format that `gen beatmap` reads.

/// Each pattern is channel A's track; channels B and C rest.
pub fn pt3(speed: u8, loop_position: u8, patterns: &[&[u8]]) -> Vec<u8> {
    let mut file = format!("{:100}", "ProTracker 3.7").into_bytes();
    let table = 202 + patterns.len();
    file.extend([speed, patterns.len() as u8, loop_position, table as u8, 0]);
    file.resize(201, 0);
    file.extend((0..patterns.len() as u8).map(|pattern| 3 * pattern).chain([0xFF]));
    let rest = table + 6 * patterns.len();
    let mut track = rest + 3;
    for pattern in patterns {
        file.extend([track, rest, rest].iter().flat_map(|&offset| (offset as u16).to_le_bytes()));
        track += pattern.len() + 1;
    }
    file.extend([0xB1, 1, 0xD0]);
    file[rest + 1] = patterns[0].iter().filter(|command| [NOTE, 0xD0].contains(command)).count() as u8;
    file.extend(patterns.iter().flat_map(|pattern| pattern.iter().chain(&[0])));
    file
}

pub const NOTE: u8 = 0x60;

/// Cells are (pattern and row as one count, channel, instrument, effect). Instrument 1 is a hiss and 2 a kick.
pub fn module(cells: &[(usize, usize, u8, u16)]) -> Vec<u8> {
    let mut file = vec![0; 1084 + 2 * 1024];
    for header in [20, 50] {
        file[header + 22] = 4;
    }
    file[20..31].copy_from_slice(b"a\n ret ;@ b");
    file[950..954].copy_from_slice(&[2, 127, 0, 1]);
    file[1080..1084].copy_from_slice(b"M.K.");
    for &(row, channel, instrument, effect) in cells {
        let period: u16 = if instrument == 0 { 0 } else { 428 };
        let cell = [period.to_be_bytes(), (u16::from(instrument) << 12 | effect).to_be_bytes()];
        file[1084 + 16 * row + 4 * channel..][..4].copy_from_slice(cell.as_flattened());
    }
    file.extend((0..2048).map(|index| if index % 4 < 2 { 90 } else { 166 }));
    file.extend((0..2048).map(|index| (kick(index as f32 / 8287.0) * 127.0) as i8 as u8));
    file
}

pub fn xm() -> Vec<u8> {
    let rows: &[u8] = &[49, 3, 0, 0, 0, 0x81, 97, 0x81, 50, 0x85, 50, 0xF1, 0x80];
    let mut file = format!("{:58}", "Extended Module: ").into_bytes();
    file.extend([0x104, 22, 0, 2, 1, 1, 1, 0, 0, 3, 150, 0].iter().flat_map(|word: &u16| word.to_le_bytes()));
    file.extend([9, 0, 0, 0, 0, 5, 0, rows.len() as u8, 0].iter().chain(rows));
    file
}

pub fn midi() -> Vec<u8> {
    let track = |events: &[u8]| [b"MTrk\0\0\0", &[events.len() as u8 + 4][..], events, &[0, 0xFF, 0x2F, 0]].concat();
    let tempo = track(&[96, 0xFF, 0x51, 3, 0x0F, 0x42, 0x40]);
    let drums = track(&[0, 0x99, 36, 90, 48, 36, 0, 0, 38, 90, 48, 35, 90, 48, 36, 90, 48, 0x90, 36, 90]);
    [b"MThd\0\0\0\x06\0\x01\0\x02\0\x60", &tempo[..], &drums].concat()
}

/// One song, as versions 2 and 3 of Arkos Tracker save it.
pub fn arkos_songs() -> [String; 2] {
    let cells = "<cell><index>0</index><note>24</note><instrument>1</instrument></cell>\
        <cell><index>1</index><note>24</note><instrument>0</instrument></cell>\
        <cell><index>2</index><note>24</note><instrument>1</instrument></cell>";
    let second = format!(
        "<song xmlns='urn:aks'><fmInstruments><fmInstrument><number>1</number><title>Kick</title></fmInstrument>\
        </fmInstruments><subsongs><subsong><initialSpeed>6</initialSpeed><endIndex>0</endIndex>\
        <loopStartIndex>0</loopStartIndex><replayFrequency>50</replayFrequency>\
        <tracks><track><number>7</number>{cells}</track></tracks><speedTracks><speedTrack><number>2</number>\
        <speedCell><index>1</index><value>4</value></speedCell></speedTrack></speedTracks>\
        <patterns><pattern><height>3</height><speedTrackNumber>2</speedTrackNumber>\
        <patternCell><trackNumber>7</trackNumber></patternCell></pattern></patterns></subsong></subsongs></song>"
    );
    let third = format!(
        "<song><instruments><instrument><name>Empty</name></instrument><instrument><name>BD</name></instrument>\
        </instruments><subsongs><subsong><initialSpeed>6</initialSpeed><endPosition>0</endPosition>\
        <loopStartPosition>0</loopStartPosition><replayFrequencyHz>50</replayFrequencyHz>\
        <tracks><track><index>7</index>{cells}</track></tracks><speedTracks><speedTrack><index>2</index>\
        <cell><index>1</index><value>4</value></cell></speedTrack></speedTracks>\
        <positions><position><patternIndex>0</patternIndex><height>3</height></position></positions>\
        <patterns><pattern><trackIndexes><trackIndex>7</trackIndex></trackIndexes>\
        <speedTrackIndex><trackIndex>2</trackIndex></speedTrackIndex></pattern></patterns></subsong></subsongs></song>"
    );
    [second, third]
}

pub const KICKS: [u16; 5] = [0, 24, 36, 48, 72];

/// Kicks on changing channels, snares on A, and a bass line on B that some kicks interrupt.
fn registers() -> Vec<[u8; 16]> {
    let mut frames = vec![[0, 0, 0, 0, 0, 0, 0, 0x38, 0, 0, 0, 0, 0, 0, 0, 0]; 96];
    let mut play = |start: usize, channel: usize, periods: &[u16], noisy: usize| {
        for (age, (frame, period)) in frames[start..].iter_mut().zip(periods).enumerate() {
            frame[2 * channel..][..2].copy_from_slice(&period.to_le_bytes());
            frame[7] &= !(u8::from(age < noisy) << (3 + channel));
            frame[8 + channel] = 15 - age as u8;
        }
    };
    (0..96).step_by(6).for_each(|start| play(start, 1, &[1700; 5], 0));
    [12, 60, 84].into_iter().for_each(|start| play(start, 0, &[400, 480, 560, 640], 4));
    KICKS.iter().zip(0..).for_each(|(&start, turn)| play(start.into(), turn % 3, &[700, 1100, 1600, 2200], 1));
    frames
}

pub fn psg() -> Vec<u8> {
    let mut file = b"PSG\x1A\0\0\0\0\0\0\0\0\0\0\0\0".to_vec();
    for frame in registers() {
        file.push(0xFF);
        file.extend((0..13).flat_map(|register| [register, frame[usize::from(register)]]));
    }
    file.extend([0xFE, 2, 0xFD]);
    file
}

pub fn ym() -> Vec<u8> {
    let mut file = b"YM5!LeOnArD!\0\0\0\x60\0\0\0\x01\0\0\0\x1E\x84\x80\0\x19\0\0\0\x18\0\0a\0b\0c\0".to_vec();
    file.extend((0..16).flat_map(|register| registers().into_iter().map(move |frame| frame[register])));
    file
}

/// A sine that falls from 160 to 45 Hz as it dies away.
pub fn kick(age: f32) -> f32 {
    (std::f32::consts::TAU * (45.0 * age + 115.0 * 0.03 * (1.0 - (-age / 0.03).exp()))).sin() * (-age / 0.07).exp()
}

#[cfg(feature = "audio")]
pub fn wav(rate: u32, channels: u16, seconds: f32, mut sound: impl FnMut(f32) -> f32) -> Vec<u8> {
    let mut file = std::io::Cursor::new(Vec::new());
    let format =
        hound::WavSpec { channels, sample_rate: rate, bits_per_sample: 16, sample_format: hound::SampleFormat::Int };
    let mut writer = hound::WavWriter::new(&mut file, format).unwrap();
    for index in 0..(seconds * rate as f32) as u32 {
        let level = (sound(index as f32 / rate as f32) * 12000.0) as i16;
        (0..channels).for_each(|_| writer.write_sample(level).unwrap());
    }
    writer.finalize().unwrap();
    file.into_inner()
}
