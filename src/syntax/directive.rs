//! The names of the directives. Each may also be written with a leading dot.

macro_rules! directives {
    ($($variant:ident $($name:literal)|+,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Directive { $($variant),* }

        impl Directive {
            pub const NAMES: &[(&str, Self)] = &[$($(($name, Self::$variant),)+)*];
        }
    };
}

directives! {
    // Labels and scopes
    Equ "equ",
    Defl "defl",
    Module "module",
    EndModule "endmodule" | "endmod",
    Struct "struct",
    EndStruct "ends",
    // Data
    Byte "db" | "defb" | "dm" | "defm" | "byte",
    Word "dw" | "defw" | "word",
    Triple "d24",
    DoubleWord "dd" | "defd" | "dword",
    ByteMarked "dc",
    ByteZero "dz",
    ByteCounted "dp" | "defp",
    AddByte "abyte",
    AddByteMarked "abytec",
    AddByteZero "abytez",
    Graphics "dg" | "defg",
    Hex "dh" | "defh" | "hex",
    Block "ds" | "defs" | "block",
    Align "align",
    // Layout
    Org "org",
    Disp "disp" | "phase" | "textarea",
    EndDisp "ent" | "endt" | "dephase" | "unphase",
    Device "device",
    DefineDevice "defdevice",
    Slot "slot",
    Page "page",
    Mmu "mmu",
    RelocateStart "relocate_start",
    RelocateEnd "relocate_end",
    RelocateTable "relocate_table",
    // Substitution
    Define "define",
    Undefine "undefine",
    DefineArray "defarray",
    Macro "macro",
    EndMacro "endm",
    // Control
    If "if",
    IfNot "ifn",
    IfDefined "ifdef",
    IfNotDefined "ifndef",
    IfUsed "ifused",
    IfNotUsed "ifnused",
    ElseIf "elseif",
    Else "else",
    EndIf "endif",
    Dup "dup" | "rept",
    While "while",
    EndRepeat "edup" | "endr" | "endw",
    End "end",
    Lua "lua",
    EndLua "endlua",
    // Input
    Include "include",
    IncludeBinary "incbin" | "binary" | "insert",
    IncludeLua "includelua",
    Generate "generate",
    PadTo "padto",
    // Options and messages
    Opt "opt",
    Line "#line",
    Encoding "encoding",
    Assert "assert",
    Display "display",
    ShellExec "shellexec",
    // Stream output
    Output "output",
    OutputEnd "outend",
    FilePosition "fpos",
    Size "size",
    // Side files
    Export "export",
    LabelsList "labelslist",
    CSpectMap "cspectmap",
    BreakpointList "bplist",
    SetBreakpoint "setbp" | "setbreakpoint",
    SldOptions "sldopt",
    // Images and containers
    SaveBin "savebin",
    SaveDev "savedev",
    SaveSna "savesna",
    EmptyTap "emptytap",
    SaveTap "savetap",
    TapOut "tapout",
    TapEnd "tapend",
    Save3Dos "save3dos",
    EmptyTrd "emptytrd",
    SaveTrd "savetrd",
    IncludeTrd "inctrd",
    SaveHobeta "savehob",
    IncludeHobeta "inchob",
    SaveNex "savenex",
    SaveAmsdos "saveamsdos",
    SaveCdt "savecdt",
    SaveCpcSna "savecpcsna",
    SaveCpr "savecpr",
    EmptyDsk "emptydsk",
    SaveDsk "savedsk",
    SaveOndra "saveondra",
    SaveHex "savehex",
    HexOut "hexout",
    HexEnd "hexend",
    IncludeElf "incelf",
    IncludeZx0 "inczx0",
    Zx0Block "zx0block",
    EndZx0 "endzx0",
}

impl Directive {
    /// Its first name, in capitals.
    pub fn name(self) -> String {
        Self::NAMES.iter().find(|entry| entry.1 == self).map_or("", |entry| entry.0).to_ascii_uppercase()
    }

    /// The size of each value, if it is DB or one of its wider relatives.
    pub fn width(self) -> Option<super::Width> {
        Some(match self {
            Self::Byte => super::Width::Byte,
            Self::Word => super::Width::Word,
            Self::Triple => super::Width::Triple,
            Self::DoubleWord => super::Width::DoubleWord,
            _ => return None,
        })
    }

    pub fn ends_block(self) -> bool {
        use Directive::*;
        matches!(self, EndModule | EndStruct | EndDisp | EndMacro | Else | EndIf | EndRepeat | EndLua | RelocateEnd)
    }
}
