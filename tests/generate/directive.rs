//! GENERATE.

use std::path::Path;
use std::process::Command;

use takt80::assemble::Options;
use takt80::source::MemoryFiles;
use takt80::syntax::{Dialect, Syntax};

use super::rig::build;
use super::rotate::{SHIP, indexed};
use super::{every_kind, generate};

fn ship() -> MemoryFiles {
    MemoryFiles::default().with("art/ship.png", indexed(SHIP))
}

#[test]
fn options_take_expressions_and_inputs_are_found_as_includes_are() {
    let source = " generate rotate ship.png --steps (STEPS + 1) --cell (STEPS+13)x16 --tables out.bin\nSTEPS equ 3\n";
    let assembly = build(source, &ship(), Options { include_paths: vec!["art".into()], ..Options::default() });
    let alone = generate("rotate a.png --steps 4 --tables out.bin", &indexed(SHIP));
    assert!(assembly.stream.bytes.starts_with(&alone.data), "{:?}", assembly.diagnostics);
    assert_eq!(assembly.inputs, [Path::new("art/ship.png")]);
    assert_eq!(assembly.outputs, [("out.bin".into(), Some(alone.side_files[0].1.clone()))]);
    assert!(String::from_utf8_lossy(&assembly.displayed).starts_with("> sprite: 1 cell of 16x16 in 4 steps"));
}

#[test]
fn the_device_chooses_the_target() {
    let first_pixel = |device| {
        build(&format!(" device {device}\n generate rotate art/ship.png\n"), &ship(), Options::default()).stream.bytes
            [0]
    };
    assert_eq!(["zxspectrumnext", "amstradcpcplus"].map(first_pixel), [0xE3, 0]);
}

#[test]
fn faults_are_errors_that_name_their_cause() {
    for (words, cause) in [
        ("rotate none.png", "cannot find `none.png`"),
        ("rotate art/ship.png --steps MANY", "`MANY` is not defined"),
        ("rotate art/ship.png --steps 0", "0 is not between 1 and 1024"),
        ("rotate art/ship.png --sheet art/ship.png", "would replace the input"),
        ("spin art/ship.png", "unrecognized subcommand 'spin'"),
        ("", "requires a subcommand"),
    ] {
        let assembly = build(&format!(" generate {words}\n"), &ship(), Options::default());
        assert!(assembly.diagnostics[0].message.contains(cause), "{:?}", assembly.diagnostics);
    }
}

#[test]
fn every_kind_gives_the_same_bytes_in_any_syntax_and_twice_in_a_module_or_a_macro() {
    for (words, file) in every_kind() {
        let files = MemoryFiles::default().with("a", file);
        let plain = format!(" org $100\n generate {words} --name one\n generate {words} --name two\n");
        let nested = format!(
            " macro make title, sp, lines_\n generate {words} --name title\n endm\n define lines 1\n\
             \x20org $100\n module game\n make one, 1, 2\n make two, 1, 2\n endmodule\n assert game.two > game.one\n"
        );
        let mut syntax = Syntax { dialect: Dialect::Sjasmplus, reverse_pop: true, ..Syntax::default() };
        syntax.apply_letters("aBFMw").unwrap();
        let [plain, nested] = [(plain, Syntax::default()), (nested, syntax)]
            .map(|(source, syntax)| build(&source, &files, Options { syntax, ..Options::default() }));
        assert_eq!((&plain.diagnostics[..], &nested.diagnostics[..]), (&[][..], &[][..]), "{words}");
        assert_eq!(plain.stream.bytes, nested.stream.bytes, "{words}");
    }
}

#[test]
fn a_result_is_kept_until_its_input_changes() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name| folder.path().join(name);
    std::fs::write(path("main.asm"), " dw later\n generate beatmap beats.txt\nlater:\n").unwrap();
    let build = |seconds: &str| {
        std::fs::write(path("beats.txt"), seconds).unwrap();
        let mut command = Command::new(env!("CARGO_BIN_EXE_takt80"));
        command.current_dir(&folder).env("TAKT80_CACHE", path("cache")).args(["build", "main.asm", "--raw=out"]);
        assert!(command.output().unwrap().status.success());
        (std::fs::read(path("out")).unwrap()[2], std::fs::read_dir(path("cache")).unwrap().count())
    };
    assert_eq!(["1\n", "1\n", "2\n"].map(build), [(50, 1), (50, 1), (100, 2)]);
}
