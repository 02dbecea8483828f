//! What routines cost, with or without contracts, and what stands in the way of their proofs.

use super::advice::{self, Annotation};
use super::cost::{self, RoutineTime};
use super::plan::Plan;
use super::proof::{Cause, Obstacle};
use super::verdict::{Breakdown, Report};
use super::{Options, explore, run};
use crate::program::Program;
use crate::program::contract::{Place, Rule, Subject};
use crate::sim::Machine;
use crate::target::Target;

/// A routine, or the code from one place until another is reached.
#[derive(Clone, Debug)]
pub struct Stretch {
    pub name: String,
    pub from: Place,
    pub until: Option<Place>,
}

#[derive(Clone, Debug)]
pub struct Survey {
    pub routines: Vec<RoutineTime>,
    /// Set if the program's own run ended early.
    pub breakdown: Option<Breakdown>,
    /// Those that hold up the most time come first.
    pub obstacles: Vec<RankedObstacle>,
}

#[derive(Clone, Debug)]
pub struct RankedObstacle {
    pub place: Place,
    pub text: String,
    /// There is a proof in spite of it, but a poor one.
    pub only_loosens: bool,
    /// Indexes of the routines that it holds up, and whether it holds up a lap.
    pub routines: Vec<usize>,
    pub is_in_lap: bool,
    /// The most time that runs spent in one of those routines.
    pub hot_time: u64,
    pub annotation: Option<Annotation>,
}

/// The routines that are called, local ones too. In a file that has no entry, also those that nothing leads to.
pub fn call_targets(program: &Program, target: &Target, start: &Machine) -> Vec<Stretch> {
    let plan = Plan::new(program, target, None);
    let is_library = !run::has_entry(&plan, start) || plan.code().nodes.iter().all(|node| node.callers.is_empty());
    let is_timed = |place: Place| {
        let is_there = |subject: &Subject| subject.is_label && subject.place == place;
        plan.contracts
            .iter()
            .any(|contract| matches!(contract.rule, Rule::Time(_)) && contract.subject.as_ref().is_some_and(is_there))
    };
    let nodes = plan.code().nodes.iter().filter(|node| {
        !node.callers.is_empty()
            || node.is_labelled && (is_library && node.predecessors.is_empty() || is_timed(node.place))
    });
    let mut places: Vec<_> = nodes.map(|node| node.place).collect();
    places.sort_by_key(|place| (place.page, place.address));
    places.into_iter().map(|from| Stretch { name: plan.map.exact_name(from), from, until: None }).collect()
}

/// The least and most time of each stretch, from frame T-state `at` or else from any.
///
/// The program is run first, to learn how the routines are called and which code it patches; `frames: Some(0)` leaves
/// that out. It is also played if `explore` asks for that, or if its script does not reach `from`.
pub fn time(
    program: &Program,
    target: &Target,
    start: &Machine,
    stretches: &[Stretch],
    at: Option<u32>,
    options: &Options,
) -> Survey {
    let mut plan = Plan::for_proofs(program, target, options.frames);
    plan.is_survey = stretches.len() > 1;
    let add = |stretch: &Stretch| {
        let subject =
            Subject { name: stretch.name.clone(), is_label: true, place: stretch.from, displaced_opcode: None };
        plan.add_routine(&subject, stretch.until)
    };
    let indexes: Vec<_> = stretches.iter().map(add).collect();
    plan.study(start);
    let mut seen = run::observe(&plan, start, options.halt_phase.or(Some(0)));
    let plays = seen.phases > 0 && options.explore.map_or(seen.is_before_from, |frames| frames > 0);
    let explored = plays.then(|| explore::explore(&plan, start, &seen, options).ok()).flatten();
    if let Some(explored) = &explored {
        seen.facts.merge(&explored.facts);
    }
    if !plan.is_survey {
        seen.facts.lap_entries.clear();
    }
    let proofs = cost::costs(&plan, start, &seen, &indexes, at, options.progress);
    let mut routines = proofs.routines;
    for ((cost, stretch), routine) in routines.iter_mut().zip(stretches).zip(indexes) {
        cost.name.clone_from(&stretch.name);
        if let Some(played) = explored.as_ref().map(|explored| &explored.tallies[plan.contracts.len() + routine]) {
            cost.add_calls(played);
        }
    }
    let in_routines = routines
        .iter()
        .enumerate()
        .flat_map(|(index, cost)| cost.obstacles.iter().cloned().map(move |own| (own, Some(index))));
    let in_laps = proofs.laps.values().flat_map(|lap| lap.obstacles()).map(|obstacle| (obstacle, None));
    let (obstacles, mut ranked) = gathered(&plan, &routines, in_routines.chain(in_laps));
    for (own, annotation) in
        ranked.iter_mut().zip(advice::annotations(program, target, start, &obstacles, options, plays))
    {
        own.annotation = annotation;
    }
    ranked.sort_by_key(|own| std::cmp::Reverse((!own.only_loosens, own.is_in_lap, own.hot_time, own.routines.len())));
    let is_played = explored.is_some_and(|explored| explored.has_judged) && seen.is_before_from;
    Survey { routines, breakdown: Report::of_run(&plan, &seen).breakdown.filter(|_| !is_played), obstacles: ranked }
}

/// One for each place. The routine is `None` for a lap.
fn gathered(
    plan: &Plan,
    routines: &[RoutineTime],
    all: impl Iterator<Item = (Obstacle, Option<usize>)>,
) -> (Vec<Obstacle>, Vec<RankedObstacle>) {
    let mut obstacles = Vec::<Obstacle>::new();
    let mut ranked = Vec::<RankedObstacle>::new();
    for (obstacle, routine) in all {
        let only_loosens = obstacle.cause == Cause::WideCount;
        let text = obstacle.describe(&plan.map);
        let index = obstacles.iter().position(|known| known.place == obstacle.place).unwrap_or_else(|| {
            let place = obstacle.place;
            obstacles.push(obstacle);
            ranked.push(RankedObstacle {
                place,
                text: text.clone(),
                only_loosens,
                routines: Vec::new(),
                is_in_lap: false,
                hot_time: 0,
                annotation: None,
            });
            ranked.len() - 1
        });
        let own = &mut ranked[index];
        if own.only_loosens && !only_loosens {
            (own.only_loosens, own.text) = (false, text);
        }
        own.routines.extend(routine);
        own.is_in_lap |= routine.is_none();
        own.hot_time = own.hot_time.max(routine.map_or(0, |routine| routines[routine].total));
    }
    (obstacles, ranked)
}
