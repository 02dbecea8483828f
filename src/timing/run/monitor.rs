//! Watches one run, and hands what happens to the contracts that it concerns.
//!
//! Invariant: it never changes the program's state.

use super::beam::{Beams, Raster, Write};
use super::facts::Rhythm;
use super::loops::Loops;
use super::pace::{HandlerLoad, Pace, Thread, Wait};
use super::pacing::{Pacing, Scope, Standing};
use super::routines::OpenCall;
use super::tally::{Occasion, Tally};
use super::watches::{Reason, Watches};
use super::{Ending, Observations};
use crate::analysis::calls::Calls;
use crate::analysis::source_map::{is_paged_in, place_at};
use crate::isa::Control;
use crate::program::contract::{Rule, Subject};
use crate::program::{Address, Family, TStates};
use crate::sim::{Access, AccessKind, DisplayWrite, Interrupt, Machine, Moment, Observer, Store, Transfer, Watch};
use crate::timing::plan::{Hook, Plan};

#[derive(Clone)]
pub struct Monitor<'p> {
    pub plan: &'p Plan<'p>,
    pub seen: Observations,
    pub stage: Stage,
    /// Holds the HALT phase or the combination of inputs.
    pub occasion: Occasion,
    pub pace: Pace<'p>,
    pub pacing: Pacing,
    pub watches: Watches,
    /// Why the program will run no further.
    pub ending: Option<Ending>,
    /// The run stops at its first HALT, to go on in each phase.
    pub stops_at_halt: bool,
    /// The return address that the program starts with, and SP once it has been used.
    pub exit: Option<(Address, u16)>,
    /// It notes the stores and states that proofs rest on, which slows the run.
    pub feeds_proofs: bool,
    /// Judging goes on for as long as the program is run.
    pub is_endless: bool,
    /// The frame in which judging began.
    pub first_frame: u64,
    pub(super) calls: Calls,
    /// Where the frames of `calls` return to, as far as the machine has been told.
    pub(super) landings: Vec<Address>,
    /// In the order in which they began.
    pub(super) open: Vec<OpenCall>,
    /// The contracts that watch memory.
    pub(super) guards: Vec<usize>,
    pub(super) rhythm: Rhythm,
    follows_calls: bool,
    loops: Loops,
    raster: Raster,
    /// The `beam` contracts in force. `None` if the calls may have changed since they were worked out.
    beams: Option<Beams>,
    /// The same goes for `landings`.
    are_landings_stale: bool,
    /// When the last hooked instruction began, where, and whether interrupts were held back.
    last_hook: Option<(Address, (Moment, bool))>,
    /// By contract, for code under DISP: whether it has been found at its address.
    found: Vec<bool>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    BeforeFrom,
    /// Until this frame begins.
    Judging(u64),
    /// That frame has begun, and only what was under way is followed to its end.
    Closing,
    /// One call with `given` inputs, which has no place in the frame.
    Sweeping,
}

impl<'p> Monitor<'p> {
    pub fn new(plan: &'p Plan<'p>) -> Self {
        Self {
            plan,
            seen: Observations::new(plan),
            stage: Stage::BeforeFrom,
            occasion: Occasion::default(),
            pace: Pace::new(plan),
            pacing: Pacing::new(plan),
            watches: Watches::default(),
            ending: None,
            stops_at_halt: false,
            exit: None,
            feeds_proofs: !plan.routines.is_empty() || plan.has_laps && plan.knowledge().is_some(),
            is_endless: false,
            first_frame: 0,
            calls: Calls::new(),
            landings: Vec::new(),
            open: Vec::new(),
            guards: Vec::new(),
            rhythm: Rhythm::default(),
            follows_calls: false,
            loops: Loops::default(),
            raster: Raster::default(),
            beams: None,
            are_landings_stale: false,
            last_hook: None,
            found: vec![false; plan.contracts.len() + plan.routines.len()],
        }
    }

    /// Has the machine report what matters even before `from`.
    pub fn attach(&mut self, machine: &mut Machine) {
        for address in self.plan.hooked().chain(self.exit.map(|exit| exit.0)) {
            self.watches.set(machine, address, Reason::Hook, true);
        }
        self.pace.attach(machine, &mut self.watches);
        machine.watch_all(Watch::Store, self.feeds_proofs);
        if !self.feeds_proofs && (self.plan.has_laps || !self.plan.routines.is_empty()) {
            self.watch_facts(machine);
        }
    }

