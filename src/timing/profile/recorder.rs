//! Follows a run instruction by instruction, and books each clock.
//!
//! Invariant: time is booked when the next event comes, to the instruction and the call stack of the one before.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::{Figures, Frame, Profile, Routine, Source};
use crate::analysis::calls::{Calls, Change};
use crate::analysis::polls::Poll;
use crate::analysis::source_map::{is_paged_in, place_at};
use crate::program::contract::Place;
use crate::program::{Address, Symbol, TStates};
use crate::sim::{Interrupt, Machine, Moment, Observer, Watch};
use crate::timing::plan::Plan;

const WORST_FRAMES: usize = 5;

/// The routines that are no code of the program's, and the root of the tree of calls.
const HALTED: usize = 0;
const INTERRUPT: usize = 1;
const ROOT: usize = 0;

pub struct Recorder<'p> {
    plan: &'p Plan<'p>,
    /// The frame at which the run ends, once `from` has been reached.
    pub end: Option<u64>,
    calls: Calls,
    /// For each frame of `calls`: its node, the spot of its call, and whether a routine called a part of itself.
    nodes_called: Vec<(usize, Option<usize>, bool)>,
    nodes: Vec<Node>,
    children: HashMap<(usize, usize), usize>,
    routines: Vec<Routine>,
    routines_by_name: HashMap<String, usize>,
    spots: Vec<Spot>,
    /// For each byte of memory, the last spot that it was run as, counted from 1.
    spot_at: Vec<u32>,
    spots_by_place: HashMap<(u32, Address), usize>,
    running: Running,
    frame: Frame,
    shares: Vec<u32>,
    frames: Vec<Frame>,
    worst: Vec<usize>,
}

struct Node {
    parent: usize,
    routine: usize,
    own: u64,
}

/// An address from which an instruction has been run.
struct Spot {
    place: Place,
    text: String,
    routine: usize,
    /// The routine's label is here.
    is_entry: bool,
    is_idle: bool,
    figures: Figures,
}

#[derive(Clone, Copy, Default)]
struct Running {
    spot: Option<usize>,
    node: usize,
    is_idle: bool,
    /// When it began; and up to when, and which count of waits, it has been booked.
    began: u64,
    booked: u64,
    waited: u64,
}

impl<'p> Recorder<'p> {
    pub fn new(plan: &'p Plan<'p>, machine: &Machine) -> Self {
        let (nodes_called, children, routines, routines_by_name, spots, spots_by_place) = Default::default();
        let (running, frame, shares, frames, worst) = Default::default();
        let (nodes, spot_at) =
            (vec![Node { parent: ROOT, routine: INTERRUPT, own: 0 }], vec![0; machine.memory().len()]);
        let mut recorder = Self {
            plan,
            end: None,
            calls: Calls::new(),
            nodes_called,
            nodes,
            children,
            routines,
            routines_by_name,
            spots,
            spot_at,
            spots_by_place,
            running,
            frame,
            shares,
            frames,
            worst,
        };
        ["[halt]", "[interrupt]"].into_iter().for_each(|name| _ = recorder.routine_named(name.into(), None));
        recorder
    }

    pub fn begin(&mut self, machine: &mut Machine) {
        let now = machine.now();
        (self.end, self.frame.number) = (Some(now.frame + u64::from(self.plan.frames)), now.frame);
        self.running = Running { booked: now.clock.0, waited: machine.waited().0, ..Running::default() };
        machine.watch_all(Watch::Execute, true);
    }

    fn routine_named(&mut self, name: String, origin: Option<crate::source::Origin>) -> usize {
        *self.routines_by_name.entry(name.clone()).or_insert_with(|| {
            self.routines.push(Routine { name, origin, figures: Figures::default(), idle: 0 });
            self.shares.push(0);
            self.routines.len() - 1
        })
    }

    #[inline]
    fn spot(&mut self, machine: &Machine, address: Address) -> usize {
        let physical = machine.physical(address).0;
        match (self.spot_at[physical as usize] as usize).checked_sub(1) {
            Some(spot) if self.spots[spot].place.address == address => spot,
            _ => self.find_spot(machine, address, physical),
        }
    }

