//! The ZX Spectrum Next, core 3.02: its ports, clock and interrupts.
//!
//! Invariant: the board's clock counts CPU clocks at the present speed, and is rescaled when that changes. The copper,
//! the DMA and the beam keep their times in ticks of 28 MHz, which never change.

mod copper;
mod dma;
mod layers;
mod palette;
mod registers;
mod sprites;
mod video;

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use super::ay::Ay;
use super::board::{Board, Delays, delay_table};
use super::cpu::Cpu;
use super::hardware::{Built, Hardware};
use super::keys::Keyboard;
use super::spectrum::{BASIC_ROM, LOCKED, UPPER_ROMS, basic, ula};
use super::{AccessKind, FaultKind, Fetches, Rom, SetupError};
use crate::picture::Screenshot;
use crate::target::{self, NextTiming, Target};
use copper::Copper;
use dma::Dma;
use palette::Palettes;
use registers::*;
use sprites::Sprites;
use video::Beam;

const RAM_PAGES: usize = 224;
const TICKS_PER_T: u32 = 8;

/// It has a RAM of its own inside the FPGA, and so no wait at 28 MHz.
const SHADOW_SCREEN_PAGE: usize = 14;

/// The sources of interrupts, as bits of NextReg $C8.
const FRAME_INTERRUPT: u8 = 1;
const LINE_INTERRUPT: u8 = 2;

#[derive(Clone)]
pub struct Next {
    model: Arc<Model>,
    /// The NextRegs, as last written.
    registers: [u8; 256],
    selected_register: u8,
    /// The CPU's clock as a multiple of 3.5 MHz, and the mode of the present frame.
    speed: u32,
    frame_mode: (NextTiming, bool),
    raster: Raster,
    needs_retiming: bool,
    port_7ffd: u8,
    port_1ffd: u8,
    port_dffd: u8,
    port_123b: u8,
    layer_2_bank_offset: u8,
    port_ff: u8,
    port_fe: u8,
    ula_plus_register: u8,
    ay: [Ay; 3],
    active_ay: usize,
    /// Sources whose pulse is on, that have fired since the program cleared them, and that wait in hardware IM 2.
    pulsing: u8,
    interrupt_status: u8,
    requests: u8,
    /// For Layer 2, sprites, the ULA and the tilemap: left, right, top and bottom, and which is written next.
    clip_windows: [[u8; 4]; 4],
    clip_indices: [u8; 4],
    palettes: Palettes,
    sprites: Sprites,
    copper: Copper,
    dma: Dma,
    beam: Beam,
}

struct Model {
    figures: target::Next,
    /// For each timing mode, at 50 and at 60 Hz. Most programs never need one.
    delays: [[OnceLock<Delays>; 2]; 4],
}

impl Next {
    pub fn build(target: &Target, figures: &target::Next, rom: Option<&Rom>) -> Result<Built, SetupError> {
        let mut board = Board::new(RAM_PAGES, 8, 0, target.waits());
        board.blocks[SHADOW_SCREEN_PAGE].exempt_from_read_wait = true;
        basic::install(&mut board, target, rom)?;
        let mut next = Self {
            model: Arc::new(Model { figures: figures.clone(), delays: Default::default() }),
            registers: after_loading(figures),
            selected_register: 0,
            speed: figures.speed(),
            frame_mode: (figures.timing, figures.hz == 60),
            raster: Raster::default(),
            needs_retiming: false,
            port_7ffd: BASIC_ROM,
            port_1ffd: UPPER_ROMS,
            port_dffd: 0,
            port_123b: 0,
            layer_2_bank_offset: 0,
            port_ff: 0,
            port_fe: 7,
            ula_plus_register: 0,
            ay: Default::default(),
            active_ay: 0,
            pulsing: 0,
            interrupt_status: 0,
            requests: 0,
            clip_windows: [[0, 255, 0, 191], [0, 255, 0, 191], [0, 255, 0, 191], [0, 159, 0, 255]],
            clip_indices: [0; 4],
            palettes: Palettes::after_loading(),
            sprites: Sprites::new(),
            copper: Copper::new(),
            dma: Dma::new(),
            beam: Beam::new(),
        };
        next.retime(&mut board);
        (0..8).for_each(|slot| next.map_slot(&mut board, slot));
        Ok((board, Box::new(next)))
    }

