//! The tables and sets that values are made of. Each is kept once, and each operation on them is worked out once.
//!
//! Invariant: a source stands for one byte of one real run. Its lanes only ever get fewer.

use std::hash::Hash;

use foldhash::HashMap;
use smallvec::SmallVec;

use super::operation::{CARRY, Operation, PARITY, SIGN, ZERO};
use super::set::{Bits, ByteSet, WordSet};

/// Below this, a table's number is the constant itself, or a mark.
const IDENTITY: u32 = 259;
/// Past this many tables, which is 50 MB, new results are unknown.
const MOST_TABLES: usize = 100_000;
/// A load that may come from more addresses than this is unknown.
const MOST_GATHERED: usize = 2048;
const ALL: SetId = 0;

pub type Source = u32;
pub(super) type SetId = u32;

/// What a register or a byte of memory holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Byte {
    /// 0 for a constant, and for a byte that has nothing in common with any other.
    pub(super) source: Source,
    pub(super) table: u32,
}

/// The low byte first.
pub type Word = [Byte; 2];

/// The sources of which some paths have ruled lanes out, each with the lanes that are left.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Domains(pub(super) SmallVec<[(Source, SetId); 6]>);

/// A byte as a function of its source.
#[derive(Clone, Copy)]
pub struct Lanes {
    pub source: Source,
    pub domain: ByteSet,
    pub values: [u8; 256],
}

pub struct Pool {
    tables: Interner<[u8; 256]>,
    sets: Interner<ByteSet>,
    /// By source, the lanes that it begins with.
    domains: Vec<SetId>,
    /// The values of a table over some lanes, and the lanes in which it has one of some bits set.
    images: HashMap<(u32, SetId), SetId>,
    set_bits: HashMap<(u32, u8), ByteSet>,
    lifted: HashMap<(Operation, [u32; 3]), [u32; 2]>,
    mixed: HashMap<(Operation, [SetId; 3]), Mixture>,
    gathered: HashMap<(u32, [u32; 2], [SetId; 2]), Gathered>,
    pub(super) joins: HashMap<super::join::Key, super::join::Joined>,
    /// The cells that last told two states apart. States hold hundreds, and the same few mostly differ.
    pub(super) telling_cells: [usize; 4],
}

/// What comes of bytes from several sources: a new source.
#[derive(Clone, Copy)]
struct Mixture {
    domain: SetId,
    tables: [u32; 2],
    /// The flags that its lanes do not decide.
    open_flags: u8,
}

/// What a load from several addresses gives: a table over their source, or only a set.
#[derive(Clone, Copy)]
enum Gathered {
    Table(u32),
    Set(ByteSet),
}

/// The result of an operation, and the flags that go with it.
#[derive(Clone, Copy)]
pub struct Outcome {
    pub result: Byte,
    flags: Byte,
    open_flags: u8,
}

struct Interner<T> {
    items: Vec<T>,
    numbers: HashMap<T, u32>,
}

impl<T: Copy + Eq + Hash> Interner<T> {
    fn with(first: T) -> Self {
        Self { items: vec![first], numbers: HashMap::from_iter([(first, 0)]) }
    }

    fn number(&mut self, item: T) -> u32 {
        *self.numbers.entry(item).or_insert_with(|| {
            self.items.push(item);
            self.items.len() as u32 - 1
        })
    }
}

impl Byte {
    pub const ANY: Self = Self { source: 0, table: 256 };
    pub const ZERO: Self = Self { source: 0, table: 0 };
    /// The address to which the routine under proof returns, whatever that is.
    pub const RETURN_ADDRESS: Word = [Self { source: 0, table: 257 }, Self { source: 0, table: 258 }];

    /// Its value, if it has the same in every lane. [`Pool::known`] also looks at which lanes are left.
    #[inline]
    pub fn constant(self) -> Option<u8> {
        u8::try_from(self.table).ok()
    }

    pub fn source(self) -> Option<Source> {
        (self.source != 0).then_some(self.source)
    }

    pub(super) fn on(source: Source, table: u32) -> Self {
        Self { source: if table < IDENTITY { 0 } else { source }, table }
    }
}

impl From<u8> for Byte {
    fn from(value: u8) -> Self {
        Self { source: 0, table: value.into() }
    }
}

pub fn split(word: u16) -> Word {
    word.to_le_bytes().map(Byte::from)
}

#[inline]
pub fn constant_word([low, high]: Word) -> Option<u16> {
    Some(u16::from_le_bytes([low.constant()?, high.constant()?]))
}

