//! Where bytes go: into one stream in the order they come, and into the device's pages.
//!
//! Emitting only appends to the stream. A run of bytes is copied into its page when the address jumps, a slot ends or
//! something reads memory, and only then is it checked against what was there.

use std::ops::Range;

use super::faults::{Fault, Faults, Overflow};
use super::pages::{Guard, Pages};
use super::stream::Stream;
use crate::assemble::Options;
use crate::program::{Address, Device, Location, Memory, Page};

/// What `$$` gives without a device, and for an address outside the 64K. The values are sjasmplus's.
pub const NO_PAGE: i16 = 0x7F00;
const PAGE_OUT_OF_BOUNDS: i16 = 0x7F80;
const TOP: i32 = 0x10000;

pub struct Emitter {
    stream: Stream,
    /// Where the next byte is stored, and what DISP adds to that to give `$`.
    stored: i32,
    shift: i32,
    /// The first stored address at which more than appending is needed.
    limit: i32,
    displacement: Option<Option<Page>>,
    /// The first is the flat memory of a source with no DEVICE.
    devices: Vec<Pages>,
    current: usize,
    /// How much of the stream is in memory.
    flushed: usize,
    content: Content,
    /// How many open files take the stream.
    captures: u32,
    saves_stream: bool,
    long_addresses: bool,
    /// The addresses that the code has covered since it last went to a fixed one.
    section: Range<i32>,
    /// The addresses whose bytes the source means to replace.
    patchable: Range<i32>,
    faults: Faults,
    diversion: Option<Diversion>,
    /// Bytes go to the stream alone.
    is_detached: bool,
    spare: Buffers,
}

/// What to return to after bytes that were assembled only to be packed.
struct Diversion {
    first: usize,
    jumps: usize,
    address: i32,
    stored: i32,
    shift: i32,
    displacement: Option<Option<Page>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Content {
    Code,
    /// Filler that only sets space aside, so code may be put over it.
    Reserved,
    /// A gap that leaves memory as it is.
    Kept,
}

/// Whether a change of address may overwrite code.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Jump {
    /// To a fixed address, where code that has grown may be in the way.
    Fixed,
    /// To an address worked out from a label or `$`. Within the code just emitted, that is a deliberate patch.
    Relative,
    /// `; overlap-ok`
    Overwriting,
}

/// What a pass has allocated, for the next to fill again. Clearing the pages that were used is quicker than getting more.
#[derive(Default)]
pub struct Buffers {
    stream: Vec<u8>,
    memories: Vec<Memory>,
}

impl Buffers {
    fn blank_memory(&mut self, device: Device) -> Memory {
        match self.memories.iter().position(|memory| *memory.device() == device) {
            Some(index) => self.memories.swap_remove(index).into_blank(),
            None => Memory::new(device),
        }
    }
}

impl Emitter {
    pub fn new(options: &Options, mut spare: Buffers) -> Self {
        Self {
            stream: Stream { bytes: std::mem::take(&mut spare.stream), jumps: Vec::new() },
            stored: 0,
            shift: 0,
            limit: TOP,
            displacement: None,
            devices: vec![Pages::new(spare.blank_memory(Device::none()), None)],
            current: 0,
            flushed: 0,
            content: Content::Code,
            captures: 0,
            saves_stream: options.saves_stream,
            long_addresses: options.long_addresses,
            section: 0..0,
            patchable: 0..0,
            faults: Faults::default(),
            diversion: None,
            is_detached: false,
            spare,
        }
    }

    /// `$`
    #[inline]
    pub fn address(&self) -> i32 {
        self.stored + self.shift
    }

    #[inline]
    pub fn stored_address(&self) -> i32 {
        self.stored
    }

    /// `$$`, which under DISP is the page that it names or else the one being stored to.
    pub fn current_page(&self) -> i16 {
        self.page_of_label(self.stored)
    }

    /// The page of a label at `$`.
    #[inline]
    pub fn page(&self) -> i16 {
        self.page_of_label(self.address())
    }

    /// The page that DISP names, or else the one mapped at the address.
    #[inline]
    pub fn page_of_label(&self, address: i32) -> i16 {
        self.displacement.flatten().map_or_else(|| self.page_at(address), |page| page.0 as i16)
    }

    #[inline]
    pub fn page_at(&self, address: i32) -> i16 {
        match u16::try_from(address) {
            _ if !self.has_device() => NO_PAGE,
            Ok(address) => self.state().memory.locate(Address(address)).page.0 as i16,
            Err(_) => PAGE_OUT_OF_BOUNDS,
        }
    }

