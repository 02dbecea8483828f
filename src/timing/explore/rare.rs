//! Names the rare path that a lap took: the label that an `unless` would have to name.

use foldhash::HashMap;
use rayon::prelude::*;

use super::Explorer;
use super::coverage::IN_GOOD_LAP;
use super::depth::Depth;
use super::walk::{Incident, IncidentKind, unwatched};
use crate::program::{Symbol, TStates};
use crate::sim::{Interrupt, Limit, Machine, Observer, Watch};
use crate::timing::run::UNTIMED;

/// A lap that never ended is looked at for this many frames.
const FRAMES_OF_OPEN_LAP: u64 = 12;

impl<'p> Explorer<'p> {
    /// For each incident, the rare label that it shares with most others, so that few labels cover them all.
    pub(super) fn rare_labels(&self, incidents: &[Incident], marks: &[u8]) -> Vec<Option<&'p Symbol>> {
        let choices: Vec<_> = incidents.par_iter().map(|one| self.rare_path(one, marks).unwrap_or_default()).collect();
        let mut counts = HashMap::<&str, usize>::default();
        for label in choices.iter().flatten() {
            *counts.entry(&label.name).or_default() += 1;
        }
        let commonest = |path: &Vec<&'p Symbol>| path.iter().rev().copied().max_by_key(|label| counts[&*label.name]);
        choices.iter().map(commonest).collect()
    }

    /// The labels that the lap reached before it was late, and that no lap which held has reached: those of the
    /// outermost routine that was still running, or else those of the last one that had any.
    fn rare_path(&self, incident: &Incident, marks: &[u8]) -> Option<Vec<&'p Symbol>> {
        // Where no lap is known to have held, every label would seem rare.
        let interval = incident.occasion.interval.filter(|_| marks.iter().any(|mark| mark & IN_GOOD_LAP != 0))?;
        let mut machine = unwatched(&incident.anchor);
        incident.course.run(&mut machine, Limit::clock(interval.from.clock), &mut ()).ok()?;
        let limit = match &incident.kind {
            IncidentKind::Failed(_, failure) if failure.excess == UNTIMED => Limit::clock(interval.to.clock),
            IncidentKind::Failed(_, failure) => {
                Limit::clock(TStates(interval.to.clock.0.saturating_sub(failure.excess as u64)))
            }
            _ => Limit { clock: interval.to.clock, frame: interval.from.frame + FRAMES_OF_OPEN_LAP },
        };
        machine.watch_all(Watch::Execute, true);
        let labels = vec![Vec::new()];
        let mut follower = Follower { explorer: self, marks, depth: Depth::new(), labels, ended: Vec::new() };
        // What led to a fault is wanted all the same.
        _ = incident.course.run(&mut machine, limit, &mut follower);
        follower.labels.into_iter().chain([follower.ended]).find(|labels| !labels.is_empty())
    }
}

struct Follower<'a, 'p> {
    explorer: &'a Explorer<'p>,
    marks: &'a [u8],
    depth: Depth,
    /// The rare labels at each depth of calls, and those of the last call which has returned.
    labels: Vec<Vec<&'p Symbol>>,
    ended: Vec<&'p Symbol>,
}

impl Follower<'_, '_> {
    fn follow(&mut self, kept: usize) {
        if let Some(labels) = self.labels.drain(kept + 1..).find(|labels| !labels.is_empty()) {
            self.ended = labels;
        }
        self.labels.resize(self.depth.get() + 1, Vec::new());
    }
}

impl Observer for Follower<'_, '_> {
    fn instruction(&mut self, machine: &mut Machine) {
        let kept = self.depth.instruction(&self.explorer.plan.map, machine);
        self.follow(kept);
        let code = &self.explorer.code;
        let rare = code.shown(machine, machine.pc()).filter(|&index| self.marks[index] & IN_GOOD_LAP == 0);
        let is_named = |index: usize| {
            let place = code.instructions[index].place;
            let plan = self.explorer.plan;
            plan.from == Some(place) || plan.rules().any(|(_, rule)| rule.excuses().contains(&place))
        };
        let label = rare.and_then(|index| code.instructions[index].label.filter(|_| !is_named(index)));
        if let (Some(labels), Some(label)) = (self.labels.last_mut(), label)
            && labels.iter().all(|known| known.name != label.name)
        {
            labels.push(label);
        }
    }

    fn interrupt(&mut self, machine: &mut Machine, interrupt: &Interrupt) {
        let kept = self.depth.interrupt(&self.explorer.plan.map, machine, interrupt);
        self.follow(kept);
    }
}
