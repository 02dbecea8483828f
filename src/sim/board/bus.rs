//! The two buses that join the CPU to a board: one that does everything, and one for the common case.
//!
//! Invariant: they keep the same time. The fast bus does cycles that need only memory and a wait. It hands ports to the
//! full one. The effects of trapped accesses go there too, but are deferred until the instruction has ended. A store
//! that is only to be told of goes into the journal.

use super::blocks::BlockKind;
use super::journal::Entry;
use super::watches::DISPLAYED;
use super::{Board, Hardware};
use crate::isa::CycleKind;
use crate::program::Address;
use crate::sim::cpu::{BlockCopy, Bus, Cpu, PortOpcode, rarely};
use crate::sim::memory::{Direction, STOPS};
use crate::sim::{AccessKind, FaultKind, Physical, Watch};
use crate::target::Waits;

/// The CPU's handlers call each other. Should the compiler not turn those calls into jumps, this bounds the stack.
const LONGEST_RUN: u32 = if cfg!(debug_assertions) { 256 } else { 8192 };

/// Everything but the CPU, in one place, so that one pointer reaches it all.
#[derive(Clone)]
pub struct Computer {
    pub board: Board,
    pub hardware: Box<dyn Hardware>,
}

impl Computer {
    /// Runs the CPU for one instruction, and then towards the deadline or a marked address. If that leaves entries in
    /// the journal, [`Self::resume`] must follow once they have been read.
    #[inline]
    pub fn run(&mut self, cpu: &mut Cpu) {
        self.run_until(cpu, if self.board.watches_every_instruction() { 0 } else { self.board.clock.deadline });
    }

    #[inline]
    pub fn run_until(&mut self, cpu: &mut Cpu, limit: u32) {
        self.board.clock.cpu_limit = limit.min(self.board.clock.now + LONGEST_RUN);
        self.enter(cpu, None);
    }

    #[inline]
    pub fn resume(&mut self, cpu: &mut Cpu) {
        match self.board.suspended.take() {
            None => self.finish_deferred_accesses(),
            suspended => self.enter(cpu, suspended),
        }
    }

    /// These are the only three copies of the CPU.
    #[inline(always)]
    fn enter(&mut self, cpu: &mut Cpu, suspended: Option<PortOpcode>) {
        #[inline(always)]
        fn go(cpu: &mut Cpu, bus: impl Bus, suspended: Option<PortOpcode>) {
            match suspended {
                Some(opcode) => cpu.resume(bus, opcode),
                None => cpu.run(bus),
            }
        }
        let clock = self.board.clock.now;
        match self.board.waits {
            Waits { alignment: 1, read: 0 } => go(cpu, FastBus::<1, 0> { computer: self, clock }, suspended),
            Waits { alignment: 1, .. } => go(cpu, FastBus::<1, 1> { computer: self, clock }, suspended),
            _ => go(cpu, FastBus::<4, 0> { computer: self, clock }, suspended),
        }
        if self.board.journal.is_empty() {
            self.finish_deferred_accesses();
        }
    }

    #[inline]
    fn finish_deferred_accesses(&mut self) {
        if self.board.deferred.count > 0 {
            self.replay_deferred_accesses();
        }
    }

    #[inline(never)]
    fn replay_deferred_accesses(&mut self) {
        let now = self.board.clock.now;
        let running = self.board.instruction;
        for index in 0..std::mem::take(&mut self.board.deferred.count) {
            let DeferredAccess { kind, address, value, is_push, clock, instruction } =
                self.board.deferred.accesses[index];
            self.board.clock.now = clock;
            self.board.instruction = instruction;
            let mut bus = self.full_bus();
            if kind == CycleKind::Write {
                bus.write_now(address, value, is_push)
            } else {
                _ = bus.read_now(kind, address)
            }
        }
        self.board.clock.now = now;
        self.board.instruction = running;
    }

    pub fn full_bus(&mut self) -> FullBus<'_> {
        FullBus { board: &mut self.board, hardware: &mut *self.hardware }
    }
}

/// The present instruction's trapped cycles.
#[derive(Clone, Copy)]
pub(super) struct DeferredAccesses {
    accesses: [DeferredAccess; 8],
    count: usize,
}

#[derive(Clone, Copy)]
struct DeferredAccess {
    kind: CycleKind,
    address: u16,
    value: u8,
    is_push: bool,
    clock: u32,
    instruction: u16,
}

impl DeferredAccesses {
    pub const NONE: Self = Self {
        accesses: [DeferredAccess {
            kind: CycleKind::Idle,
            address: 0,
            value: 0,
            is_push: false,
            clock: 0,
            instruction: 0,
        }; 8],
        count: 0,
    };
}

