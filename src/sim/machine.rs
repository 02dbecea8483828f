//! A whole computer with a program in it: its registers, memory, clock and beam.
//!
//! Invariant: a machine is plain data. A clone runs on exactly as the original would, on any thread.

use std::ops::Range;
use std::sync::Arc;

use super::board::{BLOCK, Board, Computer, DisplayedBlocks, Hardware};
use super::cpu::Cpu;
use super::idle::IdleHints;
use super::keys::Timeline;
use super::load::Placement;
use super::{Fetches, Media, Moment, Register, Switches, Transfer, Watch};
use crate::format::image::Snapshot;
use crate::format::nex::OpenFile;
use crate::isa::{self, Cycle, CycleKind, Instruction};
use crate::picture::Screenshot;
use crate::program::{Address, Location, Registers, Resumption, TStates};
use crate::target::Timing;

/// A byte of the machine's memory, whatever the paging. RAM comes first, in page order, and ROM after it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Physical(pub u32);

/// Made by [`new`](Self::new), and driven by [`run`](Self::run).
#[derive(Clone)]
pub struct Machine {
    pub(super) cpu: Cpu,
    pub(super) computer: Box<Computer>,
    pub(super) placement: Arc<Placement>,
    pub(super) keys: Timeline,
    pub(super) state: RunState,
}

/// What the run loop keeps between calls.
#[derive(Clone, Copy, Default)]
pub(super) struct RunState {
    pub stand_in_cost: u32,
    pub stand_in_per_key: u32,
    pub stand_in_runs: u64,
    pub stand_in_most: u32,
    pub halt_phase: Option<u32>,
    /// The halted CPU was taken straight to the present clock, so the forced phase has still to be added.
    pub is_phase_pending: bool,
    /// The observer has been told of the instruction at PC, or of the HALT that the CPU is in.
    pub is_reported: bool,
    pub stop_requested: bool,
    pub idle: IdleHints,
}

/// State.
impl Machine {
    /// Becomes a copy of `other`. If both are clones of one machine, this is much cheaper than a new clone.
    pub fn reset_to(&mut self, other: &Self) {
        if !Arc::ptr_eq(&self.placement, &other.placement) {
            return *self = other.clone();
        }
        self.computer.board.reset_to(&other.computer.board);
        self.computer.hardware = other.computer.hardware.clone();
        self.cpu = other.cpu.clone();
        self.keys = other.keys.clone();
        self.state = other.state;
    }

    #[inline]
    pub fn cpu(&self) -> &Cpu {
        &self.cpu
    }

    #[inline]
    pub fn pc(&self) -> Address {
        Address(self.cpu.pc)
    }

    pub fn registers(&self) -> Registers {
        self.cpu.registers()
    }

    pub fn register(&self, register: Register) -> u16 {
        register.get(&self.cpu)
    }

    /// An 8-bit register takes the low byte. Setting PC also ends a HALT.
    pub fn set_register(&mut self, register: Register, value: u16) {
        register.set(&mut self.cpu, value);
        if register == Register::Pc {
            self.cpu.halted = false;
            self.cpu.forget_branch();
            self.state.is_reported = false;
        }
        self.computer.board.clock.set_deadline(0);
    }

    /// The address of the last instruction that ran.
    #[inline]
    pub fn last_instruction(&self) -> Address {
        self.computer.board.instruction()
    }

    /// The instruction that the CPU would find at an address.
    pub fn instruction_at(&self, address: Address) -> Instruction {
        let bytes: [u8; 4] =
            std::array::from_fn(|offset| self.computer.board.peek(address.0.wrapping_add(offset as u16)));
        isa::decode(&bytes, if self.cpu.is_z80n { isa::Cpu::Z80N } else { isa::Cpu::Z80 })
    }

    /// Gives the machine its tape, disc and files. A call that is served from them takes only the time of a RET.
    pub fn set_media(&mut self, media: Media) {
        self.computer.board.media = media;
    }

    /// The media, with what the program has written to them.
    pub fn media(&self) -> &Media {
        &self.computer.board.media
    }

    /// Leaves a file open for the program, as the NEX loader does when it is asked to.
    pub fn hand_over(&mut self, name: &str, file: &OpenFile) {
        self.computer.board.media.add_file(name, file.bytes.clone());
        match (self.computer.hardware.open_file(name, file.position), file.handle_at) {
            (Some(handle), Some(address)) => self.poke(address, handle),
            (Some(handle), None) => self.set_register(Register::Bc, handle.into()),
            (None, _) => {}
        }
    }

    /// The program's latest work with a medium.
    pub fn last_transfer(&self) -> Option<Transfer> {
        self.computer.board.last_transfer()
    }

    /// Whether a 48K has been asked for one of the 128K's banks.
    pub fn lacks_banks(&self) -> bool {
        self.computer.hardware.lacks_banks()
    }

    /// Whether running `address` would now page in a disc ROM, or start a call that the simulator serves itself. The
    /// bytes that lie there then say nothing of its time, nor of what it stores.
    pub fn is_trap(&self, address: Address) -> bool {
        self.computer.hardware.takes_over(&self.computer.board, address.0)
    }

