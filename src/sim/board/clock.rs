//! The board's time, and when the CPU must next stop for the hardware.
//!
//! Invariant: times are frame T-states. The count since the run began never jumps, whatever happens to them.

use crate::program::TStates;
use crate::sim::Moment;

#[derive(Clone, Copy, Default)]
pub struct Clock {
    pub(super) now: u32,
    /// The CPU runs until this time in one call,
    pub(super) cpu_limit: u32,
    /// and is called again until this one.
    pub(super) deadline: u32,
    /// When the hardware next needs attention.
    next_event: u32,
    /// The first time that has not been searched for the start of an interrupt pulse.
    unsearched: u32,
    frame: u64,
    /// What to add to `now` for the clocks since the run began.
    origin: u64,
    /// Clocks lost to contention, or with the bus held.
    pub(super) waited: u64,
}

impl Clock {
    #[inline(always)]
    pub fn now(&self) -> u32 {
        self.now
    }

    #[inline(always)]
    pub fn frame(&self) -> u64 {
        self.frame
    }

    #[inline(always)]
    pub fn moment(&self, t: u32) -> Moment {
        Moment { clock: TStates(self.origin.wrapping_add(t.into())), frame: self.frame, t }
    }

    #[inline(always)]
    pub fn move_to(&mut self, t: u32) {
        self.now = t;
    }

    #[inline(always)]
    pub fn pass(&mut self, clocks: u32) {
        self.now += clocks;
    }

    #[inline(always)]
    pub fn waited(&self) -> u64 {
        self.waited
    }

    pub fn set_waited(&mut self, clocks: u64) {
        self.waited = clocks;
    }

    /// Makes `clocks` the count since the run began.
    pub fn set_elapsed(&mut self, clocks: TStates) {
        self.origin = clocks.0.wrapping_sub(self.now.into());
    }

    pub(super) fn restart_counts(&mut self) {
        self.frame = 0;
        self.waited = 0;
        self.set_elapsed(TStates(0));
    }

    /// For a change of speed: `convert` turns the frame's old T-states into its new ones.
    pub fn rescale(&mut self, convert: impl Fn(u32) -> u32) {
        let elapsed = self.moment(self.now).clock;
        self.now = convert(self.now);
        self.unsearched = convert(self.unsearched);
        self.set_elapsed(elapsed);
    }

    /// The present frame has ended after `length` clocks.
    pub fn begin_frame(&mut self, length: u32) {
        self.now -= length;
        self.origin = self.origin.wrapping_add(length.into());
        self.frame += 1;
        self.unsearched = 0;
        self.reschedule();
    }

    #[inline(always)]
    pub fn deadline(&self) -> u32 {
        self.deadline
    }

    #[inline(always)]
    pub fn set_deadline(&mut self, t: u32) {
        self.deadline = t;
    }

    /// Whether the CPU's last run ended only because it had been long.
    #[inline(always)]
    pub fn has_only_paused(&self) -> bool {
        self.cpu_limit != 0 && (self.cpu_limit..self.deadline).contains(&self.now)
    }

    #[inline(always)]
    pub fn next_event(&self) -> u32 {
        self.next_event
    }

    /// Forgets when the hardware asked for attention, so that it can ask anew.
    pub fn clear_events(&mut self) {
        self.next_event = u32::MAX;
    }

    /// Makes sure that the hardware gets attention by `t`, if that is still to come.
    pub fn wake_at(&mut self, t: u32) {
        if t > self.now {
            self.next_event = self.next_event.min(t);
        }
    }

    /// Gives the hardware attention as soon as this instruction ends.
    pub fn reschedule(&mut self) {
        self.cpu_limit = 0;
        self.deadline = 0;
        self.next_event = 0;
    }

    /// Whether `t` has passed since the hardware last had attention.
    pub(super) fn has_just_passed(&self, t: u32) -> bool {
        (self.unsearched..=self.now).contains(&t)
    }

    /// The hardware has had attention.
    pub fn finish_attention(&mut self) {
        self.unsearched = self.now + 1;
    }
}
