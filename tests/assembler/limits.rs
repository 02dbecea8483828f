//! A runaway source ends in an error that names the limit.

use std::time::Duration;

use takt80::assemble::{Options, Sealed, Source, assemble};
use takt80::source::MemoryFiles;
use takt80::syntax::Dialect;

use crate::{assembled, outcome};

#[test]
fn runaway_sources_are_refused() {
    let deep = format!(" db {}1{}", "(".repeat(100_000), ")".repeat(100_000));
    let repeats = format!(" {}nop", ".1 ".repeat(1000));
    let devices: String = (0..9).map(|number| format!(" defdevice d{number},$10000,1024\n")).collect();
    let saves = " device zxspectrum8192\n lua\n for n = 1, 99 do _pc('savedev \"' .. n .. '\",0,0,1<<23') end\n endlua";
    let sources = [
        (" macro again\n again\n endm\n again", "1000"),
        (" dup 2000000000\n nop\n edup", "10000000"),
        (" while 1\n nop\n endw", "100000"),
        (" define ping pong+1\n define pong ping+1\n db ping", "100"),
        (" dup 100000\n org 0\n ds 60000\n edup", "64 MiB"),
        (" lua allpass\n local text = ('x'):rep(1 << 30)\n endlua", "512 MiB"),
        (&deep, "1000"),
        (&repeats, "deep at most"),
        (&devices, "512 MiB"),
        (saves, "512 MiB"),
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

#[test]
fn lua_cannot_outrun_its_time_limit_where_it_has_no_hooks() {
    let options = Options { lua_time_limit: Duration::from_millis(20), ..Options::default() };
    let scripts = [
        "setmetatable({}, {__gc = function() while true do end end}) collectgarbage()",
        "xpcall(function() while true do end end, function() while true do end end)",
        "local text = ('a'):rep(50) text:find(('a*'):rep(50) .. 'b')",
        "local text = ('a'):rep(50) text:gsub(('a-'):rep(50) .. 'b', '')",
        "local text = ('a'):rep(1 << 22) text:find(('a'):rep(1 << 21) .. 'b', 1, true)",
    ];
    for script in scripts {
        let diagnostics = assembled(format!(" lua\n {script}\n endlua"), &options).diagnostics;
        assert!(diagnostics[0].message.starts_with("Lua has run for more than"), "{script}: {diagnostics:?}");
    }
}

#[test]
fn finalisers_and_patterns_still_do_their_work() {
    let script = "local kind = {__gc = function(object) sj.add_byte(object.value) end}
        local object = setmetatable({value = 7}, kind)
        collectgarbage()
        sj.add_byte(getmetatable(object).__gc and 1)
        object = nil
        collectgarbage()
        for digits in ('one 2, three 4, five 6'):gmatch('%d+') do sj.add_byte(digits) end";
    assert_eq!(outcome(format!(" lua allpass\n {script}\n endlua"), Dialect::Takt80), Ok(vec![1, 7, 2, 4, 6]));
}

#[test]
fn open_files_count_against_luas_memory_and_dropped_ones_do_not() {
    let options = Options { lua_time_limit: Duration::from_secs(600), ..Options::default() };
    let with = |keep: &str| {
        let script = format!("for n = 1, 9 do local f = io.tmpfile() f:seek('set', 60 << 20) f:write('x') {keep} end");
        assembled(format!(" lua\n kept = {{}} {script}\n endlua"), &options).diagnostics
    };
    assert!(with("kept[n] = f")[0].message.contains("512 MiB"));
    assert_eq!(with(""), []);
}

#[test]
fn a_temporary_file_is_no_output() {
    let script = "local name = os.tmpname() io.open(name, 'w'):write('x'):close()
        sj.add_byte(io.open(name):read('a'):byte()) print(name)";
    let assembly = assembled(format!(" lua\n {script}\n endlua"), &Options::default());
    assert_eq!((assembly.stream.bytes, assembly.outputs), (b"x".to_vec(), Vec::new()));
    assert!(!std::path::Path::new(str::from_utf8(&assembly.standard_output).unwrap().trim()).exists());
}

#[test]
fn any_number_of_strings_can_be_joined() {
    let source = format!(" encoding {}\"win\"\n nop", "\"\"..".repeat(100_000));
    assert_eq!(outcome(source, Dialect::Takt80), Ok(vec![0]));
}

#[test]
fn a_long_forward_chain_of_constants_settles() {
    let chain: String = (0..1200).map(|link| format!("n{link} equ n{}+1\n", link + 1)).collect();
    assert_eq!(outcome(format!(" dw n0\n{chain}n1200 equ 0"), Dialect::Takt80), Ok(1200u16.to_le_bytes().into()));
}
