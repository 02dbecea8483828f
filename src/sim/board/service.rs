//! For hardware that does the work of a call itself, and for the devices whose work has no known time.
//!
//! Invariant: all such work is reported as a [`Transfer`], and the observer hears of its stores as of the CPU's.

use super::{Board, Intercepted, Report};
use crate::isa::{CycleKind, Flag};
use crate::sim::chips::upd765::Activity;
use crate::sim::cpu::Cpu;
use crate::sim::{AccessKind, FaultKind, Medium, Physical, Transfer, Watch};

impl Board {
    pub fn last_transfer(&self) -> Option<Transfer> {
        self.last_transfer
    }

    /// Work that goes on from a transfer which has just been reported.
    pub fn continue_transfer(&mut self, medium: Medium) -> Transfer {
        self.is_booting = false;
        *self.last_transfer.insert(Transfer {
            medium,
            instruction: self.instruction(),
            at: self.clock.moment(self.clock.now),
        })
    }

    pub fn note_transfer(&mut self, medium: Medium) {
        let transfer = self.continue_transfer(medium);
        self.report(Report::Transfer(transfer));
    }

    /// For what a write to a disc controller's port has set off. A ROM may look for a disc as it starts.
    pub fn follow_disc_controller(&mut self, port: u16, activity: Activity) {
        match activity {
            Activity::Transfer if self.media.disc.is_some() => self.note_transfer(Medium::Disc),
            Activity::Transfer if !self.is_booting => self.fail(FaultKind::NoDisc),
            Activity::Unmodelled => {
                self.fail_on_port(port, "a command for a whole track, or a scan, to the disc controller")
            }
            _ => {}
        }
    }

    /// The clocks since the run began.
    #[inline]
    pub fn elapsed(&self) -> u64 {
        self.clock.moment(self.clock.now).clock.0
    }

    /// Stores bytes from an address on, in no time.
    pub fn store(&mut self, address: u16, bytes: &[u8]) {
        for (offset, &value) in bytes.iter().enumerate() {
            let address = address.wrapping_add(offset as u16);
            if self.is_watched(address, Watch::Write) {
                let physical =
                    (self.slot(address).write != self.sink()).then_some(Physical(self.write_index(address) as u32));
                self.report_access(AccessKind::Write, address, physical, value, false);
            }
            self.report_store(address, value, false);
            self.poke(address, value);
        }
    }

    pub fn bytes_at(&self, address: u16, count: usize) -> Vec<u8> {
        (0..count).map(|offset| self.peek(address.wrapping_add(offset as u16))).collect()
    }

    /// Whether these bytes stand at an address.
    pub fn holds(&self, address: u16, bytes: &[u8]) -> bool {
        (0..).zip(bytes).all(|(offset, &byte)| self.peek(address.wrapping_add(offset)) == byte)
    }

    /// Ends a call that has been served, in the time of a RET.
    pub fn return_from_call(&mut self, cpu: &mut Cpu) -> Intercepted {
        self.spend(CycleKind::Fetch, 4, cpu.pc);
        cpu.pc = self.peek_word(cpu.sp());
        for _ in 0..2 {
            self.spend(CycleKind::Read, 3, cpu.sp());
            cpu.set_sp(cpu.sp().wrapping_add(1));
        }
        Intercepted::Served
    }
}

impl Cpu {
    /// The two flags by which firmware tells how a call went.
    pub(in crate::sim) fn set_outcome(&mut self, carry: bool, zero: bool) {
        let others = self.f() & !(Flag::Carry.mask() | Flag::Zero.mask());
        self.set_f(others | (u8::from(carry) * Flag::Carry.mask()) | (u8::from(zero) * Flag::Zero.mask()));
    }
}