    /// Judging begins, for the planned frames or else to the end of the key script.
    pub fn begin_judging(&mut self, machine: &mut Machine) {
        self.first_frame = machine.now().frame;
        let script_end = match () {
            () if self.is_endless => u64::MAX,
            () if self.plan.has_own_frames => 0,
            () => machine.keys().end(),
        };
        self.begin(machine, Stage::Judging(script_end.max(self.first_frame + u64::from(self.plan.frames))));
        self.judge_first_values(machine);
    }

    pub fn begin(&mut self, machine: &mut Machine, stage: Stage) {
        self.stage = stage;
        self.pace.begin();
        self.follows_calls = Self::needs_calls(self.plan);
        self.calls.follow_from(machine);
        self.watch_memory(machine);
        for (index, contract) in self.plan.contracts.iter().enumerate() {
            match (&contract.rule, &contract.subject) {
                (Rule::Beam(_), _) => machine.watch_display(stage != Stage::Sweeping),
                (Rule::Loop(_), Some(subject)) if subject.displaced_opcode.is_none() => {
                    self.study_loop(index, subject, machine)
                }
                _ => {}
            }
        }
        machine.watch_calls(self.follows_calls);
    }

    /// Whether some contract needs calls to be followed.
    pub fn needs_calls(plan: &Plan) -> bool {
        !plan.routines.is_empty() || plan.rules().any(|(_, rule)| matches!(rule, Rule::Loop(_) | Rule::Depth(_)))
    }

    /// In a program with no contract about laps, all that is judged counts as a lap.
    pub fn standing(&self, machine: &Machine) -> Standing {
        match self.plan.has_laps {
            false if self.is_judging() => Standing::InLap,
            _ => self.pacing.standing(self.plan, self.pace.clock.ticks(machine, machine.now()), machine),
        }
    }

    /// When the oldest lap or call began that is still to be judged.
    pub fn earliest_start(&self, machine: &Machine) -> TStates {
        let wait = self.pace.last_passage().map(|passage| passage.passed.at);
        let starts =
            self.pacing.earliest_start().into_iter().chain(wait).chain(self.open.first().map(|open| open.began));
        starts.map(|at| at.clock).min().unwrap_or(machine.now().clock)
    }

    /// What has been seen since the last time: by contract, and then the calls of each routine.
    pub fn take_tallies(&mut self, machine: &Machine) -> Vec<Tally> {
        self.with_pacing(machine, |pacing, scope| pacing.finish(scope));
        let times = self.seen.routines.iter_mut().map(|stats| &mut stats.times);
        self.seen.contracts.iter_mut().chain(times).map(std::mem::take).collect()
    }

    /// The judged frames are over.
    pub fn begin_closing(&mut self, machine: &Machine) {
        self.stage = Stage::Closing;
        self.pacing.end = Some(self.pace.clock.ticks(machine, machine.now()));
    }

    /// For the next call of a sweep.
    pub fn forget_calls(&mut self) {
        for _ in 0..self.calls.frames().len() {
            self.calls.end(0, false);
        }
        self.landings.clear();
        self.note_new_calls();
        self.open.clear();
        self.loops.forget();
    }

    /// Calls may have begun or ended.
    #[inline]
    pub(super) fn note_new_calls(&mut self) {
        self.beams = None;
        self.are_landings_stale = true;
    }

    #[inline]
    pub fn occasion(&self, at: Moment) -> Occasion {
        Occasion { at, ..self.occasion }
    }

    /// Lets the contracts about the frame see the run.
    pub fn with_pacing<T>(&mut self, machine: &Machine, act: impl FnOnce(&mut Pacing, &mut Scope) -> T) -> T {
        let occasion = self.occasion(machine.now());
        let tallies = &mut self.seen.contracts;
        act(&mut self.pacing, &mut Scope { plan: self.plan, machine, pace: &self.pace, occasion, tallies })
    }

    /// Whether something that began in the judged frames has yet to end.
    pub fn is_unsettled(&self, machine: &Machine) -> bool {
        !self.open.is_empty() || self.pacing.is_unsettled() || self.is_stuck(machine) || self.has_stopped_waiting()
    }

    /// Whether the program has been at one wait for longer than any wait for the beam takes.
    pub fn is_stuck(&self, machine: &Machine) -> bool {
        let frame = super::clock::Rate::of(machine).frame;
        self.pace.waiting_since().is_some_and(|since| since + 2 * frame < self.pace.clock.frame_start)
    }

