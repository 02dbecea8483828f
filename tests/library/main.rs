//! The macro library: how it is found, and each macro against the comment above it. Also the Rust library's loader.

mod machines;
mod portable;
mod project;
mod statement;
mod trial;

use takt80::assemble::library::FILES;
use takt80::source::MemoryFiles;

use crate::trial::assembled;

#[test]
fn every_file_in_the_folder_is_embedded() {
    let folder = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/macros")).unwrap();
    let mut names: Vec<_> = folder.map(|entry| entry.unwrap().file_name()).collect();
    names.sort();
    assert_eq!(names, FILES.iter().map(|file| file.0).collect::<Vec<_>>());
}

#[test]
fn the_manual_names_every_macro() {
    let manual = include_str!("../../docs/macros.md");
    for statement in FILES.iter().flat_map(|file| statement::statements(file.1)) {
        let heading = format!("{} {}", statement.name, statement.parameters.join(", ").replace('?', ""));
        assert!(manual.contains(&format!("`{}`", heading.trim_end())), "{heading}");
    }
}

#[test]
fn including_everything_twice_emits_nothing_and_adds_no_dependency() {
    let includes: String = FILES.iter().map(|file| format!(" include <takt80/{}>\n", file.0)).collect();
    let assembly = assembled("z80", &includes.repeat(2), &MemoryFiles::default());
    assert_eq!((assembly.diagnostics, assembly.stream.bytes, assembly.inputs), (vec![], vec![], vec![]));
}

#[test]
fn a_users_copy_comes_first_but_a_namesake_does_not_enter_the_library() {
    let files = MemoryFiles::default().with("takt80/delay.asm", " db 1").with("ay.asm", " db 2");
    let assembly = assembled("z80", " include <takt80/delay.asm>\n include <takt80\\ZX.asm>\n db AY_MIXER", &files);
    assert_eq!(assembly.stream.bytes, [1, 7]);
}

#[test]
fn a_wrong_name_gets_a_suggestion() {
    let help =
        |name| assembled("z80", &format!(" include <{name}>"), &MemoryFiles::default()).diagnostics.remove(0).help;
    for name in ["takt80/dealy.asm", "takt80/delay", "takt80/delay.inc", "delay.asm", "tact80/delay.asm"] {
        assert_eq!(help(name).unwrap(), "did you mean `<takt80/delay.asm>`?", "{name}");
    }
    assert!(help("takt80/spectrum.asm").unwrap().contains("stack.asm, zx.asm"));
}

#[test]
fn arguments_that_cannot_work_are_refused() {
    for (file, call) in [
        ("delay", "delay 5"),
        ("delay", "delay -8"),
        ("im2", "im2_setup $FE00, $FDFE, 0"),
        ("im2", "im2_setup $FE00, $FEFE, 0"),
        ("im2", "im2_select $FE01"),
        ("stack", "stack_fill 0, 3"),
        ("ondra", "ondra_lines 256"),
    ] {
        let assembly = assembled("z80", &format!(" include <takt80/{file}.asm>\n {call}"), &MemoryFiles::default());
        assert!(assembly.diagnostics[0].message.starts_with("the assertion fails: "), "{call}");
    }
}
