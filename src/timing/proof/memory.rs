//! Memory and ports as one proof sees them: the code that it may trust, and what its own stores have left.
//!
//! Invariant: a byte is fetched from the machine's memory only if nothing is known to write it. A proof that turns out
//! to store to such a byte is made again without that trust.

use std::collections::BTreeSet;
use std::ops::Range;
use std::rc::Rc;

use foldhash::{HashMap, HashSet};

use super::dma::Setup;
use super::obstacle::{Refusal, Untrusted};
use super::paging::{View, Views};
use super::state::{Path, State};
use super::{Entry, ProgramFacts};
use crate::analysis::source_map::place_at;
use crate::analysis::values::{Byte, ByteSet, Cell, Fetched, Pool, SELECTED_NEXT_REGISTER, Source, Store};
use crate::analysis::values::{Surroundings, Word, constant_word, split};
use crate::analysis::variables::{Fact, Variables};
use crate::isa::{self, Instruction, Operand};
use crate::program::contract::Place;
use crate::program::{Address, Family};
use crate::sim::Physical;

/// Past this many cells, what a pointer stores is no longer remembered: it is a fill or a copy.
const MOST_CELLS: usize = 160;
/// The same for what is only read.
const MOST_CELLS_READ: usize = 64;
/// How far from SP at the entry a push is still to the stack, and not to a screen or buffer.
const STACK_REACH: u16 = 0x400;
const SLOT: u16 = 0x2000;

pub struct Memory<'a> {
    pub facts: &'a ProgramFacts<'a>,
    pub views: Views<'a>,
    pub pool: Pool,
    /// SP at the entry.
    pub stack: u16,
    pub trusted: Trusted,
    /// What the routine stores where the program's facts have no such store: single bytes, and blocks.
    stored: HashSet<Physical>,
    copied: HashSet<Range<u32>>,
    /// Whether a handler may write each variable. `None` for a routine that no handler interrupts.
    shared: Option<HashMap<Physical, bool>>,
    /// The instruction that is running, and whether it names the address that it reads.
    instruction: Address,
    is_absolute: bool,
    /// The last byte of the program's own data that was read, if it was not known.
    pub last_read: Option<(Source, Physical)>,
    pub has_unknown_stores: bool,
    /// It has read back a byte that it stored or was given, other than from the stack.
    pub uses_variables: bool,
    /// Accesses to the stack other than pushes and pops, and the highest address popped.
    pub direct_stack_accesses: u64,
    pub highest_pop: u16,
    /// Set by a port write that the proof cannot follow.
    pub refusal: Option<Refusal>,
    /// The least and most clocks of the DMA transfer that a port write has started, and whether any has.
    pub transfer: Option<[u32; 2]>,
    pub uses_dma: bool,
    /// How often a pointer has been used to read the program's code.
    pub code_reads: u32,
}

/// A byte of an opcode that is not known.
pub struct Patched {
    pub reason: Untrusted,
    pub byte: Byte,
    pub address: Address,
}

/// The bytes whose values a proof has taken from the program's facts.
#[derive(Default)]
pub struct Trusted {
    /// Those that the routine itself has been found to write.
    contradicted: HashSet<Physical>,
    code: HashSet<Physical>,
    pub data: HashMap<Physical, Place>,
    /// The `range` contracts among them.
    pub ranges: BTreeSet<usize>,
}

impl Trusted {
    /// What a byte can hold at any time.
    fn values(&mut self, variables: &Variables, view: &View, address: u16) -> ByteSet {
        let Some(place) = view.source(address) else { return ByteSet::ALL };
        let address = Address(address);
        if view.machine.is_rom(address) && !view.machine.is_missing_rom(address) {
            return ByteSet::of(view.machine.peek(address));
        }
        let limit = variables.limit(place);
        self.ranges.extend(limit.map(|limit| limit.number));
        let found = match variables.fact(place) {
            Fact::Unknown => ByteSet::ALL,
            Fact::Constant(value) => ByteSet::of(value),
            Fact::Variable(variable) if variable.is_built => ByteSet::ALL,
            Fact::Variable(variable) => variable.values,
        };
        if found == ByteSet::ALL || self.contradicted.contains(&place) {
            return limit.map_or(ByteSet::ALL, |limit| limit.values);
        }
        self.data.entry(place).or_insert_with(|| place_at(&view.machine, address));
        variables.values(place)
    }
}

