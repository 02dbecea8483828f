//! Takes the branches that no play took, by giving the value that decides each the nearest value that does so.
//!
//! Invariant: only a value that the program reads is changed, and only to one that it could hold. No flag is flipped
//! alone, no declared range is left, and no byte is changed that the program cannot write.

use fastrand::Rng;
use rayon::prelude::*;

use super::course::{Course, Poke};
use super::coverage::{CALLED, IN_LAP, RAN};
use super::player::Player;
use super::sources::{Kind, Source, Tracer};
use super::walk::{DOES_NOT_RETURN, IncidentKind, Lead, Outcome, Walk, unwatched};
use super::{Explorer, Finder, Progress};
use crate::analysis::flow::following;
use crate::analysis::source_map::{is_paged_in, place_at};
use crate::analysis::values::ByteSet;
use crate::analysis::variables::Fact;
use crate::isa::Control;
use crate::program::contract::{Given, Place, Rule, Term};
use crate::program::{Address, TStates};
use crate::sim::{Limit, Machine, Observer, Stop, Watch};
use crate::timing::run::{Standing, inputs};

/// Leads that are followed side by side.
const BATCH: usize = 16;
/// How many T-states before a branch its sources are looked for: first nearby, and then further back.
const LOOK_BACK: [u64; 2] = [2000, 60_000];
/// By how much another value may make the way to the branch longer.
const DETOUR: u64 = 500;
/// Other moments of play are tried until this many rounds of so many walks have found nothing.
const MOST_VAIN_TRIES: usize = 2;
const RETRYING_WALKS: usize = 4;
const LEG_FRAMES: u64 = 4;
/// A forced path is followed for this many laps after the last news, and for this many frames without a lap.
const QUIET_LAPS: u64 = 3;
const LONGEST_PATH: u64 = 300;
/// An index may step over this many values that lead nowhere, as one that is already doubled does.
const WIDEST_STRIDE: u32 = 4;

/// Where a branch is to go.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Goal {
    Taken(bool),
    /// Any other entry of its table.
    Elsewhere,
}

impl<'p> Explorer<'p> {
    pub(super) fn force(&self, progress: &mut Progress<'p>, player: &Player, effort: u64) {
        let end = progress.frames + effort;
        self.try_ranges(progress, end);
        self.follow_leads(progress, end);
        let mut rng = Rng::with_seed(16);
        let mut vain_tries = 0;
        while vain_tries < MOST_VAIN_TRIES && progress.frames < end && !progress.has_failed_enough() {
            let before = progress.marks.clone();
            self.find_leads_again(progress, player, &mut rng);
            if progress.branches.is_empty() {
                return;
            }
            self.follow_leads(progress, end);
            vain_tries = if progress.marks == before { vain_tries + 1 } else { 0 };
        }
    }

    /// A branch that no one value could turn at its first moment may be turned at another.
    fn find_leads_again(&self, progress: &mut Progress<'p>, player: &Player, rng: &mut Rng) {
        let mut marks = progress.marks.clone();
        for (index, mark) in marks.iter_mut().enumerate().filter(|own| *own.1 & IN_LAP != 0) {
            if matches!(self.goal(index, Standing::InLap, &progress.marks), Some(Goal::Taken(_))) {
                *mark &= !IN_LAP;
            }
        }
        let in_game: Vec<_> = progress.archive.iter().filter(|at| at.standing == Standing::InLap).collect();
        if in_game.is_empty() || marks == progress.marks {
            return;
        }
        let starts: Vec<_> = (0..RETRYING_WALKS).map(|_| (in_game[rng.usize(..in_game.len())], rng.u64(..))).collect();
        let outcomes: Vec<_> = starts
            .into_par_iter()
            .flat_map_iter(|(at, seed)| self.play_on(at, player, [&progress.marks, &marks], seed))
            .collect();
        for mut outcome in outcomes {
            progress.branches.extend(outcome.branches.drain(..).filter(|lead| lead.standing == Standing::InLap));
            progress.take(outcome, Finder::Play);
        }
    }

    fn follow_leads(&self, progress: &mut Progress<'p>, end: u64) {
        while progress.frames < end && !progress.has_failed_enough() {
            let mut batch = Vec::new();
            while let Some(lead) = progress.branches.pop_front() {
                batch.extend(self.goal(lead.index, lead.standing, &progress.marks).map(|goal| (lead, goal)));
                if batch.len() == BATCH {
                    break;
                }
            }
            if batch.is_empty() {
                return;
            }
            let follow = |(lead, goal): &(Lead<'p>, Goal)| {
                let pokes = self.pokes_for(lead, *goal, &progress.marks);
                pokes.into_iter().map(|poke| self.follow(lead, poke, &progress.marks)).collect::<Vec<_>>()
            };
            let outcomes: Vec<_> = batch.par_iter().map(follow).collect();
            progress.frames += batch.len() as u64;
            for outcome in outcomes.into_iter().flatten() {
                progress.take(outcome, Finder::Forced);
            }
            (self.report_progress)(progress.frames);
        }
    }

