//! What a run tells its observer, and how it ends.
//!
//! Invariant: an observer that may change the machine is called only between instructions, when that is whole.

use super::{DisplayWrite, Machine, Physical};
use crate::program::{Address, TStates};

/// Follows a run. Most methods may read the machine, change it, change what is watched, or [stop](Machine::stop) it.
/// `()` observes nothing.
#[allow(unused_variables)]
pub trait Observer {
    /// The instruction at PC is about to run: it is [watched](Watch::Execute), or [all are](Machine::watch_all).
    /// After a stop here, the next run begins with that instruction and does not report it again.
    fn instruction(&mut self, machine: &mut Machine) {}

    /// A watched access, reported in order once its instruction has ended.
    fn access(&mut self, machine: &mut Machine, access: &Access) {}

    /// A [watched](Watch::Store) store. The CPU does not stop for it, so registers and memory may have moved on. The
    /// paging, the speed and the video have not, and nothing later has been reported.
    fn store(&mut self, machine: &Machine, store: &Store) {}

    /// A write that can change the picture, while [those are watched](Machine::watch_display). It is reported as a
    /// store is, straight after its own store or access if that is watched too.
    fn display_write(&mut self, machine: &Machine, write: &DisplayWrite) {}

    /// The program has worked with a file, a tape or a disc. A real one would have taken some other time.
    fn transfer(&mut self, machine: &mut Machine, transfer: &Transfer) {}

    /// A HALT has been fetched, and the CPU now waits. PC is past it.
    fn halt(&mut self, machine: &mut Machine) {}

    /// The hardware raised an interrupt, whether or not the CPU will accept it. For a frame's, this follows `frame`.
    fn interrupt_raised(&mut self, machine: &mut Machine, at: Moment) {}

    /// An interrupt was accepted, and PC is at its handler.
    fn interrupt(&mut self, machine: &mut Machine, interrupt: &Interrupt) {}

    /// A frame of `length` clocks has ended. The machine is a few clocks into the next, and its picture is complete.
    fn frame(&mut self, machine: &mut Machine, length: TStates) {}
}

impl Observer for () {}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Watch {
    Execute = 8,
    /// Data and operand bytes, but not opcodes.
    Read = 1,
    /// The CPU stops after the instruction.
    Write = 2,
    /// Writes that reach RAM. They are reported in batches, which is much faster.
    Store = 4,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Store {
    pub address: Address,
    pub physical: Physical,
    pub value: u8,
    /// The instruction that made it; for a DMA transfer or an interrupt, the last one before.
    pub instruction: Address,
    /// SP at the time. It is only meaningful if this is no push.
    pub sp: Address,
    /// It was addressed by SP: PUSH, a call, an interrupt or `ex (sp),hl`.
    pub is_push: bool,
}

/// A point in a run. On the Next, clocks are the CPU's at the speed that it then has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Moment {
    /// Clocks since the run began.
    pub clock: TStates,
    /// Counted from 0.
    pub frame: u64,
    /// Clocks since that frame began. An access can lie a few clocks past the frame's length.
    pub t: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Access {
    pub kind: AccessKind,
    /// The address, port or NextReg number.
    pub address: u16,
    /// The byte of memory that it reached. `None` for a port, a NextReg or a write to ROM.
    pub physical: Option<Physical>,
    pub value: u8,
    /// When it took effect: for memory, the end of its cycle. A video fetch at this time or later sees a write.
    pub at: Moment,
    /// The instruction that made it; for a DMA transfer or an interrupt, the last one before.
    pub instruction: Address,
    /// Whether it changes a hardware sprite's position, attributes or pixels.
    pub is_sprite_register: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AccessKind {
    Read,
    Write,
    PortWrite,
    /// By the NEXTREG instruction. A write through port $253B is a `PortWrite`.
    NextRegister,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Interrupt {
    /// When the CPU accepted it.
    pub at: Moment,
    pub return_address: Address,
    /// SP before the return address was pushed.
    pub stack: Address,
    /// Whether it ended a HALT.
    pub woke: bool,
    /// There was no ROM to handle it. The stand-in has already run, and PC is back at the return address.
    pub stand_in: bool,
}

/// Work with a medium, whose real time is not known.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Transfer {
    pub medium: Medium,
    /// The call that was served, or the instruction that used the device.
    pub instruction: Address,
    pub at: Moment,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Medium {
    File,
    Tape,
    Disc,
    Uart,
}

impl Medium {
    pub fn name(self) -> &'static str {
        ["file", "tape", "disc", "UART"][self as usize]
    }
}

/// A run ends between two instructions, as soon as either figure is reached.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limit {
    pub clock: TStates,
    pub frame: u64,
}

impl Limit {
    /// Until the machine's clock shows this.
    pub fn clock(clock: TStates) -> Self {
        Self { clock, frame: u64::MAX }
    }

