//! The contracts that apply to one target, arranged by where a run must look.
//!
//! Invariant: a contract is known by its index in `contracts` everywhere in this module and below.

use std::sync::OnceLock;

use foldhash::HashMap;

use super::knowledge::Knowledge;
use super::run::{RunFacts, has_entry};
use super::units::Units;
use crate::analysis::code::CodeGraph;
use crate::analysis::polls::Poll;
use crate::analysis::source_map::SourceMap;
use crate::analysis::waits::{Relation, Waits};
use crate::isa::Control;
use crate::program::contract::{Amount, Contract, FrameTime, Given, Place, Rule, Setting, Subject, Unit};
use crate::program::{Address, Family, Program};
use crate::sim::Machine;
use crate::source::MemoryFiles;
use crate::target::{Target, Timing};

pub const DEFAULT_FRAMES: u32 = 100;

pub struct Plan<'p> {
    pub map: SourceMap<'p>,
    pub target: &'p Target,
    pub contracts: Vec<&'p Contract>,
    pub routines: Vec<Routine>,
    pub frames: u32,
    /// The source or the caller has chosen that number, so a longer key script is cut.
    pub has_own_frames: bool,
    pub from: Option<Place>,
    pub until: Option<Place>,
    pub has_laps: bool,
    pub polls: Vec<Poll>,
    /// By poll: whether a `sync` or a `spare` says that it is a wait, and the contracts that are judged as it ends.
    pub is_declared: Vec<bool>,
    pub on_poll: Vec<Vec<usize>>,
    polls_by_address: HashMap<Address, Vec<usize>>,
    /// Several routines are only being listed, and no verdict hangs on their figures.
    pub is_survey: bool,
    hooks: HashMap<Address, Vec<(Place, Hook)>>,
    code: OnceLock<CodeGraph>,
    knowledge: OnceLock<Knowledge>,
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
    /// A `leaves`.
    Leave(usize),
    Until,
    /// The contract is judged as the next wait ends.
    NextWait(usize),
    /// A `sync` at which no wait was found.
    Marker(usize),
    RangeEnd(usize),
    Routine(usize),
    Contract(usize),
    /// An `every` or `lap` in this poll, for when that turns out to be no wait.
    InPoll(usize, usize),
}

impl<'p> Plan<'p> {
    pub fn new(program: &'p Program, target: &'p Target, frames: Option<u32>) -> Self {
        Self::of_some(program, target, frames, |_| true)
    }

    /// For a run that gives no verdict. Judging the beam would be most of its time, and no proof rests on that.
    pub fn for_proofs(program: &'p Program, target: &'p Target, frames: Option<u32>) -> Self {
        Self::of_some(program, target, frames, |rule| !matches!(rule, Rule::Beam(_)))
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
        let contracts: Vec<_> = program.contracts.iter().filter(is_judged).collect();
        let own_frames =
            setting(program, target, |setting| if let Setting::Frames(count) = setting { Some(*count) } else { None });
        let from =
            setting(program, target, |setting| if let Setting::From(place) = setting { Some(*place) } else { None });
        let until =
            setting(program, target, |setting| if let Setting::Until(place) = setting { Some(*place) } else { None });
        let mut plan = Self {
            map: SourceMap::new(program),
            target,
            has_laps: contracts.iter().any(|contract| contract.rule.is_about_laps()),
            contracts,
            routines: Vec::new(),
            frames: frames.or(own_frames).unwrap_or(DEFAULT_FRAMES),
            has_own_frames: frames.or(own_frames).is_some(),
            from,
            until,
            polls: Vec::new(),
            is_declared: Vec::new(),
            on_poll: Vec::new(),
            polls_by_address: HashMap::default(),
            is_survey: false,
            hooks: HashMap::default(),
            code: OnceLock::new(),
            knowledge: OnceLock::new(),
        };
        for (place, hook) in [(from, Hook::From), (until, Hook::Until)] {
            if let Some(place) = place {
                plan.add_hook(place, hook);
            }
        }
        plan.find_polls();
        for index in 0..plan.contracts.len() {
            plan.arrange(index);
        }
        plan
    }

    /// Judging begins at once and ends at this place, whatever the source says.
    pub fn judge_only_until(&mut self, place: Place) {
        self.from = None;
        for hooks in self.hooks.values_mut() {
            hooks.retain(|(_, hook)| !matches!(hook, Hook::From | Hook::Until));
        }
        self.add_hook(place, Hook::Until);
    }

    /// The places of the contracts whose rule fits.
    fn places(&self, fits: impl Fn(&Rule) -> bool) -> Vec<Place> {
        let contracts = self.contracts.iter().filter(|contract| fits(&contract.rule));
        contracts.filter_map(|contract| Some(contract.subject.as_ref()?.place)).collect()
    }

