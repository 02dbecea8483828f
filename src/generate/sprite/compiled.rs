//! The code for one frame at one shift.
//!
//! Invariant: SP walks a table of line addresses and BC holds the column, so no path depends on where the sprite is.

use crate::generate::screen::{Layout, Screen};
use crate::generate::sheet::Masked;
use crate::generate::stores::commonest;
use crate::generate::text::SourceText;

#[derive(Clone, Copy)]
pub enum Action {
    Draw,
    Fill(u8),
    /// From a clean screen this many times 256 bytes further on.
    Copy(u8),
}

pub fn compile(rows: &[Vec<Masked>], action: Action, screen: &Screen) -> SourceText {
    let mut code = SourceText::default();
    let effect = |byte: Masked| match action {
        Action::Fill(bits) if byte != Masked::CLEAR => Masked { mask: 0, bits },
        _ => byte,
    };
    let held = match action {
        Action::Copy(_) => Vec::new(),
        _ => hold_constants(rows.iter().flatten().map(|&byte| effect(byte)), &mut code),
    };
    let operand = |value: u8| match held.iter().position(|&it| it == value) {
        Some(register) => ["d", "e"][register].to_owned(),
        None => format!("${value:02X}"),
    };
    // How to move HL, DE and BC to the right, and to the left.
    let (steps, registers) = match screen.layout {
        Layout::Ondra => (["dec", "inc"], ["h", "d", "b"]),
        Layout::Cpc { .. } => (["inc", "dec"], ["hl", "de", "c"]),
        _ => (["inc", "dec"], ["l", "e", "c"]),
    };
    let walk = |code: &mut SourceText, register: &str, from: usize, to: usize| {
        for _ in 0..from.abs_diff(to) {
            code.statement(format_args!("{} {register}", steps[usize::from(to < from)]));
        }
    };

    let mut start = 0usize;
    let mut skipped = 0;
    for row in rows {
        let mut columns: Vec<_> = (0..row.len()).filter(|&column| row[column] != Masked::CLEAR).collect();
        let (Some(&left), Some(&right)) = (columns.first(), columns.last()) else {
            skipped += 1;
            continue;
        };
        if start.abs_diff(right) < start.abs_diff(left) {
            columns.reverse();
        }
        walk(&mut code, registers[2], std::mem::replace(&mut start, columns[0]), columns[0]);
        code.code("pop hl\n".repeat(std::mem::take(&mut skipped) + 1) + "add hl,bc");
        if let Action::Copy(distance) = action {
            code.code(format_args!("ld a,h : add a,${distance:02X} : ld d,a : ld e,l"));
        }
        let mut at = start;
        for column in columns {
            walk(&mut code, registers[0], at, column);
            if let Action::Copy(_) = action {
                walk(&mut code, registers[1], at, column);
                code.code("ld a,(de) : ld (hl),a");
            } else {
                code.code(store(effect(row[column]), &operand));
            }
            at = column;
        }
    }
    code
}

/// The constants that a byte's code names: one to AND, one to OR or store.
fn constants(Masked { mask, bits }: Masked) -> [Option<u8>; 2] {
    match mask {
        0 => [None, Some(bits)],
        _ if mask.count_zeros() <= 1 => [None, None],
        _ => [(mask | bits != 0xFF).then_some(mask), (bits != 0).then_some(bits)],
    }
}

fn store(byte: Masked, operand: &impl Fn(u8) -> String) -> String {
    let with = |mnemonic: &str, value: Option<u8>| {
        value.map(|value| format!("{mnemonic} {}", operand(value))).unwrap_or_default()
    };
    match constants(byte) {
        [None, None] => format!("{} {},(hl)", if byte.bits == 0 { "res" } else { "set" }, byte.mask.trailing_ones()),
        _ if byte.mask == 0 => format!("ld (hl),{}", operand(byte.bits)),
        [mask, bits] => format!("ld a,(hl)\n{}\n{}\nld (hl),a", with("and", mask), with("or", bits)),
    }
}

/// Loads D and E with the commonest constants, where that pays: each use saves one read, and the first load takes three.
fn hold_constants(bytes: impl Iterator<Item = Masked>, code: &mut SourceText) -> Vec<u8> {
    let named: Vec<_> = bytes.flat_map(constants).flatten().collect();
    let uses = |value: u8| named.iter().filter(|&&it| it == value).count();
    match commonest(named.iter().copied(), 2)[..] {
        [first, second] if uses(second) > 1 => {
            code.statement(format_args!("ld de,${first:02X}{second:02X}"));
            vec![first, second]
        }
        [first, ..] if uses(first) > 2 => {
            code.statement(format_args!("ld d,${first:02X}"));
            vec![first]
        }
        _ => Vec::new(),
    }
}
