use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use takt80::assemble::{self, Sealed, Source, assemble};
use takt80::disassemble::{Options, disassemble};
use takt80::format::read_raw;
use takt80::program::Address;
use takt80::source::MemoryFiles;
use takt80::syntax::{Dialect, Syntax};
use takt80::target::Target;

use crate::project::Project;

const GAME: &str = " device zxspectrum128
 org $BFFC
start: ld hl,text
 ld (patch+1),a
patch: ld b,0
.again djnz .again
 call nz,start
 jp (hl)
text: db \"Hi\\\\\"
 ds 40,7
handler: reti
 mmu 3,4 : org $C100
far: jr far
";

fn statements(source: &[u8]) -> Vec<String> {
    let lines = str::from_utf8(source).unwrap().lines().map(|line| line.split(';').next().unwrap().trim());
    lines.filter(|line| !line.is_empty()).map(String::from).collect()
}

#[test]
fn code_is_followed_from_the_entry_and_the_rest_is_data() {
    let project = Project::with(&[("game.asm", GAME)]);
    project.succeeds("build game.asm -o game.sna --sym=game.sym");
    let source = project.succeeds("disasm game.sna --sym game.sym --from start --to handler+1");
    let expected = "device ZXSPECTRUM128|mmu 2, 2|mmu 3, 0|org $BFFC|start:|ld hl,text|ld (patch+1),a|patch:|ld b,$00|\
        patch.again:|djnz patch.again|call nz,start|jp (hl)|text:|db $48,$69,$5C,$07,$07,$07,$07,$07|ds 35, $07|handler:|\
        db $ED,$4D|end start";
    assert_eq!(statements(&source).join("|"), expected);
    assert!(str::from_utf8(&source).unwrap().contains("; C004  10 FE        13/8\n"));
    let source = project.succeeds("disasm game.sna --sym game.sym --code handler");
    assert!(statements(&source).contains(&"reti".into()));
}

#[test]
fn a_banked_image_comes_back_byte_for_byte() {
    let project = Project::with(&[("game.asm", GAME)]);
    project.succeeds("build game.asm -o first.sna --sld=game.sld");
    project.succeeds("disasm first.sna --sld game.sld -o again.asm");
    project.succeeds("build again.asm -o second.sna");
    let [first, second] = ["first.sna", "second.sna"].map(|name| std::fs::read(project.path(name)).unwrap());
    assert!(first == second);
}

#[test]
fn a_name_that_would_mean_something_else_is_not_used() {
    let names = "hl: EQU 0\nlow: EQU 0\n__LINE__: EQU 0\na+b: EQU 0\nL0000: EQU 3\n";
    let project = Project::with(&[("code.asm", " jp 0\n nop"), ("code.sym", names)]);
    project.succeeds("build code.asm --raw=code.bin");
    let source = project.succeeds("disasm code.bin --org 0 --sym code.sym");
    assert_eq!(statements(&source), ["org $0000", "L0000_:", "jp L0000_", "L0000:", "db $00", "end L0000_"]);
}

#[test]
fn the_input_is_never_overwritten() {
    let project = Project::with(&[("game.asm", GAME)]);
    project.fails(1, "disasm game.asm -o ./game.asm");
    assert_eq!(project.text("game.asm"), GAME);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(80), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_bytes_reassemble_to_themselves(
        bytes in prop::collection::vec(prop_oneof![any::<u8>(), prop::sample::select(&[0xDD, 0xFD, 0xED, 0xCB, 0x18, 0xFF, 0][..])], 1..300),
        at_the_top: bool,
        is_all_code: bool,
        target in prop::sample::select(&["z80", "next", "cpc464"][..]),
        dialect in prop::sample::select(&[Dialect::Takt80, Dialect::Sjasmplus][..]),
    ) {
        let (files, origin) = (MemoryFiles::default(), if at_the_top { 0x10000 - bytes.len() } else { 0 });
        let target = Target::load(target, &files).unwrap();
        let program = read_raw(&bytes, Address(origin as u16), Some(&target)).unwrap();
        let source = disassemble(&program, &target, &Options { entries: Vec::new(), is_all_code, range: None });
        let options = assemble::Options { syntax: Syntax { dialect, ..Syntax::default() }, ..Default::default() };
        let again = assemble(&[Source::new("again.asm", &*source)], &options, &files, &mut Sealed);
        prop_assert!(again.succeeded(), "{:?}\n{source}", again.diagnostics);
        prop_assert_eq!(again.stream.bytes, bytes, "{}", source);
    }
}