    /// Whether a program whose contracts count on its waits has come to none since the judged frames ended.
    pub fn has_stopped_waiting(&self) -> bool {
        self.pacing.needs_waits
            && !self.pacing.is_excused()
            && self.pacing.end.is_some_and(|end| self.pace.last_wait < end)
    }

    /// Fails the calls that never ended, and gives what was seen.
    pub fn finish(mut self, machine: &Machine) -> Observations {
        self.abandon(0, machine.now(), true);
        self.with_pacing(machine, |pacing, scope| pacing.finish(scope));
        self.seen
    }

    pub fn is_judging(&self) -> bool {
        matches!(self.stage, Stage::Judging(_) | Stage::Sweeping)
    }

    fn keeps_pace(&self) -> bool {
        matches!(self.stage, Stage::Judging(_) | Stage::Closing)
    }

    #[inline]
    pub(super) fn is_hooked(&self, address: Address) -> bool {
        self.watches.has(address, Reason::Hook)
    }

    fn study_loop(&mut self, contract: usize, subject: &Subject, machine: &mut Machine) {
        if let Some(head) = self.loops.study(self.plan, contract, subject.place, machine) {
            self.watches.set(machine, head, Reason::Hook, true);
        }
    }

    /// Whether the code at PC is the subject's, and not something else that has been copied to its address.
    fn is_at(&mut self, subject: Option<&Subject>, index: usize, machine: &Machine) -> bool {
        let Some(opcode) = subject.and_then(|subject| subject.displaced_opcode) else { return true };
        // Once it has been found, another first byte is a patch, unless other code is meant for the same address.
        let stays = self.found[index] && !self.plan.map.is_overlaid(place_at(machine, machine.pc()));
        self.found[index] = stays || opcode == machine.peek(machine.pc());
        self.found[index]
    }

    fn run_hooks(&mut self, machine: &mut Machine) {
        let plan = self.plan;
        let pc = machine.pc();
        self.last_hook = Some((pc, (machine.now(), !machine.cpu().accepts_interrupt())));
        if self.pace.depth() > 0 && machine.cpu().iff1 {
            self.pace.drop_abandoned_handlers(machine, machine.now(), machine.cpu().sp(), &mut self.watches);
        }
        for &(place, hook) in plan.hooks_at(pc) {
            let is_there = is_paged_in(place, machine)
                && match hook {
                    Hook::NextWait(index) | Hook::Marker(index) | Hook::Contract(index) => self.is_at(
                        plan.contracts[index].subject.as_ref().filter(|own| own.place == place),
                        index,
                        machine,
                    ),
                    Hook::Routine(routine) => {
                        self.is_at(Some(&plan.routines[routine].subject), plan.contracts.len() + routine, machine)
                    }
                    _ => true,
                };
            if is_there {
                self.run_hook(hook, machine);
            }
        }
        if self.is_judging() {
            self.loops.enter_heads(machine, self.calls.frames().len());
        }
    }

    fn run_hook(&mut self, hook: Hook, machine: &mut Machine) {
        if matches!(hook, Hook::Leave(_) | Hook::RangeEnd(_) | Hook::Routine(_)) {
            self.note_new_calls();
        }
        match hook {
            Hook::From if self.stage == Stage::BeforeFrom => {
                self.begin_judging(machine);
                machine.stop();
            }
            Hook::Until if self.keeps_pace() => {
                self.with_pacing(machine, |pacing, scope| pacing.cut_short(scope));
                self.forget_calls();
                self.ending = Some(Ending::Until);
                machine.stop();
            }
            Hook::Excuse(index) if self.keeps_pace() => {
                self.with_pacing(machine, |pacing, scope| pacing.excuse(index, scope))
            }
            Hook::Leave(index) if self.stage != Stage::BeforeFrom => {
                self.seen.contracts[index].count += 1;
                self.leave_calls(machine);
                for (contract, _) in self.plan.rules().filter(|(_, rule)| rule.is_about_laps()) {
                    self.with_pacing(machine, |pacing, scope| pacing.excuse(contract, scope));
                }
            }
            Hook::NextWait(index) if self.keeps_pace() => {
                self.note_lap_entry(index, machine);
                self.pacing.arm(index, self.pace.depth());
            }
            Hook::Marker(index) if self.stage != Stage::Sweeping => {
                self.pace.pass_marker(machine, index);
                self.hand_over_waits(machine, machine.cpu().sp());
            }
            Hook::RangeEnd(routine) => self.end_range(routine, machine),
            Hook::Routine(routine) if self.plan.routines[routine].subject.is_label && self.is_judging() => {
                self.enter(routine, machine);
            }
            Hook::InPoll(index, poll) if self.pace.is_dismissed(poll) => self.reach(index, machine),
            Hook::Contract(index) => self.reach(index, machine),
            _ => {}
        }
    }

