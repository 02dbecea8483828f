//! Follows how a run keeps pace with the frame: its HALTs, its polls and its interrupt handlers.
//!
//! Invariant: each wait that ends gives one [`Passage`], whose `chance` is free of jitter. The main program and its
//! handlers are two threads, and neither sees the other's waits.

mod polling;

use super::clock::{Clock, Rate, Ticks};
use super::watches::{Reason, Watches};
use crate::isa::{Control, Mnemonic};
use crate::program::Address;
use crate::sim::{Interrupt, Machine, Moment, Physical};
use crate::timing::plan::Plan;
use polling::{PollState, Polling};

/// How far above its return address SP shows that a handler has dropped it.
const STACK_REACH: u16 = 0x400;
/// Handlers nested deeper than this are taken never to return.
const DEEPEST: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Thread {
    Main,
    Handlers,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Wait {
    Halt(Physical),
    /// An index of the plan's polls.
    Poll(usize),
    /// A `sync` at which no wait was found, by its contract.
    Marker(usize),
    /// The handlers' wait for the next interrupt.
    Interrupt,
}

/// The moments at which a wait can end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Chances {
    EachInterrupt,
    /// The same place in each frame.
    EachFrame,
    /// The interrupt that brings a counter to its goal, and any time after it.
    Count,
}

/// A point in one thread's time.
#[derive(Clone, Copy, Debug, Default)]
pub struct Stamp {
    pub ticks: Ticks,
    /// The same, less the time that the thread has waited.
    pub busy: Ticks,
    /// How much of all time has gone to the handlers that interrupted it.
    pub interrupted: Ticks,
    pub at: Moment,
}

/// One wait, from the program's arrival to its end.
#[derive(Clone, Copy, Debug)]
pub struct Passage {
    pub wait: Wait,
    pub chances: Chances,
    pub thread: Thread,
    /// How many handlers were running.
    pub depth: usize,
    pub arrival: Stamp,
    pub passed: Stamp,
    /// The chance that ended it. It lies before the arrival if the program did not have to wait.
    pub chance: Ticks,
    /// By how much that may be off: a poll looks only once in each round.
    pub jitter: Ticks,
    /// The length of a poll's round.
    pub round: Ticks,
    /// How much more work would have met that chance. `None` where that cannot be known.
    pub slack: Option<Ticks>,
    /// The time to the chance after it.
    pub period: Ticks,
    /// A later arrival would pass at once.
    pub stays_open: bool,
    /// The first interrupt since the thread's last wait.
    pub first_raise: Option<Ticks>,
    /// The interrupt by which a counter had come to its goal, if the program came later and still had to halt.
    pub missed: Option<Ticks>,
    /// It is a HALT or has a `sync` or `spare`, so `of K frames` counts from it.
    pub is_declared: bool,
    pub frame_start: Ticks,
}

/// The main program, or one run of a handler.
#[derive(Clone, Default)]
struct Context {
    /// Where a handler returns to, and SP then.
    back: (Address, u16),
    began: Ticks,
    last: Option<Passage>,
    first_raise: Option<Ticks>,
    /// The HALT that it is in, its arrival, and by how much that must come before the interrupt.
    halted: Option<(Physical, Stamp, Ticks)>,
    polling: Option<Polling>,
    interrupted: Ticks,
    /// The stand-in's time since the last wait, which the real ROM may not need.
    stand_in: Ticks,
}

/// The most time that handlers have been seen to take.
#[derive(Clone, Copy, Default)]
pub struct HandlerLoad {
    pub longest: Ticks,
    pub per_frame: Ticks,
    in_this_frame: Ticks,
}

