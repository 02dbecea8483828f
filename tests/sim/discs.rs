//! The two disc controllers against their data sheets, and the calls that are served where a disc ROM is missing.

use takt80::format::cpc::amsdos::{BINARY, File, Name};
use takt80::format::cpc::dsk::{Container, Disc};
use takt80::format::spectrum::trd;

use crate::folder::Folder;

/// A data disc with binaries at $4000. Its first file begins in sector $C5 of track 0.
fn cpc_disc(files: &[(&str, &[u8])]) -> Vec<u8> {
    let mut disc = Disc::formatted(Container::Extended);
    for (name, bytes) in files {
        let name = Name::parse(name.as_bytes()).unwrap();
        disc.write(name, &File { kind: BINARY, address: 0x4000, entry: 0x4000, bytes }.encode(Some(name))).unwrap();
    }
    disc.into_bytes()
}

/// Sends commands to the µPD765 as its main status asks, and stores all that it answers from $9000 on.
fn controller(target: &str, bytes: &str) -> Folder {
    let (status, data) = if target == "zxplus3" { (0x2FFD, 0x3FFD) } else { (0xFB7E, 0xFB7F) };
    let lines = format!(
        " ld hl,list : ld de,$9000
.next: ld bc,{status} : in a,(c) : ld bc,{data} : add a,a : jr nc,.next : jp m,.read
 ld a,l : cp low end : jr nz,.write : ld a,h : cp high end : jp z,done
.write: ld a,(hl) : inc hl : out (c),a : jr .next
.read: in a,(c) : ld (de),a : inc de : jr .next
list: db {bytes}\nend:"
    );
    Folder::game(target, &lines).with("a.dsk", cpc_disc(&[("one", b"hello")]))
}

fn answer(target: &str, bytes: &str) -> Vec<u8> {
    let folder = controller(target, bytes);
    let end = folder.register("game.asm --disc a.dsk --until done", "de") as usize;
    folder.memory("game.asm --disc a.dsk --until done")[0x9000..end].to_vec()
}

#[test]
fn the_upd765_seeks_and_tells_where_it_is() {
    for target in ["cpc6128", "zxplus3"] {
        // SEEK, SENSE INTERRUPT twice, READ ID, and SENSE DRIVE.
        assert_eq!(answer(target, "$0F,0,5, 8, 8, $4A,0, 4,0"), [0x20, 5, 0x80, 0, 0, 0, 5, 0, 0xC1, 2, 0x20]);
    }
}

#[test]
fn the_upd765_reads_to_the_last_sector_and_misses_one_that_is_not_there() {
    let read = answer("cpc6128", "$46,0,0,0,$C5,2,$C6,$2A,$FF");
    assert_eq!((read.len(), &read[128..133], &read[1024..1027]), (1024 + 7, &b"hello"[..], &[0x40, 0x80, 0][..]));
    assert_eq!(answer("cpc6128", "$46,0,0,0,$CA,2,$CA,$2A,$FF")[..3], [0x40, 0x04, 0]);
    assert_eq!(
        answer("cpc6128", "$46,0,3,0,$C1,2,$C1,$2A,$FF")[..3],
        [0x40, 0x04, 0x10],
        "the head is on another cylinder"
    );
    assert_eq!(answer("cpc6128", "$46,1,0,0,$C1,2,$C1,$2A,$FF")[0], 0x49, "there is no second drive");
    controller("cpc6128", "$46,0,0,0,$C1,2,$C1,$2A,$FF").fails("run game.asm", &["needs a disc", "--disc"]);
}

#[test]
fn what_the_upd765_writes_and_formats_is_read_back() {
    let bytes = "$45,0,0,0,$C9,2,$C9,$2A,$FF : ds 512,$77 : db $46,0,0,0,$C9,2,$C9,$2A,$FF";
    assert_eq!(answer("cpc6128", bytes)[7..519], [0x77; 512]);
    let read = answer("cpc6128", "$4D,0,1,1,$20,$AB, 0,0,9,1, $46,0,0,0,9,1,9,$2A,$FF");
    assert_eq!(read[7..263], [0xAB; 256]);
}

const CAS_IN: &str = " ld hl,name : ld b,3 : ld de,$C000 : call $BC77 : jr nc,done
 ld hl,$9000 : call $BC83 : call $BC7A : jr done\nname: db 'two'";

#[test]
fn a_cpc_file_is_served_without_amsdos_and_never_waited_for() {
    let folder = Folder::game("cpc464", CAS_IN).with("a.dsk", cpc_disc(&[("one", b"1"), ("two.bin", b"hello")]));
    assert_eq!(folder.memory("game.asm --disc a.dsk --until done")[0x9000..0x9006], *b"hello\0");
    folder.fails("run game.asm", &["game.asm:4", "--disc or --tape"]);
    let other = folder.with("a.dsk", cpc_disc(&[("one", b"1")]));
    assert_eq!(other.register("game.asm --disc a.dsk --until done", "f") & 0x41, 0x40, "not found");
}

#[test]
fn no_proof_goes_through_a_call_that_is_served() {
    for (target, call) in [("cpc464", "$BC77"), ("pentagon", "$3D13")] {
        let folder = Folder::game(target, &format!(" jr done\nload: call {call} : ret")).with("48.rom", [0xC9; 0x4000]);
        let rom = if target == "pentagon" { " --rom 48.rom" } else { "" };
        assert!(folder.takt80(&format!("time game.asm load{rom}")).1.contains("no proof"), "{target}");
    }
}

