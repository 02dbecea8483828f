//! The CPC's ports, its RAM configurations, and the state in which the firmware leaves its chips.

use crate::format::window::{ALL, BANK_SIZE, Window, stack_top};
use crate::format::{FormatError, Result};
use crate::program::{Address, Memory, Page, Program};

pub const GATE_ARRAY: u16 = 0x7F00;
pub const CRTC_SELECT: u16 = 0xBC00;
pub const CRTC_WRITE: u16 = 0xBD00;
pub const UPPER_ROM_SELECT: u16 = 0xDF00;
pub const PPI_PORT_A: u16 = 0xF400;
pub const PPI_PORT_C: u16 = 0xF600;
pub const PPI_CONTROL: u16 = 0xF700;

// Commands to the gate array. One under $40 selects a pen.
pub const SET_COLOUR: u8 = 0x40;
pub const SET_MODE: u8 = 0x80;
/// Only an unlocked Plus has it.
pub const SET_MAPPING: u8 = 0xA0;
pub const LOWER_ROM_OFF: u8 = 0x04;
pub const UPPER_ROM_OFF: u8 = 0x08;
/// With a configuration number added, it selects that.
pub const BASE_RAM: u8 = 0xC0;

pub const USUAL_MODE: u8 = 1;
pub const USUAL_CRTC: [u8; 14] = [63, 40, 46, 0x8E, 38, 0, 25, 30, 0, 7, 0, 0, 0x30, 0];
/// Hardware colours of the 16 pens and the border.
pub const USUAL_COLOURS: [u8; 17] = [4, 10, 19, 12, 11, 20, 21, 13, 6, 30, 31, 7, 18, 25, 4, 23, 4];
/// Port A and C write, and port B reads.
pub const USUAL_PPI: u8 = 0x82;

/// SP with which the firmware starts a binary.
pub const FIRMWARE_STACK: Address = Address(0xBFFA);

pub const SCREEN: std::ops::Range<usize> = 0xC000..ALL.end;

/// The banks that each configuration shows.
const CONFIGURATIONS: [[u16; 4]; 8] =
    [[0, 1, 2, 3], [0, 1, 2, 7], [4, 5, 6, 7], [0, 3, 2, 7], [0, 4, 2, 3], [0, 5, 2, 3], [0, 6, 2, 3], [0, 7, 2, 3]];

/// The pages that a RAM command selects. A 64K machine ignores it.
pub fn slots(memory: &Memory, paging: u8) -> Vec<Page> {
    let number = if has_128k(memory) { usize::from(paging & 7) } else { 0 };
    CONFIGURATIONS[number].map(Page).into()
}

pub fn has_128k(memory: &Memory) -> bool {
    memory.bytes().len() > 4 * BANK_SIZE
}

/// The RAM command for the program's paging at its entry; failing that, one that at least shows the entry's own bank.
pub fn entry_paging(program: &Program) -> Result<u8> {
    let memory = &program.memory;
    let entry = program.start.entry;
    if let Some(page) = memory.used_pages().find(|page| page.0 >= 8) {
        return Err(FormatError::Unsupported(format!("page {page} lies beyond 128K of RAM; only a .cpr can hold it")));
    }
    let slot = memory.device().slot_of(entry);
    let usual_first = [0, 4, 5, 6, 7, 1, 3, 2].map(|number| BASE_RAM | number);
    let exact = usual_first.into_iter().find(|&paging| slots(memory, paging) == memory.slots);
    let paging =
        exact.or_else(|| usual_first.into_iter().find(|&paging| slots(memory, paging)[slot] == memory.slots[slot]));
    let paging = paging.ok_or_else(|| {
        let rule =
            format!("is the entry, in page {}, but no RAM configuration puts that page there", memory.slots[slot]);
        FormatError::unbootable(entry.0.into(), rule)
    })?;
    Window::new(memory, &slots(memory, paging)).require_code_at(entry)?;
    Ok(paging)
}

/// The stack that the source asks for, else the firmware's if the program leaves it free, else the top of the largest gap.
pub fn entry_stack(program: &Program, window: &Window) -> Address {
    // The bank at $4000 is the one that programs page away.
    let places = [0x8000..SCREEN.start, 0x0040..0x4000, 0x4000..0x8000, SCREEN];
    let gap = || window.stack_room(&places, 8).map(|top| Address(top as u16));
    let usual_if_free = window.has_roomy_stack(stack_top(FIRMWARE_STACK)).then_some(FIRMWARE_STACK);
    program.start.stack.or(usual_if_free).or_else(gap).unwrap_or(FIRMWARE_STACK)
}
