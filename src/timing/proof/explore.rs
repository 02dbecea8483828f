//! Follows every path through a routine at once, and records them as a graph.
//!
//! Loops are unrolled and calls are entered, so counts and return addresses are simply values. Paths are joined
//! wherever they meet, so the work follows the length of the longest path and not the number of paths.
//!
//! Invariant: a path is dropped only if known values or a `loop` contract rule it out. Anything else that cannot be
//! followed ends the proof.

mod summary;

use std::cell::Cell;
use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::rc::Rc;

use foldhash::HashMap;
use smallvec::{SmallVec, smallvec};

use super::bits::{Bits, Byte, Word, joined, split};
use super::execute::{Fetched, execute, learn, pop};
use super::graph::{Executed, Graph, Step, StepTime};
use super::memory::Memory;
use super::state::{A, BC, Rounds, SP, State, index_of};
use super::{Effort, Obstacle};
use crate::analysis::flow::{Body, Flow, Node, call_ended_by};
use crate::analysis::source_map::{is_paged_in, place_at};
use crate::isa::Control;
use crate::isa::{Mnemonic, Operand};
use crate::program::Address;
use crate::program::contract::Place;
use crate::sim::Physical;

/// Past this many steps, instructions of fixed cost are only summed.
const DETAILED_STEPS: usize = 200_000;
const MOST_STEPS: usize = 4_000_000;
const DEEPEST_CALL: usize = 260;
/// Rounds that a loop may make with no sign of a count: enough to shift a word out of a register.
const ROUNDS_IN_DOUBT: u32 = 17;
const MOST_ROUNDS: u32 = 0x10000;
/// Jumps to computed addresses in one call.
const MOST_DETOURS: usize = 20_000;

pub struct Explorer<'a> {
    pub memory: Memory<'a>,
    pub graph: Graph,
    /// The `loop` contracts that paths have met.
    pub bounds: Vec<Bound>,
    /// Whether there was more than one path, and whether one of a range returned before its end.
    pub has_choices: bool,
    pub returns_early: bool,
    pub work: usize,
    until: Option<Address>,
    effort: Effort,
    regions: HashMap<(u8, Address), Rc<Region>>,
    /// For each call in progress, its return address and where that is stacked.
    calls: Vec<(Address, u16)>,
    summaries: HashMap<summary::Key, summary::Summary>,
}

pub struct Bound {
    pub contract: usize,
    branch: Place,
    rounds: RangeInclusive<u32>,
    body: Body,
}

/// A routine's flow under one paging, with what has been learnt of each instruction.
struct Region {
    flow: Flow,
    view: u8,
    code: Vec<Cell<Option<Code>>>,
}

#[derive(Clone, Copy)]
struct Code {
    place: Option<Physical>,
    /// `None` if it may be patched.
    fetched: Option<Fetched>,
    /// The `loop` contract on it, and that of the loop which tests at its top and begins here.
    bound: Option<usize>,
    begins: Option<usize>,
}

/// Paths that are waiting at one place.
type Waiting = SmallVec<[State; 1]>;

/// Paths that have left a routine, each with the number of calls that are still in progress; `None` at the very end.
type Exits = Vec<(Option<usize>, State)>;

/// One pass through a region.
struct Pass<'r> {
    region: &'r Region,
    waiting: BTreeMap<usize, Waiting>,
    /// By head, for the loops that are running.
    loops: HashMap<usize, Progress>,
    detours: &'r mut BTreeMap<Address, Waiting>,
    exits: &'r mut Exits,
}

#[derive(Clone, Copy, Default)]
struct Progress {
    rounds: u32,
    rounds_in_doubt: u32,
    /// The branch that last closed it.
    branch: usize,
}

impl<'a> Explorer<'a> {
    pub fn new(memory: Memory<'a>, until: Option<Address>) -> Self {
        let (graph, bounds, regions, calls, summaries) = Default::default();
        let effort = Effort { width: 1, work: 0 };
        Self {
            memory,
            graph,
            bounds,
            has_choices: false,
            returns_early: false,
            work: 0,
            until,
            effort,
            regions,
            calls,
            summaries,
        }
    }

