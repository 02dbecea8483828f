//! The state of one pass.
//!
//! Invariant: each pass gets a new [`Pass`]. It inherits from the one before only what is in [`Inherited`].

use bumpalo::Bump;

use super::interpreter::Stack;
use super::substitution::Predefined;
use crate::assemble::Options;
use crate::assemble::contracts::Contracts;
use crate::assemble::diagnostics::other_dialects::Signs;
use crate::assemble::diagnostics::report::{EarlyMessages, Report};
use crate::assemble::directives::macros::Macros;
use crate::assemble::directives::messages::Displayed;
use crate::assemble::directives::options::SavedOptions;
use crate::assemble::directives::output::OutputFile;
use crate::assemble::directives::rasm::RasmState;
use crate::assemble::directives::rasm::spaces::Spaces;
use crate::assemble::directives::save::Saves;
use crate::assemble::directives::side_files::SideFiles;
use crate::assemble::directives::structs::Structures;
use crate::assemble::emit::devices::Layout;
use crate::assemble::emit::emitter::{Buffers, Emitter};
use crate::assemble::emit::relocation::Relocation;
use crate::assemble::pad::Pads;
use crate::assemble::record::image::Images;
use crate::assemble::record::products::Exports;
use crate::assemble::record::trace::Trace;
use crate::assemble::symbols::evaluate::Evaluation;
use crate::assemble::symbols::scope::Scope;
use crate::assemble::symbols::sizes::Measures;
use crate::expand::Defines;

pub struct Pass<'a> {
    pub stack: Stack<'a>,
    pub defines: Defines<'a>,
    pub predefined: Predefined,
    pub macros: Macros<'a>,
    pub saved_options: SavedOptions,
    pub scope: Scope,
    pub evaluation: Evaluation,
    pub measures: Measures,
    pub structures: Structures<'a>,
    pub emitter: Emitter,
    pub layout: Layout,
    pub relocation: Relocation,
    pub output_file: OutputFile,
    pub saves: Saves,
    pub images: Images,
    pub side_files: SideFiles,
    pub displayed: Displayed,
    pub trace: Trace<'a>,
    pub contracts: Contracts<'a>,
    pub pads: Pads,
    pub rasm: RasmState<'a>,
    pub spaces: Spaces,
    pub exports: Exports,
    pub signs: Signs,
    /// Text in takt80's own dialect has run inside a free-form source.
    pub has_had_guest: bool,
    pub report: Report,
    count: u32,
    number: i32,
    is_tentative: bool,
    /// Something besides a label was guessed wrongly.
    pub(super) is_unsettled: bool,
    /// Another pass would give better messages.
    pub(super) wants_another: bool,
    /// The source can tell the passes apart.
    pub(super) is_observed: bool,
}

/// All that a pass takes over from the one before.
#[derive(Default)]
struct Inherited {
    count: u32,
    is_observed: bool,
    needs_lines: bool,
    buffers: Buffers,
    relocation: Relocation,
    messages: EarlyMessages,
}

impl<'a> Pass<'a> {
    /// The state before the first pass begins.
    pub fn first(arena: &'a Bump, options: &Options) -> Self {
        Self::new(arena, options, 0, Inherited::default())
    }

    fn new(arena: &'a Bump, options: &Options, number: i32, inherited: Inherited) -> Self {
        let Inherited { count, is_observed, needs_lines, buffers, relocation, messages } = inherited;
        let mut pass = Self {
            stack: Stack::new(arena),
            defines: Defines::default(),
            predefined: Predefined::default(),
            macros: Macros::default(),
            saved_options: SavedOptions::default(),
            scope: Scope::default(),
            evaluation: Evaluation::default(),
            measures: Measures::default(),
            structures: Structures::default(),
            emitter: Emitter::new(options, buffers),
            layout: Layout::default(),
            relocation,
            output_file: OutputFile::default(),
            saves: Saves::default(),
            images: Images::default(),
            side_files: SideFiles::default(),
            displayed: Displayed::default(),
            trace: Trace::new(options.record, needs_lines),
            contracts: Contracts::default(),
            pads: Pads::default(),
            rasm: RasmState::default(),
            spaces: Spaces::default(),
            exports: Exports::default(),
            signs: Signs::default(),
            has_had_guest: false,
            report: Report::new(options, messages),
            count,
            number,
            is_tentative: false,
            is_unsettled: false,
            wants_another: false,
            is_observed,
        };
        if is_observed {
            pass.observe();
        }
        pass
    }

    /// Replaces this pass by the next, which the source will see as pass `number`.
    pub fn advance(&mut self, arena: &'a Bump, options: &Options, number: i32) {
        let inherited = Inherited {
            count: self.count + 1,
            is_observed: self.is_observed,
            needs_lines: self.trace.needs_lines(),
            buffers: self.emitter.take_buffers(),
            relocation: self.relocation.take_for_next_pass(),
            messages: self.report.take_early_messages(),
        };
        let statements = self.stack.statement_count();
        *self = Self::new(arena, options, number, inherited);
        self.trace.reserve(statements);
    }

    /// How many passes have begun.
    #[inline]
    pub fn count(&self) -> u32 {
        self.count
    }

    /// What the source sees as `__PASS__`.
    pub fn number(&self) -> i32 {
        self.number
    }

    /// Whether another pass is sure to follow, so that nothing which this one reports or saves will be kept.
    #[inline]
    pub fn is_tentative(&self) -> bool {
        self.is_tentative
    }

    pub fn mark_tentative(&mut self) {
        self.is_tentative = true;
        self.trace.stop();
    }

    pub(super) fn mark_last(&mut self) {
        self.is_tentative = false;
    }

    /// Notes that the source can tell one pass from another, and so must be given three.
    pub fn observe(&mut self) {
        self.is_observed = true;
        if self.number < 3 {
            self.mark_tentative();
        }
    }

    /// Notes whether this pass has relied on a wrong guess about something that is not a label.
    pub fn mark_unsettled_if(&mut self, was_wrong: bool) {
        self.is_unsettled |= was_wrong;
    }

    /// Asks for one more pass, which would give better messages.
    pub fn ask_for_another(&mut self) {
        self.wants_another = true;
    }
}
