//! SNA snapshots of the 48K and the 128K. They have no signature: the size tells which is which.

use super::layout::{self, BANK_BITS, Layout, PAGING_PORT, ROM, ROM_48K};
use super::{screen, system};
use crate::format::fields::{Reader, put, word};
use crate::format::window::{ALL, BANK_SIZE, Window, blank, stack_top, store};
use crate::format::{FormatError, Result};
use crate::program::{Address, EntrySource, Memory, Page, Program, Registers, Start};

const HEADER_SIZE: usize = 27;
const SIZE_48K: usize = HEADER_SIZE + 3 * BANK_SIZE;
const SIZE_128K: usize = HEADER_SIZE + 4 + MOST_MEMORY;

pub const MOST_MEMORY: usize = 8 * BANK_SIZE;

const WHITE_BORDER: u8 = 7;
const INTERRUPTS_ENABLED: u8 = 4;
const BORDER_PORT: u16 = 0xFE;

/// A 48K snapshot has no field for PC, which is pushed instead; here it lands on bytes that the program does not use.
pub(in crate::format) fn write(program: &Program, screen: Option<&[u8]>) -> Result<Vec<u8>> {
    let layout = Layout::checked(program)?;
    let stack = match harmless_stack(&layout) {
        Err(_) if layout::is_128k(&program.memory) => layout.basic_stack,
        stack => stack?,
    };
    let mut memory = program.memory.clone();
    for (address, &byte) in screen::AREA.zip(screen.unwrap_or_default()).filter(|(at, _)| !layout.main.used[*at]) {
        memory.preset(usize::from(memory.device().initial_slots[1].0) * BANK_SIZE + address - ROM.end, &[byte]);
    }
    Ok(encode(&memory, layout.entry, stack, Page((layout.paging & BANK_BITS).into())))
}

fn harmless_stack(layout: &Layout) -> Result<Address> {
    layout.stack().or_else(|_| layout.stack_with(size_of::<u16>()))
}

/// What SAVESNA writes, and the stack with which it starts the program.
pub struct Saved {
    pub file: Vec<u8>,
    pub stack: Address,
    /// BASIC's stack was overwritten, so a 48K snapshot keeps PC in the first two bytes of the screen.
    pub spoils_screen: bool,
}

impl Saved {
    /// Whether PC took the place of bytes that the program has in the screen. Zeros do not count, as they only reserve it.
    pub fn loses_bytes_of(&self, memory: &Memory) -> bool {
        self.spoils_screen && memory.bytes()[ROM.end..][..2] != [0, 0]
    }
}

/// A 48K snapshot with PC in bytes that the program does not use.
pub fn save_harmlessly(memory: &Memory, entry: Address) -> Result<Saved> {
    let stack = harmless_stack(&Layout::new(memory, &Start::at(entry, EntrySource::Image)))?;
    Ok(Saved { file: encode(memory, entry, stack, Page(0)), stack, spoils_screen: false })
}

/// The snapshot that sjasmplus makes, whether or not it would start.
pub fn save(memory: &Memory, entry: Address) -> Saved {
    let is_128k = layout::is_128k(memory);
    let window = Window::new(memory, &memory.device().initial_slots);
    let is_intact = |stack: &Address| {
        let (under, from) = window.bytes.split_at(stack.0.into());
        from.starts_with(&system::EMPTY_STACK) && (is_128k || under.ends_with(&[0, 0]))
    };
    let basic_stack = system::ramtop(memory).map(system::stack_under).filter(is_intact);
    let stack = basic_stack.unwrap_or(Address(if is_128k { 0x6000 } else { 0x4002 }));
    let file = encode(memory, entry, stack, memory.slots[3]);
    Saved { file, stack, spoils_screen: !is_128k && basic_stack.is_none() }
}