    /// Builds the graph. Its last step is the one in which all paths end.
    pub fn explore(&mut self, entry: Address, state: &State, effort: Effort) -> Result<(), Obstacle> {
        (self.work, self.effort) = (0, effort);
        loop {
            (self.graph, self.has_choices) = (vec![Step::default()], false);
            self.calls.clear();
            self.summaries.clear();
            let exits = self.routine(entry, state.clone());
            if self.memory.review_trust() {
                self.regions.clear();
                continue;
            }
            let ends: Vec<_> = exits?.into_iter().map(|(_, mut state)| self.record_sum(&mut state)).collect();
            let cause = if self.until.is_some() {
                "no path from here reaches the end of the range"
            } else {
                "no path from here returns"
            };
            let first = *ends.first().ok_or_else(|| self.obstacle(state, entry, cause))?;
            ends.into_iter().fold(first, |one, other| self.add_step([one, other], StepTime::default(), None));
            return Ok(());
        }
    }

    fn routine(&mut self, entry: Address, state: State) -> Result<Exits, Obstacle> {
        let (mut detours, mut exits) = (BTreeMap::<_, Waiting>::from([(entry, smallvec![state])]), Vec::new());
        let mut count = 0;
        while let Some((entry, states)) = detours.pop_first() {
            count += 1;
            if count > MOST_DETOURS {
                return Err(self.obstacle(&states[0], entry, "computed jumps come back here without a known bound"));
            }
            let (region, waiting) = (self.region(states[0].view, entry), BTreeMap::from([(0, states)]));
            self.pass(Pass {
                region: &region,
                waiting,
                loops: HashMap::default(),
                detours: &mut detours,
                exits: &mut exits,
            })?;
        }
        Ok(exits)
    }

    fn region(&mut self, view: u8, entry: Address) -> Rc<Region> {
        let (memory, until) = (&self.memory, self.until.filter(|&until| until != entry));
        let region = || {
            let flow = Flow::from(entry, |address| memory.loaded(view, address).filter(|_| Some(address) != until));
            Rc::new(Region { code: vec![Cell::new(None); flow.nodes.len()], flow, view })
        };
        self.regions.entry((view, entry)).or_insert_with(region).clone()
    }

    fn pass(&mut self, mut pass: Pass) -> Result<(), Obstacle> {
        let flow = &pass.region.flow;
        while let Some((position, states)) = pass.waiting.pop_first() {
            let (index, ends_round) = flow.order[position];
            if ends_round {
                let progress = pass.loops.entry(index).or_default();
                (progress.rounds, progress.rounds_in_doubt) = (progress.rounds + 1, progress.rounds_in_doubt + 1);
                if progress.rounds > MOST_ROUNDS || progress.rounds_in_doubt > ROUNDS_IN_DOUBT {
                    let cause = "the count of this loop is not known; bound it with `;@ loop A..B`";
                    return Err(self.obstacle(&states[0], flow.nodes[progress.branch].address, cause));
                }
            }
            let count = states.len();
            for mut state in states {
                // A path that is alone, and ahead of all others, need not wait.
                let mut index = index;
                while let Some(next) = self.step(&mut pass, index, &mut state)? {
                    let position = flow.nodes[next].position;
                    if count > 1 || pass.waiting.first_key_value().is_some_and(|(&first, _)| first <= position) {
                        self.add(pass.waiting.entry(position).or_default(), state);
                        break;
                    }
                    index = next;
                }
            }
        }
        Ok(())
    }