    /// Where the next byte will run.
    pub fn location(&self) -> Location {
        let mapped = self.state().memory.locate(Address(self.address() as u16));
        Location { page: self.displacement.flatten().unwrap_or(mapped.page), ..mapped }
    }

    /// Where the next byte will be stored.
    pub fn stored_location(&self) -> Location {
        self.state().memory.locate(Address(self.stored_address() as u16))
    }

    pub fn is_displaced(&self) -> bool {
        self.displacement.is_some()
    }

    #[inline]
    pub fn has_device(&self) -> bool {
        self.current != 0
    }

    /// Addresses are cut to 16 bits unless `--longptr` lifts that.
    pub fn has_long_addresses(&self) -> bool {
        self.long_addresses && !self.has_device()
    }

    #[inline]
    fn state(&self) -> &Pages {
        &self.devices[self.current]
    }

    pub fn device(&self) -> &Device {
        self.state().memory.device()
    }

    /// The device's memory with all bytes so far.
    pub fn memory(&mut self) -> &Memory {
        self.flush();
        &self.state().memory
    }

    #[inline]
    pub fn write_instruction(&mut self, bytes: [u8; 4], length: u8) {
        let end = self.stored + i32::from(length);
        if end >= self.limit {
            return self.write_across_limits(&bytes[..usize::from(length)]);
        }
        // A copy of fixed size needs no call and no branch.
        let new_length = self.stream.bytes.len() + usize::from(length);
        self.stream.bytes.extend_from_slice(&bytes);
        self.stream.bytes.truncate(new_length);
        self.stored = end;
    }

    #[inline]
    pub fn write(&mut self, bytes: &[u8]) {
        if i64::from(self.stored) + bytes.len() as i64 >= self.limit.into() {
            return self.write_across_limits(bytes);
        }
        self.stream.bytes.extend_from_slice(bytes);
        self.stored += bytes.len() as i32;
    }

    fn write_across_limits(&mut self, mut bytes: &[u8]) {
        while !bytes.is_empty() {
            if self.stored >= self.limit {
                self.open_overflow(Overflow::PastTop { is_fatal: false });
                self.shift -= TOP;
                self.set_limit();
                continue;
            }
            let (now, later) = bytes.split_at(bytes.len().min((self.limit - self.stored) as usize));
            self.stream.bytes.extend_from_slice(now);
            self.stored += now.len() as i32;
            bytes = later;
            if self.stored == self.limit {
                self.flush();
                self.leave_slot();
                self.set_limit();
            }
        }
    }

    /// Emits filler that only sets space aside.
    pub fn reserve(&mut self, length: usize, filler: u8) {
        self.write_filler(Content::Reserved, length, filler);
    }

    /// Moves on without changing memory. The stream gets zeros.
    pub fn skip(&mut self, length: usize) {
        self.write_filler(Content::Kept, length, 0);
    }

    fn write_filler(&mut self, content: Content, length: usize, filler: u8) {
        self.flush();
        self.content = content;
        self.write(&vec![filler; length]);
        self.flush();
        self.content = Content::Code;
    }

    /// ORG. Under DISP only `$` moves.
    pub fn set_address(&mut self, address: i32, jump: Jump) {
        if self.is_displaced() {
            self.shift = address - self.stored;
            self.note_jump();
            return self.set_limit();
        }
        self.set_stored_address(address, jump);
    }

    pub fn set_stored_address(&mut self, address: i32, jump: Jump) {
        self.change(|emitter| {
            let section = emitter.section.start..emitter.section.end.max(emitter.stored);
            let is_patch = jump != Jump::Fixed && (section.start..=section.end).contains(&address);
            emitter.stored = address;
            emitter.section = if is_patch { section } else { address..address };
            emitter.patchable = if jump == Jump::Overwriting { 0..TOP } else { emitter.section.clone() };
        });
    }

    /// DISP with its address and perhaps its page, or ENT.
    pub fn displace(&mut self, displacement: Option<(i32, Option<Page>)>) {
        self.shift = displacement.map_or(0, |(address, _)| address - self.stored);
        self.displacement = displacement.map(|(_, page)| page);
        self.note_jump();
        if self.faults.is_past_top() && self.stored < TOP {
            self.faults.close_overflow(self.stream.bytes.len());
        }
        self.set_limit();
    }

    /// Selects the device of this name, and tells whether it had been used in this pass.
    pub fn select(&mut self, name: &str) -> bool {
        let known = self.devices.iter().position(|state| state.memory.device().name.eq_ignore_ascii_case(name));
        known.inspect(|&index| self.change(|emitter| emitter.current = index)).is_some()
    }

