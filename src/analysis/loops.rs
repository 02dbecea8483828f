//! The loop that a backward branch closes, found by dominance.
//!
//! Invariant: runs and proofs count rounds by the same body, so a run checks just what a proof assumes.

use std::collections::VecDeque;

use foldhash::{HashMap, HashSet};

use super::code::{CodeGraph, Nodes, reach};
use super::flow::successors;
use crate::isa::{Control, Instruction};
use crate::program::Address;
use crate::program::contract::Place;

#[derive(Clone, Debug)]
pub struct Body {
    /// Where the branch leads.
    pub head: Address,
    /// The body has run once before the branch is first reached.
    counts_first_pass: bool,
    /// By address, from `lowest` on.
    is_member: Vec<bool>,
    lowest: Address,
    /// The conditional instructions that can leave the loop.
    tests: HashSet<Address>,
}

impl Body {
    /// `None` if the graph has no branch there.
    pub fn closed_by(graph: &CodeGraph, branch: Place) -> Option<Self> {
        let branch =
            graph.at(branch).find(|&index| matches!(graph.nodes[index].control(), Control::Jump | Control::Repeat))?;
        let head = *graph.nodes[branch].targets.first()?;
        Some(Search::new(graph, branch, head).body())
    }

    /// The same for code that has no lines, as if the loop were entered only at its head.
    pub fn decoded(branch: Address, decode: impl Fn(Address) -> Option<Instruction>) -> Option<Self> {
        let head = successors(&decode(branch)?, branch)[1]?;
        Self::closed_by(&CodeGraph::reached_from(head, decode), Place { address: branch, page: None })
    }

    #[inline]
    pub fn contains(&self, address: Address) -> bool {
        self.is_member.get(usize::from(address.0.wrapping_sub(self.lowest.0))) == Some(&true)
    }

    pub fn has_exit_test_at(&self, address: Address) -> bool {
        self.tests.contains(&address)
    }

    /// How often the body has run, once the branch has been taken this often.
    pub fn rounds(&self, taken: u32) -> u32 {
        taken + u32::from(self.counts_first_pass)
    }
}

struct Search<'a> {
    graph: &'a CodeGraph,
    branch: usize,
    head: usize,
    /// The computed jumps that the head leads to, and the nodes that they are taken to lead to.
    computed_jumps: HashSet<usize>,
    landings: HashSet<usize>,
}

impl<'a> Search<'a> {
    fn new(graph: &'a CodeGraph, branch: usize, head: usize) -> Self {
        let mut search = Self { graph, branch, head, computed_jumps: HashSet::default(), landings: HashSet::default() };
        let mut computed_jumps = search.after_head(|_| true);
        computed_jumps.retain(|&index| graph.is_computed_jump(index));
        if !computed_jumps.is_empty() {
            // A routine that nothing calls also has no predecessor, but it comes to the branch by way of the head.
            let before_branch = search.before_branch(|_| true);
            let mut landings = reach([branch], |index| graph.nodes[index].predecessors.clone());
            landings.retain(|index| {
                let node = &graph.nodes[*index];
                let is_orphan = node.predecessors.is_empty() && before_branch.contains(index);
                (node.is_taken || is_orphan) && node.callers.is_empty() && !node.is_entry && *index != head
            });
            search.landings = landings;
            search.computed_jumps = computed_jumps;
        }
        search
    }

    fn body(&self) -> Body {
        let nodes = &self.graph.nodes;
        let (header, mut members) = self.header_and_members();
        members.extend(self.dispatched(&members));
        let is_test = |&index: &usize| {
            let node = &nodes[index];
            let leaves = node.control() == Control::Return || node.successors().any(|next| !members.contains(&next));
            node.instruction.form.is_conditional() && (index == self.branch || leaves)
        };
        let tests: HashSet<_> = members.iter().copied().filter(is_test).collect();
        let is_test_before = |&before: &usize| tests.contains(&before) && nodes[before].next == Some(self.branch);
        let tests_at_end = tests.contains(&self.branch) || nodes[self.branch].predecessors.iter().any(is_test_before);
        let is_entered_at_test = header.is_some_and(|header| {
            let onward = |index: usize| self.successors(index).into_iter().filter(move |_| index != self.branch);
            let way = reach([header], |index| onward(index).filter(|next| members.contains(next)));
            // A call stores its return address.
            header != self.head
                && !way.contains(&self.head)
                && way.iter().all(|&index| !nodes[index].instruction.form.writes_memory())
        });
        let address = |&index: &usize| nodes[index].place.address;
        let lowest = members.iter().map(address).min().unwrap_or(address(&self.head));
        let mut is_member = Vec::new();
        for offset in members.iter().map(|index| usize::from(address(index).0 - lowest.0)) {
            is_member.resize(is_member.len().max(offset + 1), false);
            is_member[offset] = true;
        }
        Body {
            head: nodes[self.head].place.address,
            counts_first_pass: tests_at_end && !is_entered_at_test,
            is_member,
            lowest,
            tests: tests.iter().map(address).collect(),
        }
    }

