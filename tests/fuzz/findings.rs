//! Files that once took a reader too long, took too much memory or were misread, with the answer that is right.

use std::io::Write;

use base64::Engine;
use takt80::assemble::{Options, Sealed, Source, assemble};
use takt80::source::MemoryFiles;

use crate::readers::{READERS, Reader, media, tunes};

fn reader(name: &str) -> &'static Reader {
    READERS.iter().find(|reader| reader.name == name).unwrap()
}

fn seed(name: &str, kind: &str) -> Vec<u8> {
    (reader(name).seeds)().into_iter().find(|seed| seed.0 == kind).unwrap().1
}

#[track_caller]
fn assert_refused(name: &str, kind: &str, file: impl AsRef<[u8]>, cause: &str) {
    let message = (reader(name).read)(kind, file.as_ref()).unwrap_err();
    assert!(message.contains(cause), "{message}");
}

fn zlib(bytes: &[u8]) -> Vec<u8> {
    let mut packer = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::fast());
    packer.write_all(bytes).unwrap();
    packer.finish().unwrap()
}

#[test]
fn a_source_that_is_not_text_is_refused_with_a_target_and_side_files() {
    assert_refused("contracts", "a.asm", "on\0e: halt", "it holds zero bytes");
}

#[test]
fn a_note_after_letters_of_two_bytes_has_its_right_column() {
    for letters in 1..=12 {
        let source = format!(" macro bad\n ld a,(\n endm\n db \"{}\" : bad", "я".repeat(letters));
        let assembly =
            assemble(&[Source::new("a.asm", source)], &Options::default(), &MemoryFiles::default(), &mut Sealed);
        let report = takt80::cli::plain_report(assembly.diagnostics.iter(), &assembly.program.sources);
        assert!(report.contains(&format!("a.asm:4:{} ", letters + 10)), "{report}");
    }
}

#[test]
fn a_contract_with_an_empty_label_is_refused() {
    for line in [":time <= 9", " :time <= 9", ";@  : time <= 9"] {
        assert_refused("contracts", "a.contracts", line, "expected");
    }
}