    /// Adds and selects a device.
    pub fn adopt(&mut self, memory: Memory, ram_top: Option<i32>) {
        self.change(|emitter| {
            emitter.current = emitter.devices.len();
            emitter.devices.push(Pages::new(memory, ram_top));
        });
    }

    /// The slot that PAGE maps.
    pub fn selected_slot(&self) -> usize {
        self.state().slot
    }

    pub fn select_slot(&mut self, slot: usize) {
        self.change_device(|device| device.slot = slot);
    }

    pub fn page_in(&self, slot: usize) -> Page {
        self.state().memory.slots[slot]
    }

    /// Without a `guard`, the slot keeps the one that MMU has given it.
    pub fn map(&mut self, slot: usize, page: Page, guard: Option<Guard>) {
        self.change_device(|device| {
            let kept = Some(device.guards[slot]).filter(|&guard| guard != Guard::Untouched);
            device.guards[slot] = guard.or(kept).unwrap_or(Guard::None);
            device.memory.slots[slot] = page;
        });
    }

    /// Changes the device's memory in a way that is not emitting.
    pub fn edit_memory(&mut self, edit: impl FnOnce(&mut Memory)) {
        self.change_device(|device| edit(&mut device.memory));
    }

    pub fn ram_top(&self) -> Option<i32> {
        self.state().ram_top
    }

    /// Where the device got its first byte.
    pub fn first_byte(&mut self) -> Option<Location> {
        self.flush();
        self.state().first_byte
    }

    #[inline]
    pub fn stream(&self) -> &Stream {
        &self.stream
    }

    pub fn into_stream(self) -> Stream {
        self.stream
    }

    /// The emitter is of no use after this.
    pub fn take_buffers(&mut self) -> Buffers {
        self.stream.bytes.clear();
        let memories = self.devices.drain(..).map(|device| device.memory).collect();
        Buffers { stream: std::mem::take(&mut self.stream.bytes), memories }
    }

    pub fn blank_memory(&mut self, device: Device) -> Memory {
        self.spare.blank_memory(device)
    }

    pub fn take_faults(&mut self) -> Vec<Fault> {
        self.faults.take()
    }

    fn change_device(&mut self, page: impl FnOnce(&mut Pages)) {
        self.change(|emitter| page(&mut emitter.devices[emitter.current]));
    }

    /// From here on the stream goes to a file, until [`end_capture`](Self::end_capture). Returns its length so far.
    pub fn begin_capture(&mut self) -> usize {
        self.flush();
        self.captures += 1;
        self.stream.bytes.len()
    }

    pub fn end_capture(&mut self) {
        self.flush();
        self.captures -= 1;
    }

    /// From here on, bytes are assembled for `address` as under DISP, but reach no memory or file.
    pub fn divert(&mut self, address: i32) {
        self.finish();
        let first = self.stream.bytes.len();
        let jumps = self.stream.jumps.len();
        let stored = self.stored;
        let shift = self.shift;
        let displacement = self.displacement;
        self.diversion = Some(Diversion { first, jumps, address, stored, shift, displacement });
        self.stored = address;
        self.shift = 0;
        self.displacement = Some(None);
        self.set_limit();
    }

    /// As [`divert`](Self::divert) for the present address, where only the packed bytes need to fit below $10000.
    pub fn divert_past_top(&mut self) {
        self.divert(self.address());
        self.limit = i32::MAX;
    }

    /// While this is on, bytes reach the stream but no memory.
    pub fn detach(&mut self, is_detached: bool) {
        self.flush();
        self.is_detached = is_detached;
    }

    pub fn is_diverted(&self) -> bool {
        self.diversion.is_some()
    }

    /// The stream without the bytes since [`divert`](Self::divert).
    pub fn undiverted(&self) -> &[u8] {
        &self.stream.bytes[..self.diversion.as_ref().map_or(self.stream.bytes.len(), |diversion| diversion.first)]
    }

    /// Ends a diversion. Returns the bytes, and whether their addresses ran on without a break.
    pub fn take_diverted(&mut self) -> (Vec<u8>, bool) {
        self.finish();
        self.faults.cancel_overflow();
        let Diversion { first, jumps, address, stored, shift, displacement } =
            self.diversion.take().expect("bytes are diverted");
        let bytes = self.stream.bytes.split_off(first);
        let is_whole = self.is_displaced() && self.address() % TOP == (address + bytes.len() as i32) % TOP;
        self.stream.jumps.truncate(jumps);
        self.flushed = first;
        self.stored = stored;
        self.shift = shift;
        self.displacement = displacement;
        self.set_limit();
        (bytes, is_whole)
    }

