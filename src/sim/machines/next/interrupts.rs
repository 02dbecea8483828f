//! The Next's interrupts: the frame, the line and the CTC, as pulses or through the daisy chain.
//!
//! Invariant: only [`Next::set_interrupt_line`] raises an interrupt. Whatever can cause one asks the clock for a turn.

use super::Next;
use super::registers::*;
use crate::sim::board::Board;
use crate::sim::chips::daisy_chain::{DaisyChain, FIRST_CTC_CHANNEL, FRAME, LINE, Sources};

/// NextRegs.
const RAISE: u8 = 0x20;
const ENABLE: u8 = 0xC4;
const ENABLE_CTC: u8 = 0xC5;
const STATUS: u8 = 0xC8;
const STATUS_CTC: u8 = 0xC9;
const OVER_DMA: u8 = 0xCC;
const OVER_DMA_CTC: u8 = 0xCD;

/// The bit of port $FF that turns the frame's interrupt off.
const NO_FRAME_INTERRUPT: u8 = 0x40;

#[derive(Clone, Default)]
pub struct Interrupts {
    chain: DaisyChain,
    /// The video's sources whose pulse is on.
    pulsing: Sources,
    /// The tick at which a pulse from any other source ends.
    pulse_end: u32,
    /// What the program has asked for through NextReg $20.
    raised_by_program: Sources,
}

impl Interrupts {
    pub fn begin_frame(&mut self, ticks: u32) {
        self.pulse_end = self.pulse_end.saturating_sub(ticks);
    }
}

/// Most registers have the frame in bit 0 and the line in bit 1.
fn video_sources(bits: u8) -> Sources {
    (Sources::from(bits & 1) * FRAME) | (Sources::from(bits >> 1 & 1) * LINE)
}

fn video_bits(sources: Sources) -> u8 {
    u8::from(sources & FRAME != 0) | u8::from(sources & LINE != 0) << 1
}

fn ctc_sources(bits: u8) -> Sources {
    Sources::from(bits) << FIRST_CTC_CHANNEL
}

/// Whether a write to a register can raise or move an interrupt.
pub fn is_interrupt_register(number: u8) -> bool {
    matches!(number, RAISE | LINE_INTERRUPT_CONTROL | LINE_INTERRUPT_LINE | INTERRUPT_CONTROL..=OVER_DMA_CTC)
}

impl Next {
    pub(super) fn set_interrupt_line(&mut self, board: &mut Board) {
        let now = board.clock.now();
        let is_im2 = board.interrupt.mode() == 2;
        if board.interrupt.take_reti() && is_im2 {
            self.interrupts.chain.return_from_interrupt();
        }
        let pulsing = self.video_pulses(board);
        let from_video = pulsing & !std::mem::replace(&mut self.interrupts.pulsing, pulsing);
        let from_program = std::mem::take(&mut self.interrupts.raised_by_program);
        let others = self.run_ctc(board) & ctc_sources(self.ctc.interrupts()) | from_program;
        if others != 0 {
            board.interrupt.note_raised(board.clock.moment(now));
        }
        if let Some(tick) = self.ctc.next_interrupt() {
            board.clock.wake_at(self.clocks(tick));
        }
        self.interrupts.chain.note_fired(from_video | from_program);
        let is_active = if self.has_hardware_im2() {
            self.interrupts.chain.request(from_video | others);
            // The ULA alone still pulses while the CPU is in another mode, so that the ROM works.
            if is_im2 { self.interrupts.chain.requests_interrupt() } else { pulsing & FRAME != 0 }
        } else {
            self.interrupts.chain.drop_requests();
            if others != 0 && !self.is_pulsing(now) {
                self.interrupts.pulse_end = self.ticks(now + board.timing().interrupt);
            }
            board.clock.wake_at(self.clocks(self.interrupts.pulse_end));
            self.is_pulsing(now)
        };
        board.interrupt.set(is_active);
        board.interrupt.await_reti(self.interrupts.chain.is_in_service());
    }

