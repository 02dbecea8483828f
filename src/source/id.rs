//! The ids of diagnostics. `-Wno-ID`, or a comment with `ID-ok`, switches a warning off.

use std::fmt;

/// What kind of fault a diagnostic reports, for the kinds that a user or a caller can act on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum DiagnosticId {
    Warning(WarningId),
    /// An error in a contract. The bytes are still right.
    Contract,
    /// An error that `--allow-shell` would prevent.
    NeedsShell,
}

impl DiagnosticId {
    pub fn name(self) -> &'static str {
        match self {
            Self::Warning(id) => id.name(),
            Self::Contract => "contract",
            Self::NeedsShell => "shell",
        }
    }
}

/// A row of [`WARNINGS`].
pub struct Warning {
    pub id: WarningId,
    pub is_on_by_default: bool,
    pub about: &'static str,
}

macro_rules! warnings {
    ($($variant:ident $name:literal $is_on:ident $about:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum WarningId { $(#[doc = $about] $variant),* }

        /// In the order of [`WarningId`].
        pub const WARNINGS: &[Warning] =
            &[$(Warning { id: WarningId::$variant, is_on_by_default: $is_on, about: $about }),*];

        impl WarningId {
            /// As written after `-W`.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name),* }
            }
        }
    };
}

const ON: bool = true;
const OFF: bool = false;

warnings! {
    NoBreakpointList "bpfile" ON "SETBP with no BPLIST before it",
    Fraction "decimaln" ON "a number with a fraction, which is dropped",
    ZeroFraction "decimalz" OFF "a number with a fraction of zero",
    SecondRamTop "devramtop" ON "one device given two different RAMTOPs",
    DisplacedOrg "displacedorg" ON "ORG inside DISP, which moves only the labels",
    DispPage "dispmempage" ON "DISP names a page that is not mapped at its address",
    EmptyString "emptystr" ON "an empty string",
    Escape "escape" ON "a backslash in a string that starts no escape",
    Fake "fake" OFF "a fake instruction",
    FileOrg "fileorg" ON "ORG skips addresses that OUTPUT's file does not skip",
    ForwardReference "fwdref" ON "in the sjasmplus dialect, a size or condition that uses a later label",
    Ignored "ignored" ON "text that is ignored, as in `IFDEF A | B` or after a file name",
    LoneWord "loneword" ON "in rasm and pasmo, an indented word that is taken for a label which nothing uses",
    LuaBytes "luamc" ON "Lua emits bytes in a block that is not ALLPASS",
    Misaligned "misaligned" ON "a structure placed off the alignment that its fields assume",
    NegativeBlock "negativeblock" ON "DS with a negative size, which moves the address back",
    NexStack "nexstack" ON "a NEX's stack lies over code or data",
    NoRamTop "noramtop" ON "RAMTOP given to a device that has none",
    OperatorName "opkeyword" ON "a label named like an operator",
    Opt "opt" ON "OPT POP with nothing to restore, or an unknown id after -W",
    OrgPage "orgpage" ON "ORG pages a slot that its address is not in",
    OutZero "out0" ON "`out (c),0`, which sends 255 on some CPUs",
    LowRead "rdlow" OFF "a read of memory below 256, often a slip for a value",
    RelocatedAlign "relalign" ON "ALIGN in relocatable code",
    RelocationDiverges "reldiverts" ON "an expression that does not move in step with relocation",
    RelocationUnstable "relunstable" ON "a relocatable value where the table cannot correct it",
    ShortBlock "shortblock" ON "DS given more bytes than its size",
    Sna128 "sna128" ON "a snapshot of a device with more than 128K",
    Sna48 "sna48" ON "a 48K snapshot's PC is stored in the screen",
    Trap "trap" ON "in another dialect, what the default one would refuse or assemble differently",
    TrdDuplicate "trddup" ON "a second file of the same name on a TRD disc",
    TrdExtension "trdext" ON "a TRD file with an unofficial extension",
    TrdLongExtension "trdext3" ON "a TRD file with an extension of three letters",
    TrdBasicExtension "trdextb" ON "a TRD extension of three letters that begins with B",
    Truncated "truncated" ON "a value that does not fit, of which the low part is stored",
    Undefine "undefine" ON "UNDEFINE of a name that is not defined",
}

impl fmt::Display for DiagnosticId {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(self.name())
    }
}

impl fmt::Display for WarningId {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(self.name())
    }
}

impl From<DiagnosticId> for String {
    fn from(id: DiagnosticId) -> Self {
        id.name().into()
    }
}
