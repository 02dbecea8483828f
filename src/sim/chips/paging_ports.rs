//! Ports $7FFD and $1FFD of the 128K, the +3 and the Next.
//!
//! Invariant: they hold only paging. The screen bit of $7FFD belongs to the machine's video.

use crate::sim::switch::{ALL_SLOTS, Decoder, HIGHEST_16K, LOWEST_16K};

/// Bits of port $7FFD.
const BANK: u8 = 0x07;
pub const SHADOW_SCREEN: u8 = 0x08;
const BASIC_ROM: u8 = 0x10;
const LOCKED: u8 = 0x20;

/// Bits of port $1FFD.
const ALL_RAM: u8 = 0x01;
const UPPER_ROMS: u8 = 0x04;

/// The values for $1FFD that leave no ROM.
pub const ALL_RAM_VALUES: Decoder = Decoder::new(ALL_RAM as u16, ALL_RAM as u16);

/// The banks in each of the +3's four layouts without ROM.
const ALL_RAM_BANKS: [[u8; 4]; 4] = [[0, 1, 2, 3], [4, 5, 6, 7], [4, 5, 6, 3], [4, 7, 6, 3]];

#[derive(Clone, Copy)]
pub struct PagingPorts {
    port_7ffd: u8,
    port_1ffd: u8,
}

impl PagingPorts {
    /// With bank 0 at the top, and the last ROM, which is 48 BASIC.
    pub fn new(has_four_roms: bool) -> Self {
        Self { port_7ffd: BASIC_ROM, port_1ffd: if has_four_roms { UPPER_ROMS } else { 0 } }
    }

    pub fn write_7ffd(&mut self, value: u8) {
        self.port_7ffd = value & (BANK | BASIC_ROM | LOCKED);
    }

    pub fn write_1ffd(&mut self, value: u8) {
        self.port_1ffd = value & 7;
    }

    pub fn is_locked(self) -> bool {
        self.port_7ffd & LOCKED != 0
    }

    pub fn unlock(&mut self) {
        self.port_7ffd &= !LOCKED;
    }

    /// The bank at $C000.
    pub fn bank(self) -> u8 {
        self.port_7ffd & BANK
    }

    pub fn set_bank(&mut self, bank: u8) {
        self.port_7ffd = self.port_7ffd & !BANK | bank & BANK;
    }

    /// From 0 to 3.
    pub fn rom(self) -> u8 {
        self.port_7ffd >> 4 & 1 | self.port_1ffd >> 1 & 2
    }

    /// Chooses 48 BASIC within the present pair of ROMs, or the other one.
    pub fn set_basic_rom(&mut self, is_basic: bool) {
        self.port_7ffd = self.port_7ffd & !BASIC_ROM | (u8::from(is_basic) * BASIC_ROM);
    }

    /// From 0 to 3, if RAM fills the address space.
    pub fn all_ram_layout(self) -> Option<u8> {
        (self.port_1ffd & ALL_RAM != 0).then_some(self.port_1ffd >> 1 & 3)
    }

    pub fn all_ram_banks(self) -> Option<[u8; 4]> {
        self.all_ram_layout().map(|layout| ALL_RAM_BANKS[usize::from(layout)])
    }

    /// The slots that a write can change, unless it is one of [`ALL_RAM_VALUES`].
    pub fn changing_slots(self) -> u8 {
        if self.all_ram_layout().is_some() { ALL_SLOTS } else { LOWEST_16K | HIGHEST_16K }
    }

    pub fn latches(self) -> [u8; 2] {
        [self.port_7ffd, self.port_1ffd]
    }
}
