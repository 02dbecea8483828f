//! What assembling yields, copied out of the assembler's tables.

use std::path::PathBuf;

use super::index::Index;
use super::products::Products;
use crate::assemble::Assembler;
use crate::assemble::diagnostics::other_dialects::Signs;
use crate::assemble::emit::emitter::NO_PAGE;
use crate::assemble::emit::stream::Stream;
use crate::assemble::symbols::table::Kind;
use crate::format::debug::labels::{self, Label, LabelKind};
use crate::program::contract::Pad;
use crate::program::{Address, Contract, Line, Memory, Page, Program, Symbol, SymbolKind};
use crate::source::{Diagnostic, Span};
use crate::syntax::Dialect;
use crate::syntax::Name;

pub struct Assembly {
    pub program: Program,
    /// Their spans point into the program's sources.
    pub diagnostics: Vec<Diagnostic>,
    pub stream: Stream,
    /// The address given with END.
    pub end_address: Option<Address>,
    /// The files that the source saves; `None` for one that its Lua removes.
    pub outputs: Vec<(PathBuf, Option<Vec<u8>>)>,
    /// The files that were read, beside the sources that were given.
    pub inputs: Vec<PathBuf>,
    /// What Lua printed.
    pub standard_output: Vec<u8>,
    /// DISPLAY's lines, after what Lua wrote to `io.stderr`.
    pub displayed: Vec<u8>,
    pub symbol_file: Vec<u8>,
    pub listing: Vec<u8>,
    pub sld: Vec<u8>,
    pub index: Index,
    pub passes: u32,
    /// Each PADTO, with its delay.
    pub pads: Vec<(Pad, Span)>,
    /// `None` unless the dialect is rasm's or pasmo's.
    pub products: Option<Products>,
    pub dialect: Dialect,
    pub(in crate::assemble) signs: Signs,
    /// The program as the source saved it, where that is not `program`.
    saved_program: Option<Program>,
}

impl Assembly {
    pub fn succeeded(&self) -> bool {
        !self.diagnostics.iter().any(Diagnostic::is_error)
    }

    /// The plain binary: the stream, or what rasm or pasmo writes.
    pub fn binary(&self) -> &[u8] {
        self.products.as_ref().map_or(&self.stream.bytes, |products| &products.binary)
    }

    /// The program that a run must start from: that of the image which the source saves, if it saves one.
    pub(crate) fn program_to_run(&self) -> &Program {
        self.saved_program.as_ref().unwrap_or(&self.program)
    }
}

/// See [`Memory::flattened`]. Where that would lose a page, the pages stay as they are, and no image can hold them.
fn flatten(program: &mut Program, pads: &mut [(Pad, Span)]) {
    let Program { memory, symbols, lines, references, contracts, .. } = program;
    let Some(flat) = memory.flattened() else { return };
    if memory.used_pages().any(|page| !memory.slots.contains(&page)) {
        return memory.slots.clone_from(&flat.slots);
    }
    for line in lines {
        line.location = flat.locate(line.location.address);
        line.stored = flat.locate(line.stored.address);
    }
    for reference in references {
        reference.page = reference.page.map(|_| flat.locate(reference.value).page);
    }
    for symbol in symbols {
        symbol.page = symbol.page.map(|_| flat.locate(Address(symbol.value as u16)).page);
    }
    let pads = pads.iter_mut().map(|pad| &mut pad.0.place);
    for place in contracts.iter_mut().flat_map(Contract::places_mut).chain(pads) {
        place.page = place.page.map(|_| flat.locate(place.address).page);
    }
    *memory = flat;
}

