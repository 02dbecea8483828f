//! Watches one run, and hands what happens to the contracts that it concerns.
//!
//! Invariant: it never changes the program's state, and every call that it opens is either timed or failed.

use std::sync::Arc;

use super::beam::{Raster, Write};
use super::frames::Frames;
use super::loops::Loops;
use super::tally::Occasion;
use super::{Ending, Observations, inputs};
use crate::analysis::calls::{Calls, Change};
use crate::isa::Control;

use crate::analysis::source_map::{is_paged_in, place_at};
use crate::isa::{BusAddress, CycleKind};
use crate::program::contract::{Rule, Subject, Term};
use crate::program::{Address, Family, TStates};
use crate::sim::{Access, AccessKind, Interrupt, Machine, Moment, Observer, Watch};
use crate::timing::plan::{Hook, Plan};
use crate::timing::proof::EntryState;

/// How much of a routine's stack is watched for stores that are not pushes.
const STACK_WATCHED: u16 = 0x400;

#[derive(Clone)]
pub struct Monitor<'p> {
    pub plan: &'p Plan<'p>,
    pub seen: Observations,
    pub stage: Stage,
    /// Holds the HALT phase or the combination of inputs.
    pub occasion: Occasion,
    pub frames: Frames,
    /// Why the program will run no further.
    pub ending: Option<Ending>,
    /// The run stops at its first HALT, to go on in each phase.
    pub stops_at_halt: bool,
    /// The return address that the program starts with, and SP once it has been used.
    pub exit: Option<(Address, u16)>,
    is_hooked: Vec<bool>,
    follows_calls: bool,
    calls: Calls,
    /// In the order in which they began.
    open: Vec<Open>,
    loops: Loops,
    raster: Raster,
    /// The `sync` whose wait the program is in.
    syncing: Option<usize>,
    /// By routine and by contract, for code under DISP: whether it has been found at its address.
    found: [Vec<bool>; 2],
    guards: Vec<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    BeforeFrom,
    /// Until this frame begins.
    Judging(u64),
    /// That frame has begun, and only what was under way is followed to its end.
    Closing(u64),
    /// One call with `given` inputs, which has no place in the frame.
    Sweeping,
}

/// One call of a routine.
#[derive(Clone, Copy)]
struct Open {
    routine: usize,
    /// The number of frames, its own included.
    depth: usize,
    began: Moment,
    interrupted: u64,
    has_beam: bool,
}

impl<'p> Monitor<'p> {
    pub fn new(plan: &'p Plan<'p>) -> Self {
        let mut is_hooked = vec![false; 0x10000];
        plan.hooked().for_each(|address| is_hooked[usize::from(address.0)] = true);
        Self {
            plan,
            seen: Observations::new(plan),
            stage: Stage::BeforeFrom,
            occasion: Occasion::default(),
            frames: Frames::new(plan),
            ending: None,
            stops_at_halt: false,
            exit: None,
            is_hooked,
            follows_calls: false,
            calls: Calls::new(),
            open: Vec::new(),
            loops: Loops::default(),
            raster: Raster::default(),
            syncing: None,
            found: [vec![false; plan.routines.len()], vec![false; plan.contracts.len()]],
            guards: plan
                .rules()
                .filter(|(_, rule)| matches!(rule, Rule::Guard { .. }))
                .map(|(index, _)| index)
                .collect(),
        }
    }

    /// Has the machine report what matters even before `from`.
    pub fn attach(&self, machine: &mut Machine) {
        self.plan
            .hooked()
            .chain(self.exit.map(|exit| exit.0))
            .for_each(|address| machine.watch(address, Watch::Execute, true));
        machine.watch_all(Watch::Write, !self.plan.routines.is_empty());
    }

