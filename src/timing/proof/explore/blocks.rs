//! Takes all rounds of a long LDIR or LDDR but the last in one step.

use super::{Explorer, Pass};
use crate::analysis::values::{BC, Byte, ByteSet, DE, Fetched, HL, Store, Surroundings, Word};
use crate::analysis::values::{Operation, add_words, split, step_word};
use crate::isa::Mnemonic;
use crate::timing::proof::graph::Executed;
use crate::timing::proof::obstacle::{Cause, Obstacle};
use crate::timing::proof::state::State;

/// A shorter copy is followed byte by byte, so that what it stores stays known.
const SHORTEST: u16 = 48;
const SLOT: u16 = 0x2000;

impl Explorer<'_> {
    /// Leaves the state with one round to go.
    pub(super) fn copy_in_bulk(
        &mut self,
        pass: &Pass,
        index: usize,
        fetched: &Fetched,
        state: &mut State,
    ) -> Result<(), Obstacle> {
        let step = match fetched.form.mnemonic {
            Mnemonic::Ldir => 1,
            Mnemonic::Lddr => -1,
            _ => return Ok(()),
        };
        let counts = self.memory.pool.words(state.word(BC), &state.domains);
        let (mut least, mut most) = counts.range().into_inner();
        if least == 0 && counts.len() > 1 {
            self.stop(pass, index, state, Cause::UnknownCount)?;
            (least, most) = (1, 1);
            state.set_word(BC, split(1));
        }
        if (1..SHORTEST).contains(&most) {
            return Ok(());
        }
        let [least, most] = [least, most].map(|count| count.wrapping_sub(1));
        let pointers = [HL, DE].map(|pointer| self.memory.pool.known_word(state.word(pointer), &state.domains));
        if let ([Some(mut from), Some(mut to)], true) = (pointers, least == most) {
            // Each part stays within one slot at both ends, so all its rounds wait alike.
            let room = |address: u16| if step > 0 { SLOT - address % SLOT } else { address % SLOT + 1 };
            let mut left = most;
            while left > 0 {
                let length = left.min(room(from)).min(room(to));
                self.repeat(pass, index, fetched, state, [length; 2]);
                self.memory.store_block(state, if step > 0 { to } else { to - (length - 1) }, length);
                [from, to] = [from, to].map(|address| address.wrapping_add((i32::from(length) * step) as u16));
                state.set_word(HL, split(from));
                state.set_word(DE, split(to));
                left -= length;
            }
        } else {
            let ends = [HL, DE].map(|pointer| self.moved(state.word(pointer), step, state));
            for pointer in [HL, DE] {
                let swept = self.swept(state.word(pointer), i32::from(most) * step, state);
                state.set_word(pointer, swept);
            }
            self.has_choices |= least < most;
            self.repeat(pass, index, fetched, state, [least, most]);
            self.memory.store(state, state.word(DE), Byte::ANY, Store::Pointer);
            state.set_word(HL, ends[0]);
            state.set_word(DE, ends[1]);
        }
        state.set_word(BC, split(1));
        Ok(())
    }

    /// Adds rounds that repeat.
    fn repeat(&mut self, pass: &Pass, index: usize, fetched: &Fetched, state: &mut State, [least, most]: [u16; 2]) {
        let address = pass.region.flow.nodes[index].address;
        let cost = self.cost(fetched, true, address, state);
        let before = self.record_sum(state);
        let executed = Executed {
            address: address.0,
            view: state.path.view,
            is_taken: true,
            is_choice: least < most,
            is_late: false,
        };
        self.extend(state, cost, Some(executed));
        self.graph[state.path.step as usize].repeats = [least.max(1) - 1, most - 1];
        if least == 0 {
            state.path.step = self.add_step([before, state.path.step], Default::default(), None);
        }
    }

    /// A pointer as it is in the last round.
    fn moved(&mut self, pointer: Word, step: i32, state: &State) -> Word {
        let pool = &mut self.memory.pool;
        if step > 0 {
            return step_word(add_words(pointer, state.word(BC), pool, &state.domains), -1, pool, &state.domains);
        }
        let inverted = state
            .word(BC)
            .map(|byte| pool.apply(Operation::Xor, [byte, 0xFF.into(), Byte::ZERO], &state.domains).result);
        step_word(add_words(pointer, inverted, pool, &state.domains), 2, pool, &state.domains)
    }

    /// Covers all that a pointer passes on its way.
    fn swept(&mut self, pointer: Word, distance: i32, state: &State) -> Word {
        let (first, last) = self.memory.pool.words(pointer, &state.domains).range().into_inner();
        let pages = (i32::from(first) + distance.min(0)) >> 8..=(i32::from(last) + distance.max(0)) >> 8;
        [Byte::ANY, self.memory.pool.fresh(ByteSet::from_iter(pages.map(|page| page as u8)))]
    }
}
