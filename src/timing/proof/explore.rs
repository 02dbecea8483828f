//! Follows every path through a routine at once, and records them as a graph.
//!
//! Loops are unrolled and calls are entered, so counts and return addresses are simply values. Paths are joined
//! wherever they meet, so the work follows the length of the longest path and not the number of paths.
//!
//! Invariant: a path is dropped only if known values, a `loop` contract or an `assert 0` rule it out. Anything else
//! that cannot be followed ends the proof. A lenient search, which proves nothing, ends only that path.

mod loops;
mod summary;

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use foldhash::{HashMap, HashSet};
use smallvec::{SmallVec, smallvec};

pub use loops::LoopContract;

use super::graph::{Executed, Graph, Step, StepTime};
use super::memory::Memory;
use super::obstacle::{Cause, Obstacle};
use super::state::State;
use super::{Effort, Paths};
use crate::analysis::flow::{Flow, call_ended_by};
use crate::analysis::source_map::{is_paged_in, place_at};
use crate::analysis::values::{A, BC, Bits, Byte, Fetched, SP, Word, execute, index_of, joined, learn, pop, split};
use crate::isa::{Control, Mnemonic, Operand};
use crate::program::Address;
use crate::sim::Physical;
use loops::{LoopInCall, Progress, is_inner_loop, long_loop_around, note_progress};

/// From the first round of a loop that begins past this many steps, instructions of fixed cost are only summed.
const DETAILED_STEPS: usize = 200_000;
const MOST_STEPS: usize = 4_000_000;
const DEEPEST_CALL: usize = 260;
/// Jumps to computed addresses in one call.
const MOST_DETOURS: usize = 20_000;

pub struct Explorer<'a> {
    pub memory: Memory<'a>,
    pub graph: Graph,
    /// The `loop` contracts that paths have met, and those that known values broke, with the rounds.
    pub met_loops: BTreeSet<usize>,
    pub broken_loops: BTreeMap<usize, u32>,
    /// The `assert 0` contracts at which paths were dropped.
    pub met_assertions: BTreeSet<usize>,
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
    is_summing: bool,
    paths: Paths,
    /// For a lenient search: the last steps of the paths that it cut, the loops that get only one round, and whether
    /// recursion is left out. It starts again each time that it finds such a loop, or recursion.
    cuts: Vec<u32>,
    uncounted: HashSet<LoopInCall>,
    skips_recursion: bool,
    must_restart: bool,
    /// A call in progress was made from a loop that has gone on for very long.
    is_in_long_loop: bool,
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
    /// The loop that it closes, as an index into `ProgramFacts::loops`.
    bound: Option<usize>,
    /// It is the head of a loop that has a contract.
    begins_loop: bool,
    /// The `assert 0` on it.
    assertion: Option<usize>,
}

/// Paths that are waiting at one place.
type Waiting = SmallVec<[State; 1]>;

/// Paths that have left a routine, each with the number of calls that are still in progress; `None` at the very end.
type Exits = Vec<(Option<usize>, State)>;

/// One pass through a region.
pub struct Pass<'r> {
    region: &'r Region,
    /// How many calls are in progress.
    depth: usize,
    waiting: BTreeMap<usize, Waiting>,
    /// By head, for the loops that are running.
    loops: HashMap<usize, Progress>,
    detours: &'r mut BTreeMap<Address, Waiting>,
    exits: &'r mut Exits,
}

impl<'a> Explorer<'a> {
    pub fn new(memory: Memory<'a>, until: Option<Address>, paths: Paths) -> Self {
        Self {
            memory,
            graph: Graph::new(),
            met_loops: BTreeSet::new(),
            broken_loops: BTreeMap::new(),
            met_assertions: BTreeSet::new(),
            has_choices: false,
            returns_early: false,
            work: 0,
            until,
            effort: Effort { width: 1, work: 0 },
            regions: HashMap::default(),
            calls: Vec::new(),
            summaries: HashMap::default(),
            is_summing: false,
            paths,
            cuts: Vec::new(),
            uncounted: HashSet::default(),
            skips_recursion: false,
            must_restart: false,
            is_in_long_loop: false,
        }
    }

