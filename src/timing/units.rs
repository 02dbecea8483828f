//! Lengths of time in the unit that the reader thinks in.

use std::ops::RangeInclusive;

use super::verdict::span;
use crate::program::Family;
use crate::program::contract::Unit;
use crate::target::{Target, Timing};

const NOP: i64 = 4;

/// Writes T-states as a contract's own unit. Without one, that is T-states, but NOPs and lines on the CPC.
#[derive(Clone, Copy, Debug)]
pub struct Units {
    unit: Unit,
    counts_in_nops: bool,
    line: i64,
    frame: i64,
}

impl Units {
    pub fn new(target: &Target, timing: &Timing, unit: Option<Unit>) -> Self {
        let counts_in_nops = target.family == Family::Cpc;
        let usual = if counts_in_nops { Unit::Nops } else { Unit::TStates };
        Self { unit: unit.unwrap_or(usual), counts_in_nops, line: timing.line.into(), frame: timing.frame().into() }
    }

    pub fn show(&self, t_states: i64) -> String {
        self.show_range(t_states..=t_states)
    }

    pub fn show_range(&self, t_states: RangeInclusive<i64>) -> String {
        let own = self.in_unit(&t_states, self.unit);
        let is_long = t_states.start().abs().max(t_states.end().abs()) >= self.line;
        let other = match (self.unit, self.counts_in_nops) {
            (Unit::Nops, true) if is_long => Unit::Lines,
            (Unit::TStates | Unit::Lines | Unit::Frames, true) => Unit::Nops,
            (Unit::Lines | Unit::Frames, false) => Unit::TStates,
            _ => return own,
        };
        format!("{own} ({})", self.in_unit(&t_states, other))
    }

    fn in_unit(&self, t_states: &RangeInclusive<i64>, unit: Unit) -> String {
        let (size, decimals, name) = match unit {
            Unit::TStates => return format!("{} T", span(t_states)),
            Unit::Nops if t_states.start() % NOP == 0 && t_states.end() % NOP == 0 => (NOP, 0, "NOPs"),
            Unit::Nops => (NOP, 2, "NOPs"),
            Unit::Lines => (self.line, 1, "lines"),
            Unit::Frames => (self.frame, 2, "frames"),
        };
        let number = |time: &i64| format!("{:.decimals$}", *time as f64 / size as f64);
        format!("{} {name}", span(&(number(t_states.start())..=number(t_states.end()))))
    }
}
