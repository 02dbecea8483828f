//! The two buses that join the CPU to a board: one that does everything, and one for the common case.
//!
//! Invariant: they keep the same time. The fast bus only shortens cycles that need nothing but memory and a wait, and
//! hands all others to the full one.

use std::hint::cold_path;

use super::board::{BLOCK, BlockKind, Board, CONTENDED, INTERCEPT};
use super::cpu::{Bus, Cpu};
use super::hardware::Hardware;
use super::{Access, AccessKind, FaultKind, Physical, Watch};
use crate::isa::CycleKind;
use crate::program::Address;
use crate::target::Waits;

/// Runs the CPU until the board's `cpu_limit` or a marked address. These are the only two copies of the CPU's loop.
#[inline]
pub fn run_cpu(cpu: &mut Cpu, board: &mut Board, hardware: &mut dyn Hardware) {
    if board.waits == (Waits { alignment: 1, read: 0 }) {
        run_on::<false>(cpu, board, hardware);
    } else {
        run_on::<true>(cpu, board, hardware);
    }
}

#[inline(never)]
fn run_on<const WAITS: bool>(cpu: &mut Cpu, board: &mut Board, hardware: &mut dyn Hardware) {
    let bus = cpu.run(FastBus::<WAITS> { clock: board.clock, board, hardware });
    bus.board.clock = bus.clock;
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
        let (index, value) = (self.board.index(address), self.board.peek(address));
        if self.board.is_missing(address) {
            let fault = if kind == CycleKind::Fetch { FaultKind::RomJump } else { FaultKind::RomRead };
            self.board.fail(fault(Address(address)));
        } else if kind == CycleKind::Read && self.board.is_watched(address, Watch::Read) {
            self.log(AccessKind::Read, address, Some(Physical(index as u32)), value);
        }
        value
    }

    /// The effect of a write whose time has been spent.
    pub fn write_now(&mut self, address: u16, value: u8) {
        let block = self.board.slot(address).write;
        let index = block * BLOCK + usize::from(address) % BLOCK;
        if self.board.is_watched(address, Watch::Write) {
            let physical = (block != self.board.sink()).then_some(Physical(index as u32));
            self.log(AccessKind::Write, address, physical, value);
        }
        if self.board.picture.is_some() {
            self.hardware.draw(self.board);
        }
        match self.board.blocks[block].kind {
            BlockKind::Registers => self.hardware.write_register(self.board, address, value),
            _ => self.board.memory[index] = value,
        }
    }

    pub fn output_now(&mut self, port: u16, value: u8) {
        if self.board.watches_ports {
            self.log(AccessKind::PortWrite, port, None, value);
        }
        self.hardware.output(self.board, port, value);
    }

    fn log(&mut self, kind: AccessKind, address: u16, physical: Option<Physical>, value: u8) {
        let is_sprite_register = self.hardware.is_sprite_register(self.board, kind, address);
        let (at, instruction) = (self.board.moment(self.board.clock), Address(self.board.instruction));
        self.board.log.push(Access { kind, address, physical, value, at, instruction, is_sprite_register });
        self.board.cpu_limit = 0;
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
        self.write_now(address, value);
    }

    fn idle(&mut self, address: u16, clocks: u32) {
        self.board.spend(CycleKind::Idle, clocks, address);
    }

    /// The port is sampled before the cycle's last clock, as in Fuse.
    #[inline(never)]
    fn input(&mut self, port: u16) -> u8 {
        self.board.spend(CycleKind::In, 4, port);
        self.board.clock -= 1;
        let value = self.hardware.input(self.board, port);
        self.board.clock += 1;
        value
    }

    /// The write takes effect with three clocks of the cycle left.
    #[inline(never)]
    fn output(&mut self, port: u16, value: u8) {
        self.board.spend(CycleKind::Out, 4, port);
        self.board.clock -= 3;
        self.output_now(port, value);
        self.board.clock += 3;
    }

    fn peek(&self, address: u16) -> u8 {
        self.board.peek(address)
    }

    fn proceeds(&self, _pc: u16) -> bool {
        false
    }

    #[inline(never)]
    fn write_next_register(&mut self, register: u8, value: u8) {
        if self.board.watches_ports {
            self.log(AccessKind::NextRegister, register.into(), None, value);
        }
        self.hardware.write_next_register(self.board, register, value);
    }
}