    /// Until this frame begins: 100 runs frames 0 to 99.
    pub fn frame(frame: u64) -> Self {
        Self { clock: TStates(u64::MAX), frame }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    Limit,
    /// The observer asked for it.
    Requested,
}

/// The program did something whose outcome the simulator cannot know. The machine will run no further.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the instruction at {instruction} {kind} (frame {}, T {})", at.frame, at.t)]
pub struct Fault {
    pub kind: FaultKind,
    pub instruction: Address,
    pub at: Moment,
}

const NO_ROM: &str = "and there is no ROM; run `takt80 roms --install`, or give --rom";

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum FaultKind {
    #[error("leads into ROM at {0}, {NO_ROM}")]
    RomJump(Address),
    #[error("reads ROM at {0}, {NO_ROM}")]
    RomRead(Address),
    #[error("needs {0} of a ROM other than 48 BASIC, and only that was given; give the machine's whole ROM with --rom")]
    OtherRom(Address),
    #[error("leads to {0}, where the firmware would be, {NO_ROM}")]
    Firmware(Address),
    /// The byte after `ED`.
    #[error("is the Z80N's opcode ED {0:02X}, which this machine lacks; the Next is `--target next`")]
    Z80N(u8),
    /// Names the port or call.
    #[error("uses {0}, which the simulator does not model")]
    Unmodelled(String),
    #[error("waits for a tape, and there is none; give one with --tape")]
    NoTape,
    #[error("waits for more than the tape holds")]
    EndOfTape,
    #[error("needs a disc, and there is none; give one with --disc")]
    NoDisc,
    #[error("opens a file, and there is neither a disc nor a tape; give one with --disc or --tape")]
    NoDiscOrTape,
    /// Names the call, and the ROM's file.
    #[error("uses {0}, which needs the ROM {1}")]
    DiscRom(String, &'static str),
    #[error("leads to $0000, which resets the machine")]
    Reset,
    /// The byte after `rst 8`.
    #[error("drops into BASIC with the report \"{}\"", basic_report(*.0))]
    BasicError(u8),
}

impl FaultKind {
    /// Whether it would not have come with a ROM.
    pub fn needs_rom(&self) -> bool {
        matches!(self, Self::RomJump(_) | Self::RomRead(_) | Self::Firmware(_) | Self::DiscRom(..))
    }
}

fn basic_report(code: u8) -> String {
    const REPORTS: &str = "1 NEXT without FOR,2 Variable not found,3 Subscript wrong,4 Out of memory,5 Out of screen,\
        6 Number too big,7 RETURN without GOSUB,8 End of file,9 STOP statement,A Invalid argument,B Integer out of range,\
        C Nonsense in BASIC,D BREAK - CONT repeats,E Out of DATA,F Invalid file name,G No room for line,H STOP in INPUT,\
        I FOR without NEXT,J Invalid I/O device,K Invalid colour,L BREAK into program,M RAMTOP no good,N Statement lost,\
        O Invalid stream,P FN without DEF,Q Parameter error,R Tape loading error";
    REPORTS.split(',').nth(code.into()).map_or_else(|| format!("${code:02X}"), String::from)
}
