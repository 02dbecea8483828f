//! All paths through a routine, with loops unrolled, and the least and most time over them and over start times.
//!
//! Invariant: no wait lets a later cycle overtake an earlier one. So the latest arrival at a step follows from the
//! latest arrivals at the steps before it, and the work grows with the steps and not with the paths.

use std::collections::BinaryHeap;
use std::ops::{Range, RangeInclusive};

use super::paging::{Certainty, View};
use super::state::State;
use crate::analysis::values::{Fetched, Pool};
use crate::isa::{CycleKind, Mnemonic};
use crate::target::{ContendedClocks, Timing};

/// Start times that a search tries, however long the routine.
const FEWEST_STARTS: usize = 100;

/// Each step comes after those that lead to it. The first is the entry.
pub type Graph = Vec<Step>;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Step {
    /// The same twice, unless paths meet here.
    pub from: [u32; 2],
    pub cost: StepTime,
    /// For a block instruction: how many more times it runs, at the least and at the most.
    pub repeats: [u16; 2],
    /// `None` where paths meet, or for instructions that are only summed.
    pub instruction: Option<Executed>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Executed {
    pub address: u16,
    pub view: u8,
    pub is_taken: bool,
    /// The branch could also have gone the other way.
    pub is_choice: bool,
    /// It comes after the point from which instructions of fixed cost are only summed.
    pub is_late: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct StepTime {
    pub clocks: u32,
    /// The clocks, as bits, before which contention is looked up; and those where it may be, as an address is unknown.
    contended: u32,
    perhaps_contended: u32,
    /// Clocks that the data can add, and those that an unknown address may.
    variable: u32,
    doubtful: u32,
}

/// The least and most clocks of some paths, and the waits that may come on top.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Span {
    pub least: u64,
    pub most: u64,
    pub doubtful: u64,
}

impl Span {
    /// From the first of some steps, which follows step `first - 1` of its graph, to each of them.
    pub fn to_each(steps: &[Step], first: usize, delay: u32) -> Vec<Self> {
        let mut spans: Vec<Self> = Vec::with_capacity(steps.len());
        for step in steps {
            let [one, other] = step.from.map(|from| {
                (from as usize).checked_sub(first).and_then(|index| spans.get(index).copied()).unwrap_or_default()
            });
            let own = step.cost.span(delay).times(step.repeats.map(|repeats| u64::from(repeats) + 1));
            spans.push(one.or(other).then(own));
        }
        spans
    }

    pub fn or(self, other: Self) -> Self {
        let most = self.most.max(other.most);
        let worst = (self.most + self.doubtful).max(other.most + other.doubtful);
        Self { least: self.least.min(other.least), most, doubtful: worst - most }
    }

    pub fn then(self, next: Self) -> Self {
        Self { least: self.least + next.least, most: self.most + next.most, doubtful: self.doubtful + next.doubtful }
    }

    pub fn times(self, [least, most]: [u64; 2]) -> Self {
        Self { least: self.least * least, most: self.most * most, doubtful: self.doubtful * most }
    }
}

impl StepTime {
    /// `state` is that before the instruction.
    pub fn of(fetched: &Fetched, is_taken: bool, pc: u16, state: &State, view: &View, pool: &mut Pool) -> Self {
        use Mnemonic::{Lddrx, Lddx, Ldirx, Ldix, Ldpirx};
        let mut cost = Self::default();
        let waits = view.machine.waits();
        let contention = &view.machine.timing().contention;
        let is_contended = view.has_contention();
        for cycle in fetched.form.cycles(is_taken) {
            let is_port = matches!(cycle.kind, CycleKind::In | CycleKind::Out);
            let mut slots = 0;
            let mut parity = Some(1);
            if is_contended || waits.read > 0 {
                let [low, high] = fetched.bus_address(state, pc, cycle.address, pool);
                slots =
                    high.constant().map_or_else(|| pool.values(high, &state.domains).slots(), |high| 1 << (high >> 5));
                parity = if is_port { pool.has_bit(low, 1, &state.domains).map(u8::from) } else { parity };
            }
            let clocks = u32::from(cycle.clocks);
            cost.clocks = crate::target::Waits { read: 0, ..waits }.start(cycle.kind, cost.clocks);
            // These copies skip the bytes that equal A, and then read in place of the write.
            let may_read =
                cycle.kind == CycleKind::Write && matches!(fetched.form.mnemonic, Ldix | Ldirx | Lddx | Lddrx | Ldpirx);
            if waits.read > 0 && (may_read || matches!(cycle.kind, CycleKind::Fetch | CycleKind::Read)) {
                match view.waits_to_read(slots) {
                    Certainty::Always if may_read => cost.variable += waits.read,
                    Certainty::Always => cost.clocks += waits.read,
                    Certainty::Perhaps => cost.doubtful += waits.read,
                    Certainty::Never => {}
                }
            }
            if is_contended {
                let slow = view.is_slow(slots, cycle.kind == CycleKind::Write);
                let waits = |is_slow, is_even| contention.clocks_of(cycle.kind, clocks, is_slow, is_even).0;
                // Being slow only adds waits. Of a slow port the odd one has more, and of a quick port the even one.
                let least_slow = slow == Certainty::Always;
                let most_slow = slow != Certainty::Never;
                let certain = waits(least_slow, parity.map_or(least_slow, |bit| bit == 0));
                let possible = waits(most_slow, parity.map_or(!most_slow, |bit| bit == 0));
                cost.contended |= certain << cost.clocks;
                cost.perhaps_contended |= (possible & !certain) << cost.clocks;
            }
            cost.clocks += clocks;
        }
        Self { clocks: cost.clocks.next_multiple_of(waits.alignment), ..cost }
    }

    pub fn fixed(clocks: u32) -> Self {
        Self { clocks, ..Self::default() }
    }

    /// `None` if it is too long to count.
    pub fn spanning(span: Span) -> Option<Self> {
        let [clocks, variable, doubtful] = [span.least, span.most - span.least, span.doubtful].map(u32::try_from);
        Some(Self { variable: variable.ok()?, doubtful: doubtful.ok()?, ..Self::fixed(clocks.ok()?) })
    }

    /// Wherever the beam is. `delay` is the longest that the picture holds the CPU up at once.
    pub fn span(&self, delay: u32) -> Span {
        let doubtful = self.doubtful + (self.contended | self.perhaps_contended).count_ones() * delay;
        Span {
            least: self.clocks.into(),
            most: u64::from(self.clocks) + u64::from(self.variable),
            doubtful: doubtful.into(),
        }
    }

    pub fn is_fixed(&self) -> bool {
        *self == Self::fixed(self.clocks)
    }

    /// Whether it depends on an address that is not known.
    pub fn is_in_doubt(&self) -> bool {
        self.perhaps_contended != 0 || self.doubtful != 0
    }

    pub fn meets_the_beam(&self) -> bool {
        self.contended | self.perhaps_contended != 0
    }
}

/// Which path to follow, and what to make of unknown addresses.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Case {
    pub is_longest: bool,
    pub doubts_cost: bool,
}

