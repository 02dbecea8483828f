//! The index that an editor needs: where each name is defined and used, and which bytes each statement made.
//!
//! Invariant: every span is text as written. A name that only substitution produced is found in the call that gave it.

use std::ops::Range;
use std::path::PathBuf;

use foldhash::{HashMap, HashSet};

use crate::assemble::Assembler;
use crate::assemble::diagnostics::places::span_of_statement;
use crate::assemble::symbols::table::Kind;
use crate::program::Location;
use crate::source::{Sources, Span};
use crate::syntax::{Name, words};

#[derive(Debug, Default)]
pub struct Index {
    pub items: Vec<Item>,
    /// The uses of labels, each with its item's position. Macros and defines have no scope, so any word is a use.
    pub uses: Vec<(Span, usize)>,
    /// Each file name as written, and the file that it led to.
    pub files: Vec<(Span, PathBuf)>,
    /// For the first run of each statement that emitted anything.
    pub emissions: Vec<Emitted>,
}

/// Something with a name.
#[derive(Debug)]
pub struct Item {
    /// With its module and parent label.
    pub name: String,
    pub definition: Span,
    pub kind: ItemKind,
    /// For a label or constant.
    pub value: Option<i32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ItemKind {
    Label,
    LocalLabel,
    Constant,
    Variable,
    Structure,
    Field,
    Macro,
    Define,
}

#[derive(Debug)]
pub struct Emitted {
    pub statement: Span,
    pub location: Location,
    /// In the stream. A macro call or a repeat has all that it expands to.
    pub bytes: Range<usize>,
    pub is_code: bool,
}

#[derive(Default)]
pub struct Notes {
    uses: HashSet<(Span, Name)>,
    words: Vec<Item>,
    files: HashMap<Span, PathBuf>,
    seen: HashSet<Span>,
    /// The statements that are still running, outermost first, with their depth and their first line in the trace.
    open: Vec<(usize, Span, usize)>,
    /// The statements that have ended, with their lines in the trace.
    closed: Vec<(Span, Range<usize>)>,
}

impl Assembler<'_> {
    #[cold]
    pub fn index_use(&mut self, name: Name, written: Name) {
        if self.pass.trace.index.is_none() {
            return;
        }
        let written = self.parser.names.text(written);
        let callers = self.pass.stack.frames().map(|frame| span_of_statement(frame.caller));
        let mut statements = std::iter::once(self.statement_span()).chain(callers.take(self.pass.stack.depth() - 1));
        let ignores_case = self.options.syntax.names_ignore_case();
        let found = |statement| {
            Some(words_in(statement, written, ignores_case, &self.sources).peekable())
                .filter(|words| words.clone().peek().is_some())
        };
        if let (Some(spans), Some(notes)) = (statements.find_map(found), &mut self.pass.trace.index) {
            notes.uses.extend(spans.map(|span| (span, name)));
        }
    }

    /// Records the definition of a macro or a define.
    pub fn index_word(&mut self, name: &[u8], kind: ItemKind) {
        let statement = self.statement_span();
        if let Some(notes) = &mut self.pass.trace.index {
            let definition = words_in(statement, name, self.options.syntax.names_ignore_case(), &self.sources)
                .next()
                .unwrap_or(statement);
            notes.words.push(Item { name: String::from_utf8_lossy(name).into(), definition, kind, value: None });
        }
    }

    pub fn index_file(&mut self, name: Span, path: &std::path::Path) {
        if let Some(notes) = &mut self.pass.trace.index {
            notes.files.insert(name, path.to_owned());
        }
    }

    pub fn index_statement(&mut self) {
        let span = self.statement_span();
        let depth = self.pass.stack.depth();
        let lines = self.pass.trace.lines.len();
        let Some(notes) = &mut self.pass.trace.index else { return };
        notes.close(depth, lines);
        if notes.seen.insert(span) {
            notes.open.push((depth, span, lines));
        }
    }

    pub fn index(&mut self) -> Index {
        let Some(mut notes) = self.pass.trace.index.take() else { return Index::default() };
        notes.close(0, self.pass.trace.lines.len());
        let mut items = notes.words;
        let mut positions = HashMap::default();
        for (name, symbol, meaning) in self.symbols.defined() {
            let Some(definition) = symbol.span else { continue };
            let kind = match meaning.kind {
                Kind::Label | Kind::StructData => ItemKind::Label,
                Kind::LocalLabel => ItemKind::LocalLabel,
                Kind::Constant | Kind::PagedConstant => ItemKind::Constant,
                Kind::Variable => ItemKind::Variable,
                Kind::StructLayout if self.pass.structures.contains(name) => ItemKind::Structure,
                Kind::StructLayout => ItemKind::Field,
            };
            // On a line that substitution has changed, the span is the whole statement, which the label begins.
            let first_word = spans_of_words(definition, &self.sources).next();
            let definition = first_word.map_or(definition, |word| word.0);
            positions.insert(name, items.len());
            items.push(Item {
                name: self.parser.names.display(name).into(),
                definition,
                kind,
                value: Some(meaning.value),
            });
        }
        let mut uses: Vec<_> =
            notes.uses.iter().filter_map(|(span, name)| Some((*span, *positions.get(name)?))).collect();
        uses.sort_unstable();
        let emitted = |(statement, lines): (Span, Range<usize>)| {
            let lines = &self.pass.trace.lines[lines];
            let (first, last) = lines.first().zip(lines.last())?;
            let bytes = first.stream_offset as usize..(last.stream_offset + last.length) as usize;
            let is_code = lines.iter().all(|line| line.is_code);
            self.pass.emitter.stream().bytes.get(bytes.clone()).map(|_| Emitted {
                statement,
                location: first.location,
                bytes,
                is_code,
            })
        };
        let emissions = notes.closed.into_iter().filter_map(emitted).collect();
        Index { items, uses, files: notes.files.into_iter().collect(), emissions }
    }
}

impl Notes {
    fn close(&mut self, depth: usize, lines: usize) {
        while let Some((_, span, first)) = self.open.pop_if(|open| open.0 >= depth) {
            self.closed.push((span, first..lines));
        }
    }
}

fn words_in<'s>(
    within: Span,
    word: &'s [u8],
    ignores_case: bool,
    sources: &'s Sources,
) -> impl Iterator<Item = Span> + Clone + 's {
    spans_of_words(within, sources)
        .filter(move |found| found.1 == word || ignores_case && found.1.eq_ignore_ascii_case(word))
        .map(|found| found.0)
}

pub fn spans_of_words(within: Span, sources: &Sources) -> impl Iterator<Item = (Span, &[u8])> + Clone {
    let text = &sources.file(within.file).text()[within.start as usize..within.end as usize];
    let at = move |offset: usize| within.start + offset as u32;
    words(text).map(move |range| (Span { start: at(range.start), end: at(range.end), ..within }, &text[range]))
}
