//! The words that may stand at the cursor.

use super::{Analysis, Cursor};
use crate::assemble::ItemKind;
use crate::source::Span;
use crate::syntax::{Dialect, Keyword, Lines, contract, words};

pub struct Completion {
    /// What has been typed of the word.
    pub replaces: Span,
    pub offers: Vec<Offer>,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Offer {
    pub word: String,
    /// `None` for a word of the language.
    pub kind: Option<ItemKind>,
    pub detail: Option<String>,
}

impl Analysis {
    pub fn completion(&self, cursor: Cursor) -> Completion {
        let file = self.assembly.program.sources.file(cursor.file);
        let start = self.word_at(cursor).map_or(cursor.offset, |word| word.start);
        let replaces = Span { file: cursor.file, start, end: cursor.offset };
        let before = &file.text()[file.line_start(file.line_at(start)).unwrap_or(0) as usize..start as usize];
        let keyword = |word: &str, detail: Option<&str>| Offer {
            word: word.into(),
            kind: None,
            detail: detail.map(String::from),
        };
        let dialect = self.assembly.dialect;
        let is_head = |kind| matches!(kind, ItemKind::Macro | ItemKind::Structure);
        let mut offers = match Context::after(before, dialect) {
            Context::Comment => Vec::new(),
            Context::Contract => contract::FORMS.iter().map(|(word, forms)| keyword(word, Some(forms))).collect(),
            Context::Head => Keyword::statement_words_in(dialect)
                .map(|word| keyword(word, None))
                .chain(self.names(cursor, is_head))
                .collect(),
            Context::Operand => self.names(cursor, |kind| kind != ItemKind::Macro),
        };
        let typed = self.text(replaces).to_lowercase();
        offers.retain(|offer| offer.word.to_lowercase().contains(&typed));
        offers.sort_by_cached_key(|offer| {
            (!offer.word.to_lowercase().starts_with(&typed), offer.word.len(), offer.word.clone())
        });
        offers.dedup_by(|a, b| a.word == b.word);
        Completion { replaces, offers }
    }

    /// Each as it is written at the cursor: without the module that the cursor is in, or the label that it is under.
    fn names(&self, cursor: Cursor, is_wanted: impl Fn(ItemKind) -> bool) -> Vec<Offer> {
        let items = &self.assembly.index.items;
        let above = items.iter().filter(|item| item.kind == ItemKind::Label && item.definition.file == cursor.file);
        let parent =
            above.rev().filter(|item| item.definition.start < cursor.offset).max_by_key(|item| item.definition);
        let module =
            parent.and_then(|parent| parent.name.strip_suffix(&*self.text(parent.definition))).unwrap_or_default();
        let wanted = items.iter().filter(|item| is_wanted(item.kind) && !item.name.contains('>'));
        let offers = wanted.map(|item| {
            let local =
                parent.and_then(|parent| item.name.strip_prefix(&parent.name)).filter(|rest| rest.starts_with('.'));
            let word = local.or(item.name.strip_prefix(module)).unwrap_or(&item.name);
            Offer { word: word.into(), kind: Some(item.kind), detail: item.value.map(|value| format!("${value:X}")) }
        });
        offers.collect()
    }
}

enum Context {
    Comment,
    /// Its first word.
    Contract,
    Head,
    Operand,
}

impl Context {
    /// Given the line up to the word.
    fn after(before: &[u8], dialect: Dialect) -> Self {
        if let Some(at) = memchr::memchr(b';', before) {
            let clause = before[at..].rsplit(|byte| b";@".contains(byte)).next().unwrap_or_default();
            return match before[at..].starts_with(b";@") {
                false => Self::Comment,
                true if clause.trim_ascii().is_empty() => Self::Contract,
                true => Self::Operand,
            };
        }
        let statement = memchr::memrchr(b':', before).map_or(0, |colon| colon + 1);
        let rules = dialect.rules();
        let is_statement = |word: &[u8]| rules.lines != Lines::Columns && rules.keywords.get(word).head.is_some();
        let has_head =
            words(before).any(|word| word.start >= statement && (word.start > 0 || is_statement(&before[word])));
        if has_head { Self::Operand } else { Self::Head }
    }
}