pub struct FullBus<'a> {
    pub board: &'a mut Board,
    pub hardware: &'a mut dyn Hardware,
}

impl FullBus<'_> {
    fn load(&mut self, kind: CycleKind, address: u16) -> u8 {
        self.board.spend(kind, kind.clocks().into(), address);
        self.read_now(kind, address)
    }

    /// The effect of a read whose time has been spent.
    pub fn read_now(&mut self, kind: CycleKind, address: u16) -> u8 {
        let value = self.board.peek(address);
        if self.board.is_missing(address) {
            let fault = match kind {
                _ if self.board.has_only_basic => FaultKind::OtherRom,
                CycleKind::Fetch => FaultKind::RomJump,
                _ => FaultKind::RomRead,
            };
            self.board.fail(fault(Address(address)));
        } else if kind == CycleKind::Read && self.board.is_watched(address, Watch::Read) {
            self.log(AccessKind::Read, address, Some(Physical(self.board.read_index(address) as u32)), value);
        }
        value
    }

    /// The effect of a write whose time has been spent.
    pub fn write_now(&mut self, address: u16, value: u8, is_push: bool) {
        let block = self.board.slot(address).write;
        let index = self.board.write_index(address);
        if self.board.is_watched(address, Watch::Write) {
            let physical = (block != self.board.sink()).then_some(Physical(index as u32));
            self.log(AccessKind::Write, address, physical, value);
        }
        self.board.report_store(address, value, is_push);
        if self.board.picture.is_some() {
            self.hardware.draw_before_write(self.board, index);
        }
        if self.board.blocks.all[block].kind == BlockKind::Registers {
            self.hardware.write_register(self.board, address, value);
            return self.follow_display();
        }
        if self.board.watches.displayed_blocks.all.contains(block) {
            self.board.report_display(Some(index), |board| self.hardware.fetches(board, index));
        }
        self.board.memory[index] = value;
    }

    /// Traps the blocks that the video now reads, if the display is watched.
    #[inline]
    pub fn follow_display(&mut self) {
        if self.board.watches.display {
            self.board.set_displayed_blocks(self.hardware.displayed_blocks());
        }
    }

    pub fn output_now(&mut self, port: u16, value: u8) {
        if self.board.watches.ports {
            self.log(AccessKind::PortWrite, port, None, value);
        }
        self.hardware.output(self.board, port, value);
        // Sprites take many writes, which move no layer.
        if self.board.watches.display && !self.hardware.is_sprite_register(self.board, AccessKind::PortWrite, port) {
            self.follow_display();
        }
    }

    fn log(&mut self, kind: AccessKind, address: u16, physical: Option<Physical>, value: u8) {
        let is_sprite_register = self.hardware.is_sprite_register(self.board, kind, address);
        self.board.report_access(kind, address, physical, value, is_sprite_register);
    }
}

impl Bus for FullBus<'_> {
    #[inline(never)]
    fn fetch(&mut self, address: u16) -> u8 {
        self.load(CycleKind::Fetch, address)
    }

    #[inline(never)]
    fn read(&mut self, address: u16) -> u8 {
        self.load(CycleKind::Read, address)
    }

    #[inline(never)]
    fn write(&mut self, address: u16, value: u8) {
        self.board.spend(CycleKind::Write, 3, address);
        self.write_now(address, value, false);
    }

    #[inline(never)]
    fn push(&mut self, address: u16, value: u8) {
        self.board.spend(CycleKind::Write, 3, address);
        self.write_now(address, value, true);
    }

    fn idle(&mut self, address: u16, clocks: u32) {
        self.board.spend(CycleKind::Idle, clocks, address);
    }

    /// The port is sampled before the cycle's last clock, as in Fuse.
    #[inline(never)]
    fn input(&mut self, port: u16) -> u8 {
        self.board.spend(CycleKind::In, 4, port);
        self.board.clock.now -= 1;
        let value = self.hardware.input(self.board, port);
        if let Some(mut reads) = self.board.port_reads {
            reads.add(self.hardware.steady(self.board, port));
            self.board.port_reads = Some(reads);
        }
        self.board.clock.now += 1;
        self.follow_display();
        value
    }

    /// The write takes effect with three clocks of the cycle left.
    #[inline(never)]
    fn output(&mut self, port: u16, value: u8) {
        self.board.spend(CycleKind::Out, 4, port);
        self.board.clock.now -= 3;
        self.output_now(port, value);
        self.board.clock.now += 3;
    }

    fn peek(&self, address: u16) -> u8 {
        self.board.peek(address)
    }

    fn proceeds(&self, _pc: u16) -> bool {
        false
    }

    fn finish(self) {}

    #[cold]
    #[inline(never)]
    fn skipped_z80n_opcode(&mut self, opcode: u8) {
        self.board.fail(FaultKind::Z80N(opcode));
    }

    #[inline(never)]
    fn write_next_register(&mut self, register: u8, value: u8) {
        if self.board.watches.ports {
            self.log(AccessKind::NextRegister, register.into(), None, value);
        }
        self.hardware.write_next_register(self.board, register, value);
        self.follow_display();
    }
}