    /// Builds the graph. Its last step is the one in which all paths end.
    pub fn explore(&mut self, entry: Address, state: &State, effort: Effort) -> Result<(), Obstacle> {
        self.work = 0;
        self.effort = effort;
        let exits = loop {
            self.graph = vec![Step::default()];
            self.has_choices = false;
            self.is_summing = false;
            self.is_in_long_loop = false;
            self.calls.clear();
            self.summaries.clear();
            self.cuts.clear();
            self.broken_loops.clear();
            let exits = self.routine(entry, state.clone());
            let must_restart = std::mem::take(&mut self.must_restart);
            if self.memory.review_trust() {
                self.regions.clear();
            } else if !must_restart {
                break exits?;
            }
        };
        let mut ends: Vec<_> = exits.into_iter().map(|(_, mut state)| self.record_sum(&mut state)).collect();
        if self.paths == Paths::Begun {
            ends.append(&mut self.cuts);
        }
        let cause = if self.until.is_some() { Cause::NoEndOfRange } else { Cause::NoReturn };
        let mut last = *ends.first().ok_or_else(|| self.obstacle(state.path.view, entry, cause))?;
        for end in ends {
            last = self.add_step([last, end], StepTime::default(), None);
        }
        Ok(())
    }

    fn routine(&mut self, entry: Address, state: State) -> Result<Exits, Obstacle> {
        let mut detours = BTreeMap::<_, Waiting>::from([(entry, smallvec![state])]);
        let mut exits = Vec::new();
        let mut count = 0;
        while let Some((entry, states)) = detours.pop_first() {
            let view = states[0].path.view;
            count += 1;
            if count > MOST_DETOURS {
                return Err(self.obstacle(view, entry, Cause::EndlessJumps));
            }
            let region = self.region(view, entry);
            self.pass(Pass {
                region: &region,
                depth: self.calls.len(),
                waiting: BTreeMap::from([(0, states)]),
                loops: HashMap::default(),
                detours: &mut detours,
                exits: &mut exits,
            })?;
        }
        Ok(exits)
    }

