//! Records what the last pass does, for the line map, the listing and SLD.
//!
//! Invariant: with none of them asked for, a statement costs two tests of a flag.

use std::ops::Range;

use super::index::Notes;
use crate::assemble::emit::relocation::Movement;
use crate::assemble::engine::interpreter::FrameKind;
use crate::assemble::symbols::table::{Kind, Meaning};
use crate::assemble::{Assembler, Record};
use crate::format::debug::listing::{self, Filter, Row, RowKind};
use crate::format::debug::sld::{self, Entry, Event};
use crate::program::{Device, Location, Reference};
use crate::source::{FileId, Span};
use crate::syntax::{BlockWord, Name, Statement};
use crate::target::Target;

/// How many rows of the listing are gathered before they become text.
const ROWS_AT_ONCE: usize = 12;

#[derive(Default)]
pub struct Trace<'a> {
    /// Each statement is looked at before it runs.
    is_on: bool,
    records_lines: bool,
    /// The index or the references need each label that an expression reads.
    records_reads: bool,
    pub(super) records_references: bool,
    records_sld: bool,
    records_listing: bool,
    /// A fault in the layout needs the line map, asked for or not.
    needs_lines: bool,
    pub(super) lines: Vec<Emission>,
    /// Those of the running statement come last, with the index that its next line will have.
    pub(super) references: Vec<Reference>,
    listing: listing::Writer,
    /// The rows that are not in `listing` yet.
    rows: Vec<Row<'a>>,
    listing_filter: Filter,
    /// The machine whose costs the listing gives, once that is known.
    cost_target: Option<Target>,
    sld: sld::Writer,
    /// The symbols in `sld`, whose uses are known only when the pass has ended.
    sld_symbols: Vec<Name>,
    sld_keywords: Vec<&'a [u8]>,
    /// SLDOPT SWAPON: the place in the macro comes first.
    sld_swaps: u32,
    pub(super) index: Option<Box<Notes>>,
}

/// The bytes of one instruction or piece of data.
pub struct Emission {
    pub stream_offset: u32,
    pub length: u32,
    pub location: Location,
    pub stored: Location,
    pub is_code: bool,
    pub is_displaced: bool,
    pub span: Span,
    pub site: Span,
}

impl<'a> Trace<'a> {
    pub fn new(record: Record, needs_lines: bool) -> Self {
        Self {
            is_on: record.listing || record.sld || record.contracts || record.index || record.lines,
            records_reads: record.index || record.lines,
            records_references: record.lines,
            index: record.index.then(Box::default),
            records_lines: needs_lines || record.lines || record.contracts || record.index,
            records_sld: record.sld,
            records_listing: record.listing,
            needs_lines,
            ..Self::default()
        }
    }

    /// Makes room for this many statements, because a text that grows step by step needs twice the memory.
    pub fn reserve(&mut self, statements: usize) {
        if self.records_listing {
            self.listing.text.reserve(64 * statements);
        }
        if self.records_sld {
            self.sld.reserve(statements);
        }
    }

    /// Whether [`Assembler::trace_bytes`] has anything to do.
    #[inline]
    pub fn records_bytes(&self) -> bool {
        self.records_lines | self.records_sld
    }

    #[inline]
    pub fn is_on(&self) -> bool {
        self.is_on
    }

    #[inline]
    pub fn records_lines(&self) -> bool {
        self.records_lines
    }

    #[inline]
    pub fn records_sld(&self) -> bool {
        self.records_sld
    }

    #[inline]
    pub fn records_reads(&self) -> bool {
        self.records_reads
    }

    pub fn needs_lines(&self) -> bool {
        self.needs_lines
    }

    /// Makes the later passes record the line map, and tells whether one more pass is needed to get it.
    pub fn require_lines(&mut self) -> bool {
        !std::mem::replace(&mut self.needs_lines, true) && !self.records_lines
    }

    pub fn set_cost_target(&mut self, target: Option<Target>) {
        self.cost_target = target;
    }

    pub fn listing_filter_mut(&mut self) -> &mut Filter {
        &mut self.listing_filter
    }

    /// Comments with this word go into the SLD file.
    pub fn add_sld_keyword(&mut self, keyword: &'a [u8]) {
        if self.records_sld && !self.sld_keywords.contains(&keyword) {
            self.sld_keywords.push(keyword);
        }
    }

    /// 1 for SLDOPT SWAPON, and -1 for SWAPOFF.
    pub fn change_sld_swaps(&mut self, change: i32) {
        self.sld_swaps = self.sld_swaps.saturating_add_signed(change);
    }

    /// Stops recording, in a pass whose records would be thrown away.
    pub fn stop(&mut self) {
        self.is_on = false;
        self.records_lines = false;
        self.records_reads = false;
        self.records_references = false;
        self.records_sld = false;
        self.records_listing = false;
        self.index = None;
    }

