//! Key scripts, symbol files, target files, baselines, and the messages of the player's page.

use std::path::Path;
use std::sync::{Arc, LazyLock};

use takt80::assemble::{Options, Sealed, Source, assemble};
use takt80::cli::{Baseline, PlayerRequest};
use takt80::format::read_raw;
use takt80::program::Address;
use takt80::project;
use takt80::sim::{KeyScript, Machine};
use takt80::source::MemoryFiles;
use takt80::target::Target;

use super::{Outcome, Seeds, files_in, images, sources, target, text};

/// `ei : halt : ld ($4000),a : in a,($FF) : jr $8000`
const CODE: [u8; 9] = [0xFB, 0x76, 0x32, 0x00, 0x40, 0xDB, 0xFF, 0x18, 0xF7];

fn machine_of(target: &Target) -> Result<Machine, String> {
    Machine::new(&read_raw(&CODE, Address(0x8000), Some(target)).map_err(text)?, target, None).map_err(text)
}

pub fn read_keys(name: &str, file: &[u8]) -> Outcome {
    static MACHINE: LazyLock<std::sync::Mutex<Machine>> = LazyLock::new(|| machine_of(target("zx48")).unwrap().into());
    let script = KeyScript::read(Path::new(name), &MemoryFiles::default().with(name, file)).map_err(text)?;
    let mut machine = MACHINE.lock().unwrap().clone();
    machine.set_keys(&script).map_err(text)?;
    let written = machine.keys().script(&machine.key_names(), machine.keys().end().min(1000));
    assert!(KeyScript::parse(&written.join("\n"), name).is_ok(), "a script that was written cannot be read");
    Ok(())
}

pub fn keys() -> Seeds {
    vec![("a.keys", "version 1\n50 space # tap\n100..199 q P\n300.. joy-fire\n500 end\n".into())]
}

pub fn read_symbols(name: &str, file: &[u8]) -> Outcome {
    let is_sld = name.ends_with(".sld");
    let options = project::Options {
        target: Some(if name.starts_with("cpc") { "cpc6128" } else { "zx128" }.into()),
        org: Some(Address(0x8000)),
        symbol_file: (!is_sld).then(|| name.into()),
        sld_file: is_sld.then(|| name.into()),
        finds_code: false,
        ..project::Options::default()
    };
    let files = MemoryFiles::default().with("a.bin", CODE).with(name, file);
    let loaded = project::load("a.bin", &options, Arc::new(files)).map_err(text)?;
    takt80::format::map::layout(&loaded[0].program);
    Ok(())
}

pub fn symbols() -> Seeds {
    let source = " device zxspectrum128\n org $8000\n macro m\n ei\n endm\nstart: m\n.in: halt\nsize equ 3";
    let options = Options { record: sources::everything(), ..Options::default() };
    let own = assemble(&[Source::new("a.asm", source)], &options, &MemoryFiles::default(), &mut Sealed);
    vec![
        ("a.sld", own.sld),
        ("a.sym", own.symbol_file),
        ("a.sym", "_main = $038000 ; addr, local, , game_c, code, game.c:10\nold = 8000, G: A\n".into()),
        ("a.sym", "DEF _main 0x8000\nDEF Fgame$draw$0$0 0x8001\nLOAD a.ihx\n8002: .basic\n".into()),
        ("a.sym", "ASxxxx Linker V03.00\n  C:  00008000  _main  game | 8001 s__CODE\n".into()),
        ("cpc.sym", "MAIN #8000 B5 L\nSIZE #3 B0 A\nFAR #8001\n4:8002 NEAR\nlabel A 32768 1;alias B 3;\n".into()),
        ("cpc.sym", [&b"MV - SNA"[..], &[0; 248], b"SYMB\x0A\0\0\0\x01A\0\0\0\0\0\0\x80\0"].concat()),
    ]
}

/// A target that is accepted must also run, and be drawn.
pub fn read_target(name: &str, file: &[u8]) -> Outcome {
    let target = match name {
        "settings" => Target::load(&String::from_utf8_lossy(file), &MemoryFiles::default()),
        _ => Target::load(name, &MemoryFiles::default().with(name, file)),
    };
    let target = target.map_err(text)?;
    target.usable_t_states();
    let mut machine = machine_of(&target)?;
    machine.record_picture(true);
    images::run(&mut machine, 80_000);
    Ok(())
}

pub fn targets() -> Seeds {
    let files = files_in("targets").into_iter().map(|file| ("a.toml", file.1));
    files.chain(["zx48:late", "next:mhz=28,hz=60"].map(|spec| ("settings", spec.into()))).collect()
}

pub fn read_baseline(_: &str, file: &[u8]) -> Outcome {
    Baseline::parse(file).map(drop)
}

pub fn baselines() -> Seeds {
    let figures = r#"{"zx48 main.asm time [draw]":{"verdict":"proved","min":10,"max":20,"margin":5}}"#;
    vec![("a.json", format!(r#"{{"version":1,"figures":{figures}}}"#).into())]
}

pub fn read_request(_: &str, message: &[u8]) -> Outcome {
    serde_json::from_slice::<PlayerRequest>(message).map(drop).map_err(text)
}

pub fn requests() -> Seeds {
    let requests = [r#"{"action":{"run":2},"keys":["q"],"wantsSound":true}"#, r#"{"action":"restart"}"#];
    requests.map(|request| ("a.json", request.into())).into()
}
