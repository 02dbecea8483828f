//! The NextRegs, and the paging that they share with the older ports. Names follow the core's `nextreg.txt`.
//!
//! Invariant: a register with no effect here is still stored, so that it reads back.

use super::{LINE_INTERRUPT, Next, RAM_PAGES};
use crate::sim::FaultKind;
use crate::sim::board::Board;
use crate::sim::spectrum::{ALL_RAM, ALL_RAM_BANKS, BASIC_ROM, LOCKED, SHADOW_SCREEN, UPPER_ROMS, rom_block};
use crate::target;

pub const MACHINE_TYPE: u8 = 0x03;
pub const PERIPHERALS_1: u8 = 0x05;
pub const CPU_SPEED: u8 = 0x07;
pub const PERIPHERALS_3: u8 = 0x08;
const PERIPHERALS_4: u8 = 0x09;
pub const LAYER_2_BANK: u8 = 0x12;
const LAYER_2_SHADOW_BANK: u8 = 0x13;
pub const TRANSPARENT_COLOUR: u8 = 0x14;
pub const LAYERS: u8 = 0x15;
pub const LAYER_2_X: u8 = 0x16;
pub const LAYER_2_Y: u8 = 0x17;
pub const LINE_INTERRUPT_CONTROL: u8 = 0x22;
pub const LINE_INTERRUPT_LINE: u8 = 0x23;
pub const ULA_X: u8 = 0x26;
pub const ULA_Y: u8 = 0x27;
pub const TILEMAP_X_HIGH: u8 = 0x2F;
pub const TILEMAP_X: u8 = 0x30;
pub const TILEMAP_Y: u8 = 0x31;
pub const LORES_X: u8 = 0x32;
pub const LORES_Y: u8 = 0x33;
pub const ULA_NEXT_INKS: u8 = 0x42;
pub const PALETTE_CONTROL: u8 = 0x43;
pub const FALLBACK_COLOUR: u8 = 0x4A;
pub const SPRITE_TRANSPARENCY: u8 = 0x4B;
pub const TILEMAP_TRANSPARENCY: u8 = 0x4C;
pub const MMU: u8 = 0x50;
pub const LINE_OFFSET: u8 = 0x64;
pub const ULA_CONTROL: u8 = 0x68;
const DISPLAY_CONTROL: u8 = 0x69;
pub const LORES_CONTROL: u8 = 0x6A;
pub const TILEMAP_CONTROL: u8 = 0x6B;
pub const TILEMAP_ATTRIBUTE: u8 = 0x6C;
pub const TILEMAP_BASE: u8 = 0x6E;
pub const TILES_BASE: u8 = 0x6F;
pub const LAYER_2_CONTROL: u8 = 0x70;
pub const LAYER_2_X_HIGH: u8 = 0x71;
const MEMORY_MAPPING: u8 = 0x8E;
pub const INTERRUPT_CONTROL: u8 = 0xC0;
const INTERRUPT_ENABLE: u8 = 0xC4;
const INTERRUPT_STATUS: u8 = 0xC8;

/// In an MMU register: the ROM.
const ROM: u8 = 0xFF;

/// The bit of port $123B that shows Layer 2, and that of NextReg $68 which enables ULA+.
pub const LAYER_2_VISIBLE: u8 = 0x02;
pub const ULA_PLUS: u8 = 0x08;

/// Whether a write to a register can change what the CPU sees or when it runs.
pub fn affects_cpu(register: u8) -> bool {
    let paging = matches!(register, LAYER_2_BANK | LAYER_2_SHADOW_BANK | 0x50..=0x57);
    paging
        || matches!(
            register,
            0x02 | CPU_SPEED | PERIPHERALS_3 | LINE_INTERRUPT_CONTROL | LINE_INTERRUPT_LINE | LINE_OFFSET
        )
}

/// As ped7g's NEX loader leaves them. Those not listed are 0.
pub fn after_loading(figures: &target::Next) -> [u8; 256] {
    let mut registers = [0; 256];
    for (number, value) in [
        (0x00, 0x0A), // the machine: a Next
        (0x01, 0x32), // the core: 3.02
        (MACHINE_TYPE, (figures.timing as u8) << 4 | 3),
        (PERIPHERALS_1, 0x41 | u8::from(figures.hz == 60) << 2),
        (CPU_SPEED, figures.speed().ilog2() as u8),
        (PERIPHERALS_3, 0x1E | u8::from(!figures.contention) << 6),
        (LAYER_2_BANK, 9),
        (LAYER_2_SHADOW_BANK, 12),
        (TRANSPARENT_COLOUR, 0xE3),
        (LAYERS, 0x01),
        (ULA_NEXT_INKS, 0x0F),
        (SPRITE_TRANSPARENCY, 0xE3),
        (TILEMAP_TRANSPARENCY, 0x0F),
    ] {
        registers[usize::from(number)] = value;
    }
    registers[usize::from(MMU)..][..8].copy_from_slice(&[ROM, ROM, 10, 11, 4, 5, 0, 1]);
    // Every port is decoded.
    registers[0x82..=0x89].fill(0xFF);
    registers
}

