//! Counts the rounds of the loops that have a `loop` contract.
//!
//! Invariant: a count belongs to one depth of calls, so recursion and interrupts keep theirs apart.

use std::sync::Arc;

use super::tally::{Occasion, Tally};
use crate::analysis::loops::Body;
use crate::analysis::source_map::is_paged_in;
use crate::program::Address;
use crate::program::contract::{Place, Rule};
use crate::sim::Machine;
use crate::timing::plan::Plan;

#[derive(Clone, Default)]
pub struct Loops {
    /// By contract. A body is known once its code has been in sight.
    bodies: Vec<Option<Arc<Body>>>,
    /// Each with its contract and its branch, in the order of their addresses.
    heads: Vec<(Address, usize, Place)>,
    /// The innermost comes last.
    running: Vec<Running>,
}

#[derive(Clone)]
struct Running {
    contract: usize,
    depth: usize,
    taken: u32,
    is_at_branch: bool,
    /// Its rounds so far have been counted, and are not too many.
    is_within_bound: bool,
}

/// The loop that a branch closes. Where the source does not hold the code, it is read from a machine that shows it.
pub fn loop_body(plan: &Plan, branch: Place, machine: &Machine) -> Option<Arc<Body>> {
    let decode = |address| (!machine.is_missing_rom(address)).then(|| machine.instruction_at(address));
    let decoded = || is_paged_in(branch, machine).then(|| Body::decoded(branch.address, decode))?;
    Body::closed_by(plan.code(), branch).or_else(decoded).map(Arc::new)
}

impl Loops {
    /// Finds the body of a contract's loop. Gives its head if that is new.
    pub fn study(&mut self, plan: &Plan, contract: usize, branch: Place, machine: &Machine) -> Option<Address> {
        self.bodies.resize(plan.contracts.len(), None);
        if self.bodies[contract].is_some() {
            return None;
        }
        let body = loop_body(plan, branch, machine)?;
        let head = body.head;
        self.heads.insert(self.heads.partition_point(|known| known.0 <= head), (head, contract, branch));
        self.bodies[contract] = Some(body);
        Some(head)
    }

    /// Enters the loops whose head is at PC.
    pub fn enter_heads(&mut self, machine: &Machine, depth: usize) {
        let mut position = self.heads.partition_point(|head| head.0 < machine.pc());
        while let Some(&(_, contract, branch)) = self.heads.get(position).filter(|head| head.0 == machine.pc()) {
            if is_paged_in(branch, machine) {
                self.enter(contract, depth, false);
            }
            position += 1;
        }
    }

    /// The program is at the loop's head, or at its branch.
    pub fn enter(&mut self, contract: usize, depth: usize, is_at_branch: bool) {
        match self.running.iter_mut().rfind(|running| (running.contract, running.depth) == (contract, depth)) {
            Some(running) => running.is_at_branch |= is_at_branch,
            None if self.bodies[contract].is_some() => {
                self.running.push(Running { contract, depth, taken: 0, is_at_branch, is_within_bound: false })
            }
            None => {}
        }
    }

    #[inline]
    pub fn is_running(&self) -> bool {
        !self.running.is_empty()
    }

    /// Whether each instruction at this depth of calls must be followed.
    #[inline]
    pub fn runs_at(&self, depth: usize) -> bool {
        self.running.iter().any(|running| running.depth >= depth)
    }

    pub fn forget(&mut self) {
        self.running.clear();
    }

    /// Before each instruction: counts a branch that was taken, and judges the loops that have been left.
    #[inline]
    pub fn follow(
        &mut self,
        plan: &Plan,
        pc: Address,
        depth: usize,
        occasion: impl Fn() -> Occasion,
        tallies: &mut [Tally],
    ) {
        let is_inside = |running: &Running| {
            let is_plain_step = depth == running.depth && !running.is_at_branch && running.is_within_bound;
            depth > running.depth
                || is_plain_step && self.bodies[running.contract].as_ref().is_some_and(|body| body.contains(pc))
        };
        if !self.running.iter().all(is_inside) {
            self.count_rounds(plan, pc, depth, &occasion, tallies);
        }
    }

    fn count_rounds(
        &mut self,
        plan: &Plan,
        pc: Address,
        depth: usize,
        occasion: &dyn Fn() -> Occasion,
        tallies: &mut [Tally],
    ) {
        self.running.retain_mut(|running| {
            let Some(body) = self.bodies[running.contract].as_ref().filter(|_| depth <= running.depth) else {
                return true;
            };
            let has_branched = std::mem::take(&mut running.is_at_branch);
            let stays = depth == running.depth && if has_branched { pc == body.head } else { body.contains(pc) };
            running.taken += u32::from(stays && has_branched);
            let rounds = body.rounds(running.taken);
            let tally = &mut tallies[running.contract];
            let Rule::Loop(allowed) = &plan.contracts[running.contract].rule else { return false };
            running.is_within_bound = rounds <= *allowed.end();
            if !stays {
                tally.observe(rounds.into(), occasion());
            }
            if rounds > *allowed.end() && (!stays || tally.failure.is_none()) {
                let more = if stays { " or more" } else { "" };
                tally.fail((rounds - allowed.end() + u32::from(!stays)).into(), occasion(), || {
                    format!("the body ran {rounds} times{more}")
                });
            } else if rounds < *allowed.start() && !stays {
                tally.fail((allowed.start() - rounds).into(), occasion(), || {
                    format!("the body ran only {rounds} times")
                });
            }
            stays
        });
    }
}
