//! Times the paths of a lap from wait to wait, against the frame.
//!
//! A *leg* runs from the end of one wait to the next wait, or to an excuse. Each is timed from the very chance at which
//! it begins, so it meets the contention and the interrupts that it really does.
//!
//! Invariant: every chance that lies between a leg's earliest and latest arrival is followed.

use std::collections::BTreeMap;
use std::rc::Rc;

use foldhash::HashMap;

use super::schedule::{Ending, Schedule};
use super::{Context, Lack};
use crate::program::contract::Rule;
use crate::timing::plan;
use crate::timing::proof::explore::WaitStep;
use crate::timing::proof::graph::{Case, Delays, Interruptions, Pace, Timer};

const SEARCH_WORK: usize = 5_000_000;
pub const LONGEST: Case = Case { is_longest: true, doubts_cost: true };
const SHORTEST: Case = Case { is_longest: false, doubts_cost: false };
/// The CPU takes at least this long to accept an interrupt.
const ACCEPTANCE: u64 = 13;
const MOST_LEGS: usize = 3000;

/// A context, and one of its waits.
type Node = (usize, usize);

#[derive(Clone, Copy)]
struct Leg {
    /// `None` for an excuse.
    to: Option<Node>,
    arrival: [u64; 2],
    /// It passes the contract's instruction.
    crosses: bool,
}

/// The end of a wait.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Pass {
    chance: u64,
    node: Node,
    /// The latest that the program goes on.
    resumes: u64,
}

pub struct LapTimer<'a> {
    contexts: &'a [Context],
    schedule: &'a Schedule<'a>,
    delays: &'a Delays,
    legs: HashMap<Pass, Rc<[Leg]>>,
}

impl<'a> LapTimer<'a> {
    pub fn new(contexts: &'a [Context], schedule: &'a Schedule, delays: &'a Delays) -> Self {
        Self { contexts, schedule, delays, legs: HashMap::default() }
    }

    /// Gives the most work of a lap, and the margin. `is_on_wait` if the contract belongs to the next wait.
    pub fn judge(&mut self, rule: &Rule, is_on_wait: bool) -> Result<(u64, i64), Lack> {
        let timing = self.schedule.machine.timing();
        let comes_back =
            |context: usize| self.reach(context, 0, [0; 2]).iter().any(|end| matches!(end.0, Stop::Head(_)));
        let runs_free = (0..self.contexts.len()).any(comes_back);
        let wait = self.contexts.iter().flat_map(|context| &context.waits).next();
        match (rule, wait) {
            (&Rule::Lap { most, .. }, None) => {
                let work = self.longest_free_lap();
                Ok((work, plan::t_states(most, timing) - work as i64))
            }
            (_, None) => Err(Lack::Reason("its loop has no wait".into())),
            (_, Some(_)) if runs_free => Err(Lack::Reason("some paths through its loop wait, and some do not".into())),
            (&Rule::Lap { most, .. }, _) => self.judge_laps(plan::t_states(most, timing) as u64, false, is_on_wait),
            (&Rule::Every { frames, .. }, _) => {
                self.judge_laps(u64::from(frames) * self.schedule.frame, true, is_on_wait)
            }
            (&Rule::Spare { least, frames, .. }, _) => self.judge_spare(plan::t_states(least, timing), frames),
            _ => unreachable!("no other contract is about laps"),
        }
    }

    fn longest_free_lap(&self) -> u64 {
        let schedule = self.schedule;
        let interruptions = Some(&schedule.most).filter(|most| !most.list.is_empty());
        let longest = |context: &Context| {
            let meets_the_beam = interruptions.is_some() || context.graph.iter().any(|step| step.cost.meets_the_beam());
            let pace = Pace { delays: meets_the_beam.then_some(self.delays), interruptions };
            Timer::new(&context.graph, pace).extreme(&(0..=schedule.frame as u32 - 1), LONGEST, SEARCH_WORK).limit
        };
        // An interrupt that was raised just before the lap is handled in it.
        self.contexts.iter().map(longest).max().unwrap_or(0) + schedule.handler
    }