    /// Moves the records back to `length`, where the stream has been cut.
    pub fn cut_stream(&mut self, length: usize) {
        let rows = self.rows.iter_mut().rev().map(|row| &mut row.stream_offset);
        let lines = self.lines.iter_mut().rev().map(|line| &mut line.stream_offset);
        let is_beyond = |offset: &&mut u32| **offset as usize > length;
        for offset in rows.take_while(is_beyond).chain(lines.take_while(is_beyond)) {
            *offset = length as u32;
        }
    }

    /// The statement that emitted a byte of the stream.
    pub fn span_at(&self, stream_offset: usize) -> Option<Span> {
        let index = self.lines.partition_point(|line| line.stream_offset as usize <= stream_offset);
        Some(self.lines[index.checked_sub(1)?].site)
    }
}

pub fn target_for_costs(device: &Device) -> Target {
    Target::for_device(device).unwrap_or_else(Target::bare)
}

impl<'a> Assembler<'a> {
    pub fn trace_statement(&mut self) {
        let current = self.pass.stack.current();
        if self.pass.trace.records_listing {
            let is_code = current.node.action.is_code();
            self.list(current.statement, current.node.text, if is_code { RowKind::Code } else { RowKind::Other });
        }
        if self.options.record.contracts {
            self.collect_contracts();
        }
        if self.pass.trace.index.is_some() {
            self.index_statement();
        }
        self.pass.trace.drop_pending_references();
        if !self.pass.trace.sld_keywords.is_empty()
            && let Some((_, comment)) = current.statement.comment(current.block.text)
            && self.pass.trace.sld_keywords.iter().any(|keyword| memchr::memmem::find(comment, keyword).is_some())
        {
            self.add_sld(self.pass.emitter.page(), self.pass.emitter.address(), Event::Comment(comment));
        }
    }

    /// For statements of the innermost frame that do not run: skipped ones, or one that ends a block.
    #[inline]
    pub fn trace_passed(&mut self, statements: Range<usize>, is_skipped: bool) {
        if !self.pass.trace.is_on {
            return;
        }
        let block = self.pass.stack.instance().block;
        for statement in block.statements.get(statements).unwrap_or_default() {
            if self.pass.trace.records_listing {
                self.list(
                    statement,
                    statement.code(block.text),
                    if is_skipped { RowKind::Skipped } else { RowKind::Other },
                );
            }
            if self.options.record.contracts {
                self.pass_contracts(statement, block, is_skipped);
            }
        }
    }

    fn list(&mut self, statement: &Statement, code: &'a [u8], kind: RowKind) {
        let block = self.pass.stack.instance().block;
        let block =
            if block.statements.element_offset(statement).is_some() { block } else { self.pass.stack.current().block };
        let place = block.origin.unwrap_or(Span { file: block.file, start: statement.start, end: statement.end });
        let before = &block.text[..statement.start as usize];
        let indent = &before[before.iter().rposition(|&byte| byte != b' ' && byte != b'\t').map_or(0, |at| at + 1)..];
        let comment = statement.comment(block.text);
        let comment = comment.map(|(start, text)| &block.text[statement.end as usize..start as usize + text.len()]);
        let is_script = statement.word == BlockWord::LuaScript;
        let indent = if is_script {
            b""
        } else if indent.is_empty() && !statement.in_column_0 && !code.is_empty() {
            b" "
        } else {
            indent
        };
        self.add_row(place, kind, [indent, code, comment.unwrap_or_default()]);
    }

    pub fn trace_file(&mut self, file: FileId, opens: bool) {
        if self.pass.trace.records_listing {
            self.add_row(
                Span { file, start: 0, end: 0 },
                if opens { RowKind::Opened } else { RowKind::Closed },
                [b""; 3],
            );
        }
    }

