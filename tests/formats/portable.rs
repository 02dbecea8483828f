//! What every machine has: ELF, Intel HEX, the memory map and compression.

use takt80::cache::{Cache, Key, MemoryCache};
use takt80::format::map;
use takt80::format::zx0::{self, Direction};
use takt80::program::{Address, Page, Program, Symbol, SymbolKind};

use crate::sample::*;
use crate::tools::Folder;

fn labelled() -> Program {
    let mut program = Sample::on("ZXSPECTRUM128").bank(3, 300).bank(7, 40).noise(0x8002..0x8010).idle_at(0x8000);
    let symbol = |name: &str, value, kind, page: Option<u16>| Symbol {
        name: name.into(),
        value,
        kind,
        page: page.map(Page),
        origin: None,
    };
    program.symbols = vec![
        symbol("start.loop", 0x8001, SymbolKind::LocalLabel, Some(2)),
        symbol("start", 0x8000, SymbolKind::Label, Some(2)),
        symbol("table", 0x8004, SymbolKind::Label, Some(2)),
        symbol("music", 0xC000, SymbolKind::Label, Some(3)),
        symbol("LIVES", -3, SymbolKind::Constant, None),
    ];
    program
}

#[test]
fn elf_keeps_banks_and_symbols() {
    assert_reads_back(&labelled(), "a.elf");
    assert_eq!(read(&image(&labelled(), "a.elf"), "a.elf").unwrap().symbols, labelled().symbols);
}

#[test]
fn hex_has_cpu_addresses_unless_banks_are_hidden() {
    let text = |program| String::from_utf8(image(&program, "a.hex")).unwrap();
    assert_eq!(
        text(Sample::on("ZXSPECTRUM128").idle_at(0x6000)),
        ":0260000018FE88\n:040000030000600099\n:00000001FF\n"
    );
    assert!(
        text(Sample::on("ZXSPECTRUM128").bank(1, 1).idle_at(0x6000)).contains(":020000040001F9\n:0260000018FE88\n")
    );
}

#[test]
fn the_summary_counts_each_bank() {
    let summary = "\
bank 2  $8000-$BFFF     16 used  16368 free  largest gap $8010-$BFFF
bank 3  $C000-$FFFF    300 used  16084 free  largest gap $C12C-$FFFF
bank 7  $C000-$FFFF     40 used  16344 free  largest gap $C028-$FFFF
entry $8000, from the label `start`
";
    assert_eq!(map::summary(&labelled()), summary);
}

#[test]
fn the_map_gives_each_label_its_size() {
    let bank = "  $8000-$800F     16  used
    $8000          4    start
    $8004         12    table
  $8010-$BFFF  16368  free
";
    assert!(map::layout(&labelled()).contains(bank), "{}", map::layout(&labelled()));
}

#[test]
fn compression_is_looked_up_by_content_and_direction() {
    struct Spy(std::cell::Cell<usize>, MemoryCache);
    impl Cache for Spy {
        fn get(&self, key: &Key) -> Option<Vec<u8>> {
            self.1.get(key)
        }
        fn put(&self, key: &Key, value: &[u8]) {
            self.0.set(self.0.get() + 1);
            self.1.put(key, value);
        }
    }
    let spy = Spy(0.into(), MemoryCache::default());
    let inputs = [(b"aaab", Direction::Forwards), (b"aaab", Direction::Backwards), (b"aaac", Direction::Forwards)];
    let pack = || inputs.map(|(input, direction)| zx0::compress(input, direction, &spy).unwrap());
    assert_eq!((pack(), spy.0.get()), (pack(), 3));
    assert!(zx0::compress(&[], Direction::Forwards, &spy).is_err());
}

#[test]
#[ignore = "needs binutils"]
fn binutils_finds_every_byte_and_symbol() {
    let program = labelled();
    let folder = Folder::with("a.elf", &image(&program, "a.elf"));
    let listing = folder.run("readelf -hlsW a.elf").split_whitespace().collect::<Vec<_>>().join(" ");
    for part in [
        "Zilog Z80",
        "Entry point address: 0x8000",
        "0x0000c000 0x0001c000 0x00028",
        "0000c000 0 NOTYPE GLOBAL DEFAULT 2 music",
    ] {
        assert!(listing.contains(part) && !listing.contains("Warning"), "{part}: {listing}");
    }
    folder.write("a.hex", &image(&program, "a.hex"));
    let difference = |kind: &str, name: &str| {
        folder.run(&format!("objcopy -I {kind} -O binary {name} a.bin"));
        first_difference(&program, &[vec![0; 0x8000], folder.read("a.bin")].concat())
    };
    assert_eq!((difference("elf32-little", "a.elf"), difference("ihex", "a.hex")), (None, None));
    let mut corrupted = folder.read("a.elf");
    corrupted[200] ^= 1;
    folder.write("a.elf", &corrupted);
    assert!(difference("elf32-little", "a.elf").is_some());
}

#[test]
fn a_file_that_names_no_device_loads_at_its_addresses() {
    let mut file = image(&Sample::on("NONE").bytes(0x9000, &[7]).idle_at(0x8000), "a.elf");
    let section_name = file.windows(7).position(|text| text == b".takt80").unwrap();
    file[section_name] = b'_';
    let memory = read(&file, "a.elf").unwrap().memory;
    assert_eq!((memory.view(Address(0x8000), 2), memory.read(Address(0x9000))), (vec![0x18, 0xFE], 7));
}
