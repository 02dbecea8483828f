//! Every instruction of a program's source, with where control comes from and where it goes.
//!
//! Invariant: an address that several pages could mean leads to the code in all of them.

use foldhash::{HashMap, HashSet};
use smallvec::SmallVec;

use super::flow::{following, successors};
use super::pointers::{self, Pointer};
use super::source_map::SourceMap;
use super::values::{Byte, Fetched};
use crate::isa::{self, Control, Instruction, Mnemonic, Operand};
use crate::program::contract::Place;
use crate::program::{Address, Line, Program, SymbolKind};
use crate::sim::Machine;

const LONGEST_PREAMBLE: usize = 24;

/// Indexes of [`CodeGraph::nodes`].
pub type Nodes = SmallVec<[usize; 2]>;

#[derive(Default)]
pub struct CodeGraph {
    pub nodes: Vec<Node>,
    /// The addresses that the source takes.
    pub pointers: Vec<Pointer>,
    by_address: HashMap<Address, Nodes>,
    /// The bytes that some absolute store names, in whatever page.
    named_by_stores: HashSet<Address>,
}

pub struct Node {
    /// Code under DISP has no page.
    pub place: Place,
    pub instruction: Instruction,
    /// An index into the program's lines. `None` for code in data, or inside another instruction.
    pub line: Option<usize>,
    /// Where it falls through, or its call comes back.
    pub next: Option<usize>,
    /// Where it jumps or calls.
    pub targets: Nodes,
    /// What falls through or jumps to it.
    pub predecessors: Nodes,
    pub callers: Nodes,
    pub is_entry: bool,
    pub is_labelled: bool,
    /// A pointer leads to it.
    pub is_taken: bool,
}

impl Node {
    pub fn control(&self) -> Control {
        self.instruction.form.control()
    }

    /// Where control goes on within the same call.
    pub fn successors(&self) -> impl Iterator<Item = usize> {
        let jumps = if self.control() == Control::Call { &[][..] } else { &self.targets };
        self.next.into_iter().chain(jumps.iter().copied())
    }

    /// The address and the size of its absolute store, if it is one.
    pub fn absolute_store(&self) -> Option<(Address, u16)> {
        let [to, from, _] = self.instruction.form.operands;
        let size = if from == Operand::A { 1 } else { 2 };
        (to == Operand::AtWord).then_some((Address(self.instruction.values[0] as u16), size))
    }
}

impl CodeGraph {
    /// Code that is stored in another form than it runs in, such as packed, is read from `machine`.
    pub fn new(map: &SourceMap, machine: Option<&Machine>) -> Self {
        let program = map.program;
        let mut graph = Self::default();
        let mut first = 0;
        for block in program.lines.chunk_by(|one, next| one.is_displaced == next.is_displaced) {
            let code = || block.iter().zip(first..).filter(|(line, _)| line.is_code);
            let is_packed = block[0].is_displaced
                && code().any(|(line, _)| u32::from(stored_instruction(program, line, 0).form.length()) != line.length);
            for (line, index) in code() {
                let instruction = match machine {
                    _ if !is_packed => stored_instruction(program, line, 0),
                    Some(machine) => machine.instruction_at(line.location.address),
                    None => break,
                };
                graph.add(place_of(line), instruction, Some(index));
            }
            first += block.len();
        }
        graph.link(|graph, from, address| graph.find_or_decode(map, from, address));
        let is_label = |kind| matches!(kind, SymbolKind::Label | SymbolKind::LocalLabel);
        for symbol in program.symbols.iter().filter(|symbol| is_label(symbol.kind)) {
            if let Some(place) = map.place_of(symbol) {
                graph.update(place, |node| node.is_labelled = true);
            }
        }
        graph.update(Place { address: program.start.entry, page: None }, |node| node.is_entry = true);
        let pointers = pointers::find(program, &graph);
        for pointer in pointers.iter().filter(|pointer| !pointer.is_number) {
            graph.update(pointer.place, |node| node.is_taken = true);
        }
        Self { pointers, ..graph }
    }