    pub fn begin(&mut self, machine: &mut Machine, stage: Stage) {
        self.stage = stage;
        self.frames.begin(machine.now());
        self.follows_calls = !self.plan.routines.is_empty();
        for (index, contract) in self.plan.contracts.iter().enumerate() {
            match (&contract.rule, &contract.subject) {
                (Rule::Beam(_), _) => machine.watch_ports(true),
                (Rule::Loop(_), Some(subject)) => {
                    self.follows_calls = true;
                    if subject.displaced_opcode.is_none() {
                        self.study_loop(index, subject, machine);
                    }
                }
                (&Rule::Guard { start, length, reads, writes }, subject) => {
                    let start = start.or(subject.as_ref().map(|subject| subject.place.address)).unwrap_or_default();
                    for (watch, _) in [(Watch::Read, reads), (Watch::Write, writes)].into_iter().filter(|watch| watch.1)
                    {
                        (0..length).for_each(|offset| {
                            machine.watch(Address(start.0.wrapping_add(offset as u16)), watch, true)
                        });
                    }
                }
                _ => {}
            }
        }
        machine.watch_all(Watch::Execute, self.follows_calls);
    }

    /// For the next call of a sweep.
    pub fn forget_calls(&mut self) {
        (0..self.calls.frames().len()).for_each(|_| self.calls.end(0, false));
        self.calls.forget_instruction();
        self.open.clear();
        self.loops.forget();
    }

    pub fn occasion(&self, at: Moment) -> Occasion {
        Occasion { at, ..self.occasion }
    }

    /// Whether something that began in the frames being judged has yet to end.
    pub fn is_unsettled(&self, end: u64) -> bool {
        !self.open.is_empty() || self.frames.is_unsettled() || self.has_unfinished_frame(end)
    }

    /// Whether a program that has kept time with the frame is still at work that began before its `end`.
    pub fn has_unfinished_frame(&self, end: u64) -> bool {
        let keeps_time = |(index, rule): (usize, &Rule)| match rule {
            Rule::Spare { .. } => self.frames.has_arrived(index),
            Rule::Every { .. } | Rule::Window { .. } | Rule::Beam(_) => self.frames.beats > 2,
            _ => false,
        };
        self.frames.is_working_since_before(end) && self.plan.rules().any(keeps_time)
    }

    /// Fails what never ended, and gives what was seen.
    pub fn finish(mut self, machine: &Machine) -> Observations {
        self.abandon(0, machine.now(), "had not returned by");
        for (contract, ports) in self.raster.ports {
            self.seen.ports[contract] = ports;
        }
        self.seen
    }

    fn is_judging(&self) -> bool {
        matches!(self.stage, Stage::Judging(_) | Stage::Sweeping)
    }

    fn study_loop(&mut self, contract: usize, subject: &Subject, machine: &Machine) {
        if let Some(head) = self.loops.study(contract, subject.place, machine) {
            self.is_hooked[usize::from(head.0)] = true;
        }
    }

    /// Whether the code at PC is the subject's, and not something else that has been copied to its address.
    fn is_at(&mut self, subject: Option<&Subject>, (kind, index): (usize, usize), machine: &Machine) -> bool {
        let opcode = subject.and_then(|subject| subject.displaced_opcode);
        // Once it has been found, another first byte is a patch, unless other code is meant for the same address.
        let stays = self.found[kind][index] && !self.plan.map.is_overlaid(place_at(machine, machine.pc()));
        self.found[kind][index] = stays || opcode.is_none_or(|opcode| opcode == machine.peek(machine.pc()));
        self.found[kind][index]
    }

