//! Source Level Debugging data, version 1: the line and page of each instruction and label, as DeZog reads them.

use foldhash::HashMap;

use super::{LineFinder, push_decimal};
use crate::program::{self, Address, Device, Line, Location, Page, Program};
use crate::source::{FileId, Origin, PathStyle, Sources, Span, numbered_lines};

const VERSION_LINE: &str = "|SLD.data.version|1";

pub struct Entry<'a> {
    pub site: Span,
    /// The place inside a macro or Lua block.
    pub definition: Option<Span>,
    pub page: i16,
    pub value: i32,
    pub event: Event<'a>,
}

pub enum Event<'a> {
    Instruction,
    Symbol(&'a Symbol<'a>),
    Module { name: &'a [u8], opens: bool },
    Device(&'a Device),
    Comment(&'a [u8]),
}

pub struct Symbol<'a> {
    pub full: &'a [u8],
    pub parts: NameParts<'a>,
    pub kind: SymbolKind,
    /// With relocation: as an address, or as the high byte of one.
    pub moves: bool,
    pub moves_high: bool,
}

#[derive(Clone, Copy)]
pub struct NameParts<'a> {
    pub module: &'a [u8],
    pub main: &'a [u8],
    pub local: &'a [u8],
    /// A structure's field, which goes with the last part.
    pub field: &'a [u8],
    pub is_in_macro: bool,
    /// `label+1` or `label+*`
    pub is_offset: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SymbolKind {
    Label,
    Constant,
    StructLayout,
    StructData,
}

/// Writes each entry as it comes, because a large program's entries would take more memory than their text.
#[derive(Default)]
pub struct Writer {
    text: Vec<u8>,
    /// By file.
    names: Vec<String>,
    lines: LineFinder,
    /// For each symbol, where in the text its last traits belong.
    symbol_ends: Vec<(usize, SymbolKind)>,
}

/// What is known of a symbol only when the whole source has been read.
pub struct Uses {
    pub is_used: bool,
    pub is_measured: bool,
}

impl Writer {
    pub fn reserve(&mut self, entries: usize) {
        self.text.reserve(48 * entries);
    }

    pub fn add(&mut self, entry: &Entry, sources: &Sources, style: &PathStyle) {
        let start = self.text.len();
        self.write_name(entry.site.file, sources, style);
        self.write_place(entry.site, sources);
        match entry.definition {
            Some(definition) => {
                if definition.file != entry.site.file {
                    self.write_name(definition.file, sources, style);
                }
                self.write_place(definition, sources);
            }
            None => self.text.extend_from_slice(b"|0|"),
        }
        for number in [entry.page.into(), entry.value] {
            push_decimal(&mut self.text, number);
            self.text.push(b'|');
        }
        write_event(&mut self.text, start, &entry.event);
        if let Event::Symbol(symbol) = entry.event {
            self.symbol_ends.push((self.text.len(), symbol.kind));
        }
        self.text.push(b'\n');
    }

    /// `uses` has an item for each symbol that was added.
    pub fn finish(mut self, keywords: &[&[u8]], uses: impl Iterator<Item = Uses>) -> Vec<u8> {
        let mut header = format!("{VERSION_LINE}\n").into_bytes();
        if !keywords.is_empty() {
            header.extend([b"||K|KEYWORDS|", &keywords.join(&b',')[..], b"\n"].concat());
        }
        let mut insertions = vec![(0, &header[..])];
        for (&(end, kind), uses) in self.symbol_ends.iter().zip(uses) {
            let traits = [
                (uses.is_used, ",+used"),
                (kind == SymbolKind::StructLayout, ",+struct_def"),
                (kind == SymbolKind::StructData, ",+struct_data"),
                (uses.is_measured, ",+sizeof"),
            ];
            insertions.extend(traits.iter().filter(|(has, _)| *has).map(|(_, name)| (end, name.as_bytes())));
        }
        insert_all(&mut self.text, &insertions);
        self.text
    }

    #[inline]
    fn write_name(&mut self, file: FileId, sources: &Sources, style: &PathStyle) {
        while self.names.len() <= file.0 as usize {
            self.names.push(style.show(sources.file(FileId(self.names.len() as u32)).path()));
        }
        self.text.extend_from_slice(self.names[file.0 as usize].as_bytes());
    }

    #[inline]
    fn write_place(&mut self, place: Span, sources: &Sources) {
        // Of a statement that `\` continues, sjasmplus gives the last line.
        let line = self.lines.line_of(Span { start: place.end, ..place }, sources);
        self.text.push(b'|');
        write_position(&mut self.text, place, line, sources);
        self.text.push(b'|');
    }
}

/// Inserts each piece at its offset, moving every byte once. The offsets are in order.
fn insert_all(text: &mut Vec<u8>, insertions: &[(usize, &[u8])]) {
    let mut shift = insertions.iter().map(|(_, piece)| piece.len()).sum();
    let mut end = text.len();
    text.reserve_exact(shift);
    text.resize(end + shift, 0);
    for &(offset, piece) in insertions.iter().rev() {
        text.copy_within(offset..end, offset + shift);
        shift -= piece.len();
        text[offset + shift..][..piece.len()].copy_from_slice(piece);
        end = offset;
    }
}

/// The line, and on a line with several statements the columns at which this one and the next begin.
#[inline]
fn write_position(text: &mut Vec<u8>, span: Span, line: u32, sources: &Sources) {
    let file = sources.file(span.file);
    let line_start = file.line_start(line).unwrap_or(0) as usize;
    let is_code = |byte: &u8| *byte != b' ' && *byte != b'\t';
    let before = file.text().get(line_start..span.start as usize).unwrap_or_default();
    let after = &file.text()[span.end as usize..];
    let begin = before.iter().rposition(is_code).filter(|&at| before[at] == b':').map(|colon| colon + 2);
    let end = after
        .iter()
        .position(is_code)
        .filter(|&at| after[at] == b':')
        .map(|colon| span.end as usize - line_start + colon + 2);
    push_decimal(text, line);
    for column in [begin.or(end.and(Some(1))), end].into_iter().flatten() {
        text.push(b':');
        push_decimal(text, column);
    }
}

/// `start` is where this entry's line begins in `text`.
#[inline]
fn write_event(text: &mut Vec<u8>, start: usize, event: &Event) {
    match event {
        Event::Instruction => text.extend_from_slice(b"T|"),
        Event::Comment(comment) => text.extend([b"K|", *comment].concat()),
        Event::Module { name, opens } => {
            text.extend([&b"L|"[..], name, if *opens { b",,,+module" } else { b",,,+endmod" }].concat())
        }
        Event::Device(device) => {
            let size = device.page_size;
            // DeZog knows 64K without slots only with the 32 pages of NOSLOT64K.
            let pages = if (size, device.page_count) == (0x10000, 1) { 32 } else { device.page_count };
            let slots = device.initial_slots.len();
            let addresses: Vec<_> = (0..slots as u32).map(|slot| (slot * size).to_string()).collect();
            text.extend(
                format!(
                    "Z|pages.size:{size},pages.count:{pages},slots.count:{slots},slots.adr:{}",
                    addresses.join(",")
                )
                .bytes(),
            );
        }
        Event::Symbol(symbol) => {
            // Older readers know only the F and D lines.
            if let SymbolKind::Label | SymbolKind::Constant = symbol.kind {
                let columns = start..text.len();
                text.extend_from_slice(if symbol.kind == SymbolKind::Label { b"F|" } else { b"D|" });
                text.extend_from_slice(symbol.full);
                text.push(b'\n');
                text.extend_from_within(columns);
            }
            write_symbol(text, symbol);
        }
    }
}

fn write_symbol(text: &mut Vec<u8>, symbol: &Symbol) {
    let NameParts { module, main, local, field, is_in_macro, is_offset } = symbol.parts;
    let field: [&[u8]; 2] = [if field.is_empty() { b"" } else { b"." }, field];
    let (after_main, after_local) = if local.is_empty() { (field, [&[][..]; 2]) } else { ([&[][..]; 2], field) };
    for part in [b"L|", module, b",", main, after_main[0], after_main[1], b",", local, after_local[0], after_local[1]] {
        text.extend_from_slice(part);
    }
    let traits = [
        (!local.is_empty(), ",+local"),
        (symbol.kind == SymbolKind::Constant, ",+equ"),
        (is_in_macro, ",+macro"),
        (is_offset, ",+smc"),
        (symbol.moves, ",+reloc"),
        (symbol.moves_high, ",+reloc_high"),
    ];
    for (_, name) in traits.iter().filter(|(has, _)| *has) {
        text.extend_from_slice(name.as_bytes());
    }
}

/// Gives a program that was read from an image its labels and line map. `read_source` finds the text of a file, for
/// reports to quote. The error is the number of a bad line.
pub fn read(text: &str, program: &mut Program, read_source: impl Fn(&str) -> Vec<u8>) -> Result<(), usize> {
    let mut lines =
        numbered_lines(text).map(|(number, line)| (number, line.trim_end())).filter(|line| !line.1.is_empty());
    if lines.next().is_none_or(|first| first.1 != VERSION_LINE) {
        return Err(1);
    }
    let mut files = HashMap::default();
    let mut same_pages = true;
    for (number, line) in lines.filter(|line| !line.1.starts_with('|')) {
        let [site_file, site_line, file, line, page, value, kind, data] = line.splitn(8, '|').collect::<Vec<_>>()[..]
        else {
            return Err(number);
        };
        let mut origin = |name: &str, line: &str| {
            let file = *files
                .entry(name.to_owned())
                .or_insert_with(|| program.sources.add(name.replace('\\', "/"), read_source(name)));
            line.split(':').next().and_then(|line| line.parse().ok()).map(|line| Origin { file, line }).ok_or(number)
        };
        let site = origin(site_file, site_line)?;
        let origin = if line == "0" { site } else { origin(if file.is_empty() { site_file } else { file }, line)? };
        let (page, value) = page.parse::<i32>().ok().zip(value.parse::<i32>().ok()).ok_or(number)?;
        let device = program.memory.device();
        let mapped = program.memory.locate(Address(value as u16));
        // A 48K program's pages are numbered differently once it is loaded into a 128K.
        let page = u16::try_from(page)
            .ok()
            .filter(|&page| page < device.page_count)
            .map(|page| if same_pages { Page(page) } else { mapped.page });
        match kind {
            "Z" => {
                same_pages = !device.has_fixed_slots()
                    && data.starts_with(&format!("pages.size:{},pages.count:{},", device.page_size, device.page_count))
            }
            "T" => {
                let location = Location { page: page.unwrap_or(mapped.page), ..mapped };
                let bytes = &program.memory.bytes()[program.memory.index(location)..];
                let length = crate::isa::decode(bytes, crate::isa::Cpu::Z80N).form.length().into();
                program.lines.push(Line {
                    location,
                    stored: location,
                    length,
                    is_code: true,
                    is_displaced: false,
                    origin,
                    site,
                });
            }
            "L" if !data.ends_with("+module") && !data.ends_with("+endmod") => {
                let name = data.split(',').take(3).filter(|part| !part.is_empty()).collect::<Vec<_>>().join(".");
                let kind = match () {
                    () if data.contains("+equ") || data.contains("+struct_def") => program::SymbolKind::Constant,
                    () if data.contains("+local") => program::SymbolKind::LocalLabel,
                    () => program::SymbolKind::Label,
                };
                program.symbols.push(program::Symbol { name, value, kind, page, origin: Some(origin) });
            }
            _ => {}
        }
    }
    Ok(())
}
