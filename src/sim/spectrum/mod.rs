//! The ZX Spectrum 48K, 128K and +3, and the Pentagon: paging and ports.
//!
//! Invariant: the models differ only by their target files. Ports are decoded as loosely as each real machine does.

pub mod basic;
pub mod ula;

use super::ay::Ay;
use super::board::{BLOCK, Board, INTERCEPT, delay_table};
use super::cpu::Cpu;
use super::hardware::{Built, Hardware};
use super::keys::Keyboard;
use super::{FaultKind, Fetches, Rom, SetupError};
use crate::picture::Screenshot;
use crate::target::{self, FloatingBus, Paging, Target};
use ula::Ula;

/// Bits of port $7FFD.
pub const SHADOW_SCREEN: u8 = 0x08;
pub const BASIC_ROM: u8 = 0x10;
pub const LOCKED: u8 = 0x20;

/// Bits of port $1FFD.
pub const ALL_RAM: u8 = 0x01;
pub const UPPER_ROMS: u8 = 0x04;

/// The banks in each of the +3's four layouts without ROM.
pub const ALL_RAM_BANKS: [[usize; 4]; 4] = [[0, 1, 2, 3], [4, 5, 6, 7], [4, 5, 6, 3], [4, 7, 6, 3]];

const TR_DOS_ENTRIES: std::ops::Range<usize> = 0x3D00..0x3E00;

#[derive(Clone)]
pub struct Spectrum {
    model: target::Spectrum,
    port_7ffd: u8,
    port_1ffd: u8,
    ula: Ula,
    ay: Ay,
}

impl Spectrum {
    pub fn build(target: &Target, model: target::Spectrum, rom: Option<&Rom>) -> Result<Built, SetupError> {
        let (ram_banks, rom_banks) = match model.paging {
            Paging::None => (4, 1),
            Paging::Zx128 => (8, 2),
            Paging::Plus3 => (8, 4),
        };
        let mut board = Board::new(2 * ram_banks, 2 * rom_banks, 0, target.waits());
        board.set_delays(delay_table(&target.timing()));
        board.set_timing(target.timing(), 2);
        basic::install(&mut board, target, rom)?;
        if model.beta_disk {
            board.marks[TR_DOS_ENTRIES].fill(INTERCEPT);
        }
        let mut spectrum = Self { model, port_7ffd: BASIC_ROM, port_1ffd: 0, ula: Ula::new(model), ay: Ay::default() };
        if model.paging == Paging::Plus3 {
            spectrum.port_1ffd = UPPER_ROMS;
        }
        spectrum.page(&mut board);
        Ok((board, Box::new(spectrum)))
    }

    fn page(&mut self, board: &mut Board) {
        let blocks = if self.model.paging == Paging::None {
            [board.rom.start, 2, 4, 6]
        } else if self.port_1ffd & ALL_RAM != 0 {
            ALL_RAM_BANKS[usize::from(self.port_1ffd >> 1 & 3)].map(|bank| 2 * bank)
        } else {
            [rom_block(board, self.port_7ffd, self.port_1ffd), 10, 4, 2 * usize::from(self.port_7ffd & 7)]
        };
        blocks.into_iter().enumerate().for_each(|(quarter, block)| board.map_quarter(quarter, block));
        let screen_bank = match self.model.paging {
            Paging::None => 1,
            _ if self.port_7ffd & SHADOW_SCREEN != 0 => 7,
            _ => 5,
        };
        self.ula.screen = 2 * screen_bank * BLOCK;
    }

    fn is_disc_controller(&self, port: u16) -> bool {
        self.model.paging == Paging::Plus3 && port & 0xE002 == 0x2000
    }