    fn register(&self, number: u8) -> u8 {
        self.registers[usize::from(number)]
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
        let (before, tick, unseen) = (board.clock, self.ticks(board.clock), self.ticks(board.unseen));
        self.speed = 1 << (self.register(CPU_SPEED) & 3);
        board.clock = self.clocks(tick);
        board.unseen = self.clocks(unseen);
        board.origin = board.origin.wrapping_add(before.into()).wrapping_sub(board.clock.into());
        board.waits.read = target::Next::read_wait(self.speed);

        let (mode, at_60_hz) = self.frame_mode;
        let contended = self.register(PERIPHERALS_3) & 0x40 == 0;
        let timing = self.model.figures.timing_in(mode, at_60_hz, contended, self.speed);
        if !timing.contention.pages.is_empty() {
            let table = &self.model.delays[mode as usize - 1][usize::from(at_60_hz)];
            board.set_delays(table.get_or_init(|| delay_table(&timing)).clone());
        }
        if let Some(picture) = &mut board.picture {
            (picture.origin, picture.row_clocks) = video::placing(&timing, self.speed);
        }
        board.set_timing(timing, 1);
        self.place_raster(board);
        board.reschedule();
        self.needs_retiming = false;
    }

    /// Brings the copper and the beam up to the CPU, which must come before anything that they could notice.
    #[inline]
    fn catch_up(&mut self, board: &mut Board) {
        let now = self.ticks(board.clock);
        if self.copper.is_running() || self.follows_beam(board) {
            self.run_copper_and_beam(board, now);
        } else {
            self.copper.tick = now;
        }
    }

    fn run_copper_and_beam(&mut self, board: &mut Board, now: u32) {
        while let Some((tick, register, value)) = self.copper.run_until(now, &self.raster) {
            self.draw_until(board, tick);
            self.write(board, register, value);
        }
        self.draw_until(board, now);
        if self.needs_retiming {
            self.retime(board);
        }
    }

    fn place_raster(&mut self, board: &Board) {
        let (line, lines) = (self.ticks(board.timing.line), board.timing.lines);
        let first_pixel = self.ticks(board.timing.first_pixel);
        let offset = u32::from(self.register(LINE_OFFSET)) % lines;
        self.raster = Raster { line, lines, line_0: (first_pixel + (lines - offset) * line) % (line * lines) };
    }

    fn set_interrupt_line(&mut self, board: &mut Board) {
        let control = self.register(LINE_INTERRUPT_CONTROL);
        let mut pulsing = u8::from(self.port_ff & 0x40 == 0 && board.pulse(0)) * FRAME_INTERRUPT;
        let line = u32::from(control & 1) << 8 | u32::from(self.register(LINE_INTERRUPT_LINE));
        if control & 2 != 0 && line <= board.timing.lines {
            // It comes as the 256 pixels of the line before end.
            let tick = self.raster.time_of(line + board.timing.lines - 1, 256);
            pulsing |= u8::from(board.pulse(self.clocks(tick))) * LINE_INTERRUPT;
        }
        let raised = pulsing & !std::mem::replace(&mut self.pulsing, pulsing);
        self.interrupt_status |= raised;
        self.requests = if self.has_hardware_im2() { self.requests | raised } else { 0 };
        board.interrupt = if self.has_hardware_im2() { self.requests } else { pulsing } != 0;
    }

    /// In this mode a request waits until it is taken, and each source has a vector of its own.
    fn has_hardware_im2(&self) -> bool {
        self.register(INTERRUPT_CONTROL) & 1 != 0
    }

    fn floating_bus(&self, board: &Board) -> u8 {
        let floats = matches!(self.frame_mode.0, NextTiming::Zx48 | NextTiming::Zx128);
        let offset = ula::offset_on_bus(&board.timing, video::ULA_FETCHES, self.speed, board.clock).filter(|_| floats);
        offset.map_or(0xFF, |offset| board.memory[self.ula_screen() + offset])
    }

    fn write_sound_port(&mut self, port: u16, value: u8) {
        match (port & 0x4000 != 0, value) {
            (true, 0x9C..) if value & 0x9C == 0x9C && value & 3 != 0 => self.active_ay = usize::from(3 - (value & 3)),
            (true, _) => self.ay[self.active_ay].selected = value,
            (false, _) => self.ay[self.active_ay].write(value),
        }
    }
}

