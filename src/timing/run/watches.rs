//! The addresses at which a run stops to look, and why.
//!
//! Invariant: the machine watches an address exactly while there is a reason.

use crate::program::Address;
use crate::sim::{Machine, Watch};

#[derive(Clone, Copy)]
pub enum Reason {
    /// A contract, or a label that one names.
    Hook = 1,
    /// A poll can begin here.
    Poll = 2,
    /// The present poll reads or ends here.
    InPoll = 4,
    /// A handler returns here.
    Return = 8,
    /// Whoever runs the monitor wants to know.
    Guest = 16,
    /// A call that is under way returns here.
    Landing = 32,
}

#[derive(Clone)]
pub struct Watches(Box<[u8; 0x10000]>);

impl Default for Watches {
    fn default() -> Self {
        Self(vec![0; 0x10000].try_into().expect("the lengths agree"))
    }
}

impl Watches {
    #[inline]
    pub fn has(&self, address: Address, reason: Reason) -> bool {
        self.0[usize::from(address.0)] & reason as u8 != 0
    }

    #[inline]
    pub fn has_more_than(&self, address: Address, reason: Reason) -> bool {
        self.0[usize::from(address.0)] & !(reason as u8) != 0
    }

    pub fn set(&mut self, machine: &mut Machine, address: Address, reason: Reason, on: bool) {
        let reasons = &mut self.0[usize::from(address.0)];
        *reasons = if on { *reasons | reason as u8 } else { *reasons & !(reason as u8) };
        machine.watch(address, Watch::Execute, *reasons != 0);
    }
}
