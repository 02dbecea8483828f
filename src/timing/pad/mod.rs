//! Finds and checks the delays of PADTO by running the program.
//!
//! Invariant: a delay is kept only if it ends at its goal whenever it is passed in the first HALT phase, and at one
//! time whenever it is passed in each of the others.

mod delay;

use rayon::prelude::*;

use super::plan::{Hook, Plan};
use super::run::pace::{Pace, Wait};
use super::run::watches::{Reason, Watches};
use super::run::{FRAMES_TO_FROM, Occasion, Tally};
use super::verdict::span;
use super::{cost, run};
use crate::analysis::source_map::is_paged_in;
use crate::program::contract::{Pad, PadAdvice, Place, Rule, Subject};
use crate::program::{Address, Program, TStates};
use crate::sim::{Interrupt, Limit, Machine, Observer, Register};
use crate::target::Target;

/// How far below its place at the last HALT SP may be and still be taken for a stack.
const STACK_DEPTH: u16 = 0x80;
const LONGEST_DELAY: usize = 2048;
/// For how many PADTOs the paths that no run took are looked into.
const PADS_PROVED: usize = 16;

/// One piece of advice for each pad. `start` holds the program, ready to run.
pub fn advise(program: &Program, target: &Target, start: &Machine, pads: &[Pad]) -> Vec<PadAdvice> {
    let plan = Plan::new(program, target, None);
    let real: Vec<_> =
        (0..start.halt_phases()).into_par_iter().map(|phase| Run::of(&plan, start, pads, phase, false)).collect();
    let is_right = |index: usize| {
        real[0].passages[index].departures.range() == Some((pads[index].goal.into(), pads[index].goal.into()))
    };
    if (0..pads.len()).all(is_right) {
        let doubts = untaken_paths(program, target, start, pads, &real[0]);
        let unsteady = |index: usize| real.iter().find_map(|run| run.passages[index].unsteadiness(run.phase));
        return doubts
            .into_iter()
            .enumerate()
            .map(|(index, doubt)| unsteady(index).map_or(PadAdvice::Keep(doubt), PadAdvice::Refuse))
            .collect();
    }
    // With every delay as it should be, one run shows when each is reached.
    let ideal = Run::of(&plan, start, pads, 0, true);
    let delays: Vec<_> = pads.iter().zip(&ideal.passages).map(|(pad, passage)| passage.delay(pad, &ideal)).collect();
    let is_same = |(delay, pad): (&Result<Vec<u8>, String>, &Pad)| {
        delay
            .as_ref()
            .is_ok_and(|bytes| bytes.len() == pad.bytes.len() && without_jumps(bytes) == without_jumps(&pad.bytes))
    };
    let is_stuck = delays.iter().zip(pads).all(is_same);
    let advice =
        |(index, delay): (usize, Result<Vec<u8>, String>)| match (delay, real[0].passages[index].departures.range()) {
            (Ok(_), Some((first, last))) if is_stuck && !is_right(index) => PadAdvice::Refuse(format!(
                "the delay ends at T {}: an interrupt or DMA falls inside it",
                span(&(first..=last))
            )),
            (Ok(bytes), _) => PadAdvice::Replace(bytes),
            (Err(refusal), _) => PadAdvice::Refuse(refusal),
        };
    delays.into_iter().enumerate().map(advice).collect()
}

/// The opcodes and counts of a delay, whose jumps differ with its address.
fn without_jumps(mut bytes: &[u8]) -> Vec<u8> {
    let mut kept = Vec::new();
    while !bytes.is_empty() {
        let form = crate::isa::decode(bytes, crate::isa::Cpu::Z80).form;
        let (own, rest) = bytes.split_at(form.length().into());
        kept.extend(if form.mnemonic == crate::isa::Mnemonic::Jp { &own[..1] } else { own });
        bytes = rest;
    }
    kept
}

/// For each pad, a warning if there is a path to it, from the HALT or pad before, that takes another time.
fn untaken_paths(program: &Program, target: &Target, start: &Machine, pads: &[Pad], real: &Run) -> Vec<Option<String>> {
    // Judging the beam would be most of the run's time, and no proof rests on it.
    let mut plan = Plan::of_some(program, target, None, |rule| !matches!(rule, Rule::Beam(_)));
    let mut stretch = |(pad, passage): (&Pad, &Passage)| {
        let (from, t) = passage.came_from.filter(|(from, _)| from.address != pad.place.address)?;
        let subject = Subject { name: String::new(), is_label: true, place: from, displaced_opcode: None };
        Some((plan.add_routine(&subject, Some(pad.place)), t))
    };
    let stretches: Vec<_> = pads.iter().zip(&real.passages).take(PADS_PROVED).map(&mut stretch).collect();
    let seen = run::observe(&plan, start, Some(0));
    let warning = |index: usize| {
        let (routine, t) = (*stretches.get(index)?)?;
        let proof = cost::costs(&plan, start, &seen, &[routine], Some(t)).pop()?.proof.ok()?;
        let (least, most) = (proof.least.reached, proof.most.reached);
        let differs = |visit: &&super::Visit| {
            visit.is_branch()
                && !proof.least.path.iter().any(|own| (own.place, own.taken) == (visit.place, visit.taken))
        };
        let branch = plan.map.describe(proof.most.path.iter().find(differs).filter(|_| least < most)?.place);
        Some(format!(
            "the run always came here at one time, but the paths that lead here take {least}..{most} T; they part at {branch}"
        ))
    };
    (0..pads.len()).map(warning).collect()
}