    fn region(&mut self, view: u8, entry: Address) -> Rc<Region> {
        let memory = &self.memory;
        let until = self.until.filter(|&until| until != entry);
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
            self.is_summing |= self.graph.len() > if ends_round { DETAILED_STEPS } else { 2 * DETAILED_STEPS };
            if ends_round && !self.end_round(&mut pass, index, &states[0])? {
                for mut state in states {
                    self.cut(&mut state);
                }
                continue;
            }
            let count = states.len();
            for mut state in states {
                // A path that is alone, and ahead of all others, need not wait.
                let mut index = index;
                while let Some(next) =
                    self.step(&mut pass, index, &mut state).map_err(|obstacle| self.blame(&pass, index, obstacle))?
                {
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
        if Some(address) == self.until && (state.path.step, state.path.unrecorded) != (0, 0) {
            pass.exits.push((None, state.clone()));
            return Ok(None);
        }
        self.work += 1;
        if self.work > self.effort.work || self.graph.len() > MOST_STEPS {
            return Err(self.obstacle(state.path.view, address, Cause::OutOfWork(self.work - 1)));
        }
        let code = self.code(pass.region, index);
        if state.path.view != pass.region.view && self.memory.views.get(state.path.view).source(address.0) != code.place
        {
            self.add(pass.detours.entry(address).or_default(), state.clone());
            return Ok(None);
        }
        if let Some(contract) = code.assertion {
            self.met_assertions.insert(contract);
            return Ok(None);
        }
        let fetched = match code.fetched.map_or_else(|| self.memory.fetch(state, address), Ok) {
            Ok(fetched) => fetched,
            Err(reason) => return self.stop(pass, index, state, Cause::UnknownInstruction(reason)).map(|()| None),
        };
        if code.begins_loop {
            for bound in
                self.loop_contracts(state.path.view, |own| own.body.head == address).collect::<SmallVec<[_; 2]>>()
            {
                self.running(state, bound);
            }
        }
        let form = fetched.form;
        let view = state.path.view;
        let transfer = form.control();
        let cost = |is_taken| StepTime::of(&fetched, is_taken, address.0, state, self.memory.views.get(view));
        let costs = if transfer == Control::Next { [cost(false); 2] } else { [cost(false), cost(true)] };
        let mut condition = execute(&fetched, state, &mut self.memory).get();
        let refusal = self.memory.refusal.take().map(|refusal| Cause::Refused(form.mnemonic, refusal));
        if let Some(cause) = refusal.or((transfer == Control::Halt).then_some(Cause::Halt)) {
            return self.stop(pass, index, state, cause).map(|()| None);
        }
        let is_late = self.is_summing;
        let after = Address(address.0.wrapping_add(form.length().into()));
        if transfer == Control::Next {
            self.record(
                state,
                costs[0],
                Executed { address: address.0, view, is_taken: false, is_choice: false, is_late },
            );
            if form.mnemonic == Mnemonic::And && self.try_each_value(pass, index, after, state) {
                return Ok(None);
            }
            return Ok(self.go(pass, index, after, state));
        }

        // CPIR ends when BC runs out, so a known BC is a count even if the data is not known.
        if condition.is_some() || transfer == Control::Repeat && state.pair(BC).get().is_some() {
            note_progress(pass, index);
        }
        if let Some(bound) = code.bound {
            self.running(state, bound);
        }
        if form.is_conditional() {
            self.note_exit_test(state, address, condition.is_some());
        }
        if let Some(bound) = code.bound {
            let by_contract = self.contract_decides(state, bound);
            if !form.is_conditional() && by_contract == Some(false) {
                return Ok(None);
            }
            condition = condition.or(by_contract.map(u32::from));
            let flow = &pass.region.flow;
            if let Some(head) = flow.loops_around(index).next().filter(|_| !is_inner_loop(flow, index)) {
                pass.loops.entry(head).or_default().rounds_in_doubt = 0;
            }
        }
        self.has_choices |= condition.is_none();
        let executed =
            |is_taken| Executed { address: address.0, view, is_taken, is_choice: condition.is_none(), is_late };
        let mut next = None;
        let mut taken = match condition {
            Some(1) => std::mem::replace(state, State::unknown()),
            Some(_) => State::unknown(),
            None => state.clone(),
        };
        if condition != Some(1) {
            learn(form, state, false);
            self.record(state, costs[0], executed(false));
            if let Some(bound) = code.bound {
                self.end_count(state, bound);
            }
            next = self.go(pass, index, after, state);
        }
        if condition != Some(0) {
            learn(form, &mut taken, true);
            self.record(&mut taken, costs[1], executed(true));
            if let Some(bound) = code.bound {
                self.running(&mut taken, bound).taken += 1;
            }
            self.transfer(pass, index, &fetched, taken)?;
        }
        Ok(next)
    }

    fn transfer(&mut self, pass: &mut Pass, index: usize, fetched: &Fetched, mut state: State) -> Result<(), Obstacle> {
        let address = pass.region.flow.nodes[index].address;
        let transfer = fetched.form.control();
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
            let patch = (1..fetched.form.length()).find_map(|offset| {
                self.memory.trust(state.path.view, Address(address.0.wrapping_add(offset.into()))).err()
            });
            let cause = match (transfer, patch) {
                (Control::Return, _) if state.pair(SP).get().is_none() => Cause::UnknownSpAtReturn,
                (Control::Return, _) => Cause::UnknownReturn,
                (_, Some(patch)) => Cause::UnknownDestination(patch),
                _ => Cause::ComputedJump,
            };
            return self.stop(pass, index, &mut state, cause);
        };
        if transfer == Control::Call {
            return self.follow_call(pass, index, destination, after, state);
        }
        let sp = state.pair(SP).get().map(|sp| sp as u16);
        let may_return = transfer == Control::Return || fetched.form.mnemonic == Mnemonic::Jp;
        match sp.filter(|_| may_return).and_then(|sp| call_ended_by(self.calls.iter().copied(), destination, sp)) {
            Some(depth) => {
                pass.exits.extend(self.leave_loops(&mut state, depth + 1, None).then_some((Some(depth), state)))
            }
            None => self.wait_at(pass, index, destination, state),
        }
        Ok(())
    }

    fn follow_call(
        &mut self,
        pass: &mut Pass,
        index: usize,
        entry: Address,
        back: Address,
        mut state: State,
    ) -> Result<(), Obstacle> {
        let Some(sp) = state.pair(SP).get() else { return self.stop(pass, index, &mut state, Cause::UnknownSpAtCall) };
        if self.skips_recursion && self.calls.iter().any(|call| call.0 == back) {
            return Ok(());
        }
        if self.calls.len() >= DEEPEST_CALL {
            self.must_restart |= self.is_lenient() && !std::mem::replace(&mut self.skips_recursion, true);
            return Err(self.obstacle(state.path.view, pass.region.flow.nodes[index].address, Cause::Recursion));
        }
        let was_in_long_loop = self.is_in_long_loop;
        self.is_in_long_loop |= self.is_lenient() && long_loop_around(pass, index).is_some();
        let exits = self.call(entry, back, (sp as u16).wrapping_sub(2), state)?;
        self.is_in_long_loop = was_in_long_loop;
        for (depth, state) in exits {
            if depth == Some(self.calls.len()) {
                self.wait_at(pass, index, back, state)
            } else {
                pass.exits.push((depth, state))
            }
        }
        Ok(())
    }

    /// A path cannot be followed further. That ends a proof, but a lenient search goes on with the other paths.
    fn stop(&mut self, pass: &Pass, index: usize, state: &mut State, cause: Cause) -> Result<(), Obstacle> {
        // The time of thousands of rounds is no evidence: the loop may well have a bound that nothing states.
        if !self.is_lenient() || self.is_in_long_loop || long_loop_around(pass, index).is_some() {
            return Err(self.obstacle(state.path.view, pass.region.flow.nodes[index].address, cause));
        }
        self.cut(state);
        Ok(())
    }

    fn cut(&mut self, state: &mut State) {
        let last = self.record_sum(state);
        self.cuts.push(last);
    }

    fn is_lenient(&self) -> bool {
        self.paths != Paths::All
    }

    fn wait_at(&mut self, pass: &mut Pass, from: usize, destination: Address, mut state: State) {
        if let Some(next) = self.go(pass, from, destination, &mut state) {
            self.add(pass.waiting.entry(pass.region.flow.nodes[next].position).or_default(), state);
        }
    }

    /// Gives the node at `destination` if that lies ahead. Otherwise the state is left waiting, or is dropped.
    fn go(&mut self, pass: &mut Pass, from: usize, destination: Address, state: &mut State) -> Option<usize> {
        if !state.path.rounds.is_empty() && !self.leave_loops(state, self.calls.len(), Some(destination)) {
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
            // An instruction that straddles two slots is fetched anew each time, as half of it could be paged away.
            let fetched = self.memory.fetch_constant(region.view, address).filter(|_| address.0 % 0x2000 < 0x1FFD);
            let machine = &self.memory.views.get(region.view).machine;
            let mut assertions = self.memory.facts.unreachable.iter();
            let code = Code {
                place,
                fetched,
                bound: self.loop_contracts(region.view, |own| own.branch.address == address).next(),
                begins_loop: self.loop_contracts(region.view, |own| own.body.head == address).next().is_some(),
                assertion: assertions
                    .find(|(_, at)| at.address == address && is_paged_in(*at, machine))
                    .map(|found| found.0),
            };
            region.code[index].set(Some(code));
            code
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
                other.path.step = self.add_step(from, StepTime::default(), None);
                other.join(&state);
            }
            None => waiting.push(state),
        }
        self.work += waiting.len() / 16;
    }

    fn record(&mut self, state: &mut State, cost: StepTime, executed: Executed) {
        if self.is_summing && cost.is_fixed() && !executed.is_choice {
            state.path.unrecorded += cost.clocks;
        } else {
            let from = self.record_sum(state);
            state.path.step = self.add_step([from; 2], cost, Some(executed));
        }
    }

    /// Gives the state's last step, once that includes all its time.
    fn record_sum(&mut self, state: &mut State) -> u32 {
        if state.path.unrecorded > 0 {
            state.path.step =
                self.add_step([state.path.step; 2], StepTime::fixed(std::mem::take(&mut state.path.unrecorded)), None);
        }
        state.path.step
    }

    fn add_step(&mut self, from: [u32; 2], cost: StepTime, instruction: Option<Executed>) -> u32 {
        self.graph.push(Step { from, cost, instruction });
        self.graph.len() as u32 - 1
    }

    fn obstacle(&self, view: u8, address: Address, cause: Cause) -> Obstacle {
        Obstacle { place: place_at(&self.memory.views.get(view).machine, address), cause }
    }
}
