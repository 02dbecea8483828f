//! Finds the main loop of a game that has no contracts: the outermost loop whose rounds run the most code.

use std::sync::Arc;

use fastrand::Rng;
use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use super::depth::Depth;
use super::player::Player;
use super::walk::Snapshot;
use super::{Course, Explorer};
use crate::analysis::source_map::is_paged_in;
use crate::isa::Control;
use crate::program::contract::Place;
use crate::program::{Address, Symbol, TStates};
use crate::sim::{Interrupt, Limit, Machine, Moment, Observer, Stop, Watch};
use crate::timing::run::{Monitor, Standing};

const MOST_MOMENTS: usize = 32;
/// How long each moment is followed, on a machine as fast as a Spectrum.
const T_STATES_FOLLOWED: u64 = 8_000_000;
const FEWEST_FRAMES: u64 = 40;
const FEWEST_ROUNDS: usize = 6;
/// In T-states. A quicker loop that never waits is a menu's or a routine's, and a budget on it would say nothing.
const SHORTEST_ROUND: u64 = 10_000;
const MOST_ROUNDS_KEPT: usize = 2000;

#[derive(Clone, Debug)]
pub struct MainLoop {
    pub head: Place,
    pub label: Symbol,
    /// The length of a usual round, in T-states and in frames.
    pub t_states: u64,
    pub frames: f64,
    /// Nearly every round has a wait.
    pub waits: bool,
}

/// The loop that the program is in soon after a moment of play.
struct Found {
    /// The labels that could be its head.
    heads: Vec<MainLoop>,
    /// The heads of slow loops in the routines that it calls.
    inner: Vec<Place>,
    /// The instructions that its rounds run.
    code: Vec<usize>,
    course: Course,
    end: u64,
}

struct Candidate {
    main_loop: MainLoop,
    /// The greatest is the likeliest main loop.
    rank: (u64, std::cmp::Reverse<usize>, u64, usize),
    /// Of calls.
    depth: usize,
    /// The T-states of all its usual rounds.
    covered: u64,
}

/// One arrival at the head of a loop.
#[derive(Clone, Copy)]
struct Round {
    at: Moment,
    waits: u64,
    /// How many instructions had been followed.
    step: u64,
}

