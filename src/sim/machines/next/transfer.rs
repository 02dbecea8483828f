//! The DMA's use of the bus, during which the CPU stands still.
//!
//! Invariant: each byte goes over the same bus as the CPU's, so it waits, is watched and is drawn in the same way.

use super::Next;
use crate::isa::CycleKind;
use crate::sim::board::{Board, FullBus, Hardware};
use crate::sim::chips::dma::{HANDOVER, byte_clocks};

impl Next {
    /// Takes the bus if a byte is due. Only burst mode leaves it to the CPU in between.
    pub(super) fn schedule_dma(&mut self, board: &mut Board) {
        let due = self.clocks(self.dma.due());
        let is_busy = self.dma.is_busy(self.ticks(board.clock.now())) && !self.delays_dma();
        let wants_bus = is_busy && (board.clock.now() >= due || !self.dma.is_burst());
        if wants_bus && !board.is_bus_held() {
            board.clock.pass(HANDOVER);
            board.clock.set_waited(board.clock.waited() + u64::from(HANDOVER));
        }
        board.hold_bus(wants_bus);
        if is_busy {
            board.clock.wake_at(due);
        }
    }

    /// Stops early when there is something to tell the observer.
    pub(super) fn run_dma(&mut self, board: &mut Board) {
        while board.clock.now() < board.clock.deadline() && board.logged(0).is_none() {
            let due = self.clocks(self.dma.due());
            if !self.dma.is_busy(self.ticks(board.clock.now())) || board.clock.now() < due && self.dma.is_burst() {
                board.hold_bus(false);
                return board.clock.reschedule();
            } else if board.clock.now() < due {
                board.clock.move_to(due.min(board.clock.deadline()));
            } else {
                self.move_byte(board);
            }
        }
    }

    fn move_byte(&mut self, board: &mut Board) {
        let [(source, from), (destination, to)] = self.dma.take_byte();
        let wait = if source.is_io { 0 } else { board.read_wait_at(from) };
        let clocks = |prescaler| byte_clocks(source.clocks, destination.clocks, wait, prescaler, self.speed);
        let moving = clocks(0);
        let period = clocks(self.dma.prescaler());
        // A pause lacks its last clock if no byte follows, or if the bus has to be asked for again.
        let is_cut_short = period > moving && (self.dma.is_burst() || !self.dma.is_enabled());
        self.dma.pause_until(self.ticks(board.clock.now() + period - u32::from(is_cut_short)));

        let kind = if source.is_io { CycleKind::In } else { CycleKind::Read };
        board.spend(kind, moving - destination.clocks - wait, from);
        let value = if source.is_io {
            self.input(board, from)
        } else {
            FullBus { board, hardware: self }.read_now(CycleKind::Read, from)
        };
        let kind = if destination.is_io { CycleKind::Out } else { CycleKind::Write };
        board.spend(kind, destination.clocks, to);
        let mut bus = FullBus { board, hardware: self };
        if destination.is_io { bus.output_now(to, value) } else { bus.write_now(to, value, false) }
    }
}
