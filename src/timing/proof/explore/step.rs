//! Runs one instruction on the paths that have come to it, and sends them on.

use smallvec::SmallVec;

use super::loops::is_inner_loop;
use super::{Code, Exit, Explorer, MOST_STEPS, Pass};
use crate::analysis::values::{Byte, Condition, Fetched, execute, learn};
use crate::isa::{Control, CycleKind, Mnemonic};
use crate::program::Address;
use crate::timing::proof::graph::{Executed, Span, StepTime};
use crate::timing::proof::memory::{Memory, Patched};
use crate::timing::proof::obstacle::{Cause, Obstacle, Refusal};
use crate::timing::proof::state::State;

/// A patched opcode is followed for each of its values, if it has no more than this.
const MOST_OPCODES: usize = 8;

impl Explorer<'_> {
    /// Runs one instruction. Gives the next node if the state simply goes on there; any other is left waiting.
    pub(super) fn step(&mut self, pass: &mut Pass, index: usize, state: &mut State) -> Result<Option<usize>, Obstacle> {
        let address = pass.region.flow.nodes[index].address;
        self.work += 1;
        if self.work > self.effort.work || self.graph.len() > MOST_STEPS {
            let cause = Cause::OutOfWork(self.work - 1);
            return Err(self.blamed(pass, index, self.obstacle(state.path.view, address, cause)));
        }
        let code = self.code(pass.region, index);
        if state.path.view != pass.region.view && self.memory.views.get(state.path.view).source(address.0) != code.place
        {
            self.add(pass.detours.entry(address).or_default(), state.clone());
            return Ok(None);
        }
        if let Some(contract) = code.assertion {
            self.assumed.insert(contract);
            return Ok(None);
        }
        self.leave_poll(address, state);
        let has_begun = (state.path.step, state.path.unrecorded) != (0, 0);
        let is_at_end = Some(address) == self.until && state.path.polling.is_none();
        if has_begun && (is_at_end || code.leaves.is_some() || code.in_lap.is_excuse) {
            self.assumed.extend(code.leaves);
            pass.exits.push(Exit { depth: None, address, state: state.clone() });
            return Ok(None);
        }
        self.meet_lap(code.in_lap, address, state);
        match code.fetched.map_or_else(|| self.memory.fetch(state, address), Ok) {
            Ok(fetched) => self.run(pass, index, &code, &fetched, state),
            Err(patched) => self.run_each_opcode(pass, index, &code, &patched, state).map(|()| None),
        }
    }

    fn run_each_opcode(
        &mut self,
        pass: &mut Pass,
        index: usize,
        code: &Code,
        patched: &Patched,
        state: &mut State,
    ) -> Result<(), Obstacle> {
        let values = self.memory.pool.values(patched.byte, &state.domains);
        if values.len() > MOST_OPCODES {
            return self.stop(pass, index, state, Cause::UnknownInstruction(patched.reason));
        }
        self.has_choices = true;
        for value in values.iter() {
            let mut state = state.clone();
            self.memory.settle(&mut state, patched.address, value);
            match self.memory.fetch(&mut state, pass.region.flow.nodes[index].address) {
                Ok(fetched) => {
                    self.memory.unsettle(&mut state, patched.address);
                    if let Some(next) = self.run(pass, index, code, &fetched, &mut state)? {
                        self.add(pass.waiting.entry(pass.region.flow.nodes[next].position).or_default(), state);
                    }
                }
                Err(patched) => self.stop(pass, index, &mut state, Cause::UnknownInstruction(patched.reason))?,
            }
        }
        Ok(())
    }

    fn run(
        &mut self,
        pass: &mut Pass,
        index: usize,
        code: &Code,
        fetched: &Fetched,
        state: &mut State,
    ) -> Result<Option<usize>, Obstacle> {
        let address = pass.region.flow.nodes[index].address;
        let form = fetched.form;
        let view = state.path.view;
        let control = form.control();
        self.memory.begin(address, fetched);
        if code.begins_loop {
            for bound in self.loop_contracts(view, |own| own.body.head == address).collect::<SmallVec<[_; 2]>>() {
                self.running(state, bound);
            }
        }
        if control == Control::Repeat && code.bound.is_none() {
            self.copy_in_bulk(pass, index, fetched, state)?;
        }
        let plain = self.cost(fetched, false, address, state);
        let costs = [plain, if control == Control::Next { plain } else { self.cost(fetched, true, address, state) }];
        if let Some(cycle) = form.cycles(false).iter().find(|cycle| cycle.kind == CycleKind::In) {
            let Memory { views, pool, refusal, .. } = &mut self.memory;
            let port = fetched.bus_address(state, address.0, cycle.address, pool);
            *refusal = views.get(view).pages_on_read(pool.bits(port, &state.domains)).then_some(Refusal::PagingRead);
        }
        let condition = execute(fetched, state, &mut self.memory);
        if let Some([least, most]) = self.memory.transfer.take().map(|clocks| clocks.map(u64::from)) {
            // The waits of its reads are not known, so only the least time is sure.
            self.extend(
                state,
                StepTime::spanning(Span { least, most: least, doubtful: most - least }).unwrap_or_default(),
                None,
            );
        }
        let refusal = self.memory.refusal.take().map(|refusal| Cause::Refused(form.mnemonic, refusal));
        let is_stray_halt = control == Control::Halt && self.lap.is_none();
        if let Some(cause) = refusal.or(is_stray_halt.then_some(Cause::Halt)) {
            self.stop(pass, index, state, cause)?;
            if self.is_lenient() {
                return Ok(None);
            }
        }
        let after = Address(address.0.wrapping_add(form.length().into()));
        match (control, form.mnemonic) {
            (Control::Halt, _) => self.halt(pass, index, state)?,
            (Control::Next, mnemonic) => {
                if mnemonic == Mnemonic::Pop && state.registers.contains(&Byte::RETURN_ADDRESS[1]) {
                    state.path.popped_at.get_or_insert(address);
                }
                let is_late = self.is_summing;
                self.record(
                    state,
                    plain,
                    Executed { address: address.0, view, is_taken: false, is_choice: false, is_late },
                );
                if mnemonic == Mnemonic::Ei {
                    self.ei_steps.push(state.path.step as usize);
                }
            }
            _ => return self.branch(pass, index, code, fetched, condition, costs, state),
        }
        Ok(self.go(pass, index, after, state))
    }

    /// A jump, call, return or block instruction has run, but for its transfer.
    #[allow(clippy::too_many_arguments, reason = "they are the parts of one instruction")]
    fn branch(
        &mut self,
        pass: &mut Pass,
        index: usize,
        code: &Code,
        fetched: &Fetched,
        condition: Condition,
        costs: [StepTime; 2],
        state: &mut State,
    ) -> Result<Option<usize>, Obstacle> {
        let address = pass.region.flow.nodes[index].address;
        let form = fetched.form;
        let known = condition.outcome(&mut self.memory.pool, &state.domains);
        let mut ways = [known != Some(true), known != Some(false)];
        if let Some(bound) = code.bound {
            self.running(state, bound);
        }
        if form.is_conditional() {
            self.note_progress(pass, index, fetched, condition, state);
            // A count that rests on a guess about other loops is no evidence against a contract.
            let is_sure = condition.source().is_none() && self.obstacles.is_empty() && self.wide_loops.is_empty();
            self.note_exit_test(state, address, known.is_some() && is_sure);
        }
        if let Some(bound) = code.bound {
            match self.contract_decides(state, bound) {
                Some(false) => ways[1] = false,
                Some(true) if ways[1] => ways[0] = false,
                _ => {}
            }
            let flow = &pass.region.flow;
            if let Some(head) = flow.loops_around(index).next().filter(|_| !is_inner_loop(flow, index)) {
                pass.loops.entry(head).or_default().note_contract();
            }
        }
        let is_choice = ways == [true; 2];
        self.has_choices |= is_choice;
        let (view, is_late) = (state.path.view, self.is_summing);
        let executed = |is_taken| Executed { address: address.0, view, is_taken, is_choice, is_late };
        let taken = ways[1].then(|| if ways[0] { state.clone() } else { std::mem::replace(state, State::unknown()) });
        let mut next = None;
        if ways[0] {
            learn(form, condition, state, false, &mut self.memory.pool);
            self.record(state, costs[0], executed(false));
            if let Some(bound) = code.bound {
                self.end_count(state, bound);
            }
            next = self.go(pass, index, Address(address.0.wrapping_add(form.length().into())), state);
        }
        if let Some(mut taken) = taken {
            learn(form, condition, &mut taken, true, &mut self.memory.pool);
            self.record(&mut taken, costs[1], executed(true));
            if let Some(bound) = code.bound {
                self.running(&mut taken, bound).taken += 1;
            }
            self.transfer(pass, index, fetched, taken)?;
        }
        Ok(next)
    }

    pub(super) fn cost(&mut self, fetched: &Fetched, is_taken: bool, address: Address, state: &State) -> StepTime {
        let Memory { views, pool, .. } = &mut self.memory;
        StepTime::of(fetched, is_taken, address.0, state, views.get(state.path.view), pool)
    }
}
