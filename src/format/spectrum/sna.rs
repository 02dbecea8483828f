//! SNA snapshots of the 48K and the 128K. They have no signature: the size tells which is which.

use super::layout::{self, BANK_BITS, Layout, ROM, ROM_48K};
use super::snapshot::{BANKS_OF_48K, Model, Snapshot, interrupt_mode};
use super::{screen, system};
use crate::format::fields::{Reader, word};
use crate::format::window::{ALL, BANK_SIZE, Window, stack_top};
use crate::format::{FormatError, Result};
use crate::program::{Address, EntrySource, Memory, Page, Program, Registers, Start};

const HEADER_SIZE: usize = 27;
const SIZE_48K: usize = HEADER_SIZE + 3 * BANK_SIZE;
const SIZE_128K: usize = HEADER_SIZE + 4 + MOST_MEMORY;

pub const MOST_MEMORY: usize = 8 * BANK_SIZE;

const INTERRUPTS_ENABLED: u8 = 4;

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
    if layout::is_128k(&memory) {
        memory.preset(5 * BANK_SIZE + layout::BANKM - ROM.end, &[layout.main.bytes[layout::BANKM]]);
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
    let is_128k = layout::is_128k(memory);
    let mut snapshot = Snapshot::new(if is_128k { Model::Zx128 } else { Model::Zx48 }, system::registers(entry, stack));
    if is_128k {
        snapshot.set_bank(0, &memory.bytes()[..MOST_MEMORY]);
        snapshot.port_7ffd = ROM_48K.wrapping_add(paged.0 as u8);
    } else {
        snapshot.set_48k(&memory.bytes()[ROM.end..]);
    }
    from_snapshot(&snapshot)
}

/// Refuses a state that would not come back.
pub(in crate::format) fn checked(snapshot: &Snapshot) -> Result<Vec<u8>> {
    let sp = snapshot.registers.sp;
    if snapshot.model == Model::Zx48 && stack_top(Address(sp)) < ROM.end + 2 {
        return Err(FormatError::unbootable(sp.into(), "is SP, so a .sna file cannot push PC; save a .szx or .z80"));
    } else if snapshot.model == Model::Plus3 && snapshot.port_1ffd & 1 != 0 {
        return Err(FormatError::unsupported(
            "a .sna file cannot hold the +3's paging without ROM; save a .szx or .z80",
        ));
    }
    Ok(from_snapshot(snapshot))
}

/// It has no room for the time in the frame, the sound, or the +3's second port.
fn from_snapshot(snapshot: &Snapshot) -> Vec<u8> {
    let pc = snapshot.pc_without_halt(true).to_le_bytes();
    let mut snapshot = snapshot.clone();
    if snapshot.model == Model::Zx48 {
        snapshot.registers.sp = snapshot.registers.sp.wrapping_sub(2);
        for (offset, byte) in (0..).zip(pc) {
            if let Some(index) = snapshot.index(snapshot.registers.sp.wrapping_add(offset)) {
                snapshot.ram[index] = byte;
            }
        }
        return [header(&snapshot), BANKS_OF_48K.map(|bank| snapshot.bank(bank)).concat()].concat();
    }
    let (first, rest) = bank_order(snapshot.port_7ffd);
    let mut file = header(&snapshot);
    for bank in first {
        file.extend(snapshot.bank(bank));
    }
    file.extend(pc.into_iter().chain([snapshot.port_7ffd, snapshot.resumption.is_in_tr_dos.into()]));
    for bank in rest {
        file.extend(snapshot.bank(bank));
    }
    file
}

/// The banks before and after the 128K's extra fields. If bank 5 or 2 is paged in, it is stored twice.
fn bank_order(paging: u8) -> ([usize; 3], impl Iterator<Item = usize>) {
    let first = [5, 2, usize::from(paging & BANK_BITS)];
    (first, (0..8).filter(move |bank| !first.contains(bank)))
}

fn header(Snapshot { registers, border, .. }: &Snapshot) -> Vec<u8> {
    let &Registers { af, bc, de, hl, af_alt, bc_alt, de_alt, hl_alt, ix, iy, sp, .. } = registers;
    let pairs = [hl_alt, de_alt, bc_alt, af_alt, hl, de, bc, iy, ix].map(u16::to_le_bytes);
    let interrupts = if registers.interrupts_enabled { INTERRUPTS_ENABLED } else { 0 };
    let [f, a] = af.to_le_bytes();
    let [sp_low, sp_high] = sp.to_le_bytes();
    let tail = [interrupts, registers.r, f, a, sp_low, sp_high, registers.interrupt_mode, *border];
    [&[registers.i], pairs.as_flattened(), &tail].concat()
}

pub(in crate::format) fn read(file: &[u8]) -> Result<Snapshot> {
    if ![SIZE_48K, SIZE_128K, SIZE_128K + BANK_SIZE].contains(&file.len()) {
        return Err(FormatError::Malformed(format!(
            "a Spectrum snapshot has {SIZE_48K}, {SIZE_128K} or {} bytes, but this file has {}",
            SIZE_128K + BANK_SIZE,
            file.len()
        )));
    }
    let [hl_alt, de_alt, bc_alt, af_alt, hl, de, bc, iy, ix, _, af, sp] =
        std::array::from_fn(|n| word(file, 1 + 2 * n));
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
        pc: 0,
        i: file[0],
        r: file[20],
        interrupt_mode: interrupt_mode(file[25])?,
        interrupts_enabled: file[19] & INTERRUPTS_ENABLED != 0,
    };
    let mut snapshot = Snapshot { border: file[26] & 7, ..Snapshot::new(Model::Zx48, registers) };
    if file.len() == SIZE_48K {
        if !(ROM.end..ALL.end - 1).contains(&sp.into()) {
            return Err(FormatError::unbootable(sp.into(), "is the snapshot's SP, so its PC would lie in ROM"));
        }
        snapshot.set_48k(&file[HEADER_SIZE..]);
        snapshot.registers.pc = word(&file[HEADER_SIZE..], usize::from(sp) - ROM.end);
        snapshot.registers.sp = sp.wrapping_add(2);
        return Ok(snapshot);
    }
    snapshot.registers.pc = word(file, SIZE_48K);
    snapshot.port_7ffd = file[SIZE_48K + 2];
    snapshot.resumption.is_in_tr_dos = file[SIZE_48K + 3] == 1;
    snapshot.model = if snapshot.resumption.is_in_tr_dos { Model::Pentagon } else { Model::Zx128 };
    let (first, rest) = bank_order(snapshot.port_7ffd);
    for (offset, banks) in [(HEADER_SIZE, first.to_vec()), (SIZE_48K + 4, rest.collect())] {
        let mut reader = Reader::at(file, offset);
        for bank in banks {
            snapshot.set_bank(bank, reader.take(BANK_SIZE, "a bank of the snapshot")?);
        }
    }
    Ok(snapshot)
}