    /// Code with no label before it is named by the call that led to it.
    fn find_spot(&mut self, machine: &Machine, address: Address, physical: u32) -> usize {
        let spot = self.spots_by_place.get(&(physical, address)).copied().unwrap_or_else(|| {
            let (place, map) = (place_at(machine, address), &self.plan.map);
            let (label, entry) = (map.label_before(place), self.calls.frames().last().map(|frame| frame.entry));
            // Code that the program has unpacked over data has nothing to do with that data's label.
            let is_unpacked = map.line(place).is_some_and(|line| !line.is_code)
                && map.instruction(place) != Some(machine.instruction_at(address));
            let is_called = |label: &&Symbol| entry.is_some_and(|entry| label.value == i32::from(entry.0));
            let label = label.filter(|label| !is_unpacked || is_called(label));
            let name = match (label, entry) {
                (None, None) if is_unpacked => "[unpacked code]".into(),
                _ if machine.is_rom(address) && map.line(place).is_none() => "[ROM]".into(),
                (Some(label), _) => label.name.clone(),
                (None, Some(entry)) => entry.to_string(),
                (None, None) => "[start]".into(),
            };
            let (routine, instruction) =
                (self.routine_named(name, label.and_then(|label| label.origin)), machine.instruction_at(address));
            let is_idle = Poll::is_idle(map, place);
            self.spots.push(Spot {
                place,
                text: instruction.to_string(),
                routine,
                is_entry: label.is_none_or(|label| label.value == i32::from(address.0)),
                is_idle,
                figures: Figures::default(),
            });
            *self.spots_by_place.entry((physical, address)).or_insert(self.spots.len() - 1)
        });
        self.spot_at[physical as usize] = spot as u32 + 1;
        spot
    }

    fn child(&mut self, parent: usize, routine: usize) -> usize {
        *self.children.entry((parent, routine)).or_insert_with(|| {
            self.nodes.push(Node { parent, routine, own: 0 });
            self.nodes.len() - 1
        })
    }

    /// The node of the innermost call, or one below it for code that was jumped to.
    #[inline]
    fn node_for(&mut self, routine: usize) -> usize {
        let (called, last) = (self.nodes_called.last().map_or(ROOT, |called| called.0), &self.nodes[self.running.node]);
        match () {
            () if called != ROOT && self.nodes[called].routine == routine => called,
            () if self.running.node != ROOT && (last.parent, last.routine) == (called, routine) => self.running.node,
            () => self.child(called, routine),
        }
    }

    #[inline]
    fn book(&mut self, clock: u64, waited: u64) {
        let Running { spot, node, is_idle, .. } = self.running;
        let (time, lost) = (clock.saturating_sub(self.running.booked), waited - self.running.waited);
        (self.running.booked, self.running.waited) = (self.running.booked + time, waited);
        self.nodes[node].own += time;
        let (routine, lost) = (self.nodes[node].routine, lost.min(time));
        self.routines[routine].figures.waited += lost;
        if is_idle {
            self.routines[routine].idle += time
        } else {
            self.shares[routine] += time as u32
        }
        if let Some(figures) = spot.map(|spot| &mut self.spots[spot].figures) {
            (figures.own, figures.waited) = (figures.own + time, figures.waited + lost);
        }
    }

    /// Ends what was running, and follows the call or return that it made.
    #[inline]
    fn end_instruction(&mut self, machine: &Machine, pc: Address, sp: u16, clock: u64) {
        self.book(clock, machine.waited().0);
        let site = self.running.spot.take();
        site.into_iter().for_each(|spot| self.spots[spot].figures.count(clock - self.running.began));
        let change = self.calls.change(&self.plan.map, machine, pc, sp);
        if let Change::Returned(depth) | Change::Restarted(_, depth) = change {
            while self.nodes_called.len() > depth {
                self.end_call(clock, change == Change::Returned(depth), self.nodes_called.len() == depth + 1);
            }
        }
        if let Change::Called(_) | Change::Restarted(..) = change {
            let caller = site.map_or(ROOT, |site| self.node_for(self.spots[site].routine));
            self.calls.begin(machine, pc, sp, clock);
            let callee = self.spot(machine, pc);
            let node = self.child(caller, self.spots[callee].routine);
            let is_inner = self.nodes[caller].routine == self.spots[callee].routine && !self.spots[callee].is_entry;
            self.nodes_called.push((node, site, is_inner));
        }
    }

    fn end_call(&mut self, clock: u64, has_returned: bool, is_outermost: bool) {
        let (Some(frame), Some((node, site, is_inner))) =
            (self.calls.frames().last().copied(), self.nodes_called.pop())
        else {
            return;
        };
        let time = clock - frame.began - frame.interrupted;
        if has_returned && !is_inner {
            self.routines[self.nodes[node].routine].figures.count(time);
        }
        let is_recursive = self.nodes_called.iter().any(|called| called.1 == site);
        site.filter(|_| !is_recursive).into_iter().for_each(|site| self.spots[site].figures.total += time);
        self.calls.end(clock, has_returned && is_outermost);
    }

    #[inline]
    fn start(&mut self, spot: Option<usize>, node: usize, is_idle: bool, at: Moment) {
        self.running = Running { spot, node, is_idle, began: at.clock.0, ..self.running };
        let routine = self.nodes[node].routine;
        if self.frame.timeline.last().is_none_or(|last| (last.1, last.2) != (routine, is_idle)) {
            self.frame.timeline.push((at.t, routine, is_idle));
        }
    }

