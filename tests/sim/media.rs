//! Tapes, discs and recordings, laid out as their specifications say.

pub fn checked(flag: u8, payload: &[u8]) -> Vec<u8> {
    [&[flag], payload, &[payload.iter().fold(flag, |sum, byte| sum ^ byte)]].concat()
}

pub fn block(flag: u8, payload: &[u8]) -> Vec<u8> {
    [&(payload.len() as u16 + 2).to_le_bytes()[..], &checked(flag, payload)].concat()
}

fn file(kind: u8, name: &str, parameters: [u16; 2], bytes: &[u8]) -> Vec<u8> {
    let words = [bytes.len() as u16, parameters[0], parameters[1]].map(u16::to_le_bytes);
    [block(0, &[&[kind], format!("{name:10}").as_bytes(), words.as_flattened()].concat()), block(0xFF, bytes)].concat()
}

pub fn code(name: &str, address: u16, bytes: &[u8]) -> Vec<u8> {
    file(3, name, [address, 0x8000], bytes)
}

/// Line 10. Keywords and numbers stand between spaces.
pub fn basic(statements: &str) -> Vec<u8> {
    let keywords = [("CLEAR", 0xFD), ("LOAD", 0xEF), ("CODE", 0xAF), ("SCREEN$", 0xAA), ("POKE", 0xF4), ("OUT", 0xDF)];
    let more = [("RANDOMIZE", 0xF9), ("USR", 0xC0), ("VAL", 0xB0), ("FOR", 0xEB), ("TO", 0xCC), ("NEXT", 0xF3)];
    let mut text = Vec::new();
    for word in statements.split(' ') {
        match (keywords.iter().chain(&more).find(|keyword| keyword.0 == word), word.parse::<u16>()) {
            (Some(keyword), _) => text.push(keyword.1),
            // Only the hidden value counts.
            (_, Ok(number)) => text.extend([&b"0\x0E\0\0"[..], &number.to_le_bytes(), &[0]].concat()),
            _ => text.extend(word.bytes()),
        }
    }
    let line = [&[0, 10], &(text.len() as u16 + 1).to_le_bytes()[..], &text, &[0x0D]].concat();
    file(0, "loader", [10, line.len() as u16], &line)
}

/// `halt : ld a,42 : jr $`
pub const GAME: [u8; 5] = [0x76, 0x3E, 42, 0x18, 0xFE];
pub const PLAIN: &str = "CLEAR 32767 : LOAD \"\" CODE : RANDOMIZE USR 32768";

/// Tapes that leave 42 in A.
pub fn understood_tapes() -> Vec<(&'static str, Vec<u8>)> {
    let moved = basic("CLEAR VAL \"3e4\" : LOAD \"\" CODE 40000 : RANDOMIZE USR VAL \"4e4\"");
    let poked = basic("CLEAR 32767 : LOAD \"\" SCREEN$ : LOAD \"b\" CODE : POKE 32770 , 42 : RANDOMIZE USR 32768");
    let paged = "CLEAR 32767 : POKE 23388 , 19 : OUT 32765 , 19 : LOAD \"\" CODE : POKE 23388 , 16 : OUT 32765 , 16 : LOAD \"\" CODE";
    // ld bc,$7FFD : ld a,$13 : di : out (c),a : ld a,($C000) : jr $
    let reads_bank = [0x01, 0xFD, 0x7F, 0x3E, 0x13, 0xF3, 0xED, 0x79, 0x3A, 0, 0xC0, 0x18, 0xFE];
    // ld ix,$9000 : ld de,5 : ld a,$55 : scf : call $0556 : jp c,$9000 : jr $
    let loader = [0xDD, 0x21, 0, 0x90, 0x11, 5, 0, 0x3E, 0x55, 0x37, 0xCD, 0x56, 0x05, 0xDA, 0, 0x90, 0x18, 0xFE];
    let unused = code("extra", 0x8000, &[0xF3, 0x76]);
    vec![
        ("plain", [basic(PLAIN), code("a", 0x8000, &GAME), unused.clone(), vec![0; 77]].concat()),
        ("moved", [moved, code("a", 0x8000, &GAME)].concat()),
        (
            "poked",
            [poked, code("s", 0x8000, &[1; 6912]), unused, code("b", 0x8000, &[0x76, 0x3E, 1, 0x18, 0xFE])].concat(),
        ),
        (
            "paged",
            [
                basic(&format!("{paged} : RANDOMIZE USR 32768")),
                code("a", 0xC000, &[42]),
                code("b", 0x8000, &reads_bank),
            ]
            .concat(),
        ),
        ("headerless", [basic(PLAIN), code("a", 0x8000, &loader), block(0x55, &GAME)].concat()),
    ]
}

