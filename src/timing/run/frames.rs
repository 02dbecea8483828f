//! Frame times, and the contracts that are about them: `every`, `spare`, `at` and `by`.
//!
//! Invariant: times are counted on from the start of the run and never wrap. The frame time of a contract is that less
//! the start of the frame in which the last HALT woke or `sync` was passed.

use super::tally::{Occasion, Tally};
use crate::program::contract::Rule;
use crate::sim::{Machine, Moment};
use crate::timing::plan::{self, Plan};

/// The clocks of a HALT's fetch, after which it can take an interrupt.
const HALT: u32 = 4;

#[derive(Clone, Default)]
pub struct Frames {
    /// When the present frame began.
    frame_start: u64,
    last_length: u64,
    /// The frame that frame times count from: its number, and when it began.
    origin: (u64, u64),
    last_raise: u64,
    /// The last frame in which the CPU took an interrupt.
    interrupted_in: Option<u64>,
    beat: Option<Beat>,
    pub beats: u64,
    /// When the program arrived at the HALT or `sync` at which it is waiting.
    pub waiting_since: Option<u64>,
    /// Arrivals at a `spare` whose deadline is still to come: contract, time and occasion.
    early: Vec<(usize, u64, Occasion)>,
    points: Vec<Point>,
}

/// A HALT that woke, or a `sync` that was passed.
#[derive(Clone, Copy)]
struct Beat {
    /// When the interrupt was raised that woke it, or when the `sync`'s frame began.
    began: u64,
    deadline: Option<u64>,
}

/// What one contract has seen.
#[derive(Clone, Copy, Default)]
struct Point {
    arrivals: u64,
    /// The frame in which its `unless` label was reached, until the next arrival.
    excused_since: Option<u64>,
    /// For `every`: the last frame of the period of the last arrival, and how many periods there have been in a row.
    period_end: i64,
    periods: u64,
    /// The frame that the last arrival's time counted from, and by how many frames those have fallen behind.
    origin: u64,
    lag: i64,
}

impl Frames {
    pub fn new(plan: &Plan) -> Self {
        Self { points: vec![Point::default(); plan.contracts.len()], ..Self::default() }
    }

    /// For a moment of the present frame.
    #[inline]
    pub fn since_start(&self, at: Moment) -> u64 {
        self.frame_start + u64::from(at.t)
    }

    #[inline]
    pub fn frame_time(&self, at: Moment) -> i64 {
        (self.since_start(at) - self.origin.1) as i64
    }

    pub fn next_frame(&mut self, length: u64) {
        (self.frame_start, self.last_length) = (self.frame_start + length, length);
    }

    /// Where judging begins before any HALT or `sync`, frame times count from there.
    pub fn begin(&mut self, at: Moment) {
        if self.beat.is_none() {
            self.origin = (at.frame, self.frame_start);
        }
    }

    pub fn interrupt_raised(&mut self, plan: &Plan, machine: &Machine, at: Moment, tallies: &mut [Tally]) {
        self.last_raise = self.since_start(at);
        self.beat.iter_mut().for_each(|beat| beat.deadline = beat.deadline.or(Some(self.last_raise)));
        for (contract, arrival, occasion) in self.early.drain(..) {
            judge_spare(
                plan.contracts[contract],
                machine,
                [arrival, self.last_raise],
                occasion,
                &mut tallies[contract],
            );
        }
    }

    pub fn interrupt_taken(&mut self, at: Moment, woke: bool) {
        self.interrupted_in = Some(at.frame);
        if woke {
            self.beat(at, Beat { began: self.last_raise, deadline: None });
        }
    }

    pub fn pass_sync(&mut self, machine: &Machine) {
        let deadline = Some(self.frame_start + u64::from(machine.timing().frame()));
        self.beat(machine.now(), Beat { began: self.frame_start, deadline });
    }

    fn beat(&mut self, at: Moment, beat: Beat) {
        (self.beat, self.beats, self.waiting_since, self.origin) =
            (Some(beat), self.beats + 1, None, (at.frame, self.frame_start));
    }

    /// Whether work that began before a frame has yet to come to a HALT or `sync`.
    pub fn is_working_since_before(&self, frame: u64) -> bool {
        self.beat.is_some() && self.waiting_since.is_none() && self.origin.0 < frame
    }

    pub fn origin_frame(&self) -> u64 {
        self.origin.0
    }

    pub fn has_arrived(&self, contract: usize) -> bool {
        self.points[contract].arrivals > 0
    }

    /// Whether a `spare` still waits for its deadline, an `unless` for its excuse to end, or the program for the beam.
    pub fn is_unsettled(&self) -> bool {
        let is_excused = |point: &Point| point.excused_since.is_some() && point.arrivals > 0;
        !self.early.is_empty() || self.points.iter().any(is_excused) || self.is_stuck()
    }

    /// Whether the program has waited at a HALT or `sync` for longer than any wait for the beam takes.
    pub fn is_stuck(&self) -> bool {
        self.waiting_since.is_some_and(|since| since + 2 * self.last_length < self.frame_start)
    }

    pub fn is_excused(&self, contract: usize) -> bool {
        self.points[contract].excused_since.is_some()
    }

    pub fn excuse(&mut self, plan: &Plan, contract: usize, occasion: Occasion, tally: &mut Tally) {
        // Frames that were dropped before the label was reached stay dropped.
        self.judge_silence(plan, contract, occasion.at.frame, occasion, tally);
        self.points[contract].excused_since.get_or_insert(occasion.at.frame);
    }

