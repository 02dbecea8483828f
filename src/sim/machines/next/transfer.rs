//! The DMA's use of the bus, during which the CPU stands still.
//!
//! Invariant: each byte goes over the same bus as the CPU's, so it waits, is watched and is drawn in the same way.

use super::Next;
use crate::isa::CycleKind;
use crate::sim::board::{Board, FullBus, Hardware};

/// Clocks to ask for the bus, be granted it and give it back. Counted from the core's state machine, not measured.
const HANDOVER: u32 = 4;

impl Next {
    /// Takes the bus if a byte is due. Only burst mode leaves it to the CPU in between.
    pub(super) fn schedule_dma(&mut self, board: &mut Board) {
        let due = self.clocks(self.dma.due());
        let wants_bus = self.dma.is_enabled() && (board.clock.now() >= due || !self.dma.is_burst());
        if wants_bus && !board.is_bus_held() {
            board.clock.pass(HANDOVER);
            board.clock.set_waited(board.clock.waited() + u64::from(HANDOVER));
        }
        board.hold_bus(wants_bus);
        if self.dma.is_enabled() {
            board.clock.wake_at(due);
        }
    }

    /// Stops early when there is something to tell the observer.
    pub(super) fn run_dma(&mut self, board: &mut Board) {
        while board.clock.now() < board.clock.deadline() && board.logged(0).is_none() {
            let due = self.clocks(self.dma.due());
            if !self.dma.is_enabled() || board.clock.now() < due && self.dma.is_burst() {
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
        let [source, destination] = self.dma.take_byte(self.ticks(board.clock.now()));
        board.spend(if source.is_io { CycleKind::In } else { CycleKind::Read }, source.clocks, source.address);
        let value = if source.is_io {
            self.input(board, source.address)
        } else {
            FullBus { board, hardware: self }.read_now(CycleKind::Read, source.address)
        };
        let kind = if destination.is_io { CycleKind::Out } else { CycleKind::Write };
        board.spend(kind, destination.clocks, destination.address);
        let mut bus = FullBus { board, hardware: self };
        if destination.is_io {
            bus.output_now(destination.address, value)
        } else {
            bus.write_now(destination.address, value)
        }
    }
}
