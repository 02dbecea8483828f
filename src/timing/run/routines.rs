//! Follows the calls of the routines that have contracts.
//!
//! Invariant: every call that is opened is either timed or failed.

use std::sync::Arc;

use super::beam::Beams;
use super::inputs;
use super::monitor::{Monitor, Stage};
use super::pace::Thread;
use super::tally::{Interval, Occasion, UNTIMED};
use super::watches::Reason;
use crate::analysis::calls::Change;
use crate::analysis::source_map::{is_paged_in, place_at};
use crate::program::Address;
use crate::program::contract::Rule;
use crate::sim::{Machine, Moment, Physical, Store};
use crate::timing::plan::Hook;

/// How much of a routine's stack is watched for stores that are not pushes.
const STACK_WATCHED: u16 = 0x400;

/// One call of a routine.
#[derive(Clone, Copy)]
pub struct OpenCall {
    pub routine: usize,
    /// The number of frames, its own included.
    pub depth: usize,
    pub began: Moment,
    interrupted: u64,
    pub has_beam: bool,
    setup: Setup,
}

/// The paging, and whether interrupts are enabled.
type Setup = ([Physical; 8], bool);

fn setup(machine: &Machine) -> Setup {
    (machine.paging(), machine.cpu().iff1)
}

impl Monitor<'_> {
    /// A routine's label has been reached: by a call, a jump, or a loop of its own.
    pub(super) fn enter(&mut self, routine: usize, machine: &Machine) {
        let depth = self.calls.frames().len();
        let sp = machine.cpu().sp();
        let mut in_this_call = self.open.iter().rev().take_while(|open| open.depth == depth);
        if in_this_call.any(|open| open.routine == routine) {
            return;
        }
        // After a tail jump it ends with its caller. With anything else on the stack, that is where it returns to.
        let is_range = self.plan.routines[routine].until.is_some();
        if self.calls.frames().last().is_none_or(|frame| frame.slot != sp && !is_range) {
            self.calls.begin(machine, machine.pc(), sp, machine.now().clock.0);
        }
        self.open_call(routine, machine, sp, machine.now());
    }

    pub(super) fn end_range(&mut self, routine: usize, machine: &Machine) {
        if let Some(index) = self.open.iter().rposition(|open| open.routine == routine) {
            let open = self.open.remove(index);
            self.close_call(open, machine, machine.now());
        }
    }

    fn open_call(&mut self, routine: usize, machine: &Machine, sp: u16, at: Moment) {
        let plan = self.plan;
        let depth = self.calls.frames().len();
        let occasion = self.occasion(at);
        let is_swept = self.stage == Stage::Sweeping && self.open.is_empty();
        let mut rules = plan.routines[routine].contracts.iter().map(|&index| &plan.contracts[index].rule);
        let has_beam = self.stage != Stage::Sweeping && rules.any(|rule| matches!(rule, Rule::Beam(_)));
        let interrupted = self.calls.frames()[depth - 1].interrupted;
        self.open.push(OpenCall { routine, depth, began: at, interrupted, has_beam, setup: setup(machine) });
        if is_swept && occasion.combination.is_some_and(|(swept, ..)| swept == routine) {
            return;
        }
        self.check_arguments(routine, machine);
        let is_main = self.pace.thread() == Thread::Main;
        self.pacing.needs_waits |= has_beam && is_main && self.pace.waits > 2;
        if self.feeds_proofs {
            self.seen.routines[routine].is_called_by_main |= is_main;
            self.seen.note_entry_state(Some(routine), machine, sp);
        }
        let mut last = None;
        for (index, given) in plan.givens(routine) {
            let held = inputs::value(&given.input, machine).unwrap_or(0);
            let tally = &mut self.seen.contracts[index];
            tally.count += u64::from(last.replace(index) != Some(index));
            if !given.allows(held) {
                tally.fail(0, occasion, || format!("a real call has {} = {held}", given.name));
            }
        }
        if last.is_some() && self.stage != Stage::Sweeping && self.feeds_proofs {
            self.seen.routines[routine].first_call.get_or_insert_with(|| Arc::new(machine.clone()));
        }
    }

    fn close_call(&mut self, open: OpenCall, machine: &Machine, at: Moment) {
        let plan = self.plan;
        let time = self.time_of(&open, at);
        let interval = Interval::between(open.began, at);
        let occasion = Occasion { interval: Some(interval), ..self.occasion(open.began) };
        // An interrupt that comes just as it returns has disabled the others by now.
        if self.stage != Stage::Sweeping && at == machine.now() && setup(machine) != open.setup {
            self.seen.facts.switching_calls.insert(open.routine);
        }
        let times = &mut self.seen.routines[open.routine].times;
        times.observe(time as i64, occasion);
        if self.stage != Stage::Sweeping {
            times.sample(time as i64, interval);
        }
        for &index in &plan.routines[open.routine].contracts {
            if let Rule::Expect(condition) = &plan.contracts[index].rule {
                self.judge_condition(index, condition, machine, at);
            }
        }
    }

    /// The program is at a `leaves`. The calls that it has made since the last interrupt end here.
    pub(super) fn leave_calls(&mut self, machine: &Machine) {
        let kept = self.calls.frames().iter().rposition(|frame| frame.is_interrupt).unwrap_or(0);
        while let Some(open) = self.open.pop_if(|open| open.depth > kept) {
            let time = self.time_of(&open, machine.now());
            let occasion =
                Occasion { interval: Some(Interval::between(open.began, machine.now())), ..self.occasion(open.began) };
            self.seen.routines[open.routine].times.observe(time as i64, occasion);
        }
    }

    /// Without the interrupts that it has met.
    fn time_of(&self, open: &OpenCall, at: Moment) -> u64 {
        let interrupted: u64 = self.calls.frames()[open.depth - 1..].iter().map(|frame| frame.interrupted).sum();
        at.clock.0 - open.began.clock.0 - (interrupted - open.interrupted)
    }

    /// Fails the calls in the frames from an index on. If the run has only ended, the excess is their time so far.
    pub(super) fn abandon(&mut self, frame: usize, at: Moment, has_run_ended: bool) {
        let how = if has_run_ended { "had not returned by" } else { "was left without returning, and called again in" };
        while let Some(open) = self.open.pop_if(|open| open.depth > frame) {
            if self.plan.routines[open.routine].until.is_none() {
                let began = open.began;
                let message = || format!("a call in frame {} at T {} {how} frame {}", began.frame, began.t, at.frame);
                let excess = if has_run_ended { self.time_of(&open, at) as i64 } else { i64::MAX };
                let occasion = self.occasion(at);
                self.seen.routines[open.routine].times.fail(excess, occasion, message);
            }
        }
    }

    /// Fails the open calls whose time is judged, as they have come to work with a file, a tape or a disc.
    pub(super) fn fail_untimed_calls(&mut self, at: Moment, work: &str) {
        let occasion = self.occasion(at);
        for open in &self.open {
            let mut rules =
                self.plan.routines[open.routine].contracts.iter().map(|&index| &self.plan.contracts[index].rule);
            if rules.len() == 0 || rules.any(|rule| matches!(rule, Rule::Time(_) | Rule::Beam(_))) {
                self.seen.routines[open.routine].times.fail(UNTIMED, occasion, || format!("a call does {work}"));
            }
        }
    }

    /// Begins and ends the calls that the last instruction did, which left PC and SP as given.
    #[inline]
    pub(super) fn follow_calls(&mut self, machine: &Machine, pc: Address, sp: u16, at: impl Fn(&Machine) -> Moment) {
        match self.calls.change(&self.plan.map, machine, pc, sp) {
            Change::None => {}
            change => {
                self.apply(change, machine, pc, sp, at(machine));
                self.note_new_calls();
            }
        }
    }

    fn apply(&mut self, change: Change, machine: &Machine, pc: Address, sp: u16, at: Moment) {
        let plan = self.plan;
        if let Change::Restarted(_, frame) = change {
            self.abandon(frame, at, false);
        }
        if let Change::Returned(frame) | Change::Restarted(_, frame) = change {
            for depth in (frame + 1..=self.calls.frames().len()).rev() {
                while let Some(open) = self.open.pop_if(|open| open.depth == depth) {
                    if plan.routines[open.routine].until.is_none_or(|until| until == pc) {
                        self.close_call(open, machine, at);
                    }
                }
                self.calls.end(at.clock.0, change == Change::Returned(depth - 1));
            }
        }
        if let Change::Called(site) | Change::Restarted(site, _) = change {
            self.calls.begin(machine, pc, sp, at.clock.0);
            for &(place, hook) in if self.is_hooked(site) && self.is_judging() { plan.hooks_at(site) } else { &[] } {
                if let Hook::Routine(routine) = hook
                    && !plan.routines[routine].subject.is_label
                    && is_paged_in(place, machine)
                {
                    self.open_call(routine, machine, sp, at);
                }
            }
        }
    }

    /// Has the machine stop where the calls under way return to, as a JP may take it there.
    pub(super) fn watch_landings(&mut self, machine: &mut Machine) {
        let frames = self.calls.frames();
        let kept = self.landings.iter().zip(frames).take_while(|(landing, frame)| **landing == frame.back).count();
        while self.landings.len() > kept
            && let Some(landing) = self.landings.pop()
        {
            self.watches.set(machine, landing, Reason::Landing, self.landings.contains(&landing));
        }
        for frame in &frames[kept..] {
            self.landings.push(frame.back);
            self.watches.set(machine, frame.back, Reason::Landing, true);
        }
    }

    /// The `beam` contracts of the calls under way, but not of those that have been interrupted.
    #[inline(never)]
    pub(super) fn beams_in_force(&self) -> Beams {
        let mut beams = Beams::new();
        for (position, open) in self.open.iter().enumerate() {
            let is_innermost = || !self.open[position + 1..].iter().any(|inner| inner.routine == open.routine);
            if !open.has_beam || self.calls.is_interrupted_above(open.depth) || !is_innermost() {
                continue;
            }
            for &index in &self.plan.routines[open.routine].contracts {
                if let Rule::Beam(beam) = self.plan.contracts[index].rule {
                    beams.push((index, beam));
                }
            }
        }
        beams
    }

    /// Notes a store for the proofs, which assume that code and stacks are left alone.
    #[inline]
    pub(super) fn note_store(&mut self, machine: &Machine, store: &Store) {
        let is_interrupt = self.calls.has_interrupts()
            && self.calls.is_interrupted_above(self.open.last().map_or(0, |open| open.depth));
        let writer = || place_at(machine, store.instruction);
        self.seen.writes.note(store.physical, store.value, is_interrupt && !store.is_push, writer);
        if !store.is_push && store.address.0.wrapping_sub(store.sp.0) < STACK_WATCHED && !is_interrupt {
            self.note_store_near_stack(machine, store);
        }
    }

    #[inline(never)]
    fn note_store_near_stack(&mut self, machine: &Machine, store: &Store) {
        let height = store.address.0.wrapping_sub(store.sp.0);
        for open in &self.open {
            let size = self.calls.frames()[open.depth - 1].slot.wrapping_add(2).wrapping_sub(store.sp.0);
            if height < size && size <= STACK_WATCHED {
                self.seen.routines[open.routine]
                    .stack_writer
                    .get_or_insert_with(|| place_at(machine, store.instruction));
            }
        }
    }
}