    fn run_hooks(&mut self, machine: &mut Machine) {
        let (plan, pc) = (self.plan, machine.pc());
        for &(_, hook) in plan
            .hooks_at(pc)
            .iter()
            .filter(|(place, _)| is_paged_in(*place, machine))
            .collect::<smallvec::SmallVec<[_; 4]>>()
        {
            let occasion = self.occasion(machine.now());
            match hook {
                Hook::From if self.stage == Stage::BeforeFrom => {
                    self.begin(machine, Stage::Judging(occasion.at.frame + u64::from(plan.frames)));
                    machine.stop();
                }
                Hook::Excuse(contract) if matches!(self.stage, Stage::Judging(_)) => {
                    self.frames.excuse(plan, contract, occasion, &mut self.seen.contracts[contract]);
                }
                Hook::Arrive(sync) if self.syncing != Some(sync) && self.stage != Stage::Sweeping => {
                    self.syncing = Some(sync);
                    let place = plan.contracts[sync].subject.as_ref().map(|subject| subject.place);
                    let spares = place.into_iter().flat_map(|place| plan.contracts_at(place));
                    spares
                        .filter(|&index| matches!(plan.contracts[index].rule, Rule::Spare { .. }))
                        .for_each(|index| self.arrive(index, machine));
                    self.frames.waiting_since = Some(self.frames.since_start(occasion.at));
                }
                Hook::Pass(sync) if self.syncing == Some(sync) => {
                    self.syncing = None;
                    self.frames.pass_sync(machine);
                    self.seen.contracts[sync].count += u64::from(self.is_judging());
                    let place = plan.contracts[sync].subject.as_ref().map(|subject| subject.place);
                    let others = place.into_iter().flat_map(|place| plan.contracts_at(place));
                    others
                        .filter(|&index| matches!(plan.contracts[index].rule, Rule::Every { .. }))
                        .for_each(|index| self.arrive(index, machine));
                }
                Hook::RangeEnd(routine) => {
                    if let Some(index) = self.open.iter().rposition(|open| open.routine == routine) {
                        let open = self.open.remove(index);
                        self.close(open, machine, occasion.at);
                    }
                }
                Hook::Routine(routine) if plan.routines[routine].subject.is_label => {
                    self.enter(routine, machine, pc, occasion.at)
                }
                Hook::Contract(index) if self.is_at(plan.contracts[index].subject.as_ref(), (1, index), machine) => {
                    self.reach(index, machine)
                }
                _ => {}
            }
        }
        let heads = self.loops.heads.get(&pc).filter(|_| self.is_judging()).cloned().unwrap_or_default();
        for (contract, _) in heads.into_iter().filter(|(_, branch)| is_paged_in(*branch, machine)) {
            self.loops.enter(contract, self.calls.frames().len(), false);
        }
    }

    /// The instruction that a contract is on is about to run.
    fn reach(&mut self, index: usize, machine: &Machine) {
        let (plan, contract) = (self.plan, self.plan.contracts[index]);
        // On a `sync`, these two follow its wait and not the instruction, which a poll passes many times.
        let is_sync = || {
            plan.hooks_at(machine.pc()).iter().any(|&(_, hook)| {
            matches!(hook, Hook::Arrive(sync) if plan.contracts[sync].subject.as_ref().map(|subject| subject.place) == contract.subject.as_ref().map(|subject| subject.place))
        })
        };
        match (&contract.rule, &contract.subject) {
            (Rule::Loop(_), Some(subject)) if self.follows_calls => {
                self.study_loop(index, subject, machine);
                self.loops.enter(index, self.calls.frames().len(), true);
            }
            (Rule::Assert(condition), _) if self.is_judging() => {
                self.judge_condition(index, condition, machine, machine.now())
            }
            (Rule::Spare { .. } | Rule::Every { .. }, _) if is_sync() => {}
            (Rule::Spare { .. } | Rule::Every { .. } | Rule::Window { .. }, _) => self.arrive(index, machine),
            _ => {}
        }
    }

    fn arrive(&mut self, index: usize, machine: &Machine) {
        let counts = match self.stage {
            Stage::Judging(_) => true,
            Stage::Closing(end) => self.frames.origin_frame() < end || self.frames.is_excused(index),
            Stage::BeforeFrom | Stage::Sweeping => false,
        };
        if counts {
            let occasion = self.occasion(machine.now());
            self.frames.arrive(self.plan, index, machine, occasion, &mut self.seen.contracts[index]);
        }
    }

    fn judge_condition(&mut self, index: usize, condition: &Term, machine: &Machine, at: Moment) {
        let (occasion, tally) = (self.occasion(at), &mut self.seen.contracts[index]);
        tally.count += 1;
        match inputs::value(condition, machine) {
            Some(0) if matches!(condition, Term::Number(_)) => tally.fail(0, occasion, || "it was reached".into()),
            Some(0) => tally.fail(0, occasion, || format!("false with {}", inputs::describe(condition, machine))),
            Some(_) => {}
            None => {
                tally.fail(0, occasion, || format!("it divides by zero with {}", inputs::describe(condition, machine)))
            }
        }
    }