    /// For code that has no lines: what can be reached from an address without following calls.
    pub fn reached_from(entry: Address, decode: impl Fn(Address) -> Option<Instruction>) -> Self {
        let find = |graph: &mut Self, address| {
            let place = Place { address, page: None };
            let known = graph.at(place).next();
            Nodes::from_iter(known.or_else(|| Some(graph.add(place, decode(address)?, None))))
        };
        let mut graph = Self::default();
        for index in find(&mut graph, entry) {
            graph.nodes[index].is_entry = true;
        }
        graph.link(|graph, from, address| {
            let node = &graph.nodes[from];
            let is_followed = successors(&node.instruction, node.place.address).contains(&Some(address));
            if is_followed { find(graph, address) } else { Nodes::new() }
        });
        graph
    }

    /// The instructions that begin at a place.
    pub fn at(&self, place: Place) -> impl Iterator<Item = usize> {
        let nodes = self.by_address.get(&place.address).into_iter().flatten().copied();
        nodes.filter(move |&index| self.nodes[index].place.page.zip(place.page).is_none_or(|(own, page)| own == page))
    }

    /// The instructions that always run just before one, in order: back to a label, or to where a branch leads.
    pub fn preamble(&self, mut index: usize) -> Vec<usize> {
        let mut preamble = Vec::new();
        while preamble.len() < LONGEST_PREAMBLE {
            let node = &self.nodes[index];
            let is_entered = node.is_labelled || node.is_taken || node.is_entry || !node.callers.is_empty();
            let mut others = node.predecessors.iter().filter(|&&before| before != index);
            match (others.next(), others.next()) {
                (Some(&before), None) if !is_entered && self.nodes[before].next == Some(index) => index = before,
                _ => break,
            }
            preamble.push(index);
        }
        preamble.reverse();
        preamble
    }

    /// An instruction, with the operand bytes that a store names left unknown.
    pub fn fetch(&self, index: usize) -> Fetched {
        let Node { place, instruction, .. } = self.nodes[index];
        let mut bytes = [Byte::ANY; 4];
        for (offset, byte) in instruction.encode().enumerate() {
            if !self.named_by_stores.contains(&Address(place.address.0.wrapping_add(offset as u16))) {
                bytes[offset] = byte.into();
            }
        }
        Fetched { form: instruction.form, bytes }
    }

    /// Whether a store names the operand of a jump or a call.
    pub fn is_redirected(&self, index: usize) -> bool {
        let node = &self.nodes[index];
        let operand = Address(node.place.address.0.wrapping_add(1));
        matches!(node.control(), Control::Jump | Control::Call)
            && node.instruction.form.length() > 1
            && self.named_by_stores.contains(&operand)
    }

    /// `jp (hl)`, a patched jump, or a RET to what has just been pushed.
    pub fn is_computed_jump(&self, index: usize) -> bool {
        let node = &self.nodes[index];
        let is_push = |&before: &usize| {
            let form = self.nodes[before].instruction.form;
            form.mnemonic == Mnemonic::Push || form.operands[0] == Operand::AtSp
        };
        match node.control() {
            Control::IndirectJump => true,
            Control::Jump => self.is_redirected(index),
            Control::Return => node.predecessors.iter().any(is_push),
            _ => false,
        }
    }

    pub fn indexes_where(&self, holds: impl Fn(&Node) -> bool) -> impl Iterator<Item = usize> {
        (0..self.nodes.len()).filter(move |&index| holds(&self.nodes[index]))
    }

