//! rasm's words, tokens and fake instructions: those of versions 3.2 and 1.8 together.

use logos::Logos;

use crate::isa::{Mnemonic, Operand};
use crate::program::{Binary, Unary};
use crate::syntax::fake::{Step, halves, step};
use crate::syntax::instruction::Spellings;
use crate::syntax::keyword::{self, Alias, Keywords};
use crate::syntax::token::Kind;
use crate::syntax::{Directive, Function, Head, Query, Test, TextEnding, Width};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RasmDirective {
    // Names
    Equ,
    Let,
    Undef,
    Module,
    EndModule,
    Struct,
    EndStruct,
    Enum,
    NoExport,
    Export,
    Label,
    // Data
    Space,
    AmstradReal,
    MicrosoftReal,
    /// DB, DW or DEFI with no value, as a structure's field.
    EmptyField,
    Charset,
    Brk,
    RedefineBrk,
    Srl8,
    /// `ld hl,(ix)`, on which the two versions differ.
    LoadPairFromIndex,
    Read,
    IncludeBinary,
    Sum,
    Xor,
    Sum16,
    // Layout
    Org,
    Align,
    Confine,
    Limit,
    Protect,
    Code,
    NoCode,
    Bank,
    BankSet,
    Rebank,
    Write,
    // Control
    Macro,
    Repeat,
    While,
    Until,
    StartingIndex,
    ElseIfNot,
    Switch,
    Case,
    Default,
    Break,
    EndSwitch,
    // Messages
    Assert,
    Print,
    Fail,
    Stop,
    Ticker,
    // Packing
    Lz48,
    Lz49,
    Zx0,
    Zx0Backwards,
    EndPacking,
    IncludeLz48,
    IncludeLz49,
    IncludeZx0,
    IncludeZx0Backwards,
    // Output
    Run,
    Save,
    Amsdos,
    BuildSna,
    BuildCpr,
    BuildTape,
    SnaSet,
    SetCpc,
    SetCrtc,
    Breakpoint,
    /// It changes no byte and no file that takt80 writes.
    Ignored,
    OtherPacker,
    Unsupported,
}

/// A source for the other version of rasm, or one that knows nothing of takt80, may use these as labels.
pub(super) const SOFT_WORDS: [&str; 14] = [
    "read",
    "write",
    "label",
    "generate",
    "padto",
    "external",
    "procedure",
    "confine",
    "timestamp",
    "edsk",
    "hfe",
    "localisation",
    "comz",
    "sum16",
];