    fn floating_bus(&self, board: &Board, port: u16) -> u8 {
        match self.model.floating_bus {
            FloatingBus::Ula => self.ula.byte_on_bus(board).unwrap_or(0xFF),
            // redcode's ZXSpectrum wiki, on Ast A. Moore's test. Contended accesses by the CPU also set the real latch.
            FloatingBus::Plus3 if port & 0xF003 == 1 && self.port_7ffd & LOCKED == 0 => self.ula.latest_byte(board) | 1,
            _ => 0xFF,
        }
    }
}

/// The first block of the ROM that the paging ports choose.
pub fn rom_block(board: &Board, port_7ffd: u8, port_1ffd: u8) -> usize {
    board.rom.start + 2 * usize::from(port_7ffd >> 4 & 1 | port_1ffd >> 1 & 2)
}

impl Hardware for Spectrum {
    fn duplicate(&self) -> Box<dyn Hardware> {
        Box::new(self.clone())
    }

    fn begin_frame(&mut self, _: &mut Board, _: u32) {
        self.ula.begin_frame();
    }

    fn input(&mut self, board: &mut Board, port: u16) -> u8 {
        if port & 1 == 0 {
            // The EAR input follows the speaker bit, except on the +3 (Fuse, for an issue 3 board).
            let ear = self.model.paging != Paging::Plus3 && self.ula.port_fe & 0x10 != 0;
            basic::read_keyboard(board, port) | u8::from(ear) << 6
        } else if self.model.ay && port & 0xC002 == 0xC000 {
            self.ay.read(0xBF)
        } else if self.is_disc_controller(port) && port & 0xFF == 0xFD {
            board.fail_on_port(port, "the +3's disc controller");
            0xFF
        } else if port & 0xE0 == 0 && port & 0x02 != 0 {
            board.keys[basic::KEMPSTON_ROW]
        } else {
            self.floating_bus(board, port)
        }
    }

    fn output(&mut self, board: &mut Board, port: u16, value: u8) {
        self.draw(board);
        if port & 1 == 0 {
            self.ula.port_fe = value;
        }
        let unlocked = self.port_7ffd & LOCKED == 0;
        match (self.model.paging, port & 0xF002) {
            (Paging::Zx128, 0..0x8000) | (Paging::Plus3, 0x4000..0x8000) if port & 2 == 0 && unlocked => {
                self.port_7ffd = value;
                self.page(board);
            }
            (Paging::Plus3, 0x1000) if unlocked => {
                self.port_1ffd = value;
                self.page(board);
            }
            (Paging::Plus3, 0x3000) => board.fail_on_port(port, "the +3's disc controller"),
            (_, 0xC000..) if port & 2 == 0 => self.ay.selected = value,
            (_, 0x8000..) if port & 2 == 0 => self.ay.write(value),
            _ => {}
        }
    }

    fn intercept(&self, board: &Board, cpu: &Cpu) -> Option<FaultKind> {
        if TR_DOS_ENTRIES.contains(&cpu.pc.into()) && self.port_7ffd & BASIC_ROM != 0 {
            return Some(FaultKind::Unmodelled(format!("the TR-DOS entry ${:04X}", cpu.pc)));
        }
        basic::esxdos_call(board, cpu)
    }

    fn stand_in(&mut self, board: &mut Board) -> bool {
        basic::stand_in(board)
    }

    fn page_in(&mut self, board: &mut Board, blocks: [usize; 8]) {
        self.port_7ffd = self.port_7ffd & !7 | (blocks[6] / 2 % 8) as u8;
        self.page(board);
    }

    fn keyboard(&self) -> Keyboard {
        basic::KEYBOARD
    }

    fn blank_picture(&self, board: &Board) -> Option<Screenshot> {
        Some(Ula::blank_picture(&board.timing))
    }

    fn draw(&mut self, board: &mut Board) {
        self.ula.draw(board);
    }

    fn fetches(&self, board: &Board, index: usize) -> Option<Fetches> {
        ula::fetches(&board.timing, self.model.fetches, 1, index.checked_sub(self.ula.screen)?)
    }
}