    /// No lap may be longer than `most`; if it `is_exact`, none may be shorter either.
    fn judge_laps(&mut self, most: u64, is_exact: bool, is_on_wait: bool) -> Result<(u64, i64), Lack> {
        let mut longest = 0;
        let mut margin = i64::MAX;
        let mut starts = self.seen_passes()?;
        let first_waits: Vec<_> = (0..self.contexts.len())
            .flat_map(|context| self.legs_from(context, 0, [0; 2], true))
            .filter_map(|leg| leg.to)
            .collect();
        let mut next = 0;
        let mut has_judged = false;
        while let Some(&start) = starts.get(next) {
            next += 1;
            let begins_lap = if is_on_wait {
                first_waits.contains(&start.node)
            } else {
                self.legs(start)?.iter().any(|leg| leg.crosses)
            };
            // In order of time, each with the work so far.
            let mut open = BTreeMap::from_iter(begins_lap.then_some((start, 0)));
            has_judged |= begins_lap;
            let deadline = start.chance + most;
            while let Some((pass, work)) = open.pop_first() {
                let is_first = pass == start;
                let has_ended = !is_first && !is_on_wait && self.legs(pass)?.iter().any(|leg| leg.crosses);
                for leg in self.legs(pass)?.iter() {
                    // Off a wait, a lap begins and ends with the last wait before the instruction.
                    let belongs = is_on_wait
                        || if is_first {
                            leg.crosses || leg.to.is_none()
                        } else {
                            !leg.crosses && (leg.to.is_some() || !has_ended)
                        };
                    if !belongs {
                        continue;
                    }
                    let work = work + leg.arrival[1] - pass.chance;
                    longest = longest.max(work);
                    margin = margin.min(deadline as i64 - leg.arrival[1] as i64 - 1);
                    if leg.arrival[1] >= deadline {
                        continue;
                    }
                    let passes = self.passes_after(pass, leg)?;
                    if let Some(last) = passes.last() {
                        margin = margin.min(self.room(leg.arrival[1], last.chance).max(0));
                    }
                    for next in passes {
                        let ends_lap =
                            if is_on_wait { leg.crosses } else { self.legs(next)?.iter().any(|leg| leg.crosses) };
                        if next.chance > deadline {
                            margin = margin.min(deadline as i64 - next.chance as i64);
                            continue;
                        }
                        if ends_lap && is_exact && next.chance < deadline {
                            return Err(Lack::Reason(format!(
                                "a path may end its lap after only {} T",
                                next.chance - start.chance
                            )));
                        }
                        if ends_lap && !starts.contains(&self.in_second_frame(next)) {
                            starts.push(self.in_second_frame(next));
                        }
                        if !(ends_lap && is_on_wait) {
                            let known = open.entry(next).or_insert(work);
                            *known = work.max(*known);
                        }
                    }
                }
            }
        }
        if has_judged { Ok((longest, margin)) } else { Err(Lack::Reason("no run has shown when its wait ends".into())) }
    }

    fn judge_spare(&mut self, least: i64, frames: Option<u32>) -> Result<(u64, i64), Lack> {
        let frame = self.schedule.frame;
        let own: Vec<_> = (0..self.contexts.len())
            .flat_map(|context| self.legs_from(context, 0, [0; 2], true))
            .filter_map(|leg| leg.to)
            .collect();
        let endings = own
            .iter()
            .map(|&node| Ok(self.schedule.rule(self.wait(node))?.ending))
            .collect::<Result<Vec<_>, Lack>>()?;
        // Each with how long ago the chance of the last declared wait was.
        let mut passes: Vec<_> =
            self.seen_passes()?.into_iter().filter(|pass| own.contains(&pass.node)).map(|pass| (pass, 0)).collect();
        let mut longest = 0;
        let mut margin = i64::MAX;
        let mut next = 0;
        while let Some(&(pass, age)) = passes.get(next) {
            next += 1;
            for leg in self.legs(pass)?.iter() {
                let is_own = leg.crosses && leg.to.is_some();
                let deadline = |ending: &Ending| match (frames, *ending) {
                    (Some(frames), _) => Some((pass.chance + u64::from(frames) * frame).saturating_sub(age)),
                    (None, Ending::NextInterrupt) => self.schedule.next_raise(pass.chance),
                    (None, Ending::Beam { first, .. }) => Some(self.next_like(first, pass.chance)),
                    (None, Ending::Count { distance }) => is_own.then_some(pass.chance + distance),
                };
                let lag = leg.to.map_or(Ok(0), |node| self.schedule.rule(self.wait(node)).map(|rule| rule.lag))?;
                let room =
                    endings.iter().filter_map(deadline).map(|deadline| self.room(leg.arrival[1] + lag, deadline)).min();
                longest = longest.max(leg.arrival[1] - pass.chance);
                margin = margin.min(room.map_or(i64::MAX, |room| if is_own { room - least } else { room }));
                for after in self.passes_after(pass, leg)?.into_iter().filter(|_| room.is_none_or(|room| room >= 0)) {
                    let is_declared =
                        frames.is_none() || is_own || self.schedule.rule(self.wait(after.node))?.is_declared;
                    let entry =
                        (self.in_second_frame(after), if is_declared { 0 } else { age + after.chance - pass.chance });
                    if !passes.contains(&entry) {
                        passes.push(entry);
                    }
                }
            }
        }
        if margin < i64::MAX {
            Ok((longest, margin))
        } else {
            Err(Lack::Reason("no run has shown when its wait ends".into()))
        }
    }

