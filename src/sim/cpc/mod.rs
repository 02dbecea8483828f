//! The Amstrad CPC and CPC Plus: the gate array, the paging, the PPI and the ports.
//!
//! Invariant: a frame is whatever the CRTC makes it, from the line in which one VSYNC starts to that of the next.

mod asic;
mod crtc;
mod disc;
mod video;

use super::ay::Ay;
use super::board::{BLOCK, Board};
use super::cpu::Cpu;
use super::hardware::{Built, Hardware};
use super::keys::Keyboard;
use super::{AccessKind, FaultKind, Fetches, Rom, SetupError};
use crate::picture::Screenshot;
use crate::target::{self, Target};
use asic::Asic;
use crtc::{CHARACTER, Crtc};
use disc::DiscController;
use video::{Monitor, Scan};

const CARTRIDGE_PAGES: usize = 32;

/// Bits of the gate array's mode register.
const LOWER_ROM_OFF: u8 = 0x04;
const UPPER_ROM_OFF: u8 = 0x08;

/// The banks that each RAM configuration shows.
const CONFIGURATIONS: [[usize; 4]; 8] =
    [[0, 1, 2, 3], [0, 1, 2, 7], [4, 5, 6, 7], [0, 3, 2, 7], [0, 4, 2, 3], [0, 5, 2, 3], [0, 6, 2, 3], [0, 7, 2, 3]];

/// The firmware's restarts and jump blocks, which lie in RAM.
pub const FIRMWARE: [std::ops::Range<u16>; 2] = [0x0001..0x0038, 0xB900..0xBE00];

const KEYBOARD: Keyboard = Keyboard {
    rows: &[
        "up right down f9 f6 f3 keypad-enter keypad-point",
        "left copy f7 f8 f5 f1 f2 f0",
        "clr [ enter ] f4 shift \\ control",
        "^ - @ p semicolon : / .",
        "0 9 o i l k m ,",
        "8 7 u y h j n space",
        "6 5 r t g f b v",
        "4 3 e w s d c x",
        "1 2 escape q tab a caps-lock z",
        "joy-up joy-down joy-left joy-right joy-fire joy-fire2 _ delete",
    ],
    chords: &[],
};

#[derive(Clone)]
pub struct Cpc {
    crtc: Crtc,
    selected_register: u8,
    /// How many lines ahead to look for the next interrupt. It starts short after a write, as more tend to follow.
    lookahead: u32,
    pen: u8,
    /// The last write to the gate array's mode register.
    mode_and_roms: u8,
    ram_configuration: usize,
    upper_rom: u8,
    ppi_a: u8,
    ppi_c: u8,
    ppi_control: u8,
    ay: Ay,
    disc: Option<DiscController>,
    /// Only a Plus has one.
    asic: Option<Asic>,
    monitor: Monitor,
    /// The displayed lines of this frame so far, and of the last.
    scans: [Vec<Scan>; 2],
}

impl Cpc {
    /// With a ROM, the machine is as at power-on; without, as the firmware would hand it to a program.
    pub fn build(target: &Target, model: &target::Cpc, rom: Option<&Rom>) -> Result<Built, SetupError> {
        let (rom_pages, asic_blocks) = if model.plus { (CARTRIDGE_PAGES, 2) } else { (2, 0) };
        let mut board = Board::new(2 * usize::from(model.ram_banks), 2 * rom_pages, asic_blocks, target.waits());
        board.set_timing(target.timing(), 2);
        if let Some(rom) = rom {
            board.install_rom(board.rom.start, rom.sized(&[32], target)?);
        }
        let mut cpc = Self {
            crtc: Crtc::new(model),
            selected_register: 0,
            lookahead: 1,
            pen: 0,
            mode_and_roms: model.mode | if rom.is_some() { 0 } else { LOWER_ROM_OFF | UPPER_ROM_OFF },
            ram_configuration: 0,
            upper_rom: 0,
            ppi_a: 0,
            ppi_c: 0,
            ppi_control: 0x82,
            ay: Ay::default(),
            disc: model.disc.then(DiscController::default),
            asic: model.plus.then(|| Asic::new(board.rom.end * BLOCK)),
            monitor: Monitor::new(),
            scans: Default::default(),
        };
        (0..).zip(model.inks).for_each(|(pen, ink)| cpc.set_ink(&mut board, pen, ink));
        cpc.page(&mut board);
        cpc.rehearse_frame();
        Ok((board, Box::new(cpc)))
    }

