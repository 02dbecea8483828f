//! The Amstrad CPC and CPC Plus: the gate array, the paging, the PPI and the ports.
//!
//! Invariant: a frame is whatever the CRTC makes it, from the line in which one VSYNC starts to that of the next.

mod cassette;
mod fetches;
mod paging;
mod video;

use super::firmware;
use super::tape::{Guess, Listener};
use crate::format::cpc::sna::{Plus, Snapshot};
use crate::format::image;
use crate::picture::Screenshot;
use crate::program::{Family, Registers, Resumption};
use crate::sim::board::{BLOCK, Board, Built, DisplayedBlocks, Hardware, Intercepted};
use crate::sim::chips::asic::{self, Asic};
use crate::sim::chips::ay::Ay;
use crate::sim::chips::crtc::{CHARACTER, Crtc};
use crate::sim::chips::gate_array::{BOTH_ROMS_OFF, GateArray};
use crate::sim::chips::monitor::Monitor;
use crate::sim::chips::ppi::Ppi;
use crate::sim::chips::upd765::Upd765;
use crate::sim::cpu::Cpu;
use crate::sim::keys::Keyboard;
use crate::sim::{AccessKind, Decoder, FaultKind, Fetches, Rom, SetupError, SoundWrite, Switches};
use crate::target::{self, Target};
use cassette::Cassette;
use fetches::Scans;

const CARTRIDGE_PAGES: usize = 32;

/// The page of ROM that holds AMSDOS, as in the Plus's cartridge.
const AMSDOS_PAGE: usize = 3;
const ROM_FILE: &str = "amsdos.rom";

/// How the firmware's reset begins, in its ROM and in RAM.
const RESET: [u8; 3] = [0x01, 0x89, 0x7F];

/// Each chip looks at only a few address lines, so one write can reach several.
const RAM_CONFIGURATION: Decoder = Decoder::new(0x8000, 0);
const GATE_ARRAY: Decoder = Decoder::new(0xC000, 0x4000);
const CRTC_SELECT: Decoder = Decoder::new(0x4300, 0);
const CRTC_DATA: Decoder = Decoder::new(0x4300, 0x0100);
const UPPER_ROM: Decoder = Decoder::new(0x2000, 0);
const PPI: Decoder = Decoder::new(0x0800, 0);
/// $FB7E and $FB7F.
const DISC: Decoder = Decoder::new(0x0580, 0x0100);

/// A value's top bits tell apart the registers on port $7Fxx.
const PEN_VALUES: Decoder = Decoder::new(0xC0, 0x00);
const INK_VALUES: Decoder = Decoder::new(0xC0, 0x40);
const MODE_VALUES: Decoder = Decoder::new(0xC0, 0x80);
const RAM_VALUES: Decoder = Decoder::new(0xC0, 0xC0);
/// An unlocked ASIC takes these away from the mode register.
const MAPPING_VALUES: Decoder = Decoder::new(0xE0, 0xA0);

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
    /// How many lines ahead to look for the next interrupt. It starts short after a write, as more tend to follow.
    lookahead: u32,
    gate_array: GateArray,
    ram_configuration: usize,
    upper_rom: u8,
    ppi: Ppi,
    ay: Ay,
    disc: Option<Upd765>,
    cassette: Cassette,
    listener: Listener,
    /// Only a Plus has one.
    asic: Option<Asic>,
    monitor: Monitor,
    scans: Scans,
}

