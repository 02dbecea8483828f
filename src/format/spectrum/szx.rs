//! .szx snapshots, also called zx-state: a header, and a chunk for each part of the machine.

use std::io::Write;

use super::snapshot::{Model, Snapshot, interrupt_mode};
use crate::format::fields::{Reader, inflated, number, word};
use crate::format::window::BANK_SIZE;
use crate::format::{FormatError, Result};
use crate::program::Registers;

const SIGNATURE: &[u8] = b"ZXST";

const REGISTERS: &[u8] = b"Z80R";
const PORTS: &[u8] = b"SPCR";
const RAM_PAGE: &[u8] = b"RAMP";
const SOUND: &[u8] = b"AY\0\0";
const BETA_DISK: &[u8] = b"B128";

/// Flags: of the registers, of a page, and of the Beta Disk.
const HALTED: u8 = 2;
const COMPRESSED: u8 = 1;
const CONNECTED: u8 = 1;
const PAGED: u8 = 4;

pub fn read(file: &[u8]) -> Result<Snapshot> {
    const HALT: u8 = 0x76;
    let mut reader = Reader::new(file);
    let header = reader.take(8, "the SZX header")?;
    if !header.starts_with(SIGNATURE) {
        return Err(FormatError::malformed("this is not an SZX file: it does not begin with `ZXST`"));
    }
    let model = match header[6] {
        0 | 1 => Model::Zx48,
        2 | 3 => Model::Zx128,
        4..=6 => Model::Plus3,
        7 => Model::Pentagon,
        other => {
            return Err(FormatError::Unsupported(format!("the snapshot is of machine {other}, which is no target")));
        }
    };
    let mut snapshot = Snapshot::new(model, Registers::default());
    let mut stored = Vec::new();
    while !reader.is_at_end() {
        let name = reader.take(4, "a chunk's name")?;
        let mut chunk = Reader::new(reader.counted(4, "a chunk")?);
        match name {
            REGISTERS => read_registers(&mut snapshot, chunk.take(35, "the registers")?)?,
            PORTS => {
                let ports = chunk.take(3, "the ports")?;
                [snapshot.border, snapshot.port_7ffd, snapshot.port_1ffd] = [ports[0] & 7, ports[1], ports[2]];
            }
            SOUND => {
                let registers = chunk.take(18, "the AY's registers")?;
                snapshot.ay_selected = registers[1];
                snapshot.ay.copy_from_slice(&registers[2..]);
            }
            BETA_DISK => snapshot.resumption.is_in_tr_dos = chunk.byte("the Beta Disk's flags")? & PAGED != 0,
            RAM_PAGE => {
                let head = chunk.take(3, "a bank's header")?;
                if stored.contains(&head[2].into()) {
                    return Err(FormatError::Malformed(format!("the snapshot has bank {} twice", head[2])));
                }
                let is_compressed = head[0] & COMPRESSED != 0;
                let bytes =
                    if is_compressed { inflated(chunk.rest(), BANK_SIZE, "a bank")? } else { chunk.rest().into() };
                if head[2] >= 8 || bytes.len() != BANK_SIZE {
                    return Err(FormatError::Malformed(format!(
                        "bank {} of the snapshot is not one of 8 of 16K",
                        head[2]
                    )));
                }
                snapshot.set_bank(head[2].into(), &bytes);
                stored.push(head[2].into());
            }
            _ => {}
        }
    }
    if snapshot.resumption.iff2.is_none() {
        return Err(FormatError::malformed("the snapshot has no registers"));
    }
    if header[6] == 0 {
        // A 16K machine has only bank 5.
        stored.extend([2, 0]);
    }
    snapshot.require_banks(&stored)?;
    // Most emulators keep PC on the HALT, and some have it past.
    let is_on_halt = snapshot.index(snapshot.registers.pc).is_none_or(|index| snapshot.ram[index] == HALT);
    snapshot.registers.pc = snapshot.registers.pc.wrapping_add((snapshot.resumption.is_halted && is_on_halt).into());
    Ok(snapshot)
}

fn read_registers(snapshot: &mut Snapshot, chunk: &[u8]) -> Result<()> {
    let [af, bc, de, hl, af_alt, bc_alt, de_alt, hl_alt, ix, iy, sp, pc] =
        std::array::from_fn(|pair| word(chunk, 2 * pair));
    snapshot.registers = Registers {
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
        i: chunk[24],
        r: chunk[25],
        interrupts_enabled: chunk[26] != 0,
        interrupt_mode: interrupt_mode(chunk[28])?,
    };
    snapshot.resumption.iff2 = Some(chunk[27] != 0);
    snapshot.resumption.t = number(&chunk[29..33]) as u32 % snapshot.model.frame();
    snapshot.resumption.is_halted = chunk[34] & HALTED != 0;
    Ok(())
}

pub fn write(snapshot: &Snapshot) -> Vec<u8> {
    const VERSION: [u8; 2] = [1, 4];
    let Snapshot { model, registers, resumption, .. } = snapshot;
    let mut file = [SIGNATURE, &VERSION, &[[1, 2, 5, 7][*model as usize], 0]].concat();
    let mut add = |name: &[u8], parts: &[&[u8]]| {
        let data = parts.concat();
        file.extend([name, &(data.len() as u32).to_le_bytes(), &data].concat());
    };
    let &Registers { af, bc, de, hl, af_alt, bc_alt, de_alt, hl_alt, ix, iy, sp, i, r, .. } = registers;
    let pairs = [af, bc, de, hl, af_alt, bc_alt, de_alt, hl_alt, ix, iy, sp, snapshot.pc_without_halt(false)];
    let iff1 = registers.interrupts_enabled;
    let state = [i, r, iff1.into(), resumption.iff2.unwrap_or(iff1).into(), registers.interrupt_mode];
    let interrupt_left = 32u32.saturating_sub(resumption.t) as u8;
    let flags = [interrupt_left, u8::from(resumption.is_halted) * HALTED, 0, 0];
    add(REGISTERS, &[pairs.map(u16::to_le_bytes).as_flattened(), &state, &resumption.t.to_le_bytes(), &flags]);
    let port_7ffd = if *model == Model::Zx48 { 0 } else { snapshot.port_7ffd };
    add(PORTS, &[&[snapshot.border, port_7ffd, snapshot.port_1ffd, snapshot.border], &[0; 4]]);
    if *model != Model::Zx48 {
        add(SOUND, &[&[0, snapshot.ay_selected], &snapshot.ay]);
    }
    if *model == Model::Pentagon {
        add(BETA_DISK, &[&[CONNECTED | (u8::from(resumption.is_in_tr_dos) * PAGED), 0, 0, 0], &[1, 0, 0, 0, 0, 0]]);
    }
    for bank in model.banks() {
        let mut encoder = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::default());
        let packed = encoder.write_all(snapshot.bank(bank)).and_then(|()| encoder.finish());
        add(RAM_PAGE, &[&[COMPRESSED, 0, bank as u8], &packed.expect("memory takes any bytes")]);
    }
    file
}