    /// Writes always reach RAM, even under a ROM.
    fn page(&self, board: &mut Board) {
        let rom_page = |page: u8| board.rom.start + 2 * usize::from(page);
        let (lower_page, lower_quarter, shows_asic) = self.asic.as_ref().map_or((0, 0, false), Asic::paging);
        let (lower, upper) = (rom_page(lower_page), rom_page(self.upper_rom_page(board)));
        for (quarter, bank) in CONFIGURATIONS[self.ram_configuration].into_iter().enumerate() {
            let (read, write) = match quarter {
                1 if shows_asic => (board.rom.end, board.rom.end),
                3 if self.mode_and_roms & UPPER_ROM_OFF == 0 => (upper, 2 * bank),
                _ if quarter == lower_quarter && self.mode_and_roms & LOWER_ROM_OFF == 0 => (lower, 2 * bank),
                _ => (2 * bank, 2 * bank),
            };
            (0..2).for_each(|half| board.map_apart(2 * quarter + half, read + half, write + half));
        }
    }

    /// Page 1 is BASIC. On a Plus, numbers from 128 choose a page of the cartridge, and 7 its disc ROM.
    fn upper_rom_page(&self, board: &Board) -> u8 {
        match (&self.asic, self.upper_rom) {
            (Some(_), 0x80..) => self.upper_rom & 0x1F,
            (Some(_), 7) if board.holds_rom(board.rom.start + 6) => 3,
            _ => 1,
        }
    }

    fn write_gate_array(&mut self, board: &mut Board, value: u8) {
        match (value >> 5, &mut self.asic) {
            (0 | 1, _) => self.pen = (value & 0x1F).min(16),
            (2 | 3, _) => self.set_ink(board, self.pen, value & 0x1F),
            (5, Some(asic)) if asic.is_unlocked => {
                asic.mapping = value;
                self.page(board);
            }
            _ => {
                (self.mode_and_roms, self.crtc.next_mode) = (value & 0x0F, value & 3);
                self.page(board);
                if value & 0x10 != 0 {
                    self.crtc.restart_line_counter();
                    self.look_again(board);
                }
            }
        }
    }

    fn write_crtc(&mut self, board: &mut Board, port: u16, value: u8) {
        match port >> 8 & 3 {
            0 => {
                self.selected_register = value & 0x1F;
                self.asic.iter_mut().for_each(|asic| asic.watch_for_unlocking(value));
            }
            1 => {
                self.crtc.write(self.selected_register, value);
                self.look_again(board);
            }
            _ => {}
        }
    }

    fn look_again(&mut self, board: &mut Board) {
        self.lookahead = 2;
        board.reschedule();
    }

    /// Port C's top bits tell the sound chip what to do with port A, and its low bits choose a row of keys.
    fn write_ppi(&mut self, port: u16, value: u8) {
        match port >> 8 & 3 {
            0 => self.ppi_a = value,
            1 => return,
            2 => self.ppi_c = value,
            _ if value & 0x80 == 0 => {
                self.ppi_c = self.ppi_c & !(1 << (value >> 1 & 7)) | (value & 1) << (value >> 1 & 7)
            }
            // The ASIC's copy of the PPI does not clear its ports when their directions are set.
            _ if self.asic.is_some() => self.ppi_control = value,
            _ => (self.ppi_control, self.ppi_a, self.ppi_c) = (value, 0, 0),
        }
        match self.ppi_c >> 6 {
            2 => self.ay.write(self.ppi_a),
            3 => self.ay.selected = self.ppi_a,
            _ => {}
        }
    }

    fn read_ppi(&self, board: &Board, port: u16) -> u8 {
        match port >> 8 & 3 {
            0 if self.ppi_control & 0x10 == 0 => self.ppi_a,
            0 if self.ppi_c >> 6 == 1 => self.ay.read(!board.keys[usize::from(self.ppi_c & 0x0F)]),
            // Made by Amstrad for 50 Hz, with no printer.
            1 => 0x7E | u8::from(self.crtc.is_in_vsync()),
            2 => self.ppi_c,
            _ => 0xFF,
        }
    }

    fn set_interrupt_line(&self, board: &mut Board) {
        board.interrupt = self.crtc.requests_interrupt || self.asic.as_ref().is_some_and(Asic::requests_interrupt);
    }
}

impl Hardware for Cpc {
    fn duplicate(&self) -> Box<dyn Hardware> {
        Box::new(self.clone())
    }

    fn advance(&mut self, board: &mut Board) -> Option<u32> {
        self.draw(board);
        self.set_interrupt_line(board);
        let plays_sound = self.asic.as_ref().is_some_and(Asic::is_playing);
        let horizon = self.crtc.time + if plays_sound { 1 } else { self.lookahead } * 64 * CHARACTER;
        self.lookahead = (self.lookahead * 4).min(64);
        board.wake_at(self.crtc.next_event(horizon, plays_sound).max(board.clock + 1));
        self.crtc.frame_end
    }

    fn begin_frame(&mut self, board: &mut Board, length: u32) {
        self.crtc.begin_frame(length);
        self.begin_picture(board, length);
    }