fn with_bits(value: u8, mask: u8, on: bool) -> u8 {
    if on { value | mask } else { value & !mask }
}

impl Next {
    pub(super) fn read(&self, board: &Board, number: u8) -> u8 {
        let stored = self.register(number);
        let line = || self.raster.position(self.ticks(board.clock)).0;
        let frame_interrupt_off = self.port_ff >> 6 & 1;
        match number {
            CPU_SPEED => stored & 3 | (stored & 3) << 4,
            PERIPHERALS_3 => with_bits(stored, 0x80, self.port_7ffd & LOCKED == 0),
            0x18..=0x1B => {
                let window = usize::from(number - 0x18);
                self.clip_windows[window][usize::from(self.clip_indices[window])]
            }
            0x1C => self.clip_indices.iter().rev().fold(0, |indices, index| indices << 2 | index),
            0x1E => (line() >> 8) as u8,
            0x1F => line() as u8,
            LINE_INTERRUPT_CONTROL => u8::from(self.pulsing != 0) << 7 | frame_interrupt_off << 2 | stored & 3,
            0x34 => self.sprites.mirrored,
            0x40 | 0x41 | 0x44 => self.palettes.read(number, self.register(PALETTE_CONTROL)),
            0x61 | 0x62 => self.copper.read(number),
            DISPLAY_CONTROL => {
                (self.port_123b & LAYER_2_VISIBLE) << 6 | (self.port_7ffd & SHADOW_SCREEN) << 3 | self.port_ff & 0x3F
            }
            MEMORY_MAPPING => {
                let low =
                    if self.port_1ffd & ALL_RAM != 0 { 4 | self.port_1ffd >> 1 & 1 } else { self.port_7ffd >> 4 & 1 };
                self.port_dffd << 7 | (self.port_7ffd & 7) << 4 | 8 | self.port_1ffd >> 1 & 2 | low
            }
            INTERRUPT_ENABLE => {
                stored & 0x80 | self.register(LINE_INTERRUPT_CONTROL) & LINE_INTERRUPT | frame_interrupt_off ^ 1
            }
            INTERRUPT_STATUS => self.interrupt_status,
            _ => stored,
        }
    }

    pub(super) fn write(&mut self, board: &mut Board, number: u8, value: u8) {
        let old = std::mem::replace(&mut self.registers[usize::from(number)], value);
        let mut unmodelled = |what: &str| board.fail(FaultKind::Unmodelled(format!("NextReg ${number:02X} ({what})")));
        match number {
            0x00 | 0x01 | 0x0E => self.registers[usize::from(number)] = old,
            0x02 if value & 0x1F != 0 => unmodelled("a reset or NMI"),
            0x20 if value != 0 => unmodelled("an interrupt raised by the program"),
            0x8C if value & 0x80 != 0 => unmodelled("the alternative ROM"),
            0xCC if value & 3 != 0 => unmodelled("interrupts during DMA"),
            MACHINE_TYPE => {
                self.registers[usize::from(number)] = if value & 0x80 != 0 { value & 0x70 | old & 7 } else { old }
            }
            CPU_SPEED => self.needs_retiming |= (old ^ value) & 3 != 0,
            PERIPHERALS_3 => {
                self.port_7ffd &= !(value >> 2 & LOCKED);
                self.needs_retiming |= (old ^ value) & 0x40 != 0;
            }
            LAYER_2_BANK | LAYER_2_SHADOW_BANK => (0..6).for_each(|slot| self.map_slot(board, slot)),
            0x18..=0x1B => {
                let (window, index) = (usize::from(number - 0x18), &mut self.clip_indices[usize::from(number - 0x18)]);
                self.clip_windows[window][usize::from(*index)] = value;
                *index = (*index + 1) % 4;
            }
            0x1C => (0..4).filter(|window| value >> window & 1 != 0).for_each(|window| self.clip_indices[window] = 0),
            LINE_INTERRUPT_CONTROL => {
                self.port_ff = with_bits(self.port_ff, 0x40, value & 4 != 0);
                board.reschedule();
            }
            LINE_INTERRUPT_LINE | INTERRUPT_CONTROL => board.reschedule(),
            LINE_OFFSET => {
                self.place_raster(board);
                board.reschedule();
            }
            0x34 => self.sprites.select_by_register(value, self.sprites_in_lockstep()),
            0x35..=0x39 | 0x75..=0x79 => {
                self.sprites.write_attribute_register(number, value, self.sprites_in_lockstep())
            }
            0x40 | 0x41 | PALETTE_CONTROL | 0x44 => self.palettes.write(number, value, self.register(PALETTE_CONTROL)),
            0x50..=0x57 => self.map_slot(board, usize::from(number - MMU)),
            0x60..=0x63 => {
                self.copper.write(number, value);
                if self.copper.affects_cpu() {
                    board.reschedule();
                }
            }
            DISPLAY_CONTROL => {
                self.port_123b = with_bits(self.port_123b, LAYER_2_VISIBLE, value & 0x80 != 0);
                self.port_7ffd = with_bits(self.port_7ffd, SHADOW_SCREEN, value & 0x40 != 0);
                self.port_ff = self.port_ff & 0xC0 | value & 0x3F;
            }
            MEMORY_MAPPING => self.write_memory_mapping(board, value),
            INTERRUPT_ENABLE => {
                let control = self.register(LINE_INTERRUPT_CONTROL) & 1 | value & LINE_INTERRUPT | !value << 2 & 4;
                self.write(board, LINE_INTERRUPT_CONTROL, control);
            }
            INTERRUPT_STATUS => self.interrupt_status &= !value,
            _ => {}
        }
    }

