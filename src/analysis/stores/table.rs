//! The writers of each byte. Bytes that have the same ones share an entry, so a long copy costs little.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};

use crate::program::Page;
use crate::program::contract::Place;

/// A byte with more writers than this is a screen or a buffer.
pub const MOST_WRITERS: usize = 48;

/// Some bytes that an instruction may write. They end at $FFFF at the latest.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Mark {
    /// With no page, it marks all.
    pub place: Place,
    pub length: u32,
    pub writer: Place,
    /// The writer only takes a pointer to them, which has escaped.
    pub is_open: bool,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Entry {
    pub writers: Vec<Place>,
    /// Others may write it too.
    pub is_open: bool,
}

/// Each list has an index into `entries` for each address.
pub struct Table {
    entries: Vec<Entry>,
    by_page: HashMap<Page, Vec<u32>>,
    in_other_pages: Vec<u32>,
    in_any_page: Vec<u32>,
}

#[derive(Default)]
struct Entries {
    list: Vec<Entry>,
    numbers: HashMap<Entry, u32>,
}

impl Table {
    pub fn new(mut marks: Vec<Mark>) -> Self {
        let mut seen = HashSet::default();
        marks.retain(|&mark| seen.insert(mark));
        let mut entries = Entries::default();
        let pages: HashSet<_> = marks.iter().filter_map(|mark| mark.place.page).collect();
        let mut list_for =
            |page| entries.by_address(marks.iter().filter(|mark| mark.place.page.is_none() || mark.place.page == page));
        let in_other_pages = list_for(None);
        let by_page = pages.into_iter().map(|page| (page, list_for(Some(page)))).collect();
        let in_any_page = entries.by_address(marks.iter());
        Self { entries: entries.list, by_page, in_other_pages, in_any_page }
    }

    pub fn get(&self, place: Place) -> &Entry {
        let list = place.page.map_or(&self.in_any_page, |page| self.by_page.get(&page).unwrap_or(&self.in_other_pages));
        &self.entries[list[usize::from(place.address.0)] as usize]
    }
}

impl Entries {
    /// Goes once through the addresses, so the work does not depend on how long the marks are.
    fn by_address<'m>(&mut self, marks: impl Iterator<Item = &'m Mark>) -> Vec<u32> {
        // Writers keep the order of their first marks.
        let mut ranks = HashMap::default();
        let mut edges = Vec::new();
        for mark in marks {
            let count = ranks.len();
            let rank = *ranks.entry(mark.writer).or_insert(count);
            let first = u32::from(mark.place.address.0);
            edges.extend([(first, rank, mark, 1), ((first + mark.length).min(0x10000), rank, mark, -1)]);
        }
        edges.sort_unstable_by_key(|edge| edge.0);
        let mut indexes = Vec::new();
        let mut writers = BTreeMap::<usize, (Place, i32)>::new();
        let mut open_marks = 0;
        let mut entry = self.number(&writers, false);
        for edges in edges.chunk_by(|one, next| one.0 == next.0) {
            indexes.resize(edges[0].0 as usize, entry);
            for &(_, rank, mark, change) in edges {
                let own = writers.entry(rank).or_insert((mark.writer, 0));
                own.1 += change;
                if own.1 == 0 {
                    writers.remove(&rank);
                }
                open_marks += change * i32::from(mark.is_open);
            }
            entry = self.number(&writers, open_marks > 0);
        }
        indexes.resize(0x10000, entry);
        indexes
    }

    fn number(&mut self, writers: &BTreeMap<usize, (Place, i32)>, is_open: bool) -> u32 {
        let entry = Entry {
            writers: writers.values().take(MOST_WRITERS).map(|writer| writer.0).collect(),
            is_open: is_open || writers.len() > MOST_WRITERS,
        };
        *self.numbers.entry(entry).or_insert_with_key(|entry| {
            self.list.push(entry.clone());
            self.list.len() as u32 - 1
        })
    }
}