    /// The work that fits between two times, or by how much the first is too late.
    fn room(&self, arrival: u64, chance: u64) -> i64 {
        let taken = self
            .schedule
            .most
            .after(arrival)
            .take_while(|&(at, _)| at < chance)
            .map(|(at, length)| length.min(chance - at));
        chance as i64 - arrival as i64 - 1 - taken.sum::<u64>() as i64
    }

    /// The ends of waits that the runs have seen.
    fn seen_passes(&self) -> Result<Vec<Pass>, Lack> {
        let mut passes = Vec::new();
        for (index, context) in self.contexts.iter().enumerate() {
            for (number, wait) in context.waits.iter().enumerate() {
                for phase in self.schedule.phases(wait)? {
                    // Code from outside the loop may come to a HALT while the request still lasts.
                    let chance = self.schedule.frame + phase;
                    let arrival = chance + if self.schedule.rule(wait)?.halts { self.schedule.request() } else { 0 };
                    passes.push(self.pass((index, number), chance, arrival)?);
                }
            }
        }
        Ok(passes)
    }

    /// The same moment of another frame. Times then stay positive even a frame before it.
    fn in_second_frame(&self, pass: Pass) -> Pass {
        let chance = pass.chance % self.schedule.frame + self.schedule.frame;
        Pass { chance, resumes: pass.resumes - pass.chance + chance, ..pass }
    }

    /// `arrival` is the latest at which the program comes to the wait.
    fn pass(&self, node: Node, chance: u64, arrival: u64) -> Result<Pass, Lack> {
        let rule = self.schedule.rule(self.wait(node))?;
        let spread = if let Ending::Beam { first, last } = rule.ending { last - first } else { 0 };
        let most = &self.schedule.most;
        // What is left of a picture that holds the CPU as the chance comes.
        let pictures = self.schedule.least.after(chance - self.schedule.frame).take_while(|&(at, _)| at < chance);
        let held = pictures.map(|(at, length)| (at + length).saturating_sub(chance)).max().unwrap_or(0);
        let late = if rule.halts { arrival.saturating_sub(chance).min(self.schedule.request()) } else { 0 };
        let woken = most.postpone(chance - 1, chance + held + spread + rule.lag + late);
        // Only a count is still open after its chance.
        let is_open = matches!(rule.ending, Ending::Count { .. }) && !rule.halts;
        Ok(Pass { chance, node, resumes: if is_open { woken.max(arrival) } else { woken } })
    }

    /// The ways in which the wait at the end of a leg can be passed, in order.
    fn passes_after(&self, before: Pass, leg: &Leg) -> Result<Vec<Pass>, Lack> {
        let Some(node) = leg.to else { return Ok(Vec::new()) };
        let schedule = self.schedule;
        let rule = schedule.rule(self.wait(node))?;
        let [earliest, latest] = leg.arrival;
        // A request lasts for a while, so one that came just before the wait can still end it.
        let earliest = earliest.saturating_sub(schedule.request()).max(before.chance);
        let next = |time| match rule.ending {
            Ending::Beam { first, .. } => Some(self.next_like(first, time)),
            _ => schedule.next_raise(time),
        };
        let ends = match rule.ending {
            Ending::Count { distance } => [earliest, latest].map(|arrival| {
                let own = if rule.halts { schedule.next_raise(arrival) } else { schedule.last_raise(arrival) };
                own.map(|own| own.max(before.chance + distance))
            }),
            _ => [next(earliest), next(latest + rule.lag)],
        };
        let [Some(first), Some(last)] = ends else {
            return Err(Lack::Reason("no interrupt comes to end its wait".into()));
        };
        if matches!(rule.ending, Ending::Beam { .. })
            && first > leg.arrival[0]
            && schedule.ends_early(self.wait(node), leg.arrival[0], first)
        {
            return Err(Lack::Reason("a path may come back to its poll so soon that it does not wait".into()));
        }
        let chances = std::iter::successors(Some(first), |&chance| next(chance)).take_while(|&chance| chance <= last);
        chances.map(|chance| self.pass(node, chance, latest)).collect()
    }

