//! How far a store reaches when its address or its length is not known, and which copies put DISP code in place.

use std::ops::Range;
use std::sync::Mutex;

use foldhash::{HashMap, HashSet};

use crate::analysis::code::{place_of, stored_bytes};
use crate::analysis::pointers::Pointer;
use crate::analysis::source_map::SourceMap;
use crate::program::contract::Place;
use crate::program::{Address, Line, Page, SymbolKind};

/// How long an object is taken to be where the source has no bytes, as with a variable that EQU names.
const LONGEST_UNLISTED: u32 = 0x100;
/// Neighbours of one size are an array of records, but bytes and words are just variables.
const SHORTEST_RECORD: u32 = 3;
const JP: u8 = 0xC3;
const TOP: u32 = 0x10000;

/// A first byte and a length.
pub type Extent = (Place, u32);

pub struct Extents<'a> {
    pub map: &'a SourceMap<'a>,
    /// The pages of the labels at each address, local ones aside.
    labels: HashMap<Address, Vec<Option<Page>>>,
    names: HashSet<&'a str>,
    referenced: HashSet<Address>,
    /// By address: no page has a line there, and nothing refers to it.
    is_vacant: Vec<bool>,
    displaced: Vec<Displaced>,
    /// Where `forward` has ended from each line that it passed. Many stores aim at one long unrolled routine.
    ends: Mutex<HashMap<(Place, bool), u32>>,
    /// The same for `below`.
    starts: Mutex<HashMap<(Place, bool), Address>>,
}

/// Instructions under DISP that follow each other.
struct Displaced {
    addresses: Range<u32>,
    stored: Place,
}

impl<'a> Extents<'a> {
    pub fn new(map: &'a SourceMap<'a>) -> Self {
        let program = map.program;
        let mut labels = HashMap::<_, Vec<_>>::default();
        let symbols = program.symbols.iter().filter(|symbol| symbol.kind == SymbolKind::Label);
        let names = symbols.clone().map(|symbol| symbol.name.as_str()).collect();
        for place in symbols.filter_map(|symbol| map.place_of(symbol)) {
            labels.entry(place.address).or_default().push(place.page);
        }
        let mut displaced = Vec::<Displaced>::new();
        for line in program.lines.iter().filter(|line| line.is_displaced && line.is_code) {
            let address = u32::from(line.location.address.0);
            let stored = Place { address: line.stored.address, page: Some(line.stored.page) };
            match displaced.last_mut() {
                Some(last) if last.addresses.end == address && last.stored_at(address) == stored => {
                    last.addresses.end += line.length;
                }
                _ => displaced.push(Displaced { addresses: address..address + line.length, stored }),
            }
        }
        let referenced: HashSet<_> = program.references.iter().map(|reference| reference.value).collect();
        let mut is_vacant = vec![true; TOP as usize];
        let lines = program.lines.iter().map(|line| (line.location.address, line.length));
        for (Address(first), length) in lines.chain(referenced.iter().map(|&address| (address, 1))) {
            is_vacant[first.into()..(u32::from(first) + length).min(TOP) as usize].fill(false);
        }
        Self { map, labels, names, referenced, is_vacant, displaced, ends: Mutex::default(), starts: Mutex::default() }
    }

    /// What a pointer is taken to stay within. `goes_down` adds what lies below it.
    pub fn object(&self, pointer: &Pointer, goes_down: bool) -> Vec<Extent> {
        // `ld ix,table-3` is meant for the table.
        let is_below = |label: &Place| label.address.0.wrapping_sub(pointer.place.address.0) < LONGEST_UNLISTED as u16;
        let mut extents = if pointer.label.filter(is_below).is_some_and(|label| self.is_data(label)) {
            Vec::new()
        } else {
            self.around(pointer.place)
        };
        extents.extend(
            pointer.label.filter(|&label| self.is_data(label)).into_iter().flat_map(|label| self.around(label)),
        );
        if goes_down
            && self.is_data(Place { address: Address(pointer.place.address.0.wrapping_sub(1)), ..pointer.place })
        {
            extents.extend(self.below(pointer.place, false));
        }
        extents
    }

