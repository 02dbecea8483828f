//! ZX0 compression: INCZX0 for a file, and ZX0BLOCK ... ENDZX0 for what the source assembles.
//!
//! A label on the packed data gets two more: `.zx0_size`, unpacked, and `.zx0_margin`, for unpacking in place.

use super::ADDRESSES;
use crate::assemble::directives::arguments::Arguments;
use crate::assemble::emit::relocation::Movement;
use crate::assemble::symbols::table::{Kind, Meaning};
use crate::assemble::{Assembler, Outcome};
use crate::format::zx0::{self, Direction};
use crate::source::{Diagnostic, Span};
use crate::syntax::{Extent, Name};

pub struct PackedBlock {
    opened_at: Span,
    direction: Direction,
    label: Option<Name>,
}

impl<'a> Assembler<'a> {
    /// `INCZX0 [BACKWARDS] file[,offset[,length]]`
    pub(super) fn include_packed(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
        let direction = direction(arguments);
        let name = self.file_name(arguments)?;
        let contents = self.read_input(&name).map(|file| file.1);
        let part = self.part_of(contents, arguments)?;
        self.emit_packed(part, direction, self.label_here())
    }

    /// `ZX0BLOCK [BACKWARDS] [address]`, where the address is the one at which the block runs once it is unpacked.
    pub(super) fn begin_packed_block(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
        if let Some(open) = &self.pass.saves.packed_block {
            let error =
                Diagnostic::error("a ZX0BLOCK cannot be inside another").with_related(open.opened_at, "this one");
            return Err(self.report(error));
        }
        let direction = direction(arguments);
        let address = if arguments.is_empty() {
            Ok(self.pass.emitter.address())
        } else {
            self.value_in(arguments, ADDRESSES, "the address")
        };
        self.pass.saves.packed_block =
            Some(PackedBlock { opened_at: self.statement_span(), direction, label: self.label_here() });
        self.pass.emitter.divert(address.unwrap_or(0));
        address.map(drop)
    }

    pub(super) fn end_packed_block(&mut self) -> Outcome {
        let block = self.pass.saves.packed_block.take().ok_or_else(|| self.error("ENDZX0 without a ZX0BLOCK"))?;
        let (bytes, is_whole) = self.take_diverted();
        if !is_whole {
            let error =
                Diagnostic::error("an ORG or ENT moved the address inside this block, which is unpacked as one run");
            return Err(
                self.report(error.with_related(block.opened_at, "it begins here").with_help("fill a gap with DS"))
            );
        }
        self.emit_packed(&bytes, block.direction, block.label)
    }

    pub(super) fn refuse_open_packed_block(&mut self) {
        if let Some(block) = self.pass.saves.packed_block.take() {
            self.take_diverted();
            self.report(Diagnostic::error("this ZX0BLOCK has no ENDZX0").at(block.opened_at));
        }
    }

    /// A file that is open takes the packed bytes, so it cannot begin or end among the unpacked ones.
    pub fn refuse_in_packed_block(&mut self) -> Outcome {
        if self.pass.saves.packed_block.is_some() {
            Err(self.error("this cannot be inside a ZX0BLOCK"))
        } else {
            Ok(())
        }
    }

    fn take_diverted(&mut self) -> (Vec<u8>, bool) {
        let diverted = self.pass.emitter.take_diverted();
        self.pass.trace.cut_stream(self.pass.emitter.stream().bytes.len());
        diverted
    }

    /// The last label, if nothing has been emitted since.
    fn label_here(&self) -> Option<Name> {
        let is_here =
            |it: Meaning| matches!(it.kind, Kind::Label | Kind::LocalLabel) && it.value == self.pass.emitter.address();
        self.pass.scope.last_label().filter(|&label| self.symbols.get(label).meaning.is_some_and(is_here))
    }

    fn emit_packed(&mut self, bytes: &[u8], direction: Direction, label: Option<Name>) -> Outcome {
        let packed = zx0::compress(bytes, direction, self.cache());
        let packed = self.reported(packed)?;
        if let Some(label) = label {
            self.define_below(label, b"zx0_size", bytes.len());
            self.define_below(label, b"zx0_margin", zx0::margin(&packed, direction));
        }
        self.emit_data(&packed)
    }

    fn define_below(&mut self, label: Name, suffix: &'static [u8], value: usize) {
        let suffix = self.parser.names.intern(suffix);
        let name = self.parser.names.join(label, suffix);
        let meaning = Meaning { value: value as i32, relocation: Movement::Fixed, ..self.meaning_here(Kind::Constant) };
        if !self.symbols.is_defined_in_this_pass(name) {
            self.define_symbol(name, meaning, Extent::default());
        }
    }
}

fn direction(arguments: &mut Arguments) -> Direction {
    if arguments.keyword("backwards") { Direction::Backwards } else { Direction::Forwards }
}
