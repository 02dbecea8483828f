//! Breakpoint lists, in the syntax of each emulator's debugger.

use std::fmt::Write;

use crate::program::Address;

pub struct Breakpoint {
    pub address: Address,
    pub condition: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Debugger {
    Unreal,
    Zesarux,
    Mame,
    Fuse,
}

/// ZEsarUX has no more.
const ZESARUX_BREAKPOINTS: usize = 100;

impl Debugger {
    pub const NAMES: [(&str, Self); 4] =
        [("unreal", Self::Unreal), ("zesarux", Self::Zesarux), ("mame", Self::Mame), ("fuse", Self::Fuse)];

    pub fn script(self, breakpoints: &[Breakpoint]) -> String {
        let mut script = String::new();
        if self == Self::Zesarux && !breakpoints.is_empty() {
            script += " --enable-breakpoints ";
        }
        for (index, Breakpoint { address: Address(address), condition }) in breakpoints.iter().enumerate() {
            let with =
                |before: &str| condition.as_ref().map(|condition| format!("{before}{condition}")).unwrap_or_default();
            match self {
                Self::Unreal => writeln!(script, "x0=0x{address:04X}"),
                Self::Zesarux if index >= ZESARUX_BREAKPOINTS => break,
                Self::Zesarux => write!(script, "--set-breakpoint {} \"PC={address}\" ", index + 1),
                Self::Mame => writeln!(script, "bp 0x{address:04X}{}", with(",")),
                Self::Fuse => writeln!(script, "br 0x{address:04X}{}", with(" if ")),
            }
            .expect("a string takes all that is written to it");
        }
        if self == Self::Mame {
            script += "g\n";
        }
        script
    }
}
