//! The Tesla Ondra SPO 186, whose CPU stands still while the picture is shown.
//!
//! Invariant: the stall is one stretch that follows the 8253's count of lines. Ports and timing are those of the MiSTer
//! core, which leaves a program one line less than JOndra does.

use std::ops::Range;

use super::firmware;
use crate::picture::Screenshot;
use crate::sim::board::{BLOCK, BlockSet, Board, Built, DisplayedBlocks, Hardware, Intercepted};
use crate::sim::chips::timer::Timer;
use crate::sim::cpu::Cpu;
use crate::sim::keys::Keyboard;
use crate::sim::{Decoder, Effect, FaultKind, Fetches, Layer, Rom, SetupError, SoundWrite, Switch, Switches};
use crate::target::{self, Target, Timing};

const PORT_3: Decoder = Decoder::new(0x08, 0);

/// Bits of port 3.
const VIDEO: u8 = 0x01;
const RAM_AT_0: u8 = 0x02;
const INPUTS: u8 = 0x04;

/// The port of the LEDs, the printer's strobe and the beeper, and that of the printer's data.
const SIGNALS: Decoder = Decoder::new(0x01, 0);
const PRINTER: Decoder = Decoder::new(0x02, 0);
const STROBE: u8 = 0x08;

const SCREEN: usize = 0xD800;
const COLUMNS: u32 = 40;
const PICTURE_LINES: usize = 256;

/// A request for the bus is granted within this many clocks, the length of the longest instruction.
const LONGEST_INSTRUCTION: u32 = 23;

const KEYBOARD: Keyboard = Keyboard {
    rows: &[
        "r e w t q",
        "f d s g a",
        "c x z v symbol",
        "space",
        "_ digits cs _ shift",
        "j k l h enter",
        "u i o y p",
        "n m up b control",
        "_ left down _ right",
        "joy-right joy-left joy-up joy-down joy-fire",
    ],
    chords: &[
        ("1", "digits q"),
        ("2", "digits w"),
        ("3", "digits e"),
        ("4", "digits r"),
        ("5", "digits t"),
        ("6", "digits y"),
        ("7", "digits u"),
        ("8", "digits i"),
        ("9", "digits o"),
        ("0", "digits p"),
    ],
};

#[derive(Clone)]
pub struct Ondra {
    port_3: u8,
    signals: u8,
    printer: u8,
    /// The counters of microseconds in a line, and of lines.
    horizontal: Timer,
    vertical: Timer,
    /// Whether this frame's stall has begun, and when the present one ends.
    has_stalled: bool,
    release: u32,
    lines_drawn: usize,
}

impl Ondra {
    /// With a ROM, the machine is as at power-on; without, as the ROM would hand it to a program.
    pub fn build(target: &Target, model: target::Ondra, rom: Option<&Rom>) -> Result<Built, SetupError> {
        let mut board = Board::new(8, 2, 1, target.waits());
        let timing = target.timing();
        if let Some(rom) = rom {
            // A chip of 2K repeats through its socket.
            let bytes = rom.sized(&[4, 16], target)?;
            let sockets: Vec<_> =
                bytes.chunks(bytes.len() / 2).flat_map(|chip| chip.repeat(BLOCK / chip.len())).collect();
            board.install_rom(board.rom().start, &sockets);
        }
        let vsync_line = timing.lines - timing.first_pixel / timing.line;
        let mut ondra = Self {
            port_3: if rom.is_some() { 0 } else { RAM_AT_0 | (u8::from(model.video) * VIDEO) },
            horizontal: Timer::new([timing.line / 2, 0, 0]),
            vertical: Timer::new([timing.screen_lines, vsync_line, timing.lines]),
            signals: STROBE,
            printer: 0,
            has_stalled: false,
            release: 0,
            lines_drawn: 0,
        };
        board.set_timing(timing, 8);
        ondra.keys_changed(&mut board);
        ondra.page(&mut board);
        Ok((board, Box::new(ondra)))
    }

