//! SIZEOF: the distance from a label to the next one of its rank, in the same file or macro call.
//!
//! Only labels that SIZEOF has been asked of are measured, from the pass after the first question on.

use foldhash::HashMap;

use crate::assemble::Assembler;
use crate::assemble::engine::interpreter::FrameKind;
use crate::syntax::Name;

#[derive(Default)]
pub struct Sizes {
    is_active: bool,
    known: HashMap<Name, i32>,
}

/// The measuring that one pass does.
#[derive(Default)]
pub struct Measures {
    /// What SIZEOF has answered in this pass.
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
    pub fn size_of(&mut self, name: Name) -> i32 {
        if self.symbols.mark_measured(name) {
            self.sizes.is_active = true;
            self.pass.mark_unsettled_if(true);
        }
        let size = self.sizes.known.get(&name).copied().unwrap_or(0);
        self.pass.measures.answers.push((name, size));
        size
    }

    pub fn set_size(&mut self, name: Name, size: i32) {
        self.sizes.known.insert(name, size);
    }

    /// Every label ends the measures of its rank. One that marks an address may begin its own.
    pub fn measure_from_label(&mut self, name: Name, is_local: bool, is_address: bool) {
        self.stop_sizes(is_local);
        if is_address && self.symbols.get(name).is_measured {
            self.pass.measures.open.push(Measure {
                name,
                from: self.pass.emitter.stream().bytes.len() as i32,
                depth: self.source_depth(),
                is_local,
            });
        }
    }

    /// Ends the measures of the innermost file or macro call.
    pub fn stop_sizes(&mut self, only_local: bool) {
        if !self.pass.measures.open.is_empty() {
            let depth = self.source_depth();
            self.stop_measures(|measure| measure.depth >= depth && (measure.is_local || !only_local));
        }
    }

    /// Ends every measure, as ORG and MODULE do.
    pub fn stop_all_sizes(&mut self) {
        self.stop_measures(|_| true);
    }

    pub fn end_sizes(&mut self) {
        self.stop_all_sizes();
        let is_wrong = |&(name, size): &(Name, i32)| self.sizes.known.get(&name).copied().unwrap_or(0) != size;
        self.pass.mark_unsettled_if(self.pass.measures.answers.iter().any(is_wrong));
    }

    fn stop_measures(&mut self, stops: impl Fn(&Measure) -> bool) {
        let here = self.pass.emitter.stream().bytes.len() as i32;
        let stopped = self.pass.measures.open.extract_if(.., |measure| stops(measure));
        self.sizes.known.extend(stopped.map(|measure| (measure.name, here - measure.from)));
    }

    fn source_depth(&self) -> usize {
        self.pass.stack.frames().filter(|frame| matches!(frame.kind, FrameKind::File | FrameKind::Macro(_))).count()
    }
}