    /// An address that names no page, and at which some page has data, is not meant for the code of the other pages.
    pub fn keep_to_data(&self, pointer: &Pointer, object: &mut Vec<Extent>) {
        if pointer.place.page.is_none() && self.lines_at(pointer.place).any(|line| !line.is_code) {
            object.retain(|&(first, _)| self.lines_at(first).all(|line| !line.is_code));
        }
    }

    /// The object that holds a place. In data it goes on over labels that mark its fields or more of its kind.
    pub fn around(&self, place: Place) -> Vec<Extent> {
        let mut extents = self.to_next_label(place);
        let Some(&(first, length)) = extents.first().filter(|first| self.is_data(first.0)) else { return extents };
        let head = if self.has_label(first) { Vec::new() } else { self.below(first, false) };
        let size = length + head.first().map_or(0, |head| head.1);
        let name = |place| self.map.label_before(place).map_or("", |label| label.name.as_str());
        let record = name(first).rsplit_once('.').map_or(name(first), |parts| parts.0);
        let mut end = u32::from(first.address.0) + length;
        while let Ok(address) = u16::try_from(end).map(Address)
            && let next = self.map.near(first, address)
            && self.is_data(next)
            && let Some(&more) = self.to_next_label(next).first()
        {
            let is_field = self.names.contains(record)
                && name(next).strip_prefix(record).is_some_and(|rest| rest.starts_with('.'));
            if !is_field && self.referenced.contains(&address) && (more.1 != size || size < SHORTEST_RECORD) {
                break;
            }
            end += more.1;
            extents.push(more);
        }
        extents.extend(head);
        extents
    }

    pub fn is_data(&self, place: Place) -> bool {
        self.lines_at(place).next().is_some_and(|line| !line.is_code)
    }

    /// Code under DISP does not count, as its labels have no page and look like constants.
    pub fn is_code(&self, place: Place) -> bool {
        self.lines_at(place).next().is_some() && self.lines_at(place).all(|line| line.is_code && !line.is_displaced)
    }

    /// From a place to the next label that is not local, and on through a table of jumps.
    pub fn to_next_label(&self, place: Place) -> Vec<Extent> {
        self.forward(place, false)
    }

    /// The same, but code is followed to its end.
    pub fn to_end_of_code(&self, place: Place) -> Vec<Extent> {
        self.forward(place, true)
    }

    fn forward(&self, place: Place, passes_labels: bool) -> Vec<Extent> {
        let is_jump = |line: &Line| line.is_code && stored_bytes(self.map.program, line).first() == Some(&JP);
        let mut extents = Vec::<Extent>::new();
        let mut ends = self.ends.lock().expect("nothing panics while it is held");
        for first in self.lines_at(place) {
            let mut passed = Vec::new();
            let mut at = Place { address: place.address, ..place_of(first) };
            let mut line = first;
            let mut is_jump_table = true;
            loop {
                let known = ends.get(&(at, passes_labels)).copied().filter(|_| !is_jump_table);
                let end = known.unwrap_or(u32::from(line.location.address.0) + line.length);
                let length = end - u32::from(at.address.0);
                match extents.last_mut() {
                    Some(last) if last.0.page == at.page && u32::from(last.0.address.0) + last.1 + length == end => {
                        last.1 += length;
                    }
                    _ => {
                        passed.clear();
                        extents.push((at, length));
                    }
                }
                passed.extend(Some(at).filter(|_| !is_jump_table));
                let (Ok(end), None) = (u16::try_from(end), known) else { break };
                at = self.map.near(at, Address(end));
                let Some(next) = self.map.line(at) else { break };
                is_jump_table &= is_jump(line) && is_jump(next);
                if self.has_label(at) && !is_jump_table && !(passes_labels && line.is_code && next.is_code) {
                    break;
                }
                line = next;
            }
            let end = extents.last().map_or(0, |last| u32::from(last.0.address.0) + last.1);
            ends.extend(passed.into_iter().map(|place| ((place, passes_labels), end)));
        }
        if extents.is_empty() || place.page.is_none() && self.map.line(self.as_loaded(place)).is_none() {
            let first = u32::from(place.address.0);
            let length = 1 + self.count_unlisted(place, first + 1..TOP);
            extents.push((if extents.is_empty() { place } else { self.as_loaded(place) }, length));
        }
        extents
    }