    fn add_row(&mut self, place: Span, kind: RowKind, text: [&'a [u8]; 3]) {
        // Packing takes bytes back, and costs may depend on the device that the source ends with.
        let lacks_target = self.options.record.listing_costs && self.pass.trace.cost_target.is_none();
        if self.pass.trace.rows.len() >= ROWS_AT_ONCE && !self.pass.emitter.is_diverted() && !lacks_target {
            self.write_rows();
        }
        let mut files = 0;
        let mut is_expanded = self.pass.stack.current().block.origin.is_some();
        for frame in self.pass.stack.frames() {
            is_expanded |= files == 0 && !matches!(frame.kind, FrameKind::File);
            files += u8::from(matches!(frame.kind, FrameKind::File) && files < u8::MAX);
        }
        let is_in_call = is_expanded && self.pass.scope.is_in_macro();
        self.pass.trace.rows.push(Row {
            place: if is_in_call && !matches!(kind, RowKind::Opened | RowKind::Closed) { self.site() } else { place },
            kind,
            text,
            address: self.pass.emitter.address(),
            stream_offset: self.pass.emitter.stream().bytes.len() as u32,
            include_depth: files.saturating_sub(1),
            is_expanded,
            filter: self.pass.trace.listing_filter,
        });
    }

    fn write_rows(&mut self) {
        let Trace { listing, rows, cost_target, .. } = &mut self.pass.trace;
        listing.add(rows, &self.pass.emitter.stream().bytes, &self.sources, cost_target.as_ref());
        rows.clear();
    }

    pub(super) fn finish_listing(&mut self, device: &Device) -> Vec<u8> {
        if self.options.record.listing_costs {
            self.pass.trace.cost_target.get_or_insert_with(|| target_for_costs(device));
        }
        self.write_rows();
        std::mem::take(&mut self.pass.trace.listing.text)
    }

    pub(super) fn finish_sld(&mut self) -> Vec<u8> {
        let Trace { sld, sld_symbols, sld_keywords, .. } = &mut self.pass.trace;
        let symbols = sld_symbols.iter().map(|&name| self.symbols.get(name));
        let uses = symbols.map(|symbol| sld::Uses { is_used: symbol.is_used, is_measured: symbol.is_measured });
        std::mem::take(sld).finish(sld_keywords, uses)
    }

    /// For bytes that are about to be emitted.
    pub fn trace_bytes(&mut self, length: u32, is_code: bool) {
        if is_code {
            self.add_sld(self.pass.emitter.page(), self.pass.emitter.address(), Event::Instruction);
        }
        if !self.pass.trace.records_lines {
            return;
        }
        let span = self.statement_span();
        let site = self.site();
        self.pass.trace.lines.push(Emission {
            stream_offset: self.pass.emitter.stream().bytes.len() as u32,
            length,
            location: self.pass.emitter.location(),
            stored: self.pass.emitter.stored_location(),
            is_code,
            is_displaced: self.pass.emitter.is_displaced(),
            span,
            site,
        });
        self.attach_contracts_to_bytes(is_code);
    }

    pub fn trace_symbol(&mut self, name: Name, parts: sld::NameParts<'a>, meaning: Meaning) {
        let (page, kind) = match meaning.kind {
            Kind::Label | Kind::LocalLabel => (meaning.page, sld::SymbolKind::Label),
            Kind::PagedConstant => (meaning.page, sld::SymbolKind::Constant),
            Kind::Constant | Kind::Variable => (-1, sld::SymbolKind::Constant),
            Kind::StructLayout => (-1, sld::SymbolKind::StructLayout),
            Kind::StructData => (meaning.page, sld::SymbolKind::StructData),
        };
        let moves = meaning.relocation == Movement::Address;
        let moves_high = meaning.relocation == Movement::High;
        let full = self.parser.names.text(name);
        let symbol = sld::Symbol { full, parts, kind, moves, moves_high };
        if self.is_writing_sld() {
            self.pass.trace.sld_symbols.push(name);
        }
        self.add_sld(page, meaning.value, Event::Symbol(&symbol));
    }

    pub fn trace_structure(&mut self, written: Name, name: Name, fields: &[(Name, i32)]) {
        if let Some(meaning) = self.symbols.get(name).meaning.filter(|_| self.pass.trace.records_sld) {
            let parts = self.name_parts(written);
            self.trace_symbol(name, parts, meaning);
            self.trace_fields(written, name, fields);
        }
    }

    pub fn trace_fields(&mut self, written: Name, owner: Name, fields: &[(Name, i32)]) {
        for &(field, _) in if self.pass.trace.records_sld { fields } else { &[] } {
            let name = self.parser.names.join(owner, field);
            let text = self.parser.names.text(field);
            let parts = sld::NameParts { field: text.strip_prefix(b".").unwrap_or(text), ..self.name_parts(written) };
            if let Some(meaning) = self.symbols.get(name).meaning {
                self.trace_symbol(name, parts, meaning);
            }
        }
    }

    pub fn trace_module(&mut self, module: Name, opens: bool) {
        self.add_sld(-1, self.pass.emitter.address(), Event::Module { name: self.parser.names.text(module), opens });
    }

    pub fn trace_device(&mut self, (site, span): (Span, Span)) {
        if self.is_writing_sld() {
            let event = Event::Device(self.pass.emitter.device());
            let entry = Entry { site, definition: (site != span).then_some(span), page: -1, value: -1, event };
            self.pass.trace.sld.add(&entry, &self.sources, &self.options.path_style);
        }
    }

    fn is_writing_sld(&self) -> bool {
        self.pass.trace.records_sld && self.pass.emitter.has_device()
    }

    fn add_sld(&mut self, page: i16, value: i32, event: Event) {
        if !self.is_writing_sld() {
            return;
        }
        let site = self.site();
        let span = self.statement_span();
        let (site, definition) = match (site == span, self.pass.trace.sld_swaps) {
            (true, _) => (site, None),
            (false, 0) => (site, Some(span)),
            (false, _) => (span, Some(site)),
        };
        let entry = Entry { site, definition, page, value, event };
        self.pass.trace.sld.add(&entry, &self.sources, &self.options.path_style);
    }
}
