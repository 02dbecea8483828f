//! Finds and checks the delays of PADTO by running the program.
//!
//! Invariant: a delay is kept only if a run of these very bytes has seen it right at each pass: on its goal after the
//! earliest end of the wait before it, or inside its window after every end.

mod delay;
mod passes;
mod stack;
mod trial;
mod window;

use super::plan::{DEFAULT_FRAMES, Plan};
use super::verdict::span;
use super::{cost, run};
use crate::isa::{self, Cpu, Mnemonic};
use crate::program::Program;
use crate::program::contract::{Pad, PadAdvice, Subject};
use crate::sim::{Fault, FaultKind, Machine};
use crate::target::Target;
use delay::{Plain, Site};
use passes::Passes;
use trial::{Delays, Trial};

const LONGEST_DELAY: usize = 2048;
/// For how many PADTOs the paths that no run took are looked into.
const PADS_PROVED: usize = 16;
/// Any time is this close to one that a delay can reach.
const NEARBY: u32 = 32;

/// A delay for the arrivals that a run has seen.
struct Fit {
    bytes: Vec<u8>,
    /// Why it misses its window. That may change with the delays before it.
    miss: Option<String>,
}

/// One piece of advice for each pad. `start` holds the program, ready to run.
pub fn advise(program: &Program, target: &Target, start: &Machine, pads: &[Pad]) -> Vec<PadAdvice> {
    let plan = Plan::new(program, target, None);
    let trial = Trial::new(&plan, start, pads);
    if pads.iter().all(|pad| pad.bytes == Pad::FIRST_BYTES) {
        let seen = trial.run(Delays::FirstLook);
        let fits: Vec<_> =
            pads.iter().zip(&seen.passes).map(|(pad, passes)| fit(pad, passes, None, &seen.fault, &plan)).collect();
        if changes_something(&fits, pads) {
            return fits.into_iter().map(replace_or_refuse).collect();
        }
    }

    let real = trial.run(Delays::Real).passes;
    let served: Vec<_> =
        pads.iter().zip(&real).map(|(pad, passes)| passes.arrivals().filter(|_| passes.meet(pad))).collect();
    if served.iter().all(Option::is_some) {
        let doubts = untaken_paths(program, target, start, pads, &real);
        let advice =
            |(passes, doubt): (&Passes, _)| passes.obstacle().map_or(PadAdvice::Keep(doubt), PadAdvice::Refuse);
        return real.iter().zip(doubts).map(advice).collect();
    }

    // With every delay as it should be, one run shows when each is reached.
    let ideal = trial.run(Delays::Ideal(&served));
    let fit_anew = |index: usize| {
        let passes = &ideal.passes[index];
        if served[index].is_some() && served[index] == passes.arrivals() && passes.obstacle().is_none() {
            return Ok(Fit { bytes: pads[index].bytes.clone(), miss: None });
        }
        fit(&pads[index], passes, real[index].arrivals(), &ideal.fault, &plan)
    };
    let fits: Vec<_> = (0..pads.len()).map(fit_anew).collect();
    if changes_something(&fits, pads) {
        return fits.into_iter().map(replace_or_refuse).collect();
    }
    let give_up = |(index, fit): (usize, Result<Fit, String>)| match fit {
        Ok(fit) if served[index].is_none() => {
            PadAdvice::Refuse(real[index].obstacle().or(fit.miss).unwrap_or_else(|| surprise(&real[index])))
        }
        fit => replace_or_refuse(fit),
    };
    fits.into_iter().enumerate().map(give_up).collect()
}

fn replace_or_refuse(fit: Result<Fit, String>) -> PadAdvice {
    fit.map_or_else(PadAdvice::Refuse, |fit| PadAdvice::Replace(fit.bytes))
}

fn changes_something(fits: &[Result<Fit, String>], pads: &[Pad]) -> bool {
    let is_same = |fit: &Fit, pad: &Pad| without_jumps(&fit.bytes).eq(without_jumps(&pad.bytes));
    !fits.iter().zip(pads).all(|(fit, pad)| fit.as_ref().is_ok_and(|fit| is_same(fit, pad)))
}

/// The opcodes and counts of a delay, whose jumps and stores differ with its address.
fn without_jumps(bytes: &[u8]) -> impl Iterator<Item = u8> {
    isa::instructions(bytes, Cpu::Z80).flat_map(|instruction| {
        let form = instruction.form;
        let has_address = form.mnemonic == Mnemonic::Jp || form.mnemonic == Mnemonic::Ld && form.writes_memory();
        instruction.encode().take(usize::from(form.length()) - if has_address { 2 } else { 0 })
    })
}

/// Why a delay that should be right is not.
fn surprise(real: &Passes) -> String {
    match real.departures() {
        Some((first, last)) => {
            format!("the delay ends at T {}: an interrupt or DMA falls inside it", span(&(first..=last)))
        }
        None => "the run does not come to the end of this delay".into(),
    }
}