    /// The program has reached a contract's instruction.
    pub fn arrive(&mut self, plan: &Plan, contract: usize, machine: &Machine, occasion: Occasion, tally: &mut Tally) {
        let (point, at) = (&mut self.points[contract], occasion.at);
        let excused = point.excused_since.take().inspect(|since| tally.excused += at.frame - since + 1);
        let is_first = point.arrivals == 0;
        point.arrivals += 1;
        match plan.contracts[contract].rule {
            Rule::Every { frames, .. } => {
                self.every(contract, frames.into(), is_first || excused.is_some(), machine, occasion, tally)
            }
            _ if excused.is_some() => {}
            Rule::Spare { frames, .. } => {
                let Some(beat) = self.beat.filter(|_| !is_first) else { return };
                let later = frames.map(|frames| beat.began + u64::from(frames) * u64::from(machine.timing().frame()));
                match later.or(beat.deadline) {
                    Some(deadline) => judge_spare(
                        plan.contracts[contract],
                        machine,
                        [self.since_start(at), deadline],
                        occasion,
                        tally,
                    ),
                    None => self.early.push((contract, self.since_start(at), occasion)),
                }
            }
            Rule::Window { earliest, latest, .. } => {
                let ((earliest, latest), t) = (plan::window(earliest, latest, machine.timing()), self.frame_time(at));
                tally.observe(t, occasion);
                tally.narrow(earliest.map(|earliest| t - earliest), Some(latest - t));
                let uncounted = if self.beat.is_none() && at.frame > self.origin.0 {
                    ", with no HALT or `sync` to count from"
                } else {
                    ""
                };
                match earliest.filter(|&earliest| t < earliest) {
                    Some(earliest) => {
                        tally.fail(earliest - t, occasion, || format!("reached at T {t}, {} T early", earliest - t))
                    }
                    None if t > latest => tally
                        .fail(t - latest, occasion, || format!("reached at T {t}, {} T late{uncounted}", t - latest)),
                    None => {}
                }
            }
            _ => {}
        }
    }

    fn every(
        &mut self,
        contract: usize,
        period: i64,
        restarts: bool,
        machine: &Machine,
        occasion: Occasion,
        tally: &mut Tally,
    ) {
        let (at, timing) = (occasion.at, machine.timing());
        // A HALT that is reached while the interrupt is still held has missed nothing.
        let is_halt = machine.instruction_at(machine.pc()).form.mnemonic == crate::isa::Mnemonic::Halt;
        let is_in_time =
            is_halt && machine.cpu().iff1 && at.t + HALT < timing.interrupt && self.interrupted_in != Some(at.frame);
        let (frame, point) = (at.frame as i64 - i64::from(is_in_time), &mut self.points[contract]);
        let gap = (self.origin.0 - std::mem::replace(&mut point.origin, self.origin.0)) as i64;
        if restarts {
            return (point.period_end, point.periods, point.lag) = (frame, 0, 0);
        }
        if frame <= point.period_end {
            if point.periods > 0 {
                tally.fail(0, occasion, || format!("reached twice in {}", frame_span(point.period_end, period)));
            }
            return;
        }
        let due = point.period_end + period;
        let room = ((due + 1 - at.frame as i64) * i64::from(timing.frame()) - i64::from(at.t)).max(if frame <= due {
            0
        } else {
            i64::MIN
        });
        // One dropped frame can hide in a period of several, by moving all later arrivals to its other end.
        point.lag += if point.periods > 0 && gap > 0 { gap - period } else { 0 };
        if frame > due {
            tally.fail(1 - room, occasion, || {
                format!("not reached in {}: it came {} T late", frame_span(due, period), -room)
            });
        } else if point.lag > 0 {
            tally.fail(0, occasion, || format!("a frame was dropped: one round took {gap} frames"));
        }
        tally.observe(room, occasion);
        tally.narrow(None, Some(room));
        (point.period_end, point.periods, point.lag) = (due.max(frame), point.periods + 1, point.lag.min(0));
    }

    /// Fails an `every` that is overdue as `frame` begins.
    pub fn judge_silence(&self, plan: &Plan, contract: usize, frame: u64, occasion: Occasion, tally: &mut Tally) {
        let (point, Rule::Every { frames, .. }) = (self.points[contract], &plan.contracts[contract].rule) else {
            return;
        };
        let due = point.period_end + i64::from(*frames);
        if point.arrivals > 0 && point.excused_since.is_none() && due < frame as i64 {
            tally.fail(0, occasion, || {
                format!("not reached in {}, nor by frame {frame}", frame_span(due, (*frames).into()))
            });
        }
    }
}

fn frame_span(last: i64, count: i64) -> String {
    if count == 1 { format!("frame {last}") } else { format!("frames {}..{last}", last - count + 1) }
}

fn judge_spare(
    contract: &crate::program::Contract,
    machine: &Machine,
    times: [u64; 2],
    occasion: Occasion,
    tally: &mut Tally,
) {
    let Rule::Spare { least, .. } = contract.rule else { return };
    let (frame, stall) = (u64::from(machine.timing().frame()), machine.stall().unwrap_or_default());
    let [arrival, deadline] = times.map(|time| {
        let held_in_frame = ((time % frame) as u32).clamp(stall.start, stall.end) - stall.start;
        (time - time / frame * stall.len() as u64 - u64::from(held_in_frame)) as i64
    });
    // An arrival just after a stall has used no time since the deadline, but has missed it all the same.
    let spare = if times[0] > times[1] { (deadline - arrival).min(-1) } else { deadline - arrival };
    let room = spare - plan::t_states(least, machine.timing());
    tally.observe(spare, occasion);
    tally.narrow(None, Some(room));
    if room < 0 {
        tally.fail(-room, occasion, || match spare {
            ..0 => format!("the deadline was overrun by {} T", -spare),
            _ => format!("only {spare} T were spare, {} T too few", -room),
        });
    }
}
