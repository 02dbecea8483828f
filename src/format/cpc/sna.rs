//! CPC snapshots. We write version 2, which every emulator loads, and read versions 1 to 3.

use super::hardware::{self, *};
use crate::format::fields::{Reader, padded, put, put_word, word};
use crate::format::window::{ALL, BANK_SIZE, Window, blank};
use crate::format::{FormatError, Result};
use crate::program::{Address, EntrySource, Memory, Program, Registers, Start};

pub const SIGNATURE: &[u8] = b"MV - SNA";

/// Where SAVECPCSNA puts the stack.
pub const SAVED_STACK: Address = Address(0xBFF0);

const HEADER_SIZE: usize = 256;

// Fields of the header.
const VERSION: usize = 0x10;
const MAIN_PAIRS: usize = 0x11;
const R: usize = 0x19;
const I: usize = 0x1A;
const IFF1: usize = 0x1B;
const IX: usize = 0x1D;
const IY: usize = 0x1F;
const SP: usize = 0x21;
const PC: usize = 0x23;
const INTERRUPT_MODE: usize = 0x25;
const ALTERNATE_PAIRS: usize = 0x26;
const PEN: usize = 0x2E;
const COLOURS: usize = 0x2F;
const MODE: usize = 0x40;
const RAM_CONFIGURATION: usize = 0x41;
const CRTC_INDEX: usize = 0x42;
const CRTC_REGISTERS: usize = 0x43;
const UPPER_ROM: usize = 0x55;
const PPI_MODE: usize = 0x59;
const PSG_INDEX: usize = 0x5A;
const PSG_MIXER: usize = 0x62;
const KILOBYTES: usize = 0x6B;
const MODEL: usize = 0x6D;

pub(in crate::format) fn write(program: &Program) -> Result<Vec<u8>> {
    let memory = &program.memory;
    let paging = hardware::entry_paging(program)?;
    let stack = hardware::entry_stack(program, &Window::new(memory, &hardware::slots(memory, paging)));
    let mut file = save(memory, program.start.entry);
    put_word(&mut file, SP, stack.0);
    file[MODE] |= UPPER_ROM_OFF;
    file[RAM_CONFIGURATION] = paging & !BASE_RAM;
    file[PSG_INDEX..KILOBYTES].rotate_left(1);
    Ok(file)
}

/// The snapshot that sjasmplus makes. It leaves BASIC's ROM paged in at $C000, and has the sound chip's fields one
/// byte too far on.
pub fn save(memory: &Memory, entry: Address) -> Vec<u8> {
    let (size, model) = if hardware::has_128k(memory) { (8 * BANK_SIZE, 2) } else { (4 * BANK_SIZE, 0) };
    let mut header = padded::<HEADER_SIZE>(SIGNATURE, 0);
    header[VERSION] = 2;
    put_word(&mut header, SP, SAVED_STACK.0);
    put_word(&mut header, PC, entry.0);
    header[INTERRUPT_MODE] = 1;
    put(&mut header, COLOURS, &USUAL_COLOURS);
    header[MODE] = SET_MODE | LOWER_ROM_OFF | USUAL_MODE;
    header[CRTC_INDEX] = 13;
    put(&mut header, CRTC_REGISTERS, &USUAL_CRTC);
    header[PPI_MODE] = USUAL_PPI;
    header[PSG_INDEX + 1] = 14;
    header[PSG_MIXER + 1] = 0x3F;
    put_word(&mut header, KILOBYTES, (size / 1024) as u16);
    header[MODEL] = model;
    [&header, &memory.bytes()[..size]].concat()
}

