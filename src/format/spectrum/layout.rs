//! A program as the real machine holds it: banks 5 and 2 fixed, one bank paged in at $C000, and a stack that harms nothing.
//!
//! Invariant: a 48K program is a 128K one that keeps bank 0 paged in.

use std::ops::Range;

use super::{screen, system};
use crate::format::manifest::Region;
use crate::format::window::{ALL, BANK_SIZE, Window, stack_top};
use crate::format::{FormatError, Result};
use crate::isa::{Code, z80};
use crate::program::{Address, Memory, Page, Program, Registers, Start};

pub(super) const ROM: Range<usize> = 0..0x4000;
pub(super) const PAGED: Range<usize> = 0xC000..ALL.end;
pub(super) const PRINTER_BUFFER: Range<usize> = 0x5B00..0x5C00;

pub(super) const PAGING_PORT: u16 = 0x7FFD;
/// The 128K's copy of that port, from which programs learn which ROM to keep.
pub const BANKM: usize = 0x5B5C;
pub(super) const BANK_BITS: u8 = 0x07;
pub(super) const ROM_48K: u8 = 0x10;

/// What the last step of a loader needs: two return addresses, and two more inside the ROM's tape routine.
pub(super) const LEAST_STACK: usize = 8;

/// The banks that are only ever seen at $C000.
const SWITCHED_BANKS: [u8; 6] = [0, 1, 3, 4, 6, 7];

/// The registers with which a snapshot of this program starts it.
pub fn entry_registers(program: &Program) -> Registers {
    let layout = Layout::new(&program.memory, &program.start);
    system::registers(program.start.entry, layout.stack().unwrap_or(layout.basic_stack))
}

pub(super) struct Layout {
    /// Memory at the entry. If bank 5 or 2 is paged in, bank 0 stands in its place, so that no byte is here twice.
    pub main: Window,
    /// The value of port $7FFD that shows `main`.
    pub main_paging: u8,
    /// The other banks of a 128K machine, each at $C000.
    pub banks: Vec<(u8, Window)>,
    pub entry: Address,
    /// The value of port $7FFD at the entry.
    pub paging: u8,
    /// SP as BASIC leaves it.
    pub basic_stack: Address,
    /// Whether the memory holds system variables.
    pub is_switched_on: bool,
    is_128k: bool,
    asked_stack: Option<Address>,
}

impl Layout {
    /// Takes what the machine can hold and ignores the rest, as the SAVE directives do.
    pub fn new(memory: &Memory, start: &Start) -> Self {
        let is_128k = is_128k(memory);
        let paging = ROM_48K | if is_128k { memory.slots[3].0 as u8 & BANK_BITS } else { 0 };
        let main_paging = if SWITCHED_BANKS.contains(&(paging & BANK_BITS)) { paging } else { ROM_48K };
        let window = |paging| Window::new(memory, &slots(memory, paging));
        let others =
            SWITCHED_BANKS.map(|bank| ROM_48K | bank).into_iter().filter(|&other| is_128k && other != main_paging);
        let ramtop = system::ramtop(memory);
        let mut main = window(main_paging);
        if is_128k && !main.used[BANKM] {
            main.bytes[BANKM] = paging;
        }
        Self {
            main,
            main_paging,
            banks: others.map(|paging| (paging, window(paging))).collect(),
            entry: start.entry,
            paging,
            basic_stack: system::stack_under(ramtop.unwrap_or(system::DEFAULT_RAMTOP)),
            is_switched_on: ramtop.is_some(),
            is_128k,
            asked_stack: start.stack,
        }
    }

    /// Refuses a program that would lose bytes or not start.
    pub fn checked(program: &Program) -> Result<Self> {
        let memory = &program.memory;
        let entry = program.start.entry;
        let layout = Self::new(memory, &program.start);
        require_128k_at_most(memory)?;
        if !layout.is_128k && memory.is_used(Page(0)) {
            let address = layout.main.first_used(ROM).unwrap_or_default();
            return Err(FormatError::unbootable(address, "is ROM on a Spectrum; RAM begins at $4000"));
        }
        if ROM.contains(&entry.0.into()) {
            return Err(FormatError::unbootable(entry.0.into(), "is the entry, but is ROM on a Spectrum"));
        }
        let slots = slots(memory, layout.paging);
        let slot = memory.device().slot_of(entry);
        if memory.slots[slot] != slots[slot] {
            let page = memory.slots[slot];
            let fixed = slots[slot];
            let rule = format!("is the entry, in page {page}, but a Spectrum always has page {fixed} there");
            return Err(FormatError::unbootable(entry.0.into(), rule));
        }
        Window::new(memory, &slots).require_code_at(entry)?;
        Ok(layout)
    }

    /// Code that stores the entry's paging in BANKM, unless the program has a byte of its own there. A holds it.
    pub fn note_paging(&self) -> Code {
        if self.main.used[BANKM] {
            Code::default()
        } else {
            z80! { ld ({BANKM}),a; }
        }
    }

    /// The stack that the source asks for, else BASIC's, else the top of the largest gap: the first that is free.
    pub fn stack(&self) -> Result<Address> {
        self.stack_with(LEAST_STACK)
    }

    /// The same, where as few as `least` free bytes will do.
    pub fn stack_with(&self, least: usize) -> Result<Address> {
        // A 128K program would page its own stack away.
        let end = if self.is_128k { PAGED.start } else { ALL.end };
        let fits = |top: usize| (ROM.end + least..=end).contains(&top) && self.main.is_free(top - least..top);
        if let Some(stack) = self.asked_stack.filter(|&stack| fits(stack_top(stack))) {
            return Ok(stack);
        }
        if self.has_basic_stack() {
            return Ok(self.basic_stack);
        }
        let paged = if self.paging == self.main_paging { PAGED } else { 0..0 };
        let places = [system::VARIABLES.end..end, PRINTER_BUFFER, paged, screen::AREA, system::VARIABLES];
        let top = self.main.stack_room(&places, least).ok_or_else(|| {
            FormatError::Full(format!("$4000-$FFFF is full: starting the program needs {least} free bytes for a stack"))
        })?;
        Ok(Address(top as u16))
    }

    pub fn has_basic_stack(&self) -> bool {
        let top = usize::from(self.basic_stack.0);
        top > ROM.end && self.main.has_roomy_stack(top) && self.main.is_free(top..top + system::EMPTY_STACK.len())
    }

    pub fn main_region(&self, range: Range<usize>) -> Region<'_> {
        Region { paging: self.main_paging, window: &self.main, range }
    }

    pub fn bank_regions(&self) -> impl Iterator<Item = Region<'_>> {
        self.banks.iter().map(|(paging, window)| Region { paging: *paging, window, range: PAGED })
    }
}

pub(super) fn is_128k(memory: &Memory) -> bool {
    memory.bytes().len() > 4 * BANK_SIZE
}

pub(super) fn require_128k_at_most(memory: &Memory) -> Result<()> {
    let Some(page) = memory.used_pages().find(|page| page.0 > u16::from(BANK_BITS)) else { return Ok(()) };
    Err(FormatError::Unsupported(format!(
        "page {page} lies beyond 128K, where each clone pages in its own way; save such pages with SAVETRD or SAVEBIN"
    )))
}

/// The device's pages under a value of port $7FFD.
pub(super) fn slots(memory: &Memory, paging: u8) -> Vec<Page> {
    let mut slots = memory.device().initial_slots.clone();
    if is_128k(memory) {
        slots[3] = Page((paging & BANK_BITS).into());
    }
    slots
}
