//! The files that pasmo makes of one block of code, byte for byte.

use super::cpc::amsdos::{self, File};
use super::cpc::cdt::Speed;
use super::fields::{padded, put};
use super::spectrum::plus3dos;
use super::spectrum::tap::{self, Block, Kind};
use super::{FormatError, Result, hex, tzx};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Binary,
    Hex,
    Tap { has_loader: bool },
    Tzx { has_loader: bool },
    Cdt { has_loader: bool },
    Plus3Dos,
    Amsdos,
    Msx,
}

pub struct Code<'a> {
    pub name: &'a [u8],
    pub address: u16,
    pub entry: Option<u16>,
    pub bytes: &'a [u8],
}

pub fn write(format: Format, code: &Code) -> Result<Vec<u8>> {
    let &Code { name, address, entry, bytes } = code;
    if bytes.len() > tap::LONGEST_PAYLOAD && !matches!(format, Format::Binary | Format::Hex | Format::Msx) {
        return Err(FormatError::Unsupported(format!("this format cannot hold {} bytes", bytes.len())));
    }
    let file = File { kind: amsdos::BINARY, address, entry: entry.unwrap_or(0), bytes };
    let tzx_header = [tzx::SIGNATURE, &[1, 13]].concat();
    Ok(match format {
        Format::Binary => bytes.to_vec(),
        Format::Hex => {
            let text = hex::from_runs([(address.into(), bytes)].into_iter(), None);
            text.split_inclusive(|&byte| byte == b'\n')
                .flat_map(|line| [line.trim_ascii_end(), b"\r\n"].concat())
                .collect()
        }
        Format::Tap { has_loader } => tap::encode(&spectrum_blocks(code, has_loader)),
        Format::Tzx { has_loader } => {
            let blocks = spectrum_blocks(code, has_loader);
            tzx_header.into_iter().chain(blocks.iter().flat_map(|block| tzx::standard_block(&block.0))).collect()
        }
        Format::Cdt { has_loader } => {
            let basic = cpc_loader(code);
            let loader = File { kind: amsdos::BASIC, address: 0, entry: 0, bytes: &basic };
            let loader = if has_loader { Speed::PASMO.file(b"LOADER", &loader) } else { Vec::new() };
            [tzx_header, loader, Speed::PASMO.file(name, &file)].concat()
        }
        Format::Plus3Dos => {
            let mut file = plus3dos::write(Kind::Code as u8, [address, 0x8080], bytes);
            file.resize(file.len().next_multiple_of(128), 0);
            file
        }
        Format::Amsdos => file.encode_with(None, |header| put(header, 1, &padded::<15>(name, 0))),
        Format::Msx => {
            let words = [address, address.wrapping_add(bytes.len() as u16).wrapping_sub(1), file.entry];
            [&[0xFE], words.map(u16::to_le_bytes).as_flattened(), bytes].concat()
        }
    })
}

/// CP/M's page-relocatable file, from the code as assembled for the addresses $100 and 0.
pub fn relocatable(code: &[u8], at_zero: &[u8]) -> Result<Vec<u8>> {
    let steps = || code.iter().zip(at_zero).map(|(high, low)| high.wrapping_sub(*low));
    if code.len() != at_zero.len() || steps().any(|step| step > 1) {
        return Err(FormatError::unsupported("the code does not move with its address, so it cannot be a PRL file"));
    }
    let mut map = vec![0; code.len().div_ceil(8)];
    for (at, step) in steps().enumerate() {
        map[at / 8] |= step << (7 - at % 8);
    }
    let [low, high] = (code.len() as u16).to_le_bytes();
    Ok([&padded::<256>(&[0, low, high], 0), code, &map].concat())
}

fn spectrum_blocks(code: &Code, has_loader: bool) -> Vec<Block> {
    const FIRST_LINE: u16 = 10;
    let number = |value: u16| [value.to_string().as_bytes(), &[0x0E, 0, 0], &value.to_le_bytes(), &[0]].concat();
    // CLEAR, POKE 23610,255 to hide a message of the +3's, LOAD "" CODE, and RANDOMIZE USR.
    let mut lines = vec![
        [&[0xFD], &number(code.address.wrapping_sub(1))[..]].concat(),
        [&[0xF4], &number(23610)[..], b",", &number(255)].concat(),
        b"\xEF\"\"\xAF".to_vec(),
    ];
    lines.extend(code.entry.map(|entry| [&[0xF9, 0xC0], &number(entry)[..]].concat()));
    let mut basic = Vec::new();
    for (index, line) in (1..).zip(lines) {
        basic.extend(
            [&(FIRST_LINE * index).to_be_bytes()[..], &(line.len() as u16 + 1).to_le_bytes(), &line, b"\r"].concat(),
        );
    }
    let loader = has_loader.then(|| Block::file(Kind::Program, b"loader", [FIRST_LINE, basic.len() as u16], &basic));
    loader
        .into_iter()
        .flatten()
        .chain(Block::file(Kind::Code, code.name, [code.address, tap::UNUSED], code.bytes))
        .collect()
}

/// MEMORY, LOAD and CALL in Locomotive BASIC.
fn cpc_loader(code: &Code) -> Vec<u8> {
    let with_number = |words: &[u8], value: u16| [words, &[0x1C], &value.to_le_bytes()].concat();
    let mut lines = vec![with_number(b"\xAA", code.address.wrapping_sub(1)), with_number(b"\xA8\"!\",", code.address)];
    lines.extend(code.entry.map(|entry| with_number(b"\x83", entry)));
    let mut basic = Vec::new();
    for (index, line) in (1u16..).zip(lines) {
        basic.extend([&(line.len() as u16 + 5).to_le_bytes()[..], &(10 * index).to_le_bytes(), &line, &[0]].concat());
    }
    basic.extend([0, 0]);
    basic
}
