//! The ZX Spectrum Next, core 3.02: its ports, clock and interrupts.
//!
//! Invariant: the board's clock counts CPU clocks at the present speed, and is rescaled when that changes. The copper,
//! the DMA and the beam keep their times in ticks of 28 MHz, which never change.

mod changes;
mod fetches;
mod interrupts;
mod layers;
mod paging;
mod ports;
mod registers;
mod setup;
mod sound;
mod transfer;
mod video;

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use super::basic;
use super::esxdos::Esxdos;
use super::tape::{self, Listener};
use crate::picture::Screenshot;
use crate::sim::board::{Board, Built, Delays, DisplayedBlocks, Hardware, Intercepted, Steady};
use crate::sim::chips::ay::Ay;
use crate::sim::chips::clip::ClipWindows;
use crate::sim::chips::copper::Copper;
use crate::sim::chips::ctc::Ctc;
use crate::sim::chips::dma::Dma;
use crate::sim::chips::paging_ports::SHADOW_SCREEN;
use crate::sim::chips::palette::Palettes;
use crate::sim::chips::raster::Raster;
use crate::sim::chips::sprites::Sprites;
use crate::sim::chips::uart::Uart;
use crate::sim::chips::ula;
use crate::sim::cpu::Cpu;
use crate::sim::keys::Keyboard;
use crate::sim::{AccessKind, FaultKind, Fetches, Layer, Rom, SetupError, SoundWrite, Switches};
use crate::target::{self, NextTiming, Target};
use changes::Part;
use fetches::CopperMoves;
use interrupts::Interrupts;
use paging::Mapping;
use ports::*;
use registers::*;
use setup::Registers;
use video::Beam;

const RAM_PAGES: usize = 224;
const TICKS_PER_T: u32 = 8;

/// It has a RAM of its own inside the FPGA, and so no wait at 28 MHz.
const SHADOW_SCREEN_PAGE: usize = 14;

#[derive(Clone)]
pub struct Next {
    model: Arc<Model>,
    registers: Registers,
    selected_register: u8,
    /// The CPU's clock as a multiple of 3.5 MHz, and the mode of the present frame.
    speed: u32,
    frame_mode: (NextTiming, bool),
    raster: Raster,
    needs_retiming: bool,
    mapping: Mapping,
    /// Bits 7 and 6. The others are those of NextReg $69.
    port_ff: u8,
    port_fe: u8,
    ula_plus_register: u8,
    ay: [Ay; 3],
    active_ay: usize,
    interrupts: Interrupts,
    ctc: Ctc,
    uart: Uart,
    clip_windows: ClipWindows,
    palettes: Palettes,
    sprites: Sprites,
    copper: Copper,
    /// Worked out when it is first needed after the copper has changed.
    copper_moves: OnceLock<CopperMoves>,
    dma: Dma,
    beam: Beam,
    esxdos: Esxdos,
    listener: Listener,
}

struct Model {
    figures: target::Next,
    /// For each timing mode, at 50 and at 60 Hz. Most programs never need one.
    delays: [[OnceLock<Delays>; 2]; 4],
}

impl Next {
    pub fn build(target: &Target, figures: &target::Next, rom: Option<&Rom>) -> Result<Built, SetupError> {
        let mut board = Board::new(RAM_PAGES, 8, 0, target.waits());
        board.exempt_from_read_wait(SHADOW_SCREEN_PAGE);
        basic::install(&mut board, target, rom, 4)?;
        let mut next = Self {
            model: Arc::new(Model { figures: figures.clone(), delays: Default::default() }),
            registers: after_loading(figures),
            selected_register: 0,
            speed: figures.speed(),
            frame_mode: (figures.timing, figures.hz == 60),
            raster: Raster::default(),
            needs_retiming: false,
            mapping: Mapping::new(),
            port_ff: 0,
            port_fe: 7,
            ula_plus_register: 0,
            ay: Default::default(),
            active_ay: 0,
            interrupts: Interrupts::default(),
            ctc: Ctc::default(),
            uart: Uart::new(),
            clip_windows: ClipWindows::new(),
            palettes: Palettes::after_loading(),
            sprites: Sprites::new(),
            copper: Copper::new(affects_cpu),
            copper_moves: OnceLock::new(),
            dma: Dma::new(),
            beam: Beam::new(),
            esxdos: Esxdos::of_next(),
            listener: Listener::default(),
        };
        next.retime(&mut board);
        next.map_slots(&mut board, 0..8);
        Ok((board, Box::new(next)))
    }

    fn register(&self, number: u8) -> u8 {
        self.registers[number]
    }

