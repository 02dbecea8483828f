//! A device's pages, and which of their bytes the program itself supplied.

use super::{Address, Device, Location, Page};

#[derive(Clone, Debug)]
pub struct Memory {
    device: Device,
    /// All pages, one after another. Bytes that were not emitted hold the machine's power-on state.
    bytes: Vec<u8>,
    emitted: Vec<bool>,
    /// For each page, whether any of its bytes is emitted. It spares a search through megabytes that are not.
    used: Vec<bool>,
    /// The page in each slot; in a finished program, the paging at its entry.
    pub slots: Vec<Page>,
}

/// A run of emitted bytes inside one page.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Extent<'a> {
    pub page: Page,
    pub offset: u32,
    pub bytes: &'a [u8],
}

impl Memory {
    /// All zero, with nothing emitted.
    pub fn new(device: Device) -> Self {
        let size = device.page_size as usize * usize::from(device.page_count);
        Self {
            bytes: vec![0; size],
            emitted: vec![false; size],
            used: vec![false; device.page_count.into()],
            slots: device.initial_slots.clone(),
            device,
        }
    }

    /// As [`new`](Self::new) for the same device. Pages that are still blank are not written to.
    pub(crate) fn into_blank(mut self) -> Self {
        for page in (0..self.device.page_count).map(Page) {
            let range = self.page_range(page);
            let is_used = std::mem::take(&mut self.used[usize::from(page.0)]);
            if is_used {
                self.emitted[range.clone()].fill(false);
            }
            if is_used || self.page(page).iter().fold(0, |any, byte| any | byte) != 0 {
                self.bytes[range].fill(0);
            }
        }
        self.slots.clone_from(&self.device.initial_slots);
        self
    }

    pub fn device(&self) -> &Device {
        &self.device
    }

    /// All pages, one after another.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn page(&self, page: Page) -> &[u8] {
        &self.bytes[self.page_range(page)]
    }

    /// For each byte of a page, whether the program supplied it.
    pub fn emitted(&self, page: Page) -> &[bool] {
        &self.emitted[self.page_range(page)]
    }

    /// Where `address` leads under the present paging.
    pub fn locate(&self, address: Address) -> Location {
        Location { page: self.slots[self.device.slot_of(address)], address }
    }

    /// The index of a location in [`bytes`](Self::bytes).
    pub fn index(&self, location: Location) -> usize {
        self.page_range(location.page).start + (u32::from(location.address.0) % self.device.page_size) as usize
    }

    pub fn read(&self, address: Address) -> u8 {
        self.bytes[self.index(self.locate(address))]
    }

    /// What the CPU sees from `start` on, wrapping at the top of memory.
    pub fn view(&self, start: Address, length: usize) -> Vec<u8> {
        (0..length).map(|n| self.read(Address(start.0.wrapping_add(n as u16)))).collect()
    }

    /// Stores the program's own bytes at an index of [`bytes`](Self::bytes).
    pub fn emit(&mut self, index: usize, bytes: &[u8]) {
        self.preset(index, bytes);
        self.emitted[index..][..bytes.len()].fill(true);
        if !bytes.is_empty() {
            let page_size = self.device.page_size as usize;
            self.used[index / page_size..=(index + bytes.len() - 1) / page_size].fill(true);
        }
    }

    /// Stores bytes that the machine, not the program, puts there.
    pub fn preset(&mut self, index: usize, bytes: &[u8]) {
        self.bytes[index..][..bytes.len()].copy_from_slice(bytes);
    }

    /// `other` must be of the same device.
    pub fn copy_page(&mut self, other: &Self, page: Page) {
        let range = self.page_range(page);
        self.bytes[range.clone()].copy_from_slice(other.page(page));
        self.emitted[range].copy_from_slice(other.emitted(page));
        self.used[usize::from(page.0)] = other.is_used(page);
    }

    /// For a machine with fixed slots whose source has mapped other pages, as with `PAGE 0` on a 48K: the same view,
    /// with each slot's own page in it. The lowest slot is ROM, so a page that also shows higher up is left out of it.
    pub fn flattened(&self) -> Option<Self> {
        if !self.device.has_fixed_slots() || self.slots == self.device.initial_slots {
            return None;
        }
        let mut flat = Self::new(self.device.clone());
        for (slot, &page) in
            self.slots.iter().enumerate().filter(|&(slot, page)| slot > 0 || !self.slots[1..].contains(page))
        {
            let own = self.device.initial_slots[slot];
            flat.bytes[self.page_range(own)].copy_from_slice(self.page(page));
            flat.emitted[self.page_range(own)].copy_from_slice(self.emitted(page));
            flat.used[usize::from(own.0)] = self.is_used(page);
        }
        Some(flat)
    }

    pub fn is_used(&self, page: Page) -> bool {
        self.used[usize::from(page.0)]
    }

    /// The pages that hold emitted bytes, in order.
    pub fn used_pages(&self) -> impl Iterator<Item = Page> {
        (0..self.device.page_count).map(Page).filter(|&page| self.is_used(page))
    }

    /// Every run of emitted bytes, by page and then by offset.
    pub fn extents(&self) -> impl Iterator<Item = Extent<'_>> {
        self.used_pages().flat_map(move |page| {
            let mut offset = 0;
            self.emitted(page).chunk_by(|a, b| a == b).filter_map(move |run| {
                let start = offset;
                offset += run.len();
                run[0].then(|| Extent { page, offset: start as u32, bytes: &self.page(page)[start..offset] })
            })
        })
    }

    fn page_range(&self, page: Page) -> std::ops::Range<usize> {
        let size = self.device.page_size as usize;
        usize::from(page.0) * size..(usize::from(page.0) + 1) * size
    }
}
