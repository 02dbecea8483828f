//! Each source under `language/` states in comments what it gives. sjasmplus 1.23.1 gives what is stated for its
//! dialect, unless the source says otherwise. `directives/` has a file for each directive, and `quirks/` for each rule
//! in which the dialects differ. The sources in `rasm/` and `pasmo/` are for those dialects alone, and rasm 3.2.7 or
//! pasmo 0.5.3 gives what they state, unless they name another version.
//!
//! | Comment | States |
//! |---|---|
//! | `;= 3E 01` | the next bytes of the binary |
//! | `;= error` | that the build fails |
//! | `;! text` | a line that DISPLAY prints |
//! | `;> FILE is 01 02`, `;> FILE crc32 1A2B3C4D` | all of a file that the build writes |
//! | `;> FILE at 27 01 02` | its bytes at a decimal offset |
//! | `;> FILE has text`, `;> FILE lacks text` | text in it |
//!
//! With a dialect's name after the mark, as in `;=takt80 90`, the comment is about that dialect alone.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use takt80::assemble::{
    Assembly, Generation, Generator, Host, Options, Record, Refusal, Source, Surroundings, assemble,
};
use takt80::isa::Mnemonic;
use takt80::program::Program;
use takt80::program::contract::{Pad, PadAdvice};
use takt80::source::{Disk, PathStyle};
use takt80::syntax::{Dialect, Keyword};
use takt80::target::Target;

use crate::{hex, options, sources_in};

fn sources(dialect: Dialect) -> impl Iterator<Item = (PathBuf, String)> {
    let folders: &[&str] = match dialect {
        Dialect::Takt80 | Dialect::Sjasmplus => &["language", "language/directives", "language/quirks"],
        Dialect::Rasm => &["language/rasm"],
        Dialect::Pasmo => &["language/pasmo"],
    };
    let paths = folders.iter().flat_map(|folder| sources_in(folder));
    paths.map(|path| (path.clone(), std::fs::read_to_string(path).unwrap()))
}

#[test]
fn every_source_gives_what_its_comments_state() {
    for dialect in Dialect::ALL {
        for (path, text) in sources(dialect) {
            for takes_shortcuts in [true, false] {
                let record = Record { symbol_file: true, sld: text.contains(".sld "), ..Record::default() };
                let options = Options { takes_shortcuts, record, path_style: PathStyle::NameOnly, ..options(dialect) };
                let assembly = assemble(&[Source::new(&path, &*text)], &options, &Disk, &mut TestHost);
                check(&assembly, &text, dialect, &format!("{} in {dialect}", path.display()));
            }
        }
    }
}

#[test]
fn every_name_of_a_directive_is_in_a_source() {
    let mut used = HashSet::new();
    for (_, text) in sources(Dialect::Takt80) {
        for line in text.lines() {
            // The statement word is the first, or the second after a label.
            let has_label = line.starts_with(|first: char| first.is_alphabetic());
            let code = line.split(';').next().unwrap();
            used.extend(code.split_whitespace().nth(usize::from(has_label)).map(str::to_lowercase));
        }
    }
    let directives = Keyword::statement_words().filter(|word| Keyword::of(word.as_bytes()).is_directive());
    let (tested, untested): (Vec<_>, Vec<_>) = directives.partition(|&word| used.contains(word));
    assert_eq!(untested, [""; 0]);
    assert!(tested.contains(&"org"));
}

#[test]
fn every_word_of_rasm_and_pasmo_is_in_a_source_or_is_refused_by_name() {
    for dialect in [Dialect::Rasm, Dialect::Pasmo] {
        let text: String = sources(dialect).map(|source| source.1.to_lowercase()).collect();
        let code = text.lines().flat_map(|line| line.split(';').next());
        let used: HashSet<_> = code.flat_map(|code| code.split([' ', ':'])).collect();
        let is_refused = |word: &str| {
            let error = crate::outcome(format!(" {word} 1"), dialect).err().unwrap_or_default();
            error == format!("takt80 does not support rasm's {}", word.to_uppercase())
        };
        let words =
            Keyword::statement_words_in(dialect).filter(|word| Mnemonic::ALL.iter().all(|known| known.name() != *word));
        assert_eq!(words.filter(|word| !used.contains(word) && !is_refused(word)).collect::<Vec<_>>(), [""; 0]);
    }
}

