//! What memory can hold at any time: the bytes that nothing writes, and the values of the others.
//!
//! A pass over the code finds what each instruction stores. Where that is a function of one variable, as with a
//! counter, the values are grown from the first ones until none is new. The next pass starts from the result.
//!
//! Invariant: each pass begins with sets that hold all real values, and so do the sets that it gives.

mod arguments;
mod built;
mod pass;

use foldhash::{HashMap, HashSet};

pub use arguments::Arguments;

use super::code::CodeGraph;
use super::handlers::Handlers;
use super::source_map::SourceMap;
use super::stores::Stores;
use super::values::{ByteSet, WordSet};
use crate::program::Address;
use crate::program::contract::Place;
use crate::sim::{Machine, Physical};
use pass::{Effect, Value};

const PASSES: usize = 3;
const LONGEST_VARIABLE: u32 = 512;
const MOST_TRIES: usize = 20;
/// In `Variables::index`. Higher numbers are entries of the list.
const UNKNOWN: u32 = 0;
const CONSTANT: u32 = 1;

#[derive(Default)]
pub struct Variables {
    /// By [`Physical`]: what is known of each byte, and the value that it starts with.
    index: Vec<u32>,
    first_values: Vec<u8>,
    list: Vec<Variable>,
    /// By address.
    is_watched: Vec<bool>,
    limits: HashMap<Physical, Limit>,
    /// What the registers hold on the way from one node to another that is called or has a label.
    edges: HashMap<(usize, usize), Arguments>,
}

#[derive(Clone, PartialEq, Eq)]
pub struct Variable {
    pub place: Place,
    pub physical: Physical,
    pub values: ByteSet,
    /// Without those that are replaced at once, as a counter's is when it wraps. Its own stores never start from them.
    pub lasting: ByteSet,
    /// The values of the word that begins here, if it is only ever stored whole.
    pub words: Option<WordSet>,
    /// All the instructions that may write it.
    pub writers: Vec<Address>,
    /// Only the main program writes it.
    is_private: bool,
    /// It lies outside the image, where the program builds the start of a handler. Its first value is never run, and
    /// nothing is known of it as data.
    pub is_built: bool,
}

pub enum Fact<'a> {
    Unknown,
    Constant(u8),
    Variable(&'a Variable),
}

/// What the author says of one byte.
#[derive(Clone)]
pub struct Limit {
    /// For the caller to know it by.
    pub number: usize,
    pub values: ByteSet,
    pub words: Option<WordSet>,
}

/// What is known beside the code.
#[derive(Default)]
pub struct Premises {
    pub limits: HashMap<Physical, Limit>,
    /// Values that are put there from outside, and bytes that are written in ways that the code does not show.
    pub inputs: HashMap<Physical, ByteSet>,
    pub unknown: HashSet<Physical>,
}

/// A store that gives one variable a function of another, or of itself.
#[derive(Clone, Copy)]
struct Transfer<'a> {
    to: usize,
    domain: ByteSet,
    lasting: ByteSet,
    /// `None` for a copy.
    table: Option<&'a [u8; 256]>,
}

impl Variables {
    /// Knows only the limits. That is for code whose callers are not in the source.
    pub fn declared(premises: Premises) -> Self {
        Self { limits: premises.limits, ..Self::default() }
    }

    pub fn find(map: &SourceMap, stores: &Stores, start: &Machine, premises: Premises) -> Self {
        let graph = &stores.graph;
        let handlers = Handlers::find(graph, &[], &[]);
        let mut variables = Self {
            index: vec![UNKNOWN; start.memory().len()],
            first_values: start.memory().to_vec(),
            is_watched: vec![false; 0x10000],
            ..Self::default()
        };
        for line in map.program.lines.iter().filter(|line| !line.is_displaced) {
            for offset in 0..line.length.min(0x10000 - u32::from(line.location.address.0)) {
                let address = Address(line.location.address.0 + offset as u16);
                let place = if offset == 0
                    || map.program.memory.device().slot_of(address)
                        == map.program.memory.device().slot_of(line.location.address)
                {
                    Place { address, page: Some(line.location.page) }
                } else {
                    Place { address, page: Some(map.program.memory.locate(address).page) }
                };
                let Some(physical) = physical(start, place) else { continue };
                let writers = stores.writers(place);
                variables.index[physical.0 as usize] = match () {
                    () if premises.unknown.contains(&physical) || stores.has_unknown_writers(place) => UNKNOWN,
                    () if map.has_displaced_code() && map.line(Place { page: None, ..place }).is_some() => UNKNOWN,
                    // A screen or a buffer is not worth the watching.
                    () if line.length > LONGEST_VARIABLE && !writers.is_empty() => UNKNOWN,
                    () if writers.is_empty() && !premises.inputs.contains_key(&physical) => CONSTANT,
                    () => {
                        let is_private =
                            writers.iter().all(|&writer| handlers.is_in_main(writer) && !handlers.may_run(writer));
                        variables.list.push(Variable { is_private, ..Variable::new(place, physical, writers) });
                        CONSTANT + variables.list.len() as u32
                    }
                };
                variables.is_watched[usize::from(address.0)] |= variables.index[physical.0 as usize] != UNKNOWN;
            }
        }
        variables.add_built_code(map, stores, start, &premises.unknown);
        variables.limits = premises.limits;
        let mut passes = 0;
        for _ in 0..MOST_TRIES {
            let outcome = pass::run(map, graph, start, &variables);
            variables.edges = outcome.edges;
            // A pointer that is read from a constant may lead where no walk saw it go. Then all so far is in doubt.
            if variables.take_in_strays(map, graph, start, &outcome.effects) {
                for variable in &mut variables.list {
                    (variable.values, variable.words) = (ByteSet::ALL, None);
                }
                passes = 0;
                continue;
            }
            let solved = variables.solve(map, stores, start, &outcome.effects, &premises.inputs);
            passes += 1;
            if std::mem::replace(&mut variables.list, solved) == variables.list || passes == PASSES {
                variables.choose_built_code(start);
                return variables;
            }
        }
        Self { limits: variables.limits, ..Self::default() }
    }

