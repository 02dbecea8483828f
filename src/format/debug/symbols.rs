//! Reads the symbol files of takt80 and of other toolchains. The text itself tells which kind it is.
//!
//! Invariant: a symbol gets a page only where the file leaves no doubt of it.

use super::exports::NO_BANK;
use crate::format::rasm::snapshot;
use crate::program::{Device, Family, Page, Symbol, SymbolKind};
use crate::source::numbered_lines;
use crate::syntax::number;

/// For the message about a bad line.
pub const EXPECTED: &str = "a symbol as takt80, sjasmplus, rasm, pasmo, z88dk, SDCC or ZX BASIC writes it";

pub struct SymbolFile {
    pub symbols: Vec<Symbol>,
    /// No name has a small letter, as when a case-blind assembler wrote it.
    pub ignores_case: bool,
}

/// A symbol as its file has it.
struct Entry {
    name: String,
    value: i32,
    kind: SymbolKind,
    /// rasm's.
    bank: Option<u16>,
    /// The module that it is private to.
    module: Option<String>,
}

/// `device` is the image's. The error is the number of a bad line.
pub fn read(text: &str, device: &Device) -> Result<SymbolFile, usize> {
    let is_sdcc_map = text.contains("ASxxxx Linker") || text.contains("Global Defined In Module");
    let mut entries = Vec::new();
    for (number, line) in numbered_lines(text) {
        let line = line.trim_matches(|letter: char| letter <= ' ');
        if is_sdcc_map {
            entries.extend(line.split('|').filter_map(sdcc_map_entry));
        } else if line.ends_with(';') && !line.starts_with(';') && remu_entries(line).next().is_some() {
            entries.extend(remu_entries(line));
        } else {
            entries.extend(entry(line).ok_or(number)?);
        }
    }
    Ok(finish(entries, device))
}

/// The symbols that rasm has put in a CPC snapshot. `None` for any other file.
pub fn in_snapshot(file: &[u8], device: &Device) -> Option<SymbolFile> {
    let mut entries = Vec::new();
    for (name, mut data) in snapshot::chunks(file) {
        if name == b"REMU" {
            // It knows the banks, which SYMB does not.
            entries = remu_entries(&String::from_utf8_lossy(data)).collect();
            break;
        }
        // A length, the name, six spare bytes, and the address with its high byte first.
        while let (b"SYMB", [length, rest @ ..]) = (name, data)
            && let Some((name, [_, _, _, _, _, _, high, low, rest @ ..])) = rest.split_at_checked(usize::from(*length))
        {
            entries.push(label(&String::from_utf8_lossy(name), u16::from_be_bytes([*high, *low]).into()));
            data = rest;
        }
    }
    (!entries.is_empty()).then(|| finish(entries, device))
}

fn label(name: &str, value: i32) -> Entry {
    Entry { name: name.into(), value, kind: SymbolKind::Label, bank: None, module: None }
}

fn hex(digits: &str) -> Option<i32> {
    u32::from_str_radix(digits, 16).ok().map(|value| value as i32)
}

/// `None` for a bad line, and `Some(None)` for one that holds no symbol.
fn entry(line: &str) -> Option<Option<Entry>> {
    let (code, remark) = line.split_once(';').unwrap_or((line, ""));
    let is_separator = |letter: char| letter.is_whitespace() || letter == ':';
    let words: Vec<_> = code.split(is_separator).filter(|word| !word.is_empty()).collect();
    let has_colon = code.split_whitespace().next().is_some_and(|first| first.contains(':'));
    Some(Some(match words[..] {
        [] => return Some(None),
        // What z88dk adds for a debugger.
        [name, ..] if ["__C_LINE_", "__ASM_LINE_", "__CDBINFO__"].iter().any(|start| name.starts_with(start)) => {
            return Some(None);
        }
        // takt80, sjasmplus, pasmo and z88dk.
        [name, equ, value] if equ.eq_ignore_ascii_case("equ") || equ == "=" => {
            let fields: Vec<_> = remark.split(',').map(str::trim).collect();
            let kind = if fields[0] == "const" { SymbolKind::Constant } else { SymbolKind::Label };
            let module = if let [_, "local", _, module, ..] = fields[..] { Some(module.into()) } else { None };
            // A negative value may have 16 digits.
            let long = || Some(u64::from_str_radix(value.strip_prefix('$')?, 16).ok()? as i32);
            Entry { kind, module, ..label(name, number(value).or_else(long)?) }
        }
        // Older z88dk.
        [name, "=", value, "G" | "L", ..] => label(name, hex(value.trim_matches(['$', ',']))?),
        // SDCC's NoICE file.
        ["DEF", name, value] => return Some(sdcc_entry(name, number(value)?)),
        ["LOAD" | "FILE" | "LINE" | "FUNC" | "SFUNC" | "ENDF" | "LASTFILELOADED" | "CLEARLINES", ..]
            if !code.contains('#') =>
        {
            return Some(None);
        }
        // rasm's -sw and -s.
        [name, value] if value.starts_with('#') => label(name, number(value)?),
        [name, value, bank, ref letter @ ..] if value.starts_with('#') => {
            let kind = match letter {
                [] | ["L"] => SymbolKind::Label,
                ["V"] => SymbolKind::Variable,
                ["A"] => SymbolKind::Constant,
                _ => return None,
            };
            Entry { kind, bank: Some(bank.strip_prefix('B')?.parse().ok()?), ..label(name, number(value)?) }
        }
        // rasm's -sz.
        [bank, value, name] if has_colon => Entry { bank: Some(bank.parse().ok()?), ..label(name, hex(value)?) },
        // Boriel's ZX BASIC.
        [value, name] if has_colon => label(name.trim_start_matches('.'), hex(value)?),
        _ => return None,
    }))
}

