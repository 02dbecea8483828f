//! Loading through the Rust library gives what the command line gives.

use std::sync::Arc;

use takt80::program::{Address, Register};
use takt80::project::{self, Error, Loaded, Options, Setup};
use takt80::sim::Limit;
use takt80::source::MemoryFiles;

fn load(source: &str, options: &Options, files: MemoryFiles) -> Result<Vec<Loaded>, Error> {
    project::load("main.asm", options, Arc::new(files.with("main.asm", source)))
}

/// The value of A after two frames.
fn accumulator(source: &str, setup: &Setup, files: MemoryFiles) -> u16 {
    let loaded = load(source, &Options::default(), files).unwrap().remove(0);
    let mut machine = setup.machine(&loaded).unwrap();
    machine.run(Limit::frame(2), &mut ()).unwrap();
    machine.register(Register::named("a").unwrap())
}

#[test]
fn a_source_is_loaded_for_each_of_its_targets_unless_one_is_chosen() {
    let names = |options: &Options| -> Vec<String> {
        let programs = load(";@ target zx48, zx128\n org $8000\n ret", options, MemoryFiles::default()).unwrap();
        programs.iter().map(|loaded| loaded.target.name().into()).collect()
    };
    assert_eq!(names(&Options::default()), ["zx48", "zx128"]);
    assert_eq!(names(&Options { target: Some("next".into()), ..Options::default() }), ["next"]);
}

#[test]
fn the_key_script_of_the_source_is_played_unless_another_is_chosen() {
    // Port $7FFE has SPACE in bit 0 and M in bit 2, low when pressed.
    let source =
        ";@ target zx48\n;@ keys \"space.keys\"\n org $8000\nstart: di\n ld bc,$7FFE\n in a,(c)\n and 31\n jr $";
    let files = MemoryFiles::default().with("space.keys", "0.. space").with("m.keys", "0.. m");
    assert_eq!(accumulator(source, &Setup::default(), files.clone()), 0b11110);
    assert_eq!(accumulator(source, &Setup { keys: Some("m.keys".into()), ..Setup::default() }, files), 0b11011);
}

#[test]
fn the_rom_of_the_source_is_fitted_unless_another_is_chosen() {
    let source = ";@ target zx48\n;@ rom \"own.rom\"\n org $8000\nstart: di\n ld a,($1234)\n jr $";
    // Both are filled with opcodes that return, in case the machine calls them while it is set up.
    let files = MemoryFiles::default().with("own.rom", [0xC9; 0x4000]).with("other.rom", [0xC8; 0x4000]);
    assert_eq!(accumulator(source, &Setup::default(), files.clone()), 0xC9);
    let equipment = takt80::project::Equipment { rom: vec!["other.rom".into()], ..Default::default() };
    let loaded = load(source, &Options { equipment, ..Options::default() }, files).unwrap();
    assert_eq!(Setup::default().machine(&loaded[0]).unwrap().peek(takt80::program::Address(0x1234)), 0xC8);
}

#[test]
fn generate_and_padto_need_no_host_of_the_caller() {
    let source = ";@ target zx48\n org $8000\nstart: di\n padto 2000\ndone: nop : jr $\n generate ldpush blank.scr --effort 0 --name draw";
    let files = MemoryFiles::default().with("blank.scr", [0; 6912]);
    let loaded = load(source, &Options::default(), files).unwrap().remove(0);
    assert!(loaded.address("done").unwrap() > Address(0x8002));
    assert!(loaded.program.symbol("draw").is_some());
}

#[test]
fn errors_come_back_as_data() {
    let Err(error) = load(" nop\n jp nowhere", &Options::default(), MemoryFiles::default()) else { panic!("it loads") };
    assert!(error.to_string().starts_with("main.asm:2: "), "{error}");
    assert!(matches!(error, Error::Assembly { diagnostics, .. } if diagnostics[0].message.contains("nowhere")));
}

#[test]
fn a_bad_contract_is_an_error_unless_it_is_allowed() {
    let source = "start: nop ;@ evry 1 frame";
    assert!(load(source, &Options::default(), MemoryFiles::default()).is_err());
    let lenient = Options { allows_bad_contracts: true, ..Options::default() };
    assert_eq!(load(source, &lenient, MemoryFiles::default()).unwrap()[0].warnings.len(), 1);
}

#[test]
fn a_cancelled_load_gives_no_program() {
    let options = Options::default();
    options.cancel.clone().cancel();
    assert!(matches!(load(" nop", &options, MemoryFiles::default()), Err(Error::Cancelled)));
}

#[test]
fn every_target_gets_the_program_that_is_built_for_the_first() {
    // Only the first of these machines has contention, so each needs its own delay.
    let bytes = |targets: &str| -> Vec<_> {
        let source = format!(";@ target {targets}\n org $6000\nstart: di\n padto 20000\n nop\n jr $");
        let programs = load(&source, &Options::default(), MemoryFiles::default()).unwrap();
        programs.iter().map(|loaded| loaded.program.memory.view(Address(0x6000), 200)).collect()
    };
    let [first, second] = ["zx48", "pentagon"].map(|target| bytes(target).remove(0));
    assert_ne!(first, second);
    assert_eq!(bytes("zx48, pentagon"), [first.clone(), first]);
}
