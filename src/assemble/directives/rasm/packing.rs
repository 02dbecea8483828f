//! rasm's packed sections and files: LZ48, LZ49 and ZX0.

use crate::assemble::directives::arguments::Arguments;
use crate::assemble::{Assembler, Outcome};
use crate::format::rasm::lz48::{self, Variant};
use crate::format::zx0::{self, Direction};
use crate::source::{Diagnostic, Span, WarningId};
use crate::syntax::{Node, RasmDirective};

/// A section whose LZCLOSE has not been reached.
pub struct Section {
    packer: RasmDirective,
    opened_at: Span,
}

impl<'a> Assembler<'a> {
    pub(super) fn open_section(&mut self, packer: RasmDirective) -> Outcome {
        self.refuse_in_section()?;
        self.pass.rasm.section = Some(Section { packer, opened_at: self.statement_span() });
        self.pass.emitter.divert_past_top();
        Ok(())
    }

    pub(super) fn close_section(&mut self) -> Outcome {
        let section = self.pass.rasm.section.take().ok_or_else(|| self.error("LZCLOSE closes no packed section"))?;
        let mut bytes = self.take_section();
        if bytes.is_empty() || section.packer == RasmDirective::OtherPacker {
            return Ok(());
        }
        let packed = self.pack(section.packer, &bytes)?;
        if packed.len() <= bytes.len() || self.is_for_version_1() {
            return self.emit_data(&packed);
        }
        if section.packer == RasmDirective::Zx0Backwards {
            bytes.reverse();
        }
        self.warn(WarningId::Trap, "packing makes this section longer, so rasm stores it unpacked: do not unpack it");
        self.emit_data(&bytes)
    }

    fn take_section(&mut self) -> Vec<u8> {
        let (bytes, _) = self.pass.emitter.take_diverted();
        self.pass.trace.cut_stream(self.pass.emitter.stream().bytes.len());
        bytes
    }

    pub(super) fn rasm_include_packed(&mut self, packer: RasmDirective, arguments: &mut Arguments<'a>) -> Outcome {
        let (bytes, _) = self.rasm_file_part(arguments)?;
        let packed = self.pack(packer, &bytes)?;
        self.emit_data(&packed)
    }

    fn pack(&mut self, packer: RasmDirective, bytes: &[u8]) -> Outcome<Vec<u8>> {
        use RasmDirective::*;
        let packed = match packer {
            Lz48 | IncludeLz48 => lz48::compress(bytes, Variant::Lz48),
            Lz49 | IncludeLz49 => lz48::compress(bytes, Variant::Lz49),
            Zx0Backwards | IncludeZx0Backwards => zx0::compress(bytes, Direction::Backwards, self.cache()),
            _ => zx0::compress(bytes, Direction::Forwards, self.cache()),
        };
        packed.map_err(|error| self.error(error.to_string()))
    }

    pub(super) fn other_packer(&mut self, node: &Node) -> Outcome {
        let word = self.parser.names.display(node.head);
        if word[..2].eq_ignore_ascii_case("lz") {
            self.open_section(RasmDirective::OtherPacker)?;
        }
        Err(self.unsupported(&word, Some("it packs ZX0, LZ48 and LZ49; or pack the file first, and use INCBIN")))
    }

    pub(super) fn refuse_in_section(&mut self) -> Outcome {
        match &self.pass.rasm.section {
            Some(section) => {
                let error = Diagnostic::error("this cannot be inside a packed section");
                Err(self.report(error.with_related(section.opened_at, "the section begins here")))
            }
            None => Ok(()),
        }
    }

    pub(super) fn refuse_open_section(&mut self) {
        if let Some(section) = self.pass.rasm.section.take() {
            self.take_section();
            self.report(Diagnostic::error("this packed section has no LZCLOSE").at(section.opened_at));
        }
    }
}
