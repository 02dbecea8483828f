//! Interned names, so that labels, macros and keywords are found by index.

use std::hash::BuildHasher;

use bumpalo::Bump;
use foldhash::fast::FixedState;
use hashbrown::HashTable;

use super::Keyword;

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
    /// Text, meaning and first byte.
    entries: Vec<(&'a [u8], Keyword, u8)>,
    /// Each name with half of its hash, so that growing the table never reads the text again.
    table: HashTable<(u32, Name)>,
    joined: foldhash::HashMap<(Name, Name), Name>,
}

impl<'a> Names<'a> {
    pub fn new(arena: &'a Bump) -> Self {
        let mut names = Self { arena, entries: Vec::new(), table: HashTable::new(), joined: Default::default() };
        names.intern(b"");
        names
    }

    #[inline]
    pub fn intern(&mut self, text: &'a [u8]) -> Name {
        self.find(text).unwrap_or_else(|| self.insert(text))
    }

    pub fn intern_copy(&mut self, text: &[u8]) -> Name {
        self.find(text).unwrap_or_else(|| self.insert(self.arena.alloc_slice_copy(text)))
    }

    #[inline]
    pub fn find(&self, text: &[u8]) -> Option<Name> {
        let half = hash(text) as u32;
        self.table.find(widen(half), |&(known, name)| known == half && self.text(name) == text).map(|entry| entry.1)
    }

    fn insert(&mut self, text: &'a [u8]) -> Name {
        let (name, half) = (Name(self.entries.len() as u32), hash(text) as u32);
        self.entries.push((text, Keyword::of(text), text.first().copied().unwrap_or(0)));
        self.table.insert_unique(widen(half), (half, name), |entry| widen(entry.0));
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
        let (prefix, text) = (self.text(scope), self.text(name));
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

/// The table takes its bucket from the low bits of a hash and its tag from the high ones.
fn widen(half: u32) -> u64 {
    u64::from(half) << 32 | u64::from(half)
}
