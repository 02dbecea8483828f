//! The ZX Spectrum 48K, 128K and +3, and the Pentagon: paging and ports.
//!
//! Invariant: the models differ only by their target files. Ports are decoded as loosely as each real machine does.

use std::ops::Range;

use super::basic;
use super::esxdos::Esxdos;
use crate::picture::Screenshot;
use crate::sim::board::{BLOCK, BlockSet, Board, Built, Delays, Hardware, Intercepted};
use crate::sim::chips::ay::Ay;
use crate::sim::chips::paging_ports::{ALL_RAM_VALUES, PagingPorts, SHADOW_SCREEN};
use crate::sim::chips::ula::Ula;
use crate::sim::cpu::Cpu;
use crate::sim::keys::Keyboard;
use crate::sim::switch::{ALL_SLOTS, HIGHEST_16K, LOWEST_16K};
use crate::sim::{Decoder, FaultKind, Fetches, Rom, SetupError, Switch, Switches};
use crate::target::{self, FloatingBus, Paging, Target};

const ZX128_7FFD: Decoder = Decoder::new(0x8002, 0);
const PLUS3_7FFD: Decoder = Decoder::new(0xC002, 0x4000);
const PLUS3_1FFD: Decoder = Decoder::new(0xF002, 0x1000);
const PLUS3_DISC_DATA: Decoder = Decoder::new(0xF002, 0x3000);
const AY_SELECT: Decoder = Decoder::new(0xC002, 0xC000);
const AY_DATA: Decoder = Decoder::new(0xC002, 0x8000);

const TR_DOS_ENTRIES: Range<u16> = 0x3D00..0x3E00;

#[derive(Clone)]
pub struct Spectrum {
    model: target::Spectrum,
    ports: PagingPorts,
    ula: Ula,
    ay: Ay,
    esxdos: Esxdos,
}

impl Spectrum {
    pub fn build(target: &Target, model: target::Spectrum, rom: Option<&Rom>) -> Result<Built, SetupError> {
        let (ram_banks, rom_banks) = match model.paging {
            Paging::None => (4, 1),
            Paging::Zx128 => (8, 2),
            Paging::Plus3 => (8, 4),
        };
        let mut board = Board::new(2 * ram_banks, 2 * rom_banks, 0, target.waits());
        board.set_delays(Delays::of(&target.timing()));
        board.set_timing(target.timing(), 2);
        basic::install(&mut board, target, rom)?;
        if model.beta_disk {
            board.intercept(TR_DOS_ENTRIES);
        }
        let ports = PagingPorts::new(model.paging == Paging::Plus3);
        let mut spectrum = Self { model, ports, ula: Ula::new(model), ay: Ay::default(), esxdos: Esxdos::default() };
        spectrum.page(&mut board);
        spectrum.show_bank(&mut board, if model.paging == Paging::None { 1 } else { 5 });
        Ok((board, Box::new(spectrum)))
    }

    fn page(&self, board: &mut Board) {
        let blocks = if self.model.paging == Paging::None {
            [board.rom().start, 2, 4, 6]
        } else if let Some(banks) = self.ports.all_ram_banks() {
            banks.map(|bank| 2 * usize::from(bank))
        } else {
            [board.rom().start + 2 * usize::from(self.ports.rom()), 10, 4, 2 * usize::from(self.ports.bank())]
        };
        for (quarter, block) in blocks.into_iter().enumerate() {
            board.map_quarter(quarter, block);
        }
    }

    fn show_bank(&mut self, board: &mut Board, bank: usize) {
        if self.ula.show_screen(2 * bank * BLOCK) {
            board.report_display(None, |board| Some(self.ula.flip_fetches(board.timing())));
        }
    }

    fn port_7ffd(&self) -> Option<Decoder> {
        match self.model.paging {
            Paging::None => None,
            Paging::Zx128 => Some(ZX128_7FFD),
            Paging::Plus3 => Some(PLUS3_7FFD),
        }
    }

    fn is_disc_controller(&self, port: u16) -> bool {
        self.model.paging == Paging::Plus3 && port & 0xE002 == 0x2000
    }

    fn floating_bus(&self, board: &Board, port: u16) -> u8 {
        match self.model.floating_bus {
            FloatingBus::Ula => self.ula.byte_on_bus(board.memory(), board.timing(), board.clock.now()).unwrap_or(0xFF),
            // redcode's ZXSpectrum wiki, on Ast A. Moore's test. Contended accesses by the CPU also set the real latch.
            FloatingBus::Plus3 if port & 0xF003 == 1 && !self.ports.is_locked() => {
                self.ula.latest_byte(board.memory(), board.timing(), board.clock.now()) | 1
            }
            _ => 0xFF,
        }
    }
}

