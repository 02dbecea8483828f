//! How deep in calls a run is, where their times do not matter.

use crate::analysis::SourceMap;
use crate::analysis::calls::{Calls, Change};
use crate::program::Address;
use crate::sim::{Interrupt, Machine};

/// In frames.
const LONGEST_HANDLER: u64 = 10;

/// Each method gives how many of the calls that were running still are.
pub struct Depth(Calls);

impl Depth {
    pub fn new() -> Self {
        Self(Calls::new())
    }

    pub fn get(&self) -> usize {
        self.0.frames().len()
    }

    /// Of the places to which the calls since the last interrupt will return.
    pub fn digest(&self) -> u64 {
        let calls = self.0.frames().iter().rev().take_while(|frame| !frame.is_interrupt);
        calls.fold(0, |digest, frame| digest.wrapping_mul(0x1_0001).wrapping_add(frame.back.0.into()))
    }

    /// A handler that has run for many frames will never return: it has become the program.
    pub fn is_in_handler(&self, machine: &Machine) -> bool {
        let since = machine.now().clock.0.saturating_sub(LONGEST_HANDLER * u64::from(machine.timing().frame()));
        self.0.frames().iter().any(|frame| frame.is_interrupt && frame.began >= since)
    }

    pub fn instruction(&mut self, map: &SourceMap, machine: &Machine) -> usize {
        self.follow(map, machine, machine.pc(), machine.cpu().sp())
    }

    pub fn interrupt(&mut self, map: &SourceMap, machine: &Machine, interrupt: &Interrupt) -> usize {
        let kept = self.follow(map, machine, interrupt.return_address, interrupt.stack.0);
        if !interrupt.stand_in {
            self.0.begin_interrupt(machine, interrupt);
        }
        kept
    }

    fn follow(&mut self, map: &SourceMap, machine: &Machine, pc: Address, sp: u16) -> usize {
        let change = self.0.change(map, machine, pc, sp);
        if let Change::Returned(depth) | Change::Restarted(_, depth) = change {
            while self.get() > depth {
                self.0.end(0, false);
            }
        }
        let kept = self.get();
        if let Change::Called(_) | Change::Restarted(..) = change {
            self.0.begin(machine, pc, sp, 0);
        }
        kept
    }
}
