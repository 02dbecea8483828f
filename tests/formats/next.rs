use takt80::format::nex::ScreenKind;
use takt80::format::{Attachment, ImageOptions};
use takt80::program::{Address, Program};

use crate::sample::*;

fn next() -> Sample {
    Sample::on("ZXSPECTRUMNEXT")
}

fn plain() -> Program {
    next().idle_at(0x8000)
}

fn with_screen(program: &Program, file: Vec<u8>, screen_kind: Option<ScreenKind>) -> Result<Vec<u8>, String> {
    let options = ImageOptions { screen: Some(file), screen_kind, ..Default::default() };
    image_with(program, "a.nex", &options).map_err(|error| error.to_string())
}

#[test]
fn banks_are_stored_in_the_loaders_order() {
    let program = next().bank(0, 9).bank(11, 9).bank(201, 9).paged(7, 41).idle_at(0xE000);
    let file = image(&program, "a.nex");
    assert_eq!((&file[..10], file[139], file.len()), (&b"NextV1.2\x01\x04"[..], 20, 512 + 4 * 0x4000));
    for (position, page) in [(1, 11), (2, 0), (7, 201)] {
        assert_eq!(file[512 + position * 0x2000..][..9], noise(page * 0x2000, 9));
    }
    assert_reads_back(&program, "a.nex");
}

#[test]
fn an_entry_in_a_page_that_the_loader_does_not_map_is_refused() {
    assert!(refusal(&next().paged(4, 30).idle_at(0x8000), "a.nex").contains("$8000 is the entry, in page 30"));
    assert!(refusal(&next().paged(6, 31).idle_at(0xC000), "a.nex").contains("starts with page 30 there"));
    assert!(refusal(&next().idle_at(0x2000), "a.nex").contains("$2000 is the entry, but is ROM"));
}

#[test]
fn each_kind_of_screen_has_its_flags_size_and_version() {
    use ScreenKind::*;
    for (size, kind, version, flags, data) in [
        ((256, 192), None, b'2', [1, 0], 512 + 49152),
        ((256, 192), Some(Ula), b'2', [2, 0], 6912),
        ((128, 96), None, b'2', [4, 0], 512 + 12288),
        ((512, 192), None, b'2', [8, 0], 12288),
        ((256, 192), Some(Hicolour), b'2', [16, 0], 12288),
        ((320, 256), None, b'3', [64, 1], 512 + 81920),
        ((640, 256), None, b'3', [64, 2], 512 + 81920),
        ((320, 256), Some(Tilemap), b'3', [64, 3], 512 + 0x4000),
    ] {
        let file = with_screen(&plain(), png(size.0, size.1, |x, y| [255 * u8::from(x == y); 3]), kind).unwrap();
        assert_eq!(
            (file[7], [file[10], file[152]], file.len()),
            (version, flags, 512 + data + 0x4000),
            "{size:?} {kind:?}"
        );
        assert_eq!(read(&file, "a.nex").unwrap().memory.view(Address(0x8000), 2), [0x18, 0xFE]);
    }
}

#[test]
fn wide_screens_are_stored_by_columns_and_keep_their_indices() {
    let file = with_screen(&plain(), bmp(320, 256, |x, y| (x + 3 * y) as u8), None).unwrap();
    // Red $A0 is 160, between levels 4 and 5, which are 146 and 182.
    assert_eq!(file[512 + 2 * 0xA0..][..2], [0b1000_0011, 1]);
    assert_eq!((&file[1024..1027], file[1024 + 256]), (&[0, 3, 6][..], 1));
}

#[test]
fn a_picture_that_the_screen_cannot_show_is_refused() {
    let refusal = |file, kind| with_screen(&plain(), file, kind).unwrap_err();
    assert!(refusal(bmp(640, 256, |x, _| (x % 17) as u8 * 15), None).contains("would both be shown as"));
    assert!(refusal(png(256, 192, |x, y| [x as u8, (x << 5) as u8, (y << 5) as u8]), None).contains("there are 256"));
    assert!(refusal(png(100, 100, |_, _| [0; 3]), None).contains("100x100"));
    assert!(refusal(vec![0; 12288], None).contains("--screen-kind"));
}

#[test]
fn magenta_in_a_picture_does_not_turn_transparent() {
    assert_eq!(with_screen(&plain(), png(256, 192, |_, _| [255, 0, 255]), None).unwrap()[512], 0xE7);
}

#[test]
fn a_stored_bank_5_keeps_the_ula_screen() {
    let file = with_screen(&next().idle_at(0x6000), vec![0x55; 6912], None).unwrap();
    assert_eq!(file[512 + 6912..][..6912], [0x55; 6912]);
}

#[test]
fn copper_core_and_appended_data_are_stored() {
    let attached = vec![Attachment { name: "x".into(), bytes: b"tail".into() }];
    let options = ImageOptions { copper: Some(vec![1, 2]), core: Some([3, 1, 5]), attached, ..Default::default() };
    let file = image_with(&plain(), "a.nex", &options).unwrap();
    assert_eq!((file[7], &file[135..138], file[140], word(&file, 144), file[153]), (b'3', &[3, 1, 5][..], 1, 2560, 1));
    assert!(file[512..].starts_with(&[1, 2, 0xFF, 0xFF]) && file.ends_with(b"tail"));
}

/// $C0 is 192, and the Next's levels 5 and 6 are 182 and 219.
#[test]
fn a_loading_screen_takes_the_nearest_colour() {
    assert_eq!(with_screen(&plain(), png(256, 192, |_, _| [0xC0; 3]), None).unwrap()[512..514], [0b1011_0110, 1]);
}

#[test]
fn savenex_truncates_colours_as_sjasmplus_does() {
    use takt80::assemble::{Options, Source, assemble};
    let source = " device zxspectrumnext\n savenex open \"a.nex\",$8000\n savenex screen bmp \"a.bmp\"\n savenex close";
    let files = std::sync::Arc::new(takt80::source::MemoryFiles::default().with("a.bmp", bmp(256, 192, |_, _| 0)));
    let mut host = takt80::project::BuiltInHost::new(files.clone());
    let assembly = assemble(&[Source::new("main.asm", source)], &Options::default(), &*files, &mut host);
    // This entry has red $C0, no green and full blue.
    assert_eq!(assembly.outputs[0].1.as_ref().unwrap()[512 + 2 * 0xC0..][..2], [0b1100_0011, 1]);
}
