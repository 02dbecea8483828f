//! The writers of each byte. Bytes that have the same ones share an entry, so a long copy costs little.

use foldhash::HashMap;

use crate::program::Page;
use crate::program::contract::Place;

/// Some bytes that an instruction may write. They end at $FFFF at the latest.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Mark {
    /// With no page, it marks all.
    pub place: Place,
    pub length: u32,
    pub writer: Place,
    pub value: Option<u8>,
}

#[derive(Clone)]
pub struct Entry {
    pub writers: Vec<Place>,
    /// `None` if one is not known.
    pub values: Option<Vec<u8>>,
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
    /// What an entry becomes with one more store.
    successors: HashMap<(u32, Place, Option<u8>), u32>,
}

impl Table {
    pub fn new(marks: Vec<Mark>) -> Self {
        let mut entries = Entries::default();
        entries.list.push(Entry { writers: Vec::new(), values: Some(Vec::new()) });
        let mut in_other_pages = vec![0; 0x10000];
        for mark in marks.iter().filter(|mark| mark.place.page.is_none()) {
            entries.apply(mark, &mut in_other_pages);
        }
        let mut in_any_page = in_other_pages.clone();
        let mut by_page = HashMap::default();
        for mark in &marks {
            if let Some(page) = mark.place.page {
                entries.apply(mark, by_page.entry(page).or_insert_with(|| in_other_pages.clone()));
                entries.apply(mark, &mut in_any_page);
            }
        }
        Self { entries: entries.list, by_page, in_other_pages, in_any_page }
    }

    pub fn get(&self, place: Place) -> &Entry {
        let list = place.page.map_or(&self.in_any_page, |page| self.by_page.get(&page).unwrap_or(&self.in_other_pages));
        &self.entries[list[usize::from(place.address.0)] as usize]
    }
}

impl Entries {
    fn apply(&mut self, mark: &Mark, indexes: &mut [u32]) {
        let first = usize::from(mark.place.address.0);
        let end = indexes.len().min(first + mark.length as usize);
        for run in indexes[first..end].chunk_by_mut(|one, next| one == next) {
            let after = *self.successors.entry((run[0], mark.writer, mark.value)).or_insert_with(|| {
                let entry = self.list[run[0] as usize].with(mark);
                self.list.push(entry);
                self.list.len() as u32 - 1
            });
            run.fill(after);
        }
    }
}

impl Entry {
    fn with(&self, mark: &Mark) -> Self {
        let mut writers = self.writers.clone();
        if !writers.contains(&mark.writer) {
            writers.push(mark.writer);
        }
        let values = self.values.clone().zip(mark.value).map(|(mut values, value)| {
            if let Err(index) = values.binary_search(&value) {
                values.insert(index, value);
            }
            values
        });
        Self { writers, values }
    }
}
