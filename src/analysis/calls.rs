//! The calls and interrupts in progress, followed by what the CPU does and not by what its stack holds.
//!
//! Invariant: a call ends only when control comes back to its caller, or to a caller further out. SP alone never ends
//! one, since programs point it at the screen and at tables.

use super::flow::call_ended_by;
use super::source_map::{SourceMap, place_at};
use crate::isa::Control;
use crate::program::Address;
use crate::sim::{Interrupt, Machine};

/// Past this depth the program is taken to have dropped its calls.
const DEEPEST: usize = 4096;
/// How far past a call its routine may return, having read arguments that follow it.
const LONGEST_ARGUMENTS: u16 = 0x100;

#[derive(Clone)]
pub struct Calls {
    frames: Vec<Frame>,
    /// How many frames are interrupts.
    interrupts: usize,
    /// The CPU's count of fetches at the last look, so that each instruction is followed once.
    last_look: Option<u64>,
}

#[derive(Clone, Copy)]
pub struct Frame {
    pub entry: Address,
    pub back: Address,
    /// Where the return address is stacked.
    pub slot: u16,
    pub is_interrupt: bool,
    pub began: u64,
    /// Clocks spent in interrupts since.
    pub interrupted: u64,
}

/// What the last instruction did.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Change {
    None,
    /// The call at this address has begun the innermost frame.
    Called(Address),
    /// The frames from this index on have ended. They stay until [`Calls::end`].
    Returned(usize),
    /// The call at this address is made again from the same stack, so the frames from this index on never returned.
    Restarted(Address, usize),
}

impl Calls {
    pub fn new() -> Self {
        Self { frames: Vec::new(), interrupts: 0, last_look: None }
    }

    pub fn frames(&self) -> &[Frame] {
        &self.frames
    }

    #[inline]
    pub fn has_interrupts(&self) -> bool {
        self.interrupts > 0
    }

    /// Whether an interrupt has begun since there were this many frames, and is still running.
    #[inline]
    pub fn is_interrupted_above(&self, depth: usize) -> bool {
        self.has_interrupts() && self.frames[depth..].iter().any(|frame| frame.is_interrupt)
    }

    /// Follows the instructions that run from now on. Without this, the first look only marks that moment.
    pub fn follow_from(&mut self, machine: &Machine) {
        self.last_look = Some(machine.cpu().fetches());
    }

    /// What the last instruction did, given where it left PC and SP. The caller then begins or ends frames.
    ///
    /// It must be asked after each [call or return](Machine::watch_calls), at each interrupt, and where a frame returns to:
    /// programs patch a JP to serve as a return.
    #[inline]
    pub fn change(&mut self, map: &SourceMap, machine: &Machine, pc: Address, sp: u16) -> Change {
        let fetches = machine.cpu().fetches();
        if self.last_look.replace(fetches).is_none_or(|last| last == fetches) {
            return Change::None;
        }
        match machine.cpu().last_branch() {
            Control::Next => Change::None,
            transfer => self.change_by(transfer, map, machine, pc, sp),
        }
    }

    fn change_by(&self, transfer: Control, map: &SourceMap, machine: &Machine, pc: Address, sp: u16) -> Change {
        match transfer {
            Control::Call => {
                let site = machine.last_instruction();
                let back = machine.peek_word(Address(sp));
                let earlier = self
                    .frames
                    .iter()
                    .rposition(|frame| frame.slot == sp && frame.back.0 == back && !frame.is_interrupt);
                earlier
                    .or((self.frames.len() >= DEEPEST).then_some(0))
                    .map_or(Change::Called(site), |index| Change::Restarted(site, index))
            }
            _ => {
                let ended = call_ended_by(self.frames.iter().map(|frame| (frame.back, frame.slot)), pc, sp);
                let is_code = |address| map.line(place_at(machine, address)).is_some_and(|line| line.is_code);
                let skips_arguments = |frame: &Frame| {
                    let past = |address: Address| address.0.wrapping_sub(frame.back.0);
                    transfer != Control::Jump
                        && sp == frame.slot.wrapping_add(2)
                        && past(pc) < LONGEST_ARGUMENTS.min(past(frame.entry))
                        && !(0..past(pc)).map(|offset| Address(frame.back.0.wrapping_add(offset))).any(is_code)
                };
                let innermost =
                    || self.frames.last().filter(|frame| skips_arguments(frame)).map(|_| self.frames.len() - 1);
                ended.or_else(innermost).map_or(Change::None, Change::Returned)
            }
        }
    }

    /// Begins a frame whose return address is on top of the stack.
    pub fn begin(&mut self, machine: &Machine, entry: Address, slot: u16, clock: u64) {
        let back = Address(machine.peek_word(Address(slot)));
        self.frames.push(Frame { entry, back, slot, is_interrupt: false, began: clock, interrupted: 0 });
    }

    pub fn begin_interrupt(&mut self, machine: &Machine, interrupt: &Interrupt) {
        let back = interrupt.return_address;
        let slot = interrupt.stack.0.wrapping_sub(2);
        let began = interrupt.at.clock.0;
        self.frames.push(Frame { entry: machine.pc(), back, slot, is_interrupt: true, began, interrupted: 0 });
        self.interrupts += 1;
    }

    /// Ends the innermost frame. An interrupt's time is set aside only if it `returned` by itself.
    pub fn end(&mut self, clock: u64, returned: bool) {
        let Some(frame) = self.frames.pop() else { return };
        self.interrupts -= usize::from(frame.is_interrupt);
        if let Some(outer) = self.frames.last_mut() {
            outer.interrupted += if frame.is_interrupt && returned { clock - frame.began } else { frame.interrupted };
        }
    }
}