    /// The bytes below a place, back to a label that is not local; or, with `passes_labels`, to the start of the code.
    pub fn below(&self, place: Place, passes_labels: bool) -> Vec<Extent> {
        let top = Place { address: Address(place.address.0.wrapping_sub(1)), ..place };
        let mut extents = Vec::new();
        let mut starts = self.starts.lock().expect("nothing panics while it is held");
        for last in self.lines_at(top) {
            let passes_labels = passes_labels && last.is_code;
            let mut first = place_of(last);
            let mut passed = Vec::new();
            while let Some(before) = first.address.0.checked_sub(1)
                && let Some(line) = self.map.line(Place { address: Address(before), ..first })
                && (!self.has_label(first) || passes_labels && line.is_code)
            {
                passed.push((first, passes_labels));
                first.address = starts.get(&(first, passes_labels)).copied().unwrap_or(line.location.address);
            }
            starts.extend(passed.into_iter().map(|place| (place, first.address)));
            extents.push((first, u32::from(top.address.0 - first.address.0) + 1));
        }
        if extents.is_empty() {
            let more = self.count_unlisted(place, (0..u32::from(top.address.0)).rev());
            extents.push((Place { address: Address(top.address.0 - more as u16), ..place }, more + 1));
        }
        extents
    }

    fn count_unlisted(&self, place: Place, addresses: impl Iterator<Item = u32>) -> u32 {
        let is_free = |&address: &u32| {
            let address = Address(address as u16);
            self.is_vacant[usize::from(address.0)]
                || !self.referenced.contains(&address) && self.lines_at(Place { address, ..place }).next().is_none()
        };
        addresses.take(LONGEST_UNLISTED as usize - 1).take_while(is_free).count() as u32
    }

    fn as_loaded(&self, place: Place) -> Place {
        Place { page: Some(self.map.program.memory.locate(place.address).page), ..place }
    }

    fn lines_at(&self, place: Place) -> impl Iterator<Item = &'a Line> {
        let is_meant =
            move |line: &&Line| line.is_displaced || place.page.is_none_or(|page| page == line.location.page);
        self.map.lines_at(place.address).filter(is_meant)
    }

    fn has_label(&self, place: Place) -> bool {
        self.labels.get(&place.address).is_some_and(|pages| pages.contains(&place.page) || pages.contains(&None))
    }

    /// The addresses of the code under DISP that a block copy from `source` to `destination` would put in its place.
    pub fn installed_by(&self, source: Place, destination: Address) -> impl Iterator<Item = Range<u32>> {
        let is_installed = move |code: &&Displaced| {
            code.stored_at(destination.0.into()).address == source.address
                && (source.page.is_none()
                    || source.page == code.stored.page
                    || !crate::analysis::pointers::shares_slot(self.map.program, source.address, code.stored.address))
        };
        self.displaced.iter().filter(is_installed).map(|code| code.addresses.clone())
    }

    /// Where a stored byte of code under DISP runs.
    pub fn copy_of(&self, stored: Place) -> Option<Place> {
        self.displaced.iter().find_map(|code| {
            let address = code.addresses.start + u32::from(stored.address.0.wrapping_sub(code.stored.address.0));
            let is_inside =
                code.addresses.contains(&address) && (stored.page.is_none() || stored.page == code.stored.page);
            is_inside.then_some(Place { address: Address(address as u16), page: None })
        })
    }
}

impl Displaced {
    fn stored_at(&self, address: u32) -> Place {
        let offset = address.wrapping_sub(self.addresses.start) as u16;
        Place { address: Address(self.stored.address.0.wrapping_add(offset)), ..self.stored }
    }
}
