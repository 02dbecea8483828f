//! The table of DEFINEs and DEFARRAYs.

use std::hash::BuildHasher;

use foldhash::HashMap;
use foldhash::quality::FixedState;

pub struct Defines<'a> {
    table: HashMap<&'a [u8], Entry<'a>>,
    arrays: Vec<Vec<&'a [u8]>>,
    /// For each first byte, a bit for each length that a name has had. Most words fail this test.
    lengths: [u64; 256],
    longest: usize,
    beginnings: Beginnings,
    /// The predefined names all begin with `_`, which is quick to search for.
    all_begin_with_underscore: bool,
    fingerprint: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Definition<'a> {
    Text(&'a [u8]),
    /// For [`Defines::array`].
    Array(usize),
    Live(Live),
}

/// The predefined names whose text changes as assembling goes on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Live {
    Errors,
    Warnings,
    Pass,
    IncludeLevel,
    BaseFile,
    File,
    Line,
    Counter,
    Date,
    Time,
}

struct Entry<'a> {
    definition: Definition<'a>,
    hash: u64,
}

/// Searches a text for the first bytes of all names at once, by the shift-or method. It may find what is not there.
///
/// Names are in eight groups. Bit `8 * n + group` stands for "byte `n` of a name in this group".
struct Beginnings {
    /// For each value of a byte, the places where no name has it.
    misses: [u64; 256],
    /// The last place of each name that is searched for.
    ends: u64,
}

impl Beginnings {
    fn add(&mut self, name: &[u8]) {
        // Long names get groups of their own, where no short one can end a match early.
        let group = if name.len() < 8 { name.len() / 2 } else { 4 + usize::from(name[1] % 4) };
        let mut bit = 0;
        for (place, &byte) in name.iter().take(8).enumerate() {
            bit = 1 << (8 * place + group);
            self.misses[usize::from(byte)] &= !bit;
        }
        self.ends |= bit;
    }

    #[inline]
    fn may_occur_in(&self, text: &[u8]) -> bool {
        let mut missed = u64::MAX;
        let mut never_reached = u64::MAX;
        for &byte in text {
            missed = missed << 8 | self.misses[usize::from(byte)];
            never_reached &= missed;
        }
        self.ends & !never_reached != 0
    }
}

impl Default for Defines<'_> {
    fn default() -> Self {
        Self {
            table: HashMap::default(),
            arrays: Vec::new(),
            lengths: [0; 256],
            longest: 0,
            beginnings: Beginnings { misses: [u64::MAX; 256], ends: 0 },
            all_begin_with_underscore: true,
            fingerprint: 0,
        }
    }
}

impl<'a> Defines<'a> {
    #[inline]
    pub fn get(&self, name: &[u8]) -> Option<Definition<'a>> {
        self.table.get(name).map(|entry| entry.definition)
    }

    pub fn array(&self, array: usize) -> &[&'a [u8]] {
        &self.arrays[array]
    }

    /// Adds or replaces a name, and tells whether it is new.
    pub fn set(&mut self, name: &'a [u8], definition: Definition<'a>) -> bool {
        let is_new = !self.remove(name);
        self.insert(name, definition, FixedState::default().hash_one((name, definition)));
        is_new
    }

    /// Adds or replaces an array, and tells whether its name is new.
    pub fn set_array(&mut self, name: &'a [u8], elements: Vec<&'a [u8]>) -> bool {
        let is_new = !self.remove(name);
        self.insert(name, Definition::Array(self.arrays.len()), FixedState::default().hash_one((name, &elements)));
        self.arrays.push(elements);
        is_new
    }

    /// Tells whether there is such an array.
    pub fn extend_array(&mut self, name: &'a [u8], elements: &[&'a [u8]]) -> bool {
        let Some(&Entry { definition: definition @ Definition::Array(array), hash }) = self.table.get(name) else {
            return false;
        };
        self.arrays[array].extend(elements);
        self.fingerprint ^= hash;
        self.insert(name, definition, FixedState::default().hash_one((hash, elements)));
        true
    }

    /// Tells whether there was such a name.
    pub fn remove(&mut self, name: &[u8]) -> bool {
        let Some(entry) = self.table.remove(name) else { return false };
        self.fingerprint ^= entry.hash;
        if let Definition::Array(array) = entry.definition {
            self.arrays[array] = Vec::new();
        }
        true
    }

    /// A hash of all names and their texts, whatever the order they came in.
    pub fn fingerprint(&self) -> u64 {
        self.fingerprint
    }

    pub fn all_begin_with_underscore(&self) -> bool {
        self.all_begin_with_underscore
    }

    #[inline]
    pub(super) fn longest(&self) -> usize {
        self.longest
    }

    /// False for most texts in which no defined name occurs.
    #[inline]
    pub fn may_occur_in(&self, text: &[u8]) -> bool {
        self.beginnings.may_occur_in(text)
    }

    /// False for most words that are not defined.
    #[inline(always)]
    pub(super) fn may_have(&self, name: &[u8]) -> bool {
        self.lengths[usize::from(name[0])] & length_bit(name) != 0
    }

    fn insert(&mut self, name: &'a [u8], definition: Definition<'a>, hash: u64) {
        let first = name.first().copied().unwrap_or_default();
        self.lengths[usize::from(first)] |= length_bit(name);
        self.longest = self.longest.max(name.len());
        self.beginnings.add(name);
        self.all_begin_with_underscore &= first == b'_';
        self.fingerprint ^= hash;
        self.table.insert(name, Entry { definition, hash });
    }
}

#[inline]
fn length_bit(name: &[u8]) -> u64 {
    1 << (name.len() % 64)
}
