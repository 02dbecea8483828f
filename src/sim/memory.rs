//! A machine's bytes, and the route by which each of the CPU's addresses reaches one.
//!
//! This is the simulator's only `unsafe` code. A route is a host address, so that an access is one addition and one test
//! of the sign. With an index and a bounds check instead, zexdoc ran a fifth slower.
//!
//! Invariant: `bytes` never moves or changes its length, and each slot's route leads to a whole block inside it. Both
//! are private, and only `set_route`, `clone` and `reset_to` make routes. Each byte of [`Marks`] names its own slot.

#![allow(unsafe_code, reason = "routes are host addresses, which spares each access a bounds check")]

use std::ops::{Deref, DerefMut};
use std::ptr::with_exposed_provenance_mut;
use std::slice::SliceIndex;

use super::cpu::rarely;

pub const BLOCK: usize = 0x2000;

/// Flags above the address in a route. The first is set if either of the others is.
const DETOUR: u64 = 1 << 63;
const TRAPPED: u64 = 1 << 62;
const UNEVEN: u64 = 1 << 61;

/// The bits of a mark. One with any of the `STOPS` bars a plain fetch.
const MARK: u8 = 0x1F;
pub const STOPS: u8 = 0x18;

/// A mark for each address, below the number of its slot. So one byte chooses the route of a fetch, or refuses it.
#[derive(Clone, Copy)]
pub struct Marks([u8; 0x10000]);

impl Marks {
    pub const NONE: Self = {
        let mut bytes = [0; 0x10000];
        let mut address = 0;
        while address < bytes.len() {
            bytes[address] = (address / BLOCK) as u8 * (MARK + 1);
            address += 1;
        }
        Self(bytes)
    };

    #[inline(always)]
    pub fn get(&self, address: u16) -> u8 {
        self.0[usize::from(address)] & MARK
    }

    /// From an address on, with other bits above the marks.
    #[inline(always)]
    pub fn onward(&self, address: u16) -> &[u8] {
        &self.0[address.into()..]
    }

    #[inline(always)]
    pub fn set(&mut self, addresses: impl SliceIndex<[u8], Output = [u8]>, bits: u8, on: bool) {
        for byte in &mut self.0[addresses] {
            *byte = if on { *byte | bits & MARK } else { *byte & !(bits & MARK) };
        }
    }
}

pub struct Memory {
    bytes: Vec<u8>,
    /// For reads and for writes, what to add to an address in each slot.
    routes: [[u64; 8]; 2],
    /// By the byte in [`Marks`]: the route of a read, or a detour if the mark is a stop.
    fetch_routes: [u64; 256],
}

#[derive(Clone, Copy)]
pub enum Direction {
    Read,
    Write,
}

/// What a cycle needs beyond the byte itself.
#[derive(Clone, Copy, Default)]
pub struct Detour {
    /// The block does not wait as the others do: it is contended, or exempt from the wait on reads.
    pub uneven: bool,
    /// The access is watched, drawn, or not to memory at all.
    pub trapped: bool,
}

impl Memory {
    /// Of at least one block, which every slot shows.
    pub fn new(blocks: usize) -> Self {
        Self::of(vec![0; blocks * BLOCK])
    }

    /// The same, with these contents.
    pub fn of(bytes: Vec<u8>) -> Self {
        let mut memory = Self { bytes, routes: [[0; 8]; 2], fetch_routes: [DETOUR; 256] };
        for (direction, slot) in (0..8).flat_map(|slot| [(Direction::Read, slot), (Direction::Write, slot)]) {
            memory.set_route(direction, slot, 0, Detour::default());
        }
        memory
    }

    #[inline]
    pub fn set_route(&mut self, direction: Direction, slot: usize, block: usize, detour: Detour) {
        assert!(block < self.bytes.len() / BLOCK, "the block exists");
        let flags = (u64::from(detour.uneven) * (DETOUR | UNEVEN)) | (u64::from(detour.trapped) * (DETOUR | TRAPPED));
        let start = (self.base() + (block * BLOCK) as u64) | flags;
        self.routes[direction as usize][slot] = start.wrapping_sub((slot * BLOCK) as u64);
        if matches!(direction, Direction::Read) {
            self.route_fetches(slot);
        }
    }

