//! Tells whether `takt80 run` has met a crash, and how the program came there.
//!
//! Invariant: it costs a run nothing until that has gone wrong.

use crate::analysis::source_map::{SourceMap, place_at};
use crate::isa::Control;
use crate::program::{Address, Family, TStates};
use crate::project::Loaded;
use crate::sim::{Fault, Limit, Machine, Observer, Stop, Watch};
use crate::timing::crash::{self, RETURNS_TO_BASIC, Trail};

/// A program that has waited for this many frames has a main loop.
const HALTS_OF_A_LOOP: u64 = 2;

pub struct Inquest<'a> {
    pub loaded: &'a Loaded,
    start: Machine,
    /// Those of `--set-at`, in the order of their clocks.
    assignments: &'a [(u64, String)],
    /// The return address that the program starts with, and SP once it has been used.
    exit: Option<(Address, u16)>,
}

impl<'a> Inquest<'a> {
    /// Has the machine report a return to what started the program.
    pub fn new(loaded: &'a Loaded, machine: &mut Machine, assignments: &'a [(u64, String)]) -> Self {
        let sp = machine.cpu().sp();
        let was_called = loaded.program.start.registers.is_none() && loaded.target.family == Family::Spectrum;
        let exit = was_called.then(|| (Address(machine.peek_word(Address(sp))), sp.wrapping_add(2)));
        if let Some((address, _)) = exit {
            machine.watch(address, Watch::Execute, true);
        }
        Self { loaded, start: machine.clone(), assignments, exit }
    }

    pub fn describe_fault(&self, machine: &Machine, fault: &Fault) -> String {
        self.trail(machine).describe_fault(fault, &self.loaded.describe_fault(machine, fault), &self.map())
    }

    /// For a run that has come to its limit.
    pub fn describe_state(&self, machine: &Machine) -> Option<String> {
        let is_in_doubt = self.loaded.target.family != Family::Bare && crash::looks_lost(machine, &self.map());
        is_in_doubt.then(|| self.trail(machine))?.describe_state(machine, false, &self.map())
    }

    /// For any instruction. A program that only does its work and returns has not crashed.
    #[inline]
    pub fn describe_return(&self, machine: &Machine, halts: u64) -> Option<String> {
        self.exit.filter(|&exit| exit == (machine.pc(), machine.cpu().sp()))?;
        let last = machine.last_instruction();
        if machine.is_rom(last) || machine.instruction_at(last).form.control() != Control::Return {
            return None;
        }
        let trail = Some(self.trail(machine)).filter(|trail| halts >= HALTS_OF_A_LOOP || trail.has_dropped_return())?;
        let place = self.map().describe(place_at(machine, last));
        Some(trail.describe(&format!("{RETURNS_TO_BASIC}, at {place} in frame {}", machine.now().frame), &self.map()))
    }

    fn map(&self) -> SourceMap<'a> {
        SourceMap::new(&self.loaded.program)
    }

    fn trail(&self, machine: &Machine) -> Trail {
        let mut assignments = self.assignments.iter().peekable();
        let mut run = |machine: &mut Machine, limit: Limit, observer: &mut dyn Observer| {
            while let Some((clock, assignment)) = assignments.peek() {
                let stop = machine.run(Limit { clock: TStates(*clock).min(limit.clock), ..limit }, observer);
                if stop != Ok(Stop::Limit) || machine.now().clock.0 < *clock {
                    return;
                }
                _ = self.loaded.assign(machine, assignment);
                assignments.next();
            }
            _ = machine.run(limit, observer);
        };
        Trail::to(machine.now(), &self.start, &self.map(), &mut run)
    }
}
