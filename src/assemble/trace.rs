//! Records what the last pass does, for the line map, the listing and SLD.
//!
//! Invariant: with none of them asked for, a statement costs two tests of a flag.

use std::ops::Range;

use super::Assembler;
use super::interpreter::FrameKind;
use super::relocation::Movement;
use super::symbols::{Kind, Meaning};
use crate::format::debug::listing::{Filter, Row, RowKind};
use crate::format::debug::sld::{self, Entry, Event};
use crate::program::Location;
use crate::source::{FileId, Span};
use crate::syntax::{BlockWord, Name, Statement};

#[derive(Default)]
pub struct Trace<'a> {
    /// Each statement is looked at before it runs.
    pub is_on: bool,
    pub records_lines: bool,
    pub records_sld: bool,
    records_listing: bool,
    /// A fault in the layout needs the line map, asked for or not.
    pub needs_lines: bool,
    pub lines: Vec<Emission>,
    pub listing: Vec<Row<'a>>,
    pub listing_filter: Filter,
    pub sld: Vec<Entry<'a>>,
    /// The index of each symbol's entry, whose traits are known only when the pass has ended.
    pub sld_symbols: Vec<(usize, Name)>,
    pub sld_keywords: Vec<&'a [u8]>,
    /// SLDOPT SWAPON: the place in the macro comes first.
    pub sld_swaps: u32,
    pub index: Option<Box<super::index::Notes>>,
}

/// The bytes of one instruction or piece of data.
pub struct Emission {
    pub stream_offset: u32,
    pub length: u32,
    pub location: Location,
    pub is_code: bool,
    pub is_displaced: bool,
    pub span: Span,
    pub site: Span,
}

impl Trace<'_> {
    /// For a pass whose records would be thrown away.
    pub fn stop(&mut self) {
        (self.is_on, self.records_lines, self.records_sld, self.records_listing, self.index) = Default::default();
    }

    /// For when the stream has lost its bytes from `length` on.
    pub fn cut_stream(&mut self, length: usize) {
        let rows = self.listing.iter_mut().rev().map(|row| &mut row.stream_offset);
        let lines = self.lines.iter_mut().rev().map(|line| &mut line.stream_offset);
        let is_beyond = |offset: &&mut u32| **offset as usize > length;
        rows.take_while(is_beyond).chain(lines.take_while(is_beyond)).for_each(|offset| *offset = length as u32);
    }

    /// The statement that emitted a byte of the stream.
    pub fn span_at(&self, stream_offset: usize) -> Option<Span> {
        let index = self.lines.partition_point(|line| line.stream_offset as usize <= stream_offset);
        Some(self.lines[index.checked_sub(1)?].site)
    }
}

impl<'a> Assembler<'a> {
    pub(super) fn begin_trace(&mut self) {
        let (record, needs_lines) = (self.options.record, self.trace.needs_lines);
        self.trace = Trace {
            is_on: record.listing || record.sld || record.contracts || record.index,
            index: record.index.then(Box::default),
            records_lines: needs_lines || record.lines || record.sld || record.contracts || record.index,
            records_sld: record.sld,
            records_listing: record.listing,
            needs_lines,
            ..Trace::default()
        };
        if self.pass.is_tentative {
            self.trace.stop();
        }
    }

    pub(super) fn trace_statement(&mut self) {
        let current = self.stack.current;
        if self.trace.records_listing {
            let is_code = current.node.action.first_form().is_some();
            self.list(current.statement, current.node.text, if is_code { RowKind::Code } else { RowKind::Other });
        }
        if self.options.record.contracts {
            self.collect_contracts();
        }
        if self.trace.index.is_some() {
            self.index_statement();
        }
        let Some((_, comment)) = current.statement.comment(current.block.text) else { return };
        if self.trace.sld_keywords.iter().any(|keyword| memchr::memmem::find(comment, keyword).is_some()) {
            self.add_sld(self.emitter.page(), self.emitter.address(), Event::Comment(comment));
        }
    }

