//! Follows one pointer forward from where its address is taken, to find what is stored through it.
//!
//! A register is tainted while its value derives from the pointer. A value that is loaded through it is not.
//!
//! Invariant: a walk ends only where nothing is tainted, or else the pointer escapes.

mod marks;

use foldhash::HashMap;
use smallvec::SmallVec;

use super::extents::Extents;
use super::table::Mark;
use crate::analysis::code::{CodeGraph, Nodes, stored_bytes};
use crate::analysis::flow::following;
use crate::analysis::liveness::Liveness;
use crate::analysis::pointers::{self, Pointer};
use crate::analysis::values::{self, Byte, Domains, Pool, SP, Store, Surroundings, Word};
use crate::analysis::values::{constant_word, execute, index_of, learn, split};
use crate::isa::{Control, Form, Mnemonic, Operand, RegisterSet};
use crate::program::contract::Place;
use crate::program::{Address, Line, Register};

/// After this many instructions even a loop of known count is no longer unrolled.
const UNROLLED_STEPS: usize = 1000;
const MOST_STEPS: usize = 5000;
const RET: u8 = 0xC9;
const DEEPEST_STACK: usize = 24;

type State = values::State<Path>;

#[derive(Clone, Copy)]
pub struct Ground<'a> {
    pub graph: &'a CodeGraph,
    pub extents: &'a Extents<'a>,
    pub liveness: &'a Liveness,
}

/// What is done with a pointer.
#[derive(Clone, Default)]
pub struct Uses {
    pub marks: Vec<Mark>,
    /// For a pointer that has been read back from memory: the instructions that store through it.
    pub writers: Vec<usize>,
    /// Those that load through it, each with the field that it reads if that is known.
    pub readers: Vec<(usize, Option<Field>)>,
    /// The bytes in which it is stored.
    pub kept: Vec<Address>,
    /// The instructions that store it through another pointer, at an address that only that one's walk knows.
    pub senders: Vec<usize>,
    pub has_escaped: bool,
    /// Something is subtracted from it.
    pub goes_down: bool,
}

/// An address, and the same place in other records of this size. The size is 0 for that one address.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Field {
    pub address: Address,
    pub stride: u16,
}

impl Field {
    pub fn holds(&self, address: Address) -> bool {
        address.0.abs_diff(self.address.0).is_multiple_of(self.stride)
    }
}

#[derive(Clone, Default, PartialEq, Eq)]
struct Path {
    /// A loop steps an index register by multiples of this, and the walk has kept its first value.
    stride: u16,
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

/// Memory of which nothing is known. It keeps the addresses that one instruction uses.
struct Recorder<'a> {
    pool: &'a mut Pool,
    loads: SmallVec<[Word; 2]>,
    stores: SmallVec<[Word; 2]>,
}

impl<'a> Recorder<'a> {
    fn new(pool: &'a mut Pool) -> Self {
        Self { pool, loads: SmallVec::new(), stores: SmallVec::new() }
    }
}

impl Surroundings for Recorder<'_> {
    type Path = Path;

    fn pool(&mut self) -> &mut Pool {
        self.pool
    }

    fn load(&mut self, _: &mut State, address: Word) -> Byte {
        self.loads.push(address);
        Byte::ANY
    }

    fn store(&mut self, _: &mut State, address: Word, _: Byte, _: Store) {
        self.stores.push(address);
    }
}

impl Uses {
    /// Takes in the uses of the same pointer after it has been read back.
    pub fn add(&mut self, other: &Self) {
        fn merge<T: Ord>(own: &mut Vec<T>, others: impl Iterator<Item = T>) {
            own.extend(others);
            own.sort_unstable();
            own.dedup();
        }
        merge(&mut self.writers, other.writers.iter().copied());
        merge(&mut self.readers, other.readers.iter().map(|reader| (reader.0, None)));
        merge(&mut self.kept, other.kept.iter().copied());
        merge(&mut self.senders, other.senders.iter().copied());
        self.has_escaped |= other.has_escaped;
        self.goes_down |= other.goes_down;
    }

