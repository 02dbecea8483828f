//! Counts the rounds of loops: against their `loop` contracts, and to notice those that have no known count.
//!
//! Invariant: a contract rules a path out only if some exit test of its loop was not decided by known values.

use std::ops::RangeInclusive;
use std::sync::Arc;

use super::rounds::Summed;
use super::{Explorer, Pass, Waiting};
use crate::analysis::code::reach;
use crate::analysis::flow::Flow;
use crate::analysis::loops::Body;
use crate::analysis::source_map::is_paged_in;
use crate::analysis::values::{BC, Condition, Fetched, Source, constant_word};
use crate::isa::Control;
use crate::program::Address;
use crate::program::contract::Place;
use crate::sim::Physical;
use crate::timing::proof::obstacle::{Cause, Obstacle};
use crate::timing::proof::state::{Rounds, State};

/// Rounds that a loop may make with no sign of a count: enough to shift a word out of a register.
const ROUNDS_IN_DOUBT: u32 = 17;
/// A loop whose rounds have taken this much work gets only two.
const WORK_IN_DOUBT: usize = 600;
/// There is always work left to unroll this many more loops.
const LONG_LOOPS: usize = 64;
const MOST_ROUNDS: u32 = 0x10000;
/// A count that may be more than this is most likely bounded by nothing but its register.
pub const WIDE_COUNT: u32 = 128;
/// After this many rounds, a loop is the likely cause of whatever stops the proof inside it.
const MANY_ROUNDS: u32 = 2000;

pub struct LoopContract {
    pub contract: usize,
    pub branch: Place,
    pub rounds: RangeInclusive<u32>,
    pub body: Arc<Body>,
}

/// How far a loop has come, over all the paths in it.
#[derive(Clone, Copy, Default)]
pub struct Progress {
    rounds: u32,
    rounds_in_doubt: u32,
    /// The branch that last closed it.
    pub branch: usize,
    /// The explorer's work when it began, and the first source that it has made.
    first_work: usize,
    first_source: Source,
    /// It has had a test of a count that is not known; of one entry after another of a table; or a contract.
    has_open_count: bool,
    last_entry: Option<Physical>,
    entries: u32,
    /// How often code had been read as data when its last round began.
    code_reads: u32,
    has_contract: bool,
    cannot_be_summed: bool,
}

impl Progress {
    pub fn new(first_work: usize, first_source: Source) -> Self {
        Self { first_work, first_source, ..Self::default() }
    }

    pub fn note_contract(&mut self) {
        self.rounds_in_doubt = 0;
        self.has_contract = true;
    }
}

/// The head of a loop, and the return addresses of the calls that led to it.
pub type LoopInCall = (Address, Vec<Address>);