/// For a machine with these [`Waits`]. Its memory cycles call nothing, so the CPU's handlers need save no registers.
struct FastBus<'a, const ALIGNMENT: u32, const READ_WAIT: u32> {
    computer: &'a mut Computer,
    clock: u32,
}

impl<const ALIGNMENT: u32, const READ_WAIT: u32> FastBus<'_, ALIGNMENT, READ_WAIT> {
    const CAN_CONTEND: bool = ALIGNMENT == 1 && READ_WAIT == 0;

    #[inline(always)]
    fn spend(&mut self, kind: CycleKind) {
        self.clock = Waits { alignment: ALIGNMENT, read: READ_WAIT }.start(kind, self.clock) + u32::from(kind.clocks());
    }

    #[inline(always)]
    fn contend(&mut self, leads: bool, idle: u32) {
        let delay = self.computer.board.delays.of_run(self.clock, leads, idle);
        self.computer.board.clock.waited += u64::from(delay);
        self.clock += delay;
    }

    #[inline(always)]
    fn trap(&mut self, kind: CycleKind, address: u16, value: u8, is_push: bool) {
        rarely();
        let board = &mut self.computer.board;
        board.deferred.accesses[board.deferred.count % board.deferred.accesses.len()] =
            DeferredAccess { kind, address, value, is_push, clock: self.clock, instruction: board.instruction };
        board.deferred.count += 1;
        board.clock.cpu_limit = 0;
    }

    #[inline(always)]
    fn load(&mut self, kind: CycleKind, address: u16) -> u8 {
        if let Some([value]) = self.computer.board.memory.read_plainly(address) {
            self.spend(kind);
            return value;
        }
        rarely();
        let detour = self.computer.board.memory.detour(Direction::Read, address);
        if Self::CAN_CONTEND && detour.uneven {
            self.contend(true, 0);
        }
        self.spend(kind);
        self.clock -= READ_WAIT * u32::from(detour.uneven);
        if detour.trapped {
            self.trap(kind, address, 0, false);
        }
        self.computer.board.memory.peek(address)
    }

    #[inline(always)]
    fn write_byte(&mut self, address: u16, value: u8, sp: u16, is_push: bool) {
        if self.computer.board.memory.write_plainly(address, [value]) {
            return self.spend(CycleKind::Write);
        }
        rarely();
        let detour = self.computer.board.memory.detour(Direction::Write, address);
        if Self::CAN_CONTEND && detour.uneven {
            self.contend(true, 0);
        }
        self.spend(CycleKind::Write);
        let board = &mut self.computer.board;
        if detour.trapped {
            let marks = board.watches.of_write(address);
            // The observer hears of an instruction's stores in their order.
            if marks & Watch::Write as u8 != 0 || board.deferred.count > 0 {
                return self.trap(CycleKind::Write, address, value, is_push);
            }
            let entry = Entry { clock: self.clock, address, instruction: board.instruction, sp, value, is_push };
            if marks & (Watch::Store as u8 | DISPLAYED) != 0 && !board.journal.add(entry) {
                rarely();
                board.clock.cpu_limit = 0;
            }
        }
        board.memory.poke(address, value);
    }

    #[inline(always)]
    fn in_full<T>(&mut self, cycle: impl FnOnce(&mut FullBus) -> T) -> T {
        self.computer.board.clock.now = self.clock;
        // A port can change the paging under which the earlier cycles ran.
        self.computer.finish_deferred_accesses();
        let result = cycle(&mut self.computer.full_bus());
        self.clock = self.computer.board.clock.now;
        result
    }
}