/// With `WAITS`, for a machine that aligns or lengthens every cycle; without, for one that may have contention.
struct FastBus<'a, const WAITS: bool> {
    clock: u32,
    board: &'a mut Board,
    hardware: &'a mut dyn Hardware,
}

impl<const WAITS: bool> FastBus<'_, WAITS> {
    #[inline(always)]
    fn load(&mut self, kind: CycleKind, address: u16) -> u8 {
        let slot = usize::from(address) / BLOCK;
        let index = self.board.routes.read[slot].wrapping_add(address.into());
        if let Some(&value) = self.board.memory.get(index) {
            if WAITS {
                self.clock =
                    (self.clock + self.board.routes.read_wait[slot]) & self.board.waits.alignment.wrapping_neg();
            }
            self.clock += u32::from(kind.clocks());
            return value;
        }
        cold_path();
        if !WAITS && let Some(&value) = self.board.memory.get(index - CONTENDED) {
            self.contend(1);
            self.clock += u32::from(kind.clocks());
            return value;
        }
        cold_path();
        self.in_full(|bus| if kind == CycleKind::Fetch { bus.fetch(address) } else { bus.read(address) })
    }

    #[inline(always)]
    fn contend(&mut self, clocks: u32) {
        let delay = self.board.delay(self.clock, clocks);
        self.board.waited += u64::from(delay);
        self.clock += delay;
    }

    #[inline(always)]
    fn in_full<T>(&mut self, cycle: impl FnOnce(&mut FullBus) -> T) -> T {
        self.board.clock = self.clock;
        let result = cycle(&mut FullBus { board: self.board, hardware: self.hardware });
        self.clock = self.board.clock;
        result
    }
}

impl<const WAITS: bool> Bus for FastBus<'_, WAITS> {
    #[inline(always)]
    fn fetch(&mut self, address: u16) -> u8 {
        self.load(CycleKind::Fetch, address)
    }

    #[inline(always)]
    fn read(&mut self, address: u16) -> u8 {
        self.load(CycleKind::Read, address)
    }

    #[inline(always)]
    fn write(&mut self, address: u16, value: u8) {
        let index = self.board.routes.write[usize::from(address) / BLOCK].wrapping_add(address.into());
        if let Some(byte) = self.board.memory.get_mut(index) {
            *byte = value;
            if WAITS {
                let alignment = self.board.waits.alignment;
                self.clock = (self.clock + alignment - 1) & alignment.wrapping_neg();
            }
            self.clock += 3;
            return;
        }
        cold_path();
        if !WAITS && let Some(byte) = self.board.memory.get_mut(index - CONTENDED) {
            *byte = value;
            self.contend(1);
            self.clock += 3;
            return;
        }
        cold_path();
        self.in_full(|bus| bus.write(address, value));
    }

    #[inline(always)]
    fn idle(&mut self, address: u16, clocks: u32) {
        if !WAITS && self.board.routes.idle_contended[usize::from(address) / BLOCK] {
            cold_path();
            self.contend(clocks);
        }
        self.clock += clocks;
    }

    #[inline(always)]
    fn input(&mut self, port: u16) -> u8 {
        cold_path();
        self.in_full(|bus| bus.input(port))
    }

    #[inline(always)]
    fn output(&mut self, port: u16, value: u8) {
        cold_path();
        self.in_full(|bus| bus.output(port, value));
    }

    #[inline(always)]
    fn peek(&self, address: u16) -> u8 {
        self.board.peek(address)
    }

    #[inline(always)]
    fn proceeds(&self, pc: u16) -> bool {
        self.clock < self.board.cpu_limit && self.board.marks[usize::from(pc)] & (Watch::Execute as u8 | INTERCEPT) == 0
    }

    #[inline(always)]
    fn began(&mut self, pc: u16) {
        self.board.instruction = pc;
    }

    #[inline(always)]
    fn pause(&mut self) {
        (self.board.cpu_limit, self.board.deadline) = (0, 0);
    }

    #[inline(always)]
    fn write_next_register(&mut self, register: u8, value: u8) {
        cold_path();
        self.in_full(|bus| bus.write_next_register(register, value));
    }
}
