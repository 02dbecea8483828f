//! A file of contracts for a program that has been built already: settings, and lines of `LABEL: contract`.
//!
//! Invariant: as in a source, every contract ends up either attached or refused.

use std::ops::Range;
use std::sync::Arc;

use super::{Header, is_about_the_file, misplacement, place_range, settle_range};
use crate::assemble::{Arenas, Assembler, Options, Sealed};
use crate::isa::{self, Control, Cpu, Instruction};
use crate::program::contract::{Contract, Place, Rule, Subject};
use crate::program::{Line, Location, Program};
use crate::source::{Diagnostic, MemoryFiles, SourceFile, Span};
use crate::syntax::contract::{self as grammar, FORMS};
use crate::target::Target;

/// Adds the file and its contracts to the program, and returns the faults of those that it cannot add.
pub fn add_contracts(program: &mut Program, file: Arc<SourceFile>, target: &Target) -> Vec<Diagnostic> {
    let id = program.sources.add_shared(file.clone());
    let arenas = Arenas::default();
    let options = Options { target: Some(target.clone()), ..Options::for_names_of(program) };
    let files = MemoryFiles::default();
    let mut host = Sealed;
    let mut assembler = Assembler::new(&arenas, &options, &files, &mut host);
    assembler.adopt(program);
    assembler.sources = program.sources.clone();
    assembler.pass.contracts.is_own_file = true;
    assembler.pass.contracts.attached = std::mem::take(&mut program.contracts);
    let span = |range: &Range<usize>| Span { file: id, start: range.start as u32, end: range.end as u32 };
    for (label, clause) in clauses(file.text()) {
        let label = label.map(|label| (String::from_utf8_lossy(&file.text()[label.clone()]), span(&label)));
        let label = label.as_ref().map(|(text, span)| (&**text, *span));
        assembler.add_from_file(label, &file.text()[clause.clone()], span(&clause), program);
    }
    let (attached, faults) = std::mem::take(&mut assembler.pass.contracts).into_attached_and_faults();
    program.contracts = attached;
    faults
}

/// The targets that the file names.
pub fn contracts_header(file: &SourceFile) -> Header {
    let mut header = Header::default();
    for (_, clause) in clauses(file.text()) {
        header.add(&file.text()[clause]);
    }
    header
}

/// Where each contract is in the file, with the label of its line.
fn clauses(text: &[u8]) -> Vec<(Option<Range<usize>>, Range<usize>)> {
    let mut clauses = Vec::new();
    let mut start = 0;
    for line in text.split(|byte| b"\r\n".contains(byte)) {
        // A line may begin as it does in a source, and then it must not be taken for a comment.
        let mut from = after_mark(line, 0);
        let is_comment = matches!(line[from..], [] | [b';', ..] | [b'/', b'/', ..] | [b'#'] | [b'#', b' ' | b'#', ..]);
        let label = label_length(&line[from..]).map(|length| from..from + length);
        if let Some(label) = &label {
            from = after_mark(line, label.end + 1);
        }
        let label = label.map(|label| start + label.start..start + label.start + line[label].trim_ascii_end().len());
        let found = grammar::find(&[b";@", &line[from..]].concat(), false);
        let in_file = |range: Range<usize>| start + from + range.start - 2..start + from + range.end - 2;
        clauses.extend(found.into_iter().filter(|_| !is_comment).map(|range| (label.clone(), in_file(range))));
        start += line.len() + 1;
    }
    clauses
}

fn after_mark(line: &[u8], from: usize) -> usize {
    let rest = line[from..].trim_ascii_start();
    line.len() - rest.strip_prefix(b";@").unwrap_or(rest).trim_ascii_start().len()
}

/// A setting may hold a colon too, as `target next:mhz=28` does.
fn label_length(line: &[u8]) -> Option<usize> {
    let length = memchr::memchr(b':', line)?;
    let head = String::from_utf8_lossy(&line[..length]);
    let (word, rest) = grammar::keyword(&head);
    let is_keyword = FORMS.iter().any(|form| form.0.eq_ignore_ascii_case(word));
    (!is_keyword || rest.is_empty() || rest.starts_with(['+', '-'])).then_some(length)
}

