//! Files that are cut short, garbled or of another format.

use takt80::format::ImageOptions;

use crate::sample::*;

const GARBLINGS: usize = 150;

fn images() -> Vec<(&'static str, Vec<u8>)> {
    let kinds = [
        ("ZXSPECTRUM48", &["a.sna", "a.tzx"][..]),
        ("ZXSPECTRUM128", &["a.sna", "a.tap", "a.elf"]),
        ("ZXSPECTRUMNEXT", &["a.nex"]),
        ("AMSTRADCPCPLUS", &["a.sna", "a.dsk", "a.cpr"]),
        ("ONDRA", &["a.tap", "a.bin"]),
    ];
    let program = |device| Sample::on(device).noise(0xB000..0xB100).idle_at(0x8000);
    kinds
        .into_iter()
        .flat_map(|(device, names)| names.iter().map(move |&name| (name, image(&program(device), name))))
        .collect()
}

#[test]
fn each_file_is_read_while_it_is_whole() {
    for (name, file) in images() {
        let memory = read(&file, name).unwrap_or_else(|error| panic!("{name}: {error}")).memory;
        assert!(memory.bytes().windows(2).any(|bytes| bytes == [0x18, 0xFE]), "{name} has lost its code");
    }
}

#[test]
fn a_file_that_is_cut_short_is_an_error() {
    for (name, file) in images() {
        for length in [0, 1, 9, file.len() / 2, file.len() - 1] {
            assert!(read(&file[..length], name).is_err(), "{name} cut to {length} bytes");
        }
    }
}

#[test]
fn a_file_of_another_format_is_an_error() {
    for (name, file) in images() {
        for other in ["a.sna", "a.tap", "a.tzx", "a.nex", "a.dsk", "a.cpr", "a.elf", "a.trd"] {
            // The Spectrum's two tape formats are told apart by their bytes.
            let is_tape = |name: &str| ["a.tap", "a.tzx"].contains(&name) && (file[0] == 19 || file[0] == b'Z');
            let is_alike = other == name || is_tape(name) && is_tape(other);
            assert_eq!(read(&file, other).is_ok(), is_alike, "{name} read as {other}");
        }
    }
}

#[test]
fn the_message_names_the_fault() {
    let program = Sample::on("ZXSPECTRUMNEXT").idle_at(0x8000);
    let message = read(&image(&program, "a.nex")[..1000], "a.nex").unwrap_err().to_string();
    assert_eq!(message, "the file is cut short: a bank needs 16384 bytes at offset 512, but only 488 are left");
    let mut tape = image(&Sample::on("ZXSPECTRUM48").idle_at(0x8000), "a.tap");
    tape[30] ^= 1;
    assert_eq!(read(&tape, "a.tap").unwrap_err().to_string(), "block 2 of the tape has a wrong checksum");
}

/// The file with a few of its first bytes changed, which is where the structure is.
fn garbled(file: &[u8], seed: usize) -> Vec<u8> {
    let mut file = file.to_vec();
    let reach = file.len().min([64, 700][seed % 2]);
    for change in noise(seed, 9).chunks(3) {
        file[usize::from(word(change, 0)) % reach] = change[2];
    }
    file
}

#[test]
fn a_garbled_image_is_refused_or_starts_inside_its_memory() {
    for (name, file) in images() {
        let programs: Vec<_> = (0..GARBLINGS).filter_map(|seed| read(&garbled(&file, seed), name).ok()).collect();
        for program in &programs {
            assert!(program.memory.slots.iter().all(|page| page.0 < program.memory.device().page_count), "{name}");
        }
        // Tapes have checksums. Other formats have data or spare fields near their start, where a change goes unseen.
        let is_tape = name.ends_with(".tap") || name.ends_with(".tzx");
        assert!(is_tape || !programs.is_empty(), "every garbled {name} is refused");
        // Only snapshots have so little structure that any change may go unseen.
        assert!(name.ends_with(".sna") || programs.len() < GARBLINGS, "no garbled {name} is refused");
    }
}

#[test]
fn a_garbled_picture_is_refused_or_gives_a_whole_image() {
    let program = Sample::on("ZXSPECTRUMNEXT").idle_at(0x8000);
    let with_screen =
        |screen| image_with(&program, "a.nex", &ImageOptions { screen: Some(screen), ..Default::default() });
    let picture = bmp(128, 96, |x, _| x as u8);
    let images: Vec<_> = (0..GARBLINGS).filter_map(|seed| with_screen(garbled(&picture, seed)).ok()).collect();
    assert!((1..GARBLINGS).contains(&images.len()), "{} are accepted", images.len());
    for image in images {
        assert_eq!(first_difference(&program, read(&image, "a.nex").unwrap().memory.bytes()), None);
    }
}

#[test]
fn a_garbled_disc_is_refused_or_keeps_its_size() {
    let program = Sample::on("ZXSPECTRUM48").idle_at(0x8000);
    let add_to = |disc| image_with(&program, "a.trd", &ImageOptions { existing: Some(disc), ..Default::default() });
    let disc = image(&program, "a.trd");
    let images: Vec<_> = (0..GARBLINGS).filter_map(|seed| add_to(garbled(&disc, seed)).ok()).collect();
    assert!(!images.is_empty());
    assert!(images.iter().all(|image| image.len() == disc.len()));
}