    fn ticks(&self, clocks: u32) -> u32 {
        clocks << (TICKS_PER_T.ilog2() - self.speed.ilog2())
    }

    /// The first CPU clock at or after a tick.
    fn clocks(&self, ticks: u32) -> u32 {
        (ticks * self.speed).div_ceil(TICKS_PER_T)
    }

    /// Gives the board the speed, waits and frame that the registers now ask for.
    fn retime(&mut self, board: &mut Board) {
        let old_ticks_per_clock = self.ticks(1);
        self.speed = 1 << (self.register(CPU_SPEED) & 3);
        board.slowdown = self.ticks(1);
        board.clock.rescale(|clocks| self.clocks(clocks * old_ticks_per_clock));
        board.set_read_wait(target::Next::read_wait(self.speed));

        let (mode, at_60_hz) = self.frame_mode;
        let contended = self.register(PERIPHERALS_3) & 0x40 == 0;
        let timing = self.model.figures.timing_in(mode, at_60_hz, contended, self.speed);
        if !timing.contention.pages.is_empty() {
            let table = &self.model.delays[mode as usize - 1][usize::from(at_60_hz)];
            board.set_delays(table.get_or_init(|| Delays::of(&timing)).clone());
        }
        board.draw(|picture, _| (picture.origin, picture.row_clocks) = video::placing(&timing, self.speed));
        board.set_timing(timing, 1);
        self.place_raster(board);
        board.clock.reschedule();
        self.needs_retiming = false;
    }

    /// Brings the copper and the beam up to the CPU, which must come before anything that they could notice.
    #[inline]
    fn catch_up(&mut self, board: &mut Board) {
        let now = self.ticks(board.clock.now());
        if self.copper.is_running() || self.follows_beam(board) {
            self.run_copper_and_beam(board, now);
        } else {
            self.copper.skip_to(now);
        }
    }

    fn run_copper_and_beam(&mut self, board: &mut Board, now: u32) {
        while let Some((tick, register, value)) = self.copper.run_until(now, &self.raster) {
            self.draw_until(board, tick);
            board.unobserved(|board| self.write(board, register, value));
        }
        self.draw_until(board, now);
        if self.needs_retiming {
            self.retime(board);
        }
    }

    fn place_raster(&mut self, board: &Board) {
        let timing = board.timing();
        let offset = self.register(LINE_OFFSET).into();
        self.raster = Raster::new(self.ticks(timing.line), timing.lines, self.ticks(timing.first_pixel), offset);
    }

    fn floating_bus(&self, board: &Board) -> u8 {
        let floats = matches!(self.frame_mode.0, NextTiming::Zx48 | NextTiming::Zx128);
        let offset =
            ula::offset_on_bus(board.timing(), video::ULA_FETCHES, self.speed, board.clock.now()).filter(|_| floats);
        offset.map_or(0xFF, |offset| board.memory()[self.registers.ula_screen() + offset])
    }

    fn is_plus3_floating_bus(&self, port: u16) -> bool {
        PLUS3_FLOATING_BUS.matches(port) && self.frame_mode.0 == NextTiming::Plus3 && !self.mapping.is_locked()
    }

    fn plus3_floating_bus(&self, board: &Board) -> u8 {
        let offset = ula::latest_offset(board.timing(), video::ULA_FETCHES, self.speed, board.clock.now());
        board.memory()[self.registers.ula_screen() + offset] | 1
    }

    fn write_sound_port(&mut self, port: u16, value: u8) {
        match (port & 0x4000 != 0, sound::chosen_ay(value)) {
            (true, Some(chip)) => self.active_ay = chip,
            (true, _) => self.ay[self.active_ay].select(value),
            (false, _) => self.ay[self.active_ay].write(value),
        }
    }
}

impl Hardware for Next {
    fn duplicate(&self) -> Box<dyn Hardware> {
        Box::new(self.clone())
    }

    fn advance(&mut self, board: &mut Board) -> Option<u32> {
        self.catch_up(board);
        board.clock.clear_events();
        self.set_interrupt_line(board);
        if let Some(tick) = self.copper.next_effect_on_cpu(&self.raster) {
            board.clock.wake_at(self.clocks(tick).max(board.clock.now() + 1));
        }
        self.schedule_dma(board);
        board.end_of_frame()
    }

    fn begin_frame(&mut self, board: &mut Board, length: u32) {
        self.copper.begin_frame(self.ticks(length));
        self.dma.begin_frame(self.ticks(length));
        self.ctc.begin_frame(self.ticks(length));
        self.interrupts.begin_frame(self.ticks(length));
        self.beam.begin_frame();
        let timing = NextTiming::ALL[usize::from(self.register(MACHINE_TYPE) >> 4 & 7).clamp(1, 4) - 1];
        let mode = (timing, self.register(PERIPHERALS_1) & 4 != 0);
        if std::mem::replace(&mut self.frame_mode, mode) != mode {
            self.retime(board);
        }
    }

