//! The addresses that a source takes: in an immediate operand, or in data.
//!
//! Invariant: a byte of data is part of an address only if its statement reads a label or an address-like constant.

use foldhash::HashSet;

use super::code::{CodeGraph, place_of, stored_bytes};
use super::source_map::is_generated;
use crate::isa::{Mnemonic, Operand};
use crate::program::contract::Place;
use crate::program::{Address, Program, Reference};
use crate::source::FileId;

/// A number up to this that comes from no label is taken for a count.
const LARGEST_COUNT: u16 = 0x100;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pointer {
    /// Where it leads. With no page, that is any.
    pub place: Place,
    /// The label from which it is worked out, if that lies elsewhere.
    pub label: Option<Place>,
    /// The statement that takes the address, and its node if that is an instruction.
    pub taker: Place,
    pub node: Option<usize>,
    /// It is most likely a count or a picture's bytes, so it counts only where it is seen to be stored through.
    pub is_number: bool,
    /// It is worked out from a label. Any other that lies in the code most likely does so by chance.
    pub has_label: bool,
}

pub fn find(program: &Program, graph: &CodeGraph) -> Vec<Pointer> {
    let mut pointers = Vec::new();
    let mut generated: HashSet<_> = program.lines.iter().map(|line| line.origin.file).collect();
    generated.retain(|&file| is_generated(program, file));
    for index in 0..graph.nodes.len() {
        in_instruction(program, graph, &generated, index, &mut pointers);
    }
    for references in program.references.chunk_by(|one, next| one.line == next.line) {
        let index = references[0].line as usize;
        let line = &program.lines[index];
        let bytes = stored_bytes(program, line);
        let pairs = bytes[..bytes.len().min(line.length as usize)].chunks_exact(2);
        let mut words: Vec<_> = pairs.map(|pair| u16::from_le_bytes([pair[0], pair[1]])).collect();
        words.dedup();
        let first = words.first().copied().or(bytes.first().map(|&byte| byte.into())).unwrap_or(0);
        if line.is_code
            || is_distance(references, line.length as u16)
            || line.length <= 2 && is_distance(references, first)
        {
            continue;
        }
        words.retain(|&word| word > LARGEST_COUNT && references.iter().all(|reference| reference.value.0 != word));
        let taker = place_of(line);
        let computed = words.into_iter().map(|word| meant_by(program, Some(index), taker, Address(word)));
        let places = references.iter().map(|reference| referenced(program, reference, taker)).chain(computed);
        let has_label = has_label(references);
        pointers.extend(places.map(|place| Pointer {
            place,
            label: None,
            taker,
            node: None,
            is_number: false,
            has_label,
        }));
    }
    pointers
}

fn in_instruction(
    program: &Program,
    graph: &CodeGraph,
    generated: &HashSet<FileId>,
    index: usize,
    pointers: &mut Vec<Pointer>,
) {
    use Operand::*;
    let node = &graph.nodes[index];
    let form = node.instruction.form;
    let is_immediate = |operand: &Operand| matches!(operand, Byte | Word | WordBigEndian);
    let Some(operand) = form.operands.iter().rposition(is_immediate) else { return };
    if matches!(form.mnemonic, Mnemonic::Jp | Mnemonic::Call | Mnemonic::Cp | Mnemonic::Nextreg) {
        return;
    }
    let value = node.instruction.values[operand] as u16;
    let references = references_of(program, node.line);
    let is_bare = references.is_empty() || is_distance(references, value);
    let meant = |address| meant_by(program, node.line, node.place, Address(address));
    let label = references.first().filter(|_| !is_bare).map(|reference| referenced(program, reference, node.place));
    let mut add = |place: Place, is_number| {
        let label = label.filter(|label| label.address != place.address);
        pointers.push(Pointer {
            place,
            label,
            taker: node.place,
            node: Some(index),
            is_number,
            has_label: has_label(references),
        });
    };
    let register = form.operands[0];
    if form.operands[operand] != Byte {
        let is_pushed = form.mnemonic == Mnemonic::Push
            || node
                .next
                .map(|next| graph.nodes[next].instruction.form)
                .is_some_and(|next| next.mnemonic == Mnemonic::Push && next.operands[0] == register);
        // What is pushed at once onto a stack that has just been borrowed is being drawn.
        let borrows_stack =
            |&before: &usize| matches!(graph.nodes[before].instruction.form.operands, [Sp, Hl | Ix | Iy, _]);
        let is_drawn = is_pushed && graph.preamble(index).iter().any(borrows_stack);
        // A generator names all that it means in the program.
        let is_generated = node.line.is_some_and(|line| generated.contains(&program.lines[line].origin.file));
        let is_number = is_bare && (is_pushed || value <= LARGEST_COUNT || register == Bc || is_generated);
        add(meant(value), is_drawn || is_number);
    } else if !is_bare {
        for reference in references {
            add(referenced(program, reference, node.place), false);
        }
    } else if matches!(register, H | D | Ixh | Iyh) {
        add(meant(value << 8), true);
    }
}

fn has_label(references: &[Reference]) -> bool {
    references.iter().any(|reference| reference.page.is_some())
}

/// Whether a value is `end-start`, which leads to neither.
fn is_distance(references: &[Reference], value: u16) -> bool {
    matches!(references, [end, start] if end.value.0.wrapping_sub(start.value.0) == value)
}

pub fn references_of(program: &Program, line: Option<usize>) -> &[Reference] {
    let Some(line) = line else { return &[] };
    let first = program.references.partition_point(|reference| (reference.line as usize) < line);
    let rest = &program.references[first..];
    &rest[..rest.partition_point(|reference| reference.line as usize == line)]
}

/// What an address means in a statement: the page of the label that it comes from, or else the statement's own page if
/// it lies in the same slot, or else any page.
pub fn meant_by(program: &Program, line: Option<usize>, statement: Place, address: Address) -> Place {
    let is_in_slot = |reference: &&Reference| shares_slot(program, reference.value, address);
    let mut pages = references_of(program, line).iter().filter(is_in_slot).filter_map(|reference| reference.page);
    let page = match pages.next() {
        Some(page) => pages.all(|other| other == page).then_some(page),
        None => statement.page.filter(|_| shares_slot(program, statement.address, address)),
    };
    Place { address, page }
}

fn referenced(program: &Program, reference: &Reference, statement: Place) -> Place {
    let place = meant_by(program, None, statement, reference.value);
    Place { page: reference.page.or(place.page), ..place }
}

pub fn shares_slot(program: &Program, one: Address, other: Address) -> bool {
    let device = program.memory.device();
    device.slot_of(one) == device.slot_of(other)
}
