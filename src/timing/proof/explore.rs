//! Follows every path through a routine or a lap at once, and records them as a graph.
//!
//! Calls are entered, so return addresses are simply values. Short loops are unrolled, and long ones summed up. Paths
//! are joined wherever they meet, so the work follows the length of the longest path and not the number of paths.
//!
//! Invariant: a path is dropped only if known values or a contract rule it out, or else an obstacle is noted. A search
//! that has noted one proves nothing, and goes on only to find the others.

mod blocks;
mod calls;
mod loops;
mod rounds;
mod step;
mod summary;
mod transfer;
mod waits;

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use foldhash::{HashMap, HashSet};
use smallvec::{SmallVec, smallvec};

pub use calls::CallBudget;
pub use loops::LoopContract;
pub use waits::{LapRules, WaitStep};

use super::graph::{Executed, Graph, Step, StepTime};
use super::memory::Memory;
use super::obstacle::{Cause, Obstacle};
use super::state::{self, State};
use super::{Effort, Paths, Reliance};
use crate::analysis::flow::Flow;
use crate::analysis::source_map::{is_paged_in, place_at};
use crate::analysis::values::{ByteSet, Fetched, IFF};
use crate::program::Address;
use crate::program::contract::{Place, Rule};
use crate::sim::Physical;
use loops::{LoopInCall, Progress, is_inner_loop};

/// From the first round of a loop that begins past this many steps, instructions of fixed cost are only summed.
const DETAILED_STEPS: usize = 200_000;
const MOST_STEPS: usize = 4_000_000;
/// Jumps to computed addresses in one call.
const MOST_DETOURS: usize = 5000;
const MOST_OBSTACLES: usize = 64;

pub struct Explorer<'a> {
    pub memory: Memory<'a>,
    pub graph: Graph,
    /// The contracts that paths have met and taken for granted.
    pub assumed: BTreeSet<usize>,
    /// The `loop` contracts that known values broke, with the rounds.
    pub broken_loops: BTreeMap<usize, u32>,
    obstacles: Vec<Obstacle>,
    /// The branches of the loops that only the size of a counter or of a table bounds.
    wide_loops: Vec<Place>,
    /// Whether there was more than one path, and whether one of a range returned before its end.
    pub has_choices: bool,
    pub returns_early: bool,
    /// A loop has been summed up by its longest round, so no real path may take the time that the graph gives.
    pub is_coarse: bool,
    /// Whether interrupts are enabled where the paths end, and for each EI a step that ends no later than it does.
    pub last_iff: ByteSet,
    pub ei_steps: Vec<usize>,
    pub work: usize,
    /// For a lap.
    pub lap: Option<&'a LapRules<'a>>,
    pub waits: Vec<WaitStep>,
    /// The `time` contracts that may stand in for their routines, and those that do.
    pub budgets: &'a [CallBudget<'a>],
    pub opaque: BTreeSet<usize>,
    entry: Address,
    until: Option<Address>,
    effort: Effort,
    regions: HashMap<(u8, Entries), Rc<Region>>,
    calls: Vec<Call>,
    summaries: summary::Summaries,
    is_summing: bool,
    paths: Paths,
    /// For a lenient search: the last steps of the paths that it cut, and whether it must start again. It does so each
    /// time that it finds a loop to give only one round, or recursion to leave out.
    cuts: Vec<u32>,
    must_restart: bool,
    uncounted: HashSet<LoopInCall>,
    skips_recursion: bool,
    /// A call in progress was made from this loop, which has gone on for this many rounds.
    long_loop: Option<(Place, u32)>,
}

/// A call in progress.
struct Call {
    entry: Address,
    back: Address,
    /// Where that is stacked.
    slot: u16,
    caller: Rc<Region>,
    /// In a lap: its `time` contract.
    budget: Option<usize>,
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
    /// The `assert 0` on it, and the `leaves`.
    assertion: Option<usize>,
    leaves: Option<usize>,
    in_lap: waits::Role,
}

type Entries = SmallVec<[Address; 2]>;

/// Paths that are waiting at one place.
type Waiting = SmallVec<[State; 1]>;

/// Paths that have left a routine.
pub struct Exit {
    /// How many calls are still in progress; `None` at the very end.
    depth: Option<usize>,
    /// Where they go on, or have ended.
    pub address: Address,
    pub state: State,
}