    /// Gives each variable that has a `range` each of its values, at a moment of the game.
    fn try_ranges(&self, progress: &mut Progress<'p>, end: u64) {
        let Some(snapshot) = progress.archive.iter().find(|at| at.standing == Standing::InLap).cloned() else {
            return;
        };
        let machine = snapshot.machine.thaw();
        let lead = Lead { index: 0, clock: machine.now().clock, standing: Standing::InLap, snapshot };
        let is_there = |subject: &crate::program::contract::Subject| is_paged_in(subject.place, &machine);
        for contract in self.plan.contracts.iter().filter(|contract| contract.subject.as_ref().is_none_or(is_there)) {
            let Rule::Range(range) = &contract.rule else { continue };
            let Some((address, size)) = range.variable() else { continue };
            let kind = if size == 2 { Kind::Word(address) } else { Kind::Byte(address) };
            // A wide range is tried at its ends, and at even steps between them.
            let step = range.count().div_ceil(256) as usize;
            let values: Vec<_> =
                range.values.clone().step_by(step).chain((step > 1).then_some(*range.values.end())).collect();
            let try_value = |&value: &i32| {
                let poke = self.poke(Source { clock: lead.clock, kind }, value, &machine, "tries its range");
                self.follow(&lead, poke, &progress.marks)
            };
            let outcomes: Vec<_> = values.par_iter().filter(|_| progress.frames < end).map(try_value).collect();
            for outcome in outcomes {
                progress.take(outcome, Finder::Forced);
            }
        }
    }

    /// The way that a branch has not gone yet.
    fn goal(&self, branch: usize, standing: Standing, marks: &[u8]) -> Option<Goal> {
        let entry = &self.code.instructions[branch];
        if !entry.instruction.form.is_conditional() {
            return Some(Goal::Elsewhere);
        }
        let is_new = |address: Address| {
            let place = self.plan.map.near(entry.place, address);
            let mut there = self.code.at(address);
            let index = there.clone().find(|&index| self.code.instructions[index].place == place).or(there.next());
            index.is_some_and(|index| marks[index] & wanted_mark(standing) == 0)
        };
        let never_calls = standing == Standing::InLap && entry.goal & !marks[branch] & CALLED != 0;
        if never_calls || entry.instruction.destination(entry.place.address).is_some_and(is_new) {
            return Some(Goal::Taken(true));
        }
        is_new(following(&entry.instruction, entry.place.address)).then_some(Goal::Taken(false))
    }

    /// One poke for a branch, and one for each new entry of a table.
    fn pokes_for(&self, lead: &Lead, goal: Goal, marks: &[u8]) -> Vec<Poke> {
        let course = &lead.snapshot.course;
        let branch = self.code.instructions[lead.index].place;
        let purpose = format!("takes the branch at {}", self.plan.map.describe(branch));
        let mut tried = Vec::new();
        for distance in LOOK_BACK {
            let mut before = unwatched(&lead.snapshot.machine);
            let from = TStates(lead.clock.0.saturating_sub(distance));
            let mut tracer = Tracer::new(self);
            let ran = before.run(Limit::clock(from), &mut ());
            let mut at_branch = before.clone();
            at_branch.watch_all(Watch::Execute, true);
            if ran.is_err()
                || at_branch.run(Limit::clock(lead.clock), &mut tracer).is_err()
                || at_branch.pc() != branch.address
            {
                return Vec::new();
            }
            for source in tracer.deciding(&at_branch) {
                if tried.contains(&source) {
                    continue;
                }
                tried.push(source);
                let mut trial = Trial::new(&before, course, source, branch, lead.clock);
                let values = match goal {
                    Goal::Taken(wanted) => {
                        let mut values = self.candidates(&trial).into_iter();
                        Vec::from_iter(values.find(|&value| trial.with(self, value).is_some_and(|way| way.0 == wanted)))
                    }
                    Goal::Elsewhere => self.other_entries(&mut trial, wanted_mark(lead.standing), marks),
                };
                if !values.is_empty() {
                    return values.into_iter().map(|value| self.poke(source, value, &trial.base, &purpose)).collect();
                }
            }
            if !tried.is_empty() {
                break;
            }
        }
        Vec::new()
    }