    fn end_frame(&mut self, length: u32) {
        let next = Frame { number: self.frame.number + 1, ..Frame::default() };
        let mut frame = std::mem::replace(&mut self.frame, next);
        frame.shares = self.shares.iter_mut().map(std::mem::take).enumerate().filter(|share| share.1 > 0).collect();
        frame.shares.sort_by_key(|share| std::cmp::Reverse(share.1));
        (frame.length, frame.busy) = (length, frame.shares.iter().map(|share| share.1).sum());
        self.frame.timeline.extend(frame.timeline.last().map(|&(_, routine, is_idle)| (0, routine, is_idle)));
        self.worst
            .insert(self.worst.partition_point(|&index| self.frames[index].busy >= frame.busy), self.frames.len());
        self.frames.push(frame);
        self.worst
            .drain(WORST_FRAMES.min(self.worst.len())..)
            .for_each(|index| self.frames[index].timeline = Vec::new());
    }

    pub fn finish(mut self, machine: &Machine) -> Profile {
        let now = machine.now();
        if self.end.is_some_and(|end| now.frame < end) {
            self.book(now.clock.0, machine.waited().0);
            self.end_frame(machine.timing().frame());
        }
        let mut stacks = Vec::new();
        for (index, node) in self.nodes.iter().enumerate().filter(|(index, node)| *index != ROOT && node.own > 0) {
            let path = std::iter::successors(Some(index), |&index| {
                Some(self.nodes[index].parent).filter(|&parent| parent != ROOT)
            });
            let mut stack: Vec<_> = path.map(|index| self.nodes[index].routine).collect();
            stack.reverse();
            self.routines[node.routine].figures.own += node.own;
            std::collections::BTreeSet::from_iter(&stack)
                .into_iter()
                .for_each(|&routine| self.routines[routine].figures.total += node.own);
            stacks.push((stack, node.own));
        }
        let (map, mut lines) = (&self.plan.map, BTreeMap::<_, Figures>::new());
        for spot in &self.spots {
            let origin = map.origin(spot.place);
            let written =
                origin.map(|origin| String::from_utf8_lossy(map.program.sources.file(origin.file).line(origin.line)));
            let text = written.map(|text| text.split_whitespace().collect::<Vec<_>>().join(" "));
            let text = text
                .filter(|text| !text.is_empty())
                .unwrap_or_else(|| if origin.is_some() { String::new() } else { spot.text.clone() });
            let figures = Figures { total: spot.figures.total + spot.figures.own, ..spot.figures };
            lines.entry(Source { origin, place: map.describe(spot.place), text }).or_default().add(&figures);
        }
        let idle: std::collections::BTreeSet<_> =
            self.spots.iter().filter(|spot| spot.is_idle).map(|spot| map.describe(spot.place)).collect();
        let mut lines = Vec::from_iter(lines);
        lines.sort_by_key(|(source, figures)| (idle.contains(&source.place), std::cmp::Reverse(figures.own)));
        Profile {
            target: self.plan.target.name().into(),
            family: self.plan.target.family,
            timing: machine.timing().clone(),
            t_states: stacks.iter().map(|stack| stack.1).sum(),
            routines: self.routines,
            lines,
            frames: self.frames,
            worst: self.worst,
            stacks,
            breakdown: None,
            stand_in: machine.stand_in().map(|(_, cost)| cost),
        }
    }
}

impl Observer for Recorder<'_> {
    #[inline]
    fn instruction(&mut self, machine: &mut Machine) {
        if self.end.is_none() {
            if !self.plan.from.is_some_and(|from| from.address == machine.pc() && is_paged_in(from, machine)) {
                return;
            }
            self.begin(machine);
        }
        let (pc, now) = (machine.pc(), machine.now());
        self.end_instruction(machine, pc, machine.cpu().sp(), now.clock.0);
        let spot = self.spot(machine, pc);
        let node = self.node_for(self.spots[spot].routine);
        self.start(Some(spot), node, self.spots[spot].is_idle, now);
        self.calls.watch(machine);
    }

    fn halt(&mut self, machine: &mut Machine) {
        if self.end.is_some() {
            self.end_instruction(machine, machine.pc(), machine.cpu().sp(), machine.now().clock.0);
            let node = self.child(self.nodes_called.last().map_or(ROOT, |called| called.0), HALTED);
            self.start(None, node, true, machine.now());
        }
    }

    fn interrupt(&mut self, machine: &mut Machine, interrupt: &Interrupt) {
        if self.end.is_some() {
            self.end_instruction(machine, interrupt.return_address, interrupt.stack.0, interrupt.at.clock.0);
            let entry = self.child(ROOT, INTERRUPT);
            self.start(None, entry, false, interrupt.at);
            self.calls.begin_interrupt(machine, interrupt);
            let handler = (!interrupt.stand_in).then(|| self.spot(machine, machine.pc()));
            let node = handler.map_or(entry, |handler| self.child(entry, self.spots[handler].routine));
            self.nodes_called.push((node, None, false));
            if interrupt.stand_in {
                self.end_call(machine.now().clock.0, true, true);
            }
        }
    }

    fn frame(&mut self, machine: &mut Machine, length: TStates) {
        if self.end.is_some() {
            let now = machine.now();
            self.book(now.clock.0.saturating_sub(now.t.into()), self.running.waited);
            self.end_frame(length.0 as u32);
        }
    }
}
