//! Time as the beam keeps it.
//!
//! Invariant: it is counted in ticks from the start of the run, and never wraps. A tick is a clock at the machine's
//! top speed, so a Next that changes its speed keeps its place in the frame.

use std::ops::Range;

use crate::sim::{Machine, Moment};

pub type Ticks = i64;

#[derive(Clone, Copy, Default)]
pub struct Clock {
    pub frame_start: Ticks,
}

impl Clock {
    /// For a moment of the present frame.
    #[inline]
    pub fn ticks(&self, machine: &Machine, at: Moment) -> Ticks {
        self.frame_start + Ticks::from(at.t) * Ticks::from(machine.slowdown())
    }

    pub fn next_frame(&mut self, machine: &Machine, length: u64) {
        self.frame_start += length as Ticks * Ticks::from(machine.slowdown());
    }
}

/// The present frame, in ticks.
#[derive(Clone)]
pub struct Rate {
    pub t_state: Ticks,
    pub line: Ticks,
    pub frame: Ticks,
    /// The part in which the picture stops the CPU.
    stall: Range<Ticks>,
}

impl Rate {
    pub fn of(machine: &Machine) -> Self {
        let t_state = Ticks::from(machine.slowdown());
        let ticks = |t_states: u32| Ticks::from(t_states) * t_state;
        let stall = machine.stall().unwrap_or_default();
        let timing = machine.timing();
        Self {
            t_state,
            line: ticks(timing.line),
            frame: ticks(timing.frame()),
            stall: ticks(stall.start)..ticks(stall.end),
        }
    }

    /// Rounded down, so that a margin is never too large and an overrun never 0.
    pub fn t_states(&self, ticks: Ticks) -> i64 {
        ticks.div_euclid(self.t_state)
    }

    pub fn stall_per_frame(&self) -> Ticks {
        self.stall.end - self.stall.start
    }

    /// The time for which the CPU can run between two moments. It is negative if the second is the earlier.
    pub fn usable(&self, from: Ticks, to: Ticks) -> Ticks {
        let running = |time: Ticks| {
            let in_frame = time.rem_euclid(self.frame).clamp(self.stall.start, self.stall.end) - self.stall.start;
            time - time.div_euclid(self.frame) * self.stall_per_frame() - in_frame
        };
        // What comes just after a stall has used no time since, but is late all the same.
        if to < from { (running(to) - running(from)).min(-1) } else { running(to) - running(from) }
    }

    pub fn nearest_frames(&self, ticks: Ticks) -> i64 {
        (ticks + self.frame / 2).div_euclid(self.frame)
    }

    /// The first moment after `after` at which the beam is where it is at `like`.
    pub fn next_like(&self, like: Ticks, after: Ticks) -> Ticks {
        after + 1 + (like - after - 1).rem_euclid(self.frame)
    }
}