struct Run<'a> {
    plan: &'a Plan<'a>,
    pads: &'a [Pad],
    phase: u32,
    /// Delays are not run: the clock is moved on to their goals.
    is_ideal: bool,
    pace: Pace<'a>,
    watches: Watches,
    /// The frame at which the run ends, once `from` has been reached.
    end: Option<u64>,
    passages: Vec<Passage>,
    /// The pads at each address, and those that the program is in.
    by_address: foldhash::HashMap<Address, Vec<usize>>,
    inside: Option<usize>,
    stack: u16,
    /// Where the program goes on after the last HALT, until it does; and then the last place whose time is fixed.
    wakes_at: Option<Address>,
    fixed_point: Option<(Place, u32)>,
    fault: Option<String>,
}

#[derive(Default)]
struct Passage {
    arrivals: Tally,
    departures: Tally,
    /// Whether those follow a HALT or `sync` past frame 0, whose interrupt is already on at the start. Earlier passes
    /// count only if there are no such.
    follows_beat: bool,
    machine: Option<Machine>,
    has_stack: bool,
    came_from: Option<(Place, u32)>,
}

impl<'a> Run<'a> {
    fn of(plan: &'a Plan<'a>, start: &Machine, pads: &'a [Pad], phase: u32, is_ideal: bool) -> Self {
        let (mut machine, mut by_address) = (start.clone(), foldhash::HashMap::<_, Vec<_>>::default());
        machine.force_halt_phase(Some(phase));
        pads.iter().enumerate().for_each(|(index, pad)| by_address.entry(pad.place.address).or_default().push(index));
        let mut watches = Watches::default();
        for address in plan.hooked().chain(pads.iter().flat_map(|pad| [pad.place.address, end_of(pad)])) {
            watches.set(&mut machine, address, Reason::Hook, true);
        }
        let pace = Pace::new(plan);
        pace.attach(&mut machine, &mut watches);
        let (end, passages) =
            (plan.from.is_none().then_some(plan.frames.into()), pads.iter().map(|_| Passage::default()).collect());
        let (inside, wakes_at, fixed_point, fault) = Default::default();
        let mut run = Self {
            plan,
            pads,
            phase,
            is_ideal,
            pace,
            watches,
            end,
            passages,
            by_address,
            inside,
            stack: start.cpu().sp(),
            wakes_at,
            fixed_point,
            fault,
        };
        while run.fault.is_none() && machine.now().frame < run.end.unwrap_or(FRAMES_TO_FROM) {
            run.fault =
                machine.run(Limit::frame(machine.now().frame + 1), &mut run).err().map(|fault| fault.to_string());
        }
        run
    }

    fn arrive(&mut self, index: usize, machine: &mut Machine) {
        let (pad, passage, at) = (&self.pads[index], &mut self.passages[index], machine.now());
        if self.pace.last_passage().is_some() && self.pace.origin() > 0 && !passage.follows_beat {
            *passage = Passage { follows_beat: true, ..Passage::default() };
        }
        let (t, sp) = (self.pace.frame_time(machine, at), machine.cpu().sp());
        passage.has_stack =
            (passage.arrivals.count == 0 || passage.has_stack) && self.stack.wrapping_sub(sp) < STACK_DEPTH;
        passage.arrivals.observe(t, Occasion { at, ..Occasion::default() });
        passage.came_from = passage.came_from.or(self.fixed_point);
        self.inside = Some(index);
        if self.is_ideal {
            passage.machine.get_or_insert_with(|| machine.clone());
            if t == i64::from(at.t) && (at.t..machine.timing().frame()).contains(&pad.goal) {
                machine.skip_to(pad.goal);
            }
            machine.set_register(Register::Pc, end_of(pad).0);
        }
    }
}

fn end_of(pad: &Pad) -> Address {
    Address(pad.place.address.0.wrapping_add(pad.bytes.len() as u16))
}