    #[inline]
    pub fn fact(&self, physical: Physical) -> Fact<'_> {
        match self.index.get(physical.0 as usize).copied().unwrap_or(UNKNOWN) {
            UNKNOWN => Fact::Unknown,
            CONSTANT => Fact::Constant(self.first_values[physical.0 as usize]),
            number => Fact::Variable(&self.list[(number - CONSTANT - 1) as usize]),
        }
    }

    pub fn limit(&self, physical: Physical) -> Option<&Limit> {
        self.limits.get(&physical)
    }

    /// By the code and by the author together.
    pub fn values(&self, physical: Physical) -> ByteSet {
        let values = match self.fact(physical) {
            Fact::Unknown => ByteSet::ALL,
            Fact::Constant(value) => return ByteSet::of(value),
            Fact::Variable(variable) if variable.is_built => ByteSet::ALL,
            Fact::Variable(variable) => variable.values,
        };
        let both = self.limit(physical).map_or(values, |limit| limit.values & values);
        if both.is_empty() { values } else { both }
    }

    /// The same for the word that begins at a byte, if its values are few.
    pub fn words(&self, physical: Physical) -> Option<&WordSet> {
        let found = match self.fact(physical) {
            Fact::Variable(variable) if !variable.is_built => variable.words.as_ref(),
            _ => None,
        };
        let declared = self.limit(physical).and_then(|limit| limit.words.as_ref());
        found.into_iter().chain(declared).filter(|words| words.words.is_some()).min_by_key(|words| words.len())
    }

    /// The addresses at which some page has a byte of which something is known.
    pub fn addresses(&self) -> impl Iterator<Item = Address> {
        (0..=u16::MAX).filter(|&address| self.is_watched.get(usize::from(address)) == Some(&true)).map(Address)
    }

    /// Whether a write agrees with what is known.
    #[inline]
    pub fn allows(&self, physical: Physical, value: u8, writer: Address) -> bool {
        match self.fact(physical) {
            Fact::Unknown => true,
            Fact::Constant(own) => own == value,
            Fact::Variable(variable) => variable.values.contains(value) && variable.writers.contains(&writer),
        }
    }

    /// What the registers hold wherever a routine is entered from outside. With `call`, at that one alone.
    pub fn arguments(&self, graph: &CodeGraph, entry: usize, call: Option<usize>) -> Option<Arguments> {
        let ways = call.map(|call| vec![call]).or_else(|| arguments::ways_in(graph, entry))?;
        let mut known = ways.into_iter().filter_map(|from| self.edges.get(&(from, entry)));
        let first = known.next()?.clone();
        Some(known.fold(first, Arguments::joined))
    }

    /// Gives whether some store reaches a byte of which it was no known writer. That byte becomes unknown.
    fn take_in_strays(
        &mut self,
        map: &SourceMap,
        graph: &CodeGraph,
        start: &Machine,
        effects: &HashMap<usize, Vec<Effect>>,
    ) -> bool {
        let mut has_strays = false;
        for (&node, effects) in effects {
            let writer = graph.nodes[node].place;
            for (first, length) in effects.iter().filter_map(|effect| effect.bytes) {
                for address in (0..length).map(|offset| Address(first.wrapping_add(offset))) {
                    let Some(physical) = pass::resolve(map, graph, start, node, address) else { continue };
                    let is_stray = match self.fact(physical) {
                        Fact::Unknown => false,
                        Fact::Constant(_) => true,
                        Fact::Variable(variable) => !variable.writers.contains(&writer.address),
                    };
                    if is_stray {
                        self.index[physical.0 as usize] = UNKNOWN;
                        has_strays = true;
                    }
                }
            }
        }
        has_strays
    }

    /// The least sets that hold the first values, and all that the stores make of them.
    fn solve(
        &self,
        map: &SourceMap,
        stores: &Stores,
        start: &Machine,
        effects: &HashMap<usize, Vec<Effect>>,
        inputs: &HashMap<Physical, ByteSet>,
    ) -> Vec<Variable> {
        let graph = &stores.graph;
        let mut list = self.list.clone();
        let mut transfers = vec![Vec::new(); list.len()];
        for (number, variable) in list.iter_mut().enumerate() {
            let first = &self.first_values[variable.physical.0 as usize..];
            variable.values = ByteSet::of(first[0]) | inputs.get(&variable.physical).copied().unwrap_or_default();
            variable.words = first.get(1).map(|&high| WordSet::of([u16::from_le_bytes([first[0], high])]));
            if variable.is_built {
                variable.values = ByteSet::EMPTY;
                variable.words = Some(WordSet::of([]));
            }
            let nodes = stores.writers(variable.place).iter().flat_map(|&writer| graph.at(writer));
            for (node, effect) in
                nodes.flat_map(|node| effects.get(&node).into_iter().flatten().map(move |effect| (node, effect)))
            {
                let Some(offset) = effect.offset_of(variable.place.address) else { continue };
                // Like all code, it is taken to be spared by stores through unknown pointers.
                if variable.is_built && effect.bytes.is_none() {
                    continue;
                }
                match (&mut variable.words, &effect.words) {
                    (Some(words), Some(stored)) => words.add(stored),
                    _ => variable.words = None,
                }
                let mut copy = |from: Option<Physical>, [domain, lasting]: [ByteSet; 2], table| match from
                    .and_then(|from| self.number_of(from).filter(|&from| !self.list[from].is_built))
                {
                    Some(from) => transfers[from].push(Transfer { to: number, domain, lasting, table }),
                    None => {
                        variable.values |= image(from.map_or(ByteSet::ALL, |from| self.values(from)) & domain, table)
                    }
                };
                match &effect.value {
                    Value::OneOf(values) => variable.values |= *values,
                    Value::Function { of, domain, lasting, table } => {
                        copy(Some(*of), [*domain, *lasting], Some(&**table))
                    }
                    Value::Copy(sources) => {
                        for source in sources {
                            copy(
                                pass::resolve(map, graph, start, node, Address(source.wrapping_add(offset))),
                                [ByteSet::ALL; 2],
                                None,
                            );
                        }
                    }
                }
                if variable.values == ByteSet::ALL && variable.words.is_none() {
                    break;
                }
            }
        }
        self.spread(&mut list, &transfers);
        for number in 0..list.len() {
            let high = self.number_of(Physical(list[number].physical.0 + 1)).map(|high| &list[high]);
            let is_whole =
                high.is_some_and(|high| high.writers == list[number].writers && !inputs.contains_key(&high.physical));
            let is_input = inputs.contains_key(&list[number].physical);
            list[number].words.take_if(|words| !is_whole || is_input || words.words.is_none());
        }
        list
    }

    /// Grows the sets until no transfer adds a value. `transfers` are listed by the variable that they read.
    fn spread(&self, list: &mut [Variable], transfers: &[Vec<Transfer>]) {
        for variable in list.iter_mut() {
            variable.lasting = variable.values;
        }
        let mut unvisited: Vec<_> = (0..list.len()).filter(|&number| !transfers[number].is_empty()).collect();
        while let Some(from) = unvisited.pop() {
            let allowed = self.limit(list[from].physical).map_or(ByteSet::ALL, |limit| limit.values);
            for &Transfer { to, domain, lasting, table } in &transfers[from] {
                let before = (list[to].values, list[to].lasting);
                let held = allowed & if to == from { list[from].lasting } else { list[from].values };
                list[to].values |= image(held & domain, table);
                list[to].lasting |= image(held & if to == from { lasting } else { domain }, table);
                if (list[to].values, list[to].lasting) != before {
                    unvisited.push(to);
                }
            }
        }
    }

    fn number_of(&self, physical: Physical) -> Option<usize> {
        Some(self.index.get(physical.0 as usize)?.checked_sub(CONSTANT + 1)? as usize)
    }
}

impl Variable {
    fn new(place: Place, physical: Physical, writers: &[Place]) -> Self {
        Self {
            place,
            physical,
            values: ByteSet::ALL,
            lasting: ByteSet::ALL,
            words: None,
            writers: writers.iter().map(|writer| writer.address).collect(),
            is_private: false,
            is_built: false,
        }
    }
}

fn image(values: ByteSet, table: Option<&[u8; 256]>) -> ByteSet {
    table.map_or(values, |table| values.iter().map(|value| table[usize::from(value)]).collect())
}

/// Where a place was loaded.
pub fn physical(start: &Machine, place: Place) -> Option<Physical> {
    start.place_of(crate::program::Location { page: place.page?, address: place.address })
}
