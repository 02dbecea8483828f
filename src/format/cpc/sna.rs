//! CPC snapshots. We write version 2, which every emulator loads, and 3 for the Plus. We read versions 1 to 3.

use super::hardware::{self, *};
use crate::format::fields::{Reader, padded, put, put_word, word};
use crate::format::window::{ALL, BANK_SIZE, Window, blank};
use crate::format::{FormatError, Result};
use crate::program::{Address, EntrySource, Memory, Program, Registers, Resumption, Start};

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
const PPI_A: usize = 0x56;
const PPI_C: usize = 0x58;
const PPI_MODE: usize = 0x59;
const PSG_INDEX: usize = 0x5A;
const PSG_REGISTERS: usize = 0x5B;
const PSG_MIXER: usize = 0x62;
const KILOBYTES: usize = 0x6B;
const MODEL: usize = 0x6D;

const PLUS_CHUNK: &[u8] = b"CPC+";
const PLUS_SIZE: usize = 0x8F8;

// Fields of that chunk. It begins with the sprites' pixels, two in a byte.
const PLUS_MAPPING: usize = 0x8F5;
const PLUS_UNLOCKED: usize = 0x8F6;
/// The other registers: where they are in the chunk, their address, and their number.
const PLUS_REGISTERS: [(usize, u16, u16); 5] =
    [(0x800, 0x6000, 0x80), (0x880, 0x6400, 0x40), (0x8C0, 0x6800, 6), (0x8D0, 0x6C00, 12), (0x8DF, 0x6C0F, 1)];
const SPRITE_PIXELS: std::ops::Range<u16> = 0x4000..0x5000;

/// The state of a running CPC.
#[derive(Clone, Debug)]
pub struct Snapshot {
    /// If the CPU is halted, PC is on the HALT.
    pub registers: Registers,
    pub pen: u8,
    /// Hardware colours of the 16 pens and the border.
    pub colours: [u8; 17],
    /// The screen's mode and the ROMs' bits.
    pub mode: u8,
    pub ram_configuration: u8,
    pub upper_rom: u8,
    pub crtc_selected: u8,
    pub crtc: [u8; 16],
    /// Ports A and C, and the control word.
    pub ppi: [u8; 3],
    pub ay_selected: u8,
    pub ay: [u8; 16],
    pub plus: Option<Plus>,
    pub ram: Vec<u8>,
}

#[derive(Clone, Debug)]
pub struct Plus {
    /// What was last written to each register, with the page at $4000.
    pub page: Vec<u8>,
    pub mapping: u8,
    pub is_unlocked: bool,
}

impl Snapshot {
    pub(in crate::format) fn encode(&self) -> Vec<u8> {
        let mut header = padded::<HEADER_SIZE>(SIGNATURE, 0);
        let Registers { af, bc, de, hl, af_alt, bc_alt, de_alt, hl_alt, ix, iy, sp, pc, i, r, .. } = self.registers;
        let enabled = self.registers.interrupts_enabled.into();
        header[VERSION] = if self.plus.is_some() { 3 } else { 2 };
        for (offset, pairs) in [
            (MAIN_PAIRS, [af, bc, de, hl]),
            (IX, [ix, iy, sp, pc]),
            (ALTERNATE_PAIRS, [af_alt, bc_alt, de_alt, hl_alt]),
        ] {
            put(&mut header, offset, pairs.map(u16::to_le_bytes).as_flattened());
        }
        put(&mut header, R, &[r, i, enabled, enabled]);
        header[INTERRUPT_MODE] = self.registers.interrupt_mode;
        header[PEN] = self.pen;
        put(&mut header, COLOURS, &self.colours);
        put(&mut header, MODE, &[SET_MODE | self.mode, self.ram_configuration, self.crtc_selected]);
        put(&mut header, CRTC_REGISTERS, &self.crtc);
        put(&mut header, UPPER_ROM, &[self.upper_rom, self.ppi[0], 0, self.ppi[1], self.ppi[2], self.ay_selected]);
        put(&mut header, PSG_REGISTERS, &self.ay);
        put_word(&mut header, KILOBYTES, (self.ram.len() / 1024) as u16);
        header[MODEL] = if self.plus.is_some() { 4 } else { 2 * u8::from(self.ram.len() > ALL.len()) };
        [&header[..], &self.ram, &self.plus.as_ref().map(Plus::chunk).unwrap_or_default()].concat()
    }
}

impl Plus {
    fn chunk(&self) -> Vec<u8> {
        let mut data: Vec<_> = self.page[..SPRITE_PIXELS.len()].chunks(2).map(|pair| pair[0] << 4 | pair[1]).collect();
        data.resize(PLUS_SIZE, 0);
        for (offset, address, count) in PLUS_REGISTERS {
            put(&mut data, offset, &self.page[usize::from(address - SPRITE_PIXELS.start)..][..count.into()]);
        }
        put(&mut data, PLUS_MAPPING, &[SET_MAPPING | self.mapping, self.is_unlocked.into()]);
        [PLUS_CHUNK, &(PLUS_SIZE as u32).to_le_bytes(), &data].concat()
    }
}

