//! `takt80 roms`, and how a run finds a ROM by its checksum.

use crate::folder::Folder;
use crate::skoolkit::rom_folder;

/// 16K that are no ROM, but have the CRC-32 of one. The last four bytes come from running the sum backwards.
fn with_sum(wanted: u32) -> Vec<u8> {
    let mut bytes = vec![0x5A; 0x4000 - 4];
    let step = |sum: u32| sum >> 1 ^ ((sum & 1) * 0xEDB8_8320);
    let reached = bytes.iter().fold(u32::MAX, |sum, &byte| (0..8).fold(sum ^ u32::from(byte), |sum, _| step(sum)));
    let needed = (0..32).fold(!wanted, |sum, _| if sum >> 31 == 1 { (sum ^ 0xEDB8_8320) << 1 | 1 } else { sum << 1 });
    bytes.extend((reached ^ needed).to_le_bytes());
    bytes
}

const READS_ROM: &str = " ld a,($1234)";

#[test]
fn a_run_knows_a_rom_under_any_name_and_in_one_file() {
    let both = [with_sum(0xE767_99D2), with_sum(0xB96A_36BE)].concat();
    let mut folder = Folder::game("zx128", READS_ROM).with("roms/deep/toastrack.bin", both);
    folder.fails("run game.asm", &["`takt80 roms` finds 128-0.rom and 128-1.rom"]);
    folder.roms = folder.path().join("roms");
    assert_eq!(folder.register("game.asm --until done", "a"), 0x5A);
    folder.fails("run game.asm --dump roms/deep/toastrack.bin", &["toastrack.bin"]);
}

#[test]
fn a_next_with_only_48_basic_asks_for_the_rest() {
    let folder = Folder::game("next", &format!(" nextreg $8E,0\n{READS_ROM}")).with("48.rom", [0; 0x4000]);
    folder.fails("run game.asm --rom 48.rom", &["$1234 of a ROM other than 48 BASIC"]);
}

#[test]
fn what_another_program_has_is_found_and_used_once_it_is_installed() {
    let amsdos = with_sum(0x1FE2_2ECD);
    let mut folder = Folder::new().with(".cap32/rom/disc", &amsdos).with("downloads/x.rom", with_sum(0x1075_1ABA));
    folder.roms = folder.path().join("own");
    let state = |arguments: &str, file: &str| {
        let report: serde_json::Value =
            serde_json::from_str(&folder.succeeds(&format!("roms --json{arguments}"))).unwrap();
        report["roms"].as_array().unwrap().iter().find(|rom| rom["files"][0] == file).unwrap()["state"].clone()
    };
    assert_eq!([state("", "amsdos.rom"), state(" downloads", "trdos.rom")], ["found", "found"]);
    assert!(!folder.roms.exists());
    assert_eq!([state(" --install", "amsdos.rom"), state("", "amsdos.rom")], ["in use", "in use"]);
    assert_eq!(folder.file("own/amsdos.rom"), amsdos);
}

#[test]
#[ignore = "needs SkoolKit"]
fn skoolkits_roms_are_known() {
    let mut folder = Folder::new();
    folder.roms = folder.path().join("own");
    folder.succeeds("roms --install");
    for name in ["48.rom", "128-0.rom", "128-1.rom"] {
        assert!(folder.file(&format!("own/{name}")) == std::fs::read(rom_folder().join(name)).unwrap());
    }
}