impl<'a> Memory<'a> {
    pub fn new(facts: &'a ProgramFacts<'a>, entry: &'a Entry, is_only_in_handlers: bool) -> Self {
        Self {
            facts,
            views: Views::new(&entry.state.machine, entry.doubts),
            pool: Pool::new(),
            stack: entry.state.sp,
            trusted: Trusted::default(),
            stored: HashSet::default(),
            copied: HashSet::default(),
            shared: (!is_only_in_handlers).then(HashMap::default),
            instruction: Address(0),
            is_absolute: false,
            last_read: None,
            has_unknown_stores: false,
            uses_variables: false,
            direct_stack_accesses: 0,
            highest_pop: 0,
            refusal: None,
            transfer: None,
            uses_dma: false,
            code_reads: 0,
        }
    }

    /// An instruction is about to run.
    #[inline]
    pub fn begin(&mut self, address: Address, fetched: &Fetched) {
        self.instruction = address;
        self.is_absolute = fetched.form.operands[1] == Operand::AtWord;
    }

    /// Tells whether any byte that was relied on has been written, and no longer relies on it.
    pub fn review_trust(&mut self) -> bool {
        let Trusted { contradicted, code, data, .. } = &mut self.trusted;
        let count = contradicted.len();
        let is_relied_on = |place: &Physical| code.contains(place) || data.contains_key(place);
        contradicted.extend(self.stored.drain().filter(is_relied_on));
        for block in self.copied.drain() {
            let is_stray = |&place: &Physical| !matches!(self.facts.variables.fact(place), Fact::Variable(_));
            contradicted.extend(block.map(Physical).filter(is_relied_on).filter(is_stray));
        }
        let has_changed = contradicted.len() > count;
        if has_changed {
            data.clear();
            self.pool.forget_memory();
        }
        has_changed
    }

    /// What has been stored so far was there already.
    pub fn forget_stores(&mut self) {
        self.stored.clear();
        self.copied.clear();
    }

    /// The instruction that was loaded at an address, whatever may have become of it. `None` where there is no code.
    pub fn loaded(&self, view: u8, address: Address) -> Option<Instruction> {
        let view = self.views.get(view);
        (!view.is_blurred(address.0) && self.absence(view, address).is_none())
            .then(|| view.machine.instruction_at(address))
    }

    /// The instruction at an address, if it is the same on every path.
    pub fn fetch_constant(&mut self, view: u8, address: Address) -> Option<Fetched> {
        let form = self.loaded(view, address)?.form;
        let mut bytes = [Byte::ANY; 4];
        // A stray prefix is told from a real one by the byte after it.
        let is_prefix = matches!(form.template()[0], 0xDD | 0xFD) && form.length() == 1;
        for offset in 0..form.length() + u8::from(is_prefix) {
            bytes[usize::from(offset)] = self.trust(view, Address(address.0.wrapping_add(offset.into()))).ok()?.into();
        }
        Some(Fetched { form, bytes })
    }

