//! Follows a run instruction by instruction, and books each clock.
//!
//! Invariant: time is booked when the next event comes, to the instruction and the call stack of the one before.

mod summary;

use foldhash::HashMap;

use super::owners::Owners;
use super::{Figures, Node, Period, Routine};
use crate::analysis::calls::{Calls, Change};
use crate::analysis::polls::Poll;
use crate::analysis::source_map::{is_paged_in, place_at};
use crate::program::contract::Place;
use crate::program::{Address, Symbol, TStates};
use crate::sim::{Interrupt, Machine, Moment, Observer, Watch, firmware_addresses};
use crate::timing::plan::Plan;
use crate::timing::run::Interval;

/// The routines that are no code of the program's, and the root of the tree of calls.
const HALTED: usize = 0;
const INTERRUPT: usize = 1;
const ROOT: usize = 0;

pub struct Recorder<'a, 'p> {
    plan: &'a Plan<'p>,
    owners: &'a Owners<'p>,
    keeps_timeline: bool,
    /// The frame at which the run ends, once `from` has been reached.
    pub end: Option<u64>,
    calls: Calls,
    /// One for each frame of `calls`.
    nodes_called: Vec<Call>,
    nodes: Vec<Node>,
    children: HashMap<(usize, usize), usize>,
    routines: Vec<Routine>,
    routines_by_name: HashMap<String, usize>,
    spots: Vec<Spot>,
    /// For each byte of memory, the last spot that it was run as, counted from 1.
    spot_at: Vec<u32>,
    spots_by_place: HashMap<(u32, Address), usize>,
    running: Running,
    /// By routine, the clocks so far in which it did not idle.
    busy: Vec<u64>,
    /// When the frame began, and `busy` then.
    frame_began: Moment,
    before_frame: Vec<u64>,
    frames: Vec<Period>,
    /// The laps that have not ended, and `busy` as the first of them began.
    coming_laps: &'a [Interval],
    before_lap: Option<Vec<u64>>,
    /// The clock at which a lap next begins or ends.
    next_boundary: u64,
    laps: Vec<Period>,
    timeline: Vec<(Moment, usize, bool)>,
}

struct Call {
    node: usize,
    /// The spot of the call instruction.
    site: Option<usize>,
    /// A routine has called a part of itself.
    is_inner: bool,
    /// The clocks that it took before the lap began.
    earlier: u64,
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

impl<'a, 'p> Recorder<'a, 'p> {
    pub fn new(plan: &'a Plan<'p>, owners: &'a Owners<'p>, laps: &'a [Interval], machine: &Machine) -> Self {
        let mut recorder = Self {
            plan,
            owners,
            keeps_timeline: false,
            end: None,
            calls: Calls::new(),
            nodes_called: Vec::new(),
            nodes: vec![Node { parent: ROOT, routine: INTERRUPT, ..Node::default() }],
            children: HashMap::default(),
            routines: Vec::new(),
            routines_by_name: HashMap::default(),
            spots: Vec::new(),
            spot_at: vec![0; machine.memory().len()],
            spots_by_place: HashMap::default(),
            running: Running::default(),
            busy: Vec::new(),
            frame_began: Moment::default(),
            before_frame: Vec::new(),
            frames: Vec::new(),
            coming_laps: laps,
            before_lap: None,
            next_boundary: 0,
            laps: Vec::new(),
            timeline: Vec::new(),
        };
        for name in ["[halt]", "[interrupt]"] {
            recorder.routine_named(name.into(), None);
        }
        recorder
    }

    pub fn begin(&mut self, machine: &mut Machine) {
        let now = machine.now();
        self.end = Some(now.frame + u64::from(self.plan.frames));
        self.frame_began = now;
        self.running = Running { booked: now.clock.0, waited: machine.waited().0, ..Running::default() };
        self.coming_laps = &self.coming_laps[self.coming_laps.partition_point(|lap| lap.from.clock < now.clock)..];
        self.pass_boundaries(now.clock.0);
        if machine.cpu().halted {
            self.start_halt(now);
        }
        machine.watch_all(Watch::Execute, true);
    }

    pub fn begin_endless(&mut self, machine: &mut Machine) {
        self.begin(machine);
        self.end = Some(u64::MAX);
    }