    /// Its whole state. `None` if no format holds that of this machine.
    pub fn snapshot(&self) -> Option<Snapshot> {
        let resumption = Resumption {
            t: self.now().t,
            is_halted: self.cpu.halted,
            iff2: Some(self.cpu.iff2),
            ..Resumption::default()
        };
        self.computer.hardware.snapshot(&self.computer.board, self.registers(), resumption)
    }

    /// How often the stand-in has run for a missing ROM's interrupt handler, and the most that it was charged.
    pub fn stand_in(&self) -> Option<(u64, TStates)> {
        (self.state.stand_in_runs > 0).then(|| (self.state.stand_in_runs, TStates(self.state.stand_in_most.into())))
    }
}

/// Memory.
impl Machine {
    #[inline]
    pub fn peek(&self, address: Address) -> u8 {
        self.computer.board.peek(address.0)
    }

    pub fn peek_word(&self, address: Address) -> u16 {
        self.computer.board.peek_word(address.0)
    }

    /// Stores a byte where the CPU would, in no time and unobserved.
    pub fn poke(&mut self, address: Address, value: u8) {
        self.computer.board.poke(address.0, value);
    }

    pub fn poke_physical(&mut self, physical: Physical, value: u8) {
        self.computer.board.poke_index(physical.0 as usize, value);
    }

    /// Pages a place in the program in at its address, as the program itself would. False if the machine cannot.
    pub fn page_in(&mut self, location: Location) -> bool {
        if self.locate(location.address) != Some(location) {
            let Computer { board, hardware } = &mut *self.computer;
            let blocks = std::array::from_fn(|slot| {
                let address = Address((slot * BLOCK) as u16);
                let own = self
                    .placement
                    .physical(Location { address, ..location })
                    .filter(|_| self.placement.shares_slot(address, location.address));
                own.map_or(board.slot(address.0).read, |physical| physical.0 as usize / BLOCK)
            });
            hardware.page_in(board, blocks);
        }
        self.locate(location.address) == Some(location)
    }

    /// The 64K that the CPU sees. A missing ROM shows as zeros.
    pub fn view(&self) -> Vec<u8> {
        (0..=u16::MAX).map(|address| self.computer.board.peek(address)).collect()
    }

    /// All memory, indexed by [`Physical`].
    pub fn memory(&self) -> &[u8] {
        self.computer.board.memory()
    }

    /// What a read of `address` reaches under the present paging.
    #[inline]
    pub fn physical(&self, address: Address) -> Physical {
        Physical(self.computer.board.read_index(address.0) as u32)
    }

    /// Where a write to `address` lands. `None` if it reaches no RAM.
    pub fn destination(&self, address: Address) -> Option<Physical> {
        let index = self.computer.board.write_index(address.0);
        (index < self.computer.board.rom().start * BLOCK).then_some(Physical(index as u32))
    }

    /// Whether a read of `address` reaches ROM, supplied or not.
    pub fn is_rom(&self, address: Address) -> bool {
        self.computer.board.is_rom(address.0)
    }

    /// Writes to a port in no time and unobserved.
    pub fn write_port(&mut self, port: u16, value: u8) {
        self.write_unobserved(|hardware, board| hardware.output(board, port, value));
    }

    /// The same for a NextReg.
    pub fn write_next_register(&mut self, register: u8, value: u8) {
        self.write_unobserved(|hardware, board| hardware.write_next_register(board, register, value));
    }

    fn write_unobserved(&mut self, write: impl FnOnce(&mut dyn Hardware, &mut Board)) {
        let Computer { board, hardware } = &mut *self.computer;
        board.unobserved(|board| write(&mut **hardware, board));
        self.computer.full_bus().follow_display();
    }

    /// The writes to ports and NextRegs that can page or change timing, as the machine is now set up.
    pub fn switches(&self) -> Switches {
        self.computer.hardware.switches(&self.computer.board)
    }

    /// Where each 8K slot starts: the present paging.
    pub fn paging(&self) -> [Physical; 8] {
        std::array::from_fn(|slot| self.physical(Address((slot * BLOCK) as u16)))
    }

    /// Where a place in the program was loaded. `None` if the machine has no room for its page.
    pub fn place_of(&self, location: Location) -> Option<Physical> {
        self.placement.physical(location)
    }

    /// The place in the program that `address` shows under the present paging. `None` in ROM and in memory that the
    /// program's device does not have.
    #[inline]
    pub fn locate(&self, address: Address) -> Option<Location> {
        self.placement.page(self.computer.board.slot(address.0).read).map(|page| Location { page, address })
    }

    /// Whether `address` shows a ROM that was not supplied.
    pub fn is_missing_rom(&self, address: Address) -> bool {
        self.computer.board.is_missing(address.0)
    }
}

/// Time.
impl Machine {
    /// When the next instruction starts.
    #[inline]
    pub fn now(&self) -> Moment {
        let board = &self.computer.board;
        board.clock.moment(board.waits().aligned(board.clock.now()))
    }

    /// The present frame's geometry and contention, which a Next, CPC or Ondra program can change.
    #[inline]
    pub fn timing(&self) -> &Timing {
        self.computer.board.timing()
    }