impl Explorer<'_> {
    /// The indexes in `ProgramFacts::loops` of those that a view shows, and that fit.
    pub(super) fn loop_contracts(&self, view: u8, fits: impl Fn(&LoopContract) -> bool) -> impl Iterator<Item = usize> {
        let machine = &self.memory.views.get(view).machine;
        let loops = &self.memory.facts.loops;
        (0..loops.len()).filter(move |&index| fits(&loops[index]) && is_paged_in(loops[index].branch, machine))
    }

    /// The `loop` contracts in the routines that paths have entered, or that those could call.
    pub fn loops_in_code(&self) -> Vec<usize> {
        let facts = self.memory.facts;
        let graph = &facts.stores.graph;
        let entries = self.regions.keys().filter(|_| !facts.loops.is_empty() && !facts.is_survey);
        let entries =
            entries.flat_map(|(view, entries)| entries.iter().flat_map(|&entry| graph.at(self.place(*view, entry))));
        let code = reach(entries, |index| {
            graph.nodes[index].next.into_iter().chain(graph.nodes[index].targets.iter().copied())
        });
        facts
            .loops
            .iter()
            .filter(|own| graph.at(own.branch).any(|index| code.contains(&index)))
            .map(|own| own.contract)
            .collect()
    }

    /// Gives the loop's count in this call, which begins now if it is not running.
    pub(super) fn running<'s>(&mut self, state: &'s mut State, bound: usize) -> &'s mut Rounds {
        let depth = self.calls.len();
        let running = &mut state.path.rounds;
        let index = running.iter().position(|rounds| rounds.bound == bound && rounds.depth == depth);
        let index = index.unwrap_or_else(|| {
            self.assumed.insert(self.memory.facts.loops[bound].contract);
            // A lenient search cuts other loops short, so it can know values that the program never has.
            running.push(Rounds { bound, depth, taken: 0, is_counted: !self.is_lenient(), is_tested: false });
            running.len() - 1
        });
        &mut running[index]
    }

    /// Notes a conditional instruction in each running loop that it can leave.
    pub(super) fn note_exit_test(&self, state: &mut State, address: Address, is_decided: bool) {
        for rounds in &mut state.path.rounds {
            if rounds.depth == self.calls.len() && self.memory.facts.loops[rounds.bound].body.has_exit_test_at(address)
            {
                rounds.is_tested = true;
                rounds.is_counted &= is_decided;
            }
        }
    }

    /// At the branch of a loop: whether its contract says that the branch is taken. `None` if it may go either way.
    pub(super) fn contract_decides(&mut self, state: &mut State, bound: usize) -> Option<bool> {
        let contract = &self.memory.facts.loops[bound];
        let running = self.running(state, bound);
        running.is_counted &= std::mem::take(&mut running.is_tested);
        match contract.body.rounds(running.taken) {
            _ if running.is_counted => None,
            rounds if rounds >= *contract.rounds.end() => Some(false),
            rounds if rounds < *contract.rounds.start() => Some(true),
            _ => None,
        }
    }

    /// Ends the count of a loop whose branch was not taken.
    pub(super) fn end_count(&mut self, state: &mut State, bound: usize) {
        let ended = *self.running(state, bound);
        state.path.rounds.retain(|rounds| *rounds != ended);
        self.judge_count(&ended);
    }

    /// Ends the counts of the loops at `depth` or deeper that do not hold `destination`. False if a contract rules that out.
    pub(super) fn leave_loops(&mut self, state: &mut State, depth: usize, destination: Option<Address>) -> bool {
        let mut is_possible = true;
        state.path.rounds.retain(|rounds| {
            let body = &self.memory.facts.loops[rounds.bound].body;
            let stays = rounds.depth < depth || destination.is_some_and(|destination| body.contains(destination));
            if !stays {
                // It may be left by a computed jump or from inside a call, and those are no known tests.
                is_possible &=
                    self.judge_count(&Rounds { is_counted: rounds.is_counted && rounds.is_tested, ..*rounds });
            }
            stays
        });
        is_possible
    }

    /// Tells whether a loop can end after these rounds. Known values overrule its contract, which is then broken.
    fn judge_count(&mut self, ended: &Rounds) -> bool {
        let contract = &self.memory.facts.loops[ended.bound];
        let rounds = contract.body.rounds(ended.taken);
        if ended.is_counted && !contract.rounds.contains(&rounds) {
            let worst = self.broken_loops.entry(contract.contract).or_insert(rounds);
            *worst = rounds.max(*worst);
        }
        ended.is_counted || rounds >= *contract.rounds.start()
    }

    /// A test that known values decide is a sign of a count in each loop that it could leave or close. So is one that
    /// rules out some values that the loop began with, or looks at the next entry of a table.
    pub(super) fn note_progress(
        &mut self,
        pass: &mut Pass,
        index: usize,
        fetched: &Fetched,
        condition: Condition,
        state: &State,
    ) {
        let flow = &pass.region.flow;
        let node = &flow.nodes[index];
        let control = fetched.form.control();
        // CPIR ends when BC runs out, so a known BC is a count even if the data is not known.
        let is_decided = condition.outcome(&mut self.memory.pool, &state.domains).is_some()
            || control == Control::Repeat && constant_word(state.word(BC)).is_some();
        let entry = self.memory.last_read.filter(|read| Some(read.0) == condition.source()).map(|read| read.1);
        let decides = |&head: &usize| {
            control == Control::Return
                || node.successors.iter().flatten().any(|&next| next == head || !flow.holds(head, next))
        };
        for head in flow.loops_around(index).filter(decides) {
            let progress = pass.loops.entry(head).or_default();
            if is_decided {
                progress.rounds_in_doubt = 0;
            } else if condition.source().is_some_and(|source| source < progress.first_source) {
                progress.rounds_in_doubt = 0;
                progress.has_open_count = true;
            } else if entry > progress.last_entry && progress.entries < WIDE_COUNT {
                progress.last_entry = entry;
                progress.entries += 1;
            }
        }
    }

    /// Paths have come back to the head of a loop. Leaves those that are to go round again.
    pub(super) fn end_round(&mut self, pass: &mut Pass, head: usize, states: &mut Waiting) -> Result<(), Obstacle> {
        let address = pass.region.flow.nodes[head].address;
        if Some(address) == self.until {
            return Ok(());
        }
        if self.is_lenient() && !self.uncounted.is_empty() && self.uncounted.contains(&self.loop_in_call(pass, head)) {
            for mut state in states.drain(..) {
                self.cut(&mut state);
            }
            return Ok(());
        }
        let progress = pass.loops.entry(head).or_default();
        if progress.first_work == 0 {
            progress.first_work = self.work;
            progress.first_source = self.memory.pool.next_source();
        }
        progress.rounds += 1;
        progress.rounds_in_doubt += 1;
        // A search that has run into code has missed the end of its table.
        let has_strayed = std::mem::replace(&mut progress.code_reads, self.memory.code_reads) != self.memory.code_reads
            && progress.entries > 1
            && !progress.has_contract;
        let progress = *progress;
        let work = self.work - progress.first_work;
        let is_scanning = progress.entries >= progress.rounds && self.obstacles.is_empty();
        let is_in_doubt = has_strayed
            || progress.rounds > MOST_ROUNDS
            || !is_scanning && progress.rounds_in_doubt > if work > WORK_IN_DOUBT { 2 } else { ROUNDS_IN_DOUBT };
        let is_wide = !progress.has_contract
            && (progress.has_open_count && progress.rounds > WIDE_COUNT || progress.rounds_in_doubt > ROUNDS_IN_DOUBT);
        if self.is_lenient() {
            let is_lost = is_wide || has_strayed || progress.rounds > MOST_ROUNDS;
            return if is_lost { Err(self.give_up_loop(pass, head, Cause::UnknownCount)) } else { Ok(()) };
        }
        let branch = self.branch_of(pass, head);
        // As the work runs out, ever shorter loops are summed up.
        let unrolled = self.effort.unrolled.min(self.effort.work.saturating_sub(self.work) / LONG_LOOPS);
        let is_long = work > unrolled.max(WORK_IN_DOUBT) && progress.rounds > 1 && progress.rounds_in_doubt <= 1;
        // Once there is no proof, the rounds of a loop only hide the next obstacle.
        let is_useless = !self.obstacles.is_empty() && work > WORK_IN_DOUBT && progress.rounds > 1;
        if (is_in_doubt || is_long && !progress.has_contract || is_useless) && !progress.cannot_be_summed {
            let Summed { rounds, has_ended } = self.sum_rounds(pass, head, states, is_in_doubt || is_useless)?;
            match rounds {
                Some([least, most]) if least < most && most + progress.rounds > WIDE_COUNT => self.note_wide(branch),
                None if has_ended && (is_in_doubt || progress.rounds_in_doubt > 1) => {
                    self.note_obstacle(Obstacle { place: branch, cause: Cause::UnknownCount })?;
                }
                _ => {}
            }
            if has_ended {
                states.clear();
                return Ok(());
            }
            pass.loops.entry(head).or_default().cannot_be_summed = true;
        }
        if is_in_doubt {
            states.clear();
            self.note_obstacle(Obstacle { place: branch, cause: Cause::UnknownCount })?;
        } else if is_wide {
            self.note_wide(branch);
        }
        Ok(())
    }

    pub(super) fn note_wide(&mut self, branch: Place) {
        if !self.wide_loops.contains(&branch) {
            self.wide_loops.push(branch);
        }
    }

    /// Lays an obstacle at a node to the loop around it, if that has made very many rounds.
    pub(super) fn blamed(&mut self, pass: &Pass, index: usize, obstacle: Obstacle) -> Obstacle {
        let cause = |rounds| Cause::LongLoop(rounds, Box::new(obstacle.cause.clone()));
        match (long_loop_around(pass, index), self.long_loop) {
            (Some(head), _) => self.give_up_loop(pass, head, cause(pass.loops[&head].rounds)),
            (None, Some((place, rounds))) => Obstacle { place, cause: cause(rounds) },
            (None, None) => obstacle,
        }
    }

    /// The same for the calls that are made from a node.
    pub(super) fn long_loop_at(&self, pass: &Pass, index: usize) -> Option<(Place, u32)> {
        let head = long_loop_around(pass, index)?;
        Some((self.branch_of(pass, head), pass.loops[&head].rounds))
    }

    pub(super) fn give_up_loop(&mut self, pass: &Pass, head: usize, cause: Cause) -> Obstacle {
        if self.is_lenient() {
            self.must_restart |= self.uncounted.insert(self.loop_in_call(pass, head));
        }
        Obstacle { place: self.branch_of(pass, head), cause }
    }

    /// Where a `loop` contract would go: on the last backward branch that has none yet.
    pub(super) fn branch_of(&self, pass: &Pass, head: usize) -> Place {
        let flow = &pass.region.flow;
        let own =
            flow.order[flow.nodes[head].position..flow.nodes[head].loop_end.unwrap_or(0)].iter().map(|entry| entry.0);
        let closes_it = |&index: &usize| {
            let node = &flow.nodes[index];
            let is_back = |&next: &usize| {
                flow.nodes[next].address <= node.address && flow.loops_around(next).next() == Some(head)
            };
            node.successors[1].filter(is_back).is_some()
                && pass.region.code[index].get().is_some_and(|code| code.bound.is_none())
        };
        let branch = own.filter(closes_it).max_by_key(|&index| flow.nodes[index].address);
        self.place(pass.region.view, flow.nodes[branch.unwrap_or(pass.loops[&head].branch)].address)
    }

    fn loop_in_call(&self, pass: &Pass, head: usize) -> LoopInCall {
        (pass.region.flow.nodes[head].address, self.calls[..pass.depth].iter().map(|call| call.back).collect())
    }
}

pub fn long_loop_around(pass: &Pass, index: usize) -> Option<usize> {
    let is_long = |head: &usize| pass.loops.get(head).is_some_and(|progress| progress.rounds >= MANY_ROUNDS);
    pass.region.flow.loops_around(index).find(is_long)
}

/// Whether a branch closes a loop that shares its head with a larger one.
pub fn is_inner_loop(flow: &Flow, index: usize) -> bool {
    matches!(flow.nodes[index].successors, [Some(after), Some(head)] if flow.holds(head, after) && flow.holds(head, index))
}
