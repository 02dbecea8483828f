//! Records which addresses each statement's expressions read.
//!
//! Invariant: only a statement that emits bytes keeps its references.

use super::trace::Trace;
use crate::assemble::Assembler;
use crate::assemble::emit::emitter::NO_PAGE;
use crate::assemble::symbols::table::{Kind, Meaning, Taint};
use crate::program::{Address, Page, Reference};

/// A constant up to this is taken for a count or a mask, unless it was worked out from a label.
const LARGEST_COUNT: i32 = 0x100;

impl Assembler<'_> {
    /// Notes that the running statement has read a symbol, or `$`.
    #[cold]
    pub fn trace_reference(&mut self, meaning: Meaning) {
        let is_address = match meaning.kind {
            Kind::Label | Kind::LocalLabel | Kind::StructData | Kind::PagedConstant => true,
            Kind::Constant | Kind::Variable => meaning.taint.has(Taint::POSITION) || meaning.value > LARGEST_COUNT,
            Kind::StructLayout => false,
        };
        let trace = &mut self.pass.trace;
        let Ok(value) = u16::try_from(meaning.value) else { return };
        if !trace.records_references || !is_address {
            return;
        }
        let has_page = match meaning.kind {
            Kind::Constant | Kind::Variable => false,
            Kind::PagedConstant => true,
            // `label+1:` names a byte of its instruction, so its value is a little above where it is stored.
            _ => (0..4).contains(&(meaning.value - meaning.stored_address)) && meaning.page == meaning.stored_page,
        };
        let page = (has_page && (0..NO_PAGE).contains(&meaning.page)).then_some(Page(meaning.page as u16));
        let reference = Reference { line: trace.lines.len() as u32, value: Address(value), page };
        if trace.references.last() != Some(&reference) {
            trace.references.push(reference);
        }
    }
}

impl Trace<'_> {
    /// Forgets what was read since the last bytes were emitted.
    pub(super) fn drop_pending_references(&mut self) {
        let next_line = self.lines.len() as u32;
        while self.references.pop_if(|reference| reference.line == next_line).is_some() {}
    }
}