    /// Runs one instruction. Gives the next node if the state simply goes on there; any other is left waiting.
    fn step(&mut self, pass: &mut Pass, index: usize, state: &mut State) -> Result<Option<usize>, Obstacle> {
        let address = pass.region.flow.nodes[index].address;
        if Some(address) == self.until && (state.step, state.unrecorded) != (0, 0) {
            pass.exits.push((None, state.clone()));
            return Ok(None);
        }
        self.work += 1;
        if self.work > self.effort.work || self.graph.len() > MOST_STEPS {
            let cause = format!("the proof was given up after {} instructions", self.work - 1);
            return Err(self.obstacle(state, address, cause));
        }
        let code = self.code(pass.region, index);
        if state.view != pass.region.view && self.memory.views.get(state.view).source(address.0) != code.place {
            self.add(pass.detours.entry(address).or_default(), state.clone());
            return Ok(None);
        }
        let fetched = match code.fetched {
            Some(fetched) => fetched,
            None => self
                .memory
                .fetch(state, address)
                .map_err(|cause| self.obstacle(state, address, format!("the instruction is not known: {cause}")))?,
        };
        if let Some(bound) = code.begins.filter(|&bound| self.taken(state, bound) == 0) {
            self.set_taken(state, bound, 0);
        }
        let (form, view) = (fetched.form, state.view);
        let transfer = form.control();
        let cost = |is_taken| StepTime::of(&fetched, is_taken, address.0, state, self.memory.views.get(view));
        let costs = if transfer == Control::Next { [cost(false); 2] } else { [false, true].map(cost) };
        let mut condition = execute(&fetched, state, &mut self.memory).get();
        if let Some(refusal) =
            self.memory.refusal.take().or((form.mnemonic == Mnemonic::Halt).then_some("waits for an interrupt"))
        {
            return Err(self.obstacle(state, address, format!("`{}` {refusal}", form.mnemonic)));
        }
        let after = Address(address.0.wrapping_add(form.length().into()));
        if transfer == Control::Next {
            self.record(state, costs[0], Executed { address: address.0, view, is_taken: false, is_choice: false });
            if form.mnemonic == Mnemonic::And && self.try_each_value(pass, index, after, state) {
                return Ok(None);
            }
            return Ok(self.go(pass, index, after, state));
        }

        // A search ends with its count, whatever it finds.
        if condition.is_some() || transfer == Control::Repeat && state.pair(BC).get().is_some() {
            note_progress(pass, index);
        }
        if let Some(bound) = code.bound {
            let Bound { rounds, body, .. } = &self.bounds[bound];
            let taken = self.taken(state, bound);
            let is_full = body.rounds(taken) >= *rounds.end();
            if !form.is_conditional() && is_full {
                return Ok(None);
            }
            condition =
                condition.or(if is_full { Some(0) } else { (body.rounds(taken) < *rounds.start()).then_some(1) });
            self.set_taken(state, bound, taken + 1);
            if !is_inner_loop(&pass.region.flow, index) {
                pass.region
                    .flow
                    .loops_around(index)
                    .take(1)
                    .for_each(|head| pass.loops.entry(head).or_default().rounds_in_doubt = 0);
            }
        }
        self.has_choices |= condition.is_none();
        let executed = |is_taken| Executed { address: address.0, view, is_taken, is_choice: condition.is_none() };
        let mut next = None;
        let mut taken = match condition {
            Some(1) => std::mem::replace(state, State::unknown()),
            Some(_) => State::unknown(),
            None => state.clone(),
        };
        if condition != Some(1) {
            learn(form, state, false);
            self.record(state, costs[0], executed(false));
            let depth = self.calls.len();
            state.rounds.retain(|rounds| (Some(rounds.bound), rounds.depth) != (code.bound, depth));
            next = self.go(pass, index, after, state);
        }
        if condition != Some(0) {
            learn(form, &mut taken, true);
            self.record(&mut taken, costs[1], executed(true));
            self.transfer(pass, index, &fetched, taken)?;
        }
        Ok(next)
    }

    fn transfer(&mut self, pass: &mut Pass, index: usize, fetched: &Fetched, mut state: State) -> Result<(), Obstacle> {
        let (address, transfer) = (pass.region.flow.nodes[index].address, fetched.form.control());
        let after = Address(address.0.wrapping_add(fetched.form.length().into()));
        let last = usize::from(fetched.form.operands[1] != Operand::None);
        let destination: Word = match (transfer, fetched.form.operands[last]) {
            (Control::Return, _) => pop(&mut state, &mut self.memory),
            (Control::Repeat, _) => split(u32::from(address.0).into()),
            (Control::IndirectJump, register) => index_of(register).map_or([Byte::ANY; 2], |index| state.word(index)),
            (_, Operand::Relative) => split(fetched.offset(last) + u32::from(after.0)),
            (_, Operand::Const(vector)) => split(u32::from(vector).into()),
            _ => fetched.field(last),
        };
        if destination == Byte::RETURN_ADDRESS && transfer != Control::Call {
            self.returns_early |= self.until.is_some();
            let ends = self.leave_loops(&mut state, 0, None) && self.until.is_none();
            pass.exits.extend(ends.then_some((None, state)));
            return Ok(());
        }
        let Some(destination) = joined(destination).get().map(|address| Address(address as u16)) else {
            let patch = (1..fetched.form.length())
                .find_map(|offset| self.memory.trust(state.view, Address(address.0.wrapping_add(offset.into()))).err());
            let cause = match (transfer, patch) {
                (Control::Return, _) if state.pair(SP).get().is_none() => "SP is not known at this return".into(),
                (Control::Return, _) => "this returns to an address that is not known".into(),
                (_, Some(patch)) => format!("the destination is not known: {patch}"),
                _ => "this is a computed jump to an address that is not known".into(),
            };
            return Err(self.obstacle(&state, address, cause));
        };
        let sp = state.pair(SP).get().map(|sp| sp as u16);
        if transfer == Control::Call {
            let slot =
                sp.ok_or_else(|| self.obstacle(&state, address, "SP is not known at this call"))?.wrapping_sub(2);
            if self.calls.len() >= DEEPEST_CALL {
                return Err(self.obstacle(&state, address, "this call recurses to a depth that is not known"));
            }
            for (depth, state) in self.call(destination, after, slot, state)? {
                if depth == Some(self.calls.len()) {
                    self.wait_at(pass, index, after, state)
                } else {
                    pass.exits.push((depth, state))
                }
            }
            return Ok(());
        }
        let may_return = transfer == Control::Return || fetched.form.mnemonic == Mnemonic::Jp;
        match sp.filter(|_| may_return).and_then(|sp| call_ended_by(self.calls.iter().copied(), destination, sp)) {
            Some(depth) => {
                pass.exits.extend(self.leave_loops(&mut state, depth + 1, None).then_some((Some(depth), state)))
            }
            None => self.wait_at(pass, index, destination, state),
        }
        Ok(())
    }

