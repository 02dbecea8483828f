//! What exploring did to a program, so that any moment of it can be reached again from the start.

use crate::program::TStates;
use crate::program::contract::Given;
use crate::sim::{Fault, Limit, Machine, Observer, Stop, Timeline};
use crate::timing::run::inputs;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Course {
    pub keys: Timeline,
    /// In the order of their clocks.
    pub pokes: Vec<Poke>,
}

/// A value that is set at the first end of an instruction at or after a clock.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Poke {
    pub clock: TStates,
    /// The least of its values is the one that is set.
    pub input: Given,
    /// What it stands for: `takes the branch at game.asm:12 with (level) = 4`.
    pub purpose: String,
}

impl Poke {
    pub fn value(&self) -> i32 {
        *self.input.values.start()
    }

    pub(super) fn apply(&self, machine: &mut Machine) {
        inputs::assign(&[&self.input], &[self.value()], machine);
    }
}

impl Course {
    /// Runs a machine that is somewhere on this course.
    pub(crate) fn run(&self, machine: &mut Machine, limit: Limit, observer: &mut dyn Observer) -> Result<Stop, Fault> {
        machine.set_timeline(self.keys.clone());
        let start = machine.now().clock;
        for poke in self.pokes.iter().filter(|poke| poke.clock >= start) {
            let stop = machine.run(Limit { clock: poke.clock.min(limit.clock), ..limit }, observer)?;
            if stop == Stop::Requested || machine.now().clock < poke.clock {
                return Ok(stop);
            }
            poke.apply(machine);
        }
        machine.run(limit, observer)
    }
}