    fn input(&mut self, board: &mut Board, port: u16) -> u8 {
        self.catch_up(board);
        match port.to_be_bytes() {
            _ if self.is_disabled(port) => 0xFF,
            _ if port & 1 == 0 => {
                let ear = self.listener.read(board, board.elapsed(), tape::guess_from_code);
                basic::read_keyboard(board, port) | ear.map_or(self.port_fe << 2 & 0x40, |level| u8::from(level) << 6)
            }
            _ if REGISTER_SELECT.matches(port) => self.selected_register,
            _ if REGISTER_DATA.matches(port) => self.read(board, self.selected_register),
            _ if LAYER_2_PORT.matches(port) => self.read_layer_2_port(),
            [0x30, 0x3B] => self.take_sprite_status(board),
            [0xFF, 0x3B] => self.read_ula_plus(),
            _ if ZXN_DMA.matches(port) || ZILOG_DMA.matches(port) => self.dma.read(),
            [high @ 0x13..=0x16, 0x3B] => self.uart.read(high),
            [high @ 0x18..=0x1F, 0x3B] => {
                self.catch_up_ctc(board);
                self.ctc.read(usize::from(high & 7))
            }
            _ if self.is_plus3_floating_bus(port) => self.plus3_floating_bus(board),
            [_, 0x1F] => board.keys()[basic::KEMPSTON_ROW],
            [_, 0x37] => 0,
            // A mouse that is at rest, with no button down.
            [high, 0xDF] if high & 0x0F == 0x0A => 0x0F,
            [high, 0xDF] if high & 0x0B == 0x0B => 0,
            [_, 0xFF] if self.register(PERIPHERALS_3) & 4 != 0 => {
                self.port_ff | self.register(DISPLAY_CONTROL) & TIMEX_BITS
            }
            [_, 0xFF] => self.floating_bus(board),
            _ if SOUND.matches(port) => self.ay[self.active_ay].read(0xFF),
            _ => {
                refuse_unmodelled_device(board, port);
                0xFF
            }
        }
    }

    /// The raster line, the interrupt pulse, and the floating bus.
    fn shows_beam(&self, port: u16) -> bool {
        REGISTER_DATA.matches(port) && matches!(self.selected_register, 0x1E | 0x1F | registers::LINE_INTERRUPT_CONTROL)
            || port & 0xFF == 0xFF
            || self.is_plus3_floating_bus(port)
    }

    fn steady(&self, board: &Board, port: u16) -> Steady {
        let reads_line = REGISTER_DATA.matches(port) && matches!(self.selected_register, 0x1E | 0x1F);
        match () {
            () if self.is_disabled(port) => Steady::Until(0),
            () if port & 1 == 0 => self.listener.steady(board),
            () if reads_line && !self.copper_moves().writes(LINE_OFFSET) => {
                Steady::Until(self.clocks(self.raster.end_of_line(self.ticks(board.clock.now()))))
            }
            () => Steady::Until(0),
        }
    }

    fn skip_keyboard_reads(&mut self, count: u32, clocks: u32) {
        self.listener.skip_reads(count, clocks);
    }