impl Cpc {
    /// With a ROM, the machine is as at power-on; without, as the firmware would hand it to a program.
    pub fn build(target: &Target, model: &target::Cpc, rom: Option<&Rom>) -> Result<Built, SetupError> {
        let (rom_pages, asic_blocks) = if model.plus { (CARTRIDGE_PAGES, 2) } else { (AMSDOS_PAGE + 1, 0) };
        let mut board = Board::new(2 * usize::from(model.ram_banks), 2 * rom_pages, asic_blocks, target.waits());
        board.set_timing(target.timing(), 2);
        if let Some(rom) = rom {
            board.install_rom(board.rom().start, rom.sized(&[32], target)?);
            board.install_rom(
                board.rom().start + 2 * AMSDOS_PAGE,
                rom.disc().filter(|_| model.disc).unwrap_or_default(),
            );
        }
        for address in cassette::entries() {
            board.intercept(address..address + 1);
        }
        let mut cpc = Self {
            crtc: Crtc::new(model),
            lookahead: 1,
            gate_array: GateArray::default(),
            ram_configuration: 0,
            upper_rom: 0,
            ppi: Ppi::new(model.plus),
            ay: Ay::default(),
            disc: model.disc.then(Upd765::default),
            cassette: Cassette::default(),
            listener: Listener::default(),
            asic: model.plus.then(|| Asic::new(board.rom().end * BLOCK)),
            monitor: Monitor::new(),
            scans: Scans::default(),
        };
        for (pen, ink) in (0..).zip(model.inks) {
            cpc.set_ink(&mut board, pen, ink);
        }
        cpc.gate_array.set_roms_off(if rom.is_some() { 0 } else { BOTH_ROMS_OFF });
        cpc.page(&mut board);
        Ok((board, Box::new(cpc)))
    }

    fn write_gate_array(&mut self, board: &mut Board, value: u8) {
        if PEN_VALUES.matches(value) {
            self.gate_array.select_pen(value);
        } else if INK_VALUES.matches(value) {
            self.set_ink(board, self.gate_array.selected_pen(), value & 0x1F);
        } else if let Some(asic) = self.asic.as_mut().filter(|asic| asic.is_unlocked() && MAPPING_VALUES.matches(value))
        {
            asic.set_mapping(value);
            self.page(board);
        } else {
            self.gate_array.set_roms_off(value);
            if self.crtc.request_mode(value & 3) {
                board.report_display(None, |_| Some(self.mode_fetches()));
            }
            self.page(board);
            if value & 0x10 != 0 {
                self.crtc.restart_line_counter();
                self.look_again(board);
            }
        }
    }

    fn write_crtc(&mut self, board: &mut Board, value: u8) {
        // The write is judged by the frame as it was set up before.
        let mut changed = self.crtc;
        if let Some((register, old)) = changed.write(value) {
            board.report_display(None, |board| self.crtc_fetches(board.timing(), register, old, &changed));
            self.crtc = changed;
            self.scans.forget_forecast();
        }
    }

    /// The next interrupt may have moved.
    fn look_again(&mut self, board: &mut Board) {
        self.lookahead = 2;
        board.clock.reschedule();
    }

    fn set_interrupt_line(&self, board: &mut Board) {
        board.interrupt.set(self.crtc.requests_interrupt() || self.asic.as_ref().is_some_and(Asic::requests_interrupt));
    }
}

/// For the PPI's port B, while the motor is on. A wait for VSYNC looks at bit 0 at once, and a loader does not.
fn guess_from_code(board: &Board) -> Guess {
    let next = board.instruction().0.wrapping_add(2);
    let looks_at_bit_0 =
        [&[0x1F][..], &[0x0F], &[0xE6, 0x01], &[0xCB, 0x47]].iter().any(|code| board.holds(next, code));
    if looks_at_bit_0 { Guess::No } else { Guess::Surely }
}

impl Hardware for Cpc {
    fn duplicate(&self) -> Box<dyn Hardware> {
        Box::new(self.clone())
    }

    fn advance(&mut self, board: &mut Board) -> Option<u32> {
        self.draw(board);
        self.set_interrupt_line(board);
        let plays_sound = self.asic.as_ref().is_some_and(Asic::is_playing);
        let horizon = self.crtc.time() + if plays_sound { 1 } else { self.lookahead } * 64 * CHARACTER;
        self.lookahead = (self.lookahead * 4).min(64);
        board.clock.wake_at(self.crtc.next_event(horizon, plays_sound).max(board.clock.now() + 1));
        self.crtc.frame_end()
    }