    fn page(&self, board: &mut Board) {
        board.map_flat();
        if self.port_3 & RAM_AT_0 == 0 {
            board.map_quarter(0, board.rom().start);
        }
        if self.port_3 & INPUTS != 0 {
            board.map_apart(7, board.rom().end, board.sink());
        }
    }

    fn draw_lines(&mut self, picture: &mut Screenshot, board: &Board) {
        let timing = board.timing();
        let begun = board.clock.now().saturating_sub(timing.first_pixel).div_ceil(timing.line) as usize;
        for y in self.lines_drawn..begun.min(PICTURE_LINES) {
            // The counter runs down from the number of lines, and its lowest bit is wired to the top of the address.
            let low = timing.screen_lines.checked_sub(y as u32).filter(|&count| count > 0 && self.port_3 & VIDEO != 0);
            for (x, pixel) in picture.row_mut(y).iter_mut().enumerate() {
                let byte = low.map_or(0, |count| {
                    board.memory()[(0xFF - x / 8) << 8 | usize::from((count as u8).rotate_right(1))]
                });
                *pixel = [if byte << (x % 8) & 0x80 != 0 { 0xFF } else { 0 }; 3];
            }
            self.lines_drawn = y + 1;
        }
    }

    /// A new count is taken over until the stall begins. It can move the picture, so this covers its new place too.
    fn counter_fetches(&self, timing: &Timing) -> Fetches {
        let [_, vsync_line, lines] = self.vertical.counts();
        let first_pixel = timing.first_pixel.min(lines.saturating_sub(vsync_line) * timing.line);
        Fetches::during(
            Layer::Register("the line counter"),
            first_pixel.saturating_sub(timing.line)..timing.screen_end(),
        )
    }

    /// Takes the picture's lines from the counters. Any other shape of frame would not show on a television.
    fn apply_counters(&self, board: &mut Board) {
        let [shown, vsync_line, lines] = self.vertical.counts();
        let is_usual = 2 * self.horizontal.counts()[0] == board.timing().line && lines == board.timing().lines;
        if is_usual && (1..=255).contains(&shown) && (shown..lines).contains(&vsync_line) {
            let first_pixel = (lines - vsync_line) * board.timing().line;
            board.reshape_frame(Timing { screen_lines: shown, first_pixel, ..board.timing().clone() });
        } else if self.port_3 & VIDEO != 0 {
            let line = self.horizontal.counts()[0];
            let frame =
                format!("a picture of {shown} lines in {lines}, of {line} µs each (any IN sets the 8253 counters)");
            board.fail(FaultKind::Unmodelled(frame));
        }
    }
}

impl Hardware for Ondra {
    fn duplicate(&self) -> Box<dyn Hardware> {
        Box::new(self.clone())
    }

    fn advance(&mut self, board: &mut Board) -> Option<u32> {
        self.draw(board);
        // Counters that are changed during the picture take effect in the next frame.
        if !self.has_stalled {
            self.apply_counters(board);
        }
        if let Some(stall) = self.stall(board).filter(|_| !self.has_stalled) {
            board.clock.wake_at(stall.start);
            if stall.contains(&board.clock.now()) {
                // A real Z80 yields in the middle of an instruction. This one finishes the instruction, and is
                // released later by as much as that took.
                let overrun = Some(board.clock.now() - stall.start).filter(|&clocks| clocks <= LONGEST_INSTRUCTION);
                self.has_stalled = true;
                self.release = stall.end + overrun.unwrap_or(0);
            }
        }
        board.hold_bus(board.clock.now() < self.release);
        board.clock.wake_at(self.release);
        board.follow_plain_frame()
    }

    fn begin_frame(&mut self, _: &mut Board, length: u32) {
        self.has_stalled = false;
        self.release = self.release.saturating_sub(length);
        self.lines_drawn = 0;
    }

    /// The counters take their data from the address bus, in any IN.
    fn input(&mut self, board: &mut Board, port: u16) -> u8 {
        let [high, low] = port.to_be_bytes();
        let register = self.port_3 >> 4 & 3;
        let counts = self.vertical.counts();
        self.horizontal.write(register, high);
        self.vertical.write(register, low.rotate_left(1));
        if self.vertical.counts() != counts && self.port_3 & VIDEO != 0 {
            board.report_display(None, |board| Some(self.counter_fetches(board.timing())));
        }
        board.clock.reschedule();
        0xFF
    }

