//! Runs a program in every HALT phase, to see when it passes each PADTO.
//!
//! A run need not meet all the jitter that the real machine has. So side runs try a handler with no latency, and a poll
//! from each T-state of its round.
//!
//! Invariant: with [`Delays::Real`], the main run is that of the program as it has been built.

use foldhash::HashMap;
use rayon::prelude::*;

use super::passes::Passes;
use super::stack::{self, Stack};
use crate::analysis::source_map::{is_paged_in, place_at};
use crate::program::contract::{Pad, Place};
use crate::program::{Address, TStates};
use crate::sim::{Fault, Interrupt, Limit, Machine, Moment, Observer, Register};
use crate::timing::plan::{Hook, Plan};
use crate::timing::run::clock::Ticks;
use crate::timing::run::pace::{Pace, Wait};
use crate::timing::run::watches::{Reason, Watches};
use crate::timing::run::{Occasion, last_frame_for_from};

/// How long a first look goes on after it has met every PADTO.
const FRAMES_OF_FIRST_LOOK: u64 = 12;
/// The longest side run.
const FRAMES_ASIDE: u64 = 8;
/// How many T-states are taken for the round of a poll that has no jitter of its own, as it waits for a handler.
const USUAL_ROUND: u32 = 64;

/// How a run treats the delays. To skip one is to move the clock on to its goal.
#[derive(Clone, Copy)]
pub enum Delays<'a> {
    Real,
    /// All are skipped, and the run ends soon after it has met them.
    FirstLook,
    /// One is skipped unless it has been seen to be right for such an arrival. Those arrivals are given, by pad.
    Ideal(&'a [Option<(i64, i64)>]),
}

/// The program, and what all its runs share.
pub struct Trial<'a> {
    pub plan: &'a Plan<'a>,
    start: &'a Machine,
    pads: &'a [Pad],
    pads_by_address: HashMap<Address, Vec<usize>>,
    stack_loads: Vec<Address>,
}

pub struct Outcome {
    /// By pad.
    pub passes: Vec<Passes>,
    pub fault: Option<Fault>,
}

impl<'a> Trial<'a> {
    pub fn new(plan: &'a Plan<'a>, start: &'a Machine, pads: &'a [Pad]) -> Self {
        let mut pads_by_address = HashMap::<_, Vec<_>>::default();
        for (index, pad) in pads.iter().enumerate() {
            pads_by_address.entry(pad.place.address).or_default().push(index);
        }
        Self { plan, start, pads, pads_by_address, stack_loads: stack::loads(&plan.map) }
    }

    pub fn run(&self, delays: Delays) -> Outcome {
        let phases = (0..self.start.halt_phases()).into_par_iter();
        let outcomes: Vec<_> = phases.map(|phase| self.run_in_phase(phase, delays)).collect();
        let merge = |mut all: Outcome, next: Outcome| {
            for (passes, more) in all.passes.iter_mut().zip(next.passes) {
                passes.merge(more);
            }
            all
        };
        outcomes.into_iter().reduce(merge).expect("there is at least one phase")
    }

    fn run_in_phase(&self, phase: u32, delays: Delays) -> Outcome {
        let mut machine = self.start.clone();
        machine.force_halt_phase(Some(phase));
        let mut watches = Watches::default();
        for address in self.plan.hooked().chain(self.pads.iter().flat_map(|pad| [pad.place.address, end_of(pad)])) {
            watches.set(&mut machine, address, Reason::Hook, true);
        }
        for &address in &self.stack_loads {
            watches.set(&mut machine, address, Reason::Guest, true);
        }
        let pace = Pace::new(self.plan);
        pace.attach(&mut machine, &mut watches);
        let mut run = Run {
            trial: self,
            delays,
            phase,
            pace,
            watches,
            contexts: vec![Context::new(machine.cpu().sp())],
            end: self.plan.from.is_none().then_some(self.plan.frames.into()),
            passes: self.pads.iter().map(|_| Passes::default()).collect(),
            polls: vec![PollUse::None; self.plan.polls.len()],
            aside: None,
        };
        let mut fault = None;
        while fault.is_none() && machine.now().frame < run.end.unwrap_or(last_frame_for_from(&machine)) {
            fault = machine.run(Limit::frame(machine.now().frame + 1), &mut run).err();
            if matches!(delays, Delays::FirstLook) && run.passes.iter().all(|passes| passes.follow_wait) {
                run.end = run.end.min(Some(machine.now().frame + FRAMES_OF_FIRST_LOOK));
            }
        }
        Outcome { passes: run.passes, fault }
    }
}

