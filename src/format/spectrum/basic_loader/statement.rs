//! Reads the statements of a BASIC line, and works out the expressions that loaders use.
//!
//! Invariant: what is not wholly understood gives `None`, and is never skipped.

use crate::format::spectrum::basic::*;
use crate::program::{Address, Memory};

/// How deep brackets and functions may nest.
const DEEPEST: usize = 32;

/// The rest of a line.
#[derive(Clone, Copy)]
pub struct Cursor<'a> {
    text: &'a [u8],
    /// Inside VAL's quotes, where digits have no value after them.
    is_quoted: bool,
    depth: usize,
}

/// The number and the text of each line of a program.
pub fn lines(mut program: &[u8]) -> Vec<(u16, &[u8])> {
    let mut lines = Vec::new();
    while let [high @ ..0x40, low, length_low, length_high, rest @ ..] = program {
        let length = usize::from(u16::from_le_bytes([*length_low, *length_high])).min(rest.len());
        lines.push((u16::from_be_bytes([*high, *low]), &rest[..length]));
        program = &rest[length..];
    }
    lines
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a [u8]) -> Self {
        Self { text, is_quoted: false, depth: 0 }
    }

    pub fn rest(&self) -> &'a [u8] {
        self.text
    }

    /// The next token, past spaces and the codes that colour a listing.
    pub fn peek(&mut self) -> u8 {
        loop {
            let skipped = match self.text {
                [0x10..=0x15, _, ..] => 2,
                [0x16 | 0x17, _, _, ..] => 3,
                [] => return END_OF_LINE,
                [token @ (END_OF_LINE | NUMBER | 0x21..), ..] => return *token,
                _ => 1,
            };
            self.text = &self.text[skipped..];
        }
    }

    pub fn next(&mut self) -> u8 {
        let token = self.peek();
        self.text = self.text.get(usize::from(token != END_OF_LINE)..).unwrap_or_default();
        token
    }

    pub fn skip(&mut self, token: u8) -> bool {
        let is_there = self.peek() == token;
        if is_there {
            self.next();
        }
        is_there
    }

    pub fn expect(&mut self, token: u8) -> Option<()> {
        self.skip(token).then_some(())
    }

    pub fn is_at_end_of_statement(&mut self) -> bool {
        matches!(self.peek(), b':' | END_OF_LINE)
    }

    pub fn string(&mut self) -> Option<&'a [u8]> {
        self.expect(b'"')?;
        let (inside, rest) = self.text.split_at(memchr::memchr(b'"', self.text)?);
        self.text = &rest[1..];
        Some(inside)
    }

    /// The keywords from here to the end of the line, or to a REM.
    pub fn keywords(mut self) -> Vec<u8> {
        let mut keywords = Vec::new();
        loop {
            match self.peek() {
                END_OF_LINE | REM => return keywords,
                b'"' if self.string().is_some() => {}
                NUMBER => self.text = self.text.get(6..).unwrap_or_default(),
                _ => keywords.push(self.next()),
            }
        }
    }

    /// An expression, rounded as for an address.
    pub fn word(&mut self, memory: &Memory) -> Option<u16> {
        whole(self.sum(memory)?)
    }

    /// A function's argument, such as USR's.
    pub fn argument(&mut self, memory: &Memory) -> Option<u16> {
        whole(self.operand(memory)?)
    }

    pub fn sum(&mut self, memory: &Memory) -> Option<f64> {
        let mut value = self.product(memory)?;
        while let sign @ (b'+' | b'-') = self.peek() {
            self.next();
            value += self.product(memory)? * if sign == b'+' { 1.0 } else { -1.0 };
        }
        Some(value)
    }

    fn product(&mut self, memory: &Memory) -> Option<f64> {
        let mut value = self.operand(memory)?;
        while let operator @ (b'*' | b'/') = self.peek() {
            self.next();
            let other = self.operand(memory)?;
            value = if operator == b'*' { value * other } else { value / other };
        }
        Some(value)
    }

    fn operand(&mut self, memory: &Memory) -> Option<f64> {
        if matches!(self.peek(), b'0'..=b'9' | b'.' | BIN) {
            return self.number();
        }
        self.depth = Some(self.depth + 1).filter(|&depth| depth < DEEPEST)?;
        let value = match self.next() {
            b'(' => self.sum(memory).filter(|_| self.skip(b')'))?,
            b'-' => -self.operand(memory)?,
            PI => std::f64::consts::PI,
            INT => self.operand(memory)?.floor(),
            SGN => self.operand(memory).map(|value| if value == 0.0 { 0.0 } else { value.signum() })?,
            NOT => f64::from(self.sum(memory)? == 0.0),
            CODE => self.string()?.first().map_or(0.0, |&code| code.into()),
            PEEK => memory.read(Address(self.argument(memory).filter(|&address| address >= 0x4000)?)).into(),
            VAL => {
                let mut inside = Self { text: self.string()?, is_quoted: true, depth: self.depth };
                inside.sum(memory).filter(|_| inside.peek() == END_OF_LINE)?
            }
            _ => return None,
        };
        self.depth -= 1;
        Some(value)
    }

    /// BASIC goes by the five bytes that follow the digits, and protected loaders make the two differ.
    fn number(&mut self) -> Option<f64> {
        if self.is_quoted {
            let length = self.text.iter().take_while(|byte| b"0123456789.eE".contains(byte)).count();
            let (digits, rest) = self.text.split_at(length);
            self.text = rest;
            return std::str::from_utf8(digits).ok()?.parse().ok();
        }
        let (&[exponent, sign, low, high, last], rest) =
            self.text[memchr::memchr(NUMBER, self.text)? + 1..].split_first_chunk()?;
        self.text = rest;
        if exponent == 0 {
            return Some(f64::from(u16::from_le_bytes([low, high])) - if sign == 0 { 0.0 } else { 65536.0 });
        }
        let mantissa = f64::from(u32::from_be_bytes([sign | 0x80, low, high, last]));
        Some(mantissa * 2f64.powi(i32::from(exponent) - 160) * if sign < 0x80 { 1.0 } else { -1.0 })
    }
}

fn whole(value: f64) -> Option<u16> {
    Some((value + 0.5).floor()).filter(|value| (0.0..65536.0).contains(value)).map(|value| value as u16)
}
