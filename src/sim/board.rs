//! What every machine has: memory in 8K blocks, eight slots that show them, the clock and the interrupt line.
//!
//! Invariant: the memory's routes always agree with the slots, the blocks and what is watched. Whatever changes one of those
//! calls `route` again.

use std::ops::Range;
use std::sync::Arc;

use super::keys::Matrix;
pub use super::memory::BLOCK;
use super::memory::{Detour, Direction, Memory};
use super::{Access, Fault, FaultKind, Moment, Watch};
use crate::isa::CycleKind;
use crate::picture::Screenshot;
use crate::program::{Address, TStates};
use crate::target::{ContendedClocks, Timing, Waits};

/// The mark of an address at which the hardware may want to [intercept](super::hardware::Hardware::intercept).
pub const INTERCEPT: u8 = 8;

/// The runs of contended cycles whose delays are tabled: whether a memory cycle leads, and the idle clocks.
const RUNS: [(bool, u32); 7] = [(true, 0), (false, 1), (false, 2), (false, 5), (false, 7), (true, 2), (true, 7)];

/// For each of the `RUNS`, its delay at each frame T-state from `start` to the end of contention.
#[derive(Clone, Default)]
pub struct Delays {
    start: u32,
    runs: [Arc<[u8]>; RUNS.len()],
}

#[derive(Clone)]
pub struct Board {
    /// RAM, then ROM, then any blocks of the hardware's own, then the block that swallows writes to ROM.
    pub memory: Memory,
    /// For each slot, whether an idle clock with its address is contended.
    pub idle_contended: [bool; 8],
    /// The frame T-state.
    pub clock: u32,
    /// The CPU runs until this clock,
    pub cpu_limit: u32,
    /// and is entered again until this one.
    pub deadline: u32,
    /// When the hardware next needs attention.
    pub next_event: u32,
    /// The address of the instruction that is running.
    pub instruction: u16,
    pub frame: u64,
    /// What to add to `clock` for the clocks since the run began.
    pub origin: u64,
    /// Clocks lost to contention, or with the bus held.
    pub waited: u64,
    pub interrupt: bool,
    /// When an interrupt was raised that the observer has yet to hear of.
    pub raised: Option<Moment>,
    /// The first clock that has not been looked at for pulses.
    pub unseen: u32,
    pub bus_held: bool,
    pub keys: Matrix,
    pub timing: Timing,
    pub waits: Waits,
    delays: Delays,
    /// The present instruction's trapped cycles, whose effects wait until it has ended.
    pub traps: [Trap; 8],
    pub trap_count: usize,
    pub blocks: Vec<Block>,
    pub rom: Range<usize>,
    slots: [Slot; 8],
    /// For each address, its [`Watch`] bits and `INTERCEPT`.
    pub marks: [u8; 0x10000],
    /// The `Watch` bits that hold for every address.
    pub watched_everywhere: u8,
    /// For each slot, how many addresses are watched for reads, and how many for writes.
    watch_counts: [[u16; 2]; 8],
    pub watches_ports: bool,
    pub log: Vec<Access>,
    pub fault: Option<Fault>,
    /// Present while the beam is being followed.
    pub picture: Option<Screenshot>,
}

#[derive(Clone, Copy)]
pub struct Trap {
    pub kind: CycleKind,
    pub address: u16,
    pub value: u8,
    pub clock: u32,
    pub instruction: u16,
}

#[derive(Clone, Copy, Default)]
pub struct Slot {
    pub read: usize,
    pub write: usize,
}

#[derive(Clone, Copy, Default)]
pub struct Block {
    pub kind: BlockKind,
    pub contended: bool,
    pub exempt_from_read_wait: bool,
    /// Whether it may have changed since the program was loaded.
    pub touched: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum BlockKind {
    #[default]
    Plain,
    /// A ROM that was not supplied.
    Missing,
    /// The hardware handles writes, and keeps in the block what reads should give.
    Registers,
}

impl Board {
    /// Takes numbers of blocks. The ROM starts out missing, and the slots show the first 64K.
    pub fn new(ram: usize, rom: usize, registers: usize, waits: Waits) -> Self {
        let count = ram + rom + registers + 1;
        let mut blocks = vec![Block::default(); count];
        blocks[ram..ram + rom].fill(Block { kind: BlockKind::Missing, ..Block::default() });
        blocks[ram + rom..count - 1].fill(Block { kind: BlockKind::Registers, touched: true, ..Block::default() });
        let mut board = Self {
            memory: Memory::new(count),
            idle_contended: [false; 8],
            clock: 0,
            cpu_limit: 0,
            deadline: 0,
            next_event: 0,
            instruction: 0,
            frame: 0,
            origin: 0,
            waited: 0,
            interrupt: false,
            raised: None,
            unseen: 0,
            bus_held: false,
            keys: Matrix::default(),
            timing: Timing::default(),
            waits,
            delays: Delays::default(),
            traps: [Trap { kind: CycleKind::Idle, address: 0, value: 0, clock: 0, instruction: 0 }; 8],
            trap_count: 0,
            blocks,
            rom: ram..ram + rom,
            slots: std::array::from_fn(|block| Slot { read: block, write: block }),
            marks: [0; 0x10000],
            watched_everywhere: 0,
            watch_counts: [[0; 2]; 8],
            watches_ports: false,
            log: Vec::new(),
            fault: None,
            picture: None,
        };
        board.route_all();
        board
    }

