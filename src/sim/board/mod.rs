//! What every machine has: memory, the clock, the interrupt line, and the buses that join them to the CPU.
//!
//! Invariant: only this folder touches the board's state directly. A machine's [`Hardware`] goes through its methods.

mod blocks;
mod bus;
mod clock;
mod copy;
mod delays;
mod display;
mod hardware;
mod interrupt;
mod journal;
mod service;
mod watches;

pub use super::memory::BLOCK;
pub use bus::{Computer, FullBus};
pub use delays::Delays;
pub use display::{BlockSet, DisplayedBlocks};
pub use hardware::{Built, Hardware, Intercepted, PortReads, Steady};

use super::cpu::PortOpcode;
use super::keys::Matrix;
use super::memory::Memory;
use super::sound::SoundRecorder;
use super::{Access, AccessKind, DisplayWrite, Fault, FaultKind, Media, Physical, SoundWrite, Store, Transfer};
use crate::isa::CycleKind;
use crate::picture::Screenshot;
use crate::program::Address;
use crate::target::{ContendedClocks, Timing, Waits};
use blocks::Blocks;
use bus::DeferredAccesses;
use clock::Clock;
use interrupt::InterruptLine;
use journal::Journal;
use watches::Watches;

#[derive(Clone)]
pub struct Board {
    pub clock: Clock,
    pub interrupt: InterruptLine,
    pub media: Media,
    /// The ROM is starting up, and has yet to load anything. Nothing that it does is then a crash.
    pub is_booting: bool,
    /// Of the machine's several ROMs, only 48 BASIC was supplied.
    pub has_only_basic: bool,
    /// Present while the sound is being logged.
    pub sound: Option<Box<SoundRecorder>>,
    /// How many times slower than its top speed the CPU now runs.
    pub slowdown: u32,
    /// Present while a loop is being tested for whether it only waits.
    pub port_reads: Option<PortReads>,
    last_transfer: Option<Transfer>,
    memory: Memory,
    blocks: Blocks,
    timing: Timing,
    waits: Waits,
    delays: Delays,
    watches: Watches,
    deferred: DeferredAccesses,
    journal: Journal,
    /// The instruction that waits for the journal to be emptied.
    suspended: Option<PortOpcode>,
    /// The address of the instruction that is running.
    instruction: u16,
    /// Whether the DMA or the video has taken the bus from the CPU.
    is_bus_held: bool,
    keys: Matrix,
    /// What the observer has yet to hear of.
    log: Vec<Report>,
    fault: Option<Fault>,
    /// Present while the picture is being drawn.
    picture: Option<Screenshot>,
}

#[derive(Clone, Copy)]
pub enum Report {
    Access(Access),
    /// Its SP is still to be filled in.
    Store(Store),
    DisplayWrite(DisplayWrite),
    Transfer(Transfer),
}

impl Board {
    /// Takes numbers of blocks. The ROM starts out missing, and the slots show the first 64K.
    pub fn new(ram: usize, rom: usize, registers: usize, waits: Waits) -> Self {
        let blocks = Blocks::new(ram, rom, registers);
        let mut board = Self {
            clock: Clock::default(),
            interrupt: InterruptLine::default(),
            media: Media::default(),
            is_booting: false,
            has_only_basic: false,
            sound: None,
            slowdown: 1,
            port_reads: None,
            last_transfer: None,
            memory: Memory::new(blocks.all.len()),
            blocks,
            timing: Timing::default(),
            waits,
            delays: Delays::default(),
            watches: Watches::NONE,
            deferred: DeferredAccesses::NONE,
            journal: Journal::EMPTY,
            suspended: None,
            instruction: 0,
            is_bus_held: false,
            keys: Matrix::default(),
            log: Vec::new(),
            fault: None,
            picture: None,
        };
        board.route_all();
        board
    }

    /// Becomes a copy of a board that was loaded with the same program, skipping the blocks that neither has touched.
    pub fn reset_to(&mut self, other: &Self) {
        let is_touched = |&block: &usize| self.blocks.all[block].touched || other.blocks.all[block].touched;
        self.memory.reset_to(&other.memory, (0..self.blocks.all.len()).filter(is_touched));
        *self = other.with_memory(std::mem::replace(&mut self.memory, Memory::new(1)));
    }

    /// A copy of all else. The memory keeps the routes that it has.
    pub fn with_memory(&self, memory: Memory) -> Self {
        Self {
            media: self.media.clone(),
            memory,
            blocks: self.blocks.clone(),
            timing: self.timing.clone(),
            delays: self.delays.clone(),
            log: self.log.clone(),
            fault: self.fault.clone(),
            picture: self.picture.clone(),
            sound: self.sound.clone(),
            ..*self
        }
    }

    /// Makes this the start of frame 0.
    pub fn restart_clock(&mut self) {
        self.clock = Clock::default();
        self.interrupt.take_raised();
    }

    /// Makes this frame 0 and this clock 0, and keeps the beam where it is.
    pub fn restart_counts(&mut self) {
        self.clock.restart_counts();
        self.interrupt.take_raised();
        self.last_transfer = None;
    }

    #[inline(always)]
    pub fn instruction(&self) -> Address {
        Address(self.instruction)
    }

    pub fn set_instruction(&mut self, address: Address) {
        self.instruction = address.0;
    }

    #[inline(always)]
    pub fn is_bus_held(&self) -> bool {
        self.is_bus_held
    }

    pub fn hold_bus(&mut self, is_held: bool) {
        self.is_bus_held = is_held;
    }

