//! From addresses back to source lines and labels.
//!
//! Invariant: a page is matched exactly, but code under DISP is found in any page, since the program moves it itself.

use crate::isa::{self, Instruction};
use crate::program::contract::Place;
use crate::program::{Address, Line, Location, Page, Program, Symbol, SymbolKind};
use crate::sim::Machine;
use crate::source::{FileId, Origin};

pub struct SourceMap<'p> {
    pub program: &'p Program,
    /// Both by page, with `None` for DISP or an unknown page, and then by address.
    lines: Vec<(Key, &'p Line)>,
    labels: Vec<(Key, &'p Symbol)>,
    /// By [`page_number`].
    pages: Vec<PageIndex>,
    /// For each address, how many lines under DISP cover it. Empty if there are none.
    displaced: Vec<u8>,
}

type Key = (Option<Page>, Address);

/// For each address of one page, from its first line to the start of its last: the line that starts there or last before.
#[derive(Clone, Default)]
struct PageIndex {
    lowest: u16,
    lines: Vec<u32>,
}

/// 0 for no page.
fn page_number(page: Option<Page>) -> usize {
    page.map_or(0, |page| usize::from(page.0) + 1)
}

fn index_pages(lines: &[(Key, &Line)]) -> Vec<PageIndex> {
    let mut pages = vec![PageIndex::default(); lines.last().map_or(0, |last| page_number(last.0.0) + 1)];
    for (number, &((page, Address(start)), _)) in (0u32..).zip(lines) {
        let index = &mut pages[page_number(page)];
        if index.lines.is_empty() {
            index.lowest = start;
        }
        index.lines.resize((start - index.lowest).into(), number.saturating_sub(1));
        index.lines.push(number);
    }
    pages
}

impl<'p> SourceMap<'p> {
    pub fn new(program: &'p Program) -> Self {
        let key = |line: &Line| (Some(line.location.page).filter(|_| !line.is_displaced), line.location.address);
        let mut lines: Vec<_> =
            program.lines.iter().filter(|line| line.length > 0).map(|line| (key(line), line)).collect();
        lines.sort_by_key(|entry| entry.0);
        let mut displaced = Vec::new();
        for (_, line) in lines.iter().take_while(|entry| entry.0.0.is_none()) {
            displaced.resize(0x10000, 0u8);
            let covered = displaced[usize::from(line.location.address.0)..].iter_mut().take(line.length as usize);
            covered.for_each(|count| *count = count.saturating_add(1));
        }
        let mut map = Self { program, pages: index_pages(&lines), lines, labels: Vec::new(), displaced };
        // A plain symbol file does not tell labels from constants.
        let has_labels = program.symbols.iter().any(|symbol| symbol.kind == SymbolKind::Label);
        let is_label = |symbol: &&Symbol| symbol.kind == SymbolKind::Label || !has_labels;
        let labels = program.symbols.iter().filter(is_label).filter_map(|symbol| Some((map.place_of(symbol)?, symbol)));
        map.labels = labels.map(|(place, symbol)| ((place.page, place.address), symbol)).collect();
        map.labels.sort_by_key(|entry| entry.0);
        map
    }

    /// `None` if the symbol's value is no address.
    pub fn place_of(&self, symbol: &Symbol) -> Option<Place> {
        let address = Address(u16::try_from(symbol.value).ok()?);
        let is_there = |page| self.line_in(page, address).is_some_and(|line| line.location.address == address);
        Some(Place { address, page: symbol.page.filter(|&page| is_there(Some(page)) || !is_there(None)) })
    }

    /// The statement whose bytes cover a place.
    pub fn line(&self, place: Place) -> Option<&'p Line> {
        let own = self.line_in(place.page, place.address);
        let displaced = || self.has_displaced_code().then(|| self.line_in(None, place.address))?;
        own.filter(|line| line.is_code).or_else(displaced).or(own)
    }

    /// Where each instruction of the source runs, by page and then by address.
    pub fn code(&self) -> impl Iterator<Item = Place> {
        self.lines.iter().filter(|entry| entry.1.is_code).map(|&((page, address), _)| Place { address, page })
    }

    /// The instruction that the program holds at a place, before it runs.
    pub fn instruction(&self, place: Place) -> Option<Instruction> {
        let memory = &self.program.memory;
        let index = match place.page {
            Some(page) => memory.index(Location { page, address: place.address }),
            None => {
                let line = self.line_in(None, place.address)?;
                memory.index(line.stored) + usize::from(place.address.0 - line.location.address.0)
            }
        };
        Some(isa::decode(memory.bytes().get(index..)?, isa::Cpu::Z80N))
    }

    /// The instruction that ends where a place begins.
    pub fn before(&self, place: Place) -> Option<Place> {
        let line = self.line(self.near(place, Address(place.address.0.checked_sub(1)?))).filter(|line| line.is_code)?;
        Some(self.near(place, line.location.address))
    }

    /// What code at one place most likely means by an address: its own page, or else the only code there, or else the
    /// page that the program starts with.
    pub fn near(&self, from: Place, address: Address) -> Place {
        let memory = &self.program.memory;
        let is_beside = memory.device().slot_of(address) == memory.device().slot_of(from.address);
        if is_beside && (from.page.is_some() || self.line_in(None, address).is_some()) {
            return Place { address, page: from.page };
        }
        let mut code = self.lines_at(address).filter(|line| line.is_code);
        match (code.next(), code.next()) {
            (Some(only), None) => Place { address, page: Some(only.location.page).filter(|_| !only.is_displaced) },
            _ => Place { address, page: Some(memory.locate(address).page) },
        }
    }

    /// Whether a generator wrote a file, so that its code and contracts are not the user's.
    pub fn is_generated(&self, file: FileId) -> bool {
        is_generated(self.program, file)
    }

    pub fn has_displaced_code(&self) -> bool {
        !self.displaced.is_empty()
    }

    /// Whether code under DISP shares a place with other code, so that only a run can tell which is there.
    pub fn is_overlaid(&self, place: Place) -> bool {
        let count = self.displaced.get(usize::from(place.address.0)).copied().unwrap_or(0);
        let has_own =
            || place.page.is_some() && self.line_in(place.page, place.address).is_some_and(|line| line.is_code);
        count > 1 || count == 1 && has_own()
    }

    /// Those that cover an address in each page.
    pub fn lines_at(&self, address: Address) -> impl Iterator<Item = &'p Line> {
        let mut next = 0;
        let pages = std::iter::from_fn(move || {
            let page = self.lines.get(next)?.0.0;
            next = *self.pages[page_number(page)].lines.last()? as usize + 1;
            Some(page)
        });
        pages.filter_map(move |page| self.line_in(page, address))
    }

    fn line_in(&self, page: Option<Page>, address: Address) -> Option<&'p Line> {
        let index = self.pages.get(page_number(page))?;
        let number = index.lines.get(usize::from(address.0.checked_sub(index.lowest)?)).or(index.lines.last())?;
        let ((_, start), line) = self.lines[*number as usize];
        (u32::from(address.0 - start.0) < line.length).then_some(line)
    }

    pub fn origin(&self, place: Place) -> Option<Origin> {
        self.line(place).map(|line| line.origin)
    }

    /// The nearest label at or before a place, local ones aside.
    pub fn label_before(&self, place: Place) -> Option<&'p Symbol> {
        let is_displaced = self.line(place).is_some_and(|line| line.is_displaced);
        let in_page = |page| {
            let after = self.labels.partition_point(|entry| entry.0 <= (page, place.address));
            self.labels[..after].last().filter(|entry| entry.0.0 == page).map(|entry| entry.1)
        };
        let pages = [place.page.filter(|_| !is_displaced), None];
        pages.into_iter().filter_map(in_page).rev().max_by_key(|symbol| symbol.value).or_else(|| {
            // Unrolled code can run on from the slot before.
            let (memory, address) = (&self.program.memory, u32::from(place.address.0));
            let before = memory.locate(Address((address - address % memory.device().page_size).checked_sub(1)? as u16));
            let before = Place { address: before.address, page: Some(before.page) };
            self.line(place).and(self.line(before)).and_then(|_| self.label_before(before))
        })
    }

    /// A label with any offset, or else the address.
    pub fn name(&self, place: Place) -> String {
        match self.label_before(place).map(|label| (label, i32::from(place.address.0) - label.value)) {
            Some((label, 0)) => label.name.clone(),
            Some((label, offset)) if place.page.is_some() => format!("{}+{offset}", label.name),
            _ => place.address.to_string(),
        }
    }

    /// The same, but a local label will do.
    pub fn exact_name(&self, place: Place) -> String {
        let name = self.name(place);
        let is_there = |symbol: &&Symbol| {
            symbol.kind == SymbolKind::LocalLabel
                && symbol.value == i32::from(place.address.0)
                && self.place_of(symbol) == Some(place)
        };
        let local = || self.program.symbols.iter().find(is_there).filter(|symbol| !symbol.name.contains('>'));
        name.contains(['+', '$']).then(local).flatten().map_or(name, |symbol| symbol.name.clone())
    }

    /// `file:line` where that is known.
    pub fn describe(&self, place: Place) -> String {
        self.origin(place).map_or_else(|| self.name(place), |origin| self.program.sources.describe(origin))
    }

    /// The labels, local ones aside, at which an instruction starts.
    pub fn routines(&self) -> impl Iterator<Item = (&'p Symbol, Place)> {
        let labels = self.labels.iter().map(|&((page, address), symbol)| (symbol, Place { address, page }));
        labels.filter(|&(_, place)| {
            let mut lines =
                self.lines_at(place.address).filter(|line| place.page.is_none_or(|page| page == line.location.page));
            lines.any(|line| line.is_code && line.location.address == place.address)
        })
    }
}

pub fn is_generated(program: &Program, file: FileId) -> bool {
    let file = program.sources.file(file);
    file.path().as_os_str().as_encoded_bytes().starts_with(b"<GENERATE")
        || crate::generate::is_generator_output(file.text())
}

/// What the machine shows at an address.
pub fn place_at(machine: &Machine, address: Address) -> Place {
    Place { address, page: machine.locate(address).map(|location| location.page) }
}

/// Whether a place's page is the one that the machine shows at its address.
pub fn is_paged_in(place: Place, machine: &Machine) -> bool {
    place.page.is_none() || place_at(machine, place.address) == place
}
