//! The directives and their names. Each name may also be written with a leading dot.

use super::{Head, PasmoDirective, RasmDirective, Width};

/// A directive that reads its arguments as it runs. DEFL, and DB with its wider relatives, are parsed at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Directive {
    // Labels and scopes
    Equ,
    Module,
    EndModule,
    Struct,
    EndStruct,
    // Data
    Text(TextEnding),
    CountedText,
    OffsetText(TextEnding),
    Graphics,
    Hex,
    Block,
    Align,
    // Layout
    Org,
    Disp,
    EndDisp,
    Device,
    DefineDevice,
    Slot,
    Page,
    Mmu,
    RelocateStart,
    RelocateEnd,
    RelocateTable,
    // Substitution
    Define,
    Undefine,
    DefineArray,
    Macro,
    EndMacro,
    // Control
    If(Test),
    IfNot(Test),
    ElseIf,
    Else,
    EndIf,
    Repeat(Loop),
    EndRepeat,
    End,
    Lua,
    EndLua,
    // Input
    Include,
    IncludeBinary,
    IncludeLua,
    Generate,
    PadTo,
    // Options and messages
    Opt,
    Line,
    Encoding,
    Assert,
    Display,
    ShellExec,
    // Stream output
    Output,
    OutputEnd,
    FilePosition,
    Size,
    // Side files
    Export,
    LabelsList,
    CSpectMap,
    BreakpointList,
    SetBreakpoint,
    SldOptions,
    File(FileDirective),
    Rasm(RasmDirective),
    Pasmo(PasmoDirective),
}

/// A directive that writes or reads a file in one of the image and container formats.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileDirective {
    SaveBin,
    SaveDev,
    SaveSna,
    EmptyTap,
    SaveTap,
    TapOut,
    TapEnd,
    Save3Dos,
    EmptyTrd,
    SaveTrd,
    IncludeTrd,
    SaveHobeta,
    IncludeHobeta,
    SaveNex,
    SaveAmsdos,
    SaveCdt,
    SaveCpcSna,
    SaveCpr,
    EmptyDsk,
    SaveDsk,
    SaveOndra,
    SaveHex,
    HexOut,
    HexEnd,
    IncludeElf,
    IncludeZx0,
    Zx0Block,
    EndZx0,
}

/// How a text is terminated.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TextEnding {
    None,
    /// Bit 7 is set in the last byte of each string.
    Bit7,
    /// A zero follows the whole list.
    Zero,
}

/// What a conditional asks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Test {
    /// Whether an expression is not 0.
    Value,
    /// Whether a name is a define.
    Defined,
    /// Whether anything refers to a label.
    Used,
    /// Whether a statement above has defined a symbol or a macro.
    DefinedSoFar,
    /// Whether an expression above has read a symbol.
    UsedSoFar,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Loop {
    Dup,
    While,
}

impl Directive {
    pub fn ends_block(self) -> bool {
        use Directive::*;
        matches!(self, EndModule | EndStruct | EndDisp | EndMacro | Else | EndIf | EndRepeat | EndLua | RelocateEnd)
    }
}