/// One pass through a region.
pub struct Pass<'r> {
    region: &'r Rc<Region>,
    /// How many calls are in progress.
    depth: usize,
    waiting: BTreeMap<usize, Waiting>,
    /// Paths are left waiting from this position on.
    end: usize,
    /// By head, for the loops that are running.
    loops: HashMap<usize, Progress>,
    detours: &'r mut BTreeMap<Address, Waiting>,
    exits: &'r mut Vec<Exit>,
}

impl<'a> Explorer<'a> {
    pub fn new(memory: Memory<'a>, until: Option<Address>, paths: Paths) -> Self {
        Self {
            memory,
            graph: Graph::new(),
            assumed: BTreeSet::new(),
            broken_loops: BTreeMap::new(),
            obstacles: Vec::new(),
            wide_loops: Vec::new(),
            has_choices: false,
            returns_early: false,
            is_coarse: false,
            last_iff: ByteSet::EMPTY,
            ei_steps: Vec::new(),
            work: 0,
            lap: None,
            waits: Vec::new(),
            budgets: &[],
            opaque: BTreeSet::new(),
            entry: Address(0),
            until,
            effort: Effort { width: 1, work: 0, unrolled: 0 },
            regions: HashMap::default(),
            calls: Vec::new(),
            summaries: summary::Summaries::default(),
            is_summing: false,
            paths,
            cuts: Vec::new(),
            uncounted: HashSet::default(),
            skips_recursion: false,
            must_restart: false,
            long_loop: None,
        }
    }

    /// Builds the graph, and gives the ends of its paths. They all meet in its last step.
    pub fn explore(&mut self, entry: Address, state: &State, effort: Effort) -> Result<Vec<Exit>, Vec<Obstacle>> {
        self.work = 0;
        self.effort = effort;
        self.entry = entry;
        let exits = loop {
            self.graph = vec![Step::default()];
            self.has_choices = false;
            self.is_coarse = false;
            self.is_summing = false;
            self.long_loop = None;
            self.calls.clear();
            self.summaries = summary::Summaries::default();
            self.cuts.clear();
            self.waits.clear();
            self.ei_steps.clear();
            self.broken_loops.clear();
            self.obstacles.clear();
            self.wide_loops.clear();
            if !self.is_lenient() {
                self.uncounted.clear();
                self.skips_recursion = false;
            }
            let exits = self.routine(entry, state.clone());
            let must_restart = std::mem::take(&mut self.must_restart);
            if must_restart && !self.budgets.is_empty() {
                self.memory.forget_stores();
            } else if self.memory.review_trust() && self.obstacles.is_empty() {
                self.regions.clear();
            } else if !must_restart {
                break exits;
            }
        };
        let mut exits = exits.unwrap_or_else(|obstacle| {
            // Where there are other obstacles, their lack of bounds is why the work ran out.
            if self.obstacles.is_empty() {
                self.obstacles.push(obstacle);
            }
            Vec::new()
        });
        let mut ends = Vec::new();
        for Exit { state, .. } in &mut exits {
            self.last_iff |= self.memory.pool.values(state.registers[IFF], &state.domains);
            ends.push(self.record_sum(state));
        }
        if self.paths == Paths::Begun {
            ends.append(&mut self.cuts);
        }
        if ends.is_empty() && self.obstacles.is_empty() {
            let cause = if self.until.is_some() { Cause::NoEndOfRange } else { Cause::NoReturn };
            self.obstacles.push(self.obstacle(state.path.view, entry, cause));
        }
        if !self.obstacles.is_empty() {
            return Err(std::mem::take(&mut self.obstacles));
        }
        let mut last = ends[0];
        for end in ends {
            last = self.add_step([last, end], StepTime::default(), None);
        }
        Ok(exits)
    }

    /// What the paths so far rest on.
    pub fn reliance(&self) -> Reliance {
        let Memory { trusted, has_unknown_stores, uses_variables, uses_dma, .. } = &self.memory;
        Reliance {
            contracts: self.assumed.union(&trusted.ranges).copied().collect(),
            bytes: trusted.data.iter().map(|(&physical, &place)| (physical, place)).collect(),
            wide: self.wide_loops.clone(),
            has_unknown_stores: *has_unknown_stores,
            uses_variables: *uses_variables,
            uses_dma: *uses_dma,
        }
    }