impl Outcome {
    /// A byte of which only this flag's bit counts.
    pub fn flag(&self, flag: u8) -> Byte {
        if self.open_flags & flag == 0 { self.flags } else { Byte::ANY }
    }
}

impl Pool {
    pub fn new() -> Self {
        Self {
            tables: Interner::with(std::array::from_fn(|lane| lane as u8)),
            sets: Interner::with(ByteSet::ALL),
            domains: vec![ALL],
            images: HashMap::default(),
            set_bits: HashMap::default(),
            lifted: HashMap::default(),
            mixed: HashMap::default(),
            gathered: HashMap::default(),
            joins: HashMap::default(),
            telling_cells: [0; 4],
        }
    }

    /// Sources from this one on have yet to be made.
    pub fn next_source(&self) -> Source {
        self.domains.len() as Source
    }

    /// A new source that has one of these values. Each value lies in the lane of its own number.
    pub fn fresh(&mut self, values: ByteSet) -> Byte {
        if let Some(value) = values.single() {
            return value.into();
        }
        let domain = self.set_number(values);
        Byte::on(self.new_source(domain), IDENTITY)
    }

    pub fn fresh_word(&mut self, words: &WordSet) -> Word {
        match &words.words {
            Some(list) if words.bytes.iter().all(|set| set.len() > 1) => {
                let domain = self.set_number((0..list.len()).map(|lane| lane as u8).collect());
                let source = self.new_source(domain);
                let word = |lane: usize| list.get(lane).unwrap_or(&list[0]).to_le_bytes();
                [0, 1].map(|half| self.tabulate(source, std::array::from_fn(|lane| word(lane)[half])))
            }
            _ => words.bytes.map(|set| self.fresh(set)),
        }
    }

    /// The byte that has these values in the lanes of a source.
    pub fn tabulate(&mut self, source: Source, values: [u8; 256]) -> Byte {
        Byte::on(source, self.table_number(values))
    }

    pub fn lanes(&self, byte: Byte, domains: &Domains) -> Option<Lanes> {
        let source = byte.source()?;
        Some(Lanes { source, domain: self.domain(source, domains), values: self.table(byte.table) })
    }

    pub fn domain(&self, source: Source, domains: &Domains) -> ByteSet {
        self.set(self.domain_number(source, domains))
    }

    pub fn values(&mut self, byte: Byte, domains: &Domains) -> ByteSet {
        match byte.constant() {
            Some(value) => ByteSet::of(value),
            None => {
                let image = self.image(byte, domains);
                self.set(image)
            }
        }
    }

    #[inline]
    pub fn known(&mut self, byte: Byte, domains: &Domains) -> Option<u8> {
        if byte.source == 0 { byte.constant() } else { self.values(byte, domains).single() }
    }

    #[inline]
    pub fn known_word(&mut self, [low, high]: Word, domains: &Domains) -> Option<u16> {
        Some(u16::from_le_bytes([self.known(low, domains)?, self.known(high, domains)?]))
    }

    /// A word as a function of one source, if it is one: the source, its lanes, and the word in each.
    pub fn word_lanes(&mut self, word: Word, domains: &Domains) -> Option<(Source, ByteSet, [u16; 256])> {
        let word = word.map(|byte| self.known(byte, domains).map_or(byte, Byte::from));
        let source = common_source(&word)?;
        let [low, high] = word.map(|byte| self.table(byte.table));
        let words = std::array::from_fn(|lane| u16::from_le_bytes([low[lane], high[lane]]));
        Some((source, self.domain(source, domains), words))
    }

    pub fn words(&mut self, word: Word, domains: &Domains) -> WordSet {
        match self.word_lanes(word, domains) {
            Some((_, lanes, words)) => WordSet::of(lanes.iter().map(|lane| words[usize::from(lane)])),
            None => WordSet::of_bytes(word.map(|byte| self.values(byte, domains))),
        }
    }

