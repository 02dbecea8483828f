//! When interrupts come in a frame, how long their handlers can take, and when each wait can end.
//!
//! Invariant: the times are those that all runs have shown. Where two runs disagree there is no schedule.

use std::collections::BTreeSet;

use super::{Inputs, Lack};
use crate::analysis::source_map::place_at;
use crate::program::contract::Subject;
use crate::program::{Address, TStates};
use crate::sim::{Limit, Machine, Observer, Watch};
use crate::timing::plan::{Plan, Routine};
use crate::timing::proof::explore::WaitStep;
use crate::timing::proof::graph::Interruptions;
use crate::timing::proof::{self, Entry, EntryState, LoopFindings, Paths, Proof, Question, Reliance};
use crate::timing::run::RunFacts;
use crate::timing::run::pace::{Chances, Wait};

/// The longest instruction, with its waits: an interrupt may have to let it end.
const LATENCY: u32 = 64;
/// What a HALT's own fetches and the waits of the acceptance can add to the time that the runs have seen.
const ACCEPTANCE_ROOM: u64 = 8;
/// No keyboard has more.
const MOST_KEYS: u32 = 80;

pub struct Schedule<'a> {
    plan: &'a Plan<'a>,
    run: &'a RunFacts,
    pub machine: &'a Machine,
    pub frame: u64,
    /// Each raise is listed here, even if no handler runs.
    raises: Interruptions,
    /// The handlers and the picture, and the picture alone.
    pub most: Interruptions,
    pub least: Interruptions,
    pub handler: u64,
    handlers: Vec<String>,
}

/// How a wait ends.
#[derive(Clone, Copy)]
pub enum Ending {
    NextInterrupt,
    /// Between these frame T-states.
    Beam {
        first: u64,
        last: u64,
    },
    /// With the interrupt that comes this long after the last wait's chance, or at once after that.
    Count {
        distance: u64,
    },
}

#[derive(Clone, Copy)]
pub struct WaitRule {
    pub ending: Ending,
    /// It holds a HALT, so it never ends at once.
    pub halts: bool,
    /// By how much it may see its chance late.
    pub lag: u64,
    pub is_declared: bool,
}

fn prove_handler(inputs: Inputs, entry: &Entry, address: Address) -> Result<Proof, Lack> {
    let Inputs { facts, run, budgets, .. } = inputs;
    let place = place_at(&entry.state.machine, address);
    let subject = Subject { name: String::new(), is_label: true, place, displaced_opcode: None };
    let routine = Routine { subject, until: None, contracts: Vec::new() };
    let is_pulse = entry.state.machine.timing().interrupt > 0;
    let starts = match run.raises.first().map(Vec::as_slice) {
        Some(&[raise]) if is_pulse && raise + 2 * LATENCY < entry.state.machine.timing().frame() => {
            Some(raise..=raise + 2 * LATENCY)
        }
        _ => None,
    };
    let question = Question {
        routine: &routine,
        givens: &[],
        arguments: None,
        starts,
        is_only_in_handlers: true,
        is_handler: true,
        budgets,
    };
    let state = EntryState { sp: entry.state.sp.wrapping_sub(2), ..entry.state.clone() };
    proof::prove(facts, &question, &Entry { state, ..*entry }, Paths::All, &mut LoopFindings::default())
        .map_err(Lack::Obstacles)
}

/// A handler that enables interrupts while the request still lasts is entered again.
fn entries_per_request(machine: &Machine, handler: &Proof) -> u64 {
    let acceptance = if machine.cpu().interrupt_mode == 2 { 19 } else { 13 };
    // The instruction after EI always runs.
    let round = handler.soonest_ei.map(|time| acceptance + time + 4);
    round.map_or(1, |round| u64::from(machine.timing().interrupt).div_ceil(round).max(1))
}