impl<const ALIGNMENT: u32, const READ_WAIT: u32> Bus for FastBus<'_, ALIGNMENT, READ_WAIT> {
    #[inline(always)]
    fn fetch(&mut self, address: u16) -> u8 {
        self.load(CycleKind::Fetch, address)
    }

    #[inline(always)]
    fn fetch_plainly(&mut self, pc: u16) -> Option<u8> {
        let board = &self.computer.board;
        if self.clock < board.clock.cpu_limit
            && let Some(opcode) = board.memory.fetch_plainly(&board.watches.marks, pc)
        {
            self.spend(CycleKind::Fetch);
            return Some(opcode);
        }
        rarely();
        None
    }

    #[inline(always)]
    fn peek_plainly<const N: usize>(&self, address: u16) -> Option<[u8; N]> {
        self.computer.board.memory.read_plainly(address)
    }

    #[inline(always)]
    fn writes_plainly<const N: usize>(&self, address: u16) -> bool {
        self.computer.board.memory.writes_plainly::<N>(address)
    }

    #[inline(always)]
    fn idles_plainly(&self, address: u16) -> bool {
        !(Self::CAN_CONTEND && self.computer.board.blocks.idle_contended[usize::from(address >> 8)])
    }

    #[inline(always)]
    fn copy_ahead(&mut self, copy: &BlockCopy) -> u16 {
        let passes;
        (passes, self.clock) = self.computer.board.copy_ahead::<ALIGNMENT, READ_WAIT>(copy, self.clock);
        passes
    }

    #[inline(always)]
    fn read(&mut self, address: u16) -> u8 {
        self.load(CycleKind::Read, address)
    }

    #[inline(always)]
    fn write(&mut self, address: u16, value: u8) {
        self.write_byte(address, value, 0, false);
    }

    #[inline(always)]
    fn store(&mut self, address: u16, value: u8, sp: u16) {
        self.write_byte(address, value, sp, false);
    }

    #[inline(always)]
    fn push(&mut self, address: u16, value: u8) {
        self.write_byte(address, value, address, true);
    }

    #[inline(always)]
    fn suspends(&mut self, opcode: PortOpcode) -> bool {
        let board = &mut self.computer.board;
        if !board.journal.is_empty() {
            board.suspended = Some(opcode);
        }
        !board.journal.is_empty()
    }

    #[inline(always)]
    fn called_or_returned(&mut self) {
        if self.computer.board.watches.calls {
            rarely();
            self.computer.board.clock.cpu_limit = 0;
        }
    }

    #[inline(always)]
    fn read_word(&mut self, address: u16) -> u16 {
        if let Some(bytes) = self.computer.board.memory.read_plainly(address) {
            self.spend(CycleKind::Read);
            self.spend(CycleKind::Read);
            return u16::from_le_bytes(bytes);
        }
        rarely();
        u16::from_le_bytes([self.read(address), self.read(address.wrapping_add(1))])
    }

    #[inline(always)]
    fn push_word(&mut self, address: u16, value: u16) {
        if self.computer.board.memory.write_plainly(address, value.to_le_bytes()) {
            self.spend(CycleKind::Write);
            return self.spend(CycleKind::Write);
        }
        rarely();
        self.push(address.wrapping_add(1), (value >> 8) as u8);
        self.push(address, value as u8);
    }

    #[inline(always)]
    fn idle(&mut self, address: u16, clocks: u32) {
        if !self.idles_plainly(address) {
            rarely();
            self.contend(false, clocks);
        }
        self.clock += clocks;
    }

    #[inline(always)]
    fn input(&mut self, port: u16) -> u8 {
        self.in_full(|bus| bus.input(port))
    }

    #[inline(always)]
    fn output(&mut self, port: u16, value: u8) {
        self.in_full(|bus| bus.output(port, value));
    }

    #[inline(always)]
    fn peek(&self, address: u16) -> u8 {
        self.computer.board.memory.peek(address)
    }

    #[inline(always)]
    fn proceeds(&self, pc: u16) -> bool {
        let board = &self.computer.board;
        if self.clock >= board.clock.cpu_limit || board.watches.marks.get(pc) & STOPS != 0 {
            rarely();
            return false;
        }
        true
    }

    #[inline(always)]
    fn finish(self) {
        self.computer.board.clock.now = self.clock;
    }

    #[inline(always)]
    fn began(&mut self, pc: u16) {
        self.computer.board.instruction = pc;
    }

    #[inline(always)]
    fn pause(&mut self) {
        (self.computer.board.clock.cpu_limit, self.computer.board.clock.deadline) = (0, 0);
    }

    #[inline(always)]
    fn returned_from_interrupt(&mut self) {
        self.computer.board.note_reti();
    }

    #[inline(always)]
    fn write_next_register(&mut self, register: u8, value: u8) {
        self.in_full(|bus| bus.write_next_register(register, value));
    }

    #[inline(always)]
    fn skipped_z80n_opcode(&mut self, opcode: u8) {
        self.in_full(|bus| bus.skipped_z80n_opcode(opcode));
    }
}