    /// The instruction that some paths find at an address. The error says why its opcode is not known.
    pub fn fetch(&mut self, state: &mut State, address: Address) -> Result<Fetched, Patched> {
        let mut bytes = [Byte::ANY; 4];
        let mut length = 1;
        let mut offset = 0;
        loop {
            let at = Address(address.0.wrapping_add(offset as u16));
            let decode = |bytes: &[Byte; 4]| {
                isa::decode(&bytes.map(|byte| byte.constant().unwrap_or(0)), self.facts.target.cpu()).form
            };
            let before = decode(&bytes);
            let operand = before.operand_at(offset);
            let doubt = match self.trust(state.path.view, at) {
                Ok(byte) => {
                    bytes[offset] = byte.into();
                    None
                }
                Err(reason @ Untrusted::Patched(_)) => {
                    self.expect_built_code(state, at);
                    if operand.is_some_and(|operand| {
                        before.operands[operand].size() == 2 && before.field(operand) == Some(offset as u8)
                    }) {
                        self.expect_word(state, split(at.0));
                    }
                    self.is_absolute = true;
                    let byte = self.load(state, split(at.0));
                    bytes[offset] = self.pool.known(byte, &state.domains).map_or(byte, Byte::from);
                    Some(reason)
                }
                Err(reason) => Some(reason),
            };
            let form = isa::decode(&bytes.map(|byte| byte.constant().unwrap_or(0)), self.facts.target.cpu()).form;
            match doubt {
                Some(reason) if operand.is_none() && bytes[offset].constant().is_none() => {
                    return Err(Patched { reason, byte: bytes[offset], address: at });
                }
                _ if offset == 0 && matches!(bytes[0].constant(), Some(0xDD | 0xFD)) => length = 2,
                _ if offset < length => length = form.length().into(),
                _ => {}
            }
            offset += 1;
            if offset >= length {
                return Ok(Fetched { form, bytes });
            }
        }
    }

    /// Gives these paths what the program may have stored in a byte of code outside its image.
    fn expect_built_code(&mut self, state: &mut State, address: Address) {
        let view = self.views.get(state.path.view);
        let Some(place) = view.source(address.0) else { return };
        let Fact::Variable(variable) = self.facts.variables.fact(place) else { return };
        if !variable.is_built || state.recall(place.0).is_some() || self.trusted.contradicted.contains(&place) {
            return;
        }
        let bytes = match &variable.words {
            Some(words) => self.pool.fresh_word(words).to_vec(),
            None => vec![self.pool.fresh(variable.values)],
        };
        self.trusted.data.insert(place, place_at(&view.machine, address));
        for (place, byte) in (place.0..).zip(bytes) {
            state.remember(Cell { place, byte, is_spared: false, is_stacked: false, is_return: false });
        }
    }

    /// From here on, these paths take a byte of code to be this one.
    pub fn settle(&mut self, state: &mut State, address: Address, value: u8) {
        if let Some(place) = self.views.get(state.path.view).source(address.0) {
            state.remember(Cell {
                place: place.0,
                byte: value.into(),
                is_spared: false,
                is_stacked: false,
                is_return: false,
            });
        }
    }

    /// Undoes that, if an interrupt may change the byte.
    pub fn unsettle(&mut self, state: &mut State, address: Address) {
        let view = state.path.view;
        if let Some(place) = self.views.get(view).source(address.0).filter(|_| self.shared.is_some())
            && self.is_shared(view, address, place)
        {
            state.forget(place.0);
        }
    }

    /// A byte of code, or the reason why it cannot be relied on.
    pub fn trust(&mut self, view: u8, address: Address) -> Result<u8, Untrusted> {
        let view = self.views.get(view);
        let facts = self.facts;
        let place = view.source(address.0).ok_or(Untrusted::UnknownPage)?;
        if let Some(absence) = self.absence(view, address) {
            return Err(absence);
        }
        let shown = place_at(&view.machine, address);
        let is_displaced = facts.map.line(shown).is_some_and(|line| line.is_displaced);
        let writers = facts.stores.writers(Place { page: shown.page.filter(|_| !is_displaced), ..shown });
        let writer = writers.first().copied().filter(|_| !view.machine.is_rom(address));
        // One write puts code under DISP in its place.
        let writer =
            writer.or(facts.writes.writer(place).filter(|_| facts.writes.count(place) > u8::from(is_displaced)));
        match writer.or(facts.surprises.get(&place).map(|surprise| surprise.writer).filter(|_| !is_displaced)) {
            writer @ Some(_) => Err(Untrusted::Patched(writer)),
            None if self.trusted.contradicted.contains(&place) => Err(Untrusted::Patched(None)),
            None => {
                self.trusted.code.insert(place);
                Ok(view.machine.peek(address))
            }
        }
    }