    /// For statements of the innermost frame that do not run: skipped ones, or one that ends a block.
    #[inline]
    pub(super) fn trace_passed(&mut self, statements: Range<usize>, is_skipped: bool) {
        if !self.trace.is_on {
            return;
        }
        let block = self.stack.frame.instance.block;
        for statement in block.statements.get(statements).unwrap_or_default() {
            if self.trace.records_listing {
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
        let block = self.stack.frame.instance.block;
        let block = if block.statements.element_offset(statement).is_some() { block } else { self.stack.current.block };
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

    pub(super) fn trace_file(&mut self, file: FileId, opens: bool) {
        if self.trace.records_listing {
            self.add_row(
                Span { file, start: 0, end: 0 },
                if opens { RowKind::Opened } else { RowKind::Closed },
                [b""; 3],
            );
        }
    }

    fn add_row(&mut self, place: Span, kind: RowKind, text: [&'a [u8]; 3]) {
        let (mut files, mut is_expanded) = (0, self.stack.current.block.origin.is_some());
        for frame in self.stack.frames() {
            is_expanded |= files == 0 && !matches!(frame.kind, FrameKind::File);
            files += u8::from(matches!(frame.kind, FrameKind::File) && files < u8::MAX);
        }
        let is_in_call = is_expanded && self.scope.is_in_macro();
        self.trace.listing.push(Row {
            place: if is_in_call && !matches!(kind, RowKind::Opened | RowKind::Closed) { self.site() } else { place },
            kind,
            text,
            address: self.emitter.address(),
            stream_offset: self.emitter.stream.bytes.len() as u32,
            include_depth: files.saturating_sub(1),
            is_expanded,
            filter: self.trace.listing_filter,
        });
    }

    /// For bytes that are about to be emitted.
    pub(super) fn trace_bytes(&mut self, length: u32, is_code: bool) {
        let (span, site) = (self.statement_span(), self.site());
        self.trace.lines.push(Emission {
            stream_offset: self.emitter.stream.bytes.len() as u32,
            length,
            location: self.emitter.location(),
            is_code,
            is_displaced: self.emitter.is_displaced(),
            span,
            site,
        });
        if is_code {
            self.add_sld(self.emitter.page(), self.emitter.address(), Event::Instruction);
        }
        self.attach_contracts_to_bytes(is_code);
    }

    pub(super) fn trace_symbol(&mut self, name: Name, parts: sld::NameParts<'a>, meaning: Meaning) {
        let (page, kind) = match meaning.kind {
            Kind::Label | Kind::LocalLabel => (meaning.page, sld::SymbolKind::Label),
            Kind::PagedConstant => (meaning.page, sld::SymbolKind::Constant),
            Kind::Constant | Kind::Variable => (-1, sld::SymbolKind::Constant),
            Kind::StructLayout => (-1, sld::SymbolKind::StructLayout),
            Kind::StructData => (meaning.page, sld::SymbolKind::StructData),
        };
        let (moves, moves_high) = (meaning.relocation == Movement::Address, meaning.relocation == Movement::High);
        let full = self.parser.names.text(name);
        let symbol = sld::Symbol { full, parts, kind, moves, moves_high, is_used: false, is_measured: false };
        if self.emitter.has_device() {
            self.trace.sld_symbols.push((self.trace.sld.len(), name));
        }
        self.add_sld(page, meaning.value, Event::Symbol(Box::new(symbol)));
    }

    pub(super) fn trace_structure(&mut self, written: Name, name: Name, fields: &[(Name, i32)]) {
        if let Some(meaning) = self.symbols.get(name).meaning.filter(|_| self.trace.records_sld) {
            let parts = self.name_parts(written);
            self.trace_symbol(name, parts, meaning);
            self.trace_fields(written, name, fields);
        }
    }

    pub(super) fn trace_fields(&mut self, written: Name, owner: Name, fields: &[(Name, i32)]) {
        for &(field, _) in if self.trace.records_sld { fields } else { &[] } {
            let (name, text) = (self.parser.names.join(owner, field), self.parser.names.text(field));
            let parts = sld::NameParts { field: text.strip_prefix(b".").unwrap_or(text), ..self.name_parts(written) };
            self.symbols.get(name).meaning.inspect(|&meaning| self.trace_symbol(name, parts, meaning));
        }
    }

    pub(super) fn trace_module(&mut self, module: Name, opens: bool) {
        self.add_sld(-1, self.emitter.address(), Event::Module { name: self.parser.names.text(module), opens });
    }

    pub(super) fn trace_device(&mut self, (site, span): (Span, Span)) {
        if self.trace.records_sld && self.emitter.has_device() {
            let event = Event::Device(Box::new(self.emitter.device().clone()));
            self.trace.sld.push(Entry { site, definition: (site != span).then_some(span), page: -1, value: -1, event });
        }
    }

    fn add_sld(&mut self, page: i16, value: i32, event: Event<'a>) {
        if !self.trace.records_sld || !self.emitter.has_device() {
            return;
        }
        let (site, span) = (self.site(), self.statement_span());
        let (site, definition) = match (site == span, self.trace.sld_swaps) {
            (true, _) => (site, None),
            (false, 0) => (site, Some(span)),
            (false, _) => (span, Some(site)),
        };
        self.trace.sld.push(Entry { site, definition, page, value, event });
    }
}