const DIRECTIVES: &[(&str, Head)] = {
    use self::RasmDirective::*;
    use Directive::{Else, ElseIf, EndIf, EndMacro, EndRepeat, Generate, If, IfNot, Include, PadTo, Text};
    use Head::{Data, Directive as Shared};
    const fn own(directive: RasmDirective) -> Head {
        Head::Directive(Directive::Rasm(directive))
    }
    keyword::words! {
        "equ" => own(Equ),
        "let" => own(Let),
        "undef" => own(Undef),
        "module" => own(Module),
        "endmodule" => own(EndModule),
        "struct" => own(Struct),
        "endstruct" | "ends" => own(EndStruct),
        "enum" => own(Enum),
        "noexport" => own(NoExport),
        "enoexport" => own(Export),
        "label" => own(Label),
        "db" | "defb" | "dm" | "defm" => Data(Width::Byte),
        "dw" | "defw" => Data(Width::Word),
        "defi" => Data(Width::DoubleWord),
        "str" => Shared(Text(TextEnding::Bit7)),
        "ds" | "defs" => own(Space),
        "dr" | "defr" => own(AmstradReal),
        "df" | "deff" => own(MicrosoftReal),
        "charset" => own(Charset),
        "brk" => own(Brk),
        "redefine_brk" => own(RedefineBrk),
        "srl8" => own(Srl8),
        "include" => Shared(Include),
        "read" => own(Read),
        "incbin" => own(IncludeBinary),
        "summem" => own(Sum),
        "xormem" => own(Xor),
        "sum16" => own(Sum16),
        "org" => own(Org),
        "align" => own(Align),
        "confine" => own(Confine),
        "limit" => own(Limit),
        "protect" => own(Protect),
        "code" => own(Code),
        "nocode" => own(NoCode),
        "bank" => own(Bank),
        "bankset" => own(BankSet),
        "rebank" => own(Rebank),
        "write" => own(Write),
        "macro" => own(Macro),
        "mend" | "endm" => Shared(EndMacro),
        "repeat" => own(Repeat),
        "while" => own(While),
        "until" => own(Until),
        "rend" | "wend" => Shared(EndRepeat),
        "startingindex" => own(StartingIndex),
        "if" => Shared(If(Test::Value)),
        "ifnot" => Shared(IfNot(Test::Value)),
        "ifdef" => Shared(If(Test::DefinedSoFar)),
        "ifndef" => Shared(IfNot(Test::DefinedSoFar)),
        "ifused" => Shared(If(Test::UsedSoFar)),
        "ifnused" => Shared(IfNot(Test::UsedSoFar)),
        "elseif" => Shared(ElseIf),
        "elseifnot" => own(ElseIfNot),
        "else" => Shared(Else),
        "endif" => Shared(EndIf),
        "switch" => own(Switch),
        "case" => own(Case),
        "default" => own(Default),
        "break" => own(Break),
        "endswitch" => own(EndSwitch),
        "assert" => own(Assert),
        "print" | "delayed_print" => own(Print),
        "fail" => own(Fail),
        "stop" => own(Stop),
        "ticker" => own(Ticker),
        "lz48" => own(Lz48),
        "lz49" => own(Lz49),
        "lzx0" => own(Zx0),
        "lzx0b" => own(Zx0Backwards),
        "lzclose" => own(EndPacking),
        "incl48" => own(IncludeLz48),
        "incl49" => own(IncludeLz49),
        "inczx0" => own(IncludeZx0),
        "inczx0b" => own(IncludeZx0Backwards),
        "run" => own(Run),
        "save" => own(Save),
        "amsdos" => own(Amsdos),
        "buildsna" => own(BuildSna),
        "buildcpr" => own(BuildCpr),
        "buildtape" => own(BuildTape),
        "snaset" => own(SnaSet),
        "setcpc" => own(SetCpc),
        "setcrtc" => own(SetCrtc),
        "breakpoint" => own(Breakpoint),
        "generate" => Shared(Generate),
        "padto" => Shared(PadTo),
        "list" | "nolist" | "namebank" | "namerom" | "comz" | "localisation" => own(Ignored),
        "lz4" | "lzexo" | "lzx7" | "lzapu" | "lzsa1" | "lzsa2" => own(OtherPacker),
        "inclz4" | "incexo" | "inczx7" | "incapu" | "inclzsa1" | "inclzsa2" => own(OtherPacker),
        "buildzx" | "buildobj" | "buildrom" | "rombank" | "snapinit" | "cprinit" | "edsk" | "hfe" => own(Unsupported),
        "external" | "procedure" | "relocate" | "endrelocate" => own(Unsupported),
        "relocate_start" | "relocate_end" | "relocate_table" => own(Unsupported),
        "df24" | "hexbin" | "incwav" | "utf8remap" | "timestamp" | "ciphermem" => own(Unsupported),
    }
};

const ALIASES: &[(&str, Head)] = keyword::words! {
    "exa" => Head::Alias(Alias::Exa),
    "sl1" => Head::Instruction(Mnemonic::Sll),
    "shl" => Head::Instruction(Mnemonic::Sla),
    "shr" => Head::Instruction(Mnemonic::Srl),
    "oti" => Head::Instruction(Mnemonic::Outi),
    "otd" => Head::Instruction(Mnemonic::Outd),
};

pub static KEYWORDS: Keywords = keyword::free_form!([ALIASES, DIRECTIVES], register, operator);

fn register(word: &[u8]) -> Option<Operand> {
    match word {
        b"s" | b"ns" => None,
        // What `{pair}.low` in a macro becomes.
        [pair @ .., b'.', b'l', b'o', b'w'] => Some(halves(keyword::register(pair)?)?.1),
        [pair @ .., b'.', b'h', b'i', b'g', b'h'] => Some(halves(keyword::register(pair)?)?.0),
        _ => keyword::register(word),
    }
}

