//! The lines, the labels and the text that found code gives a program.
//!
//! Invariant: each name that is made here is an expression for its address, so a contract can be put on it.

use std::collections::BTreeMap;
use std::fmt::Write;

use super::Found;
use crate::analysis::source_map::SourceMap;
use crate::isa::{Control, Instruction, Mnemonic};
use crate::program::contract::Place;
use crate::program::{Address, Line, Location, Program, Symbol, SymbolKind};
use crate::source::{FileId, Origin};

impl Found {
    /// `name` is the image's.
    pub fn add_to(&self, program: &mut Program, name: &str) {
        self.add_lines(program);
        place_labels(program);
        self.label_stray_code(program);
        // A C compiler's map lacks the functions that are private to a file, and has no loops.
        self.add_labels(program, SymbolKind::Label, |instruction, _, _| instruction.form.mnemonic == Mnemonic::Call);
        self.add_labels(program, SymbolKind::LocalLabel, |instruction, from, to| {
            instruction.form.control() == Control::Jump && to <= from
        });
        let text = self.text(&SourceMap::new(program));
        program.sources.add_disassembly(format!("<{name}>"), text.into_bytes());
        program.has_guessed_lines = true;
    }

    fn add_lines(&self, program: &mut Program) {
        let file = FileId(program.sources.iter().count() as u32);
        for (line, &(Place { address, page }, stored, instruction)) in (1..).zip(&self.0) {
            let origin = Origin { file, line };
            program.lines.push(Line {
                location: Location { page: stored.page, address },
                stored,
                length: instruction.form.length().into(),
                is_code: true,
                is_displaced: page.is_none(),
                origin,
                site: origin,
            });
        }
    }

    /// Code that follows a variable or a table, such as an interrupt handler, is no part of that.
    fn label_stray_code(&self, program: &mut Program) {
        let map = SourceMap::new(program);
        let is_stray =
            |place| map.before(place).is_none() && map.label_before(place).is_none_or(|label| label.origin.is_none());
        let starts = self.0.iter().zip(&program.lines).filter(|(found, _)| is_stray(found.0));
        let added: Vec<_> =
            starts.map(|(_, line)| label(line.location.address.to_string(), SymbolKind::Label, line)).collect();
        program.symbols.extend(added);
    }

    fn text(&self, map: &SourceMap) -> String {
        let mut text = String::new();
        for &(place, _, instruction) in &self.0 {
            let target = instruction.destination(place.address).map(|address| map.near(place, address));
            let target = target.filter(|&target| map.line(target).is_some()).map(|target| name_of(map, target));
            let _ = writeln!(text, "{:<23} {}", name_of(map, place) + ":", instruction.text_with(target.as_deref()));
        }
        text
    }

    /// Names each place without a label that a `wanted` instruction leads to.
    fn add_labels(&self, program: &mut Program, kind: SymbolKind, wanted: fn(&Instruction, Address, Address) -> bool) {
        let map = SourceMap::new(program);
        let labels = program.symbols.iter().filter(|symbol| symbol.kind != SymbolKind::Constant);
        let mut named: foldhash::HashSet<_> = labels.filter_map(|label| label.origin).collect();
        let mut added = Vec::new();
        for (place, _, instruction) in &self.0 {
            let address = instruction.destination(place.address).filter(|&to| wanted(instruction, place.address, to));
            let Some(target) = address.map(|address| map.near(*place, address)) else { continue };
            let Some(line) = map.line(target).filter(|line| line.location.address == target.address) else { continue };
            if named.insert(line.origin) {
                let name = if kind == SymbolKind::Label { target.address.to_string() } else { name_of(&map, target) };
                added.push(label(name, kind, line));
            }
        }
        program.symbols.extend(added);
    }
}

/// A label that has no page gets that of the only code which begins there.
fn place_labels(program: &mut Program) {
    let mut starts = BTreeMap::<i32, Vec<&Line>>::new();
    for line in &program.lines {
        starts.entry(line.location.address.0.into()).or_default().push(line);
    }
    for symbol in program.symbols.iter_mut().filter(|symbol| symbol.kind != SymbolKind::Constant) {
        let is_own = |line: &&&Line| symbol.page.is_none_or(|page| page == line.location.page);
        let lines: Vec<_> = starts.get(&symbol.value).into_iter().flatten().filter(is_own).collect();
        if let [line] = lines[..] {
            symbol.page = Some(line.location.page);
            symbol.origin = Some(line.origin);
        }
    }
}

fn label(name: String, kind: SymbolKind, line: &Line) -> Symbol {
    let Location { page, address } = line.location;
    Symbol { name, value: address.0.into(), kind, page: Some(page), origin: Some(line.origin) }
}

fn name_of(map: &SourceMap, place: Place) -> String {
    match map.label_before(place).map(|label| (label, i32::from(place.address.0) - label.value)) {
        Some((label, 0)) => label.name.clone(),
        Some((label, offset)) if label.origin.is_some() && !label.name.starts_with('$') => {
            format!("{}+{offset}", label.name)
        }
        _ => place.address.to_string(),
    }
}