    fn routine(&mut self, entry: Address, state: State) -> Result<Vec<Exit>, Obstacle> {
        let mut detours = BTreeMap::<_, Waiting>::from([(entry, smallvec![state])]);
        let mut exits = Vec::new();
        let mut count = 0;
        // Paths that have made equally many computed jumps are most likely in the same round of a loop.
        while let Some((&first, states)) = detours.first_key_value() {
            let view = states[0].path.view;
            count += 1;
            if count > MOST_DETOURS {
                return Err(self.obstacle(view, first, Cause::EndlessJumps));
            }
            // They share one flow, so that they meet again as soon as they can.
            let together: Vec<_> = detours.extract_if(.., |_, states| states[0].path.view == view).collect();
            let region = self.region(view, together.iter().map(|own| own.0).collect());
            let position = |address| region.flow.index_of(address).map_or(0, |index| region.flow.nodes[index].position);
            self.pass(&mut Pass {
                region: &region,
                depth: self.calls.len(),
                waiting: together.into_iter().map(|(address, states)| (position(address), states)).collect(),
                end: usize::MAX,
                loops: HashMap::default(),
                detours: &mut detours,
                exits: &mut exits,
            })?;
        }
        Ok(exits)
    }

    fn region(&mut self, view: u8, entries: Entries) -> Rc<Region> {
        let memory = &self.memory;
        let until = self.until.filter(|until| !entries.contains(until));
        let excuses = self.lap.map_or(&[][..], |lap| &lap.excuses);
        let is_end = |address| {
            Some(address) == until
                || excuses
                    .iter()
                    .any(|&excuse| excuse.address == address && is_paged_in(excuse, &memory.views.get(view).machine))
        };
        let region = || {
            let flow = Flow::from(&entries, |address| memory.loaded(view, address).filter(|_| !is_end(address)));
            self.work += 2 * flow.nodes.len();
            Rc::new(Region { code: vec![Cell::new(None); flow.nodes.len()], flow, view })
        };
        self.regions.entry((view, entries.clone())).or_insert_with(region).clone()
    }

    fn pass(&mut self, pass: &mut Pass) -> Result<(), Obstacle> {
        let flow = &pass.region.flow;
        while let Some(first) = pass.waiting.first_entry().filter(|first| *first.key() < pass.end) {
            let (position, mut states) = first.remove_entry();
            let (index, ends_round) = flow.order[position];
            self.is_summing |= self.graph.len() > if ends_round { DETAILED_STEPS } else { 2 * DETAILED_STEPS };
            if ends_round {
                self.end_round(pass, index, &mut states)?;
            }
            let count = states.len();
            for mut state in states {
                // A path that is alone, and ahead of all others, need not wait.
                let mut index = index;
                while let Some(next) = self.step(pass, index, &mut state)? {
                    let position = flow.nodes[next].position;
                    let first = pass.waiting.first_key_value().map_or(pass.end, |(&first, _)| first.min(pass.end));
                    if count > 1 || first <= position {
                        self.add(pass.waiting.entry(position).or_default(), state);
                        break;
                    }
                    index = next;
                }
            }
        }
        Ok(())
    }

    /// A path cannot be followed further. A lenient search, which proves nothing, only cuts that path.
    fn stop(&mut self, pass: &Pass, index: usize, state: &mut State, cause: Cause) -> Result<(), Obstacle> {
        let obstacle = self.obstacle(state.path.view, pass.region.flow.nodes[index].address, cause);
        let blamed = self.blamed(pass, index, obstacle.clone());
        if !self.is_lenient() {
            return self.note_obstacle(blamed);
        }
        // The time of thousands of rounds is no evidence: the loop may well have a bound that nothing states.
        if blamed != obstacle {
            return Err(blamed);
        }
        self.cut(state);
        Ok(())
    }

