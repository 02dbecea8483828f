//! The symbol files of rasm and pasmo.

use std::fmt::Write;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Export {
    pub name: String,
    pub value: i32,
    pub kind: ExportKind,
    /// rasm's number: from 260 up for what lies in no bank.
    pub bank: u16,
    /// BANKSET has selected that bank. rasm's own file then gives the first bank of the four.
    pub is_in_set: bool,
    /// pasmo's PUBLIC has named it.
    pub is_public: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ExportKind {
    Label,
    /// It belongs to a macro call, a round or a PROC.
    Local,
    Variable,
    Constant,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum RasmStyle {
    /// `NAME #4000 B0 L`
    Own,
    /// `NAME #4000`
    Winape,
    /// `NAME EQU 04000H`
    Pasmo,
    /// `0:4000 NAME`
    Spectrum,
    /// A format as C has them, with `%s` for the name and then one for the value.
    Custom(String),
}

/// The first number of what lies in no bank.
pub const NO_BANK: u16 = 260;

/// The labels come first, then the variables and then the constants. `None` if the custom format is not understood.
pub fn rasm_file(symbols: &[Export], style: &RasmStyle) -> Option<Vec<u8>> {
    let mut symbols: Vec<_> = symbols.iter().collect();
    symbols.sort_by_key(|symbol| symbol.kind.max(ExportKind::Local));
    let mut text = String::new();
    for &Export { ref name, value, kind, bank, is_in_set, .. } in symbols {
        let bank = if is_in_set { bank & !3 } else { bank };
        let (letter, own_bank) = match kind {
            ExportKind::Label | ExportKind::Local => ('L', if bank < NO_BANK { bank } else { 0 }),
            ExportKind::Variable => ('V', 0),
            ExportKind::Constant => ('A', 0),
        };
        let _ = match style {
            RasmStyle::Own => writeln!(text, "{name} #{value:X} B{own_bank} {letter}"),
            RasmStyle::Winape => writeln!(text, "{name} #{value:04X}"),
            RasmStyle::Pasmo => writeln!(text, "{name} EQU 0{value:04X}H"),
            RasmStyle::Spectrum => writeln!(text, "{}:{value:04X} {name}", if letter == 'L' { bank } else { 0 }),
            RasmStyle::Custom(format) => writeln!(text, "{}", formatted(format, name, value)?),
        };
    }
    Some(text.into_bytes())
}

fn formatted(format: &str, name: &str, value: i32) -> Option<String> {
    let (before, after) = format.split_once("%s")?;
    let (between, conversion) = after.split_once('%')?;
    let (width, rest) = conversion.split_at(conversion.find(|letter: char| !letter.is_ascii_digit())?);
    let digits = match rest.as_bytes()[0] {
        b'x' => format!("{value:x}"),
        b'X' => format!("{value:X}"),
        b'd' | b'i' | b'u' => value.to_string(),
        _ => return None,
    };
    let padding = usize::from(width.parse::<u8>().unwrap_or(0)).saturating_sub(digits.len());
    let padding = if width.starts_with('0') { "0" } else { " " }.repeat(padding);
    Some(format!("{before}{name}{between}{padding}{digits}{}", &rest[1..]))
}

/// What a snapshot's REMU chunk holds for ACE and its like.
pub fn remu_chunk(symbols: &[Export], breakpoints: &[(u16, u16)]) -> Vec<u8> {
    let mut text = String::new();
    for (address, bank) in breakpoints {
        let _ = write!(text, "brk {address} {bank};");
    }
    for Export { name, value, kind, bank, .. } in symbols {
        let _ = match kind {
            ExportKind::Label | ExportKind::Local if *bank < NO_BANK => write!(text, "label {name} {value} {bank};"),
            ExportKind::Constant => write!(text, "alias {name} {value};"),
            _ => Ok(()),
        };
    }
    text.into_bytes()
}

/// What a snapshot's BRKS chunk holds for WinAPE: the address, whether it is beyond the first 64K, and no condition.
pub fn brks_chunk(breakpoints: &[(u16, u16)]) -> Vec<u8> {
    let entry = |&(address, bank): &(u16, u16)| [address as u8, (address >> 8) as u8, u8::from(bank > 3), 0, 0];
    breakpoints.iter().flat_map(entry).collect()
}

/// In order of name, without the variables.
pub fn pasmo_file(symbols: &[Export], only_public: bool) -> Vec<u8> {
    let symbols =
        symbols.iter().filter(|symbol| symbol.kind != ExportKind::Variable && (symbol.is_public || !only_public));
    let mut rows: Vec<_> = symbols.map(|symbol| (&symbol.name, symbol.value)).collect();
    rows.sort();
    let mut text = String::new();
    for (name, value) in rows {
        let gap = ["\t\t", "\t", " "][(name.len() / 8).min(2)];
        let _ = writeln!(text, "{name}{gap}EQU 0{:04X}H", value as u16);
    }
    text.into_bytes()
}
