//! Reading and writing the NextRegs. Names follow the core's `nextreg.txt`.
//!
//! Invariant: a register with no effect here is still stored, so that the bits which the core keeps read back.

use super::changes::Part;
use super::interrupts::is_interrupt_register;
use super::setup::Registers;
use super::{Next, paging};
use crate::sim::board::Board;
use crate::sim::chips::clip::Window;
use crate::sim::{FaultKind, Layer};
use crate::target;

pub const RESET: u8 = 0x02;
pub const MACHINE_TYPE: u8 = 0x03;
pub const PERIPHERALS_1: u8 = 0x05;
pub const CPU_SPEED: u8 = 0x07;
pub const PERIPHERALS_3: u8 = 0x08;
pub const PERIPHERALS_4: u8 = 0x09;
pub const LAYER_2_BANK: u8 = 0x12;
pub const LAYER_2_SHADOW_BANK: u8 = 0x13;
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
pub const DISPLAY_CONTROL: u8 = 0x69;
pub const LORES_CONTROL: u8 = 0x6A;
pub const TILEMAP_CONTROL: u8 = 0x6B;
pub const TILEMAP_ATTRIBUTE: u8 = 0x6C;
pub const TILEMAP_BASE: u8 = 0x6E;
pub const TILES_BASE: u8 = 0x6F;
pub const LAYER_2_CONTROL: u8 = 0x70;
pub const LAYER_2_X_HIGH: u8 = 0x71;
pub const PORT_ENABLES: u8 = 0x82;
pub const ALTERNATIVE_ROM: u8 = 0x8C;
pub const MEMORY_MAPPING: u8 = 0x8E;
pub const MAPPING_MODE: u8 = 0x8F;
pub const INTERRUPT_CONTROL: u8 = 0xC0;

/// In an MMU register: the ROM.
pub const ROM: u8 = 0xFF;

/// Bits of NextReg $69, which is the one place for these bits of ports $123B, $7FFD and $FF.
pub const SHOWS_LAYER_2: u8 = 0x80;
pub const SHOWS_SHADOW_SCREEN: u8 = 0x40;
pub const TIMEX_BITS: u8 = 0x3F;

/// The bit of NextReg $68 that enables ULA+.
pub const ULA_PLUS: u8 = 0x08;

/// Whether a write to a register can change what the CPU sees or when it runs.
pub fn affects_cpu(register: u8) -> bool {
    paging::is_switch(register) || is_interrupt_register(register) || register == LINE_OFFSET
}

/// As ped7g's NEX loader leaves them. Those not listed are 0.
pub fn after_loading(figures: &target::Next) -> Registers {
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
        (0x7F, 0xFF), // the user's own
    ] {
        registers[usize::from(number)] = value;
    }
    registers[usize::from(MMU)..][..8].copy_from_slice(&[ROM, ROM, 10, 11, 4, 5, 0, 1]);
    // Every port is decoded.
    registers[0x82..=0x89].fill(0xFF);
    Registers::new(registers)
}

/// The bits of a plain register that read back, as in the core's `zxnext.vhd`. The others read as 0.
fn readable_bits(number: u8) -> u8 {
    match number {
        RESET => 0x80,
        PERIPHERALS_4 => 0xF7,
        0x0A => 0xDB,
        0x0B => 0xB1,
        0x11 => 0x07,
        LAYER_2_BANK | LAYER_2_SHADOW_BANK => 0x7F,
        TILEMAP_X_HIGH | MAPPING_MODE => 0x03,
        TILEMAP_TRANSPARENCY | 0x93 => 0x0F,
        ULA_CONTROL => 0xFD,
        LORES_CONTROL | LAYER_2_CONTROL | 0x8A => 0x3F,
        TILEMAP_BASE | TILES_BASE => 0xBF,
        LAYER_2_X_HIGH | 0xA8 | 0xD8 => 0x01,
        0x81 => 0x70,
        0x85 | 0x89 => 0x8F,
        0xA0 => 0x39,
        0xC6 | 0xCE => 0x77,
        0xCC => 0x83,
        0x00..=0x03
        | 0x05
        | 0x06
        | 0x0E
        | 0x14..=0x17
        | 0x23
        | 0x26
        | 0x27
        | 0x30..=0x33
        | 0x42
        | 0x43
        | 0x4A
        | 0x4B => 0xFF,
        0x50..=0x57
        | 0x64
        | 0x69..=0x6C
        | 0x7F..=0x88
        | 0x8C
        | 0x90..=0x92
        | 0xB8..=0xBB
        | 0xC2
        | 0xC3
        | 0xCD
        | 0xD9 => 0xFF,
        _ => 0,
    }
}

pub fn with_bits(value: u8, mask: u8, on: bool) -> u8 {
    if on { value | mask } else { value & !mask }
}