struct Run<'a> {
    trial: &'a Trial<'a>,
    delays: Delays<'a>,
    phase: u32,
    pace: Pace<'a>,
    watches: Watches,
    /// The main program, and then each handler that is running.
    contexts: Vec<Context>,
    /// The frame at which the run ends, once `from` has been reached.
    end: Option<u64>,
    passes: Vec<Passes>,
    /// By poll.
    polls: Vec<PollUse>,
    aside: Option<Aside>,
}

#[derive(Clone)]
struct Context {
    stack: Stack,
    /// Where in its frame the last wait ended, or the handler began.
    woke: Ticks,
    /// The pad that is running.
    inside: Option<usize>,
    /// Where the program goes on after the last HALT, until it does.
    wakes_at: Option<Address>,
    /// The last place whose frame time is fixed, and that time.
    fixed_point: Option<(Place, u32)>,
}

#[derive(Clone, Copy)]
enum PollUse {
    None,
    /// A PADTO counts from it, and its round takes up to this many T-states.
    BeforePad(u32),
    Tried,
}

/// What ends a side run.
#[derive(Clone, Copy)]
enum Aside {
    /// The end of the handler at this depth, or another interrupt.
    Handler(usize),
    /// The end of the second wait at this depth, the poll being the first.
    Poll { depth: usize, waits: u32 },
}

impl Context {
    fn new(sp: u16) -> Self {
        Self { stack: Stack::at(sp), woke: 0, inside: None, wakes_at: None, fixed_point: None }
    }
}

fn end_of(pad: &Pad) -> Address {
    Address(pad.place.address.0.wrapping_add(pad.bytes.len() as u16))
}

