//! Memory and ports as one proof sees them: the code that it may trust, and what its own stores have left.
//!
//! Invariant: a byte is fetched from the machine's memory only if nothing is known to write it. A proof that turns out
//! to store to such a byte is made again without that trust.

use foldhash::{HashMap, HashSet};

use super::obstacle::{Refusal, Untrusted};
use super::paging::{View, Views};
use super::state::{Cell, Path, State};
use super::{Entry, ProgramFacts};
use crate::analysis::source_map::place_at;
use crate::analysis::values::{Bits, Byte, Fetched, SELECTED_NEXT_REGISTER, SP, Store, Surroundings};
use crate::isa::{self, Instruction};
use crate::program::contract::Place;
use crate::program::{Address, Family};
use crate::sim::Physical;

/// Past this many cells, what a pointer stores is no longer remembered: it is a fill or a copy.
const MOST_CELLS: usize = 160;
/// How far from SP at the entry a push is still to the stack, and not to a screen or buffer.
const STACK_REACH: u16 = 0x400;

pub struct Memory<'a> {
    pub facts: &'a ProgramFacts<'a>,
    pub views: Views<'a>,
    stack: u16,
    /// Code that the routine itself has been found to write.
    self_patched: HashSet<Physical>,
    trusted: HashSet<Physical>,
    stored: HashSet<Physical>,
    /// Whether a handler may write each variable. `None` for a routine that no handler interrupts.
    shared: Option<HashMap<Physical, bool>>,
    pub has_unknown_stores: bool,
    /// It has read back a byte that it stored or was given, other than from the stack.
    pub uses_variables: bool,
    /// Accesses to the stack other than pushes and pops, and the highest address popped.
    pub direct_stack_accesses: u64,
    pub highest_pop: u16,
    /// Set by a port write that the proof cannot follow.
    pub refusal: Option<Refusal>,
}

impl<'a> Memory<'a> {
    pub fn new(facts: &'a ProgramFacts<'a>, entry: &'a Entry, is_only_in_handlers: bool) -> Self {
        Self {
            facts,
            views: Views::new(&entry.state.machine, entry.doubts),
            stack: entry.state.sp,
            self_patched: HashSet::default(),
            trusted: HashSet::default(),
            stored: HashSet::default(),
            shared: (!is_only_in_handlers).then(HashMap::default),
            has_unknown_stores: false,
            uses_variables: false,
            direct_stack_accesses: 0,
            highest_pop: 0,
            refusal: None,
        }
    }

    /// Tells whether any code that was trusted has been written, and no longer trusts it.
    pub fn review_trust(&mut self) -> bool {
        let count = self.self_patched.len();
        self.self_patched.extend(self.stored.drain().filter(|place| self.trusted.contains(place)));
        self.self_patched.len() > count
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
    pub fn fetch(&mut self, state: &State, address: Address) -> Result<Fetched, Untrusted> {
        let mut bytes = [Byte::ANY; 4];
        let mut length = 1;
        let mut offset = 0;
        loop {
            let at = Address(address.0.wrapping_add(offset as u16));
            let stored = self.views.get(state.path.view).source(at.0).and_then(|place| state.recall(place));
            let stored = stored.map(|cell| cell.byte);
            self.uses_variables |= stored.is_some();
            let byte = match (self.trust(state.path.view, at), stored) {
                (Ok(byte), _) => Ok(byte.into()),
                (Err(_), Some(byte)) if byte.bits().get().is_some() => Ok(byte),
                (Err(cause), _) => Err(cause),
            };
            bytes[offset] = byte.as_ref().map_or(stored.unwrap_or(Byte::ANY), |&byte| byte);
            let values = bytes.map(|byte| byte.bits().value as u8);
            let form = isa::decode(&values, self.facts.target.cpu()).form;
            let is_operand = (0..3).any(|operand| {
                let field = form.field(operand).map(usize::from);
                field.is_some_and(|at| (at..at + usize::from(form.operands[operand].size())).contains(&offset))
            });
            match byte {
                Err(cause) if !is_operand => return Err(cause),
                _ if offset == 0 && matches!(values[0], 0xDD | 0xFD) => length = 2,
                _ if offset < length => length = form.length().into(),
                _ => {}
            }
            offset += 1;
            if offset >= length {
                return Ok(Fetched { form, bytes });
            }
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
        match writer {
            Some(_) => Err(Untrusted::Patched(writer)),
            None if self.self_patched.contains(&place) => Err(Untrusted::Patched(None)),
            None => {
                self.trusted.insert(place);
                Ok(view.machine.peek(address))
            }
        }
    }

    /// Sets a `given` byte. If it is code, that is patched from outside.
    pub fn give(&mut self, state: &mut State, address: u16, byte: Byte) {
        self.self_patched.extend(self.views.get(state.path.view).destination(address));
        self.store(state, u32::from(address).into(), byte, Store::Absolute);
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
            let writers =
                facts.stores.writers(Place { page: shown.page.filter(|_| facts.map.line(shown).is_some()), ..shown });
            facts.writes.is_shared(place) || writers.iter().any(|&writer| facts.handlers.may_run(writer))
        })
    }

