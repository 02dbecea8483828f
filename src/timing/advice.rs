//! The annotation that would take each obstacle out of a proof's way, with the figures that runs give for it.
//!
//! Invariant: a suggested annotation has held in every run that was made for it. That does not make it true.

use super::plan::Plan;
use super::proof::{Cause, Obstacle};
use super::run::Tally;
use super::{Options, explore, run};
use crate::analysis::SourceMap;
use crate::program::Program;
use crate::program::contract::{Contract, Place, Rule, Subject};
use crate::sim::Machine;
use crate::source::Span;
use crate::target::Target;

const MOST_ROUNDS: u32 = 0x10000;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Annotation {
    /// The instruction or the routine that it goes on.
    pub place: Place,
    pub rule: Rule,
    pub text: String,
}

/// One for each obstacle, where there is one. `plays` lets exploring add to the script.
pub(super) fn annotations(
    program: &Program,
    target: &Target,
    start: &Machine,
    obstacles: &[Obstacle],
    options: &Options,
    plays: bool,
) -> Vec<Option<Annotation>> {
    let map = SourceMap::new(program);
    let probes: Vec<_> = obstacles.iter().map(probe).collect();
    let mut probed = program.clone();
    // Budgets tell exploring what a lap is, and bounds tell it what cannot be. The rest would only slow the runs down.
    probed.contracts.retain(|contract| match contract.rule {
        Rule::Time(_) | Rule::Given(_) | Rule::Expect(_) | Rule::Beam(_) => false,
        Rule::Loop(_) | Rule::Assert(_) | Rule::Range(_) | Rule::Guard { .. } => plays,
        _ => true,
    });
    let watched = || probes.iter().flatten().filter(|probe| probe.1 != Rule::Leaves);
    probed.contracts.extend(watched().map(|(place, rule)| contract(&map, Some(*place), rule.clone(), "")));
    let plan = Plan::new(&probed, target, options.frames);
    let mut tallies = Vec::new();
    if watched().next().is_some() {
        let script = run::observe(&plan, start, options.halt_phase.or(Some(0)));
        let explored =
            (plays && script.phases > 0).then(|| explore::explore(&plan, start, &script, options).ok()).flatten();
        tallies = script.contracts;
        for (own, more) in tallies.iter_mut().zip(explored.into_iter().flat_map(|explored| explored.tallies)) {
            own.add(more);
        }
    }
    let mut tallies = tallies.split_off(tallies.len() - watched().count()).into_iter();
    let annotation = |probe: &Option<(Place, Rule)>| {
        let (place, rule) = probe.clone()?;
        let tally = if rule == Rule::Leaves { Tally::default() } else { tallies.next()? };
        // A poll that no run has seen to its end most likely waits for a key.
        let is_pause = matches!(rule, Rule::Loop(_)) && plan.polls.iter().any(|poll| poll.contains(place));
        let (rule, text) =
            filled_in(&map, rule, &tally).or_else(|| filled_in(&map, Rule::Leaves, &tally).filter(|_| is_pause))?;
        Some(Annotation { place, rule, text })
    };
    probes.iter().map(annotation).collect()
}

/// A contract that allows anything, to see what really happens there.
fn probe(obstacle: &Obstacle) -> Option<(Place, Rule)> {
    Some(match obstacle.cause {
        Cause::UnknownCount | Cause::WideCount | Cause::LongLoop(..) | Cause::TooLong => {
            (obstacle.place, Rule::Loop(0..=MOST_ROUNDS))
        }
        Cause::ComputedJump | Cause::UnknownDestination(_) | Cause::UnknownReturn | Cause::UnknownSpAtReturn => {
            (obstacle.place, Rule::GoesTo(Vec::new()))
        }
        Cause::Recursion(routine) => (routine, Rule::Depth(u32::MAX)),
        Cause::DropsReturn => (obstacle.place, Rule::Leaves),
        _ => return None,
    })
}

fn filled_in(map: &SourceMap, probe: Rule, tally: &Tally) -> Option<(Rule, String)> {
    let range = tally.range().map(|(least, most)| (least as u32, most as u32));
    Some(match probe {
        Rule::Loop(_) => {
            // Fewer rounds than any run made do no harm to a budget.
            let (least, most) = range.filter(|_| tally.failure.is_none()).map(|(least, most)| (least.min(1), most))?;
            (Rule::Loop(least..=most), format!("loop {}", super::span(&(least..=most))))
        }
        Rule::Depth(_) => range.map(|(_, most)| (Rule::Depth(most), format!("depth <= {most}")))?,
        Rule::GoesTo(_) if !tally.destinations.is_empty() => {
            let mut places = tally.destinations.clone();
            places.sort_by_key(|place| place.address);
            let names: Vec<_> = places.iter().map(|&place| map.exact_name(place)).collect();
            (Rule::GoesTo(places), format!("goes to {}", names.join(", ")))
        }
        Rule::Leaves => (Rule::Leaves, "leaves".into()),
        _ => return None,
    })
}

/// A contract that no source states.
pub(super) fn contract(map: &SourceMap, place: Option<Place>, rule: Rule, text: &str) -> Contract {
    let subject = place.map(|place| {
        let first = map.instruction(place).filter(|_| place.page.is_none()).and_then(|first| first.encode().next());
        Subject { name: map.name(place), is_label: true, place, displaced_opcode: first }
    });
    let origin = place.and_then(|place| map.origin(place)).unwrap_or_default();
    let span = Span { file: origin.file, start: 0, end: 0 };
    Contract { text: text.into(), span, origin, site: origin, targets: Vec::new(), subject, rule, needs_proof: false }
}