    pub(super) fn sprites_in_lockstep(&self) -> bool {
        self.register(PERIPHERALS_4) & 0x10 != 0
    }

    fn write_memory_mapping(&mut self, board: &mut Board, value: u8) {
        let (all_ram, top_slots) = (value & 4 != 0, [MMU + 6, MMU + 7].map(|number| (number, self.register(number))));
        let keeps_top = value & 8 == 0 && !all_ram && self.port_1ffd & ALL_RAM == 0;
        self.page(board, |next| {
            if value & 8 != 0 {
                (next.port_dffd, next.port_7ffd) = (value >> 7, next.port_7ffd & !7 | value >> 4 & 7);
            }
            next.port_1ffd = value << 1 & (UPPER_ROMS | 2) | u8::from(all_ram);
            if !all_ram {
                next.port_7ffd = with_bits(next.port_7ffd, BASIC_ROM, value & 1 != 0);
            }
        });
        top_slots.into_iter().filter(|_| keeps_top).for_each(|(number, page)| self.write(board, number, page));
    }

    /// Changes the 128K's and +3's paging ports, and sets the MMU from them.
    pub(super) fn page(&mut self, board: &mut Board, change: impl FnOnce(&mut Self)) {
        let was_all_ram = self.port_1ffd & ALL_RAM != 0;
        change(self);
        let pages = |bank: u8| Some([2 * bank, 2 * bank + 1]);
        let quarters = if self.port_1ffd & ALL_RAM != 0 {
            ALL_RAM_BANKS[usize::from(self.port_1ffd >> 1 & 3)].map(|bank| pages(bank as u8))
        } else {
            let [second, third] = [5, 2].map(|bank| pages(bank).filter(|_| was_all_ram));
            [Some([ROM; 2]), second, third, pages((self.port_dffd & 0x0F) << 3 | self.port_7ffd & 7)]
        };
        for (first, pages) in (MMU..).step_by(2).zip(quarters) {
            (first..).zip(pages.into_iter().flatten()).for_each(|(number, page)| self.write(board, number, page));
        }
    }

    pub(super) fn write_layer_2_port(&mut self, board: &mut Board, value: u8) {
        if value & 0x10 != 0 {
            self.layer_2_bank_offset = value & 7;
        } else {
            self.port_123b = value;
        }
        (0..6).for_each(|slot| self.map_slot(board, slot));
    }

    /// Layer 2 can lie over the MMU's page, for reads, for writes or for both.
    pub(super) fn map_slot(&self, board: &mut Board, slot: usize) {
        let sink = board.sink();
        let ram = |page: usize| if page < RAM_PAGES { page } else { sink };
        let (read, write) = match usize::from(self.register(MMU + slot as u8)) {
            RAM_PAGES.. if slot < 2 => (rom_block(board, self.port_7ffd, self.port_1ffd) + slot, sink),
            page => (ram(page), ram(page)),
        };
        let (third, covered_slots) = match self.port_123b >> 6 {
            3 => (0, 6),
            third => (third, 2),
        };
        let bank = self.register(if self.port_123b & 8 != 0 { LAYER_2_SHADOW_BANK } else { LAYER_2_BANK }) & 0x7F;
        let layer_2 = ram(2 * usize::from(bank + third + self.layer_2_bank_offset) + slot);
        let choose = |bit: u8, usual| if slot < covered_slots && self.port_123b & bit != 0 { layer_2 } else { usual };
        board.map_apart(slot, choose(4, read), choose(1, write));
    }

    pub(super) fn read_ula_plus(&self) -> u8 {
        match self.ula_plus_register {
            index @ 0..0x40 => self.palettes.read_ula_plus(index, self.register(PALETTE_CONTROL)),
            _ => u8::from(self.register(ULA_CONTROL) & ULA_PLUS != 0),
        }
    }

    pub(super) fn write_ula_plus(&mut self, value: u8) {
        match self.ula_plus_register {
            index @ 0..0x40 => self.palettes.write_ula_plus(index, value, self.register(PALETTE_CONTROL)),
            _ => {
                self.registers[usize::from(ULA_CONTROL)] =
                    with_bits(self.register(ULA_CONTROL), ULA_PLUS, value & 1 != 0)
            }
        }
    }
}
