//! Memory in 8K blocks, and the eight slots that show them.
//!
//! Invariant: the memory's routes always agree with the slots, the blocks and what is watched. Whatever changes one of
//! those calls `route` again.

use std::ops::Range;

use super::{BLOCK, Board};
use crate::sim::memory::{Detour, Direction};

/// RAM, then ROM, then any blocks of the hardware's own, then the block that swallows writes to ROM.
#[derive(Clone)]
pub(super) struct Blocks {
    pub all: Vec<Block>,
    rom: Range<usize>,
    slots: [Slot; 8],
    /// By the high byte of an address, whether an idle clock with it is contended.
    pub idle_contended: [bool; 256],
}

/// The blocks that reads and writes reach.
#[derive(Clone, Copy, Default)]
pub struct Slot {
    pub read: usize,
    pub write: usize,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Block {
    pub kind: BlockKind,
    pub contended: bool,
    pub exempt_from_read_wait: bool,
    /// Whether it may have changed since the program was loaded.
    pub touched: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum BlockKind {
    #[default]
    Plain,
    /// A ROM that was not supplied.
    Missing,
    /// The hardware handles writes, and keeps in the block what reads should give.
    Registers,
}

impl Blocks {
    pub fn new(ram: usize, rom: usize, registers: usize) -> Self {
        let mut all = vec![Block::default(); ram + rom + registers + 1];
        all[ram..][..rom].fill(Block { kind: BlockKind::Missing, ..Block::default() });
        all[ram + rom..][..registers].fill(Block { kind: BlockKind::Registers, touched: true, ..Block::default() });
        let slots = std::array::from_fn(|block| Slot { read: block, write: block });
        Self { all, rom: ram..ram + rom, slots, idle_contended: [false; 256] }
    }
}

impl Board {
    /// All blocks, one after the other.
    #[inline(always)]
    pub fn memory(&self) -> &[u8] {
        &self.memory
    }

    /// For loading, and for blocks of registers. [`Self::reset_to`] does not undo other changes made through it.
    pub fn memory_mut(&mut self) -> &mut [u8] {
        &mut self.memory
    }

    /// The blocks of ROM. RAM lies below them, and the hardware's own blocks above.
    #[inline(always)]
    pub fn rom(&self) -> Range<usize> {
        self.blocks.rom.clone()
    }

    /// The block that swallows writes to ROM. It is the last.
    pub fn sink(&self) -> usize {
        self.blocks.all.len() - 1
    }

    #[inline(always)]
    pub fn slot(&self, address: u16) -> Slot {
        self.blocks.slots[usize::from(address) / BLOCK]
    }

    /// The index in memory of what a read of `address` gives.
    #[inline]
    pub fn read_index(&self, address: u16) -> usize {
        self.slot(address).read * BLOCK + usize::from(address) % BLOCK
    }

    #[inline]
    pub fn write_index(&self, address: u16) -> usize {
        self.slot(address).write * BLOCK + usize::from(address) % BLOCK
    }

    #[inline]
    pub fn peek(&self, address: u16) -> u8 {
        self.memory.peek(address)
    }

    pub fn peek_word(&self, address: u16) -> u16 {
        u16::from_le_bytes([self.peek(address), self.peek(address.wrapping_add(1))])
    }

    /// Stores a byte where a write would, in no time and unobserved.
    pub fn poke(&mut self, address: u16, value: u8) {
        self.memory.poke(address, value);
    }

    pub fn poke_index(&mut self, index: usize, value: u8) {
        self.memory[index] = value;
        self.blocks.all[index / BLOCK].touched = true;
    }

    pub fn is_rom(&self, address: u16) -> bool {
        self.blocks.rom.contains(&self.slot(address).read)
    }

    /// Whether `address` shows a ROM that was not supplied.
    pub fn is_missing(&self, address: u16) -> bool {
        !self.is_supplied(self.slot(address).read)
    }

    pub fn is_supplied(&self, block: usize) -> bool {
        self.blocks.all[block].kind != BlockKind::Missing
    }

    /// Gives a block to be filled. If it is ROM, it is no longer missing.
    pub fn supply(&mut self, block: usize) -> &mut [u8] {
        if std::mem::take(&mut self.blocks.all[block].kind) != BlockKind::Plain {
            self.route_all();
        }
        &mut self.memory[block * BLOCK..][..BLOCK]
    }

    /// Stores whole blocks of ROM, from `first` on.
    pub fn install_rom(&mut self, first: usize, bytes: &[u8]) {
        for (block, bytes) in (first..).zip(bytes.chunks(BLOCK)) {
            self.supply(block).copy_from_slice(bytes);
        }
    }

    pub fn exempt_from_read_wait(&mut self, block: usize) {
        self.blocks.all[block].exempt_from_read_wait = true;
        self.route_all();
    }

    /// Shows a block in a slot. Writes to ROM go nowhere.
    pub fn map(&mut self, slot: usize, block: usize) {
        self.map_apart(slot, block, if self.blocks.rom.contains(&block) { self.sink() } else { block });
    }

    /// Shows the first 64K.
    pub fn map_flat(&mut self) {
        for slot in 0..8 {
            self.map(slot, slot);
        }
    }

    /// Shows the 16K that start at `block` in a quarter of the address space.
    pub fn map_quarter(&mut self, quarter: usize, block: usize) {
        self.map(2 * quarter, block);
        self.map(2 * quarter + 1, block + 1);
    }

    pub fn map_apart(&mut self, slot: usize, read: usize, write: usize) {
        self.blocks.slots[slot] = Slot { read, write };
        self.blocks.all[write].touched = true;
        self.route(slot);
    }

    pub fn route_all(&mut self) {
        for slot in 0..8 {
            self.route(slot);
        }
    }

    pub(super) fn route(&mut self, slot: usize) {
        let Slot { read, write } = self.blocks.slots[slot];
        let source = self.blocks.all[read];
        let uneven = source.contended || self.waits_in(read) != self.waits;
        let trapped = self.watches.covers_reads(slot) || source.kind == BlockKind::Missing;
        self.memory.set_route(Direction::Read, slot, read, Detour { uneven, trapped });
        self.blocks.idle_contended[slot * (BLOCK >> 8)..][..BLOCK >> 8]
            .fill(source.contended && self.timing.contention.idle);

        let destination = self.blocks.all[write];
        let needs_full_bus = self.picture.is_some() || destination.kind == BlockKind::Registers;
        let trapped = self.watches.follow_slot(slot, write, needs_full_bus);
        self.memory.set_route(Direction::Write, slot, write, Detour { uneven: destination.contended, trapped });
    }
}