/// A machine's contention, for each T-state of the frame.
pub struct Delays {
    table: Vec<u8>,
    line: u32,
    /// From the first contended clock to the end of the last contended line.
    screen: Range<u32>,
}

impl Delays {
    /// `None` if a wait would let a later cycle end sooner, as only a target file of one's own can have it.
    pub fn of(timing: &Timing) -> Option<Self> {
        let first = timing.first_pixel.saturating_sub(timing.contention.lead);
        let screen = first..(first + timing.screen_lines * timing.line).min(timing.frame());
        let line: Vec<_> = (first..first + timing.line).map(|t| timing.delay(t)).collect();
        let mut table = vec![0; timing.frame() as usize];
        for (delay, &own) in table[screen.start as usize..screen.end as usize].iter_mut().zip(line.iter().cycle()) {
            *delay = own;
        }
        let keeps_order =
            line.iter().zip(line[1..].iter().chain(&[0])).all(|(&now, &next)| now <= next.saturating_add(1));
        keeps_order.then_some(Self { table, line: timing.line, screen })
    }
}

/// One end of a range of times.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Extreme {
    /// No start time gives a time beyond this.
    pub limit: u64,
    /// This start time gives this time, which equals the limit unless the search was cut short.
    pub reached: u64,
    pub start: u32,
}

