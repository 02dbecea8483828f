use takt80::format::cpc::amsdos::Name;
use takt80::format::cpc::dsk::{Container, Disc};
use takt80::format::{Attachment, ImageOptions};
use takt80::isa::z80;
use takt80::program::{Address, Page, Program};

use crate::sample::*;
use crate::tools::Folder;

fn name(text: &str) -> Name {
    Name::parse(text.as_bytes()).unwrap()
}

fn names(image: Vec<u8>) -> Vec<String> {
    Disc::open(image).unwrap().names().iter().map(Name::to_string).collect()
}

fn banked() -> Program {
    Sample::on("AMSTRADCPC6128").noise(0..0x9000).noise(0xB000..0xB800).bank(4, 0x4000).bank(7, 99).idle_at(0x8000)
}

#[test]
fn images_read_back() {
    let large = || Sample::on("AMSTRADCPC6128");
    for program in [
        large().noise(0x40..0xA67C).idle_at(0x4000),
        banked(),
        large().noise(0..0xBFE0).noise(0xC000..0x10000).idle_at(0x38),
        large().noise(0xC000..0x10000).paged(1, 6).idle_at(0x4000),
    ] {
        ["game.dsk", "game.sna"].iter().for_each(|name| assert_reads_back(&program, name));
    }
}

#[test]
fn a_program_that_amsdos_can_load_is_one_file() {
    let disc = image(&Sample::on("AMSTRADCPC464").noise(0x40..0xA67C).idle_at(0x4000), "my game!.dsk");
    assert_eq!(names(disc), ["MY_GAME_.BIN"]);
}

#[test]
fn a_snapshot_turns_both_roms_off() {
    let file = image(&Sample::on("AMSTRADCPC6128").paged(1, 5).idle_at(0x4000), "game.sna");
    assert_eq!((file[0x10], file[0x40], file[0x41], file[0x62], word(&file, 0x6B)), (2, 0x8D, 5, 0x3F, 128));
}

#[test]
fn adding_to_a_disc_keeps_its_files_and_drops_stale_parts() {
    let attached = vec![Attachment { name: "level.dat".into(), bytes: noise(1, 20_480) }];
    let first = image_with(&banked(), "game.dsk", &ImageOptions { attached, ..Default::default() }).unwrap();
    let small = Sample::on("AMSTRADCPC6128").idle_at(0x4000);
    let second = image_with(&small, "game.dsk", &ImageOptions { existing: Some(first), ..Default::default() }).unwrap();
    assert_eq!(Disc::open(second.clone()).unwrap().read(name("LEVEL.DAT")).unwrap(), noise(1, 20_480));
    assert_eq!(names(second), ["LEVEL.DAT", "GAME.BIN"]);
}

#[test]
fn a_stranger_with_the_name_of_a_part_is_not_overwritten() {
    let mut disc = Disc::formatted(Container::Standard);
    disc.write(name("GAME.001"), b"precious").unwrap();
    assert!(
        disc.add_program(&banked(), b"game", &Default::default()).unwrap_err().to_string().contains("its own GAME.001")
    );
}

#[test]
fn a_disc_holds_178k() {
    let mut disc = Disc::formatted(Container::Extended);
    disc.write(name("BIG"), &vec![0; 178 * 1024]).unwrap();
    assert!(disc.write(name("MORE"), &[0]).unwrap_err().to_string().contains("needs 1K, and 0K is free"));
}

#[test]
fn what_would_not_start_is_refused() {
    let plus = || Sample::on("AMSTRADCPCPLUS");
    for (program, name, fault) in [
        (Sample::on("AMSTRADCPC464").noise(0..0x10000).idle_at(0x4000), "a.dsk", "$0000 is the firmware's"),
        (plus().bank(9, 1).idle_at(0x4000), "a.cdt", "page 9 lies beyond 128K"),
        (plus().noise(1..0x4000).idle_at(0x4000), "a.cpr", "$0000 is where a cartridge starts"),
        (plus().paged(1, 9).idle_at(0x4000), "a.cpr", "$4000 is the entry, in page 9"),
    ] {
        assert!(refusal(&program, name).contains(fault), "{}", refusal(&program, name));
    }
}