    /// The instruction that a contract is on is about to run.
    fn reach(&mut self, index: usize, machine: &mut Machine) {
        let contract = self.plan.contracts[index];
        match (&contract.rule, &contract.subject) {
            (Rule::Loop(_), Some(subject)) if self.follows_calls => {
                self.study_loop(index, subject, machine);
                self.loops.enter(index, self.calls.frames().len(), true);
            }
            (Rule::Assert(condition), _) if self.is_judging() => {
                self.judge_condition(index, condition, machine, machine.now())
            }
            (Rule::GoesTo(places), _) if self.is_judging() => self.judge_destination(index, places, machine),
            (&Rule::Depth(most), _) if self.is_judging() => self.judge_depth(index, most, machine),
            (Rule::Every { .. } | Rule::Lap { .. } | Rule::Window { .. }, _) if self.keeps_pace() => {
                self.note_lap_entry(index, machine);
                self.with_pacing(machine, |pacing, scope| pacing.arrive(index, scope));
            }
            _ => {}
        }
    }

    /// Gives the contracts the waits that have ended. `sp` is the waiting program's.
    fn hand_over_waits(&mut self, machine: &mut Machine, sp: u16) {
        for poll in std::mem::take(&mut self.pace.dismissed) {
            for &address in self.plan.polls[poll].members.iter().filter(|_| self.plan.is_paced_by(poll)) {
                self.watches.set(machine, address, Reason::Hook, true);
            }
        }
        for position in 0..self.pace.passages.len() {
            let passage = self.pace.passages[position];
            if self.keeps_pace() {
                self.with_pacing(machine, |pacing, scope| pacing.pass(&passage, scope));
                self.note_passage(&passage, machine);
            }
            if passage.thread == Thread::Main
                && passage.wait != Wait::Interrupt
                && self.feeds_proofs
                && self.is_judging()
            {
                self.seen.note_wait(machine, sp, self.plan);
            }
        }
        self.pace.passages.clear();
    }

    /// Where the program never waits, this tells the proofs how it keeps its machine.
    pub fn note_running_state(&mut self, machine: &Machine) {
        if self.feeds_proofs && self.seen.waits == 0 && self.pace.depth() == 0 {
            // SP may be borrowed inside a routine, so the outermost call is the better witness.
            let sp = self.calls.frames().first().map_or(machine.cpu().sp(), |frame| frame.slot.wrapping_add(2));
            self.seen.note_entry_state(None, machine, sp.wrapping_sub(2));
        }
    }

    /// Has the machine stop wherever a call can end or a loop be left.
    #[inline]
    fn watch_flow(&mut self, machine: &mut Machine) {
        if self.follows_calls {
            if std::mem::take(&mut self.are_landings_stale) {
                self.watch_landings(machine);
            }
            machine.step(self.loops.runs_at(self.calls.frames().len()));
        }
    }

    /// The instruction at PC is one that the monitor has a reason to stop at.
    fn look_at(&mut self, machine: &mut Machine, pc: Address, sp: u16) {
        if let Some(poll) = self.pace.instruction(machine, &mut self.watches) {
            self.note_poll(poll, machine);
        }
        if !self.pace.passages.is_empty() || !self.pace.dismissed.is_empty() {
            self.hand_over_waits(machine, sp);
        }
        if self.is_hooked(pc) {
            self.run_hooks(machine);
        }
        if self.exit == Some((pc, sp))
            && machine.instruction_at(machine.last_instruction()).form.control() == Control::Return
        {
            self.ending = Some(Ending::Finished);
            machine.stop();
        }
        self.stop_if_settled(machine);
    }

    fn stop_if_settled(&self, machine: &mut Machine) {
        match self.stage {
            Stage::Closing if !self.is_unsettled(machine) => machine.stop(),
            Stage::Sweeping if self.open.is_empty() => machine.stop(),
            _ => {}
        }
    }
}