    fn find_polls(&mut self) {
        let on_waits = self.places(|rule| matches!(rule, Rule::Sync | Rule::Spare { .. }));
        let on_laps = self.places(|rule| matches!(rule, Rule::Every { .. } | Rule::Lap { .. } | Rule::Window { .. }));
        let on_long_laps = self.places(
            |rule| matches!(*rule, Rule::Every { frames, .. } if frames > 1 || self.target.family == Family::Cpc),
        );
        // A loop around a HALT is one wait, unless a contract in it shows that each round is a lap. A round with one
        // HALT is too short for an `every` that spans several interrupts.
        let is_main_loop = |poll: &Poll| {
            let Some(halt) = poll.halt.map(|address| Place { address, page: poll.page }) else { return false };
            let members = poll.members.iter().filter_map(|&address| self.map.instruction(Place { address, ..halt }));
            let stops = members.filter(|own| matches!(own.form.control(), Control::Halt | Control::Call));
            let is_wait = stops.count() == 1
                && poll.contains(halt)
                && on_long_laps.iter().any(|&place| poll.contains(place) && place != halt);
            on_waits.contains(&halt)
                || !is_wait && on_laps.iter().any(|place| poll.contains(*place) && !on_waits.contains(place))
        };
        self.polls = Poll::all(&self.map);
        self.polls.retain(|poll| !is_main_loop(poll));
        self.on_poll = vec![Vec::new(); self.polls.len()];
        self.is_declared = vec![false; self.polls.len()];
        let waits = Waits { map: &self.map, polls: &self.polls };
        for poll in on_waits.iter().flat_map(|&place| waits.polls_meant_by(place)) {
            self.is_declared[poll] = true;
        }
        for (index, poll) in self.polls.iter().enumerate() {
            for &address in &poll.members {
                self.polls_by_address.entry(address).or_default().push(index);
            }
        }
    }

    fn arrange(&mut self, index: usize) {
        let contract = self.contracts[index];
        let Some(subject) = &contract.subject else { return };
        let place = subject.place;
        for &label in contract.rule.excuses() {
            self.add_hook(label, Hook::Excuse(index));
        }
        let relation = Waits { map: &self.map, polls: &self.polls }.relation(place);
        match (&contract.rule, relation) {
            (Rule::Time(_) | Rule::Given(_) | Rule::Expect(_) | Rule::Beam(_), _) => {
                let routine = self.add_routine(subject, None);
                self.routines[routine].contracts.push(index);
            }
            (Rule::Sync | Rule::Spare { .. }, Some(relation)) => self.attach_to_wait(index, place, relation),
            (Rule::Sync, None) => self.add_hook(place, Hook::Marker(index)),
            (Rule::Spare { .. }, None) if self.is_on_wait(index) => self.add_hook(place, Hook::NextWait(index)),
            (Rule::Every { .. } | Rule::Lap { .. }, Some(Relation::Poll(poll))) => {
                self.on_poll[poll].push(index);
                self.add_hook(place, Hook::InPoll(index, poll));
            }
            (Rule::Every { .. } | Rule::Lap { .. }, Some(Relation::Halt)) => {
                self.add_hook(place, Hook::NextWait(index));
            }
            (
                Rule::Every { .. }
                | Rule::Lap { .. }
                | Rule::Window { .. }
                | Rule::Loop(_)
                | Rule::Assert(_)
                | Rule::GoesTo(_)
                | Rule::Depth(_),
                _,
            ) => {
                self.add_hook(place, Hook::Contract(index));
            }
            (Rule::Leaves, _) => self.add_hook(place, Hook::Leave(index)),
            _ => {}
        }
    }

    fn attach_to_wait(&mut self, index: usize, place: Place, relation: Relation) {
        match (relation, self.map.before(place)) {
            (Relation::Poll(poll), _) => self.on_poll[poll].push(index),
            (Relation::After, Some(before)) => {
                let relation = Waits { map: &self.map, polls: &self.polls }.relation(before);
                self.attach_to_wait(index, before, relation.unwrap_or(Relation::Before));
            }
            _ => self.add_hook(place, Hook::NextWait(index)),
        }
    }

    /// Whether a contract stands at a wait, or beside a `sync`.
    pub fn is_on_wait(&self, index: usize) -> bool {
        self.contracts[index].subject.as_ref().is_some_and(|subject| {
            Waits { map: &self.map, polls: &self.polls }.relation(subject.place).is_some()
                || self.places(|rule| *rule == Rule::Sync).contains(&subject.place)
        })
    }

    pub fn code(&self) -> &CodeGraph {
        self.code.get_or_init(|| CodeGraph::new(&self.map, None))
    }

    /// Works out the program's facts, which all runs from now on check. Its routines must all have been added.
    pub fn study(&self, start: &Machine) {
        if has_entry(self, start) {
            self.studied(start);
        }
    }

    /// The same for a program that is known to run.
    pub fn studied(&self, start: &Machine) -> &Knowledge {
        self.knowledge.get_or_init(|| Knowledge::find(self, start, &[start], Some(&RunFacts::default())))
    }

    #[inline]
    pub fn knowledge(&self) -> Option<&Knowledge> {
        self.knowledge.get()
    }

    /// Whether a contract is judged as the next wait ends, and not at its instruction.
    pub fn is_on_next_wait(&self, index: usize) -> bool {
        self.on_poll.iter().flatten().any(|&own| own == index)
            || self.hooks.values().flatten().any(|&(_, hook)| hook == Hook::NextWait(index))
    }

    pub fn quote(&self, index: usize) -> String {
        let contract = self.contracts[index];
        format!("`{}` ({})", contract.text, self.map.program.sources.describe(contract.origin))
    }

    pub fn polls_at(&self, address: Address) -> &[usize] {
        self.polls_by_address.get(&address).map_or(&[], Vec::as_slice)
    }

    pub fn is_paced_by(&self, poll: usize) -> bool {
        !self.on_poll[poll].is_empty()
    }

    pub fn units(&self, contract: usize, timing: &Timing) -> Units {
        Units::new(self.target, timing, self.contracts[contract].rule.unit())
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

    /// The addresses that a run must watch from its start.
    pub fn hooked(&self) -> impl Iterator<Item = Address> {
        let is_needed = |&(_, hook): &(Place, Hook)| !matches!(hook, Hook::InPoll(..));
        self.hooks.iter().filter(move |(_, hooks)| hooks.iter().any(is_needed)).map(|(&address, _)| address)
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
