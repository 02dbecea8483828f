//! Where control can go from each instruction of a routine, and an order in which paths meet.
//!
//! Invariant: the order affects how precise and how quick a proof is, never whether it is right.

use foldhash::HashMap;

use crate::isa::{Control, Instruction};
use crate::program::Address;

pub fn following(instruction: &Instruction, address: Address) -> Address {
    Address(address.0.wrapping_add(instruction.form.length().into()))
}

/// The next instruction and the one jumped to, where there are such. A call is taken to come back.
pub fn successors(instruction: &Instruction, address: Address) -> [Option<Address>; 2] {
    let transfer = instruction.form.control();
    let goes_on =
        matches!(transfer, Control::Next | Control::Halt | Control::Call) || instruction.form.is_conditional();
    let destination = match transfer {
        Control::Jump => instruction.destination(address),
        Control::Repeat => Some(address),
        _ => None,
    };
    [goes_on.then(|| following(instruction, address)), destination]
}

/// The instructions that can be reached from some entries without following calls.
pub struct Flow {
    pub nodes: Vec<Node>,
    /// By position: a node, or the end of a round of the loop that the node heads.
    pub order: Vec<(usize, bool)>,
    indexes: HashMap<Address, usize>,
}

#[derive(Clone, Copy)]
pub struct Node {
    pub address: Address,
    /// `None` where there is no code.
    pub instruction: Option<Instruction>,
    pub successors: [Option<usize>; 2],
    /// Comes after that of everything that leads here, but for the branches that close loops.
    pub position: usize,
    /// For the head of a loop, the position after its last instruction.
    pub loop_end: Option<usize>,
    /// The head of the innermost loop that holds it, other than its own.
    pub outer: Option<usize>,
}

impl Flow {
    pub fn from(entries: &[Address], decode: impl Fn(Address) -> Option<Instruction>) -> Self {
        let mut flow = Self { nodes: Vec::new(), order: Vec::new(), indexes: HashMap::default() };
        // Nodes are numbered as a depth-first walk meets them, so each one's descendants are a range.
        let mut path = Vec::new();
        let mut finished = Vec::new();
        let mut descendants_end = Vec::new();
        let meet = |flow: &mut Self, path: &mut Vec<(usize, usize)>, address| {
            *flow.indexes.entry(address).or_insert_with(|| {
                path.push((flow.nodes.len(), 0));
                let instruction = decode(address);
                flow.nodes.push(Node {
                    address,
                    instruction,
                    successors: [None; 2],
                    position: 0,
                    loop_end: None,
                    outer: None,
                });
                flow.nodes.len() - 1
            })
        };
        for &entry in entries {
            meet(&mut flow, &mut path, entry);
            while let Some((index, edge)) = path.pop() {
                if edge == 2 {
                    descendants_end.resize(flow.nodes.len(), 0);
                    descendants_end[index] = flow.nodes.len();
                    finished.push(index);
                    continue;
                }
                path.push((index, edge + 1));
                let Node { address, instruction, .. } = flow.nodes[index];
                if let Some(next) = instruction.and_then(|instruction| successors(&instruction, address)[edge]) {
                    flow.nodes[index].successors[edge] = Some(meet(&mut flow, &mut path, next));
                }
            }
        }
        let heads = flow.find_loops(&descendants_end);
        flow.arrange(&finished, &heads);
        flow
    }

    pub fn index_of(&self, address: Address) -> Option<usize> {
        self.indexes.get(&address).copied()
    }

    /// Sets `outer`, inner loops first, and tells which nodes head a loop.
    fn find_loops(&mut self, descendants_end: &[usize]) -> Vec<bool> {
        let predecessors = self.predecessors();
        let mut heads = vec![false; self.nodes.len()];
        for head in (0..self.nodes.len()).rev() {
            let below = |index: &usize| (head..descendants_end[head]).contains(index);
            let mut unvisited: Vec<_> = predecessors[head].iter().copied().filter(below).collect();
            heads[head] = !unvisited.is_empty();
            while let Some(index) = unvisited.pop() {
                let outermost =
                    std::iter::successors(Some(index), |&index| self.nodes[index].outer).last().unwrap_or(index);
                if outermost != head {
                    self.nodes[outermost].outer = Some(head);
                    unvisited.extend(predecessors[outermost].iter().copied().filter(below));
                }
            }
        }
        heads
    }

    /// Reverse postorder, with each loop kept in one piece.
    fn arrange(&mut self, finished: &[usize], heads: &[bool]) {
        let mut members = vec![Vec::new(); self.nodes.len()];
        let mut waiting = Vec::new();
        for &index in finished {
            self.nodes[index].outer.map_or(&mut waiting, |head| &mut members[head]).push((index, false));
        }
        while let Some((index, is_end)) = waiting.pop() {
            if is_end {
                self.nodes[index].loop_end = Some(self.order.len());
            } else {
                self.nodes[index].position = self.order.len();
                waiting.extend(heads[index].then_some((index, true)));
                waiting.append(&mut members[index]);
            }
            self.order.push((index, is_end));
        }
    }

    fn predecessors(&self) -> Vec<smallvec::SmallVec<[usize; 2]>> {
        let mut predecessors = vec![smallvec::SmallVec::new(); self.nodes.len()];
        for (index, node) in self.nodes.iter().enumerate() {
            for &next in node.successors.iter().flatten() {
                predecessors[next].push(index);
            }
        }
        predecessors
    }

    /// Whether a node lies in the loop that `head` heads.
    pub fn holds(&self, head: usize, index: usize) -> bool {
        let head = &self.nodes[head];
        head.loop_end.is_some_and(|end| (head.position..end).contains(&self.nodes[index].position))
    }

    /// The heads of the loops that hold a node, from the innermost outwards.
    pub fn loops_around(&self, index: usize) -> impl Iterator<Item = usize> {
        let innermost = self.nodes[index].loop_end.map(|_| index).or(self.nodes[index].outer);
        std::iter::successors(innermost, |&head| self.nodes[head].outer)
    }
}

/// Which call a jump to `destination` ends. `calls` has each return address and its stack slot, outermost first.
///
/// SP must show that the return address is off the stack: it is above the slot, or on another stack altogether.
pub fn call_ended_by<Calls>(calls: Calls, destination: Address, sp: u16) -> Option<usize>
where
    Calls: DoubleEndedIterator<Item = (Address, u16)> + ExactSizeIterator + Clone,
{
    const DEEPEST_STACK: u16 = 0x800;
    let last = |fits: &dyn Fn(u16) -> bool| calls.clone().rposition(|(back, slot)| back == destination && fits(slot));
    last(&|slot| slot.wrapping_add(2) == sp)
        .or_else(|| last(&|slot| slot.wrapping_add(1).wrapping_sub(sp) > DEEPEST_STACK))
}