    /// Sets a `given` byte. If it is code, that is patched from outside.
    pub fn give(&mut self, state: &mut State, address: u16, byte: Byte) {
        self.trusted.contradicted.extend(self.views.get(state.path.view).destination(address));
        self.store(state, split(address), byte, Store::Absolute);
    }

    /// Why there is no code at an address.
    fn absence(&self, view: &View, address: Address) -> Option<Untrusted> {
        let machine = &view.machine;
        let map = self.facts.map;
        let memory = &map.program.memory;
        let is_emitted = machine.locate(address).is_some_and(|location| {
            memory.emitted(location.page)[usize::from(address.0) % memory.device().page_size as usize]
        });
        let is_written = self.facts.writes.count(machine.physical(address)) > 0;
        match map.line(place_at(machine, address)) {
            _ if machine.is_missing_rom(address) => Some(Untrusted::MissingRom),
            // A JR at $FFFF reads its distance from address 0.
            _ if address.0 != 0 && machine.is_trap(address) => Some(Untrusted::Service),
            _ if map.is_overlaid(place_at(machine, address)) => Some(Untrusted::Overlaid),
            _ if machine.is_rom(address) || is_written => None,
            Some(line) if line.is_displaced => Some(Untrusted::NotCopied),
            _ if !is_emitted => Some(Untrusted::NoCode),
            _ => None,
        }
    }

    /// Whether an interrupt handler may write a byte.
    fn is_shared(&mut self, view: u8, address: Address, place: Physical) -> bool {
        let Some(shared) = &mut self.shared else { return false };
        let facts = self.facts;
        *shared.entry(place).or_insert_with(|| {
            // Where this page has no line, the assembler could only guess the page, so a store to that address in any page counts.
            let shown = place_at(&self.views.get(view).machine, address);
            let named = Place { page: shown.page.filter(|_| facts.map.line(shown).is_some()), ..shown };
            facts.writes.is_shared(place)
                || facts.surprises.contains_key(&place)
                || facts.stores.has_writer(named, |writer| facts.handlers.may_run(writer))
        })
    }

    fn is_stack(&self, address: u16) -> bool {
        address.wrapping_sub(self.stack).wrapping_add(STACK_REACH) < 2 * STACK_REACH
    }

    /// A block instruction has written these addresses, which lie in one slot.
    pub fn store_block(&mut self, state: &mut State, first: u16, length: u16) {
        let view = self.views.get(state.path.view);
        if view.is_blurred(first) {
            return self.store(state, [Byte::ANY; 2], Byte::ANY, Store::Pointer);
        }
        let Some(Physical(first)) = view.destination(first) else { return };
        let block = first..first + u32::from(length);
        state.forget_where(|cell| block.contains(&cell.place));
        self.direct_stack_accesses += 1;
        self.copied.insert(block);
    }

    /// Keeps a byte that has been read, so that reading it again gives the same.
    fn note_read(&mut self, state: &mut State, address: Address, place: Physical, byte: Byte) {
        let view = self.views.get(state.path.view);
        let is_variable = matches!(self.facts.variables.fact(place), Fact::Variable(_));
        // A port that is mapped into memory changes by itself.
        let is_memory = || {
            view.destination(address.0) == Some(place)
                && (self.facts.writes.count(place) > 0
                    || self.facts.map.line(place_at(&view.machine, address)).is_some())
        };
        if (is_variable || self.is_absolute && is_memory())
            && state.cells().len() < MOST_CELLS_READ
            && !self.is_shared(state.path.view, address, place)
        {
            state.remember(Cell { place: place.0, byte, is_spared: false, is_stacked: false, is_return: false });
        }
    }