    fn output(&mut self, board: &mut Board, port: u16, value: u8) {
        self.catch_up(board);
        if board.sound.is_some() {
            self.log_sound_port(board, port, value);
        }
        let unlocked = !self.mapping.is_locked();
        match port.to_be_bytes() {
            _ if self.is_disabled(port) => {}
            _ if port & 1 == 0 => {
                if (std::mem::replace(&mut self.port_fe, value) ^ value) & 7 != 0 {
                    self.report(board, Layer::Border, Part::Ula);
                }
            }
            [_, 0x57] => {
                self.sprites.write_attribute_port(value, self.sprites_in_lockstep());
                self.report(board, Layer::Sprites, Part::Sprites);
            }
            [_, 0x5B] => {
                self.report_sprite_pattern(board);
                self.sprites.write_pattern(value);
            }
            [0x30, 0x3B] => self.sprites.select_by_port(value, self.sprites_in_lockstep()),
            _ if REGISTER_SELECT.matches(port) => self.selected_register = value,
            _ if REGISTER_DATA.matches(port) => self.write_next_register(board, self.selected_register, value),
            _ if LAYER_2_PORT.matches(port) => self.write_layer_2_port(board, value),
            [0xBF, 0x3B] => self.ula_plus_register = value,
            [0xFF, 0x3B] => self.write_ula_plus(board, value),
            [0x13..=0x16, 0x3B] => self.write_uart(board, port, value),
            [high @ 0x18..=0x1F, 0x3B] => {
                self.catch_up_ctc(board);
                self.ctc.write(usize::from(high & 7), value);
            }
            _ if ZXN_DMA.matches(port) || ZILOG_DMA.matches(port) => {
                self.dma.write(value, ZILOG_DMA.matches(port));
                if self.dma.is_enabled() || board.is_bus_held() {
                    board.clock.reschedule();
                }
            }
            [_, 0xFF] => {
                self.port_ff = value & !TIMEX_BITS;
                self.write_bits(board, DISPLAY_CONTROL, TIMEX_BITS, value);
                board.clock.reschedule();
            }
            _ if self.is_dac_over_paging(port) => {}
            _ if PORT_EFF7.matches(port) => self.page(board, |mapping| mapping.write_eff7(value)),
            _ if PORT_DFFD.matches(port) && unlocked => self.page(board, |mapping| mapping.write_dffd(value)),
            _ if PORT_1FFD.matches(port) && unlocked => self.page(board, |mapping| mapping.ports.write_1ffd(value)),
            _ if PORT_7FFD.matches(port)
                && unlocked
                && (port & 0x4000 != 0 || self.frame_mode.0 != NextTiming::Plus3) =>
            {
                self.page(board, |mapping| mapping.write_7ffd(value));
                self.set_bit(board, DISPLAY_CONTROL, SHOWS_SHADOW_SCREEN, value & SHADOW_SCREEN != 0);
            }
            _ if SOUND.matches(port) => self.write_sound_port(port, value),
            _ => refuse_unmodelled_device(board, port),
        }
    }

    fn write_next_register(&mut self, board: &mut Board, register: u8, value: u8) {
        self.catch_up(board);
        self.write(board, register, value);
        if self.needs_retiming {
            self.retime(board);
        }
    }

    fn switches(&self, _: &Board) -> Switches {
        self.paging_switches()
    }

    fn acknowledge(&mut self, board: &mut Board) -> u8 {
        self.acknowledge_interrupt(board)
    }

    fn use_held_bus(&mut self, board: &mut Board) {
        self.run_dma(board);
    }

    fn intercept(&mut self, board: &mut Board, cpu: &mut Cpu) -> Result<Intercepted, FaultKind> {
        basic::intercept(board, cpu, &mut self.esxdos)
    }

    fn open_file(&mut self, path: &str, position: usize) -> Option<u8> {
        self.esxdos.open_file(path, position)
    }

    fn stand_in(&mut self, board: &mut Board) -> bool {
        basic::stand_in(board)
    }

    fn page_in(&mut self, board: &mut Board, blocks: [usize; 8]) {
        self.show_blocks(board, blocks);
    }

    fn sound_state(&self) -> Vec<SoundWrite> {
        self.sound_writes()
    }

    fn keyboard(&self) -> Keyboard {
        basic::KEYBOARD
    }

    fn blank_picture(&self, board: &Board) -> Option<Screenshot> {
        Some(video::blank_picture(board.timing(), self.speed))
    }

    fn draw(&mut self, board: &mut Board) {
        self.catch_up(board);
        self.draw_fetched_pixels(board);
    }

    fn draw_before_write(&mut self, board: &mut Board, index: usize) {
        self.draw(board);
        self.keep_if_fetched(board, index);
    }

    fn displayed_blocks(&self) -> DisplayedBlocks {
        self.blocks_read()
    }

    fn fetches(&self, board: &Board, index: usize) -> Option<Fetches> {
        self.fetches_of(board, index)
    }

    fn displayed(&self, board: &Board) -> Range<u32> {
        let timing = board.timing();
        let over_border = self.register(LAYERS) & 2 != 0;
        // Sprites are drawn a line ahead of the beam, from the left edge of the border.
        let (above, below) = if over_border { (33, 32) } else { (1, 0) };
        timing.first_pixel.saturating_sub(above * timing.line + 16 * self.speed)
            ..timing.screen_end() + below * timing.line
    }

    fn is_sprite_register(&self, _: &Board, kind: AccessKind, address: u16) -> bool {
        let is_attribute = |register: u8| matches!(register, 0x35..=0x39 | 0x75..=0x79);
        match (kind, address.to_be_bytes()) {
            (AccessKind::PortWrite, [_, 0x57 | 0x5B]) => true,
            (AccessKind::PortWrite, [0x25, 0x3B]) => is_attribute(self.selected_register),
            (AccessKind::NextRegister, [_, register]) => is_attribute(register),
            _ => false,
        }
    }
}