    /// The byte at an address that is partly known. `memory` must give the same for the same `context`.
    pub fn gather(
        &mut self,
        address: Word,
        domains: &Domains,
        context: u32,
        mut memory: impl FnMut(u16) -> ByteSet,
    ) -> Byte {
        let address = address.map(|byte| self.known(byte, domains).map_or(byte, Byte::from));
        let source = common_source(&address);
        let key = match source {
            Some(source) => (context, address.map(|byte| byte.table), [self.domain_number(source, domains); 2]),
            None => (context, [Byte::ANY.table; 2], address.map(|byte| self.image(byte, domains))),
        };
        let gathered = self.gathered.get(&key).copied().unwrap_or_else(|| {
            let addresses = self.words(address, domains);
            let mut values = if addresses.len() > MOST_GATHERED { ByteSet::ALL } else { ByteSet::EMPTY };
            let mut is_table = values.is_empty();
            for address in addresses.iter() {
                if values == ByteSet::ALL && !is_table {
                    break;
                }
                let own = memory(address);
                is_table &= own.len() == 1;
                values |= own;
            }
            let gathered = match self.word_lanes(address, domains).filter(|_| is_table) {
                Some((_, lanes, words)) => {
                    let first = values.iter().next().unwrap_or(0);
                    let mut table = [first; 256];
                    for lane in lanes.iter().map(usize::from) {
                        table[lane] = memory(words[lane]).single().unwrap_or(first);
                    }
                    Gathered::Table(self.table_number(table))
                }
                None => Gathered::Set(values),
            };
            self.gathered.insert(key, gathered);
            gathered
        });
        match gathered {
            Gathered::Table(table) => Byte::on(source.unwrap_or(0), table),
            Gathered::Set(values) => self.fresh(values),
        }
    }

    /// Memory is no longer what it was taken to be.
    pub fn forget_memory(&mut self) {
        self.gathered.clear();
    }

    pub fn bits(&mut self, word: Word, domains: &Domains) -> Bits {
        if let Some(value) = constant_word(word) {
            return Bits { value, unknown: 0 };
        }
        let [low, high] = word.map(|byte| self.values(byte, domains).bits());
        Bits { value: high.value << 8 | low.value, unknown: high.unknown << 8 | low.unknown }
    }

    /// The lanes that are left in which a byte has one of these bits set, and those in which it has not.
    pub(super) fn divide(&mut self, byte: Byte, mask: u8, domains: &Domains) -> [ByteSet; 2] {
        let tables = &self.tables.items;
        let set = *self.set_bits.entry((byte.table, mask)).or_insert_with(|| {
            let table = &tables[(byte.table - IDENTITY) as usize];
            ByteSet::matching(|lane| table[usize::from(lane)] & mask != 0)
        });
        let domain = self.domain(byte.source, domains);
        [domain & set, domain - set]
    }

    /// Whether one of these bits is set, if all lanes agree on that.
    #[inline]
    pub fn has_bit(&mut self, byte: Byte, mask: u8, domains: &Domains) -> Option<bool> {
        if byte.source == 0 {
            return byte.constant().map(|value| value & mask != 0);
        }
        let [set, clear] = self.divide(byte, mask, domains);
        (set.is_empty() || clear.is_empty()).then_some(clear.is_empty())
    }

    /// Only the carry of `flags` is used.
    #[inline]
    pub fn apply(&mut self, operation: Operation, inputs: [Byte; 3], domains: &Domains) -> Outcome {
        if let [Some(left), Some(right), Some(flags)] = inputs.map(Byte::constant) {
            let [result, flags] = operation.apply(left, right, flags).map(Byte::from);
            return Outcome { result, flags, open_flags: 0 };
        }
        self.apply_to_lanes(operation, inputs, domains)
    }

    fn apply_to_lanes(&mut self, operation: Operation, mut inputs: [Byte; 3], domains: &Domains) -> Outcome {
        if let Some(carry) = inputs[2].constant() {
            inputs[2] = (carry & CARRY).into();
        }
        if common_source(&inputs).is_none() {
            inputs[0] = self.known(inputs[0], domains).map_or(inputs[0], Byte::from);
            inputs[1] = self.known(inputs[1], domains).map_or(inputs[1], Byte::from);
            inputs[2] = self.has_bit(inputs[2], CARRY, domains).map_or(inputs[2], |carry| u8::from(carry).into());
            if inputs.iter().all(|input| input.constant().is_some()) {
                return self.apply(operation, inputs, domains);
            }
        }
        let Some(source) = common_source(&inputs) else { return self.mix(operation, inputs, domains) };
        let key = (operation, inputs.map(|input| input.table));
        let tables = self.lifted.get(&key).copied().unwrap_or_else(|| {
            let [left, right, flags] = key.1.map(|table| self.table(table));
            let both: [_; 256] = std::array::from_fn(|lane| operation.apply(left[lane], right[lane], flags[lane]));
            let tables = [0, 1].map(|half| self.table_number(both.map(|outputs| outputs[half])));
            self.lifted.insert(key, tables);
            tables
        });
        Outcome { result: Byte::on(source, tables[0]), flags: Byte::on(source, tables[1]), open_flags: 0 }
    }

