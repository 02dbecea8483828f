//! One pass over all the code, which finds what each instruction stores and what each call passes.
//!
//! Invariant: nothing is known of the registers at the head of a loop, after a call, or where a pointer leads. So each
//! instruction is looked at once, after all that lead to it.

use foldhash::HashMap;

use super::{Arguments, Fact, Variables, physical};
use crate::analysis::code::CodeGraph;
use crate::analysis::pointers::{meant_by, shares_slot};
use crate::analysis::source_map::SourceMap;
use crate::analysis::values::{self, BC, Byte, ByteSet, Cell, DE, Fetched, HL, Pool, Source, Store, Surroundings};
use crate::analysis::values::{Word, WordSet, add_words, constant_word, execute, index_of, learn, split};
use crate::isa::{Control, Mnemonic, Operand};
use crate::program::Address;
use crate::program::contract::Place;
use crate::sim::{Machine, Physical};

/// How many instructions a patched JR can jump over.
const REACH_OF_JR: usize = 128;
const MOST_CELLS: usize = 32;
/// Paths that meet stay apart until the next branch, if there are no more than this.
const MOST_APART: usize = 4;

type State = values::State<Option<Pending>>;

/// A variable has been given a function of its own value, and the next store may yet replace that.
#[derive(Clone, Copy)]
pub struct Pending {
    cell: Cell,
    node: usize,
    effect: usize,
}

pub struct Outcome {
    /// By node. One that cannot run has none.
    pub effects: HashMap<usize, Vec<Effect>>,
    pub edges: HashMap<(usize, usize), Arguments>,
}

pub struct Effect {
    /// The first address and the length, if they are known.
    pub bytes: Option<(u16, u16)>,
    pub value: Value,
    /// On the low half of a word that is stored whole.
    pub words: Option<WordSet>,
}

pub enum Value {
    OneOf(ByteSet),
    /// `table` of what a variable held, which was in `domain`.
    Function {
        of: Physical,
        domain: ByteSet,
        /// The part of `domain` for which it is not replaced at once, as a counter's is when it wraps.
        lasting: ByteSet,
        table: Box<[u8; 256]>,
    },
    /// The bytes from one of these addresses on.
    Copy(Vec<u16>),
}

impl Effect {
    /// Where an address lies in it, if it may. A bank can be written in another slot than it is read in.
    pub fn offset_of(&self, address: Address) -> Option<u16> {
        let Some((first, length)) = self.bytes else { return Some(0) };
        let offset = address.0.wrapping_sub(first);
        [offset, offset % 0x2000].into_iter().find(|&offset| offset < length)
    }
}

pub fn run(map: &SourceMap, graph: &CodeGraph, start: &Machine, variables: &Variables) -> Outcome {
    let outcome = Outcome { effects: HashMap::default(), edges: HashMap::default() };
    let mut pass =
        Pass { map, graph, start, variables, pool: Pool::new(), node: 0, origins: HashMap::default(), outcome };
    let (order, is_root) = order(graph);
    let mut waiting = HashMap::<usize, Vec<State>>::default();
    for index in order {
        let arrived = waiting.remove(&index).unwrap_or_default();
        let mut states = if is_root[index] { vec![State::unknown()] } else { arrived };
        if graph.nodes[index].control() != Control::Next {
            for mut other in states.split_off(states.len().min(1)) {
                pass.settle(&mut states[0]);
                pass.settle(&mut other);
                states[0].join(&other, &mut pass.pool);
            }
        }
        for (next, mut state) in states.into_iter().flat_map(|state| pass.step(index, state)).collect::<Vec<_>>() {
            let node = &graph.nodes[next];
            let from = &graph.nodes[index];
            let is_reached_twice = from.next == Some(next) && from.targets.contains(&next);
            if is_root[next] || node.predecessors.len() + node.callers.len() != 1 || is_reached_twice {
                pass.settle(&mut state);
            }
            if node.is_labelled || !node.callers.is_empty() {
                let arguments = Arguments::of(&state, &mut pass.pool);
                let earlier = pass.outcome.edges.remove(&(index, next));
                pass.outcome.edges.insert((index, next), earlier.iter().fold(arguments, Arguments::joined));
            }
            if !is_root[next] {
                let others = waiting.entry(next).or_default();
                match others.get_mut(MOST_APART - 1) {
                    Some(last) => last.join(&state, &mut pass.pool),
                    None => others.push(state),
                }
            }
        }
    }
    pass.outcome
}

