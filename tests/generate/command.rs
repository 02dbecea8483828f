//! `takt80 gen` as a program.

use std::path::Path;
use std::process::Command;

use super::rotate::{SHIP, indexed};

fn status(folder: &Path, words: &str) -> Option<i32> {
    let mut command = Command::new(env!("CARGO_BIN_EXE_takt80"));
    command.current_dir(folder).arg("gen").args(words.split(' ')).output().unwrap().status.code()
}

#[test]
fn the_extension_chooses_source_or_data() {
    let folder = tempfile::tempdir().unwrap();
    assert_eq!(status(folder.path(), "beatmap --bpm 125 --pattern x...x... -o a.bin -o a.ASM"), Some(0));
    assert_eq!(std::fs::read(folder.path().join("a.bin")).unwrap(), [0, 0, 24, 0, 0xFF, 0xFF]);
    assert!(std::fs::read_to_string(folder.path().join("a.ASM")).unwrap().contains("dw 0,24\n"));
    assert_eq!(status(folder.path(), "beatmap --bpm 125 -o a.tap"), Some(2));
}

#[test]
fn a_failure_writes_nothing_and_the_input_is_never_replaced() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("a.png"), indexed(SHIP)).unwrap();
    assert_eq!(status(folder.path(), "rotate a.png --sheet ./a.png -o a.bin"), Some(1));
    assert_eq!(status(folder.path(), "rotate a.png --steps 65 --sheet s.png -o a.bin"), Some(1));
    assert_eq!(status(folder.path(), "rotate missing.png -o a.bin"), Some(1));
    assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 1);
    assert_eq!(std::fs::read(folder.path().join("a.png")).unwrap(), indexed(SHIP));
}

#[test]
fn any_output_named_zx0_is_packed_and_pieces_get_a_file_each() {
    let folder = tempfile::tempdir().unwrap();
    let read = |name| std::fs::read(folder.path().join(name)).unwrap();
    let packed = |name| takt80::format::zx0::pack(&read(name), Default::default()).unwrap();
    std::fs::write(folder.path().join("a.png"), indexed(SHIP)).unwrap();
    for words in ["sprite a.png --target cpc464 --assemble-at $4000", "rotate a.png --steps 4", "beatmap --bpm 125"] {
        assert_eq!(status(folder.path(), &format!("{words} -o a.bin -o a.zx0")), Some(0), "{words}");
        assert_eq!(read("a.zx0"), packed("a.bin"), "{words}");
    }
    assert_eq!(status(folder.path(), "sprite a.png --data --target next --split 200 -o b.bin -o b.zx0"), Some(0));
    assert_eq!([read("b_0.bin").len(), read("b_1.bin").len()], [200, 56]);
    assert_eq!(read("b_1.zx0"), packed("b_1.bin"));
}