    /// The values that a source could have, the nearest first.
    fn candidates(&self, trial: &Trial) -> Vec<i32> {
        let held = trial.held;
        let mut values: Vec<i32> = match (trial.source.kind, self.declared(trial)) {
            (_, Some(values)) => values,
            (Kind::Word(_), _) => {
                let near = (held - 256..=held + 256).map(|value| value & 0xFFFF);
                near.chain((0..256).map(|high| high << 8 | held & 0xFF)).chain([0, 1, 0xFFFF]).collect()
            }
            _ => (0..256).collect(),
        };
        // For a port, near means with few keys changed.
        let is_port = matches!(trial.source.kind, Kind::Port(..));
        values
            .sort_by_key(|&value| (if is_port { (value ^ held).count_ones() } else { 0 }, value.abs_diff(held), value));
        values.dedup();
        let can_hold = |&value: &i32| match trial.source.kind {
            Kind::Word(address) => (0..).zip((value as u16).to_le_bytes()).all(|(offset, byte)| {
                let values = self.variables.values(trial.base.physical(Address(address.0.wrapping_add(offset))));
                values.contains(byte) || !values.contains((held >> (8 * offset)) as u8)
            }),
            _ => true,
        };
        values.retain(|value| *value != held && can_hold(value));
        values
    }

    /// All that a variable can hold, if a `range` says so or the program's stores do.
    fn declared(&self, trial: &Trial) -> Option<Vec<i32>> {
        let (Kind::Byte(address) | Kind::Word(address)) = trial.source.kind else { return None };
        let size = if matches!(trial.source.kind, Kind::Word(_)) { 2 } else { 1 };
        for (_, rule) in self.plan.rules() {
            let Rule::Range(range) = rule else { continue };
            let (start, own_size) = range.variable()?;
            if address.0.wrapping_sub(start.0) >= own_size && start.0.wrapping_sub(address.0) >= size {
                continue;
            }
            // The read may take only a half of the variable, or more than all of it.
            let mut copy = trial.base.clone();
            let is_allowed = |&value: &i32| {
                self.poke(trial.source, value, &trial.base, "").apply(&mut copy);
                inputs::value(&range.input, &copy).is_some_and(|held| range.allows(held))
            };
            let all = if (start, own_size) == (address, size) { range.values.clone() } else { 0..=255 };
            return Some(all.take(1024).map(|value| value & ((1 << (8 * size)) - 1)).filter(is_allowed).collect());
        }
        let physical = trial.base.physical(address);
        let values: Vec<_> = match (self.variables.words(physical), self.variables.values(physical)) {
            (Some(words), _) if size == 2 => words.iter().map(i32::from).collect(),
            (_, values) if size == 1 && values != ByteSet::ALL => values.iter().map(i32::from).collect(),
            _ => return None,
        };
        // A value that is none of them shows that something else writes there too.
        let is_lasting = |&value: &i32| match self.variables.fact(physical) {
            Fact::Variable(variable) if size == 1 => variable.lasting.contains(value as u8),
            _ => true,
        };
        values.contains(&trial.held).then(|| values.into_iter().filter(is_lasting).collect())
    }

    /// The values that send a computed jump to the entries of its table which have not run.
    fn other_entries(&self, trial: &mut Trial, mark: u8, marks: &[u8]) -> Vec<i32> {
        let held = trial.held;
        let directions = match (self.declared(trial), trial.source.kind) {
            (Some(values), _) => vec![(values, u32::MAX)],
            (None, Kind::Byte(_)) => {
                vec![((0..held).rev().collect(), WIDEST_STRIDE), ((held + 1..256).collect(), WIDEST_STRIDE)]
            }
            _ => Vec::new(),
        };
        let mut found: Vec<(usize, i32)> = Vec::new();
        for (values, widest_gap) in directions {
            let mut gap = 0;
            for value in values {
                let target = trial.with(self, value).and_then(|way| way.1).filter(|&index| self.is_entry(index));
                gap = if target.is_some() { 0 } else { gap + 1 };
                if gap >= widest_gap {
                    break;
                }
                let is_new = |index: &usize| marks[*index] & mark == 0 && found.iter().all(|known| known.0 != *index);
                found.extend(target.filter(is_new).map(|index| (index, value)));
            }
        }
        found.into_iter().map(|entry| entry.1).collect()
    }

    /// Whether a table could name an instruction, or it is one of a table of jumps.
    fn is_entry(&self, index: usize) -> bool {
        let entry = &self.code.instructions[index];
        let form = entry.instruction.form;
        self.pointers.contains(&entry.place.address) || form.control() == Control::Jump && !form.is_conditional()
    }

