//! Which bytes of an image run at an address: those of a page, or ones that the program has copied there.

use std::ops::Range;

use crate::program::contract::Place;
use crate::program::{Address, Location, Memory, Page, Symbol};
use crate::sim::Machine;

/// How many bytes must agree for memory to be taken for a copy.
const WINDOW: usize = 16;
/// Each search reads the whole image.
const MOST_SEARCHES: usize = 500;

pub struct Placement<'p> {
    memory: &'p Memory,
    /// Their addresses, and the index in the image of their first byte.
    copies: Vec<(Range<usize>, usize)>,
    searches: usize,
    /// By slot, the pages that have run there.
    pages: Vec<Vec<Page>>,
    /// As the run left it.
    machine: Option<Machine>,
}

impl<'p> Placement<'p> {
    pub fn new(memory: &'p Memory) -> Self {
        Self { memory, copies: Vec::new(), searches: 0, pages: vec![Vec::new(); memory.slots.len()], machine: None }
    }

    pub fn set_last_machine(&mut self, machine: Machine) {
        self.machine = Some(machine);
    }

    /// For an instruction that is about to run. `None` if the image does not hold it.
    pub fn note_run(&mut self, machine: &Machine, address: Address) -> Option<Place> {
        let place = self.shown(machine, address)?;
        let pages = &mut self.pages[self.memory.device().slot_of(address)];
        if let Some(page) = place.page.filter(|page| !pages.contains(page)) {
            pages.push(page);
        }
        Some(place)
    }

    /// Where the image holds the byte at a place.
    pub fn stored(&self, Place { address, page }: Place) -> Option<Location> {
        let device = self.memory.device();
        let size = device.page_size as usize;
        let at = usize::from(address.0);
        let location = match page {
            Some(page) => Location { page, address },
            None => {
                let (addresses, first) = self.copies.iter().find(|copy| copy.0.contains(&at))?;
                let index = first + at - addresses.start;
                let page = Page((index / size) as u16);
                let slot = self.memory.slots.iter().position(|&shown| shown == page).unwrap_or(0);
                Location { page, address: Address((slot * size + index % size) as u16) }
            }
        };
        let is_there = |at: &Location| self.memory.emitted(at.page)[usize::from(at.address.0) % size];
        Some(location).filter(|location| location.page.0 < device.page_count).filter(is_there)
    }

    /// What code at one place means by an address.
    pub fn meant_by(&mut self, from: Place, address: Address, symbols: &[Symbol]) -> Option<Place> {
        let device = self.memory.device();
        let slot = device.slot_of(address);
        if from.page.is_some() && slot == device.slot_of(from.address) {
            return Some(Place { address, ..from }).filter(|&place| self.stored(place).is_some());
        }
        let labels = symbols.iter().filter(|_| self.pages[slot].len() > 1);
        let mut pages = labels.filter(|label| label.value == i32::from(address.0)).filter_map(|label| label.page);
        let page = pages.next().filter(|_| pages.next().is_none());
        self.of_label(Place { address, page })
    }

    /// A label's page, if it has one, is where it is stored. That need not be where it runs.
    pub fn of_label(&mut self, label: Place) -> Option<Place> {
        let copied = Place { page: None, ..label };
        if self.stored(copied).is_some_and(|stored| label.page.is_none_or(|page| page == stored.page)) {
            return Some(copied);
        }
        let page = match (label.page, &self.pages[self.memory.device().slot_of(label.address)][..]) {
            (Some(page), _) | (None, &[page]) => page,
            (None, []) => {
                let machine = self.machine.take()?;
                let shown = self.shown(&machine, label.address);
                self.machine = Some(machine);
                return shown;
            }
            (None, _) => return None,
        };
        Some(Place { page: Some(page), ..label }).filter(|&place| self.stored(place).is_some())
    }

    fn shown(&mut self, machine: &Machine, address: Address) -> Option<Place> {
        let page = machine.locate(address).map(|location| location.page);
        let window: [u8; WINDOW] = std::array::from_fn(|at| machine.peek(Address(address.0.wrapping_add(at as u16))));
        let is_shown = |&page: &Option<Page>| {
            let stored = self.stored(Place { address, page });
            stored.is_some_and(|stored| is_alike(&window, &self.memory.bytes()[self.memory.index(stored)..]))
        };
        if let Some(page) = [page, None].into_iter().find(is_shown) {
            return Some(Place { address, page });
        }
        let is_known = self.stored(Place { address, page: None }).is_some();
        let is_blank = window.iter().all(|&byte| byte == window[0]);
        if is_known || is_blank || page.is_none() && machine.is_rom(address) || self.searches == MOST_SEARCHES {
            return None;
        }
        self.searches += 1;
        let index = memchr::memmem::find(self.memory.bytes(), &window)?;
        self.add_copy(&machine.view(), address.0.into(), index);
        Some(Place { address, page: None })
    }

    /// The copy reaches as far in both directions as the bytes agree.
    fn add_copy(&mut self, view: &[u8], address: usize, index: usize) {
        let image = self.memory.bytes();
        let is_free = |at: usize| !self.copies.iter().any(|copy| copy.0.contains(&at));
        let agrees = |at: usize, index: usize| view[at] == image[index] && is_free(at);
        let before = (1..=address.min(index)).take_while(|back| agrees(address - back, index - back)).count();
        let room = (view.len() - address).min(image.len() - index);
        // A variable or a patched operand does not end it.
        let goes_on = |&on: &usize| {
            let (at, index) = (address + on, index + on);
            agrees(at, index) || is_free(at) && is_alike(&view[at + 1..], &image[index + 1..])
        };
        let after = (0..room).take_while(goes_on).count();
        self.copies.push((address - before..address + after, index - before));
    }
}

/// Whether two runs of bytes begin alike, but for what a program may have written among them.
fn is_alike(one: &[u8], other: &[u8]) -> bool {
    let same = one.iter().zip(other).take(WINDOW).filter(|(one, other)| one == other).count();
    let start = one.iter().zip(other).take_while(|(one, other)| one == other).take(4).count();
    one.first() == other.first() && (same >= WINDOW * 3 / 4 || start == 4)
}
