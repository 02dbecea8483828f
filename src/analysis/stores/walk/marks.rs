//! Marks the bytes that a store through the pointer can reach.

use super::{Field, State, Walk};
use crate::analysis::pointers::shares_slot;
use crate::analysis::stores::extents::Extent;
use crate::analysis::stores::table::Mark;
use crate::analysis::values::{self, B, BC, Byte, DE, HL, Word, constant_word, step_word};
use crate::isa::Mnemonic;
use crate::program::contract::Place;
use crate::program::{Address, Register};

/// An index with more values than this says nothing of how long its table is.
const LONGEST_INDEXED: usize = 128;

impl Walk<'_> {
    /// A whole block instruction.
    pub(super) fn repeat(&mut self, index: usize, state: &mut State) {
        use Mnemonic::*;
        let form = self.graph.nodes[index].instruction.form;
        let is_copy = form.stores_through().intersects(Register::De);
        let counts_in_b = form.reads_port() || form.writes_port();
        let count = constant_word(if counts_in_b { [state.registers[B], Byte::ZERO] } else { state.word(BC) });
        let count = count.map(u32::from).filter(|&count| count > 0 && !matches!(form.mnemonic, Cpir | Cpdr));
        if state.path.tainted.intersects(form.stores_through()) {
            self.mark_block(index, count, is_copy, state);
        }
        if state.path.tainted.intersects(Register::Hl) && form.reads_memory() {
            self.uses.readers.push((index, None));
        }
        let hl_step = match form.mnemonic {
            Lddr | Lddrx | Cpdr | Indr | Otdr => -1,
            Ldpirx => 0,
            _ => 1,
        };
        let de_step = if form.mnemonic == Lddr { -1 } else { 1 };
        for (register, step) in [(HL, hl_step), (DE, de_step)].into_iter().take(1 + usize::from(is_copy)) {
            let moved = |count| step_word(state.word(register), step * count as i32, self.pool, &state.domains);
            state.set_word(register, count.map_or([Byte::ANY; 2], moved));
        }
        let left = if matches!(form.mnemonic, Cpir | Cpdr) { Byte::ANY } else { Byte::ZERO };
        state.set_word(BC, [if counts_in_b { state.registers[BC] } else { left }, left]);
        state.set_flags(values::F, Byte::ANY);
        state.path.set_taint(if counts_in_b { Register::B } else { Register::Bc }.into(), false);
    }

    fn mark_block(&mut self, index: usize, count: Option<u32>, is_copy: bool, state: &mut State) {
        let node = &self.graph.nodes[index];
        let is_downward = matches!(node.instruction.form.mnemonic, Mnemonic::Lddr | Mnemonic::Indr);
        self.uses.goes_down |= is_downward;
        let (Some(pointer), Some(first)) =
            (self.pointer, constant_word(state.word(if is_copy { DE } else { HL })).filter(|_| state.path.stride == 0))
        else {
            return self.note_unknown_store(index, false);
        };
        let first_place = self.place_at(first);
        let extents = match (count, is_downward) {
            (Some(count), false) => self.by_slots(first, count),
            (Some(count), true) => self.by_slots(first.wrapping_sub((count - 1) as u16), count),
            (None, _) if pointer.is_number => vec![(first_place, 1)],
            (None, false) if self.extents.is_data(first_place) => self.extents.around(first_place),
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
        let address = Address(constant_word(state.word(HL))?);
        let loaded = state.path.source.filter(|loaded| shares_slot(self.extents.map.program, loaded.address, address));
        Some(Place { address, page: loaded.and_then(|loaded| loaded.page) })
    }

    pub(super) fn mark_stores(&mut self, index: usize, state: &State, stores: &[Word]) {
        let node = &self.graph.nodes[index];
        let is_push = node.instruction.form.stores_through().intersects(Register::Sp);
        for &address in stores {
            if let Some(address) = constant_word(address).filter(|_| self.pointer.is_some()) {
                self.mark_all(vec![(self.place_at(address), 1)], node.place);
                let store = (index, Field { address: Address(address), stride: state.path.stride });
                if store.1.stride > 0 && !self.field_stores.contains(&store) {
                    self.field_stores.push(store);
                }
                continue;
            }
            self.note_unknown_store(index, is_push && state.path.is_stack_top);
            // A mask may let an index run past the next label.
            let addresses = self.pool.words(address, &state.domains);
            if addresses.len() <= LONGEST_INDEXED {
                let places = addresses.iter().map(|address| self.place_at(address));
                self.mark_all(
                    places.filter(|&place| self.extents.is_data(place)).map(|place| (place, 1)).collect(),
                    node.place,
                );
            }
        }
    }

    fn note_unknown_store(&mut self, index: usize, is_below: bool) {
        if !self.unknown_stores.contains(&(index, is_below)) {
            self.unknown_stores.push((index, is_below));
        }
    }

    pub(super) fn mark_unknown_stores(&mut self) {
        let Some(pointer) = self.pointer else {
            return self.uses.writers.extend(self.unknown_stores.iter().map(|store| store.0));
        };
        if pointer.is_number || self.unknown_stores.is_empty() && self.field_stores.is_empty() {
            return;
        }
        let mut object = self.extents.object(pointer, self.uses.goes_down);
        // The first rounds of a loop show which objects its later rounds may reach.
        for mark in self.uses.marks.iter().filter(|mark| self.extents.is_data(mark.place)) {
            let holds =
                |&(first, length): &Extent| u32::from(mark.place.address.0.wrapping_sub(first.address.0)) < length;
            if !object.iter().any(holds) {
                object.extend(self.extents.around(mark.place));
            }
        }
        self.extents.keep_to_data(pointer, &mut object);
        for (index, field) in std::mem::take(&mut self.field_stores) {
            let bytes = object.iter().flat_map(|&(first, length)| {
                (0..length)
                    .map(move |offset| Place { address: Address(first.address.0.wrapping_add(offset as u16)), ..first })
            });
            self.mark_all(
                bytes.filter(|place| field.holds(place.address)).map(|place| (place, 1)).collect(),
                self.graph.nodes[index].place,
            );
        }
        for (index, is_below) in std::mem::take(&mut self.unknown_stores) {
            let extents = if is_below { self.extents.below(pointer.place, false) } else { object.clone() };
            self.mark_all(extents, self.graph.nodes[index].place);
        }
    }

    fn mark_all(&mut self, extents: Vec<Extent>, writer: Place) {
        self.uses.marks.extend(extents.into_iter().map(|(place, length)| Mark {
            place,
            length,
            writer,
            is_open: false,
        }));
    }

    /// In the page of `place`.
    fn mark_between(&mut self, place: Place, first: u32, end: u32, writer: Place) {
        if first < end {
            self.mark_all(vec![(Place { address: Address(first as u16), ..place }, end - first)], writer);
        }
    }

    /// The pointer's page counts only in its own slot.
    fn place_at(&self, address: u16) -> Place {
        let Some(Place { address: own, page }) = self.pointer.map(|pointer| pointer.place) else {
            return Place { address: Address(address), page: None };
        };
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