    fn poke(&self, source: Source, value: i32, machine: &Machine, purpose: &str) -> Poke {
        let at = |address: Address| Box::new(Term::Number(address.0.into()));
        let name = |address| self.plan.map.name(place_at(machine, address));
        let (input, name, shown, delay) = match source.kind {
            Kind::Byte(address) => (Term::Byte(at(address)), format!("({address})"), format!("({})", name(address)), 0),
            Kind::Word(address) => {
                (Term::Word(at(address)), format!("{{{address}}}"), format!("{{{}}}", name(address)), 0)
            }
            // The register gets the value once the IN has ended.
            Kind::Port(port, register) => (Term::Register(register), register.to_string(), format!("port {port}"), 1),
        };
        let input = Given { name, input, values: value..=value };
        Poke { clock: TStates(source.clock.0 + delay), input, purpose: format!("{purpose} with {shown} = {value}") }
    }

    /// Runs on from a poke, for as long as that finds something new.
    fn follow(&self, lead: &Lead<'p>, poke: Poke, marks: &[u8]) -> Outcome<'p> {
        let mut walk = Walk::new(self, &lead.snapshot, marks, Finder::Forced);
        walk.poke(poke);
        let mut last_news = (walk.laps(), walk.frame());
        let mut last_lap = last_news;
        while !walk.has_ended {
            let news = walk.outcome.marks.news;
            // A path that is far from any lap needs no close look.
            walk.go(LEG_FRAMES.max((walk.frame() - last_lap.1) / 2));
            let now = (walk.laps(), walk.frame());
            last_news = if walk.outcome.marks.news > news { now } else { last_news };
            last_lap = if now.0 > last_lap.0 { now } else { last_lap };
            let is_quiet = now.1 >= last_news.1 + 3 * LEG_FRAMES
                && (!self.has_laps || lead.standing == Standing::Outside && now.0 == last_news.0);
            if now.0 >= last_news.0 + QUIET_LAPS || is_quiet || walk.outcome.frames > 4 * LONGEST_PATH {
                break;
            }
            if now.1 >= last_lap.1.max(last_news.1) + LONGEST_PATH {
                walk.report_open_lap(IncidentKind::NotJudged(DOES_NOT_RETURN));
                break;
            }
        }
        walk.outcome
    }
}

fn wanted_mark(standing: Standing) -> u8 {
    if standing == Standing::InLap { IN_LAP } else { RAN }
}

/// Runs from one source to its branch, again and again.
struct Trial {
    source: Source,
    /// Where the poke is made, and what the source gives there.
    base: Machine,
    held: i32,
    scratch: Machine,
    branch: Place,
    /// How often the branch is passed on the way to the pass that is meant, and when that is.
    passes: u32,
    clock: TStates,
}

impl Trial {
    fn new(before: &Machine, course: &Course, source: Source, branch: Place, clock: TStates) -> Self {
        let mut base = before.clone();
        base.set_timeline(course.keys.clone());
        let is_port = matches!(source.kind, Kind::Port(..));
        // The run has been made before, so it cannot fault.
        _ = base.run(Limit::clock(TStates(source.clock.0 + u64::from(is_port))), &mut ());
        let held = match source.kind {
            Kind::Byte(address) => base.peek(address).into(),
            Kind::Word(address) => base.peek_word(address).into(),
            Kind::Port(_, register) => base.register(register).into(),
        };
        base.watch(branch.address, Watch::Execute, true);
        let mut scratch = base.clone();
        let mut counter = Passes { branch, left: u32::MAX };
        _ = scratch.run(Limit::clock(clock), &mut counter);
        Self { source, base, held, scratch, branch, passes: u32::MAX - counter.left, clock }
    }

    /// Whether the branch is then taken, and which instruction comes after it. `None` if it is not reached.
    fn with(&mut self, explorer: &Explorer, value: i32) -> Option<(bool, Option<usize>)> {
        let machine = &mut self.scratch;
        machine.reset_to(&self.base);
        explorer.poke(self.source, value, machine, "").apply(machine);
        let mut counter = Passes { branch: self.branch, left: self.passes };
        if machine.run(Limit::clock(TStates(self.clock.0 + DETOUR)), &mut counter) != Ok(Stop::Requested) {
            return None;
        }
        let is_taken = inputs::is_taken(&machine.instruction_at(machine.pc()), machine);
        machine.run(Limit::clock(TStates(machine.now().clock.0 + 1)), &mut ()).ok()?;
        Some((is_taken, explorer.code.shown(machine, machine.pc())))
    }
}

/// Lets a branch be passed so often, and stops at the next arrival.
struct Passes {
    branch: Place,
    left: u32,
}

impl Observer for Passes {
    fn instruction(&mut self, machine: &mut Machine) {
        if machine.pc() == self.branch.address && is_paged_in(self.branch, machine) {
            match self.left.checked_sub(1) {
                Some(left) => self.left = left,
                None => machine.stop(),
            }
        }
    }
}