    fn add(&mut self, place: Place, instruction: Instruction, line: Option<usize>) -> usize {
        let node = Node {
            place,
            instruction,
            line,
            next: None,
            targets: Nodes::new(),
            predecessors: Nodes::new(),
            callers: Nodes::new(),
            is_entry: false,
            is_labelled: false,
            is_taken: false,
        };
        if let Some((address, size)) = node.absolute_store() {
            self.named_by_stores.extend((0..size).map(|offset| Address(address.0.wrapping_add(offset))));
        }
        self.by_address.entry(place.address).or_default().push(self.nodes.len());
        self.nodes.push(node);
        self.nodes.len() - 1
    }

    fn update(&mut self, place: Place, change: fn(&mut Node)) {
        for index in self.at(place).collect::<Nodes>() {
            change(&mut self.nodes[index]);
        }
    }

    /// `find` gives the nodes that an address means in a node, and may add some.
    fn link(&mut self, mut find: impl FnMut(&mut Self, usize, Address) -> Nodes) {
        let mut index = 0;
        while let Some(&Node { place, instruction, .. }) = self.nodes.get(index) {
            let [next, jump] = successors(&instruction, place.address);
            let is_adjacent = self
                .nodes
                .get(index + 1)
                .is_some_and(|after| Some(after.place) == next.map(|address| Place { address, page: place.page }));
            let next = if is_adjacent { Some(index + 1) } else { next.and_then(|next| find(self, index, next).pop()) };
            if let Some(next) = next {
                self.nodes[next].predecessors.push(index);
            }
            let target = jump.or(instruction.destination(place.address));
            let targets = target.map(|target| find(self, index, target)).unwrap_or_default();
            for &target in &targets {
                let node = &mut self.nodes[target];
                if jump.is_some() { node.predecessors.push(index) } else { node.callers.push(index) }
            }
            self.nodes[index].next = next;
            self.nodes[index].targets = targets;
            index += 1;
        }
    }

    fn find_or_decode(&mut self, map: &SourceMap, from: usize, address: Address) -> Nodes {
        let program = map.program;
        let node = &self.nodes[from];
        let meant = pointers::meant_by(program, node.line, node.place, address);
        let found: Nodes = self.at(meant).collect();
        let place = map.near(node.place, address);
        let Some(line) = map.line(place).filter(|_| found.is_empty()) else {
            return if found.is_empty() { self.at(Place { address, page: None }).collect() } else { found };
        };
        // Data after a call is its arguments, which the routine skips.
        if node.control() == Control::Call && following(&node.instruction, node.place.address) == address {
            let after = node.line.and_then(|own| program.lines[own + 1..].iter().take(64).find(|line| line.is_code));
            return after.map(|line| self.at(place_of(line)).collect()).unwrap_or_default();
        }
        let place = Place { address, ..place_of(line) };
        let instruction = stored_instruction(program, line, address.0 - line.location.address.0);
        let known = self.at(place).next();
        Nodes::from_iter([known.unwrap_or_else(|| self.add(place, instruction, None))])
    }
}

/// Where a line's bytes run.
pub fn place_of(line: &Line) -> Place {
    Place { address: line.location.address, page: Some(line.location.page).filter(|_| !line.is_displaced) }
}

/// The image, from a line's first byte on.
pub fn stored_bytes<'p>(program: &'p Program, line: &Line) -> &'p [u8] {
    program.memory.bytes().get(program.memory.index(line.stored)..).unwrap_or_default()
}

fn stored_instruction(program: &Program, line: &Line, offset: u16) -> Instruction {
    isa::decode(stored_bytes(program, line).get(offset.into()..).unwrap_or_default(), isa::Cpu::Z80N)
}

/// The nodes that `edges` leads to from some nodes, those included.
pub fn reach<Edges: IntoIterator<Item = usize>>(
    from: impl IntoIterator<Item = usize>,
    edges: impl Fn(usize) -> Edges,
) -> HashSet<usize> {
    let mut reached = HashSet::default();
    let mut unvisited = Vec::from_iter(from);
    while let Some(index) = unvisited.pop() {
        if reached.insert(index) {
            unvisited.extend(edges(index));
        }
    }
    reached
}