    /// It grows with each new use.
    pub fn size(&self) -> usize {
        self.readers.len() + self.writers.len() + self.kept.len() + self.senders.len() + usize::from(self.has_escaped)
    }
}

pub fn follow(ground: Ground, pointer: &Pointer, pool: &mut Pool) -> Uses {
    let Some(node) = pointer.node else {
        let line = ground.extents.map.line(pointer.taker);
        if line.is_some_and(|line| is_vector_table(ground, line)) {
            return Uses::default();
        }
        // Any word of the statement may be the one, and they are all read alike.
        let length = line.map_or(1, |line| line.length.min(0x200));
        let kept = (0..length as u16).map(|offset| Address(pointer.taker.address.0.wrapping_add(offset)));
        let holds = |&address: &Address| {
            let memory = &ground.extents.map.program.memory;
            let index = ground.extents.map.line(pointer.taker).map(|line| memory.index(line.stored));
            let byte = index.and_then(|index| {
                memory.bytes().get(index + usize::from(address.0.wrapping_sub(pointer.taker.address.0)))
            });
            byte.is_some_and(|byte| pointer.place.address.0.to_le_bytes().contains(byte))
        };
        let exact: Vec<_> = kept.clone().filter(holds).collect();
        return Uses { kept: if exact.is_empty() { kept.collect() } else { exact }, ..Uses::default() };
    };
    let state = state_before(ground, node, pool);
    let mut uses = Walk::new(ground, Some(pointer), pool).run(node, state);
    // Interrupts push too, and no walk sees that.
    if ground.graph.nodes[node].instruction.form.operands[0] == Operand::Sp {
        let stack =
            ground.extents.below(pointer.place, false).into_iter().filter(|below| ground.extents.is_data(below.0));
        uses.marks.extend(stack.map(|(place, length)| Mark { place, length, writer: pointer.taker, is_open: true }));
    }
    uses
}

/// Only the CPU reads the 257 equal bytes of an IM 2 table.
fn is_vector_table(ground: Ground, line: &Line) -> bool {
    let bytes = stored_bytes(ground.extents.map.program, line).get(..line.length as usize).unwrap_or_default();
    bytes.len() == 257 && bytes.iter().all(|&byte| byte == bytes[0])
}

/// For an instruction that may read a pointer from memory, or has one patched into its operand.
pub fn follow_read(ground: Ground, reader: usize, pool: &mut Pool) -> Uses {
    let form = ground.graph.nodes[reader].instruction.form;
    let is_copy = form.stores_through().intersects(Register::De) && form.reads_memory();
    match () {
        () if is_copy => Uses { has_escaped: true, ..Uses::default() },
        () if form.control() != Control::Next || form.reads_memory() && form.writes_memory() => Uses::default(),
        () => Walk::new(ground, None, pool).run(reader, State::unknown()),
    }
}

fn state_before(ground: Ground, index: usize, pool: &mut Pool) -> State {
    let mut state = State::unknown();
    for before in ground.graph.preamble(index) {
        let fetched = ground.graph.fetch(before);
        if matches!(fetched.form.control(), Control::Call | Control::Repeat) {
            state = State::unknown();
        } else {
            let condition = execute(&fetched, &mut state, &mut Recorder::new(pool));
            learn(fetched.form, condition, &mut state, false, pool);
            note_source(ground, before, &mut state.path);
        }
    }
    state
}

fn note_source(ground: Ground, index: usize, path: &mut Path) {
    let node = &ground.graph.nodes[index];
    if let [Operand::Hl, Operand::Word, _] = node.instruction.form.operands {
        let address = Address(node.instruction.values[1] as u16);
        path.source = Some(pointers::meant_by(ground.extents.map.program, node.line, node.place, address));
    }
}