impl Observer for Run<'_> {
    fn instruction(&mut self, machine: &mut Machine) {
        let (pc, at) = (machine.pc(), machine.now());
        self.pace.instruction(machine, &mut self.watches);
        for &(_, hook) in self.plan.hooks_at(pc).iter().filter(|(place, _)| is_paged_in(*place, machine)) {
            match hook {
                Hook::From if self.end.is_none() => {
                    self.end = Some(at.frame + u64::from(self.plan.frames));
                    self.pace.begin();
                }
                Hook::Marker(sync) => self.pace.pass_marker(machine, sync),
                _ => {}
            }
        }
        if self.pace.passages.drain(..).any(|passage| matches!(passage.wait, Wait::Poll(_) | Wait::Marker(_))) {
            (self.stack, self.fixed_point) = (machine.cpu().sp(), None);
        }
        let here = Some((crate::analysis::source_map::place_at(machine, pc), at.t));
        if self.wakes_at.take_if(|address| *address == pc).is_some() {
            self.fixed_point = here;
        }
        // A pad of no bytes ends where it begins, and the next may begin there too.
        let mut last = None;
        loop {
            if let Some(index) = self.inside.take_if(|&mut index| end_of(&self.pads[index]) == pc) {
                self.passages[index]
                    .departures
                    .observe(self.pace.frame_time(machine, at), Occasion { at, ..Occasion::default() });
                (self.fixed_point, last) = (here, Some(index));
            }
            let mut waiting = self.by_address.get(&pc).into_iter().flatten().copied();
            let next = waiting.find(|&index| Some(index) > last && is_paged_in(self.pads[index].place, machine));
            let Some(index) = next.filter(|_| self.end.is_some()) else { return };
            self.arrive(index, machine);
            if self.is_ideal || !self.pads[index].bytes.is_empty() {
                return;
            }
        }
    }

    fn halt(&mut self, machine: &mut Machine) {
        (self.stack, self.wakes_at) = (machine.cpu().sp(), Some(machine.pc()));
        self.pace.halt(machine, None, &mut self.watches);
        self.watches.set(machine, machine.pc(), Reason::Hook, true);
    }

    fn interrupt(&mut self, machine: &mut Machine, interrupt: &Interrupt) {
        self.pace.interrupt(machine, interrupt, &mut self.watches);
    }

    fn frame(&mut self, machine: &mut Machine, length: TStates) {
        self.pace.next_frame(machine, length.0);
    }
}

impl Passage {
    fn unsteadiness(&self, phase: u32) -> Option<String> {
        let ((first, early), (last, late)) =
            self.arrivals.least.zip(self.arrivals.most).filter(|(first, last)| first.0 != last.0)?;
        let phase = if phase > 0 { format!(", in HALT phase {phase}") } else { String::new() };
        Some(format!(
            "the program does not come here at a constant time: at T {first} in frame {}, but at T {last} in frame {}{phase}; `takt80 time FIRST..LAST` shows the paths",
            early.at.frame, late.at.frame
        ))
    }

    fn delay(&self, pad: &Pad, run: &Run) -> Result<Vec<u8>, String> {
        let (Some(machine), Some((arrival, _))) = (&self.machine, self.arrivals.range()) else {
            return Err(match &run.fault {
                Some(fault) => format!("the run ended before it came here: {fault}"),
                None => format!(
                    "the program does not come here in {} frames; `;@ keys`, `;@ from` and `;@ frames` steer the run",
                    run.plan.frames
                ),
            });
        };
        let (goal, stall) = (pad.goal, machine.stall().unwrap_or_default());
        self.unsteadiness(0).map_or(Ok(()), Err)?;
        if goal >= machine.timing().frame() {
            return Err(format!("the frame of {} ends at T {}", run.plan.target.name(), machine.timing().frame() - 1));
        } else if arrival > goal.into() {
            return Err(format!(
                "the program comes here at T {arrival}, which is {} T too late",
                arrival - i64::from(goal)
            ));
        } else if stall.contains(&goal) {
            return Err(format!("the CPU is held from T {} until T {}", stall.start, stall.end));
        }
        let held = if arrival <= stall.start.into() && goal >= stall.end { stall.len() as u32 } else { 0 };
        let (site, from) = (delay::Site { pad, machine, has_stack: self.has_stack }, arrival as u32);
        let hint = if pad.may_use_af && pad.may_use_bc {
            ""
        } else {
            "; `PADTO T using af bc` lets it change those registers"
        };
        match site.shortest(from, goal - held) {
            Some(bytes) if bytes.len() <= LONGEST_DELAY => Ok(bytes),
            Some(bytes) => {
                Err(format!("SP points at data here, and with no stack the delay takes {} bytes{hint}", bytes.len()))
            }
            None => {
                let later = (goal + 1..goal + 24).find(|goal| site.shortest(from, goal - held).is_some());
                let later = later.map(|goal| format!("; T {goal} can be reached")).unwrap_or_default();
                Err(format!("no delay leads from T {arrival} to exactly T {goal}{later}{hint}"))
            }
        }
    }
}