    fn input(&mut self, board: &mut Board, port: u16) -> u8 {
        // VSYNC, which programs poll for, changes only as a line begins.
        while self.crtc.line_end() <= board.clock {
            self.run_crtc(board, self.crtc.line_end());
        }
        match port {
            _ if let Some(disc) = self.disc.as_mut().filter(|_| disc::is_selected(port)) => disc.read(port),
            _ if port & 0x0800 == 0 => self.read_ppi(board, port),
            _ if port & 0x4300 == 0x0300 || port & 0x4300 == 0x0200 && self.asic.is_some() => {
                self.crtc.read(self.selected_register)
            }
            _ => 0xFF,
        }
    }

    /// Each chip looks at one or two address lines, so one write can reach several.
    fn output(&mut self, board: &mut Board, port: u16, value: u8) {
        if port & 0xC000 != 0xC000 || self.asic.as_ref().is_some_and(Asic::is_playing) {
            self.draw(board);
        }
        if port & 0x8000 == 0 && value >= 0xC0 {
            self.ram_configuration = if board.rom.start > 8 { usize::from(value & 7) } else { 0 };
            self.page(board);
        } else if port & 0xC000 == 0x4000 {
            self.write_gate_array(board, value);
        }
        if port & 0x4000 == 0 {
            self.write_crtc(board, port, value);
        }
        if port & 0x2000 == 0 {
            self.upper_rom = value;
            self.page(board);
        }
        if port & 0x0800 == 0 {
            self.write_ppi(port, value);
        }
        if let Some(disc) = self.disc.as_mut().filter(|_| disc::is_selected(port)) {
            disc.write(board, port, value);
        }
    }

    fn write_register(&mut self, board: &mut Board, address: u16, value: u8) {
        let is_control = address >= asic::CONTROL;
        if is_control {
            self.draw(board);
            self.look_again(board);
        }
        if let Some(asic) = &mut self.asic {
            asic.write(&mut board.memory, &mut self.crtc, address, value);
        }
    }

    fn acknowledge(&mut self, board: &mut Board) -> u8 {
        self.draw(board);
        let is_raster = self.crtc.acknowledge();
        let vector = self.asic.as_mut().map_or(0xFF, |asic| asic.acknowledge(&mut board.memory, is_raster));
        board.reschedule();
        vector
    }

    fn intercept(&self, board: &Board, cpu: &Cpu) -> Option<FaultKind> {
        board.empty_firmware_at(cpu.pc)
    }

    fn stand_in(&mut self, board: &mut Board) -> bool {
        board.empty_firmware_at(0x38).is_some()
    }

    /// The firmware keeps the gate array's mode register in C'.
    fn leave_firmware(&mut self, board: &mut Board, cpu: &mut Cpu, _: &Target) {
        cpu.bc_alt |= u16::from(LOWER_ROM_OFF | UPPER_ROM_OFF);
        self.write_gate_array(board, cpu.bc_alt as u8);
    }

    /// Takes the RAM configuration that shows most of them. A cartridge's own pages are shown as its ROMs.
    fn page_in(&mut self, board: &mut Board, blocks: [usize; 8]) {
        let shown = |number: &usize| {
            CONFIGURATIONS[*number]
                .iter()
                .zip(blocks.iter().step_by(2))
                .filter(|&(bank, block)| 2 * bank == *block)
                .count()
        };
        self.ram_configuration = (0..if board.rom.start > 8 { 8 } else { 1 }).rev().max_by_key(shown).unwrap_or(0);
        if blocks[0] == board.rom.start {
            self.mode_and_roms &= !(LOWER_ROM_OFF | UPPER_ROM_OFF);
        } else if board.rom.contains(&blocks[6]) {
            self.upper_rom = 0x80 | ((blocks[6] - board.rom.start) / 2) as u8;
            self.mode_and_roms &= !UPPER_ROM_OFF;
        }
        self.page(board);
    }

    fn keyboard(&self) -> Keyboard {
        KEYBOARD
    }

    fn blank_picture(&self, _: &Board) -> Option<Screenshot> {
        Some(video::blank_picture())
    }

    fn draw(&mut self, board: &mut Board) {
        self.run_crtc(board, board.clock);
    }

    fn fetches(&self, _: &Board, index: usize) -> Option<Fetches> {
        self.fetches_of(index)
    }

    fn is_sprite_register(&self, board: &Board, kind: AccessKind, address: u16) -> bool {
        let reaches_asic = self.asic.is_some() && (board.rom.end..board.sink()).contains(&board.slot(address).write);
        kind == AccessKind::Write && reaches_asic && matches!(address, 0x4000..0x5000 | 0x6000..0x6080)
    }
}
