//! Which bytes of code and data the program may write, and by which instruction.
//!
//! Invariant: a byte counts if a store names it or a pointer leads to it, whether or not any run gets there. What
//! happens to a pointer that cannot be followed is assumed to stay within the object that it leads to.

mod extents;
mod kept;
mod table;
mod walk;

use rayon::prelude::*;

use super::code::CodeGraph;
use super::liveness::Liveness;
use super::pointers::{self, Pointer, shares_slot};
use super::source_map::SourceMap;
use super::values::Pool;
use crate::program::Address;
use crate::program::contract::Place;
use crate::sim::Machine;
pub(crate) use extents::Extents;
use table::{Mark, Table};
use walk::Ground;

/// How many walks share their tables. It is fixed, so that the result is the same on any number of cores.
const WALKS_TOGETHER: usize = 256;

pub struct Stores {
    pub(crate) graph: CodeGraph,
    pub(crate) liveness: Liveness,
    table: Table,
}

impl Stores {
    /// Code that is stored packed is read from the first of the machines.
    pub fn find(map: &SourceMap, machines: &[&Machine]) -> Self {
        let graph = CodeGraph::new(map, machines.first().copied());
        let liveness = Liveness::of(&graph);
        let extents = Extents::new(map);
        let ground = Ground { graph: &graph, extents: &extents, liveness: &liveness };
        let mut marks = Vec::new();
        for index in 0..graph.nodes.len() {
            mark_absolute_store(&graph, ground.extents, index, &mut marks);
        }
        let follow = |pointers: &[Pointer]| {
            let mut pool = Pool::new();
            Vec::from_iter(pointers.iter().map(|pointer| walk::follow(ground, pointer, &mut pool)))
        };
        let mut uses: Vec<_> = graph.pointers.par_chunks(WALKS_TOGETHER).flat_map_iter(follow).collect();
        marks.extend(uses.iter_mut().flat_map(|uses| std::mem::take(&mut uses.marks)));
        let more = kept::follow(ground, uses, &marks);
        marks.extend(more);
        Self { table: Table::new(marks), graph, liveness }
    }

    /// The instructions that may write a byte; for a pointer that could not be followed, the statement that takes it.
    /// A place with no page stands for that address in all pages.
    pub fn writers(&self, place: Place) -> &[Place] {
        &self.table.get(place).writers
    }

    /// Whether other instructions than those may write it too.
    pub fn has_unknown_writers(&self, place: Place) -> bool {
        self.table.get(place).is_open
    }

    /// Whether some of its writers may be an instruction that fits. Too many to list are taken to be.
    pub(crate) fn has_writer(&self, place: Place, fits: impl Fn(Place) -> bool) -> bool {
        let writers = self.writers(place);
        writers.len() == table::MOST_WRITERS || writers.iter().copied().any(fits)
    }

    pub fn may_be_written(&self, place: Place) -> bool {
        !self.writers(place).is_empty()
    }

    /// Where the source's pointers lead. A place may come more than once.
    pub fn taken_addresses(&self) -> impl Iterator<Item = Place> {
        self.graph.pointers.iter().filter(|pointer| !pointer.is_number).map(|pointer| pointer.place)
    }
}

fn mark_absolute_store(graph: &CodeGraph, extents: &Extents, index: usize, marks: &mut Vec<Mark>) {
    let program = extents.map.program;
    let node = &graph.nodes[index];
    let Some((address, size)) = node.absolute_store() else { return };
    let page_size = program.memory.device().page_size;
    for offset in 0..size {
        let address = Address(address.0.wrapping_add(offset));
        let place = pointers::meant_by(program, node.line, node.place, address);
        let mut mark = |place| marks.push(Mark { place, length: 1, writer: node.place, is_open: false });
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