/// Reverse postorder, and for each node whether it can be reached from one that comes later or from one not known.
fn order(graph: &CodeGraph) -> (Vec<usize>, Vec<bool>) {
    let is_entered = |node: &crate::analysis::code::Node| {
        node.is_entry || node.is_taken || node.predecessors.is_empty() && node.callers.is_empty()
    };
    let mut is_root: Vec<_> = graph.nodes.iter().map(is_entered).collect();
    for (index, node) in graph.nodes.iter().enumerate() {
        if node.instruction.form.operands.contains(&Operand::Relative) && graph.is_redirected(index) {
            is_root[index..].iter_mut().take(REACH_OF_JR).for_each(|is_root| *is_root = true);
        }
    }
    let entered: Vec<_> = (0..is_root.len()).filter(|&index| is_root[index]).collect();
    let mut is_seen = vec![false; is_root.len()];
    let mut is_open = vec![false; is_root.len()];
    let mut order = Vec::new();
    for first in entered.into_iter().chain(0..is_seen.len()) {
        if std::mem::replace(&mut is_seen[first], true) {
            continue;
        }
        is_root[first] = true;
        is_open[first] = true;
        let mut path = vec![(first, 0)];
        while let Some((index, edge)) = path.pop() {
            let node = &graph.nodes[index];
            let Some(&next) = node.next.iter().chain(&node.targets).nth(edge) else {
                is_open[index] = false;
                order.push(index);
                continue;
            };
            path.push((index, edge + 1));
            // A block instruction is taken as a whole.
            is_root[next] |= is_open[next] && (next != index || node.control() != Control::Repeat);
            if !std::mem::replace(&mut is_seen[next], true) {
                is_open[next] = true;
                path.push((next, 0));
            }
        }
    }
    order.reverse();
    (order, is_root)
}

/// The byte that an address means in an instruction, if only one page can be meant.
pub fn resolve(map: &SourceMap, graph: &CodeGraph, start: &Machine, node: usize, address: Address) -> Option<Physical> {
    let node = &graph.nodes[node];
    let meant = meant_by(map.program, node.line, node.place, address);
    if meant.page.is_some() {
        return physical(start, meant);
    }
    let mut lines = map.lines_at(address);
    let only = lines.next().filter(|line| !line.is_displaced && lines.next().is_none())?;
    physical(start, Place { address, page: Some(only.location.page) })
        .filter(|_| !shares_slot(map.program, node.place.address, address) || node.place.page.is_none())
}

struct Pass<'a> {
    map: &'a SourceMap<'a>,
    graph: &'a CodeGraph,
    start: &'a Machine,
    variables: &'a Variables,
    pool: Pool,
    /// The instruction that is being looked at.
    node: usize,
    /// The sources that are a variable's value.
    origins: HashMap<Source, Physical>,
    outcome: Outcome,
}

