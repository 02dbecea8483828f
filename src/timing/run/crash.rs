//! Tells how a program came to crash, by running its last seconds again and watching every instruction.
//!
//! Invariant: nothing here decides that a healthy run has crashed. It is asked only about one that has gone wrong, or
//! that stands where no program should.

use crate::analysis::calls::{Calls, Change};
use crate::analysis::source_map::{SourceMap, place_at};
use crate::isa::Control;
use crate::program::contract::Place;
use crate::program::{Address, TStates};
use crate::sim::{
    Access, Fault, FaultKind, Interrupt, Limit, Machine, Moment, Observer, Physical, Watch, firmware_addresses,
};

/// How far back it looks.
const FRAMES: u64 = 500;
/// After this many of the source's own instructions, a run through data is taken to have been meant.
const RECOVERY: u32 = 50;
const MOST_CALLS_SHOWN: usize = 8;

pub const RETURNS_TO_BASIC: &str = "it returns to BASIC from its main loop";

/// What led to a moment of a run.
#[derive(Clone, Default)]
pub struct Trail {
    pub cause: Option<Cause>,
    /// The calls that were under way when that happened, or else at the end. The outermost comes first.
    calls: Vec<Call>,
    /// SP was loaded inside the outermost of them, as by a program that means to leave them all at once.
    has_reloaded_stack: bool,
}

#[derive(Clone, Copy)]
pub enum Cause {
    /// An instruction pushed onto another, which then ran.
    StackOverCode { by: Place, code: Place },
    /// An instruction led to bytes that are no code and that nothing had written. A CALL or JP names them.
    RunIntoData { from: Place, to: Place, is_named: bool },
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Call {
    /// The call, or the instruction that was interrupted.
    site: Place,
    routine: Place,
    is_interrupt: bool,
}

impl Trail {
    /// `run` takes a machine to a limit as the run did that went from `start` to `end`.
    pub fn to(
        end: Moment,
        start: &Machine,
        map: &SourceMap,
        run: &mut dyn FnMut(&mut Machine, Limit, &mut dyn Observer),
    ) -> Self {
        let mut machine = start.clone();
        machine.watch_nothing();
        run(&mut machine, Limit::frame(end.frame.saturating_sub(FRAMES)), &mut ());
        machine.watch_all(Watch::Execute, true);
        machine.watch_all(Watch::Write, map.program.knows_its_code());
        let mut tracer = Tracer {
            map,
            calls: Calls::new(),
            trail: Self::default(),
            open: Vec::new(),
            last: (place_at(&machine, machine.last_instruction()), false),
            sp: machine.cpu().sp(),
            stack_began_in_code: false,
            written: vec![false; machine.memory().len()],
            pushed_on: Vec::new(),
            own_instructions: 0,
            end,
        };
        run(&mut machine, Limit::clock(TStates(end.clock.0 + 1)), &mut tracer);
        if tracer.trail.cause.is_none() {
            tracer.trail.calls = tracer.open;
        }
        tracer.trail
    }

    /// For a program that has returned to what started it: whether it did so from inside a call, by a POP too many.
    pub fn has_dropped_return(&self) -> bool {
        !self.calls.is_empty() && !self.has_reloaded_stack
    }

    /// Whether it shows a crash that led to a fault. A program that only lacks a ROM may have called data on purpose.
    pub fn explains(&self, fault: &Fault) -> bool {
        let is_crash = matches!(fault.kind, FaultKind::Reset | FaultKind::BasicError(_));
        self.cause.is_some_and(|cause| is_crash || !matches!(cause, Cause::RunIntoData { is_named: true, .. }))
    }

    /// The message for a fault. `plain` is that of the fault alone.
    pub fn describe_fault(&self, fault: &Fault, plain: &str, map: &SourceMap) -> String {
        match fault.kind {
            _ if self.explains(fault) => self.describe(&format!("in the end {fault}"), map),
            FaultKind::Reset | FaultKind::BasicError(_) => {
                format!("the program crashes: {plain}{}", self.describe_calls(map))
            }
            _ => format!("{plain}{}", self.describe_calls(map)),
        }
    }