#[derive(Clone)]
pub struct Pace<'p> {
    plan: &'p Plan<'p>,
    pub clock: Clock,
    pub load: HandlerLoad,
    /// How many waits the main program has passed, and when it last came to one or left it.
    pub waits: u64,
    pub last_wait: Ticks,
    /// What has ended since the caller last looked, in order.
    pub passages: Vec<Passage>,
    /// The polls that have turned out to wait for something else, such as a key.
    pub dismissed: Vec<usize>,
    /// The main program, and then each handler that is running.
    contexts: Vec<Context>,
    /// By thread, the time that it has waited.
    idle: [Ticks; 2],
    polls: Vec<PollState>,
    /// When the last three interrupts were raised, the latest first.
    raises: [Ticks; 3],
    handlers_ended: Option<Stamp>,
    /// The frame that frame times count from until the first wait.
    first_origin: Ticks,
}

impl<'p> Pace<'p> {
    pub fn new(plan: &'p Plan<'p>) -> Self {
        Self {
            plan,
            clock: Clock::default(),
            load: HandlerLoad::default(),
            waits: 0,
            last_wait: 0,
            passages: Vec::new(),
            dismissed: Vec::new(),
            contexts: vec![Context::default()],
            idle: [0; 2],
            polls: vec![PollState::default(); plan.polls.len()],
            raises: [0; 3],
            handlers_ended: None,
            first_origin: 0,
        }
    }

    /// Judging begins.
    pub fn begin(&mut self) {
        self.first_origin = self.clock.frame_start;
    }

    fn context(&self) -> &Context {
        self.contexts.last().expect("the main program stays")
    }

    fn context_mut(&mut self) -> &mut Context {
        self.contexts.last_mut().expect("the main program stays")
    }

    pub fn depth(&self) -> usize {
        self.contexts.len() - 1
    }

    pub fn thread(&self) -> Thread {
        if self.depth() == 0 { Thread::Main } else { Thread::Handlers }
    }

    /// The last wait of the running code, or the interrupt that started it.
    pub fn last_passage(&self) -> Option<&Passage> {
        self.context().last.as_ref()
    }

    /// The first interrupt since then.
    pub fn first_raise(&self) -> Option<Ticks> {
        self.context().first_raise
    }

    /// The start of the frame that `at`, `by`, `beam` and PADTO count from.
    #[inline]
    pub fn origin(&self) -> Ticks {
        self.last_passage().map_or(self.first_origin, |passage| passage.frame_start)
    }

    /// In T-states from that origin.
    #[inline]
    pub fn frame_time(&self, machine: &Machine, at: Moment) -> i64 {
        in_t_states(self.clock.ticks(machine, at) - self.origin(), machine)
    }

    /// The T-states by which the real ROM's handler may bring the running code here sooner than the stand-in does.
    #[inline]
    pub fn stand_in(&self, machine: &Machine) -> i64 {
        in_t_states(self.context().stand_in, machine)
    }

    /// Since when the main program has waited at a HALT, or at a poll that a contract declares.
    pub fn waiting_since(&self) -> Option<Ticks> {
        let main = &self.contexts[0];
        let polling = main.polling.as_ref().filter(|polling| self.plan.is_declared[polling.poll]);
        polling.map(|polling| polling.arrival.ticks).or(main.halted.map(|(_, arrival, _)| arrival.ticks))
    }

    pub fn stamp(&self, machine: &Machine, at: Moment) -> Stamp {
        let ticks = self.clock.ticks(machine, at);
        Stamp { ticks, busy: ticks - self.idle[self.thread() as usize], interrupted: self.context().interrupted, at }
    }

    /// A watched instruction is about to run. Gives the poll that begins with it.
    #[inline]
    pub fn instruction(&mut self, machine: &mut Machine, watches: &mut Watches) -> Option<usize> {
        let pc = machine.pc();
        if watches.has(pc, Reason::Return) && self.context().back == (pc, machine.cpu().sp()) && self.depth() > 0 {
            self.end_handler(machine, machine.now(), has_just_returned(machine), watches);
        }
        if watches.has(pc, Reason::InPoll) {
            self.follow_poll(machine, watches);
        }
        if watches.has(pc, Reason::Poll) && self.context().polling.is_none() {
            self.begin_poll(machine, watches);
            return self.context().polling.as_ref().map(|polling| polling.poll);
        }
        None
    }