impl Observer for Monitor<'_> {
    #[inline]
    fn instruction(&mut self, machine: &mut Machine) {
        let pc = machine.pc();
        let sp = machine.cpu().sp();
        if self.follows_calls {
            self.follow_calls(machine, pc, sp, Machine::now);
            if self.loops.is_running() {
                let occasion = || Occasion { at: machine.now(), ..self.occasion };
                self.loops.follow(self.plan, pc, self.calls.frames().len(), occasion, &mut self.seen.contracts);
            }
        }
        if self.stage == Stage::Sweeping {
            let has_returned = self.open.is_empty() && machine.now().clock != self.occasion.at.clock;
            if self.is_hooked(pc) && !has_returned {
                self.run_hooks(machine);
            }
            self.stop_if_settled(machine);
        } else if self.watches.has_more_than(pc, Reason::Landing) {
            self.look_at(machine, pc, sp);
        }
        self.watch_flow(machine);
    }

    #[inline(always)]
    fn store(&mut self, machine: &Machine, store: &Store) {
        self.check_store(machine, store);
        if self.feeds_proofs {
            self.note_store(machine, store);
        }
    }

    #[inline]
    fn access(&mut self, machine: &mut Machine, access: &Access) {
        if !self.guards.is_empty() && matches!(access.kind, AccessKind::Read | AccessKind::Write) && self.is_judging() {
            self.judge_access(machine, access);
        }
    }

    #[inline]
    fn display_write(&mut self, machine: &Machine, write: &DisplayWrite) {
        if self.beams.is_none() {
            self.beams = Some(self.beams_in_force());
        }
        let Some(beams) = self.beams.as_ref().filter(|beams| !beams.is_empty() || !self.raster.is_empty()) else {
            return;
        };
        let write = Write {
            display: write,
            t: self.pace.frame_time(machine, write.at),
            stand_in: self.pace.stand_in(machine),
            ticks: self.pace.clock.ticks(machine, write.at),
            occasion: &self.occasion,
            plan: self.plan,
            machine,
        };
        self.raster.replace(&write, &mut self.seen.contracts);
        for &(index, beam) in beams {
            self.raster.judge(index, beam, &write, &mut self.seen.contracts[index]);
        }
    }

    fn transfer(&mut self, machine: &mut Machine, transfer: &Transfer) {
        let place = self.plan.map.describe(place_at(machine, transfer.instruction));
        let work = format!("{} work at {place}, which has no known time", transfer.medium.name());
        if self.keeps_pace() {
            self.pacing.note_untimed(transfer.at, self.pace.clock.ticks(machine, transfer.at), &work);
        }
        self.fail_untimed_calls(transfer.at, &work);
    }

    fn halt(&mut self, machine: &mut Machine) {
        if self.stage != Stage::Sweeping {
            let began = self.last_hook.take().filter(|hook| hook.0 == machine.last_instruction()).map(|hook| hook.1);
            self.pace.halt(machine, began, &mut self.watches);
        }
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
        if self.follows_calls {
            self.follow_calls(machine, interrupt.return_address, interrupt.stack.0, |_| interrupt.at);
            self.calls.begin_interrupt(machine, interrupt);
            if interrupt.stand_in {
                self.calls.end(machine.now().clock.0, true);
            }
            self.note_new_calls();
            self.watch_flow(machine);
        }
        if self.feeds_proofs && !interrupt.stand_in {
            self.seen.note_handler(place_at(machine, machine.pc()));
        }
        if self.stage != Stage::Sweeping {
            self.note_interrupt(machine, interrupt);
            self.pace.interrupt(machine, interrupt, &mut self.watches);
            self.hand_over_waits(machine, interrupt.stack.0);
            self.stop_if_settled(machine);
        }
    }

    fn interrupt_raised(&mut self, machine: &mut Machine, at: Moment) {
        self.pace.interrupt_raised(machine, at);
        self.note_raise(at);
    }

    fn frame(&mut self, machine: &mut Machine, length: TStates) {
        self.pace.next_frame(machine, length.0);
        // The handler of an intro or a menu says nothing of the game's laps.
        if self.plan.has_laps && self.stage != Stage::Closing && self.standing(machine) != Standing::InLap {
            self.pace.load = HandlerLoad::default();
        }
        self.note_frame(machine);
        if matches!(self.stage, Stage::Judging(_)) {
            self.note_running_state(machine);
        }
    }
}