/// What takes the CPU away in each frame: interrupt handlers, and the Ondra's picture.
#[derive(Clone, Debug, Default)]
pub struct Interruptions {
    pub frame: u64,
    /// When each begins and the most that it takes, in order. Together they are shorter than the frame.
    pub list: Vec<(u64, u64)>,
}

impl Interruptions {
    /// Those that begin after a time, for ever.
    pub fn after(&self, time: u64) -> impl Iterator<Item = (u64, u64)> {
        let frames = (time / self.frame.max(1)..).take_while(|_| !self.list.is_empty());
        let all =
            frames.flat_map(move |frame| self.list.iter().map(move |&(at, length)| (frame * self.frame + at, length)));
        all.skip_while(move |&(at, _)| at <= time)
    }

    /// When work ends that goes on from one time, and would end at another if it were left alone.
    pub fn postpone(&self, from: u64, mut to: u64) -> u64 {
        for (at, length) in self.after(from) {
            if at > to {
                break;
            }
            to += length;
        }
        to
    }
}

/// Tells when a step ends.
#[derive(Clone, Copy)]
pub struct Pace<'a> {
    /// `None` if no step meets the beam.
    pub delays: Option<&'a Delays>,
    pub interruptions: Option<&'a Interruptions>,
}

impl Pace<'_> {
    #[inline]
    pub fn end(&self, step: &Step, mut time: u64, case: Case) -> u64 {
        let Step { cost, repeats, .. } = step;
        let rounds = u64::from(repeats[usize::from(case.is_longest)]) + 1;
        let clocks = u64::from(cost.clocks)
            + if case.is_longest { cost.variable.into() } else { 0 }
            + if case.doubts_cost { cost.doubtful.into() } else { 0 };
        let contended = cost.contended | if case.doubts_cost { cost.perhaps_contended } else { 0 };
        let postponed = |from, to| self.interruptions.map_or(to, |interruptions| interruptions.postpone(from, to));
        let Some(Delays { table, .. }) = self.delays.filter(|_| contended != 0) else {
            return postponed(time, time + clocks * rounds);
        };
        let frame = table.len() as u64;
        let wrapped = |t: u64| if t < frame { t } else { t % frame };
        let delay = |t: u32| u32::from(table[wrapped(t.into()) as usize]);
        for _ in 0..rounds {
            let waited = ContendedClocks(contended).total_delay(wrapped(time) as u32, delay);
            time = postponed(time, time + clocks + u64::from(waited));
        }
        time
    }
}

pub struct Timer<'a> {
    graph: &'a [Step],
    pace: Pace<'a>,
    times: Vec<u64>,
}

impl<'a> Timer<'a> {
    pub fn new(graph: &'a [Step], pace: Pace<'a>) -> Self {
        Self { graph, pace, times: vec![0; graph.len()] }
    }

    /// How long it takes to the last step. With no start time, contention is left out.
    pub fn duration(&mut self, start: Option<u32>, case: Case) -> u64 {
        let pace = if start.is_some() { self.pace } else { Pace { delays: None, interruptions: None } };
        let start = u64::from(start.unwrap_or(0));
        self.times[0] = start;
        for (index, step) in self.graph.iter().enumerate().skip(1) {
            let [one, other] = step.from.map(|from| self.times[from as usize]);
            self.times[index] = pace.end(step, if case.is_longest { one.max(other) } else { one.min(other) }, case);
        }
        self.times[self.graph.len() - 1] - start
    }

    /// The steps that give that duration, in order, each with how often it runs and the time that it takes.
    pub fn path(&mut self, start: u32, case: Case) -> Vec<(Option<Executed>, u64, u64)> {
        self.duration(Some(start), case);
        let mut path = Vec::new();
        let mut index = self.graph.len() - 1;
        while index > 0 {
            let [one, other] = self.graph[index].from.map(|step| step as usize);
            let before = if (self.times[one] >= self.times[other]) == case.is_longest { one } else { other };
            let rounds = u64::from(self.graph[index].repeats[usize::from(case.is_longest)]) + 1;
            path.push((self.graph[index].instruction, rounds, self.times[index] - self.times[before]));
            index = before;
        }
        path.reverse();
        path
    }