pub fn handlers_enable_interrupts(inputs: Inputs, entry: &Entry) -> bool {
    // A handler that has no proof is an obstacle of its own.
    inputs
        .run
        .handlers
        .iter()
        .flatten()
        .all(|&address| prove_handler(inputs, entry, address).map_or(true, |proof| proof.enables_interrupts))
}

impl<'a> Schedule<'a> {
    /// `pagings` are those under which an interrupt can come.
    pub fn of(
        inputs: Inputs<'a>,
        machine: &'a Machine,
        pagings: &[Entry],
        reliance: &mut Reliance,
    ) -> Result<Self, Lack> {
        let Inputs { plan, run, .. } = inputs;
        let reason = |text: &str| Err(Lack::Reason(text.into()));
        let frame = u64::from(machine.timing().frame());
        let raises = match (run.raises.first(), run.raises.len()) {
            _ if pagings.is_empty() => &[][..],
            (Some(raises), 1) if !run.handlers.is_empty() => raises,
            (_, 2..) => return reason("interrupts do not come at the same times in each frame"),
            _ => return reason("interrupts can be enabled, but no run has shown one in a lap"),
        };
        let mut handler = 0;
        for (entry, address) in
            pagings.iter().flat_map(|entry| run.handlers.iter().map(move |address| (entry, address)))
        {
            let (own, entries) = match *address {
                Some(address) => {
                    let proof = prove_handler(inputs, entry, address)?;
                    reliance.add(&proof.reliance);
                    (proof.most.limit, entries_per_request(machine, &proof))
                }
                None => (u64::from(plan.target.rom.stand_in_per_key * MOST_KEYS * (3 + machine.waits().read) / 3), 1),
            };
            handler = handler.max(entries * (run.acceptance + ACCEPTANCE_ROOM + own));
        }
        let stall = Vec::from_iter(machine.stall().map(|stall| (u64::from(stall.start), stall.len() as u64)));
        let mut list: Vec<_> = raises.iter().map(|&raise| (u64::from(raise) % frame, handler)).collect();
        list.sort_unstable();
        let raises = Interruptions { frame, list: list.clone() };
        list.extend(&stall);
        list.sort_unstable();
        if list.iter().map(|own| own.1).sum::<u64>() >= frame {
            return Err(Lack::Reason(format!(
                "a path through the interrupt handler takes {handler} T, which leaves no time"
            )));
        }
        let name = |address: &Option<Address>| {
            let label = |address| Some(plan.map.name(place_at(machine, address))).filter(|name| !name.contains('+'));
            address.map_or("the stand-in".into(), |address| label(address).unwrap_or(address.to_string()))
        };
        let handlers = run.handlers.iter().filter(|_| !pagings.is_empty()).map(name).collect();
        let [most, least] = [list, stall].map(|list| Interruptions { frame, list });
        Ok(Self { plan, run, machine, frame, raises, most, least, handler, handlers })
    }

    /// For how long an interrupt is asked for.
    pub fn request(&self) -> u64 {
        self.machine.timing().interrupt.into()
    }

    /// The first interrupt after a time.
    pub fn next_raise(&self, time: u64) -> Option<u64> {
        self.raises.after(time).next().map(|raise| raise.0)
    }

    /// The last one up to a time that is at least a frame from the start.
    pub fn last_raise(&self, time: u64) -> Option<u64> {
        self.raises.after(time - self.frame).map(|raise| raise.0).take_while(|&raise| raise <= time).last()
    }

    /// The chances, from the start of their frame, at which runs have seen a wait end.
    pub fn phases(&self, wait: &WaitStep) -> Result<Vec<u64>, Lack> {
        Ok(match self.rule(wait)?.ending {
            Ending::Beam { first, .. } => vec![first],
            _ => self.run.waits.get(&wait.wait).into_iter().flat_map(|facts| facts.phases.iter().copied()).collect(),
        })
    }

