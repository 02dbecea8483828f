//! Sums up the remaining rounds of a loop from one round, in which all that the loop changes is unknown.
//!
//! A byte whose new value is a function of its old one is a counter. Its values are followed from round to round for as
//! long as the loop may go on, which gives the number of rounds.
//!
//! Invariant: the state from which that one round starts covers the state at the head in every later round.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::{Exit, Explorer, Pass, Waiting};
use crate::analysis::values::{Byte, ByteSet, Cell, SP, is_flag};
use crate::timing::proof::graph::{Graph, Span, Step, StepTime};
use crate::timing::proof::obstacle::{Cause, Obstacle};
use crate::timing::proof::state::{self, State};

/// Each try finds more bytes that the loop changes.
const MOST_TRIES: usize = 5;

pub struct Summed {
    /// How many more times it may come back to its head. `None` if that has no bound.
    pub rounds: Option<[u32; 2]>,
    /// Its paths have been taken to where they leave it.
    pub has_ended: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Slot {
    Register(usize),
    Cell(u32),
}

/// The paths of one round: those that come back, and those that leave.
struct Round {
    graph: Graph,
    back: Option<State>,
    onward: BTreeMap<usize, Waiting>,
    exits: Vec<Exit>,
    has_choices: bool,
}

/// A byte that the loop changes: where it is, what it held, and the source that stands for it.
struct Changed {
    slot: Slot,
    values: ByteSet,
    byte: Byte,
}

impl Explorer<'_> {
    /// With `ends_anyway`, the loop is left even if it has no bound. Then there is no proof, and the time means nothing.
    pub(super) fn sum_rounds(
        &mut self,
        pass: &mut Pass,
        head: usize,
        states: &Waiting,
        ends_anyway: bool,
    ) -> Result<Summed, Obstacle> {
        let failed = Summed { rounds: None, has_ended: false };
        let mut entry = states[0].clone();
        let is_apart = |other: &State| !state::fit(&states[0], other);
        if states.iter().any(is_apart) {
            return Ok(failed);
        }
        for other in &states[1..] {
            self.merge(&mut entry, &mut other.clone());
        }
        let first_step = self.record_sum(&mut entry);
        let mut start = entry.clone();
        let mut changed = Vec::<Changed>::new();
        let obstacles = self.obstacles.len();
        for _ in 0..MOST_TRIES {
            let Some(round) = self.one_round(pass, head, &start)? else { break };
            let Some(back) = &round.back else { break };
            if !ends_anyway && self.obstacles.len() > obstacles
                || back.word(SP) != start.word(SP)
                || back.path.view != start.path.view
            {
                break;
            }
            if self.obstacles.is_empty() && !state::fit(&start, back) {
                break;
            }
            if self.widen(&mut start, &entry, back, &mut changed) {
                continue;
            }
            let counter = changed.iter().filter_map(|changed| Some((changed.byte, self.orbit(changed, back)?)));
            let counter = counter.min_by_key(|counter| counter.1.len());
            if counter.is_none() && !ends_anyway {
                break;
            }
            let rounds = self.leave(pass, head, round, counter, first_step)?;
            return Ok(Summed { rounds, has_ended: true });
        }
        self.obstacles.truncate(obstacles);
        Ok(failed)
    }

    /// `None` if the round waits, or makes a computed jump.
    fn one_round(&mut self, pass: &Pass, head: usize, start: &State) -> Result<Option<Round>, Obstacle> {
        let node = &pass.region.flow.nodes[head];
        let end = node.loop_end.expect("it heads a loop");
        let mut state = start.clone();
        // Step 0 is for paths that have not begun.
        state.path.step = 1;
        let outer_graph = std::mem::replace(&mut self.graph, vec![Step::default(); 2]);
        let had_choices = std::mem::take(&mut self.has_choices);
        let waits = self.waits.len();
        let ei_steps = self.ei_steps.len();
        let mut detours = BTreeMap::new();
        let mut exits = Vec::new();
        let mut own = Pass {
            region: pass.region,
            depth: pass.depth,
            waiting: BTreeMap::from([(node.position, Waiting::from([state]))]),
            end,
            loops: HashMap::default(),
            detours: &mut detours,
            exits: &mut exits,
        };
        let outcome = self.pass(&mut own);
        let mut onward = own.waiting;
        let mut backs = onward.remove(&end).unwrap_or_default().into_iter();
        let mut back = backs.next();
        let mut fits = true;
        for mut other in backs {
            let back = back.as_mut().expect("it came first");
            fits &= state::fit(back, &other) || !self.obstacles.is_empty();
            self.merge(back, &mut other);
        }
        for state in
            back.iter_mut().chain(onward.values_mut().flatten()).chain(exits.iter_mut().map(|exit| &mut exit.state))
        {
            self.record_sum(state);
        }
        let graph = std::mem::replace(&mut self.graph, outer_graph);
        let has_choices = std::mem::replace(&mut self.has_choices, had_choices);
        let is_whole = fits && detours.is_empty() && self.waits.len() == waits;
        self.waits.truncate(waits);
        self.ei_steps[ei_steps..].fill(start.path.step as usize);
        outcome.map(|()| is_whole.then_some(Round { graph, back, onward, exits, has_choices }))
    }