    /// A routine's label has been reached: by a call, a jump, or a loop of its own.
    fn enter(&mut self, routine: usize, machine: &Machine, pc: Address, at: Moment) {
        let (depth, sp) = (self.calls.frames().len(), machine.cpu().sp());
        let is_looping =
            self.open.iter().rev().take_while(|open| open.depth == depth).any(|open| open.routine == routine);
        if !self.is_judging()
            || is_looping
            || !self.is_at(Some(&self.plan.routines[routine].subject), (0, routine), machine)
        {
            return;
        }
        // After a tail jump it ends with its caller. With anything else on the stack, that is where it returns to.
        let is_range = self.plan.routines[routine].until.is_some();
        if self.calls.frames().last().is_none_or(|frame| frame.slot != sp && !is_range) {
            self.calls.begin(machine, pc, sp, at.clock.0);
        }
        self.open(routine, machine, sp, at);
    }

    fn open(&mut self, routine: usize, machine: &Machine, sp: u16, at: Moment) {
        let (plan, depth, occasion) = (self.plan, self.calls.frames().len(), self.occasion(at));
        let is_swept = self.stage == Stage::Sweeping && self.open.is_empty();
        let has_beam = self.stage != Stage::Sweeping
            && plan.routines[routine]
                .contracts
                .iter()
                .any(|&index| matches!(plan.contracts[index].rule, Rule::Beam(_)));
        self.open.push(Open {
            routine,
            depth,
            began: at,
            interrupted: self.calls.frames()[depth - 1].interrupted,
            has_beam,
        });
        if is_swept && occasion.combination.is_some_and(|(swept, ..)| swept == routine) {
            return;
        }
        self.seen.note_entry_state(routine, machine, sp);
        let mut last = None;
        for (index, given) in plan.givens(routine) {
            let (tally, held) = (&mut self.seen.contracts[index], inputs::value(&given.input, machine).unwrap_or(0));
            tally.count += u64::from(last.replace(index) != Some(index));
            if !given.allows(held) {
                tally.fail(0, occasion, || format!("a real call has {} = {held}", given.name));
            }
        }
        if last.is_some() && self.stage != Stage::Sweeping {
            self.seen.routines[routine].first_call.get_or_insert_with(|| Arc::new(machine.clone()));
        }
    }

    fn close(&mut self, open: Open, machine: &Machine, at: Moment) {
        let plan = self.plan;
        let interrupted: u64 = self.calls.frames()[open.depth - 1..].iter().map(|frame| frame.interrupted).sum();
        let (time, occasion) =
            (at.clock.0 - open.began.clock.0 - (interrupted - open.interrupted), self.occasion(open.began));
        self.seen.routines[open.routine].times.observe(time as i64, occasion);
        for &index in &plan.routines[open.routine].contracts {
            if let Rule::Expect(condition) = &plan.contracts[index].rule {
                self.judge_condition(index, condition, machine, at);
            }
        }
    }

    /// Fails the calls in the frames from an index on.
    fn abandon(&mut self, frame: usize, at: Moment, how: &str) {
        while let Some(open) = self.open.pop_if(|open| open.depth > frame) {
            let (occasion, began) = (self.occasion(at), open.began);
            if self.plan.routines[open.routine].until.is_none() {
                let message = || format!("a call in frame {} at T {} {how} frame {}", began.frame, began.t, at.frame);
                self.seen.routines[open.routine].times.fail(0, occasion, message);
            }
        }
    }

    /// Begins and ends the calls that the last instruction did, which left PC and SP as given.
    #[inline]
    fn follow_calls(&mut self, machine: &mut Machine, pc: Address, sp: u16, at: impl Fn(&Machine) -> Moment) {
        match self.calls.change(&self.plan.map, machine, pc, sp) {
            Change::None => {}
            change => self.apply(change, machine, pc, sp, at(machine)),
        }
    }