impl<'p> Explorer<'p> {
    pub(super) fn main_loop(&self, moments: &[Arc<Snapshot<'p>>], player: &Player) -> Option<MainLoop> {
        let stride = moments.len().div_ceil(MOST_MOMENTS).max(1);
        let moments: Vec<_> = moments.iter().rev().step_by(stride).collect();
        let found: Vec<_> = moments.par_iter().filter_map(|moment| self.loop_at(moment, player)).collect();
        let mut code = HashMap::<_, HashSet<usize>>::default();
        for one in &found {
            code.entry(one.heads[0].head).or_default().extend(&one.code);
        }
        let size = |found: &Found| code[&found.heads[0].head].len();
        let sightings = |own: &Found| {
            let head = own.heads[0].head;
            found.iter().filter(move |other| other.heads[0].head == head).map(|other| other.end)
        };
        // An intro can run more code than the game, but play leaves it for good long before the game begins.
        let is_intro = |own: &Found| {
            let last = sightings(own).max();
            found
                .iter()
                .any(|other| 3 * size(other) >= 2 * size(own) && sightings(other).min() > last.map(|end| 2 * end))
        };
        // At some moments, the loop around it is too slow to be seen.
        let is_inner = |own: &Found| found.iter().any(|other| other.inner.contains(&own.heads[0].head));
        let best =
            found.iter().filter(|own| !is_intro(own)).max_by_key(|own| (!is_inner(own), size(own), own.code.len()))?;
        Some(self.entered_at(best).unwrap_or(&best.heads[0]).clone())
    }

    /// Many labels can be passed once in each round. The head is the one by which the program came into the loop.
    fn entered_at<'f>(&self, found: &'f Found) -> Option<&'f MainLoop> {
        let mut machine = self.start.clone();
        for main_loop in &found.heads {
            machine.watch(main_loop.head.address, Watch::Execute, true);
        }
        let mut arrivals = Arrivals { heads: &found.heads, seen: vec![Vec::new(); found.heads.len()] };
        found.course.run(&mut machine, Limit::frame(found.end), &mut arrivals).ok()?;
        // Some of them may also be passed in a menu. So only the first whole round counts.
        let all_seen = arrivals.seen.iter().filter_map(|clocks| clocks.first()).max()?;
        let since = all_seen.saturating_sub(2 * found.heads[0].t_states);
        let first = |clocks: &Vec<u64>| clocks.iter().copied().find(|&clock| clock >= since).unwrap_or(u64::MAX);
        found.heads.iter().zip(&arrivals.seen).min_by_key(|(_, clocks)| first(clocks)).map(|pair| pair.0)
    }

    fn loop_at(&self, moment: &Snapshot<'p>, player: &Player) -> Option<Found> {
        let mut machine = moment.machine.thaw();
        let frame = u64::from(machine.timing().frame());
        let first = machine.now().frame + 1;
        let end = first + (T_STATES_FOLLOWED / frame).max(FEWEST_FRAMES);
        // A few keys make the game do more. Many would soon pause or end it.
        let keys = player.press(first..first + 10, 0, Standing::Outside, 0, &mut Rng::with_seed(first));
        let course = Course { keys: moment.course.keys.continued(&keys), pokes: Vec::new() };
        machine.set_timeline(course.keys.clone());
        machine.watch_all(Watch::Execute, true);
        let mut finder = LoopFinder {
            explorer: self,
            monitor: moment.monitor.clone(),
            depth: Depth::new(),
            last_seen: vec![0; self.code.instructions.len()],
            step: 0,
            jump: None,
            rounds: HashMap::default(),
        };
        while finder.monitor.ending.is_none() && machine.run(Limit::frame(end), &mut finder) == Ok(Stop::Requested) {}
        let LoopFinder { rounds, last_seen, .. } = finder;
        let judge = |(&(head, depth), rounds): (&(usize, usize), &Vec<Round>)| {
            let label = self.code.instructions[head].label?;
            let mut lengths: Vec<_> = rounds.windows(2).map(|pair| pair[1].at.clock.0 - pair[0].at.clock.0).collect();
            lengths.sort_unstable();
            let usual = *lengths.get(lengths.len() / 2).filter(|_| rounds.len() >= FEWEST_ROUNDS)?;
            // An inner loop has many short rounds, and a long gap in each round of the loop around it.
            let in_usual_rounds: u64 = lengths.iter().filter(|&&length| length <= 4 * usual).sum();
            let with_waits = rounds.windows(2).filter(|pair| pair[1].waits > pair[0].waits).count();
            let main_loop = MainLoop {
                head: self.code.instructions[head].place,
                label: label.clone(),
                t_states: usual,
                frames: usual as f64 / frame as f64,
                waits: 10 * with_waits >= 9 * lengths.len(),
            };
            let rank = (in_usual_rounds / (8 * frame), std::cmp::Reverse(depth), usual, head);
            let is_long = main_loop.waits || usual >= SHORTEST_ROUND;
            let candidate = Candidate { rank, depth, covered: in_usual_rounds, main_loop };
            (is_long && 2 * in_usual_rounds > lengths.iter().sum()).then_some(candidate)
        };
        let mut candidates: Vec<_> = rounds.iter().filter_map(judge).collect();
        candidates.sort_by_key(|candidate| std::cmp::Reverse(candidate.rank));
        // The run cuts the first and the last round of each loop. So a slow loop covers less of it than one inside it.
        let most_covered = candidates.first()?.covered;
        let covering = candidates.iter().enumerate().filter(|(_, one)| 4 * one.covered >= 3 * most_covered);
        let (outermost, _) = covering.min_by_key(|(_, one)| one.depth)?;
        candidates[..=outermost].rotate_right(1);
        let main_loop = candidates[0].main_loop.clone();
        let depth = candidates[0].depth;
        let inner = candidates.extract_if(.., |other| other.depth > depth).map(|other| other.main_loop.head).collect();
        candidates.retain(|other| 5 * other.main_loop.t_states >= 4 * main_loop.t_states);
        let is_head =
            |&(&(head, _), _): &(&(usize, usize), &Vec<Round>)| self.code.instructions[head].place == main_loop.head;
        let since = rounds.iter().filter(is_head).map(|(_, rounds)| rounds[0].step).min()?;
        let until = rounds.iter().filter(is_head).map(|(_, rounds)| rounds[rounds.len() - 1].step).max()?;
        // What ran again after the last round is left out too, unless the run ended in that round.
        let is_running = until + 2 * (until - since) / FEWEST_ROUNDS as u64 > last_seen.iter().copied().max()?;
        let code = (0..last_seen.len())
            .filter(|&index| last_seen[index] >= since && (is_running || last_seen[index] <= until));
        let heads = candidates.into_iter().map(|candidate| candidate.main_loop).collect();
        Some(Found { heads, inner, code: code.collect(), course, end })
    }
}

