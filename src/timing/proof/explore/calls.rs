//! Enters a call, and brings its paths back to the caller.
//!
//! Invariant: recursion is followed for as long as known values or a `depth` contract bound it.

use super::waits::forget_values;
use super::{Call, Exit, Explorer, Pass};
use crate::analysis::source_map::is_paged_in;
use crate::analysis::values::{Store, push, split};
use crate::program::Address;
use crate::program::contract::{Rule, Subject};
use crate::timing::proof::graph::{Span, StepTime};
use crate::timing::proof::obstacle::{Cause, Obstacle};
use crate::timing::proof::state::State;

const DEEPEST_CALL: usize = 260;
/// The host's stack that following one call may need, and how much more is got when there is less.
const STACK_NEEDED: usize = 256 << 10;
const STACK_ADDED: usize = 4 << 20;

/// A `time` contract that can stand in for its routine in a lap.
pub struct CallBudget<'a> {
    pub contract: usize,
    pub subject: &'a Subject,
    pub allowed: Span,
    /// A generator gives the time of the worst start, so following its code tells more wherever that is possible.
    pub is_generated: bool,
}

impl Explorer<'_> {
    pub(super) fn follow_call(
        &mut self,
        pass: &mut Pass,
        index: usize,
        entry: Address,
        back: Address,
        mut state: State,
    ) -> Result<(), Obstacle> {
        let Some(sp) = state.sp() else { return self.stop(pass, index, &mut state, Cause::UnknownSpAtCall) };
        let view = state.path.view;
        if let Some((contract, &Rule::Depth(most))) =
            self.contract_at(view, entry, |rule| matches!(rule, Rule::Depth(_)))
        {
            self.assumed.insert(contract);
            let is_under_proof = self.entry == entry;
            if self.calls.iter().filter(|call| call.entry == entry).count() + usize::from(is_under_proof)
                >= most as usize
            {
                return Ok(());
            }
        } else if self.skips_recursion && self.calls.iter().any(|call| call.back == back) {
            return Ok(());
        }
        if self.calls.len() >= DEEPEST_CALL {
            let cause = Cause::Recursion(self.place(view, entry));
            let obstacle = self.obstacle(view, pass.region.flow.nodes[index].address, cause);
            let is_new = !std::mem::replace(&mut self.skips_recursion, true);
            self.must_restart |= self.is_lenient() && is_new;
            return if self.is_lenient() { Err(obstacle) } else { self.note_obstacle(obstacle) };
        }
        let budget = self.budget(view, pass.region.flow.nodes[index].address, entry);
        if let Some((contract, span)) = budget.filter(|budget| self.opaque.contains(&budget.0)) {
            self.assumed.insert(contract);
            self.extend(&mut state, span, None);
            forget_values(&mut state);
            self.wait_at(pass, index, back, state);
            return Ok(());
        }
        let outer_loop = self.long_loop;
        self.long_loop = outer_loop.or_else(|| self.long_loop_at(pass, index));
        let exits = self.summed_call(
            Call {
                entry,
                back,
                slot: sp.wrapping_sub(2),
                caller: pass.region.clone(),
                budget: budget.map(|budget| budget.0),
            },
            state,
        );
        self.long_loop = outer_loop;
        for exit in exits.map_err(|obstacle| self.blame_caller(pass, index, obstacle))? {
            if exit.depth == Some(self.calls.len()) {
                self.wait_at(pass, index, exit.address, exit.state);
            } else {
                pass.exits.push(exit);
            }
        }
        Ok(())
    }

    /// In a lap: the `time` contract on a call, or else on its routine, with the time that it allows.
    fn budget(&self, view: u8, call: Address, entry: Address) -> Option<(usize, StepTime)> {
        let machine = &self.memory.views.get(view).machine;
        let is_at = |address: Address, is_label: bool| {
            move |CallBudget { subject, .. }: &&CallBudget| {
                subject.place.address == address && subject.is_label == is_label && is_paged_in(subject.place, machine)
            }
        };
        let budgets = || self.budgets.iter();
        let budget = budgets().find(is_at(call, false)).or_else(|| budgets().find(is_at(entry, true)))?;
        Some((budget.contract, StepTime::spanning(budget.allowed)?))
    }

    /// A lenient search starts again without the rounds of a long loop whose calls it could not follow.
    fn blame_caller(&mut self, pass: &Pass, index: usize, obstacle: Obstacle) -> Obstacle {
        match (super::loops::long_loop_around(pass, index), &obstacle.cause) {
            (Some(head), Cause::LongLoop(..)) => self.give_up_loop(pass, head, obstacle.cause),
            _ => obstacle,
        }
    }

    pub(super) fn call(&mut self, call: Call, mut state: State) -> Result<Vec<Exit>, Obstacle> {
        let entry = call.entry;
        push(&mut state, &mut self.memory, split(call.back.0), Store::Vital);
        self.calls.push(call);
        let exits = stacker::maybe_grow(STACK_NEEDED, STACK_ADDED, || self.routine(entry, state));
        self.calls.pop();
        exits
    }
}