impl Run<'_> {
    fn context(&mut self) -> &mut Context {
        &mut self.contexts[self.pace.depth()]
    }

    fn occasion(&self, at: Moment) -> Occasion {
        Occasion { at, phase: Some(self.phase), ..Occasion::default() }
    }

    fn take_waits(&mut self, machine: &mut Machine) {
        for passage in self.pace.passages.drain(..).filter(|passage| passage.wait != Wait::Interrupt) {
            let context = &mut self.contexts[passage.depth];
            context.woke = passage.passed.ticks - passage.frame_start;
            if !matches!(passage.wait, Wait::Halt(_)) {
                context.fixed_point = None;
                // With interrupts off, a program may borrow SP before it polls. Its first wait must show a stack.
                if machine.cpu().iff1 || self.pace.waits <= 1 {
                    context.stack.confirm(machine.cpu().sp());
                }
            }
            if let Some(Aside::Poll { depth, waits }) = &mut self.aside {
                *waits += u32::from(passage.depth == *depth);
                if *waits == 2 {
                    machine.stop();
                }
            }
        }
    }

    fn run_hooks(&mut self, machine: &mut Machine) {
        let plan = self.trial.plan;
        let frame = machine.now().frame;
        for &(place, hook) in plan.hooks_at(machine.pc()) {
            match hook {
                _ if !is_paged_in(place, machine) => {}
                Hook::From if self.end.is_none() => {
                    self.end = Some(frame + u64::from(plan.frames));
                    self.pace.begin();
                }
                Hook::Until if self.end.is_some() => {
                    self.end = Some(frame);
                    machine.stop();
                }
                Hook::Marker(sync) => self.pace.pass_marker(machine, sync),
                _ => {}
            }
        }
    }

    /// A pad of no bytes ends where it begins, and the next may begin there too.
    fn follow_pads(&mut self, machine: &mut Machine) {
        let trial = self.trial;
        let pc = machine.pc();
        if self.context().wakes_at.take_if(|address| *address == pc).is_some() {
            self.context().fixed_point = Some((place_at(machine, pc), machine.now().t));
        }
        let mut last = None;
        loop {
            if let Some(index) = self.context().inside.take_if(|index| end_of(&trial.pads[*index]) == pc) {
                self.depart(index, machine);
                last = Some(index);
            }
            let mut here = trial.pads_by_address.get(&pc).into_iter().flatten().copied();
            let next = here.find(|&index| Some(index) > last && is_paged_in(trial.pads[index].place, machine));
            let Some(index) = next.filter(|_| self.end.is_some()) else { return };
            let t = self.arrive(index, machine);
            if self.skips(index, t) {
                return skip(&trial.pads[index], t, machine);
            }
            if !trial.pads[index].bytes.is_empty() {
                return;
            }
        }
    }

    /// Gives the frame time.
    fn arrive(&mut self, index: usize, machine: &Machine) -> i64 {
        let t = self.pace.frame_time(machine, machine.now());
        let occasion = self.occasion(machine.now());
        let wait = self.pace.last_passage();
        let context = &mut self.contexts[self.pace.depth()];
        let passes = &mut self.passes[index];
        if wait.is_some() && self.pace.origin() > 0 && !passes.follow_wait {
            *passes = Passes { follow_wait: true, ..Passes::default() };
        }
        context.inside = Some(index);
        passes.groups.entry(context.woke).or_default().arrivals.observe(t, occasion);
        passes.machine.get_or_insert_with(|| machine.clone().into());
        passes.lacks_stack |= !context.stack.is_stack(machine.cpu().sp());
        passes.is_behind_stand_in |= self.pace.stand_in(machine) > 0;
        passes.came_from = passes.came_from.or(context.fixed_point);
        if let Some(wait) = wait
            && let Wait::Poll(poll) = wait.wait
            && matches!(self.polls[poll], PollUse::None)
        {
            self.polls[poll] = PollUse::BeforePad((wait.jitter as u32 / machine.slowdown()).max(USUAL_ROUND));
        }
        t
    }

    fn depart(&mut self, index: usize, machine: &Machine) {
        let at = machine.now();
        let occasion = self.occasion(at);
        let context = &mut self.contexts[self.pace.depth()];
        let passes = &mut self.passes[index];
        passes.groups.entry(context.woke).or_default().departures.observe(self.pace.frame_time(machine, at), occasion);
        passes.is_behind_stand_in |= self.pace.stand_in(machine) > 0;
        context.fixed_point = Some((place_at(machine, machine.pc()), at.t));
    }

    fn skips(&self, index: usize, t: i64) -> bool {
        match self.delays {
            Delays::Real => false,
            Delays::FirstLook => true,
            Delays::Ideal(served) => served[index].is_none_or(|(first, last)| t < first || t > last),
        }
    }

    fn may_branch(&self) -> bool {
        self.phase == 0 && self.aside.is_none() && self.end.is_some()
    }

    /// Runs a copy of the machine from frame T-state `t`, and keeps what it sees of the pads.
    fn run_aside(&mut self, machine: &Machine, t: u32, aside: Aside, begin: impl FnOnce(&mut Self, &mut Machine)) {
        if t >= machine.timing().frame() {
            return;
        }
        let mut machine = machine.clone();
        machine.skip_to(t);
        let mut run = Self {
            pace: self.pace.clone(),
            watches: self.watches.clone(),
            contexts: self.contexts.clone(),
            passes: std::mem::take(&mut self.passes),
            polls: self.polls.clone(),
            aside: Some(aside),
            ..*self
        };
        begin(&mut run, &mut machine);
        // A fault ends only the side run, as the program itself has not gone this way.
        let _ = machine.run(Limit::frame(machine.now().frame + FRAMES_ASIDE), &mut run);
        self.passes = run.passes;
    }

    /// If a poll begins here that a PADTO counts from, enters it later by each T-state of its round.
    fn try_poll(&mut self, machine: &Machine) {
        for &poll in self.trial.plan.polls_at(machine.pc()) {
            let PollUse::BeforePad(round) = self.polls[poll] else { continue };
            self.polls[poll] = PollUse::Tried;
            let step = machine.waits().alignment;
            for lateness in (step..=round).step_by(step as usize) {
                let aside = Aside::Poll { depth: self.pace.depth(), waits: 0 };
                self.run_aside(machine, machine.now().t + lateness, aside, |run, machine| run.instruction(machine));
            }
        }
    }

    /// Runs the handler that has just been entered as if the CPU had accepted its interrupt at once.
    fn try_without_latency(&mut self, machine: &Machine, interrupt: &Interrupt) {
        let Some(entry) = self.pace.last_passage() else { return };
        let latency = ((entry.passed.ticks - entry.chance) / Ticks::from(machine.slowdown())) as u32;
        let latency = latency - latency % machine.waits().alignment;
        if (1..=interrupt.at.t).contains(&latency) {
            let aside = Aside::Handler(self.pace.depth());
            self.run_aside(machine, machine.now().t - latency, aside, |run, machine| run.begin_handler(machine));
        }
    }

    fn begin_handler(&mut self, machine: &Machine) {
        let t = machine.now().t;
        self.contexts.truncate(self.pace.depth());
        self.contexts.push(Context {
            woke: Ticks::from(t) * Ticks::from(machine.slowdown()),
            fixed_point: Some((place_at(machine, machine.pc()), t)),
            ..Context::new(machine.cpu().sp())
        });
    }
}

