//! The words that may stand at the cursor.

use super::{Analysis, Cursor, contracts};
use crate::assemble::ItemKind;
use crate::syntax::{Dialect, Keyword, Lines, words};

pub struct Completion {
    /// How many bytes of the word have been typed.
    pub typed: usize,
    pub offers: Vec<Offer>,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Offer {
    pub word: String,
    /// `None` for a word of the language.
    pub kind: Option<ItemKind>,
    pub detail: Option<String>,
    pub help: Option<&'static str>,
}

impl Offer {
    pub(super) fn keyword(word: &str) -> Self {
        Self { word: word.into(), kind: None, detail: None, help: None }
    }
}

impl Analysis {
    /// `line` is the text before the cursor, and may be newer than the analysis. `cursor` gives only the scope.
    pub fn completion(&self, cursor: Cursor, line: &[u8]) -> Completion {
        let start = words(line).last().filter(|word| word.end == line.len()).map_or(line.len(), |word| word.start);
        let is_mark = line[..start].ends_with(b";") && line[start..].starts_with(b"@");
        let (before, word) = line.split_at(start + usize::from(is_mark));
        let dialect = self.assembly.dialect;
        let is_head = |kind| matches!(kind, ItemKind::Macro | ItemKind::Structure);
        let operands = || self.names(cursor, |kind| kind != ItemKind::Macro);
        let mut offers = match Context::after(before, dialect) {
            Context::Comment => Vec::new(),
            Context::Contract(written) if written.is_empty() || contracts::takes_targets(&written) => {
                contracts::offers(&written)
            }
            Context::Contract(written) => contracts::offers(&written).into_iter().chain(operands()).collect(),
            Context::Head => {
                Keyword::statement_words_in(dialect).map(Offer::keyword).chain(self.names(cursor, is_head)).collect()
            }
            Context::Operand => operands(),
        };
        let typed = String::from_utf8_lossy(word).to_lowercase();
        offers.retain(|offer| offer.word.to_lowercase().contains(&typed));
        offers.sort_by_cached_key(|offer| {
            (!offer.word.to_lowercase().starts_with(&typed), offer.word.len(), offer.word.clone())
        });
        offers.dedup_by(|a, b| a.word == b.word);
        Completion { typed: word.len(), offers }
    }

    /// Each as it is written at the cursor: without the module that the cursor is in, or the label that it is under.
    fn names(&self, cursor: Cursor, is_wanted: impl Fn(ItemKind) -> bool) -> Vec<Offer> {
        let items = &self.assembly.index.items;
        let parent = self.label_above(cursor);
        let module =
            parent.and_then(|parent| parent.name.strip_suffix(&*self.text(parent.definition))).unwrap_or_default();
        let wanted = items.iter().filter(|item| is_wanted(item.kind) && !item.name.contains('>'));
        let offers = wanted.map(|item| {
            let local =
                parent.and_then(|parent| item.name.strip_prefix(&parent.name)).filter(|rest| rest.starts_with('.'));
            let word = local.or(item.name.strip_prefix(module)).unwrap_or(&item.name);
            Offer {
                kind: Some(item.kind),
                detail: item.value.map(|value| format!("${value:X}")),
                ..Offer::keyword(word)
            }
        });
        offers.collect()
    }
}

enum Context {
    Comment,
    /// With what has been written of it.
    Contract(String),
    Head,
    Operand,
}

impl Context {
    /// Given the line up to the word.
    fn after(before: &[u8], dialect: Dialect) -> Self {
        if before.contains(&b';') {
            // One more letter stands for the word, so that a contract that has none yet is found too.
            let line = [before, b"x"].concat();
            let clause = contracts::clauses(&line).find(|clause| clause.end == line.len());
            return clause.map_or(Self::Comment, |clause| {
                Self::Contract(String::from_utf8_lossy(&before[clause.start..]).trim().into())
            });
        }
        let statement = memchr::memrchr(b':', before).map_or(0, |colon| colon + 1);
        let rules = dialect.rules();
        let is_statement = |word: &[u8]| rules.lines != Lines::Columns && rules.keywords.get(word).head.is_some();
        let has_head =
            words(before).any(|word| word.start >= statement && (word.start > 0 || is_statement(&before[word])));
        if has_head { Self::Operand } else { Self::Head }
    }
}