    /// Notes that a file now holds these bytes of [`Memory::bytes`], so other code may replace them.
    pub fn mark_saved(&mut self, indexes: Range<usize>) {
        self.flush();
        self.devices[self.current].mark_saved(indexes);
    }

    pub fn finish(&mut self) {
        self.change(|_| {});
    }

    /// The memory and first byte of the device of this name, or else of the last one that got any bytes.
    pub fn take_memory(&mut self, name: Option<&str>) -> (Memory, Option<Location>) {
        let named = self.devices.iter().position(|state| Some(&*state.memory.device().name) == name);
        let is_real = |index: &usize| *index != 0 && self.devices[*index].first_byte.is_some();
        let used = std::iter::once(self.current).chain((0..self.devices.len()).rev()).find(is_real);
        let fallback = if self.devices[0].first_byte.is_some() { 0 } else { self.devices.len() - 1 };
        let device = self.devices.swap_remove(named.or(used).unwrap_or(fallback));
        (device.memory, device.first_byte)
    }

    fn change(&mut self, change: impl FnOnce(&mut Self)) {
        self.flush();
        self.faults.close_overflow(self.stream.bytes.len());
        let before = self.stored;
        change(self);
        if self.stored != before {
            self.note_jump();
        }
        if self.stored >= TOP && !self.has_long_addresses() {
            self.open_overflow(Overflow::PastTop { is_fatal: self.has_device() });
        }
        self.set_limit();
    }

    /// Under DISP the address is `$`, as in sjasmplus's HEX files.
    fn note_jump(&mut self) {
        self.stream.jumps.push((self.stream.bytes.len(), self.address()));
    }

    fn set_limit(&mut self) {
        let size = if self.diversion.is_some() { TOP } else { self.device().page_size as i32 };
        self.limit =
            if (0..TOP).contains(&self.stored) { ((self.stored / size + 1) * size).min(TOP) } else { i32::MAX };
        if self.is_displaced() && !self.has_long_addresses() {
            self.limit = self.limit.min(TOP - self.shift);
        }
    }

    fn leave_slot(&mut self) {
        let size = self.device().page_size as i32;
        let has_long_addresses = self.has_long_addresses();
        let has_device = self.has_device();
        let state = &mut self.devices[self.current];
        if self.stored > TOP || self.stored % size != 0 && self.stored != TOP {
            return;
        }
        let slot = ((self.stored - 1) / size) as usize;
        let page = state.memory.slots[slot];
        let overflow = match state.guards[slot] {
            Guard::NextPage if page.0 + 1 < state.memory.device().page_count => {
                state.memory.slots[slot].0 += 1;
                let step = self.stored - slot as i32 * size;
                self.stored -= step;
                self.shift += if self.displacement.is_some() { step } else { 0 };
                self.note_jump();
                return;
            }
            Guard::NextPage => Overflow::PastLastPage,
            guard @ (Guard::Error | Guard::Warning) => Overflow::PastGuard { slot, is_fatal: guard == Guard::Error },
            _ if self.stored == TOP && has_long_addresses => return,
            _ if self.stored == TOP => Overflow::PastTop { is_fatal: has_device },
            // Running on is safe if the source has paged the next slot, or has not changed this one.
            _ if state.guards[slot + 1] != Guard::Untouched || page == state.memory.device().initial_slots[slot] => {
                return;
            }
            _ => Overflow::IntoUntouchedSlot { page, slot: slot + 1 },
        };
        if self.stored == TOP && self.has_device() && matches!(overflow, Overflow::PastGuard { .. }) {
            return self.open_overflow(Overflow::PastTop { is_fatal: true });
        }
        self.open_overflow(overflow);
    }

    fn open_overflow(&mut self, overflow: Overflow) {
        self.faults.open_overflow(overflow, self.stream.bytes.len());
    }

    fn flush(&mut self) {
        let at = std::mem::replace(&mut self.flushed, self.stream.bytes.len());
        let length = self.flushed - at;
        let start = self.stored - length as i32;
        let is_stored = self.content != Content::Kept && self.diversion.is_none() && !self.is_detached;
        if length == 0 || !is_stored || !(0..TOP).contains(&start) {
            return;
        }
        let is_saved = self.captures > 0 || self.saves_stream && !self.has_device();
        let is_code = self.content == Content::Code;
        let state = &mut self.devices[self.current];
        let bytes = &self.stream.bytes[at..];
        let run = state.run_at(Address(start as u16), at..self.flushed);
        self.faults.add_overlap(|| state.overlap(&run, bytes, &self.patchable));
        if is_code {
            state.first_byte.get_or_insert(state.memory.locate(run.start));
        }
        state.store(run, bytes, is_code && !is_saved);
    }
}