/// `real` are the arrivals with the delays as they are, which may show more jitter.
fn fit(
    pad: &Pad,
    passes: &Passes,
    real: Option<(i64, i64)>,
    fault: &Option<Fault>,
    plan: &Plan,
) -> Result<Fit, String> {
    let (Some(machine), Some((first, last))) = (&passes.machine, passes.arrivals()) else {
        return Err(why_unreached(fault.as_ref(), plan));
    };
    let last = real.filter(|real| real.0 == first).map_or(last, |real| real.1.max(last));
    let latest = pad.latest.unwrap_or(pad.goal);
    let stall = machine.stall().unwrap_or_default();
    if let Some(obstacle) = passes.obstacle() {
        return Err(obstacle);
    } else if latest >= machine.timing().frame() {
        return Err(format!("the frame of {} ends at T {}", plan.target.name(), machine.timing().frame() - 1));
    } else if first > latest.into() {
        return Err(format!("the program comes here at T {first}, which is {} T too late", first - i64::from(latest)));
    } else if stall.contains(&pad.goal) {
        return Err(format!("the CPU is held from T {} until T {}", stall.start, stall.end));
    }

    // The time for which the picture holds the CPU needs no code.
    let held = if first <= stall.start.into() && pad.goal >= stall.end { stall.len() as u32 } else { 0 };
    let site = Site::new(pad, machine, !passes.lacks_stack);
    let hint =
        if pad.may_use_af && pad.may_use_bc { "" } else { "; `PADTO T using af bc` lets it change those registers" };
    let from = first as u32;
    let goal = pad.goal - held;
    let plain = Plain::search(&site, from, goal.max(from) + NEARBY);
    let fit = if pad.latest.is_some() {
        let delay = window::narrowest(&site, &plain, last as u32, goal..=latest - held);
        let miss = (delay.late + held > latest).then(|| {
            format!(
                "the program comes here at T {}, and no delay ends within T {}..{latest} from all of these; the narrowest window that can be met is {}..{}{hint}",
                span(&(first..=last)),
                pad.goal,
                delay.early + held,
                delay.late + held,
            )
        });
        Fit { bytes: delay.bytes, miss }
    } else {
        let Some(bytes) = plain.bytes(goal) else {
            let later = plain.ends_from(goal).next().map(|end| format!("; T {} can be reached", end + held));
            let later = later.unwrap_or_default();
            return Err(format!("no delay leads from T {first} to exactly T {}{later}{hint}", pad.goal));
        };
        Fit { bytes, miss: None }
    };
    match fit.bytes.len() {
        ..=LONGEST_DELAY => Ok(fit),
        size => Err(format!("SP points at data here, and with no stack the delay takes {size} bytes{hint}")),
    }
}

fn why_unreached(fault: Option<&Fault>, plan: &Plan) -> String {
    let Some(fault) = fault else {
        return format!(
            "the program does not come here in {} frames; `;@ keys`, `;@ from` and `;@ frames` steer the run",
            plan.frames
        );
    };
    match fault.kind {
        FaultKind::RomJump(address) | FaultKind::RomRead(address) | FaultKind::Firmware(address) => format!(
            "before it comes here, the instruction at {} needs the ROM at {address}; name the ROM with `;@ rom \"FILE\"`",
            fault.instruction
        ),
        _ => format!("the run ended before it came here: {fault}"),
    }
}

/// For each pad, a warning if there is a path to it, from the HALT or pad before, that takes another time.
fn untaken_paths(
    program: &Program,
    target: &Target,
    start: &Machine,
    pads: &[Pad],
    real: &[Passes],
) -> Vec<Option<String>> {
    // The run only shows how the paths are entered.
    let all_met = real.iter().filter_map(|passes| Some(passes.machine.as_ref()?.now().frame)).max().unwrap_or(0);
    let mut plan = Plan::for_proofs(program, target, None);
    plan.frames = plan.frames.min(all_met as u32 + DEFAULT_FRAMES);
    let mut stretch = |(pad, passes): (&Pad, &Passes)| {
        let (from, t) = passes.came_from.filter(|(from, _)| from.address != pad.place.address)?;
        let subject = Subject { name: String::new(), is_label: true, place: from, displaced_opcode: None };
        Some((plan.add_routine(&subject, Some(pad.place)), t))
    };
    let stretches: Vec<_> = pads.iter().zip(real).take(PADS_PROVED).map(&mut stretch).collect();
    let seen = run::observe(&plan, start, Some(0));
    let warning = |index: usize| {
        let (routine, t) = (*stretches.get(index)?)?;
        let proof = cost::costs(&plan, start, &seen, &[routine], Some(t), &|_, _| {}).routines.pop()?.proof.ok()?;
        let least = proof.least.reached;
        let most = proof.most.reached;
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
