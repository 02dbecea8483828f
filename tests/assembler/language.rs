//! Each source in `language/` states its bytes in `;=` comments. sjasmplus 1.23.1 gives the same for every one.

use takt80::assemble::{Options, Sealed, Source, assemble};
use takt80::source::Disk;
use takt80::syntax::Dialect;

use crate::{hex, options, sources_in};

#[test]
fn every_source_gives_the_bytes_in_its_comments() {
    for path in sources_in("language") {
        let text = std::fs::read_to_string(&path).unwrap();
        let stated = (1..).zip(text.lines()).filter_map(|(number, line)| Some((number, hex(line.split_once(";=")?.1))));
        for (dialect, takes_shortcuts) in
            [(Dialect::Takt80, true), (Dialect::Sjasmplus, true), (Dialect::Takt80, false)]
        {
            let options = Options { takes_shortcuts, ..options(dialect) };
            let assembly = assemble(&[Source::new(&path, &*text)], &options, &Disk, &mut Sealed);
            assert!(assembly.succeeded(), "{}: {:?}", path.display(), assembly.diagnostics);
            let mut rest = &assembly.stream.bytes[..];
            for (line, bytes) in stated.clone() {
                let emitted = rest.split_off(..bytes.len().min(rest.len())).unwrap();
                assert_eq!(emitted, bytes, "{}:{line} in {dialect:?}", path.display());
            }
            assert!(rest.is_empty(), "{} emits more than it states", path.display());
        }
    }
}