fn operator(word: &[u8]) -> Option<Kind> {
    use Function::*;
    Some(Kind::Function(match word {
        b"mod" | b"and" | b"or" | b"xor" => return keyword::operator(word),
        b"sin" => Sin,
        b"cos" => Cos,
        b"asin" => Asin,
        b"acos" => Acos,
        b"atan" => Atan,
        b"atan2" => Atan2,
        b"int" => Int,
        b"abs" => Abs,
        b"floor" => Floor,
        b"ceil" => Ceil,
        b"frac" => Frac,
        b"ln" => Ln,
        b"log10" => Log10,
        b"exp" => Exp,
        b"sqrt" => Sqrt,
        b"pow" => Pow,
        b"pow2" => Pow2,
        b"fmod" => Fmod,
        b"fremain" => Fremain,
        b"hypot" => Hypot,
        b"ldexp" => Ldexp,
        b"fdim" => Fdim,
        b"fstep" => Fstep,
        b"fmax" => Fmax,
        b"fmin" => Fmin,
        b"clamp" => Clamp,
        b"lerp" => Lerp,
        b"isgreater" => IsGreater,
        b"isless" => IsLess,
        b"lo" => Lo,
        b"hi" => Hi,
        b"getr" => GetRed,
        b"getg" | b"getv" => GetGreen,
        b"getb" => GetBlue,
        b"setr" => SetRed,
        b"setg" | b"setv" => SetGreen,
        b"setb" => SetBlue,
        b"soft2hard_ink" | b"s2h_ink" => HardwareInk,
        b"hard2soft_ink" | b"h2s_ink" => FirmwareInk,
        b"psgvalue" => PsgValue,
        b"rnd" => Random,
        b"peek" => Peek,
        b"getnop" | b"duration" => Nops,
        b"gettick" => TStates,
        b"getsize" => CodeSize,
        b"is_register" => IsRegister,
        b"filesize" => FileSize,
        b"filebyte" => FileByte,
        b"countnops" => CountNops,
        _ => return None,
    }))
}

pub static SPELLINGS: Spellings = Spellings {
    allows: |mnemonic, written| {
        !matches!(mnemonic, Mnemonic::And | Mnemonic::Or | Mnemonic::Xor) || written[1] == Operand::None
    },
    takes_several: |mnemonic| matches!(mnemonic, Mnemonic::Push | Mnemonic::Pop | Mnemonic::Inc | Mnemonic::Dec),
    fake,
    registers_may_be_labels: true,
};

fn fake(mnemonic: Mnemonic, first: Operand, second: Operand) -> Option<Vec<Step>> {
    use Mnemonic::*;
    use Operand::*;
    let high_byte_first = |mut steps: Vec<Step>| {
        steps.reverse();
        steps
    };
    let shared = || crate::syntax::fake::expand(mnemonic, first, second);
    let (high, low) = halves(first).unwrap_or((None, None));
    match (mnemonic, first, second) {
        (Ld, Hl, Sp) => Some(vec![step(Ld, Hl, Word), step(Add, Hl, Sp)]),
        (Ld, Bc | De | Hl, Bc | De | Hl) | (Ld, Bc | De, Ix | Iy) | (Ld, Ix | Iy, Bc | De) => shared(),
        (Ld, Bc | De | Hl, AtIx | AtIy) | (Ld, AtIx | AtIy, Bc | De | Hl) => shared().map(high_byte_first),
        (Sla, Hl, None) => Some(vec![step(Sla, L, None), step(Rl, H, None)]),
        (Rl | Sla | Sll | Rr | Sra | Srl, Bc | De | Hl, None) => shared(),
        (Rlc, Bc | De | Hl, None) => {
            Some(vec![step(Sla, high, None), step(Rl, low, None), step(Rr, high, None), step(Rlc, high, None)])
        }
        (Rrc, Bc | De | Hl, None) => {
            Some(vec![step(Srl, high, None), step(Rr, low, None), step(Rl, high, None), step(Rrc, high, None)])
        }
        (In, Const(0), AtC) => Some(vec![step(In, F, AtC)]),
        _ => Option::None,
    }
}

/// Whether the operands of an LD are a pair, and an index register in brackets with no displacement.
#[inline]
pub(super) fn is_pair_from_bare_index(operands: &[u8]) -> bool {
    let [first @ .., b'(', b'i' | b'I', b'x' | b'X' | b'y' | b'Y', b')'] = operands else { return false };
    let pair = first.trim_ascii().strip_suffix(b",").map(|pair| KEYWORDS.get(pair.trim_ascii()).register);
    matches!(pair, Some(Some(Operand::Bc | Operand::De | Operand::Hl)))
}

/// Whether a number after the mnemonic repeats it, as in `nop 4`.
pub(super) fn takes_count(mnemonic: Mnemonic) -> bool {
    use Mnemonic::*;
    matches!(mnemonic, Nop | Halt | Ldi | Ldd | Ini | Ind | Outi | Outd | Rlca | Rrca)
}