/// The device behind a port that the simulator knows of but does not model.
fn unmodelled_device(port: u16) -> Option<&'static str> {
    match port.to_be_bytes() {
        [0x10 | 0x11, 0x3B] => Some("the I2C bus"),
        [0x13..=0x16, 0x3B] => Some("the UART"),
        [0x18..=0x1F, 0x3B] => Some("the CTC"),
        [_, 0xE3] => Some("the DivMMC"),
        [_, 0xE7 | 0xEB] => Some("the SD card"),
        _ => None,
    }
}

/// The line counter that the copper, the line interrupt and NextRegs $1E and $1F share. Times are ticks.
#[derive(Clone, Default)]
struct Raster {
    line: u32,
    lines: u32,
    line_0: u32,
}

impl Raster {
    fn frame(&self) -> u32 {
        self.line * self.lines
    }

    /// When, in the frame, the counter is `pixels` into a line.
    fn time_of(&self, line: u32, pixels: u32) -> u32 {
        (self.line_0 + line * self.line + 4 * pixels) % self.frame()
    }

    /// The line at a tick, and the ticks since it began.
    fn position(&self, tick: u32) -> (u32, u32) {
        let since = if tick < self.line_0 { tick + self.frame() } else { tick } - self.line_0;
        let since = if since >= self.frame() { since % self.frame() } else { since };
        (since / self.line, since % self.line)
    }
}

impl Hardware for Next {
    fn duplicate(&self) -> Box<dyn Hardware> {
        Box::new(self.clone())
    }

    fn advance(&mut self, board: &mut Board) -> Option<u32> {
        self.catch_up(board);
        board.next_event = u32::MAX;
        self.set_interrupt_line(board);
        if let Some(tick) = self.copper.next_effect_on_cpu(&self.raster) {
            board.wake_at(self.clocks(tick).max(board.clock + 1));
        }
        self.schedule_dma(board);
        board.end_of_frame()
    }

    fn begin_frame(&mut self, board: &mut Board, length: u32) {
        self.copper.begin_frame(self.ticks(length));
        self.dma.begin_frame(self.ticks(length));
        self.beam.begin_frame();
        let timing = NextTiming::ALL[usize::from(self.register(MACHINE_TYPE) >> 4 & 7).clamp(1, 4) - 1];
        let mode = (timing, self.register(PERIPHERALS_1) & 4 != 0);
        if std::mem::replace(&mut self.frame_mode, mode) != mode {
            self.retime(board);
        }
    }

    fn input(&mut self, board: &mut Board, port: u16) -> u8 {
        self.catch_up(board);
        if let Some(device) = unmodelled_device(port) {
            board.fail_on_port(port, device);
        }
        match port.to_be_bytes() {
            _ if port & 1 == 0 => basic::read_keyboard(board, port) | self.port_fe << 2 & 0x40,
            [0x24, 0x3B] => self.selected_register,
            [0x25, 0x3B] => self.read(board, self.selected_register),
            [0x12, 0x3B] => self.port_123b,
            [0x30, 0x3B] => self.take_sprite_status(board),
            [0xFF, 0x3B] => self.read_ula_plus(),
            [_, 0x6B | 0x0B] => self.dma.read(),
            [_, 0x1F] => board.keys[basic::KEMPSTON_ROW],
            [_, 0x37] => 0,
            // A mouse that is at rest, with no button down.
            [high, 0xDF] if high & 0x0F == 0x0A => 0x0F,
            [high, 0xDF] if high & 0x0B == 0x0B => 0,
            [_, 0xFF] if self.register(PERIPHERALS_3) & 4 != 0 => self.port_ff,
            [_, 0xFF] => self.floating_bus(board),
            _ if port & 0x8007 == 0x8005 => self.ay[self.active_ay].read(0xFF),
            _ => 0xFF,
        }
    }

