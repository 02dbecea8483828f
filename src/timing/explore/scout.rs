//! Watches a run beside the monitor, and marks the instructions that it reaches.

use super::Explorer;
use super::coverage::{CALLED, IN_GOOD_LAP, IN_LAP, RAN};
use crate::analysis::source_map::is_paged_in;
use crate::isa::Control;
use crate::program::contract::Rule;
use crate::program::{Address, TStates};
use crate::sim::{Access, DisplayWrite, Interrupt, Limit, Machine, Moment, Observer, Stop, Store};
use crate::timing::run::watches::Reason;
use crate::timing::run::{Ending, Monitor, Standing, inputs};

/// How often in a frame an address may be passed with nothing new, before it is left alone for the rest of the frame.
const IDLE_VISITS: u8 = 3;

/// What one run has learnt.
#[derive(Clone)]
pub struct Marks {
    /// By instruction.
    pub marks: Vec<u8>,
    /// How many marks have been set.
    pub news: u64,
    /// The branches that were met for the first time, or first in a lap; and when.
    pub branches: Vec<(usize, TStates, Standing)>,
    /// The scenarios whose label has been reached, by contract.
    pub scenarios: Vec<(usize, TStates)>,
    /// The labels that were reached in a lap which has not been judged yet.
    pub labels: Vec<(usize, TStates)>,
    visits: Vec<u8>,
    visited: Vec<Address>,
}

pub struct Scout<'a, 'p> {
    explorer: &'a Explorer<'p>,
    monitor: &'a mut Monitor<'p>,
    marks: &'a mut Marks,
    laps: u64,
    /// Is asked after each lap.
    stops: &'a dyn Fn(&Monitor) -> bool,
}

impl Marks {
    pub fn new(marks: Vec<u8>) -> Self {
        Self {
            marks,
            news: 0,
            branches: Vec::new(),
            scenarios: Vec::new(),
            labels: Vec::new(),
            visits: vec![0; 0x10000],
            visited: Vec::new(),
        }
    }
}

impl<'a, 'p> Scout<'a, 'p> {
    pub fn new(explorer: &'a Explorer<'p>, monitor: &'a mut Monitor<'p>, marks: &'a mut Marks) -> Self {
        Self { explorer, laps: monitor.pacing.laps, monitor, marks, stops: &|_| false }
    }

    /// Runs until a frame begins, the program ends, or `stops` is true.
    pub fn run(mut self, machine: &mut Machine, end: u64, stops: &'a dyn Fn(&Monitor) -> bool) {
        self.stops = stops;
        while self.monitor.ending.is_none() && !stops(self.monitor) {
            match machine.run(Limit::frame(end), &mut self) {
                Ok(Stop::Limit) => break,
                Ok(Stop::Requested) => {}
                Err(fault) => self.monitor.ending = Some(Ending::Faulted(fault)),
            }
        }
    }

    /// Watches the instructions that still have something to tell, and no others.
    pub fn attach(&mut self, machine: &mut Machine) {
        for entry in &self.explorer.code.instructions {
            self.rewatch(machine, entry.place.address);
        }
    }

    fn rewatch(&mut self, machine: &mut Machine, address: Address) {
        let code = &self.explorer.code;
        let is_open = |index: usize| code.instructions[index].goal & !self.marks.marks[index] != 0;
        self.monitor.watches.set(machine, address, Reason::Guest, code.at(address).any(is_open));
    }

    #[inline]
    fn stop_at_last_lap(&mut self, machine: &mut Machine) {
        let laps = self.monitor.pacing.laps;
        if std::mem::replace(&mut self.laps, laps) != laps && (self.stops)(self.monitor) {
            machine.stop();
        }
    }

    #[inline(never)]
    fn visit(&mut self, machine: &mut Machine) {
        let pc = machine.pc();
        let has_news = self.explorer.code.shown(machine, pc).is_some_and(|index| self.mark(index, machine));
        if has_news {
            return self.rewatch(machine, pc);
        }
        let visits = &mut self.marks.visits[usize::from(pc.0)];
        if *visits == 0 {
            self.marks.visited.push(pc);
        }
        *visits += 1;
        if *visits >= IDLE_VISITS {
            self.monitor.watches.set(machine, pc, Reason::Guest, false);
        }
    }

    fn mark(&mut self, index: usize, machine: &Machine) -> bool {
        let entry = &self.explorer.code.instructions[index];
        let old = self.marks.marks[index];
        let standing = self.monitor.standing(machine);
        let clock = machine.now().clock;
        let is_calling = entry.goal & CALLED != 0 && inputs::is_taken(&entry.instruction, machine);
        let new = match standing {
            Standing::InLap => RAN | IN_LAP | (u8::from(is_calling) * CALLED),
            _ => RAN,
        };
        if standing == Standing::InLap
            && entry.goal & !old & IN_GOOD_LAP != 0
            && self.marks.labels.iter().all(|label| label.0 != index)
        {
            self.marks.labels.push((index, clock));
        }
        if new & !old == 0 {
            return false;
        }
        self.marks.marks[index] |= new;
        self.marks.news += 1;
        let form = entry.instruction.form;
        let can_choose = form.is_conditional() && form.control() != Control::Repeat
            || form.control() == Control::IndirectJump
            || self.explorer.is_dispatch(index);
        if can_choose && standing != Standing::Excused && new & !old & (RAN | IN_LAP) != 0 {
            self.marks.branches.push((index, clock, standing));
        }
        for (contract, rule) in self.explorer.plan.rules().filter(|_| old == 0) {
            if matches!(rule, Rule::Scenario(scenario) if scenario.at.address == machine.pc() && is_paged_in(scenario.at, machine))
            {
                self.marks.scenarios.push((contract, clock));
            }
        }
        true
    }
}

impl Observer for Scout<'_, '_> {
    #[inline]
    fn instruction(&mut self, machine: &mut Machine) {
        self.monitor.instruction(machine);
        if self.monitor.watches.has(machine.pc(), Reason::Guest) {
            self.visit(machine);
        }
        self.stop_at_last_lap(machine);
    }

    #[inline]
    fn access(&mut self, machine: &mut Machine, access: &Access) {
        self.monitor.access(machine, access);
    }

    #[inline]
    fn store(&mut self, machine: &Machine, store: &Store) {
        self.monitor.store(machine, store);
    }

    #[inline]
    fn display_write(&mut self, machine: &Machine, write: &DisplayWrite) {
        self.monitor.display_write(machine, write);
    }

    fn transfer(&mut self, machine: &mut Machine, transfer: &crate::sim::Transfer) {
        self.monitor.transfer(machine, transfer);
    }

    fn halt(&mut self, machine: &mut Machine) {
        self.monitor.halt(machine);
    }

    fn interrupt_raised(&mut self, machine: &mut Machine, at: Moment) {
        self.monitor.interrupt_raised(machine, at);
    }

    fn interrupt(&mut self, machine: &mut Machine, interrupt: &Interrupt) {
        self.monitor.interrupt(machine, interrupt);
        self.stop_at_last_lap(machine);
    }

    fn frame(&mut self, machine: &mut Machine, length: TStates) {
        self.monitor.frame(machine, length);
        while let Some(address) = self.marks.visited.pop() {
            if std::mem::take(&mut self.marks.visits[usize::from(address.0)]) >= IDLE_VISITS {
                self.rewatch(machine, address);
            }
        }
    }
}
