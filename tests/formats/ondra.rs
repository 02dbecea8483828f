use takt80::format::ImageOptions;
use takt80::program::{Address, Program};
use takt80::source::MemoryFiles;
use takt80::target::Target;

use crate::sample::*;

fn ondra() -> Sample {
    Sample::on("ONDRA")
}

fn for_tesla(program: &Program, name: &str) -> Result<Vec<u8>, String> {
    let target = Target::load("ondra:rom=tesla", &MemoryFiles::default()).unwrap();
    image_with(program, name, &ImageOptions { target: Some(&target), ..Default::default() })
        .map_err(|error| error.to_string())
}

#[test]
fn the_stream_lists_segments_and_then_the_entry() {
    let stream = image(&ondra().bytes(0xFF80, &[9]).idle_at(0x4000), "a.bin");
    assert_eq!(stream, [1, 0x00, 0x40, 2, 0, 0x18, 0xFE, 1, 0x80, 0xFF, 1, 0, 9, 2, 0x00, 0x40]);
}

#[test]
fn images_read_back() {
    let program = ondra().noise(0x69..0xCC58).noise(0xD800..0x10000).idle_at(0x4000);
    ["a.bin", "a.tap"].iter().for_each(|name| assert_reads_back(&program, name));
}

#[test]
fn a_load_over_the_roms_work_area_is_refused() {
    assert!(
        refusal(&ondra().noise(0xCC00..0xD000).idle_at(0x4000), "a.tap")
            .contains("$CC58 cannot be loaded: the ViLi ROM keeps its work area")
    );
    assert!(refusal(&ondra().idle_at(0x38), "a.wav").contains("$0038 cannot be loaded"));
    assert!(for_tesla(&ondra().idle_at(0x0D00), "a.wav").unwrap_err().contains("Tesla ROM keeps its monitor"));
    assert!(for_tesla(&ondra().idle_at(0x0E00), "a.wav").unwrap_err().contains("no room before it for the JP"));
    assert!(for_tesla(&ondra().idle_at(0x4000), "a.tap").unwrap_err().contains("write a .wav"));
}

/// Decodes the sound without the writer's help: a bit is the level a quarter of the way into its cell.
fn tesla_records(wav: &[u8]) -> Vec<Vec<u8>> {
    const CELL: f64 = 424e-6 * 44100.0;
    let high: Vec<bool> = wav[44..].iter().map(|&sample| sample > 0x80).collect();
    let (mut records, mut at) = (Vec::new(), 0);
    while let Some(pilot) = (at..high.len()).find(|&sample| high[sample]) {
        let bit = |n: usize| high[pilot + ((n as f64 + 0.25) * CELL) as usize];
        let first = (0..).find(|&n| !bit(n)).unwrap();
        let byte = |index: usize| (0..8).map(|n| u8::from(bit(first + 11 * index + 1 + n)) << n).sum();
        records.push((0..275).map(byte).collect());
        at = pilot + ((first + 11 * 275 + 1) as f64 * CELL) as usize;
    }
    records
}

#[test]
fn a_tesla_tape_begins_with_a_jump_to_the_entry() {
    let records = tesla_records(&for_tesla(&ondra().bytes(0x4000, &[7]).idle_at(0x4001), "game.wav").unwrap());
    assert_eq!((records.len(), &records[0][..9]), (2, &b"\x10\x10\x10\x01GAME "[..]));
    assert_eq!(
        records[1][3..19],
        [4, 0x3C, 0x02, 0x40, 0xFD, 0x3F, 0x3E, 0xBC, 0xC3, 0x01, 0x40, 7, 0x18, 0xFE, 0x21, 0x1A]
    );
}

#[test]
#[ignore = "needs TAKT80_TEST_DATA"]
fn tapes_equal_those_that_the_real_rom_loaded() {
    let folder = std::path::PathBuf::from(std::env::var_os("TAKT80_TEST_DATA").unwrap()).join("ondra");
    let vector = |name: &str| std::fs::read(folder.join(name)).unwrap();
    let tiny = || {
        let mut sample = ondra().bytes(0x4000, &vector("tiny.raw"));
        sample.0.start.entry = Address(0x4000);
        sample
    };
    let two = tiny().bytes(0x100, &(0..1100).map(|at: usize| (7 * at + at / 256) as u8).collect::<Vec<_>>()).0;
    for (program, name) in [(&tiny().0, "tiny.bin"), (&tiny().0, "tiny.tap"), (&two, "two.bin"), (&two, "two.tap")] {
        assert_eq!(image(program, name), vector(name), "{name}");
    }
    let (ours, theirs) = (image(&tiny().0, "tiny.wav"), vector("tiny.vili.wav"));
    assert!(ours[44..] == theirs[44..][..ours.len() - 44] && theirs.len() - ours.len() < 2);
    assert_eq!(tesla_records(&for_tesla(&tiny().0, "tiny.wav").unwrap())[0], vector("tiny.tesla.rec")[..275]);
}
