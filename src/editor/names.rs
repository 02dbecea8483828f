//! Definitions, references and the outline.

use std::path::Path;

use super::{Analysis, Cursor, contracts};
use crate::assemble::{Item, ItemKind, spans_of_words};
use crate::source::{FileId, Span};
use crate::syntax::split;

/// Of the comment above a definition.
const COMMENT_LINES: usize = 20;

impl Analysis {
    /// Several where a line is assembled in several scopes.
    pub fn definitions(&self, cursor: Cursor) -> Vec<Span> {
        sorted(self.items_at(cursor).iter().map(|&item| self.assembly.index.items[item].definition).collect())
    }

    /// The file whose name the cursor is on.
    pub fn file_named_at(&self, cursor: Cursor) -> Option<&Path> {
        self.assembly.index.files.iter().find(|file| cursor.touches(file.0)).map(|file| &*file.1)
    }

    /// The definitions are not among them.
    pub fn references(&self, cursor: Cursor) -> Vec<Span> {
        let index = &self.assembly.index;
        let items = self.items_at(cursor);
        let uses = index.uses.iter().filter(|(_, item)| items.binary_search(item).is_ok());
        let mut spans: Vec<_> = uses.map(|used| used.0).collect();
        if let Some(word) = items.iter().map(|&item| &index.items[item]).find(|item| is_unscoped(item)) {
            spans.extend(self.words_of_code().filter(|&span| self.text(span) == word.name));
        }
        let definitions = self.definitions(cursor);
        spans.retain(|span| !definitions.contains(span));
        sorted(spans)
    }

    /// What a file defines, in its order. An item that is defined many times over comes once.
    pub fn outline(&self, file: FileId) -> Vec<&Item> {
        let mut items: Vec<_> = self.assembly.index.items.iter().filter(|item| item.definition.file == file).collect();
        items.sort_by_key(|item| item.definition);
        items.dedup_by_key(|item| item.definition);
        items
    }

    /// The items whose names hold these letters in this order, the closest first.
    pub fn search(&self, query: &str) -> Vec<&Item> {
        let query = query.to_lowercase();
        let found = self.assembly.index.items.iter().filter(|item| {
            let mut letters = item.name.chars().flat_map(char::to_lowercase);
            !item.name.contains('>') && query.chars().all(|wanted| letters.any(|letter| letter == wanted))
        });
        let mut found: Vec<_> = found.collect();
        found.sort_by_cached_key(|item| (!item.name.to_lowercase().contains(&query), item.name.len(), item.definition));
        found.dedup_by_key(|item| item.definition);
        found
    }

    /// The label that local labels at the cursor belong to.
    pub(super) fn label_above(&self, cursor: Cursor) -> Option<&Item> {
        let labels = self.assembly.index.items.iter().filter(|item| item.kind == ItemKind::Label);
        let above = labels.filter(|item| item.definition.file == cursor.file && item.definition.start < cursor.offset);
        above.rev().max_by_key(|item| item.definition)
    }

    /// As plain lines: what the name at the cursor stands for.
    pub fn describe_name(&self, cursor: Cursor) -> Option<String> {
        let item = &self.assembly.index.items[*self.items_at(cursor).first()?];
        let program = &self.assembly.program;
        let origin = self.assembly.program.sources.origin(item.definition);
        let line = |number| {
            let bytes = program.sources.file(origin.file).line(number).trim_ascii();
            String::from_utf8(bytes.into()).unwrap_or_else(|_| self.code_page.decode(bytes).0.into())
        };
        let heading = item.value.map_or(line(origin.line), |value| {
            let page = program.symbol(&item.name).and_then(|symbol| symbol.page);
            let page = page.filter(|_| program.memory.device().page_count > 4).map(|page| format!(", page {page}"));
            let hex = if item.kind == ItemKind::Label { format!("{value:04X}") } else { format!("{value:X}") };
            format!("{} = ${hex} ({value}){}", item.name, page.unwrap_or_default())
        });
        let above = (1..origin.line).rev().map(line).take_while(|line| line.starts_with(';')).take(COMMENT_LINES);
        let mut lines: Vec<_> = above.collect();
        lines.reverse();
        lines.push(heading);
        Some(lines.join("\n"))
    }

    /// Positions in the index, in ascending order.
    pub(super) fn items_at(&self, cursor: Cursor) -> Vec<usize> {
        let index = &self.assembly.index;
        let word = self.word_at(cursor).map(|span| self.text(span));
        let is_meant = |item: &Item| is_unscoped(item) && Some(&*item.name) == word.as_deref();
        let defined =
            index.items.iter().enumerate().filter(|(_, item)| cursor.touches(item.definition) || is_meant(item));
        let used = index.uses.iter().filter(|used| cursor.touches(used.0)).map(|used| used.1);
        sorted(defined.map(|found| found.0).chain(used).collect())
    }

    pub(super) fn word_at(&self, cursor: Cursor) -> Option<Span> {
        let file = self.assembly.program.sources.file(cursor.file);
        let line = file.line_at(cursor.offset);
        let start = file.line_start(line)?;
        let line = Span { file: cursor.file, start, end: start + file.line(line).len() as u32 };
        spans_of_words(line, &self.assembly.program.sources).map(|word| word.0).find(|&span| cursor.touches(span))
    }

    /// The words of all statements and contracts, assembled or not. A contract's first word is left out.
    pub(super) fn words_of_code(&self) -> impl Iterator<Item = Span> {
        let sources = &self.assembly.program.sources;
        let mut words = Vec::new();
        for (file, source) in sources.iter() {
            let within = |start: u32, end: u32| spans_of_words(Span { file, start, end }, sources).map(|word| word.0);
            for statement in split(source.text(), false).statements {
                words.extend(within(statement.start, statement.end));
            }
            for mark in memchr::memmem::find_iter(source.text(), b";@") {
                let line = source.line_at(mark as u32);
                let start = source.line_start(line).unwrap_or(0);
                for clause in contracts::clauses(source.line(line)) {
                    words.extend(within(start + clause.start as u32, start + clause.end as u32).skip(1));
                }
            }
        }
        words.into_iter()
    }
}

pub(super) fn is_unscoped(item: &Item) -> bool {
    matches!(item.kind, ItemKind::Macro | ItemKind::Define)
}

fn sorted<T: Ord>(mut values: Vec<T>) -> Vec<T> {
    values.sort_unstable();
    values.dedup();
    values
}
