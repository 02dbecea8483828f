//! What is known of the whole program before it runs: who writes each byte, what it can hold, and what each call passes.
//!
//! Invariant: runs check all of it. What a run has shown to be wrong is left out before any proof rests on it.

use std::collections::BTreeMap;

use super::plan::Plan;
use super::run::RunFacts;
use crate::analysis::source_map::{SourceMap, place_at};
use crate::analysis::stores::{Extents, Stores};
use crate::analysis::values::{ByteSet, WordSet};
use crate::analysis::variables::{self, Arguments, Fact, Limit, Premises, Variables};
use crate::program::Address;
use crate::program::contract::{Given, Place, Rule};
use crate::sim::{Machine, Physical};

/// How many variables, and how many constants, a proof names.
const MOST_NAMED: usize = 6;
const STACK_SIZE: u16 = 0x200;

pub struct Knowledge {
    pub stores: Stores,
    pub variables: Variables,
    /// By routine, each with the node at which it is entered.
    pub arguments: Vec<Option<(usize, Arguments)>>,
}

impl Knowledge {
    /// Packed code is read from the first of the `machines`. With no `run`, nothing will check what the code says of its
    /// variables, and nothing says that all their writers are in this source.
    pub fn find(plan: &Plan, start: &Machine, machines: &[&Machine], run: Option<&RunFacts>) -> Self {
        let stores = Stores::find(&plan.map, machines);
        let mut premises = premises(plan, start);
        let Some(run) = run else {
            return Self {
                stores,
                variables: Variables::declared(premises),
                arguments: vec![None; plan.routines.len()],
            };
        };
        // A pointer that strays to one byte of an object may stray to the others.
        let extents = (!run.surprises.is_empty()).then(|| Extents::new(&plan.map));
        for (&physical, surprise) in &run.surprises {
            let is_data = |extents: &&Extents| !premises.unknown.contains(&physical) && extents.is_data(surprise.place);
            for (first, length) in
                extents.as_ref().filter(is_data).map(|extents| extents.around(surprise.place)).unwrap_or_default()
            {
                let places = (0..length as u16)
                    .map(|offset| Place { address: Address(first.address.0.wrapping_add(offset)), ..first });
                premises.unknown.extend(places.filter_map(|place| variables::physical(start, place)));
            }
            premises.unknown.insert(physical);
        }
        let variables = Variables::find(&plan.map, &stores, start, premises);
        let graph = &stores.graph;
        let arguments = |routine: usize| {
            let subject = &plan.routines[routine].subject;
            let [node] = graph.at(subject.place).collect::<Vec<_>>()[..] else { return None };
            let entry = if subject.is_label { node } else { *graph.nodes[node].targets.first()? };
            let has_givens = plan.rules().any(|(index, rule)| {
                let place = plan.contracts[index].subject.as_ref().map(|subject| subject.place);
                matches!(rule, Rule::Given(_)) && place == Some(graph.nodes[entry].place)
            });
            let arguments = variables.arguments(graph, entry, (!subject.is_label).then_some(node))?;
            let knows_callers = plan.map.program.knows_its_code() && !run.stray_calls.contains(&routine);
            (knows_callers && !has_givens).then_some((entry, arguments))
        };
        let arguments = (0..plan.routines.len()).map(arguments).collect();
        Self { stores, variables, arguments }
    }

    /// Says what a proof has taken for granted of these bytes.
    pub fn describe(&self, map: &SourceMap, bytes: &BTreeMap<Physical, Place>) -> Vec<String> {
        let mut held = Vec::new();
        let mut constants = Vec::new();
        let mut word_end = None;
        let mut last_label = None;
        // The high half of a word may be constant where the word is not.
        let is_whole = |place| {
            let first = map.label_before(place).and_then(|label| map.place_of(label));
            first.is_none_or(|first| !self.stores.may_be_written(first))
        };
        for (&physical, &place) in bytes {
            let label = map.label_before(place).map_or_else(|| place.address.to_string(), |label| label.name.clone());
            match (self.variables.fact(physical), self.variables.words(physical)) {
                (Fact::Variable(_), _) if word_end == Some(physical) => {}
                (Fact::Variable(variable), _) if variable.is_built => match &variable.words {
                    Some(words) => held.push(format!("{{{}}} = {words}", place.address)),
                    None => held.push(format!("({}) = {}", place.address, variable.values)),
                },
                (Fact::Variable(_), Some(words)) => {
                    held.push(format!("{{{}}} = {words}", map.name(place)));
                    word_end = Some(Physical(physical.0 + 1));
                }
                (Fact::Variable(variable), None) => held.push(format!("({}) = {}", map.name(place), variable.values)),
                _ if last_label.replace(label.clone()).as_ref() == Some(&label) => {}
                _ if is_whole(place) => constants.push(label),
                _ => constants.push(map.name(place)),
            }
        }
        let listed = |names: Vec<String>| match names.len().saturating_sub(MOST_NAMED) {
            0 => names.join(", "),
            more => format!("{} and {more} more", names[..MOST_NAMED].join(", ")),
        };
        let constants = (!constants.is_empty()).then(|| format!("nothing writes {}", listed(constants)));
        (!held.is_empty()).then(|| listed(held)).into_iter().chain(constants).collect()
    }
}

fn premises(plan: &Plan, start: &Machine) -> Premises {
    let mut premises = Premises::default();
    // The stack that a loader leaves may lie in a gap of the image.
    let below = (1..=STACK_SIZE).map(|offset| place_at(start, Address(start.cpu().sp().wrapping_sub(offset))));
    let mut lines =
        below.map_while(|place| Some((place, plan.map.line(place).filter(|line| !line.is_code)?))).peekable();
    let top = lines.peek().map(|first| first.1);
    premises.unknown.extend(lines.take_while(|own| Some(own.1) == top).map(|own| start.physical(own.0.address)));
    for (index, contract) in plan.contracts.iter().enumerate() {
        let page = contract.subject.as_ref().and_then(|subject| subject.place.page);
        match &contract.rule {
            Rule::Range(range) => {
                let words = values_of(range);
                for (half, physical) in bytes_of(range, page, start) {
                    let whole = (half == 0 && range.input.capacity() == Some(0xFFFF)).then(|| words.clone());
                    premises.limits.insert(physical, Limit { number: index, values: words.bytes[half], words: whole });
                }
            }
            Rule::Given(inputs) | Rule::Scenario(crate::program::contract::Scenario { values: inputs, .. }) => {
                for input in inputs {
                    for (half, physical) in bytes_of(input, None, start) {
                        *premises.inputs.entry(physical).or_insert(ByteSet::EMPTY) |= values_of(input).bytes[half];
                    }
                }
            }
            _ => {}
        }
    }
    // Exploring tries each value of a range.
    for (&physical, limit) in &premises.limits {
        *premises.inputs.entry(physical).or_insert(ByteSet::EMPTY) |= limit.values;
    }
    premises
}

fn values_of(input: &Given) -> WordSet {
    WordSet::of(input.values.clone().map(|value| value as u16))
}

/// The halves of a variable, each with its number.
fn bytes_of(input: &Given, page: Option<crate::program::Page>, start: &Machine) -> Vec<(usize, Physical)> {
    let Some((first, size)) = input.variable() else { return Vec::new() };
    let byte = |offset| {
        let address = Address(first.0.wrapping_add(offset));
        variables::physical(start, Place { address, page }).unwrap_or_else(|| start.physical(address))
    };
    (0..size).map(|offset| (offset.into(), byte(offset))).collect()
}