#[derive(Clone, Copy, Logos)]
#[logos(utf8 = false)]
#[logos(skip(br"[\x00-\x20]+"))]
pub(super) enum Lexeme {
    #[regex(br"[A-Za-z_.][A-Za-z0-9_.@]*", |_| Kind::Word)]
    #[regex(br"@[A-Za-z_.][A-Za-z0-9_.@]*", |_| Kind::Word)]
    #[regex(br"[aA][fF]'", |_| Kind::Word)]
    #[regex(br"([0-9]|[$#][0-9A-Za-z]|@[0-9])[0-9A-Za-z_.]*", |_| Kind::Number)]
    #[regex(br#""([^"\\]|\\[\x00-\xFF])*""#, |_| Kind::String)]
    #[regex(br"'([^'\\]|\\[\x00-\xFF])*'", |_| Kind::String)]
    #[regex(br"\{[A-Za-z]+\}", |lexer| tag(lexer.slice()))]
    #[token(b"$", |_| Kind::Dollars(Query::Address))]
    #[token(b"$$", |_| Kind::Dollars(Query::StoredAddress))]
    #[token(b"*", |_| Kind::Infix(Binary::Multiply))]
    #[token(b"/", |_| Kind::Infix(Binary::Divide))]
    #[token(b"%", |_| Kind::Infix(Binary::Remainder))]
    #[token(b"+", |_| Kind::Infix(Binary::Add))]
    #[token(b"-", |_| Kind::Infix(Binary::Subtract))]
    #[token(b"<<", |_| Kind::Infix(Binary::ShiftLeft))]
    #[token(b">>", |_| Kind::Infix(Binary::ShiftRight))]
    #[token(b"<", |_| Kind::Infix(Binary::Less))]
    #[token(b">", |_| Kind::Infix(Binary::Greater))]
    #[token(b"<=", |_| Kind::Infix(Binary::LessOrEqual))]
    #[token(b">=", |_| Kind::Infix(Binary::GreaterOrEqual))]
    #[regex(b"==?", |_| Kind::Infix(Binary::Equal))]
    #[regex(b"!=|<>", |_| Kind::Infix(Binary::NotEqual))]
    #[token(b"&", |_| Kind::Infix(Binary::BitAnd))]
    #[token(b"^", |_| Kind::Infix(Binary::BitXor))]
    #[token(b"|", |_| Kind::Infix(Binary::BitOr))]
    #[token(b"&&", |_| Kind::Infix(Binary::And))]
    #[token(b"||", |_| Kind::Infix(Binary::Or))]
    #[token(b"!", |_| Kind::Prefix(Unary::Not))]
    #[token(b",", |_| Kind::Comma)]
    #[token(b"(", |_| Kind::OpenRound)]
    #[token(b")", |_| Kind::CloseRound)]
    Token(Kind),
}

fn tag(text: &[u8]) -> Kind {
    match &text.to_ascii_lowercase()[..] {
        b"{sizeof}" => Kind::Query(Query::Size),
        b"{bank}" => Kind::Query(Query::Bank),
        b"{page}" => Kind::Query(Query::BankCommand),
        b"{pageset}" => Kind::Query(Query::BankSetCommand),
        _ => Kind::Unknown,
    }
}

pub(super) fn number(text: &[u8]) -> Option<f64> {
    let (radix, digits) = match text {
        [b'$' | b'#' | b'&', digits @ ..] | [b'0', b'x' | b'X', digits @ ..] => (16, digits),
        [b'%', digits @ ..] => (2, digits),
        [b'@', digits @ ..] | [b'0', b'o' | b'O', digits @ ..] => (8, digits),
        [digits @ .., b'h' | b'H'] => (16, digits),
        [b'0', b'b' | b'B', digits @ ..] if !digits.is_empty() => (2, digits),
        [digits @ .., b'b' | b'B'] => (2, digits),
        _ if text.iter().all(|&byte| byte.is_ascii_digit() || byte == b'.') => {
            return str::from_utf8(text).ok()?.parse().ok();
        }
        _ => return None,
    };
    u64::from_str_radix(str::from_utf8(digits).ok()?, radix).ok().map(|value| value as f64)
}

/// Appends the bytes of a string with its quotes. `charset` changes those that are written as themselves.
pub(super) fn read_string(literal: &[u8], charset: Option<&[u8; 256]>, bytes: &mut Vec<u8>) {
    let mut rest = &literal[1..literal.len() - 1];
    loop {
        let (byte, length) = match *rest {
            [] => return,
            [b'\\', b'x', high, low, ..] if let Some(code) = number(&[b'#', high, low]) => (code as u8, 4),
            [b'\\', letter, ..] => (escape(letter), 2),
            [byte, ..] => (charset.map_or(byte, |charset| charset[usize::from(byte)]), 1),
        };
        bytes.push(byte);
        rest = &rest[length..];
    }
}

fn escape(letter: u8) -> u8 {
    match letter {
        b'0' => 0,
        b'a' => 7,
        b'b' => 8,
        b't' => 9,
        b'n' => 10,
        b'v' => 11,
        b'f' => 12,
        b'r' => 13,
        b'e' => 27,
        other => other,
    }
}