    #[inline]
    pub fn keys(&self) -> &Matrix {
        &self.keys
    }

    pub fn set_keys(&mut self, keys: Matrix) {
        self.keys = keys;
    }
}

/// The time that cycles take.
impl Board {
    #[inline(always)]
    pub fn timing(&self) -> &Timing {
        &self.timing
    }

    /// Adopts a frame and its contention. A contended page spans `page_blocks` blocks.
    pub fn set_timing(&mut self, timing: Timing, page_blocks: usize) {
        let ram = 0..self.rom().start;
        for (index, block) in self.blocks.all[ram].iter_mut().enumerate() {
            block.contended = timing.contention.pages.contains(&((index / page_blocks) as u16));
        }
        self.timing = timing;
        self.route_all();
    }

    /// For a machine without contention: adopts a frame.
    pub fn reshape_frame(&mut self, timing: Timing) {
        debug_assert!(timing.contention == self.timing.contention);
        self.timing = timing;
    }

    pub fn set_delays(&mut self, delays: Delays) {
        self.delays = delays;
    }

    /// The times in which contention repeats with each line. There is none before them, nor after the screen's end.
    pub fn contended_lines(&self) -> Option<std::ops::Range<u32>> {
        let start = self.delays.start();
        (!self.timing.contention.pages.is_empty()).then(|| start..start + self.timing.screen_lines * self.timing.line)
    }

    #[inline(always)]
    pub fn waits(&self) -> Waits {
        self.waits
    }

    pub fn set_read_wait(&mut self, clocks: u32) {
        self.waits.read = clocks;
        self.route_all();
    }

    /// The clocks that a read of `address` waits, apart from contention.
    pub fn read_wait_at(&self, address: u16) -> u32 {
        self.waits_in(self.slot(address).read).read
    }

    fn waits_in(&self, block: usize) -> Waits {
        if self.blocks.all[block].exempt_from_read_wait { Waits { read: 0, ..self.waits } } else { self.waits }
    }

    #[inline]
    fn block_of_cycle(&self, kind: CycleKind, address: u16) -> usize {
        let slot = self.slot(address);
        if kind == CycleKind::Write { slot.write } else { slot.read }
    }

    #[inline]
    pub fn contended_clocks(&self, kind: CycleKind, clocks: u32, address: u16) -> ContendedClocks {
        let is_slow = self.blocks.all[self.block_of_cycle(kind, address)].contended;
        self.timing.contention.clocks_of(kind, clocks, is_slow, address & 1 == 0)
    }

    /// For a cycle that is due at `t`: when it ends, and how much of its waiting was contention.
    #[inline]
    pub fn cycle(&self, kind: CycleKind, clocks: u32, address: u16, t: u32) -> (u32, u32) {
        let start = self.waits_in(self.block_of_cycle(kind, address)).start(kind, t);
        let delay = self.delays.of_clocks(start, self.contended_clocks(kind, clocks, address));
        (start + delay + clocks, delay)
    }

    /// Lets a cycle's time pass.
    #[inline]
    pub fn spend(&mut self, kind: CycleKind, clocks: u32, address: u16) {
        let (end, delay) = self.cycle(kind, clocks, address, self.clock.now);
        self.clock.now = end;
        self.clock.waited += u64::from(delay);
    }
}

/// What the run gives to its observer.
impl Board {
    /// One of the reports that wait for the observer.
    #[inline(always)]
    pub fn logged(&self, index: usize) -> Option<Report> {
        self.log.get(index).copied()
    }

    #[inline(always)]
    pub fn clear_log(&mut self) {
        self.log.clear();
    }

    #[inline(always)]
    pub fn fault(&self) -> Option<&Fault> {
        self.fault.as_ref()
    }

    #[inline]
    pub fn log_sound(&mut self, write: SoundWrite) {
        self.log_sound_at(self.clock.now, write);
    }

    /// `t` is a time in this frame, in clocks of the CPU at its top speed.
    #[inline]
    pub fn log_sound_at(&mut self, t: u32, write: SoundWrite) {
        if let Some(sound) = &mut self.sound {
            sound.note(t, write);
        }
    }

    /// Stops the run. The first fault is kept.
    pub fn fail(&mut self, kind: FaultKind) {
        let fault = Fault { kind, instruction: self.instruction(), at: self.clock.moment(self.clock.now) };
        self.fault.get_or_insert(fault);
        self.clock.reschedule();
    }

    /// Stops the run for a port whose device is not modelled.
    pub fn fail_on_port(&mut self, port: u16, device: &str) {
        self.fail(FaultKind::Unmodelled(format!("port ${port:04X} ({device})")));
    }

    /// For an access that takes effect now.
    fn report_access(
        &mut self,
        kind: AccessKind,
        address: u16,
        physical: Option<Physical>,
        value: u8,
        is_sprite_register: bool,
    ) {
        let at = self.clock.moment(self.clock.now);
        let instruction = self.instruction();
        self.report(Report::Access(Access { kind, address, physical, value, at, instruction, is_sprite_register }));
    }

    /// For a store that does not pass through the journal.
    #[inline]
    fn report_store(&mut self, address: u16, value: u8, is_push: bool) {
        let entry = journal::Entry { clock: 0, address, instruction: self.instruction, sp: 0, value, is_push };
        if let Some(store) = self.store_of(&entry) {
            self.report(Report::Store(store));
        }
    }

    /// The CPU stops after this instruction, so that the observer hears of it.
    fn report(&mut self, report: Report) {
        self.log.push(report);
        self.clock.cpu_limit = 0;
    }
}
