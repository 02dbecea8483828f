//! Hands arrivals, waits and excuses to the contracts that are about the frame.
//!
//! Invariant: once the judged frames are over, only what began inside them is still judged.

use super::clock::{Rate, Ticks};
use super::laps::{Judging, Laps};
use super::pace::{Pace, Passage, Stamp, Thread, Wait};
use super::spare::Spare;
use super::tally::{Interval, Occasion, Tally, UNTIMED};
use super::window::Window;
use crate::analysis::polls::Poll;
use crate::analysis::source_map::place_at;
use crate::program::contract::Rule;
use crate::sim::{Machine, Moment};
use crate::timing::plan::Plan;

/// `spare` does not say how many frames a lap has. One with more than this has surely lost its way.
const LONGEST_LAP_OF_SPARE: i64 = 8;

/// Where a run stands towards the contracts about laps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    /// No lap has begun.
    Outside,
    InLap,
    /// The lap is excused, or already late.
    Excused,
}

impl Standing {
    pub fn is_in_lap(self) -> bool {
        self == Self::InLap
    }
}

#[derive(Clone, Default)]
pub struct Pacing {
    /// Each with its contract's index, in order.
    points: Vec<(usize, Point)>,
    /// The contracts that are judged as the next wait ends, each with the depth of handlers that it was reached in.
    armed: Vec<(usize, usize)>,
    /// When the judged frames ended.
    pub end: Option<Ticks>,
    /// The main program has met a contract that means nothing once it stops waiting.
    pub needs_waits: bool,
    /// How many laps have ended, and when the last did. Where contracts share a loop, the first to be reached counts.
    pub laps: u64,
    leader: Option<usize>,
    /// The others that have been reached since the leader last was.
    arrivals: Vec<usize>,
    last_arrival: Ticks,
    untimed: Vec<Untimed>,
}

/// A contract's present lap has worked with a medium.
#[derive(Clone)]
struct Untimed {
    contract: usize,
    /// When it last did, and how.
    at: Ticks,
    work: String,
    /// The lap up to its first such work. An `unless` must name a label in that part.
    lead_in: Option<Interval>,
}

#[derive(Clone)]
enum Point {
    Laps(Box<Laps>),
    Spare(Box<Spare>),
    Window(Window),
}

/// The run, as the contracts see it.
pub struct Scope<'a> {
    pub plan: &'a Plan<'a>,
    pub machine: &'a Machine,
    pub pace: &'a Pace<'a>,
    pub occasion: Occasion,
    pub tallies: &'a mut [Tally],
}

impl Scope<'_> {
    fn judging(&mut self, contract: usize) -> Judging<'_> {
        Judging {
            rule: &self.plan.contracts[contract].rule,
            machine: self.machine,
            pace: self.pace,
            units: self.plan.units(contract, self.machine.timing()),
            occasion: self.occasion,
            tally: &mut self.tallies[contract],
        }
    }
}

impl Point {
    fn under_way(&self) -> Option<Stamp> {
        match self {
            Self::Laps(laps) => laps.under_way(),
            Self::Spare(spare) => spare.under_way(),
            Self::Window(_) => None,
        }
    }

    fn excused_since(&self) -> Option<Stamp> {
        match self {
            Self::Laps(laps) => laps.excused_since(),
            Self::Spare(spare) => spare.excused_since(),
            Self::Window(window) => window.excused_since(),
        }
    }

    /// Whether what it would judge next began before `end`.
    fn is_open(&self, end: Option<Ticks>) -> bool {
        end.is_none_or(|end| self.under_way().or(self.excused_since()).is_some_and(|start| start.ticks < end))
    }
}

impl Pacing {
    pub fn new(plan: &Plan) -> Self {
        let point = |(index, rule): (usize, &Rule)| match rule {
            Rule::Every { .. } | Rule::Lap { .. } => Some((index, Point::Laps(Box::default()))),
            Rule::Spare { .. } => Some((index, Point::Spare(Box::default()))),
            Rule::Window { .. } => Some((index, Point::Window(Window::default()))),
            _ => None,
        };
        Self { points: plan.rules().filter_map(point).collect(), ..Self::default() }
    }

    fn point(&mut self, contract: usize) -> Option<&mut Point> {
        let position = self.points.binary_search_by_key(&contract, |point| point.0).ok()?;
        Some(&mut self.points[position].1)
    }