impl<'a> Assembler<'a> {
    pub fn into_assembly(mut self) -> Assembly {
        self.pass.stack.unwind();
        self.pass.emitter.finish();
        self.warn_of_differences();
        self.stage_side_files();
        let (memory, start) = self.start();
        let record = self.options.record;
        let listing = if record.listing { self.listing(&memory) } else { Vec::new() };
        let symbol_file = if record.symbol_file { self.symbol_file() } else { Vec::new() };
        let sld = if record.sld { self.finish_sld() } else { Vec::new() };
        let symbols = if record.symbols { self.program_symbols() } else { Vec::new() };
        let index = self.index();
        let products = self.products();
        let report = std::mem::take(&mut self.pass.report);
        let diagnostics = self.diagnostics_of(report);
        let lines = self.pass.trace.lines.iter().filter(|_| record.lines).map(|line| Line {
            location: line.location,
            stored: line.stored,
            length: line.length,
            is_code: line.is_code,
            is_displaced: line.is_displaced,
            origin: self.sources.origin(line.span),
            site: self.sources.origin(line.site),
        });
        let lines = lines.collect();
        self.pass.trace.drop_pending_references();
        let references = std::mem::take(&mut self.pass.trace.references);
        let passes = self.pass.count();
        let (contracts, contract_faults) = self.pass.contracts.into_attached_and_faults();
        let (standard_output, standard_error) = self.lua.take_printed();
        let mut assembly = Assembly {
            program: Program {
                symbols,
                names_ignore_case: self.options.syntax.names_ignore_case(),
                lines,
                references,
                contracts,
                sources: self.sources,
                ..Program::new(memory, start)
            },
            diagnostics: [diagnostics, contract_faults].concat(),
            stream: self.pass.emitter.into_stream(),
            end_address: self.devices.end_address(),
            outputs: self.outputs.lasting(),
            inputs: self.inputs.paths(),
            standard_output,
            displayed: [standard_error, self.pass.displayed.into_bytes()].concat(),
            symbol_file,
            listing,
            sld,
            index,
            passes,
            pads: self.pass.pads.into_vec(),
            products,
            dialect: self.options.syntax.dialect,
            signs: self.pass.signs,
            saved_program: None,
        };
        let mut saved_program = self.pass.images.saved_program(&assembly.program);
        flatten(&mut assembly.program, &mut assembly.pads);
        if let Some(program) = &mut saved_program {
            flatten(program, &mut []);
        }
        match saved_program {
            Some(program) if record.as_saved => assembly.program = program,
            program => assembly.saved_program = program,
        }
        assembly
    }

    fn program_symbols(&self) -> Vec<Symbol> {
        let symbols = self.symbols.defined().map(|(name, symbol, meaning)| {
            let kind = match meaning.kind {
                Kind::Label | Kind::StructData if !self.parser.names.text(name).contains(&b'>') => SymbolKind::Label,
                Kind::Label | Kind::StructData | Kind::LocalLabel => SymbolKind::LocalLabel,
                Kind::Constant | Kind::PagedConstant | Kind::StructLayout => SymbolKind::Constant,
                Kind::Variable => SymbolKind::Variable,
            };
            let has_page = !matches!(meaning.kind, Kind::Constant | Kind::StructLayout | Kind::Variable);
            let page = u16::try_from(meaning.page).ok().filter(|&page| has_page && page < NO_PAGE as u16).map(Page);
            let origin = symbol.span.map(|span| self.sources.origin(span));
            Symbol { name: self.parser.names.display(name).into_owned(), value: meaning.value, kind, page, origin }
        });
        symbols.collect()
    }

    /// Every symbol, sorted as the side files list them.
    pub fn label_table(&self) -> Vec<Label<'a>> {
        labels::sorted(self.labels().collect())
    }

    fn labels(&self) -> impl Iterator<Item = Label<'a>> {
        self.symbols.defined().map(|(name, symbol, meaning)| {
            let kind = match meaning.kind {
                Kind::Label | Kind::LocalLabel | Kind::StructData => LabelKind::Address,
                Kind::Constant | Kind::PagedConstant => LabelKind::Constant,
                Kind::Variable => LabelKind::Variable,
                Kind::StructLayout => LabelKind::StructLayout,
            };
            Label {
                name: self.parser.names.text(name),
                value: meaning.value,
                page: meaning.page,
                kind,
                is_used: symbol.is_used,
            }
        })
    }

    fn symbol_file(&self) -> Vec<u8> {
        // sjasmplus also lists, as 0, the name that it tried first for a label which it then found in an outer scope.
        let is_tried = |&name: &Name| self.symbols.get(name).is_used && self.symbols.get(name).meaning.is_none();
        let tried = self.parser.names.iter().filter(|_| self.rules.lists_names_tried).filter(is_tried);
        let tried = tried.map(|name| Label {
            name: self.parser.names.text(name),
            value: 0,
            page: 0,
            kind: LabelKind::Constant,
            is_used: true,
        });
        labels::symbol_file(&labels::sorted(self.labels().chain(tried).collect()))
    }

    fn listing(&mut self, memory: &Memory) -> Vec<u8> {
        let mut listing = self.finish_listing(memory.device());
        if self.options.record.listing_symbols {
            labels::write_listing_table(&mut listing, &self.label_table());
        }
        listing
    }
}