struct Walk<'a> {
    ground: Ground<'a>,
    graph: &'a CodeGraph,
    extents: &'a Extents<'a>,
    /// `None` for one that has been read back from memory.
    pointer: Option<&'a Pointer>,
    pool: &'a mut Pool,
    waiting: Vec<(usize, State)>,
    /// What has been known at each branch, with each shape of the stack.
    met: HashMap<(usize, Vec<Option<usize>>), State>,
    steps: usize,
    /// The instructions that store through the pointer at an address that is not known, and whether they push.
    unknown_stores: Vec<(usize, bool)>,
    /// Those that store to one field of each record.
    field_stores: Vec<(usize, Field)>,
    uses: Uses,
}

impl<'a> Walk<'a> {
    fn new(ground: Ground<'a>, pointer: Option<&'a Pointer>, pool: &'a mut Pool) -> Self {
        Self {
            ground,
            graph: ground.graph,
            extents: ground.extents,
            pointer,
            pool,
            waiting: Vec::new(),
            met: HashMap::default(),
            steps: 0,
            unknown_stores: Vec::new(),
            field_stores: Vec::new(),
            uses: Uses::default(),
        }
    }

    fn run(mut self, taker: usize, state: State) -> Uses {
        self.waiting.push((taker, state));
        while let Some((index, state)) = self.waiting.pop() {
            self.step(index, state);
        }
        self.mark_unknown_stores();
        self.uses.add(&Uses::default());
        self.uses
    }

    fn step(&mut self, index: usize, mut state: State) {
        let is_taker = self.steps == 0;
        state.path.tainted =
            state.path.tainted - (state.path.tainted - self.ground.liveness.before(index) - Register::Sp);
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
        let reads_through_pointer = form.reads_memory() && state.path.tainted.intersects(form.address_registers());
        let stacked = index_of(form.operands[usize::from(form.mnemonic == Mnemonic::Ex)]).filter(|_| uses_stack(form));
        let old_word = stacked.map_or(fetched.field(0), |register| state.word(register));
        let mut recorder = Recorder::new(self.pool);
        let condition = execute(&fetched, &mut state, &mut recorder);
        let Recorder { loads, stores, .. } = recorder;
        if stores_through_pointer {
            self.mark_stores(index, &state, &stores);
        }
        if reads_through_pointer && !self.is_number() {
            let address = loads.first().and_then(|&address| constant_word(address));
            self.uses
                .readers
                .push((index, address.map(|address| Field { address: Address(address), stride: state.path.stride })));
        }
        note_source(self.ground, index, &mut state.path);
        if uses_stack(form) {
            self.use_stack(form, stacked, old_word, is_taker, &mut state);
        } else if form.control() == Control::Next {
            self.spread_taint(index, form, is_taker, &stores, &mut state);
        }
        if matches!(form.control(), Control::Next | Control::Halt) {
            return self.go(node.next, state);
        }
        let outcome = condition.outcome(self.pool, &state.domains);
        let is_unrolled =
            outcome.is_some() && state.path.stride == 0 && self.steps < UNROLLED_STEPS && node.targets[..] != [index];
        if !is_unrolled && !self.join(index, &mut state) {
            return;
        }
        // Joined paths may go either way.
        let outcome = outcome.filter(|_| is_unrolled || !form.is_conditional());
        if outcome != Some(true) {
            let mut state = state.clone();
            learn(form, condition, &mut state, false, self.pool);
            self.go(node.next, state);
        }
        if outcome != Some(false) {
            self.transfer(index, state);
        }
    }