    fn wait_at(&mut self, pass: &mut Pass, from: usize, destination: Address, mut state: State) {
        if let Some(next) = self.go(pass, from, destination, &mut state) {
            self.add(pass.waiting.entry(pass.region.flow.nodes[next].position).or_default(), state);
        }
    }

    /// Gives the node at `destination` if that lies ahead. Otherwise the state is left waiting, or is dropped.
    fn go(&mut self, pass: &mut Pass, from: usize, destination: Address, state: &mut State) -> Option<usize> {
        if !state.rounds.is_empty() && !self.leave_loops(state, self.calls.len(), Some(destination)) {
            return None;
        }
        let flow = &pass.region.flow;
        let mut successors = flow.nodes[from].successors.into_iter().flatten();
        let Some(next) = successors.find(|&next| flow.nodes[next].address == destination) else {
            self.add(pass.detours.entry(destination).or_default(), state.clone());
            return None;
        };
        let Some(end) = flow.nodes[next].loop_end else { return Some(next) };
        if !flow.holds(next, from) {
            pass.loops.remove(&next);
            return Some(next);
        }
        if is_inner_loop(flow, from) && pass.region.code[from].get().is_some_and(|code| code.bound.is_some()) {
            return Some(next);
        }
        pass.loops.entry(next).or_default().branch = from;
        self.add(pass.waiting.entry(end).or_default(), std::mem::replace(state, State::unknown()));
        None
    }

    /// Ends the counts of the loops at `depth` or deeper that do not hold `destination`. False if one is too low.
    fn leave_loops(&self, state: &mut State, depth: usize, destination: Option<Address>) -> bool {
        let mut is_possible = true;
        state.rounds.retain(|rounds| {
            let bound = &self.bounds[rounds.bound];
            let stays = rounds.depth < depth || destination.is_some_and(|destination| bound.body.contains(destination));
            is_possible &= stays || bound.body.rounds(rounds.taken) >= *bound.rounds.start();
            stays
        });
        is_possible
    }

    fn taken(&self, state: &State, bound: usize) -> u32 {
        state
            .rounds
            .iter()
            .find(|rounds| (rounds.bound, rounds.depth) == (bound, self.calls.len()))
            .map_or(0, |rounds| rounds.taken)
    }

    fn set_taken(&self, state: &mut State, bound: usize, taken: u32) {
        let depth = self.calls.len();
        state.rounds.retain(|rounds| (rounds.bound, rounds.depth) != (bound, depth));
        state.rounds.push(Rounds { bound, depth, taken });
    }

    /// After a mask has left A few values, follows each by itself: that makes a count or a jump from it known.
    fn try_each_value(&mut self, pass: &mut Pass, index: usize, after: Address, state: &State) -> bool {
        let count = 1 << state.byte(A).unknown.count_ones();
        let is_worthwhile = count > 1 && 2 * count <= self.effort.width;
        for value in state.byte(A).values().filter(|_| is_worthwhile) {
            let mut state = state.clone();
            state.registers[A] = Bits::known(value).into();
            state.set_flags(0x40, Bits::known(value).is_zero() << 6);
            self.has_choices = true;
            self.wait_at(pass, index, after, state);
        }
        is_worthwhile
    }