fn is_kempston(port: u16) -> bool {
    port & 0xE0 == 0 && port & 0x02 != 0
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
            let ear = self.model.paging != Paging::Plus3 && self.ula.is_speaker_on();
            basic::read_keyboard(board, port) | u8::from(ear) << 6
        } else if self.model.ay && AY_SELECT.matches(port) {
            self.ay.read(0xBF)
        } else if self.is_disc_controller(port) && port & 0xFF == 0xFD {
            board.fail_on_port(port, "the +3's disc controller");
            0xFF
        } else if is_kempston(port) {
            board.keys()[basic::KEMPSTON_ROW]
        } else {
            self.floating_bus(board, port)
        }
    }

    fn shows_beam(&self, port: u16) -> bool {
        let is_decoded = port & 1 == 0 || self.model.ay && AY_SELECT.matches(port) || is_kempston(port);
        !is_decoded && matches!(self.model.floating_bus, FloatingBus::Ula | FloatingBus::Plus3)
    }

    fn output(&mut self, board: &mut Board, port: u16, value: u8) {
        self.draw(board);
        if port & 1 == 0 && self.ula.write(value) {
            board.report_display(None, |board| Some(Ula::border_fetches(board.timing())));
        }
        let is_plus3 = self.model.paging == Paging::Plus3;
        let is_unlocked = !self.ports.is_locked();
        if is_unlocked && self.port_7ffd().is_some_and(|decoder| decoder.matches(port)) {
            self.ports.write_7ffd(value);
            self.page(board);
            self.show_bank(board, if value & SHADOW_SCREEN != 0 { 7 } else { 5 });
        } else if is_unlocked && is_plus3 && PLUS3_1FFD.matches(port) {
            self.ports.write_1ffd(value);
            self.page(board);
        } else if is_plus3 && PLUS3_DISC_DATA.matches(port) {
            board.fail_on_port(port, "the +3's disc controller");
        } else if AY_SELECT.matches(port) {
            self.ay.select(value);
        } else if AY_DATA.matches(port) {
            self.ay.write(value);
        }
    }

    /// The lock makes the two ports one group.
    fn switches(&self, _: &Board) -> Switches {
        let mut ports = Vec::from_iter(self.port_7ffd().map(|port| Switch::paging(port, LOWEST_16K | HIGHEST_16K, 1)));
        if self.model.paging == Paging::Plus3 {
            ports.push(Switch::paging(PLUS3_1FFD, self.ports.changing_slots(), 1));
            ports.push(Switch::paging(PLUS3_1FFD, ALL_SLOTS, 1).for_values(ALL_RAM_VALUES));
        }
        Switches { ports, next_registers: Vec::new(), latches: self.ports.latches().into() }
    }

    fn intercept(&mut self, board: &mut Board, cpu: &mut Cpu) -> Result<Intercepted, FaultKind> {
        // The interface pages TR-DOS in only over 48 BASIC, which has an odd number.
        if TR_DOS_ENTRIES.contains(&cpu.pc) && self.ports.rom() & 1 != 0 {
            return Err(FaultKind::Unmodelled(format!("the TR-DOS entry ${:04X}", cpu.pc)));
        }
        self.esxdos.intercept(board, cpu)
    }

    fn stand_in(&mut self, board: &mut Board) -> bool {
        basic::stand_in(board)
    }

    fn page_in(&mut self, board: &mut Board, blocks: [usize; 8]) {
        self.ports.set_bank((blocks[6] / 2 % 8) as u8);
        self.page(board);
    }

    fn keyboard(&self) -> Keyboard {
        basic::KEYBOARD
    }

    fn blank_picture(&self, board: &Board) -> Option<Screenshot> {
        Some(Ula::blank_picture(board.timing()))
    }

    fn draw(&mut self, board: &mut Board) {
        board.draw(|picture, board| {
            self.ula.draw(picture, board.memory(), board.timing(), board.clock.moment(board.clock.now()));
        });
    }

    fn displayed_blocks(&self) -> BlockSet {
        BlockSet::holding(self.ula.screen())
    }

    fn fetches(&self, board: &Board, index: usize) -> Option<Fetches> {
        self.ula.fetches(board.timing(), index)
    }
}
