//! A machine that is kept for later, in little memory.
//!
//! Invariant: a thawed machine is a clone of the one that was frozen. Blocks are shared only if their bytes are equal.

use std::sync::Arc;

use super::board::{BLOCK, Computer};
use super::memory::Memory;
use super::{Machine, Moment};

/// A game changes few of a Next's two megabytes from one moment to another, so moments share the rest.
pub struct Frozen {
    /// All but the memory. It must not run.
    shell: Machine,
    blocks: Vec<Arc<[u8]>>,
}

impl Machine {
    /// A copy that shares with `earlier` each block of memory that is still the same.
    pub fn freeze(&self, earlier: Option<&Frozen>) -> Frozen {
        let share = |(index, bytes): (usize, &[u8])| match earlier.and_then(|earlier| earlier.blocks.get(index)) {
            Some(block) if **block == *bytes => block.clone(),
            _ => bytes.into(),
        };
        let blocks = self.memory().chunks(BLOCK).enumerate().map(share).collect();
        Frozen { shell: self.with_memory(Memory::new(1)), blocks }
    }

    fn with_memory(&self, memory: Memory) -> Self {
        let Computer { board, hardware } = &*self.computer;
        Self {
            cpu: self.cpu.clone(),
            computer: Box::new(Computer { board: board.with_memory(memory), hardware: hardware.clone() }),
            placement: self.placement.clone(),
            keys: self.keys.clone(),
            state: self.state,
        }
    }
}

impl Frozen {
    pub fn thaw(&self) -> Machine {
        let mut machine = self.shell.with_memory(Memory::of(self.blocks.concat()));
        machine.computer.board.route_all();
        machine
    }

    pub fn now(&self) -> Moment {
        self.shell.now()
    }

    /// Whether both hold the same in their memory and their registers.
    pub fn is_like(&self, other: &Self) -> bool {
        self.blocks == other.blocks && self.shell.registers() == other.shell.registers()
    }
}
