//! What the registers hold where a routine is entered.

use crate::analysis::code::{CodeGraph, reach};
use crate::analysis::values::{A, Byte, ByteSet, Pool, State, WordSet, index_of_register};
use crate::program::Register;
use crate::sim::Machine;

/// A is kept as the low half of a word.
const PASSED: [Register; 6] = [Register::A, Register::Bc, Register::De, Register::Hl, Register::Ix, Register::Iy];

/// Only the registers of which something is known.
#[derive(Clone, Debug, Default)]
pub struct Arguments(Vec<(Register, WordSet)>);

impl Arguments {
    pub(super) fn of<P>(state: &State<P>, pool: &mut Pool) -> Self {
        let known = PASSED.into_iter().filter_map(|register| {
            let index = index_of_register(register)?;
            let word = if index == A { [state.registers[A], Byte::ZERO] } else { state.word(index) };
            (word != [Byte::ANY; 2]).then(|| (register, pool.words(word, &state.domains)))
        });
        Self(known.filter(says_something).collect())
    }

    pub(super) fn joined(mut self, other: &Self) -> Self {
        self.0.retain_mut(|own| {
            other.0.iter().find(|others| others.0 == own.0).is_some_and(|others| {
                own.1.add(&others.1);
                says_something(own)
            })
        });
        self
    }

    /// Gives its values to the registers that are not known yet.
    pub fn pass<P>(&self, state: &mut State<P>, pool: &mut Pool) {
        for (register, words) in &self.0 {
            let Some(index) = index_of_register(*register) else { continue };
            let size = if index == A { 1 } else { 2 };
            for (held, byte) in state.registers[index..index + size].iter_mut().zip(pool.fresh_word(words)) {
                if held.constant().is_none() {
                    *held = byte;
                }
            }
        }
    }

    pub fn hold_in(&self, machine: &Machine) -> bool {
        self.0.iter().all(|(register, words)| words.contains(machine.register(*register)))
    }

    /// `b = 1..8, hl = $9000`, for those of the registers that a routine may read.
    pub fn describe(&self, is_read: impl Fn(Register) -> bool) -> Option<String> {
        let mut parts = Vec::new();
        for (register, words) in self.0.iter().filter(|argument| is_read(argument.0)) {
            let halves =
                Register::ALL.iter().filter_map(|&half| Some((half, half.half_of().filter(|of| of.0 == *register)?.1)));
            let halves: Vec<_> = halves.filter(|half| is_read(half.0)).collect();
            if *register == Register::A || halves.len() == 2 && words.words.is_some() {
                parts.push(format!("{register} = {words}"));
                continue;
            }
            for (half, shift) in halves {
                let values = words.bytes[usize::from(shift / 8)];
                parts.extend((values != ByteSet::ALL).then(|| format!("{half} = {values}")));
            }
        }
        (!parts.is_empty()).then(|| parts.join(", "))
    }
}

fn says_something((register, words): &(Register, WordSet)) -> bool {
    words.len() < if *register == Register::A { 0x100 } else { 0x10000 }
}

/// The nodes that call a routine, or jump or fall into it from outside. `None` if there may be others.
pub(super) fn ways_in(graph: &CodeGraph, entry: usize) -> Option<Vec<usize>> {
    let node = &graph.nodes[entry];
    let is_own = |&before: &usize| {
        let onward = |index: usize| graph.nodes[index].predecessors.iter().copied().filter(move |_| index != entry);
        reach([before], onward).into_iter().all(|index| {
            let node = &graph.nodes[index];
            index == entry
                || node.callers.is_empty() && !node.is_taken && !node.is_entry && !node.predecessors.is_empty()
        })
    };
    let outside = node.predecessors.iter().copied().filter(|before| !is_own(before));
    (!node.is_taken && !node.is_entry).then(|| outside.chain(node.callers.iter().copied()).collect())
}