impl Assembler<'_> {
    fn add_from_file(&mut self, label: Option<(&str, Span)>, text: &[u8], span: Span, program: &Program) {
        let Some(mut contract) = self.aside(span, |assembler| assembler.contract(text, span, false)).flatten() else {
            return;
        };
        for place in contract.places_mut() {
            *place = settled(*place, program);
        }
        let fault = match label {
            _ if matches!(contract.rule, Rule::Coverage(_)) && !program.knows_its_code() => Some((
                "an image does not say which of its bytes are code, so `coverage` cannot be judged".into(),
                "the report still says how much ran of the code that was found",
            )),
            _ if is_about_the_file(&contract.rule) => self.contradiction(&contract),
            Some((label, span)) => {
                let Some(place) = self.aside(span, |assembler| assembler.place(label)) else { return };
                attach(&mut contract, label, place, program)
            }
            None => Some(("this contract needs a label".into(), "write `LABEL: contract`, as in `_draw: time <= 900`")),
        };
        match fault.or_else(|| self.unknown_target(&contract)) {
            Some((message, help)) => self.refuse(span, message, help),
            None => self.pass.contracts.attached.push(contract),
        }
    }
}

/// Gives the contract its subject. Returns the message and the help if it cannot be there.
fn attach(contract: &mut Contract, label: &str, place: Place, program: &Program) -> Option<(String, &'static str)> {
    let (name, offset) = label.split_once(['+', '-']).unwrap_or((label, ""));
    let page = place.page.or_else(|| program.symbol(name.trim())?.page);
    let place = settled(Place { page, ..place }, program);
    let line = code_at(place, program).find(|line| line.is_displaced || place.page == Some(line.location.page));
    let first = instruction_at(place, line, program);
    let subject = contract.subject.insert(Subject {
        name: label.into(),
        is_label: offset.is_empty() || first.form.control() != Control::Call,
        place,
        displaced_opcode: line.filter(|line| line.is_displaced).and_then(|_| first.encode().next()),
    });
    match &mut contract.rule {
        Rule::Range(range) => {
            let is_word = *range.values.start() < -128 || *range.values.end() > 255;
            place_range(range, place.address, is_word);
            settle_range(range, subject, first)
        }
        Rule::Guard { .. } => None,
        _ if line.is_some_and(|line| line.location.address != place.address) => Some((
            format!("`{label}` is inside the instruction `{first}`"),
            "an offset holds only for the build that it was taken from",
        )),
        rule => misplacement(rule, subject, first),
    }
}

/// The instruction of the line, or else what the image holds there.
fn instruction_at(place: Place, line: Option<&Line>, program: &Program) -> Instruction {
    let memory = &program.memory;
    let at_start = memory.locate(place.address);
    let location = Location { page: place.page.unwrap_or(at_start.page), ..at_start };
    let bytes = memory.bytes().get(memory.index(line.map_or(location, |line| line.stored))..);
    isa::decode(bytes.unwrap_or_default(), Cpu::Z80N)
}

/// The instructions that cover a place's address, in any page.
fn code_at(place: Place, program: &Program) -> impl Iterator<Item = &Line> {
    let covers = move |line: &&Line| u32::from(place.address.0.wrapping_sub(line.location.address.0)) < line.length;
    program.lines.iter().filter(|line| line.is_code).filter(covers)
}

/// With the page of the only code there, or with none for code that the program copies into place.
fn settled(place: Place, program: &Program) -> Place {
    let pages: Vec<_> =
        code_at(place, program).map(|line| (!line.is_displaced).then_some(line.location.page)).collect();
    let page = match pages[..] {
        _ if pages.contains(&place.page) => place.page,
        _ if pages.contains(&None) => None,
        [only] => place.page.or(only),
        _ => place.page,
    };
    Place { page, ..place }
}