    /// Becomes a copy of a board that was loaded with the same program, skipping the blocks that neither has touched.
    pub fn reset_to(&mut self, other: &Self) {
        let touched = (0..self.blocks.len()).filter(|&block| self.blocks[block].touched || other.blocks[block].touched);
        self.memory.reset_to(&other.memory, touched);
        *self = Self {
            memory: std::mem::replace(&mut self.memory, Memory::new(1)),
            timing: other.timing.clone(),
            delays: other.delays.clone(),
            blocks: other.blocks.clone(),
            rom: other.rom.clone(),
            log: other.log.clone(),
            fault: other.fault.clone(),
            picture: other.picture.clone(),
            ..*other
        };
    }

    /// Adopts a frame and its contention. A contended page spans `page_blocks` blocks.
    pub fn set_timing(&mut self, timing: Timing, page_blocks: usize) {
        let pages = &timing.contention.pages;
        for (index, block) in self.blocks[..self.rom.start].iter_mut().enumerate() {
            block.contended = pages.contains(&((index / page_blocks) as u16));
        }
        self.timing = timing;
        self.route_all();
    }

    pub fn set_delays(&mut self, delays: Delays) {
        self.delays = delays;
    }

    pub fn slot(&self, address: u16) -> Slot {
        self.slots[usize::from(address) / BLOCK]
    }

    /// The block that swallows writes to ROM.
    pub fn sink(&self) -> usize {
        self.blocks.len() - 1
    }

    /// Shows a block in a slot. Writes to ROM go nowhere.
    pub fn map(&mut self, slot: usize, block: usize) {
        self.map_apart(slot, block, if self.rom.contains(&block) { self.sink() } else { block });
    }

    /// Shows the 16K that start at `block` in a quarter of the address space.
    pub fn map_quarter(&mut self, quarter: usize, block: usize) {
        self.map(2 * quarter, block);
        self.map(2 * quarter + 1, block + 1);
    }

    pub fn map_apart(&mut self, slot: usize, read: usize, write: usize) {
        self.slots[slot] = Slot { read, write };
        self.blocks[write].touched = true;
        self.route(slot);
    }

    pub fn route_all(&mut self) {
        (0..8).for_each(|slot| self.route(slot));
    }

    fn route(&mut self, slot: usize) {
        let Slot { read, write } = self.slots[slot];
        let (source, destination) = (self.blocks[read], self.blocks[write]);
        let [reads, writes] = self.watch_counts[slot];
        let traps_reads = reads > 0 || self.watched_everywhere & Watch::Read as u8 != 0;
        let traps_writes = writes > 0 || self.watched_everywhere & Watch::Write as u8 != 0 || self.picture.is_some();
        let uneven = source.contended || self.waits_in(read) != self.waits;
        let trapped = traps_reads || source.kind == BlockKind::Missing;
        self.memory.set_route(Direction::Read, slot, read, Detour { uneven, trapped });
        let trapped = traps_writes || destination.kind == BlockKind::Registers;
        self.memory.set_route(Direction::Write, slot, write, Detour { uneven: destination.contended, trapped });
        self.idle_contended[slot] = source.contended && self.timing.contention.idle;
    }

    pub fn watch(&mut self, address: u16, watch: Watch, on: bool) {
        let mark = &mut self.marks[usize::from(address)];
        if (*mark & watch as u8 != 0) == on {
            return;
        }
        *mark ^= watch as u8;
        if watch != Watch::Execute {
            let slot = usize::from(address) / BLOCK;
            let count = &mut self.watch_counts[slot][usize::from(watch == Watch::Write)];
            *count = if on { *count + 1 } else { *count - 1 };
            self.route(slot);
        }
    }

    #[inline]
    pub fn is_watched(&self, address: u16, watch: Watch) -> bool {
        (self.marks[usize::from(address)] | self.watched_everywhere) & watch as u8 != 0
    }

    /// The index in memory of what a read of `address` gives.
    #[inline]
    pub fn index(&self, address: u16) -> usize {
        self.slots[usize::from(address) / BLOCK].read * BLOCK + usize::from(address) % BLOCK
    }

    #[inline]
    pub fn peek(&self, address: u16) -> u8 {
        self.memory.peek(address)
    }

    /// Stores a byte where a write would, in no time and unobserved.
    pub fn poke(&mut self, address: u16, value: u8) {
        self.memory.poke(address, value);
    }

    pub fn is_missing(&self, address: u16) -> bool {
        self.blocks[self.slot(address).read].kind == BlockKind::Missing
    }

