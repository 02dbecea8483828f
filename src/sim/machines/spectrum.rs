//! The ZX Spectrum 48K, 128K and +3, and the Pentagon: paging and ports.
//!
//! Invariant: the models differ only by their target files. Ports are decoded as loosely as each real machine does.

use super::basic;
use super::beta_disk::{self, BetaDisk};
use super::esxdos::Esxdos;
use super::tape::{self, Listener};
use crate::format::image;
use crate::format::spectrum::{BANKM, Model, Snapshot};
use crate::picture::Screenshot;
use crate::program::{Registers, Resumption};
use crate::sim::SoundWrite;
use crate::sim::board::{BLOCK, BlockSet, Board, Built, Delays, DisplayedBlocks, Hardware, Intercepted, Steady};
use crate::sim::chips::ay::Ay;
use crate::sim::chips::paging_ports::{ALL_RAM_VALUES, PagingPorts, SHADOW_SCREEN};
use crate::sim::chips::ula::Ula;
use crate::sim::chips::upd765::Upd765;
use crate::sim::cpu::Cpu;
use crate::sim::keys::Keyboard;
use crate::sim::switch::{ALL_SLOTS, HIGHEST_16K, LOWEST_16K};
use crate::sim::{Decoder, FaultKind, Fetches, Rom, SetupError, Switch, Switches};
use crate::target::{self, FloatingBus, Paging, Target};

const ZX128_7FFD: Decoder = Decoder::new(0x8002, 0);
const PLUS3_7FFD: Decoder = Decoder::new(0xC002, 0x4000);
const PLUS3_1FFD: Decoder = Decoder::new(0xF002, 0x1000);
const PLUS3_DISC_STATUS: Decoder = Decoder::new(0xF002, 0x2000);
const PLUS3_DISC_DATA: Decoder = Decoder::new(0xF002, 0x3000);
const AY_SELECT: Decoder = Decoder::new(0xC002, 0xC000);
const AY_DATA: Decoder = Decoder::new(0xC002, 0x8000);

#[derive(Clone)]
pub struct Spectrum {
    model: target::Spectrum,
    ports: PagingPorts,
    ula: Ula,
    ay: Ay,
    esxdos: Esxdos,
    listener: Listener,
    /// Only the +3 has the first, and only a model with the interface the second.
    disc_controller: Upd765,
    beta_disk: BetaDisk,
    lacks_banks: bool,
}

impl Spectrum {
    pub fn build(target: &Target, model: target::Spectrum, rom: Option<&Rom>) -> Result<Built, SetupError> {
        let (ram_banks, rom_banks) = match model.paging {
            Paging::None => (4, 1),
            Paging::Zx128 => (8, 2),
            Paging::Plus3 => (8, 4),
        };
        let disc_rom_blocks = if model.beta_disk { 2 } else { 0 };
        let mut board = Board::new(2 * ram_banks, 2 * rom_banks + disc_rom_blocks, 0, target.waits());
        board.set_delays(Delays::of(&target.timing()));
        board.set_timing(target.timing(), 2);
        basic::install(&mut board, target, rom, rom_banks)?;
        if model.beta_disk {
            board.intercept(beta_disk::ENTRIES);
            board.install_rom(tr_dos_block(&board), rom.and_then(Rom::disc).unwrap_or_default());
        }
        let mut spectrum = Self {
            model,
            ports: PagingPorts::new(model.paging == Paging::Plus3),
            ula: Ula::new(model),
            ay: Ay::default(),
            esxdos: Esxdos::default(),
            listener: Listener::default(),
            disc_controller: Upd765::default(),
            beta_disk: BetaDisk::new(),
            lacks_banks: false,
        };
        spectrum.page(&mut board);
        spectrum.show_bank(&mut board, if model.paging == Paging::None { 1 } else { 5 });
        Ok((board, Box::new(spectrum)))
    }