    fn apply(&mut self, change: Change, machine: &mut Machine, pc: Address, sp: u16, at: Moment) {
        if let Change::Restarted(_, frame) = change {
            self.abandon(frame, at, "was left without returning, and called again in");
        }
        if let Change::Returned(frame) | Change::Restarted(_, frame) = change {
            for depth in (frame + 1..=self.calls.frames().len()).rev() {
                while let Some(open) = self.open.pop_if(|open| open.depth == depth) {
                    if self.plan.routines[open.routine].until.is_none_or(|until| until == pc) {
                        self.close(open, machine, at);
                    }
                }
                self.calls.end(at.clock.0, change == Change::Returned(depth - 1));
            }
        }
        if let Change::Called(site) | Change::Restarted(site, _) = change {
            self.calls.begin(machine, pc, sp, at.clock.0);
            for &(place, hook) in
                if self.is_hooked[usize::from(site.0)] && self.is_judging() { self.plan.hooks_at(site) } else { &[] }
            {
                if let Hook::Routine(routine) = hook
                    && !self.plan.routines[routine].subject.is_label
                    && is_paged_in(place, machine)
                {
                    self.open(routine, machine, sp, at);
                }
            }
        }
    }

    fn stop_if_settled(&self, machine: &mut Machine) {
        match self.stage {
            Stage::Closing(end) if !self.is_unsettled(end) => machine.stop(),
            Stage::Sweeping if self.open.is_empty() => machine.stop(),
            _ => {}
        }
    }

    fn note_write(&mut self, machine: &Machine, access: &Access) {
        let Some(place) = access.physical else { return };
        let (sp, depth) = (machine.cpu().sp(), self.open.last().map_or(0, |open| open.depth));
        let (height, is_interrupt) = (access.address.wrapping_sub(sp), self.calls.is_interrupted_above(depth));
        self.seen
            .writes
            .note(place, access.value, is_interrupt && height > 1, || place_at(machine, access.instruction));
        if height < STACK_WATCHED && !is_interrupt {
            let is_push = || {
                let mut cycles = machine.instruction_at(access.instruction).form.cycles(true).iter();
                cycles.any(|cycle| cycle.kind == CycleKind::Write && matches!(cycle.address, BusAddress::Sp(_)))
            };
            for open in &self.open {
                let size = self.calls.frames()[open.depth - 1].slot.wrapping_add(2).wrapping_sub(sp);
                if height < size && size <= STACK_WATCHED && !is_push() {
                    self.seen.routines[open.routine].stack_writer.get_or_insert(place_at(machine, access.instruction));
                }
            }
        }
    }

    fn judge_write(&mut self, machine: &Machine, access: &Access) {
        let (plan, at) = (self.plan, access.at);
        let writer = || plan.map.describe(place_at(machine, access.instruction));
        let write = Write {
            access,
            t: self.frames.frame_time(at),
            since_start: self.frames.since_start(at),
            occasion: self.occasion(at),
            writer: &writer,
        };
        if access.physical.is_some_and(|place| self.raster.may_be_showing(place)) {
            self.raster.replace(&write, machine, &mut self.seen.contracts);
        }
        for (position, open) in self
            .open
            .iter()
            .enumerate()
            .filter(|(_, open)| open.has_beam && !self.calls.is_interrupted_above(open.depth))
        {
            if self.open[position + 1..].iter().any(|inner| inner.routine == open.routine) {
                continue;
            }
            for &index in &plan.routines[open.routine].contracts {
                let Rule::Beam(beam) = plan.contracts[index].rule else { continue };
                self.raster.judge(index, beam, &write, machine, &mut self.seen.contracts[index]);
            }
        }
    }

    fn judge_guards(&mut self, machine: &Machine, access: &Access) {
        for &index in &self.guards {
            let contract = self.plan.contracts[index];
            let Rule::Guard { start, length, reads, writes } = contract.rule else { continue };
            let place = contract.subject.as_ref().map(|subject| subject.place);
            let start = start.or(place.map(|place| place.address)).unwrap_or_default();
            let (is_guarded, verb) =
                if access.kind == AccessKind::Read { (reads, "reads") } else { (writes, "writes") };
            if is_guarded
                && u32::from(access.address.wrapping_sub(start.0)) < length
                && place.is_none_or(|place| is_paged_in(place, machine))
            {
                let (occasion, by) = (self.occasion(access.at), place_at(machine, access.instruction));
                let message = || format!("{} {verb} {}", self.plan.map.describe(by), Address(access.address));
                self.seen.contracts[index].fail(0, occasion, message);
            }
        }
    }
}