    /// The present waits that do not depend on the beam.
    pub fn waits(&self) -> crate::target::Waits {
        self.computer.board.waits()
    }

    /// Clocks lost so far to contention, to DMA and to the Ondra's picture.
    #[inline]
    pub fn waited(&self) -> TStates {
        TStates(self.computer.board.clock.waited())
    }

    /// When a cycle that is due at frame T-state `t` ends, with `address` on the bus under the present paging.
    /// `t` must not be more than a few clocks past the frame.
    pub fn cycle_end(&self, cycle: Cycle, address: Address, t: u32) -> u32 {
        self.computer.board.cycle(cycle.kind, cycle.clocks.into(), address.0, t).0
    }

    /// Whether the length of such a cycle depends on where the beam is.
    pub fn is_contended(&self, kind: CycleKind, address: Address) -> bool {
        self.computer.board.contended_clocks(kind, 1, address.0).0 != 0
    }

    /// The part of each frame for which the CPU is stopped: the Ondra's picture, while that is on.
    pub fn stall(&self) -> Option<Range<u32>> {
        self.computer.hardware.stall(&self.computer.board)
    }

    /// How many times slower than its top speed the CPU now runs: 1 on all machines but the Next.
    #[inline]
    pub fn slowdown(&self) -> u32 {
        self.computer.board.slowdown
    }

    /// Whether a read of a port would now tell where the beam is.
    pub fn shows_beam(&self, port: u16) -> bool {
        self.computer.hardware.shows_beam(port)
    }

    /// In how many ways a HALT can meet an interrupt: 4, but 5 on the Next at 28 MHz and 1 on the CPC.
    pub fn halt_phases(&self) -> u32 {
        (4 + self.computer.board.waits().read) / self.computer.board.waits().alignment
    }

    /// Has every HALT that waits for an interrupt accept it `phase` clocks after it is raised. `None` leaves that to
    /// the program's own timing.
    pub fn force_halt_phase(&mut self, phase: Option<u32>) {
        self.state.halt_phase = phase;
    }
}

/// Watching.
impl Machine {
    /// Reports, or stops reporting, one kind of access to one address, in whichever page is there.
    #[inline]
    pub fn watch(&mut self, address: Address, watch: Watch, on: bool) {
        self.computer.board.watch(address.0, watch, on);
    }

    /// The same for all addresses. It leaves the watches on single addresses as they are.
    pub fn watch_all(&mut self, watch: Watch, on: bool) {
        self.computer.board.watch_all(watch, on);
    }

    /// Reports, or stops reporting, each instruction to which a call, a return or a jump through a register leads.
    /// [`Cpu::last_branch`] tells which it was.
    pub fn watch_calls(&mut self, on: bool) {
        self.computer.board.watch_calls(on);
    }

    /// Reports, or stops reporting, every instruction. Unlike [`watch_all`](Self::watch_all), which it leaves as it
    /// is, it costs nothing to switch.
    #[inline]
    pub fn step(&mut self, on: bool) {
        self.computer.board.step(on);
    }

    /// Reports, or stops reporting, writes to ports and NextRegs.
    pub fn watch_ports(&mut self, on: bool) {
        self.computer.board.watch_ports(on);
    }

    /// Reports, or stops reporting, the [writes that can change the picture](super::DisplayWrite). It is independent
    /// of the other watches, and slows only writes to the 8K blocks that are displayed.
    pub fn watch_display(&mut self, on: bool) {
        let Computer { board, hardware } = &mut *self.computer;
        board.watch_display(on);
        board.set_displayed_blocks(if on { hardware.displayed_blocks() } else { DisplayedBlocks::NONE });
    }

    /// Ends all watches.
    pub fn watch_nothing(&mut self) {
        self.computer.board.watch_nothing();
    }

    /// Ends the run as soon as the observer returns.
    pub fn stop(&mut self) {
        self.state.stop_requested = true;
        self.computer.board.clock.set_deadline(0);
    }
}

/// The beam.
impl Machine {
    /// When the video hardware, as it is now set up, reads a byte. `None` if the byte is not displayed.
    pub fn fetches(&self, physical: Physical) -> Option<Fetches> {
        self.computer.hardware.fetches(&self.computer.board, physical.0 as usize)
    }

    /// From the first displayed line to the end of the last, sprites in the border included.
    pub fn displayed(&self) -> Range<u32> {
        self.computer.hardware.displayed(&self.computer.board)
    }

    /// Starts or stops drawing the picture, which slows the run. Start before the beam enters the frame that you want.
    pub fn record_picture(&mut self, on: bool) {
        if on != self.computer.board.picture().is_some() {
            self.computer.board.replace_picture(on.then(|| self.blank_picture()).flatten());
        }
    }

    /// A black picture of the size that the machine draws. `None` if it has no video.
    pub fn blank_picture(&self) -> Option<Screenshot> {
        self.computer.hardware.blank_picture(&self.computer.board)
    }

    /// The picture being recorded. It is a whole frame when one has just ended.
    pub fn picture(&self) -> Option<&Screenshot> {
        self.computer.board.picture()
    }
}