    /// The first time after another that lies at a frame T-state.
    fn next_like(&self, phase: u64, time: u64) -> u64 {
        let frame = self.schedule.frame;
        time + 1 + (phase + frame - (time + 1) % frame) % frame
    }

    fn wait(&self, (context, number): Node) -> &WaitStep {
        &self.contexts[context].waits[number]
    }

    fn legs(&mut self, pass: Pass) -> Result<Rc<[Leg]>, Lack> {
        if self.legs.len() > MOST_LEGS {
            return Err(Lack::Reason("its laps can pass too many waits".into()));
        }
        if !self.legs.contains_key(&pass) {
            let wait = self.wait(pass.node);
            let rule = self.schedule.rule(wait)?;
            let earliest = (pass.chance + if rule.halts { ACCEPTANCE } else { 0 })
                .saturating_sub(rule.lag)
                .max(pass.chance - pass.chance.min(rule.lag));
            let legs = self.legs_from(pass.node.0, wait.step, [earliest, pass.resumes], false);
            self.legs.insert(pass, legs.into());
        }
        Ok(self.legs[&pass].clone())
    }

    fn legs_from(&self, context: usize, step: u32, start: [u64; 2], crosses: bool) -> Vec<Leg> {
        let mut legs = Vec::new();
        for (stop, arrival) in self.reach(context, step, start) {
            match stop {
                Stop::Wait(number) => legs.push(Leg { to: Some((context, number)), arrival, crosses }),
                Stop::Excuse => legs.push(Leg { to: None, arrival, crosses }),
                Stop::Head(next) => legs.extend(self.legs_from(next, 0, arrival, true)),
            }
        }
        legs
    }

    /// Where paths from a step come to a stop, and the earliest and latest time at which they do.
    fn reach(&self, context: usize, first: u32, start: [u64; 2]) -> Vec<(Stop, [u64; 2])> {
        let Context { graph, waits, ends, .. } = &self.contexts[context];
        let pace = |interruptions: &'a Interruptions| Pace {
            delays: Some(self.delays),
            interruptions: Some(interruptions).filter(|own| !own.list.is_empty()),
        };
        let [shortest, longest] = [&self.schedule.least, &self.schedule.most].map(pace);
        let mut times: Vec<Option<[u64; 2]>> = vec![None; graph.len()];
        times[first as usize] = Some(start);
        let mut stops = Vec::new();
        let mut waits = waits.iter().enumerate().skip_while(|(_, wait)| wait.step <= first).peekable();
        for (index, step) in graph.iter().enumerate().skip(first as usize + 1) {
            let arrivals = step.from.iter().filter_map(|&from| times[from as usize]);
            let arrival = arrivals.reduce(|one, other| [one[0].min(other[0]), one[1].max(other[1])]);
            match (waits.next_if(|(_, wait)| wait.step as usize == index), arrival) {
                (Some((number, _)), Some(arrival)) => stops.push((Stop::Wait(number), arrival)),
                (_, arrival) => {
                    times[index] = arrival
                        .map(|[early, late]| [shortest.end(step, early, SHORTEST), longest.end(step, late, LONGEST)])
                }
            }
        }
        let mut last = BTreeMap::new();
        for (&(_, next), [early, late]) in ends.iter().filter_map(|end| Some((end, times[end.0 as usize]?))) {
            let known = last.entry(next).or_insert([early, late]);
            *known = [early.min(known[0]), late.max(known[1])];
        }
        stops.extend(last.into_iter().map(|(next, arrival)| (next.map_or(Stop::Excuse, Stop::Head), arrival)));
        stops
    }
}

#[derive(Clone, Copy)]
enum Stop {
    Wait(usize),
    /// The contract's instruction, with the context that begins there.
    Head(usize),
    Excuse,
}
