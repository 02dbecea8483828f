//! The generators, driven through the words that users type.

mod art;
mod aseprite;
#[cfg(feature = "audio")]
mod audio;
mod command;
mod directive;
mod dumps;
mod ldpush;
mod multicolour;
mod packing;
mod pictures;
mod rig;
mod rotate;
mod scores;
mod screen;
mod sprite;
mod sprite_data;
mod tiles;
#[path = "../formats/tools.rs"]
mod tools;
mod tunes;

use takt80::generate::{Context, Generated, Request, run};
use takt80::source::MemoryFiles;

/// Runs `KIND INPUT OPTIONS` with `file` as the input.
fn attempt(command: &str, file: &[u8]) -> Result<Generated, String> {
    attempt_with(command, &MemoryFiles::default().with(command.split(' ').nth(1).unwrap(), file))
}

fn attempt_with(command: &str, files: &MemoryFiles) -> Result<Generated, String> {
    let words: Vec<_> = command.split(' ').map(str::to_owned).collect();
    let request = Request::parse_words(&words).map_err(|error| error.to_string())?;
    run(&request, &Context::new(files)).map_err(|error| error.to_string())
}

#[track_caller]
fn side_file<'a>(generated: &'a Generated, name: &str) -> &'a [u8] {
    &generated.side_files.iter().find(|file| file.0.as_os_str() == name).unwrap().1
}

#[track_caller]
fn generate(command: &str, file: &[u8]) -> Generated {
    attempt(command, file).unwrap()
}

#[track_caller]
fn assert_refused(command: &str, file: &[u8], reason: &str) {
    let message = attempt(command, file).map(|generated| generated.report).unwrap_err();
    assert!(message.contains(reason), "{message}");
}

/// Words that between them make every sort of source, each with its input `a`.
fn every_kind() -> Vec<(&'static str, Vec<u8>)> {
    let (screen, ship) = (ldpush::dump(6912, &mut random(2)), rotate::indexed(rotate::SHIP));
    vec![
        ("ldpush a --effort 0 --rect 0,0,72,16 --keep none --max-bytes 200", screen.clone()),
        ("ldpush a --buffer --width 5 --show 16 --split 8 --ring", screen),
        ("multicolour a --show 16 --width 24 --enter 99", ldpush::dump(9216, &mut random(3))),
        ("multicolour --show 16 --operands --width 32", Vec::new()),
        ("sprite a --target cpc464 --mode 0 --erase --background $4000 --constant", ship.clone()),
        ("sprite a --target cpcplus --rotate 4 --effort 0", ship.clone()),
        ("sprite a --data --target cpc464 --pack", ship.clone()),
        ("screen a --target cpc464 --at 0,0", ship.clone()),
        ("tiles a --target next --metatile 16x16", ship.clone()),
        ("rotate a --steps 2", ship),
        ("beatmap --bpm 125", Vec::new()),
    ]
}

#[test]
fn progress_rises_to_the_end_through_thirds_and_pieces() {
    let files = MemoryFiles::default().with("a", ldpush::dump(49152, &mut random(4)));
    let words = "ldpush a --target next --layer2 --rect 0,0,32,192 --effort 0 --max-bytes 500";
    let request = Request::parse_words(&words.split(' ').map(str::to_owned).collect::<Vec<_>>()).unwrap();
    let reports = std::sync::Mutex::new(Vec::new());
    let progress = |done, total| reports.lock().unwrap().push(done as f64 / total as f64);
    run(&request, &Context { progress: &progress, ..Context::new(&files) }).unwrap();
    let shares = reports.into_inner().unwrap();
    assert!(shares.is_sorted(), "{shares:?}");
    assert_eq!(shares.iter().position(|&share| share == 1.0), Some(shares.len() - 1));
}

/// A beat map's frames, without the terminator.
#[track_caller]
fn frames(generated: &Generated) -> Vec<u16> {
    let mut words: Vec<_> = generated.data.as_chunks().0.iter().map(|&word| u16::from_le_bytes(word)).collect();
    assert_eq!(words.pop(), Some(0xFFFF));
    words
}

/// A beat map's loop point and length.
fn lap(generated: &Generated) -> std::ops::Range<u16> {
    let constant = |name| generated.source.lines().find_map(|line| line.strip_prefix(name)).unwrap().parse().unwrap();
    constant("beatmap_loop_point equ ")..constant("beatmap_loop_frames equ ")
}

/// A seeded stream of numbers below 32768.
fn random(mut seed: u32) -> impl FnMut() -> u32 {
    move || {
        seed = seed.wrapping_mul(1_103_515_245).wrapping_add(12345);
        seed >> 17
    }
}

/// Cuts and corrupts a good file; any answer will do but a panic or a hang.
fn survives_damage(command: &str, file: &[u8]) {
    let mut next = random(1);
    for _ in 0..150 {
        let mut damaged = file.to_vec();
        for _ in 0..3 {
            damaged[next() as usize % file.len()] = next() as u8;
        }
        for input in [&damaged[..], &file[..next() as usize % file.len()]] {
            if let Ok(generated) = attempt(command, input) {
                assert!(!generated.data.is_empty());
            }
        }
    }
}

#[test]
#[cfg(not(feature = "audio"))]
fn a_recording_is_refused_with_the_name_of_the_missing_feature() {
    assert_refused("beatmap a.wav", b"RIFF", "the cargo feature `audio`");
}
