//! Which wait an instruction stands for: the one that it is part of, leads to, or comes straight after.

use foldhash::HashSet;

use super::flow::{following, successors};
use super::polls::{Poll, only_looks};
use super::source_map::SourceMap;
use crate::isa::Control;
use crate::program::contract::Place;

/// How many instructions may set a wait up, and how far a called routine is searched for one.
const LONGEST_SET_UP: usize = 8;
const MOST_SEARCHED: usize = 400;
const DEEPEST_CALL: u32 = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relation {
    /// It is a HALT.
    Halt,
    /// It is in this poll.
    Poll(usize),
    /// It leads to a wait: it calls a routine that always waits, begins a macro that does, or sets a poll up.
    Before,
    After,
}

pub struct Waits<'a> {
    pub map: &'a SourceMap<'a>,
    pub polls: &'a [Poll],
}

impl Waits<'_> {
    pub fn relation(&self, place: Place) -> Option<Relation> {
        let ends_wait = |before: Place| self.is_wait(before) || self.calls_wait(before, DEEPEST_CALL);
        Some(match self.poll_at(place) {
            Some(poll) => Relation::Poll(poll),
            None if self.is_wait(place) => Relation::Halt,
            None if self.begins_waiting_macro(place) || self.calls_wait(place, DEEPEST_CALL) => Relation::Before,
            None if self.map.before(place).is_some_and(ends_wait) => Relation::After,
            None if self.sets_wait_up(place) => Relation::Before,
            None => return None,
        })
    }

    /// The polls that an instruction which stands for a wait may mean.
    pub fn polls_meant_by(&self, place: Place) -> Vec<usize> {
        let start = match self.relation(place) {
            Some(Relation::Poll(poll)) => return vec![poll],
            Some(Relation::Before) => place,
            Some(Relation::After) => self.map.before(place).unwrap_or(place),
            _ => return Vec::new(),
        };
        let mut polls = Vec::new();
        let mut seen = HashSet::default();
        let mut unvisited = vec![start];
        while let Some(place) = unvisited.pop().filter(|_| seen.len() < MOST_SEARCHED) {
            let Some(instruction) = self.map.instruction(place).filter(|_| seen.insert(place)) else { continue };
            if self.is_wait(place) {
                polls.extend(self.poll_at(place));
            } else if self.calls_wait(place, DEEPEST_CALL) {
                unvisited.extend(instruction.destination(place.address).map(|callee| self.map.near(place, callee)));
            } else {
                let next = successors(&instruction, place.address).into_iter().flatten();
                unvisited.extend(next.map(|address| self.map.near(place, address)));
            }
        }
        polls
    }

    fn poll_at(&self, place: Place) -> Option<usize> {
        self.polls.iter().position(|poll| poll.contains(place))
    }

    fn is_wait(&self, place: Place) -> bool {
        self.poll_at(place).is_some()
            || self.map.instruction(place).is_some_and(|instruction| instruction.form.control() == Control::Halt)
    }

    /// The instructions from a place on, in the order of their addresses.
    fn from(&self, place: Place) -> impl Iterator<Item = Place> {
        std::iter::successors(Some(place), |&place| {
            Some(Place { address: following(&self.map.instruction(place)?, place.address), ..place })
        })
    }

    fn begins_waiting_macro(&self, place: Place) -> bool {
        let site = |place| self.map.line(place).filter(|line| line.site != line.origin).map(|line| line.site);
        let Some(call) = site(place) else { return false };
        let mut body = self.from(place).take(MOST_SEARCHED).take_while(|&place| site(place) == Some(call));
        self.map.before(place).and_then(site) != Some(call)
            && body.any(|place| self.is_wait(place) || self.calls_wait(place, DEEPEST_CALL))
    }

    fn sets_wait_up(&self, place: Place) -> bool {
        let is_plain = |place| {
            let instruction = self.map.instruction(place);
            instruction
                .is_some_and(|instruction| only_looks(&instruction) && instruction.form.control() == Control::Next)
        };
        let end = self.from(place).take(LONGEST_SET_UP).find(|&place| self.is_wait(place) || !is_plain(place));
        end.is_some_and(|end| self.is_wait(end))
    }

    /// Whether it is a call of a routine that waits on every way to its return.
    fn calls_wait(&self, call: Place, depth: u32) -> bool {
        let instruction = self.map.instruction(call).filter(|instruction| {
            instruction.form.control() == Control::Call && !instruction.form.is_conditional() && depth > 0
        });
        let Some(entry) = instruction.and_then(|instruction| instruction.destination(call.address)) else {
            return false;
        };
        let mut has_waited = false;
        let mut seen = HashSet::default();
        let mut unvisited = vec![self.map.near(call, entry)];
        while let Some(place) = unvisited.pop() {
            if !seen.insert(place) {
                continue;
            }
            let Some(instruction) = self.map.instruction(place).filter(|_| seen.len() < MOST_SEARCHED) else {
                return false;
            };
            if self.is_wait(place) || self.calls_wait(place, depth - 1) {
                has_waited = true;
            } else if matches!(instruction.form.control(), Control::Return | Control::IndirectJump) {
                return false;
            } else {
                let next = successors(&instruction, place.address).into_iter().flatten();
                unvisited.extend(next.map(|address| self.map.near(place, address)));
            }
        }
        has_waited
    }
}
