//! CPR: a cartridge for the CPC Plus and GX4000, as a RIFF file with a chunk for each 16K.
//!
//! A cartridge starts at $0000 of page 0 with no firmware. A program that has nothing there is taken to be written
//! for RAM, and gets a boot routine that sets up the chips and copies pages 0 to 3 into it.

use super::Screen;
use super::hardware::{self, *};
use crate::format::fields::{Reader, put};
use crate::format::window::{BANK_SIZE, Window, blank};
use crate::format::{FormatError, Result};
use crate::isa::{Code, z80};
use crate::picture::palette::Gamut;
use crate::program::{Address, EntrySource, Page, Program, Start};

pub const MOST_PAGES: usize = 32;

/// With a page added, it selects that page of the cartridge as the upper ROM.
const CARTRIDGE_ROM: u8 = 0x80;

/// Sent to the CRTC, it unlocks the ASIC.
const UNLOCKING: [u8; 17] =
    [0xFF, 0x00, 0xFF, 0x77, 0xB3, 0x51, 0xA8, 0xD4, 0x62, 0x39, 0x9C, 0x46, 0x2B, 0x15, 0x8A, 0xCD, 0xEE];
// Commands to the gate array, once the ASIC is unlocked.
const SHOW_ASIC: u8 = 0xB8;
const HIDE_ASIC: u8 = 0xA0;
/// Two bytes for each of the 16 pens, and then for the border.
const ASIC_PALETTE: u16 = 0x6400;

/// The program already holds the bytes of `screen`.
pub(in crate::format) fn write(program: &Program, screen: Option<&Screen>) -> Result<Vec<u8>> {
    let memory = &program.memory;
    let start = &program.start;
    let page_count = memory.used_pages().last().map_or(1, |page| usize::from(page.0) + 1);
    let mut rom = memory.bytes()[..page_count * BANK_SIZE].to_vec();
    if !memory.emitted(Page(0))[0] {
        add_boot_routine(&mut rom, program, screen)?;
    } else if screen.is_some() {
        let rule = "has the program's own start, so no boot routine shows a loading screen; use `GENERATE screen`";
        return Err(FormatError::unbootable(0, rule));
    } else if start.chosen_by == EntrySource::CommandLine && start.entry != Address(0) {
        let rule = "cannot be the entry: a cartridge starts at $0000, where this program has code of its own";
        return Err(FormatError::unbootable(start.entry.0.into(), rule));
    }
    Ok(encode(&rom))
}

/// `rom` is whole pages: loaders differ over short or missing ones.
pub fn encode(rom: &[u8]) -> Vec<u8> {
    let chunk = |name: &[u8], data: &[u8]| [name, &(data.len() as u32).to_le_bytes(), data].concat();
    let pages =
        rom.chunks(BANK_SIZE).enumerate().flat_map(|(page, data)| chunk(format!("cb{page:02}").as_bytes(), data));
    chunk(b"RIFF", &b"AMS!".iter().copied().chain(pages).collect::<Vec<_>>())
}

fn add_boot_routine(rom: &mut [u8], program: &Program, screen: Option<&Screen>) -> Result<()> {
    let memory = &program.memory;
    let entry = program.start.entry;
    let ram_slots = hardware::slots(memory, BASE_RAM);
    let mut ram = Window::new(memory, &ram_slots);
    let entry_page = memory.locate(entry).page;
    let upper_rom = (!ram_slots.contains(&entry_page) && SCREEN.contains(&entry.0.into())).then_some(entry_page);
    if upper_rom.is_none() && ram_slots[memory.device().slot_of(entry)] != entry_page {
        let rule = format!("is the entry, in page {entry_page}, but a cartridge's pages from 4 up are seen at $C000");
        return Err(FormatError::unbootable(entry.0.into(), rule));
    }
    Window::new(memory, &memory.slots).require_code_at(entry)?;

    let stack = hardware::entry_stack(program, &ram);
    let pages = ram_slots.into_iter().filter(|&page| page == Page(0) || memory.is_used(page));
    let routine = boot_routine(pages, upper_rom, screen, stack, entry);
    let jump = |to: usize| z80! { jp {to}; }.encode(Address(0)).expect("any address fits a JP");
    let reset = 0..jump(0).len();
    let is_reset_free = ram.is_free(reset.clone());
    ram.used[reset].fill(true);
    let room = ram.room(0..BANK_SIZE, routine.size()).filter(|_| is_reset_free).ok_or_else(|| {
        let size = routine.size();
        let rule = format!("is where a cartridge starts; put code there, or leave it and {size} bytes of page 0 free");
        FormatError::unbootable(0, rule)
    })?;
    put(rom, 0, &jump(room.start));
    put(rom, room.start, &routine.encode(Address(room.start as u16)).expect("its labels are in reach"));
    Ok(())
}