    fn transfer(&mut self, index: usize, mut state: State) {
        let node = &self.graph.nodes[index];
        let operand = node.instruction.form.operands[0];
        let ignores_it =
            |&callee: &usize| !self.ground.liveness.inputs(callee).intersects(state.path.tainted - Register::Sp);
        if node.control() == Control::Call
            && !state.path.tainted.intersects(Register::Sp)
            && !self.graph.is_redirected(index)
            && !node.targets.is_empty()
            && node.targets.iter().all(ignores_it)
        {
            return self.step_over(index, state);
        }
        let targets: Nodes = match node.control() {
            Control::Return => {
                values::pop(&mut state, &mut Recorder::new(self.pool));
                match state.path.stack.pop() {
                    Some(Stacked { call: Some(call), .. }) => self.graph.nodes[call].next.into_iter().collect(),
                    Some(Stacked { word, is_tainted, .. }) => self.computed_jump(index, word, is_tainted, &mut state),
                    None if self.is_number() => return,
                    // With nowhere to go it ends a handler or the program, and leaves the pointer behind.
                    None if node.line.is_some() && self.ground.liveness.returns_to(index).is_empty() => return,
                    None => self.ground.liveness.returns_to(index).into(),
                }
            }
            Control::IndirectJump => {
                let word = index_of(operand).map_or([Byte::ANY; 2], |register| state.word(register));
                let is_tainted = state.path.is_tainted(operand);
                self.computed_jump(index, word, is_tainted, &mut state)
            }
            _ if self.graph.is_redirected(index) => {
                node.targets.iter().copied().chain(self.possible_targets(index, &mut state)).collect()
            }
            _ => node.targets.clone(),
        };
        if node.control() == Control::Call {
            let word = split(following(&node.instruction, node.place.address).0);
            let mut recorder = Recorder::new(self.pool);
            values::push(&mut state, &mut recorder, word, Store::Vital);
            let stores = recorder.stores;
            if state.path.tainted.intersects(Register::Sp) {
                self.mark_stores(index, &state, &stores);
            }
            self.push(&mut state, Stacked { word, is_tainted: false, call: Some(index) });
        }
        // Only code that is not in the source can keep a pointer unseen.
        if targets.is_empty() && !self.graph.is_computed_jump(index) {
            self.lose(&state);
        }
        self.waiting.extend(targets.into_iter().map(|target| (target, state.clone())));
    }

    /// A mere number is followed only where the way is sure.
    fn is_number(&self) -> bool {
        self.pointer.is_some_and(|pointer| pointer.is_number)
    }

    /// Goes on after a call that has no use for the pointer.
    fn step_over(&mut self, index: usize, mut state: State) {
        for (register, byte) in state.registers.iter_mut().enumerate() {
            let holds_pointer = [Operand::Bc, Operand::De, Operand::Hl, Operand::Ix, Operand::Iy]
                .into_iter()
                .any(|pair| index_of(pair) == Some(register & !1) && state.path.is_tainted(pair));
            *byte = if holds_pointer { *byte } else { Byte::ANY };
        }
        self.waiting.extend(self.graph.nodes[index].next.map(|next| (next, state)));
    }

    /// For a jump or call whose destination is not known: where the pointer may still be used, and where it returns to.
    fn possible_targets(&self, index: usize, state: &mut State) -> Nodes {
        if self.is_number() {
            return Nodes::new();
        }
        let liveness = self.ground.liveness;
        let uses_it = |&entry: &usize| liveness.inputs(entry).intersects(state.path.tainted - Register::Sp);
        let mut targets: Nodes = liveness.taken.iter().copied().filter(uses_it).collect();
        // Any other routine leaves the pointer alone, as a mere return does.
        let is_return = |&other: &usize| self.graph.nodes[other].instruction.form.template()[0] == RET;
        let own_return = (index..self.graph.nodes.len())
            .chain(0..index)
            .find(|other| is_return(other) && !self.graph.is_computed_jump(*other));
        if self.graph.nodes[index].control() == Control::Call || !state.path.stack.is_empty() {
            targets.extend(own_return);
        } else {
            targets.extend_from_slice(liveness.returns_to(index));
        }
        targets
    }

    fn computed_jump(&self, index: usize, word: Word, is_tainted: bool, state: &mut State) -> Nodes {
        state.path.is_spent |= is_tainted;
        let Some(address) = constant_word(word) else { return self.possible_targets(index, state) };
        let from = self.graph.nodes[index].place;
        self.graph.at(pointers::meant_by(self.extents.map.program, None, from, Address(address))).collect()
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
        self.uses.has_escaped |= escapes && !state.path.is_spent;
    }

