//! DeZog's unit tests: the labels whose last part begins with `UT_`.
//!
//! Invariant: as in DeZog, one machine runs them all in order, and the code after UNITTEST_INITIALIZE runs before each.

use super::plan::Plan;
use super::run::{Ending, Monitor, Run, Tally};
use crate::analysis::source_map::place_at;
use crate::program::contract::{Contract, Place, Rule};
use crate::program::{Address, Location, Program, Symbol, SymbolKind};
use crate::sim::{Limit, Machine, Register, Stop};
use crate::source::Origin;
use crate::target::Target;

/// DeZog's limit is one second of its host's time, in which its simulator may run several of the Z80's.
const MOST_FRAMES: u64 = 500;

#[derive(Clone, Debug)]
pub struct UnitTest {
    pub name: String,
    pub origin: Option<Origin>,
    /// Its T-states, or why it failed.
    pub result: Result<u64, String>,
}

#[derive(Default)]
pub struct Suite<'p> {
    pub tests: Vec<UnitTest>,
    /// The contracts that some test has judged.
    pub judged: Vec<&'p Contract>,
}

/// The labels that UNITTEST_INITIALIZE makes.
struct Harness {
    wrapper: Place,
    call: Place,
    setup: Place,
    success: Place,
}

impl Harness {
    fn find(plan: &Plan) -> Result<Self, String> {
        let place = |name: &str| {
            let label = plan.map.program.symbol(name).and_then(|label| plan.map.place_of(label));
            label.ok_or_else(|| format!("there is no label {name}; UNITTEST_INITIALIZE makes it"))
        };
        Ok(Self {
            wrapper: place("UNITTEST_TEST_WRAPPER")?,
            call: place("UNITTEST_CALL_ADDR")?,
            setup: place("UNITTEST_START")?,
            success: place("UNITTEST_TEST_READY_SUCCESS")?,
        })
    }
}

/// In the order of their addresses. Without any of the harness's labels there are none, whatever the others are called.
pub fn unit_test_labels(program: &Program) -> Vec<&Symbol> {
    let has_harness = program.symbols.iter().any(|symbol| symbol.name.starts_with("UNITTEST_"));
    let is_test = |label: &&Symbol| {
        matches!(label.kind, SymbolKind::Label | SymbolKind::LocalLabel)
            && label.name.rsplit('.').next().is_some_and(|last| last.starts_with("UT_"))
    };
    let mut labels: Vec<_> = program.symbols.iter().filter(|label| has_harness && is_test(label)).collect();
    labels.sort_by_key(|label| (label.page, label.value));
    labels
}

pub fn run<'p>(program: &'p Program, target: &'p Target, start: &Machine) -> Suite<'p> {
    let labels = unit_test_labels(program);
    if labels.is_empty() {
        return Suite::default();
    }
    let is_condition = |rule: &Rule| matches!(rule, Rule::Assert(_) | Rule::Guard { .. } | Rule::Range(_));
    let mut plan = Plan::of_some(program, target, None, is_condition);
    let harness = Harness::find(&plan);
    if let Ok(harness) = &harness {
        plan.judge_only_until(harness.success);
    }
    let mut runner = Runner { plan: &plan, start, machine: start.clone(), counts: vec![0; plan.contracts.len()] };
    let test = |label: &Symbol| {
        let result = harness.as_ref().map_err(String::clone).and_then(|harness| {
            runner.call(harness, harness.setup).map_err(|cause| format!("in its setup, {cause}"))?;
            runner.call(harness, plan.map.place_of(label).ok_or("it lies outside memory")?)
        });
        UnitTest { name: label.name.clone(), origin: label.origin, result }
    };
    let tests = labels.into_iter().map(test).collect();
    let judged = plan.contracts.iter().zip(runner.counts).filter(|pair| pair.1 > 0).map(|pair| *pair.0).collect();
    Suite { tests, judged }
}

struct Runner<'a, 'p> {
    plan: &'p Plan<'p>,
    start: &'a Machine,
    machine: Machine,
    /// By contract, how often it was judged.
    counts: Vec<u64>,
}

impl Runner<'_, '_> {
    /// Calls a routine through the wrapper, and gives the T-states that it took.
    fn call(&mut self, harness: &Harness, routine: Place) -> Result<u64, String> {
        for Place { address, page } in [harness.wrapper, routine] {
            page.map(|page| self.machine.page_in(Location { page, address }));
        }
        for (offset, byte) in (1..).zip(routine.address.0.to_le_bytes()) {
            self.machine.poke(Address(harness.call.address.0.wrapping_add(offset)), byte);
        }
        self.machine.set_register(Register::Pc, harness.wrapper.address.0);
        let began = self.machine.now();
        let mut monitor = Monitor::new(self.plan);
        monitor.is_endless = true;
        let Run { mut machine, mut monitor } = Run::new(&self.machine, monitor);
        monitor.exit = None;
        while monitor.ending.is_none() {
            match machine.run(Limit::frame(began.frame + MOST_FRAMES), &mut monitor) {
                Ok(Stop::Limit) => break,
                Ok(Stop::Requested) => {}
                Err(fault) => monitor.ending = Some(Ending::Faulted(fault)),
            }
        }
        let tallies = monitor.take_tallies(&machine);
        for (count, tally) in self.counts.iter_mut().zip(&tallies) {
            *count += tally.count;
        }
        let place = self.plan.map.describe(place_at(&machine, machine.last_instruction()));
        let ended = match monitor.ending {
            Some(Ending::Until) => Ok(machine.now().clock.0 - began.clock.0),
            Some(Ending::Faulted(fault)) => Err(format!("{place}: {fault}")),
            Some(Ending::Hung(how)) => Err(format!("{place}: {how}")),
            Some(Ending::Finished) | None => Err(format!("it does not end in {MOST_FRAMES} frames; it is at {place}")),
        };
        // A machine that has hung or faulted would fail the next test too.
        self.machine = if ended.is_ok() { machine } else { self.start.clone() };
        self.first_failure(&tallies).map_or(ended, Err)
    }

    fn first_failure(&self, tallies: &[Tally]) -> Option<String> {
        let failures = self.plan.contracts.iter().zip(tallies);
        let failures = failures.filter_map(|(contract, tally)| Some((contract, tally.failure.as_ref()?)));
        let (contract, failure) = failures.min_by_key(|(_, failure)| failure.occasion.at.clock)?;
        let place = self.plan.map.program.sources.describe(contract.site);
        Some(format!("{place}: `{}`: {}", contract.text, failure.message))
    }
}