/// `t` is the frame time, which is not the machine's own if the program has overrun its frame.
fn skip(pad: &Pad, t: i64, machine: &mut Machine) {
    let now = machine.now().t;
    if t == i64::from(now) && (now..machine.timing().frame()).contains(&pad.goal) {
        machine.skip_to(pad.goal);
    }
    machine.set_register(Register::Pc, end_of(pad).0);
}

impl Observer for Run<'_> {
    fn instruction(&mut self, machine: &mut Machine) {
        let pc = machine.pc();
        if self.watches.has(pc, Reason::Poll) && self.may_branch() {
            self.try_poll(machine);
        }
        self.pace.instruction(machine, &mut self.watches);
        if matches!(self.aside, Some(Aside::Handler(depth)) if self.pace.depth() < depth) {
            return machine.stop();
        }
        let is_hooked = self.watches.has(pc, Reason::Hook);
        if is_hooked {
            self.run_hooks(machine);
        }
        if !self.pace.passages.is_empty() {
            self.take_waits(machine);
        }
        if is_hooked {
            self.follow_pads(machine);
        }
        // After a skipped pad, the instruction at its end is reported anew.
        if self.watches.has(pc, Reason::Guest) && self.context().inside.is_none() {
            self.context().stack.follow(machine);
        }
    }

    fn halt(&mut self, machine: &mut Machine) {
        self.pace.halt(machine, None, &mut self.watches);
        self.watches.set(machine, machine.pc(), Reason::Hook, true);
        let context = self.context();
        context.stack.confirm(machine.cpu().sp());
        context.wakes_at = Some(machine.pc());
    }

    fn interrupt_raised(&mut self, machine: &mut Machine, at: Moment) {
        self.pace.interrupt_raised(machine, at);
    }

    fn interrupt(&mut self, machine: &mut Machine, interrupt: &Interrupt) {
        self.pace.interrupt(machine, interrupt, &mut self.watches);
        self.take_waits(machine);
        if matches!(self.aside, Some(Aside::Handler(_))) {
            machine.stop();
        }
        if !interrupt.stand_in {
            self.begin_handler(machine);
            if !interrupt.woke && self.may_branch() {
                self.try_without_latency(machine, interrupt);
            }
        }
    }

    fn frame(&mut self, machine: &mut Machine, length: TStates) {
        self.pace.next_frame(machine, length.0);
    }
}