    fn page(&self, board: &mut Board) {
        let mut blocks = if self.model.paging == Paging::None {
            [board.rom().start, 2, 4, 6]
        } else if let Some(banks) = self.ports.all_ram_banks() {
            banks.map(|bank| 2 * usize::from(bank))
        } else {
            [board.rom().start + 2 * usize::from(self.ports.rom()), 10, 4, 2 * usize::from(self.ports.bank())]
        };
        if self.beta_disk.is_paged_in {
            blocks[0] = tr_dos_block(board);
        }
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

    fn write_7ffd(&mut self, board: &mut Board, value: u8) {
        if !self.ports.is_locked() {
            self.ports.write_7ffd(value);
            self.page(board);
            self.show_bank(board, if value & SHADOW_SCREEN != 0 { 7 } else { 5 });
        }
    }

    /// The 128K and the +2 do not tell a read of the paging port from a write (Fuse's `periph.c`).
    fn pages_on_reads(&self) -> bool {
        self.model.paging == Paging::Zx128 && self.model.floating_bus == FloatingBus::Ula
    }

    /// The interface pages TR-DOS in only over 48 BASIC, which has an odd number.
    fn enters_tr_dos(&self, address: u16) -> bool {
        let is_over_basic = self.model.paging == Paging::None || self.ports.rom() & 1 != 0;
        self.model.beta_disk && !self.beta_disk.is_paged_in && is_over_basic && beta_disk::ENTRIES.contains(&address)
    }

    fn value_on_bus(&mut self, board: &mut Board, port: u16) -> u8 {
        let is_plus3 = self.model.paging == Paging::Plus3;
        if port & 1 == 0 {
            let tape = self.listener.read(board, board.elapsed(), tape::guess_from_code);
            // With no tape the EAR input follows the speaker bit, except on the +3 (Fuse, for an issue 3 board).
            let ear = tape.unwrap_or(!is_plus3 && self.ula.is_speaker_on());
            basic::read_keyboard(board, port) | u8::from(ear) << 6
        } else if self.beta_disk.answers(port) {
            self.beta_disk.input(board, port)
        } else if self.model.ay && AY_SELECT.matches(port) {
            self.ay.read(0xBF)
        } else if is_plus3 && PLUS3_DISC_STATUS.matches(port) {
            self.disc_controller.status()
        } else if is_plus3 && PLUS3_DISC_DATA.matches(port) {
            self.disc_controller.read()
        } else if is_kempston(port) {
            board.keys()[basic::KEMPSTON_ROW]
        } else {
            self.floating_bus(board, port)
        }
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

/// It follows the machine's own ROMs.
fn tr_dos_block(board: &Board) -> usize {
    board.rom().end - 2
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
        let value = self.value_on_bus(board, port);
        if ZX128_7FFD.matches(port) && self.pages_on_reads() {
            self.draw(board);
            self.write_7ffd(board, value);
        }
        value
    }

    fn steady(&self, board: &Board, port: u16) -> Steady {
        match () {
            () if ZX128_7FFD.matches(port) && self.pages_on_reads() => Steady::Until(0),
            () if port & 1 == 0 => self.listener.steady(board),
            () if is_kempston(port) && !self.model.beta_disk && self.model.paging != Paging::Plus3 => {
                Steady::Until(u32::MAX)
            }
            () => Steady::Until(0),
        }
    }

    fn skip_keyboard_reads(&mut self, count: u32, clocks: u32) {
        self.listener.skip_reads(count, clocks);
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
        if port & 1 == 0 {
            board.log_sound(SoundWrite::Ula(value));
        }
        let is_plus3 = self.model.paging == Paging::Plus3;
        let asks_for_bank = port & 0x80FF == 0x00FD && value & (SHADOW_SCREEN | 7) != 0;
        self.lacks_banks |= self.model.paging == Paging::None && asks_for_bank;
        if self.beta_disk.answers(port) {
            self.beta_disk.output(board, port, value);
        } else if self.port_7ffd().is_some_and(|decoder| decoder.matches(port)) {
            self.write_7ffd(board, value);
        } else if is_plus3 && PLUS3_1FFD.matches(port) && !self.ports.is_locked() {
            self.ports.write_1ffd(value);
            self.page(board);
        } else if is_plus3 && PLUS3_DISC_DATA.matches(port) {
            let activity = self.disc_controller.write(value, board.media.disc.as_mut());
            board.follow_disc_controller(port, activity);
        } else if AY_SELECT.matches(port) {
            self.ay.select(value);
        } else if AY_DATA.matches(port) {
            self.ay.write(value);
            board.log_sound(SoundWrite::Ay { chip: 0, register: self.ay.selected(), value });
        }
    }

    /// The lock makes the two ports one group.
    fn switches(&self, _: &Board) -> Switches {
        let mut ports = Vec::from_iter(self.port_7ffd().map(|port| Switch::paging(port, LOWEST_16K | HIGHEST_16K, 1)));
        if self.model.paging == Paging::Plus3 {
            ports.push(Switch::paging(PLUS3_1FFD, self.ports.changing_slots(), 1));
            ports.push(Switch::paging(PLUS3_1FFD, ALL_SLOTS, 1).for_values(ALL_RAM_VALUES));
        }
        let port_reads = if self.pages_on_reads() { ports.clone() } else { Vec::new() };
        Switches { ports, port_reads, next_registers: Vec::new(), latches: self.ports.latches().into() }
    }

    fn intercept(&mut self, board: &mut Board, cpu: &mut Cpu) -> Result<Intercepted, FaultKind> {
        if self.enters_tr_dos(cpu.pc) && !board.is_supplied(tr_dos_block(board)) {
            return beta_disk::serve(board, cpu);
        } else if self.enters_tr_dos(cpu.pc) || self.beta_disk.is_paged_in && cpu.pc >= beta_disk::RAM {
            self.beta_disk.page(board, cpu.pc < beta_disk::RAM);
            self.page(board);
        }
        basic::intercept(board, cpu, &mut self.esxdos)
    }

    fn enter_tr_dos(&mut self, board: &mut Board) {
        self.beta_disk.page(board, self.model.beta_disk);
        self.page(board);
    }

    fn lacks_banks(&self) -> bool {
        self.lacks_banks
    }

    fn port_copies(&self) -> Vec<(u16, u8)> {
        const BANK678: u16 = 0x5B67;
        let count = [0, 1, 2][self.model.paging as usize];
        [BANKM as u16, BANK678].into_iter().zip(self.ports.latches()).take(count).collect()
    }

    fn snapshot(&self, board: &Board, registers: Registers, resumption: Resumption) -> Option<image::Snapshot> {
        let model = match self.model.paging {
            Paging::None => Model::Zx48,
            Paging::Zx128 if self.model.beta_disk => Model::Pentagon,
            Paging::Zx128 => Model::Zx128,
            Paging::Plus3 => Model::Plus3,
        };
        let [port_7ffd, port_1ffd] = self.ports.latches();
        let shows_shadow = self.ula.screen().start == 14 * BLOCK;
        let mut snapshot = Snapshot {
            resumption: Resumption { is_in_tr_dos: self.beta_disk.is_paged_in, ..resumption },
            border: self.ula.border(),
            port_7ffd: port_7ffd | (u8::from(shows_shadow) * SHADOW_SCREEN),
            port_1ffd,
            ay_selected: self.ay.selected(),
            ay: self.ay.registers(),
            ..Snapshot::new(model, registers)
        };
        let ram = &board.memory()[..board.rom().start * BLOCK];
        if model == Model::Zx48 {
            snapshot.set_48k(&ram[2 * BLOCK..])
        } else {
            snapshot.set_bank(0, ram)
        }
        Some(image::Snapshot::Spectrum(snapshot))
    }

    fn stand_in(&mut self, board: &mut Board) -> bool {
        basic::stand_in(board)
    }

    fn page_in(&mut self, board: &mut Board, blocks: [usize; 8]) {
        self.ports.set_bank((blocks[6] / 2 % 8) as u8);
        self.page(board);
    }

    fn sound_state(&self) -> Vec<SoundWrite> {
        SoundWrite::of_ay(0, &self.ay).collect()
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

    fn displayed_blocks(&self) -> DisplayedBlocks {
        BlockSet::holding(self.ula.screen()).into()
    }

    #[inline(always)]
    fn fetches(&self, board: &Board, index: usize) -> Option<Fetches> {
        self.ula.fetches(board.timing(), index)
    }
}