fn encode(memory: &Memory, entry: Address, stack: Address, paged: Page) -> Vec<u8> {
    let mut registers = system::registers(entry, stack);
    if !layout::is_128k(memory) {
        let mut ram = memory.bytes().to_vec();
        put(&mut ram, stack_top(stack) - 2, &entry.0.to_le_bytes());
        registers.sp = stack.0.wrapping_sub(2);
        return [&header(&registers), &ram[ROM.end..]].concat();
    }
    let (first, rest) = bank_order(paged);
    let mut file = header(&registers);
    for &page in &first {
        file.extend(memory.page(page));
    }
    // The last byte says that the TR-DOS ROM is not paged in.
    file.extend(entry.0.to_le_bytes().into_iter().chain([ROM_48K.wrapping_add(paged.0 as u8), 0]));
    for page in rest {
        file.extend(memory.page(page));
    }
    file
}

/// The banks before and after the 128K's extra fields. If bank 5 or 2 is paged in, it is stored twice.
fn bank_order(paged: Page) -> ([Page; 3], impl Iterator<Item = Page>) {
    let first = [Page(5), Page(2), paged];
    (first, (0..8).map(Page).filter(move |page| !first.contains(page)))
}

fn header(registers: &Registers) -> Vec<u8> {
    let &Registers { af, bc, de, hl, af_alt, bc_alt, de_alt, hl_alt, ix, iy, sp, .. } = registers;
    let pairs = [hl_alt, de_alt, bc_alt, af_alt, hl, de, bc, iy, ix].map(u16::to_le_bytes);
    let interrupts = if registers.interrupts_enabled { INTERRUPTS_ENABLED } else { 0 };
    let [f, a] = af.to_le_bytes();
    let [sp_low, sp_high] = sp.to_le_bytes();
    let tail = [interrupts, registers.r, f, a, sp_low, sp_high, registers.interrupt_mode, WHITE_BORDER];
    [&[registers.i], pairs.as_flattened(), &tail].concat()
}

pub(in crate::format) fn read(file: &[u8]) -> Result<Program> {
    if ![SIZE_48K, SIZE_128K, SIZE_128K + BANK_SIZE].contains(&file.len()) {
        return Err(FormatError::Malformed(format!(
            "a Spectrum snapshot has {SIZE_48K}, {SIZE_128K} or {} bytes, but this file has {}",
            SIZE_128K + BANK_SIZE,
            file.len()
        )));
    }
    let [hl_alt, de_alt, bc_alt, af_alt, hl, de, bc, iy, ix, _, af, sp] =
        std::array::from_fn(|n| word(file, 1 + 2 * n));
    let i = file[0];
    let r = file[20];
    let interrupt_mode = file[25];
    let interrupts_enabled = file[19] & INTERRUPTS_ENABLED != 0;
    if interrupt_mode > 2 {
        return Err(FormatError::Malformed(format!(
            "the snapshot's interrupt mode is {interrupt_mode}, not 0, 1 or 2"
        )));
    }
    let mut port_writes = vec![(BORDER_PORT, file[26] & 7)];
    let (memory, pc, sp) = if file.len() == SIZE_48K {
        let mut memory = blank("ZXSPECTRUM48");
        store(&mut memory, ROM.end, &file[HEADER_SIZE..])?;
        if !(ROM.end..ALL.end - 1).contains(&sp.into()) {
            return Err(FormatError::unbootable(sp.into(), "is the snapshot's SP, so its PC would lie in ROM"));
        }
        let pc = word(memory.bytes(), sp.into());
        (memory, pc, sp.wrapping_add(2))
    } else {
        let pc = word(file, SIZE_48K);
        let paging = file[SIZE_48K + 2];
        port_writes.push((PAGING_PORT, paging));
        (read_banks(file, paging)?, pc, sp)
    };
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
    Ok(Program::new(memory, Start { stack: Some(Address(sp)), registers: Some(registers), port_writes, ..start }))
}

fn read_banks(file: &[u8], paging: u8) -> Result<Memory> {
    let mut memory = blank("ZXSPECTRUM128");
    memory.slots = layout::slots(&memory, paging);
    let (first, rest) = bank_order(Page((paging & BANK_BITS).into()));
    for (offset, pages) in [(HEADER_SIZE, first.to_vec()), (SIZE_48K + 4, rest.collect())] {
        let mut reader = Reader::at(file, offset);
        for page in pages {
            memory.emit(usize::from(page.0) * BANK_SIZE, reader.take(BANK_SIZE, "a bank of the snapshot")?);
        }
    }
    Ok(memory)
}