pub(in crate::format) fn write(program: &Program, display: &super::Display) -> Result<Vec<u8>> {
    let memory = &program.memory;
    let paging = hardware::entry_paging(program)?;
    let stack = hardware::entry_stack(program, &Window::new(memory, &hardware::slots(memory, paging)));
    let mut file = save(memory, program.start.entry);
    put_word(&mut file, SP, stack.0);
    file[MODE] = SET_MODE | LOWER_ROM_OFF | UPPER_ROM_OFF | display.mode;
    for (pen, colour) in display.hardware_colours() {
        file[COLOURS + usize::from(pen)] = colour & !SET_COLOUR;
    }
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

/// Also gives its target.
pub(in crate::format) fn read(file: &[u8]) -> Result<(Program, &'static str)> {
    let mut plus = None;
    let mut reader = Reader::new(file);
    let header = reader.take(HEADER_SIZE, "the snapshot's header")?;
    let mut ram = reader.take(usize::from(word(header, KILOBYTES)) * 1024, "the snapshot's memory")?.to_vec();
    while header[VERSION] >= 3 && !reader.is_at_end() {
        let name = reader.take(4, "a chunk's name")?;
        let data = reader.counted(4, "a chunk")?;
        if name == PLUS_CHUNK {
            plus = Some(Reader::new(data).take(PLUS_UNLOCKED + 1, "the Plus's registers")?);
        } else if let [b'M', b'E', b'M', digit @ b'0'..=b'8'] = name {
            let start = usize::from(digit - b'0') * ALL.len();
            ram.resize(ram.len().max(start + ALL.len()), 0);
            put(&mut ram, start, &unpacked(data)?);
        }
    }
    if ram.is_empty() {
        return Err(FormatError::malformed("the snapshot holds no memory"));
    }
    // The models are the 464, the 664, the 6128, an unknown one, and three kinds of Plus.
    let target = match header[MODEL] * u8::from(header[VERSION] >= 2) {
        _ if plus.is_some() => "cpcplus",
        4..=6 => "cpcplus",
        0 | 1 | 3 if ram.len() <= ALL.len() => "cpc464",
        _ => "cpc6128",
    };
    let mut memory = blank(if target == "cpc464" { "AMSTRADCPC464" } else { "AMSTRADCPC6128" });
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
    let port_writes = [plus.map(plus_port_writes).unwrap_or_default(), port_writes(header)].concat();
    let resumption = Resumption { register_writes: plus.map(plus_writes).unwrap_or_default(), ..Resumption::default() };
    let start = Start { stack: Some(Address(sp)), registers: Some(registers), port_writes, resumption, ..start };
    Ok((Program::new(memory, start), target))
}

fn plus_port_writes(chunk: &[u8]) -> Vec<(u16, u8)> {
    const UNLOCK: [u8; 17] =
        [0xFF, 0x00, 0xFF, 0x77, 0xB3, 0x51, 0xA8, 0xD4, 0x62, 0x39, 0x9C, 0x46, 0x2B, 0x15, 0x8A, 0xCD, 0xEE];
    // WinAPE keeps the mapping after the interrupt vector instead.
    let mapping = if chunk[PLUS_MAPPING] == 0 { chunk[0x8C6] } else { chunk[PLUS_MAPPING] };
    let mut writes: Vec<_> = UNLOCK.map(|byte| (CRTC_SELECT, byte)).into();
    writes.push((GATE_ARRAY, SET_MAPPING | mapping & 0x1F));
    if chunk[PLUS_UNLOCKED] == 0 {
        writes.extend(UNLOCK[..15].iter().chain(&[0, 0]).map(|&byte| (CRTC_SELECT, byte)));
    }
    writes
}

fn plus_writes(chunk: &[u8]) -> Vec<(u16, u8)> {
    let mut writes: Vec<_> = SPRITE_PIXELS.zip(chunk.iter().flat_map(|pair| [pair >> 4, pair & 15])).collect();
    for (offset, address, count) in PLUS_REGISTERS {
        writes.extend((address..address + count).zip(chunk[offset..].iter().copied()));
    }
    // A sprite's last three bytes are copies of its magnification's register, and are stored as zeros.
    writes.retain(|(address, _)| !(0x6000..0x6080).contains(address) || address & 7 <= 4);
    writes
}

fn port_writes(header: &[u8]) -> Vec<(u16, u8)> {
    let mut writes = Vec::new();
    for (pen, colour) in (0..).zip(&header[COLOURS..MODE]) {
        writes.extend([(GATE_ARRAY, pen), (GATE_ARRAY, SET_COLOUR | colour & 0x1F)]);
    }
    for (register, &value) in (0..16).zip(&header[CRTC_REGISTERS..]) {
        writes.extend([(CRTC_SELECT, register), (CRTC_WRITE, value)]);
    }
    // The top bits of port C tell the sound chip that port A has a register's number, or its value.
    let to_sound_chip = |function: u8, value: u8| [(PPI_PORT_A, value), (PPI_PORT_C, function), (PPI_PORT_C, 0)];
    writes.push((PPI_CONTROL, USUAL_PPI));
    for (register, &value) in (0..16).zip(&header[PSG_REGISTERS..]) {
        writes.extend([to_sound_chip(0xC0, register), to_sound_chip(0x80, value)].concat());
    }
    writes.extend(to_sound_chip(0xC0, header[PSG_INDEX]));
    writes.extend([
        (CRTC_SELECT, header[CRTC_INDEX]),
        (GATE_ARRAY, header[PEN] & 0x1F),
        (GATE_ARRAY, SET_MODE | header[MODE] & 0x0F),
        (GATE_ARRAY, BASE_RAM | header[RAM_CONFIGURATION]),
        (UPPER_ROM_SELECT, header[UPPER_ROM]),
        (PPI_CONTROL, header[PPI_MODE] | 0x80),
        (PPI_PORT_A, header[PPI_A]),
        (PPI_PORT_C, header[PPI_C]),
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