#[test]
fn lua_looks_for_modules_only_among_the_builds_files() {
    let source = r#" lua allpass
        sj.add_byte(require("parts.answer"))
        sj.add_byte(package.searchpath("Cargo", "?.toml") and 1 or 0)
        sj.add_byte(#package.searchpath("parts%answer", "?.x;?.lua", "%"))
        endlua"#;
    let files = MemoryFiles::default().with("parts/answer.lua", "return 42");
    let assembly = assemble(&[Source::new("a.asm", source)], &Options::default(), &files, &mut Sealed);
    assert_eq!(assembly.binary(), [42, 0, "parts/answer.lua".len() as u8], "{:?}", assembly.diagnostics);
}

#[test]
fn a_tape_that_repeats_much_work_is_refused() {
    // A million times one symbol of one pulse, which takes no bits.
    let symbols = [&[0x19, 17, 0, 0, 0][..], &[0; 8], &1_000_000u32.to_le_bytes(), &[1, 1, 0, 100, 0]].concat();
    let text = [&[0x32, 0xFF, 0xFF][..], &[b' '; 0xFFFF]].concat();
    for block in [symbols, text] {
        let tape = media::tzx(&[&[0x24, 0xFF, 0xFF], &block, &[0x25]]);
        assert_refused("tapes", "a.tzx", tape, "the tape plays over 67108864 bytes and pulses");
    }
}

#[test]
fn a_snapshot_holds_each_bank_once() {
    let file = seed("snapshots", "a.szx");
    let last_bank = memchr::memmem::rfind(&file, b"RAMP").unwrap();
    assert_refused("snapshots", "a.szx", [&file[..], &file[last_bank..]].concat(), "twice");
}

#[test]
fn a_recordings_blocks_share_one_limit() {
    let body = [&[0; 9][..], &[2, 0, 0, 0], &zlib(&vec![0; 8 << 20])].concat();
    let block = [&[0x80][..], &(body.len() as u32 + 5).to_le_bytes(), &body].concat();
    let file = [seed("recordings", "a.rzx"), block.repeat(33)].concat();
    assert_refused("recordings", "a.rzx", file, "unpacks to over 256 MiB");
}

#[test]
fn an_elf_file_whose_sections_lie_over_each_other_is_refused() {
    const TABLE: usize = 32;
    const COUNT: usize = 48;
    let mut file = seed("executables", "a.elf");
    // The table of sections ends the file. Each new one is loaded, and holds the first 4,000 bytes.
    let section = [0, 1, 2, 0, 0, 4000, 0, 0, 1, 0].map(u32::to_le_bytes).concat();
    let table = u32::from_le_bytes(file[TABLE..][..4].try_into().unwrap()) as usize;
    assert_eq!(file.len(), table + usize::from(file[COUNT]) * section.len());
    file.extend(section.repeat(200));
    file[COUNT] += 200;
    assert_refused("executables", "a.elf", file, "lie over each other");
}

#[test]
fn a_map_cannot_grow_past_its_limits() {
    let map = |inside: &str| format!(r#"<map width="1024" height="1024" tilewidth="8" tileheight="8">{inside}</map>"#);
    let cells = base64::engine::general_purpose::STANDARD.encode(zlib(&vec![0; 4 << 20]));
    let data = format!(r#"<data encoding="base64" compression="zlib">{cells}</data>"#);
    let layer = format!(r#"<layer width="1024" height="1024">{data}</layer>"#);
    assert_refused("maps", "a.tmx", map(&layer.repeat(5)), "its layers have over 1048576 cells in all");
    assert_refused("maps", "a.tmx", map(&"<tileset/>".repeat(257)), "it has 257 tile sets");
    assert_refused("maps", "a.tmx", format!(r#"<!DOCTYPE map [<!ENTITY a "b">]>{}"#, map("&a;")), "XML entities");
}

#[test]
fn a_tune_that_no_tracker_could_write_is_refused() {
    let long_line = [&[0x20; 40][..], &[tunes::NOTE]].concat();
    assert_refused("music", "a.pt3", tunes::pt3(6, 0, &[&long_line]), "has over 32 commands");
    let mut positions = tunes::pt3(6, 0, &[&[tunes::NOTE]]);
    positions.splice(201..201, [0; 256]);
    assert_refused("music", "a.pt3", positions, "its list of positions is damaged");

    let [_, song] = tunes::arkos_songs();
    let channel = "<trackIndexes><trackIndex>7</trackIndex></trackIndexes>";
    assert_refused("music", "a.aks", song.replace(channel, &channel.repeat(501)), "over 500 XML nodes");
    let position = "<position><patternIndex>0</patternIndex><height>3</height></position>";
    let long = song.replace(position, &position.replace('3', "512").repeat(4000));
    assert_refused("music", "a.aks", long.replace("<endPosition>0", "<endPosition>3999"), "it has not ended");
}

#[test]
fn a_time_with_grouped_digits_is_not_taken_for_its_first_group() {
    for line in ["1.001,5;kick", "1 001,5\tkick", "\"1\u{A0}001.5\";kick"] {
        assert_refused("music", "a.txt", line, "could be one number or two");
    }
    for line in ["1.001,5", "0.125,2;kick", "1.5 2.5\tkick"] {
        assert_eq!((reader("music").read)("a.txt", line.as_bytes()), Ok(()), "{line}");
    }
}

#[test]
fn a_text_file_may_end_its_lines_with_cr_and_be_in_utf_16() {
    let kinds = [("palettes", "next"), ("symbols", "a.sld"), ("symbols", "a.sym"), ("executables", "a.hex")];
    for (name, kind) in kinds.into_iter().chain([("keys", "a.keys"), ("music", "a.txt")]) {
        let text = String::from_utf8(seed(name, kind)).unwrap();
        let wide: Vec<_> = format!("\u{FEFF}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        for file in [text.replace('\n', "\r").into(), wide] {
            assert_eq!((reader(name).read)(kind, &file), Ok(()), "{name}, {kind}");
        }
    }
}

#[test]
fn a_baseline_with_a_figure_that_would_overflow_is_refused() {
    let file = String::from_utf8(seed("baselines", "a.json")).unwrap().replace("20", &i64::MIN.to_string());
    assert_refused("baselines", "a.json", file, "has -9223372036854775808 T");
}
