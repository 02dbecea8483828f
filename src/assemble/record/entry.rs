//! Where the program starts.
//!
//! Invariant: an entry that nothing in the source names is a guess, and says so if it cannot be right.

use super::trace::Emission;
use crate::assemble::Assembler;
use crate::assemble::symbols::table::{Kind, Meaning};
use crate::isa::{self, Cpu, Mnemonic};
use crate::program::{Address, EntrySource, Location, Memory, Page, Start, WrongGuess};
use crate::source::Diagnostic;

impl Assembler<'_> {
    /// The program's memory, paged as at its entry, and that entry.
    pub(super) fn start(&mut self) -> (Memory, Start) {
        let given = self.options.entry.as_deref().filter(|_| self.pass.report.error_count() == 0).and_then(|text| {
            let value = self.evaluate_alone(text).and_then(|value| match u16::try_from(value) {
                Ok(address) => Ok(Address(address)),
                Err(_) => Err(Box::new(Diagnostic::error(format!("{value} is not an address")))),
            });
            let explained =
                |error: Box<Diagnostic>| Diagnostic { message: format!("--entry: {}", error.message), ..*error };
            value.map_err(|error| self.add_diagnostic(explained(error))).ok()
        });
        let saved = self.pass.layout.take_entry();
        let (mut memory, first_byte) = self.pass.emitter.take_memory(saved.as_ref().map(|saved| &*saved.device));
        let label = self.start_label();
        match &saved {
            Some(saved) => memory.slots.clone_from(&saved.slots),
            None if memory.device().has_fixed_slots() => {}
            None => memory.slots = memory.device().initial_slots.clone(),
        }
        let first_byte = first_byte.unwrap_or_else(|| memory.locate(Address(0)));
        let start = match (given, saved, self.devices.end_address(), label) {
            (Some(entry), saved, ..) => {
                Start { stack: saved.and_then(|saved| saved.start.stack), ..Start::at(entry, EntrySource::CommandLine) }
            }
            (None, Some(saved), ..) => return (memory, saved.start),
            (None, None, Some(entry), _) => Start::at(entry, EntrySource::End),
            (None, None, None, Some(label)) => Start::at(Address(label.value as u16), EntrySource::StartLabel),
            (None, None, None, None) => Start {
                wrong_guess: self.wrong_guess(first_byte),
                ..Start::at(first_byte.address, EntrySource::FirstByte)
            },
        };
        // The entry's own page is mapped: that of the label which named it, or else of the only label there.
        let named = self.options.entry.as_deref().and_then(|text| self.parser.names.find(text.trim().as_bytes()));
        let named = named.and_then(|name| self.symbols.get(name).meaning).or(label.filter(|_| given.is_none()));
        let is_there = |meaning: &Meaning| meaning.kind == Kind::Label && meaning.value == i32::from(start.entry.0);
        let meaning = named.filter(is_there).or_else(|| self.symbols.defined().map(|symbol| symbol.2).find(is_there));
        let page = if start.chosen_by == EntrySource::FirstByte {
            Some(first_byte.page)
        } else {
            meaning.map(|meaning| Page(meaning.page as u16))
        };
        if let Some(page) = page.filter(|page| page.0 < memory.device().page_count) {
            let slot = memory.device().slot_of(start.entry);
            memory.slots[slot] = page;
        }
        (memory, start)
    }

    /// `start`, or else the first address label that is that word in another letter case.
    fn start_label(&self) -> Option<Meaning> {
        let exact = self.parser.names.find(b"start").and_then(|name| self.symbols.get(name).meaning);
        exact.or_else(|| {
            let is_start = |name| self.parser.names.text(name).eq_ignore_ascii_case(b"start");
            let mut symbols = self.symbols.defined();
            symbols.find(|&(name, _, meaning)| meaning.kind == Kind::Label && is_start(name)).map(|symbol| symbol.2)
        })
    }

    /// Only the line map can tell whether a guess is wrong.
    pub fn require_lines_for_guessed_entry(&mut self) {
        let is_guessed = self.options.record.guessed_entry
            && self.options.entry.is_none()
            && self.pass.layout.entry_mut().is_none()
            && self.devices.end_address().is_none()
            && self.start_label().is_none();
        if is_guessed && self.pass.trace.require_lines() {
            self.pass.ask_for_another();
        }
    }

    fn wrong_guess(&self, entry: Location) -> Option<WrongGuess> {
        let lines = &self.pass.trace.lines;
        let place = |line: &Emission| self.sources.describe(self.sources.origin(line.site));
        let first = lines.iter().rfind(|line| line.stored == entry && line.length > 0)?;
        if !first.is_code {
            return Some(WrongGuess::Data(place(first)));
        }
        // A call to that address may be meant for other code that runs there.
        let mut code = lines.iter().filter(|line| line.is_code);
        if code.clone().any(|line| line.location.address == entry.address && line.stored != entry) {
            return None;
        }
        let calls_entry = |line: &&Emission| {
            let bytes = self.pass.emitter.stream().bytes.get(line.stream_offset as usize..).unwrap_or_default();
            let instruction = isa::decode(bytes, Cpu::Z80N);
            instruction.form.mnemonic == Mnemonic::Call
                && instruction.destination(line.location.address) == Some(entry.address)
        };
        code.find(calls_entry).map(|call| WrongGuess::Called(place(call)))
    }
}
