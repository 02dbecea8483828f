//! Definitions, references and the outline.

use std::path::Path;

use super::{Analysis, Cursor};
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
            spans.extend(self.everywhere(word.name.as_bytes()));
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

    pub(super) fn describe_name(&self, cursor: Cursor) -> Option<String> {
        let item = &self.assembly.index.items[*self.items_at(cursor).first()?];
        let program = &self.assembly.program;
        let origin = self.assembly.program.sources.origin(item.definition);
        let line = |number| String::from_utf8_lossy(program.sources.file(origin.file).line(number)).trim().to_owned();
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
    fn items_at(&self, cursor: Cursor) -> Vec<usize> {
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

    /// Each time that a word stands in a statement, in any file.
    fn everywhere(&self, word: &[u8]) -> Vec<Span> {
        let sources = &self.assembly.program.sources;
        let holders = sources.iter().filter(|(_, source)| memchr::memmem::find(source.text(), word).is_some());
        let statements = holders.flat_map(|(file, source)| {
            split(source.text(), false).statements.into_iter().map(move |statement| Span {
                file,
                start: statement.start,
                end: statement.end,
            })
        });
        let words = statements.flat_map(|statement| spans_of_words(statement, sources));
        words.filter(|found| found.1 == word).map(|found| found.0).collect()
    }
}

fn is_unscoped(item: &Item) -> bool {
    matches!(item.kind, ItemKind::Macro | ItemKind::Define)
}

fn sorted<T: Ord>(mut values: Vec<T>) -> Vec<T> {
    values.sort_unstable();
    values.dedup();
    values
}