    fn begin_frame(&mut self, board: &mut Board, length: u32) {
        self.crtc.begin_frame(length);
        self.begin_picture(board, length);
    }

    fn input(&mut self, board: &mut Board, port: u16) -> u8 {
        // VSYNC, which programs poll for, changes only as a line begins.
        while self.crtc.line_end() <= board.clock.now() {
            self.run_crtc(board, self.crtc.line_end());
        }
        match port {
            _ if let Some(disc) = self.disc.as_mut().filter(|_| DISC.matches(port)) => {
                if port & 1 == 0 {
                    disc.status()
                } else {
                    disc.read()
                }
            }
            _ if self.shows_beam(port) && self.ppi.is_motor_on() => {
                let level = self.listener.read(board, self.tape_time(board), guess_from_code);
                self.ppi.read(1, &self.ay, board.keys(), self.crtc.is_in_vsync()) | u8::from(level == Some(true)) << 7
            }
            _ if PPI.matches(port) => self.ppi.read(port >> 8 & 3, &self.ay, board.keys(), self.crtc.is_in_vsync()),
            _ if port & 0x4300 == 0x0300 || port & 0x4300 == 0x0200 && self.asic.is_some() => self.crtc.read(),
            _ => 0xFF,
        }
    }

    /// VSYNC is in the PPI's port B.
    fn shows_beam(&self, port: u16) -> bool {
        PPI.matches(port) && port >> 8 & 3 == 1
    }

    fn output(&mut self, board: &mut Board, port: u16, value: u8) {
        if port & 0xC000 != 0xC000 || self.asic.as_ref().is_some_and(Asic::is_playing) {
            self.draw(board);
        }
        if RAM_CONFIGURATION.matches(port) && RAM_VALUES.matches(value) {
            self.configure_ram(board, value);
        } else if GATE_ARRAY.matches(port) {
            self.write_gate_array(board, value);
        }
        if CRTC_SELECT.matches(port) {
            self.crtc.select(value);
            if let Some(asic) = &mut self.asic {
                asic.watch_for_unlocking(value);
            }
        } else if CRTC_DATA.matches(port) {
            self.write_crtc(board, value);
            self.look_again(board);
        }
        if UPPER_ROM.matches(port) {
            self.upper_rom = value;
            self.page(board);
        }
        if PPI.matches(port)
            && let Some(value) = self.ppi.write(port >> 8 & 3, value, &mut self.ay)
        {
            board.log_sound(SoundWrite::Ay { chip: 0, register: self.ay.selected(), value });
        }
        if let Some(disc) = self.disc.as_mut().filter(|_| DISC.matches(port)) {
            let activity = disc.write(value, board.media.disc.as_mut());
            board.follow_disc_controller(port, activity);
        }
    }

    fn switches(&self, _: &Board) -> Switches {
        self.paging_switches()
    }

    fn write_register(&mut self, board: &mut Board, address: u16, value: u8) {
        let is_control = address >= asic::CONTROL;
        if is_control {
            self.draw(board);
            self.look_again(board);
        }
        let change = self.asic.as_mut().and_then(|asic| asic.write(board.memory_mut(), &mut self.crtc, address, value));
        if let Some(change) = change {
            board.report_display(Some(board.write_index(address)), |_| Some(self.asic_fetches(change)));
            if is_control {
                self.scans.forget_forecast();
            }
        }
    }

    fn acknowledge(&mut self, board: &mut Board) -> u8 {
        self.draw(board);
        let is_raster = self.crtc.acknowledge();
        let vector = self.asic.as_mut().map_or(0xFF, |asic| asic.acknowledge(board.memory_mut(), is_raster));
        board.clock.reschedule();
        vector
    }