fn check(assembly: &Assembly, text: &str, dialect: Dialect, case: &str) {
    let stated = |mark: &'static str| {
        text.lines().filter_map(move |line| {
            let (about, statement) = line.split_once(mark)?.1.split_once(' ')?;
            (about.is_empty() || about.parse::<Dialect>().unwrap() == dialect).then_some(statement)
        })
    };
    assert!([";=", ";>", ";!"].into_iter().flat_map(stated).next().is_some(), "{case} states nothing");
    if stated(";=").any(|statement| statement == "error") {
        return assert!(!assembly.succeeded(), "{case} should fail");
    }
    assert!(assembly.succeeded(), "{case}: {:?}", assembly.diagnostics);
    let mut rest = assembly.binary();
    for statement in stated(";=") {
        let bytes = hex(statement);
        assert_eq!(rest.split_off(..bytes.len().min(rest.len())).unwrap(), bytes, "{case}: `;= {statement}`");
    }
    assert!(rest.is_empty(), "{case} emits more than it states");
    let displayed = String::from_utf8_lossy(&assembly.displayed);
    assert_eq!(displayed.lines().collect::<Vec<_>>(), stated(";!").collect::<Vec<_>>(), "{case}");
    for statement in stated(";>") {
        assert!(holds_for_file(assembly, statement), "{case}: `;> {statement}`");
    }
}

fn holds_for_file(assembly: &Assembly, statement: &str) -> bool {
    let (name, rest) = statement.split_once(' ').unwrap();
    let (verb, expected) = rest.split_once(' ').unwrap();
    let saved = assembly.outputs.iter().find(|(path, _)| path == Path::new(name));
    let file = match saved {
        Some((_, Some(file))) => file,
        _ if name.ends_with(".sym") => &assembly.symbol_file,
        _ if name.ends_with(".sld") => &assembly.sld,
        _ => return false,
    };
    match verb {
        "is" => *file == hex(expected),
        "crc32" => format!("{:08X}", crc::Crc::<u32>::new(&crc::CRC_32_ISO_HDLC).checksum(file)) == expected,
        "has" | "lacks" => String::from_utf8_lossy(file).contains(expected) == (verb == "has"),
        "at" => {
            let (offset, bytes) = expected.split_once(' ').unwrap();
            file[offset.parse::<usize>().unwrap()..].starts_with(&hex(bytes))
        }
        _ => panic!("`{verb}` states nothing about a file"),
    }
}

/// Starts no program and runs no code, but answers as a real host might.
struct TestHost;

impl Host for TestHost {
    fn allows_shell(&self) -> bool {
        true
    }

    fn shell(&mut self, command: &str) -> Result<i32, String> {
        Ok(i32::from(command != "true"))
    }

    fn generator(&self) -> Option<Generator> {
        Some(generate_bytes)
    }

    fn advise_on_pads(&self, _: &Program, _: &Target, pads: &[Pad]) -> Result<Vec<PadAdvice>, String> {
        let advise = |pad: &Pad| {
            let nops = vec![0; pad.goal as usize / 4];
            if pad.bytes == nops { PadAdvice::Keep(None) } else { PadAdvice::Replace(nops) }
        };
        Ok(pads.iter().map(advise).collect())
    }
}

fn generate_bytes(words: &[String], surroundings: &mut dyn Surroundings) -> Result<Generation, Refusal> {
    let mut source = String::new();
    for word in &words[1..] {
        source += &format!(" db {}\n", surroundings.evaluate(word)?);
    }
    Ok(Generation { name: words[0].clone(), source, side_files: Vec::new(), report: String::new() })
}
