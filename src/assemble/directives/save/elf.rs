//! INCELF: the bytes and global symbols of a linked ELF file, as if its source had been assembled here.

use super::TOP;
use crate::assemble::directives::arguments::Arguments;
use crate::assemble::emit::emitter::Jump;
use crate::assemble::symbols::table::{Kind, Meaning};
use crate::assemble::{Assembler, Outcome};
use crate::format::elf::{Linked, Section};
use crate::program::{Address, Page, SymbolKind};
use crate::syntax::Extent;

impl<'a> Assembler<'a> {
    pub(super) fn include_elf(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
        let name = self.file_name(arguments)?;
        let (_, file) = self.read_input(&name)?;
        let mut linked = self.reported(Linked::parse(file))?;
        let has_our_pages = linked.device.as_ref().is_some_and(|(device, _)| device == self.pass.emitter.device());
        let page_size = self.pass.emitter.device().page_size as usize;
        linked.sections.sort_by_key(|section| section.load_address);
        for section in &linked.sections {
            let page = has_our_pages.then(|| Page((section.load_address / page_size) as u16));
            let address = if linked.device.is_some() { section.address } else { section.load_address };
            self.emit_section(section, address, page)?;
        }
        for symbol in linked.symbols.iter().filter(|symbol| symbol.kind != SymbolKind::LocalLabel) {
            let kind = if symbol.kind == SymbolKind::Label { Kind::Label } else { Kind::Constant };
            self.define_imported(&symbol.name, symbol.value, kind, symbol.page.filter(|_| has_our_pages), name.extent);
        }
        Ok(())
    }

    /// Under DISP or in a ZX0BLOCK the sections are stored as one run, so the gaps between them are filled.
    fn emit_section(&mut self, section: &Section, address: usize, page: Option<Page>) -> Outcome {
        let is_page_missing = page.is_some_and(|page| page.0 >= self.pass.emitter.device().page_count);
        if address + section.size > TOP as usize || is_page_missing {
            return Err(self.error(format!("the file's section at ${address:X} lies outside memory")));
        }
        if self.pass.emitter.is_displaced() {
            let here = self.pass.emitter.address();
            let gap = usize::try_from(address as i32 - here).map_err(|_| {
                self.error(format!("the file has bytes for ${address:04X}, but this is ${here:04X} already"))
            })?;
            self.emit_gap(gap, Some(0))?;
            return self.emit_contents(section);
        }
        let slot = self.pass.emitter.device().slot_of(Address(address as u16));
        let mapped = self.pass.emitter.page_in(slot);
        self.pass.emitter.edit_memory(|memory| memory.slots[slot] = page.unwrap_or(mapped));
        self.move_to(address as i32, Jump::Fixed);
        let outcome = self.emit_contents(section);
        self.pass.emitter.edit_memory(|memory| memory.slots[slot] = mapped);
        outcome
    }

    fn emit_contents(&mut self, section: &Section) -> Outcome {
        self.emit_data(section.bytes)?;
        self.emit_gap(section.size - section.bytes.len(), Some(0))
    }

    /// A name that no source could spell, or that would be local here, is passed over.
    fn define_imported(&mut self, name: &str, value: i32, kind: Kind, page: Option<Page>, extent: Extent) {
        if name.starts_with(['.', '@']) || !self.parser.is_label(name.as_bytes()) {
            return;
        }
        let written = self.parser.names.intern(self.arenas.nodes.alloc_slice_copy(name.as_bytes()));
        let page = page.map_or_else(|| self.pass.emitter.page_at(value), |page| page.0 as i16);
        let meaning = Meaning { value, stored_address: value, page, stored_page: page, ..self.meaning_here(kind) };
        let name = self.full_name(written);
        self.define_symbol(name, meaning, extent);
    }
}