    /// The loop lies among the nodes that the nearest possible dominator of its branch and its head dominates. That
    /// dominator is its header, unless the loop has several ways in.
    fn header_and_members(&self) -> (Option<usize>, HashSet<usize>) {
        let leading = reach([self.branch], |index| self.predecessors(index));
        let is_root = |&index: &usize| {
            let node = &self.graph.nodes[index];
            node.is_entry || !node.callers.is_empty() || self.predecessors(index).is_empty()
        };
        let mut roots: Vec<_> = leading.iter().copied().filter(is_root).collect();
        if roots.is_empty() {
            // Nothing calls the routine, and it begins with a loop.
            roots.extend(leading.iter().min());
        }
        roots.sort_unstable();
        // Each dominator lies on every way from a root, so one way has them all.
        for dominator in std::iter::once(self.head).chain(self.way_back_to(&roots)) {
            let is_open = |index: &usize| *index != dominator && leading.contains(index);
            let bypassed = reach(roots.iter().copied().filter(is_open), |index| {
                self.successors(index).into_iter().filter(is_open)
            });
            if bypassed.contains(&self.branch) || bypassed.contains(&self.head) {
                continue;
            }
            if let Some(members) = self.cycle(|index| index != dominator && !bypassed.contains(&index)) {
                return (None, members);
            }
            if let Some(members) = self.cycle(|index| !bypassed.contains(&index)) {
                return (Some(dominator), members);
            }
        }
        // With no way from the head to the branch, what lies between them is the best guess.
        let between = || (self.head.min(self.branch)..=self.branch).chain([self.head]).collect();
        (None, self.cycle(|_| true).unwrap_or_else(between))
    }

    /// A shortest way from the branch back to a root.
    fn way_back_to(&self, roots: &[usize]) -> Vec<usize> {
        let mut later = HashMap::from_iter([(self.branch, None)]);
        let mut queue = VecDeque::from([self.branch]);
        while let Some(index) = queue.pop_front() {
            if roots.binary_search(&index).is_ok() {
                let mut way: Vec<_> = std::iter::successors(Some(index), |index| later[index]).collect();
                way.reverse();
                return way;
            }
            for before in self.predecessors(index) {
                later.entry(before).or_insert_with(|| {
                    queue.push_back(before);
                    Some(index)
                });
            }
        }
        Vec::new()
    }

    /// The nodes on the ways from the head to the branch, if there is one through the nodes allowed.
    fn cycle(&self, is_allowed: impl Fn(usize) -> bool + Copy) -> Option<HashSet<usize>> {
        let after_head = self.after_head(is_allowed);
        let is_closed = is_allowed(self.head) && is_allowed(self.branch) && after_head.contains(&self.branch);
        is_closed.then(|| self.before_branch(|index| after_head.contains(&index)))
    }

    fn after_head(&self, is_allowed: impl Fn(usize) -> bool + Copy) -> HashSet<usize> {
        reach([self.head], |index| {
            self.successors(index).into_iter().filter(move |&next| index != self.branch && is_allowed(next))
        })
    }

    /// A way back to the head counts if it is a `continue`: from before the branch, or from dispatched code.
    fn before_branch(&self, is_allowed: impl Fn(usize) -> bool + Copy) -> HashSet<usize> {
        let is_landed = |before: usize| {
            reach([before], |index| self.graph.nodes[index].predecessors.iter().copied().filter(|&at| at != self.head))
                .iter()
                .any(|index| self.landings.contains(index))
        };
        reach([self.branch], |index| {
            let is_inside = move |before| {
                index != self.head
                    || (self.head..self.branch).contains(&before)
                    || !self.landings.is_empty() && is_landed(before)
            };
            self.predecessors(index).into_iter().filter(move |&before| is_allowed(before) && is_inside(before))
        })
    }

    /// Where a loop pushes the address of a member and then jumps, the code that may run before a RET comes back there.
    fn dispatched(&self, members: &HashSet<usize>) -> HashSet<usize> {
        let graph = self.graph;
        let mut taken_inside =
            graph.pointers.iter().filter(|pointer| pointer.node.is_some_and(|node| members.contains(&node)));
        if self.computed_jumps.is_disjoint(members)
            || !taken_inside.any(|pointer| graph.at(pointer.place).any(|index| members.contains(&index)))
        {
            return HashSet::default();
        }
        let routines = graph.indexes_where(|node| node.is_taken).filter(|index| !self.landings.contains(index));
        reach(routines.filter(|&index| index != self.head), |index| graph.nodes[index].successors())
    }

    fn successors(&self, index: usize) -> Nodes {
        let landings = self.landings.iter().filter(|_| self.computed_jumps.contains(&index));
        self.graph.nodes[index].successors().chain(landings.copied()).collect()
    }

    fn predecessors(&self, index: usize) -> Nodes {
        let jumps = self.computed_jumps.iter().filter(|_| self.landings.contains(&index));
        self.graph.nodes[index].predecessors.iter().chain(jumps).copied().collect()
    }
}
