//! Where a program starts, and what a run of it finds in memory.

use takt80::assemble::{Assembly, CONTRACT, Options, Record};
use takt80::program::{Address, EntrySource, WrongGuess};
use takt80::sim::{FaultKind, Limit, Machine};
use takt80::source::MemoryFiles;
use takt80::target::Target;

use crate::assembled;
use crate::project::Project;

const ROUTINE_FIRST: &str = " device zxspectrum48\n org $8000\ndraw: inc a\n ret\nplay: call z,draw\n jr play\n";

fn analysed(source: &str) -> Assembly {
    assembled(source, &Options { record: Record::for_analysis(), ..Options::default() })
}

fn machine(source: &str, target: &str) -> Result<Machine, String> {
    let target = Target::load(target, &MemoryFiles::default()).unwrap();
    Machine::new(&analysed(source).program, &target, None).map_err(|error| error.to_string())
}

#[test]
fn a_first_byte_that_is_data_or_is_called_is_no_entry() {
    let guess = |source| analysed(source).program.start.wrong_guess;
    assert_eq!(guess(ROUTINE_FIRST), Some(WrongGuess::Called("main.asm:5".into())));
    assert_eq!(guess(" org $8000\n ds 4\n db 1\n ret"), Some(WrongGuess::Data("main.asm:3".into())));
    assert_eq!(guess(" org $8000\n ds 4\nplay: call draw\n jp play\ndraw: ret"), None);
    assert_eq!(guess(" device zxspectrum128\n org $C000\n call far\n org $C000,1\nfar: ret"), None);
}

#[test]
fn a_dead_entry_stops_only_what_needs_an_entry() {
    let timed = ROUTINE_FIRST.replace("play:", ";@ time <= 100\nhelp: call draw\n ret\nplay:");
    let paced = ROUTINE_FIRST.replace("jr play", "halt ;@ every 1 frame\n jr play");
    let scripted = format!("{ROUTINE_FIRST} lua\n endlua\n");
    let project = Project::with(&[
        ("a.asm", ROUTINE_FIRST),
        ("timed.asm", &timed),
        ("paced.asm", &paced),
        ("lua.asm", &scripted),
    ]);
    for line in ["build a.asm -o a.sna", "build lua.asm -o a.tap", "run a.asm", "profile a.asm", "check paced.asm"] {
        let message = project.fails(1, line);
        assert!(message.contains("END") && message.contains("--entry"), "{line}: {message}");
    }
    for line in ["build a.asm --raw=a.bin", "build a.asm -o a.sna --entry play", "check timed.asm", "time a.asm draw"] {
        project.succeeds(line);
    }
}

#[test]
fn the_label_start_may_be_in_any_letter_case() {
    let start = analysed(" org $8000\n db 1\nSTART: ret").program.start;
    assert_eq!((start.entry, start.chosen_by), (Address(0x8001), EntrySource::StartLabel));
    assert_eq!(analysed(" org $8000\nStart: nop\nstart: ret").program.start.entry, Address(0x8001));
    assert_eq!(analysed("START equ 3\n org $8000\n ret").program.start.entry, Address(0x8000));
}

#[test]
fn z80n_code_does_not_run_on_a_plain_z80() {
    let source = " device zxspectrum48\n opt --zxnext\n org $8000\n nop\n swapnib\n mul d,e\n jr $";
    let refusal = machine(source, "zx48").err().unwrap();
    assert!(refusal.starts_with("main.asm:5: `swapnib`"), "{refusal}");
    assert!(machine(source, "next").is_ok());

    let mut as_data = machine(" org $8000\n nop\n db $ED,$30\n jr $", "zx48").unwrap();
    let fault = as_data.run(Limit::frame(1), &mut ()).unwrap_err();
    assert_eq!((fault.kind, fault.instruction), (FaultKind::Z80N(0x30), Address(0x8001)));
}

#[test]
fn analysis_sees_memory_as_it_was_saved() {
    let saves = [
        ("zxspectrum128", "savesna \"a.sna\",game"),
        ("zxspectrum48", "savetap \"a.tap\",game"),
        ("amstradcpc464", "savecpcsna \"a.sna\",game"),
        ("zxspectrumnext", "savenex open \"a.nex\",game\n savenex auto"),
    ];
    for (device, save) in saves {
        let source =
            format!(" device {device}\n org $8000\ngame: inc a\n jr game\n {save}\n org $8000\nlater: jp later");
        let program = analysed(&source).program;
        assert_eq!(program.memory.view(Address(0x8000), 3), [0x3C, 0x18, 0xFD], "{save}");
        assert_eq!(program.lines.iter().map(|line| line.origin.line).collect::<Vec<_>>(), [3, 4]);
        assert_eq!(program.symbols.iter().map(|symbol| &*symbol.name).collect::<Vec<_>>(), ["game"]);
        assert_eq!(program.references.iter().map(|reference| reference.line).collect::<Vec<_>>(), [1]);
        let for_images = assembled(&source, &Options::default()).program;
        assert_eq!(for_images.memory.view(Address(0x8000), 3), [0xC3, 0x00, 0x80]);
    }
}

#[test]
fn a_contract_outside_the_saved_image_is_refused() {
    let part = |name: &str| format!(" org $8000\n;@ time <= 10\n{name}: ret\n");
    let save = " savesna \"a.sna\",$8000\n";
    let source = format!(" device zxspectrum48\n{}{save}{}{save}{}", part("one"), part("two"), part("three"));
    let assembly = analysed(&source);
    let refused: Vec<_> = assembly.diagnostics.iter().filter(|fault| fault.id == Some(CONTRACT)).collect();
    assert_eq!(refused.len(), 2);
    assert!(refused[0].message.starts_with("`one`") && refused[1].message.starts_with("`three`"), "{refused:?}");
    assert_eq!(assembly.program.contracts.len(), 1);
    assert_eq!(assembly.program.symbols.iter().map(|symbol| &*symbol.name).collect::<Vec<_>>(), ["two"]);
}
