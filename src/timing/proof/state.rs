//! What a proof knows at one point of some paths, beside the values: paging, the counts of loops, and the time so far.

use std::rc::Rc;

use smallvec::SmallVec;

use super::dma::Setup;
use crate::analysis::values::{self, Pool, SP};
use crate::program::Address;

pub type State = values::State<Path>;

#[derive(Clone, Debug, Default)]
pub struct Path {
    /// The paging, as an index of the proof's views.
    pub view: u8,
    /// The loops with a `loop` contract that are running.
    pub rounds: SmallVec<[Rounds; 2]>,
    /// The last step of these paths in the proof's graph, and the clocks since that are in no step yet.
    pub step: u32,
    pub unrecorded: u32,
    /// The instruction that took the routine's own return address off the stack.
    pub popped_at: Option<Address>,
    pub polling: Option<Polling>,
    pub dma: Option<Rc<Setup>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rounds {
    /// An index into `ProgramFacts::loops`.
    pub bound: usize,
    pub depth: usize,
    pub taken: u32,
    /// Each round so far has had an exit test, and known values have decided them all.
    pub is_counted: bool,
    /// This round has had an exit test.
    pub is_tested: bool,
}

/// The last round of a poll that is a wait.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Polling {
    pub poll: u16,
    pub depth: u16,
    /// The lowest address that the round has passed.
    pub first: Address,
}

/// Whether two states can be joined without losing the stack, the paging or a loop's count.
pub fn fit(one: &State, other: &State) -> bool {
    let count = |rounds: &Rounds| (rounds.bound, rounds.depth, rounds.taken);
    one.path.view == other.path.view
        && (one.word(SP) == other.word(SP) || one.sp().is_none() && other.sp().is_none())
        && one.path.polling == other.path.polling
        && (has_same_dma(one, other)
            || [one, other].iter().flat_map(|own| &own.path.dma).all(|dma| !dma.is_in_command()))
        && one.path.rounds.iter().map(count).eq(other.path.rounds.iter().map(count))
}

fn has_same_dma(one: &State, other: &State) -> bool {
    one.path.dma.as_ref().map(Rc::as_ptr) == other.path.dma.as_ref().map(Rc::as_ptr)
}

/// Keeps what both know. They must fit.
pub fn join(one: &mut State, other: &State, pool: &mut Pool) {
    one.join(other, pool);
    if !has_same_dma(one, other) {
        one.path.dma = None;
    }
    one.path.popped_at = one.path.popped_at.or(other.path.popped_at);
    for (own, others) in one.path.rounds.iter_mut().zip(&other.path.rounds) {
        own.is_counted &= others.is_counted;
        own.is_tested &= others.is_tested;
    }
}
