//! Counts the rounds of loops: against their `loop` contracts, and to notice those that have no known count.
//!
//! Invariant: a contract rules a path out only if some exit test of its loop was not decided by known values.

use std::ops::RangeInclusive;
use std::sync::Arc;

use super::{Explorer, Pass};
use crate::analysis::flow::Flow;
use crate::analysis::loops::Body;
use crate::analysis::source_map::is_paged_in;
use crate::isa::Control;
use crate::program::Address;
use crate::program::contract::Place;
use crate::timing::proof::obstacle::{Cause, Obstacle};
use crate::timing::proof::state::{Rounds, State};

/// Rounds that a loop may make with no sign of a count: enough to shift a word out of a register.
const ROUNDS_IN_DOUBT: u32 = 17;
const MOST_ROUNDS: u32 = 0x10000;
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
    pub rounds_in_doubt: u32,
    /// The branch that last closed it.
    pub branch: usize,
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

    /// Gives the loop's count in this call, which begins now if it is not running.
    pub(super) fn running<'s>(&mut self, state: &'s mut State, bound: usize) -> &'s mut Rounds {
        let depth = self.calls.len();
        let running = &mut state.path.rounds;
        let index = running.iter().position(|rounds| rounds.bound == bound && rounds.depth == depth);
        let index = index.unwrap_or_else(|| {
            self.met_loops.insert(self.memory.facts.loops[bound].contract);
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

    /// Paths have come back to the head of a loop. Tells whether they may go round again.
    pub(super) fn end_round(&mut self, pass: &mut Pass, head: usize, state: &State) -> Result<bool, Obstacle> {
        if !self.uncounted.is_empty() && self.uncounted.contains(&self.loop_in_call(pass, head)) {
            return Ok(false);
        }
        let progress = pass.loops.entry(head).or_default();
        progress.rounds += 1;
        progress.rounds_in_doubt += 1;
        if progress.rounds > MOST_ROUNDS || progress.rounds_in_doubt > ROUNDS_IN_DOUBT {
            return Err(self.give_up_loop(pass, head, state.path.view, Cause::UnknownCount));
        }
        Ok(true)
    }

    /// Lays an obstacle at a node to the loop around it, if that has made very many rounds.
    pub(super) fn blame(&mut self, pass: &Pass, index: usize, obstacle: Obstacle) -> Obstacle {
        match (long_loop_around(pass, index), &obstacle.cause) {
            (None, _) | (_, Cause::UnknownCount | Cause::LongLoop(..)) => obstacle,
            (Some(head), _) => {
                let cause = Cause::LongLoop(pass.loops[&head].rounds, Box::new(obstacle.cause));
                self.give_up_loop(pass, head, pass.region.view, cause)
            }
        }
    }

    fn give_up_loop(&mut self, pass: &Pass, head: usize, view: u8, cause: Cause) -> Obstacle {
        if self.is_lenient() {
            self.must_restart |= self.uncounted.insert(self.loop_in_call(pass, head));
        }
        self.obstacle(view, pass.region.flow.nodes[pass.loops[&head].branch].address, cause)
    }

    fn loop_in_call(&self, pass: &Pass, head: usize) -> LoopInCall {
        (pass.region.flow.nodes[head].address, self.calls[..pass.depth].iter().map(|call| call.0).collect())
    }
}

pub fn long_loop_around(pass: &Pass, index: usize) -> Option<usize> {
    let is_long = |head: &usize| pass.loops.get(head).is_some_and(|progress| progress.rounds >= MANY_ROUNDS);
    pass.region.flow.loops_around(index).find(is_long)
}

/// A branch that known values decide is a sign of a count in each loop that it could leave or close.
pub fn note_progress(pass: &mut Pass, index: usize) {
    let flow = &pass.region.flow;
    let node = &flow.nodes[index];
    let Some(instruction) = node.instruction.filter(|instruction| instruction.form.is_conditional()) else { return };
    let decides = |&head: &usize| {
        instruction.form.control() == Control::Return
            || node.successors.iter().flatten().any(|&next| next == head || !flow.holds(head, next))
    };
    for head in flow.loops_around(index).filter(decides) {
        pass.loops.entry(head).or_default().rounds_in_doubt = 0;
    }
}

/// Whether a branch closes a loop that shares its head with a larger one.
pub fn is_inner_loop(flow: &Flow, index: usize) -> bool {
    matches!(flow.nodes[index].successors, [Some(after), Some(head)] if flow.holds(head, after) && flow.holds(head, index))
}
