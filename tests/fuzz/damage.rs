//! Changes to a file that are likely to reach a reader's limits.

use fastrand::Rng;

const EXTREMES: [&str; 16] = [
    "0",
    "-1",
    "255",
    "256",
    "32768",
    "65535",
    "65536",
    "16777216",
    "2147483647",
    "-2147483648",
    "4294967295",
    "9223372036854775807",
    "-9223372036854775808",
    "18446744073709551615",
    "1e308",
    "é",
];

/// Before a byte and a count of two bytes, it stands for a run. Images are mostly runs, in which changes are wasted.
const RUN: [u8; 2] = [0xFA, 0xFB];
const SHORTEST_RUN: usize = 64;
const LONGEST_FILE: usize = 1 << 20;

pub fn apply(file: &mut Vec<u8>, random: &mut Rng) {
    let at = random.usize(..=file.len());
    let part_at = |at: usize, belongs: fn(&u8) -> bool| {
        let start = file[..at].iter().rposition(|byte| !belongs(byte)).map_or(0, |before| before + 1);
        start..at + file[at..].iter().take_while(|byte| belongs(byte)).count()
    };
    let (range, new) = match random.u8(..8) {
        0 => (at..file.len(), Vec::new()),
        1 | 2 => {
            let end = file.len().min(at + random.usize(1..=4));
            (at..end, vec![random.choice([0, 0x7F, 0x80, 0xFF]).unwrap(); end - at])
        }
        3..=5 => {
            let digit = at + file[at..].iter().position(u8::is_ascii_digit).unwrap_or(0);
            (part_at(digit, u8::is_ascii_alphanumeric), random.choice(EXTREMES).unwrap().into())
        }
        // A word or a line takes the place of another.
        choice => {
            let belongs: fn(&u8) -> bool = if choice == 6 { u8::is_ascii_alphanumeric } else { |&byte| byte != b'\n' };
            (part_at(at, belongs), file[part_at(random.usize(..=file.len()), belongs)].to_vec())
        }
    };
    file.splice(range, new);
}

pub fn shortened(file: &[u8]) -> Vec<u8> {
    let runs = file.chunk_by(|one, next| one == next).flat_map(|run| run.chunks(u16::MAX.into()));
    let shorten = |run: &[u8]| match run.len() >= SHORTEST_RUN || run[0] == RUN[0] {
        true => [&RUN[..], &run[..1], &(run.len() as u16).to_le_bytes()].concat(),
        false => run.to_vec(),
    };
    runs.flat_map(shorten).collect()
}

pub fn lengthened(mut input: &[u8]) -> Vec<u8> {
    let mut file = Vec::new();
    while let Some(at) = memchr::memmem::find(input, &RUN)
        && let [byte, low, high, ref rest @ ..] = input[at + RUN.len()..]
    {
        file.extend(&input[..at]);
        file.resize(LONGEST_FILE.min(file.len() + usize::from(u16::from_le_bytes([low, high]))), byte);
        input = rest;
    }
    file.extend(input);
    file
}
