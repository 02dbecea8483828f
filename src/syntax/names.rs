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
    /// Each name with its key, so that growing the table never reads the text again.
    table: HashTable<(Key, Name)>,
    joined: foldhash::HashMap<(Name, Name), Name>,
}

impl<'a> Names<'a> {
    pub fn new(arena: &'a Bump, keywords: &'static Keywords) -> Self {
        let mut names =
            Self { arena, keywords, entries: Vec::new(), table: HashTable::new(), joined: Default::default() };
        names.intern(b"");
        names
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

    #[inline(always)]
    pub fn find(&self, text: &[u8]) -> Option<Name> {
        let key = Key::of(text);
        let is_same =
            |&(known, name): &(Key, Name)| known == key && (text.len() <= Key::WHOLE || self.text(name) == text);
        self.table.find(key.hash(), is_same).map(|entry| entry.1)
    }

    fn insert(&mut self, text: &'a [u8]) -> Name {
        let name = Name(self.entries.len() as u32);
        let key = Key::of(text);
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
        let joined = self.intern_copy(&[prefix, dot, text.strip_prefix(b".").unwrap_or(text)].concat());
        self.joined.insert((scope, name), joined);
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

    #[inline(always)]
    fn hash(self) -> u64 {
        FixedState::default().hash_one(u64::from(self.0[0]) << 32 | u64::from(self.0[1] ^ self.1))
    }
}