impl Pass<'_> {
    /// Gives the nodes that can come next, each with its state.
    fn step(&mut self, index: usize, mut state: State) -> Vec<(usize, State)> {
        self.node = index;
        let node = &self.graph.nodes[index];
        let form = node.instruction.form;
        let onward = || node.next.iter().chain(&node.targets);
        let is_followed = matches!(form.control(), Control::Next | Control::Jump | Control::Return)
            && (node.next.is_some() || form.control() != Control::Next && !form.is_conditional());
        if !is_followed {
            self.settle(&mut state);
        }
        let Some(fetched) = self.fetch(&mut state) else {
            self.settle(&mut state);
            self.note(None, Value::OneOf(ByteSet::ALL));
            return onward().map(|&next| (next, State::unknown())).collect();
        };
        if form.control() == Control::Repeat {
            self.repeat(&state);
            let mut after = State::unknown();
            for pointer in [HL, DE].into_iter().filter(|_| form.mnemonic == Mnemonic::Ldir) {
                after.set_word(pointer, add_words(state.word(pointer), state.word(BC), &mut self.pool, &state.domains));
                after.set_word(BC, split(0));
            }
            after.domains = state.domains;
            return Vec::from_iter(node.next.map(|next| (next, after)));
        }
        let condition = execute(&fetched, &mut state, self);
        if let ([Operand::AtWord, from, _], Some(effects)) = (form.operands, self.outcome.effects.get_mut(&index))
            && from != Operand::A
            && let (Some(register), [.., low, _]) = (index_of(from), &mut effects[..])
        {
            low.words = low.bytes.map(|_| self.pool.words(state.word(register), &state.domains));
        }
        let outcome = condition.outcome(&mut self.pool, &state.domains);
        let mut next = Vec::new();
        if !matches!(form.control(), Control::Next | Control::Halt) && outcome != Some(false) {
            let mut taken = state.clone();
            learn(form, condition, &mut taken, true, &mut self.pool);
            if node.targets.len() != 1 || self.graph.is_redirected(index) {
                self.settle(&mut taken);
            }
            next.extend(node.targets.iter().map(|&target| (target, taken.clone())));
        }
        if form.control() == Control::Call && outcome != Some(false) {
            self.note(None, Value::OneOf(ByteSet::ALL));
            state = State::unknown();
        } else if form.is_conditional() && outcome == Some(true) {
            return next;
        } else {
            learn(form, condition, &mut state, false, &mut self.pool);
        }
        next.extend(node.next.map(|next| (next, state)));
        next
    }

    /// These paths leave the variable with what was last stored.
    fn settle(&mut self, state: &mut State) {
        let Some(Pending { cell, node, effect }) = state.path.take() else { return };
        let lanes = cell.byte.source().map_or(ByteSet::ALL, |source| self.pool.domain(source, &state.domains));
        let value = self.outcome.effects.get_mut(&node).map(|effects| &mut effects[effect].value);
        if let Some(Value::Function { domain, lasting, .. }) = value {
            *lasting |= lanes & *domain;
        }
    }

    /// `None` if the opcode may be patched.
    fn fetch(&mut self, state: &mut State) -> Option<Fetched> {
        let node = &self.graph.nodes[self.node];
        let mut fetched = self.graph.fetch(self.node);
        let form = fetched.form;
        if node.place.page.is_none() {
            return Some(fetched);
        }
        for offset in 0..form.length() {
            let address = Address(node.place.address.0.wrapping_add(offset.into()));
            let place = physical(self.start, Place { address, ..node.place })?;
            if matches!(self.variables.fact(place), Fact::Constant(_)) {
                continue;
            }
            let operand = form.operand_at(offset.into())?;
            if form.operands[operand].size() == 2 && form.field(operand) == Some(offset) {
                self.expect_word(state, split(address.0));
            }
            fetched.bytes[usize::from(offset)] = self.load(state, split(address.0));
        }
        Some(fetched)
    }

    /// A whole block instruction.
    fn repeat(&mut self, state: &State) {
        let form = self.graph.nodes[self.node].instruction.form;
        let [count, to] = [BC, DE].map(|index| self.pool.known_word(state.word(index), &state.domains));
        let from = self.pool.words(state.word(HL), &state.domains).words;
        let (Some(count @ 1..), Some(to), Mnemonic::Ldir) = (count, to, form.mnemonic) else {
            return self.note(None, Value::OneOf(ByteSet::ALL));
        };
        let filler = from.as_deref().filter(|from| *from == [to.wrapping_sub(1)]);
        let filler = filler.and_then(|from| state.recall(self.resolve(from[0])?.0));
        let value = match filler {
            Some(cell) => Value::OneOf(self.pool.values(cell.byte, &state.domains)),
            None => from.map_or(Value::OneOf(ByteSet::ALL), Value::Copy),
        };
        self.note(Some((to, count)), value);
    }

    fn resolve(&self, address: u16) -> Option<Physical> {
        resolve(self.map, self.graph, self.start, self.node, Address(address))
    }

    fn note(&mut self, bytes: Option<(u16, u16)>, value: Value) {
        self.outcome.effects.entry(self.node).or_default().push(Effect { bytes, value, words: None });
    }

    /// Only what no handler writes is still the same when it is read again.
    fn keep(&self, state: &mut State, place: Physical, byte: Byte) {
        let is_private = matches!(self.variables.fact(place), Fact::Variable(variable) if variable.is_private);
        if is_private && (state.cells().len() < MOST_CELLS || state.recall(place.0).is_some()) {
            state.remember(Cell { place: place.0, byte, is_spared: false, is_stacked: false, is_return: false });
        }
    }
}

