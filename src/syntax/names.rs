//! Interned names, so that labels, macros and keywords are found by index.

use std::hash::BuildHasher;

use bumpalo::Bump;
use foldhash::fast::FixedState;
use hashbrown::HashTable;

use super::keyword::{Keyword, Keywords};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Name(u32);

impl Name {
    /// The empty name: no module, no statement word.
    pub const NONE: Self = Self(0);

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

pub struct Names<'a> {
    arena: &'a Bump,
    keywords: &'static Keywords,
    /// Text, meaning and first byte.
    entries: Vec<(&'a [u8], Keyword, u8)>,
    /// The first of the entries, as made with the other table of keywords that this build uses.
    other_entries: Vec<(&'a [u8], Keyword, u8)>,
    /// Spellings that differ only in letter case are one name, whose text is the first of them.
    ignores_case: bool,
    /// Each name with its key, so that growing the table never reads the text again.
    table: HashTable<(Key, Name)>,
    joined: foldhash::HashMap<(Name, Name), Name>,
}

impl<'a> Names<'a> {
    pub fn new(arena: &'a Bump, keywords: &'static Keywords, ignores_case: bool) -> Self {
        let mut names = Self {
            arena,
            keywords,
            entries: Vec::new(),
            other_entries: Vec::new(),
            ignores_case,
            table: HashTable::new(),
            joined: Default::default(),
        };
        names.intern(b"");
        names
    }

    /// A rasm or pasmo source takes turns with text in takt80's own language.
    pub fn use_keywords(&mut self, keywords: &'static Keywords) {
        if std::ptr::eq(keywords, self.keywords) {
            return;
        }
        let entries = &mut self.other_entries;
        entries.extend(self.entries[entries.len()..].iter().map(|&(text, _, first)| (text, keywords.get(text), first)));
        std::mem::swap(entries, &mut self.entries);
        self.keywords = keywords;
    }

    /// Makes room at once, because growing step by step would double the memory used. Returns the capacity.
    pub fn reserve(&mut self, more: usize) -> usize {
        self.entries.reserve(more);
        self.table.reserve(more, |entry| entry.0.hash());
        self.entries.capacity()
    }

    #[inline]
    pub fn intern(&mut self, text: &'a [u8]) -> Name {
        self.find(text).unwrap_or_else(|| self.insert(text))
    }

    pub fn intern_copy(&mut self, text: &[u8]) -> Name {
        self.find(text).unwrap_or_else(|| self.insert(self.arena.alloc_slice_copy(text)))
    }

    fn intern_parts(&mut self, parts: &[&[u8]]) -> Name {
        let mut text = smallvec::SmallVec::<[u8; 96]>::new();
        for part in parts {
            text.extend_from_slice(part);
        }
        self.intern_copy(&text)
    }

    #[inline(always)]
    pub fn find(&self, text: &[u8]) -> Option<Name> {
        if self.ignores_case {
            return self.find_in_any_case(text);
        }
        let key = Key::of(text);
        let is_same =
            |&(known, name): &(Key, Name)| known == key && (text.len() <= Key::WHOLE || self.text(name) == text);
        self.table.find(key.hash(), is_same).map(|entry| entry.1)
    }

    fn find_in_any_case(&self, text: &[u8]) -> Option<Name> {
        let key = Key::in_any_case(text);
        let is_same = |&(known, name): &(Key, Name)| {
            known == key
                && (text.len() <= Key::WHOLE || self.text(name) == text || self.text(name).eq_ignore_ascii_case(text))
        };
        self.table.find(key.hash(), is_same).map(|entry| entry.1)
    }

    fn insert(&mut self, text: &'a [u8]) -> Name {
        let name = Name(self.entries.len() as u32);
        let key = if self.ignores_case { Key::in_any_case(text) } else { Key::of(text) };
        self.entries.push((text, self.keywords.get(text), text.first().copied().unwrap_or(0)));
        self.table.insert_unique(key.hash(), (key, name), |entry| entry.0.hash());
        name
    }

    #[inline]
    pub fn text(&self, name: Name) -> &'a [u8] {
        self.entries[name.index()].0
    }

    pub fn iter(&self) -> impl Iterator<Item = Name> + use<> {
        (0..self.entries.len() as u32).map(Name)
    }

    pub fn display(&self, name: Name) -> std::borrow::Cow<'a, str> {
        String::from_utf8_lossy(self.text(name))
    }

    #[inline]
    pub fn keyword(&self, name: Name) -> Keyword {
        self.entries[name.index()].1
    }

    /// Tells a local or global name from a plain one without touching its text.
    #[inline]
    pub fn first_byte(&self, name: Name) -> u8 {
        self.entries[name.index()].2
    }

    /// `name`, without its `@` or `.` prefix, inside `scope`. A macro call's scope ends in `>` and takes no dot.
    #[inline]
    pub fn join(&mut self, scope: Name, name: Name) -> Name {
        if let Some(&joined) = self.joined.get(&(scope, name)) {
            return joined;
        }
        let prefix = self.text(scope);
        let text = self.text(name);
        let text = text.strip_prefix(b"@").unwrap_or(text);
        let dot: &[u8] = if prefix.is_empty() || prefix.ends_with(b">") { b"" } else { b"." };
        let joined = self.intern_parts(&[prefix, dot, text.strip_prefix(b".").unwrap_or(text)]);
        self.joined.insert((scope, name), joined);
        joined
    }

    /// The two texts with nothing between them. `prefix` ends in a separator of its own.
    #[inline]
    pub fn concatenate(&mut self, prefix: Name, name: Name) -> Name {
        if let Some(&joined) = self.joined.get(&(prefix, name)) {
            return joined;
        }
        let joined = self.intern_parts(&[self.text(prefix), self.text(name)]);
        self.joined.insert((prefix, name), joined);
        joined
    }
}

#[inline]
pub(super) fn hash(text: &[u8]) -> u64 {
    FixedState::default().hash_one(text)
}

/// A short name's own bytes, which saves comparing text, or a longer one's hash. The length keeps the two apart.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Key([u32; 2], u32);

impl Key {
    const WHOLE: usize = 8;

    #[inline(always)]
    fn of(text: &[u8]) -> Self {
        let words = match (text.first_chunk(), text.last_chunk()) {
            _ if text.len() > Self::WHOLE => [hash(text) as u32, 0],
            (Some(&first), Some(&last)) => [first, last].map(u32::from_le_bytes),
            _ if text.is_empty() => [0, 0],
            _ => [u32::from_le_bytes([text[0], text[text.len() / 2], text[text.len() - 1], 0]), 0],
        };
        Self(words, text.len() as u32)
    }

    #[inline]
    fn in_any_case(text: &[u8]) -> Self {
        if text.len() > Self::WHOLE {
            let mut lower = smallvec::SmallVec::<[u8; 64]>::from_slice(text);
            lower.make_ascii_lowercase();
            return Self::of(&lower);
        }
        let Self(words, length) = Self::of(text);
        Self(words.map(|word| u32::from_le_bytes(word.to_le_bytes().map(|byte| byte.to_ascii_lowercase()))), length)
    }

    #[inline(always)]
    fn hash(self) -> u64 {
        FixedState::default().hash_one(u64::from(self.0[0]) << 32 | u64::from(self.0[1] ^ self.1))
    }
}