impl Observer for Monitor<'_> {
    #[inline]
    fn instruction(&mut self, machine: &mut Machine) {
        let (pc, sp) = (machine.pc(), machine.cpu().sp());
        if self.follows_calls {
            self.follow_calls(machine, pc, sp, Machine::now);
            if self.loops.is_running() {
                let occasion = self.occasion(machine.now());
                self.loops.follow(self.plan, pc, self.calls.frames().len(), occasion, &mut self.seen.contracts);
            }
        }
        let has_returned =
            self.stage == Stage::Sweeping && self.open.is_empty() && machine.now().clock != self.occasion.at.clock;
        if self.is_hooked[usize::from(pc.0)] && !has_returned {
            self.run_hooks(machine);
        }
        if self.follows_calls {
            self.calls.watch(machine);
        }
        if self.exit == Some((pc, sp))
            && machine.instruction_at(machine.last_instruction()).form.control() == Control::Return
        {
            self.ending = Some(Ending::Finished);
            machine.stop();
        }
        if !matches!(self.stage, Stage::Judging(_)) {
            self.stop_if_settled(machine);
        }
    }

    #[inline]
    fn access(&mut self, machine: &mut Machine, access: &Access) {
        if access.kind == AccessKind::Write {
            self.note_write(machine, access);
        }
        let is_showing = access.physical.is_some_and(|place| self.raster.may_be_showing(place));
        if access.kind != AccessKind::Read && (is_showing || self.open.iter().any(|open| open.has_beam)) {
            self.judge_write(machine, access);
        }
        if !self.guards.is_empty() && matches!(access.kind, AccessKind::Read | AccessKind::Write) && self.is_judging() {
            self.judge_guards(machine, access);
        }
    }

    fn halt(&mut self, machine: &mut Machine) {
        self.frames.waiting_since = Some(self.frames.since_start(machine.now()));
        if self.plan.target.family == Family::Bare {
            self.ending = Some(Ending::Finished);
        } else if !machine.cpu().iff1 {
            self.ending = Some(Ending::Hung("it has halted with interrupts off".into()));
        }
        if self.ending.is_some() || self.stops_at_halt {
            machine.stop();
        }
        self.stop_if_settled(machine);
    }

    fn interrupt(&mut self, machine: &mut Machine, interrupt: &Interrupt) {
        if self.stage != Stage::Sweeping {
            self.frames.interrupt_taken(interrupt.at, interrupt.woke);
        }
        if self.follows_calls {
            self.follow_calls(machine, interrupt.return_address, interrupt.stack.0, |_| interrupt.at);
            self.calls.begin_interrupt(machine, interrupt);
            if interrupt.stand_in {
                self.calls.end(machine.now().clock.0, true);
            }
        }
    }

    fn interrupt_raised(&mut self, machine: &mut Machine, at: Moment) {
        self.frames.interrupt_raised(self.plan, machine, at, &mut self.seen.contracts);
    }

    fn frame(&mut self, _: &mut Machine, length: TStates) {
        self.frames.next_frame(length.0);
    }
}

impl Observations {
    /// Keeps each SP, I and paging that a routine is called with. Routines share the copies of the machine.
    fn note_entry_state(&mut self, routine: usize, machine: &Machine, sp: u16) {
        let (seen, i) = (&mut self.routines[routine], machine.cpu().i);
        if seen.has_more_entry_states || seen.knows(sp, i, machine) {
            return;
        }
        let shared = self.machines.iter().find(|known| super::is_alike(known, machine)).cloned();
        if shared.is_none() && self.machines.len() >= super::MOST_ENTRY_STATES {
            return seen.has_more_entry_states = true;
        }
        let machine = shared.unwrap_or_else(|| self.machines.push_mut(Arc::new(machine.clone())).clone());
        seen.add(EntryState { sp, i, machine });
    }
}