    /// A handler that has dropped its return address, and lets interrupts in again, has become the main program.
    pub fn drop_abandoned_handlers(&mut self, machine: &mut Machine, at: Moment, sp: u16, watches: &mut Watches) {
        while self.depth() > 0 && sp.wrapping_sub(self.context().back.1) < STACK_REACH || self.depth() > DEEPEST {
            self.end_handler(machine, at, false, watches);
        }
    }

    fn end_handler(&mut self, machine: &mut Machine, at: Moment, has_returned: bool, watches: &mut Watches) {
        let now = self.stamp(machine, at);
        self.leave_poll(machine, watches);
        let handler = self.contexts.pop().expect("a handler is running");
        let is_shared = self.contexts[1..].iter().any(|outer| outer.back.0 == handler.back.0);
        watches.set(machine, handler.back.0, Reason::Return, is_shared);
        let length = if has_returned { now.ticks - handler.began } else { 0 };
        self.context_mut().interrupted += length;
        if self.depth() == 0 {
            self.handlers_ended = Some(now);
            self.load.longest = self.load.longest.max(length);
            self.load.in_this_frame += length;
            self.load.per_frame = self.load.per_frame.max(self.load.in_this_frame);
            self.note_handlers_work(machine);
        }
    }

    /// A HALT has been fetched. `began` is when, and whether it followed EI, if that is known.
    pub fn halt(&mut self, machine: &mut Machine, began: Option<(Moment, bool)>, watches: &mut Watches) {
        let now = machine.now();
        let fetch = 4 + machine.waits().read;
        let (at, follows_ei) = began.unwrap_or((Moment { t: now.t.saturating_sub(fetch), ..now }, false));
        // An interrupt that comes just as the HALT is due is taken before it, unless EI holds it back.
        let lead = Ticks::from(u32::from(!follows_ei) * machine.slowdown());
        self.drop_abandoned_handlers(machine, at, machine.cpu().sp(), watches);
        let arrival = self.stamp(machine, at);
        self.context_mut().halted = Some((machine.physical(machine.last_instruction()), arrival, lead));
        self.note_life(arrival.ticks);
    }

    pub fn interrupt_raised(&mut self, machine: &Machine, at: Moment) {
        let ticks = self.clock.ticks(machine, at);
        self.raises = [ticks, self.raises[0], self.raises[1]];
        for context in &mut self.contexts {
            context.first_raise.get_or_insert(ticks);
        }
    }

    pub fn interrupt(&mut self, machine: &mut Machine, interrupt: &Interrupt, watches: &mut Watches) {
        let back = (interrupt.return_address, interrupt.stack.0);
        if self.depth() > 0 && self.context().back == back {
            self.end_handler(machine, interrupt.at, has_just_returned(machine), watches);
        }
        self.drop_abandoned_handlers(machine, interrupt.at, back.1, watches);
        let rate = Rate::of(machine);
        let chance = self.raises[0];
        let halted = self.context_mut().halted.take();
        self.note_interrupt_in_poll();
        if let Some((halt, arrival, lead)) = halted {
            self.note_life(self.clock.ticks(machine, interrupt.at));
            if !self.is_in_poll_that_waits() {
                let passage = self.by_interrupt(Wait::Halt(halt), arrival, machine, interrupt.at);
                // Where a request is held until it is taken, a HALT that found one waiting would find it later too.
                let stays_open = chance < arrival.ticks && machine.timing().interrupt == 0;
                self.pass(Passage { stays_open, slack: Some(rate.usable(arrival.ticks, chance) - lead), ..passage });
            }
        }
        let began = self.clock.ticks(machine, interrupt.at);
        let ended = self.handlers_ended.filter(|_| self.depth() == 0);
        self.contexts.push(Context { back, began, ..Context::default() });
        let arrival = ended.unwrap_or_else(|| self.stamp(machine, interrupt.at));
        let entry = self.by_interrupt(Wait::Interrupt, arrival, machine, interrupt.at);
        self.pass(Passage { slack: ended.map(|ended| rate.usable(ended.ticks, chance)), ..entry });
        if interrupt.stand_in {
            self.end_handler(machine, machine.now(), true, watches);
            self.context_mut().stand_in += self.clock.ticks(machine, machine.now()) - began;
        } else {
            watches.set(machine, back.0, Reason::Return, true);
        }
    }