    fn write_dma(&mut self, state: &mut State, port: u8, value: Byte) {
        let view = self.views.get(state.path.view);
        let setup = Rc::make_mut(state.path.dma.get_or_insert_with(|| Rc::new(Setup::new())));
        let outcome = setup.write(port, self.pool.values(value, &state.domains), view.machine.waits().read);
        self.uses_dma = true;
        let transfer = match outcome {
            Ok(None) => return,
            Ok(Some(transfer)) if !view.has_contention() => transfer,
            _ => {
                state.path.dma = None;
                return self.refusal = Some(Refusal::Dma);
            }
        };
        self.transfer = Some(transfer.clocks);
        match (transfer.is_to_port, transfer.destination) {
            (true, Some([first, last]))
                if first == last && !view.is_dma(self.pool.bits(split(first), &state.domains)) =>
            {
                self.output(state, split(first), Byte::ANY);
            }
            (true, _) => self.refusal = Some(Refusal::UnknownPort),
            (false, ends) => {
                self.store(state, [Byte::ANY; 2], Byte::ANY, Store::Pointer);
                for slot in ends.into_iter().flat_map(|[first, last]| {
                    (first / SLOT..=last / SLOT)
                        .map(move |slot| [first.max(slot * SLOT), last.min(slot * SLOT + (SLOT - 1))])
                }) {
                    self.store_block(state, slot[0], slot[1] - slot[0] + 1);
                }
            }
        }
    }

    fn switch_view(&mut self, state: &mut State, view: Result<u8, Refusal>) {
        match view {
            Ok(view) => state.path.view = view,
            Err(refusal) => self.refusal = Some(refusal),
        }
    }
}