    #[inline]
    fn route_fetches(&mut self, slot: usize) {
        let first = slot * usize::from(MARK + 1);
        self.fetch_routes[first..=first + usize::from(MARK & !STOPS)].fill(self.routes[Direction::Read as usize][slot]);
    }

    /// Takes the routes and these blocks from a memory of the same size.
    pub fn reset_to(&mut self, other: &Self, blocks: impl Iterator<Item = usize>) {
        assert_eq!(self.bytes.len(), other.bytes.len());
        for start in blocks.map(|block| block * BLOCK) {
            self.bytes[start..start + BLOCK].copy_from_slice(&other.bytes[start..start + BLOCK]);
        }
        let shift = self.base().wrapping_sub(other.bytes.as_ptr().addr() as u64);
        self.routes = other.routes.map(|routes| routes.map(|route| route.wrapping_add(shift)));
        for slot in 0..8 {
            self.route_fetches(slot);
        }
    }

    #[inline]
    fn base(&mut self) -> u64 {
        let base = self.bytes.as_mut_ptr().expose_provenance() as u64;
        assert!(base < UNEVEN - self.bytes.len() as u64, "the host's addresses leave room for the flags");
        base
    }

    #[inline(always)]
    fn route(&self, direction: Direction, address: u16) -> u64 {
        self.routes[direction as usize][usize::from(address) / BLOCK].wrapping_add(address.into())
    }

    /// `N` bytes from `address` on, if they lie in one slot and need no detour.
    #[inline(always)]
    fn plain<const N: usize>(&self, direction: Direction, address: u16) -> Option<*mut [u8; N]> {
        let route = self.route(direction, address);
        if route & DETOUR == 0 && usize::from(address) % BLOCK + N <= BLOCK {
            return Some(with_exposed_provenance_mut(route as usize));
        }
        rarely();
        None
    }

    #[inline(always)]
    pub fn read_plainly<const N: usize>(&self, address: u16) -> Option<[u8; N]> {
        // SAFETY: the bytes lie in one block of `self.bytes`, which is borrowed.
        self.plain(Direction::Read, address).map(|bytes| unsafe { *bytes })
    }

    /// The opcode at an address that has no stop and needs no detour.
    #[inline(always)]
    pub fn fetch_plainly(&self, marks: &Marks, address: u16) -> Option<u8> {
        let route = self.fetch_routes[usize::from(marks.0[usize::from(address)])].wrapping_add(address.into());
        // SAFETY: with no detour, it is the route of the address's own slot, and leads into `self.bytes`.
        (route & DETOUR == 0).then(|| unsafe { *with_exposed_provenance_mut(route as usize) })
    }

    #[inline(always)]
    pub fn writes_plainly<const N: usize>(&self, address: u16) -> bool {
        self.plain::<N>(Direction::Write, address).is_some()
    }

    /// Stores the bytes if they lie in one slot and need no detour. Gives whether it did.
    #[inline(always)]
    pub fn write_plainly<const N: usize>(&mut self, address: u16, value: [u8; N]) -> bool {
        // SAFETY: the bytes lie in one block of `self.bytes`, which is borrowed mutably.
        self.plain(Direction::Write, address).map(|bytes| unsafe { *bytes = value }).is_some()
    }

    #[inline(always)]
    pub fn detour(&self, direction: Direction, address: u16) -> Detour {
        let route = self.route(direction, address);
        Detour { uneven: route & UNEVEN != 0, trapped: route & TRAPPED != 0 }
    }

    /// Ignores any detour.
    #[inline(always)]
    pub fn peek(&self, address: u16) -> u8 {
        // SAFETY: without its flags, a route leads to a byte of `self.bytes`, which is borrowed.
        unsafe { *with_exposed_provenance_mut((self.route(Direction::Read, address) % UNEVEN) as usize) }
    }

    /// Ignores any detour.
    #[inline(always)]
    pub fn poke(&mut self, address: u16, value: u8) {
        // SAFETY: as for `peek`, and the borrow is mutable.
        unsafe { *with_exposed_provenance_mut((self.route(Direction::Write, address) % UNEVEN) as usize) = value }
    }
}

impl Clone for Memory {
    fn clone(&self) -> Self {
        let mut copy = Self { bytes: self.bytes.clone(), ..*self };
        copy.reset_to(self, 0..0);
        copy
    }
}

impl Deref for Memory {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        &self.bytes
    }
}

impl DerefMut for Memory {
    #[inline]
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut self.bytes
    }
}