#[test]
fn a_flag_chooses_among_a_discs_programs() {
    let program = |value: u8| [0x3E, value, 0x18, 0xFE];
    let mut disc = cpc_disc(&[("one.bin", &program(1)), ("two.bin", &program(2))]);
    // Some tools fill the rest of the directory with zeros.
    disc[0x240..0x400].fill(0);
    let folder = Folder::new().with("a.dsk", &disc).with("two.dsk", &disc);
    folder.fails("run a.dsk", &["ONE.BIN, TWO.BIN", "--program"]);
    folder.fails("run a.dsk --program three", &["no program `three`"]);
    assert_eq!(
        ["a.dsk --program one", "two.dsk"].map(|words| folder.register(&format!("{words} --frames 1"), "a")),
        [1, 2]
    );
}

#[test]
fn a_programs_name_is_spelt_as_it_is_typed() {
    let folder = Folder::new().with("a.dsk", cpc_disc(&[("-it's", &[0x3E, 7, 0x18, 0xFE]), ("other", &[0xC7])]));
    assert_eq!(folder.register("a.dsk --program -it's --frames 1", "a"), 7);
}

#[test]
fn a_disc_in_the_cpcs_format_is_for_the_plus3_if_its_files_are() {
    let mut disc = Disc::formatted(Container::Extended);
    disc.write(Name::parse(b"disk").unwrap(), &[&b"PLUS3DOS\x1A"[..], &[0; 119]].concat()).unwrap();
    Folder::new().with("a.dsk", disc.into_bytes()).fails("run a.dsk", &["a disc for the +3", "plus3-0.rom"]);
}

#[test]
fn a_cartridge_has_no_firmware_to_open_a_file() {
    let source = " device amstradcpcplus\n org 0\n ld hl,$FE18 : ld ($BC80),hl : jp $BC70\n org $BC70\n ds 18";
    assert_eq!(Folder::new().with("game.asm", source).register("game.asm --frames 1", "pc"), 0xBC80);
}

#[test]
fn a_trd_and_an_scl_of_ours_start_with_no_rom() {
    let folder = Folder::game(
        "pentagon",
        " ld a,($5B5C) : ld e,a : ld a,$13 : ld bc,$7FFD : out (c),a : ld a,($C000) : jr $\n mmu 3,3\n org $C000\n db 42\n mmu 3,0",
    );
    folder.succeeds("build game.asm -o game.trd");
    let scl = crate::media::scl(&folder.file("game.trd"));
    let folder = folder.with("game.scl", scl);
    for image in ["game.trd", "game.scl"] {
        assert_eq!(["a", "e"].map(|name| folder.register(&format!("{image} --frames 1"), name)), [42, 0x10], "{image}");
    }
    folder.fails("run game.trd --target zx128", &["no drive", "pentagon"]);
}

fn tr_dos_disc() -> Vec<u8> {
    let mut disc = trd::Disc::empty(b"test");
    let name = trd::Name::parse(b"level.C");
    disc.add(&trd::File { name, address: 0x9000, bytes: b"hello", autostart: None, program_length: None }).unwrap();
    disc.into_bytes()
}

#[test]
fn the_usual_calls_of_tr_dos_are_served_and_the_others_name_its_rom() {
    let load = " ld hl,name : ld c,$13 : call $3D13 : xor a : ld c,$0E : call $3D13 : jr done\nname: db 'level   C'";
    let folder = Folder::game("pentagon", load).with("a.trd", tr_dos_disc());
    assert_eq!(folder.memory("game.asm --disc a.trd --until done")[0x9000..0x9006], *b"hello\0");
    folder.fails("run game.asm", &["needs a disc"]);
    Folder::game("pentagon", " call $3D2F").fails("run game.asm", &["$3D2F", "trdos.rom", "takt80 roms"]);
}

/// A disc ROM of our own, with a driver at $3D00 that reads sector 1 of a side of cylinder 0 to $9000.
fn with_driver(commands: &str) -> Folder {
    let driver = format!(
        " org 0\n db 'DOS Ver'\n ds $3D00-$\n {commands}\n ld hl,$9000 : ld c,$7F
.poll: in a,($FF) : and $C0 : jr z,.poll : jp m,.end : ini : jr .poll\n.end: in a,($1F) : ld e,a : ld a,(0) : ret\n ds $4000-$"
    );
    let folder = Folder::game("pentagon", " call $3D00 : ld d,a : ld a,(0)").with("dos.asm", driver);
    folder.succeeds("build dos.asm --raw=dos.rom");
    folder.with("48.rom", [0x48; 0x4000]).with("a.trd", tr_dos_disc())
}

#[test]
fn the_wd1793_answers_while_tr_dos_is_paged_in() {
    const RUN: &str = "game.asm --rom 48.rom --rom dos.rom --disc a.trd --until done";
    let read = |sector: u8| {
        format!("ld a,$2C : out ($FF),a : ld a,8 : out ($1F),a : ld a,{sector} : out ($5F),a : ld a,$80 : out ($1F),a")
    };
    let folder = with_driver(&read(1));
    assert_eq!(folder.memory(RUN)[0x9000..0x9005], *b"hello");
    assert_eq!(["hl", "e", "d", "a"].map(|name| folder.register(RUN, name)), [0x9100, 0, u64::from(b'D'), 0x48]);
    assert_eq!(with_driver(&read(17)).register(RUN, "e"), 0x10, "record not found");
    let format = "ld a,$FF : out ($1F),a";
    let unfed = with_driver(&format!("{format}\n.busy: in a,($FF) : rla : jr nc,.busy"));
    assert_eq!(unfed.register(RUN, "e"), 0x04, "lost data");
    with_driver(&format!("{format} : out ($7F),a")).fails(&format!("run {RUN}"), &["a whole track"]);
    let address = with_driver("ld a,7 : out ($7F),a : ld a,$18 : out ($1F),a : ld a,$C0 : out ($1F),a");
    assert_eq!(address.memory(RUN)[0x9000..0x9004], [7, 0, 1, 1]);
}