    pub fn arm(&mut self, contract: usize, depth: usize) {
        self.armed.retain(|armed| armed.0 != contract);
        self.armed.push((contract, depth));
    }

    /// The program has worked with a file, a tape or a disc. Each lap that is not excused will fail when it ends.
    pub fn note_untimed(&mut self, moment: Moment, at: Ticks, work: &str) {
        for (contract, point) in &self.points {
            let is_judged = match point {
                Point::Window(window) => !window.is_excused(),
                _ => point.under_way().is_some() && point.is_open(self.end),
            };
            if is_judged {
                let earlier = self.untimed.extract_if(.., |own| own.contract == *contract).next();
                let lead_in = earlier.and_then(|earlier| earlier.lead_in);
                let lead_in = lead_in.or(point.under_way().map(|start| Interval::between(start.at, moment)));
                self.untimed.push(Untimed { contract: *contract, at, work: work.into(), lead_in });
            }
        }
    }

    /// A contract's lap has ended, or has come to its `unless` label.
    fn judge_untimed(&mut self, contract: usize, scope: &mut Scope) {
        let Some(index) = self.untimed.iter().position(|own| own.contract == contract) else { return };
        let Untimed { at, work, lead_in, .. } = self.untimed.swap_remove(index);
        // A time in the frame counts only from the last wait.
        let is_window = matches!(scope.plan.contracts[contract].rule, Rule::Window { .. });
        if !is_window || scope.pace.last_passage().is_none_or(|wait| wait.passed.ticks <= at) {
            let message = || format!("a lap does {work}; excuse it with `unless LABEL`, where the label comes first");
            scope.tallies[contract].fail(UNTIMED, Occasion { interval: lead_in, ..scope.occasion }, message);
        }
    }

    /// The program is at a contract's instruction, which is no wait.
    pub fn arrive(&mut self, contract: usize, scope: &mut Scope) {
        let end = self.end;
        let now = scope.pace.stamp(scope.machine, scope.machine.now());
        let began_in_time = end.is_none_or(|end| scope.pace.origin() < end);
        match self.point(contract) {
            Some(Point::Window(window)) if began_in_time || window.excused_since().is_some() => {
                window.arrive(&mut scope.judging(contract));
            }
            Some(point) if point.is_open(end) => {
                if let Point::Laps(laps) = point {
                    laps.arrive(now, &mut scope.judging(contract));
                }
            }
            _ => return,
        }
        self.note_arrival(contract, scope.pace.thread(), now.ticks, scope);
    }

    fn note_arrival(&mut self, contract: usize, thread: Thread, ticks: Ticks, scope: &mut Scope) {
        self.judge_untimed(contract, scope);
        let rule = &scope.plan.contracts[contract].rule;
        self.needs_waits |= thread == Thread::Main
            && match rule {
                Rule::Spare { .. } => true,
                Rule::Lap { .. } => false,
                _ => scope.pace.waits > 2,
            };
        if !matches!(rule, Rule::Window { .. }) {
            // A contract that comes round twice without the leader is in another loop.
            let is_new_loop = self.arrivals.contains(&contract);
            if is_new_loop || self.leader.is_none_or(|leader| leader == contract) {
                self.leader = Some(contract);
                self.laps += 1;
                self.arrivals.clear();
            } else {
                self.arrivals.push(contract);
            }
            self.last_arrival = ticks;
        }
        for (_, point) in &mut self.points {
            if let Point::Spare(spare) = point {
                spare.end_excuse(contract);
            }
        }
    }

    /// A wait has ended.
    pub fn pass(&mut self, passage: &Passage, scope: &mut Scope) {
        let mut own: smallvec::SmallVec<[usize; 4]> = match passage.wait {
            Wait::Poll(poll) => scope.plan.on_poll[poll][..].into(),
            Wait::Marker(sync) => smallvec::smallvec![sync],
            _ => smallvec::SmallVec::new(),
        };
        if passage.wait != Wait::Interrupt {
            own.extend(self.armed.extract_if(.., |armed| armed.1 >= passage.depth).map(|armed| armed.0));
        }
        for &contract in &own {
            match scope.plan.contracts[contract].rule {
                Rule::Sync => scope.tallies[contract].count += u64::from(self.end.is_none()),
                _ => self.note_arrival(contract, passage.thread, passage.passed.ticks, scope),
            }
        }
        for (contract, point) in self.points.iter_mut().filter(|point| point.1.is_open(self.end)) {
            let is_own = own.contains(contract);
            match point {
                Point::Laps(laps) => {
                    laps.note(passage);
                    if is_own {
                        laps.arrive_at_wait(passage, &mut scope.judging(*contract));
                    }
                }
                Point::Spare(spare) if is_own => spare.arrive(passage, &mut scope.judging(*contract)),
                Point::Spare(spare) => spare.note(passage, &scope.judging(*contract)),
                Point::Window(_) => {}
            }
        }
    }