/// By head, the clocks at which it was reached.
struct Arrivals<'a> {
    heads: &'a [MainLoop],
    seen: Vec<Vec<u64>>,
}

impl Observer for Arrivals<'_> {
    fn instruction(&mut self, machine: &mut Machine) {
        let is_here = |one: &MainLoop| one.head.address == machine.pc() && is_paged_in(one.head, machine);
        if let Some(index) = self.heads.iter().position(is_here) {
            self.seen[index].push(machine.now().clock.0);
        }
        if self.seen.iter().all(|clocks| !clocks.is_empty()) {
            machine.stop();
        }
    }
}

struct LoopFinder<'a, 'p> {
    explorer: &'a Explorer<'p>,
    monitor: Monitor<'p>,
    depth: Depth,
    /// By instruction, the step at which it last ran.
    last_seen: Vec<u64>,
    step: u64,
    /// The last instruction, if it was a jump.
    jump: Option<Address>,
    /// By the target of a jump back, and the depth of calls there.
    rounds: HashMap<(usize, usize), Vec<Round>>,
}

impl Observer for LoopFinder<'_, '_> {
    fn instruction(&mut self, machine: &mut Machine) {
        let pc = machine.pc();
        self.monitor.instruction(machine);
        self.depth.instruction(&self.explorer.plan.map, machine);
        self.step += 1;
        let has_jumped_back = self.jump.take().is_some_and(|from| pc <= from);
        let Some(index) = self.explorer.code.shown(machine, pc) else { return };
        self.last_seen[index] = self.step;
        let key = (index, self.depth.get());
        let is_head =
            has_jumped_back || self.explorer.code.instructions[index].label.is_some() && self.rounds.contains_key(&key);
        if is_head && !self.depth.is_in_handler(machine) {
            let rounds = self.rounds.entry(key).or_default();
            if rounds.len() < MOST_ROUNDS_KEPT {
                rounds.push(Round { at: machine.now(), waits: self.monitor.pace.waits, step: self.step });
            }
        }
        let form = self.explorer.code.instructions[index].instruction.form;
        self.jump = (form.control() == Control::Jump).then_some(pc);
    }

    fn halt(&mut self, machine: &mut Machine) {
        self.monitor.halt(machine);
    }

    fn interrupt_raised(&mut self, machine: &mut Machine, at: Moment) {
        self.monitor.interrupt_raised(machine, at);
    }

    fn interrupt(&mut self, machine: &mut Machine, interrupt: &Interrupt) {
        self.monitor.interrupt(machine, interrupt);
        self.depth.interrupt(&self.explorer.plan.map, machine, interrupt);
    }

    fn frame(&mut self, machine: &mut Machine, length: TStates) {
        self.monitor.frame(machine, length);
    }
}