    fn waits_in(&self, block: usize) -> Waits {
        if self.blocks[block].exempt_from_read_wait { Waits { read: 0, ..self.waits } } else { self.waits }
    }

    /// The delay of a run of contended cycles from `t`: perhaps a memory cycle, and then idle clocks.
    #[inline(always)]
    pub fn delay(&self, t: u32, leads: bool, idle: u32) -> u32 {
        let tabled = |t: u32, run: usize| {
            self.delays.runs[run].get(t.wrapping_sub(self.delays.start) as usize).map_or(0, |&delay| delay.into())
        };
        match RUNS.iter().position(|&run| run == (leads, idle)) {
            Some(run) => tabled(t, run),
            None => run_delay(t, (leads, idle), |t| tabled(t, 0)),
        }
    }

    /// The table for one of the `RUNS`, and the T-state at which it starts.
    pub fn delays_of(&self, leads: bool, idle: u32) -> (&[u8], u32) {
        let run = RUNS.iter().position(|&run| run == (leads, idle)).expect("the run is tabled");
        (&self.delays.runs[run], self.delays.start)
    }

    /// For a cycle that is due at `t`: when it ends, and how much of its waiting was contention.
    #[inline]
    pub fn cycle(&self, kind: CycleKind, clocks: u32, address: u16, t: u32) -> (u32, u32) {
        let slot = self.slot(address);
        let block = if kind == CycleKind::Write { slot.write } else { slot.read };
        let (start, slow) = (self.waits_in(block).start(kind, t), self.blocks[block].contended);
        let contended = self.timing.contention.clocks_of(kind, clocks, slow, address & 1 == 0);
        let delay = contended.total_delay(start, |t| self.delay(t, true, 0));
        (start + delay + clocks, delay)
    }

    /// Lets a cycle's time pass.
    #[inline]
    pub fn spend(&mut self, kind: CycleKind, clocks: u32, address: u16) {
        let delay;
        (self.clock, delay) = self.cycle(kind, clocks, address, self.clock);
        self.waited += u64::from(delay);
    }

    #[inline]
    pub fn moment(&self, t: u32) -> Moment {
        Moment { clock: TStates(self.origin.wrapping_add(t.into())), frame: self.frame, t }
    }

    /// Has the hardware asked again, after this instruction, when it next needs attention.
    pub fn reschedule(&mut self) {
        (self.cpu_limit, self.deadline, self.next_event) = (0, 0, 0);
    }

    /// Makes sure that the hardware gets attention by `t`, if that is still to come.
    pub fn wake_at(&mut self, t: u32) {
        if t > self.clock {
            self.next_event = self.next_event.min(t);
        }
    }

    /// Whether an interrupt pulse that starts at `start` is on now. Asks for attention at both its edges.
    pub fn pulse(&mut self, start: u32) -> bool {
        let end = start + self.timing.interrupt;
        self.wake_at(start);
        self.wake_at(end);
        if end > start && (self.unseen..=self.clock).contains(&start) {
            self.raised = Some(self.moment(start));
        }
        (start..end).contains(&self.clock)
    }

    /// For a frame of fixed length: that length if it has ended. Asks for attention then.
    pub fn end_of_frame(&mut self) -> Option<u32> {
        let length = self.timing.frame();
        self.wake_at(length);
        (self.clock >= length).then_some(length)
    }

    pub fn fail(&mut self, kind: FaultKind) {
        let fault = Fault { kind, instruction: Address(self.instruction), at: self.moment(self.clock) };
        self.fault.get_or_insert(fault);
        self.reschedule();
    }

    /// Stops the run for a port whose device is not modelled.
    pub fn fail_on_port(&mut self, port: u16, device: &str) {
        self.fail(FaultKind::Unmodelled(format!("port ${port:04X} ({device})")));
    }
}

#[inline(always)]
fn run_delay(t: u32, (leads, idle): (bool, u32), delay: impl Fn(u32) -> u32) -> u32 {
    let idle_clocks = (1 << idle) - 1;
    ContendedClocks(if leads { 1 | idle_clocks << 3 } else { idle_clocks }).total_delay(t, delay)
}

/// The delays that a frame's contention gives, for [`Board::set_delays`].
pub fn delay_table(timing: &Timing) -> Delays {
    if timing.contention.pages.is_empty() {
        return Delays::default();
    }
    // A run can begin just ahead of a line's contention, and from there every line is like the first.
    let start = (timing.first_pixel - timing.contention.lead).saturating_sub(10);
    let runs = RUNS.map(|run| {
        let delay_at = |t: u32| run_delay(t, run, |t| timing.delay(t).into()) as u8;
        let mut table =
            (start..start + timing.line).map(delay_at).collect::<Vec<_>>().repeat(timing.screen_lines as usize);
        table.extend((start + table.len() as u32..timing.screen_end()).map(delay_at));
        table.into()
    });
    Delays { start, runs }
}
