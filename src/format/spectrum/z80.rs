//! .z80 snapshots. We write version 3, and read versions 1 to 3.

use super::snapshot::{Model, Snapshot, interrupt_mode};
use crate::format::fields::{Reader, put, put_word, word};
use crate::format::window::BANK_SIZE;
use crate::format::{FormatError, Result};
use crate::program::Registers;

const FIRST_HEADER: usize = 30;

// Fields of the first header.
const PC: usize = 6;
const FLAGS: usize = 12;
const IFF1: usize = 27;
const IFF2: usize = 28;
const MODE: usize = 29;
const IS_PACKED: u8 = 0x20;

// Fields of the second, which follows if PC is 0, and its lengths.
const REAL_PC: usize = 32;
const MACHINE: usize = 34;
const PORT_7FFD: usize = 35;
const HARDWARE: usize = 37;
const AY: usize = 38;
const T_STATES: usize = 55;
const ROM_FLAGS: usize = 61;
const PORT_1FFD: usize = 86;
const VERSION_2: usize = 23;
const VERSION_3: usize = 54;
const VERSION_3_FOR_PLUS3: usize = 55;

/// Two of these begin a run: a count and a byte.
const RUN: u8 = 0xED;
const NOT_PACKED: u16 = 0xFFFF;

/// The same extension is used for sources, and no text has a zero byte unless it is in UTF-16.
pub fn is_snapshot(file: &[u8]) -> bool {
    memchr::memchr(0, file).is_some() && encoding_rs::Encoding::for_bom(file).is_none()
}

pub fn read(file: &[u8]) -> Result<Snapshot> {
    const WHAT: &str = "the snapshot's header";
    let mut reader = Reader::new(file);
    let header = reader.take(FIRST_HEADER, WHAT)?;
    let flags = if header[FLAGS] == 0xFF { 1 } else { header[FLAGS] };
    let [bc, hl, pc, sp, de, bc_alt, de_alt, hl_alt, iy, ix] =
        [2, 4, PC, 8, 13, 15, 17, 19, 23, 25].map(|at| word(header, at));
    let [af, af_alt] = [0, 21].map(|at| word(header, at).swap_bytes());
    let registers = Registers {
        af,
        bc,
        de,
        hl,
        af_alt,
        bc_alt,
        de_alt,
        hl_alt,
        ix,
        iy,
        sp,
        pc,
        i: header[10],
        r: header[11] & 0x7F | flags << 7,
        interrupt_mode: interrupt_mode(if header[MODE] == 0xFF { 1 } else { header[MODE] & 3 })?,
        interrupts_enabled: header[IFF1] != 0,
    };
    let mut snapshot = Snapshot { border: flags >> 1 & 7, ..Snapshot::new(Model::Zx48, registers) };
    snapshot.resumption.iff2 = Some(header[IFF2] != 0);
    if pc != 0 {
        const SIZE: usize = 3 * BANK_SIZE;
        let ram =
            if flags & IS_PACKED != 0 { unpacked(reader.rest(), SIZE)? } else { reader.take(SIZE, "the RAM")?.into() };
        snapshot.set_48k(&ram);
        return Ok(snapshot);
    }
    let length = reader.counted(2, WHAT)?.len();
    if ![VERSION_2, VERSION_3, VERSION_3_FOR_PLUS3].contains(&length) {
        return Err(FormatError::Malformed(format!(
            "this is not a .z80 snapshot: its second header has {length} bytes"
        )));
    }
    snapshot.registers.pc = word(file, REAL_PC);
    snapshot.model = model(file[MACHINE], length == VERSION_2)?;
    snapshot.port_7ffd = file[PORT_7FFD];
    // Without its own field, a +3 has the pair of ROMs that goes with the 128K's choice.
    snapshot.port_1ffd = if length == VERSION_3_FOR_PLUS3 { file[PORT_1FFD] } else { file[PORT_7FFD] >> 2 & 4 };
    snapshot.ay_selected = file[AY];
    snapshot.ay.copy_from_slice(&file[AY + 1..][..16]);
    if length != VERSION_2 {
        // The low count runs down through each quarter of the frame, and the high one is 3 in the first.
        let quarter = snapshot.model.frame() / 4;
        let quarters = (u32::from(file[T_STATES + 2]) + 1) % 4 + 1;
        snapshot.resumption.t = (quarters * quarter - 1).saturating_sub(word(file, T_STATES).into());
    }
    let is_16k = snapshot.model == Model::Zx48 && file[HARDWARE] & 0x80 != 0;
    let mut stored = if is_16k { vec![2, 0] } else { Vec::new() };
    // Old files may be filled up to a whole record with any bytes.
    while !reader.is_padding() && snapshot.require_banks(&stored).is_err() {
        let length = reader.word("a bank's header")?;
        let page = reader.byte("a bank's header")?;
        let bytes = match length {
            NOT_PACKED => reader.take(BANK_SIZE, "a bank")?.into(),
            _ => unpacked(reader.take(length.into(), "a bank")?, BANK_SIZE)?,
        };
        if let Some(bank) = snapshot.model.banks().into_iter().find(|&bank| page_of(snapshot.model, bank) == page) {
            snapshot.set_bank(bank, &bytes);
            stored.push(bank);
        }
    }
    snapshot.require_banks(&stored)?;
    Ok(snapshot)
}