    fn mix(&mut self, operation: Operation, inputs: [Byte; 3], domains: &Domains) -> Outcome {
        // A carry that is not known is 0 or 1, whatever else its byte holds.
        let carry = if inputs[2].constant().is_some() { inputs[2] } else { Byte::ANY };
        let sets = [inputs[0], inputs[1], carry].map(|input| self.image(input, domains));
        let mixture = self.mixed.get(&(operation, sets)).copied().unwrap_or_else(|| {
            let mixture = self.mixture(operation, sets.map(|set| self.set(set)));
            self.mixed.insert((operation, sets), mixture);
            mixture
        });
        let source = self.new_source(mixture.domain);
        let [result, flags] = mixture.tables.map(|table| Byte::on(source, table));
        Outcome { result, flags, open_flags: mixture.open_flags }
    }

    fn mixture(&mut self, operation: Operation, inputs: [ByteSet; 3]) -> Mixture {
        // The commonest operations get a loop of their own, in which nothing is left to choose.
        let cases = match operation {
            Operation::Add => cases_of(Operation::Add, inputs),
            Operation::Subtract => cases_of(Operation::Subtract, inputs),
            _ => cases_of(operation, inputs),
        };
        for open_flags in [0, PARITY, PARITY | CARRY] {
            let mut lanes = Vec::new();
            for (result, cases) in (0..=255u8).zip(cases) {
                let sign_and_zero = result & SIGN | (u8::from(result == 0) * ZERO);
                let present = (0..4).filter(|case| cases >> case & 1 != 0);
                lanes.extend(present.map(|case| [result, sign_and_zero | (case & 1 | (case & 2) << 1) & !open_flags]));
            }
            lanes.sort_unstable();
            lanes.dedup();
            if lanes.len() <= 256 {
                let lane = |lane: usize| *lanes.get(lane).unwrap_or(&lanes[0]);
                let tables = [0, 1].map(|half| self.table_number(std::array::from_fn(|index| lane(index)[half])));
                let domain = self.set_number((0..lanes.len()).map(|lane| lane as u8).collect());
                return Mixture { domain, tables, open_flags };
            }
        }
        unreachable!("a byte has 256 values")
    }

    fn image(&mut self, byte: Byte, domains: &Domains) -> SetId {
        let domain = match byte.constant() {
            None if byte.source == 0 => return ALL,
            None => self.domain_number(byte.source, domains),
            Some(_) => ALL,
        };
        if byte.table == IDENTITY {
            return domain;
        }
        self.images.get(&(byte.table, domain)).copied().unwrap_or_else(|| {
            let table = self.table(byte.table);
            let image = self.set_number(self.set(domain).iter().map(|lane| table[usize::from(lane)]).collect());
            self.images.insert((byte.table, domain), image);
            image
        })
    }

    pub(super) fn new_source(&mut self, domain: SetId) -> Source {
        self.domains.push(domain);
        self.next_source() - 1
    }

    pub(super) fn domain_number(&self, source: Source, domains: &Domains) -> SetId {
        domains.0.iter().find(|own| own.0 == source).map_or(self.domains[source as usize], |own| own.1)
    }

    pub(super) fn set(&self, number: SetId) -> ByteSet {
        self.sets.items[number as usize]
    }

    pub(super) fn set_number(&mut self, set: ByteSet) -> SetId {
        if set == ByteSet::ALL { ALL } else { self.sets.number(set) }
    }

    /// For a constant or a real table.
    pub(super) fn table(&self, number: u32) -> [u8; 256] {
        number.checked_sub(IDENTITY).map_or([number as u8; 256], |index| self.tables.items[index as usize])
    }

    pub(super) fn table_number(&mut self, values: [u8; 256]) -> u32 {
        match () {
            () if values == [values[0]; 256] => values[0].into(),
            () if self.tables.items.len() >= MOST_TABLES => Byte::ANY.table,
            () => IDENTITY + self.tables.number(values),
        }
    }
}

/// By result, a bit for each case of C and P/V that can go with it. S and Z follow from the result.
#[inline(always)]
fn cases_of(operation: Operation, [lefts, rights, carries]: [ByteSet; 3]) -> [u8; 256] {
    let rights = Vec::from_iter(rights.iter());
    let mut cases = [0; 256];
    for carry in carries.iter().take(2) {
        for left in lefts.iter() {
            for &right in &rights {
                let [result, flags] = operation.apply(left, right, carry);
                cases[usize::from(result)] |= 1 << (flags & CARRY | (flags & PARITY) >> 1);
            }
        }
    }
    cases
}

/// The one source of some bytes that are otherwise constants.
fn common_source(bytes: &[Byte]) -> Option<Source> {
    let source = bytes.iter().find_map(|byte| byte.source())?;
    bytes.iter().all(|byte| byte.source == source || byte.constant().is_some()).then_some(source)
}
