//! Where each return leads, and which registers may still be read at each instruction.
//!
//! Invariant: a computed jump or call may lead to any instruction whose address is taken.

use super::code::{CodeGraph, Nodes};
use crate::isa::{Control, Mnemonic, Operand, RegisterSet};
use crate::program::Register;

pub struct Liveness {
    /// By node: the registers that may be read before they are written, and those that are before its routine returns.
    live: Vec<RegisterSet>,
    used: Vec<RegisterSet>,
    /// By node, for a return or a computed jump: the instructions after the calls that it may be in.
    returns: Vec<Nodes>,
    /// The instructions whose address is taken.
    pub taken: Vec<usize>,
}

impl Liveness {
    pub fn of(graph: &CodeGraph) -> Self {
        let returns = return_sites(graph);
        let taken: Vec<_> = graph.indexes_where(|node| node.is_taken).collect();
        let everything = Register::ALL.iter().fold(RegisterSet::EMPTY, |all, &register| all | register);
        let solver = Solver { graph, taken: &taken, everything };
        // What a routine may leave as it was.
        let kept = solver.solve(false, |_, _| everything, |sets, callee, after| after - (after - sets[callee]));
        let across =
            |used: &[RegisterSet], callee: usize, after: RegisterSet| used[callee] | (after - (after - kept[callee]));
        let used = solver.solve(true, |_, _| RegisterSet::EMPTY, across);
        let at_return = |sets: &[RegisterSet], index: usize| union(sets, &returns[index]);
        let live = solver.solve(true, at_return, |_, callee, after| across(&used, callee, after));
        Self { live, used, returns, taken }
    }

    pub fn before(&self, index: usize) -> RegisterSet {
        self.live[index]
    }

    /// What the routine that begins at a node reads of its caller's registers.
    pub fn inputs(&self, entry: usize) -> RegisterSet {
        self.used[entry]
    }

    pub fn returns_to(&self, index: usize) -> &[usize] {
        &self.returns[index]
    }
}

struct Solver<'a> {
    graph: &'a CodeGraph,
    taken: &'a [usize],
    everything: RegisterSet,
}

impl Solver<'_> {
    /// Works backwards until nothing changes. `across` gives the set before a call, from the callee and the set after it.
    fn solve(
        &self,
        counts_reads: bool,
        at_return: impl Fn(&[RegisterSet], usize) -> RegisterSet,
        across: impl Fn(&[RegisterSet], usize, RegisterSet) -> RegisterSet,
    ) -> Vec<RegisterSet> {
        let graph = self.graph;
        let mut sets = vec![RegisterSet::EMPTY; graph.nodes.len()];
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            let at_taken = union(&sets, self.taken);
            for (index, node) in graph.nodes.iter().enumerate().rev() {
                let form = node.instruction.form;
                let next = node.next.map_or(RegisterSet::EMPTY, |next| sets[next]);
                let mut after =
                    if form.control() == Control::Call && !form.is_conditional() { RegisterSet::EMPTY } else { next };
                match form.control() {
                    Control::Next | Control::Halt | Control::Repeat => {}
                    _ if graph.is_computed_jump(index) || graph.is_redirected(index) => {
                        after |= next | at_taken | at_return(&sets, index)
                    }
                    Control::Return => after |= at_return(&sets, index),
                    _ if node.targets.is_empty() => after = self.everything,
                    Control::Call => {
                        after = node.targets.iter().fold(after, |all, &callee| all | across(&sets, callee, next))
                    }
                    _ => after |= union(&sets, &node.targets),
                }
                // What is exchanged or saved may be read later, under another name.
                let is_moved =
                    form.mnemonic == Mnemonic::Exx || form.mnemonic == Mnemonic::Ex && form.operands[0] != Operand::De;
                let written = if is_moved || form.mnemonic == Mnemonic::Pop && !counts_reads {
                    RegisterSet::EMPTY
                } else {
                    form.writes()
                };
                let before = (after - written) | if counts_reads { form.reads() } else { RegisterSet::EMPTY };
                has_changed |= before != sets[index];
                sets[index] = before;
            }
        }
        sets
    }
}

fn union(sets: &[RegisterSet], nodes: &[usize]) -> RegisterSet {
    nodes.iter().fold(RegisterSet::EMPTY, |all, &index| all | sets[index])
}

fn return_sites(graph: &CodeGraph) -> Vec<Nodes> {
    let mut returns = vec![Nodes::new(); graph.nodes.len()];
    let mut visitors = vec![usize::MAX; graph.nodes.len()];
    let mut spread = |entries: Vec<usize>, visitor: usize, sites: &[usize], returns: &mut Vec<Nodes>| {
        let mut unvisited = entries;
        while let Some(index) = unvisited.pop() {
            if std::mem::replace(&mut visitors[index], visitor) != visitor {
                if graph.nodes[index].control() == Control::Return || graph.is_computed_jump(index) {
                    returns[index].extend_from_slice(sites);
                }
                unvisited.extend(graph.nodes[index].successors());
            }
        }
    };
    for entry in graph.indexes_where(|node| !node.callers.is_empty()) {
        let sites: Nodes = graph.nodes[entry].callers.iter().filter_map(|&call| graph.nodes[call].next).collect();
        spread(vec![entry], entry, &sites, &mut returns);
    }
    // A routine whose address is taken returns where a computed jump would have, or to an address that was pushed.
    let mut sites = Vec::new();
    for (index, node) in graph.nodes.iter().enumerate() {
        if graph.is_computed_jump(index) {
            sites.extend_from_slice(&returns[index]);
            sites.extend(Some(index + 1).filter(|&after| graph.nodes.get(after).is_some_and(|after| after.is_taken)));
        } else if graph.is_redirected(index) {
            sites.extend(node.next);
        }
    }
    sites.sort_unstable();
    sites.dedup();
    spread(graph.indexes_where(|node| node.is_taken).collect(), graph.nodes.len(), &sites, &mut returns);
    returns
}
