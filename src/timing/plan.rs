//! The contracts that apply to one target, arranged by where a run must look.
//!
//! Invariant: a contract is known by its index in `contracts` everywhere in this module and below.

use foldhash::HashMap;

use crate::analysis::polling::Wait;
use crate::analysis::source_map::SourceMap;
use crate::program::contract::{Amount, Contract, FrameTime, Given, Place, Rule, Setting, Subject, Unit};
use crate::program::{Address, Program};
use crate::source::MemoryFiles;
use crate::target::{Target, Timing};

pub const DEFAULT_FRAMES: u32 = 100;

pub struct Plan<'p> {
    pub map: SourceMap<'p>,
    pub target: &'p Target,
    pub contracts: Vec<&'p Contract>,
    pub routines: Vec<Routine>,
    pub frames: u32,
    pub from: Option<Place>,
    /// Several routines are only being listed, and no verdict hangs on their figures.
    pub is_survey: bool,
    hooks: HashMap<Address, Vec<(Place, Hook)>>,
}

/// A label or a call whose calls are followed from start to end.
pub struct Routine {
    pub subject: Subject,
    /// For a range between two labels: where it ends.
    pub until: Option<Address>,
    pub contracts: Vec<usize>,
}

/// In the order in which those at one address take effect.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Hook {
    From,
    /// The label after a contract's `unless`.
    Excuse(usize),
    /// The wait that goes with a `sync` begins, or ends.
    Arrive(usize),
    Pass(usize),
    RangeEnd(usize),
    Routine(usize),
    Contract(usize),
}

impl<'p> Plan<'p> {
    pub fn new(program: &'p Program, target: &'p Target, frames: Option<u32>) -> Self {
        Self::of_some(program, target, frames, |_| true)
    }

    /// As if the program had no other contracts, settings apart.
    pub fn of_some(
        program: &'p Program,
        target: &'p Target,
        frames: Option<u32>,
        is_wanted: fn(&Rule) -> bool,
    ) -> Self {
        let is_judged = |contract: &&Contract| {
            applies(contract, target) && !matches!(contract.rule, Rule::Setting(_)) && is_wanted(&contract.rule)
        };
        let contracts = program.contracts.iter().filter(is_judged).collect();
        let own_frames =
            setting(program, target, |setting| if let Setting::Frames(count) = setting { Some(*count) } else { None });
        let from =
            setting(program, target, |setting| if let Setting::From(place) = setting { Some(*place) } else { None });
        let (frames, map) = (frames.or(own_frames).unwrap_or(DEFAULT_FRAMES), SourceMap::new(program));
        let mut plan = Self {
            map,
            target,
            contracts,
            routines: Vec::new(),
            frames,
            from,
            is_survey: false,
            hooks: HashMap::default(),
        };
        from.into_iter().for_each(|place| plan.add_hook(place, Hook::From));
        (0..plan.contracts.len()).for_each(|index| plan.arrange(index));
        plan
    }

    fn arrange(&mut self, index: usize) {
        let contract = self.contracts[index];
        let Some(subject) = &contract.subject else { return };
        match &contract.rule {
            Rule::Time(_) | Rule::Given(_) | Rule::Expect(_) | Rule::Beam(_) => {
                let routine = self.add_routine(subject, None);
                self.routines[routine].contracts.push(index);
            }
            Rule::Sync => {
                let wait = Wait::at(&self.map, subject.place);
                wait.beginnings
                    .iter()
                    .for_each(|&address| self.add_hook(Place { address, ..subject.place }, Hook::Arrive(index)));
                self.add_hook(Place { address: wait.end, ..subject.place }, Hook::Pass(index));
            }
            Rule::Every { unless, .. } | Rule::Spare { unless, .. } | Rule::Window { unless, .. } => {
                unless.iter().for_each(|&place| self.add_hook(place, Hook::Excuse(index)));
                self.add_hook(subject.place, Hook::Contract(index));
            }
            Rule::Loop(_) | Rule::Assert(_) => self.add_hook(subject.place, Hook::Contract(index)),
            Rule::Setting(_) | Rule::Guard { .. } | Rule::Picture { .. } => {}
        }
    }

