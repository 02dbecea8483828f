//! Where the dialects differ. The sjasmplus column is what sjasmplus 1.23.1 gives.

use takt80::assemble::Options;
use takt80::syntax::Dialect;

use crate::{assembled, hex, options, outcome};

/// A source, and its bytes in the default and the sjasmplus dialect; `None` for an error.
const TRAPS: &[(&str, Option<&str>, Option<&str>)] = &[
    (" sub a,b", Some("90"), Some("97 90")),
    (" and a,15", Some("E6 0F"), Some("A7 E6 0F")),
    ("ld a,1", Some("3E 01"), None),
    ("dup 2\n nop\nedup", Some("00 00"), None),
    ("ret\n nop", Some("C9 00"), Some("00")),
    (" Ld A,(Hl)", Some("7E"), None),
    (" ld a,300", None, Some("3E 2C")),
    ("a1 equ a2\na2 equ a1\n db a1", None, Some("00")),
    (" db a1\na1 equ a2\na2 equ a3\na3 equ a4\na4 equ 7", Some("07"), Some("00")),
    (" device zxspectrum48\n org $8000\n db 1\n nop\n org $8000\n xor a", None, Some("01 00 AF")),
    (" define FF 10\n db #FF", Some("FF"), Some("10")),
    (" dw &4000", Some("00 40"), None),
    ("метка db 1\n db метка", Some("01 00"), None),
];

#[test]
fn each_trap_is_gone_by_default_and_kept_for_sjasmplus() {
    for &(source, default, sjasmplus) in TRAPS {
        assert_eq!(outcome(source, Dialect::Takt80).ok(), default.map(hex), "{source}");
        assert_eq!(outcome(source, Dialect::Sjasmplus).ok(), sjasmplus.map(hex), "{source}");
    }
}

#[test]
fn the_sjasmplus_dialect_says_something_at_each_trap() {
    for (source, ..) in TRAPS {
        assert!(!assembled(source, &options(Dialect::Sjasmplus)).diagnostics.is_empty(), "{source}");
    }
}

#[test]
fn until_a_dialect_is_chosen_different_bytes_draw_one_warning() {
    for (source, ..) in TRAPS.iter().filter(|trap| trap.1.is_some() && trap.2.is_some()) {
        assert_eq!(assembled(source, &Options::default()).diagnostics.len(), 1, "{source}");
        assert_eq!(assembled(source, &options(Dialect::Takt80)).diagnostics, [], "{source}");
    }
}

#[test]
fn ordinary_code_that_looks_like_a_trap_is_left_alone() {
    let sources = [
        ("ret: nop\n jp ret", "00 C3 00 00"),
        ("mul ret\n call mul", "C9 CD 00 00"),
        ("page ld a,24", "3E 18"),
        ("end\n nop", "00"),
        ("\u{A0}\u{A0}nop", "00"),
        (" device zxspectrum48\n ld a,1\n org $-1\n db 2", "3E 01 02"),
        (" device zxspectrum48\n ld a,1\n nop\n org 0 ; overlap-ok\n xor a", "3E 01 00 AF"),
        (" device zxspectrum48\n ld a,1\n savebin \"a\",0,2\n org 0\n xor a", "3E 01 AF"),
        ("; overlap-ok everywhere\n ld a,1\n org 0\n xor a\n org 1\n nop", "3E 01 AF 00"),
        (" if !exist lives\nlives equ 3\n endif\n db lives", "03"),
        ("ABS equ 1\nPAIR equ 2\n db ABS, PAIR", "01 02"),
    ];
    for (source, bytes) in sources {
        assert_eq!(outcome(source, Dialect::Takt80), Ok(hex(bytes)), "{source}");
    }
}

#[test]
fn strings_keep_the_files_own_bytes() {
    assert_eq!(outcome(b" db \"\xC0\xFF\" ; \xE0", Dialect::Takt80), Ok(vec![0xC0, 0xFF]));
    assert_eq!(outcome(b" encoding dos\n db \"\xC0\xFF\"", Dialect::Takt80), Ok(vec![0x80, 0xEF]));
}

#[test]
fn the_warning_of_differences_comes_first() {
    let diagnostics = assembled(format!("{} sub a,b", " db missing\n".repeat(200)), &Options::default()).diagnostics;
    assert!(diagnostics[0].message.starts_with("sjasmplus would assemble one line differently"));
}

#[test]
fn encoding_dos_gives_sjasmplus_its_own_signs() {
    let source = b" encoding dos\n db \"\x80\xA7\xA8\xA9\xB0\xB1\xB7\xB8\xB9\xBE\xBF\"";
    assert_eq!(outcome(source, Dialect::Sjasmplus), Ok(hex("B0 D7 F0 D8 DF F2 F8 F1 F9 FE 20")));
    assert_eq!(outcome(b" encoding dos\n db \"\xB0\xB9\"", Dialect::Takt80), Ok(hex("F8 FC")));
}

/// sjasmplus converts such a file's bytes one by one.
#[test]
fn encoding_dos_honours_a_byte_order_mark() {
    for dialect in [Dialect::Takt80, Dialect::Sjasmplus] {
        assert_eq!(outcome("\u{FEFF} encoding dos\n db \"Ая░\"", dialect), Ok(hex("80 EF B0")));
        assert_eq!(outcome("\u{FEFF} encoding dos\n db \"é\"", dialect), Err("code page 866 has no `é`".into()));
    }
}