fn boot_routine(
    pages: impl Iterator<Item = Page>,
    upper_rom: Option<Page>,
    screen: Option<&Screen>,
    stack: Address,
    entry: Address,
) -> Code {
    let mode = screen.map_or(USUAL_MODE, |screen| screen.mode);
    let mut colours = screen.map(|screen| screen.colours.clone()).unwrap_or_default();
    let port = |port: u16, value: u8| z80! { ld bc,{port | u16::from(value)}; out (c),c; };
    let mut code = z80! { di; im 1; };
    code.append(port(PPI_CONTROL, USUAL_PPI));
    code.append(port(GATE_ARRAY, BASE_RAM));
    code.append(port(GATE_ARRAY, SET_MODE | mode));
    code.append(z80! {
        ld hl,settings;
        xor a;
      crtc:
        ld b,{CRTC_SELECT >> 8}; out (c),a; ld b,{CRTC_WRITE >> 8}; ld c,(hl); inc hl; out (c),c;
        inc a; cp {USUAL_CRTC.len()}; jr nz,crtc;
        ld b,{GATE_ARRAY >> 8};
        xor a;
      pen:
        out (c),a; ld c,(hl); inc hl; out (c),c;
        inc a; cp {USUAL_COLOURS.len()}; jr nz,pen;
    });
    if let Some(&border) = colours.first() {
        colours.resize(USUAL_COLOURS.len(), border);
        // HL has come to the end of the usual colours.
        code.append(z80! {
            ld bc,{CRTC_SELECT | UNLOCKING.len() as u16};
          unlock:
            ld a,(hl); inc hl; out (c),a; dec c; jr nz,unlock;
        });
        code.append(port(GATE_ARRAY, SHOW_ASIC));
        code.append(z80! { ld de,{ASIC_PALETTE}; ld bc,{2 * colours.len()}; ldir; });
        code.append(port(GATE_ARRAY, HIDE_ASIC));
    }
    // Writes always reach RAM. Page 0 is among those copied, so this routine runs on when its ROM is turned off.
    for page in pages {
        code.append(port(UPPER_ROM_SELECT, CARTRIDGE_ROM | page.0 as u8));
        code.append(z80! { ld hl,{SCREEN.start}; ld de,{usize::from(page.0) * BANK_SIZE}; ld bc,{BANK_SIZE}; ldir; });
    }
    code.append(port(UPPER_ROM_SELECT, CARTRIDGE_ROM | upper_rom.map_or(0, |page| page.0 as u8)));
    let roms_off = LOWER_ROM_OFF | if upper_rom.is_some() { 0 } else { UPPER_ROM_OFF };
    code.append(port(GATE_ARRAY, SET_MODE | roms_off | mode));
    code.append(z80! { ld sp,{stack.0}; jp {entry.0}; settings: });
    code.data(USUAL_CRTC);
    code.data(USUAL_COLOURS.map(|colour| SET_COLOUR | colour));
    if !colours.is_empty() {
        code.data(UNLOCKING);
        code.data(Gamut::CpcPlus.encode(&colours));
    }
    code
}

pub(in crate::format) fn read(file: &[u8]) -> Result<Program> {
    if !file.starts_with(b"RIFF") || !file.get(8..12).is_some_and(|form| form.eq_ignore_ascii_case(b"AMS!")) {
        return Err(FormatError::malformed("this is not a CPR file: it does not begin with `RIFF` and `AMS!`"));
    }
    let end = 8 + Reader::at(file, 4).counted(4, "the RIFF body")?.len();
    let mut reader = Reader::at(&file[..end], 12);
    let mut memory = blank("AMSTRADCPCPLUS");
    while !reader.is_at_end() {
        let name = reader.take(4, "a chunk's name")?;
        let data = reader.counted(4, "a chunk")?;
        reader = Reader::at(&file[..end], reader.offset().next_multiple_of(2));
        let [b'c', b'b', tens @ b'0'..=b'9', ones @ b'0'..=b'9'] = name else { continue };
        let page = usize::from((tens - b'0') * 10 + (ones - b'0'));
        if page >= MOST_PAGES || data.len() > BANK_SIZE {
            return Err(FormatError::Malformed(format!(
                "chunk cb{page:02} does not fit a cartridge of 32 pages of 16K"
            )));
        }
        memory.emit(page * BANK_SIZE, data);
    }
    if !memory.emitted(Page(0))[0] {
        return Err(FormatError::malformed("the cartridge has no chunk cb00 to start from"));
    }
    let port_writes = vec![(GATE_ARRAY, SET_MODE), (UPPER_ROM_SELECT, 0)];
    Ok(Program::new(memory, Start { port_writes, ..Start::at(Address(0), EntrySource::Image) }))
}
