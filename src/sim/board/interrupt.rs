//! The CPU's INT line.
//!
//! Invariant: each interrupt that is raised is handed out once, even if its pulse was over before anyone looked.

use super::Board;
use crate::sim::Moment;

#[derive(Clone, Copy, Default)]
pub struct InterruptLine {
    is_active: bool,
    /// When an interrupt was raised that the observer has yet to hear of.
    raised: Option<Moment>,
    /// The CPU's mode, which the Next follows on the bus.
    mode: u8,
    awaits_reti: bool,
    has_seen_reti: bool,
}

impl InterruptLine {
    #[inline(always)]
    pub fn is_active(&self) -> bool {
        self.is_active
    }

    pub fn set(&mut self, is_active: bool) {
        self.is_active = is_active;
    }

    pub fn note_raised(&mut self, at: Moment) {
        self.raised = Some(at);
    }

    #[inline]
    pub fn take_raised(&mut self) -> Option<Moment> {
        self.raised.take()
    }

    pub fn mode(&self) -> u8 {
        self.mode
    }

    /// Whether the hardware wants attention after the next RETI.
    pub fn await_reti(&mut self, awaits: bool) {
        self.awaits_reti = awaits;
    }

    pub fn take_reti(&mut self) -> bool {
        std::mem::take(&mut self.has_seen_reti)
    }
}

impl Board {
    #[inline]
    pub fn follow_interrupt_mode(&mut self, mode: u8) {
        if std::mem::replace(&mut self.interrupt.mode, mode) != mode {
            self.clock.reschedule();
        }
    }

    #[inline(always)]
    pub(super) fn note_reti(&mut self) {
        if self.interrupt.awaits_reti {
            self.interrupt.has_seen_reti = true;
            self.clock.reschedule();
        }
    }

    /// Whether an interrupt pulse that starts at `start` is on now. Asks for attention at both its edges.
    pub fn pulse(&mut self, start: u32) -> bool {
        let end = start + self.timing.interrupt;
        self.clock.wake_at(start);
        self.clock.wake_at(end);
        if end > start && self.clock.has_just_passed(start) {
            self.interrupt.note_raised(self.clock.moment(start));
        }
        (start..end).contains(&self.clock.now)
    }

    /// For a frame of fixed length whose start is the only interrupt: sets the line, and does [`Self::end_of_frame`].
    pub fn follow_plain_frame(&mut self) -> Option<u32> {
        self.interrupt.is_active = self.pulse(0);
        self.end_of_frame()
    }

    /// For a frame of fixed length: that length if it has ended. Asks for attention then.
    pub fn end_of_frame(&mut self) -> Option<u32> {
        let length = self.timing.frame();
        self.clock.wake_at(length);
        (self.clock.now >= length).then_some(length)
    }
}
