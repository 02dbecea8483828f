//! SIZEOF: the distance from a label to the next one of its rank, in the same file or macro call.
//!
//! Only labels that SIZEOF has been asked of are measured, from the pass after the first question on.

use foldhash::HashMap;

use super::Assembler;
use super::interpreter::FrameKind;
use crate::syntax::Name;

#[derive(Default)]
pub struct Sizes {
    is_active: bool,
    known: HashMap<Name, i32>,
    /// What this pass has been told.
    answers: Vec<(Name, i32)>,
    open: Vec<Measure>,
}

struct Measure {
    name: Name,
    from: i32,
    depth: usize,
    is_local: bool,
}

impl Sizes {
    #[inline]
    pub fn is_active(&self) -> bool {
        self.is_active
    }
}

impl Assembler<'_> {
    pub(super) fn size_of(&mut self, name: Name) -> i32 {
        if !std::mem::replace(&mut self.symbols.get_mut(name).is_measured, true) {
            (self.sizes.is_active, self.pass.is_unsettled) = (true, true);
        }
        let size = self.sizes.known.get(&name).copied().unwrap_or(0);
        self.sizes.answers.push((name, size));
        size
    }

    pub(super) fn set_size(&mut self, name: Name, size: i32) {
        self.sizes.known.insert(name, size);
    }

    /// Every label ends the measures of its rank. One that marks an address may begin its own.
    pub(super) fn measure_from_label(&mut self, name: Name, is_local: bool, is_address: bool) {
        self.stop_sizes(is_local);
        if is_address && self.symbols.get(name).is_measured {
            self.sizes.open.push(Measure {
                name,
                from: self.emitter.stream.bytes.len() as i32,
                depth: self.source_depth(),
                is_local,
            });
        }
    }

    /// Ends the measures of the innermost file or macro call.
    pub(super) fn stop_sizes(&mut self, only_local: bool) {
        if !self.sizes.open.is_empty() {
            let depth = self.source_depth();
            self.stop_measures(|measure| measure.depth >= depth && (measure.is_local || !only_local));
        }
    }

    /// For what breaks the flow of addresses or names.
    pub(super) fn stop_all_sizes(&mut self) {
        self.stop_measures(|_| true);
    }

    pub(super) fn end_sizes(&mut self) {
        self.stop_all_sizes();
        let Sizes { known, answers, .. } = &mut self.sizes;
        self.pass.is_unsettled |= answers.drain(..).any(|(name, size)| known.get(&name).copied().unwrap_or(0) != size);
    }

    fn stop_measures(&mut self, stops: impl Fn(&Measure) -> bool) {
        let (Sizes { open, known, .. }, here) = (&mut self.sizes, self.emitter.stream.bytes.len() as i32);
        known.extend(open.extract_if(.., |measure| stops(measure)).map(|measure| (measure.name, here - measure.from)));
    }

    fn source_depth(&self) -> usize {
        self.stack.frames().filter(|frame| matches!(frame.kind, FrameKind::File | FrameKind::Macro(_))).count()
    }
}
