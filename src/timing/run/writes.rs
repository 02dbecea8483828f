//! Which bytes of memory the runs wrote, so that no proof trusts them as code.

use foldhash::HashMap;

use crate::program::contract::Place;
use crate::sim::{Machine, Physical};

const COUNT: u8 = 3;
const SHARED: u8 = 4;

#[derive(Clone, Default)]
pub struct Writes {
    /// For each byte: 0, 1 or 2 for more, and whether an interrupt handler wrote it.
    marks: Vec<u8>,
    /// The last write that raised the count: its instruction and value.
    details: HashMap<Physical, (Place, u8)>,
}

impl Writes {
    #[inline]
    pub fn note(&mut self, place: Physical, value: u8, is_shared: bool, writer: impl FnOnce() -> Place) {
        let wanted = 2 | (u8::from(is_shared) * SHARED);
        if self.marks.get(place.0 as usize).is_none_or(|mark| mark & wanted != wanted) {
            self.raise(place, value, is_shared, writer);
        }
    }

    #[cold]
    fn raise(&mut self, place: Physical, value: u8, is_shared: bool, writer: impl FnOnce() -> Place) {
        let index = place.0 as usize;
        if index >= self.marks.len() {
            self.marks.resize(index + 1, 0);
        }
        let mark = &mut self.marks[index];
        *mark |= u8::from(is_shared) * SHARED;
        if *mark & COUNT < 2 {
            *mark += 1;
            self.details.insert(place, (writer(), value));
        }
    }

    /// In one run: 0, 1, or 2 for any more.
    pub fn count(&self, place: Physical) -> u8 {
        self.marks.get(place.0 as usize).map_or(0, |mark| mark & COUNT)
    }

    pub fn is_shared(&self, place: Physical) -> bool {
        self.marks.get(place.0 as usize).is_some_and(|mark| mark & SHARED != 0)
    }

    pub fn writer(&self, place: Physical) -> Option<Place> {
        self.details.get(&place).map(|details| details.0)
    }

    pub fn merge(&mut self, other: &Self) {
        for (&place, &(writer, value)) in &other.details {
            let differs = self.details.get(&place).is_some_and(|own| *own != (writer, value));
            while self.count(place) < other.count(place).max(2 * u8::from(differs)) {
                self.note(place, value, false, || writer);
            }
            self.marks[place.0 as usize] |= u8::from(other.is_shared(place)) * SHARED;
        }
    }

    /// Repeats the writes that were made only once, which include those that copy code into place.
    pub fn repeat_in(&self, machine: &mut Machine) {
        let single = self.details.iter().filter(|&(&place, _)| self.count(place) == 1);
        for (&place, &(_, value)) in single {
            machine.poke_physical(place, value);
        }
    }
}
