//! Which code an interrupt may run, and which the main program may.

use foldhash::HashSet;

use super::code::{CodeGraph, Node, Nodes, reach};
use super::flow::successors;
use crate::isa::{Control, Mnemonic};
use crate::program::Address;
use crate::program::contract::Place;
use crate::sim::Machine;

/// Where IM 1 and the NMI lead.
const VECTORS: [Address; 2] = [Address(0x38), Address(0x66)];
/// How many jumps that have no source line, such as those poked into place, may lead to a handler.
const MOST_HOPS: usize = 4;

pub struct Handlers {
    in_handlers: HashSet<Place>,
    in_main: HashSet<Place>,
}

impl Handlers {
    /// `seen` are the handlers that ran. The others are the routines whose address is taken, and that end as one does.
    pub fn find(graph: &CodeGraph, seen: &[Place], machines: &[&Machine]) -> Self {
        let ends_handler = |node: &Node| {
            let is_ei = |&before: &usize| graph.nodes[before].instruction.form.mnemonic == Mnemonic::Ei;
            node.control() == Control::Return
                && (node.instruction.form.mnemonic != Mnemonic::Ret || node.predecessors.iter().any(is_ei))
        };
        let mut entries = reach(graph.indexes_where(ends_handler), |index| graph.nodes[index].predecessors.clone());
        entries.retain(|&index| graph.nodes[index].is_taken || VECTORS.contains(&graph.nodes[index].place.address));
        for &entry in seen {
            entries.extend(graph.at(entry));
            for machine in machines {
                let jump = |&address: &Address| match successors(&machine.instruction_at(address), address) {
                    [None, target] => target,
                    _ => None,
                };
                for address in std::iter::successors(Some(entry.address), jump).skip(1).take(MOST_HOPS) {
                    entries.extend(graph.at(Place { address, page: None }));
                }
            }
        }
        let taken: Nodes = graph.indexes_where(|node| node.is_taken).collect();
        let direct =
            |index: usize| graph.nodes[index].next.into_iter().chain(graph.nodes[index].targets.iter().copied());
        let mut in_handlers = reach(entries, direct);
        if in_handlers.iter().any(|&index| graph.is_computed_jump(index) || graph.is_redirected(index)) {
            in_handlers.extend(reach(taken, direct));
        }
        let in_main = reach(graph.indexes_where(|node| node.is_entry), direct);
        let places = |nodes: HashSet<usize>| nodes.into_iter().map(|index| graph.nodes[index].place).collect();
        Self { in_handlers: places(in_handlers), in_main: places(in_main) }
    }

    pub fn may_run(&self, instruction: Place) -> bool {
        self.in_handlers.contains(&instruction)
    }

    /// Whether jumps and calls lead to an instruction from the program's entry.
    pub fn is_in_main(&self, instruction: Place) -> bool {
        self.in_main.contains(&instruction)
    }
}