    fn output(&mut self, board: &mut Board, port: u16, value: u8) {
        self.catch_up(board);
        let unlocked = self.port_7ffd & LOCKED == 0;
        match port.to_be_bytes() {
            _ if port & 1 == 0 => self.port_fe = value,
            [_, 0x57] => self.sprites.write_attribute_port(value, self.sprites_in_lockstep()),
            [_, 0x5B] => self.sprites.write_pattern(value),
            [0x30, 0x3B] => self.sprites.select_by_port(value, self.sprites_in_lockstep()),
            [0x24, 0x3B] => self.selected_register = value,
            [0x25, 0x3B] => self.write_next_register(board, self.selected_register, value),
            [0x12, 0x3B] => self.write_layer_2_port(board, value),
            [0xBF, 0x3B] => self.ula_plus_register = value,
            [0xFF, 0x3B] => self.write_ula_plus(value),
            // A control word that only resets a channel is how programs make sure that the CTC is quiet.
            [0x18..=0x1F, 0x3B] if value & 0x87 == 0x03 => {}
            [_, low @ (0x6B | 0x0B)] => {
                self.dma.write(value, low == 0x0B);
                if self.dma.is_enabled() || board.bus_held {
                    board.reschedule();
                }
            }
            [_, 0xFF] => {
                self.port_ff = value;
                board.reschedule();
            }
            // Two of the DACs, which outrank the paging ports.
            [_, 0xF1 | 0xF9] => {}
            _ if port & 0xF003 == 0xD001 && unlocked => self.page(board, |next| next.port_dffd = value),
            _ if port & 0xF003 == 0x1001 && unlocked => self.page(board, |next| next.port_1ffd = value),
            _ if port & 0x8003 == 0x0001
                && unlocked
                && (port & 0x4000 != 0 || self.frame_mode.0 != NextTiming::Plus3) =>
            {
                self.page(board, |next| next.port_7ffd = value);
            }
            _ if port & 0x8007 == 0x8005 => self.write_sound_port(port, value),
            _ => {
                if let Some(device) = unmodelled_device(port) {
                    board.fail_on_port(port, device);
                }
            }
        }
    }

    fn write_next_register(&mut self, board: &mut Board, register: u8, value: u8) {
        self.catch_up(board);
        self.write(board, register, value);
        if self.needs_retiming {
            self.retime(board);
        }
    }

    fn acknowledge(&mut self, board: &mut Board) -> u8 {
        if !self.has_hardware_im2() {
            return 0xFF;
        }
        let (source, vector) =
            if self.requests & LINE_INTERRUPT != 0 { (LINE_INTERRUPT, 0) } else { (FRAME_INTERRUPT, 11) };
        self.requests &= !source;
        board.interrupt = self.requests != 0;
        self.register(INTERRUPT_CONTROL) & 0xE0 | vector << 1
    }

    fn hold_bus(&mut self, board: &mut Board) {
        self.run_dma(board);
    }

    fn intercept(&self, board: &Board, cpu: &Cpu) -> Option<FaultKind> {
        basic::esxdos_call(board, cpu)
    }

    fn stand_in(&mut self, board: &mut Board) -> bool {
        basic::stand_in(board)
    }

    /// The first two slots keep the ROM unless the program has put pages of its own there.
    fn page_in(&mut self, board: &mut Board, blocks: [usize; 8]) {
        self.page(board, |next| {
            (next.port_7ffd, next.port_dffd) = (BASIC_ROM | (blocks[6] / 2 % 8) as u8, (blocks[6] / 16) as u8)
        });
        for (slot, block) in blocks
            .into_iter()
            .enumerate()
            .filter(|&(slot, block)| block < RAM_PAGES && (slot > 1 || block != SHADOW_SCREEN_PAGE + slot))
        {
            self.write(board, MMU + slot as u8, block as u8);
        }
    }

    fn keyboard(&self) -> Keyboard {
        basic::KEYBOARD
    }

    fn blank_picture(&self, board: &Board) -> Option<Screenshot> {
        Some(video::blank_picture(&board.timing, self.speed))
    }

    fn draw(&mut self, board: &mut Board) {
        self.catch_up(board);
        self.draw_fetched_pixels(board);
    }

    fn fetches(&self, board: &Board, index: usize) -> Option<Fetches> {
        self.fetches_of(&board.timing, index)
    }

    fn displayed(&self, board: &Board) -> Range<u32> {
        let (timing, over_border) = (&board.timing, self.register(LAYERS) & 2 != 0);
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