    fn note_obstacle(&mut self, obstacle: Obstacle) -> Result<(), Obstacle> {
        if let Some(budget) = self.calls.iter().rev().find_map(|call| call.budget) {
            self.must_restart |= self.opaque.insert(budget);
            return Err(obstacle);
        }
        if self.obstacles.len() == MOST_OBSTACLES {
            return Err(obstacle);
        }
        if self.obstacles.iter().all(|known| known.place != obstacle.place) {
            self.obstacles.push(obstacle);
        }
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
        let is_polling = self.polls_again(flow.nodes[from].address, destination, state)?;
        let mut successors = flow.nodes[from].successors.into_iter().flatten();
        let is_in_order =
            |&next: &usize| flow.nodes[next].position > flow.nodes[from].position || flow.holds(next, from);
        let next = successors.find(|&next| flow.nodes[next].address == destination);
        let Some(next) = next.or_else(|| flow.index_of(destination).filter(is_in_order)) else {
            self.add(pass.detours.entry(destination).or_default(), state.clone());
            return None;
        };
        let Some(end) = flow.nodes[next].loop_end.filter(|_| !is_polling) else { return Some(next) };
        if !flow.holds(next, from) {
            pass.loops.insert(next, Progress::new(self.work, self.memory.pool.next_source()));
            return Some(next);
        }
        if is_inner_loop(flow, from) && pass.region.code[from].get().is_some_and(|code| code.bound.is_some()) {
            return Some(next);
        }
        pass.loops.entry(next).or_default().branch = from;
        self.add(pass.waiting.entry(end).or_default(), std::mem::replace(state, State::unknown()));
        None
    }

    fn code(&mut self, region: &Region, index: usize) -> Code {
        region.code[index].get().unwrap_or_else(|| {
            let address = region.flow.nodes[index].address;
            let place = self.memory.views.get(region.view).source(address.0);
            // An instruction that straddles two slots is fetched anew each time, as half of it could be paged away.
            let fetched = self.memory.fetch_constant(region.view, address).filter(|_| address.0 % 0x2000 < 0x1FFD);
            let contract = |fits: fn(&Rule) -> bool| self.contract_at(region.view, address, fits).map(|found| found.0);
            let code = Code {
                place,
                fetched,
                bound: self.loop_contracts(region.view, |own| own.branch.address == address).next(),
                begins_loop: self.loop_contracts(region.view, |own| own.body.head == address).next().is_some(),
                assertion: contract(|rule| matches!(rule, Rule::Assert(_))),
                leaves: contract(|rule| *rule == Rule::Leaves),
                in_lap: self.role(region.view, address),
            };
            region.code[index].set(Some(code));
            code
        })
    }

    fn contract_at(&self, view: u8, address: Address, fits: fn(&Rule) -> bool) -> Option<(usize, &'a Rule)> {
        let machine = &self.memory.views.get(view).machine;
        let mut annotations = self.memory.facts.annotations.iter();
        let found = annotations.find(|(_, at, rule)| at.address == address && fits(rule) && is_paged_in(*at, machine));
        found.map(|&(index, _, rule)| (index, rule))
    }

    /// Adds a state to those that wait at one place. It stays apart only while there is room and it knows otherwise.
    fn add(&mut self, waiting: &mut Waiting, mut state: State) {
        let is_full = waiting.len() >= self.effort.width;
        let pool = &mut self.memory.pool;
        let is_same =
            |other: &State| self.effort.width > 1 && state::fit(other, &state) && other.knows_the_same(&state, pool);
        let same = waiting.iter().position(is_same);
        match same.or_else(|| waiting.iter().rposition(|other| is_full && state::fit(other, &state))) {
            Some(index) => self.merge(&mut waiting[index], &mut state),
            None => waiting.push(state),
        }
        self.work += waiting.len() / 4;
    }

    fn merge(&mut self, state: &mut State, other: &mut State) {
        let from = [self.record_sum(state), self.record_sum(other)];
        state.path.step = self.add_step(from, StepTime::default(), None);
        state::join(state, other, &mut self.memory.pool);
    }

    fn record(&mut self, state: &mut State, cost: StepTime, executed: Executed) {
        if self.is_summing && cost.is_fixed() && !executed.is_choice {
            state.path.unrecorded += cost.clocks;
        } else {
            self.extend(state, cost, Some(executed));
        }
    }

    fn extend(&mut self, state: &mut State, cost: StepTime, executed: Option<Executed>) {
        let from = self.record_sum(state);
        state.path.step = self.add_step([from; 2], cost, executed);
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
        self.graph.push(Step { from, cost, repeats: [0; 2], instruction });
        self.graph.len() as u32 - 1
    }

    /// The longest that the picture can hold the CPU up at once.
    fn longest_delay(&self) -> u32 {
        self.memory.views.get(0).machine.timing().contention.pattern.iter().max().map_or(0, |&delay| delay.into())
    }

    fn place(&self, view: u8, address: Address) -> Place {
        place_at(&self.memory.views.get(view).machine, address)
    }

    fn obstacle(&self, view: u8, address: Address, cause: Cause) -> Obstacle {
        Obstacle { place: self.place(view, address), cause }
    }
}
