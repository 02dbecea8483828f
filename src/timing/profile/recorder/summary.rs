//! Sums what a recorder has booked, by routine, by call stack and by line.

use std::collections::{BTreeMap, BTreeSet};

use super::{ROOT, Recorder};
use crate::sim::Machine;
use crate::source::Origin;
use crate::timing::profile::{Figures, LapKind, Profile, Source};
use crate::timing::units::Units;

impl Recorder<'_, '_> {
    pub fn finish(mut self, machine: &Machine) -> Profile {
        let now = machine.now();
        if self.end.is_some_and(|end| now.frame < end) {
            self.book(now.clock.0, machine.waited().0);
            self.end_frame(now, machine.timing().frame().into());
            // The calls that are still open count for the lines that made them.
            while !self.nodes_called.is_empty() {
                self.end_call(now.clock.0, false, false);
            }
        }
        let stacks = self.stacks();
        for (stack, t_states) in &stacks {
            self.routines[stack[stack.len() - 1]].figures.own += t_states;
            for &routine in BTreeSet::from_iter(stack) {
                self.routines[routine].figures.total += t_states;
            }
        }
        let target = self.plan.target;
        Profile {
            target: target.name().into(),
            family: target.family,
            timing: machine.timing().clone(),
            units: Units::new(target, machine.timing(), None),
            step: target.waits().alignment,
            t_states: stacks.iter().map(|stack| stack.1).sum(),
            lines: self.lines(),
            line_totals: self.line_totals(),
            routines: self.routines,
            frames: self.frames,
            laps: self.laps,
            lap_kind: LapKind::Frames,
            follows_beam: false,
            tree: self.nodes,
            stacks,
            timeline: self.timeline,
            breakdown: None,
            stand_in: machine.stand_in().map(|(_, cost)| cost),
        }
    }

    fn stacks(&self) -> Vec<(Vec<usize>, u64)> {
        let parent = |&index: &usize| Some(self.nodes[index].parent).filter(|&parent| parent != ROOT);
        let stack = |index: usize| {
            let path = std::iter::successors(Some(index), parent);
            let mut stack: Vec<_> = path.map(|index| self.nodes[index].routine).collect();
            stack.reverse();
            (stack, self.nodes[index].own)
        };
        (ROOT + 1..self.nodes.len()).filter(|&index| self.nodes[index].own > 0).map(stack).collect()
    }

    /// The most costly first, but those that idle last.
    fn lines(&self) -> Vec<(Source, Figures)> {
        let map = &self.plan.map;
        let mut lines = BTreeMap::<_, Figures>::new();
        for spot in &self.spots {
            let origin = map.origin(spot.place);
            let written = |origin: Origin| {
                let line = String::from_utf8_lossy(map.program.sources.text_at(origin));
                line.split_whitespace().collect::<Vec<_>>().join(" ")
            };
            let text = origin.map_or_else(|| spot.text.clone(), written);
            let figures = Figures { total: spot.figures.total + spot.figures.own, ..spot.figures };
            lines.entry(Source { origin, place: map.describe(spot.place), text }).or_default().add(&figures);
        }
        let idle: BTreeSet<_> =
            self.spots.iter().filter(|spot| spot.is_idle).map(|spot| map.describe(spot.place)).collect();
        let mut lines = Vec::from_iter(lines);
        lines.sort_by_key(|(source, figures)| (idle.contains(&source.place), std::cmp::Reverse(figures.own)));
        lines
    }

    fn line_totals(&self) -> BTreeMap<Origin, u64> {
        let mut totals = BTreeMap::new();
        for spot in &self.spots {
            let Some(line) = self.plan.map.line(spot.place) else { continue };
            for origin in BTreeSet::from([line.origin, line.site]) {
                *totals.entry(origin).or_default() += spot.figures.own + spot.figures.total;
            }
        }
        totals.retain(|_, total| *total > 0);
        totals
    }
}
