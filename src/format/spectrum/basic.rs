//! Tokenised Sinclair BASIC: the program that carries a generated loader, and the numbers in other people's.

use super::system::PROG;
use crate::isa::{Code, z80};
use crate::program::Address;

pub const CLEAR: u8 = 0xFD;
pub const USR: u8 = 0xC0;
pub const OUT: u8 = 0xDF;
const CLS: u8 = 0xFB;
const PEEK: u8 = 0xBE;
const RANDOMIZE: u8 = 0xF9;
const REM: u8 = 0xEA;
const VAL: u8 = 0xB0;
const END_OF_LINE: u8 = 0x0D;

/// Follows a number's digits, and is followed by its five-byte value, which is all that BASIC looks at.
const NUMBER: u8 = 0x0E;

pub const START_LINE: u16 = 2;

/// A program that copies `loader` from a REM to `home` and jumps there with interrupts off.
///
/// It finds the REM through PROG, since TR-DOS and other interfaces move BASIC up.
pub fn carrying(loader: &Code, home: usize) -> Vec<u8> {
    let loader = loader.encode(Address(home as u16)).expect("the loader's labels are in reach");
    // USR leaves the address that it called in BC.
    let mut machine_code = z80! {
        di; ld hl,body; add hl,bc; ld de,{home}; ld bc,{loader.len()}; ldir; jp {home};
        body:
    };
    machine_code.data(loader);
    let machine_code = machine_code.encode(Address(0)).expect("the label is in reach");
    // The line's number and length and the REM itself take five bytes.
    let call =
        [&[CLS, b':', RANDOMIZE, USR, b'(', PEEK][..], &number(PROG), b"+", &number(256), &[b'*', PEEK]].concat();
    let call = [&call[..], &number(PROG + 1), b"+", &number(5), b")"].concat();
    [line(1, &[&[REM], &machine_code[..]].concat()), line(START_LINE, &call)].concat()
}

fn line(number: u16, text: &[u8]) -> Vec<u8> {
    [&number.to_be_bytes(), &(text.len() as u16 + 1).to_le_bytes(), text, &[END_OF_LINE]].concat()
}

fn number(value: u16) -> Vec<u8> {
    [value.to_string().as_bytes(), &[NUMBER, 0, 0], &value.to_le_bytes(), &[0]].concat()
}

/// The argument of each use of `keyword` in a program; `None` where it is not a plain number or `VAL "digits"`.
pub fn arguments(mut program: &[u8], keyword: u8) -> Vec<Option<u16>> {
    let mut found = Vec::new();
    while let [_, _, low, high, rest @ ..] = program {
        let (mut text, next) = rest.split_at(usize::from(u16::from_le_bytes([*low, *high])).min(rest.len()));
        program = next;
        while let [token, rest @ ..] = text {
            let skipped = match *token {
                REM => rest.len(),
                NUMBER => 5,
                b'"' => memchr::memchr(b'"', rest).map_or(rest.len(), |end| end + 1),
                _ => 0,
            };
            found.extend((*token == keyword).then(|| literal(rest)));
            text = rest.get(skipped..).unwrap_or_default();
        }
    }
    found
}

fn literal(text: &[u8]) -> Option<u16> {
    let (value, rest) = match text.trim_ascii_start() {
        [VAL, rest @ ..] => {
            let quoted = rest.trim_ascii_start().strip_prefix(b"\"")?;
            let (digits, rest) = quoted.split_at(memchr::memchr(b'"', quoted)?);
            let value: f64 = std::str::from_utf8(digits).ok()?.trim().parse().ok()?;
            (u16::try_from(value as i64).ok()?, &rest[1..])
        }
        text => match &text[text.iter().position(|byte| !b"0123456789.eE ".contains(byte))?..] {
            [NUMBER, 0, 0, low, high, 0, rest @ ..] => (u16::from_le_bytes([*low, *high]), rest),
            _ => return None,
        },
    };
    matches!(rest.iter().find(|&&byte| byte != b' '), None | Some(&(b':' | END_OF_LINE))).then_some(value)
}