    /// The most or least time over the start times given. After visiting `work` steps, the search settles for a bound.
    pub fn extreme(&mut self, starts: &RangeInclusive<u32>, case: Case, work: usize) -> Extreme {
        let first = *starts.start();
        let last = *starts.end();
        let Some(delays) = self.pace.delays else {
            let time = self.duration(None, case);
            return Extreme { limit: time, reached: time, start: first };
        };
        // Scores are times, negated for the least, so that more is always further out.
        let score = |time: u64| if case.is_longest { time as i64 } else { -(time as i64) };
        let size: usize = self.graph.iter().map(|step| 1 + usize::from(step.repeats[1])).sum();
        let fewest = FEWEST_STARTS.min(FEWEST_STARTS * work / 10 / size).max(2);
        let mut evaluations = (work / size).max(fewest);
        let is_alone = self.pace.interruptions.is_none();
        let uncontended = self.duration(None, case);
        let mut best = (i64::MIN, first);
        let mut ceiling = if case.is_longest { i64::MAX } else { score(uncontended) };
        let mut try_start = |start: u32, best: &mut (i64, u32)| {
            let score = score(self.duration(Some(start), case));
            if starts.contains(&start) && score > best.0 {
                *best = (score, start);
            }
            score
        };
        if !case.is_longest {
            try_start(delays.screen.end.clamp(first, last), &mut best);
        } else if is_alone && last - first > delays.line && uncontended < delays.screen.len() as u64 {
            // No start is worse than the worst in the first line, provided that the routine then ends on the screen.
            let first_line = delays.screen.start..delays.screen.start + delays.line;
            let worst = first_line.map(|start| try_start(start, &mut best)).max().unwrap_or(0);
            if worst + i64::from(delays.line) < delays.screen.len() as i64 {
                ceiling = worst;
            }
        }
        // The routine ends no later for starting earlier, so one end of a range of starts bounds all of it.
        let mut bounded = |first: u32, last: u32, best: &mut (i64, u32)| {
            (try_start(if case.is_longest { last } else { first }, best) + i64::from(last - first), first, last)
        };
        let mut ranges = BinaryHeap::new();
        ranges.extend((best.0 < ceiling).then(|| bounded(first, last, &mut best)));
        let mut limit = i64::MIN;
        while let Some((bound, first, last)) = ranges.pop().filter(|range| range.0.min(ceiling) > best.0) {
            if evaluations < 2 {
                limit = bound.min(ceiling);
                break;
            }
            let middle = first.midpoint(last);
            ranges.extend([bounded(first, middle, &mut best), bounded(middle + 1, last, &mut best)]);
            evaluations -= 2;
        }
        let limit = limit.max(best.0);
        Extreme { limit: limit.unsigned_abs(), reached: best.0.unsigned_abs(), start: best.1 }
    }
}

/// Adds the time for which the CPU is held in each frame to a routine that needs `clocks`. Gives the most or least
/// time, and a start that leads to it.
pub fn with_stalls(
    clocks: u64,
    stall: &Range<u32>,
    frame: u32,
    starts: &RangeInclusive<u32>,
    is_longest: bool,
) -> (u64, u32) {
    let held = stall.len() as u64;
    let usable = u64::from(frame) - stall.len() as u64;
    let times = starts.clone().map(|start| {
        let first_fetch = Some(start % frame).filter(|t| !stall.contains(t)).unwrap_or(stall.end);
        let before_stall = u64::from((stall.start + frame - first_fetch) % frame);
        (clocks + clocks.checked_sub(before_stall).map_or(0, |rest| (rest / usable + 1) * held), start)
    });
    if is_longest { times.rev().max_by_key(|time| time.0) } else { times.min_by_key(|time| time.0) }
        .unwrap_or((clocks, 0))
}