    pub fn next_frame(&mut self, machine: &Machine, length: u64) {
        self.clock.next_frame(machine, length);
        self.load.in_this_frame = 0;
    }

    /// A `sync` at which no wait was found. All that it tells is the frame.
    pub fn pass_marker(&mut self, machine: &Machine, contract: usize) {
        let now = self.stamp(machine, machine.now());
        let passage = self.by_interrupt(Wait::Marker(contract), now, machine, now.at);
        self.pass(passage.without_known_chance(&Rate::of(machine)));
    }

    /// A wait that the last interrupt ends at `at`.
    fn by_interrupt(&self, wait: Wait, arrival: Stamp, machine: &Machine, at: Moment) -> Passage {
        let [last, before, earlier] = self.raises;
        let is_regular = last - before == before - earlier && last > before;
        Passage {
            wait,
            chances: Chances::EachInterrupt,
            thread: self.thread(),
            depth: self.depth(),
            arrival,
            passed: Stamp { busy: arrival.busy, ..self.stamp(machine, at) },
            chance: last,
            jitter: 0,
            round: 0,
            slack: None,
            period: if is_regular { last - before } else { Rate::of(machine).frame },
            stays_open: false,
            first_raise: self.first_raise(),
            missed: None,
            is_declared: true,
            frame_start: self.clock.frame_start,
        }
    }

    fn pass(&mut self, passage: Passage) {
        self.idle[passage.thread as usize] = passage.passed.ticks - passage.passed.busy;
        // A wait for a variable ends only after the handler, so the length of its last run still counts.
        let is_exact = matches!(passage.wait, Wait::Halt(_)) || passage.jitter > 0;
        let carried = if is_exact { 0 } else { self.load.longest };
        let context = self.context_mut();
        context.last = Some(passage);
        context.first_raise = None;
        context.stand_in = context.stand_in.min(carried);
        self.waits += u64::from(passage.thread == Thread::Main);
        self.note_life(passage.passed.ticks);
        self.passages.push(passage);
    }

    fn note_life(&mut self, ticks: Ticks) {
        if self.depth() == 0 {
            self.last_wait = ticks;
        }
    }
}

impl Passage {
    /// By how much its slack can differ with the rounds of a poll: its own, or that of the wait before it.
    pub fn doubt(&self, before: &Self) -> Ticks {
        if self.wait == before.wait { 0 } else { self.jitter + before.jitter }
    }

    fn without_known_chance(self, rate: &Rate) -> Self {
        let chance = self.frame_start;
        Self { chances: Chances::EachFrame, chance, jitter: 0, slack: None, period: rate.frame, ..self }
    }
}

/// A shift, as every write to the screen needs it and each slowdown is a power of two.
#[inline]
fn in_t_states(ticks: Ticks, machine: &Machine) -> i64 {
    ticks >> machine.slowdown().trailing_zeros()
}

/// A handler may leave for good, and the program later come by its own way to the place that was interrupted.
fn has_just_returned(machine: &Machine) -> bool {
    let form = machine.instruction_at(machine.last_instruction()).form;
    form.control() == Control::Return || form.mnemonic == Mnemonic::Jp
}

impl HandlerLoad {
    pub fn add(&mut self, other: Self) {
        self.longest = self.longest.max(other.longest);
        self.per_frame = self.per_frame.max(other.per_frame);
    }

    /// The most that handlers and the picture can take out of any span of this length.
    pub fn within(&self, span: Ticks, rate: &Rate) -> Ticks {
        let rest = span % rate.frame;
        // No machine's frame interrupts come closer than the CPC's six.
        let in_rest = (self.longest * (rest + rate.frame / 6 - 1).div_euclid(rate.frame / 6)).min(self.per_frame);
        span / rate.frame * (self.per_frame + rate.stall_per_frame()) + in_rest + rest.min(rate.stall_per_frame())
    }
}
