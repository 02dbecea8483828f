//! What one pass leaves to the next.

use std::cell::Cell;
use std::ffi::OsString;
use std::path::Path;

use takt80::assemble::{Options, Sealed, Source, assemble};
use takt80::program::{Address, Page};
use takt80::source::{Files, MemoryFiles};

use crate::assembled;

#[test]
fn memory_holds_nothing_from_an_earlier_pass() {
    // Only the passes in which `two` is still 0 write to page 1.
    let source = " device zxspectrum128\n if two == 0\n mmu 3,1,$C000\n db 7\n endif\n org $8000\n nop
two equ one*2\none equ 1";
    let assembly = assembled(source, &Options::default());
    assert!(assembly.succeeded() && assembly.passes > 2);
    let memory = &assembly.program.memory;
    assert_eq!(memory.used_pages().collect::<Vec<_>>(), [Page(2)]);
    assert_eq!((memory.page(Page(1))[0], memory.emitted(Page(1))[0]), (0, false));
    assert_eq!(memory.locate(Address(0xC000)).page, Page(0));
}

struct CountedFiles {
    files: MemoryFiles,
    listings: Cell<usize>,
}

impl Files for CountedFiles {
    fn read(&self, path: &Path) -> std::io::Result<Vec<u8>> {
        self.files.read(path)
    }

    fn list(&self, folder: &Path) -> Vec<OsString> {
        self.listings.update(|count| count + 1);
        self.files.list(folder)
    }
}

#[test]
fn a_folder_is_listed_once_for_all_names_in_the_wrong_case() {
    let add = |files: MemoryFiles, number| files.with(format!("parts/part{number}.bin"), [number]);
    let files = CountedFiles { files: (0..50).fold(MemoryFiles::default(), add), listings: Cell::new(0) };
    let source: String = (0..50).map(|number| format!(" incbin \"Parts/PART{number}.BIN\"\n")).collect();
    let assembly = assemble(&[Source::new("main.asm", source)], &Options::default(), &files, &mut Sealed);
    assert_eq!(assembly.stream.bytes, Vec::from_iter(0..50));
    assert_eq!(files.listings.get(), 2);
}