    /// A contract's `unless` label has been reached. That also excuses each wait in the lap that it stops.
    pub fn excuse(&mut self, contract: usize, scope: &mut Scope) {
        let end = self.end;
        if !matches!(self.point(contract), Some(Point::Window(_))) {
            self.judge_untimed(contract, scope);
        }
        let stops_lap = match self.point(contract).filter(|point| point.is_open(end)) {
            Some(Point::Laps(laps)) => laps.excuse(&mut scope.judging(contract)),
            Some(Point::Spare(spare)) => spare.excuse(contract, &mut scope.judging(contract)),
            Some(Point::Window(window)) => return window.excuse(&scope.judging(contract)),
            None => false,
        };
        for (other, point) in self.points.iter_mut().filter(|point| stops_lap && point.1.is_open(end)) {
            if let Point::Spare(spare) = point {
                spare.excuse(contract, &mut scope.judging(*other));
            }
        }
    }

    /// Judges each lap as far as it has come, and no further.
    pub fn cut_short(&mut self, scope: &mut Scope) {
        for contract in self.points.iter().map(|point| point.0).collect::<Vec<_>>() {
            self.excuse(contract, scope);
        }
        self.finish(scope);
        self.points.clear();
    }

    /// Whether a lap or an excuse that began in the judged frames has yet to end.
    pub fn is_unsettled(&self) -> bool {
        self.points.iter().any(|point| point.1.is_open(self.end))
    }

    pub fn is_excused(&self) -> bool {
        self.points.iter().any(|point| point.1.excused_since().is_some())
    }

    /// When the oldest lap that is under way began.
    pub fn earliest_start(&self) -> Option<Moment> {
        self.points.iter().filter_map(|point| point.1.under_way()).map(|start| start.at).min_by_key(|at| at.clock)
    }

    pub fn standing(&self, plan: &Plan, now: Ticks, machine: &Machine) -> Standing {
        let frame = Rate::of(machine).frame;
        let mut standing = Standing::Outside;
        for (contract, point) in &self.points {
            let is_late = match (point, point.under_way()) {
                (Point::Window(_), _) => continue,
                (_, None) if point.excused_since().is_none() => continue,
                (_, None) => true,
                (Point::Laps(laps), _) => laps.is_overdue(now, &plan.contracts[*contract].rule, machine),
                (Point::Spare(_), Some(start)) => now - start.ticks > LONGEST_LAP_OF_SPARE * frame,
            };
            if !is_late {
                return Standing::InLap;
            }
            standing = Standing::Excused;
        }
        standing
    }

    /// The run will go no further. `until` is when it would have ended.
    pub fn judge_silence(&self, until: Ticks, scope: &mut Scope) {
        let now = scope.machine.now();
        let place = place_at(scope.machine, scope.machine.last_instruction());
        let loops_on_itself =
            scope.machine.instruction_at(place.address).destination(place.address) == Some(place.address);
        let recently = until - 50 * Rate::of(scope.machine).frame;
        let is_alive = scope.pace.last_wait.max(self.last_arrival) > recently
            || Poll::is_idle(&scope.plan.map, place) && !loops_on_itself;
        for (contract, point) in self.points.iter().filter(|point| point.1.is_open(self.end)) {
            match (point.excused_since(), point) {
                (Some(since), _) if is_alive => scope.tallies[*contract].left_in = Some(since.at.frame),
                (Some(_), _) => scope.tallies[*contract].fail(0, scope.occasion, || {
                    let advice = "if the program ends there, write `;@ until LABEL`";
                    format!("not reached again after its `unless` label, by frame {}; {advice}", now.frame)
                }),
                (None, Point::Laps(laps)) => laps.fail_if_overdue(until, &mut scope.judging(*contract)),
                _ => {}
            }
        }
    }

    pub fn finish(&self, scope: &mut Scope) {
        for (contract, point) in &self.points {
            if let Point::Laps(laps) = point {
                laps.finish(&mut scope.judging(*contract));
            }
        }
    }
}
