//! Where a jump, call or return that is taken leads.
//!
//! Invariant: a computed destination is followed only if each of its values is an instruction of the program.

use super::{Exit, Explorer, Pass};
use crate::analysis::flow::call_ended_by;
use crate::analysis::values::{Byte, ByteSet, Fetched, Word, index_of, pop, split};
use crate::isa::{Control, Mnemonic, Operand};
use crate::program::Address;
use crate::program::contract::Rule;
use crate::timing::proof::obstacle::{Cause, Obstacle};
use crate::timing::proof::state::State;

/// SP further than this above a return address has been moved elsewhere, and has not dropped it.
const MOST_DROPPED: u16 = 0x40;

impl Explorer<'_> {
    pub(super) fn transfer(
        &mut self,
        pass: &mut Pass,
        index: usize,
        fetched: &Fetched,
        mut state: State,
    ) -> Result<(), Obstacle> {
        let address = pass.region.flow.nodes[index].address;
        let control = fetched.form.control();
        let after = split(address.0.wrapping_add(fetched.form.length().into()));
        let last = usize::from(fetched.form.operands[1] != Operand::None);
        let destination: Word = match (control, fetched.form.operands[last]) {
            (Control::Return, _) => pop(&mut state, &mut self.memory),
            (Control::Repeat, _) => split(address.0),
            (Control::IndirectJump, register) => index_of(register).map_or([Byte::ANY; 2], |index| state.word(index)),
            (_, Operand::Relative) => fetched.displaced(after, last, &mut self.memory.pool, &state.domains),
            (_, Operand::Const(vector)) => split(vector.into()),
            _ => fetched.field(last),
        };
        // A routine that has dropped its return address may go on to return for its caller.
        let skips_caller = control == Control::Return
            && destination.iter().all(|byte| byte.constant().is_none())
            && state.path.popped_at.is_some()
            && has_lost_return(&state)
            && state.sp().is_some_and(|sp| (4..MOST_DROPPED).contains(&sp.wrapping_sub(self.memory.stack)));
        if skips_caller || destination == Byte::RETURN_ADDRESS && control != Control::Call {
            self.returns_early |= self.until.is_some();
            let ends = self.leave_loops(&mut state, 0, None) && self.until.is_none();
            pass.exits.extend(ends.then_some(Exit { depth: None, address, state }));
            return Ok(());
        }
        if let Some(popped_at) = state.path.popped_at.filter(|_| has_lost_return(&state)) {
            let obstacle = self.obstacle(state.path.view, popped_at, Cause::DropsReturn);
            return if self.is_lenient() {
                self.stop(pass, index, &mut state, obstacle.cause)
            } else {
                self.note_obstacle(obstacle)
            };
        }
        match self.memory.pool.known_word(destination, &state.domains) {
            Some(destination) => self.arrive(pass, index, fetched, Address(destination), state),
            None => self.dispatch(pass, index, fetched, destination, state),
        }
    }

    /// Follows each value of a destination by itself.
    fn dispatch(
        &mut self,
        pass: &mut Pass,
        index: usize,
        fetched: &Fetched,
        destination: Word,
        mut state: State,
    ) -> Result<(), Obstacle> {
        let address = pass.region.flow.nodes[index].address;
        let view = state.path.view;
        let words = self.memory.pool.words(destination, &state.domains);
        let is_instruction = |&word: &u16| {
            let line = self.memory.facts.map.line(self.place(view, Address(word)));
            line.is_some_and(|line| line.is_code && line.location.address.0 == word)
        };
        let targets = match self.contract_at(view, address, |rule| matches!(rule, Rule::GoesTo(_))) {
            Some((contract, Rule::GoesTo(places))) => {
                self.assumed.insert(contract);
                Some(places.iter().map(|place| place.address.0).filter(|&word| words.contains(word)).collect())
            }
            _ => words.words.filter(|words| words.iter().all(is_instruction)),
        };
        let Some(targets) = targets else {
            let patch = (1..fetched.form.length())
                .find_map(|offset| self.memory.trust(view, Address(address.0.wrapping_add(offset.into()))).err());
            let cause = match (fetched.form.control(), patch) {
                (Control::Return, _) if state.sp().is_none() => Cause::UnknownSpAtReturn,
                (Control::Return, _) => Cause::UnknownReturn,
                (_, Some(patch)) => Cause::UnknownDestination(patch),
                _ => Cause::ComputedJump,
            };
            return self.stop(pass, index, &mut state, cause);
        };
        self.has_choices = true;
        let lanes = self.memory.pool.word_lanes(destination, &state.domains);
        for target in targets {
            let mut state = state.clone();
            if let Some((source, domain, words)) = lanes {
                let own = domain & ByteSet::matching(|lane| words[usize::from(lane)] == target);
                state.narrow(source, own, &mut self.memory.pool);
            }
            self.arrive(pass, index, fetched, Address(target), state)?;
        }
        Ok(())
    }

    fn arrive(
        &mut self,
        pass: &mut Pass,
        index: usize,
        fetched: &Fetched,
        destination: Address,
        mut state: State,
    ) -> Result<(), Obstacle> {
        let control = fetched.form.control();
        if control == Control::Call {
            let back = Address(pass.region.flow.nodes[index].address.0.wrapping_add(fetched.form.length().into()));
            return self.follow_call(pass, index, destination, back, state);
        }
        let may_return = control == Control::Return || fetched.form.mnemonic == Mnemonic::Jp;
        let calls = self.calls.iter().map(|call| (call.back, call.slot));
        let returned = state.sp().filter(|_| may_return).and_then(|sp| call_ended_by(calls, destination, sp));
        match returned.or_else(|| self.call_dropped(destination, state.sp()?)) {
            Some(depth) if self.leave_loops(&mut state, depth + 1, None) => {
                pass.exits.push(Exit { depth: Some(depth), address: destination, state });
            }
            Some(_) => {}
            None => self.wait_at(pass, index, destination, state),
        }
        Ok(())
    }

    /// The outermost call whose return address is off the stack, if this jump leads back into its caller.
    fn call_dropped(&self, destination: Address, sp: u16) -> Option<usize> {
        let depth = self.calls.iter().position(|call| (2..MOST_DROPPED).contains(&sp.wrapping_sub(call.slot)))?;
        let call = &self.calls[depth];
        (sp == call.slot.wrapping_add(2) && call.caller.flow.index_of(destination).is_some()).then_some(depth)
    }
}

fn has_lost_return(state: &State) -> bool {
    let mark = Byte::RETURN_ADDRESS[1];
    !state.registers.contains(&mark) && state.cells().iter().all(|cell| cell.byte != mark)
}
