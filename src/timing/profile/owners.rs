//! Which routine each label belongs to.
//!
//! A routine begins at a label that is called, or at an entry. It owns the labels that its jumps lead to. A label that
//! only a pointer leads to, such as a handler or a case of a jump table, also begins one.
//!
//! Invariant: this is read from the code alone, so a label has the same owner in every lap.

use foldhash::HashMap;

use crate::analysis::code::CodeGraph;
use crate::program::Symbol;
use crate::timing::plan::Plan;

/// By default, each label is a routine of its own.
#[derive(Default)]
pub struct Owners<'p>(HashMap<&'p str, &'p Symbol>);

impl<'p> Owners<'p> {
    pub fn find(plan: &Plan<'p>) -> Self {
        let graph = plan.code();
        let label_at = |index: usize| {
            let place = graph.nodes[index].place;
            plan.map.label_before(place).filter(|label| label.value == i32::from(place.address.0))
        };
        let labels: Vec<_> = (0..graph.nodes.len()).map(label_at).collect();
        let mut labelled: Vec<_> = (0..labels.len()).filter(|&index| labels[index].is_some()).collect();
        labelled.sort_by_key(|&index| graph.nodes[index].place.address);
        let some = |fits: &dyn Fn(usize) -> bool| Vec::from_iter(labelled.iter().copied().filter(|&index| fits(index)));

        let from: Vec<_> = plan.from.iter().flat_map(|&place| graph.at(place)).collect();
        let with_contracts = plan.routines.iter().filter(|routine| routine.subject.is_label);
        let with_contracts: Vec<_> = with_contracts.flat_map(|routine| graph.at(routine.subject.place)).collect();
        let entries = some(&|index| graph.nodes[index].is_entry || from.contains(&index));
        let called = some(&|index| !graph.nodes[index].callers.is_empty() || with_contracts.contains(&index));
        let pointed_to = some(&|index| graph.nodes[index].is_taken || graph.nodes[index].predecessors.is_empty());

        let mut heads = vec![None; labels.len()];
        for &head in entries.iter().chain(&called) {
            heads[head] = Some(head);
        }
        // The main loop comes first, as a routine that drops its return address can jump into it too.
        for group in [&entries, &called] {
            // Code that two routines reach belongs to the one that it follows.
            for &head in group.iter().rev() {
                claim(graph, &mut heads, head, true);
            }
            for &head in group {
                claim(graph, &mut heads, head, false);
            }
        }
        for &head in pointed_to.iter().chain(&labelled) {
            if heads[head].is_none() {
                heads[head] = Some(head);
                claim(graph, &mut heads, head, true);
            }
        }
        let owned = |&index: &usize| Some((&*labels[index]?.name, labels[heads[index]?]?));
        Self(labelled.iter().filter_map(owned).collect())
    }

    pub fn of(&self, label: &'p Symbol) -> &'p Symbol {
        self.0.get(&*label.name).copied().unwrap_or(label)
    }
}

/// Gives a routine the instructions that it leads to and that no other routine has.
fn claim(graph: &CodeGraph, heads: &mut [Option<usize>], head: usize, only_after_it: bool) {
    let own = crate::analysis::code::reach([head], |index| {
        let is_free = |&next: &usize| {
            heads[next].is_none_or(|other| other == head)
                && !(only_after_it && graph.nodes[next].place.address < graph.nodes[head].place.address)
        };
        Vec::from_iter(graph.nodes[index].successors().filter(is_free))
    });
    for index in own {
        heads[index] = Some(head);
    }
}