    /// The Melodik sits on the printer port, and takes a byte as the strobe falls.
    fn output(&mut self, board: &mut Board, port: u16, value: u8) {
        if PRINTER.matches(port) {
            self.printer = value;
        }
        if SIGNALS.matches(port) {
            board.log_sound(SoundWrite::Tone(value >> 5));
            if std::mem::replace(&mut self.signals, value) & !value & STROBE != 0 {
                board.log_sound(SoundWrite::Melodik(self.printer));
            }
        }
        if PORT_3.matches(port) {
            self.draw(board);
            if (std::mem::replace(&mut self.port_3, value) ^ value) & VIDEO != 0 {
                board.report_display(None, |board| {
                    Some(Fetches::during(Layer::Register("the picture switch"), self.displayed(board)))
                });
                board.clock.reschedule();
            }
            self.page(board);
        }
    }

    fn switches(&self, _: &Board) -> Switches {
        Switches { ports: vec![Switch::new(PORT_3, Effect::Stall)], ..Switches::default() }
    }

    fn stall(&self, board: &Board) -> Option<Range<u32>> {
        (self.port_3 & VIDEO != 0)
            .then(|| board.timing().first_pixel - board.timing().line..board.timing().screen_end())
    }

    fn intercept(&mut self, board: &mut Board, cpu: &mut Cpu) -> Result<Intercepted, FaultKind> {
        firmware::intercept(board, cpu.pc)
    }

    fn stand_in(&mut self, board: &mut Board) -> bool {
        firmware::is_absent(board, 0x38)
    }

    fn leave_firmware(&mut self, board: &mut Board, _: &mut Cpu, target: &Target) {
        let video = target.ondra.is_some_and(|model| model.video);
        self.vertical.set_count(0, target.timing().screen_lines);
        self.output(board, 3, RAM_AT_0 | (u8::from(video) * VIDEO));
    }

    fn sound_state(&self) -> Vec<SoundWrite> {
        vec![SoundWrite::Tone(self.signals >> 5)]
    }

    fn keyboard(&self) -> Keyboard {
        KEYBOARD
    }

    /// The rows repeat through $E000 to $FFFF. A clear bit 5 in row 15 says that a Melodik is fitted.
    fn keys_changed(&mut self, board: &mut Board) {
        let mut rows = board.keys().map(|down| !down);
        rows[15] &= !0x20;
        let start = board.rom().end * BLOCK;
        for chunk in board.memory_mut()[start..][..BLOCK].chunks_mut(rows.len()) {
            chunk.copy_from_slice(&rows);
        }
    }

    fn blank_picture(&self, board: &Board) -> Option<Screenshot> {
        Some(Screenshot::blank(
            [8 * COLUMNS as usize, PICTURE_LINES],
            1,
            board.timing().first_pixel.into(),
            2 * COLUMNS,
        ))
    }

    fn draw(&mut self, board: &mut Board) {
        board.draw(|picture, board| self.draw_lines(picture, board));
    }

    fn displayed_blocks(&self) -> DisplayedBlocks {
        if self.port_3 & VIDEO != 0 { BlockSet::holding(SCREEN..0x10000).into() } else { DisplayedBlocks::NONE }
    }

    fn fetches(&self, board: &Board, index: usize) -> Option<Fetches> {
        let timing = board.timing();
        let count = u32::from((index as u8).rotate_left(1));
        let is_shown = (SCREEN..0x10000).contains(&index) && count > 0 && self.port_3 & VIDEO != 0;
        let line = timing.screen_lines.checked_sub(count).filter(|_| is_shown)?;
        let column = 0xFF - (index as u32 >> 8);
        let first = timing.first_pixel + line * timing.line + 2 * column;
        Some(Fetches { layer: Layer::Pixels, line, column, first, count: 1, step: timing.line, duration: 0 })
    }
}