pub(super) const SJASMPLUS: &[(&str, Head)] = {
    use self::{Directive::*, FileDirective::*};
    use Head::{Assign, Data, Directive as Run};
    super::keyword::words! {
        // Labels and scopes
        "equ" => Run(Equ),
        "defl" => Assign,
        "module" => Run(Module),
        "endmodule" | "endmod" => Run(EndModule),
        "struct" => Run(Struct),
        "ends" => Run(EndStruct),
        // Data
        "db" | "defb" | "dm" | "defm" | "byte" => Data(Width::Byte),
        "dw" | "defw" | "word" => Data(Width::Word),
        "d24" => Data(Width::Triple),
        "dd" | "defd" | "dword" => Data(Width::DoubleWord),
        "dc" => Run(Text(TextEnding::Bit7)),
        "dz" => Run(Text(TextEnding::Zero)),
        "dp" | "defp" => Run(CountedText),
        "abyte" => Run(OffsetText(TextEnding::None)),
        "abytec" => Run(OffsetText(TextEnding::Bit7)),
        "abytez" => Run(OffsetText(TextEnding::Zero)),
        "dg" | "defg" => Run(Graphics),
        "dh" | "defh" | "hex" => Run(Hex),
        "ds" | "defs" | "block" => Run(Block),
        "align" => Run(Align),
        // Layout
        "org" => Run(Org),
        "disp" | "phase" | "textarea" => Run(Disp),
        "ent" | "endt" | "dephase" | "unphase" => Run(EndDisp),
        "device" => Run(Device),
        "defdevice" => Run(DefineDevice),
        "slot" => Run(Slot),
        "page" => Run(Page),
        "mmu" => Run(Mmu),
        "relocate_start" => Run(RelocateStart),
        "relocate_end" => Run(RelocateEnd),
        "relocate_table" => Run(RelocateTable),
        // Substitution
        "define" => Run(Define),
        "undefine" => Run(Undefine),
        "defarray" => Run(DefineArray),
        "macro" => Run(Macro),
        "endm" => Run(EndMacro),
        // Control
        "if" => Run(If(Test::Value)),
        "ifn" => Run(IfNot(Test::Value)),
        "ifdef" => Run(If(Test::Defined)),
        "ifndef" => Run(IfNot(Test::Defined)),
        "ifused" => Run(If(Test::Used)),
        "ifnused" => Run(IfNot(Test::Used)),
        "elseif" => Run(ElseIf),
        "else" => Run(Else),
        "endif" => Run(EndIf),
        "dup" | "rept" => Run(Repeat(Loop::Dup)),
        "while" => Run(Repeat(Loop::While)),
        "edup" | "endr" | "endw" => Run(EndRepeat),
        "end" => Run(End),
        "lua" => Run(Lua),
        "endlua" => Run(EndLua),
        // Input
        "include" => Run(Include),
        "incbin" | "binary" | "insert" => Run(IncludeBinary),
        "includelua" => Run(IncludeLua),
        "generate" => Run(Generate),
        "padto" => Run(PadTo),
        // Options and messages
        "opt" => Run(Opt),
        "#line" => Run(Line),
        "encoding" => Run(Encoding),
        "assert" => Run(Assert),
        "display" => Run(Display),
        "shellexec" => Run(ShellExec),
        // Stream output
        "output" => Run(Output),
        "outend" => Run(OutputEnd),
        "fpos" => Run(FilePosition),
        "size" => Run(Size),
        // Side files
        "export" => Run(Export),
        "labelslist" => Run(LabelsList),
        "cspectmap" => Run(CSpectMap),
        "bplist" => Run(BreakpointList),
        "setbp" | "setbreakpoint" => Run(SetBreakpoint),
        "sldopt" => Run(SldOptions),
        // Images and containers
        "savebin" => Run(File(SaveBin)),
        "savedev" => Run(File(SaveDev)),
        "savesna" => Run(File(SaveSna)),
        "emptytap" => Run(File(EmptyTap)),
        "savetap" => Run(File(SaveTap)),
        "tapout" => Run(File(TapOut)),
        "tapend" => Run(File(TapEnd)),
        "save3dos" => Run(File(Save3Dos)),
        "emptytrd" => Run(File(EmptyTrd)),
        "savetrd" => Run(File(SaveTrd)),
        "inctrd" => Run(File(IncludeTrd)),
        "savehob" => Run(File(SaveHobeta)),
        "inchob" => Run(File(IncludeHobeta)),
        "savenex" => Run(File(SaveNex)),
        "saveamsdos" => Run(File(SaveAmsdos)),
        "savecdt" => Run(File(SaveCdt)),
        "savecpcsna" => Run(File(SaveCpcSna)),
        "savecpr" => Run(File(SaveCpr)),
        "emptydsk" => Run(File(EmptyDsk)),
        "savedsk" => Run(File(SaveDsk)),
        "saveondra" => Run(File(SaveOndra)),
        "savehex" => Run(File(SaveHex)),
        "hexout" => Run(File(HexOut)),
        "hexend" => Run(File(HexEnd)),
        "incelf" => Run(File(IncludeElf)),
        "inczx0" => Run(File(IncludeZx0)),
        "zx0block" => Run(File(Zx0Block)),
        "endzx0" => Run(File(EndZx0)),
    }
};