    fn is_stack(&self, address: u16) -> bool {
        address.wrapping_sub(self.stack).wrapping_add(STACK_REACH) < 2 * STACK_REACH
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

    fn load(&mut self, state: &State, address: Bits) -> Byte {
        let view = self.views.get(state.path.view);
        let Some((address, place)) = address.get().and_then(|at| Some((Address(at as u16), view.source(at as u16)?)))
        else {
            return Byte::ANY;
        };
        if view.machine.is_rom(address) && !view.machine.is_missing_rom(address) {
            return view.machine.peek(address).into();
        }
        if state.pair(SP).get() == Some(address.0.into()) {
            self.highest_pop = self.highest_pop.max(address.0);
        } else {
            self.direct_stack_accesses += u64::from(self.is_stack(address.0));
        }
        let Some(cell) = state.recall(place) else { return Byte::ANY };
        self.uses_variables |= !cell.is_stacked && !self.is_stack(address.0);
        cell.byte
    }

    fn store(&mut self, state: &mut State, address: Bits, byte: Byte, kind: Store) {
        let view = self.views.get(state.path.view);
        let Some(address) = address.get().map(|address| address as u16).filter(|&address| !view.is_blurred(address))
        else {
            self.has_unknown_stores = true;
            return state.forget_where(|place| view.may_reach(address, place));
        };
        let Some(place) = view.destination(address) else { return };
        self.stored.insert(place);
        let is_stack = self.is_stack(address);
        let is_stacked =
            is_stack && matches!(kind, Store::Push | Store::Vital) && state.pair(SP).get() == Some(address.into());
        self.direct_stack_accesses += u64::from(is_stack && !is_stacked);
        let is_code =
            || self.facts.map.line(place_at(&view.machine, Address(address))).is_some_and(|line| line.is_code);
        let is_spared = kind == Store::Vital
            || kind == Store::Push && is_stack
            || kind == Store::Absolute && byte != Byte::ANY && is_code();
        let is_kept =
            is_spared || kind == Store::Absolute || state.cell_count() < MOST_CELLS || state.recall(place).is_some();
        let is_variable = matches!(kind, Store::Pointer | Store::Absolute) || kind == Store::Push && !is_stack;
        let is_shared =
            is_kept && is_variable && byte != Byte::ANY && self.is_shared(state.path.view, Address(address), place);
        state.remember(Cell {
            place,
            byte: if is_kept && !is_shared { byte } else { Byte::ANY },
            is_spared,
            is_stacked,
        });
    }

    fn release(&mut self, state: &mut State, address: Bits) {
        if let Some(place) = address.get().and_then(|address| self.views.get(state.path.view).source(address as u16)) {
            state.forget(place);
        }
    }

    fn input(&mut self, state: &State) {
        self.refusal = self.refusal.or(self.views.input(state.path.view).err());
    }

    fn output(&mut self, state: &mut State, port: Bits, value: Bits) {
        if self.facts.target.family == Family::Next {
            let selected = state.byte(SELECTED_NEXT_REGISTER);
            if port.may_match(0xFFFF, 0x253B) && port.unknown == 0 {
                self.write_next_register(state, selected, value);
            } else if port.may_match(0xFFFF, 0x253B) {
                self.refusal = Some(Refusal::UnknownPort);
            } else if port.may_match(0xFFFF, 0x243B) {
                state.registers[SELECTED_NEXT_REGISTER] =
                    if port.unknown == 0 { value } else { value.join(selected) }.into();
            }
        }
        let view = self.views.output(state.path.view, port, value);
        self.switch_view(state, view);
    }

    fn write_next_register(&mut self, state: &mut State, register: Bits, value: Bits) {
        let view = self.views.next_register(state.path.view, register, value);
        self.switch_view(state, view);
    }
}
