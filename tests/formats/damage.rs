//! Files that are cut short, garbled or of another format.

use takt80::format::ImageOptions;

use crate::sample::*;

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
            assert_eq!(read(&file, other).is_ok(), other == name, "{name} read as {other}");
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
        for program in (0..150).filter_map(|seed| read(&garbled(&file, seed), name).ok()) {
            assert!(program.memory.slots.iter().all(|page| page.0 < program.memory.device().page_count), "{name}");
        }
    }
}

#[test]
fn a_garbled_picture_or_disc_is_refused_or_gives_a_whole_image() {
    let (next, spectrum) = (Sample::on("ZXSPECTRUMNEXT").idle_at(0x8000), Sample::on("ZXSPECTRUM48").idle_at(0x8000));
    let (picture, disc) = (bmp(128, 96, |x, _| x as u8), image(&spectrum, "a.trd"));
    for seed in 0..150 {
        let options = ImageOptions { screen: Some(garbled(&picture, seed)), ..Default::default() };
        assert!(image_with(&next, "a.nex", &options).ok().is_none_or(|file| read(&file, "a.nex").is_ok()));
        let options = ImageOptions { existing: Some(garbled(&disc, seed)), ..Default::default() };
        assert!(image_with(&spectrum, "a.trd", &options).ok().is_none_or(|file| file.len() == disc.len()));
    }
}