    /// Forgets all figures, but not the calls that are under way. A timeline is kept from here on.
    pub fn begin_lap(&mut self, machine: &Machine) {
        let now = machine.now();
        self.book(now.clock.0, machine.waited().0);
        for node in &mut self.nodes {
            *node = Node { parent: node.parent, routine: node.routine, ..Node::default() };
        }
        for routine in &mut self.routines {
            routine.figures = Figures::default();
            routine.idle = 0;
        }
        for spot in &mut self.spots {
            spot.figures = Figures::default();
        }
        let mut interrupted = 0;
        for (call, frame) in self.nodes_called.iter_mut().zip(self.calls.frames()).rev() {
            interrupted += frame.interrupted;
            call.earlier = (now.clock.0 - frame.began).saturating_sub(interrupted);
        }
        self.frames.clear();
        self.frame_began = now;
        self.before_frame.clone_from(&self.busy);
        self.keeps_timeline = true;
        self.timeline.push((now, self.nodes[self.running.node].routine, self.running.is_idle));
    }

    /// For a run with no end: the timeline since the last call. Its frames are forgotten.
    pub fn take_timeline(&mut self) -> Vec<(Moment, usize, bool)> {
        self.frames.clear();
        std::mem::take(&mut self.timeline)
    }

    pub fn routines(&self) -> &[Routine] {
        &self.routines
    }