    /// Adds what has been known at this branch before. Tells whether the path brings anything new.
    fn join(&mut self, index: usize, state: &mut State) -> bool {
        let key = (index, state.path.stack.iter().map(|stacked| stacked.call).collect());
        // Only constants are kept, so that a loop soon brings nothing new.
        let both = |own: &mut Byte, other: Byte| {
            *own = Some(*own).filter(|&own| own == other && own.constant().is_some()).unwrap_or(Byte::ANY)
        };
        state.domains = Domains::default();
        for byte in state.registers.iter_mut().chain(state.path.stack.iter_mut().flat_map(|stacked| &mut stacked.word))
        {
            both(byte, *byte);
        }
        if let Some(before) = self.met.get(&key) {
            state.path.stride = gcd(state.path.stride, before.path.stride);
            for register in [Operand::Ix, Operand::Iy]
                .into_iter()
                .filter(|&own| state.path.is_tainted(own))
                .filter_map(index_of)
                .collect::<Vec<_>>()
            {
                if let (Some(own), Some(first)) =
                    (constant_word(state.word(register)), constant_word(before.word(register)))
                {
                    state.path.stride = gcd(state.path.stride, own.abs_diff(first));
                    state.set_word(register, before.word(register));
                }
            }
            for (own, &other) in state.registers.iter_mut().zip(&before.registers) {
                both(own, other);
            }
            let path = &mut state.path;
            path.tainted |= before.path.tainted;
            path.is_spent &= before.path.is_spent;
            path.is_stack_top |= before.path.is_stack_top;
            path.source = path.source.filter(|_| path.source == before.path.source);
            for (own, other) in path.stack.iter_mut().zip(&before.path.stack) {
                both(&mut own.word[0], other.word[0]);
                both(&mut own.word[1], other.word[1]);
                own.is_tainted |= other.is_tainted;
            }
            if state.registers == before.registers && state.path == before.path {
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
            // A pointer can also be read back from a table with POP.
            let is_read = is_taker && popped.is_none();
            state.path.set_taint(registers_of(operand), is_read || popped.is_some_and(|popped| popped.is_tainted));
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

    fn spread_taint(&mut self, index: usize, form: &Form, is_taker: bool, stores: &[Word], state: &mut State) {
        use Mnemonic::*;
        use Register::{A, AfAlt, Bc, BcAlt, D, De, DeAlt, E, F, H, Hl, HlAlt, L, Sp};
        let written = form.writes() - F;
        let is_sent = form.writes_memory() || form.writes_port() || form.mnemonic == Nextreg;
        // A saved SP is only loaded back.
        let sends_pointer = form.operands[1] != Operand::Sp && state.path.is_tainted(form.operands[1]);
        if is_sent && (is_taker || sends_pointer) && !state.path.is_spent {
            let kept: Option<Vec<_>> = stores.iter().map(|&address| constant_word(address).map(Address)).collect();
            self.uses.has_escaped |= stores.is_empty();
            self.uses.senders.extend(kept.is_none().then_some(index));
            self.uses.kept.extend(kept.unwrap_or_default());
        }
        self.uses.goes_down |= matches!(form.mnemonic, Dec | Sub | Sbc | Ldd) && state.path.tainted.intersects(written);
        if written.intersects(Sp) || form.operands[1] == Operand::Sp {
            self.escape_if(state.path.has_tainted_stack(), state);
        }
        if written.intersects(Sp) {
            state.path.stack.clear();
            state.path.is_stack_top = constant_word(state.word(SP)).is_some();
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

fn gcd(one: u16, other: u16) -> u16 {
    if other == 0 { one } else { gcd(other, one % other) }
}

/// Flags are never tainted.
fn registers_of(operand: Operand) -> RegisterSet {
    operand.register().map_or(RegisterSet::EMPTY, |register| RegisterSet::from(register) - Register::F)
}

fn uses_stack(form: &Form) -> bool {
    matches!(form.mnemonic, Mnemonic::Push | Mnemonic::Pop) || form.operands[0] == Operand::AtSp
}