    pub fn rule(&self, wait: &WaitStep) -> Result<WaitRule, Lack> {
        let Wait::Poll(poll) = wait.wait else {
            return Ok(WaitRule { ending: Ending::NextInterrupt, halts: true, lag: 0, is_declared: true });
        };
        let facts = &self.run.waits[&wait.wait];
        let halts = self.plan.polls[poll].halt.is_some();
        let ends = |values: &BTreeSet<u64>| values.first().copied().zip(values.last().copied());
        let ending = match (Vec::from_iter(&facts.kinds).as_slice(), ends(&facts.phases), ends(&facts.distances)) {
            ([Chances::EachInterrupt], ..) => Some(Ending::NextInterrupt),
            ([Chances::Count], _, Some((least, most))) => (least == most).then_some(Ending::Count { distance: most }),
            ([Chances::EachFrame], Some((first, last)), _) => {
                // A handler that may be running at that moment can make the poll miss it.
                let is_hidden = !halts
                    && self.most.postpone(
                        first + self.frame - self.handler - 1,
                        first + self.frame - self.handler - 1 + self.handler,
                    ) > first + self.frame;
                (last - first <= 2 * facts.jitter && !is_hidden).then_some(Ending::Beam { first, last })
            }
            _ => None,
        };
        let reason =
            || format!("{}: this wait does not always end in the same way", self.plan.map.describe(wait.place));
        let lag = facts.jitter + if halts { 0 } else { facts.round };
        Ok(WaitRule {
            ending: ending.ok_or_else(|| Lack::Reason(reason()))?,
            halts,
            lag,
            is_declared: facts.is_declared,
        })
    }

    /// Whether a poll of the beam that begins at a time ends before `chance`. It is tried on the real machine.
    pub fn ends_early(&self, wait: &WaitStep, arrival: u64, chance: u64) -> bool {
        struct Stopper;
        impl Observer for Stopper {
            fn instruction(&mut self, machine: &mut Machine) {
                machine.stop();
            }
        }
        let Wait::Poll(index) = wait.wait else { return false };
        let Some(mut machine) = self.run.pollers.get(&index).map(|machine| machine.as_ref().clone()) else {
            return true;
        };
        let poll = &self.plan.polls[index];
        machine.watch_nothing();
        let back = poll.can_return.then(|| Address(machine.peek_word(Address(machine.cpu().sp()))));
        for &exit in poll.exits.iter().chain(&back) {
            machine.watch(exit, Watch::Execute, true);
        }
        machine.skip_to((arrival % self.frame) as u32);
        let limit = TStates(machine.now().clock.0 + (chance - arrival).saturating_sub(LATENCY.into()));
        machine.run(Limit::clock(limit), &mut Stopper) != Ok(crate::sim::Stop::Limit)
    }

    pub fn describe<'w>(&self, waits: impl Iterator<Item = &'w WaitStep>) -> Vec<String> {
        let times: Vec<_> = self.raises.list.iter().map(|raise| raise.0.to_string()).collect();
        let mut texts = vec!["the stack, I, paging and speed as in the runs".to_owned()];
        if !times.is_empty() {
            let handlers = self.handlers.join(" or ");
            texts.push(format!(
                "interrupts come at T {} and go to {handlers}, for at most {} T",
                times.join(", "),
                self.handler
            ));
            texts.push("handlers keep the registers and the paging".into());
        }
        for wait in waits.filter(|wait| matches!(wait.wait, Wait::Poll(_))) {
            let when = match self.rule(wait).map(|rule| rule.ending) {
                Ok(Ending::Beam { first, .. }) => format!("at T {first}"),
                Ok(Ending::Count { distance }) => format!("{distance} T after the last wait"),
                _ => "with the next interrupt".into(),
            };
            let text = format!("the poll at {} ends {when}", self.plan.map.describe(wait.place));
            if !texts.contains(&text) {
                texts.push(text);
            }
        }
        texts
    }
}