    fn intercept(&mut self, board: &mut Board, cpu: &mut Cpu) -> Result<Intercepted, FaultKind> {
        if cpu.pc == 0 {
            let is_reset = board.holds(0, &RESET) || board.holds(0, &[0; 3]);
            let is_running = !board.is_booting && board.elapsed() > 0;
            return if is_reset && is_running { Err(FaultKind::Reset) } else { Ok(Intercepted::Declined) };
        }
        let now = self.tape_time(board);
        if cassette::is_entry(board, cpu.pc) && self.cassette.intercept(board, cpu, now)? == Intercepted::Served {
            return Ok(Intercepted::Served);
        } else if cassette::entries().any(|entry| entry == cpu.pc) && board.is_supplied(board.rom().start) {
            return Ok(Intercepted::Declined);
        }
        let is_firmware = firmware::firmware_addresses(Family::Cpc).iter().any(|own| own.contains(&cpu.pc));
        if is_firmware { firmware::intercept(board, cpu.pc) } else { Ok(Intercepted::Declined) }
    }

    fn takes_over(&self, board: &Board, address: u16) -> bool {
        cassette::is_entry(board, address)
    }

    /// The CPC runs at 4 MHz.
    fn tape_time(&self, board: &Board) -> u64 {
        board.elapsed() * 7 / 8
    }

    fn snapshot(&self, board: &Board, mut registers: Registers, resumption: Resumption) -> Option<image::Snapshot> {
        registers.pc = registers.pc.wrapping_sub(resumption.is_halted.into());
        let plus = self.asic.as_ref().map(|asic| Plus {
            page: asic.written_page(board.memory(), &self.crtc),
            mapping: asic.mapping(),
            is_unlocked: asic.is_unlocked(),
        });
        Some(image::Snapshot::Cpc(Snapshot {
            registers,
            pen: self.gate_array.selected_pen(),
            colours: self.gate_array.hardware_colours(),
            mode: self.gate_array.roms_off() | self.crtc.next_mode(),
            ram_configuration: self.ram_configuration as u8,
            upper_rom: self.upper_rom,
            crtc_selected: self.crtc.selected(),
            crtc: self.crtc.registers(),
            ppi: self.ppi.registers(),
            ay_selected: self.ay.selected(),
            ay: self.ay.registers(),
            plus,
            ram: board.memory()[..board.rom().start * BLOCK].to_vec(),
        }))
    }

    fn stand_in(&mut self, board: &mut Board) -> bool {
        firmware::is_absent(board, 0x38)
    }

    /// The firmware keeps the gate array's mode register in C'.
    fn leave_firmware(&mut self, board: &mut Board, cpu: &mut Cpu, _: &Target) {
        cpu.bc_alt |= u16::from(BOTH_ROMS_OFF);
        self.write_gate_array(board, cpu.bc_alt as u8);
    }

    fn page_in(&mut self, board: &mut Board, blocks: [usize; 8]) {
        self.show_blocks(board, blocks);
    }

    fn sound_state(&self) -> Vec<SoundWrite> {
        SoundWrite::of_ay(0, &self.ay).collect()
    }

    fn keyboard(&self) -> Keyboard {
        KEYBOARD
    }

    fn blank_picture(&self, _: &Board) -> Option<Screenshot> {
        Some(Monitor::blank_picture())
    }

    fn draw(&mut self, board: &mut Board) {
        self.run_crtc(board, board.clock.now());
    }

    fn displayed_blocks(&self) -> DisplayedBlocks {
        self.forecast_blocks().into()
    }

    fn fetches(&self, _: &Board, index: usize) -> Option<Fetches> {
        self.fetches_of(index)
    }

    fn is_sprite_register(&self, board: &Board, kind: AccessKind, address: u16) -> bool {
        let reaches_asic = self.asic.is_some() && (board.rom().end..board.sink()).contains(&board.slot(address).write);
        kind == AccessKind::Write && reaches_asic && matches!(address, 0x4000..0x5000 | 0x6000..0x6080)
    }
}