pub(in crate::format) fn read(file: &[u8]) -> Result<Program> {
    let mut reader = Reader::new(file);
    let header = reader.take(HEADER_SIZE, "the snapshot's header")?;
    let mut ram = reader.take(usize::from(word(header, KILOBYTES)) * 1024, "the snapshot's memory")?.to_vec();
    while header[VERSION] >= 3 && !reader.is_at_end() {
        let name = reader.take(4, "a chunk's name")?;
        let data = reader.counted(4, "a chunk")?;
        if let [b'M', b'E', b'M', digit @ b'0'..=b'8'] = name {
            let start = usize::from(digit - b'0') * ALL.len();
            ram.resize(ram.len().max(start + ALL.len()), 0);
            put(&mut ram, start, &unpacked(data)?);
        }
    }
    if ram.is_empty() {
        return Err(FormatError::malformed("the snapshot holds no memory"));
    }
    let mut memory = blank(if ram.len() > ALL.len() { "AMSTRADCPC6128" } else { "AMSTRADCPC464" });
    let (fitting, beyond) = ram.split_at(ram.len().min(memory.bytes().len()));
    if beyond.iter().any(|&byte| byte != 0) {
        return Err(FormatError::unsupported("the snapshot uses more than 128K of RAM"));
    }
    memory.emit(0, fitting);
    memory.slots = hardware::slots(&memory, header[RAM_CONFIGURATION]);

    let pairs = |offset: usize| std::array::from_fn(|index| word(header, offset + 2 * index));
    let [af, bc, de, hl] = pairs(MAIN_PAIRS);
    let [af_alt, bc_alt, de_alt, hl_alt] = pairs(ALTERNATE_PAIRS);
    let [ix, iy, sp, pc] = [IX, IY, SP, PC].map(|offset| word(header, offset));
    let i = header[I];
    let r = header[R];
    let interrupt_mode = header[INTERRUPT_MODE].min(2);
    let interrupts_enabled = header[IFF1] & 1 != 0;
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
        i,
        r,
        interrupt_mode,
        interrupts_enabled,
    };
    let start = Start::at(Address(pc), EntrySource::Image);
    let port_writes = port_writes(header);
    Ok(Program::new(memory, Start { stack: Some(Address(sp)), registers: Some(registers), port_writes, ..start }))
}

fn port_writes(header: &[u8]) -> Vec<(u16, u8)> {
    let mut writes = Vec::new();
    for (pen, colour) in (0..).zip(&header[COLOURS..MODE]) {
        writes.extend([(GATE_ARRAY, pen), (GATE_ARRAY, SET_COLOUR | colour & 0x1F)]);
    }
    for (register, &value) in (0..16).zip(&header[CRTC_REGISTERS..]) {
        writes.extend([(CRTC_SELECT, register), (CRTC_WRITE, value)]);
    }
    writes.extend([
        (CRTC_SELECT, header[CRTC_INDEX]),
        (GATE_ARRAY, header[PEN] & 0x1F),
        (GATE_ARRAY, SET_MODE | header[MODE] & 0x0F),
        (GATE_ARRAY, BASE_RAM | header[RAM_CONFIGURATION]),
        (UPPER_ROM_SELECT, header[UPPER_ROM]),
        (PPI_CONTROL, header[PPI_MODE] | 0x80),
    ]);
    writes
}

/// 64K of memory, in which `$E5 count byte` is a run and `$E5 0` is $E5 itself. A chunk of the full size is not packed.
fn unpacked(chunk: &[u8]) -> Result<Vec<u8>> {
    const RUN: u8 = 0xE5;
    const WHAT: &str = "a run of packed memory";
    if chunk.len() == ALL.len() {
        return Ok(chunk.to_vec());
    }
    let mut reader = Reader::new(chunk);
    let mut ram = Vec::new();
    while !reader.is_at_end() && ram.len() <= ALL.len() {
        match reader.byte(WHAT)? {
            RUN => match reader.byte(WHAT)? {
                0 => ram.push(RUN),
                count => ram.resize(ram.len() + usize::from(count), reader.byte(WHAT)?),
            },
            byte => ram.push(byte),
        }
    }
    if ram.len() != ALL.len() {
        return Err(FormatError::malformed("a MEM chunk of the snapshot does not unpack to 64K"));
    }
    Ok(ram)
}