fn model(number: u8, is_version_2: bool) -> Result<Model> {
    let other = match number {
        3 if is_version_2 => return Ok(Model::Zx128),
        0 | 1 | 3 => return Ok(Model::Zx48),
        4..=6 | 12 => return Ok(Model::Zx128),
        7 | 8 | 13 => return Ok(Model::Plus3),
        9 => return Ok(Model::Pentagon),
        2 => "a SamRam",
        10 => "a Scorpion",
        11 => "a Didaktik",
        14 | 15 | 128 => "a Timex",
        _ => "an unknown machine",
    };
    Err(FormatError::Unsupported(format!("the snapshot is of {other} (number {number}), which is no target")))
}

fn page_of(model: Model, bank: usize) -> u8 {
    match (model, bank) {
        (Model::Zx48, 2) => 4,
        (Model::Zx48, 0) => 5,
        _ => bank as u8 + 3,
    }
}

pub fn write(snapshot: &Snapshot) -> Vec<u8> {
    const SHORTEST_INTERRUPT: u32 = 32;
    let Snapshot { model, registers, resumption, .. } = snapshot;
    let length = if *model == Model::Plus3 { VERSION_3_FOR_PLUS3 } else { VERSION_3 };
    let mut file = vec![0; FIRST_HEADER + 2 + length];
    let &Registers { af, bc, de, hl, af_alt, bc_alt, de_alt, hl_alt, ix, iy, sp, .. } = registers;
    let pairs = [af.swap_bytes(), bc, hl, sp, de, bc_alt, de_alt, hl_alt, af_alt.swap_bytes(), iy, ix];
    for (offset, pair) in [0, 2, 4, 8, 13, 15, 17, 19, 21, 23, 25].into_iter().zip(pairs) {
        put_word(&mut file, offset, pair);
    }
    put(&mut file, 10, &[registers.i, registers.r & 0x7F, registers.r >> 7 | snapshot.border << 1]);
    let iff2 = resumption.iff2.unwrap_or(registers.interrupts_enabled);
    put(&mut file, IFF1, &[registers.interrupts_enabled.into(), iff2.into(), registers.interrupt_mode]);
    put_word(&mut file, FIRST_HEADER, length as u16);
    put_word(&mut file, REAL_PC, snapshot.pc_without_halt(resumption.t < SHORTEST_INTERRUPT));
    file[MACHINE] = [0, 4, 7, 9][*model as usize];
    if *model != Model::Zx48 {
        file[PORT_7FFD] = snapshot.port_7ffd;
        file[AY] = snapshot.ay_selected;
        put(&mut file, AY + 1, &snapshot.ay);
    }
    let quarter = model.frame() / 4;
    put_word(&mut file, T_STATES, (quarter - 1 - resumption.t % quarter) as u16);
    file[T_STATES + 2] = ((resumption.t / quarter + 3) % 4) as u8;
    put(&mut file, ROM_FLAGS, &[0xFF; 2]);
    if *model == Model::Plus3 {
        file[PORT_1FFD] = snapshot.port_1ffd;
    }
    for bank in model.banks() {
        let bytes = packed(snapshot.bank(bank));
        file.extend((bytes.len() as u16).to_le_bytes());
        file.push(page_of(*model, bank));
        file.extend(bytes);
    }
    file
}

fn unpacked(mut packed: &[u8], size: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    while bytes.len() < size {
        packed = match packed {
            [RUN, RUN, count, byte, rest @ ..] => {
                bytes.resize(bytes.len() + usize::from(*count), *byte);
                rest
            }
            [byte, rest @ ..] => {
                bytes.push(*byte);
                rest
            }
            [] => break,
        };
    }
    if bytes.len() != size {
        return Err(FormatError::Malformed(format!("the snapshot's RAM unpacks to {} bytes, not {size}", bytes.len())));
    }
    Ok(bytes)
}

fn packed(mut bytes: &[u8]) -> Vec<u8> {
    let mut packed = Vec::new();
    while let Some(&byte) = bytes.first() {
        let mut count = bytes.iter().take(255).take_while(|&&other| other == byte).count();
        if count >= 5 || byte == RUN && count >= 2 {
            packed.extend([RUN, RUN, count as u8, byte]);
        } else {
            // The byte after a lone $ED must not begin a run.
            count = if byte == RUN { bytes.len().min(2) } else { count };
            packed.extend(&bytes[..count]);
        }
        bytes = &bytes[count..];
    }
    packed
}
