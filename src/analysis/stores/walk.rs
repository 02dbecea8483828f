//! Follows one pointer forward from where its address is taken, to find what is stored through it.
//!
//! A register is tainted while its value derives from the pointer. A value that is loaded through it is not.
//!
//! Invariant: a walk ends only where nothing is tainted, or else the pointer escapes.

use foldhash::HashMap;
use smallvec::SmallVec;

use super::extents::{Extent, Extents};
use super::table::Mark;
use crate::analysis::code::{CodeGraph, Nodes};
use crate::analysis::flow::following;
use crate::analysis::pointers::{self, Pointer, shares_slot};
use crate::analysis::values::{self, BC, Bits, Byte, DE, HL, SP, Store, Surroundings, Word};
use crate::analysis::values::{execute, index_of, joined, learn, split};
use crate::isa::{Control, Form, Mnemonic, Operand, RegisterSet};
use crate::program::contract::Place;
use crate::program::{Address, Register};

/// After this many instructions even a loop of known count is no longer unrolled.
const UNROLLED_STEPS: usize = 1000;
const MOST_STEPS: usize = 1500;
const DEEPEST_STACK: usize = 24;

type State = values::State<Path>;

#[derive(Clone, Default, PartialEq, Eq)]
struct Path {
    tainted: RegisterSet,
    /// What has been pushed since the walk began.
    stack: Vec<Stacked>,
    /// The pointer has served as a jump's destination, or to put code under DISP in place. What is left is no pointer.
    is_spent: bool,
    /// SP was set to the pointer itself, so pushes go below it.
    is_stack_top: bool,
    /// The last address that was loaded into HL, for the page of a copy's source.
    source: Option<Place>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Stacked {
    word: Word,
    is_tainted: bool,
    /// For a return address, the call.
    call: Option<usize>,
}

/// Memory of which nothing is known. It keeps the stores of one instruction.
#[derive(Default)]
struct Recorder(SmallVec<[(Bits, Byte); 2]>);

impl Surroundings for Recorder {
    type Path = Path;

    fn load(&mut self, _: &State, _: Bits) -> Byte {
        Byte::ANY
    }

    fn store(&mut self, _: &mut State, address: Bits, byte: Byte, _: Store) {
        self.0.push((address, byte));
    }
}

pub fn follow(graph: &CodeGraph, extents: &Extents, pointer: &Pointer) -> Vec<Mark> {
    let mut walk = Walk {
        graph,
        extents,
        pointer,
        waiting: Vec::new(),
        met: HashMap::default(),
        steps: 0,
        has_escaped: pointer.node.is_none(),
        unknown_stores: Vec::new(),
        marks: Vec::new(),
    };
    walk.waiting.extend(pointer.node.map(|node| (node, state_before(graph, extents, node))));
    while let Some((index, state)) = walk.waiting.pop() {
        walk.step(index, state);
    }
    if walk.has_escaped && !pointer.is_number {
        walk.mark_all(extents.to_next_label(pointer.place), pointer.taker);
    }
    walk.marks
}

/// The bytes that an absolute store writes, as far as the instructions before it show them.
pub fn stored_values(graph: &CodeGraph, extents: &Extents, index: usize) -> impl Iterator<Item = Option<u8>> {
    let mut recorder = Recorder::default();
    execute(&graph.fetch(index), &mut state_before(graph, extents, index), &mut recorder);
    recorder.0.into_iter().map(|(_, byte)| known(byte))
}

fn known(byte: Byte) -> Option<u8> {
    byte.bits().get().map(|value| value as u8)
}

fn state_before(graph: &CodeGraph, extents: &Extents, index: usize) -> State {
    let mut state = State::unknown();
    for before in graph.preamble(index) {
        let fetched = graph.fetch(before);
        if matches!(fetched.form.control(), Control::Call | Control::Repeat) {
            state = State::unknown();
        } else {
            execute(&fetched, &mut state, &mut Recorder::default());
            learn(fetched.form, &mut state, false);
            note_source(graph, extents, before, &mut state.path);
        }
    }
    state
}

fn note_source(graph: &CodeGraph, extents: &Extents, index: usize, path: &mut Path) {
    let node = &graph.nodes[index];
    if let [Operand::Hl, Operand::Word, _] = node.instruction.form.operands {
        let address = Address(node.instruction.values[1] as u16);
        path.source = Some(pointers::meant_by(extents.map.program, node.line, node.place, address));
    }
}

struct Walk<'a> {
    graph: &'a CodeGraph,
    extents: &'a Extents<'a>,
    pointer: &'a Pointer,
    waiting: Vec<(usize, State)>,
    /// What has been known at each branch, with each shape of the stack.
    met: HashMap<(usize, Vec<Option<usize>>), State>,
    steps: usize,
    has_escaped: bool,
    /// The instructions that have been found to store through the pointer at an address that is not known.
    unknown_stores: Vec<usize>,
    marks: Vec<Mark>,
}