impl Next {
    pub(super) fn read(&mut self, board: &mut Board, number: u8) -> u8 {
        if let Some(value) = self.read_interrupt_register(board, number) {
            return value;
        }
        let stored = self.register(number);
        let line = || self.raster.position(self.ticks(board.clock.now())).0;
        match number {
            CPU_SPEED => stored & 3 | (stored & 3) << 4,
            PERIPHERALS_3 => with_bits(stored, 0x80, !self.mapping.is_locked()),
            0x18..=0x1B => self.clip_windows.read(Window::ALL[usize::from(number - 0x18)]),
            0x1C => self.clip_windows.read_indices(),
            0x1E => (line() >> 8) as u8,
            0x1F => line() as u8,
            0x34 => self.sprites.selected_by_register(),
            0x40 | 0x41 | 0x44 => self.palettes.read(number, self.register(PALETTE_CONTROL)),
            0x61 | 0x62 => self.copper.read(number),
            MEMORY_MAPPING => self.mapping.read(),
            0xA2 => stored & 0xDD | 2,
            _ => stored & readable_bits(number),
        }
    }

    pub(super) fn write(&mut self, board: &mut Board, number: u8, value: u8) {
        if board.sound.is_some() {
            self.log_sound_register(board, number, value);
        }
        let old = std::mem::replace(&mut self.registers[number], value);
        if old != value {
            board.report_display(None, |board| self.register_fetches(board, number, old));
        }
        let mut unmodelled = |what: &str| board.fail(FaultKind::Unmodelled(format!("NextReg ${number:02X} ({what})")));
        match number {
            0x00 | 0x01 | 0x0E => self.registers[number] = old,
            RESET if value & 0x1F != 0 => unmodelled("a reset or NMI"),
            ALTERNATIVE_ROM if value & 0x80 != 0 => unmodelled("the alternative ROM"),
            MACHINE_TYPE => self.registers[number] = if value & 0x80 != 0 { value & 0x70 | old & 7 } else { old },
            CPU_SPEED => self.needs_retiming |= (old ^ value) & 3 != 0,
            PERIPHERALS_3 => {
                if value & 0x80 != 0 {
                    self.mapping.ports.unlock();
                }
                self.needs_retiming |= (old ^ value) & 0x40 != 0;
            }
            LAYER_2_BANK | LAYER_2_SHADOW_BANK => self.map_slots(board, paging::LAYER_2_SLOTS),
            0x18..=0x1B => {
                let window = Window::ALL[usize::from(number - 0x18)];
                if self.clip_windows.write(window, value) {
                    self.report(board, Layer::Register("a clip window"), Part::clipped_by(window));
                }
            }
            0x1C => self.clip_windows.reset_indices(value),
            _ if is_interrupt_register(number) => self.write_interrupt_register(board, number, value),
            LINE_OFFSET => {
                if old != value && self.copper.is_running() {
                    self.report(board, Layer::Copper, Part::Everything);
                }
                self.place_raster(board);
                board.clock.reschedule();
            }
            0x34 => self.sprites.select_by_register(value, self.sprites_in_lockstep()),
            0x35..=0x39 | 0x75..=0x79 => {
                self.sprites.write_attribute_register(number, value, self.sprites_in_lockstep());
                self.report(board, Layer::Sprites, Part::Sprites);
            }
            0x40 | 0x41 | PALETTE_CONTROL | 0x44 => {
                let changed = self.palettes.write(number, value, self.register(PALETTE_CONTROL));
                self.report_colour(board, changed);
            }
            0x50..=0x57 => self.map_slot(board, usize::from(number - MMU)),
            0x60..=0x63 => {
                if self.copper.write(number, value) {
                    self.copper_moves.take();
                    self.report(board, Layer::Copper, Part::Everything);
                }
                if self.copper.affects_cpu() {
                    board.clock.reschedule();
                }
            }
            MEMORY_MAPPING => self.write_memory_mapping(board, value),
            MAPPING_MODE => self.page(board, |mapping| mapping.set_mode(value)),
            _ => {}
        }
    }

    pub(super) fn sprites_in_lockstep(&self) -> bool {
        self.register(PERIPHERALS_4) & 0x10 != 0
    }

    /// Writes the bits under `mask`, for a port that shares them with a register.
    pub(super) fn write_bits(&mut self, board: &mut Board, number: u8, mask: u8, value: u8) {
        self.write(board, number, self.register(number) & !mask | value & mask);
    }

    pub(super) fn set_bit(&mut self, board: &mut Board, number: u8, bit: u8, on: bool) {
        self.write_bits(board, number, bit, if on { bit } else { 0 });
    }

    pub(super) fn read_ula_plus(&self) -> u8 {
        match self.ula_plus_register {
            index @ 0..0x40 => self.palettes.read_ula_plus(index, self.register(PALETTE_CONTROL)),
            _ => u8::from(self.register(ULA_CONTROL) & ULA_PLUS != 0),
        }
    }

    pub(super) fn write_ula_plus(&mut self, board: &mut Board, value: u8) {
        match self.ula_plus_register {
            index @ 0..0x40 => {
                let changed = self.palettes.write_ula_plus(index, value, self.register(PALETTE_CONTROL));
                self.report_colour(board, changed);
            }
            0x40..0x80 => self.set_bit(board, ULA_CONTROL, ULA_PLUS, value & 1 != 0),
            _ => {}
        }
    }
}
