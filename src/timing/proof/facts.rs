//! What proofs know of the whole program, and what one of them has relied on.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::explore::LoopContract;
use super::obstacle::{Cause, Obstacle};
use crate::analysis::handlers::Handlers;
use crate::analysis::source_map::SourceMap;
use crate::analysis::stores::Stores;
use crate::analysis::variables::Variables;
use crate::program::contract::{Place, Rule, Term};
use crate::sim::{Machine, Physical};
use crate::target::Target;
use crate::timing::knowledge::Knowledge;
use crate::timing::plan::Plan;
use crate::timing::run::{Observations, Surprise, Writes, loop_body};

pub struct ProgramFacts<'a> {
    pub map: &'a SourceMap<'a>,
    pub target: &'a Target,
    pub knowledge: &'a Knowledge,
    pub stores: &'a Stores,
    pub variables: &'a Variables,
    pub handlers: Handlers,
    /// Many routines are being listed, so limits that are a little wide will do.
    pub is_survey: bool,
    pub writes: &'a Writes,
    pub surprises: &'a BTreeMap<Physical, Surprise>,
    pub loops: Vec<LoopContract>,
    /// The other contracts that say where paths go, each with its index.
    pub annotations: Vec<(usize, Place, &'a Rule)>,
}

#[derive(Clone, Debug, Default)]
pub struct Reliance {
    pub contracts: BTreeSet<usize>,
    /// The constants and variables that it has read.
    pub bytes: BTreeMap<Physical, Place>,
    /// The branches of the loops that it takes to run for as long as they could.
    pub wide: Vec<Place>,
    pub has_unknown_stores: bool,
    /// It has read back what it stored.
    pub uses_variables: bool,
    pub uses_dma: bool,
}

impl<'a> ProgramFacts<'a> {
    /// Code that has no lines is read from the `machines`.
    pub fn new(plan: &'a Plan, knowledge: &'a Knowledge, seen: &'a Observations, machines: &[&Machine]) -> Self {
        let mut loops = Vec::new();
        let mut annotations = Vec::new();
        for (index, contract) in plan.contracts.iter().enumerate() {
            let Some(place) = contract.subject.as_ref().map(|subject| subject.place) else { continue };
            match &contract.rule {
                Rule::Loop(rounds) => {
                    let body = machines.iter().find_map(|machine| loop_body(plan, place, machine));
                    loops.extend(body.map(|body| LoopContract {
                        contract: index,
                        branch: place,
                        rounds: rounds.clone(),
                        body,
                    }));
                }
                rule @ (Rule::Assert(Term::Number(0)) | Rule::Leaves | Rule::GoesTo(_) | Rule::Depth(_)) => {
                    annotations.push((index, place, rule));
                }
                _ => {}
            }
        }
        Self {
            map: &plan.map,
            target: plan.target,
            knowledge,
            stores: &knowledge.stores,
            variables: &knowledge.variables,
            handlers: Handlers::find(&knowledge.stores.graph, &seen.handlers, machines),
            is_survey: plan.is_survey,
            writes: &seen.writes,
            surprises: &seen.facts.surprises,
            loops,
            annotations,
        }
    }

    /// With the code under DISP in place.
    pub fn prepared(&self, machine: &Arc<Machine>) -> Arc<Machine> {
        let mut machine = machine.clone();
        if self.map.has_displaced_code() {
            self.writes.repeat_in(Arc::make_mut(&mut machine));
        }
        machine
    }

    pub fn assumptions(&self, plan: &Plan, reliance: &Reliance) -> Vec<String> {
        let mut texts: Vec<_> = reliance.contracts.iter().map(|&index| plan.quote(index)).collect();
        texts.extend(self.knowledge.describe(self.map, &reliance.bytes));
        texts.extend(
            reliance.has_unknown_stores.then(|| "stores through unknown pointers spare the code and the stack".into()),
        );
        texts.extend(reliance.uses_dma.then(|| "the DMA is idle at first, and no slower than its default".into()));
        texts.push(match self.map.program.knows_its_code() {
            true => "no stray pointer patches it".into(),
            false => "no code that the run did not reach patches it".into(),
        });
        texts
    }
}

impl Reliance {
    pub fn add(&mut self, other: &Self) {
        self.contracts.extend(&other.contracts);
        self.bytes.extend(&other.bytes);
        let new: Vec<_> = other.wide.iter().filter(|place| !self.wide.contains(place)).copied().collect();
        self.wide.extend(new);
        self.has_unknown_stores |= other.has_unknown_stores;
        self.uses_variables |= other.uses_variables;
        self.uses_dma |= other.uses_dma;
    }

    pub fn wide_loops(&self) -> Vec<Obstacle> {
        self.wide.iter().map(|&place| Obstacle { place, cause: Cause::WideCount }).collect()
    }
}