impl Walk<'_> {
    fn step(&mut self, index: usize, mut state: State) {
        let is_taker = self.steps == 0;
        if !is_taker && state.path.tainted.is_empty() && !state.path.has_tainted_stack() {
            return;
        }
        self.steps += 1;
        if self.steps > MOST_STEPS {
            return self.lose(&state);
        }
        let node = &self.graph.nodes[index];
        let fetched = self.graph.fetch(index);
        let form = fetched.form;
        if form.control() == Control::Repeat {
            self.repeat(index, &mut state);
            return self.go(node.next, state);
        }
        let stores_through_pointer = state.path.tainted.intersects(form.stores_through());
        let stacked = index_of(form.operands[usize::from(form.mnemonic == Mnemonic::Ex)]).filter(|_| uses_stack(form));
        let old_word = stacked.map_or(fetched.field(0), |register| state.word(register));
        let mut recorder = Recorder::default();
        let condition = execute(&fetched, &mut state, &mut recorder).get();
        if stores_through_pointer {
            self.mark_stores(index, &state, recorder);
        }
        note_source(self.graph, self.extents, index, &mut state.path);
        if uses_stack(form) {
            self.use_stack(form, stacked, old_word, is_taker, &mut state);
        } else if form.control() == Control::Next {
            self.spread_taint(form, is_taker, &mut state);
        }
        if matches!(form.control(), Control::Next | Control::Halt) {
            return self.go(node.next, state);
        }
        let is_unrolled = condition.is_some() && self.steps < UNROLLED_STEPS && node.targets[..] != [index];
        if !is_unrolled && !self.join(index, &mut state) {
            return;
        }
        // Joined paths may go either way.
        let condition = condition.filter(|_| is_unrolled || !form.is_conditional());
        if condition != Some(1) {
            let mut state = state.clone();
            learn(form, &mut state, false);
            self.go(node.next, state);
        }
        if condition != Some(0) {
            learn(form, &mut state, true);
            self.transfer(index, state);
        }
    }

    fn transfer(&mut self, index: usize, mut state: State) {
        let node = &self.graph.nodes[index];
        let operand = node.instruction.form.operands[0];
        let mut recorder = Recorder::default();
        let targets: Nodes = match node.control() {
            Control::Return => {
                values::pop(&mut state, &mut recorder);
                match state.path.stack.pop() {
                    Some(Stacked { call: Some(call), .. }) => self.graph.nodes[call].next.into_iter().collect(),
                    Some(Stacked { word, is_tainted, .. }) => self.computed_jump(index, word, is_tainted, &mut state),
                    None => Nodes::new(),
                }
            }
            Control::IndirectJump => {
                let word = index_of(operand).map_or([Byte::ANY; 2], |register| state.word(register));
                let is_tainted = state.path.is_tainted(operand);
                self.computed_jump(index, word, is_tainted, &mut state)
            }
            _ if self.graph.is_redirected(index) => {
                self.lose(&state);
                node.targets.clone()
            }
            _ => node.targets.clone(),
        };
        if node.control() == Control::Call {
            let word = split(u32::from(following(&node.instruction, node.place.address).0).into());
            values::push(&mut state, &mut recorder, word, Store::Vital);
            if state.path.tainted.intersects(Register::Sp) {
                self.mark_stores(index, &state, recorder);
            }
            self.push(&mut state, Stacked { word, is_tainted: false, call: Some(index) });
        }
        if targets.is_empty() {
            self.lose(&state);
        }
        self.waiting.extend(targets.into_iter().map(|target| (target, state.clone())));
    }

    fn computed_jump(&self, index: usize, word: Word, is_tainted: bool, state: &mut State) -> Nodes {
        state.path.is_spent |= is_tainted;
        let Some(address) = joined(word).get() else { return Nodes::new() };
        let from = self.graph.nodes[index].place;
        self.graph.at(pointers::meant_by(self.extents.map.program, None, from, Address(address as u16))).collect()
    }

    fn go(&mut self, next: Option<usize>, state: State) {
        match next {
            Some(next) => self.waiting.push((next, state)),
            None => self.lose(&state),
        }
    }

    /// The path cannot be followed, so whatever is tainted escapes.
    fn lose(&mut self, state: &State) {
        let path = &state.path;
        self.escape_if(!(path.tainted - Register::Sp).is_empty() || path.has_tainted_stack(), state);
    }

    fn escape_if(&mut self, escapes: bool, state: &State) {
        self.has_escaped |= escapes && !state.path.is_spent;
    }

    /// Adds what has been known at this branch before. Tells whether the path brings anything new.
    fn join(&mut self, index: usize, state: &mut State) -> bool {
        let key = (index, state.path.stack.iter().map(|stacked| stacked.call).collect());
        if let Some(before) = self.met.get(&key) {
            state.join_registers(before);
            let path = &mut state.path;
            path.tainted |= before.path.tainted;
            path.is_spent &= before.path.is_spent;
            path.is_stack_top |= before.path.is_stack_top;
            path.source = path.source.filter(|_| path.source == before.path.source);
            for (own, other) in path.stack.iter_mut().zip(&before.path.stack) {
                own.word = [own.word[0].join(other.word[0]), own.word[1].join(other.word[1])];
                own.is_tainted |= other.is_tainted;
            }
            if state == before {
                return false;
            }
        }
        self.met.insert(key, state.clone());
        true
    }

    /// PUSH, POP or `ex (sp),hl`. `register` is the index of its register, which held `old_word`.
    fn use_stack(&mut self, form: &Form, register: Option<usize>, old_word: Word, is_taker: bool, state: &mut State) {
        let operand = form.operands[usize::from(form.mnemonic == Mnemonic::Ex)];
        let pushed = Stacked { word: old_word, is_tainted: is_taker || state.path.is_tainted(operand), call: None };
        if let (Some(register), Mnemonic::Pop | Mnemonic::Ex) = (register, form.mnemonic) {
            let popped = state.path.stack.pop();
            state.set_word(register, popped.map_or([Byte::ANY; 2], |popped| popped.word));
            state.path.set_taint(registers_of(operand), popped.is_some_and(|popped| popped.is_tainted));
        }
        if form.mnemonic != Mnemonic::Pop {
            self.push(state, pushed);
        }
    }

    fn push(&mut self, state: &mut State, stacked: Stacked) {
        state.path.stack.push(stacked);
        if state.path.stack.len() > DEEPEST_STACK {
            let oldest = state.path.stack.remove(0);
            self.escape_if(oldest.is_tainted, state);
        }
    }

    fn spread_taint(&mut self, form: &Form, is_taker: bool, state: &mut State) {
        use Mnemonic::*;
        use Register::{A, AfAlt, Bc, BcAlt, D, De, DeAlt, E, F, H, Hl, HlAlt, L, Sp};
        let written = form.writes() - F;
        let is_sent = form.writes_memory() || form.writes_port() || form.mnemonic == Nextreg;
        // A saved SP is only loaded back.
        let sends_pointer = form.operands[1] != Operand::Sp && state.path.is_tainted(form.operands[1]);
        self.escape_if(is_sent && (is_taker || sends_pointer), state);
        if written.intersects(Sp) || form.operands[1] == Operand::Sp {
            self.escape_if(state.path.has_tainted_stack(), state);
        }
        if written.intersects(Sp) {
            state.path.stack.clear();
            state.path.is_stack_top = state.pair(SP).get().is_some();
        }
        let path = &mut state.path;
        match (form.mnemonic, form.operands[0]) {
            _ if is_taker => path.tainted |= written,
            (Ex, Operand::De) => path.swap_taints(&[(D, H), (E, L)]),
            (Ex, _) => path.swap_taints(&[(A, AfAlt)]),
            (Exx, _) => path.swap_taints(&[(Bc, BcAlt), (De, DeAlt), (Hl, HlAlt)]),
            (Ld, _) if form.reads_memory() => path.set_taint(written, false),
            (In, _) | (Xor | Sub, Operand::A) => path.set_taint(written, false),
            _ if form.reads_memory() || form.writes_memory() => {}
            _ => path.set_taint(written, path.tainted.intersects(form.reads() - (RegisterSet::from(Sp) - written))),
        }
    }

    /// A whole block instruction.
    fn repeat(&mut self, index: usize, state: &mut State) {
        use Mnemonic::*;
        let form = self.graph.nodes[index].instruction.form;
        let is_copy = form.stores_through().intersects(Register::De);
        let counts_in_b = form.reads_port() || form.writes_port();
        let count = if counts_in_b { state.pair(BC) >> 8 } else { state.pair(BC) };
        let count = count.get().filter(|&count| count > 0 && !matches!(form.mnemonic, Cpir | Cpdr));
        if state.path.tainted.intersects(form.stores_through()) {
            self.mark_block(index, count, is_copy, state);
        }
        let hl_step = match form.mnemonic {
            Lddr | Lddrx | Cpdr | Indr | Otdr => -1,
            Ldpirx => 0,
            _ => 1,
        };
        let de_step = if form.mnemonic == Lddr { -1 } else { 1 };
        for (register, step) in [(HL, hl_step), (DE, de_step)].into_iter().take(1 + usize::from(is_copy)) {
            match count {
                Some(count) => state.step_pair(register, step * count as i32),
                None => state.set_pair(register, Bits::ANY_WORD),
            }
        }
        state.set_pair(BC, Bits::ANY_WORD);
        state.set_flags(0xFF, Bits::ANY_BYTE);
        learn(form, state, false);
        state.path.set_taint(if counts_in_b { Register::B } else { Register::Bc }.into(), false);
    }

    fn mark_block(&mut self, index: usize, count: Option<u32>, is_copy: bool, state: &mut State) {
        let node = &self.graph.nodes[index];
        let is_downward = matches!(node.instruction.form.mnemonic, Mnemonic::Lddr | Mnemonic::Indr);
        let Some(first) = state.pair(if is_copy { DE } else { HL }).get().map(|first| first as u16) else {
            return self.mark_unknown_store(index, false);
        };
        let first_place = self.place_at(first);
        let extents = match (count, is_downward) {
            (Some(count), false) => self.by_slots(first, count),
            (Some(count), true) => self.by_slots(first.wrapping_sub((count - 1) as u16), count),
            (None, _) if self.pointer.is_number => vec![(first_place, 1)],
            (None, false) => self.extents.to_end_of_code(first_place),
            (None, true) => self.extents.below(self.place_at(first.wrapping_add(1)), true),
        };
        let source = self.source_of_copy(state).filter(|_| is_copy);
        let installed: Vec<_> =
            source.into_iter().flat_map(|source| self.extents.installed_by(source, Address(first))).collect();
        for (place, length) in extents {
            let mut next = u32::from(place.address.0);
            let end = next + length;
            for code in installed.iter().filter(|code| code.start < end && code.end > u32::from(place.address.0)) {
                self.mark_between(place, next, code.start, node.place);
                next = next.max(code.end);
                state.path.is_spent = true;
            }
            self.mark_between(place, next, end, node.place);
        }
    }

    fn source_of_copy(&self, state: &State) -> Option<Place> {
        let address = Address(state.pair(HL).get()? as u16);
        let loaded = state.path.source.filter(|loaded| shares_slot(self.extents.map.program, loaded.address, address));
        Some(Place { address, page: loaded.and_then(|loaded| loaded.page) })
    }

    fn mark_stores(&mut self, index: usize, state: &State, recorder: Recorder) {
        let node = &self.graph.nodes[index];
        let is_push = node.instruction.form.stores_through().intersects(Register::Sp);
        for (address, byte) in recorder.0 {
            match address.get() {
                Some(address) => {
                    let place = self.place_at(address as u16);
                    self.marks.push(Mark { place, length: 1, writer: node.place, value: known(byte) });
                }
                None => self.mark_unknown_store(index, is_push && state.path.is_stack_top),
            }
        }
    }

    fn mark_unknown_store(&mut self, index: usize, is_below: bool) {
        if self.pointer.is_number || self.unknown_stores.contains(&index) {
            return;
        }
        self.unknown_stores.push(index);
        let place = self.pointer.place;
        let extents = if is_below { self.extents.below(place, false) } else { self.extents.to_next_label(place) };
        self.mark_all(extents, self.graph.nodes[index].place);
    }

    fn mark_all(&mut self, extents: Vec<Extent>, writer: Place) {
        self.marks.extend(extents.into_iter().map(|(place, length)| Mark { place, length, writer, value: None }));
    }

    /// In the page of `place`.
    fn mark_between(&mut self, place: Place, first: u32, end: u32, writer: Place) {
        if first < end {
            self.mark_all(vec![(Place { address: Address(first as u16), ..place }, end - first)], writer);
        }
    }

    /// The pointer's page counts only in its own slot.
    fn place_at(&self, address: u16) -> Place {
        let Place { address: own, page } = self.pointer.place;
        Place {
            address: Address(address),
            page: page.filter(|_| shares_slot(self.extents.map.program, own, Address(address))),
        }
    }

    fn by_slots(&self, mut first: u16, mut count: u32) -> Vec<Extent> {
        let size = self.extents.map.program.memory.device().page_size;
        let mut extents = Vec::new();
        while count > 0 {
            let length = count.min(size - u32::from(first) % size);
            extents.push((self.place_at(first), length));
            first = first.wrapping_add(length as u16);
            count -= length;
        }
        extents
    }
}

impl Path {
    fn is_tainted(&self, operand: Operand) -> bool {
        self.tainted.intersects(registers_of(operand))
    }

    fn has_tainted_stack(&self) -> bool {
        self.stack.iter().any(|stacked| stacked.is_tainted)
    }

    fn set_taint(&mut self, registers: RegisterSet, is_tainted: bool) {
        self.tainted = if is_tainted { self.tainted | registers } else { self.tainted - registers };
    }

    fn swap_taints(&mut self, pairs: &[(Register, Register)]) {
        let before = self.tainted;
        for &(one, other) in pairs {
            self.set_taint(one.into(), before.intersects(other));
            self.set_taint(other.into(), before.intersects(one));
        }
    }
}

/// Flags are never tainted.
fn registers_of(operand: Operand) -> RegisterSet {
    operand.register().map_or(RegisterSet::EMPTY, |register| RegisterSet::from(register) - Register::F)
}

fn uses_stack(form: &Form) -> bool {
    matches!(form.mnemonic, Mnemonic::Push | Mnemonic::Pop) || form.operands[0] == Operand::AtSp
}