#[test]
fn a_cartridge_is_whole_pages_without_gaps() {
    let program = Sample::on("AMSTRADCPCPLUS").bank(11, 5).idle_at(0);
    let file = image(&program, "game.cpr");
    assert_eq!(
        (file.len(), &file[8..16], &file[12 + 11 * 16392..][..4]),
        (12 + 12 * 16392, &b"AMS!cb00"[..], &b"cb11"[..])
    );
    assert_reads_back(&program, "game.cpr");
}

#[test]
#[ignore = "needs cpmtools"]
fn cpmtools_reads_our_discs_and_we_keep_what_it_adds() {
    let program = Sample::on("AMSTRADCPC6128").noise(0x800..0x9800).idle_at(0x801);
    for (container, kind) in [(Container::Standard, "dsk"), (Container::Extended, "edsk")] {
        let disc = format!("-f cpcdata -T {kind}");
        let folder = Folder::with("game.dsk", &Disc::formatted(container).into_bytes());
        folder.write("theirs", &noise(2, 20_480));
        folder.run(&format!("cpmcp {disc} game.dsk theirs 3:game.bin"));
        let options = ImageOptions { existing: Some(folder.read("game.dsk")), ..Default::default() };
        let mut file = image_with(&program, "game.dsk", &options).unwrap();
        let extract = |file: &[u8], name: &str| {
            folder.write("game.dsk", file);
            folder.run(&format!("fsck.cpm {disc} -n game.dsk"));
            folder.run(&format!("cpmcp {disc} game.dsk {name} out"));
            folder.read("out")
        };
        assert_eq!(extract(&file, "3:game.bin"), noise(2, 20_480));
        let (ours, code) = (extract(&file, "0:game.bin"), program.memory.view(Address(0x800), 0x9000));
        let sum = ours[..67].iter().map(|&byte| u16::from(byte)).sum();
        assert_eq!([21, 26, 64, 67].map(|offset| word(&ours, offset)), [0x800, 0x801, 0x9000, sum]);
        assert!(ours[128..] == code);
        file[0xA000] ^= 1;
        assert!(extract(&file, "0:game.bin")[128..] != code, "corruption goes unnoticed");
    }
}

/// The RAM of MAME's GX4000 two seconds after it was switched on.
fn boot_in_mame(cartridge: &[u8]) -> Vec<u8> {
    let folder = Folder::with("game.cpr", cartridge);
    // MAME 0.251 crashes while it shuts down after a script, so the script ends the process.
    let dump = r#"local ram = emu.item(manager.machine.devices[":ram"].items["0/m_pointer"])
        local file = io.open("ram.bin", "wb") file:write(ram:read_block(0, 0x10000)) file:close() os.exit(0)"#;
    folder.write("dump.lua", dump.as_bytes());
    folder.run(
        "mame gx4000 -noreadconfig -cart game.cpr -video none -sound none -nothrottle -skip_gameinfo \
         -seconds_to_run 5 -autoboot_delay 2 -autoboot_script dump.lua",
    );
    folder.read("ram.bin")
}

#[test]
#[ignore = "needs MAME"]
fn mame_boots_a_cartridge_from_rom() {
    let copy = z80! {
        di;
        ld bc,0xDF9F; out (c),c; ld hl,0xC000; ld de,0x4000; ld bc,0x4000; ldir;
        ld hl,0; ld de,0x8000; ld bc,0x4000; ldir;
        halt;
    };
    let program = Sample::on("AMSTRADCPCPLUS").bank(0, 0x4000).bank(31, 0x4000).running(0, copy);
    let pages = [31, 0].map(|page| program.memory.page(Page(page))).concat();
    let mut file = image(&program, "game.cpr");
    assert!(boot_in_mame(&file)[0x4000..0xC000] == pages);
    *file.last_mut().unwrap() ^= 1;
    assert!(boot_in_mame(&file)[0x4000..0xC000] != pages, "corruption goes unnoticed");
}

#[test]
#[ignore = "needs MAME"]
fn mame_boots_a_program_for_ram_from_a_cartridge() {
    let sample = Sample::on("AMSTRADCPCPLUS").noise(0x100..0x3000).noise(0x4000..0xB000).noise(0xC000..0x10000);
    let program = sample.running(0xE000, z80! { ld hl,(0x0100); ld (0xB000),hl; halt; });
    let ram = boot_in_mame(&image(&program, "game.cpr"));
    assert_eq!(first_difference(&program, &ram), None);
    assert_eq!(ram[0xB000..0xB002], ram[0x100..0x102]);
}