    /// Makes unknown what a round has changed. Gives whether there was any.
    fn widen(&mut self, start: &mut State, entry: &State, back: &State, changed: &mut Vec<Changed>) -> bool {
        let count = changed.len();
        let slots = (0..start.registers.len())
            .map(Slot::Register)
            .chain(start.cells().iter().map(|cell| Slot::Cell(cell.place)));
        for slot in slots.collect::<Vec<_>>() {
            let held = read(start, slot);
            if held == read(back, slot) || held == Byte::ANY || changed.iter().any(|changed| changed.slot == slot) {
                continue;
            }
            let values = self.memory.pool.values(read(entry, slot), &entry.domains);
            let byte = self.memory.pool.fresh(ByteSet::ALL);
            match slot {
                Slot::Register(index) => start.registers[index] = byte,
                Slot::Cell(place) => {
                    let cell = start.recall(place).expect("it is one of the state's cells");
                    start.remember(Cell { byte, ..cell });
                }
            }
            changed.push(Changed { slot, values, byte });
        }
        changed.len() > count
    }

    /// The values that a counter can have at the head, round by round. `None` if it is no counter, or may never end.
    fn orbit(&mut self, changed: &Changed, back: &State) -> Option<Vec<ByteSet>> {
        if matches!(changed.slot, Slot::Register(index) if is_flag(index).is_some()) {
            return None;
        }
        let lanes = self.memory.pool.lanes(read(back, changed.slot), &back.domains)?;
        let next = |values: &ByteSet| {
            let next: ByteSet = (*values & lanes.domain).iter().map(|value| lanes.values[usize::from(value)]).collect();
            (!next.is_empty()).then_some(next)
        };
        if Some(lanes.source) != changed.byte.source() || lanes.domain == ByteSet::ALL {
            return None;
        }
        let orbit: Vec<_> = std::iter::successors(Some(changed.values), next).take(258).collect();
        (orbit.len() < 258).then_some(orbit)
    }

    /// Hands the paths that leave the loop to the pass around it, each with the time of the rounds before.
    fn leave(
        &mut self,
        pass: &mut Pass,
        head: usize,
        round: Round,
        counter: Option<(Byte, Vec<ByteSet>)>,
        first_step: u32,
    ) -> Result<Option<[u32; 2]>, Obstacle> {
        let spans = Span::to_each(&round.graph, 0, self.longest_delay());
        let whole = round.back.as_ref().map_or_else(Span::default, |back| spans[back.path.step as usize]);
        let mut all: Option<[u32; 2]> = counter.as_ref().map(|counter| [counter.1.len() as u32 - 1; 2]);
        let mut is_too_long = false;
        let mut time = |explorer: &mut Self, state: &mut State| {
            let mut rounds = [0; 2];
            if let Some((source, orbit)) = counter.as_ref().and_then(|(byte, orbit)| Some((byte.source()?, orbit))) {
                let domain = explorer.memory.pool.domain(source, &state.domains);
                let can_leave = |values: &ByteSet| !(*values & domain).is_empty();
                rounds =
                    [orbit.iter().position(can_leave)?, orbit.iter().rposition(can_leave)?].map(|count| count as u64);
                let reached = orbit.iter().fold(ByteSet::EMPTY, |all, &values| all | values);
                state.narrow(source, domain & reached, &mut explorer.memory.pool);
                // A loop that its data can end early still has a known count.
                if domain.len() <= 128 {
                    all = all.map(|[least, most]| [least.min(rounds[0] as u32), most]);
                }
            }
            let cost = StepTime::spanning(whole.times(rounds).then(spans[state.path.step as usize]));
            is_too_long |= cost.is_none();
            state.path.step = explorer.add_step([first_step; 2], cost.unwrap_or_default(), None);
            Some(())
        };
        for (position, states) in round.onward {
            for mut state in states {
                if time(self, &mut state).is_some() {
                    let (next, ends_round) = pass.region.flow.order[position];
                    if ends_round {
                        pass.loops.entry(next).or_default().branch = head;
                    }
                    self.add(pass.waiting.entry(position).or_default(), state);
                }
            }
        }
        for mut exit in round.exits {
            pass.exits.extend(time(self, &mut exit.state).map(|()| exit));
        }
        if is_too_long {
            self.note_obstacle(Obstacle { place: self.branch_of(pass, head), cause: Cause::TooLong })?;
        }
        let is_exact = whole.least == whole.most && all.is_some_and(|[least, most]| least == most);
        self.is_coarse |= whole.least < whole.most;
        self.has_choices |= round.has_choices && !is_exact;
        Ok(all)
    }
}

fn read(state: &State, slot: Slot) -> Byte {
    match slot {
        Slot::Register(index) => state.registers[index],
        Slot::Cell(place) => state.recall(place).map_or(Byte::ANY, |cell| cell.byte),
    }
}
