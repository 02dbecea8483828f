//! Marks the waits and the excuses on the paths of a lap.
//!
//! Invariant: a wait is one step that takes no time. How long it lasts is for the lap's timer to say.

use super::{Explorer, Pass};
use crate::analysis::polls::Poll;
use crate::analysis::source_map::is_paged_in;
use crate::analysis::values::{Byte, F, I, IFF, SP, index_of_register, is_flag};
use crate::program::Address;
use crate::program::contract::Place;
use crate::timing::proof::graph::StepTime;
use crate::timing::proof::obstacle::{Cause, Obstacle};
use crate::timing::proof::state::{Polling, State};
use crate::timing::run::pace::Wait;

pub struct LapRules<'a> {
    /// The labels after `unless`.
    pub excuses: Vec<Place>,
    /// The places of all contracts about laps. An excused path may come back at any of them, with any values.
    pub heads: Vec<Place>,
    /// The polls that the runs have shown to be waits, each with its index in the plan.
    pub polls: Vec<(usize, &'a Poll)>,
    pub handlers_enable_interrupts: bool,
}

#[derive(Clone, Copy)]
pub struct WaitStep {
    pub step: u32,
    pub wait: Wait,
    pub place: Place,
}

/// What an instruction is to a lap.
#[derive(Clone, Copy, Default)]
pub struct Role {
    pub is_excuse: bool,
    is_head: bool,
    /// An index into `LapRules::polls`.
    poll: Option<u16>,
}

impl Explorer<'_> {
    pub(super) fn role(&self, view: u8, address: Address) -> Role {
        let Some(lap) = self.lap else { return Role::default() };
        let machine = &self.memory.views.get(view).machine;
        let is_here = |&place: &Place| place.address == address && is_paged_in(place, machine);
        let is_member = |poll: &Poll| poll.members.contains(&address) && is_here(&Place { address, page: poll.page });
        Role {
            is_excuse: lap.excuses.iter().any(is_here),
            is_head: lap.heads.iter().any(is_here),
            poll: lap.polls.iter().position(|poll| is_member(poll.1)).map(|poll| poll as u16),
        }
    }

    #[inline]
    pub(super) fn leave_poll(&self, address: Address, state: &mut State) {
        if let (Some(lap), Some(polling)) = (self.lap, state.path.polling) {
            let depth = usize::from(polling.depth);
            let is_member = lap.polls[usize::from(polling.poll)].1.members.contains(&address);
            if self.calls.len() < depth || self.calls.len() == depth && !is_member {
                state.path.polling = None;
            }
        }
    }

    #[inline]
    pub(super) fn meet_lap(&mut self, role: Role, address: Address, state: &mut State) {
        let Some(lap) = self.lap.filter(|_| state.path.polling.is_none()) else { return };
        if role.is_head && state.path.step != 0 {
            forget_values(state);
        }
        let Some(number) = role.poll else { return };
        let (index, poll) = lap.polls[usize::from(number)];
        // Only the last round is followed, so what earlier rounds have set is not known.
        let machine = &self.memory.views.get(state.path.view).machine;
        for register in poll.members.iter().flat_map(|&member| machine.instruction_at(member).form.writes().iter()) {
            if let Some(index) = index_of_register(register).filter(|&index| index < SP && index != F) {
                state.registers[index] = Byte::ANY;
            }
        }
        for (index, byte) in state.registers.iter_mut().enumerate() {
            *byte = if is_flag(index).is_some() { Byte::ANY } else { *byte };
        }
        self.mark_wait(Wait::Poll(index), address, state);
        state.path.polling = Some(Polling { poll: number, depth: self.calls.len() as u16, first: address });
    }

    /// Whether a jump stays in a poll. `None` if it would begin another round, which the wait stands for.
    #[inline]
    pub(super) fn polls_again(&self, from: Address, to: Address, state: &mut State) -> Option<bool> {
        let (Some(lap), Some(polling)) = (self.lap, &mut state.path.polling) else { return Some(false) };
        if usize::from(polling.depth) != self.calls.len()
            || !lap.polls[usize::from(polling.poll)].1.members.contains(&to)
        {
            return Some(false);
        }
        if (polling.first..=from).contains(&to) {
            return None;
        }
        polling.first = polling.first.min(to);
        Some(true)
    }

    pub(super) fn halt(&mut self, pass: &Pass, index: usize, state: &mut State) -> Result<(), Obstacle> {
        let Some(lap) = self.lap else { return Ok(()) };
        let address = pass.region.flow.nodes[index].address;
        if self.memory.pool.known(state.registers[IFF], &state.domains) != Some(1) {
            self.stop(pass, index, state, Cause::InterruptsOff)?;
        }
        state.registers[IFF] = if lap.handlers_enable_interrupts { 1.into() } else { Byte::ANY };
        if state.path.polling.is_none() {
            self.mark_wait(
                Wait::Halt(self.memory.views.get(state.path.view).machine.physical(address)),
                address,
                state,
            );
        }
        Ok(())
    }

    fn mark_wait(&mut self, wait: Wait, address: Address, state: &mut State) {
        self.extend(state, StepTime::default(), None);
        self.waits.push(WaitStep { step: state.path.step, wait, place: self.place(state.path.view, address) });
    }
}

/// Keeps only the stack, and how the CPU is set up.
pub fn forget_values(state: &mut State) {
    for (index, byte) in state.registers.iter_mut().enumerate() {
        if ![SP, SP + 1, I, IFF].contains(&index) {
            *byte = Byte::ANY;
        }
    }
    state.forget_where(|cell| !cell.is_stacked);
    state.path.dma = None;
}
