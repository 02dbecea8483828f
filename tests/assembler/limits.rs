//! A runaway source ends in an error that names the limit.

use std::time::Duration;

use takt80::assemble::{Options, Sealed, Source, assemble};
use takt80::source::MemoryFiles;
use takt80::syntax::Dialect;

use crate::{assembled, outcome};

#[test]
fn runaway_sources_are_refused() {
    let deep = format!(" db {}1{}", "(".repeat(100_000), ")".repeat(100_000));
    let sources = [
        (" macro again\n again\n endm\n again", "1000"),
        (" dup 2000000000\n nop\n edup", "10000000"),
        (" while 1\n nop\n endw", "100000"),
        (" define ping pong+1\n define pong ping+1\n db ping", "100"),
        (" dup 100000\n org 0\n ds 60000\n edup", "64 MiB"),
        (" lua allpass\n local text = ('x'):rep(1 << 30)\n endlua", "512 MiB"),
        (&deep, "1000"),
    ];
    for (source, limit) in sources {
        let error = outcome(source, Dialect::Sjasmplus).expect_err(source);
        assert!(error.replace(',', "").contains(limit), "{error}");
    }
}

#[test]
fn a_file_that_includes_itself_is_refused() {
    let text = " include \"main.asm\"";
    let files = MemoryFiles::default().with("main.asm", text);
    let assembly = assemble(&[Source::new("main.asm", text)], &Options::default(), &files, &mut Sealed);
    assert!(assembly.diagnostics[0].message.contains("1000"), "{:?}", assembly.diagnostics[0].message);
}

#[test]
fn lua_cannot_catch_its_time_limit() {
    let options = Options { lua_time_limit: Duration::from_millis(20), ..Options::default() };
    let source = " lua\n while true do pcall(function() while true do end end) end\n endlua";
    assert!(!assembled(source, &options).succeeded());
}

#[test]
fn lines_have_no_practical_length_limit() {
    assert_eq!(outcome(format!(" db 7{}", ",7".repeat(49_999)), Dialect::Sjasmplus), Ok(vec![7; 50_000]));
}