/// `     00004000  _main     main`, perhaps after the letter of a memory space.
fn sdcc_map_entry(text: &str) -> Option<Entry> {
    let mut words = text.split_whitespace().skip_while(|word| word.len() == 2 && word.ends_with(':'));
    let value = words.next().filter(|digits| matches!(digits.len(), 4 | 6 | 8)).and_then(hex)?;
    sdcc_entry(words.next()?, value)
}

/// The linker's own names give each area's start and length, and those with a `$` are for a debugger.
fn sdcc_entry(name: &str, value: i32) -> Option<Entry> {
    // `Fgame$draw$0$0` is a static function or variable of game.c.
    if let Some([module, own, _, _]) =
        name.strip_prefix('F').and_then(|rest| <[_; 4]>::try_from(rest.split('$').collect::<Vec<_>>()).ok())
    {
        return Some(Entry { module: Some(module.into()), ..label(&format!("_{own}"), value) });
    }
    let kind = if name.starts_with("s_") || name.starts_with("l_") { SymbolKind::Constant } else { SymbolKind::Label };
    (!name.contains('$') && !name.starts_with('.')).then(|| Entry { kind, ..label(name, value) })
}

/// `label NAME 16384 1;alias NAME 3;`
fn remu_entries(text: &str) -> impl Iterator<Item = Entry> {
    text.split(';').filter_map(|item| match item.split_whitespace().collect::<Vec<_>>()[..] {
        ["label" | "romlabel", name, value, bank] => {
            Some(Entry { bank: bank.parse().ok(), ..label(name, value.parse().ok()?) })
        }
        ["alias", name, value] => Some(Entry { kind: SymbolKind::Constant, ..label(name, value.parse().ok()?) }),
        _ => None,
    })
}

/// A private name that stands for several things gets its module's name in front, so that none is taken for another.
fn tell_apart(entries: &mut [Entry]) {
    let mut values = foldhash::HashMap::<String, Option<i32>>::default();
    for entry in &*entries {
        values.entry(entry.name.clone()).or_insert(Some(entry.value)).take_if(|value| *value != entry.value);
    }
    for entry in entries {
        if let Some(module) = entry.module.as_ref().filter(|_| values[&entry.name].is_none()) {
            entry.name = format!("{module}_{}", entry.name);
        }
    }
}

fn finish(mut entries: Vec<Entry>, device: &Device) -> SymbolFile {
    tell_apart(&mut entries);
    let is_cartridge = device.family == Family::Cpc && device.page_count > 8;
    let names: foldhash::HashSet<_> = entries.iter().map(|entry| &*entry.name).collect();
    let symbol = |entry: &Entry| {
        let is_label = entry.kind == SymbolKind::Label;
        // z88dk and SDCC put a bank's number above the address.
        let high = u16::try_from(entry.value >> 16)
            .ok()
            .filter(|&bank| is_label && bank > 0 && bank < device.page_count && device.page_count > 4);
        // In a snapshot, rasm gives a whole BANKSET the number of its first bank.
        let bank = entry.bank.filter(|&bank| {
            is_label && device.family == Family::Cpc && bank < NO_BANK && (is_cartridge || bank % 4 != 0)
        });
        // The file does not say which labels are local, but their names begin with another's.
        let is_local = entry.name.starts_with('@')
            || entry.name.rsplit_once('.').is_some_and(|(parent, _)| names.contains(parent));
        Symbol {
            name: entry.name.clone(),
            value: if high.is_some() { entry.value & 0xFFFF } else { entry.value },
            kind: if is_label && is_local { SymbolKind::LocalLabel } else { entry.kind },
            page: bank
                .or(high.filter(|_| device.family == Family::Spectrum))
                .filter(|&page| page < device.page_count)
                .map(Page),
            origin: None,
        }
    };
    let ignores_case = !names.iter().any(|name| name.contains(char::is_lowercase));
    SymbolFile { symbols: entries.iter().map(symbol).collect(), ignores_case }
}