impl Surroundings for Memory<'_> {
    type Path = Path;

    fn pool(&mut self) -> &mut Pool {
        &mut self.pool
    }

    fn load(&mut self, state: &mut State, address: Word) -> Byte {
        let view = self.views.get(state.path.view);
        let variables = self.facts.variables;
        let Some(address) = self.pool.known_word(address, &state.domains) else {
            let memory = |address| self.trusted.values(variables, view, address);
            return self.pool.gather(address, &state.domains, state.path.view.into(), memory);
        };
        let Some(place) = view.source(address) else { return Byte::ANY };
        if state.sp() == Some(address) {
            self.highest_pop = self.highest_pop.max(address);
        } else {
            self.direct_stack_accesses += u64::from(self.is_stack(address));
        }
        if let Some(cell) = state.recall(place.0).filter(|cell| cell.byte != Byte::ANY) {
            self.uses_variables |= !cell.is_stacked && !self.is_stack(address);
            self.last_read = cell.byte.source().map(|source| (source, place));
            return cell.byte;
        }
        let byte = self.pool.fresh(self.trusted.values(variables, view, address));
        if let Some(source) = byte.source() {
            let is_own = !matches!(variables.fact(place), Fact::Unknown)
                || self.facts.map.line(place_at(&view.machine, Address(address))).is_some_and(|line| !line.is_code);
            self.last_read = is_own.then_some((source, place));
            self.note_read(state, Address(address), place, byte);
        } else if !self.is_absolute {
            let line = self.facts.map.line(place_at(&view.machine, Address(address)));
            self.code_reads += u32::from(line.is_some_and(|line| line.is_code));
        }
        byte
    }

    fn expect_word(&mut self, state: &mut State, address: Word) {
        let view = state.path.view;
        let Some(address) = constant_word(address).filter(|address| address % SLOT != SLOT - 1) else { return };
        let Some(low) = self.views.get(view).source(address) else { return };
        let places = [low, Physical(low.0 + 1)];
        let is_open = |place: &Physical| {
            !self.trusted.contradicted.contains(place)
                && state.recall(place.0).is_none_or(|cell| cell.byte == Byte::ANY)
        };
        let Some(words) = self.facts.variables.words(low).filter(|_| places.iter().all(is_open)) else { return };
        if self.is_shared(view, Address(address), low) {
            return;
        }
        for ((place, byte), address) in places.into_iter().zip(self.pool.fresh_word(words)).zip(address..) {
            self.trusted.values(self.facts.variables, self.views.get(view), address);
            state.remember(Cell { place: place.0, byte, is_spared: false, is_stacked: false, is_return: false });
        }
    }

    fn store(&mut self, state: &mut State, address: Word, byte: Byte, kind: Store) {
        let view = self.views.get(state.path.view);
        let variables = self.facts.variables;
        let instruction = self.instruction;
        let is_writer = |place| match variables.fact(place) {
            Fact::Variable(variable) => Some(variable.writers.contains(&instruction)),
            _ => None,
        };
        let Some(address) = self.pool.known_word(address, &state.domains).filter(|&address| !view.is_blurred(address))
        else {
            self.has_unknown_stores = true;
            let bytes = address.map(|byte| self.pool.values(byte, &state.domains));
            return state.forget_where(|cell| {
                !cell.is_spared
                    && is_writer(Physical(cell.place)) != Some(false)
                    && view.may_reach(bytes, Physical(cell.place))
            });
        };
        let Some(place) = view.destination(address) else { return };
        let is_stack = self.is_stack(address);
        let is_stacked = is_stack && matches!(kind, Store::Push | Store::Vital) && state.sp() == Some(address);
        if is_writer(place) != Some(true) {
            self.stored.insert(place);
        }
        self.direct_stack_accesses += u64::from(is_stack && !is_stacked);
        let is_code =
            || self.facts.map.line(place_at(&view.machine, Address(address))).is_some_and(|line| line.is_code);
        let is_spared = kind == Store::Vital
            || kind == Store::Push && is_stack
            || kind == Store::Absolute && byte != Byte::ANY && is_code();
        let is_useful = || {
            is_spared || kind == Store::Absolute || state.cells().len() < MOST_CELLS || state.recall(place.0).is_some()
        };
        let is_variable = matches!(kind, Store::Pointer | Store::Absolute) || kind == Store::Push && !is_stack;
        // A screen or a buffer that has no line in the source is seldom read back.
        let is_buffer = kind != Store::Absolute
            && is_variable
            && byte.constant().is_none()
            && !is_stack
            && is_writer(place).is_none();
        if byte != Byte::ANY
            && !is_buffer
            && is_useful()
            && !(is_variable && self.is_shared(state.path.view, Address(address), place))
        {
            state.remember(Cell {
                place: place.0,
                byte,
                is_spared,
                is_stacked,
                is_return: is_stacked && kind == Store::Vital,
            });
        } else {
            state.forget(place.0);
        }
    }

    fn release(&mut self, state: &mut State, address: Word) {
        if let Some(place) = constant_word(address).and_then(|address| self.views.get(state.path.view).source(address))
        {
            state.forget(place.0);
        }
    }

    fn input(&mut self, state: &State) {
        self.refusal = self.refusal.or(self.views.input(state.path.view).err());
    }

    fn output(&mut self, state: &mut State, port: Word, value: Byte) {
        let port = self.pool.bits(port, &state.domains);
        if self.views.get(state.path.view).is_dma(port) {
            return self.write_dma(state, port.value as u8, value);
        }
        if self.facts.target.family == Family::Next {
            let selected = state.registers[SELECTED_NEXT_REGISTER];
            if port.get() == Some(0x253B) {
                self.write_next_register(state, selected, value);
            } else if port.may_match(0xFFFF, 0x253B) {
                self.refusal = Some(Refusal::UnknownPort);
            } else if port.may_match(0xFFFF, 0x243B) {
                state.registers[SELECTED_NEXT_REGISTER] = if port.unknown == 0 { value } else { Byte::ANY };
            }
        }
        let view = self.views.output(state.path.view, port, self.pool.values(value, &state.domains).bits());
        self.switch_view(state, view);
    }

    fn write_next_register(&mut self, state: &mut State, register: Byte, value: Byte) {
        let [registers, values] = [register, value].map(|byte| self.pool.values(byte, &state.domains));
        let before = state.path.view;
        for register in registers.iter() {
            let view = self.views.next_register(before, ByteSet::of(register).bits(), values.bits());
            // One of several NextRegs will do if none of them is a switch.
            let is_decided = registers.len() == 1 || view == Ok(before);
            self.switch_view(state, if is_decided { view } else { Err(Refusal::UnknownNextRegister) });
        }
    }
}
