//! Where a program lies in memory, as text: a line for each bank, or the whole layout.

use std::collections::BTreeMap;
use std::ops::Range;

use super::window::runs;
use crate::program::{Address, Family, Page, Program, Symbol, SymbolKind};

/// The bytes used and free in each page that holds any, and the entry.
pub fn summary(program: &Program) -> String {
    let mut text: String = PageUse::all(program).iter().map(|page| page.headline(program) + "\n").collect();
    if !text.is_empty() {
        text += &format!("entry {}, from {}\n", program.start.entry, program.start.chosen_by);
    }
    text
}

/// Every used and free range of those pages, with each label and the bytes from it to the next.
pub fn layout(program: &Program) -> String {
    let memory = &program.memory;
    let mut labels: BTreeMap<Page, BTreeMap<usize, Vec<&str>>> = BTreeMap::new();
    for symbol in program.symbols.iter().filter(|symbol| symbol.kind == SymbolKind::Label) {
        let offset = symbol.value as usize % memory.device().page_size as usize;
        labels.entry(page_of(program, symbol)).or_default().entry(offset).or_default().push(&symbol.name);
    }
    let mut text = format!("{}, entry {}\n", memory.device().name, program.start.entry);
    for page in PageUse::all(program) {
        text += &format!("\n{}\n", page.headline(program));
        let labels = labels.remove(&page.page).unwrap_or_default();
        for (run, is_used) in &page.runs {
            let state = if *is_used { "used" } else { "free" };
            text += &format!("  {}  {:>5}  {state}\n", page.addresses(run), run.len());
            let ends = labels.range(run.clone()).skip(1).map(|(&offset, _)| offset).chain([run.end]);
            for ((offset, names), end) in labels.range(run.clone()).zip(ends) {
                text += &format!("    ${:04X}      {:>5}    {}\n", page.base + offset, end - offset, names.join(", "));
            }
        }
    }
    text
}

/// The CPU address at which each used page is meant to be seen: where its labels say, else where the machine puts it.
pub(super) fn page_bases(program: &Program) -> BTreeMap<Page, usize> {
    let memory = &program.memory;
    let device = program.memory.device();
    let size = device.page_size as usize;
    // A 128K Spectrum's device shows page 7 where the machine has its ROM.
    let first_slot = usize::from(device.family == Family::Spectrum && device.page_count > 4);
    let usual_slot = |page: Page| {
        let find = |slots: &[Page]| (first_slot..slots.len()).find(|&slot| slots[slot] == page);
        find(&device.initial_slots).or_else(|| find(&memory.slots)).unwrap_or(match device.family {
            Family::Cpc => 1,
            Family::Next => 6 + usize::from(page.0 % 2),
            _ => memory.slots.len() - 1,
        })
    };
    let mut bases: BTreeMap<_, _> = memory.used_pages().map(|page| (page, usual_slot(page) * size)).collect();
    for symbol in program.symbols.iter().rev().filter(|symbol| symbol.kind == SymbolKind::Label) {
        let address = usize::from(symbol.value as u16);
        if let Some(page) = symbol.page
            && let Some(base) = bases.get_mut(&page)
            && memory.emitted(page)[address % size]
        {
            *base = address - address % size;
        }
    }
    bases
}

pub(super) fn page_of(program: &Program, label: &Symbol) -> Page {
    label.page.unwrap_or_else(|| program.memory.locate(Address(label.value as u16)).page)
}

struct PageUse {
    page: Page,
    base: usize,
    /// Ranges of offsets that tile the page, and whether each is used.
    runs: Vec<(Range<usize>, bool)>,
}

impl PageUse {
    fn all(program: &Program) -> Vec<Self> {
        let describe = |(page, base)| Self { page, base, runs: runs(program.memory.emitted(page)).collect() };
        page_bases(program).into_iter().map(describe).collect()
    }

    fn headline(&self, program: &Program) -> String {
        let device = program.memory.device();
        let runs = |used: bool| self.runs.iter().filter(move |run| run.1 == used).map(|run| &run.0);
        let total = |used| runs(used).map(Range::len).sum::<usize>();
        let name = match device.family {
            _ if device.page_count == 1 => "memory".to_owned(),
            Family::Next | Family::Bare => format!("page {:<3}", self.page.0),
            _ => format!("bank {:<2}", self.page.0),
        };
        let whole = self.addresses(&(0..device.page_size as usize));
        let mut line = format!("{name} {whole}  {:>5} used  {:>5} free", total(true), total(false));
        if let Some(gap) = runs(false).max_by_key(|gap| gap.len()) {
            line += &format!("  largest gap {}", self.addresses(gap));
        }
        line
    }

    fn addresses(&self, offsets: &Range<usize>) -> String {
        format!("${:04X}-${:04X}", self.base + offsets.start, self.base + offsets.end - 1)
    }
}