    fn routine_named(&mut self, name: String, origin: Option<crate::source::Origin>) -> usize {
        *self.routines_by_name.entry(name.clone()).or_insert_with(|| {
            self.routines.push(Routine { name, origin, figures: Figures::default(), idle: 0 });
            self.busy.push(0);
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
            let map = &self.plan.map;
            let place = place_at(machine, address);
            let label = map.label_before(place);
            let entry = self.calls.frames().last().map(|frame| frame.entry);
            // Code that the program has unpacked over data has nothing to do with that data's label.
            let is_unpacked = map.line(place).is_some_and(|line| !line.is_code)
                && map.instruction(place) != Some(machine.instruction_at(address));
            let is_called = |label: &&Symbol| entry.is_some_and(|entry| label.value == i32::from(entry.0));
            // The firmware's jump blocks lie above the program, and are no part of its last routine.
            let is_firmware = map.line(place).is_none()
                && label.is_some_and(|label| !is_called(&label))
                && firmware_addresses(self.plan.target.family).iter().any(|range| range.contains(&address.0));
            let label = label.filter(|label| !is_firmware && (!is_unpacked || is_called(label)));
            let label = label.map(|label| self.owners.of(label));
            let name = match (label, entry) {
                _ if is_firmware => "[firmware]".into(),
                (None, None) if is_unpacked => "[unpacked code]".into(),
                _ if machine.is_rom(address) && map.line(place).is_none() => "[ROM]".into(),
                (Some(label), _) => label.name.clone(),
                (None, Some(entry)) => entry.to_string(),
                (None, None) => "[start]".into(),
            };
            let routine = self.routine_named(name, label.and_then(|label| label.origin));
            let is_idle = Poll::is_idle(map, place);
            self.spots.push(Spot {
                place,
                text: machine.instruction_at(address).to_string(),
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
            self.nodes.push(Node { parent, routine, ..Node::default() });
            self.nodes.len() - 1
        })
    }

    /// The node of the innermost call, or one below it for code that was jumped to.
    #[inline]
    fn node_for(&mut self, routine: usize) -> usize {
        let called = self.nodes_called.last().map_or(ROOT, |called| called.node);
        let last = &self.nodes[self.running.node];
        match () {
            () if called != ROOT && self.nodes[called].routine == routine => called,
            () if self.running.node != ROOT && (last.parent, last.routine) == (called, routine) => self.running.node,
            () => self.child(called, routine),
        }
    }

    #[inline]
    fn book(&mut self, clock: u64, waited: u64) {
        let Running { spot, node, is_idle, .. } = self.running;
        let time = clock.saturating_sub(self.running.booked);
        let lost = (waited - self.running.waited).min(time);
        self.running.booked += time;
        self.running.waited = waited;
        let node = &mut self.nodes[node];
        let routine = &mut self.routines[node.routine];
        node.own += time;
        routine.figures.waited += lost;
        if is_idle {
            node.idle += time;
            routine.idle += time;
        } else {
            self.busy[node.routine] += time;
        }
        if let Some(figures) = spot.map(|spot| &mut self.spots[spot].figures) {
            figures.own += time;
            figures.waited += lost;
        }
        if clock >= self.next_boundary {
            self.pass_boundaries(clock);
        }
    }

    /// Begins and ends the laps that are due.
    #[cold]
    fn pass_boundaries(&mut self, clock: u64) {
        while let Some((&lap, later)) = self.coming_laps.split_first() {
            self.next_boundary = if self.before_lap.is_some() { lap.to.clock.0 } else { lap.from.clock.0 };
            if clock < self.next_boundary {
                return;
            }
            match self.before_lap.take() {
                None => self.before_lap = Some(self.busy.clone()),
                Some(before) => {
                    self.laps.push(self.period(lap, lap.to.clock.0 - lap.from.clock.0, &before));
                    self.coming_laps = later;
                }
            }
        }
        self.next_boundary = u64::MAX;
    }

    /// `before` is `busy` as it began.
    fn period(&self, interval: Interval, length: u64, before: &[u64]) -> Period {
        let since = |(routine, busy): (usize, &u64)| (routine, busy - before.get(routine).unwrap_or(&0));
        let mut shares: Vec<_> = self.busy.iter().enumerate().map(since).filter(|share| share.1 > 0).collect();
        shares.sort_by_key(|share| std::cmp::Reverse(share.1));
        Period { interval, length, busy: shares.iter().map(|share| share.1).sum(), shares }
    }

    /// Ends what was running, and follows the call or return that it made.
    #[inline]
    fn end_instruction(&mut self, machine: &Machine, pc: Address, sp: u16, clock: u64) {
        self.book(clock, machine.waited().0);
        let site = self.running.spot.take();
        if let Some(spot) = site {
            self.spots[spot].figures.count(clock - self.running.began);
        }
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
            let is_inner = self.nodes[caller].routine == self.spots[callee].routine && !self.spots[callee].is_entry;
            let node = if is_inner { caller } else { self.child(caller, self.spots[callee].routine) };
            self.nodes[node].calls += u64::from(!is_inner);
            self.nodes_called.push(Call { node, site, is_inner, earlier: 0 });
        }
    }

    fn end_call(&mut self, clock: u64, has_returned: bool, is_outermost: bool) {
        let (Some(frame), Some(Call { node, site, is_inner, earlier })) =
            (self.calls.frames().last().copied(), self.nodes_called.pop())
        else {
            return;
        };
        let time = clock - frame.began - frame.interrupted;
        if has_returned && !is_inner {
            self.routines[self.nodes[node].routine].figures.count(time);
        }
        let is_recursive = self.nodes_called.iter().any(|called| called.site == site);
        if let Some(site) = site.filter(|_| !is_recursive) {
            self.spots[site].figures.total += time.saturating_sub(earlier);
        }
        self.calls.end(clock, has_returned && is_outermost);
    }

    #[inline]
    fn start(&mut self, spot: Option<usize>, node: usize, is_idle: bool, at: Moment) {
        self.running = Running { spot, node, is_idle, began: at.clock.0, ..self.running };
        let routine = self.nodes[node].routine;
        if self.keeps_timeline && self.timeline.last().is_none_or(|last| (last.1, last.2) != (routine, is_idle)) {
            self.timeline.push((at, routine, is_idle));
        }
    }

    fn start_halt(&mut self, at: Moment) {
        let node = self.child(self.nodes_called.last().map_or(ROOT, |called| called.node), HALTED);
        self.start(None, node, true, at);
    }

    fn end_frame(&mut self, at: Moment, length: u64) {
        self.frames.push(self.period(Interval::between(self.frame_began, at), length, &self.before_frame));
        self.frame_began = at;
        self.before_frame.clone_from(&self.busy);
    }
}

impl Observer for Recorder<'_, '_> {
    #[inline]
    fn instruction(&mut self, machine: &mut Machine) {
        if self.end.is_none() {
            if !self.plan.from.is_some_and(|from| from.address == machine.pc() && is_paged_in(from, machine)) {
                return;
            }
            self.begin(machine);
        }
        let pc = machine.pc();
        let now = machine.now();
        self.end_instruction(machine, pc, machine.cpu().sp(), now.clock.0);
        let spot = self.spot(machine, pc);
        let node = self.node_for(self.spots[spot].routine);
        self.start(Some(spot), node, self.spots[spot].is_idle, now);
    }

    fn halt(&mut self, machine: &mut Machine) {
        if self.end.is_some() {
            self.end_instruction(machine, machine.pc(), machine.cpu().sp(), machine.now().clock.0);
            self.start_halt(machine.now());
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
            self.nodes[node].calls += 1;
            self.nodes_called.push(Call { node, site: None, is_inner: false, earlier: 0 });
            if interrupt.stand_in {
                self.end_call(machine.now().clock.0, true, true);
            }
        }
    }

    fn frame(&mut self, machine: &mut Machine, length: TStates) {
        if self.end.is_some() {
            let now = machine.now();
            let clock = now.clock.0.saturating_sub(now.t.into());
            self.book(clock, self.running.waited);
            self.end_frame(Moment { clock: TStates(clock), frame: self.frame_began.frame + 1, t: 0 }, length.0);
        }
    }
}