    /// Gives its index, which may be that of one that is there already.
    pub fn add_routine(&mut self, subject: &Subject, until: Option<Place>) -> usize {
        let is_same = |routine: &Routine| {
            routine.subject.is_label == subject.is_label && routine.until == until.map(|until| until.address)
        };
        let hooks = self.hooks_at(subject.place.address).iter().filter(|(place, _)| *place == subject.place);
        let known = hooks.filter_map(|&(_, hook)| if let Hook::Routine(index) = hook { Some(index) } else { None });
        known.into_iter().find(|&index| is_same(&self.routines[index])).unwrap_or_else(|| {
            let index = self.routines.len();
            self.routines.push(Routine {
                subject: subject.clone(),
                until: until.map(|until| until.address),
                contracts: Vec::new(),
            });
            self.add_hook(subject.place, Hook::Routine(index));
            until.into_iter().for_each(|until| self.add_hook(until, Hook::RangeEnd(index)));
            index
        })
    }

    fn add_hook(&mut self, place: Place, hook: Hook) {
        let hooks = self.hooks.entry(place.address).or_default();
        hooks.insert(hooks.partition_point(|(_, other)| *other <= hook), (place, hook));
    }

    pub fn hooks_at(&self, address: Address) -> &[(Place, Hook)] {
        self.hooks.get(&address).map_or(&[], Vec::as_slice)
    }

    pub fn hooked(&self) -> impl Iterator<Item = Address> {
        self.hooks.keys().copied()
    }

    /// The contracts on an instruction, but not those on its routine.
    pub fn contracts_at(&self, place: Place) -> impl Iterator<Item = usize> {
        let hooks = self.hooks_at(place.address).iter().filter(move |(own, _)| *own == place);
        hooks.filter_map(|&(_, hook)| if let Hook::Contract(index) = hook { Some(index) } else { None })
    }

    pub fn rules(&self) -> impl Iterator<Item = (usize, &'p Rule)> {
        self.contracts.iter().map(|contract| &contract.rule).enumerate()
    }

    /// Each input, with its contract's index.
    pub fn givens(&self, routine: usize) -> impl Iterator<Item = (usize, &'p Given)> {
        self.routines[routine].contracts.iter().flat_map(|&index| {
            let inputs = if let Rule::Given(inputs) = &self.contracts[index].rule { &inputs[..] } else { &[] };
            inputs.iter().map(move |given| (index, given))
        })
    }
}

/// Whether a contract's `on`, if it has one, takes in this target. Settings count by what they come to.
pub fn applies(contract: &Contract, target: &Target) -> bool {
    let names = |spec: &String| match spec.split_once(':') {
        None => spec == target.machine_name(),
        Some(_) if spec == target.name() => true,
        Some((machine, settings)) => {
            let is_alike = |other: Target| {
                (other.hz(), other.timing(), other.ondra) == (target.hz(), target.timing(), target.ondra)
            };
            machine == target.machine_name()
                && Target::load(&format!("{}:{settings}", target.name()), &MemoryFiles::default()).is_ok_and(is_alike)
        }
    };
    contract.targets.is_empty() || contract.targets.iter().any(names)
}

/// What the source sets for a target. One with `on` comes before one without.
pub fn setting<'p, T>(program: &'p Program, target: &Target, pick: impl Fn(&'p Setting) -> Option<T>) -> Option<T> {
    let values = program.contracts.iter().filter_map(|contract| match &contract.rule {
        Rule::Setting(setting) => {
            Some((!contract.targets.is_empty(), pick(setting).filter(|_| applies(contract, target))?))
        }
        _ => None,
    });
    values.max_by_key(|value| value.0).map(|value| value.1)
}

pub fn t_states(amount: Amount, timing: &Timing) -> i64 {
    let unit = match amount.unit {
        Unit::TStates => 1,
        Unit::Nops => 4,
        Unit::Lines => timing.line,
        Unit::Frames => timing.frame(),
    };
    i64::from(amount.count) * i64::from(unit)
}

/// The ends of an `at` or a `by`. `at line A..B` takes in all of line B.
pub fn window(earliest: Option<FrameTime>, latest: FrameTime, timing: &Timing) -> (Option<i64>, i64) {
    let time = |time| match time {
        FrameTime::After(amount) => t_states(amount, timing),
        FrameTime::Line(line) => i64::from(timing.first_pixel) + i64::from(line) * i64::from(timing.line),
    };
    match (earliest, latest) {
        (Some(_), FrameTime::Line(line)) => (earliest.map(time), time(FrameTime::Line(line + 1)) - 1),
        _ => (earliest.map(time), time(latest)),
    }
}
