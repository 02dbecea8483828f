//! The CPC's RAM configurations and ROMs, and the Plus's cartridge and page of registers.
//!
//! Invariant: writes always reach RAM, even under a ROM.

use super::{
    AMSDOS_PAGE, CRTC_SELECT, Cpc, GATE_ARRAY, MAPPING_VALUES, MODE_VALUES, RAM_CONFIGURATION, RAM_VALUES, UPPER_ROM,
};
use crate::sim::board::Board;
use crate::sim::chips::asic::{Asic, LOCK_BYTE};
use crate::sim::chips::gate_array::{LOWER_ROM_OFF, UPPER_ROM_OFF};
use crate::sim::switch::{ALL_SLOTS, HIGHEST_16K, LOWEST_16K};
use crate::sim::{Decoder, Effect, Switch, Switches};

/// The banks that each RAM configuration shows.
const CONFIGURATIONS: [[usize; 4]; 8] =
    [[0, 1, 2, 3], [0, 1, 2, 7], [4, 5, 6, 7], [0, 3, 2, 7], [0, 4, 2, 3], [0, 5, 2, 3], [0, 6, 2, 3], [0, 7, 2, 3]];

/// Groups of switches.
const RAM_GROUP: u8 = 1;
const ROM_GROUP: u8 = 2;
const UPPER_ROM_GROUP: u8 = 4;

/// A machine of 64K has only the first.
fn configuration_count(board: &Board) -> usize {
    if board.rom().start > 8 { CONFIGURATIONS.len() } else { 1 }
}

impl Cpc {
    pub(super) fn page(&self, board: &mut Board) {
        let rom = board.rom();
        let (lower_page, lower_quarter, shows_asic) = self.asic_paging();
        let [lower, upper] = [lower_page, self.upper_rom_page(board)].map(|page| rom.start + 2 * usize::from(page));
        let roms_off = self.gate_array.roms_off();
        for (quarter, bank) in CONFIGURATIONS[self.ram_configuration].into_iter().enumerate() {
            let (read, write) = match quarter {
                1 if shows_asic => (rom.end, rom.end),
                3 if roms_off & UPPER_ROM_OFF == 0 => (upper, 2 * bank),
                _ if quarter == lower_quarter && roms_off & LOWER_ROM_OFF == 0 => (lower, 2 * bank),
                _ => (2 * bank, 2 * bank),
            };
            for half in 0..2 {
                board.map_apart(2 * quarter + half, read + half, write + half);
            }
        }
    }

    fn asic_paging(&self) -> (u8, usize, bool) {
        self.asic.as_ref().map_or((0, 0, false), Asic::paging)
    }

    /// Page 1 is BASIC, and number 7 is AMSDOS. On a Plus, numbers from 128 choose a page of the cartridge.
    fn upper_rom_page(&self, board: &Board) -> u8 {
        match (&self.asic, self.upper_rom) {
            (Some(_), 0x80..) => self.upper_rom & 0x1F,
            (_, 7) if board.is_supplied(board.rom().start + 2 * AMSDOS_PAGE) => AMSDOS_PAGE as u8,
            _ => 1,
        }
    }

    pub(super) fn configure_ram(&mut self, board: &mut Board, value: u8) {
        self.ram_configuration = usize::from(value) % configuration_count(board);
        self.page(board);
    }

    /// Takes the RAM configuration that shows most of them. A cartridge's own pages are shown as its ROMs.
    pub(super) fn show_blocks(&mut self, board: &mut Board, blocks: [usize; 8]) {
        let shown = |number: &usize| {
            let quarters = CONFIGURATIONS[*number].iter().zip(blocks.iter().step_by(2));
            quarters.filter(|&(bank, block)| 2 * bank == *block).count()
        };
        self.ram_configuration = (0..configuration_count(board)).rev().max_by_key(shown).unwrap_or(0);
        if blocks[0] == board.rom().start {
            self.gate_array.set_roms_off(0);
        } else if board.rom().contains(&blocks[6]) {
            self.upper_rom = 0x80 | ((blocks[6] - board.rom().start) / 2) as u8;
            self.gate_array.set_roms_off(self.gate_array.roms_off() & !UPPER_ROM_OFF);
        }
        self.page(board);
    }

    pub(super) fn paging_switches(&self) -> Switches {
        let (_, lower_quarter, _) = self.asic_paging();
        let rom_slots = LOWEST_16K << (2 * lower_quarter) | HIGHEST_16K;
        let mut ports = vec![
            Switch::paging(RAM_CONFIGURATION, ALL_SLOTS, RAM_GROUP).for_values(RAM_VALUES),
            Switch::paging(GATE_ARRAY, rom_slots, ROM_GROUP).for_values(MODE_VALUES),
            Switch::paging(UPPER_ROM, HIGHEST_16K, UPPER_ROM_GROUP),
        ];
        let mut latches = vec![self.ram_configuration as u8, self.gate_array.roms_off(), (self.upper_rom == 7).into()];
        if let Some(asic) = &self.asic {
            let lock_values = if asic.is_ending_sequence() { Decoder::ANY } else { Decoder::exactly(LOCK_BYTE.into()) };
            ports.push(Switch::paging(GATE_ARRAY, !HIGHEST_16K, ROM_GROUP).for_values(MAPPING_VALUES));
            ports.push(Switch::new(CRTC_SELECT, Effect::Unlocks(ROM_GROUP)).for_values(lock_values));
            latches.extend([self.upper_rom, asic.mapping(), asic.is_unlocked().into()]);
        }
        Switches { ports, latches, ..Switches::default() }
    }
}
