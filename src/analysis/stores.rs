//! Which bytes of code and data the program may write, and by which instruction.
//!
//! Invariant: a byte counts if a store names it or a pointer leads to it, whether or not any run gets there. What
//! happens to a pointer that cannot be followed is assumed to stay within the object that it leads to.

mod extents;
mod table;
mod walk;

use rayon::prelude::*;

use super::code::CodeGraph;
use super::pointers::{self, shares_slot};
use super::source_map::SourceMap;
use crate::program::Address;
use crate::program::contract::Place;
use crate::sim::Machine;
use extents::Extents;
use table::{Mark, Table};

pub struct Stores {
    pub(crate) graph: CodeGraph,
    table: Table,
}

impl Stores {
    /// Code that is stored packed is read from the first of the machines.
    pub fn find(map: &SourceMap, machines: &[&Machine]) -> Self {
        let graph = CodeGraph::new(map, machines.first().copied());
        let extents = Extents::new(map);
        let mut marks = Vec::new();
        for index in 0..graph.nodes.len() {
            mark_absolute_store(&graph, &extents, index, &mut marks);
        }
        marks.par_extend(graph.pointers.par_iter().flat_map_iter(|pointer| walk::follow(&graph, &extents, pointer)));
        Self { table: Table::new(marks), graph }
    }

    /// The instructions that may write a byte; for a pointer that could not be followed, the statement that takes it.
    /// A place with no page stands for that address in all pages.
    pub fn writers(&self, place: Place) -> &[Place] {
        &self.table.get(place).writers
    }

    pub fn may_be_written(&self, place: Place) -> bool {
        !self.writers(place).is_empty()
    }

    /// The values that are stored to a byte, in rising order, if they are all known. Its first value is not among them.
    pub fn constants(&self, place: Place) -> Option<&[u8]> {
        self.table.get(place).values.as_deref()
    }

    /// Where the source's pointers lead. A place may come more than once.
    pub fn taken_addresses(&self) -> impl Iterator<Item = Place> {
        self.graph.pointers.iter().filter(|pointer| !pointer.is_number).map(|pointer| pointer.place)
    }
}

fn mark_absolute_store(graph: &CodeGraph, extents: &Extents, index: usize, marks: &mut Vec<Mark>) {
    let program = extents.map.program;
    let node = &graph.nodes[index];
    let Some((address, _)) = node.absolute_store() else { return };
    let page_size = program.memory.device().page_size;
    for (offset, value) in (0..).zip(walk::stored_values(graph, extents, index)) {
        let address = Address(address.0.wrapping_add(offset));
        let place = pointers::meant_by(program, node.line, node.place, address);
        let mut mark = |place| marks.push(Mark { place, length: 1, writer: node.place, value });
        mark(place);
        // A patch to code under DISP may be made before it is copied.
        if let Some(copy) = extents.copy_of(place) {
            mark(copy);
        }
        // A label's page may be mapped in another slot to be written.
        if let [label] = pointers::references_of(program, node.line)
            && label.page.is_some()
            && !shares_slot(program, label.value, address)
        {
            let slot_start = u32::from(label.value.0) / page_size * page_size;
            let alias = Address((slot_start + u32::from(address.0) % page_size) as u16);
            if alias.0.wrapping_sub(label.value.0) < 4 {
                mark(Place { address: alias, page: label.page });
            }
        }
    }
}