    fn code(&mut self, region: &Region, index: usize) -> Code {
        region.code[index].get().unwrap_or_else(|| {
            let address = region.flow.nodes[index].address;
            let place = self.memory.views.get(region.view).source(address.0);
            // One that straddles two slots could have half of it paged away.
            let fetched = self.memory.fetch_constant(region.view, address).filter(|_| address.0 % 0x2000 < 0x1FFD);
            let is_closer = |node: &&Node| node.successors == [None, Some(index)];
            let mut closers =
                region.flow.nodes[index].loop_end.into_iter().flat_map(|_| region.flow.nodes.iter().filter(is_closer));
            let begins = closers.find_map(|closer| self.bound_at(region.view, closer.address));
            let code = Code { place, fetched, bound: self.bound_at(region.view, address), begins };
            region.code[index].set(Some(code));
            code
        })
    }

    fn bound_at(&mut self, view: u8, address: Address) -> Option<usize> {
        let machine = &self.memory.views.get(view).machine;
        let mut loops = self.memory.facts.loops.iter();
        let (contract, branch, rounds) =
            loops.find(|(_, branch, _)| branch.address == address && is_paged_in(*branch, machine))?.clone();
        self.bounds.iter().position(|bound| bound.branch == branch).or_else(|| {
            let body = Body::closed_by(address, |address| self.memory.loaded(view, address))?;
            self.bounds.push(Bound { contract, branch, rounds, body });
            Some(self.bounds.len() - 1)
        })
    }

    /// Adds a state to those that wait at one place. It stays apart only while there is room and it knows otherwise.
    fn add(&mut self, waiting: &mut Waiting, mut state: State) {
        let is_full = waiting.len() >= self.effort.width;
        let same = waiting.iter().position(|other| other.knows_the_same(&state) && other.fits(&state));
        match same.or_else(|| waiting.iter().rposition(|other| is_full && other.fits(&state))) {
            Some(index) => {
                let other = &mut waiting[index];
                let from = [self.record_sum(other), self.record_sum(&mut state)];
                other.step = self.add_step(from, StepTime::default(), None);
                other.join(&state);
            }
            None => waiting.push(state),
        }
        self.work += waiting.len() / 16;
    }

    fn record(&mut self, state: &mut State, cost: StepTime, executed: Executed) {
        if self.graph.len() > DETAILED_STEPS && cost.is_fixed() && !executed.is_choice {
            state.unrecorded += cost.clocks;
        } else {
            let from = self.record_sum(state);
            state.step = self.add_step([from; 2], cost, Some(executed));
        }
    }

    /// Gives the state's last step, once that includes all its time.
    fn record_sum(&mut self, state: &mut State) -> u32 {
        if state.unrecorded > 0 {
            state.step = self.add_step([state.step; 2], StepTime::fixed(std::mem::take(&mut state.unrecorded)), None);
        }
        state.step
    }

    fn add_step(&mut self, from: [u32; 2], cost: StepTime, instruction: Option<Executed>) -> u32 {
        self.graph.push(Step { from, cost, instruction });
        self.graph.len() as u32 - 1
    }

    fn obstacle(&self, state: &State, address: Address, cause: impl Into<String>) -> Obstacle {
        Obstacle { place: place_at(&self.memory.views.get(state.view).machine, address), cause: cause.into() }
    }
}

/// A branch that known values decide is a sign of a count in each loop that it could leave or close.
fn note_progress(pass: &mut Pass, index: usize) {
    let (flow, node) = (&pass.region.flow, &pass.region.flow.nodes[index]);
    if !node.instruction.is_some_and(|instruction| instruction.form.is_conditional()) {
        return;
    }
    let returns = node.instruction.is_some_and(|instruction| instruction.form.control() == Control::Return);
    let decides = |&head: &usize| {
        returns || node.successors.iter().flatten().any(|&next| next == head || !flow.holds(head, next))
    };
    flow.loops_around(index).filter(decides).for_each(|head| pass.loops.entry(head).or_default().rounds_in_doubt = 0);
}

/// Whether a branch closes a loop that shares its head with a larger one.
fn is_inner_loop(flow: &Flow, index: usize) -> bool {
    matches!(flow.nodes[index].successors, [Some(after), Some(head)] if flow.holds(head, after) && flow.holds(head, index))
}