impl Surroundings for Pass<'_> {
    type Path = Option<Pending>;

    fn pool(&mut self) -> &mut Pool {
        &mut self.pool
    }

    fn load(&mut self, state: &mut State, address: Word) -> Byte {
        let Some(address) = self.pool.known_word(address, &state.domains) else {
            let Self { map, graph, start, variables, node, .. } = *self;
            let memory = |address| {
                resolve(map, graph, start, node, Address(address)).map_or(ByteSet::ALL, |at| variables.values(at))
            };
            return self.pool.gather(address, &state.domains, node as u32, memory);
        };
        let Some(place) = self.resolve(address) else { return Byte::ANY };
        if let Some(cell) = state.recall(place.0) {
            return cell.byte;
        }
        let byte = self.pool.fresh(self.variables.values(place));
        self.origins.extend(byte.source().map(|source| (source, place)));
        self.keep(state, place, byte);
        byte
    }

    fn expect_word(&mut self, state: &mut State, address: Word) {
        let place = constant_word(address).and_then(|address| self.resolve(address));
        let Some((place, words)) = place.and_then(|place| Some((place, self.variables.words(place)?))) else { return };
        if state.recall(place.0).is_none() && state.recall(place.0 + 1).is_none() {
            for (offset, byte) in (0..).zip(self.pool.fresh_word(words)) {
                self.keep(state, Physical(place.0 + offset), byte);
            }
        }
    }

    fn store(&mut self, state: &mut State, address: Word, byte: Byte, _: Store) {
        let address = self.pool.known_word(address, &state.domains);
        let place = address.and_then(|address| self.resolve(address));
        if state.path.take_if(|pending| Some(Physical(pending.cell.place)) == place).is_none() {
            self.settle(state);
        }
        let lanes = self.pool.lanes(byte, &state.domains);
        let function = lanes.and_then(|lanes| Some((*self.origins.get(&lanes.source)?, lanes)));
        let writer = self.graph.nodes[self.node].place.address;
        let variables = self.variables;
        state.forget_where(|cell| match variables.fact(Physical(cell.place)) {
            Fact::Variable(variable) => variable.writers.contains(&writer),
            _ => true,
        } && address.is_none_or(|address| u32::from(address) % 0x2000 == cell.place % 0x2000));
        if let Some(place) = place {
            self.keep(state, place, byte);
        }
        let value = match function {
            Some((of, lanes)) => {
                let cell = state.recall(of.0).filter(|_| Some(of) == place);
                let effect = self.outcome.effects.get(&self.node).map_or(0, Vec::len);
                state.path = cell.map(|cell| Pending { cell, node: self.node, effect });
                let lasting = if cell.is_some() { ByteSet::EMPTY } else { lanes.domain };
                Value::Function { of, domain: lanes.domain, lasting, table: lanes.values.into() }
            }
            None => Value::OneOf(self.pool.values(byte, &state.domains)),
        };
        self.note(address.map(|address| (address, 1)), value);
    }
}