pub const BYTES: [u8; 4] = [0xA5, 0x00, 0xFF, 0x3C];

fn words(values: &[u16]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_le_bytes()).collect()
}

pub fn tzx(blocks: &[&[u8]]) -> Vec<u8> {
    [b"ZXTape!\x1A\x01\x14", &blocks.concat()[..]].concat()
}

fn sized(id: u8, body: &[u8]) -> Vec<u8> {
    [&[id][..], &(body.len() as u32).to_le_bytes(), body].concat()
}

/// The same signal in each kind of block that can hold it, as the TZX specification lays them out.
pub fn spellings() -> Vec<(&'static str, Vec<u8>)> {
    let bits = (0..32).map(|bit| BYTES[bit / 8] >> (7 - bit % 8) & 1);
    let data_pulses = bits.flat_map(|bit| [400 << bit; 2]);
    let pulses: Vec<u16> = [2400; 100].into_iter().chain([400]).chain(data_pulses).chain([2400]).collect();
    let data = [&[0x14][..], &words(&[400, 800]), &[8, 100, 0, 4, 0, 0], &BYTES].concat();
    let sync = [0x13, 1, 0x90, 0x01];
    let tone = |count| [&[0x12][..], &words(&[2400, count])].concat();
    let turbo = [&[0x11][..], &words(&[2400, 2400, 400, 400, 800, 99]), &[8, 100, 0, 4, 0, 0], &BYTES].concat();
    let levels: Vec<_> = pulses
        .iter()
        .enumerate()
        .flat_map(|(index, &length)| vec![index as u8 & 1; usize::from(length / 100)])
        .collect();
    let samples: Vec<_> =
        levels.chunks(8).map(|eight| eight.iter().zip((0..8).rev()).map(|(level, bit)| level << bit).sum()).collect();
    let direct = [&[0x15][..], &words(&[100, 0]), &[8], &(samples.len() as u32).to_le_bytes()[..3], &samples].concat();
    let runs: Vec<_> = pulses.iter().map(|length| (length / 100) as u8).collect();
    let csw = sized(
        0x18,
        &[&[0, 0][..], &35_000u32.to_le_bytes()[..3], &[1], &(runs.len() as u32).to_le_bytes(), &runs].concat(),
    );
    let counts = [100, 0, 2, 0, 0, 0, 1, 2, 32, 0, 0, 0, 2, 2];
    let pilot = [0, 0x60, 0x09, 0, 0x90, 0x01, 0, 100, 0, 1, 1, 0];
    let symbols = [&[0][..], &words(&[400, 400]), &[0], &words(&[800, 800])].concat();
    vec![
        ("turbo", tzx(&[&[0x33, 1, 0, 1, 0], &turbo])),
        ("parts", tzx(&[&tone(100), &sync, &data])),
        ("loop", tzx(&[&[0x24, 20, 0], &tone(5), &[0x25], &[0x23, 2, 0], &tone(3), &sync, &data])),
        ("call", tzx(&[&[0x26, 2, 0, 2, 0, 4, 0], &[0x23, 5, 0], &tone(100), &[0x27], &sync, &[0x27], &data])),
        ("direct", tzx(&[&direct])),
        ("csw", tzx(&[&csw])),
        ("generalised", tzx(&[&sized(0x19, &[&counts[..], &pilot, &symbols, &BYTES].concat())])),
    ]
}

pub fn recording(extension: &str, snapshot: &[u8], reads: &[&[u8]]) -> Vec<u8> {
    let block = |id: u8, body: Vec<u8>| [&[id][..], &(body.len() as u32 + 5).to_le_bytes(), &body].concat();
    let frames = reads.iter().flat_map(|reads| [&[0, 10, reads.len() as u8, 0], *reads].concat());
    let start = block(
        0x30,
        [&[0; 4], extension.as_bytes(), &[0], &(snapshot.len() as u32).to_le_bytes()[..], snapshot].concat(),
    );
    let input = block(0x80, (reads.len() as u32).to_le_bytes().into_iter().chain([0; 9]).chain(frames).collect());
    [b"RZX!\0\x0D\0\0\0\0", &start[..], &input].concat()
}

/// The files of a TRD disc as an SCL file.
pub fn scl(disc: &[u8]) -> Vec<u8> {
    let entries: Vec<_> = disc.chunks(16).take_while(|entry| entry[0] != 0).map(|entry| &entry[..14]).collect();
    let sectors: usize = entries.iter().map(|entry| usize::from(entry[13])).sum();
    [b"SINCLAIR", &[entries.len() as u8][..], &entries.concat(), &disc[0x1000..][..256 * sectors], &[0; 4]].concat()
}