    fn video_pulses(&self, board: &mut Board) -> Sources {
        let control = self.register(LINE_INTERRUPT_CONTROL);
        let mut pulsing = Sources::from(self.port_ff & NO_FRAME_INTERRUPT == 0 && board.pulse(0)) * FRAME;
        let line = u32::from(control & 1) << 8 | u32::from(self.register(LINE_INTERRUPT_LINE));
        if control & 2 != 0 && line <= board.timing().lines {
            // It comes as the 256 pixels of the line before end.
            let tick = self.raster.time_of(line + board.timing().lines - 1, 256);
            pulsing |= Sources::from(board.pulse(self.clocks(tick))) * LINE;
        }
        pulsing
    }

    fn is_pulsing(&self, now: u32) -> bool {
        self.interrupts.pulsing != 0 || self.ticks(now) < self.interrupts.pulse_end
    }

    /// Brings the CTC up to the CPU, and gives the channels that have reached zero.
    fn run_ctc(&mut self, board: &Board) -> Sources {
        self.ctc.run_until(self.ticks(board.clock.now()));
        let zeros = ctc_sources(self.ctc.take_zeros());
        self.interrupts.chain.note_fired(zeros);
        zeros
    }

    /// Before the program touches the CTC. A zero that came inside this instruction still gets its interrupt.
    pub(super) fn catch_up_ctc(&mut self, board: &mut Board) {
        let zeros = self.run_ctc(board);
        self.interrupts.raised_by_program |= zeros & ctc_sources(self.ctc.interrupts());
        board.clock.reschedule();
    }

    /// In this mode a request waits until it is taken, and each source has a vector of its own.
    fn has_hardware_im2(&self) -> bool {
        self.register(INTERRUPT_CONTROL) & 1 != 0
    }

    /// Whether a source that may interrupt the DMA waits or is in service.
    pub(super) fn delays_dma(&self) -> bool {
        let allowed = video_sources(self.register(OVER_DMA)) | ctc_sources(self.register(OVER_DMA_CTC));
        self.interrupts.chain.pending() & allowed != 0
    }

    pub(super) fn acknowledge_interrupt(&mut self, board: &mut Board) -> u8 {
        if !self.has_hardware_im2() || board.interrupt.mode() != 2 {
            return 0xFF;
        }
        let vector = self.interrupts.chain.acknowledge();
        board.interrupt.set(false);
        board.interrupt.await_reti(true);
        self.register(INTERRUPT_CONTROL) & 0xE0 | vector << 1
    }

    pub(super) fn read_interrupt_register(&mut self, board: &mut Board, number: u8) -> Option<u8> {
        if matches!(number, RAISE | STATUS_CTC) {
            self.catch_up_ctc(board);
        }
        let stored = self.register(number);
        let status = self.interrupts.chain.status();
        let ctc_status = (status >> FIRST_CTC_CHANNEL) as u8;
        let is_frame_off = u8::from(self.port_ff & NO_FRAME_INTERRUPT != 0);
        Some(match number {
            RAISE => video_bits(status) << 6 | ctc_status,
            LINE_INTERRUPT_CONTROL => {
                u8::from(self.is_pulsing(board.clock.now())) << 7 | is_frame_off << 2 | stored & 3
            }
            INTERRUPT_CONTROL => stored & 0xE9 | board.interrupt.mode() << 1,
            ENABLE => stored & 0x80 | self.register(LINE_INTERRUPT_CONTROL) & 2 | is_frame_off ^ 1,
            ENABLE_CTC => self.ctc.interrupts(),
            STATUS => video_bits(status),
            STATUS_CTC => ctc_status,
            _ => return None,
        })
    }

    pub(super) fn write_interrupt_register(&mut self, board: &mut Board, number: u8, value: u8) {
        self.catch_up_ctc(board);
        match number {
            RAISE => self.interrupts.raised_by_program |= video_sources(value >> 6) | ctc_sources(value & 0x0F),
            LINE_INTERRUPT_CONTROL => self.port_ff = with_bits(self.port_ff, NO_FRAME_INTERRUPT, value & 4 != 0),
            ENABLE => {
                let control = self.register(LINE_INTERRUPT_CONTROL) & 1 | value & 2 | !value << 2 & 4;
                self.write(board, LINE_INTERRUPT_CONTROL, control);
            }
            ENABLE_CTC => self.ctc.set_interrupts(value),
            STATUS => self.interrupts.chain.clear_status(video_sources(value)),
            STATUS_CTC => self.interrupts.chain.clear_status(ctc_sources(value)),
            _ => {}
        }
    }
}