    /// The message for a run that has ended with no fault, if it has crashed. Bytes that are meant to run may be written as
    /// data, so that alone is no crash unless the program `has_failed`, has stopped, or runs where nothing was loaded.
    pub fn describe_state(&self, machine: &Machine, has_failed: bool, map: &SourceMap) -> Option<String> {
        let last = place_at(machine, machine.last_instruction());
        let is_stopped = machine.cpu().halted && !machine.cpu().iff1;
        let is_in_nothing = map.line(last).is_none() && !machine.is_rom(last.address) && !is_filled(machine, map, last);
        let has_crashed = match self.cause? {
            Cause::StackOverCode { .. } => true,
            Cause::RunIntoData { is_named, .. } => is_in_nothing || !is_named && (has_failed || is_stopped),
        };
        let state = if is_stopped { "has halted with interrupts off" } else { "is" };
        has_crashed
            .then(|| self.describe(&format!("in frame {} it {state} at {}", machine.now().frame, last.address), map))
    }

    /// The message for a crash that has come to `ending`.
    pub fn describe(&self, ending: &str, map: &SourceMap) -> String {
        let cause = match self.cause {
            None => String::new(),
            Some(Cause::StackOverCode { by, code }) => {
                format!(
                    "its stack grows over its code at {}, by the push at {}; ",
                    located(code, map),
                    map.describe(by)
                )
            }
            Some(Cause::RunIntoData { from, to, .. }) if map.line(to).is_some() => {
                format!("it runs into the data at {}, from {}; ", located(to, map), located(from, map))
            }
            Some(Cause::RunIntoData { from, to, .. }) => {
                format!("it runs into data at {}, where nothing was loaded, from {}; ", to.address, located(from, map))
            }
        };
        format!("the program crashes: {cause}{ending}{}", self.describe_calls(map))
    }

    /// The innermost first. A call that repeats is counted, and those inside the ROM are left out.
    fn describe_calls(&self, map: &SourceMap) -> String {
        let is_shown = |group: &&[Call]| group[0].site.page.is_some() || group[0].routine.page.is_some();
        let groups: Vec<_> = self.calls.chunk_by(|one, next| one == next).filter(is_shown).rev().collect();
        let shown = groups.iter().take(MOST_CALLS_SHOWN).map(|group| {
            let Call { site, routine, is_interrupt } = group[0];
            let how = if is_interrupt { "an interrupt at" } else { "called at" };
            let times = if group.len() > 1 { format!(", {} times", group.len()) } else { String::new() };
            format!("`{}` ({how} {}{times})", map.name(routine), map.describe(site))
        });
        let more = (groups.len() > MOST_CALLS_SHOWN).then(|| format!("{} more", groups.len() - MOST_CALLS_SHOWN));
        let all: Vec<_> = shown.chain(more).collect();
        if all.is_empty() { String::new() } else { format!("; it was in {}", all.join(", in ")) }
    }
}

fn located(place: Place, map: &SourceMap) -> String {
    match map.origin(place) {
        Some(_) => format!("`{}` ({})", map.name(place), map.describe(place)),
        None => place.address.to_string(),
    }
}

/// Whether a run that has met no fault stands where it may have crashed: outside its code, or with its stack in it.
pub fn looks_lost(machine: &Machine, map: &SourceMap) -> bool {
    let is_code = |address: Address| map.line(place_at(machine, address)).is_some_and(|line| line.is_code);
    let last = machine.last_instruction();
    let is_stopped = machine.cpu().halted && !machine.cpu().iff1;
    map.program.knows_its_code()
        && (is_stopped || !is_code(last) && !machine.is_rom(last) || is_code(Address(machine.cpu().sp())))
}

struct Tracer<'a, 'p> {
    map: &'a SourceMap<'p>,
    calls: Calls,
    trail: Trail,
    /// One for each frame of `calls`.
    open: Vec<Call>,
    /// The last instruction, and whether it is one of the source's.
    last: (Place, bool),
    sp: u16,
    /// SP was last loaded with an address in code, as code does that patches itself by pushing.
    stack_began_in_code: bool,
    /// By [`Physical`].
    written: Vec<bool>,
    /// The instructions that a push has changed, each with that push.
    pushed_on: Vec<(Physical, Place)>,
    own_instructions: u32,
    end: Moment,
}

impl Tracer<'_, '_> {
    fn follow_calls(&mut self, machine: &Machine, pc: Address, sp: u16) {
        let change = self.calls.change(self.map, machine, pc, sp);
        if let Change::Returned(frame) | Change::Restarted(_, frame) = change {
            for _ in self.open.drain(frame..) {
                self.calls.end(0, false);
            }
        }
        if let Change::Called(site) | Change::Restarted(site, _) = change {
            self.calls.begin(machine, pc, sp, 0);
            self.open.push(Call { site: place_at(machine, site), routine: place_at(machine, pc), is_interrupt: false });
        }
    }

    fn blame(&mut self, cause: Cause) {
        let outranks =
            matches!((self.trail.cause, cause), (Some(Cause::RunIntoData { .. }), Cause::StackOverCode { .. }));
        if self.trail.cause.is_none() || outranks {
            self.trail = Trail { cause: Some(cause), calls: self.open.clone(), has_reloaded_stack: false };
        }
        self.own_instructions = 0;
    }

    fn is_code(&self, machine: &Machine, address: Address) -> bool {
        self.map.line(place_at(machine, address)).is_some_and(|line| line.is_code)
    }
}

impl Observer for Tracer<'_, '_> {
    fn instruction(&mut self, machine: &mut Machine) {
        let pc = machine.pc();
        let sp = machine.cpu().sp();
        let here = place_at(machine, pc);
        let is_own = self.is_code(machine, pc);
        self.follow_calls(machine, pc, sp);
        self.trail.has_reloaded_stack &= !self.open.is_empty();
        if (sp.wrapping_sub(std::mem::replace(&mut self.sp, sp)) as i16).unsigned_abs() > 2 {
            self.trail.has_reloaded_stack = !self.open.is_empty();
            self.stack_began_in_code = self.is_code(machine, Address(sp.wrapping_sub(1)));
        }
        let (from, was_own) = std::mem::replace(&mut self.last, (here, is_own));
        let physical = machine.physical(pc);
        if let Some(&(_, by)) = self.pushed_on.iter().find(|pushed| pushed.0 == physical) {
            self.blame(Cause::StackOverCode { by, code: here });
        } else if was_own
            && !is_own
            && self.map.program.knows_its_code()
            && !machine.is_rom(pc)
            && !self.written[physical.0 as usize]
            && !is_filled(machine, self.map, here)
        {
            let instruction = machine.instruction_at(from.address);
            let is_named =
                instruction.form.control() != Control::Next && instruction.destination(from.address) == Some(pc);
            self.blame(Cause::RunIntoData { from, to: here, is_named });
        } else if is_own && !self.calls.is_interrupted_above(self.trail.calls.len().min(self.open.len())) {
            self.own_instructions += 1;
            self.trail
                .cause
                .take_if(|cause| self.own_instructions > RECOVERY && matches!(cause, Cause::RunIntoData { .. }));
        }
        if machine.now().clock >= self.end.clock {
            machine.stop();
        }
    }

    fn access(&mut self, machine: &mut Machine, access: &Access) {
        let Some(physical) = access.physical else { return };
        self.written[physical.0 as usize] = true;
        let sp = machine.cpu().sp();
        let is_push = access.address.wrapping_sub(sp) < 2 && self.sp.wrapping_sub(sp) <= 4 && self.sp != sp;
        let line = || {
            self.map.line(place_at(machine, Address(access.address))).filter(|line| line.is_code && !line.is_displaced)
        };
        if is_push
            && !self.stack_began_in_code
            && let Some(line) = line()
        {
            let start = machine.physical(line.location.address);
            if self.pushed_on.len() < 256 && self.pushed_on.iter().all(|pushed| pushed.0 != start) {
                self.pushed_on.push((start, place_at(machine, access.instruction)));
            }
        }
    }

    fn interrupt(&mut self, machine: &mut Machine, interrupt: &Interrupt) {
        self.follow_calls(machine, interrupt.return_address, interrupt.stack.0);
        if !interrupt.stand_in {
            self.calls.begin_interrupt(machine, interrupt);
            let site = place_at(machine, interrupt.return_address);
            self.open.push(Call { site, routine: place_at(machine, machine.pc()), is_interrupt: true });
        }
    }
}

/// Whether a place is the firmware's, or has been filled since the program was loaded.
fn is_filled(machine: &Machine, map: &SourceMap, place: Place) -> bool {
    let loaded = place.page.map(|page| {
        map.program.memory.page(page)[usize::from(place.address.0) % map.program.memory.device().page_size as usize]
    });
    let is_firmware =
        || firmware_addresses(map.program.memory.device().family).iter().any(|own| own.contains(&place.address.0));
    loaded.is_some_and(|loaded| loaded != machine.peek(place.address)) || map.line(place).is_none() && is_firmware()
}
